"""Rows laid out in the plane, and the words around them."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from qpsvm.arithmetic.numbers import Array
from qpsvm.errors import InputError
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.posing import Posed
from qpsvm.geometry.window import Window, sides_around
from qpsvm.plot import settings, style
from qpsvm.results.optimum import Optimum

_ASPECT = np.array([4, 3])
"""The ratio of a picture's width to its height."""


def require_rows(problem: Posed | None) -> Posed:
    """Return an answer's problem. Raise InputError for a loaded answer key, which has none."""
    if problem is None:
        raise InputError(
            "An answer key holds no rows to draw. Plot qpsvm.verify(key, X, y), which has them."
        )
    return problem


def class_names(classes: Iterable[object]) -> list[str]:
    """Name classes for a legend. None stands for "the rest" of one-vs-rest."""
    return ["the rest" if label is None else f"class {style.name(label)}" for label in classes]


def feature_names(problem: Posed) -> list[str]:
    """Name the features by the data's column names, or else by their numbers."""
    columns = problem.data.columns or (f"feature {j}" for j in range(problem.X.shape[1]))
    return [style.name(column) for column in columns]


def title(form: Formulation | str, *notes: str) -> str:
    """Return a formulation in at most two lines, and then each note on a line of its own."""
    words = str(form).replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
    wrapped = textwrap.fill(words, settings.TITLE_WIDTH, max_lines=2, placeholder=" …")
    return "\n".join([wrapped, *notes])


def window_of(ax: Axes, best: Optimum) -> Window:
    """Return what the axes show, with a grid that is as fine as the optimum's kernel allows."""
    samples = settings.KERNEL_GRID_POINTS if best.w is None else settings.LINEAR_GRID_POINTS
    window = Window(*ax.get_xlim(), *ax.get_ylim(), samples)
    if ax.get_aspect() != "auto":
        return window
    across = _ASPECT[0] / (window.right - window.left)
    up = _ASPECT[1] / (window.top - window.bottom)
    return replace(window, stretch=up / across)


def grid_over(ax: Axes, best: Optimum, features: int) -> tuple[Any, Array]:
    """Return a mesh that covers the axes, and its points, (points, features), for 1 or 2 features.

    The mesh is the pair of arrays that matplotlib's `contour` takes.
    """
    window = window_of(ax, best)
    across = np.linspace(window.left, window.right, window.samples)
    up = np.linspace(window.bottom, window.top, 2 if features == 1 else window.samples)
    grid = np.meshgrid(across, up)
    return grid, np.column_stack([coordinate.ravel() for coordinate in grid[:features]])


@dataclass(frozen=True, eq=False)
class Plane:
    """Points, (n, 2), and the names of their one or two features.

    With one feature, each class has a horizontal *lane*, whose height is the class's number.
    """

    points: Array
    names: list[str]

    @classmethod
    def of(cls, X: Array, labels: Array, names: list[str]) -> Plane:
        """Lay out the rows X, (n, 1) or (n, 2), whose classes have the numbers `labels`, (n,)."""
        points = X if X.shape[1] == 2 else np.column_stack([X, labels])
        return cls(points, names)

    @property
    def has_lanes(self) -> bool:
        return len(self.names) == 1

    def frame(self, ax: Axes, heading: str) -> None:
        """Set the axes' limits around the points, and their captions."""
        low = self.points.min(axis=0)
        high = self.points.max(axis=0)
        sides = sides_around(self.points, settings.BORDER)
        if self.has_lanes:
            sides[1] = high[1] - low[1] + 1.5  # ¾ of a lane is free above and below
            ax.set_yticks([])
        elif sides.max() <= settings.MAX_EXTENT_RATIO * sides.min():
            # Lengthen one side until the two are in the ratio `_ASPECT`.
            sides = _ASPECT * (sides / _ASPECT).max()
            ax.set_aspect("equal")
        left, bottom = (low + high - sides) / 2
        right, top = (low + high + sides) / 2
        ax.set(xlim=(left, right), ylim=(bottom, top))
        style.caption(ax, heading, self.names[0], "" if self.has_lanes else self.names[1])
