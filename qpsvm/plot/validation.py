"""Held-out errors against the options that were tuned."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from qpsvm.arithmetic.numbers import Array
from qpsvm.errors import InputError
from qpsvm.plot import style
from qpsvm.rendering.text import counted, number
from qpsvm.tuning.result import Tuning, option_text


def tuning(found: Tuning | Any, *, ax: Axes | None = None) -> Axes:
    """Draw what `qpsvm.tune` found, or the table of `Curve.errors`.

    If one option varies, this is a curve of the upper bound, with a band down to the lower bound.
    If more do, it is a heat map with C or lam along the bottom. The best setting is marked.
    """
    if {"mistakes", "uncertain"} <= set(getattr(found, "columns", ())):
        return _draw_steps(style.axes(ax), found)
    style.require(found, Tuning, "the result of qpsvm.tune, or of a curve's errors")
    if found.best is None:
        raise InputError("Every formulation failed, so there is nothing to draw. See failures.")
    options = found.options
    strengths = [name for name in options if name in found.best.strength]
    across = strengths[0] if strengths else list(options)[-1]
    values = options.pop(across)
    quantity = "mean squared error" if found.best.task == "targets" else "held-out mistakes"

    ax = style.axes(ax)
    if options:
        settings = [", ".join(map(option_text, row)) for row in zip(*options.values(), strict=True)]
        _draw_heat_map(ax, found, values, settings, quantity)
    else:
        _draw_curve(ax, found, values)
    heading = f"{counted(found.rows, 'row')} in {counted(found.fold_errors.shape[1], 'fold')}"
    style.caption(ax, heading, across, ", ".join(options) or quantity)
    return ax


def _draw_curve(ax: Axes, found: Tuning, values: list[Any]) -> None:
    """Draw the errors against one option, which has these `values`."""
    if all(isinstance(value, str) or value is None for value in values) or None in values:
        x = np.arange(len(values), dtype=float)
        ax.set_xticks(x, map(option_text, values), **style.AS_TEXT)
    else:
        x = np.array(values, dtype=float)
        ax.set_xscale("log" if 0 < 10 * x.min() <= x.max() else "linear")
    order = np.argsort(x)
    least, most = found.errors[order].T
    (line,) = ax.plot(x[order], most, marker="o", gid="most", **style.stroke(0))
    entries: list[style.Entry] = [(line, "the most of any optimum")]
    if (least < most).any():
        band = ax.fill_between(x[order], least, most, color=style.colour(0), alpha=0.2, gid="least")
        entries.append((band, "down to the least"))
    place = found.best_place
    look: dict[str, Any] = {"facecolors": "none", "edgecolors": style.INK, "s": 180}
    entries.append((ax.scatter(x[place], found.errors[place, 1], gid="best", **look), "best"))
    ax.yaxis.set_major_locator(MaxNLocator(integer=found.forms[0].task == "classes"))
    style.legend(ax, entries)


def _draw_heat_map(
    ax: Axes, found: Tuning, values: list[Any], settings: list[str], quantity: str
) -> None:
    """Draw a cell for each formulation, in the column of its value and the row of its setting."""
    columns = list(dict.fromkeys(values))
    if not any(isinstance(value, str) or value is None for value in columns):
        columns.sort()
    rows = list(dict.fromkeys(settings))
    places = [(rows.index(row), columns.index(x)) for row, x in zip(settings, values, strict=True)]
    most = np.full((len(rows), len(columns)), np.nan)
    most[*zip(*places, strict=True)] = found.errors[:, 1]

    image = ax.imshow(most, cmap="viridis_r", origin="lower", aspect="auto", gid="most")
    ax.figure.colorbar(image, ax=ax, label=f"{quantity}, at most")
    for (row, column), errors in zip(places, found.errors, strict=True):
        is_dark = errors[1] > np.nanmin(most) * 0.55 + np.nanmax(most) * 0.45
        look: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": "small"}
        ax.text(column, row, _cell_text(errors), color="white" if is_dark else style.INK, **look)
    row, column = places[found.best_place or 0]
    frame = Rectangle((column - 0.48, row - 0.48), 0.96, 0.96, fill=False, linewidth=2, gid="best")
    ax.add_patch(frame)
    ax.set_xticks(range(len(columns)), map(option_text, columns), **style.AS_TEXT)
    ax.set_yticks(range(len(rows)), rows, **style.AS_TEXT)


def _cell_text(errors: Array) -> str:
    least, most = errors
    if np.isnan(most):
        return "failed"
    digits = 12 if most.is_integer() else 3
    return "–".join(dict.fromkeys([number(least, digits), number(most, digits)]))


def _draw_steps(ax: Axes, table: Any) -> Axes:
    """Draw the mistakes along a path. A range that has no end is drawn a factor of 10 wide."""
    edges = np.append(table.iloc[:, 0], table.iloc[-1, 1])
    known = edges[(edges > 0) & (edges < math.inf)]
    if edges[0] == 0:
        edges[0] = known.min(initial=1) / 10
    if edges[-1] == math.inf:
        edges[-1] = known.max(initial=1) * 10
    steps = ax.stairs(table["mistakes"], edges, baseline=None, gid="mistakes", **style.stroke(0))
    entries: list[style.Entry] = [(steps, "mistakes")]
    if table["uncertain"].any():
        look = style.stroke(1)
        steps = ax.stairs(table["uncertain"], edges, baseline=None, gid="uncertain", **look)
        entries.append((steps, "not certain"))
    ax.set(xscale="log", xlim=(edges[0], edges[-1]))
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    style.caption(ax, "Along the path", table.columns[0].removesuffix("_min"), "validation rows")
    style.legend(ax, entries)
    return ax
