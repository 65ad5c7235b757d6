"""The folder `practice`, with which students check their work before they hand it in.

Nothing in it depends on the secret seed, or on the teacher's data.
"""

from __future__ import annotations

import json
import textwrap
from dataclasses import replace
from pathlib import Path
from typing import Any

from qpsvm.storage.guard import OutputFolder
from qpsvm.teaching.homework.assignment.assignment_file import Assignment
from qpsvm.teaching.homework.assignment.handout import handout, starter
from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.exercise import Exercise
from qpsvm.teaching.homework.problems.problem_set import Paper, ProblemSet
from qpsvm.teaching.homework.reports.export import course_files, exported_keys, exported_problems
from qpsvm.teaching.homework.reports.kept_problems import problem_files
from qpsvm.teaching.homework.settings import HOME_TOLERANCE_SHARE

PRACTICE = "practice"
_PROBLEMS = "practice-*"
_PROBLEM_FILE = "problems.json"
_HOW_TO_CHECK = """\
Copy starter.py to mine.py, and fill it in. Then check it from the folder above this one:

    qpsvm grade practice/assignment.toml mine.py

In a notebook, run this in a cell after your functions:

    from qpsvm.grading import require
    require(globals(), "practice/assignment.toml")

That is the real grader, on other problems than those that you will be graded on. It has more
of them and a tighter tolerance, so what passes here is very likely to pass there. Only the
command enforces the time and the memory."""


def write_practice(path: Path, paper: Paper) -> None:
    """Write the hand-out and the practice problems, in place of those of an earlier dry run."""
    asked = paper.assignment
    at_home = [each for each in paper.problem_sets if each.task.can_be_drawn]
    tasks = [_without_secret_files(each.task, asked) for each in at_home]
    files: dict[str, str | bytes] = {**course_files(tasks)}
    for problem_set in paper.problem_sets:
        task = problem_set.task
        keys = problem_files(task, _problems_with_keys(problem_set))
        files |= {asked.subfolder(task) + name: text for name, text in keys.items()}
    files["README.txt"] = _readme(paper)
    files["starter.py"] = starter(asked)
    if at_home:
        files["assignment.toml"] = _assignment_text(asked.title, tasks)
        files[_PROBLEM_FILE] = json.dumps(exported_problems((each, each.home) for each in at_home))

    # A ledger lists the files that qpsvm wrote, and so may replace. This folder has its own, so
    # that a dry run of a changed assignment may replace it. Version 0.2 kept no ledger, so its
    # files are recognised by their names.
    has_problems = (path / "practice-1.key.json").exists()
    files_of_version_2 = [_PROBLEMS, "README.txt"] if has_problems else []
    folder = OutputFolder(path, PRACTICE, files_of_version_2)
    folder.write(files)

    # Remove what an earlier dry run wrote and this one did not. An empty file is kept, since
    # `may_replace` accepts any empty file, even one that qpsvm did not write.
    for file in path.rglob("*"):
        name = file.relative_to(path).as_posix()
        is_outdated = name not in files and file.is_file() and file.stat().st_size
        if is_outdated and folder.may_replace(name):
            folder.remove(name)


def home_tolerance(task: Task) -> float:
    return float(f"{HOME_TOLERANCE_SHARE * task.tolerance:.2g}")


def _without_secret_files(task: Task, asked: Assignment) -> Task:
    """Leave out of `files` what any task is graded on or by, even if a submission may read it."""
    secrets = [other.reference for other in asked.tasks if other.reference]
    for other in asked.tasks:
        for path, selection in other.data:
            secrets += [path, *([Path(selection.labels)] if selection.labels else [])]
    resolved = {path.resolve() for path in secrets}
    files = {name: path for name, path in task.files.items() if path.resolve() not in resolved}
    return replace(task, files=files)


def _readme(paper: Paper) -> str:
    asked = paper.assignment
    parts = [asked.title] if asked.title else []
    parts.append(_HOW_TO_CHECK)
    for problem_set in paper.problem_sets:
        task = problem_set.task
        heading = f"{task.name}: {task.settings.points:g} points"
        parts += [f"{heading}\n{'-' * len(heading)}", handout(task), _terms(task)]
        parts += _listed_problems(problem_set, asked.subfolder(task))
    return "\n\n".join(parts) + "\n"


def _terms(task: Task) -> str:
    """Say how close an answer must be, and what a call may use."""
    measure = "The objective of your answer may lie above the optimum by"
    if task.piece:
        measure = "Your answer may differ from the right one by"
    elif task.settings.judge == "dual":
        measure = "The dual objective of your answer may fall short of the optimum by"
    sentences = [f"{measure} a relative tolerance of {task.tolerance:g}."]
    sentences += [f"Up to {gap:g} earns {credit:.0%}." for gap, credit in task.tiers]
    if task.can_be_drawn:
        sentences.append(f"In this folder's check, the tolerance is {home_tolerance(task):g}.")
    else:
        sentences.append("This folder's check leaves this task out.")
    if task.data:
        sentences.append("You will also be graded on the course's own data, which may be harder.")
    settings = task.settings
    seconds = f"{settings.timeout:g} {'second' if settings.timeout == 1 else 'seconds'}"
    sentences.append(f"A call may take {seconds}, and your code {settings.memory:g} MB.")
    return textwrap.fill(" ".join(sentences), 96)


def _problems_with_keys(problem_set: ProblemSet) -> list[Exercise]:
    """Return the practice problems that are handed out as a table with an answer key.

    A task that asks for a piece of an SVM, such as one update, has no optimum to put in a key.
    Its problems are those that have `inputs`, and they are left out.
    """
    if not problem_set.task.settings.regulariser:
        return []  # the key would hold the optimum of an objective that the task never mentions
    return [exercise for exercise in problem_set.practice if not exercise.inputs]


def _listed_problems(problem_set: ProblemSet, subfolder: str) -> list[str]:
    exercises = _problems_with_keys(problem_set)
    if not exercises:
        return []
    lines = ["Practice problems. The last column is y, and NAME.key.json holds the optimum."]
    lines += [f"{subfolder}{exercise.name}.csv: {exercise}" for exercise in exercises]
    return ["\n".join(lines)]


def _assignment_text(title: str, tasks: list[Task]) -> str:
    lines = ["# Check your work with: qpsvm grade practice/assignment.toml mine.py"]
    if title:
        lines.append(f"title = {_as_toml(title)}")
    for task in tasks:
        keys = exported_keys(task, _PROBLEM_FILE) | {"tolerance": home_tolerance(task)}
        lines += ["", "[[task]]", *(f"{key} = {_as_toml(value)}" for key, value in keys.items())]
    return "\n".join(lines) + "\n"


def _as_toml(value: Any) -> str:
    """Write a value that tomllib has read. Text and truth values are as in JSON."""
    if isinstance(value, dict):
        pairs = [f"{_as_toml(key)} = {_as_toml(entry)}" for key, entry in value.items()]
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_as_toml, value))}]"
    if isinstance(value, float):
        return repr(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
