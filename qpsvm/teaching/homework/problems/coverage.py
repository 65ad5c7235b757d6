"""How far each known mistake misses on a problem.

Most mistakes amount to solving another problem, such as one with 2C. The certified optimum of that
problem is what the mistaken code returns, and its gap on the true problem is how far it misses.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from qpsvm.arithmetic.balls import BALLS
from qpsvm.checking.adapters.coefficients import answer_of
from qpsvm.checking.diagnosis.wrong_answers import wrong_answers
from qpsvm.checking.gaps import gaps_of
from qpsvm.checking.target import Target
from qpsvm.formulations.catalogue import Loss
from qpsvm.results.witness import Witness
from qpsvm.solving.limits import Clock
from qpsvm.teaching.homework.assignment.kernels import with_number
from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.exercise import Exercise
from qpsvm.teaching.homework.problems.fairness import suits_smo
from qpsvm.teaching.homework.problems.predictions import least_gap, queries, scores
from qpsvm.teaching.homework.problems.scaling import best_multiple
from qpsvm.teaching.homework.signature import Signature

Variant = tuple[str, int]
"""A diagnosis code, and which of its forms: C may be doubled, or halved, and so on."""
WrongAnswer = tuple[str, dict[str, Any]]
"""A diagnosis code, and what a program with that mistake returns.

That is the quantities by name, or under "parts" a list with those of each part, as `ovr` has.
"""


@functools.lru_cache(maxsize=256)
def misses(task: Task, exercise: Exercise) -> dict[Variant, float]:
    """Return a lower bound on the tolerance that each mistake needs to pass.

    The forms of one code are numbered from 1 in the order in which they are tried.
    """
    mistakes = task.piece.misses(exercise) if task.piece else _solver_gaps(task, exercise)
    gaps: dict[Variant, float] = {}
    forms_seen: Counter[str] = Counter()
    for code, gap in mistakes:
        forms_seen[code] += 1
        gaps[code, forms_seen[code]] = gap
    return gaps


def _solver_gaps(task: Task, exercise: Exercise) -> Iterator[tuple[str, float]]:
    """Yield the code and the gap of each mistake that a solver of this signature can make."""
    signature = task.signature
    reference = exercise.reference
    if isinstance(exercise.answer, Witness):
        return
    mistaken = [
        *wrong_answers(exercise.answer),
        *_slips(signature, exercise),
        *_ignored_kernel_numbers(task, exercise),
    ]
    for code, answer in mistaken:
        if not _can_make(signature, code):
            continue
        if signature.predicts_labels:
            classifier = {name: answer[name] for name in ("beta", "b")}
            signs = np.where(scores(exercise, classifier, queries(exercise))[:, 0] > 0, 1, -1)
            yield code, least_gap(exercise, signs)
        else:
            parts = zip(reference.targets, answer.get("parts", [answer]), strict=True)
            yield code, max(_proved_gap(task, target, part) for target, part in parts)
    # The best classifier that ignores x. A dual solver that does nothing has α = 0, a gap of 1.
    constant = max(target.constant_gap for target in reference.targets)
    yield "constant-classifier", 1.0 if task.settings.judge == "dual" else constant


def _proved_gap(task: Task, target: Target, wrong: dict[str, Any]) -> float:
    """Return a proved lower bound on the gap of `wrong`, from the fields that a student returns."""
    # Code that returns only a function for f has no fields, and is judged by the β and b of that f.
    names = task.signature.fields or ("beta", "b")
    returned = {name: wrong[name] for name in names}
    if task.signature.up_to_scale:
        returned = best_multiple(target, returned)
    # The mistake must show in the classifier, and not only in an α that comes with it. Marking α as
    # implied keeps its dual gap out of the tolerance that the "primal" judge needs.
    answer = replace(answer_of(returned, target.problem, []), is_alpha_implied=True)
    gaps = gaps_of(target, answer, BALLS)
    return gaps.needed_tol(task.settings.judge).low


def _slips(signature: Signature, exercise: Exercise) -> Iterator[WrongAnswer]:
    """Yield the mistakes that spoil a right optimum after it was found."""
    targets = exercise.reference.targets
    loss = exercise.form.convention.loss
    normalised = []  # the answer is multiplied by the margin 1/‖w‖, so that w has length 1
    averaged_bias = []  # b is the mean over all support vectors, and not only the free ones
    forgotten_variable = []  # ρ or ε is left at 0
    for target in targets:
        best = target.best
        problem = target.problem
        right = {name: getattr(best, name) for name in signature.fields}
        if np.isfinite(best.margin) and problem.form.task == "classes":
            normalised.append({name: value * best.margin for name, value in right.items()})
        if signature.gives("alpha") and suits_smo(problem.form) and loss is Loss.HINGE:
            is_support = best.alpha[problem.rows] > 0
            # Adding yᵢ(1 − yᵢf(xᵢ)) to b would put row i exactly on the margin.
            shifts_onto_margin = problem.signs[:, 0] * (1 - target.margins[:, 0])
            averaged_bias.append({**right, "b": best.b + shifts_onto_margin[is_support].mean()})
        if loss.variable in right:
            forgotten_variable.append({**right, loss.variable: 0})
    if "w" in signature.fields and len(normalised) == len(targets) and not signature.up_to_scale:
        yield "wrong-scale", {"parts": normalised}
    if averaged_bias:
        yield "wrong-bias", {"parts": averaged_bias}
    if forgotten_variable:
        yield "wrong-bias", {"parts": forgotten_variable}


def _ignored_kernel_numbers(task: Task, exercise: Exercise) -> Iterator[WrongAnswer]:
    """Yield the answers of code that hard-codes a kernel parameter which it gets as an argument.

    Such code uses the value in `task.form` on every problem, whatever value the problem has.
    """
    asked = exercise.form.kernel
    for name in filter(task.signature.takes, task.kernels.varying):
        kernel = with_number(asked, name, getattr(task.form.kernel, name))
        nearby = exercise.reference.nearby(exercise.form.replace(kernel=kernel), Clock())
        if nearby is not None:
            fields = {"beta", "b", *task.signature.fields}
            parts = [{key: getattr(part.best, key) for key in fields} for part in nearby.targets]
            yield f"ignored-{name}", {"parts": parts} if len(parts) > 1 else parts[0]


def _can_make(signature: Signature, code: str) -> bool:
    """Whether code with this signature can make the mistake, and show it in what it returns."""
    fields = set(signature.fields)
    if code.startswith("wrong-kernel"):
        return not signature.takes("K", "kernel")  # code that is given the kernel computes none
    if signature.gives("predict"):
        return True
    if code == "flipped-labels":
        return bool(fields & {"w", "beta"})  # a classifier's α is the same for y and for −y
    if code == "flipped-bias":
        is_one_class = not signature.takes("y")  # which has ρ in the place of b
        return "b" in fields or (is_one_class and signature.gives("rho"))
    if code == "wrong-bias":
        return bool(fields & {"b", "rho", "epsilon"})
    return True
