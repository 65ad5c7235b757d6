"""The smallest problem that a submission fails, to follow by hand."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qpsvm.checking.audit.instances import Instance
from qpsvm.checking.audit.shrinking import shrink
from qpsvm.errors import InputError
from qpsvm.results.optimum import Optimum
from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.exercise import Exercise
from qpsvm.teaching.homework.marking import mark, request
from qpsvm.teaching.homework.marks import Mark
from qpsvm.teaching.homework.problems.fairness import has_free_rows, lectures_gap
from qpsvm.teaching.homework.problems.problem_set import ProblemSet
from qpsvm.teaching.homework.running.child.failures import MISSING_PACKAGE
from qpsvm.teaching.homework.running.isolation import Runner
from qpsvm.teaching.homework.settings import EXPOSURE_FACTOR, FAIR_GAP, SHRINKING_ROUNDS

_CODES_NOT_SHOWN = ("timeout", MISSING_PACKAGE)
"""Failures that a small problem would take too long to show, or would not explain."""

Rows = tuple[int, ...]
"""The numbers of the rows that a smaller problem keeps."""


def worth_showing(marks: Sequence[Mark]) -> list[Mark]:
    """Return the failed marks whose fault a small problem could show.

    That leaves out a timeout, a missing package, and a failure in which no call was made.
    """
    failures = [marked for marked in marks if marked.credit < 1 and marked.call]
    return [failure for failure in failures if not failure.has_any(_CODES_NOT_SHOWN)]


def smallest_failure(problem_set: ProblemSet, runner: Runner, *, is_quick: bool) -> Mark | None:
    """Return a failure on a tiny problem, or else on a practice problem. Neither is graded.

    Of the tiny problems it takes the one with the largest gap, and a failure without a gap counts
    as the worst. Of the practice problems it takes the one with the smallest X.

    The tiny problems are always tried. Trying the practice problems, or dropping rows from a failed
    problem, takes many more calls, and so is done only if the student's code `is_quick`.
    """
    task = problem_set.task
    failures = worth_showing(_run_and_mark(task, problem_set.tiny, runner))
    if is_quick and not failures:
        failures = worth_showing(_run_and_mark(task, problem_set.practice, runner))
        return min(failures, key=lambda failure: failure.exercise.X.size, default=None)
    worst = max(failures, key=lambda failure: failure.gap or math.inf, default=None)
    if is_quick and worst and worst.gap and not task.piece:
        least_gap = min(worst.gap, EXPOSURE_FACTOR * task.tolerance)
        return _with_fewer_rows(task, worst, least_gap, runner)
    return worst


def _with_fewer_rows(task: Task, start: Mark, least_gap: float, runner: Runner) -> Mark:
    """Drop rows for as long as the answer misses by `least_gap`, and the problem is fair.

    To wait for the submission at each trial would be slow. So each round supposes that every
    untried problem fails, as most do, and then runs all the problems that the search has visited.
    """
    whole = start.exercise
    n = len(whole.X)
    classes = whole.y if whole.form.task == "classes" else np.zeros(n)
    # The search gets each row's number as its one feature, so a trial tells which rows it keeps.
    instance = Instance(whole.name, np.arange(n)[:, None], classes, np.ones(n))
    failing = {tuple(range(n)): start}
    passing: set[Rows] = set()
    untried: list[tuple[Rows, Exercise]] = []

    def may_fail(trial: Instance) -> bool:
        rows = tuple(trial.X[:, 0].tolist())
        if rows in passing:
            return False
        part = _fair_part(whole, rows)
        if part is None:
            return False
        if rows not in failing:
            untried.append((rows, part))
        return True

    for _ in range(SHRINKING_ROUNDS):
        untried.clear()
        shrink(instance, may_fail, only_rows=True)
        if not untried:
            break
        marks = _run_and_mark(task, [part for _, part in untried], runner)
        for (rows, _part), marked in zip(untried, marks, strict=True):
            if marked.credit < 1 and (marked.gap or 0) >= least_gap:
                failing[rows] = marked
            else:
                passing.add(rows)
    fewest_rows = min(failing, key=len)
    return failing[fewest_rows]


@functools.lru_cache(maxsize=256)
def _fair_part(whole: Exercise, rows: Rows) -> Exercise | None:
    """Return the problem on these rows, if a correct solver can be expected to pass it."""
    part = replace(whole, X=whole.X[list(rows)], y=whole.y[list(rows)])
    # Keep more rows than features or classes, so that an array's shape tells its axes apart.
    if len(rows) <= max((whole.sizes["d"], *whole.b_shape)):
        return None
    try:
        if not part.separable or part.is_trivial:
            return None
    except InputError:  # the classes have become too uneven for this ν
        return None
    is_classifier = part.form.task == "classes" and isinstance(part.answer, Optimum)
    if is_classifier:
        predictions = part.reference.targets[0].best.predict(part.X)
        if len(set(predictions)) < 2:
            return None  # there would be no boundary to draw
    is_fair = has_free_rows(part, 1) and lectures_gap(part) <= FAIR_GAP
    return part if is_fair else None


def _run_and_mark(task: Task, exercises: Sequence[Exercise], runner: Runner) -> list[Mark]:
    if not exercises:
        return []
    replies = runner([request(task, exercise) for exercise in exercises]).replies
    return [
        mark(task, exercise, reply, explain=False, runner=runner)
        for exercise, reply in zip(exercises, replies, strict=True)
    ]
