"""A proof speaks of the user's own variables and constraints, as CVXPY would."""

import copy
import math
import pickle
import sys
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.lin_ops import lin_utils
from cvxpy.transforms.partial_optimize import partial_optimize
from scipy import sparse

import qpsvm
from tests.draws import seeds


@pytest.mark.parametrize("sense", [cp.Minimize, cp.Maximize])
@pytest.mark.parametrize("seed", seeds(4))
def test_values_and_multipliers_have_the_shapes_and_signs_of_cvxpy(seed, sense):
    rng = np.random.default_rng(seed)
    W = cp.Variable((3, 4))
    v = cp.Variable(3, bounds=[-0.3, np.array([0.2, np.inf, 5])])
    t = cp.Variable(nonneg=True)
    target = cp.Parameter((3, 4), value=3 * rng.normal(size=(3, 4)))
    loss = cp.sum_squares(W - target) + cp.sum_squares(v - rng.normal(size=3)) + (t - 2) ** 2
    loss += cp.sum(cp.huber(W[0])) + cp.norm1(v) + 7.5
    constraints = [
        W[:2, 1:] <= rng.random((2, 3)),
        -1 - rng.random((4, 3)) <= W.T,
        cp.sum(W, axis=1) == v,
        cp.Zero(W[2, 0] + t - 0.5),
        cp.NonNeg(0.3 - W[0, 0] - W[2, 3]),
        cp.abs(W[1, 0]) + cp.maximum(W[2, 1], t) <= 1.7,
    ]
    problem = cp.Problem(sense(loss if sense is cp.Minimize else -loss), constraints)
    proof = qpsvm.prove(problem)
    problem.solve(solver="CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-12, tol_feas=1e-12)

    assert type(proof.objective) is Fraction
    assert float(proof.objective) == pytest.approx(problem.value, rel=1e-9)
    expected = [(item, item.value) for item in (W, v, t)]
    expected += [(item, item.dual_value) for item in constraints]
    for item, value in expected:
        assert np.shape(proof[item]) == item.shape
        assert {type(entry) for entry in np.ravel(proof[item])} == {Fraction}
        np.testing.assert_allclose(np.array(proof[item], float), value, atol=1e-5)


TARGET = np.array([[1, -2], [4, -3]])


@pytest.mark.parametrize(
    ("attributes", "nearest"),
    [
        ({"symmetric": True}, [[1, 1], [1, -3]]),
        ({"diag": True}, [[1, 0], [0, -3]]),
        ({"sparsity": ([0, 1], [1, 1])}, [[0, -2], [0, -3]]),
        ({"nonneg": True}, [[1, 0], [4, 0]]),
        ({"nonpos": True}, [[0, -2], [0, -3]]),
        ({"bounds": [-1, np.array([[0, 1], [2, 3]])]}, [[0, -1], [2, -1]]),
        ({"bounds": [cp.Parameter(value=-1), cp.Parameter(value=2)]}, [[1, -1], [2, -1]]),
    ],
)
def test_a_variable_keeps_its_attributes(attributes, nearest):
    W = cp.Variable((2, 2), **attributes)
    proof = qpsvm.prove(cp.Problem(cp.Minimize(cp.sum_squares(W - TARGET))))
    assert proof[W].tolist() == nearest
    assert proof.objective == ((TARGET - nearest) ** 2).sum()
    assert proof.check({W: nearest}, tol=0)
    assert not proof.check({W: TARGET})


def test_a_variable_may_have_three_axes():
    target = np.arange(24).reshape(2, 3, 4) - 10
    W = cp.Variable((2, 3, 4))
    floor = W >= 0
    proof = qpsvm.prove(cp.Problem(cp.Minimize(cp.sum_squares(W - target)), [floor]))
    assert (proof[W] == np.maximum(target, 0)).all()
    assert (proof[floor] == 2 * np.maximum(-target, 0)).all()


@pytest.mark.parametrize(
    ("atom", "least"),
    [
        (lambda x: cp.sum(cp.pos(x)), 4),
        (cp.norm1, 4),
        (cp.norm_inf, Fraction(4, 3)),
        (cp.max, Fraction(4, 3)),
        (lambda x: -cp.min(x), Fraction(-4, 3)),
        (lambda x: cp.sum_largest(x, 2), Fraction(8, 3)),
        (lambda x: cp.sum(cp.huber(x)), 5),
        (lambda x: cp.sum_squares(cp.pos(x)), Fraction(16, 3)),
        (lambda x: cp.quad_over_lin(x, 2), Fraction(8, 3)),
        (lambda x: cp.norm1(cp.cumsum(x)), 4),
    ],
)
def test_atoms(atom, least):
    x = cp.Variable(3)
    proof = qpsvm.prove(cp.Problem(cp.Minimize(atom(x)), [cp.sum(x) == 4]))
    assert proof.objective == least
    assert proof.check({x: proof[x]}, tol=0)
    point = np.array([7, -5, 2])
    assert proof.check({x: point}).details["objective"] == atom(cp.Constant(point)).value


def test_a_problem_may_hold_another():
    x = cp.Variable()
    t = cp.Variable()
    size = partial_optimize(cp.Problem(cp.Minimize(t), [t >= x, t >= -x]), [t], [x])
    proof = qpsvm.prove(cp.Problem(cp.Minimize(size), [x <= -2]))
    assert (proof.objective, proof[x]) == (2, -2)


def test_a_float_is_its_shortest_decimal_once_cvxpy_has_done_its_arithmetic():
    x = cp.Variable()
    assert qpsvm.prove(cp.Problem(cp.Minimize(x + 0.2), [x >= 0.1])).objective == Fraction(3, 10)
    third = qpsvm.prove(cp.Problem(cp.Minimize(x / 3), [x >= 1])).objective
    assert third == Fraction("0.3333333333333333")


def test_constants_unused_variables_repeats_and_infinite_bounds():
    x = cp.Variable(2)
    idle = cp.Variable(2)
    floor = x >= np.array([1, -np.inf])
    true = cp.Constant(1) <= 2
    empty = x[:0] == 0
    objective = cp.Maximize(3 - cp.sum_squares(x) + 0 * cp.sum(idle))
    proof = qpsvm.prove(cp.Problem(objective, [floor, true, floor, empty, True]))
    assert proof.objective == 2
    assert proof[floor].tolist() == [2, 0]
    assert proof[true] == 0
    assert proof[empty].shape == (0,)
    assert proof[idle].shape == (2,)

    false = cp.Constant(3) == 2
    refuted = qpsvm.prove(cp.Problem(objective, [floor, false]))
    assert refuted.objective == -math.inf
    assert [constraint.id for constraint in refuted.conflict] == [false.id]


def test_a_problem_may_have_no_variables():
    assert qpsvm.prove(cp.Problem(cp.Maximize(2.5))).objective == Fraction(5, 2)
    assert qpsvm.prove(cp.Problem(cp.Minimize(1), [False])).status == "infeasible"


def test_an_unbounded_maximum_has_a_ray_that_rises():
    x = cp.Variable(2)
    problem = cp.Problem(cp.Maximize(x[0] - cp.square(x[1])), [x >= 3])
    proof = qpsvm.prove(problem)
    assert proof.objective == math.inf
    assert proof[x].tolist() == [1, 0]
    assert (proof.point(x) >= 3).all()
    with pytest.raises(qpsvm.InputError, match=r"unbounded, so constraints\[0\] has no"):
        proof[problem.constraints[0]]


def test_the_problem_is_left_as_it_is_and_the_proof_outlives_a_change():
    x = cp.Variable(2, nonneg=True)
    side = cp.Parameter(value=1.0)
    constraint = cp.sum(x) >= side
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x) + cp.norm1(x)), [constraint])
    qpsvm.prove(problem)
    assert (problem.status, problem.value, x.value, constraint.dual_value) == (None,) * 4
    assert problem._cache.key is None

    problem.solve(solver="OSQP")
    before = dict(vars(problem)), dict(vars(problem._cache)), x.value, constraint.dual_value
    side.value = 4.0
    proof = qpsvm.prove(problem)
    side.value = 6.0
    assert (proof.objective, proof[constraint]) == (12, 5)
    assert all(vars(problem)[name] is value for name, value in before[0].items())
    assert all(vars(problem._cache)[name] is value for name, value in before[1].items())
    assert x.value is before[2]
    assert constraint.dual_value == before[3]


@pytest.mark.parametrize("lag", range(1, 13))
def test_an_unpickled_problem_may_have_ids_that_cvxpy_has_yet_to_give(lag, monkeypatch):
    x = cp.Variable(2, name="x")
    stored = pickle.dumps(cp.Problem(cp.Minimize(cp.norm1(x)), [x >= 1, x <= 3]))
    # A process that has only just started has a lower counter than the one that stored it.
    monkeypatch.setattr(lin_utils.ID_COUNTER, "count", lin_utils.ID_COUNTER.count - lag)
    proof = qpsvm.prove(pickle.loads(stored))
    assert (proof.objective, proof["x"].tolist()) == (2, [1, 1])
    assert proof["constraints[0]"].tolist() == [1, 1]


def test_constraints_with_one_id_are_told_apart_and_variables_with_one_id_are_refused():
    x = cp.Variable(name="x")
    floor = x >= 1
    cap = floor.copy(args=[x, cp.Constant(0)])
    assert cap.id == floor.id
    proof = qpsvm.prove(cp.Problem(cp.Minimize(x**2), [floor, cap]))
    assert list(map(id, proof.conflict)) == [id(floor), id(cap)]

    z = cp.Variable(name="z", var_id=x.id)
    with pytest.raises(qpsvm.InputError, match=r"variables [xz] and [xz] for one"):
        qpsvm.prove(cp.Problem(cp.Minimize(x), [floor, z <= 0]))


def test_a_deep_copy_is_a_problem_of_its_own_whatever_was_done_with_the_original():
    def solve(problem):
        return problem.solve(solver="CLARABEL", canon_backend=cp.SCIPY_CANON_BACKEND)

    x = cp.Variable()
    problem = cp.Problem(cp.Minimize(x), [x >= 1])
    qpsvm.prove(problem)
    assert solve(copy.deepcopy(problem)) == pytest.approx(1)

    solve(problem)
    twin = copy.deepcopy(x)
    assert qpsvm.prove(cp.Problem(cp.Minimize(x - twin), [x >= 1, twin <= 0])).objective == 1


def test_an_expression_that_is_too_deep_for_cvxpy_is_refused():
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(10 * limit)  # so that it can at least be built
    try:
        state = cp.Variable()
        for _ in range(limit // 3):
            state = 0.5 * state + 1
        problem = cp.Problem(cp.Minimize(state**2))
    finally:
        sys.setrecursionlimit(limit)
    with pytest.raises(qpsvm.InputError, match="nested more deeply"):
        qpsvm.prove(problem)


def test_parameters_may_multiply_each_other_or_be_a_matrix():
    x = cp.Variable(2)
    a = cp.Parameter(nonneg=True, value=2)
    P = cp.Parameter((2, 2), PSD=True, value=np.array([[2.0, 1], [1, 2]]))
    problem = cp.Problem(cp.Minimize(a * a * cp.quad_form(x, P)), [sparse.eye_array(2) @ x >= a])
    assert qpsvm.prove(problem).objective == 96


def test_a_statements_names_serve_as_keys():
    proof = qpsvm.prove(qpsvm.state([[1, 1], [2, 0], [2, 3]], [-1, -1, 1], "hard"))
    assert proof["w"].tolist() == [Fraction(2, 5), Fraction(4, 5)]
    assert proof["margin"].tolist() == [Fraction(2, 5), 0, Fraction(2, 5)]
    with pytest.raises(qpsvm.InputError, match="Did you mean 'margin'"):
        proof["margins"]
    with pytest.raises(qpsvm.InputError, match="no variable or constraint of this problem"):
        proof[cp.Variable(2)]


X = cp.Variable(2, name="x")
SUM = cp.Minimize(cp.sum(X))


@pytest.mark.parametrize(
    ("objective", "constraint", "words"),
    [
        (SUM, cp.Variable(name="k", integer=True) >= 0, "variable k is integer"),
        (SUM, cp.Variable(2, name="k", integer=[(0,)]) >= 0, "variable k is integer"),
        (SUM, cp.Variable(name="k", boolean=True) >= 0, "variable k is boolean"),
        (SUM, cp.Variable((2, 2), name="S", PSD=True) >= 0, "variable S is semidefinite"),
        (
            SUM,
            cp.real(cp.Variable(name="z", complex=True)) >= 0,
            r"z in constraints\[1\] is complex",
        ),
        (SUM, cp.norm(X) <= 1, r"constraints\[1\].* needs a cone"),
        (SUM, cp.sum_squares(X) <= 1, r"constraints\[1\].* needs a cone"),
        (SUM, cp.SOC(cp.Constant(1), X), r"constraints\[1\].* needs a cone"),
        (SUM, cp.diag(X) >> 0, r"constraints\[1\].* needs a cone"),
        (SUM, cp.FiniteSet(X, [0, 1]), r"constraints\[1\].* or integers"),
        (cp.Minimize(cp.exp(X[0])), X <= 1, r"the objective.*exp.* needs a cone"),
        (cp.Minimize(cp.sum(X) + X[0] * X[1]), X <= 1, r"objective, x\[0\] \* x\[1\] breaks"),
        (cp.Maximize(cp.sum_squares(X)), X <= 1, "the objective.*DCP"),
        (cp.Minimize(cp.quad_form(X, np.diag([1, -1]))), X <= 1, "the objective.*psd_wrap"),
        (SUM, cp.abs(X) >= 1, r"constraints\[1\].*DCP"),
        (SUM, cp.Parameter(name="cap") >= X, r"parameter cap in constraints\[1\] has no value"),
        (SUM, cp.Variable(name="u", bounds=[0, cp.Parameter(name="cap")]) >= 0, "cap .* no value"),
        (SUM, np.array([1, np.nan]) >= X, r"constraints\[1\] is NaN"),
        (SUM, np.array([1, np.inf]) @ X <= 1, r"constraints\[1\] is NaN or infinite"),
        (SUM, np.inf == X, r"constraints\[1\] is NaN or infinite"),
        (SUM, np.inf <= X, r"constraints\[1\] is NaN or infinite"),
        (cp.Minimize(np.array([np.nan, 1]) @ X), X <= 1, "the objective is NaN"),
        (cp.Minimize(cp.sum(X) + np.inf), X <= 1, "the objective is NaN or infinite"),
        (cp.Minimize(cp.sum(X / np.array([1, 0]))), X <= 1, "the objective.* divides by 0"),
        (cp.Minimize(cp.sum(X) + cp.norm(X)), X <= 1, r"objective, Pnorm\w*\(x, 2\) needs a cone"),
        (cp.Minimize(cp.quad_form(X, np.diag([1, np.inf]))), X <= 1, "the objective"),
        (cp.Minimize(cp.quad_over_lin(X, 0)), X <= 1, "the objective.* divides by 0"),
        (cp.Minimize(cp.quad_over_lin(X, -1)), X <= 1, "the objective.* by a negative number"),
        (SUM, cp.sum(X**0) <= X[0], r"constraints\[1\].* shape CVXPY loses"),
        (cp.Minimize(cp.sum(X**2.0001)), X <= 1, "In the objective, "),
        (cp.Minimize(cp.quad_form(cp.abs(X), np.ones((2, 2)))), X <= 1, "In the objective, "),
        (SUM, cp.real(X) <= 1, r"In constraints\[1\], "),
        (SUM, cp.FiniteSet(X[0], [1]), r"In constraints\[1\], "),
        (SUM, cp.Variable(10**7) >= 0, "10,000,002 variables.* at most 10,000"),
        (SUM, cp.max(np.ones((30_000, 2)) @ X) <= 1, "constraints.* at most 20,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_part_at_fault(objective, constraint, words):
    with pytest.raises(qpsvm.InputError, match=words):
        qpsvm.prove(cp.Problem(objective, [X >= 0, constraint]))


def test_bad_arguments_are_refused():
    problem = cp.Problem(SUM, [X >= 0])
    with pytest.raises(qpsvm.InputError, match="not Minimize"):
        qpsvm.prove(SUM)
    with pytest.raises(qpsvm.InputError, match="Did you mean 'OSQP'"):
        qpsvm.prove(problem, solver="osq")
    with pytest.raises(qpsvm.InputError, match="time_limit"):
        qpsvm.prove(problem, time_limit=-1)


def test_limits_progress_and_interrupts_hold():
    problem = cp.Problem(SUM, [X >= 0])
    with pytest.raises(qpsvm.NotCertifiedError, match="time limit of 1e-09 s") as caught:
        qpsvm.prove(problem, time_limit=1e-9)
    assert (caught.value.lower, caught.value.upper) == (-math.inf, math.inf)

    steps = []
    qpsvm.prove(problem, progress=lambda now: steps.append(now.step))
    assert "asking OSQP for a first answer" in steps
    for last in steps:

        def interrupt(now, last=last):
            if now.step == last:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            qpsvm.prove(problem, progress=interrupt)
