"""Numbers and names, as the view writes them."""

from __future__ import annotations

from collections.abc import Iterable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

import numpy as np

from qpsvm.data.labels import listed
from qpsvm.live import settings
from qpsvm.rendering.text import number, plural, short_label


def written(value: Any, scale: float = 0, digits: int = settings.DIGITS) -> str:
    """Write a number or a vector. A float that is only rounding beside `scale` is written as 0."""
    if isinstance(value, np.ndarray) and value.ndim > 0:
        return f"({', '.join(written(entry, scale, digits) for entry in value)})"
    if isinstance(value, float) and abs(value) < settings.NOISE * scale:
        value = 0.0
    return _typeset(number(value, digits).replace("nan", "?").replace("inf", "∞"))


def enclosed(low: float, middle: str, high: float, digits: int) -> str:
    """Write low ≤ middle ≤ high. Both ends are rounded outwards, so that they are still bounds."""

    def rounded(bound: float, direction: str) -> str:
        return _typeset(f"{Context(digits, direction).normalize(Decimal(bound)):g}")

    return f"{rounded(low, ROUND_FLOOR)} ≤ {middle} ≤ {rounded(high, ROUND_CEILING)}"


def name_of(label: object) -> str:
    """Write a class's label, or the name of a column."""
    text = short_label(label, settings.SHOWN_NAME_LENGTH)
    return text if isinstance(label, str) else _typeset(text)


def rows_named(rows: Iterable[int]) -> str:
    """Return words such as "row 3" or "rows 0, 2"."""
    numbers = [int(row) for row in rows]
    return f"{plural(len(numbers), 'row')} {listed(numbers)}"


def _typeset(digits: str) -> str:
    return digits.replace("-", "\N{MINUS SIGN}")
