"""Bounds that are wide only because a large cost multiplies the rounding of the margins."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from qpsvm.arithmetic.balls import BALLS
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Numbers
from qpsvm.problem.indexed_numbers import IndexedNumbers
from qpsvm.problem.point import Point
from qpsvm.proof.certificate import Certificate
from qpsvm.proof.objectives import Model, Objectives
from qpsvm.search.cascade import search
from qpsvm.search.kernel_cache import KernelCache
from qpsvm.search.projection import FULL, row_sums
from qpsvm.solving import settings
from qpsvm.solving.limits import Clock
from qpsvm.solving.tidying import centred, point_of


def is_lost_in_rounding(certificate: Certificate) -> bool:
    """Whether the bounds are wide because of the proof's own rounding, and not of a poor point."""
    problem = certificate.problem
    allowed_gap = problem.loss.widest_gap * abs(certificate.objective)
    # The shares ¼ and ½ below are rough. They choose what to try next, and prove nothing.
    # `objective` is the dual's value, so only rounding puts `lower` below it.
    if certificate.objective - certificate.lower > allowed_gap / 4:
        return True
    # Without the radii, floats estimate how far the point itself is from optimal.
    with FLOATS.active():
        model = Model(*map(BALLS.floats, vars(certificate.model).values()))
        gap = Objectives(problem, FLOATS).primal(model) - certificate.objective
    is_narrow = certificate.upper - certificate.lower <= allowed_gap
    # Under an l1 penalty, rounding can also make the repair of α too large, with narrow bounds.
    is_divided = certificate.repair is not None and certificate.repair.divisor > 1
    shows_rounding = is_divided or not is_narrow
    return bool(abs(gap) <= allowed_gap / 2 and shows_rounding and not problem.has_hard)


def clear_of_margins(
    certificate: Certificate, clock: Clock, cache: KernelCache | None
) -> Point | None:
    """Return a point whose rows on the margin are provably outside it, if that would help.

    The proof charges such a row its cost c times the error of its margin. To move it out by
    that much costs only α times as much. The proof can do that itself, by scaling the point
    up, but only where the constraint's right side h is positive. Otherwise every h is raised by
    more than the error. A ρ or an ε moves all margins at once, and so can make up for that.
    Without one, this searches again.
    """
    problem = certificate.problem
    if problem.loss.is_smooth or problem.has_hard or (problem.h.floats > 0).all():
        return None
    point = certificate.point
    # The error is the proof's rounding, and the slack that the search left below a cap.
    rounding = certificate.model.margins.radius
    has_room = row_sums(point.alpha.floats) < problem.caps * FULL
    left_over = certificate.slacks[has_room].max(initial=0)
    spare = settings.SPARE_ROUNDING * rounding + settings.SPARE_SLACK * left_over
    clearances = rounding + spare
    price = float(np.vdot(clearances, point.alpha.floats))
    if not 0 < price < problem.loss.widest_gap * abs(certificate.objective):
        return None
    if problem.intercepts.has_price:
        margins = certificate.margins - clearances
        with FLOATS.active():
            v = centred(problem, FLOATS, point.v.floats, margins, point.alpha.positive())
        return replace(point, v=Numbers(v))
    raised = problem.h.floats + clearances
    if problem.layout.groups_each == 2 and (raised[::2] + raised[1::2] > 0).any():
        return None  # a tube of no width has no room in which a row is clear of both sides
    stricter = replace(problem, h=IndexedNumbers.of(Numbers(raised)))
    accuracy = float(spare.mean()) / 2
    found = search(stricter, clock, point, cache, to_within=accuracy)
    return point_of(stricter, found)
