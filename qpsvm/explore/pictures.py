"""The plots on an explanation's page."""

from __future__ import annotations

import base64
import io
from collections.abc import Callable
from typing import Any, NamedTuple

from qpsvm.results.optimum import Optimum
from qpsvm.results.reduction import Reduction
from qpsvm.results.witness import Witness

_DESCRIPTIONS = {
    "classes": ("The boundary, margins and support vectors", "The distribution of the margins"),
    "targets": ("The fit, its tube and the support vectors", "The residuals against the tube"),
    "nothing": ("The region, outliers and support vectors", "The distribution of the margins"),
}
"""For each task of a formulation, what `plot.boundary` and `plot.margins` show.

A task is named for what the rows are labelled with, so "nothing" is that of a one-class problem.
"""


class Picture(NamedTuple):
    description: str
    png_in_base64: str


def pictures_of(answer: Optimum | Reduction | Witness) -> list[Picture]:
    """Draw every plot that suits an answer. Raise ModuleNotFoundError without matplotlib."""
    from qpsvm import plot  # before matplotlib itself, as this error says how to install it

    if isinstance(answer, Witness):
        if answer.at_fault:  # a side constraint takes part, so the hulls need not meet
            return []
        return [Picture("Where the classes' hulls meet", _png(plot.hulls, answer))]

    of_boundary, of_margins = _DESCRIPTIONS[answer.formulation.task]
    best = next(iter(answer.parts.values())) if isinstance(answer, Reduction) else answer
    problem = best.evidence.solved()[0]
    pictures = []
    if problem.gram is None and problem.X.shape[1] <= 2:
        pictures.append(Picture(of_boundary, _png(plot.boundary, answer)))
    pictures.append(Picture(of_margins, _png(plot.margins, answer)))
    return pictures


def _png(draw: Callable[..., Any], answer: object) -> str:
    """Return what a function of `qpsvm.plot` draws, as a PNG file in base 64."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.4), layout="constrained")
    draw(answer, ax=figure.subplots())
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150, bbox_inches="tight", metadata={"Software": None})
    return base64.b64encode(image.getvalue()).decode()
