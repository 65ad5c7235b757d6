"""The time of a proof over the time of scikit-learn's fit, on jobs that are drawn from a seed."""

from __future__ import annotations

import importlib
import importlib.util
import multiprocessing
import statistics
import time
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

import qpsvm
from verification.benchmark.workloads import Job, job

SHORTEST_FIT = 0.02
"""A peer's time under so many seconds counts as this."""
LONGEST_FIT = 30.0
"""A peer that takes longer is stopped, and counts as this. So its ratio is overstated."""
LONGEST_PROOF = 120.0
"""A job that qpsvm has not proved by then counts as not proved."""
_REPEAT_BELOW = 1.0
"""A run that is quicker than so many seconds is only the warm-up, and the next one counts."""


@dataclass(frozen=True)
class Timing:
    seed: int
    name: str
    fit: float
    proof: float
    """Infinite if the job was not proved."""
    accelerated_fit: float | None
    """That of scikit-learn-intelex, if it is installed and has this estimator."""

    @property
    def ratio(self) -> float:
        return self.proof / max(self.fit, SHORTEST_FIT)

    def __str__(self) -> str:
        return (
            f"| {self.seed} | {self.name} | {self.fit:.3f} | {self.proof:.3f} | {self.ratio:.2f} |"
        )


def timings(seeds: Iterable[int], draw: Callable[[int], Job] = job) -> list[Timing]:
    """Time each job, and print it as a row of a table."""
    print("| Seed | Job | scikit-learn | qpsvm | Ratio |\n|---|---|---|---|---|")
    found = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # scikit-learn often stops at its limit on iterations
        for seed in seeds:
            found.append(_timing(seed, draw))
            print(found[-1], flush=True)
    return found


def summary(found: list[Timing]) -> str:
    """Return the distribution of the ratios, and the worst five jobs."""
    ratios = proved_ratios(found)
    least, lower, median, upper, greatest = np.quantile(ratios, [0, 0.25, 0.5, 0.75, 1])
    lines = [
        f"Of {len(found)} jobs, {len(ratios)} were proved.",
        f"The geometric mean of their ratios is {geometric_mean(found):.2f}.",
        f"They run from {least:.2f} to {greatest:.2f}, with the quartiles {lower:.2f}, "
        f"{median:.2f} and {upper:.2f}.",
    ]
    beside = [
        timing.proof / max(timing.accelerated_fit, SHORTEST_FIT)
        for timing in found
        if timing.accelerated_fit is not None and timing.proof < np.inf
    ]
    if beside:
        mean = statistics.geometric_mean(beside)
        lines.append(f"Over scikit-learn-intelex it is {mean:.2f}, on {len(beside)} jobs.")
    worst = sorted(found, key=lambda timing: -timing.ratio)[:5]
    return "\n".join([*lines, "The worst five are these.", *map(str, worst)])


def geometric_mean(found: list[Timing]) -> float:
    """Return the mean over the jobs that were proved. Any other makes the worst ratio infinite."""
    return statistics.geometric_mean(proved_ratios(found))


def proved_ratios(found: list[Timing]) -> list[float]:
    return [timing.ratio for timing in found if timing.proof < np.inf]


def _timing(seed: int, draw: Callable[[int], Job]) -> Timing:
    name, X, y, estimator = draw(seed)
    fit = LONGEST_FIT
    if _ends_in_time(seed, draw):
        fit = _seconds(lambda: estimator.fit(X, y))
    else:
        estimator.set_params(max_iter=1).fit(X, y)  # a formulation is read from a fitted model
    form = qpsvm.formulation_of(estimator)
    prove = partial(qpsvm.solve, X, y, form, time_limit=LONGEST_PROOF)
    try:
        proof = _seconds(prove, always_repeat=True)
    except qpsvm.NotCertifiedError:
        proof = np.inf
    twin = _accelerated(estimator) if fit < LONGEST_FIT else None
    accelerated_fit = twin and _seconds(lambda: twin.fit(X, y))
    return Timing(seed, name, fit, proof, accelerated_fit)


def _seconds(work: Callable[[], Any], *, always_repeat: bool = False) -> float:
    for _ in range(2):
        start = time.perf_counter()
        work()
        seconds = time.perf_counter() - start
        if seconds > _REPEAT_BELOW and not always_repeat:
            break
    return seconds


def _ends_in_time(seed: int, draw: Callable[[int], Job]) -> bool:
    """LIBSVM cannot be interrupted, and can take an hour on a polynomial kernel. Try it apart."""
    if getattr(draw(seed).estimator, "kernel", None) != "poly":
        return True
    trial = multiprocessing.get_context("spawn").Process(target=_fit, args=(seed, draw))
    trial.start()
    trial.join(LONGEST_FIT + 5)  # with time to import and to draw the job
    has_ended = not trial.is_alive()
    trial.kill()
    trial.join()
    return has_ended


def _fit(seed: int, draw: Callable[[int], Job]) -> None:
    _, X, y, estimator = draw(seed)
    estimator.fit(X, y)


def _accelerated(estimator: Any) -> Any:
    if importlib.util.find_spec("sklearnex") is None:
        return None
    kind = getattr(importlib.import_module("sklearnex.svm"), type(estimator).__name__, None)
    return kind and kind(**clone(estimator).get_params())
