"""The one allowance of a check: an answer may be a true optimum that was rounded to floats.

Each entry of the answer stands for the narrow range of numbers that round to it. The answer is a
rounded optimum if one optimum has every entry within its range. That is a question about the set
of all optima, so it does not matter which of them qpsvm happens to hold.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from qpsvm.arithmetic.balls import UNIT, Balls, Relative
from qpsvm.arithmetic.base import Value
from qpsvm.arithmetic.numbers import Array, Numbers, rational
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.checking.adapters.answers import Answer
from qpsvm.checking.distances import length_of_terms
from qpsvm.checking.gaps import gaps_of
from qpsvm.checking.intercepts import left_out
from qpsvm.checking.optimal_sets import (
    ENDLESS,
    ZERO,
    dual_conditions,
    feasible_change,
    primal_conditions,
)
from qpsvm.checking.target import Target
from qpsvm.solving.limits import Clock

ENTRY_ERROR = 8 * UNIT
"""An entry may be off by this share of itself: one rounding, and a change of scale after it."""
_SCREENED_ERROR = 4 * ENTRY_ERROR
"""The quick test allows more, which covers the error of the floats in which it seeks intercepts."""
_ZERO_ERROR = UNIT**2
"""Long floats leave this share of an array's largest entry where the true entry is 0."""


class _BlurredBalls(Balls):
    """Reads each number with a radius that holds all that could have been rounded to it."""

    def read(self, numbers: Numbers) -> Value:
        return Relative(numbers.floats, _SCREENED_ERROR)


def may_be_rounded(target: Target, answer: Answer, tol: float, judge: str) -> bool:
    """A quick test in floats: false if the answer is further off than rounding can take it.

    An intercept that is searched for carries the error of one row's score to all other rows, so
    every score is then given the largest error of any.
    """
    if left_out(target.problem, answer).any():
        # `dropped` bounds an unknown part of w, so raising it widens the bounds on every score.
        error = _SCREENED_ERROR * length_of_terms(target, answer)
        answer = replace(answer, dropped=answer.dropped + error)
    return gaps_of(target, answer, _BlurredBalls()).needed_tol(judge).low <= tol


def unrounded(exact: Target, answer: Answer, judge: str, clock: Clock) -> Answer | None:
    """Return the answer with the digits that rounding took from it put back.

    `exact` is an optimum that is right to every digit of a float. The answer has two halves: α,
    and the classifier, which is w or β with the intercepts. A half gets its digits back only if
    all of it is a rounded optimum, and the result is None if neither half is one.

    An answer without w or β takes its w from α. If `judge` is "primal", such an answer gives None
    unless both its α and its intercepts are rounded optima.
    """
    alpha = None if answer.alpha is None else _alpha(exact, answer, clock)
    follows_alpha = answer.w is None and answer.beta is None
    classifier = None
    if alpha is not None or not follows_alpha:
        classifier = _classifier(exact, answer, clock)
    if alpha is None:
        return classifier
    if classifier is None and follows_alpha and judge == "primal":
        return None
    return replace(classifier or answer, alpha=alpha)


@dataclass(frozen=True)
class _Ranges:
    """For each entry, the optimum's value, and the changes of it that round to the answer's."""

    best: Array
    least: Array
    greatest: Array

    @classmethod
    def of(cls, exact: Target, given: Numbers, best: Numbers, size: float = 0.0) -> _Ranges:
        """Compare the answer's array `given` with the optimum's array `best`.

        `size` is the size of a large entry, for an array such as b that may hold only zeros.
        """
        stated = given.rationals().ravel()
        optimal = best.rationals().ravel()
        # A range is a small share of its entry, so that of a nonzero entry never holds 0. Where
        # the optimum has 0 and the answer differs, the range is therefore widened by `noise`. The
        # optimum of an irrational problem is in long floats, so its zeros have that noise too.
        noise: Value = rational(_ZERO_ERROR * max(abs(given.floats).max(initial=0), size))
        is_zero = abs(optimal) <= noise if exact.problem.irrational else optimal == 0
        has_noise = is_zero & (stated != optimal)
        share: Value = rational(ENTRY_ERROR)
        radii = share * abs(stated) + noise * has_noise.astype(int)
        return cls(optimal, stated - radii - optimal, stated + radii - optimal)

    @property
    def movable(self) -> Array:
        """The places of the entries that may differ from the optimum's."""
        return np.flatnonzero((self.least != 0) | (self.greatest != 0))

    def moved(self, places: Array, change: Array) -> Numbers:
        """Return the optimum's values, with `change` added at `places`."""
        values = self.best.copy()
        values[places] += change
        return Numbers.of(values)


def _alpha(exact: Target, answer: Answer, clock: Clock) -> Numbers | None:
    """Return an optimal α that rounds to the answer's."""
    assert answer.alpha is not None
    problem = exact.problem
    ranges = _Ranges.of(exact, answer.alpha, exact.point.alpha)
    groups = np.arange(len(ranges.best)) // problem.layout.width
    least = ranges.least
    greatest = ranges.greatest
    if problem.side_constraints and answer.side_multipliers is None:
        # qpsvm supplied the multipliers of the side constraints, so they may have any value.
        # This changes the arrays of `ranges` in place, so `ranges.movable` includes these entries.
        least[exact.side_groups] = -ENDLESS
        greatest[exact.side_groups] = ENDLESS

    caps = np.where(problem.capped, problem.costs.read(RATIONALS), ENDLESS)[groups]
    room_above = np.maximum(caps - ranges.best, ZERO)
    can_move = (~problem.determined[groups]).astype(int)  # under a smooth loss α is unique
    chosen = ranges.movable
    change = feasible_change(
        np.maximum(least, -ranges.best * can_move)[chosen],
        np.minimum(greatest, room_above * can_move)[chosen],
        dual_conditions(problem, exact.point, chosen),
        clock,
    )
    return None if change is None else ranges.moved(chosen, change).reshape(*problem.layout.shape)


def _classifier(exact: Target, answer: Answer, clock: Clock) -> Answer | None:
    """Return the answer with an optimal w or β, and optimal intercepts, that round to its own."""
    problem = exact.problem
    point = exact.point
    # The variables that may change are these entries of w, followed by all the intercepts v. Only
    # an l1 penalty has several optimal w, so under any other there are no such entries.
    columns = np.arange(0)
    v = _intercept_ranges(exact, answer)
    least = v.least
    greatest = v.greatest
    if answer.w is not None:
        w = _Ranges.of(exact, answer.w, point.weights)
        if not problem.penalty.is_strongly_convex:
            columns = w.movable
            least = np.append(w.least[columns], least)
            greatest = np.append(w.greatest[columns], greatest)
        elif (w.least > 0).any() or (w.greatest < 0).any():
            return None  # there is only one optimal w
    elif answer.beta is not None:
        beta = _beta(exact, answer.beta, clock)
        if beta is None:
            return None
        answer = replace(answer, beta=beta)

    change = feasible_change(least, greatest, primal_conditions(problem, point, columns), clock)
    if change is None:
        return None
    if answer.w is not None:
        moved = w.moved(columns, change[: len(columns)])
        answer = replace(answer, w=moved.reshape(*answer.w.shape))
    intercepts = Numbers.of(v.best + change[len(columns) :])
    biases = len(problem.bias_places)
    if biases:
        answer = replace(answer, bias=intercepts[:biases])
    if len(problem.intercepts) > biases:
        answer = replace(answer, variable=intercepts[biases:])
    return answer


def _intercept_ranges(exact: Target, answer: Answer) -> _Ranges:
    """An intercept that the answer leaves out may have any value."""
    best = exact.point.v
    biases = len(exact.problem.bias_places)
    least = RATIONALS.zeros(best.shape[0]) - ENDLESS
    greatest = RATIONALS.zeros(best.shape[0]) + ENDLESS
    for given, places in ((answer.bias, slice(0, biases)), (answer.variable, slice(biases, None))):
        if given is not None and best[places].shape == given.shape:
            stated = _Ranges.of(exact, given, best[places], exact.unit)
            least[places] = stated.least
            greatest[places] = stated.greatest
    return _Ranges(best.rationals(), least, greatest)


def _beta(exact: Target, given: Numbers, clock: Clock) -> Numbers | None:
    """Return the β of an optimal α that rounds to the answer's.

    Other β give the optimal w too, but they are not accepted. The terms of w = Σ βᵢφ(xᵢ) may be so
    much larger than w that a change in the last digits of β can turn a wrong w into the optimal
    one. If any β with the optimal w were accepted, the answer to another problem could then pass.
    """
    problem = exact.problem
    implied = Answer(alpha=Answer(beta=given).multipliers(problem))
    alpha = _alpha(exact, implied, clock)
    if alpha is None:
        return None
    beta = Numbers.of(problem.layout.beta(alpha.rationals()) / (2 * problem.a))
    # With many classes, α was read from a row's entries for the other classes. The entry for its
    # own class must be minus their sum, so the whole β is compared with the one that was given.
    noise = _ZERO_ERROR * abs(given.floats).max()
    return beta if np.allclose(beta.floats, given.floats, 2 * ENTRY_ERROR, 2 * noise) else None
