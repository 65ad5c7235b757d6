"""A solver's calls on one problem, and the mark for its answer, held against the optimum."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.adapters.answers import MalformedError
from qpsvm.checking.assessment import assess
from qpsvm.checking.verdict import Finding, Verdict, rounded_up, share
from qpsvm.solving.limits import Clock
from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.exercise import Exercise
from qpsvm.teaching.homework.marks import Mark, credited
from qpsvm.teaching.homework.problems.predictions import fitted_model, least_gap, queries
from qpsvm.teaching.homework.problems.scaling import best_multiple
from qpsvm.teaching.homework.problems.shuffling import order_of, unshuffled
from qpsvm.teaching.homework.quantities import right_in_answer
from qpsvm.teaching.homework.returns import Returned, WrongReturn, read_returns
from qpsvm.teaching.homework.vocabulary import WEIGHTS

_NOT_SEPARABLE = {"status": "infeasible"}
"""The answer that is checked for a solver which says that there is no solution."""
_OTHER_BOUNDARY = (
    "The model's boundary is not the optimum's. Its predictions alone cannot show why."
)
_OTHER_KIND_OF_MODEL = "No model with the task's kernel and bias makes these predictions."


def solver_call(task: Task, exercise: Exercise, run: int) -> dict[str, Any]:
    """Return the call of one run, whose number decides its seed and the order of its rows."""
    order = order_of(exercise, run)
    call = task.signature.call(exercise, {"X": exercise.X[order], "y": exercise.y[order]}, run)
    if task.signature.gives("predict"):
        call["queries"] = task.signature.rows(queries(exercise)).tolist()
    return call


def mark_solver(
    task: Task, exercise: Exercise, values: Mapping[str, Any], explain: bool, run: int
) -> Mark:
    """Mark the `values` that a solver returned, for the rows in the order of this `run`."""
    signature = task.signature
    judge = task.settings.judge
    order = order_of(exercise, run)
    read = Returned({}, [])
    says_no_solution = signature.inseparable and _gives_no_classifier(exercise, values)
    if not says_no_solution:
        read = read_returns(signature, values, exercise, exercise.X[order])
    answer = unshuffled(read.answer, order)
    if answer and not read.faults and exercise.separable:
        if signature.predicts_labels:
            return _mark_labels(task, exercise, answer["predict"])
        if signature.gives("predict"):
            answer, misfit = fitted_model(exercise, _predicted(exercise, answer["predict"]))
            if not misfit <= task.tolerance:
                reason = f"The nearest model with this kernel misses them by {share(misfit)}."
                return _mark_by_gap(task, exercise, misfit, reason, _OTHER_KIND_OF_MODEL)
        if signature.up_to_scale:
            answer = _rescaled(exercise, answer)
    if "predict" in answer:
        # The data cannot be separated, so every classifier is wrong, and β = 0 can stand for it.
        answer = {"beta": np.zeros(len(order))}

    def verdict(tol: float) -> Verdict:
        seeks_causes = explain and tol == task.tolerance
        candidate = answer or _NOT_SEPARABLE
        return assess(exercise.reference, candidate, tol, judge, Clock(), seeks_causes)

    def right(tol: float) -> set[str]:
        if signature.gives("predict"):
            return {"predict"} if not read.faults and verdict(tol).passed else set()
        return right_in_answer(task, exercise, answer, tol)

    marked = credited(task, exercise, read.faults, verdict, right)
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


def _predicted(exercise: Exercise, values: Array) -> Array:
    """Return a model's prediction for each query point, (k,)."""
    count = len(queries(exercise))
    if np.squeeze(values).shape != (count,):
        raise WrongReturn(f"For {count} rows, the predictions have shape {values.shape}.")
    if not np.isfinite(values).all():
        raise WrongReturn("A prediction is NaN or infinite.")
    return values.ravel().astype(float)


def _mark_labels(task: Task, exercise: Exercise, values: Array) -> Mark:
    """Mark a classifier by the labels that it gives to the query points."""
    labels = _predicted(exercise, values)
    negative = task.signature.negative_label
    if not np.isin(labels, [negative, 0, 1]).all():  # `np.sign` gives 0 on the boundary
        raise WrongReturn(f"Each prediction must be {negative} or 1.")
    gap = least_gap(exercise, np.where(labels > 0, 1, -1))
    reason = f"Any classifier with these predictions is {share(gap)} or more above the optimum."
    if math.isinf(gap):
        reason = "No classifier with these predictions separates the classes."
    return _mark_by_gap(task, exercise, gap, reason, _OTHER_BOUNDARY)


def _mark_by_gap(task: Task, exercise: Exercise, gap: float, reason: str, message: str) -> Mark:
    """Return the mark for predictions that have this `gap`.

    If they fail, `reason` is the mark's summary, and `message` is the text of its one finding.
    """
    findings = (Finding("wrong-predictions", message, {}),)

    def verdict(tol: float) -> Verdict:
        need = rounded_up(gap)
        return Verdict(gap <= tol, reason, tol, gap, None, need, findings, reason=reason)

    def right(tol: float) -> set[str]:
        return {"predict"} if gap <= tol else set()

    return credited(task, exercise, [], verdict, right)
