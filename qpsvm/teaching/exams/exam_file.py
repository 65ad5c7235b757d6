"""An exam file, read and checked."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from fractions import Fraction
from pathlib import Path
from typing import Any

from qpsvm.arithmetic.numbers import fraction
from qpsvm.errors import InputError, unknown_name
from qpsvm.formulations.catalogue import CATALOGUE, Loss
from qpsvm.formulations.formulation import Formulation, formulation
from qpsvm.problem.kernels import Linear, Polynomial
from qpsvm.storage.seeds import secret_seed
from qpsvm.teaching.kernel_table import read_kernel
from qpsvm.teaching.schema import ExamKeys, checked
from qpsvm.teaching.toml_file import read_toml

ASKS = ("w", "b", "alpha", "support", "margin", "slack", "objective", "prediction")
"""All that a student may be asked for."""
FORMULATIONS = [
    name
    for name, row in CATALOGUE.items()
    if row.loss in (Loss.HARD, Loss.HINGE) and not row.in_beta
]
"""Those of the catalogue that can be solved with a pencil."""
_OPTIONS = ("C", "lam", "bias")
"""The keys of an exam file that go to its formulation."""
_MAX_DEGREE = 3
"""The highest degree of a polynomial kernel that still gives neat numbers."""


class Trap(StrEnum):
    """A way in which every variant departs from the usual case, to test understanding."""

    B_INTERVAL = "b-interval"
    ALPHA_NOT_UNIQUE = "alpha-not-unique"
    ZERO_ALPHA = "zero-alpha"
    INSEPARABLE = "inseparable"


@dataclass(frozen=True)
class Exam:
    form: Formulation
    rows: int
    seed: int
    """It is 0 in a folder that version 0.2 made without one."""
    asks: Mapping[str, float]
    """The points for each ask, in the teacher's order."""
    trap: Trap | None
    title: str
    table: Mapping[str, Any] = field(compare=False)
    """The keys as they were written, with any C, lam or seed that was chosen for them."""
    follow_through: bool = field(default=False, compare=False)
    """Whether an answer keeps its points if it follows from the student's own wrong answers."""
    has_secret_seed: bool = field(default=False, compare=False)
    """Whether the seed comes from the file beside the TOML."""

    @property
    def name(self) -> str:
        """What tells this exam from others, in a folder's ledger and in Moodle.

        It is stored, so it must be the same in every version. The points are no part of it, and
        nor is `follow_through`, on which a teacher may decide after the exam.
        """
        table = {**self.table, "asks": sorted(self.asks)}
        table.pop("follow_through", None)
        keys = json.dumps(table, sort_keys=True)
        return f"{self.title} ({hashlib.sha256(keys.encode()).hexdigest()[:8]})"

    def marked_like(self, other: Exam) -> Exam:
        """Return this exam with the other's `follow_through`."""
        if self.follow_through == other.follow_through:
            return self
        table = {**self.table, "follow_through": other.follow_through}
        return replace(self, follow_through=other.follow_through, table=table)

    @property
    def uses_duality(self) -> bool:
        """Whether the exam is about α. If it is not, nothing that a student reads mentions α."""
        return "alpha" in self.asks or self.trap in (Trap.ZERO_ALPHA, Trap.ALPHA_NOT_UNIQUE)

    @property
    def cap(self) -> Fraction | None:
        """The factor on Σ ξ, which bounds each α: C, or 1/n with lam. A hard margin has none."""
        if self.form.lam is not None:
            return Fraction(1, self.rows)
        return None if self.form.C is None else fraction(self.form.C)

    @property
    def has_bias(self) -> bool:
        return self.form.bias == "free"

    @property
    def is_linear(self) -> bool:
        return self.form.kernel == Linear()

    @property
    def reach(self) -> int:
        """The bound on a coordinate's size. It is less with a kernel, whose values grow quickly."""
        return 6 if self.is_linear else 3

    @property
    def points(self) -> float:
        """The score of a student who answers every ask rightly."""
        return round(sum(self.asks.values()), 6)


def read_exam(path: Path) -> Exam:
    """Read an exam file. Without a seed of its own, it takes the secret one beside it."""
    exam = read_toml(path, "exam", exam_of)
    if "seed" in exam.table:
        return exam
    seed = secret_seed(path)
    return replace(exam, seed=seed, table={**exam.table, "seed": seed}, has_secret_seed=True)


def exam_of(table: Mapping[str, Any]) -> Exam:
    """Return the exam that the keys of an exam file describe, or refuse them."""
    keys = checked(ExamKeys, table, options=_OPTIONS)
    if keys.formulation not in FORMULATIONS:
        raise unknown_name("formulation for an exam", keys.formulation, FORMULATIONS)
    if keys.trap not in (None, *Trap):
        raise unknown_name("trap", keys.trap, map(str, Trap))
    trap = Trap(keys.trap) if keys.trap else None
    table = {**usual_strength(keys.formulation, keys.rows, trap), **table}
    options = {key: table[key] for key in _OPTIONS if key in table}
    for key, value in options.items():
        if isinstance(value, list):
            raise InputError(f"An exam has one {key}, so that its variants are equally hard.")
    form = formulation(keys.formulation, kernel=read_kernel(keys.kernel), **options)
    title = " ".join(keys.title.split())
    exam = Exam(form, keys.rows, keys.seed, keys.asks, trap, title, table, keys.follow_through)
    _refuse_impossible_settings(exam)
    return exam


def usual_strength(name: str, rows: int, trap: Trap | None) -> dict[str, str]:
    """Return a C or lam at which a slack weighs about as much as ‖w‖², on whole coordinates."""
    row = CATALOGUE[name]
    if not row.parameter:  # a hard margin
        return {}

    # The strength is chosen as the C of ½‖w‖² + C Σ ξ. That objective is then rescaled to the
    # formulation's, which is factor·lam‖w‖² + (1/rows) Σ ξ, or factor·‖w‖² + C Σ ξ.
    if trap is Trap.B_INTERVAL:
        C = Fraction(1, 4)  # only a wide margin can have every α at its cap
    elif row.parameter == "lam":
        C = Fraction(1, 2)
    else:
        C = Fraction(1)
    if row.parameter == "lam":
        return {"lam": str(1 / (2 * row.factor * rows * C))}
    return {"C": str(2 * row.factor * C)}


def _refuse_impossible_settings(exam: Exam) -> None:
    form = exam.form
    is_hard = exam.cap is None
    is_low_degree = isinstance(form.kernel, Polynomial) and form.kernel.degree <= _MAX_DEGREE
    if not (exam.is_linear or is_low_degree):
        raise InputError(
            f"The {form.kernel} gives no neat numbers. Take the linear kernel, or "
            'kernel = { name = "poly", degree = 2 }.'
        )
    if form.bias == "penalized":
        raise InputError('In an exam, bias must be "free" or "none".')
    if form.lam == 0:
        raise InputError("lam must be positive here, or the problems have no one optimum.")
    for ask in exam.asks:
        if ask not in ASKS:
            raise unknown_name("ask", ask, ASKS)
        if ask == "w" and not exam.is_linear:
            raise InputError("With a kernel, w is no vector of the plane. Take w out of asks.")
        if ask == "b" and not exam.has_bias:
            raise InputError(f"The problem ({form}) has no b. Take b out of asks.")
        if ask == "slack" and is_hard:
            raise InputError("A hard margin has no slack. Take slack out of asks.")
    if exam.trap is Trap.B_INTERVAL and (is_hard or not exam.has_bias):
        raise InputError('b can be an interval only in a soft margin with bias = "free".')
    if exam.trap is Trap.INSEPARABLE and not is_hard:
        raise InputError("A soft margin has an optimum on any data. That trap needs a hard margin.")
