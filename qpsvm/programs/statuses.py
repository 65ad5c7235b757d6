"""From optima and rays to the certificate of a status. Nothing here is believed.

The homotopy decides any program by itself, but is quick only from a good guess. A solver gives no
guess for a program that it calls infeasible or unbounded. The ray that would prove such a claim is
the optimum of an auxiliary linear program, and for that program a solver does give a guess. So a
solver's status only chooses which program is solved first. `proof.programs` checks the result.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

from flint import fmpq

from qpsvm.arithmetic.numbers import rational
from qpsvm.arithmetic.sparse_rows import Row, dot, times, transposed
from qpsvm.programs import settings
from qpsvm.programs.first_answer import Guess, first_answers, magnified_answer
from qpsvm.programs.homotopy import Path, Ray, first_to_end, path_from
from qpsvm.proof.programs import Infeasible, Optimal, Program, Unbounded, Vector
from qpsvm.solving.limits import Clock

_ZERO = fmpq(0)


@dataclass(frozen=True)
class Search:
    """The search for certificates, with the solver that gives its first answers."""

    solver: str
    clock: Clock

    def certificate(self, program: Program) -> Optimal | Infeasible | Unbounded:
        """Return the certificate of a convex program's status."""
        outcome = self.optimum_or_ray(program)
        if isinstance(outcome, Optimal):
            return outcome
        if dot(program.b, outcome.y) < 0:
            return self._conflict(program, outcome.y)
        # The objective falls along the ray, which means nothing unless some point is feasible.
        ray = _normalised(outcome.x)
        outcome = self._point_or_contradiction(program, range(len(program.b)))
        if isinstance(outcome, Optimal):
            return Unbounded(outcome.x, ray)
        return self._conflict(program, outcome.y)

    def optimum_or_ray(self, program: Program) -> Optimal | Ray:
        guesses = first_answers(program, self.solver, self.clock)
        outcome = first_to_end(self._path(guess, program) for guess in guesses)
        assert outcome is not None
        return outcome

    def _path(self, guess: Guess, program: Program) -> Path:
        """Yield the steps from a guess. The first step that is not None is the outcome.

        If the solver claims that there is no optimum, the first step looks for the ray that would
        prove it. The homotopy's pivots follow. If a few of them do not reach the end, the homotopy
        starts again from a more accurate guess, where there is one.
        """
        if guess.claim == "infeasible":
            yield self._contradiction(program)
        elif guess.claim == "unbounded":
            yield self._descent(program)
        path = path_from(guess, program, self.clock)
        yield from itertools.islice(path, settings.PIVOTS_BEFORE_REFINEMENT)
        yield from self._refined_path(guess, program) or path

    def _refined_path(self, guess: Guess, program: Program) -> Path | None:
        """Return the path from a more accurate guess, or None if the solvers find none."""
        if guess.claim != "optimal" or guess.factors is None:
            return None
        origin = tuple(map(rational, guess.x))
        centred = _centred(program, origin, self.clock)
        finer = magnified_answer(centred, guess, self.solver, self.clock)
        if finer.claim != "optimal" or finer.residual > settings.POOR_RESIDUAL:
            return None
        return (_moved(step, origin) for step in path_from(finer, centred, self.clock))

    def _conflict(self, program: Program, y: Vector) -> Infeasible:
        """Leave out constraints until none can be: the deletion filter (Chinneck and Dravnieks)."""
        points: dict[int, Vector] = {}
        while True:
            used = {owner for owner, weight in zip(program.owners, y, strict=True) if weight}
            conflict = {owner for owner in used if owner is not None}
            if conflict == points.keys():
                return Infeasible(_normalised(y), points)
            self.clock.report(
                f"narrowing the conflict: {len(points):,} of {len(conflict):,} needed"
            )
            # A constraint that was needed in a larger conflict is needed in each one within it.
            left_out = max(conflict - points.keys())
            outcome = self._point_or_contradiction(program, program.rows_of(conflict - {left_out}))
            if isinstance(outcome, Optimal):
                points[left_out] = outcome.x
            else:
                y = outcome.y

    def _point_or_contradiction(self, program: Program, rows: Sequence[int]) -> Optimal | Ray:
        """Decide whether these rows can be met. A ray's y has an entry for all rows."""
        system = Program.linear(
            costs=[_ZERO] * len(program.q),
            rows=[(program.A[i], program.b[i], program.is_equality[i]) for i in rows],
        )
        outcome = self.optimum_or_ray(system)
        if isinstance(outcome, Optimal):
            return outcome
        weights = dict(zip(rows, outcome.y, strict=True))
        return Ray(outcome.x, tuple(weights.get(i, _ZERO) for i in range(len(program.b))))

    def _contradiction(self, program: Program) -> Ray | None:
        """Look for y ≥ 0 with Aᵀy = 0 and bᵀy = −1, where an equality counts as two inequalities.

        Random costs make a vertex the only optimum, and a vertex uses no row that it could do
        without (Gleeson and Ryan, 1990).
        """
        n = len(program.q)
        m = len(program.b)
        sides = [(i, 1) for i in range(m)] + [(i, -1) for i in range(m) if program.is_equality[i]]
        generator = random.Random(0)
        inequalities = []
        costs = []
        for i, sign in sides:
            entries = {**program.A[i].entries(), n: program.b[i]}
            inequalities.append(Row.of({j: sign * value for j, value in entries.items()}))
            size = max(map(abs, entries.values())) or 1
            costs.append(size * fmpq(generator.randrange(1_000, 2_000), 1_000))
        *columns_of_A, b = transposed(inequalities, n + 1, self.clock)
        rows = [(column, _ZERO, True) for column in columns_of_A]
        rows.append((b, fmpq(-1), True))
        rows += [(Row.of({k: fmpq(-1)}), _ZERO, False) for k in range(len(sides))]

        weights = self._optimum(Program.linear(costs, rows))
        if weights is None:
            return None
        y = [_ZERO] * m
        for (i, sign), weight in zip(sides, weights, strict=True):
            y[i] += sign * weight
        return Ray((_ZERO,) * n, tuple(y))

    def _descent(self, program: Program) -> Ray | None:
        """Look for d with Pd = 0, Ad ≤ 0 and qᵀd = −1."""
        rows = [(row, _ZERO, True) for row in program.P if row.columns]
        rows += [
            (row, _ZERO, kind) for row, kind in zip(program.A, program.is_equality, strict=True)
        ]
        rows.append((Row.of(dict(enumerate(program.q))), fmpq(-1), True))
        direction = self._optimum(Program.linear([_ZERO] * len(program.q), rows))
        return None if direction is None else Ray(direction, (_ZERO,) * len(program.b))

    def _optimum(self, program: Program) -> Vector | None:
        """Return a program's exact optimum, or None if it has none or the solvers see none."""
        guesses = first_answers(program, self.solver, self.clock)
        hopeful = (guess for guess in guesses if guess.claim == "optimal")
        outcome = first_to_end(self._path(guess, program) for guess in hopeful)
        return outcome.x if isinstance(outcome, Optimal) else None


def _centred(program: Program, origin: Vector, clock: Clock) -> Program:
    """Return the program in x − origin, up to a constant. It has the same multipliers and rays."""
    gradient = zip(times(program.P, origin, clock), program.q, strict=True)
    return replace(program, q=tuple(Px + q for Px, q in gradient), b=program.slacks(origin, clock))


def _moved(step: Optimal | Ray | None, origin: Vector) -> Optimal | Ray | None:
    """Return a step of a centred program's path in terms of the program itself."""
    if not isinstance(step, Optimal):
        return step
    return Optimal(tuple(start + x for start, x in zip(origin, step.x, strict=True)), step.y)


def _normalised(direction: Vector) -> Vector:
    """Return the multiple of a direction whose largest entry is ±1."""
    largest = max(map(abs, direction))
    return tuple(value / largest for value in direction)
