"""Whether subgradient descent from 0 passes through an answer.

A step is θ ← θ − size·g, for a subgradient g. While the steps are small, every schedule of sizes
follows the same path, and reaches the same point once its sizes add up to the same total. So one
descent in small steps stands for them all. But the first steps of a schedule such as 0.1/k may be
long, and are called *leaps* here. After them, the descent follows the path of small steps that
starts where the leaps have ended.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.diagnosis.settings import (
    DESCENT_FIRST_STEPS,
    DESCENT_LEAPS,
    DESCENT_STRIDE,
    MAX_DESCENT_KERNEL_ROWS,
    MAX_DESCENT_STEPS,
)
from qpsvm.checking.gaps import Gaps
from qpsvm.checking.target import Target
from qpsvm.solving.limits import Clock


def total_step(target: Target, gaps: Gaps, nearness: float, clock: Clock) -> float | None:
    """Return the sum of the steps after which a descent is at the answer, if one ever is.

    With θ the answer and θ* the optimum, a descent is at the answer if it comes within

        nearness · min(‖θ − θ*‖ · min(1, ‖θ − θ*‖/‖θ*‖), 2‖θ‖)

    of it. That radius shrinks close to the optimum and close to 0, since every path passes there.
    No descent is tried, and None is returned, with hard constraints or a kernel on many rows.
    """
    problem = target.problem
    if problem.has_hard or not (problem.is_linear or len(problem.rows) <= MAX_DESCENT_KERNEL_ROWS):
        return None
    descent = _Descent.of(target)
    answer = np.append(gaps.weights, gaps.v)
    optimum = np.append(target.point.weights.floats, target.point.v.floats)
    way_left = descent.length(answer - optimum)
    way_gone = descent.length(answer)
    stride = DESCENT_STRIDE * min(way_gone, way_left)
    if not 0 < stride < math.inf:
        return None
    share_left = way_left / max(descent.length(optimum), way_left)
    radius = nearness * min(share_left * way_left, 2 * way_gone)

    for first_step in DESCENT_FIRST_STEPS:
        clock()
        for start, end, total, step in descent.steps(first_step, stride):
            # The point of this step that is nearest to the answer.
            way = end - start
            share = np.clip(descent.dot(answer - start, way) / (descent.dot(way, way) or 1), 0, 1)
            if descent.length(start + share * way - answer) <= radius:
                return float(total + share * step)
            if descent.length(end - optimum) < way_left / 2:
                break  # it has passed the answer by
    return None


class _Step(NamedTuple):
    start: Array
    end: Array
    total: float
    """The sum of the sizes of the steps before this one."""
    size: float


@dataclass(frozen=True)
class _Descent:
    """A problem as a function of θ, which holds w, or with a kernel β, and then the intercepts."""

    target: Target
    gram: Array | None
    """The Gram matrix of the rows, or None for the linear kernel."""

    @classmethod
    def of(cls, target: Target) -> _Descent:
        rows = np.arange(len(target.problem.rows))
        return cls(
            target,
            None if target.problem.is_linear else target.float_objectives.space.gram(rows, rows),
        )

    def _split(self, theta: Array) -> tuple[Array, Array]:
        shape = self.target.problem.weights_shape
        count = math.prod(shape)
        return theta[:count].reshape(shape), theta[count:]

    def dot(self, first: Array, second: Array) -> float:
        """Return the inner product in the feature space."""
        if self.gram is None:
            return float(first @ second)
        weights, v = self._split(second)
        return float(first @ np.append(self.gram @ weights, v))

    def length(self, theta: Array) -> float:
        return math.sqrt(abs(self.dot(theta, theta)))

    def steps(self, first_step: float, stride: float) -> Iterator[_Step]:
        """Descend from 0, and yield the small steps, each of which moves θ by the length `stride`.

        Among the first `DESCENT_LEAPS` steps, step k has the size first_step/k if that moves θ
        further than `stride`. Such a leap is taken and counted in the total, but is not yielded.
        """
        problem = self.target.problem
        theta = np.zeros(math.prod(problem.weights_shape) + len(problem.intercepts))
        total = 0.0
        for k in range(1, MAX_DESCENT_STEPS + 1):
            slope = self._subgradient(theta)
            steepness = self.length(slope)
            if not 0 < steepness < math.inf:
                return
            size = stride / steepness
            is_leap = k <= DESCENT_LEAPS and first_step / k > size
            if k == 1 and first_step and not is_leap:
                return  # this would be the path of small steps again
            if is_leap:
                size = first_step / k
            end = theta - size * slope
            if not is_leap:
                yield _Step(theta, end, total, size)
            theta = end
            total += size

    def _subgradient(self, theta: Array) -> Array:
        """Return a subgradient of the objective at θ, in the inner product of `dot`."""
        problem = self.target.problem
        floats = self.target.float_objectives
        weights, v = self._split(theta)
        rows = np.arange(problem.layout.size)
        scores = floats.space.scores(weights, rows) if self.gram is None else self.gram @ weights
        margins = problem.layout.margins(scores) + problem.intercepts.margins(FLOATS, v)
        # Each constraint pulls on θ with its cost times the slope of its loss, as an α would.
        pulls = floats.costs[:, None] * problem.loss.slopes(FLOATS, floats.h - margins)

        in_weights = floats.a * problem.penalty.slopes(weights)
        in_weights = in_weights - floats.space.weights(problem.layout.beta(pulls), rows)
        in_v = floats.q - problem.intercepts.sums(FLOATS, pulls)
        is_penalized = problem.intercepts.scales.nonzero()
        scales = problem.intercepts.scales.floats[is_penalized]
        in_v[is_penalized] += floats.a * problem.penalty.slopes(v[is_penalized] / scales) / scales
        return np.append(in_weights, in_v)
