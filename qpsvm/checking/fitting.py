"""How well an answer fits a nearby problem, and the C, width or scale that it fits best."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from qpsvm.arithmetic.numbers import Array, Numbers, fraction, nearest_float
from qpsvm.checking.answers import Answer
from qpsvm.checking.mistakes import (
    Mistake,
    strength,
    usual_factors,
    usual_widths,
    wrong_cost,
    wrong_scale,
    wrong_width,
)
from qpsvm.checking.reference import Reference, Target, terms
from qpsvm.checking.standing import ROUNDING, Standing, has_box, stand
from qpsvm.formulations.kernels import RBF, Polynomial
from qpsvm.formulations.problem import Problem
from qpsvm.solving.limits import Clock

EXACT = 1e-8
"""No misfit counts as smaller than this, since the optima themselves are no more exact."""
ALIKE = 3
"""Misfits within this factor of each other are too close to choose between."""
_STEPS, _OCTAVES = 4, 32
"""C is sought on a fixed grid, so many steps to a doubling, whose optima later checks reuse."""
_REFINEMENTS, _NEIGHBOUR, _WIDTH_OCTAVES = 10, Fraction(9, 8), 10
_SAME = 1e-4
"""Multipliers this close, relatively, are at the same bound."""


@dataclass(frozen=True, eq=False)
class Theory:
    """The claim that `answers` would be optimal for `asked`, but for some `mistakes`."""

    asked: Reference
    answers: list[Answer]
    clock: Clock
    mistakes: tuple[Mistake, ...] = ()

    def plus(self, mistake: Mistake) -> Theory:
        answers = list(map(mistake.undo, self.answers))
        return replace(self, answers=answers, mistakes=(*self.mistakes, mistake))

    @cached_property
    def targets(self) -> list[Target]:
        """The optima of the problem that it says was solved; none, if they cannot be had."""
        form = self.asked.form
        for mistake in self.mistakes:
            form = mistake.change(form)
        weighted = all(mistake.weighted for mistake in self.mistakes)
        nearby = self.asked.nearby(form, self.clock, weighted=weighted)
        return nearby.targets if nearby else []

    @cached_property
    def standings(self) -> list[Standing]:
        self.clock()
        triples = zip(self.targets, self.asked.parts, self.answers, strict=False)
        return [stand(target, _carried(own, part, target.problem)) for target, part, own in triples]

    @cached_property
    def misfit(self) -> float:
        """The worst part's gap, as a share of the gap of w = 0 where that is below 1.

        With a small C every answer has a small gap, which would be no evidence of anything.
        """
        misfits = [
            (min(each.need("primal").value, each.need("dual").value) + EXACT**1.5)
            / (min(target.constant_gap, 1) + EXACT**1.5)
            for target, each in zip(self.targets, self.standings, strict=True)
        ]
        return max(*misfits, EXACT) if misfits else math.inf


def _carried(answer: Answer, asked: Problem, other: Problem) -> Answer:
    """Return the same classifier, with α in the scale and layout of another problem."""
    if answer.alpha is None:
        return answer
    alpha = answer.alpha.floats * nearest_float(other.a / asked.a)
    return replace(answer, alpha=Numbers(alpha.reshape(other.layout.shape)))


def _simplest(theories: Iterable[Theory]) -> Theory | None:
    """Return the first theory that fits about as well as any."""
    tried = []
    for theory in theories:
        tried.append(theory)
        if theory.misfit <= EXACT:
            break
    best = min((theory.misfit for theory in tried), default=math.inf)
    return next((theory for theory in tried if theory.misfit <= best * ALIKE**0.5), None)


def _short(value: float, digits: int) -> Fraction:
    return Fraction(f"{value:.{digits}g}")


class CostSearch:
    """Find the factor t on the loss for which an answer is most nearly optimal.

    An answer with regulariser R and loss L has the gap (R + tL)/optimum(t) − 1. That is least
    where the optimum's own R/L, which rises with t, equals the answer's. Each optimum found on
    the way is a line above optimum(t), so the search ends once no t can be `good_enough`.
    """

    def __init__(self, base: Theory, good_enough: float) -> None:
        self.base, self.good_enough, self.problem = base, good_enough, base.asked.parts[0]
        self.bar = good_enough
        self.lines: dict[Fraction, Array] = {}

    def best(self) -> Theory | None:
        start = self._at(Fraction(1))
        if not start.targets:
            return None
        pairs = zip(start.targets, start.standings, strict=True)
        self.own: Array = np.sum(
            [terms(target.floats, each.model) for target, each in pairs], axis=0
        )
        if not 0 < self.own.sum() < math.inf:
            return None
        found = _simplest(self._trials(start))
        return found and self._with_caveat(found)

    def _with_caveat(self, theory: Theory) -> Theory:
        """Say so if the optimum stands still as t changes, for then the answer cannot show t."""
        mistake = theory.mistakes[-1]
        if theory.misfit > self.bar:
            return theory
        factor = min(self.lines, key=lambda t: abs(t - mistake.values["factor"]))
        for other in (factor * _NEIGHBOUR, factor / _NEIGHBOUR):
            if self._at(other).targets and np.allclose(
                self.lines[other], self.lines[factor], atol=EXACT * self.own.sum(), rtol=0
            ):
                message = f"{mistake.message} A range of other values gives this optimum too."
                return self.base.plus(replace(mistake, message=message))
        return theory

    def _at(self, factor: Fraction) -> Theory:
        theory = self.base.plus(wrong_cost(self.problem, factor))
        if theory.targets:
            # Without a C, t divides the regulariser. Either way the line has R and L at t = 1.
            t, has_cost = float(factor), theory.targets[0].problem.form.C is not None
            line = sum(target.terms for target in theory.targets)
            self.lines[factor] = line * np.array([1, 1 / t] if has_cost else [t, 1])
        return theory

    def _trials(self, start: Theory) -> Iterable[Theory]:
        if (box := self._box(start)) is not None:
            yield self._at(box)
        ends = self._bracket()
        if ends is None:
            return
        yield from map(self._at, filter(self._may_fit, usual_factors(self.problem)))
        low, high = ends
        for turn in range(_REFINEMENTS):
            # Short decimals come first. Halving now and then keeps a secant from creeping.
            aim = math.sqrt(low * high) if turn % 3 == 2 else self._between(low, high)
            factor = self._rounded(aim, min(turn + 1, 5))
            if self._may_fit(factor) or turn > 1:
                yield self._at(factor)
            if factor in self.lines:
                gap = self._least_gap(factor, self.lines[factor])
                self.good_enough = min(self.good_enough, gap / ALIKE**0.5)
                if low < factor < high:
                    low, high = (factor, high) if self._excess(factor) > 0 else (low, factor)
            if not self._may_fit(low, high):
                break
        yield from map(self._at, ends)

    def _box(self, start: Theory) -> Fraction | None:
        """A dual method can be far from the primal optimum, but its largest α shows its C."""
        alpha, target = self.base.answers[0].alpha, start.targets[0]
        if alpha is None or not has_box(target.problem):
            return None
        carried = alpha.floats.sum(axis=1) * nearest_float(target.problem.a / self.problem.a)
        second, top = np.sort(carried / target.floats.costs)[-2:]
        if not (2.0**-_OCTAVES < top < 2.0**_OCTAVES and math.isclose(second, top, rel_tol=_SAME)):
            return None
        usual = (t for t in usual_factors(self.problem) if math.isclose(t, top, rel_tol=_SAME))
        return next(usual, self._rounded(float(top), 6))

    def _rounded(self, factor: float, digits: int) -> Fraction:
        """Return a factor near this one that makes C or lam a short decimal."""
        _, asked, power = strength(self.problem.form)
        return (_short(float(asked) * factor**power, digits) / asked) ** power

    def _excess(self, factor: Fraction) -> float:
        """Return the answer's log R/L less that of the optimum for `factor`."""
        own, best = (np.log(x + x.sum() * ROUNDING) for x in (self.own, self.lines[factor]))
        return float(own[0] - own[1] - best[0] + best[1])

    def _between(self, low: Fraction, high: Fraction) -> float:
        above, below = self._excess(low), self._excess(high)
        place = above / (above - below) if above > below else 0.5
        return float(low) * math.pow(high / low, min(max(place, 0), 1))

    def _least_gap(self, factor: Fraction, line: Array) -> float:
        weights = np.array([1, float(factor)])
        return float(self.own @ weights / (line @ weights)) - 1

    def _may_fit(self, *ends: Fraction) -> bool:
        """Whether this t, or one between these two, can. Along a line the gap is least at an end."""
        least = (min(self._least_gap(end, line) for end in ends) for line in self.lines.values())
        return max(least) <= self.good_enough

    def _bracket(self) -> tuple[Fraction, Fraction] | None:
        """Return two neighbours on the grid with the best t between them, unless none can fit."""

        def grid(step: int) -> Fraction:
            return _short(2 ** (step % _STEPS / _STEPS), 3) * Fraction(2) ** (step // _STEPS)

        last = _STEPS * _OCTAVES
        low, high, step = -last, last, 0
        while high - low > 1:
            if not self._at(grid(step)).targets:
                return None
            if self._least_gap(grid(step), self.lines[grid(step)]) <= EXACT**1.5:
                return grid(step), grid(step)
            low, high = (step, high) if self._excess(grid(step)) > 0 else (low, step)
            if not self._may_fit(grid(low), grid(high)):
                return None
            reach = max(2 * abs(step), _STEPS)
            step = min(max((low + high) // 2, -reach), reach)
        return (grid(low), grid(high)) if -last < low and high < last else None


def best_width(base: Theory) -> Theory | None:
    """Find the gamma at which the answer's own duality gap closes, which takes no solving."""
    from scipy.optimize import minimize_scalar

    target, answer = base.asked.targets[0], base.answers[0]
    problem, kernel = target.problem, target.problem.form.kernel
    if not isinstance(kernel, RBF | Polynomial):
        return None
    alone = replace(answer, alpha=answer.multipliers(problem), bias=None)

    def duality_gap(gamma: float) -> float:
        base.clock()
        other = replace(problem, form=wrong_width(problem, fraction(gamma)).change(problem.form))
        own = stand(replace(target, problem=other), alone)
        return 1 - own.dual_objective / own.objective if own.objective > 0 else math.inf

    def at_octave(octave: float) -> float:
        return min(duality_gap(float(kernel.gamma) * 2**octave), 1e9)

    nearest = min(range(-_WIDTH_OCTAVES, _WIDTH_OCTAVES + 1), key=at_octave)
    found = minimize_scalar(at_octave, bounds=(nearest - 1, nearest + 1), options={"xatol": 1e-5})
    if not found.fun < at_octave(0) / 2:
        return None
    gamma = float(kernel.gamma) * 2**found.x
    widths = [
        *usual_widths(kernel, problem.data.X.shape[1]),
        *(_short(gamma, k) for k in (1, 2, 3, 5)),
    ]
    near = (width for width in widths if duality_gap(float(width)) <= ALIKE * found.fun + EXACT)
    return base.plus(wrong_width(problem, next(near, widths[-1])))


def best_scale(base: Theory) -> Theory | None:
    """Find the factor by which the answer is the optimum, from the length of its w."""
    own = sum(float(standing.model.squared_norm) for standing in base.standings)
    best = sum(target.best.margin**-2 for target in base.targets)
    if not (0 < own < math.inf and best > 0):
        return None
    factor = math.sqrt(own / best)
    return _simplest(
        base.plus(wrong_scale(base.asked.parts[0], float(_short(factor, k)))) for k in (1, 2, 17)
    )
