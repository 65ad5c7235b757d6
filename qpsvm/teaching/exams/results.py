"""The marks that a folder holds, to which each run of `mark` adds."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from qpsvm.errors import InputError
from qpsvm.rendering.records import to_json
from qpsvm.rendering.spreadsheets import csv_text
from qpsvm.rendering.text import label
from qpsvm.teaching.exams.exam_file import Exam
from qpsvm.teaching.exams.marks import BLANK, Script
from qpsvm.teaching.exams.variants import Variant
from qpsvm.teaching.gradebook import GRADEBOOK, GradebookLine, gradebook_text
from qpsvm.teaching.students import identity

MARKS = "marks.json"
"""The record of all the marks, from which the next run starts."""
REVIEW = "review.csv"
"""The cells that earn 0 until the teacher has looked at them."""
_FORMAT = {"format": "qpsvm marks", "version": 1}


class Doubt(NamedTuple):
    """A cell that the teacher should look at."""

    line: int
    ask: str
    cell: str
    reason: str


@dataclass(frozen=True)
class Result:
    """All that the gradebook and the summary say of one student."""

    student: str
    file: str
    X: list[list[int]]
    """The rows of the variant that was marked."""
    score: float
    points: dict[str, float]
    diagnosis: dict[str, str]
    """Each code, with its sentence."""
    doubts: list[Doubt]

    @classmethod
    def of(cls, script: Script) -> Result:
        diagnosis: dict[str, str] = {}
        doubts = []
        for ask, mark in script.marks.items():
            if mark.code:
                diagnosis.setdefault(mark.code, mark.message)
            if mark.doubt:
                doubts.append(Doubt(script.entry.line, ask, mark.text, f"The cell {mark.doubt}."))
        variant = script.variant
        points = {ask: script.points(ask) for ask in script.marks}
        return cls(
            variant.student,
            variant.file,
            _rows_of(variant),
            script.score,
            points,
            diagnosis,
            doubts,
        )


def earlier_results(folder: Path, exam: Exam, variants: Sequence[Variant]) -> list[Result]:
    """Return the marks in a folder that is known to be this exam's."""
    has_record = (folder / MARKS).exists()
    file = folder / (MARKS if has_record else GRADEBOOK)
    if not file.exists():
        return []
    by_student = {identity(variant.student): variant for variant in variants}
    try:
        results = _read_record(file) if has_record else _read_gradebook(folder, exam, by_student)
    except (OSError, ValueError, LookupError, TypeError, csv.Error):
        raise InputError(
            f"The marks in {file} are not as qpsvm wrote them, so none can be added.",
            "Choose another --out, and mark the whole class.",
        ) from None
    for result in results:
        variant = by_student.get(identity(result.student))
        if variant and _rows_of(variant) != result.X:
            raise InputError(
                f"{file} has a mark of {label(result.student)} for another variant.",
                "Give the exam's own folder, or choose another --out.",
            )
    return results


def merge_results(
    earlier: Sequence[Result], scripts: Sequence[Script], variants: Sequence[Variant]
) -> tuple[list[Result], list[Script], list[str]]:
    """Add the scripts to the earlier marks.

    Returns
    -------
    results
        Every mark, in the order of the roster.
    used
        The scripts that count. A line that is empty or has shifted replaces no mark.
    notes
        A sentence for each mark that changes, and for each student who still has none.
    """
    results = {identity(result.student): result for result in earlier}
    used = []
    notes = []
    for script in scripts:
        key = identity(script.variant.student)
        name = label(script.variant.student)
        before = results.get(key)
        if before and script.entry.fault:
            fault = f"line {script.entry.line} {script.entry.fault}"
            notes.append(f"{name} keeps the earlier mark, since {fault}.")
            continue
        if before and not any(script.entry.cells.values()):
            continue
        if before and before.score != script.score and not _is_blank(before):
            notes.append(f"The mark of {name} changes from {before.score:g} to {script.score:g}.")
        results[key] = Result.of(script)
        used.append(script)

    in_order = []
    for variant in variants:
        result = results.pop(identity(variant.student), None)
        if result:
            in_order.append(result)
        else:
            notes.append(f"{label(variant.student)} has no mark.")
    return [*in_order, *results.values()], used, notes


def result_files(exam: Exam, results: Sequence[Result]) -> dict[str, str]:
    """Return the record, from which the next run starts, and the two tables."""
    lines = []
    review: list[Sequence[object]] = [["submission", *Doubt._fields]]
    for result in results:
        flags = [f"review {doubt.ask}" for doubt in result.doubts]
        points = [result.points[ask] for ask in exam.asks]
        lines.append(GradebookLine(result.student, result.score, result.diagnosis, flags, points))
        review += [[result.student, *doubt] for doubt in result.doubts]
    record = {**_FORMAT, "exam": exam.name, "results": [asdict(result) for result in results]}
    return {
        MARKS: to_json(record) + "\n",
        GRADEBOOK: gradebook_text(lines, exam.points, list(exam.asks)),
        REVIEW: csv_text(review),
    }


def _rows_of(variant: Variant) -> list[list[int]]:
    return [list(row) for row in variant.X]


def _is_blank(result: Result) -> bool:
    return result.score == 0 and list(result.diagnosis) == [BLANK]


def _read_record(file: Path) -> list[Result]:
    record = json.loads(file.read_bytes())
    if any(record[field] != value for field, value in _FORMAT.items()):
        raise ValueError("another format")
    results = []
    for fields in record["results"]:
        fields["doubts"] = [Doubt(*doubt) for doubt in fields["doubts"]]
        results.append(Result(**fields))
    return results


def _read_gradebook(folder: Path, exam: Exam, by_student: Mapping[str, Variant]) -> list[Result]:
    """Read the marks from the two tables, which are all that version 0.2 kept of them."""
    review = _read_csv(folder / REVIEW) if (folder / REVIEW).exists() else []
    results = []
    for row in _read_csv(folder / GRADEBOOK):
        variant = by_student[identity(row["submission"])]
        doubts = [
            Doubt(int(line["line"]), line["ask"], line["cell"], line["reason"])
            for line in review
            if line["submission"] == row["submission"]
        ]
        result = Result(
            variant.student,
            variant.file,
            _rows_of(variant),
            score=float(row["score"]),
            points={ask: float(row[ask]) for ask in exam.asks},
            diagnosis=dict.fromkeys(row["diagnosis"].split(), "See the student's page."),
            doubts=doubts,
        )
        results.append(result)
    return results


def _read_csv(file: Path) -> list[dict[str, str]]:
    text = file.read_bytes().decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline=""), restval=""))
