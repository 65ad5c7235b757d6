"""An answer's α: by how much it misses the dual's constraints, and its dual objective."""

from __future__ import annotations

import math

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.base import Proving
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.checking.spans import Span
from qpsvm.checking.target import ROUNDING, Target, by_row
from qpsvm.formulations.posing import Posed
from qpsvm.proof.objectives import Objectives
from qpsvm.proof.repair import Repair
from qpsvm.solving.tidying import strictly_inside

_SMALL_DIVISOR = 1 + fmpq(1, 10**10)
"""A repair that divides α by no more than this factor leaves the dual objective sharp."""


def topped_up(problem: Posed, alpha: Numbers) -> Numbers:
    """Raise both multipliers of each row alike, until Σ α = Cνn. Neither w nor the dual changes.

    With ε >= 0 the dual of "nu-svr" has only Σ α <= Cνn, but qpsvm poses it with the equality.
    """
    if problem.form.convention.loss.variable != "epsilon":
        return alpha
    given = by_row(problem, alpha.floats)
    required_sum = problem.intercepts.q[-1:]
    is_nonnegative = given.min() >= -ROUNDING * required_sum.floats[0]
    if not (is_nonnegative and given.sum() < required_sum.floats[0] * (1 - ROUNDING)):
        return alpha
    topped = alpha.rationals().copy()
    pairs = by_row(problem, topped)  # a view, so that changing it changes `topped`
    caps = by_row(problem, problem.costs.read(RATIONALS))
    room = np.maximum((caps - pairs).min(axis=1, keepdims=True), 0)
    if room.any():
        missing = required_sum.rationals()[0] - pairs.sum()
        pairs += room * (missing / (2 * room.sum()))
    return Numbers.of(topped)


def dual_misses(target: Target, alpha: Array) -> dict[str, float]:
    """Return by how much α misses α >= 0, the caps, Σ α e = q, and under l1 ‖Σ α z‖∞ <= a.

    The names of the four misses are "negative", "box", "balance" and "l1". Each is relative, and a
    constraint that holds is left out. `alpha` is (groups, constraints in a group).

    The symbols are those of `qpsvm.problem.problem`: a constraint's margin is z·w + e·v, and the
    objective has the terms a‖w‖₁ or a‖w‖², and q·v. For a binary classifier with a free b, z = yx
    and Σ α e = q is Σ αᵢyᵢ = 0.
    """
    problem = target.problem
    largest = max(abs(alpha).max(), target.alpha_scale)
    e = problem.intercepts.e.floats
    q = problem.intercepts.q.floats
    unit = max(largest, abs(q).max(initial=0)) or 1  # so that no sum can overflow
    residuals = [(alpha / unit * e[..., j]).sum() - q[j] / unit for j in problem.intercepts.free]
    violations = {
        "negative": -alpha.min() / (largest or 1),
        "box": (alpha.sum(axis=1) / problem.caps).max() - 1,
        "balance": np.abs(residuals).max(initial=0) / max(abs(alpha / unit).sum(), 1),
    }
    if not problem.penalty.is_strongly_convex:
        weight_sums, bias_sums = target.float_objectives.combination(
            alpha, np.arange(problem.layout.size)
        )
        # The terms of these sums cancel. A miss that their rounding hides shows in the dual gap.
        weight_noise = ROUNDING * (abs(problem.X.floats).T @ abs(alpha))
        bias_noise = ROUNDING * abs(alpha).sum() * problem.intercepts.scales.floats.max(initial=0)
        sizes = np.append(abs(weight_sums) - weight_noise, abs(bias_sums) - bias_noise)
        violations["l1"] = sizes.max() / target.float_objectives.a - 1
    return {name: float(miss) for name, miss in violations.items() if miss > ROUNDING}


def repaired_dual(objectives: Objectives, alpha: Numbers, is_feasible: bool) -> Span:
    """Return the dual objective of α once it is made feasible, or −∞ if it cannot be.

    `is_feasible` says that α is feasible already, as far as floats can tell.
    """
    problem = objectives.problem
    arithmetic = objectives.arithmetic
    if problem.loss.is_logistic:  # its dual takes the logarithm of α
        alpha = strictly_inside(problem, alpha)
    repair = Repair.of(problem, arithmetic, alpha)
    if repair is None:
        return Span.at(-math.inf)
    support = problem.layout.examples_with(alpha.nonzero())
    dual = Span.of(arithmetic, objectives.dual(repair.applied(problem, arithmetic), support))
    if arithmetic.costly or not isinstance(arithmetic, Proving):
        return dual

    # Only balls come this far, which are floats with a bound on their error. In them the repair
    # also makes up for its own rounding, which is no fault of the answer.
    # Under an l1 penalty it divides α, so that ‖Σ α z‖∞ <= a. A large divisor may be due to
    # rounding alone, so the upper bound is left to a longer arithmetic.
    if repair.divisor > _SMALL_DIVISOR:
        return dual._replace(high=math.inf)
    # Where the terms of w cancel, even the slightest repair can cost much. So the upper bound also
    # covers a feasible α as it stands.
    if is_feasible:
        unrepaired = Span.of(arithmetic, objectives.dual(arithmetic.read(alpha), support))
        return dual._replace(high=max(dual.high, unrepaired.high))
    return dual
