"""Newton's linear system: factored where the weights are few, and else by conjugate gradients."""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from qpsvm.arithmetic.numbers import Array, repeated
from qpsvm.search import factorisation, settings
from qpsvm.search.band import Band
from qpsvm.search.coordinate_descent import pass_cost
from qpsvm.search.projection import Face, row_sums


class Hessian:
    """diag(`precisions`) + the second derivative of the band's losses, as the face changes.

    It is the Hessian of the primal in θ = (w, v). `precisions` has the penalty's second derivative
    in each entry of θ, which is 0 for a free intercept. The methods take `curvatures`, (groups,),
    which has the second derivative of each group's loss in its margin. Only the constraints that
    can move on the `face` are in the curved part of their loss, so only they add to the matrix.
    """

    def __init__(self, band: Band, precisions: Array) -> None:
        self.band = band
        dual = band.dual
        self.is_exact = is_factored(band.size, dual.problem.X.floats.size * band.layout.outputs)
        """Whether the system is factored."""
        # Where no row is curved, nothing else says how far a free intercept should go. So it
        # gets a small share of one row's curvature. A loss's slope rises by about its cap over one
        # margin, or at the rate 1/ridge, which gives the `typical` curvature.
        typical = float(np.minimum(band.caps, 1 / band.ridge).mean()) / dual.unit
        damping = settings.DAMPING * min(typical, 1 / dual.squared_length)
        self.diagonal = precisions.copy()
        self.diagonal[band.size :][dual.is_free] = damping
        side = len(precisions) if self.is_exact else 0
        self._matrix = np.zeros((side, side))
        self._peaks = np.zeros(side)
        """The largest that each entry of the diagonal has been since the matrix was formed."""
        self._factor: Array | None = None
        zeros = repeated(0.0, band.caps.shape)
        self._face = Face(np.zeros(band.layout.shape, dtype=bool), zeros)
        self._curvatures = zeros

    def solve(self, face: Face, curvatures: Array, sides: Array, share: float) -> Array:
        """Return Hessian⁻¹·sides.

        `share` is the part of ‖sides‖ that the caller can accept as the residual of the system.
        It lets conjugate gradients stop early, and at 0 it rules out an earlier factor.

        Under the logistic loss every curvature changes at each step, so the matrix cannot be
        updated. Its last factor then serves as a preconditioner, for as long as that is cheaper.
        """
        if not self.is_exact:
            return self._iterate(face, curvatures, sides, share, settings.MOST_PRODUCTS)[0]
        if share > 0 and self._factor is not None and self.band.dual.problem.loss.is_logistic:
            products = _products_for_factor(self.band)
            if products >= settings.PRECONDITIONED_PRODUCTS:
                direction, is_solved = self._iterate(face, curvatures, sides, share, products)
                if is_solved:
                    return direction
        matrix = self.of_losses(face, curvatures)
        if self._factor is None:
            matrix = matrix.copy()
            matrix.flat[:: len(matrix) + 1] *= 1 + settings.HESSIAN_RIDGE
            matrix.flat[:: len(matrix) + 1] += self.diagonal
            self._factor = factorisation.cholesky(matrix, self.band.dual.clock)
        return factorisation.solve(self._factor, sides)

    def of_losses(self, face: Face, curvatures: Array) -> Array:
        """Return the losses' part, in the lower triangle. It is updated if few groups changed."""
        is_curved = row_sums(face.moving) > 0
        has_changed = row_sums(face.moving != self._face.moving) > 0
        has_changed |= is_curved & (curvatures != self._curvatures)
        has_changed |= is_curved & (face.shares != self._face.shares)
        changed = np.flatnonzero(has_changed)
        curved = np.flatnonzero(is_curved)
        if len(changed):
            self._factor = None
        if 2 * len(changed) > len(curved) or not self._update(changed, face, curvatures):
            self._matrix.fill(0)
            self.band.add_hessian(self._matrix, curved, face[curved], curvatures[curved])
            self._peaks = self._matrix.diagonal().copy()
        self._face = face
        self._curvatures = curvatures
        return self._matrix

    def _update(self, changed: Array, face: Face, curvatures: Array) -> bool:
        """Replace the terms of the `changed` groups, and say whether the matrix is still accurate.

        If a column loses nearly all its terms, as a rare feature can, their rounding is left over.
        """
        if len(changed) == 0:
            return True
        # The old terms go by being added to the negative of the matrix.
        np.negative(self._matrix, out=self._matrix)
        self.band.add_hessian(self._matrix, changed, self._face[changed], self._curvatures[changed])
        np.negative(self._matrix, out=self._matrix)
        self.band.add_hessian(self._matrix, changed, face[changed], curvatures[changed])
        diagonal = self._matrix.diagonal()
        self._peaks = np.maximum(self._peaks, diagonal)
        return bool((diagonal + self.diagonal >= self._peaks / settings.MOST_CANCELLATION).all())

    def _iterate(
        self, face: Face, curvatures: Array, sides: Array, share: float, products: int
    ) -> tuple[Array, bool]:
        """Return what conjugate gradients reach in so many `products`, and whether it suffices."""
        band = self.band

        def times(direction: Array) -> Array:
            band.dual.clock()
            response = face.along(band.margins(direction)) * curvatures[:, None]
            return np.asarray(self.diagonal * direction + band.combination(response))

        shape = len(sides), len(sides)
        hessian = LinearOperator(shape, times, dtype=float)
        inverse = None
        if self._factor is not None:
            inverse = LinearOperator(shape, partial(factorisation.solve, self._factor), dtype=float)
        tolerance = max(settings.FORCING, share / 2)
        direction, status = cg(hessian, sides, rtol=tolerance, maxiter=products, M=inverse)
        return np.asarray(direction), status == 0


def _products_for_factor(band: Band) -> int:
    """Return how many products with the data cost as much as to form and factor the Hessian."""
    n, d = band.X.shape
    forming = settings.FLOP_COST * n * d * d + 2 * pass_cost(band.dual)
    product = 2 * pass_cost(band.dual) + settings.NEWTON_STEP_OVERHEAD
    return int((forming + factorisation.factoring_cost(d)) / product)


def is_factored(weights: int, entries: int) -> bool:
    """Whether a factorisation costs less than the products that conjugate gradients would take.

    `weights` is the side of the matrix, and `entries` counts the numbers that one product reads.
    """
    factoring = factorisation.factoring_cost(weights)
    iterating = settings.TYPICAL_PRODUCTS * (
        settings.SPARSE_ENTRY_COST * entries + settings.NEWTON_STEP_OVERHEAD
    )
    return factoring <= iterating and weights <= settings.MOST_FACTORED
