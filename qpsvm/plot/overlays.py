"""What `boundary` adds on request: another solver's answer, the slacks and the rows' numbers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from qpsvm.arithmetic.numbers import Array
from qpsvm.geometry.candidates import surface_of
from qpsvm.geometry.slacks import slack_segments
from qpsvm.geometry.surface import parts_of
from qpsvm.plot import style
from qpsvm.plot.plane import window_of
from qpsvm.results.optimum import Optimum
from qpsvm.results.reduction import Reduction
from qpsvm.solving.limits import Clock

_CANDIDATE: dict[str, Any] = {"color": "#D55E00", "linewidth": 1.8, "linestyle": "dashdot"}
_SLACK: dict[str, Any] = {"color": "#666666", "linewidth": 1.6}


@dataclass(frozen=True)
class Overlays:
    """The options of `boundary`."""

    candidate: Any
    slacks: bool
    numbers: bool

    @property
    def wanted(self) -> list[str]:
        """The names of the options that were given."""
        given = vars(self) | {"candidate": self.candidate is not None}
        return [name for name, is_given in given.items() if is_given]

    def draw(
        self,
        ax: Axes,
        optimum: Optimum | Reduction,
        rows: Array,
        points: Array,
        levels: Array | None = None,
    ) -> list[style.Entry]:
        """Draw over a picture that has the data's `rows`, (n,), at `points`, (n, 2).

        A regression of two features gives the `levels` at which its own f is drawn. Return the
        entries to add to the legend.
        """
        entries = []
        if self.slacks:
            entries.append(_draw_slacks(ax, optimum, rows, points))
        if self.numbers:
            for row, point in zip(rows, points, strict=True):
                beside: dict[str, Any] = {"xytext": (7, 6), "textcoords": "offset points"}
                ax.annotate(str(row), point, fontsize="small", gid="number", **beside)
        if self.candidate is not None:
            entries.append(_draw_candidate(ax, optimum, self.candidate, levels))
        return entries


def _draw_slacks(ax: Axes, optimum: Optimum | Reduction, rows: Array, points: Array) -> style.Entry:
    parts = parts_of(optimum)
    places = np.zeros((len(parts[0].slack), 2))
    places[rows] = points
    window = window_of(ax, parts[0])
    segments = np.vstack([slack_segments(best, places, window).ends for best in parts])
    return _draw_lines(ax, list(segments), _SLACK, "slack"), "slack"


def _draw_candidate(
    ax: Axes, optimum: Optimum | Reduction, candidate: Any, levels: Array | None
) -> style.Entry:
    surface = surface_of(candidate, optimum, Clock())
    if surface is None:
        return Line2D([], [], linestyle="none"), "candidate: no solution"
    best = parts_of(optimum)[0]
    window = window_of(ax, best)
    if levels is None:
        lines = window.lines(surface.heights(window.points, best.evidence.classifier.width), 0)
    else:
        lines = window.lines(surface.scores(window.points), *levels)
    text = "candidate" if lines else "candidate: no line in view"
    return _draw_lines(ax, lines, _CANDIDATE, "candidate"), text


def _draw_lines(ax: Axes, lines: list[Array], look: dict[str, Any], name: str) -> Line2D:
    """Draw lines, each (vertices, 2), within the present limits. Return their legend's symbol."""
    ax.add_collection(LineCollection(lines, gid=name, zorder=2.5, **look), autolim=False)
    return Line2D([], [], **look)
