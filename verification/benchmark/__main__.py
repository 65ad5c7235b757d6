"""`python -m verification.benchmark [WORD]` measures the targets whose names hold WORD.

The random jobs are drawn from the seeds that follow `--seed`, which is itself drawn by default.
"""

from __future__ import annotations

import argparse
import functools
import random
import statistics
import sys
from collections.abc import Callable

from qpsvm import NotCertifiedError
from verification.benchmark import random_jobs
from verification.benchmark.estimators import grid_search_ratio
from verification.benchmark.exams import exam_seconds
from verification.benchmark.grading import four_tasks, grading
from verification.benchmark.interfaces import check_ratios
from verification.benchmark.measuring import Measurement, command_seconds, measure
from verification.benchmark.paths import path_seconds
from verification.benchmark.playground import frame_ms
from verification.benchmark.problems import EVERYDAY
from verification.benchmark.programs import classroom_seconds, maros_meszaros
from verification.benchmark.real_jobs import real_job
from verification.benchmark.tuning import grid_ratio, leave_one_out_ratio


@functools.cache
def measured(problem: str, contender: str) -> Measurement:
    """Measure once, and print the row. The error is against qpsvm's proved optimum."""
    if measured.cache_info().misses == 1:
        print("| Problem | Solver | Seconds | Peak MB | True error |\n|---|---|---|---|---|")
    result = measure(problem, contender)
    error = ""
    if result.objective is not None:
        optimum = result.objective if contender == "qpsvm" else measured(problem, "qpsvm").objective
        assert optimum is not None
        error = "proved" if "qpsvm" in contender else f"{result.objective / optimum - 1:.0e}"
    figures = f"{result.seconds:.3g} | {result.megabytes:,.0f} | {error}"
    print(f"| {problem} | {contender} | {figures} |", flush=True)
    return result


def seconds(problem: str, contender: str = "qpsvm") -> float:
    return measured(problem, contender).seconds


def ratio(problem: str, *peers: str) -> Callable[[], float]:
    return lambda: seconds(problem) / min(seconds(problem, peer) for peer in peers)


def everyday(problem: str) -> float:
    return seconds(problem, "solve_each") / seconds(problem, "scikit-learn")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="")
    parser.add_argument("--seed", type=int, default=random.randrange(1_000, 10**9))
    parser.add_argument("--jobs", type=int, default=60)
    return parser.parse_args()


@functools.cache
def drawn() -> list[random_jobs.Timing]:
    given = arguments()
    found = random_jobs.timings(range(given.seed, given.seed + given.jobs))
    print(f"\n{random_jobs.summary(found)}\n")
    return found


@functools.cache
def real() -> list[random_jobs.Timing]:
    seed = arguments().seed
    found = random_jobs.timings(range(seed, seed + REAL_JOBS), real_job)
    print(f"\n{random_jobs.summary(found)}\n")
    return found


REAL_JOBS = 42
checks = functools.cache(check_ratios)
class_figures = functools.cache(grading)
LARGE = "blobs 20,000 × 50"
MILLION = "blobs 1,000,000 × 50"
KEYED = "blobs 2,000 × 64"
RBF_SMALL = "RBF blobs 5,000 × 10"
RBF_LARGE = "RBF blobs 20,000 × 10"
NARROW = "RBF noisy 5,000 × 20, C = 100"
SHARED = "digits, Crammer–Singer"
SUMMED = "digits, Weston–Watkins"

TARGETS: dict[str, tuple[Callable[[], float], float | None]] = {
    "blobs 40 × 2, newton: milliseconds": (lambda: 1e3 * seconds("blobs 40 × 2", "newton"), None),
    f"{LARGE}: over the faster of PIQP and Clarabel": (ratio(LARGE, "PIQP", "Clarabel"), 0.1),
    f"{LARGE}: over LinearSVC": (ratio(LARGE, "LinearSVC"), 1),
    "a9a: over PIQP": (ratio("a9a", "PIQP"), 1),
    f"{RBF_SMALL}: over SVC": (ratio(RBF_SMALL, "SVC"), 3),
    f"{RBF_LARGE}: over SVC": (ratio(RBF_LARGE, "SVC"), 3),
    f"{RBF_LARGE}: peak MB": (lambda: measured(RBF_LARGE, "qpsvm").megabytes, 2000),
    f"{NARROW}: over SVC": (ratio(NARROW, "SVC"), None),
    "RBF svr 5,000 × 10: over SVR": (ratio("RBF svr 5,000 × 10", "SVR"), 3),
    "RBF nu-svc 5,000 × 10: over NuSVC": (ratio("RBF nu-svc 5,000 × 10", "NuSVC"), 3),
    "RBF one-class 5,000 × 10: over OneClassSVM": (
        ratio("RBF one-class 5,000 × 10", "OneClassSVM"),
        3,
    ),
    "svr 20,000 × 50: over LinearSVR": (ratio("svr 20,000 × 50", "LinearSVR"), 1),
    f"{SHARED}: over Clarabel": (ratio(SHARED, "Clarabel"), 0.2),
    f"{SUMMED}: over Clarabel": (ratio(SUMMED, "Clarabel"), 0.2),
    f"{MILLION}: over 100,000 × 50": (lambda: seconds(MILLION) / seconds("blobs 100,000 × 50"), 13),
    f"{MILLION}: peak memory over the data's": (
        lambda: measured(MILLION, "qpsvm").megabytes / 400,
        3,
    ),
    "blobs 200 × 5: over one CVXPY and OSQP solve": (ratio("blobs 200 × 5", "OSQP"), 2),
    "qpsvm --help: over import cvxpy": (
        lambda: command_seconds("-m", "qpsvm", "--help") / command_seconds("-c", "import cvxpy"),
        0.5,
    ),
    "breast cancer, hard: seconds": (lambda: seconds("breast cancer, hard"), 2),
    f"{KEYED}: seconds that exact adds": (
        lambda: seconds(KEYED, "qpsvm, exact") - seconds(KEYED),
        2,
    ),
    f"{KEYED}: seconds to verify a key": (lambda: seconds(KEYED, "verify"), 2),
    f"{KEYED}: seconds to verify an exact key": (lambda: seconds(KEYED, "verify, exact"), 2),
    "heart_scale: the path over one CVXPY and OSQP solve": (
        lambda: seconds("heart_scale", "path") / seconds("heart_scale", "OSQP"),
        100,
    ),
    "texts: peak MB": (lambda: measured("texts", "solve_each").megabytes, 500),
    "texts: ten times the rows, over 5,000": (
        lambda: seconds("texts, 50,000 rows", "solve_each") / seconds("texts", "solve_each"),
        15,
    ),
    "grading: seconds for 200 submissions": (lambda: class_figures()["seconds"], 120),
    "grading: CPU time of four tasks, over one": (
        lambda: four_tasks() / class_figures()["cpu_seconds"],
        4,
    ),
    "grading: peak MB for one submission": (lambda: class_figures()["megabytes"], 768),
    "exam: seconds for 500 variants": (exam_seconds, 60),
    **{f"everyday: {name}": (functools.partial(everyday, name), 15) for name in EVERYDAY},
    "everyday: geometric mean": (lambda: statistics.geometric_mean(map(everyday, EVERYDAY)), 3),
    "prove, Maros–Mészáros: median seconds": (
        lambda: statistics.median(run.seconds for run in maros_meszaros()),
        2,
    ),
    "prove, Maros–Mészáros: most seconds": (lambda: max(r.seconds for r in maros_meszaros()), 60),
    "prove, Maros–Mészáros: peak MB": (lambda: max(r.megabytes for r in maros_meszaros()), 2000),
    # These run in this process, whose peak memory the processes above would inherit.
    "prove, RBF dual on 100 rows: seconds": (classroom_seconds, 0.5),
    "path 300 × 10: seconds": (lambda: path_seconds(300), None),
    "path 3,000 × 10: seconds": (lambda: path_seconds(3000), None),
    "random jobs: geometric mean": (lambda: random_jobs.geometric_mean(drawn()), 0.5),
    "random jobs: share above 2": (lambda: statistics.mean(t.ratio > 2 for t in drawn()), 0.1),
    "random jobs: worst": (lambda: max(timing.ratio for timing in drawn()), 5),
    "real files: geometric mean": (lambda: random_jobs.geometric_mean(real()), 0.5),
    "real files: share above 2": (lambda: statistics.mean(t.ratio > 2 for t in real()), 0.1),
    "real files: worst": (lambda: max(timing.ratio for timing in real()), 5),
    "GridSearchCV on 250 rows: over SVC": (lambda: grid_search_ratio(arguments().seed), 2),
    "GridSearchCV on 250 rows of 3 classes: over SVC": (
        lambda: grid_search_ratio(arguments().seed, classes=3),
        2,
    ),
    "tune 12 settings, 1,000 rows: over GridSearchCV": (
        lambda: grid_ratio(1_000, arguments().seed),
        0.333,
    ),
    "tune 12 settings, 5,000 rows: over GridSearchCV": (
        lambda: grid_ratio(5_000, arguments().seed),
        0.333,
    ),
    "tune by leaving one out, 1,000 rows: over scikit-learn": (
        lambda: leave_one_out_ratio(1_000, arguments().seed),
        0.05,
    ),
    "check that passes, RBF 5,000 × 30: over the solve": (lambda: checks().passing, 1.3),
    "check that fails, with its diagnosis: over the solve": (lambda: checks().failing, 5),
    "playground, 40 points, linear: ms from a move to its frame": (frame_ms(40, "linear"), 30),
    "playground, 40 points, RBF: ms from a move to its frame": (frame_ms(40, "RBF"), 30),
    "playground, 300 points, linear: ms from a move to its frame": (frame_ms(300, "linear"), 100),
    "playground, 300 points, RBF: ms from a move to its frame": (frame_ms(300, "RBF"), 100),
}


def main(word: str = "") -> int:
    rows = []
    misses = []
    for name, (figure, most) in TARGETS.items():
        if word in name:
            try:
                value = figure()
                misses.append(most is not None and value > most)
                shown = f"{value:.3g} MISSED" if misses[-1] else f"{value:.3g}"
                rows.append(f"| {name} | {shown} | {most or 'no target'} |")
            except NotCertifiedError:
                misses.append(True)
                rows.append(f"| {name} | not proved, MISSED | {most} |")
            except FileNotFoundError as error:
                rows.append(f"| {name} | skipped: {error} | {most} |")
    print("\n| Target | Measured | At most |\n|---|---|---|", *rows, sep="\n")
    return int(any(misses))


if __name__ == "__main__":
    sys.exit(main(arguments().word))
