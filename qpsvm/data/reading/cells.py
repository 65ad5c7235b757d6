"""What the text of a cell means."""

from __future__ import annotations

import math
import re
import sys
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from qpsvm.arithmetic.numbers import Array, fraction
from qpsvm.data.reading.examples import Label
from qpsvm.data.reading.obstacles import DoubtError, Remedy
from qpsvm.data.settings import CELLS_PER_BATCH

MISSING = frozenset(
    ["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "-nan", "NULL", "null"]
)
"""The spellings of a cell that has no value."""

MISSING_VALUE = "?"
"""What every missing cell of an encoded column becomes with --missing-as-value."""

ERROR_CELL = re.compile(r"#N/A|#[A-Z/0]+[!?]")
"""What a spreadsheet shows for a formula that fails."""

_TRUTH_VALUES = {"true": 1.0, "false": 0.0}

_LARGEST_NUMERIC_LABEL = 2**53
"""Labels from this size on stay text, since two of them may round to one float."""

_MARKS = {"point": ".", "comma": ","}
_EXPONENT = r"(?:[eE][+\-−]?\d+)?"
_NUMBER = {
    "point": re.compile(rf"[+\-−]?(?:\d+(?:\.\d*)?|\.\d+){_EXPONENT}"),
    "comma": re.compile(rf"[+\-−]?(?:\d+(?:,\d+)?|,\d+){_EXPONENT}"),
}
"""A number with each decimal mark, such as -1.5e3 or -1,5e3."""

_GROUPED_NUMBER = {
    "point": re.compile(r"[+\-−]?[1-9]\d{0,2}(?:[,\s]\d{3})+(?:\.\d*)?"),
    "comma": re.compile(r"[+\-−]?[1-9]\d{0,2}(?:[.\s]\d{3})+(?:,\d+)?"),
}
"""A number whose thousands are separated, such as 1,234.5 or 1.234,5."""

_AMBIGUOUS_NUMBER = re.compile(r"[+\-−]?[1-9]\d{0,2}[.,]\d{3}")
"""A number such as 1,234, whose mark may stand for decimals or for thousands."""

_TO_PYTHON = {
    "point": str.maketrans({"−": "-", ",": None}),
    "comma": str.maketrans({"−": "-", ",": ".", ".": None}),
}
"""The changes of characters after which `float` reads a number."""


@dataclass(frozen=True)
class Notation:
    """How a file writes numbers.

    >>> Notation("comma").number("-1,5"), Notation().number("1/3"), Notation().label("+1.0")
    (-1.5, Fraction(1, 3), 1)
    """

    decimal: str = "point"
    grouped: bool = False
    """Whether the other mark, or a space, may separate thousands."""

    def number(self, cell: str) -> float | Fraction | None:
        """Return a cell's number, NaN if it is missing, or None if it is text."""
        if _NUMBER[self.decimal].fullmatch(cell):
            return float(cell.translate(_TO_PYTHON[self.decimal]))
        if self.grouped and _GROUPED_NUMBER[self.decimal].fullmatch(cell):
            without_spaces = "".join(cell.split())
            return float(without_spaces.translate(_TO_PYTHON[self.decimal]))
        if cell in MISSING:
            return math.nan
        if "/" in cell:
            with suppress(ValueError):
                value = fraction(cell.replace("−", "-"))
                return value if abs(value) <= sys.float_info.max else math.inf
        return _TRUTH_VALUES.get(cell.lower())

    def numbers(self, cells: Array) -> Array:
        """Return `number` of each cell: as floats, unless one is a fraction or text."""
        batches = [self._numbers_of_batch(batch) for batch in _batches(cells)]
        return np.concatenate(batches).reshape(cells.shape)

    def _numbers_of_batch(self, cells: Array) -> Array:
        # NumPy is faster, but it also takes 1_0, inf and more spellings of NaN than `number` does.
        if self.decimal == "point" and "_" not in "".join(cells):
            with suppress(ValueError):
                floats = cells.astype(float)
                if np.isfinite(floats).all():
                    return floats
        return np.array([self.number(cell) for cell in cells])

    def label(self, cell: str) -> Label | None:
        """Return the one value that all spellings of a label share, or None if it is missing."""
        if cell in MISSING:
            return None
        value = None if cell.lower() in _TRUTH_VALUES else self.number(cell)
        if value is None or abs(float(value)) >= _LARGEST_NUMERIC_LABEL:
            return unicodedata.normalize("NFC", " ".join(cell.split()))
        return int(value) if value == int(value) else float(value)

    def target(self, cell: str) -> Label | None:
        """Return a cell's number as a feature would have it, its text, or None if it is missing."""
        if cell in MISSING:
            return None
        value = self.number(cell)
        return cell if value is None else value


def _batches(cells: Array) -> list[Array]:
    return np.split(cells.ravel(), range(CELLS_PER_BATCH, cells.size, CELLS_PER_BATCH))


_ALL_NOTATIONS = [Notation(decimal, grouped=True) for decimal in _MARKS]


def is_number(cell: str) -> bool:
    """Whether a cell is a number in any notation."""
    if _NUMBER["point"].fullmatch(cell):  # the usual case, which needs no conversion
        return True
    if cell in MISSING:
        return False
    return any(notation.number(cell) is not None for notation in _ALL_NOTATIONS)


def unquoted(cell: str) -> str:
    """Take off single quotes, as Weka and Python write them. The csv module knows only one kind."""
    is_quoted = cell.startswith("'") and cell.endswith("'") and cell.count("'") == 2
    return cell[1:-1].strip() if is_quoted else cell


def is_text(cell: str) -> bool:
    return cell not in MISSING and not is_number(cell)


def notation_of(cells: Array, usual: str, where: Callable[[int, int], str]) -> Notation | None:
    """Work out the decimal mark from the cells, or return None if no number has a mark.

    1,234.5 shows the marks for both thousands and decimals, and 1,5 shows a decimal comma. 1,234
    could be either. If all numbers with a mark are like that, it must be the `usual` decimal mark,
    or the user is asked. `cells` is (n, d), and `where(i, j)` gives the words for a cell's place.
    """
    batches = _batches(cells)
    marks_by_batch = []
    for batch in batches:
        text = "".join(batch)
        marks_by_batch.append({mark for mark in ".," if mark in text})

    def cells_with(*marks: str) -> Iterator[tuple[int, str]]:
        """Yield the place in the flattened table, and the text, of each cell with these marks."""
        for k, batch in enumerate(batches):
            if not marks_by_batch[k].issuperset(marks):
                continue
            for place, cell in enumerate(batch, k * CELLS_PER_BATCH):
                if all(mark in cell for mark in marks):
                    yield place, cell

    for _, cell in cells_with(".", ","):
        for notation in _ALL_NOTATIONS:
            if notation.number(cell) is not None:
                return notation
    doubtful: dict[str, tuple[int, int]] = {}
    for decimal, mark in _MARKS.items():
        for place, cell in cells_with(mark):
            if _AMBIGUOUS_NUMBER.fullmatch(cell):
                doubtful.setdefault(decimal, divmod(place, cells.shape[1]))
            elif _NUMBER[decimal].fullmatch(cell):
                return Notation(decimal)
    for decimal, (i, j) in doubtful.items():
        if decimal != usual:
            raise doubtful_mark(
                f"The {decimal} in {cells[i, j]!r} ({where(i, j)}) may mark decimals or thousands."
            )
    return Notation(usual) if doubtful else None


def doubtful_mark(cause: str) -> DoubtError:
    """Return the error that asks for the decimal mark."""
    return DoubtError(
        f"{cause} Name the decimal mark: --decimal point or --decimal comma.",
        *(Remedy({"decimal": mark}, f"a {mark} marks decimals") for mark in _MARKS),
    )
