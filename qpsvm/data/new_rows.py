"""Rows to predict, read by what an answer key remembers of its training file.

The readers are those of any data file. What is new is that the label may be absent, and that no row
may be lost without trace, since the predictions stand beside the rows.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.numbers import Array
from qpsvm.data.arrays import as_matrix
from qpsvm.data.files import parsed, refuse_unused_options
from qpsvm.data.labels import listed
from qpsvm.data.reading import arrays, libsvm_format
from qpsvm.data.reading.cells import Notation
from qpsvm.data.reading.classes import as_array, whole_rows
from qpsvm.data.reading.columns import examples_in
from qpsvm.data.reading.examples import LABEL_NAMES, Examples, Label, Schema, named, numbered
from qpsvm.data.reading.grids import Grid
from qpsvm.data.reading.heading import sheet
from qpsvm.data.reading.label_file import with_labels
from qpsvm.data.reading.new_columns import features_and_label
from qpsvm.data.reading.obstacles import DoubtError, ObstacleError, Remedy, mendable
from qpsvm.data.reading.roles import Roles, columns_and_row_names
from qpsvm.data.reading.sheet import Sheet
from qpsvm.data.reading.source import File
from qpsvm.data.reading.targets import target_array
from qpsvm.data.reading.training import Training
from qpsvm.data.selection import ARRAYS, Selection
from qpsvm.data.table import Table
from qpsvm.data.transformation import Raw
from qpsvm.errors import InputError
from qpsvm.rendering.text import counted

_INHERITED = ("decimal", "encoding", "drop_missing", "one_hot", "nominal", "missing_as_value")
"""The training file's options that hold for new rows too, unless the user gives others."""


@dataclass(frozen=True, eq=False)
class NewRows:
    """The rows of a file, ready for a key's answer."""

    table: Table
    """The rows that have every feature. Its y means nothing."""
    is_whole: Array
    """Marks those among all the rows of the file."""
    labelled: Table | None
    """Those of them that can be scored, with the right predictions as y, if there are any."""


def read_new_rows(path: str | os.PathLike[str], training: Training, given: Selection) -> NewRows:
    """Read rows with or without labels. `given` holds the user's options for this file."""
    file = File(path)
    parse = lru_cache(maxsize=1)(partial(parsed, file))  # an error's choices parse it only once

    def attempt(given: Selection) -> NewRows:
        selection = _with_inherited(given, training.selection)
        # Only the task "nothing" allows a table of one column.
        task = "nothing" if training.width == 1 else "classes"
        kind, content = parse(selection.layout(), task)
        refuse_unused_options(kind, given)
        if given.labels is None:
            examples = _examples(kind, content, selection, training)
        else:
            alone = replace(selection, no_label=True, label=None, labels=None)
            examples = _examples(kind, content, alone, training)
            examples = with_labels(examples, selection, training.task)
        return _new_rows(kind, examples, selection, training)

    try:
        return attempt(given)
    except ObstacleError as error:
        raise mendable(file, error, given, attempt) from None
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _with_inherited(given: Selection, old: Selection) -> Selection:
    inherited = {name: value for name, value in old.record().items() if name in _INHERITED}
    if old.header is False:  # a header is known by the key's names, and need not be announced
        inherited["header"] = False
    return Selection(**(inherited | given.record()))


def _examples(kind: str, content: Any, selection: Selection, training: Training) -> Examples:
    if kind == "LIBSVM":
        return _from_libsvm(content, selection, training)
    if training.selection.base is not None:  # its --ignore gave indices, which are no columns here
        training = replace(training, selection=replace(training.selection, ignore=()))
    if kind in ARRAYS:
        return _from_arrays(content, selection, training)
    return _from_grid(content, selection, training)


def _from_grid(grid: Grid, selection: Selection, training: Training) -> Examples:
    like = training.schema()
    # The header is sought with the help of the label's name.
    with_label = replace(training.selection, header=selection.header)
    table = sheet(grid, with_label if selection.label is None else selection, like, "nothing")
    present, row_names = columns_and_row_names(table, like)
    notation = Notation(selection.decimal or grid.decimal)

    def values(j: int) -> list[Label | None]:
        return [notation.label(cell) for cell in table.cells[:, j]]

    features, label = features_and_label(table, present, values, training, selection)
    if label is not None and label not in present:  # --label names a column that is empty
        label = None
    roles = Roles(present, row_names, features, label)
    return examples_in(table, roles, grid, selection, like, training.task)


def _from_arrays(
    variables: Mapping[str, Any], selection: Selection, training: Training
) -> Examples:
    """Read the rows from named arrays. Any labels are another array, or a column of the matrix."""
    if selection.features is None and training.selection.features in variables:
        selection = replace(selection, features=training.selection.features)
    name, X = arrays.feature_matrix(variables, selection)
    if variables[name].shape == (training.width,):  # a flat array of that length is one row
        X = X.T
    chosen = {name: X}
    label = None
    if len(variables) > 1 and not selection.no_label:
        label = selection.label or _label_variable(variables, name, training)
    if label is not None:
        label, y = arrays.label_vector(variables, label)
        X = X.T if X.shape[0] != y.size == X.shape[1] else X
        chosen = {name: X, label: y}
        selection = replace(selection, label=None, no_label=True)

    def values(j: int) -> list[Label | None]:
        column = X[:, [j]]
        return arrays.as_labels(column.toarray() if sparse.issparse(X) else column, training.task)

    columns = list(range(X.shape[1]))
    unnamed = Sheet([""] * len(columns), np.empty((0, len(columns))), np.arange(0), [], {})
    features, label_column = features_and_label(unnamed, columns, values, training, selection)
    ignore = tuple(map(str, sorted({*columns} - {*features, label_column})))
    if label_column is not None:
        label = str(label_column)
    picked = Selection(features=name, label=label, ignore=ignore, no_label=label is None)
    return arrays.from_arrays(chosen, picked, None, "nothing" if label is None else training.task)


def _label_variable(variables: Mapping[str, Any], matrix: str, training: Training) -> str | None:
    """Return the variable that holds the labels of `matrix`, if any does. Xtest's are in ytest."""
    old = training.selection
    others = [name for name in variables if name != matrix]
    wanted = [f"y{matrix[1:]}"] if matrix[:1].lower() == "x" else []
    if matrix == old.features or matrix.lower() in arrays.FEATURE_NAMES or len(others) == 1:
        wanted = [old.label or "", *wanted, *LABEL_NAMES]
    for name in wanted:
        if matches := named(others, name):
            return others[matches[0]]
    if len(others) == 1 and variables[others[0]].size == variables[matrix].shape[0]:
        return others[0]
    return None


def _from_libsvm(lines: list[str], selection: Selection, training: Training) -> Examples:
    """Read the lines of a LIBSVM file, which may have features beyond the training file's last.

    Since that format leaves out zeros, such a feature may have been 0 in every training row. It is
    then kept, and a note lists its index as new.
    """
    if selection.label not in (None, "0"):
        raise InputError("In a LIBSVM file the label always comes first. Leave out --label.")
    old = training.selection
    ignore = selection.ignore or (() if training.names else old.ignore)
    base = old.base if selection.base is None else selection.base
    is_multilabel = old.positive is not None and libsvm_format.has_lists_of_labels(lines)
    like = Schema(training.width, base=base, is_multilabel=is_multilabel)
    options = Selection(ignore=ignore, positive=old.positive)
    task = training.task if is_multilabel else "nothing"  # for which the labels are optional
    examples = libsvm_format.libsvm(lines, options, like, task)

    if not examples.schema.has_label:
        first = examples.places[0]
        last = examples.places[-1]
        if blank := [line for line in range(first, last) if not lines[line - 1].strip()]:
            raise InputError(
                f"Line {blank[0]} is empty, which without labels may be a row of zeros. Write "
                "that as 1:0, or remove the line."
            )
    X = examples.X
    beyond = np.unique(X.indices[(X.indices >= training.width) & (X.data != 0)])
    if len(beyond) == 0:
        return examples
    indices = listed([int(examples.handle(k)) for k in beyond[:6]], 5)
    cause = f"It goes beyond the key's {counted(training.width, 'feature')}, at index {indices}."
    if base is None and examples.schema.base == 0 and "0" not in ignore:
        raise DoubtError(
            f"{cause} It also has the index 0, so say where the features begin, with --base 0 or "
            "--ignore 0.",
            Remedy({"base": 0}, "the training file's indices start at 0"),
            Remedy({"ignore": [*ignore, "0"]}, "they start at 1"),
        )
    if training.names or training.is_gram:  # then the training file had no unwritten columns
        raise InputError(cause, "Give it the training file's columns.")
    return replace(examples, notes=[*examples.notes, f"new: index {indices}"])


def _new_rows(kind: str, examples: Examples, selection: Selection, training: Training) -> NewRows:
    """Encode and scale the rows that have every feature, and match their labels with classes."""
    is_whole, dropped = whole_rows(examples, selection.drop_missing)
    X = as_matrix(examples.X if is_whole.all() else examples.X[is_whole])
    raw = Raw(X, {k: words[is_whole].tolist() for k, words in examples.words.items()})
    transformation = training.transformation
    warnings = []
    if transformation is not None:
        if training.nominal and not raw.words:  # a format without text has numeric codes
            raw = transformation.raw(X.dense().floats)
        X = transformation.applied(raw)
        warnings = transformation.unseen(raw)

    has_label = examples.schema.has_label and not selection.no_label
    labels = list(compress(examples.labels, is_whole)) if has_label else []
    truths = {label: training.truth(label) for label in set(labels) if label is not None}
    if training.task == "classes" and all(
        truth is None or training.class_of(truth) is None for truth in truths.values()
    ):
        truths = {}  # they only hold the labels' place, as the 0 that LIBSVM's users write does
    y = [None if label is None else truths.get(label) for label in labels]
    is_scored = np.array([truth is not None for truth in y], dtype=bool)
    if not is_scored.all():
        places = examples.places[is_whole][~is_scored]
        warnings.append(
            f"not scored, for want of a label that the key knows: {counted(len(places), 'row')} "
            f"({numbered(examples.unit, places)})"
        )

    table = Table(
        X=X,
        y=np.ones(X.shape[0], dtype=int),
        raw=raw,
        transformation=transformation,
        kind=kind,
        label=examples.label if has_label else "none",
        notes=(kind, *examples.notes),
        dropped=tuple(dropped),
        warnings=tuple(warnings),
        is_test=True,
        selection=selection,
        schema=replace(examples.schema, has_label=False),
        known=(),
        renamed={},
        task=training.task,
    )
    if not is_scored.any():
        return NewRows(table, is_whole, None)
    known = [truth for truth in y if truth is not None]
    labelled = replace(
        table,
        X=X if is_scored.all() else X[np.flatnonzero(is_scored)],
        y=target_array(known) if training.task == "targets" else as_array(known),
        schema=replace(examples.schema, has_label=True),
    )
    return NewRows(table, is_whole, labelled)
