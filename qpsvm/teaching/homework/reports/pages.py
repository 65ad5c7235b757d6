"""The feedback page and the class's summary."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from qpsvm.rendering.pages import render
from qpsvm.teaching.gradebook import median_score
from qpsvm.teaching.homework.assignment.assignment_file import Assignment
from qpsvm.teaching.homework.assignment.handout import handout
from qpsvm.teaching.homework.problems.problem_set import Paper
from qpsvm.teaching.homework.reports.example import example
from qpsvm.teaching.homework.reports.standing import Standing
from qpsvm.teaching.homework.results import Grade, Result
from qpsvm.teaching.mistakes import commonest_mistakes

_SCORE = re.compile(r'<section id="score">.*?</section>|<p class="score.*?</p>', re.DOTALL)
"""The part of a page that overrides change. A page of version 0.2 has only the paragraph.

Nobody's text can look like it, since every `<` in a text is escaped.
"""


def feedback(standing: Standing, grade: Grade) -> str:
    """Return a student's page, as HTML."""
    sections = [_section(result) for result in grade.results]
    name = standing.row["submission"]
    return render("feedback.html", name=name, standing=standing, grade=grade, sections=sections)


def bare(standing: Standing) -> str:
    """Return a page with only the scores, for a student whose page has been deleted."""
    nothing = Grade(Assignment("", ()), ())
    return feedback(standing, nothing)


def with_score(page: str, standing: Standing) -> str:
    """Return a saved page with the scores as they now stand. Its feedback stays as it is."""
    score = render("score.html", standing=standing).strip()
    return _SCORE.sub(lambda _: score, page, count=1)


def _section(result: Result) -> dict[str, Any]:
    """Return what the page shows of one task."""
    # For each code and each of its messages, the names of the problems that have it.
    findings: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for mark in result.marks:
        for code, message in mark.findings:
            findings[code][message].append(mark.exercise.name)
    return {
        "result": result,
        "findings": {code: findings[code] for code in result.diagnosis},
        "tracebacks": dict.fromkeys(mark.traceback for mark in result.marks if mark.traceback),
        "example": example(result),
        "handout": handout(result.problem_set.task),
    }


def summary(paper: Paper, standings: Sequence[Standing], absent: Sequence[str]) -> str:
    """Return the class's page, as HTML. `absent` names those who handed in nothing."""
    sections = []
    for place, problem_set in enumerate(paper.problem_sets):
        # Each student's row, with the entries for this task in place of those for the whole.
        rows = [{**standing.row, **standing.tasks[place].marks} for standing in standings]
        mistakes = commonest_mistakes(rows, lambda row: row["diagnosis"])
        sections.append({"problem_set": problem_set, "rows": rows, "mistakes": mistakes})
    scores = [standing.earned for standing in standings if not standing.is_held]
    return render(
        "summary.html",
        paper=paper,
        standings=standings,
        sections=sections,
        absent=absent,
        median=median_score(scores),
        full=scores.count(paper.assignment.points),
    )
