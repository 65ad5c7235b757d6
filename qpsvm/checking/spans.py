"""Estimates in floats, each between a proved lower and upper bound."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.base import Arithmetic, Proving, Value

HUGE = 1e300
"""Larger bounds are cut to this, so that a few more operations do not overflow."""


class Span(NamedTuple):
    """An estimate, between a lower and an upper bound."""

    low: float
    value: float
    high: float

    @classmethod
    def at(cls, value: float) -> Span:
        """Return the span of a number that is known exactly."""
        return cls(value, value, value)

    @classmethod
    def of(cls, arithmetic: Arithmetic, value: Value) -> Span:
        """Return the span of a number, or of the least entry of an array."""
        middle = arithmetic.floats(value)
        low = high = middle
        if isinstance(arithmetic, Proving):
            low, high = arithmetic.enclose(value)
        return cls(float(np.min(low)), float(np.min(middle)), float(np.min(high)))

    @classmethod
    def largest(cls, *spans: Span) -> Span:
        """Return the span of the largest of several numbers."""
        lows, values, highs = zip(*spans, strict=True)
        return cls(max(lows), max(values), max(highs))

    def through_falling(self, function: Callable[[float], float]) -> Span:
        """Return the span of a function that never rises, so that the bounds change places."""
        return Span(function(self.high), function(self.value), function(self.low))


def or_inf(value: float) -> float:
    """Return the value, or ∞ in place of the NaN that an overflow leaves."""
    return math.inf if math.isnan(value) else value
