"""From a proved point to an optimum of which every digit of a float is right.

A proof bounds the objective, and leaves the last digits of w and α open. They matter where a
problem is so sensitive that rounding the optimum to floats costs more than a tolerance.
"""

from __future__ import annotations

import contextlib

import numpy as np

from qpsvm.arithmetic.balls import BALLS, UNIT, Ball
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.arithmetic.schedule import stages
from qpsvm.errors import NotCertifiedError, OutOfTimeError
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem
from qpsvm.proof.bounds import certify
from qpsvm.proof.certificate import Certificate
from qpsvm.proof.objectives import Objectives
from qpsvm.solving import logistic
from qpsvm.solving.active_set.finish import finish
from qpsvm.solving.limits import Clock
from qpsvm.solving.precision import Refinement, long_numbers
from qpsvm.solving.settings import (
    MAX_GAP_OF_FLOATS,
    MAX_LONG_NUMBERS,
    MAX_LONG_NUMBERS_UNASKED,
    MIN_BITS,
)


def true_optimum(problem: Problem, start: Point, clock: Clock) -> Certificate | None:
    """Return an optimum in fractions or, if it is irrational, in long floats that have settled.

    There is none for a Gram matrix that is not exactly semidefinite, or for a large problem that
    floats were enough to prove. Raises `OutOfTimeError`.
    """
    is_too_large = (
        start.alpha.exact is None
        and long_numbers(problem, start, with_kernel=True) > MAX_LONG_NUMBERS
    )
    if is_too_large or (problem.loss.is_logistic and not logistic.is_affordable(problem)):
        return None
    if problem.irrational:
        return _in_long_floats(problem, start, clock)
    rational = problem.in_rationals()
    if rational is None:
        return None
    try:
        return Refinement(rational, clock, exact=True).run(start)
    except NotCertifiedError:
        clock()
        return None


def fit_to_report(certificate: Certificate, clock: Clock) -> Certificate:
    """Return a certificate whose w, b and α are nearly optimal even as floats, if one can be had.

    That is the given one if it passes. Otherwise it is the true optimum's for a small problem, or
    else that of the point times the proof's `scale`. Failing those, the given one is returned.

    With a large C, a margin that is short by 1e-14 can cost more than the whole optimum. The proof
    gets round that with its `scale`, but a user who copies w and b does not.
    """
    problem = certificate.problem
    point = certificate.point
    if certificate.is_exact or problem.loss.is_logistic:
        return certificate
    is_small = long_numbers(problem, point, with_kernel=True) <= MAX_LONG_NUMBERS_UNASKED
    if _are_float_weights_optimal(certificate) and (
        not is_small or _is_float_alpha_optimal(certificate)
    ):
        return certificate
    with contextlib.suppress(OutOfTimeError):
        optimum = true_optimum(problem, point, clock) if is_small else None
        if optimum is not None:
            return optimum
        if certificate.scale != 1 and point.weights.exact is None:
            lifted = certify(problem, _lifted(certificate), BALLS, clock)
            return lifted if lifted.is_tight else certificate
    return certificate


def _are_float_weights_optimal(certificate: Certificate) -> bool:
    """Whether the point's weights and intercepts, in floats, are proved to be nearly optimal."""
    point = certificate.point
    if certificate.scale == 1 and point.weights.exact is None:
        return True  # they are what was proved
    with BALLS.active():
        objectives = Objectives(certificate.problem, BALLS)
        model = certificate.model
        if point.weights.exact is not None or not isinstance(model.margins, Ball):
            model = objectives.model(Numbers(point.weights.floats), Numbers(point.v.floats))
        objective = BALLS.enclose(objectives.primal(model))[1]
        shortfalls = BALLS.enclose(objectives.slacks(model.margins))[1]
    return _is_near(certificate, float(objective), shortfalls)


def _is_float_alpha_optimal(certificate: Certificate) -> bool:
    """Whether the w that α gives seems nearly optimal too. Its terms may cancel."""
    problem = certificate.problem
    point = certificate.point
    if not (problem.is_linear and problem.penalty.is_strongly_convex):
        return True
    with FLOATS.active():
        objectives = Objectives(problem, FLOATS)
        combination, _ = objectives.combination(point.alpha.floats, np.arange(problem.layout.size))
        model = objectives.model(Numbers(combination / (2 * objectives.a)), point.v)
        return _is_near(certificate, objectives.primal(model), objectives.slacks(model.margins))


def _is_near(certificate: Certificate, objective: float, shortfalls: Array) -> bool:
    """Whether an objective and the hard constraints' shortfalls are as good as those proved."""
    is_feasible = (shortfalls[certificate.problem.hard] <= MAX_GAP_OF_FLOATS).all()
    return bool(
        is_feasible and objective <= certificate.upper + MAX_GAP_OF_FLOATS * abs(certificate.upper)
    )


def _lifted(certificate: Certificate) -> Point:
    """Return the point with the proof's scale multiplied in."""
    point = certificate.point
    parts = point.weights, point.v, point.alpha
    return Point(*(Numbers(part.floats * certificate.scale) for part in parts))


def _in_long_floats(problem: Problem, point: Point, clock: Clock) -> Certificate | None:
    """Double the precision until that no longer changes the floats of a proved point."""
    for search, proof in stages(rational=False):
        if search.bits < MIN_BITS:
            continue
        before = point
        if problem.loss.is_logistic:
            point = logistic.finish_logistic(problem, before, search, clock)
        else:
            point = finish(problem, before, search, clock, to_vertex=True).point
        clock()
        if _same_floats(before.alpha, point.alpha):
            certificate = certify(problem, point, proof, clock)
            if certificate.is_tight:
                return certificate
    return None


def _same_floats(first: Numbers, second: Numbers) -> bool:
    """Whether `first` is in long numbers, and rounds to nearly the same floats as `second`."""
    is_long = first.exact is not None
    noise = UNIT**2 * abs(second.floats).max()
    return is_long and np.allclose(first.floats, second.floats, rtol=2 * UNIT, atol=noise)
