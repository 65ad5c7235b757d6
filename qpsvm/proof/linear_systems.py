"""The verified solution of a linear system, by an approximate inverse (Rump, 2010)."""

from __future__ import annotations

import numpy as np

from qpsvm.arithmetic.balls import BALLS, Ball
from qpsvm.arithmetic.base import Proving, Value
from qpsvm.arithmetic.numbers import Numbers
from qpsvm.arithmetic.precise import Flint


def verified_solve(arithmetic: Proving, M: Value, sides: Value, S: Value) -> Value:
    """Enclose S M⁻¹ sides. Raises `ZeroDivisionError` unless M is proved to be nonsingular.

    M is (n, n), `sides` is (n, columns) and S is (rows, n). In `BALLS`, each may be a stack of
    such matrices.

    Each row of S is a linear combination of the unknowns that the caller wants, so S = I gives the
    solution itself. Applying S here gives tighter bounds than applying it to an enclosed solution.
    """
    if isinstance(arithmetic, Flint):
        return arithmetic.matmul(S, arithmetic.solve(M, sides))
    try:
        inverse = np.linalg.inv(M.middle)
    except np.linalg.LinAlgError:
        raise ZeroDivisionError from None
    matmul = BALLS.matmul
    R = BALLS.read(Numbers(inverse))
    x = BALLS.read(Numbers(inverse @ sides.middle))
    # For any R and x, the error e = M⁻¹ sides − x equals Rρ + Ee, where ρ is the residual and
    # E = I − RM.
    residual = sides - matmul(M, x)
    E = np.eye(M.shape[-1], dtype=int) - matmul(R, M)
    if not BALLS.magnitudes(E).sum(axis=-1).max() < 1 / 4:
        raise ZeroDivisionError
    # So M is nonsingular, and ‖e‖∞ ≤ ‖Rρ‖∞/(1 − ‖E‖∞) ≤ 2‖Rρ‖∞. That needs only ‖E‖∞ ≤ ½, and
    # the test against ¼ leaves room for the rounding of its own sums.
    largest_error = 2 * BALLS.magnitudes(matmul(R, residual)).max(axis=-2, keepdims=True)
    error = Ball(np.zeros(x.shape), np.zeros(x.shape) + largest_error)
    # S M⁻¹ sides = S(x + Ee) + (SR)ρ. SR is formed first, as it is often far smaller than |S||R|.
    return matmul(S, x + matmul(E, error)) + matmul(matmul(S, R), residual)
