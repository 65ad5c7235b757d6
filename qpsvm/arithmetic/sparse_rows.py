"""Sparse matrices of rationals, whose products are worked out in integers.

Every sum of two fractions looks for a common divisor, which takes a thousand times as long as the
sum of two integers once they have thousands of digits. So a row and a vector are each brought to
one denominator first.

The slow functions take a callback, `tick`. It lets the caller stop the work by raising, as at a
time limit.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np
from flint import fmpq, fmpz, fmpz_mat
from scipy import sparse

from qpsvm.arithmetic.numbers import Matrix, in_integers, nearest_float, rational


class Row(NamedTuple):
    """The entries of a row that are not 0, over their least common denominator."""

    columns: tuple[int, ...]
    """In rising order, so that equal rows are equal tuples."""
    numerators: tuple[fmpz, ...]
    denominator: fmpz

    @classmethod
    def of(cls, entries: Mapping[int, fmpq]) -> Row:
        columns = tuple(sorted(j for j, value in entries.items() if value))
        numerators, denominator = in_integers([entries[j] for j in columns])
        return cls(columns, tuple(numerators), denominator)

    def entries(self) -> dict[int, fmpq]:
        values = (fmpq(numerator, self.denominator) for numerator in self.numerators)
        return dict(zip(self.columns, values, strict=True))

    def largest(self) -> fmpq:
        """Return the largest absolute value of an entry."""
        return fmpq(max(map(abs, self.numerators), default=0), self.denominator)

    def numerator_of_product(self, integers: Sequence[fmpz]) -> fmpz:
        """Return the product with a dense vector of integers, times the row's denominator."""
        factors = map(integers.__getitem__, self.columns)
        return sum(map(operator.mul, self.numerators, factors), fmpz(0))


Rows: TypeAlias = tuple[Row, ...]


def dot(left: Sequence[fmpq], right: Sequence[fmpq]) -> fmpq:
    """Return the inner product of two dense vectors."""
    lefts, left_denominator = in_integers(left)
    rights, right_denominator = in_integers(right)
    total = sum((a * b for a, b in zip(lefts, rights, strict=True)), fmpz(0))
    return fmpq(total, left_denominator * right_denominator)


def times(
    rows: Iterable[Row], vector: Sequence[fmpq], tick: Callable[[], None]
) -> tuple[fmpq, ...]:
    """Return the product of a matrix and a dense vector. `tick` is called for each row."""
    integers, denominator = in_integers(vector)
    product = []
    for row in rows:
        tick()
        product.append(fmpq(row.numerator_of_product(integers), row.denominator * denominator))
    return tuple(product)


def transposed(rows: Sequence[Row], width: int, tick: Callable[[], None]) -> Rows:
    """Return the transpose of a matrix with so many columns. `tick` is called for each row."""
    columns: list[dict[int, fmpq]] = [{} for _ in range(width)]
    for i, row in enumerate(rows):
        tick()
        for j, value in row.entries().items():
            columns[j][i] = value
    transpose = []
    for column in columns:
        tick()
        transpose.append(Row.of(column))
    return tuple(transpose)


def integer_block(rows: Sequence[Row], indices: Sequence[int]) -> fmpz_mat:
    """Return the square block with the rows and columns `indices`, times its common denominator.

    Those rows must have no entry in any other column.
    """
    common = reduce(fmpz.lcm, (rows[i].denominator for i in indices), fmpz(1))
    places = {j: place for place, j in enumerate(indices)}
    block = fmpz_mat(len(indices), len(indices))
    for i, place in places.items():
        factor = common // rows[i].denominator
        for j, numerator in zip(rows[i].columns, rows[i].numerators, strict=True):
            block[place, places[j]] = numerator * factor
    return block


def from_floats(matrix: Matrix, tick: Callable[[], None]) -> Rows:
    """Read each float of a SciPy matrix as its shortest decimal. `tick` is called for each row."""
    matrix = sparse.csr_array(matrix)
    matrix.sum_duplicates()
    rows = []
    for start, end in zip(matrix.indptr[:-1], matrix.indptr[1:], strict=True):
        tick()
        values = map(rational, matrix.data[start:end].tolist())
        rows.append(Row.of(dict(zip(matrix.indices[start:end].tolist(), values, strict=True))))
    return tuple(rows)


def to_floats(rows: Sequence[Row], width: int, tick: Callable[[], None]) -> Matrix:
    """Return the nearest floats, as a SciPy CSR array. `tick` is called for each row."""
    starts = np.cumsum([0, *(len(row.columns) for row in rows)])
    columns = np.array([j for row in rows for j in row.columns], dtype=int)
    values: list[float] = []
    for row in rows:
        tick()
        values += map(nearest_float, row.entries().values())
    return sparse.csr_array((np.array(values, float), columns, starts), shape=(len(rows), width))
