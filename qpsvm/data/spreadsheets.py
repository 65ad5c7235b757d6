"""CSV files in any delimiter, and xlsx workbooks, cut into rows of cells that hold text.

Data files, rosters and an exam's answers are all cut here. What a cell means is left to the caller.
"""

from __future__ import annotations

import csv
import datetime
import io
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from qpsvm.data.reading.source import decoded_lines, failing_as, refuse_large_archive

CODE_FENCE = "```"
"""Begins the lines that Markdown puts above and below a table, which are pasted along with it."""


class Row(NamedTuple):
    line: int
    """The number of its line in a text, or of its row in a sheet, counted from 1."""
    cells: list[str]


class CellTable(NamedTuple):
    """A header, and the rows below it that hold anything."""

    header: Row
    rows: list[Row]
    delimiter: str | None
    """None for a sheet of a workbook."""


HeaderTest = Callable[[list[str]], bool]
"""Says of a row's cells whether they are the header. The rows above the header are skipped."""


def csv_table(
    raw: bytes, delimiters: str, is_header: HeaderTest, *, verbatim: bool = False
) -> CellTable | None:
    """Return the table in a text file, or None if no delimiter yields a header.

    The delimiter that gives the header the most cells is taken, and of several such the first.
    A row that spans several lines gets the number of the last.

    Cells lose their padding, code fences are skipped, and a quotation mark that is never closed is
    refused. `verbatim` turns those three off, for a program's export that will be written back.

    >>> csv_table(b"Marks\\nname;mark\\nAda; 1,5", ",;", lambda cells: "name" in cells).rows
    [Row(line=3, cells=['Ada', '1,5'])]
    """
    lines = decoded_lines(raw, None)
    if not verbatim:
        lines = without_code_fences(lines)

    tables = []
    with failing_as("It is not CSV"):
        for delimiter in delimiters:
            rows = _csv_rows(lines, delimiter, verbatim)
            table = _from_header(rows, is_header, delimiter)
            if table is not None:
                tables.append(table)
    if not tables:
        return None

    widest = max(tables, key=lambda table: len(table.header.cells))
    if not verbatim:
        _refuse_open_quotation(lines, widest)
    return widest


def workbook_tables(raw: bytes, is_header: HeaderTest) -> dict[str, CellTable]:
    """Return the table of each sheet that has a header, by the sheet's title.

    Each cell is given as it was typed, as far as the workbook knows.
    """
    tables = {}
    with (
        opened_workbook(raw, data_only=True) as results,
        opened_workbook(raw, data_only=False) as formulas,
    ):
        for sheet in results.worksheets:
            rows = _rows_as_typed(sheet, formulas[sheet.title])
            table = _from_header(rows, is_header, None)
            if table is not None:
                tables[sheet.title] = table
    return tables


def csv_reader(lines: Iterable[str], delimiter: str, **dialect: Any) -> Any:
    """Return a `csv.reader` of lines that have lost their ends. A quoted cell may span lines."""
    ended_lines = (line + "\n" for line in lines)
    return csv.reader(ended_lines, delimiter=delimiter, **dialect)


@contextmanager
def opened_workbook(raw: bytes, **options: bool) -> Iterator[Any]:
    """Open an xlsx file with these options of openpyxl. Any damage is raised as an InputError."""
    from openpyxl import load_workbook  # type: ignore[import-untyped, unused-ignore]

    with failing_as("It is not a whole xlsx workbook"):
        refuse_large_archive(raw)
        with closing(load_workbook(io.BytesIO(raw), **options)) as workbook:
            yield workbook


def without_code_fences(lines: list[str]) -> list[str]:
    """Empty the lines that are code fences, so that the other lines keep their numbers."""
    return ["" if line.startswith(CODE_FENCE) else line for line in lines]


def _csv_rows(lines: list[str], delimiter: str, verbatim: bool) -> list[Row]:
    reader = csv_reader(lines, delimiter, skipinitialspace=not verbatim)
    rows = []
    for cells in reader:
        if not verbatim:
            cells = [cell.strip() for cell in cells]
        rows.append(Row(reader.line_num, cells))
    return rows


def _from_header(
    rows: Sequence[Row], is_header: HeaderTest, delimiter: str | None
) -> CellTable | None:
    filled_rows = [row for row in rows if "".join(row.cells).strip()]
    for position, row in enumerate(filled_rows):
        if is_header(row.cells):
            return CellTable(row, filled_rows[position + 1 :], delimiter)
    return None


def _refuse_open_quotation(lines: list[str], table: CellTable) -> None:
    """Raise InputError if a cell spans lines and its row's quotation marks are malformed.

    A quotation mark that is left open swallows the line's end, and any rows below, into one cell.
    To tell that from a cell that is meant to span lines, the row's own lines are read once more,
    strictly.
    """
    delimiter = str(table.delimiter)
    first_line = 0
    for row in [table.header, *table.rows]:
        own_lines = lines[first_line : row.line]
        with_padding = itertools.chain(*csv_reader(own_lines, delimiter, skipinitialspace=True))
        if any("\n" in cell for cell in with_padding):
            reader = csv_reader(own_lines, delimiter, skipinitialspace=True, strict=True)
            with failing_as(f"A quotation mark on or above line {row.line} is not closed"):
                list(reader)
        first_line = row.line


def _rows_as_typed(results: Any, formulas: Any) -> list[Row]:
    """Return the rows of a sheet, which was opened once for its results and once for formulas."""
    rows = []
    for line, cells in enumerate(results.iter_rows(), 1):
        texts = []
        for cell in cells:
            value = cell.value
            if value is None:  # the cell is empty, or its formula has no stored result
                value = formulas[cell.coordinate].value
            texts.append(_as_typed(value))
        rows.append(Row(line, texts))
    return rows


def _as_typed(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime.date):
        return f"{value:%Y-%m-%d}"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value).strip()
