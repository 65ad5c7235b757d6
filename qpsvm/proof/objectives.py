"""The primal and the dual objective of the canonical problem, in any arithmetic."""

from __future__ import annotations

import functools
from dataclasses import dataclass

from qpsvm.arithmetic.base import Arithmetic, Value
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.formulations.problem import Problem
from qpsvm.formulations.spaces import Tick, no_tick
from qpsvm.proof.point import nonzero_rows


@dataclass(frozen=True)
class Model:
    """All that the primal objective needs to know of a (w, b)."""

    margins: Value
    squared_norm: Value
    bias_penalty: Value

    def times(self, factor: Value) -> Model:
        square = factor * factor
        return Model(self.margins * factor, self.squared_norm * square, self.bias_penalty * square)


class Objectives:
    """By weak duality, dual(α) <= optimum <= primal(w, b) for any feasible α and (w, b).

    Feasibility is the caller's to establish. Use inside `with arithmetic.active():`.
    """

    def __init__(self, problem: Problem, arithmetic: Arithmetic, tick: Tick = no_tick) -> None:
        self.problem, self.arithmetic = problem, arithmetic
        self.space = problem.space(arithmetic, tick)
        self.a = arithmetic.scalar(problem.a)
        self.costs = problem.costs.read(arithmetic)

    def model(self, weights: Numbers, bias: Numbers) -> Model:
        arithmetic, support = self.arithmetic, nonzero_rows(weights)
        w, b = arithmetic.read(weights), arithmetic.read(bias)
        scores = self.space.scores(w, support)
        norm = self.space.squared_norm(w, support, scores)
        constant = self.problem.constant
        penalty = arithmetic.total(b * b) * arithmetic.scalar(constant**-2 if constant else 0)
        return Model(self.problem.layout.margins(scores + b), norm, penalty)

    def slacks(self, margins: Value) -> Value:
        """Return each group's hinge: max(0, max over its constraints of 1 − margin)."""
        shortfalls = (1 - margins[:, place] for place in range(margins.shape[1]))
        nothing = self.arithmetic.zeros(1)
        return functools.reduce(self.arithmetic.maximum, shortfalls, nothing)

    def primal(self, model: Model) -> Value:
        """Return a‖w‖² + Σ c ξ^p. A hard margin has the first term alone."""
        regulariser = self.a * (model.squared_norm + model.bias_penalty)
        if self.problem.is_hard:
            return regulariser
        slacks = self.slacks(model.margins)
        losses = slacks * slacks if self.problem.is_squared else slacks
        return regulariser + self.arithmetic.total(self.costs * losses)

    def dual(self, alpha: Value, support: Array) -> Value:
        """Return Σα − ‖Σ α z‖²/(4a), less Σ α²/(4c) if p = 2. Only `support` has α ≠ 0."""
        arithmetic, beta = self.arithmetic, self.problem.layout.beta(alpha)
        norm = self.space.squared_norm(self.space.weights(beta, support), support)
        if self.problem.constant:
            for output in range(beta.shape[1]):
                pull = arithmetic.total(beta[:, output]) * arithmetic.scalar(self.problem.constant)
                norm = norm + pull * pull
        value = arithmetic.total(alpha) - norm / (self.a * 4)
        if self.problem.is_squared:
            value = value - arithmetic.total(alpha[:, 0] * alpha[:, 0] / (self.costs * 4))
        return value
