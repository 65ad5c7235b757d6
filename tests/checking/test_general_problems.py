"""Verdicts where the problem has a second intercept, an optimum of 0 or less, or hard constraints.

Each problem has two rows, and an optimum that is found by hand.
"""

import math

import pytest

from qpsvm import check, formulation

NU_SVC = formulation("nu-svc", nu=0.5)


def judge(form, X=(0, 2), y=(-1, 1)):
    """Return what judges answers."""
    return lambda **answer: check(X, y, form, answer, tol=1e-6, diagnose=False)


def test_a_second_intercept_is_supplied_and_a_negative_optimum_counts_by_its_size():
    # ½w² − ρ/2 + ½ Σ max(0, ρ − y f(x)) is least at w = ρ = −b = ½, where it is −1/8.
    verdict = judge(NU_SVC)
    assert verdict(w=[0.5])
    assert verdict(w=[0.5], b=-0.5, alpha=[0.25, 0.25], objective=-0.125, support=[0, 1])
    assert verdict(w=[1]).gap == pytest.approx(1)  # the objective is 0
    assert verdict(w=[0.5], b=0).gap == pytest.approx(2)  # and here 1/8
    assert not verdict(w=[0.5], objective=0.125)
    assert not verdict(w=[0.5], support=[0])


def test_an_alpha_that_cannot_be_made_feasible_fails():
    verdict = judge(NU_SVC)(w=[0.5], alpha=[0, 0])
    assert not verdict
    assert verdict.dual_gap == math.inf
    assert verdict.details["violation"] == 1


def test_an_intercept_that_is_no_bias_is_not_taken_for_one():
    # ½w² − ρ/2 + max(0, ρ − 2w) is least at w = 1 and ρ = 2.
    verdict = judge(NU_SVC.replace(bias="none"), X=[-2, 2])
    assert verdict(w=[1], b=0)
    assert not verdict(w=[1], b=2)


def test_beside_an_optimum_of_zero_the_gap_has_the_problem_s_scale():
    # With w = 0, any b from −1 to 1 has both targets in the tube.
    verdict = judge(formulation("svr", C=0.5, epsilon=1), y=[0, 0])
    assert verdict(w=[0], b=0.5, alpha=[[0, 0], [0, 0]])
    assert verdict(w=[0.5], b=0).gap == pytest.approx(1)  # this w moves the scores by 1


def test_a_hard_constraint_among_soft_ones_must_hold():
    # ½w² + ½ max(0, 1 + b) with 2w + b >= 3 is least at w = b = 1.
    verdict = judge(formulation(C=0.5, subject_to=lambda w, b: [2 * w + b >= 3]))
    assert verdict(w=[1])
    assert "constraint 0 of subject_to is missed" in verdict(w=[1], b=0).summary
    assert not verdict(w=[1], b=0)


def test_a_hard_margin_must_hold_where_a_multiple_of_the_answer_may_be_infeasible():
    # ½w² with −b >= 1, 2w + b >= 1 and w <= 5 is least at w = −b = 1.
    verdict = judge(formulation("hard", subject_to=lambda w, b: [w <= 5]))
    assert verdict(w=[1])
    assert "the least margin is 0.5 and not 1" in verdict(w=[1], b=-1.5).summary
    assert not verdict(w=[1], b=-1.5)
