"""Python that solves and draws the problem in view."""

from __future__ import annotations

import pprint
from typing import Any

from qpsvm.live.solved import Solved
from qpsvm.problem.kernels import Function
from qpsvm.results.witness import Witness

_LINE_WIDTH = 36
"""The characters in a line of the script's data, which then fits the panel."""


def script(solved: Solved) -> str:
    """Return Python that solves and draws the same problem.

    A class's label may be any text, so it is written only as a literal, which cannot run as code.
    """
    state = solved.state
    lines = ["import matplotlib.pyplot as plt", "import qpsvm", "from qpsvm import plot", ""]
    lines.append(_assignment("X", state.X.tolist()))
    lines.append(_assignment("y", None if state.y is None else state.y.tolist()))
    if solved.answer is None:
        return "\n".join([*lines, ""])

    form = solved.answer.formulation
    arguments = [repr(form.name), *(_option(*option) for option in form.options.items())]
    lines += [f"form = qpsvm.formulation({', '.join(arguments)})", ""]
    if "Fraction(" in "".join(arguments):
        lines.insert(0, "from fractions import Fraction\n")
    if isinstance(solved.answer, Witness):
        lines += [
            "try:",
            "    qpsvm.solve(X, y, form)",
            "except qpsvm.NotSeparableError as error:",
            "    print(error.witness)",
        ]
        if not solved.answer.at_fault:
            lines += ["    plot.hulls(error.witness)", "    plt.show()"]
        return "\n".join([*lines, ""])

    exact = ", exact=True" if solved.best.exact else ""
    lines += [f"best = qpsvm.solve(X, y, form{exact})", "print(best)"]
    lines += ["plot.boundary(best, slacks=True, numbers=True)", "plt.show()"]
    return "\n".join([*lines, ""])


def _assignment(name: str, value: Any) -> str:
    written = pprint.pformat(value, width=_LINE_WIDTH, compact=True)
    return f"{name} = " + written.replace("\n", "\n" + " " * len(f"{name} = "))


def _option(name: str, value: Any) -> str:
    """Write one keyword of `formulation`. The user's own function is left to be defined."""
    if name == "subject_to" or isinstance(value, Function):
        return f"{name}=your_{name}"
    return f"{name}={'qpsvm.' if name == 'kernel' else ''}{value!r}"
