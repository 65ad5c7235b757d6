"""The label that a row gets when it is left out, from two objective values.

Let P be the primal objective without row i, and m(u) that row's margin at the point u. Give the row
a multiplier γ of either sign, with no reward and no cap. By weak duality, the dual objective D at γ
and any feasible α of the other rows satisfies

    P(u) − γ·m(u) >= D  for every u.

At an optimum this gives γ·m <= P(u) − D, for any u at all. So if D exceeds P(u), every optimum has
a margin whose sign is opposite to γ's. That needs no radius and no interval of b, so many rows are
judged at once, each in a column of its own.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.balls import BALLS
from qpsvm.arithmetic.base import Value
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.problem.layout import Signs
from qpsvm.problem.problem import Problem
from qpsvm.problem.spaces import Space


def applies_to(problem: Problem) -> bool:
    """Whether it is a soft margin with ‖w‖², one constraint y·f(x) >= h a row, and at most b."""
    layout = problem.layout
    intercepts = problem.intercepts
    if not (isinstance(layout, Signs) and layout.groups_each == 1 and len(intercepts) <= 1):
        return False
    is_bias = (intercepts.e.floats == layout.signs[..., None]).all()
    is_soft_qp = not (problem.has_hard or problem.loss.is_logistic)
    return bool(
        is_bias and is_soft_qp and problem.penalty.is_strongly_convex and not intercepts.has_price
    )


def margin_signs(
    problem: Problem, space: Space, rows: Array, primal: Array, biases: Array, dual: Array
) -> Array:
    """Return the sign of each left-out row's margin at every optimum, or 0 if it is not proved.

    Column k of `primal` and of `dual`, each (n, len(rows)), is for leaving out `rows[k]`. Both hold
    coefficients β of a w = Σ βⱼφ(xⱼ), and need not be trusted. `biases` has a free b for each
    column of `primal`. `space` encloses the problem's inner products in `BALLS`.
    """
    with BALLS.active():
        columns = _Columns(problem, space, rows)
        upper = columns.primal(primal, biases)
        lower, gamma = columns.dual(dual)
        signs = BALLS.positive(-gamma).astype(int) - BALLS.positive(gamma)
        return np.asarray(signs * BALLS.positive(lower - upper))


class _Dual(NamedTuple):
    objective: Value
    gamma: Value


class _Columns:
    """The objectives of a binary soft margin, with one row left out in each column."""

    def __init__(self, problem: Problem, space: Space, rows: Array) -> None:
        assert isinstance(problem.layout, Signs)
        self.problem = problem
        self.space = space
        self.labels = problem.layout.signs
        self.left_out = rows, np.arange(len(rows))
        self.is_kept = np.arange(problem.layout.size)[:, None] != rows
        self.a = BALLS.scalar(problem.a)
        self.h = problem.h.read(BALLS)
        self.costs = problem.costs.read(BALLS)[:, None]
        self.has_free_bias = len(problem.intercepts.free) > 0

    def primal(self, coefficients: Array, biases: Array) -> Value:
        """Return P of each column."""
        beta = BALLS.read(Numbers(coefficients))
        scores = self._scores(beta)
        penalty = (beta * scores).sum(axis=0)
        if self.has_free_bias:
            scores = scores + BALLS.read(Numbers(biases))
        shortfalls = (self.h - scores * self.labels).reshape(-1, 1)
        loss = self.problem.loss
        losses = loss.values(loss.slacks(BALLS, shortfalls)).reshape(*coefficients.shape)
        return self.a * penalty + (self.costs * losses * self.is_kept).sum(axis=0)

    def dual(self, coefficients: Array) -> _Dual:
        """Return D and γ of each column. α is cut to its box, and γ restores the balance."""
        problem = self.problem
        guesses = coefficients * self.labels * (2 * BALLS.floats(self.a))
        caps = np.maximum(BALLS.enclose(self.costs)[0], 0) if problem.loss.is_capped else np.inf
        in_box = np.clip(guesses, 0, caps) * self.is_kept
        alpha = BALLS.read(Numbers(in_box))
        rewards = self.h * alpha
        if problem.loss.is_smooth:
            rewards = rewards - self.costs * problem.loss.conjugate(BALLS, alpha / self.costs)

        signed = BALLS.read(Numbers(in_box * self.labels))
        own_labels = self.labels[self.left_out[0], 0]
        if self.has_free_bias:  # Σ αy + γy = 0
            gamma = -signed.sum(axis=0) * own_labels
        else:
            gamma = BALLS.read(Numbers(guesses[self.left_out]))
        signed = signed + gamma * (~self.is_kept * self.labels)
        squared_size = (signed * self._scores(signed)).sum(axis=0)
        return _Dual(rewards.sum(axis=0) - squared_size / (self.a * 4), gamma)

    def _scores(self, beta: Value) -> Value:
        """Return w·φ(x) of each row. A penalized b is the weight of one more, constant feature."""
        is_used = (beta.middle != 0).any(axis=1) | ~self.is_kept.all(axis=1)
        support = np.flatnonzero(is_used)
        scores = self.space.scores(self.space.weights(beta, support), support)
        if len(self.problem.intercepts.penalized):
            scale = BALLS.read(self.problem.intercepts.scales)
            scores = scores + beta.sum(axis=0) * scale * scale
        return scores
