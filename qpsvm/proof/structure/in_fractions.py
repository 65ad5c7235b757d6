"""The structure of a problem, from its optimum in fractions.

The optimal α are a polytope: those that are feasible, use tight variables only, and keep w
stationary. The range of a row's α is two linear programs over it.

`structure` defines a group's *variables*, and which of them are *tight*. Variable 0 is the
multiplier of the group's slack, cap − Σ α, and variable k is the α of its k-th constraint. A
*total* is a multiplier as the user sees it, such as α − α*. Its *peak* is the most that α or α*
alone can be.

The dual of "nu-svr" asks only that Σ (α + α*) <= Cνn, where the problem has an equality. If ε > 0
the two agree. If ε = 0, raising a row's α and α* together turns any optimum into one that meets the
equality. So both have the same α − α* and the same peaks. But the problem's α may be unique
where that of the dual with the inequality is not.
"""

from __future__ import annotations

import contextlib
import math
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.errors import OutOfTimeError, TooLargeError
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem
from qpsvm.problem.spaces import Tick
from qpsvm.proof.bias import is_infinite
from qpsvm.proof.objectives import Objectives
from qpsvm.proof.repair import feasible_alpha
from qpsvm.proof.simplex import Polytope, UnboundedError
from qpsvm.proof.structure.by_bounds import without_prices
from qpsvm.proof.structure.structure import Structure
from qpsvm.proof.structure.totals import Totals

MOST_COEFFICIENTS = 500_000
"""The size of the largest system of equations over which the ranges of α are sought."""


def exact_structure(problem: Problem, totals: Totals, point: Point, tick: Tick) -> Structure:
    """Return the structure, given a `point` whose duality gap is exactly zero."""
    objectives = Objectives(problem, RATIONALS)
    model = objectives.model(point.weights, point.v)
    alpha = feasible_alpha(problem, RATIONALS, point.alpha)
    n = problem.layout.size
    assert alpha is not None
    shortfalls = np.column_stack([RATIONALS.zeros(len(alpha)), objectives.h - model.margins])
    tight = shortfalls == shortfalls.max(axis=1, keepdims=True)

    # A group with one tight variable has no choice. Nor has a squared hinge, where α = 2cξ.
    has_choice = (tight.sum(axis=1) > 1) & ~problem.determined
    least = totals.of(alpha.sum(axis=1))
    greatest = least.copy()
    open_totals = np.unique(totals.owners[has_choice])
    least[open_totals] = greatest[open_totals] = np.nan  # kept if time or size runs out
    can_cancel = totals.opposed(has_choice & problem.capped)
    peaks = RATIONALS.zeros(len(least))
    peaks[can_cancel] = np.nan
    is_unique = None if has_choice.any() else True
    if totals.opposed((alpha.sum(axis=1) > 0) & problem.capped).any():
        is_unique = False  # that row's α and α* can fall together
    if has_choice.any():
        with contextlib.suppress(OutOfTimeError, TooLargeError):
            optima = _Optima(objectives, totals, point, alpha, tight & has_choice[:, None], tick)
            for total in open_totals:
                least[total], greatest[total] = optima.range(total)
                if least[total] != greatest[total]:
                    is_unique = False
            for total in np.flatnonzero(can_cancel):
                peaks[total] = optima.peak(int(total))
            if is_unique is None:
                is_unique = optima.are_one_point()

    scores = without_prices(problem, RATIONALS, model.margins, point.v.rationals())
    correct = (scores > 0).reshape(n, -1).all(axis=1)
    return Structure(
        problem,
        totals,
        model.margins,
        tight.astype(float),
        correct.astype(float),
        least,
        greatest,
        peaks,
        is_unique,
        "in fractions",
        model.squared_norm,
    )


class _Optima:
    """The polytope of optimal α, around the optimum `alpha`.

    `is_unknown`, (groups, 1 + width), marks the variables that may change. These are the
    *unknowns*. A change δ of them leads to another optimum if

    - Σ δ z = 0 and Σ δ e = 0, so that w and the intercepts stay stationary,
    - the variables of each group still add up to its cap, and
    - each variable stays between 0 and its group's cap, which a hard group does not have.

    Under an l1 penalty, `_subgradients` loosens the first condition for each weight that is 0.
    """

    def __init__(
        self,
        objectives: Objectives,
        totals: Totals,
        point: Point,
        alpha: Array,
        is_unknown: Array,
        tick: Tick,
    ) -> None:
        problem = objectives.problem
        layout = problem.layout
        caps = problem.costs.read(RATIONALS)
        if layout.width == 1:
            is_unknown[:, 0] = False  # variable 0 is then cap − α, and a limit on α replaces it
        # Unknown j is variable numbers[j] of group groups[j]. So np.sign(numbers) is 0 for a
        # variable 0, and 1 for an α.
        groups, numbers = np.nonzero(is_unknown)
        examples = groups // layout.groups_each
        self.start = np.column_stack([caps - alpha.sum(axis=1), alpha])[groups, numbers]
        """The value of each unknown at `alpha`."""
        self.values = totals.of(alpha.sum(axis=1))
        """The value of each total at `alpha`."""
        self.owners = totals.owners[groups]
        self.signs = totals.signs[groups] * np.sign(numbers)
        """The sign with which each unknown adds to its total. It is 0 for a variable 0."""
        # A hard equality has one multiplier, however it is split between its halves. So only
        # the other unknowns decide whether α is unique.
        is_half_of_equality = np.isin(groups, totals.opposites) & problem.hard[groups]
        self._decisive = np.flatnonzero(~is_half_of_equality)

        codes = layout.codes_after_slack(groups)[np.arange(len(groups)), numbers]
        e = problem.intercepts.e[groups, numbers - 1].read(RATIONALS)
        e = e * np.sign(numbers)[:, None]  # variable 0 has e = 0
        equations = np.vstack([_same_weights(problem, examples, codes, tick), e.T])
        if layout.width > 1:  # the variables of a group keep adding up to its cap
            sums = (np.unique(groups)[:, None] == groups).astype(int)
            equations = np.vstack([equations, RATIONALS.zeros(*sums.shape) + sums])
        start = self.start
        limits = np.where(problem.hard[groups], np.array(None), caps[groups])
        if not problem.penalty.is_strongly_convex:
            columns, starts = _subgradients(objectives, point, alpha)
            equations = np.hstack([equations, columns])
            start = np.append(start, starts)
            limits = np.append(limits, starts * 0 + 2 * problem.a)
        self.polytope = Polytope(equations, start, limits, tick)

    def range(self, total: int) -> tuple[Any, Any]:
        """Return the least and the greatest value of a total."""
        members = np.flatnonzero((self.owners == total) & (self.signs != 0))
        rest = self.values[total] - (self.start[members] * self.signs[members]).sum()
        least, greatest = self._ends(members, self.signs[members])
        return _plus(least, rest), _plus(greatest, rest)

    def peak(self, total: int) -> Any:
        """Return the greatest value of any one multiplier of a total."""
        members = np.flatnonzero((self.owners == total) & (self.signs != 0))
        return max(self.polytope.range(np.array([j]))[1] for j in members)

    def are_one_point(self) -> bool:
        """Whether α is unique: no unknown can change, other than the halves of a hard equality.

        The caller must have found that no total can change, which covers those equalities.
        """
        ranges = (self._ends(np.array([j]), np.ones(1, dtype=int)) for j in self._decisive)
        return all(least == greatest for least, greatest in ranges)

    def _ends(self, variables: Array, signs: Array) -> tuple[Any, Any]:
        """Return the range of a signed sum of variables."""
        if len(variables) == 1:  # the polytope remembers which bounds it has touched
            with contextlib.suppress(UnboundedError):
                least, greatest = self.polytope.range(variables)
                return (least, greatest) if signs[0] > 0 else (-greatest, -least)
        costs = RATIONALS.zeros(len(self.polytope.x))
        costs[variables] += signs
        return -self._maximum(-costs), self._maximum(costs)

    def _maximum(self, costs: Array) -> Any:
        try:
            return self.polytope.maximum(costs)
        except UnboundedError:
            return math.inf


def _plus(end: Any, shift: Any) -> Any:
    return end if is_infinite(end) else end + shift


def _subgradients(objectives: Objectives, point: Point, alpha: Array) -> tuple[Array, Array]:
    """Return the column and the value of one more unknown for each weight that is 0 under l1.

    That weight's Σ α z need not stay as it is. It may be u − a for any u from 0 to 2a, and u is the
    new unknown. Its column has −1 in that weight's equation, which then says that Σ α z changes as
    u does. For a penalized intercept of scale s, u − a is s·Σ α e, so the column has −1/s.
    """
    problem = objectives.problem
    scales = problem.intercepts.scales
    is_penalized = scales.nonzero()
    w_sums, v_sums = objectives.combination(alpha, problem.layout.examples_with(alpha != 0))
    # From here on, an array has an entry for each weight, and then one for each intercept.
    is_zero = np.append(~point.weights.nonzero(), ~point.v.nonzero() & is_penalized)
    factors = np.append(RATIONALS.zeros(len(w_sums)) + 1, scales.rationals())
    sums = np.append(w_sums, RATIONALS.zeros(len(problem.intercepts)))
    sums[len(w_sums) + np.flatnonzero(is_penalized)] = v_sums
    zeros = np.flatnonzero(is_zero)
    columns = RATIONALS.zeros(len(is_zero), len(zeros))
    columns[zeros, np.arange(len(zeros))] = -1 / factors[zeros]
    return columns, sums[zeros] + problem.a


def _same_weights(problem: Problem, examples: Array, codes: Array, tick: Tick) -> Array:
    """Return the A for which A·δ = 0 says that a change δ of the unknowns keeps Σ α z as it is.

    Unknown j has z = φ(x) ⊗ codes[j], where x is the example examples[j], and A has a column for
    it. Raise `TooLargeError` if the polytope's whole system would exceed `MOST_COEFFICIENTS`. That
    estimate also counts what the caller adds: the sums of the groups, and the unknowns of l1.
    """
    distinct = np.unique(examples)
    d = problem.X.shape[1]
    is_l1 = not problem.penalty.is_strongly_convex
    in_features = is_l1 or (problem.is_linear and d <= len(distinct))
    equation_count = (d if in_features else len(distinct)) * codes.shape[1]
    if problem.layout.width > 1:
        equation_count += len(distinct)
    unknown_count = len(examples) + d if is_l1 else len(examples)
    if equation_count * unknown_count > MOST_COEFFICIENTS:
        raise TooLargeError
    if in_features:
        images = problem.X[examples].rationals()
    else:  # a sum of the φ(x) is zero if it is orthogonal to each of them
        space = problem.subset(distinct).space(RATIONALS, tick)
        images = space.gram(np.searchsorted(distinct, examples), np.arange(len(distinct)))
    return np.asarray((images[:, :, None] * codes[:, None, :]).reshape(len(examples), -1).T)
