"""An exam's final marks, as the file that Canvas or Moodle imports."""

from __future__ import annotations

from collections.abc import Sequence

from qpsvm.errors import InputError
from qpsvm.rendering.spreadsheets import csv_text
from qpsvm.rendering.text import label
from qpsvm.teaching.course_systems.matching import UNLISTED, match_students
from qpsvm.teaching.course_systems.rosters import Roster
from qpsvm.teaching.exams.exam_file import Exam
from qpsvm.teaching.exams.results import Result
from qpsvm.teaching.exams.variants import Variant


def grade_import(
    roster: Roster, exam: Exam, variants: Sequence[Variant], results: Sequence[Result]
) -> tuple[str, list[str]]:
    """Return the file's text, and a sentence for each mark that is left out of it."""
    # Those without a mark are matched too, since any of them may be the namesake of one with it.
    students = [variant.student for variant in variants] + [result.student for result in results]
    lines, reasons = match_students(roster, list(dict.fromkeys(students)))
    if not lines and set(reasons.values()) == {UNLISTED}:
        raise InputError(
            f"The roster lists none of the exam's students, such as {label(students[0])}.",
            f"Give {roster.system}'s export for this class, with their names or their numbers.",
        )

    scores = []
    notes = []
    for result in results:
        if result.doubts:
            why = "has a cell to review"
        elif result.is_blank:
            why = "has no answers"
        elif result.student in reasons:
            why = reasons[result.student]
        else:
            scores.append((lines[result.student], result.score))
            continue
        notes.append(f"{label(result.student)} {why}, so has no grade to import.")
    return csv_text(roster.graded_lines(scores, exam.points)), notes
