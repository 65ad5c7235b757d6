"""The pieces that take α: the dual objective, and w or b from the optimal α."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.errors import InputError
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.symbols import parameters, shapes
from qpsvm.teaching.homework.exercise import Exercise, Values
from qpsvm.teaching.homework.pieces.inputs import has_plain_dual, row_costs, with_its_weights
from qpsvm.teaching.homework.pieces.piece import Piece, Slip, remarks_on, written_out
from qpsvm.teaching.homework.settings import FREE_ROW_CLEARANCE, PIECE_TOLERANCE
from qpsvm.teaching.homework.vocabulary import Quantities, kernel_quantities, weight_quantities
from qpsvm.teaching.schema import Settings

_AT_BOUND = 1e-7
"""A multiplier is set to a bound if its distance from it is below this share of the largest α."""


class _OfAlpha(Piece):
    """What the two pieces share."""

    @staticmethod
    def _inputs(form: Formulation) -> list[str]:
        """Return the names that `args` may have."""
        return ["alpha", "X", "K", "y", "n", "kernel", *parameters(form), *kernel_quantities(form)]

    def misfits(self) -> Iterator[str]:
        if not has_plain_dual(self.form) or self.form.bias == "penalized":
            yield (
                "qpsvm states this piece for two classes, with C, lam or a hard margin, and with a "
                'free bias or none. For another, give a reference and judge = "reference".'
            )
        if not self.signature.takes("alpha"):
            yield 'args needs "alpha".'
        has_data = self.signature.takes("X", "K") and self.signature.takes("y")
        if not has_data and not self.signature.takes("w"):
            yield 'args needs "y", and "X" or "K".'


class DualObjective(_OfAlpha):
    """D(α) = Σ αᵢ − Σᵢⱼ αᵢ αⱼ yᵢ yⱼ K(xᵢ, xⱼ) / (4a), for the penalty a‖w‖².

    A squared hinge with the cost cᵢ also subtracts Σ αᵢ² / (4cᵢ).
    """

    @classmethod
    def quantities(cls, form: Formulation, settings: Settings) -> Quantities:
        inputs = [*cls._inputs(form), *(["w"] if "w" in shapes(form) else [])]
        return Quantities(inputs, ["dual_objective"], ["alpha", "X", "y", *parameters(form)])

    def statement(self) -> list[str]:
        words = written_out(self.form, self.signature)
        factor = self.form.convention.factor
        penalty = "‖w‖²" if factor == 1 else f"({factor}) ‖w‖²"
        if self.form.lam:
            penalty = penalty.replace("‖w‖²", "lam ‖w‖²")
        if self.form.convention.loss is Loss.SQUARED_HINGE:
            penalty += " − Σ αᵢ² / (4C)"
        return [
            f"Return the dual objective Σ αᵢ − {penalty}, where {words.w}.",
            f"The α that you get has {words.alpha}.",
            *remarks_on(self.form, self.signature),
        ]

    def reference(self, exercise: Exercise, call: int, **slip: Any) -> Values:
        alpha = exercise.inputs[call]["alpha"]
        signed = alpha if slip.get("drops_labels") else alpha * exercise.y
        quadratic = signed @ exercise.gram @ signed / (4 * float(exercise.form.a))
        value = alpha.sum() - slip.get("quadratic_factor", 1) * quadratic
        if self.form.convention.loss is Loss.SQUARED_HINGE:
            value -= (alpha**2 / (4 * row_costs(exercise))).sum()
        return {"dual_objective": slip.get("sign", 1) * value}

    def slips(self, exercise: Exercise) -> Iterator[Slip]:
        message = "The quadratic term is {} what it should be: look for a ½ or a 2."
        yield Slip("wrong-factor", message.format("twice"), {"quadratic_factor": 2})
        yield Slip("wrong-factor", message.format("half of"), {"quadratic_factor": 0.5})
        message = "This is minus the dual objective. Return the one that is maximised."
        yield Slip("wrong-sign", message, {"sign": -1})
        yield Slip("wrong-sign", "The quadratic term is added.", {"quadratic_factor": -1})
        yield Slip("no-labels", "The quadratic term lacks yᵢ yⱼ.", {"drops_labels": True})


class PrimalFromDual(_OfAlpha):
    """w = Σ βᵢ xᵢ with βᵢ = αᵢ yᵢ / (2a), and b = yᵢ − w·xᵢ at any row with 0 < αᵢ < C."""

    why_unanswerable = "no row with 0 < α < C settles b. Choose another C or lam"

    @classmethod
    def quantities(cls, form: Formulation, settings: Settings) -> Quantities:
        inputs = [*cls._inputs(form), *(["w"] if "w" in shapes(form) else [])]
        return Quantities(inputs, weight_quantities(form), ["alpha", "X", "y", *parameters(form)])

    def misfits(self) -> Iterator[str]:
        yield from super().misfits()
        if "w" in self.signature.fields and not self.signature.takes("X"):
            yield 'To return w, args needs "X".'
        if "b" in self.signature.fields and self.form.convention.loss is Loss.SQUARED_HINGE:
            yield 'For the b of a squared hinge, give a reference and judge = "reference".'

    def statement(self) -> list[str]:
        words = written_out(self.form, self.signature)
        return [
            f"The α that you get is optimal for the dual of: minimise {words.minimise} "
            f"subject to {words.subject_to}.",
            f"It has {words.alpha}, and {words.w}.",
            f"Return the optimal {' and '.join(self.signature.fields)}.",
            *remarks_on(self.form, self.signature),
        ]

    def with_inputs(self, exercise: Exercise, random: np.random.Generator) -> Exercise:
        """Give the optimal α. An entry at a bound is exactly there, so that any test finds it."""
        if not exercise.separable:
            raise InputError(f"{exercise.name} cannot be separated, so it has no optimal α.")
        alpha = np.array(exercise.reference.targets[0].best.alpha)
        caps = self._caps(exercise)
        rounding = _AT_BOUND * alpha.max()
        alpha[alpha < rounding] = 0
        alpha = np.where(caps - alpha < rounding, caps, alpha)
        return replace(exercise, inputs=(with_its_weights(exercise, alpha),))

    def unfairness(self, exercise: Exercise) -> float:
        """Rate the risk that right code finds another b, because of its threshold on α.

        A row is *free* if its α is strictly between its bounds. The risk is infinite if no row is
        free, or if the free rows disagree on b. Otherwise it is the distance from a bound that a
        free α should keep, divided by the least distance that one does keep.
        """
        if "b" not in self.signature.fields:
            return 0.0
        alpha = exercise.inputs[0]["alpha"]
        free = self._rows(exercise, "free")
        biases = self._biases(exercise, exercise.inputs[0]["beta"])[free]
        if not free.any() or np.ptp(biases) > PIECE_TOLERANCE * abs(biases[0]) / 10:
            return math.inf
        clearance = np.minimum(alpha, self._caps(exercise) - alpha)[free].min()
        return float(FREE_ROW_CLEARANCE * alpha.max() / clearance)

    def reference(self, exercise: Exercise, call: int, **slip: Any) -> Values:
        beta = exercise.inputs[call]["beta"]
        if slip.get("drops_labels"):
            beta = beta * exercise.y
        answer = {"w": beta @ exercise.X}
        if "b" in self.signature.fields:
            rows = self._rows(exercise, slip.get("rows", "free"))
            answer["b"] = slip.get("sign", 1) * (self._biases(exercise, beta) @ rows) / rows.sum()
        return {name: answer[name] for name in self.signature.fields}

    def slips(self, exercise: Exercise) -> Iterator[Slip]:
        yield Slip("no-labels", "The sum for w lacks yᵢ.", {"drops_labels": True})
        if "b" not in self.signature.fields:
            return
        yield Slip("flipped-bias", "b has the wrong sign.", {"sign": -1})
        advice = "Only a row whose α is strictly between its bounds lies on the margin."
        mistakes = {"all": "b is a mean over all rows."}
        if exercise.strength:
            # Several of these mistakes often give the same b. So each message says which b was
            # returned, and does not claim to know how the code chose its rows.
            mistakes["support"] = "b is a mean over all support vectors."
            mistakes["first"] = "This is the b of the first support vector alone."
            mistakes["last"] = "This is the b of the last support vector alone."
            mistakes["largest"] = "This is the b of the row with the largest α alone."
        for rows, message in mistakes.items():
            yield Slip("wrong-bias", f"{message} {advice}", {"rows": rows})

    def _caps(self, exercise: Exercise) -> Array:
        """Return the upper bound (n,) on each α."""
        is_bounded = self.form.convention.loss is Loss.HINGE
        return row_costs(exercise) if is_bounded else np.full(len(exercise.y), np.inf)

    def _rows(self, exercise: Exercise, which: str) -> Array:
        """Return a mask (n,) of the rows from which b is read."""
        alpha = exercise.inputs[0]["alpha"]
        numbers = np.arange(len(alpha))
        masks = {
            "free": (alpha > 0) & (alpha < self._caps(exercise)),
            "all": numbers >= 0,
            "support": alpha > 0,
            "first": numbers == np.argmax(alpha > 0),
            "last": numbers == np.flatnonzero(alpha > 0)[-1],
            "largest": numbers == np.argmax(alpha),
        }
        return np.asarray(masks[which])

    @staticmethod
    def _biases(exercise: Exercise, beta: Array) -> Array:
        """Return, for each row, the b that would put it on the margin."""
        return np.asarray(exercise.y - exercise.gram @ beta)
