"""Where the optimal free intercepts lie, if they cannot be chosen one at a time.

A group's *variables* are its multipliers, and variable 0 is what they leave of the group's cap. Let
variable i have the value μ > 0 in a feasible α. At any optimum, no shortfall of that group exceeds
the i-th by more than gap/μ, or the duality gap would be larger. That is complementary slackness,
with an allowance. With the distance to the optimal w, these are linear inequalities in v, and with
no gap they are exact.

The symbols are those of `problem.problem`: v holds the intercepts, and a constraint's shortfall is
h − z·w − e·v. Variable 0 is the multiplier of the slack's bound ξ >= 0, and its shortfall is 0.
"""

from __future__ import annotations

import math

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.base import Proving, Value
from qpsvm.arithmetic.numbers import Array, Numbers, rational
from qpsvm.arithmetic.outward import inflated
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.problem.problem import Problem
from qpsvm.problem.spaces import Tick, no_tick
from qpsvm.proof.simplex import Polytope, UnboundedError


class OptimalIntercepts:
    """A polyhedron that holds every change of the free v that leads to an optimum.

    `alpha` is a feasible α, and `shortfalls` are those of the current (w, v). Both have the shape
    (groups, constraints in a group). The caller must have proved that the duality gap is at most
    a·`w_radius`². Groups under a smooth loss are not used, which only widens the polyhedron.
    Directions in which v changes no margin are left out.

    The polyhedron is {x >= 0 : Ax = A·`no_change`}. The entries of x are the positive parts of the
    change, its negative parts, and a slack for each inequality.
    """

    def __init__(
        self,
        problem: Problem,
        arithmetic: Proving,
        alpha: Value,
        shortfalls: Value,
        w_radius: float,
        tick: Tick = no_tick,
    ) -> None:
        self.tick = tick
        self.intercepts = problem.intercepts
        free = problem.intercepts.free
        limits = _inequalities(problem, arithmetic, alpha, shortfalls, w_radius, tick)
        rows = np.array(list(limits), dtype=object).reshape(-1, len(free))
        # Each direction that changes no margin adds the equation direction·change = 0.
        rows = np.vstack([rows, self.intercepts.idle[:, free]])
        slack_columns = RATIONALS.zeros(1) + np.eye(len(rows), len(limits), dtype=int)
        self.A = np.hstack([rows, -rows, slack_columns])
        # A negative limit is raised to 0, which only widens the polyhedron.
        slacks = np.array([max(limit, fmpq(0)) for limit in limits.values()], dtype=object)
        self.no_change = np.append(RATIONALS.zeros(2 * len(free)), slacks)
        """The point of the polyhedron at which v stays as it is."""
        identity = RATIONALS.zeros(1) + np.eye(len(free), dtype=int)
        self.changes = np.hstack([identity, -identity, RATIONALS.zeros(len(free), len(limits))])
        """Each row picks one intercept's change out of the variables."""

    def ranges(self) -> Array:
        """Return the least and the greatest change of each intercept, (2, k)."""
        polytope = self._polytope(self.A, self.no_change)
        ends = RATIONALS.zeros(2, len(self.intercepts))
        for j, change in zip(self.intercepts.free, self.changes, strict=True):
            for side, sign in enumerate((-1, 1)):
                extreme = _extreme(polytope, change * sign)
                ends[side, j] = sign * math.inf if extreme is None else extreme @ change
        return np.asarray(ends)

    def centre(self) -> Array:
        """Return the change that centres each intercept in turn, with the earlier ones fixed."""
        point = self.no_change
        for place, change in enumerate(self.changes):
            # The further equations hold the earlier intercepts where they have been put.
            polytope = self._polytope(np.vstack([self.A, self.changes[:place]]), point)
            extremes = [_extreme(polytope, change * sign) for sign in (-1, 1)]
            ends = [extreme for extreme in extremes if extreme is not None]
            if ends:
                point = np.sum(ends, axis=0) / len(ends)
        shift = RATIONALS.zeros(len(self.intercepts))
        shift[self.intercepts.free] = self.changes @ point
        return np.asarray(shift)

    def _polytope(self, A: Array, point: Array) -> Polytope:
        return Polytope(A, point, np.full(len(point), None), self.tick)


def _extreme(polytope: Polytope, values: Array) -> Array | None:
    """Return a point of the polytope that maximises values·x, or None if there is no maximum."""
    try:
        polytope.maximum(values)
    except UnboundedError:
        return None
    return polytope.x.copy()


def _inequalities(
    problem: Problem,
    arithmetic: Proving,
    alpha: Value,
    shortfalls: Value,
    w_radius: float,
    tick: Tick,
) -> dict[tuple[fmpq, ...], fmpq]:
    """Return the least limit on (e_i − e_j)·change, for each such difference within a group.

    With the shortfalls s, the limit is s_i − s_j + gap/μ_i + reach_i + reach_j. A constraint's
    reach bounds how far its shortfall moves as w moves to the optimal w.
    """

    def with_variable_0(first: Value, others: Value) -> Value:
        """Put the column `first` before the others, which gives (groups, variables)."""
        return arithmetic.stack([first[None, :], others.T]).T

    # Variable 0 has no shortfall and no reach. Its e is a row of zeros, which is appended to e.
    intercepts = problem.intercepts
    zeros = arithmetic.zeros(len(problem.hard))
    e = intercepts.e.distinct.rationals()[:, intercepts.free]
    e_index = np.column_stack([np.full(len(problem.hard), len(e)), intercepts.e.index])
    e = np.vstack([e, RATIONALS.zeros(1, e.shape[1])])
    s = with_variable_0(zeros, shortfalls)
    reach = with_variable_0(zeros, arithmetic.read(Numbers(problem.reach * w_radius)))
    gap = arithmetic.scalar(problem.a * rational(inflated(w_radius)) ** 2)

    # A hard group has an infinite μ_0, and so no allowance. A 1 stands in for that μ_0.
    hard = problem.hard.astype(int)
    left_of_cap = (problem.costs.read(arithmetic) - alpha.sum(axis=1)) * (1 - hard) + hard
    mu = with_variable_0(left_of_cap, alpha)
    groups, i = np.nonzero(arithmetic.positive(mu) & ~problem.determined[:, None])
    has_allowance = ~(problem.hard[groups] & (i == 0))
    allowances = (zeros[groups] + gap) / mu[groups, i] * has_allowance.astype(int)
    limits = (s[groups, i] + reach[groups, i] + allowances)[:, None] - s[groups] + reach[groups]
    if arithmetic is not RATIONALS:
        _, limits = arithmetic.enclose(limits)
    limits = limits.ravel()

    # In ascending order of the limits, only the first of each pair (e_i, e_j) counts.
    order = np.argsort(limits, kind="stable")
    pairs = (e_index[groups, i][:, None] * len(e) + e_index[groups]).ravel()[order]
    _, first_of_each_pair = np.unique(pairs, return_index=True)
    least_limits: dict[tuple[fmpq, ...], fmpq] = {}
    for place in np.sort(first_of_each_pair):
        tick()
        row_i, row_j = divmod(pairs[place], len(e))
        limit = limits[order[place]]
        if (e[row_i] != e[row_j]).any() and limit != math.inf:
            least_limits.setdefault(tuple(e[row_i] - e[row_j]), rational(limit))
    return least_limits
