"""Sequential minimal optimisation (Platt, 1998) on a working set (Joachims, 1999).

Each round chooses the variables that lie between their bounds and those that most want to move,
copies their block of the dual's matrix, improves them there, and then updates every score.

A *family* is a set of variables whose sum is fixed, so that they move in pairs. Two kinds occur.

- A free intercept gives the dual an equality Σ σμ = constant over the constraints that see it. With
  x = σμ they are a family. The two equalities of the ν forms give two.
- The constraints of a group that share a slack are a family, with what is left under their cap.

Free intercepts that do not split into families, such as those of a joint multiclass problem, are
met by the method of multipliers: each is penalized for moving away from its last value.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, nearest_float
from qpsvm.search import settings
from qpsvm.search.band import rows_for_product
from qpsvm.search.dual import Dual, Error, Iterate
from qpsvm.search.kernel_cache import KernelCache
from qpsvm.search.overlap import with_overlap_gathered
from qpsvm.search.projection import FULL, filled_in_order, row_sums
from qpsvm.search.subproblem import Subproblem

NAME = "pair steps"
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class _Equality(NamedTuple):
    """Σ σμ = total, over some groups of one constraint each."""

    groups: Array
    total: float
    direction: Array
    """The change of the intercepts that raises each of these margins by its σ."""


class _WorkingSet(NamedTuple):
    """Variables in the order of their families. The place −1 is what is left under a cap."""

    groups: Array
    places: Array
    starts: Array


def smo(dual: Dual, point: Iterate, cache: KernelCache | None) -> bool:
    """Improve `point`, and say whether it is ready for the proof. A kernel needs its `cache`."""
    return _Smo(dual, point, cache).run()


class _Smo:
    def __init__(self, dual: Dual, point: Iterate, cache: KernelCache | None) -> None:
        self.dual = dual
        self.point = point
        self.cache = cache
        self.layout = dual.layout
        self.centres = point.v.copy()
        """The value from which each intercept's penalty is measured."""
        self.rounds = 0
        self.was_complete = False
        """Whether the last working set had every variable that now wants to move."""
        self._was_chosen = np.zeros(len(dual.caps), dtype=bool)
        """Marks the groups of the last working set."""
        self.caps = np.ascontiguousarray(dual.caps)
        self.sigma = np.ones(len(dual.caps))
        """Each group's σ in the equality of its family, or 1 if it is in no equality."""
        self.equalities = []
        families = dual.problem.intercepts.families
        self.family_of = np.full(len(dual.caps), len(families or ()))
        """The place of each group's equality. A group that has none comes after them all."""
        self.squared_scales = dual.squared_scales
        """Of the intercepts that are penalized, whether by the problem or only for moving."""

        for place, family in enumerate(families or ()):
            self.family_of[family.groups] = place
            self.sigma[family.groups] = family.sigma.floats
            total = nearest_float(family.price) / dual.twice_a
            self.equalities.append(_Equality(family.groups, total, family.direction.floats))
        if families is None:
            first = settings.INTERCEPT_SCALE * dual.squared_length or 1.0
            self.squared_scales = np.where(dual.is_free, first, dual.squared_scales)
        self.has_scales = bool(np.count_nonzero(self.squared_scales))
        # x = σμ lies between 0 and σ times the cap.
        far_ends = self.sigma * self.caps
        self.lower = np.minimum(far_ends, 0.0)
        self.upper = np.maximum(far_ends, 0.0)

    def run(self) -> bool:
        dual = self.dual
        point = self.point
        self._meet_equalities()
        if self.layout.width == 1 and dual.h.size <= settings.WHOLE_PROBLEM:
            # There is nothing to choose, so the first round need not measure anything.
            self._update_penalized_intercepts()
            everything = self._in_families(np.arange(dual.h.size))
            self._was_chosen[:] = True
            tolerance = dual.finest / 2
            if not dual.to_last_digit:
                tolerance = settings.WHOLE_TOLERANCE * dual.unit
            if self._improve(everything, dual.gradient(point), tolerance) is None:
                return False
        least_excess = np.inf
        idle_rounds = 0
        for _ in range(settings.MOST_ROUNDS * (1 + dual.h.size // settings.NEWCOMERS)):
            self._update_penalized_intercepts()
            gradient = self._level_free_intercepts()
            error = dual.error(point, gradient, NAME)
            if error.excess <= 1:
                return True
            self.rounds += 1
            chosen = self._choose(gradient, error)
            tolerance = self._begin_round(chosen.groups, error)
            gain = self._improve(chosen, gradient, tolerance)
            if gain is None:
                return False
            if self.cache is not None:
                dual.clock.require_time(self.cache.seconds_a_row * np.count_nonzero(point.weights))
            # This is only the size of the objective's terms, by which a gain is judged to be idle.
            objective = float(np.vdot(point.mu, abs(dual.h))) + point.mu.sum() * dual.unit
            is_idle = error.excess > least_excess / 2 and gain < settings.IDLE_GAIN * objective
            idle_rounds = idle_rounds + 1 if is_idle else 0
            if idle_rounds == settings.SMO_PATIENCE:
                # With a large C, rounding can stop the rounds at a point that the proof can use.
                return error.worst < settings.BIAS_TOLERANCE * dual.unit
            least_excess = least_excess if is_idle else min(least_excess, error.excess)
        return False

    def _meet_equalities(self) -> None:
        """Give each family its total, by moving the variables that are most eager to move."""
        x = self.point.mu[:, 0] * self.sigma
        missing = [equality.total - x[equality.groups].sum() for equality in self.equalities]
        if not any(missing):
            return
        mu = self.point.mu.copy()
        slopes = self._first_gradient(missing)[:, 0] / self.sigma
        for equality, amount in zip(self.equalities, missing, strict=True):
            sign = np.sign(amount)
            order = equality.groups[np.argsort(-sign * slopes[equality.groups], kind="stable")]
            ends = (self.upper if sign > 0 else self.lower)[order]
            rooms = np.minimum(abs(ends - x[order]), abs(amount))
            taken = filled_in_order(rooms, abs(amount))
            mu[order, 0] = abs((x[order] + sign * taken) / self.sigma[order])
        self._move_to(np.minimum(mu, self.dual.caps[:, None]))

    def _first_gradient(self, missing: list[float]) -> Array:
        """From μ = 0, estimate the gradient as if each family's total were spread over a sample."""
        gradient = self.dual.gradient(self.point)
        if self.point.mu.any():
            return gradient
        if self.layout.groups_each > 1 or len(gradient) <= settings.WHOLE_PROBLEM:
            # Any order will do. With the same one for each family, a tube's two sides cancel.
            return self._jitter(np.arange(len(gradient)) // self.layout.groups_each)[:, None]
        spread = np.zeros(self.layout.shape)
        for equality, amount in zip(self.equalities, missing, strict=True):
            sample = equality.groups[:: len(equality.groups) // settings.SAMPLE + 1]
            spread[sample, 0] = np.maximum(amount / self.sigma[sample], 0) / len(sample)
        return np.asarray(gradient - self.layout.margins(self._effect(spread)[1]))

    def _update_penalized_intercepts(self) -> None:
        """Set each intercept that has a scale s to its best value, centre + s²(Σ μe − q).

        That is best under the penalty (v − centre)²/(2s²). If the problem itself penalizes the
        intercept, the centre is 0. A free intercept is only drawn towards its centre (`is_drawn`)
        by the method of multipliers, which moves the centre each round until Σ μe = q.
        """
        if not self.has_scales:
            return
        is_drawn = self.dual.is_free & (self.squared_scales > 0)
        imbalance = self.dual.imbalance(self.point.mu)
        # The last round's value becomes the centre of the next round's penalty.
        pull = self.squared_scales * imbalance
        self.centres = np.where(is_drawn, self.centres + pull, 0)
        if is_drawn.any() and self.was_complete:  # only the intercepts are left to settle
            most = settings.LARGEST_INTERCEPT_SCALE * self.dual.squared_length
            stiffer = np.minimum(settings.STIFFENING * self.squared_scales, most or 1.0)
            self.squared_scales = np.where(is_drawn, stiffer, self.squared_scales)
            pull = self.squared_scales * imbalance
        self.point.v = np.where(self.squared_scales > 0, self.centres + pull, self.point.v)

    def _level_free_intercepts(self) -> Array:
        """Put each family's intercept where its worst violations up and down are equal.

        Returns the gradient there.
        """
        from qpsvm.search.smo_loops import level_family

        dual = self.dual
        point = self.point
        gradient = dual.gradient(point)
        for groups, _, direction in self.equalities:
            fixed = groups.view(np.uintp), self.sigma, self.caps, point.mu.ravel()
            level = level_family(dual.clock, *fixed, gradient.reshape(-1), FULL)
            point.v = point.v + level * direction
        return gradient

    def _choose(self, gradient: Array, error: Error) -> _WorkingSet:
        if self.layout.width > 1:
            return self._choose_shared_slacks(gradient, error)
        groups = np.arange(len(gradient))
        if len(groups) > settings.WHOLE_PROBLEM:
            groups = self._choose_single_slacks(gradient[:, 0], error)
        return self._in_families(groups)

    def _in_families(self, groups: Array) -> _WorkingSet:
        groups = groups[self.family_of[groups].argsort(kind="stable")]
        starts = self.family_of[groups].searchsorted(np.arange(len(self.equalities) + 1))
        return _WorkingSet(groups, np.zeros(len(groups), int), starts)

    def _choose_single_slacks(self, gradient: Array, error: Error) -> Array:
        """Choose the free variables, and from each family the most eager to rise and to fall."""
        mu = self.point.mu[:, 0]
        is_inside = (mu > 0) & (mu < self.dual.caps)
        free = np.flatnonzero(is_inside)
        room = settings.LARGEST_WORKING_SET - settings.NEWCOMERS
        if len(free) > room:
            free = free[np.argpartition(-self._deviations(free, gradient), room)[:room]]
        count = max(settings.NEWCOMERS, int(len(free) * settings.GROWTH))
        count = min(count, settings.LARGEST_WORKING_SET - len(free))

        # A variable that does not want to move is the more eager, the nearer it is to wanting to.
        eagerness = np.where(mu > 0, -gradient, gradient)
        is_waiting = ~is_inside & (eagerness > -error.worst * settings.NEAR)
        # x = σμ can rise from μ = 0 if σ > 0, and from the cap if σ < 0. Each family has a queue
        # for rising and one for falling. The variables with no family share the queue −1.
        rises = (mu > 0) == (self.sigma < 0)
        queues = np.where(self.family_of < len(self.equalities), 2 * self.family_of + rises, -1)
        present = np.unique(queues[is_waiting])
        chosen = [free]
        for queue in present:
            waiting = np.flatnonzero(is_waiting & (queues == queue))
            chosen.append(self._most_eager(waiting, eagerness, count // len(present)))
        return np.sort(np.concatenate(chosen))

    def _deviations(self, free: Array, gradient: Array) -> Array:
        """Return how far each free variable's slope is from the mean slope of its family.

        Its violation would say less. That is measured from halfway between the family's extremes,
        so one outlier gives all the others a violation as large as its own.
        """
        slopes = gradient[free] / self.sigma[free]
        for place in range(len(self.equalities)):
            is_member = self.family_of[free] == place
            slopes[is_member] -= slopes[is_member].sum() / max(np.count_nonzero(is_member), 1)
        return np.asarray(abs(slopes))

    def _choose_shared_slacks(self, gradient: Array, error: Error) -> _WorkingSet:
        """Choose whole groups, with their variables that are above 0 or want to be."""
        spare = self.dual.caps - row_sums(self.point.mu)
        is_positive = np.column_stack([spare > self.dual.caps * (1 - FULL), self.point.mu > 0])
        slopes = np.column_stack([np.zeros(len(spare)), gradient])
        level = np.where(is_positive, slopes, np.inf).min(axis=1, keepdims=True)
        is_wanted = is_positive | (slopes > level)

        is_inside = is_positive.sum(axis=1) > 1
        free = np.flatnonzero(is_inside)
        count = max(settings.NEWCOMERS, int(len(free) * settings.GROWTH))
        waiting = np.flatnonzero(~is_inside & (is_wanted.sum(axis=1) > 1))
        groups = np.concatenate([free, self._most_eager(waiting, error.violations, count)])
        groups = groups[np.argsort(-error.violations[groups], kind="stable")]
        sizes = np.cumsum(is_wanted[groups].sum(axis=1))
        groups = np.sort(groups[sizes <= settings.LARGEST_WORKING_SET])

        members, numbers = np.nonzero(is_wanted[groups])
        starts = np.searchsorted(members, np.arange(len(groups) + 1))
        return _WorkingSet(groups[members], numbers - 1, starts)

    def _most_eager(self, candidates: Array, eagerness: Array, count: int) -> Array:
        """Return up to `count` of the candidates.

        The very most eager tend to lie close together, where a few steps would satisfy them all. So
        each one's eagerness is multiplied by a jitter, which spreads the choice over the data.
        """
        if len(candidates) <= count:
            return candidates
        keys = eagerness[candidates] * (1 - settings.JITTER * self._jitter(candidates))
        return np.asarray(candidates[np.argpartition(-keys, count)[:count]])

    def _jitter(self, places: Array) -> Array:
        """Return numbers that are spread evenly between 0 and 1, and differ from round to round."""
        multiples = (places + 1) * (_GOLDEN_RATIO * (self.rounds + 1))
        return np.asarray(multiples - np.floor(multiples))

    def _improve(self, chosen: _WorkingSet, gradient: Array, tolerance: float) -> float | None:
        """Improve the working set. Return what the dual gains, or None if floats cannot go on."""
        dual = self.dual
        if len(chosen.groups) == 0:
            return 0.0
        x, slopes, upper = self._variables(chosen, gradient)
        subproblem = Subproblem(
            self._matrix(chosen),
            x.copy(),
            slopes.copy(),
            self.lower[chosen.groups],
            upper,
            chosen.starts.view(np.uintp),
            dual.clock,
        )

        subproblem.solve(tolerance)

        mu = self._mu_with(chosen, subproblem.x)
        rounding = mu.sum() * dual.squared_length * FLOATS.epsilon
        if not rounding < settings.MOST_ROUNDING * dual.unit:
            return None
        self._move_to(with_overlap_gathered(dual, mu))
        return float((subproblem.x - x).dot(subproblem.slopes + slopes)) / 2

    def _variables(self, chosen: _WorkingSet, gradient: Array) -> tuple[Array, Array, Array]:
        """Return the x of a working set, the dual's slope in each, and each one's upper bound."""
        groups, places, _ = chosen
        mu = self.point.mu
        if self.layout.width == 1:
            sigma = self.sigma[groups]
            return mu.take(groups) * sigma, gradient.take(groups) / sigma, self.upper[groups]
        # What is left under a cap is a variable, so the cap is a fixed sum and not a bound.
        is_real = places >= 0
        spare = np.maximum(self.caps[groups] - row_sums(mu[groups]), 0)
        x = np.where(is_real, mu[groups, places], spare)
        return x, gradient[groups, places] * is_real, np.full(len(x), np.inf)

    def _mu_with(self, chosen: _WorkingSet, x: Array) -> Array:
        """Return a copy of μ, in which the working set has the values `x`."""
        groups, places, _ = chosen
        mu = self.point.mu.copy()
        if self.layout.width == 1:
            mu.put(groups, abs(x / self.sigma[groups]))
        else:
            is_real = places >= 0
            mu[groups[is_real], places[is_real]] = abs(x[is_real])
        return mu

    def _begin_round(self, groups: Array, error: Error) -> float:
        """Record the groups of a new working set, and return the violation to solve it to.

        While variables outside the set may yet move, it is a waste to solve it accurately.
        """
        final = error.worst / error.excess / 2
        is_violated = error.violations > final
        is_chosen = np.zeros_like(is_violated)
        is_chosen[groups] = True
        is_complete = not (is_violated & ~is_chosen).any()
        self.was_complete = not (is_violated & ~self._was_chosen).any()
        self._was_chosen = is_chosen
        if self.was_complete:
            return final
        share = settings.FINE_SHARE if is_complete else settings.ROUGH_SHARE
        return max(final, error.worst * share)

    def _matrix(self, chosen: _WorkingSet) -> Array:
        """Return the dual's matrix among the variables x = σμ of the working set.

        With the codes c and the scales s, it is
        Qᵢⱼ = (cᵢ·cⱼ K(xᵢ, xⱼ) + Σ s²eᵢeⱼ + ridge·δᵢⱼ) / (σᵢσⱼ).
        """
        dual = self.dual
        groups, places, _ = chosen
        examples = groups // self.layout.groups_each
        if self.cache is None:
            rows = rows_for_product(dual.problem.X.floats, examples)
            matrix = np.ascontiguousarray(FLOATS.matmul(rows, rows.T))
        else:
            matrix = self.cache.block(examples)

        factors = ((places >= 0) / self.sigma[groups])[:, None]
        codes = self.layout.code(groups, places) * factors
        # If all codes are +1, or all are −1, every cᵢ·cⱼ is 1.
        is_one_sign = codes.shape[1] == 1 and abs(codes[0, 0]) == 1 and (codes == codes[0]).all()
        if is_one_sign and not (self.has_scales or dual.problem.loss.ridge):
            return matrix
        if not matrix.flags.writeable:
            matrix = matrix.copy()
        if not is_one_sign:
            matrix *= codes @ codes.T
        if self.has_scales:
            e = dual.e[dual.e_index[groups, places]] * factors
            matrix += (e * self.squared_scales) @ e.T
        if dual.problem.loss.ridge:
            matrix.flat[:: len(matrix) + 1] += dual.ridge[groups] * factors[:, 0] ** 2
        return matrix

    def _move_to(self, mu: Array) -> None:
        point = self.point
        weights, scores = self._effect(mu - point.mu)
        point.mu = mu
        point.weights = point.weights + weights
        point.scores = point.scores + scores

    def _effect(self, change: Array) -> tuple[Array, Array]:
        """Return what a change of μ does to the weights, and to the scores."""
        beta = self.layout.beta(change)
        examples = self.layout.examples_with(change != 0)
        if self.cache is not None:
            return beta, self.cache.scores(examples, beta[examples])
        X = self.dual.problem.X.floats
        weights = X[examples].T @ beta[examples]
        return weights, X @ weights
