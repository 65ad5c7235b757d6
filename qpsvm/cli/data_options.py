"""The options that say which part of a file is the data."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from qpsvm.cli.options import text

if TYPE_CHECKING:
    from qpsvm.data.selection import Selection

DataFile = Annotated[
    Path,
    Argument(metavar="DATA", help="CSV, LIBSVM, ARFF, xlsx, mat or npz; - reads standard input."),
]


@dataclass(frozen=True)
class DataOptions:
    label: Annotated[
        str | None,
        text("--label", "NAME|INDEX", "The label column: y, label, class, target or the last."),
    ] = None
    ignore: Annotated[
        list[str] | None, text("--ignore", "NAME|INDEX", "A column to leave out (repeatable).")
    ] = None
    positive: Annotated[
        str | None, text("--positive", "CLASS", "Solve for this class against the rest.")
    ] = None
    classes: Annotated[
        tuple[str, str] | None, text("--classes", "A B", "Keep these two classes alone.")
    ] = None
    drop_missing: Annotated[
        bool, Option("--drop-missing", help="Leave out rows that have a missing cell.")
    ] = False
    header: Annotated[
        bool | None,
        Option("--header/--no-header", help="Whether the first row is names.", show_default=False),
    ] = None
    decimal: Annotated[str | None, text("--decimal", "MARK", "point or comma.")] = None
    encoding: Annotated[
        str | None, text("--encoding", "NAME", "If not UTF-8, UTF-16 or Windows-1252.")
    ] = None
    base: Annotated[int | None, text("--base", "0|1", "The first index of a LIBSVM file.")] = None
    sheet: Annotated[str | None, text("--sheet", "NAME", "The sheet of a workbook.")] = None

    def selection(self) -> Selection:
        from qpsvm.data.selection import Selection

        return Selection(**{**vars(self), "ignore": tuple(self.ignore or ())})
