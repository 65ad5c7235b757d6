"""The symbols and words in which a posed problem's numbers are explained."""

from __future__ import annotations

from dataclasses import dataclass, replace

from qpsvm.arithmetic.numbers import Array
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.posing import Posed
from qpsvm.rendering.text import label


@dataclass(frozen=True)
class Intercept:
    """How to write b, ρ or ε. A joint multiclass problem's b has an entry for each class.

    A free intercept gives the dual the equality Σ α e = q. Here e is the intercept's coefficient
    in each constraint, and q is its coefficient in the objective.
    """

    name: str
    places: int | slice
    """Where the problem's intercepts v hold it."""
    combination: str
    """Its Σ α e, the left side of its equality in the dual."""
    price: str = "0"
    """Its q, the right side of that equality. Only a free variable may have one that is not 0."""
    origin: str = "the free bias"
    """The words for why the dual has that equality."""
    attribute: str = "b"
    """Its name in a result."""


@dataclass(frozen=True)
class Notation:
    """How to write one problem's constraints. The defaults are those of a binary classifier.

    A constraint is written as `margin` ≥ `h` − `slack`, and its multiplier as `alpha`. For a
    regression that is ε ≥ ±residual − ξ.
    """

    legend: str
    """What the signs or the indices stand for."""
    intercepts: list[Intercept]
    """In the order of v."""
    combination: str
    """The dual's sum for w without its last factor x or φ(x), as Σ αᵢ yᵢ is for Σ αᵢ yᵢ xᵢ."""
    alpha: str = "αᵢ"
    margin: str = "marginᵢ"
    h: str = "1"
    slack: str = "ξᵢ"
    group_sum: str = "αᵢ"
    """The sum of the multipliers that share a slack."""
    rivals: Array | None = None
    """The class against which each constraint holds, (examples, rivals), if there is a choice."""
    marks: tuple[str, ...] = ("",)
    """Without rivals, a suffix for the α and the ξ of each of a row's constraints, as in α*."""
    edges: tuple[str, ...] = ("the margin",)
    """Where a row lies if one of those constraints is just met."""
    roles: tuple[str, str, str] = ("outside", "on", "inside")
    """The words for a row that clears its constraints, that is on one, and that has slack."""
    errors: str = "margin errors"
    """What the rows with slack are called."""
    measure: str = "margin"
    """The name of the number that says where a row lies."""


_RHO = Intercept("ρ", -1, "Σ αᵢ", "ν", "the choice of ρ", "rho")
_VARIABLES = {
    Loss.NU_HINGE: _RHO,
    Loss.ONE_CLASS: replace(_RHO, price="1"),
    Loss.NU_TUBE: Intercept("ε", -1, "Σ (αᵢ + αᵢ*)", "Cνn", "the choice of ε", "epsilon"),
}
"""The ρ or ε of each loss that chooses one. It is the last intercept, so its place in v is −1."""


def notation(problem: Posed) -> Notation:
    """Return the notation of a problem, with just the intercepts that it has."""
    form = problem.form
    loss = form.convention.loss
    if loss.joint:
        written = _of_rivals(problem)
    elif form.task == "classes":
        written = _of_two_classes(problem)
    elif form.task == "targets":
        written = _TUBE
    else:
        written = _ONE_CLASS
    intercepts = [] if form.bias == "none" else written.intercepts
    if loss in _VARIABLES:
        intercepts = [*intercepts, replace(_VARIABLES[loss], places=len(intercepts))]
    return replace(written, intercepts=intercepts)


def _of_two_classes(problem: Posed) -> Notation:
    minus, plus = ("the rest" if s is None else f"class {label(s)}" for s in problem.binary_classes)
    bias = Intercept("b", 0, "Σ αᵢ yᵢ")
    return Notation(
        legend=f"y is +1 for {plus} and -1 for {minus}.",
        intercepts=[bias],
        combination=bias.combination,
        h="1" if problem.form.nu is None else "ρ",
    )


def _of_rivals(problem: Posed) -> Notation:
    layout = problem.layout
    named = ", ".join(f"{k} is {label(name)}" for k, name in enumerate(problem.classes.tolist()))
    bias = Intercept("b", slice(layout.outputs), "Σ αᵢₖ (e_yᵢ − eₖ)")
    return Notation(
        legend=f"A multiplier's indices are its row and its rival class: {named}.",
        intercepts=[bias],
        combination=bias.combination,
        alpha="αᵢₖ",
        margin="marginᵢₖ",
        slack="ξᵢ" if layout.shared_slack else "ξᵢₖ",
        group_sum="Σₖ αᵢₖ" if layout.shared_slack else "αᵢₖ",
        rivals=problem.rivals,
    )


_TUBE = Notation(
    legend="α and ξ belong to the upper edge of the tube, and α* and ξ* to the lower.",
    intercepts=[Intercept("b", 0, "Σ (αᵢ − αᵢ*)")],
    combination="Σ (αᵢ − αᵢ*)",
    alpha="αᵢ⁽*⁾",
    margin="ε",
    h="±residualᵢ",
    slack="ξᵢ⁽*⁾",
    group_sum="αᵢ⁽*⁾",
    marks=("", "*"),
    edges=("the upper edge", "the lower edge"),
    roles=("inside", "on", "outside"),
    errors="rows outside the tube",
    measure="residual",
)
_ONE_CLASS = Notation(
    legend="The boundary is w·x = ρ.",
    intercepts=[],
    combination="Σ αᵢ",
    margin="w·xᵢ",
    h="ρ",
    edges=("the boundary",),
    roles=("inside", "on", "outlier"),
    errors="outliers",
)
