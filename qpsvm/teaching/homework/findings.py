"""What the answers to all the problems show together, with each finding in one wording.

A finding is a pair of a diagnosis code and a message. To charge a mistake on an answer is to take
points from it for a mistake that another problem revealed, though the answer itself passed.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace

from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.ignored_arguments import MarkAgain, ignored_argument
from qpsvm.teaching.homework.marks import NO_KNOWN_CAUSE, Mark, credit_for
from qpsvm.teaching.homework.pieces.piece import Piece, Slip
from qpsvm.teaching.homework.quantities import right_in_answer
from qpsvm.teaching.homework.settings import STRICTER_FACTOR
from qpsvm.teaching.mistakes import UNEXPLAINED

NO_MISTAKE = (UNEXPLAINED, "not-converged")
"""The codes that name no mistake."""
_CODES_OF_FACTS = (
    "dual-infeasible",
    "inconsistent-alpha",
    "inconsistent-beta",
    "rounded",
    "wrong-support",
    "malformed",
    "not-separable",
    "separable",
    "diverged",
)
"""The codes that state a fact about one answer, and not a guess at a mistake in the code."""
_CODES_OF_ANOTHER_PROBLEM = (
    "wrong-C",
    "wrong-epsilon",
    "wrong-nu",
    "wrong-kernel",
    "wrong-kernel-width",
    "penalized-bias",
    "no-bias",
    "free-bias",
)
"""The codes for solving another problem than the one that was set.

A submission that shows one of them on two problems is taken to have the mistake on all of them.
"""
_MESSAGE_TO_COME = ""
"""Stands for the message of a mistake seen on another problem, until the wording is unified."""


def reconciled(task: Task, marks: list[Mark], mark_again: MarkAgain) -> list[Mark]:
    """Return the marks of one submission, revised in the light of each other."""
    ignored = ignored_argument(task, marks, mark_again)
    if ignored:
        marks = _with_one_cause(task, marks, ignored)
    else:
        if task.piece:
            marks = _without_chance_slips(task.piece, marks, task.tolerance)
        marks = _without_coincidences(marks)
        marks = _with_mistakes_charged_everywhere(task, marks, mark_again)
    return _in_one_wording(task, marks)


def observations(task: Task, failed: Mark) -> str:
    """Say what is right about a wrong answer, and which KKT conditions it misses."""
    verdict = failed.verdict
    if verdict is None or "kkt" not in verdict.details:
        return ""
    signature = task.signature
    tol = task.tolerance

    facts = []
    passing = []
    if len(signature.marked) > 1 and not signature.up_to_scale:
        right = right_in_answer(task, failed.exercise, failed.answer, tol)
        passing = [name for name in signature.marked if name in right]
    if passing:
        facts.append(f"{' and '.join(passing)} would pass alone")
    if "alpha" in failed.answer and "alpha" not in passing and verdict.details["violation"] <= tol:
        facts.append("α meets the constraints of the dual")

    differing_rows = verdict.details.get("differing_rows")
    if differing_rows is not None:
        n = len(failed.exercise.X)
        boundary_rows = verdict.details.get("boundary_rows") or ()
        agreeing = n - len(differing_rows) - len(boundary_rows)
        # With several parts, as `ovr` has, the details describe only the worst part.
        if 2 * agreeing > n and len(failed.exercise.reference.parts) == 1:
            count = "all" if agreeing == n else f"{agreeing} of the"
            facts.append(f"{count} {n} rows get the optimum's label")
    if not facts:
        return verdict.kkt.strip()
    return f"What is right: {'; '.join(facts)}. {verdict.kkt}".strip()


def _with_one_cause(task: Task, marks: list[Mark], cause: tuple[str, str]) -> list[Mark]:
    """Give every judged answer this cause, and charge it where the answer passed by chance."""
    failures = [mark for mark in marks if mark.is_judged and mark.credit < 1]
    mildest = max(failures, key=lambda mark: mark.credit)
    revised = []
    for mark in marks:
        if mark.is_judged:
            if mark.credit == 1:
                mark = _charged(task, mark, mildest)
            mark = replace(mark, findings=(cause,))
        revised.append(mark)
    return revised


def _without_chance_slips(piece: Piece, marks: list[Mark], tol: float) -> list[Mark]:
    """Keep a named slip only if it gives the student's answers on most of the problems.

    On one problem a slip can fit by chance: at sigma2 = 2, to square it is to double it. Such an
    answer gets the slip that does fit most problems, if that fits it too, and otherwise no cause.
    """
    answered = [mark for mark in marks if mark.all_answers]

    def named_slips(mark: Mark) -> list[Slip]:
        return [slip for slip in piece.slips(mark.exercise) if _has_slip([mark], slip)]

    def fits(slips: list[Slip], mark: Mark) -> bool:
        return piece.is_explained_by(slips, mark.exercise, mark.all_answers, tol)

    def fits_most(slips: list[Slip]) -> bool:
        return 2 * sum(fits(slips, mark) for mark in answered) > len(answered)

    named = {place: named_slips(mark) for place, mark in enumerate(marks) if mark.all_answers}
    upheld = {place: slips for place, slips in named.items() if slips and fits_most(slips)}
    revised = list(marks)
    for place, slips in named.items():
        if slips and place not in upheld:
            better = next((other for other in upheld.values() if fits(other, marks[place])), [])
            findings = tuple((slip.code, slip.message) for slip in better)
            revised[place] = replace(marks[place], findings=findings or (NO_KNOWN_CAUSE,))
    return revised


def _without_coincidences(marks: list[Mark]) -> list[Mark]:
    """Withdraw a cause that fits one answer, if several other answers fit no cause at all."""
    counts = Counter(code for mark in marks for code in dict(mark.findings))
    if counts[UNEXPLAINED] <= 1:
        return marks
    revised = []
    for mark in marks:
        if mark.answer and mark.findings:
            kept = [
                (code, message)
                for code, message in mark.findings
                if counts[code] > 1 or code in _CODES_OF_FACTS
            ]
            mark = replace(mark, findings=tuple(kept) or (NO_KNOWN_CAUSE,))
        revised.append(mark)
    return revised


def _with_mistakes_charged_everywhere(
    task: Task, marks: list[Mark], mark_again: MarkAgain
) -> list[Mark]:
    """Charge a mistake that fails one problem on each passing answer that has the mistake too.

    Otherwise the mark would depend on the seed, which decides on how many problems the mistake
    stays within the tolerance.
    """
    failures = _failures_by_mistake(marks)
    if not failures:
        return marks
    made_every_time = []
    for code, cases in failures.items():
        clear_cases = [case for case in cases if not case.has_any(NO_MISTAKE)]
        if code in _CODES_OF_ANOTHER_PROBLEM and len(clear_cases) > 1:
            made_every_time.append(code)
    tolerance = task.tolerance / STRICTER_FACTOR
    strict = replace(task, tolerance=tolerance, tiers=(), rubric={})

    def mistakes_in(place: int, passed: Mark) -> list[str]:
        """Return the mistakes, among those seen elsewhere, that a passing answer has too.

        The first of these that applies decides:

        1. A piece has a slip that was named on another problem and is too small to fail this one.
        2. The code solved another problem than the one set, on at least two problems.
        3. The answer fails at the stricter tolerance, for a mistake that was seen elsewhere.
        """
        hidden = task.piece.hidden_slips(passed.exercise, task.tolerance) if task.piece else []
        confirmed = [slip.code for slip in hidden if _has_slip(failures.get(slip.code, []), slip)]
        if confirmed:
            return confirmed
        if made_every_time or not passed.answer:
            return made_every_time
        strict_mark = mark_again(place, strict, passed.exercise, True)
        if strict_mark.has_any(NO_MISTAKE):
            return []
        return [code for code, _ in strict_mark.findings if code in failures]

    revised = list(marks)
    for place, mark in enumerate(marks):
        if mark.credit != 1 or not mark.is_judged:
            continue
        codes = mistakes_in(place, mark)
        if codes:
            mildest = failures[codes[0]][0]
            findings = tuple((code, _MESSAGE_TO_COME) for code in codes)
            revised[place] = replace(_charged(task, mark, mildest), findings=findings)
    return revised


def _has_slip(marks: list[Mark], slip: Slip) -> bool:
    return any(slip.message in message for mark in marks for _, message in mark.findings)


def _failures_by_mistake(marks: list[Mark]) -> dict[str, list[Mark]]:
    """Return the answers that show each mistake, with the one that earned the most first."""
    failures: dict[str, list[Mark]] = {}
    for mark in sorted(marks, key=lambda mark: -mark.credit):
        for code, _ in mark.findings:
            if mark.answer and code not in NO_MISTAKE and code not in _CODES_OF_FACTS:
                failures.setdefault(code, []).append(mark)
    return failures


def _charged(task: Task, passed: Mark, failed: Mark) -> Mark:
    """Lower a passing answer to the credit of the first tier, or to 0 if there are no tiers.

    `failed` is an answer that the same mistake did fail. Under a rubric, only the quantities that
    lost credit in `failed` are lowered.
    """
    tier_credit = task.tiers[0][1] if task.tiers else 0.0
    shares = {name: 1.0 if share == 1 else tier_credit for name, share in failed.shares.items()}
    return replace(
        passed,
        summary="The gap is within the tolerance, but the code has the mistake that fails "
        f"{failed.exercise.name}.",
        credit=credit_for(task, shares) if shares else tier_credit,
        shares=shares,
    )


def _in_one_wording(task: Task, marks: list[Mark]) -> list[Mark]:
    """Give all the marks that share a finding the message, and the traceback, of the clearest.

    Two marks share a finding if they have the same code and the same kind of exception, or none.
    """
    groups: dict[tuple[str, str], list[Mark]] = defaultdict(list)
    for mark in marks:
        for code, _ in mark.findings:
            groups[code, mark.raised].append(mark)
    # A finding that names no mistake helps little, so `observations` are added to one of them.
    to_elaborate = next(((code, "") for code in NO_MISTAKE if (code, "") in groups), None)

    messages = {}
    tracebacks = {}
    for (code, raised), group in groups.items():
        clearest = _clearest(group)
        message = dict(clearest.findings)[code]
        if any(dict(mark.findings)[code] != message for mark in group):
            message = f"On {clearest.exercise.name}: {message}"
        if (code, raised) == to_elaborate:
            observed = observations(task, clearest)
            if observed:
                message += f" Take {clearest.exercise.name}, with rows counted from 0. {observed}"
        messages[code, raised] = message
        tracebacks[code, raised] = clearest.traceback

    revised = []
    for mark in marks:
        codes = [code for code, _ in mark.findings]
        findings = tuple((code, messages[code, mark.raised]) for code in codes)
        traceback = tracebacks[codes[0], mark.raised] if codes else ""
        revised.append(replace(mark, findings=findings, traceback=traceback))
    return revised


def _clearest(group: list[Mark]) -> Mark:
    """Return the mark whose message will stand for all the marks with one finding.

    It is the first failed one. But if the answers fit different multiples of the C or lam that was
    asked, such as 2C, 2C and 3C, it is the first with the commonest multiple.
    """
    # An answer that passed its check, and was charged later, has no message of its own.
    # A verdict is true if it passed, so `not mark.verdict` keeps the failed and the unjudged.
    failures = [mark for mark in group if not mark.verdict] or group
    counts = Counter(_strength_factors(mark) for mark in failures)
    return max(failures, key=lambda mark: counts[_strength_factors(mark)])


def _strength_factors(mark: Mark) -> tuple[str, ...]:
    """Return the ratio of the C or lam that the answer fits to the one asked, to three digits."""
    factors = []
    for name, asked in mark.exercise.strength.items():
        fitted = mark.fitted(name)
        if fitted:
            factors.append(f"{fitted / asked:.3g}")
    return tuple(factors)
