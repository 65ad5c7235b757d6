"""A piece's calls on one problem, and the mark for its answers, held against the reference."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from qpsvm.checking.verdict import Verdict, rounded_up, share
from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.exercise import Exercise, Values
from qpsvm.teaching.homework.marks import Mark, credited
from qpsvm.teaching.homework.pieces.piece import Piece, answers_with
from qpsvm.teaching.homework.returns import Returned, read_returns
from qpsvm.teaching.homework.running.isolation import Runner


def mark_piece(
    task: Task,
    piece: Piece,
    exercise: Exercise,
    values: Sequence[Values],
    explain: bool,
    runner: Runner | None,
) -> Mark:
    """Mark the `values` that each call returned. The `runner` makes any further calls."""
    rights = answers_with(piece, exercise)
    readings = [_read(task, exercise, *pair) for pair in zip(values, rights, strict=True)]
    answers = [reading.answer for reading in readings]
    faults = [fault for reading in readings for fault in reading.faults]

    def ask(inputs: Values) -> Values | None:
        """Call the student's function on other inputs, and return its answer if that is usable."""
        if runner is None:
            return None
        (reply,) = runner([[task.signature.call(exercise, inputs)]]).replies
        if "failure" in reply:
            return None
        # `_read` uses only the shapes of a right answer, so that of the first call serves.
        reading = _read(task, exercise, reply["values"][0], rights[0])
        return None if reading.faults else reading.answer

    errors = [piece.errors(exercise, call, answer, ask) for call, answer in enumerate(answers)]
    # A quantity that one call failed to give has no largest error, and so earns nothing.
    largest = {
        name: max(each[name] for each in errors)
        for name in errors[0]
        if all(name in each for each in errors)
    }

    def verdict(tol: float) -> Verdict:
        gap = max(largest.values())
        # `credited` also asks at each tier's wider tolerance, where it only needs pass or fail.
        seeks_causes = explain and gap > tol and tol == task.tolerance
        findings = piece.causes(exercise, answers, tol, ask) if seeks_causes else []
        reason = _reason(task, largest, len(answers))
        return Verdict(
            gap <= tol, reason, tol, gap, None, rounded_up(gap), tuple(findings), reason=reason
        )

    def right(tol: float) -> set[str]:
        return piece.right_quantities(largest, tol, task.rubric)

    marked = credited(task, exercise, faults, verdict, right)
    if not faults:
        marked = replace(marked, all_answers=tuple(answers))
    if marked.credit == 1:
        return marked

    # The feedback shows the first call that fails.
    if faults:
        call = next(call for call, reading in enumerate(readings) if reading.faults)
    else:
        call = next(call for call, each in enumerate(errors) if max(each.values()) > task.tolerance)
    return replace(
        marked,
        call=task.signature.call(exercise, piece.inputs(exercise)[call]),
        answer={} if faults else answers[call],
        expected=rights[call],
    )


def _read(task: Task, exercise: Exercise, values: Values, right: Values) -> Returned:
    """Return the parts of an answer that can be compared, each in the shape of the right one."""
    read = read_returns(task.signature, values, exercise, exercise.X)
    usable = Returned({}, read.faults)
    for quantity, value in read.answer.items():
        name = task.signature.name_of(quantity)
        shape = np.shape(right[quantity])
        # A row or a column will do for a vector, and an array of one entry for a number.
        if np.squeeze(value).shape != np.squeeze(right[quantity]).shape:
            wanted = f"have shape {shape}" if shape else "be one number"
            usable.faults.append(f"{name} must {wanted}, but has shape {value.shape}.")
        elif not np.isfinite(value).all():
            usable.faults.append(f"{name} is NaN or infinite.")
        else:
            usable.answer[quantity] = value.astype(float).reshape(shape)
    return usable


def _reason(task: Task, errors: dict[str, float], calls: int) -> str:
    """Say how far off each wrong quantity is.

    Only those that a rubric can give a share are named, unless none of those is wrong.
    """
    signature = task.signature
    wrong = [name for name in errors if errors[name] > task.tolerance]
    clauses = [
        f"{signature.name_of(name)} is off by {share(errors[name])}"
        for name in [name for name in signature.marked if name in wrong] or wrong
    ]
    clauses = clauses or ["everything is within the tolerance"]
    opening = f"At the worst of {calls} points" if calls > 1 else "Against the right answer"
    return f"{opening}, {' and '.join(clauses)}."
