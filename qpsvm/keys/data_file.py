"""A key's data file, read as it was when the key was made."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from qpsvm.data.files import read_table
from qpsvm.data.reading.obstacles import MendableError, with_options
from qpsvm.data.reading.source import File
from qpsvm.data.selection import Selection
from qpsvm.data.table import Table
from qpsvm.data.transformation import Transformation
from qpsvm.errors import InputError, InvalidKeyError
from qpsvm.keys.first_release import read_as_first_released
from qpsvm.keys.key import Key, digest

_OPEN_OPTIONS = {"label", "no_label", "keep", "decimal"}
"""The data options that a key may leave open. They say what the columns are, and drop nothing."""


def table_for(key: Key, path: str | os.PathLike[str], given: Mapping[str, Any]) -> Table:
    """Read a file with the key's data options and transformation.

    The data options that are `given` take the place of the key's. If the table is not the key's
    data it is returned all the same, and the checker then says so.
    """
    file = File(path)
    recorded = dict(key.selection)
    if isinstance(recorded.get("labels"), str):  # a file of labels lies beside the data file
        recorded["labels"] = str(Path(path).parent / Path(recorded["labels"]).name)
    selection = Selection.from_record({**recorded, **given})
    if selection.base is not None and "base" not in given:
        with suppress(InputError, InvalidKeyError):
            table = _table(key, file, selection)
            if _is_data_of(key, table):
                return table
        # `base` is the first feature index, 0 or 1, of the LIBSVM file that the key was made from.
        # This file may hold the same data in another format, so it is read again without `base`.
        selection = replace(selection, base=None)
    return _table(key, file, selection)


def _table(key: Key, file: File, selection: Selection) -> Table:
    """Read a file, and apply the key's transformation if it has one.

    If reading fails, or a key without a transformation does not fit the result, the rules by which
    qpsvm 0.1.0 read files are tried too.
    """
    read = partial(read_table, file, task=key.formulation.task)
    try:
        table = _read_settling_doubts(key, read, selection)
    except InputError:
        old_table = _table_of_first_release(key, file, selection)
        if old_table is None:
            raise
        return old_table

    if key.transformation is not None:
        require_fitted(key.transformation, table.transformation)
        return replace(table, X=key.transformation.applied(table.raw))
    if _is_data_of(key, table):
        return table
    return _table_of_first_release(key, file, selection) or table


def require_fitted(stored: Transformation, fitted: Transformation | None) -> None:
    """Refuse a key whose `stored` transformation is not the one that is `fitted` to the data."""
    if not stored.agrees_with(fitted):
        raise InvalidKeyError(
            "The key is invalid: it was made for other data, since the values with which it "
            "encodes or scales the columns are not this data's."
        )


def _read_settling_doubts(
    key: Key, read: Callable[[Selection], Table], selection: Selection
) -> Table:
    """Read a file. If its header leaves the label in doubt, the key's digest settles that.

    A key need not name its label: it may have been saved from arrays, or by an earlier release.
    """
    try:
        return read(selection)
    except MendableError as error:
        choices = [choice for choice in error.choices if choice.options.keys() <= _OPEN_OPTIONS]
        if not choices:
            raise InputError(error.cause) from None
    for choice in choices:
        table = read(with_options(selection, choice.options))
        if _is_data_of(key, table):
            break
    return table  # if no choice fits, the checker says that the key was made for other data


def _table_of_first_release(key: Key, file: File, selection: Selection) -> Table | None:
    """Return the table that qpsvm 0.1.0 read, if the key is of that release and of that table."""
    if key.record["version"] != 1:
        return None
    try:
        table = _read_settling_doubts(key, partial(read_as_first_released, file), selection)
        if not _is_data_of(key, table):
            return None
    except InputError:
        return None
    return replace(table, notes=(*table.notes, "read as qpsvm 0.1.0 read it"))


def _is_data_of(key: Key, table: Table) -> bool:
    """Whether a table holds the very data of which the key was made."""
    if key.transformation is not None:
        if not key.transformation.agrees_with(table.transformation):
            return False
        table = replace(table, X=key.transformation.applied(table.raw))
    data = table.dataset()
    if table.task == "classes" and data.classes.tolist() != key.labels.tolist():
        return False
    return digest(data) == key.digest
