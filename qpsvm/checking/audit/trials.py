"""One trial: prove a problem's optimum, run the solver on it, and judge the answer."""

from __future__ import annotations

import inspect
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from scipy.sparse import csr_matrix

from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.audit.alarm import SHORTEST_DELAY, Alarm, call_within
from qpsvm.checking.audit.instances import Instance
from qpsvm.checking.audit.settings import DIAGNOSIS_SECONDS, HANG_FACTOR
from qpsvm.checking.check import check
from qpsvm.checking.verdict import Finding, Verdict, refusal
from qpsvm.errors import InputError, OutOfTimeError
from qpsvm.formulations.formulation import Formulation
from qpsvm.named_cases import gram, refusal_of
from qpsvm.problem.kernels import Precomputed
from qpsvm.results.optimum import Optimum
from qpsvm.results.reduction import Reduction
from qpsvm.results.witness import NotSeparableError, Witness
from qpsvm.solving.limits import Clock
from qpsvm.solving.one_problem import NEWTON
from qpsvm.solving.solve import solve

RightAnswer = Optimum | Reduction | Witness
"""The right answer to a problem: its optimum, or the witness that it has none."""


@dataclass(frozen=True, eq=False)
class Trial:
    """How the solver did on `instance`."""

    instance: Instance
    optimum: RightAnswer
    verdict: Verdict
    error: BaseException | None = None

    @property
    def symptom(self) -> tuple[str, ...]:
        """The type and place of the solver's exception, or else the codes of the findings."""
        if self.error is None:
            return tuple(self.verdict.diagnosis)
        if isinstance(self.error, NoAnswerError):
            return (str(self.error),)
        return type(self.error).__name__, _place(self.error)


class NoAnswerError(Exception):
    """A program in a process of its own gave no answer.

    `code` is the code of the finding: "timeout", "crash" or "malformed". `cause` is the sentence
    that says what happened. It serves as the trial's `symptom`, so trials with the same sentence
    count as the same failure.
    """

    def __init__(self, code: str, cause: str, output: str, *, is_suspected: bool = False) -> None:
        super().__init__(cause)
        self.code = code
        self.output = output
        """The last lines that the program printed."""
        self.is_suspected = is_suspected
        """Whether it was stopped early as a likely hang, which a second run must confirm."""


class StartError(InputError):
    """A program could not be started. That ends the audit, and is no finding."""


class HangError(Exception):
    """The time limit came while the solver was stuck on `trial`."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial


@dataclass(frozen=True)
class Subject:
    """The solver under audit, how it is called, and what it is held to."""

    train: Callable[..., Any]
    form: Formulation
    tol: float
    judge: str
    sparse: bool
    weighted: bool
    clock: Clock
    durations: list[float] = field(default_factory=list)
    """The seconds that each finished run took."""

    def takes(self, *arguments: str, **keywords: str) -> bool:
        """Whether the solver's signature allows this call."""
        try:
            inspect.signature(self.train).bind(*arguments, **keywords)
        except TypeError:
            return False
        except ValueError:  # a compiled function may have no signature
            return not keywords
        return True

    @property
    def names_weights(self) -> bool:
        """Whether the weights are passed by the keyword `sample_weight`."""
        return self.weighted and self.takes("X", "y", sample_weight="weights")

    def refuse_other_signature(self) -> None:
        """Raise `InputError` if the solver cannot be called as the audit will call it."""
        arguments = ("X", "y", "sample_weight") if self.weighted else ("X", "y")
        if not (self.takes(*arguments) or self.names_weights):
            raise InputError(
                f"train must be a function that can be called as train({', '.join(arguments)}). "
                "For an estimator, give its fit. Bind other arguments with functools.partial."
                + (" For one class, y is None." if self.form.task == "nothing" else "")
            )

    def given(self, instance: Instance) -> Any:
        """Return a fresh copy of X, as the solver takes it."""
        X = gram(instance.X) if isinstance(self.form.kernel, Precomputed) else instance.X.copy()
        return csr_matrix(X) if self.sparse else X

    def labels(self, instance: Instance) -> Array | None:
        """Return a fresh copy of y, or None for one class."""
        return None if self.form.task == "nothing" else instance.y.copy()

    def is_posed(self, instance: Instance) -> bool:
        """Whether the formulation's ν and `subject_to` allow these rows."""
        return not refusal_of(self.form, instance.X, self.labels(instance), instance.weights)

    def optimum(self, instance: Instance) -> RightAnswer:
        """Solve and prove the problem."""
        try:
            best: RightAnswer = solve(
                **self._arguments(instance), solver=NEWTON, time_limit=self._seconds_left()
            )
        except NotSeparableError as error:
            best = error.witness
        self.clock()
        return best

    def trial(self, instance: Instance, best: RightAnswer, *, diagnose: bool = False) -> Trial:
        """Run the solver, and check its answer against `best`.

        Raise `NotCertifiedError` if qpsvm cannot decide, and `HangError` if the solver hangs.
        """

        def failed(code: str, message: str, error: BaseException | None = None) -> Trial:
            verdict = refusal("There is no answer.", Finding(code, message, {}), self.tol)
            return Trial(instance, best, verdict, error)

        self.clock()
        start = time.time()
        try:
            answer = self._answer(instance)
        except Alarm:
            seconds = time.time() - start
            if seconds < HANG_FACTOR * max(self.durations, default=0):
                raise OutOfTimeError from None
            message = f"The solver had run for {seconds:.3g} s when the time was up."
            raise HangError(failed("timeout", message)) from None
        except NoAnswerError as error:
            return failed(error.code, str(error), error)
        except StartError:
            raise
        except (Exception, SystemExit) as error:
            return failed("exception", f"The solver raised {error!r} in {_place(error)}.", error)
        self.durations.append(time.time() - start)
        try:
            verdict = check(
                **self._arguments(instance),
                candidate=answer,
                tol=self.tol,
                judge=self.judge,
                key=best,
                diagnose=diagnose,
                time_limit=min(self._seconds_left(), DIAGNOSIS_SECONDS)
                if diagnose
                else self._seconds_left(),
            )
        except InputError as error:
            return failed("malformed", str(error))
        return Trial(instance, best, verdict)

    def confirmed(self, trial: Trial) -> Trial:
        """Return the trial or, if it is only suspected of a hang, a second one."""
        if isinstance(trial.error, NoAnswerError) and trial.error.is_suspected:
            return self.trial(trial.instance, trial.optimum)
        return trial

    def _arguments(self, instance: Instance) -> dict[str, Any]:
        """Return the problem as keyword arguments of `solve` and `check`."""
        return {
            "X": self.given(instance),
            "y": self.labels(instance),
            "form": self.form,
            "sample_weight": instance.weights if self.weighted else None,
        }

    def _seconds_left(self) -> float:
        return max(self.clock.remaining(), SHORTEST_DELAY)

    def _answer(self, instance: Instance) -> Any:
        """Run the solver on copies of the arrays, since it may write to them."""
        call = partial(self.train, self.given(instance), self.labels(instance))
        weights = instance.weights.copy()
        if self.names_weights:
            call = partial(call, sample_weight=weights)
        elif self.weighted:
            call = partial(call, weights)
        try:
            return call_within(self._seconds_left(), call)
        except NotSeparableError as error:
            return error  # the claim that there is no solution is an answer, which `check` judges


def _place(error: BaseException) -> str:
    """Return the file and line at which an exception was raised."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{frame.filename}, line {frame.lineno}"
