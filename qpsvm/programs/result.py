"""What `prove` returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from qpsvm.checking.verdict import Verdict
from qpsvm.errors import InputError
from qpsvm.problem.parameters import parameter
from qpsvm.programs.source import Source, quoted
from qpsvm.programs.verdicts import verdict_on
from qpsvm.results.program import ProgramAnswer


@dataclass(frozen=True, eq=False, repr=False)
class Proof(ProgramAnswer):
    """The proved status of a CVXPY problem, with its certificate in `Fraction`s.

    `proof[variable]` is an optimum in the variable's shape, or if the problem is unbounded a ray
    along which the objective improves for ever. `proof[constraint]` is its multipliers, signed as
    CVXPY's `dual_value`, or if the problem is infeasible its weights in the contradiction. A name
    does as well as the object. `proof.point(variable)` is the feasible point where a ray starts.
    The report calls a constraint by its `label`, if it has one.

    Attributes
    ----------
    status
        "optimal", "infeasible" or "unbounded".
    objective
        A `Fraction`, in the problem's own sense. Without an optimum it is CVXPY's infinity.
    conflict
        If the problem is infeasible, constraints of its own that cannot all be met, and of which
        none can be left out. Otherwise it is empty. The variables' own bounds are always in force,
        as are the constraints inside an `indicator` or a `partial_optimize`.
    delta
        0, or the most that was added to a diagonal entry of P to make it semidefinite.
    """

    source: Source
    """Internal: the user's own objects."""

    @property
    def conflict(self) -> list[Any]:
        return [self.source.constraints[k] for k in self._conflict()]

    def check(self, point: Mapping[Any, Any], tol: float = 1e-6) -> Verdict:
        """Say whether another solver's point is feasible and optimal to `tol`.

        `point` has a value for each of the problem's variables, such as `{x: x.value}`. The gap is
        a share of the optimum. A constraint's violation is a share of its largest term, in which a
        variable counts with its size at the optimum, or with 1 if that is more. If the whole
        optimum is smaller than 1, its largest entry takes the place of 1.
        """
        tol = float(parameter("tol", tol, may_be_zero=True))
        if not isinstance(point, Mapping):
            raise InputError(f"check takes {{variable: value}}, not {type(point).__name__}.")
        values = {}
        for item, value in point.items():
            is_variable, k = self._find(item)
            if not is_variable:
                raise InputError("check takes values of variables, and not of constraints.")
            values[k] = value
        return verdict_on(self, [values.get(k) for k in range(len(self.source.variables))], tol)

    def _find(self, item: Any) -> tuple[bool, int]:
        if not isinstance(item, cp.Expression | cp.Constraint):
            return super()._find(item)
        for is_variable, own in [(True, self.source.variables), (False, self.source.constraints)]:
            for k, candidate in enumerate(own):
                if candidate is item:
                    return is_variable, k
        raise InputError(
            f"{quoted(item)} is no variable or constraint of this problem. Give the very object "
            "that the problem was built from."
        )

    def _constraint_text(self, k: int) -> str:
        """Return a constraint's name, and its formula too if that is short."""
        name = super()._constraint_text(k)
        formula = self.source.constraints[k].name()
        return f"{name}: {formula}" if quoted(formula) == formula else name
