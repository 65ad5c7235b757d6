"""A key's data as the one kind of file that the lone checker, `standalone.py`, reads."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from qpsvm.arithmetic.numbers import Numbers
from qpsvm.data.table import Table
from qpsvm.errors import InputError
from qpsvm.keys.key import Key
from qpsvm.storage.guard import write_file
from qpsvm.storage.seals import sealed_json

_MOST_CELLS = 10**8
"""The most cells that are written. A CSV spells out every 0, so these take at least 200 MB."""


def write_plain_csv(path: Path, key: Key, table: Table, inputs: list[Path]) -> None:
    """Write one header line, and then the rows that were kept, with any label or target last.

    The columns are those before any encoding or scaling, which the lone checker applies itself.
    The file ends with the seal of qpsvm's outputs, which is a line of blanks. `inputs` are the
    files that must not be overwritten.
    """
    if path.exists() and any(map(path.samefile, inputs)):
        raise InputError(f"Writing {path} would overwrite the key or the data. Use another name.")
    n, width = table.raw.numbers.shape
    if n * width > _MOST_CELLS:
        raise InputError(
            f"The plain CSV would have {n:,} × {width:,} cells, and the limit is {_MOST_CELLS:,}. "
            "Leave out --plain-csv: `qpsvm verify` reads this file as it is."
        )
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(_lines(key, table))
    write_file(path, sealed_json(text.getvalue()))


def _lines(key: Key, table: Table) -> Iterator[list[Any]]:
    data = table.dataset()
    n, width = table.raw.numbers.shape
    header = [f"x{j + 1}" for j in range(width)]
    if key.transformation is not None:
        header = [str(column) for column in key.transformation.columns]
    elif data.columns:
        header = list(data.columns)

    labels: list[Any] = []  # one-class has none
    if data.targets is not None:
        labels = _cells(data.targets)
    elif key.formulation.task == "classes":
        labels = data.classes[data.codes].tolist()

    yield [*header, "label"] if labels else header
    for i in range(n):
        cells = _cells(table.raw.numbers[[i]])
        for j, words in table.raw.words.items():
            cells[j] = words[i]
        if labels:
            cells.append(labels[i])
        yield cells


def _cells(numbers: Numbers) -> list[Any]:
    """Return cells that keep the numbers exactly: as fractions if they have any, else as floats."""
    values = numbers.dense().floats if numbers.exact is None else numbers.exact
    return [value or 0 for value in values.ravel().tolist()]  # "0" is shorter than "0.0"
