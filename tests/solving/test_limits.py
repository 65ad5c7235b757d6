"""When the proof is out of reach, the answer is an error with true bounds."""

import itertools
import math
import os
import signal
import threading
import time
from fractions import Fraction

import joblib
import numpy as np
import osqp
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer

import qpsvm
from tests.awkward import blobs
from tests.search import problems

X, y = blobs(np.random.default_rng(0), 200, 4, 2, spread=0.5)


LIMIT = 60


def run_out_of_time_when(is_time_up, monkeypatch):
    """Stop the wall clock, and move it to just past `LIMIT` once `is_time_up()` holds."""
    start = time.time()
    monkeypatch.setattr(time, "time", lambda: start + (LIMIT + 0.5) * is_time_up())


@pytest.mark.parametrize("readings", [1, 2, 4, 6])
@pytest.mark.parametrize("form", ["soft", qpsvm.formulation(kernel=qpsvm.RBF(gamma=1))], ids=str)
def test_running_out_of_time_leaves_true_bounds(form, readings, monkeypatch):
    optimum = qpsvm.solve(X, y, form).objective
    count = itertools.count()
    run_out_of_time_when(lambda: next(count) >= readings, monkeypatch)
    try:
        reached = qpsvm.solve(X, y, form, solver="newton", time_limit=LIMIT)
    except qpsvm.NotCertifiedError as error:
        reached = error
    assert readings > 1 or "time limit" in str(reached)  # the first reading sets the deadline
    assert reached.lower <= optimum <= reached.upper < math.inf


@pytest.mark.parametrize(
    ("kind", "form"),
    [
        (problems.measurements, qpsvm.formulation(kernel=qpsvm.RBF(gamma=0.1))),
        (problems.measurements, qpsvm.formulation(C=1)),
        (problems.texts, qpsvm.formulation(C=10)),
        (problems.texts, qpsvm.formulation("squared-hinge", penalty="l1")),
    ],
    ids=["kernel", "tall", "texts", "l1"],
)
def test_a_search_that_runs_out_of_time_reports_the_point_that_it_reached(kind, form, monkeypatch):
    random = np.random.default_rng(0)
    X = kind(random, 2500)
    y = X @ random.normal(size=X.shape[1]) > random.normal(size=2500)
    optimum = qpsvm.solve(X, y, form).objective
    gaps = [math.inf]
    run_out_of_time_when(lambda: min(gaps) <= 0.05, monkeypatch)  # once the search is fairly near
    with pytest.raises(qpsvm.NotCertifiedError, match="time limit") as raised:
        qpsvm.solve(X, y, form, time_limit=LIMIT, progress=lambda now: gaps.append(now.gap or 1))
    assert optimum / 2 < raised.value.lower <= optimum <= raised.value.upper < 2 * optimum


@pytest.mark.parametrize("is_sparse", [True, False])
def test_thousands_of_bounds_on_wide_rows_are_met_exactly(is_sparse):
    # Row i has 1 in column i alone. With w >= 0 and no bias, the 50 negative rows each pay 1, and
    # the 50 positive ones take w = 1 at the price ½.
    rows = sparse.eye_array(100, 4000, format="csr")
    form = qpsvm.formulation(C=1, bias="none", subject_to=lambda w, b: [w >= 0])
    best = qpsvm.solve(rows if is_sparse else rows.toarray(), np.arange(100) % 2, form)
    assert best.lower <= 75 <= best.upper
    assert best.w.min() == 0


def test_memory_that_runs_out_is_an_error_of_qpsvms_own(monkeypatch):
    def refused(*arguments, **options):
        raise MemoryError

    monkeypatch.setattr(np.linalg, "cholesky", refused)
    with pytest.raises(qpsvm.NotCertifiedError, match="memory ran out"):
        qpsvm.solve(X, y, "logistic", solver="newton")


def test_a_real_time_limit():
    with pytest.raises(qpsvm.NotCertifiedError, match="time limit"):
        qpsvm.solve(X, y, time_limit=1e-6)


@pytest.mark.skipif(os.name != "posix", reason="sends itself SIGINT")
def test_ctrl_c_inside_osqp_is_an_interrupt_and_not_a_solver_error(monkeypatch):
    solve = osqp.OSQP.solve

    def interrupted(self, **options):
        self.update_settings(max_iter=10**6)
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        return solve(self, **options)

    monkeypatch.setattr(osqp.OSQP, "solve", interrupted)
    with pytest.raises(KeyboardInterrupt):
        qpsvm.solve(*load_breast_cancer(return_X_y=True), "hard")  # on which it never converges


CORNERS = 160
SIMPLEX = np.vstack([CORNERS * np.eye(CORNERS), np.ones(CORNERS)]), [0] * CORNERS + [1]
"""A simplex against its centre. The only witness needs every row, so it gets its own process."""


def test_a_long_witness_comes_back_from_its_own_process():
    with pytest.raises(qpsvm.NotSeparableError) as raised:
        qpsvm.solve(*SIMPLEX, "hard", solver="newton")
    assert raised.value.witness.weights == [*[Fraction(1, CORNERS)] * CORNERS, 1]


def test_a_witness_that_takes_too_long_is_stopped_at_the_deadline(monkeypatch):
    """The clock stands still until the witness is begun, and that then takes ten minutes."""
    real_time = time.time
    start = real_time()
    begun = []

    def delayed(function):
        begun.append(function)
        return lambda *arguments: (time.sleep, [600], {})

    monkeypatch.setattr(joblib, "delayed", delayed)
    monkeypatch.setattr(time, "time", lambda: real_time() if begun else start)
    with pytest.raises(qpsvm.NotCertifiedError, match="time limit"):
        qpsvm.solve(*SIMPLEX, "hard", solver="newton", time_limit=0.2)
    assert begun


def test_rbf_past_the_cap_on_precision():
    form = qpsvm.formulation("hard", kernel=qpsvm.RBF(gamma=1e-300))
    with pytest.raises(qpsvm.NotCertifiedError, match="4096 bits"):
        qpsvm.solve(np.arange(8), np.arange(8) % 2, form)


def test_rbf_has_no_fractions():
    with pytest.raises(qpsvm.InputError, match=r"no rational optimum.*lower and upper"):
        qpsvm.solve(X, y, qpsvm.formulation(kernel=qpsvm.RBF(gamma=1)), exact=True)


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_extreme_units(unit):
    best = qpsvm.solve([0, unit], [0, 1], "hard")
    assert best.lower <= 2 / Fraction(repr(unit)) ** 2 <= best.upper


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_an_objective_that_no_float_holds(unit):
    with pytest.raises(qpsvm.NotCertifiedError, match="range of floats"):
        qpsvm.solve([0, unit], [0, 1], "hard")


def test_too_many_columns_are_refused_before_allocating():
    wide = sparse.csr_array(([1.0, 1.0], [0, 2 * 10**9 - 1], [0, 1, 2]), (2, 2 * 10**9))
    with pytest.raises(qpsvm.InputError, match=r"2,000,000,000 entries \(16.0 GB"):
        qpsvm.solve(wide, [0, 1])


def test_a_statement_too_large_names_the_alternative():
    form = qpsvm.formulation(kernel=qpsvm.RBF(gamma=1))
    with pytest.raises(qpsvm.InputError, match=r"50,000 × 50,000.*no solver is named"):
        qpsvm.solve(np.arange(50_000), np.arange(50_000) % 2, form, solver="OSQP")
    with pytest.raises(qpsvm.InputError, match=r"20.0 GB.*built-in"):
        qpsvm.solve(np.arange(50_000), np.arange(50_000) % 2, form.replace(kernel=np.dot))


@pytest.mark.parametrize("copies", [1, 2])
def test_too_many_rows_on_the_margin(copies):
    # Orthogonal rows all lie on the margin, and fractions need the equations of them all.
    rows = sparse.hstack([sparse.eye_array(16_002)] * copies, format="csr")
    with pytest.raises(qpsvm.NotCertifiedError, match=r"at most 16,000 × 16,000.*Use a sample"):
        qpsvm.solve(rows, np.arange(16_002) % 2, qpsvm.formulation(C=10), exact=True)


@pytest.mark.slow(keep=0)
def test_a_factorisation_that_would_outlast_the_time_limit_is_not_begun():
    rows = sparse.eye_array(50_000, format="csr")
    with pytest.raises(qpsvm.NotCertifiedError, match="time limit"):
        qpsvm.solve(rows, np.arange(50_000) % 2, qpsvm.formulation(C=10), exact=True, time_limit=99)


def test_progress_is_reported_and_nothing_is_printed(capfd):
    seen = []
    qpsvm.solve([0, 1], [0, 1])  # OSQP's polishing has something to say about this one
    qpsvm.solve(X, y, progress=seen.append)
    assert seen[0].step == "OSQP"
    assert min(now.gap for now in seen if now.gap is not None) < 1e-9
    assert capfd.readouterr() == ("", "")


def test_progress_must_be_a_function():
    with pytest.raises(qpsvm.InputError, match="progress must be a function"):
        qpsvm.solve([0, 1], [0, 1], progress=True)
