import numpy as np
import pytest
from matplotlib.figure import Figure

import qpsvm
from qpsvm import formulation
from tests.awkward import blobs

X, y = blobs(np.random.default_rng(0), 30, 2, 2, spread=1)


def drawn(found):
    ax = qpsvm.plot.tuning(found, ax=Figure(layout="constrained").subplots())
    ax.figure.draw_without_rendering()
    return ax, {artist.get_gid(): artist for artist in ax.get_children()}


def test_one_option_gives_a_curve():
    found = qpsvm.tune(X, y, [formulation(C=C) for C in (10, 1e-3, 1)], 3)
    ax, artists = drawn(found)
    assert (ax.get_xlabel(), ax.get_xscale()) == ("C", "log")
    assert artists["most"].get_xdata().tolist() == [1e-3, 1, 10]
    assert artists["most"].get_ydata().tolist() == found.errors[[1, 2, 0], 1].tolist()
    assert artists["best"].get_offsets().tolist() == [[found.best.C, found.errors[:, 1].min()]]
    assert "least" in artists


def test_names_that_vary_are_drawn_in_their_order():
    ax, _ = drawn(qpsvm.tune(X, y, [formulation(bias=bias) for bias in ("none", "free")], 3))
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["none", "free"]


def test_more_options_give_a_heat_map():
    kernels = [qpsvm.RBF(gamma=gamma) for gamma in (0.1, 1, 10)]
    found = qpsvm.tune(X, y, [formulation(C=C, kernel=k) for k in kernels for C in (1, 10)], 3)
    ax, artists = drawn(found)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("C", "gamma")
    assert artists["most"].get_array().tolist() == found.errors[:, 1].reshape(3, 2).tolist()


def test_a_setting_that_failed_is_marked():
    ax, _ = drawn(qpsvm.tune(np.zeros(6), [0, 1] * 3, ["hard", "soft"], 3))
    assert "failed" in [text.get_text() for text in ax.texts]
    with pytest.raises(qpsvm.InputError, match="nothing to draw"):
        drawn(qpsvm.tune(np.zeros(6), [0, 1] * 3, "hard", 3))


def test_the_steps_of_a_path():
    _, artists = drawn(qpsvm.path([-1, 1], [0, 1]).errors([3, -1], [0, 0]))
    values, edges, _ = artists["uncertain"].get_data()
    assert values.tolist() == [2, 1, 0]
    assert edges[1:3] == pytest.approx([1 / 8, 1 / 4])
