"""The structure of a problem, by an interval proof that a guessed active set is the true one.

Solve the KKT equations of the variables that seem to be above 0. If the system is nonsingular, each
of those is proved positive, and every other has a strictly smaller shortfall, then that is the
optimum, and its α is the only one. Repeated rows are merged first, and share their α freely.

An equality is stored as two opposite inequalities. If the equations make one of them hold exactly,
the other does too, so it needs no smaller shortfall. Raising both multipliers alike leaves their
difference as it is, and that difference is the *total* that a user sees.
"""

from __future__ import annotations

import numpy as np

from qpsvm.arithmetic.base import Proving, Value
from qpsvm.arithmetic.numbers import Array, nearest_float, rational
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.problem.problem import Problem
from qpsvm.problem.spaces import Tick
from qpsvm.proof.kkt import Equations
from qpsvm.proof.settings import MAX_BASIC_VARIABLES
from qpsvm.proof.structure.by_bounds import may_be_tight, proved_correct, to_middle
from qpsvm.proof.structure.structure import Structure
from qpsvm.proof.structure.totals import Totals


def proved_structure(
    problem: Problem,
    totals: Totals,
    merged: tuple[Problem, Array],
    used: Array,
    proof: Proving,
    tick: Tick,
) -> Structure | None:
    """Return the structure, or None if the problem is degenerate or the arithmetic too short.

    `merged` is what `problem.merged()` gives. `used`, (groups, 1 + width), marks the variables of
    that smaller problem that seem to be above 0. `kkt` defines key and basic variables.
    """
    distinct, places = merged
    groups = distinct.layout.groups_of(places)  # for each group of `problem`, that of `distinct`
    # A group's first used variable is its key, and its other used variables are basic.
    keys = used.argmax(axis=1)
    basic = np.argwhere(used & (np.arange(used.shape[1]) != keys[:, None]))
    if len(basic) > MAX_BASIC_VARIABLES:
        return None
    pinned = _pinned(distinct, keys, basic)
    if pinned is None:
        return None
    basic_groups = basic[:, 0]

    with proof.active():
        # Solve the equations. A family with no basic row has an interval of t, and is centred.
        equations = Equations(distinct, proof, tick)
        equations.hold(keys)
        families = distinct.intercepts.families or ()
        unpinned = [family for family in families if not np.isin(basic_groups, family.groups).any()]
        try:
            solution = equations.solve(basic, pinned, watched=basic[:0])
            margins = equations.margins(basic, pinned, solution)
            v = to_middle(distinct, unpinned, proof, margins)
        except (ZeroDivisionError, OverflowError):
            return None
        if unpinned:
            margins = margins + distinct.intercepts.margins(proof, v)
        v = v + (solution.v * np.eye(len(distinct.intercepts), dtype=int)[pinned]).sum(axis=0)

        # The basic variables must be positive, and leave something of each cap to its key.
        in_same_group = (basic_groups[:, None] == basic_groups).astype(int)
        group_mu = proof.matmul(proof.zeros(len(basic), len(basic)) + in_same_group, solution.mu)
        left_to_key = (equations.caps[basic_groups] - group_mu)[:, 0]
        has_room = proof.positive(left_to_key) | ~distinct.capped[basic_groups]
        if not (proof.positive(solution.mu).all() and has_room.all()):
            return None

        # No variable may be tight but the used ones, and the other half of a basic equality.
        # Under a squared hinge α = 2cξ, so a positive μ proves that its margin is below h.
        has_slack = distinct.determined & used[:, 1]
        tight = used.copy()
        tight[has_slack, 0] = False
        # `pairs`, (2, count), keeps the equalities with a basic half. Both halves hold exactly and
        # have no slack, so all their variables are tight.
        pairs = groups[totals.opposites]
        pairs = pairs[:, np.isin(pairs, basic_groups).any(axis=0) & ~distinct.determined[pairs[0]]]
        tight[pairs] = True
        agrees = (may_be_tight(distinct, proof, margins) == tight).all(axis=1) | has_slack
        if not agrees.all():
            return None
        correct = proved_correct(distinct, proof, margins, v)[places]
        least, greatest = _ranges(problem, distinct, groups, keys, basic_groups, group_mu, proof)

    tight = tight[groups].astype(float)
    copies = np.bincount(groups)
    # The repeats of an equality can pull against each other, by amounts that are not worked out.
    is_unknown = np.isin(groups, pairs[:, (copies[pairs] > 1).any(axis=0)])
    least[is_unknown] = np.nan
    greatest[is_unknown] = np.nan
    # In a tube of width 0, α and α* can move together. If that width is given, they reach the cap.
    has_choice = tight.sum(axis=1) > 1  # the group's cap can be split between several variables
    can_cancel = totals.opposed(has_choice & problem.capped)
    highest = np.where(np.isin(groups, pairs), problem.caps, greatest)
    peaks = np.zeros(len(can_cancel))
    np.maximum.at(peaks, totals.owners, np.where(can_cancel[totals.owners], highest, 0))
    is_repeated = copies[groups] > 1
    least_totals, greatest_totals = totals.spans(least, greatest)
    return Structure(
        problem,
        totals,
        margins=proof.floats(margins)[groups],
        tight=tight,
        correct=correct,
        least=least_totals,
        greatest=greatest_totals,
        peaks=peaks,
        is_unique=not (is_repeated & has_choice).any() and not can_cancel.any(),
        proof=f"by solving the KKT equations in {proof.name}",
    )


def _pinned(problem: Problem, keys: Array, basic: Array) -> Array | None:
    """Return the free intercepts that the basic rows determine, or None if they do not suffice.

    The dual's equality for each other intercept must follow from those for the pinned ones. And if
    there are no families, the pinned intercepts must be all that the margins depend on.
    """
    intercepts = problem.intercepts
    free = intercepts.free
    # The e of variable 0 is a row of zeros, which is appended to the distinct rows.
    e = np.vstack([intercepts.e.distinct.rationals()[:, free], RATIONALS.zeros(1, len(free))])
    e_index = np.column_stack([np.full(len(keys), len(e) - 1), intercepts.e.index])
    key_index = e_index[np.arange(len(keys)), keys]
    groups, numbers = basic.T
    # A basic variable has the same shortfall as its group's key. The intercepts enter that equation
    # through the difference of the two e, so the pivot columns of those differences are pinned.
    pairs = np.unique([e_index[groups, numbers], key_index[groups]], axis=1)
    echelon, pinned = RATIONALS.row_reduce(e[pairs[0]] - e[pairs[1]])
    if intercepts.families is None:  # then `to_middle` cannot centre an intercept that is left
        _, independent = RATIONALS.row_reduce(e)
        if len(pinned) != len(independent):
            return None
    # With each group's whole cap on its key, the dual's equalities are missed by Σ α e − q. Moving
    # α to the basic variables can cancel that only if it is a combination of the rows of `echelon`.
    key_totals = np.array([problem.costs[key_index == row].total() for row in range(len(e))])
    imbalance = key_totals @ e - intercepts.q.rationals()[free]
    can_be_balanced = (imbalance == imbalance[pinned] @ echelon).all()
    return free[pinned] if can_be_balanced else None


def _ranges(
    problem: Problem,
    distinct: Problem,
    groups: Array,
    keys: Array,
    basic_groups: Array,
    group_mu: Value,
    proof: Proving,
) -> tuple[Array, Array]:
    """Return the least and the greatest α of each group, as repeats share out their total.

    Group g of `problem` went into `groups[g]` of `distinct`. For each basic variable of `distinct`,
    `group_mu` holds the sum of the basic μ of its group. A least α is NaN if the arithmetic cannot
    tell whether it is 0.
    """
    # If the key is a constraint, nothing is left under the cap, so α is the group's whole cost.
    # Otherwise α is 0, except in the groups with a basic variable, which the loop works out.
    least = problem.costs.floats * (keys[groups] > 0)
    greatest = least.copy()
    mu_below, mu_above = proof.enclose(group_mu)
    mu = proof.floats(group_mu)
    costs = problem.costs.read(RATIONALS)
    merged_costs = distinct.costs.read(RATIONALS)
    copies = np.bincount(groups)
    for g in np.flatnonzero(np.isin(groups, basic_groups) & (keys[groups] == 0)):
        place = np.searchsorted(basic_groups, groups[g])
        total = rational(mu[place, 0]) * 2 * problem.a
        total_below = rational(mu_below[place, 0]) * 2 * problem.a
        total_above = rational(mu_above[place, 0]) * 2 * problem.a
        if copies[groups[g]] == 1:
            least[g] = greatest[g] = nearest_float(total)
        elif problem.determined[g]:  # the repeats share in proportion to their costs
            least[g] = greatest[g] = nearest_float(total * costs[g] / merged_costs[groups[g]])
        elif problem.hard[g]:
            greatest[g] = nearest_float(total)
        else:  # the group must take what the caps of its repeats leave over
            other_caps = merged_costs[groups[g]] - costs[g]
            greatest[g] = nearest_float(min(total, costs[g]))
            if total_below > other_caps:
                least[g] = nearest_float(total - other_caps)
            elif total_above > other_caps:
                least[g] = np.nan
    return least, greatest
