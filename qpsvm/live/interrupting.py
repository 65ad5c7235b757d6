"""Calls in threads of their own, and a time limit for the user's code.

An audit's alarm is a signal, which Windows lacks and only the main thread gets. Without another
limit, a solver that never ends would stop the view for good.
"""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from qpsvm.checking.audit.alarm import Alarm

_Result = TypeVar("_Result")


def started(call: Callable[[], _Result]) -> tuple[threading.Thread, Future[_Result]]:
    """Start `call` in a thread, and return the thread and the result to come.

    Python waits for an executor's threads before it exits, but does not wait for this one.
    """
    outcome = Future[_Result]()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            if not outcome.done():
                outcome.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread, outcome


def call_or_interrupt(seconds: float, call: Callable[[], Any]) -> Any:
    """Return `call()`, or raise `Alarm` after `seconds`.

    The call gets an `Alarm` too, once it is running Python. One that is stuck in compiled code is
    left behind.
    """
    thread, outcome = started(call)
    thread.join(seconds)
    if outcome.done():
        return outcome.result()
    assert thread.ident is not None
    raise_in_thread = ctypes.pythonapi.PyThreadState_SetAsyncExc
    raise_in_thread(ctypes.c_ulong(thread.ident), ctypes.py_object(Alarm))
    raise Alarm
