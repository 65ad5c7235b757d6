"""A vertex of the dual from HiGHS, where the dual is a linear program."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.problem.indexed_numbers import IndexedNumbers
from qpsvm.problem.intercepts import Intercepts
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem
from qpsvm.solving.limits import Clock
from qpsvm.solving.settings import FAINT_SINGULAR_VALUE


def dual_vertex(problem: Problem, limit: float, clock: Clock) -> Point | None:
    """Maximise h·α with ‖Σ α z‖∞ <= `limit`, for the hinge and one linear weight vector.

    The variables are α and a sum s for each weight and intercept, with Σ α (z, e) − s = (0, q).
    The multipliers of those equalities are −w and −v. Returns None if HiGHS finds no optimum.
    """
    from scipy.optimize import linprog

    intercepts = problem.intercepts
    d = problem.X.shape[1]
    groups = np.arange(len(problem.hard))
    labels = sparse.diags_array(problem.layout.first_codes(groups)[:, 0].astype(float))
    z = labels @ sparse.csr_array(problem.X.floats)[groups // problem.layout.groups_each]
    coefficients = sparse.hstack([z, intercepts.e.floats[:, 0]])
    sides = np.append(np.zeros(d), intercepts.q.floats)

    # A free intercept has the scale 0, and its sum must be 0.
    scales = np.append(np.ones(d), intercepts.scales.floats)
    sum_limits = np.divide(limit, scales, out=np.zeros_like(scales), where=scales > 0)
    if limit == 0 and not problem.X.is_sparse:
        more_coefficients, more_sides = _faint_equalities(problem, coefficients.toarray())
        coefficients = sparse.hstack([coefficients, more_coefficients])
        sides = np.append(sides, more_sides)
        sum_limits = np.zeros(len(sides))
    lower = np.append(np.zeros(len(groups)), -sum_limits)
    upper = np.append(problem.caps, sum_limits)

    unit = problem.costs.floats.max() or 1  # HiGHS's tolerances are absolute
    solution = linprog(
        np.append(-problem.h.floats, np.zeros(len(sides))),
        A_eq=sparse.hstack([coefficients.T, -sparse.eye_array(len(sides))]),
        b_eq=sides / unit,
        bounds=np.column_stack([lower, upper]) / unit,
        method="highs-ds",
        options={"time_limit": max(clock.remaining(), 0)},
    )
    if solution.status != 0:
        return None
    multipliers = 0.0 - solution.eqlin.marginals  # a plain minus would give −0.0
    w, v = np.split(multipliers[: len(scales)], [d])
    alpha = solution.x[groups, None] * unit
    return Point(Numbers(w[:, None]), Numbers(v), Numbers(alpha))


def contradicting_groups(problem: Problem, clock: Clock) -> Array | None:
    """Return groups that seem to hold a witness, for a hard margin on one linear weight vector.

    They are where a vertex of Σ α (z, e) = 0 and Σ α = 1 is above 0. The last equality is that of
    one more intercept, whose e and q are 1.
    """
    intercepts = problem.intercepts
    e = intercepts.e
    ones = Numbers(np.ones((e.distinct.shape[0], 1)))
    with_sum = Intercepts(
        IndexedNumbers(Numbers.joined([e.distinct, ones], axis=1), e.index),
        q=Numbers(np.append(np.zeros(len(intercepts)), 1)),
        scales=Numbers(np.zeros(len(intercepts) + 1)),
    )
    vertex = dual_vertex(replace(problem, intercepts=with_sum), 0, clock)
    return None if vertex is None else np.flatnonzero(vertex.alpha.positive())


def _faint_equalities(problem: Problem, coefficients: Array) -> tuple[Array, Array]:
    """Return equalities that follow from Σ α (z, e) = (0, q), but that floats cannot see in it.

    A column may depend on others but for rounding, as after one-hot columns are standardised. Then
    some direction (w, v) gives every constraint a margin of almost 0. HiGHS would pass over the
    equality Σ α·margin = q·v, which an exact proof needs all the same. So these margins are worked
    out in rationals, and scaled up.

    `coefficients` has the rows (z, e). The results are (constraints, equalities) and (equalities,).
    """
    _, singular_values, directions = np.linalg.svd(coefficients, full_matrices=False)
    faint = directions[singular_values < FAINT_SINGULAR_VALUE * singular_values[0]]
    if len(faint) == 0:
        return coefficients[:, :0], np.zeros(0)

    W, V = np.split(Numbers(faint.T).rationals(), [problem.X.shape[1]])
    scores = RATIONALS.matmul(problem.X.rationals(), W)
    intercepts = problem.intercepts
    columns = [
        problem.layout.margins(scores[:, [j]]) + intercepts.margins(RATIONALS, V[:, j])
        for j in range(len(faint))
    ]
    margins = RATIONALS.floats(np.hstack(columns))
    prices = RATIONALS.floats(intercepts.q.rationals() @ V)
    sizes = abs(margins).max(axis=0)
    sizes[sizes == 0] = 1
    return margins / sizes, prices / sizes
