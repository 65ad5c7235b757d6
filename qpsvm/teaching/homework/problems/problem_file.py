"""Problems as JSON, for a Gradescope bundle, for `practice`, and for the keys of a piece.

Another qpsvm or NumPy may draw other problems from a seed, so whoever grades elsewhere gets the
problems themselves. A file has three lists: the graded "problems", and the "small" and "practice"
ones that illustrate a failure. Each entry names its task.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from qpsvm.errors import InputError
from qpsvm.formulations.symbols import parameters
from qpsvm.problem.kernels import named_kernel
from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.exercise import Exercise, Values


def problem_record(task: Task, exercise: Exercise) -> dict[str, Any]:
    """Return a problem as plain data. It has answers only if a reference is the judge."""
    return {
        "task": task.name,
        "name": exercise.name,
        "X": exercise.X.tolist(),
        "y": exercise.y.tolist(),
        "strength": {name: str(value) for name, value in parameters(exercise.form).items()},
        "kernel": {
            name: value if isinstance(value, int) else str(value)
            for name, value in vars(exercise.form.kernel).items()
        },
        "inputs": list(map(as_lists, exercise.inputs)),
        "answers": list(map(as_lists, exercise.answers)),
    }


def problem_of(task: Task, record: Mapping[str, Any]) -> Exercise:
    """Read what `problem_record` made."""
    kernel = named_kernel(task.kernels.name, **record["kernel"])
    return Exercise(
        name=record["name"],
        X=np.array(record["X"]),
        y=np.array(record["y"]),
        form=task.form.replace(kernel=kernel, **record["strength"]),
        symbols=task.symbols,
        inputs=tuple(map(_as_arrays, record["inputs"])),
        answers=tuple(map(_as_arrays, record["answers"])),
    )


def read_problems(task: Task, which: str) -> list[Exercise]:
    """Return the task's entries in one of the lists of its `problem_file`."""
    file = task.problem_file
    assert file is not None
    try:
        records = json.loads(file.read_bytes())[which]
        exercises = [problem_of(task, record) for record in records if record["task"] == task.name]
    except OSError as error:
        raise InputError(f"Cannot read the problems in {file}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{file} is damaged. Get a new copy of its folder.") from None
    if which == "problems" and not exercises:
        raise InputError(f"{file} has no problems for the task {task.name!r}.")
    return exercises


def as_lists(values: Values) -> dict[str, Any]:
    return {name: np.asarray(value).tolist() for name, value in values.items()}


def _as_arrays(values: Values) -> Values:
    return {
        name: np.array(value) if isinstance(value, list) else value
        for name, value in values.items()
    }
