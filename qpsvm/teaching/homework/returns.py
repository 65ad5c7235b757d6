"""What a student's function returned, read from the course's layout back into qpsvm's."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.teaching.homework.exercise import Exercise, Values
from qpsvm.teaching.homework.settings import SUPPORT_VECTOR_TOLERANCE
from qpsvm.teaching.homework.signature import Signature, Slot
from qpsvm.teaching.homework.vocabulary import WEIGHTS


class WrongReturn(Exception):
    """What a function returned does not fit the signature."""


class Returned(NamedTuple):
    """What a call gave, in qpsvm's layout, and what is wrong with each part that is missing."""

    answer: dict[str, Any]
    faults: list[str]


def read_returns(signature: Signature, values: Values, exercise: Exercise, X: Array) -> Returned:
    """Read what a call gave. X (n, d) has the problem's rows in the order of that call."""
    read = Returned({}, [])
    for slot in signature.returns:
        try:
            if slot.quantity != "_":
                read.answer.update(_read(signature, slot, values[slot.quantity], exercise, X))
        except WrongReturn as error:
            read.faults.append(str(error))
    if signature.gives("alpha_star") and not signature.has_free_returns:
        _join_multipliers(read)
    return read


def _read(
    signature: Signature, slot: Slot, value: Any, exercise: Exercise, X: Array
) -> dict[str, Array]:
    """Return the parts of an answer that one returned value holds, in qpsvm's layout.

    If the value was not numbers, the child has sent the reason in its place, as a string.
    """
    if value is None:
        raise WrongReturn(f"{slot.name} is None. Is a return or an assignment missing?")
    if isinstance(value, str):
        raise WrongReturn(value)
    value = np.array(value)
    quantity = slot.quantity
    if signature.has_free_returns:
        return {quantity: value}
    if quantity in WEIGHTS:
        return dict(zip(("w", "b"), _weights(signature, slot, value, exercise), strict=False))
    if quantity == "gradient":
        parts = _weights(signature, slot, value, exercise)
        return dict(zip(("gradient", "bias_gradient"), parts, strict=False))
    if quantity in ("b", "bias_gradient"):
        return {quantity: signature.bias_sign * value}
    if quantity in ("alpha", "alpha_star"):
        return {quantity: value / signature.alpha_factor(exercise)}
    if quantity == "support_vectors":
        return {"support": _rows_among(value, signature.rows(X), slot.name)}
    return {quantity: value}


def _weights(signature: Signature, slot: Slot, value: Array, exercise: Exercise) -> list[Array]:
    """Return w or its gradient as (d,) or (m, d), and then that of b if `value` holds it."""
    shape = exercise.w_shape
    if signature.bias_place:
        shape = (*shape[:-1], shape[-1] + 1)
    wanted = shape[::-1] if signature.transposed else shape
    if len(shape) == 1 and np.squeeze(value).shape == np.empty(shape).squeeze().shape:
        value = value.reshape(shape)  # a row or a column will do for a vector
    elif value.shape == wanted:
        value = value.T if signature.transposed else value
    elif value.shape == wanted[::-1] and slot.quantity != "gradient":  # W may come either way
        value = value if signature.transposed else value.T
    else:
        raise WrongReturn(f"{slot.name} must have shape {wanted}, but has shape {value.shape}.")
    if not signature.bias_place:
        return [value]
    place = 0 if signature.bias_place == "first" else -1
    return [np.delete(value, place, axis=-1), signature.bias_sign * value[..., place]]


def _join_multipliers(read: Returned) -> None:
    """Put a regression's α and α*, each (n,), side by side as qpsvm's α, (n, 2)."""
    pair = [
        read.answer.pop(name).ravel() for name in ("alpha", "alpha_star") if name in read.answer
    ]
    if len(pair) < 2:  # the other one has its fault already
        return
    if len(pair[0]) == len(pair[1]):
        read.answer["alpha"] = np.column_stack(pair)
    else:
        read.faults.append(f"α has {len(pair[0])} entries, but α* has {len(pair[1])}.")


def _rows_among(vectors: Array, X: Array, name: str) -> Array:
    """Return the row number in X (n, d) of each of the `vectors` (k, d), and none twice."""
    if vectors.size % X.shape[1] or vectors.shape[1:] not in ((), X.shape[1:]):
        raise WrongReturn(f"{name} must hold rows of X, but has shape {vectors.shape}.")
    rows: list[int] = []
    for vector in vectors.reshape(-1, X.shape[1]):
        distances = abs(X - vector).max(axis=1)
        distances[rows] = np.inf
        if not distances.min() <= SUPPORT_VECTOR_TOLERANCE * abs(vector).max():
            raise WrongReturn(f"{name} must hold rows of X, but its row {len(rows)} is not one.")
        rows.append(int(distances.argmin()))
    return np.array(rows, dtype=int)
