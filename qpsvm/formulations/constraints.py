"""Each loss of the catalogue as constraints z·w + e·b + (a number)·(ρ or ε) >= h − ξ.

The symbols are those of the general problem, which `qpsvm.problem.problem` states.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.numbers import Array, Numbers, constants, rational
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.formulation import Formulation
from qpsvm.problem.indexed_numbers import IndexedNumbers
from qpsvm.problem.intercepts import Intercepts
from qpsvm.problem.layout import Layout, Rivals, Signs

_SIGNS = Numbers(np.array([[-1.0], [1.0]]))
"""The two coefficients that a single b can have, each as a row."""


class Constraints(NamedTuple):
    layout: Layout
    codes: IndexedNumbers
    """The factor of each output's score in each constraint, and so also of that output's b."""
    h: IndexedNumbers


def constraints(form: Formulation, labels: Array, classes: int, y: Numbers | None) -> Constraints:
    """Return the constraints of n examples.

    `labels` (n,) are their places among so many `classes`. In a regression, `y` (n,) holds the
    targets, and otherwise it is None.
    """
    loss = form.convention.loss
    if y is not None:
        return _tube(y, rational(form.epsilon or 0))
    if loss.joint:
        return _rivals(labels, classes, shared_slack=loss is not Loss.SUMMED_RIVALS)
    # ±f(x) >= h − ξ. Where ρ takes the place of the 1, or the loss is logistic, h is 0.
    h = 0 if loss is Loss.LOGISTIC or loss.variable else 1
    column = labels[:, None]
    return Constraints(
        layout=Signs(2 * column - 1),
        codes=IndexedNumbers(_SIGNS, column),
        h=IndexedNumbers.full(column.shape, h),
    )


def _tube(y: Numbers, epsilon: fmpq) -> Constraints:
    """f(x) >= y − ε − ξ, which binds above the tube, and −f(x) >= −y − ε − ξ, which binds below."""
    signs = np.tile([1, -1], (y.shape[0], 1))
    targets = IndexedNumbers.of(y)
    # The table of ±y lists each distinct target, and then each one's negative.
    table = Numbers.joined([targets.distinct, targets.distinct.signed(-1)])
    places = targets.index[:, None] + np.array([0, targets.distinct.shape[0]])
    signed_targets = IndexedNumbers(table, places.reshape(-1, 1))
    return Constraints(
        layout=Signs(signs),
        codes=IndexedNumbers(_SIGNS, (signs.reshape(-1, 1) + 1) // 2),
        h=signed_targets.shifted(-epsilon),
    )


def _rivals(labels: Array, classes: int, *, shared_slack: bool) -> Constraints:
    """f_y(x) − f_k(x) >= 1 − ξ for each class k other than the example's own, y."""
    layout = Rivals(labels, classes, shared_slack=shared_slack)
    # The table of codes has the row e_y − e_k for each ordered pair of classes.
    true_class, rival = np.nonzero(~np.eye(classes, dtype=bool))
    unit_vectors = np.eye(classes)
    table = Numbers(unit_vectors[true_class] - unit_vectors[rival])
    # The classes − 1 rows of each true class y are together, with its rivals in order.
    places = labels[:, None] * (classes - 1) + np.arange(classes - 1)
    return Constraints(
        layout=layout,
        codes=IndexedNumbers(table, places.reshape(layout.shape)),
        h=IndexedNumbers.full(layout.shape, 1),
    )


def unit_cost(form: Formulation, n: fmpq) -> fmpq:
    """Return the cost c that multiplies the loss of a row of weight 1: 1/(νn), 1/n or C.

    `n` is what a mean over the rows divides by, which is usually their total weight.
    """
    if form.convention.loss is Loss.ONE_CLASS:
        return 1 / (rational(form.nu) * n)
    if form.convention.parameter in ("lam", "nu"):
        return 1 / n
    return rational(form.C or 1)


def intercepts(form: Formulation, codes: IndexedNumbers, n: fmpq) -> Intercepts:
    """Return v, which is b if there is one, and then ρ or ε if the formulation chooses it.

    Each intercept has its coefficients e in the constraints, its price q in the objective, and a
    scale, which is 0 unless it is penalized.
    """
    e = codes.distinct[:, :0] if form.bias == "none" else codes.distinct
    biases = e.shape[1]
    bias_scale = (form.bias_scale or 1) if form.bias == "penalized" else 0
    prices = [fmpq(0)] * biases
    scales = [bias_scale] * biases
    if form.nu is not None:
        coefficient, price = _rho_or_epsilon(form, n)
        e = Numbers(np.column_stack([e.floats, np.full(e.shape[0], coefficient)]))
        prices.append(price)
        scales.append(0)
    return Intercepts(IndexedNumbers(e, codes.index), constants(*prices), constants(*scales))


def _rho_or_epsilon(form: Formulation, n: fmpq) -> tuple[float, fmpq]:
    """Return that variable's coefficient in every constraint, and its price in the objective."""
    loss = form.convention.loss
    if loss is Loss.NU_HINGE:
        return -1.0, -rational(form.nu)
    if loss is Loss.ONE_CLASS:
        return -1.0, fmpq(-1)
    return 1.0, rational(form.C or 1) * rational(form.nu) * n
