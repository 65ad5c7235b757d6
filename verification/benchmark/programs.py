"""`prove` on the Maros–Mészáros problems, and on one of classroom size.

The problems are the files `qp/*.mat` in the folder that QPSVM_DATA names, as the repository
qpsolvers/maros_meszaros_qpbenchmark has them.
"""

from __future__ import annotations

import functools
import multiprocessing
import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cvxpy as cp
import numpy as np
from scipy import io, sparse

import qpsvm
from verification.benchmark.measuring import median_time

_INFINITY = 1e20
"""The files' stand-in for a missing bound."""
_TIME_LIMIT = 120


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    outcome: str


def stated(path: Path) -> cp.Problem:
    """Return a file's problem: minimise ½xᵀPx + qᵀx + r, subject to l ≤ Ax ≤ u."""
    stored = io.loadmat(path)
    P, A = (sparse.csr_array(stored[name], dtype=float) for name in "PA")
    q, r, lower, upper = (stored[name].ravel().astype(float) for name in "qrlu")
    x = cp.Variable(len(q), name="x")
    is_fixed = lower == upper
    has_floor = ~is_fixed & (lower > -_INFINITY)
    has_cap = ~is_fixed & (upper < _INFINITY)
    constraints = [
        A[is_fixed] @ x == upper[is_fixed],
        A[has_floor] @ x >= lower[has_floor],
        A[has_cap] @ x <= upper[has_cap],
    ]
    objective = cp.Minimize(cp.quad_form(x, cp.psd_wrap(P)) / 2 + q @ x + r[0])
    return cp.Problem(objective, [each for each in constraints if each.size])


@functools.cache
def maros_meszaros() -> list[Run]:
    """Prove each problem in a process of its own, print its row, and return the convex ones."""
    paths = sorted(Path(os.environ.get("QPSVM_DATA", "")).glob("qp/*.mat"))
    if not paths:
        raise FileNotFoundError("set QPSVM_DATA to a folder that holds qp/*.mat")
    print("| Problem | Seconds | Peak MB | Outcome |\n|---|---|---|---|")
    runs = []
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as processes:
        for path in paths:
            run = processes.submit(_run, path).result()
            print(f"| {path.stem} | {run.seconds:.3g} | {run.megabytes:,.0f} | {run.outcome} |")
            runs.append(run)
    return [run for run in runs if run.outcome != "not convex"]


def classroom_seconds() -> float:
    """Return the time for an RBF dual on 100 rows."""
    generator = np.random.default_rng(0)
    y = generator.choice([-1, 1], 100)
    X = generator.normal(size=(100, 2)) + y[:, None]
    dual = qpsvm.state_dual(X, y, qpsvm.formulation(kernel=qpsvm.RBF(gamma=0.1)))
    return median_time(lambda: qpsvm.prove(dual))[0]


def _run(path: Path) -> Run:
    problem = stated(path)
    prove = qpsvm.prove  # which pays for the imports
    start = time.perf_counter()
    try:
        proof = prove(problem, time_limit=_TIME_LIMIT)
        outcome = f"{float(proof.objective):.8e}" if proof.status == "optimal" else proof.status
    except qpsvm.InputError as error:
        if not hasattr(error, "direction"):
            raise
        outcome = "not convex"
    seconds = time.perf_counter() - start
    unit = 1 if sys.platform == "darwin" else 1024
    return Run(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6, outcome)
