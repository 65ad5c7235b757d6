"""The b that a failing answer could have stated, in place of the one that was supplied for it.

An answer must not fail for leaving out a b that its own numbers allow.
"""

from __future__ import annotations

import math
from dataclasses import replace

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Numbers, nearest_float
from qpsvm.checking.adapters.answers import Answer
from qpsvm.checking.classifiers import expansion
from qpsvm.checking.gaps import Gaps, gaps_of
from qpsvm.checking.intercepts import left_out
from qpsvm.checking.rounding import ENTRY_ERROR
from qpsvm.checking.target import ROUNDING, Target


def with_lenient_bias(target: Target, answer: Answer, gaps: Gaps, tol: float) -> Answer | None:
    """Return the answer with a b at which it may pass, or None. The caller has to prove that.

    `gaps` are the answer's, and hold the b that was supplied first.
    """
    problem = target.problem
    if answer.bias is not None or len(problem.bias_places) == 0:
        return None
    if left_out(problem, answer)[0]:
        return _beyond_hard_limits(target, answer, gaps, tol) if problem.has_hard else None
    return _within_rounding(target, answer, gaps)


def _within_rounding(target: Target, answer: Answer, gaps: Gaps) -> Answer | None:
    """Take the optimal b, if the answer's coefficients imply it but for their rounding.

    They imply a penalized b = s² Σ βᵢ, which is unique. The terms may cancel, so that their last
    digits decide the leading digits of b. Terms that are far larger than the optimum's get no such
    allowance, since an answer could widen it at will with a pair that cancels.
    """
    problem = target.problem
    places = problem.bias_places
    with FLOATS.active():
        beta, _ = expansion(target.float_objectives, answer)
        sizes = abs(beta).sum(axis=0)
        optimal_size = target.point.alpha.floats.sum() / nearest_float(2 * problem.a)
        reach = ENTRY_ERROR * problem.intercepts.scales.floats[places] ** 2 * sizes
        is_near = abs(gaps.v[places] - target.bias.floats) <= reach
    if not (is_near & (sizes <= 2 * optimal_size) & (reach < math.inf)).all():
        return None
    return replace(answer, bias=target.bias)


def _beyond_hard_limits(target: Target, answer: Answer, gaps: Gaps, tol: float) -> Answer | None:
    """Seek a b at which the gap and the misses of hard constraints are all within `tol`.

    The b that is supplied first meets those constraints. But a stated b may miss them by `tol`,
    which can save far more than `tol` of the objective. The largest of the gap and the misses
    falls and then rises as b grows, so Brent's method finds its least value, in floats.
    """
    problem = target.problem
    if problem.is_liftable and problem.form.bias == "free":
        return None  # the supplied b makes the least margin largest, so no other does better
    # How fast b moves the margin of each hard constraint.
    rates = abs(problem.intercepts.e.floats[problem.hard, 0, 0])
    if not rates.any():
        return None
    from scipy.optimize import minimize_scalar

    def shifted(shift: float) -> Answer:
        return replace(answer, bias=Numbers(gaps.v[:1] + shift))

    def error(shift: float) -> float:
        moved = gaps_of(target, shifted(shift))
        return max(moved.gap.value, moved.shortfall.value, moved.side_miss.value)

    # A shift past a constraint that binds misses it by rate · |shift|. Beyond `reach`, that is
    # more than `tol` even at the lowest rate.
    reach = tol / rates[rates > 0].min()
    with FLOATS.active():
        best = minimize_scalar(error, bounds=(-reach, reach), options={"xatol": ROUNDING * reach})
    return shifted(best.x) if best.fun <= tol else None
