"""The path of a binary hinge as t multiplies every cost, with every choice proved.

This is the method of Hastie, Rosset, Tibshirani and Zhu (2004). With μ = α/(2a), a *basis* holds
each row at μ = 0 (OUTSIDE), at its cap (INSIDE), or at margin 1 (ON). Every margin and every μ is
then linear in t. A free bias always has a row ON. Where no row is on the margin, that is one whose
μ is at a bound, and it pins b to an end of its interval.

A *move* takes one row to a neighbouring side. Each move has a *condition*, a line p + t·q that is
not negative while the row may stay, such as μ or margin − 1. A basis stays optimal until the first
of its conditions fails. Then that condition's row moves, and if several fail at once, the first
row's. This is the least-index criss-cross rule, which cannot cycle. A row that is linearly
dependent on the rows ON has a constant margin, so it never joins them.

Floats with bounded rounding nearly always prove which condition is first. Those that they leave
in doubt go to intervals, and what is then left, a tie as a rule, goes to rationals. `lookahead`
does the floats' part for many steps at once.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.base import Proving, Value
from qpsvm.arithmetic.numbers import Array, Numbers, each
from qpsvm.arithmetic.precise import RATIONALS, Intervals
from qpsvm.arithmetic.schedule import few_stages
from qpsvm.problem.problem import Problem
from qpsvm.problem.spaces import Tick
from qpsvm.proof.certificate import REPORTED_ERROR
from qpsvm.proof.kkt import Equations

# The side of a row is the sign of margin − 1.
INSIDE = -1
ON = 0
OUTSIDE = 1

_LIMITS = 2
"""The number of conditions that belong to no move: those for the sweep's end and for its start."""
RBF_TIE = 1e-40
"""Rationals cannot decide a tie under RBF. A value this small, of unknown sign, is taken as 0."""
GRAM_TIE = 1e-6
"""The same for a rounded Gram matrix, which longer arithmetic cannot sharpen."""


class UndecidedError(Exception):
    """The longest arithmetic could not tell where the path goes."""


@dataclass(frozen=True, eq=False)
class Piece:
    """A stretch of t over which one basis is optimal."""

    basis: Array
    """The side of each row."""
    level: Array
    """The rows that are not ON, yet have margin 1 all along."""
    mu: Array
    """The lines p + t·q that are μ of the rows ON, in floats."""
    end: float | fmpq | None
    """The t at which the sweep leaves it, or None if it is the last piece of the sweep."""


@dataclass(frozen=True, eq=False)
class Step:
    """A piece, and how it ends."""

    piece: Piece
    move: Array | None
    """The (row, side) that leads to the next piece, or None if the sweep ends here."""
    has_length: bool
    """Whether t changes along the piece. At a tie, several rows move at one t."""


class Sweep:
    """Follows the path of a `problem` whose costs are those of t = 1.

    With `exact`, every step is settled in rationals, so that the breakpoints are fractions.
    """

    def __init__(self, problem: Problem, clock: Tick, *, exact: bool) -> None:
        in_rationals = problem.in_rationals()
        self.problem = in_rationals or problem
        self.clock = clock
        self.exact = exact
        self.tie = 0.0
        """The size below which a value of unknown sign is taken as 0. With rationals none is."""
        if in_rationals is None:
            self.tie = GRAM_TIE if problem.delta else RBF_TIE
        self._equations: dict[Proving, Equations] = {}
        # The second stage is left out, since extended floats cannot solve a linear system.
        first, _, *longer = few_stages(rational=in_rationals is not None)
        self.stages = [first] if self.tie == GRAM_TIE else [first, *longer]

    def pieces(self, basis: Array, start: fmpq, stop: fmpq | None) -> Iterator[Piece]:
        """Yield the pieces from t = `start` up or down to `stop`, where None is infinity."""
        down = stop is not None and stop < start
        if down:  # down in t is up in 1/t
            start = 1 / start
            stop = 1 / stop if stop else None
        # The two limits are conditions too, as lines (p, q): stop − t and t − start. If there is no
        # stop, the first is the constant 1, which never fails.
        before_stop = [1, 0] if stop is None else [stop, -1]
        after_start = [-start, 1]
        limits = Numbers.of([before_stop, after_start])
        all_rows = np.ones(len(basis), dtype=bool)
        moved = -1  # no row has moved yet
        seen: set[bytes] = set()
        while basis.tobytes() not in seen:  # only a tie that was wrongly taken can lead back
            self.clock()
            seen.add(basis.tobytes())
            step = self.step(basis, moved, limits, down, all_rows)
            if step.has_length or step.move is None:
                seen.clear()
                yield step.piece
            if step.move is None:
                return
            moved, side = step.move
            basis = basis.copy()
            basis[moved] = side
        raise UndecidedError

    def step(self, basis: Array, moved: int, limits: Numbers, down: bool, rows: Array) -> Step:
        """Find the first condition to fail. Each arithmetic rules out those that it can.

        Only the marked `rows` are looked at, with the row that `moved` last. `limits` holds the
        conditions for the sweep's two ends, and `down` says whether t falls.
        """
        watched = _moves(basis)
        watched = watched[rows[watched[:, 0]] | (watched[:, 0] == moved)]
        for _, arithmetic in self.stages:
            with arithmetic.active():
                try:
                    conditions, mu = self._conditions(arithmetic, basis, watched)
                except ZeroDivisionError:
                    continue
                lines = arithmetic.stack([arithmetic.read(limits), oriented(conditions, down)])
                test = _RatioTest(arithmetic, lines)
                if self._is_settled(test):
                    return test.step(basis, watched, mu, down)
                watched = watched[test.doubtful[_LIMITS:] | (watched[:, 0] == moved)]
        raise UndecidedError

    def is_precise(self, arithmetic: Proving, times: Value) -> Array:
        """Mark the times whose enclosures are narrow enough to report them as breakpoints."""
        below, above = arithmetic.enclose(times)
        return np.asarray(above - below < max(REPORTED_ERROR, self.tie) * below)

    def _is_settled(self, test: _RatioTest) -> bool:
        """Whether a test has shown which conditions fail first, and precisely enough when."""
        if test.arithmetic is RATIONALS:
            return True
        if self.exact:
            return False
        if test.time is not None and not self.is_precise(test.arithmetic, test.time):
            return False
        rivals = test.doubtful.copy()
        rivals[test.first] = False
        return self.are_ties(test.arithmetic, test.final_values[rivals])

    def are_ties(self, arithmetic: Proving, values: Value) -> bool:
        """Whether values that no sign was proved for, if there are any, are to be taken as 0."""
        if values.shape[0] == 0 or arithmetic is RATIONALS:
            return True
        if not self.tie:
            return False
        return bool((arithmetic.magnitudes(values) < self.tie).all())

    def is_optimal(self, basis: Array, t: fmpq) -> bool:
        """Whether every condition of a basis is proved to hold at t, or is a tie by `self.tie`."""
        watched = _moves(basis)
        for _, arithmetic in self.stages:
            with arithmetic.active():
                try:
                    conditions, _ = self._conditions(arithmetic, basis, watched)
                except ZeroDivisionError:
                    continue
                values = conditions[:, 0] + conditions[:, 1] * arithmetic.scalar(t)
                if arithmetic.positive(-values).any():
                    return False
                doubtful = ~arithmetic.positive(values)
                if self.are_ties(arithmetic, values[doubtful]):
                    return True
                watched = watched[doubtful]
        return False

    def _conditions(self, arithmetic: Proving, basis: Array, moves: Array) -> tuple[Value, Value]:
        """Return the condition of each move, and μ of the rows ON, each line as a row (p, q).

        Raises `ZeroDivisionError` unless the rows ON are proved to be independent.
        """
        if arithmetic not in self._equations:
            equations = Equations(self.problem, arithmetic, self.clock, as_lines=True)
            self._equations[arithmetic] = equations
        equations = self._equations[arithmetic]
        keys = (basis == INSIDE).astype(int)
        equations.hold(keys)
        rows, sides = moves.T
        is_joining = sides == ON
        on = np.flatnonzero(basis == ON)
        joining = rows[is_joining]
        # `Equations` gives a row two variables: number 0 is cap − μ, and number 1 is μ. The row's
        # *key* is the one that holds the whole cap: μ for a row INSIDE, and else cap − μ. The other
        # one is solved for if the row is ON. If the row is not ON, that variable's reduced cost is
        # margin − 1 INSIDE and 1 − margin OUTSIDE, so its negative is the condition of joining.
        basic = np.column_stack([on, 1 - keys[on]])
        watched = np.column_stack([joining, 1 - keys[joining]])
        mu, _, reduced_costs = equations.solve(basic, self.problem.intercepts.free, watched)
        caps = equations.line(arithmetic.zeros(len(on), 1), equations.caps[on])

        # The conditions of the moves to ON, to OUTSIDE and to INSIDE are put in the moves' order.
        conditions = arithmetic.stack([-reduced_costs, mu, caps - mu])
        place_if_joining = np.cumsum(is_joining) - 1
        place_if_leaving = len(joining) + np.searchsorted(on, rows) + len(on) * (sides == INSIDE)
        return conditions[np.where(is_joining, place_if_joining, place_if_leaving)], mu


def oriented(lines: Value, down: bool) -> Value:
    """Return lines (p, q) as the sweep meets them. In 1/t, p + t·q has the sign of q + p/t."""
    return lines[:, ::-1] if down else lines


def _moves(basis: Array) -> Array:
    """Return every (row, side) to which one row can move.

    They are in the order of the rows, which the rule against cycling relies on.
    """
    sides = np.array([INSIDE, ON, OUTSIDE])
    rows, places = np.nonzero(abs(basis[:, None] - sides) == 1)
    return np.column_stack([rows, sides[places]])


class _RatioTest:
    """Which of some `lines` p + t·q, none of them negative now, is the first to fall to zero.

    The first `_LIMITS` lines are the sweep's ends, and the others are the conditions of moves.
    """

    def __init__(self, arithmetic: Proving, lines: Value) -> None:
        self.arithmetic = arithmetic
        heights = lines[:, 0]
        slopes = lines[:, 1]
        signs = arithmetic.positive(arithmetic.stack([heights, slopes, -slopes]))
        has_height, self.rising, self.falling = signs.reshape(3, -1)
        self.first = np.arange(0)
        """The place of the line that seems to reach zero first. It is empty if no line falls."""
        self.time = None
        """When that line reaches zero."""
        self.final_values = slopes
        """Each line's value at that time, or its slope if no line falls."""
        if self.falling.any():
            times = heights[self.falling] / -slopes[self.falling]
            place = _place_of_least(arithmetic, times)
            self.first = np.flatnonzero(self.falling)[[place]]
            self.time = times[place]
            self.final_values = heights + slopes * self.time
        self.doubtful = ~arithmetic.positive(self.final_values)
        """Marks the lines that may reach zero no later than the first."""
        self.level = ~(self.falling | self.rising | has_height)
        """Marks the lines that may be zero all along."""
        # A sweep without an end has the constant 1 for its first line, which never fails.
        self.doubtful[0] &= self.falling[0]

    def step(self, basis: Array, moves: Array, mu: Value, down: bool) -> Step:
        """Return the step, once every doubtful line is known to be zero at `time`.

        The row that moved last has a rising condition that is 0 where the piece starts. So the
        piece has a length unless a rising condition is still 0 at its end.
        """
        failing = np.flatnonzero(self.doubtful & self.falling)
        move = None
        end = None
        if len(failing) and failing[0] >= _LIMITS:
            move = moves[failing[0] - _LIMITS]
            end = self._t(down)
        level_moves = moves[(self.doubtful & self.level)[_LIMITS:]]
        level_rows = level_moves[level_moves[:, 1] == ON, 0]
        piece = Piece(basis, level_rows, self.arithmetic.floats(mu), end)
        return Step(piece, move, has_length=not (self.doubtful & self.rising).any())

    def _t(self, down: bool) -> Value:
        """Return the t at which the first line fails: exactly in rationals, else as a float."""
        t = self.arithmetic.scalar(1) / self.time if down else self.time
        return t if self.arithmetic is RATIONALS else float(self.arithmetic.floats(t))


def _place_of_least(arithmetic: Proving, values: Value) -> int:
    """Return the place of the least value, going by midpoints."""
    if isinstance(arithmetic, Intervals):
        values = each(lambda value: value.mid(), values)
    elif arithmetic is not RATIONALS:
        values = arithmetic.floats(values)
    return int(values.argmin())
