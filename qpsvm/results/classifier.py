"""Prediction from a certified point, with no sign left to rounding."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from qpsvm.arithmetic.base import Proving, Value
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.arithmetic.schedule import provers
from qpsvm.data.arrays import as_matrix, column_names
from qpsvm.data.labels import listed
from qpsvm.data.transformation import Transformation
from qpsvm.errors import InputError
from qpsvm.formulations.posing import Posed
from qpsvm.problem.kernels import Kernel
from qpsvm.problem.point import Point, nonzero_rows
from qpsvm.problem.spaces import FeatureSpace, Space
from qpsvm.results.settings import SCORE_ERROR, TIE


@dataclass(frozen=True, eq=False)
class Classifier:
    """f(x) = w·x + b, or Σ βⱼ K(vectorⱼ, x) + b, with one column for each output."""

    kernel: Kernel
    weights: Numbers
    """The lines of w or of β that are not all 0, (support, outputs)."""
    bias: Numbers
    """(outputs,)"""
    support: Array
    """The feature, or with a kernel the training row, to which each line of `weights` belongs."""
    vectors: Numbers | None
    """Those training rows, (support, width), if the kernel needs them."""
    width: int
    """The number of columns of the training data."""
    columns: tuple[str, ...] | None
    """Their names, if they had any."""
    transformation: Transformation | None = None
    """What a loaded key does to new rows first."""

    @classmethod
    def of(cls, problem: Posed, point: Point) -> Classifier:
        used = nonzero_rows(point.weights)
        return cls(
            kernel=problem.kernel,
            weights=point.weights[used],
            bias=problem.offsets(point.v),
            support=problem.weight_places[used],
            vectors=problem.X[used] if problem.kernel.needs_vectors else None,
            width=problem.data.X.shape[1],
            columns=problem.data.columns,
        )

    def rows(self, X: Any) -> Numbers:
        """Return a user's new rows as a matrix (rows, width). A data frame is matched by name."""
        if self.transformation is not None:
            X = self.transformation.features(X)
        names = column_names(X)
        rows = as_matrix(X)
        if names and self.columns and names != self.columns:
            if sorted(names) != sorted(self.columns) or len(set(names)) < len(names):
                raise InputError(
                    f"X has the columns {listed(names)}, but the training data had "
                    f"{listed(self.columns)}. Give the same ones."
                )
            rows = rows[:, [names.index(name) for name in self.columns]]

        is_from_file = isinstance(X, Numbers)
        if rows.shape == (self.width, 1) and not is_from_file and np.ndim(X) == 1:
            return rows.reshape(1, self.width)  # a flat list of that length is one row
        if rows.shape[1] > self.width and is_from_file and rows.is_sparse:
            return rows  # a LIBSVM file may use columns that were zero in all of the training
        if rows.shape[1] != self.width:
            raise InputError(
                f"X has {rows.shape[1]} columns, but needs {self.width}: one for each "
                f"{self.kernel.column}."
            )
        return rows

    def scores(self, rows: Numbers) -> Array:
        """Return f(x), (rows, outputs), accurate and, for a single output, of the true sign.

        Rows for which rounding leaves that open are evaluated again in a longer arithmetic.
        What the longest cannot tell from a tie is taken as one.
        """
        scores = np.zeros((rows.shape[0], self.bias.shape[0]))
        pending = np.arange(rows.shape[0])
        for arithmetic in provers(rational=not self.kernel.irrational):
            if len(pending) == 0:
                break
            with arithmetic.active():
                values = self.evaluate(arithmetic, rows[pending])
                below, above = arithmetic.enclose(values)
                middles = arithmetic.floats(values)
                # +1 or −1 where the sign is proved, and otherwise 0.
                signs = arithmetic.positive(values).astype(int) - arithmetic.positive(-values)
                settled = above - below < SCORE_ERROR * (1 + abs(middles))
            if scores.shape[1] == 1:
                # Keep the sign of a value too small for a float, and none if it may be zero.
                sizes = np.where(signs != 0, np.maximum(abs(middles), math.ulp(0)), 0)
                middles = signs * sizes
                settled &= signs != 0
            scores[pending] = middles
            pending = pending[~settled.all(axis=1)]
        return scores + 0.0  # −0.0 becomes 0.0

    def evaluate(self, arithmetic: Proving, rows: Numbers) -> Value:
        """Return f(x), (rows, outputs), in one arithmetic."""
        return self.products(arithmetic, rows) + arithmetic.read(self.bias)

    def products(self, arithmetic: Proving, rows: Numbers) -> Value:
        """Return w·φ(x), (rows, outputs), which is f(x) without its bias."""
        space: Space
        if self.vectors is None:  # a row of a Gram matrix is a row of features, whose weights are β
            space = FeatureSpace(arithmetic, arithmetic.read(rows[:, self.support]))
        else:
            space = self.kernel.against(arithmetic, rows, self.vectors)
        return space.scores(arithmetic.read(self.weights), np.arange(len(self.support)))


def predicted_classes(classes: Array, scores: Array) -> Array:
    """Return each row's class: by the sign of `scores` (rows,), or by `argmax` of (rows, m)."""
    places = scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(int)
    return np.asarray(classes[places])


def ranked_scores(classifiers: list[Classifier], rows: Numbers, *, exact: bool) -> Array:
    """Return all the classifiers' outputs, (rows, outputs), such that `argmax` is the prediction.

    Outputs that tie for the lead get the same float. One that is behind gets a smaller float,
    even far from the data, where an RBF kernel's scores underflow or all round to b. If the
    classifiers are `exact`, only equal outputs tie.
    """
    scores = np.hstack([classifier.scores(rows) for classifier in classifiers])

    # Only the rows on which two outputs are near the top need a closer look.
    highest = scores.max(axis=1, keepdims=True)
    is_near_top = scores >= highest - 4 * SCORE_ERROR * (1 + abs(highest))
    close_rows = np.flatnonzero(is_near_top.sum(axis=1) > 1)
    close_scores = scores[close_rows]

    # A tie is measured against the smaller of w·x + b and w·x, since a lead in that one is real.
    bias = np.hstack([classifier.bias.floats for classifier in classifiers])
    sizes = np.minimum(abs(close_scores).max(axis=1), abs(close_scores - bias).max(axis=1))
    is_leading = _leading(classifiers, rows[close_rows], sizes * (0 if exact else TIE))

    # If a float that is behind is as large as the leaders', raise positive leaders above it, and
    # otherwise lower it. Either move is away from zero, so that no score loses its sign.
    lead = np.where(is_leading, close_scores, -np.inf).max(axis=1, keepdims=True)
    runner_up = np.where(is_leading, -np.inf, close_scores).max(axis=1, keepdims=True)
    lead = np.where((lead > 0) & (runner_up >= lead), np.nextafter(runner_up, np.inf), lead)
    behind = np.minimum(close_scores, np.nextafter(lead, -np.inf))
    scores[close_rows] = np.where(is_leading, lead, behind)
    return scores


def _leading(classifiers: list[Classifier], rows: Numbers, ties: Array) -> Array:
    """Mark the outputs, (rows, outputs), that no other exceeds by more than `ties` (rows,)."""
    count = sum(classifier.bias.shape[0] for classifier in classifiers)
    is_leading = np.ones((len(ties), count), dtype=bool)
    pending = np.arange(len(ties))
    for arithmetic in provers(rational=not classifiers[0].kernel.irrational):
        if len(pending) == 0:
            break
        with arithmetic.active():
            values = [classifier.evaluate(arithmetic, rows[pending]) for classifier in classifiers]
            outputs = arithmetic.stack([value.T for value in values])  # (outputs, pending)
            raised = outputs + arithmetic.read(Numbers(ties[pending]))
            unsettled = np.zeros(len(pending), dtype=bool)
            for output in range(count):
                leads_of_others = outputs[np.arange(count) != output] - raised[output]
                is_surely_behind = arithmetic.positive(leads_of_others).any(axis=0)
                is_surely_leading = arithmetic.positive(-leads_of_others).all(axis=0)
                is_leading[pending, output] = ~is_surely_behind
                unsettled |= ~is_surely_behind & ~is_surely_leading
        pending = pending[unsettled]
    return is_leading
