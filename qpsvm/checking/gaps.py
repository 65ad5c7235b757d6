"""How far one answer is from one optimum, in any arithmetic.

In floats the figures are estimates, which is enough for a diagnosis. In a proving arithmetic
each gap comes with bounds that allow for all rounding, and those decide a verdict.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from qpsvm.arithmetic.base import Arithmetic
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.adapters.answers import Answer
from qpsvm.checking.classifiers import completed_classifier
from qpsvm.checking.dual_side import dual_misses, repaired_dual, topped_up
from qpsvm.checking.line_search import change_along_lines
from qpsvm.checking.settings import GAP_PRECISION
from qpsvm.checking.side_constraints import side_misses
from qpsvm.checking.spans import HUGE, Span, or_inf
from qpsvm.checking.target import ROUNDING, Target, by_row
from qpsvm.formulations.posing import Posed
from qpsvm.problem.spaces import Tick, no_tick
from qpsvm.proof.bias import kinks
from qpsvm.proof.objectives import Model, Objectives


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

    def needed_tol(self, judge: str) -> Span:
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
            objectives = target.float_objectives
        else:
            objectives = Objectives(problem, arithmetic, tick)
        objectives = answer.kernel_sums.serving(problem, objectives)
        classifier = completed_classifier(target, objectives, answer)
        float_model = Model(*map(arithmetic.floats, vars(classifier.model).values()))
        v = arithmetic.floats(classifier.v)
        primal, shortfall = _primal(problem, objectives, classifier.model)
        gap = _excess(primal, target)

        dual = Span.at(0.0)
        dual_gap = None
        infeasibility = {}
        bias_gap = 0.0
        if answer.alpha is not None:
            alpha = topped_up(problem, answer.alpha)
            infeasibility = dual_misses(target, alpha.floats)
            dual = repaired_dual(objectives, alpha, is_feasible=not infeasibility)
            dual_gap = _excess(dual, target, sign=-1)
            if answer.variable or (answer.bias and len(problem.bias_places)):
                bias_gap = min(_bias_gap(target, float_model, v, answer, gap.value), gap.low)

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
            v=v,
            scores=arithmetic.floats(classifier.scores),
            spread=max(primal_spread, dual_spread),
            uncertainty=max(
                _uncertainty(primal_spread, gap), _uncertainty(dual_spread, dual_gap or gap)
            ),
            states_alpha=not answer.is_alpha_implied,
        )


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
    return 0.0 if margin >= 1 - ROUNDING else or_inf(1 - margin)


def _shortfall_from_zero(room: float) -> float:
    return 0.0 if room >= -ROUNDING else or_inf(-room)


def _side_miss(target: Target, arithmetic: Arithmetic, model: Model) -> Span:
    """Return the largest miss of a side constraint."""
    if not target.problem.side_constraints:
        return Span.at(0.0)
    least_room = Span.of(arithmetic, -side_misses(target, arithmetic, model.margins))
    return least_room.through_falling(lambda room: or_inf(max(-room, 0.0)))


def _stray_bias(problem: Posed, answer: Answer) -> float:
    """Return the size of a b that the answer states, though the problem has none."""
    if not answer.bias:
        return 0.0
    stray = np.delete(answer.bias.floats, problem.bias_places)
    return float(np.abs(stray).max(initial=0))


def _excess(objective: Span, target: Target, sign: int = 1) -> Span:
    """Return the gap (objective − optimum)/|optimum|, or 0 if that is negative.

    A dual objective lies below the optimum, so it takes `sign` −1, which reverses the difference.
    The optimum's lower and upper bounds have the same sign. So the gap is monotone in the optimum
    between them, and is least and greatest at the bounds themselves.
    """
    best = target.best
    optima = best.objective, best.lower, best.upper

    def gap(value: float, optimum: float) -> float:
        return or_inf(sign * target.excess(value, optimum))

    if sign > 0:
        nearest, _, furthest = objective
    else:
        furthest, _, nearest = objective
    low = min(gap(nearest, optimum) for optimum in optima)
    high = max(gap(furthest, optimum) for optimum in optima)
    estimate = gap(objective.value, best.objective)

    # Widen both bounds by the rounding of the division and subtraction above.
    if low < math.inf:
        low = min(low, HUGE) * (1 - ROUNDING) - ROUNDING
    high = max(high, 0.0) * (1 + ROUNDING) + ROUNDING
    return Span(max(0.0, low), max(0.0, estimate), high)


def _spread(objective: Span, size: float) -> float:
    """Return the width of the bounds on an objective, as a share of `size`."""
    if objective.low > HUGE or objective.low == objective.high:
        return 0.0
    return or_inf((objective.high - objective.low) / size)


def _uncertainty(spread: float, gap: Span) -> float:
    """Return the spread of a gap, or 0 if the gap is known well enough to report."""
    return spread if spread > GAP_PRECISION * gap.low else 0.0


def _bias_gap(target: Target, model: Model, v: Array, answer: Answer, gap: float) -> float:
    """Return the share of the objective that b costs, unless the error in w accounts for it.

    The dual objective does not depend on b, so a verdict by the dual needs this to catch a wrong b.

    A solver takes b from a row on the margin, so as to make f(x) right on that row. That row's
    error in w·x then shows in b. So b is to blame only if f errs to one side on every row.

    Here b stands for ρ and ε too. `model` and `v` are the answer's, and `gap` is its primal gap.
    """
    problem = target.problem
    if not problem.intercepts.families:
        # A penalized b, or the biases of a joint problem, have no one side to which they could err.
        # They are blamed for as much of the gap as goes away when the answer gives only its α.
        return max(gap - _gap_of_alpha(target, answer), 0.0)
    if not _errs_to_one_side(target, model.margins):
        return 0.0
    is_free = ~problem.intercepts.scales.nonzero()
    change = change_along_lines(problem, is_free, FLOATS, v, model.margins)
    margins = model.margins + problem.intercepts.margins(FLOATS, change)
    shifted = replace(
        model, margins=margins, price=model.price + target.float_objectives.q @ change
    )
    with_stated_b, _ = _primal(problem, target.float_objectives, model)
    with_best_b, _ = _primal(problem, target.float_objectives, shifted)
    return max(or_inf((with_stated_b.value - with_best_b.value) / target.size), 0.0)


def _gap_of_alpha(target: Target, answer: Answer) -> float:
    """Return the primal gap of what the answer's α gives, with the optimum's free intercepts."""
    problem = target.problem
    biases = len(problem.bias_places)
    v = target.point.v
    of_alpha = Answer(
        alpha=answer.alpha,
        bias=v[:biases] if problem.form.bias == "free" else None,
        variable=v[biases:] if len(problem.intercepts) > biases else None,
    )
    objectives = answer.kernel_sums.serving(problem, target.float_objectives)
    model = completed_classifier(target, objectives, of_alpha).model
    primal, _ = _primal(problem, objectives, model)
    return _excess(primal, target).value


def _errs_to_one_side(target: Target, margins: Array) -> bool:
    """Whether some intercept puts all its margins above, or all below, those of every optimum."""
    families = target.problem.intercepts.families or ()
    for family, optimal in zip(families, target.shifts, strict=True):
        # For each constraint, the shift of the intercept that would explain its margin's error.
        errors = kinks(family, FLOATS, margins - target.margins)
        if not (errors.min() <= optimal.greatest and errors.max() >= optimal.least):
            return True
    return False
