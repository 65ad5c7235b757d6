"""An assignment file, read and checked whole before anything runs.

Each `[[task]]` is a task, and the keys above the first one serve all of them. A file without any
`[[task]]` is itself the one task.
"""

from __future__ import annotations

import contextlib
import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from qpsvm.errors import InputError, unknown_name
from qpsvm.formulations.catalogue import CATALOGUE, Loss
from qpsvm.teaching.homework.assignment.task import Task, read_task
from qpsvm.teaching.schema import FORM_KEYS, Settings
from qpsvm.teaching.students import file_stem, identity
from qpsvm.teaching.toml_file import read_toml

_OWN_KEYS = ("title", "task")
"""The keys of the assignment as a whole, which no task inherits."""
_GRADEBOOK_COLUMNS = (
    "submission",
    "score",
    "max_score",
    "diagnosis",
    "flags",
    "path",
    "id",
    "late",
)
"""Each task has a column in the gradebook, so none may have one of these names."""


@dataclass(frozen=True, eq=False)
class Assignment:
    """One homework, which earns one total."""

    title: str
    tasks: tuple[Task, ...]

    @property
    def points(self) -> float:
        return round(sum(task.settings.points for task in self.tasks), 6)

    @property
    def has_several_tasks(self) -> bool:
        return len(self.tasks) > 1

    @property
    def is_practice(self) -> bool:
        """Whether its problems lie in a file, as they do for students, and so are no secret."""
        return all(task.problem_file for task in self.tasks)

    def qualified(self, task: Task, name: str, separator: str = " ") -> str:
        """Return the name of something that belongs to a task, after the task's if it needs it."""
        return f"{task.name}{separator}{name}" if self.has_several_tasks else name

    def subfolder(self, task: Task) -> str:
        """Return what comes before the name of a task's file, such as "steps/"."""
        return f"{file_stem(task.name)}/" if self.has_several_tasks else ""


def read_assignment(path: str | os.PathLike[str]) -> Assignment:
    file = Path(path)
    return read_toml(file, "assignment", lambda table: assignment(table, file.parent, file))


def assignment(table: Mapping[str, Any], folder: Path, file: Path | None = None) -> Assignment:
    """Build an assignment from its keys. The files that they name lie relative to `folder`."""
    title = table.get("title", "")
    if not isinstance(title, str):
        raise InputError(f"title must be text in quotes, not {title!r}.")
    shared = {key: value for key, value in table.items() if key not in _OWN_KEYS}
    known = [*Settings.model_fields, *FORM_KEYS, *_OWN_KEYS]
    for key in shared:
        if key not in known:
            raise unknown_name("key", key, known)
    if "task" not in table:
        tasks = [read_task(shared, folder, file)]
    else:
        tasks = _listed_tasks(table["task"], shared, folder, file)
    _refuse_clashing_names(tasks, file)
    _refuse_clashing_files(tasks)

    functions = [task.signature.target for task in tasks]
    for place, task in enumerate(tasks):
        tasks[place] = replace(task, other_functions=(*functions[:place], *functions[place + 1 :]))
    return Assignment(title, tuple(tasks))


def _listed_tasks(
    tables: Any, shared: Mapping[str, Any], folder: Path, file: Path | None
) -> list[Task]:
    is_list = isinstance(tables, list) and all(isinstance(table, Mapping) for table in tables)
    if not is_list or not tables:
        raise InputError("Begin each task with the line [[task]], in double brackets.")
    # A lam above the tasks is for those that have one. If none has, the first task refuses it.
    used = [_parameters_of({**shared, **table}) for table in tables]
    used_by_any = set().union(*used)
    tasks = []
    for place, table in enumerate(tables):
        for_others = used_by_any - used[place]
        inherited = {key: value for key, value in shared.items() if key not in for_others}
        try:
            if "title" in table:
                raise InputError("title is the assignment's. Move it above the first [[task]].")
            tasks.append(read_task({**inherited, **table}, folder, file))
        except InputError as error:
            name = f" {table['name']!r}" if "name" in table else ""
            raise InputError(f"In the task{name} ({_where(file, place)}): {error}") from None
    return tasks


def _parameters_of(table: Mapping[str, Any]) -> set[str]:
    """Return those of C, lam, epsilon and nu that a task's formulation has."""
    row = CATALOGUE.get(str(table.get("formulation")))
    if row is None:
        return set()
    further = {Loss.TUBE: "epsilon", Loss.SQUARED_TUBE: "epsilon", Loss.NU_TUBE: "nu"}
    return {name for name in (row.parameter, further.get(row.loss)) if name}


def _refuse_clashing_names(tasks: Sequence[Task], file: Path | None) -> None:
    """A name is a column, a folder and a cell of overrides.csv, and must be one task's in each."""
    places: dict[str, int] = {}
    for place, task in enumerate(tasks):
        has_column = len(tasks) > 1 or task.settings.name
        if has_column and identity(task.name) in _GRADEBOOK_COLUMNS:
            raise InputError(
                f"The gradebook has a column {task.name!r} already. Give the task another name "
                f"({_where(file, place, 'name')})."
            )
        first = places.setdefault(file_stem(identity(task.name)), place)
        if first != place:
            lines = f"{_where(file, first, 'name')} and {_where(file, place, 'name')}"
            raise InputError(
                f"Two tasks are called {task.name!r} ({lines}). Give each a name of its own."
            )


def _refuse_clashing_files(tasks: Sequence[Task]) -> None:
    """The course's files of all tasks share one folder, in the bundle and in `practice`."""
    files: dict[str, Path] = {}
    for task in tasks:
        for name, path in task.files.items():
            if files.setdefault(name, path.resolve()) != path.resolve():
                raise InputError(f"The tasks' files have two that are called {name}. Rename one.")


def _where(file: Path | None, place: int, key: str = "") -> str:
    """Return the line on which the task at this `place` starts, or on which it has the `key`.

    tomllib keeps no line numbers, so ever more of the file's first lines are parsed, until they
    hold the task or the key. Without a file, the result is like "task 2".
    """
    lines = file.read_text(encoding="utf-8-sig").split("\n") if file else []
    start = f"task {place + 1}"
    has_started = False
    for count in range(1, len(lines) + 1):
        with contextlib.suppress(tomllib.TOMLDecodeError, LookupError):
            table = tomllib.loads("\n".join(lines[:count]))["task"][place]
            if key in table:
                return f"line {count}"
            if not has_started:
                has_started = True
                start = f"line {count}"
    return start
