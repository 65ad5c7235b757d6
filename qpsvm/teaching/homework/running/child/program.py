"""Reading FOLDER/job.json, and writing a reply for the loading and each request.

Each line on standard input says that FOLDER/requests.json holds a new round of requests.
"""

from __future__ import annotations

import contextlib
import faulthandler
import io
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .adapting import adapted
from .calling import reply
from .failures import MOST_OUTPUT
from .loading import Loaded

_MAX_IDLE_SECONDS = 600
"""Seconds between two rounds, after which the grader has to start another process."""


class _CappedFile(io.FileIO):
    """A file that drops what goes beyond `MOST_OUTPUT`, but for one byte to show the cut."""

    def write(self, data: Any) -> int:
        room = max(MOST_OUTPUT + 1 - self.tell(), 0)
        super().write(bytes(data)[:room])
        return len(data)


def _limit_resources(megabytes: float) -> None:
    """On Linux, limit the memory and the size of a file, and forbid core dumps."""
    if sys.platform == "linux":
        import resource

        size = int(megabytes * 2**20)
        for kind, most in [
            (resource.RLIMIT_DATA, size),
            (resource.RLIMIT_FSIZE, size),
            (resource.RLIMIT_CORE, 0),
        ]:
            with contextlib.suppress(ValueError):  # a lower limit is in force already
                resource.setrlimit(kind, (most, most))


def main(folder: Path) -> None:
    """Load the submission, and do rounds of requests until the grader closes standard input."""
    job = json.loads((folder / "job.json").read_text(encoding="utf-8"))
    rounds = os.fdopen(os.dup(0), "rb")  # a private copy of standard input, with a line a round
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # the submission gets no input
    replies = (folder / "replies.jsonl").open("w", encoding="utf-8", buffering=1)
    stack = (folder / "stack.txt").open("w")
    output = _CappedFile(folder / "output.txt", "a")
    sys.stdout = sys.stderr = io.TextIOWrapper(output, "utf-8", "replace", write_through=True)
    sys.argv = [job["file"]]
    sys.path[:0] = [os.getcwd(), job["root"], str(folder)]
    faulthandler.enable(stack)
    _limit_resources(job["memory"])
    main_process = os.getpid()

    def send(message: dict[str, Any]) -> None:
        if os.getpid() != main_process:  # a fork of the submission's has returned
            os._exit(0)
        replies.write(json.dumps(message) + "\n")

    def timed(request: list[Any]) -> Iterator[Any]:
        """Yield each call of the request, and restart the watchdog for it."""
        for call in request:
            faulthandler.dump_traceback_later(job["timeout"], file=stack, exit=True)
            yield call

    # faulthandler's timer is the watchdog: it writes the stack and ends the process. As a thread in
    # C, it fires whatever Python is doing, and even if the grader is gone.
    faulthandler.dump_traceback_later(job["loading_time"], file=stack, exit=True)
    loaded = Loaded(job)
    send(loaded.report())
    target = adapted(loaded.module, *job["adapter"]) if job["adapter"] else loaded.target
    if loaded.target is not None:
        for _ in rounds:
            requests = json.loads((folder / "requests.json").read_text(encoding="utf-8"))
            for request in requests:
                outcome = reply(target, timed(request))
                send(loaded.explained(outcome))
            faulthandler.dump_traceback_later(_MAX_IDLE_SECONDS, file=stack, exit=True)
    os._exit(0)  # waits for none of the submission's threads or exit handlers
