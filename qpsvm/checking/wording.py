"""The words of a verdict that depend on the task: margins for classes, and a tube for targets."""

from __future__ import annotations

from typing import NamedTuple

from qpsvm.formulations.formulation import Formulation

SYMBOLS = {"b": "b", "rho": "ρ", "epsilon": "ε"}


class Words(NamedTuple):
    """The phrases for one task. Each is shown here as it is for classes."""

    model: str
    """What an answer is: "classifier"."""
    measure: str
    """What a row's constraint bounds: "margin"."""
    short: str
    """Where the rows with slack are: "inside the margin"."""
    short_rule: str
    """The constraint that such a row breaks: "yᵢf(xᵢ) ≥ 1"."""
    clear: str
    """Where the rows with room to spare are: "beyond the margin"."""
    clear_rule: str
    """What a row with α > 0 must meet: "yᵢf(xᵢ) ≤ 1"."""
    edge: str
    """Where the rows are that give b or ρ: "on the margin, where yᵢf(xᵢ) = 1"."""
    equalities: str
    """The equalities of the dual: "Σ αᵢyᵢ = 0"."""


def words(form: Formulation) -> Words:
    """Return the phrases that suit the formulation's task."""
    equalities = []
    if form.task == "targets":  # a regression
        if form.bias == "free":
            # The multipliers have a column for each edge of the tube, so this says Σ αᵢ = Σ αᵢ*.
            equalities.append("equal sums in its two columns")
        if form.nu:
            equalities.append("Σ α ≤ Cνn")
        return Words(
            model="model",
            measure="residual",
            short="outside the tube",
            short_rule="|yᵢ − f(xᵢ)| ≤ ε",
            clear="inside the tube",
            clear_rule="|yᵢ − f(xᵢ)| ≥ ε",
            edge="on the edge of the tube, where |yᵢ − f(xᵢ)| = ε",
            equalities=" and ".join(equalities),
        )
    if form.task == "nothing":  # one-class, whose rows have no labels
        return Words(
            model="model",
            measure="score",
            short="among the outliers",
            short_rule="w·xᵢ ≥ ρ",
            clear="inside the boundary",
            clear_rule="w·xᵢ ≤ ρ",
            edge="on the boundary, where w·xᵢ = ρ",
            equalities="Σ αᵢ = 1",
        )
    if form.bias == "free":
        equalities.append("Σ αᵢyᵢ = 0")
    if form.nu:
        equalities.append("Σ αᵢ = ν")
    level = "ρ" if form.nu else "1"
    return Words(
        model="classifier",
        measure="margin",
        short="inside the margin",
        short_rule=f"yᵢf(xᵢ) ≥ {level}",
        clear="beyond the margin",
        clear_rule=f"yᵢf(xᵢ) ≤ {level}",
        edge=f"on the margin, where yᵢf(xᵢ) = {level}",
        equalities=" and ".join(equalities),
    )
