"""An assignment made to be graded elsewhere: on Gradescope, or by a student at home.

It carries its problems, and the files that a submission needs. It has no seed, no reference and
none of the teacher's data files.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.exercise import Exercise
from qpsvm.teaching.homework.pieces.teachers_reference import TeachersReference
from qpsvm.teaching.homework.problems.problem_file import problem_record
from qpsvm.teaching.homework.problems.problem_set import ProblemSet
from qpsvm.teaching.students import file_stem

_KEYS_NOT_COPIED = ("seed", "reference", "data", "problems", "files", "adapter")
"""The TOML keys that are the teacher's secret, or that name a path on the teacher's machine."""


def exported_keys(task: Task, problem_file: str) -> dict[str, Any]:
    """Return the task's table for the exported TOML file, which lies beside its `course_files`."""
    keys = {key: value for key, value in task.table.items() if key not in _KEYS_NOT_COPIED}
    if isinstance(task.piece, TeachersReference):
        keys["judge"] = "reference"
    if task.files:
        keys["files"] = list(task.files)
    if task.adapter:
        keys["adapter"] = _adapter_file(task, task.adapter.title)
    return keys | {"problem_file": problem_file}


def course_files(tasks: Iterable[Task]) -> dict[str, bytes]:
    """Return the tasks' `files` and adapters, by the paths that `exported_keys` gives them."""
    contents: dict[str, bytes] = {}
    for task in tasks:
        contents |= {name: path.read_bytes() for name, path in task.files.items()}
        if task.adapter:
            contents[_adapter_file(task, task.adapter.title)] = task.adapter.path.read_bytes()
    return contents


def exported_problems(
    graded_on: Iterable[tuple[ProblemSet, Iterable[Exercise]]],
) -> dict[str, list[dict[str, Any]]]:
    """Return the content of a `problem_file`, given the problems that each task is graded on."""
    lists: dict[str, list[dict[str, Any]]] = {"problems": [], "small": [], "practice": []}
    for problem_set, exercises in graded_on:
        kinds = {"problems": exercises, "small": problem_set.tiny, "practice": problem_set.practice}
        for which, members in kinds.items():
            lists[which] += [problem_record(problem_set.task, exercise) for exercise in members]
    return lists


def _adapter_file(task: Task, title: str) -> str:
    return f"adapters/{file_stem(task.name)}/{title}"
