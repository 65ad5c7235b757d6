"""Exact numbers, stored as floats wherever a float's shortest decimal is the number."""

from __future__ import annotations

import functools
import math
import numbers
import re
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias, TypeVar

import numpy as np
from flint import fmpq, fmpz
from numpy.typing import NDArray
from scipy import sparse

from qpsvm.arithmetic.threads import cached_property

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any
"""A dense array or a SciPy CSR array."""

_Values = TypeVar("_Values")
_DECIMAL = re.compile(r"([+-]?)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d{1,4}))?", re.ASCII)
_FRACTION = re.compile(r"([+-]?)(\d+)\s*/\s*(\d+)", re.ASCII)


def rational(value: object) -> fmpq:
    """Return the number that `value` means: 0.1 is 1/10, and so is "1/10".

    Raises `ValueError` for anything but a finite number.
    """
    if isinstance(value, fmpq):
        return value
    if isinstance(value, float | np.floating):
        if not math.isfinite(value):
            raise ValueError(f"{value} is not a finite number")
        return _shortest_decimal(float(value))
    if isinstance(value, int | numbers.Rational):  # an abstract class is slow to test for
        return fmpq(int(value.numerator), int(value.denominator))
    if isinstance(value, np.bool_):
        return fmpq(int(value))
    if isinstance(value, str | Decimal):
        return _parse(str(value).strip())
    raise ValueError(f"{value!r} is not a number")


def _shortest_decimal(value: float) -> fmpq:
    return fmpq(*Decimal(repr(value)).as_integer_ratio())


def _parse(text: str) -> fmpq:
    """Read a fraction or a decimal. FLINT reads the digits, as int() refuses more than 4,300."""
    if match := _FRACTION.fullmatch(text):
        sign, numerator, denominator = match.groups()
        if fmpz(denominator) != 0:
            size = fmpq(fmpz(numerator), fmpz(denominator))
            return -size if sign == "-" else size
    elif match := _DECIMAL.fullmatch(text):
        sign, whole, decimals, exponent = match.groups(default="")
        if whole or decimals:
            size = fmpz(whole + decimals) * fmpq(10) ** (int(exponent or 0) - len(decimals))
            return -size if sign == "-" else size
    raise ValueError(f"{text[:40]!r} is not a number")


def fraction(value: object) -> Fraction:
    """Return the same number as `rational`, in the standard library's type."""
    exact = rational(value)
    return Fraction(_Reduced(int(exact.p), int(exact.q)))  # type: ignore[call-overload, no-any-return]


@numbers.Rational.register
@dataclass
class _Reduced:
    """A fraction that is already in lowest terms, which `Fraction` copies as it is.

    Given two integers instead, `Fraction` would look for their common divisor, which is slow.
    """

    numerator: int
    denominator: int


def nearest_float(value: fmpq) -> float:
    """Round to the nearest float, or to infinity beyond the largest."""
    try:
        return int(value.p) / int(value.q)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def as_float(number: object) -> float:
    """Return the float nearest to anything that `rational` accepts."""
    if isinstance(number, float) and math.isfinite(number):
        return number + 0.0  # which turns −0.0 into 0.0
    return nearest_float(rational(number))


def float_below(value: fmpq) -> float:
    """Return a float that is at most `value`, whether read in binary or as its decimal."""
    bound = min(nearest_float(value), sys.float_info.max)
    while math.isfinite(bound) and max(fmpq(*bound.as_integer_ratio()), rational(bound)) > value:
        bound = math.nextafter(bound, -math.inf)
    return bound


def float_above(value: fmpq) -> float:
    """Return a float that is at least `value`, whether read in binary or as its decimal."""
    return 0.0 - float_below(-value)


def in_integers(values: Collection[fmpq]) -> tuple[list[fmpz], fmpz]:
    """Return the numerators of fractions over their least common denominator, and that."""
    denominators = [value.denominator for value in values]
    common = functools.reduce(fmpz.lcm, set(denominators), fmpz(1))
    pairs = zip(values, denominators, strict=True)
    return [value.numerator * (common // denominator) for value, denominator in pairs], common


def each(function: Any, values: Any) -> Array:
    """Apply `function` to every entry, and return an array of objects of the same shape."""
    values = np.asarray(values)
    results = map(function, values.ravel().tolist())
    return np.fromiter(results, dtype=object, count=values.size).reshape(values.shape)


def read_only(values: _Values) -> _Values:
    """Return a view of an array that cannot be written to. Anything else is returned as it is.

    The search is handed the very problem that the proof believes, so its arrays are all such views.
    """
    if not isinstance(values, np.ndarray) or not values.flags.writeable:
        return values
    view = values.view()
    view.setflags(write=False)
    return view


def repeated(value: float, shape: tuple[int, ...]) -> Array:
    """Return a read-only array whose entries all equal `value`, which is stored only once."""
    once = np.array(value)
    return np.ndarray(shape, once.dtype, once.tobytes(), 0, (0,) * len(shape))


def places_of(marks: Array) -> Array:
    """Return the places of the marked entries. It is `np.flatnonzero` in a third of the time."""
    return marks.ravel().nonzero()[0]


class cached_array(cached_property[Array]):
    """A cached property whose array is `read_only`."""

    def __init__(self, compute: Callable[[Any], Array]) -> None:
        super().__init__(functools.wraps(compute)(lambda owner: read_only(compute(owner))))


@dataclass(frozen=True, eq=False)
class Numbers:
    """An array of rationals, dense or sparse.

    `floats` holds the nearest float to each. Without `exact`, each number is its float's
    shortest decimal. Either way it lies within half a unit in the last place of its float.
    """

    floats: Matrix
    exact: Array | None = None

    def __init__(self, floats: Matrix, exact: Array | None = None) -> None:
        fields = vars(self)
        fields["floats"] = read_only(floats)
        fields["exact"] = None if exact is None else read_only(exact)
        if hasattr(floats, "indptr") and floats.has_canonical_format:
            for part in (floats.data, floats.indices, floats.indptr):
                part.setflags(write=False)

    @classmethod
    def of(cls, values: Any) -> Numbers:
        """Store anything that `rational` accepts, in any shape, without loss."""
        exact = each(rational, np.asarray(values, dtype=object))
        floats = np.fromiter(map(nearest_float, exact.flat), float, exact.size)
        return cls(floats.reshape(exact.shape), exact)

    @classmethod
    def joined(cls, parts: list[Numbers], axis: int = 0) -> Numbers:
        """Concatenate dense arrays."""
        floats = np.concatenate([part.floats for part in parts], axis)
        if all(part.exact is None for part in parts):
            return cls(floats)
        return cls(floats, np.concatenate([part.rationals() for part in parts], axis))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.floats.shape)

    @property
    def is_sparse(self) -> bool:
        return hasattr(self.floats, "indptr")

    def __getitem__(self, index: Any) -> Numbers:
        return Numbers(self.floats[index], None if self.exact is None else self.exact[index])

    def reshape(self, *shape: int) -> Numbers:
        exact = None if self.exact is None else self.exact.reshape(shape)
        return Numbers(self.floats.reshape(shape), exact)

    def signed(self, signs: Any) -> Numbers:
        """Multiply by −1, 0 or 1, which rounds nothing."""
        exact = None if self.exact is None else self.exact * np.asarray(signs, dtype=int)
        return Numbers(self.floats * signs, exact)

    def widened(self, columns: int) -> Numbers:
        """Add columns of zeros to a matrix, until it has so many. It is sparse if it can be."""
        if self.exact is not None:
            zeros = Numbers(np.zeros((self.shape[0], columns - self.shape[1])))
            return Numbers.joined([self, zeros], axis=1)
        padded = sparse.csr_array(self.floats, copy=True)
        padded.resize(self.shape[0], columns)
        return Numbers(padded)

    def dense(self) -> Numbers:
        return Numbers(self.floats.toarray()) if self.is_sparse else self

    def nonzero(self) -> Array:
        """Return which entries of a dense array are not zero, however small."""
        return np.asarray((self.floats if self.exact is None else self.exact) != 0)

    def positive(self) -> Array:
        """Return which entries of a dense array are above zero, however little."""
        return np.asarray((self.floats if self.exact is None else self.exact) > 0, dtype=bool)

    def row_identities(self) -> list[object]:
        """Return something hashable for each row, which is equal just where the rows are."""
        if self.exact is not None:
            return [tuple(row) for row in self.exact]
        if not self.is_sparse:
            return [row.tobytes() for row in self.floats + 0.0]  # the sum turns −0.0 into 0.0
        X = self.floats.sorted_indices()
        spans = map(slice, X.indptr[:-1], X.indptr[1:])
        return [(X.indices[span].tobytes(), X.data[span].tobytes()) for span in spans]

    @cached_property
    def sizes(self) -> Numbers:
        """The absolute values of a dense array."""
        return Numbers(abs(self.floats), None if self.exact is None else abs(self.exact))

    @cached_property
    def are_ones(self) -> bool:
        """Whether every entry is exactly 1."""
        return bool((self.rationals() == 1).all())

    @cached_property
    def over_one_denominator(self) -> tuple[tuple[int, ...], int]:
        """The numerators of a vector over its least common denominator, and that denominator."""
        numerators, denominator = in_integers(self.rationals().tolist())
        return tuple(map(int, numerators)), int(denominator)

    def rationals(self) -> Array:
        """Return the numbers themselves, as a dense array of `fmpq`."""
        return self._decimals if self.exact is None else self.exact

    @cached_array
    def _decimals(self) -> Array:
        distinct, position = np.unique(self.dense().floats.ravel(), return_inverse=True)
        decimals = each(_shortest_decimal, distinct)[position].reshape(self.shape)
        return np.asarray(decimals)


@functools.lru_cache(256, typed=True)
def constants(*values: Any) -> Numbers:
    """Return a vector of a few numbers. It is cached, since `ovo` poses many similar problems."""
    return Numbers.of(values)
