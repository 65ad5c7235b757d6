"""Kernels. The built-in ones are formulas that any arithmetic can evaluate."""

from __future__ import annotations

import math
import numbers
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any, ClassVar, TypeAlias

import numpy as np

from qpsvm.arithmetic.base import Arithmetic, Value
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Matrix, Numbers, rational
from qpsvm.arithmetic.outward import polynomial_above, squared_length_above
from qpsvm.arithmetic.threads import in_threads
from qpsvm.data.arrays import as_matrix, as_numbers
from qpsvm.errors import InputError, unknown_name
from qpsvm.problem.parameters import Number, Parameter, parameter, shown
from qpsvm.problem.settings import ENTRIES_PER_BLOCK, MAX_DEGREE, MAX_POWER_BITS
from qpsvm.problem.spaces import Entries, FeatureSpace, KernelSpace, Space, blocks


class _AnyKernel:
    """What every kernel says of itself, with the usual answers."""

    irrational: ClassVar[str | None] = None
    """The name of a kernel whose values at rational rows are irrational."""
    needs_vectors: ClassVar[bool] = True
    """Whether prediction needs the support vectors. If not, a score is linear in the new row."""
    column: ClassVar[str] = "feature"
    """What a column of X stands for."""
    symbol: ClassVar[str] = "φ"
    """What the mathematics calls an example in the feature space."""

    def against(self, arithmetic: Arithmetic, rows: Numbers, vectors: Numbers) -> Space:
        """Return the space that scores each x of the new `rows` as Σ βⱼK(x, zⱼ), for any β.

        The zⱼ are the support `vectors`. Sparse rows, as from a LIBSVM file, may have more columns
        than the vectors, which are taken to be 0 there.
        """
        raise NotImplementedError

    def dimension(self, columns: int) -> float:
        """Return the dimension of the feature space."""
        return math.inf


class Formula(_AnyKernel):
    """A kernel whose true value is known, and so is positive semidefinite."""

    def matrix(self, arithmetic: Arithmetic, left: Value, right: Value) -> Value:
        """Return the kernel's values, (m, n), between the rows `left`, (m, d), and `right`."""
        raise NotImplementedError

    def entries(self, arithmetic: Arithmetic, X: Value) -> Entries:
        """Return a function for the kernel's values between some rows of `X` and others."""
        return lambda rows, columns: self.matrix(arithmetic, X[rows], X[columns])

    def against(self, arithmetic: Arithmetic, rows: Numbers, vectors: Numbers) -> Space:
        rows = rows[:, : vectors.shape[1]]
        X = arithmetic.read(rows if vectors.is_sparse else rows.dense())
        Z = arithmetic.read(vectors)
        return KernelSpace(arithmetic, lambda i, j: self.matrix(arithmetic, X[i], Z[j]), X.shape[0])

    def squared_lengths(self, X: Matrix) -> Array:
        """Bound each K(xᵢ, xᵢ) from above."""
        return squared_length_above(FLOATS.squared_row_norms(X))

    def __call__(self, X: Any, Z: Any) -> Array:
        """Return K(xᵢ, zⱼ) in floats, for each row of `X` and of `Z`."""
        return np.asarray(self.matrix(FLOATS, as_matrix(X).floats, as_matrix(Z, "Z").floats))


@dataclass(frozen=True)
class Linear(Formula):
    """x·z"""

    needs_vectors = False
    symbol = "x"

    def matrix(self, arithmetic: Arithmetic, left: Value, right: Value) -> Value:
        return arithmetic.matmul(left, right.T)

    def dimension(self, columns: int) -> float:
        return columns

    def __str__(self) -> str:
        return "linear kernel"


@dataclass(frozen=True, init=False)
class Polynomial(Formula):
    """(gamma x·z + coef0) ** degree, with gamma > 0 and coef0 >= 0.

    Examples
    --------
    >>> Polynomial(degree=2)([[1, 2]], [[3, 4]])
    array([[144.]])
    """

    degree: int
    coef0: Parameter
    gamma: Parameter

    def __init__(self, degree: int, coef0: Number = 1, gamma: Number = 1) -> None:
        is_number = isinstance(degree, numbers.Real) and not isinstance(degree, bool)
        if not is_number or degree not in range(1, MAX_DEGREE + 1):
            raise InputError(
                f"degree must be a whole number from 1 to {MAX_DEGREE}, not {degree!r}."
            )
        object.__setattr__(self, "degree", int(degree))
        object.__setattr__(self, "coef0", parameter("coef0", coef0, may_be_zero=True))
        object.__setattr__(self, "gamma", parameter("gamma", gamma))
        bits = max(rational(self.coef0).height_bits(), rational(self.gamma).height_bits())
        if bits * degree > MAX_POWER_BITS:
            raise InputError("gamma or coef0 has too many digits for this degree. Round them.")

    def matrix(self, arithmetic: Arithmetic, left: Value, right: Value) -> Value:
        gamma = arithmetic.scalar(self.gamma)
        return arithmetic.polynomial(left, right, gamma, arithmetic.scalar(self.coef0), self.degree)

    def squared_lengths(self, X: Matrix) -> Array:
        gamma = FLOATS.scalar(self.gamma)
        coef0 = FLOATS.scalar(self.coef0)
        return polynomial_above(super().squared_lengths(X), gamma, coef0, self.degree)

    def dimension(self, columns: int) -> float:
        """Count the monomials of `degree` factors. Each is a column, or √coef0 if that is not 0."""
        return math.comb(columns + self.degree - (self.coef0 == 0), self.degree)

    def features(self, X: Array) -> Array:
        """Return φ(x) for each row, in floats. `qpsvm.polynomial_features` gives the order."""
        # The kernel is (u·v)^degree for u = (√gamma x, √coef0). By the multinomial theorem, φ has
        # an entry for each monomial in u, times the root of its multinomial coefficient.
        n, d = X.shape
        u = np.column_stack([math.sqrt(self.gamma) * X, np.full(n, math.sqrt(self.coef0))])
        monomials = self._factors_of_monomials(d)
        roots = np.sqrt([float(_orderings(monomial)) for monomial in monomials])
        first_factors, *other_factors = np.array(monomials).T
        features = np.empty((n, len(monomials)))

        def fill(rows: slice) -> None:
            products = u[rows].take(first_factors, axis=1)
            for places in other_factors:
                products *= u[rows].take(places, axis=1)
            np.multiply(products, roots, out=features[rows])

        with FLOATS.active():
            in_threads(fill, blocks(n, ENTRIES_PER_BLOCK // len(monomials) + 1))
        return features

    def monomials(self, X: Numbers) -> Numbers:
        """Return the `features`, each column times a positive factor that makes it rational."""
        n, d = X.shape
        # A power of 2 near √gamma keeps them within the range of floats, if the kernel is.
        root = rational(2) ** round(math.log2(self.gamma) / 2)
        u = np.column_stack([X.rationals() * root, np.ones(n, dtype=object)])
        columns = [u[:, list(factors)].prod(axis=1) for factors in self._factors_of_monomials(d)]
        return Numbers.of(np.column_stack(columns))

    def _factors_of_monomials(self, d: int) -> list[tuple[int, ...]]:
        """Return the factors of each monomial, as places among d columns. Place d is √coef0.

        The monomials are sorted by the power of √coef0, and then by their distinct factors' number.
        """
        factors = range(d if self.coef0 == 0 else d + 1)
        monomials = combinations_with_replacement(factors, self.degree)
        return sorted(monomials, key=lambda monomial: (monomial.count(d), len(set(monomial))))

    def __str__(self) -> str:
        gamma = "" if self.gamma == 1 else f"{shown(self.gamma)} "
        return f"kernel ({gamma}x·z + {shown(self.coef0)})^{self.degree}"


def _orderings(factors: tuple[int, ...]) -> int:
    """Return the multinomial coefficient: in how many distinct orders the factors can stand."""
    repeats = math.prod(map(math.factorial, Counter(factors).values()))
    return math.factorial(len(factors)) // repeats


@dataclass(frozen=True, init=False)
class RBF(Formula):
    """exp(−gamma ‖x − z‖²). Give `gamma`, or the lecture's `sigma2`: gamma = 1/(2 sigma2).

    Examples
    --------
    >>> RBF(sigma2=2)
    RBF(gamma=0.25)
    """

    gamma: Parameter
    irrational = "The RBF kernel"

    def __init__(self, *, gamma: Number | None = None, sigma2: Number | None = None) -> None:
        if (gamma is None) == (sigma2 is None):
            raise InputError(
                "The RBF kernel needs one width: either gamma or sigma2, "
                "where gamma = 1/(2 sigma2)."
            )
        width = gamma if sigma2 is None else 1 / (2 * rational(parameter("sigma2", sigma2)))
        object.__setattr__(self, "gamma", parameter("gamma", width))

    @property
    def sigma2(self) -> Parameter:
        return parameter("sigma2", 1 / (2 * rational(self.gamma)))

    def matrix(self, arithmetic: Arithmetic, left: Value, right: Value) -> Value:
        return arithmetic.gaussian(left, right, arithmetic.scalar(self.gamma))

    def entries(self, arithmetic: Arithmetic, X: Value) -> Entries:
        if arithmetic is FLOATS:
            return FLOATS.gaussian_entries(X, FLOATS.scalar(self.gamma))
        return super().entries(arithmetic, X)

    def against(self, arithmetic: Arithmetic, rows: Numbers, vectors: Numbers) -> Space:
        if rows.shape[1] > vectors.shape[1]:  # further columns, 0 in the vectors, add to a distance
            used = np.union1d(np.arange(vectors.shape[1]), rows.floats.indices)
            rows = rows[:, used]
            vectors = vectors.widened(len(used))
        return super().against(arithmetic, rows, vectors)

    def squared_lengths(self, X: Matrix) -> Array:
        return np.ones(X.shape[0])

    def __str__(self) -> str:
        return f"RBF kernel with gamma = {shown(self.gamma)}"


@dataclass(frozen=True)
class Precomputed(_AnyKernel):
    """X is itself the Gram matrix: (n, n) to solve, and (new rows, n) to predict."""

    needs_vectors = False
    column = "training row"

    def __str__(self) -> str:
        return "precomputed kernel"


@dataclass(frozen=True)
class Function(_AnyKernel):
    """A user's kernel: k(X, Z) for two matrices of rows, or k(x, z) for two single rows."""

    function: Callable[[Any, Any], Any]

    def __call__(self, X: Any, Z: Any) -> Array:
        return np.asarray(self.gram(as_matrix(X), as_matrix(Z, "Z")).floats)

    def against(self, arithmetic: Arithmetic, rows: Numbers, vectors: Numbers) -> Space:
        gram = self.gram(rows[:, : vectors.shape[1]], vectors)
        return FeatureSpace(arithmetic, arithmetic.read(gram))

    def gram(self, left: Numbers, right: Numbers) -> Numbers:
        """Return the function's value for each pair of rows. It is given copies to work on."""
        X = left.dense().floats.copy()
        Z = right.dense().floats.copy()
        try:
            if self._takes_matrices(X):
                values = self.function(X, Z)
            else:
                values = [[self.function(x, z) for z in Z] for x in X]
        except Exception as error:
            raise InputError(f"The kernel function raised {error!r}.") from error
        gram = as_numbers(values, "The kernel function's result").dense()
        if gram.shape != (len(X), len(Z)):
            raise InputError(
                f"The kernel function gave shape {gram.shape} for {len(X)} and {len(Z)} rows. "
                "It must return one number for each pair of rows."
            )
        return gram

    def _takes_matrices(self, X: Array) -> bool:
        """Whether the function takes two matrices, which is found out by one small call."""
        # The second matrix is never square, so a function of single rows cannot pass by accident.
        count = 3 if X.shape[1] == 2 else 2
        try:
            return bool(np.shape(self.function(X[[0]], X[[0] * count])) == (1, count))
        except Exception:
            return False

    def __str__(self) -> str:
        return f"kernel function {getattr(self.function, '__name__', '')}".strip()


Kernel: TypeAlias = Linear | Polynomial | RBF | Precomputed | Function

_NAMED: dict[str, tuple[Callable[..., Kernel], tuple[str, ...]]] = {
    "linear": (Linear, ()),
    "poly": (Polynomial, ("degree", "coef0", "gamma")),
    "rbf": (RBF, ("gamma", "sigma2")),
    "precomputed": (Precomputed, ()),
}


def options_of_kernel(name: str) -> tuple[str, ...]:
    """Return the names of the numbers that the kernel of this name takes."""
    if name not in _NAMED:
        raise unknown_name("kernel", name, _NAMED)
    return _NAMED[name][1]


def named_kernel(name: str, **options: Any) -> Kernel:
    """Build a kernel from the words of a command line or a file. None means not given."""
    takes = options_of_kernel(name)
    build, _ = _NAMED[name]
    given = {option: value for option, value in options.items() if value is not None}
    for option in given:
        if option not in takes:
            raise InputError(
                f"The {name} kernel takes no {option}. Leave it out, or choose a kernel that does."
            )
    if name == "poly" and "degree" not in given:
        raise InputError("The polynomial kernel needs its degree, such as 2.")
    return build(**given)


def as_kernel(kernel: object) -> Kernel:
    """Return the kernel that a user's `kernel=` means."""
    if kernel is None:
        return Linear()
    if isinstance(kernel, Linear | Polynomial | RBF | Precomputed | Function):
        return kernel
    if isinstance(kernel, str):
        return named_kernel(kernel)
    if callable(kernel) and not isinstance(kernel, type):
        return Function(kernel)
    raise InputError(
        "kernel must be qpsvm.RBF(gamma=...), qpsvm.Polynomial(degree=...), a function, "
        'or "precomputed", in which case the Gram matrix goes in place of X.'
    )
