"""The marks that a folder holds, and the files in which it holds them.

An *ask* is one quantity that the exam asks for, such as "w" or "b". A *cell* is what a student
typed for one ask, in the table of answers.
"""

from __future__ import annotations

import csv
import html
import io
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from qpsvm.errors import InputError
from qpsvm.rendering.records import to_json
from qpsvm.rendering.spreadsheets import csv_text
from qpsvm.rendering.text import label
from qpsvm.teaching.exams.exam_file import Exam
from qpsvm.teaching.exams.marks import BLANK, Script
from qpsvm.teaching.exams.tables import SHIFTED, Entry
from qpsvm.teaching.exams.variants import Variant
from qpsvm.teaching.gradebook import GRADEBOOK, GradebookLine, feedback_file, gradebook_text
from qpsvm.teaching.overrides import OVERRIDDEN
from qpsvm.teaching.students import identity

MARKS = "marks.json"
"""The record of all the marks, from which the next run starts."""
REVIEW = "review.csv"
"""The cells that earn 0 until the teacher has looked at them."""
_FORMAT = {"format": "qpsvm marks", "version": 1}
_FOLLOWED = "follow-through"
"""The gradebook's flag for a wrong answer that keeps its points."""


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
    followed: list[str] = field(default_factory=list)
    """The asks that keep their points because they follow from the student's other answers."""
    overridden: list[str] = field(default_factory=list)
    """The asks whose points the teacher gave by hand."""
    entry: Entry | None = None
    """The typed answers, from which the mark can be worked out again. None if they are lost."""

    @classmethod
    def of(cls, script: Script) -> Result:
        diagnosis: dict[str, str] = {}
        doubts = []
        for ask, mark in script.marks.items():
            if script.shows_mistake(ask):
                diagnosis.setdefault(mark.code, mark.message)
            if mark.doubt and ask not in script.overrides:
                doubts.append(Doubt(script.entry.line, ask, mark.text, f"The cell {mark.doubt}."))
        return cls(
            student=script.variant.student,
            file=script.variant.file,
            X=_rows_of(script.variant),
            score=script.score,
            points={ask: script.points(ask) for ask in script.marks},
            diagnosis=diagnosis,
            doubts=doubts,
            followed=[ask for ask in script.marks if script.is_followed_through(ask)],
            overridden=[ask for ask in script.marks if ask in script.overrides],
            entry=script.entry,
        )

    @property
    def is_blank(self) -> bool:
        """Whether nothing shows that the student sat the exam."""
        return self.score == 0 and list(self.diagnosis) == [BLANK] and not self.overridden

    @property
    def flags(self) -> list[str]:
        return [
            *(f"review {doubt.ask}" for doubt in self.doubts),
            *(f"{_FOLLOWED} {ask}" for ask in self.followed),
            *(f"{OVERRIDDEN} {ask}" for ask in self.overridden),
        ]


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


def result_files(exam: Exam, results: Sequence[Result]) -> dict[str, str]:
    """Return the record, from which the next run starts, and the two tables."""
    lines = []
    review: list[Sequence[object]] = [["submission", *Doubt._fields]]
    for result in results:
        points = [result.points[ask] for ask in exam.asks]
        lines.append(
            GradebookLine(result.student, result.score, result.diagnosis, result.flags, points)
        )
        review += [[result.student, *doubt] for doubt in result.doubts]
    record = {**_FORMAT, "exam": exam.name, "results": [asdict(result) for result in results]}
    return {
        MARKS: to_json(record) + "\n",
        GRADEBOOK: gradebook_text(lines, exam.points, list(exam.asks)),
        REVIEW: csv_text(review),
    }


def _rows_of(variant: Variant) -> list[list[int]]:
    return [list(row) for row in variant.X]


def _read_record(file: Path) -> list[Result]:
    record = json.loads(file.read_bytes())
    if any(record[name] != value for name, value in _FORMAT.items()):
        raise ValueError("another format")
    results = []
    for fields in record["results"]:
        fields["doubts"] = [Doubt(*doubt) for doubt in fields["doubts"]]
        if fields.get("entry"):
            fields["entry"] = Entry(**fields["entry"])
        results.append(Result(**fields))
    return results


def _read_gradebook(folder: Path, exam: Exam, by_student: Mapping[str, Variant]) -> list[Result]:
    """Read the marks from the two tables and the pages, which are all that version 0.2 kept."""
    review = _read_csv(folder / REVIEW) if (folder / REVIEW).exists() else []
    results = []
    for row in _read_csv(folder / GRADEBOOK):
        variant = by_student[identity(row["submission"])]
        doubts = [
            Doubt(int(line["line"]), line["ask"], line["cell"], line["reason"])
            for line in review
            if line["submission"] == row["submission"]
        ]
        flags = row["flags"].split(", ")
        result = Result(
            variant.student,
            variant.file,
            _rows_of(variant),
            score=float(row["score"]),
            points={ask: float(row[ask]) for ask in exam.asks},
            diagnosis=dict.fromkeys(row["diagnosis"].split(), "See the student's page."),
            doubts=doubts,
            followed=[ask for ask in exam.asks if f"{_FOLLOWED} {ask}" in flags],
            overridden=[ask for ask in exam.asks if f"{OVERRIDDEN} {ask}" in flags],
            entry=_entry_on_page(folder, exam, variant, doubts),
        )
        results.append(result)
    return results


def _entry_on_page(folder: Path, exam: Exam, variant: Variant, doubts: list[Doubt]) -> Entry | None:
    """Return the typed answers as the student's page quotes them, if it still does."""
    file = folder / feedback_file(variant.file)
    page = file.read_bytes().decode(errors="replace") if file.is_file() else ""
    quoted = re.findall(r'<td><span class="values">([^<]*)</span>', page)
    if len(quoted) != len(exam.asks):
        return None
    cells = dict(zip(exam.asks, map(html.unescape, quoted), strict=True))
    line = doubts[0].line if doubts else 0
    has_shifted = any(SHIFTED in doubt.reason for doubt in doubts)
    return Entry(line, variant.student, cells, SHIFTED if has_shifted else "")


def _read_csv(file: Path) -> list[dict[str, str]]:
    text = file.read_bytes().decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text, newline=""), restval=""))
