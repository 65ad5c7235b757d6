"""Verdicts rest on a problem's numbers, so they hold for problems that the catalogue lacks.

Each has the rows x = 0 and x = 2, the labels −1 and +1, and an optimum that is found by hand.
"""

import math
from dataclasses import replace

import numpy as np
import pytest

from qpsvm import formulation
from qpsvm.arithmetic.numbers import Numbers
from qpsvm.checking.assessment import assess
from qpsvm.checking.reference import Reference
from qpsvm.data.dataset import dataset
from qpsvm.formulations.posing import problems
from qpsvm.problem.indexed_numbers import IndexedNumbers
from qpsvm.problem.intercepts import Intercepts
from qpsvm.solving.limits import Clock

EACH = np.array([[0], [1]])


def judge(h, e, q, costs=(0.5, 0.5), bias="free"):
    """Return what judges answers. A cost of 0 makes a constraint hard."""
    (posed,) = problems(dataset([[0], [2]], [-1, 1]), formulation(bias=bias))
    intercepts = Intercepts(
        IndexedNumbers(Numbers.of(e), EACH), Numbers.of(q), Numbers(np.zeros(len(q)))
    )
    h = IndexedNumbers(Numbers.of(h), EACH)
    costs = IndexedNumbers.of(Numbers.of(costs))
    reference = Reference.solved([replace(posed, h=h, intercepts=intercepts, costs=costs)], Clock())
    return lambda **answer: assess(reference, answer, 1e-6, "primal", Clock(), explain=False)


def test_a_second_intercept_is_supplied_and_a_negative_optimum_counts_by_its_size():
    # ½w² − ρ/2 + ½ Σ max(0, ρ − y f(x)) is least at w = ρ = −b = ½, where it is −1/8.
    verdict = judge([0, 0], [[-1, -1], [1, -1]], [0, -0.5])
    assert verdict(w=[0.5])
    assert verdict(w=[0.5], b=-0.5, alpha=[0.25, 0.25], objective=-0.125, support=[0, 1])
    assert verdict(w=[1]).gap == pytest.approx(1)  # the objective is 0
    assert verdict(w=[0.5], b=0).gap == pytest.approx(2)  # and here 1/8
    assert not verdict(w=[0.5], objective=0.125)
    assert not verdict(w=[0.5], support=[0])


def test_an_alpha_that_cannot_be_made_feasible_fails():
    verdict = judge([0, 0], [[-1, -1], [1, -1]], [0, -0.5])(w=[0.5], alpha=[0, 0])
    assert not verdict
    assert verdict.dual_gap == math.inf
    assert verdict.details["violation"] == 1


def test_an_intercept_that_is_no_bias_is_not_taken_for_one():
    # Only x = 2 has ρ: ½w² − ρ/4 + ½ max(0, ρ − 2w) is least at w = ½ and ρ = 1.
    verdict = judge([0, 0], [[0], [-1]], [-0.25], bias="none")
    assert verdict(w=[0.5], b=0)
    assert not verdict(w=[0.5], b=1)


def test_beside_an_optimum_of_zero_the_gap_has_the_problem_s_scale():
    verdict = judge([-1, -1], [[-1], [1]], [0])
    assert verdict(w=[0], b=0.5, alpha=[0, 0])
    assert verdict(w=[0.5], b=0).gap == pytest.approx(1)  # this w moves the scores by 1


def test_a_hard_constraint_among_soft_ones_must_hold():
    # ½w² + ½ max(0, 1 + b) with 2w + b >= 3 is least at w = b = 1.
    verdict = judge([1, 3], [[-1], [1]], [0], costs=[0.5, 0])
    assert verdict(w=[1])
    assert "the least margin is 2 and not 3" in verdict(w=[1], b=0).summary
    assert not verdict(w=[1], b=0)
