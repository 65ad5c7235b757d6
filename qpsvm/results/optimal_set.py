"""Bounds on the scores that all optima of one problem give to new rows.

Under the penalty ‖w‖² all optima have the same w, and differ only in the offset that is added to
w·φ(x): the bias b, or for one class −ρ. The proof puts the optimal w within a radius of the w that
is held, so by Cauchy–Schwarz w·φ(x) is known to within that radius times ‖φ(x)‖.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic import outward
from qpsvm.arithmetic.balls import BALLS, Ball
from qpsvm.arithmetic.base import Proving
from qpsvm.arithmetic.numbers import Array, Numbers, each, fraction
from qpsvm.arithmetic.precise import RATIONALS, Intervals, Rationals
from qpsvm.arithmetic.threads import cached_property
from qpsvm.problem.kernels import Formula, Function, Kernel
from qpsvm.results.classifier import Classifier
from qpsvm.results.settings import SCORE_BITS


class NewRows(NamedTuple):
    """Rows to be scored."""

    X: Numbers
    """(rows, columns)"""
    lengths: Array
    """A bound on each ‖φ(x)‖, (rows,). It is infinite if K(x, x) is not known."""
    places: Array
    """Each row's place among the rows that were first given."""

    @classmethod
    def of(cls, X: Numbers, kernel: Kernel, diagonal: Array | None = None) -> NewRows:
        """`diagonal`, (rows,), holds each K(x, x) for a precomputed kernel, which X does not."""
        count = X.shape[0]
        with np.errstate(all="ignore"):
            if isinstance(kernel, Formula):
                diagonal = kernel.squared_lengths(X.floats)
            elif isinstance(kernel, Function):
                diagonal = np.array(
                    [kernel.gram(X[[i]], X[[i]]).floats[0, 0] for i in range(count)]
                )
            elif diagonal is None:
                diagonal = np.full(count, math.inf)
            return cls(X, outward.length_above(abs(diagonal)), np.arange(count))

    def chosen(self, places: Array) -> NewRows:
        return NewRows(self.X[places], self.lengths[places], self.places[places])


class Scores(NamedTuple):
    """The scores of all optima, in floats or in `Fraction`s.

    For each optimum there is an offset between `least` and `greatest`, (outputs,), with which all
    its scores lie between `below + offset` and `above + offset`, (rows, outputs). Conversely, for
    any one output and any offset between those ends, some optimum has its scores within those
    bounds. In floats, `below` and `above` leave room for the rounding of these sums.
    """

    below: Array
    above: Array
    least: Array
    greatest: Array

    def outer(self) -> tuple[Array, Array]:
        """Return a low and a high score that no optimum goes beyond."""
        return self.below + self.least, self.above + self.greatest

    def inner(self) -> tuple[Array, Array]:
        """Return (low, high): some optimum scores at most low, and some optimum at least high.

        Low exceeds high where the bounds on w·φ(x) are wider than the range of the offsets.
        """
        with np.errstate(invalid="ignore"):
            return self.above + self.least, self.below + self.greatest


def side_by_side(bounds: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    """Join the (low, high) of several problems into one pair, with a column for each output."""
    lows, highs = zip(*bounds, strict=True)
    return np.hstack(lows), np.hstack(highs)


@dataclass(frozen=True, eq=False)
class OptimalSet:
    """What is proved of all optima of one problem, as far as it bears on prediction."""

    classifier: Classifier
    w_radius: float
    """An upper bound on the distance from the classifier's w to the optimal w."""
    offsets: Array
    """The least and the greatest optimal offset, (2, outputs). An end may be infinite."""
    offset_radius: float
    """How far each of those may be from its true value."""
    delta: float
    """How far each value of the user's own kernel may be from its true value."""
    exact_offsets: Array | None
    """The offsets as `Fraction`s, if w is exactly optimal."""
    sharpen: Callable[[], OptimalSet | None]
    """Solves the problem more accurately, if that is possible and affordable."""
    arithmetic: Proving = BALLS
    known_products: Ball | None = None
    """w·φ(x) of the rows that will be given, (rows, outputs), if those are at hand already."""

    def scores(self, rows: NewRows) -> Scores:
        """Return the scores of all optima on these rows."""
        arithmetic = self.arithmetic
        with arithmetic.active():
            if self.known_products is None or arithmetic.costly:
                products = self.classifier.products(arithmetic, rows.X)
            else:
                products = self.known_products[rows.places]
            if self.exact_offsets is not None and isinstance(arithmetic, Rationals):
                exact = each(fraction, products)
                return Scores(exact, exact, *self.exact_offsets)
            below, above = arithmetic.enclose(products)
            radii = self._radii(rows, np.maximum(-below, above))
            return Scores(below - radii, above + radii, *self.offsets)

    def _radii(self, rows: NewRows, sizes: Array) -> Array:
        """Bound the error of scores whose products w·φ(x) have these `sizes`, (rows, outputs).

        The bound is the sum of four terms, where δ is `delta`:

        - 8 roundings of |w·φ(x)| + |offset|, for the sums in floats that make a score of them;
        - `offset_radius`, for the error of the offset;
        - `w_radius`·(‖φ(x)‖ + √δ), for the error of w, as K(x, x) may be too small by δ;
        - δ·Σ|βᵢ|, for the error of each kernel value in Σ βᵢK(xᵢ, x).
        """
        largest_offset = abs(self.offsets[np.isfinite(self.offsets)]).max(initial=0)
        radii = outward.relative_error(8) * (sizes + largest_offset) + self.offset_radius
        if self.w_radius:  # 0 times an unknown length would be NaN
            lengths = rows.lengths + math.sqrt(self.delta)
            radii += self.w_radius * lengths[:, None]
        if self.delta:
            radii += self.delta * outward.positive_sum(abs(self.classifier.weights.floats))
        return np.asarray(outward.rounded_up(radii))

    @cached_property
    def sharper(self) -> OptimalSet | None:
        """The same set with narrower bounds, or None if they cannot be narrowed.

        Floats are always tried first, as they settle nearly every row at little cost. Next come
        rationals if w is exactly optimal, or long intervals if the weights have more digits than a
        float. After that only a more accurate solve can help, and an exact w needs none.
        """
        is_in_floats = not self.arithmetic.costly
        if is_in_floats and self.exact_offsets is not None:
            return replace(self, arithmetic=RATIONALS)
        if is_in_floats and self.classifier.weights.exact is not None:
            return replace(self, arithmetic=Intervals(SCORE_BITS))
        return None if self.exact_offsets is not None else self.sharpen()
