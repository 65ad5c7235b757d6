"""The options with which a data file is read."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from qpsvm.errors import InputError, unknown_name


@dataclass(frozen=True)
class Selection:
    """Which part of a file is the data. Answer keys store it, so its fields never go away.

    The fields from `header` on settle what a file can leave open. None lets the file decide.
    """

    label: str | None = None
    ignore: tuple[str, ...] = ()
    positive: str | None = None
    classes: tuple[str, str] | None = None
    drop_missing: bool = False
    header: bool | None = None
    decimal: str | None = None
    encoding: str | None = None
    base: int | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        for name, value in self.record().items():
            wanted, is_valid = _VALUES.get(name, ("text", _is_text))
            if not is_valid(value):
                raise InputError(f"The data option {name} must be {wanted}, not {value!r:.60}.")

    def record(self) -> dict[str, Any]:
        """Return the fields that are set, for JSON."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in values if value is not field.default}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Selection:
        """Undo `record`. Its argument may come from anyone's JSON."""
        known = [field.name for field in fields(cls)]
        values: dict[str, Any] = {}
        for name, value in record.items():
            if name not in known:
                raise unknown_name("data option", name, known)
            values[name] = tuple(value) if isinstance(value, list) else value
        return cls(**values)


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _are_texts(value: object) -> bool:
    return isinstance(value, tuple) and all(map(_is_text, value))


_VALUES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "ignore": ("a list of columns", _are_texts),
    "classes": ("two classes", lambda value: _are_texts(value) and len(value) == 2),
    "drop_missing": ("true or false", lambda value: type(value) is bool),
    "header": ("true or false", lambda value: type(value) is bool),
    "decimal": ("point or comma", lambda value: value in ("point", "comma")),
    "base": ("0 or 1", lambda value: type(value) is int and value in (0, 1)),
}
