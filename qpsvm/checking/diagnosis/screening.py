"""How far an answer's own numbers show it to be from the optimum of a problem. Nothing is solved.

An answer with an α carries both bounds: its primal objective lies above the optimum, and its dual
objective below. These figures are in floats, and only decide which problems are worth solving.
"""

from __future__ import annotations

import math

import numpy as np

from qpsvm.arithmetic.balls import UNIT
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.adapters.answers import Answer
from qpsvm.checking.intercepts import best_change, left_out
from qpsvm.checking.spans import HUGE
from qpsvm.formulations.posing import Posed
from qpsvm.proof.objectives import Objectives


def duality_gap(problem: Posed, answer: Answer, least_size: float = 0) -> float:
    """Return the answer's relative duality gap, or its miss of a constraint if that is larger.

    The gap is primal − dual, as a share of the larger objective, or of `least_size` if that is
    larger still. The primal is taken at the answer's own w or β, or else at the w that its α gives.
    The dual is Σ rewards(α) − a‖w‖², always with the w that α gives.
    """
    objectives = answer.kernel_sums.serving(problem, Objectives(problem, FLOATS))
    alpha = multipliers(problem, answer)
    weights = _weights(objectives, alpha)
    if own := answer.w or answer.beta:
        weights = own.floats if answer.w else _expanded(objectives, own.floats)
    scores = _scores(objectives, weights)
    of_alpha = regulariser(problem, answer)
    v = _intercepts(objectives, problem, answer, alpha, scores, size=max(of_alpha, least_size))
    model = objectives.assembled(weights, v, scores, _squared_norm(problem, weights, scores))

    primal = objectives.primal(model)
    dual = objectives.rewards(_inside(problem, alpha)).sum() - of_alpha
    misses = [
        (primal - dual) / (max(abs(primal), abs(dual), least_size) or 1),
        dual_miss(problem, alpha),
        objectives.slacks(model.margins)[problem.hard].max(initial=0),
    ]
    if answer.bias and not len(problem.bias_places):  # a problem without a bias asks for b = 0
        misses.append(abs(answer.bias.floats).max())
    return math.inf if np.isnan(misses).any() else float(max(misses))


def multipliers(problem: Posed, answer: Answer) -> Array:
    """Return the answer's α, or the one that its β implies."""
    alpha = answer.multipliers(problem)
    assert alpha is not None
    return np.asarray(alpha.floats)


def regulariser(problem: Posed, answer: Answer) -> float:
    """Return a‖w‖² for the w that the answer's α gives, with any penalized b among the weights."""
    alpha = multipliers(problem, answer)
    objectives = answer.kernel_sums.serving(problem, Objectives(problem, FLOATS))
    weights = _weights(objectives, alpha)
    # Only a kernel's ‖w‖² needs the scores. For a linear problem `_squared_norm` ignores them.
    scores = weights if problem.is_linear else _scores(objectives, weights)
    penalized = problem.intercepts.as_weights(FLOATS, _penalized_intercepts(objectives, alpha))
    return float(objectives.a * (_squared_norm(problem, weights, scores) + penalized @ penalized))


def _weights(objectives: Objectives, alpha: Array) -> Array:
    """Return the w that α gives, Σ α_r z_r / (2a), or with a kernel the β of w = Σ βᵢφ(xᵢ)."""
    return _expanded(objectives, objectives.problem.layout.beta(alpha) / (2 * objectives.a))


def _expanded(objectives: Objectives, beta: Array) -> Array:
    """Return w = Σ βᵢxᵢ, or with a kernel β itself."""
    return np.asarray(objectives.space.weights(beta, np.flatnonzero(beta.any(axis=1))))


def _scores(objectives: Objectives, weights: Array) -> Array:
    """Return w·φ(xᵢ) for each example. `weights` is w, or with a kernel β."""
    return np.asarray(objectives.space.scores(weights, np.flatnonzero(weights.any(axis=1))))


def _squared_norm(problem: Posed, weights: Array, scores: Array) -> float:
    """Return ‖w‖². With a kernel that is βᵀKβ, where `weights` is β and `scores` is Kβ."""
    return float(np.vdot(weights, weights if problem.is_linear else scores))


def _penalized_intercepts(objectives: Objectives, alpha: Array) -> Array:
    """Return the intercepts v at which the Lagrangian is stationary, with 0 for each free one.

    An intercept with the scale s adds a(v/s)² + qv to the objective, so v = s²(Σ α_r e_r − q)/(2a).
    """
    intercepts = objectives.problem.intercepts
    imbalance = intercepts.sums(FLOATS, alpha) - objectives.q
    return np.asarray(imbalance * intercepts.scales.floats**2 / (2 * objectives.a))


def _intercepts(
    objectives: Objectives, problem: Posed, answer: Answer, alpha: Array, scores: Array, size: float
) -> Array:
    """Return the answer's b, ρ and ε, with the best value for each that it leaves out.

    `size` stands in for the size of the optimum, which may not be known.
    """
    v = _penalized_intercepts(objectives, alpha)
    if answer.bias:
        v[problem.bias_places] = answer.bias.floats[problem.bias_places]
    if answer.variable:
        v[-1] = answer.variable.floats.item()
    if not left_out(problem, answer).any():
        return v
    margins = problem.layout.margins(scores) + problem.intercepts.margins(FLOATS, v)
    return np.asarray(v + best_change(problem, answer, FLOATS, v, margins, size).floats)


def _inside(problem: Posed, alpha: Array) -> Array:
    """Return α, which for the logistic loss is clipped to lie strictly between 0 and its caps.

    That loss's dual objective takes the logarithms of α and of cap − α.
    """
    if not problem.loss.is_logistic:
        return alpha
    caps = problem.caps[:, None]
    return np.asarray(np.clip(alpha, caps / HUGE, caps * (1 - UNIT)))


def dual_miss(problem: Posed, alpha: Array) -> float:
    """Return the largest relative miss of α >= 0, of the caps and of the dual's equalities."""
    intercepts = problem.intercepts
    imbalance = intercepts.sums(FLOATS, alpha) - intercepts.q.floats
    if problem.form.convention.loss.variable == "epsilon":  # its dual has only Σ α <= Cνn
        imbalance[-1] = max(imbalance[-1], 0)
    total = max(abs(alpha).sum(), abs(intercepts.q.floats).max(initial=0)) or 1
    return float(
        max(
            -alpha.min() / (abs(alpha).max() or 1),
            (alpha.sum(axis=1) / problem.caps).max() - 1,
            abs(imbalance[intercepts.free]).max(initial=0) / total,
        )
    )
