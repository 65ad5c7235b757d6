"""Rows of the kernel's matrix, for the search alone. The proof works out its own."""

from __future__ import annotations

import operator
import time
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array
from qpsvm.arithmetic.threads import cached_property, in_threads
from qpsvm.problem.kernel_table import KernelTable
from qpsvm.problem.problem import Problem
from qpsvm.problem.spaces import Space, blocks
from qpsvm.search import settings

if TYPE_CHECKING:
    from qpsvm.solving.limits import Clock


class KernelCache:
    """Holds up to `settings.CACHE_BYTES` of rows, and drops those that were used longest ago.

    An example's *row* is the kernel's value between it and every example. A *slot* is a row of the
    array `_values`, in which one such row is stored.

    Problems on the same data and kernel can share one cache, one after the other.
    """

    def __init__(self, problem: Problem, clock: Clock) -> None:
        self._clock = clock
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

    @property
    def seconds_a_row(self) -> float:
        """About how long the proof will take for each support vector. It serves a time limit."""
        return settings.PROOF_OVER_SEARCH * self._seconds / max(self._rows_computed, 1)

    def block(self, examples: Array, out: Array) -> None:
        """Write the kernel's matrix among some examples, which may repeat, to `out`."""
        from qpsvm.search.smo_loops import copy_block

        if self._capacity == self._size and 2 * len(examples) > self._size:
            self._load(examples)  # whole rows then cost little more, and will be needed
        slots = self._slot_of[examples]
        space = self._space
        values = self._values
        columns = examples.astype(np.uintp)

        def copy(places: Array) -> None:
            rows = slots[places].astype(np.uintp)
            copy_block(self._clock, values, rows, columns, out, places.astype(np.uintp))

        def compute(places: Array) -> None:
            self._clock()
            out[places] = space.gram(examples[places], examples)

        height = max(settings.ENTRIES_A_TASK // len(examples), settings.KERNEL_TILE[0])
        tasks = []
        for fill, places in (
            (compute, np.flatnonzero(slots < 0)),
            (copy, np.flatnonzero(slots >= 0)),
        ):
            tasks += [partial(fill, places[band]) for band in blocks(len(places), height)]
        in_threads(operator.call, tasks)

    def scores(self, examples: Array, beta: Array) -> Array:
        """Return Σⱼ K(x, xⱼ) βⱼ for every x, for distinct `examples` j with `beta` (j, outputs)."""
        scores = np.zeros((beta.shape[1], self._size))
        # Rows that are at hand go first, before the others can push them out.
        order = np.argsort(self._slot_of[examples] < 0, kind="stable")
        for batch in blocks(len(order), self._capacity):
            slots = self._load(examples[order[batch]])
            for amounts, out in zip(beta[order[batch]].T, scores, strict=True):
                self._add_rows(slots[amounts != 0], amounts[amounts != 0], out)
        return scores.T

    def _add_rows(self, slots: Array, amounts: Array, out: Array) -> None:
        from qpsvm.search.smo_loops import add_rows

        def add(span: slice) -> None:
            stop = min(span.stop, self._size)
            add_rows(self._clock, self._values, slots, amounts, out, span.start, stop)

        width = max(settings.ENTRIES_A_TASK // (len(slots) + 1), settings.NARROWEST_SPAN)
        in_threads(add, blocks(self._size, width))

    def _load(self, examples: Array) -> Array:
        """Return the slot of each example's row, after working out the rows that are missing.

        The examples may repeat, but the distinct ones must all fit in the cache at once.
        """
        self._uses += 1
        slots = self._slot_of[examples]
        self._last_use[slots[slots >= 0]] = self._uses
        if (slots < 0).any():
            missing = np.flatnonzero(np.bincount(examples[slots < 0]))
            vacated = np.argsort(self._last_use, kind="stable")[: len(missing)]
            dropped = self._example_in[vacated]
            self._slot_of[dropped[dropped >= 0]] = -1
            self._example_in[vacated] = -1
            began = time.perf_counter()
            self._compute(missing, vacated)
            self._seconds += time.perf_counter() - began
            self._rows_computed += len(missing)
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


class FullCache(KernelCache):
    """The cache of a problem whose examples are at `places` in a table that has every value.

    It never changes, so threads can share the table.
    """

    def __init__(self, table: KernelTable, places: Array, clock: Clock) -> None:
        self._clock = clock
        self._values = table.values
        self._places = places.astype(np.uintp)
        self._size = len(table.values)
        self._rows_computed = 0
        self._seconds = 0.0

    def block(self, examples: Array, out: Array) -> None:
        from qpsvm.search.smo_loops import copy_block

        places = self._places[examples]
        lines = np.arange(len(places), dtype=np.uintp)
        copy_block(self._clock, self._values, places, places, out, lines)

    def scores(self, examples: Array, beta: Array) -> Array:
        scores = np.zeros((beta.shape[1], self._size))
        for amounts, out in zip(beta.T, scores, strict=True):
            self._add_rows(self._places[examples[amounts != 0]], amounts[amounts != 0], out)
        return scores.T[self._places]
