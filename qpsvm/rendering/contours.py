"""A classifier's boundary and margins, traced as the level lines of its scores."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import contourpy
import numpy as np

from qpsvm.arithmetic.numbers import Array


@dataclass(frozen=True)
class SampleGrid:
    """A grid of `samples` by `samples` points, which covers the square from 0 to `side`."""

    side: float
    samples: int

    @property
    def _axis(self) -> Array:
        return np.linspace(0, self.side, self.samples)

    @property
    def points(self) -> Array:
        """The grid's points, (samples², 2)."""
        return np.stack(np.meshgrid(self._axis, self._axis), axis=-1).reshape(-1, 2)

    def level_lines(self, values: Array, levels: Sequence[float]) -> list[Array]:
        """Return the lines on which functions take the given levels, by marching squares.

        `values` has one function at the grid's `points`, (samples²,), or one function in each
        column, (samples², k). Each line is an array of its vertices, (vertices, 2).
        """
        lines: list[Array] = []
        for column in values.reshape(self.samples**2, -1).T:
            heights = column.reshape(self.samples, self.samples)
            contours = contourpy.contour_generator(self._axis, self._axis, heights)
            for level in levels:
                lines.extend(np.asarray(line) for line in contours.lines(level))
        return lines

    def outlines(self, values: Array, low: float, high: float) -> list[Array]:
        """Return the closed lines around the area where low < `values` <= high, and its holes."""
        heights = values.reshape(self.samples, self.samples)
        contours = contourpy.contour_generator(self._axis, self._axis, heights)
        areas, starts = contours.filled(low, high)[:2]
        return [
            line
            for vertices, offsets in zip(areas, starts, strict=True)
            for line in np.split(np.asarray(vertices), np.asarray(offsets)[1:-1])
        ]


def leads_over_rivals(scores: Array) -> Array:
    """Return by how much each class's score exceeds the best score of any other class.

    `scores` and the result are (points, classes), with at least two classes. A class's boundary is
    where its lead is 0, and its margin is where its lead is 1.
    """
    ascending = np.sort(scores, axis=1)
    highest = ascending[:, [-1]]
    second_highest = ascending[:, [-2]]
    best_rival = np.where(scores == highest, second_highest, highest)
    return np.asarray(scores - best_rival)
