"""How near a checked key's w, intercepts and margin are to the optimum's.

Bounds that are 1e-9 apart need not pin these down: with a large C, the penalty on w can be a far
smaller share of the objective than that. Like `standalone`, this uses nothing of the solver's.
"""

from __future__ import annotations

import math
from functools import reduce
from typing import NamedTuple

from flint import arb, fmpq

from qpsvm.keys import intervals
from qpsvm.keys.intervals import BestShifts, above
from qpsvm.keys.quantities import claimed_norm, flat, floats, intercept_places, is_exact, shifted
from qpsvm.keys.standalone import ONE, ZERO, Point, Problem, Real, Record, larger, number

_PINNED_SHARE = fmpq(1, 1000)
"""A quantity is pinned down if its radius is at most this share of its size."""
MANY_OPTIMA = "an l1 penalty may have many optima"


class Proved(NamedTuple):
    """What a `VerifiedOptimum` takes from the checker, and not from the key."""

    known: dict[str, str]
    """What is proved of each quantity, in words."""
    unproved: dict[str, str]
    """The same, for only those quantities that are not pinned down."""
    w_radius: float
    """The distance from the stated floats of w or β to the optimal w."""
    point_radius: float
    """The distance from the certificate's own w, with which a key predicts, to the optimal w."""
    b_radius: float
    margin_bounds: tuple[float, float]


def proved_by(problem: Problem, point: Point, best: BestShifts | None, claims: Record) -> Proved:
    """Return what a point that passed the checker proves, beyond its bounds.

    `best` is what `intervals.best_shifts` returns for the point.
    """
    norm = arb(point.squared_norm).nonnegative_part().sqrt()
    unit = _margin_unit(problem, point)
    doubts = _slackness_doubts(problem, point, norm, unit)
    intercepts = list(intercept_places(problem))
    if problem.form.bias == "none":
        intercepts.remove("b")
    if problem.is_l1:  # which is not strictly convex
        known = dict.fromkeys(["w", "margin", *intercepts], MANY_OPTIMA)
        return Proved(
            known=known,
            unproved=known | doubts,
            w_radius=math.inf,
            point_radius=math.inf,
            b_radius=math.inf if intercepts else 0.0,
            margin_bounds=(0.0, math.inf),
        )

    # The primal bound is taken at scale·w. By strong convexity that is within √(gap/a) of the
    # optimal w, and it is |scale − 1|·‖w‖ from w itself.
    gap = point.primal - point.dual
    radius = arb(gap / problem.a).nonnegative_part().sqrt() + abs(point.scale - 1) * norm
    # The margin's error is that of the ‖w‖ for which it stands, so both are measured against ‖w‖.
    errors = {"w": radius, "margin": radius + abs(claimed_norm(claims) - norm)}
    loose = [name for name, error in errors.items() if not error <= _PINNED_SHARE * norm]

    w_radius = above(radius + _rounding_radius(problem, point, claims))
    known = {"w": f"within {_rounded_up(w_radius)} of the optimal w"}
    if norm > 0 and "w" not in loose and not arb(w_radius) <= _PINNED_SHARE * norm:
        known["w"] = (
            f"within {_rounded_up(above(radius))} of the optimal w in the certificate, but "
            f"only within {_rounded_up(w_radius)} in the floats of beta"
        )

    shifts = _optimal_shifts(problem, point, best, radius) if intercepts else []
    b_radius = 0.0
    for name in intercepts:
        stated = flat([claims[f"{name}_interval"], claims[name]])
        error = max(map(_distance, stated, shifted(problem, point, name, shifts)))
        known[name] = f"within {_rounded_up(error)} of the optimal {name}"
        b_radius = max(b_radius, error)
        size = unit + _largest_bias(problem, point) if name == "b" else unit
        if not arb(error) <= _PINNED_SHARE * size:
            loose.append(name)

    least, greatest = _margin_bounds(norm, radius)
    known["margin"] = f"between {least} and {greatest}" if least < math.inf else "none, since w = 0"
    return Proved(
        known=known,
        unproved={name: known[name] for name in loose} | doubts,
        w_radius=w_radius,
        point_radius=above(radius),
        b_radius=b_radius,
        margin_bounds=(least, greatest),
    )


def _margin_bounds(norm: arb, radius: arb) -> tuple[float, float]:
    """Bound 1/‖w*‖, where ‖w*‖ is within `radius` of `norm`. Both ends are rounded outwards."""
    least = math.inf if norm + radius == 0 else -above(-1 / (norm + radius).upper())
    greatest = above(1 / (norm - radius)) if norm > radius else math.inf
    return least, greatest


def _rounding_radius(problem: Problem, point: Point, claims: Record) -> arb:
    """Bound the distance from the stated floats of w or β to the certificate's w.

    The bound holds whether a float is read in binary or as its shortest decimal.
    """
    has_fractions = claims["exact"] is not None
    if problem.is_linear and not has_fractions:  # each float has been checked to be the nearest
        underflow = arb(math.ulp(0)) * len(point.weights)
        return arb(point.squared_norm).sqrt() * math.ulp(1) + underflow
    stated = floats(claims["w" if problem.is_linear else "beta"])
    total = arb(0)
    for position in stated.keys() | point.weights.keys():
        value = stated.get(position, 0.0)
        true = point.weights.get(position, ZERO)
        error = abs(arb(true) - value)
        is_true_in_both_readings = has_fractions and number(value) == true and error == 0
        if not is_true_in_both_readings:
            error += math.ulp(value)
        if not problem.is_linear:  # an error in βᵢ moves w along φ(xᵢ)
            error *= problem.products.length(problem, position // problem.m)
        total += error
    return total


def _margin_unit(problem: Problem, point: Point) -> fmpq:
    """Return the scale of a margin: the largest |h|, but at most 1, plus any |ρ| or |ε|."""
    if problem.form.loss == "log":
        return ONE
    right_sides = (abs(group.constraints[0].h) for group in problem.groups if group.row < problem.n)
    rho_or_epsilon = point.v[problem.m :]
    return sum(map(abs, rho_or_epsilon), min(ONE, max(right_sides)))


def _largest_bias(problem: Problem, point: Point) -> fmpq:
    return max(map(abs, point.v[: problem.m]))


def _optimal_shifts(
    problem: Problem, point: Point, best: BestShifts | None, radius: arb
) -> list[tuple[Real, Real, Real]]:
    """Enclose each intercept's shifts to the least, the greatest and the reported optimal value.

    `radius` bounds the distance from the point's w to the optimal w.
    """
    is_optimal = is_exact(point)
    # A penalized b is a multiple of one more weight, which the gap bounds as it does w.
    b_error: Real = ZERO
    if problem.bias_scale and not is_optimal:
        scaling_error = abs(point.scale - 1) * _largest_bias(problem, point)
        b_error = problem.bias_scale * radius + scaling_error

    if best is None:  # the intercepts are coupled
        if is_optimal:
            return [(*ends, ZERO) for ends in intervals.coupled_ranges(problem, point, ZERO)]
        widened = _at_optimal_w(problem, point, radius, b_error)
        ranges = intervals.coupled_ranges(problem, widened, point.primal - point.dual)
        # Each of the three values may lie anywhere in the range.
        return [(ball, ball, ball) for ball in map(_ball_around, ranges)]

    all_ends = best.ends
    if all_ends and not is_optimal:
        lines = intervals.lines_of(problem, _at_optimal_w(problem, point, radius, b_error)) or []
        all_ends = list(map(intervals.enclose_best_t, lines, best.ends))
    middles = [(middle, middle) for middle in map(intervals.middle, all_ends)]
    shifts = []
    for j in range(len(point.v)):
        least, greatest = intervals.range_of_intercept(j, best.rates, all_ends)
        middle, _ = intervals.range_of_intercept(j, best.rates, middles)
        shifts.append((least, greatest, middle))
    if problem.bias_scale and not is_optimal:
        ball = arb(0, b_error)
        shifts[: problem.m] = [(ball, ball, ball)] * problem.m
    return shifts


def _ball_around(ends: intervals.Ends) -> arb:
    least, greatest = ends
    if least is None or greatest is None:
        return arb(0, math.inf)
    return arb(least).union(arb(greatest))


def _at_optimal_w(problem: Problem, point: Point, radius: arb, b_error: Real) -> Point:
    """Widen the shortfalls until they enclose those of the optimal w and any penalized b.

    By Cauchy–Schwarz, a move of w by at most `radius` changes z·w by at most radius·‖z‖.
    """
    rate = radius * arb(min(problem.m, 2)).sqrt()  # a joint problem's z holds φ(x) and −φ(x)
    widened = []
    for group, shortfalls in zip(problem.groups, point.shortfalls, strict=True):
        from_w = rate * problem.products.length(problem, group.row)
        group_shortfalls = []
        for constraint, shortfall in zip(group.constraints, shortfalls, strict=True):
            from_b = abs(constraint.e.get(0, 0)) * b_error
            group_shortfalls.append(shortfall + arb(0, from_w + from_b))
        widened.append(group_shortfalls)
    return point._replace(shortfalls=widened)


def _distance(stated: Real, true: Real) -> float:
    """Bound the distance of two numbers, of which None is an interval's infinite end."""
    if stated is None or true is None:
        return 0.0 if stated is true else math.inf
    distance = above(abs(stated - true))
    return math.inf if math.isnan(distance) else distance


def _slackness_doubts(problem: Problem, point: Point, norm: arb, unit: fmpq) -> dict[str, str]:
    """Name a row that may break complementary slackness, as a tiny α can within the gap.

    `norm` is ‖w‖, and `unit` the scale of a margin. The result is a part of `Proved.unproved`.
    """
    doubts: dict[str, str] = {}
    allowance = _PINNED_SHARE * unit
    for (i, _, loss, constraints), shortfalls in zip(problem.groups, point.shortfalls, strict=True):
        for place, constraint in enumerate(constraints):
            if loss == "log" or (i, constraint.column) not in point.alpha:
                continue
            shortfall = shortfalls[place]
            if i < problem.n:  # the shortfall must be its group's greatest, and at least 0
                others = shortfalls[:place] + shortfalls[place + 1 :]
                if not shortfall + allowance >= reduce(larger, others, ZERO):
                    text = f"row {i} has α > 0, but is not shown to reach its margin"
                    doubts.setdefault("support", text)
            else:  # a side constraint is measured against the size of its own terms
                size_of_w_term = problem.products.length(problem, i) * norm
                size_of_b_term = abs(constraint.e[0]) * (unit + abs(point.v[0]))
                if shortfall + _PINNED_SHARE * (size_of_w_term + size_of_b_term) < 0:
                    text = f"row {i - problem.n} of subject_to has a multiplier, but does not bind"
                    doubts.setdefault("multipliers", text)
    return doubts


def _rounded_up(radius: float) -> str:
    """Return three digits that are at least the radius. To round them costs less than 1%."""
    return f"{radius * 1.01:.3g}"
