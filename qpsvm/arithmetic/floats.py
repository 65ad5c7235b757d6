"""Plain float64: fast, and never trusted."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from qpsvm.arithmetic.base import Searching, Value
from qpsvm.arithmetic.numbers import Array, Numbers, as_float

_MAX_SCALED_LENGTH = 200
"""Up to this γ‖x‖², the quick ‖x‖² + ‖z‖² − 2x·z is right to about 1e-13."""
_LEAST_EXPONENT = -350.0
"""RBF exponents are cut off here. Smaller values count for nothing, and make products slow."""


class Floats(Searching):
    name = "floats"
    epsilon = float(np.finfo(float).eps)

    def read(self, numbers: Numbers) -> Value:
        return numbers.floats

    def scalar(self, number: object) -> Value:
        return np.float64(as_float(number))

    def zeros(self, *shape: int) -> Value:
        return np.zeros(shape)

    def floats(self, value: Value) -> Array:
        return np.asarray(value)

    def numbers(self, value: Value) -> Numbers:
        return Numbers(np.array(value, dtype=float))

    def inner(self, left: Value, right: Value) -> Value:
        return np.vdot(left, right)

    def positive_part(self, value: Value) -> Value:
        return np.maximum(value, 0.0)

    def squared_row_norms(self, rows: Value) -> Value:
        if not isinstance(rows, np.ndarray):
            squares = sparse.csr_array(
                (np.square(rows.data), rows.indices, rows.indptr), rows.shape
            )
            return squares @ np.ones(rows.shape[1])
        return np.einsum("ij,ij->i", rows, rows)

    def gaussian(self, left: Value, right: Value, gamma: Value) -> Value:
        if sparse.issparse(left) or sparse.issparse(right):
            return np.minimum(super().gaussian(left, right, gamma), 1)
        exponents = cdist(left, right, "sqeuclidean")
        exponents *= -gamma
        return np.exp(exponents, out=exponents)

    def gaussian_entries(self, X: Value, gamma: Value) -> Callable[[Any, Any], Value]:
        """Return a function that gives `gaussian` between some rows of `X` and others.

        It uses a single matrix product if that is accurate.
        """
        if isinstance(X, np.ndarray):
            centred = X - np.ones(len(X)).dot(X) / len(X)
            lengths = gamma * self.squared_row_norms(centred)
            longest = lengths.max()
            if longest <= _MAX_SCALED_LENGTH:
                # ‖x − z‖ is at most twice the longest row's length.
                may_underflow = -4 * longest < _LEAST_EXPONENT
                return _by_one_product(centred, gamma, lengths, may_underflow=may_underflow)
        return lambda rows, columns: self.gaussian(X[rows], X[columns], gamma)

    def polynomial(
        self, left: Value, right: Value, gamma: Value, coef0: Value, degree: int
    ) -> Value:
        base = self.matmul(left * gamma, right.T)
        base += coef0
        return power_in_place(base, degree)


def power_in_place(base: Array, degree: int) -> Array:
    """Raise `base` to a whole power by degree − 1 products. It may be overwritten."""
    if degree <= 2:
        return np.square(base, out=base) if degree == 2 else base
    power = base * base
    for _ in range(degree - 2):
        power *= base
    return np.asarray(power)


def _by_one_product(
    X: Array, gamma: float, lengths: Array, *, may_underflow: bool
) -> Callable[[Any, Any], Value]:
    """Return a function for RBF values between rows of `X`, where `lengths` holds each γ‖x‖².

    −γ‖x − z‖² is the inner product of (2γx, −γ‖x‖², 1) with (z, 1, −γ‖z‖²). Only the second vector
    is stored.
    """
    right = np.empty((len(X), X.shape[1] + 2))
    right[:, :-2] = X
    right[:, -2] = 1
    right[:, -1] = -lengths

    def entries(rows: Any, columns: Any) -> Value:
        left = right[rows] * (2 * gamma)
        left[:, -2] = -lengths[rows]
        left[:, -1] = 1
        exponents = left @ right[columns].T
        if may_underflow:
            np.maximum(exponents, _LEAST_EXPONENT, out=exponents)
        return np.exp(exponents, out=exponents)

    return entries


FLOATS = Floats()
