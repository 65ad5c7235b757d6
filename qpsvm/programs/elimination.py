"""Exact sparse linear systems, by Gaussian elimination in Markowitz's order (1957).

Most equations of a program are bounds, slacks and definitions, which cost little to eliminate.
When the cheapest pivot is no longer cheap, the equations that are left form a dense *core*, which
is solved by p-adic lifting.
"""

from __future__ import annotations

import heapq
from collections.abc import Mapping
from typing import NamedTuple

from flint import fmpq, fmpz, fmpz_mat

from qpsvm.arithmetic.numbers import in_integers
from qpsvm.programs import lifting, settings
from qpsvm.solving.limits import Clock

Sparse = dict[int, fmpq]


class _Step(NamedTuple):
    """One pivot: a row of U and a column of L."""

    row: int
    column: int
    pivot: fmpq
    rest_of_row: Sparse
    multipliers: Sparse
    """For each other row, the multiple of the pivot's row that was taken from it."""


class Factors:
    """The LU factors of a matrix, which is given as its rows by their numbers, and is used up."""

    def __init__(self, rows: dict[int, Sparse], clock: Clock) -> None:
        self._clock = clock
        self._rows = rows
        self._columns: dict[int, set[int]] = {}
        for i, row in rows.items():
            for j in row:
                self._columns.setdefault(j, set()).add(i)
        self._steps: list[_Step] = []
        self._eliminate_cheap_pivots()

        self._core_rows = [i for i, row in rows.items() if row]
        self._core_columns = sorted(j for j, column in self._columns.items() if column)
        matrix, self._row_scales = self._dense_core()
        self._core = lifting.DenseSystem(matrix, clock)

    def independent_columns(self) -> set[int]:
        """Return as many linearly independent columns as there are."""
        of_core = lifting.independent_columns(self._core.matrix, self._clock)
        return {step.column for step in self._steps} | {self._core_columns[k] for k in of_core}

    def solve(self, sides: Mapping[int, fmpq]) -> tuple[Sparse, fmpz]:
        """Solve a nonsingular system. Return the solution times a positive integer, and that.

        The integer is the denominator of the core's solution. With it taken out, the substitution
        meets only short denominators.
        """
        sides = dict(sides)
        for step in self._steps:
            if side := sides[step.row]:
                for i, multiplier in step.multipliers.items():
                    sides[i] -= multiplier * side

        scaled_sides = [sides[i] * scale for i, scale in self._row_scales.items()]
        integer_sides, denominator = in_integers(scaled_sides)
        numerators, scale = self._core.solve(integer_sides)
        scale *= denominator
        solution = dict(zip(self._core_columns, map(fmpq, numerators), strict=True))

        for step in reversed(self._steps):
            self._clock()
            known = sum(value * solution[j] for j, value in step.rest_of_row.items())
            solution[step.column] = (sides[step.row] * scale - known) / step.pivot
        return solution, scale

    def _eliminate_cheap_pivots(self) -> None:
        """Eliminate pivots, as long as the queue offers one that updates few other entries.

        A *line* is a row or a column, and its length is its number of nonzero entries. The pivot
        lies in the shortest line, at the entry whose crossing line is shortest.
        """
        rows = self._rows
        columns = self._columns
        # The queue holds (length, is a row, number). An entry whose length is outdated is skipped.
        queue = [(len(row), True, i) for i, row in rows.items()]
        queue += [(len(column), False, j) for j, column in columns.items()]
        heapq.heapify(queue)
        while queue:
            length, is_row, number = heapq.heappop(queue)
            line = rows.get(number) if is_row else columns.get(number)
            if not line or len(line) != length:
                continue
            if is_row:
                i = number
                j = min(line, key=lambda j: len(columns[j]))
            else:
                i = min(line, key=lambda i: len(rows[i]))
                j = number
            updates = (len(rows[i]) - 1) * (len(columns[j]) - 1)
            if updates > settings.MAX_UPDATES_PER_EQUATION * len(rows):
                continue
            step = self._eliminate(i, j)
            for k in step.multipliers:
                heapq.heappush(queue, (len(rows[k]), True, k))
            for k in step.rest_of_row:
                heapq.heappush(queue, (len(columns[k]), False, k))

    def _eliminate(self, i: int, j: int) -> _Step:
        self._clock()
        pivot_row = self._rows.pop(i)
        for k in pivot_row:
            self._columns[k].remove(i)
        pivot = pivot_row.pop(j)
        multipliers = {}
        for other in self._columns.pop(j):
            row = self._rows[other]
            multiplier = multipliers[other] = row.pop(j) / pivot
            for k, value in pivot_row.items():
                if updated := row.get(k, 0) - multiplier * value:
                    row[k] = updated
                    self._columns[k].add(other)
                else:
                    del row[k]
                    self._columns[k].remove(other)
        self._steps.append(_Step(i, j, pivot, pivot_row, multipliers))
        return self._steps[-1]

    def _dense_core(self) -> tuple[fmpz_mat, dict[int, fmpz]]:
        """Return the core in integers, and the number by which each of its rows was multiplied."""
        lifting.refuse_large_system(len(self._core_rows))
        places = {j: place for place, j in enumerate(self._core_columns)}
        core = fmpz_mat(len(self._core_rows), len(places))
        scales = {}
        for place, i in enumerate(self._core_rows):
            self._clock()
            row = self._rows.pop(i)
            numerators, scales[i] = in_integers(row.values())
            for j, numerator in zip(row, numerators, strict=True):
                core[place, places[j]] = numerator
        return core, scales
