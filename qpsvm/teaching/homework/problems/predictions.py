"""A model on new points, and what its predictions there reveal.

A classifier's labels bound its gap from below. The values of f give back the model itself.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.adapters.coefficients import answer_of
from qpsvm.checking.gaps import gaps_of
from qpsvm.formulations.side_constraints import Constraint, Row, SideConstraints
from qpsvm.problem.kernels import Formula, Linear
from qpsvm.results.optimum import Optimum
from qpsvm.results.witness import NotSeparableError
from qpsvm.solving.one_problem import NEWTON
from qpsvm.solving.solve import solve
from qpsvm.teaching.homework.exercise import Exercise
from qpsvm.teaching.homework.settings import BINDING_QUERIES, QUERY_POINTS

_NEGLIGIBLE_EIGENVALUE = 1e-10
"""Eigenvalues of a Gram matrix below this share of the largest are rounding errors."""
_NEGLIGIBLE_SINGULAR_VALUE = 1e-7
"""A direction that moves the predictions by less than this share is lost in float32's rounding."""


def scores(exercise: Exercise, fields: Mapping[str, Any], points: Array) -> Array:
    """Return f(x) at `points` (k, d) as (k, outputs), for the answer with these `fields`.

    `outputs` is 1, or the number of classes if each has a score of its own.
    If the answer has no b, the best is supplied.
    """
    (target,) = exercise.reference.targets
    problem = target.problem
    with FLOATS.active():
        gaps = gaps_of(target, answer_of(fields, problem, []))
        if not problem.is_linear:
            points = cast(Formula, exercise.form.kernel)(points, exercise.X)
        # The weights are w, or with a kernel β. `problem.b` picks b out of the intercepts v.
        return np.asarray(points @ gaps.weights + problem.b(gaps.v))


@functools.lru_cache(maxsize=64)
def queries(exercise: Exercise) -> Array:
    """Return the points (k, d) to predict: each lies near a segment between the two classes.

    A regression gets its own rows, and points near them.
    """
    X = exercise.X
    random = np.random.default_rng(0)
    if exercise.form.task == "targets":
        noise = X.std(axis=0) / 2 * random.normal(size=(QUERY_POINTS, X.shape[1]))
        return np.vstack([X, random.choice(X, QUERY_POINTS) + noise])
    negatives = random.choice(X[exercise.y == -1], QUERY_POINTS)
    positives = random.choice(X[exercise.y == 1], QUERY_POINTS)
    between = negatives + random.uniform(size=(QUERY_POINTS, 1)) * (positives - negatives)
    noise = X.std(axis=0) / 2 * random.normal(size=between.shape)
    return np.asarray(between + noise)


def fitted_model(exercise: Exercise, values: Array) -> tuple[dict[str, Any], float]:
    """Return the w or β, and the b, whose f has these `values` (k,) at the queries.

    Of several, it is the one with the least penalty. Also return the largest misfit, as a share of
    the range of y.
    """
    form = exercise.form
    design = queries(exercise)
    to_weights = np.eye(design.shape[1])
    if form.weights_name == "beta":
        # In this orthonormal basis of the span of the φ(xᵢ), a length is that of w.
        eigenvalues, eigenvectors = np.linalg.eigh(exercise.gram)
        kept = eigenvalues > _NEGLIGIBLE_EIGENVALUE * eigenvalues.max()
        to_weights = eigenvectors[:, kept] / np.sqrt(eigenvalues[kept])
        design = cast(Formula, form.kernel)(design, exercise.X) @ to_weights
    constant = float(form.bias_scale or 1) if form.bias == "penalized" else 0.0
    design = np.column_stack([design, np.full(len(design), constant)])

    # A free b fits the mean, and costs nothing.
    is_free = form.bias == "free"
    centred_design = design - is_free * design.mean(axis=0)
    centred_values = values - is_free * values.mean()
    theta = np.linalg.lstsq(centred_design, centred_values, rcond=_NEGLIGIBLE_SINGULAR_VALUE)[0]
    misfit = abs(centred_values - centred_design @ theta).max() / np.ptp(exercise.y)

    model = {form.weights_name: to_weights @ theta[:-1]}
    if form.bias != "none":
        model["b"] = np.array((values - design @ theta).mean() if is_free else constant * theta[-1])
    return model, float(misfit)


def least_gap(exercise: Exercise, signs: Array) -> float:
    """Return a lower bound on the gap of every classifier that gives the queries these `signs`.

    Such a classifier meets sⱼ f(zⱼ) ≥ 0 at each query zⱼ, with sⱼ = ±1. So its objective is at
    least the optimum of the problem with some of those constraints added.
    """
    best = exercise.reference.targets[0].best
    points = queries(exercise)
    agreement = signs * best.decision_function(points)
    differing = int((agreement < 0).sum())
    if not differing:
        return 0.0
    order = np.argsort(agreement)
    most_wrong = order[: min(differing, BINDING_QUERIES)]
    barely_right = order[differing : differing + BINDING_QUERIES]
    kept = np.union1d(most_wrong, barely_right)

    features = _features(exercise, np.vstack([exercise.X, points[kept]]))
    X, Z = np.split(features, [len(exercise.X)])
    # Each row is the constraint s (w·z + b) ≥ 0, with z the features of a query.
    rows = tuple(
        Row(w=tuple(enumerate((sign * z).tolist())), b=float(sign), h=0.0)
        for sign, z in zip(signs[kept], Z, strict=True)
    )
    same_signs = Constraint(shape=(len(rows),), is_equality=False, rows=rows)
    constraints = SideConstraints(X.shape[1], (same_signs,))
    form = exercise.form.replace(kernel=Linear(), subject_to=constraints)
    try:
        constrained = solve(X, exercise.y, form, solver=NEWTON)
    except NotSeparableError:
        return math.inf
    assert isinstance(constrained, Optimum)
    return max(float(constrained.lower / best.upper) - 1, 0.0)


def _features(exercise: Exercise, points: Array) -> Array:
    """Return a row for each of the `points` (k, d), such that inner products give the kernel."""
    kernel = exercise.form.kernel
    if isinstance(kernel, Linear):
        return points
    eigenvalues, eigenvectors = np.linalg.eigh(cast(Formula, kernel)(points, points))
    kept = eigenvalues > _NEGLIGIBLE_EIGENVALUE * eigenvalues.max()
    return np.asarray(eigenvectors[:, kept] * np.sqrt(eigenvalues[kept]))
