"""Prediction from a certified point, with no sign left to rounding."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.balls import BALLS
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
from qpsvm.problem.spaces import FeatureSpace, Space, blocks
from qpsvm.results.settings import MAX_PARTS_AT_ONCE, SCORE_ERROR, TIE


class _Estimates(NamedTuple):
    """Scores, (rows, outputs), and marks on those that need no longer arithmetic."""

    scores: Array
    is_settled: Array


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
            estimates = self._estimates(arithmetic, rows[pending], by_sign=scores.shape[1] == 1)
            scores[pending] = estimates.scores
            pending = pending[~estimates.is_settled.all(axis=1)]
        return scores

    def _estimates(self, arithmetic: Proving, rows: Numbers, *, by_sign: bool) -> _Estimates:
        """Work out f(x) in one arithmetic. With `by_sign`, a score must have its sign proved."""
        with arithmetic.active():
            values = self.evaluate(arithmetic, rows)
            below, above = arithmetic.enclose(values)
            scores = arithmetic.floats(values)
            is_settled = above - below < SCORE_ERROR * (1 + abs(scores))
            if by_sign and not ((below > 0) | (above < 0)).all():
                # +1 or −1 where the sign is proved, and otherwise 0.
                signs = arithmetic.positive(values).astype(int) - arithmetic.positive(-values)
                # Keep the sign of a value too small for a float, and none if it may be zero.
                sizes = np.where(signs != 0, np.maximum(abs(scores), math.ulp(0)), 0)
                scores = signs * sizes
                is_settled &= signs != 0
        return _Estimates(scores + 0.0, is_settled)  # adding 0 turns −0.0 into 0.0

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


def scores_of_parts(classifiers: list[Classifier], rows: Numbers) -> Array:
    """Return the `scores` of classifiers of the same data and kernel side by side, (rows, outputs).

    The parts of a reduction have many support vectors in common. So they are evaluated together,
    and only a score that floats leave open goes back to its own part.
    """
    if len(classifiers) == 1 or rows.shape[0] == 0:
        return np.hstack([classifier.scores(rows) for classifier in classifiers])
    columns = []
    for block in blocks(len(classifiers), MAX_PARTS_AT_ONCE):
        parts = classifiers[block]
        scores, is_settled = _side_by_side(parts)._estimates(BALLS, rows, by_sign=True)
        for place in np.flatnonzero(~is_settled.all(axis=0)):
            open_rows = np.flatnonzero(~is_settled[:, place])
            scores[open_rows, place] = parts[place].scores(rows[open_rows])[:, 0]
        columns.append(scores)
    return np.hstack(columns)


def _side_by_side(parts: list[Classifier]) -> Classifier:
    """Return one classifier with the single output of each part. Only `BALLS` may evaluate it.

    It keeps just the nearest float of each number, which is all that `BALLS` reads.
    """
    every_support = np.concatenate([part.support for part in parts])
    support, firsts, lines = np.unique(every_support, return_index=True, return_inverse=True)
    outputs = np.arange(len(parts)).repeat([len(part.support) for part in parts])
    weights = np.zeros((len(support), len(parts)))
    weights[lines, outputs] = np.concatenate([part.weights.floats[:, 0] for part in parts])
    bias = np.concatenate([part.bias.floats for part in parts])

    vectors = None
    every_vectors = [part.vectors.floats for part in parts if part.vectors is not None]
    if any(map(sparse.issparse, every_vectors)):
        vectors = Numbers(sparse.vstack(list(map(sparse.csr_array, every_vectors)), "csr")[firsts])
    elif every_vectors:
        vectors = Numbers(np.concatenate(every_vectors)[firsts])
    return replace(
        parts[0], weights=Numbers(weights), bias=Numbers(bias), support=support, vectors=vectors
    )


@np.errstate(over="ignore")
def ranked_scores(classifiers: list[Classifier], rows: Numbers, *, exact: bool) -> Array:
    """Return all the classifiers' outputs, (rows, outputs), such that `argmax` is the prediction.

    Outputs that tie for the lead get the same float. One that is behind gets a smaller float,
    even far from the data, where an RBF kernel's scores underflow or all round to b, and a
    polynomial kernel's overflow. If the classifiers are `exact`, only equal outputs tie.
    """
    scores = scores_of_parts(classifiers, rows)

    # Only the rows on which two outputs are near the top need a closer look.
    finite_scores = scores.clip(-sys.float_info.max, sys.float_info.max)
    highest = finite_scores.max(axis=1, keepdims=True)
    is_near_top = finite_scores >= highest - 4 * SCORE_ERROR * (1 + abs(highest))
    close_rows = np.flatnonzero(is_near_top.sum(axis=1) > 1)
    close_scores = finite_scores[close_rows]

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
