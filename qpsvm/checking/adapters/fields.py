"""The record into which every adapter reads a candidate, and the names of its quantities."""

from __future__ import annotations

import contextlib
import inspect
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array, Matrix, rational

COEFFICIENTS = {"w", "alpha", "beta", "dual_coef"}
"""The quantities that give a classifier. An answer needs at least one."""

FIGURES = ("objective", "margin", "margin_width")
"""The single numbers that a candidate may claim about its answer."""

SETTINGS = ("kernel", "gamma", "degree", "coef0", "loss", "penalty", "multi_class")
"""What a model declares about its problem. These may be arguments of its constructor."""

KERNEL_SETTINGS = {"poly": ("degree", "gamma", "coef0"), "rbf": ("gamma",)}
"""The parameters of each kernel that has any."""

_WITH_ONE_NAME = (
    "beta",
    "dual_coef",
    "support",
    "support_vectors",
    "n_support",
    "classes",
    "parts",
    "multipliers",
    "epsilon",
    *FIGURES,
    "status",
)
NAMES = {
    "w": ("coef", "w", "W", "weights"),
    "b": ("b", "bias", "intercept", "offset", "rho", "w0", "b0", "beta0", "theta0", "bias_term"),
    "alpha": ("alpha", "alphas"),
    **{quantity: (quantity,) for quantity in _WITH_ONE_NAME},
}
"""The names that people give each quantity. Of several that are given, the earliest is read."""


def spelling(name: object) -> str:
    """Return a name without what does not count in it: `Bias`, `bias_` and `BIAS` are one."""
    return re.sub(r"[ ._-]", "", str(name)).lower()


_QUANTITIES = {spelling(name): quantity for quantity, names in NAMES.items() for name in names}
_QUANTITIES |= {spelling(setting): setting for setting in SETTINGS}


def quantity_called(name: object) -> str | None:
    """Return qpsvm's name for a candidate's field, or None if the field is not known."""
    return _QUANTITIES.get(spelling(name))


@dataclass(eq=False)
class Fields:
    """What a candidate states, with its arrays laid out as scikit-learn would hold them.

    Each value is removed with `take` when it is judged, so whatever remains was not judged.

    Attributes
    ----------
    values : by qpsvm's name for each quantity.
    names : the candidate's own name for each quantity, for messages.
    unknown : the candidate's other fields, by its own names.
    blank : the intercepts that the candidate gives as None, each with its own name for it.
    holder : the object whose attributes these are, unless they came from a mapping.
    notes : what was assumed in reading the candidate.
    library : "LIBSVM" or "LIBLINEAR", if one of them made the model.
    svm_type : LIBSVM's name for the kind of model, where that is known.
    has_layout : whether the arrays follow a library's layout and the order of its own `classes`.
    is_estimator : whether `holder` has a `fit`. Attributes that are not judged are then taken
        for its settings, and are not reported as ignored.
    vectors_from_zero : a second reading of a LIBSVM model's support vectors, with the features
        counted from 0 and not from 1. It is None unless both readings are possible.
    column_noise : (d,) how far the model's own standardising may have moved each column.
    """

    values: dict[str, Any]
    names: dict[str, str] = field(default_factory=dict)
    unknown: dict[str, Any] = field(default_factory=dict)
    blank: dict[str, str] = field(default_factory=dict)
    holder: Any = None
    notes: list[str] = field(default_factory=list)
    library: str | None = None
    svm_type: str | None = None
    has_layout: bool = False
    is_estimator: bool = False
    vectors_from_zero: Matrix = None
    column_noise: Array | float = 0.0

    def name(self, quantity: str) -> str:
        """Return the candidate's own name for a quantity."""
        return self.names.get(quantity, quantity)

    def take(self, *quantities: str) -> dict[str, Any]:
        """Remove and return those of the quantities that are stated."""
        taken = {}
        for quantity in quantities:
            if quantity in self.values:
                taken[quantity] = self.values.pop(quantity)
        return taken

    @property
    def ignored(self) -> list[str]:
        """The candidate's names for the fields that were not judged."""
        if self.is_estimator:
            # Only a kernel, a loss or a penalty whose name is not known deserves a mention.
            declared = ("kernel", "loss", "penalty")
            return [name for name in declared if isinstance(self.values.get(name), str)]
        return [*map(self.name, self.values), *self.unknown]

    def unread_numbers(self, read: Collection[str]) -> list[str]:
        """Return the names of the fields that hold numbers, and are not among those `read`.

        If a candidate seems to lack an intercept, any of these may hold it under an unknown name.
        """
        fields = {self.name(quantity): value for quantity, value in self.values.items()}
        fields |= self.unknown
        if self.holder is not None:
            fields |= _all_attributes(self.holder)

        accounted_for = set(read)
        if self.is_estimator:
            # An estimator's settings are no part of its answer. But a setting with one of the names
            # of b, such as `bias`, may have been overwritten with the intercept, so it is returned.
            settings = {*constructor_arguments(self.holder), *SETTINGS, "alpha", "beta"}
            accounted_for |= {name for name in settings if quantity_called(name) != "b"}
        bare_names = {name.strip("_").lower() for name in accounted_for}
        return [
            name
            for name, value in fields.items()
            if name.strip("_").lower() not in bare_names and _holds_a_number(value)
        ]


def constructor_arguments(model: Any) -> set[str]:
    """Return the names of the constructor's arguments, whose attributes are no part of an answer.

    An argument such as `bias` or `weights` has the name of a quantity, but holds a setting.
    `SETTINGS` are left out, since they are read. So are alpha and beta: as learning rates they are
    single numbers, which tells them from multipliers.
    """
    try:
        names = set(inspect.signature(type(model)).parameters)
    except (TypeError, ValueError):  # a compiled class has no signature
        return set()
    return names - {*SETTINGS, "alpha", "beta"}


def _holds_a_number(value: Any) -> bool:
    """Any value may hold a number, unless it is plainly a flag, a word, a function or empty."""
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind in "iufc":
            return value.size > 0
        value = value.tolist()
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return any(map(_holds_a_number, value))
    if isinstance(value, str):
        try:
            rational(value)
        except ValueError:
            return False
    return not (value is None or isinstance(value, bool) or callable(value))


def _all_attributes(model: Any) -> dict[str, Any]:
    """Return what an object stores, and its public properties that have a value."""
    attributes = dict(getattr(model, "__dict__", {}))
    for name in dir(model):
        if not name.startswith("_"):
            with contextlib.suppress(Exception):
                attributes[name] = getattr(model, name)
    return attributes
