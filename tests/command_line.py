"""Run `python -m qpsvm` in this process, which saves the time that Python takes to start."""

import contextlib
import io
import os
import re
import runpy
from dataclasses import dataclass
from unittest import mock

import pytest


@dataclass
class Ran:
    status: int
    out: str
    err: str


def run(*words):
    with (
        mock.patch("sys.argv", ["qpsvm", *map(str, words)]),
        mock.patch.dict(os.environ, COLUMNS="82"),  # so that help is wrapped alike on any terminal
        contextlib.redirect_stdout(io.StringIO()) as out,
        contextlib.redirect_stderr(io.StringIO()) as err,
        pytest.raises(SystemExit) as stopped,
    ):
        runpy.run_module("qpsvm", run_name="__main__")
    return Ran(stopped.value.code, out.getvalue(), err.getvalue())


@dataclass
class Option:
    """An option, as a command's help lists it."""

    spellings: list[str]
    value_count: int
    help: str


def options_of(command):
    """Return a command's options, but for --help."""
    listing = run(command, "--help").out.split("\nOptions:")[1]
    options = []
    for entry in re.split(r"\n  (?=-)", listing)[1:]:
        usage, help_text = re.split(r"\s{2,}", entry, maxsplit=1)
        spellings = re.findall(r"(?<!\S)-[\w-]+", usage)
        values = usage.split(spellings[-1])[-1].split()
        options.append(Option(spellings, len(values), " ".join(help_text.split())))
    return [option for option in options if "--help" not in option.spellings]


def choices_in(message):
    """Return the names that the error for an unknown name offers."""
    return re.search(r"The choices are: (.*)\.", str(message))[1].split(", ")
