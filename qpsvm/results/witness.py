"""The proof that a hard margin has no solution."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array, fraction
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.data.labels import listed
from qpsvm.errors import QpsvmError
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.posing import Posed
from qpsvm.problem.kernels import Function, Precomputed
from qpsvm.rendering.text import Report, number, plural
from qpsvm.results.exact import fractions
from qpsvm.results.settings import MAX_WITNESS_LINES, TEXT_WIDTH


@dataclass(frozen=True, repr=False)
class Witness(Report):
    """Weights u > 0 on some `rows` with Σ uᵢyᵢφ(xᵢ) = 0 and, with a bias, Σ uᵢyᵢ = 0.

    This is a Farkas certificate. With a bias each class's weights sum to 1, so they give one point
    that lies in both classes' convex hulls. Without one all the weights sum to 1.

    Attributes
    ----------
    rows, weights, signs
        The rows, with the u and the y of each.
    classes
        The negative and the positive class. The negative one is None for "the rest".
    multipliers
        A weight for each entry of each constraint of `subject_to`. If any is not 0, the constraints
        so weighted and the margins of `rows`, of which there may be none, add up to 0 >= 1.
    """

    rows: list[int]
    weights: list[Fraction]
    signs: list[int]
    classes: tuple[Any, Any]
    formulation: Formulation
    problem: Posed | None = field(default=None, compare=False)
    """Internal: what was solved. A witness loaded from a key has none."""
    multipliers: list[Any] = field(default_factory=list, compare=False)

    @classmethod
    def of(cls, problem: Posed, groups: Array, u: Array) -> Witness:
        """Return the witness with the rational weights u on these hard groups.

        The weights are scaled to the sums that the class's docstring states.
        """
        examples = groups // problem.layout.groups_each
        # Side constraints are posed as further examples, after the rows of the data.
        is_data_row = examples < len(problem.rows)
        if not is_data_row.all():  # side constraints take part, and the sum is to say 0 >= 1
            total = (u * problem.h[groups, 0].read(RATIONALS)).sum()
        elif problem.form.bias == "none":
            total = u.sum()
        else:  # each of the two classes has half of the weight
            total = u.sum() / 2
        weights = u / total
        alpha = RATIONALS.zeros(*problem.layout.shape)
        alpha[groups, 0] = weights

        examples = examples[is_data_row]
        return cls(
            rows=problem.rows[examples].tolist(),
            weights=[fraction(weight) for weight in weights[is_data_row]],
            signs=np.ravel(problem.signs[examples]).tolist(),
            classes=problem.binary_classes,
            formulation=problem.form,
            problem=problem,
            multipliers=fractions(problem.side_multipliers(alpha)),
        )

    @property
    def at_fault(self) -> list[int]:
        """The places of the side constraints that take part."""
        return [place for place, weights in enumerate(self.multipliers) if np.any(weights != 0)]

    @property
    def explanation(self) -> str:
        """The `reason`, and what to try instead."""
        if self.at_fault:
            other = ", or take a soft margin" if self.rows else ""
            return f"{self.reason} Loosen a constraint{other}."
        bias = ", a bias" if self.formulation.bias == "none" else ""
        return f"{self.reason} Try a soft margin{bias} or another kernel."

    @property
    def reason(self) -> str:
        """What the witness shows, in a sentence."""
        rows = f"{plural(len(self.rows), 'row')} {listed(self.rows)}"
        at_fault = self.at_fault
        if at_fault:
            demands = f"{plural(len(at_fault), 'constraint')} {listed(at_fault)} of subject_to"
            if self.rows:
                demands += f" and the margins of {rows}"
            return f"No w and b can meet {demands}: a weighted sum of them says 0 >= 1."
        negative, positive = self.classes
        other = "the rest" if negative is None else f"class {negative!r}"
        if self.formulation.bias == "none":
            reason = f"without a bias: the origin lies in the convex hull of yᵢxᵢ over {rows}"
        else:
            reason = f"by any margin: their convex hulls share a point, made from {rows}"
        if isinstance(self.formulation.kernel, Function | Precomputed):
            reason += ", taking the kernel's values to be exactly those given"
        return f"Class {positive!r} is not separable from {other} {reason}."

    def facts(self) -> list[tuple[str, str]]:
        """Return the lines of the report, as (name, text)."""
        terms = zip(self.rows, self.signs, self.weights, strict=True)
        lines = [f"row {row}, y = {sign:+}, weight {number(u)}" for row, sign, u in terms]
        for place in self.at_fault:
            lines.append(f"constraint {place}, weight {number(self.multipliers[place])}")
        if len(lines) > MAX_WITNESS_LINES:
            hidden = len(lines) - MAX_WITNESS_LINES
            lines[MAX_WITNESS_LINES:] = [f"… {hidden:,} more rows"]
        return [
            ("Formulation", str(self.formulation)),
            ("Infeasible", textwrap.fill(self.explanation, TEXT_WIDTH)),
            ("Witness", "\n".join(lines)),
        ]


class NotSeparableError(QpsvmError):
    """A hard margin has no solution, and `witness` proves it."""

    def __init__(self, witness: Witness) -> None:
        super().__init__(witness.explanation)
        self.witness = witness

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.witness,)
