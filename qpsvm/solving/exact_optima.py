"""Two things that take rationals: to find an optimum with w = 0, and to choose among many."""

from __future__ import annotations

import math
from dataclasses import replace

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Numbers
from qpsvm.arithmetic.precise import RATIONALS, BigFloats
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem
from qpsvm.proof.bounds import certify
from qpsvm.proof.certificate import W_ERROR, Certificate
from qpsvm.proof.prover import Prover, stand_in
from qpsvm.proof.ranges import OptimalIntercepts
from qpsvm.solving.active_set.finish import finish
from qpsvm.solving.limits import MOST_PRECISE_ENTRIES, Clock
from qpsvm.solving.linear_program import dual_vertex
from qpsvm.solving.settings import FLAT_BITS


def central_optimum(certificate: Certificate) -> Point | None:
    """Return the point with its intercepts at the centre of their optimal set, or None.

    This applies to an exact certificate whose intercepts are not unique and cannot be chosen one at
    a time. The centre is the same whichever optimum the search happened to reach.
    """
    problem = certificate.problem
    if not (certificate.is_exact and certificate.repair and (certificate.ranges != 0).any()):
        return None
    if problem.intercepts.families is not None or problem.determined.any():
        return None
    alpha = certificate.repair.applied(problem, RATIONALS)
    shortfalls = problem.h.read(RATIONALS) - certificate.model.margins
    shift = OptimalIntercepts(problem, RATIONALS, alpha, shortfalls, 0).centre()
    return replace(certificate.point, v=Numbers.of(certificate.point.v.rationals() + shift))


def flat_optimum(prover: Prover, certificate: Certificate, clock: Clock) -> Certificate | None:
    """Return an exact certificate with w = 0, or None if none is found.

    Rounded bounds on an optimum of 0 are never relatively close, so it needs an exact proof.

    Let z be a constraint's signed feature vector, such as y·φ(x). Then w = 0 asks that Σ α z = 0,
    and the rows enter in no other way. So the finish can run on a *stand-in*: a problem with
    rational rows, in which an α has Σ α z = 0 just if it does in the real problem.
    """
    point = certificate.point
    flat_problem = stand_in(certificate.problem, point.alpha)
    if flat_problem is None or flat_problem.X.floats.size > MOST_PRECISE_ENTRIES:
        return None
    vertex = _flat_vertex(flat_problem, point, clock)
    if vertex is None:
        return None
    point = finish(flat_problem, vertex, RATIONALS, clock, to_vertex=True).point
    if flat_problem.intercepts.families is None:
        point = central_optimum(certify(flat_problem, point, RATIONALS, clock)) or point
    return prover.certify_flat(point.v, point.alpha, clock)


def _flat_vertex(problem: Problem, start: Point, clock: Clock) -> Point | None:
    """Return a point whose w, or β, is 0, with few α between their bounds. None may be found."""
    is_linear_program = (
        problem.is_linear and problem.layout.outputs == 1 and not problem.loss.is_smooth
    )
    if not (is_linear_program and start.alpha.nonzero().any()):
        vertex = finish(problem, start, FLOATS, clock, to_vertex=True).point
        return None if vertex.weights.nonzero().any() else vertex
    # Every row is on the margin, so the finish would take a pivot for each.
    rough = dual_vertex(problem, 0, clock)
    if rough is None:
        return None
    # Any pivots that HiGHS's tolerance has left are far cheaper in long floats than in rationals.
    return finish(problem, rough, BigFloats(FLAT_BITS), clock, to_vertex=True).point


def seems_flat(certificate: Certificate) -> bool:
    """Whether the bounds enclose 0, and the certificate's point suggests that w = 0.

    With a kernel, it is enough that ‖w‖ is small beside the terms of w = Σ βᵢφ(xᵢ).
    """
    problem = certificate.problem
    point = certificate.point
    if not certificate.lower <= 0 <= certificate.upper < math.inf:
        return False
    if not (point.alpha.nonzero().any() and point.weights.nonzero().any()):
        return True
    if problem.is_linear:
        return False
    largest_term = float(abs(point.weights.floats).max()) * math.sqrt(problem.squared_lengths.max())
    return bool(math.sqrt(abs(certificate.squared_norm)) <= W_ERROR * largest_term)
