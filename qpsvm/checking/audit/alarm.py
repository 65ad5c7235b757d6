"""Interrupting a call that runs too long, by a timer signal."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Callable
from typing import Any

SHORTEST_DELAY = 1e-3
"""The shortest time in seconds that a timer is set to. A delay of 0 would switch it off."""
_LONGEST_DELAY = 1e8
"""A limit of more seconds counts as none, since too long a delay overflows the timer."""
_REPEAT_DELAY = 0.1
"""The seconds after which an alarm rings again, in case the solver caught it."""


class Alarm(BaseException):
    """The time is up. This is no `Exception`, so that a solver's own handlers let it through."""


def call_within(seconds: float, call: Callable[[], Any]) -> Any:
    """Return `call()`, or raise `Alarm` after `seconds`. Any earlier timer is put back afterwards.

    Only the main thread gets signals, and Windows has no timer. There the call has no limit.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not (is_main_thread and hasattr(signal, "setitimer") and seconds < _LONGEST_DELAY):
        return call()
    start = time.time()
    earlier_delay, earlier_interval = signal.getitimer(signal.ITIMER_REAL)
    if 0 < earlier_delay < seconds:  # the caller's own alarm comes first
        return call()

    def ring(*_: object) -> None:
        raise Alarm

    earlier_handler = signal.signal(signal.SIGALRM, ring)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds, _REPEAT_DELAY)
            return call()
        finally:  # the alarm may ring just here, and the outer `finally` must still run
            signal.setitimer(signal.ITIMER_REAL, 0)
    finally:
        delay_left = 0.0
        if earlier_delay:
            delay_left = max(start + earlier_delay - time.time(), SHORTEST_DELAY)
        signal.setitimer(signal.ITIMER_REAL, delay_left, earlier_interval)
        signal.signal(signal.SIGALRM, earlier_handler or signal.SIG_DFL)
