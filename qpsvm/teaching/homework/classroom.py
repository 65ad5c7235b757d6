"""Selecting problems that the reference passes, and grading a class on them.

The reference is the teacher's own solution, which a task may name.
"""

from __future__ import annotations

import functools
import os
import pickle
import platform
import threading
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

import joblib

from qpsvm.arithmetic.threads import cached_property
from qpsvm.errors import InputError
from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.exercise import Exercise
from qpsvm.teaching.homework.problems.problem_set import Paper, ProblemSet
from qpsvm.teaching.homework.problems.reference_answers import reference_submission
from qpsvm.teaching.homework.reports.discretion import discreet
from qpsvm.teaching.homework.reports.folder import Entry, Folder
from qpsvm.teaching.homework.reports.practice import home_tolerance
from qpsvm.teaching.homework.results import MARKING_LOCK, Grade, Result, graded_apart
from qpsvm.teaching.homework.running.submissions import Submission
from qpsvm.teaching.homework.settings import MAX_SELECTION_ROUNDS, OPENING_PROBLEMS
from qpsvm.teaching.mistakes import UNEXPLAINED

_CODES_OF_A_HARD_PROBLEM = {"not-converged", "timeout", UNEXPLAINED}
"""The diagnoses that may be the problem's fault. Any other is a mistake in the reference."""


def select_problems(task: Task, kept: ProblemSet | None = None) -> tuple[ProblemSet, Result | None]:
    """Return the problems and the reference's result, which `require_full_marks` judges.

    `kept` has the problems of an earlier run, which then stay as they are.
    """
    reference = reference_submission(task)
    if reference is None:
        return kept or ProblemSet.of(task), None
    if kept:
        return kept, graded_apart(kept, reference)
    result = _redrawn_until_passed(task, reference)
    return result.problem_set, result


def _redrawn_until_passed(task: Task, reference: Submission) -> Result:
    """Grade the reference, and replace the generated problems that are too hard for it.

    A new problem set is taken only if the reference passes it, and it exposes every mistake that
    the first set does. Otherwise the result on the first set is returned.
    """
    first = graded_apart(ProblemSet.of(task), reference)
    latest = first
    unfair: list[Exercise] = []
    for _ in range(MAX_SELECTION_ROUNDS - 1):
        if first.passed or not _may_blame_the_problems(latest):
            break
        unfair += [mark.exercise for mark in latest.marks if mark.credit < 1]
        latest = graded_apart(ProblemSet.of(task, unfair), reference)
        if latest.passed and set(latest.problem_set.unseen) <= set(first.problem_set.unseen):
            return latest
    return first


def _may_blame_the_problems(result: Result) -> bool:
    """Whether other problems might let the reference pass.

    It must have earned some points, failed only generated problems, and shown no known mistake.
    """
    failed = [mark.exercise for mark in result.marks if mark.credit < 1]
    return (
        bool(result.score)
        and all(exercise.is_drawn for exercise in failed)
        and _CODES_OF_A_HARD_PROBLEM.issuperset(result.diagnosis)
    )


def require_full_marks(reference: Result | None) -> None:
    """Raise `InputError` if there is a reference, and it has lost points."""
    if reference is not None and not reference.passed:
        task = reference.problem_set.task
        where = f" in the task {task.name!r}" if task.other_functions else ""
        raise InputError(
            f"The reference must earn full marks{where}, but earns {reference}\n"
            "Mend it, or raise the tolerance or the timeout."
        )


def reference_at_home(problem_set: ProblemSet) -> Result | None:
    """Return what the reference earns on the problems with which students check themselves.

    Returns None if the task has no reference, or if no such problems are generated for it.
    """
    task = problem_set.task
    reference = reference_submission(task)
    if reference is None or not task.can_be_drawn or task.problem_file:
        return None
    at_home = replace(task, tolerance=home_tolerance(task))
    return graded_apart(ProblemSet(at_home, tuple(problem_set.home)), reference)


def graded_on(paper: Paper, files: Submission, stop: threading.Event | None = None) -> Grade:
    """Grade each task of a submission that has been unpacked."""
    results = [graded_apart(problem_set, files, stop) for problem_set in paper.problem_sets]
    return Grade(paper.assignment, tuple(results))


def graded_at_home(paper: Paper, files: Submission) -> Grade:
    """Grade as `graded_on` does, but give up on a task whose first problems all time out."""
    results = []
    for problem_set in paper.problem_sets:
        opening = replace(problem_set, exercises=problem_set.exercises[:OPENING_PROBLEMS])
        result = graded_apart(opening, files)
        if not all(mark.has_any(["timeout"]) for mark in result.marks):
            result = graded_apart(problem_set, files)
        results.append(result)
    return Grade(paper.assignment, tuple(results))


def grade_class(
    paper: Paper, submissions: Sequence[Submission], folder: Folder, jobs: int
) -> Generator[Entry]:
    """Yield each result once it is saved. Closing the iterator stops what is running here."""
    grader = _Grader(paper)
    # Threads are enough, since each mostly waits for a submission's own process.
    pool = joblib.Parallel(jobs, prefer="threads", batch_size=1, return_as="generator_unordered")
    try:
        for submission, entry in pool(map(joblib.delayed(grader.grade), submissions)):
            folder.add(paper, submission, entry)
            yield entry
    finally:
        grader.stop.set()
        folder.write_summary(paper)


class _Grader:
    """What the submissions of a class share. A worker in another process has one of its own."""

    def __init__(self, paper: Paper) -> None:
        self.paper = paper
        self.stop = threading.Event()

    def grade(self, submission: Submission) -> tuple[Submission, Entry]:
        """Grade one submission, and return it with what the output folder keeps of it."""
        tasks = self.paper.assignment.tasks
        course_files = [path for task in tasks for path in task.files.values()]
        for path in (submission.path, *course_files):
            if not os.path.lexists(path):  # a missing file must not become a mark of 0
                raise InputError(
                    f"{path} is missing on {platform.node()}. Every machine that grades must see "
                    "the submissions and the course's files under the same paths."
                )
        with submission.unpacked() as files:
            grade = graded_on(self.paper, files, self.stop)
            shown = discreet(grade, files, self.stop)
        with MARKING_LOCK:  # writing a feedback page may solve its example exactly
            return submission, Entry.of(submission, grade, shown)

    def __reduce__(self) -> tuple[Any, ...]:
        """Travel to a worker as bytes that are pickled once, and unpickled once there."""
        return _received, (self._pickled,)

    @cached_property
    def _pickled(self) -> bytes:
        return pickle.dumps(self.paper)


@functools.lru_cache(maxsize=1)
def _received(pickled: bytes) -> _Grader:
    """Return a worker's grader.

    It is cached, so that the optima solved to diagnose one submission are reused for the next.
    """
    return _Grader(pickle.loads(pickled))
