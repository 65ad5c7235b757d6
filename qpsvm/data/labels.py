"""Class labels: sorted, numbered, and told apart from measurements."""

from __future__ import annotations

import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array, rational
from qpsvm.data.arrays import as_array
from qpsvm.data.settings import CLASSES_TO_INSPECT, MAX_PLAUSIBLE_CLASSES
from qpsvm.errors import InputError


def encode(y: Any) -> tuple[Array, Array]:
    """Return the sorted classes, and each row's position among them."""
    labels = as_array(y, "y")
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise InputError(f"y has shape {labels.shape}. Give one label a row, as a flat array.")
    if labels.dtype.kind in "OT":
        labels = _one_kind(labels.tolist())
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise _missing(int(np.argmin(np.isfinite(labels))))
    if labels.dtype.kind not in "biufU":
        raise InputError(f"y holds {labels.dtype} values. Use numbers or text as labels.")

    classes, codes = np.unique(labels, return_inverse=True)
    values = _numeric_values(classes) if classes.dtype.kind == "U" else None
    if values is None:
        return classes, codes
    # Numbers that are written as text are sorted by value, so that "2" comes before "10".
    order = np.array(sorted(range(len(values)), key=lambda place: values[place]), dtype=int)
    return classes[order], np.argsort(order)[codes]


def _one_kind(labels: list[Any]) -> Array:
    """Return Python objects as an array of numbers or one of text."""
    for row, label in enumerate(labels):
        if not isinstance(label, str | numbers.Real | np.bool_) or label != label:  # NaN
            raise _missing(row)
    if len({isinstance(label, str) for label in labels}) > 1:
        raise InputError("y mixes numbers and text. Make the labels all of one kind.")
    array = np.array(labels)
    if len(set(array.tolist())) < len(set(labels)):
        raise InputError("y has labels too long to tell apart as numbers. Give them as text.")
    return array


def _missing(row: int) -> InputError:
    return InputError(f"y has no usable label at row {row} (NaN, infinite or missing). Drop it.")


def _numeric_values(classes: Array) -> list[Any] | None:
    """Return each class as a rational number, or None if some class is no number."""
    try:
        return [rational(label) for label in classes.tolist()]
    except ValueError:
        return None


def looks_like_a_measurement(classes: Array, rows: int) -> bool:
    """Whether `rows` labels with these distinct values are more likely a regression target."""
    if len(classes) <= 2:
        return False
    values = _numeric_values(classes[:CLASSES_TO_INSPECT])
    if values is None:
        return False
    are_many = len(classes) > MAX_PLAUSIBLE_CLASSES
    seldom_repeat = 2 * len(classes) > rows
    are_whole = all(value.q == 1 for value in values)  # q is the denominator
    if are_whole:
        return are_many and seldom_repeat
    return are_many or seldom_repeat


def find_class(classes: Array, label: object) -> int:
    """Return the position of `label`, which may be the text of a number: "+1" finds 1.0."""
    names = classes.tolist()
    if label in names:
        return int(names.index(label))
    texts = [str(name) for name in names]
    if str(label) in texts:
        return texts.index(str(label))
    values = _numeric_values(classes)
    wanted = _numeric_values(np.array([label], dtype=object))
    if values and wanted and wanted[0] in values:
        return values.index(wanted[0])
    raise InputError(f"There is no class {label!r}. The classes are {listed(names)}.")


def place_of(classes: Array, label: object) -> int:
    """Return the position of a label among the classes, or −1 if it is none of them."""
    try:
        return find_class(classes, label)
    except InputError:
        return -1


def places_of_labels(classes: Array, y: Any, rows: int) -> Array:
    """Return the `place_of` each of a user's labels, of which there must be one for each row."""
    labels, codes = encode(y)
    if len(codes) != rows or rows == 0:
        raise InputError(
            f"X has {rows} rows and y has {len(codes)} labels. "
            "Give at least one row, and one label a row."
        )
    return np.asarray(np.array([place_of(classes, label) for label in labels.tolist()])[codes])


def listed(labels: Iterable[object], most: int = 8) -> str:
    """Return labels as a short list for a message."""
    shown = [repr(label) for label in labels]
    return ", ".join(shown[:most]) + (", …" if len(shown) > most else "")
