"""One student's problem, and every right answer to it, in fractions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.numbers import Array, fraction
from qpsvm.problem.kernels import Polynomial
from qpsvm.teaching.exams.exam_file import Exam

Vector = tuple[Fraction, ...]
Values = dict[str, Vector]
"""The answer to each ask at one optimum. A number is a vector of one entry.

Three more keys hold the working: `margins` is yᵢ f(xᵢ) for each row, `score` is f at the new point,
and `squared_norm` is ‖w‖². The ask `margin` is something else: 1/‖w‖ or 2/‖w‖.
"""
_ROOT_DIGITS = 60
"""The decimal places of an irrational root, which are far more than any typed answer has."""


class End(NamedTuple):
    """One end of the segment of a variant's optima."""

    alpha: Vector
    b: Fraction


@dataclass(frozen=True)
class Variant:
    student: str
    file: str
    """The student's name as it stands in the names of files."""
    X: tuple[tuple[int, int], ...]
    y: tuple[int, ...]
    new_point: tuple[int, int]
    """The point whose class may be asked for."""
    ends: tuple[End, ...]
    """The optima are the segment between these two, which may be equal. Empty if there is none."""
    witness: Vector = ()
    """If there is no optimum, each row's weight in the proof of that."""


def square_root(value: Fraction) -> Fraction:
    """Return the root: exactly if it is a fraction, and otherwise to 60 places."""
    scale = 10**_ROOT_DIGITS
    product = value.numerator * value.denominator * scale**2
    return Fraction(math.isqrt(product), value.denominator * scale)


def optima(exam: Exam, variant: Variant) -> list[Values]:
    """Return the answers at both ends. That the ends are optimal is for `proofs` to show.

    Between the ends, each of w, b, α and the slacks is the same weighted mean of its two values.
    """
    values = {end: values_at(exam, variant, end) for end in set(variant.ends)}
    return [values[end] for end in variant.ends]


def values_at(exam: Exam, variant: Variant, end: End) -> Values:
    """Work out every answer from α and b. With a the factor on ‖w‖², w = Σ αᵢyᵢ φ(xᵢ) / 2a."""
    X = np.array(variant.X, dtype=object)
    y = np.array(variant.y, dtype=object)
    beta = np.array(end.alpha) * y / (2 * exam.form.a)
    products = exact_kernel(exam, X, X) @ beta  # w·φ(x) for each row
    squared_norm = beta @ products
    margins = y * (products + end.b)
    slack = tuple(max(1 - margin, Fraction(0)) for margin in margins)
    score = exact_kernel(exam, np.array(variant.new_point, dtype=object), X) @ beta + end.b
    return {
        "w": tuple(beta @ X) if exam.is_linear else (),
        "b": (end.b,),
        "alpha": end.alpha,
        "support": tuple(Fraction(row) for row, alpha in enumerate(end.alpha, 1) if alpha),
        "margin": (square_root(exam.form.convention.margin**2 / squared_norm),),
        "slack": slack,
        "objective": (exam.form.a * squared_norm + (exam.cap or 0) * sum(slack),),
        "prediction": (Fraction(1 if score > 0 else -1),),
        "margins": tuple(margins),
        "score": (score,),
        "squared_norm": (squared_norm,),
    }


def supports(ends: Sequence[Values]) -> list[frozenset[Fraction]]:
    """Return the rows with α > 0 at each end, and between them."""
    first, last = (frozenset(end["support"]) for end in ends)
    return list(dict.fromkeys([first, last, first | last]))


def roles(ends: Sequence[Values]) -> dict[str, list[int]]:
    """Return the rows, counted from 1, in each of the roles that `explain` names."""
    margins = list(enumerate(middle(ends, "margins"), 1))
    return {
        "on": [row for row, margin in margins if margin == 1],
        "inside": [row for row, margin in margins if 0 < margin < 1],
        "misclassified": [row for row, margin in margins if margin <= 0],
        "outside": [row for row, margin in margins if margin > 1],
    }


def middle(ends: Sequence[Values], ask: str) -> Vector:
    """Return the answer to an ask halfway between the two ends."""
    first, last = ends
    return tuple((start + end) / 2 for start, end in zip(first[ask], last[ask], strict=True))


def exact_kernel(exam: Exam, X: Array, Z: Array) -> Array:
    """Return K(x, z) in fractions, (m, n), for X of shape (m, 2) and Z of shape (n, 2)."""
    products = X @ Z.T
    kernel = exam.form.kernel
    if isinstance(kernel, Polynomial):
        products = (fraction(kernel.gamma) * products + fraction(kernel.coef0)) ** kernel.degree
    return np.asarray(products)
