"""The few operations that an arithmetic adds to +, −, ×, ÷ and indexing."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.numbers import Array, Numbers, rational

Value: TypeAlias = Any
"""An array in some arithmetic. It mixes with integers and integer arrays, never with floats."""


class Arithmetic(ABC):
    """A kind of number. Compute inside `with arithmetic.active():`."""

    name: str
    bits = 53
    """The precision, in bits of the significand."""
    costly = False
    """Whether an operation costs so much that kernel entries are worth keeping."""

    @property
    def reads_floats(self) -> bool:
        """Whether `read` uses only each number's nearest float, and never its exact value."""
        return self.bits == 53

    def active(self) -> AbstractContextManager[Any]:
        # Overflow gives infinities and NaN, which fail every test that a proof applies.
        return np.errstate(all="ignore")

    @abstractmethod
    def read(self, numbers: Numbers) -> Value:
        """Return exact numbers as this arithmetic holds them."""

    @abstractmethod
    def floats(self, value: Value) -> Array:
        """Return nearby floats, for choices and reports that need no proof."""

    def rational_below(self, number: Value) -> fmpq:
        """Return a rational near a single number that is not negative, or 0 if that overflows.

        This default may err on either side. A proving arithmetic overrides it, and guarantees that
        the rational does not exceed the number.
        """
        estimate = float(self.floats(number))
        return rational(estimate if math.isfinite(estimate) else 0)

    def positive(self, value: Value) -> Array:
        """Mark the entries that are above zero. In a proving arithmetic that is proved."""
        return np.asarray(value > 0, dtype=bool)

    def scalar(self, number: object) -> Value:
        return self.read(Numbers.of([number]))[0]

    def zeros(self, *shape: int) -> Value:
        return self.read(Numbers(np.zeros(shape)))

    def vector(self, numbers: list[Value]) -> Value:
        """Return some single numbers as a vector."""
        return np.array(numbers)

    def stack(self, parts: list[Value]) -> Value:
        """Join arrays along their first axis."""
        return np.concatenate(parts)

    def matmul(self, left: Value, right: Value) -> Value:
        product = left @ right
        return product.toarray() if hasattr(product, "toarray") else product

    def maximum(self, left: Value, right: Value) -> Value:
        return np.maximum(left, right)

    def minimum(self, left: Value, right: Value) -> Value:
        return -self.maximum(-left, -right)

    def positive_part(self, value: Value) -> Value:
        """Return max(value, 0)."""
        return self.maximum(value, self.zeros(1))

    def total(self, value: Value) -> Value:
        """Return the sum of all entries."""
        return value.sum()

    def inner(self, left: Value, right: Value) -> Value:
        """Return the sum of the products of the entries of two arrays of one shape."""
        return self.total(left * right)

    def exp(self, value: Value) -> Value:
        return np.exp(value)

    def log(self, value: Value) -> Value:
        return np.log(value)

    def log1p(self, value: Value) -> Value:
        return np.log1p(value)

    def widen(self, value: Value, radius: float) -> Value:
        """Return `value` ± `radius`. An arithmetic that only searches ignores the radius."""
        return value

    def squared_row_norms(self, rows: Value) -> Value:
        """Return the squared length of each row."""
        return (rows * rows).sum(axis=1)

    def distances(self, left: Value, right: Value) -> Value:
        """Return the squared distance from each row of `left` to each row of `right`."""
        lengths = self.squared_row_norms(left)[:, None] + self.squared_row_norms(right)[None, :]
        return lengths - self.matmul(left, right.T) * 2

    def gaussian(self, left: Value, right: Value, gamma: Value) -> Value:
        """Return exp(−gamma · distances), which is most of the work of a large kernel problem."""
        return self.exp(self.distances(left, right) * -gamma)

    def polynomial(
        self, left: Value, right: Value, gamma: Value, coef0: Value, degree: int
    ) -> Value:
        """Return (gamma·x·z + coef0)^degree, for each row x of `left` and z of `right`."""
        base = self.matmul(left, right.T) * gamma + coef0
        power = base
        for _ in range(degree - 1):
            power = power * base
        return power


class Searching(Arithmetic):
    """An arithmetic of single numbers, which can be compared, so that a method can pivot."""

    epsilon: Value
    """The relative error of one operation; 0 in exact arithmetic."""

    def is_finite(self, value: Value) -> bool:
        """Whether no entry is infinite or NaN."""
        return bool(np.isfinite(value).all())

    @abstractmethod
    def numbers(self, value: Value) -> Numbers:
        """Store values, so that another arithmetic can read them."""

    def solve(self, matrix: Value, sides: Value) -> Value:
        return sides / matrix if len(matrix) == 1 else np.linalg.solve(matrix, sides)


class Proving(Arithmetic):
    """An arithmetic whose values contain the true result of every operation."""

    @abstractmethod
    def enclose(self, value: Value) -> tuple[Array, Array]:
        """Return floats below and above each entry; infinities where nothing is known."""

    def upper_end(self, number: Value) -> float:
        """Return a float that is at least a single number, or ∞ if none is known."""
        return float(self.enclose(number)[1])

    def lower_end(self, number: Value) -> float:
        """Return a float that is at most a single number, or −∞ if none is known."""
        return 0.0 - self.upper_end(-number)  # subtracting from 0.0 avoids a −0.0

    def magnitudes(self, value: Value) -> Array:
        """Return a float above the absolute value of each entry."""
        below, above = self.enclose(value)
        return np.maximum(-below, above)
