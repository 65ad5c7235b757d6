"""Running a submission in a process of its own. This stops accidents; it is no sandbox.

The grader and the child share a scratch folder. The grader writes `job.json` once, and
`requests.json` for each round. The child adds a line to `replies.jsonl` when it has loaded the
submission, and one for each request. It keeps what is printed in `output.txt`, and where it was
stopped in `stack.txt`.
"""

from __future__ import annotations

import contextlib
import difflib
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, cast

from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.running.child import calling, failures
from qpsvm.teaching.homework.running.submissions import Submission, Unusable, cells
from qpsvm.teaching.homework.settings import MAX_CALLS_PER_PROCESS, POLL_SECONDS, STARTUP_SECONDS

LEAST_LOADING_TIME = 10.0
"""Seconds that loading may take under any timeout, since importing a large library is slow."""
_MAX_FRAMES = 20
"""The most frames of a stopped submission's stack that are shown."""
_COPY_FOLDER = "handed_in"
"""The name of the folder, within the scratch folder, that holds a copy of the submission."""
_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "MPLBACKEND": "Agg",
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")},
}
"""These make a run repeatable, open no window for a plot, and keep it to one core."""

Request = list[dict[str, Any]]
"""The calls that one problem needs."""
Reply = dict[str, Any]
"""What came of one request. `values` lists what each call returned, up to the first that failed.

If one failed, there is also a `failure`, with its `message` and perhaps a `traceback`. There are no
`values` if the submission could not be loaded, or if its process ended or ran out of time.
"""


@dataclass(frozen=True)
class Run:
    """What a submission gave for one round of requests."""

    replies: list[Reply]
    """One for each request."""
    output: str = ""
    skipped: tuple[str, ...] = ()
    """What loading passed over: the errors that did not stop it, and the lines left out."""
    late_settings: tuple[str, ...] = ()
    """The globals that a student's function reads, and that are set again or only below it.

    Each is given with its value and the place where it was set.
    """
    seconds: float = 0.0
    """The time that the round took."""


Runner = Callable[[list[Request]], Run]
"""Gives requests to a submission, and returns its replies."""


class Isolated:
    """One submission, whose process stays alive between rounds of requests, since starting is slow.

    Setting `stop` from another thread raises `CancelledError` in `run`. `close` kills the process.
    """

    def __init__(self, submission: Submission, task: Task, stop: threading.Event):
        self._submission = submission
        self._task = task
        self._stop = stop
        self._child: _Child | None = None
        self._resources = contextlib.ExitStack()

    def run(self, requests: list[Request]) -> Run:
        """Do the requests. If one ends the process, it fails, and a new process does the rest."""
        start = time.monotonic()
        runs: list[Run] = []
        replies: list[Reply] = []
        try:
            while len(replies) < len(requests):
                waiting = requests[len(replies) :]
                if self._child is None or not self._child.can_take(waiting):
                    self.close()
                    self._child = _Child(self._submission, self._task, self._resources)
                runs.append(self._child.run(waiting, self._stop))
                replies += runs[-1].replies
                if self._child.has_failed:
                    self.close()
        except Unusable as error:
            return _unloaded({"failure": "unreadable", "message": str(error)}, requests)
        # The output and the notes on loading are those of the first process.
        return replace(runs[0], replies=replies, seconds=time.monotonic() - start)

    def close(self) -> None:
        self._child = None
        self._resources.close()


def run_here(function: Any, requests: list[Request]) -> Run:
    """Do the requests in this process, for a function that a test or a notebook already holds."""
    if not callable(function):
        message = f"Expected a function or a class, but got {function!r:.60}."
        return _unloaded({"failure": "missing-function", "message": message}, requests)
    start = time.monotonic()
    with (
        contextlib.redirect_stdout(io.StringIO()) as output,
        contextlib.redirect_stderr(output),
        warnings.catch_warnings(action="ignore"),
    ):
        replies = [calling.reply(function, request) for request in requests]
    return Run(replies, _capped(output.getvalue()), seconds=time.monotonic() - start)


class _Child:
    """A process and its scratch folder, which last until `resources` is closed."""

    def __init__(self, submission: Submission, task: Task, resources: contextlib.ExitStack) -> None:
        file = submission.main_file(task.signature.target, task.settings.file)
        self._job = _job(submission, task, file)
        scratch = tempfile.TemporaryDirectory(prefix="qpsvm-", ignore_cleanup_errors=True)
        # The child would see a link, or a short name of Windows, under another name than ours.
        self._folder = Path(resources.enter_context(scratch)).resolve()
        copy = self._folder / _COPY_FOLDER
        directory = copy / file.parent.relative_to(submission.root)
        _copy(submission, copy)
        _add_course_files(task.files, directory)
        self._write("job.json", {**self._job, "root": str(copy)})
        self._replies = resources.enter_context((self._folder / "replies.jsonl").open("w+b"))
        self._process = resources.enter_context(_started(self._folder, directory))
        self._loading_report: Reply | None = None
        self._calls = 0
        self.has_failed = False

    def can_take(self, requests: list[Request]) -> bool:
        """Whether the process is alive, and has not made too many calls to take these too."""
        calls = self._calls + sum(map(len, requests))
        return calls <= MAX_CALLS_PER_PROCESS and self._process.poll() is None

    def run(self, requests: list[Request], stop: threading.Event) -> Run:
        """Return the replies up to the request that ends the process, if one does."""
        job = self._job
        calls = sum(map(len, requests))
        self._calls += calls
        self._write("requests.json", requests)
        # A newline on the child's standard input tells it that `requests.json` is ready.
        with contextlib.suppress(OSError):  # the process has ended, which is noticed below
            cast(IO[bytes], self._process.stdin).write(b"\n")

        seconds = STARTUP_SECONDS + job["loading_time"] + job["timeout"] * calls
        if self._loading_report is None:  # in the first round, that report precedes the replies
            replies = self._messages(1 + len(requests), seconds, stop)
            self._loading_report = replies.pop(0) if replies else None
        else:
            replies = self._messages(len(requests), seconds, stop)
        self.has_failed = len(replies) < len(requests)

        status = self._process.poll()
        stack = self._text("stack.txt")
        output = _capped(self._text("output.txt"))
        report = self._loading_report
        if report is None:
            ending = _ending(status, stack, job["loading_time"])
            message = f"{job['file']} did not finish loading. {ending['message']}"
            return _unloaded({**ending, "message": message}, requests, output)
        if "failure" in report:
            return _unloaded({**report, "message": _why_unloaded(report, job)}, requests, output)
        if self.has_failed:
            replies.append(_ending(status, stack, job["timeout"]))
        return Run(replies, output, tuple(report["skipped"]), tuple(report["settings"]))

    def _messages(self, count: int, seconds: float, stop: threading.Event) -> list[Reply]:
        """Wait for so many more messages, or until the process ends or the time is up."""
        deadline = time.monotonic() + seconds
        received = bytearray()
        is_running = True
        while count > 0 and is_running:
            if stop.wait(POLL_SECONDS):
                raise CancelledError
            # The check comes before the read, so that the last lines of an ended process are read.
            is_running = self._process.poll() is None and time.monotonic() < deadline
            latest = self._replies.read()
            received += latest
            count -= latest.count(b"\n")
        lines = self._without_folder(received.decode(errors="replace")).split("\n")
        return [json.loads(line) for line in lines[:-1]]  # the last is empty or unfinished

    def _write(self, name: str, value: Any) -> None:
        (self._folder / name).write_text(json.dumps(value), encoding="utf-8")

    def _text(self, name: str) -> str:
        file = self._folder / name
        text = file.read_text(encoding="utf-8", errors="replace") if file.is_file() else ""
        return self._without_folder(text)

    def _without_folder(self, text: str) -> str:
        """Shorten paths in the scratch folder to the names that the student gave the files."""
        return text.replace(f"{self._folder / _COPY_FOLDER}{os.sep}", "")


def _job(submission: Submission, task: Task, file: Path) -> dict[str, Any]:
    """Return all that the child needs to load the submission, as plain data."""
    settings = task.settings
    return {
        "cells": cells(file),
        "sources": submission.modules(),
        # For relative imports, the submission's folder is a package.
        "package": ".".join([_COPY_FOLDER, *file.parent.relative_to(submission.root).parts]),
        "file": file.name,
        "function": task.signature.target,
        "other_functions": task.other_functions,
        "uses": task.adapter.uses if task.adapter else (),
        "adapter": task.adapter and [task.adapter.title, task.adapter.source],
        "memory": settings.memory,
        "timeout": settings.timeout,
        "loading_time": max(settings.timeout, LEAST_LOADING_TIME),
    }


def _copy(submission: Submission, copy: Path) -> None:
    for file in submission.files():
        target = copy / file.relative_to(submission.root)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
        except OSError as error:
            raise Unusable(f"{file.name} cannot be copied: {error.strerror}.") from None


def _add_course_files(files: Mapping[str, Path], beside: Path) -> None:
    """Copy the course's files. Where the student has one of the same name, that stays."""
    for name, source in files.items():
        if not (beside / name).exists():
            with contextlib.suppress(FileExistsError, NotADirectoryError):  # a file in the way
                (beside / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, beside / name)


@contextlib.contextmanager
def _started(folder: Path, directory: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Start the child in the working `directory`, and kill it at the end of the block."""
    with subprocess.Popen(
        [sys.executable, "-P", Path(failures.FOLDER, "__main__.py"), folder],
        bufsize=0,
        cwd=directory,
        env={**os.environ, **_ENVIRONMENT},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            if sys.platform != "win32":  # the group holds whatever the submission started
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()


def _ending(status: int | None, stack: str, seconds: float) -> Reply:
    """Say why the process ended without a reply, and where it was.

    `status` is its exit status, or None if it still runs. `stack` is what faulthandler wrote.
    """
    frames = [line for line in stack.splitlines() if line.startswith("  File")]
    students_frames = [line for line in frames if failures.FOLDER not in line]
    where = ""
    if students_frames:
        innermost = students_frames[:_MAX_FRAMES]
        where = "\n".join(["Stopped at (most recent call last):", *reversed(innermost)])
    if status is None or stack.startswith("Timeout"):
        message = f"It was still running after {seconds:g} s. Look for a loop that never ends."
        return {"failure": "timeout", "message": message, "traceback": where}
    cause = f"with status {status}" if status >= 0 else f"by a signal ({signal.strsignal(-status)})"
    message = f"The process ended {cause} before it gave an answer."
    return {"failure": "exited", "message": message, "traceback": where}


def _unloaded(failure: Reply, requests: list[Request], output: str = "") -> Run:
    """Return the run of a submission that could not be loaded: one failure for all requests."""
    return Run([{**failure, "unloaded": True, "raised": []}] * len(requests), output)


def _why_unloaded(reply: Reply, job: dict[str, Any]) -> str:
    """Tell the student why loading failed. For a missing function, suggest a similar name."""
    missing = f"{job['file']} does not define {job['function']}."
    if reply["failure"] == "missing-function":
        defined = {name.casefold(): name for name in reply["defined"]}
        nearest = difflib.get_close_matches(job["function"].casefold(), defined, n=1)
        return missing + (f" It has {defined[nearest[0]]}: rename that." if nearest else "")
    cause = reply["message"].rstrip(".")
    return f"{job['function']} could not be loaded from {job['file']} ({cause})."


def _capped(output: str) -> str:
    printed = output.encode(errors="replace")
    if len(printed) <= failures.MOST_OUTPUT:
        return output
    kept = printed[: failures.MOST_OUTPUT].decode(errors="ignore")  # a character may be cut in two
    return f"{kept}\n… the rest was dropped"
