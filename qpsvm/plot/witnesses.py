"""Why no separator exists: the classes' convex hulls overlap."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array
from qpsvm.errors import InputError
from qpsvm.formulations.posing import Posed
from qpsvm.geometry.hulls import Hull, hulls_of
from qpsvm.plot import settings, style
from qpsvm.plot.plane import Plane, class_names, feature_names, require_rows, title
from qpsvm.results.witness import Witness


def hulls(witness: Witness, *, ax: Axes | None = None) -> Axes:
    """Draw the classes' convex hulls, a point that lies in both, and the rows that average to it.

    Without a bias there is one hull, of the points yᵢxᵢ, and it holds the origin. With a kernel
    or more than two features, the feature space is projected on a plane. A projection keeps the
    witness's point in both hulls, but can add overlap of its own.

    Notes
    -----
    The projection is on two principal directions. A witness in which a side constraint takes part
    is no overlap of hulls, and is refused.
    """
    style.require(witness, Witness, "the .witness of a NotSeparableError")
    if witness.at_fault:
        raise InputError(
            f"{witness.reason} That is no overlap of hulls, so there is none to draw. "
            "Print the witness to see its weights."
        )
    problem = require_rows(witness.problem)
    ax = style.axes(ax)
    labels = problem.labels
    names = class_names(problem.binary_classes)
    weights = np.zeros(len(labels))
    weights[np.searchsorted(problem.rows, witness.rows)] = witness.weights

    notes = []
    if problem.is_linear and problem.X.shape[1] <= 2:
        X = problem.data.X[problem.rows].dense().floats
        axis_names = feature_names(problem)
    else:
        X = _projected(problem, np.flatnonzero(weights))
        axis_names = ["first principal direction", "second principal direction"][: X.shape[1]]
        notes.append("a projection of the feature space")

    if problem.form.bias == "none":
        X = X * problem.signs
        hull_of_row = np.zeros_like(labels)
        names[0] += ", mirrored"
        notes.append("the hull of the points y x holds the origin")
        common_point_name = "the origin"
    else:
        hull_of_row = labels
        common_point_name = "in both hulls"
    plane = Plane.of(X, hull_of_row, axis_names)
    means = _draw_hulls(ax, hulls_of(plane.points, hull_of_row, weights))

    entries = style.draw_rows(ax, plane.points, labels, names)
    entries.append(style.draw_rings(ax, plane.points, weights, "witness, sized by weight"))
    (star,) = ax.plot(
        *means.T, "*", color=style.INK, markersize=19, markerfacecolor="white", zorder=2.5
    )
    star.set(gid="witness", linewidth=0.9, linestyle="--" if plane.has_lanes else "none")
    plane.frame(ax, title(witness.formulation, *notes))
    style.legend(ax, [*entries, (star, common_point_name)])
    return ax


def _draw_hulls(ax: Axes, hulls: list[Hull]) -> Array:
    """Draw each hull, and join its weighted points to their mean. Return the means, (hulls, 2)."""
    for hull in hulls:
        colour = style.colour(hull.number) if len(hulls) == 2 else "grey"
        ax.fill(*hull.outline.T, facecolor=to_rgba(colour, 0.15), edgecolor=colour, gid="hull")
        for spoke in hull.spokes:
            ax.plot(*spoke.T, color=style.INK, linewidth=0.7, linestyle=":")
    return np.array([hull.mean for hull in hulls])


def _projected(problem: Posed, witness_rows: Array) -> Array:
    """Return the rows along two principal directions of the feature space, (n, 2), or one, (n, 1).

    This is kernel PCA with the Nyström approximation: the rows get coordinates in the span of some
    landmark rows, which include `witness_rows`. The map is linear, so the origin stays the origin
    and a weighted mean stays that mean.
    """
    rows = np.arange(len(problem.rows))
    count = settings.PROJECTION_LANDMARKS
    evenly_spaced = rows[:: 1 + len(rows) // count]
    landmarks = np.union1d(witness_rows[:count], evenly_spaced)
    gram = problem.space(FLOATS).gram(rows, landmarks)
    eigenvalues, eigenvectors = np.linalg.eigh(gram[landmarks])
    is_kept = eigenvalues > settings.EIGENVALUE_CUTOFF * eigenvalues[-1]
    if not is_kept.any():
        return np.zeros((len(rows), 1))
    coordinates = gram @ (eigenvectors[:, is_kept] / np.sqrt(eigenvalues[is_kept]))
    centred = coordinates - coordinates.mean(axis=0)
    _, _, directions = np.linalg.svd(centred, full_matrices=False)
    return np.asarray(coordinates @ directions[:2].T)
