"""Which labels the optima of a problem can give a row, and how many mistakes they can make.

An answer is a list of `OptimalSet`s, one for each part of a reduction, and a `Rule` that turns
their scores into a label. A row can be left open for two reasons: because the optima really
disagree on it, or because the bounds are too wide. Only in the second case are they sharpened.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.balls import BALLS, Ball
from qpsvm.arithmetic.numbers import Array, Numbers, each, float_below, fraction, rational
from qpsvm.arithmetic.outward import rounded_up
from qpsvm.formulations.formulation import Formulation
from qpsvm.proof.bias import is_infinite
from qpsvm.results.optimal_set import NewRows, OptimalSet, Scores, side_by_side
from qpsvm.results.settings import REGRESSION_ERROR


class Range(NamedTuple):
    """Bounds on a figure, such as the number of mistakes, over all optima."""

    least: float
    most: float


@dataclass(frozen=True)
class Rule:
    """How a formulation with so many `classes` makes a label of a row's scores."""

    form: Formulation
    classes: int

    def possible(self, low: Array, high: Array) -> Array:
        """Mark the classes, (rows, classes), that scores between `low` and `high` may give.

        `low` and `high` are (rows, outputs). A row with one mark gets that label from all scores in
        its bounds. If it has several, some scores in its bounds give different labels, although
        those need not be the scores of any optimum.
        """
        if self.form.task == "nothing":  # a one-class SVM, for which a score of 0 is an inlier
            return np.hstack([low < 0, high >= 0]).astype(bool)
        if low.shape[1] == 1:
            return np.hstack([low <= 0, high > 0]).astype(bool)
        if self.form.multiclass == "ovo":
            fewest_votes = self._votes(low > 0, high <= 0)
            most_votes = self._votes(high > 0, low <= 0)
            return _may_lead(fewest_votes, most_votes)
        return _may_lead(low, high)

    def _votes(self, second_wins: Array, first_wins: Array) -> Array:
        """Count each class's wins, (rows, classes), from marks on the pairs, (rows, pairs)."""
        first, second = np.triu_indices(self.classes, 1)
        unit_vectors = np.eye(self.classes)
        return np.asarray(second_wins @ unit_vectors[second] + first_wins @ unit_vectors[first])

    def depends_on(self, scores: Scores) -> bool:
        """Whether narrower bounds on one part's scores could rule a label out.

        In `ovo` only the sign of a part's score counts. So narrower bounds help only if the outer
        bounds allow other signs than the inner ones, which some optima are known to reach.
        """
        if self.form.multiclass != "ovo":
            return True
        return bool((self.possible(*scores.outer()) != self.possible(*scores.inner())).any())


def _may_lead(low: Array, high: Array) -> Array:
    """Mark the classes that no other surely beats. In a tie the earlier class wins."""
    none = np.full((len(low), 1), -np.inf)
    best_earlier = np.maximum.accumulate(np.hstack([none, low[:, :-1]]), axis=1)
    best_later = np.maximum.accumulate(np.hstack([none, low[:, :0:-1]]), axis=1)[:, ::-1]
    is_beaten = (best_earlier >= high) | (best_later > high)
    return ~is_beaten.astype(bool)


class _Look:
    """The scores of some rows, and the labels that they leave possible."""

    def __init__(self, rule: Rule, parts: Sequence[OptimalSet], rows: NewRows) -> None:
        self.rule = rule
        self.parts = parts
        self.rows = rows
        self.scores = [part.scores(rows) for part in parts]
        self.low, self.high = side_by_side([scores.outer() for scores in self.scores])
        self.possible = rule.possible(self.low, self.high)
        self.is_open = self.possible.sum(axis=1) > 1

    def is_blurred(self) -> Array:
        """Mark the open rows on which narrower bounds might leave fewer labels possible.

        In a regression, mark the rows whose error is not small beside the largest prediction.
        """
        if self.rule.form.task == "targets":
            errors = (self.scores[0].above - self.scores[0].below)[:, 0]
            return np.asarray(errors > REGRESSION_ERROR * abs(self.low).max(), dtype=bool)
        reached = self.rule.possible(*side_by_side([scores.inner() for scores in self.scores]))
        return np.asarray(self.is_open & (reached != self.possible).any(axis=1))

    def closer(self, is_chosen: Array) -> _Look | None:
        """Score the marked rows again, with sharper bounds on each part for which they may help.

        Return None if no row is marked, or if none of those parts can be sharpened.
        """
        if not is_chosen.any():
            return None
        parts = []
        for part, scores in zip(self.parts, self.scores, strict=True):
            chosen = scores._replace(below=scores.below[is_chosen], above=scores.above[is_chosen])
            sharper = part.sharper if self.rule.depends_on(chosen) else None
            parts.append(sharper or part)
        if parts == list(self.parts):
            return None
        return _Look(self.rule, parts, self.rows.chosen(np.flatnonzero(is_chosen)))


class Predictions(NamedTuple):
    """Bounds on each score over all optima, (rows, outputs), and the labels that are possible."""

    low: Array
    high: Array
    possible: Array


def predictions(rule: Rule, parts: Sequence[OptimalSet], rows: NewRows) -> Predictions:
    """Return what all optima predict. The bounds are sharpened where they are blurred."""
    first = _Look(rule, parts, rows)
    low, high, possible = found = Predictions(first.low, first.high, first.possible)
    places = np.arange(len(low))
    look: _Look | None = first
    while look is not None:
        low[places] = np.maximum(low[places], _floats_below(look.low))
        high[places] = np.minimum(high[places], _floats_above(look.high))
        possible[places] &= look.possible
        is_blurred = look.is_blurred()
        places = places[is_blurred]
        look = look.closer(is_blurred)
    return found


def _floats_below(values: Array) -> Array:
    """Round down an array of floats and `Fraction`s."""
    if values.dtype == float:
        return values
    rounded = each(lambda x: x if isinstance(x, float) else float_below(rational(x)), values)
    return rounded.astype(float)


def _floats_above(values: Array) -> Array:
    return 0.0 - _floats_below(-values)  # a plain minus would make −0.0 of 0


def mistakes(rule: Rule, parts: Sequence[OptimalSet], rows: NewRows, truth: Array) -> Range:
    """Bound the number of rows whose label is not `truth`, (rows,), a place among the classes.

    With two classes, a single b serves all rows, and each bound is the count of some optimum unless
    a score stays within its error of 0. With more classes, each row is bounded on its own.
    """
    least = 0
    most = len(truth)
    certain_mistakes = 0
    look: _Look | None = _Look(rule, parts, rows)
    while look is not None:
        is_open = look.is_open
        may_be_right = look.possible[np.arange(len(truth)), truth]
        certain_mistakes += int((~may_be_right & ~is_open).sum())
        truth = truth[is_open]
        if rule.classes == 2:
            of_open_rows, is_sharp = _mistakes_over_b(_lead(look.scores), is_open, truth)
        else:
            of_open_rows = Range(int((~may_be_right[is_open]).sum()), len(truth))
            is_sharp = not look.is_blurred().any()
        least = max(least, certain_mistakes + int(of_open_rows.least))
        most = min(most, certain_mistakes + int(of_open_rows.most))
        look = None if is_sharp else look.closer(is_open)
    return Range(least, most)


def _lead(parts: Sequence[Scores]) -> Scores:
    """Return the one score that is positive for the second of two classes.

    A multiclass formulation gives each class a score, and then it is the second less the first. Its
    offset takes every value between its ends, whether the two b are independent or add up to 0.
    """
    fields = [np.hstack(arrays) for arrays in zip(*parts, strict=True)]
    if len(fields[-1]) == 1:
        return parts[0]
    if any(field.dtype == object for field in fields):  # a `Fraction` less a float would be rounded
        fields = [each(lambda x: x if is_infinite(x) else fraction(x), field) for field in fields]
    below, above, least, greatest = fields
    return Scores(
        below=below[:, 1:] - above[:, :1],
        above=above[:, 1:] - below[:, :1],
        least=least[1:] - greatest[:1],
        greatest=greatest[1:] - least[:1],
    )


def _mistakes_over_b(scores: Scores, is_chosen: Array, truth: Array) -> tuple[Range, bool]:
    """Bound the mistakes on the marked rows as b runs over its interval.

    Also say whether both bounds are reached, however the scores lie within their errors.
    """
    if len(truth) == 0:
        return Range(0, 0), True
    below = scores.below[is_chosen, 0]
    above = scores.above[is_chosen, 0]
    is_positive = truth == 1
    interval = scores.least[0], scores.greatest[0]
    at_best = _counts_over_b(above[is_positive], below[~is_positive], *interval)
    at_worst = _counts_over_b(below[is_positive], above[~is_positive], *interval)
    return Range(at_best.least, at_worst.most), at_best == at_worst


def _counts_over_b(
    of_positives: Array, of_negatives: Array, least: float, greatest: float
) -> Range:
    """Return the fewest and the most mistakes of any b in an interval, given each class's w·φ(x).

    A row is called positive if b is above its *threshold* −w·φ(x). So the count is constant from
    just above one threshold up to the next, and it is enough to try those and the upper end.
    """
    positives = np.sort(-of_positives)
    negatives = np.sort(-of_negatives)
    thresholds = np.concatenate([positives, negatives, [greatest]])
    tried = thresholds[(least <= thresholds) & (thresholds <= greatest)]
    missed_positives = len(positives) - np.searchsorted(positives, tried)
    counts = missed_positives + np.searchsorted(negatives, tried)
    return Range(int(counts.min()), int(counts.max()))


def squared_error(part: OptimalSet, rows: NewRows, targets: Numbers) -> Range:
    """Bound Σ (f(x) − y)² over all optima of a regression. Wide bounds are sharpened."""
    least = 0.0
    most = math.inf
    current: OptimalSet | None = part
    while current is not None:
        at_best_b, at_worst_b = _squared_errors_over_b(current.scores(rows), targets)
        least = max(least, at_best_b.least)
        most = min(most, at_worst_b.most)
        error = max(at_best_b.most - at_best_b.least, at_worst_b.most - at_worst_b.least)
        current = None if error < REGRESSION_ERROR * most else current.sharper
    return Range(least, most)


def _squared_errors_over_b(scores: Scores, targets: Numbers) -> tuple[Range, Range]:
    """Enclose the least Σ (f(x) − y)² of any b in its interval, and the greatest.

    With the residuals r = y − w·φ(x) and their mean r̄, the sum is Σ (r − r̄)² + rows·(b − r̄)².
    """
    products = _floats_below(scores.below[:, 0]), _floats_above(scores.above[:, 0])
    (least,) = _floats_below(scores.least)
    (greatest,) = _floats_above(scores.greatest)
    count = len(scores.below)
    with BALLS.active():
        residuals = BALLS.read(targets) - _between(*products)
        mean = BALLS.total(residuals) / count
        deviations = residuals - mean
        scatter = BALLS.total(deviations * deviations)

        def with_offset(offset: Ball) -> Range:
            below, above = BALLS.enclose(scatter + (offset - mean) * (offset - mean) * count)
            return Range(float(below), float(above))

        # The best b is the mean, moved into the interval. The worst is one of the interval's ends.
        best = _between(*np.clip(BALLS.enclose(mean), least, greatest))
        lows, highs = zip(*(with_offset(_between(b, b)) for b in (least, greatest)), strict=True)
        return with_offset(best), Range(max(lows), max(highs))


def _between(below: Array, above: Array) -> Ball:
    """Return balls that hold these intervals. An infinite end leaves nothing known."""
    middle = below / 2 + above / 2
    return Ball(middle, rounded_up(np.maximum(above - middle, middle - below)))
