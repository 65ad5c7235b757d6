"""The checker's products in floats, each with a proved bound on its error.

The checker is `standalone`, and its `Products` are the sums over the data, such as w·xᵢ. Those here
return Arb's intervals, so all the checks run on them unchanged. Where an interval is too wide to
decide a claim, the checker starts again with its own products. Like `standalone`, this uses nothing
of the solver's.

A key's bounds are those of the solver's own float proof, so these intervals must be narrower than
that proof's were. The error of a plain sum grows with its number of terms, so a product is split
into a part that floats compute exactly and a far smaller rest (see `Split`). What remains is
mostly the rounding of the inputs and of the result.

The analysis assumes that a float operation errs by at most u = 2⁻⁵³ of its result, or by underflow,
and that a matrix product is a sum of products in some order. It relies on no library's `exp`. The
comments give each error to first order in u, and `_SAFETY` covers the rest.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from flint import arb, ctx, fmpq
from scipy import sparse

from qpsvm.keys.standalone import (
    ZERO,
    Data,
    Problem,
    Products,
    Progress,
    Vector,
    exactly,
    nearest,
    positions_in,
)

Matrix: TypeAlias = Any
"""A dense array, or a sparse one in CSR or CSC."""

_U = 2.0**-53
"""The unit roundoff u."""
_SAFETY = 1.0002
"""A factor on each radius, for the terms in u² and for the rounding of the radius itself."""
_LARGEST = 2.0**200
"""No input may be larger than this, so that nothing overflows and no underflow is magnified far."""
_UNDERFLOW = 2.0**-500
"""Added to each radius. An underflow costs 2⁻¹⁰²², times at most `_LARGEST` squared."""
_TILE = (64, 512)
"""The rows and columns of kernel values that are held at once, which fit the processor's cache."""
_MAX_DECAY = 64
"""From this t on, exp(−t) is only known to be below 2·exp(−`_MAX_DECAY`)."""
_TABLE_STEPS = 1024
"""The table of exp(−t) has so many entries for each unit of t."""
_SMALL_EXPONENT_ERROR = 1e-4
"""For an r up to this, exp(r) − 1 is at most r·`_SAFETY`, with room to spare."""


class Enclosure(NamedTuple):
    """Each true value is within `_SAFETY` times `radius` of `middle`."""

    middle: Any
    radius: Any


def _give_up_unless(condition: Any) -> None:
    """Hand the work over to the products of `standalone`, unless the condition holds."""
    if not condition:
        raise FloatingPointError("floats cannot bound its products")


def _dense(matrix: Matrix) -> Any:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _entrywise(function: Callable[[Any], Any], matrix: Matrix) -> Matrix:
    """Apply a function that keeps 0 at 0."""
    if not sparse.issparse(matrix):
        return function(matrix)
    return type(matrix)((function(matrix.data), matrix.indices, matrix.indptr), shape=matrix.shape)


def _longest_row(matrix: Matrix) -> int:
    """Return the most terms that a row contributes to a product."""
    if sparse.issparse(matrix):
        return int(np.diff(matrix.tocsr().indptr).max(initial=1))
    return max(int(matrix.shape[1]), 1)


class Split(NamedTuple):
    """A matrix as `head` + `tail`, exactly.

    The head holds whole multiples of `grid` that are so short that the product of two heads, with
    up to `terms` terms, has no rounding in any order of summation. Four such products can still be
    added exactly. The tail is at most half of `grid`.
    """

    whole: Matrix
    head: Matrix
    tail: Matrix
    largest: float
    """A power of two that no entry exceeds, in the head or the whole."""
    grid: float
    terms: int

    @classmethod
    def of(cls, matrix: Matrix, terms: int) -> Split:
        """Split a matrix for products in which each sum has at most so many `terms`."""
        entries = matrix.data if sparse.issparse(matrix) else matrix
        size = np.maximum(entries.max(initial=1 / _LARGEST), -entries.min(initial=0))
        _give_up_unless(size <= _LARGEST)
        largest = 2.0 ** math.frexp(size)[1]
        bits = (51 - terms.bit_length()) // 2  # so that 4·terms·(2^bits)² is below 2⁵³
        grid = largest / 2**bits

        def on_grid(values: Any) -> Any:
            return np.rint(values * (1 / grid)) * grid

        head = _entrywise(on_grid, matrix)
        if sparse.issparse(matrix):
            tail = _entrywise(lambda values: values - head.data, matrix)
        else:
            tail = matrix - head
        return cls(matrix, head, tail, largest, grid, terms)

    def rows(self, index: Any) -> Split:
        return self._replace(whole=self.whole[index], head=self.head[index], tail=self.tail[index])

    def transposed(self) -> Split:
        return self._replace(whole=self.whole.T, head=self.head.T, tail=self.tail.T)

    def times(self, other: Split) -> tuple[Any, Any]:
        """Return the heads' exact product, and the rest, which errs by at most `error_with`."""
        exact = _dense(self.head @ other.head)
        rest = _dense(self.head @ other.tail) + _dense(self.tail @ other.whole)
        return exact, rest

    def rest_with(self, other: Split) -> float:
        """Bound the sum of the sizes of the terms in the second part of `times`."""
        return self.terms * (self.largest * other.grid + self.grid * other.largest) / 2

    def error_with(self, other: Split) -> float:
        """Bound the error of the rest in `times`, whose terms have `terms` + 1 roundings each."""
        return (self.terms + 1) * _U * self.rest_with(other) + _UNDERFLOW


def _product(left: Split, right: Split) -> Enclosure:
    """Enclose the product of the floats themselves."""
    exact, rest = left.times(right)
    middle = exact + rest
    return Enclosure(middle, _U * abs(middle) + left.error_with(right))


def _product_of_rounded(left: Split, right: Split) -> Enclosure:
    """Enclose the product of two matrices whose entries have been rounded to these floats."""
    middle, radius = _product(left, right)
    sizes = _dense(abs(left.whole) @ abs(right.whole))
    return Enclosure(middle, radius + 2 * _U * sizes)


def distance_to_square(gram: Any, L: Any) -> float:
    """Bound the largest |Gᵢⱼ − (LLᵀ)ᵢⱼ| from above.

    `gram` (n, n) holds the floats nearest to G, and L is (n, rank).
    """
    with np.errstate(all="ignore"):
        try:
            factor = Split.of(L, _longest_row(L))
        except FloatingPointError:
            return math.inf
        middle, radius = _product(factor, factor.transposed())
        return float((abs(gram - middle) + radius + _U * abs(gram)).max() * _SAFETY)


@cache
def _decay_table() -> Any:
    """Return exp(−t) at t = k/`_TABLE_STEPS`, up to `_MAX_DECAY`, with a relative error of 3u."""

    def rounded(t: fmpq) -> float:
        return nearest(arb(-t).exp().mid().fmpq())

    with ctx.workprec(128):
        coarse = [rounded(fmpq(k)) for k in range(_MAX_DECAY + 1)]
        fine = [rounded(fmpq(k, _TABLE_STEPS)) for k in range(_TABLE_STEPS)]
    return np.outer(coarse, fine).ravel()


def _decay(t: Any) -> Any:
    """Return exp(−t) for 0 <= t <= `_MAX_DECAY`, with a relative error below 6u.

    With s the table's nearest point to t, and r = s − t, the result is exp(−s)·exp(r). The first
    factor is looked up, and the second is a Taylor series.

    The table errs by 3u. The last addition of the series and the final product add u each. The rest
    of the series adds less than u/100, since |r| <= 2⁻¹¹.
    """
    steps = np.rint(t * _TABLE_STEPS)
    # r is exact, since it is a multiple of t's last place that is no larger than t.
    r = steps * (1 / _TABLE_STEPS) - t
    series = r * (1 / 24)  # exp(r) to the fourth power of r, by Horner's rule
    for coefficient in (1 / 6, 1 / 2, 1):
        series += coefficient
        series *= r
    series += 1
    series *= _decay_table().take(steps.astype(np.intp))
    return series


def _rounded(value: fmpq) -> float:
    """Return the nearest float, which errs by u of itself or by underflow."""
    try:
        rounded = nearest(value)
    except OverflowError:
        rounded = math.inf
    _give_up_unless(abs(rounded) <= _LARGEST)
    return rounded


def _parameter(value: fmpq) -> float:
    """Return a kernel's gamma or coef0 as a float that has not underflowed."""
    rounded = _rounded(value)
    _give_up_unless(value == 0 or rounded >= 1 / _LARGEST)
    return rounded


def _in_floats(vector: Vector, size: int) -> Any:
    """Return a sparse vector of rationals as dense floats, (size,)."""
    floats = np.zeros(size)
    floats[list(vector)] = [_rounded(value) for value in vector.values()]
    return floats


def _in_arb(places: list[int], values: Enclosure) -> Vector:
    """Return a vector with an interval at each place. `values` has the shape (places,)."""
    radii = values.radius * _SAFETY + _UNDERFLOW
    _give_up_unless(np.isfinite(values.middle).all() and np.isfinite(radii).all())
    return dict(zip(places, map(arb, values.middle.tolist(), radii.tolist()), strict=True))


class _Block(NamedTuple):
    """Some rows of the data, with what a kernel needs to know of each."""

    places: Any
    """Their numbers in the data, (rows,)."""
    rows: Split
    exact_squares: Any
    """The exact part of each ‖x‖², as in `Split.times`."""
    other_squares: Any
    """The rest of each ‖x‖²."""
    lengths: Any
    """Each ‖x‖."""


def _row_products(left: Matrix, right: Matrix) -> Any:
    """Return the inner product of each pair of rows, (n,), of two matrices (n, d)."""
    products = left.multiply(right) if sparse.issparse(left) else left * right
    return np.asarray(products.sum(axis=1)).ravel()


def _gaussian(left: _Block, right: _Block, gamma: float) -> Enclosure:
    """Enclose exp(−t), (left rows, right rows), for t = γ‖x − z‖² = γ(‖x‖² + ‖z‖² − 2x·z)."""
    exact, rest = left.rows.times(right.rows.transposed())
    # The heads cancel without any rounding, so close rows keep their small distance.
    t = left.exact_squares[:, None] + right.exact_squares - 2 * exact
    t += left.other_squares[:, None] + right.other_squares - 2 * rest
    t *= gamma
    np.clip(t, 0, _MAX_DECAY, out=t)

    # For the floats x and z, t now errs by at most `absolute` + 3ut. `absolute` is for the rests,
    # which are four products with two more additions. The 3ut is for the addition to the heads'
    # part, the rounding of γ and the product with γ.
    split = left.rows
    absolute = 4 * gamma * (split.error_with(split) + 2 * _U * split.rest_with(split))
    # The true rows are within u‖x‖ and u‖z‖ of the floats. That moves √t by at most `shift`, and so
    # t by at most 2·shift·√t + shift².
    rate = _U * math.sqrt(gamma)
    shift = rate * left.lengths[:, None] + rate * right.lengths
    widest = rate * (left.lengths.max() + right.lengths.max())
    # This part of t's error is the same for every entry. It allows for √t being off by √absolute.
    constant = absolute + widest * (2 * math.sqrt(absolute) + widest)
    _give_up_unless(constant + 2 * widest * math.sqrt(_MAX_DECAY) <= _SMALL_EXPONENT_ERROR)

    # A small error r in t is a relative error of about r in exp(−t), and `_decay` adds 6u to that.
    values = _decay(t)
    radius = 2 * shift * np.sqrt(t) + 3 * _U * t + (constant + 6 * _U)
    radius *= values
    radius += 2 * math.exp(-_MAX_DECAY)  # for any t that was clipped to `_MAX_DECAY`
    return Enclosure(values, radius)


def _polynomial(left: _Block, right: _Block, gamma: float, coef0: float, degree: int) -> Enclosure:
    """Enclose (γx·z + coef0)^degree."""
    products = _product_of_rounded(left.rows, right.rows.transposed())
    scaled = gamma * products.middle
    base = scaled + coef0
    # The errors of x·z, of rounding γ and multiplying by it, of rounding coef0, and of the sum.
    error = gamma * products.radius + _U * (2 * abs(scaled) + coef0 + abs(base)) + _UNDERFLOW
    largest = abs(base) + error * _SAFETY

    # `slope` becomes largest^(degree − 1), so degree·slope bounds the derivative of the power.
    values = base
    slope = np.ones_like(base)
    for _ in range(degree - 1):
        values = values * base
        slope *= largest
    # By the mean value theorem, and with a rounding for each product.
    return Enclosure(values, degree * slope * error + (degree - 1) * _U * abs(values) + _UNDERFLOW)


class FloatProducts(Products):
    """The products for one set of data. Each raises `FloatingPointError` if floats cannot do it.

    Parameters
    ----------
    data
        The data, as `standalone` takes it.
    X
        The float nearest to each of its numbers, dense or in CSR.
    """

    def __init__(self, data: Data, X: Matrix) -> None:
        super().__init__(data)
        if sparse.issparse(X):  # or SciPy might later sort the indices that the splits share
            X = sparse.csr_array(X, copy=True)
            X.sum_duplicates()
        self.X = X
        with np.errstate(all="ignore"):
            # A sum of squares errs by a share of itself, which `_SAFETY` covers.
            self.lengths = np.sqrt(_row_products(X, X) + _UNDERFLOW)
        # The parts of "ovr" and "ovo" share these.
        self._scaled = cache(self._with_scaled_columns)
        self._whole = cache(self._as_block)

    def scores(self, problem: Problem, w: Vector) -> Vector:
        with np.errstate(all="ignore"):
            # The columns of X are divided by `scales`, so w is multiplied by them.
            scales, X, _ = self._scaled()
            if len(problem.rows) < problem.n:
                X = X.rows(problem.rows)
            weights = Split.of(_in_floats(w, self.data.width) * scales, X.terms)
            return _in_arb(problem.rows, _product_of_rounded(X, weights))

    def combination(self, problem: Problem, beta: Vector) -> Vector:
        """Enclose Σ βᵢxᵢ. The rows from n on are side constraints, and are not summed in floats."""
        rows = [i for i in beta if i < problem.n]
        with np.errstate(all="ignore"):
            scales, _, X = self._scaled()
            X = X.rows(rows)
            weights = Split.of(np.array([_rounded(beta[i]) for i in rows]), X.terms)
            middle, radius = _product_of_rounded(X.transposed(), weights)
            total = _in_arb(list(range(len(scales))), Enclosure(middle * scales, radius * scales))

        side_beta = {i: value for i, value in beta.items() if i >= problem.n}
        side = super().combination(problem, side_beta)
        for j, value in side.items():
            total[j] += value
        # Under an l1 penalty some entries lie exactly on the bound a, which no interval can show.
        if problem.is_l1:
            doubtful = [j for j, value in total.items() if not abs(value) <= problem.a]
            for j, value in self._exact_columns(rows, doubtful, beta).items():
                total[j] = value + side.get(j, ZERO)
        return total

    def expansions(self, problem: Problem, betas: list[Vector], progress: Progress) -> list[Vector]:
        support = sorted(positions_in(betas))
        height, width = _TILE
        middle = np.zeros((len(problem.rows), len(betas)))
        radius = np.zeros_like(middle)
        with np.errstate(all="ignore"):
            weights = np.column_stack([_in_floats(beta, problem.n) for beta in betas])
            # A tile of the kernel matrix has a `block` of the rows, and a `strip` of the support.
            strips = [self._block(support[j : j + width]) for j in range(0, len(support), width)]
            factors = [Split.of(weights[strip.places], width) for strip in strips]
            for start in range(0, len(problem.rows), height):
                span = slice(start, start + height)
                block = self._block(problem.rows[span])
                for strip, factor in zip(strips, factors, strict=True):
                    K = self._kernel_values(problem, block, strip)
                    part = _product(Split.of(K.middle, width), factor)
                    middle[span] += part.middle
                    # The errors of the product, of the addition, of K, and of rounding β.
                    radius[span] += part.radius + _U * abs(middle[span])
                    radius[span] += (K.radius + _U * abs(K.middle)) @ abs(factor.whole)
                progress(min(start + height, len(problem.rows)) / len(problem.rows))
            columns = zip(middle.T, radius.T, strict=True)
            return [_in_arb(problem.rows, Enclosure(*column)) for column in columns]

    def length(self, problem: Problem, i: int) -> arb:
        """Return an interval whose upper end is at least ‖φ(xᵢ)‖."""
        name = problem.kernel["name"]
        if i >= problem.n or name == "rbf":
            return super().length(problem, i)
        if name == "precomputed":
            square = arb(abs(float(self.X[i, i])) + _UNDERFLOW) * _SAFETY + problem.delta
            return square.sqrt()
        length = arb(float(self.lengths[i]) * _SAFETY)
        if name == "linear":
            return length
        base = problem.kernel["gamma"] * length * length + problem.kernel["coef0"]
        return (base ** int(problem.kernel["degree"])).sqrt()  # type: ignore[no-any-return]

    def _with_scaled_columns(self) -> tuple[Any, Split, Split]:
        """Divide each column by a power of two near its size, so that one grid suits them all.

        Returns those powers, and the result split for sums along a row and along a column.
        """
        sizes = np.ravel(_dense(abs(self.X).max(axis=0)))
        _give_up_unless(sizes.max() <= _LARGEST)
        scales = np.ldexp(1.0, np.frexp(np.maximum(sizes, 1 / _LARGEST))[1])
        if sparse.issparse(self.X):
            X = _entrywise(lambda values: values / scales[self.X.indices], self.X)
        else:
            X = self.X / scales
        return scales, Split.of(X, _longest_row(X)), Split.of(X, _longest_row(X.T))

    def _exact_columns(self, rows: list[int], columns: list[int], beta: Vector) -> Vector:
        """Return some entries of Σ βᵢxᵢ in rationals."""
        totals = dict.fromkeys(columns, ZERO)
        for i in rows:
            cells = self.data.rows[i]
            for j in cells.keys() & totals.keys():
                totals[j] += beta[i] * exactly(cells[j])
        return totals

    def _as_block(self) -> _Block:
        X = Split.of(self.X, _longest_row(self.X))
        exact = _row_products(X.head, X.head)
        rest = _row_products(X.head, X.tail) + _row_products(X.tail, X.whole)
        return _Block(np.arange(len(exact)), X, exact, rest, self.lengths)

    def _block(self, rows: list[int]) -> _Block:
        whole = self._whole()
        places = np.array(rows)
        return _Block(
            places=places,
            rows=whole.rows.rows(places),
            exact_squares=whole.exact_squares[places],
            other_squares=whole.other_squares[places],
            lengths=whole.lengths[places],
        )

    def _kernel_values(self, problem: Problem, left: _Block, right: _Block) -> Enclosure:
        if problem.kernel["name"] == "precomputed":
            values = _dense(left.rows.whole[:, right.places])
            return Enclosure(values, _U * abs(values) + _rounded(problem.delta))
        gamma = _parameter(problem.kernel["gamma"])
        if problem.kernel["name"] == "rbf":
            return _gaussian(left, right, gamma)
        coef0 = _parameter(problem.kernel["coef0"])
        return _polynomial(left, right, gamma, coef0, int(problem.kernel["degree"]))
