"""One run on one problem: the calls that it takes, and the mark for what they return.

Credit is a share of the problem's points. An answer that fails may still earn some: the
assignment's tiers give it for a gap somewhat above the tolerance, and its rubric gives it for each
quantity, such as w or b, that is right.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.adapters.answers import MalformedError
from qpsvm.checking.assessment import assess
from qpsvm.checking.loss.probes import Probe
from qpsvm.checking.loss.verdict import judge_evaluations
from qpsvm.checking.verdict import Finding, Verdict, rounded_up, share
from qpsvm.errors import NotCertifiedError
from qpsvm.formulations.symbols import kernel_numbers, shapes
from qpsvm.solving.limits import Clock
from qpsvm.teaching.homework.assignment.assignment_file import Assignment
from qpsvm.teaching.homework.assignment.signature import WEIGHTS, Returned, WrongReturn
from qpsvm.teaching.homework.problems.exercise import Exercise
from qpsvm.teaching.homework.problems.predictions import least_gap, queries
from qpsvm.teaching.homework.problems.scaling import best_multiple
from qpsvm.teaching.homework.problems.shuffling import order_of, unshuffled
from qpsvm.teaching.homework.quantities import gradient, right_in_answer, right_in_loss
from qpsvm.teaching.homework.running.child.failures import MISSING_PACKAGE
from qpsvm.teaching.homework.running.isolation import Reply, Task
from qpsvm.teaching.mistakes import UNEXPLAINED

NO_KNOWN_CAUSE = (UNEXPLAINED, "No known mistake explains the answer.")
HELD = frozenset([MISSING_PACKAGE, "not-judged"])
"""The codes that are the grader's shortcoming. A mark that one of them decided is not final."""
_NOT_SEPARABLE = {"status": "infeasible"}
"""The answer that is checked for a solver which says that there is no solution."""
_NO_ANSWER = "There was no answer to judge."


@dataclass(frozen=True)
class Mark:
    """What one run earned on one problem, and all that the feedback needs to say why."""

    exercise: Exercise
    summary: str
    credit: float = 0.0
    """The share of the problem's points, from 0 to 1."""
    gap: float | None = None
    """The relative gap to two digits, if finite. For a failure, the tolerance needed to pass."""
    findings: tuple[tuple[str, str], ...] = ()
    """What went wrong, as (code, message)."""
    traceback: str = ""
    call: Mapping[str, Any] = field(default_factory=dict)
    """The call that is to blame, with the rows in order. Empty if none was made."""
    answer: Mapping[str, Any] = field(default_factory=dict)
    expected: Mapping[str, Any] = field(default_factory=dict)
    """For a loss function, what that call should have returned."""
    verdict: Verdict | None = None
    shares: Mapping[str, float] = field(default_factory=dict)
    """Under a rubric, the credit of each quantity of an answer that failed."""
    raised: str = ""
    """The name of the exception, if the call raised one."""
    label_type: str = "integers"
    """Whether y was passed as "integers" or as "floats"."""

    @property
    def is_judged(self) -> bool:
        """Whether an answer was held against an optimum."""
        return self.verdict is not None and self.exercise.separable

    def has_any(self, codes: Iterable[str]) -> bool:
        """Whether some finding has one of these codes."""
        return not dict(self.findings).keys().isdisjoint(codes)

    def fitted(self, name: str) -> float | None:
        """Return the other value of a parameter for which the answer is right, if there is one."""
        if self.verdict is None:
            return None
        for finding in self.verdict.findings:
            if name in finding.values:
                value: float = finding.values[name]
                return value
        return None

    def explanation(self, told: set[str]) -> list[str]:
        """Return the findings and the traceback as lines, without repeating a text in `told`.

        The texts are added to `told`, which the caller keeps from one mark to the next.
        """
        lines = []
        for code, message in self.findings:
            lines.append(f"{code}: {'As above.' if message in told else message}")
            told.add(message)
        if self.traceback and self.traceback not in told:
            lines.append(self.traceback.rstrip())
            told.add(self.traceback)
        return lines


def task(assignment: Assignment, exercise: Exercise, runs: Iterable[int] = (0,)) -> Task:
    """Return a call for each run of a solver, or for each probe of a loss function.

    A run's number decides its seed and the order of its rows. A probe is a batch of rows and a
    point (w, b) at which the loss is evaluated.
    """
    signature = assignment.signature
    kernel = exercise.form.kernel
    calls = []
    if signature.is_loss:
        for probe in exercise.probes:
            point = _split(probe.theta, "w", "b")
            calls.append(signature.call(probe.X, probe.y, exercise.parameters | point, kernel))
        return calls

    numbers: dict[str, Any] = dict(exercise.parameters)
    if signature.takes("w0"):
        numbers["w"] = np.zeros(exercise.w_shape)
    numbers["b"] = numbers["b0"] = np.zeros(exercise.b_shape)
    for run in runs:
        order = order_of(exercise, run)
        call = signature.call(exercise.X[order], exercise.y[order], numbers, kernel, run)
        if signature.gives("predict"):
            call["queries"] = signature.rows(queries(exercise)).tolist()
        calls.append(call)
    return calls


def mark(
    assignment: Assignment, exercise: Exercise, reply: Reply, explain: bool = True, run: int = 0
) -> Mark:
    """Judge the reply to one run. Without `explain`, the cause of a wrong answer is not sought."""
    signature = assignment.signature
    try:
        marked = _mark_reply(assignment, exercise, reply, explain, run)
    except WrongReturn as error:
        marked = _unanswered(exercise, "wrong-return", str(error))
    except NotCertifiedError as error:
        message = f"Ask the staff to look at this answer. {error.reason}"
        marked = _unanswered(exercise, "not-judged", message)

    if marked.credit < 1 and not marked.call and not reply.get("unloaded"):
        # A task stops at the call that fails, so that call comes after those with values.
        place = len(reply.get("values", [])) if "failure" in reply else 0
        call = task(assignment, exercise)[place]
        marked = replace(marked, call={**call, "seed": run})
        if signature.is_loss:
            marked = replace(marked, expected=_expected(assignment, exercise.probes[place]))
    return replace(marked, label_type=reply.get("labels", signature.label_types[0]))


def _mark_reply(
    assignment: Assignment, exercise: Exercise, reply: Reply, explain: bool, run: int
) -> Mark:
    signature = assignment.signature
    if "failure" not in reply:
        values = reply.get("values", [])
        if signature.is_loss:
            return _mark_loss(assignment, exercise, values)
        return _mark_solver(assignment, exercise, values[0], explain, run)

    exception_classes = reply.get("raised", ())
    if signature.inseparable in exception_classes and not exercise.separable:
        # The assignment names this exception as the way to say that there is no solution.
        return _mark_solver(assignment, exercise, {}, explain, run)
    return replace(
        _unanswered(exercise, reply["failure"], reply["message"]),
        traceback=reply.get("traceback", ""),
        raised=exception_classes[0] if exception_classes else "",
    )


def credit_for(assignment: Assignment, shares: Mapping[str, float]) -> float:
    """Return a problem's credit, given that of each quantity."""
    rubric = assignment.rubric
    return sum(rubric[name] * shares[name] for name in rubric) / sum(rubric.values())


def _unanswered(exercise: Exercise, code: str, message: str) -> Mark:
    """Return the mark of 0 for a call that gave nothing to judge."""
    return Mark(exercise, _NO_ANSWER, findings=((code, message),))


def _mark_solver(
    assignment: Assignment, exercise: Exercise, values: Mapping[str, Any], explain: bool, run: int
) -> Mark:
    """Mark the `values` that a solver returned, for the rows in the order of this `run`."""
    signature = assignment.signature
    judge = assignment.settings.judge
    order = order_of(exercise, run)
    read = Returned({}, [])
    says_no_solution = signature.inseparable and _gives_no_classifier(exercise, values)
    if not says_no_solution:
        read = signature.returned(values, exercise.X[order], exercise.w_shape)
    answer = unshuffled(read.answer, order)
    if answer and not read.faults and exercise.separable:
        if signature.gives("predict"):
            return _mark_predictions(assignment, exercise, answer["predict"])
        if signature.up_to_scale:
            answer = _rescaled(exercise, answer)
    if "predict" in answer:
        # The data cannot be separated, so every classifier is wrong, and β = 0 can stand for it.
        answer = {"beta": np.zeros(len(order))}

    def verdict(tol: float) -> Verdict:
        seeks_causes = explain and tol == assignment.tolerance
        candidate = answer or _NOT_SEPARABLE
        return assess(exercise.reference, candidate, tol, judge, Clock(), seeks_causes)

    def right(tol: float) -> set[str]:
        return right_in_answer(assignment, exercise, answer, tol)

    marked = _credited(assignment, exercise, read.faults, verdict, right)
    return marked if read.faults else replace(marked, answer=answer)


def _gives_no_classifier(exercise: Exercise, values: Mapping[str, Any]) -> bool:
    """Whether a solver says that there is no solution.

    None for every value always says so. On data that cannot be separated, it is enough that each
    quantity which defines the classifier is None or all NaN.
    """
    if exercise.separable:
        return all(value is None for value in values.values())
    classifiers = [values.get(name) for name in (*WEIGHTS, "alpha", "beta", "predict")]
    given = [value for value in classifiers if value is not None]
    return all(not isinstance(value, str) and np.isnan(value).all() for value in given)


def _rescaled(exercise: Exercise, answer: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return best_multiple(exercise.reference.targets[0], answer)
    except MalformedError as error:
        raise WrongReturn(str(error)) from None


def _mark_predictions(assignment: Assignment, exercise: Exercise, labels: Array) -> Mark:
    """Mark a model by the `labels` that it gives to the query points, one for each."""
    count = len(queries(exercise))
    negative = assignment.signature.negative_label
    if np.squeeze(labels).shape != (count,):
        raise WrongReturn(f"For {count} rows, the predictions have shape {labels.shape}.")
    if not np.isin(labels, [negative, 0, 1]).all():  # `np.sign` gives 0 on the boundary
        raise WrongReturn(f"Each prediction must be {negative} or 1.")
    gap = least_gap(exercise, np.where(labels.ravel() > 0, 1, -1))
    reason = f"Any classifier with these predictions is {share(gap)} or more above the optimum."
    if math.isinf(gap):
        reason = "No classifier with these predictions separates the classes."
    message = "The model's boundary is not the optimum's. Its predictions alone cannot show why."
    findings = (Finding("wrong-predictions", message, {}),)

    def verdict(tol: float) -> Verdict:
        need = rounded_up(gap)
        return Verdict(gap <= tol, reason, tol, gap, None, need, findings, reason=reason)

    def right(tol: float) -> set[str]:
        return {"predict"} if gap <= tol else set()

    return _credited(assignment, exercise, [], verdict, right)


def _mark_loss(assignment: Assignment, exercise: Exercise, values: list[Mapping[str, Any]]) -> Mark:
    """Mark a loss function by the `values` that it returned at each probe."""
    signature = assignment.signature
    probes = exercise.probes
    readings = []
    for probe, returned in zip(probes, values, strict=True):
        reading = signature.returned(returned, probe.X, exercise.w_shape)
        readings.append(_usable(reading, outputs=len(probe.theta)))
    answers = [reading.answer for reading in readings]
    faults = [fault for reading in readings for fault in reading.faults]

    def evaluation(place: int) -> tuple[float, Array]:
        return answers[place]["loss"].item(), gradient(probes[place], answers[place])

    def verdict(tol: float) -> Verdict:
        return judge_evaluations(probes, [evaluation(k) for k in range(len(probes))], tol)

    def right(tol: float) -> set[str]:
        with FLOATS.active():
            return right_in_loss(assignment, probes, answers, tol)

    def passes_at(place: int) -> bool:
        return judge_evaluations([probes[place]], [evaluation(place)], assignment.tolerance).passed

    marked = _credited(assignment, exercise, faults, verdict, right)
    if marked.credit == 1:
        return marked

    # The feedback shows the first probe at which the function fails.
    if faults:
        place = next(k for k, reading in enumerate(readings) if reading.faults)
        answer = {}
    else:
        place = next(k for k in range(len(probes)) if not passes_at(k))
        loss, whole_gradient = evaluation(place)
        answer = {"loss": loss, **_split(whole_gradient, "gradient", "gradient of b")}
    if not signature.gives("gradient") and marked.gap:
        marked = replace(marked, summary=f"The value is off by up to {share(marked.gap)}.")
    expected = _expected(assignment, probes[place])
    return replace(marked, call=task(assignment, exercise)[place], answer=answer, expected=expected)


def _expected(assignment: Assignment, probe: Probe) -> dict[str, Any]:
    """Return what a loss function should give at a probe."""
    expected: dict[str, Any] = {"loss": probe.value}
    if assignment.signature.gives("gradient"):
        true_gradient = gradient(probe, {})  # an empty answer is filled with the true parts
        expected |= _split(true_gradient, "gradient", "gradient of b")
        if "b" not in shapes(probe.form):
            del expected["gradient of b"]
    return expected


def _split(theta: Array, w_name: str, b_name: str) -> dict[str, Any]:
    """Name the two parts of a point or gradient (outputs, d + 1), whose last column is for b.

    `outputs` is the number of scores that a row gets. If it is 1, that axis is dropped.
    """
    rows = theta if len(theta) > 1 else theta[0]
    return {w_name: rows[..., :-1], b_name: rows[..., -1]}


def _usable(read: Returned, outputs: int) -> Returned:
    """Leave out those parts of a loss function's answer that cannot be judged, and say why."""
    usable = Returned({}, read.faults)
    for name, value in read.answer.items():
        if name == "loss" and value.size != 1:
            usable.faults.append(f"The loss must be one number, but has shape {value.shape}.")
        elif name == "b" and value.size != outputs:
            shape = value.shape
            usable.faults.append(f"The gradient of b must have the shape of b, but has {shape}.")
        elif not np.isfinite(value).all():
            usable.faults.append("The loss or its gradient is NaN or infinite.")
        else:
            usable.answer[name] = value.astype(float)
    return usable


def _in_the_courses_symbols(assignment: Assignment, exercise: Exercise, finding: Finding) -> str:
    """Return a finding's message with the kernel in the assignment's symbols, and not by gamma."""
    kernels = assignment.kernels
    kernel = exercise.form.kernel
    if finding.code == "wrong-kernel-width" and "sigma2" in kernels.values:
        return (
            f"This is the optimum for sigma2 = {finding.values['sigma2']:.4g}, and not "
            f"{kernel_numbers(kernel)['sigma2']:.4g}. The kernel is {kernels.formula}, where "
            "sigma2 is the square of σ already."
        )
    return finding.message.replace(str(kernel), kernels.described(kernel))


def _credited(
    assignment: Assignment,
    exercise: Exercise,
    faults: list[str],
    verdict_at: Callable[[float], Verdict],
    right_at: Callable[[float], set[str]],
) -> Mark:
    """Return the mark of an answer, with any partial credit from the tiers and the rubric.

    `faults` says which parts of the answer cannot be read. At a given tolerance, `verdict_at`
    judges the whole answer, and `right_at` returns the quantities that pass alone.
    """
    if faults:
        marked = _unanswered(exercise, "wrong-return", faults[0])
    else:
        verdict = verdict_at(assignment.tolerance)
        if verdict.passed:
            return _passed(assignment, exercise, verdict)
        marked = _failed(assignment, exercise, verdict)

    if assignment.rubric:
        shares = _shares(assignment, right_at)
        if faults and any(shares.values()):
            marked = replace(marked, summary="A part of the answer cannot be read.")
        return replace(marked, credit=credit_for(assignment, shares), shares=shares)
    if not faults:
        for gap, credit in assignment.tiers:
            if verdict_at(gap).passed:
                return replace(marked, credit=credit)
    return marked


def _passed(assignment: Assignment, exercise: Exercise, verdict: Verdict) -> Mark:
    gap = verdict.dual_gap if assignment.settings.judge == "dual" else verdict.gap
    rounded_gap = float(f"{gap or 0:.2g}")
    return Mark(exercise, "Passed.", credit=1.0, gap=rounded_gap, verdict=verdict)


def _failed(assignment: Assignment, exercise: Exercise, verdict: Verdict) -> Mark:
    findings = tuple(
        (finding.code, _in_the_courses_symbols(assignment, exercise, finding))
        for finding in verdict.findings
    )
    return Mark(
        exercise,
        # The verdict's full summary speaks of `tol`, which a student would take for the solver's.
        summary=verdict.reason or "Failed.",
        gap=verdict.tol_needed if math.isfinite(verdict.tol_needed) else None,
        findings=findings or (NO_KNOWN_CAUSE,),
        verdict=verdict,
    )


def _shares(assignment: Assignment, right_at: Callable[[float], set[str]]) -> dict[str, float]:
    """Return the credit of each quantity in the rubric, for an answer that failed as a whole."""
    shares = dict.fromkeys(assignment.rubric, 0.0)
    # The widest tolerance comes first, so that the credit of a narrower one replaces its credit.
    for gap, credit in reversed([(assignment.tolerance, 1.0), *assignment.tiers]):
        for name in right_at(gap) & shares.keys():
            shares[name] = credit
    if min(shares.values()) == 1:
        # Each quantity passes alone and yet the whole failed, so they contradict each other.
        # The last one loses its credit for that.
        in_order = [name for name in assignment.signature.marked if name in shares]
        shares[in_order[-1]] = 0.0
    return shares
