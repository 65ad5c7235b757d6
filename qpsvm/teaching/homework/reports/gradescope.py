"""Gradescope's results.json, and the program that the autograder's zip runs."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

from qpsvm.storage.atomic import write_atomically
from qpsvm.teaching.homework.assignment.assignment_file import Assignment, assignment
from qpsvm.teaching.homework.problems.problem_set import Paper, ProblemSet
from qpsvm.teaching.homework.reports.discretion import discreet
from qpsvm.teaching.homework.reports.export import course_files, exported_keys, exported_problems
from qpsvm.teaching.homework.reports.standing import Standing
from qpsvm.teaching.homework.reports.text import notes
from qpsvm.teaching.homework.results import Grade, Result, graded_apart, headline
from qpsvm.teaching.homework.running.submissions import Submission

_PAPER_FILE = "paper.json"
"""The file in the zip that holds the assignment and its problems."""
_FILES_FOLDER = "files"
_BY_THE_STAFF = "Scores given by the staff"
"""The name of the entry among the tests that holds the overrides."""


def record(grade: Grade) -> dict[str, Any]:
    """Return a grade as Gradescope reads it. Every format is text, so nothing becomes markup."""
    texts = ["\n".join([result.headline, *notes(result)]) for result in grade.results]
    first_line, *rest = grade.joined(texts).split("\n")
    flags = [f"Flagged for the staff: {flag}." for flag in grade.flags]
    return {
        "score": grade.score,
        "output": "\n".join([first_line, *flags, *rest]),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "tests": [test for result in grade.results for test in _tests(grade.assignment, result)],
    }


def _tests(asked: Assignment, result: Result) -> list[dict[str, Any]]:
    explained: set[str] = set()
    task = result.problem_set.task
    return [
        {
            "name": asked.qualified(task, f"{mark.exercise.name} ({mark.exercise})", ": "),
            "score": mark.credit * result.points_each,
            "max_score": result.points_each,
            "status": "passed" if mark.credit == 1 else "failed",
            "output": "\n".join([mark.summary, *mark.explanation(explained)]),
            "visibility": "visible",
        }
        for mark in result.marks
    ]


def with_overrides(saved: dict[str, Any], standing: Standing) -> dict[str, Any]:
    """Return a saved `record` with the teacher's overrides, in place of any earlier ones."""
    tests = [test for test in saved["tests"] if test["name"] != _BY_THE_STAFF]
    lines = [
        f"{task.name}: {task.override.score:g} of {task.points:g} points. {task.override.reason}"
        for task in standing.tasks
        if task.override
    ]
    if lines:
        change = round(standing.earned - standing.row["score"], 6)
        entry = {"name": _BY_THE_STAFF, "score": change, "output": "\n".join(lines)}
        tests.append(entry | {"visibility": "visible"})
    _, *rest = saved["output"].split("\n")
    first_line = headline(standing.earned, standing.points, is_held=standing.is_held)
    output = "\n".join([first_line, *rest])
    return saved | {"score": standing.earned, "output": output, "tests": tests}


def source_files(paper: Paper) -> dict[str, bytes]:
    """Return what the zip carries of the assignment: the problems that the teacher saw."""
    tasks = paper.assignment.tasks
    table = {"task": [exported_keys(task, f"../{_PAPER_FILE}") for task in tasks]}
    problems = exported_problems((each, each.exercises) for each in paper.problem_sets)
    files = {f"{_FILES_FOLDER}/{name}": data for name, data in course_files(tasks).items()}
    return files | {_PAPER_FILE: json.dumps({"assignment": table, **problems}).encode()}


def main(folder: str) -> None:
    """Grade FOLDER/submission by FOLDER/source, into FOLDER/results."""
    root = Path(folder)
    source = root / "source"
    table = json.loads((source / _PAPER_FILE).read_bytes())["assignment"]
    asked = assignment(table, source / _FILES_FOLDER)
    with Submission("submission", root / "submission").unpacked() as submission:
        results = [graded_apart(ProblemSet.of(task), submission) for task in asked.tasks]
        grade = Grade(asked, tuple(results))
        # Gradescope shows this to the staff alone.
        print(grade, *(result.run.output for result in results), sep="\n\n")
        shown = discreet(grade, submission)
    (root / "results").mkdir(exist_ok=True)
    write_atomically(root / "results" / "results.json", json.dumps(record(shown), indent=1))


if __name__ == "__main__":
    main(sys.argv[1])
