"""Numbers, words and small tables, as people read them."""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, Context
from fractions import Fraction
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import nearest_float, rational
from qpsvm.rendering import settings


def number(value: Any, digits: int = 6, most: int = 8) -> str:
    """Show a number or an array: short fractions as they are, anything else as a decimal.

    A decimal has `digits` significant digits. Only the first `most` entries of an array are shown.
    """
    if np.ndim(value) > 0:
        shown = [number(entry, digits, most) for entry in value[:most]]
        more = f", … {len(value) - most:,} more" if len(value) > most else ""
        return f"({', '.join(shown)}{more})"
    if isinstance(value, Fraction):
        if max(abs(value.numerator), value.denominator) < settings.FRACTION_LIMIT:
            return str(value)
        return f"≈{nearest_float(rational(value)):.{digits}g}"
    return f"{value + 0:.{digits}g}"  # adding 0 turns −0.0 into 0.0


def rounded_up(radius: float) -> str:
    """Show a proved radius in two digits. It is rounded up, so that it is still a bound."""
    two_digits = Context(prec=2, rounding=ROUND_CEILING).create_decimal(radius)
    return f"{float(two_digits):.1e}"


def printable(text: str) -> str:
    """Show a user's text with any control characters escaped, so no terminal obeys them."""
    return text if text.isprintable() else repr(text)


def escaped(text: str) -> str:
    """Return lines in which only what is not printable is escaped, so that XML can hold them."""
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)


def label(value: object) -> str:
    """Show a user's label or name, which may be empty."""
    return printable(str(value)) or "''"


def short_label(value: object, length: int) -> str:
    """Show a user's label or name in at most `length` characters, and 1.0 as 1."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = label(value)
    if len(text) <= length:
        return text
    half = length // 2
    return f"{text[:half]}…{text[-(half - 1) :]}"


def plural(count: int, noun: str) -> str:
    """Return a noun in the form that suits a count, such as "row" or "rows"."""
    return noun if count == 1 else f"{noun}s"


def counted(count: int, noun: str) -> str:
    """Return words such as "1 row" or "1,000 rows"."""
    return f"{count:,} {plural(count, noun)}"


def table(rows: Iterable[Sequence[str]]) -> str:
    """Align cells in columns. A row's last cell may have several lines."""
    rows = list(rows)
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    lines = []
    for *cells, last in rows:
        start = "".join(map(str.ljust, cells, widths))
        continuation = "\n" + " " * len(start)
        line = start + last.replace("\n", continuation)
        lines.append(line.rstrip(" "))
    return "\n".join(lines)


def html_table(facts: Iterable[tuple[str, str]]) -> str:
    """Return the lines of a report, each (name, text), as a table for a notebook."""
    style = 'style="text-align: left; white-space: pre-wrap"'
    rows = (
        f"<tr><th {style}>{html.escape(name)}</th><td {style}>{html.escape(text)}</td></tr>"
        for name, text in facts
    )
    # The classes stop a notebook's MathJax from reading dollar signs in a user's labels.
    return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'


class Report:
    """A result that shows itself as the table of its `facts`, in a terminal and in a notebook.

    A dataclass needs `repr=False`, or it writes a `__repr__` of its own.
    """

    def facts(self) -> list[tuple[str, str]]:
        """Return the lines of the report, as (name, text)."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return table(self.facts())

    def _repr_html_(self) -> str:
        return html_table(self.facts())
