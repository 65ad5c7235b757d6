"""Vapnik's bound on the VC dimension of separators with a margin."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import nearest_float, rational
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.problem.problem import Problem
from qpsvm.proof.structure.structure import Structure
from qpsvm.results.optimum import Optimum

_ROUNDING_ALLOWANCE = 1e-6
"""A bound on ‖w‖² that is computed in floats is raised by this share, to cover its rounding."""


def vc_bound(structure: Structure, best: Optimum) -> tuple[int | None, str]:
    """Return the bound min(⌈R²/ρ²⌉, d) + 1, or None if it does not apply, and a line of a report.

    R is the length of the longest row and d is the dimension, both in the feature space, and
    ρ = 1/‖w‖ is the margin. Source: Vapnik, "The Nature of Statistical Learning Theory".
    """
    reason = _why_no_bound(structure, best)
    if reason is not None:
        return None, f"none: {reason}"
    problem = best.evidence.solved()[0]
    if structure.squared_norm is None:
        squared_radius = rational(problem.squared_lengths.max())
        squared_norm = _squared_norm_upper_bound(best)
    else:
        # Unlike `problem`, the exact proof's problem allows no rounding in a Gram matrix.
        squared_radius = _exact_squared_radius(structure.problem)
        squared_norm = structure.squared_norm
    d = problem.kernel.dimension(problem.X.shape[1])
    ratio = int((squared_radius * squared_norm).ceil())
    bound = int(min(ratio, d)) + 1

    dimension = "∞" if d == math.inf else f"{d:,}"
    line = (
        f"min(⌈R²/ρ²⌉, d) + 1 = {bound:,}, with R² = {nearest_float(squared_radius):.6g}, "
        f"ρ² = 1/‖w‖² = {nearest_float(1 / squared_norm):.6g} and d = {dimension}"
    )
    if not problem.is_linear:
        line += " in the feature space"
    return bound, line


def _why_no_bound(structure: Structure, best: Optimum) -> str | None:
    problem = best.evidence.solved()[0]
    no_slack = structure.tight[:, 0]  # 1 if ξ = 0, 0 if ξ > 0, and NaN if undecided
    if best.alpha.ndim > 1:
        return "the bound is for two classes"
    if problem.side_constraints is not None or not problem.penalty.is_strongly_convex:
        return "it is given for the widest margin, with no l1 or side constraints"
    if (problem.h.floats != 1).any():
        return "it needs margins of 1"
    if not (no_slack == 1).all():
        have = "have" if (no_slack == 0).any() else "may have"
        return f"it needs a separator without slack, and some rows {have} slack"
    return None


def _squared_norm_upper_bound(best: Optimum) -> Any:
    """Return a rational that is at least ‖w‖², for an optimum without slack."""
    problem = best.evidence.solved()[0]
    # Without slack the objective is a‖w‖², plus a(b/s)² if b is penalized with the scale s.
    from_objective = rational(best.upper) / problem.a
    if len(problem.intercepts.penalized) == 0:
        return from_objective
    # By strong convexity, the reported w is within this distance of the optimal one. The bound
    # adds twice the distance, which errs on the safe side.
    distance = math.sqrt((best.upper - best.lower) / nearest_float(problem.a))
    reported_norm = 1 / best.margin
    from_margin = (reported_norm + 2 * distance) ** 2 * (1 + _ROUNDING_ALLOWANCE)
    return min(from_objective, rational(from_margin))


def _exact_squared_radius(problem: Problem) -> Any:
    """Return the largest K(x, x) as a rational, without forming the whole kernel matrix."""
    first = np.array([0])
    squared_lengths = []
    for row in range(problem.layout.size):
        space = problem.subset(np.array([row])).space(RATIONALS)
        squared_lengths.append(space.gram(first, first)[0, 0])
    return max(squared_lengths)
