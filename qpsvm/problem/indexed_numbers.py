"""Arrays of exact numbers. Most have few distinct entries, so each is stored once."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.base import Arithmetic, Value
from qpsvm.arithmetic.numbers import (
    Array,
    Numbers,
    constants,
    nearest_float,
    rational,
    read_only,
    repeated,
)
from qpsvm.arithmetic.threads import cached_property


@dataclass(frozen=True, eq=False)
class IndexedNumbers:
    """The numbers `distinct[index]`. An entry of `distinct` may be a row of numbers."""

    distinct: Numbers
    index: Array

    def __init__(self, distinct: Numbers, index: Array) -> None:
        vars(self).update(distinct=distinct, index=read_only(index))

    @classmethod
    def of(cls, numbers: Numbers) -> IndexedNumbers:
        """Store an array. Equal floats are stored once, but `exact` numbers are not compared."""
        if numbers.exact is not None:
            return cls(numbers.reshape(-1), np.arange(numbers.floats.size).reshape(numbers.shape))
        distinct, index = np.unique(numbers.floats, return_inverse=True)
        return cls(Numbers(distinct), index.reshape(numbers.shape))

    @classmethod
    def full(cls, shape: tuple[int, ...], value: object) -> IndexedNumbers:
        return cls(constants(value), repeated(0, shape))

    @property
    def is_uniform(self) -> bool:
        """Whether there is just one number. Arrays of its copies then take no memory."""
        return self.distinct.shape == (1,)

    def __getitem__(self, places: Any) -> IndexedNumbers:
        index = self.index[places]
        return IndexedNumbers(self.distinct, repeated(0, index.shape) if self.is_uniform else index)

    def __mul__(self, factor: fmpq) -> IndexedNumbers:
        if factor == 1:
            return self
        if self.is_uniform:
            return IndexedNumbers(constants(self.distinct.rationals()[0] * factor), self.index)
        return IndexedNumbers(Numbers.of(self.distinct.rationals() * factor), self.index)

    def shifted(self, shift: fmpq) -> IndexedNumbers:
        """Add one number to each entry."""
        return ShiftedNumbers(self, shift)

    def times(self, other: IndexedNumbers) -> IndexedNumbers:
        """Multiply two vectors entry by entry, with one product for each distinct pair."""
        if other.distinct.are_ones:
            return self
        left = self.distinct.rationals()
        right = other.distinct.rationals()
        pairs, index = np.unique(self.index * len(right) + other.index, return_inverse=True)
        left_places, right_places = np.divmod(pairs, len(right))
        return IndexedNumbers(Numbers.of(left[left_places] * right[right_places]), index)

    def followed_by(self, other: IndexedNumbers) -> IndexedNumbers:
        index = np.concatenate([self.index, other.index + self.distinct.shape[0]])
        return IndexedNumbers(Numbers.joined([self.distinct, other.distinct]), index)

    def nonzero(self) -> Array:
        return np.asarray(self.distinct.nonzero()[self.index])

    def total(self) -> fmpq:
        counts = np.bincount(self.index.ravel(), minlength=self.distinct.shape[0])
        return rational(self.distinct.rationals().dot(counts))

    def integers(self) -> tuple[Array, int]:
        """Return whole numerators, whose sum cannot overflow, and their common denominator."""
        numerators, denominator = self.distinct.over_one_denominator
        fits = max(map(abs, numerators)) * self.index.size < 2**63
        if fits and self.is_uniform:
            return repeated(numerators[0], self.index.shape), denominator
        return np.array(numerators, np.int64 if fits else object)[self.index], denominator

    @property
    def floats(self) -> Array:
        if self.is_uniform:
            return np.asarray(self._copies.floats)
        return np.asarray(self.distinct.floats[self.index])

    @cached_property
    def _copies(self) -> Numbers:
        """The float of a uniform table's one number, in the table's shape."""
        return Numbers(repeated(self.distinct.floats[0], self.index.shape))

    def read(self, arithmetic: Arithmetic) -> Value:
        """Return the numbers in an arithmetic, converting as few of them as possible."""
        if self.is_uniform and arithmetic.reads_floats:
            return arithmetic.read(self._copies)
        if self.distinct.shape[0] > self.index.size:
            return arithmetic.read(self.distinct[self.index])
        return arithmetic.read(self.distinct)[self.index]


class ShiftedNumbers(IndexedNumbers):
    """A table with one number added to each entry, such as a regression's targets less ε.

    The sums are made in rationals only if they are asked for, since floats seldom need them.
    """

    def __init__(self, table: IndexedNumbers, shift: fmpq) -> None:
        vars(self).update(table=table, shift=shift, index=table.index)

    table: IndexedNumbers
    shift: fmpq

    @cached_property
    def distinct(self) -> Numbers:
        return Numbers.of(self.table.distinct.rationals() + self.shift)

    def __getitem__(self, places: Any) -> IndexedNumbers:
        return ShiftedNumbers(self.table[places], self.shift)

    @property
    def floats(self) -> Array:
        """Floats near the sums, of the right sign or 0. They need not be the nearest."""
        return self.table.floats + nearest_float(self.shift)

    def read(self, arithmetic: Arithmetic) -> Value:
        return self.table.read(arithmetic) + arithmetic.scalar(self.shift)
