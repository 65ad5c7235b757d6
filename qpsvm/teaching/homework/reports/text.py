"""Feedback as plain text, for Gradescope and for a student at home."""

from __future__ import annotations

from qpsvm.rendering.text import counted
from qpsvm.teaching.homework.reports.example import example
from qpsvm.teaching.homework.results import Grade, Result

_MAX_FAILURES_SHOWN = 2
"""At home a task has many problems, and one mistake fails most of them in the same way."""


def notes(result: Result) -> list[str]:
    """Return the lines that follow the marks: a failing example, and how the code was loaded."""
    lines = list(result.late_settings)
    if result.tiny_failure:
        lines += ["", "A small problem that your code fails:", str(example(result))]
        if result.tiny_failure.traceback:
            lines.append(result.tiny_failure.traceback.rstrip())
    if result.run.skipped:
        lines += ["", "What was passed over in loading your code:", *result.run.skipped]
    if result.run.output:
        lines += ["", "What your code printed:", result.run.output]
    return lines


def at_home(grade: Grade) -> str:
    """Return the feedback on problems that are no secret. A task that passes takes one line."""
    return grade.joined([_at_home(result) for result in grade.results])


def _at_home(result: Result) -> str:
    lines = [f"{result.score:g} of {result.problem_set.task.settings.points:g} points."]
    failures = [marked for marked in result.marks if marked.credit < 1]
    if not failures:
        return lines[0]
    told: set[str] = set()
    unshown = 0
    for place, marked in enumerate(failures):
        is_news = any(message not in told for _, message in marked.findings)
        if place < _MAX_FAILURES_SHOWN or is_news:
            lines += marked.described(told)
        else:
            unshown += 1
    if unshown:
        lines.append(f"The same goes for {counted(unshown, 'more problem')}.")
    return "\n".join([*lines, *notes(result)])
