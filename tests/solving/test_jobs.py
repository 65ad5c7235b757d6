"""Jobs of many problems: who solves them, and that each gets its own optimum."""

import sys

import joblib
import numpy as np
import pytest

import qpsvm
from qpsvm import formulation
from tests.awkward import blobs, contradicting_rows, problem


def test_a_solver_that_cycles_is_stopped():
    X, y, form, _ = problem("soft", contradicting_rows, 5)
    cycled, usual = (qpsvm.solve(X, y, form, solver=by) for by in ("HIGHS", "OSQP"))
    assert max(cycled.lower, usual.lower) <= min(cycled.upper, usual.upper)


def test_independent_problems_go_to_the_users_joblib_back_end():
    X, y = blobs(np.random.default_rng(0), 40, 2, 3)
    forms = [formulation(multiclass="ovo"), formulation("crammer-singer", C=2)]
    submitted = []
    stdout = sys.stdout

    class Counting(joblib.parallel.ThreadingBackend):
        def submit(self, function, callback=None):
            submitted.append(len(function))
            return super().submit(function, callback)

    with joblib.parallel_config(backend=Counting(), n_jobs=2):
        reduction, joint = qpsvm.solve_each(X, y, forms)
    assert sum(submitted) == 4
    assert sys.stdout is stdout
    assert joint.objective == qpsvm.solve(X, y, forms[1]).objective
    assert reduction.parts[0, 2].objective == pytest.approx(
        qpsvm.solve(X[y != 1], y[y != 1]).objective
    )


@pytest.mark.slow(keep=0)
def test_answers_and_witnesses_come_back_from_other_processes():
    X = [0, 1, 2, 3]
    y = ["a", "b", "c", "c"]
    reduction = qpsvm.solve(X, y, formulation("hard", multiclass="ovo"), n_jobs=2, solver="newton")
    assert reduction.predict(X).tolist() == y
    with pytest.raises(qpsvm.NotSeparableError) as raised:
        qpsvm.solve(X, y, formulation("hard", multiclass="ovr"), n_jobs=2, solver="newton")
    assert raised.value.witness.classes == (None, "b")


@pytest.mark.parametrize("multiclass", ["ovr", "ovo"])
@pytest.mark.parametrize("name", ["soft", "squared-hinge"])
def test_a_grid_in_any_order_has_the_optima_of_its_problems_alone(name, multiclass):
    X, y = blobs(np.random.default_rng(1), 230, 4, 3)
    kernels = [None, qpsvm.RBF(gamma=2), qpsvm.RBF(gamma=3)]
    grid = [
        formulation(name, C=C, kernel=kernel, multiclass=multiclass)
        for C in (1e3, 0.01, 0.5)
        for kernel in kernels
    ]
    for form, together in zip(grid, qpsvm.solve_each(X, y, grid), strict=True):
        assert together.formulation == form
        for name, alone in qpsvm.solve(X, y, form, solver="newton").parts.items():
            assert together.parts[name].objective == pytest.approx(alone.objective, rel=1e-9)


def test_the_route_is_chosen_for_the_whole_job():
    X = np.arange(14)
    y = np.arange(14) // 2
    form = formulation(C=2, multiclass="ovo")
    few = qpsvm.solve(X[:6], y[:6], form)
    many = qpsvm.solve(X, y, form)
    assert {part.route for part in few.parts.values()} == {"OSQP"}
    assert {part.route for part in many.parts.values()} == {"newton"}
    assert many.parts[0, 2].objective == pytest.approx(2 / 9)  # the gap is 3, so w = 2/3


def test_small_solves_in_turns_give_the_error_of_the_first_that_fails():
    # The RBF kernel's contradiction is seen at once, and the linear one's only after a search.
    forms = [qpsvm.formulation("hard"), qpsvm.formulation("hard", kernel=qpsvm.RBF(gamma=1))]
    with pytest.raises(qpsvm.NotSeparableError) as error:
        qpsvm.solve_each([0, 0, 1, 2], [-1, 1, -1, 1], forms, solver="newton")
    assert error.value.witness.formulation == forms[0]
