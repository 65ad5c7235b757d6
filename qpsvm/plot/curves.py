"""Quantities against a parameter: the losses, the regularisation path, and a run's progress."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from qpsvm.plot import style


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
