"""What a diagnosis starts from: an answer that failed, and what it says of itself."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from qpsvm.arithmetic.numbers import fraction
from qpsvm.arithmetic.threads import cached_property
from qpsvm.checking.adapters.answers import Answer
from qpsvm.checking.adapters.candidate import Candidate
from qpsvm.checking.adapters.objectives import formulation_of
from qpsvm.checking.diagnosis.settings import (
    GAP_NOISE_SHARE,
    MAX_ROWS_TO_SOLVE_FREELY,
    NEGLIGIBLE_GAPS,
    NEGLIGIBLE_SHARE,
    SAME_COST,
)
from qpsvm.checking.reference import Reference
from qpsvm.checking.verdict import Verdict
from qpsvm.errors import InputError
from qpsvm.formulations.neighbours import has_cost, reweighed
from qpsvm.formulations.posing import Posed
from qpsvm.solving.limits import Clock

Assess = Callable[[Reference, Any, float, str, Clock, bool], Verdict]
"""The check itself. It takes an optimum, a candidate, tol, judge, a clock and `explain`."""

_SHARED_OPTIONS = ("epsilon", "nu", "bias")
"""The options that a known mistake can change, and that mean the same in every formulation."""


@dataclass(frozen=True, eq=False)
class Failure:
    """An answer that fails, and the terms on which it was judged.

    Attributes
    ----------
    asked : the problem, with its optimum.
    answers : what the candidate gave for each part.
    candidate : all that it states.
    model : the object that it was read from, which may be a fitted estimator.
    """

    asked: Reference
    answers: list[Answer]
    candidate: Candidate
    model: object
    tol: float
    judge: str
    clock: Clock
    assess: Assess

    @property
    def problem(self) -> Posed:
        """The first part, which stands for all where only the formulation matters."""
        return self.asked.parts[0]

    @property
    def has_alpha(self) -> bool:
        return all(answer.alpha is not None for answer in self.answers)

    @property
    def negligible(self) -> float:
        """A gap below this counts as none, since optima in floats are no more exact."""
        least, greatest = NEGLIGIBLE_GAPS
        return min(max(self.tol * NEGLIGIBLE_SHARE, least), greatest)

    @property
    def noise(self) -> float:
        """A gap below this is too small even to rank hypotheses by."""
        return self.negligible * GAP_NOISE_SHARE

    @cached_property
    def can_screen(self) -> bool:
        """Whether the answer's own duality gap can rule a hypothesis out, with no solve.

        A β need not be a feasible α even at an optimum, so it stands in only where solves are dear.
        """
        problem = self.problem
        if problem.side_constraints or not problem.penalty.is_strongly_convex:
            return False
        has_beta = all(answer.beta is not None for answer in self.answers)
        return self.has_alpha or (has_beta and len(problem.rows) > MAX_ROWS_TO_SOLVE_FREELY)

    @cached_property
    def declared(self) -> dict[str, Any]:
        """The options of a fitted model that has the problem's loss, in the problem's own terms."""
        asked = self.asked.form
        try:
            own = formulation_of(self.model)
        except InputError:
            return {}
        if (own.convention.loss, own.penalty) != (asked.convention.loss, asked.penalty):
            return {}
        options = {name: own.options[name] for name in _SHARED_OPTIONS if name in own.options}
        if asked.strength and has_cost(asked):
            # The model may weigh its loss by a lam where the problem has a C, or the reverse.
            posed = self.problem.posing(own.replace(kernel=asked.kernel))
            # The optimum depends only on c/a, the loss's weight against the penalty's. The factor
            # is the model's c/a divided by the problem's.
            factor = fraction(posed.unit_cost / posed.a * self.problem.a / self.problem.unit_cost)
            is_same = math.isclose(factor, 1, rel_tol=SAME_COST)
            options |= (asked if is_same else reweighed(asked, factor)).strength
        return options

    @property
    def declared_otherwise(self) -> dict[str, Any]:
        """Those of the declared options that are not the problem's."""
        asked = self.asked.form.options
        return {name: value for name, value in self.declared.items() if value != asked[name]}
