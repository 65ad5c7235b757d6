"""Proving many steps of the path at once, given a forecast of their moves.

A step's linear system is small, so on its own its time goes to calling NumPy. Here the systems of
a whole forecast are solved as one stack, and one product gives every margin at every breakpoint.

No condition is negative where a piece starts, and each is linear. So if the forecast's condition
falls to zero at a time when all others are still positive, it is the first to fail. Otherwise the
`Sweep` decides among the rows left in doubt. A wrong forecast thus costs only time.

`sweep.py` defines the terms: t, μ, a basis, a move, a condition, and the sides INSIDE, ON and
OUTSIDE. A *line* is a pair (p, q) that stands for p + t·q.
"""

from __future__ import annotations

import contextlib
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.balls import BALLS
from qpsvm.arithmetic.base import Arithmetic, Value
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.problem.problem import Problem
from qpsvm.problem.spaces import Tick
from qpsvm.proof.linear_systems import verified_solve
from qpsvm.proof.settings import MAX_FORECAST_ENTRIES, MAX_FORECAST_STEPS, STEPS_WITHOUT_FORECAST
from qpsvm.proof.sweep import INSIDE, ON, OUTSIDE, Piece, Step, Sweep, oriented

Forecaster = Callable[[Array, bool, int], Array]
"""Given a basis, whether t goes down, and a count: at most so many next moves, as (row, side)."""

_ONE = np.array([1, 0])
"""The constant 1, as a line (p, q) that stands for p + t·q."""
_T = np.array([0, 1])
"""The line t."""


class Bordered:
    """The Gram matrix with a last row and column of ones, which belong to a free bias.

    With β = yμ, it takes (β, b) to every score and to Σβ. For the rows ON those must equal the
    `targets`, which are the labels and a last 0.
    """

    def __init__(self, problem: Problem, arithmetic: Arithmetic, tick: Tick) -> None:
        self.arithmetic = arithmetic
        self.space = problem.space(arithmetic, tick)
        self.y = problem.layout.first_codes(np.arange(problem.layout.size))[:, 0]
        self.targets = np.append(self.y, 0)
        self.has_free_bias = len(problem.intercepts.free) > 0
        self.caps = problem.costs.read(arithmetic) / arithmetic.scalar(2 * problem.a)
        scales = arithmetic.read(problem.intercepts.scales)
        self._constant = arithmetic.total(scales * scales)
        """What a penalized bias adds to the kernel."""
        self._inside = np.zeros(len(self.y), dtype=int)
        """Marks the rows that were INSIDE at the last call of `held`."""
        self._held = arithmetic.zeros(len(self.targets))

    def rows(self, examples: Array) -> Value:
        """Return the matrix's rows for some examples, (examples, n + 1)."""
        gram = self.space.gram(np.arange(len(self.y)), examples) + self._constant
        ones = self.arithmetic.zeros(1, len(examples)) + 1
        return self.arithmetic.stack([gram, ones]).T

    def last_row(self) -> Value:
        """Return the row of the bias: n ones and a 0."""
        return self.arithmetic.zeros(len(self.targets)) + abs(self.targets)

    def held(self, basis: Array) -> Value:
        """Return what the rows INSIDE add to each score and to Σβ at t = 1, (n + 1,).

        Those rows are held at their caps. The last result is updated by the rows that have changed.
        """
        arithmetic = self.arithmetic
        inside = (basis == INSIDE).astype(int)
        changed = np.flatnonzero(inside != self._inside)
        if not inside.any():  # start afresh, since a ball would not cancel to exactly 0
            self._held = arithmetic.zeros(len(self.targets))
        elif len(changed):
            beta = (self.caps * ((inside - self._inside) * self.y))[:, None]
            scores = self.space.scores(self.space.weights(beta, changed), changed)[:, 0]
            total = arithmetic.zeros(1) + arithmetic.total(beta[changed])
            self._held = self._held + arithmetic.stack([scores + total * self._constant, total])
        self._inside = inside
        return self._held


class _ForecastStep(NamedTuple):
    """A step as it was forecast, with what has been proved of it."""

    step: Step
    is_proved: bool
    doubtful: Array
    """Marks the rows that may be the first to move."""


class Lookahead(Sweep):
    """The same sweep, which first tries to confirm what `forecast` says."""

    def __init__(self, problem: Problem, clock: Tick, forecast: Forecaster, *, exact: bool) -> None:
        super().__init__(problem, clock, exact=exact)
        with BALLS.active():
            self._matrix = Bordered(self.problem, BALLS, clock)
        self._forecast = forecast
        self._ahead: deque[_ForecastStep] = deque()
        self._limits = Numbers.of([])
        """The limits of the sweep for which the steps ahead were checked."""
        self._steps_followed = MAX_FORECAST_STEPS
        """How many steps of the last forecast the path has followed."""
        self._steps_paused = 0

    def step(self, basis: Array, moved: int, limits: Numbers, down: bool, rows: Array) -> Step:
        if not self._is_on_course(basis, limits):
            self._look_ahead(basis, limits, down)
        if not self._ahead:
            return super().step(basis, moved, limits, down, rows)
        forecast = self._ahead.popleft()
        self._steps_followed += 1
        if forecast.is_proved and not self.exact:
            return forecast.step
        return super().step(basis, moved, limits, down, rows & forecast.doubtful)

    def _is_on_course(self, basis: Array, limits: Numbers) -> bool:
        """Whether the next step ahead was checked for this very basis, in this sweep."""
        if not self._ahead or limits is not self._limits:
            return False
        return bool((self._ahead[0].step.piece.basis == basis).all())

    def _look_ahead(self, basis: Array, limits: Numbers, down: bool) -> None:
        """Check a new forecast, about twice as long as the part of the last one that held."""
        self._ahead.clear()
        # After a forecast that failed almost at once, some steps are taken without one.
        if self._steps_followed < 2 and self._steps_paused < STEPS_WITHOUT_FORECAST:
            self._steps_paused += 1
            return
        entries_per_step = len(basis) + int((basis == ON).sum()) ** 2
        steps_that_fit = max(MAX_FORECAST_ENTRIES // entries_per_step, 2)
        count = min(2 * self._steps_followed + 4, MAX_FORECAST_STEPS, steps_that_fit)
        self._limits = limits
        self._steps_followed = 0
        self._steps_paused = 0
        moves = self._forecast(basis, down, count)
        if len(moves):
            with BALLS.active(), contextlib.suppress(ZeroDivisionError):
                self._ahead += self._checked(_Stack(self._matrix, basis, moves), limits, down)

    def _checked(self, stack: _Stack, limits: Numbers, down: bool) -> list[_ForecastStep]:
        """Prove, for each step, that its move's condition is the first to fail, if floats can."""
        conditions = oriented(stack.move_conditions, down)
        heights = conditions[:, 0]
        slopes = conditions[:, 1]
        times = heights / -slopes
        ones = BALLS.zeros(len(stack.moves)) + 1
        # `may_fail` takes t as a ratio q/p. Going down, a time is 1/t, and going up it is t.
        doubtful = stack.may_fail(times, ones) if down else stack.may_fail(ones, times)
        # If a move's own condition is not proved to fall, every row of that step is in doubt.
        doubtful[~BALLS.positive(-slopes)] = True
        ends = BALLS.read(limits)
        is_within_limits = BALLS.positive(ends[:, :1] + ends[:, 1:] * times).all(axis=0)
        is_proved = ~doubtful.any(axis=1) & is_within_limits & self.is_precise(BALLS, times)
        # Where the sweep has to decide a step, the forecast's own row is a candidate too.
        doubtful[np.arange(len(is_proved)), stack.moves[:, 0]] = True

        t = BALLS.floats(ones / times if down else times).tolist()
        no_level_rows = np.arange(0)
        steps = []
        for k, mu in enumerate(stack.mu()):
            piece = Piece(stack.bases[k], no_level_rows, mu, t[k])
            step = Step(piece, stack.moves[k], has_length=True)
            steps.append(_ForecastStep(step, is_proved[k], doubtful[k]))
        return steps


class _Stack:
    """The linear systems of a forecast, solved together: one for the basis before each move.

    The first axis of an array counts the steps. The *active* rows are those that are ON in some
    basis, or move. The unknowns are their β and, last, the bias. Raises `ZeroDivisionError` unless
    every system is proved to be regular.
    """

    def __init__(self, matrix: Bordered, basis: Array, moves: Array) -> None:
        self._matrix = matrix
        self.moves = moves
        self._steps = np.arange(len(moves))
        self.bases = np.tile(basis, (len(moves), 1))
        for step, (row, side) in enumerate(moves):
            self.bases[step + 1 :, row] = side
        active = np.union1d(np.flatnonzero(basis == ON), moves[:, 0])
        self._active = active
        self._moving = np.searchsorted(active, moves[:, 0])
        """The place of each step's moving row among the active rows."""
        sides = self.bases[:, active]
        self._is_on = np.column_stack([sides == ON, np.full(len(moves), matrix.has_free_bias)])
        """Marks the unknowns that each step solves for, (steps, unknowns)."""
        entered = (sides == INSIDE).astype(int) - (basis[active] == INSIDE)
        self._entered = matrix.caps[active] * (entered * matrix.y[active])
        """The β at t = 1 that has come INSIDE since the first basis, (steps, active rows)."""
        targets = BALLS.zeros(len(matrix.targets)) + matrix.targets
        self._rows = BALLS.stack(
            [matrix.rows(active), matrix.last_row()[None], matrix.held(basis)[None], targets[None]]
        )
        """The matrix's row for each unknown, then the first basis's `held`, then the targets."""
        self._lines, self.move_conditions = self._solve()

    def _solve(self) -> tuple[Value, Value]:
        """Return the unknowns as lines, (steps, unknowns, 2), and each move's condition."""
        matrix = self._matrix
        steps = self._steps
        moving = self._moving
        # The unknowns' columns of the bordered matrix. That of the bias is the last, number n.
        unknowns = np.append(self._active, len(matrix.y))
        columns = self._rows[:, unknowns]
        of_active_rows = columns[: len(self._active)]
        held_at_first = columns[len(unknowns)]  # in `_rows`, `held` follows the unknowns' rows
        held = held_at_first + BALLS.matmul(self._entered, of_active_rows)
        # What each score lacks of its target, without the rows ON, as a line: (steps, unknowns, 2).
        deficits = matrix.targets[unknowns, None] * _ONE - held[:, :, None] * _T

        # Each step puts its own unknowns first. Rows of the identity pad the systems to one size.
        size = max(self._is_on.sum(axis=1).max(), 1)
        # order[k, i] is the unknown in place i of step k's system, (steps, size). `is_unknown`,
        # (steps, size, 1), is 1 where that place is solved for, and 0 where it is padding.
        order = np.argsort(~self._is_on, axis=1, kind="stable")[:, :size]
        is_unknown = np.take_along_axis(self._is_on, order, axis=1)[:, :, None].astype(int)
        identity = np.eye(size + 1, size, dtype=int)  # with a last row of zeros
        with_moving = np.column_stack([order, moving])
        # entries[k, i, j] is columns[with_moving[k, i], order[k, j]], (steps, size + 1, size). That
        # is step k's system, with the moving row below it.
        entries = columns[with_moving[:, :, None], order[:, None]]
        # Columns of padding become 0, and then rows of padding become those of the identity.
        products = entries * is_unknown.swapaxes(1, 2)
        systems = products[:, :size] * is_unknown + identity[:size] * (1 - is_unknown)
        sides = deficits[steps[:, None], order] * is_unknown
        # `verified_solve` returns `wanted` times the solution. The identity in `wanted` gives the
        # unknowns themselves, and its last row gives what they add to the moving row's score.
        is_last_row = 1 - identity.sum(axis=1, keepdims=True)
        wanted = products * is_last_row + identity
        solved = verified_solve(BALLS, systems, sides, wanted)  # (steps, size + 1, 2)
        # Put the solutions back in the order of all the unknowns, with 0 for those not solved for.
        # places[k, u] is the place of unknown u in step k's system, and arbitrary if it has none.
        places = self._is_on.cumsum(axis=1) - 1
        lines = solved[steps[:, None], places] * self._is_on[:, :, None].astype(int)

        rows, new_sides = self.moves.T
        y = matrix.y[rows, None]
        old_sides = self.bases[steps, rows]
        mu = lines[steps, moving] * y
        # The condition of a move is cap·t − μ to INSIDE, and μ to OUTSIDE. To ON it is margin − 1,
        # with the sign that makes it positive on the row's old side.
        to_inside = matrix.caps[rows][:, None] * _T - mu
        to_on = (solved[:, size] - deficits[steps, moving]) * (y * old_sides[:, None])
        to_outside = mu
        by_new_side = BALLS.stack([to_inside[None], to_on[None], to_outside[None]])
        side_places = new_sides - INSIDE  # 0, 1 and 2 for INSIDE, ON and OUTSIDE
        return lines, by_new_side[side_places, steps]

    def may_fail(self, p: Value, q: Value) -> Array:
        """Mark the rows with a condition, other than the move's, that may be ≤ 0 at t = q/p.

        p and q are (steps,), and the result is (steps, n). Every condition is multiplied by p,
        which spares a division.
        """
        matrix = self._matrix
        active = self._active
        p = p[:, None]
        q = q[:, None]
        unknowns = self._lines[:, :, 0] * p + self._lines[:, :, 1] * q
        beta = unknowns[:, :-1]
        b = unknowns[:, -1:]

        # A row that is not ON must keep its score on the same side of its label.
        # The factors match the rows of `_rows`, so the product is p·(score − label).
        factors = BALLS.stack([(beta + self._entered * q).T, b.T, q.T, -p.T]).T
        below, above = BALLS.enclose(BALLS.matmul(factors, self._rows)[:, :-1])
        expected_signs = self.bases * matrix.y.astype(np.int8)
        stays_above = (expected_signs > 0) & (below > 0)
        stays_below = (expected_signs < 0) & (above < 0)
        doubtful = ~(stays_above | stays_below)
        doubtful[self._steps, self.moves[:, 0]] = False

        # A row that is ON must keep its μ between 0 and its cap.
        mu = beta * matrix.y[active]
        may_meet_bound = np.zeros(mu.shape, dtype=bool)
        for side, room in ((OUTSIDE, mu), (INSIDE, matrix.caps[active] * q - mu)):
            may_have_no_room = ~BALLS.positive(room)
            # The bound that the moving row is forecast to meet raises no doubt.
            may_have_no_room[self._steps, self._moving] &= self.moves[:, 1] != side
            may_meet_bound |= may_have_no_room
        doubtful[:, active] = np.where(self._is_on[:, :-1], may_meet_bound, doubtful[:, active])
        return np.asarray(doubtful)

    def mu(self) -> list[Array]:
        """Return for each step the lines that are μ of its rows ON, in floats."""
        mu = BALLS.floats(self._lines)[:, :-1] * self._matrix.y[self._active, None]
        return [lines[is_on[:-1]] for lines, is_on in zip(mu, self._is_on, strict=True)]
