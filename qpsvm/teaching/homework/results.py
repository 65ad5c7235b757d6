"""One submission's result: its marks, and what the student is told."""

from __future__ import annotations

import contextlib
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from qpsvm.teaching.homework.assignment.assignment_file import Assignment
from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.exercise import Exercise
from qpsvm.teaching.homework.findings import reconciled
from qpsvm.teaching.homework.marking import mark
from qpsvm.teaching.homework.marks import HELD, Mark
from qpsvm.teaching.homework.problems.problem_set import ProblemSet
from qpsvm.teaching.homework.repeated_runs import Decision, deciding_runs
from qpsvm.teaching.homework.running.isolation import Isolated, Request, Run, Runner
from qpsvm.teaching.homework.running.submissions import Submission
from qpsvm.teaching.homework.small_failure import smallest_failure, worth_showing
from qpsvm.teaching.mistakes import UNEXPLAINED

MARKING_LOCK = threading.Lock()
"""Held while a submission is graded, except in waiting for its process.

Submissions run side by side, but only one thread may compute, since all share FLINT's precision.
"""


@dataclass(frozen=True)
class Result:
    """One submission's mark for each problem of one task."""

    problem_set: ProblemSet
    marks: tuple[Mark, ...]
    run: Run
    """The first round of calls, with what it printed and the notes on loading."""
    tiny_failure: Mark | None = None
    """The failure on a small problem that is not graded, if there is one."""
    flags: tuple[str, ...] = ()
    """Notes for the staff that do not change the score, such as "imports sklearn"."""

    @property
    def points_each(self) -> float:
        return self.problem_set.task.settings.points / len(self.marks)

    @property
    def score(self) -> float:
        total_credit = sum(mark.credit for mark in self.marks)
        return round(self.points_each * total_credit, 6) + 0.0  # adding 0 turns −0 into 0

    @property
    def passed(self) -> bool:
        return all(mark.credit == 1 for mark in self.marks)

    @property
    def diagnosis(self) -> list[str]:
        """The codes of what went wrong, the most frequent first.

        `UNEXPLAINED` is left out unless it is the only one.
        """
        counts = Counter(code for mark in self.marks for code in dict(mark.findings))
        codes = [code for code, _ in counts.most_common()]
        explained = [code for code in codes if code != UNEXPLAINED]
        return explained or codes

    @property
    def is_held(self) -> bool:
        """Whether the grader's own limits decided the mark, so that the staff must look at it."""
        return not HELD.isdisjoint(self.diagnosis)

    @property
    def late_settings(self) -> tuple[str, ...]:
        """For a submission that fails, a sentence on each global variable that may be the cause.

        Such a variable is read by a function, and is set more than once or only below it.
        """
        return () if self.passed else self.run.late_settings

    @property
    def headline(self) -> str:
        return headline(self.score, self.problem_set.task.settings.points, is_held=self.is_held)

    def __str__(self) -> str:
        lines = [self.headline]
        explained: set[str] = set()
        for marked in self.marks:
            lines += marked.described(explained)
        return "\n".join([*lines, *self.late_settings])


@dataclass(frozen=True)
class Grade:
    """One submission's result in each task."""

    assignment: Assignment
    results: tuple[Result, ...]

    @property
    def score(self) -> float:
        return round(sum(result.score for result in self.results), 6)

    @property
    def passed(self) -> bool:
        return all(result.passed for result in self.results)

    @property
    def flags(self) -> list[str]:
        return list(dict.fromkeys(flag for result in self.results for flag in result.flags))

    @property
    def headline(self) -> str:
        is_held = any(result.is_held for result in self.results)
        return headline(self.score, self.assignment.points, is_held=is_held)

    def joined(self, texts: list[str]) -> str:
        """Return a text on each task as one. With several, each gets its name, under the total."""
        if not self.assignment.has_several_tasks:
            return texts[0]
        pairs = zip(self.assignment.tasks, texts, strict=True)
        return "\n\n".join([self.headline, *(f"{task.name}: {text}" for task, text in pairs)])

    def __str__(self) -> str:
        return self.joined([str(result) for result in self.results])


def headline(score: float, points: float, *, is_held: bool) -> str:
    earned = f"{score:g} of {points:g} points"
    return f"{earned} so far. The mark is held for the staff." if is_held else f"{earned}."


def graded(problem_set: ProblemSet, runner: Runner) -> Result:
    """Mark what `runner` gives on each of the problems."""
    decisions, run = deciding_runs(problem_set.task, problem_set.exercises, runner)

    def mark_again(place: int, task: Task, exercise: Exercise, explain: bool) -> Mark:
        """Mark the stored reply to problem number `place`, as if `exercise` had been set."""
        attempt = decisions[place].attempt
        # With a runner, `mark` may call the student's function again to look for a cause. It gets
        # none if the reply is being tried against a problem other than the one that it answered.
        same_runner = runner if exercise is attempt.mark.exercise else None
        return mark(task, exercise, attempt.reply, explain, attempt.run, same_runner)

    marks = [decision.attempt.mark for decision in decisions]
    # The runs were marked without a search for causes, which is slow. Now the failures get one.
    for place, marked in enumerate(marks):
        if marked.credit < 1 and marked.answer:
            marks[place] = mark_again(place, problem_set.task, marked.exercise, explain=True)
    marks = _without_unearned_credit(reconciled(problem_set.task, marks, mark_again))
    return Result(problem_set, tuple(map(_with_full_summary, marks, decisions)), run)


def _without_unearned_credit(marks: list[Mark]) -> list[Mark]:
    """Give no points for "not separable" to a submission that solves no separable problem.

    Otherwise a function with no body, which returns None, would earn them.
    """
    separable_credits = [marked.credit for marked in marks if not marked.exercise.is_infeasible]
    if not separable_credits or any(separable_credits):
        return marks
    message = "This counts only if a separable problem earns points too."
    return [
        replace(marked, credit=0.0, summary=message) if marked.credit else marked
        for marked in marks
    ]


def _with_full_summary(marked: Mark, decision: Decision) -> Mark:
    """Add to the summary how the runs went, and what each quantity earns."""
    sentences = [marked.summary]
    if 0 < decision.passes < decision.runs:
        sentences.append(f"{decision.passes} of {decision.runs} runs passed.")
    if marked.credit and marked.shares:
        earned = ", ".join(f"{name} {share:.0%}" for name, share in marked.shares.items())
        sentences.append(f"Of its share, each earns: {earned}.")
    return replace(marked, summary=" ".join(sentences))


def graded_with_example(problem_set: ProblemSet, runner: Runner) -> Result:
    """Mark what `runner` gives, and look for a small problem that it fails."""
    seconds = []

    def timed(requests: list[Request]) -> Run:
        run = runner(requests)
        seconds.append(run.seconds)
        return run

    result = graded(problem_set, timed)
    if not worth_showing(result.marks):
        return result
    # Shrinking takes about as many calls as the first runs, so a slow solver goes without.
    is_quick = sum(seconds) < problem_set.task.settings.timeout * len(result.marks)
    return replace(result, tiny_failure=smallest_failure(problem_set, runner, is_quick=is_quick))


def graded_apart(
    problem_set: ProblemSet, submission: Submission, stop: threading.Event | None = None
) -> Result:
    """Grade one task of a submission in a process of its own, which no other task shares."""
    with running_apart(submission, problem_set.task, stop) as runner:
        result = graded_with_example(problem_set, runner)
    used = submission.imports(["qpsvm", *problem_set.task.settings.forbid_imports])
    return replace(result, flags=tuple(f"imports {module}" for module in used))


@contextlib.contextmanager
def running_apart(
    submission: Submission, task: Task, stop: threading.Event | None
) -> Iterator[Runner]:
    """Hold `MARKING_LOCK`, and yield a runner that lets go of it while the submission works."""
    isolated = Isolated(submission, task, stop or threading.Event())

    def runner(requests: list[Request]) -> Run:
        MARKING_LOCK.release()
        try:
            return isolated.run(requests)
        finally:
            MARKING_LOCK.acquire()

    with contextlib.closing(isolated), MARKING_LOCK:
        yield runner
