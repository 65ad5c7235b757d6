"""What the cells of a table's features and of its label hold."""

from __future__ import annotations

import re
import shlex
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.data.reading.cells import (
    ERROR_CELL,
    MISSING,
    MISSING_VALUE,
    Notation,
    is_number,
    notation_of,
)
from qpsvm.data.reading.examples import LABEL_NAMES, NO_LABEL, Examples, Label, Schema, named
from qpsvm.data.reading.grids import Grid
from qpsvm.data.reading.heading import Sheet, sheet
from qpsvm.data.reading.obstacles import DoubtError, ObstacleError, Remedy
from qpsvm.data.reading.roles import Roles, roles_like, training_roles
from qpsvm.data.selection import Selection
from qpsvm.data.settings import MAX_VALUES_ALWAYS_CATEGORIES, MAX_VALUES_TO_SUGGEST_NOMINAL
from qpsvm.errors import InputError

_ODD_NEGATIVE = re.compile(r"\([\d.,]+\)|[\d.,]+-|[–—][\d.,]+")
"""A negative number as accounts write it, such as (5) or 5-, or with a dash for its sign."""


@dataclass(frozen=True)
class _Places:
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


def tabular(grid: Grid, selection: Selection, like: Schema | None, task: str) -> Examples:
    """Read a grid of cells as examples. `like` is the training file's schema, for a test file."""
    table = sheet(grid, selection, like, task)
    if like is not None and like.columns:
        roles = roles_like(table, like)
    else:
        roles = training_roles(table, selection, task)
    return examples_in(table, roles, grid, selection, like, task)


def examples_in(
    table: Sheet, roles: Roles, grid: Grid, selection: Selection, like: Schema | None, task: str
) -> Examples:
    """Read the cells of the columns that `roles` chooses.

    A column is counted by j as it stands in the file, and by k among those in use: the features,
    and last any label.
    """
    notes = [*table.notes, *roles.notes(table)]
    width = len(roles.features)
    places = _Places(table, roles.used, grid.unit)
    cells = table.cells.take(roles.used, axis=1)
    declared = {k: table.declared[j] for k, j in enumerate(roles.used) if j in table.declared}
    label_is_guessed = (
        selection.label is None
        and roles.label is not None
        and roles.label not in named(table.names, *LABEL_NAMES)
    )

    settled_notation = _settled_notation(cells, grid, selection, like, places)
    notation = settled_notation or Notation()
    if notation.decimal == "comma":
        notes.append("decimal commas")

    X = notation.numbers(cells[:, :width])
    is_text = _where_text(X, cells, declared)
    with_text = np.flatnonzero(is_text.any(axis=0)).tolist()
    word_columns = {k for k in with_text if not any(map(is_number, cells[:, k]))}
    word_columns |= declared.keys() - {width}  # k = width is the label
    nominal = _nominal_features(table, roles, word_columns, selection, like)
    is_text[:, list(nominal)] = False
    if is_text.any():
        i, k = np.argwhere(is_text)[0]
        if like is not None and not is_number(cells[i, k]):
            raise InputError(
                f"{cells[i, k][:40]!r} at {places.cell(i, k)} is not a number, and the training "
                "file has numbers in that column. Correct it."
            )
        raise _not_numbers(cells, is_text, word_columns, notation, places, label_is_guessed)

    if like is None:
        confirmed = {table.find("--keep", name) for name in (*selection.keep, *selection.nominal)}
        unconfirmed = [k for k in nominal - declared.keys() if roles.used[k] not in confirmed]
        _refuse_odd_values(cells, sorted(unconfirmed), places)

    words = {}
    declared_words = {}
    for k in sorted(nominal):
        where = partial(places.cell, k=k)
        values = labels_in(cells[:, k], notation, "classes", where, declared.get(k))
        if k in declared:
            declared_words[k] = tuple(map(str, _as_declared(declared[k], notation).values()))
        if selection.missing_as_value and None in values:
            values = [MISSING_VALUE if value is None else value for value in values]
            if k in declared and MISSING_VALUE not in declared_words[k]:
                declared_words[k] += (MISSING_VALUE,)
        words[k] = np.array([str(value) for value in values], dtype=object)
        X[:, k] = [np.nan if value is None else 0 for value in values]
    if nominal and not any(isinstance(x, Fraction) for x in X.flat):
        X = X.astype(float)

    labels: list[Label | None] = [1] * len(cells)
    if roles.label is not None:
        where = partial(places.cell, k=-1)
        labels = labels_in(cells[:, -1], notation, task, where, declared.get(width))
    order = {j: place for place, j in enumerate(roles.present)}
    schema = Schema(
        width,
        columns=tuple(table.names[j] for j in roles.present),
        used=tuple(order[j] for j in roles.used),
        decimal=settled_notation.decimal if settled_notation else None,
        has_label=roles.label is not None,
        nominal=tuple(words),
    )
    return Examples(
        X=X,
        labels=labels,
        places=table.lines,
        unit=grid.unit,
        feature=places.column,
        handle=places.handle,
        label=NO_LABEL if roles.label is None else table.describe(roles.label),
        schema=schema,
        notes=notes,
        label_is_guessed=label_is_guessed and width not in declared,
        label_is_declared=width in declared,
        words=words,
        declared=declared_words,
    )


def _settled_notation(
    cells: Array, grid: Grid, selection: Selection, like: Schema | None, places: _Places
) -> Notation | None:
    """Return the notation that --decimal or the cells settle, or None if no number has a mark."""
    if selection.decimal is not None:
        return Notation(selection.decimal, grouped=True)
    usual_mark = like.decimal if like is not None and like.decimal else grid.decimal
    return notation_of(cells, usual_mark, places.cell)


def _where_text(X: Array, cells: Array, declared: dict[int, tuple[str, ...]]) -> Array:
    """Return a mask (n, d) of the features' cells that hold text, for which `X` has None."""
    is_text = np.zeros(X.shape, dtype=bool)
    if X.dtype == object:
        is_text = np.equal(X, np.array(None))
    for k in declared:
        if k < X.shape[1]:  # in a declared column, a word such as NA is a value
            is_text[:, k] |= np.isin(cells[:, k], list(MISSING - {""}))
    return is_text


def _nominal_features(
    table: Sheet, roles: Roles, word_columns: set[int], selection: Selection, like: Schema | None
) -> set[int]:
    """Return the features that are to be one-hot encoded."""
    if like is not None:
        return set(like.nominal)
    if not selection.encodes:
        return set()
    chosen = {_feature_named(name, table, roles.features) for name in selection.nominal}
    return chosen | word_columns


def labels_in(
    cells: Array,
    notation: Notation,
    task: str,
    where: Callable[[int], str],
    declared: Sequence[str] | None = None,
) -> list[Label | None]:
    """Return the classes, targets or nominal values in a column (n,). None is a missing one.

    `where(i)` gives the words for a cell's place, and `declared` the values that a header lists.
    """
    meaning = notation.target if task == "targets" else notation.label
    meanings = {cell: meaning(cell) for cell in dict.fromkeys(cells)}
    if declared is None:
        for cell in meanings:
            if fix := _fix_for_label(cell):
                place = where(int(np.argmax(cells == cell)))
                raise InputError(f"The cell at {place} is {cell!r}. {fix}")
    elif task != "targets":
        meanings |= _as_declared(declared, notation)
    return [meanings[cell] for cell in cells]


def _fix_for_label(cell: str) -> str | None:
    """Say how to mend a cell that would pass for a class of its own, but is a mistake."""
    if _ODD_NEGATIVE.fullmatch(cell):
        return "Write a negative number as in -1."
    if ERROR_CELL.fullmatch(cell) and cell not in MISSING:
        return "That is a spreadsheet's error. Correct its formula, or empty the cell."
    return None


def _as_declared(values: Sequence[str], notation: Notation) -> dict[str, Label]:
    """Return each value's label. None of them is missing, and no two are the same."""
    labels: dict[str, Label] = {}
    for value in values:
        label = notation.label(value)
        labels[value] = value if label is None else label
    if len(set(labels.values())) < len(values):  # such as 1 and 1.0, which must stay apart
        return {value: value for value in values}
    return labels


def _feature_named(name: str, table: Sheet, features: list[int]) -> int:
    j = table.find("--nominal", name)
    if j not in features:
        raise InputError(f"Column {j} is the label, or is left out. Give --nominal a feature.")
    return features.index(j)


def _seldom_repeats(cells: Iterable[str]) -> bool:
    given = [cell for cell in cells if cell not in MISSING]
    return len(set(given)) > max(MAX_VALUES_ALWAYS_CATEGORIES, len(given) / 2)


def _refuse_odd_values(cells: Array, encoded: list[int], places: _Places) -> None:
    """Ask about the columns of text whose values may not be categories."""
    oddities = {}
    for k in encoded:
        if oddity := _oddity(cells[:, k]):
            oddities[k] = oddity
    if not oddities:
        return
    handles = [places.handle(k) for k in oddities]
    findings = "; ".join(f"{places.column(k)} {oddity}" for k, oddity in oddities.items())
    raise DoubtError(
        f"Each value of a text would get a 0/1 column, but {findings}. Correct the values, leave "
        "the column out with --ignore, or encode it as it is with --keep.",
        Remedy({"ignore": handles}, "that text is no feature"),
        Remedy({"keep": handles}, "each value is a category of its own"),
    )


def _oddity(cells: Array) -> str | None:
    """Say why a column's values may not be categories, if there is a reason."""
    if _seldom_repeats(cells):
        return "seldom repeats a value, like names or numbers with a unit"
    values = {Notation().label(cell) for cell in {*cells}} - {None}
    spellings: dict[str, str] = {}
    for value in sorted(map(str, values)):
        folded = unicodedata.normalize("NFKC", value).casefold().rstrip(".")
        other = spellings.setdefault(folded, value)
        if other != value:
            return f"has both {other[:40]!r} and {value[:40]!r}"
    return None


def _not_numbers(
    cells: Array,
    is_text: Array,
    word_columns: set[int],
    notation: Notation,
    places: _Places,
    label_is_guessed: bool,
) -> ObstacleError:
    """Return the error that names every feature with text in it, and the options that mend them.

    `is_text` (n, d) marks those cells. The `word_columns` hold no number, or are declared nominal.
    """
    has_header = any(places.table.names)
    lines: list[str] = []
    categorical: dict[int, str] = {}
    ignore: list[int] = []
    nominal: list[int] = []
    for k in np.flatnonzero(is_text.any(axis=0)).tolist():
        i = int(np.argmax(is_text[:, k]))
        finding = f"{cells[i, k][:40]!r} at {places.cell(i, k)} is not a number."
        if is_number(cells[i, k]):
            return ObstacleError(
                f"{finding} The decimal mark was taken to be a {notation.decimal}. Write all "
                "numbers alike or, if this one has a thousands separator, name the mark with "
                "--decimal.",
                Remedy({"decimal": notation.decimal}, "it has a thousands separator"),
            )
        if k in word_columns and _seldom_repeats(cells[:, k]):
            lines.append(f"{finding} That column seldom repeats a value, so leave it out.")
            ignore.append(k)
        elif k in word_columns:
            categorical[k] = finding
        else:
            name = shlex.quote(places.handle(k))
            line = (
                f"{finding} Others in that column are. Correct it, leave the column out with "
                f"--ignore {name}, or take all its values as names with --nominal {name}."
            )
            if i == 0 and not has_header:
                line += " If that row is the header, add --header."
            lines.append(line)
            is_typing_slip = is_text[:, k].sum() == 1
            if is_typing_slip or len(set(cells[:, k])) > MAX_VALUES_TO_SUGGEST_NOMINAL:
                ignore.append(k)
            else:
                nominal.append(k)

    options = {
        "one_hot": bool(categorical),
        "nominal": list(map(places.handle, nominal)),
        "ignore": list(map(places.handle, ignore)),
    }
    # A column that holds numbers too may be a real feature, so the user must agree to lose it.
    lost = " and ".join(places.column(k) for k in ignore if k not in word_columns)
    as_features = Remedy(
        {name: value for name, value in options.items() if value},
        f"you can do without {lost}" if lost else "",
    )
    if not has_header and is_text[0].sum() > 1 and not is_text[1:].any():
        as_header = Remedy({"header": True}, "the first row is a header")
        return ObstacleError("\n".join(lines), as_header, as_features)
    if not categorical:
        return ObstacleError("\n".join(lines), as_features)

    cause = "\n".join([_holds_text(categorical, places, label_is_guessed), *lines])
    first = min(categorical)
    as_label = Remedy({"label": places.handle(first)}, f"the label is {places.column(first)}")
    if label_is_guessed and not has_header and first == 0:  # many such files begin with the class
        conditions = filter(None, [f"the label is {places.column(-1)}", as_features.condition])
        return DoubtError(cause, Remedy(as_features.options, ", and ".join(conditions)), as_label)
    if label_is_guessed and len(categorical) == 1:
        return ObstacleError(cause, as_features, as_label)
    return ObstacleError(cause, as_features)


def _holds_text(findings: dict[int, str], places: _Places, label_is_guessed: bool) -> str:
    """Say what can be done with columns of words. `findings` has a sentence on a cell of each."""
    first, *others = findings
    name = shlex.quote(places.handle(first))
    also = f", like {', '.join(map(places.column, others))}" if others else ""
    line = (
        f"{findings[first]} That column holds text{also}. --one-hot gives each value a 0/1 column, "
        f"and --ignore {name} leaves it out."
    )
    if label_is_guessed:
        line += (
            f" The label was taken from {places.column(-1)}. If the classes are in another "
            f"column, name it, as in --label {name}."
        )
    return line
