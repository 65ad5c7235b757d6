"""Limits on time and memory, and the progress of a long solve."""

from __future__ import annotations

import contextlib
import logging
import math
import multiprocessing
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from qpsvm.arithmetic.base import Arithmetic
from qpsvm.arithmetic.threads import stop_if_abandoned
from qpsvm.data.dataset import MOST_COLUMNS
from qpsvm.errors import InputError, OutOfTimeError, TooLargeError

MOST_ON_MARGIN = 16_000
"""The side of the largest square matrix of floats: 2 GB, of which three are held at once."""
MOST_PRECISE_ENTRIES = 20_000_000
"""The most long numbers held in one array. Each takes about 100 bytes."""
GRACE_SECONDS = 0.7
"""After the time limit, the point reached gets this long to be turned into bounds."""
OUT_OF_MEMORY = "The memory ran out before the optimum was proved. Use fewer rows or columns."
COMPILING = "compiling the inner loops, which takes a few seconds and is done only once"


@dataclass(frozen=True)
class Progress:
    """What a solve is doing, and its estimate of the relative gap so far, if it has one."""

    step: str
    gap: float | None = None


class Clock:
    """Call it between pieces of work: it raises `OutOfTimeError` once the time is up."""

    _has_logged_compiling = False

    def __init__(
        self, deadline: float = math.inf, listener: Callable[[Progress], None] | None = None
    ) -> None:
        if listener is not None and not callable(listener):
            raise InputError(f"progress must be a function, such as print, not {listener!r}.")
        self.deadline = deadline
        self.listener = listener
        self.is_long_job = False
        """Whether the job is large enough that a pause to compile deserves a line in the log."""
        self.has_declined_a_step = False
        """Whether a step was left out because it would have outlasted the time limit."""
        self._has_warned = False
        self._thread = threading.get_ident()

    def remaining(self) -> float:
        return self.deadline - time.time()  # wall time, since other processes share a deadline

    def __call__(self) -> None:
        stop_if_abandoned()
        if self.remaining() < 0:
            raise OutOfTimeError

    def require_time(self, seconds: float) -> None:
        """Raise `OutOfTimeError` now unless there is time left for a step of this many seconds.

        The step, such as a proof or a factorisation, may use half of the grace period.
        """
        if self.remaining() + GRACE_SECONDS / 2 < seconds:
            self.has_declined_a_step = True
            raise OutOfTimeError

    def with_grace(self) -> Clock:
        """Return a clock for bounding the point that has been reached."""
        return Clock(max(self.deadline, time.time()) + GRACE_SECONDS)

    def run_apart(self, function: Callable[..., object], *arguments: object) -> None:
        """Run a step in another process, so that it can be stopped though it ignores the clock."""
        import joblib

        self()
        timeout = None if self.deadline == math.inf else self.remaining()
        apart = joblib.Parallel(n_jobs=2, backend="loky", timeout=timeout)  # 1 would run it here
        try:
            apart([joblib.delayed(function)(*arguments)])
        except multiprocessing.TimeoutError:
            raise OutOfTimeError from None

    def report(self, step: str, gap: float | None = None) -> None:
        """Tell the listener, unless this is one of the threads that only help."""
        if self.listener is not None and threading.get_ident() == self._thread:
            self.listener(Progress(step, gap))

    def report_compiling(self) -> None:
        self.report(COMPILING)
        if self.listener is None and self.is_long_job and not Clock._has_logged_compiling:
            Clock._has_logged_compiling = True
            logging.getLogger("qpsvm").warning("qpsvm is %s.", COMPILING)

    @contextlib.contextmanager
    def warning_after(self, seconds: float, message: str) -> Iterator[None]:
        """Log a warning if a step lasts so long. A job logs one, and none if it has a deadline."""

        def warn() -> None:
            if self.deadline == math.inf and not self._has_warned:
                self._has_warned = True
                logging.getLogger("qpsvm").warning(message)

        timer = threading.Timer(seconds, warn)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


def refuse_large_matrix(side: int, arithmetic: Arithmetic) -> None:
    """Raise `TooLargeError` if a square matrix of this side would take too much memory."""
    most = math.isqrt(MOST_PRECISE_ENTRIES) if arithmetic.costly else MOST_ON_MARGIN
    if side > most:
        raise TooLargeError(
            f"About {side:,} rows lie on or near the margin, and qpsvm holds a matrix of at most "
            f"{most:,} × {most:,} in {arithmetic.name}. Use a sample of the rows, or a wider "
            "kernel or smaller C, which put fewer rows on the margin."
        )


def refuse_large_weights(columns: int, outputs: int) -> None:
    """Raise `InputError` if w, (columns, outputs), would take too much memory."""
    if columns * outputs > MOST_COLUMNS:
        raise InputError(
            f"w would have {columns * outputs:,} entries ({columns * outputs * 8e-9:.1f} GB a "
            f"copy), and the limit is {MOST_COLUMNS:,}. Leave out the columns that no row uses."
        )
