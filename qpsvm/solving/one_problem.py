"""One problem: get a first answer from OSQP or from the search, and hand that to the proof."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

from qpsvm.formulations.posing import Posed
from qpsvm.problem.point import Point
from qpsvm.proof.separation import InfeasibleError
from qpsvm.results.optimum import Optimum, Provenance
from qpsvm.results.witness import NotSeparableError, Witness
from qpsvm.search.cascade import search
from qpsvm.search.kernel_cache import KernelCache
from qpsvm.solving import settings
from qpsvm.solving.limits import OUT_OF_MEMORY, Clock, refuse_large_weights
from qpsvm.solving.precision import Refinement
from qpsvm.solving.sharpening import Sharpener
from qpsvm.solving.tidying import point_of
from qpsvm.solving.true_optimum import fit_to_report
from qpsvm.solving.turns import Stages, take_turns

NEWTON = "newton"
"""The name by which users ask for qpsvm's own search, whichever method that takes."""


class _FirstAnswer(NamedTuple):
    """An unproved point, how it was found, and whether it may go to the proof without a finish."""

    point: Point
    provenance: Provenance
    is_converged: bool = False


def solve_problem(
    problem: Posed,
    clock: Clock,
    *,
    exact: bool = False,
    solver: str | None = None,
    start: Point | None = None,
    cache: KernelCache | None = None,
) -> Optimum:
    """Solve one problem. The search can begin at a `start`, and use another problem's `cache`.

    With a start and no solver, a problem of classroom size goes straight to the finish.
    """
    stages = solve_in_stages(problem, clock, exact=exact, solver=solver, start=start, cache=cache)
    return take_turns([stages])[0]


def solve_in_stages(
    problem: Posed,
    clock: Clock,
    *,
    exact: bool,
    solver: str | None,
    start: Point | None,
    cache: KernelCache | None,
) -> Stages[Optimum]:
    """Do the work of `solve_problem`, and pause after each stage of it."""
    refuse_large_weights(*problem.weights_shape)
    is_small = is_classroom_size(problem)
    clock.is_long_job |= not is_small
    uses_search = str(solver).lower() == NEWTON or (solver is None and not is_small)
    try:
        if uses_search and cache is None and not problem.is_linear:
            cache = KernelCache.of(problem, clock)
        refinement = Refinement(problem, clock, exact=exact, cache=cache)
        try:
            if uses_search:
                found = search(problem, clock, start, cache)
                yield
                provenance = Provenance(NEWTON, found.steps)
                first = _FirstAnswer(point_of(problem, found), provenance, found.is_converged)
                del found  # on tall data, it would add to the proof's peak of memory
            elif solver is None and start is not None:
                first = _FirstAnswer(start, Provenance("start"))
            else:
                first = _by_statement(problem, solver, clock)
        except MemoryError:
            raise refinement.prover.failure(OUT_OF_MEMORY) from None
        yield
        certificate = refinement.run(first.point, is_converged=first.is_converged)
        yield
        certificate = fit_to_report(certificate, clock)
    except InfeasibleError as error:
        raise NotSeparableError(Witness.of(problem, error.groups, error.u)) from None
    yield
    steps = (*first.provenance.steps, *refinement.steps)
    provenance = replace(first.provenance, steps=steps)
    return Optimum.of(certificate, provenance, exact=exact, sharpen=Sharpener())


def _by_statement(problem: Posed, solver: str | None, clock: Clock) -> _FirstAnswer:
    """Return a first answer from a CVXPY solver, on the literal statement."""
    from qpsvm.solving.cvxpy_solvers import attempt, installed_solver  # CVXPY is slow to load

    is_default = solver is None
    if solver is None:
        solver = "CLARABEL" if problem.loss.is_logistic else "OSQP"
    solver = installed_solver(solver)
    clock.report(solver)
    outcome = attempt(problem, solver, clock, is_default=is_default)
    steps = (f"{solver} on the literal statement", *outcome.later_steps)
    return _FirstAnswer(outcome.start, Provenance(solver, steps, outcome.status, outcome.objective))


def is_classroom_size(*parts: Posed) -> bool:
    """Whether all the parts together are small enough for OSQP on their literal statements."""
    constraints = 0
    entries = 0.0
    for part in parts:
        n = part.layout.size
        count = math.prod(part.layout.shape)
        if part.form.in_beta:
            entries_per_constraint = float(n)  # a row of the Gram matrix
        else:
            of_columns = settings.COLUMN_COST * part.X.shape[1]
            entries_per_constraint = max(part.X.floats.size, of_columns) / n
        if part.loss.is_logistic:
            entries_per_constraint *= settings.LOGISTIC_ENTRY_COST
        constraints += max(count, settings.STATEMENT_COST)
        entries += count * entries_per_constraint
    return (
        constraints <= settings.MAX_CLASSROOM_CONSTRAINTS
        and entries <= settings.MAX_CLASSROOM_ENTRIES
    )
