"""`--roster` and `--column`, which `grade` and `mark` share."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from qpsvm.errors import InputError

if TYPE_CHECKING:
    from qpsvm.teaching.course_systems.rosters import Roster

RosterFile = Annotated[
    Path | None,
    Option(
        "--roster",
        metavar="FILE",
        help="Canvas's or Moodle's export of the class: write its grades to import.",
    ),
]
RosterColumn = Annotated[
    str | None, Option("--column", metavar="NAME", help="The roster's column for these grades.")
]


def requested_roster(file: Path | None, column: str | None, out: Path | None) -> Roster | None:
    """Return the roster that the two options name, if they name one."""
    from qpsvm.teaching.course_systems.rosters import IMPORT_FILE, read_roster

    if file is None:
        if column is not None:
            raise InputError("--column names a column of the roster. Give --roster too.")
        return None
    if out and file.resolve() == (out / IMPORT_FILE).resolve():
        raise InputError(f"The grades would overwrite {file}. Give the system's own export.")
    return read_roster(file, column)


def report_import(roster: Roster | None, out: Path, points: float) -> list[tuple[str, str]]:
    """Return the report's line on the file to import. Without a roster, warn of an old file."""
    from qpsvm.rendering.text import label
    from qpsvm.teaching.course_systems.rosters import IMPORT_FILE

    if roster is None:
        if (out / IMPORT_FILE).exists():
            print(f"Warning: {IMPORT_FILE} was not updated. Give --roster again.", file=sys.stderr)
        return []
    column = label(roster.header[roster.column])
    about = f'{out / IMPORT_FILE}, into {roster.system}\'s column "{column}"'
    if roster.maximum and roster.maximum != points:
        about += f", scaled from {points:g} points to its {roster.maximum:g}"
    return [("To import", about)]
