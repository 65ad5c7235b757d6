"""One problem that a submission is run on: drawn from a seed, or the teacher's own.

A task asks either for a solver, which returns an optimum, or for a *piece* of an SVM, such as one
update or a kernel matrix. Only the problems of a piece have `inputs`.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.arithmetic.threads import cached_property
from qpsvm.checking.reference import Reference
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.symbols import classifiers, parameters, shapes, sizes
from qpsvm.problem.kernels import RBF, Formula
from qpsvm.problem.parameters import shown
from qpsvm.results.optimum import Optimum
from qpsvm.results.reduction import Reduction
from qpsvm.results.witness import NotSeparableError, Witness
from qpsvm.solving.one_problem import NEWTON
from qpsvm.solving.solve import solve
from qpsvm.teaching.homework.settings import MAX_TINY_ROWS

DATA_PREFIX = "data"
"""How the name of a problem starts if it comes from one of the teacher's files."""
Values = Mapping[str, Any]
"""Numbers and arrays, each under qpsvm's name for its quantity."""


@dataclass(frozen=True, eq=False)
class Exercise:
    """One problem to solve: a formulation with its features `X` (n, d) and its `y` (n,)."""

    name: str
    X: Array
    y: Array
    """−1 and +1, or with more classes 0, …, m − 1. A regression's targets. For one class, all 1."""
    form: Formulation
    symbols: tuple[str, ...] = ()
    """The numbers that describe the problem beside its size, such as "C" and "sigma2"."""
    inputs: tuple[Values, ...] = ()
    """For a piece, what each call gets beside the problem, such as a point w or a step size."""
    answers: tuple[Values, ...] = ()
    """What the teacher's reference returned for each of the `inputs`, if it is the judge."""

    @cached_property
    def answer(self) -> Optimum | Reduction | Witness:
        """The certified optimum, or the witness that the data cannot be separated."""
        return self._solved(exact=False)

    @cached_property
    def exact_answer(self) -> Optimum | Reduction | Witness:
        """The answer in fractions, where it has them and they are quick to find."""
        has_fractions = self.is_drawn and not isinstance(self.form.kernel, RBF)
        return self._solved(exact=True) if has_fractions else self.answer

    @cached_property
    def reference(self) -> Reference:
        """The certified answer, in the form against which a student's answer is checked."""
        return Reference.of(self.answer)

    @property
    def is_drawn(self) -> bool:
        """Whether the problem was generated, and is not one of the teacher's files."""
        return not self.name.startswith(DATA_PREFIX)

    @property
    def is_tiny(self) -> bool:
        """Whether the problem is meant to be followed by hand."""
        return self.is_drawn and len(self.y) <= MAX_TINY_ROWS

    def _solved(self, *, exact: bool) -> Optimum | Reduction | Witness:
        try:
            answer: Optimum | Reduction = solve(
                self.X, self.y, self.form, solver=NEWTON, exact=exact
            )
        except NotSeparableError as error:
            return error.witness
        return answer

    @property
    def separable(self) -> bool:
        """Whether there is an optimum, as there is for any soft margin."""
        return not isinstance(self.answer, Witness)

    @property
    def is_infeasible(self) -> bool:
        """Whether the right answer is that there is no solution.

        This is never so for a piece, which has a value to return even on inseparable data.
        """
        return not self.inputs and not self.separable

    @property
    def strength(self) -> dict[str, float]:
        """C or lam by name, or nothing for a hard margin."""
        return {name: float(value) for name, value in self.form.strength.items()}

    @property
    def parameters(self) -> dict[str, float]:
        """The `strength`, and any given ε or ν."""
        return {name: float(value) for name, value in parameters(self.form).items()}

    @property
    def is_trivial(self) -> bool:
        """Whether the optimal objective is 0, and so w = 0, in any part of the answer."""
        return any(target.best.objective == 0 for target in self.reference.targets)

    @property
    def gram(self) -> Array:
        """The kernel at each pair of rows, (n, n)."""
        return cast(Formula, self.form.kernel)(self.X, self.X)

    @property
    def sizes(self) -> dict[str, int]:
        """The length of each axis by its symbol, such as n rows, d features and m classes."""
        return sizes(len(self.X), self.X.shape[1], len(np.unique(self.y)))

    @property
    def w_shape(self) -> tuple[int, ...]:
        return tuple(self.sizes[axis] for axis in shapes(self.form).get("w", ()))

    @property
    def b_shape(self) -> tuple[int, ...]:
        return tuple(self.sizes[axis] for axis in classifiers(self.form))

    def __str__(self) -> str:
        axes = "ndm" if classifiers(self.form) else "nd"
        numbers: dict[str, Any] = {axis: self.sizes[axis] for axis in axes}
        known = {**parameters(self.form), **(self.inputs[0] if len(self.inputs) == 1 else {})}
        for name in self.symbols:
            if name in known:
                numbers[name] = known[name]
            elif hasattr(self.form.kernel, name):
                numbers[name] = getattr(self.form.kernel, name)
        return ", ".join(f"{name} = {shown(value)}" for name, value in numbers.items())

    def csv(self) -> str:
        """Return the problem's rows as CSV, with a header and with y last."""
        header = [f"x{column + 1}" for column in range(self.X.shape[1])]
        lines = [",".join([*header, "y"])]
        for features, y in zip(self.X.tolist(), self.y, strict=True):
            lines.append(",".join([*map(shown, features), str(y)]))
        return "\n".join(lines) + "\n"
