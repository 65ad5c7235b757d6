"""Compiled loops that copy or add up chosen rows of a large matrix, with no copy in between."""

from __future__ import annotations

import numpy as np

from qpsvm.search.compiled import FixedIndices, FixedMatrix, FixedVector, Loop, Matrix, Vector


@Loop
def copy_block(
    source: FixedMatrix,
    rows: FixedIndices,
    columns: FixedIndices,
    out: Matrix,
    places: FixedIndices,
) -> None:
    """Set `out[places]` to `source[rows][:, columns]`."""
    for i in range(len(rows)):
        row = rows[i]
        place = places[i]
        for k in range(len(columns)):
            out[place, k] = source[row, columns[k]]


@Loop
def add_rows(
    source: FixedMatrix,
    rows: FixedIndices,
    amounts: FixedVector,
    out: Vector,
    start: int,
    stop: int,
) -> None:
    """Add `amounts @ source[rows]` to `out`, in the columns from `start` to `stop`."""
    for i in range(len(rows)):
        row = rows[i]
        amount = amounts[i]
        for k in range(np.uintp(start), np.uintp(stop)):
            out[k] += amount * source[row, k]
