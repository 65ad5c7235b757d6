"""What the cells of a table's features and of its label hold."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.data.reading.cells import (
    ERROR_CELL,
    MISSING,
    MISSING_VALUE,
    Notation,
    is_number,
    notation_of,
)
from qpsvm.data.reading.examples import LABEL_NAMES, NO_LABEL, Examples, Label, Schema, named
from qpsvm.data.reading.grids import Grid
from qpsvm.data.reading.heading import sheet
from qpsvm.data.reading.roles import Roles, roles_like, training_roles
from qpsvm.data.reading.sheet import Places, Sheet
from qpsvm.data.reading.text_columns import not_numbers, refuse_odd_values
from qpsvm.data.selection import Selection
from qpsvm.errors import InputError

_ODD_NEGATIVE = re.compile(r"\([\d.,]+\)|[\d.,]+-|[–—][\d.,]+")
"""A negative number as accounts write it, such as (5) or 5-, or with a dash for its sign."""


def tabular(grid: Grid, selection: Selection, like: Schema | None, task: str) -> Examples:
    """Read a grid of cells as examples. `like` is the training file's schema, for a test file."""
    table = sheet(grid, selection, like, task)
    if like is not None and like.columns:
        roles = roles_like(table, like)
    else:
        roles = training_roles(table, selection, task)
    return examples_in(table, roles, grid, selection, like, task)


def examples_in(
    table: Sheet, roles: Roles, grid: Grid, selection: Selection, like: Schema | None, task: str
) -> Examples:
    """Read the cells of the columns that `roles` chooses.

    A column is counted by j as it stands in the file, and by k among those in use: the features,
    and last any label.
    """
    notes = [*table.notes, *roles.notes(table)]
    width = len(roles.features)
    places = Places(table, roles.used, grid.unit)
    cells = table.cells.take(roles.used, axis=1)
    declared = {k: table.declared[j] for k, j in enumerate(roles.used) if j in table.declared}
    label_is_guessed = (
        selection.label is None
        and roles.label is not None
        and roles.label not in named(table.names, *LABEL_NAMES)
    )

    settled_notation = _settled_notation(cells, grid, selection, like, places)
    notation = settled_notation or Notation()
    if notation.decimal == "comma":
        notes.append("decimal commas")

    X = notation.numbers(cells[:, :width])
    is_text = _where_text(X, cells, declared)
    with_text = np.flatnonzero(is_text.any(axis=0)).tolist()
    word_columns = {k for k in with_text if not any(map(is_number, cells[:, k]))}
    word_columns |= declared.keys() - {width}  # k = width is the label
    nominal = _nominal_features(table, roles, word_columns, selection, like)
    is_text[:, list(nominal)] = False
    if is_text.any():
        i, k = np.argwhere(is_text)[0]
        if like is not None and not is_number(cells[i, k]):
            raise InputError(
                f"{cells[i, k][:40]!r} at {places.cell(i, k)} is not a number, and the training "
                "file has numbers in that column. Correct it."
            )
        raise not_numbers(cells, is_text, word_columns, notation, places, label_is_guessed)

    if like is None:
        confirmed = {table.find("--keep", name) for name in (*selection.keep, *selection.nominal)}
        unconfirmed = [k for k in nominal - declared.keys() if roles.used[k] not in confirmed]
        refuse_odd_values(cells, sorted(unconfirmed), places)

    words = {}
    declared_words = {}
    for k in sorted(nominal):
        where = partial(places.cell, k=k)
        values = labels_in(cells[:, k], notation, "classes", where, declared.get(k))
        if k in declared:
            declared_words[k] = tuple(map(str, _as_declared(declared[k], notation).values()))
        if selection.missing_as_value and None in values:
            values = [MISSING_VALUE if value is None else value for value in values]
            if k in declared and MISSING_VALUE not in declared_words[k]:
                declared_words[k] += (MISSING_VALUE,)
        words[k] = np.array([str(value) for value in values], dtype=object)
        X[:, k] = [np.nan if value is None else 0 for value in values]
    if nominal and not any(isinstance(x, Fraction) for x in X.flat):
        X = X.astype(float)

    labels: list[Label | None] = [1] * len(cells)
    if roles.label is not None:
        where = partial(places.cell, k=-1)
        labels = labels_in(cells[:, -1], notation, task, where, declared.get(width))
    order = {j: place for place, j in enumerate(roles.present)}
    schema = Schema(
        width,
        columns=tuple(table.names[j] for j in roles.present),
        used=tuple(order[j] for j in roles.used),
        decimal=settled_notation.decimal if settled_notation else None,
        has_label=roles.label is not None,
        nominal=tuple(words),
    )
    return Examples(
        X=X,
        labels=labels,
        places=table.lines,
        unit=grid.unit,
        feature=places.column,
        handle=places.handle,
        label=NO_LABEL if roles.label is None else table.describe(roles.label),
        schema=schema,
        notes=notes,
        label_is_guessed=label_is_guessed and width not in declared,
        label_is_declared=width in declared,
        words=words,
        declared=declared_words,
    )


def _settled_notation(
    cells: Array, grid: Grid, selection: Selection, like: Schema | None, places: Places
) -> Notation | None:
    """Return the notation that --decimal or the cells settle, or None if no number has a mark."""
    if selection.decimal is not None:
        return Notation(selection.decimal, grouped=True)
    usual_mark = like.decimal if like is not None and like.decimal else grid.decimal
    return notation_of(cells, usual_mark, places.cell)


def _where_text(X: Array, cells: Array, declared: dict[int, tuple[str, ...]]) -> Array:
    """Return a mask (n, d) of the features' cells that hold text, for which `X` has None."""
    is_text = np.zeros(X.shape, dtype=bool)
    if X.dtype == object:
        is_text = np.equal(X, np.array(None))
    for k in declared:
        if k < X.shape[1]:  # in a declared column, a word such as NA is a value
            is_text[:, k] |= np.isin(cells[:, k], list(MISSING - {""}))
    return is_text


def _nominal_features(
    table: Sheet, roles: Roles, word_columns: set[int], selection: Selection, like: Schema | None
) -> set[int]:
    """Return the features that are to be one-hot encoded."""
    if like is not None:
        return set(like.nominal)
    if not selection.encodes:
        return set()
    chosen = {_feature_named(name, table, roles.features) for name in selection.nominal}
    return chosen | word_columns


def labels_in(
    cells: Array,
    notation: Notation,
    task: str,
    where: Callable[[int], str],
    declared: Sequence[str] | None = None,
) -> list[Label | None]:
    """Return the classes, targets or nominal values in a column (n,). None is a missing one.

    `where(i)` gives the words for a cell's place, and `declared` the values that a header lists.
    """
    meaning = notation.target if task == "targets" else notation.label
    meanings = {cell: meaning(cell) for cell in dict.fromkeys(cells)}
    if declared is None:
        for cell in meanings:
            if fix := _fix_for_label(cell):
                place = where(int(np.argmax(cells == cell)))
                raise InputError(f"The cell at {place} is {cell!r}. {fix}")
    elif task != "targets":
        meanings |= _as_declared(declared, notation)
    return [meanings[cell] for cell in cells]


def _fix_for_label(cell: str) -> str | None:
    """Say how to mend a cell that would pass for a class of its own, but is a mistake."""
    if _ODD_NEGATIVE.fullmatch(cell):
        return "Write a negative number as in -1."
    if ERROR_CELL.fullmatch(cell) and cell not in MISSING:
        return "That is a spreadsheet's error. Correct its formula, or empty the cell."
    return None


def _as_declared(values: Sequence[str], notation: Notation) -> dict[str, Label]:
    """Return each value's label. None of them is missing, and no two are the same."""
    labels: dict[str, Label] = {}
    for value in values:
        label = notation.label(value)
        labels[value] = value if label is None else label
    if len(set(labels.values())) < len(values):  # such as 1 and 1.0, which must stay apart
        return {value: value for value in values}
    return labels


def _feature_named(name: str, table: Sheet, features: list[int]) -> int:
    j = table.find("--nominal", name)
    if j not in features:
        raise InputError(f"Column {j} is the label, or is left out. Give --nominal a feature.")
    return features.index(j)
