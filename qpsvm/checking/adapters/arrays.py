"""A candidate's arrays as finite numbers in a given shape, or an error that says why not."""

from __future__ import annotations

from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.checking.adapters.answers import MalformedError
from qpsvm.data.arrays import as_array, as_numbers
from qpsvm.errors import InputError

COUNTED_FROM_ONE = (
    "support is off by one: it counts rows from 1, as R and MATLAB do. Here they count from 0, "
    "so subtract 1."
)


def finite_numbers(values: Any, name: str) -> Numbers:
    """Return a candidate's array as dense, finite numbers."""
    if isinstance(values, Numbers):
        return values
    if type(values).__module__.startswith("cvxpy."):
        raise MalformedError(f"{name} is a CVXPY expression. Give its .value, after solving.")
    try:
        return as_numbers(values, name).dense()
    except InputError as error:
        # The rest of the error's message advises how to mend data, which does not suit an answer.
        raise MalformedError(error.cause) from None


def over_largest(values: Array) -> Array:
    """Scale to at most 1, so that a sum cannot overflow even if the solver has diverged."""
    return np.asarray(values / (abs(values).max(initial=0) or 1))


def signed(values: Numbers, signs: Any) -> Numbers:
    """Return `values` times `signs` of ±1, exactly."""
    # `asarray` is needed because the product of an array with no axes is a bare number.
    exact = None if values.exact is None else np.asarray(values.exact * signs, dtype=object)
    return Numbers(np.asarray(values.floats * signs), exact)


def transposed(values: Numbers) -> Numbers:
    return Numbers(values.floats.T, None if values.exact is None else values.exact.T)


def in_shape(name: str, values: Numbers, rows: int, columns: int) -> Numbers:
    """Reshape or transpose `values` to (rows, columns), or raise `MalformedError`.

    Axes of length 1 are disregarded. A square array is never transposed.
    """
    sides = [side for side in values.shape if side != 1]
    if sides == [side for side in (rows, columns) if side != 1]:
        return values.reshape(rows, columns)
    if sides == [columns, rows]:
        return transposed(values.reshape(columns, rows))
    raise MalformedError(f"{name} has shape {values.shape}.")


def row_numbers(support: Any, n: int) -> Array:
    """Return `support` as numbers of rows. It may also be a mask of all n rows."""
    rows = finite_numbers(support, "support").floats.ravel()
    if len(rows) == n and as_array(support, "support").dtype == bool:
        return np.flatnonzero(rows)
    are_whole = (rows == np.round(rows)).all()
    least = rows.min(initial=n)
    greatest = rows.max(initial=-1)
    if are_whole and least >= 1 and greatest == n:
        raise MalformedError(COUNTED_FROM_ONE)
    if are_whole and least >= 0 and greatest < n:
        numbers = np.asarray(rows.astype(int))
        if np.bincount(numbers).max(initial=0) <= 1:
            return numbers
    raise MalformedError(f"support must hold distinct row numbers from 0 to {n - 1}.")
