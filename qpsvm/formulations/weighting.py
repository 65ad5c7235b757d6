"""The factor on each row's loss: its own weight, times that of its class."""

from __future__ import annotations

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.numbers import Numbers, rational
from qpsvm.data.dataset import Dataset
from qpsvm.data.labels import find_class
from qpsvm.formulations.formulation import Formulation
from qpsvm.problem.indexed_numbers import IndexedNumbers


def row_weights(data: Dataset) -> IndexedNumbers:
    """Return each row's `sample_weight`, (n,), which is 1 by default."""
    if data.weights is None:
        return IndexedNumbers.full((len(data),), 1)
    return IndexedNumbers.of(data.weights)


def class_factors(data: Dataset, form: Formulation, weights: IndexedNumbers) -> IndexedNumbers:
    """Return the `class_weight` of each row's class, (n,). `weights` are the `row_weights`.

    "balanced" gives every class the same total weight, and keeps the grand total.
    """
    factors = np.full(len(data.classes) or 1, fmpq(1))  # a regression counts as one class
    if form.class_weight == "balanced":
        totals = [weights[data.codes == code].total() for code in range(len(factors))]
        present = [code for code, total in enumerate(totals) if total]
        grand_total = weights.total()
        for code in present:
            factors[code] = grand_total / (len(present) * totals[code])
    elif form.class_weight is not None:
        for label, factor in form.class_weight:
            factors[find_class(data.classes, label)] = rational(factor)
    return IndexedNumbers(Numbers.of(factors), data.codes)
