"""Where a table's title and header end, and its rows begin.

A line that holds a number is left out only if a header stands below it, or if it is the header.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from qpsvm.data.reading.cells import MISSING, is_number, is_text
from qpsvm.data.reading.examples import LABEL_NAMES, Schema, named, numbered
from qpsvm.data.reading.grids import Grid, has_numbers
from qpsvm.data.reading.obstacles import DoubtError, Remedy
from qpsvm.data.reading.sheet import Sheet
from qpsvm.data.selection import Selection
from qpsvm.data.settings import (
    MIN_NUMBERED_COLUMNS,
    MIN_ROWS_TO_SPOT_HEADER,
    SAMPLE_ROWS,
)
from qpsvm.data.spreadsheets import Row
from qpsvm.errors import InputError
from qpsvm.rendering.text import counted


def sheet(grid: Grid, selection: Selection, like: Schema | None, task: str) -> Sheet:
    """Find the header and the rows, and refuse a row of another length.

    The rows are split into `above`, which holds any titles, header and units, and the `body` of
    data. The header is sought in `above`, then in the first row of the body, and last among the `#`
    comments.

    When a test file is read, `like` describes its training file, and otherwise it is None. `task`
    says what y holds. If that is "nothing", no label is needed, and one column is enough.
    """
    rows = grid.rows
    unit = grid.unit
    if not rows:
        raise InputError("It has no rows of data.")
    if grid.names is not None:
        return _rectangle(grid.names, rows, grid, [])

    is_lone_row_of_words = like is not None and bool(like.nominal) and len(rows) == 1
    width = (
        _length(rows[0]) if is_lone_row_of_words else _width(rows, 1 if task == "nothing" else 2)
    )
    label_names = list(LABEL_NAMES)
    if selection.label and is_text(selection.label):
        label_names.append(selection.label)
    is_numeric = has_numbers(rows)
    if is_numeric:
        start = _start(rows, width)
        if selection.encodes:  # then rows without a number may be data too
            start = next(
                (i for i in range(start) if _resembles_rows_below(rows[i], rows[i + 1 :])), start
            )
    else:
        start = _start_of_words(rows, width, selection.header, label_names, like, unit)
    above = rows[:start]
    body = rows[start:]

    header = None
    if selection.header is False:
        # There is no header, so the full rows just above the body are data too.
        while above and _fits(above[-1], width) and all(above[-1].cells[1:width]):
            body.insert(0, above.pop())
    else:
        candidates = [row for row in above if _fits(row, width, may_lack_one=True)]
        header = _best_header(candidates, label_names)
        if selection.header and width == 1 and candidates:
            header = candidates[-1]  # a lone word, which would otherwise be taken for a title
        may_be_first_row = header is None and is_numeric
        if may_be_first_row and (
            selection.header or _is_header(body, width, label_names, like, unit)
        ):
            header = body.pop(0)
        if header is None:
            if above and _length(above[-1]) > 1:
                raise _ragged(above[-1], width, unit, "If it is only a title, add --no-header.")
            comments = [row for row in grid.comments if body and row.line < body[0].line]
            header = _best_header([row for row in comments if len(row.cells) == width], label_names)

    notes = [] if header is None else [f"header on {unit} {header.line}"]
    if skipped := sorted(row.line for row in (*above, *grid.comments) if row is not header):
        notes.append(f"{numbered(unit, skipped)} skipped as title or comment")
    names = [] if header is None else header.cells[:width]
    # R's header lacks the first name, and without a header all are lacking.
    unnamed = [""] * (width - len(names))
    return _rectangle(unnamed + names, body, grid, notes)


def _length(row: Row) -> int:
    """Return the number of cells, less the empty ones at the end."""
    length = len(row.cells)
    while length > 0 and not row.cells[length - 1]:
        length -= 1
    return length


def _fits(row: Row, width: int, may_lack_one: bool = False) -> bool:
    """Whether a row has `width` cells. R's header lacks one, that above the row names."""
    least = width - 1 if may_lack_one else width
    return len(row.cells) >= least and not any(row.cells[width:])


def _width(rows: list[Row], least: int) -> int:
    """Return the table's number of columns, and refuse fewer than `least`.

    It is the commonest length of the rows that hold a number, or if none does, of the rows after
    the first. Columns at the end do not count if they are empty in all rows of that length.
    """
    lengths = Counter(len(row.cells) for row in rows if any(map(is_number, row.cells)))
    lengths = lengths or Counter(len(row.cells) for row in rows[1:])
    if not lengths:
        raise InputError(
            f"It has no row of numbers. It begins with {' '.join(rows[0].cells)[:40]!r}."
        )
    usual = max(lengths, key=lambda length: (lengths[length], length))
    width = max(_length(row) for row in rows if len(row.cells) == usual)
    if width < least:
        raise InputError(
            "It has only one column. Give each row its features and a label, separated by "
            "commas, semicolons, tabs or spaces, or name a file of labels with --labels."
        )
    return width


def _start(rows: list[Row], width: int) -> int:
    """Return the place of the first row that could be data, even damaged data.

    That is the first row with numbers in most numeric columns, or a row just above it.
    """
    sample = [row.cells for row in rows[:SAMPLE_ROWS] if _fits(row, width)]
    sample = sample[len(sample) // 2 :]  # the first half may hold a title
    numeric_columns = [j for j in range(width) if any(is_number(cells[j]) for cells in sample)]

    def is_data(row: Row) -> bool:
        if not _fits(row, width):
            return False
        numbers = sum(is_number(row.cells[j]) for j in numeric_columns)
        return 2 * numbers > len(numeric_columns)

    def could_be_data(row: Row) -> bool:
        if has_numbers([row]):
            return True
        if not _fits(row, width):
            return any(row.cells == cells[-1:] for cells in sample)  # a label alone
        features = [row.cells[j] for j in numeric_columns]
        words = sum(map(is_text, features))
        if words == 0 and any(features):  # the features are marked as missing
            return True
        return words <= 1 and _shares_text(row.cells, sample)

    start = next((i for i, row in enumerate(rows[:SAMPLE_ROWS]) if is_data(row)), None)
    if start is None:
        start = next(i for i, row in enumerate(rows) if has_numbers([row]))
    while start > 0 and could_be_data(rows[start - 1]):
        start -= 1
    return start


def _start_of_words(
    rows: list[Row],
    width: int,
    has_header: bool | None,
    label_names: list[str],
    like: Schema | None,
    unit: str,
) -> int:
    """Return the place of the first row of data in a table without numbers.

    If `has_header` is None, the first row below any title is judged by its words. In a test file,
    it is a header if it has at least half of the names that the training file `like` uses. In any
    other file, it is data if each word comes again in its column. It is a header if none does,
    and either many rows follow or it has a label's name. Otherwise the user is asked.
    """
    top = next(i for i, row in enumerate(rows) if _length(row) >= min(width, 2))
    first = rows[top]
    below = rows[top + 1 :]
    recurs = _recurring(first, below)
    if has_header is None and like is not None:
        # A header that lacks a name must not pass for a row, so half of the names suffice.
        names = [like.columns[j] for j in like.used]
        has_header = any(names) and 2 * len(named(names, *first.cells)) >= len(names)
    elif has_header is None and not all(recurs):
        has_evidence = len(below) >= MIN_ROWS_TO_SPOT_HEADER or named(first.cells, *label_names)
        if any(recurs) or not has_evidence:
            raise _header_or_data(first, width, unit)
        has_header = True
    return top + 1 if has_header else top


def _recurring(row: Row, below: list[Row]) -> list[bool]:
    """Return, for each cell that is not missing, whether its column holds it again."""
    cells = [(j, cell) for j, cell in enumerate(row.cells) if cell not in MISSING]
    return [any(_has_at(other.cells, j, cell) for other in below) for j, cell in cells]


def _has_at(cells: list[str], j: int, text: str) -> bool:
    return j < len(cells) and cells[j] == text


def _resembles_rows_below(row: Row, below: list[Row]) -> bool:
    """Whether a row is as long as the next, and most of its cells come again in their columns."""
    recurs = _recurring(row, below)
    return 2 * sum(recurs) > len(recurs) and len(row.cells) == len(below[0].cells)


def _header_or_data(row: Row, width: int, unit: str) -> DoubtError:
    return DoubtError(
        f"The first row ({unit} {row.line}: {' '.join(row.cells[:width])[:40]!r}) may be a header "
        "or data. Say which, with --header or --no-header.",
        Remedy({"header": True}, "that row is a header"),
        Remedy({"header": False}, "that row is data"),
    )


def _shares_text(cells: list[str], others: Sequence[list[str]]) -> bool:
    """Whether a word stands in the same column of a row with numbers, as a class's name does."""
    words = [(j, cell) for j, cell in enumerate(cells) if is_text(cell)]
    return any(
        _has_at(other, j, word) and any(map(is_number, other))
        for other in others
        for j, word in words
    )


def _best_header(candidates: list[Row], label_names: list[str]) -> Row | None:
    """Choose among rows of names, units and titles.

    A row with a label's name is preferred, then one with more distinct words, then a later one.
    """

    def names_a_label(row: Row) -> bool:
        return bool(named(row.cells, *label_names))

    def merit(row: Row) -> tuple[bool, int, int]:
        words = set(filter(is_text, row.cells))
        return names_a_label(row), len(words), row.line

    eligible = [
        row
        for row in candidates
        if _length(row) > 1 and (names_a_label(row) or not has_numbers([row]))
    ]
    return max(eligible, key=merit, default=None)


def _is_header(
    body: list[Row], width: int, label_names: list[str], like: Schema | None, unit: str
) -> bool:
    """Whether the first row, though it holds numbers, names the columns. In doubt, ask the user."""
    first = body[0].cells[:width]
    below = [row.cells[:width] for row in body[1:]]
    if not below or len(first) < width or _shares_text(first, below):
        return False
    if like is not None and any(like.columns) and set(like.columns) <= set(first):
        return True
    label_columns = named(first, *label_names)
    for j in label_columns:
        is_above_number = j < len(below[0]) and is_number(below[0][j])
        if len(first[j]) > 1 or is_above_number:  # a lone y above words may mean yes
            return True
    numbers = [cell for cell in first if is_number(cell)]
    if _is_pandas_header(first, numbers, below):
        return True
    if like is not None:
        return False

    counts_from_zero = len(numbers) > 1 and numbers == _numerals(0, len(numbers))
    counts_from_one = len(numbers) >= MIN_NUMBERED_COLUMNS and numbers == _numerals(1, len(numbers))
    if counts_from_zero or counts_from_one or label_columns or _has_unique_label(first, below):
        raise _header_or_data(body[0], width, unit)
    return False


def _numerals(start: int, length: int) -> list[str]:
    """Return `length` consecutive whole numbers as cells, such as ["0", "1", "2"]."""
    return [str(number) for number in range(start, start + length)]


def _is_pandas_header(first: list[str], numbers: list[str], below: list[list[str]]) -> bool:
    """Whether the `numbers` of the first row are surely pandas' names 0, 1, 2, … for columns."""
    patterns = []
    if len(numbers) > 1:
        patterns.append(_numerals(0, len(numbers)))
    if len(numbers) > 2:  # a label that was joined to the features is called 0 as well
        features = _numerals(0, len(numbers) - 1)
        patterns += [[*features, "0"], ["0", *features]]
    if numbers not in patterns:
        return False
    has_row_names = not first[0] and all(cells[0] for cells in below)
    if len(numbers) >= MIN_NUMBERED_COLUMNS or has_row_names:
        return True
    sample = (cell for cells in below[:SAMPLE_ROWS] for cell in cells)
    has_whole_numbers = any(cell.lstrip("+-").isdigit() for cell in sample)
    return len(numbers) > 2 and not has_whole_numbers


def _has_unique_label(first: list[str], below: list[list[str]]) -> bool:
    """Whether the first row of many is the only one whose last cell no other row has."""
    if len(below) < MIN_ROWS_TO_SPOT_HEADER or first[-1] in MISSING:
        return False
    counts = Counter(cells[-1] for cells in below)
    return first[-1] not in counts and min(counts.values()) > 1


def _rectangle(names: list[str], body: list[Row], grid: Grid, notes: list[str]) -> Sheet:
    if not body:
        raise InputError("It has a header, but no rows of data.")
    cells = np.empty((len(body), len(names)), dtype=object)
    for i, row in enumerate(body):
        if not _fits(row, len(names)):
            raise _ragged(row, len(names), grid.unit, "If it is a remark, begin it with '# '.")
        cells[i] = row.cells[: len(names)]
    return Sheet(names, cells, np.array([row.line for row in body]), notes, grid.declared)


def _ragged(row: Row, width: int, unit: str, otherwise: str) -> InputError:
    length = len(row.cells) if len(row.cells) < width else _length(row)
    return InputError(
        f"{unit.capitalize()} {row.line} ({' '.join(row.cells)[:40]!r}) has "
        f"{counted(length, 'cell')}, but the table has {counted(width, 'column')}. Give every "
        f"row the same number, and quote a cell that holds the separator. {otherwise}"
    )
