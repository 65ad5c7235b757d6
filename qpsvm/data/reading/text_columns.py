"""The errors on features that hold text, each with the options that would mend it.

`cells` is (n, columns in use), and k counts those columns as `Places` does.
"""

from __future__ import annotations

import shlex
import unicodedata
from collections.abc import Iterable

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.data.reading.cells import (
    MISSING,
    Notation,
    is_number,
)
from qpsvm.data.reading.obstacles import DoubtError, ObstacleError, Remedy
from qpsvm.data.reading.sheet import Places
from qpsvm.data.settings import MAX_VALUES_ALWAYS_CATEGORIES, MAX_VALUES_TO_SUGGEST_NOMINAL


def not_numbers(
    cells: Array,
    is_text: Array,
    word_columns: set[int],
    notation: Notation,
    places: Places,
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


def _holds_text(findings: dict[int, str], places: Places, label_is_guessed: bool) -> str:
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


def refuse_odd_values(cells: Array, encoded: list[int], places: Places) -> None:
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


def _seldom_repeats(cells: Iterable[str]) -> bool:
    given = [cell for cell in cells if cell not in MISSING]
    return len(set(given)) > max(MAX_VALUES_ALWAYS_CATEGORIES, len(given) / 2)
