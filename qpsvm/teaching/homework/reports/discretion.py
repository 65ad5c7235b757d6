"""What a student may see of a result.

The numbers of the graded problems are kept out of it, since other students may hand in late.
"""

from __future__ import annotations

import re
import threading
from dataclasses import replace

from qpsvm.teaching.homework.marking import request
from qpsvm.teaching.homework.marks import Mark
from qpsvm.teaching.homework.results import Grade, Result, running_apart
from qpsvm.teaching.homework.running.child.failures import MISSING_PACKAGE
from qpsvm.teaching.homework.running.submissions import Submission

_EXCEPTION_CODES = {"crash", "out-of-memory"}
"""The codes whose message is the text of an exception."""
_TRACEBACK_FRAME = re.compile(r'(?m)^  File ".*", line \d+.*\n(?:    .*\n)?')
"""A traceback's two lines for one call: the place, and the source there."""


def discreet(grade: Grade, submission: Submission, stop: threading.Event | None = None) -> Grade:
    """Take out what the student's code wrote while it held a graded problem.

    That is what it printed, and the text of its exceptions. What it writes on a problem that is
    not graded stands in for both.
    """
    results = [_discreet_result(result, submission, stop) for result in grade.results]
    return replace(grade, results=tuple(results))


def _discreet_result(
    result: Result, submission: Submission, stop: threading.Event | None
) -> Result:
    task = result.problem_set.task
    output = ""
    if result.run.output:
        with running_apart(submission, task, stop) as runner:
            small = result.problem_set.tiny[0]
            printed = runner([request(task, small)]).output
        output = f"(on a small problem that is not graded: {small})\n{printed}"
    marks = tuple(_without_exception_text(mark, result.tiny_failure) for mark in result.marks)
    return replace(result, marks=marks, run=replace(result.run, output=output))


def _without_exception_text(mark: Mark, ungraded: Mark | None) -> Mark:
    """Withhold the text of an exception, which may quote the graded problem's numbers.

    `ungraded` is the failure on a small problem, if there is one. If it raised the same exception
    at the same place, its text is shown instead.
    """
    codes = {code for code, _ in mark.findings}
    if not mark.raised or codes.isdisjoint({*_EXCEPTION_CODES, MISSING_PACKAGE}):
        return mark

    frames = _TRACEBACK_FRAME.findall(mark.traceback)
    if (
        ungraded
        and ungraded.raised == mark.raised
        and _TRACEBACK_FRAME.findall(ungraded.traceback) == frames
    ):
        where = "On the small problem that is not graded: "
        findings = tuple((code, where + text) for code, text in ungraded.findings)
        return replace(mark, findings=findings, traceback=ungraded.traceback)

    withheld = f"{mark.raised}. Its text is withheld for a graded problem."
    findings = tuple(
        (code, withheld if code in _EXCEPTION_CODES else text) for code, text in mark.findings
    )
    return replace(mark, findings=findings, traceback="".join(frames))
