"""From typed cells to marks. Each ask earns all its points if some optimum has that answer.

An *ask* is one thing that the exam asks for, such as w or b, and a *cell* is a student's answer to
it. A variant's optima form a segment. `ends` holds the right answers at its two ends, which are
equal if the optimum is unique. It is empty if there is no optimum.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from qpsvm.teaching.exams import typed_answers
from qpsvm.teaching.exams.causes import NO_CAUSE, causes, support_cause
from qpsvm.teaching.exams.exam_file import Exam
from qpsvm.teaching.exams.follow_through import kept_answers
from qpsvm.teaching.exams.spelling import UnreadableError
from qpsvm.teaching.exams.tables import Entry
from qpsvm.teaching.exams.typed_answers import TOLERANCE, agree, fits
from qpsvm.teaching.exams.variants import Values, Variant, Vector, optima, supports
from qpsvm.teaching.mistakes import UNEXPLAINED
from qpsvm.teaching.overrides import Override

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
    """The code of the mistake. It is empty if the answer earns its points."""
    message: str = "Right."
    doubt: str = ""
    """Why the teacher should look at the cell. It ends the sentence "The cell …"."""
    numbers: Vector = ()
    """What the cell was read as, if that is a number or a vector."""
    claims: tuple[Vector, ...] = ()
    """What the cell says the answer is: those numbers, a set of rows, or both ends of b."""
    sources: tuple[str, ...] = ()
    """If the answer is wrong and keeps its points, the asks from which it follows."""


@dataclass(frozen=True)
class Script:
    """One student's marked answers."""

    exam: Exam
    variant: Variant
    entry: Entry
    marks: dict[str, Mark]
    overrides: Mapping[str, Override]
    """The teacher's own scores, by ask."""

    def points(self, ask: str) -> float:
        if ask in self.overrides:
            return self.overrides[ask].score
        return 0 if self.marks[ask].code else self.exam.asks[ask]

    @property
    def score(self) -> float:
        return round(sum(map(self.points, self.marks)), 6)

    def shows_mistake(self, ask: str) -> bool:
        """Whether an ask has a mistake to name, which no override has settled or forgiven."""
        code = self.marks[ask].code
        if ask not in self.overrides:
            return bool(code)
        return code not in ("", BLANK, UNREADABLE) and self.points(ask) < self.exam.asks[ask]

    def is_followed_through(self, ask: str) -> bool:
        return bool(self.marks[ask].sources) and ask not in self.overrides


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
    return _followed_through(exam, variant, by_ask) if exam.follow_through else by_ask


def _followed_through(exam: Exam, variant: Variant, by_ask: dict[str, Mark]) -> dict[str, Mark]:
    """Give its points back to each wrong answer that follows from the student's other answers."""
    claims = {ask: mark.claims for ask, mark in by_ask.items() if mark.claims}
    wrong = [ask for ask in claims if by_ask[ask].code]
    kept = {
        ask: replace(by_ask[ask], code="", message=derivation.sentence, sources=derivation.sources)
        for ask, derivation in kept_answers(exam, variant, claims, wrong).items()
    }
    return by_ask | kept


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
        # A number is a wrong answer, but a word, of three letters or more, may be a right one.
        has_digit = re.search(r"\d", text)
        has_word = re.search(r"[^\W\d_]{3}", text.replace("sqrt", ""))
        if has_word or not has_digit:
            raise UnreadableError("holds words, which may say that there is no solution")
        return Mark(text, "not-separable", "The rows are not separable, so there is no solution.")
    if ask == "support":
        rows = typed_answers.row_numbers(text)
        claims = (tuple(sorted(rows)),)
        if rows in supports(ends):
            return Mark(text, claims=claims)
        if max(rows) > exam.rows:
            raise UnreadableError(f"names row {max(rows)}, and there are only {exam.rows}")
        return Mark(text, *support_cause(exam, ends, rows), claims=claims)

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
            return Mark(text, numbers=reading, claims=(reading,))
    # An exact value and its rounding are one answer, and not two readings.
    if not all(agree(reading, readings[0], 2 * TOLERANCE) for reading in readings):
        raise UnreadableError(_AMBIGUOUS)
    return Mark(text, *NO_CAUSE, numbers=readings[0], claims=(readings[0],))


def _mark_interval(text: str, intervals: list[Vector], first: Vector, last: Vector) -> Mark:
    """Mark an answer that gives an interval for b. Every b in it must be optimal.

    `intervals` are the readings of the text as two limits. The optimal b run from `first` to
    `last`, so a reading is right if both its limits lie between them.
    """
    try:
        numbers = typed_answers.readings(text, "b", 1)  # [-0,5] may also be the number −0.5
    except UnreadableError:
        numbers = []
    readings = {*intervals, *numbers}
    for reading in sorted(readings):
        claims = tuple((b,) for b in reading)
        if all(fits(claim, first, last) for claim in claims):
            return Mark(text, claims=claims)
    if len(readings) > 1:
        raise UnreadableError(_AMBIGUOUS)
    return Mark(text, UNEXPLAINED, "Not every b in this interval is optimal.", claims=claims)
