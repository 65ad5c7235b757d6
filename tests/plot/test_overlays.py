"""What `boundary` adds on request, held against lines known by hand or from scikit-learn."""

import json

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs, make_moons
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, NuSVC, OneClassSVM

import qpsvm
from qpsvm import RBF, InputError, formulation, plot

TEXTBOOK = [[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1]
MOONS = make_moons(30, noise=0.25, random_state=0)
BLOBS = make_blobs(30, centers=3, cluster_std=2, random_state=2)
CURVED = formulation("soft", C=3, kernel=RBF(gamma=1))


def picture(X, y, form, *candidate, **options):
    best = qpsvm.solve(X, y, form, solver="newton")
    return best, plot.boundary(best, *candidate, ax=Figure().subplots(), **options)


def lines(ax, name):
    (collection,) = [each for each in ax.collections if each.get_gid() == name]
    return collection.get_segments()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize(
    ("form", "candidate", "w", "b"),
    [
        ("hard", {"w": [1, -2], "b": -0.5}, [1, -2], -0.5),
        ("hard", ([2, -1], -2), [2, -1], -2),
        ("hard", {"alpha": [0.5, 0.5, 1, 0], "b": 0}, [1, -1], 0),
        ("hard", {"w": [1, -1]}, [1, -1], -1),  # the best b is supplied
        ("stratos-soft", {"w": [1, -1], "b": -1}, [1, -1], -1),  # a b that the problem lacks
    ],
)
def test_a_candidates_line_is_the_one_that_it_states(form, candidate, w, b):
    _, ax = picture(*TEXTBOOK, form, candidate)
    assert np.vstack(lines(ax, "candidate")) @ w + b == pytest.approx(0, abs=1e-9)


def test_a_candidate_may_be_a_file(tmp_path):
    (tmp_path / "answer.json").write_text(json.dumps({"w": [1, 0], "b": -1.5}))
    _, ax = picture(*TEXTBOOK, "hard", tmp_path / "answer.json")
    assert np.vstack(lines(ax, "candidate"))[:, 0] == pytest.approx(1.5)


@pytest.mark.parametrize(
    ("form", "model"),
    [
        (CURVED, SVC(C=0.5, gamma=1)),
        (CURVED, SVC(gamma=4)),
        (CURVED, SVC(kernel="poly", degree=3, coef0=1)),
        (CURVED, make_pipeline(StandardScaler(), SVC(gamma=1))),
        ("soft", make_pipeline(PolynomialFeatures(2), LinearSVC())),
        (formulation("nu-svc", kernel=RBF(gamma=1)), NuSVC(nu=0.3, gamma=1)),
        (formulation("one-class", kernel=RBF(gamma=1)), OneClassSVM(nu=0.2, gamma=1)),
    ],
    ids=str,
)
def test_a_model_is_drawn_where_its_own_score_is_zero(form, model):
    X, y = MOONS
    y = None if isinstance(model, OneClassSVM) else y
    _, ax = picture(X, y, form, model.fit(X, y))
    scores = model.decision_function(np.vstack(lines(ax, "candidate")))
    assert scores == pytest.approx(0, abs=5e-3)


def test_a_model_of_many_classes_is_drawn_where_its_best_scores_tie():
    model = LinearSVC(C=0.01).fit(*BLOBS)
    _, ax = picture(*BLOBS, formulation(multiclass="ovr"), model)
    scores = np.sort(model.decision_function(np.vstack(lines(ax, "candidate"))))
    assert scores[:, -1] == pytest.approx(scores[:, -2], abs=0.01)


def test_a_regression_has_the_candidates_curve_and_upright_slacks():
    x = np.linspace(0, 6, 15)[:, None]
    y = np.sin(x[:, 0]) + 0.4 * (-1) ** np.arange(15)
    model = SVR(gamma=0.5, C=0.2).fit(x, y)
    best, ax = picture(x, y, formulation("svr", kernel=RBF(gamma=0.5)), model, slacks=True)
    curve = np.vstack(lines(ax, "candidate"))
    assert curve[:, 1] == pytest.approx(model.predict(curve[:, :1]), abs=1e-3)
    starts, ends = np.array(lines(ax, "slack")).transpose(1, 0, 2)
    assert ends[:, 0] == pytest.approx(starts[:, 0])
    assert abs(ends[:, 1] - best.predict(ends[:, :1])) == pytest.approx(0.1)


def test_a_regression_of_two_features_has_the_candidates_level_lines():
    _, ax = picture(TEXTBOOK[0], [0, 1, 2, 3], "svr", {"w": [1, 0], "b": 0})
    assert all(np.ptp(line[:, 0]) < 1e-9 for line in lines(ax, "candidate"))
    assert "candidate" in legend(ax)


@pytest.mark.parametrize("form", ["soft", "nu-svc", CURVED], ids=str)
def test_each_slack_leads_from_its_row_to_that_rows_margin(form):
    X, y = MOONS
    best, ax = picture(X, y, form, slacks=True)
    signs = 2 * y - 1
    level = best.rho or 1
    short = signs * best.decision_function(X) < level - 1e-6
    starts, ends = np.array(lines(ax, "slack")).transpose(1, 0, 2)
    assert starts.tolist() == X[short].tolist()
    assert signs[short] * best.decision_function(ends) == pytest.approx(level, abs=2e-3)


def test_on_unequal_axes_a_slack_takes_the_way_that_looks_shortest():
    X, y = MOONS[0] * [1000, 1], MOONS[1]
    best, ax = picture(X, y, "soft", slacks=True)
    starts, ends = np.array(lines(ax, "slack")).transpose(1, 0, 2)
    assert abs(best.decision_function(ends)) == pytest.approx(1)
    units = np.array([4, 3]) / [np.ptp(ax.get_xlim()), np.ptp(ax.get_ylim())]
    along_margin = np.array([-best.w[1], best.w[0]])
    assert ((ends - starts) * units) @ (along_margin * units) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("form", ["crammer-singer", "weston-watkins"])
def test_a_slack_among_many_classes_ends_one_ahead_of_a_rival(form):
    X, y = BLOBS
    best, ax = picture(X, y, form, slacks=True)
    segments = lines(ax, "slack")
    assert len(segments) == (best.slack > 1e-6).sum() > 0
    for start, end in segments:
        (scores,) = best.decision_function([end])
        own = y[(start == X).all(axis=1)].item()
        assert abs(scores[own] - scores - 1).min() < 1e-6


def test_the_numbers_are_the_datas_own_even_if_a_row_has_no_weight():
    best = qpsvm.solve(*TEXTBOOK, sample_weight=[1, 0, 1, 1])
    ax = plot.boundary(best, numbers=True, slacks=True, ax=Figure().subplots())
    written = {text.get_text(): list(text.xy) for text in ax.texts}
    assert written == {"0": [0, 0], "2": [2, 0], "3": [3, 0]}


@pytest.mark.parametrize(
    ("candidate", "words"),
    [("not separable", "no solution"), ({"w": [1, 0], "b": 100}, "no line in view")],
)
def test_the_legend_says_why_a_candidate_has_no_line(candidate, words):
    _, ax = picture(*TEXTBOOK, "hard", candidate)
    assert f"candidate: {words}" in legend(ax)


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(InputError, match="cannot be drawn"):
        picture(*TEXTBOOK, "hard", {"w": [1, 2, 3], "b": 0})
    with pytest.raises(InputError, match="numbers needs a picture of the plane"):
        picture(np.eye(3), [0, 0, 1], "soft", numbers=True)
    with pytest.raises(InputError, match="point out of the picture"):
        picture(*TEXTBOOK, "svr", slacks=True)
