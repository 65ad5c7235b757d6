"""Plain float64: fast, and never trusted."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from qpsvm.arithmetic.base import Searching, Value
from qpsvm.arithmetic.numbers import Array, Numbers


class Floats(Searching):
    name = "floats"
    epsilon = float(np.finfo(float).eps)

    def read(self, numbers: Numbers) -> Value:
        return numbers.floats

    def floats(self, value: Value) -> Array:
        return np.asarray(value)

    def numbers(self, value: Value) -> Numbers:
        return Numbers(np.array(value, dtype=float))

    def distances(self, left: Value, right: Value) -> Value:
        if sparse.issparse(left) or sparse.issparse(right):
            return np.maximum(super().distances(left, right), 0)
        # Differences first: ‖x‖² + ‖z‖² − 2x·z cancels for near rows, which matter most.
        return cdist(left, right, "sqeuclidean")


FLOATS = Floats()
