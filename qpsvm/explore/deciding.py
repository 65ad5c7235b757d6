"""Which proof of an optimum's structure to try, and when to stop trying.

The *structure* is each row's role, and the range of its α over all optima. The proofs themselves
are in `proof/structure`, so a poor choice here can only leave something undecided.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import numpy as np

from qpsvm.arithmetic.numbers import Numbers
from qpsvm.arithmetic.schedule import Stage, few_stages
from qpsvm.errors import NotCertifiedError, OutOfTimeError, TooLargeError
from qpsvm.explore import settings
from qpsvm.explore.roles import roles_of
from qpsvm.formulations.posing import Posed
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem
from qpsvm.proof.structure.by_bounds import bounded_structure
from qpsvm.proof.structure.by_equations import proved_structure
from qpsvm.proof.structure.in_fractions import exact_structure
from qpsvm.proof.structure.structure import UNDECIDED, Structure
from qpsvm.proof.structure.totals import Totals
from qpsvm.results.optimum import Optimum
from qpsvm.solving.active_set.finish import finish
from qpsvm.solving.active_set.pivoting import variables
from qpsvm.solving.limits import Clock
from qpsvm.solving.precision import Refinement

_PROGRESS = "proving roles and ranges"
"""What the progress line says during an attempt."""


def decide(best: Optimum, clock: Clock) -> tuple[Structure, Optimum]:
    """Return as much of the structure as can be proved within the limits on size and time.

    The optimum that the roles belong to is returned too. It can differ from `best` where the primal
    has several optima.
    """
    problem, point = best.evidence.solved()
    totals = _totals(problem)
    if best.exact is not None:
        return exact_structure(problem, totals, point, clock), best

    latest = None
    with contextlib.suppress(OutOfTimeError, TooLargeError, NotCertifiedError):
        for structure, optimum in _attempts(best, totals, clock):
            if structure is not None:
                latest = (structure, optimum)
                if _is_complete(structure, problem):
                    break
            clock()  # raises OutOfTimeError after the deadline
    if latest is not None:
        return latest

    evidence = best.evidence
    by_bounds = bounded_structure(
        problem, totals, point, evidence.scale, evidence.w_radius, best.b_radius
    )
    return by_bounds, best


def _is_complete(structure: Structure, problem: Posed) -> bool:
    return UNDECIDED not in (*roles_of(structure, problem), *structure.support())


def _totals(problem: Posed) -> Totals:
    """Return the sums of multipliers that users see: one a row, then one an entry of `subject_to`.

    A regression's row has α − α*. An equality is stored as two opposite inequalities, and its
    multiplier is the difference of theirs. Each such inequality is an *example* of the problem,
    like a row, and comes after the rows.
    """
    layout = problem.layout
    n = len(problem.rows)
    owners = np.arange(layout.size)
    signs = np.ones((layout.size, layout.groups_each), dtype=int)
    signs[n:, 1:] = 0  # a side constraint uses only the first group of its example
    opposites = [np.zeros((2, 0), dtype=int)]
    if problem.form.task == "targets":
        signs[:n, 1] = -1
        if problem.form.epsilon == 0:  # the tube's two edges are then one equality
            opposites.append(np.arange(2 * n).reshape(n, 2).T)

    next_example = n
    next_total = n
    side_constraints = problem.side_constraints.constraints if problem.side_constraints else ()
    for constraint in side_constraints:
        count = len(constraint.rows)
        examples = next_example + np.arange(count)
        owners[examples] = next_total + np.arange(count)
        next_example += count
        next_total += count
        if constraint.is_equality:
            negated_examples = examples + count
            owners[negated_examples] = owners[examples]
            signs[negated_examples, 0] = -1
            opposites.append(np.array([examples, negated_examples]) * layout.groups_each)
            next_example += count
    return Totals(np.repeat(owners, layout.groups_each), signs.ravel(), np.hstack(opposites))


def _attempts(
    best: Optimum, totals: Totals, clock: Clock
) -> Iterator[tuple[Structure | None, Optimum]]:
    """Try each proof in turn, the quickest first. Yield its structure, or None, and its optimum."""
    problem, point = best.evidence.solved()
    entries, equations = _proof_size(problem, point)
    is_affordable = (
        entries <= settings.MAX_ENTRIES_BEYOND_FLOATS
        and equations <= settings.MAX_EQUATIONS_BEYOND_FLOATS
    )
    rational_problem = problem.in_rationals() if is_affordable else None
    stages = few_stages(rational=False)
    float_stage = stages[0]
    # The stages that search in long floats begin at 2. The last of them would take minutes.
    longer_stages = stages[2:-1]
    has_one_w = problem.penalty.is_strongly_convex

    fractions_come_first = rational_problem and entries <= settings.MAX_ENTRIES_FOR_FRACTIONS_FIRST
    if has_one_w and not fractions_come_first:
        yield _prove_in_intervals(problem, totals, point, float_stage, clock), best
    if rational_problem:
        clock.report(_PROGRESS)
        certificate = Refinement(rational_problem, clock, exact=True).run(point)
        if not has_one_w or problem.intercepts.families is None:
            # An l1 penalty may leave a choice of w. Without `families` the intercepts cannot be put
            # at the middle of their intervals. So the exact solve may have ended at another
            # optimum, to which the roles then belong.
            best = Optimum.of(certificate, best.search, exact=False)
        yield exact_structure(rational_problem, totals, certificate.point, clock), best
    elif is_affordable and not problem.delta:  # more precision cannot mend a rounded Gram matrix
        for stage in longer_stages:
            yield _prove_in_intervals(problem, totals, point, stage, clock), best


def _proof_size(problem: Problem, point: Point) -> tuple[int, int]:
    """Estimate how many numbers a proof must store, and how many KKT equations it must solve."""
    alpha = point.alpha.floats
    dimension, outputs = problem.weights_shape
    entries = problem.X.floats.size
    if not problem.is_linear:  # each support vector needs its column of the kernel matrix
        entries += dimension * int((alpha > 0).sum())
    is_below_cap = alpha < problem.caps[:, None] * (1 - settings.CAP_TOLERANCE)
    free_multipliers = int(((alpha > 0) & is_below_cap).sum())
    primal_variables = dimension * outputs + len(problem.intercepts)
    return entries, min(free_multipliers, primal_variables)


def _prove_in_intervals(
    problem: Problem, totals: Totals, point: Point, stage: Stage, clock: Clock
) -> Structure | None:
    """Merge repeated rows, find an optimal vertex, and try to prove its active set.

    A vertex is an α whose rows on the margin are linearly independent, so that its KKT equations
    have one solution. The result is None if the proof fails.
    """
    clock.report(_PROGRESS)
    merged, merged_places = problem.merged()
    alpha = np.zeros(merged.layout.shape)
    np.add.at(alpha, merged.layout.groups_of(merged_places), point.alpha.floats)
    start = Point(Point.origin(merged).weights, point.v, Numbers(alpha))
    search = stage.search
    vertex = finish(merged, start, search, clock, to_vertex=True).point
    with search.active():
        values, _ = variables(
            search.read(vertex.alpha), merged.costs.read(search), merged.capped, search.epsilon
        )
        # Each group's values are what is left under its cap, and then its multipliers.
        is_positive = values > 0
    return proved_structure(
        problem, totals, (merged, merged_places), is_positive, stage.proof, clock
    )
