"""Candidates as they come: mappings, tuples, objects, estimators and files."""

from __future__ import annotations

import numbers
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from qpsvm.checking.answers import Answer, MalformedError, answer_of, finite, fitted, transposed
from qpsvm.checking.estimators import fields_of_attributes, fields_of_estimator, is_estimator
from qpsvm.checking.model_files import fields_of_file
from qpsvm.checking.peers import Vectors
from qpsvm.data.labels import listed
from qpsvm.errors import NotSeparableError
from qpsvm.formulations.problem import Problem
from qpsvm.keys.key import Key
from qpsvm.results.optimum import Optimum
from qpsvm.results.witness import Witness
from qpsvm.subgradient.run import Run

_NAMES = {
    "w": ("w", "W", "weights", "coef", "coef_"),
    "b": ("b", "bias", "intercept", "intercept_"),
    "alpha": ("alpha", "alphas"),
    "beta": ("beta",),
    "support": ("support",),
}
_NOT_SEPARABLE = ("not separable", "infeasible")


@dataclass(frozen=True, eq=False)
class Reading:
    """One way to read a candidate: an answer for each part, and what was assumed."""

    answers: list[Answer]
    notes: list[str]


def opened(candidate: Any, parts: list[Problem]) -> Any:
    """Return what a file, a key or an estimator holds, and any other candidate as it is."""
    if isinstance(candidate, str | os.PathLike) and not says_not_separable(candidate):
        return fields_of_file(candidate, parts)
    if isinstance(candidate, Key):
        return candidate.answer
    return fields_of_estimator(candidate, parts) if is_estimator(candidate) else candidate


def says_not_separable(candidate: Any) -> bool:
    status = candidate.get("status") if isinstance(candidate, Mapping) else candidate
    if isinstance(status, str):
        return status.strip().lower() in _NOT_SEPARABLE
    return isinstance(candidate, NotSeparableError | Witness)


def readings(candidate: Any, parts: list[Problem]) -> list[Reading]:
    """Return the one reading of a candidate, or both if it has a square W."""
    separate = _field(candidate, ("parts",))
    if parts[0].form.multiclass is not None and separate is not None:
        return [_read([_fields(each) for each in _in_order(separate, parts)], parts, [])]

    fields = _fields(_with_svc_names(candidate, parts))
    vectors, d = max(len(parts), parts[0].layout.outputs), parts[0].data.X.shape[1]
    is_open = "w" in fields and vectors > 1 and not isinstance(candidate, Vectors | Optimum)
    if is_open and (w := finite(fields["w"], "w")).shape == (d, d):
        note = "w is square, so both layouts were tried. It fits better with one {} for each class."
        return [
            _read(_split({**fields, "w": layout}, parts), parts, [note.format(side)])
            for side, layout in (("row", w), ("column", transposed(w)))
        ]
    return [_read(_split(fields, parts), parts, [])]


def _with_svc_names(candidate: Any, parts: list[Problem]) -> Any:
    """Take a mapping's `dual_coef_` as its classifier, if it has no other."""
    others = _NAMES["w"] + _NAMES["alpha"] + _NAMES["beta"]
    is_svc = isinstance(candidate, Mapping) and _field(candidate, ("dual_coef_",)) is not None
    if is_svc and _field(candidate, others) is None:
        return fields_of_attributes(candidate, parts)
    return candidate


def _read(fields: list[dict[str, Any]], parts: list[Problem], notes: list[str]) -> Reading:
    answers = [answer_of(each, part, notes) for each, part in zip(fields, parts, strict=True)]
    return Reading(answers, notes)


def _field(candidate: Any, names: tuple[str, ...]) -> Any:
    for name in names:
        is_mapping = isinstance(candidate, Mapping)
        value = candidate.get(name) if is_mapping else getattr(candidate, name, None)
        if value is not None and not callable(value):
            return value
    return None


def _fields(candidate: Any) -> dict[str, Any]:
    if candidate is None:
        raise MalformedError("The answer is None.")
    if isinstance(candidate, Run):
        raise MalformedError("The answer is a whole run. Give run.best, run.last or run.average.")
    named = {name: _field(candidate, names) for name, names in _NAMES.items()}
    if fields := {name: value for name, value in named.items() if value is not None}:
        return fields
    if isinstance(candidate, tuple | list) and len(candidate) == 2:
        # A tuple of two is w and b. So is a list, unless it is one array.
        small, large = sorted([candidate[1], candidate[0]], key=_extent)
        if _extent(small) < _extent(large) or (isinstance(candidate, tuple) and _extent(large)[0]):
            return {"w": large} if small is None else {"w": large, "b": small}
    if isinstance(candidate, tuple | list | numbers.Real) or any(
        hasattr(candidate, name) for name in ("__array__", "shape")
    ):
        return {"w": candidate}
    if isinstance(candidate, Mapping):
        raise MalformedError(
            f"The answer has none of w, alpha and beta: it has {_keys(candidate)}."
        )
    raise MalformedError(f"The answer is a {type(candidate).__name__}, with no w, alpha or beta.")


def _keys(mapping: Mapping[Any, Any]) -> str:
    return listed(name for name, value in mapping.items() if value is not None) or "nothing"


def _extent(value: Any) -> tuple[int, int]:
    shape = (0,) if value is None else finite(value, "The answer").shape
    return (len(shape) > 0, int(np.prod(shape)))


def _in_order(separate: Any, parts: list[Problem]) -> list[Any]:
    names = [part.part for part in parts]
    if isinstance(separate, Mapping) and set(separate) == set(names):
        return [separate[name] for name in names]
    if isinstance(separate, tuple | list) and len(separate) == len(names):
        return list(separate)
    raise MalformedError(f"parts must hold one answer for each of {listed(names)}.")


def _split(fields: dict[str, Any], parts: list[Problem]) -> list[dict[str, Any]]:
    """Return each part's fields, from arrays that have a row or a column for each part."""
    if parts[0].form.multiclass is None:
        return [fields]
    split: list[dict[str, Any]] = [dict(fields) for _ in parts]
    for name in fields.keys() - {"support"}:
        values = finite(fields[name], name)
        length = values.floats.size // len(parts)
        if name in ("w", "b"):
            values = transposed(fitted(name, values, len(parts), length))
        columns = fitted(name, values, length, len(parts))
        for place, own in enumerate(split):
            own[name] = columns[:, place]
    return split
