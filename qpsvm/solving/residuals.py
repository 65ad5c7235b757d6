"""By how much a point misses the KKT conditions. This explains an answer, and proves nothing."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.base import Arithmetic
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem
from qpsvm.proof.objectives import Objectives
from qpsvm.search.projection import project


class Residuals(NamedTuple):
    """The residual of each KKT condition, which is 0 where the condition holds.

    The two residuals of caps cover only the groups that have a cap, and `stationarity_in_slacks`
    covers only the soft groups of a smooth loss. So those three may be empty. Below, ξ is a group's
    slack, c its cost, and a constraint's surplus is margin − h + ξ.

    Attributes
    ----------
    stationarity_in_w
        2a·w − Σ α z.
    stationarity_in_v
        Σ α e − q for a free intercept, and 2a·v − s²(Σ α e − q) for a penalized one of scale s.
    stationarity_in_slacks
        α − c·ℓ′(h − margin), under a smooth loss ℓ.
    primal_feasibility, dual_feasibility, feasibility_of_caps
        The negative part of the surplus, of α, and of a group's c − Σ α.
    slackness_of_margins, slackness_of_caps
        α·surplus, and (c − Σ α)·ξ.
    """

    stationarity_in_w: Array
    stationarity_in_v: Array
    stationarity_in_slacks: Array
    primal_feasibility: Array
    dual_feasibility: Array
    feasibility_of_caps: Array
    slackness_of_margins: Array
    slackness_of_caps: Array

    @classmethod
    def of(cls, problem: Problem, arithmetic: Arithmetic, point: Point) -> Residuals:
        """Evaluate the residuals in floats or rationals, inside `with arithmetic.active():`."""
        objectives = Objectives(problem, arithmetic)
        w = arithmetic.read(point.weights)
        v = arithmetic.read(point.v)
        alpha = arithmetic.read(point.alpha)

        margins = objectives.model(point.weights, point.v).margins
        slacks = objectives.slacks(margins) * (~problem.hard).astype(int)
        surplus = margins - objectives.h + slacks[:, None]
        below_cap = objectives.costs - alpha.sum(axis=1)
        combination, _ = objectives.combination(alpha, problem.layout.examples_with(alpha != 0))

        scales = problem.intercepts.scales
        imbalance = problem.intercepts.sums(arithmetic, alpha) - objectives.q
        if_penalized = v * objectives.a * 2 - imbalance * arithmetic.read(scales) ** 2
        slopes = problem.loss.slopes(arithmetic, objectives.h - margins)
        return cls(
            stationarity_in_w=w * objectives.a * 2 - combination,
            stationarity_in_v=np.where(scales.nonzero(), if_penalized, imbalance),
            stationarity_in_slacks=(alpha - objectives.costs[:, None] * slopes)[problem.determined],
            primal_feasibility=np.minimum(surplus, 0),
            dual_feasibility=np.minimum(alpha, 0),
            feasibility_of_caps=np.minimum(below_cap, 0)[problem.capped],
            slackness_of_margins=alpha * surplus,
            slackness_of_caps=(below_cap * slacks)[problem.capped],
        )


def natural_residual(problem: Problem, alpha: Array, margins: Array, unit: float) -> Array:
    """Return all the conditions on a constraint as one number, which is 0 where they hold.

    It is how far one projected gradient step would lower α, measured in this `unit`: it is
    α/unit − project(α/unit + the dual's gradient). Under the logistic loss, the one
    condition is α = c·ℓ′(h − margin), so the result is α/c − ℓ′ and `unit` is not used.

    α, the margins and the result are (groups, width).
    """
    shortfalls = problem.h.floats - margins
    if problem.loss.is_logistic:
        return np.asarray(alpha / problem.caps[:, None] - problem.loss.slopes(FLOATS, shortfalls))
    gradient = shortfalls - problem.ridge(FLOATS)[:, None] * alpha
    return np.asarray(alpha / unit - project(alpha / unit + gradient, problem.caps / unit))
