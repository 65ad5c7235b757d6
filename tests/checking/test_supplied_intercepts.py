"""A b, ρ or ε that an answer leaves out gets the value that serves the answer's own w best."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from qpsvm import check, formulation, solve
from tests.draws import draw, seeds
from tests.exact_gap import ExactProblem

SIDE_CONSTRAINTS = {
    "none": None,
    "on w": lambda w, b: [w >= -5],
    "on b": lambda w, b: [b <= 5, b >= 0],
    "on both": lambda w, b: [w + b <= 2],
}


@pytest.mark.parametrize("name", ["soft", "squared-hinge"])
@pytest.mark.parametrize("share", [0, 0.3, 1])
@pytest.mark.parametrize("side", SIDE_CONSTRAINTS)
def test_under_l1_any_optimal_w_gets_the_penalized_bias_that_suits_it(name, share, side):
    # The column of ones is the bias's twin, so optima share their sum in any proportion.
    X = np.ones((4, 1))
    y = [1, 1, 1, -1]
    form = formulation(name, bias="penalized", penalty="l1", subject_to=SIDE_CONSTRAINTS[side])
    total = 1 if name == "soft" else 3 / 8  # the minimum of |t| + 3·loss(1 − t) + loss(1 + t)
    verdict = check(X, y, form, {"w": [share * total]})
    assert verdict.passed
    assert verdict.details["b"] == pytest.approx((1 - share) * total, abs=1e-12)
    assert not check(X, y, form, {"w": [1.5 * total]}, diagnose=False).passed


@pytest.mark.parametrize("w", [0, 0.1, 0.25])
def test_a_side_constraint_that_binds_limits_the_supplied_bias(w):
    X = np.ones((4, 1))
    y = [1, 1, 1, -1]
    form = formulation(bias="penalized", penalty="l1", subject_to=lambda w, b: [w + b <= 0.25])
    verdict = check(X, y, form, {"w": [w]})
    assert verdict.passed
    assert verdict.details["b"] == pytest.approx(0.25 - w, abs=1e-12)


@pytest.mark.parametrize(
    ("form", "w", "b"),
    [
        # With w = ½, ½b² + C·max(0, 3/2 + b) + C·max(0, −½ − b) has the slope b + C above −½.
        (formulation(C=0.25, bias="penalized"), 0.5, -0.25),
        (formulation(C=10, bias="penalized"), 0.5, -0.5),
        (formulation(C=0.05, bias="penalized", bias_scale=2), 0.5, -0.2),
        # With w = 2 a hard margin needs −5 <= b <= −3, and with w = ½ no b meets it.
        (formulation("hard", bias="penalized"), 2, -3),
        (formulation("hard", bias="penalized"), 0.5, -1),
    ],
)
def test_a_wrong_w_gets_its_own_best_penalized_bias(form, w, b):
    verdict = check([[1], [3]], [-1, 1], form, {"w": [w]}, diagnose=False)
    assert not verdict.passed
    assert verdict.details["b"] == pytest.approx(b, rel=1e-12)
    assert any("the best b for its w" in note for note in verdict.notes)


@pytest.mark.parametrize("seed", seeds(20))
def test_no_other_penalized_bias_serves_a_random_w_better(seed):
    names = ("soft", "squared-hinge", "logistic", "svr", "squared-svr")
    problem = draw(seed, names, kernels=("linear",))
    if problem.form.multiclass:
        problem = draw(seed, ("svr", "squared-svr"), kernels=("linear",))
    problem = replace(problem, form=problem.form.replace(bias="penalized", subject_to=None))
    best = problem.solve()
    w = best.w * np.random.default_rng(seed).uniform(0, 2, size=best.w.shape)
    b = problem.check({"w": w}, diagnose=False).details["b"]

    objective = ExactProblem(problem, None).objective
    least = float(objective({"w": w, "b": np.array(b)}))
    for other in (0, best.b, b * 0.999, b * 1.001, b - 1e-3, b + 1e-3):
        assert least <= float(objective({"w": w, "b": np.array(float(other))})) * (1 + 1e-9)


@pytest.mark.parametrize("bias", ["free", "penalized"])
@pytest.mark.parametrize(("across", "down"), [(1, 2), (3, 7), (5, 2), (8, 3)])
def test_a_rounded_w_passes_though_far_rows_spoil_the_bias_for_a_near_one(bias, across, down):
    # On the two far rows the terms of w·x cancel, so rounding w moves their margins by about 1e-4.
    far = np.array([across, -down]) * 10**12
    X = np.array([[0, 0], far + np.array([3, 1]), np.array([1, 4]) - far])
    y = [-1, 1, 1]
    form = formulation("hard", bias=bias)
    w = solve(X, y, form, exact=True).exact.w.astype(float)
    assert check(X, y, form, {"w": w}).passed
    assert not check(X, y, form, {"w": w * [1 + 1e-13, 1]}, diagnose=False).passed


@pytest.mark.parametrize("name", ["crammer-singer", "weston-watkins"])
@pytest.mark.parametrize("C", [100, 1e12])
@pytest.mark.parametrize("excess", [1e-7, 1e-5])
def test_joint_biases_follow_a_w_that_is_slightly_too_long(name, C, excess):
    # The optimum has the weights −1, 0 and 1, no slack and the objective 1. A longer w has no slack
    # either if its biases grow with it, but has some with the optimum's.
    form = formulation(name, C=C, bias="free")
    W = np.array([[-1], [0], [1]]) * (1 + excess)
    verdict = check([[99], [101], [103]], [0, 1, 2], form, {"w": W}, diagnose=False)
    assert verdict.gap == pytest.approx((1 + excess) ** 2 - 1, rel=1e-3)
    assert verdict.passed == (excess < 1e-6)
    assert any("the best b for its w" in note for note in verdict.notes)


def test_a_wrong_w_gets_its_own_best_penalized_joint_biases():
    # With w = 0 and b = (t, −t), the objective is t² + C·(3·(1 − 2t) + (1 + 2t)), least at t = 2C.
    form = formulation("weston-watkins", C=0.1, bias="penalized")
    verdict = check([[1], [2], [3], [4]], [0, 0, 0, 1], form, {"w": [[0], [0]]}, diagnose=False)
    assert verdict.details["b"] == pytest.approx([0.2, -0.2], rel=1e-9)


def test_a_wrong_w_gets_its_own_best_penalized_bias_and_rho():
    # With w = 1 the margins are −1 − b and 3 + b. The best ρ is the lesser, so that the objective
    # is ½ + ½b² + (1 + b)/4 for b >= −2, which is least at b = −¼.
    form = formulation("nu-svc", nu=0.25, bias="penalized")
    verdict = check([[1], [3]], [-1, 1], form, {"w": [1]}, diagnose=False)
    assert verdict.details["b"] == pytest.approx(-0.25, rel=1e-9)
    assert verdict.details["objective"] == pytest.approx(1 / 2 + 1 / 32 + 3 / 16, rel=1e-9)


@pytest.mark.parametrize(("miss", "passes"), [(1e-7, True), (1e-5, False)])
def test_a_supplied_bias_may_miss_a_hard_margin_by_as_much_as_a_stated_one(miss, passes):
    # The optimum is w = (1, −1)/10⁶ and b = 0. This w meets both margins only with b = miss, which
    # costs far more than tol. With b = 0 it misses one of them by `miss`.
    X = [[1e6, 0], [0, 1e6]]
    w = np.array([1 - miss, -1 - miss]) / 1e6
    form = formulation("hard", bias="penalized")
    for answer in ({"w": w, "b": 0}, {"w": w}):
        assert check(X, [1, -1], form, answer, diagnose=False).passed == passes


COUPLED = ("crammer-singer", "weston-watkins", "cs231n", "nu-svc", "nu-svr")
"""Formulations whose intercepts may not be chosen one at a time."""
CONSTRAINED = ("hard", "soft", "nu-svc", "nu-svr", "svr", "squared-hinge")
ONCE_FAILED = [(COUPLED, seed) for seed in (6, 14, 64, 67, 70, 107, 109, 121, 123, 139, 172)]
ONCE_FAILED += [(CONSTRAINED, seed) for seed in (701, 906, 1642, 1968, 2625)]
"""Draws on which a near optimum failed only without its intercepts."""


def near_optima(problem, best):
    """Yield answers that are ever further from the optimum, in length and then in direction."""
    rng = np.random.default_rng(problem.seed)
    name = problem.form.weights_name
    for error, turns in itertools.product((1e-9, 1e-6, 1e-3), (False, True)):
        fields = (name, *problem.form.intercept_names)
        answer = {each: np.array(getattr(best, each)) * (1 + error) for each in fields}
        answer[name] *= 1 + turns * error * rng.normal(size=answer[name].shape)
        yield answer


def with_intercepts(seed, names):
    """Return a draw in one part, in which an answer may leave out every intercept."""
    while True:
        problem = replace(draw(seed, names), solver="newton")
        form = problem.form
        states_b_through_beta = form.bias == "penalized" and form.weights_name == "beta"
        if form.intercept_names and not (form.multiclass or states_b_through_beta):
            best = problem.solve()
            if best is not None:
                return problem, best
        seed += 10**6


@pytest.mark.parametrize(("names", "seed"), [*ONCE_FAILED, *((COUPLED, s) for s in seeds(6))])
def test_an_answer_that_passes_with_its_intercepts_passes_without_them(names, seed):
    problem, best = with_intercepts(seed, names)
    name = problem.form.weights_name
    for answer in near_optima(problem, best):
        needed = problem.check(answer, key=best, tol=0, diagnose=False).tol_needed
        tol = max(1.01 * needed, 1e-11)
        problem.check({name: answer[name]}, key=best, tol=tol, diagnose=False).require()


@pytest.mark.parametrize("seed", seeds(12))
def test_no_other_joint_biases_serve_a_random_w_better(seed):
    problem = draw(seed, COUPLED[:3], kernels=("linear",), exponents=(-1, 0, 1))
    bias = ("free", "penalized")[seed % 2]
    problem = replace(problem, form=problem.form.replace(bias=bias, bias_scale=None))
    best = problem.solve()
    w = best.w * np.random.default_rng(seed).uniform(0, 2, size=best.w.shape)
    verdict = problem.check({"w": w}, key=best, diagnose=False)
    b = np.array(verdict.details["b"])
    if any("one column for each class" in note for note in verdict.notes):
        w = w.T

    # The loss bends only where two biases differ by a certain amount. So if any change gains, so
    # does one that moves some of the biases up or down together.
    objective = ExactProblem(problem).objective
    least = float(objective({"w": w, "b": b}))
    for moved in itertools.product((0, 1), repeat=len(b)):
        for step in (-1e-5, 1e-5):
            other = b + step * np.array(moved)
            assert least <= float(objective({"w": w, "b": other})) * (1 + 1e-11)


@pytest.mark.parametrize(
    "beta", [[1e308, 1e308, 1, 0], [1e16, -1e16, 1, 0], [10**17, 100 - 10**17, 1, 0]]
)
def test_huge_coefficients_do_not_excuse_the_wrong_penalized_b_that_they_imply(beta):
    # The first two rows are 0, so w = 1 is optimal. But the optimal b is −1, and Σ β is not.
    form = formulation("soft", bias="penalized")
    assert not check([0, 0, 1, 2], [-1, -1, 1, 1], form, {"beta": beta}, diagnose=False)
