"""Marks that do not depend on luck: a solver whose answers vary is run until the odds are clear.

One run cannot tell a right randomised solver from a wrong one. Simplified SMO with the usual
constants misses the default tolerance in about one run of five, and with half of its KKT test left
out it still passes one in four. The best of several runs is no help, since both solvers pass it.

So all runs on all problems are counted together, as in Wald's sequential test. If most pass, the
misses are bad luck, and each problem is marked on its best run. If not, it is marked on its median.
"""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.exercise import Exercise
from qpsvm.teaching.homework.marking import mark, request
from qpsvm.teaching.homework.marks import Mark
from qpsvm.teaching.homework.running.isolation import Reply, Run, Runner
from qpsvm.teaching.homework.settings import (
    DECISIVE_LEAD,
    FURTHER_ROUNDS,
    ROUNDING_DIFFERENCE,
    SAME_STEPS_DIFFERENCE,
)

PATIENCE = 4
"""The time for all runs, in timeouts per problem. No round starts that would go beyond it."""
_CODES_NOT_REPEATED = {"timeout", "out-of-memory", "exited"}
"""Failures that are too costly to repeat."""


class Attempt(NamedTuple):
    """One run on one problem: its number, what came back, and the mark for that."""

    run: int
    reply: Reply
    mark: Mark


class Decision(NamedTuple):
    """The run that a problem is marked on, with no cause sought yet, and the count of all runs."""

    attempt: Attempt
    passes: int
    runs: int


@dataclass
class _Series:
    """The runs on one problem."""

    exercise: Exercise
    attempts: list[Attempt] = field(default_factory=list)

    @property
    def passes(self) -> int:
        return sum(attempt.mark.credit == 1 for attempt in self.attempts)

    @property
    def misses(self) -> int:
        return len(self.attempts) - self.passes

    @property
    def first_gap(self) -> float:
        """The gap of the first run, or infinity if that gave no numbers to compare."""
        first = self.attempts[0].mark
        if first.answer and first.gap is not None:
            return first.gap
        return math.inf

    @property
    def varies(self) -> bool:
        """Whether some run gave another answer than the first."""
        first, *later = (attempt.mark for attempt in self.attempts)
        return not all(_are_alike(first, other, ROUNDING_DIFFERENCE) for other in later)

    @property
    def may_be_repeated(self) -> bool:
        return self.attempts[-1].reply.get("failure") not in _CODES_NOT_REPEATED


def deciding_runs(
    task: Task, exercises: Sequence[Exercise], runner: Runner
) -> tuple[list[Decision], Run]:
    """Return the run that each problem is marked on, and what the first runs printed.

    The lead is the number of passes less the number of misses, on the separable problems. Rounds of
    runs are added until it reaches ±`DECISIVE_LEAD`, or the rounds or the time are used up.
    """
    if task.piece:
        return _single_runs(task, exercises, runner)
    all_series = [_Series(exercise) for exercise in exercises]
    first_run = _add_runs(task, all_series, range(1), runner)
    seconds = first_run.seconds + _add_second_runs(task, all_series, runner)
    seconds_per_run = seconds / sum(len(series.attempts) for series in all_series)
    allowed_seconds = PATIENCE * task.settings.timeout * len(exercises)

    counted = [series for series in all_series if series.exercise.separable]
    lead = _lead(counted)
    is_random = any(series.varies for series in counted)
    has_missed = any(series.misses for series in counted)
    if is_random and has_missed:
        for runs in FURTHER_ROUNDS:
            waiting = [series for series in counted if series.may_be_repeated]
            is_accepted = lead >= DECISIVE_LEAD
            if is_accepted:  # the counting is over, and a problem needs only one pass
                waiting = [series for series in waiting if not series.passes]
            expected_seconds = seconds + seconds_per_run * len(runs) * len(waiting)
            if lead <= -DECISIVE_LEAD or not waiting or expected_seconds > allowed_seconds:
                break
            seconds += _add_runs(task, waiting, runs, runner).seconds
            if not is_accepted:
                lead = _lead(counted)

    choose = max if lead > 0 else statistics.median_low
    return [_decision(series, choose) for series in all_series], first_run


def _single_runs(
    task: Task, exercises: Sequence[Exercise], runner: Runner
) -> tuple[list[Decision], Run]:
    """Run a piece once on each problem. Its inputs leave nothing to chance."""
    run = runner([request(task, exercise) for exercise in exercises])
    decisions = []
    for exercise, reply in zip(exercises, run.replies, strict=True):
        marked = mark(task, exercise, reply, explain=False, runner=runner)
        decisions.append(Decision(Attempt(0, reply, marked), int(marked.credit == 1), 1))
    return decisions, run


def _add_second_runs(task: Task, all_series: list[_Series], runner: Runner) -> float:
    """Run each problem again, unless one shows that luck plays no part. Return the seconds taken.

    The problem with the largest gap is repeated first, with another seed and another order of the
    rows. If the same inexact answer comes back, the solver depends on neither, and no other problem
    is repeated. The same optimum twice would show nothing, since any solver may reach it.
    """
    second_run = range(1, 2)
    waiting = [series for series in all_series if "failure" not in series.attempts[0].reply]
    worst = max(all_series, key=lambda series: series.first_gap)
    seconds = 0.0
    if ROUNDING_DIFFERENCE < worst.first_gap < math.inf:
        seconds = _add_runs(task, [worst], second_run, runner).seconds
        first, second = worst.attempts
        if _are_alike(first.mark, second.mark, SAME_STEPS_DIFFERENCE):
            return seconds
        waiting = [series for series in waiting if series is not worst]
    if waiting:
        seconds += _add_runs(task, waiting, second_run, runner).seconds
    return seconds


def _lead(counted: list[_Series]) -> int:
    """Return the passes less the misses, over all runs on all problems."""
    return sum(series.passes - series.misses for series in counted)


def _add_runs(task: Task, waiting: list[_Series], runs: range, runner: Runner) -> Run:
    """Add the runs to each series, and return what the runner gave."""
    outcome = runner([request(task, series.exercise, runs) for series in waiting])
    for series, whole_reply in zip(waiting, outcome.replies, strict=True):
        for run, reply in zip(runs, _reply_for_each_call(whole_reply), strict=False):
            marked = mark(task, series.exercise, reply, explain=False, run=run)
            series.attempts.append(Attempt(run, reply, marked))
    return outcome


def _reply_for_each_call(reply: Reply) -> Iterator[Reply]:
    """Yield a reply for each call of a request, which ends at its first failure."""
    for values in reply.get("values", ()):
        yield {"values": [values], "labels": reply["labels"]}
    if "failure" in reply:
        yield {**reply, "values": []}


def _are_alike(first: Mark, second: Mark, within: float) -> bool:
    """Whether two runs have the same credit, and numbers that agree to `within`."""
    if first.credit != second.credit or first.answer.keys() != second.answer.keys():
        return False
    if not first.answer:
        return first.gap == second.gap
    for name in first.answer.keys() - {"support"}:
        one = first.answer[name]
        other = second.answer[name]
        if one.shape != other.shape:
            return False
        if not np.allclose(one, other, rtol=within, atol=within, equal_nan=True):
            return False
    return True


def _decision(series: _Series, choose: Callable[[list[float]], float]) -> Decision:
    """Take the first run with the credit that `choose` picks from those of all runs."""
    credit = choose([attempt.mark.credit for attempt in series.attempts])
    deciding = next(attempt for attempt in series.attempts if attempt.mark.credit == credit)
    return Decision(deciding, series.passes, len(series.attempts))
