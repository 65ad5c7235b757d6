"""The models of LIBSVM and LIBLINEAR, which scikit-learn shares, in qpsvm's order and signs."""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from qpsvm.arithmetic.numbers import Array, nearest_float
from qpsvm.checking.answers import MalformedError
from qpsvm.data.labels import find_class, listed
from qpsvm.errors import InputError
from qpsvm.formulations.problem import Problem

Fields: TypeAlias = dict[str, Any]


class Vectors(NamedTuple):
    """A linear model whose layout is known: a row of `w` for each class."""

    w: Array
    b: Array


def places(labels: list[Any], problem: Problem) -> Array:
    """Return the position of each of a model's classes among those of the data."""
    classes = problem.data.classes
    try:
        return np.array([find_class(classes, label) for label in labels])
    except InputError:
        raise MalformedError(
            f"The model has the classes {listed(labels)}, but y has {listed(classes.tolist())}."
        ) from None


def from_vectors(labels: list[Any], w: Array, b: Array, parts: list[Problem]) -> Vectors:
    """Read a row of `w` for each label, or one row in all that is positive for the second."""
    own = places(labels, parts[0])
    if len(w) == 1:
        sign = 1 if own[1] > own[0] else -1
        signs = np.array([-sign, sign] if parts[0].form.multiclass == "ovr" else [sign])
        return Vectors(signs[:, None] * w, signs * b)
    if parts[0].form.multiclass == "ovo":
        raise MalformedError("The model has one w for each class, and not one for each pair.")
    order = np.argsort(own)
    return Vectors(w[order], b[order])


def from_pairs(
    labels: list[Any],
    rows: Array,
    owners: Array,
    coefficients: Array,
    b: Array,
    parts: list[Problem],
) -> Fields:
    """Read LIBSVM's one-versus-one layout, in which the first label of a pair is positive.

    `rows` are the support vectors, and `owners` the places of their labels in `labels`. For
    the pair i < j, class i has its yα in row j − 1 of `coefficients` and class j in row i.
    """
    own, pairs = places(labels, parts[0]), {}
    for (i, j), bias in zip(itertools.combinations(range(len(labels)), 2), b, strict=True):
        beta = np.zeros(len(parts[0].data))
        beta[rows] = (owners == i) * coefficients[j - 1] + (owners == j) * coefficients[i]
        sign = 1 if own[i] > own[j] else -1
        pairs[tuple(sorted(own[[i, j]]))] = sign * beta, sign * bias
    form = parts[0].form
    if len(pairs) != len(parts) or parts[0].layout.outputs > 1 or form.multiclass == "ovr":
        raise MalformedError(
            f"The model is one-versus-one on {len(labels)} classes, which this problem is not."
        )
    answers = []
    for pair, part in zip(sorted(pairs), parts, strict=True):
        beta, bias = pairs[pair]
        y = np.where(part.data.codes == pair[1], 1, -1)
        answers.append({"alpha": beta * y * nearest_float(2 * part.a), "b": bias})
    return {"parts": answers} if form.multiclass else answers[0]
