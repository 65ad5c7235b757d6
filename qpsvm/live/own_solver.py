"""The user's own solver, run on the rows in view and judged as in an audit."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.audit.instances import Instance
from qpsvm.checking.audit.trials import HangError, Subject
from qpsvm.errors import InputError, NotCertifiedError, OutOfTimeError
from qpsvm.formulations.formulation import Formulation
from qpsvm.geometry.candidates import surface_of
from qpsvm.live import settings
from qpsvm.live.interrupting import call_or_interrupt
from qpsvm.live.picture import Shape, other_answer
from qpsvm.live.solved import Solved, clock_for
from qpsvm.live.state import Paper
from qpsvm.results.witness import Witness


@dataclass(frozen=True)
class OwnSolver:
    train: Callable[..., Any]
    form: Formulation
    """The formulation with which the playground was opened."""
    tol: float

    def __post_init__(self) -> None:
        self._subject(self._bound(self.form), self.form).refuse_other_signature()

    def report(self, solved: Solved, paper: Paper) -> dict[str, Any]:
        """Return the verdict, its causes and its notes, and the solver's own boundary."""
        state = solved.state
        if solved.answer is None:
            return {"summary": "There is no proved answer to hold it against."}
        form = solved.answer.formulation
        answers = []

        def train_and_keep(X: Array, y: Array | None) -> Any:
            """Run the solver, and keep its answer, which a trial judges but does not return."""
            call = partial(self._bound(form), X, y)
            answers.append(call_or_interrupt(settings.SOLVER_SECONDS, call))
            return answers[0]

        n = len(state.points)
        y = np.zeros(n) if state.y is None else state.y
        instance = Instance("playground", state.X, y, np.ones(n))
        try:
            trial = self._subject(train_and_keep, form).trial(
                instance, solved.answer, diagnose=True
            )
        except HangError as error:
            trial = error.trial
        except (NotCertifiedError, OutOfTimeError):
            return {"summary": "Its answer could not be judged in time."}

        verdict = trial.verdict
        notes = [*verdict.notes]
        if not verdict.passed and form != self.form and not self._takes_form:
            notes.append(
                f"It was given for {self.form}. To have it follow the controls, write it as "
                "train(X, y, form)."
            )
        return {
            "passed": verdict.passed,
            "summary": verdict.summary,
            "findings": [(finding.code, finding.message) for finding in verdict.findings],
            "notes": notes,
            "shape": _boundary(answers[0], solved, paper) if answers else None,
        }

    @property
    def _takes_form(self) -> bool:
        try:
            return "form" in inspect.signature(self.train).parameters
        except (TypeError, ValueError):  # it is no function, or a compiled one with no signature
            return False

    def _bound(self, form: Formulation) -> Callable[..., Any]:
        """Return the solver as a function of X and y alone."""
        return partial(self.train, form=form) if self._takes_form else self.train

    def _subject(self, train: Callable[..., Any], form: Formulation) -> Subject:
        """Return the solver as an audit would run it, on dense rows without weights."""
        clock = clock_for(settings.SOLVER_SECONDS)
        return Subject(train, form, self.tol, "primal", sparse=False, weighted=False, clock=clock)


def _boundary(candidate: Any, solved: Solved, paper: Paper) -> Shape | None:
    """Return the candidate's line. If it has none, the verdict already says why."""
    if solved.answer is None or isinstance(solved.answer, Witness):
        return None
    try:
        surface = surface_of(candidate, solved.answer, clock_for(settings.SOLVE_SECONDS))
    except (InputError, NotCertifiedError):
        return None
    if surface is None:
        return None
    return other_answer(surface, "candidate", "your solver", solved.state, paper)
