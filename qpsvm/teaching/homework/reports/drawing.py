"""A small problem in the plane, with the student's boundary beside the optimum's."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.adapters.answers import MalformedError
from qpsvm.rendering.contours import SampleGrid, leads_over_rivals
from qpsvm.rendering.svg import path_data
from qpsvm.results.optimum import Optimum
from qpsvm.teaching.homework.exercise import Exercise
from qpsvm.teaching.homework.marks import Mark
from qpsvm.teaching.homework.problems.predictions import scores

_SIDE = 300
"""The width and height of a panel, in the picture's own units."""
_SAMPLES = 61
"""The points along each side at which the scores are taken, to trace smooth curves."""
_BORDER = 0.3
"""The share of the rows' extent that is left free on each side."""


@dataclass(frozen=True)
class Lines:
    """One classifier's curves, each as the `d` of an SVG path. Empty if it is out of view."""

    boundary: str
    margins: str


@dataclass(frozen=True)
class Drawing:
    side: int
    rows: list[tuple[float, float, int, int]]
    """Each row's place in the picture, the number of its class, and its label as it was passed."""
    right: Lines
    yours: Lines


def drawing(failed: Mark, negative_label: int) -> Drawing | None:
    """Return the picture of a classifier's answer, if the problem has two features.

    Only a solver's answer is drawn. That of a piece, whose mark has `expected` values, is not.
    `negative_label` is what the student's function was given in place of the label −1.
    """
    exercise = failed.exercise
    if not failed.answer or failed.expected or exercise.sizes["d"] != 2:
        return None
    best = exercise.answer
    if not isinstance(best, Optimum) or exercise.form.task != "classes":
        return None

    low = exercise.X.min(axis=0)
    high = exercise.X.max(axis=0)
    centre = (low + high) / 2
    width = (high - low).max() * (1 + 2 * _BORDER)
    flip = np.array([1, -1])  # in SVG, the second axis points down
    grid = SampleGrid(side=_SIDE, samples=_SAMPLES)
    points = centre + flip * (grid.points / _SIDE - 0.5) * width

    places = (flip * (exercise.X - centre) / width + 0.5) * _SIDE
    across, down = places.round(1).T.tolist()
    _, classes = np.unique(exercise.y, return_inverse=True)
    labels = np.where(exercise.y < 0, negative_label, exercise.y)
    rows = list(zip(across, down, classes.tolist(), labels.tolist(), strict=True))

    optimum = {"beta": best.beta, "b": best.b} if best.w is None else {"w": best.w, "b": best.b}
    try:
        with FLOATS.active():
            right = _lines(exercise, optimum, grid, points)
            yours = _lines(exercise, failed.answer, grid, points)
    except MalformedError:
        return None
    return Drawing(_SIDE, rows, right, yours)


def _lines(exercise: Exercise, answer: Mapping[str, Any], grid: SampleGrid, points: Array) -> Lines:
    """Trace an answer's curves. `points`, (P, 2), are the grid's in the data's own coordinates."""
    values = scores(exercise, answer, points)
    if values.shape[1] == 1:
        rho = answer.get("rho", exercise.reference.targets[0].best.rho)
        margin = 1.0 if rho is None else float(np.ravel(rho)[0])
        margin_levels = [-margin, margin]
    else:  # with a score for each class, a boundary lies where a class's lead over the rest is 0
        values = leads_over_rivals(values)
        margin_levels = [1]
    boundary = path_data(grid.level_lines(values, [0]))
    margins = path_data(grid.level_lines(values, margin_levels))
    return Lines(boundary, margins)
