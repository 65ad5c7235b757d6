"""A primal and a dual point of the problem."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from qpsvm.arithmetic.numbers import Array, Numbers, nearest_float, places_of
from qpsvm.problem.problem import Problem


@dataclass(frozen=True, eq=False)
class Point:
    """The two halves need not agree, nor be feasible: the proof takes each as it finds it."""

    weights: Numbers
    """w, (d, outputs), for the linear kernel; else β, (examples, outputs)."""
    v: Numbers
    """The intercepts, (k,)."""
    alpha: Numbers
    """One multiplier a constraint, in the shape of the problem's layout."""

    @classmethod
    def origin(cls, problem: Problem) -> Point:
        """Return the point at which everything is 0."""
        return cls(
            weights=Numbers(np.zeros(problem.weights_shape)),
            v=Numbers(np.zeros(len(problem.intercepts))),
            alpha=Numbers(np.zeros(problem.layout.shape)),
        )

    def in_beta(self, problem: Problem) -> Point:
        """Return the point of a kernel's problem that has this α and v, in floats."""
        beta = problem.layout.beta(self.alpha.floats) / nearest_float(2 * problem.a)
        return Point(Numbers(beta), self.v, self.alpha)


def nonzero_rows(numbers: Numbers) -> Array:
    """Return the places of the rows that have an entry other than 0."""
    marks = numbers.nonzero()
    if marks.shape[1] == 1:
        return places_of(marks)
    return places_of(marks @ np.ones(marks.shape[1], bool))  # quicker than `any` on short rows
