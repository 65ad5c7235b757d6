"""A b that an answer leaves out gets the value that serves the answer's own w best."""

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
