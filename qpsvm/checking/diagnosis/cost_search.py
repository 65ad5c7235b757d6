"""The C, or lam, that an answer without α does solve."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.diagnosis.hypotheses import Hypothesis, short_decimal, simplest
from qpsvm.checking.diagnosis.mistakes import usual_factors, wrong_cost
from qpsvm.checking.diagnosis.settings import (
    COST_GRID_DIGITS,
    COST_HALVING_PERIOD,
    COST_OCTAVES,
    COST_REFINEMENTS,
    COST_STEPS_PER_OCTAVE,
    MOST_SEARCHED_COST_DIGITS,
    SIMPLER_VALUE_FACTOR,
)
from qpsvm.checking.target import ROUNDING, objective_terms
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.neighbours import strength


def short_factor(form: Formulation, factor: float, digits: int) -> Fraction:
    """Return a factor on the loss, near this one, that makes C or lam a short decimal."""
    _, asked, power = strength(form)
    return (short_decimal(float(asked) * factor**power, digits) / asked) ** power


class CostSearch:
    """Find the factor t on the loss for which an answer is most nearly optimal.

    An answer with regulariser R and loss L has the gap (R + tL)/optimum(t) − 1. That is least
    where the optimum's own R/L, which rises with t, equals the answer's.

    Each optimum found on the way, with terms R' and L', gives a line R' + tL' >= optimum(t), and so
    a lower bound on the answer's gap at every t. The search ends once those bounds show that no t
    has a gap within `good_enough`.
    """

    def __init__(self, base: Hypothesis, good_enough: float) -> None:
        self.base = base
        self.good_enough = good_enough
        self.problem = base.failure.problem
        self.lines: dict[Fraction, Array] = {}
        """The R and L of the optimum for each factor that has been solved."""

    def best(self) -> Hypothesis | None:
        """Return the hypothesis with the simplest factor that fits about as well as any."""
        start = self._at(Fraction(1))
        if not start.targets:
            return None
        pairs = zip(start.targets, start.all_gaps, strict=True)
        self.answer_terms = np.sum(
            [objective_terms(target.float_objectives, each.model) for target, each in pairs], axis=0
        )
        if not 0 < self.answer_terms.sum() < math.inf:
            return None
        return simplest(self._trials())

    def _at(self, factor: Fraction) -> Hypothesis:
        """Return the hypothesis with this factor, and record the line of its optimum."""
        hypothesis = self.base.plus(wrong_cost(self.problem, factor))
        if hypothesis.targets:
            # With a C, that problem's loss is t times ours. With a lam, its regulariser is ours
            # divided by t. Undo either, so that R and L are weighed as at t = 1.
            t = float(factor)
            has_cost = hypothesis.form.C is not None
            line = sum(target.optimal_terms for target in hypothesis.targets)
            self.lines[factor] = line * np.array([1, 1 / t] if has_cost else [t, 1])
        return hypothesis

    def _trials(self) -> Iterable[Hypothesis]:
        """Yield the usual factors, then secant steps inside the bracket, and last its two ends."""
        ends = self._bracket()
        if ends is None:
            return
        yield from map(self._at, filter(self._may_fit, usual_factors(self.problem)))
        low, high = ends
        for turn in range(COST_REFINEMENTS):
            halves = (turn + 1) % COST_HALVING_PERIOD == 0
            aim = math.sqrt(low * high) if halves else self._between(low, high)
            digits = min(turn + 1, MOST_SEARCHED_COST_DIGITS)
            factor = short_factor(self.problem.form, aim, digits)
            # The first two factors have so few digits that they may be far from the aim, so they
            # are solved only if they may fit. Later ones are always solved, to narrow the bracket.
            if self._may_fit(factor) or turn > 1:
                yield self._at(factor)
            if factor in self.lines:
                # At a factor that has been solved, the bound is the answer's gap itself. `simplest`
                # prefers a later factor only if that fits clearly better, so the demand tightens.
                gap = self._least_gap(factor, self.lines[factor])
                self.good_enough = min(self.good_enough, gap / SIMPLER_VALUE_FACTOR)
                if low < factor < high:
                    if self._excess(factor) > 0:
                        low = factor
                    else:
                        high = factor
            if not self._may_fit(low, high):
                break
        yield from map(self._at, ends)

    def _excess(self, factor: Fraction) -> float:
        """Return the answer's log R/L less the optimum's. It is positive if `factor` is too low."""
        # The small share that is added keeps the logarithm finite where R or L is 0.
        own, best = (
            np.log(x + x.sum() * ROUNDING) for x in (self.answer_terms, self.lines[factor])
        )
        return float(own[0] - own[1] - best[0] + best[1])

    def _between(self, low: Fraction, high: Fraction) -> float:
        """Return where the secant of `_excess` over log t is 0."""
        above = self._excess(low)
        below = self._excess(high)
        place = above / (above - below) if above > below else 0.5
        return float(low) * math.pow(high / low, min(max(place, 0), 1))

    def _least_gap(self, factor: Fraction, line: Array) -> float:
        """Return a lower bound on the answer's gap at this factor, from one optimum's R and L."""
        weights = np.array([1, float(factor)])
        return float(self.answer_terms @ weights / (line @ weights)) - 1

    def _may_fit(self, *ends: Fraction) -> bool:
        """Whether the gap may be `good_enough` at one factor, or somewhere between two.

        The bound from one line is monotone in t, so it is least at one of the `ends`.
        """
        least = (min(self._least_gap(end, line) for end in ends) for line in self.lines.values())
        return max(least) <= self.good_enough

    def _bracket(self) -> tuple[Fraction, Fraction] | None:
        """Return two neighbours on a geometric grid of factors, with the best t between them.

        A factor at which the answer's gap is only noise is returned as both ends. The result is
        None if no t can fit, if a factor has no optimum to compare with, or if the search reaches
        an end of the grid.
        """

        def grid(step: int) -> Fraction:
            """Return about 2^(step / `COST_STEPS_PER_OCTAVE`), as a simple fraction."""
            octave, step_in_octave = divmod(step, COST_STEPS_PER_OCTAVE)
            within_octave = short_decimal(
                2 ** (step_in_octave / COST_STEPS_PER_OCTAVE), COST_GRID_DIGITS
            )
            return within_octave * Fraction(2) ** octave

        last = COST_STEPS_PER_OCTAVE * COST_OCTAVES
        low = -last
        high = last
        step = 0
        while high - low > 1:
            factor = grid(step)
            if not self._at(factor).targets:
                return None
            if self._least_gap(factor, self.lines[factor]) <= self.base.failure.noise:
                return factor, factor
            if self._excess(factor) > 0:
                low = step
            else:
                high = step
            if not self._may_fit(grid(low), grid(high)):
                return None
            # Bisect, but move away from the C that was asked for only by doubling the distance.
            reach = max(2 * abs(step), COST_STEPS_PER_OCTAVE)
            step = min(max((low + high) // 2, -reach), reach)
        return (grid(low), grid(high)) if -last < low and high < last else None
