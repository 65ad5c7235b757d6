"""A classifier on new points, and the least gap that a model's labels for them allow."""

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
from qpsvm.teaching.homework.problems.exercise import Exercise
from qpsvm.teaching.homework.settings import BINDING_QUERIES, QUERY_POINTS

_NEGLIGIBLE_EIGENVALUE = 1e-10
"""Eigenvalues of a Gram matrix below this share of the largest are rounding errors."""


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
    """Return the points (k, d) to predict: each lies near a segment between the two classes."""
    X = exercise.X
    random = np.random.default_rng(0)
    negatives = random.choice(X[exercise.y == -1], QUERY_POINTS)
    positives = random.choice(X[exercise.y == 1], QUERY_POINTS)
    between = negatives + random.uniform(size=(QUERY_POINTS, 1)) * (positives - negatives)
    noise = X.std(axis=0) / 2 * random.normal(size=between.shape)
    return np.asarray(between + noise)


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
