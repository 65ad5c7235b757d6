"""A state, and what is proved about it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from qpsvm.errors import InputError, NotCertifiedError
from qpsvm.explore.explain import explanation_of
from qpsvm.explore.report import Explanation
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.formulation import Formulation
from qpsvm.geometry.surface import parts_of
from qpsvm.live import settings
from qpsvm.live.state import State
from qpsvm.results.optimum import Optimum
from qpsvm.results.reduction import Reduction
from qpsvm.results.witness import NotSeparableError, Witness
from qpsvm.solving.limits import COMPILING, Clock, Progress
from qpsvm.solving.one_problem import NEWTON
from qpsvm.solving.solve import deadline, solve_dataset

Answer = Optimum | Reduction | Witness


@dataclass(frozen=True, eq=False)
class Solved:
    state: State
    answer: Answer | None
    """None if the state poses no problem, or if none was proved in time."""
    obstacle: str = ""
    """Why the answer, or its fractions, are missing."""
    explanation: Explanation | None = None
    """The roles and the ranges of α, which take longer than the answer."""

    @classmethod
    def of(cls, state: State, functions: Mapping[str, Any]) -> Solved:
        """Solve and prove. `functions` are those of `choices.functions_of`."""
        try:
            _refuse_too_few_points(state)
            form = state.form.formulation(state.present_classes, functions)
            return cls(state, _answer(state, form, exact=False))
        except (InputError, NotCertifiedError) as error:
            return cls(state, None, str(error))

    def in_detail(self) -> Solved:
        """Add the explanation, and the fractions if the state asks for them."""
        if self.answer is None:
            return self
        form = self.answer.formulation
        solved = self
        answer = self.answer
        if self.state.fractions or self.state.panel == "working":
            try:
                answer = _answer(self.state, form, exact=True)
            except (InputError, NotCertifiedError) as error:
                solved = replace(self, obstacle=_why_no_fractions(form, error))
        if form.convention.loss is Loss.LOGISTIC:  # its rows have no roles
            return solved
        explanation = explanation_of(answer, clock_for(settings.DETAIL_SECONDS))
        return replace(solved, answer=explanation.optimum or answer, explanation=explanation)

    @property
    def part(self) -> int:
        """The place of the part that is shown. A change of the classes may have left fewer."""
        count = len(self.answer.parts) if isinstance(self.answer, Reduction) else 1
        return min(self.state.part, count - 1)

    @property
    def best(self) -> Optimum:
        """The optimum whose dual is shown: the whole answer, or one part of "ovr" or "ovo"."""
        assert isinstance(self.answer, Optimum | Reduction)
        return parts_of(self.answer)[self.part]

    @property
    def explained(self) -> Explanation | None:
        """The explanation of `best`."""
        if self.explanation is None or not self.explanation.parts:
            return self.explanation
        return [*self.explanation.parts.values()][self.part]


def clock_for(seconds: float) -> Clock:
    """Return a clock that does not count the time in which a first solve compiles its loops."""

    def wait_while_compiling(progress: Progress) -> None:
        if progress.step == COMPILING:
            clock.deadline = deadline(seconds)

    clock = Clock(deadline(seconds), wait_while_compiling)
    return clock


def _answer(state: State, form: Formulation, *, exact: bool) -> Answer:
    data = form.dataset(state.X, state.y)
    try:
        (optimum,) = solve_dataset(data, [form], clock_for(settings.SOLVE_SECONDS), exact, NEWTON)
    except NotSeparableError as error:
        return error.witness
    return optimum


def _refuse_too_few_points(state: State) -> None:
    if not state.points:
        raise InputError("There are no points yet. Click or tap the plane to add one.")
    if state.form.convention.loss.task == "classes" and len(state.present_classes) == 1:
        raise InputError(
            "All the points are of one class, so there is nothing to separate. Add a point of "
            "another class, or choose the formulation one-class."
        )


def _why_no_fractions(form: Formulation, error: Exception) -> str:
    if form.kernel.irrational or form.convention.loss is Loss.LOGISTIC:
        return "There are no fractions with the RBF kernel, or with the logistic loss."
    return f"There are no fractions. {error}"
