"""How the labels of new rows change along the path of a binary hinge.

Along the path, t multiplies every cost. `sweep.py` defines the pieces and the basis of each.

Within a piece, w·φ(x) and the b that the basis pins are lines p + t·q, so each score changes sign
at most once. Where b has an interval, the pinned b is one end of it. The other end lies further by
the *room*: the least distance by which b can move before another row meets its margin. That is the
least of some lines, so the piece is cut again wherever another line becomes the least.

Every sign is proved, in the arithmetics of the sweep. Without rationals, a score can stay within
its error of 0, and its row is then marked as *open*. A t at which a sign changes is proved to the
relative accuracy of a breakpoint, and nothing is claimed of the labels that close to such a t.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.base import Proving, Value
from qpsvm.arithmetic.numbers import Array
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.problem.problem import Problem
from qpsvm.proof.certificate import REPORTED_ERROR
from qpsvm.proof.kkt import Equations
from qpsvm.proof.path_events import Sides
from qpsvm.proof.sweep import INSIDE, ON, Piece, Sweep, UndecidedError


class Stretch(NamedTuple):
    """From t = `start` up to the next stretch, the labels of the new rows stay the same."""

    start: float
    is_positive: Array
    """(3, rows): which scores are above 0 at the least b, at the middle one and at the greatest."""
    is_open: Array
    """(rows,): for which rows one of those signs is not proved."""


class _Signs(NamedTuple):
    """The signs of some lines between two values of t. Each array is (lines,)."""

    first: Array
    """−1, 0 or 1, just after the start."""
    roots: Array
    """The t at which the sign turns round, or infinity if it does not."""
    is_open: Array
    """Marks the lines that were taken to be 0 at an end, with no proof of that."""


class NewLabels:
    """Follows the labels of new rows through the pieces that a sweep has proved.

    `extended` is the sweep's problem with the new rows after its own, as examples of the positive
    class that stay at α = 0. Their constraints ask for a margin of h = 0, so a new row's margin
    less h is its score.
    """

    def __init__(self, sweep: Sweep, extended: Problem) -> None:
        self.sweep = sweep
        self.extended = extended
        self.sides = Sides(sweep.problem)
        self.new_rows = np.arange(sweep.problem.layout.size, extended.layout.size)
        self.accuracy = max(REPORTED_ERROR, sweep.tie)
        self._equations: dict[Proving, Equations] = {}

    def stretches(self, pieces: Sequence[Piece], ends: Sequence[float]) -> Iterator[Stretch]:
        """Yield the stretches in order. Piece k runs from t = `ends[k]` to `ends[k + 1]`."""
        for piece, (start, stop) in zip(pieces, itertools.pairwise(ends), strict=True):
            self.sweep.clock()
            if start * (1 + self.accuracy) < stop * (1 - self.accuracy):
                yield from self._of_piece(piece, start, stop)

    def _of_piece(self, piece: Piece, start: float, stop: float) -> list[Stretch]:
        """Try each arithmetic, until one proves every sign."""
        for _, arithmetic in self.sweep.stages:
            with arithmetic.active():
                try:
                    return list(self._stretches_in(arithmetic, piece, start, stop))
                except (UndecidedError, ZeroDivisionError):
                    continue
        raise UndecidedError

    def _stretches_in(
        self, arithmetic: Proving, piece: Piece, start: float, stop: float
    ) -> Iterator[Stretch]:
        direction, blocking = self.sides.freedom_of_b(piece)
        excesses = self._excesses(arithmetic, piece, np.concatenate([self.new_rows, blocking]))
        scores = excesses[: len(self.new_rows)]
        if direction == 0:
            signs = self._signs(arithmetic, scores, start, stop)
            for t, is_positive in _in_order(signs, start):
                yield Stretch(t, np.tile(is_positive, (3, 1)), signs.is_open)
            return

        # A row's entry in the basis is the sign of its margin − 1, so each room is |margin − 1|.
        rooms = excesses[len(self.new_rows) :] * piece.basis[blocking, None]
        while start < stop:
            place, end = self._least(arithmetic, rooms, start, stop)
            moved = scores + rooms[place] * direction
            # These are the scores at the least b, the middle one and the greatest. The sum is twice
            # the score at the middle, which has the same sign.
            by_b = [scores, scores + moved, moved][::direction]
            signs = self._signs(arithmetic, arithmetic.stack(by_b), start, end)
            is_open = np.asarray(signs.is_open.reshape(3, -1).any(axis=0))
            for t, is_positive in _in_order(signs, start):
                yield Stretch(t, is_positive.reshape(3, -1), is_open)
            start = end

    def _excesses(self, arithmetic: Proving, piece: Piece, rows: Array) -> Value:
        """Return margin − h of some rows that are not ON, as lines (rows, 2).

        `Equations` names a variable by a pair (row, number). Number 1 is the row's α/(2a), and
        number 0 is what that leaves of its cap. A row's *key* is the number of the variable that
        holds the cap: 1 for a row INSIDE, and 0 for any other. The unknowns, `basic`, are variable
        1 of each row ON. Each of `rows` is `watched` at the variable that is not its key, whose
        reduced cost is ±(margin − h).
        """
        if arithmetic not in self._equations:
            equations = Equations(self.extended, arithmetic, self.sweep.clock, as_lines=True)
            self._equations[arithmetic] = equations
        equations = self._equations[arithmetic]
        keys = np.append(piece.basis == INSIDE, np.zeros(len(self.new_rows))).astype(int)
        equations.hold(keys)
        on = np.flatnonzero(piece.basis == ON)
        basic = np.column_stack([on, np.ones_like(on)])
        watched = np.column_stack([rows, 1 - keys[rows]])
        reduced_costs = equations.solve(basic, self.extended.intercepts.free, watched).reduced_costs
        # The reduced cost is h − margin for a row outside, and the negative of that for one inside.
        return reduced_costs * (2 * keys[rows, None] - 1)

    def _least(
        self, arithmetic: Proving, lines: Value, start: float, stop: float
    ) -> tuple[int, float]:
        """Return the place of a line that is least just after `start`, and until when it is."""
        places = np.arange(lines.shape[0])
        guesses = arithmetic.floats(lines) @ [1, start]
        place = int(guesses.argmin())
        while True:
            others = places[places != place]
            leads = self._signs(arithmetic, lines[others] - lines[place], start, stop)
            if (leads.first >= 0).all():
                return place, float(leads.roots.min(initial=stop))
            lower = others[leads.first < 0]
            place = int(lower[guesses[lower].argmin()])

    def _signs(self, arithmetic: Proving, lines: Value, start: float, stop: float) -> _Signs:
        """Prove the signs of lines (lines, 2), or raise `UndecidedError`."""
        # Each end is moved inwards, as a root that is closer to it could not be told from it.
        inner_start = start * (1 + self.accuracy)
        inner_stop = max(stop * (1 - self.accuracy), inner_start)
        first, is_open = self._sign_at(arithmetic, lines, inner_start)
        last = first  # w and b stay bounded as t grows, so a line that goes on for ever is level
        if stop < math.inf:
            last, is_open_at_stop = self._sign_at(arithmetic, lines, inner_stop)
            is_open = is_open | is_open_at_stop
        # A line that is 0 at one end has the sign of the other.
        first = np.where(first == 0, last, first)
        turns = first * last < 0
        roots = np.full(len(first), math.inf)
        if turns.any():
            times = -lines[turns, 0] / lines[turns, 1]
            if not self.sweep.is_precise(arithmetic, times).all():
                raise UndecidedError
            roots[turns] = np.clip(arithmetic.floats(times), inner_start, inner_stop)
        return _Signs(first, roots, is_open)

    def _sign_at(self, arithmetic: Proving, lines: Value, t: float) -> tuple[Array, Array]:
        """Return each line's sign at t, and marks on the signs that are only taken to be 0."""
        values = lines[:, 0] + lines[:, 1] * arithmetic.scalar(t)
        signs = arithmetic.positive(values).astype(int) - arithmetic.positive(-values)
        is_open = (signs == 0) & (arithmetic is not RATIONALS)
        if t == 0 and is_open.any():
            # Here w = 0, and b is 0 or ±1. So each value is a whole number, and a small one is 0.
            is_open &= ~(arithmetic.magnitudes(values) < 1)
        if is_open.any():
            # Floats underflow on scores, such as those far from the data, that intervals can tell.
            # So floats may declare a tie only if they are the sweep's one stage, as they are for a
            # rounded Gram matrix. The costly arithmetics are the intervals and the rationals.
            may_declare_ties = arithmetic.costly or len(self.sweep.stages) == 1
            if not (may_declare_ties and self.sweep.are_ties(arithmetic, values[is_open])):
                raise UndecidedError
        return signs, is_open


def _in_order(signs: _Signs, start: float) -> Iterator[tuple[float, Array]]:
    """Yield `start` and each root in ascending order, with marks on the lines then above 0."""
    yield start, signs.first > 0
    for root in np.unique(signs.roots[signs.roots < math.inf]):
        yield float(root), np.where(signs.roots <= root, -signs.first, signs.first) > 0
