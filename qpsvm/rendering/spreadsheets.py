"""CSV that is safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable
from typing import Any


def csv_text(
    table: Iterable[Iterable[Any]], quoting: Any = csv.QUOTE_MINIMAL, line_end: str = "\r\n"
) -> str:
    """Return rows of cells as CSV. `quoting` is one of the `csv` module's QUOTE constants."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=quoting, lineterminator=line_end)
    for row in table:
        writer.writerow(map(without_formula, row))
    return text.getvalue()


def without_formula(cell: Any) -> Any:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str):
        return cell
    # A lone sign is not a formula. It is the name of a class, or Moodle's mark for a missing date.
    if cell in ("-", "+"):
        return cell
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
