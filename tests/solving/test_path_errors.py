"""`Curve.errors`, against exact solves inside each of its ranges."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import qpsvm
from qpsvm import formulation
from tests import all_optima
from tests.awkward import blobs
from tests.draws import seeds


def points_inside(start, end):
    """Values just inside both ends of a range, and one between them."""
    first = start * (1 + 1e-7) or min(end, 1) * 1e-9
    last = end * (1 - 1e-7) if end < math.inf else max(first, 1) * 1e9
    return [first, math.sqrt(first * last), last] if first < last else []


@pytest.mark.parametrize("seed", seeds(16))
def test_each_range_against_exact_solves(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(4, 9))
    digits = seed % 2
    rows = (2 * rng.normal(size=(n + 6, 2))).round(digits)
    labels = np.arange(n + 6) % 2
    X, new = rows[:n], rows[n:]
    y, truth = labels[:n], labels[n:]
    kernel = [None, qpsvm.Polynomial(2), "precomputed"][rng.integers(3)]
    if kernel == "precomputed":
        whole = np.round(rows * 10)
        X, new = np.split(whole @ whole[:n].T, [n])
    bias = ["free", "free", "none", "penalized"][rng.integers(4)]
    name, parameter = [("soft", "C"), ("li-soft", "lam")][rng.integers(2)]
    form = formulation(name, kernel=kernel, bias=bias, **{parameter: 1})
    weights = rng.choice([0, 1, 1, 2], n) + (np.arange(n) < 2) if seed % 3 == 0 else None

    table = qpsvm.path(X, y, form, sample_weight=weights).errors(new, truth)
    ranges = list(table.itertuples(index=False))
    assert [ranges[0][0], ranges[-1][1]] == [0, math.inf]
    assert table.iloc[1:, 0].tolist() == table.iloc[:-1, 1].tolist()
    for start, end, mistakes, uncertain in ranges:
        for value in points_inside(start, end):
            at = form.replace(**{parameter: value})
            true = qpsvm.solve(X, y, at, sample_weight=weights, exact=True, solver="newton")
            low, high = all_optima.scores(true, X, new)
            assert mistakes == ((low[:, 0] + high[:, 0] > 0) != truth).sum()
            assert uncertain == ((low > 0) != (high > 0)).sum()


def test_an_interval_of_b_by_hand():
    # Up to C = ½, w = 2C and |b| <= 1 − 2C. So x is uncertain while 2C|x| < 1 − 2C.
    table = qpsvm.path([-1, 1], ["no", "yes"]).errors([3, -1, 4], ["no", "no", "maybe"])
    assert table["C_max"].tolist() == pytest.approx([Fraction(1, 10), 1 / 8, 1 / 4, math.inf])
    assert table["uncertain"].tolist() == [3, 2, 1, 0]
    assert table["mistakes"].tolist() == [2] * 4


@pytest.mark.parametrize(
    "kernel", [qpsvm.RBF(gamma=0.5), lambda A, B: (A @ B.T + 1) ** 2], ids=["rbf", "function"]
)
def test_other_kernels_against_the_curves_own_optima(kernel):
    rows, labels = blobs(np.random.default_rng(0), 50, 2, 2, spread=0.7)
    X = sparse.csr_array(rows[:25])
    curve = qpsvm.path(X, labels[:25], formulation(kernel=kernel), C_min=0.01, C_max=100)
    table = curve.errors(rows[25:], labels[25:])
    assert len(table) > 1
    assert [table["C_min"].min(), table["C_max"].max()] == [0.01, 100]
    for start, end, mistakes, _ in table.itertuples(index=False):
        best = curve.at(C=math.sqrt(start * end))
        assert (best.predict(rows[25:]) != labels[25:]).sum() == mistakes


@pytest.mark.parametrize("x", [3, 20, 1000])
def test_a_tiny_score_far_from_the_data_keeps_its_sign(x):
    # By symmetry, f(x) is a positive multiple of exp(−(x − 1)²) − exp(−(x + 1)²) at every C.
    curve = qpsvm.path([-1, 1], [0, 1], formulation(kernel=qpsvm.RBF(gamma=1), bias="none"))
    assert curve.errors([x, -x], [1, 0]).to_numpy().tolist() == [[0, math.inf, 0, 0]]


@pytest.mark.parametrize("bias", ["free", "none"])
def test_a_score_whose_sign_is_not_proved_is_uncertain(bias):
    # The first score is 0 by symmetry, which no interval can prove.
    form = formulation(kernel=qpsvm.RBF(gamma=1), bias=bias)
    table = qpsvm.path([-1, 1], [0, 1], form, C_min=2).errors([0, 1], [0, 1])
    assert table.to_numpy().tolist() == [[2, math.inf, 0, 1]]


@pytest.mark.parametrize(("unit", "new_unit"), [(1e-15, 1e-15), (1, 1e-20)])
def test_tiny_values_of_a_rounded_gram_matrix(unit, new_unit):
    rows, labels = blobs(np.random.default_rng(1), 12, 2, 2, spread=0.7)
    X = rows * unit
    new = rows * new_unit
    curve = qpsvm.path(X @ X.T, labels, formulation(kernel="precomputed", bias="none"))
    for start, end, mistakes, uncertain in curve.errors(new @ X.T, labels).itertuples(index=False):
        form = formulation(C=points_inside(start, end)[1], bias="none")
        true = qpsvm.solve(X, labels, form, exact=True, solver="newton")
        assert abs((true.predict(new) != labels).sum() - mistakes) <= uncertain
        assert uncertain == 0 or new_unit < unit


def test_bad_rows():
    curve = qpsvm.path([[0, 0], [1, 1]], [0, 1])
    with pytest.raises(qpsvm.InputError, match="3 columns"):
        curve.errors([[1, 2, 3]], [0])
    with pytest.raises(qpsvm.InputError, match="2 labels"):
        curve.errors([[1, 2]], [0, 1])
