"""The folder of outputs. Each result is saved as it arrives, so an interrupt loses none."""

from __future__ import annotations

import functools
import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from qpsvm.errors import InputError
from qpsvm.rendering.spreadsheets import csv_text
from qpsvm.rendering.text import label
from qpsvm.storage.guard import OutputFolder, owner_of
from qpsvm.teaching.course_systems.rosters import IMPORT_FILE, Roster
from qpsvm.teaching.gradebook import (
    FILES_OF_MARKS,
    GRADEBOOK,
    SUMMARY,
    GradebookLine,
    feedback_file,
    gradebook_text,
)
from qpsvm.teaching.homework.assignment.assignment_file import Assignment
from qpsvm.teaching.homework.marks import HELD
from qpsvm.teaching.homework.problems.problem_set import Paper
from qpsvm.teaching.homework.reports import gradescope, pages
from qpsvm.teaching.homework.reports.kept_problems import (
    kept_problems,
    marking_terms,
    own_data,
    paper_digest,
    problem_files,
)
from qpsvm.teaching.homework.reports.practice import PRACTICE, write_practice
from qpsvm.teaching.homework.reports.standing import Row, Standing
from qpsvm.teaching.homework.results import Grade, Result
from qpsvm.teaching.homework.running.submissions import Submission
from qpsvm.teaching.overrides import Override, read_overrides, start_overrides
from qpsvm.teaching.students import Student

_FILES_OF_VERSION_2 = (*FILES_OF_MARKS, IMPORT_FILE, "results/*", "keys/*")
"""What version 0.2, which kept no ledger, wrote into a folder."""
_SEED_OF_VERSION_2 = 0
"""The seed that version 0.2 took for an assignment that gave none."""


class Entry(NamedTuple):
    """All that is saved of a grade. It is plain data, which another machine can send."""

    row: Row
    page: str
    """The student's feedback, as HTML."""
    record: dict[str, Any]
    """The same feedback in Gradescope's format."""

    @classmethod
    def of(cls, submission: Submission, grade: Grade, shown: Grade) -> Entry:
        """The staff's row comes from `grade`, and the student's page from what is `shown`."""
        row: Row = {
            "submission": submission.name,
            "path": str(submission.path),
            "student": asdict(submission.student) if submission.student else None,
            "page": _page_file(submission),
            "flags": [*grade.flags, *_lateness_and_draft_flags(submission.student)],
            "files": submission.digest(),
            **_marks(grade.results),
            "tasks": [
                {"name": result.problem_set.task.name, **_marks([result])}
                for result in grade.results
            ],
        }
        page = pages.feedback(Standing.of(row, grade.assignment, {}), shown)
        return cls(row, page, gradescope.record(shown))


def _marks(results: Sequence[Result]) -> dict[str, Any]:
    """Return the entries of a `Row` that describe the marks in these tasks."""
    marks = [mark for result in results for mark in result.marks]
    # In reverse, so that each code ends up with its message from the first problem that has it.
    messages = {code: message for mark in reversed(marks) for code, message in mark.findings}
    return {
        "score": round(sum(result.score for result in results), 6),
        "diagnosis": list(dict.fromkeys(code for result in results for code in result.diagnosis)),
        "gaps": [mark.gap for mark in marks],
        "credits": [mark.credit for mark in marks],
        "messages": messages,
        "paper": paper_digest(result.problem_set for result in results),
    }


class Folder:
    """The marks of one assignment. Nothing is written until `write_practice` or `prepare`.

    Attributes
    ----------
    assignment
        The assignment, with the seed that this folder's problems were drawn from.
    kept
        For each task, the problems that earlier runs into this folder were marked on, or None.
    """

    def __init__(self, path: Path, assignment: Assignment, roster: Roster | None = None) -> None:
        self.path = path
        self.roster = roster
        rows = [_read_row(file) for file in path.glob("results/*.json")]
        self._rows = {_key(row): row for row in rows}
        self._overrides: dict[str, dict[str, Override]] = {}

        present_owner = owner_of(path)
        is_of_version_2 = present_owner is None and bool(self._rows)
        if all(task.given_seed is None for task in assignment.tasks):
            # A folder that version 0.2 began keeps that version's seed, and so its problems.
            tasks = [replace(task, given_seed=_SEED_OF_VERSION_2) for task in assignment.tasks]
            as_in_version_2 = replace(assignment, tasks=tuple(tasks))
            if is_of_version_2 or present_owner == _owner(as_in_version_2):
                assignment = as_in_version_2
        self.assignment = assignment
        owner = _owner(assignment)
        if present_owner not in (None, owner):
            raise self._another_assignment_error()
        self._files = OutputFolder(path, owner, _FILES_OF_VERSION_2 if is_of_version_2 else ())
        marks = [entry for row in rows for entry in row["tasks"]]
        self.kept = [
            kept_problems(path / "keys" / assignment.subfolder(task), task, marks)
            for task in assignment.tasks
        ]

    def names(self) -> dict[str, str]:
        """Return the names that earlier runs gave their submissions, by key."""
        return {key: row["submission"] for key, row in self._rows.items()}

    def students(self) -> list[Student]:
        """Return the students of a course system who have a result here."""
        students = [_student(row) for row in self._rows.values()]
        return [student for student in students if student]

    def absent(self) -> list[str]:
        """Return the names on the roster whose work no run into this folder has seen."""
        return self.roster.absent(self.students()) if self.roster else []

    def read_overrides(self, submissions: Sequence[Submission]) -> None:
        """Read the teacher's own scores, for these submissions and those of earlier runs."""
        names = {*self.names().values(), *(submission.name for submission in submissions)}
        points = {task.name: task.settings.points for task in self.assignment.tasks}
        self._overrides = read_overrides(self.path, sorted(names), points)

    def standings(self, paper: Paper) -> list[Standing]:
        """Return the scores of those marked on these problems, by this run or an earlier one."""
        rows = [row for row in self._rows.values() if row["paper"] == _digest(paper)]
        rows.sort(key=lambda row: row["submission"].casefold())
        return [self._standing(row) for row in rows]

    def _standing(self, row: Row) -> Standing:
        return Standing.of(row, self.assignment, self._overrides.get(row["submission"], {}))

    def has_marked(self, paper: Paper, submission: Submission) -> bool:
        """Whether the grader has given this very work a final mark here."""
        row = self._rows.get(submission.key, {})
        return (
            row.get("paper") == _digest(paper)
            and row["files"] == submission.digest()
            and _student(row) == submission.student
            and HELD.isdisjoint(row["diagnosis"])
        )

    def require_same_problems(self, paper: Paper) -> None:
        """Refuse if the folder has marks, and none of them is for these problems."""
        if self._rows and not self.standings(paper):
            raise self._another_assignment_error()

    def write_practice(self, paper: Paper) -> None:
        """Write the practice problems. Once there are marks, the earlier ones stay as they are."""
        is_settled = self._rows and (self.path / PRACTICE).exists()
        if not is_settled and not self.assignment.is_practice:
            write_practice(self.path / PRACTICE, paper)

    def prepare(self, paper: Paper, waiting: Sequence[Submission]) -> None:
        """Refuse if a file that grading will write is in the way. Then write all but new marks."""
        names = [GRADEBOOK, SUMMARY, *map(_page_file, waiting), *map(_record_file, waiting)]
        if self.roster:
            names.append(IMPORT_FILE)
        self._files.check(names)

        files: dict[str, str] = {}
        for problem_set, kept in zip(paper.problem_sets, self.kept, strict=True):
            if kept is None:
                keys = problem_files(problem_set.task, problem_set.exercises)
                folder = f"keys/{self.assignment.subfolder(problem_set.task)}"
                files |= {folder + name: text for name, text in keys.items()}
        for standing in self.standings(paper):
            files |= self._revised_files(standing)
        self._files.write(files)
        start_overrides(self.path)
        if not (self.path / PRACTICE).exists():
            self.write_practice(paper)

    def _revised_files(self, standing: Standing) -> dict[str, str]:
        """Return a student's saved page and record, updated, if the overrides have changed."""
        row = standing.row
        page = self.path / row["page"]
        record = self.path / "results" / f"{page.stem}.json"
        if row.get("overrides", []) == _overrides_of(standing) or not record.exists():
            return {}
        text = page.read_text("utf-8", "replace") if page.exists() else pages.bare(standing)
        return _student_files(standing, text, json.loads(record.read_bytes()))

    def add(self, paper: Paper, submission: Submission, entry: Entry) -> None:
        """Save one submission's result, and bring the gradebook up to date."""
        self._files.write(_student_files(self._standing(entry.row), entry.page, entry.record))
        self._rows[submission.key] = entry.row
        self.write_gradebook(paper)

    def write_gradebook(self, paper: Paper) -> None:
        asked = self.assignment
        standings = self.standings(paper)
        has_course_system = any(_student(standing.row) for standing in standings)
        # The one task of a file that does not name it would only repeat the total.
        has_task_columns = asked.has_several_tasks or bool(asked.tasks[0].settings.name)
        titles = [task.name for task in asked.tasks if has_task_columns]
        for problem_set in paper.problem_sets:
            names = [asked.qualified(problem_set.task, each.name) for each in problem_set.exercises]
            titles += [f"gap {name}" for name in names]
        titles.append("path")
        if has_course_system:
            titles += ["id", "late"]
        lines = [_gradebook_line(each, has_task_columns, has_course_system) for each in standings]
        self._files.write({GRADEBOOK: gradebook_text(lines, asked.points, titles)})

    def write_summary(self, paper: Paper) -> None:
        """Write the gradebook, the class's page and, with a roster, the file to import."""
        self.write_gradebook(paper)
        standings = self.standings(paper)
        self._files.write({SUMMARY: pages.summary(paper, standings, self.absent())})
        if self.roster:
            scores = {}
            for standing in standings:
                student = _student(standing.row)
                if student and not standing.is_held:
                    scores[student] = standing.earned
            table = self.roster.graded(scores, self.assignment.points)
            self._files.write({IMPORT_FILE: csv_text(table)})

    def _another_assignment_error(self) -> InputError:
        return InputError(
            f"{self.path} holds the marks of another assignment, or of this one under other "
            "settings or another seed.",
            "Choose another --out. To add to these marks, use the assignment as it was, with "
            "any .seed file that lay beside it.",
        )


def _student_files(standing: Standing, page: str, record: dict[str, Any]) -> dict[str, str]:
    """Return a student's page and record with the scores as they stand, by file name."""
    row: Row = standing.row | {"overrides": _overrides_of(standing)}
    record = gradescope.with_overrides(record, standing) | {"extra_data": row}
    return {
        row["page"]: pages.with_score(page, standing),
        f"results/{Path(row['page']).stem}.json": json.dumps(record, indent=1) + "\n",
    }


def _overrides_of(standing: Standing) -> list[list[Any]]:
    """Return the overrides as a row stores them, to tell a later run what its page shows."""
    return [
        [task.name, task.override.score, task.override.reason]
        for task in standing.tasks
        if task.override
    ]


def _gradebook_line(
    standing: Standing, has_task_columns: bool, has_course_system: bool
) -> GradebookLine:
    row = standing.row
    scores = [None if task.is_held else task.earned for task in standing.tasks if has_task_columns]
    details = [*scores, *row["gaps"], label(row["path"])]
    if has_course_system:
        student = _student(row)
        details += [student.id, student.late] if student else ["", ""]
    if standing.is_held:
        flags = ["held", *standing.flags]
        return GradebookLine(row["submission"], None, row["diagnosis"], flags, details)
    return GradebookLine(
        row["submission"], standing.earned, row["diagnosis"], standing.flags, details
    )


@functools.lru_cache(maxsize=1)
def _digest(paper: Paper) -> str:
    return paper_digest(paper.problem_sets)


def _owner(assignment: Assignment) -> str:
    """Return the assignment's name and hash, as the folder's ledger of written files records them.

    The hash changes with any task's marking terms, seed or data.
    """
    parts = []
    for task in assignment.tasks:
        seed = task.seed() if task.problems else 0
        parts += [marking_terms(task), b"%d" % seed, *own_data(task)]
    digest = hashlib.sha256(b"\n".join(parts)).hexdigest()
    file = assignment.tasks[0].file
    return f"the assignment {file.name if file else ''} ({digest[:8]})"


def _page_file(submission: Submission) -> str:
    return feedback_file(submission.slug)


def _record_file(submission: Submission) -> str:
    return f"results/{submission.slug}.json"


def _student(row: Row) -> Student | None:
    return Student(**row["student"]) if row.get("student") else None


def _key(row: Row) -> str:
    """Return the `Submission.key` of the work that a row is about."""
    return Submission(row["submission"], Path(row["path"]), _student(row)).key


def _lateness_and_draft_flags(student: Student | None) -> Iterator[str]:
    if student and student.late not in ("", "no"):
        yield "late" if student.late == "yes" else f"{student.late} late"
    if student and student.draft:
        yield "draft"


def _read_row(file: Path) -> Row:
    try:
        row: Row = json.loads(file.read_bytes())["extra_data"]
        if {"submission", "path", "paper", "gaps", "diagnosis"} <= row.keys():
            row.setdefault("tasks", [dict(row)])  # a row of version 0.2 is that of its one task
            return row
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        pass
    raise InputError(f"{file} is no result of qpsvm grade. Move it, or choose another --out.")
