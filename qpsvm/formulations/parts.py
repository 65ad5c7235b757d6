"""The problems that a formulation poses on some data: one, or the parts of "ovr" or "ovo"."""

from __future__ import annotations

import itertools
from dataclasses import replace

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.numbers import Array, Numbers, rational
from qpsvm.data.dataset import Dataset
from qpsvm.data.labels import listed
from qpsvm.errors import InputError
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.posing import Examples, Posed
from qpsvm.formulations.weighting import class_factors, row_weights
from qpsvm.problem.gram import distance_to_semidefinite, refuse_large_gram
from qpsvm.problem.indexed_numbers import IndexedNumbers
from qpsvm.problem.kernels import Formula, Function
from qpsvm.problem.parameters import parameter, shown


def problems(data: Dataset, form: Formulation) -> list[Posed]:
    """Return the problem that `form` poses on `data`, or the parts of "ovr" or "ovo"."""
    if form.lam == 0:
        raise InputError("lam must be positive: without a regulariser, w has no one best value.")
    form = form.for_columns(data.X.shape[1])
    sample_weights = row_weights(data)
    factors = class_factors(data, form, sample_weights)
    weights = sample_weights.times(factors)

    # Rows of weight 0 are left out, and so is a class that has no other rows.
    rows = np.flatnonzero(weights.nonzero())
    labels = data.codes if len(rows) == len(data) else data.codes[rows]
    present = np.flatnonzero(np.bincount(labels, minlength=1))
    classes = data.classes
    if form.task == "classes":
        if len(present) < len(classes):
            classes = classes[present]
            labels = np.searchsorted(present, labels)
        _refuse_class_count(classes, form)
    elif len(rows) == 0:
        raise InputError("Every row has a weight of zero. Give some weight to at least one.")

    gram = _gram(data.X, rows, form)
    whole = Examples(
        data=data,
        rows=rows,
        labels=labels,
        classes=classes,
        weights=weights[rows],
        gram=gram,
        delta=0.0 if gram is None else distance_to_semidefinite(gram),
    )
    if form.multiclass == "ovo":
        parts = [_pair(whole, *pair) for pair in itertools.combinations(range(len(classes)), 2)]
    elif form.multiclass == "ovr":
        parts = [_one_against_rest(whole, label) for label in range(len(classes))]
    else:
        parts = [whole]

    if form.rest_weight == "one":  # only the positive class of each part keeps its class weight
        factor_of_class = factors.distinct.rationals()[present]
        for place, part in enumerate(parts):
            part_factors = IndexedNumbers(Numbers.of([1, factor_of_class[place]]), part.labels)
            parts[place] = replace(part, weights=sample_weights[rows].times(part_factors))

    posed = [part.posing(form) for part in parts]
    _refuse_large_nu(posed)
    return posed


def _refuse_large_nu(parts: list[Posed]) -> None:
    """Refuse a "nu-svc" whose dual is infeasible, so that its objective has no minimum.

    With a free bias, each class's α must add up to ν/2, but can add up to at most that class's
    share of the rows. If the share is too small, the objective falls for ever as b moves in favour
    of the other class, unless a side constraint stops b.
    """
    form = parts[0].form
    if form.convention.loss is not Loss.NU_HINGE or form.bias != "free":
        return
    side = parts[0].side_constraints
    b_coefficients = [row.b for row in side.inequalities()] if side else []
    shares = []
    for label, sign in enumerate((-1, 1)):
        if any(coefficient * sign > 0 for coefficient in b_coefficients):
            continue  # a side constraint keeps b from moving against this class
        shares += [part.weights[part.labels == label].total() * part.unit_cost for part in parts]
    largest_nu = 2 * min(shares, default=fmpq(1))
    if rational(form.nu) > largest_nu:
        raise InputError(
            f"nu = {shown(form.nu or 0)} is too large for these classes, so the objective has no "
            f"minimum. The largest that works is {shown(parameter('nu', largest_nu))}, twice the "
            'rarer class\'s share. Take a smaller nu, or class_weight="balanced".'
        )


def _refuse_class_count(classes: Array, form: Formulation) -> None:
    if len(classes) < 2:
        raise InputError(
            "Fewer than two classes have a row of nonzero weight. "
            "Give some weight to at least two classes."
        )
    if len(classes) > 2 and not form.convention.loss.joint and form.multiclass is None:
        raise InputError(
            f"{form.name} separates two classes, but the data has {len(classes)} classes: "
            f"{listed(classes.tolist())}. Set multiclass to ovr or ovo, "
            "or choose a multiclass formulation such as crammer-singer."
        )


def _gram(X: Numbers, rows: Array, form: Formulation) -> Numbers | None:
    """Return the Gram matrix of some rows, if the kernel is the user's own."""
    if isinstance(form.kernel, Formula):
        return None
    refuse_large_gram(len(rows), "The built-in RBF and Polynomial kernels need none.")
    if isinstance(form.kernel, Function):
        return form.kernel.gram(X[rows], X[rows])
    if X.shape[0] != X.shape[1]:
        raise InputError(
            f"A precomputed Gram matrix must be square, but X has shape {X.shape}. "
            "Give K(xᵢ, xⱼ) for each pair of training rows."
        )
    return X.dense()[np.ix_(rows, rows)]


def _pair(whole: Examples, first: int, second: int) -> Examples:
    """Return the examples of two classes, of which the second is positive."""
    is_in_pair = (whole.labels == first) | (whole.labels == second)
    fields = whole.chosen(np.flatnonzero(is_in_pair))
    fields["labels"] = (fields["labels"] == second).astype(int)
    classes = whole.classes[[first, second]]
    return replace(whole, **fields, classes=classes, part=tuple(classes.tolist()))


def _one_against_rest(whole: Examples, label: int) -> Examples:
    """Return all the examples, with one class as the positive one."""
    return replace(
        whole,
        labels=(whole.labels == label).astype(int),
        classes=np.array([False, True]),
        part=whole.classes.tolist()[label],
    )
