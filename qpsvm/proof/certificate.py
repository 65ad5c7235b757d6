"""What a proof establishes, and what qpsvm promises of it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from qpsvm.arithmetic.numbers import Array, rational
from qpsvm.arithmetic.outward import is_clear_of_underflow
from qpsvm.arithmetic.threads import cached_property
from qpsvm.problem.losses import HINGE
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem
from qpsvm.proof.bias import Ends
from qpsvm.proof.objectives import Model
from qpsvm.proof.repair import Repair

WIDEST_GAP = HINGE.widest_gap
"""The promise for a quadratic program: upper − lower is at most this share of |optimum|."""
W_ERROR = 1e-3
"""A proof is taken further, where that is affordable, until it pins w down to this share of ‖w‖,
and b to this share of 1 + |b|. The bounds go with the root of the gap, so w and b themselves are
then right to about the square of this."""
REPORTED_ERROR = 1e-8
"""How far, relatively, a reported α, slack or end of b's interval may be from its exact value."""


@dataclass(frozen=True, eq=False)
class Certificate:
    """lower <= optimum <= upper.

    `upper` bounds the primal objective at `scale` times the point's weights and intercepts. `lower`
    bounds the dual objective at the `repair` of the point's α.

    The certificate that `Prover.failure` leaves on an error is the one exception. Its bounds are
    the best that any points gave, so its own point need not attain them.
    """

    problem: Problem
    point: Point
    repair: Repair | None
    """How α is made feasible. It is None if α is too far from that, and `lower` is trivial."""
    model: Model
    """The point's margins and norm, in the arithmetic of the proof."""
    scale: float
    lower: float
    upper: float
    w_radius: float
    """The point's w, and `scale` times it, lie within this distance of the optimal w."""
    b_radius: float
    """Each intercept, and each end of its interval, is within this distance of an optimal one."""
    is_tight: bool
    """Whether the bounds keep the promise, and the estimates below are fit to report."""
    is_exact: bool
    """Whether the duality gap is exactly zero."""
    objective: float
    """An estimate of the optimum, between the bounds."""
    squared_norm: float
    margins: Array
    """The margins of `model` in floats, (groups, constraints in a group)."""
    slacks: Array
    shifts: list[Ends]
    """For each `Family` of intercepts, the least and the greatest change of its t that is best."""
    ranges: Array
    """The same changes for each intercept, (2, k). An exact proof gives rationals, or ±∞."""

    @cached_property
    def is_b_sharp(self) -> bool:
        return is_sharp(self.point.v.floats, self.b_radius)


def is_sharp(b: Array | float, b_radius: float) -> bool:
    """Whether a radius pins the intercepts down as closely as `W_ERROR` asks."""
    return bool(b_radius <= W_ERROR * (1 + np.abs(b).max(initial=0)))


def is_narrow(lower: float, upper: float, share: float) -> bool:
    """Whether upper − lower is at most this share of every |optimum| that the bounds allow.

    So bounds that enclose 0 are narrow only if both are 0.
    """
    if not -math.inf < lower <= upper < math.inf:
        return False
    size = max(lower, -upper, 0.0)
    if upper - lower < share * size / 2 and is_clear_of_underflow(size):
        return True  # by a factor of 2, so no rounding can matter
    return bool(rational(upper) - rational(lower) <= rational(share) * rational(size))
