"""The dual on a working set: a small quadratic program, solved by pair steps and Newton steps.

Pair steps soon find which variables lie between their bounds, but then converge only linearly.
Those variables form a *face*. Newton's step on the face is exact, but takes a factorisation. So the
two take turns, and each gets about as much work as the other. The total is then within a small
factor of the better one's.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from qpsvm.arithmetic.numbers import Array, places_of
from qpsvm.search import settings
from qpsvm.search.factorisation import cholesky, factoring_cost

if TYPE_CHECKING:
    from qpsvm.solving.limits import Clock


@dataclass(eq=False)
class Subproblem:
    """Maximise slopes·Δ − ½ΔᵀQΔ, with lower <= x + Δ <= upper and each family's sum fixed.

    Family k is the variables `starts[k]` to `starts[k + 1]`. The last ones have no family.
    `slopes` is the gradient at `x`, and the steps update both in place. The *violation* is the
    steepest slope along which a pair of one family, or a variable with no family, can still move.
    """

    Q: Array
    x: Array
    slopes: Array
    lower: Array
    upper: Array
    starts: Array
    clock: Clock

    def solve(self, tolerance: float) -> None:
        """Improve `x` until no violation is above `tolerance`, or until that seems out of reach."""
        diagonal = self.Q.diagonal().copy()
        first_steps = settings.FIRST_STEPS_A_VARIABLE * len(self.x)
        budget = max(first_steps * self._step_cost, factoring_cost(0))
        for _ in range(settings.MOST_TURNS):
            face = self._pair_steps_while_cheaper(diagonal, tolerance, budget)
            if face is None:
                return
            budget = settings.STEPS_AFTER_NEWTON * self._newton_step(*face)
            if not abs(self.x).sum() < settings.DIVERGED:
                return

    def _pair_steps_while_cheaper(
        self, diagonal: Array, tolerance: float, budget: float
    ) -> tuple[Array, Array] | None:
        """Spend `budget`, and go on in short spells while they seem cheaper than a Newton step.

        Returns the face on which to take that step, or None if the tolerance is met.
        """
        violation = self._pair_steps(diagonal, tolerance, budget)
        charged = budget
        while violation > tolerance:
            others, keys = self._face()
            newton_cost = factoring_cost(len(others))
            if charged >= newton_cost:
                return others, keys
            before = violation
            violation = self._pair_steps(diagonal, tolerance, newton_cost / settings.SPELLS)
            charged += newton_cost / settings.SPELLS
            # Progress is slow if, at this rate, spells that cost as much as a Newton step would
            # still miss the tolerance.
            rate = min(violation / before, 1)
            if violation * rate**settings.SPELLS > tolerance:
                charged += newton_cost / 2  # a charge for slow progress brings the step forward
        return None

    @property
    def _step_cost(self) -> float:
        return settings.PAIR_STEP_COST * (len(self.x) + settings.PAIR_STEP_OVERHEAD)

    def _pair_steps(self, diagonal: Array, tolerance: float, budget: float) -> float:
        """Take pair steps that cost up to `budget`. Return the violation left, or 0 if done."""
        from qpsvm.search.smo_loops import pair_steps

        fixed = self.Q, diagonal, self.lower, self.upper, self.starts
        gains = np.empty(len(self.x))
        while True:
            most_steps = int(min(budget, settings.LONGEST_CALL) / self._step_cost) + 1
            steps, violation = pair_steps(
                self.clock, *fixed, self.x, self.slopes, gains, tolerance, most_steps
            )
            budget -= steps * self._step_cost
            if budget <= 0 or not violation > tolerance:
                return violation

    def _face(self) -> tuple[Array, Array]:
        """Return the face as two arrays of indices, `others` and `keys`, of equal length.

        In each family, the first variable between its bounds is the *key*. It moves against the
        family's other such variables, so that the sum stays fixed. `others` lists those, and `keys`
        has the key of each. A variable with no family is listed too, as its own key.
        """
        from qpsvm.search.smo_loops import list_face

        others, keys = np.empty((2, len(self.x)), np.uintp)
        count = list_face(self.clock, self.lower, self.upper, self.starts, self.x, others, keys)
        return others[:count], keys[:count]

    def _newton_step(self, others: Array, keys: Array) -> float:
        """Move the variables of a face to their optimum on it, and return what that cost."""
        from qpsvm.search.row_loops import add_rows
        from qpsvm.search.smo_loops import face_matrix, newton_on_face

        size = len(others)
        cost = factoring_cost(size)
        if size == 0:
            return cost
        matrix = np.empty((size, size))
        face_matrix(self.clock, self.Q, others, keys, matrix)
        # Rows that depend on others make the matrix singular. With a slight ridge, the step along
        # such a dependence is long, and ends at a bound.
        diagonal = self.Q.diagonal()
        ridge = settings.FACE_RIDGE * (diagonal[others] + diagonal[keys]) + np.finfo(float).tiny
        matrix.flat[:: size + 1] += ridge
        try:
            factor = cholesky(matrix, self.clock)
        except np.linalg.LinAlgError:
            return settings.AFTER_FAILED_FACTORING * cost

        bound_cost = settings.BOUND_COST * size * size
        # Each bound that the step meets takes a row of `basis`, whose height so limits the work.
        basis = np.empty((min(size, int(settings.LONGEST_CALL / bound_cost) + 1), size))
        before = self.x.copy()
        fixed = factor, others, keys, self.lower, self.upper, self.starts
        work = np.zeros((4, len(before)))
        bounds_met = newton_on_face(self.clock, *fixed, self.x, self.slopes, basis, work)
        # The step Δ changes the gradient by −QΔ.
        moved = places_of(before != self.x)
        amounts = before[moved] - self.x[moved]
        add_rows(self.clock, self.Q, moved.view(np.uintp), amounts, self.slopes, 0, len(before))
        return cost + (bounds_met + 1) * bound_cost
