"""Which quantities of a solver's answer are right, when each is judged apart from the others."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.assessment import assess
from qpsvm.solving.limits import Clock
from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.exercise import Exercise

_CLASSIFIERS = {"primal": ("w", "beta", "alpha"), "dual": ("alpha", "beta", "w")}
"""For each `judge`, the quantities that define a classifier, in its order of preference."""


def right_in_answer(
    task: Task, exercise: Exercise, answer: Mapping[str, Any], tol: float
) -> set[str]:
    """Return the quantities of a solver's answer that pass at the tolerance `tol`.

    Each of w, β and α is judged alone, with the best b supplied. The others, such as b, are judged
    beside a classifier that has passed, so that they do not pay for a wrong classifier too.
    """
    judge = task.settings.judge
    classifiers = [name for name in _CLASSIFIERS[judge] if name in task.signature.fields]
    # The support is judged together with the classifier. It is judged apart only if the rubric
    # gives it a share of its own, and α or β can be read without it.
    needs_support = _covers_only_support(answer, exercise) or "support" not in task.rubric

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
    """Whether α or β leaves out some rows, so that it cannot be read without the support."""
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
