"""What a group pays for its shortfall s, the largest h − margin of its constraints."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from qpsvm.arithmetic.base import Arithmetic, Value


class LossFunction:
    """The hinge ℓ(s) = max(0, s). It is also the base class of the other losses."""

    is_capped = True
    """Whether ℓ′ <= 1, so that a group's multipliers add up to at most its cost."""
    is_smooth = False
    """Whether ℓ has a derivative. A smooth loss takes groups of one constraint only."""
    ridge = Fraction(0)
    """1/ℓ″ if that is constant. The dual then loses ridge·α²/(2c)."""
    is_logistic = False
    """The logistic loss makes the optimum irrational, and the problem no QP."""
    widest_gap = 1e-9
    """The promise: upper − lower is at most this share of |optimum|."""

    def slacks(self, arithmetic: Arithmetic, shortfalls: Value) -> Value:
        """Return each group's ξ, from the shortfalls, (groups, constraints in a group)."""
        worst = shortfalls[:, 0]
        for place in range(1, shortfalls.shape[1]):
            worst = arithmetic.maximum(worst, shortfalls[:, place])
        return arithmetic.positive_part(worst)

    def values(self, slacks: Value) -> Value:
        """Return each group's loss, from its ξ."""
        return slacks

    def conjugate(self, arithmetic: Arithmetic, shares: Value) -> Value:
        """Return ℓ*(p), the largest p·s − ℓ(s), for feasible shares p = α/c."""
        return arithmetic.zeros(1)

    def slopes(self, arithmetic: Arithmetic, shortfalls: Value) -> Value:
        """Return ℓ′(s) for each constraint: the share α/c that goes with this shortfall."""
        s = arithmetic.floats(shortfalls)  # at a kink any choice is a subgradient
        is_worst = np.arange(s.shape[1]) == s.argmax(axis=1, keepdims=True)
        return (is_worst & (s > 0)).astype(int)

    def curvatures(self, arithmetic: Arithmetic, shortfalls: Value) -> Value:
        """Return ℓ″(s), where there is one."""
        return arithmetic.zeros(*shortfalls.shape)


class SquaredHinge(LossFunction):
    """ℓ(s) = max(0, s)²"""

    is_capped = False
    is_smooth = True
    ridge = Fraction(1, 2)

    def values(self, slacks: Value) -> Value:
        return slacks * slacks

    def conjugate(self, arithmetic: Arithmetic, shares: Value) -> Value:
        return shares * shares / 4

    def slopes(self, arithmetic: Arithmetic, shortfalls: Value) -> Value:
        return self.slacks(arithmetic, shortfalls)[:, None] * 2

    def curvatures(self, arithmetic: Arithmetic, shortfalls: Value) -> Value:
        return (arithmetic.floats(shortfalls) > 0) * 2


class Logistic(LossFunction):
    """ℓ(s) = log(1 + eˢ), whose conjugate is the negative of the binary entropy."""

    is_smooth = True
    is_logistic = True
    widest_gap = 1e-6

    def slacks(self, arithmetic: Arithmetic, shortfalls: Value) -> Value:
        """Return the loss ℓ(s) itself, which plays the part of ξ."""
        s = shortfalls[:, 0]
        # log(1 + eˢ) = max(s, 0) + log(1 + exp(−|s|)), in which nothing overflows.
        tail = arithmetic.log1p(arithmetic.exp(-arithmetic.maximum(s, -s)))
        return arithmetic.positive_part(s) + tail

    def conjugate(self, arithmetic: Arithmetic, shares: Value) -> Value:
        return shares * arithmetic.log(shares) + (1 - shares) * arithmetic.log1p(-shares)

    def slopes(self, arithmetic: Arithmetic, shortfalls: Value) -> Value:
        # ℓ′(s) = 1/(1 + exp(−s)) = exp(−ℓ(−s))
        return arithmetic.exp(-self.slacks(arithmetic, -shortfalls))[:, None]

    def curvatures(self, arithmetic: Arithmetic, shortfalls: Value) -> Value:
        return self.slopes(arithmetic, shortfalls) * self.slopes(arithmetic, -shortfalls)


HINGE = LossFunction()
SQUARED_HINGE = SquaredHinge()
LOGISTIC = Logistic()
