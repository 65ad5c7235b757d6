"""Newton's direction under an l1 penalty, by the proximal Newton method (Lee and others, 2014).

Within an orthant, |θ| is linear. So each weight that is not 0 keeps its sign for one step, and each
one that wants to leave 0 takes the sign that it wants. With x = sign·θ, the step then minimises a
quadratic model over x >= 0. A weight that reaches 0 is exactly 0, and may turn in the next step.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular
from scipy.sparse.linalg import LinearOperator, cg

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Matrix
from qpsvm.arithmetic.threads import cached_property
from qpsvm.search import factorisation, settings
from qpsvm.search.band import Band
from qpsvm.search.coordinate_descent import CompressedRows, constraint_table
from qpsvm.search.directions import Hessian
from qpsvm.search.projection import Face
from qpsvm.search.subproblem import Subproblem


class Lasso:
    """The penalty Σ price·|θ| on one weight vector. A free intercept's price is 0."""

    def __init__(self, band: Band, prices: Array) -> None:
        self.band = band
        self.prices = prices
        self._sweeps = 0

    def slope(self, theta: Array, direction: Array) -> float:
        """Return the penalty's slope along a direction that stays in one orthant."""
        signs = np.sign(np.where(theta == 0, direction, theta))
        return float(self.prices @ (signs * direction))

    def error(self, theta: Array, residual: Array, total: float) -> float:
        """Return the largest violation of optimality, as a share of its variable's price.

        A free intercept has no price, so its violation is a share of the `total` of μ.
        """
        at_zero = np.maximum(abs(residual) - self.prices, 0)
        violations = np.where(theta == 0, at_zero, abs(residual - self.prices * np.sign(theta)))
        return float((violations / np.where(self.prices > 0, self.prices, total or 1.0)).max())

    def direction(
        self,
        hessian: Hessian,
        face: Face,
        curvatures: Array,
        theta: Array,
        residual: Array,
        share: float,
    ) -> Array:
        """Return the step to the model's minimum. `residual` is minus the losses' gradient.

        With Δ the change of x, the model to minimise is ½ΔᵀMΔ − slopes·Δ. M is the losses' Hessian
        in x, and `slopes` is minus the gradient in x of the losses and the penalty together.
        `share` is the part of ‖slopes‖ that an iterative method may leave unsolved.
        """
        # A weight leaves 0 only if it beats its price clearly, as the twin of another does not.
        excess = abs(residual) - self.prices * (1 + settings.LASSO_TOLERANCE / 2)
        used = np.flatnonzero(theta)
        wanting = np.flatnonzero((theta == 0) & (excess > 0))
        most = max(len(used), settings.NEWCOMERS)
        moving = np.union1d(used, wanting[np.argsort(-excess[wanting], kind="stable")[:most]])

        signs = np.sign(np.where(theta == 0, residual, theta))[moving]
        x = abs(theta[moving])
        slopes = signs * residual[moving] - self.prices[moving]
        direction = np.zeros_like(theta)
        if len(moving) == 0:
            return direction
        by_least_squares = (
            self.band.dual.to_last_digit and len(moving) <= settings.MOST_LEAST_SQUARES_WEIGHTS
        )
        if hessian.is_exact:
            lower = np.tril(hessian.of_losses(face, curvatures)[np.ix_(moving, moving)])
            matrix = (lower + np.tril(lower, -1).T) * np.outer(signs, signs)
            method = self._by_least_squares if by_least_squares else self._by_subproblem
            minimum = method(matrix, x, slopes)
        else:
            rows = self._rows(moving, signs, np.sqrt(curvatures * face.moving[:, 0]))
            if by_least_squares:
                minimum = self._by_least_squares(FLOATS.matmul(rows, rows.T), x, slopes)
            else:
                minimum = self._by_descent(rows, x, slopes, share)
        direction[moving] = signs * (minimum - x)
        return direction

    def _by_subproblem(self, matrix: Array, x: Array, slopes: Array) -> Array:
        """Return a y >= 0 that nearly minimises the model, as SMO solves a working set."""
        worst = abs(np.where(x > 0, slopes, np.maximum(slopes, 0))).max()
        bounds = np.zeros(len(x)), np.full(len(x), np.inf)
        no_families = np.zeros(1, np.uintp)
        clock = self.band.dual.clock
        subproblem = Subproblem(matrix, x.copy(), slopes.copy(), *bounds, no_families, clock)
        subproblem.solve(settings.FINE_SHARE * worst)
        return subproblem.x

    def _by_least_squares(self, matrix: Array, x: Array, slopes: Array) -> Array:
        """Return the y >= 0 that minimises the model, to the last digit and with no compiled loop.

        With M = LLᵀ, the model at y = x + Δ is ½‖Lᵀy − target‖² plus a constant, where
        target = Lᵀx + L⁻¹·slopes. So this is non-negative least squares.
        """
        diagonal = matrix.diagonal()
        floor = settings.FACE_RIDGE * (diagonal.mean() or self.band.dual.squared_length)
        matrix.flat[:: len(x) + 1] = diagonal * (1 + settings.FACE_RIDGE) + floor * (diagonal == 0)
        factor = np.linalg.cholesky(matrix)
        minimum = x + factorisation.solve(factor, slopes)
        if (minimum >= 0).all():
            return np.asarray(minimum)
        target = factor.T @ x + solve_triangular(factor, slopes, lower=True, check_finite=False)
        if not np.isfinite(target).all():
            raise FloatingPointError
        from scipy.optimize import nnls  # slow to import, and seldom needed

        # Least squares finds which weights are 0. The others' step is more accurate from x.
        kept = nnls(factor.T, target, maxiter=settings.NNLS_STEPS_A_WEIGHT * len(x))[0] > 0
        minimum = np.where(kept, x, 0)
        pull = slopes - matrix @ (minimum - x)
        minimum[kept] += np.linalg.solve(matrix[np.ix_(kept, kept)], pull[kept])
        return np.asarray(np.maximum(minimum, 0))

    def _rows(self, moving: Array, signs: Array, roots: Array) -> Matrix:
        """Return each moving x's coefficients in the margins, times their curvatures' `roots`."""
        band = self.band
        columns = moving[moving < band.size]
        intercepts = moving[len(columns) :] - band.size
        groups = np.arange(len(roots))
        factors = band.layout.first_codes(groups)[:, 0] * roots
        of_intercepts = band.dual.e[:, intercepts][band.e_index[:, 0]].T * roots
        if not sparse.issparse(band.X):
            curved = np.flatnonzero(roots)
            of_weights = band.X[np.ix_(curved, columns)].T * factors[curved]
            return np.ascontiguousarray(
                np.vstack([of_weights, of_intercepts[:, curved]]) * signs[:, None]
            )
        of_weights = self._columns[columns]
        of_weights.data *= factors[of_weights.indices]
        rows = sparse.vstack([of_weights, sparse.csr_array(of_intercepts)], "csr")
        rows.data *= np.repeat(signs, np.diff(rows.indptr))
        rows.eliminate_zeros()
        return rows

    @cached_property
    def _columns(self) -> Matrix:
        return sparse.csr_array(self.band.X.T)

    def _by_descent(self, rows: Matrix, x: Array, slopes: Array, share: float) -> Array:
        """Return an x >= 0 that nearly minimises the model, by coordinate descent.

        The model's matrix is rows·rowsᵀ, as the dual's is, so the dual's sweeps serve here too.
        In those sweeps x plays the part of μ, and `rise` plays that of w. There is no intercept.

        They soon find which x are 0, but are slow on columns that are much alike. So they take
        turns with conjugate gradients on the others (Moré and Toraldo, 1991).
        """
        from qpsvm.search.descent_loops import sweep_constraints

        clock = self.band.dual.clock
        squared_lengths = FLOATS.squared_row_norms(rows)
        ridge = np.where(squared_lengths > 0, settings.FACE_RIDGE * squared_lengths, 1.0)
        diagonal = squared_lengths + ridge
        places = np.arange(len(x))
        h = slopes + ridge * x
        table = constraint_table(
            mu=x,
            caps=np.full(len(x), np.inf),
            h=h,
            ridge=ridge,
            curvatures=diagonal,
            signs=np.ones(len(x)),
            examples=places,
            e_rows=np.zeros_like(places),
        )
        rise = np.zeros(rows.shape[1])
        """What the change of x so far does to the margins, times the roots of their curvatures."""
        no_intercepts = np.zeros(0)
        fixed = *CompressedRows.of(rows), np.zeros((1, 0)), no_intercepts
        state = table, rise, no_intercepts, no_intercepts

        tolerance = np.linalg.norm(slopes) * max(settings.LASSO_FORCING, share / 4)
        for _ in range(settings.MOST_LASSO_TURNS):
            for _ in range(settings.LASSO_SWEEPS):
                self._sweeps += 1
                active = places.astype(np.uintp)
                sweep_constraints(clock, *fixed, *state, active, np.inf, self._sweeps)
            x = table[:, 0]  # a view, so that the next sweeps see a change of x
            gradient = h - ridge * x - rows @ rise
            if np.linalg.norm(np.where(x > 0, gradient, np.maximum(gradient, 0))) <= tolerance:
                break
            change = self._on_face(rows, diagonal, ridge, x, gradient, tolerance)
            rise += rows.T @ change
            x += change
        return table[:, 0]

    def _on_face(
        self,
        rows: Matrix,
        diagonal: Array,
        ridge: Array,
        x: Array,
        gradient: Array,
        tolerance: float,
    ) -> Array:
        """Return a change of the x that are above 0, which gains and leaves none below."""
        is_positive = x > 0
        transposed = rows.T

        def times(change: Array) -> Array:
            self.band.dual.clock()
            return np.asarray((rows @ (transposed @ change) + ridge * change) * is_positive)

        matrix = LinearOperator((len(x),) * 2, times, dtype=float)
        jacobi = LinearOperator((len(x),) * 2, lambda residual: residual / diagonal, dtype=float)
        limits = {"rtol": 0, "atol": tolerance / 2, "maxiter": settings.LASSO_PRODUCTS}
        direction = cg(matrix, gradient * is_positive, M=jacobi, **limits)[0]
        for halvings in range(settings.MOST_TRIALS):
            change = np.maximum(direction / 2**halvings, -x)
            if change @ gradient > change @ times(change) / 2:
                return np.asarray(change)
        return np.zeros_like(x)
