"""The one form in which data reaches the rest of qpsvm."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.arithmetic.threads import cached_property
from qpsvm.data.arrays import as_matrix, as_numbers, column_names
from qpsvm.data.labels import encode, listed, looks_like_a_measurement
from qpsvm.data.transformation import Transformation, transformation_of
from qpsvm.errors import InputError

MOST_COLUMNS = 50_000_000
"""The limit on the columns of X, since w is dense even if X is sparse.

With m classes, each column counts m times.
"""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Finite rows `X` (n, d) with labels `classes[codes]`, and at least two classes.

    A regression has `targets` and no classes. Rows without labels all have the class +1 of ±1.
    """

    X: Numbers
    classes: Array
    """(m,), sorted."""
    codes: Array
    """(n,) the position of each row's class in `classes`."""
    weights: Numbers | None = None
    """(n,) each row's weight, unless none was given."""
    columns: tuple[str, ...] | None = None
    targets: Numbers | None = None
    transformation: Transformation | None = None
    """How `X` was made from a file's columns, if they were encoded or scaled."""

    @cached_property
    def dense_X(self) -> Numbers:
        """X as a dense array, which is made only once."""
        return self.X.dense()

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def y(self) -> Array:
        return np.asarray(self.classes[self.codes] if self.targets is None else self.targets.floats)


def dataset(X: Any, y: Any, sample_weight: Any = None, task: str = "classes") -> Dataset:
    """Validate a user's arrays, or raise an `InputError` that says what to mend.

    `task` says what y holds: "classes", a regression's "targets", or "nothing" for one-class.
    """
    rows = as_matrix(X)
    n, d = rows.shape
    if n == 0:
        raise InputError("X has no rows. Give at least one example, or one of each class.")
    if d == 0:
        raise InputError("X has no columns. Give at least one feature.")
    targets = None
    if task == "targets":
        targets = as_targets(y, n)
        classes = np.zeros(0)
        codes = np.zeros(n, dtype=int)
    elif task == "classes":
        classes, codes = _classes(y, n)
    else:
        classes, codes = _one_class(y, n)
    weights = None if sample_weight is None else _row_weights(sample_weight, n)
    return Dataset(rows, classes, codes, weights, column_names(X), targets, transformation_of(X))


def as_targets(y: Any, n: int) -> Numbers:
    """Return a regression's n targets, exactly."""
    if isinstance(y, Numbers):
        return y
    if y is None:
        raise InputError("A regression needs y. Give one number a row.")
    try:
        targets = as_numbers(y, "y")
    except InputError as error:
        raise InputError(
            f"A regression needs a number as each row's target. {error} "
            "For classes, choose a classifier such as soft."
        ) from None
    if targets.shape not in ((n,), (n, 1)):
        raise InputError(f"X has {n} rows but y has shape {targets.shape}. Give one target a row.")
    return targets.dense().reshape(n)


def _one_class(y: Any, n: int) -> tuple[Array, Array]:
    """Return the classes −1 and +1, and codes that put every row in the second."""
    classes, codes = encode(np.ones(n) if y is None else y)
    if len(classes) > 1 or len(codes) != n:
        raise InputError(
            f"one-class takes no classes, but y has {len(codes)} labels, which are "
            f"{listed(classes.tolist())}. Give None for y and only the rows of the one class, "
            "or choose a classifier such as soft."
        )
    return np.array([-1, 1]), codes + 1


def _classes(y: Any, n: int) -> tuple[Array, Array]:
    if y is None:
        raise InputError("A classifier needs y. Give one label a row, or choose one-class.")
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
            "which looks like a continuous regression target. Give class labels, or choose svr."
        )
    return classes, codes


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
