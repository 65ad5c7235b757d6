"""How well an answer predicts a table's labels or targets."""

from __future__ import annotations

from typing import Any

from qpsvm.data.files import Table
from qpsvm.rendering.text import table
from qpsvm.results.optimum import Optimum
from qpsvm.results.reduction import Reduction
from qpsvm.scoring import FIGURES, Metrics, RegressionMetrics, accuracy_line, metrics


def scored(
    answer: Optimum | Reduction, rows: Table, *, in_full: bool
) -> tuple[dict[str, Any], str]:
    """Return the figures as a record for JSON, and as text for the report.

    `in_full` gives every figure that the labels allow, and adds the predictions to the record.
    """
    if in_full and rows.schema.has_label:
        record, text = _all_figures(answer, rows)
    else:
        record, text = _summary(answer, rows)
    if in_full:
        record = {**record, "predictions": answer.predict(rows.X).tolist()}
    return record, text


def _summary(answer: Optimum | Reduction, rows: Table) -> tuple[dict[str, Any], str]:
    """Return the one line that suits the task: the error, the outliers or the accuracy."""
    n = len(rows.y)
    if rows.task == "targets":
        figures = metrics(answer, rows.X, rows.y)
        facts = dict(figures.facts())
        return vars(figures), f"RMS error {facts['RMS error']}, R² {facts['R²']}"
    predicted = answer.predict(rows.X)
    if rows.task == "nothing":
        outliers = int((predicted < 0).sum())
        words = f"outliers: {outliers:,} of {n:,} rows ({outliers / n:.1%})"
        return {"rows": n, "outliers": outliers}, words
    right = int((predicted == rows.y).sum())
    return _counts(right, n), accuracy_line(right, n)


def _all_figures(answer: Optimum | Reduction, rows: Table) -> tuple[dict[str, Any], str]:
    figures = metrics(answer, rows.X, rows.y)
    if isinstance(figures, RegressionMetrics):
        return vars(figures), table(figures.facts())
    record = {**_record(figures), "unseen": list(figures.unseen), "uncertain": figures.uncertain}
    if figures.positive is None:  # no one class is the positive one, so each gets its own figures
        record["by_class"] = [*map(_record, figures.by_class.values())]
    (_, accuracy), *others = figures.facts()
    return record, f"{accuracy}\n{table(others)}"


def _counts(right: int, n: int) -> dict[str, Any]:
    return {"rows": n, "correct": right, "errors": n - right, "accuracy": right / n}


def _record(figures: Metrics) -> dict[str, Any]:
    record = {**_counts(figures.correct, figures.rows), "positive": figures.positive}
    record.update((name, getattr(figures, name)) for name in FIGURES)
    for name, curve in (("roc_curve", figures.roc_curve), ("pr_curve", figures.pr_curve)):
        if curve is None:
            record[name] = None
        else:
            record[name] = {axis: values.tolist() for axis, values in curve._asdict().items()}
    return record
