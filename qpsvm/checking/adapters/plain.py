"""The adapter for answers that people write: mappings, objects with attributes, and pairs."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from qpsvm.checking.adapters.answers import MalformedError
from qpsvm.checking.adapters.arrays import finite_numbers, signed
from qpsvm.checking.adapters.fields import (
    COEFFICIENTS,
    NAMES,
    SETTINGS,
    Fields,
    constructor_arguments,
    quantity_called,
    spelling,
)
from qpsvm.checking.adapters.scikit_learn import is_trained_by_libsvm, type_with_nu
from qpsvm.formulations.formulation import Formulation
from qpsvm.subgradient.run import Run


def fields_of(candidate: Any, form: Formulation) -> Fields:
    """Read a mapping, an object with attributes (such as an estimator), a pair (w, b), or w."""
    if candidate is None:
        raise MalformedError("The answer is None.")
    if isinstance(candidate, Run):
        raise MalformedError("The answer is a whole run. Give run.best, run.last or run.average.")
    if isinstance(candidate, Mapping):
        return _from_mapping(candidate, form)
    fields = _from_attributes(candidate, form) or _from_pair(candidate, form)
    if fields is not None:
        return fields
    is_array = hasattr(candidate, "__array__") or hasattr(candidate, "shape")
    if is_array or isinstance(candidate, tuple | list | numbers.Real):
        return Fields({"w": candidate})
    raise MalformedError(f"The answer is a {type(candidate).__name__}, with no w, alpha or beta.")


def _from_attributes(model: Any, form: Formulation) -> Fields | None:
    """Read an object's attributes, or return None if they state no answer."""
    is_estimator = callable(getattr(model, "fit", None))
    arguments = constructor_arguments(model) if is_estimator else set()
    if is_trained_by_libsvm(model):
        arguments.add("epsilon")  # NuSVR has this attribute too, which stays 0
    fields = _from_mapping(_attributes(model, is_estimator, arguments), form)
    if not fields.values.keys() & {*COEFFICIENTS, "parts", "status"}:
        return None

    if not fields.values.keys() & {"b", "rho"}:
        for name in sorted(arguments):
            if quantity_called(name) == "b":
                fields.notes.append(
                    f"{name} is an argument of the model's constructor, so it was not read as b."
                )
    return replace(fields, holder=model, is_estimator=is_estimator, svm_type=type_with_nu(model))


def _attributes(model: Any, is_estimator: bool, arguments: set[str]) -> dict[str, Any]:
    """Return an object's attributes, without those that hold its constructor's `arguments`."""
    names = [name for name in dir(model) if quantity_called(name)]
    # `dir` misses the attributes that a wrapper hands on, so the usual names are tried as well.
    usual_names = [name for synonyms in NAMES.values() for name in synonyms]
    names += usual_names
    names += [f"{name}_" for name in usual_names]
    if not is_estimator:
        names += getattr(model, "__dict__", ())

    attributes = {}
    for name in dict.fromkeys(names):
        if name.startswith("_") or name in arguments:
            continue
        try:
            value = getattr(model, name)
        except AttributeError:
            continue
        except Exception as error:
            raise MalformedError(f"Reading {name} raised {error!r}.") from None
        is_method = callable(value) and name != "kernel"
        is_learning_rate = spelling(name) in ("alpha", "beta") and isinstance(value, numbers.Real)
        if not (is_method or is_learning_rate or type(value) is bool):
            attributes[name] = value
    if hasattr(model, "_gamma"):  # scikit-learn turns gamma="scale" into a number only in private
        attributes["gamma"] = model._gamma
    return attributes


def _from_pair(pair: Any, form: Formulation) -> Fields | None:
    """Read (w, b) or (b, w), where w is the one with more entries. Return None for anything else.

    Two items of equal size are read as (w, b) only if they are arrays in a tuple. Two numbers, or a
    list of two equal-sized rows, are a single array and no pair.
    """
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        return None
    w, intercept = pair
    if _extent(w) < _extent(intercept):
        w, intercept = intercept, w
    has_axes = _extent(w)[0]
    if _extent(intercept) < _extent(w) or (isinstance(pair, tuple) and has_axes):
        intercept_name = "rho" if form.task == "nothing" else "b"
        return _from_mapping({"w": w, intercept_name: intercept}, form)
    return None


def _extent(value: Any) -> tuple[bool, int]:
    """Return whether a value has axes, and how many entries it has."""
    shape = (0,) if value is None else finite_numbers(value, "The answer").shape
    return len(shape) > 0, int(np.prod(shape))


def _from_mapping(entries: Mapping[Any, Any], form: Formulation) -> Fields:
    fields = Fields({})
    by_quantity: dict[str, dict[str, Any]] = {}
    for name, value in entries.items():
        quantity = _quantity(name, value, form)
        if value is None:
            if quantity in form.intercept_names:
                fields.blank[quantity] = str(name)
        elif quantity:
            by_quantity.setdefault(quantity, {})[str(name)] = value
        else:
            fields.unknown[str(name)] = value

    for quantity, by_name in by_quantity.items():
        _store(fields, quantity, by_name)
    if "rho" in by_quantity and "b" not in by_quantity and "b" in form.intercept_names:
        fields.notes.append(
            f"rho was read as the ρ of {form.name}. If it is LIBSVM's rho, which is −b, give b."
        )
    fields.has_layout = "dual_coef" in by_quantity or spelling(fields.name("w")) == "coef"
    return fields


def _quantity(name: object, value: Any, form: Formulation) -> str | None:
    """Return the quantity that a field states, in a formulation that may have a ρ of its own.

    In nu-svc only "rho" is ρ. In one-class f(x) = w·x − ρ, so any name for b stands for ρ, except
    for a field b = 0.
    """
    quantity = quantity_called(name)
    if quantity != "b" or form.convention.loss.variable != "rho":
        return quantity
    if form.task == "classes":
        return "rho" if spelling(name) == "rho" else "b"
    if spelling(name) != "b" or value is None:
        return "rho"
    return "rho" if finite_numbers(value, str(name)).nonzero().any() else "b"


def _store(fields: Fields, quantity: str, by_name: dict[str, Any]) -> None:
    """Store a quantity that is given under one or more names, whose values must then agree."""
    synonyms = NAMES["b"] if quantity == "rho" else NAMES.get(quantity, (quantity,))
    spellings = [spelling(name) for name in synonyms]

    def preference(name: str) -> tuple[bool, int]:
        """Sort numbers before words and flags, and then by the order of `NAMES`."""
        return _is_setting(by_name[name]), spellings.index(spelling(name))

    values = {}
    for name in sorted(by_name, key=preference):
        values[name] = _with_our_sign(quantity, name, by_name[name], fields.notes)
    first, *others = values
    fields.values[quantity] = values[first]
    fields.names[quantity] = first

    for other in others:
        if _is_setting(values[other]) or quantity in ("status", *SETTINGS):
            fields.unknown[other] = values[other]
            continue
        stored = finite_numbers(values[first], first).floats.ravel()
        repeated = finite_numbers(values[other], other).floats.ravel()
        if quantity == "w" and stored.size != repeated.size:
            fields.unknown[other] = values[other]  # such as `weights` that are the rows' weights
        elif not np.array_equal(stored, repeated):
            raise MalformedError(f"{first} and {other} both name {quantity}, but they disagree.")


def _with_our_sign(quantity: str, name: str, value: Any, notes: list[str]) -> Any:
    """Negate a ρ that is given for b, or a b that is given for ρ, and say so in `notes`.

    scikit-learn's `offset_` is ρ itself, so it is not negated.
    """
    if quantity == "b" and spelling(name) == "rho":
        note = f"{name} was read as −b, as LIBSVM has it."
    elif quantity == "rho" and spelling(name) not in ("rho", "offset") and not _is_setting(value):
        note = f"{name} was read as −ρ, since f(x) = w·x − ρ."
    else:
        return value
    negated = signed(finite_numbers(value, name), -1)
    notes.append(note)
    return negated


def _is_setting(value: Any) -> bool:
    """Whether a value is a word or a flag, such as bias="free"."""
    return isinstance(value, str | bool)
