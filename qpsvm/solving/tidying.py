"""From a search's numbers to the point that is proved and reported.

Rounding leaves traces that would decide ties: a multiplier of 1e-20, or a w of 1e-17 where the
optimum is 0. And where b has an interval, a search may end anywhere in it.

The search keeps the multipliers as μ = α/(2a), so that w = Σ μz in the symbols of `Problem`.
"""

from __future__ import annotations

import itertools
from dataclasses import replace

import numpy as np

from qpsvm.arithmetic.base import Searching, Value
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers, nearest_float
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem
from qpsvm.proof.bias import best_shifts
from qpsvm.proof.repair import feasible_alpha
from qpsvm.search.cascade import Found
from qpsvm.solving import settings
from qpsvm.solving.settings import NOISE


def point_of(problem: Problem, found: Found) -> Point:
    """Return the point that the search has reached, or the origin if its numbers are not finite.

    If the search has converged, the point is tidied. The logistic loss is the
    exception: whether converged or not, its α is only made feasible, if floats can do that.
    """
    iterate = found.point
    mu = iterate.mu
    weights = iterate.weights
    v = iterate.v
    with FLOATS.active():
        if found.is_converged and not problem.loss.is_logistic:
            mu = without_noise(mu, FLOATS)
            scores = iterate.scores
            if problem.is_linear and problem.penalty.is_strongly_convex:
                restore_ties(problem, FLOATS, mu, weights, scores, v, found.unit)
            if len(problem.intercepts.free):
                margins = problem.layout.margins(scores) + problem.intercepts.margins(FLOATS, v)
                v = centred(problem, FLOATS, v, margins, mu > 0)
        if not problem.is_linear:
            weights = problem.layout.beta(mu)
        alpha = Numbers(mu * nearest_float(2 * problem.a) + 0)
        if problem.loss.is_logistic:  # no finish comes after Newton's method, to balance α
            alpha = strictly_inside(problem, alpha)
            feasible = feasible_alpha(problem, FLOATS, alpha)
            alpha = alpha if feasible is None else Numbers(feasible)
    if not all(np.isfinite(part).all() for part in (weights, v, alpha.floats)):
        return Point.origin(problem)
    # Adding 0 turns −0.0 into 0.0.
    return Point(Numbers(weights + 0), Numbers(v + 0), alpha)


def strictly_inside(problem: Problem, alpha: Numbers) -> Numbers:
    """Return α clipped to 0 < α < c, as the logistic loss's dual takes log α and log(c − α).

    Here c is the group's cost. An α at 0 or c moves by far less than any bound can show.
    An α in long numbers keeps its digits, if it is inside already.
    """
    if alpha.exact is not None:
        room = problem.costs.read(RATIONALS)[:, None] - alpha.exact
        if alpha.positive().all() and (room > 0).all():
            return alpha
    costs = problem.costs.floats[:, None]
    least = costs * settings.MIN_LOGISTIC_SHARE
    most = costs * settings.MAX_LOGISTIC_SHARE
    return Numbers(np.clip(alpha.floats, least, most))


def without_noise(mu: Value, arithmetic: Searching) -> Value:
    """Return μ with 0 for each entry that is lost in the rounding of the largest."""
    return np.where(mu > mu.max() * arithmetic.epsilon * NOISE, mu, arithmetic.zeros(1)[0])


def centred(
    problem: Problem, arithmetic: Searching, v: Value, margins: Value, is_used: Array
) -> Value:
    """Move the free intercepts to the middle of the values that are best for w. Return the new v.

    That needs intercepts that can be chosen one at a time (`families`). Of two that cannot, only
    the second is centred. Of three or more, such as the biases of a joint form, none is.

    Any part of v along an *idle* direction, which changes no margin, is removed too.
    `is_used` marks the constraints whose α is above 0.
    """
    idle = problem.intercepts.idle
    free = problem.intercepts.free
    if problem.intercepts.families is None and len(free) == 2:
        # The best value of each free intercept depends on the other. So hold the first and centre
        # only the second. A scale of 1 marks an intercept as penalized, so that it is not shifted.
        scales = Numbers((np.arange(len(v)) != free[1]) * 1.0)
        problem = replace(problem, intercepts=replace(problem.intercepts, scales=scales))
    shifts = best_shifts(problem, arithmetic, problem.h.read(arithmetic) - margins, is_used)
    for family, ends in zip(problem.intercepts.families or (), shifts, strict=True):
        v = v + arithmetic.read(family.direction) * ends.middle()
    for exact_direction in idle:
        direction = arithmetic.read(Numbers.of(exact_direction))
        v = v - direction * (direction @ v / (direction @ direction))
    return v


def restore_ties(
    problem: Problem,
    arithmetic: Searching,
    mu: Value,
    W: Value,
    scores: Value,
    v: Value,
    unit: Value,
) -> None:
    """Set w to exactly 0, or two classes' weights exactly equal, if only rounding says otherwise.

    The terms of w = Σ μz cancel, and leave such traces. `W`, `scores` and `v` are changed in place.
    `W` is (d, outputs), `scores` is (examples, outputs), and `unit` is the size of a margin.
    """
    outputs = problem.layout.outputs
    if outputs > 1:  # the classes' weights sum to zero, and no margin sees an error that all share
        W -= W.sum(axis=-1, keepdims=True) / outputs
        scores -= scores.sum(axis=-1, keepdims=True) / outputs
        if len(v):
            v -= v.sum(axis=-1, keepdims=True) / outputs
    faint = unit / settings.FAINT_SCORE_RATIO

    def is_rounding(of_weights: Value, of_scores: Value) -> bool:
        """Whether the scores are faint, and the weights within the rounding error of Σ μz."""
        # The first row alone is a quick test, which most weights fail.
        if not (abs(of_scores[0]).max() < faint and abs(of_scores).max() < faint):
            return False
        size = arithmetic.scalar(float(abs(problem.X.floats[: settings.ROWS_TO_SAMPLE]).max()))
        return bool(abs(of_weights).max() < mu.sum() * size * arithmetic.epsilon * NOISE)

    if is_rounding(W, scores):
        W *= 0
        scores *= 0
        if problem.intercepts.families and problem.is_all_capped:
            # The free intercepts were fitted to the noise in w. When every α is capped, `centred`
            # finds them from the margins alone, and starting it at 0 keeps that noise out of them.
            v[problem.intercepts.free] *= 0
        return
    for k, j in itertools.combinations(range(outputs), 2):
        is_close = abs(scores[0, j] - scores[0, k]) < faint  # most pairs differ on the first row
        if is_close and is_rounding(W[:, [j]] - W[:, [k]], scores[:, [j]] - scores[:, [k]]):
            W[:, j] = W[:, k]
            scores[:, j] = scores[:, k]
            if len(v) and abs(v[j] - v[k]) < faint:
                v[j] = v[k]
