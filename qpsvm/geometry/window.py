"""The rectangle of the plane that a picture shows, and the level lines within it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.rendering.contours import SampleGrid


def sides_around(points: Array, room: float) -> Array:
    """Return the width and height, (2,), of a picture that holds the points, (n, 2), and more.

    `room` is the share of their extent that is left free on each side.
    """
    extent = np.ptp(points, axis=0)
    # An axis on which all points agree takes the other axis's extent.
    extent = np.where(extent > 0, extent, extent.max() or 1)
    return extent * (1 + 2 * room)


@dataclass(frozen=True)
class Window:
    """A rectangle, with a grid of `samples` by `samples` points on which functions are traced."""

    left: float
    right: float
    bottom: float
    top: float
    samples: int
    stretch: float = 1.0
    """How many times longer a unit is drawn upwards than sideways."""

    @property
    def points(self) -> Array:
        """The grid's points, (samples², 2)."""
        return self._placed(self._grid.points)

    def lines(self, values: Array, *levels: float) -> list[Array]:
        """Return the lines on which `values`, (samples²,) or (samples², k), take the `levels`."""
        return [*map(self._placed, self._grid.level_lines(values, levels))]

    def outlines(self, values: Array, low: float, high: float) -> list[Array]:
        """Return the closed lines around the area in which low < `values` <= high."""
        return [*map(self._placed, self._grid.outlines(values, low, high))]

    @property
    def _grid(self) -> SampleGrid:
        return SampleGrid(side=1, samples=self.samples)

    def _placed(self, shares: Array) -> Array:
        """Turn shares of the width and of the height, (m, 2), into points of the plane."""
        sides = [self.right - self.left, self.top - self.bottom]
        return np.asarray(shares * sides + [self.left, self.bottom])
