"""Pass or fail, for one part of an answer as it was given.

The gaps are bounded in floats first. Where those bounds do not decide, they are bounded again in
longer arithmetics, and then against an exact optimum. So qpsvm's own rounding never decides.
"""

from __future__ import annotations

import contextlib
from dataclasses import dataclass, replace

from qpsvm.arithmetic.balls import BALLS
from qpsvm.arithmetic.base import Proving
from qpsvm.arithmetic.schedule import provers
from qpsvm.checking.adapters.answers import Answer, MalformedError
from qpsvm.checking.gaps import Gaps, gaps_of
from qpsvm.checking.lenient_bias import with_lenient_bias
from qpsvm.checking.rounding import may_be_rounded, unrounded
from qpsvm.checking.spans import Span
from qpsvm.checking.target import ROUNDING, Target
from qpsvm.errors import NotCertifiedError, OutOfTimeError
from qpsvm.proof.bounds import certify
from qpsvm.proof.certificate import WIDEST_GAP
from qpsvm.solving.limits import Clock

_LONGER_ARITHMETICS = provers(rational=False)[1:]
_LAST_DIGITS = 8 * ROUNDING
"""Bounds on a gap are floats, so they are about this far apart even at an exact optimum."""
_WIDEST_DOUBT = 2 * WIDEST_GAP
"""Once no sharper optimum can be had, bounds that enclose `tol` pass if they are this near."""


@dataclass(frozen=True, eq=False)
class Judgement:
    """Whether one part of an answer passes, and the gaps that decided it."""

    target: Target
    answer: Answer
    gaps: Gaps
    passed: bool
    as_given: Gaps | None = None
    """The gaps of the answer digit for digit, if it passes only as a rounded optimum."""

    def badness(self, judge: str) -> tuple[bool, float]:
        """Return a key that sorts passes before failures, and then by the tolerance needed."""
        return not self.passed, self.gaps.needed_tol(judge).value


def judged(target: Target, answer: Answer, tol: float, judge: str, clock: Clock) -> Judgement:
    """Pass an answer that is within `tol` or is a rounded optimum. Fail it only on a proof.

    `judge` is "primal" or "dual", and says which objective's gap is held against `tol`. If the
    bounds can prove neither a pass nor a failure, NotCertifiedError is raised.
    """
    if target.problem.side_constraints is not None:
        # The optimum's multipliers put a price on missing them, and optima may differ in those.
        target = target.without_key(clock)
    gaps = _proved(target, answer, tol, judge, clock)
    if target.is_given and _may_depend_on_the_key(target, gaps, tol, judge):
        target = target.without_key(clock)
        gaps = _proved(target, answer, tol, judge, clock)
    if _passes(gaps, tol, judge, doubt=_LAST_DIGITS):
        return Judgement(target, answer, gaps, True)
    if judge == "primal" and (lenient := with_lenient_bias(target, answer, gaps, tol)):
        lenient_gaps = _proved(target, lenient, tol, judge, clock)
        if _passes(lenient_gaps, tol, judge, doubt=_LAST_DIGITS):
            return Judgement(target, answer, lenient_gaps, True)
    if _fails(gaps, tol, judge) and not may_be_rounded(target, answer, tol, judge):
        return Judgement(target, answer, gaps, False)

    if answer.dropped:
        if _fails(gaps, tol, judge):
            return Judgement(target, answer, gaps, False)
        raise MalformedError(
            "The answer has small coefficients on rows that take no part in this problem, and they "
            "may change its objective by more than tol. Such a row has weight 0, or belongs to "
            "another pair of classes. Set them to 0."
        )

    # The verdict hangs on digits that the proof of the optimum left open.
    exact = target.true_optimum(clock)
    if exact:
        gaps = _proved(exact, answer, tol, judge, clock)
    if _passes(gaps, tol, judge, doubt=_WIDEST_DOUBT):
        return Judgement(target, answer, gaps, True)
    restored = unrounded(exact, answer, judge, clock) if exact else None
    if exact and restored:
        restored_gaps = _proved(exact, restored, tol, judge, clock)
        if _passes(restored_gaps, tol, judge, doubt=_WIDEST_DOUBT):
            return Judgement(target, answer, restored_gaps, True, as_given=gaps)
        clock()  # the evaluation may have been cut short
    if _fails(gaps, tol, judge):
        return Judgement(target, answer, gaps, False)
    raise _undecided(target, gaps.needed_tol(judge), tol, clock)


def _undecided(target: Target, need: Span, tol: float, clock: Clock) -> NotCertifiedError:
    """Return the error for bounds on the needed tolerance that lie on both sides of `tol`."""
    if target.doubt:
        cause = target.doubt.reason
    elif clock.remaining() < 0:
        cause = "The time limit came."
    else:
        cause = "The limit on precision came."
    return NotCertifiedError(
        f"{cause} The candidate is off by between "
        f"{need.low:.3g} and {need.high:.3g}, which does not decide it at tol = {tol:g}.",
        target.best.lower,
        target.best.upper,
    )


def _may_depend_on_the_key(target: Target, gaps: Gaps, tol: float, judge: str) -> bool:
    """Whether another optimum, or another proof of this one, could tip the verdict.

    That is so if the gap is very near `tol`. It is also so if the dual judge may blame free biases
    of a joint problem, since it compares them with the optimum's.
    """
    if judge == "dual" and target.problem.intercepts.families is None and gaps.gap.low > tol:
        return True
    need = gaps.needed_tol(judge)
    return need.high > tol and need.low <= tol + _WIDEST_DOUBT


def _passes(gaps: Gaps, tol: float, judge: str, doubt: float) -> bool:
    """Whether the bounds are within `tol`, or enclose it and are at most `doubt` apart."""
    need = gaps.needed_tol(judge)
    return need.high <= tol or (need.low <= tol and need.high - need.low <= doubt)


def _fails(gaps: Gaps, tol: float, judge: str) -> bool:
    """Whether the bounds prove that the answer misses `tol`."""
    return gaps.needed_tol(judge).low > tol


def _proved(target: Target, answer: Answer, tol: float, judge: str, clock: Clock) -> Gaps:
    """Evaluate in ever longer arithmetics, until the bounds decide and the gaps are sharp."""
    gaps = gaps_of(target, answer, BALLS)
    with contextlib.suppress(OutOfTimeError):
        for place, arithmetic in enumerate(_LONGER_ARITHMETICS):
            decides = gaps.needed_tol(judge).high <= tol or _fails(gaps, tol, judge)
            if decides and gaps.uncertainty <= max(tol / 2, WIDEST_GAP):
                break
            # The first round has sharpened the optimum's bounds, so later rounds can narrow only
            # those on the answer's objective, whose width is `spread`. No arithmetic removes the
            # uncertainty `delta` of a rounded Gram matrix, or that of dropped terms.
            if place > 0 and (gaps.spread <= ROUNDING or target.problem.delta or answer.dropped):
                break
            gaps = gaps_of(_sharpened(target, arithmetic, clock), answer, arithmetic, tick=clock)
    return gaps


def _sharpened(target: Target, arithmetic: Proving, clock: Clock) -> Target:
    """Prove the optimum again: most of the width of its bounds is the rounding of floats."""
    proof = certify(target.problem, target.point, arithmetic, clock)
    lower = max(target.best.lower, proof.lower)
    upper = min(target.best.upper, proof.upper)
    return replace(target, best=replace(target.best, lower=lower, upper=upper))
