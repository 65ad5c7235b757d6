"""A first answer from OSQP, or another CVXPY solver, on the literal statement."""

from __future__ import annotations

import contextlib
import functools
import io
import math
import sys
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.arithmetic.threads import ignoring_warnings
from qpsvm.errors import InputError, OutOfTimeError, unknown_name
from qpsvm.formulations.posing import Posed
from qpsvm.problem.point import Point
from qpsvm.search import newton
from qpsvm.search.dual import Dual, Iterate
from qpsvm.search.projection import Face, project
from qpsvm.solving.limits import Clock
from qpsvm.solving.settings import OSQP_ROW_COST, OSQP_WORK, RIVAL_TIE_TOLERANCE
from qpsvm.statements.primal import primal_statement
from qpsvm.statements.statement import Statement

_SOLVER_LOCK = threading.Lock()
_installed_solvers = functools.cache(cp.installed_solvers)  # which tries to import each one
_OSQP_INTERRUPTED = 10
"""OSQP's status after Ctrl-C, which it catches itself."""
_OPTIONS: dict[str, dict[str, Any]] = {
    "OSQP": {"polishing": True, "max_iter": 10_000},  # CVXPY's own limit
    "HIGHS": {"qp_iteration_limit": 100_000},  # it can cycle, and by default never gives up
}
_TIME_OPTION = {
    "OSQP": "time_limit",
    "CLARABEL": "time_limit",
    "HIGHS": "time_limit",
    "SCS": "time_limit_secs",
}


@dataclass(frozen=True)
class Attempt:
    """What the solver said, and the start for the finish that was made of it."""

    status: str
    objective: float | None
    start: Point
    later_steps: tuple[str, ...] = ()
    """The methods that improved the solver's point."""


def installed_solver(name: object) -> str:
    """Return CVXPY's name for a solver, or raise an `InputError` that lists those installed."""
    # qpsvm's own "newton" is here only for the message. In lower case it matches no name below.
    known = [*_installed_solvers(), "newton"]
    if str(name).upper() not in known:
        raise unknown_name("solver", name, known)
    return str(name).upper()


def attempt(problem: Posed, solver: str, clock: Clock, *, is_default: bool = False) -> Attempt:
    """Run the solver. If it fails in any way, the finish starts from nothing.

    If OSQP `is_default` and was not named, its work is limited. Its status says if that stopped it.
    """
    statement = primal_statement(problem)
    if problem.loss.is_logistic and solver in ("OSQP", "PIQP", "HIGHS"):
        raise InputError(
            f"{solver} solves only QPs, and logistic regression is none. Use Clarabel."
        )
    work = OSQP_WORK if is_default else math.inf
    if problem.form.multiclass is not None:  # the parts share it
        work /= len(problem.data.classes)
    status = run_solver(statement.problem, solver, clock, {}, work)
    with FLOATS.active():
        value = statement.problem.value
        if status not in cp.settings.SOLUTION_PRESENT or not np.isfinite(value):
            return Attempt(status, None, Point.origin(problem))
        weights, v = _primal_values(problem, statement)
        start = _start(problem, statement, weights, v)
        if is_default and status != cp.OPTIMAL:
            improved = _by_newton(problem, start, weights, clock)
            if improved is not None:
                return Attempt(status, float(value), improved, (newton.NAME,))
        return Attempt(status, float(value), start)


def run_solver(
    problem: Any, solver: str, clock: Clock, options: Mapping[str, Any], work: float = math.inf
) -> str:
    """Solve a CVXPY problem in silence, and return its status, also if the solver fails.

    OSQP stops once its iterations have read `work` coefficients.
    """
    options = {**_OPTIONS.get(solver, {}), **options}
    if solver in _TIME_OPTION and clock.remaining() < math.inf:
        # Half of the time is kept for the finish. Some solvers read a limit of 0 as none.
        options[_TIME_OPTION[solver]] = max(clock.remaining() / 2, 1e-3)
    with _silenced(), FLOATS.active():
        try:
            return _run(problem, solver, options, work)
        except (cp.SolverError, ValueError, ArithmeticError):
            return str(cp.SOLVER_ERROR)


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """Let one solver run at a time, and drop its warnings and what it prints.

    OSQP prints some messages even when it is told not to.
    """
    no_warnings = ignoring_warnings(module="cvxpy|osqp|scs|scipy|qpsvm")
    with _SOLVER_LOCK, contextlib.redirect_stdout(_Muted(sys.stdout)), no_warnings:
        yield


class _Muted:
    """A stream that drops the text of the thread that made it, and passes on all other text."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream or io.StringIO()
        self._thread = threading.get_ident()

    def write(self, text: str) -> Any:
        return len(text) if threading.get_ident() == self._thread else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _run(problem: Any, solver: str, options: dict[str, Any], work: float) -> str:
    # The three steps of `problem.solve`, taken apart because it reports Ctrl-C as a solver error.
    data, chain, inverse = problem.get_problem_data(solver, solver_opts=options)
    if solver == "OSQP":
        options["max_iter"] = math.ceil(min(options["max_iter"], work / _work_of_iteration(data)))
    raw = chain.solve_via_data(problem, data, warm_start=False, solver_opts=options)
    if solver == "OSQP" and raw.info.status_val == _OSQP_INTERRUPTED:
        raise KeyboardInterrupt
    problem.unpack_results(raw, chain, inverse)
    return str(problem.status)


def _work_of_iteration(data: Mapping[str, Any]) -> int:
    """Count the coefficients that one iteration of OSQP reads, in CVXPY's `data` for it."""
    matrices = data["P"], data["A"], data["F"]
    return int(sum(matrix.nnz + OSQP_ROW_COST * matrix.shape[0] for matrix in matrices))


def _start(problem: Posed, statement: Statement, weights: Array, v: Array) -> Point:
    """Return the solver's intercepts and α, after one projected gradient step on that α.

    The solver's weights serve only to find the gradient, and the point's own weights are 0. A
    statement without constraints has no α, so then the point has the solver's weights instead.

    A solver leaves small errors in every multiplier. The step clears those of rows that are
    well off the margin, by their margins and not by a threshold on α.
    """
    layout = problem.layout
    origin = Point.origin(problem)
    if not statement.constraints:
        return Point(Numbers(weights), Numbers(v), origin.alpha)

    # A shortfall is h − margin, so it is the dual's gradient in α. It is made free of units.
    margins = layout.margins(problem.space(FLOATS).scores(weights, np.arange(layout.size)))
    shortfalls = problem.h.floats - margins - problem.intercepts.margins(FLOATS, v)
    shortfalls /= abs(problem.h.floats).mean() or abs(margins).mean()

    alpha = _multipliers(problem, statement, shortfalls)
    # A multiplier without a cap is only ever lowered.
    direction = np.where(problem.capped[:, None], shortfalls, np.minimum(shortfalls, 0))
    # The direction has no units, so the step takes those of α: the largest α, or the cap if less.
    step_size = np.minimum(alpha.max(), problem.caps[:, None])
    alpha = project(alpha + step_size * direction, problem.caps)
    if not (np.isfinite(alpha).all() and np.isfinite(v).all()):
        return origin
    return Point(origin.weights, Numbers(v), Numbers(alpha))


def _by_newton(problem: Posed, start: Point, weights: Array, clock: Clock) -> Point | None:
    """Return a rough `start` after Newton steps, or None if they would not pay or have failed.

    At a vertex, about as many multipliers lie between their bounds as there are weights. The finish
    takes a pivot for each one more, where a Newton step moves them all. It needs no compiled loop.
    """
    is_quadratic = problem.penalty.is_strongly_convex and not problem.loss.is_logistic
    if not (problem.is_linear and is_quadratic) or problem.has_hard:
        return None
    free = Face.of(start.alpha.floats, problem.caps).dimension
    if free <= weights.size:
        return None
    dual = Dual(problem, clock, to_within=0.0)
    mu = start.alpha.floats / dual.twice_a
    point = Iterate(mu, weights, start.v.floats, problem.X.floats @ weights)
    with contextlib.suppress(OutOfTimeError, ArithmeticError, np.linalg.LinAlgError):
        # On unscaled columns the steps can stall, at a point that still leaves far fewer pivots.
        if newton.newton(dual, point) or 0 < Face.of(point.mu, dual.caps).dimension < free / 2:
            return Point(start.weights, Numbers(point.v), Numbers(point.mu * dual.twice_a))
    return None


def _primal_values(problem: Posed, statement: Statement) -> tuple[Array, Array]:
    """Return the solver's weights, with a column for each output, and its intercepts."""
    layout = problem.layout
    values = {name: variable.value for name, variable in statement.variables.items()}
    if "w" in values:
        weights = values["w"].T.reshape(-1, layout.outputs)
    else:
        beta = values["beta"].reshape(-1, layout.outputs)
        weights = problem.space(FLOATS).weights(beta, np.arange(layout.size))
    intercepts = [np.ravel(values[name]) for name in problem.form.intercept_names]
    return weights, np.hstack([np.zeros(0), *intercepts])


def _multipliers(problem: Posed, statement: Statement, shortfalls: Array) -> Array:
    """Return the solver's dual values as α, (groups, width), which is the shape of `shortfalls`."""
    layout = problem.layout
    duals = {
        name: np.asarray(constraint.dual_value, float)
        for name, constraint in statement.constraints.items()
    }
    if "margin" in duals:
        margin_duals = duals["margin"]
    else:  # a regression has a constraint on each side of its tube
        margin_duals = np.column_stack([duals["above"], duals["below"]])
    if margin_duals.size < len(problem.rows) * layout.width:
        margin_duals = _shared_among_worst(margin_duals, shortfalls)

    alpha = np.zeros(layout.shape)
    alpha.flat[: margin_duals.size] = margin_duals.ravel()
    if problem.side_constraints is not None:
        side_duals = [dual for name, dual in duals.items() if name.startswith("subject_to")]
        # Each side constraint is an extra example after the data, and uses its first group.
        alpha.flat[margin_duals.size :: layout.groups_each] = problem.side_constraints.alpha(
            side_duals
        )
    return alpha


def _shared_among_worst(alpha: Array, shortfalls: Array) -> Array:
    """Divide each row's multiplier equally among the rival classes with the largest shortfall.

    A statement that takes a max over the rivals has one multiplier for each row, so `alpha` is
    (rows,). The result has one for each rival, (rows, rivals), as `shortfalls` does.
    """
    tied = shortfalls >= shortfalls.max(axis=1, keepdims=True) - RIVAL_TIE_TOLERANCE
    return np.asarray(alpha[:, None] * tied / tied.sum(axis=1, keepdims=True))
