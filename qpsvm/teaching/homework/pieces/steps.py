"""The piece `method = { name = "subgradient", ... }`: the last iterate after a number of steps."""

from __future__ import annotations

import bisect
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.arithmetic.threads import cached_property
from qpsvm.checking.verdict import Finding
from qpsvm.errors import InputError
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.symbols import classifiers, shapes
from qpsvm.subgradient.objective import Objective
from qpsvm.teaching.homework.exercise import Exercise, Values
from qpsvm.teaching.homework.pieces.descent import Descent, theta_of
from qpsvm.teaching.homework.pieces.inputs import METHOD_NUMBERS, POINT
from qpsvm.teaching.homework.pieces.piece import (
    Ask,
    Piece,
    Slip,
    relative_errors,
    remarks_on,
    written_out,
)
from qpsvm.teaching.homework.pieces.step_slips import SCHEDULES, slips_of
from qpsvm.teaching.homework.settings import KINK_CLEARANCE, KINK_WIDTH, PIECE_TOLERANCE
from qpsvm.teaching.homework.vocabulary import (
    ONE_ROW,
    Quantities,
    solver_quantities,
    weight_quantities,
)
from qpsvm.teaching.mistakes import UNEXPLAINED
from qpsvm.teaching.schema import Method, Settings, checked


class Steps(Piece):
    """The subgradient method, Pegasos or the perceptron, from 0 or from a point that is passed."""

    may_be_class = True
    why_unanswerable = "the method diverges. Choose a smaller c"

    @cached_property
    def method(self) -> Method:
        return checked(Method, self.settings.method or {}, "method")

    @classmethod
    def quantities(cls, form: Formulation, settings: Settings) -> Quantities:
        of_solver = solver_quantities(form)
        point = weight_quantities(form)
        if form.in_beta:
            point = ["beta", "b"] if "b" in shapes(form) else ["beta"]
        inputs = [*of_solver.inputs, *point, *ONE_ROW, "n", *METHOD_NUMBERS, "order"]
        return Quantities(inputs, point, of_solver.default_args)

    def misfits(self) -> Iterator[str]:
        form = self.form
        signature = self.signature
        name = self.method.name
        if form.multiclass or form.nu:
            yield "A method takes no ovr, ovo or formulation with ν."
        if name == "perceptron" and (form.task != "classes" or classifiers(form)):
            yield "The perceptron is for two classes."
        if name != "perceptron" and not form.strength:
            yield f"{form.name} has no loss to descend. Choose a soft margin, or the perceptron."
        has_rows = signature.takes("X", "K") and signature.takes("y")
        if not has_rows and not (signature.takes("x") and signature.takes("label")):
            yield 'args needs "y" with "X" or "K", or the single row "x" and its "label".'

        wanted = ["beta" if form.in_beta else "w", *(["b"] if "b" in shapes(form) else [])]
        if signature.fields != wanted:
            yield f"returns needs the whole iterate: {' and '.join(wanted)}."
        if self._has_start:
            taken = set(filter(signature.takes, POINT))
            if len(taken) + bool(signature.bias_place) != len(wanted):
                yield f"To start from a point, args needs all of it: {' and '.join(wanted)}."
            if signature.takes("w0", "b0"):
                yield "args has two starting points."
        yield from self._misfits_of_numbers()

    def _misfits_of_numbers(self) -> Iterator[str]:
        """Yield a message for each number of the method that is missing, or is of no use."""
        method = self.method
        # On a squared loss, Pegasos's own steps would diverge.
        is_squared = self.form.convention.loss in (Loss.SQUARED_HINGE, Loss.SQUARED_TUBE)
        has_own_steps = method.name == "perceptron" or (method.name == "pegasos" and not is_squared)
        if method.step is None and not has_own_steps:
            yield f"The method needs its step, one of: {', '.join(SCHEDULES)}."
        if method.name == "perceptron" and method.step:
            yield "The perceptron's steps have size 1, so leave out step."
        is_needed = {"c": method.step is not None, "rho": method.step == "geometric"}
        for number, needed in is_needed.items():
            if needed and not self._has(number):
                yield f'Give {number} in method, or put "{number}" in args.'
            if self._has(number) and not needed:
                yield f"These step sizes have no {number}. Leave it out, or choose another step."
        if method.name == "subgradient" and self._has("order", "epochs", *ONE_ROW):
            yield 'The subgradient method takes all rows in each step. For one, choose "pegasos".'
        if self._has("steps") and self._has("epochs"):
            yield "Give steps or epochs, but not both."
        if self.signature.takes(*ONE_ROW) and self._has("steps", "epochs", "order"):
            yield "A single row makes a single step, so leave out steps, epochs and order."
        if not (self._has("steps", "epochs", "order", *ONE_ROW) or self._has_start):
            yield 'Give steps in method, or put "steps" in args.'

    def _has(self, *names: str) -> bool:
        """Whether any of these is passed to the function, or is given in the table."""
        is_given = any(getattr(self.method, name, None) is not None for name in names)
        return is_given or self.signature.takes(*names)

    @property
    def _has_start(self) -> bool:
        return self.signature.takes(*POINT)

    @property
    def needs_strength(self) -> bool:
        return self.method.name != "perceptron"

    @property
    def least_rows(self) -> int:
        return max(self.method.order or [-1]) + 1

    def statement(self) -> list[str]:
        method = self.method
        signature = self.signature
        point = " and ".join(signature.fields).replace("beta", "β")
        start = f"the given {point}" if self._has_start else "0"
        sentences = [f"Start from {start}, and {self._length()}. Return the last {point}."]
        if method.name != "subgradient":
            sentences.append(self._visits())
        if method.name == "perceptron":
            sentences += self._perceptron_rule()
        else:
            sentences += self._subgradient_rule()
        for name in ("c", "rho", "steps", "epochs", "order"):
            if getattr(method, name) is not None and not signature.takes(name):
                sentences.append(f"`{name}` is {getattr(method, name)}.")
        return sentences

    def _length(self) -> str:
        """Return the hand-out's clause on how many steps to take."""
        name_of = self.signature.name_of
        if self._has("steps"):
            return f"take the number of steps that `{name_of('steps')}` gives"
        if self._has("epochs"):
            return f"make the number of passes over the rows that `{name_of('epochs')}` gives"
        if self._has("order"):
            return f"take a step for each entry of `{name_of('order')}`"
        return "take one step"

    def _visits(self) -> str:
        """Return the hand-out's sentence on which row each step uses."""
        if self.signature.takes(*ONE_ROW):
            return f"The step uses only {'row i' if self.signature.takes('i') else 'the row x'}."
        rows = f"in `{self.signature.name_of('order')}`" if self._has("order") else "0, 1, …, n − 1"
        return f"Each step uses one row i. The rows {rows} come in turn, and then come again."

    def _perceptron_rule(self) -> list[str]:
        score = "w·xᵢ"
        update = "add yᵢ to βᵢ" if self.form.in_beta else "add yᵢ xᵢ to w"
        if "b" in shapes(self.form):
            is_added = self.signature.bias_sign > 0
            score += " + b" if is_added else " − b"
            scale = f"{float(self.form.bias_scale) ** 2:g} " if self.form.bias_scale else ""
            update += f", and add {scale}yᵢ to b" if is_added else f", and take {scale}yᵢ from b"
        sentences = [f"If yᵢ ({score}) ≤ 0, {update}."]
        if self.signature.negative_label == 0:
            sentences.append("Read the label 0 as yᵢ = −1.")
        return sentences

    def _subgradient_rule(self) -> list[str]:
        words = written_out(self.form, self.signature)
        size = SCHEDULES[self.method.step] if self.method.step else _pegasos_size(self.form)
        counting = "k is given" if self.signature.takes("k") else "k counts the steps from 1"
        sentences = [
            f"A step subtracts μₖ times a subgradient of {words.minimise}, with the least ξ that "
            f"has {words.subject_to}.",
            f"The step size is μₖ = {size}, and {counting}.",
            "At a kink, any subgradient is right.",
        ]
        if self.method.name == "pegasos":
            sentences.insert(1, "In it, n times the term of that row stands for the sum over i.")
        if self.form.in_beta:
            sentences.append(
                "Take the step that w would take, and store only β. So the subgradient of ‖w‖² is "
                "2β, and adding a multiple of xᵢ to w changes only βᵢ."
            )
        return sentences + remarks_on(self.form, self.signature)

    def with_inputs(self, exercise: Exercise, random: np.random.Generator) -> Exercise:
        n = len(exercise.y)
        if n < self.least_rows:
            raise InputError(f"order lists row {self.least_rows - 1}, which {exercise.name} lacks.")
        given = self.method.model_dump(exclude={"name", "step"}, exclude_none=True)
        calls = []
        for drawn in super().with_inputs(exercise, random).inputs:
            inputs = {**drawn, **given}
            if "order" in drawn and "order" not in given:  # make it fit a length that is given
                if "steps" in given:
                    inputs["order"] = random.integers(n, size=given["steps"])
                elif "epochs" in given:
                    inputs["order"] = random.permutation(n)
            calls.append(inputs)
        if self._has_start:  # make the last call start from 0, as a real run does
            calls[-1] |= {name: 0 * calls[-1][name] + 0.0 for name in POINT if name in calls[-1]}
        return replace(exercise, inputs=tuple(calls))

    def unfairness(self, exercise: Exercise) -> float:
        """Return 2 for each step near a kink, so that even one exceeds the fair limit of 1.

        A first step from 0 is not counted, since no draw can change it. If a run diverges, the
        result is infinite.
        """
        count = 0
        for call in range(len(exercise.inputs)):
            descent = _descent(self, exercise, call)
            with np.errstate(all="ignore"):
                if not np.isfinite(descent.iterates[-1]).all():
                    return math.inf
            first = 1 if descent.start.any() else 2
            count += sum(step >= first for step in descent.steps_at_kinks(KINK_CLEARANCE))
        return 2.0 * count

    def reference(self, exercise: Exercise, call: int, **slip: Any) -> Values:
        descent = replace(_descent(self, exercise, call), **slip)
        answer = descent.answer(descent.returned)
        return {name: np.asarray(answer[name]) for name in self.signature.fields}

    def slips(self, exercise: Exercise) -> Iterator[Slip]:
        is_drawn = self.method.c is None and self.method.steps is None
        descent = _descent(self, exercise, 0)
        return slips_of(descent, exercise.form, self.signature, is_drawn=is_drawn)

    def errors(self, exercise: Exercise, call: int, answer: Values, ask: Ask) -> dict[str, float]:
        """Compare with the reference's run, or after a kink with the nearest run that is right."""
        errors = super().errors(exercise, call, answer, ask)
        is_whole = len(answer) == len(self.signature.fields)
        if not is_whole or max(errors.values()) <= PIECE_TOLERANCE:
            return errors
        descent = _descent(self, exercise, call)
        if not _meets_a_kink(descent):
            return errors
        ends = [descent.nearest_iterates(self._iterates_seen(exercise, call, answer, ask))[-1]]
        if self._stride(descent) > 1:  # what was chosen at a kink cannot be seen
            ends.append(descent.nearest_end(descent.theta(answer)))
        others = [relative_errors(answer, descent.answer(end)) for end in ends]
        return min(errors, *others, key=lambda each: max(each.values()))

    def causes(
        self, exercise: Exercise, answers: Sequence[Values], tol: float, ask: Ask
    ) -> list[Finding]:
        """Name the slips, and say at which step the run first leaves the right one."""
        slips = self.confirmed_slips(exercise, answers, tol)
        findings = [Finding(slip.code, slip.message, {}) for slip in slips]
        descent = _descent(self, exercise, 0)
        if descent.steps == 1:
            return findings

        if slips:
            changes = {name: value for slip in slips for name, value in slip.changes.items()}
            departure = _departure_of_slip(descent, replace(descent, **changes), tol)
        else:
            findings = [Finding(UNEXPLAINED, "No known mistake explains the answer.", {})]
            departure = self._departure(exercise, answers[0], tol, ask)
        message = f"{findings[0].message} {departure}".strip()
        return [findings[0]._replace(message=message), *findings[1:]]

    def _departure(self, exercise: Exercise, answer: Values, tol: float, ask: Ask) -> str:
        """Ask for shorter runs, and find by bisection the first that is wrong."""
        descent = _descent(self, exercise, 0)
        seen = self._iterates_seen(exercise, 0, answer, ask)
        right = descent.nearest_iterates(seen) if _meets_a_kink(descent) else descent.iterates

        def is_wrong(step: int) -> bool:
            theirs = seen(step)
            return theirs is None or _differ(descent, theirs, right[step], tol)

        stride = self._stride(descent)
        steps = range(stride, descent.steps + 1, stride)
        if stride == descent.steps or not is_wrong(descent.steps):
            return ""
        # Most mistakes show in the first two steps, so those are tried first.
        early = next((step for step in steps[:2] if is_wrong(step)), None)
        step = early or steps[bisect.bisect_left(steps, True, key=is_wrong)]
        if seen(step) is None:
            return ""
        return _departs_at(step) if stride == 1 else _departs_at(step // stride, "in pass")

    def _stride(self, descent: Descent) -> int:
        """Return the fewest steps that the function can be asked to take."""
        if self.signature.takes("epochs") and descent.order is not None:
            return len(descent.order)
        is_set_by_order = self.signature.takes("order") and not self._has("steps", "epochs")
        return 1 if self.signature.takes("steps") or is_set_by_order else descent.steps

    def _iterates_seen(
        self, exercise: Exercise, call: int, answer: Values, ask: Ask
    ) -> Callable[[int], Array | None]:
        """Return a function that gives the student's θ after so many steps, if it can be had."""
        inputs = exercise.inputs[call]
        descent = _descent(self, exercise, call)
        stride = self._stride(descent)

        @functools.cache
        def seen(step: int) -> Array | None:
            if step == descent.steps:
                return descent.theta(answer)
            if step % stride:
                return None
            shorter = {**inputs, "steps": step, "epochs": step // stride}
            if "order" in inputs and stride == 1:
                shorter["order"] = inputs["order"][:step]
            theirs = ask(shorter)
            return None if theirs is None else descent.theta(theirs)

        return seen


def _pegasos_size(form: Formulation) -> str:
    """Write 1/(2ak), where a is the factor on the regulariser."""
    has_half = form.convention.factor != 1 and form.penalty != "l1"
    factors = ["2"] * (not has_half) + ["lam"] * (form.lam is not None)
    return f"1/({' '.join(factors)} k)" if factors else "1/k"


@functools.lru_cache(maxsize=1024)
def _descent(piece: Steps, exercise: Exercise, call: int) -> Descent:
    """Return the right run for one call."""
    inputs = exercise.inputs[call]
    form = exercise.form
    objective = Objective.of(form.dataset(exercise.X, exercise.y), form)
    order = None
    steps = inputs.get("steps", 1)
    if piece.method.name != "subgradient":
        in_turn = [inputs["i"]] if "i" in inputs else range(len(exercise.y))
        order = np.array(inputs.get("order", in_turn))
        if "steps" not in inputs and ("order" in inputs or "epochs" in inputs):
            steps = inputs.get("epochs", 1) * len(order)
    return Descent(
        method=piece.method.name,
        objective=objective,
        start=theta_of(objective, inputs),
        steps=steps,
        order=order,
        schedule=piece.method.step,
        c=inputs.get("c", 1),
        rho=inputs.get("rho", 0.5),
        first_k=inputs.get("k", 1),
    )


@functools.lru_cache(maxsize=1024)
def _meets_a_kink(descent: Descent) -> bool:
    return bool(descent.steps_at_kinks(KINK_WIDTH))


def _departure_of_slip(right: Descent, mistaken: Descent, tol: float) -> str:
    """Say at which step the two runs first differ, or nothing if their iterates never do."""
    with np.errstate(all="ignore"):
        pairs = list(zip(mistaken.iterates, right.iterates, strict=False))
    wrong = [step for step, pair in enumerate(pairs) if _differ(right, *pair, tol)]
    if wrong:
        return _departs_at(wrong[0])
    return _departs_at(len(pairs)) if mistaken.extra_steps else ""


def _differ(descent: Descent, theirs: Array, right: Array, tol: float) -> bool:
    errors = relative_errors(descent.answer(theirs), descent.answer(right))
    return max(errors.values()) > min(tol, PIECE_TOLERANCE)


def _departs_at(number: int, place: str = "at step") -> str:
    return f"Your iterates first depart from the right ones {place} {number}."
