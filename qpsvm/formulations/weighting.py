"""Exact row weights. Most data has few distinct ones, so each is stored once."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.base import Arithmetic, Value
from qpsvm.arithmetic.numbers import Array, Numbers, each, rational
from qpsvm.data.dataset import Dataset
from qpsvm.data.labels import find_class
from qpsvm.formulations.formulation import Formulation


@dataclass(frozen=True, eq=False)
class Weights:
    """The rationals `distinct[index]`."""

    distinct: Array
    index: Array

    @classmethod
    def of(cls, weights: Numbers | None, n: int) -> Weights:
        if weights is None:
            return cls(np.array([fmpq(1)]), np.zeros(n, dtype=int))
        if weights.exact is not None:
            return cls(weights.exact, np.arange(n))
        distinct, index = np.unique(weights.floats, return_inverse=True)
        return cls(each(rational, distinct), index)

    def __getitem__(self, rows: Any) -> Weights:
        return Weights(self.distinct, self.index[rows])

    def times(self, factors: Array, which: Array) -> Weights:
        """Return each row's weight multiplied by `factors[which]`."""
        if (factors == 1).all():
            return self
        pairs, index = np.unique(self.index * len(factors) + which, return_inverse=True)
        return Weights(self.distinct[pairs // len(factors)] * factors[pairs % len(factors)], index)

    def nonzero(self) -> Array:
        return np.asarray((self.distinct != 0)[self.index])

    def total(self) -> fmpq:
        counts = np.bincount(self.index, minlength=len(self.distinct))
        return rational((self.distinct * counts).sum())

    def integers(self) -> Array:
        """Return whole numbers in the same proportions, whose sum cannot overflow."""
        denominator = math.lcm(*(int(weight.q) for weight in self.distinct))
        whole = each(lambda weight: int((weight * denominator).p), self.distinct)
        fits = whole.max() * len(self.index) < 2**63
        return np.asarray((whole.astype(np.int64) if fits else whole)[self.index])

    def read(self, arithmetic: Arithmetic) -> Value:
        return arithmetic.read(Numbers.of(self.distinct))[self.index]


def class_factors(data: Dataset, form: Formulation, weights: Weights) -> Array:
    """Return the `class_weight` of each class of `data`.

    "balanced" gives every class the same total weight, and keeps the grand total.
    """
    factors = np.full(len(data.classes), fmpq(1))
    if form.class_weight == "balanced":
        totals = [weights[data.codes == code].total() for code in range(len(factors))]
        present = [code for code, total in enumerate(totals) if total]
        for code in present:
            factors[code] = weights.total() / (len(present) * totals[code])
    elif form.class_weight is not None:
        for label, factor in form.class_weight:
            factors[find_class(data.classes, label)] = rational(factor)
    return factors
