"""Cholesky's factorisation in tiles, so that it uses every core and can be interrupted."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import lapack

from qpsvm.arithmetic.numbers import Array
from qpsvm.arithmetic.threads import in_threads
from qpsvm.problem.spaces import blocks
from qpsvm.search import settings


def factoring_cost(size: int) -> float:
    """Return the cost of a step that copies, factors and solves with a matrix of this side."""
    copying = settings.MATRIX_ENTRY_COST * size**2
    return settings.NEWTON_STEP_OVERHEAD + copying + settings.FLOP_COST * size**3 / 3


def cholesky(matrix: Array, tick: Callable[[], None]) -> Array:
    """Overwrite the lower triangle of a definite `matrix` with L, where LLᵀ = matrix.

    Only that triangle is read, and only that triangle of the result has a meaning. Raises
    `LinAlgError` if the matrix is not positive definite.
    """
    if len(matrix) <= 2 * settings.CHOLESKY_TILE:
        return np.linalg.cholesky(matrix)
    tiles = blocks(len(matrix), settings.CHOLESKY_TILE)

    def reduced(rows: slice, columns: slice) -> Array:
        """Return a tile, less what the columns to its left account for."""
        done = slice(columns.start)
        return np.asarray(matrix[rows, columns] - matrix[rows, done] @ matrix[columns, done].T)

    def finish(columns: slice, inverse: Array, rows: slice) -> None:
        tick()
        matrix[rows, columns] = reduced(rows, columns) @ inverse.T

    for place, columns in enumerate(tiles):
        corner = np.linalg.cholesky(reduced(columns, columns))
        matrix[columns, columns] = corner
        inverse = lapack.dtrtri(corner, lower=True)[0]
        in_threads(partial(finish, columns, inverse), tiles[place + 1 :])
    return matrix


def solve(factor: Array, sides: Array) -> Array:
    """Return x with LLᵀx = `sides`, for the `factor` L that `cholesky` gave."""
    return np.asarray(lapack.dpotrs(factor.T, sides, lower=False)[0])
