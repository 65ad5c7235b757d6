"""The piece `judge = "reference"`: whatever the teacher's own function of that name returns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from qpsvm.formulations.formulation import Formulation
from qpsvm.teaching.homework.exercise import Exercise, Values
from qpsvm.teaching.homework.pieces.inputs import METHOD_NUMBERS, has_plain_dual
from qpsvm.teaching.homework.pieces.piece import Piece
from qpsvm.teaching.homework.vocabulary import (
    ONE_ROW,
    Quantities,
    solver_quantities,
    weight_quantities,
)
from qpsvm.teaching.schema import Settings

_JITTER = 0.01
"""The noise on drawn features, as a share of their spread."""


class TeachersReference(Piece):
    """The answers come with each problem. `reference_answers.py` runs the reference to get them."""

    may_be_class = True

    @classmethod
    def quantities(cls, form: Formulation, settings: Settings) -> Quantities:
        of_solver = solver_quantities(form)
        inputs = [*of_solver.inputs, *weight_quantities(form), *ONE_ROW, "n", "Z", "z"]
        inputs += [*METHOD_NUMBERS, "order"]
        if has_plain_dual(form):
            inputs.append("alpha")
        if form.in_beta:
            inputs.append("beta")
        return Quantities(inputs, None, of_solver.default_args)

    def misfits(self) -> Iterator[str]:
        if not (self.settings.reference or self.settings.problem_file):
            yield 'judge = "reference" needs your own solution, such as reference = "staff.py".'
        if self.settings.method:
            yield "The judge is either the method or the reference. Leave out method or judge."
        if self.signature.gives("predict"):
            yield 'A reference is compared by numbers, so ask for them in place of "predict".'

    def statement(self) -> list[str]:
        return [] if self.settings.description else ["Return what the course describes."]

    @property
    def needs_strength(self) -> bool:
        """The task need not fix C or lam. If the answer depends on one, `args` passes it."""
        return False

    def with_inputs(self, exercise: Exercise, random: np.random.Generator) -> Exercise:
        """Move the rows off their short decimals, which could put a score exactly on a threshold.

        Rounding would then decide between two answers, and qpsvm cannot know that both are right.
        """
        if exercise.is_drawn and not exercise.is_tiny:
            noise = _JITTER * exercise.X.std(axis=0) * random.normal(size=exercise.X.shape)
            exercise = replace(exercise, X=exercise.X + noise)
        return super().with_inputs(exercise, random)

    def reference(self, exercise: Exercise, call: int, **slip: Any) -> Values:
        return exercise.answers[call]
