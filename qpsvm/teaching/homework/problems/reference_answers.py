"""Running the teacher's reference, where its answers are what students are held against."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qpsvm.errors import InputError
from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.exercise import Exercise, Values
from qpsvm.teaching.homework.pieces.piece import relative_errors
from qpsvm.teaching.homework.pieces.teachers_reference import TeachersReference
from qpsvm.teaching.homework.returns import read_returns
from qpsvm.teaching.homework.running.isolation import Isolated, Reply
from qpsvm.teaching.homework.running.submissions import Submission


def reference_submission(task: Task) -> Submission | None:
    """Return the teacher's solution as a submission, if the task names one."""
    if task.reference is None:
        return None
    if not task.reference.exists():
        raise InputError(
            f"There is no reference {task.reference}. Its path starts at the assignment."
        )
    return Submission("reference", task.reference)


def with_answers(task: Task, exercises: Sequence[Exercise]) -> list[Exercise]:
    """Return the problems, each with the reference's answers if the task is judged by those."""
    if not isinstance(task.piece, TeachersReference) or not exercises:
        return list(exercises)
    reference = reference_submission(task)
    assert reference is not None

    def answers_on_seed(seed: int) -> list[tuple[Values, ...]]:
        requests = [
            [task.signature.call(exercise, inputs, seed) for inputs in exercise.inputs]
            for exercise in exercises
        ]
        with contextlib.closing(Isolated(reference, task, threading.Event())) as isolated:
            replies = isolated.run(requests).replies
        return [_answers(task, *pair) for pair in zip(exercises, replies, strict=True)]

    answered = []
    for exercise, first, second in zip(
        exercises, answers_on_seed(0), answers_on_seed(1), strict=True
    ):
        for one, other in zip(first, second, strict=True):
            shapes_agree = all(one[name].shape == other[name].shape for name in one)
            if not shapes_agree or max(relative_errors(one, other).values()) > task.tolerance:
                raise InputError(
                    "The reference draws random numbers, so a right solution need not agree with "
                    'it. Pass what it draws in args, such as "order" or "i".'
                )
        answered.append(replace(exercise, answers=first))
    return answered


def _answers(task: Task, exercise: Exercise, reply: Reply) -> tuple[Values, ...]:
    """Return the answer to each call, or refuse a reference that gave none."""
    faults = [f"{reply['message']}\n{reply.get('traceback', '')}"] if "failure" in reply else []
    answers = []
    for values in reply.get("values", ()):
        read = read_returns(task.signature, values, exercise, exercise.X)
        faults += read.faults
        if not all(np.isfinite(value).all() for value in read.answer.values()):
            faults.append("It returns NaN or infinity.")
        answers.append({name: value.astype(float) for name, value in read.answer.items()})
    if faults:
        raise InputError(
            f"The reference fails on {exercise.name} ({exercise}). {faults[0]}".strip()
        )
    return tuple(answers)
