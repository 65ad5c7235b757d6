"""The best free intercepts for a given w, and how far they can be from those of the optimal w.

Each `Family` of constraints has one number t to choose, such as the bias b. Constraint r meets its
margin when t changes by s_r/σ_r, where s_r is its shortfall. That change is its *kink*, since its
hinge bends there. A change of t is called a *shift*. Here σ_r is the rate at which the margin of r
rises with t, and v is the vector of all k intercepts, which t moves along the family's `direction`.

`_minimisers` is the one weighted quantile that both fits t and bounds it. `radii` turns the bounds
into a radius, and `ranges` serves the problems whose intercepts cannot be chosen one at a time.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from qpsvm.arithmetic.balls import BALLS, Ball
from qpsvm.arithmetic.base import Arithmetic, Value
from qpsvm.arithmetic.midpoint_radius import signed
from qpsvm.arithmetic.numbers import Array, Numbers, each, nearest_float, places_of
from qpsvm.arithmetic.outward import relative_error
from qpsvm.problem.intercepts import Family
from qpsvm.problem.problem import Problem
from qpsvm.proof.settings import MAX_STEP_DOUBLINGS

_SORT_KEY_LIMIT = 10**18
"""Fractions are clipped to this size before they are rounded for sorting, lest they overflow."""


class Ends(NamedTuple):
    """An interval, in any arithmetic that can compare. An end that is missing is a float's ∞."""

    least: Any
    greatest: Any

    def middle(self) -> Any:
        """Return the midpoint, the one end of a half-line, or 0 for the whole line."""
        ends = [end for end in self if not is_infinite(end)]
        return sum(ends) / len(ends) if ends else 0


def is_infinite(end: Any) -> bool:
    return isinstance(end, float) and math.isinf(end)


def in_floats(ends: Array) -> Array:
    """Round an array of rationals, among which there may be floats such as ∞."""
    if ends.dtype == float:
        return ends.copy()
    rounded = each(lambda end: end if isinstance(end, float) else nearest_float(end), ends)
    return rounded.astype(float)


def kinks(family: Family, arithmetic: Arithmetic, shortfalls: Value) -> Value:
    """Return the kink of each constraint of a family, from all shortfalls, (groups, 1)."""
    signed_shortfalls = signed(shortfalls.reshape(-1)[family.groups], family.signs)
    if family.has_unit_rates:
        return signed_shortfalls
    return signed_shortfalls / family.rates.read(arithmetic)


def best_shifts(
    problem: Problem, arithmetic: Arithmetic, shortfalls: Value, is_support: Array
) -> list[Ends]:
    """Return, for each family, the interval of shifts that are best for a point's w.

    `shortfalls` is (groups, 1), and `is_support`, of the same shape, marks where α > 0.
    """
    # A positive multiplier on a hard constraint, or under a smooth loss, pins t where it is.
    # If all those multipliers are 0, those constraints all hold, and t may move while they do.
    is_smooth = problem.loss.is_smooth
    pins_t = is_support[:, 0] if is_smooth else is_support[:, 0] & problem.hard
    shifts = []
    for family in problem.intercepts.families or ():
        if np.count_nonzero(pins_t[family.groups]):
            shifts.append(Ends(*arithmetic.zeros(2)))
        else:
            family_kinks = kinks(family, arithmetic, shortfalls)
            best, _ = _minimisers(problem, family, family_kinks, as_if_hard=is_smooth)
            shifts.append(best)
    return shifts


def intercept_shifts(problem: Problem, arithmetic: Arithmetic, shifts: list[Ends]) -> Array:
    """Return the least and the greatest change of each v, (2, k), as each t keeps to its ends."""
    falls, rises = arithmetic.zeros(2, len(problem.intercepts)).tolist()
    for family, (least, greatest) in zip(problem.intercepts.families or (), shifts, strict=True):
        for j, rate in enumerate(arithmetic.read(family.direction).tolist()):
            if rate != 0:
                falls[j] = _moved(falls[j], least if rate > 0 else greatest, rate, -math.inf)
                rises[j] = _moved(rises[j], greatest if rate > 0 else least, rate, math.inf)
    return np.array([falls, rises], dtype=object if arithmetic.costly else float)


def _moved(end: Any, shift: Any, rate: Any, infinity: float) -> Any:
    """Return end + shift·rate, or `infinity` if either is infinite. Rationals have no ∞."""
    if is_infinite(end) or is_infinite(shift):
        return infinity
    return end + shift * rate


def _minimisers(
    problem: Problem, family: Family, kinks: Value, *, as_if_hard: bool
) -> tuple[Ends, Ends]:
    """Return the shifts that minimise the hinges, and the shifts that the hard constraints allow.

    With c_r the cost of constraint r, the objective of a shift t is, up to a constant,

        price·t + Σ c_r max(0, σ_r (kink_r − t)),  summed over the r that are not hard.

    Its slope rises at each kink, as `KinkWeights` says, so the minimum is a weighted quantile of
    the kinks. It is an interval where the slope is zero, which is decided in whole numbers. A hard
    constraint demands t ≥ kink_r if σ_r > 0, and t ≤ kink_r if σ_r < 0. The best shifts are clipped
    to those limits. With `as_if_hard`, every constraint counts as hard.
    """
    order = _sorting_order(kinks)
    weights, deficit = problem.kink_weights[family]
    if as_if_hard:  # then the slope is the price everywhere
        weights = np.zeros(len(order), dtype=int)
        deficit = -family.price
    # Just after kink i, the slope has the sign of weight_passed[i] − deficit.
    weight_passed = np.add.accumulate(weights[order])
    deficit_above = int(deficit.ceil())
    deficit_below = int(deficit.floor())

    # The rest is in places of the sorted kinks, where −1 stands for −∞ and their count for ∞.
    # The best shifts run from the first kink after which the slope is ≥ 0 to the first after which
    # it is > 0. If that already holds left of all kinks, subtracting True gives the place −1.
    first_best = int(weight_passed.searchsorted(deficit_above, "left")) - (deficit_above <= 0)
    last_best = int(weight_passed.searchsorted(deficit_below, "right")) - (deficit_below < 0)
    first_allowed = -1
    last_allowed = len(order)
    if as_if_hard or problem.has_hard:
        hard_signs = (family.signs * (problem.hard[family.groups] | as_if_hard))[order]
        first_allowed = places_of(hard_signs > 0).max(initial=first_allowed)
        last_allowed = places_of(hard_signs < 0).min(initial=last_allowed)
        first_best = min(max(first_best, first_allowed), last_allowed)
        last_best = min(max(last_best, first_allowed), last_allowed)

    def kink_at(place: int) -> Any:
        if 0 <= place < len(order):
            return kinks.item(order[place])
        return math.copysign(math.inf, place)

    best = Ends(kink_at(first_best), kink_at(last_best))
    allowed = Ends(kink_at(first_allowed), kink_at(last_allowed))
    return best, allowed


def _sorting_order(values: Array) -> Array:
    """Return the places of floats or of fractions in ascending order."""
    if values.dtype != object:
        return values.argsort()
    # Long fractions are slow to compare. Sorted by their floats first, they need few comparisons.
    order = np.argsort(np.clip(values, -_SORT_KEY_LIMIT, _SORT_KEY_LIMIT).astype(float))
    return order[np.argsort(values[order], kind="stable")]


def optimal_shifts(
    problem: Problem, family: Family, lowest_kinks: Array, highest_kinks: Array
) -> tuple[Ends, Ends]:
    """Return lower bounds, and upper bounds, on the ends of the interval of optimal shifts.

    The kinks of the optimal w lie between the two arrays of floats. The optimal t are the best t
    for that w, and raising a kink never lowers a best t. So the lowest kinks bound them from below,
    and the highest from above.
    """
    as_if_hard = False
    if problem.loss.ridge and family.price == 0:
        # If some t leaves no row any slack, a squared hinge has the optima of hard constraints.
        least_without_slack = highest_kinks[family.signs > 0].max(initial=-np.inf)
        greatest_without_slack = lowest_kinks[family.signs < 0].min(initial=np.inf)
        as_if_hard = bool(least_without_slack <= greatest_without_slack)
    below, allowed_low = _minimisers(problem, family, lowest_kinks, as_if_hard=as_if_hard)
    above, allowed_high = _minimisers(problem, family, highest_kinks, as_if_hard=as_if_hard)
    if problem.loss.is_smooth and not (as_if_hard or problem.hard[family.groups].all()):
        step = float(np.median(highest_kinks - lowest_kinks)) / 2 + relative_error(1)
        # The optimal t is the loss's own best, clipped to what the hard rows allow.
        least = min(_overshoot(problem, family, lowest_kinks, -step), allowed_low.greatest)
        greatest = max(_overshoot(problem, family, highest_kinks, step), allowed_high.least)
        below = Ends(least, least)
        above = Ends(greatest, greatest)
    floor = allowed_low.least
    ceiling = allowed_high.greatest
    below = Ends(max(below.least, floor), max(below.greatest, floor))
    above = Ends(min(above.least, ceiling), min(above.greatest, ceiling))
    return below, above


def _overshoot(problem: Problem, family: Family, kinks: Array, shift: float) -> float:
    """Double a shift until it is proved to lie beyond the minimum of a smooth loss, or give ±∞.

    With the loss ℓ and the costs c, the objective of a shift t has the derivative

        price − Σ c_r σ_r ℓ′(σ_r (kink_r − t)).

    The objective is convex. So a positive `shift` is an upper bound on the best t once the
    derivative there is positive, and a negative one is a lower bound once it is negative.
    """
    if math.isfinite(shift):
        sigma = family.sigma.read(BALLS)
        costs = problem.costs[family.groups].read(BALLS)
        for _ in range(MAX_STEP_DOUBLINGS):
            shortfalls = (Ball(kinks, 0 * kinks) - BALLS.read(Numbers(np.array([shift])))) * sigma
            slopes = problem.loss.slopes(BALLS, shortfalls[:, None])[:, 0]
            derivative = BALLS.scalar(family.price) - BALLS.total(costs * slopes * sigma)
            if BALLS.positive(derivative if shift > 0 else -derivative):
                return shift
            shift *= 2
    return math.copysign(math.inf, shift)
