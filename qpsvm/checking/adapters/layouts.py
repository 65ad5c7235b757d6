"""From a whole model, in its own order of classes, to the fields of each part of the problem.

A part is one of the problems of ovr or ovo. Any other problem is its own only part. A class is
named by its position among the data's classes, and `order[i]` is that of the model's class i.

The layout is scikit-learn's. With two classes the second is positive. With m > 2, `coef` has a
row for each class, unless the model has `dual_coef` and so is one-versus-one as in LIBSVM. Then
the first class of a pair i < j is positive, and `dual_coef` is (m − 1, support vectors). For that
pair, a vector of class i has its yα in row j − 1, and a vector of class j has it in row i.
"""

from __future__ import annotations

import itertools
from typing import Any, TypeAlias

import numpy as np

from qpsvm.arithmetic.numbers import Array, Numbers, nearest_float
from qpsvm.checking.adapters.answers import MalformedError, in_two_columns
from qpsvm.checking.adapters.arrays import finite_numbers, in_shape, signed, transposed
from qpsvm.checking.adapters.fields import Fields
from qpsvm.checking.adapters.support import support_rows
from qpsvm.data.dataset import Dataset
from qpsvm.data.labels import find_class, listed
from qpsvm.errors import InputError
from qpsvm.formulations.posing import Posed

Values: TypeAlias = dict[str, Any]
"""One part's coefficients and support, with support as row numbers."""

_PRIMAL = {"w", "b", "rho"}
"""The quantities with a row for each class or part. The dual ones have a column for each."""

_THREE_DUALS = "The answer has alpha, beta and dual_coef. Give two at most."


def class_order(labels: Any, data: Dataset) -> Array:
    """Return the position of each of a model's classes among those of the data."""
    labels = np.ravel(np.asarray(labels, dtype=object)).tolist()
    try:
        positions = [find_class(data.classes, label) for label in labels]
    except InputError:
        positions = []
    if len(set(positions)) < max(len(labels), 2):
        known = listed(data.classes.tolist())
        raise MalformedError(f"The model has the classes {listed(labels)}, but y has {known}.")
    return np.array(positions, dtype=int)


def classes_in(parts: list[Posed]) -> Array:
    """Return the positions of the classes that take part: those with some weight."""
    return np.unique(np.concatenate([part.data.codes[part.rows] for part in parts]))


def class_pair_of(part: Posed) -> Array:
    """Return the positions of a part's negative class and its positive one.

    In ovr the negative side is all other classes, and any one of them is returned for it.
    """
    negative_row = part.rows[part.labels.argmin()]
    positive_row = part.rows[part.labels.argmax()]
    return np.asarray(part.data.codes[[negative_row, positive_row]])


def split(
    fields: Fields, order: Array | None, parts: list[Posed], training_rows: Array
) -> list[Values]:
    """Take the coefficients and the support from `fields`, and return each part's.

    Without an `order`, the fields are in qpsvm's order already. `training_rows` are the numbers of
    the rows that the model was trained on.
    """
    form = parts[0].form
    data = parts[0].data
    has_row_numbers = "support" in fields.values
    stated = fields.take("w", "b", "alpha", "beta", "dual_coef", *form.intercept_names)
    values: Values = {
        name: finite_numbers(value, fields.name(name)) for name, value in stated.items()
    }
    if form.subject_to and form.multiclass is None:
        values |= fields.take("multipliers")

    counts = fields.values.get("n_support")
    vector_classes = _classes_of_vectors(values, order, counts)
    support = support_rows(fields, vector_classes, data, training_rows)
    if support is not None:
        values["support"] = support
        if counts is not None:
            fields.take("n_support")
            _refuse_other_counts(counts, values, data)

    if form.task != "classes" and "dual_coef" in values:
        return [_without_classes(values, parts[0], has_row_numbers)]
    if order is None:
        return _by_column(values, parts)
    has_w_for_each_part = len(parts) == 2 and _has_two_weight_vectors(values, data)
    if len(order) == 2 and parts[0].layout.outputs == 1 and not has_w_for_each_part:
        return [_binary(values, order, part) for part in parts]
    if "dual_coef" in values and support is not None:
        if vector_classes is None:
            vector_classes = data.codes[support]
        return _by_pair(values, order, vector_classes, parts)
    return _by_class(values, order, parts)


def _has_two_weight_vectors(values: Values, data: Dataset) -> bool:
    return "w" in values and values["w"].shape == (2, data.X.shape[1])


def _classes_of_vectors(values: Values, order: Array | None, n_support: Any) -> Array | None:
    """Return the class of each support vector, if the model's layout tells it.

    With two classes the sign of its coefficient does. With more, they are stored class by class.
    """
    if order is None or "dual_coef" not in values:
        return None
    coefficients = values["dual_coef"].floats.ravel()
    if len(order) == 2:
        return np.asarray(order[(coefficients > 0).astype(int)])
    if len(order) < 2 or n_support is None:
        return None

    counts = finite_numbers(n_support, "n_support").floats.ravel()
    if len(counts) < len(order):
        raise MalformedError(
            f"The model names {len(order)} classes but was trained on {len(counts)}, as happens "
            "when all rows of a class have weight 0. Leave those rows out, and fit it again."
        )
    are_counts = len(counts) == len(order) and (counts >= 0).all() and (counts % 1 == 0).all()
    if not are_counts or counts.sum() * (len(order) - 1) != coefficients.size:
        raise MalformedError("The counts of support vectors do not fit their coefficients.")
    return np.repeat(order, counts.astype(int))


def _refuse_other_counts(n_support: Any, values: Values, data: Dataset) -> None:
    counts = finite_numbers(n_support, "n_support").floats.ravel()
    support = values["support"]
    if counts.sum() != len(support):
        raise MalformedError(f"n_support does not add up to the {len(support)} support vectors.")
    if len(counts) <= 1 or "dual_coef" in values:
        return  # beside dual_coef the counts assign coefficients to classes, and are judged so
    _, true_counts = np.unique(data.codes[support], return_counts=True)
    if sorted(counts[counts != 0]) != sorted(true_counts):
        raise MalformedError(
            f"n_support does not fit support, whose classes have {true_counts.tolist()}."
        )


def _without_classes(values: Values, part: Posed, has_row_numbers: bool) -> Values:
    """Read the `dual_coef` of a regression or of one class, which is β.

    `has_row_numbers` says that the model numbers its support, and does not only store the vectors.
    """
    values = dict(values)
    beta = values.pop("dual_coef").reshape(-1)
    if beta.shape == (0,):  # every row is inside the tube
        values.setdefault("support", np.arange(0))
    if "alpha" in values and "beta" in values:
        raise MalformedError(_THREE_DUALS)
    if "alpha" in values:
        return values | {"beta": beta}
    if part.form.task == "nothing":
        return values | {"alpha": beta}
    # Equal rows may have different targets. Which of them a saved vector is changes α, but not w.
    is_ambiguous = not has_row_numbers and len(set(part.X.row_identities())) < part.layout.size
    if is_ambiguous and "beta" not in values:
        return values | {"beta": beta}
    return values | {"alpha": in_two_columns(beta)}


def _by_column(values: Values, parts: list[Posed]) -> list[Values]:
    """Split arrays that have a row or a column for each part."""
    if parts[0].form.multiclass is None:
        return [values]
    by_part = [dict(values) for _ in parts]
    for name in values.keys() - {"support"}:
        array = values[name]
        length = array.floats.size // len(parts)
        if name in _PRIMAL:
            array = transposed(in_shape(name, array, len(parts), length))
        columns = in_shape(name, array, length, len(parts))
        for place, part_values in enumerate(by_part):
            part_values[name] = columns[:, place]
    return by_part


def _binary(values: Values, order: Array, part: Posed) -> Values:
    """Read a model of two classes for a part whose positive class is either of them."""
    values = dict(values)
    if _has_two_weight_vectors(values, part.data):
        # A weight vector for each of two classes makes one classifier: their difference.
        for name in values.keys() & {"w", "b"}:
            first, second = in_shape(name, values[name], 2, values[name].floats.size // 2).floats
            values[name] = Numbers(second - first)
    sign = 1 if class_pair_of(part)[1] == order[1] else -1
    for name in values.keys() & {"w", "b", "beta"}:
        values[name] = signed(values[name], sign)
    if "dual_coef" not in values:
        return values

    coefficients = values.pop("dual_coef").reshape(-1)
    all_rows = np.arange(len(part.data))
    rows = values.get("support", all_rows)
    if "support" not in values and (coefficients.floats >= 0).all():
        # skglm's dual_coef is α itself, for every row.
        coefficients = in_shape("dual_coef", coefficients, len(rows), 1).reshape(-1)
        coefficients = signed(coefficients, _signs(part, rows) * sign)
    if len(rows) != coefficients.shape[0]:
        # The coefficients are not those of the support, so there must be one for every row.
        rows = all_rows
        coefficients = in_shape("dual_coef", coefficients, len(rows), 1).reshape(-1)
    beta = signed(coefficients, sign)
    if "alpha" not in values:
        values["alpha"] = _alpha(beta, rows, part)
    elif "beta" not in values:
        values["beta"] = beta
    else:
        raise MalformedError(_THREE_DUALS)
    return values


def _signs(part: Posed, rows: Array) -> Array:
    """Return the label ±1 that each of these rows has in a part."""
    return np.where(part.data.codes[rows] == class_pair_of(part)[1], 1, -1)


def _alpha(beta: Numbers, rows: Array, part: Posed) -> Numbers:
    """Return α = 2a·yβ on these rows, where a is the weight of ‖w‖² in the objective."""
    alpha = signed(beta, _signs(part, rows))
    if 2 * part.a == 1:
        return alpha
    return Numbers(alpha.floats * nearest_float(2 * part.a))


def _by_pair(
    values: Values, order: Array, vector_classes: Array, parts: list[Posed]
) -> list[Values]:
    """Read LIBSVM's one-versus-one layout. `vector_classes` is each support vector's class."""
    m = len(order)
    pairs = m * (m - 1) // 2
    if parts[0].form.multiclass != "ovo" or pairs != len(parts):
        raise MalformedError(
            f"The model is one-versus-one on {m} classes, which this problem is not."
        )
    if values.keys() & {"alpha", "beta"}:
        raise MalformedError("With more than two classes, give dual_coef without alpha or beta.")
    support = values["support"]
    coefficients = in_shape("dual_coef", values["dual_coef"], m - 1, len(support)).floats
    primal = {
        name: in_shape(name, values[name], pairs, values[name].floats.size // pairs)
        for name in values.keys() & _PRIMAL
    }

    by_pair: dict[tuple[int, ...], Values] = {}
    for place, (i, j) in enumerate(itertools.combinations(range(m), 2)):
        # In the model the class order[i] is positive, and in qpsvm the later of the two classes.
        sign = 1 if order[i] > order[j] else -1
        pair_values = {}
        for name, array in primal.items():
            # Here "rho" is the margin ρ of nu-svc, and not LIBSVM's −b, so it keeps its sign.
            pair_values[name] = array[place] if name == "rho" else signed(array[place], sign)
        of_first = (vector_classes == order[i]) * coefficients[j - 1]
        of_second = (vector_classes == order[j]) * coefficients[i]
        pair_values["beta"] = signed(Numbers(of_first + of_second), sign)
        by_pair[tuple(sorted(order[[i, j]]))] = pair_values

    by_part = [by_pair[pair] for pair in sorted(by_pair)]
    for part_values, part in zip(by_part, parts, strict=True):
        part_values["alpha"] = _alpha(part_values.pop("beta"), support, part)
        part_values["support"] = support
    return by_part


def _by_class(values: Values, order: Array, parts: list[Posed]) -> list[Values]:
    """Read arrays with a row for each class."""
    multiclass = parts[0].form.multiclass
    if multiclass == "ovo":
        raise MalformedError("The model has one w for each class, and not one for each pair.")
    if "dual_coef" in values:
        if "alpha" in values or not multiclass:
            raise MalformedError("dual_coef needs its support, or one row for each class of ovr.")
        # Without a support, dual_coef has no signs: it is α/(2a), for every row of the data.
        values["alpha"] = Numbers(values.pop("dual_coef").floats * nearest_float(2 * parts[0].a))
    m = len(order)
    for name in values.keys() - {"support"}:
        array = values[name]
        if name == "b" and array.floats.size == 1:  # one b for all classes
            array = array.reshape(1)[np.zeros(m, dtype=int)]
        sorted_rows = in_shape(name, array, m, array.floats.size // m)[np.argsort(order)]
        values[name] = sorted_rows if name in _PRIMAL else transposed(sorted_rows)
    return _by_column(values, parts)
