"""Inner products between examples, in any arithmetic.

A model's `weights` have one column for each output. In a `FeatureSpace` they are w itself, one
row a feature. In a `KernelSpace` they are β, one row an example, with w = Σ βᵢ φ(xᵢ).

Long sums go block by block. That bounds memory, and keeps the bound on rounding small, since that
bound grows with the number of terms that are added at once. The *costly* arithmetics are those of
the library FLINT: rationals, long floats and intervals.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qpsvm.arithmetic.base import Arithmetic, Value
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array
from qpsvm.arithmetic.threads import in_threads
from qpsvm.problem.settings import (
    ENTRIES_PER_BLOCK,
    KERNEL_BANDS_AT_ONCE,
    KERNEL_TILE_COLUMNS,
    KERNEL_TILE_ROWS,
    SPARSE_TERMS_PER_BLOCK,
    TERMS_PER_BLOCK,
)

Tick = Callable[[], None]
"""Called between blocks of work. It stops the work by raising."""
Entries = Callable[[Any, Any], Value]
"""Gives a kernel's values between some examples and others, each chosen by places or by a slice."""


def no_tick() -> None:
    """Let the work go on."""


def blocks(count: int, size: int) -> list[slice]:
    """Cut the places from 0 to `count` into slices of `size`."""
    return [slice(start, start + size) for start in range(0, count, size)]


@dataclass(eq=False)
class FeatureSpace:
    """The linear kernel, on rows `X` that `arithmetic` has read."""

    arithmetic: Arithmetic
    X: Value
    tick: Tick = no_tick
    is_sparse: bool = False

    def gram(self, rows: Any, columns: Any) -> Value:
        return self.arithmetic.matmul(self.X[rows], self.X[columns].T)

    def weights(self, beta: Value, support: Array, *, is_delicate: bool = False) -> Value:
        """Return w = Σ βᵢ xᵢ, (d, outputs), for a β that is zero outside the rows `support`.

        The support is cut into at most 17 *spans*, which threads can share. Each span is summed
        in *blocks* of rows, with one matrix product a block.

        Pass `is_delicate` if each entry of w needs a tight bound on its rounding, as it does under
        an l1 penalty. Blocks are then shorter.
        """
        if self.arithmetic is FLOATS and 8 * len(support) > beta.shape[0]:
            return self.X.T @ beta  # quicker than copying out so many rows
        arithmetic = self.arithmetic
        is_wide = (
            self.is_sparse and self.X.shape[1] > SPARSE_TERMS_PER_BLOCK and not arithmetic.costly
        )
        terms = SPARSE_TERMS_PER_BLOCK if is_wide else TERMS_PER_BLOCK
        if is_delicate and not arithmetic.costly:
            terms //= 8

        def of_rows(span: slice) -> Value:
            chosen = support[span]
            return _added(of_block(chosen[block]) for block in blocks(len(chosen), terms))

        def of_block(rows: Array) -> Value:
            self.tick()
            return arithmetic.matmul(self.X[rows].T, beta[rows])

        if len(support) == 0:
            return arithmetic.zeros(self.X.shape[1], beta.shape[1])
        spans = blocks(len(support), max(SPARSE_TERMS_PER_BLOCK, len(support) // 16))
        return _added(_map_spans(arithmetic, of_rows, spans))

    def scores(self, weights: Value, support: Array) -> Value:
        """Return w·xᵢ for every row."""
        if self.arithmetic is FLOATS:
            return self.X @ weights
        n, d = self.X.shape
        height = max(ENTRIES_PER_BLOCK // max(d, 1), 64)
        if self.is_sparse and not self.arithmetic.costly:
            height = 4 * SPARSE_TERMS_PER_BLOCK

        def of_rows(rows: slice) -> Value:
            self.tick()
            return self.arithmetic.matmul(self.X[rows] if n > height else self.X, weights)

        return self.arithmetic.stack(_map_spans(self.arithmetic, of_rows, blocks(n, height)))

    def squared_norm(self, weights: Value, support: Array, scores: Value = None) -> Value:
        return self.arithmetic.inner(weights, weights)


@dataclass(eq=False)
class KernelSpace:
    """Any other kernel. `gram(rows, columns)` evaluates it, and its result is only to be read."""

    arithmetic: Arithmetic
    entries: Entries
    size: int
    tick: Tick = no_tick
    is_symmetric: bool = False
    """Whether the rows and the columns are the same examples. In a prediction they are not."""
    _cached_columns: dict[int, Array] = field(default_factory=dict)
    """In a costly arithmetic, each column that has been worked out."""

    def gram(self, rows: Any, columns: Any) -> Value:
        if not self.arithmetic.costly:
            return self.entries(rows, columns)
        missing = np.setdiff1d(columns, list(self._cached_columns)).astype(int)
        for block in blocks(len(missing), 16):
            self.tick()
            computed = self.entries(np.arange(self.size), missing[block])
            self._cached_columns.update(zip(missing[block].tolist(), computed.T, strict=True))
        gram = self.arithmetic.zeros(len(rows), len(columns))
        for place, column in enumerate(columns.tolist()):
            gram[:, place] = self._cached_columns[column][rows]
        return gram

    def weights(self, beta: Value, support: Array, *, is_delicate: bool = False) -> Value:
        """Return β itself, which is how this space holds Σ βᵢ φ(xᵢ)."""
        return beta

    def scores(self, weights: Value, support: Array, rows: Array | None = None) -> Value:
        """Return Σⱼ K(xᵢ, xⱼ) βⱼ for each of `rows`, for a β that is zero outside `support`."""
        if rows is not None:
            return self._scores_of(rows, weights, support)
        # A costly arithmetic keeps each value that it works out, so it gains nothing by symmetry.
        if len(support) <= KERNEL_TILE_COLUMNS or self.arithmetic.costly or not self.is_symmetric:
            return self._scores_of(np.arange(self.size), weights, support)
        others = np.delete(np.arange(self.size), support)
        parts = [self._scores_among(support, weights), self._scores_of(others, weights, support)]
        return self.arithmetic.stack(parts)[np.argsort(np.concatenate([support, others]))]

    def _scores_of(self, rows: Array, weights: Value, support: Array) -> Value:
        """Return the scores of some rows, tile by tile."""
        arithmetic = self.arithmetic
        if len(rows) == 0 or len(support) == 0:
            return arithmetic.zeros(len(rows), weights.shape[1])
        bands = _bands(support)

        def of_rows(block: slice) -> Value:
            return _added(
                arithmetic.matmul(self._tile(rows[block], band), weights[band]) for band in bands
            )

        # With few support vectors a tile is taller, so that it holds as many values.
        height = KERNEL_TILE_ROWS * KERNEL_TILE_COLUMNS // len(bands[0])
        return arithmetic.stack(_map_spans(arithmetic, of_rows, blocks(len(rows), height)))

    def _scores_among(self, support: Array, weights: Value) -> Value:
        """Return the scores of the support itself. A tile serves its mirror image too."""
        matmul = self.arithmetic.matmul
        bands = _bands(support)

        def from_diagonal(place: int) -> list[Value]:
            """Work out one band's tiles, from the diagonal to the right.

            The first result is their part of that band's scores. The others are their mirror
            images' parts of the scores of each later band.
            """
            band = bands[place]
            own = matmul(self._tile(band, band), weights[band])
            for_later_bands = []
            for later in bands[place + 1 :]:
                tile = self._tile(band, later)
                own = own + matmul(tile, weights[later])
                for_later_bands.append(matmul(tile.T, weights[band]))
            return [own, *for_later_bands]

        scores = [self.arithmetic.zeros(len(band), weights.shape[1]) for band in bands]
        for batch in blocks(len(bands), KERNEL_BANDS_AT_ONCE):
            places = range(len(bands))[batch]
            for place, terms in zip(places, in_threads(from_diagonal, places), strict=True):
                scores[place:] = map(operator.add, scores[place:], terms)
        return self.arithmetic.stack(scores)

    def _tile(self, rows: Array, columns: Array) -> Value:
        self.tick()
        return self.gram(rows, columns)

    def squared_norm(self, weights: Value, support: Array, scores: Value = None) -> Value:
        """Return βᵀKβ. Pass the `scores` of these weights if they are at hand."""
        at_support = self.scores(weights, support, support) if scores is None else scores[support]
        return self.arithmetic.inner(weights[support], at_support)


Space = FeatureSpace | KernelSpace


def _bands(support: Array) -> list[Array]:
    """Cut the support into the fewest bands that fit a tile's width, all about equally long."""
    count = math.ceil(len(support) / KERNEL_TILE_COLUMNS)
    return [support[span] for span in blocks(len(support), math.ceil(len(support) / count))]


def _added(terms: Iterable[Value]) -> Value:
    """Return the sum of one or more arrays."""
    return functools.reduce(operator.add, terms)


def _map_spans(
    arithmetic: Arithmetic, function: Callable[[slice], Value], spans: Iterable[slice]
) -> list[Value]:
    """Work on each span. FLINT holds the interpreter's lock, so it gains nothing by threads."""
    return list(map(function, spans)) if arithmetic.costly else in_threads(function, spans)


def gram_matrix(space: Space, examples: Array) -> Value:
    """Return the Gram matrix of some examples.

    It is filled in place, which a `Ball` does not allow. So use an arithmetic that searches.
    """
    gram = space.arithmetic.zeros(len(examples), len(examples))
    for block in blocks(len(examples), 256):
        space.tick()
        gram[block] = space.gram(examples[block], examples)
    return gram
