"""The optimal intercepts v of a key's problem: b, and any ρ or ε.

Every result here is a *shift*, which is a change from the certificate's v. Like `standalone`,
this uses nothing of the solver's.

Constraints whose free coefficients e lie on one *line* see a shift only through one number t, as
e·shift = σt. If there are as many lines as free intercepts, each t is chosen on its own, by a
minimisation in one variable. Otherwise the intercepts are *coupled*, as the free biases of a joint
multiclass problem are, and complementary slackness bounds them.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import accumulate, combinations, product
from typing import Any, NamedTuple, TypeAlias

from flint import arb, fmpq, fmpq_mat

from qpsvm.keys.standalone import ONE, ZERO, Point, Problem, Real, larger, number

Ends: TypeAlias = tuple[Real, Real]
"""The least and the greatest value. An arb encloses its end, and None means that there is none."""
Direction: TypeAlias = tuple[fmpq, ...]
"""A coefficient for each free intercept."""
Rates: TypeAlias = dict[int, fmpq]
"""How far each free intercept, by its position in v, moves for each unit of a line's t."""

_MAX_DOUBLINGS = 200
"""How often a step is doubled in search of a slope's sign, before the end counts as unknown."""
_LEAST_STEP = 1e-32
"""The first step of that search if the shortfalls are exact, in units of t."""


class Term(NamedTuple):
    """c·loss(shortfall − σt), which is what one constraint costs once its line has moved by t."""

    cost: fmpq
    loss: str
    sigma: fmpq
    shortfall: Real
    alpha: fmpq


class Line(NamedTuple):
    """The part of the objective that depends on one t: price·t plus the sum of its terms."""

    terms: list[Term]
    price: fmpq
    rates: Rates


class BestShifts(NamedTuple):
    """For each line, the ends of its best t and how the intercepts change with that t."""

    ends: list[Ends]
    rates: list[Rates]


def best_shifts(problem: Problem, point: Point) -> BestShifts | None:
    """Return the best t for the certificate's w, or None if the intercepts are coupled."""
    lines = lines_of(problem, point)
    if lines is None:
        return None
    return BestShifts([_best_t(line) for line in lines], [line.rates for line in lines])


def lines_of(problem: Problem, point: Point) -> list[Line] | None:
    """Return a line for each free intercept, or None if the intercepts are coupled."""
    free = _free_intercepts(problem)
    if not free:
        return []
    if problem.form.is_joint:
        return None
    terms_by_direction: dict[Direction, list[Term]] = {}

    @cache  # the rows have only a few distinct e, and fractions are slow to hash
    def terms_and_sigma(*e: tuple[int, Real]) -> tuple[list[Term], fmpq]:
        direction, sigma = _normalised([dict(e).get(j, 0) for j in free])
        if not sigma:  # no free intercept enters this constraint, so it is on no line
            return [], sigma
        return terms_by_direction.setdefault(direction, []), sigma

    for group, (shortfall,) in zip(problem.groups, point.shortfalls, strict=True):
        (constraint,) = group.constraints
        terms, sigma = terms_and_sigma(*constraint.e.items())
        alpha = point.alpha.get((group.row, constraint.column), ZERO)
        terms.append(Term(group.cost, group.loss, sigma, shortfall, alpha))
    if len(terms_by_direction) > len(free):
        return None

    lines = []
    all_rates = _rates(free, terms_by_direction)
    for terms, rates in zip(terms_by_direction.values(), all_rates, strict=True):
        price = sum((problem.q[j] * rate for j, rate in rates.items()), ZERO)
        lines.append(Line(terms, price, rates))
    return lines


def _best_t(line: Line) -> Ends:
    """Return the ends of the best t for the certificate's w. With a gap of 0 they are optimal.

    If the line has a smooth loss and the gap is not 0, they are only a guess, from which
    `enclose_best_t` starts.
    """
    for term in line.terms:
        # Except under a hinge, a positive α fixes its constraint's shortfall, and with it t.
        if term.loss == "log" or (term.alpha and term.loss != "hinge"):
            return ZERO, ZERO
    # Any squared hinges have α = 0, and so no slack: they are as good as hard.
    return _quantiles(line.terms, line.price)


def enclose_best_t(line: Line, guess: Ends) -> Ends:
    """Enclose the ends of the best t, wherever in its interval each shortfall lies.

    For a smooth loss, the search for each end starts at its `guess`.
    """
    smooth = [term for term in line.terms if term.loss in ("squared", "log")]
    if not smooth:
        return _quantiles(line.terms, line.price)
    hard = [term for term in line.terms if term.loss == "hard"]
    least_feasible, greatest_feasible = _quantiles(hard, ZERO)

    def clipped(t: Real) -> Real:
        if least_feasible is not None:
            t = larger(t, least_feasible)
        if greatest_feasible is not None:
            t = -larger(-t, -greatest_feasible)
        return t

    least, greatest = _smooth_minimisers(smooth, guess)
    return clipped(least), clipped(greatest)


def middle(ends: Ends) -> Real:
    """Return the midpoint, the one end of a half-line, or 0 for the whole line."""
    finite = [end for end in ends if end is not None]
    return sum(finite) / len(finite) if finite else ZERO


def range_of_intercept(j: int, all_rates: Iterable[Rates], all_ends: Iterable[Ends]) -> Ends:
    """Return the range of intercept j's shift, as each line's t stays between its ends."""
    least: Real = ZERO
    greatest: Real = ZERO
    for rates, (low, high) in zip(all_rates, all_ends, strict=True):
        rate = rates.get(j)
        if not rate:
            continue
        if rate < 0:
            low, high = high, low
        least = None if least is None or low is None else least + rate * low
        greatest = None if greatest is None or high is None else greatest + rate * high
    return least, greatest


def coupled_ranges(problem: Problem, point: Point, gap: Real) -> list[Ends]:
    """Bound each intercept's optimal shifts from outside. With a gap of 0 the bounds are exact.

    `point.shortfalls` must enclose those of the optimal w at the certificate's v.
    """
    limits: dict[Direction, fmpq] = {}
    for direction, limit in _complementarity(problem, point, gap):
        limits[direction] = min(limit, limits.get(direction, limit))
    if problem.form.is_joint:
        mean_bias = sum(point.v, ZERO) / problem.m
        return _ranges_summing_to_zero(limits, mean_bias, problem.m)
    return _ranges_in_the_plane(limits, _free_intercepts(problem))


def above(value: Real) -> float:
    """Return a float that is at least the value. An exact 0 stays 0."""
    if value == 0:
        return 0.0
    return math.nextafter(float(arb(value).upper()), math.inf)


def _free_intercepts(problem: Problem) -> list[int]:
    """Return the positions in v of the intercepts that are neither penalized nor fixed at 0."""
    first = 0 if problem.form.bias == "free" else problem.m
    return list(range(first, len(problem.q)))


def _normalised(e: Iterable[Any]) -> tuple[Direction, fmpq]:
    """Return e/σ and σ, which is e's first entry that is not 0. If e is 0, so is σ."""
    sigma = ONE * next((entry for entry in e if entry), 0)
    return tuple(entry / (sigma or ONE) for entry in e), sigma


def _rates(free: list[int], directions: Iterable[Direction]) -> list[Rates]:
    """Invert t = E·shift, where E has the directions as rows. Each line gets its column of E⁻¹."""
    inverse = fmpq_mat([list(direction) for direction in directions]).inv()
    return [dict(zip(free, column, strict=True)) for column in inverse.transpose().tolist()]


def _tightest(bounds: Iterable[fmpq | None], choose: Callable[..., Any]) -> Any:
    """Return the `min` or `max` of those bounds that exist, or None."""
    return choose((bound for bound in bounds if bound is not None), default=None)


def _quantiles(terms: list[Term], price: fmpq) -> Ends:
    """Enclose the least and the greatest t that minimise price·t + Σ c·max(0, shortfall − σt).

    Far to the left the slope is price − Σ cσ, summed over the σ > 0. At each kink shortfall/σ it
    rises by c|σ|, so the minimisers are a weighted quantile of the kinks. A term that is no hinge
    counts as hard: it is made steeper than all else together, which is an exact penalty.
    """
    hinge_rises = [term.cost * abs(term.sigma) if term.loss == "hinge" else None for term in terms]
    hard_rise = 1 + abs(price) + sum(rise for rise in hinge_rises if rise is not None)
    rises = [hard_rise if rise is None else rise for rise in hinge_rises]
    falling = (rise for rise, term in zip(rises, terms, strict=True) if term.sigma > 0)
    rise_to_level = sum(falling) - price  # how far the slope must rise from the far left to be 0

    def minimisers(kinks: list[Real]) -> Ends:
        # Long fractions are slow to compare. A first sort by floats leaves little to the exact one.
        rounded = [float(arb(kink)) for kink in kinks]
        order = sorted(range(len(terms)), key=rounded.__getitem__)
        order.sort(key=kinks.__getitem__)
        # risen[k] is how far the slope has risen just after the kink candidates[k].
        risen = [ZERO, *accumulate(rises[k] for k in order)]
        candidates = [None, *(kinks[k] for k in order), None]
        least = candidates[bisect_left(risen, rise_to_level)]
        greatest = candidates[bisect_right(risen, rise_to_level)]
        return least, greatest

    kinks = [term.shortfall / term.sigma for term in terms]
    if all(isinstance(kink, fmpq) for kink in kinks):
        return minimisers(kinks)
    # Raising a kink never lowers a quantile, so the intervals' lower and upper ends enclose it.
    lows = minimisers([arb(kink).lower() for kink in kinks])
    highs = minimisers([arb(kink).upper() for kink in kinks])
    least, greatest = (
        None if low is None else low.union(high) for low, high in zip(lows, highs, strict=True)
    )
    return least, greatest


def _smooth_minimisers(terms: list[Term], guess: Ends) -> Ends:
    """Enclose the t at which a smooth convex loss stops falling, and that at which it rises.

    There is no term price·t, since only the formulations with a hinge put a price on ρ or ε.
    """

    @cache
    def slope(t: fmpq) -> Real:
        """The derivative in t, without a squared hinge's factor of 2. Only its sign is used."""
        total: Real = 0
        for term in terms:
            shortfall = arb(term.shortfall) - term.sigma * t
            loss_slope = (
                1 / (1 + (-shortfall).exp()) if term.loss == "log" else larger(shortfall, 0)
            )
            total += term.cost * term.sigma * loss_slope
        return -total

    uncertainty = sum(arb(term.shortfall).rad() for term in terms) / (4 * len(terms))
    first_step = number(float(uncertainty) + _LEAST_STEP)

    def search(near: Real, direction: int, is_wanted: Callable[[Real], bool]) -> arb:
        """Go left (−1) or right (+1) in doubling steps, to a t whose slope is surely as wanted."""
        start = number(float(arb(near)))
        for doublings in range(_MAX_DOUBLINGS):
            t = start + direction * first_step * 2**doublings
            if is_wanted(slope(t)):
                return arb(t)
        return arb(0, math.inf)

    before_least = search(guess[0], -1, lambda value: value < 0)
    after_least = search(guess[0], 1, lambda value: value >= 0)
    before_greatest = search(guess[1], -1, lambda value: value <= 0)
    after_greatest = search(guess[1], 1, lambda value: value > 0)
    return before_least.union(after_least), before_greatest.union(after_greatest)


def _complementarity(problem: Problem, point: Point, gap: Real) -> Iterator[tuple[Direction, fmpq]]:
    """Yield each (e, limit) for which e·shift <= limit holds at every optimum.

    Give each group one more constraint, ξ >= 0, with a shortfall s of 0 and the α that is left of
    the group's cost. At an optimum the gap is then at least Σ αᵢ(the group's greatest s − sᵢ), in
    which no term is negative. So sⱼ − sᵢ <= gap/αᵢ for any two constraints of a group, if αᵢ > 0.
    In a hard group, no shortfall exceeds that of the added constraint.
    """
    free = _free_intercepts(problem)
    for group, group_shortfalls in zip(problem.groups, point.shortfalls, strict=True):
        alphas = [point.alpha.get((group.row, r.column), ZERO) for r in group.constraints]
        # In each of these lists, the added constraint comes first.
        e = [{}, *(constraint.e for constraint in group.constraints)]
        shortfalls = [ZERO, *group_shortfalls]
        alphas.insert(0, group.cost - sum(alphas))
        allowances = [gap / alpha if alpha else None for alpha in alphas]
        if group.loss == "hard":
            allowances[0] = ZERO

        for i, allowance in enumerate(allowances):
            if allowance is None:
                continue
            for j in range(len(shortfalls)):
                direction = tuple(e[i].get(k, 0) - e[j].get(k, 0) for k in free)
                if not any(direction):
                    continue
                limit = allowance + shortfalls[i] - shortfalls[j]
                rounded_up = above(limit)
                if not rounded_up < math.inf:
                    continue
                if not isinstance(limit, fmpq):
                    limit = fmpq(*rounded_up.as_integer_ratio())
                yield direction, limit


def _ranges_in_the_plane(limits: dict[Direction, fmpq], free: list[int]) -> list[Ends]:
    """Bound two intercepts over the polygon in which each e·shift is at most its limit.

    Limits on one line form a strip. By LP duality, the best bound comes from some two strips.
    """
    strips: dict[Direction, Ends] = {}
    for e, limit in limits.items():
        direction, sigma = _normalised(e)
        low, high = strips.get(direction, (None, None))
        if sigma > 0:
            high = _tightest([high, limit / sigma], min)
        else:
            low = _tightest([low, limit / sigma], max)
        strips[direction] = (low, high)
    for axis in ((ONE, ZERO), (ZERO, ONE)):  # so that there are at least two strips
        strips.setdefault(axis, (None, None))

    ranges = []
    for j in free:
        bounds = [
            range_of_intercept(j, _rates(free, pair), [strips[direction] for direction in pair])
            for pair in combinations(strips, 2)
        ]
        lows, highs = zip(*bounds, strict=True)
        ranges.append((_tightest(lows, max), _tightest(highs, min)))
    return ranges


def _ranges_summing_to_zero(limits: dict[Direction, fmpq], mean: fmpq, m: int) -> list[Ends]:
    """Bound the shifts of m biases that must sum to 0, and now have this `mean`.

    Each limit bounds the difference of two shifts, and Floyd–Warshall's algorithm finds the best
    bound on every difference. Among numbers that sum to 0, each is the mean of its differences from
    the others, and those can all be greatest at once.
    """
    max_difference = {(e.index(1), e.index(-1)): limit for e, limit in limits.items()}
    max_difference |= {(k, k): ZERO for k in range(m)}
    for via, k, j in product(range(m), repeat=3):
        if (k, via) in max_difference and (via, j) in max_difference:
            detour = max_difference[k, via] + max_difference[via, j]
            max_difference[k, j] = min(detour, max_difference.get((k, j), detour))

    def bound(sign: int, pairs: list[tuple[int, int]]) -> fmpq | None:
        if not all(pair in max_difference for pair in pairs):
            return None
        return sign * sum((max_difference[pair] for pair in pairs), ZERO) / m - mean

    ranges = []
    for k in range(m):
        least = bound(-1, [(j, k) for j in range(m)])
        greatest = bound(1, [(k, j) for j in range(m)])
        ranges.append((least, greatest))
    return ranges
