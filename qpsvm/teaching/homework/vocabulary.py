"""The quantities that a task's `args` and `returns` may name, which depend on its formulation."""

from __future__ import annotations

from typing import NamedTuple

from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.symbols import kernel_numbers, parameters, shapes

WEIGHTS = ("w", "wb", "bw")
"""w alone, or one array that holds b after w or before it."""
SUPPORT = ("support", "support_vectors")
"""The support as the numbers of its rows, or as the rows themselves."""
ONE_ROW = ("x", "label", "i")
"""One row of X, its entry of y, and its number."""
NU_VARIABLES = ("rho", "epsilon")
"""The margin and the tube, which a formulation with ν leaves to the solver."""
_SYNONYMS = {"W": "w", "decision_function": "predict"}


class Quantities(NamedTuple):
    """What one kind of function may take and return."""

    inputs: list[str]
    outputs: list[str] | None
    """None allows any names. Such values have no layout, and are compared as they come."""
    default_args: list[str]


def data_quantities(form: Formulation) -> list[str]:
    """Return the names under which the data are passed. A one-class problem has no y."""
    return ["X"] if form.task == "nothing" else ["X", "y"]


def weight_quantities(form: Formulation) -> list[str]:
    """Return the names under which this formulation's w and b can be passed or returned."""
    symbols = shapes(form)
    if "w" in symbols and "b" in symbols:
        return [*WEIGHTS, "b"]
    return [name for name in ("w", "b") if name in symbols]


def kernel_quantities(form: Formulation) -> list[str]:
    """Return the names under which the numbers of this formulation's kernel can be passed."""
    names = list(kernel_numbers(form.kernel))
    return [*names, "sigma"] if "sigma2" in names else names


def solver_quantities(form: Formulation) -> Quantities:
    """Return what a function that finds the optimum may take and return."""
    symbols = shapes(form)
    usual = [*data_quantities(form), *parameters(form)]
    starts = [f"{name}0" for name in ("w", "b") if name in symbols]
    variables = [name for name in (*NU_VARIABLES, "alpha", "beta") if name in symbols]
    if form.task == "targets":
        variables.append("alpha_star")
    return Quantities(
        inputs=[*usual, "K", "kernel", *kernel_quantities(form), *starts],
        outputs=[*weight_quantities(form), *variables, *SUPPORT, "predict"],
        default_args=usual,
    )


def quantities_in(entries: list[str]) -> list[str]:
    """Return the quantity that each entry of `args` or `returns` stands for."""
    return [_SYNONYMS.get(name, name) for name in as_written(entries)]


def as_written(entries: list[str]) -> list[str]:
    """Return each entry without any "name=", and with no synonym replaced."""
    return [entry.rpartition("=")[2].strip() for entry in entries]
