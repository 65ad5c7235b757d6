"""`decision_bounds` and `certain`, against the scores of all optima in fractions.

For other seeds: QPSVM_SEEDS=1000:6000 pytest tests/results/test_certainty.py
"""

import math
import pickle

import numpy as np
import pytest

import qpsvm
from qpsvm import formulation
from tests import all_optima
from tests.catalogue import CATALOGUE
from tests.draws import RATIONAL_KERNELS, draw, seeds

RATIONAL_NAMES = tuple(name for name in CATALOGUE if "logistic" not in name)


def new_rows_for(problem):
    """The training rows, and for rows of features some midpoints too, which often tie."""
    if str(problem.form.kernel) == "precomputed kernel":
        return problem.X, {"diagonal": problem.X.diagonal()}
    return np.vstack([problem.X, (problem.X + problem.X[::-1]) / 2, 0 * problem.X[:1]]), {}


@pytest.mark.parametrize("seed", seeds(60))
def test_every_optimum_is_within_the_bounds(tmp_path, seed):
    problem = draw(seed, RATIONAL_NAMES, RATIONAL_KERNELS)
    true = problem.solve(exact=True)
    if true is None or problem.form.penalty == "l1":
        true = (problem := draw(seed, ("crammer-singer",), RATIONAL_KERNELS)).solve(exact=True)
    rows, options = new_rows_for(problem)
    true_low, true_high = all_optima.scores(true, problem.X, rows)

    rounded = problem.solve()
    qpsvm.save(rounded, tmp_path / "key.json")
    weights = problem.sample_weight
    verified = qpsvm.verify(tmp_path / "key.json", problem.X, problem.y, sample_weight=weights)
    for answer in (true, rounded, verified):
        low, high = answer.decision_bounds(rows, **options)
        assert low.shape == high.shape == answer.decision_function(rows).shape
        assert (low.reshape(true_low.shape) <= true_low).all()
        assert (true_high <= high.reshape(true_high.shape)).all()
        if problem.form.task != "targets":
            certain = answer.certain(rows, **options)
            labels = all_optima.labels(true, problem.X, rows)
            predicted = [answer.classes.tolist().index(name) for name in answer.predict(rows)]
            agree = np.array([got == {k} for got, k in zip(labels, predicted, strict=True)])
            assert not (certain & ~agree).any()
            if answer is true:
                assert certain.tolist() == agree.tolist()


def test_an_interval_of_b_by_hand():
    # Both rows are inside the margin, so w = 2C, and b may move until one of them reaches it.
    best = qpsvm.solve([-1, 1], ["no", "yes"], formulation(C=0.1))
    low, high = best.decision_bounds([-5, 3.9, 4.1])
    assert low == pytest.approx([-1.8, -0.02, 0.02], abs=1e-5)
    assert high == pytest.approx([-0.2, 1.58, 1.62], abs=1e-5)
    assert best.certain([-5, 3.9, 4.1]).tolist() == [True, False, True]
    scored = qpsvm.metrics(best, [-5, 3.9, 4.1], ["no", "yes", "yes"])
    assert (scored.correct, scored.uncertain) == (3, 1)
    assert "Not certain" in str(scored)


def test_an_rbf_kernel_by_hand():
    # By symmetry b = 0 and β = ∓1/(1 − e⁻⁴), so only x = 0 is on the boundary.
    best = qpsvm.solve([-1, 1], [0, 1], formulation(C=10, kernel=qpsvm.RBF(gamma=1)))
    x = np.array([-0.5, 1e-12, 2])
    true = (np.exp(-((x - 1) ** 2)) * -np.expm1(-4 * x)) / -math.expm1(-4)
    low, high = best.decision_bounds(x)
    assert (low <= true + 1e-15 * abs(true)).all()
    assert (true - 1e-15 * abs(true) <= high).all()
    assert (high - low < 1e-5).all()
    assert low[1] > 0  # which takes more than floats
    assert best.certain([-0.5, 2]).all()


def test_a_large_problem_is_sharpened_for_rows_near_its_boundary():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 40))
    best = qpsvm.solve(X, X[:, 0] + rng.normal(size=6000) > 0, formulation(bias="none"))
    along_boundary = X[0] - best.w * (X[0] @ best.w) / (best.w @ best.w)
    rows = along_boundary + np.outer([-2e-3, 2e-3], best.w / (best.w @ best.w))
    assert best.certain(rows).all()
    assert pickle.loads(pickle.dumps(best)).certain(rows).all()


@pytest.mark.parametrize("name", ["svr", "squared-svr", "nu-svr"])
def test_a_regression_is_sharp_on_rows_far_from_the_origin(name):
    rows = np.random.default_rng(0).normal(size=(16, 3)).round(1)
    X = rows[:, :2] + 1000
    form = formulation(name, C=100)
    y = (rows[:, 0] + rows[:, 2]).round(1)
    true_low, true_high = all_optima.scores(qpsvm.solve(X, y, form, exact=True), X, X)
    low, high = qpsvm.solve(X, y, form, solver="newton").decision_bounds(X)
    assert ((low <= true_low[:, 0]) & (true_high[:, 0] <= high)).all()
    assert (high - low < (true_high - true_low)[:, 0] + 0.01).all()


def test_a_kernel_function_and_its_gram_matrix():
    X = np.array([[0.0], [1], [3]])
    new = np.array([[0.4], [0.6]])
    by_function = qpsvm.solve(X, [0, 1, 1], formulation("hard", kernel=lambda A, B: A @ B.T))
    by_matrix = qpsvm.solve(X @ X.T, [0, 1, 1], formulation("hard", kernel="precomputed"))
    for low, high in (
        by_function.decision_bounds(new),
        by_matrix.decision_bounds(new @ X.T, diagonal=new[:, 0] ** 2),
    ):
        assert (low <= [-0.2, 0.2]).all()
        assert (high >= [-0.2, 0.2]).all()
        assert (high - low < 1e-4).all()
    with pytest.raises(qpsvm.InputError, match="diagonal"):
        by_matrix.certain(new @ X.T)
    with pytest.raises(qpsvm.InputError, match="one K"):
        by_matrix.certain(new @ X.T, diagonal=[1])
    assert qpsvm.metrics(by_matrix, new @ X.T, [0, 1]).uncertain is None


def test_what_cannot_be_bounded_is_refused(tmp_path):
    with pytest.raises(qpsvm.InputError, match="many optimal w"):
        qpsvm.solve([0, 1], [0, 1], formulation(penalty="l1")).certain([0])
    with pytest.raises(qpsvm.InputError, match="no labels"):
        qpsvm.solve([0, 1], [0, 1], "svr").certain([0])
    qpsvm.save(qpsvm.solve([0, 1], [0, 1]), tmp_path / "key.json")
    with pytest.raises(qpsvm.InputError, match="Verify it first"):
        qpsvm.load(tmp_path / "key.json").decision_bounds([0])
