"""The intercepts that serve a given w best. They stand in for any that an answer leaves out.

With w fixed, what remains is a small convex problem in the intercepts v. It has the form of any
`Problem`, with no features, and with each constraint's *shortfall* h − margin as its right side:

    minimise  a·Σ (v_j/s_j)² + q·v + Σ_g c_g · ℓ(max over r in g of shortfall_r − e_r·v)

So qpsvm's own methods solve it. Where the intercepts can be chosen one at a time, `line_search`
finds the same minimum in a small share of the time.

A pass does not trust the result, since any intercepts give a true upper bound on the objective. But
poor ones would fail a right w, so the search goes on until a duality gap shows that they are best.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qpsvm.arithmetic.balls import BALLS
from qpsvm.arithmetic.base import Arithmetic, Proving, Value
from qpsvm.arithmetic.numbers import Array, Numbers, nearest_float
from qpsvm.arithmetic.schedule import few_stages
from qpsvm.checking.adapters.answers import Answer
from qpsvm.checking.line_search import change_along_lines, has_lines
from qpsvm.checking.settings import INTERCEPTS_GAP, LARGEST_MARGIN
from qpsvm.formulations.posing import Posed
from qpsvm.problem.indexed_numbers import IndexedNumbers
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem
from qpsvm.proof.objectives import Objectives
from qpsvm.proof.repair import repaired
from qpsvm.search.cascade import search
from qpsvm.solving.active_set.finish import finish
from qpsvm.solving.feasibility import onto_hard_constraints
from qpsvm.solving.limits import Clock
from qpsvm.solving.tidying import point_of


def left_out(problem: Posed, answer: Answer) -> Array:
    """Mark the intercepts that an answer leaves out, (intercepts,).

    An answer without w states a penalized b through its α or β.
    """
    is_bias = np.arange(len(problem.intercepts)) < len(problem.bias_places)
    is_left_out = np.where(is_bias, answer.bias is None, answer.variable is None)
    if answer.w is None:
        is_left_out &= ~problem.intercepts.scales.nonzero()
    return is_left_out


def best_change(
    problem: Posed, answer: Answer, arithmetic: Arithmetic, v: Value, margins: Value, size: float
) -> Numbers:
    """Return the best change of the intercepts that the answer leaves out, (intercepts,).

    `margins` are the answer's at the intercepts `v`, and both are in `arithmetic`. `size` is that
    of the optimum, and says how small a gain is still worth seeking.
    """
    is_open = left_out(problem, answer)
    if has_lines(problem, is_open):
        return Numbers(change_along_lines(problem, is_open, arithmetic, v, margins))
    assert is_open.all()  # an answer states all its biases or none, and one intercept has a line

    start = np.zeros(len(is_open))
    if problem.has_hard:
        # These are side constraints, which involve no intercept but b. So first let b meet them.
        is_b = np.arange(len(is_open)) == 0
        start = change_along_lines(problem, is_b, arithmetic, v, margins)
        step = arithmetic.read(Numbers(start))
        v = v + step
        margins = margins + problem.intercepts.margins(arithmetic, step)
    shortfalls = arithmetic.floats(problem.h.read(arithmetic) - margins)
    if not abs(shortfalls).max() < LARGEST_MARGIN:
        return Numbers(start)

    remaining = _problem_of_the_change(problem, arithmetic.floats(v), shortfalls)
    fingerprint = _fingerprint(remaining)
    if fingerprint not in answer.intercept_changes:
        answer.intercept_changes[fingerprint] = _minimiser(remaining, size)
    change = answer.intercept_changes[fingerprint]
    return Numbers.of(Numbers(start).rationals() + change.rationals())


def _problem_of_the_change(problem: Problem, v: Array, shortfalls: Array) -> Problem:
    """Return the problem whose intercepts are the change δ of `v`, where these are the shortfalls.

    The penalty a·((v + δ)/s)² is a·(δ/s)² + (2av/s²)·δ and a constant, so it adds to δ's price. A
    hard constraint that is missed at `v` need only get no worse, so δ = 0 is feasible.
    """
    intercepts = problem.intercepts
    is_penalized = intercepts.scales.nonzero()
    scales = intercepts.scales[is_penalized].rationals()
    prices = intercepts.q.rationals().copy()
    prices[is_penalized] += 2 * problem.a * Numbers(v[is_penalized]).rationals() / scales**2
    h = np.where(problem.hard[:, None], np.minimum(shortfalls, 0), shortfalls)
    return Problem(
        X=Numbers(np.zeros((problem.layout.size, 1))),
        layout=problem.layout,
        h=IndexedNumbers.of(Numbers(h)),
        intercepts=replace(intercepts, q=Numbers.of(prices)),
        costs=problem.costs,
        a=problem.a,
        loss=problem.loss,
    )


def _fingerprint(problem: Problem) -> bytes:
    """Return a digest of all that decides the minimiser, among the problems of one answer.

    The objective is divided by the largest cost. So with free intercepts, the many values of C that
    a diagnosis tries have one digest.
    """
    cost = problem.costs.floats.max()
    parts = [
        problem.h.floats.ravel(),
        problem.costs.floats / cost,
        problem.intercepts.q.floats / cost,
        problem.intercepts.scales.floats**2 * cost / nearest_float(problem.a),
    ]
    return hashlib.sha256(np.concatenate(parts).tobytes()).digest()


def _minimiser(problem: Problem, size: float) -> Numbers:
    """Return the first intercepts that are proved to be best, to `INTERCEPTS_GAP` of `size`."""
    for point, arithmetic in _attempts(problem):
        feasible = onto_hard_constraints(problem, point, Clock())
        lower, upper = _bounds(problem, feasible, arithmetic)
        if upper - lower <= INTERCEPTS_GAP * (size + abs(upper)) < np.inf:
            break
    return feasible.v


def _attempts(problem: Problem) -> Iterator[tuple[Point, Proving]]:
    """Yield ever better points, each with an arithmetic in which to bound it. The last is exact."""
    clock = Clock()
    point = point_of(problem, search(problem, clock, to_within=0.0))
    yield point, BALLS
    for stage in few_stages(rational=True):
        point = finish(problem, point, stage.search, clock, to_vertex=False).point
        yield point, stage.proof


def _bounds(problem: Problem, point: Point, arithmetic: Proving) -> tuple[float, float]:
    """Return a point's dual and primal objectives, between which the minimum lies."""
    with arithmetic.active():
        objectives = Objectives(problem, arithmetic)
        primal = objectives.primal(objectives.model(point.weights, point.v))
        upper = arithmetic.upper_end(primal)
        _, alpha = repaired(problem, arithmetic, point.alpha)
        if alpha is None:
            return problem.floor, upper
        support = problem.layout.examples_with(point.alpha.nonzero())
        lower = arithmetic.lower_end(objectives.dual(alpha, support))
        return max(lower, problem.floor), upper
