"""From any α to one that is exactly feasible, as floats never are.

The symbols are those of `problem/problem.py`. Constraint r has the margin z_r·w + e_r·v, where v
holds the intercepts, and the objective has the terms q·v and a times the penalty on w. Each free
intercept gives the dual an equality. For a plain bias, e_r is the label y_r and q is 0.

The equalities Σ α_r e_r = q see only the total of α over each *kind* of constraint, which is
those with the same e. So exact totals that meet them are chosen, none above the total that α is
proved to have, and the multipliers of each kind are scaled down to their chosen total. Scaling down
keeps α >= 0 and the caps. If no such totals exist, as when q ≠ 0 and α is a rounding error short, α
is first enlarged a little.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.balls import BALLS, Balls, lengthened
from qpsvm.arithmetic.base import Arithmetic, Proving, Value
from qpsvm.arithmetic.numbers import Array, Numbers, rational
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.problem.intercepts import Intercepts
from qpsvm.problem.problem import Problem
from qpsvm.problem.spaces import Space
from qpsvm.proof.objectives import Objectives
from qpsvm.proof.settings import FIRST_GROWTH_BITS, MAX_GROWTH_BITS, MAX_SHORT_SUM_EXCESS
from qpsvm.proof.simplex import best_point

_ZERO = fmpq(0)
_ONE = fmpq(1)


@dataclass(frozen=True, eq=False)
class Repair:
    """The choices that define the feasible point, which any arithmetic can then enclose."""

    alpha: Numbers
    """The multipliers as they were given."""
    growth: fmpq
    """The factor, at least 1, by which they are first enlarged."""
    totals: tuple[fmpq, ...] | None
    """The total that each kind is to have, unless there is no equality."""
    divisor: fmpq = _ONE
    """What all of α is divided by in the end, to meet the constraint of an l1 penalty."""

    @classmethod
    def of(cls, problem: Problem, arithmetic: Arithmetic, alpha: Numbers) -> Repair | None:
        """Return the repair, or None if this α is too far from meeting the equalities."""
        return repaired(problem, arithmetic, alpha)[0]

    def applied(self, problem: Problem, arithmetic: Arithmetic) -> Value:
        """Return the feasible α. In an interval arithmetic the result encloses it."""
        value = self._within_caps(problem, arithmetic)
        if self.totals is not None:
            totals = problem.intercepts.totals_of_kinds(arithmetic, value)
            value = _scaled_down(problem.intercepts, arithmetic, value, totals, self.totals)
        return value if self.divisor == 1 else value / arithmetic.scalar(self.divisor)

    def _grown(self, arithmetic: Arithmetic) -> Value:
        """Return max(α, 0) times `growth`."""
        value = arithmetic.read(self.alpha.signed(self.alpha.positive()))
        return value if self.growth == 1 else value * arithmetic.scalar(self.growth)

    def _within_caps(self, problem: Problem, arithmetic: Arithmetic) -> Value:
        """Return the enlarged α, with each group that exceeds its cap scaled down to it."""
        value = self._grown(arithmetic)
        if not problem.is_all_capped and not problem.capped.any():
            return value
        caps = problem.costs.read(arithmetic)
        if problem.layout.width == 1 and problem.is_all_capped:
            return arithmetic.minimum(value, caps[:, None])
        sums = value.sum(axis=1)
        if not problem.is_all_capped:  # the other groups get the factor 1/max(1, 0)
            capped = problem.capped.astype(int)
            caps = caps * capped + (1 - capped)
            sums = sums * capped
        return value * (caps / arithmetic.maximum(caps, sums))[:, None]

    def _least_totals(
        self, problem: Problem, arithmetic: Arithmetic, totals: list[Value]
    ) -> list[fmpq]:
        """Return a rational lower bound on the total of each kind.

        The bound from `totals` falls short by their rounding. If the equalities need every α at
        its cap, no growth makes up for that. But an enlarged α that is proved to exceed its cap
        is cut back to exactly the cap, so the exact sum of those caps is a second lower bound.
        It is used only where no two constraints share a cap.
        """
        least = list(map(arithmetic.rational_below, totals))
        if self.growth == 1 or problem.layout.width > 1:
            return least
        excess = self._grown(arithmetic)[:, 0] - problem.costs.read(arithmetic)
        is_full = problem.capped & arithmetic.positive(excess)
        for kind, members in enumerate(problem.intercepts.members):
            full_members = members[is_full[members]]
            least[kind] = max(least[kind], problem.costs[full_members].total())
        return least


def repaired(
    problem: Problem, arithmetic: Arithmetic, alpha: Numbers, space: Space | None = None
) -> tuple[Repair | None, Value | None]:
    """Return the repair and the feasible α, or None twice if α is too far from the equalities.

    An l1 penalty needs the problem's `space`. Pass it if it is at hand, so that X is read once.
    """
    repair, value = _within_equalities(problem, arithmetic, alpha)
    if repair is None or problem.penalty.is_strongly_convex:
        return repair, value
    return _within_l1_limit(Objectives(problem, arithmetic, space=space), repair, value)


def _within_equalities(
    problem: Problem, arithmetic: Arithmetic, alpha: Numbers
) -> tuple[Repair | None, Value | None]:
    """Move α within its caps and onto the equalities, by the least growth that allows it."""
    if len(problem.intercepts.free) == 0:
        repair = Repair(alpha, _ONE, None)
        return repair, repair.applied(problem, arithmetic)
    for growth in _growths(problem, arithmetic):
        grown = Repair(alpha, growth, None)
        value = grown._within_caps(problem, arithmetic)
        totals = problem.intercepts.totals_of_kinds(arithmetic, value)
        wanted = _balanced(problem.intercepts, grown._least_totals(problem, arithmetic, totals))
        if wanted is not None:
            value = _scaled_down(problem.intercepts, arithmetic, value, totals, wanted)
            return Repair(alpha, growth, wanted), value
    return None, None


def _growths(problem: Problem, arithmetic: Arithmetic) -> Iterator[fmpq]:
    """Yield the factors by which to try enlarging α, in ascending order.

    Floats with a radius can seldom prove that α reaches a q ≠ 0 as it is, so there they skip 1.
    """
    if not (problem.intercepts.has_price and isinstance(arithmetic, Balls)):
        yield _ONE
    for power in range(FIRST_GROWTH_BITS - arithmetic.bits, MAX_GROWTH_BITS, 3):
        yield 1 + fmpq(2) ** power


def _balanced(intercepts: Intercepts, available: list[fmpq]) -> tuple[fmpq, ...] | None:
    """Return totals between 0 and `available` that meet the equalities exactly, or None."""
    table = intercepts.table
    if intercepts.families is None:
        # The variables are the factors on the totals, and their sum is to be largest.
        ones = RATIONALS.zeros(len(available)) + 1
        factors = best_point(ones, table.free_e.T * available, table.free_q, ones, ones)
        if factors is None:
            return None
        totals = list(factors * available)
    else:
        totals = available.copy()
        sigmas = table.sigmas.rationals()
        for line in table.lines or ():
            # The line's equality is Σ σ·total = price. The totals whose σ has the sign of the
            # excess are scaled down by one factor, which removes the excess.
            terms = {kind: sigmas[kind] * available[kind] for kind in line.kinds}
            excess = sum(terms.values(), -line.price)
            heavy_terms = {kind: term for kind, term in terms.items() if term * excess > _ZERO}
            heavy_sum = sum(heavy_terms.values(), _ZERO)
            for kind in heavy_terms:
                totals[kind] *= _ONE - excess / heavy_sum

    sums = [sum(map(operator.mul, column, totals), _ZERO) for column in table.free_e.T.tolist()]
    is_in_range = min(totals) >= _ZERO and all(map(operator.le, totals, available))
    return tuple(totals) if is_in_range and sums == table.free_q.tolist() else None


def _scaled_down(
    intercepts: Intercepts,
    arithmetic: Arithmetic,
    alpha: Value,
    totals: list[Value],
    wanted: tuple[fmpq, ...],
) -> Value:
    """Scale the multipliers of each kind from their present `totals` down to the `wanted` ones."""
    factors = []
    for is_seen, total, new_total in zip(intercepts.table.is_seen, totals, wanted, strict=True):
        if not is_seen:  # no equality asks anything of this kind
            factors.append(arithmetic.scalar(1))
        elif new_total:
            factors.append(arithmetic.scalar(new_total) / total)
        else:  # its present total may be 0 too, so that is not divided by
            factors.append(arithmetic.scalar(0))
    return alpha * arithmetic.vector(factors)[intercepts.e.index]


def feasible_alpha(problem: Problem, arithmetic: Arithmetic, alpha: Numbers) -> Value | None:
    """Return α moved onto the dual's feasible set, or None if it is too far from it."""
    return repaired(problem, arithmetic, alpha)[1]


def _within_l1_limit(
    objectives: Objectives, repair: Repair, alpha: Value
) -> tuple[Repair | None, Value | None]:
    """Under an l1 penalty, divide α by a rational that brings ‖Σ α z‖∞ down to a."""
    problem = objectives.problem
    arithmetic = objectives.arithmetic
    if problem.intercepts.has_price:
        raise ValueError("Under an l1 penalty, scaling α would undo an equality with q ≠ 0.")
    support = problem.layout.examples_with(repair.alpha.positive())
    excess = _excess_over_l1_limit(objectives, alpha, support)
    if arithmetic is BALLS and excess is not None and excess > rational(MAX_SHORT_SUM_EXCESS):
        # With a large C the terms of Σ α z cancel, so the excess may be mostly their rounding.
        excess = _excess_over_l1_limit(objectives, lengthened(alpha), support)
    if excess is None:
        return None, None
    if excess <= 0:
        return repair, alpha
    return replace(repair, divisor=1 + excess), alpha / arithmetic.scalar(1 + excess)


def _excess_over_l1_limit(objectives: Objectives, alpha: Value, support: Array) -> fmpq | None:
    """Return a bound on ‖Σ α z‖∞/a − 1, or None if that overflows."""
    arithmetic = objectives.arithmetic
    weights, v_weights = objectives.combination(alpha, support)
    sums = arithmetic.stack([weights.reshape(-1), v_weights]) / objectives.a
    # The excess over 1 is enclosed, since a float near 1 has too few digits left for it.
    excesses = arithmetic.maximum(sums, -sums) - 1
    if arithmetic is RATIONALS:
        return rational(excesses.max())
    above = arithmetic.enclose(excesses)[1] if isinstance(arithmetic, Proving) else excesses
    return rational(above.max()) if np.isfinite(above).all() else None
