"""Random programs that are built around a known answer, and a check of them in plain fractions.

Their numbers are small integers times powers of ten, so that CVXPY rounds nothing. They are
degenerate on purpose: P is singular, rows repeat, and many tight rows have no multiplier.
"""

from dataclasses import dataclass
from fractions import Fraction

import cvxpy as cp
import numpy as np


@dataclass
class Planted:
    """Minimise ½xᵀPx + qᵀx with Ax ≤ b, or = b. Each of `groups` lists the rows of a constraint."""

    P: np.ndarray
    q: np.ndarray
    A: np.ndarray
    b: np.ndarray
    is_equality: np.ndarray
    status: str
    objective: Fraction | float

    def stated(self, rng):
        """Return the problem in CVXPY, with its x, and the rows of each constraint."""
        x = cp.Variable(len(self.q), name="x")
        P, q, A, b = (part.astype(float) for part in (self.P, self.q, self.A, self.b))
        labels = 2 * rng.integers(0, 6, len(b)) + self.is_equality
        groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        constraints = []
        for rows in groups:
            if self.is_equality[rows[0]]:
                constraints.append(A[rows] @ x == b[rows])
            elif rng.random() < 0.5:
                constraints.append(A[rows] @ x <= b[rows])
            else:
                constraints.append(-A[rows] @ x >= -b[rows])
        objective = cp.quad_form(x, cp.psd_wrap(P)) / 2 + q @ x
        return cp.Problem(cp.Minimize(objective), constraints), x, groups

    def meets(self, x, sides):
        slacks = sides - self.A @ x
        return (slacks >= 0).all() and not slacks[self.is_equality].any()


def planted(seed, status, reach=None):
    """Return a program of this status. One in four is too large to get a vertex as its answer.

    Its rows and columns are scaled by powers of ten, with exponents of up to ±`reach`.
    """
    rng = np.random.default_rng(seed)
    n = int(rng.integers(30, 50) if seed % 4 == 3 else rng.integers(1, 8))
    m = int(rng.integers(2 * n, 3 * n) if seed % 4 == 3 else rng.integers(2, 14))

    def integers(*shape):
        return rng.integers(-3, 4, shape) * (rng.random(shape) < 0.6)

    root = integers(rng.integers(0, n + 1), n)
    A = integers(m, n)
    A = A[np.where(rng.random(m) < 0.2, 0, np.arange(m))]
    is_equality = rng.random(m) < 0.2
    x = integers(n)
    slacks = abs(integers(m)) * ~is_equality
    y = np.where(is_equality, integers(m), abs(integers(m))) * (slacks == 0)

    ray = integers(n)
    ray[0] = 1
    if status == "unbounded" or (status == "infeasible" and seed % 2):
        root[:, 0] -= root @ ray
        A[:, 0] -= np.where(is_equality, A @ ray, np.maximum(A @ ray, 0))
        q = integers(n)
        q[0] -= q @ ray + 1
    else:
        q = -root.T @ root @ x - A.T @ y
    P = root.T @ root
    b = A @ x + slacks
    if status == "infeasible":
        weights = np.where(is_equality, integers(m), abs(integers(m)))
        A = np.vstack([A, -weights @ A])
        b = np.append(b, -weights @ b - 1)
        is_equality = np.append(is_equality, False)
    optimum = Fraction(int(x @ P @ x), 2) + int(q @ x)
    objective = {"optimal": optimum, "infeasible": np.inf, "unbounded": -np.inf}[status]

    if reach is None:
        reach = int(rng.choice([0, 2, 7]))
    columns, rows = (_powers_of_ten(rng, count, reach) for count in (n, len(b)))
    P = P * columns * columns[:, None]
    return Planted(
        P, q * columns, A * columns * rows[:, None], b * rows, is_equality, status, objective
    )


def _powers_of_ten(rng, count, reach):
    return np.array([Fraction(10) ** int(k) for k in rng.integers(-reach, reach + 1, count)])
