"""Which column a header makes the label. Where it leaves that in doubt, the user is asked."""

from __future__ import annotations

import re
from collections.abc import Collection

from qpsvm.data.reading.cells import MISSING, Notation, is_number
from qpsvm.data.reading.classes import are_measured, class_called
from qpsvm.data.reading.examples import LABEL_NAMES, Label, named
from qpsvm.data.reading.obstacles import DoubtError, Remedy
from qpsvm.data.reading.sheet import Sheet
from qpsvm.data.selection import Selection
from qpsvm.data.settings import MAX_CODES_IN_FIRST_COLUMN, MAX_COLUMNS_TO_OFFER_ALL

_ID = re.compile(
    r"""
    (?i: (.*[\W_])?(uu|gu)?id | id[\W_].* | index | row[\W_]?(names?|num(ber)?)
       | (customer|passenger|patient|record|row|sample|student|subject|user)id )
    | .*[a-z]I[dD]
    """,
    re.VERBOSE,
)
"""Names such as id, User ID, PassengerId and row.names, but not acid or GRID."""


def refuse_ids(
    table: Sheet, columns: list[int], settled: set[int | None], selection: Selection, task: str
) -> None:
    """Ask about the `columns` that are named as ids, but for those that an option has `settled`.

    An id is no feature, yet it separates a table that is sorted by class.
    """
    ids = [j for j in columns if _is_id(table, j) and j not in settled]
    if not ids:
        return
    handles = [table.handle(j) for j in ids]
    names = " and ".join(map(table.title, ids))
    is_one = len(ids) == 1
    remedies = [
        Remedy({"ignore": handles}, f"{names} {'is an id' if is_one else 'are ids'}"),
        Remedy({"keep": handles}, f"{names} {'is a feature' if is_one else 'are features'}"),
    ]
    if selection.label is None and not selection.no_label and not _conventional(table, columns):
        # A name such as species_id may be the label's own.
        rivals = _candidates(table, columns, selection, task)
        remedies += [_as_label(table, j) for j in ids if j in rivals]
    described = " and ".join(map(table.describe, ids))
    raise DoubtError(
        f"The header names {described} as {'an id' if is_one else 'ids'}. As a feature, an id can "
        "give the labels away. Leave it out with --ignore, or use it with --keep.",
        *remedies,
    )


def label_column(table: Sheet, columns: list[int], selection: Selection, task: str) -> int | None:
    """Return the label among the `columns` of a table with a header, or None if it has none.

    A column with one of the `LABEL_NAMES` is taken at once if it is the first or the last.
    Otherwise the values in the columns decide, and a `DoubtError` asks the user if they leave a
    choice.
    """
    columns = [j for j in columns if not _is_id(table, j)] or columns
    conventional = _conventional(table, columns)
    y_beside_x = [j for j in conventional if _may_be_a_coordinate(table, j)]
    at_an_end = [j for j in conventional if j in (columns[0], columns[-1])]
    may_lack_label = task == "nothing" and selection.only is None

    if len(at_an_end) > 1:
        raise _doubt(table, at_an_end, may_lack_label)
    if at_an_end and not (may_lack_label and y_beside_x):
        return at_an_end[0]

    candidates = _candidates(table, columns, selection, task)
    if may_lack_label:
        if not y_beside_x and not candidates:
            return None
        # A column of numbers could be a feature just as well.
        if not y_beside_x and candidates == columns[-1:] and not _is_numeric(table, columns[-1]):
            return columns[-1]
        raise _doubt(table, candidates, may_lack_label, set(y_beside_x) - set(candidates))
    if not candidates:  # a later error says what is wrong with the column
        return (conventional or columns)[-1]
    is_clear = len(candidates) == 1 and candidates[0] in (*conventional, columns[-1])
    if is_clear and task != "targets":
        return candidates[0]
    raise _doubt(table, candidates, may_lack_label)


def _is_id(table: Sheet, j: int) -> bool:
    return bool(_ID.fullmatch(table.names[j]))


def _may_be_a_coordinate(table: Sheet, j: int) -> bool:
    """Whether column j is called y in a table that also has an x, so that it may be a feature."""
    return table.names[j].lower() == "y" and bool(named(table.names, "x"))


def _conventional(table: Sheet, columns: list[int]) -> list[int]:
    """Return the columns that have one of the `LABEL_NAMES`.

    A y in a table that also has an x counts only if there is no other such column.
    """
    matches = [j for j in named(table.names, *LABEL_NAMES) if j in columns]
    return [j for j in matches if not _may_be_a_coordinate(table, j)] or matches


def _candidates(table: Sheet, columns: list[int], selection: Selection, task: str) -> list[int]:
    """Return those of the first, the last and the named columns that could serve as the label."""
    conventional = _conventional(table, columns)
    first = columns[0]
    last = columns[-1]
    places = {first, *conventional, last}
    if task == "targets" and len(columns) <= MAX_COLUMNS_TO_OFFER_ALL:
        places = {*columns}
    places -= {table.find("--nominal", name) for name in selection.nominal}
    if task == "targets":
        return [j for j in sorted(places) if _is_numeric(table, j)]

    if first not in (*conventional, last) and not _rivals_the_last(table, first, last):
        places.discard(first)
    options = [selection.positive, selection.only, *(selection.classes or ())]
    wanted_classes = [name for name in options if name is not None]
    fewest_classes = 1 if task == "nothing" else 2

    def holds_classes(j: int) -> bool:
        values = _values(table, j)
        if len(values) < fewest_classes:
            return False
        if wanted_classes:
            return all(class_called(name, values) is not None for name in wanted_classes)
        is_guess = j not in conventional
        return j in table.declared or not are_measured(values, len(table.cells), is_guess)

    return list(filter(holds_classes, sorted(places)))


def _rivals_the_last(table: Sheet, first: int, last: int) -> bool:
    """Whether the first column could serve for classes as well as the last."""
    rows = len(table.cells)
    values = _values(table, first)
    if {*values} in ({0, 1}, {-1, 1}):
        return True
    last_values = _values(table, last)
    has_no_more_values = len(values) < rows and len(values) <= len(last_values)
    if has_no_more_values and not are_measured(last_values, rows, is_guess=True):
        return True
    mostly_repeats = 2 * len(values) <= rows
    are_codes = len(values) <= MAX_CODES_IN_FIRST_COLUMN and all(
        isinstance(value, int) for value in values
    )
    return mostly_repeats and (are_codes or not _is_numeric(table, first))


def _values(table: Sheet, j: int) -> list[Label]:
    """Return a column's distinct values, whichever decimal mark it has."""
    cells = dict.fromkeys(table.cells[:, j])
    if j in table.declared:
        return [cell for cell in cells if cell]
    spellings = (cell.replace(",", ".") if is_number(cell) else cell for cell in cells)
    labels = dict.fromkeys(map(Notation().label, spellings))
    return [label for label in labels if label is not None]


def _is_numeric(table: Sheet, j: int) -> bool:
    return all(is_number(cell) for cell in {*table.cells[:, j]} - MISSING)


def _as_label(table: Sheet, j: int) -> Remedy:
    return Remedy({"label": table.handle(j)}, f"the label is {table.title(j)}")


def _doubt(
    table: Sheet, candidates: list[int], may_lack_label: bool, targets: Collection[int] = ()
) -> DoubtError:
    """Return the error that asks which of the `candidates` is the label.

    `targets` are columns that may hold a regression's targets, which one-class should ignore.
    """
    remedies = [_as_label(table, j) for j in candidates]
    remedies += [
        Remedy({"ignore": [table.handle(j)]}, f"{table.title(j)} is no feature") for j in targets
    ]
    described = " or ".join(map(table.describe, sorted({*candidates, *targets})))
    cause = f"The header leaves the label in doubt. It may be {described}"
    if not may_lack_label:
        return DoubtError(f"{cause}. Name it, or any other column, with --label.", *remedies)
    return DoubtError(
        f"{cause}, or the file may have none. Say which, with --label or --no-label.",
        Remedy({"no_label": True}, "there is no label"),
        *remedies,
    )
