"""Matrix products in floats, arranged so that their rounding has a small bound.

Each function returns the product and a whole number k. With the unit roundoff u of the floats, the
error is at most ku times a size that the function names, to first order and but for underflow.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.midpoint_radius import UNIT, unit_roundoff
from qpsvm.arithmetic.numbers import Array

_CHUNK_TERMS = 24
"""An inner product is summed in chunks of this many terms, to keep its error bound small."""
_FLOAT64_BITS = 53
_FEWEST_TERMS_TO_SPLIT = 8
"""With fewer terms, extended floats are quicker multiplied as they are."""


def product_in_chunks(left: Array, right: Array) -> tuple[Array, int]:
    """Return `left @ right`, and the most roundings k that any of its terms passes through.

    So an entry errs by at most ku times the sum of its terms' absolute values.
    """
    terms = left.shape[1]
    if left.dtype != float:  # extended floats have bits to spare, and no BLAS
        return np.dot(left, right), terms
    chunks = max(math.ceil(terms / _CHUNK_TERMS), 1)
    length = math.ceil(terms / chunks)
    product = left[:, :length] @ right[:length]
    for start in range(length, terms, max(length, 1)):
        product += left[:, start : start + length] @ right[start : start + length]
    return product, length + chunks


def inner_products(left: Array, right: Array) -> tuple[Array, int]:
    """Return x·z for each row x of `left` and z of `right`. Each errs by at most ku‖x‖‖z‖.

    The entries must be far from both ends of the range of extended floats, as all float64s are.

    Extended floats have no BLAS, and are some fifty times as slow. So their product is put together
    from two in float64, of which the larger is exact (Ozaki, Ogita, Oishi and Rump, 2012).
    """
    d = left.shape[1]
    if left.dtype == float or d < _FEWEST_TERMS_TO_SPLIT:
        return product_in_chunks(left, right.T)

    # A sum of d products of whole numbers up to 2^bits fits in a float64, so it is not rounded.
    bits = (_FLOAT64_BITS - d.bit_length()) // 2
    # In the scaled rows, x·z = x.head·z.head + (x.head·z.tail + x.tail·z). Each of the 2d terms in
    # brackets passes through at most 2d + 2 roundings in float64, those of its factors included.
    # To first order a tail's length is at most √d/2^(bits + 1), and a head's is at most twice its
    # row's, which is at least ½. So the terms' absolute values add up to at most 3√d‖x‖‖z‖/2^bits.
    share = (2 * d + 2) * UNIT * 3 * math.sqrt(d) / 2**bits
    # One more rounding joins the two parts, and another covers underflow in the tails.
    roundings = math.ceil(share / unit_roundoff(left)) + 2
    if roundings > d:  # the plain product is sharper
        return product_in_chunks(left, right.T)

    x = _Split.of(left, bits)
    z = _Split.of(right, bits)
    products = (x.head @ z.head.T).astype(left.dtype)
    products += np.hstack([x.head, x.tail]) @ np.hstack([z.tail, z.whole]).T
    products *= x.scales[:, None]
    products *= z.scales
    return products, roundings


class _Split(NamedTuple):
    """Rows of extended floats, each divided by a power of 2, and then taken apart into float64s.

    The power puts a row's largest absolute value between ½ and 1, unless the row is 0.
    """

    scales: Array
    """The powers of 2, (rows,)."""
    head: Array
    """`whole`, rounded to the nearest multiple of 2^(−bits)."""
    tail: Array
    """The scaled rows less their heads, rounded to float64."""
    whole: Array
    """The scaled rows, rounded to float64."""

    @classmethod
    def of(cls, rows: Array, bits: int) -> _Split:
        _, exponents = np.frexp(abs(rows).max(axis=1))
        scales = np.ldexp(np.ones(len(rows), rows.dtype), exponents)
        scaled = rows / scales[:, None]
        whole = scaled.astype(float)
        head = np.rint(whole * 2**bits) / 2**bits
        return cls(scales, head, (scaled - head).astype(float), whole)
