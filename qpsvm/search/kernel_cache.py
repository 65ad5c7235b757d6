"""Rows of the kernel's matrix, for the search alone. The proof works out its own."""

from __future__ import annotations

import operator
import threading
import time
from abc import ABC, abstractmethod
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, places_of, read_only
from qpsvm.arithmetic.threads import cached_property, in_threads
from qpsvm.problem.kernel_table import KernelTable
from qpsvm.problem.problem import Problem
from qpsvm.problem.spaces import Space, blocks
from qpsvm.search import settings

if TYPE_CHECKING:
    from qpsvm.solving.limits import Clock


class Room(threading.local):
    """Memory for the matrix of a working set, of which each thread has its own.

    Memory costs time when it is first written to, so one round or problem hands it on to the next.
    """

    _entries = np.empty(0)

    def square(self, side: int) -> Array:
        """Return an array, (side, side), which overwrites the one that was returned before."""
        if len(self._entries) < side**2:
            # A working set that has grown once is likely to grow again.
            spacious = max(side, min(2 * side, settings.LARGEST_WORKING_SET))
            self._entries = np.empty(spacious**2 if len(self._entries) else side**2)
        return self._entries[: side**2].reshape(side, side)


class KernelCache(ABC):
    """An example's *row* is the kernel's value between it and every example.

    Problems on the same data and kernel can share one cache, one after the other.
    """

    seconds_a_row = 0.0
    """About how long the proof will take for each support vector. It serves a time limit."""

    @staticmethod
    def of(problem: Problem, clock: Clock) -> KernelCache:
        """Return an empty cache. A problem that is solved whole will need every value at once."""
        is_small = problem.layout.size <= settings.WHOLE_PROBLEM
        return _WholeMatrix(problem, clock) if is_small else _RecentRows(problem, clock)

    def __init__(self, clock: Clock, room: Room | None = None) -> None:
        self._clock = clock
        self._room = room or Room()

    @abstractmethod
    def block(self, examples: Array) -> Array:
        """Return the kernel's matrix among some examples, which may repeat.

        It is valid until the next call. Unless it is read-only, the caller may overwrite it.
        """

    @abstractmethod
    def scores(self, examples: Array, beta: Array) -> Array:
        """Return Σⱼ K(x, xⱼ) βⱼ for every x, for distinct `examples` j with `beta` (j, outputs)."""

    def _add_rows(self, values: Array, rows: Array, beta: Array, scores: Array) -> None:
        """Add βᵀ·values[rows] to `scores`, (outputs, columns). β is (rows, outputs)."""
        from qpsvm.search.row_loops import add_rows

        columns = values.shape[1]
        for amounts, out in zip(beta.T, scores, strict=True):
            used = places_of(amounts)
            add = partial(add_rows, self._clock, values, rows[used], amounts[used], out)
            width = max(settings.ENTRIES_A_TASK // (len(used) + 1), settings.NARROWEST_SPAN)
            starts = range(0, columns, width)
            in_threads(operator.call, [partial(add, at, min(at + width, columns)) for at in starts])


class _FullCache(KernelCache):
    """A cache whose examples are at `_places` in a matrix `_values` that has every value."""

    _values: Array
    _places: Array

    def block(self, examples: Array) -> Array:
        from qpsvm.search.row_loops import copy_block

        places = self._places[examples]
        lines = np.arange(len(places), dtype=np.uintp)
        if len(places) == len(self._values) and (places == lines).all():
            return self._values
        out = self._room.square(len(places))
        copy_block(self._clock, self._values, places, places, out, lines)
        return out

    def scores(self, examples: Array, beta: Array) -> Array:
        scores = np.zeros((beta.shape[1], len(self._values)))
        self._add_rows(self._values, self._places[examples], beta, scores)
        return scores.take(self._places, axis=1).T


class TableCache(_FullCache):
    """The cache of a problem whose examples are at `places` in a table, which threads can share."""

    def __init__(self, table: KernelTable, places: Array, clock: Clock, room: Room) -> None:
        super().__init__(clock, room)
        self._values = table.values
        self._places = places.astype(np.uintp)


class _WholeMatrix(_FullCache):
    """The cache of a small problem. It works out the whole matrix when that is first needed."""

    def __init__(self, problem: Problem, clock: Clock) -> None:
        super().__init__(clock)
        self._problem = problem
        self._places = np.arange(problem.layout.size, dtype=np.uintp)

    @cached_property
    def _values(self) -> Array:
        space = self._problem.space(FLOATS)
        size = self._problem.layout.size

        def of_band(band: slice) -> Array:
            self._clock()
            return np.ascontiguousarray(space.gram(band, slice(size)))

        columns = self._problem.X.shape[1]
        height = max(settings.PRODUCTS_A_TASK // (size * columns + 1), settings.KERNEL_TILE[0])
        bands = in_threads(of_band, blocks(size, height))
        return read_only(bands[0] if len(bands) == 1 else np.concatenate(bands))


class _RecentRows(KernelCache):
    """Holds up to `settings.CACHE_BYTES` of rows, and drops those that were used longest ago.

    A *slot* is a row of the array `_values`, in which one example's row is stored.
    """

    def __init__(self, problem: Problem, clock: Clock) -> None:
        super().__init__(clock)
        self._problem = problem
        self._size = size = problem.layout.size
        self._capacity = min(size, max(settings.CACHE_BYTES // (8 * size), 1))
        self._slot_of = np.full(size, -1)
        """For each example, the slot that holds its row, or −1."""
        self._example_in = np.full(self._capacity, -1)
        """For each slot, the example whose row it holds, or −1."""
        self._last_use = np.zeros(self._capacity, dtype=int)
        """For each slot, the value of `_uses` when it was last asked for."""
        self._uses = 0
        self._rows_computed = 0
        self._seconds = 0.0

    @cached_property
    def _space(self) -> Space:
        return self._problem.space(FLOATS, self._clock)

    @cached_property
    def _values(self) -> Array:
        return np.empty((self._capacity, self._size))

    def block(self, examples: Array) -> Array:
        from qpsvm.search.row_loops import copy_block

        if self._capacity == self._size and 2 * len(examples) > self._size:
            self._load(examples)  # whole rows then cost little more, and will be needed
        slots = self._slot_of[examples]
        space = self._space
        values = self._values
        columns = examples.astype(np.uintp)
        out = self._room.square(len(examples))

        def copy(places: Array) -> None:
            rows = slots[places].astype(np.uintp)
            copy_block(self._clock, values, rows, columns, out, places.astype(np.uintp))

        def compute(places: Array) -> None:
            self._clock()
            out[places] = space.gram(examples[places], examples)

        height = max(settings.ENTRIES_A_TASK // len(examples), settings.KERNEL_TILE[0])
        tasks = []
        for fill, places in ((compute, places_of(slots < 0)), (copy, places_of(slots >= 0))):
            tasks += [partial(fill, places[band]) for band in blocks(len(places), height)]
        in_threads(operator.call, tasks)
        return out

    def scores(self, examples: Array, beta: Array) -> Array:
        scores = np.zeros((beta.shape[1], self._size))
        # Rows that are at hand go first, before the others can push them out.
        order = np.argsort(self._slot_of[examples] < 0, kind="stable")
        for batch in blocks(len(order), self._capacity):
            slots = self._load(examples[order[batch]])
            self._add_rows(self._values, slots, beta[order[batch]], scores)
        return scores.T

    def _load(self, examples: Array) -> Array:
        """Return the slot of each example's row, after working out the rows that are missing.

        The examples may repeat, but the distinct ones must all fit in the cache at once.
        """
        self._uses += 1
        slots = self._slot_of[examples]
        self._last_use[slots[slots >= 0]] = self._uses
        if (slots < 0).any():
            missing = places_of(np.bincount(examples[slots < 0]))
            vacated = np.argsort(self._last_use, kind="stable")[: len(missing)]
            dropped = self._example_in[vacated]
            self._slot_of[dropped[dropped >= 0]] = -1
            self._example_in[vacated] = -1
            began = time.perf_counter()
            self._compute(missing, vacated)
            self._seconds += time.perf_counter() - began
            self._rows_computed += len(missing)
            self.seconds_a_row = settings.PROOF_OVER_SEARCH * self._seconds / self._rows_computed
            self._slot_of[missing] = vacated
            self._example_in[vacated] = missing
            self._last_use[vacated] = self._uses
        return np.asarray(self._slot_of[examples], dtype=np.uintp)

    def _compute(self, examples: Array, slots: Array) -> None:
        """Work out the rows of `examples` into `slots`, in tiles that the threads share out."""
        space = self._space
        values = self._values

        def fill(tile: tuple[slice, slice]) -> None:
            band, span = tile
            self._clock()
            values[slots[band], span] = space.gram(examples[band], span)

        # A tile is a band of rows by a span of columns. If the rows are shorter than a tile's
        # width, it is made taller, and if they are fewer than its height, it is made wider. So a
        # task does not become too small to be worth a thread.
        height, width = settings.KERNEL_TILE
        height = max(height, height * width // self._size)
        width = max(width, height * width // len(examples))
        bands = blocks(len(examples), height)
        in_threads(fill, [(band, span) for band in bands for span in blocks(self._size, width)])
