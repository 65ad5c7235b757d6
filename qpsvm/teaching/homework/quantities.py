"""Which quantities of an answer are right, when each is judged apart from the others."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.assessment import assess
from qpsvm.checking.loss.probes import Probe
from qpsvm.solving.limits import Clock
from qpsvm.teaching.homework.assignment.assignment_file import Assignment
from qpsvm.teaching.homework.problems.exercise import Exercise

_CLASSIFIERS = {"primal": ("w", "beta", "alpha"), "dual": ("alpha", "beta", "w")}
"""For each `judge`, the quantities that define a classifier, in its order of preference."""


def right_in_answer(
    assignment: Assignment, exercise: Exercise, answer: Mapping[str, Any], tol: float
) -> set[str]:
    """Return the quantities of a solver's answer that pass at the tolerance `tol`.

    Each of w, β and α is judged alone, with the best b supplied. The others, such as b, are judged
    beside a classifier that has passed, so that they do not pay for a wrong classifier too.
    """
    judge = assignment.settings.judge
    classifiers = [name for name in _CLASSIFIERS[judge] if name in assignment.signature.fields]
    # The support is judged together with the classifier. It is judged apart only if the rubric
    # gives it a share of its own, and α or β can be read without it.
    needs_support = _covers_only_support(answer, exercise) or "support" not in assignment.rubric

    def passes(classifier: str, *companions: str) -> bool:
        """Whether the answer passes when cut down to this classifier and these other quantities."""
        is_preferred = classifier == classifiers[0]
        objective = judge
        if not is_preferred:
            objective = "dual" if classifier == "alpha" else "primal"
        names = [classifier, *companions]
        if needs_support and (is_preferred or classifier != "w"):
            names.append("support")
        part = {name: answer[name] for name in names if name in answer}
        return assess(exercise.reference, part, tol, objective, Clock(), explain=False).passed

    returned = [name for name in classifiers if name in answer]
    right = [name for name in returned if passes(name)]
    if judge == "dual" and classifiers[0] in right:
        # An α within the tolerance on the dual may give a w that misses it on the primal. So a w
        # that failed alone still counts as right if it passes together with that α.
        right += [name for name in returned if name not in right and passes(classifiers[0], name)]
    others = [name for name in answer if name not in classifiers]
    if right:
        right += [name for name in others if passes(right[0], name)]
        return set(right)
    return {name for name in others if _is_optimal(exercise, name, answer[name], tol)}


def _covers_only_support(answer: Mapping[str, Any], exercise: Exercise) -> bool:
    """Whether α or β lacks an entry for each row, so that it cannot be read without the support."""
    n = len(exercise.y)
    return any(n not in np.shape(answer[name]) for name in ("alpha", "beta") if name in answer)


def _is_optimal(exercise: Exercise, name: str, value: Array, tol: float) -> bool:
    """Whether an intercept is within `tol` of an optimal one, or a support is the optimum's."""
    optima = [target.best for target in exercise.reference.targets]
    if not optima:
        return False
    if name == "support":
        rows = np.flatnonzero(value) if value.dtype == bool else value.ravel()
        return set(rows) == {row for optimum in optima for row in optimum.support}
    intervals = [np.reshape(getattr(optimum, f"{name}_interval"), (2, -1)) for optimum in optima]
    least, greatest = np.hstack(intervals)
    given = np.ravel(value)
    if given.shape != least.shape:
        return False
    return bool(np.all((least - tol <= given) & (given <= greatest + tol)))


def right_in_loss(
    assignment: Assignment, probes: list[Probe], answers: list[dict[str, Array]], tol: float
) -> set[str]:
    """Return those of the loss and the two parts of its gradient that pass at every probe."""
    signature = assignment.signature
    pairs = list(zip(probes, answers, strict=True))
    has_bias = signature.gives("bias_gradient") or signature.bias_place
    all_parts = ["w", "b"] if has_bias else ["w"]

    def value_passes(probe: Probe, answer: dict[str, Array]) -> bool:
        return "loss" in answer and probe.value_error(answer["loss"].item()) <= tol

    def gradient_passes(*parts: str) -> bool:
        for probe, answer in pairs:
            # At a kink there are many subgradients, so one part cannot be judged alone.
            if probe.kinks and len(parts) != len(all_parts):
                continue
            if any(part not in answer for part in parts):
                return False
            error = probe.gradient_error(gradient(probe, {part: answer[part] for part in parts}))
            if not error <= tol:  # true of NaN too
                return False
        return True

    right = set()
    if all(value_passes(probe, answer) for probe, answer in pairs):
        right.add("loss")
    if gradient_passes(*all_parts):
        right |= {"gradient", "bias_gradient"}
    elif "bias_gradient" in assignment.rubric and gradient_passes("w") != gradient_passes("b"):
        right.add("gradient" if gradient_passes("w") else "bias_gradient")
    return right


def gradient(probe: Probe, answer: Mapping[str, Array]) -> Array:
    """Return the answer's gradient as (outputs, d + 1), with that of b in the last column.

    A part that the answer lacks is filled with the true gradient.
    """
    _, regulariser_gradient = probe.regulariser
    _, loss_gradient = probe.loss
    whole = np.array(regulariser_gradient + loss_gradient)
    if "w" in answer:
        whole[:, :-1] = answer["w"]
    if "b" in answer:
        whole[:, -1] = answer["b"].ravel()
    return whole
