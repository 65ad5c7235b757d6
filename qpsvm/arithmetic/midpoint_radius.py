"""Midpoint-radius arithmetic: arrays of floats that carry a proved bound on their own rounding.

Every true value lies within `radius` of `middle`, entry by entry. This file has the constants of
the rounding analysis and the rules for +, −, × and ÷. docs/proof.md gives the argument for each.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array, Matrix

UNIT = 2.0**-53
"""The unit roundoff u of float64: a rounded operation errs by at most u times its result."""
INFLATION = 1 + 2.0**-20
"""Every computed radius is multiplied by this, which covers the rounding of the radius itself.

It also lets the rules bound k roundings by ku in place of ku/(1 − ku), for k below 2³⁰.
"""
TINY = 2.0**-500
"""Every computed radius is increased by this, which covers underflow.

Underflow costs an operation at most 2⁻¹⁰²², even if the result is flushed to zero.
"""
LIBRARY_ERROR = 16
"""The relative error allowed to NumPy's exp, log and log1p, in u. A test holds them to 4."""
_MAX_KEPT_RADII = 2**16
"""The radius of an input with up to so many entries is kept once it has been worked out."""
_UNITS = {np.dtype(kind): float(np.finfo(kind).epsneg) for kind in np.typecodes["Float"]}


def unit_roundoff(values: Matrix) -> float:
    """Return u for the type of float in `values`."""
    return _UNITS[values.dtype]


def input_share(values: Matrix) -> float:
    """Return the relative error of an input that has been read into floats of this length.

    A long float may have been read as the sum of two float64s, which adds the term 2u².
    """
    return UNIT if values.dtype == float else (unit_roundoff(values) + 2 * UNIT**2) * INFLATION


class Ball:
    """An array of intervals `middle ± radius`."""

    __array_ufunc__ = None  # so that NumPy leaves `array * ball` to `__rmul__`

    def __init__(self, middle: Matrix, radius: Matrix) -> None:
        self.middle = middle
        self.radius = radius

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
        if not isinstance(other, Ball):
            return rounded_ball(self.middle + _integers(other), self.radius)
        return rounded_ball(self.middle + other.middle, self.radius + other.radius)

    def __sub__(self, other: Any) -> Ball:
        if not isinstance(other, Ball):
            return rounded_ball(self.middle - _integers(other), self.radius)
        return rounded_ball(self.middle - other.middle, self.radius + other.radius)

    def __rsub__(self, other: Any) -> Ball:
        return (-self).__add__(other)

    def __mul__(self, other: Any) -> Ball:
        if not isinstance(other, Ball):
            factors = _integers(other)
            return rounded_ball(self.middle * factors, self.radius * abs(factors))
        other_radius = other.radius
        spread = abs(self.middle) * other_radius + self.radius * (abs(other.middle) + other_radius)
        return rounded_ball(self.middle * other.middle, spread)

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Ball:
        """Divide a ± r by b ± s. Before rounding, a/b errs by at most (r + |a/b|·s)/(|b| − s)."""
        other = as_ball(other)
        quotient = self.middle / other.middle
        other_radius = other.radius
        least = np.maximum(abs(other.middle) - other_radius, 0.0)  # 0 gives an infinite radius
        # The first TINY covers underflow in the quotient, and the second in its product with s.
        # They are added here because multiplying by s, or dividing by `least`, may magnify a loss.
        spread = self.radius + (abs(quotient) + TINY) * other_radius + TINY
        return rounded_ball(quotient, spread / least)

    def sum(self, axis: int) -> Ball:
        """Sum along an axis. Each of its k terms passes through at most k roundings."""
        if self.shape[axis] == 1:
            return Ball(self.middle.sum(axis=axis), self.radius.sum(axis=axis))
        errors = self.radius + self.shape[axis] * unit_roundoff(self.middle) * abs(self.middle)
        return rounded_ball(self.middle.sum(axis=axis), errors.sum(axis=axis))


class Relative(Ball):
    """Numbers that err by at most a `share` of themselves, or by underflow, as the input does.

    A large array's radius is worked out each time that it is needed, so that it takes no memory.
    """

    def __init__(self, middle: Matrix, share: float) -> None:
        self.middle = middle
        self.share = share
        self._radius = None

    @property
    def T(self) -> Ball:
        return Relative(self.middle.T, self.share)

    @property
    def radius(self) -> Matrix:
        if self._radius is not None:
            return self._radius
        radius = abs(self.middle) * self.share
        if hasattr(radius, "indptr"):  # sparse
            radius.data += TINY
            return radius
        radius += TINY
        if radius.size <= _MAX_KEPT_RADII:
            self._radius = radius
        return radius

    def __getitem__(self, index: Any) -> Ball:
        return Relative(self.middle[index], self.share)


def signed(value: Any, signs: Array) -> Any:
    """Multiply an array of any arithmetic by `signs`, each −1, 0 or 1. That rounds nothing."""
    if isinstance(value, Ball):
        return Ball(value.middle * signs, value.radius * abs(signs))
    return value * signs


def as_ball(value: Any) -> Ball:
    """Return a ball as it is, and integers as a ball of radius 0."""
    if isinstance(value, Ball):
        return value
    integers = _integers(value)
    return Ball(integers, np.zeros(integers.shape))


def _integers(value: Any) -> Array:
    """Return integers as floats. Any other number would bring an unknown error with it."""
    integers = np.asarray(value)
    if integers.dtype.kind not in "biu":
        raise TypeError(f"A ball cannot be combined with numbers of the type {integers.dtype}.")
    floats = integers.astype(float)
    largest = abs(value) if isinstance(value, int) else abs(floats).max(initial=0)
    if largest >= 2**53:
        raise ValueError("A ball cannot be combined with integers that a float may not hold.")
    return floats


def rounded_ball(middle: Array, spread: Array) -> Ball:
    """Return the ball around `middle`, which is the rounded result of one operation.

    `spread` bounds every error but that last rounding, such as that from the operands' radii.
    """
    radius = abs(middle) * unit_roundoff(middle) + spread
    radius *= INFLATION
    radius += TINY
    return Ball(middle, radius)
