"""The piece `returns = ["loss", "gradient"]`: an objective and a subgradient, at given points.

The points are the probes of `qpsvm.check_loss`. Some of them lie on kinks, so a gradient's error is
its distance from the nearest subgradient.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array
from qpsvm.arithmetic.threads import cached_property
from qpsvm.checking.loss.probes import Probe, probes
from qpsvm.checking.loss.settings import KINK_ROWS
from qpsvm.checking.loss.verdict import judge_evaluations, variants
from qpsvm.checking.verdict import Finding
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.symbols import parameters, shapes
from qpsvm.teaching.homework.exercise import Exercise, Values
from qpsvm.teaching.homework.pieces.piece import Ask, Piece, remarks_on, written_out
from qpsvm.teaching.homework.vocabulary import (
    ONE_ROW,
    WEIGHTS,
    Quantities,
    data_quantities,
    weight_quantities,
)
from qpsvm.teaching.schema import Settings

_WHOLE = "subgradient"
"""The name of the error of the gradients of w and b together."""
_QUOTED_NUMBERS = re.compile(r" is \S+ and should be .*")
"""Where `check_loss` quotes an answer and the right one, which would reveal a graded problem's."""


class LossFunction(Piece):
    """a‖w‖² + Σ cᵢ loss(f(xᵢ), yᵢ), on all rows or on one."""

    default_tolerance = 1e-6

    @classmethod
    def quantities(cls, form: Formulation, settings: Settings) -> Quantities:
        has_b = "b" in shapes(form)
        point = ["w", "b"] if has_b and not settings.ones_column else ["w"]
        usual = [*data_quantities(form), *parameters(form)]
        if not settings.regulariser and "lam" in usual:
            usual.remove("lam")
        return Quantities(
            inputs=[
                *weight_quantities(form),
                *data_quantities(form),
                *parameters(form),
                *ONE_ROW,
                "n",
            ],
            outputs=["loss", "gradient", "bias_gradient"] if has_b else ["loss", "gradient"],
            default_args=[*point, *usual],
        )

    def misfits(self) -> Iterator[str]:
        form = self.form
        signature = self.signature
        has_rows = signature.takes("X") and signature.takes("y")
        if not has_rows and not (signature.takes("x") and signature.takes("label")):
            yield 'args needs "y" and "X", or the single row "x" and its "label".'
        if "w" not in shapes(form) or not form.strength or form.multiclass:
            yield "A loss function is for a soft margin with no kernel, ovr or ovo."
        if form.nu:
            yield f"{form.name} has no loss function of w and b alone. Ask for a solver."
        if signature.takes(*ONE_ROW) and form.class_weight:
            yield "The loss of a single row takes no class_weight."
        if not signature.takes(*WEIGHTS):
            yield 'A loss function needs "w" in args.'
        if signature.gives("bias_gradient") and not signature.gives("gradient"):
            yield 'With "bias_gradient", returns needs "gradient".'
        gives_both_or_neither = signature.gives("bias_gradient") == signature.gives("gradient")
        keeps_b_apart = signature.takes("b") and gives_both_or_neither
        if "b" in shapes(form) and not (signature.bias_place or keeps_b_apart):
            yield (
                'With a bias, a loss function takes "b" and returns "bias_gradient", '
                'or has b among the weights ("wb", "bw" or ones_column).'
            )

    def statement(self) -> list[str]:
        words = written_out(self.form, self.signature)
        loss = words.minimise
        remarks = remarks_on(self.form, self.signature, with_strength=self.needs_strength)
        if not self.is_regularised:
            _penalty, loss = loss.split(" + ", 1)
            remarks = [remark for remark in remarks if "penalised" not in remark]
        if self.signature.takes(*ONE_ROW):
            row = "row i" if self.signature.takes("i") else "the row x"
            remarks.append(f"Take {row} as the only one, so that n = 1 in that formula.")
        goal = f"a subgradient of the loss {loss}"
        if self.signature.gives("loss"):
            also = ", and a subgradient of it" if self.signature.gives("gradient") else ""
            goal = f"the loss {loss}{also}"
        return [f"Return {goal}, with the least ξ that has {words.subject_to}.", *remarks]

    @property
    def is_regularised(self) -> bool:
        return self.settings.regulariser

    @property
    def needs_strength(self) -> bool:
        """C multiplies the loss and so always counts, but lam counts only with the regulariser."""
        return self.is_regularised or self.form.lam is None

    def with_inputs(self, exercise: Exercise, random: np.random.Generator) -> Exercise:
        return exercise  # the probes follow from the problem

    def inputs(self, exercise: Exercise) -> Sequence[Values]:
        return [inputs for inputs, _ in _calls(self, exercise)]

    def reference(self, exercise: Exercise, call: int, **slip: Any) -> Values:
        _, probe = _calls(self, exercise)[call]
        with FLOATS.active():
            gradient = _split(_whole_gradient(probe, {}), "gradient", "bias_gradient")
            right = {"loss": probe.value, **gradient}
        names = self.signature.marked
        if self.signature.bias_place and "gradient" in names:
            names = [*names, "bias_gradient"]
        return {name: right[name] for name in names}

    def errors(self, exercise: Exercise, call: int, answer: Values, ask: Ask) -> dict[str, float]:
        _, probe = _calls(self, exercise)[call]
        parts = {name: value for name, value in answer.items() if name != "loss"}
        errors = {}
        with FLOATS.active():
            if "loss" in answer:
                errors["loss"] = probe.value_error(answer["loss"].item())
            if parts.keys() == self.reference(exercise, call).keys() - {"loss"} and parts:
                errors[_WHOLE] = probe.gradient_error(_whole_gradient(probe, parts))
            for name, value in parts.items():
                # At a kink there are many subgradients, so one part cannot be judged alone.
                alone = _whole_gradient(probe, {name: value})
                errors[name] = 0.0 if probe.kinks else probe.gradient_error(alone)
        return errors

    def right_quantities(
        self, errors: Mapping[str, float], tol: float, rubric: Mapping[str, float]
    ) -> set[str]:
        """Return the quantities that earn their share, judging the two gradients together first.

        If together they are a subgradient, both earn theirs. If not, at most one does: it must
        pass alone, and the rubric must give the gradient of b a share of its own.
        """
        passing = super().right_quantities(errors, tol, rubric)
        parts = passing & {"gradient", "bias_gradient"}
        if _WHOLE in passing:
            parts = {"gradient", "bias_gradient"}
        elif "bias_gradient" not in rubric:
            parts = set()
        elif len(parts) > 1:  # they disagree at a kink, which costs the smaller share
            parts = {max(sorted(parts), key=rubric.__getitem__)}
        return parts | (passing & {"loss"})

    def causes(
        self, exercise: Exercise, answers: Sequence[Values], tol: float, ask: Ask
    ) -> list[Finding]:
        """Find them as `check_loss` does, which fits a factor to each of the two terms."""
        points = [probe for _, probe in _calls(self, exercise)]
        with FLOATS.active():
            evaluations = [
                (float(answer.get("loss", probe.value)), _whole_gradient(probe, answer))
                for probe, answer in zip(points, answers, strict=True)
            ]
        findings = [
            each._replace(message=_QUOTED_NUMBERS.sub(" is wrong.", each.message))
            for each in judge_evaluations(points, evaluations, tol).findings
        ]
        if self.signature.gives("loss"):
            return findings
        opening = "The value is right, but the gradient is not. "
        return [each._replace(message=each.message.removeprefix(opening)) for each in findings]

    def misses(self, exercise: Exercise) -> Iterator[tuple[str, float]]:
        points = [probe for _, probe in _calls(self, exercise)]

        def error(mistaken: list[Probe], factors: tuple[float, float], *, of_value: bool) -> float:
            """Return the largest error, with the `factors` on the regulariser and on the loss."""
            errors = []
            for probe, wrong in zip(points, mistaken, strict=True):
                terms = zip(factors, (wrong.regulariser, wrong.loss), strict=True)
                if of_value:
                    value = sum(factor * value for factor, (value, _) in terms)
                    errors.append(probe.value_error(value))
                else:
                    gradient: Any = sum(factor * slope for factor, (_, slope) in terms)
                    errors.append(probe.gradient_error(gradient))
            return max(errors)

        impossible = set()
        if "b" not in shapes(self.form):
            impossible.add("flipped-bias")
        if not self.is_regularised:
            impossible.add("penalized-bias")
        of_value = self.signature.gives("loss")
        for finding, mistaken in variants(points):
            if finding and finding.code not in impossible:
                yield finding.code, error(mistaken, (1, 1), of_value=of_value)
        if self.is_regularised:  # the regulariser is doubled or halved
            for factor in (2, 0.5):
                yield "wrong-C", error(points, (factor, 1), of_value=of_value)
        if not self.signature.takes(*ONE_ROW):  # the loss is summed for a mean, or the reverse
            for factor in (len(exercise.y), 1 / len(exercise.y)):
                yield "wrong-C", error(points, (1, factor), of_value=of_value)
        if self.is_regularised and self.signature.gives("gradient"):  # the 2 in 2w is forgotten
            yield "wrong-gradient", error(points, (0.5, 1), of_value=False)


class _BareProbe(Probe):
    """A probe of the loss alone."""

    @cached_property
    def regulariser(self) -> tuple[float, Array]:
        return 0.0, np.zeros_like(self.theta)


@functools.lru_cache(maxsize=256)
def _calls(piece: LossFunction, exercise: Exercise) -> list[tuple[Values, Probe]]:
    """Return the inputs of each call, with the probe that judges it."""
    calls: list[tuple[Values, Probe]] = []
    for place, probe in enumerate(probes(exercise.X, exercise.y, exercise.form)):
        if exercise.is_tiny and not probe.kinks:  # rounding would move a probe off its kink
            probe = replace(probe, theta=probe.theta.round(1) + 0.0)  # −0.0 becomes 0.0
        if not piece.is_regularised:
            probe = _BareProbe(probe.about, probe.form, probe.data, probe.rows, probe.theta)
        point = _split(probe.theta, "w", "b")
        if not piece.signature.takes(*ONE_ROW):
            calls.append(({"X": probe.X, "y": probe.y, **point}, probe))
            continue
        # The function takes one row, so each probe makes a call for each of `KINK_ROWS` rows.
        # A probe at a kink keeps its first rows, since the row on the kink is one of those. Any
        # other probe starts further down, so that the calls reach different rows.
        rows = probe.rows if probe.kinks else np.roll(probe.rows, -KINK_ROWS * place)
        calls += [({"i": int(row), **point}, _on_one_row(probe, row)) for row in rows[:KINK_ROWS]]
    return calls


def _on_one_row(probe: Probe, row: int) -> Probe:
    rows = np.array([row])
    data = probe.data
    targets = data.targets[rows] if data.targets else None
    alone = replace(data, X=data.X[rows], codes=data.codes[rows], targets=targets)
    return replace(probe, data=alone, rows=np.array([0]))


def _split(theta: Array, w_name: str, b_name: str) -> dict[str, Any]:
    """Name the two parts of a point or gradient (outputs, d + 1), whose last column is for b.

    `outputs` is the number of scores that a row gets. If it is 1, that axis is dropped.
    """
    rows = theta if len(theta) > 1 else theta[0]
    return {w_name: rows[..., :-1], b_name: rows[..., -1]}


def _whole_gradient(probe: Probe, answer: Values) -> Array:
    """Return the answer's gradient as (outputs, d + 1), with that of b in the last column.

    A part that the answer lacks is filled with the true gradient.
    """
    _, regulariser_gradient = probe.regulariser
    _, loss_gradient = probe.loss
    whole = np.array(regulariser_gradient + loss_gradient)
    if "gradient" in answer:
        whole[:, :-1] = answer["gradient"]
    if "bias_gradient" in answer:
        whole[:, -1] = answer["bias_gradient"].ravel()
    return whole
