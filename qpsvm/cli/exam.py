"""`qpsvm exam` and `qpsvm mark`"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from qpsvm.cli.command import Status
from qpsvm.cli.rosters import RosterColumn, RosterFile, report_import, requested_roster

if TYPE_CHECKING:
    from qpsvm.teaching.exams.exam_file import Exam
    from qpsvm.teaching.exams.variants import Variant

_MAX_CHARACTERS_LISTED = 20
"""A warning lists at most this many of the characters that pdfLaTeX lacks."""
_MAX_CELL_QUOTED = 60
"""A warning quotes at most this many characters of a typed answer."""
_LEAST_SAFE_SEED = 10**12
"""A student could try every seed below this, or guess a likely one."""


def exam(
    file: Annotated[Path, Argument(metavar="EXAM.toml", help="The problem, and what is asked.")],
    students: Annotated[
        Path, Option("--students", metavar="FILE", help="A table with a column called student.")
    ],
    out: Annotated[Path, Option("--out", metavar="DIR", help="Where the sheets and keys go.")],
) -> Status:
    """Set a pen-and-paper problem with neat numbers for each student.

    The problems come from a secret seed, which the first run keeps in EXAM.toml.seed.
    Run it again with a longer roster to add students. The others keep their problems.

    \b
    Example:
      qpsvm exam examples/exam/exam.toml --students examples/exam/roster.csv --out midterm
    """
    from qpsvm.cli.progress import progress_bar
    from qpsvm.rendering.text import table
    from qpsvm.storage.locks import locked_folder
    from qpsvm.teaching.exams.class_variants import deal, facts_of_variants
    from qpsvm.teaching.exams.exam_file import read_exam
    from qpsvm.teaching.exams.folder import (
        ANSWERS,
        output_folder,
        stored_exam,
        write_answer_table,
        write_folder,
    )
    from qpsvm.teaching.exams.tables import read_students

    roster = read_students(students)
    requested = read_exam(file)
    with locked_folder(out):
        # `stored` differs from `requested` only if version 0.2 wrote the folder. Students who are
        # added to such a folder are dealt their problems from the secret seed of `requested`.
        stored, earlier_variants = stored_exam(out, requested)
        folder = output_folder(out, stored, earlier_variants)
        stored = stored.marked_like(requested)
        variants = deal(requested, roster, earlier_variants)
        with progress_bar("Setting", len(variants)) as update:
            write_folder(folder, stored, variants, lambda: update(advance=1))
        if not write_answer_table(folder, stored, variants):
            _warn(f"{out / ANSWERS} has been changed, and is left as it is, with no line added.")

    if stored.seed < _LEAST_SAFE_SEED:
        _warn(
            f"A student who guesses the seed {stored.seed} can make these problems and their "
            f"answers. For an exam that counts, give no seed in {file}, and choose a new --out."
        )
    _warn_of_students_who_left(roster, earlier_variants)
    _warn_of_letters_beyond_latex(stored, variants)
    written = f"{out / 'questions.html'}, solutions.html, the same in LaTeX, and moodle.xml"
    answers = f"go in {out / ANSWERS}, for qpsvm mark"
    print(table([*facts_of_variants(stored, variants), ("Written", written), ("Answers", answers)]))
    return Status.YES


def mark(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder that qpsvm exam wrote.")],
    answers: Annotated[
        Path, Argument(metavar="ANSWERS", help="A CSV or xlsx file: student, and each ask.")
    ],
    out: Annotated[Path, Option("--out", metavar="DIR", help="Where the gradebook and pages go.")],
    roster: RosterFile = None,
    column: RosterColumn = None,
) -> Status:
    """Mark the typed answers to an exam, with feedback for each student.

    The marks are added to those that the folder already holds. Scores of your own go into its
    overrides.csv.

    \b
    Example:
      qpsvm mark examples/exam/sample examples/exam/answers.csv --out marks
    """
    from qpsvm.rendering.text import label, table
    from qpsvm.storage.locks import locked_folder
    from qpsvm.teaching.exams.folder import output_folder, read_folder
    from qpsvm.teaching.exams.reports import add_marks
    from qpsvm.teaching.exams.results import REVIEW
    from qpsvm.teaching.exams.tables import read_entries
    from qpsvm.teaching.gradebook import GRADEBOOK, SUMMARY

    stored, variants = read_folder(folder)
    entries = read_entries(answers, list(stored.asks))
    class_roster = requested_roster(roster, column, out)
    with locked_folder(out):
        marks_folder = output_folder(out, stored, variants)
        results, notes = add_marks(marks_folder, stored, variants, entries, class_roster)

    for note in notes:
        _warn(note)
    lines = []
    for result in results:
        student = label(result.student)
        for doubt in result.doubts:
            cell = doubt.cell[:_MAX_CELL_QUOTED]
            _warn(
                f"{student}, line {doubt.line}, {doubt.ask} = {cell!r}: 0 for now. {doubt.reason}"
            )
        remarks = ", ".join([*result.diagnosis, *result.flags])
        lines.append((student, f"{result.score:>5.4g} / {stored.points:g}  {remarks}"))
    lines.append(("Written", f"{out / GRADEBOOK}, {REVIEW} and {SUMMARY}"))
    lines += report_import(class_roster, out, stored.points)
    print(table(lines))
    return Status.YES


def _warn_of_students_who_left(roster: Sequence[str], variants: Sequence[Variant]) -> None:
    from qpsvm.teaching.students import identity

    enrolled = {identity(student) for student in roster}
    gone = [variant.student for variant in variants if identity(variant.student) not in enrolled]
    if gone:
        _warn(f"These are no longer on the roster, and keep their sheets: {', '.join(gone)}.")


def _warn_of_letters_beyond_latex(stored: Exam, variants: Sequence[Variant]) -> None:
    from qpsvm.rendering.latex import beyond_pdflatex

    names = "".join(variant.student for variant in variants)
    characters = beyond_pdflatex(stored.title + names)
    if characters:
        listed = " ".join(characters[:_MAX_CHARACTERS_LISTED])
        _warn(f"pdfLaTeX has only stand-ins for {listed}. The HTML sheets show them.")


def _warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)
