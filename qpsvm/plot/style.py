"""What all the pictures share: colours that always come with a shape, and text that stays text."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from qpsvm.arithmetic.numbers import Array
from qpsvm.errors import InputError
from qpsvm.plot import settings
from qpsvm.rendering.text import short_label

Entry: TypeAlias = tuple[Artist, str]
"""One line of a legend: the symbol, and its text."""

INK = "#222222"
"""The colour of every line that belongs to no class."""
BOUNDARY: dict[str, Any] = {"color": INK, "linewidth": 1.4, "linestyle": "solid"}
"""The look of the line f = 0, or of a regression's f."""
MARGIN: dict[str, Any] = {"color": INK, "linewidth": 0.9, "linestyle": "dashed"}
"""The look of a margin, or of a tube's edge."""
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Without these, matplotlib reads what lies between two dollar signs as a formula."""

_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#666666")
"""Okabe and Ito's palette for colour-blind readers, and a grey.

There are 7 colours, 10 markers and 5 dashes, so a colour comes back with another shape.
"""
_MARKERS = "os^DvPX<>p"
_DASHES = ("solid", (0, (5, 2)), (0, (1, 1.2)), (0, (6, 1.5, 1, 1.5)), (0, (3, 1, 1, 1, 1, 1)))


def colour(place: int) -> str:
    """Return the colour of the class or the line with this number."""
    return _COLOURS[place % len(_COLOURS)]


def marker(place: int) -> str:
    """Return the marker of the class or the line with this number."""
    return _MARKERS[place % len(_MARKERS)]


def stroke(place: int) -> dict[str, Any]:
    """Return the colour and the dashes of the line with this number."""
    return {"color": colour(place), "linestyle": _DASHES[place % len(_DASHES)]}


def name(value: object) -> str:
    """Return a user's label or column name, short enough for a legend."""
    return short_label(value, settings.MAX_NAME_LENGTH)


def require(value: object, kinds: Any, wanted: str) -> None:
    """Raise InputError unless `value` is of one of the `kinds`, which `wanted` describes."""
    if not isinstance(value, kinds):
        raise InputError(f"This plot needs {wanted}, not {type(value).__name__}.")


def axes(ax: Axes | None) -> Axes:
    """Return the user's axes, or else those of a new figure."""
    if ax is not None:
        require(ax, Axes, "one matplotlib Axes as ax")
        return ax
    from matplotlib import pyplot  # only here, since it chooses a back end and keeps figures

    return pyplot.subplots(figsize=(7, 4.4), layout="compressed")[1]


def caption(ax: Axes, title: str, x: str, y: str) -> None:
    """Set the title, and the names of the two axes."""
    ax.set_title(title, fontsize="medium", **AS_TEXT)
    ax.set_xlabel(x, **AS_TEXT)
    ax.set_ylabel(y, **AS_TEXT)


def legend(ax: Axes, entries: Iterable[Entry]) -> None:
    """Put the legend beside the picture if the figure will make room for it, else inside."""
    handles, texts = zip(*entries, strict=True)
    beside = ax.figure.figure.get_layout_engine() is not None
    box = ax.legend(
        handles,
        ["…"] * len(handles),  # matplotlib would drop a text that starts with an underscore
        loc="upper left" if beside else "upper right",
        bbox_to_anchor=(1, 1),
        frameon=not beside,
        fontsize="small",
        labelspacing=0.7,
        ncols=math.ceil(len(handles) / settings.MAX_LEGEND_ROWS),
    )
    for shown, text in zip(box.get_texts(), texts, strict=True):
        shown.set(text=text, **AS_TEXT)


def draw_rows(ax: Axes, points: Array, labels: Array, names: list[str]) -> list[Entry]:
    """Draw each class's points in its own colour and shape.

    `points` is (n, 2). `labels`, (n,), has each point's class as an index into `names`.
    """
    entries: list[Entry] = []
    for place, text in enumerate(names):
        look: dict[str, Any] = {"color": colour(place), "marker": marker(place), "linewidths": 0}
        ax.scatter(
            points[labels == place, 0],
            points[labels == place, 1],
            s=_marker_area(len(points)),
            zorder=3,
            gid="rows",
            rasterized=len(points) > settings.MAX_VECTOR_MARKERS,
            **look,
        )
        entries.append((ax.scatter([], [], s=_marker_area(1), **look), text))
    return entries


def draw_rings(ax: Axes, points: Array, sizes: Array, text: str) -> Entry:
    """Ring those of the `points`, (n, 2), whose `sizes`, (n,), are above 0.

    A ring's area is a fixed least area, plus an amount in proportion to its size.
    """
    ringed = sizes > 0
    marker_area = _marker_area(len(points))
    look: dict[str, Any] = {"facecolors": "none", "edgecolors": INK}
    ax.scatter(
        points[ringed, 0],
        points[ringed, 1],
        s=marker_area * (2.5 + 6 * sizes[ringed] / sizes.max()),
        linewidths=math.sqrt(marker_area) / 7,
        alpha=np.clip(math.sqrt(settings.UNCROWDED_POINTS / max(ringed.sum(), 1)), 0.4, 1),
        zorder=2,
        gid="rings",
        rasterized=ringed.sum() > settings.MAX_VECTOR_MARKERS,
        **look,
    )
    return ax.scatter([], [], s=90, linewidths=0.8, **look), text


def _marker_area(count: int) -> float:
    """Return a marker's area in square points, in a picture of `count` markers."""
    return float(np.clip(30 * math.sqrt(settings.UNCROWDED_POINTS / count), 3, 30))
