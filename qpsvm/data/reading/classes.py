"""Which rows of a file are kept, and which class each has."""

from __future__ import annotations

from collections.abc import Collection, Container, Iterable, Sequence

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.numbers import Array
from qpsvm.data.labels import encode, listed, looks_like_a_measurement
from qpsvm.data.reading.cells import Notation, unquoted
from qpsvm.data.reading.examples import Examples, Label, numbered
from qpsvm.data.reading.obstacles import ObstacleError, Remedy
from qpsvm.data.selection import Selection
from qpsvm.data.settings import MIN_ROWS_TO_DOUBT_LABEL
from qpsvm.errors import InputError
from qpsvm.rendering.text import counted


def distinct(examples: Examples) -> dict[Label, int]:
    """Return each label, with the first row that has it."""
    first: dict[Label, int] = {}
    for row, label in enumerate(examples.labels):
        if label is not None:
            first.setdefault(label, row)
    return first


def classes_of(examples: Examples, selection: Selection, known: Sequence[Label]) -> list[Label]:
    """Return a file's distinct labels, or refuse them. `known` are the training file's, if any."""
    refuse_other_spellings(examples, known)
    first = distinct(examples)
    for label, row in first.items():
        if known and label not in known and selection.classes is None:
            raise InputError(
                f"The label {label!r:.40} at {examples.place(row)} is not among the training "
                f"file's: {listed(known)}. Correct it, or keep two classes with --classes A B."
            )
    if not known and is_measured(examples):
        raise InputError(
            f"The labels were taken from {examples.label}, but its {len(first):,} distinct values "
            f"({listed(first, 3)}) look like a measurement. If another column holds classes, "
            "name it with --label. To predict the measurement, choose a regression: --form svr, "
            'or task="targets" in qpsvm.read.'
        )
    return list(first)


def is_measured(examples: Examples) -> bool:
    """Whether what was taken for the labels is more likely a measurement."""
    return are_measured(distinct(examples), len(examples.labels), examples.label_is_guessed)


def are_measured(values: Collection[Label], rows: int, is_guess: bool) -> bool:
    """Whether a column with these distinct values is more likely a measurement than classes.

    `is_guess` says that only its place makes it the label, so that less is needed to doubt it.
    """
    seldom_repeats = rows >= MIN_ROWS_TO_DOUBT_LABEL and 2 * len(values) > rows
    return (is_guess and seldom_repeats) or looks_like_a_measurement(as_array(values), rows)


def refuse_other_spellings(examples: Examples, known: Sequence[Label]) -> None:
    """Refuse two labels that differ only in letter case, unless a header declares them."""
    if examples.label_is_declared:
        return
    first = distinct(examples)
    spellings = {_folded(label): label for label in known}
    for label, row in first.items():
        other = spellings.setdefault(_folded(label), label)
        if other != label:
            there = "the training file" if other in known else examples.place(first[other])
            raise InputError(
                f"The labels {other!r} ({there}) and {label!r} ({examples.place(row)}) in "
                f"{examples.label} differ only in letter case. Spell them alike, or "
                "rename one."
            )


def _folded(label: Label) -> str:
    return str(label).casefold()


def as_array(labels: Iterable[Label]) -> Array:
    """Return the labels as an array. If any of them is text, all become text."""
    labels = list(labels)
    if any(isinstance(label, str) for label in labels):
        return np.array([str(label) for label in labels])
    return np.array(labels)


def class_called(name: str, classes: Container[Label]) -> Label | None:
    """Return the class of which this is a spelling, if there is one."""
    bare_name = name.strip()
    for label in (name, Notation().label(bare_name), Notation().label(unquoted(bare_name))):
        if label is not None and label in classes:
            return label
    return None


def find(option: str, wanted: str, classes: Sequence[Label]) -> Label:
    """Return the class that an option names."""
    label = class_called(wanted, classes)
    if label is not None:
        return label
    raise InputError(f"There is no class {wanted!r}. Give {option} one of {listed(classes, 20)}.")


def fit_for_a_command(classes: Iterable[Label]) -> list[str]:
    """Return the names of those classes that a terminal can show as they are."""
    return [name for name in map(str, classes) if name.isprintable()]


def renaming(classes: Sequence[Label], selection: Selection) -> dict[Label, Label]:
    """Return the class to solve for, for each label of the training file that is kept."""
    if selection.classes is not None:
        classes = [find("--classes", name, classes) for name in selection.classes]
        if classes[0] == classes[1]:
            raise InputError(f"--classes names {classes[0]!r} twice. Give it two classes.")
    names = as_array(classes)
    if selection.positive is not None:
        place = classes.index(find("--positive", selection.positive, classes))
        # Of two classes, the one that sorts second is positive.
        is_positive_already = len(classes) == 2 and encode(names)[1][place] == 1
        if not is_positive_already:
            name = str(classes[place])
            names = np.where(np.arange(len(classes)) == place, name, _name_of_rest(name))
    return dict(zip(classes, names.tolist(), strict=True))


def _name_of_rest(positive: str) -> str:
    """Return a name for all other classes that sorts first, since the second class is positive."""
    return next(name for name in (f"(not {positive})", f" (not {positive})", "") if name < positive)


def kept_rows(
    examples: Examples, wanted: Container[Label], drop_missing: bool
) -> tuple[Array, list[str]]:
    """Return a mask (n,) of the rows that are whole and of a wanted class, and notes on others."""
    is_wanted = np.array([label is None or label in wanted for label in examples.labels])
    rows, columns, values = _not_finite(examples)
    matters = is_wanted[rows]
    rows = rows[matters]
    columns = columns[matters]
    _refuse_infinite(examples, rows, columns, values[matters])

    has_gap = np.array([label is None for label in examples.labels])
    has_gap[rows] = True
    is_kept = is_wanted & ~has_gap
    notes = []
    if has_gap.any():
        if not drop_missing or not is_kept.any():
            raise _gaps(examples, is_wanted, has_gap, rows, columns)
        places = numbered(examples.unit, examples.places[has_gap])
        notes.append(f"{counted(int(has_gap.sum()), 'row')} with a missing value ({places})")
    if not is_wanted.all():
        notes.append(f"{counted(int((~is_wanted).sum()), 'row')} of other classes")
    if not is_kept.any():
        raise InputError("It has no row of the classes that --classes names.")
    return is_kept, notes


def whole_rows(examples: Examples, drop_missing: bool) -> tuple[Array, list[str]]:
    """Return a mask (n,) of the new rows that have every feature, and a note on any others."""
    rows, columns, values = _not_finite(examples)
    _refuse_infinite(examples, rows, columns, values)
    is_whole = np.ones(len(examples.labels), dtype=bool)
    is_whole[rows] = False
    if is_whole.all():
        return is_whole, []
    count = counted(int((~is_whole).sum()), "row")
    if not drop_missing or not is_whole.any():
        fix = ", or add --drop-missing to give such rows no prediction" if is_whole.any() else ""
        raise ObstacleError(
            f"A value is missing at {examples.place(rows[0])}, {examples.feature(columns[0])} "
            f"({count} of {len(is_whole):,} with a gap in all). Fill it in{fix}.",
            Remedy({"drop_missing": True}),
        )
    places = numbered(examples.unit, examples.places[~is_whole])
    return is_whole, [f"{count} with a missing value ({places})"]


def _refuse_infinite(examples: Examples, rows: Array, columns: Array, values: Array) -> None:
    """Refuse an infinite number among the `values`, which stand at `rows`, `columns`."""
    is_infinite = np.isinf(values)
    if is_infinite.any():
        i = np.argmax(is_infinite)
        raise InputError(
            f"The number at {examples.place(rows[i])}, {examples.feature(columns[i])} is infinite, "
            "or too large for a float. Correct it."
        )


def _gaps(
    examples: Examples, is_wanted: Array, has_gap: Array, rows: Array, columns: Array
) -> ObstacleError:
    """Return the error that names every column in which a cell is missing.

    `is_wanted` and `has_gap` are masks (n,). The features' missing cells are at `rows`, `columns`.
    """
    first_row = int(np.argmax(has_gap))
    first_column = examples.label
    if len(rows) > 0 and rows[0] == first_row:
        first_column = examples.feature(columns[0])
    features, counts = np.unique(columns, return_counts=True)
    gaps = {examples.feature(k): int(count) for k, count in zip(features, counts, strict=True)}
    unlabelled = sum(label is None for label in examples.labels)
    if unlabelled:
        gaps[examples.label] = unlabelled
    message = (
        f"A value is missing at {examples.place(first_row)}, {first_column} "
        f"({counted(int(has_gap.sum()), 'row')} of {len(has_gap):,} with a gap in all)."
    )
    if len(gaps) > 1:
        by_column = ", ".join(f"{count:,} in {name}" for name, count in gaps.items())
        message += f" The gaps are: {by_column}."
    if unlabelled == len(has_gap):
        return ObstacleError(f"{message} Fill it in, or add --label.")

    mostly_empty = [examples.handle(k) for k in features[2 * counts > is_wanted.sum()]]
    if mostly_empty or not (is_wanted & ~has_gap).any():
        message += " Fill it in, or leave out the columns that are mostly empty with --ignore."
    else:
        message += " Fill it in, or leave such rows out with --drop-missing."
    if examples.words.keys() & set(features.tolist()):
        message += " In a column of text, --missing-as-value takes a gap for one more value."
    remedies = [Remedy({"ignore": mostly_empty})] if mostly_empty else []
    return ObstacleError(message, *remedies, Remedy({"drop_missing": True}))


def _not_finite(examples: Examples) -> tuple[Array, Array, Array]:
    """Return the rows, columns and values of the entries that are NaN or infinite, row by row."""
    if sparse.issparse(examples.X):
        entries = examples.X.tocoo()
        bad = ~np.isfinite(entries.data)
        return entries.row[bad], entries.col[bad], entries.data[bad]
    floats = np.asarray(examples.X, dtype=float)
    rows, columns = np.nonzero(~np.isfinite(floats))
    return rows, columns, floats[rows, columns]
