"""A verdict from the bounds reached, where the optimum itself could not be proved."""

from __future__ import annotations

from dataclasses import replace

from qpsvm.checking.judging import Judgement
from qpsvm.checking.verdict import Verdict, share
from qpsvm.errors import NotCertifiedError

_KNOWN_DETAILS = ("formulation", "objective", "gap_bounds", "violation", "b", "parts")
"""The details of a verdict that need only the answer and the bounds on the optimum."""
_KNOWN_LINES = ("Formulation", "Gap", "Constraints", "Judged")
"""The lines of a report that need no more than that."""


def from_bounds(
    verdict: Verdict, judgements: list[Judgement], judge: str, doubt: NotCertifiedError
) -> Verdict:
    """Keep of a verdict what the bounds prove. Raise `doubt` if they do not prove its outcome.

    The rest of a report compares the answer with the optimum's w, b and α, which are not known.
    """
    failed = [part for part in judgements if not part.passed]
    if verdict.passed:
        most = max(part.gaps.needed_tol(judge).high for part in judgements)
        reason = f"It is off by at most {share(most)}."
    elif failed:
        least = max(part.gaps.needed_tol(judge).low for part in failed)
        reason = f"It is off by at least {share(least)}."
    else:
        raise doubt
    outcome = "Passed" if verdict.passed else "Failed"
    note = f"The bounds reached decide this verdict, though the optimum is not proved. {doubt}"
    details = {
        name: value if name in _KNOWN_DETAILS else None for name, value in verdict.details.items()
    }
    return replace(
        verdict,
        summary=f"{outcome} at tol = {verdict.tol:g}. {reason}",
        reason=reason,
        kkt="",
        notes=(note, *verdict.notes),
        details=details,
        lines=tuple(line for line in verdict.lines if line[0] in _KNOWN_LINES),
    )
