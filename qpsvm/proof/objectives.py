"""The primal and the dual objective of the problem, in any arithmetic.

The symbols are those of `qpsvm.problem.problem`, which states both objectives.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from qpsvm.arithmetic.base import Arithmetic, Proving, Value
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.arithmetic.outward import positive_product, positive_sum
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.problem.penalties import L2
from qpsvm.problem.point import nonzero_rows
from qpsvm.problem.problem import Problem
from qpsvm.problem.spaces import KernelSpace, Space, Tick, no_tick
from qpsvm.proof.settings import NEGLIGIBLE_ROUNDINGS


@dataclass(frozen=True)
class Model:
    """All that the primal objective needs to know of a (w, v)."""

    margins: Value
    squared_norm: Value
    penalty: Value
    """What `a` multiplies: ‖w‖² or ‖w‖₁, with any penalized v among the weights."""
    price: Value
    """q·v"""


class Objectives:
    """By weak duality, dual(α) <= optimum <= primal(w, v) for any feasible α and (w, v).

    Feasibility is the caller's to establish. Use inside `with arithmetic.active():`.
    """

    def __init__(
        self,
        problem: Problem,
        arithmetic: Arithmetic,
        tick: Tick = no_tick,
        space: Space | None = None,
    ) -> None:
        self.problem = problem
        self.arithmetic = arithmetic
        self.space = space or problem.space(arithmetic, tick)
        self.a = arithmetic.scalar(problem.a)
        self.q = arithmetic.read(problem.intercepts.q)
        self.costs = problem.costs.read(arithmetic)
        self.h = problem.h.read(arithmetic)
        self._last_beta: tuple[Value, Value, Value] | None = None
        """With a kernel, the last model's β, with its scores and its squared norm."""

    def model(self, weights: Numbers, v: Numbers) -> Model:
        """Return the model of a point's weights and intercepts, by one pass over the examples."""
        w = self.arithmetic.read(weights)
        support = nonzero_rows(weights)
        scores = self.space.scores(w, support)
        norm = self.space.squared_norm(w, support, scores)
        return self.assembled(w, self.arithmetic.read(v), scores, norm)

    def assembled(self, w: Value, v: Value, scores: Value, norm: Value) -> Model:
        """Return the model of weights whose scores and squared norm are known."""
        problem = self.problem
        arithmetic = self.arithmetic
        if isinstance(self.space, KernelSpace):
            self._last_beta = w, scores, norm
        intercepts = problem.intercepts
        margins = problem.layout.margins(scores)
        if len(intercepts):
            margins = margins + intercepts.margins(arithmetic, v)
        v_weights = intercepts.as_weights(arithmetic, v)
        penalty = problem.penalty.value(arithmetic, w, norm, v_weights)
        price = arithmetic.inner(self.q, v) if intercepts.has_price else arithmetic.scalar(0)
        return Model(margins, norm, penalty, price)

    def scaled(self, model: Model, factor: Value) -> Model:
        """Return the model of a positive multiple of (w, v)."""
        square = factor * factor
        penalty = model.penalty * (square if self.problem.penalty.degree == 2 else factor)
        margins = model.margins * factor
        price = model.price * factor
        return Model(margins, model.squared_norm * square, penalty, price)

    def slacks(self, margins: Value) -> Value:
        """Return each group's ξ. That of a hard group is by how much it is violated."""
        return self.problem.loss.slacks(self.arithmetic, self.h - margins)

    def loss(self, margins: Value) -> Value:
        """Return Σ c ℓ, to which the hard groups add nothing."""
        return self.arithmetic.inner(self.costs, self.problem.loss.values(self.slacks(margins)))

    def primal(self, model: Model) -> Value:
        """Return a·penalty + q·v + Σ c ℓ. Hard constraints are not checked."""
        return self.a * model.penalty + model.price + self.loss(model.margins)

    def dual(self, alpha: Value, support: Array) -> Value:
        """Return Σ `rewards` − `squared_size`/(4a). Only the examples `support` have α ≠ 0.

        Under an l1 penalty the second term is absent. The dual then has the constraint
        ‖Σ α z‖∞ <= a, which is not checked here.
        """
        if self.problem.loss.is_smooth:
            rewards = self.arithmetic.total(self.rewards(alpha))
        else:
            rewards = self.arithmetic.inner(self.h, alpha)
        if not self.problem.penalty.is_strongly_convex:
            return rewards
        return rewards - self.squared_size(alpha, support, self.q) / (self.a * 4)

    def rewards(self, alpha: Value) -> Value:
        """Return h α − c ℓ*(α/c), which is the least of c ℓ(h − m) + α m over all margins m."""
        problem = self.problem
        arithmetic = self.arithmetic
        if not problem.loss.is_smooth:
            return self.h * alpha
        shares = alpha * problem.inverse_costs(arithmetic)[:, None]
        return self.h * alpha - self.costs[:, None] * problem.loss.conjugate(arithmetic, shares)

    def combination(self, alpha: Value, support: Array, q: Value = 0) -> tuple[Value, Value]:
        """Return Σ α z as weights, and s·(Σ α e − q) for each penalized v, whose scale is s.

        Under the penalty ‖w‖², and at the optimum, these are 2a·w and 2a·v/s.
        """
        arithmetic = self.arithmetic
        intercepts = self.problem.intercepts
        # Under l1, `repair` scales α down until every entry of Σ α z is proved to be at most a in
        # size. So the rounding of a single entry can weaken the lower bound.
        is_l1 = not self.problem.penalty.is_strongly_convex
        weights = self.space.weights(self.problem.layout.beta(alpha), support, is_delicate=is_l1)
        if len(intercepts.penalized) == 0:
            return weights, arithmetic.zeros(0)
        v_weights = (intercepts.sums(arithmetic, alpha) - q) * arithmetic.read(intercepts.scales)
        return weights, v_weights[intercepts.penalized]

    def squared_size(self, alpha: Value, support: Array, q: Value = 0) -> Value:
        """Return the squared norm of both parts of `combination` together."""
        weights, v_weights = self.combination(alpha, support, q)
        norm = self._norm_near_last_beta(weights)
        if norm is None:
            norm = self.space.squared_norm(weights, support)
        return L2.value(self.arithmetic, weights, norm, v_weights)

    def _norm_near_last_beta(self, weights: Value) -> Value | None:
        """Return the squared norm of `weights`, if they are so near 2aβ that β's scores give it.

        That spares a second pass over the kernel. For weights = 2aβ + Δ it is

            4a(aβᵀKβ + ΔᵀKβ) + ΔᵀKΔ,  where  0 <= ΔᵀKΔ <= (Σ|Δᵢ|)² · the largest K(x, x).

        The term ΔᵀKΔ is not computed, and its bound is added to the radius of the result. Return
        None if that bound is more than a few roundings, or in rationals if it is not 0. Return None
        too if no β is stored, or if the arithmetic does not prove.
        """
        arithmetic = self.arithmetic
        if self._last_beta is None or not isinstance(arithmetic, Proving):
            return None
        beta, scores, norm = self._last_beta
        delta = weights - beta * (self.a * 2)
        total = (self.a * norm + arithmetic.inner(delta, scores)) * (self.a * 4)
        distance = positive_sum(arithmetic.magnitudes(delta))
        remainder = 0.0
        if distance != 0:
            remainder = positive_product(distance, distance, self.problem.squared_lengths.max())
            rounding = 2.0**-arithmetic.bits * abs(arithmetic.floats(total))
            if arithmetic is RATIONALS or not remainder <= NEGLIGIBLE_ROUNDINGS * rounding < np.inf:
                return None
        return arithmetic.widen(total, remainder)
