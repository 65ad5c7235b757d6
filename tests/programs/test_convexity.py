"""Convexity is proved, forgiven within `delta` for rounding, or refused with a direction."""

import math
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest

import qpsvm
from tests.draws import seeds


def in_a_box(P, sense=cp.Minimize):
    x = cp.Variable(len(P), name="x")
    bowl = cp.quad_form(x, cp.psd_wrap(np.asarray(P, float))) / 2 - cp.sum(x)
    return cp.Problem(sense(bowl if sense is cp.Minimize else -bowl), [cp.abs(x) <= 1])


def hilbert(n):
    """Hilbert's matrix in integers. It is definite, with a condition number of about e^(3.5 n)."""
    multiple = math.lcm(*range(1, 2 * n))
    return [[multiple // (i + j + 1) for j in range(n)] for i in range(n)]


ROOT = np.random.default_rng(0).integers(-9, 10, (5, 40))


@pytest.mark.parametrize(
    "P",
    [
        np.zeros((2, 2)),
        [[1, 2], [2, 4]],
        [[0.1, 0.3], [0.3, 0.9]],
        [[1, 2], [2, 4.000000000000001]],
        [[1e-200, 1], [1, 1e200]],
        [[1, 4], [0, 4]],
        hilbert(16),
        ROOT.T @ ROOT,
    ],
)
def test_a_semidefinite_matrix_does_not_move_however_singular(P):
    assert qpsvm.prove(in_a_box(P)).delta == 0


@pytest.mark.parametrize("P", [[[1, 2], [2, 3.999999999999999]], np.diag([1, -1e-17])])
def test_a_matrix_that_is_indefinite_in_its_last_digit_moves(P):
    proof = qpsvm.prove(in_a_box(P))
    assert 0 < proof.delta < 1e-14
    assert type(proof.delta) is Fraction
    assert "Delta" in repr(proof)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("seed", seeds(3))
def test_a_rounded_gram_matrix_gives_the_optimum_of_its_svm(seed, kernel):
    rng = np.random.default_rng(seed)
    y = rng.choice([-1, 1], 60)
    X = rng.normal(size=(60, 2)) + y[:, None]
    K = X @ X.T if kernel == "linear" else np.exp(-0.02 * ((X[:, None] - X) ** 2).sum(axis=2))
    alpha = cp.Variable(60)
    gain = cp.sum(alpha) - cp.quad_form(cp.multiply(y, alpha), cp.psd_wrap(K)) / 2
    proof = qpsvm.prove(cp.Problem(cp.Maximize(gain), [alpha >= 0, alpha <= 1, y @ alpha == 0]))
    form = qpsvm.formulation(kernel="linear" if kernel == "linear" else qpsvm.RBF(gamma=0.02))
    assert float(proof.objective) == pytest.approx(qpsvm.solve(X, y, form).objective, rel=2e-9)
    assert 0 < proof.delta < 1e-11


@pytest.mark.parametrize("sense", [cp.Minimize, cp.Maximize])
@pytest.mark.parametrize(
    "P",
    [
        [[-1]],
        [[0, 1], [1, 0]],
        [[1, 2], [2, 3.9999]],
        np.diag([1e6, -1e-3]),
        [[1e12, 1], [1, -1]],
        [[1e-20, 2e-20], [2e-20, 1e-20]],
        ROOT.T @ ROOT - 1e-4 * np.eye(40),
    ],
)
def test_anything_worse_is_refused_with_a_direction(P, sense):
    with pytest.raises(qpsvm.InputError, match=r"curvature in the direction x\[\d+\] = ") as caught:
        qpsvm.prove(in_a_box(P, sense))
    d = np.array([caught.value.direction.get(f"x[{j}]", 0) for j in range(len(P))])
    assert d @ P @ d < 0


def test_an_optimum_that_only_the_shift_makes_is_refused():
    """The classes overlap, so the hard margin's dual is unbounded, but XXᵀ + δI has an optimum."""
    rng = np.random.default_rng(0)
    y = rng.choice([-1, 1], 30)
    Z = rng.normal(size=(30, 2)) * y[:, None]
    alpha = cp.Variable(30, nonneg=True)

    def dual(squared_norm):
        return cp.Problem(cp.Maximize(cp.sum(alpha) - squared_norm / 2), [y @ alpha == 0])

    with pytest.raises(qpsvm.NotCertifiedError, match=r"may be unbounded.*sum_squares"):
        qpsvm.prove(dual(cp.quad_form(alpha, cp.psd_wrap(Z @ Z.T))))
    assert qpsvm.prove(dual(cp.sum_squares(Z.T @ alpha))).status == "unbounded"


def test_constraints_that_only_rounding_lets_be_met_give_no_optimum():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, 2))
    y = rng.choice([-1, 1], 20)
    with pytest.raises(qpsvm.NotCertifiedError, match="unbounded or infeasible"):
        qpsvm.prove(qpsvm.state(X, y, "stratos-hard-beta"))

    # An optimum of 0 is all due to the shift too, but is no artefact.
    a = cp.Variable(20, nonneg=True)
    nearest = cp.Minimize(cp.quad_form(a, cp.psd_wrap(X @ X.T)))
    assert 0 <= qpsvm.prove(cp.Problem(nearest, [cp.sum(a) == 1])).objective < 1e-13
