"""How a course calls a function, and what it has the function return.

A course has its own layout: W may be transposed, b may lie among the weights or have the other
sign, α may have another scale, and labels may be 0 and 1. Arguments are put into that layout
here, and `returns` puts answers back into qpsvm's.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.errors import InputError, unknown_name
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.symbols import classifiers, kernel_numbers
from qpsvm.teaching.homework.alpha_scale import alpha_factor
from qpsvm.teaching.homework.exercise import Exercise, Values
from qpsvm.teaching.homework.vocabulary import (
    NU_VARIABLES,
    ONE_ROW,
    SUPPORT,
    WEIGHTS,
    Quantities,
    as_written,
    quantities_in,
)
from qpsvm.teaching.schema import Settings

_DATA = ("X", "K", "y", *ONE_ROW, "order")
"""The arguments that a class gets in its method, unless `constructor_args` says otherwise."""


@dataclass(frozen=True)
class Slot:
    """One entry of `args` or `returns`, written "quantity" or "name=quantity"."""

    quantity: str
    """qpsvm's name for it, such as "lam"."""
    name: str
    """The course's name for it, such as "reg"."""
    renamed: bool
    """Whether it was written with a name. Such an argument is passed by keyword."""


@dataclass(frozen=True)
class Signature:
    """The layout keys of a task, which `docs/reference/assignment.md` describes."""

    target: str
    """The name of the student's function or class."""
    method: str
    """The name of the method to call on the student's class. It is empty for a function."""
    args: tuple[Slot, ...]
    extra_args: Mapping[str, Any]
    constructor_args: tuple[str, ...] | None
    """The names in `args` and `extra_args` that go to a class's constructor, if they are listed."""
    returns: tuple[Slot, ...]
    has_free_returns: bool
    """Whether the names in `returns` are the teacher's own, and mean nothing to qpsvm."""
    predicts_labels: bool
    """Whether "predict" is returned and gives labels, and not the values of f."""
    alpha_scale: str
    """The course's α over qpsvm's, as a product such as "1/C"."""
    negative_label: int
    transposed: bool
    """Whether W is d × m."""
    bias_sign: int
    """The course's b over qpsvm's. It is −1 for a course that writes w·x − b."""
    ones_column: str | None
    """Where X gets a column of ones: "first", "last", or None for nowhere."""
    inseparable: bool | str
    """Whether a problem may have no solution, or the name of the exception that says so."""
    up_to_scale: bool
    """Whether any positive multiple of the right answer is accepted."""
    label_types: tuple[str, str]
    """How y is passed, and how it is passed again if the call raises."""

    @classmethod
    def of(cls, settings: Settings, form: Formulation, known: Quantities) -> Signature:
        """Read the signature from a task's keys. `refuse_misfits` checks it as a whole."""
        args = known.default_args if settings.args is None else settings.args
        outputs = known.outputs or quantities_in(settings.returns)
        constructor_args = settings.constructor_args
        target, _, method = settings.function.partition(".")
        return cls(
            target=target,
            method="" if settings.adapter else method,
            args=_slots("args", args, known.inputs),
            extra_args=settings.extra_args,
            constructor_args=None if constructor_args is None else tuple(constructor_args),
            returns=_slots("returns", settings.returns, [*outputs, "_"]),
            has_free_returns=known.outputs is None,
            predicts_labels=form.task == "classes" and "predict" in as_written(settings.returns),
            alpha_scale=str(settings.alpha_scale),
            negative_label=settings.labels[0],
            transposed=settings.w_shape == "d x m",
            bias_sign=settings.bias_sign,
            ones_column=settings.ones_column,
            inseparable=settings.inseparable,
            up_to_scale=settings.up_to_scale,
            # Floats go first, except for several classes. Code that needs integers then raises
            # and is called again, whereas on integers `zeros_like(y)` would truncate in silence.
            label_types=("integers", "floats") if classifiers(form) else ("floats", "integers"),
        )

    def takes(self, *quantities: str | None) -> bool:
        """Whether any of these is an argument. sigma2 counts as one if its root sigma is."""
        taken = {slot.quantity for slot in self.args}
        if "sigma" in taken:
            taken.add("sigma2")
        return not taken.isdisjoint(quantities)

    def gives(self, *quantities: str) -> bool:
        """Whether any of these is returned."""
        return any(slot.quantity in quantities for slot in self.returns)

    def name_of(self, quantity: str) -> str:
        """Return the course's name for a quantity."""
        slots = self.returns + self.args
        return next((slot.name for slot in slots if slot.quantity == quantity), quantity)

    @property
    def bias_place(self) -> str | None:
        """Where b lies among the weights: "first", "last", or None if it is kept apart."""
        if self.takes("bw") or self.gives("bw"):
            return "first"
        return "last" if self.takes("wb") or self.gives("wb") else self.ones_column

    @property
    def fields(self) -> list[str]:
        """The parts of an optimum that a solver returns."""
        given = {
            "w": self.gives(*WEIGHTS),
            "alpha": self.gives("alpha"),
            "beta": self.gives("beta"),
            "b": self.gives("b") or (self.bias_place and self.gives(*WEIGHTS)),
            **{name: self.gives(name) for name in NU_VARIABLES},
        }
        return [name for name, is_given in given.items() if is_given]

    @property
    def marked(self) -> list[str]:
        """The quantities that a rubric can give a share."""
        returned = [slot.quantity for slot in self.returns if slot.quantity != "_"]
        if self.has_free_returns or not self.fields:
            return returned
        return [*self.fields, "support"] if self.gives(*SUPPORT) else self.fields

    def rows(self, X: Array) -> Array:
        """Return X (n, d) as the function gets it, which may be with a column of ones."""
        if self.ones_column:
            return _with_column(X, np.ones(len(X)), self.ones_column)
        return X

    def alpha_factor(self, exercise: Exercise) -> float:
        """Return the course's α over qpsvm's, on this problem."""
        return alpha_factor(self.alpha_scale, {**exercise.parameters, "n": len(exercise.y)})

    def call(self, exercise: Exercise, inputs: Values, seed: int = 0) -> dict[str, Any]:
        """Return a call as plain data, for `child.calling` to make.

        `inputs` has what the call gets beside the problem, in qpsvm's layout. An X and a y among
        them stand in for the problem's own.
        """
        values = self._in_course_layout(exercise, inputs)

        def arguments(of_method: bool) -> list[Any]:
            """Return [keyword, value] for each, with False for the keyword of a positional one."""
            return [
                [slot.renamed and slot.name, np.asarray(values[slot.quantity]).tolist()]
                for slot in self.args
                if self.goes_to_method(slot) == of_method
            ]

        return {
            "arguments": arguments(of_method=False),
            "extra": self.extras(of_method=False),
            "method": self.method,
            "method_arguments": arguments(of_method=True),
            "method_extra": self.extras(of_method=True),
            "returns": [[slot.quantity, slot.name] for slot in self.returns],
            "seed": seed,
            "labels": self.label_types,
            "declines": self.inseparable,
        }

    def _in_course_layout(self, exercise: Exercise, inputs: Values) -> dict[str, Any]:
        """Return the value of each quantity that may be an argument."""
        kernel: Any = exercise.form.kernel
        X = inputs.get("X", exercise.X)
        y = inputs.get("y", exercise.y)
        values = {**exercise.parameters, **kernel_numbers(kernel), **inputs}
        values["X"] = self.rows(X)
        values["y"] = np.maximum(y, 0) if self.negative_label == 0 else y
        values["n"] = len(X)
        if self.takes("K"):
            values["K"] = kernel(X, X)
        if "sigma2" in values:
            values["sigma"] = math.sqrt(values["sigma2"])
        # The argument `kernel` travels as its parameters, from which the child builds a function.
        formula = {name: values[name] for name in vars(kernel)}
        values["kernel"] = formula or {"gamma": 1, "degree": 1}  # the linear kernel is (1 x·z)¹

        if "i" in inputs:
            values["x"] = values["X"][inputs["i"]]
            values["label"] = values["y"][inputs["i"]]
        if "Z" in inputs:
            values["Z"] = self.rows(inputs["Z"])
            values["z"] = values["Z"][0]
        if "order" in inputs:  # a bare list of whole numbers would be taken for the labels
            values["order"] = {"rows": np.asarray(inputs["order"]).tolist()}
        if "alpha" in inputs:
            values["alpha"] = inputs["alpha"] * self.alpha_factor(exercise)

        b = self.bias_sign * inputs.get("b", np.zeros(exercise.b_shape)) + 0.0  # −0.0 becomes 0.0
        values |= dict.fromkeys(["b", "b0"], b)
        if self.takes(*WEIGHTS, "w0"):
            w = inputs.get("w", np.zeros(exercise.w_shape))
            if self.bias_place:
                w = _with_column(w, b, self.bias_place)
            values |= dict.fromkeys([*WEIGHTS, "w0"], w.T if self.transposed else w)
        return values

    def goes_to_method(self, slot: Slot) -> bool:
        """Whether an argument goes to a class's method, and not to its constructor."""
        if not self.method:
            return False
        if self.constructor_args is None:
            return slot.quantity in _DATA
        return {slot.quantity, slot.name}.isdisjoint(self.constructor_args)

    def extras(self, *, of_method: bool) -> dict[str, Any]:
        """Return the `extra_args` of a class's method, or else of the constructor or function."""
        # Unless `constructor_args` is listed, the constructor or function gets them all.
        for_constructor = (
            self.extra_args if self.constructor_args is None else self.constructor_args
        )
        return {
            name: value
            for name, value in self.extra_args.items()
            if (name not in for_constructor) == of_method
        }


def _slots(key: str, entries: list[str], known: Collection[str]) -> tuple[Slot, ...]:
    """Read the `entries` of "args" or "returns", each of which must be a `known` quantity."""
    slots: list[Slot] = []
    for entry, quantity in zip(entries, quantities_in(entries), strict=True):
        name, equals, written = (part.strip() for part in entry.rpartition("="))
        if quantity not in known:
            raise unknown_name(f"entry of {key} for this formulation,", written, known)
        if equals and not name.isidentifier():
            raise InputError(f'{entry!r} in {key} must look like "name={written}".')
        if not written.isidentifier():
            raise InputError(f"{entry!r} in {key} must be a name that Python allows.")
        if quantity != "_" and any(slot.quantity == quantity for slot in slots):
            raise InputError(f"{key} has {written!r} twice.")
        slots.append(Slot(quantity, name or written, bool(equals)))
    return tuple(slots)


def _with_column(rows: Array, column: Any, place: str) -> Array:
    """Return `rows` with one more column, whose `place` is "first" or "last"."""
    return np.insert(rows, 0 if place == "first" else rows.shape[-1], column, axis=-1)
