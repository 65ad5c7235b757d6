"""An answer's classifier in some arithmetic, completed with the intercepts that it leaves out.

The intercepts are b, ρ and ε. Together they are the vector v.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.base import Value
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.checking.adapters.answers import Answer
from qpsvm.checking.intercepts import best_change, left_out
from qpsvm.checking.spans import HUGE, Span
from qpsvm.checking.target import Target
from qpsvm.formulations.posing import Posed
from qpsvm.problem.point import nonzero_rows
from qpsvm.proof.objectives import Model, Objectives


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

    v = _stated_intercepts(problem, objectives, answer, beta)
    model = objectives.assembled(weights, v, scores, norm)
    if left_out(problem, answer).any():
        # The search is given floats, so a longer arithmetic gets its further digits in a second
        # round, which starts from the first round's intercepts.
        rounds = 1 if arithmetic.reads_floats else 2
        for _ in range(rounds):
            change = best_change(problem, answer, arithmetic, v, model.margins, target.size)
            v = v + arithmetic.read(change)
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
    problem: Posed, objectives: Objectives, answer: Answer, beta: Value | None
) -> Value:
    """Return v as the answer states it or its β implies it, with 0 for what it leaves out."""
    arithmetic = objectives.arithmetic
    places = problem.bias_places
    scales = problem.intercepts.scales
    bias = arithmetic.zeros(len(places))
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
        variable = arithmetic.zeros(len(problem.intercepts) - len(places))
    else:
        variable = arithmetic.read(answer.variable)
    return arithmetic.stack([bias, variable])
