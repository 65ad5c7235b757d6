"""The piece `returns = ["K"]`: the kernel at each pair of rows, or at one pair."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.symbols import kernel_numbers
from qpsvm.problem.kernels import RBF, Linear
from qpsvm.teaching.homework.exercise import Exercise, Values
from qpsvm.teaching.homework.pieces.piece import Piece, Slip
from qpsvm.teaching.homework.vocabulary import Quantities, kernel_quantities
from qpsvm.teaching.schema import Settings


class KernelMatrix(Piece):
    """Kᵢⱼ = K(xᵢ, zⱼ), where Z is X itself unless it is passed."""

    @classmethod
    def quantities(cls, form: Formulation, settings: Settings) -> Quantities:
        return Quantities(["X", "Z", "x", "z", *kernel_quantities(form)], ["K"], ["X", "Z"])

    def misfits(self) -> Iterator[str]:
        rows = set(filter(self.signature.takes, ("X", "Z", "x", "z")))
        if rows not in ({"X"}, {"X", "Z"}, {"x", "z"}):
            yield 'For a kernel, args needs "X" and perhaps "Z", or the single rows "x" and "z".'
        if self.signature.ones_column:
            yield "ones_column does not go with a kernel."

    def statement(self) -> list[str]:
        kernel = "{0}·{1}" if isinstance(self.form.kernel, Linear) else "K({0}, {1})"
        if self.signature.takes("x"):
            return [f"Return {kernel.format('x', 'z')}."]
        if self.signature.takes("Z"):
            entry = kernel.format("X[i]", "Z[j]")
            return [f"Return the matrix of {entry}, with a row for each i and a column for each j."]
        return [f"Return the matrix of {kernel.format('X[i]', 'X[j]')}."]

    @property
    def needs_strength(self) -> bool:
        return False

    def reference(self, exercise: Exercise, call: int, **slip: Any) -> Values:
        """A slip is another value of `gamma`, `coef0` or `degree`, or another `metric`."""
        inputs = exercise.inputs[call]
        kernel = exercise.form.kernel
        X = exercise.X
        Z = inputs.get("Z", X)
        numbers = {"gamma": 1, "coef0": 0, "degree": 1, **kernel_numbers(kernel), **slip}
        if isinstance(kernel, RBF):
            K = np.exp(-numbers["gamma"] * cdist(X, Z, slip.get("metric", "sqeuclidean")))
        else:
            K = (numbers["gamma"] * X @ Z.T + numbers["coef0"]) ** numbers["degree"]
        # A function of single rows gets row i of X as its x, and the first row of Z as its z.
        return {"K": K[inputs["i"], 0] if "i" in inputs else K}

    def slips(self, exercise: Exercise) -> Iterator[Slip]:
        kernel = exercise.form.kernel
        numbers = kernel_numbers(kernel)
        if isinstance(kernel, RBF):
            yield from self._wrong_widths(numbers["gamma"], numbers["sigma2"])
            message = "The distance ‖x − z‖ is not squared."
            yield Slip("wrong-kernel", message, {"metric": "euclidean"})
        elif numbers.get("coef0"):
            yield Slip("wrong-kernel", "The constant coef0 is left out.", {"coef0": 0})

    def _wrong_widths(self, gamma: float, sigma2: float) -> Iterator[Slip]:
        mistakes = {
            "The exponent is twice what it should be: look for a missing 2.": 2 * gamma,
            "The exponent is half of what it should be: look for a 2 too many.": gamma / 2,
            "The exponent lacks its minus sign.": -gamma,
        }
        if self.signature.takes("sigma"):
            mistakes["sigma is not squared."] = 1 / (2 * math.sqrt(sigma2))
        elif self.signature.takes("sigma2"):
            mistakes["sigma2 is squared, but it is the square of σ already."] = 1 / (2 * sigma2**2)
        for message, value in mistakes.items():
            yield Slip("wrong-kernel-width", message, {"gamma": value})
