"""The proofs behind `certain` and `tune` must hold at any point, however it was found."""

import numpy as np
import pytest

import qpsvm
from qpsvm.arithmetic.balls import BALLS
from qpsvm.arithmetic.numbers import Numbers, fraction, rational
from qpsvm.arithmetic.precise import RATIONALS, Intervals
from qpsvm.problem.gram import least_eigenvalue_above
from qpsvm.problem.kernel_table import KernelTable
from qpsvm.problem.point import Point
from qpsvm.problem.spaces import no_tick
from qpsvm.proof.error_bound import with_error_bound
from qpsvm.proof.leave_one_out import applies_to, margin_signs
from tests import all_optima
from tests.awkward import blobs
from tests.draws import draw, seeds

HINGES = ("soft", "li-soft", "hard", "nu-svc", "svr", "one-class", "weston-watkins")


def error_bounds(seed):
    """Yield the exact optimum, with the error bound of each of some points near it."""
    true = draw(seed, HINGES, ("linear", "polynomial"), exponents=(-2, 0, 3)).solve(exact=True)
    rng = np.random.default_rng(seed)
    for best in all_optima.parts_of(true) if true else []:
        problem, point = best.evidence.solved()
        is_between = (point.alpha.floats > 0) & (point.alpha.floats < problem.caps[:, None])
        for noise in (0, 1e-13, 1e-10, 1e-7):
            weights, v, alpha = (
                part.floats * (1 + noise * rng.normal(size=part.shape) * may_move)
                for part, may_move in ((point.weights, 1), (point.v, 1), (point.alpha, is_between))
            )
            near = Point(Numbers(weights), Numbers(v), Numbers(alpha))
            certificate = with_error_bound(problem, near, no_tick)
            if certificate is not None:
                yield best, certificate


@pytest.mark.parametrize("seed", seeds(60))
def test_the_error_bound_holds(seed):
    for best, certificate in error_bounds(seed):
        problem, point = best.evidence.solved()
        error = certificate.point.weights.rationals() - point.weights.rationals()
        squared = problem.space(RATIONALS).squared_norm(error, np.arange(len(error)))
        assert squared <= rational(certificate.w_radius) ** 2
        if "b" in problem.form.intercept_names:
            b = problem.bias(certificate.point.v.floats)
            least, greatest = all_optima.offsets(best)
            radius = fraction(certificate.b_radius)
            assert all(least - radius <= b)
            assert all(b <= greatest + radius)


def test_the_error_bound_is_often_found():
    assert sum(any(True for _ in error_bounds(seed)) for seed in range(20)) >= 5


@pytest.mark.parametrize("seed", range(10))
def test_the_least_eigenvalue_of_a_known_matrix(seed):
    # Whole rows that sum to 0 make a Gram matrix exactly singular.
    rows = np.random.default_rng(seed).integers(-99, 99, (6, 9))
    rows[0] = -rows[1:].sum(axis=0)
    singular = rows @ rows.T * 1.0
    assert not least_eigenvalue_above(BALLS.read(Numbers(singular)), 1e-100)
    shifted = BALLS.read(Numbers(singular + np.eye(6)))
    assert least_eigenvalue_above(shifted, 0.4)
    assert not least_eigenvalue_above(shifted, 1.001)


@pytest.mark.parametrize(
    "kernel", [qpsvm.RBF(gamma=0.01), qpsvm.RBF(gamma=30), qpsvm.Polynomial(3, 0, "1/3")], ids=str
)
def test_a_table_encloses_its_products(kernel):
    rng = np.random.default_rng(0)
    X = Numbers(rng.normal(size=(300, 3)) + 2)
    beta = Numbers(rng.normal(size=(60, 2)) * 10.0 ** rng.integers(-5, 5, (60, 1)))
    places = rng.integers(300, size=60)
    table = KernelTable.of(kernel, X, no_tick)
    below, above = BALLS.enclose(table.product(places, BALLS.read(beta), no_tick))
    long = Intervals(200)
    with long.active():
        gram = kernel.matrix(long, long.read(X[::7]), long.read(X[places]))
        true = long.floats(long.matmul(gram, long.read(beta)))
    assert (below[::7] <= true).all()
    assert (true <= above[::7]).all()
    assert (above - below).max() < 1e-10 * abs(true).max()


@pytest.mark.parametrize("seed", seeds(12))
def test_no_guess_proves_a_false_label(seed):
    rng = np.random.default_rng(seed)
    X, y = blobs(rng, 8, 2, 2, spread=0.7)
    name = ["soft", "squared-hinge"][seed % 2]
    form = qpsvm.formulation(name, bias=["free", "none", "penalized"][seed % 3])
    problem, _ = qpsvm.solve(X, y, form, solver="newton").evidence.solved()
    assert applies_to(problem)

    proved = 0
    for row in range(8):
        weights = np.arange(8) != row
        true = qpsvm.solve(X, y, form, sample_weight=weights, exact=True, solver="newton")
        margins = np.ravel(all_optima.scores(true, X, X[[row]])) * (2 * y[row] - 1)
        # The optimum and its neighbours, with pushes of either sign and any size on the row.
        noise = rng.normal(size=(8, 200)) * 10.0 ** rng.integers(-4, 1, 200)
        primal = np.repeat(true.beta[:, None], 200, axis=1)
        rows = np.full(200, row)
        space = problem.space(BALLS)
        signs = margin_signs(problem, space, rows, primal, np.full(200, true.b), primal + noise)
        for sign in set(signs.tolist()) - {0}:
            assert (margins * sign > 0).all()
            proved += 1
    assert proved > 0
