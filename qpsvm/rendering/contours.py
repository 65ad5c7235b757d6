"""A classifier's boundary and margins, traced as the level lines of its scores."""

from __future__ import annotations

import functools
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
    def points(self) -> Array:
        """The grid's points, (samples², 2)."""
        return np.stack(_mesh(self), axis=-1).reshape(-1, 2)

    def level_lines(self, values: Array, levels: Sequence[float]) -> list[Array]:
        """Return the lines on which functions take the given levels, by marching squares.

        `values` has one function at the grid's `points`, (samples²,), or one function in each
        column, (samples², k). Each line is an array of its vertices, (vertices, 2).
        """
        lines: list[Array] = []
        for column in values.reshape(self.samples**2, -1).T:
            contours = self._contours(column)
            for level in levels:
                lines.extend(np.asarray(line) for line in contours.lines(level))
        return lines

    def outlines(self, values: Array, low: float, high: float) -> list[Array]:
        """Return the closed lines around the area where low < `values` <= high, and its holes."""
        areas, starts = self._contours(values).filled(low, high)[:2]
        return [
            line
            for vertices, offsets in zip(areas, starts, strict=True)
            for line in np.split(np.asarray(vertices), np.asarray(offsets)[1:-1])
        ]

    def _contours(self, values: Array) -> contourpy.ContourGenerator:
        x, y = _mesh(self)
        return contourpy.contour_generator(x, y, values.reshape(x.shape))


@functools.lru_cache(8)
def _mesh(grid: SampleGrid) -> tuple[Array, ...]:
    """Return the x and the y of a grid's points, each (samples, samples)."""
    axis = np.linspace(0, grid.side, grid.samples)
    return tuple(np.meshgrid(axis, axis))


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
