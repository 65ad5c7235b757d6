"""The structure that the bounds on the objective prove: that of the rows clear of the margin.

A point whose objective is within `gap` of the optimum has its w within √(gap/a) of the true one,
where the penalty is a‖w‖². That bounds each optimal margin, which decides every row that is not too
close to its margin. `structure.py` defines a group's *variables*, and when one is *tight*.
"""

from __future__ import annotations

import numpy as np

from qpsvm.arithmetic.balls import BALLS, Ball
from qpsvm.arithmetic.base import Proving, Value
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.arithmetic.outward import inflated, relative_error, rounded_up
from qpsvm.problem.intercepts import Family
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem
from qpsvm.proof.bias import Ends, kinks, optimal_shifts
from qpsvm.proof.objectives import Objectives
from qpsvm.proof.structure.structure import Structure
from qpsvm.proof.structure.totals import Totals


def bounded_structure(
    problem: Problem, totals: Totals, point: Point, scale: float, w_radius: float, b_radius: float
) -> Structure:
    """Return what can be said of any problem, at the cost of one pass over its rows.

    `scale` and the two radii are those of the point's certificate. The point times `scale` has its
    w within `w_radius` of the optimal one, and its intercepts within `b_radius`.
    """
    intercepts = problem.intercepts
    with BALLS.active():
        model = Objectives(problem, BALLS).model(point.weights, point.v)
        point_margins = model.margins * BALLS.scalar(scale)
        v = BALLS.read(point.v) * BALLS.scalar(scale)
        # From here on, `margins` and `v` enclose those of the optimum.
        reach = inflated(problem.reach * w_radius)
        margins = Ball(point_margins.middle, point_margins.radius + reach)
        try:
            if intercepts.families is None:
                shift = Ball(np.zeros(len(intercepts)), np.full(len(intercepts), b_radius))
            else:
                shift = to_middle(problem, intercepts.families, BALLS, margins)
            margins = margins + intercepts.margins(BALLS, shift)
            v = v + shift
        except OverflowError:
            # The intercepts could not be bounded, so nothing is known of any margin.
            margins = Ball(point_margins.middle, point_margins.radius + np.inf)
        candidates = may_be_tight(problem, BALLS, margins)
        correct = proved_correct(problem, BALLS, margins, v)

    # Every group has a tight variable. So where there is only one candidate, that one is tight.
    is_undecided = candidates.sum(axis=1) > 1
    tight = np.where(candidates & is_undecided[:, None], np.nan, candidates)
    tight[problem.hard, 0] = 1
    # If variable 0 is no candidate, the group surely has slack, and its α is at the cap. Without a
    # cap, the point's own α is given. If variable 0 is the only candidate, α is 0.
    alpha_with_slack = np.where(problem.capped, problem.caps, point.alpha.floats[:, 0])
    alpha_without_slack = np.where(is_undecided, np.nan, 0)
    alpha = totals.of(np.where(candidates[:, 0], alpha_without_slack, alpha_with_slack))
    return Structure(
        problem,
        totals,
        margins=point_margins.middle,
        tight=tight,
        correct=correct,
        least=alpha,
        greatest=alpha,
        peaks=np.where(totals.opposed(is_undecided & problem.capped), np.nan, 0),
        is_unique=None if (is_undecided & ~problem.determined).any() else True,
        proof="from the bounds on the objective",
    )


def may_be_tight(problem: Problem, arithmetic: Proving, margins: Value) -> Array:
    """Mark the variables, (groups, 1 + width), whose shortfall may be their group's greatest."""
    # A shortfall is h − margin. The column of zeros is that of variable 0.
    shortfalls = arithmetic.enclose(problem.h.read(arithmetic) - margins)
    below, above = (np.column_stack([np.zeros(len(end)), end]) for end in shortfalls)
    return np.asarray(~(above < below.max(axis=1, keepdims=True)))


def without_prices(problem: Problem, arithmetic: Proving, margins: Value, v: Value) -> Value:
    """Return the margins less the part of ρ and ε, which leaves y·f(x) for a classifier.

    These are the intercepts with a *price*, which is a linear term q·v in the objective.
    """
    is_priced = problem.intercepts.q.nonzero()
    if not is_priced.any():
        return margins
    return margins - problem.intercepts.margins(arithmetic, v * is_priced.astype(int))


def proved_correct(problem: Problem, arithmetic: Proving, margins: Value, v: Value) -> Array:
    """Return 1 for each example whose y·f(x) are all above 0, 0 if one is not, or NaN."""
    margins = without_prices(problem, arithmetic, margins, v)
    below, above = (end.reshape(problem.layout.size, -1) for end in arithmetic.enclose(margins))
    return np.select([(below > 0).all(axis=1), (above <= 0).any(axis=1)], [1.0, 0.0], np.nan)


def to_middle(
    problem: Problem, families: list[Family], arithmetic: Proving, margins: Value
) -> Value:
    """Enclose the change of v that puts each family's t at the middle of its optimal interval.

    A family is a set of constraints that depend on one number t, such as the bias: see `bias.py`.
    `margins` encloses those of the optimal w, at any t. Raises `OverflowError` if the change cannot
    be bounded.
    """
    shortfalls = problem.h.read(arithmetic) - margins
    shift = arithmetic.zeros(len(problem.intercepts))
    for family in families:
        kink_bounds = arithmetic.enclose(kinks(family, arithmetic, shortfalls))
        bounds = np.array(optimal_shifts(problem, family, *kink_bounds))
        # An end is known if it has finite bounds, or is surely infinite.
        is_known = np.isfinite(bounds).all(axis=0) | (bounds[0] == bounds[1])
        if not (is_known.all() and np.isfinite(kink_bounds).all()):
            raise OverflowError
        low = Ends(*bounds[0]).middle()
        high = Ends(*bounds[1]).middle()
        rounding = relative_error(8) * abs(bounds[np.isfinite(bounds)]).sum()
        radius = rounded_up((high - low) / 2 + rounding)
        middle = arithmetic.widen(arithmetic.read(Numbers(np.array([(low + high) / 2]))), radius)
        shift = shift + arithmetic.read(family.direction) * middle
    return shift
