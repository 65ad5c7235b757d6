"""The key of whatever `solve` returns verifies, and `w_radius` covers the floats that are reported.

To run the property tests on other seeds: QPSVM_SEEDS=1000:6000 pytest tests/keys/test_own_keys.py
"""

import json
import math
from fractions import Fraction

import numpy as np
import pytest

import qpsvm
from qpsvm.keys import checker
from tests.draws import draw, seeds


def answer_to(problem, exact):
    try:
        return qpsvm.solve(
            problem.X,
            problem.y,
            problem.form,
            sample_weight=problem.sample_weight,
            solver=problem.solver,
            exact=exact,
        )
    except qpsvm.NotSeparableError as error:
        return error.witness


@pytest.mark.parametrize("seed", [*seeds(60), 500273])
def test_the_key_of_any_answer_verifies(path, monkeypatch, seed):
    problem = draw(seed)
    is_rational = "logistic" not in problem.form.name and "RBF" not in str(problem.form.kernel)
    qpsvm.save(answer_to(problem, exact=is_rational and seed % 3 == 0), path)

    def unproved():
        answer = qpsvm.verify(path, problem.X, problem.y, sample_weight=problem.sample_weight)
        return set(answer.unproved)

    in_long_numbers = unproved()
    monkeypatch.setattr(checker, "FLOATS_FROM", 0)  # as if the problem were large
    assert unproved() <= in_long_numbers


def test_a_logistic_key_of_many_rows(path):
    """The sum of the rows' entropies needs more than the 53 bits at which Arb starts."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    y = X[:, 0] + rng.normal(size=3000) > 0
    qpsvm.save(qpsvm.solve(X, y, "logistic", solver="newton"), path)
    assert not qpsvm.verify(path, X, y).unproved


CANCELLING = [1, 1, 1, -1, 2, -1, 0], [2, 2, 0, 3, -2, -3, 0]
"""At ν = 1, a row on the fitted line has two α of C/2, and its β is their difference."""


@pytest.mark.parametrize("solver", [None, "newton"])
@pytest.mark.parametrize("kernel", [None, qpsvm.Polynomial(2), qpsvm.RBF(gamma=1)], ids=str)
def test_a_beta_whose_two_alphas_cancel(path, kernel, solver):
    form = qpsvm.formulation("nu-svr", nu=1, C=0.5, kernel=kernel)
    qpsvm.save(qpsvm.solve(*CANCELLING, form, solver=solver), path)
    answer = qpsvm.verify(path, *CANCELLING)
    if kernel is None:  # w = b = 0 leaves the residuals y
        assert answer.objective == pytest.approx(0.5 * 12)

    honest = json.loads(path.read_text())
    for row in range(7):
        beta = list(honest["beta"])
        beta[row] += 1e-7
        path.write_text(json.dumps(honest | {"beta": beta}))
        with pytest.raises(qpsvm.InvalidKeyError, match="beta is not"):
            qpsvm.verify(path, *CANCELLING)


@pytest.mark.parametrize("seed", [8, 10, 28, 36, 48])
def test_pairs_of_classes_in_which_tiny_weights_decide_b(path, seed):
    rng = np.random.default_rng(seed)
    X = 1e4 + rng.normal(size=(9, 2))
    y = np.arange(9) % 3
    weights = np.where(rng.random(9) < 0.4, 1e-9, 1)
    form = qpsvm.formulation(multiclass="ovo")
    qpsvm.save(qpsvm.solve(X, y, form, sample_weight=weights, solver="newton"), path)
    answer = qpsvm.verify(path, X, y, sample_weight=weights)

    true = qpsvm.solve(X, y, form, sample_weight=weights, exact=True)
    for pair, part in answer.parts.items():
        assert part.b_interval == pytest.approx(true.parts[pair].b_interval, rel=1e-6)


def squared_distance(X, degree, beta, optimal_beta):
    """Return ‖Σ (β − β*)φ(x)‖² for the kernel (x·z + 1)^degree, in fractions."""
    rows = np.array([[Fraction(repr(cell)) for cell in row] for row in X.tolist()])
    difference = np.array(beta) - optimal_beta
    return difference @ (rows @ rows.T + 1) ** degree @ difference


@pytest.mark.parametrize("seed", seeds(12))
def test_the_radius_covers_the_floats_of_beta(path, seed):
    rng = np.random.default_rng(seed)
    degree = int(rng.integers(2, 4))
    X = rng.integers(-9, 10, size=(7, 1 + seed % 2)) * 10.0 ** rng.integers(0, 10)
    y = np.arange(7) % 2
    form = qpsvm.formulation(C=10.0 ** rng.integers(-2, 4), kernel=qpsvm.Polynomial(degree))
    in_fractions = qpsvm.solve(X, y, form, exact=True, solver="newton")

    for best in (in_fractions, qpsvm.solve(X, y, form, solver="newton")):
        qpsvm.save(best, path)
        for answer in (best, qpsvm.load(path), qpsvm.verify(path, X, y)):
            assert answer.w_radius < math.inf
            for read in (Fraction, lambda value: Fraction(repr(value))):
                beta = [read(value) for value in answer.beta.tolist()]
                distance = squared_distance(X, degree, beta, in_fractions.exact.beta)
                assert distance <= Fraction(answer.w_radius) ** 2


def test_the_reports_say_when_the_floats_of_beta_lose_w(path):
    X = np.array([1, 2, 3, 4, 5, 6, 7]) * 1e6
    y = [0, 1, 0, 1, 0, 1, 1]
    best = qpsvm.solve(X, y, qpsvm.formulation(C=0.3, kernel=qpsvm.Polynomial(3)), exact=True)
    assert best.w_radius > 1 / best.margin
    assert "the floats of beta give w to within" in repr(best)
    assert "w = 0" not in repr(best) + repr(best.exact)
    qpsvm.save(best, path)
    answer = qpsvm.verify(path, X, y)
    assert not answer.unproved
    assert "in the floats of beta" in answer.known["w"]
