"""The fractions for which a rounded answer may stand.

A student who writes w = (0.67, 0.33) may well go on with (2/3, 1/3).
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from fractions import Fraction

from qpsvm.teaching.exams.settings import (
    MAX_DENOMINATOR,
    MAX_UNROUNDED_DENOMINATOR,
    MAX_UNROUNDED_READINGS,
)
from qpsvm.teaching.exams.variants import Vector

_DECIMAL_PLACES = range(2, 18)
"""The sheet asks for at least two places, and no calculator shows more than these."""


def unrounded(numbers: Vector) -> list[Vector]:
    """Return the numbers themselves, and the simplest fractions that round to them.

    >>> [str(number) for number in unrounded((Fraction("0.67"), Fraction(1, 2)))[1]]
    ['2/3', '1/2']
    """
    radii = [rounding_radius(number) for number in numbers]
    least = tuple(number - radius for number, radius in zip(numbers, radii, strict=True))
    greatest = tuple(number + radius for number, radius in zip(numbers, radii, strict=True))
    return list(dict.fromkeys([numbers, *simplest_between(least, greatest)]))


def rounding_radius(number: Fraction) -> Fraction:
    """Return half a unit of a decimal's last place. A neat number, such as 0.75, is exact."""
    if number.denominator > MAX_DENOMINATOR:
        for places in _DECIMAL_PLACES:
            if 10**places % number.denominator == 0:
                return Fraction(1, 2 * 10**places)
    return Fraction(0)


def simplest_between(least: Vector, greatest: Vector) -> list[Vector]:
    """Return the few vectors between two bounds that have the smallest common denominators."""

    def by_denominator() -> Iterator[Vector]:
        for denominator in range(1, MAX_UNROUNDED_DENOMINATOR + 1):
            numerators = [math.ceil(low * denominator) for low in least]
            vector = tuple(Fraction(numerator, denominator) for numerator in numerators)
            is_in_lowest_terms = math.gcd(denominator, *numerators) == 1
            is_within = all(entry <= high for entry, high in zip(vector, greatest, strict=True))
            if is_in_lowest_terms and is_within:
                yield vector

    return list(itertools.islice(by_denominator(), MAX_UNROUNDED_READINGS))
