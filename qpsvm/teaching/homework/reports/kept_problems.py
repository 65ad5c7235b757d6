"""The problems that an output folder was graded on, as its `keys/` holds them.

A later qpsvm or NumPy may draw other problems from the same seed. A late student must still get
those of the class.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from qpsvm.errors import InputError
from qpsvm.formulations.symbols import parameters
from qpsvm.keys.loading import load
from qpsvm.keys.writing import key_record
from qpsvm.rendering.records import to_json
from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.exercise import Exercise
from qpsvm.teaching.homework.pieces.piece import answers_with
from qpsvm.teaching.homework.problems.own_data import own_exercises
from qpsvm.teaching.homework.problems.problem_file import as_lists, problem_of, problem_record
from qpsvm.teaching.homework.problems.problem_set import ProblemSet

_KEYS_THAT_DECIDE_NO_MARK = (
    "timeout",
    "memory",
    "file",
    "reference",
    "forbid_imports",
    "data",
    "files",
    "description",
)
"""The task's keys that may change between runs without making earlier marks stale.

`data` is among them because the numbers in its files are compared, and not their paths.
"""


def marking_terms(task: Task) -> bytes:
    """Return all that decides a mark, apart from the problems."""
    table = {
        key: value for key, value in task.table.items() if key not in _KEYS_THAT_DECIDE_NO_MARK
    }
    adapter = task.adapter.source if task.adapter else ""
    return (json.dumps(table, sort_keys=True) + adapter).encode()


def paper_digest(problem_sets: Iterable[ProblemSet]) -> str:
    """Return a hash of each task's `marking_terms` and problems. A result stores it as "paper"."""
    digest = hashlib.sha256()
    for problem_set in problem_sets:
        digest.update(marking_terms(problem_set.task))
        for exercise in problem_set.exercises:
            digest.update(repr(exercise.form).encode() + _data_bytes(exercise))
            for values in (*exercise.inputs, *exercise.answers):
                digest.update(json.dumps(as_lists(values), sort_keys=True).encode())
    return digest.hexdigest()


def problem_files(task: Task, exercises: Iterable[Exercise]) -> dict[str, str]:
    """Return each problem's table and what is right on it, by file name.

    That is an answer key with the optimum, or for a piece each call with its right answer.
    """
    files = {}
    for exercise in exercises:
        files[f"{exercise.name}.csv"] = exercise.csv()
        if task.piece and exercise.inputs:
            right = [as_lists(answer) for answer in answers_with(task.piece, exercise)]
            record = problem_record(task, exercise) | {"right": right}
            files[f"{exercise.name}.json"] = json.dumps(record) + "\n"
        else:
            key = key_record(exercise.exact_answer, {})
            files[f"{exercise.name}.key.json"] = to_json(key) + "\n"
    return files


def own_data(task: Task) -> list[bytes]:
    """Return the numbers of the teacher's files, each once."""
    return sorted({_data_bytes(exercise) for exercise in own_exercises(task)})


def kept_problems(keys: Path, task: Task, rows: Sequence[Mapping[str, Any]]) -> ProblemSet | None:
    """Return the problems in the folder `keys`, if this task marked any of `rows` on them.

    `rows` are the task's stored results, one for each submission. A row's "gaps" has an entry for
    each problem, and its "paper" is their `paper_digest`. Returns None if no row's digest fits, and
    also if the teacher's data files now hold other numbers than the kept problems do.
    """
    drawn = _read_series(keys, "problem", task)
    teachers = _read_series(keys, "data", task)
    digests = {row["paper"] for row in rows}
    # The folder may also hold further problems, from a run under other settings. A row says only
    # how many problems it was marked on, so try each split into drawn ones and the teacher's.
    for count in {len(row["gaps"]) for row in rows}:
        for teachers_count in range(min(count, len(teachers)) + 1):
            from_teacher = teachers[:teachers_count]
            candidate = ProblemSet(task, (*drawn[: count - teachers_count], *from_teacher))
            if paper_digest([candidate]) in digests:
                data = sorted({_data_bytes(exercise) for exercise in from_teacher})
                return candidate if data == own_data(task) else None
    return None


def _read_series(keys: Path, prefix: str, task: Task) -> list[Exercise]:
    """Read PREFIX-1, PREFIX-2 and so on, up to the first that is missing or does not fit."""
    exercises: list[Exercise] = []
    while True:
        try:
            exercises.append(_read_exercise(keys, f"{prefix}-{len(exercises) + 1}", task))
        except (OSError, ValueError, LookupError, InputError):
            return exercises


def _read_exercise(keys: Path, name: str, task: Task) -> Exercise:
    if (keys / f"{name}.json").exists():
        return problem_of(task, json.loads((keys / f"{name}.json").read_bytes()))
    stored = load(keys / f"{name}.key.json").formulation
    form = task.form.replace(kernel=stored.kernel, **parameters(stored))
    table = np.loadtxt(keys / f"{name}.csv", delimiter=",", skiprows=1, ndmin=2)
    y = table[:, -1] if form.task == "targets" else table[:, -1].astype(int)
    return Exercise(name, table[:, :-1].copy(), y.copy(), form, task.symbols)


def _data_bytes(exercise: Exercise) -> bytes:
    return exercise.X.tobytes() + exercise.y.tobytes()
