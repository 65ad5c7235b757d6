"""Moving a point so that it meets its hard constraints exactly.

Only a feasible point's objective is an upper bound on the optimum, and rounding can leave a point
just outside. Scaling it up mends a plain hard margin, but not a side constraint such as w₃ >= 0.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.errors import TooLargeError
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem
from qpsvm.problem.spaces import Tick
from qpsvm.proof.objectives import Objectives
from qpsvm.solving import settings


class _Constraints(NamedTuple):
    """coefficients·θ >= h, for θ = (w, v). `binds` marks those whose α is above 0."""

    coefficients: Array
    h: Array
    binds: Array


def onto_hard_constraints(problem: Problem, point: Point, tick: Tick) -> Point:
    """Project w and v, in rationals, onto the hard constraints that bind or are violated.

    A *bound* is a constraint on a single weight, such as w₃ >= 0. There may be thousands, so each
    simply fixes its weight, and the other constraints are met by moving the other weights. That
    may break further constraints, so the projection is repeated, up to `MAX_PROJECTIONS` times.
    The result may still be infeasible, so the proof has to check it.

    A plain hard margin (`is_liftable`) is left alone, since the proof makes its point feasible by
    scaling it up. So is a problem with a kernel, which has no explicit w to move.
    """
    if not problem.is_linear or not problem.has_hard or problem.is_liftable:
        return point
    groups = _near_groups(problem, point)
    rows = problem.X[groups // problem.layout.groups_each]
    pattern = sparse.csr_array(rows.floats if rows.exact is None else rows.nonzero())
    has_intercept = problem.intercepts.e.nonzero()[groups, 0].any(axis=1)
    has_one_entry = np.diff(pattern.indptr) == 1
    involves_w = problem.layout.first_codes(groups)[:, 0] != 0
    is_bound = has_one_entry & involves_w & ~has_intercept

    # The one column that each bound uses.
    columns = pattern.indices[pattern.indptr[:-1][is_bound]]
    bounds = _bounds(problem, point, groups[is_bound], columns)
    others = _written_out(problem, point, groups[~is_bound])

    theta = np.append(point.weights.rationals(), point.v.rationals())
    is_fixed = np.zeros(len(theta), dtype=bool)
    held = np.flatnonzero(others.binds)
    for projection in range(settings.MAX_PROJECTIONS):
        tick()
        is_broken = bounds.coefficients * theta[columns] < bounds.h
        if projection > 0 and not (is_broken.any() or (_shortfalls(others, theta) > 0).any()):
            break
        to_fix = (is_broken | bounds.binds) if projection == 0 else is_broken
        theta[columns[to_fix]] = bounds.h[to_fix] / bounds.coefficients[to_fix]
        is_fixed[columns[to_fix]] = True

        # The least move that puts the `held` constraints A at equality is Aᵀ(AAᵀ)⁻¹ shortfalls.
        shortfalls = _shortfalls(others, theta)
        held = np.append(held, np.setdiff1d(np.flatnonzero(shortfalls > 0), held))
        movable = others.coefficients[np.ix_(held, ~is_fixed)]
        gram = RATIONALS.matmul(movable, movable.T)
        _, independent = RATIONALS.row_reduce(gram)
        amounts = RATIONALS.solve(
            gram[np.ix_(independent, independent)], shortfalls[held[independent], None]
        )
        theta[~is_fixed] += RATIONALS.matmul(movable[independent].T, amounts)[:, 0]
    weights, v = np.split(theta, [point.weights.shape[0]])
    return replace(point, weights=Numbers.of(weights[:, None]), v=Numbers.of(v))


def _near_groups(problem: Problem, point: Point) -> Array:
    """Return the hard constraints that bind, nearly bind or are violated.

    The problem has a single weight vector here, so each group is one constraint.
    """
    with FLOATS.active():
        margins = Objectives(problem, FLOATS).model(point.weights, point.v).margins
        # `reach`·‖w‖ bounds |z·w|, so a surplus is compared with the size of the terms in it.
        sizes = problem.reach * np.linalg.norm(point.weights.floats) + abs(problem.h.floats)
        is_far = margins - problem.h.floats > settings.NEAR_CONSTRAINT * (
            sizes + abs(point.v.floats).sum()
        )
    return np.flatnonzero(problem.hard & ~is_far[:, 0])


def _bounds(problem: Problem, point: Point, groups: Array, columns: Array) -> _Constraints:
    """Return constraints on one weight each, with just the coefficient of that weight."""
    entries = RATIONALS.zeros(0)
    if len(groups):
        entries = problem.X[groups // problem.layout.groups_each, columns].rationals()
    signs = problem.layout.first_codes(groups)[:, 0]
    h = problem.h[groups, 0].read(RATIONALS)
    return _Constraints(entries * signs, h, point.alpha.nonzero()[groups, 0])


def _written_out(problem: Problem, point: Point, groups: Array) -> _Constraints:
    """Return constraints with a rational coefficient for every weight and intercept."""
    if len(groups) ** 2 * problem.X.shape[1] > settings.MAX_RATIONAL_PRODUCTS:
        raise TooLargeError(
            f"{len(groups):,} hard constraints on {problem.X.shape[1]:,} weights bind, which is "
            "too many to meet exactly. Use fewer, or bounds on single weights, which have no limit."
        )
    signs = problem.layout.first_codes(groups)
    of_weights = problem.X[groups // problem.layout.groups_each].rationals() * signs
    of_intercepts = problem.intercepts.e[groups, 0].read(RATIONALS)
    h = problem.h[groups, 0].read(RATIONALS)
    binds = point.alpha.nonzero()[groups, 0]
    return _Constraints(np.hstack([of_weights, of_intercepts]), h, binds)


def _shortfalls(constraints: _Constraints, theta: Array) -> Array:
    margins = RATIONALS.matmul(constraints.coefficients, theta[:, None])[:, 0]
    return np.asarray(constraints.h - margins)
