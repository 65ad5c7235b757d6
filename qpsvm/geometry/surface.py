"""The scores of a classifier or a regression, evaluated at many points at once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers, nearest_float
from qpsvm.data.arrays import as_matrix
from qpsvm.formulations.catalogue import Loss
from qpsvm.geometry import settings
from qpsvm.problem.kernels import RBF
from qpsvm.problem.spaces import Tick, blocks, no_tick
from qpsvm.rendering.contours import leads_over_rivals
from qpsvm.results.classifier import Classifier
from qpsvm.results.optimum import Optimum
from qpsvm.results.reduction import Reduction


@dataclass(frozen=True, eq=False)
class Surface:
    """f over the plane: an optimum's own, or that of another answer to the same problem."""

    optimum: Optimum | Reduction
    """The problem's optimum, which knows how scores become a prediction."""
    classifiers: list[Classifier]
    """One for each part of "ovr" or "ovo", and otherwise just one."""
    transform: Callable[[Array], Array] = np.asarray
    """What is done to a point before it is scored, as by the scaler of a pipeline."""
    tick: Tick = no_tick
    """Called now and then while long numbers are used. It may raise, to stop."""

    @classmethod
    def of(cls, optimum: Optimum | Reduction, tick: Tick = no_tick) -> Surface:
        """Return an optimum's own surface. A w that cannot be told from 0 counts as 0."""
        classifiers = []
        for best in parts_of(optimum):
            model = best.evidence.classifier
            if is_flat(best):
                model = replace(model, weights=Numbers(np.zeros(model.weights.shape)))
            classifiers.append(model)
        return cls(optimum, classifiers, tick=tick)

    def scores(self, points: Array) -> Array:
        """Return f, (m, outputs), at points, (m, features). NaN is an RBF's f that underflows."""
        rows = self.transform(points)
        return np.hstack([_scores(classifier, rows, self.tick) for classifier in self.classifiers])

    def leads(self, scores: Array) -> Array:
        """Return by how much each class leads its best rival, (m, classes), given the `scores`.

        Here m counts the points. A class's region is where its lead is positive. In "one-class"
        there is no rival, and the lead is f itself.
        """
        form = self.optimum.formulation
        if form.task == "nothing":
            return scores
        if isinstance(self.optimum, Reduction) and form.multiclass == "ovo":
            # Votes tie over whole regions, and the first of the tied classes then wins. The winner
            # changes only where some part's f is 0, so the least |f| gives a continuous lead.
            votes = self.optimum.by_class(scores)
            is_winner = np.arange(votes.shape[1]) == votes.argmax(axis=1)[:, None]
            least = np.fmax(abs(scores).min(axis=1, keepdims=True), FLOATS.epsilon)
            return np.asarray(np.where(is_winner, least, -least))
        if scores.shape[1] == 1:
            return np.hstack([-scores, scores])
        return leads_over_rivals(scores)

    def heights(self, points: Array, features: int) -> Array:
        """Return functions, (m, k), that are 0 just on the boundary, at `points`, (m, 2).

        The first `features` coordinates are features. In a regression of one feature the second
        is the target y, and the function is y − f(x).
        """
        if self.optimum.formulation.task == "targets":
            across, places = np.unique(points[:, 0], return_inverse=True)
            f = np.nan_to_num(self.scores(across[:, None]))
            return np.asarray(points[:, 1:] - f[places])
        leads = self.leads(self.scores(points[:, :features]))
        return leads[:, 1:] if leads.shape[1] == 2 else leads  # two classes share one boundary


def parts_of(optimum: Optimum | Reduction) -> list[Optimum]:
    """Return the optimum of each part. Only "ovr" and "ovo" have more than one."""
    return list(optimum.parts.values()) if isinstance(optimum, Reduction) else [optimum]


def is_flat(best: Optimum) -> bool:
    """Whether w cannot be told from 0, so that its direction is noise.

    That is so if a‖w‖² is no more than the width of the bounds on the optimum, and w changes no
    row's score visibly.
    """
    problem, _ = best.evidence.solved()
    penalty = nearest_float(problem.a) / best.margin / best.margin  # a‖w‖²
    if penalty > best.upper - best.lower:
        return False
    # If the features are large, even a tiny w moves f.
    model = best.evidence.classifier
    without_bias = model.scores(problem.data.X[problem.rows]) - model.bias.floats
    return bool(abs(without_bias).max() < settings.VISIBLE_ERROR)


def margin_level(best: Optimum) -> float | None:
    """Return the lead at which a classifier's margin lies: 1, or ρ. Other problems have None."""
    form = best.formulation
    if form.task != "classes" or form.convention.loss is Loss.LOGISTIC:
        return None
    return 1.0 if best.rho is None else best.rho


def least_margins(best: Optimum) -> Array:
    """Return the y f(x) of each of the problem's rows, against its strongest rival, (examples,).

    For one class it is w·x − ρ.
    """
    problem, _ = best.evidence.solved()
    scores = best.evidence.classifier.scores(problem.X)
    by_example = problem.layout.margins(scores).reshape(len(scores), -1)
    return np.asarray(by_example[: len(problem.rows)].min(axis=1))  # without side constraints


def half_width(best: Optimum) -> float:
    """Return the ε of a regression's tube, whether it was given or chosen."""
    return float(best.epsilon or best.formulation.epsilon or 0)


def _scores(model: Classifier, points: Array, tick: Tick) -> Array:
    """Sum in floats. Where their rounding would show, use the proved prediction instead."""
    weights = model.weights.floats
    bias = model.bias.floats
    if not weights.any():
        return np.asarray(np.tile(bias, (len(points), 1)))
    kernel: Any = model.kernel
    pieces = []
    for block in blocks(len(points), settings.POINTS_PER_BLOCK):
        rows = points[block]
        if model.vectors is None:
            terms = rows[:, model.support]  # the model stores only the weights that are not 0
        else:
            terms = kernel(rows, model.vectors.dense())
        scores = terms @ weights + bias
        rounding = FLOATS.epsilon * (abs(terms) @ abs(weights))
        is_inexact = (rounding > settings.VISIBLE_ERROR * (1 + abs(scores))).any(axis=1)
        inexact = np.flatnonzero(is_inexact)
        for few in blocks(len(inexact), settings.POINTS_PER_PRECISE_BLOCK):
            tick()
            scores[inexact[few]] = model.scores(as_matrix(rows[inexact[few]]))
        if isinstance(kernel, RBF) and not bias.any():
            scores[~terms.any(axis=1)] = np.nan  # so far from every row that f underflows
        pieces.append(scores)
    return np.vstack(pieces)
