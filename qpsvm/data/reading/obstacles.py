"""Errors that options can mend, and the search for options with which a file is read."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from qpsvm.data.selection import Selection, flag
from qpsvm.errors import InputError

Options = Mapping[str, Any]
"""Data options by their names in `Selection`. One that may be repeated has a list."""


class Remedy(NamedTuple):
    """Options that may get past an error."""

    options: Options
    condition: str = ""
    """When they are right, such as "the label is 'kind'". It is empty if the error says so."""


class ObstacleError(InputError):
    """Columns or cells that are in the way. The first of the `remedies` that works is offered."""

    def __init__(self, cause: str, *remedies: Remedy) -> None:
        super().__init__(cause)
        self.remedies = remedies


class DoubtError(ObstacleError):
    """A file can be read in several ways. Each of the `remedies` that works is offered."""


class Choice(NamedTuple):
    """Further options with which a file has been read to its end."""

    options: Options
    conditions: tuple[str, ...] = ()
    """What must be true of the file for these options to be right."""


class MendableError(InputError):
    """All that is in a file's way, and the choices with which it can be read."""

    def __init__(self, cause: str, choices: Sequence[Choice]) -> None:
        self.cause = cause
        self.choices = tuple(choices)
        ValueError.__init__(self, self.message(lambda options: shlex.join(flags(options))))

    def message(self, spell: Callable[[Options], str]) -> str:
        """Return the cause, and each choice as `spell` writes it: as a command, or a call."""
        lines = [self.cause]
        for options, conditions in self.choices:
            lines.append(f"If {', and '.join(conditions)}:" if conditions else "This reads it:")
            lines.append(f"  {spell(options)}")
        return "\n".join(lines)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.cause, self.choices)


def flags(options: Options) -> list[str]:
    """Return options as the words of a command line."""
    words: list[str] = []
    for name, given in options.items():
        values = given if isinstance(given, list) else [given]
        for value in values:
            if isinstance(value, bool):
                words.append(flag(name if value else f"no_{name}"))
            else:
                words += [flag(name), str(value)]
    return words


def mendable(
    file: object, error: ObstacleError, selection: Selection, read: Callable[[Selection], object]
) -> InputError:
    """Return the error that names all that is in a file's way, with any choices that read it."""
    lines, choices = _ways_past(error, selection, read)
    cause = f"{file}: " + "\n".join(lines)
    return MendableError(cause, choices) if choices else InputError(cause)


def _ways_past(
    error: ObstacleError, selection: Selection, read: Callable[[Selection], object]
) -> tuple[list[str], list[Choice]]:
    """Try an error's remedies, and those of each error that they uncover.

    Return the messages of the errors on the shortest way to a choice that `read` accepts, and all
    such choices. If there is none, the messages are those on the way to the first dead end.
    """
    choices: list[Choice] = []
    ways: list[list[str]] = []
    dead_end: list[str] = []
    for remedy in error.remedies:
        messages, further_choices = _after(remedy, selection, read)
        if not further_choices:
            dead_end = dead_end or messages
            continue
        ways.append(messages)
        condition = (remedy.condition,) if remedy.condition else ()
        choices += [
            Choice(joined(remedy.options, options), (*condition, *conditions))
            for options, conditions in further_choices
        ]
        if not isinstance(error, DoubtError):
            break
    return [str(error), *min(ways, key=len, default=dead_end)], choices


def _after(
    remedy: Remedy, selection: Selection, read: Callable[[Selection], object]
) -> tuple[list[str], list[Choice]]:
    """Return what is still in the way once a remedy is applied, and the choices that remain."""
    try:
        mended = with_options(selection, remedy.options)
    except InputError:  # it contradicts an option that is already given
        return [], []
    if mended == selection:
        return [], []
    try:
        read(mended)
    except ObstacleError as error:
        return _ways_past(error, mended, read)
    except InputError as error:
        return [str(error)], []
    return [], [Choice({})]  # the file was read, so no further option is needed


def with_options(selection: Selection, options: Options) -> Selection:
    """Return a selection with further options. None of them may replace one that it has."""
    given = selection.record()
    for name in given.keys() & options.keys():
        if not isinstance(options[name], list):
            raise InputError(f"{flag(name)} is given twice.")
    values = joined(given, options)
    lists = {name: tuple(value) for name, value in values.items() if isinstance(value, list)}
    return replace(selection, **{**values, **lists})


def joined(first: Options, second: Options) -> dict[str, Any]:
    """Return both sets of options. One that may be repeated keeps the values of each."""
    both = {**first, **second}
    for name, values in second.items():
        if isinstance(values, list):
            both[name] = list(dict.fromkeys([*first.get(name, ()), *values]))
    return both
