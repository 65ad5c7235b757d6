"""OSQP's and Clarabel's statuses, held against the proofs of `qpsvm.prove`."""

import cvxpy as cp
import numpy as np
import pytest

import qpsvm
from tests.programs.planted import planted

pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")

OPTIONS = {
    "OSQP": {"eps_abs": 1e-9, "eps_rel": 1e-9, "max_iter": 200_000, "warm_start": False},
    "CLARABEL": {},
}
each_solver = pytest.mark.parametrize("solver", OPTIONS)


def status_of(problem, solver):
    try:
        problem.solve(solver=solver, **OPTIONS[solver])
    except cp.SolverError:
        return cp.SOLVER_ERROR
    return problem.status.removesuffix("_inaccurate")


@each_solver
@pytest.mark.parametrize("status", ["optimal", "infeasible", "unbounded"])
@pytest.mark.parametrize("seed", [0, 2, 4, 6, 8, 10])
def test_on_small_integers_a_solver_has_the_proved_status(solver, status, seed):
    problem, x, _ = planted(seed, status, reach=0).stated(np.random.default_rng(seed))
    proof = qpsvm.prove(problem)
    assert status_of(problem, solver) == proof.status == status
    if status == "optimal":
        proof.check({x: x.value}, tol=1e-5).require()


@each_solver
@pytest.mark.parametrize("distance", [1, 1e-2, 1e-4, 1e-8, 1e-12, 0])
def test_two_points_are_separable_however_near(solver, distance, tabulate):
    """Each solver goes wrong at some distance. The table shows where, and the proof never does."""
    statement = qpsvm.state([0, distance], [-1, 1], "hard")
    proof = qpsvm.prove(statement)
    assert proof.status == ("optimal" if distance else "infeasible")
    if distance:
        assert float(proof.objective) == pytest.approx(2 / distance**2, rel=1e-15)

    status = status_of(statement.problem, solver)
    if distance in (0, 1):
        assert status == proof.status
    gap = None
    if status == "optimal":
        gap = abs(proof.check({each: each.value for each in statement.problem.variables()}).gap)
    outcome = "has the proved status" if status == proof.status else f"WRONGLY says {status}"
    tabulate(solver, "hard", f"two points {distance:g} apart", gap, outcome)
