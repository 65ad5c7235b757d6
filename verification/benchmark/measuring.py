"""One measurement, in a process of its own, so that the peak memory is its alone."""

from __future__ import annotations

import multiprocessing
import resource
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

_SECONDS = 4
_MOST_RUNS = 31
"""Work is repeated for about this long. The median leaves out the first run's imports."""


@dataclass(frozen=True)
class Measurement:
    seconds: float
    megabytes: float
    objective: float | None
    """The objective at the contender's w and b, evaluated afresh."""


def measure(problem: str, contender: str) -> Measurement:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure, problem, contender).result()


def command_seconds(*arguments: str) -> float:
    command = [sys.executable, *arguments]
    return median_time(lambda: subprocess.run(command, check=True, capture_output=True))[0]


def _measure(problem: str, contender: str) -> Measurement:
    from verification.benchmark.contenders import CONTENDERS
    from verification.benchmark.problems import PROBLEMS

    warnings.simplefilter("ignore")
    load, form = PROBLEMS[problem]
    X, y = load()
    seconds, answer = median_time(CONTENDERS[contender](X, y, form))
    unit = 1 if sys.platform == "darwin" else 1024
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
    return Measurement(seconds, megabytes, answer and _objective(X, y, form, *answer))


def median_time(work: Callable[[], Any]) -> tuple[float, Any]:
    times: list[float] = []
    while len(times) < _MOST_RUNS and sum(times) < _SECONDS * (1 if len(times) >= 3 else 4):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return statistics.median_low(times), answer


def _objective(X: Any, y: Any, form: Any, weights: Any, bias: Any) -> float:
    import numpy as np

    from qpsvm.arithmetic.floats import FLOATS
    from qpsvm.arithmetic.numbers import Numbers
    from qpsvm.formulations.parts import problems
    from qpsvm.proof.objectives import Objectives

    (problem,) = problems(form.dataset(X, y), form)
    objectives = Objectives(problem, FLOATS)
    v = np.ravel(bias)[: len(problem.intercepts)]
    model = objectives.model(Numbers(weights.reshape(len(weights), -1)), Numbers(v))
    return float(objectives.primal(model))
