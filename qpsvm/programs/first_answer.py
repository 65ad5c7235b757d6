"""A guess at the optimum in floats: from OSQP, and from Clarabel where that is not clear.

OSQP's polished answer is exact to rounding when it finds the right face, which on a degenerate or
badly scaled program it seldom does. An interior point ends in the middle of the optimal set, where
multipliers and slacks are as far from 0 as they can be, and so shows the face best.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Matrix, Numbers
from qpsvm.arithmetic.sparse_rows import to_floats
from qpsvm.errors import unknown_name
from qpsvm.programs import settings
from qpsvm.proof.programs import Program
from qpsvm.solving.cvxpy_solvers import run_solver
from qpsvm.solving.limits import Clock


class Guess(NamedTuple):
    """A start for the homotopy, for n variables and m rows. Any finite one will do."""

    claim: str
    """It is "infeasible" or "unbounded" if a solver said so, and "unknown" if none gave an answer.

    Any finite point from a solver is "optimal", even if the solver stopped short of its tolerance.
    """
    x: Array
    """(n,)"""
    y: Array
    """(m,), and positive on the inequalities that are active."""
    slacks: Array
    """(m,), and positive on those that are not."""
    is_active: Array
    """(m,)"""
    residual: float
    """By how much it misses the scaled KKT conditions. A claim of no optimum has 0."""
    factors: Array | None = None
    """(n + m,), the scaling of the variables and the rows in which a solver found it."""


def blind_guess(n: int, m: int) -> Guess:
    """Return x = 0 with no inequality active, for n variables and m rows."""
    return Guess("unknown", np.zeros(n), np.zeros(m), np.ones(m), np.zeros(m, dtype=bool), math.inf)


def solver_named(name: object) -> str:
    """Return CVXPY's name for the solver that a user asks for, or for the default."""
    if name is None:
        return "OSQP"
    installed = cp.installed_solvers()
    if str(name).upper() not in installed:
        raise unknown_name("solver", name, installed)
    return str(name).upper()


def first_answers(program: Program, solver: str, clock: Clock) -> Iterator[Guess]:
    """Yield two guesses, which the solvers find under two scalings of the variables and the rows.

    Both scalings equilibrate the matrix [[P, Aᵀ], [A, 0]]. The first starts from the units in which
    the user wrote the program, and suits a matrix with many negligible entries, as a kernel's has.
    The second starts from `_geometric_factors`, which undo those units. It suits a matrix whose
    entries all matter and are of very different sizes.

    The second guess is made only when it is asked for, or if the first is poor. If the first is
    poor, the better of the two comes first.
    """
    n = len(program.q)
    P = to_floats(program.P, n, clock)
    A = to_floats(program.A, n, clock)
    sizes = abs(sparse.block_array([[P, A.T], [A, None]], format="csr"))
    is_missed_by_0 = np.array([b < 0 for b in program.b], dtype=bool)

    def guess_from(start: Callable[[Matrix], Array]) -> Guess:
        with FLOATS.active():
            scaled = _Scaled(program, P, A, _equilibrated(sizes, start(sizes)), is_missed_by_0)
            return _guess(scaled, solver, clock)

    first = guess_from(_unit_factors)
    if first.residual > settings.POOR_RESIDUAL:
        yield from sorted([first, guess_from(_geometric_factors)], key=lambda guess: guess.residual)
    else:
        yield first
        yield guess_from(_geometric_factors)


def magnified_answer(centred: Program, coarse: Guess, solver: str, clock: Clock) -> Guess:
    """Return a guess for a program whose origin has been moved, exactly, to a coarser guess.

    The rows that were active now have tiny right sides, and those set the unit of x. So a solver
    sees differences that were lost in rounding, as when many rows meet in one point but for their
    last digits. This is one round of iterative refinement (Weber, Sager and Gleixner, 2019).
    """
    assert coarse.factors is not None
    n = len(centred.q)
    P = to_floats(centred.P, n, clock)
    A = to_floats(centred.A, n, clock)
    with FLOATS.active():
        return _guess(_Scaled(centred, P, A, coarse.factors, coarse.is_active), solver, clock)


def _guess(scaled: _Scaled, solver: str, clock: Clock) -> Guess:
    """Return the first clear answer of `solver` and Clarabel, or else the last that there is."""
    m, n = scaled.A.shape
    guess = blind_guess(n, m)
    for name in dict.fromkeys([solver, "CLARABEL"]):
        clock()
        clock.report(f"asking {name} for a first answer")
        status, x, y = scaled.solve(name, clock)
        if status.startswith(("infeasible", "unbounded")):
            guess = guess._replace(claim=status.partition("_")[0], residual=0.0)
        elif x is not None and (found := scaled.guess(x, y)):
            guess = found
            if guess.residual <= settings.CLEAR_RESIDUAL and not scaled.has_doubtful_row(x, y):
                break
    return guess


class _Scaled:
    """A program in floats, in units in which a multiplier can be compared with a slack.

    The program's own x, y and slacks are the scaled ones times `_x_units`, `_y_units` and
    `_slack_units`, entry by entry. Its objective is the scaled one times primal_unit·dual_unit.
    Those two numbers are chosen to make a typical right side, and a typical gradient, about 1.
    """

    def __init__(
        self, program: Program, P: Matrix, A: Matrix, factors: Array, is_near: Array
    ) -> None:
        """`factors` has one for each variable, and then one for each row.

        `is_near` marks the inequalities whose boundaries should be near the optimum: those that
        x = 0 violates, or those active at an earlier guess. Their right sides show how large x is.
        """
        self._factors = factors
        n = len(program.q)
        q = Numbers.of(program.q).floats
        b = Numbers.of(program.b).floats
        self.is_equality = np.array(program.is_equality, dtype=bool)
        columns = factors[:n]
        rows = factors[n:]

        # The matrix leaves open the unit of x. The equalities and the near rows show it, since
        # another bound may be far away, as 1e20 is. Such a bound's row is scaled down.
        sides = rows * b
        is_forcing = self.is_equality | is_near
        primal_unit = _typical(sides[is_forcing]) or _typical(sides[sides < settings.FAR]) or 1.0
        excess = np.maximum(sides / primal_unit / settings.FAR, 1)
        rows = rows / np.where(self.is_equality, 1, excess)
        self._x_units = primal_unit * columns
        self._slack_units = primal_unit / rows
        # The gradient Px + q sets the unit of y. Its size is judged from the entries of q, and from
        # what the diagonal of P adds where each variable is one unit.
        gradients = np.append(q, P.diagonal() * self._x_units) * np.tile(columns, 2)
        dual_unit = _typical(gradients) or 1.0
        self._y_units = dual_unit * rows

        to_x = sparse.diags_array(columns)
        self.P = to_x @ P @ to_x * (primal_unit / dual_unit)
        self.q = columns * q / dual_unit
        self.A = sparse.csr_array(sparse.diags_array(rows) @ A @ to_x)
        self.b = b / self._slack_units

    def solve(self, solver: str, clock: Clock) -> tuple[str, Array | None, Array]:
        """Return the solver's status, and its x and y if it has them."""
        x = cp.Variable(len(self.q))
        objective = self.q @ x
        if self.P.nnz:
            objective += cp.quad_form(x, self.P, assume_PSD=True) / 2
        equal = self.is_equality
        constraints: list[Any] = [self.A[equal] @ x == self.b[equal]]
        constraints.append(self.A[~equal] @ x <= self.b[~equal])
        problem = cp.Problem(cp.Minimize(objective), [each for each in constraints if each.size])
        status = run_solver(problem, solver, clock, settings.SOLVER_OPTIONS.get(solver, {}))

        y = np.zeros(len(self.b))
        for rows, constraint in zip([equal, ~equal], constraints, strict=True):
            if constraint.size:
                y[rows] = np.nan if constraint.dual_value is None else constraint.dual_value
        return status, x.value, y

    def guess(self, x: Array, y: Array) -> Guess | None:
        """Return an answer in the program's own units, or None if it is not finite in them."""
        slacks = self.b - self.A @ x
        positive_y = np.where(self.is_equality, y, np.maximum(y, settings.LEAST_ROOM))
        positive_slacks = np.maximum(slacks, settings.LEAST_ROOM)
        parts = x * self._x_units, positive_y * self._y_units, positive_slacks * self._slack_units
        if not np.isfinite(np.concatenate(parts)).all():
            return None
        # An inequality needs slack ≥ 0, y ≥ 0 and one of them 0, which is min(slack, y) = 0.
        misses = np.where(self.is_equality, slacks, np.minimum(slacks, y))
        residuals = np.append(self.P @ x + self.q + self.A.T @ y, misses)
        return Guess("optimal", *parts, y > slacks, abs(residuals).max(), self._factors)

    def has_doubtful_row(self, x: Array, y: Array) -> bool:
        """Say whether an answer leaves it in doubt, for some inequality, whether it is active."""
        room = np.maximum(self.b - self.A @ x, y)[~self.is_equality]
        return bool((room < settings.CLEAR_ROOM).any())


# Below, `sizes` is symmetric and not negative. The factors u make it diag(u)·sizes·diag(u).


def _equilibrated(sizes: Matrix, factors: Array) -> Array:
    """Return factors near these that bring each row's largest entry near 1 (Ruiz, 2001)."""
    for _ in range(settings.EQUILIBRATION_ROUNDS):
        largest = factors * (sizes @ sparse.diags_array(factors)).max(axis=1).toarray().ravel()
        factors = factors / np.sqrt(np.where(largest > 0, largest, 1))
    return factors


def _unit_factors(sizes: Matrix) -> Array:
    return np.ones(sizes.shape[0])


def _geometric_factors(sizes: Matrix) -> Array:
    """Return factors that bring the entries' logarithms nearest to 0 (Curtis and Reid, 1972).

    Each stored entry gives an equation, log uᵢ + log uⱼ = −log sizesᵢⱼ, and they are solved
    together by least squares.
    """
    entries = sparse.triu(sizes, format="coo")
    places = np.tile(np.arange(entries.nnz), 2), np.append(entries.row, entries.col)
    shape = entries.nnz, sizes.shape[0]
    incidence = sparse.csr_array((np.ones(2 * entries.nnz), places), shape=shape)
    logarithms, *_ = lsqr(incidence, -np.log(entries.data), iter_lim=settings.MAX_FIT_STEPS)
    return np.asarray(np.exp(logarithms))


def _typical(values: Array) -> float:
    """Return the mean size of the entries that are not 0, or 0 if there are none."""
    return float(abs(values).sum() / max(np.count_nonzero(values), 1))
