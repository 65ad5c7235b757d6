"""The proving arithmetics of floats with a radius: `BALLS` in float64, and `LONG_BALLS`.

Their values are the `Ball`s of `midpoint_radius`. This file adds the rules for sums, matrix
products and elementary functions, and takes those for kernels from `ball_kernels`.
"""

from __future__ import annotations

import math

import numpy as np
from flint import fmpq
from scipy import sparse

from qpsvm.arithmetic import ball_kernels
from qpsvm.arithmetic.ball_kernels import KernelValues
from qpsvm.arithmetic.base import Proving, Value
from qpsvm.arithmetic.midpoint_radius import (
    INFLATION,
    LIBRARY_ERROR,
    TINY,
    UNIT,
    Ball,
    Relative,
    as_ball,
    input_share,
    rounded_ball,
    unit_roundoff,
)
from qpsvm.arithmetic.numbers import Array, Matrix, Numbers, as_float, nearest_float

__all__ = ["BALLS", "LONG_BALLS", "UNIT", "Ball", "Balls", "LongBalls", "Relative", "lengthened"]

_FAN_IN = 32
"""A long sum is added up as a tree, in which each node has this many children."""


class Balls(Proving):
    """Arithmetic in float64 in which every value is a `Ball` around the true one."""

    name = "floats with bounded rounding"

    def read(self, numbers: Numbers) -> Value:
        return Relative(numbers.floats, UNIT)

    def scalar(self, number: object) -> Value:
        return Relative(np.float64(as_float(number)), UNIT)

    def zeros(self, *shape: int) -> Value:
        return Ball(np.zeros(shape), np.zeros(shape))

    def floats(self, value: Value) -> Array:
        return np.asarray(value.middle, dtype=float)

    def enclose(self, value: Value) -> tuple[Array, Array]:
        reach = _reach(value)
        below = np.asarray(value.middle - reach, dtype=float)
        above = np.asarray(value.middle + reach, dtype=float)
        # One test serves the usual case, in which every end is finite.
        known = np.isfinite(above - below)
        if known.all():
            return below, above
        known = np.isfinite(below) & np.isfinite(above)
        return np.where(known, below, -np.inf), np.where(known, above, np.inf)

    def upper_end(self, number: Value) -> float:
        above = float(number.middle + _reach(number))
        return above if math.isfinite(above) else math.inf

    def magnitudes(self, value: Value) -> Array:
        above = abs(value.middle) + _reach(value)
        return np.asarray(np.fmin(above, np.inf), dtype=float)  # fmin turns NaN into ∞

    def rational_below(self, number: Value) -> fmpq:
        is_positive = number.radius < number.middle < np.inf
        return _binary(number.middle) - _binary(number.radius) if is_positive else fmpq(0)

    def positive(self, value: Value) -> Array:
        return self.enclose(value)[0] > 0

    def vector(self, numbers: list[Value]) -> Value:
        middles = [number.middle for number in numbers]
        radii = [number.radius for number in numbers]
        return Ball(np.array(middles), np.array(radii))

    def stack(self, parts: list[Value]) -> Value:
        if len(parts) == 1:
            return parts[0]
        middles = [part.middle for part in parts]
        radii = [part.radius for part in parts]
        return Ball(np.concatenate(middles), np.concatenate(radii))

    def matmul(self, left: Value, right: Value) -> Value:
        if isinstance(left, KernelValues) and isinstance(right.middle, np.ndarray):
            return left.times(right)
        # In any order of summation, k products err by at most ku Σ|left||right|, to first order.
        # Here k is `terms`. For sparse rows it is the most entries that any row stores.
        terms = left.shape[-1]
        if not isinstance(left.middle, np.ndarray) and left.middle.format == "csr":
            terms = int(np.diff(left.middle.indptr).max(initial=0))
        product = super().matmul
        size = abs(right.middle)
        radius = right.radius
        # The radius of the result is |left|·errors + (left's radius)·largest. `errors` holds
        # right's radius and the rounding, and `largest` bounds the true |right|.
        errors = radius + terms * unit_roundoff(size) * size
        largest = size + radius
        if isinstance(left, Relative) and isinstance(largest, np.ndarray):
            # The radius of left is share·|left| + TINY, so one product serves for both terms.
            spread = product(_absolute(left.middle), errors + left.share * largest)
            spread += TINY * np.add.reduce(largest, -2, keepdims=True)
        else:
            spread = product(abs(left.middle), errors) + product(left.radius, largest)
        return rounded_ball(product(left.middle, right.middle), spread)

    def maximum(self, left: Value, right: Value) -> Value:
        left = as_ball(left)
        right = as_ball(right)
        # Where one side is surely the larger, only its radius counts.
        lead = left.middle - right.middle
        is_clear = abs(lead) > (left.radius + right.radius) * INFLATION
        radius = np.where(lead > 0, left.radius, right.radius)
        np.maximum(left.radius, right.radius, out=radius, where=~is_clear)
        return Ball(np.maximum(left.middle, right.middle), radius)

    def minimum(self, left: Value, right: Value) -> Value:
        if isinstance(left, Relative) and isinstance(right, Relative):
            # m − share·|m| and m + share·|m| both rise with m, so the lesser midpoint has the
            # lesser of each end.
            return Relative(np.minimum(left.middle, right.middle), max(left.share, right.share))
        return super().minimum(left, right)

    def positive_part(self, value: Value) -> Value:
        # A ball that lies wholly below 0 gives exactly 0.
        radius = value.radius
        is_negative = radius * INFLATION + value.middle < 0
        return Ball(np.maximum(value.middle, 0.0), np.where(is_negative, 0.0, radius))

    def total(self, value: Value) -> Value:
        total, roundings = _sum_as_tree(value.middle)
        errors = value.radius + roundings * unit_roundoff(total) * abs(value.middle)
        return rounded_ball(total, errors.sum())

    def inner(self, left: Value, right: Value) -> Value:
        total, roundings = _sum_as_tree(left.middle * right.middle)
        left_size = abs(left.middle)
        right_size = abs(right.middle)
        right_radius = right.radius
        # The rule for × has the first two terms. Each product is rounded once before it is added.
        spread = np.vdot(left_size, right_radius) + np.vdot(left.radius, right_size + right_radius)
        rounding = (roundings + 1) * unit_roundoff(total) * np.vdot(left_size, right_size)
        return rounded_ball(total, spread + rounding)

    def exp(self, value: Value) -> Value:
        middle = np.exp(value.middle)
        # A radius r changes the result by a share of at most exp(r) − 1 <= r + r², for r <= 1.
        growth = np.where(value.radius <= 1, value.radius * (1 + value.radius), np.inf)
        return rounded_ball(
            middle, (middle + TINY) * (growth + LIBRARY_ERROR * unit_roundoff(middle))
        )

    def log(self, value: Value) -> Value:
        return _logarithm(np.log(value.middle), value.middle, value.radius)

    def log1p(self, value: Value) -> Value:
        return _logarithm(np.log1p(value.middle), 1 + value.middle, value.radius)

    def widen(self, value: Value, radius: float) -> Value:
        return rounded_ball(value.middle, value.radius + radius) if radius else value

    def squared_row_norms(self, rows: Value) -> Value:
        """Return the squared length of each row."""
        size = abs(rows.middle)
        radius = rows.radius
        # An entry m ± r has a square within r(2|m| + r) of m². The second term is the rounding of
        # the sum, as in `matmul`.
        errors = radius * (2 * size + radius) + rows.shape[1] * unit_roundoff(size) * size * size
        return rounded_ball((size * size).sum(axis=1), errors.sum(axis=1))

    def gaussian(self, left: Value, right: Value, gamma: Value) -> Value:
        if sparse.issparse(left.middle) or sparse.issparse(right.middle):
            return super().gaussian(left, right, gamma)
        return ball_kernels.gaussian(left, right, gamma)

    def polynomial(
        self, left: Value, right: Value, gamma: Value, coef0: Value, degree: int
    ) -> Value:
        if degree == 1 or not ball_kernels.are_moderate_inputs(left, right, gamma, coef0):
            return super().polynomial(left, right, gamma, coef0, degree)
        return ball_kernels.polynomial(left, right, gamma, coef0, degree)


def _reach(value: Ball) -> Array:
    """Return how far from its midpoint each end of an enclosure is put.

    With the unit roundoff u, the term 4u|middle| covers the rounding of middle ± reach. It also
    keeps each end a true bound when that float is later read as its shortest decimal.
    """
    reach: Array = (value.radius + 4 * UNIT * abs(value.middle)) * INFLATION + TINY
    return reach


def _sum_as_tree(terms: Array) -> tuple[Array, int]:
    """Return the sum of all entries, and the most additions that any of them passes through.

    The sum is a tree in which each node adds up `_FAN_IN` terms. So an entry passes through far
    fewer additions than in one long sum.
    """
    terms = terms.ravel()
    roundings = 0
    while len(terms) > _FAN_IN:
        terms = np.add.reduceat(terms, np.arange(0, len(terms), _FAN_IN))
        roundings += _FAN_IN
    return np.add.reduce(terms), roundings + len(terms)


def _absolute(matrix: Matrix) -> Matrix:
    """Return |matrix|, with no copy if it is sparse and has no negative entry."""
    is_positive = not isinstance(matrix, np.ndarray) and matrix.data.min(initial=0) >= 0
    return matrix if is_positive else abs(matrix)


def _logarithm(middle: Array, argument: Array, radius: Array) -> Ball:
    """Return the ball around a computed logarithm, whose argument was `argument` ± `radius`."""
    # If the radius is below x/2, the ball lies above x/2, where the slope of log is at most 2/x.
    spread = np.where(2 * radius < argument, 2 * radius / argument, np.inf)
    return rounded_ball(middle, spread + LIBRARY_ERROR * unit_roundoff(middle) * abs(middle))


class LongBalls(Balls):
    """The same rules in the processor's extended precision, which has at least 11 more bits."""

    name = "extended floats with bounded rounding"
    bits = 64
    available = np.finfo(np.longdouble).nmant in (63, 112)  # the two that round as IEEE 754 says

    def read(self, numbers: Numbers) -> Value:
        stored = Numbers(numbers.floats.data) if numbers.is_sparse else numbers
        if stored.exact is None:
            # The C library reads each shortest decimal, and rounds it to the nearest long float.
            distinct, places = np.unique(stored.floats, return_inverse=True)
            decimals = np.array([repr(value) for value in distinct.tolist()], dtype=str)
            middle = decimals.astype(np.longdouble)[places.ravel()].reshape(stored.shape)
        else:
            # A number is its float64 plus that float's rounding error. As two float64s, these hold
            # 106 bits of the number, and their sum is rounded to a long float.
            missed = np.frompyfunc(_rounding_error, 2, 1)(stored.exact, stored.floats)
            middle = stored.floats.astype(np.longdouble) + np.asarray(missed, dtype=float)
        if numbers.is_sparse:
            pattern = numbers.floats.indices, numbers.floats.indptr
            middle = sparse.csr_array((middle, *pattern), numbers.shape)
        return Relative(middle, input_share(middle))

    def scalar(self, number: object) -> Value:
        return self.read(Numbers.of([number]))[0]

    def zeros(self, *shape: int) -> Value:
        return Ball(*np.zeros((2, *shape), dtype=np.longdouble))


def lengthened(value: Ball) -> Ball:
    """Return the same balls in extended floats, if there are any. `BALLS` then rounds them less.

    No rule assumes a longer float than it computes in, so the two kinds of float can be mixed.
    Unlike `LONG_BALLS`, this reads no input again, and so keeps the input's error as a float64.
    """
    return Ball(value.middle.astype(np.longdouble), value.radius) if LongBalls.available else value


def _rounding_error(exact: fmpq, rounded: float) -> float:
    """Return exact − rounded, as a float."""
    return nearest_float(exact - _binary(rounded)) if np.isfinite(rounded) else 0


def _binary(value: float) -> fmpq:
    """Return the value of a float's bits, which need not be its shortest decimal."""
    return fmpq(*value.as_integer_ratio())


BALLS = Balls()
LONG_BALLS = LongBalls()
