"""How far apart two classifiers are, such as an answer's w and the one that its α gives."""

from __future__ import annotations

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.adapters.answers import Answer
from qpsvm.checking.classifiers import expansion
from qpsvm.checking.settings import MAX_CONSISTENT_DISTANCE
from qpsvm.checking.spans import or_inf
from qpsvm.checking.target import ROUNDING, Target


def squared_distance(target: Target, first: Answer, second: Answer) -> float:
    """Return ‖w₁ − w₂‖²/‖w₁‖² for two answers' classifiers, less what rounding β can explain."""
    with FLOATS.active():
        first_weights, first_terms = _weights_and_terms(target, first)
        second_weights, second_terms = _weights_and_terms(target, second)
        # An answer cannot earn a larger allowance than the optimum by having a huge β.
        noise = ROUNDING * min(first_terms + second_terms, target.beta_size * target.longest_row)
        excess = _squared_norm(target, first_weights - second_weights) - np.square(noise)
        if excess <= 0:
            return 0.0
        return or_inf(float(np.divide(excess, _squared_norm(target, first_weights))))


def length_of_terms(target: Target, answer: Answer) -> float:
    """Return ‖w‖, or Σ|βᵢ|‖xᵢ‖ if w is a sum. Rounding moves w by a small share of this."""
    with FLOATS.active():
        weights, terms = _weights_and_terms(target, answer)
        return terms if answer.w is None else float(np.linalg.norm(weights))


def _weights_and_terms(target: Target, answer: Answer) -> tuple[Array, float]:
    """Return the answer's weights, and Σ|βᵢ|‖xᵢ‖ if they are a sum over the rows, or else 0."""
    if answer.w is not None:
        return answer.w.floats, 0.0
    beta, support = expansion(target.float_objectives, answer)
    terms = np.sqrt(target.problem.squared_lengths) @ abs(beta).sum(axis=1)
    return target.float_objectives.space.weights(beta, support), float(terms)


def _squared_norm(target: Target, weights: Array) -> float:
    used = np.flatnonzero(weights.any(axis=1))
    return abs(float(target.float_objectives.space.squared_norm(weights, used)))


def is_consistent(target: Target, answer: Answer, tol: float = MAX_CONSISTENT_DISTANCE) -> bool:
    """Whether an answer's w or β is that of its α, if it has both. Under l1, α gives no w."""
    has_both = answer.alpha and (answer.w or answer.beta)
    if not (has_both and target.problem.penalty.is_strongly_convex):
        return True
    return squared_distance(target, answer, Answer(alpha=answer.alpha)) <= tol
