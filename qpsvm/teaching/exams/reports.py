"""The folder of marks: the gradebook, the cells to look at, and a page for each student."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from markupsafe import Markup

from qpsvm.rendering.document import prose
from qpsvm.rendering.figure import Curve, Paper
from qpsvm.rendering.html import prose_html
from qpsvm.rendering.pages import render
from qpsvm.rendering.svg import svg
from qpsvm.storage.guard import OutputFolder
from qpsvm.teaching.course_systems.rosters import IMPORT_FILE, Roster
from qpsvm.teaching.exams.class_marks import mark_class
from qpsvm.teaching.exams.exam_file import Exam
from qpsvm.teaching.exams.figures import curves_of, figure, lines_of, whole_grid, witness_figure
from qpsvm.teaching.exams.grade_import import grade_import
from qpsvm.teaching.exams.marks import Script
from qpsvm.teaching.exams.questions import wording
from qpsvm.teaching.exams.results import (
    MARKS,
    REVIEW,
    Result,
    result_files,
)
from qpsvm.teaching.exams.solutions import right_answer
from qpsvm.teaching.exams.tables import Entry
from qpsvm.teaching.exams.variants import End, Variant, middle, optima
from qpsvm.teaching.gradebook import GRADEBOOK, SUMMARY, feedback_file, median_score
from qpsvm.teaching.mistakes import commonest_mistakes
from qpsvm.teaching.overrides import start_overrides

_MAX_DRAWN_VALUE = 10**6
"""A typed number of this size or more is not drawn, since it could overflow a float."""


def add_marks(
    out: OutputFolder,
    exam: Exam,
    variants: Sequence[Variant],
    entries: Sequence[Entry],
    roster: Roster | None,
) -> tuple[list[Result], list[str]]:
    """Mark the students' `entries`, and add the marks to those that the folder already holds.

    Return all of the folder's marks, and notes for the teacher.
    """
    out.check([MARKS, GRADEBOOK, REVIEW, SUMMARY])
    marked = mark_class(out.path, exam, variants, entries)
    notes = list(marked.notes)

    # The files are written in this order. The next run starts from the record `MARKS`, which is one
    # of the `result_files`. It comes after the students' pages, so that an interrupted run never
    # records a mark whose page is missing.
    files = {
        feedback_file(script.variant.file): _feedback_page(script) for script in marked.scripts
    }
    files |= result_files(exam, marked.results)
    if roster:
        files[IMPORT_FILE], left_out = grade_import(roster, exam, variants, marked.results)
        notes += left_out
    files[SUMMARY] = _summary_page(exam, marked.results, notes)

    outdated = {feedback_file(result.file) for result in marked.withdrawn} - files.keys()
    out.check(outdated)
    out.write(files)
    for page in outdated:
        out.remove(page)
    start_overrides(out.path)
    return marked.results, notes


def _summary_page(exam: Exam, results: Sequence[Result], notes: Sequence[str]) -> str:
    return render(
        "exam_summary.html",
        exam=exam,
        results=results,
        notes=notes,
        mistakes=commonest_mistakes(results, lambda result: result.diagnosis),
        median=median_score([result.score for result in results]),
    )


def _feedback_page(script: Script) -> str:
    """Return a student's page: each question with its right answer and its mark, and figures."""
    exam = script.exam
    # The optima form a segment, and these are the answers at its two ends. The list is empty if
    # the rows cannot be separated.
    ends = optima(exam, script.variant)
    rows = []
    has_t = False  # whether a right answer is a segment, which is written with a parameter t
    for ask, mark in script.marks.items():
        question = wording(exam, script.variant, ask)
        answer = f"${right_answer(exam, ends, ask)}$" if ends else "none"
        if "(1 − t)" in answer:
            has_t = True
        rows.append((prose_html(prose(question)), prose_html(prose(answer)), ask, mark))
    return render(
        "exam_feedback.html", script=script, rows=rows, has_t=has_t, figures=_figures(script)
    )


def _figures(script: Script) -> dict[str, Markup]:
    """Draw the optimum, and beside it the student's classifier if that is wrong. Key by title."""
    exam = script.exam
    variant = script.variant
    ends = optima(exam, variant)
    if not ends:
        return {"The ringed rows cannot be separated": svg(witness_figure(exam, variant))}

    paper = whole_grid(exam)
    (right_b,) = middle(ends, "b")
    right = curves_of(exam, variant, paper, End(ends[0]["alpha"], right_b))
    figures = {"The right answer": svg(figure(exam, variant, paper, right))}

    wrong_classifier = _wrong_classifier(script, paper, right_b)
    if wrong_classifier:
        title, curves = wrong_classifier
        dotted = [curve._replace(style="dotted") for curve in right if curve.style == "solid"]
        figures[title] = svg(figure(exam, variant, paper, [*dotted, *curves]))
    return figures


def _wrong_classifier(
    script: Script, paper: Paper, right_b: Fraction
) -> tuple[str, list[Curve]] | None:
    """Return a title and the curves of the student's classifier, or None if it is right or missing.

    The classifier is that of the student's w, or else of their α. It has the student's b, or
    `right_b` if they gave none. A wrong b alone makes it wrong.
    """
    typed = {
        ask: mark.numbers
        for ask, mark in script.marks.items()
        if mark.numbers and all(abs(number) < _MAX_DRAWN_VALUE for number in mark.numbers)
    }
    source = "w" if "w" in typed else "alpha"
    if source not in typed:
        return None
    drawn = [script.marks[ask] for ask in (source, "b") if ask in typed]
    # A wrong answer has the `code` of its mistake. If it keeps its points because it follows from
    # earlier answers, it has those as its `sources` instead.
    if not any(mark.code or mark.sources for mark in drawn):
        return None

    (b,) = typed.get("b", (right_b,))
    if source == "w":
        title = "From your w"
        curves = lines_of(paper, typed["w"], b)
    else:
        title = "From your α"
        curves = curves_of(script.exam, script.variant, paper, End(typed["alpha"], b))
    if script.exam.has_bias:
        title += " and b" if "b" in typed else ", with the right b"
    if not any(curve.style == "solid" for curve in curves):
        title += ": no boundary is in view"
    return title, curves
