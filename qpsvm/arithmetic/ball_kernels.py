"""Kernel values in floats, with proved bounds on their rounding.

The rules for +, × and exp would give true bounds too, but at several passes over the matrix for
each operation. The rules here bound a whole formula at once. docs/proof.md lists them.

Throughout, `left` is (m, d), `right` is (n, d), and the kernel's values are (m, n).
"""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from qpsvm.arithmetic.floats import power_in_place
from qpsvm.arithmetic.midpoint_radius import (
    INFLATION,
    LIBRARY_ERROR,
    TINY,
    UNIT,
    Ball,
    Relative,
    input_share,
    rounded_ball,
    unit_roundoff,
)
from qpsvm.arithmetic.numbers import Array, Matrix
from qpsvm.arithmetic.products import inner_products, product_in_chunks
from qpsvm.arithmetic.threads import cached_property

_LEAST_GAMMA = 1e-100
"""For a γ between this and its inverse, a distance that underflows or overflows cannot matter."""
_MAX_EXPONENT = 350
"""From this t on, exp(−t) is below `TINY`. A larger t is cut off, as subnormals would be slow."""
_SHORT_ROWS = 4
"""While γ‖x‖² is below this on average, γ‖x‖² + γ‖z‖² − 2γx·z cancels too little to matter."""
_MANY_COLUMNS = 32
"""From this number of columns on, a matrix product is far quicker than differences are."""
_MAX_ERROR_BY_PRODUCTS = 1e-11
"""The relative error that an RBF value may have if it is computed from a matrix product."""


class KernelValues(Ball):
    """A matrix whose entry (i, j) errs by at most (of_rows[i] + of_columns[j])·sizes[i, j] + TINY.

    In this form the radius of a product with it takes a few more products, and no pass of its own.
    """

    def __init__(self, middle: Array, sizes: Array, of_rows: Array, of_columns: Array) -> None:
        self.middle = middle
        self.sizes = sizes
        self.of_rows = of_rows
        self.of_columns = of_columns

    @cached_property
    def radius(self) -> Matrix:
        return (self.of_rows[:, None] + self.of_columns) * self.sizes * INFLATION + TINY

    @property
    def T(self) -> KernelValues:
        middle = self.middle.T
        sizes = middle if self.sizes is self.middle else self.sizes.T
        return KernelValues(middle, sizes, self.of_columns, self.of_rows)

    def times(self, right: Ball) -> Ball:
        """Return the matrix product with `right`, which is (n, outputs).

        Let this matrix be K ± E, and `right` be B ± R. If a term of KB passes through k roundings,
        the product errs by at most |K|(R + ku|B|) + E(|B| + R). E is never formed: each of its
        three terms is multiplied by |B| + R, which is `largest`, on its own.
        """
        product, roundings = product_in_chunks(self.middle, right.middle)
        size = abs(right.middle)
        largest = size + right.radius
        errors = right.radius + roundings * unit_roundoff(self.middle) * size
        of_columns = self.of_columns[:, None] * largest
        if self.sizes is self.middle:  # no entry is negative
            spread = self.sizes @ (errors + of_columns)
        else:
            spread = abs(self.middle) @ errors + self.sizes @ of_columns
        spread += self.of_rows[:, None] * (self.sizes @ largest)
        spread += TINY * largest.sum(axis=0)
        return rounded_ball(product, spread)


def are_moderate_inputs(left: Ball, right: Ball, gamma: Ball, *others: Ball) -> bool:
    """Whether all are dense and rounded only once, and γ leaves underflow no part to play."""
    for value in (left, right, gamma, *others):
        if not isinstance(value, Relative) or sparse.issparse(value.middle):
            return False
    return _is_moderate(gamma)


def _is_moderate(gamma: Ball) -> bool:
    return bool(_LEAST_GAMMA < gamma.middle < 1 / _LEAST_GAMMA)


def polynomial(left: Ball, right: Ball, gamma: Ball, coef0: Ball, degree: int) -> Ball:
    """Enclose (γx·z + coef0)^degree, for a degree above 1, coef0 >= 0 and moderate inputs."""
    base, roundings = inner_products(left.middle * gamma.middle, right.middle)
    base += coef0.middle
    # The product errs by at most roundings·u·γ‖x‖‖z‖. Three rounded inputs and two more operations
    # add 5u(γ‖x‖‖z‖ + coef0). That sum in brackets is at most the mean of γ‖x‖² + coef0 and
    # γ‖z‖² + coef0, so the base errs by at most of_rows[i] + of_columns[j].
    share = (roundings + 5) * input_share(base) * INFLATION / 2
    left_lengths, _ = _scaled_lengths(left, gamma)
    right_lengths, _ = _scaled_lengths(right, gamma)
    of_rows = share * (left_lengths + coef0.middle) + TINY
    of_columns = share * (right_lengths + coef0.middle) + TINY
    # By the mean value theorem, an error e of the base t moves its power by at most
    # degree·e·(|t| + e)^(degree − 1). The power's own roundings add at most
    # (degree − 1)·u·|t|^degree. Since e >= (roundings + 5)·u·|t|, that is at most the share
    # 1/(roundings + 5) of the first bound, and `factor` allows for it.
    sizes = abs(base)
    sizes += of_rows.max(initial=0) + of_columns.max(initial=0)
    sizes = power_in_place(sizes, degree - 1)
    factor = degree * (1 + 1 / (roundings + 5)) * INFLATION
    return KernelValues(power_in_place(base, degree), sizes, factor * of_rows, factor * of_columns)


def gaussian(left: Ball, right: Ball, gamma: Ball) -> Ball:
    """Enclose exp(−t) with t = γ‖x − z‖², for dense rows."""
    values = _gaussian_by_products(left, right, gamma)
    if values is None:
        return _gaussian_by_differences(left, right, gamma)
    return values


def _gaussian_by_differences(left: Ball, right: Ball, gamma: Ball) -> Ball:
    """Take x − z first. Nothing cancels after that, so t has a small relative error."""
    t = cdist(left.middle, right.middle, "sqeuclidean")
    t *= gamma.middle
    middle = _decay(t)
    u = unit_roundoff(t)
    # The true √t is within `shift` of that of the midpoints, and 2√t <= 1 + t.
    shift = _displacements(left)[:, None] + _displacements(right).max(initial=0)
    shift *= np.sqrt(gamma.middle + gamma.radius)
    # That moves t by at most 2·shift·√t + shift² <= shift·(1 + shift) + shift·t. The rest of
    # `rate` is the rounding of t, and the relative error of γ.
    base = shift * (1 + shift)
    rate = shift + (left.shape[1] + 5) * u + gamma.radius / gamma.middle
    # So t errs by at most r = base + rate·t. Up to t = `_MAX_EXPONENT`, r is so small that
    # exp(r) − 1 <= 1.001 r; beyond it, the computed and the true value are both below TINY.
    usable = (base + _MAX_EXPONENT * rate < 1e-3) & _is_moderate(gamma)
    radius = t  # in place, since the matrix is large
    radius *= 1.002 * rate
    radius += 1.002 * (base + LIBRARY_ERROR * u)
    radius *= middle
    radius += np.where(usable, TINY, np.inf)
    return Ball(middle, radius)


def _scaled_lengths(rows: Ball, gamma: Ball) -> tuple[Array, int]:
    """Return γ‖x‖² for each row, and the most roundings that a term passes through."""
    squares = np.square(rows.middle)
    lengths, roundings = product_in_chunks(squares, gamma.middle.repeat(squares.shape[1]))
    return lengths, roundings + 1


def _gaussian_by_products(left: Ball, right: Ball, gamma: Ball) -> Ball | None:
    """Take t as γ‖x‖² + γ‖z‖² − 2γx·z, unless that cancels too much."""
    if not are_moderate_inputs(left, right, gamma):
        return None
    left_lengths, roundings = _scaled_lengths(left, gamma)
    right_lengths, _ = _scaled_lengths(right, gamma)
    # Each term of t has three rounded inputs, and two more roundings as the three parts are added.
    # The sizes of the terms add up to at most 2γ(‖x‖² + ‖z‖²).
    u = input_share(left_lengths)
    rate = 2 * (roundings + 5) * u
    longest = left_lengths.max(initial=0) + right_lengths.max(initial=0)
    row_count = len(left_lengths) + len(right_lengths)
    is_short = left_lengths.sum() + right_lengths.sum() <= _SHORT_ROWS * row_count
    is_accurate = rate * longest <= _MAX_ERROR_BY_PRODUCTS * u / UNIT
    if not (is_accurate and (is_short or left.shape[1] >= _MANY_COLUMNS)):
        return None
    # The products have no more roundings than the lengths, and 2‖x‖‖z‖ <= ‖x‖² + ‖z‖².
    exponents, _ = inner_products(left.middle * (2 * gamma.middle), right.middle)
    exponents -= left_lengths[:, None]
    exponents -= right_lengths
    if 2 * longest > _MAX_EXPONENT:
        np.maximum(exponents, -_MAX_EXPONENT, out=exponents)
    values = np.exp(exponents, out=exponents)
    # An error r of t that is this small changes exp(−t) by a share of at most 1.001 r.
    of_rows = 1.002 * (rate * left_lengths + LIBRARY_ERROR * u)
    return KernelValues(values, values, of_rows, 1.002 * rate * right_lengths)


def _decay(t: Array) -> Array:
    """Return exp(−t), or 0 from `_MAX_EXPONENT` on. `t` is clipped to that value in place."""
    if t.max(initial=0) < _MAX_EXPONENT:
        decayed = np.negative(t)
        return np.asarray(np.exp(decayed, out=decayed))
    return np.asarray(np.exp(-np.minimum(t, _MAX_EXPONENT, out=t)) * (t < _MAX_EXPONENT))


def _displacements(rows: Ball) -> Array:
    """Bound how far each true row is from its midpoints."""
    radius = rows.radius
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", radius, radius) + TINY))
