"""The options that say which part of a file is the data."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from qpsvm.cli.options import text

if TYPE_CHECKING:
    from qpsvm.data.files import Selection

DataFile = Annotated[Path, Argument(metavar="DATA", help="A data file, such as CSV or LIBSVM.")]


@dataclass(frozen=True)
class DataOptions:
    label: Annotated[str | None, text("--label", "NAME|INDEX", "The label column.")] = None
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

    def selection(self) -> Selection:
        from qpsvm.data.files import Selection

        return Selection(**{**vars(self), "ignore": tuple(self.ignore or ())})
