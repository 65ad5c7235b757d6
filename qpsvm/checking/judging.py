"""Pass or fail, with no part left to rounding: neither qpsvm's nor the answer's own."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from qpsvm.arithmetic.balls import BALLS
from qpsvm.arithmetic.base import Proving
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.arithmetic.precise import FIRST_BITS, MOST_BITS, Intervals
from qpsvm.checking.answers import Answer
from qpsvm.checking.reference import Target
from qpsvm.checking.standing import ROUNDING, Standing, expansion, stand
from qpsvm.errors import NotCertifiedError
from qpsvm.proof.bounds import WIDEST_GAP, certify
from qpsvm.proof.objectives import Objectives
from qpsvm.solving.limits import Clock, OutOfTimeError

_ARITHMETICS: list[Proving] = [BALLS, *map(Intervals, (2 * FIRST_BITS, MOST_BITS))]
_SHARP = 1e-3
"""A gap is known well enough to report once rounding can move it by no more than this share."""


@dataclass(frozen=True, eq=False)
class Judgement:
    target: Target
    answer: Answer
    standing: Standing
    passed: bool
    as_given: Standing | None = None
    """Where the answer stood, if it passes only once its rounding is forgiven."""


def judged(target: Target, answer: Answer, tol: float, judge: str, clock: Clock) -> Judgement:
    """An answer fails only on a proof that it, and its repair for rounding, miss `tol`."""
    standing = _proved(target, answer, tol, judge, clock, lift=False)
    if standing.need(judge).low <= tol:
        return Judgement(target, answer, standing, True)
    repaired = _unrounded(target, answer, standing, clock)
    near_margin = abs(standing.model.margins - 1).min() < WIDEST_GAP**0.5
    if repaired is not answer or near_margin:
        forgiven = _proved(target, repaired, tol, judge, clock, lift=True)
        if forgiven.need(judge).low <= tol:
            return Judgement(target, answer, forgiven, True, standing)
    return Judgement(target, answer, standing, False)


def _proved(
    target: Target, answer: Answer, tol: float, judge: str, clock: Clock, *, lift: bool
) -> Standing:
    """Evaluate in ever longer arithmetics, until the bounds decide and the gaps are sharp."""
    standing = stand(target, answer, BALLS, lift=lift)
    try:
        for arithmetic in _ARITHMETICS[1:]:
            # Past one sharpening, what stays undecided lies within the optimum's own bounds.
            is_first = arithmetic is _ARITHMETICS[1]
            if _is_sharp(standing, tol) and (_decides(standing, tol, judge) or not is_first):
                break
            sharper = _sharpened(target, arithmetic, clock)
            standing = stand(sharper, answer, arithmetic, lift=lift, tick=clock)
    except OutOfTimeError:
        pass
    if _decides(standing, tol, judge) or standing.spread <= WIDEST_GAP:
        return standing
    cause = "The time limit came" if clock.remaining() < 0 else "The limit on precision came"
    raise NotCertifiedError(
        f"{cause} before the candidate's objective was known well enough to judge it.",
        target.best.lower,
        target.best.upper,
    )


def _decides(standing: Standing, tol: float, judge: str) -> bool:
    need = standing.need(judge)
    return not need.low <= tol < need.high


def _is_sharp(standing: Standing, tol: float) -> bool:
    return standing.spread <= max(_SHARP * standing.gap.low, tol / 2, WIDEST_GAP)


def _sharpened(target: Target, arithmetic: Proving, clock: Clock) -> Target:
    """Prove the optimum again: most of the width of its bounds is the rounding of floats."""
    best, proof = target.best, certify(target.problem, target.point, arithmetic, clock)
    lower, upper = max(best.lower, proof.lower), min(best.upper, proof.upper)
    return replace(target, best=replace(best, lower=lower, upper=upper))


def _unrounded(target: Target, answer: Answer, standing: Standing, clock: Clock) -> Answer:
    """Give the answer the optimum's own digits, wherever it differs from them by rounding alone.

    Rounding β or α moves w by a share of Σ|βᵢ|‖xᵢ‖, which can be far more than that of ‖w‖. The
    allowance comes from the optimum's β, so an answer cannot earn a larger one by being huge.
    """
    problem, point = target.problem, target.point
    changes = {
        name: _moved(own, best, ROUNDING * abs(best.floats))
        for name, best in (("w", point.weights), ("bias", point.bias), ("alpha", point.alpha))
        if (own := getattr(answer, name)) is not None
    }
    if answer.w is None:
        total = abs(target.best.beta[problem.rows]).reshape(len(problem.rows), -1).sum(axis=0)
        if problem.is_linear:
            longest = Numbers(abs(problem.X.floats).max(axis=0)).dense().floats.reshape(-1, 1)
            changes["w"] = _moved(
                Numbers(standing.weights), point.weights, ROUNDING * total * longest
            )
        elif _is_rounded_beta(target, answer, float(total.sum()), clock):
            changes["beta"] = point.weights
    made = {name: numbers for name, numbers in changes.items() if numbers is not None}
    return replace(answer, **made) if made else answer


def _moved(own: Numbers, best: Numbers, allowance: Array) -> Numbers | None:
    """Return `own` with the entries of `best` that are within `allowance`, if that changes any."""
    near = abs(own.floats - best.floats) <= allowance
    if not (near & best.nonzero()).any():
        return None
    exact = None if best.exact is None else np.where(near, best.exact, own.rationals())
    return Numbers(np.where(near, best.floats, own.floats), exact)


def _is_rounded_beta(target: Target, answer: Answer, total: float, clock: Clock) -> bool:
    """Whether ‖w − w*‖ is no more than rounding a β of this total size can make it."""
    problem, rows = target.problem, np.arange(len(target.problem.rows))
    support = np.flatnonzero(target.point.weights.nonzero().any(axis=1))
    diagonal = [target.floats.space.gram(rows[[row]], rows[[row]]).item() for row in support[:64]]
    allowed = (ROUNDING * total) ** 2 * max(diagonal, default=0)
    for arithmetic in _ARITHMETICS[:2]:
        with arithmetic.active():
            objectives = Objectives(problem, arithmetic, clock if arithmetic.costly else Clock())
            beta, own = expansion(objectives, answer)
            change = beta - arithmetic.read(target.point.weights)
            distance = objectives.space.squared_norm(change, np.union1d(own, support))
            low, high = arithmetic.enclose(distance)
        if not low <= allowed < high:
            break
    return bool(low <= allowed)
