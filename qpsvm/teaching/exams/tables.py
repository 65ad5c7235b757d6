"""A roster or a table of answers, from a CSV file or a workbook, with every cell kept as text."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from qpsvm.data.labels import listed
from qpsvm.data.reading.source import contents
from qpsvm.data.spreadsheets import CellTable, Row, csv_table, workbook_tables
from qpsvm.errors import InputError
from qpsvm.rendering.text import label
from qpsvm.teaching.course_systems.rosters import POINTS_POSSIBLE
from qpsvm.teaching.students import identity

STUDENT = "student"
_DELIMITERS = "\t,;|"
"""The tab comes first, since the first delimiter is taken where the header has one column. A name
like Doe, Jane then stays whole."""
_ASKS_BY_SYMBOL = {"α": "alpha", "ξ": "slack"}
SHIFTED = "has more cells than the header, as when a cell with a comma is not in quotes"


@dataclass(frozen=True)
class Entry:
    """One student's line of a table."""

    line: int
    """Its number in the table, or 0 if it is from no table that is known."""
    student: str
    cells: dict[str, str]
    """The text under each ask."""
    fault: str = ""
    """Why the cells cannot be matched to the columns, if so. It follows the words "line 7"."""

    @property
    def is_empty(self) -> bool:
        return not any(self.cells.values())


def read_students(path: Path) -> list[str]:
    """Return the names on a roster. Each line must name one student, and each student once."""
    entries = read_entries(path, [])
    names = [entry.student for entry in entries]
    if POINTS_POSSIBLE in names:  # Canvas's export, whose heading ends with this line
        entries = entries[names.index(POINTS_POSSIBLE) + 1 :]
        if not entries:
            raise InputError(f"{path}: It lists nobody.")
    for entry in entries:
        if entry.fault or not entry.student:
            raise InputError(f"{path}: line {entry.line} {entry.fault or 'names no student'}.")
        if any(unicodedata.category(character) == "Cc" for character in entry.student):
            raise InputError(
                f"{path}: the name {label(entry.student)} has a control character. Remove it."
            )
    counts = Counter(identity(entry.student) for entry in entries)
    repeated = [entry.student for entry in entries if counts[identity(entry.student)] > 1]
    if repeated:
        raise InputError(
            f"{path} names a student more than once: {listed(dict.fromkeys(repeated))}. Remove "
            "the repeats, or tell namesakes apart by their numbers."
        )
    return [entry.student for entry in entries]


def read_entries(path: Path, columns: Sequence[str]) -> list[Entry]:
    """Return the lines below the header, which must have `student` and these columns."""
    try:
        table = _read_table(path)
        titles = [_column_name(cell) for cell in table.header.cells]
        for name in (STUDENT, *columns):
            if titles.count(name) != 1:
                how_many = "more than one" if name in titles else "no"
                raise InputError(
                    f"It has {how_many} column {name}. It has {listed(table.header.cells)}."
                )
        rows = _student_rows(table)
        if not rows:
            raise InputError("It lists nobody.")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

    # Some programs end every line with a delimiter, so all rows may be longer than the header.
    # A row that is longer still, or has text beyond the header, has shifted out of its columns.
    width = max(len(titles), min(len(row.cells) for row in rows))
    entries = []
    for line, cells in rows:
        is_shifted = len(cells) > width or any(cells[len(titles) :])
        by_title = dict(zip(titles, cells, strict=False))
        student = _tidy_name(by_title.get(STUDENT, ""))
        answers = {name: by_title.get(name, "") for name in columns}
        entries.append(Entry(line, student, answers, SHIFTED if is_shifted else ""))
    return entries


def _read_table(path: Path) -> CellTable:
    """Return the one table in a file that has a column `student`. Titles may stand above it."""
    raw, ending = contents(path)
    if ending in (".xlsx", ".xlsm"):
        tables = workbook_tables(raw, _is_header)
        if len(tables) != 1:
            which = f"The sheets {listed(tables)} each have" if tables else "None of its sheets has"
            raise InputError(f"{which} a column {STUDENT}. Exactly one must.")
        return next(iter(tables.values()))

    table = csv_table(raw, _DELIMITERS, _is_header)
    if table is None:
        raise InputError(f"It has no column {STUDENT}. Put that word above the names.")
    return table


def _is_header(cells: list[str]) -> bool:
    return any(_column_name(cell) == STUDENT for cell in cells)


def _column_name(cell: str) -> str:
    name = cell.strip("# \u200b\ufeff").casefold()
    return _ASKS_BY_SYMBOL.get(name, name)


def _tidy_name(cell: str) -> str:
    """Compose a name's accents, and drop its invisible characters and spare blanks."""
    composed = unicodedata.normalize("NFC", cell)
    visible = re.sub("[\u200b\ufeff]", "", composed)
    return " ".join(visible.split())


def _student_rows(table: CellTable) -> list[Row]:
    """Return the rows without any repeat of the header, which tables pasted together have."""
    rows = []
    for line, cells in table.rows:
        if cells == table.header.cells:
            continue
        if table.delimiter and len(cells) > len(table.header.cells):
            cells = _rejoin_vectors(cells, table.delimiter)
        rows.append(Row(line, cells))
    return rows


def _rejoin_vectors(cells: list[str], delimiter: str) -> list[str]:
    """Mend a vector that was typed without quotation marks, and so was cut within its brackets."""
    joined: list[str] = []
    for cell in cells:
        if joined and _has_open_bracket(joined[-1]):
            joined[-1] += f"{delimiter} {cell}"
        else:
            joined.append(cell)
    return cells if _has_open_bracket(joined[-1]) else joined


def _has_open_bracket(text: str) -> bool:
    opened = sum(text.count(bracket) for bracket in "([{")
    closed = sum(text.count(bracket) for bracket in ")]}")
    return opened > closed
