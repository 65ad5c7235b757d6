"""`proof.check` judges another solver's point by its feasibility and its gap."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest

import qpsvm

x = cp.Variable(2, name="x")


@pytest.fixture(params=[cp.Minimize, cp.Maximize])
def proof(request):
    """The optimum is 2, or −2, at (1, 1)."""
    sign = 1 if request.param is cp.Minimize else -1
    return qpsvm.prove(cp.Problem(request.param(sign * cp.sum_squares(x)), [x >= 1]))


@pytest.mark.parametrize(
    ("point", "gap", "diagnosis"),
    [
        ([1, 1], 0, []),
        ([Fraction(1), "1"], 0, []),
        ([[1 + 1e-8], [1 - 1e-8]], 1e-16, []),
        ([1, 2], 1.5, ["not-optimal"]),
        ([1.4, 0.2], 0, ["infeasible"]),
        ([0, 0], -1, ["infeasible", "not-optimal"]),
        ([1, np.nan], np.inf, ["not-finite"]),
    ],
)
def test_verdicts(proof, point, gap, diagnosis):
    verdict = proof.check({x: point})
    assert isinstance(verdict, qpsvm.Verdict)
    assert (verdict.passed, verdict.diagnosis) == (not diagnosis, diagnosis)
    assert verdict.gap == pytest.approx(gap, rel=1e-6, abs=0)


def test_a_failure_names_the_entry_and_the_tolerance_that_it_needs(proof):
    verdict = proof.check({x: [1, 0.999]})
    assert "misses constraints[0][1] by 0.001" in verdict.summary
    assert proof.check({x: [1, 0.999]}, tol=verdict.tol_needed)
    assert not proof.check({x: [1, 0.999]}, tol=verdict.tol_needed / 2)


@pytest.mark.parametrize("row_scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_units_change_no_verdict(unit, row_scale):
    constraints = [row_scale * cp.sum(x) == row_scale * 2 * unit, row_scale * (x[0] - x[1]) <= 0]
    proof = qpsvm.prove(cp.Problem(cp.Minimize(cp.sum(x)), [*constraints, x[1] <= unit]))
    assert proof.check({x: unit * np.array([1 + 1e-8, 1 - 1e-8])})
    assert not proof.check({x: unit * np.array([1 + 1e-4, 1 - 1e-4])})


def test_atoms_are_evaluated_at_the_point_in_the_objective_and_the_constraints():
    problem = cp.Problem(cp.Minimize(cp.norm1(x - 2) + 1), [cp.norm1(x) <= 2])
    proof = qpsvm.prove(problem)
    assert proof.check({x: [0.5, 1.5]}, tol=0)
    assert proof.check({x: [0, 0]}).gap == pytest.approx(2 / 3)
    assert "misses constraints[0] by 3" in proof.check({x: [-2, 3]}).summary
    problem.solve(solver="CLARABEL")
    assert proof.check({x: x.value})


@pytest.mark.parametrize(
    "atom",
    [
        cp.norm1,
        cp.norm_inf,
        lambda v: cp.norm1(cp.cumsum(v)),
        lambda v: cp.sum(cp.huber(v)),
        lambda v: cp.sum_largest(v, 5),
    ],
)
@pytest.mark.parametrize("exponents", [(-25, -15), (-30, 30), (100, 150)])
def test_atoms_are_exact_at_entries_of_any_size(atom, exponents):
    rng = np.random.default_rng(0)
    v = cp.Variable(20)
    proof = qpsvm.prove(cp.Problem(cp.Minimize(atom(v)), [v >= -1]))
    point = rng.normal(size=20) * 10.0 ** rng.integers(*exponents, 20)
    objective = proof.check({v: point}).details["objective"]
    assert objective == pytest.approx(atom(cp.Constant(point)).value, rel=1e-13, abs=0)


@pytest.mark.parametrize("side", [0.3, 0.1 + 0.2])
def test_an_optimum_of_zero_or_of_mere_rounding_can_be_met(side):
    A = np.array([[1, 0], [0, 1], [1, 1]])
    proof = qpsvm.prove(cp.Problem(cp.Minimize(cp.sum_squares(A @ x - [0.1, 0.2, side]))))
    assert proof.check({x: [0.1 + 1e-9, 0.2]})
    assert not proof.check({x: [0.11, 0.2]})


@pytest.mark.parametrize("C", [1, 1e6, 1e13, 1e30])
def test_a_large_penalty_that_the_optimum_avoids_excuses_no_gap(C):
    proof = qpsvm.prove(cp.Problem(cp.Minimize(cp.sum_squares(x) / 4 + C * cp.sum(cp.pos(1 - x)))))
    assert proof.check({x: [1, 1]}, tol=0)
    verdict = proof.check({x: [10, 10]})
    assert (verdict.diagnosis, verdict.gap, verdict.notes) == (["not-optimal"], 99, ())

    with_optimum_0 = cp.Minimize(cp.sum_squares(x - 2) + C * cp.sum(cp.pos(1 - x)))
    proof = qpsvm.prove(cp.Problem(with_optimum_0))
    assert proof.check({x: [2 + 1e-9, 2]})
    assert not proof.check({x: [10, 10]})


@pytest.mark.parametrize("constraints", [[], [x >= 1, x <= 0]])
def test_no_point_passes_where_there_is_no_optimum(constraints):
    proof = qpsvm.prove(cp.Problem(cp.Minimize(cp.sum(x)), constraints))
    assert proof.check({x: [0, 0]}).diagnosis == [f"{proof.status}-problem"]


@pytest.mark.parametrize(
    ("point", "words"),
    [
        ({}, "no value for x"),
        ({x: None}, "no value for x"),
        ({x: [1, 1, 1]}, r"shape \(3,\), and not \(2,\)"),
        ({x: ["one", 1]}, "'one' is not a number"),
        ({x: [1, 1], cp.Variable(name="z"): 1}, "z is no variable"),
        ([1, 1], "not list"),
    ],
)
def test_a_point_that_cannot_be_read_is_refused(proof, point, words):
    with pytest.raises(qpsvm.InputError, match=words):
        proof.check(point)
