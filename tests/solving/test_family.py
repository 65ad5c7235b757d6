"""Regression, ν, one class, l1, free multiclass biases and side constraints."""

import math
from fractions import Fraction as F

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import qpsvm
from qpsvm import InputError, formulation
from tests.awkward import KINDS, VARIANTS, draws, variant, variants
from tests.reference import assert_contradiction, assert_family_optimal, assert_optimal, exact

TWO = [1, 3], [-1, 1]
BY_HAND = {
    "svr": (
        *TWO,
        formulation("svr", C=10, epsilon=0.5),
        {"w": [F(1, 2)], "b": -1, "objective": F(1, 8)},
    ),
    "nu-svr": (
        *TWO,
        formulation("nu-svr", C=0.5),
        {"w": [F(1, 2)], "b": -1, "epsilon": F(1, 2), "objective": F(3, 8)},
    ),
    "nu-svc": (
        *TWO,
        formulation("nu-svc"),
        {"w": [F(1, 2)], "b": -1, "rho": F(1, 2), "objective": F(-1, 8)},
    ),
    "one-class": (
        [1, 3],
        None,
        formulation("one-class"),
        {"w": [1], "rho": 2, "rho_interval": [1, 3], "objective": F(-1, 2)},
    ),
    "l1": (*TWO, formulation(penalty="l1"), {"w": [1], "b": -2, "objective": 1}),
    "squared l1": (
        *TWO,
        formulation("squared-hinge", penalty="l1", bias="none"),
        {"w": [F(3, 20)], "objective": F(71, 40)},
    ),
    "w <= 1/2": (
        *TWO,
        formulation(subject_to=lambda w, b: [w <= 0.5]),
        {
            "w": [F(1, 2)],
            "b_interval": [F(-3, 2), F(-1, 2)],
            "objective": F(9, 8),
            "multipliers": [[F(3, 2)]],
        },
    ),
    "free biases": (
        [0, 2, 4],
        [0, 1, 2],
        formulation("crammer-singer", C=10, bias="free"),
        {"w": [[-1], [0], [1]], "b": [F(5, 3), F(2, 3), F(-7, 3)], "objective": 1},
    ),
    "all in the tube": (
        *TWO,
        formulation("svr", epsilon=2),
        {"w": [0], "b_interval": [-1, 1], "objective": 0},
    ),
    "all outliers": (
        [1, 3],
        None,
        formulation("one-class", nu=1),
        {"w": [2], "rho": 6, "rho_interval": [6, math.inf], "objective": -2},
    ),
    # w = 0 fits no better than any other, since the rows are the same; any median is a best b.
    "no tube": (
        [1, 1],
        [0, 4],
        formulation("nu-svr", nu=1),
        {"b_interval": [0, 4], "epsilon": 0, "epsilon_interval": [0, 2], "objective": 4},
    ),
    # Only b₁ − b₀ matters, and it has the range of the binary problem with C = 1: [−1, 0].
    "an interval of biases": (
        [0, 1],
        [0, 1],
        formulation("weston-watkins", C=0.5, bias="free"),
        {"b_interval": [[0, F(-1, 2)], [F(1, 2), 0]], "objective": F(3, 4)},
    ),
}


@pytest.mark.parametrize("solver", [None, "newton"])
@pytest.mark.parametrize("case", BY_HAND)
def test_answers_worked_by_hand(case, solver):
    *problem, known = BY_HAND[case]
    best, true = (qpsvm.solve(*problem, solver=solver, exact=wanted) for wanted in (False, True))
    assert exact(best.lower) <= known["objective"] <= exact(best.upper)
    for name, value in known.items():
        assert np.array(getattr(true.exact, name)).tolist() == value
        np.testing.assert_allclose(getattr(best, name), np.array(value, dtype=float), atol=1e-9)


def outcome(X, y, form, weights, **options):
    try:
        best = qpsvm.solve(X, y, form, sample_weight=weights, **options)
    except qpsvm.NotSeparableError as error:
        assert_contradiction(X, y, form, error.witness)
        return None
    assert best.lower <= best.objective <= best.upper
    assert exact(best.upper) - exact(best.lower) <= abs(exact(best.lower)) / 10**9
    return best


def assert_proved(X, y, form, weights):
    is_rational = not isinstance(form.kernel, qpsvm.RBF)
    best = outcome(X, y, form, weights)
    true = outcome(X, y, form, weights, solver="newton", exact=is_rational)
    assert (best is None) == (true is None)
    if best is None:
        return
    assert max(best.lower, true.lower) <= min(best.upper, true.upper)
    if not is_rational:
        return
    (assert_optimal if np.ndim(true.b) else assert_family_optimal)(X, y, form, weights, true.exact)
    assert exact(best.lower) <= true.exact.objective <= exact(best.upper)
    for name in form.intercept_names if best.b_radius < math.inf else ():
        ours, theirs = (getattr(one, f"{name}_interval") for one in (best, true))
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=best.b_radius + true.b_radius)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
@settings(max_examples=draws(1))
@given(seed=st.integers(0, 2**32))
def test_every_variant_on_every_kind_of_awkward_data(kind, seed):
    for place, name in enumerate(VARIANTS):
        assert_proved(*variant(name, kind, [seed, place, KINDS.index(kind)]))


@settings(max_examples=draws(25))
@given(variants(kernels=[None, qpsvm.RBF(gamma=0.5)]))
def test_a_weight_of_two_is_the_row_twice_and_sparse_rows_are_the_same(case):
    X, y, form, _ = case
    counts = 1 + np.arange(len(X)) % 2
    form = form.replace(nu=form.nu / 4) if form.nu else form
    try:
        weighted = qpsvm.solve(sparse.csr_array(X), y, form, sample_weight=counts, solver="newton")
    except (qpsvm.NotSeparableError, InputError):
        return
    repeated = qpsvm.solve(
        X.repeat(counts, axis=0), y if y is None else y.repeat(counts), form, solver="newton"
    )
    assert max(weighted.lower, repeated.lower) <= min(weighted.upper, repeated.upper)


@pytest.mark.parametrize("kernel", [None, qpsvm.Polynomial(2), qpsvm.RBF(gamma=0.5), "precomputed"])
def test_an_optimum_of_zero_is_exactly_zero_and_is_explained(kernel):
    X = np.array([[0.5], [0.5], [1.5], [4], [-3], [2]])
    y = np.array([0, 1, 0, 1, 0, 1])
    X = X @ X.T if kernel == "precomputed" else X
    in_tube = qpsvm.solve(X, y, formulation("svr", epsilon=0.5, kernel=kernel))
    overlapping = qpsvm.solve(X, y, formulation("nu-svc", nu=0.2, kernel=kernel))
    for best in (in_tube, overlapping):
        assert best.lower == best.objective == best.upper == best.gap == 0
    assert in_tube.b_interval == (0.5, 0.5)
    assert overlapping.rho == 0
    assert "Take a smaller ε" in repr(in_tube)
    assert "LIBSVM divides by ρ" in " ".join(repr(overlapping).split())


def test_predictions():
    X = np.random.default_rng(0).normal(size=(40, 2))
    best = qpsvm.solve(X, None, formulation("one-class", nu=0.25, kernel=qpsvm.RBF(gamma=0.5)))
    assert (best.predict(X) == np.where(best.slack > 1e-9, -1, 1)).all()
    assert (best.predict(X) == -1).sum() <= 10 <= len(best.support)  # the bounds that ν gives
    assert best.predict([[9, 9]]).tolist() == [-1]
    line = qpsvm.solve(*TWO, formulation("svr", C=10, epsilon=0.5))
    assert line.predict([0, 2, 6]) == pytest.approx([-1, 0, 2])


def test_side_constraints_hold_exactly_and_their_multipliers_are_cvxpys():
    random = np.random.default_rng(1)
    X = random.normal(size=(30, 4))
    y = np.sign(X @ [2, -1, 1, 0.5] + random.normal(size=30))

    def constraints(w, b):
        return [w >= 0, cp.sum(w) == 1, b == 0.25, w[:2] <= [0.3, np.inf]]

    best = qpsvm.solve(X, y, formulation(subject_to=constraints))
    assert (best.w[0], best.w[1], best.b) == (0.3, 0, 0.25)
    w = cp.Variable(4)
    b = cp.Variable()
    own = constraints(w, b)
    loss = cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b)))
    value = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss), own).solve("CLARABEL")
    assert best.objective == pytest.approx(value, rel=1e-7)
    for ours, constraint in zip(best.multipliers, own, strict=True):
        assert ours == pytest.approx(constraint.dual_value, abs=1e-5)


@pytest.mark.parametrize(
    ("y", "options", "words"),
    [
        ([0, 1, 1], {"name": "nu-svc", "nu": 0}, "nu must be a positive"),
        ([0, 1, 1], {"name": "nu-svr", "nu": 1.5}, "at most 1"),
        ([0, 1, 1], {"name": "nu-svc", "nu": 0.9}, "largest that works is 2/3"),
        ([0, 1, 1], {"name": "svr", "epsilon": -1}, "epsilon must be a positive number or 0"),
        (["a", "b", "c"], {"name": "svr"}, "needs a number as each row's target"),
        ([0, 1, 1], {"name": "one-class"}, "takes no classes"),
        ([0, 1, 1], {"name": "svr", "class_weight": "balanced"}, "takes no class_weight"),
        (None, {"name": "svr"}, "needs y"),
        ([0.1, 1.7, 2.9], {}, "choose svr"),
        ([0, 1, 1], {"subject_to": lambda w, b: [cp.abs(w) <= 1]}, "not affine"),
        ([0, 1, 1], {"subject_to": lambda w, b: [w**1 <= 1]}, "subject_to"),
        ([0, 1, 1], {"subject_to": lambda w, b: [w <= cp.Variable()]}, "variable of its own"),
        ([0, 1, 1], {"subject_to": lambda w, b: [True]}, "is bool"),
        ([0, 1, 1], {"subject_to": lambda w: [w >= 0]}, "must take w and b"),
        ([0, 1, 1], {"subject_to": lambda w, b: [w[3] >= 0]}, r"w of shape \(1,\)"),
        ([0, 1, 1], {"subject_to": lambda w, b: [b == 1], "bias": "none"}, "constrains b"),
        ([0, 1, 1], {"subject_to": lambda w, b: [], "kernel": qpsvm.RBF(gamma=1)}, "kernel"),
        ([0, 1, 1], {"penalty": "l1", "kernel": qpsvm.RBF(gamma=1)}, "linear kernel"),
    ],
)
def test_bad_input_is_named(y, options, words):
    with pytest.raises(InputError, match=words):
        qpsvm.solve([1, 2, 3], y, formulation(**options))


@pytest.mark.parametrize(
    "form",
    [
        *(formulation(name, kernel=qpsvm.RBF(gamma=0.1)) for name in ("svr", "nu-svr")),
        *(
            formulation(name, kernel=qpsvm.RBF(gamma=9))
            for name in ("squared-svr", "nu-svc", "one-class")
        ),
        formulation("squared-svr", subject_to=lambda w, b: [w >= 0.1]),
    ],
    ids=str,
)
def test_beyond_classroom_size_floats_are_enough(form):
    X = np.random.default_rng(0).normal(size=(1_300, 5))
    y = {"targets": np.sin(X.sum(axis=1)), "classes": X[:, 0] > X[:, 1], "nothing": None}[form.task]
    best = qpsvm.solve(X, y, form)
    assert best.gap <= 1e-9
    assert best.steps[-1] == "proof in floats with bounded rounding"


@pytest.mark.parametrize("solver", [None, "newton"])
def test_coupled_intercepts_have_one_answer_on_every_route(solver):
    form = formulation("nu-svr", nu=1, C=0.1, subject_to=lambda w, b: [b <= 1])
    true = qpsvm.solve([3, 3, -3, -2], [-3, 1, -1, 0], form, solver=solver, exact=True).exact
    assert (2 * true.b, true.epsilon) == (sum(true.b_interval), 0)


def test_a_constraint_on_b_bounds_nu_svc_only_from_the_side_that_matters():
    def solved(constraint):
        return qpsvm.solve(
            [-1, 1, 0], [1, -1, -1], formulation("nu-svc", nu=1, subject_to=constraint)
        )

    assert solved(lambda w, b: [b >= -1]).gap <= 1e-9
    with pytest.raises(InputError, match="largest that works is 2/3"):
        solved(lambda w, b: [w + b <= 1])


def test_numbers_at_the_ends_of_the_floats():
    with pytest.raises(qpsvm.NotCertifiedError, match="range of floats"):
        qpsvm.solve([0, 0], [0, 1e-200], formulation("squared-svr", epsilon=0))
    vast = qpsvm.solve(
        [1e160] * 3, [0, 1, 2], formulation("crammer-singer", bias="free"), solver="newton"
    )
    assert vast.lower <= 3 <= vast.upper  # the rows are equal, so each pays 1
    light = qpsvm.solve([0, 1, 2], [-1, 1, 1], sample_weight=[1, 1, F(1, 10**400)])
    assert light.lower <= 1.5 <= light.upper


def test_a_kernel_that_overflows_floats_gets_bounds_and_no_crash():
    X = [1e30, 2e30, 3e30]
    with pytest.raises(qpsvm.NotCertifiedError, match="range of floats"):
        qpsvm.solve(X, [-1, 1, 1], formulation(kernel=qpsvm.Polynomial(7)))


@pytest.mark.parametrize("seed", range(6))
def test_rbf_on_rows_so_far_apart_that_their_distances_cancel_in_long_floats(seed):
    # The kernel is the identity, but for far less than any rounding.
    X = np.random.default_rng(seed).integers(1, 10**6, size=(3, 3)) * 1.0000000000000002e30
    y = [3, 2.99999999, 2.99999999]
    form = formulation("nu-svr", bias="penalized")
    far = qpsvm.solve(X, y, form.replace(kernel=qpsvm.RBF(gamma=0.01)), solver="newton")
    assert far.lower <= qpsvm.solve(np.eye(3), y, form, exact=True).exact.objective <= far.upper


def test_one_of_many_l1_optima_has_no_rounding_in_its_fractions():
    # Any w >= 0 with w₁ + w₂ = 1 is optimal, since the two columns are equal.
    form = formulation(C=2, penalty="l1")
    best = qpsvm.solve([[1, 1, 5], [3, 3, 5]], [-1, 1], form, exact=True).exact
    assert (sum(best.w), best.b) == (1, -2)
    assert max(weight.denominator for weight in best.w) <= 2
