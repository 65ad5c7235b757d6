"""The linear system of the rows on the margin, kept factored as rows come and go.

With Z the rows and D their ridge, each solves (ZZᵀ + D) μ = r. It also returns the weights Zᵀμ,
since a factorisation in feature space gives them far more accurately than that product would.
"""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from qpsvm.arithmetic.base import Value
from qpsvm.arithmetic.numbers import Array
from qpsvm.arithmetic.precise import Rationals
from qpsvm.problem.spaces import blocks
from qpsvm.solving.active_set.workset import Rows, Workset
from qpsvm.solving.limits import refuse_large_matrix
from qpsvm.solving.settings import INDEPENDENCE_ROUNDINGS, MAX_CODE_PRODUCTS, MAX_ROWS_PER_BLOCK

_MOST_PRODUCTS = 2**32
"""So many multiplications may pass between two looks at the clock, if the work can be split."""


class System(ABC):
    """Starts with independent rows among those offered: `rows` is `offered[kept]`."""

    def __init__(self, work: Workset, offered: Rows) -> None:
        work.scaled.tick()
        self.work = work
        self.resolution = work.arithmetic.epsilon
        """A row's squared distance from the span may be rounding below this share of ‖row‖²."""
        self.kept = self._factor(offered)
        self.rows = offered[self.kept]

    @abstractmethod
    def _factor(self, offered: Rows) -> Array:
        """Factor a linearly independent set of the rows, and return their places."""

    @abstractmethod
    def _add(self, row: Rows) -> None:
        """Update the factors for one more row."""

    @abstractmethod
    def _drop(self, place: int) -> None:
        """Update the factors for the loss of the row at this place."""

    @abstractmethod
    def solve(self, sides: Value) -> tuple[Value, Value]:
        """Return μ, (rows,), and Zᵀμ, (dimension,), for the right sides r, (rows,)."""

    def cancel(self, weights: Value) -> tuple[Value, Value]:
        """Return μ and w = weights + Zᵀμ such that Zw + Dμ = 0."""
        mu, change = self.solve(-self.work.apply(self.rows, weights))
        return mu, weights + change

    def add(self, row: Rows) -> None:
        self._add(row)
        self.rows = self.rows + row

    def drop(self, place: int) -> None:
        self._drop(place)
        self.rows = self.rows[np.arange(len(self.rows)) != place]

    def _matrix(self, rows: Rows) -> Value:
        """Return ZZᵀ + D."""
        refuse_large_matrix(len(rows), self.work.arithmetic)
        matrix = self.work.products(rows, rows)
        matrix[np.diag_indices(len(rows))] += rows.ridge
        return matrix


def _solve_triangular(R: Array, sides: Array, *, transposed: bool = False) -> Array:
    if len(R) == 0:
        return sides
    return np.asarray(linalg.solve_triangular(R, sides, trans=int(transposed), check_finite=False))


def _bordered(matrix: Array, column: Array, corner: Value) -> Array:
    """Return a square matrix with one more column, and one more row that is 0 but for `corner`."""
    grown = np.zeros((len(matrix) + 1,) * 2, dtype=matrix.dtype, order="F")
    grown[:-1, :-1] = matrix
    grown[:-1, -1] = column
    grown[-1, -1] = corner
    return grown


def _without_column(Q: Array, R: Array, place: int) -> tuple[Array, Array]:
    """Return the QR factors of a matrix after it has lost one column."""
    size = len(R) - 1
    if place < size:
        Q, R = linalg.qr_delete(Q, R, place, which="col", check_finite=False)
    return Q[:, :size], np.asfortranarray(R[:size, :size])


class Cholesky(System):
    """Floats in Gram space: RᵀR = ZZᵀ + D."""

    def _factor(self, offered: Rows) -> Array:
        self.R = matrix = self._matrix(offered)
        if len(offered) == 0:
            return np.arange(0)
        least = INDEPENDENCE_ROUNDINGS * self.resolution * matrix.diagonal().max()
        if offered.ridge.min() > least:
            self.R = linalg.cholesky(matrix, lower=True, overwrite_a=True, check_finite=False).T
            return np.arange(len(offered))
        # Cholesky with pivoting stops at the rank. LAPACK counts the rows from 1.
        packed, order, rank, _ = lapack.dpstrf(matrix, tol=least, overwrite_a=True)
        self.R = np.tril(packed[:rank, :rank].T).T
        return np.asarray(order[:rank] - 1)

    def _add(self, row: Rows) -> None:
        column = _solve_triangular(
            self.R, self.work.products(self.rows, row)[:, 0], transposed=True
        )
        diagonal = self._matrix(row)[0, 0]
        corner = np.sqrt(max(diagonal - column @ column, self.resolution * diagonal))
        self.R = _bordered(self.R, column, corner)

    def _drop(self, place: int) -> None:
        _, self.R = _without_column(np.eye(len(self.R), order="F"), self.R, place)

    def solve(self, sides: Value) -> tuple[Value, Value]:
        mu = _solve_triangular(self.R, _solve_triangular(self.R, sides, transposed=True))
        return mu, self.work.combine(self.rows, mu)


class Orthogonal(System):
    """Floats in feature space, with no ridge: QR = Zᵀ, which does not square the conditioning."""

    def _factor(self, offered: Rows) -> Array:
        least = INDEPENDENCE_ROUNDINGS * self.resolution
        self.resolution = self.resolution**2
        self.Q = np.zeros((self.work.dimension, 0))
        self.R = np.zeros((0, 0))
        kept = np.arange(0)
        side = self.work.dimension
        refuse_large_matrix(min(len(offered), side), self.work.arithmetic)
        block_size = max(side, _MOST_PRODUCTS // (1 + 4 * side**2))
        # Each block of rows is factored together with the independent rows found so far.
        for block in blocks(len(offered), block_size):
            self.work.scaled.tick()
            kept = np.append(kept, np.arange(len(offered))[block])
            vectors = self.work.vectors(offered[kept]).T
            Q, R, order = linalg.qr(vectors, mode="economic", pivoting=True, check_finite=False)
            rank = np.count_nonzero(abs(R.diagonal()) > least * abs(R[0, 0]))
            self.Q = Q[:, :rank]
            self.R = np.asfortranarray(R[:rank, :rank])
            kept = kept[order[:rank]]
        return kept

    def _split(self, vector: Array) -> tuple[Array, Array]:
        """Return a vector's coordinates in Q and its remainder, by Gram-Schmidt done twice."""
        coordinates = self.Q.T @ vector
        remainder = vector - self.Q @ coordinates
        correction = self.Q.T @ remainder
        return coordinates + correction, remainder - self.Q @ correction

    def _add(self, row: Rows) -> None:
        coordinates, remainder = self._split(self.work.vectors(row)[0])
        length = np.linalg.norm(remainder)
        self.Q = np.column_stack([self.Q, remainder / length])
        self.R = _bordered(self.R, coordinates, length)

    def _drop(self, place: int) -> None:
        self.Q, self.R = _without_column(self.Q, self.R, place)

    def solve(self, sides: Value) -> tuple[Value, Value]:
        coordinates = _solve_triangular(self.R, sides, transposed=True)
        return _solve_triangular(self.R, coordinates), self.Q @ coordinates

    def cancel(self, weights: Value) -> tuple[Value, Value]:
        coordinates, remainder = self._split(weights)
        return -_solve_triangular(self.R, coordinates), remainder


class Direct(System):
    """Rationals or long floats in Gram space: ZZᵀ + D itself is kept, and solved afresh each time.

    FLINT does that faster than NumPy could update a factor whose entries are Python objects.
    """

    def _factor(self, offered: Rows) -> Array:
        arithmetic = self.work.arithmetic
        matrix = self._matrix(offered)
        kept = np.arange(len(offered))
        if isinstance(arithmetic, Rationals):
            _, kept = arithmetic.row_reduce(matrix)
        elif len(offered):
            kept = self._independent(matrix)
        self.matrix = matrix[np.ix_(kept, kept)]
        return kept

    def _independent(self, matrix: Value) -> Array:
        """Return the places of all rows if they are independent, and otherwise of none.

        They usually are, since the previous stage of precision chose them.
        A nearly singular matrix shows itself by a huge solution for a random right side.
        """
        self.matrix = matrix
        largest_side = 2**20
        probe = np.random.default_rng(0).integers(1, largest_side, len(matrix))
        try:
            mu = self._solve(self.work.arithmetic.zeros(len(matrix)) + probe)
        except ZeroDivisionError:
            return np.arange(0)
        growth = abs(mu).max() * matrix.diagonal().max()
        is_regular = growth * self.resolution * INDEPENDENCE_ROUNDINGS < largest_side
        return np.arange(len(matrix) if is_regular else 0)

    def _add(self, row: Rows) -> None:
        column = self.work.products(self.rows, row)[:, 0]
        self.matrix = _bordered(self.matrix, column, self._matrix(row)[0, 0])
        self.matrix[-1, :-1] = column

    def _drop(self, place: int) -> None:
        self.matrix = np.delete(np.delete(self.matrix, place, axis=0), place, axis=1)

    def _solve(self, sides: Value) -> Value:
        return self.work.arithmetic.solve(self.matrix, sides[:, None])[:, 0]

    def solve(self, sides: Value) -> tuple[Value, Value]:
        mu = self._solve(sides) if len(sides) else sides
        return mu, self.work.combine(self.rows, mu)


def _pairs_of_outputs(codes: Array) -> Iterator[tuple[int, int, Array, Array]]:
    """Yield outputs k <= j, the rows whose codes touch both, and code[k]·code[j] for those rows.

    `codes` is (rows, outputs).
    """
    outputs = codes.shape[1]
    is_used = codes != 0
    # List every (row, k, j) with both entries in use.
    rows, firsts = np.nonzero(is_used)
    entries, seconds = np.nonzero(is_used[rows] & (np.arange(outputs) >= firsts[:, None]))
    rows = rows[entries]
    firsts = firsts[entries]
    products = codes[rows, firsts] * codes[rows, seconds]

    # Sort the list by the pair (k, j), and cut it where the pair changes.
    pairs = firsts * outputs + seconds
    order = np.argsort(pairs, kind="stable")
    starts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
    for start, end in itertools.pairwise([*starts.tolist(), len(order)]):
        run = order[start:end]
        yield int(firsts[run[0]]), int(seconds[run[0]]), rows[run], products[run]


class Normal(System):
    """Any arithmetic in feature space, for many rows with a ridge: H = I + ZᵀD⁻¹Z.

    By Woodbury's identity the weights are Zᵀμ = H⁻¹ZᵀD⁻¹r, and then μ = D⁻¹(r − Z·weights). So the
    matrix to factor has a row for each weight, however many rows Z has.

    H lists the weights output by output, so that each pair of outputs has a block of its own.
    """

    _cholesky: tuple[Array, bool] | None = None

    def _factor(self, offered: Rows) -> Array:
        work = self.work
        refuse_large_matrix(work.dimension, work.arithmetic)
        self.H = work.arithmetic.zeros(work.dimension, work.dimension)
        self.H[np.diag_indices(work.dimension)] += 1
        places = np.arange(work.dimension)
        self._order = np.append(work.w_part(places).T, work.intercept_part(places))
        outputs_per_row = np.count_nonzero(offered.codes, axis=1).max(initial=1)
        block_size = min(
            MAX_ROWS_PER_BLOCK,
            MAX_CODE_PRODUCTS // outputs_per_row**2,
            _MOST_PRODUCTS // (1 + work.features.shape[1] ** 2),
        )
        for block in blocks(len(offered), max(block_size, 1)):
            self._include(offered[block], 1)
        return np.arange(len(offered))

    def _include(self, rows: Rows, sign: int) -> None:
        """Add sign·zzᵀ/ridge to H for each row, one pair of outputs at a time."""
        work = self.work
        work.scaled.tick()
        self._cholesky = None
        matmul = work.arithmetic.matmul
        X = work.dense(rows.examples)
        d = X.shape[1]
        amounts = sign / rows.ridge
        intercepts = slice(work.size, None)
        for k, j, touching, products in _pairs_of_outputs(rows.codes):
            features = X if len(touching) == len(X) else X[touching]
            block = matmul(features.T, features * (products * amounts[touching])[:, None])
            output_k = slice(k * d, (k + 1) * d)
            output_j = slice(j * d, (j + 1) * d)
            self.H[output_k, output_j] += block
            if j != k:
                self.H[output_j, output_k] += block
            else:
                factors = rows.codes[touching, k] * amounts[touching]
                border = matmul(features.T, rows.e[touching] * factors[:, None])
                self.H[output_k, intercepts] += border
                self.H[intercepts, output_k] += border.T
        self.H[intercepts, intercepts] += matmul(rows.e.T, rows.e * amounts[:, None])

    def _add(self, row: Rows) -> None:
        self._include(row, 1)

    def _drop(self, place: int) -> None:
        self._include(self.rows[place : place + 1], -1)

    def divide(self, weights: Value) -> Value:
        """Return H⁻¹ weights."""
        sides = weights[self._order].reshape(len(weights), -1)
        quotient = weights.copy()
        if self.work.arithmetic.costly:
            solved = self.work.arithmetic.solve(self.H, sides)
        else:
            if self._cholesky is None:
                self._cholesky = linalg.cho_factor(self.H.T, lower=True, check_finite=False)
            solved = linalg.cho_solve(self._cholesky, sides, check_finite=False)
        quotient[self._order] = solved.reshape(weights.shape)
        return quotient

    def solve(self, sides: Value) -> tuple[Value, Value]:
        weights = self.divide(self.work.combine(self.rows, sides / self.rows.ridge))
        return (sides - self.work.apply(self.rows, weights)) / self.rows.ridge, weights

    def cancel(self, weights: Value) -> tuple[Value, Value]:
        weights = self.divide(weights)
        return -self.work.apply(self.rows, weights) / self.rows.ridge, weights


class Mixed(System):
    """Many *soft* rows, which have a ridge, together with some *hard* rows A, which have none.

    The soft rows go into the H of `Normal`. The hard rows' μ then solve a system whose matrix is
    the Schur complement AH⁻¹Aᵀ.
    """

    def _factor(self, offered: Rows) -> Array:
        soft = np.flatnonzero(offered.ridge > 0)
        hard = np.flatnonzero(offered.ridge == 0)
        self.normal = Normal(self.work, offered[soft])
        return np.append(soft, hard[factored_system(self.work, offered[hard]).kept])

    def _add(self, row: Rows) -> None:
        if row.ridge[0] > 0:
            self.normal.add(row)

    def _drop(self, place: int) -> None:
        if self.rows.ridge[place] > 0:
            self.normal.drop(int(np.count_nonzero(self.rows.ridge[:place] > 0)))

    def solve(self, sides: Value) -> tuple[Value, Value]:
        work = self.work
        is_hard = self.rows.ridge == 0
        mu = sides.copy()
        _, weights = self.normal.solve(sides[~is_hard])
        if is_hard.any():
            A = work.vectors(self.rows[is_hard])
            weights_per_mu = self.normal.divide(A.T)
            missing = sides[is_hard] - A @ weights
            mu[is_hard] = work.arithmetic.solve(A @ weights_per_mu, missing[:, None])[:, 0]
            weights = weights + weights_per_mu @ mu[is_hard]
        soft_rows = self.normal.rows
        mu[~is_hard] = (sides[~is_hard] - work.apply(soft_rows, weights)) / soft_rows.ridge
        return mu, weights


def factored_system(work: Workset, offered: Rows, *, all_have_ridge: bool = False) -> System:
    """Factor the rows in the smallest and most stable way that suits them.

    `all_have_ridge` says that every row of the workset, offered or not, has a positive ridge.
    """
    has_features = work.features is not None
    if has_features and np.count_nonzero(offered.ridge > 0) > work.dimension:
        return Normal(work, offered) if all_have_ridge else Mixed(work, offered)
    if work.arithmetic.costly:
        return Direct(work, offered)
    has_ridge = all_have_ridge or work.scaled.problem.loss.ridge
    if has_features and not has_ridge:
        return Orthogonal(work, offered)
    return Cholesky(work, offered)
