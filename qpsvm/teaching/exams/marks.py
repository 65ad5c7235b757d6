"""From typed cells to marks. Each ask earns all its points if some optimum has that answer."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from qpsvm.rendering.text import label
from qpsvm.teaching.exams import typed_answers
from qpsvm.teaching.exams.causes import NO_CAUSE, causes, support_cause
from qpsvm.teaching.exams.exam_file import Exam
from qpsvm.teaching.exams.spelling import UnreadableError
from qpsvm.teaching.exams.tables import Entry
from qpsvm.teaching.exams.typed_answers import TOLERANCE, agree, fits
from qpsvm.teaching.exams.variants import Values, Variant, Vector, optima, supports
from qpsvm.teaching.mistakes import UNEXPLAINED
from qpsvm.teaching.students import identity

BLANK = "blank"
"""The code of an empty cell."""
UNREADABLE = "unreadable"
"""The code of a cell that the teacher must look at."""
_AMBIGUOUS = "can be read in more than one way, and none of them is right"


@dataclass(frozen=True)
class Mark:
    """The verdict on one cell."""

    text: str
    """The cell as it was typed."""
    code: str = ""
    """The code of the mistake. It is empty if the answer is right."""
    message: str = "Right."
    doubt: str = ""
    """Why the teacher should look at the cell. It ends the sentence "The cell …"."""
    numbers: Vector = ()
    """What the cell was read as, if that is a number or a vector."""


@dataclass(frozen=True)
class Script:
    """One student's marked answers."""

    exam: Exam
    variant: Variant
    entry: Entry
    marks: dict[str, Mark]

    def points(self, ask: str) -> float:
        return 0 if self.marks[ask].code else self.exam.asks[ask]

    @property
    def score(self) -> float:
        return round(sum(map(self.points, self.marks)), 6)

    @property
    def diagnosis(self) -> list[str]:
        return list(dict.fromkeys(mark.code for mark in self.marks.values() if mark.code))


def mark_class(
    exam: Exam, variants: Sequence[Variant], entries: Sequence[Entry]
) -> tuple[list[Script], list[str]]:
    """Return the marked scripts, and a sentence for each student who is repeated or unknown."""
    by_student = defaultdict(list)
    for entry in entries:
        by_student[identity(entry.student)].append(entry)
    scripts = []
    notes = []
    for variant in variants:
        student_entries = by_student.pop(identity(variant.student), [])
        if not student_entries:
            continue
        # An empty line beside a filled one is left from the blank table, and is no second answer.
        filled = [
            entry for entry in student_entries if any(entry.cells.values())
        ] or student_entries
        repeated = f"{label(variant.student)} is repeated"
        lines = ", ".join(str(entry.line) for entry in student_entries)
        if any(entry.cells != filled[0].cells for entry in filled):
            notes.append(f"{repeated} with other answers (lines {lines}), and none is marked.")
            continue
        if len(student_entries) > 1:
            notes.append(f"{repeated} (lines {lines}), and is marked once.")
        scripts.append(Script(exam, variant, filled[0], marks(exam, variant, filled[0])))
    for unmatched in by_student.values():
        for entry in unmatched:
            whose = f"{label(entry.student)} is unknown" if entry.student else "No student is named"
            notes.append(f"{whose} (line {entry.line}), and the line is not marked.")
    return scripts, notes


def marks(exam: Exam, variant: Variant, entry: Entry) -> dict[str, Mark]:
    """Return the mark for each ask on one student's line, with a cause for each wrong one."""
    ends = optima(exam, variant)
    by_ask = {}
    for ask, text in entry.cells.items():
        try:
            if entry.fault:
                raise UnreadableError(f"is on a line that {entry.fault}")
            by_ask[ask] = _mark_cell(exam, ends, ask, text)
        except UnreadableError as error:
            message = f"This earns 0 until your teacher has looked at it. The cell {error}."
            by_ask[ask] = Mark(text, UNREADABLE, message, str(error))
    if not ends:
        return _doubt_blanks_beside_none(by_ask)

    numbers = {ask: mark.numbers for ask, mark in by_ask.items() if mark.numbers}
    wrong = [ask for ask in numbers if by_ask[ask].code]
    for ask, (code, message) in causes(exam, variant, ends, numbers, wrong).items():
        by_ask[ask] = replace(by_ask[ask], code=code, message=message)
    return by_ask


def _doubt_blanks_beside_none(by_ask: dict[str, Mark]) -> dict[str, Mark]:
    """List the blanks for review if a student rightly wrote "none", but not in every box."""
    if all(mark.code for mark in by_ask.values()):
        return by_ask
    doubt = "is blank, beside one that rightly says that there is no solution"
    return {
        ask: replace(mark, doubt=doubt) if mark.code == BLANK else mark
        for ask, mark in by_ask.items()
    }


def _mark_cell(exam: Exam, ends: list[Values], ask: str, text: str) -> Mark:
    """Mark one cell, or raise `UnreadableError`. `ends` is empty if there is no optimum."""
    if not text:
        return Mark(text, BLANK, "No answer was given.")
    if typed_answers.says_none(text):
        return Mark(text, "separable", "This problem does have a solution.") if ends else Mark(text)
    if not ends:
        has_digit = re.search(r"\d", text)
        has_word = re.search(r"[^\W\d_]{3}", text.replace("sqrt", ""))
        if has_word or not has_digit:
            raise UnreadableError("holds words, which may say that there is no solution")
        return Mark(text, "not-separable", "The rows are not separable, so there is no solution.")
    if ask == "support":
        rows = typed_answers.row_numbers(text)
        if rows in supports(ends):
            return Mark(text)
        if max(rows) > exam.rows:
            raise UnreadableError(f"names row {max(rows)}, and there are only {exam.rows}")
        return Mark(text, *support_cause(ends, rows))

    first, last = (end[ask] for end in ends)
    if ask == "b":
        intervals = typed_answers.intervals(text)
        if intervals:
            return _mark_interval(text, intervals, first, last)
    if ask == "prediction":
        readings = typed_answers.classes(text)
    else:
        readings = typed_answers.readings(text, ask, len(first))
    for reading in readings:
        if fits(reading, first, last):
            return Mark(text, numbers=reading)
    # An exact value and its rounding are one answer, and not two readings.
    if not all(agree(reading, readings[0], 2 * TOLERANCE) for reading in readings):
        raise UnreadableError(_AMBIGUOUS)
    return Mark(text, *NO_CAUSE, numbers=readings[0])


def _mark_interval(text: str, intervals: list[Vector], first: Vector, last: Vector) -> Mark:
    """Mark an answer that gives an interval for b. Every b in it must be optimal."""
    try:
        numbers = typed_answers.readings(text, "b", 1)  # [-0,5] may also be one number
    except UnreadableError:
        numbers = []
    readings = {*intervals, *numbers}
    for reading in readings:
        if all(fits((b,), first, last) for b in reading):
            return Mark(text)
    if len(readings) > 1:
        raise UnreadableError(_AMBIGUOUS)
    return Mark(text, UNEXPLAINED, "Not every b in this interval is optimal.")
