"""A kernel's whole matrix with a bound on its rounding, for many problems on the same rows.

The table is worked out by the proof's own arithmetic and is read-only, so the proof can believe it
while the search reads it too.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from qpsvm.arithmetic import outward
from qpsvm.arithmetic.balls import BALLS, Ball
from qpsvm.arithmetic.base import Value
from qpsvm.arithmetic.numbers import Array, Numbers, read_only
from qpsvm.arithmetic.threads import in_threads
from qpsvm.problem import settings
from qpsvm.problem.kernels import Formula
from qpsvm.problem.spaces import KernelSpace, Tick, blocks


@dataclass(frozen=True, eq=False)
class KernelTable:
    """Each true value of the kernel is within share·(|value| + floor) of the one in `values`."""

    values: Array
    """(n, n), symmetric."""
    share: float
    floor: float
    has_negatives: bool

    @classmethod
    def of(cls, kernel: Formula, X: Numbers, tick: Tick) -> KernelTable:
        """Work out the kernel among the dense rows `X`, (n, d). Overflow makes `share` infinite."""
        n = X.shape[0]
        values = np.empty((n, n))

        def fill(tile: tuple[slice, slice]) -> tuple[float, float]:
            """Write a tile and its mirror image into `values`.

            Return the tile's greatest radius/(|value| + floor), and its least value.
            """
            tick()
            rows, columns = tile
            ball = kernel.matrix(BALLS, BALLS.read(X[rows]), BALLS.read(X[columns]))
            values[rows, columns] = ball.middle
            values[columns, rows] = ball.middle.T
            sizes = abs(ball.middle)
            sizes += floor
            return np.divide(ball.radius, sizes, out=sizes).max(), ball.middle.min()

        spans = blocks(n, settings.TABLE_TILE)
        tiles = [(rows, columns) for place, rows in enumerate(spans) for columns in spans[place:]]
        with BALLS.active():
            floor = float(settings.TABLE_FLOOR * kernel.squared_lengths(X.floats).max())
            shares, least_values = np.transpose(in_threads(fill, tiles))
        share = float(outward.rounded_up(shares.max())) if np.isfinite(shares).all() else math.inf
        return cls(read_only(values), share, floor, bool((least_values < 0).any()))

    def product(self, places: Array, beta: Ball, tick: Tick) -> Ball:
        """Enclose Σⱼ K(x, xⱼ) βⱼ for each row x, (n, outputs), where j runs over `places`.

        `beta` has a row for each of `places`. With V for the stored values, the middle of the
        result is Σⱼ Vⱼ·middleⱼ. With largestⱼ for a bound on |βⱼ|, its radius is

            Σⱼ |Vⱼ|·(radiusⱼ + (share + rounding)·largestⱼ) + share·floor·Σⱼ largestⱼ.

        This covers the error of β, that of the table, and the rounding of the sum.
        """
        outputs = beta.shape[1]
        chunks = blocks(len(places), settings.TABLE_TERMS)
        # A term is rounded as often as its chunk has terms, and once more for each chunk.
        rounding = outward.relative_error(settings.TABLE_TERMS + len(chunks))
        largest = abs(beta.middle) + beta.radius
        errors = beta.radius + (self.share + rounding) * largest
        # The first `outputs` rows of `factors` and `sums` are for the middles, and the rest for the
        # radii. If V has no negative entry, then |V| = V and one product gives both.
        factors = np.hstack([beta.middle, errors]).T
        sums = np.zeros((2 * outputs, len(self.values)))
        for chunk in chunks:
            tick()
            rows = self.values.take(places[chunk], axis=0)
            if self.has_negatives:
                sums[:outputs] += factors[:outputs, chunk] @ rows
                sums[outputs:] += factors[outputs:, chunk] @ abs(rows)
            else:
                sums += factors[:, chunk] @ rows
        of_floor = outward.positive_product(self.share, self.floor, largest.sum(axis=0))
        return Ball(sums[:outputs].T, outward.rounded_up(sums[outputs:].T + of_floor))


class TableSpace(KernelSpace):
    """The inner products, as balls, of a problem whose examples are at `places` in a table."""

    def __init__(self, table: KernelTable, places: Array, tick: Tick) -> None:
        super().__init__(BALLS, self._entries, len(places), tick)
        self.table = table
        self.places = places
        self._first: tuple[Array, Ball] | None = None
        """The first β that was scored, with its scores on all rows of the table."""

    def _entries(self, rows: Array | slice, columns: Array | slice) -> Ball:
        table = self.table
        values = table.values[np.ix_(self.places[rows], self.places[columns])]
        return Ball(values, outward.rounded_up(table.share * (abs(values) + table.floor)))

    def scores(self, weights: Value, support: Array, rows: Array | None = None) -> Value:
        """Return Σⱼ K(xᵢ, xⱼ) βⱼ for the problem's `rows`, where β is zero outside `support`.

        The product covers every row of the table. The first call keeps it for `scores_elsewhere`.
        """
        scores = self.table.product(self.places[support], weights[support], self.tick)
        self._first = self._first or (weights.middle, scores)
        return scores[self.places if rows is None else self.places[rows]]

    def scores_elsewhere(self, weights: Numbers, rows: Array) -> Ball | None:
        """Return the scores of a point's β on any `rows` of the table, such as held-out ones.

        Return None unless `weights` holds the very array that the first call of `scores` was given.
        """
        if self._first is None or self._first[0] is not weights.floats:
            return None
        return self._first[1][rows]
