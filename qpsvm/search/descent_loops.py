"""The compiled loops of coordinate descent: one sweep over the dual's variables, in random order.

Rows come in compressed sparse form. Row i has the entries `values[starts[i]:starts[i + 1]]`, in
those places of `columns`. If `columns` is empty, the rows are dense.

A sweep *shrinks* the list `active`: it drops each variable that is at a bound and is held there by
a gradient above `threshold`. It returns how many are left, and the largest violation that it met.

`dual.py` defines the symbols. `imbalance` is Σ μe − q, and `squared_scales` is the s̃² of
`coordinate_descent.py`. A sweep updates μ, the weights, v and `imbalance` in place.
"""

from __future__ import annotations

import numpy as np

from qpsvm.search.compiled import (
    FixedColumns,
    FixedIndices,
    FixedMatrix,
    FixedVector,
    Indices,
    Loop,
    Matrix,
    Vector,
    add_four,
    part_of_loop,
    prefetch,
)

_AHEAD = 4
"""A row is fetched from memory so many turns before its own."""

# The columns of a sweep's table, which has one line for each constraint. One line fills one line
# of the processor's cache, so a visit in random order fetches memory once.
MU, CAP, H, RIDGE, STEP, SIGN, EXAMPLE, E_ROW = range(8)

_SHARE_LEFT = 1 / 16
"""With a slack for each rival, a visit ends once its violation has fallen to this share."""
_PASSES_OVER_RIVALS = 4
"""Such a visit goes through the rivals at most so many times."""
_ENTRIES_FETCHED = 96
"""So many entries of a coming row are fetched ahead. The processor foresees the rest."""
_ENTRIES_A_CACHE_LINE = 8
"""One fetch brings 64 bytes."""


@Loop
def sweep_constraints(
    values: FixedVector,
    columns: FixedColumns,
    starts: FixedIndices,
    e: FixedMatrix,
    squared_scales: FixedVector,
    table: Matrix,
    w: Vector,
    v: Vector,
    imbalance: Vector,
    active: Indices,
    threshold: float,
    seed: int,
) -> tuple[int, float]:
    """Sweep a problem of one weight vector (Hsieh and others, 2008).

    Each constraint has a line of `table`, which holds its μ, cap, h and ridge. Its z is SIGN times
    the row numbered EXAMPLE, and its e is `e[E_ROW]`. A visit takes one projected step:

        gradient = h − z·w − e·v − ridge·μ
        μ ← μ + STEP·gradient, clipped to [0, cap]

    STEP is 1 over the dual's curvature in this μ, lengthened by over-relaxation. The violation is
    |gradient|, unless the gradient holds μ at a bound.
    """
    _shuffle(active, seed)
    kept = 0
    worst = 0.0
    for turn in range(len(active)):
        if turn + 2 * _AHEAD < len(active):
            prefetch(table, active[turn + 2 * _AHEAD] * np.uintp(8))
            _fetch_row(values, columns, starts, np.uintp(table[active[turn + _AHEAD], EXAMPLE]))
        r = active[turn]
        example = np.uintp(table[r, EXAMPLE])
        start = starts[example]
        stop = starts[example + np.uintp(1)]
        score = 0.0
        if len(columns):
            for k in range(start, stop):
                score += values[k] * w[columns[k]]
        else:
            for j in range(stop - start):
                score += values[start + j] * w[j]

        mu = table[r, MU]
        e_row = np.uintp(table[r, E_ROW])
        gradient = table[r, H] - table[r, SIGN] * score - table[r, RIDGE] * mu
        for j in range(len(v)):
            gradient -= e[e_row, j] * v[j]
        is_held = (mu == 0 and gradient <= 0) or (mu == table[r, CAP] and gradient >= 0)
        if is_held and abs(gradient) > threshold:
            continue
        active[kept] = r
        kept += 1
        if is_held:
            continue

        worst = max(worst, abs(gradient))
        table[r, MU] = min(max(mu + gradient * table[r, STEP], 0.0), table[r, CAP])
        change = table[r, MU] - mu
        for j in range(len(v)):
            imbalance[j] += change * e[e_row, j]
            v[j] += change * e[e_row, j] * squared_scales[j]
        change *= table[r, SIGN]
        if len(columns):
            for k in range(start, stop):
                w[columns[k]] += change * values[k]
        else:
            for j in range(stop - start):
                w[j] += change * values[start + j]
    return kept, worst


@Loop
def sweep_examples(
    values: FixedVector,
    columns: FixedColumns,
    starts: FixedIndices,
    labels: FixedIndices,
    h: FixedMatrix,
    caps: FixedVector,
    curvatures: FixedVector,
    squared_scales: FixedVector,
    is_shared: bool,
    mu: Matrix,
    W: Matrix,
    v: Vector,
    imbalance: Vector,
    work: Matrix,
    active: Indices,
    threshold: float,
    seed: int,
) -> tuple[int, float]:
    """Sweep a joint multiclass problem, one example at a time (Keerthi and others, 2008).

    `h` and `mu` have a column for each class. At an example's own class h is 0, and if the slack
    `is_shared`, μ is what is left under the cap. `W` has columns of zeros added, up to a multiple
    of four, and `work` is room for two of its rows.

    An example's curvature is its ‖x‖² + s̃², which is how far a class's score moves for each unit
    of that class's β. It comes divided by the factor of over-relaxation, to lengthen the steps.
    During a visit, gains[c] is h plus the score of class c, and changes[c] is the change of its β.
    Here β is the coefficient of the example's x in a class's weights. It is −μ for a rival, and the
    sum of the rivals' μ for the example's own class.
    """
    _shuffle(active, seed)
    classes = mu.shape[1]
    width = np.uintp(W.shape[1])
    gains = work[0]
    changes = work[1]
    kept = 0
    worst = 0.0
    for turn in range(len(active)):
        if turn + _AHEAD < len(active):
            _fetch_row(values, columns, starts, active[turn + _AHEAD])
            prefetch(mu, active[turn + _AHEAD] * np.uintp(classes))
            prefetch(h, active[turn + _AHEAD] * np.uintp(classes))
        i = active[turn]
        start = starts[i]
        stop = starts[i + np.uintp(1)]
        # The gradient in the μ of class c is gains[c] − gains[own class].
        for c in range(classes):
            gains[c] = h[i, c] + (v[c] if len(v) else 0.0)
            changes[c] = 0.0
        for c in range(np.uintp(0), width, np.uintp(4)):
            for k in range(start, stop):
                column = np.uintp(columns[k]) if len(columns) else k - start
                add_four(gains, c, values[k], W, column * width + c)

        if is_shared:
            violation = _share_slack(mu[i], gains, changes, curvatures[i])
        else:
            violation = _own_slacks(mu[i], gains, changes, curvatures[i], caps[i], labels[i])
        if violation < -threshold:
            continue
        active[kept] = i
        kept += 1
        worst = max(worst, violation)

        for c in range(len(v)):
            imbalance[c] += changes[c]
            v[c] += changes[c] * squared_scales[c]
        for c in range(np.uintp(0), width, np.uintp(4)):
            if changes[c] or changes[c + 1] or changes[c + 2] or changes[c + 3]:
                for k in range(start, stop):
                    column = np.uintp(columns[k]) if len(columns) else k - start
                    add_four(W, column * width + c, values[k], changes, c)
    return kept, worst


@part_of_loop
def _share_slack(mu: Vector, gains: Vector, changes: Vector, curvature: float) -> float:
    """Take one example's μ to its optimum, which is a projection onto a simplex.

    Class c gets max((gain − level)/curvature, −μ) more, at the level where those sum to 0. Newton's
    method finds that level from below in a few passes (Michelot, 1986).

    Returns the violation met: the greatest gain, less the least gain of a class with μ > 0. If all
    of μ is at the best class already, the result is minus that class's lead.
    """
    best = -np.inf
    best_unused = -np.inf
    least_in_use = np.inf
    in_use = 0
    for c in range(len(mu)):
        best = max(best, gains[c])
        best_unused = max(best_unused, -np.inf if mu[c] > 0 else gains[c])
        least_in_use = min(least_in_use, gains[c] if mu[c] > 0 else np.inf)
        in_use += mu[c] > 0
    if least_in_use == best:
        return float(best_unused - best) if in_use == 1 else 0.0

    # Steps and the level are in the units of μ. Measuring from the best gain keeps μ's digits.
    steps = gains  # which are no longer needed
    for c in range(len(mu)):
        steps[c] = (gains[c] - best) / curvature
    level = (least_in_use - best) / curvature
    for _ in range(len(mu)):
        total = 0.0
        count = 0
        for c in range(len(mu)):
            is_used = steps[c] + mu[c] >= level
            total += steps[c] if is_used else -mu[c]
            count += is_used
        if not total / count > level:
            break
        level = total / count
    # Every class's β falls by as much as its μ grows. That holds for the example's own class too,
    # whose μ is the cap less its β.
    for c in range(len(mu)):
        changes[c] = min(level - steps[c], mu[c])
        mu[c] -= changes[c]
    return float(best - least_in_use)


@part_of_loop
def _own_slacks(
    mu: Vector, gains: Vector, changes: Vector, curvature: float, cap: float, label: np.uintp
) -> float:
    """Improve one example's μ where each rival has a slack, and so a `cap`, to itself.

    The rivals take one projected step each, a few times over. A rival's μ moves two scores, its
    class's and that of the example's `label`, so the dual's curvature in it is 2·`curvature`.

    Returns the largest violation met. Below 0, it says how firmly every μ is held at a bound.
    """
    own = int(np.intp(label))
    largest = -np.inf
    for _ in range(_PASSES_OVER_RIVALS):
        worst = -np.inf
        for c in range(len(mu)):
            if c == own:
                continue
            gradient = gains[c] - gains[own]
            violation = gradient if mu[c] == 0 else -gradient if mu[c] == cap else abs(gradient)
            worst = max(worst, violation)
            if violation > 0:
                value = min(max(mu[c] + gradient / (2 * curvature), 0.0), cap)
                amount = value - mu[c]
                mu[c] = value
                # As a rival's μ grows, β goes from it to the own class, and the scores follow β.
                changes[own] += amount
                changes[c] -= amount
                gains[own] += amount * curvature
                gains[c] -= amount * curvature
        largest = max(largest, worst)
        if not worst > max(largest * _SHARE_LEFT, 0.0):
            break
    return largest


@part_of_loop
def _fetch_row(
    values: FixedVector, columns: FixedColumns, starts: FixedIndices, example: np.uintp
) -> None:
    start = starts[example]
    stop = min(starts[example + np.uintp(1)], start + np.uintp(_ENTRIES_FETCHED))
    for k in range(start, stop, np.uintp(_ENTRIES_A_CACHE_LINE)):
        prefetch(values, k)
        if len(columns):
            prefetch(columns, k)


@part_of_loop
def _shuffle(items: Indices, seed: int) -> None:
    """Fisher and Yates's shuffle, driven by Knuth's linear congruential generator."""
    state = np.uint64(seed)
    for last in range(len(items) - 1, 0, -1):
        state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = ((state >> np.uint64(32)) * np.uint64(last + 1)) >> np.uint64(32)
        items[last], items[other] = items[other], items[last]
