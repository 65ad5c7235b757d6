"""The problem in the search's units, a point of it, and how near to optimal that point is.

The search divides the objective by 2a, and works with μ = α/(2a):

    maximise  h·μ − ½‖Σ μz‖² − ½ Σ ridge·μ²,  μ >= 0,  each group's Σ μ <= its cap

Then w = Σ μz. A free intercept adds the equality Σ μe = q. A penalized one, of scale s, has the
value s²(Σ μe − q). The squared hinge has a ridge and no cap, and a hard constraint has neither.

The symbols are those of `Problem`. Each constraint reads z·w + e·v >= h − slack, where v holds the
intercepts. The objective is a‖w‖² + q·v plus the cost of slack, and a *group* is the constraints
that share a slack. For the plain soft margin:

    a = ½,  z = yφ(x),  e = y,  v = b,  h = 1,  q = 0,  cap = C,  and one constraint in a group

The `layout` says how z comes from an example: z is φ(x) times a *code*, which has one coefficient
for each output. `layout.beta` adds up μ·code for each example, `layout.width` is the number of
constraints in a group, and `layout.groups_each` is the number of groups of an example.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, nearest_float, repeated
from qpsvm.arithmetic.threads import cached_property
from qpsvm.problem.problem import Problem
from qpsvm.search import settings
from qpsvm.search.projection import FULL, row_maxima, row_sums

if TYPE_CHECKING:
    from qpsvm.solving.limits import Clock


@dataclass(eq=False)
class Iterate:
    """A point that the methods improve in place, and hand to each other."""

    mu: Array
    """(groups, constraints in a group)"""
    weights: Array
    """w, (d, outputs), or with a kernel β, (examples, outputs)."""
    v: Array
    """The intercepts, (k,)."""
    scores: Array
    """w·φ(x), (examples, outputs)."""


class Error(NamedTuple):
    """How far an iterate is from optimal."""

    violations: Array
    """Each group's violation of the KKT conditions, in the units of a margin."""
    worst: float
    excess: float
    """The factor by which the violations must yet shrink. At 1 or less, the proof can be tried."""


class Dual:
    """The numbers of the dual above in floats, and the test of when a search may stop.

    With `to_within` None, a search of a large problem stops as soon as the proof should succeed.
    Otherwise it goes on until no violation is above `to_within`, or until floats can do no better.
    Free intercepts that cannot be chosen one at a time always get such a tolerance.
    """

    def __init__(self, problem: Problem, clock: Clock, to_within: float | None) -> None:
        self.problem = problem
        self.clock = clock
        self.layout = problem.layout
        self.twice_a = nearest_float(2 * problem.a)
        self.h = problem.h.floats
        if to_within is None and problem.intercepts.families is None:
            to_within = settings.COUPLED_TOLERANCE
        self.to_last_digit = to_within is not None or self.h.size <= settings.SMALL_PROBLEM
        """Whether to go on beyond what the proof needs, as far as `finest`."""
        self.caps = problem.caps if self.twice_a == 1 else problem.caps / self.twice_a

        intercepts = problem.intercepts
        self.e = intercepts.e.distinct.floats
        """The distinct rows of e. Constraint r has the row `e_index[r]`."""
        self.e_index = intercepts.e.index
        self.q = intercepts.q.floats / self.twice_a
        self.squared_scales = np.square(intercepts.scales.floats)
        """0 for a free intercept."""
        self.is_free = self.squared_scales == 0

        self.squared_length = float(problem.squared_lengths.sum()) / self.layout.size
        """That of a typical φ(x)."""
        self.unit = float(abs(self.h).sum()) / self.h.size or self._margin_without_h()
        """The size of a typical margin."""
        self.finest = max(settings.FINEST_TOLERANCE * self.unit, to_within or 0)
        """A violation that is not worth reducing."""

    @cached_property
    def ridge(self) -> Array:
        """Each group's ridge."""
        if not self.problem.loss.ridge:
            return repeated(0.0, self.caps.shape)
        return np.asarray(self.problem.ridge(FLOATS) * self.twice_a)

    def _margin_without_h(self) -> float:
        """Estimate the size of a margin where every h is 0, so that h gives no scale.

        A margin Σ μ z·z′ has n terms of either sign, each about cap·‖φ(x)‖². Such a sum is about
        √n times one term. Under a smooth loss the size is simply taken as 1.
        """
        if self.problem.loss.is_smooth:
            return 1.0
        caps = self.caps[self.problem.capped]
        return float(caps.mean() * self.squared_length * len(caps) ** 0.5) or 1.0

    def origin(self) -> Iterate:
        layout = self.layout
        return Iterate(
            mu=np.zeros(layout.shape),
            weights=np.zeros(self.problem.weights_shape),
            v=np.zeros(len(self.q)),
            scores=np.zeros((layout.size, layout.outputs)),
        )

    def imbalance(self, mu: Array) -> Array:
        """Return Σ μe − q, (k,)."""
        totals = np.bincount(self.e_index.ravel(), mu.ravel(), len(self.e))
        return np.asarray(totals.dot(self.e) - self.q)

    def shortfalls(self, point: Iterate) -> Array:
        """Return h − margin for each constraint."""
        shortfalls = self.h - self.layout.margins(point.scores)
        if len(point.v):
            shortfalls -= self.e.dot(point.v)[self.e_index]
        return np.asarray(shortfalls)

    def gradient(self, point: Iterate) -> Array:
        """Return the dual's gradient in each μ, with the intercepts as they are."""
        gradient = self.shortfalls(point)
        if self.problem.loss.ridge:
            gradient -= self.ridge[:, None] * point.mu
        return gradient

    def error(self, point: Iterate, gradient: Array, step: str) -> Error:
        """Measure an iterate, and report its gap as the progress of this `step`."""
        mu = point.mu
        totals = row_sums(mu)
        has_room = totals < self.caps * FULL
        # What is left under a group's cap counts as one more variable, whose gradient is 0.
        best = np.maximum(row_maxima(gradient), 0.0)
        # At the optimum, no positive μ is behind its group's best, and a best above 0 has no room.
        # Vectors are reused, since on tall data those of this method make up the peak of memory.
        behind = best[:, None] - gradient
        behind *= mu > 0
        unmet = np.multiply(best, has_room, out=best)
        gap = 0.0 if self.problem.loss.is_smooth else self._gap_of_hinges(mu, behind, unmet)
        violations = np.maximum(row_maxima(behind), unmet, out=unmet)
        del behind
        worst = float(violations.max())

        gap += self._gap_of_violations(mu, violations)
        squared_norm = float(np.vdot(self.layout.beta(mu), point.scores))
        objective = abs(float(np.vdot(mu, self.h)) - squared_norm / 2)
        self.clock.report(step, gap / objective if objective else None)

        excess = worst / self.finest
        sought = settings.FINEST_GAP * float(totals.sum()) * self.unit
        if not self.to_last_digit:
            sought = self.gap_sought(point.v, objective, squared_norm)
            excess = min(excess, self._excess_for_proof(gap / sought, worst))
        return Error(violations, worst, max(excess, self._excess_of_intercepts(point, sought)))

    def _excess_for_proof(self, excess: float, worst: float) -> float:
        """Turn the factor by which the gap must shrink into that for the violations."""
        if self.problem.loss.is_smooth:
            excess **= 0.5  # the gap goes with the square of the violations
        if len(self.problem.intercepts.free):
            excess = max(excess, worst / (settings.BIAS_TOLERANCE * self.unit))
        return excess

    def _gap_of_hinges(self, mu: Array, behind: Array, unmet: Array) -> float:
        """Return the duality gap under the hinge, taking w = Σ μz and the equalities as met.

        It is Σ μ·behind + Σ (cap − Σμ)·unmet. `behind` has the shape of μ, and `unmet` has one
        entry a group.
        """
        room = self.caps - row_sums(mu)
        if self.problem.has_hard:
            room[self.problem.hard] = 0
        return float(np.vdot(mu, behind) + np.vdot(room, unmet))

    def _gap_of_violations(self, mu: Array, violations: Array) -> float:
        """Estimate what a smooth loss and any hard constraints add to the duality gap.

        Under a smooth loss that is Σ cost·violation²/(2a).
        """
        problem = self.problem
        gap = 0.0
        if problem.loss.is_smooth:
            gap += float(np.vdot(violations**2, problem.costs.floats)) / self.twice_a
        if problem.has_hard:  # the proof scales w up until the hard constraints hold
            gap += 2 * float(mu.sum() * violations[problem.hard].max())
        return gap

    def gap_sought(self, v: Array, objective: float, squared_norm: float) -> float:
        """Return the duality gap that is small enough to prove the objective, w and the intercepts.

        `squared_norm` is ‖w‖². Since ½‖w − w*‖² <= gap, a gap of r²/2 proves w to the radius r.
        An intercept is then uncertain by about r·‖φ(x)‖ if it is free, and by r·s if it is
        penalized. Below, `reach` is the square of that factor, and `room` is the error allowed.
        """
        squared_radius = settings.RADIUS**2 * squared_norm
        if len(v):
            reach = np.where(self.is_free, self.squared_length, self.squared_scales).max()
            room = settings.RADIUS * (1 + abs(v).max())
            squared_radius = min(squared_radius, room**2 / reach)
        sought = min(settings.GAP * objective, squared_radius / 2)
        return max(sought, settings.FINEST_GAP * objective, np.finfo(float).tiny)

    def _excess_of_intercepts(self, point: Iterate, gap_sought: float) -> float:
        """Σ μe − q must be 0 for a free intercept, and v/s² for a penalized one."""
        if not len(point.v):
            return 0.0
        if len(self.problem.intercepts.penalized) == 0:
            missed = float(abs(self.imbalance(point.mu)).max())
            if missed == 0:  # even Σμ = 0 is then in balance
                return 0.0
            return float(missed / (settings.BALANCE_TOLERANCE * point.mu.sum()))
        wanted = np.divide(point.v, self.squared_scales, where=~self.is_free, out=0 * point.v)
        missed = abs(self.imbalance(point.mu) - wanted)
        # A penalized intercept that misses by m adds s²m²/2 to the gap.
        total = float(point.mu.sum())
        allowed = np.where(
            self.is_free,
            settings.BALANCE_TOLERANCE * total,
            np.sqrt(gap_sought / 2 / self.squared_scales),
        )
        return float((missed / (allowed + np.finfo(float).tiny)).max())
