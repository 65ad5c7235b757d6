"""The mistakes on validation rows, as a step function of C or lam."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.errors import InputError
from qpsvm.formulations.posing import Posed
from qpsvm.problem.indexed_numbers import IndexedNumbers
from qpsvm.problem.kernels import Function, Precomputed
from qpsvm.proof.path_labels import Stretch


class Step(NamedTuple):
    """From t = `start` up to the next step, these counts stay the same. t is C, or 1/lam."""

    start: float
    mistakes: int
    """The number of rows that are labelled wrongly, with b at the middle of its interval."""
    uncertain: int
    """The number of rows whose label depends on which optimal b is taken, or is not proved."""


def extended(problem: Posed, X: Numbers) -> Posed:
    """Return a binary problem with new rows after its own, as examples of the positive class.

    The new rows take no part in training. They are there so that their margins, which equal their
    scores, can be followed along the path. The path works with margin − h, so their right side h is
    0. With the usual h = 1, a tiny score would be lost in rounding.
    """
    n = problem.layout.size
    like_new_rows = np.full(X.shape[0], np.argmax(problem.labels == 1))
    longer = problem.subset(np.concatenate([np.arange(n), like_new_rows]))
    longer = replace(longer, h=problem.h.followed_by(IndexedNumbers.full((X.shape[0], 1), 0)))
    if problem.gram is None:
        return replace(longer, X=_stacked(problem.X, X))
    # The new rows keep α = 0, so the Gram matrix needs no columns for them.
    if isinstance(problem.kernel, Function):
        new_values = problem.kernel.gram(X, problem.X)
    else:
        assert isinstance(problem.kernel, Precomputed)
        new_values = X[:, problem.rows]
    return replace(longer, gram=_stacked(problem.gram, new_values))


def _stacked(top: Numbers, bottom: Numbers) -> Numbers:
    if top.is_sparse and bottom.exact is None:
        return Numbers(sparse.vstack([top.floats, sparse.csr_array(bottom.floats)], "csr"))
    return Numbers.joined([top.dense(), bottom.dense()])


def steps_of(stretches: Iterable[Stretch], truth: Array, accuracy: float) -> list[Step]:
    """Count each stretch's mistakes, and join neighbours that have the same counts.

    `truth`, (rows,), is 1 for the positive class, 0 for the negative, and −1 for any other label. A
    stretch is dropped if it is no longer than the relative `accuracy` of its ends.
    """
    steps: list[Step] = []
    for start, is_positive, is_open in stretches:
        # These are the predicted labels at the two ends and the middle of the interval of b.
        at_lowest_b, at_middle_b, at_highest_b = is_positive
        if steps and start <= steps[-1].start * (1 + 2 * accuracy):
            start = steps.pop().start  # the last step is too short, so this one takes its place
        is_uncertain = is_open | (at_lowest_b != at_highest_b)
        counts = int((at_middle_b != truth).sum()), int(is_uncertain.sum())
        if not steps or steps[-1][1:] != counts:
            steps.append(Step(start, *counts))
    if not steps:
        raise InputError(f"The range is too narrow: its ends must differ by {accuracy:g} or more.")
    return steps


def reciprocal(value: float) -> float:
    """Return 1/value, where 0 and infinity are each other's."""
    return math.inf if value == 0 else 1 / value
