"""An answer's classifier in some arithmetic, completed with the intercepts that it leaves out.

The intercepts are b, ρ and ε. Together they are the vector v.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.base import Value
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.checking.adapters.answers import Answer
from qpsvm.checking.intercepts import best_change, can_search
from qpsvm.checking.spans import HUGE, Span
from qpsvm.checking.target import Target
from qpsvm.formulations.posing import Posed
from qpsvm.problem.point import nonzero_rows
from qpsvm.proof.objectives import Model, Objectives


class InterceptSources(NamedTuple):
    """Marks, (intercepts,), on those that an answer leaves out. It states all the others."""

    is_searched: Array
    """These get the values that serve the answer's own w best."""
    is_borrowed: Array
    """These get the optimum's values, since no search along a line can find the best ones."""

    @property
    def borrows(self) -> bool:
        return bool(self.is_borrowed.any())


def intercept_sources(problem: Posed, answer: Answer) -> InterceptSources:
    """Say where each intercept of an answer comes from.

    An answer without w states a penalized b through its α or β. The biases of a joint problem of
    many classes are borrowed, and so is a penalized b that is left out together with ρ or ε.
    """
    is_bias = np.arange(len(problem.intercepts)) < len(problem.bias_places)
    is_free = ~problem.intercepts.scales.nonzero()
    is_left_out = np.where(is_bias, answer.bias is None, answer.variable is None)
    if answer.w is None:
        is_left_out &= is_free
    for is_searched in (is_left_out, is_left_out & is_free):
        if can_search(problem, is_searched):
            return InterceptSources(is_searched, is_left_out & ~is_searched)
    return InterceptSources(np.zeros_like(is_left_out), is_left_out)


class Completed(NamedTuple):
    """An answer's classifier with all its intercepts. `Gaps` describes the fields."""

    weights: Value
    v: Value
    scores: Value
    model: Model


def completed_classifier(target: Target, objectives: Objectives, answer: Answer) -> Completed:
    """Work out the answer's scores and margins, and supply any intercept that it leaves out."""
    arithmetic = objectives.arithmetic
    space = objectives.space
    problem = target.problem
    if answer.w is not None:
        beta = None
        support = np.arange(0)
        weights = arithmetic.read(answer.w)
    else:
        beta, support = expansion(objectives, answer)
        weights = space.weights(beta, support)
    scores = space.scores(weights, support)
    norm = space.squared_norm(weights, support, scores)
    if answer.dropped:  # the bounds must also hold for the w that still has the dropped terms
        length = math.sqrt(abs(Span.of(arithmetic, norm).high))
        scores = arithmetic.widen(scores, min(HUGE, answer.dropped * target.longest_row))
        norm = arithmetic.widen(norm, min(HUGE, answer.dropped * (2 * length + answer.dropped)))

    sources = intercept_sources(problem, answer)
    borrowed = arithmetic.read(target.point.v) * sources.is_borrowed.astype(int)
    v = _stated_intercepts(problem, objectives, answer, beta, borrowed)
    model = objectives.assembled(weights, v, scores, norm)
    if sources.is_searched.any():
        # A second round recovers the digits that a large b cost the first round.
        rounds = 1 if arithmetic is FLOATS else 2
        for _ in range(rounds):
            margins = arithmetic.floats(model.margins)
            change = best_change(problem, sources.is_searched, arithmetic.floats(v), margins)
            v = v + arithmetic.read(Numbers(change))
            model = objectives.assembled(weights, v, scores, norm)

    if problem.form.task == "nothing":
        scores = scores - v  # with one class, f(x) = w·x − ρ
    elif len(problem.bias_places):
        scores = scores + v[problem.bias_places]
    return Completed(weights, v, scores, model)


def expansion(objectives: Objectives, answer: Answer) -> tuple[Value, Array]:
    """Return the β that an answer gives, (examples, outputs), and the rows where it is not 0."""
    arithmetic = objectives.arithmetic
    layout = objectives.problem.layout
    if answer.beta is not None:
        return arithmetic.read(answer.beta), nonzero_rows(answer.beta)
    assert answer.alpha is not None
    beta = layout.beta(arithmetic.read(answer.alpha)) / (objectives.a * 2)
    return beta, layout.examples_with(answer.alpha.nonzero())


def _stated_intercepts(
    problem: Posed, objectives: Objectives, answer: Answer, beta: Value | None, defaults: Value
) -> Value:
    """Return v as the answer states it or its β implies it, and otherwise as in `defaults`."""
    arithmetic = objectives.arithmetic
    places = problem.bias_places
    scales = problem.intercepts.scales
    bias = defaults[places]
    if answer.bias is not None:
        bias = arithmetic.read(answer.bias[places])
    elif beta is not None and scales[places].nonzero().any():
        # A penalized b is the weight of a constant feature s, so b = s² Σ βᵢ.
        total = beta.sum(axis=0)
        # A side constraint has its own coefficient of b, so the sum is then Σ α e/(2a).
        if problem.side_constraints and answer.alpha:
            sums = problem.intercepts.sums(arithmetic, arithmetic.read(answer.alpha))
            total = sums[places] / (objectives.a * 2)
        bias = total * arithmetic.read(Numbers.of(scales[places].rationals() ** 2))
    if answer.variable is None:
        variable = defaults[len(places) :]
    else:
        variable = arithmetic.read(answer.variable)
    return arithmetic.stack([bias, variable])
