"""Figures and lines as SVG."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from markupsafe import Markup

from qpsvm.arithmetic.numbers import Array
from qpsvm.rendering.figure import Figure
from qpsvm.rendering.pages import render

_PAPER_SIDE = 320
"""The side of a figure's paper, in SVG units. The `viewBox` of figure.svg is made to fit it."""


def svg(figure: Figure) -> Markup:
    """Return a figure as an `<svg>` element."""
    element = render(
        "figure.svg",
        figure=figure,
        side=_PAPER_SIDE,
        across=_across,
        up=_up,
        vertices=_vertices_on_paper,
    )
    return Markup(element)


def path_data(lines: Iterable[Array]) -> str:
    """Return the attribute `d` of a `<path>` that draws lines, each (vertices, 2) in SVG units."""
    return " ".join(f"M{_vertices(line)}" for line in lines)


def _vertices(line: Array) -> str:
    template = " ".join(["%.1f,%.1f"] * len(line))  # one call formats them twice as quickly
    return template % tuple(line.ravel().tolist())


def _vertices_on_paper(places: Array) -> str:
    """Write a curve's places, (vertices, 2) in shares of the paper's side, in SVG units."""
    return _vertices(np.array([(_across(x), _up(y)) for x, y in places]))


def _across(share: float) -> float:
    """Return the SVG x of a place that is this share of the paper's side from the left."""
    return round(float(share) * _PAPER_SIDE, 1)


def _up(share: float) -> float:
    """Return the SVG y, which counts from the top, of a place this share above the bottom."""
    return _across(1 - share)
