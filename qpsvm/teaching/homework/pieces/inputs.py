"""Drawing what a piece takes beside a problem: a point, a row, new rows, and a method's numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.symbols import classifiers, shapes
from qpsvm.teaching.homework.exercise import Exercise, Values
from qpsvm.teaching.homework.settings import POINTS_PER_PROBLEM
from qpsvm.teaching.homework.signature import Signature
from qpsvm.teaching.homework.vocabulary import ONE_ROW, WEIGHTS

POINT = (*WEIGHTS, "b", "beta")
"""The quantities that make up a classifier at which a piece is called."""
METHOD_NUMBERS = ("c", "rho", "steps", "epochs", "k")
"""The constants of a schedule, the length of a run, and the number of its first step."""

_SCORE_SIZE = 1.5
"""The typical score at a drawn point. About a quarter of the rows then lie beyond the margin."""
_NEW_ROWS = 9
"""The number of rows in Z, the new rows at which a piece is called.

No recipe has exactly this many rows or features, so an answer's shape tells its axes apart.
"""
_STEPS = (11, 40)
"""The range of `steps`. Code that reports its progress every `steps // 10` can still run."""
_STOCHASTIC_STEPS = (41, 90)
"""The range of `steps` where each takes one row, so that some rows come up again."""
_STEPS_BY_HAND = 3
"""The steps on a tiny problem. Most slips show by the second."""
_NEW_ROWS_BY_HAND = 3


def drawn_inputs(
    signature: Signature, exercise: Exercise, random: np.random.Generator
) -> tuple[Values, ...]:
    """Return the inputs of each call. There are several calls if they take a point or a row."""
    count = POINTS_PER_PROBLEM if signature.takes(*POINT, *ONE_ROW, "alpha") else 1
    return tuple(_one_call(signature, exercise, random) for _ in range(count))


def _one_call(signature: Signature, exercise: Exercise, random: np.random.Generator) -> Values:
    """Draw a value for each of the function's arguments that the problem does not settle."""
    n, d = exercise.X.shape
    inputs: dict[str, Any] = {}
    if signature.takes(*POINT):
        inputs |= _point(exercise, random)
    if signature.takes("alpha"):
        inputs |= with_its_weights(exercise, _feasible_alpha(exercise, random))
    if signature.takes(*ONE_ROW):
        inputs["i"] = int(random.integers(n))
    if signature.takes("Z", "z"):
        near = random.choice(exercise.X, _NEW_ROWS_BY_HAND if exercise.is_tiny else _NEW_ROWS)
        inputs["Z"] = _rounded(near + exercise.X.std(axis=0) * random.normal(size=(len(near), d)))

    is_stochastic = signature.takes("order")
    steps = int(random.integers(*(_STOCHASTIC_STEPS if is_stochastic else _STEPS)))
    if exercise.is_tiny:
        steps = _STEPS_BY_HAND
    numbers = {
        "c": float(f"{random.uniform(0.5, 0.95) * _longest_step(exercise):.2g}"),
        "rho": round(random.uniform(0.81, 0.89), 2),
        "steps": steps,
        "epochs": int(random.integers(2, 5)),
        "k": int(random.integers(2, 10)),
    }
    inputs |= {name: value for name, value in numbers.items() if signature.takes(name)}
    if is_stochastic:
        has_epochs = signature.takes("epochs")
        inputs["order"] = random.permutation(n) if has_epochs else random.integers(n, size=steps)
    return inputs


def _point(exercise: Exercise, random: np.random.Generator) -> dict[str, Any]:
    """Return a random w, β and b where the formulation has them. Without a bias, b is 0."""
    symbols = shapes(exercise.form)
    point = {"b": np.zeros(exercise.b_shape)}
    if "b" in symbols:
        point["b"] = _rounded(random.normal(size=exercise.b_shape) / 2)
    if "w" in symbols:
        length = _typical_length(exercise.X)
        point["w"] = _rounded(_SCORE_SIZE / length * random.normal(size=exercise.w_shape))
    if exercise.form.in_beta:
        length = _typical_length(exercise.gram)
        shape = (len(exercise.y), *exercise.b_shape)
        point["beta"] = _rounded(_SCORE_SIZE / length * random.normal(size=shape))
    return point


def has_plain_dual(form: Formulation) -> bool:
    """Whether α has one entry a row, and w = Σ αᵢ yᵢ xᵢ / (2a)."""
    has_hinge = form.convention.loss in (Loss.HARD, Loss.HINGE, Loss.SQUARED_HINGE)
    return has_hinge and not classifiers(form) and form.penalty != "l1"


def row_costs(exercise: Exercise) -> Array:
    """Return the factor (n,) on each row's loss, such as C or 1/n. For a hard margin it is 1."""
    if not exercise.strength:
        return np.ones(len(exercise.y))
    problem = exercise.reference.targets[0].problem
    return np.asarray(float(problem.unit_cost) * problem.weights.read(FLOATS))


def _feasible_alpha(exercise: Exercise, random: np.random.Generator) -> Array:
    """Return an α (n,) that meets the dual's constraints. Some entries tend to be at each bound."""
    y = exercise.y
    # Clipping puts about a fifth of the shares at 0, and as many at 1.
    share_of_cost = random.uniform(-0.3, 1.3, len(y)).round(1).clip(0, 1)
    alpha = row_costs(exercise) * share_of_cost + 0.0  # the sum turns −0.0 into 0.0
    if exercise.form.bias == "free":  # shrink the heavier class, so that Σ αᵢ yᵢ = 0
        sums = {label: alpha[y == label].sum() for label in (-1, 1)}
        for label, total in sums.items():
            if total:
                alpha[y == label] *= min(sums.values()) / total
    return np.asarray(alpha)


def with_its_weights(exercise: Exercise, alpha: Array) -> dict[str, Any]:
    """Return α (n,) with the β and the w that belong to it."""
    beta = alpha * exercise.y / (2 * float(exercise.form.a))
    return {"alpha": alpha, "beta": beta, "w": beta @ exercise.X}


def _longest_step(exercise: Exercise) -> float:
    """Return a step size that carries rows across the margin within a few steps, and is stable.

    It is the lesser of two limits. `total_cost` is the sum of the factors on the rows' losses, so
    2 / total_cost is a step of 2 on their mean. And 1 / curvature is the usual safe step of
    gradient descent. The penalty a‖w‖² has the curvature 2a. A squared loss adds at most
    2 (1 + K(x, x)) for each unit of cost, where the 1 is for b.
    """
    form = exercise.form
    total_cost = len(exercise.y) * float(form.C) if form.C else 1.0
    curvature = 2 * float(form.a)
    if form.convention.loss in (Loss.SQUARED_HINGE, Loss.SQUARED_TUBE):
        curvature += 2 * total_cost * (1 + exercise.gram.diagonal().max())
    return float(min(2 / total_cost, 1 / curvature))


def _typical_length(rows: Array) -> float:
    """Return the root mean square of the lengths of `rows` (n, d), or 1 if all are zero."""
    return float(np.sqrt((rows**2).sum(axis=1).mean())) or 1.0


def _rounded(values: Array) -> Array:
    """Round all entries to the place of the largest one's second digit, to be easy to read."""
    largest = float(np.abs(values).max()) or 1.0
    return np.asarray(np.round(values, 1 - math.floor(math.log10(largest))) + 0.0)
