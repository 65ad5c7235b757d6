"""A cache of an answer's scores Kβ, so that a check passes over the kernel for it only once.

A failing answer is measured many times: as it stands, with its rounding allowed for, and under each
guess at its mistake. Most guesses keep the kernel, and at most rescale β. If β = f·β₀ + Δ, then

    Kβ = f·Kβ₀ + KΔ,  where  |(KΔ)ᵢ| <= ‖φ(xᵢ)‖ Σⱼ ‖φ(xⱼ)‖ |Δⱼ|  by Cauchy–Schwarz.

So bounds on Kβ₀ give true bounds on Kβ, and those are sharp if Δ is only rounding.
"""

from __future__ import annotations

import copy
from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.balls import BALLS, Ball, Balls
from qpsvm.arithmetic.base import Value
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array
from qpsvm.arithmetic.outward import length_above, positive_product, positive_sum
from qpsvm.checking.settings import SAME_DIRECTION
from qpsvm.formulations.posing import Posed
from qpsvm.problem.spaces import KernelSpace
from qpsvm.proof.objectives import Objectives


class _Sum(NamedTuple):
    """A β and its scores, each (examples, outputs). Both are floats, or both are `Ball`s."""

    problem: Posed
    beta: Value
    scores: Value


class KernelSums:
    """The scores that have been worked out for one answer, and for answers derived from it."""

    def __init__(self) -> None:
        self._sums: list[_Sum] = []

    def serving(self, problem: Posed, objectives: Objectives) -> Objectives:
        """Return the problem's objectives, made to use this cache if they work in float64."""
        arithmetic = objectives.arithmetic
        is_float64 = arithmetic is FLOATS or (
            isinstance(arithmetic, Balls) and arithmetic.bits == BALLS.bits
        )
        if not (is_float64 and isinstance(objectives.space, KernelSpace)):
            return objectives
        served = copy.copy(objectives)
        served.space = _CachedSpace(objectives.space, problem, self._sums)
        return served


class _CachedSpace(KernelSpace):
    """A kernel's space that looks for scores among `sums` first, and adds new ones to them."""

    def __init__(self, space: KernelSpace, problem: Posed, sums: list[_Sum]) -> None:
        super().__init__(
            space.arithmetic, space.entries, space.size, space.tick, space.is_symmetric
        )
        self._problem = problem
        self._sums = sums

    def scores(self, weights: Value, support: Array, rows: Array | None = None) -> Value:
        for earlier in self._sums:
            if _have_one_kernel(earlier.problem, self._problem):
                scores = _rescaled(earlier, weights)
                if scores is not None:
                    return scores if rows is None else scores[rows]
        scores = super().scores(weights, support, rows)
        if rows is None:
            self._sums.append(_Sum(self._problem, weights, scores))
        return scores


def _have_one_kernel(first: Posed, second: Posed) -> bool:
    """Whether two problems have the same Gram matrix."""
    has_same_rows = first.data.X is second.data.X and np.array_equal(first.rows, second.rows)
    return has_same_rows and first.kernel == second.kernel and first.delta == second.delta


def _rescaled(earlier: _Sum, beta: Value) -> Value | None:
    """Return the scores of β, if it is a multiple of the earlier β but for rounding.

    Bounds can come only from earlier bounds. Floats can come from either.
    """
    needs_bounds = isinstance(beta, Ball)
    if needs_bounds and not isinstance(earlier.beta, Ball):
        return None
    factor = _factor(_middle(earlier.beta), _middle(beta))
    if factor is None:
        return None
    if not needs_bounds:
        return _middle(earlier.scores) * factor

    change = BALLS.magnitudes(beta - earlier.beta * BALLS.scalar(factor))
    lengths = length_above(earlier.problem.squared_lengths)[:, None]
    distance = positive_sum(positive_product(lengths, change))
    radii = positive_product(lengths, distance) + np.zeros(change.shape)
    return earlier.scores * BALLS.scalar(factor) + Ball(np.zeros(change.shape), radii)


def _factor(old: Array, new: Array) -> float | None:
    """Return the f for which new ≈ f·old in every entry, if there is one."""
    if old.shape != new.shape or not old.any():
        return None
    largest = abs(old).argmax()
    factor = float(new.flat[largest] / old.flat[largest])
    is_multiple = (abs(new - factor * old) <= SAME_DIRECTION * abs(new)).all()
    return factor if is_multiple and np.isfinite(factor) else None


def _middle(value: Value) -> Array:
    return BALLS.floats(value) if isinstance(value, Ball) else np.asarray(value)
