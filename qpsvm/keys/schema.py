"""The fields of a key. One that is missing, surplus, repeated or absurd is refused."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from functools import lru_cache, partial
from types import GenericAlias
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PlainValidator,
    Strict,
    ValidationError,
    create_model,
)

from qpsvm.arithmetic.numbers import Array, Numbers, rational
from qpsvm.data.transformation import Column, Transformation
from qpsvm.errors import InputError
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.side_constraints import SideConstraints
from qpsvm.keys.key import LONGEST_NUMBER
from qpsvm.keys.standalone import without_repeats
from qpsvm.results.exact import fractions

_LONGEST_JSON_NUMBER = 100
"""The most characters of a number that is not in a string. A float needs at most 24."""
_ANY_LENGTH = -1
"""In a shape, this stands for an axis of any length."""

Shape = tuple[int, ...]


def parse(content: bytes) -> Any:
    """Return a key file's JSON. Repeated fields, NaN and absurd numbers are refused."""
    try:
        return json.loads(
            content,
            parse_int=lru_cache(partial(_json_number, int)),
            parse_float=lru_cache(partial(_json_number, float)),  # most of a large key is "0.0"
            parse_constant=partial(_json_number, float),
            object_pairs_hook=without_repeats,
        )
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"it is truncated, or is not JSON at all ({error})") from None


def checked(schema: type[BaseModel], record: Any) -> Any:
    """Return a record's fields as attributes, or raise an `InputError` on its first fault."""
    try:
        return schema.model_validate(record)
    except ValidationError as errors:
        error = errors.errors()[0]
    place = repr(".".join(map(str, error["loc"])))
    messages = {
        "missing": f"it lacks the field {place}",
        "extra_forbidden": f"it has a field {place} that no key has",
        "model_type": f"{place} is not a JSON object",
    }
    reason = error["msg"].removeprefix("Value error, ").replace("Input", "it", 1)
    raise InputError(messages.get(error["type"], f"in {place}, {reason}"))


def refuse_long_text(values: Any) -> None:
    """Refuse an array or nested lists in which some text is too long to be read as a number."""
    for value in np.ravel(np.array(values, dtype=object)):
        if isinstance(value, str) and len(value) > LONGEST_NUMBER:
            raise _absurd(value)


def _json_number(kind: type, text: str) -> Any:
    if len(text) > _LONGEST_JSON_NUMBER or not math.isfinite(float(text)):
        raise _absurd(text)
    return kind(text)


def _absurd(text: str) -> InputError:
    shown = text if len(text) <= 20 else f"{text[:20]}… ({len(text):,} characters)"
    return InputError(f"the number {shown} is too long or too large to be part of an answer")


def _as_numbers(values: Array) -> Numbers:
    """Read an array of JSON numbers and of texts such as "-11/5", exactly."""
    if set(map(type, values.flat)) == {float}:
        return Numbers(values.astype(float))
    needs_parsing = values != "0"  # which spares most of α, and most of w on sparse data
    entries = values[needs_parsing]
    refuse_long_text(entries)
    try:
        parsed = Numbers.of(entries)
    except InputError:
        raise
    except ValueError as error:  # its message ends "is not a number" or "is not a finite number"
        raise InputError(f"{error} that a key may hold") from None
    floats = np.zeros(values.shape)
    floats[needs_parsing] = parsed.floats
    exact = np.full(values.shape, rational(0), dtype=object)
    exact[needs_parsing] = parsed.rationals()
    return Numbers(floats, exact)


def _as_labels(values: Array) -> Array:
    if len({isinstance(value, str) for value in values}) > 1:
        raise InputError("the labels must be all numbers or all text")
    return np.array(values.tolist())


def _as_transformation(stated: Any) -> Transformation:
    columns = []
    for column in stated.columns:
        values = None if column.values is None else tuple(column.values)
        columns.append(Column(column.name, values))
    offset = tuple(stated.offset.tolist())
    spread = tuple(stated.spread.tolist())
    transformation = Transformation(tuple(columns), stated.scale, offset, spread)

    scaled_features = transformation.width if stated.scale else 0
    if not len(offset) == len(spread) == scaled_features:
        raise InputError("a scale needs one offset and one spread for each feature")
    if any(values and len(set(values)) < len(values) for _, values in columns):
        raise InputError("a nominal column must list each of its values once")
    return transformation


# The remaining functions return types for pydantic. Where a shape is None, the field must be null.


def _object(unknown_fields: Literal["forbid", "allow"] = "forbid", /, **fields: Any) -> Any:
    """Return the type of a JSON object, whose `fields` have these types."""
    config = ConfigDict(strict=True, extra=unknown_fields)
    return create_model("object", __config__=config, **fields)


def _array(
    shape: Shape | None, entry_types: set[type], noun: str, convert: Callable[[Array], Any]
) -> Any:
    """Return the type of nested lists, whose entries a message calls `noun`.

    The field's value is what `convert` makes of them, as an array of objects.
    """
    if shape is None:
        return None

    def read(stated: Any) -> Any:
        values = np.array(stated, dtype=object)
        if stated == [] and shape[:1] == (_ANY_LENGTH,):
            values = values.reshape(0, *shape[1:])
        has_shape = values.ndim == len(shape) and all(
            wanted in (_ANY_LENGTH, size) for size, wanted in zip(values.shape, shape, strict=True)
        )
        if not has_shape or not set(map(type, values.flat)) <= entry_types:
            raise InputError(f"there must be {noun} in the shape {shape}")
        return convert(values)

    return Annotated[Any, PlainValidator(read)]


def _floats(shape: Shape | None = ()) -> Any:
    """Return the type of JSON numbers, which become floats."""

    def convert(values: Array) -> Any:
        return values.astype(float) if shape else float(values)

    return _array(shape, {float, int}, "numbers", convert)


def _exact_numbers(shape: Shape | None = ()) -> Any:
    """Return the type of JSON numbers, or fractions or decimals in strings, as `Numbers`."""
    return _array(shape, {str, float, int}, "fractions", _as_numbers)


def _fractions(shape: Shape | None) -> Any:
    """Return the type of the same entries, as Python's `Fraction`s."""

    def convert(values: Array) -> Any:
        return fractions(_as_numbers(values).rationals()[()])

    return _array(shape, {str, float, int}, "fractions", convert)


def _interval(shape: Shape, *, in_fractions: bool) -> Any:
    """Return the type of two ends, (2,) or (2, m). Null is −∞ as the first, and ∞ as the second."""
    has_many = len(shape) > 1

    def convert(values: Array) -> tuple[Any, ...]:
        is_null = np.equal(values, None)  # type: ignore[call-overload]
        numbers = _as_numbers(np.where(is_null, 0, values))
        finite = fractions(numbers.rationals()) if in_fractions else numbers.floats
        infinite = np.reshape([-math.inf, math.inf], (2, 1) if has_many else (2,))
        ends = np.where(is_null, infinite, finite)
        return tuple(ends if has_many else ends.tolist())

    if in_fractions:
        return _array(shape, {str, float, int, type(None)}, "fractions", convert)
    return _array(shape, {float, int, type(None)}, "numbers", convert)


def _multipliers(form: Formulation, array_type: Callable[[Shape], Any]) -> dict[str, Any]:
    """Return the field with an array for each side constraint, if the formulation has any."""
    if not isinstance(form.subject_to, SideConstraints):
        return {}
    arrays = tuple(array_type(constraint.shape) for constraint in form.subject_to.constraints)
    # This is the type tuple[*arrays]. It is not strict, so that it accepts a JSON list.
    field = Annotated[GenericAlias(tuple, arrays), Strict(False), AfterValidator(list)]  # type: ignore[valid-type]
    return {"multipliers": field}


_LABELS = _array((_ANY_LENGTH,), {str, int, float, bool}, "labels", _as_labels)
_LENGTH = Annotated[int, Field(ge=1, lt=2**40)]
_COLUMN = _object(name=str | int, values=Annotated[list[str], Field(min_length=1)] | None)
_TRANSFORMATION: Any = _object(
    columns=list[_COLUMN],  # type: ignore[valid-type]
    scale=Literal["range", "standard"] | None,
    offset=_floats((_ANY_LENGTH,)),
    spread=_floats((_ANY_LENGTH,)),
)
HEAD = _object(
    "allow",
    format=str,
    version=int,
    formulation=dict,
    data=_object(
        shape=Annotated[list[_LENGTH], Field(min_length=2, max_length=2)],
        labels=_LABELS,
        digest=str,
        columns=_LABELS | None,
        selection=dict,
        transformation=(Annotated[_TRANSFORMATION, AfterValidator(_as_transformation)], None),
        sample_weight=_exact_numbers((_ANY_LENGTH,)) | None,
    ),
    status=Literal["optimal", "infeasible"],
)
"""What every key has. Its other fields are those of `witness`, `optimum` or `reduction`."""
CLASSES = _object("allow", classes=_LABELS)
"""An optimum's classes alone. The shapes of its other fields depend on their number."""


def side_constraints(d: int) -> Any:
    """Return the type of a formulation with `subject_to`, for data with d columns."""
    column = Annotated[int, Field(ge=0, lt=d), Strict()]
    pair: Any = Annotated[GenericAlias(tuple, (column, _floats())), Strict(False)]
    constraint = _object(
        shape=list[Annotated[int, Field(ge=0)]],
        relation=Literal[">=", "=="],
        w=list[list[pair]],
        b=_floats((_ANY_LENGTH,)),
        h=_floats((_ANY_LENGTH,)),
    )
    return _object("allow", subject_to=Annotated[list[constraint], Field(min_length=1)])  # type: ignore[valid-type]


def witness(form: Formulation) -> Any:
    """Return the type of what an infeasible problem's key has beside its `HEAD`."""
    classes = 0 if form.task == "targets" else 2
    return _object(
        witness=_object(
            rows=list[int],
            weights=_exact_numbers((_ANY_LENGTH,)),
            signs=list[int],
            classes=Annotated[list, Field(min_length=classes, max_length=classes)],
            **_multipliers(form, _fractions),
        )
    )


def optimum(form: Formulation, n: int, d: int, m: int) -> Any:
    """Return the type of one optimum's fields, for n rows, d columns and m classes."""
    shapes: dict[str, Any] = form.shapes(n, d, m)

    def quantities(*, in_fractions: bool) -> dict[str, Any]:
        array_type = _fractions if in_fractions else _floats
        fields = _multipliers(form, array_type)
        for name, shape in shapes.items():
            if name.endswith("_interval"):
                fields[name] = _interval(shape, in_fractions=in_fractions)
            else:
                fields[name] = array_type(shape)
        return fields

    certified = [form.weights_name, "b", "alpha", *form.intercept_names]
    certificate = _object(
        **{name: _exact_numbers(shapes[name]) for name in certified},
        **_multipliers(form, _exact_numbers),
        scale=_exact_numbers(),
    )
    return _object(
        **quantities(in_fractions=False),
        lower=_floats(),
        upper=_floats(),
        delta=_floats(),
        w_radius=_floats() | None,
        margin=_floats() | None,
        classes=_LABELS,
        support=list[int],
        exact=_object(**quantities(in_fractions=True)) | None,
        certificate=certificate,
        vectors=_exact_numbers((_ANY_LENGTH, d) if form.kernel.needs_vectors else None),
    )


def reduction(form: Formulation, n: int, d: int) -> Any:
    """Return the type of what a key of "ovr" or "ovo" has beside its `HEAD`."""
    part = optimum(form, n, d, 2)
    return _object(classes=_LABELS, parts=list[part])  # type: ignore[valid-type]
