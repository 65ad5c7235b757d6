"""Rationals, long floats and intervals: FLINT's numbers, held in NumPy arrays of objects."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb, arb_mat, arf, fmpq, fmpq_mat

from qpsvm.arithmetic.base import Arithmetic, Proving, Searching, Value
from qpsvm.arithmetic.numbers import (
    Array,
    Matrix,
    Numbers,
    each,
    float_above,
    float_below,
    nearest_float,
    rational,
)
from qpsvm.arithmetic.threads import flint_precision


@dataclass(frozen=True)
class _Sparse:
    """A sparse matrix of objects, which SciPy cannot hold.

    The objects are in the vector `entries`. `places` is a SciPy matrix of the same pattern, which
    holds each object's index there plus 1, since a stored 0 could be dropped.
    """

    places: Matrix
    entries: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.places.shape)

    @property
    def T(self) -> _Sparse:
        return _Sparse(self.places.T.tocsr(), self.entries)

    def __getitem__(self, rows: Any) -> _Sparse:
        return _Sparse(self.places[rows], self.entries)

    def stored_rows(self) -> Iterator[tuple[int, Array, Array]]:
        """Yield the number, columns and entries of each row that has any."""
        starts = self.places.indptr
        for row in np.flatnonzero(np.diff(starts)):
            span = slice(starts[row], starts[row + 1])
            yield int(row), self.places.indices[span], self.entries[self.places.data[span] - 1]


class Flint(Arithmetic):
    """What `Rationals`, `BigFloats` and `Intervals` share. Products run in FLINT's matrices."""

    costly = True
    bits = 128

    @abstractmethod
    def _number(self, value: Any) -> Any:
        """Return a rational, or an entry of a FLINT matrix, as a number of this arithmetic."""

    @abstractmethod
    def _matrix(self, values: Array) -> Any: ...

    def _array(self, matrix: Any) -> Array:
        entries = np.fromiter(map(self._number, matrix.entries()), dtype=object)
        return entries.reshape(matrix.nrows(), matrix.ncols())

    @contextmanager
    def active(self) -> Iterator[None]:
        with super().active(), flint_precision(self.bits):
            yield

    def read(self, numbers: Numbers) -> Value:
        if not numbers.is_sparse:
            return each(self._number, numbers.rationals())
        places = numbers.floats.copy()
        places.data = np.arange(1, places.nnz + 1)
        return _Sparse(places, self.read(Numbers(numbers.floats.data)))

    def zeros(self, *shape: int) -> Value:
        return np.full(shape, self._number(fmpq(0)), dtype=object)

    def matmul(self, left: Value, right: Value) -> Value:
        if isinstance(left, _Sparse):
            product = self.zeros(left.shape[0], right.shape[1])
            for row, columns, entries in left.stored_rows():
                product[row] = self.matmul(entries[None, :], right[columns])[0]
            return product
        if isinstance(right, _Sparse):
            product = self.zeros(left.shape[0], right.shape[1])
            for row, columns, entries in right.stored_rows():
                product[:, columns] += left[:, row, None] * entries
            return product
        return self._array(self._matrix(left) * self._matrix(right))

    def squared_row_norms(self, rows: Value) -> Value:
        if not isinstance(rows, _Sparse):
            return super().squared_row_norms(rows)
        norms = self.zeros(rows.shape[0])
        for row, _, entries in rows.stored_rows():
            norms[row] = (entries * entries).sum()
        return norms

    def total(self, value: Value) -> Value:
        return np.sum(value, initial=self._number(fmpq(0)))

    def solve(self, matrix: Value, sides: Value) -> Value:
        """Solve a square linear system. Raises `ZeroDivisionError` if it is singular."""
        return self._array(self._matrix(matrix).solve(self._matrix(sides)))


class Rationals(Flint, Searching, Proving):
    """Exact fractions. Nothing is rounded, so they can both search and prove."""

    name = "rationals"
    epsilon = fmpq(0)

    def _number(self, value: Any) -> Any:
        return value

    def _matrix(self, values: Array) -> Any:
        return fmpq_mat(len(values), values.shape[1], values.ravel().tolist())

    def floats(self, value: Value) -> Array:
        return self.numbers(value).floats  # type: ignore[no-any-return]

    def is_finite(self, value: Value) -> bool:
        return True

    def numbers(self, value: Value) -> Numbers:
        return Numbers.of(value)

    def rational_below(self, number: Value) -> fmpq:
        return rational(number)

    def enclose(self, value: Value) -> tuple[Array, Array]:
        exact = each(rational, value)
        return each(float_below, exact).astype(float), each(float_above, exact).astype(float)

    def widen(self, value: Value, radius: float) -> Value:
        if radius:
            raise ValueError("A rational cannot stand for an interval.")
        return value

    def row_reduce(self, matrix: Value) -> tuple[Array, Array]:
        """Return the nonzero rows of the reduced echelon form, and each one's pivot column."""
        echelon, rank = self._matrix(matrix).rref()
        rows = self._array(echelon)[:rank]
        return rows, np.array([np.argmax(row != 0) for row in rows], dtype=int)

    def null_space(self, matrix: Value) -> Array:
        """Return a basis of the x with matrix·x = 0, as rows: one for each column with no pivot."""
        echelon, pivots = self.row_reduce(matrix)
        others = np.setdiff1d(np.arange(matrix.shape[1]), pivots)
        basis = self.zeros(1) + np.eye(matrix.shape[1], dtype=int)[others]
        basis[:, pivots] = -echelon[:, others].T
        return np.asarray(basis)


class _Arb(Flint):
    """What `BigFloats` and `Intervals` share: a number of bits, and Arb's matrices."""

    def __init__(self, bits: int) -> None:
        self.bits = bits

    def _matrix(self, values: Array) -> Any:
        return arb_mat(len(values), values.shape[1], values.ravel().tolist())

    def floats(self, value: Value) -> Array:
        return each(float, value).astype(float)


class BigFloats(_Arb, Searching):
    """Floats of any length, with no bound on their rounding."""

    def __init__(self, bits: int) -> None:
        super().__init__(bits)
        self.name = f"{bits}-bit floats"
        self.epsilon = arf((1, 1 - bits))

    def _number(self, value: Any) -> Any:
        return arf(value.mid().man_exp() if isinstance(value, arb) else value)

    def exp(self, value: Value) -> Value:
        # Below `floor` the result is taken as 0. It is too small to change a sum, and as a
        # fraction it could have a vast denominator.
        floor = -4 * self.bits
        return each(lambda x: self._number(arb(x).exp() if x > floor else 0), value)

    def log1p(self, value: Value) -> Value:
        return each(lambda x: self._number(arb(x).log1p()), value)

    def distances(self, left: Value, right: Value) -> Value:
        # Far from the origin, rounding can leave a distance so far below 0 that exp(−γt) overflows.
        return self.positive_part(super().distances(left, right))

    def is_finite(self, value: Value) -> bool:
        return all(arb(x).is_finite() for x in np.ravel(value))

    def numbers(self, value: Value) -> Numbers:
        if not self.is_finite(value):  # FLINT would abort the whole process
            raise FloatingPointError
        return Numbers.of(each(lambda x: arb(x).fmpq(), value))

    def solve(self, matrix: Value, sides: Value) -> Value:
        return self._array(self._matrix(matrix).solve(self._matrix(sides), algorithm="approx"))


class Intervals(_Arb, Proving):
    """Arb's intervals of any length, which contain the true result of every operation."""

    def __init__(self, bits: int) -> None:
        super().__init__(bits)
        self.name = f"{bits}-bit intervals"

    def _number(self, value: Any) -> Any:
        return value if isinstance(value, arb) else arb(value)

    def maximum(self, left: Value, right: Value) -> Value:
        return np.frompyfunc(_larger, 2, 1)(left, right)

    def widen(self, value: Value, radius: float) -> Value:
        return value + arb(0, rational(radius)) if radius else value

    def rational_below(self, number: Value) -> fmpq:
        least = arb(2) ** (-4 * self.bits)  # far smaller numbers would make vast fractions
        return number.lower().fmpq() if number > least else fmpq(0)

    def enclose(self, value: Value) -> tuple[Array, Array]:
        below = each(_interval_floor, value).astype(float)
        # The upper end of x is minus the lower end of −x. Subtracting from 0.0 avoids a −0.0.
        return below, 0.0 - each(_interval_floor, -value).astype(float)


def _larger(left: Any, right: Any) -> Any:
    """Enclose the maximum. Arb's comparisons are true only if they hold for every point."""
    left = arb(left)
    right = arb(right)
    if left >= right:
        return left
    if right >= left:
        return right
    return left.max(right)


def _interval_floor(value: Any) -> float:
    """Return a float that is at most every point of an interval."""
    if not value.is_finite():
        return -math.inf
    end = value.lower()
    # Outside the range of floats, the end as a fraction could have any number of digits.
    if abs(end) < math.ulp(0):
        return 0.0 if end >= 0 else -2 * math.ulp(0)
    if math.isinf(float(end)):
        return -math.inf if end < 0 else nearest_float(fmpq(10) ** 308)
    return float_below(end.fmpq())


RATIONALS = Rationals()
