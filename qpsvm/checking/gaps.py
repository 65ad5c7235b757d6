"""How far one answer is from one optimum, in any arithmetic.

In floats the figures are estimates, which is enough for a diagnosis. In a proving arithmetic
each gap comes with bounds that allow for all rounding, and those decide a verdict.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.base import Arithmetic, Proving, Value
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.checking.adapters.answers import Answer
from qpsvm.checking.intercepts import best_change, best_penalized_change, freeing
from qpsvm.checking.reference import ROUNDING, Target, by_row
from qpsvm.checking.settings import GAP_PRECISION, MAX_CONSISTENT_DISTANCE
from qpsvm.checking.side_constraints import misses
from qpsvm.formulations.posing import Posed
from qpsvm.problem.point import nonzero_rows
from qpsvm.problem.spaces import Tick, no_tick
from qpsvm.proof.bias import kinks
from qpsvm.proof.objectives import Model, Objectives
from qpsvm.proof.repair import Repair
from qpsvm.solving.tidying import strictly_inside

_HUGE = 1e300
"""Larger bounds are cut to this, so that a few more operations do not overflow."""
_SMALL_DIVISOR = 1 + fmpq(1, 10**10)
"""A repair that divides α by no more than this factor leaves the dual objective sharp."""


class Span(NamedTuple):
    """An estimate, between a lower and an upper bound."""

    low: float
    value: float
    high: float

    @classmethod
    def at(cls, value: float) -> Span:
        """Return the span of a number that is known exactly."""
        return cls(value, value, value)

    @classmethod
    def of(cls, arithmetic: Arithmetic, value: Value) -> Span:
        """Return the span of a number, or of the least entry of an array."""
        middle = arithmetic.floats(value)
        low = high = middle
        if isinstance(arithmetic, Proving):
            low, high = arithmetic.enclose(value)
        return cls(float(np.min(low)), float(np.min(middle)), float(np.min(high)))

    @classmethod
    def largest(cls, *spans: Span) -> Span:
        """Return the span of the largest of several numbers."""
        lows, values, highs = zip(*spans, strict=True)
        return cls(max(lows), max(values), max(highs))

    def through_falling(self, function: Callable[[float], float]) -> Span:
        """Return the span of a function that never rises, so that the bounds change places."""
        return Span(function(self.high), function(self.value), function(self.low))


@dataclass(frozen=True, eq=False)
class Gaps:
    """How far off an answer is. Gaps and violations are relative, and never negative."""

    objective: float
    dual_objective: float
    """It is 0 for an answer without α."""
    gap: Span
    shortfall: Span
    """By how much a hard margin is missed."""
    side_miss: Span
    """By how much the side constraints are missed."""
    stray_bias: float
    """The size of a b that the answer gives, though the problem has none."""
    dual_gap: Span | None
    infeasibility: dict[str, float]
    """By how much α misses each constraint of the dual."""
    bias_gap: float
    """The share of the gap for which b, ρ or ε is to blame, and not an inexact w."""
    model: Model
    """The answer's margins, norm and penalty, in floats."""
    weights: Array
    """w, or with a kernel β, (features or examples, outputs)."""
    v: Array
    """The intercepts b, ρ and ε, with a value supplied for each that the answer leaves out."""
    scores: Array
    """f(xᵢ), (examples, outputs)."""
    spread: float
    """How uncertain the arithmetic left the gaps, apart from the optimum's own bounds."""
    uncertainty: float
    """The spread of those gaps that are not yet known to three digits."""
    states_alpha: bool
    """Whether the dual gap counts even where the primal decides."""

    @property
    def dual_violation(self) -> float:
        return max(self.infeasibility.values(), default=0.0)

    def need(self, judge: str) -> Span:
        """Return the least tolerance at which the answer passes, by the "primal" or the "dual"."""
        feasibility = Span.largest(Span.at(self.dual_violation), self.side_miss)
        if judge == "dual" and self.dual_gap is not None:
            bias_error = Span.at(max(self.bias_gap, self.stray_bias))
            return Span.largest(self.dual_gap, feasibility, bias_error)
        errors = [self.gap, self.shortfall, Span.at(self.stray_bias), feasibility]
        if self.dual_gap is not None and self.states_alpha:
            errors.append(self.dual_gap)
        return Span.largest(*errors)


def gaps_of(
    target: Target,
    answer: Answer,
    arithmetic: Arithmetic = FLOATS,
    *,
    tick: Tick = no_tick,
) -> Gaps:
    """Evaluate an answer as it stands. `tick` is called now and then, and may raise to stop."""
    problem = target.problem
    with arithmetic.active():
        if arithmetic is FLOATS:
            objectives = target.floats
        else:
            objectives = Objectives(problem, arithmetic, tick)
        classifier = _classifier(target, objectives, answer)
        float_model = Model(*map(arithmetic.floats, vars(classifier.model).values()))
        primal, shortfall = _primal(problem, objectives, classifier.model)
        gap = _excess(primal, target)

        dual = Span.at(0.0)
        dual_gap = None
        infeasibility = {}
        bias_gap = 0.0
        if answer.alpha is not None:
            alpha = _topped_up(problem, answer.alpha)
            infeasibility = _infeasibility(target, alpha.floats)
            dual = _dual(objectives, alpha, is_feasible=not infeasibility)
            dual_gap = _excess(dual, target, sign=-1)
            if answer.variable or (answer.bias and len(problem.bias_places)):
                bias_gap = min(_bias_gap(target, float_model, answer, gap.value), gap.low)

        primal_spread = _spread(primal, target.size)
        dual_spread = _spread(dual, target.size)
        return Gaps(
            objective=primal.value,
            dual_objective=dual.value,
            gap=gap,
            shortfall=shortfall,
            side_miss=_side_miss(target, arithmetic, classifier.model),
            stray_bias=_stray_bias(problem, answer),
            dual_gap=dual_gap,
            infeasibility=infeasibility,
            bias_gap=bias_gap,
            model=float_model,
            weights=arithmetic.floats(classifier.weights),
            v=arithmetic.floats(classifier.v),
            scores=arithmetic.floats(classifier.scores),
            spread=max(primal_spread, dual_spread),
            uncertainty=max(
                _uncertainty(primal_spread, gap), _uncertainty(dual_spread, dual_gap or gap)
            ),
            states_alpha=not answer.is_alpha_implied,
        )


def expansion(objectives: Objectives, answer: Answer) -> tuple[Value, Array]:
    """Return the β that an answer gives, (examples, outputs), and the rows where it is not 0."""
    arithmetic = objectives.arithmetic
    layout = objectives.problem.layout
    if answer.beta is not None:
        return arithmetic.read(answer.beta), nonzero_rows(answer.beta)
    assert answer.alpha is not None
    beta = layout.beta(arithmetic.read(answer.alpha)) / (objectives.a * 2)
    return beta, layout.examples_with(answer.alpha.nonzero())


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
        return _or_inf(float(np.divide(excess, _squared_norm(target, first_weights))))


def _weights_and_terms(target: Target, answer: Answer) -> tuple[Array, float]:
    """Return the answer's weights, and Σ|βᵢ|‖xᵢ‖ if they are a sum over the rows, or else 0."""
    if answer.w is not None:
        return answer.w.floats, 0.0
    beta, support = expansion(target.floats, answer)
    terms = np.sqrt(target.problem.squared_lengths) @ abs(beta).sum(axis=1)
    return target.floats.space.weights(beta, support), float(terms)


def _squared_norm(target: Target, weights: Array) -> float:
    used = np.flatnonzero(weights.any(axis=1))
    return abs(float(target.floats.space.squared_norm(weights, used)))


def is_consistent(target: Target, answer: Answer, tol: float = MAX_CONSISTENT_DISTANCE) -> bool:
    """Whether an answer's w or β is that of its α, if it has both. Under l1, α gives no w."""
    has_both = answer.alpha and (answer.w or answer.beta)
    if not (has_both and target.problem.penalty.is_strongly_convex):
        return True
    return squared_distance(target, answer, Answer(alpha=answer.alpha)) <= tol


class _Classifier(NamedTuple):
    """An answer's classifier in some arithmetic. `Gaps` describes the fields."""

    weights: Value
    v: Value
    scores: Value
    model: Model


def _classifier(target: Target, objectives: Objectives, answer: Answer) -> _Classifier:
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
        scores = arithmetic.widen(scores, min(_HUGE, answer.dropped * target.longest_row))
        norm = arithmetic.widen(norm, min(_HUGE, answer.dropped * (2 * length + answer.dropped)))

    # A free intercept that the answer leaves out is open: it gets the best value for the answer's
    # w. Where that cannot be found by a search along a line, it gets the optimum's value.
    places = problem.bias_places
    is_open = ~problem.intercepts.scales.nonzero()
    is_open[places] &= answer.bias is None
    is_open[len(places) :] &= answer.variable is None
    open_problem = freeing(problem, is_open)
    is_open &= bool(open_problem.intercepts.families)
    defaults = arithmetic.read(target.point.v) * (1 - is_open)
    v = _stated_intercepts(problem, objectives, answer, beta, defaults)
    model = objectives.assembled(weights, v, scores, norm)
    if is_open.any():
        # A second round recovers the digits that a large b cost the first round.
        rounds = 1 if arithmetic is FLOATS else 2
        for _ in range(rounds):
            change = best_change(open_problem, arithmetic.floats(model.margins))
            v = v + arithmetic.read(Numbers(change))
            model = objectives.assembled(weights, v, scores, norm)
    if answer.bias is None and _has_l1_bias(problem):
        change = best_penalized_change(problem, *map(arithmetic.floats, (weights, v, scores)))
        if change.any():
            v = v + arithmetic.read(Numbers(change))
            model = objectives.assembled(weights, v, scores, norm)

    if problem.form.task == "nothing":
        scores = scores - v  # with one class, f(x) = w·x − ρ
    elif len(places):
        scores = scores + v[places]
    return _Classifier(weights, v, scores, model)


def _has_l1_bias(problem: Posed) -> bool:
    """Whether the one intercept is a bias under the l1 penalty, which no hard constraint pins."""
    is_penalized = problem.form.bias == "penalized" and len(problem.intercepts) == 1
    return is_penalized and not problem.penalty.is_strongly_convex and not problem.hard.any()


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
        if problem.side and answer.alpha:
            sums = problem.intercepts.sums(arithmetic, arithmetic.read(answer.alpha))
            total = sums[places] / (objectives.a * 2)
        bias = total * arithmetic.read(Numbers.of(scales[places].rationals() ** 2))
    if answer.variable is None:
        variable = defaults[len(places) :]
    else:
        variable = arithmetic.read(answer.variable)
    return arithmetic.stack([bias, variable])


def _primal(problem: Posed, objectives: Objectives, model: Model) -> tuple[Span, Span]:
    """Return the primal objective, and by how much the hard constraints are missed.

    Where dividing w and b by the least margin makes them feasible, the objective is taken after
    that division.
    """
    arithmetic = objectives.arithmetic
    objective = Span.of(arithmetic, objectives.primal(model))
    if problem.is_liftable:
        least_margin = Span.of(arithmetic, model.margins / objectives.h)
        feasible_objective = Span(
            _rescaled(objective.low, least_margin.high),
            _rescaled(objective.value, least_margin.value),
            _rescaled(objective.high, least_margin.low),
        )
        return feasible_objective, least_margin.through_falling(_shortfall_from_one)
    hard_rows = np.flatnonzero(by_row(problem, problem.hard))
    if not len(hard_rows):
        return objective, Span.at(0.0)
    least_room = Span.of(arithmetic, (model.margins - objectives.h)[hard_rows])
    return objective, least_room.through_falling(_shortfall_from_zero)


def _rescaled(objective: float, least_margin: float) -> float:
    """Return a‖w‖² once w is scaled up to a least margin of 1, or ∞ if no scale gives that."""
    if least_margin > 0:
        divisor = min(least_margin, 1)
        return objective / divisor / divisor
    return math.inf


def _shortfall_from_one(margin: float) -> float:
    return 0.0 if margin >= 1 - ROUNDING else _or_inf(1 - margin)


def _shortfall_from_zero(room: float) -> float:
    return 0.0 if room >= -ROUNDING else _or_inf(-room)


def _side_miss(target: Target, arithmetic: Arithmetic, model: Model) -> Span:
    """Return the largest miss of a side constraint."""
    if not target.problem.side:
        return Span.at(0.0)
    least_room = Span.of(arithmetic, -misses(target, arithmetic, model.margins))
    return least_room.through_falling(lambda room: _or_inf(max(-room, 0.0)))


def _stray_bias(problem: Posed, answer: Answer) -> float:
    """Return the size of a b that the answer states, though the problem has none."""
    if not answer.bias:
        return 0.0
    stray = np.delete(answer.bias.floats, problem.bias_places)
    return float(np.abs(stray).max(initial=0))


def _topped_up(problem: Posed, alpha: Numbers) -> Numbers:
    """Raise both multipliers of each row alike, until Σ α = Cνn. Neither w nor the dual changes.

    With ε >= 0 the dual of "nu-svr" has only Σ α <= Cνn, but qpsvm poses it with the equality.
    """
    if problem.form.convention.loss.variable != "epsilon":
        return alpha
    given = by_row(problem, alpha.floats)
    required_sum = problem.intercepts.q[-1:]
    is_nonnegative = given.min() >= -ROUNDING * required_sum.floats[0]
    if not (is_nonnegative and given.sum() < required_sum.floats[0] * (1 - ROUNDING)):
        return alpha
    topped = alpha.rationals().copy()
    pairs = by_row(problem, topped)  # a view, so that changing it changes `topped`
    caps = by_row(problem, problem.costs.read(RATIONALS))
    room = np.maximum((caps - pairs).min(axis=1, keepdims=True), 0)
    if room.any():
        missing = required_sum.rationals()[0] - pairs.sum()
        pairs += room * (missing / (2 * room.sum()))
    return Numbers.of(topped)


def _dual(objectives: Objectives, alpha: Numbers, is_feasible: bool) -> Span:
    """Return the dual objective of α once it is made feasible, or −∞ if it cannot be.

    `is_feasible` says that α is feasible already, as far as floats can tell.
    """
    problem = objectives.problem
    arithmetic = objectives.arithmetic
    if problem.loss.irrational:
        alpha = strictly_inside(problem, alpha)
    repair = Repair.of(problem, arithmetic, alpha)
    if repair is None:
        return Span.at(-math.inf)
    support = problem.layout.examples_with(alpha.nonzero())
    dual = Span.of(arithmetic, objectives.dual(repair.applied(problem, arithmetic), support))
    if arithmetic.costly or not isinstance(arithmetic, Proving):
        return dual

    # In floats the repair also makes up for its own rounding, which is no fault of the answer.
    # Under an l1 penalty it divides α, so that ‖Σ α z‖∞ <= a. A large divisor may be due to
    # rounding alone, so the upper bound is left to a longer arithmetic.
    if repair.divisor > _SMALL_DIVISOR:
        return dual._replace(high=math.inf)
    # Where the terms of w cancel, even the slightest repair can cost much. So the upper bound also
    # covers a feasible α as it stands.
    if is_feasible:
        unrepaired = Span.of(arithmetic, objectives.dual(arithmetic.read(alpha), support))
        return dual._replace(high=max(dual.high, unrepaired.high))
    return dual


def _excess(objective: Span, target: Target, sign: int = 1) -> Span:
    """Return (objective − optimum)/|optimum|, or with sign −1 its negative.

    The bounds on an optimum have one sign, so between them this is monotone in the optimum.
    """
    best = target.best
    optima = best.objective, best.lower, best.upper

    def gap(value: float, optimum: float) -> float:
        return _or_inf(sign * target.excess(value, optimum))

    if sign > 0:
        nearest, _, furthest = objective
    else:
        furthest, _, nearest = objective
    low = min(gap(nearest, optimum) for optimum in optima)
    high = max(gap(furthest, optimum) for optimum in optima)
    estimate = gap(objective.value, best.objective)

    # Widen both bounds by the rounding of the division and subtraction above.
    if low < math.inf:
        low = min(low, _HUGE) * (1 - ROUNDING) - ROUNDING
    high = max(high, 0.0) * (1 + ROUNDING) + ROUNDING
    return Span(max(0.0, low), max(0.0, estimate), high)


def _spread(objective: Span, size: float) -> float:
    """Return the width of the bounds on an objective, as a share of `size`."""
    if objective.low > _HUGE or objective.low == objective.high:
        return 0.0
    return _or_inf((objective.high - objective.low) / size)


def _uncertainty(spread: float, gap: Span) -> float:
    """Return the spread of a gap, or 0 if the gap is known well enough to report."""
    return spread if spread > GAP_PRECISION * gap.low else 0.0


def _or_inf(value: float) -> float:
    return math.inf if math.isnan(value) else value


def _infeasibility(target: Target, alpha: Array) -> dict[str, float]:
    """Return by how much α misses α >= 0, the caps, Σ α e = q, and under l1 ‖Σ α z‖∞ <= a.

    `alpha` is (groups, constraints in a group). A constraint that holds is left out.
    """
    problem = target.problem
    largest = max(abs(alpha).max(), target.least_alpha)
    e = problem.intercepts.e.floats
    q = problem.intercepts.q.floats
    unit = max(largest, abs(q).max(initial=0)) or 1  # so that no sum can overflow
    residuals = [(alpha / unit * e[..., j]).sum() - q[j] / unit for j in problem.intercepts.free]
    violations = {
        "negative": -alpha.min() / (largest or 1),
        "box": (alpha.sum(axis=1) / problem.caps).max() - 1,
        "balance": np.abs(residuals).max(initial=0) / max(abs(alpha / unit).sum(), 1),
    }
    if not problem.penalty.is_strongly_convex:
        weight_sums, bias_sums = target.floats.combination(alpha, np.arange(problem.layout.size))
        # The terms of these sums cancel. A miss that their rounding hides shows in the dual gap.
        weight_noise = ROUNDING * (abs(problem.X.floats).T @ abs(alpha))
        bias_noise = ROUNDING * abs(alpha).sum() * problem.intercepts.scales.floats.max(initial=0)
        sizes = np.append(abs(weight_sums) - weight_noise, abs(bias_sums) - bias_noise)
        violations["l1"] = sizes.max() / target.floats.a - 1
    return {name: float(miss) for name, miss in violations.items() if miss > ROUNDING}


def _bias_gap(target: Target, model: Model, answer: Answer, gap: float) -> float:
    """Return the share of the objective that b costs, unless the error in w accounts for it.

    A solver takes b from a row on the margin, so as to make f(x) right on that row. That row's
    error in w·x then shows in b. So b is to blame only if f errs to one side on every row.
    """
    problem = target.problem
    if not problem.intercepts.families:
        return max(gap - gaps_of(target, Answer(alpha=answer.alpha)).gap.value, 0.0)
    if not _errs_to_one_side(target, model.margins):
        return 0.0
    change = best_change(problem, model.margins)
    margins = model.margins + problem.intercepts.margins(FLOATS, change)
    shifted = replace(model, margins=margins, price=model.price + target.floats.q @ change)
    with_stated_b, _ = _primal(problem, target.floats, model)
    with_best_b, _ = _primal(problem, target.floats, shifted)
    return max(_or_inf((with_stated_b.value - with_best_b.value) / target.size), 0.0)


def _errs_to_one_side(target: Target, margins: Array) -> bool:
    """Whether some intercept puts all its margins above, or all below, those of every optimum."""
    families = target.problem.intercepts.families or ()
    for family, optimal in zip(families, target.shifts, strict=True):
        errors = kinks(family, FLOATS, margins - target.margins)
        if not (errors.min() <= optimal.greatest and errors.max() >= optimal.least):
            return True
    return False
