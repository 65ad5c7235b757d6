"""What `subject_to` adds to a check: how far an answer breaks it, and the multipliers it omits."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.base import Arithmetic, Value
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.checking.target import ROUNDING, Target
from qpsvm.proof.certificate import REPORTED_ERROR


def side_misses(target: Target, arithmetic: Arithmetic, margins: Value) -> Value:
    """Return by how much each inequality is broken, and then the share of the optimum so gained.

    `margins` is (groups, 1), and the result is (inequalities + 1,). A constraint means the same
    when it is multiplied by 1e-9. So where its terms are smaller than 1, a miss counts as a share
    of them.
    """
    groups = target.side_groups
    sizes = _sizes_of_terms(target)
    shortfalls = target.problem.h[groups, 0].read(arithmetic) - margins[groups, 0]
    rounding = arithmetic.read(Numbers(ROUNDING * sizes))
    shortfalls = arithmetic.maximum(shortfalls - rounding, arithmetic.zeros(1))
    units = arithmetic.read(Numbers(np.where(sizes > 0, np.minimum(sizes, 1), 1)))

    # A constraint's multiplier is what the objective gains for each unit by which it is missed.
    prices = arithmetic.read(Numbers(target.point.alpha.floats[groups, 0] / target.size))
    gain = arithmetic.zeros(1) + arithmetic.total(prices * shortfalls)
    return arithmetic.stack([shortfalls / units, gain])


def _sizes_of_terms(target: Target) -> Array:
    """Return about Σ|term| of each inequality near the optimum, (inequalities,)."""
    problem = target.problem
    groups = target.side_groups
    w_size = abs(target.point.weights.floats).max() or target.unit / target.diameter
    v_sizes = np.maximum(abs(target.point.v.floats), target.unit)
    # X holds the rows of the data, and below them each inequality's coefficients of w.
    w_terms = abs(problem.X.floats[len(problem.rows) :]).sum(axis=1) * w_size
    v_terms = abs(problem.intercepts.e[groups, 0].floats) @ v_sizes
    return np.asarray(abs(problem.h[groups, 0].floats) + w_terms + v_terms)


def broken_constraints(target: Target, margins: Array, tol: float) -> dict[int, float]:
    """Return the place of each constraint that fails, with its miss in its own units."""
    problem = target.problem
    assert problem.side_constraints is not None
    # One constraint of `subject_to` may stand for many inequalities.
    counts = [len(constraint.inequalities()) for constraint in problem.side_constraints.constraints]
    places = np.repeat(np.arange(len(counts)), counts)
    relative_misses = side_misses(target, FLOATS, margins)[:-1]
    is_failing = relative_misses > tol
    if not is_failing.any():  # the misses fail only together, by what they gain
        is_failing = relative_misses > 0
    shortfalls = (problem.h.floats - margins)[target.side_groups, 0]
    return {
        int(place): float(shortfalls[places == place].max())
        for place in np.unique(places[is_failing])
    }


def completed_alpha(target: Target, alpha: Numbers, is_open: Array) -> Numbers:
    """Fill in the groups of α that `is_open` marks, so that the whole is optimal if it can be.

    `alpha` is (groups, 1), and `is_open` is (groups,). Every optimal α has the optimum's Σ α z and
    Σ α e, and differs from the optimum's α only on tight constraints. So the open groups start at
    the optimum's α, and the tight ones among them move to make up for the answer's other groups.
    That is a least-squares problem with bounds.
    """
    from scipy.optimize import lsq_linear

    problem = target.problem
    optimal = target.point.alpha
    count = len(is_open)
    # Take each open group from the optimum, and every other group from the answer.
    start = Numbers.joined([alpha, optimal])[np.arange(count) + count * is_open]
    change = np.nan_to_num(start.floats - optimal.floats)[:, 0]
    is_tight = abs(target.margins - target.float_objectives.h)[:, 0] <= REPORTED_ERROR * target.unit
    is_tight |= problem.hard & optimal.nonzero()[:, 0]
    free = np.flatnonzero(is_open & is_tight & ~problem.determined)
    if not (len(free) and (abs(change) > ROUNDING * optimal.floats[:, 0]).any()):
        return start

    Z = _constraint_matrix(target)
    columns = Z[free].T.toarray()
    free_alpha = optimal.floats[free, 0]
    low = -free_alpha
    high = problem.caps[free] - free_alpha
    if not problem.penalty.is_strongly_convex:
        # Where a weight is 0, its entry of Σ α z may be anywhere between −a and a. So each such
        # entry gets one more unknown, its change, with bounds that keep the entry in that range.
        scales = np.append(np.ones(problem.X.floats.shape[1]), problem.intercepts.scales.floats)
        weights = np.append(target.point.weights.floats, target.point.v.floats)
        zero_weights = np.flatnonzero((weights == 0) & (scales > 0))
        sums = (Z.T @ optimal.floats[:, 0])[zero_weights]
        limits = target.float_objectives.a / scales[zero_weights]
        columns = np.hstack([columns, -np.eye(len(scales))[:, zero_weights]])
        low = np.append(low, -limits - sums)
        high = np.append(high, limits - sums)

    size = abs(change).max()  # the method's tolerance is absolute, so the problem is scaled to 1
    aim = -(Z.T @ (change / size))
    steps = lsq_linear(columns, aim, (low / size, high / size), "bvls", tol=ROUNDING).x
    filled = start.floats.copy()
    filled[free, 0] = np.clip(free_alpha + size * steps[: len(free)], 0, problem.caps[free])
    return Numbers(filled)


def _constraint_matrix(target: Target) -> sparse.csr_array:
    """Return each constraint's coefficients z of w and e of v, (groups, features + intercepts)."""
    problem = target.problem
    groups = np.arange(problem.layout.shape[0])
    signs = sparse.diags_array(problem.layout.first_codes(groups)[:, 0].astype(float))
    z = signs @ sparse.csr_array(problem.X.floats)[groups // problem.layout.groups_each]
    e = sparse.csr_array(problem.intercepts.e.floats[:, 0])
    return sparse.hstack([z, e], "csr")
