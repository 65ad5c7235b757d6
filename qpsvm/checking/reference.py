"""The optima of all parts of a problem, from a solve or a key, and those of problems near it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any
from weakref import WeakKeyDictionary

from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.checking.target import Target
from qpsvm.data.dataset import Dataset
from qpsvm.errors import InputError, InvalidKeyError, NotCertifiedError
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.parts import problems
from qpsvm.formulations.posing import Posed
from qpsvm.formulations.weighting import row_weights
from qpsvm.keys.checker import verified
from qpsvm.keys.key import Key, digest
from qpsvm.keys.loading import load
from qpsvm.problem.point import Point
from qpsvm.results.optimum import Optimum
from qpsvm.results.reduction import Reduction
from qpsvm.results.witness import NotSeparableError, Witness
from qpsvm.solving.limits import Clock
from qpsvm.solving.many_problems import solve_all
from qpsvm.solving.one_problem import NEWTON, solve_problem


@dataclass(frozen=True, eq=False)
class Reference:
    """A `Target` for each part of a problem, or the witness that it has no solution."""

    parts: list[Posed]
    targets: list[Target]
    witness: Witness | None = None
    _nearby: dict[tuple[Formulation, bool], Reference | None] = field(default_factory=dict)

    @property
    def form(self) -> Formulation:
        return self.parts[0].form

    @property
    def data(self) -> Dataset:
        return self.parts[0].data

    @classmethod
    def solved(cls, parts: list[Posed], clock: Clock) -> Reference:
        """Solve every part. Raise `NotCertifiedError` if one cannot be proved."""
        try:
            optima = solve_all(parts, clock, exact=False, solver=NEWTON, n_jobs=1)
        except NotSeparableError as error:
            return cls(parts, [], error.witness)
        return cls(parts, list(map(Target.of, optima)))

    @classmethod
    def reached(
        cls, parts: list[Posed], clock: Clock, starts: Sequence[Point | None] = ()
    ) -> Reference:
        """Like `solved`, but a part that cannot be proved keeps the bounds that were reached.

        The search for each part's optimum begins at its entry of `starts`, if it has one.
        """
        targets = []
        for part, start in zip_longest(parts, starts):
            try:
                best = solve_problem(part, clock, solver=NEWTON, start=start)
                targets.append(replace(Target.of(best), is_given=start is not None))
            except NotSeparableError as error:
                return cls(parts, [], error.witness)
            except NotCertifiedError as doubt:
                targets.append(Target.reached(part, doubt))
        return cls(parts, targets)

    @classmethod
    def after(cls, doubt: NotCertifiedError, parts: list[Posed], clock: Clock) -> Reference:
        """Return the bounds reached by a solve that gave up.

        The error does not say which part it is about, so several parts are solved again.
        """
        if len(parts) > 1:
            return cls.reached(parts, clock)
        return cls(parts, [Target.reached(parts[0], doubt)])

    @property
    def doubt(self) -> NotCertifiedError | None:
        """Why the optimum of some part is not proved, if it is not."""
        return next((target.doubt for target in self.targets if target.doubt), None)

    @classmethod
    def of(cls, answer: Optimum | Reduction | Witness) -> Reference:
        """Return the reference that a result of `solve` holds."""
        if isinstance(answer, Witness):
            if answer.problem is None:
                raise InputError(
                    "This witness is not tied to its data. Give the key that holds it."
                )
            return cls(problems(answer.problem.data, answer.formulation), [], answer)
        if isinstance(answer, Optimum) and answer.formulation.multiclass is not None:
            raise InputError("This optimum is one part of ovr or ovo. Give the whole result.")
        optima = [answer] if isinstance(answer, Optimum) else answer.parts.values()
        targets = [replace(Target.of(best), is_given=True) for best in optima]
        return cls([target.problem for target in targets], targets)

    def nearby(self, form: Formulation, clock: Clock, *, weighted: bool = True) -> Reference | None:
        """Return the optimum of another formulation on the same rows, if one can be had.

        Without `weighted`, the rows lose their weights. Each result is kept for later checks.
        """
        if form == self.form and weighted:
            return self
        if (form, weighted) not in self._nearby:
            clock()
            self._nearby[form, weighted] = self._solve_nearby(form, clock, weighted)
        return self._nearby[form, weighted]

    def _solve_nearby(self, form: Formulation, clock: Clock, weighted: bool) -> Reference | None:
        data = self.data if weighted else replace(self.data, weights=None)
        try:
            parts = problems(data, form)
            if [len(part.rows) for part in parts] != [len(part.rows) for part in self.parts]:
                return None
            reference = Reference.solved(parts, clock)
        except (InputError, NotCertifiedError):
            clock()  # raises if the time ran out, so that a later check tries this problem again
            return None
        return reference if reference.targets else None


_REFERENCES: WeakKeyDictionary[Any, Reference] = WeakKeyDictionary()
"""A grader holds many answers against one key, so its nearby optima live as long as it does."""


def matching_reference(key: Any, data: Dataset, form: Formulation) -> Reference:
    """Return the reference that `key` holds, after making sure that it is for this problem."""
    if isinstance(key, str | os.PathLike):
        key = load(key)
    if isinstance(key, NotSeparableError):
        key = key.witness
    if not isinstance(key, Key | Optimum | Reduction | Witness):
        raise InputError(
            "key must be the path of an answer key, or what qpsvm.load or qpsvm.solve returned, "
            f"not {type(key).__name__}."
        )
    if key.formulation != form.for_columns(data.X.shape[1]):
        raise InputError(
            f"The key is for another problem: {key.formulation}, and not {form}. "
            "Give its formulation, or leave the key out."
        )
    try:
        reference = reference_in(key, data)
    except InvalidKeyError as error:
        raise InputError(str(error)) from None  # it says nothing of the candidate
    if digest(reference.data) != digest(data):
        raise InputError("The key was made for other data. Give its data, or leave the key out.")
    if (row_weights(reference.data).read(RATIONALS) != row_weights(data).read(RATIONALS)).any():
        raise InputError("The key was made for other row weights. Give them as sample_weight.")
    return reference


def reference_in(key: Key | Optimum | Reduction | Witness, data: Dataset) -> Reference:
    """Return the reference that `key` holds. A stored key is verified on its first use."""
    if isinstance(key, Witness):
        return Reference.of(key)
    if key not in _REFERENCES:
        _REFERENCES[key] = Reference.of(verified(key, data) if isinstance(key, Key) else key)
    return _REFERENCES[key]
