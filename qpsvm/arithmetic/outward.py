"""Upper bounds on formulas of floats that are not negative, such as radii.

Nothing cancels in them, so each operation errs by a tiny share of its result, or by underflow.
`INFLATION` covers the first and `TINY` the second. These functions take numbers or arrays, and
are how code outside `arithmetic` allows for rounding.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.midpoint_radius import INFLATION, TINY, UNIT
from qpsvm.arithmetic.numbers import Array, float_above, nearest_float, rational

UNDERFLOW_NOISE = TINY**0.9
"""A radius up to this size may consist of nothing but the allowances for underflow."""
_LEAST_ORDINARY = 1e-140
_GREATEST_ORDINARY = 1e140
"""The quotient of two floats between these two neither underflows nor overflows."""


def relative_error(roundings: int) -> float:
    """Return ku, the relative error of k roundings to first order, where u is `UNIT`."""
    return roundings * UNIT


def is_clear_of_underflow(value: float) -> bool:
    """Whether a value is so large that it, and modest multiples of it, err only relatively."""
    return value > TINY


def inflated(value: Any) -> Any:
    """Cover the relative errors of the sums, products and roots that floats gave as `value`.

    Underflow is not covered, so that 0 stays 0. Sums alone never lose anything to it.
    """
    return value * INFLATION


def rounded_up(value: Any) -> Any:
    """Bound the true value of sums, products and roots that floats gave as `value`.

    Whatever may have underflowed must not have been multiplied by a large number afterwards.
    """
    return value * INFLATION + TINY


def positive_sum(terms: Any) -> float:
    """Bound the sum of an array. It is 0 only if every term is."""
    with np.errstate(over="ignore"):
        total = float(np.add.reduce(terms, axis=None))
    return float(rounded_up(total)) if total else total


def positive_product(*factors: Any) -> Any:
    """Bound a product of numbers or arrays."""
    product = factors[0]
    with np.errstate(over="ignore", invalid="ignore"):
        for factor in factors[1:]:
            product = rounded_up(product * factor)
    return product


def squared_length_above(squares: Any) -> Array:
    """Bound a squared length, which floats gave as the sum `squares`."""
    return np.asarray((squares + TINY) * INFLATION)


def length_above(squares: Any) -> Array:
    """Bound a length, whose square floats gave as the sum `squares`."""
    return np.asarray(np.sqrt(squares + TINY) * INFLATION)


def polynomial_above(x: Array, gamma: float, coef0: float, degree: int) -> Array:
    """Bound (γx + coef0)^degree, given bounds `x` and the floats nearest to γ and to coef0."""
    base = (gamma + TINY) * x + (coef0 + TINY)
    return np.asarray((base * INFLATION) ** degree + TINY)  # the power may underflow


def root_of_quotient_above(numerator: float, denominator: fmpq) -> float:
    """Bound √(numerator/denominator), for a finite numerator. A negative one counts as 0."""
    divisor = nearest_float(denominator)
    if min(numerator, divisor) > _LEAST_ORDINARY and max(numerator, divisor) < _GREATEST_ORDINARY:
        quotient = numerator / divisor
    else:
        quotient = float_above(rational(max(numerator, 0.0)) / denominator)
    return math.sqrt(quotient) * INFLATION


def radius_before_scaling(radius: float, scale: float, squared_norm: float) -> float:
    """Given ‖scale·w − w*‖ <= radius and ‖w‖² <= squared_norm, bound ‖w − w*‖. Here scale >= 1.

    By the triangle inequality it is at most radius + (scale − 1)‖w‖. The term 2u·scale covers the
    difference between the float `scale` and its shortest decimal.
    """
    distance = (scale - 1 + 2 * UNIT * scale) * math.sqrt(squared_norm)
    return (radius + distance) * INFLATION


def rounding_of_combination(
    coefficients: Array, is_rounded: Array, squared_lengths: Array | float
) -> float:
    """Bound how far Σ cⱼxⱼ moves when the marked cⱼ are rounded, by the triangle inequality.

    `coefficients` holds the rounded c, (vectors, outputs), and ‖xⱼ‖² <= `squared_lengths[j]`. The
    bound holds whether a float is read in binary or as its shortest decimal.
    """
    lengths = np.sqrt(np.asarray(squared_lengths).reshape(-1, 1) + TINY)
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        errors = 2 * UNIT * abs(coefficients) + math.ulp(0)
        moves = errors * lengths + math.ulp(0)
        return float(moves[is_rounded].sum() * INFLATION)
