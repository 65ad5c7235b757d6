"""What can be taken away: the rows, their answer key, and a script that solves them again."""

from __future__ import annotations

import contextlib
import pprint
from collections.abc import Mapping
from typing import Any

from qpsvm.errors import InputError
from qpsvm.keys.writing import key_record
from qpsvm.live.solved import Solved
from qpsvm.live.state import State
from qpsvm.problem.kernels import Function
from qpsvm.rendering.records import to_json
from qpsvm.rendering.spreadsheets import csv_text, without_formula
from qpsvm.results.witness import Witness
from qpsvm.storage.seals import sealed_json

_LINE_WIDTH = 36
"""The characters in a line of the script's data, which then fits the panel."""


def rows_csv(state: State) -> str:
    """Return the rows with a header. Their labels or targets, if any, are the last column."""
    state = _as_in_file(state)
    header = [*state.axes[: state.features]]
    rows = state.X.tolist()
    if state.y is not None:
        header.append(_label_column(state))
        rows = [[*row, label] for row, label in zip(rows, state.y.tolist(), strict=True)]
    return csv_text([header, *rows])


def key(state: State, functions: Mapping[str, Any]) -> str:
    """Return the answer key, which `qpsvm verify` holds against `rows_csv`."""
    state = _as_in_file(state)
    solved = Solved.of(state, functions).in_detail()
    if solved.answer is None:
        raise InputError(f"There is no key without a proved answer. {solved.obstacle}")
    selection: dict[str, Any] = {"keep": [*state.axes[: state.features]]}  # even one named as an id
    selection |= {"no_label": True} if state.y is None else {"label": _label_column(state)}
    return sealed_json(to_json(key_record(solved.answer, selection)) + "\n").decode()


def _as_in_file(state: State) -> State:
    """Return the state with the labels and the column names that its CSV file has.

    Text that a spreadsheet would run as a formula gets an apostrophe. Labels such as "-1" and "+1"
    are numbers to a spreadsheet, and become numbers instead.
    """
    labels = [*map(_as_cell, state.classes)]
    with contextlib.suppress(ValueError):
        numbers = [int(str(label)) for label in state.classes]
        labels = numbers if len(set(numbers)) == len(numbers) else labels
    if len(set(labels)) < len(labels):
        raise InputError("Two labels differ only in white space, so a CSV file would merge them.")
    form = state.form
    if isinstance(form.class_weight, tuple):
        renamed = dict(zip(state.classes, labels, strict=True))
        weights = tuple((renamed.get(label, label), value) for label, value in form.class_weight)
        form = form.model_copy(update={"class_weight": weights})
    axes = tuple(map(_as_cell, state.axes))
    return state.model_copy(update={"classes": tuple(labels), "axes": axes, "form": form})


def _as_cell(name: Any) -> Any:
    """Escape a formula, and reduce white space as qpsvm does when it reads a file."""
    return without_formula(" ".join(name.split())) if isinstance(name, str) else name


def script(solved: Solved) -> str:
    """Return Python that solves and draws the same problem. Labels appear only as literals."""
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


def _label_column(state: State) -> str:
    """Return a heading that no feature has."""
    usual = "label" if state.form.convention.loss.task == "classes" else "target"
    return next(name for name in (usual, "y", "class") if name not in state.axes[: state.features])


def _assignment(name: str, value: Any) -> str:
    written = pprint.pformat(value, width=_LINE_WIDTH, compact=True)
    return f"{name} = " + written.replace("\n", "\n" + " " * len(f"{name} = "))


def _option(name: str, value: Any) -> str:
    """Write one keyword of `formulation`. The user's own function is left to be defined."""
    if name == "subject_to" or isinstance(value, Function):
        return f"{name}=your_{name}"
    return f"{name}={'qpsvm.' if name == 'kernel' else ''}{value!r}"
