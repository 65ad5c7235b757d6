"""What one run earns on one problem.

Credit is a share of the problem's points. An answer that fails may still earn some: the task's
tiers give it for a gap somewhat above the tolerance, and its rubric gives it for each quantity,
such as w or b, that is right.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from qpsvm.checking.verdict import Finding, Verdict
from qpsvm.formulations.symbols import kernel_numbers
from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.exercise import Exercise, Values
from qpsvm.teaching.homework.running.child.failures import MISSING_PACKAGE
from qpsvm.teaching.mistakes import UNEXPLAINED

NO_KNOWN_CAUSE = (UNEXPLAINED, "No known mistake explains the answer.")
HELD = frozenset([MISSING_PACKAGE, "not-judged"])
"""The codes that are the grader's shortcoming. A mark that one of them decided is not final."""
_NO_ANSWER = "There was no answer to judge."


@dataclass(frozen=True)
class Mark:
    """What one run earned on one problem, and all that the feedback needs to say why."""

    exercise: Exercise
    summary: str
    credit: float = 0.0
    """The share of the problem's points, from 0 to 1."""
    gap: float | None = None
    """The relative gap to two digits, if finite. For a failure, the tolerance needed to pass."""
    findings: tuple[tuple[str, str], ...] = ()
    """What went wrong, as (code, message)."""
    traceback: str = ""
    call: Mapping[str, Any] = field(default_factory=dict)
    """The call that is to blame, with its run's seed and order of rows. Empty if none was made."""
    answer: Mapping[str, Any] = field(default_factory=dict)
    expected: Mapping[str, Any] = field(default_factory=dict)
    """For a piece, what that call should have returned."""
    all_answers: tuple[Values, ...] = ()
    """A piece's answer to each of the problem's calls. It is empty if any could not be read."""
    verdict: Verdict | None = None
    shares: Mapping[str, float] = field(default_factory=dict)
    """Under a rubric, the credit of each quantity of an answer that failed."""
    raised: str = ""
    """The name of the exception, if the call raised one."""
    label_type: str = "integers"
    """Whether y was passed as "integers" or as "floats"."""

    @property
    def is_judged(self) -> bool:
        """Whether an answer was held against an optimum or a reference."""
        return self.verdict is not None and not self.exercise.is_infeasible

    def has_any(self, codes: Iterable[str]) -> bool:
        """Whether some finding has one of these codes."""
        return not dict(self.findings).keys().isdisjoint(codes)

    def fitted(self, name: str) -> float | None:
        """Return the other value of a parameter for which the answer is right, if there is one."""
        if self.verdict is None:
            return None
        for finding in self.verdict.findings:
            if name in finding.values:
                value: float = finding.values[name]
                return value
        return None

    def explanation(self, told: set[str]) -> list[str]:
        """Return the findings and the traceback as lines, without repeating a text in `told`.

        The texts are added to `told`, which the caller keeps from one mark to the next.
        """
        lines = []
        for code, message in self.findings:
            lines.append(f"{code}: {'As above.' if message in told else message}")
            told.add(message)
        if self.traceback and self.traceback not in told:
            lines.append(self.traceback.rstrip())
            told.add(self.traceback)
        return lines

    def described(self, told: set[str]) -> list[str]:
        """Return a line on the problem and its outcome, and under it the `explanation`."""
        first = f"{self.exercise.name} ({self.exercise}): {self.summary}"
        return [first, *(f"    {text}" for text in self.explanation(told))]


def credit_for(task: Task, shares: Mapping[str, float]) -> float:
    """Return a problem's credit, given that of each quantity."""
    rubric = task.rubric
    return sum(rubric[name] * shares[name] for name in rubric) / sum(rubric.values())


def unanswered(exercise: Exercise, code: str, message: str) -> Mark:
    """Return the mark of 0 for a call that gave nothing to judge."""
    return Mark(exercise, _NO_ANSWER, findings=((code, message),))


def credited(
    task: Task,
    exercise: Exercise,
    faults: list[str],
    verdict_at: Callable[[float], Verdict],
    right_at: Callable[[float], set[str]],
) -> Mark:
    """Return the mark of an answer, with any partial credit from the tiers and the rubric.

    `faults` says which parts of the answer cannot be read. At a given tolerance, `verdict_at`
    judges the whole answer, and `right_at` returns the quantities that pass alone.
    """
    if faults:
        marked = unanswered(exercise, "wrong-return", faults[0])
    else:
        verdict = verdict_at(task.tolerance)
        if verdict.passed:
            return _passed(task, exercise, verdict)
        marked = _failed(task, exercise, verdict)

    if task.rubric:
        shares = _shares(task, right_at)
        if faults and any(shares.values()):
            marked = replace(marked, summary="A part of the answer cannot be read.")
        return replace(marked, credit=credit_for(task, shares), shares=shares)
    if not faults:
        for gap, credit in task.tiers:
            if verdict_at(gap).passed:
                return replace(marked, credit=credit)
    return marked


def _passed(task: Task, exercise: Exercise, verdict: Verdict) -> Mark:
    gap = verdict.dual_gap if task.settings.judge == "dual" else verdict.gap
    rounded_gap = float(f"{gap or 0:.2g}")
    return Mark(exercise, "Passed.", credit=1.0, gap=rounded_gap, verdict=verdict)


def _failed(task: Task, exercise: Exercise, verdict: Verdict) -> Mark:
    findings = tuple(
        (finding.code, _in_the_courses_symbols(task, exercise, finding))
        for finding in verdict.findings
    )
    return Mark(
        exercise,
        # The verdict's full summary speaks of `tol`, which a student would take for the solver's.
        summary=verdict.reason or "Failed.",
        gap=verdict.tol_needed if math.isfinite(verdict.tol_needed) else None,
        findings=findings or (NO_KNOWN_CAUSE,),
        verdict=verdict,
    )


def _shares(task: Task, right_at: Callable[[float], set[str]]) -> dict[str, float]:
    """Return the credit of each quantity in the rubric, for an answer that failed as a whole."""
    shares = dict.fromkeys(task.rubric, 0.0)
    # The widest tolerance comes first, so that the credit of a narrower one replaces its credit.
    for gap, credit in reversed([(task.tolerance, 1.0), *task.tiers]):
        for name in right_at(gap) & shares.keys():
            shares[name] = credit
    if min(shares.values()) == 1:
        # Each quantity passes alone and yet the whole failed, so they contradict each other.
        # The last one loses its credit for that.
        in_order = [name for name in task.signature.marked if name in shares]
        shares[in_order[-1]] = 0.0
    return shares


def _in_the_courses_symbols(task: Task, exercise: Exercise, finding: Finding) -> str:
    """Return a finding's message with the kernel in the task's symbols, and not by gamma."""
    kernels = task.kernels
    kernel = exercise.form.kernel
    is_in_sigma2 = "sigma2" in finding.values and "sigma2" in kernels.values
    if finding.code == "wrong-kernel-width" and is_in_sigma2:
        return (
            f"This is the optimum for sigma2 = {finding.values['sigma2']:.4g}, and not "
            f"{kernel_numbers(kernel)['sigma2']:.4g}. The kernel is {kernels.formula}, where "
            "sigma2 is the square of σ already."
        )
    return finding.message.replace(str(kernel), kernels.described(kernel))
