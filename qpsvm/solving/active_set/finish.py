"""From any α to the optimum: pivot on the few rows that matter, look at all rows, and repeat."""

from __future__ import annotations

import itertools
import sys
from dataclasses import dataclass

import numpy as np

from qpsvm.arithmetic.base import Proving, Searching, Value
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.errors import OutOfTimeError
from qpsvm.problem.point import Point, nonzero_rows
from qpsvm.problem.problem import Problem
from qpsvm.problem.spaces import FeatureSpace
from qpsvm.solving import settings
from qpsvm.solving.active_set.equalities import balanced, is_balanced, will_settle
from qpsvm.solving.active_set.pivoting import Pivoting, UnboundedError, interior, variables
from qpsvm.solving.active_set.workset import Scaled, Workset
from qpsvm.solving.limits import Clock
from qpsvm.solving.settings import NOISE
from qpsvm.solving.tidying import centred, restore_ties, without_noise


@dataclass(frozen=True)
class Finished:
    """The point that a finish reached, and the number of pivots that it took."""

    point: Point
    pivots: int
    ray: Array | None = None
    """If the dual seems unbounded, the groups whose constraints seem to contradict each other."""


def finish(
    problem: Problem,
    start: Point,
    arithmetic: Searching,
    clock: Clock,
    *,
    to_vertex: bool,
    sharper: Proving | None = None,
) -> Finished:
    """Return the optimum as far as `arithmetic` can tell, or the point reached if time runs out.

    Only the α and the free intercepts of `start` are used. `to_vertex` asks for an α whose rows on
    the margin are linearly independent. If the start's scores are worked out in a `sharper`
    arithmetic, the finish is a step of iterative refinement.
    """
    point = start
    pivots = 0
    ray = None
    with arithmetic.active():
        scaled = Scaled(problem, arithmetic, clock)
        # The first try leaves a slight imbalance to the pivots. The second removes it beforehand.
        for always_balance in (False, True):
            rounds = None
            try:
                rounds = _Rounds(scaled, point, always_balance=always_balance, sharper=sharper)
                rounds.run(clock, to_vertex)
                is_done = is_balanced(scaled, rounds.mu, NOISE**3)
            except UnboundedError as unbounded:
                ray = unbounded.groups
                is_done = True
            except (OutOfTimeError, ArithmeticError, np.linalg.LinAlgError):
                # If rounding broke a factorisation, the point so far is the next stage's start.
                is_done = True
            if rounds is not None:
                point = rounds.point() or point
                pivots += rounds.pivots
            if is_done:
                break
    return Finished(point, pivots, ray)


class _Rounds:
    """The state of a finish. Each round solves the dual over a workset of examples.

    Attributes
    ----------
    values, keys
        Each group's variables, (groups, 1 + width), and its key, (groups,), as `pivoting` has them.
    weights, scores, v
        w or β, the scores w·φ(x) as (examples, outputs), and the intercepts.
    """

    def __init__(
        self, scaled: Scaled, start: Point, *, always_balance: bool, sharper: Proving | None
    ) -> None:
        arithmetic = scaled.arithmetic
        free = scaled.intercepts.free
        self.scaled = scaled
        self.arithmetic = arithmetic
        self.problem = scaled.problem
        self.epsilon = arithmetic.epsilon
        self.zero = arithmetic.scalar(0)
        self.pivots = 0
        self.has_features = isinstance(scaled.space, FeatureSpace)

        mu = np.maximum(arithmetic.read(start.alpha) / scaled.twice_a, self.zero)
        self._set_mu(mu, arithmetic.scalar(FLOATS.epsilon))  # α may have been a float
        if len(free):
            is_on_margin = interior(self.values, self.keys).any(axis=1, keepdims=True)
            is_interior = is_on_margin & (self.mu > 0)
            if always_balance or not will_settle(scaled, self.mu, is_interior):
                self._set_mu(balanced(scaled, self.mu, is_interior), self.epsilon)

        self.weights = scaled.weights(self.mu)
        if sharper is None:
            self.scores = scaled.scores(self.weights)
        else:
            space = self.problem.space(sharper, scaled.tick)
            weights = Numbers(self.weights)
            self.scores = sharper.floats(space.scores(sharper.read(weights), nonzero_rows(weights)))
        self.v = scaled.imbalance(self.mu) * scaled.scales * scaled.scales
        self.v[free] = arithmetic.read(start.v)[free]

    @property
    def mu(self) -> Value:
        return self.values[:, 1:]

    @property
    def unit(self) -> Value:
        """The size of a margin, against which rounding and progress are measured.

        It is the largest |h|. If every h is 0, it comes from the size of the terms of a margin
        z·w = Σ μ z·z′ instead.
        """
        size = abs(self.problem.h.floats).max()
        if size:
            return self.arithmetic.scalar(size)
        return self._size_of_terms(self.problem.squared_lengths.mean() / NOISE)

    def _size_of_terms(self, squared_length: float) -> Value:
        """Return Σ μ times a row's squared length, or times the largest float if that is less."""
        return self.mu.sum() * self.arithmetic.scalar(min(squared_length, sys.float_info.max))

    def _set_mu(self, mu: Value, epsilon: Value) -> None:
        """Adopt μ, with each capped group's variables adding up to exactly its cap."""
        capped = np.flatnonzero(self.scaled.capped)
        mu = mu.copy()
        caps = self.scaled.caps[capped]
        # Scale down any group that exceeds its cap.
        mu[capped] *= (caps / np.maximum(caps, mu[capped].sum(axis=1)))[:, None]
        self.values, self.keys = variables(mu, self.scaled.caps, self.scaled.capped, epsilon)
        # Each key then takes exactly what the other variables of its group leave of the cap.
        self.values[capped, self.keys[capped]] = self.zero
        self.values[capped, self.keys[capped]] = caps - self.values[capped].sum(axis=1)

    def run(self, clock: Clock, to_vertex: bool) -> None:
        """Take rounds until no example violates the KKT conditions, or no round would help."""
        scaled = self.scaled
        unit = self.unit
        sizes_of_e = abs(self.arithmetic.read(scaled.intercepts.e.distinct))
        carried_over = np.arange(0)
        idle_rounds = 0
        for round_number in itertools.count():
            shortfalls = scaled.h - scaled.margins(self.scores, self.v)
            gradient = shortfalls - scaled.ridge[:, None] * self.mu
            noise = self.epsilon * NOISE * (unit + (sizes_of_e @ abs(self.v)).max())
            examples = scaled.layout.examples_with(interior(self.values, self.keys))

            # The start's scores say little until its rows on the margin have settled, so the
            # first round takes those rows alone.
            expects_progress = True
            if round_number > 0 or len(examples) == 0:
                violations = scaled.violations(self.mu, gradient)
                clock.report(f"finish in {self.arithmetic.name}", scaled.gap(self.mu, gradient))
                worst = violations.max()
                if not worst > noise * 4 or idle_rounds == settings.MAX_IDLE_ROUNDS:
                    break
                if self._is_out_of_rounds(round_number) or self._are_scores_all_rounding(unit):
                    break
                violators = self._worst_violators(violations, noise)
                # A violation below √epsilon · unit gains the dual no more than its rounding.
                is_large = worst * worst > self.epsilon * unit * unit
                expects_progress = is_large and not np.isin(violators, carried_over).all()
                examples = np.unique(np.concatenate([examples, violators, carried_over]))

            # A factorisation cannot be stopped, so none is begun that would outlast a time limit.
            side = min(len(examples), self.weights.size)
            if self.arithmetic.costly:
                clock.require_time(side**3 * settings.SECONDS_PER_LONG_PRODUCT)
            else:
                clock.require_time(side**3 * settings.SECONDS_PER_PRODUCT)
            progress = self._round(Workset(scaled, examples), gradient, noise, to_vertex)

            # A round can move the intercepts v and gain nothing. Its examples then stay in the next
            # workset, so that the next round cannot move v back.
            has_stalled = progress <= self.mu.sum() * unit * self.epsilon * NOISE
            carried_over = examples if has_stalled else np.arange(0)
            if has_stalled and not expects_progress:
                idle_rounds += 1
            else:
                idle_rounds = 0
        self._tidy(unit)

    def _worst_violators(self, violations: Value, noise: Value) -> Array:
        """Return the examples that are furthest from optimal, as many as may join a workset."""
        count = settings.MAX_NEW_EXAMPLES
        if self.arithmetic.costly:
            count = settings.MAX_NEW_EXAMPLES_IN_LONG_NUMBERS
        violators = np.flatnonzero(violations > noise)
        worst_first = np.argsort(-violations[violators], kind="stable")
        return violators[worst_first[:count]]

    def _is_out_of_rounds(self, round_number: int) -> bool:
        """Rounding can make the method cycle. In rationals it always ends, so there is no limit."""
        limit = settings.BASE_ROUNDS + len(self.values) // settings.GROUPS_PER_EXTRA_ROUND
        return bool(self.epsilon != 0 and round_number > limit)

    def _tidy(self, unit: Value) -> None:
        """Restore the ties that rounding broke, and centre the free intercepts."""
        if self.has_features and self.epsilon != 0:
            restore_ties(
                self.problem, self.arithmetic, self.mu, self.weights, self.scores, self.v, unit
            )
        margins = self.scaled.margins(self.scores, self.v)
        is_support = without_noise(self.mu, self.arithmetic) > 0
        self.v = centred(self.problem, self.arithmetic, self.v, margins, is_support)

    def _are_scores_all_rounding(self, unit: Value) -> bool:
        """Whether a kernel's sums cancel so far that their rounding is as large as a margin."""
        if self.has_features or self.epsilon == 0:
            return False
        size = self._size_of_terms(self.problem.squared_lengths.max())
        return bool(size * self.epsilon * NOISE > unit)

    def _round(self, work: Workset, gradient: Value, noise: Value, to_vertex: bool) -> Value:
        """Pivot to the workset's optimum, update the whole model, and return the dual's gain."""
        groups = work.groups
        gradient = np.column_stack([self.arithmetic.zeros(len(groups)), gradient[groups]])
        pivoting = Pivoting(work, self.values[groups], self.keys[groups], gradient, self.unit)
        try:
            pivoting.run(self.scaled.imbalance(self.mu), noise, to_vertex=to_vertex)
        finally:
            self.values[groups] = pivoting.values
            self.keys[groups] = pivoting.keys
            change, shift = work.to_model(pivoting.moved)
            self.weights = self.weights + change
            self.v = self.v + shift
            self.pivots += pivoting.pivots
        if self.has_features:
            self.scores = self.scaled.scores(self.weights)
        else:
            self.scores = self.scores + self.scaled.scores(change)
        return pivoting.progress

    def point(self) -> Point | None:
        """Return the point reached, unless it has overflowed."""
        mu = without_noise(self.mu, self.arithmetic)
        # For the linear kernel w is kept apart from α: Σ μz cancels, and would lose its digits.
        weights = self.weights if self.has_features else self._beta(mu)
        parts = weights, self.v, mu * self.scaled.twice_a
        if not all(map(self.arithmetic.is_finite, parts)):
            return None
        # Adding 0 turns −0.0 into 0.0.
        return Point(*(self.arithmetic.numbers(part + 0) for part in parts))

    def _beta(self, mu: Value) -> Value:
        """Return the β of μ. Where a tube's two μ cancel, `weights` has the lost digits."""
        layout = self.scaled.layout
        beta = layout.beta(mu)
        if not (layout.outputs == 1 and layout.groups_each == 2):
            return beta
        overlaps = mu.reshape(-1, 2).min(axis=1, keepdims=True)
        is_rounding = abs(self.weights - beta) < overlaps * (self.epsilon * NOISE)
        return np.where(is_rounding, self.weights, beta)
