"""From the proved pieces of a path to its events: which rows change sides, and where."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.problem.problem import Problem
from qpsvm.problem.spaces import Tick
from qpsvm.proof.sweep import INSIDE, ON, Piece

_PRIME = 2**31 - 1
"""Costs may be long integers. Modulo this prime, most sums of them are quickly told from 0."""


class Sides:
    """Says on which side of its margin each row of a binary soft margin lies, within a piece."""

    def __init__(self, problem: Problem) -> None:
        groups = np.arange(problem.layout.size)
        self._labels = problem.layout.first_codes(groups)[:, 0]
        self._has_free_bias = len(problem.intercepts.free) > 0
        self._signed_costs = problem.costs.integers()[0] * self._labels
        """Each row's label times its cost, scaled to whole numbers."""
        self._remainders = (self._signed_costs % _PRIME).astype(np.int64)

    def within(self, piece: Piece) -> Array:
        """Return the sign of margin − 1 for each row, with b at the middle of its interval."""
        sides = self._at_pinned_b(piece)
        return self._moved(sides, self._free_direction(sides))

    def freedom_of_b(self, piece: Piece) -> tuple[int, Array]:
        """Return the way, −1, 0 or 1, in which b can move at no cost, and the rows that stop it."""
        sides = self._at_pinned_b(piece)
        direction = self._free_direction(sides)
        return direction, np.flatnonzero(sides * self._labels * direction < 0)

    def _at_pinned_b(self, piece: Piece) -> Array:
        sides = piece.basis.copy()
        sides[piece.level] = ON
        return np.asarray(sides)

    def _free_direction(self, sides: Array) -> int:
        """Return the direction, −1 or 1, in which b can move at no cost, or 0 if there is none.

        The objective's slope in b is −Σ cᵢyᵢ over the rows that are inside once b has moved.
        """
        if self._has_free_bias:
            for direction in (-1, 1):
                if self._is_balanced(self._moved(sides, direction) == INSIDE):
                    return direction
        return 0

    def _moved(self, sides: Array, direction: int) -> Array:
        """Return the sides once b has moved a little in this direction."""
        return np.where(sides == ON, self._labels * direction, sides)

    def changes(self, pieces: Sequence[Piece], tick: Tick) -> Iterator[tuple[int, Array, Array]]:
        """Yield each joint at which a row changes sides, with all sides before it and after it.

        Joint k lies between the pieces k and k + 1. At the other joints, only α takes a new course.
        """
        for joint, (before, after) in enumerate(itertools.pairwise(map(self.within, pieces))):
            tick()
            if (before != after).any():
                yield joint, before, after

    def has_slack(self, piece: Piece) -> bool:
        return INSIDE in self.within(piece)

    def _is_balanced(self, rows: Array) -> bool:
        """Whether the marked rows of the two classes have exactly the same total cost."""
        return bool(self._remainders @ rows % _PRIME == 0 and self._signed_costs[rows].sum() == 0)
