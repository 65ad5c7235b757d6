"""A vertex of the dual from HiGHS, where the dual is a linear program."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.numbers import Numbers
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem
from qpsvm.solving.limits import Clock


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

    # A free intercept has the scale 0, and its sum must be 0.
    scales = np.append(np.ones(d), intercepts.scales.floats)
    sum_limits = np.divide(limit, scales, out=np.zeros_like(scales), where=scales > 0)
    lower = np.append(np.zeros(len(groups)), -sum_limits)
    upper = np.append(problem.caps, sum_limits)

    unit = problem.costs.floats.max() or 1  # HiGHS's tolerances are absolute
    solution = linprog(
        np.append(-problem.h.floats, np.zeros(len(scales))),
        A_eq=sparse.hstack([coefficients.T, -sparse.eye_array(len(scales))]),
        b_eq=np.append(np.zeros(d), intercepts.q.floats) / unit,
        bounds=np.column_stack([lower, upper]) / unit,
        method="highs-ds",
        options={"time_limit": max(clock.remaining(), 0)},
    )
    if solution.status != 0:
        return None
    w, v = np.split(0.0 - solution.eqlin.marginals, [d])  # a plain minus would give −0.0
    alpha = solution.x[groups, None] * unit
    return Point(Numbers(w[:, None]), Numbers(v), Numbers(alpha))
