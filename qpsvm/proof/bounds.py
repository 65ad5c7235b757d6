"""Rigorous bounds on the optimum, from any point at all."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from qpsvm.arithmetic.balls import INFLATION, UNIT
from qpsvm.arithmetic.base import Arithmetic, Proving, Value
from qpsvm.arithmetic.numbers import Array, Numbers, float_above, rational
from qpsvm.formulations.problem import Problem
from qpsvm.formulations.spaces import Tick, no_tick
from qpsvm.proof.bias import best_bias_shifts, bias_may_vary
from qpsvm.proof.objectives import Model, Objectives, largest_pull
from qpsvm.proof.point import Point

WIDEST_GAP, WIDEST_LOGISTIC_GAP = 1e-9, 1e-6
"""The promise: upper − lower is at most this share of lower."""
W_ERROR = 1e-3
"""A proof is taken further, where that is affordable, until it pins w down to this share. The
bound goes with the root of the gap, so w itself is then right to about the square of this."""
REPORTED_ERROR = 1e-8
"""How far, relatively, a reported α, slack or end of b's interval may be from its exact value."""


@dataclass(frozen=True, eq=False)
class Certificate:
    """lower <= optimum <= upper.

    `upper` bounds the primal objective at `scale` times the point's weights and bias. `lower`
    bounds the dual objective at `feasible_alpha` of the point's α.
    """

    point: Point
    model: Model
    """The point's margins and norm, in the arithmetic of the proof."""
    scale: float
    lower: float
    upper: float
    w_radius: float
    """`scale` times the point's w is proved to lie within this distance of the optimal w."""
    is_tight: bool
    """Whether the bounds keep the promise, and the estimates below are fit to report."""
    objective: float
    squared_norm: float
    slacks: Array
    bias_shifts: tuple[float, float]
    """From the point's b to the ends of the interval of best b."""


def widest_gap(problem: Problem) -> float:
    return WIDEST_LOGISTIC_GAP if problem.is_logistic else WIDEST_GAP


def is_narrow(problem: Problem, lower: float, upper: float) -> bool:
    if not 0 < lower <= upper < math.inf:
        return False
    return bool(
        rational(upper) - rational(lower) <= rational(widest_gap(problem)) * rational(lower)
    )


def certify(
    problem: Problem, point: Point, arithmetic: Proving, tick: Tick = no_tick
) -> Certificate:
    """Bound the optimum. A poor point or too short an arithmetic gives wide bounds, never false."""
    with arithmetic.active():
        objectives = Objectives(problem, arithmetic, tick)
        model = objectives.model(point.weights, point.bias)
        below, above = arithmetic.enclose(model.margins)
        alpha = feasible_alpha(problem, arithmetic, point.alpha)
        dual = objectives.dual(alpha, problem.layout.examples_with(point.alpha.nonzero()))
        lower = max(float(arithmetic.enclose(dual)[0]), 0.0)  # no objective is negative
        gap, scale, upper = min(
            _from_above(objectives, arithmetic, model, scale, dual)
            for scale in {1.0, _lifting_scale(below, above, problem.is_hard)}
        )

        margins, given = arithmetic.floats(model.margins), point.alpha.floats
        shifts = best_bias_shifts(problem, margins) if bias_may_vary(problem) else (0.0, 0.0)
        allowed = REPORTED_ERROR / 4
        return Certificate(
            point,
            model,
            scale,
            lower,
            upper,
            w_radius=_radius(problem, gap),
            is_tight=bool(
                is_narrow(problem, lower, upper)
                and scale - 1 <= allowed
                and (above - below < allowed * (1 + abs(margins))).all()
                and (abs(arithmetic.floats(alpha) - given) <= allowed * given).all()
                and abs(sum(shifts)) <= allowed * (1 + abs(point.bias.floats).max())
            ),
            # The dual is flat at the optimum, so its value is the better estimate.
            objective=min(upper, max(lower, float(arithmetic.floats(dual)))),
            squared_norm=float(arithmetic.floats(model.squared_norm)),
            slacks=arithmetic.floats(objectives.slacks(model.margins)) * (not problem.is_hard),
            bias_shifts=(float(shifts[0]), float(shifts[1])),
        )


def _from_above(
    objectives: Objectives, arithmetic: Proving, model: Model, scale: float, dual: Value
) -> tuple[float, float, float]:
    """Return a bound on the duality gap at this scale, the scale, and a bound on the objective."""
    if scale != 1:
        model = model.times(arithmetic.scalar(scale))
    if objectives.problem.is_hard and not (arithmetic.enclose(model.margins)[0] >= 1).all():
        return math.inf, scale, math.inf
    primal = objectives.primal(model)
    # Taken in the arithmetic, the gap can be far below the spacing of floats near the objective.
    return float(arithmetic.enclose(primal - dual)[1]), scale, float(arithmetic.enclose(primal)[1])


def _radius(problem: Problem, gap: float) -> float:
    """By strong convexity, a‖w − w*‖² is at most the gap. An l1 penalty has none."""
    if problem.is_l1 or gap == math.inf:
        return math.inf
    square = float_above(rational(max(gap, 0.0)) / problem.a)
    return math.sqrt(square) * INFLATION


def _lifting_scale(below: Array, above: Array, is_hard: bool) -> float:
    """Return a factor that lifts margins which may be just short of 1 clear of it.

    That makes a hard margin feasible. With a large C it also trades a loss of C times the
    rounding for a relative loss of twice the rounding. The choice needs no proof.
    """
    floors = below - (above - below) / 64
    least = floors[floors > (0 if is_hard else 1 - WIDEST_GAP)].min(initial=np.inf)
    scale = float((1 + 32 * UNIT) / least)
    return scale if 1 < scale < math.inf else 1.0


def feasible_alpha(problem: Problem, arithmetic: Arithmetic, alpha: Numbers) -> Value:
    """Return α moved onto the dual's feasible set, exactly.

    Each step multiplies by a factor in [0, 1], so it keeps what the steps before it gained.
    In an interval arithmetic the result encloses the exactly feasible point.
    """
    value = arithmetic.maximum(arithmetic.read(alpha), arithmetic.zeros(1))
    if not (problem.is_hard or problem.is_squared):
        costs = problem.costs.read(arithmetic)
        value = value * (costs / arithmetic.maximum(costs, value.sum(axis=1)))[:, None]
    if problem.free_bias:
        positive = problem.layout.labels[:, None]
        totals = [arithmetic.total(value[positive[:, 0] == label]) for label in (0, 1)]
        larger = arithmetic.maximum(*totals)
        if not arithmetic.floats(larger) > 0:
            return arithmetic.zeros(*alpha.shape)
        # Both classes end with the total Σ₋Σ₊/larger.
        value = value * (positive * (totals[0] / larger) + (1 - positive) * (totals[1] / larger))
    if problem.is_l1:
        one = arithmetic.zeros(1) + 1
        value = value / arithmetic.maximum(one, largest_pull(problem, arithmetic, value))
    return value
