"""One-line checks for pytest, nbgrader and otter-grader."""

from __future__ import annotations

import builtins
import contextlib
import functools
import inspect
import io
import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from qpsvm.errors import InputError, unknown_name
from qpsvm.teaching.homework.assignment import assignment_file
from qpsvm.teaching.homework.assignment.task import Task, read_task
from qpsvm.teaching.homework.classroom import (
    graded_at_home,
    graded_on,
    require_full_marks,
    select_problems,
)
from qpsvm.teaching.homework.problems.problem_set import Paper, ProblemSet
from qpsvm.teaching.homework.reports.text import at_home
from qpsvm.teaching.homework.results import MARKING_LOCK, Grade, graded, graded_with_example
from qpsvm.teaching.homework.running.child.adapting import adapted
from qpsvm.teaching.homework.running.isolation import run_here
from qpsvm.teaching.homework.running.submissions import as_given

AssignmentLike = str | os.PathLike[str] | Mapping[str, Any]


def require(solver: Any, assignment: AssignmentLike, *, task: str | None = None) -> None:
    """Raise `AssertionError`, with the feedback, unless `solver` earns full marks.

    Parameters
    ----------
    solver
        The student's function or class, which is called here with no limit on time or memory.
        Or the path of a submission, which runs in a process of its own as under `qpsvm grade`.
        Or a module or `globals()`, in which each task finds its function by name.
    assignment
        The path of an assignment file, or its keys as a dict. Without a `seed`, a secret one is
        kept beside the file, or for a dict in the folder `.qpsvm` of your home.
    task
        The name of the one task to grade. By default all are graded.

    Notes
    -----
    Neither this nor `score` lets the solver write to standard error, and None in place of the
    solver is a failure. An isolated submission runs beside the course's `files`. If `solver` is
    a function, the global names of its module stand for the rest of the submission: the other
    tasks look for their functions there, and so does an `adapter`.

    Examples
    --------
    >>> homework = {"formulation": "li-soft", "function": "train", "returns": ["w", "b"]}
    >>> require(None, homework)  # doctest: +SKIP
    Traceback (most recent call last):
    AssertionError: 0 of 100 points...
    """
    __tracebackhide__ = True
    grade = _grade(solver, assignment, task)
    if not grade.passed:
        raise AssertionError(at_home(grade) if grade.assignment.is_practice else str(grade))


def score(solver: Any, assignment: AssignmentLike, *, task: str | None = None) -> float:
    """Return the points that `solver` earns, from 0 to the sum of the tasks' `points`.

    It takes what `require` takes, and nothing that the solver prints or warns gets through. As
    the last line of an nbgrader cell it gives partial credit.
    """
    return float(_grade(solver, assignment, task).score)


def _grade(solver: Any, assignment: AssignmentLike, task_name: str | None) -> Grade:
    """Grade a path in processes of its own, and anything else in this process."""
    asked = _read(assignment)
    if task_name is not None:
        by_name = {task.name: task for task in asked.tasks}
        if task_name not in by_name:
            raise unknown_name("task", task_name, by_name)
        asked = replace(asked, tasks=(by_name[task_name],))
    # A new secret seed is announced on standard error, for which nbgrader gives a cell 0.
    with contextlib.redirect_stderr(io.StringIO()):
        paper = Paper(asked, tuple(map(_problem_set, asked.tasks)))
    if isinstance(solver, str | os.PathLike):
        with as_given([Path(solver)])[0].unpacked() as submission:
            if asked.is_practice:
                return graded_at_home(paper, submission)
            return graded_on(paper, submission)

    grading = graded_with_example if asked.is_practice else graded
    results = []
    for problem_set in paper.problem_sets:
        function = _function_for(problem_set.task, solver, is_only=not asked.has_several_tasks)
        runner = functools.partial(run_here, function)
        with MARKING_LOCK:
            results.append(grading(problem_set, runner))
    return Grade(asked, tuple(results))


def _read(assignment: AssignmentLike) -> assignment_file.Assignment:
    if isinstance(assignment, Mapping):
        return assignment_file.assignment(assignment, Path())
    if isinstance(assignment, str | os.PathLike):
        return assignment_file.read_assignment(assignment)
    raise InputError("Give the solver first, then the assignment: a file's path, or a dict.")


def _function_for(task: Task, solver: Any, *, is_only: bool) -> Any:
    """Return the student's function for a task, or None if it is not found.

    It is looked up by name in `solver`, if that is a module or a dict. If `solver` is a function or
    a class, and `is_only` says that there is no other task, it is used whatever its name. With
    several tasks, the name is looked up among `solver` and the globals around it. Any other
    `solver` is returned as it is, and fails when it is run.

    If the task has an adapter, the result is the teacher's function that calls the student's.
    """
    target = task.signature.target
    if isinstance(solver, ModuleType):
        names = vars(solver)
    elif isinstance(solver, Mapping):
        names = dict(solver)
    elif callable(solver):
        around = getattr(solver, "__globals__", None) or vars(inspect.getmodule(solver) or builtins)
        names = {**around, target if is_only else getattr(solver, "__name__", ""): solver}
    else:
        return solver
    if task.adapter and target in names:
        return adapted(SimpleNamespace(**names), task.adapter.title, task.adapter.source)
    return names.get(target)


def _problem_set(task: Task) -> ProblemSet:
    needs_files = task.data or task.reference or task.adapter or task.files or task.problem_file
    if needs_files:  # the files may change between two checks, so nothing is cached
        problem_set, reference = select_problems(task)
        require_full_marks(reference)
        return problem_set
    return _cached_problem_set(json.dumps({**task.table, "seed": task.seed()}))


@functools.lru_cache(maxsize=16)
def _cached_problem_set(table: str) -> ProblemSet:
    """Return the problems for a task's keys in this JSON text, chosen once for all of the tests."""
    return ProblemSet.of(read_task(json.loads(table), Path(), None))
