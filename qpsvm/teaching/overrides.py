"""`overrides.csv`: the scores that the teacher gives by hand, for homework and for exams.

The file lies in the folder of marks, and belongs to the teacher. Every run reads it anew, and lays
it over the marks that qpsvm worked out. So deleting a line brings the automatic mark back.
"""

from __future__ import annotations

import contextlib
import difflib
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from qpsvm.data.labels import listed
from qpsvm.data.reading.source import contents
from qpsvm.data.spreadsheets import CellTable, csv_table
from qpsvm.errors import InputError, unknown_name
from qpsvm.rendering.spreadsheets import csv_text
from qpsvm.teaching.students import identity

OVERRIDES = "overrides.csv"
OVERRIDDEN = "overridden"
"""The gradebook's flag for a score that the teacher gave by hand."""
_COLUMNS = ("submission", "task", "score", "reason")
_DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class Override:
    """The teacher's score for one task of one student."""

    score: float
    reason: str
    """The teacher's words for the student. They may be empty."""
    line: int


def read_overrides(
    folder: Path, submissions: Collection[str], points: Mapping[str, float]
) -> dict[str, dict[str, Override]]:
    """Return the folder's overrides by submission and then by task. It need not have any.

    Parameters
    ----------
    folder
        The folder of marks.
    submissions
        The name of everybody who may have an override, as the gradebook has it.
    points
        The most that each task can earn, by its name. An exam's tasks are its asks.

    Raises
    ------
    InputError
        If any line cannot be used. The message names every such line.
    """
    file = folder / OVERRIDES
    if not os.path.lexists(file):
        return {}
    try:
        table = _read_table(file)
    except InputError as error:
        raise InputError(f"{file}: {error}", "No mark was changed.") from None
    if table is None:
        return {}

    overrides: dict[str, dict[str, Override]] = defaultdict(dict)
    faults = []
    for line, row in table.rows:
        try:
            cells = _cells_by_column(table, _with_whole_name(table, row, submissions))
            submission = _submission(cells["submission"], submissions)
            task = _task(cells["task"], points)
            score = _score(cells["score"], points[task])
            earlier = overrides[submission].get(task)
            if earlier:
                raise InputError(f"Line {earlier.line} sets the same mark. Keep one of the two.")
            overrides[submission][task] = Override(score, cells["reason"], line)
        except InputError as error:
            faults.append(f"{file}, line {line}: {error}")
    if faults:
        raise InputError("\n".join(faults), "No mark was changed.")
    return dict(overrides)


def start_overrides(folder: Path) -> None:
    """Put a file with only the header into a folder of marks, unless it has one already."""
    # The file is only a convenience, so a folder that cannot take it is no error here.
    with contextlib.suppress(OSError), (folder / OVERRIDES).open("xb") as file:
        file.write(csv_text([_COLUMNS]).encode())


def _read_table(file: Path) -> CellTable | None:
    """Return the table, with its header in lower case. An empty file has none."""
    raw, _ = contents(file)
    table = csv_table(raw, _DELIMITERS, lambda cells: "submission" in map(str.casefold, cells))
    wanted = f"Its first line must be {','.join(_COLUMNS)}."
    if table is None:
        if csv_table(raw, _DELIMITERS, lambda cells: True) is None:
            return None
        raise InputError(f"It has no column submission. {wanted}")

    titles = [cell.casefold() for cell in table.header.cells]
    while not titles[-1]:  # a spreadsheet pads the header to the width of the longest line
        titles.pop()
    for column in _COLUMNS:
        if titles.count(column) != 1:
            how_many = "more than one" if column in titles else "no"
            raise InputError(f"It has {how_many} column {column}. {wanted}")
    return table._replace(header=table.header._replace(cells=titles))


def _with_whole_name(table: CellTable, row: list[str], submissions: Collection[str]) -> list[str]:
    """Mend a name such as Doe, Jane that was typed without quotes, and so was cut at its comma."""
    place = table.header.cells.index("submission")
    pieces = row[place : place + 2]
    joined = ", ".join(pieces)
    if pieces and not _names_like(pieces[0], submissions) and _names_like(joined, submissions):
        return [*row[:place], joined, *row[place + 2 :]]
    return row


def _cells_by_column(table: CellTable, row: list[str]) -> dict[str, str]:
    """Return the cells of one line. A reason at its end may hold delimiters without quotes."""
    titles = table.header.cells
    cells = dict.fromkeys(titles, "") | dict(zip(titles, row, strict=False))
    score = cells["score"]
    reason = cells["reason"]
    if table.delimiter == "," and score.isdigit() and reason.isdigit():
        raise InputError(
            f"The score may be {score} or {score},{reason}. Write it with a decimal point, and "
            "give the reason in words."
        )

    surplus = [cell for cell in row[len(titles) :] if cell]
    if surplus and titles[-1] != "reason":
        raise InputError("It has more cells than the header. Put the reason in quotation marks.")
    cells["reason"] = f"{table.delimiter} ".join([reason, *surplus])
    return cells


def _submission(typed: str, submissions: Collection[str]) -> str:
    fitting = _names_like(typed, submissions)
    if len(fitting) > 1:
        raise InputError(f"{typed!r} may be any of {listed(fitting)}. Write it as one of those.")
    if not fitting:
        nearest = difflib.get_close_matches(typed, submissions, n=1)
        hint = f"Did you mean {nearest[0]!r}?" if nearest else "Write it as the gradebook does."
        raise InputError(f"Unknown submission {typed!r}. {hint}")
    return fitting[0]


def _task(typed: str, tasks: Collection[str]) -> str:
    """Return the task that a cell names. Where there is only one, the cell may be empty."""
    fitting = _names_like(typed, tasks) if typed else list(tasks)
    if len(fitting) != 1:
        raise unknown_name("task", typed, tasks)
    return fitting[0]


def _names_like(typed: str, names: Iterable[str]) -> list[str]:
    """Return the name that is spelt just so, or else those that differ only in case or spacing."""
    alike = [name for name in names if identity(name) == identity(typed)]
    return [typed] if typed in alike else alike


def _score(typed: str, points: float) -> float:
    """Read a score from 0 to `points`, with a decimal point or a decimal comma."""
    decimal = typed.replace(",", ".")
    if not re.fullmatch(r"\+?(?:\d+\.?\d*|\.\d+)", decimal) or float(decimal) > points:
        raise InputError(f"The score must be a number from 0 to {points:g}, not {typed!r}.")
    may_be_thousands = re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", decimal)
    if may_be_thousands and int(decimal.replace(".", "")) <= points:
        raise InputError(f"The score {typed!r} may or may not be in thousands. Write it plainly.")
    return float(decimal)
