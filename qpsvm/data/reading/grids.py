"""A data file's delimited text or workbook as a grid of cells.

A data file may have no header, so its delimiter and its sheet are chosen by where the numbers are.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, islice
from typing import Any, NamedTuple

from qpsvm.data.labels import listed
from qpsvm.data.reading.cells import ERROR_CELL, doubtful_mark, is_number, is_text, unquoted
from qpsvm.data.reading.source import refuse_large_table
from qpsvm.data.selection import Selection
from qpsvm.data.settings import SAMPLE_ROWS
from qpsvm.data.spreadsheets import Row, csv_reader, opened_workbook, without_code_fences
from qpsvm.errors import InputError

_DELIMITERS = "\t;|, "
"""An earlier one is less likely to stand inside a cell. The space stands for any run of blanks."""

_QUOTED_CELL = re.compile(rf'(?<![^{_DELIMITERS}])"((?:[^"]|"")*+)"(?![^{_DELIMITERS}])')
"""Text in quotation marks, with a delimiter or an end of the line on each side."""


@dataclass(frozen=True)
class Grid:
    """The cells of a file, before it is known which rows are data."""

    rows: list[Row]
    """The rows that are not empty, with no padding in their cells."""
    comments: Sequence[Row] = ()
    names: list[str] | None = None
    """The columns' names, in a format that declares them."""
    declared: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    """The values of each column that such a format declares nominal."""
    unit: str = "line"
    """What a message calls a row."""
    decimal: str = "point"
    """The decimal mark that such a file usually has."""


def delimited(lines: list[str], selection: Selection, task: str) -> Grid:
    """Cut up CSV and its relatives.

    The `task` "nothing" means that the table has no labels or targets, as for a one-class problem.
    Only then may it have a single column, so that a line such as 1,5 could be one number.
    """
    lines = without_code_fences(lines)
    if task == "nothing" and _is_one_column_with_commas(lines, selection.decimal):
        delimiter = ";"  # which leaves such lines whole
    else:
        delimiter = _delimiter(lines, selection.decimal)
    comments = []
    for i, line in enumerate(lines):
        cells = _cells_of_comment(line, delimiter)
        if cells is not None:
            comments.append(Row(i + 1, cells))
            lines[i] = ""
    usual_mark = "comma" if delimiter == ";" else "point"
    return Grid(cut(lines, delimiter), comments, decimal=usual_mark)


def _cells_of_comment(line: str, delimiter: str) -> list[str] | None:
    """Return the words of a comment, which may be a header. Return None for any other line."""
    text = line.lstrip()
    if not text.startswith("#"):
        return None
    cells = _cells(text.lstrip("#").lstrip(" "), delimiter)
    # A row of data may begin with a cell such as #N/A or #12.
    begins_with_cell = re.match(r"#[^\s#]", text) and any(map(is_number, cells[1:]))
    if ERROR_CELL.match(text) or begins_with_cell:
        return None
    if len(cells) < 2 or delimiter == " ":
        return re.findall(r"[^\s,;#]+", text)
    return cells


def _delimiter(lines: list[str], decimal: str | None) -> str:
    """Return the first delimiter that yields numbers, unless a later one is better in all ways.

    In a table of words alone, return the first that cuts most lines. `csv.Sniffer` is of no use
    here: it counts characters, and so takes a decimal comma for a delimiter.
    """
    content = (line for line in lines if line.strip(_DELIMITERS)[:1] not in ("", "#"))
    sample = list(islice(content, SAMPLE_ROWS))
    # Only the second half of the sample is used, since the first may hold a title.
    sample = [_without_quoted_text(line) for line in sample[len(sample) // 2 :]]
    best: _Trial | None = None
    for delimiter in _DELIMITERS:
        trial = _tried(sample, delimiter)
        if trial is not None and (best is None or trial.is_better_than(best)):
            best = trial
    delimiter = "," if best is None else best.delimiter
    if delimiter == "," and decimal != "point" and _has_spaces_and_decimal_commas(sample):
        if decimal is None:
            raise doubtful_mark(
                f"In lines such as {sample[-1][:40]!r}, a comma may mark decimals or separate "
                "cells."
            )
        return " "
    return delimiter


def _without_quoted_text(line: str) -> str:
    """Shorten each quoted text to one character, since nothing inside quotes is a delimiter."""

    def shortened(quoted: re.Match[str]) -> str:
        return "…" if is_text(quoted[1].strip()) else quoted[0]

    return _QUOTED_CELL.sub(shortened, line)


class _Trial(NamedTuple):
    """How many cells of numbers and of text a delimiter makes of some lines."""

    delimiter: str
    numbers: int
    texts: int
    is_ragged: bool

    def is_better_than(self, other: _Trial) -> bool:
        """Whether this delimiter yields more numbers, and fewer texts if the other yields numbers.

        One that gives rows of unequal length never beats one that does not.
        """
        if self.is_ragged and not other.is_ragged:  # as when blanks cut up sentences
            return False
        return self.numbers > other.numbers and (self.texts < other.texts or other.numbers == 0)


def _tried(lines: list[str], delimiter: str) -> _Trial | None:
    """Return what a delimiter makes of the lines, or None if it leaves most of them whole."""
    rows = []
    for line in lines:
        first_cells = _cells(line, delimiter)[:SAMPLE_ROWS]  # that limit serves for columns too
        rows.append([unquoted(cell) for cell in first_cells])
    cut_rows = [row for row in rows if len(row) > 1]
    if not rows or 2 * len(cut_rows) < len(rows):
        return None
    return _Trial(
        delimiter,
        numbers=sum(is_number(cell) for row in cut_rows for cell in row),
        texts=sum(is_text(cell) for row in rows for cell in row),
        is_ragged=len({len(row) for row in rows}) > 1,
    )


def _is_one_column_with_commas(lines: list[str], decimal: str | None) -> bool:
    """Whether lines such as 1,5 hold one number each. They do only if --decimal says so.

    Without that option, an error asks for it if a lone name stands above the lines, or if one of
    them is like 1,05.
    """
    content = [line.strip() for line in lines if line.strip()[:1] not in ("", "#")]
    body = list(dropwhile(lambda line: not is_number(line), content))
    if not any("," in line for line in body) or not all(map(is_number, body)):
        return False
    if decimal is not None:
        return decimal == "comma"
    above = content[: len(content) - len(body)]
    if above and "," not in above[-1]:
        raise doubtful_mark(
            f"Below {above[-1][:40]!r}, a comma may mark decimals or separate two columns."
        )
    for line in body:
        if re.search(r",0\d", line):
            raise doubtful_mark(
                f"In {line[:40]!r}, the comma may mark decimals or separate two columns."
            )
    return False


def _has_spaces_and_decimal_commas(sample: list[str]) -> bool:
    """Whether the lines could be like "1,5 2,25 yes"."""
    rows = [_cells(line, " ") for line in sample if any(map(str.isdigit, line))]
    with_commas = [cell for row in rows for cell in row if "," in cell]
    if not with_commas:
        return False
    return all(map(is_number, with_commas)) and all(len(row) > 1 for row in rows)


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv_reader(lines, delimiter, skipinitialspace=True)


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(_reader([line], delimiter))]
    except csv.Error:
        return [line]


def cut(lines: list[str], delimiter: str) -> list[Row]:
    """Return the rows that are not empty, with padding and quotes taken off their cells."""
    if delimiter == " ":
        refuse_large_table(sum(len(line.split()) for line in lines))
    else:
        refuse_large_table(sum(line.count(delimiter) + 1 for line in lines))
    return _filled(_rows(lines, delimiter))


def _rows(lines: list[str], delimiter: str) -> Iterator[Row]:
    has_single_quotes = any("'" in line for line in lines)
    # A blank line is added. Only a cell whose quotation mark is never closed runs on into it.
    reader = _reader([*lines, ""], delimiter)
    first_line = 1
    try:
        for cells in reader:
            spans_lines = reader.line_num > first_line
            has_no_end = reader.line_num > len(lines)
            if spans_lines and (has_no_end or _has_swallowed_a_row(cells, delimiter)):
                raise csv.Error
            cells = list(map(str.strip, cells))
            if has_single_quotes:
                cells = list(map(unquoted, cells))
            yield Row(first_line, cells)
            first_line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"A cell on line {first_line} has no end. Close its quotation mark, or remove it."
        ) from None


def _has_swallowed_a_row(cells: list[str], delimiter: str) -> bool:
    """Whether a quoted cell spans lines, and holds as many delimiters as a whole row does."""
    return any("\n" in cell and cell.count(delimiter) >= len(cells) - 1 for cell in cells)


def _filled(rows: Iterable[Row]) -> list[Row]:
    """Return the rows that are not empty, and stop at the limit on cells."""
    filled = []
    cell_count = 0
    for row in rows:
        cell_count += len(row.cells)
        refuse_large_table(cell_count)
        if any(row.cells):
            filled.append(row)
    return filled


def workbook(raw: bytes, selection: Selection) -> Grid:
    """Cut up the sheet of an xlsx file that --sheet names, or else the one that has numbers."""
    sheets = {}
    with opened_workbook(raw, read_only=True, data_only=True) as book:
        titles = [sheet.title for sheet in book.worksheets]
        for sheet in book.worksheets:
            if selection.sheet in (None, sheet.title):
                rows = _filled(_rows_of_sheet(sheet, selection.decimal))
                if rows:
                    sheets[sheet.title] = rows
    if len(sheets) > 1:
        sheets = {title: rows for title, rows in sheets.items() if has_numbers(rows)}
    if len(sheets) != 1:
        problem = "Several sheets hold numbers" if sheets else "There is no sheet with numbers"
        if selection.sheet is not None:
            problem += f" called {selection.sheet!r}"
        raise InputError(f"{problem}. Give --sheet one of {listed(sheets or titles)}.")

    (rows,) = sheets.values()
    width = max(len(row.cells) for row in rows)
    refuse_large_table(width * len(rows))
    padded = [Row(line, cells + [""] * (width - len(cells))) for line, cells in rows]
    return Grid(padded, unit="row")


def _rows_of_sheet(sheet: Any, decimal: str | None) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state them wrongly
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        yield Row(line, [_as_text(value, decimal) for value in values])


def _as_text(value: object, decimal: str | None) -> str:
    """Write a workbook's value with the decimal mark that the cells will be read with."""
    if value is None:
        return ""
    if isinstance(value, float) and decimal == "comma":
        return str(value).replace(".", ",")
    return str(value).strip()


def has_numbers(rows: Iterable[Row]) -> bool:
    return any(is_number(cell) for row in rows for cell in row.cells)
