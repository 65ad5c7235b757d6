"""The one form in which data reaches the rest of qpsvm."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.data.arrays import as_matrix, as_numbers, column_names
from qpsvm.data.labels import encode, listed, looks_like_a_measurement
from qpsvm.errors import InputError

MOST_COLUMNS = 50_000_000
"""w is dense, however sparse the rows are. With m classes, each column counts m times."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Finite rows `X` (n, d) with labels `classes[codes]`, and at least two classes."""

    X: Numbers
    classes: Array
    codes: Array
    weights: Numbers | None = None
    columns: tuple[str, ...] | None = None

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def y(self) -> Array:
        return np.asarray(self.classes[self.codes])


def dataset(X: Any, y: Any, sample_weight: Any = None) -> Dataset:
    """Validate a user's arrays, or raise an `InputError` that says what to mend."""
    rows = as_matrix(X)
    n, d = rows.shape
    if n == 0:
        raise InputError("X has no rows. Give at least one example of each class.")
    if d == 0:
        raise InputError("X has no columns. Give at least one feature.")
    classes, codes = encode(y)
    if len(codes) != n:
        raise InputError(f"X has {n} rows but y has {len(codes)} labels. Give one label a row.")
    if len(classes) == 1:
        raise InputError(
            f"y has only one class, {listed(classes.tolist())}. A classifier needs at least two."
        )
    if looks_like_a_measurement(classes, n):
        raise InputError(
            f"y has {len(classes)} distinct values in {n} rows ({listed(classes.tolist(), 3)}), "
            "which looks like a continuous regression target. Give class labels instead."
        )
    weights = None if sample_weight is None else _row_weights(sample_weight, n)
    return Dataset(rows, classes, codes, weights, column_names(X))


def _row_weights(sample_weight: Any, n: int) -> Numbers:
    if isinstance(sample_weight, Numbers):
        return sample_weight
    weights = as_numbers(sample_weight, "sample_weight")
    if weights.shape not in ((n,), (n, 1)):
        raise InputError(
            f"X has {n} rows but sample_weight has shape {weights.shape}. Give one weight a row."
        )
    weights = weights.dense().reshape(n)
    negative = np.signbit(weights.floats) & weights.nonzero()
    if negative.any():
        row = int(np.argmax(negative))
        raise InputError(
            f"sample_weight is negative at row {row} ({weights.floats[row]}). "
            "Use weights of at least 0; a weight of 0 leaves its row out."
        )
    return weights
