"""From the duality gap to the distance of w and of the intercepts from an optimum.

docs/proof.md derives each bound, under "What is proved" and "The bias".
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from flint import fmpq

from qpsvm.arithmetic import outward
from qpsvm.arithmetic.balls import BALLS, Ball
from qpsvm.arithmetic.base import Proving, Value
from qpsvm.arithmetic.numbers import Array, Numbers, float_above, nearest_float, places_of, rational
from qpsvm.problem.point import nonzero_rows
from qpsvm.problem.problem import Problem
from qpsvm.proof.bias import Ends, in_floats, kinks, optimal_shifts
from qpsvm.proof.certificate import Certificate, is_sharp
from qpsvm.proof.objectives import Objectives
from qpsvm.proof.ranges import OptimalIntercepts


def weight_radius(problem: Problem, gap: float) -> float:
    """Bound ‖w − w*‖. By strong convexity, a‖w − w*‖² is at most the duality gap."""
    if not problem.penalty.is_strongly_convex or gap == math.inf:
        return math.inf
    return outward.root_of_quotient_above(gap, problem.a)


def rounding_radius(weights: Numbers, squared_lengths: Array | float) -> float:
    """Bound how far w moves in feature space when its coefficients are rounded to floats.

    Row j of `weights` multiplies a vector whose squared length is at most `squared_lengths[j]`: a
    unit vector for the linear kernel, and otherwise φ(xⱼ). Where large terms of Σ βⱼφ(xⱼ) cancel,
    the bound can be far above what the duality gap proves of the unrounded β.
    """
    is_rounded = weights.nonzero()
    if weights.exact is not None:
        is_rounded[is_rounded] = [not _is_a_float(value) for value in weights.exact[is_rounded]]
    return outward.rounding_of_combination(weights.floats, is_rounded, squared_lengths)


def _is_a_float(value: fmpq) -> bool:
    """Whether a rational equals a float, both as that is stored and as it is printed."""
    rounded = nearest_float(value)
    if not math.isfinite(rounded):
        return False
    return bool(value == rational(rounded) == fmpq(*rounded.as_integer_ratio()))


def reported_weight_radius(certificate: Certificate) -> float:
    """Bound the distance from the floats of the point's w, or of its β, to the optimal w."""
    problem = certificate.problem
    with np.errstate(over="ignore", under="ignore"):
        squared_lengths = 1.0 if problem.is_linear else problem.squared_lengths
    rounding = rounding_radius(certificate.point.weights, squared_lengths)
    return float(outward.inflated(certificate.w_radius + rounding))


def with_intercept_radius(
    objectives: Objectives, certificate: Certificate, dual: Value
) -> Certificate:
    """Complete a certificate with `b_radius`, and make its `w_radius` hold for the unscaled w.

    The optimal w moves each margin only so far, and the best intercepts follow from the margins.
    `dual` encloses the dual objective, and is None if α could not be repaired.
    """
    problem = objectives.problem
    arithmetic = objectives.arithmetic
    assert isinstance(arithmetic, Proving)
    w_radius = certificate.w_radius  # that of `scale` times w
    certificate = _covering_unscaled_point(certificate, arithmetic)
    if len(problem.intercepts) == 0:
        return replace(certificate, b_radius=0.0)

    model = certificate.model
    scale = None if certificate.scale == 1 else arithmetic.scalar(certificate.scale)
    if problem.is_liftable and arithmetic.costly and dual is not None:
        # A scale that is a float keeps the gap above 1e-16 of the objective, however long the
        # arithmetic is. So a long arithmetic finds a scale of its own that makes w feasible.
        missing_shares = problem.loss.slacks(arithmetic, 1 - model.margins / objectives.h)
        least_share = 1 - arithmetic.total(missing_shares)  # no margin is below this share of h
        if arithmetic.positive(least_share):
            scale = 1 / least_share
            gap = objectives.primal(objectives.scaled(model, scale)) - dual
            w_radius = weight_radius(problem, arithmetic.upper_end(gap))
    if w_radius == math.inf or certificate.repair is None:
        return certificate
    shortfalls = objectives.h - (model.margins if scale is None else model.margins * scale)
    lift = 0.0 if scale is None else arithmetic.upper_end(scale - 1)

    families = problem.intercepts.families
    if families is None:
        if not np.isfinite(problem.reach * w_radius).all():
            return certificate
        alpha = certificate.repair.applied(problem, arithmetic)
        tick = objectives.space.tick
        optimal = OptimalIntercepts(problem, arithmetic, alpha, shortfalls, w_radius, tick)
        return _with_ranges(certificate, optimal.ranges(), w_radius, lift)

    # Where w_radius is 0, the product would be NaN for a row whose length overflows.
    shortfalls = _widened(arithmetic, shortfalls, problem.reach * w_radius if w_radius else 0.0)
    all_kink_bounds = [BALLS.enclose(kinks(family, BALLS, shortfalls)) for family in families]
    del shortfalls  # on tall data, the vectors from here on make up the peak of memory
    shift_bounds = [
        optimal_shifts(problem, family, *kink_bounds)
        for family, kink_bounds in zip(families, all_kink_bounds, strict=True)
    ]
    error = _free_intercept_error(certificate, shift_bounds)
    return replace(certificate, b_radius=_intercept_radius(certificate, error, w_radius, lift))


def _widened(arithmetic: Proving, values: Value, reach: Array | float) -> Ball:
    """Return balls that hold every number within `reach` of some values."""
    if not isinstance(values, Ball):
        below, above = arithmetic.enclose(values)
        values = Ball(below, above - below)
    return Ball(values.middle, outward.rounded_up(values.radius + reach))


def _covering_unscaled_point(certificate: Certificate, arithmetic: Proving) -> Certificate:
    """Widen `w_radius`, which holds for `scale` times w, so that it holds for w too."""
    if certificate.scale == 1:
        return certificate
    squared_norm = arithmetic.upper_end(certificate.model.squared_norm)
    radius = outward.radius_before_scaling(certificate.w_radius, certificate.scale, squared_norm)
    return replace(certificate, w_radius=radius)


def _with_ranges(
    certificate: Certificate, ranges: Array, w_radius: float, lift: float
) -> Certificate:
    """Use outer bounds, (2, k), on the changes that make the intercepts optimal.

    Exact bounds are the intercepts' intervals. Narrow ones give the radius. Wide ones are reported
    as the intervals, with their whole width as the radius.
    """
    least, greatest = in_floats(ranges)
    v = certificate.point.v.floats
    if certificate.is_exact and not certificate.problem.determined.any():
        errors = np.zeros(1)
        certificate = replace(certificate, ranges=ranges)
    elif is_sharp(v, (greatest - least).sum()):
        errors = np.maximum(-least, greatest)
    else:
        errors = greatest - least
        certificate = replace(certificate, ranges=in_floats(ranges))
    # Rounding leaves v a little way along the directions that change no margin. For example,
    # multiclass biases do not add up to exactly 0.
    idle = in_floats(certificate.problem.intercepts.idle)
    drift = (abs(idle @ v) / np.linalg.norm(idle, axis=1)).sum()
    radius = _intercept_radius(certificate, errors.sum() + drift, w_radius, lift)
    return replace(certificate, b_radius=radius)


def sharpened(certificate: Certificate, arithmetic: Proving, step: Numbers) -> Certificate:
    """Sharpen `b_radius` for a single free intercept t, the multiplier of the dual's equality.

    If α + d lies in the dual's box, then for the point's margins m and every optimal t*,

        (t* − t) Σ dσ >= Σ (reward(α + d) − reward(α) − dm) − gap − w_radius·‖Σ dz‖.

    d = ±`step` bounds t* from both sides, and sharply if the z cancel in the last sum. The step
    has the shape of α, and need not be trusted. The dual's box is 0 <= α <= cap, `reward` is
    `Objectives.rewards`, and σ is as in `Family`. Each sum runs over the constraints.
    """
    problem = certificate.problem
    w_radius = certificate.w_radius
    (family,) = problem.intercepts.families or []
    rows = nonzero_rows(step)
    if len(rows) == 0 or w_radius == math.inf or certificate.repair is None:
        return certificate
    with arithmetic.active():
        objectives = Objectives(problem, arithmetic)
        d = arithmetic.read(step)
        alpha = certificate.repair.applied(problem, arithmetic)
        margins = certificate.model.margins[rows] * arithmetic.scalar(certificate.scale)
        squared_length = objectives.squared_size(d, problem.layout.examples_with(step.nonzero()))
        length = np.sqrt(arithmetic.upper_end(squared_length))
        # The last two terms of the inequality. The gap is at most a·w_radius².
        allowance = outward.rounded_up(w_radius * (w_radius * float_above(problem.a) + length))
        imbalance = arithmetic.total(d[family.groups, 0] * family.sigma.read(arithmetic))
        if not (allowance < math.inf and arithmetic.positive(imbalance)):
            return certificate

        shift_bounds = [-np.inf, np.inf]
        for side, sign in enumerate((1, -1)):  # d gives the lower bound, and −d the upper
            moved = alpha + d * sign
            is_below_cap = arithmetic.positive(objectives.costs[rows] - moved[rows, 0])
            is_in_box = arithmetic.positive(moved[rows, 0]) & (is_below_cap | ~problem.capped[rows])
            if not is_in_box.all():
                continue
            gains = objectives.rewards(moved)[rows] - objectives.rewards(alpha)[rows]
            gains = gains - d[rows] * margins * sign
            bound = (arithmetic.total(gains) - arithmetic.scalar(allowance)) / (imbalance * sign)
            shift_bounds[side] = float(arithmetic.enclose(bound)[side])
        least, greatest = shift_bounds
        error = _free_intercept_error(certificate, [(Ends(least, least), Ends(greatest, greatest))])
        radius = _intercept_radius(certificate, error, w_radius, certificate.scale - 1)
    return replace(certificate, b_radius=min(certificate.b_radius, radius))


def _free_intercept_error(certificate: Certificate, shift_bounds: list[tuple[Ends, Ends]]) -> float:
    """Return how far a free intercept, or an end of its interval, can be off.

    `shift_bounds` holds each family's bounds on its optimal shifts, as `optimal_shifts` gives them.
    They may be infinite but never NaN, which `max` would pass over.
    """
    intercepts = certificate.problem.intercepts
    errors = [0.0] * len(intercepts)
    families = intercepts.families or []
    for family, bounds, reported in zip(families, shift_bounds, certificate.shifts, strict=True):
        distance = 0.0
        for bound, end in zip([*bounds[0], *bounds[1]], [*reported, *reported], strict=True):
            if bound != end:  # ∞ − ∞ would be NaN
                distance = max(distance, abs(bound - end))
        error_of_t = distance + abs(reported.middle())
        for j in places_of(family.direction.nonzero()).tolist():
            errors[j] += abs(family.direction.floats.item(j)) * error_of_t
    return math.inf if any(map(math.isnan, errors)) else max(errors)


def _intercept_radius(
    certificate: Certificate, error: float, w_radius: float, lift: float
) -> float:
    """Return `b_radius`, from the `error` of the free intercepts of (1 + lift) times the point."""
    largest_scale = max(certificate.problem.intercepts.scales.floats.tolist())
    penalized = w_radius * largest_scale  # v/s is a weight
    range_ends = filter(math.isfinite, in_floats(certificate.ranges).ravel().tolist())
    size = sum(map(abs, [*certificate.point.v.floats.tolist(), *range_ends]))
    scaling_and_rounding = (lift + outward.relative_error(8)) * size
    radius = outward.rounded_up(error + penalized + scaling_and_rounding)
    return float(radius) if radius < math.inf else math.inf  # NaN proves nothing
