"""Pictures of answers. Each function draws on `ax`, or on a new figure, and returns the axes."""

import importlib.util

if importlib.util.find_spec("matplotlib") is None:
    raise ModuleNotFoundError(
        "Plots need matplotlib, which is qpsvm's optional `plot` extra: pip install matplotlib",
        name="matplotlib",
    )

from qpsvm.plot.answers import boundary, margins
from qpsvm.plot.curves import convergence, losses
from qpsvm.plot.paths import path
from qpsvm.plot.validation import tuning
from qpsvm.plot.witnesses import hulls

__all__ = ["boundary", "convergence", "hulls", "losses", "margins", "path", "tuning"]
