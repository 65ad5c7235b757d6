"""One-line checks for pytest, nbgrader and otter-grader."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qpsvm.errors import InputError
from qpsvm.grading import assignment as assignments
from qpsvm.grading.classroom import require_full_marks, set_paper
from qpsvm.grading.isolation import run_here
from qpsvm.grading.paper import Paper
from qpsvm.grading.results import Result, graded, graded_apart
from qpsvm.grading.submissions import submissions

AssignmentLike = str | os.PathLike[str] | Mapping[str, Any]


def require(solver: Any, assignment: AssignmentLike) -> None:
    """Raise `AssertionError`, with the feedback, unless `solver` earns full marks.

    Parameters
    ----------
    solver
        The student's function or class, which is called here with no limit on time or memory.
        Or the path of a submission, which runs in a process of its own as under `qpsvm grade`.
    assignment
        The path of an assignment file, or its keys as a dict.

    >>> homework = {"formulation": "li-soft", "function": "train", "returns": ["w", "b"]}
    >>> require(None, homework)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    AssertionError: 0 of 100 points...
    """
    __tracebackhide__ = True
    result = _result(solver, assignment)
    if not result.passed:
        raise AssertionError(str(result))


def score(solver: Any, assignment: AssignmentLike) -> float:
    """Return the points that `solver` earns, from 0 to the assignment's `points`.

    It takes what `require` takes, and nothing that the solver prints or warns gets through. As
    the last line of an nbgrader cell it gives partial credit.
    """
    return float(_result(solver, assignment).score)


def _result(solver: Any, assignment: AssignmentLike) -> Result:
    if isinstance(assignment, Mapping):
        asked = assignments.assignment(assignment, Path())
    elif isinstance(assignment, str | os.PathLike):
        asked = assignments.read_assignment(assignment)
    else:
        raise InputError("Give the solver first, then the assignment: a file's path, or a dict.")
    paper = _paper(asked) if asked.data or asked.reference else _drawn(json.dumps(asked.table))
    if isinstance(solver, str | os.PathLike):
        return graded_apart(paper, submissions([Path(solver)], {})[0])
    return graded(paper, functools.partial(run_here, solver))


def _paper(asked: assignments.Assignment) -> Paper:
    paper, reference = set_paper(asked)
    require_full_marks(reference)
    return paper


@functools.lru_cache(maxsize=16)
def _drawn(table: str) -> Paper:
    """A paper that depends on no other file is chosen once, however many tests use it."""
    return _paper(assignments.assignment(json.loads(table), Path()))
