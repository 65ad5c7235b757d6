"""A time limit for the user's code in any thread.

An audit's alarm is a signal, which Windows lacks and only the main thread gets. Without another
limit, a solver that never ends would stop the view for good.
"""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable
from typing import Any

from qpsvm.checking.audit.alarm import Alarm


def call_or_interrupt(seconds: float, call: Callable[[], Any]) -> Any:
    """Return `call()`, or raise `Alarm` in it after `seconds`, once it is running Python."""
    thread = ctypes.c_ulong(threading.get_ident())
    raise_in_thread = ctypes.pythonapi.PyThreadState_SetAsyncExc
    timer = threading.Timer(seconds, raise_in_thread, [thread, ctypes.py_object(Alarm)])
    timer.start()
    try:
        return call()
    finally:
        timer.cancel()
        timer.join()  # an alarm that was already under way rings here, and not later
