"""The table of the Karush-Kuhn-Tucker (KKT) conditions, with their residuals."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qpsvm.arithmetic.base import Arithmetic
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, fraction
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.formulations.notation import Intercept, notation
from qpsvm.formulations.posing import Posed
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem
from qpsvm.proof.objectives import Objectives
from qpsvm.rendering.text import number
from qpsvm.results.optimum import Optimum
from qpsvm.solving.residuals import Residuals


class _Condition(NamedTuple):
    name: str
    equation: str
    residuals: Array
    """By how much each instance of the condition is missed. Empty if the problem has none."""


def kkt_table(best: Optimum) -> Any:
    """Return each condition that applies, with its largest residual at the optimum as reported."""
    problem, point = best.evidence.solved()
    arithmetic = RATIONALS if best.exact else FLOATS
    with arithmetic.active():
        residuals = Residuals.of(problem, arithmetic, point)
        if not problem.penalty.is_strongly_convex:
            residuals = _with_l1_stationarity(residuals, problem, arithmetic, point)
    conditions = _of_weights(problem, residuals) + _of_constraints(problem, residuals)
    lines = [
        (name, equation, float(arithmetic.floats(abs(misses).max())))
        for name, equation, misses in conditions
        if misses.size > 0
    ]
    return pd.DataFrame(lines, columns=["condition", "equation", "residual"]).set_index("condition")


def _of_weights(problem: Posed, residuals: Residuals) -> list[_Condition]:
    """Return the stationarity of the Lagrangian in w, and in each intercept: b, ρ or ε."""
    symbols = notation(problem)
    row_vector = {"x": "xᵢ", "φ": "φ(xᵢ)"}[problem.kernel.symbol]
    combination = f"{symbols.combination} {row_vector}"
    if problem.side_constraints is not None:
        combination += " + Σ λⱼ aⱼ"
    in_w = _penalized_equation(problem, "w", combination)
    conditions = [_Condition("stationarity in w", in_w, residuals.stationarity_in_w)]
    for intercept in symbols.intercepts:
        equation = _intercept_equation(problem, intercept)
        misses = np.ravel(residuals.stationarity_in_v[intercept.places])
        conditions.append(_Condition(f"stationarity in {intercept.name}", equation, misses))
    return conditions


def _intercept_equation(problem: Posed, intercept: Intercept) -> str:
    """Write that the Lagrangian is stationary in one intercept."""
    combination = intercept.combination
    has_side_terms = (
        intercept.name == "b"
        and problem.side_constraints is not None
        and problem.side_constraints.has_b
    )
    if has_side_terms:
        combination += " + Σ λⱼ eⱼ"
    scale = problem.intercepts.scales.floats[intercept.places].max()
    if scale == 0:  # the intercept is free
        return f"{combination} = {intercept.price}"
    if scale != 1:
        factor = "bias_scale²" if problem.penalty.is_strongly_convex else "bias_scale"
        combination = f"{factor} ({combination})" if has_side_terms else f"{factor} {combination}"
    return _penalized_equation(problem, intercept.name, combination)


def _penalized_equation(problem: Problem, variable: str, combination: str) -> str:
    """Write that the penalty's slope in a variable equals a combination of the multipliers."""
    if problem.penalty.is_strongly_convex:
        return f"{_factor(2 * problem.a)}{variable} = {combination}"
    return f"{combination} ∈ {_factor(problem.a)}∂‖{variable}‖₁"


def _factor(value: Any) -> str:
    """Write a coefficient and a space, or nothing if the coefficient is 1."""
    return "" if value == 1 else f"{number(fraction(value))} "


def _of_constraints(problem: Posed, residuals: Residuals) -> list[_Condition]:
    """Return stationarity in the slacks, feasibility, and complementary slackness."""
    symbols = notation(problem)
    alpha = symbols.alpha
    xi = symbols.slack
    total = symbols.group_sum
    minus_h = symbols.h.replace("±", "∓ ") if "±" in symbols.h else f"− {symbols.h}"
    constraint = f"{symbols.margin} ≥ {symbols.h}"
    surplus = f"{symbols.margin} {minus_h}"
    if not problem.hard.all():
        constraint += f" − {xi}"
        surplus += f" + {xi}"

    # The groups of the data's rows come first, and those of the side constraints follow.
    row_groups = len(problem.rows) * problem.layout.groups_each
    row_feasibility, side_feasibility = np.split(residuals.primal_feasibility, [row_groups])
    row_slackness, side_slackness = np.split(residuals.slackness_of_margins, [row_groups])
    return [
        _Condition("stationarity in ξ", f"{alpha} = 2cᵢ{xi}", residuals.stationarity_in_slacks),
        _Condition("primal feasibility", constraint, row_feasibility),
        _Condition("dual feasibility", f"{alpha} ≥ 0", residuals.dual_feasibility),
        _Condition("dual feasibility of caps", f"{total} ≤ cᵢ", residuals.feasibility_of_caps),
        _Condition("slackness of margins", f"{alpha} ({surplus}) = 0", row_slackness),
        _Condition("slackness of caps", f"(cᵢ − {total}) {xi} = 0", residuals.slackness_of_caps),
        _Condition("side constraints", "aⱼ·w + eⱼb ≥ hⱼ", side_feasibility),
        _Condition("slackness of side constraints", "λⱼ (aⱼ·w + eⱼb − hⱼ) = 0", side_slackness),
    ]


def _with_l1_stationarity(
    residuals: Residuals, problem: Problem, arithmetic: Arithmetic, point: Point
) -> Residuals:
    """Replace the residuals of stationarity by those of the penalty a‖w‖₁."""
    objectives = Objectives(problem, arithmetic)
    alpha = arithmetic.read(point.alpha)
    support = problem.layout.examples_with(alpha != 0)
    sums_for_w, sums_for_v = objectives.combination(alpha, support)
    in_w = _distance_to_subdifferential(sums_for_w, point.weights.floats, objectives.a)
    penalized = problem.intercepts.scales.nonzero()
    in_v = residuals.stationarity_in_v.copy()
    penalized_v = point.v.floats[penalized]
    in_v[penalized] = _distance_to_subdifferential(sums_for_v, penalized_v, objectives.a)
    return residuals._replace(stationarity_in_w=in_w, stationarity_in_v=in_v)


def _distance_to_subdifferential(sums: Array, weights: Array, a: Any) -> Array:
    """Return the signed distance from each of the `sums` to a·∂|w|, for the matching weight w.

    For two classes, the sum for feature j is Σ αᵢyᵢxᵢⱼ. `sums` and `weights` have the same shape.
    The set a·∂|w| is the point a·sign(w) where w is not 0, and the interval [−a, a] where it is.
    """
    nearest_at_zero = np.minimum(np.maximum(sums, -a), a)
    nearest = np.where(weights != 0, np.sign(weights).astype(int) * a, nearest_at_zero)
    return np.asarray(sums - nearest)
