"""The options with which a data file is read, each declared once.

`qpsvm.read`, the command line, answer keys and assignment files all work from `Selection`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, NamedTuple, get_type_hints

from qpsvm.errors import InputError, unknown_name


class Kind(NamedTuple):
    """What an option holds, and how a user's value becomes that: a column 0 becomes "0"."""

    description: str
    fits: Callable[[Any], bool]
    convert: Callable[[Any], Any] = lambda value: value


class DataOption(NamedTuple):
    """What the command line and the validation need to know of a field of `Selection`."""

    kind: Kind
    metavar: str
    help: str
    formats: tuple[str, ...] = ()
    """The formats that have a use for the option. It is empty if all have."""
    task: str | None = None
    """The one task that has a use for the option, or None if all have."""


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _are_texts(value: object) -> bool:
    return isinstance(value, tuple) and all(map(_is_text, value))


def _text(value: object) -> object:
    """Return a value as text. A list or a mapping stays as it is, so that it is refused."""
    return value if isinstance(value, list | dict) else str(value)


def _texts(values: Any) -> tuple[object, ...]:
    is_single = isinstance(values, str | dict) or not isinstance(values, Iterable)
    return tuple(map(_text, [values] if is_single else values))


_NAME = Kind("text", _is_text, _text)
_COLUMNS = Kind("a list of columns", _are_texts, _texts)
_PAIR = Kind("two classes", lambda value: _are_texts(value) and len(value) == 2, _texts)
_FLAG = Kind("true or false", lambda value: type(value) is bool)
_MARK = Kind("point or comma", lambda value: value in ("point", "comma"))
SCALINGS = "range", "standard"
_SCALE = Kind("range or standard", lambda value: value in SCALINGS)
_BASE = Kind("0 or 1", lambda value: type(value) is int and value in (0, 1))

TASKS = {"classes": "a classifier", "targets": "a regression", "nothing": "one-class"}
"""Each `task`, which says what y holds, and what a message calls a formulation with that task."""

_GRIDS = ("text table", "xlsx")
"""The formats whose header and decimal mark must be worked out."""

_TABLES = (*_GRIDS, "ARFF")
_TEXTS = ("text table", "ARFF", "LIBSVM")
ARRAYS = ("MATLAB", "NumPy")


def flag(name: str) -> str:
    """Return an option's name as the command line spells it."""
    return f"-{name}" if len(name) == 1 else "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Selection:
    """Which part of a file is the data. Answer keys store it, so its fields never go away.

    The fields from `header` to `sheet` say how the file is written. Where one of them is None, the
    reader works it out from the file's content.
    """

    label: Annotated[
        str | None,
        DataOption(_NAME, "NAME|INDEX", "The label's column, if the file leaves it in doubt."),
    ] = None
    ignore: Annotated[
        tuple[str, ...], DataOption(_COLUMNS, "NAME|INDEX", "A column to leave out (repeatable).")
    ] = ()
    positive: Annotated[
        str | None,
        DataOption(_NAME, "CLASS", "Solve for this class against the rest.", task="classes"),
    ] = None
    classes: Annotated[
        tuple[str, str] | None,
        DataOption(_PAIR, "A B", "Keep these two classes alone.", task="classes"),
    ] = None
    drop_missing: Annotated[
        bool, DataOption(_FLAG, "", "Leave out rows that have a missing cell.")
    ] = False
    header: Annotated[
        bool | None, DataOption(_FLAG, "", "Whether the first row is names.", _GRIDS)
    ] = None
    decimal: Annotated[str | None, DataOption(_MARK, "MARK", "point or comma.", _GRIDS)] = None
    encoding: Annotated[
        str | None, DataOption(_NAME, "NAME", "If not UTF-8, UTF-16 or Windows-1252.", _TEXTS)
    ] = None
    base: Annotated[
        int | None, DataOption(_BASE, "0|1", "The first index of a LIBSVM file.", ("LIBSVM",))
    ] = None
    sheet: Annotated[
        str | None, DataOption(_NAME, "NAME", "The sheet of a workbook.", ("xlsx",))
    ] = None
    only: Annotated[
        str | None, DataOption(_NAME, "CLASS", "one-class: train on this class.", task="nothing")
    ] = None
    no_label: Annotated[
        bool, DataOption(_FLAG, "", "one-class: every column is a feature.", task="nothing")
    ] = False
    one_hot: Annotated[
        bool, DataOption(_FLAG, "", "Give each value of a text column a 0/1 column.")
    ] = False
    nominal: Annotated[
        tuple[str, ...],
        DataOption(_COLUMNS, "NAME|INDEX", "Do so with this column too (repeatable).", _TABLES),
    ] = ()
    scale: Annotated[
        str | None, DataOption(_SCALE, "KIND", "range: to [-1, 1]. standard: mean 0, variance 1.")
    ] = None
    labels: Annotated[
        str | None, DataOption(_NAME, "FILE", "The labels, if they have a file of their own.")
    ] = None
    features: Annotated[
        str | None, DataOption(_NAME, "NAME", "The matrix of a mat or npz file.", ARRAYS)
    ] = None
    keep: Annotated[
        tuple[str, ...],
        DataOption(
            _COLUMNS, "NAME|INDEX", "A feature that looks like an id (repeatable).", _TABLES
        ),
    ] = ()
    missing_as_value: Annotated[
        bool, DataOption(_FLAG, "", "In an encoded column, a gap is one more value.", _TABLES)
    ] = False

    def __post_init__(self) -> None:
        for name, value in self.record().items():
            kind = DATA_OPTIONS[name].kind
            if not kind.fits(value):
                raise InputError(
                    f"The data option {name} must be {kind.description}, not {value!r:.60}."
                )
        if self.no_label and (self.label, self.labels, self.only) != (None, None, None):
            raise InputError(
                "--no-label says that there is no label for --label, --labels or --only to use."
            )
        if self.missing_as_value and not self.encodes:
            raise InputError(
                "--missing-as-value is for the columns that --one-hot or --nominal encode. Add one."
            )

    @property
    def encodes(self) -> bool:
        return self.one_hot or bool(self.nominal)

    @property
    def transforms(self) -> bool:
        return self.encodes or self.scale is not None

    def layout(self) -> Selection:
        """Return only the options that decide how a file is cut into cells."""
        return Selection(decimal=self.decimal, encoding=self.encoding, sheet=self.sheet)

    def for_test(self, features: object, label: object, labels: object) -> Selection:
        """Return the options for a test file, given that these are the training file's.

        The arguments are the values of --test-features, --test-label and --test-labels, or None.
        Each one that is given replaces the option of its name.
        """
        if self.labels is not None and labels is None:
            raise InputError(
                "--labels names the training file's labels. Name the test file's with "
                "--test-labels."
            )
        changes = Selection.of({"features": features, "label": label, "labels": labels}).record()
        if labels is not None and self.labels is None:
            changes.setdefault("label", None)  # --label named a column of the training file
        changes["no_label"] = self.no_label and labels is None
        return replace(self, **changes)

    def refuse_unused(self, task: str) -> None:
        """Refuse an option that belongs to another task."""
        if not isinstance(task, str) or task not in TASKS:
            raise unknown_name("task", task, TASKS)
        for name in self.record():
            option_task = DATA_OPTIONS[name].task
            if option_task is None or option_task == task:
                continue
            fix = "Leave it out."
            if task == "nothing":
                fix = "To train on the rows of one class, give --only CLASS."
            raise InputError(
                f"{flag(name)} is for {TASKS[option_task]}, and not for {TASKS[task]}. {fix}"
            )

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Selection:
        """Take the data options from among a user's values. None means not given."""
        names = [name for name in DATA_OPTIONS if given.get(name) is not None]
        return cls(**{name: DATA_OPTIONS[name].kind.convert(given[name]) for name in names})

    def record(self) -> dict[str, Any]:
        """Return the fields that are set, for JSON."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {field.name: value for field, value in values if value is not field.default}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Selection:
        """Undo `record`. Its argument may come from anyone's JSON."""
        values: dict[str, Any] = {}
        for name, value in record.items():
            if name not in DATA_OPTIONS:
                raise unknown_name("data option", name, DATA_OPTIONS)
            values[name] = tuple(value) if isinstance(value, list) else value
        return cls(**values)


DATA_OPTIONS: dict[str, DataOption] = {
    name: hint.__metadata__[0]
    for name, hint in get_type_hints(Selection, include_extras=True).items()
}
