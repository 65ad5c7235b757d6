"""A frame: all that the page shows of one state, ready to be drawn."""

from __future__ import annotations

import itertools
from collections.abc import Collection
from typing import Any

from qpsvm.live import objective, settings
from qpsvm.live.controls import controls
from qpsvm.live.descent import descent
from qpsvm.live.multipliers import multipliers, witness_weights
from qpsvm.live.notes import notes_on
from qpsvm.live.picture import shapes_of
from qpsvm.live.script import script
from qpsvm.live.solved import Solved
from qpsvm.live.state import Bounds, Paper, State
from qpsvm.live.wording import name_of
from qpsvm.live.working import working
from qpsvm.results.reduction import Reduction
from qpsvm.results.witness import Witness


def frame(solved: Solved, paper: Paper) -> dict[str, Any]:
    """Return the picture of an answer, and the content of the panel that is open."""
    status = "infeasible" if isinstance(solved.answer, Witness) else "optimal"
    return {
        "status": "unsolved" if solved.answer is None else status,
        "formulation": str(solved.answer.formulation) if solved.answer else "",
        "notes": [*notes_on(solved)],
        "shapes": shapes_of(solved, paper),
        solved.state.panel: _panel(solved, paper),
    }


def surroundings(state: State, functions: Collection[str]) -> dict[str, Any]:
    """Return the part of a frame that needs no answer, and so is there whatever else fails."""
    task = state.form.convention.loss.task
    axes = [*map(name_of, state.axes), "target" if task == "targets" else None][:2]
    return {
        "controls": controls(state, functions),
        "has_classes": task == "classes",
        "classes": [*map(name_of, state.classes)],
        "next_class": _next_class(state),
        "axes": axes,
        "fit": Bounds.around(state.coordinates).model_dump(),
    }


def _next_class(state: State) -> Any:
    """Return a label for one more class, of the same kind as the others, if there is room."""
    if len(state.classes) == settings.MAX_CLASSES:
        return None
    is_text = isinstance(state.classes[0], str)
    labels = (f"class {k}" if is_text else k for k in itertools.count(2))
    return next(label for label in labels if label not in state.classes)


def _panel(solved: Solved, paper: Paper) -> Any:
    match solved.state.panel:
        case "dual":
            return _dual(solved)
        case "working":
            return working(solved)
        case "descent":
            return descent(solved, paper)
        case "export":
            return script(solved)


def _dual(solved: Solved) -> dict[str, Any] | None:
    answer = solved.answer
    if answer is None:
        return None
    statement = objective.statement(answer.formulation)
    if isinstance(answer, Witness):
        return {"statement": statement, "multipliers": witness_weights(answer, solved.state)}
    return {
        "statement": statement,
        "parts": _part_names(answer) if isinstance(answer, Reduction) else [],
        "part": solved.part,
        "objective": objective.objective(solved.best),
        "facts": objective.facts(solved.best, solved.explained),
        "multipliers": multipliers(solved.best, solved.explained, solved.state),
        "obstacle": solved.obstacle,
    }


def _part_names(answer: Reduction) -> list[str]:
    return [
        f"{name_of(part[1])} against {name_of(part[0])}"
        if isinstance(part, tuple)
        else f"{name_of(part)} against the rest"
        for part in answer.parts
    ]
