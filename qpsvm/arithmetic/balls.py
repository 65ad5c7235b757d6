"""Float arithmetic that carries a proved bound on its own rounding.

This file is the whole rounding analysis; docs/proof.md gives the argument for each rule.
The invariant: every true value lies within `radius` of `middle`, entry by entry.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from qpsvm.arithmetic.base import Proving, Value
from qpsvm.arithmetic.numbers import Array, Matrix, Numbers

UNIT = 2.0**-53
"""The unit roundoff u: a rounded operation errs by at most u times its result."""
INFLATION = 1 + 2.0**-20
"""Covers the rounding of a radius itself, and ku/(1 − ku) against ku, for k below 2³⁰."""
TINY = 2.0**-500
"""Covers underflow, which costs an operation at most 2⁻¹⁰²² even if flushed to zero."""
EXP_ERROR = 16 * UNIT
"""The relative error allowed to NumPy's exp: 8 units in the last place. It is tested to 1."""


class Ball:
    """An array of intervals `middle ± radius`."""

    __array_ufunc__ = None  # so that `array * ball` comes here

    def __init__(self, middle: Matrix, radius: Matrix) -> None:
        self.middle = middle
        self._radius = radius

    @property
    def radius(self) -> Matrix:
        return self._radius

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.middle.shape)

    @property
    def T(self) -> Ball:
        return Ball(self.middle.T, self.radius.T)

    def __getitem__(self, index: Any) -> Ball:
        return Ball(self.middle[index], self.radius[index])

    def reshape(self, *shape: int) -> Ball:
        return Ball(self.middle.reshape(shape), self.radius.reshape(shape))

    def __neg__(self) -> Ball:
        return Ball(-self.middle, self.radius)

    def __add__(self, other: Any) -> Ball:
        other = _ball(other)
        return _rounded(self.middle + other.middle, self.radius + other.radius)

    def __sub__(self, other: Any) -> Ball:
        return self + -_ball(other)

    def __rsub__(self, other: Any) -> Ball:
        return _ball(other) + -self

    def __mul__(self, other: Any) -> Ball:
        other = _ball(other)
        spread = abs(self.middle) * other.radius + self.radius * (abs(other.middle) + other.radius)
        return _rounded(self.middle * other.middle, spread)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> Ball:
        other = _ball(other)
        quotient = self.middle / other.middle
        least = np.maximum(abs(other.middle) - other.radius, 0)  # 0 gives an infinite radius
        spread = self.radius + (abs(quotient) + TINY) * other.radius + TINY
        return _rounded(quotient, spread / least)

    def sum(self, axis: int) -> Ball:
        errors = self.radius + self.shape[axis] * UNIT * abs(self.middle)
        return _rounded(self.middle.sum(axis=axis), errors.sum(axis=axis))


class Stored(Ball):
    """Input numbers. The radius is worked out when needed, so that data is never held twice."""

    def __init__(self, middle: Matrix) -> None:
        self.middle = middle

    @property
    def radius(self) -> Matrix:
        radius = abs(self.middle) * UNIT
        if sparse.issparse(radius):
            radius.data += TINY
            return radius
        return radius + TINY

    def __getitem__(self, index: Any) -> Ball:
        return Stored(self.middle[index])


def _ball(value: Any) -> Ball:
    if isinstance(value, Ball):
        return value
    # Only small integers may join in: a float would bring an unknown error with it.
    integers = np.asarray(value).astype(np.int64, casting="safe")
    return Ball(integers.astype(float), np.float64(0))


def _rounded(middle: Array, spread: Array) -> Ball:
    """Return the ball of one rounded result, whose operands' radii account for `spread`."""
    radius = abs(middle) * UNIT + spread
    radius *= INFLATION
    radius += TINY
    return Ball(middle, radius)


class Balls(Proving):
    name = "floats with bounded rounding"

    def read(self, numbers: Numbers) -> Value:
        return Stored(numbers.floats)

    def floats(self, value: Value) -> Array:
        return np.asarray(value.middle)

    def enclose(self, value: Value) -> tuple[Array, Array]:
        # The margin of 4u also puts each end's shortest decimal on the safe side.
        reach = (value.radius + 4 * UNIT * abs(value.middle)) * INFLATION + TINY
        known = np.isfinite(reach)
        return (
            np.where(known, value.middle - reach, -np.inf),
            np.where(known, value.middle + reach, np.inf),
        )

    def stack(self, parts: list[Value]) -> Value:
        middles, radii = [part.middle for part in parts], [part.radius for part in parts]
        return Ball(np.concatenate(middles), np.concatenate(radii))

    def matmul(self, left: Value, right: Value) -> Value:
        # In any order of summation, k products err by at most ku Σ|left||right|, to first order.
        terms = left.shape[1]
        if sparse.issparse(left.middle) and left.middle.format == "csr":
            terms = int(np.diff(left.middle.indptr).max(initial=0))
        product, size, radius = super().matmul, abs(right.middle), right.radius
        spread = product(abs(left.middle), radius + terms * UNIT * size)
        spread += product(left.radius, size + radius)
        return _rounded(product(left.middle, right.middle), spread)

    def maximum(self, left: Value, right: Value) -> Value:
        left, right = _ball(left), _ball(right)
        lead = left - right
        radius = np.maximum(left.radius, right.radius)
        radius = np.where(lead.middle > lead.radius, left.radius, radius)
        radius = np.where(-lead.middle > lead.radius, right.radius, radius)
        return Ball(np.maximum(left.middle, right.middle), radius)

    def total(self, value: Value) -> Value:
        if not np.isfinite(2 * abs(value.middle).sum()):
            return Ball(np.float64(0), np.float64(np.inf))
        middle = math.fsum(value.middle[value.middle != 0].tolist())  # rounds once
        return _rounded(np.asarray(middle), value.radius.sum() + 2 * UNIT * abs(middle))

    def exp(self, value: Value) -> Value:
        middle = np.exp(value.middle)
        # exp(r) − 1 <= r + r² for r <= 1.
        growth = np.where(value.radius <= 1, value.radius * (1 + value.radius), np.inf)
        return _rounded(middle, (middle + TINY) * (growth + EXP_ERROR))

    def widen(self, value: Value, radius: float) -> Value:
        return _rounded(value.middle, value.radius + radius) if radius else value

    def row_norms(self, rows: Value) -> Value:
        size, radius = abs(rows.middle), rows.radius
        errors = radius * (2 * size + radius) + rows.shape[1] * UNIT * size * size
        return _rounded((size * size).sum(axis=1), errors.sum(axis=1))

    def distances(self, left: Value, right: Value) -> Value:
        if sparse.issparse(left.middle) or sparse.issparse(right.middle):
            return super().distances(left, right)
        middle = cdist(left.middle, right.middle, "sqeuclidean")
        # The true distance is within `shift` of that between the midpoints.
        shift = _lengths(left.radius)[:, None] + _lengths(right.radius)[None, :]
        spread = shift * (2 * np.sqrt(middle + TINY) + shift)
        return _rounded(middle, spread + (left.shape[1] + 3) * UNIT * middle)


def _lengths(rows: Array) -> Array:
    return np.asarray(np.sqrt((rows * rows).sum(axis=1) + TINY))


BALLS = Balls()
