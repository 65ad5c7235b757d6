"""The fields of a model that R or MATLAB saved, for the adapters of those two."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.adapters.answers import MalformedError
from qpsvm.checking.adapters.arrays import finite_numbers, in_shape
from qpsvm.checking.adapters.fields import spelling


class Scaling(NamedTuple):
    """How a model standardised its rows: these `columns` became (x − centre)/scale."""

    columns: Array | slice
    centre: Array
    scale: Array


class SavedFields:
    """Fields by their names in any letter case. Each is removed when it is read.

    Both languages write "none" as an empty array. Such a field is `blank`, and counts as absent.
    """

    def __init__(self, entries: Mapping[Any, Any]) -> None:
        self.blank: dict[str, str] = {}
        self._unread: dict[str, tuple[str, Any]] = {}
        for name, value in entries.items():
            if _is_empty(value):
                self.blank[spelling(name)] = str(name)
            else:
                self._unread[spelling(name)] = (str(name), value)

    def __contains__(self, name: str) -> bool:
        return spelling(name) in self._unread

    def unread(self) -> dict[str, Any]:
        """Return the fields that remain, by the names under which they were saved."""
        return dict(self._unread.values())

    def take(self, name: str) -> Any:
        if name not in self:
            raise MalformedError(f"The model lacks the field {name}.")
        _, value = self._unread.pop(spelling(name))
        return value

    def numbers(self, name: str) -> Array:
        return np.asarray(finite_numbers(self.take(name), name).floats)

    def flat(self, name: str) -> list[Any]:
        return list(np.ravel(np.asarray(self.take(name), dtype=object)))

    def number(self, name: str) -> float:
        return float(in_shape(name, finite_numbers(self.take(name), name), 1, 1).floats.item())

    def matrix(self, name: str, rows: int) -> Array:
        values = finite_numbers(self.take(name), name)
        columns = values.floats.size // max(rows, 1)
        return np.asarray(in_shape(name, values, rows, columns).floats)

    def nested(self, name: str) -> SavedFields:
        entries = self.take(name)
        if not isinstance(entries, Mapping):
            raise MalformedError(f"{name} must have named fields.")
        return SavedFields(entries)


def _is_empty(value: Any) -> bool:
    if isinstance(value, list | dict):
        return not value
    return value is None or 0 in getattr(value, "shape", ())
