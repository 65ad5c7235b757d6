"""A piece: a function that is held against a reference on generated inputs.

A kind of piece says what the function may take and return, and has a `reference` that computes the
right answer. A slip is a change to some of that reference's keyword arguments. It is named only if
the reference, so changed, gives what the student's function gave on every input of a problem.
"""

from __future__ import annotations

import functools
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from qpsvm.checking.verdict import Finding
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.mathematics import Mathematics, mathematics_of, remarks
from qpsvm.formulations.symbols import parameters
from qpsvm.problem.parameters import shown
from qpsvm.teaching.homework.exercise import Exercise, Values
from qpsvm.teaching.homework.pieces.inputs import drawn_inputs
from qpsvm.teaching.homework.settings import ERROR_FLOOR_SHARE, LEAST_SIZE, PIECE_TOLERANCE
from qpsvm.teaching.homework.signature import Signature
from qpsvm.teaching.homework.vocabulary import Quantities
from qpsvm.teaching.schema import Settings

Ask = Callable[[Values], Values | None]
"""Calls the student's function on further inputs. It returns None if that gives no answer."""


class Slip(NamedTuple):
    """A known mistake, with the keyword arguments that put it into the reference."""

    code: str
    message: str
    changes: Mapping[str, Any]
    must_show: bool = True
    """Whether problems are drawn anew until one exposes it. False for a slip that rarely shows."""


@dataclass(frozen=True, eq=False)
class Piece(ABC):
    """One task's piece. Inputs and answers are in qpsvm's layout, whatever the course's is."""

    form: Formulation
    signature: Signature
    settings: Settings

    default_tolerance: ClassVar[float] = PIECE_TOLERANCE
    may_be_class: ClassVar[bool] = False
    why_unanswerable: ClassVar[str] = ""
    """What the teacher is told of a problem whose `unfairness` is infinite."""

    # What is asked

    @classmethod
    @abstractmethod
    def quantities(cls, form: Formulation, settings: Settings) -> Quantities:
        """Return what the function may take and return."""

    @abstractmethod
    def misfits(self) -> Iterator[str]:
        """Yield a message for each way in which the task's keys do not state such a piece."""

    @abstractmethod
    def statement(self) -> list[str]:
        """Return the sentences of the hand-out."""

    @property
    def needs_strength(self) -> bool:
        """Whether the answer depends on C or lam."""
        return True

    @property
    def least_rows(self) -> int:
        """The fewest rows that a problem may have."""
        return 0

    # The inputs

    def with_inputs(self, exercise: Exercise, random: np.random.Generator) -> Exercise:
        """Return the problem with the inputs of its calls."""
        return replace(exercise, inputs=drawn_inputs(self.signature, exercise, random))

    def inputs(self, exercise: Exercise) -> Sequence[Values]:
        """Return what each call on this problem gets."""
        return exercise.inputs

    def unfairness(self, exercise: Exercise) -> float:
        """Rate the risk that right code fails this problem, so that a safer one can be drawn.

        It is 0 if there is none, and infinite if the problem has no one right answer. A problem
        counts as fair if this is at most 1.
        """
        return 0.0

    # The right answer, and the mistaken ones

    @abstractmethod
    def reference(self, exercise: Exercise, call: int, **slip: Any) -> Values:
        """Return the right answer to the call with this number, or that of code with a `slip`."""

    def slips(self, exercise: Exercise) -> Iterator[Slip]:
        """Yield the known mistakes, the likeliest first."""
        yield from ()

    def misses(self, exercise: Exercise) -> Iterator[tuple[str, float]]:
        """Yield the code of each slip, and the largest error that it makes on this problem."""
        for slip, error in self._slip_errors(exercise):
            if slip.must_show:
                yield slip.code, error

    def hidden_slips(self, exercise: Exercise, tol: float) -> list[Slip]:
        """Return the slips whose answers to this problem pass."""
        return [slip for slip, error in self._slip_errors(exercise) if error <= tol]

    def _slip_errors(self, exercise: Exercise) -> Iterator[tuple[Slip, float]]:
        for place, slip in enumerate(self.slips(exercise)):
            mistaken = answers_with(self, exercise, (place,))
            yield slip, _largest_error(mistaken, answers_with(self, exercise))

    # The comparison

    def errors(self, exercise: Exercise, call: int, answer: Values, ask: Ask) -> dict[str, float]:
        """Return the relative error of each quantity in the answer to one call."""
        return relative_errors(answer, answers_with(self, exercise)[call])

    def causes(
        self, exercise: Exercise, answers: Sequence[Values], tol: float, ask: Ask
    ) -> list[Finding]:
        """Return what explains the `answers` to the problem's calls, which failed at `tol`."""
        slips = self.confirmed_slips(exercise, answers, tol)
        return [Finding(slip.code, slip.message, {}) for slip in slips]

    def confirmed_slips(
        self, exercise: Exercise, answers: Sequence[Values], tol: float
    ) -> list[Slip]:
        """Return the slip that gives just these answers, or two that do so together, or none."""
        slips = list(self.slips(exercise))
        singles = [(place,) for place in range(len(slips))]
        pairs = [
            (first, second)
            for first, second in itertools.combinations(range(len(slips)), 2)
            if slips[first].changes.keys().isdisjoint(slips[second].changes)
        ]
        for places in [*singles, *pairs]:
            if self._reproduces(exercise, places, answers, tol):
                return [slips[place] for place in places]
        return []

    def is_explained_by(
        self, slips: Sequence[Slip], exercise: Exercise, answers: Sequence[Values], tol: float
    ) -> bool:
        """Whether `slips`, which may have been found on another problem, give these answers too."""
        messages = {slip.message for slip in slips}
        own_slips = enumerate(self.slips(exercise))
        places = tuple(place for place, slip in own_slips if slip.message in messages)
        return self._reproduces(exercise, places, answers, tol)

    def _reproduces(
        self, exercise: Exercise, places: tuple[int, ...], answers: Sequence[Values], tol: float
    ) -> bool:
        """Whether the reference gives `answers`, with the slips at these `places` in their list."""
        mistaken = answers_with(self, exercise, places)
        return _largest_error(answers, mistaken) <= min(tol, PIECE_TOLERANCE)

    def right_quantities(
        self, errors: Mapping[str, float], tol: float, rubric: Mapping[str, float]
    ) -> set[str]:
        """Return the quantities that earn their share, given the largest error of each."""
        return {name for name, error in errors.items() if error <= tol}


@functools.lru_cache(maxsize=8192)
def answers_with(piece: Piece, exercise: Exercise, places: tuple[int, ...] = ()) -> list[Values]:
    """Return the reference's answer to each call, with the slips at these `places` in their list.

    They are kept, since a whole class is held against the same ones.
    """
    changes: dict[str, Any] = {}
    for place, slip in enumerate(piece.slips(exercise) if places else ()):
        if place in places:
            changes |= slip.changes
    calls = range(len(piece.inputs(exercise)))
    with np.errstate(all="ignore"):  # a slip may overflow, and then matches nothing
        return [piece.reference(exercise, call, **changes) for call in calls]


def relative_errors(answer: Values, right: Values) -> dict[str, float]:
    """Return, for each quantity that both have, the largest difference over the largest entry."""
    sizes = {name: float(np.abs(value).max(initial=0)) for name, value in right.items()}
    least_size = max(ERROR_FLOOR_SHARE * max(sizes.values()), LEAST_SIZE)
    errors = {}
    for name in answer.keys() & right.keys():
        with np.errstate(all="ignore"):
            difference = float(np.abs(answer[name] - right[name]).max(initial=0))
        error = difference / max(sizes[name], least_size)
        errors[name] = math.inf if math.isnan(error) else error
    return errors


def _largest_error(answers: Sequence[Values], rights: Sequence[Values]) -> float:
    pairs = zip(answers, rights, strict=True)
    return max(max(relative_errors(answer, right).values()) for answer, right in pairs)


def written_out(form: Formulation, signature: Signature) -> Mathematics:
    """Return the formulation's formulas, with the course's sign before b."""
    return mathematics_of(form, _sign(signature))


def remarks_on(form: Formulation, signature: Signature, *, with_strength: bool = True) -> list[str]:
    """Return the sentences that a student needs beside the formulas."""
    sentences = []
    if with_strength and not signature.takes(*form.strength):
        sentences += [f"{name} is {shown(value)}." for name, value in form.strength.items()]
    # The hand-out describes the kernel, and a parameter that is an argument has no fixed value.
    unsaid = ["kernel", *filter(signature.takes, parameters(form))]
    return sentences + remarks(form, _sign(signature), signature.negative_label, unsaid)


def _sign(signature: Signature) -> str:
    return "+" if signature.bias_sign > 0 else "−"
