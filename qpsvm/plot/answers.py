"""An optimum among its rows: the boundary in the plane, and the margins in any dimension."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from qpsvm.arithmetic.numbers import Array
from qpsvm.errors import InputError
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.posing import Posed
from qpsvm.geometry.surface import Surface, is_flat, least_margins, margin_level, parts_of
from qpsvm.plot import settings, style, tubes
from qpsvm.plot.overlays import Overlays
from qpsvm.plot.plane import Plane, class_names, feature_names, grid_over, require_rows, title
from qpsvm.problem.kernels import Precomputed
from qpsvm.results.optimum import Optimum
from qpsvm.results.reduction import Reduction

_PART_BOUNDARY: dict[str, Any] = {"color": style.INK, "linewidth": 0.7, "linestyle": "dotted"}
"""The look of the line f = 0 of one binary problem of "ovr" or "ovo"."""


@dataclass(frozen=True, eq=False)
class _Scene:
    """What the pictures need of an answer, whether it is one optimum or has several parts."""

    parts: list[tuple[Optimum, Posed]]
    """Each optimum with its problem. Only "ovr" and "ovo" have more than one."""
    rows: Array
    """The numbers of the data's rows that take part in any of the problems."""
    labels: Array
    """The class of each of those rows, as an index into `names`."""
    names: list[str]

    @classmethod
    def of(cls, answer: Optimum | Reduction) -> _Scene:
        style.require(answer, Optimum | Reduction, "the result of qpsvm.solve or qpsvm.verify")
        parts = [(best, require_rows(best.evidence.problem)) for best in parts_of(answer)]
        _, first_problem = parts[0]
        rows = first_problem.rows
        if first_problem.form.task != "classes":
            return cls(parts, rows, np.zeros_like(rows), ["rows"])
        if isinstance(answer, Optimum):
            return cls(parts, rows, first_problem.labels, class_names(first_problem.binary_classes))
        rows = np.unique(np.concatenate([problem.rows for _, problem in parts]))
        _, labels = np.unique(first_problem.data.codes[rows], return_inverse=True)
        return cls(parts, rows, labels, class_names(answer.classes.tolist()))

    @property
    def first_optimum(self) -> Optimum:
        return self.parts[0][0]

    @property
    def first_problem(self) -> Posed:
        return self.parts[0][1]

    @property
    def has_support_vectors(self) -> bool:
        """False for logistic regression, in which every row has α > 0."""
        return self.first_problem.form.convention.loss is not Loss.LOGISTIC

    @property
    def margin_levels(self) -> list[float]:
        """The values of y f(x) below which a row has slack: 1, or each part's ρ."""
        levels = {margin_level(best) for best, _ in self.parts}
        return sorted(level for level in levels if level is not None)

    @property
    def margin_name(self) -> str:
        return "margin" if self.first_optimum.rho is None else "margin ρ"


def boundary(
    answer: Optimum | Reduction,
    candidate: Any = None,
    *,
    slacks: bool = False,
    numbers: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows, each class's region, the margins, and the support vectors sized by α.

    In a multiclass problem a row's α is the sum of its multipliers, and a class's margin is where
    its score leads all others by 1. One class has its region and its outliers, and a regression
    its f and its tube. With more than two features, or with a precomputed kernel, this draws
    `margins`.

    Parameters
    ----------
    candidate
        Any answer that `check` takes. Its boundary, or its f, is drawn beside the optimum's. A
        model keeps its own kernel, and a pipeline its own scaling.
    slacks
        Draw each slack as a segment from its row to the margin, or to the tube. With a kernel it
        leads to the nearest point of the margin that is in view.
    numbers
        Write each row's number beside it.

    Notes
    -----
    The answer is an `Optimum`, a `Reduction` or one of its parts. For an answer key, draw
    `qpsvm.verify(key, X, y)`. The rows are those that it was solved on, less any of weight 0.

    - Two features have one scale on both axes, unless one spans over four times the other. One
      feature is a line, with a lane for each class.
    - "ovr" and "ovo" have the regions of the prediction, and each part's f = 0 as a dotted line.
    - Logistic regression has no margins and no rings, since every row has α > 0.
    - "nu-svc" has its margins at f = ±ρ.
    - In a regression, a row's colour and shape say whether it is within, below or above the tube.
      With two features, f is drawn as level lines.
    - If w = 0 there is no boundary, or a constant f, and the title says so.

    Curved lines are traced on a grid of 200 × 200 points, so finer detail is lost. Labels and
    column names are plain text, cut to 32 characters. For a script that matplotlib's font lacks,
    set `font.family`.
    """
    scene = _Scene.of(answer)
    problem = scene.first_problem
    overlays = Overlays(candidate, slacks, numbers)
    if problem.X.shape[1] > 2 or isinstance(problem.form.kernel, Precomputed):
        if overlays.wanted:
            raise InputError(
                f"{overlays.wanted[0]} needs a picture of the plane, and so rows of one or two "
                "features. Leave it out, or solve on two of the features."
            )
        return margins(answer, ax=ax)
    ax = style.axes(ax)
    if problem.form.task == "targets":
        return tubes.fit(ax, scene.first_optimum, problem, overlays)

    X = problem.data.X[scene.rows]
    if problem.form.task == "nothing":  # one class, so the rows have no labels of their own
        labels = (scene.first_optimum.predict(X) < 0).astype(int)
        names = ["in the region", "outlier"]
    else:
        labels = scene.labels
        names = scene.names
    plane = Plane.of(X.dense().floats, labels, feature_names(problem))
    has_no_boundary = all(is_flat(best) for best, _ in scene.parts)
    notes = ["w = 0, so there is no boundary"] if has_no_boundary else []
    plane.frame(ax, title(answer.formulation, *notes))

    entries = style.draw_rows(ax, plane.points, labels, names)
    if scene.has_support_vectors:
        alphas = np.column_stack([best.alpha[scene.rows] for best, _ in scene.parts])
        entries.append(style.draw_rings(ax, plane.points, alphas.sum(axis=1), "α > 0, sized by α"))
    entries += _draw_regions(ax, answer, scene)
    entries += overlays.draw(ax, answer, scene.rows, plane.points)
    style.legend(ax, entries)
    return ax


def _draw_regions(ax: Axes, answer: Optimum | Reduction, scene: _Scene) -> list[style.Entry]:
    """Shade each class's region, and draw the boundary and the margins."""
    problem = scene.first_problem
    grid, points = grid_over(ax, scene.first_optimum, problem.X.shape[1])
    surface = Surface.of(answer)
    scores = surface.scores(points)
    leads = surface.leads(scores)

    above_zero = [math.ulp(0), math.inf]  # from the least positive float, so a tie is not shaded
    for place, lead in enumerate(leads.T):
        if (lead > 0).any():
            shade: dict[str, Any] = {"colors": style.colour(place), "alpha": 0.13, "zorder": 0}
            ax.contourf(*grid, lead.reshape(grid[0].shape), above_zero, **shade)

    entries = _draw_contours(ax, grid, leads, 0, style.BOUNDARY, "boundary")
    if isinstance(answer, Reduction):
        entries += _draw_contours(ax, grid, scores, 0, _PART_BOUNDARY, "each part's f = 0")
    elif scene.margin_levels:
        level = scene.margin_levels[0]
        entries += _draw_contours(ax, grid, leads, level, style.MARGIN, scene.margin_name)
    return entries


def _draw_contours(
    ax: Axes, grid: Any, values: Array, level: float, look: dict[str, Any], text: str
) -> list[style.Entry]:
    """Draw where each column of `values`, (points, k), crosses `level`.

    Return the legend's entry, with this `look` and `text`, or none if no column crosses.
    """
    crossing = [column for column in values.T if (column < level).any() and (column > level).any()]
    # `contour` names its options in the plural, as in colors=[...].
    options: dict[str, Any] = {f"{option}s": [value] for option, value in look.items()}
    for column in crossing:
        lines = ax.contour(*grid, column.reshape(grid[0].shape), [level], zorder=4, **options)
        lines.set_gid(text)
    return [(Line2D([], [], **look), text)] if crossing else []


def margins(answer: Optimum | Reduction, *, ax: Axes | None = None) -> Axes:
    """Draw, for each class, the share of its rows whose margin is at most a given value.

    A row's margin is y f(x), or in a multiclass problem the least of its margins. The rows that
    lie on the margin form a vertical run at 1, or at ρ. For one class it is w·x − ρ, which is
    negative for an outlier. A regression has each row's residual drawn against the tube.

    Notes
    -----
    With "ovr" or "ovo" of "nu-svc", each part's ρ has a line. For one class, the curve reaches 0 at
    the share of outliers, and passes ν there. A regression's residuals are drawn against its
    predictions, which makes the tube a level band.
    """
    scene = _Scene.of(answer)
    if answer.formulation.task == "targets":
        return tubes.residuals(style.axes(ax), scene.first_optimum, scene.first_problem)
    row_margins = _least_margins(scene)
    ax = style.axes(ax)
    if abs(row_margins).max() > settings.MAX_LINEAR_MARGIN:
        ax.set_xscale("symlog", linthresh=1)
        ax.xaxis.set_major_formatter("{x:g}")

    shares = np.empty(len(scene.rows))
    for place in range(len(scene.names)):
        members = np.flatnonzero(scene.labels == place)
        ascending = members[np.argsort(row_margins[members], kind="stable")]
        shares[ascending] = np.arange(1, len(members) + 1) / len(members)
        # The staircase starts from the share 0, at the least margin.
        across = np.r_[row_margins[ascending[0]], row_margins[ascending]]
        up = np.r_[0, shares[ascending]]
        ax.step(across, up, where="post", color=style.colour(place), linewidth=0.8)

    entries = style.draw_rows(ax, np.column_stack([row_margins, shares]), scene.labels, scene.names)
    entries.append((ax.axvline(0, **style.BOUNDARY), "boundary"))
    lines = [ax.axvline(level, gid="margin", **style.MARGIN) for level in scene.margin_levels]
    if lines:
        entries.append((lines[0], scene.margin_name))
    ax.set_ylim(0, 1.04)
    heading = title(answer.formulation)
    style.caption(ax, heading, _margin_axis_name(answer), "share of the class up to this margin")
    style.legend(ax, entries)
    return ax


def _least_margins(scene: _Scene) -> Array:
    """Return the least margin of each of the scene's rows, over all its rivals and all parts."""
    least = np.full(len(scene.first_problem.data), np.inf)
    for best, problem in scene.parts:
        least[problem.rows] = np.minimum(least[problem.rows], least_margins(best))
    return np.asarray(least[scene.rows])


def _margin_axis_name(answer: Optimum | Reduction) -> str:
    if answer.formulation.task == "nothing":
        return "margin w·x − ρ"
    is_binary = isinstance(answer, Optimum) and answer.alpha.ndim == 1
    return "margin y f(x)" if is_binary else "a row's least margin"
