"""Prediction from a certified point, with no sign left to rounding."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.balls import BALLS, LONG_BALLS
from qpsvm.arithmetic.base import Proving, Value
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.arithmetic.precise import FIRST_BITS, MOST_BITS, RATIONALS, Intervals
from qpsvm.data.arrays import as_matrix, column_names
from qpsvm.data.labels import listed
from qpsvm.errors import InputError
from qpsvm.formulations.kernels import RBF, Formula, Function, Kernel, Linear, Precomputed
from qpsvm.formulations.problem import Problem
from qpsvm.formulations.spaces import FeatureSpace, KernelSpace
from qpsvm.proof.point import Point, nonzero_rows

_SCORE_ERROR = 1e-9
"""A score whose bounds are further apart than this share of 1 + its size is worked out again."""


@dataclass(frozen=True, eq=False)
class Classifier:
    """f(x) = w·x + b, or Σ βⱼ K(vectorⱼ, x) + b, with one column for each output."""

    kernel: Kernel
    weights: Numbers
    """w, or β for the rows `support` alone."""
    bias: Numbers
    support: Array
    """The rows of the training data that a kernel needs."""
    vectors: Numbers | None
    """Those rows, unless the kernel is linear or precomputed."""
    width: int
    columns: tuple[str, ...] | None

    @classmethod
    def of(cls, problem: Problem, point: Point) -> Classifier:
        kernel, data = problem.form.kernel, problem.data
        used = np.arange(0) if problem.is_linear else nonzero_rows(point.weights)
        return cls(
            kernel,
            point.weights if problem.is_linear else point.weights[used],
            point.bias,
            problem.rows[used],
            None if isinstance(kernel, Linear | Precomputed) else problem.X[used],
            data.X.shape[1],
            data.columns,
        )

    def rows(self, X: Any) -> Numbers:
        """Validate new rows. A data frame's columns are matched by name."""
        names, rows = column_names(X), as_matrix(X)
        if names and self.columns and names != self.columns:
            if sorted(names) != sorted(self.columns) or len(set(names)) < len(names):
                raise InputError(
                    f"X has the columns {listed(names)}, but the training data had "
                    f"{listed(self.columns)}. Give the same ones."
                )
            rows = rows[:, [names.index(name) for name in self.columns]]
        if rows.shape == (self.width, 1) and not isinstance(X, Numbers) and np.ndim(X) == 1:
            return rows.reshape(1, self.width)
        if rows.shape[1] > self.width and isinstance(X, Numbers) and rows.is_sparse:
            return rows  # a LIBSVM file may use columns that were zero in all of the training
        if rows.shape[1] != self.width:
            each = "training row" if isinstance(self.kernel, Precomputed) else "feature"
            raise InputError(
                f"X has {rows.shape[1]} columns, but needs {self.width}: one for each {each}."
            )
        return rows

    def scores(self, rows: Numbers) -> Array:
        """Return f(x), (n, outputs), accurate and, for a single output, of the true sign.

        Rows for which rounding leaves that open are evaluated again in a longer arithmetic.
        """
        scores = np.zeros((rows.shape[0], self.bias.shape[0]))
        pending = np.arange(rows.shape[0])
        for arithmetic in _arithmetics(self.kernel):
            if len(pending) == 0:
                break
            with arithmetic.active():
                values = self.evaluate(arithmetic, rows[pending])
                (below, above), middles = arithmetic.enclose(values), arithmetic.floats(values)
                signs = arithmetic.positive(values).astype(int) - arithmetic.positive(-values)
                settled = above - below < _SCORE_ERROR * (1 + abs(middles))
            if scores.shape[1] == 1:
                # Keep the sign of a value too small for a float, and none if it may be zero.
                middles, settled = (
                    signs * np.maximum(abs(middles), math.ulp(0)),
                    settled & (signs != 0),
                )
            scores[pending] = middles
            pending = pending[~settled.all(axis=1)]
        return scores + 0.0

    def _padded(self, rows: Numbers) -> tuple[Classifier, Numbers]:
        """Make room for further columns. They have weight 0, but they do count in a distance."""
        if not isinstance(self.kernel, RBF) or self.vectors is None:
            return self, rows[:, : self.width]
        used = np.union1d(np.arange(self.width), rows.floats.indices)
        vectors = sparse.csr_array(self.vectors.floats, copy=True)
        vectors.resize(vectors.shape[0], len(used))
        return replace(self, vectors=Numbers(vectors), width=len(used)), rows[:, used]

    def evaluate(self, arithmetic: Proving, rows: Numbers) -> Value:
        if rows.shape[1] > self.width:
            classifier, rows = self._padded(rows)
            return classifier.evaluate(arithmetic, rows)
        kernel, weights = self.kernel, arithmetic.read(self.weights)
        used = np.arange(self.weights.shape[0])
        if isinstance(kernel, Formula) and self.vectors is not None:
            X = arithmetic.read(rows if self.vectors.is_sparse else rows.dense())
            Z = arithmetic.read(self.vectors)
            space = KernelSpace(
                arithmetic, lambda i, j: kernel.matrix(arithmetic, X[i], Z[j]), rows.shape[0]
            )
            return space.scores(weights, used) + arithmetic.read(self.bias)
        # A row of a Gram matrix is a row of features, whose weights are β.
        if isinstance(kernel, Function) and self.vectors is not None:
            rows = kernel.gram(rows, self.vectors)
        elif isinstance(kernel, Precomputed):
            rows = rows[:, self.support]
        features = FeatureSpace(arithmetic, arithmetic.read(rows))
        return features.scores(weights, used) + arithmetic.read(self.bias)


def highest(classifiers: list[Classifier], rows: Numbers) -> Array:
    """Return, for each row, which of the classifiers' outputs is highest: the first, if tied.

    Floats will not do. Far from the data an RBF kernel's scores underflow, or all round to b.
    """
    best, pending = np.zeros(rows.shape[0], dtype=int), np.arange(rows.shape[0])
    for arithmetic in _arithmetics(classifiers[0].kernel):
        if len(pending) == 0:
            break
        with arithmetic.active():
            outputs = arithmetic.stack(
                [c.evaluate(arithmetic, rows[pending]).T for c in classifiers]
            )
            leader, each = np.zeros(len(pending), dtype=int), np.arange(len(pending))
            for output in range(1, outputs.shape[0]):
                leader[arithmetic.positive(outputs[output] - outputs[leader, each])] = output
            beaten = arithmetic.positive(outputs[leader, each] - outputs).sum(axis=0)
        best[pending] = leader
        pending = pending[beaten < outputs.shape[0] - 1]
    return best


def _arithmetics(kernel: Kernel) -> list[Proving]:
    floats = [BALLS, LONG_BALLS] if LONG_BALLS.available else [BALLS]
    if not isinstance(kernel, RBF):
        return [*floats, RATIONALS]
    # What the last precision cannot tell from a tie is taken as one.
    return [*floats, *map(Intervals, (2 * FIRST_BITS, 8 * FIRST_BITS, MOST_BITS + FIRST_BITS))]
