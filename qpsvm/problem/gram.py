"""How far a user's own Gram matrix is from being positive semidefinite.

A rounded Gram matrix is seldom semidefinite, and then has no optimum of its own. qpsvm finds
a δ such that some semidefinite matrix lies within δ of it in every entry, and proves bounds
that hold for all such matrices.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg import lapack

from qpsvm.arithmetic.balls import BALLS, Ball
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.arithmetic.outward import UNDERFLOW_NOISE, length_above, relative_error, rounded_up
from qpsvm.arithmetic.precise import RATIONALS, Intervals
from qpsvm.arithmetic.schedule import provers
from qpsvm.errors import InputError
from qpsvm.problem.settings import MAX_GRAM_DEFECT
from qpsvm.problem.spaces import blocks

MOST_GRAM_ROWS = 10_000
"""The most rows of a whole Gram matrix. Whatever needs one holds several copies of it."""


def refuse_large_gram(n: int, alternative: str) -> None:
    """Refuse a Gram matrix of n rows if that is too many. `alternative` ends the message."""
    if n > MOST_GRAM_ROWS:
        raise InputError(
            f"This takes a Gram matrix of {n:,} × {n:,} ({8e-9 * n * n:.1f} GB a copy), and the "
            f"limit is {MOST_GRAM_ROWS:,} rows. {alternative}"
        )


def distance_to_semidefinite(gram: Numbers) -> float:
    """Return a proved δ, or refuse a matrix that is clearly not a Gram matrix."""
    G = gram.floats
    size = float(abs(gram.floats).max())
    asymmetry = abs(G - G.T)
    if asymmetry.max() > MAX_GRAM_DEFECT * size:
        i, j = np.unravel_index(asymmetry.argmax(), G.shape)
        raise InputError(
            f"The Gram matrix is not symmetric: entry ({i}, {j}) is {G[i, j]:g} and entry "
            f"({j}, {i}) is {G[j, i]:g}. Give K(xᵢ, xⱼ) for the training rows, in one order."
        )
    delta = _largest_residual(gram, factor(G))
    if delta > MAX_GRAM_DEFECT * size + UNDERFLOW_NOISE:
        raise InputError(
            "The Gram matrix is indefinite, not positive semidefinite: its least eigenvalue is "
            f"{np.linalg.eigvalsh(G)[0]:.3g}, so the problem is not convex. Use a valid kernel."
        )
    return delta


def factor(G: Array) -> Array:
    """Return an L, (n, rank), with LLᵀ near G, by Cholesky's method with pivoting.

    Whatever the errors in L, the matrix LLᵀ is exactly semidefinite.
    """
    size = abs(G).max()
    packed, order, rank, _ = lapack.dpstrf(G, lower=True, tol=relative_error(8) * size)
    L = np.tril(packed)[np.argsort(order), :rank]
    if abs(G - L @ L.T).max() <= relative_error(4 * (len(G) + 8)) * size:
        return np.asarray(L)
    # Cholesky magnifies a defect beyond float64 rounding; the eigenvectors do not.
    values, vectors = np.linalg.eigh(G)
    return np.asarray(vectors[:, values > 0] * np.sqrt(values[values > 0]))


def _largest_residual(gram: Numbers, L: Array) -> float:
    """Bound the largest entry of |gram − LLᵀ|."""
    with BALLS.active():
        residual = BALLS.read(gram)
        # A product's bound on its rounding grows with its number of terms, so LLᵀ is subtracted
        # as a sum of shorter products.
        for columns in blocks(L.shape[1], max(16, L.shape[1] // 8)):
            piece = BALLS.read(Numbers(L[:, columns]))
            residual = residual - BALLS.matmul(piece, piece.T)
        below, above = BALLS.enclose(residual)
    return float(max(-below.min(), above.max()))


def least_eigenvalue_above(gram: Ball, bound: float) -> bool:
    """Return True only with a proof that a symmetric matrix has no eigenvalue below `bound`.

    For any L, the matrix is LLᵀ + 2·bound·I + E. So it is enough that ‖E‖₂ <= bound, and the
    largest sum of a row of |E| bounds that norm.
    """
    n = gram.shape[0]
    shifted = gram.middle.copy()
    shifted.flat[:: n + 1] -= 2 * bound
    try:
        L = np.linalg.cholesky(shifted)
    except np.linalg.LinAlgError:
        return False
    # By Cauchy–Schwarz, entry (i, j) of LLᵀ is rounded by at most n·u·‖Lᵢ‖‖Lⱼ‖.
    lengths = length_above(np.einsum("ij,ij->i", L, L))
    rounding = relative_error(n) * lengths * lengths.sum()
    rounding += relative_error(1) * shifted.diagonal()  # that of the shift
    shifted -= L @ L.T
    row_sums = np.abs(shifted, out=shifted).sum(axis=1) + gram.radius.sum(axis=1) + rounding
    return bool(rounded_up(row_sums.max()) <= bound)


def is_semidefinite(gram: Numbers) -> bool:
    """Return True only with a proof that the matrix, exactly as given, is semidefinite."""
    G = gram.rationals()
    if (G != G.T).any():
        return False
    # A symmetric matrix is semidefinite if and only if it is definite on a basis of its columns.
    _, basis = RATIONALS.row_reduce(G)
    core = Numbers.of(G[np.ix_(basis, basis)])
    for intervals in provers(rational=False):
        if not isinstance(intervals, Intervals):
            continue
        with intervals.active():
            try:
                return len(basis) == 0 or _is_definite(intervals, intervals.read(core))
            except ZeroDivisionError:
                continue
    return False


def _is_definite(intervals: Intervals, M: Array) -> bool:
    """Whether a symmetric matrix of intervals is positive definite.

    The matrix [[A, B], [Bᵀ, D]] is so if and only if both A and its Schur complement D − BᵀA⁻¹B
    are. Raises `ZeroDivisionError` if the precision cannot tell.
    """
    if len(M) == 1:
        # Both comparisons are false for an interval that holds numbers of either kind.
        if M[0, 0] > 0 or M[0, 0] <= 0:
            return bool(M[0, 0] > 0)
        raise ZeroDivisionError
    half = len(M) // 2
    corner = M[:half, :half]
    side = M[:half, half:]
    if not _is_definite(intervals, corner):
        return False
    complement = M[half:, half:] - intervals.matmul(side.T, intervals.solve(corner, side))
    return _is_definite(intervals, complement)
