"""The rows as a CSV file, and the answer key that is verified against that file."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from qpsvm.data.files import Selection, read_table
from qpsvm.data.labels import encode
from qpsvm.errors import InputError
from qpsvm.keys.writing import key_record
from qpsvm.live.solved import Solved
from qpsvm.live.state import State
from qpsvm.rendering.records import to_json
from qpsvm.rendering.spreadsheets import csv_text, without_formula
from qpsvm.rendering.text import printable
from qpsvm.storage.seals import sealed_json


def rows_csv(state: State) -> str:
    """Return the rows with a header. Their labels or targets, if any, are the last column."""
    return _csv(_named_for_file(state) or state)


def key(state: State, functions: Mapping[str, Any]) -> str:
    """Return the answer key, which `qpsvm verify` holds against `rows_csv`."""
    named = _named_for_file(state)
    solved = Solved.of(_as_read(named) if named else state, functions).in_detail()
    if solved.answer is None:
        raise InputError(f"There is no key without a proved answer. {solved.obstacle}")
    if named is None:
        raise InputError("There is no key, since qpsvm would read the CSV file as other rows.")
    return sealed_json(to_json(key_record(solved.answer, _data_options(named))) + "\n").decode()


def _csv(state: State) -> str:
    header = [*state.axes[: state.features]]
    rows = state.X.tolist()
    if state.y is not None:
        header.append(_label_column(state))
        rows = [[*row, label] for row, label in zip(rows, state.y.tolist(), strict=True)]
    return csv_text([header, *rows])


def _data_options(state: State) -> dict[str, Any]:
    """Return the options with which the CSV file is read, so that nothing is left to a guess."""
    if state.y is None and state.features == 1:  # a lone column leaves nothing to choose
        return {"no_label": True}
    label = {"no_label": True} if state.y is None else {"label": _label_column(state)}
    features = [*map(without_formula, state.axes[: state.features])]
    return {"header": True, "keep": features, **label}


def _named_for_file(state: State) -> State | None:
    """Return the state under names with which its CSV file reads back as the same problem.

    Those are its own names if possible. But in a CSV file, NA is read as a missing value, and 01
    and 1 as one class. Each label then gets its rank in front, as in "class 0: NA", which keeps
    them apart and in order. Names of axes that do not read back are replaced by the usual ones.
    Return None if no file will do, as when all the rows are of one class.
    """
    # Labels that all spell whole numbers become numbers. As text, "-1" and "+1" would be escaped,
    # so that a spreadsheet does not take them for formulas.
    with contextlib.suppress(ValueError):
        numbers = {label: int(str(label)) for label in state.classes}
        if len(set(numbers.values())) == len(numbers):
            state = _relabelled(state, numbers)
    in_order = encode(list(state.classes))[0].tolist()
    places = {label: f"class {k}: {printable(str(label))}" for k, label in enumerate(in_order)}
    usual_axes = State().axes[: len(state.axes)]
    for axes in (state.axes, usual_axes):
        for labelled in (state, _relabelled(state, places)):
            named = labelled.model_copy(update={"axes": axes})
            with contextlib.suppress(InputError):
                _as_read(named)
                return named
    return None


def _as_read(state: State) -> State:
    """Return the state with the labels that qpsvm reads from its CSV file, such as 1 for "1.0".

    Raise InputError if the file has other rows, or other classes, or has them in another order.
    """
    task = state.form.convention.loss.task
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "playground.csv")
        file.write_bytes(_csv(state).encode(errors="replace"))
        table = read_table(file, Selection.from_record(_data_options(state)), task=task)
    if not np.array_equal(table.X.dense().floats, state.X):
        raise InputError("The file has other rows.")
    if task != "classes":
        return state
    classes, codes = encode(state.y)
    classes_read, codes_read = encode(table.y)
    if not np.array_equal(codes_read, codes):
        raise InputError("The file has other classes.")
    return _relabelled(state, dict(zip(classes.tolist(), classes_read.tolist(), strict=True)))


def _relabelled(state: State, new_labels: Mapping[Any, Any]) -> State:
    """Return the state with new labels for its classes, in its class weights too."""
    form = state.form
    if isinstance(form.class_weight, tuple):
        weights = [
            (new_labels[old], value) for old, value in form.class_weight if old in new_labels
        ]
        form = form.model_copy(update={"class_weight": tuple(weights)})
    classes = tuple(new_labels.get(label, label) for label in state.classes)
    return state.model_copy(update={"classes": classes, "form": form})


def _label_column(state: State) -> str:
    """Return a heading that no feature has."""
    usual = "label" if state.form.convention.loss.task == "classes" else "target"
    return next(name for name in (usual, "y", "class") if name not in state.axes[: state.features])
