"""Rigorous bounds on the optimum, from any point at all.

By weak duality, the dual objective at a feasible α is below the optimum, and the primal objective
at a feasible (w, v) is above it. Both are evaluated in an arithmetic that encloses the truth.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.base import Proving, Value
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, nearest_float
from qpsvm.arithmetic.outward import relative_error
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem
from qpsvm.problem.spaces import Space, Tick, no_tick
from qpsvm.proof.bias import Ends, best_shifts, intercept_shifts
from qpsvm.proof.certificate import REPORTED_ERROR, W_ERROR, Certificate, is_narrow
from qpsvm.proof.objectives import Model, Objectives
from qpsvm.proof.radii import weight_radius, with_intercept_radius
from qpsvm.proof.repair import Repair, repaired
from qpsvm.proof.settings import NEARLY_MET, SAME_BIAS

_ESTIMATE_ERROR = REPORTED_ERROR / 4
"""The relative error that each single step may add to a reported α, slack or intercept."""


class _LowerBound(NamedTuple):
    """The dual objective at the repaired α, and what the repair has done."""

    objective: float
    """A float below `dual`, or the problem's `floor` if that is higher."""
    dual: Value
    """It is None, like `repair`, if α is too far from feasible."""
    repair: Repair | None
    is_repair_slight: bool
    """Whether the point's own α is near enough to the repaired one to be reported for it."""
    is_support: Array
    """Marks the constraints whose α is above 0."""


class _UpperBound(NamedTuple):
    """Bounds on the duality gap and on the primal objective, at `scale` times the point."""

    gap: float
    objective: float
    scale: float


def certify(
    problem: Problem,
    point: Point,
    arithmetic: Proving,
    tick: Tick = no_tick,
    space: Space | None = None,
) -> Certificate:
    """Bound the optimum. A poor point or too short an arithmetic gives wide bounds, never false.

    A `space` stands in for the problem's own, and must enclose the same inner products. Under an
    l1 penalty it must have the same columns too.
    """
    with arithmetic.active():
        objectives = Objectives(problem, arithmetic, tick, space)
        certificate, dual = _bounded(objectives, arithmetic, point)
        return with_intercept_radius(objectives, certificate, dual)


def _bounded(
    objectives: Objectives, arithmetic: Proving, point: Point
) -> tuple[Certificate, Value]:
    """Return the certificate, as yet with no radius for the intercepts, and the dual objective."""
    problem = objectives.problem
    model = objectives.model(point.weights, point.v)
    margins_below, margins_above = arithmetic.enclose(model.margins)
    squared_norm = float(arithmetic.floats(model.squared_norm))

    lower, dual, repair, is_repair_slight, is_support = _lower_bound(objectives, arithmetic, point)

    # The upper bound is the primal objective at the point, or at a slightly larger multiple of it.
    upper_bound = _upper_bound(objectives, arithmetic, point, model, 1.0, dual)
    if not _is_good_enough(problem, upper_bound, squared_norm):
        lifting_scale = _lifting_scale(problem, margins_below, margins_above)
        if lifting_scale != 1:
            lifted = _upper_bound(objectives, arithmetic, point, model, lifting_scale, dual)
            upper_bound = min(upper_bound, lifted)
    gap, upper, scale = upper_bound

    # The rest are estimates for the report, which `is_tight` vouches for.
    margins = arithmetic.floats(model.margins)
    shortfalls = objectives.h - model.margins
    shortfall_floats = arithmetic.floats(shortfalls)
    v_size = 1 + abs(point.v.floats).max(initial=0)
    shifts = best_shifts(problem, FLOATS, shortfall_floats, is_support)
    reported_shifts = [_reported(ends, SAME_BIAS * v_size) for ends in shifts]
    has_no_gap = arithmetic is RATIONALS and gap == 0
    if has_no_gap:
        exact_shifts = best_shifts(problem, RATIONALS, shortfalls, is_support)
        ranges = intercept_shifts(problem, RATIONALS, exact_shifts)
    else:
        ranges = intercept_shifts(problem, FLOATS, reported_shifts)
    objective = lower
    if dual is not None:  # the dual is flat at the optimum, so its value is the better estimate
        objective = min(upper, max(lower, float(arithmetic.floats(dual))))
    is_tight = (
        is_narrow(lower, upper, problem.loss.widest_gap)
        and is_repair_slight
        and scale - 1 <= _ESTIMATE_ERROR
        and (margins_above - margins_below < _ESTIMATE_ERROR * (1 + abs(margins))).all()
        and all(abs(ends.middle()) <= _ESTIMATE_ERROR * v_size for ends in shifts)
    )
    certificate = Certificate(
        problem,
        point,
        repair,
        model,
        scale,
        lower,
        upper,
        w_radius=weight_radius(problem, gap),
        b_radius=math.inf,
        is_tight=bool(is_tight),
        is_exact=has_no_gap and scale == 1,
        objective=objective,
        squared_norm=squared_norm,
        margins=margins,
        slacks=problem.loss.slacks(FLOATS, shortfall_floats) * ~problem.hard,
        shifts=reported_shifts,
        ranges=ranges,
    )
    return certificate, dual


def _lower_bound(objectives: Objectives, arithmetic: Proving, point: Point) -> _LowerBound:
    """Make the point's α feasible, and bound the dual objective there."""
    problem = objectives.problem
    is_given = point.alpha.nonzero()
    repair, alpha = repaired(problem, arithmetic, point.alpha, objectives.space)
    if alpha is None:
        return _LowerBound(problem.floor, None, None, False, is_given)
    dual = objectives.dual(alpha, problem.layout.examples_with(is_given))
    lower = max(arithmetic.lower_end(dual), problem.floor)
    alpha_floats = arithmetic.floats(alpha)
    changes = abs(alpha_floats - point.alpha.floats)
    is_slight = bool((changes <= _ESTIMATE_ERROR * point.alpha.floats).all())
    is_support = (alpha if arithmetic is RATIONALS else alpha_floats) > 0
    return _LowerBound(lower, dual, repair, is_slight, is_support)


def _is_good_enough(problem: Problem, bound: _UpperBound, squared_norm: float) -> bool:
    """Whether the bound is so good that no multiple of the point need be tried.

    The relative gap must be at most half the widest that is accepted. And ‖w − w*‖, whose square is
    at most gap/a, must put w within `W_ERROR`·‖w‖ and b within about `W_ERROR`, with some to spare.
    """
    if not bound.gap <= problem.loss.widest_gap / 2 * abs(bound.objective) < math.inf:
        return False
    squared_radius = bound.gap / nearest_float(problem.a)
    # A free intercept is known to about w's radius times the length of the longest row.
    squared_length = problem.squared_lengths.max() if len(problem.intercepts.free) else 1
    return bool(squared_radius <= 0.8 * W_ERROR**2 * min(squared_norm, 1 / squared_length))


def _reported(shifts: Ends, noise: float) -> Ends:
    """Return an interval of shifts in floats, widened to include 0. An end within `noise` is 0."""
    least, greatest = (float(end) if abs(end) > noise else 0.0 for end in shifts)
    return Ends(min(least, 0.0), max(greatest, 0.0))


def _upper_bound(
    objectives: Objectives,
    arithmetic: Proving,
    point: Point,
    model: Model,
    scale: float,
    dual: Value,
) -> _UpperBound:
    """Bound the primal at a multiple of the point, or give ∞ if that is not proved feasible."""
    problem = objectives.problem
    if scale != 1:
        model = objectives.scaled(model, arithmetic.scalar(scale))
    if problem.has_hard:
        shortfalls_below, shortfalls_above = arithmetic.enclose(objectives.h - model.margins)
        # An example is doubtful if the enclosures do not prove that its hard constraints hold. If
        # they prove no violation either, an unscaled point can still be checked in rationals.
        doubtful = problem.layout.examples_with(~(shortfalls_above <= 0) & problem.hard[:, None])
        if len(doubtful):
            may_hold = scale == 1 and not (shortfalls_below[problem.hard] > 0).any()
            if not (may_hold and _hold_exactly(problem.subset(doubtful), point)):
                return _UpperBound(math.inf, math.inf, scale)
    primal = objectives.primal(model)
    # Taken in the arithmetic, the gap can be far below the spacing of floats near the objective.
    gap = math.inf if dual is None else arithmetic.upper_end(primal - dual)
    return _UpperBound(gap, arithmetic.upper_end(primal), scale)


def _hold_exactly(problem: Problem, point: Point) -> bool:
    """Whether a w that is given in fractions meets the hard constraints, decided in rationals.

    No enclosure can prove a constraint that holds with equality.
    """
    if not problem.is_linear or point.weights.exact is None:
        return False
    objectives = Objectives(problem, RATIONALS)
    slacks = objectives.slacks(objectives.model(point.weights, point.v).margins)
    return bool((slacks[problem.hard] == 0).all())


def _lifting_scale(problem: Problem, below: Array, above: Array) -> float:
    """Return a factor for the point that raises nearly met margins above their right sides h > 0.

    `below` and `above` enclose the margins. Multiplying the point by 1 + t multiplies each margin
    by 1 + t, which can make a hard margin feasible. It also helps a soft margin with a large C. A
    margin that is short of h = 1 by a rounding error t adds C·t to the hinge loss, whereas the
    factor raises ‖w‖² only by a share of about 2t. Any factor gives a true bound, so the choice
    needs no proof. The factor is 1 if there is nothing to raise.
    """
    h = problem.h.floats
    # The enclosures of the scaled margins will be a little wider, so room is left for that.
    shares_of_h = (below - (above - below) / 64) / h
    least_worth_lifting = np.where(problem.hard, 0, NEARLY_MET)[:, None]
    is_liftable = (h > 0) & (shares_of_h > least_worth_lifting)
    scale = float((1 + relative_error(32)) / shares_of_h[is_liftable].min(initial=np.inf))
    return scale if 1 < scale < math.inf else 1.0
