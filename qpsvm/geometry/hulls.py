"""A witness as convex hulls, and a point that lies in each of them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from qpsvm.arithmetic.numbers import Array


class Hull(NamedTuple):
    number: int
    """The value that its rows have in `hull_of_row`."""
    outline: Array
    """Its corners in order, (corners, 2)."""
    mean: Array
    """The mean of its points under the witness's weights, (2,)."""
    spokes: list[Array]
    """A segment, (2, 2), from each point that has a weight to that mean."""


def hulls_of(points: Array, hull_of_row: Array, weights: Array) -> list[Hull]:
    """Return the hull of each set of rows. `points` is (n, 2), and the other arrays are (n,).

    Each hull's weights sum to 1. The means are the same point. With one feature they need agree
    only in the first coordinate, since the second is then no feature and serves only the drawing.
    """
    hulls = []
    for number in np.unique(hull_of_row):
        is_member = hull_of_row == number
        mean = weights[is_member] @ points[is_member]
        spokes = [np.array([point, mean]) for point in points[is_member & (weights > 0)]]
        hulls.append(Hull(int(number), _outline(points[is_member]), mean, spokes))
    return hulls


def _outline(points: Array) -> Array:
    try:
        return np.asarray(points[ConvexHull(points).vertices])
    except QhullError:  # the points lie on one line, so the hull is the segment between two
        longer_axis = np.ptp(points, axis=0).argmax()
        along = points[:, longer_axis]
        return np.asarray(points[[along.argmin(), along.argmax()]])
