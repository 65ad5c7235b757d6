"""A regression among its rows: f with its tube, and the residuals in any dimension."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from qpsvm.arithmetic.numbers import Array
from qpsvm.errors import InputError
from qpsvm.formulations.posing import Posed
from qpsvm.geometry.slacks import slacks_of
from qpsvm.geometry.surface import Surface, half_width, is_flat
from qpsvm.plot import settings, style
from qpsvm.plot.overlays import Overlays
from qpsvm.plot.plane import Plane, feature_names, grid_over, title
from qpsvm.rendering.text import number
from qpsvm.results.optimum import Optimum

_SIDES = ["in or on the tube", "below the tube", "above the tube"]
"""Where a row can lie. Each side has its own colour and shape."""


def fit(ax: Axes, best: Optimum, problem: Posed, overlays: Overlays) -> Axes:
    """Draw f and its tube over one feature, or the level lines of f over two."""
    X = problem.data.X[problem.rows].dense().floats
    names = feature_names(problem)
    is_constant = is_flat(best)
    notes = ["w = 0, so f is constant"] if is_constant else []
    heading = title(best.formulation, *notes)
    if X.shape[1] == 1:
        points = np.column_stack([X, problem.data.y[problem.rows]])
        entries = _draw_rows(ax, points, best, problem)
        across = np.linspace(*_freeze_x_limits(ax), settings.CURVE_POINTS)
        scores = Surface.of(best).scores(across[:, None])
        f = np.nan_to_num(scores[:, 0])  # NaN stands for an f that underflows to 0
        entries += _draw_tube(ax, across, f, best, "f(x)")
        entries += overlays.draw(ax, best, problem.rows, points)
        style.caption(ax, heading, names[0], "target")
    else:
        if overlays.slacks:
            raise InputError(
                "With two features, a regression's slacks point out of the picture. Leave out "
                "slacks, or see them in plot.margins."
            )
        Plane(X, names).frame(ax, heading)
        entries = _draw_rows(ax, X, best, problem)
        levels = np.array([best.b])
        if not is_constant:
            levels = _draw_level_lines(ax, best)
            entries.append((Line2D([], [], color=style.INK, linewidth=0.7), "levels of f(x)"))
        entries += overlays.draw(ax, best, problem.rows, X, levels)
    style.legend(ax, entries)
    return ax


def residuals(ax: Axes, best: Optimum, problem: Posed) -> Axes:
    """Draw each row's y − f(x) against its f(x). The tube is then a level band."""
    y = problem.data.y[problem.rows]
    f = best.predict(problem.data.X[problem.rows])
    entries = _draw_rows(ax, np.column_stack([f, y - f]), best, problem)
    across = np.array(_freeze_x_limits(ax))
    entries += _draw_tube(ax, across, np.zeros(2), best, "y = f(x)")
    style.caption(ax, title(best.formulation), "prediction f(x)", "residual y − f(x)")
    style.legend(ax, entries)
    return ax


def _freeze_x_limits(ax: Axes) -> tuple[float, float]:
    """Return the limits of the x axis, and keep what is drawn later from widening them."""
    return ax.set_xlim(ax.get_xlim())


def _draw_rows(ax: Axes, points: Array, best: Optimum, problem: Posed) -> list[style.Entry]:
    """Draw the rows at `points`, (n, 2), by their side of the tube. Ring the support vectors."""
    y = problem.data.y[problem.rows]
    f = best.predict(problem.data.X[problem.rows])
    is_outside = slacks_of(best)[problem.rows] > 0
    sides = np.full(len(y), _SIDES.index("in or on the tube"))
    sides[is_outside] = _SIDES.index("below the tube")
    sides[is_outside & (y > f)] = _SIDES.index("above the tube")
    entries = style.draw_rows(ax, points, sides, _SIDES)
    alpha = best.alpha[problem.rows].sum(axis=1)
    return [*entries, style.draw_rings(ax, points, alpha, "α > 0, sized by α")]


def _draw_tube(ax: Axes, across: Array, f: Array, best: Optimum, text: str) -> list[style.Entry]:
    """Draw the line through `across` and `f`, both (m,), named `text`, and the band ±ε about it."""
    epsilon = half_width(best)
    shade: dict[str, Any] = {"color": style.colour(0), "alpha": 0.13, "linewidth": 0, "zorder": 0}
    ax.fill_between(across, f - epsilon, f + epsilon, **shade)
    (middle,) = ax.plot(across, f, gid="f", **style.BOUNDARY)
    edges = ax.plot(across, f[:, None] + [-epsilon, epsilon], gid="tube", **style.MARGIN)
    return [(middle, text), (edges[0], f"tube, ε = {number(epsilon, digits=3)}")]


def _draw_level_lines(ax: Axes, best: Optimum) -> Array:
    """Draw an f of two features as shades of grey between level lines. Return their levels."""
    grid, points = grid_over(ax, best, features=2)
    f = Surface.of(best).scores(points).reshape(grid[0].shape)
    ax.contourf(*grid, f, cmap="Greys", alpha=0.25, zorder=0)
    lines = ax.contour(*grid, f, colors=style.INK, linewidths=0.7, linestyles="solid")
    lines.set_gid("level")
    ax.clabel(lines, fontsize="small")
    return np.asarray(lines.levels)
