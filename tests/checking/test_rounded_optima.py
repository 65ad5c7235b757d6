"""A pass is about the answer as it was given. Only a true optimum's rounding is forgiven."""

from fractions import Fraction

import numpy as np
import pytest

import qpsvm
from qpsvm import RBF, NotCertifiedError, Polynomial, check, formulation

pytestmark = pytest.mark.slow(keep=1)

ROUNDED = "rounded to floats"


def is_forgiven(verdict):
    return verdict.passed and any(ROUNDED in note for note in verdict.notes)


@pytest.mark.parametrize(("unit", "C"), [(1000, 1000), (3e4, 10), (1e9, 1e-3)])
def test_a_small_beta_is_no_rounding_of_a_large_one_whose_terms_cancel(unit, C):
    # Each row comes with both labels, so w = 0 and the optimum is 4C.
    X = unit * np.array([1, 1, 2, 2])
    y = [-1, 1, -1, 1]
    form = formulation(C=C, kernel=Polynomial(2))
    tiny = 10 / unit**4
    verdict = check(X, y, form, {"beta": [0, 0, 0, tiny], "b": 0})
    assert not verdict
    assert verdict.details["optimum"] == pytest.approx(4 * C)
    assert verdict.details["objective"] == pytest.approx(202 * C, rel=1e-5)
    assert check(X, y, form, {"beta": [-C, C, -C, C], "b": 0})


def test_a_beta_beside_a_right_w_earns_no_allowance_from_the_optimum():
    X = 1e12 * np.array([1, 1, 2, 2])
    y = [-1, 1, -1, 1]
    assert not check(X, y, formulation(C=1000), {"w": [0], "beta": [0, 0, 0, 1e-11], "b": 0})


@pytest.mark.parametrize("error", [1e-8, 1e-11, 1e-14])
def test_margins_that_are_short_by_more_than_rounding_are_paid_for(error):
    problem = [-3, 3], [-1, 1], formulation(C=1e12)
    assert is_forgiven(check(*problem, ([1 / 3], 0)))
    verdict = check(*problem, ([(1 - error) / 3], 0))
    assert not verdict
    assert verdict.gap == pytest.approx(2e12 * error * 18, rel=0.02)  # the optimum is 1/18


@pytest.mark.parametrize("unit", [1e5, 1e7, 1e9])
def test_a_regression_on_long_rows_passes_as_solved_and_as_rounded(unit):
    X = unit * np.array([[-66, -75, -161], [-28, 77, -18], [-74, -49, 44]])
    problem = X, [0.05, 1.79, 1], formulation("svr", epsilon=0.5, bias="none")
    best = qpsvm.solve(*problem)
    exact = qpsvm.solve(*problem, exact=True).exact
    w = np.array(exact.w, dtype=float)
    for answer in (best, best.w, w, {"alpha": np.array(exact.alpha, dtype=float)}):
        check(*problem, answer).require()
    assert not check(*problem, w * (1 - 1e-13), diagnose=False)


@pytest.mark.parametrize("solver", [None, "newton"])
def test_a_key_does_not_change_a_verdict(solver, tmp_path):
    X = 1e4 * np.array([[3, -2], [-1, -1], [2, 3], [-2, -2], [-1, -1], [1, 1]])
    form = formulation("squared-svr", epsilon=1, kernel=Polynomial(3, coef0=0))
    problem = X, [-3, 1, 1, 0, 1, -1], form
    best = qpsvm.solve(*problem, solver=solver)
    qpsvm.save(best, tmp_path / "key.json")
    for key in (None, best, tmp_path / "key.json"):
        for answer in (best, tmp_path / "key.json", {"beta": best.beta, "b": best.b}):
            check(*problem, answer, key=key).require()
        assert not check(*problem, {"beta": best.beta * 0.99, "b": best.b}, key=key, diagnose=False)


@pytest.mark.parametrize("share", [Fraction(0), Fraction(1, 7), Fraction(1, 2), Fraction(1)])
def test_each_alpha_of_repeated_rows_may_be_the_one_that_was_rounded(share):
    # w = 2/3, and each side's α adds up to 2/9.
    problem = np.array([0, 0, 3]) + 123456790, [-1, -1, 1], formulation(C=1e6)
    alpha = np.array([share, 1 - share, 1]) * Fraction(2, 9)
    b = float(-1 - Fraction(2 * 123456790, 3))
    assert is_forgiven(check(*problem, {"alpha": alpha.astype(float), "b": b}))
    spoilt = alpha.astype(float) * [1, 1, 1 + 1e-13]
    assert not check(*problem, {"alpha": spoilt, "b": b}, diagnose=False)


@pytest.mark.parametrize("share", [Fraction(1, 7), Fraction(2, 3)])
def test_each_w_of_repeated_columns_may_be_the_one_that_was_rounded(share):
    problem = [[-3, -3], [3, 3]], [-1, 1], formulation(C=1e15, penalty="l1")
    w = np.array([share / 3, (1 - share) / 3], dtype=float)
    assert check(*problem, (w, 0))
    assert check(*problem, (np.nextafter(w, 0), 0))
    assert not check(*problem, (w * (1 - 1e-13), 0), diagnose=False)


def test_free_biases_of_many_classes_may_be_shifted_before_they_are_rounded():
    X = np.array([[0], [3], [7]]) + 1e6
    y = [0, 1, 2]
    form = formulation("crammer-singer", C=1e12, bias="free")
    exact = qpsvm.solve(X, y, form, exact=True).exact
    for shift in (0, Fraction(1000, 7)):
        w = exact.w.astype(float)
        b = (exact.b + shift).astype(float)
        assert is_forgiven(check(X, y, form, {"w": w, "b": b}))
        assert not check(X, y, form, {"w": w, "b": b + np.array([0, 1e-6, 0])}, diagnose=False)


def test_the_rbf_kernel_has_rounded_optima_too():
    X = np.append(np.arange(12), 0)
    y = np.append(np.arange(12) % 2, 0)
    form = formulation("hard", kernel=RBF(gamma=0.01))
    best = qpsvm.solve(X[:12], y[:12], form)
    beta = np.append(best.beta, 0)
    beta[[0, 12]] = beta[0] * np.array([0.25, 0.75])
    assert is_forgiven(check(X, y, form, {"beta": beta, "b": best.b}))
    assert not check(X, y, form, {"beta": beta * (1 + 1e-12), "b": best.b}, diagnose=False)


def test_a_gap_within_the_bounds_of_the_optimum_is_decided_by_the_exact_optimum():
    rows = np.random.default_rng(0).normal(size=(20, 3)) + 100
    problem = rows, np.arange(20) % 2, formulation("squared-hinge")
    best = qpsvm.solve(*problem, exact=True)
    for shift, passes in ((1e-7, True), (1e-5, False)):  # the gap is about its square
        answer = {"w": best.exact.w, "b": best.exact.b + Fraction(shift)}
        assert check(*problem, answer, tol=1e-12, diagnose=False).passed == passes


@pytest.fixture(scope="module")
def rough_gram():
    """A Gram matrix in float32, whose optimum cannot be proved, and that of the true one."""
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    rows = rng.normal(size=(80, 5)) + y[:, None]
    gram = (rows @ rows.T).astype(np.float32)
    problem = gram, y, formulation(kernel="precomputed")
    with pytest.raises(NotCertifiedError):
        qpsvm.solve(*problem)
    best = qpsvm.solve(rows, y, "soft")
    return problem, {"alpha": best.alpha, "b": best.b}


def test_the_bounds_reached_give_a_verdict_where_they_decide_it(rough_gram):
    problem, answer = rough_gram
    verdict = check(*problem, answer, tol=1e-2)
    assert verdict
    assert "not proved" in verdict.notes[0]
    assert verdict.details["w_distance"] is None
    for tol in (1e-2, 1e-6):
        assert not check(*problem, answer | {"b": answer["b"] + 1}, tol=tol)
    with pytest.raises(NotCertifiedError, match="does not decide it at tol = 1e-08"):
        check(*problem, answer, tol=1e-8)


def test_so_they_do_for_the_command(rough_gram, cli, tmp_path):
    (gram, y, _), answer = rough_gram
    np.savez(tmp_path / "data.npz", X=gram, y=y)
    np.savez(tmp_path / "answer.npz", **answer)
    command = "check", tmp_path / "data.npz", tmp_path / "answer.npz", "--kernel", "precomputed"
    assert cli(*command, "--tol", "1e-2").status == 0
    assert cli(*command, "--tol", "1e-8").status not in (0, 1)


def test_a_right_beta_does_not_pay_for_the_error_of_the_biases_that_are_supplied():
    X = 1e6 * np.array([[-1, 0, -1], [-1, 2, 0], [-1, 0, -2], [0, 0, 2]])
    y = [0, 0, 1, 1]
    form = formulation("weston-watkins", C=10, bias="free", kernel=Polynomial(2, coef0=0))
    beta = qpsvm.solve(X, y, form, exact=True).beta
    assert check(X, y, form, {"beta": beta}).passed
    assert not check(X, y, form, {"beta": beta * 0.999}, diagnose=False).passed


@pytest.mark.parametrize("scale", [10**8, 10**9, 10**11])
@pytest.mark.parametrize("judge", ["primal", "dual"])
def test_a_rounded_alpha_passes_where_any_change_of_its_sum_would_spoil_w(scale, judge):
    # The terms of w = Σ αᵢyᵢxᵢ cancel to about 1/scale, and only the bias separates the classes.
    X = np.array([[1], [2], [4], [3], [6], [5]]) * scale
    y = [-1, -1, -1, 1, 1, 1]
    form = formulation("nu-svc", nu=0.7, bias="penalized")
    exact = qpsvm.solve(X, y, form, exact=True).exact
    answer = {"alpha": exact.alpha.astype(float), "b": float(exact.b), "rho": float(exact.rho)}
    assert check(X, y, form, answer, judge=judge).passed
    answer["alpha"] = answer["alpha"][::-1]
    assert not check(X, y, form, answer, judge=judge, diagnose=False).passed
