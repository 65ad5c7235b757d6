"""The proved status of a quadratic program, in terms of its own variables and constraints."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.numbers import Array, each, fraction, nearest_float
from qpsvm.errors import InputError, unknown_name
from qpsvm.proof.programs import Infeasible, Optimal, ProvedProgram, Unbounded, Vector
from qpsvm.rendering.text import Report, counted, number, printable
from qpsvm.results.program_rounding import note_on_rounding

NOWHERE = -1
"""The place of an entry that is always 0, such as one off the diagonal of a diagonal variable."""
_MAX_LISTED = 8
"""The most variables, constraints or entries that a report lists in one place."""


class Part(NamedTuple):
    """A variable or a constraint of the user's."""

    name: str
    places: Array
    """The program's column for each entry of a variable, or its row for each entry of a constraint.

    The array has the shape of the variable or constraint.
    """

    def of(self, vector: Vector) -> Any:
        """Return its entries of a vector: an array of `Fraction`s, or one for a scalar."""
        padded = (*vector, fmpq(0))  # which is where `NOWHERE` points
        return each(lambda place: fraction(padded[place]), self.places)[()]

    def entry_name(self, index: tuple[int, ...]) -> str:
        return printable(self.name) + (str(list(map(int, index))) if index else "")


class Layout(NamedTuple):
    """Where the user's problem is in the program, which always minimises."""

    variables: tuple[Part, ...]
    constraints: tuple[Part, ...]
    is_maximum: bool

    def owners(self, rows: int) -> tuple[int | None, ...]:
        """Return for each of the program's rows the number of its constraint, or None."""
        owner_of = {i: k for k, part in enumerate(self.constraints) for i in part.places.flat}
        return tuple(map(owner_of.get, range(rows)))

    def column_names(self) -> dict[int, str]:
        """Return a name such as "w[2]" for each column that is an entry of a user's variable."""
        return {
            int(column): part.entry_name(index)
            for part in self.variables
            for index, column in np.ndenumerate(part.places)
            if column != NOWHERE
        }


@dataclass(frozen=True, eq=False, repr=False)
class ProgramAnswer(Report):
    """What a proof and its verified key share. Variables and constraints are known by name."""

    proved: ProvedProgram
    """Internal: the program's numbers, with their certificates."""
    layout: Layout
    """Internal."""

    @property
    def status(self) -> str:
        statuses = {Optimal: "optimal", Infeasible: "infeasible", Unbounded: "unbounded"}
        return statuses[type(self.proved.certificate)]

    @property
    def objective(self) -> Fraction | float:
        sign = -1 if self.layout.is_maximum else 1
        if self.status == "optimal":
            return sign * fraction(self.proved.minimum())
        return sign * (math.inf if self.status == "infeasible" else -math.inf)

    @property
    def delta(self) -> Fraction:
        return fraction(self.proved.delta)

    @property
    def conflict(self) -> list[Any]:
        return [self.layout.constraints[k].name for k in self._conflict()]

    def __getitem__(self, item: Any) -> Any:
        is_variable, k = self._find(item)
        part = (self.layout.variables if is_variable else self.layout.constraints)[k]
        match self.proved.certificate:
            # If the problem is unbounded, a variable's value is its part of the ray.
            case Optimal(x, _) | Unbounded(_, x) if is_variable:
                return part.of(x)
            case Optimal(_, y) | Infeasible(y, _) if not is_variable:
                return part.of(y)
        lacking = "value" if is_variable else "multiplier"
        raise InputError(
            f"The problem is {self.status}, so {printable(part.name)} has no {lacking}."
        )

    def point(self, variable: Any) -> Any:
        """Return a variable's value at a feasible point: the optimum, or where the ray starts."""
        is_variable, k = self._find(variable)
        if not is_variable:
            raise InputError("point takes a variable, and not a constraint.")
        if isinstance(self.proved.certificate, Infeasible):
            raise InputError("The problem is infeasible, so it has no feasible point.")
        return self.layout.variables[k].of(self.proved.certificate.x)

    def _find(self, item: Any) -> tuple[bool, int]:
        """Return whether the item of this name is a variable, and its number among its kind."""
        names = [part.name for part in (*self.layout.variables, *self.layout.constraints)]
        if str(item) not in names:
            raise unknown_name("variable or constraint", item, names)
        if names.count(str(item)) > 1:
            raise InputError(f"Several variables or constraints have the name {item!r}.")
        place = names.index(str(item))
        is_variable = place < len(self.layout.variables)
        return is_variable, place if is_variable else place - len(self.layout.variables)

    def _conflict(self) -> list[int]:
        certificate = self.proved.certificate
        return sorted(certificate.points) if isinstance(certificate, Infeasible) else []

    # ---- The report

    def facts(self) -> list[tuple[str, str]]:
        facts = [("Status", f"{self.status}, proved in fractions")]
        match self.proved.certificate:
            case Optimal(x, _):
                facts.append(("Objective", number(self.objective)))
                facts.append(("Optimum", self._values(x)))
            case Unbounded(x, ray):
                facts.append(("Feasible point", self._values(x)))
                facts.append(("Improving ray", self._values(ray)))
            case Infeasible(y, _):
                facts += self._conflict_facts(y)
        if note := note_on_rounding(self.proved):
            facts.append(("Rounding", note))
        if self.delta:
            moved = (
                f"{float(self.delta):g}. Rounding left the objective's matrix indefinite, so up to "
                "this much\nwas added to its diagonal. The proof is for that matrix."
            )
            if isinstance(self.proved.certificate, Optimal):
                effect = nearest_float(self.proved.effect_of_shifts(self.proved.certificate.x))
                moved += f"\nAt the optimum, that changes the objective by {effect:.2g}."
            facts.append(("Delta", moved))
        return facts

    def _values(self, x: Vector) -> str:
        lines = [
            f"{printable(part.name)} = {number(part.of(x))}"
            for part in self.layout.variables[:_MAX_LISTED]
        ]
        return "\n".join(_with_rest(lines, len(self.layout.variables)))

    def _conflict_facts(self, y: Vector) -> list[tuple[str, str]]:
        """Return the constraints and the variables' bounds that the contradiction y uses."""
        facts = []
        if conflict := self._conflict():
            lines = [self._weights(k, y) for k in conflict]
            count = counted(len(conflict), "constraint")
            facts.append(
                ("Conflict", "\n".join([f"{count}, of which none can be left out", *lines]))
            )

        program = self.proved.program
        names = self.layout.column_names()
        # A variable's bound is a row that belongs to no constraint of the user's, and whose only
        # column is an entry of that variable. The dict keeps each name once, in order.
        bounded = {
            names[row.columns[0]]: None
            for row, owner, weight in zip(program.A, program.owners, y, strict=True)
            if weight and owner is None and len(row.columns) == 1 and row.columns[0] in names
        }
        if bounded:
            shown = _with_rest(list(bounded)[:_MAX_LISTED], len(bounded))
            facts.append(("Bounds used", ", ".join(shown)))
        return facts

    def _weights(self, k: int, y: Vector) -> str:
        """Return the line on a constraint's entries in the contradiction, and their weights."""
        part = self.layout.constraints[k]
        weights = part.of(y)
        if np.ndim(weights) == 0:
            return f"{self._constraint_text(k)}, with weight {number(weights)}"
        indices = [index for index, weight in np.ndenumerate(weights) if weight]
        shown = [str(index[0] if len(index) == 1 else index) for index in indices[:_MAX_LISTED]]
        entries = ", ".join(_with_rest(shown, len(indices)))
        used = number([weights[index] for index in indices], most=_MAX_LISTED)
        return f"{self._constraint_text(k)}, at entries {entries}, with weights {used}"

    def _constraint_text(self, k: int) -> str:
        return printable(self.layout.constraints[k].name)


def _with_rest(shown: list[str], total: int) -> list[str]:
    return shown if len(shown) == total else [*shown, f"… {total - len(shown):,} more"]
