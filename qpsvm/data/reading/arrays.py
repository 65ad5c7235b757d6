"""MATLAB's and NumPy's files of named arrays."""

from __future__ import annotations

import io
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.numbers import Array
from qpsvm.data.dataset import MOST_COLUMNS
from qpsvm.data.labels import listed
from qpsvm.data.reading.cells import Notation
from qpsvm.data.reading.examples import (
    LABEL_NAMES,
    NO_LABEL,
    Examples,
    Label,
    Schema,
    find_column,
    named,
    numbered,
)
from qpsvm.data.reading.source import failing_as, refuse_large_archive, refuse_large_file
from qpsvm.data.selection import Selection
from qpsvm.errors import InputError

FEATURE_NAMES = ("x", "data", "features")
"""The conventional names of the matrix, in any letter case."""

_VERSIONS_5_TO_7 = 1
"""SciPy's number for the format that MATLAB's versions 5 to 7 share."""


def matlab(raw: bytes, **options: bool) -> dict[str, Any]:
    """Return a MATLAB file's variables. A string, table or model is a `MatlabOpaque`."""
    from scipy.io.matlab import MatlabOpaque, loadmat, matfile_version, varmats_from_mat

    variables = {}
    with failing_as("It is not a whole MATLAB file of version 7 or earlier (save -v7)"):
        # SciPy can neither list nor name an opaque variable, so each variable is taken alone.
        files = [io.BytesIO(raw)]
        if matfile_version(files[0])[0] == _VERSIONS_5_TO_7:
            files = [file for _, file in varmats_from_mat(files[0])]
        refuse_large_file(sum(map(_claimed_bytes, files)))
        for file in files:
            for name, value in loadmat(file, **options).items():
                # SciPy calls an opaque variable "None", and keeps its real name in the field s0.
                if name == "None" and isinstance(value, MatlabOpaque):
                    variables[value["s0"].item().decode()] = value
                elif not name.startswith("__"):
                    variables[name] = value
        for matrix in filter(sparse.issparse, variables.values()):
            matrix.tocsc().check_format()  # compiled code trusts the indices
    return variables


def _claimed_bytes(file: io.BytesIO) -> int:
    """Return the memory that a MATLAB file's dense arrays would take, without loading them."""
    from scipy.io import whosmat

    try:
        listing = whosmat(file)
    except TypeError:  # an opaque variable has no shape
        return 0
    return 8 * sum(math.prod(shape) for _, shape, kind in listing if kind != "sparse")


def numpy(raw: bytes) -> dict[str, Any]:
    """Return the arrays of an npz file, or the one array of an npy file under the name X."""
    with failing_as("It is not a whole NumPy file of numbers and text, free of pickled objects"):
        stored = np.load(io.BytesIO(raw), allow_pickle=False)
        if isinstance(stored, np.ndarray):
            return {"X": stored}
        refuse_large_archive(raw)
        return {name: np.asarray(stored[name]) for name in stored}


class _Picked(NamedTuple):
    """The features and labels that were picked from a file's variables."""

    X: Any
    y: Array
    label: str
    """The words for where the labels are."""
    notes: list[str]
    label_column: int | None = None
    """The column of `X` that holds the labels, if they have no variable of their own."""


def from_arrays(
    variables: Mapping[str, Any], selection: Selection, like: Schema | None, task: str
) -> Examples:
    """Take X and y from two variables, or from the columns of the only one.

    For a test file, `like` is the training file's schema, and otherwise it is None. `task` says
    what y holds: "classes", a regression's "targets", or "nothing" for one-class.
    """
    has_label = task != "nothing" or _has_label(variables, selection, like)
    if not has_label:
        picked = _without_labels(variables, selection)
    elif len(variables) == 1:
        picked = _from_one_matrix(variables, selection)
    else:
        picked = _from_two_variables(variables, selection)

    X = picked.X
    notes = list(picked.notes)
    left_out = sorted({find_column("--ignore", name, (), X.shape[1]) for name in selection.ignore})
    if left_out:
        notes.append(f"{numbered('column', left_out)} left out")
    if picked.label_column is not None:
        left_out.append(picked.label_column)
    columns = np.delete(np.arange(X.shape[1]), left_out)
    if left_out:
        X = X[:, columns]
    return Examples(
        X=sparse.csr_array(X) if sparse.issparse(X) else X,
        labels=as_labels(picked.y, task),
        places=np.arange(picked.y.size),
        unit="row",
        feature=lambda k: f"column {columns[k]}",
        handle=lambda k: str(columns[k]),
        label=picked.label,
        schema=Schema(len(columns), has_label=has_label),
        notes=notes,
        label_is_guessed=picked.label_column is not None and selection.label is None,
    )


def feature_matrix(variables: Mapping[str, Any], selection: Selection) -> tuple[str, Any]:
    """Return the name and the value, (n, d), of the matrix, without the help of any labels."""
    fitting = list(variables)
    if len(variables) != 1:
        fitting = [name for name, value in variables.items() if not _is_vector(value)]
    name = _features(variables, selection, fitting)
    return name, _matrix(name, variables[name])


def _without_labels(variables: Mapping[str, Any], selection: Selection) -> _Picked:
    name, X = feature_matrix(variables, selection)
    return _Picked(X, np.ones(X.shape[0]), NO_LABEL, [f"features from variable {name!r}"])


def _from_one_matrix(variables: Mapping[str, Any], selection: Selection) -> _Picked:
    name = _features(variables, selection, list(variables))
    X = _matrix(name, variables[name])
    j = find_column("--label", selection.label or "-1", (), X.shape[1])
    return _Picked(X, _dense(X[:, [j]]), f"column {j}", [], label_column=j)


def _from_two_variables(variables: Mapping[str, Any], selection: Selection) -> _Picked:
    y_name, y = label_vector(variables, selection.label)
    others = {name: value for name, value in variables.items() if name != y_name}
    fitting = [name for name, value in others.items() if y.size in value.shape]
    X_name = _features(others, selection, fitting)
    _refuse_other_set(variables, X_name, y_name, selection)
    X = _matrix(X_name, variables[X_name])
    label = f"variable {y_name!r}"

    notes = []
    if unused := [name for name in others if name != X_name]:
        notes.append(f"{listed(unused, 5)} not used")
    notes.append(f"features from variable {X_name!r}")
    if X.shape[0] != y.size:
        if X.shape[1] != y.size:
            raise InputError(
                f"{X_name!r} has shape {X.shape}, but {label} has {y.size} labels. Give one "
                "label a row."
            )
        X = X.T
        notes.append("transposed, to have one row a label")
    return _Picked(X, y, label, notes)


def label_vector(variables: Mapping[str, Any], label: str | None) -> tuple[str, Array]:
    """Return the name and the value of the variable that holds the labels."""
    vectors = [name for name, value in variables.items() if _is_vector(value)]
    wanted = LABEL_NAMES if label is None else (label,)
    name = _variable(variables, wanted, [] if label else vectors, "Add --label NAME")
    y = _dense(variables[name])
    if y.size != 1 and not _is_vector(y):
        raise InputError(f"{name!r} has shape {y.shape}. Give one label a row, as a vector.")
    return name, y


def _features(variables: Mapping[str, Any], selection: Selection, fitting: list[str]) -> str:
    """Return the name of the matrix. `fitting` are the variables of a suitable shape."""
    fix = "Name the matrix with --features"
    if selection.features is None:
        return _variable(variables, FEATURE_NAMES, fitting, fix)
    if selection.features in variables:  # no name in another letter case is then a rival
        variables = {selection.features: variables[selection.features]}
    return _variable(variables, (selection.features,), [], fix)


def _refuse_other_set(
    variables: Mapping[str, Any], matrix: str, label: str, selection: Selection
) -> None:
    """Refuse to pair yval with X if there is an Xval, or Xval with y if there is a yval."""
    names = list(variables)
    if {matrix[:1].lower(), label[:1].lower()} != {"x", "y"} or matrix[1:] == label[1:]:
        return
    twins = named(names, f"X{label[1:]}")
    if selection.features is None and twins:
        raise InputError(
            f"The labels {label!r} may belong to {names[twins[0]]!r} or to {matrix!r}. Name the "
            "matrix with --features, or a test file's with --test-features."
        )
    twins = named(names, f"y{matrix[1:]}")
    if selection.label is None and twins:
        raise InputError(
            f"The labels of {matrix!r} may be {names[twins[0]]!r} or {label!r}. Name them with "
            "--label, or a test file's with --test-label."
        )


def _has_label(variables: Mapping[str, Any], selection: Selection, like: Schema | None) -> bool:
    """Whether a file for one-class has something to take for labels."""
    if selection.label is not None or (like is not None and like.has_label):
        return True
    # With --no-label, a test file may still have labels that its training file lacked, so the
    # option settles the matter only for a training file, or if the labels have their own file.
    if selection.no_label and (like is None or like.label_is_apart):
        return False
    if len(variables) != 1:
        return bool(named(list(variables), *LABEL_NAMES))
    ((name, value),) = variables.items()
    # A lone matrix has labels if a column is left over, beyond the ignored ones and the features.
    # A training file needs at least one feature, and a test file as many as its training file has.
    features_needed = 1 if like is None else like.width
    return bool(_matrix(name, value).shape[1] > features_needed + len(selection.ignore))


def as_labels(y: Array, task: str) -> list[Label | None]:
    """Return stored labels as if they had been written in a table."""
    if task == "targets" and y.dtype.kind in "iuf":
        return [None if math.isnan(value) else value for value in y.ravel().tolist()]
    meaning = Notation().target if task == "targets" else Notation().label
    if y.dtype.kind in "iuf":  # each distinct number is spelt only once
        values, places = np.unique(y.ravel(), return_inverse=True)
        labels = [meaning(_text(value)) for value in values.tolist()]
        return [labels[place] for place in places.tolist()]
    texts = [_text(value) for value in y.ravel().tolist()]
    spellings = {text: meaning(text) for text in set(texts)}
    return [spellings[text] for text in texts]


def _text(value: Any) -> str:
    """Return a stored label as a cell, which is empty if the value can be no label."""
    if isinstance(value, np.ndarray):  # a cell of a MATLAB cell array
        return _text(value.item()) if value.size == 1 else ""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip()
    is_label = isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
    return str(value).strip() if is_label else ""


def _variable(
    variables: Mapping[str, Any], wanted: tuple[str, ...], fitting: list[str], fix: str
) -> str:
    """Return the only variable with a wanted name or, failing that, the only one that fits."""
    names = list(variables)
    matches = [names[j] for j in named(names, *wanted)] or fitting
    if len(matches) != 1:
        raise InputError(
            f"It needs one variable called {' or '.join(map(repr, wanted))}, but has "
            f"{listed(names) or 'none'}. {fix}."
        )
    if type(variables[matches[0]]).__name__ == "MatlabOpaque":
        raise InputError(
            f"{matches[0]!r} is an object, such as a table or a categorical array, that only "
            "MATLAB can open. Save it as a plain array, with table2array, double or cellstr."
        )
    return matches[0]


def _is_vector(value: Any) -> bool:
    return sum(length > 1 for length in value.shape) == 1


def _dense(value: Any) -> Array:
    if sparse.issparse(value):
        refuse_large_file(8 * math.prod(value.shape))
        return np.asarray(value.toarray())
    return np.asarray(value)


def _matrix(name: str, value: Any) -> Any:
    """Return a variable as a dense or sparse matrix (n, d). A flat array is one feature."""
    if value.dtype.kind not in "biuf" or value.ndim not in (1, 2) or 0 in value.shape:
        raise InputError(
            f"{name!r} has shape {value.shape} and type {value.dtype.name}. Save the features "
            "as a matrix of real numbers, with one row an example."
        )
    if max(value.shape) > MOST_COLUMNS:
        raise InputError(f"{name!r} has shape {value.shape}, and the limit is {MOST_COLUMNS:,}.")
    return value[:, None] if value.ndim == 1 else value
