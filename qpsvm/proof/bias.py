"""The interval of best b for a given w."""

from __future__ import annotations

import numpy as np

from qpsvm.arithmetic.base import Value
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.problem import Problem

_VAST = 10**18


def bias_may_vary(problem: Problem) -> bool:
    """Whether b can be an interval. Only a free one under the plain hinge can."""
    return problem.free_bias and problem.form.convention.loss is Loss.HINGE


def best_bias_shifts(problem: Problem, margins: Value) -> tuple[Value, Value]:
    """Return the least and the greatest change of b that minimise the sum of the hinges.

    Row i meets its margin at the change tᵢ = yᵢ(1 − marginᵢ). Far to the left the sum has slope
    −Σ₊cᵢ, and each tᵢ passed adds cᵢ. So the minimum is a weighted quantile of the tᵢ, and is an
    interval where the slope is zero, which is decided in whole numbers.
    """
    kinks = ((1 - margins) * problem.layout.signs)[:, 0]
    # Long fractions are slow to compare, so their floats sort them first, all but the ties.
    order = np.argsort(np.clip(kinks, -_VAST, _VAST).astype(float))
    order, costs = order[np.argsort(kinks[order], kind="stable")], problem.weights.integers()
    passed, balance = np.cumsum(costs[order]), costs[problem.layout.labels == 1].sum()
    first = np.searchsorted(passed, balance, side="left")
    last = np.searchsorted(passed, balance, side="right")
    return kinks[order[first]], kinks[order[last]]
