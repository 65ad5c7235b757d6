"""All optima of a problem, as linear conditions on the change from one true optimum.

Any primal optimum goes with any dual one, so the two halves are described apart. Everything here
is in rationals. Adding an array of integers to `RATIONALS.zeros(1)` turns it into rationals.

The symbols are those of `qpsvm.problem.problem`. A constraint asks that z·w + e·v be at least h,
where v holds the intercepts, and z = φ(x) ⊗ u for its example x and its *code* u, such as its
label ±1. The objective has the factor a on its penalty, and the linear term q·v.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.base import Value
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.arithmetic.precise import RATIONALS, BigFloats
from qpsvm.arithmetic.schedule import MOST_BITS
from qpsvm.formulations.posing import Posed
from qpsvm.problem.point import Point
from qpsvm.problem.spaces import Tick
from qpsvm.proof.objectives import Objectives
from qpsvm.proof.simplex import best_point

ENDLESS: Value = fmpq(2) ** 8192
"""Stands for a limit that does not exist. It is far beyond any product of a few floats."""
ZERO: Value = fmpq(0)
_AT_CAP = 1 - fmpq(2) ** -200
"""Multipliers with this share of their cap are at it. Long floats cannot hold a cap exactly."""


class Limits(NamedTuple):
    """least <= matrix · change <= greatest. A limit is one number, or one for each row."""

    matrix: Array
    least: Array | fmpq | int
    greatest: Array | fmpq | int

    def rows(self) -> Iterator[tuple[Array, Value, Value]]:
        """Return each row of the matrix with its least and its greatest value."""
        zeros = RATIONALS.zeros(len(self.matrix))
        return zip(self.matrix, zeros + self.least, zeros + self.greatest, strict=True)


def feasible_change(
    least: Array, greatest: Array, conditions: Iterable[Limits], tick: Tick
) -> Array | None:
    """Return a change between `least` and `greatest` that meets the conditions, if one does.

    The two bounds and the change are (variables,), and each condition has a column a variable.
    """
    if (least > greatest).any():
        return None
    start = np.minimum(np.maximum(least, ZERO), greatest)
    if not (start != 0).any():
        return np.asarray(start)  # the optimum itself, so the conditions need not be worked out

    # Keep only the conditions that some change within the bounds would break.
    rows = []
    floors = []
    ceilings = []
    for limits in conditions:
        for row, floor, ceiling in limits.rows():
            tick()
            lowest = np.minimum(row * least, row * greatest).sum(initial=ZERO)
            highest = np.maximum(row * least, row * greatest).sum(initial=ZERO)
            if highest < floor or ceiling < lowest:
                return None
            if lowest < floor or ceiling < highest:
                rows.append(row)
                floors.append(max(floor, lowest))
                ceilings.append(min(ceiling, highest))
    if not rows:
        return np.asarray(start)

    # The simplex method wants variables from 0 to a cap, and equalities. So each variable is
    # counted from its least value, and each row gets a variable for its height above its floor.
    matrix = np.array(rows)
    heights = np.array(ceilings) - np.array(floors)
    solution = best_point(
        values=RATIONALS.zeros(len(start) + len(rows)),
        A=np.hstack([matrix, RATIONALS.zeros(1) - np.eye(len(rows), dtype=int)]),
        b=np.array(floors) - matrix @ least,
        caps=np.append(greatest - least, heights),
        start=np.append(start - least, np.clip(matrix @ start - floors, ZERO, heights)),
        tick=tick,
    )
    return None if solution is None else np.asarray(least + solution[: len(start)])


def dual_conditions(problem: Posed, best: Point, chosen: Array) -> Iterator[Limits]:
    """Yield what keeps α optimal as its `chosen` entries change, each within its own bounds.

    The dual objective is h·α less a function of w, so it is enough that w stays and h·α does
    not fall. An l1 penalty has limits on Σ α z in place of that function.
    """
    layout = problem.layout
    intercepts = problem.intercepts
    alpha = best.alpha.rationals()
    groups, places = np.divmod(chosen, layout.width)
    examples = groups // layout.groups_each
    codes = layout.code(groups, places)

    # h·α must not fall.
    yield Limits(problem.h.read(RATIONALS)[groups, places][None, :], 0, ENDLESS)

    # The multipliers of a group share one cap.
    if layout.width > 1:
        shared = np.unique(groups)
        spare = problem.costs.read(RATIONALS)[shared] - alpha[shared].sum(axis=1)
        members = RATIONALS.zeros(1) + (groups == shared[:, None]).astype(int)
        yield Limits(members, -ENDLESS, np.maximum(spare, ZERO))

    # The dual's equalities Σ α e = q must still hold.
    e = intercepts.e.read(RATIONALS)[groups, places].T
    if problem.penalty.is_strongly_convex:
        least = RATIONALS.zeros(len(e))
        if problem.form.convention.loss.variable == "epsilon":
            least[-1] = -ENDLESS  # with ε >= 0, the dual of nu-svr has only Σ α <= Cνn
        yield Limits(e, least, 0)
        yield from _same_w(problem, examples, codes)
        return

    # Under l1 only the free intercepts give equalities. Each entry of Σ α z, and the like sum of
    # each penalized intercept, must stay between −a and a.
    yield Limits(e[intercepts.free], 0, 0)
    penalized = intercepts.scales.nonzero()
    of_w = problem.X[examples].rationals().T * codes[:, 0]
    of_v = e[penalized] * intercepts.scales.rationals()[penalized, None]
    slopes = np.concatenate(_l1_slopes(problem, best))
    yield Limits(np.vstack([of_w, of_v]), -problem.a - slopes, problem.a - slopes)


def primal_conditions(problem: Posed, best: Point, columns: Array) -> Iterator[Limits]:
    """Yield what keeps (w, v) optimal as these `columns` of w, and all of v, change.

    These are the conditions of complementary slackness with the optimum's α. Only under an l1
    penalty can w change, so otherwise there are no `columns`.
    """
    layout = problem.layout
    intercepts = problem.intercepts
    count = len(columns) + len(intercepts)
    unit = RATIONALS.zeros(1) + np.eye(count, dtype=int)
    penalized = len(columns) + intercepts.penalized

    # How each margin moves with each variable: (groups, constraints in a group, variables).
    rates = intercepts.e.read(RATIONALS)
    if problem.penalty.is_strongly_convex:
        yield Limits(unit[penalized], 0, 0)
    else:
        # Under l1 a group has one constraint. Its code is entry 1, as entry 0 stands for the slack.
        of_w = problem.X[:, columns].rationals() * layout.first_codes(np.arange(layout.size))
        rates = np.concatenate([of_w[:, None, :], rates], axis=2)
        # A weight has the sign of its slope, and is 0 unless that slope is at its limit.
        slopes_of_w, slopes_of_v = _l1_slopes(problem, best)
        slopes = np.append(slopes_of_w[columns], slopes_of_v)
        in_penalty = np.append(np.arange(len(columns)), penalized)
        values = np.append(best.weights.rationals()[columns], best.v.rationals())[in_penalty]
        least = np.where(slopes == -problem.a, -ENDLESS, -values)
        greatest = np.where(slopes == problem.a, ENDLESS, -values)
        yield Limits(unit[in_penalty], least, greatest)

    alpha = best.alpha.rationals()
    # Under a smooth loss a positive α determines its slack, so that margin may not move.
    is_fixed = problem.determined & (alpha[:, 0] > 0)
    yield Limits(rates[is_fixed, 0], 0, 0)

    # Each group gets one more constraint, ξ >= 0, whose multiplier is what is left under the cap.
    # A constraint with a positive multiplier must keep the largest shortfall of its group.
    is_full = problem.capped & (alpha.sum(axis=1) >= problem.costs.read(RATIONALS) * _AT_CAP)
    is_positive = np.column_stack([~is_full, alpha > 0]) & ~is_fixed[:, None]
    shortfalls = np.column_stack([RATIONALS.zeros(len(alpha)), _shortfalls(problem, best)])
    rates = np.concatenate([RATIONALS.zeros(len(alpha), 1, count), rates], axis=1)
    groups, leading = np.nonzero(is_positive)
    for other in range(1 + layout.width):
        # The leading constraint's shortfall exceeds the other's by `lead`. A change reduces that
        # lead by `closing` · change, and may not make it negative.
        lead = shortfalls[groups, leading] - shortfalls[groups, other]
        closing = rates[groups, leading] - rates[groups, other]
        yield Limits(closing, -ENDLESS, np.maximum(lead, ZERO))


def _same_w(problem: Posed, examples: Array, codes: Array) -> Iterator[Limits]:
    """Yield what keeps w as it is, where variable j adds φ(examples[j]) ⊗ codes[j] to it."""
    # Under the RBF kernel only equal rows can cancel. The same holds in a twin problem whose
    # distinct rows are orthogonal, and the twin's Gram matrix is rational.
    twin = problem.with_orthogonal_rows() if problem.irrational else problem
    distinct, places = np.unique(examples, return_inverse=True)
    gram = twin.space(RATIONALS).gram(distinct, distinct)
    # Σ cⱼφ(xⱼ) = 0 just when G c = 0, and the reduced rows of G say that without repetition.
    independent = RATIONALS.row_reduce(gram)[0][:, places]
    for output in codes.T:
        yield Limits(independent * output, 0, 0)


def _l1_slopes(problem: Posed, best: Point) -> tuple[Array, Array]:
    """Return Σ α z for each weight, and the same for each penalized intercept."""
    everything = np.arange(problem.layout.size)
    of_w, of_v = Objectives(problem, RATIONALS).combination(best.alpha.rationals(), everything)
    return of_w[:, 0], of_v


def _shortfalls(problem: Posed, best: Point) -> Array:
    """Return h less the optimum's margins, (groups, constraints in a group)."""
    arithmetic = BigFloats(MOST_BITS) if problem.irrational else RATIONALS
    with arithmetic.active():
        objectives = Objectives(problem, arithmetic)
        margins = objectives.model(best.weights, best.v).margins
        shortfalls: Numbers = arithmetic.numbers(objectives.h - margins)
    return shortfalls.rationals()
