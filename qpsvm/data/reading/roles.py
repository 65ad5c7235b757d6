"""Which columns of a table are its features, its label and its row names."""

from __future__ import annotations

import re
from dataclasses import dataclass

from qpsvm.data.labels import listed
from qpsvm.data.reading.cells import is_text
from qpsvm.data.reading.examples import LABEL_NAMES, Schema, named, numbered
from qpsvm.data.reading.label_column import label_column, refuse_ids
from qpsvm.data.reading.sheet import Sheet
from qpsvm.data.selection import Selection
from qpsvm.errors import InputError

_UNNAMED = re.compile(r"|Unnamed: 0(\.\d+)?")
"""pandas' name for its row numbers: none, or "Unnamed: 0" once it has read and saved them."""


@dataclass(frozen=True)
class Roles:
    """Places of columns, counted as they stand in the file."""

    present: list[int]
    """Every column that has a name or a cell, except for the row names."""
    row_names: list[int]
    features: list[int]
    label: int | None

    @property
    def used(self) -> list[int]:
        """The features, and last any label."""
        return self.features if self.label is None else [*self.features, self.label]

    def notes(self, table: Sheet) -> list[str]:
        """Return a note on each kind of column that is left out."""
        notes = []
        if self.row_names:
            notes.append(f"{numbered('column', self.row_names)} left out as row names")
        unused = sorted(set(range(len(table.names))) - {*self.used, *self.row_names})
        if unused:
            more = ", …" if len(unused) > 5 else ""
            notes.append(f"{', '.join(map(table.describe, unused[:5]))}{more} left out")
        return notes


def training_roles(table: Sheet, selection: Selection, task: str) -> Roles:
    """Follow the options, and else the header. Without a header the label is the last column."""
    ignored = {table.find("--ignore", name) for name in selection.ignore}
    kept = {table.find("--keep", name) for name in selection.keep}
    label = None if selection.label is None else table.find("--label", selection.label)
    if conflicts := kept & {*ignored, label}:
        column = table.describe(next(iter(conflicts)))
        raise InputError(f"--keep names {column}, which is ignored or is the label.")

    present = _present(table)
    row_names = _row_names(table, present, ignored, {*kept, label})
    present = present[len(row_names) :]
    columns = [j for j in present if j not in ignored]
    nominal = {table.find("--nominal", name) for name in selection.nominal}
    refuse_ids(table, columns, {*kept, *nominal, label}, selection, task)

    if label is None and not selection.no_label and len(columns) > 1:
        open_columns = [j for j in columns if j not in kept] or columns
        if any(table.names):
            label = label_column(table, open_columns, selection, task)
        else:
            label = open_columns[-1]
    features = [j for j in columns if j != label]
    if not features or (label is None and task != "nothing"):
        raise InputError("No column is left as a feature. It needs one beside the label.")
    if label is not None and label not in columns:
        raise InputError(f"Column {label} is empty or ignored. Give --label another.")
    return Roles(present, row_names, features, label)


def roles_like(table: Sheet, like: Schema) -> Roles:
    """Give a test file's columns the roles that they have in the training file."""
    present, row_names = columns_and_row_names(table, like)
    added = _added_label(table.names, present, like)
    used = _as_in_training(table.names, [j for j in present if j != added], like)
    if like.has_label:
        return Roles(present, row_names, used[:-1], used[-1])
    return Roles(present, row_names, used, added)


def columns_and_row_names(table: Sheet, like: Schema) -> tuple[list[int], list[int]]:
    """Return a test file's `Roles.present` and `Roles.row_names`."""
    present = _present(table)
    # If the training file's unnamed first column was not taken for row names, nor is this one's.
    keeps_unnamed = any(like.columns) and _UNNAMED.fullmatch(like.columns[0])
    row_names = [] if keeps_unnamed else _row_names(table, present, None, set())
    return present[len(row_names) :], row_names


def _present(table: Sheet) -> list[int]:
    return [j for j, name in enumerate(table.names) if name or any(table.cells[:, j])]


def _row_names(
    table: Sheet, present: list[int], ignored: set[int] | None, wanted: set[int | None]
) -> list[int]:
    """Return the unnamed columns in front, where pandas and R write their row names.

    `wanted` has the columns that --keep and --label name, which are never taken for row names.
    `ignored` has those that --ignore names in a training file, and is None for a test file.

    Row names are all different, and each is a whole number or text. A training file is refused if
    an unnamed column in front holds anything else, unless that column is ignored. A test file's
    cells are not checked.
    """
    if not any(table.names):
        return []
    row_names = []
    for j in present:
        if j in wanted or not _UNNAMED.fullmatch(table.names[j]):
            break
        cells = table.cells[:, j]
        distinct = len(set(cells)) == len(cells)
        names_rows = distinct and all(cell.isdigit() or is_text(cell) for cell in cells)
        if not names_rows and ignored is not None and j not in ignored:
            raise InputError(
                f"The header has no name for column {j}, which does not look like row names. "
                f"Give the header a name for each column, or leave this one out: --ignore {j}."
            )
        row_names.append(j)
    return row_names


def _added_label(names: list[str], present: list[int], like: Schema) -> int | None:
    """Return the one column that a test file may have beyond a training file without labels.

    That column holds the test rows' labels. One with a new name is preferred, above all with a name
    such as "label", and otherwise it is the last. The result is None if there is no such column.
    """
    if like.has_label or len(present) != len(like.columns) + 1:
        return None
    new = [j for j in present if not named(like.columns, names[j])]
    conventional = [j for j in new if j in named(names, *LABEL_NAMES)]
    return (conventional or new or present)[-1]


def _as_in_training(names: list[str], present: list[int], like: Schema) -> list[int]:
    """Match a test file's columns by name if both files have names, and else by place."""
    own_names = [names[j] for j in present]
    if any(own_names) and any(like.columns) and tuple(own_names) != like.columns:
        return _matched_by_name(names, present, like)
    if len(present) != len(like.columns):
        raise InputError(
            f"It has {len(present)} columns, and the training file {len(like.columns)}. Give it "
            f"the same ones{', the label included' if like.has_label else ''}."
        )
    return [present[place] for place in like.used]


def _matched_by_name(names: list[str], present: list[int], like: Schema) -> list[int]:
    own_names = listed([names[j] for j in present], 20)
    used: list[int] = []
    for place in like.used:
        name = like.columns[place]
        matches = [j for j in present if names[j] == name] or named(names, name)
        is_label = like.has_label and len(used) == len(like.used) - 1
        if is_label and not matches:
            raise InputError(
                f"It lacks the labels' column {name!r}, so its predictions cannot be scored. "
                "To predict rows without labels, save a key and give it to qpsvm predict, or call "
                f"qpsvm.load(KEY).predict(rows). Its columns are {own_names}."
            )
        if len(matches) != 1 or matches[0] in used:
            raise InputError(
                f"It needs one column called {name!r}, as the training file has. Its columns "
                f"are {own_names}."
            )
        used += matches
    return used
