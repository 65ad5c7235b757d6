"""Whether an ordinary, correct solver can be expected to pass a problem."""

from __future__ import annotations

import functools
import math

import numpy as np

from qpsvm import subgradient
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.checking.target import Target
from qpsvm.errors import InputError
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.symbols import shapes
from qpsvm.teaching.homework.exercise import Exercise
from qpsvm.teaching.homework.settings import FAIR_STEPS, FIRST_STEP, FREE_ROW_CLEARANCE


def suits_smo(form: Formulation) -> bool:
    """Whether the dual is a box with an equality, which is the problem that SMO solves.

    The equality comes from a free b, or from the ρ or ε of a formulation with ν, which is the
    loss's `variable`. A solver reads these from a row whose α is strictly inside the box.
    """
    loss = form.convention.loss
    has_equality = loss.variable or (form.bias == "free" and loss in (Loss.HINGE, Loss.TUBE))
    return bool(has_equality) and form.penalty is None


def has_free_rows(exercise: Exercise, least: int) -> bool:
    """Whether at least `least` rows are free, which means that they have 0 < α < C.

    Students are taught to read b from a free row, and a solver that pairs rows at random gives up
    too soon where there are few. To read both b and ρ or ε, it needs a free row on each side.
    A formulation that does not suit SMO needs no free rows, and always passes.
    """
    if not suits_smo(exercise.form):
        return True
    for target in exercise.reference.targets:
        problem = target.problem
        caps = float(problem.unit_cost) * problem.weights.read(FLOATS)
        alpha = target.best.alpha[problem.rows].reshape(len(caps), -1).max(axis=1)
        share_of_cap = alpha / caps
        is_free = (share_of_cap > FREE_ROW_CLEARANCE) & (share_of_cap < 1 - FREE_ROW_CLEARANCE)
        free_rows = problem.rows[is_free]
        # The sign of β gives a row's class, or its edge of the tube. Each free intercept needs one.
        sides = set(np.sign(target.best.beta[free_rows]))
        if len(free_rows) < least or len(sides) < len(problem.intercepts.free):
            return False
    return True


@functools.lru_cache(maxsize=256)
def lectures_gap(exercise: Exercise) -> float:
    """Return the largest gap that the lectures' methods are left with after a modest budget."""
    return max(_gap_after_descent(exercise, target) for target in exercise.reference.targets)


def _gap_after_descent(exercise: Exercise, target: Target) -> float:
    """Return the largest gap of the subgradient method's last iterate, over the usual schedules.

    For a hard margin it is 0 if the perceptron separates the data, and otherwise infinite.
    """
    problem = target.problem
    X = exercise.X[problem.rows]
    y = problem.labels if exercise.form.task == "classes" else exercise.y
    form = exercise.form.for_classes(2).replace(class_weight=None)
    if not form.strength:  # a hard margin has no loss to descend
        separated = subgradient.perceptron(X, y, form, epochs=FAIR_STEPS // 10).history[-1] == 0
        return 0.0 if separated else math.inf

    weights = problem.weights.read(FLOATS)
    # Dividing by the total cost makes the steps as long as they would be for a mean loss.
    c = FIRST_STEP / (float(problem.unit_cost) * weights.sum())
    schedules = []
    if problem.loss.is_smooth:  # a square's slope has no bound, so long steps diverge
        c /= 1 + np.mean(exercise.gram.diagonal()[problem.rows])
    elif problem.penalty.is_strongly_convex:
        # This is the step 1/(2a·k) of Pegasos, where 2a is the curvature of the penalty.
        schedules.append(subgradient.inverse(1 / (2 * float(form.a))))
    schedules.append(subgradient.inverse_sqrt(c))
    # The geometric steps shrink to about exp(−5), or 0.7%, of their first length.
    schedules.append(subgradient.geometric(c, 1 - 5 / FAIR_STEPS))
    if "w" in shapes(form):  # also 3c/k, whose constant is not fitted to the penalty as in Pegasos
        schedules.append(subgradient.inverse(3 * c))
    descend = functools.partial(subgradient.descend, iterations=FAIR_STEPS, sample_weight=weights)
    try:
        runs = [descend(X, y, form, step=schedule) for schedule in schedules]
    except InputError:  # the iterates diverged
        return math.inf
    return target.excess(max(float(run.history[-1]) for run in runs))
