"""Slow replies, worked out in a thread so that the next move need not wait for them.

A notebook's kernel takes one message at a time, so a slow request cannot simply stay open. It is
answered with "not yet", and the page asks again, unless it has a move to send instead.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any

from qpsvm.arithmetic.threads import abandon_when, stop_if_abandoned
from qpsvm.live import settings
from qpsvm.live.interrupting import started

Reply = dict[str, Any]


class Background:
    """The slow replies that have been asked for, and not yet collected."""

    def __init__(self) -> None:
        self._replies: dict[Hashable, Future[Reply]] = {}
        self._is_abandoned = threading.Event()
        self._turn = threading.Lock()
        """One reply is worked on at a time, so the user's solver does not run beside itself."""

    def collect(self, question: Hashable, work: Callable[[], Reply]) -> Reply | None:
        """Return the reply to a question, or None if it is not ready within a moment.

        The first call for a question starts its `work`.
        """
        if question not in self._replies:
            if len(self._replies) >= settings.MAX_SLOW_REPLIES:
                self.abandon()
            _, self._replies[question] = started(partial(self._run, work, self._is_abandoned))
        is_ready = wait([self._replies[question]], settings.POLL_SECONDS).done
        return self._replies.pop(question).result() if is_ready else None

    def abandon(self) -> None:
        """Drop every reply. The work on each ends when it next looks at its clock."""
        self._is_abandoned.set()
        self._is_abandoned = threading.Event()
        self._replies.clear()

    def _run(self, work: Callable[[], Reply], is_abandoned: threading.Event) -> Reply:
        abandon_when(is_abandoned)
        with self._turn:
            stop_if_abandoned()
            return work()
