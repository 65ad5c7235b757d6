"""A program in any language as the `train` of an audit. Each call is a process of its own."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.audit.settings import (
    HANG_FACTOR,
    LEAST_HANG_SECONDS,
    LINE_WIDTH,
    OUTPUT_BYTES,
    OUTPUT_LINES,
)
from qpsvm.checking.audit.trials import NoAnswerError, StartError
from qpsvm.errors import InputError
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.symbols import kernel_numbers, parameters
from qpsvm.problem.kernels import Precomputed
from qpsvm.rendering.text import escaped

_PLACEHOLDER = re.compile(r"\{(\{\w+\})\}|\{([A-Za-z]\w*)\}")
"""{{name}}, which stands for the text {name}, or else {name}."""

_SHELL_WORD = re.compile(r"[|;]|&&?|\|\||<|[12&]?>.*")
"""A word that only a shell would understand."""

_FILES = ("data", "model", "weights")
_SIZES = ("rows", "columns")


class Program:
    """Writes a problem as a LIBSVM file, runs a command, and returns the path of its model.

    Parameters
    ----------
    command
        Words, quoted as for a shell, with placeholders such as {data} and {model}.
    form
        It fills placeholders such as {C} and {gamma}.
    timeout
        The seconds after which a call counts as a hang.
    folder
        A scratch folder. The files of one call stay there until the next.
    """

    def __init__(self, command: str, form: Formulation, timeout: float, folder: Path) -> None:
        self.form = form
        self.timeout = timeout
        self.folder = folder / "call"
        numbers = parameters(form) | kernel_numbers(form.kernel)
        self._numbers = {name: _written(value) for name, value in numbers.items()}
        self._words = _words(command, [*_FILES, *_SIZES, *self._numbers])
        self._durations: dict[int, list[float]] = {}
        """The seconds of each finished call, by the number of entries in its X."""
        self._has_hung = False
        self._suspects: set[int] = set()
        """A hash of each problem on which the program has been killed."""

    @property
    def takes_weights(self) -> bool:
        return "weights" in _placeholders(self._words)

    def __call__(self, X: Any, y: Array | None, sample_weight: Array | None = None) -> Path:
        shutil.rmtree(self.folder, ignore_errors=True)  # an old model must not pass for a new one
        files = {name: self.folder / name for name in _FILES}
        inputs = self.inputs(X, y, sample_weight)
        try:
            self.folder.mkdir(exist_ok=True)
            for name, text in inputs.items():
                files[name].write_text(text, "ascii")
        except OSError as error:
            raise StartError(f"Cannot write to {self.folder}: {error.strerror}.") from None

        size = X.shape[0] * X.shape[1]
        problem = hash(tuple(inputs.values()))
        seconds = self.timeout if problem in self._suspects else self._time_allowed(size)
        start = time.monotonic()
        status, output = _run(self.arguments(files, X.shape), seconds)
        if status is None:
            self._has_hung = True
            self._suspects.add(problem)
            cause = f"The program had not ended after {self.timeout:g} s, and was killed."
            raise NoAnswerError("timeout", cause, output, is_suspected=seconds < self.timeout)
        self._durations.setdefault(size, []).append(time.monotonic() - start)
        if status != 0:
            raise NoAnswerError("crash", _ending(status), output)
        # Some programs, such as those that call numpy.savez, add an ending to the name.
        for model in [files["model"], *sorted(self.folder.glob("model.*"))]:
            if model.is_file():
                return model
        raise NoAnswerError("malformed", "The program wrote no file at {model}.", output)

    def inputs(self, X: Any, y: Array | None, sample_weight: Array | None) -> dict[str, str]:
        """Return the text of each file that the program reads, by its placeholder."""
        texts = {"data": libsvm_text(X, y, is_gram=isinstance(self.form.kernel, Precomputed))}
        if sample_weight is not None:
            texts["weights"] = "".join(f"{_written(weight)}\n" for weight in sample_weight)
        return texts

    def arguments(self, files: Mapping[str, object], shape: tuple[int, int]) -> list[str]:
        """Return the command's words, for files of these names and an X of this shape."""
        values = {**self._numbers, **files, **dict(zip(_SIZES, shape, strict=True))}

        def filled(match: re.Match[str]) -> str:
            return match[1] or str(values[match[2]])

        return [_PLACEHOLDER.sub(filled, word) for word in self._words]

    def _time_allowed(self, size: int) -> float:
        """Return the seconds for a problem of so many entries.

        After one hang the audit has failed, and to wait in full for dozens more would use up its
        time. So a call then gets a multiple of what is usual at its size. Such a hang is only
        suspected, and a second call on the same problem gets the whole `timeout`.
        """
        next_size = min((known for known in self._durations if known >= size), default=None)
        if not self._has_hung or next_size is None:
            return self.timeout
        usual = statistics.median(self._durations[next_size])
        return min(self.timeout, max(HANG_FACTOR * usual, LEAST_HANG_SECONDS))


def _words(command: str, known: list[str]) -> list[str]:
    """Cut a command into words, and refuse one that cannot work. `known` are the placeholders."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    if sys.platform == "win32":  # where a backslash is part of a path
        lexer.escape = ""
    try:
        words = list(lexer)
    except ValueError as error:
        raise InputError(f"Cannot cut the command into words: {str(error).lower()}.") from None

    names = _placeholders(words)
    if unknown := sorted(names - {*known}):
        raise InputError(
            f"The command has {{{unknown[0]}}}, but this formulation's placeholders are "
            f"{', '.join(f'{{{name}}}' for name in known)}. For plain braces, double them."
        )
    if not {"data", "model"} <= names:
        raise InputError(
            "The command needs {data} for the file that the program reads, and {model} for the "
            'one that it writes, as in "./train {data} {model}".'
        )
    if operator := next(filter(_SHELL_WORD.fullmatch, words), None):
        raise InputError(
            f"The command runs without a shell, so {operator!r} would be just an argument. Put "
            "the line in a script, and run that."
        )
    words[0] = os.path.expanduser(words[0])
    if shutil.which(words[0]) is None:
        fix = "Give its path, such as ./train, or begin with its interpreter, such as python."
        raise InputError(f"There is no program {words[0]!r} that can be run.", fix)
    return words


def _placeholders(words: list[str]) -> set[str]:
    return {match[2] for word in words for match in _PLACEHOLDER.finditer(word) if match[2]}


def _written(number: Any) -> str:
    """Return the shortest decimal that reads back as the same float, and 1 for 1.0."""
    return repr(float(number) + 0.0).removesuffix(".0")


def libsvm_text(X: Any, y: Array | None, *, is_gram: bool = False) -> str:
    """Return rows in LIBSVM's format, with indices from 1. Without y, each has the label 1.

    A sparse X leaves out its zeros, except at the end of the first row, so that the file shows the
    number of columns. A row of a Gram matrix begins with 0:i, its own number.
    """
    skips_zeros = sparse.issparse(X) and not is_gram
    rows = X.toarray() if sparse.issparse(X) else X
    labels = np.ones(len(rows)) if y is None else y
    lines = []
    for i, (label, row) in enumerate(zip(labels, rows.tolist(), strict=True), 1):
        words = [_written(label), f"0:{i}"] if is_gram else [_written(label)]
        for j, value in enumerate(row, 1):
            if value or not skips_zeros or (i, j) == (1, len(row)):
                words.append(f"{j}:{_written(value)}")
        lines.append(" ".join(words) + "\n")
    return "".join(lines)


def _run(arguments: list[str], seconds: float) -> tuple[int | None, str]:
    """Run a process, and return its exit status, or None for a hang, and the end of its output."""
    try:
        process = subprocess.Popen(
            arguments,
            bufsize=0,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except OSError as error:
        raise StartError(
            f"Cannot start {arguments[0]!r}: {error.strerror}. If it is a script, begin the "
            "command with its interpreter."
        ) from None

    # A thread keeps the last bytes, so that a program that prints for ever fills no memory or disk.
    tail: deque[int] = deque(maxlen=OUTPUT_BYTES)
    reader = threading.Thread(target=_drain, args=(process.stdout, tail), daemon=True)
    status = None
    try:
        reader.start()
        with contextlib.suppress(subprocess.TimeoutExpired):
            status = process.wait(seconds)
    finally:
        if sys.platform != "win32":  # the group holds whatever the program started
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()
    reader.join(LEAST_HANG_SECONDS)  # a process that has left the group may keep the pipe open
    lines = bytes(tail.copy()).decode(errors="replace").strip().splitlines()
    ends = [line[-2 * LINE_WIDTH :] for line in lines[-OUTPUT_LINES:]]
    return status, escaped("\n".join(ends))


def _drain(pipe: Any, tail: deque[int]) -> None:
    with pipe:
        for block in iter(partial(pipe.read, OUTPUT_BYTES), b""):
            tail.extend(block)


def _ending(status: int) -> str:
    """Say how a program failed. A negative status is the signal that ended it."""
    if status > 0:
        return f"The program exited with status {status}."
    return f"The program was ended by signal {-status} ({signal.strsignal(-status)})."
