"""The search for support sets whose optimum has neat numbers.

A number is neat if it is a fraction within `MAX_NEAT_VALUE` and `MAX_DENOMINATOR`.

Given which rows lie on the margin and which have slack, the optimum is one linear solve. With
βᵢ = αᵢyᵢ / 2a, where a is the factor on ‖w‖², the KKT equations are

    Σⱼ K(xᵢ, xⱼ) βⱼ + b = yᵢ    for each row i on the margin,
    αᵢ = cap                    for each row i with slack,
    Σⱼ βⱼ = 0                   if there is a bias.

Many random sets of points are solved at once, in floats. Those are kept whose solution is neat and
meets the KKT inequalities too. Nothing here is trusted: `proofs` proves each problem that is set.

In the shapes, N counts the sets and m the rows of each. A set's rows on the margin come first.
"""

from __future__ import annotations

import functools
import itertools
import math

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.teaching.exams.exam_file import Exam, Trap
from qpsvm.teaching.exams.settings import (
    CLUSTER_DRAWS,
    FLOAT_TOLERANCE,
    MAX_CLUSTER_RADIUS,
    MAX_DENOMINATOR,
    MAX_NEAT_VALUE,
    MAX_SUPPORT_SETS,
    MAX_WEIGHT_NORM,
    SINGULAR_DETERMINANT,
)
from qpsvm.teaching.exams.support_sets import SupportSets, grid_points, kernel_values, scores

COMMON_DENOMINATOR = math.lcm(*range(1, MAX_DENOMINATOR + 1))
"""A neat number times this is a whole number."""


def neat_support_sets(exam: Exam, on_margin: int, with_slack: int) -> SupportSets:
    """Return neat sets with the exam's trap, and with so many rows on the margin and with slack.

    The traps about α add one more row on the margin. For inseparable rows, `on_margin` is the
    number of rows in the witness.
    """
    if exam.trap is Trap.INSEPARABLE:
        return _inseparable_sets(exam, on_margin)
    sets = _optimal_sets(exam, on_margin, with_slack)
    if exam.trap in (Trap.ZERO_ALPHA, Trap.ALPHA_NOT_UNIQUE):
        return _with_a_spare_row(exam, sets.thinned(MAX_SUPPORT_SETS), on_margin)
    return sets


def _optimal_sets(exam: Exam, on_margin: int, with_slack: int) -> SupportSets:
    """Return the solutions of the KKT equations that are optimal, neat and fit for a sheet."""
    sets = _solve_kkt_equations(exam, on_margin, with_slack)
    f = scores(exam, sets, sets.X)[:, 0]
    if on_margin == 0:
        # No row fixes b, which is 0 so far. Each row has slack, so y (f + b) ≤ 1 bounds b: from
        # below where y = −1, and from above where y = +1.
        least_b = np.where(sets.y < 0, -1 - f, -np.inf).max(axis=1)
        greatest_b = np.where(sets.y > 0, 1 - f, np.inf).min(axis=1)
        sets = sets._replace(b=np.stack([least_b, greatest_b], axis=1))
        f = f + sets.b.mean(axis=1)[:, None]

    slack_margins = (sets.y * f)[:, on_margin:]
    middle_b = sets.b.mean(axis=1)
    is_kept = (slack_margins < 1 - FLOAT_TOLERANCE).all(axis=1)
    # A row with f(x) = 0 would be neither rightly classified nor misclassified.
    is_kept &= (abs(slack_margins) > FLOAT_TOLERANCE).all(axis=1)
    is_kept &= _is_neat(sets.b) & _is_neat(middle_b)
    if exam.has_bias:
        is_kept &= abs(middle_b) > FLOAT_TOLERANCE  # with b = 0, a wrong sign would not show
    sets = sets.select(is_kept)

    if not exam.is_linear:
        # An f that is constant on the grid has no boundary to draw.
        spread_of_f = np.ptp(scores(exam, sets, grid_points(exam))[:, 0], axis=1)
        return sets.select(spread_of_f > FLOAT_TOLERANCE)
    w = np.einsum("nm,nmd->nd", sets.alpha[:, 0] * sets.y, sets.X) / float(2 * exam.form.a)
    norm = np.linalg.norm(w, axis=1)
    return sets.select(_is_neat(w) & (norm > FLOAT_TOLERANCE) & (norm < MAX_WEIGHT_NORM))


def _solve_kkt_equations(exam: Exam, on_margin: int, with_slack: int) -> SupportSets:
    """Try every labelling of each cluster. Keep those with a neat α, in (0, cap) on the margin."""
    size = on_margin + with_slack
    clusters = _clusters(size, exam.reach, exam.has_bias)
    X, equations, inverses = _independent_sets(exam, clusters, on_margin)
    cap = float(exam.cap or math.inf)
    twice_a = float(2 * exam.form.a)

    batches = []
    # The first label is +1. The pool later adds each set with its labels swapped.
    for other_labels in itertools.product((1, -1), repeat=size - 1):
        y = np.array([1, *other_labels])
        targets = np.zeros(equations.shape[1])  # which stays 0 for the equation Σβ = 0
        targets[:on_margin] = y[:on_margin]
        capped_beta = y[on_margin:] * cap / twice_a
        right_sides = targets - equations[:, :, on_margin:size] @ capped_beta
        solutions = np.einsum("nij,nj->ni", inverses, right_sides)

        free_alpha = solutions[:, :on_margin] * y[:on_margin] * twice_a
        is_inside = (free_alpha > FLOAT_TOLERANCE) & (free_alpha < cap - FLOAT_TOLERANCE)
        is_feasible = is_inside.all(axis=1)
        if on_margin == 0:
            is_feasible &= y.sum() == 0  # every α is the cap, so Σαᵢyᵢ = 0 needs equal classes

        alpha = np.pad(free_alpha[is_feasible], [(0, 0), (0, with_slack)], constant_values=cap)
        b = solutions[is_feasible, on_margin:].sum(axis=1)  # 0 where b is no unknown
        labels = np.tile(y, (len(b), 1))
        sets = SupportSets(X[is_feasible], labels, _at_both_ends(alpha), _at_both_ends(b))
        batches.append(sets.select(_is_neat(alpha)))
    return SupportSets.concatenate(batches)


def _with_a_spare_row(exam: Exam, sets: SupportSets, on_margin: int) -> SupportSets:
    """Add to each set a last row that lies on the margin, in every way that gives the trap.

    If the new row depends linearly on the others there, α can slide to it, and is not unique. If
    it does not, its α is 0 in every optimum.
    """
    points = grid_points(exam)
    f = scores(exam, sets, points)[:, 0]
    is_vacant = (sets.X[:, :, None] != points).any(axis=3).all(axis=1)
    is_on_margin = abs(abs(f) - 1) < FLOAT_TOLERANCE
    set_index, point_index = np.nonzero(is_on_margin & is_vacant)

    sets = sets.select(set_index)
    X = np.concatenate([sets.X, points[point_index, None]], axis=1)
    y = np.column_stack([sets.y, np.rint(f[set_index, point_index]).astype(int)])
    alpha = np.pad(sets.alpha, [(0, 0), (0, 0), (0, 1)])
    beta_direction, is_dependent = _dependence_of_last_row(exam, X, on_margin)
    if exam.trap is Trap.ZERO_ALPHA:
        return SupportSets(X, y, alpha, sets.b).select(~is_dependent)

    # A ratio test gives the second end: the new row's α rises until some α meets 0 or the cap.
    # The slopes say how much each α changes as the new row's α rises by 1.
    slopes = beta_direction * y * y[:, -1:]
    cap = float(exam.cap or math.inf)
    room = np.where(slopes < 0, alpha[:, 0], cap - alpha[:, 0])
    room = np.where(abs(slopes) > FLOAT_TOLERANCE, room, np.inf)
    ratios = room / np.maximum(abs(slopes), FLOAT_TOLERANCE)
    step = np.minimum(ratios.min(axis=1), 2 * MAX_NEAT_VALUE)  # an endless slide is not neat
    alpha[:, 1] += slopes * step[:, None]
    return SupportSets(X, y, alpha, sets.b).select(is_dependent & _is_neat(alpha))


def _inseparable_sets(exam: Exam, size: int) -> SupportSets:
    """Return sets with just one linear dependence, Σ βᵢ φ(xᵢ) = 0, labelled by the signs of β.

    The weights |βᵢ| are then a witness that no classifier separates the rows.
    """
    clusters = _clusters(size, exam.reach, exam.has_bias)
    X, _, _ = _independent_sets(exam, clusters, size - 1)
    beta, is_dependent = _dependence_of_last_row(exam, X, size - 1)
    total_weight = 2 if exam.has_bias else 1  # with a bias, the weights of each class add up to 1
    weights = abs(beta) / abs(beta).sum(axis=1)[:, None] * total_weight
    y = np.where(beta > 0, 1, -1)

    uses_every_row = (weights > FLOAT_TOLERANCE).all(axis=1)
    is_balanced = abs(y.sum(axis=1)) <= 1
    sets = SupportSets(X, y, _at_both_ends(weights), np.zeros((len(X), 2)))
    return sets.select(is_dependent & uses_every_row & is_balanced & _is_neat(weights))


@functools.cache
def _clusters(size: int, reach: int, allows_origin: bool) -> Array:
    """Return sets of distinct grid points that lie close together, (N, size, 2).

    No coordinate exceeds `reach`. The sets are the same for every seed and roster, so neither
    changes how hard an exam is.
    """
    random = np.random.RandomState(size)  # whose stream NumPy promises never to change
    radii = random.randint(1, min(reach, MAX_CLUSTER_RADIUS) + 1, (CLUSTER_DRAWS, 1, 1))
    offsets = np.floor(random.random_sample((CLUSTER_DRAWS, size, 2)) * (2 * radii + 1)) - radii
    centres = np.rint(random.triangular(-reach, 0, reach, (CLUSTER_DRAWS, 1, 2)))
    X = (centres + offsets).astype(int)

    point_codes = np.sort(X @ [100, 1], axis=1)  # one number for each point, and 0 for the origin
    is_kept = abs(X).max(axis=(1, 2)) <= reach
    is_kept &= (np.diff(point_codes) != 0).all(axis=1)
    if not allows_origin:
        is_kept &= (point_codes != 0).all(axis=1)
    return np.asarray(np.unique(X[is_kept], axis=0))


def _kkt_matrices(exam: Exam, X: Array) -> Array:
    """Return K, (N, m, m), or with a bias [[K, 1], [1ᵀ, 0]], (N, m + 1, m + 1). X is (N, m, 2)."""
    matrices = kernel_values(exam, X, X)
    if exam.has_bias:
        matrices = np.pad(matrices, [(0, 0), (0, 1), (0, 1)], constant_values=1)
        matrices[:, -1, -1] = 0
    return matrices


def _unknowns(exam: Exam, on_margin: int, size: int) -> Array:
    """Return the positions in a KKT matrix of the margin's rows, and of b if those rows fix it."""
    rows = np.arange(on_margin)
    if exam.has_bias and on_margin:
        return np.append(rows, size)
    return rows


def _independent_sets(exam: Exam, X: Array, on_margin: int) -> tuple[Array, Array, Array]:
    """Keep those of the sets X, (N, m, 2), whose first `on_margin` rows are linearly independent.

    Returns
    -------
    X
        The sets that are kept.
    equations
        The rows of their KKT matrices that belong to the u unknowns, (kept, u, m or m + 1).
    inverses
        The inverse of the unknowns' square block of each matrix, (kept, u, u).
    """
    unknowns = _unknowns(exam, on_margin, X.shape[1])
    matrices = _kkt_matrices(exam, X)
    blocks = matrices[:, unknowns][:, :, unknowns]
    hadamard_bounds = np.linalg.norm(blocks, axis=2).prod(axis=1)
    is_regular = abs(np.linalg.det(blocks)) > SINGULAR_DETERMINANT * hadamard_bounds
    return X[is_regular], matrices[is_regular][:, unknowns], np.linalg.inv(blocks[is_regular])


def _dependence_of_last_row(exam: Exam, X: Array, on_margin: int) -> tuple[Array, Array]:
    """Cancel the last row of each set in X, (N, m, 2), with its first `on_margin` rows.

    Returns
    -------
    beta
        The β, (N, m), with last entry 1, that minimises ‖Σ βᵢ φ(xᵢ)‖. With a bias, Σβ = 0.
    is_dependent
        Whether that norm is 0, (N,).
    """
    size = X.shape[1]
    matrices = _kkt_matrices(exam, X)
    unknowns = _unknowns(exam, on_margin, size)
    blocks = matrices[:, unknowns][:, :, unknowns]
    last_columns = matrices[:, unknowns, size - 1 : size]
    solutions = np.linalg.solve(blocks, -last_columns)

    beta = np.zeros((len(X), size))
    beta[:, :on_margin] = solutions[:, :on_margin, 0]
    beta[:, -1] = 1
    squared_norms = np.einsum("ni,nij,nj->n", beta, matrices[:, :size, :size], beta)
    return beta, squared_norms < FLOAT_TOLERANCE


def _is_neat(values: Array) -> Array:
    """Mark the sets, (N,), all of whose `values`, (N, ...), are small fractions."""
    flat = values.reshape(len(values), math.prod(values.shape[1:]))
    numerators = np.rint(np.clip(flat, -MAX_NEAT_VALUE, MAX_NEAT_VALUE) * COMMON_DENOMINATOR)
    is_fraction = (abs(flat - numerators / COMMON_DENOMINATOR) < FLOAT_TOLERANCE / 10).all(axis=1)

    divisors = np.gcd(numerators[is_fraction].astype(int), COMMON_DENOMINATOR)
    is_neat = np.zeros(len(values), dtype=bool)
    is_neat[is_fraction] = (COMMON_DENOMINATOR // divisors <= MAX_DENOMINATOR).all(axis=1)
    return is_neat


def _at_both_ends(values: Array) -> Array:
    """Repeat the values of a unique optimum, (N, ...), for both ends of a segment, (N, 2, ...)."""
    return np.stack([values, values], axis=1)
