"""A model's own scores and predictions on the rows, held against those of its coefficients."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.checking.adapters.answers import MalformedError
from qpsvm.checking.adapters.arrays import finite_numbers
from qpsvm.checking.adapters.candidate import Candidate
from qpsvm.checking.adapters.layouts import classes_in
from qpsvm.checking.claims import Claim
from qpsvm.checking.classifiers import expansion
from qpsvm.checking.judging import Judgement
from qpsvm.checking.settings import SCORE_ROUNDINGS
from qpsvm.checking.target import Target
from qpsvm.checking.verdict import Finding
from qpsvm.data.labels import find_class, listed
from qpsvm.errors import InputError
from qpsvm.problem.point import Point
from qpsvm.rendering.text import number
from qpsvm.results.classifier import Classifier


class _Scores:
    """The scores of one classifier on all rows: a column for each class, or for each pair.

    Parameters
    ----------
    judgements
        One for each part of the problem.
    columns
        The scores of each part, (rows, outputs).
    order
        The classes in the model's own order, if it has one.
    """

    def __init__(self, judgements: list[Judgement], columns: list[Array], order: Array | None):
        parts = [judgement.target.problem for judgement in judgements]
        self.data = parts[0].data
        self.task = parts[0].form.task
        self.classes = classes_in(parts)
        if self.task != "classes":
            # One column of scores is laid out as for two classes.
            self.classes = np.arange(2)
            order = None
        self.by_pair = not (parts[0].form.multiclass == "ovr" or parts[0].layout.outputs > 1)

        # The answer was multiplied by `factor` to take it from the library's scale to the
        # problem's. The model's outputs are still in the library's scale, so divide it out.
        factors = np.array([judgement.answer.factor or 1 for judgement in judgements])
        self.values = np.hstack(columns) / factors
        self.size_of_terms = float(np.max(list(map(_size_of_terms, judgements)) / factors))
        self.unit = float(np.min([judgement.target.unit for judgement in judgements] / factors))
        if order is None or sorted(order) != sorted(self.classes):
            order = self.classes
        self.order = np.searchsorted(self.classes, order)

    def layouts(self, given: Array, slack: float) -> Iterator[Array]:
        """Yield the scores in each way that a `decision_function` may give them, in its order.

        `given` is what the model returned. A score within `slack` of 0 may have either sign.
        """
        class_count = len(self.order)
        if not self.by_pair:
            by_class = self.values[:, self.order]
            yield by_class
            if class_count == 2:
                yield by_class[:, 1:]
                yield by_class[:, 1:] - by_class[:, :1]
            return

        first, second = np.triu_indices(class_count, 1)
        column_of_pair = np.zeros((class_count, class_count), dtype=int)
        column_of_pair[first, second] = np.arange(len(first))
        column_of_pair[second, first] = np.arange(len(first))
        negative = self.order[first]
        positive = self.order[second]
        by_pair = self.values[:, column_of_pair[negative, positive]] * np.sign(positive - negative)
        if class_count == 2:
            yield by_pair
            return
        yield -by_pair  # as in LIBSVM, where the first class of a pair is the positive one

        # scikit-learn's "ovr" shape: votes, and the summed scores squashed to break their ties.
        # A row on a boundary may vote either way, so the votes are those nearest to `given`.
        if given.shape == (len(by_pair), class_count):
            fewest, most = self._votes(slack)
            votes = given.round().clip(fewest[:, self.order], most[:, self.order])
            sums = by_pair @ (np.eye(class_count)[second] - np.eye(class_count)[first])
            yield votes
            yield votes + sums / (3 * (abs(sums) + 1))

    def possible_winners(self, slack: float) -> Array:
        """Mark the classes that can win if each score may move by `slack`, (rows, classes)."""
        if not self.by_pair:
            return np.asarray(self.values >= self.values.max(axis=1, keepdims=True) - 2 * slack)
        fewest, most = self._votes(slack)
        return np.asarray(most >= fewest.max(axis=1, keepdims=True))

    def _votes(self, slack: float) -> tuple[Array, Array]:
        """Return each class's fewest and most votes, if each score may move by `slack`."""
        first, second = np.triu_indices(len(self.classes), 1)
        vote_for = np.eye(len(self.classes))
        second_wins = self.values > slack
        first_wins = self.values < -slack
        certain = second_wins @ vote_for[second] + first_wins @ vote_for[first]
        undecided = (abs(self.values) <= slack) @ (vote_for[first] + vote_for[second])
        return certain, certain + undecided


def _size_of_terms(judgement: Judgement) -> float:
    """Estimate the largest sum of the absolute values of the terms that make up one score.

    The rounding error of a score is in proportion to it. It is at most what the optimum's
    coefficients give, so that an answer cannot earn a larger allowance by having huge ones.
    """
    target = judgement.target
    answer = judgement.answer
    problem = target.problem
    point = target.point
    if problem.is_linear and not answer.alpha:
        rows = abs(problem.X.floats[: len(problem.rows)])
        size = float((rows @ abs(point.weights.floats)).max())
    else:
        beta_size = min(abs(expansion(target.float_objectives, answer)[0]).sum(), target.beta_size)
        size = beta_size * target.longest_row**2
    return size + float(abs(problem.offsets(point.v).floats).max())


def _scores(target: Target, point: Point) -> Array:
    """Return a point's scores on all rows of the data, (rows, outputs)."""
    return Classifier.of(target.problem, point).scores(target.problem.data.X)


def _own_scores(judgement: Judgement) -> Array:
    """Return the answer's scores. Those of the rows that take part are known from its gaps."""
    target = judgement.target
    gaps = judgement.gaps
    if len(target.problem.rows) == len(target.problem.data) == len(gaps.scores):
        return gaps.scores
    return _scores(target, Point(Numbers(gaps.weights), Numbers(gaps.v), target.point.alpha))


def output_claims(candidate: Candidate, judgements: list[Judgement], tol: float) -> list[Claim]:
    """Judge each output against the answer's own classifier and, failing that, the optimum."""
    if not candidate.outputs:
        return []
    own_scores = [_own_scores(part) for part in judgements]
    claims = _claims(candidate, _Scores(judgements, own_scores, candidate.order), tol)
    if all(claim.error <= tol for claim in claims):
        return claims
    optimal_scores = [_scores(part.target, part.target.point) for part in judgements]
    against_optimum = _claims(candidate, _Scores(judgements, optimal_scores, candidate.order), tol)
    return [
        claim._replace(error=min(claim.error, other.error))
        for claim, other in zip(claims, against_optimum, strict=True)
    ]


def _claims(candidate: Candidate, scores: _Scores, tol: float) -> list[Claim]:
    """Return a claim for each of the candidate's outputs, held against `scores`."""
    given = candidate.outputs.get("decision_function")
    is_float32 = getattr(given, "dtype", None) == np.float32
    last_place = float(np.finfo(np.float32 if is_float32 else float).eps)
    noise = SCORE_ROUNDINGS * last_place * scores.size_of_terms
    slack = noise + tol * scores.unit

    claims = []
    for quantity, output in candidate.outputs.items():
        name = candidate.name(quantity)
        if quantity == "predict" and scores.task != "targets":
            claims.append(_predictions(name, output, scores, slack))
            continue
        layouts = []
        if quantity == "coef_":  # of qpsvm's own estimator, whose pairs are as in its answer
            w, b = (finite_numbers(array, name).floats for array in output)
            values = scores.data.X.floats @ w.T + b
            layouts.append(scores.values)
        else:
            values = finite_numbers(output, name).floats
        layouts += scores.layouts(values, slack)
        claims.append(_decision_values(quantity, name, values, layouts, noise, scores.unit))
    return claims


def _decision_values(
    quantity: str, name: str, given: Array, layouts: list[Array], noise: float, unit: float
) -> Claim:
    """Judge a model's scores against the nearest of `layouts`, each (rows, columns).

    An error counts only beyond `noise`, and as a share of `unit` and of the score's own size.
    """
    scores = given.reshape(-1, 1) if given.ndim == 1 else given
    same_shape = [layout for layout in layouts if layout.shape == scores.shape]
    if not same_shape:
        raise MalformedError(f"{name} gives shape {given.shape} for {len(layouts[0])} rows.")

    def errors_against(layout: Array) -> Array:
        # A regression's predictions may all lie far from 0, which makes no error smaller.
        sizes = unit if quantity == "predict" else unit + abs(layout)
        return np.asarray(np.maximum((abs(scores - layout) - noise) / sizes, 0))

    expected = min(same_shape, key=lambda layout: errors_against(layout).max())
    errors = errors_against(expected)
    row, column = np.unravel_index(errors.argmax(), errors.shape)
    message = (
        f"{name} does not follow the model's other coefficients: on row {row} it gives "
        f"{number(scores[row, column])}, and they give {number(expected[row, column])}."
    )
    code = "wrong-predictions" if quantity == "predict" else "wrong-decision-function"
    finding = Finding(code, message, {"row": int(row)})
    return Claim(quantity, float(errors.max()), finding)


def _predictions(name: str, output: Any, scores: _Scores, slack: float) -> Claim:
    """Judge predicted labels. A row within `slack` of a boundary may go either way."""
    labels = np.ravel(output).tolist()
    if len(labels) != len(scores.values):
        raise MalformedError(f"{name} gives {len(labels)} labels for {len(scores.values)} rows.")
    classes = scores.data.classes[scores.classes]
    try:
        places = {label: find_class(classes, label) for label in set(labels)}
    except InputError:
        # A model that does not know the labels gives the sign of its score.
        places = {-1: 0, 0: 0, 1: 1} if len(classes) == 2 else {}
    chosen = np.array([places.get(label, -1) for label in labels])
    is_right = (chosen >= 0) & scores.possible_winners(slack)[np.arange(len(labels)), chosen]
    wrong = np.flatnonzero(~is_right).tolist()
    message = (
        f"{name} does not follow the model's own coefficients: it gives another class on "
        f"{len(wrong):,} of {len(labels):,} rows ({listed(wrong)})."
    )
    finding = Finding("wrong-predictions", message, {"rows": wrong})
    return Claim("predict", math.inf if wrong else 0.0, finding)
