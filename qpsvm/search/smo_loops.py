"""The compiled loops of SMO, on one small quadratic program whose matrix is at hand.

    maximise  slopes·Δ − ½ ΔᵀQΔ  over the changes Δ of x, with lower <= x <= upper

The variables `starts[k]` to `starts[k + 1]` form family k, whose sum must stay as it is. Those from
`starts[-1]` on belong to no family. `slopes` is the objective's gradient at `x`. `pair_steps`
updates both in place. `newton_on_face` updates only `x`, and leaves `slopes` to its caller.

A *face* is the set of points at which the variables now at a bound stay there. On a face, each
family has one *key*: a variable between its bounds that keeps the family's sum. `others` lists the
remaining variables between their bounds. *Move* a raises `others[a]` by 1, and lowers its key,
`keys[a]`, by 1. A variable with no family is listed as its own key, and moves alone. With the moves
as the columns of a matrix M, every change on the face is Δ = Mu for some amounts u.
"""

from __future__ import annotations

import numpy as np

from qpsvm.search.compiled import (
    FixedIndices,
    FixedMatrix,
    FixedVector,
    Indices,
    Loop,
    Matrix,
    Vector,
    larger,
    part_of_loop,
)

_LEAST_CURVATURE = 1e-200
"""Stands in for a curvature of 0, as between equal rows. The step then goes to a bound."""


@Loop
def pair_steps(
    Q: FixedMatrix,
    diagonal: FixedVector,
    lower: FixedVector,
    upper: FixedVector,
    starts: FixedIndices,
    x: Vector,
    slopes: Vector,
    gains: Vector,
    tolerance: float,
    most_steps: int,
) -> tuple[int, float]:
    """Take a greedy step in each family in turn. Return the steps taken and the violation left.

    The violation is the steepest slope along which a variable, or a pair in one family, can move.
    The one returned is the largest that the last round met, or 0 if none was above `tolerance`.
    `gains` is scratch space of the same shape as `x`.
    """
    end = np.uintp(len(x))
    steps = 0
    while True:
        worst = 0.0
        for family in range(len(starts)):
            start = starts[family]
            if family + 1 < len(starts):
                stop = starts[family + 1]
                violation = _pair_step(
                    Q, diagonal, lower, upper, x, slopes, gains, start, stop, tolerance
                )
            else:
                violation = _single_step(
                    Q, diagonal, lower, upper, x, slopes, gains, start, end, tolerance
                )
            if violation > tolerance:
                steps += 1
                worst = max(worst, violation)
        if worst == 0 or steps >= most_steps:
            return steps, worst


@part_of_loop
def _pair_step(
    Q: FixedMatrix,
    diagonal: FixedVector,
    lower: FixedVector,
    upper: FixedVector,
    x: Vector,
    slopes: Vector,
    gains: Vector,
    start: np.uintp,
    stop: np.uintp,
    tolerance: float,
) -> float:
    """Raise the steepest variable i, and lower the j that gains most (Fan, Chen and Lin, 2005).

    Along that pair the slope is `lead` = slopes[i] − slopes[j], and the curvature is
    Qᵢᵢ + Qⱼⱼ − 2Qᵢⱼ. But for the bounds, the best step is lead / curvature, and it gains half of
    lead² / curvature. Return the largest lead, or 0 if that is within `tolerance`.
    """
    highest = -np.inf
    for k in range(start, stop):
        slope = slopes[k]
        rising = slope if x[k] < upper[k] else -np.inf
        gains[k] = rising
        highest = larger(highest, rising)
    i = _place_of(highest, gains, start, stop)

    violation = 0.0
    best = 0.0
    own = diagonal[i]
    for k in range(start, stop):
        lead = larger(highest - slopes[k], 0.0) * (x[k] > lower[k])
        gain = lead * lead / larger(own + diagonal[k] - 2 * Q[i, k], _LEAST_CURVATURE)
        gains[k] = gain
        violation = larger(violation, lead)
        best = larger(best, gain)
    if not violation > tolerance:
        return 0.0
    j = _place_of(best, gains, start, stop)

    curvature = max(own + diagonal[j] - 2 * Q[i, j], _LEAST_CURVATURE)
    room_above = upper[i] - x[i]
    room_below = x[j] - lower[j]
    step = min((highest - slopes[j]) / curvature, room_above, room_below)
    x[i] = upper[i] if step == room_above else x[i] + step
    x[j] = lower[j] if step == room_below else x[j] - step
    for k in range(len(x)):
        slopes[k] -= step * (Q[i, k] - Q[j, k])
    return violation


@part_of_loop
def _single_step(
    Q: FixedMatrix,
    diagonal: FixedVector,
    lower: FixedVector,
    upper: FixedVector,
    x: Vector,
    slopes: Vector,
    gains: Vector,
    start: np.uintp,
    stop: np.uintp,
    tolerance: float,
) -> float:
    """Move the steepest variable that is free to move, as far as it gains.

    Return the size of its slope before the step, or 0 if that is within `tolerance`.
    """
    steepest = 0.0
    for k in range(start, stop):
        slope = slopes[k]
        can_move = ((slope > 0) & (x[k] < upper[k])) | ((slope < 0) & (x[k] > lower[k]))
        violation = abs(slope) if can_move else 0.0
        gains[k] = violation
        steepest = larger(steepest, violation)
    if not steepest > tolerance:
        return 0.0
    i = _place_of(steepest, gains, start, stop)
    wanted = x[i] + slopes[i] / max(diagonal[i], _LEAST_CURVATURE)
    value = min(max(wanted, lower[i]), upper[i])
    step = value - x[i]
    x[i] = value
    for k in range(len(x)):
        slopes[k] -= step * Q[i, k]
    return steepest


@part_of_loop
def _place_of(value: float, values: Vector, start: np.uintp, stop: np.uintp) -> np.uintp:
    """Return where `value` last stands, or `start`. Unlike an argmax, this loop is vectorised."""
    place = start
    for k in range(start, stop):
        place = max(place, np.uintp(k) if values[k] == value else start)
    return place


@Loop
def list_face(
    lower: FixedVector,
    upper: FixedVector,
    starts: FixedIndices,
    x: FixedVector,
    others: Indices,
    keys: Indices,
) -> int:
    """Write the moves on the face of `x` to the start of `others` and `keys`. Return their number.

    A family's key is its first variable between its bounds.
    """
    count = 0
    for family in range(len(starts)):
        is_alone = family + 1 == len(starts)
        stop = np.uintp(len(x)) if is_alone else starts[family + 1]
        key = stop  # none so far
        for k in range(starts[family], stop):
            if not lower[k] < x[k] < upper[k]:
                continue
            if key == stop and not is_alone:
                key = k
            else:
                others[count] = k
                keys[count] = k if is_alone else key
                count += 1
    return count


@Loop
def face_matrix(Q: FixedMatrix, others: FixedIndices, keys: FixedIndices, out: Matrix) -> None:
    """Set the lower triangle of `out` to MᵀQM, the curvature among the moves on a face.

    For the moves of i against its key k, and of j against its key l, the entry is
    (Q[i, j] − Q[k, j]) − (Q[i, l] − Q[k, l]). A variable that moves alone has no terms for a key.
    """
    for a in range(len(others)):
        row = others[a]
        key = keys[a]
        has_key = 1.0 * (key != row)
        for b in range(a + 1):
            direct = Q[row, others[b]] - has_key * Q[key, others[b]]
            of_key = Q[row, keys[b]] - has_key * Q[key, keys[b]]
            out[a, b] = direct - (keys[b] != others[b]) * of_key


@Loop
def newton_on_face(
    L: FixedMatrix,
    others: FixedIndices,
    keys: FixedIndices,
    lower: FixedVector,
    upper: FixedVector,
    starts: FixedIndices,
    x: Vector,
    slopes: FixedVector,
    basis: Matrix,
    work: Matrix,
) -> int:
    """Move the variables between their bounds to their optimum, given LLᵀ = the `face_matrix`.

    For the change Δ = Mu, the coordinates y = Lᵀu make the curvature the identity, so Newton's step
    is y = L⁻¹Mᵀslopes. A variable k that meets a bound stays there, and the rest go on. Its
    constraint Δₖ = 0 has the normal L⁻¹(row k of M), so what is left of y loses its part along that
    normal, and L need not be factored again.

    `basis` receives those normals as orthonormal rows, and the loop stops early if it is full.
    `work` is scratch space for four vectors like `x`, and must start as zeros. Return the number of
    bounds met.
    """
    size = len(others)
    y = work[0, :size]
    moves = work[1, :size]
    step = work[2]
    is_moving = work[3]
    for a in range(size):
        y[a] = slopes[others[a]] - (keys[a] != others[a]) * slopes[keys[a]]
        is_moving[others[a]] = 1.0
        is_moving[keys[a]] = 1.0
    _divide_by_factor(L, y)

    for count in range(len(basis)):
        for a in range(size):
            moves[a] = y[a]
        _divide_by_transpose(L, moves)
        for k in range(len(x)):
            step[k] = 0.0
        for a in range(size):
            # For a variable that is its own key, the second line overwrites the first.
            step[keys[a]] -= moves[a]
            step[others[a]] = moves[a]
        _keep_sums(step, is_moving, starts)
        length, blocking = _advance(x, step, lower, upper)
        if blocking < 0:
            return count

        is_moving[blocking] = 0.0
        constraint = basis[count]
        for a in range(size):
            y[a] *= 1 - length
            constraint[a] = (others[a] == np.uintp(blocking)) | (keys[a] == np.uintp(blocking))
        _divide_by_factor(L, constraint)
        for earlier in range(count):
            _remove_part(constraint, basis[earlier])
        _normalise(constraint)
        _remove_part(y, constraint)
    return len(basis)


@part_of_loop
def _divide_by_factor(L: FixedMatrix, vector: Vector) -> None:
    """Replace `vector` by L⁻¹ times it, by forward substitution."""
    for i in range(len(vector)):
        known = 0.0
        for k in range(i):
            known += L[i, k] * vector[k]
        vector[i] = (vector[i] - known) / L[i, i]


@part_of_loop
def _divide_by_transpose(L: FixedMatrix, vector: Vector) -> None:
    for i in range(len(vector) - 1, -1, -1):
        value = vector[i] / L[i, i]
        vector[i] = value
        for k in range(i):
            vector[k] -= value * L[i, k]


@part_of_loop
def _remove_part(vector: Vector, unit: Vector) -> None:
    along = 0.0
    for k in range(len(vector)):
        along += vector[k] * unit[k]
    for k in range(len(vector)):
        vector[k] -= along * unit[k]


@part_of_loop
def _normalise(vector: Vector) -> None:
    square = _LEAST_CURVATURE
    for k in range(len(vector)):
        square += vector[k] * vector[k]
    factor = 1 / np.sqrt(square)
    for k in range(len(vector)):
        vector[k] *= factor


@part_of_loop
def _keep_sums(step: Vector, is_moving: Vector, starts: FixedIndices) -> None:
    """Undo rounding: make the step 0 where `is_moving` is 0, and make its sum 0 in each family."""
    for k in range(len(step)):
        step[k] *= is_moving[k]
    for family in range(len(starts) - 1):
        total = 0.0
        count = 0.0
        for k in range(starts[family], starts[family + 1]):
            total += step[k]
            count += is_moving[k]
        for k in range(starts[family], starts[family + 1]):
            step[k] -= is_moving[k] * total / max(count, 1.0)


@part_of_loop
def _advance(x: Vector, step: Vector, lower: FixedVector, upper: FixedVector) -> tuple[float, int]:
    """Take as much of the step as the bounds allow. Return that share, and what stops it or −1."""
    length = 1.0
    blocking = -1
    for k in range(len(x)):
        room = upper[k] - x[k] if step[k] > 0 else x[k] - lower[k]
        if room < length * abs(step[k]):
            length = room / abs(step[k])
            blocking = k
    for k in range(len(x)):
        x[k] = min(max(x[k] + length * step[k], lower[k]), upper[k])
    if blocking >= 0:
        x[blocking] = upper[blocking] if step[blocking] > 0 else lower[blocking]
    return length, blocking


@Loop
def level_family(
    groups: FixedIndices,
    sigma: FixedVector,
    caps: FixedVector,
    mu: FixedVector,
    gradient: Vector,
    full_share: float,
) -> float:
    """Shift a family's intercept to where its worst violations up and down are equal.

    A shift of t lowers the `gradient` of each of the family's `groups` by σt. Return t. A μ counts
    as at its cap if it has the `full_share` of it.
    """
    steepest_rise = -np.inf
    steepest_fall = np.inf
    for group in groups:
        slope = gradient[group] / sigma[group]
        has_room = mu[group] < caps[group] * full_share
        is_positive = mu[group] > 0
        can_rise = has_room if sigma[group] > 0 else is_positive
        can_fall = is_positive if sigma[group] > 0 else has_room
        steepest_rise = max(steepest_rise, slope if can_rise else -np.inf)
        steepest_fall = min(steepest_fall, slope if can_fall else np.inf)
    if steepest_rise == -np.inf:
        level = steepest_fall
    elif steepest_fall == np.inf:
        level = steepest_rise
    else:
        level = (steepest_rise + steepest_fall) / 2
    for group in groups:
        gradient[group] -= level * sigma[group]
    return level
