"""The best intercepts for a given w, where each can be found on its own, along a line.

A *family* is a set of constraints that one number t shifts, as b shifts all margins. The objective
is convex in t, and each family's t is found on its own. A constraint's *kink* is the shift of t at
which it is met exactly. Its margin rises by σ for each unit of t, and for a classifier's b this σ
is the label. Nothing here is trusted, since the gaps are proved for whatever is chosen.

An *open* intercept is one that is to be chosen here, while the others keep their values. As in
`Problem`, v holds the intercepts, and h holds the margins that the constraints demand. So a
constraint's *shortfall* is h − margin.
"""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.balls import UNIT
from qpsvm.arithmetic.base import Arithmetic, Value
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers, nearest_float
from qpsvm.checking.settings import LARGEST_MARGIN
from qpsvm.problem.intercepts import Family
from qpsvm.problem.problem import Problem
from qpsvm.proof.bias import best_shifts, kinks

_FLAT_LOSS = 40
"""Beyond a margin of this size, every loss is flat or straight to the last digit."""


def has_lines(problem: Problem, is_open: Array) -> bool:
    """Whether `change_along_lines` finds the intercepts that `is_open` marks.

    They must form families. A penalty would couple the families, so a penalized one must be alone.
    """
    is_penalized = problem.intercepts.scales.nonzero()
    if (is_open & is_penalized).any() and is_open.sum() > 1:
        return False
    return _with_only_free(problem, is_open).intercepts.families is not None


def change_along_lines(
    problem: Problem, is_open: Array, arithmetic: Arithmetic, v: Value, margins: Value
) -> Array:
    """Return the best change of the intercepts that `is_open` marks, or 0 unless `has_lines`.

    `is_open`, `v` and the result are (intercepts,). `margins` holds the margins at this `v`, and is
    (groups, constraints in a group). Both are in `arithmetic`, and the result is in floats.
    """
    change = np.zeros(len(is_open))
    # Subtracting before rounding keeps the digits of the shortfalls that are nearly 0.
    shortfalls = arithmetic.floats(problem.h.read(arithmetic) - margins)
    margins = arithmetic.floats(margins)
    if not (has_lines(problem, is_open) and abs(margins).max() < LARGEST_MARGIN):
        return change
    scales = problem.intercepts.scales.floats[is_open]
    problem = _with_only_free(problem, is_open)
    families = problem.intercepts.families or []
    if scales.any():  # one penalized b, whose penalty joins the derivative
        (family,) = families
        rate = family.direction.floats[is_open].item()
        penalty = _Penalty(problem, arithmetic.floats(v)[is_open].item(), scales.item(), rate)
        shifts = [_stationary(problem, family, shortfalls, penalty)]
    elif problem.is_liftable and all((abs(each.sigma.floats) == 1).all() for each in families):
        # A hard margin is judged after w and b are divided by the least margin, so the best shift
        # makes that margin largest. Taking one number from every h does not move that shift, and
        # taking the least h lets tiny margins keep their digits.
        h = problem.h.floats
        shifts = [_centre(family, h - h.min() - margins) for family in families]
    elif problem.loss.is_smooth and not problem.hard.all():
        shifts = [_stationary(problem, family, shortfalls) for family in families]
    else:
        # The best shifts form an interval that ends at kinks. `best_shifts` keeps t where it is if
        # a hard constraint has α > 0. No α is known here, so t is left free to move.
        no_alpha = np.zeros(margins.shape, dtype=bool)
        shifts = [ends.middle() for ends in best_shifts(problem, FLOATS, shortfalls, no_alpha)]
    for shift, family in zip(shifts, families, strict=True):
        change += shift * family.direction.floats
    return change


def _with_only_free(problem: Problem, is_open: Array) -> Problem:
    """Return the problem whose families are those of the open intercepts.

    Families belong to the free intercepts, which have the scale 0. The others get the scale 1.
    """
    if np.array_equal(np.flatnonzero(is_open), problem.intercepts.free):
        return problem
    return replace(problem, intercepts=replace(problem.intercepts, scales=Numbers(1.0 - is_open)))


class _Penalty(NamedTuple):
    """The term a·(b/s)², or a·|b/s| under l1, as a function of a shift that moves b by `rate`."""

    problem: Problem
    b: float
    scale: float
    rate: float

    @property
    def kink(self) -> float:
        """The shift at which b is 0."""
        return -self.b / self.rate

    def derivative(self, shift: float) -> float:
        """Return the term's derivative in the shift t.

        After the shift, b is rate·(t − kink). So the term is a·|rate/s|ᵖ·|t − kink|ᵖ, where p is
        the penalty's degree.
        """
        penalty = self.problem.penalty
        slope = penalty.slopes(np.array(shift - self.kink))
        weight = nearest_float(self.problem.a) * abs(self.rate / self.scale) ** penalty.degree
        return float(weight * slope)


def _centre(family: Family, shortfalls: Array) -> float:
    """Return the shift that leaves the worst constraint of either sign equally short."""
    kink_shifts = kinks(family, FLOATS, shortfalls)
    rises = family.sigma.floats > 0
    return float(kink_shifts[rises].max() + kink_shifts[~rises].min()) / 2


def _stationary(
    problem: Problem, family: Family, shortfalls: Array, penalty: _Penalty | None = None
) -> float:
    """Return the shift at which the objective stops falling, as far as hard constraints allow.

    After the shift t, constraint r falls short by (kink_r − t)·σ_r. With its cost c_r and the loss
    ℓ, the objective's derivative is  price + penalty'(t) − Σ c_r σ_r ℓ'((kink_r − t)·σ_r).
    """
    kink_shifts = kinks(family, FLOATS, shortfalls)
    sigma = family.sigma.floats
    weights = problem.costs[family.groups].floats * sigma

    def derivative(shift: float) -> float:
        shifted_shortfalls = (kink_shifts - shift) * sigma
        slopes = problem.loss.slopes(FLOATS, shifted_shortfalls[:, None])[:, 0]
        of_penalty = penalty.derivative(shift) if penalty else 0.0
        return float(family.price) + of_penalty - float(weights @ slopes)

    all_kinks = np.append(kink_shifts, penalty.kink) if penalty else kink_shifts
    best = _change_of_sign(derivative, np.unique(all_kinks))
    is_hard = problem.hard[family.groups]
    return _nearest_allowed(best, kink_shifts[is_hard], sigma[is_hard])


def _change_of_sign(derivative: Callable[[float], float], sorted_kinks: Array) -> float:
    """Return where a rising derivative, which is continuous between its kinks, passes 0.

    Bisection finds the piece between two kinks, and Brent's method the point within that piece.
    The search reaches `_FLAT_LOSS` beyond the outer kinks. If the sign never changes in that range,
    the end at which the objective is lower is returned.
    """
    from scipy.optimize import brentq

    ends = np.r_[sorted_kinks[0] - _FLAT_LOSS, sorted_kinks, sorted_kinks[-1] + _FLAT_LOSS]
    just_after = np.nextafter(ends, np.inf)
    place = bisect.bisect_left(just_after, 0.0, key=derivative)
    if place in (0, len(ends)):
        return float(ends[0] if place == 0 else ends[-1])
    low = just_after[place - 1]
    high = np.nextafter(ends[place], -np.inf)
    if not derivative(low) < 0 < derivative(high):
        return float(ends[place])  # the derivative jumps over 0 at this kink
    precision = max(UNIT * min(high - low, np.ptp(sorted_kinks) or 1, 1), math.ulp(0))
    return float(brentq(derivative, low, high, xtol=precision, disp=False))


def _nearest_allowed(shift: float, hard_kinks: Array, sigma: Array) -> float:
    """Return the nearest shift that meets the hard constraints, whose kinks and σ are given.

    If none meets them all, return the one that misses the tightest on either side equally.
    """
    floors = np.where(sigma > 0, hard_kinks, -np.inf)
    ceilings = np.where(sigma < 0, hard_kinks, np.inf)
    least = floors.max(initial=-np.inf)
    greatest = ceilings.min(initial=np.inf)
    if least <= greatest:
        return float(np.clip(shift, least, greatest))
    weights = abs(sigma[[floors.argmax(), ceilings.argmin()]])
    return float(np.average([least, greatest], weights=weights))
