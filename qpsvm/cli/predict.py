"""`qpsvm predict`"""

from __future__ import annotations

import re
import sys
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from qpsvm.cli.command import Status
from qpsvm.cli.options import AsJson, DataFile, NewRowOptions
from qpsvm.errors import InputError

if TYPE_CHECKING:
    from qpsvm.arithmetic.numbers import Array, Numbers
    from qpsvm.data.reading.training import Training
    from qpsvm.keys.key import Key


def predict(
    key_file: Annotated[Path, Argument(metavar="KEY.json", help="From `qpsvm solve -o`.")],
    file: DataFile,
    row_options: NewRowOptions,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="Write the lines to this file instead."),
    ] = None,
    with_scores: Annotated[
        bool, Option("--scores", help="Add f(x), or each class's score or votes, to each line.")
    ] = False,
    as_json: AsJson = False,
) -> Status:
    """Predict new rows from an answer key, and print one label a line.

    The rows get the key's columns, encoding and scaling, and need no labels. If they have some,
    the accuracy goes to standard error.

    \b
    Example:
      qpsvm predict examples/textbook.key.json examples/textbook.csv --scores
    """
    from qpsvm.cli.scoring import scored
    from qpsvm.data.new_rows import read_new_rows
    from qpsvm.keys.loading import load
    from qpsvm.rendering.records import to_json
    from qpsvm.rendering.text import printable, table
    from qpsvm.results.optimum import Optimum
    from qpsvm.results.reduction import Reduction
    from qpsvm.scoring import class_scores
    from qpsvm.storage.guard import check_bare_file, write_bare_file

    if key_file.suffix.lower() != ".json" and file.suffix.lower() == ".json":
        raise InputError("The order is KEY.json, then DATA.")
    key = load(key_file)
    answer = key.answer
    if not isinstance(answer, Optimum | Reduction):
        raise InputError(
            f"The key {key_file} holds no SVM that predicts, only a proof about its problem. "
            "If the data could not be separated, solve a soft margin."
        )
    if output is not None:
        check_bare_file(output)
    rows = read_new_rows(file, _training(key), row_options.selection())

    facts = [("Data", text) for _, text in rows.table.facts()] + [("Label", rows.table.label)]
    record: dict[str, Any] = {"status": "predicted", "data": dict(facts), "test": None}
    predictions = []
    if rows.labelled is not None:
        record["test"], figures = scored(answer, rows.labelled, in_full=True)
        predictions = record["test"].pop("predictions")
        facts.append(("Test", figures))
    if len(predictions) < rows.table.X.shape[0]:
        predictions = answer.predict(rows.table.X).tolist()
    if depending := _count_depending_on_b(key, rows.table.X):
        record["depending_on_b"] = depending
        facts.append(
            ("Not certain", f"{depending:,} of the labels change within the key's optimal b")
        )
    record["classes"] = answer.classes.tolist()
    record["predictions"] = _over_all_rows(predictions, rows.is_whole)

    scores: list[list[float]] = [[] for _ in predictions]
    if with_scores and key.formulation.task == "targets":
        record["scores"] = record["predictions"]  # a regression predicts f(x) itself
    elif with_scores:
        by_class = class_scores(answer, rows.table.X)
        is_binary = by_class.shape[1] == 2
        scores = (by_class[:, 1:] if is_binary else by_class).tolist()
        record["scores"] = _over_all_rows(
            by_class[:, 1].tolist() if is_binary else scores, rows.is_whole
        )
        facts.append(("Scores", _meaning_of_scores(record["classes"])))

    cells = [[_cell(label), *numbers] for label, numbers in zip(predictions, scores, strict=True)]
    lines = _lines(_over_all_rows(cells, rows.is_whole), width=len(cells[0]))
    if output is not None:
        write_bare_file(output, lines)
    if as_json:
        print(to_json(record))
        return Status.YES
    if output is None:
        shown = "".join(f"{printable(line)}\n" for line in lines.splitlines())
        print(shown if sys.stdout.isatty() else lines, end="", flush=True)
    print(table(facts), file=sys.stderr)
    return Status.YES


def _training(key: Key) -> Training:
    from qpsvm.data.reading.training import Training
    from qpsvm.data.selection import Selection
    from qpsvm.problem.kernels import Precomputed

    width = key.shape[1]
    names: tuple[Any, ...] = key.optima[0].evidence.classifier.columns or ()
    if key.transformation is not None:
        names = tuple(column.name for column in key.transformation.columns)
        width = len(names)
    return Training(
        width=width,
        names=names if all(isinstance(name, str) for name in names) else (),
        classes=key.labels,
        selection=Selection.of(key.selection),
        transformation=key.transformation,
        task=key.formulation.task,
        is_gram=isinstance(key.formulation.kernel, Precomputed),
    )


def _count_depending_on_b(key: Key, X: Numbers) -> int:
    """Count the rows whose label, of two, differs between the ends of the key's `b_interval`.

    This rests on the key's word. `certain` proves it for any problem, but needs the training rows.
    """
    if key.formulation.task != "classes" or key.formulation.multiclass:
        return 0
    (best,) = key.optima
    least, greatest = best.b_interval
    if not isinstance(best.b, float) or least == greatest:
        return 0
    without_b = best.decision_function(X) - best.b
    return int(((without_b + least <= 0) & (without_b + greatest > 0)).sum())


def _over_all_rows(values: list[Any], is_whole: Array) -> list[Any]:
    """Return an entry for each row of the file, with None for a row that lacks some feature.

    `is_whole` marks the rows that have every feature, and `values` has an entry for each of those.
    """
    remaining = iter(values)
    return [next(remaining) if has_value else None for has_value in is_whole]


def _cell(label: Any) -> Any:
    """Return a label as it should be written: 1.0 as 1, and the text "-1" as a number.

    A label such as "-1" is text if other classes are words. `csv_text` would put an apostrophe
    before it, as before any text that a spreadsheet might run as a formula.
    """
    if isinstance(label, str) and re.fullmatch(r"-[0-9]+(\.[0-9]+)?", label):
        return Decimal(label) if str(Decimal(label)) == label else label
    if isinstance(label, float) and label.is_integer() and abs(label) < 2**53:
        return int(label)
    return label


def _lines(rows: list[list[Any] | None], width: int) -> str:
    """Return CSV, in which a row without a prediction has the mark of a missing value."""
    from qpsvm.data.reading.cells import MISSING_VALUE
    from qpsvm.rendering.spreadsheets import csv_text

    return csv_text((row or [MISSING_VALUE] * width for row in rows), line_end="\n")


def _meaning_of_scores(classes: list[Any]) -> str:
    from qpsvm.data.labels import listed

    if len(classes) == 2:
        return f"f(x), which is positive for {classes[1]!r}"
    return f"one for each of {listed(classes, len(classes))}"
