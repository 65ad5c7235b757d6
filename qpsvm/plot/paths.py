"""The optimum along the regularisation path."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from qpsvm.arithmetic.numbers import Array
from qpsvm.errors import InputError, unknown_name
from qpsvm.formulations.posing import Posed
from qpsvm.plot import settings, style
from qpsvm.plot.plane import class_names, feature_names, require_rows, title
from qpsvm.solving.path.curve import Curve


def path(curve: Curve, of: Literal["alpha", "w"] = "alpha", *, ax: Axes | None = None) -> Axes:
    """Draw each row's α, or each entry of w, against C or lam. Ticks mark the breakpoints.

    α is divided by C, so that a row of weight 1 inside the margin stays at 1. Where α is not
    unique, this is one optimal choice.

    Notes
    -----
    With lam, α is drawn as it is. A grey band marks the range in which the optimum is the hard
    margin's. The seven entries of w that grow largest are named. A kernel has no w to draw.
    """
    style.require(curve, Curve, "the result of qpsvm.path")
    if of not in ("alpha", "w"):
        raise unknown_name("quantity", of, ["alpha", "w"])
    if of == "w" and curve.w is None:
        raise InputError('With a kernel there is no w to draw. Draw "alpha".')
    start = curve.knots[0]
    end = curve.knots[-1]
    at_start: dict[str, Any] = {curve.parameter: start}
    problem = require_rows(curve.at(**at_start).evidence.problem)
    samples = np.union1d(curve.knots, np.geomspace(start, end, settings.PATH_SAMPLES))

    ax = style.axes(ax)
    ax.set(xscale="log", xlim=(start, end))
    if of == "w":
        entries = _draw_w(ax, curve, problem, samples)
        quantity = "w"
    else:
        entries = _draw_alpha(ax, curve, problem, samples)
        quantity = "α / C" if curve.parameter == "C" else "α"
    if len(curve.breakpoints) > 0:
        entries.append(_draw_breakpoints(ax, curve.breakpoints))
    if curve.hard_margin_at is not None:
        weakest_penalty = end if curve.parameter == "C" else start
        band = ax.axvspan(np.clip(curve.hard_margin_at, start, end), weakest_penalty, color="0.9")
        band.set(zorder=0, gid="hard margin")
        entries.append((band, "the hard margin"))
    heading = title(curve.formulation.described(without=curve.parameter))
    style.caption(ax, heading, curve.parameter, quantity)
    style.legend(ax, entries)
    return ax


def _draw_breakpoints(ax: Axes, breakpoints: Array) -> style.Entry:
    """Draw a tick on the lower edge of the axes for each value in `breakpoints`, (k,)."""
    look: dict[str, Any] = {"color": style.INK, "transform": ax.get_xaxis_transform()}
    heights = np.zeros(len(breakpoints))
    (ticks,) = ax.plot(breakpoints, heights, "|", markersize=12, gid="breakpoints", **look)
    return ticks, "breakpoint"


def _draw_alpha(ax: Axes, curve: Curve, problem: Posed, samples: Array) -> list[style.Entry]:
    """Draw each α that is ever above 0, at the values `samples`, (m,), of C or lam."""
    entries: list[style.Entry] = []
    for place, name in enumerate(class_names(problem.binary_classes)):
        of_class = curve.alpha[:, problem.rows[problem.labels == place]]
        if not of_class.any():  # with no bias, a class need have no support vector
            continue
        values = _interpolate(samples, curve.knots, of_class[:, of_class.any(axis=0)])
        if curve.parameter == "C":
            values /= samples[:, None]
        opacity = np.clip(settings.MAX_OPAQUE_LINES / values.shape[1], 0.35, 1)
        ax.plot(samples, values, linewidth=1.1, alpha=opacity, gid="alpha", **style.stroke(place))
        (legend_line,) = ax.plot([], [], **style.stroke(place))
        entries.append((legend_line, name))
    return entries


def _draw_w(ax: Axes, curve: Curve, problem: Posed, samples: Array) -> list[style.Entry]:
    """Draw w at the values `samples`, (m,). The largest entries are named, and the rest grey."""
    w = np.asarray(curve.w)
    if curve.parameter == "C":
        values = _interpolate(samples, curve.knots, w)
    else:  # w is linear in 1/lam, and the minus sign keeps the knots in ascending order
        values = _interpolate(-1 / samples, -1 / curve.knots, w)
    largest_first = np.argsort(-abs(w).max(axis=0), kind="stable")
    named, others = np.split(largest_first, [settings.MAX_NAMED_FEATURES])
    names = feature_names(problem)
    entries: list[style.Entry] = []
    for place, column in enumerate(np.sort(named)):
        (line,) = ax.plot(samples, values[:, column], gid="w", **style.stroke(place))
        entries.append((line, names[column]))
    if len(others) > 0:
        lines = ax.plot(samples, values[:, others], color="0.75", linewidth=0.7, zorder=1)
        entries.append((lines[0], f"{len(others):,} more"))
    return entries


def _interpolate(samples: Array, knots: Array, values: Array) -> Array:
    """Interpolate `values`, (K, k), linearly from `knots`, (K,), to `samples`, (m,)."""
    return np.column_stack([np.interp(samples, knots, column) for column in values.T])
