"""How well an answer predicts a table's labels."""

from __future__ import annotations

from typing import Any

from qpsvm.data.files import Table
from qpsvm.results.optimum import Optimum
from qpsvm.results.reduction import Reduction


def scored(
    answer: Optimum | Reduction, rows: Table, *, in_full: bool
) -> tuple[dict[str, Any], str]:
    """Return the figures for JSON, and the same for the report."""
    n = len(rows.y)
    right = int((answer.predict(rows.X) == rows.y).sum())
    record = {"rows": n, "correct": right, "errors": n - right, "accuracy": right / n}
    return record, f"{right:,} of {n:,} rows right ({right / n:.1%})"
