"""Each status is the planted one, and its certificate holds in the user's own terms."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest

import qpsvm
from qpsvm.programs import settings, statuses
from qpsvm.programs.first_answer import Guess
from tests.draws import seeds
from tests.programs.planted import planted

STATUSES = ("optimal", "infeasible", "unbounded")


def assert_is_proved(seed, status, solver=None):
    program = planted(seed, status)
    problem, x, groups = program.stated(np.random.default_rng(seed))
    proof = qpsvm.prove(problem, solver=solver)
    assert (proof.status, proof.objective, proof.delta) == (status, program.objective, 0)
    if status == "unbounded":
        assert program.meets(proof.point(x), program.b)
        assert program.meets(proof[x], 0)
        assert not (program.P @ proof[x]).any()
        assert program.q @ proof[x] < 0
        return

    y = np.zeros(len(program.b), dtype=object)
    for constraint, rows in zip(problem.constraints, groups, strict=True):
        y[rows] = proof[constraint]
    assert (y[~program.is_equality] >= 0).all()
    if status == "optimal":
        assert program.meets(proof[x], program.b)
        assert not (program.P @ proof[x] + program.q + program.A.T @ y).any()
        assert y @ (program.b - program.A @ proof[x]) == 0
        assert proof.conflict == []
        return

    assert not (program.A.T @ y).any()
    assert program.b @ y < 0
    used = [constraint for constraint in problem.constraints if proof[constraint].any()]
    assert list(map(id, proof.conflict)) == list(map(id, used))
    for left_out in proof.conflict:
        others = [constraint for constraint in proof.conflict if constraint is not left_out]
        assert qpsvm.prove(cp.Problem(cp.Minimize(0), others)).status == "optimal"


@pytest.mark.parametrize("status", STATUSES)
@pytest.mark.parametrize("seed", seeds(20))
def test_a_planted_status_is_proved(seed, status):
    assert_is_proved(seed, status)


@pytest.mark.parametrize("status", STATUSES)
@pytest.mark.parametrize("seed", [seed for seed in seeds(24) if seed % 4 != 3])
def test_no_first_answer_is_so_bad_that_it_matters(seed, status, monkeypatch):
    rng = np.random.default_rng(seed)

    def nonsense(program, solver, clock):
        n = len(program.q)
        m = len(program.b)
        for _ in range(2):
            x = rng.integers(-2, 3, n).astype(float)
            yield Guess(rng.choice(STATUSES), x, np.ones(m), np.ones(m), rng.random(m) < 0.5, 0)

    monkeypatch.setattr(settings, "MAX_WORK_FOR_VERTEX", 50_000 * (seed % 2))
    monkeypatch.setattr(settings, "HEAD_START", 2)
    monkeypatch.setattr(statuses, "first_answers", nonsense)
    assert_is_proved(seed, status)


@pytest.mark.parametrize("solver", ["clarabel", "SCS", "HIGHS", "SCIPY"])
@pytest.mark.parametrize("status", STATUSES)
def test_any_solver_may_give_the_first_answer(solver, status):
    assert_is_proved(5, status, solver=solver)


@pytest.mark.parametrize("gap", [1e-4, 1e-12, 1e-30, 1e-300])
def test_the_thinnest_margin_decides_feasibility(gap):
    x = cp.Variable()
    feasible = qpsvm.prove(cp.Problem(cp.Minimize(x), [x >= gap, x <= 2 * gap]))
    assert feasible[x] == Fraction(str(gap))
    assert qpsvm.prove(cp.Problem(cp.Minimize(x), [x >= gap, x <= 0])).status == "infeasible"


@pytest.mark.parametrize("size", [1e-300, 1e-20, 1e20, 1e300])
def test_no_finite_number_is_taken_for_zero_or_infinity(size):
    x = cp.Variable()
    exact = Fraction(str(size))
    assert qpsvm.prove(cp.Problem(cp.Maximize(x), [x <= size])).objective == exact
    assert qpsvm.prove(cp.Problem(cp.Maximize(size * x), [x >= 0])).status == "unbounded"
    assert qpsvm.prove(cp.Problem(cp.Minimize(size * x**2 - size * x)))[x] == Fraction(1, 2)
    far = qpsvm.prove(cp.Problem(cp.Maximize(x), [size * x <= 1 / size]))
    assert far.objective == Fraction(str(1 / size)) / exact
    assert "optimal" in repr(far)


def test_a_search_that_errs_gives_no_answer(monkeypatch):
    x = cp.Variable()
    problem = cp.Problem(cp.Minimize(x), [x >= 1])
    right = qpsvm.prove(problem).proved.certificate
    wrong = right._replace(x=(right.x[0] + 1,))
    monkeypatch.setattr(statuses.Search, "certificate", lambda self, program: wrong)
    with pytest.raises(qpsvm.NotCertifiedError, match="a row with slack has a y"):
        qpsvm.prove(problem)


def test_beales_example_does_not_cycle():
    x = cp.Variable(4, nonneg=True)
    A = np.array([[0.25, -60, -0.04, 9], [0.5, -90, -0.02, 3], [0, 0, 1, 0]])
    objective = cp.Minimize(np.array([-0.75, 150, -0.02, 6]) @ x)
    assert qpsvm.prove(cp.Problem(objective, [A @ x <= [0, 0, 1]])).objective == Fraction(-1, 20)


def test_a_conflict_is_irreducible_in_whole_constraints_and_not_only_in_rows():
    x = cp.Variable(2)
    # Each has an entry that contradicts the other's, but the second also contradicts itself.
    first = x[0] >= 1
    second = cp.hstack([x[0], x[1], -x[1]]) <= np.array([0, -1e-6, 0])
    for constraints in ([first, second], [second, first]):
        proof = qpsvm.prove(cp.Problem(cp.Minimize(0), constraints))
        assert len(proof.conflict) == 1
        assert proof.conflict[0] is second
        assert proof[second].tolist() == [0, 1, 1]
        assert proof[first] == 0


def test_the_report_names_a_conflicts_constraints_and_entries():
    X = np.array([[9, 9], [0, 0], [1, 1], [0, 1], [1, 0]])
    proof = qpsvm.prove(qpsvm.state(X[1:], [0, 0, 1, 1], "hard"))
    assert "margin" in repr(proof)
    assert "at entries 0, 1, 2, 3, with weights (1, 1, 1, 1)" in repr(proof)

    x = cp.Variable(3, name="x", nonneg=True)
    budget = (x[1] + x[2] <= -1).set_label("budget")
    report = repr(qpsvm.prove(cp.Problem(cp.Minimize(0), [x <= 5, budget])))
    assert "budget" in report
    assert "constraints[0]" not in report
    assert "Bounds used  x[1], x[2]" in report


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("gap", [1e-15, 1e-6])
def test_the_report_says_when_rounding_may_have_decided_the_status(gap, unit):
    x = cp.Variable(2)
    near = unit * (1 + gap)
    on_diagonal = x[0] == x[1]
    for status, objective, constraints, words in [
        ("infeasible", 0, [x[0] >= near, x[0] <= unit], "may be feasible"),
        ("infeasible", 0, [x[0] == unit, x[1] >= 0, x[1] <= -gap * unit], "may be feasible"),
        ("unbounded", unit * x[0] - near * x[1], [on_diagonal], "may have an optimum"),
        ("optimal", x[0], [on_diagonal, unit * x[0] == near * x[1]], "may have a better optimum"),
    ]:
        proof = qpsvm.prove(cp.Problem(cp.Minimize(objective), constraints))
        assert proof.status == status
        assert (words in repr(proof)) == (gap < 1e-14)


def test_a_far_bound_does_not_make_a_contradiction_look_like_rounding():
    x = cp.Variable(bounds=[-1e20, 1e20])
    assert "Rounding" not in repr(qpsvm.prove(cp.Problem(cp.Minimize(x), [x >= 1, x <= 0])))


@pytest.mark.slow(keep=0)
@pytest.mark.parametrize("seed", [15, 67])
def test_a_badly_scaled_conflict_takes_few_pivots(seed):
    problem, _, _ = planted(seed, "infeasible").stated(np.random.default_rng(seed))
    steps = []
    qpsvm.prove(problem, progress=lambda now: steps.append(now.step))
    assert f"solving in fractions, after {settings.HEAD_START - 1} pivots" not in steps
    assert "solving in fractions, after 0 pivots" in steps


@pytest.mark.parametrize("seed", seeds(2))
def test_rows_that_meet_but_for_rounding_take_few_pivots(seed):
    """The fit is exact on 90 rows, so only their last digits say on which side of it each lies."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(100, 10))
    truth = rng.normal(size=10)
    y = X @ truth + 5 * (np.arange(100) < 10)
    w = cp.Variable(10)
    steps = []
    problem = cp.Problem(cp.Minimize(cp.norm1(X @ w - y)))
    proof = qpsvm.prove(problem, progress=lambda now: steps.append(now.step))
    assert float(proof.objective) == pytest.approx(50, rel=1e-12)
    np.testing.assert_allclose(proof[w].astype(float), truth, atol=1e-12)
    assert 0 < sum(step.startswith("solving in fractions") for step in steps) < 100


def test_a_large_dense_system_is_solved_exactly():
    rng = np.random.default_rng(0)
    A = rng.normal(size=(40, 40))
    b = rng.normal(size=40)
    x = cp.Variable(40)
    proof = qpsvm.prove(cp.Problem(cp.Minimize(0), [A @ x == b]))
    exactly = np.vectorize(lambda value: Fraction(str(value)), otypes=[object])
    assert (exactly(A) @ proof[x] == exactly(b)).all()
