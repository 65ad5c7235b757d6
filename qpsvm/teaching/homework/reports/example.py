"""A failing problem as code to paste, with its exact answer beside the student's."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from qpsvm.formulations.symbols import shapes
from qpsvm.rendering.text import number, table
from qpsvm.results.optimum import Optimum
from qpsvm.results.witness import Witness
from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.findings import NO_MISTAKE, observations
from qpsvm.teaching.homework.marks import Mark
from qpsvm.teaching.homework.reports.drawing import Drawing, drawing
from qpsvm.teaching.homework.results import Result
from qpsvm.teaching.homework.signature import Signature

_MAX_ENTRIES_SHOWN = 40
"""A vector is cut short after this many entries, and a matrix after this many rows."""


@dataclass(frozen=True)
class Example:
    about: str
    code: str
    rows: list[tuple[str, str, str]]
    """Each quantity's name, its right value, and the student's."""
    drawing: Drawing | None

    def __str__(self) -> str:
        right = [(f"right {name}", value) for name, value, _ in self.rows]
        yours = [(f"your {name}", value) for name, _, value in self.rows if value]
        return "\n".join([self.about, self.code, table([*right, *yours])])


def example(result: Result) -> Example | None:
    """Return a problem that the submission fails and that is not graded, if one was found."""
    failed = result.tiny_failure
    if failed is None:
        return None
    signature = result.problem_set.task.signature
    about = "It is not graded."
    # The course's conventions, such as the sign of b, the shape of W and the scale of α, apply only
    # to quantities that qpsvm knows by name.
    has_layout = not signature.has_free_returns
    if has_layout and (signature.bias_sign < 0 or signature.bias_place):
        about += " Both answers are shown for the score w·x + b, with b apart from w."
    if signature.up_to_scale:
        about += " Yours is shown at its best scale."
    about += f" {failed.summary}"
    if set(result.diagnosis) <= set(NO_MISTAKE):
        about += f" {observations(result.problem_set.task, failed)}"
    rows = []
    for name, right in (failed.expected or _right_values(failed, signature)).items():
        yours = failed.answer.get(name, "")
        if has_layout and signature.transposed and name in ("w", "gradient"):
            right = _transposed(right)
            yours = _transposed(yours)
        if has_layout and name == "alpha" and signature.alpha_scale != "1":
            factor = signature.alpha_factor(failed.exercise)
            right = factor * np.array(right, dtype=float)
            yours = factor * yours if name in failed.answer else ""
        rows.append((signature.name_of(name), _as_text(right), _as_text(yours)))
    picture = drawing(failed, signature.negative_label)
    return Example(
        about.rstrip(), _arguments_as_code(failed, result.problem_set.task), rows, picture
    )


def _arguments_as_code(failed: Mark, task: Task) -> str:
    """Return Python that assigns each argument of the failing call to its name."""
    signature = task.signature
    # The call lists a constructor's arguments before those of its method, so the slots must too.
    slots = sorted(signature.args, key=signature.goes_to_method)
    given = [*failed.call["arguments"], *failed.call["method_arguments"]]
    values = {slot.name: value for slot, (_, value) in zip(slots, given, strict=True)}
    label_name = next((slot.name for slot in slots if slot.quantity == "y"), None)
    lines = []
    # A call holds two kinds of argument as dicts: the order in which a stochastic method is to
    # visit the rows, under the key "rows", and the description of a kernel function.
    for name, value in values.items():
        if isinstance(value, dict) and "rows" in value:
            lines.append(f"{name} = np.array({value['rows']})")
        elif isinstance(value, dict):
            kernel = task.kernels.described(failed.exercise.form.kernel)
            lines.append(f"{name} = ...  # the {kernel}")
        elif np.ndim(value) == 2:
            lines += [f"{name} = np.array([", *(f"    {row}," for row in value), "])"]
        elif name == label_name and failed.label_type == "floats":
            lines.append(f"{name} = np.array({value}, dtype=float)")
        elif np.ndim(value):
            lines.append(f"{name} = np.array({value})")
        else:
            lines.append(f"{name} = {value}")
    return "\n".join(lines)


def _right_values(failed: Mark, signature: Signature) -> dict[str, Any]:
    """Return the exact value of each quantity that the student's function returns, by name."""
    answer = failed.exercise.exact_answer
    if isinstance(answer, Witness):
        return {"answer": "not separable"}
    parts = [answer] if isinstance(answer, Optimum) else answer.parts.values()
    values = {}
    fields = signature.fields or [name for name in ("w", "b") if name in shapes(answer.formulation)]
    if signature.up_to_scale:
        # Only the classifier is judged, so an α that was returned has been turned into its β.
        fields = ["beta" if name == "alpha" else name for name in fields]
    for name in [*fields, "objective"]:
        by_part = [getattr(part.exact or part, name) for part in parts]
        if isinstance(answer, Optimum):
            values[name] = by_part[0]
        elif name in ("alpha", "beta"):
            values[name] = np.transpose(by_part)  # a row for each example, a column for each part
        else:
            values[name] = by_part

    intercepts = failed.exercise.form.intercept_names
    # With several intercepts, not every choice from their intervals is optimal, so none is shown.
    if isinstance(answer, Optimum) and len(intercepts) == 1 and intercepts[0] in values:
        intercept = intercepts[0]
        least, greatest = getattr(answer.exact or answer, f"{intercept}_interval")
        if np.ndim(least) == 0 and least != greatest:
            values[intercept] = f"any number from {number(least)} to {number(greatest)}"
    return values


def _transposed(value: Any) -> Any:
    return np.transpose(value) if np.ndim(value) else value


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    array = np.squeeze(value)
    if array.ndim == 2:
        return "\n".join(number(row, most=_MAX_ENTRIES_SHOWN) for row in array[:_MAX_ENTRIES_SHOWN])
    if array.ndim == 0:
        return number(array[()], most=_MAX_ENTRIES_SHOWN)
    return number(array.ravel(), most=_MAX_ENTRIES_SHOWN)
