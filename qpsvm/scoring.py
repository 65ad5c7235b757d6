"""How well an answer predicts. This judges the model, and says nothing about the solver."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.data.dataset import as_targets
from qpsvm.data.labels import encode, listed, places_of_labels
from qpsvm.errors import InputError
from qpsvm.keys.key import Key
from qpsvm.rendering.text import Report, counted, label, number
from qpsvm.results.optimum import Optimum
from qpsvm.results.reduction import Reduction

FIGURES = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "roc_auc": "ROC area",
    "average_precision": "Average precision",
}
REGRESSION_FIGURES = {
    "root_mean_squared_error": "RMS error",
    "mean_squared_error": "Mean squared error",
    "mean_absolute_error": "Mean absolute error",
    "max_error": "Largest error",
    "r2": "R²",
}


class RocCurve(NamedTuple):
    """The rates when a score of at least the threshold counts as positive."""

    false_positive_rate: Array
    true_positive_rate: Array
    thresholds: Array


class PrCurve(NamedTuple):
    """As scikit-learn gives it: the last point, at recall 0, has no threshold."""

    precision: Array
    recall: Array
    thresholds: Array


@dataclass(frozen=True, eq=False, repr=False)
class Metrics(Report):
    """The figures of the class `positive` against the rest, or their means if that is None.

    A figure that would be 0/0 is NaN, and counts as 0 in the mean of precision, recall or F1.

    Attributes
    ----------
    rows, correct, accuracy
        How many rows there are, how many are right, and their share.
    positive
        The class that the figures are for, or None.
    precision, recall, f1, roc_auc, average_precision
        As in `sklearn.metrics`. The last two are NaN unless there are rows on both sides, and a
        mean leaves such a class out.
    roc_curve, pr_curve
        The first has `false_positive_rate`, `true_positive_rate` and `thresholds` on f(x). The
        second has `precision`, `recall` and `thresholds`, with no threshold for its last point.
        Both are None for a mean, and where all rows lie on one side.
    by_class
        Each class's own figures and curves, against the rest. The curves rank the rows by the
        class's score, or for "ovo" by its votes.
    unseen
        Labels that the answer never predicts. Their rows count as wrong.
    uncertain
        How many rows are not `certain`: another optimum may give them another label. It is None
        under an l1 penalty, for a key that is not verified, and for a precomputed kernel.
    """

    rows: int
    correct: int
    positive: Any
    precision: float
    recall: float
    f1: float
    roc_auc: float
    average_precision: float
    roc_curve: RocCurve | None
    pr_curve: PrCurve | None
    by_class: dict[Hashable, Metrics]
    unseen: tuple[Any, ...]
    uncertain: int | None = None

    @property
    def accuracy(self) -> float:
        return self.correct / self.rows

    def facts(self) -> list[tuple[str, str]]:
        facts = [("Accuracy", accuracy_line(self.correct, self.rows))]
        if self.uncertain is not None:
            facts.append(("Not certain", uncertain_line(self.uncertain)))
        if self.unseen:
            never = "not among the training classes, so those rows count as wrong"
            facts.append(("Unseen labels", f"{listed(self.unseen)}: {never}"))
        if self.positive is None:
            facts.append(("Means", "over the classes, each against the rest"))
        else:
            facts.append(("Positive class", label(self.positive)))
        for field, name in FIGURES.items():
            value = getattr(self, field)
            facts.append((name, "undefined (0/0)" if math.isnan(value) else f"{value:.4f}"))
        return facts


@dataclass(frozen=True, repr=False)
class RegressionMetrics(Report):
    """How far a regression's f(x) is from the targets.

    Attributes
    ----------
    rows
        How many rows there are.
    root_mean_squared_error, mean_squared_error, mean_absolute_error, max_error
        As in `sklearn.metrics`. They take the whole error, and not the part beyond the tube.
    r2
        `r2_score`, or NaN if all targets are the same.
    """

    rows: int
    root_mean_squared_error: float
    mean_squared_error: float
    mean_absolute_error: float
    max_error: float
    r2: float

    def facts(self) -> list[tuple[str, str]]:
        values = {name: getattr(self, field) for field, name in REGRESSION_FIGURES.items()}
        return [(name, "undefined" if math.isnan(x) else number(x)) for name, x in values.items()]


def accuracy_line(correct: int, rows: int) -> str:
    return f"{correct:,} of {rows:,} rows right ({correct / rows:.1%})"


def metrics(answer: Optimum | Reduction | Key, X: Any, y: Any) -> Metrics | RegressionMetrics:
    """Return accuracy, precision, recall, F1, and the PR and ROC curves, on the rows given.

    Of two classes the second is positive. With more, the figures are means over the classes.
    Either way `.by_class` has each class's own. For "one-class", y is +1 for a row of the class,
    which is positive, and −1 for an outlier. A regression gets its errors and R² instead.

    Examples
    --------
    >>> from qpsvm import solve
    >>> scored = metrics(solve([0, 4], ["no", "yes"], "hard"), [1, 3, 5], ["yes", "yes", "yes"])
    >>> scored.precision, round(scored.recall, 3), scored.f1
    (1.0, 0.667, 0.8)
    """
    given: object = answer.answer if isinstance(answer, Key) else answer
    if not isinstance(given, Optimum | Reduction):
        raise InputError(f"metrics needs the result of qpsvm.solve, not {type(given).__name__}.")
    answer = given
    if y is None:
        raise InputError("metrics needs each row's true y. Without it, use answer.predict(X).")
    if answer.formulation.task == "targets":
        return _of_regression(answer.predict(X), y)
    scores = class_scores(answer, X)
    truth = places_of_labels(answer.classes, y, len(scores))
    labels, codes = encode(y)
    unseen = labels[np.unique(codes[truth < 0])]
    predicted = scores.argmax(axis=1)
    if answer.formulation.task == "nothing":  # one-class, which is trained on no labels
        if len(unseen):
            raise InputError(
                f"y has the labels {listed(labels.tolist())}. For one-class, give +1 for a row of "
                "the class and -1 for an outlier."
            )
        predicted = (scores[:, 1] >= 0).astype(int)  # the boundary belongs to the class
    by_class = {
        name: _against_rest(name, truth == place, predicted == place, scores[:, place])
        for place, name in enumerate(answer.classes.tolist())
    }
    per_class = list(by_class.values())
    figures = per_class[1] if len(per_class) == 2 else _macro_average(per_class)
    return replace(
        figures,
        correct=int((truth == predicted).sum()),
        by_class=by_class,
        unseen=tuple(unseen.tolist()),
        uncertain=count_uncertain(answer, X),
    )


def count_uncertain(answer: Optimum | Reduction, X: Any) -> int | None:
    """Return how many rows are not `certain`, or None if the answer cannot tell."""
    try:
        return int((~answer.certain(X)).sum())
    except InputError:
        return None


def uncertain_line(uncertain: int) -> str:
    if uncertain == 0:
        return "0 rows: every optimum gives these labels"
    return f"{counted(uncertain, 'row')}, which another optimum may label otherwise"


def _of_regression(predicted: Array, y: Any) -> RegressionMetrics:
    from sklearn import metrics as sklearn_metrics

    if len(predicted) == 0:
        raise InputError("X has no rows. Give at least one.")
    truth = as_targets(y, len(predicted)).floats
    errors = {
        name: float(getattr(sklearn_metrics, name)(truth, predicted))
        for name in REGRESSION_FIGURES
        if name != "r2"
    }
    r2 = float(sklearn_metrics.r2_score(truth, predicted)) if np.ptp(truth) else math.nan
    return RegressionMetrics(rows=len(truth), r2=r2, **errors)


def class_scores(answer: Optimum | Reduction, X: Any) -> Array:
    """Return a score for each row and class. The first of the highest is the prediction.

    Two classes have −f and f, so that a threshold on the second is one on f.
    """
    scores = answer.decision_function(X)
    if isinstance(answer, Reduction) and scores.shape[1] > 1:
        scores = answer.by_class(scores).astype(float)
    if len(answer.classes) > 2:
        return scores
    scores = scores.reshape(len(scores), -1)
    f = scores[:, 0] if scores.shape[1] == 1 else scores[:, 1] - scores[:, 0]
    return np.column_stack([0.0 - f, f])  # a plain minus would turn 0.0 into −0.0


def _against_rest(name: Any, truth: Array, predicted: Array, scores: Array) -> Metrics:
    """Return one class's figures. `truth` and `predicted`, (n,), mark the rows of that class."""
    from sklearn import metrics as sklearn_metrics  # scikit-learn is slow to load

    precision, recall, f1, _ = sklearn_metrics.precision_recall_fscore_support(
        truth, predicted, average="binary", zero_division=np.nan
    )
    roc = None
    pr = None
    area = math.nan
    average = math.nan
    if truth.any() and not truth.all():
        roc = RocCurve(*sklearn_metrics.roc_curve(truth, scores))
        pr = PrCurve(*sklearn_metrics.precision_recall_curve(truth, scores))
        area = sklearn_metrics.auc(roc.false_positive_rate, roc.true_positive_rate)
        average = sklearn_metrics.average_precision_score(truth, scores)
    return Metrics(
        rows=len(truth),
        correct=int((truth == predicted).sum()),
        positive=name,
        precision=float(precision),
        recall=float(recall),
        f1=float(f1),
        roc_auc=float(area),
        average_precision=float(average),
        roc_curve=roc,
        pr_curve=pr,
        by_class={},
        unseen=(),
    )


def _macro_average(per_class: list[Metrics]) -> Metrics:
    """Return scikit-learn's macro averages, over the classes that occur or are predicted."""
    # F1 is 0/0 only for a class that has no row and is never predicted.
    present = [of_class for of_class in per_class if not math.isnan(of_class.f1)]
    means: dict[str, Any] = {}
    for name in FIGURES:
        values = np.array([getattr(of_class, name) for of_class in present])
        if name in ("precision", "recall"):
            values = np.nan_to_num(values)
        defined = values[~np.isnan(values)]
        means[name] = float(defined.mean()) if len(defined) else math.nan
    return replace(per_class[0], positive=None, roc_curve=None, pr_curve=None, **means)
