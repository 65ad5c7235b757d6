"""Strict reading of a key's JSON: a missing, surplus, repeated or absurd field is refused."""

from __future__ import annotations

import json
import math
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.errors import InputError
from qpsvm.keys.key import LONGEST_NUMBER

_LONGEST_PLAIN_NUMBER = 100


def parse(content: bytes) -> Fields:
    try:
        record = json.loads(
            content,
            parse_int=_plain(int),
            parse_float=_plain(float),
            parse_constant=_plain(float),
            object_pairs_hook=_without_repeats,
        )
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"it is truncated, or is not JSON at all ({error}).") from None
    return Fields(record, "the key")


def _plain(kind: type) -> Any:
    def read(text: str) -> Any:
        if len(text) > _LONGEST_PLAIN_NUMBER or not math.isfinite(float(text)):
            raise _absurd(text)
        return kind(text)

    return read


def _absurd(text: str) -> InputError:
    shown = text if len(text) <= 20 else f"{text[:20]}… ({len(text):,} characters)"
    return InputError(f"the number {shown} is too long or too large to be part of an answer.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise InputError("a field appears twice, so the key could be read in two ways.")
    return record


class Fields:
    """A JSON object whose fields are each taken once."""

    def __init__(self, record: Any, name: str) -> None:
        if not isinstance(record, dict):
            raise InputError(f"{name} is not a JSON object.")
        self.unread, self.name = dict(record), name

    def take(self, name: str, *kinds: type) -> Any:
        if name not in self.unread:
            raise InputError(f"{self.name} lacks the field {name!r}.")
        value = self.unread.pop(name)
        if kinds and type(value) not in kinds:
            raise InputError(f"{name!r} must be of type {kinds[0].__name__}.")
        return value

    def is_null(self, name: str) -> bool:
        """Take the field if it is null, and say whether it was."""
        return self.unread.get(name, ...) is None and self.take(name) is None

    def fields(self, name: str) -> Fields:
        return Fields(self.take(name), repr(name))

    def floats(self, name: str, *shape: int) -> Any:
        """Take JSON numbers: an array, or for the shape () a float."""
        values = self._array(name, shape, (float, int), "numbers").astype(float)
        return values if shape else float(values)

    def integers(self, name: str) -> list[int]:
        return list(self._array(name, (-1,), (int,), "whole numbers"))

    def labels(self, name: str) -> Array:
        values = self._array(name, (-1,), (str, int, float, bool), "labels").tolist()
        if len({isinstance(value, str) for value in values}) != 1:
            raise InputError(f"{name!r} must be all numbers or all text.")
        return np.array(values)

    def numbers(self, name: str, *shape: int) -> Numbers:
        """Take exact numbers: fractions or decimals in strings, or JSON numbers."""
        values = self._array(name, shape, (str, float, int), "fractions")
        try:
            return Numbers.of(refuse_long_text(values))
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"in {name!r}, {error} that a key may hold.") from None

    def _array(self, name: str, shape: tuple[int, ...], kinds: tuple[type, ...], of: str) -> Array:
        """−1 in `shape` stands for any length."""
        values = np.array(self.take(name), dtype=object)
        if values.shape == (0,) and shape[:1] == (0,):
            return values.reshape(shape)
        fits = values.ndim == len(shape) and all(
            wanted in (-1, size) for size, wanted in zip(values.shape, shape, strict=True)
        )
        if not fits or not {type(value) for value in values.flat} <= set(kinds):
            raise InputError(f"{name!r} must hold {of} in the shape {shape}.")
        return values

    def done(self) -> None:
        if self.unread:
            raise InputError(f"{self.name} has a field {min(self.unread)!r} that no key has.")


def refuse_long_text(values: Any) -> Any:
    for value in np.ravel(np.array(values, dtype=object)):
        if isinstance(value, str) and len(value) > LONGEST_NUMBER:
            raise _absurd(value)
    return values
