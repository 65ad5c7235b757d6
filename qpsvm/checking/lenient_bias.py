"""The b that a failing answer could have stated, if hard constraints limit the one it leaves out.

The b that is supplied first meets those constraints. But a stated b may miss them by `tol`, which
can save far more than `tol` of the objective. An answer must not fail for leaving such a b out.
"""

from __future__ import annotations

from dataclasses import replace

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Numbers
from qpsvm.checking.adapters.answers import Answer
from qpsvm.checking.gaps import Gaps, gaps_of
from qpsvm.checking.intercepts import left_out
from qpsvm.checking.target import ROUNDING, Target


def with_lenient_bias(target: Target, answer: Answer, gaps: Gaps, tol: float) -> Answer | None:
    """Return the answer with a b at which its gap and its misses are all within `tol`, or None.

    `gaps` are the answer's, and hold the b that was supplied first. The search runs near that b,
    in floats, so the caller still has to prove that the result passes.

    The largest of the gap and the misses falls and then rises as b grows, so Brent's method finds
    its least value.
    """
    problem = target.problem
    if not (problem.has_hard and len(problem.bias_places) and left_out(problem, answer)[0]):
        return None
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
