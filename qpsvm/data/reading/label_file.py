"""Labels or targets in a file of their own, in the order of the rows."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from qpsvm.data.reading import arrays, grids
from qpsvm.data.reading.cells import Notation, is_number, is_text
from qpsvm.data.reading.columns import labels_in
from qpsvm.data.reading.examples import LABEL_NAMES, Examples, Label, find_column, named
from qpsvm.data.reading.source import contents, decoded_lines
from qpsvm.data.selection import Selection
from qpsvm.data.spreadsheets import Row
from qpsvm.errors import InputError
from qpsvm.rendering.text import counted, printable


def with_labels(examples: Examples, selection: Selection, task: str) -> Examples:
    """Give rows that have no labels those of the file `selection.labels`."""
    path = Path(str(selection.labels))
    n = len(examples.labels)
    try:
        header, labels = _read(path, selection, task, n)
        if len(labels) != n:
            raise InputError(
                f"It has {counted(len(labels), 'label')}, and the data {counted(n, 'row')}. Give "
                "one label a row, below at most a header that is a word."
            )
    except InputError as error:
        raise InputError(f"The labels in {printable(str(path))}: {error}") from None
    source = f"the file {path.name!r}"
    if header is not None:
        source += f", below its header {header[:40]!r}"
    schema = replace(examples.schema, has_label=True, label_is_apart=True)
    return replace(examples, labels=labels, label=source, schema=schema)


def _read(
    path: Path, selection: Selection, task: str, n: int
) -> tuple[str | None, list[Label | None]]:
    """Return the file's header, if it has one, and its labels. The data has n rows."""
    raw, ending = contents(path)
    if ending in (".mat", ".npz", ".npy"):
        variables = arrays.matlab(raw) if ending == ".mat" else arrays.numpy(raw)
        _, y = arrays.label_vector(variables, selection.label)
        return None, arrays.as_labels(y, task)

    if ending == ".xlsx":
        rows = grids.workbook(raw, replace(selection, sheet=None)).rows
    else:
        rows = _rows_of_text(decoded_lines(raw, selection.encoding), selection, n)
    header, rows = _one_column(rows, selection.label, n)
    cells = np.array([row.cells[0] for row in rows], dtype=object)
    notation = Notation(selection.decimal, grouped=True) if selection.decimal else Notation()
    return header, labels_in(cells, notation, task, lambda i: f"line {rows[i].line}")


def _rows_of_text(lines: list[str], selection: Selection, n: int) -> list[Row]:
    """Cut a file of labels into rows of cells.

    Each line stays whole, so that a label such as "not spam" is one cell. The lines are read as a
    table only if --label names a column, all labels stand on one line, or a delimiter occurs.
    """
    content = [line.strip() for line in lines if line.strip()]
    delimiter = "[;\t]" if selection.decimal == "comma" else "[,;\t]"
    has_delimiters = any(re.search(delimiter, line) for line in content)
    is_one_line = len(content) == 1 and n > 1
    if selection.label is not None or is_one_line or has_delimiters:
        return grids.delimited(lines, selection, "classes").rows
    without_comments = ["" if line.startswith("# ") else line for line in lines]
    return grids.cut(without_comments, "\t")


def _one_column(rows: list[Row], label: str | None, n: int) -> tuple[str | None, list[Row]]:
    """Return any header, and the rows with their labels alone. `label` may name their column."""
    if len(rows) == 1 and n > 1:  # all labels stand on one line
        return None, [Row(rows[0].line, [cell]) for cell in rows[0].cells]
    if len({len(row.cells) for row in rows}) != 1:
        raise InputError("Give it one label a line, or a table with the same cells in each row.")
    first = rows[0].cells
    width = len(first)
    # pandas writes a Series as its index and its values, below a header whose first cell is empty.
    is_pandas_series = width == 2 and not first[0]
    if label is None and width > 1 and not is_pandas_series:
        raise InputError(
            f"It has {width} columns. Name one with --label or, if a comma marks decimals, add "
            "--decimal comma."
        )
    has_spare_row = len(rows) > n
    j = find_column("--label", label or "-1", first if has_spare_row else (), width)
    rows = [Row(row.line, [row.cells[j]]) for row in rows]

    top = first[j]
    below = [row.cells[0] for row in rows[1:]]
    could_be_name = is_text(top) and top not in below
    is_above_numbers = bool(below) and all(map(is_number, below))
    is_name = could_be_name and (has_spare_row or is_above_numbers or named([top], *LABEL_NAMES))
    if is_pandas_series or is_name:
        return top, rows[1:]
    return None, rows
