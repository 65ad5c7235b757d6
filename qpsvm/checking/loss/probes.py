"""Points at which to try a loss function, and the true value and subgradients at each."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import nnls

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.arithmetic.threads import cached_property
from qpsvm.checking.loss.settings import (
    KINK_BATCH_ROWS,
    KINK_ROWS,
    MAX_CLASSES,
    RANDOM_POINTS,
    TIE_TOLERANCE,
)
from qpsvm.checking.target import size_of
from qpsvm.data.arrays import as_matrix
from qpsvm.data.dataset import Dataset
from qpsvm.data.labels import encode, find_class, listed
from qpsvm.errors import InputError
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.posing import Examples, Posed
from qpsvm.formulations.symbols import classifiers, shapes
from qpsvm.formulations.weighting import class_factors, row_weights
from qpsvm.problem.kernels import Linear, Precomputed
from qpsvm.proof.objectives import Model, Objectives


@dataclass(frozen=True, eq=False)
class Probe:
    """A batch of rows, and a point `theta`: a row for each output, with w (or β) and then b.

    The last column is there, and zero, even if the formulation has no bias.
    """

    about: str
    form: Formulation
    data: Dataset
    rows: Array
    theta: Array
    loss_of: str | None = None
    """The name of another formulation, whose loss stands in for that of `form`."""

    @property
    def X(self) -> Array:
        X = self.data.X[self.rows].dense().floats
        return np.array(X[:, self.rows] if isinstance(self.form.kernel, Precomputed) else X)

    @property
    def y(self) -> Array:
        return np.array(self.data.y[self.rows])

    @cached_property
    def _problem(self) -> Posed:
        """The problem on the batch, with every class, also any that has no row in it.

        It is linear in θ: with a kernel, the rows are those of the Gram matrix.
        """
        form = replace(self.form, kernel=Linear())
        X = self.X
        if self.form.in_beta and callable(self.form.kernel):
            X = self.form.kernel(X, X)
        targets = self.data.targets[self.rows] if self.data.targets else None
        batch = replace(self.data, X=Numbers(X), codes=self.data.codes[self.rows], targets=targets)
        weights = class_factors(batch, form, row_weights(batch))
        rows = np.arange(len(batch))
        examples = Examples(
            data=batch, rows=rows, labels=batch.codes, classes=batch.classes, weights=weights
        )
        asked = examples.posing(form)
        if self.loss_of is None:
            return asked
        other = examples.posing(replace(form, name=self.loss_of))
        return replace(other, a=asked.a, costs=other.costs * (asked.unit_cost / other.unit_cost))

    @cached_property
    def _objectives(self) -> Objectives:
        return Objectives(self._problem, FLOATS)

    @cached_property
    def features(self) -> Array:
        """What theta multiplies: x, or the Gram matrix's row, and then a 1 if there is a bias."""
        X = self._problem.X.floats
        return np.column_stack([X, np.full(len(X), float("b" in shapes(self.form)))])

    @cached_property
    def _gram_times_weights(self) -> Array:
        """What the weights multiply to give ‖w‖²: w itself, or Gβ."""
        weights = self.theta[:, :-1]
        return weights @ self._problem.X.floats if self.form.in_beta else weights

    @cached_property
    def _model(self) -> Model:
        weights = self.theta[:, :-1]
        bias = self.theta[self._problem.bias_places, -1]
        scores = self._problem.X.floats @ weights.T
        squared_norm = (self._gram_times_weights * weights).sum()
        return self._objectives.assembled(weights, bias, scores, squared_norm)

    @cached_property
    def _scales(self) -> Array:
        """The factor on each column of θ in the regulariser.

        It is 1 for w, 1/s for a b that is the weight of a constant feature s, and 0 for a free b.
        """
        scale = self._problem.bias(self._problem.intercepts.scales).floats[0]
        return np.append(np.ones(self.theta.shape[1] - 1), 1 / scale if scale else 0)

    @cached_property
    def regulariser(self) -> tuple[float, Array]:
        """The regulariser's value, and a subgradient in the shape of `theta`."""
        a = self._objectives.a
        weights = np.hstack([self._gram_times_weights, self.theta[:, -1:]])
        slopes = self._problem.penalty.slopes(weights * self._scales) * self._scales
        return float(a * self._model.penalty), a * slopes

    @cached_property
    def loss(self) -> tuple[float, Array]:
        """The loss's value, and a subgradient in the shape of `theta`."""
        problem = self._problem
        floats = self._objectives
        margins = self._model.margins
        alpha = floats.costs[:, None] * problem.loss.slopes(FLOATS, floats.h - margins)
        return float(floats.loss(margins)), -problem.layout.beta(alpha).T @ self.features

    @cached_property
    def kinks(self) -> list[Array]:
        """For each term that has a kink here, the extreme changes of its subgradient.

        Each array is (corners, entries of `theta`). Any mean of a term's corners is allowed too.
        """
        problem = self._problem
        floats = self._objectives
        kinks: list[Array] = []
        if not problem.penalty.is_strongly_convex:
            steps = np.diag(floats.a * self._scales)[(self.theta[0] == 0) & (self._scales > 0)]
            kinks += [np.array([step, -step]) for step in steps]
        if problem.loss.is_smooth:
            return kinks
        # A hinge is the largest of 0 and its group's shortfalls. It has a kink where two are tied.
        pieces = np.pad(floats.h - self._model.margins, ((0, 0), (1, 0)))
        tied = pieces >= pieces.max(axis=1, keepdims=True) - TIE_TOLERANCE * abs(floats.h).max()
        for group in np.flatnonzero(tied.sum(axis=1) > 1):
            # A piece's code u holds the factor of each output's score in its margin. So the piece
            # has the gradient −cost · u ⊗ features, and `loss` used that of the largest piece.
            codes = problem.layout.codes_after_slack(np.array([group]))[0]
            changes = (codes[pieces[group].argmax()] - codes[tied[group]]) * floats.costs[group]
            kinks.append(np.kron(changes, self.features[group // problem.layout.groups_each]))
        return kinks

    @property
    def value(self) -> float:
        return self.regulariser[0] + self.loss[0]

    def value_error(self, value: float) -> float:
        return abs(value - self.value) / size_of(self.value)

    def gradient_error(self, gradient: Array) -> float:
        """Return the distance to the nearest subgradient, relative to the size of its terms."""
        terms = self.regulariser[1], self.loss[1]
        size = sum(float(np.linalg.norm(each)) for each in (*terms, *self.kinks)) or 1
        miss = (gradient - sum(terms)).ravel() / size
        if not self.kinks or not np.linalg.norm(miss) < math.inf:
            return float(np.linalg.norm(miss))
        # Fit the miss by a mean of each kink's corners. `nnls` keeps the weights of the mean at 0
        # or above, and one more equation for each kink makes them sum to 1.
        sums = np.repeat(np.eye(len(self.kinks)), list(map(len, self.kinks)), axis=1)
        corners = np.vstack([np.vstack(self.kinks).T / size, sums])
        return float(nnls(corners, np.append(miss, np.ones(len(sums))))[1])


def probes(X: Any, y: Any, form: Formulation, classes: Any = None) -> list[Probe]:
    """Return random points, points on batches that lack a class, the point 0, and kinks.

    They are the same on every call, and none of them reveals the optimum.
    """
    _refuse_if_no_loss_function(form)
    data = _batch(X, y, form, classes)
    random = np.random.default_rng(0)
    all_rows = np.arange(len(data))

    # The last random point is large, since ‖w‖² grows faster than a hinge and then shows beside it.
    # For the logistic loss it stays small enough that exp(score) is far from overflowing.
    largest = 4 if form.convention.loss is Loss.LOGISTIC else 100
    points = []
    for size in [*np.linspace(0.5, 2, RANDOM_POINTS - 1), largest]:
        points.append(_at_random(_at_origin("a random point", form, data, all_rows), size, random))

    for absent in np.unique(data.codes)[[0, -1]]:
        rows = np.flatnonzero(data.codes != absent)
        if len(rows):
            about = f"a batch without class {data.classes[absent]}"
            points.append(_at_random(_at_origin(about, form, data, rows), 1, random))

    few_rows = random.permutation(all_rows)[:KINK_BATCH_ROWS]
    origin = _at_origin("the point 0", form, data, few_rows)
    return [*points, origin, *_at_kinks(origin)]


def _refuse_if_no_loss_function(form: Formulation) -> None:
    """Raise `InputError` unless the objective is one function of w and b, with no constraint."""
    if not form.strength or form.multiclass:
        raise InputError(
            f"{form} has no single loss function. Choose a soft margin, on two classes or joint."
        )
    if form.subject_to:
        raise InputError("The constraints of subject_to are no part of a loss. Leave them out.")
    if variable := form.convention.loss.variable:
        raise InputError(
            f"{form.name} chooses {variable} too, so its objective is no function of w and b "
            "alone. Minimise yours, and give the answer to qpsvm.check."
        )


def _at_origin(about: str, form: Formulation, data: Dataset, rows: Array) -> Probe:
    """Return the probe on these rows with θ = 0."""
    outputs = len(data.classes) if classifiers(form) else 1
    width = len(rows) if form.in_beta else data.X.shape[1]
    return Probe(about, form, data, np.sort(rows), np.zeros((outputs, width + 1)))


def _at_random(probe: Probe, size: float, random: np.random.Generator) -> Probe:
    """Return the probe with a random θ, whose scores are about `size` in the units of y.

    Each column adds about as much to the scores as any other.
    """
    unit = 1.0
    if probe.form.epsilon is not None:
        unit = abs(probe.data.y).max() + float(probe.form.epsilon) or 1
    spreads = np.sqrt((probe.features**2).mean(axis=0) * probe.theta.shape[1])
    theta = size * unit * random.normal(size=probe.theta.shape) / np.where(spreads > 0, spreads, 1)
    theta[:, -1] *= probe.features[0, -1]  # that feature is 0 if there is no bias
    return replace(probe, theta=theta)


def _at_kinks(origin: Probe) -> Iterator[Probe]:
    """Yield probes with one nonzero weight, which puts one of the first rows at a kink."""
    outputs = len(origin.theta)
    for row, x in zip(origin.rows[:KINK_ROWS], origin.features[:, :-1], strict=False):
        if not x.any():
            continue
        column = abs(x).argmax()
        for about, score in _telling_scores(origin.form, origin.data, row):
            theta = origin.theta.copy()
            # The weight is in the row of θ for this row's class, or in the only row that θ has.
            theta[origin.data.codes[row] % outputs, column] = score / x[column]
            yield replace(origin, about=about, theta=theta)


def _telling_scores(form: Formulation, data: Dataset, row: int) -> list[tuple[str, float]]:
    """Return the scores of a row that a random point would miss, with words for each."""
    if form.epsilon is None:
        sign = 1 if data.codes[row] or classifiers(form) else -1
        return [(f"a kink, where row {row} has a margin of exactly 1", sign)]
    y = data.y[row]
    epsilon = float(form.epsilon)
    return [
        (f"a point where row {row} lies inside the tube", y + epsilon / 2),
        (f"a kink, where row {row} lies on the upper edge of the tube", y - epsilon),
        (f"a kink, where row {row} lies on the lower edge of the tube", y + epsilon),
    ]


def _batch(X: Any, y: Any, form: Formulation, classes: Any) -> Dataset:
    """Return data whose `classes` include those that `y` happens to lack."""
    if form.task == "targets":
        if classes is not None:
            raise InputError(f"{form.name} is a regression, and has no classes. Leave them out.")
        return form.dataset(X, y)
    rows = as_matrix(X)
    present, codes = encode(y)
    if len(codes) != rows.shape[0] or 0 in rows.shape:
        raise InputError(f"X has shape {rows.shape} and y has {len(codes)} labels. Give one a row.")
    is_joint = bool(classifiers(form))
    is_text = present.dtype.kind == "U"
    if classes is not None:
        known = np.arange(classes) if isinstance(classes, int) else encode(classes)[0]
    elif is_joint and not is_text and np.isin(present, np.arange(MAX_CLASSES)).all():
        known = np.arange(max(int(present.max()) + 1, 2))
    elif len(present) == 1 and present[0] in (-1, 1):
        known = np.array([-1, 1])
    else:
        known = present
    if len(known) < 2 or (len(known) > 2 and not is_joint):
        raise InputError(
            f"{form.name} cannot have the classes {listed(known.tolist())}. Name them with "
            "classes=, or for more than two choose a joint formulation such as cs231n."
        )
    places = np.array([find_class(known, label) for label in present.tolist()])
    return Dataset(rows, known, places[codes])
