"""`qpsvm.audit` passes sound solvers, and finds the rare bugs that the named cases let through."""

import numpy as np
import pytest
from sklearn.svm import LinearSVC

import qpsvm
from qpsvm import formulation, subgradient
from tests.command_line import choices_in

SOFT = formulation("soft")
SLOW = ["many-rows", "many-columns", "tiny"]
BY_SIZE = [*SLOW, "rows", "columns", "rows-and-columns"]


def with_three_bugs(X, y):
    """Merge repeated rows, and lose what follows the last full block of rows and of columns."""
    n, d = X.shape
    X[:, d // 32 * 32 or d :] = 0
    rows = np.unique(np.column_stack([X, y])[: n // 256 * 256 or n], axis=0)
    best = qpsvm.solve(rows[:, :-1], rows[:, -1], SOFT, solver="newton")
    return best.w, best.b


@pytest.mark.slow(keep=0)
def test_three_rare_bugs_in_one_solver_are_told_apart_and_shrunk():
    repeats, columns, rows = qpsvm.audit(with_three_bugs, SOFT, skip=SLOW).failures
    assert (repeats.needs, repeats.X.shape[1]) == (("a repeated row",), 1)
    assert len(repeats.y) <= 4
    assert (columns.needs, columns.X.shape) == (("33 columns or more",), (2, 33))
    assert (rows.needs, len(rows.y)) == (("257 rows or more",), 257)
    for failure in (repeats, columns, rows):
        names = {"with_three_bugs": with_three_bugs}
        exec(failure.test, names)
        with pytest.raises(AssertionError, match="above the optimum"):
            next(value for name, value in names.items() if name.startswith("test_"))()


@pytest.mark.slow(keep=0)
@pytest.mark.parametrize("copies", [0, 2], ids=["lost", "doubled"])
def test_a_slip_at_the_border_between_two_blocks_is_found(copies):
    def train(X, y):
        counts = np.ones(len(y), dtype=int)
        counts[32:-2][:1] = copies
        best = qpsvm.solve(X.repeat(counts, axis=0), y.repeat(counts), SOFT, solver="newton")
        return best.w, best.b

    (failure,) = qpsvm.audit(train, SOFT, skip=SLOW).failures
    assert len(failure.y) == 35
    assert "rows" in failure.found_on


@pytest.mark.slow(keep=0)
def test_a_regression_that_merges_equal_rows_is_found_and_shrunk():
    form = formulation("svr")

    def train(X, y):
        rows, copies = np.unique(X, axis=0, return_inverse=True)
        counts = np.bincount(copies)
        means = np.bincount(copies, y) / counts  # right for least squares, but not for a tube
        best = qpsvm.solve(rows, means, form, sample_weight=counts, solver="newton")
        return best.w, best.b

    (failure,) = qpsvm.audit(train, form, skip=BY_SIZE).failures
    assert (failure.needs, failure.X.shape[1]) == (("a repeated row",), 1)
    assert len(failure.y) <= 4


@pytest.mark.slow(keep=0)
def test_a_one_class_solver_that_loses_its_last_block_is_found_and_shrunk():
    form = formulation("one-class")

    def train(X, y):
        best = qpsvm.solve(X[: len(X) // 16 * 16 or None], y, form, solver="newton")
        return {"w": best.w, "rho": best.rho}

    (failure,) = qpsvm.audit(train, form, skip=BY_SIZE).failures
    assert (failure.needs, failure.X.shape) == (("17 rows or more",), (17, 1))


@pytest.mark.parametrize("name", ["nu-svr", "one-class"])
def test_solve_passes_on_the_small_problems_of_the_family(name):
    skip = [*BY_SIZE, "order", "zeros", "repeats"]
    report = qpsvm.audit(lambda X, y: qpsvm.solve(X, y, name), name, tol=1e-8, skip=skip)
    report.require()
    assert report.judged > 30


@pytest.mark.slow(keep=0)
def test_solve_itself_passes():
    report = qpsvm.audit(lambda X, y: qpsvm.solve(X, y, SOFT), SOFT, tol=1e-8)
    report.require()
    assert report.judged == report.problems > 2200


@pytest.mark.slow(keep=0)
@pytest.mark.filterwarnings("ignore:Liblinear failed to converge")
def test_tight_liblinear_passes_on_sparse_weighted_rows():
    model = LinearSVC(loss="hinge", tol=1e-9, max_iter=1_000_000, random_state=0)
    form = formulation("soft", bias="penalized")
    # Coordinate descent needs more iterations than that where columns are far from size 1.
    skip = ["far-away", "unscaled", "scales"]
    # On some tiny problems scikit-learn 1.9 really does stop short, whatever its tol: on (2, 1) and
    # (2, 0) it ends 1% above the optimum.
    skip.append("tiny")
    qpsvm.audit(model.fit, form, sparse=True, weights=True, skip=skip).require()


@pytest.mark.slow(keep=0)
@pytest.mark.parametrize("method", ["descend", "pegasos"])
def test_the_subgradient_methods_pass_where_the_problem_is_well_conditioned(method):
    form = formulation("pegasos", lam=1)

    def train(X, y):
        if method == "descend":
            return subgradient.descend(X, y, form, step=subgradient.inverse(1), iterations=200).best
        return subgradient.pegasos(X, y, form, epochs=200, batch_size=max(len(y), 32)).best

    skip = [*SLOW, "far-away", "large-bias", "unscaled", "scales", "rows"]
    qpsvm.audit(train, form, tol=1e-2, skip=skip).require()


def dual_coordinate_descent(X, y, stops):
    """Hsieh and others' method for C = 1. `stops` sees the projected gradients of one sweep."""
    alpha = np.zeros(len(y))
    w = np.zeros(X.shape[1])
    while True:
        projected = []
        for i, row in enumerate(y[:, None] * X):
            gradient = row @ w - 1
            is_blocked = (alpha[i] == 0 and gradient > 0) or (alpha[i] == 1 and gradient < 0)
            projected.append(0 if is_blocked else gradient)
            new = np.clip(alpha[i] - gradient / (row @ row), 0, 1) if row.any() else 1
            w += (new - alpha[i]) * row
            alpha[i] = new
        if stops(np.array(projected)):
            return w


@pytest.mark.slow(keep=0)
@pytest.mark.parametrize(
    ("stops", "is_sound"),
    [(lambda g: np.ptp(g) < 1e-6, False), (lambda g: abs(g).max() < 1e-6, True)],
    ids=["max less min", "largest size"],
)
def test_a_stopping_rule_that_is_wrong_only_in_a_tie_is_found(stops, is_sound):
    form = formulation("soft", bias="none")
    with pytest.raises(qpsvm.InputError) as raised:
        qpsvm.audit(lambda X, y: None, form, skip="no-such-family")
    others = set(choices_in(raised.value)) - {"tiny", "inseparable", "zero-optimum"}
    report = qpsvm.audit(lambda X, y: dual_coordinate_descent(X, y, stops), form, skip=others)
    assert (report.passed, report.judged) == (is_sound, 2000)
    assert is_sound or len(report.failures[0].y) <= 4
