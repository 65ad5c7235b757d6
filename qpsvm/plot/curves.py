"""Plain curves: the losses, and the progress of an iterative method."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array
from qpsvm.data.arrays import as_numbers
from qpsvm.errors import InputError
from qpsvm.plot import style
from qpsvm.plot.plane import title
from qpsvm.results.optimum import Optimum

_HISTORY_ERROR = 1e-6
"""A solver's own sum, perhaps in single precision, may fall this far below the true objective."""


def losses(*, ax: Axes | None = None) -> Axes:
    """Draw the 0-1 loss and its convex upper bounds, the hinge and the logistic loss.

    The logistic loss is in bits: with the natural logarithm it would be no upper bound.
    """
    ax, margin = style.axes(ax), np.linspace(-2, 3, 251)
    lines = {
        "0-1": ax.plot([-2, 0, 0, 3], [1, 1, 0, 0], color=style.INK),
        "hinge": ax.plot(margin, np.maximum(0, 1 - margin), **style.stroke(1), linewidth=2),
        "logistic, in bits": ax.plot(
            margin, np.log2(1 + np.exp(-margin)), **style.stroke(2), linewidth=2
        ),
    }
    style.caption(ax, "The 0-1 loss and two convex surrogates", "margin y f(x)", "loss")
    style.legend(ax, [(line, text) for text, (line,) in lines.items()])
    return ax


def convergence(runs: Any, best: Optimum, *, ax: Axes | None = None) -> Axes:
    """Draw how far each pass of a run is from the optimum `best`, on logarithmic axes.

    `runs` is a `subgradient.Run`, any solver's objective at the start and after each pass, or a
    mapping from names to either. The gap is (objective − lower) / lower, for the proved lower
    bound, so the true gap is no larger. The bold line is the least so far.
    """
    style.require(best, Optimum, "an Optimum from qpsvm.solve, after the runs")
    named = runs if isinstance(runs, Mapping) else {getattr(runs, "method", "the run"): runs}
    if not named:
        raise InputError("There is no run to draw. Give at least one.")
    gaps = {key: _gaps(getattr(run, "history", run), best, key) for key, run in named.items()}
    ax, entries = style.axes(ax), []
    ax.set_xscale("symlog", linthresh=1, linscale=0.3)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set_yscale("log")
    for place, (key, gap) in enumerate(gaps.items()):
        ax.plot(gap, color=style.colour(place), linewidth=0.6, alpha=0.35, gid="gap")
        least = np.minimum.accumulate(gap)
        (line,) = ax.plot(least, linewidth=2, zorder=3, gid="least", **style.stroke(place))
        entries.append((line, style.name(key)))
    ax.set_xlim(left=0)
    heading = title(best.formulation, "each pass (thin) and the best so far (bold)")
    style.caption(ax, heading, "passes over the data", "certified gap")
    style.legend(ax, entries)
    return ax


def _gaps(history: Any, best: Optimum, key: object) -> Array:
    values = as_numbers(history, f"The history of {key}").floats
    if values.ndim != 1 or len(values) < 2:
        raise InputError(
            f"The history of {key} has shape {values.shape}. Give the objective at the start "
            "and after each pass, and several runs as a mapping from their names."
        )
    if values.min() < best.lower * (1 - _HISTORY_ERROR):
        raise InputError(
            f"The history of {key} falls to {values.min():.9g}, below the proved bound "
            f"{best.lower:.9g}, so it is not the objective of {best.formulation} on this data."
        )
    # Nothing can be shown to be closer than the bounds are to each other.
    return np.asarray(np.maximum(values / best.lower - 1, max(best.gap, FLOATS.epsilon)))
