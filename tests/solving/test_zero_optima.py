"""The ν forms can have an optimum of 0, or one that floats cannot tell from 0."""

import time

import numpy as np
import pytest
from sklearn.preprocessing import scale

import qpsvm
from qpsvm import NotCertifiedError, Polynomial, formulation
from qpsvm.solving import precision, settings
from tests.draws import seeds
from tests.reference import exact


def noise_with_a_redundant_column(seed):
    """The last column is a sum of the others, but for rounding, and the labels are random."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(400, 3))
    X = scale(np.column_stack([X, X @ random.normal(size=3)]))
    return X, np.arange(400) % 2


@pytest.mark.parametrize("kernel", [None, Polynomial(2), Polynomial(2, 0, 1e-6)], ids=str)
@pytest.mark.parametrize("seed", seeds(4))
def test_classes_that_overlap_have_an_optimum_of_exactly_zero(seed, kernel, tmp_path):
    X, y = noise_with_a_redundant_column(seed)
    best = qpsvm.solve(X, y, formulation("nu-svc", nu=0.1, kernel=kernel), solver="newton")
    assert best.lower == best.upper == best.rho == 0
    qpsvm.save(best, tmp_path / "key.json")
    assert qpsvm.verify(tmp_path / "key.json", X, y).objective == 0


def test_a_polynomial_kernel_s_zero_in_fractions():
    X, y = noise_with_a_redundant_column(0)
    form = formulation("nu-svc", nu=0.1, kernel=Polynomial(2))
    exact = qpsvm.solve(X[:100].round(1), y[:100], form, exact=True).exact
    assert exact.objective == exact.rho == 0
    assert sum(exact.alpha) * 10 == 1


def test_rows_that_miss_the_origin_by_less_than_rounding():
    # The rows lie on the line x₁ − x₂ = 10⁻¹⁸, whose nearest point to the origin is the optimal w.
    X = [[f"{k * 10**18 + 1}/{10**18}", k] for k in range(-10, 11)]
    best = qpsvm.solve(X, None, formulation("one-class", nu=0.5))
    assert best.objective == pytest.approx(-1e-36 / 4, rel=1e-9, abs=0)


def overlap_under_rbf(rows):
    X = np.random.default_rng(0).normal(size=(rows, 1))
    return X, np.arange(rows) % 2, formulation("nu-svc", nu=0.3, kernel=qpsvm.RBF(gamma=0.5))


def slow_in_long_numbers(monkeypatch, delay):
    finish = precision.finish

    def slow_finish(problem, start, arithmetic, clock, **options):
        if arithmetic.costly:
            delay()
        return finish(problem, start, arithmetic, clock, **options)

    monkeypatch.setattr(precision, "finish", slow_finish)


def test_a_long_wait_is_explained_once(monkeypatch, caplog):
    def until_warned():
        deadline = time.time() + 30
        while not caplog.records and time.time() < deadline:
            time.sleep(0.01)

    monkeypatch.setattr(settings, "SECONDS_BEFORE_WARNING", 0)
    slow_in_long_numbers(monkeypatch, until_warned)
    assert qpsvm.solve(*overlap_under_rbf(40)).upper < 0
    (message,) = caplog.messages
    assert "can take hours" in message
    assert "ν is too small" in message


def test_a_failure_names_the_cause_only_if_it_has_been_seen(monkeypatch):
    def out_of_memory():
        raise MemoryError

    slow_in_long_numbers(monkeypatch, out_of_memory)
    with pytest.raises(NotCertifiedError, match="ν is too small"):
        qpsvm.solve(*overlap_under_rbf(40))
    with pytest.raises(NotCertifiedError, match="time limit") as error:
        qpsvm.solve(*overlap_under_rbf(40), time_limit=1e-9)
    assert "ν is too small" not in str(error.value)


def test_a_regression_is_not_told_about_classes():
    K = [[1, 1.0000000000000002], [1.0000000000000002, 1]]
    with pytest.raises(NotCertifiedError) as error:
        qpsvm.solve(K, [3, 3], formulation("nu-svr", kernel="precomputed"))
    assert "classes" not in str(error.value)


@pytest.mark.parametrize("bias", ["free", "none", "penalized"])
@pytest.mark.parametrize("seed", seeds(3))
def test_the_same_overlap_has_a_witness_against_a_hard_margin(seed, bias):
    X, y = noise_with_a_redundant_column(seed)
    with pytest.raises(qpsvm.NotSeparableError) as error:
        qpsvm.solve(X, y, formulation("hard", bias=bias))
    witness = error.value.witness
    signed_weights = np.array(witness.weights) * (2 * y[witness.rows] - 1)
    assert min(witness.weights) > 0
    assert not (signed_weights @ exact(X[witness.rows])).any()
    assert bias == "none" or signed_weights.sum() == 0
