"""What belongs to the whole process: its cores, BLAS's threads and FLINT's precision."""

from __future__ import annotations

import contextvars
import functools
import os
import re
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from flint import ctx
from threadpoolctl import ThreadpoolController

_T = TypeVar("_T")
_Result = TypeVar("_Result")
_FLINT = threading.RLock()
_abandoned = contextvars.ContextVar[tuple[threading.Event, ...]]("abandoned", default=())
"""One event for each `in_threads` that the running code is part of, which Ctrl-C sets."""


class cached_property(functools.cached_property[_T]):  # noqa: TID251
    """`functools.cached_property` without its lock, as it is from Python 3.12 on.

    In 3.11 all instances share that lock, which could deadlock. A thread that holds it may wait for
    FLINT's lock, while the thread that holds FLINT's lock waits for the property's.
    """

    if not TYPE_CHECKING:  # the parent's signature holds

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            # If two threads work the value out at once, both get the one that is stored first.
            return instance.__dict__.setdefault(self.attrname, self.func(instance))


@contextmanager
def flint_precision(bits: int | None = None) -> Iterator[None]:
    """Keep FLINT's precision to this thread, at `bits` if given, and put it back afterwards.

    Other threads wait their turn. They lose little, since FLINT holds the interpreter's lock.
    """
    with _FLINT, ctx.workprec(bits or ctx.prec):
        yield


@contextmanager
def ignoring_warnings(*, message: str = "", module: str = "") -> Iterator[None]:
    """Ignore matching warnings for a while, safely from any thread.

    `catch_warnings` would not do: where two threads overlap in it, a filter stays for ever.
    """
    new_filter = ("ignore", re.compile(message), Warning, re.compile(module), 0)
    filters: Any = warnings.filters
    filters.insert(0, new_filter)
    try:
        yield
    finally:
        filters.remove(new_filter)


class _Cores:
    """While qpsvm computes, it takes the threads that BLAS was allowed, and leaves BLAS one."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.allowed = 1
        self.limits = ExitStack()
        self.pool = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="qpsvm")

    @cached_property
    def blas(self) -> ThreadpoolController:
        return ThreadpoolController().select(user_api="blas")

    def __enter__(self) -> None:
        """Count one more user. The first notes how many threads BLAS has, and limits it to one."""
        with self.lock:
            if self.users == 0:
                counts = [library.num_threads for library in self.blas.lib_controllers]
                self.allowed = min(counts, default=1)
                if max(counts, default=1) > 1:
                    self.limits.enter_context(self.blas.limit(limits=1))
            self.users += 1

    def __exit__(self, *_: object) -> None:
        """Count one user fewer. The last gives BLAS its threads back."""
        with self.lock:
            self.users -= 1
            if self.users == 0:
                self.limits.close()


_cores = _Cores()


def _forget_threads() -> None:
    """Make a new lock and pool in a forked process, which has none of its parent's threads."""
    _cores.lock = threading.Lock()
    _cores.pool = ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="qpsvm")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)


def one_blas_thread() -> AbstractContextManager[None]:
    """Run BLAS on one thread, until the last of the threads that asked for it has left.

    BLAS rounds differently on different numbers of threads. On one, the same input always gives the
    same key. `in_threads` uses the other cores, on pieces that do not depend on their number.
    """
    return _cores


class AbandonedError(BaseException):
    """Ends a thread's work, once the caller of `in_threads` has been interrupted."""


def abandon_when(event: threading.Event) -> None:
    """Let `stop_if_abandoned` end this thread's work once the event is set."""
    _abandoned.set((*_abandoned.get(), event))


def stop_if_abandoned() -> None:
    """Raise `AbandonedError` in a thread whose results nobody is waiting for any more."""
    for event in _abandoned.get():
        if event.is_set():
            raise AbandonedError


def in_threads(function: Callable[[_T], _Result], items: Iterable[_T]) -> list[_Result]:
    """Return `function` of each item, using as many threads as BLAS was allowed.

    threadpoolctl and `OMP_NUM_THREADS` set that number. The calling thread takes part, so calls can
    be nested. If several items fail, the error is that of the first, as it is on one thread.
    """
    items = list(items)
    if len(items) <= 1:
        return list(map(function, items))
    return _shared_out(function, items)


def _shared_out(function: Callable[[_T], _Result], items: list[_T]) -> list[_Result]:
    """Let this thread and its helpers each take the next item, until none is left."""
    pending = list(enumerate(items))[::-1]
    results: dict[int, _Result] = {}
    errors: dict[int, Exception] = {}

    def work() -> None:
        while not errors:
            try:
                place, item = pending.pop()
            except IndexError:
                return
            try:
                results[place] = function(item)
            except Exception as error:
                errors[place] = error

    def help_out() -> None:
        abandon_when(abandoned)
        work()

    abandoned = threading.Event()
    with one_blas_thread():
        count = min(_cores.allowed, len(pending)) - 1
        # Each helper gets a copy of the context, which holds NumPy's treatment of overflow.
        contexts = [contextvars.copy_context() for _ in range(count)]
        helpers = [_cores.pool.submit(context.run, help_out) for context in contexts]
        try:
            work()
            # A helper that has not started is cancelled, since no item is left for it. Waiting
            # for it could deadlock, if outer calls hold all the threads of the pool.
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
        except BaseException:
            # `work` keeps ordinary errors, so this is an interruption such as Ctrl-C.
            pending.clear()
            abandoned.set()
            raise
    for helper in started:
        helper.result()
    if errors:
        raise errors[min(errors)]
    return [results[place] for place in range(len(results))]
