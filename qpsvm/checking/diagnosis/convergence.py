"""Answers that are the optimum of no problem: a solver stopped early, or it diverged.

Other causes are confirmed by undoing the mistake and checking the answer again, but here there is
no mistake to undo. So an early stop is named only if the solver says that it ran out of iterations,
or if a sound solver of this very problem is shown to stop at the answer, or to pass through it.
"""

from __future__ import annotations

import math
from dataclasses import replace
from numbers import Real

import numpy as np

from qpsvm.arithmetic.balls import UNIT
from qpsvm.arithmetic.numbers import nearest_float
from qpsvm.checking.diagnosis.descent import total_step
from qpsvm.checking.diagnosis.failure import Failure
from qpsvm.checking.diagnosis.settings import (
    BOUND_TOLERANCE,
    DIVERGED_FACTOR,
    MAX_FLOAT_ERROR,
    MAX_STOPPED_DUAL_GAP,
    SAME_MARGINS_TOLERANCE,
    USUAL_STOPPING_TOLERANCE,
)
from qpsvm.checking.gaps import gaps_of
from qpsvm.checking.judging import Judgement
from qpsvm.checking.verdict import Finding
from qpsvm.solving.residuals import natural_residual


def early_stop(failure: Failure, judgements: list[Judgement], nearness: float) -> Finding | None:
    """Return the finding `not-converged`, if there is evidence for it.

    `nearness` is how near a descent must come, as `total_step` has it.
    """
    if failure.declared_otherwise:
        return None  # the model's options pose another problem, so more iterations cannot help
    failing = [each for each in judgements if not each.passed]
    advice = "Give it more iterations or a smaller tolerance."
    if failure.candidate.library == "LIBSVM":
        advice += (
            " If that fails, centre and scale the columns: LIBSVM caches its kernel in float32."
        )

    if failure.candidate.was_cut_short:
        message = f"The solver stopped early: it used up its max_iter. {advice}"
        return Finding("not-converged", message, {"evidence": "max_iter"})

    if failure.has_alpha or failure.candidate.library == "LIBSVM":
        if not all(_meets_stopping_rule(failure, each) for each in failing):
            return None
        message = (
            "A sound solver may stop at this answer: it is feasible, and meets the KKT conditions "
            f"as closely as a usual stopping rule asks. That rule is too loose here. {advice}"
        )
        return Finding("not-converged", message, {"evidence": "kkt"})

    if not all(_may_lie_on_a_descent(each, failure.tol) for each in failing):
        return None
    totals = []
    for each in failing:
        if (total := total_step(each.target, each.gaps, nearness, failure.clock)) is None:
            return None
        totals.append(total)
    message = (
        "The steps are too small, or too few: subgradient descent from 0 passes through this "
        f"answer once its steps add up to about {max(totals):.2g}, and is still improving there. "
        "Take larger steps, let them shrink more slowly, or take more of them."
    )
    return Finding("not-converged", message, {"evidence": "path", "total_step": max(totals)})


def _may_lie_on_a_descent(judgement: Judgement, tol: float) -> bool:
    """Whether a descent could return the answer, and a longer one could reach the optimum.

    A descent returns no b if the problem has none, so an answer with such a b is ruled out. A
    descent also works in floats, so two relative errors must be at most `MAX_FLOAT_ERROR`: that of
    the optimum's margins in floats, and that of its objective if every row falls short of its
    margin by one rounding error.
    """
    target = judgement.target
    rounding = target.problem.loss.values(UNIT * target.unit)
    loss_error = target.float_objectives.costs.sum() * rounding / target.size
    floats_suffice = max(target.float_error, loss_error) <= MAX_FLOAT_ERROR
    return bool(floats_suffice and judgement.gaps.stray_bias <= tol)


def _meets_stopping_rule(failure: Failure, judgement: Judgement) -> bool:
    """Whether α is feasible, and no row misses its KKT condition by more than a solver allows."""
    problem = judgement.target.problem
    gaps = judgement.gaps
    alpha = judgement.answer.alpha
    if alpha is None or not problem.penalty.is_strongly_convex:
        return False
    if max(gaps.dual_violation, gaps.stray_bias) > failure.tol or not _follows_alpha(judgement):
        return False
    # Only a model that declares this very problem is believed to have stopped far from its optimum.
    if not failure.declared and not (gaps.dual_gap and gaps.dual_gap.value <= MAX_STOPPED_DUAL_GAP):
        return False
    # `allowed` is how far a row's margin may miss its KKT condition when the solver stops.
    allowed = USUAL_STOPPING_TOLERANCE * judgement.target.unit
    if failure.candidate.library == "LIBSVM":
        own = getattr(failure.model, "tol", 0)
        allowed = max(float(own) if isinstance(own, Real) else 0, USUAL_STOPPING_TOLERANCE)
        if problem.form.convention.parameter == "nu":
            # LIBSVM caps each α at 1 and qpsvm at `unit_cost`, so margins differ by that factor.
            allowed *= nearest_float(problem.unit_cost)
    # A row's residual is at most the distance from its α to the bound that its margin calls for,
    # divided by `unit`. With this `unit`, a distance of `BOUND_TOLERANCE` times the largest α gives
    # `allowed`, so an α that near its bound counts as on it.
    unit = BOUND_TOLERANCE * (abs(alpha.floats).max() or 1) / allowed
    residuals = natural_residual(problem, alpha.floats, gaps.model.margins, unit)
    # A row's miss is measured from the answer's b, which may itself be off by as much.
    return bool(abs(residuals).max() <= 2 * allowed)


def _follows_alpha(judgement: Judgement) -> bool:
    """Whether the answer's w, and any penalized b, are those of its α, as in every dual solver."""
    answer = judgement.answer
    is_penalized = judgement.target.problem.form.bias == "penalized"
    if answer.w is None and not is_penalized:
        return True
    of_alpha = replace(answer, w=None, beta=None, bias=None if is_penalized else answer.bias)
    due = gaps_of(judgement.target, of_alpha).model.margins
    return bool(
        abs(judgement.gaps.model.margins - due).max() <= SAME_MARGINS_TOLERANCE * abs(due).max()
    )


def divergence(judgements: list[Judgement]) -> Finding | None:
    """Return the finding `diverged`, if the answer lies far beyond where any descent ends."""
    growth = max(map(_growth, judgements))
    if growth < DIVERGED_FACTOR:
        return None
    size = "overflow"
    if growth < math.inf:
        size = f"are wrong by up to {growth:.1g} times the size of the optimum's"
    message = (
        f"It diverged: its scores {size}. Look for steps that are too large, or for a step "
        "that is taken up the gradient."
    )
    return Finding("diverged", message, {"growth": growth})


def _growth(judgement: Judgement) -> float:
    """Return the worst shortfall of a margin, divided by the size of the optimum's largest score.

    Return 0 unless both the answer's gap and its weights are huge.
    """
    target = judgement.target
    # Scores can be far off while the weights are not, as under an ill-conditioned kernel.
    own = abs(judgement.gaps.weights).max()
    # The comparison is negated so that a weight of NaN counts as grown.
    has_grown = not own <= math.sqrt(DIVERGED_FACTOR) * abs(target.point.weights.floats).max()
    if judgement.gaps.gap.value < DIVERGED_FACTOR or not has_grown:
        return 0.0
    shortfalls = target.float_objectives.h - judgement.gaps.model.margins
    worst = math.inf if np.isnan(shortfalls).any() else shortfalls.max()
    return float(worst / max(abs(target.scores).max(), target.unit))
