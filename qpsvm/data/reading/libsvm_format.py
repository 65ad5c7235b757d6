"""LIBSVM's sparse text: each row has a label, and then index:value pairs.

It is parsed here because scikit-learn's reader refuses indices that are out of order, and does not
say on which line it failed.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.numbers import Array
from qpsvm.data.dataset import MOST_COLUMNS
from qpsvm.data.reading.arrays import as_labels
from qpsvm.data.reading.cells import Notation
from qpsvm.data.reading.examples import NO_LABEL, Examples, Label, Schema, numbered
from qpsvm.data.selection import Selection
from qpsvm.data.settings import SAMPLE_ROWS
from qpsvm.data.spreadsheets import CODE_FENCE
from qpsvm.errors import InputError
from qpsvm.rendering.text import counted

_START_OF_ROW = re.compile(
    r"""
    (?: (?: [^\s:,;]+ | \d+(?:,\d+)+ ) \s+ )?  # a label, a list of labels, or neither
    (?: -?\d+ | qid ) : [^\s:,;]+ (?:,\d+)?    # the first pair, even with a decimal comma
    (?: \s | $ )
    """,
    re.VERBOSE,
)
_LONE_LABEL = re.compile(r"[\w.+-]*")
_LIST_OF_LABELS = re.compile(r"[+-]?\d+(?:,[+-]?\d+)+(?:\s|$)")
_PAIR = re.compile(r"(?:[0-9]+|qid):(?:[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|\?)")
_WELL_FORMED_ROW = re.compile(r"[0-9A-Za-z.+-]++(?:\s++\+?+[0-9]++:[0-9A-Za-z.+?-]++)*+")
"""A label and pairs. It refuses 1_0 and the digits of other scripts, which `float` would take."""

_QUERY_ID = re.compile(r" qid[^ :]*:[^ ]*")
"""SVMlight's group of a row for ranking, which is no feature."""


def is_libsvm(lines: list[str]) -> bool:
    """Whether most rows that have more than a label go on with an index:value pair."""
    rows = (row for row in map(_content, lines) if not _LONE_LABEL.fullmatch(row))
    sample = list(islice(rows, SAMPLE_ROWS))
    matching = [row for row in sample if _START_OF_ROW.match(row)]
    return 2 * len(matching) > len(sample)


def _content(line: str) -> str:
    """Return a line without its comment."""
    if line.startswith(CODE_FENCE):
        return ""
    return line.partition("#")[0].strip()


def libsvm(lines: list[str], selection: Selection, like: Schema | None, task: str) -> Examples:
    """Read the lines as examples. `like` is the training file's schema, if this is a test file."""
    if like is None and selection.label not in (None, "0"):
        raise InputError("In a LIBSVM file the label always comes first. Leave out --label.")
    rows = {}
    for number, line in enumerate(lines, 1):
        if row := _content(line):
            rows[number] = row.replace("−", "-")

    has_label = task != "nothing" or not all(":" in row.split()[0] for row in rows.values())
    is_multilabel = _is_multilabel(rows, selection, like)
    positive = Notation().label(str(selection.positive))
    if not has_label:
        # Give each row the label 1, so that it can be parsed like any other.
        rows = {number: f"1 {row}" for number, row in rows.items()}
    elif like is None and selection.no_label:
        raise InputError(
            "Its rows begin with a label, which cannot be a feature. Leave out --no-label or "
            "--labels."
        )
    elif is_multilabel:
        rows = {number: _as_binary(row, positive) for number, row in rows.items()}

    X, y = _parsed(rows)
    labels = as_labels(y, task)
    if is_multilabel:
        if like is None and not y.any():
            raise InputError(f"No row has the label {selection.positive!r} that --positive names.")
        labels = [positive if is_positive else f"(not {positive})" for is_positive in y]

    line_numbers = np.array(list(rows), dtype=int)
    base = _base(X, line_numbers, selection, like)
    notes = [f"indices from {base}"]
    ignored = sorted({_ignored_index(name, base, X.shape[1], like) for name in selection.ignore})
    indices: Any = range(base, X.shape[1])
    X = X[:, base:]
    if ignored:
        notes.append(f"{numbered('column', ignored)} left out")
        indices = np.setdiff1d(indices, ignored, assume_unique=True).astype(int)
        X = X[:, indices - base]
    if like is not None:
        beyond = np.unique(X.indices[(X.indices >= like.width) & (X.data != 0)])
        if len(beyond) == 0:
            X.resize(X.shape[0], like.width)
        else:
            notes.append(f"{counted(len(beyond), 'column')} beyond the training file's last")
    return Examples(
        X=X,
        labels=labels,
        places=line_numbers,
        unit="line",
        feature=lambda k: f"index {indices[k]}",
        handle=lambda k: str(indices[k]),
        label="the first field" if has_label else NO_LABEL,
        schema=Schema(X.shape[1], base=base, has_label=has_label, is_multilabel=is_multilabel),
        notes=notes,
    )


def _is_multilabel(rows: dict[int, str], selection: Selection, like: Schema | None) -> bool:
    """Whether rows begin with lists of labels, such as 1,3, among which --positive chooses."""
    if selection.positive is None:
        return False
    if like is not None:
        return like.is_multilabel
    return has_lists_of_labels(rows.values())


def has_lists_of_labels(lines: Iterable[str]) -> bool:
    return any(_LIST_OF_LABELS.match(line.lstrip()) for line in lines)


def _as_binary(row: str, positive: Label | None) -> str:
    """Replace a row's list of labels, which may be empty, by whether `positive` is among them."""
    first, *pairs = row.split()
    if ":" in first:
        return f"0 {row}"
    labels = [Notation().label(label) for label in first.split(",")]
    if not all(isinstance(label, int) for label in labels):
        raise InputError(f"Beside lists of labels, {first[:40]!r} must be whole numbers too.")
    return " ".join([str(int(positive in labels)), *pairs])


def _parsed(rows: dict[int, str]) -> tuple[Any, Array]:
    """Return a CSR matrix with a column for each index from 0, and the labels (n,).

    `rows` holds the text of each row by the number of its line.
    """
    labels = []
    indices = array("i")
    values = array("d")
    row_starts = array("i", [0])
    for number, row in rows.items():
        try:
            label, row_indices, row_values = _parsed_row(row)
        except ValueError:
            raise InputError(f"Line {number} {_fault_in(row)}") from None
        labels.append(label)
        indices.fromlist(row_indices)
        values.fromlist(row_values)
        row_starts.append(len(indices))
    width = int(np.max(indices, initial=0)) + 1
    X = sparse.csr_array((values, indices, row_starts), shape=(len(labels), width))
    X.sort_indices()
    return X, np.array(labels)


def _parsed_row(row: str) -> tuple[float, list[int], list[float]]:
    """Return a row's label, indices and values, or raise `ValueError`. The value ? is NaN."""
    if not row.isascii() or "qid" in row:
        row = _QUERY_ID.sub("", " ".join(row.split()), count=1)
    if not _WELL_FORMED_ROW.fullmatch(row):
        raise ValueError("it is not a label with pairs")
    label, *words = row.replace(":?", ":nan").replace(":", " ").split()
    indices = list(map(int, words[0::2]))
    values = list(map(float, words[1::2]))
    if len(set(indices)) < len(indices) or max(indices, default=0) > MOST_COLUMNS:
        raise ValueError("an index is repeated, or too large")
    return float(label), indices, values


def _fault_in(row: str) -> str:
    """Say what is wrong with a row that was refused, in words that follow "Line 7"."""
    label, *pairs = row.split()
    seen = set()
    for pair in pairs:
        if not _PAIR.fullmatch(pair):
            return f"has {pair[:40]!r}. Write each feature as index:value, such as 3:0.5."
        index = pair.partition(":")[0]
        if index == "qid":
            continue
        if float(index) > MOST_COLUMNS:
            return (
                f"has the index {index[:40]}, and the limit is {MOST_COLUMNS:,}. Number the "
                "features that occur 1, 2, 3, … instead."
            )
        if float(index) in seen:
            return f"has the index {index[:40]} twice. Give each once."
        seen.add(float(index))
    fault = f"begins with {label[:40]!r}. Begin each row with one number, its label."
    if _LIST_OF_LABELS.match(row):
        fault += " If it has several, choose one class against the rest with --positive."
    return fault


def _base(X: Any, line_numbers: Array, selection: Selection, like: Schema | None) -> int:
    """Return the first index: that of --base, or of the training file, or 0 if a 0 occurs."""
    is_zero = X.indices == 0
    base = selection.base
    if base is None and like is not None:
        base = like.base
    if base is None:
        return 0 if is_zero.any() else 1
    if base == 1 and is_zero.any():
        row = np.searchsorted(X.indptr, np.argmax(is_zero), side="right") - 1
        whose = "indices" if like is None else "those of the training file"
        raise InputError(
            f"Line {line_numbers[row]} has the index 0, but {whose} were taken to start at 1. If "
            "they start at 0, add --base 0."
        )
    return base


def _ignored_index(name: str, base: int, end: int, like: Schema | None) -> int:
    """Return the index that --ignore names. A test file need not reach that far."""
    if re.fullmatch(r"[0-9]{1,9}", name) and (like is not None or base <= int(name) < end):
        return int(name)
    raise InputError(f"There is no index {name!r}. Give --ignore one from {base} to {end - 1}.")
