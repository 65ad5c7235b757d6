"""One run on one problem: the calls that it takes, and the mark for the reply."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from qpsvm.errors import NotCertifiedError
from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.exercise import Exercise
from qpsvm.teaching.homework.marks import Mark, unanswered
from qpsvm.teaching.homework.piece_marking import mark_piece
from qpsvm.teaching.homework.pieces.piece import answers_with
from qpsvm.teaching.homework.returns import WrongReturn
from qpsvm.teaching.homework.running.isolation import Reply, Request, Runner
from qpsvm.teaching.homework.solver_marking import mark_solver, solver_call


def request(task: Task, exercise: Exercise, runs: Iterable[int] = (0,)) -> Request:
    """Return a call for each input of a piece, or for each of these runs of a solver."""
    if task.piece:
        return [task.signature.call(exercise, inputs) for inputs in task.piece.inputs(exercise)]
    return [solver_call(task, exercise, run) for run in runs]


def mark(
    task: Task,
    exercise: Exercise,
    reply: Reply,
    explain: bool = True,
    run: int = 0,
    runner: Runner | None = None,
) -> Mark:
    """Judge the reply to one run.

    Without `explain`, the cause of a wrong answer is not sought. With a `runner`, a piece may call
    the function again, to see how it came to its answer.
    """
    try:
        if "failure" in reply:
            marked = _mark_failure(task, exercise, reply, explain, run)
        elif task.piece:
            marked = mark_piece(task, task.piece, exercise, reply["values"], explain, runner)
        else:
            marked = mark_solver(task, exercise, reply["values"][0], explain, run)
    except WrongReturn as error:
        marked = unanswered(exercise, "wrong-return", str(error))
    except NotCertifiedError as error:
        message = f"Ask the staff to look at this answer. {error.reason}"
        marked = unanswered(exercise, "not-judged", message)

    # The feedback shows the call that lost the points. An "unloaded" reply comes from a submission
    # that could not be loaded, and so was never called.
    if marked.credit < 1 and not marked.call and not reply.get("unloaded"):
        # A request stops at the call that fails, so that call comes after those with values.
        place = len(reply.get("values", [])) if "failure" in reply else 0
        marked = replace(marked, call=request(task, exercise, [run])[place])
        if task.piece:
            marked = replace(marked, expected=answers_with(task.piece, exercise)[place])
    return replace(marked, label_type=reply.get("labels", task.signature.label_types[0]))


def _mark_failure(task: Task, exercise: Exercise, reply: Reply, explain: bool, run: int) -> Mark:
    exception_classes = reply.get("raised", ())
    if task.signature.inseparable in exception_classes and not exercise.separable:
        # The task names this exception as the way to say that there is no solution.
        return mark_solver(task, exercise, {}, explain, run)
    return replace(
        unanswered(exercise, reply["failure"], reply["message"]),
        traceback=reply.get("traceback", ""),
        raised=exception_classes[0] if exception_classes else "",
    )
