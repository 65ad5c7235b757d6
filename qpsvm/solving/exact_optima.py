"""Two things that take rationals: to find an optimum with w = 0, and to choose among many."""

from __future__ import annotations

import math
from dataclasses import replace

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Numbers
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.problem.point import Point
from qpsvm.proof.bounds import certify
from qpsvm.proof.certificate import W_ERROR, Certificate
from qpsvm.proof.prover import Prover, stand_in
from qpsvm.proof.ranges import OptimalIntercepts
from qpsvm.solving.active_set.finish import finish
from qpsvm.solving.limits import MOST_PRECISE_ENTRIES, Clock
from qpsvm.solving.linear_program import dual_vertex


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

    It is tried only if the given bounds enclose 0. Rounded bounds on an optimum of 0 are never
    relatively close, so such an optimum needs an exact proof.

    Let z be a constraint's signed feature vector, such as y·φ(x). Then w = 0 asks that Σ α z = 0,
    and the rows enter in no other way. So the finish can run on a *stand-in*: a problem with
    rational rows, in which an α has Σ α z = 0 just if it does in the real problem.
    """
    point = certificate.point
    if not certificate.lower <= 0 <= certificate.upper < math.inf:
        return None
    flat_problem = stand_in(certificate.problem, point.alpha)
    if flat_problem is None or flat_problem.X.floats.size > MOST_PRECISE_ENTRIES:
        return None
    if point.alpha.nonzero().any():
        if not _seems_flat(certificate, flat_problem.X):
            return None
        if flat_problem.layout.outputs == 1 and not flat_problem.loss.is_smooth:
            # Every row is on the margin, so the finish would take a pivot for each.
            point = dual_vertex(flat_problem, 0, clock) or point
    for arithmetic in (FLOATS, RATIONALS):
        point = finish(flat_problem, point, arithmetic, clock, to_vertex=True).point
    if flat_problem.intercepts.families is None:
        point = central_optimum(certify(flat_problem, point, RATIONALS, clock)) or point
    return prover.certify_flat(point.v, point.alpha, clock)


def _seems_flat(certificate: Certificate, rows: Numbers) -> bool:
    """Whether the certificate's point suggests that w = 0, so that an exact finish is worth a try.

    Under a rational kernel, the point's weights must all be 0. Under an irrational one, Σ α z is
    formed from the `rows` of the stand-in, and its entries must be small beside the largest α.
    """
    problem = certificate.problem
    if not problem.kernel.irrational:
        return not certificate.point.weights.nonzero().any()
    alpha = certificate.point.alpha.floats
    weighted_sum = rows.floats.T @ problem.layout.beta(alpha)  # Σ α z, (features, outputs)
    return bool(abs(weighted_sum).max() <= alpha.max() * W_ERROR)
