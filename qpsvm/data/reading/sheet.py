"""A table's rectangle of cells, and what messages call its columns and cells."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from qpsvm.arithmetic.numbers import Array
from qpsvm.data.reading.examples import find_column, named
from qpsvm.data.settings import (
    MAX_NAME_LENGTH,
)


@dataclass(frozen=True, eq=False)
class Sheet:
    """A rectangle of cells. Its `names` are empty where no header gives one."""

    names: list[str]
    cells: Array
    """(rows, columns) of text."""
    lines: Array
    """(rows,) the number of each row in the file."""
    notes: list[str]
    declared: Mapping[int, tuple[str, ...]]
    """The values of each column that the format declares nominal."""

    def find(self, option: str, name: str) -> int:
        """Return the column that an option names."""
        return find_column(option, name, self.names, len(self.names))

    def describe(self, j: int) -> str:
        """Return a column's number and any name, for a message."""
        return f"column {j} ({self.title(j)})" if self.names[j] else f"column {j}"

    def title(self, j: int) -> str:
        """Return a column's name, or else its number, for a message."""
        return repr(self.names[j][:MAX_NAME_LENGTH]) if self.names[j] else f"column {j}"

    def handle(self, j: int) -> str:
        """Return what to call a column in a command: its name if that is fit, else its number."""
        name = self.names[j]
        if 0 < len(name) <= MAX_NAME_LENGTH and name.isprintable() and self.names.count(name) == 1:
            return name
        # If another column is called by this one's number, count from the end.
        return str(j - len(self.names)) if named(self.names, str(j)) else str(j)


@dataclass(frozen=True)
class Places:
    """How messages name the columns in use, of which the kth stands at `used[k]` in the file."""

    table: Sheet
    used: list[int]
    unit: str

    def column(self, k: int) -> str:
        return self.table.describe(self.used[k])

    def handle(self, k: int) -> str:
        return self.table.handle(self.used[k])

    def cell(self, i: int, k: int) -> str:
        return f"{self.unit} {self.table.lines[i]}, {self.column(k)}"
