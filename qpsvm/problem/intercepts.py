"""The few variables v beside w, such as a bias b or the ρ of a one-class problem."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.base import Arithmetic, Value
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers, cached_array, read_only
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.arithmetic.threads import cached_property
from qpsvm.problem.indexed_numbers import IndexedNumbers
from qpsvm.problem.settings import MAX_CACHED_COEFFICIENTS


@dataclass(frozen=True, eq=False)
class Family:
    """Constraints that see the free v only through one number t, as e·v = σt."""

    groups: Array
    sigma: IndexedNumbers
    """σ for each of the `groups`. For a classifier's bias it is the label ±1."""
    price: fmpq
    """The coefficient of t in q·v."""
    direction: Numbers
    """The change of v, (k,), that raises t by 1 and leaves the other families' as they are."""


class KinkWeights(NamedTuple):
    """By how much the objective's slope in t changes at the kink of each constraint of a family.

    A constraint's *kink* is the t at which it is met exactly, and its hinge bends.
    """

    numerators: Array
    """The whole numbers that, over `denominator`, are each constraint's c·|σ|."""
    denominator: int
    rises: Array
    """Marks the constraints with σ > 0, whose margins rise with t."""

    @classmethod
    def of(cls, family: Family, costs: IndexedNumbers) -> KinkWeights:
        sizes = abs(family.sigma.distinct.rationals())
        weights = costs[family.groups]
        if (sizes != 1).any():
            weights = weights.times(IndexedNumbers(Numbers.of(sizes), family.sigma.index))
        numerators, denominator = weights.integers()
        return cls(read_only(numerators), denominator, read_only(family.sigma.positive()))


@dataclass(frozen=True, eq=False)
class Intercepts:
    """Constraint r has the margin z_r·w + e_r·v, and the objective has the term q·v.

    A free v_j gives the dual the equality Σ α_r e_rj = q_j. Any other is its scale s_j times a
    weight, so that (v_j/s_j)² joins ‖w‖².
    """

    e: IndexedNumbers
    """A row of k numbers for each constraint."""
    q: Numbers
    scales: Numbers
    """s for each variable, (k,). It is 0 for a free one."""

    def __len__(self) -> int:
        return self.q.shape[0]

    @cached_array
    def free(self) -> Array:
        """The places of the free variables."""
        return np.flatnonzero(~self.scales.nonzero())

    def margins(self, arithmetic: Arithmetic, v: Value) -> Value:
        """Return e_r·v for every constraint."""
        products = arithmetic.matmul(arithmetic.read(self.e.distinct), v[:, None])[:, 0]
        return products[self.e.index]

    def totals(self, arithmetic: Arithmetic, alpha: Value) -> Value:
        """Return the sum of α over the constraints of each distinct e."""
        if arithmetic is FLOATS:
            return np.bincount(self.e.index.ravel(), alpha.ravel(), self.e.distinct.shape[0])
        flat = alpha.reshape(-1)
        zero = arithmetic.zeros(1)  # adding it turns a number into a vector of one entry
        return arithmetic.stack([zero + arithmetic.total(flat[places]) for places in self.members])

    def sums(self, arithmetic: Arithmetic, alpha: Value) -> Value:
        """Return Σ α_r e_r."""
        if len(self) == 0:
            return arithmetic.zeros(0)
        totals = self.totals(arithmetic, alpha)[:, None]
        return arithmetic.matmul(arithmetic.read(self.e.distinct).T, totals)[:, 0]

    def as_weights(self, arithmetic: Arithmetic, v: Value) -> Value:
        """Return v_j/s_j for each penalized variable."""
        penalized = self.scales.nonzero()
        return v[penalized] / arithmetic.read(self.scales[penalized])

    @cached_property
    def members(self) -> list[Array]:
        """The constraints of each distinct e, as places in a flattened array."""
        index = self.e.index.ravel()
        return [read_only(np.flatnonzero(index == row)) for row in range(self.e.distinct.shape[0])]

    @cached_property
    def families(self) -> list[Family] | None:
        """The families that let each free intercept be chosen on its own, or None if none do.

        They exist if no slack is shared, and the e lie on as many independent lines as there are
        free variables. That holds for a single variable, and for the (y, −1) of ν-SVC.
        """
        if len(self.free) == 0:
            return []
        lines = self._analysis.lines
        if lines is None or self.e.index.shape[1] > 1:
            return None
        kinds = self.e.index[:, 0]
        families = []
        for is_on_line, direction in lines:
            groups = read_only(np.flatnonzero(is_on_line[kinds]))
            has_all = len(groups) == len(kinds)
            sigma = IndexedNumbers(self._analysis.sigmas, kinds if has_all else kinds[groups])
            price = (self.q.rationals() * direction.rationals()).sum()
            families.append(Family(groups, sigma, price, direction))
        return families

    @property
    def idle(self) -> Array:
        """Orthogonal directions of the free v that change no margin, (directions, k).

        For example, adding the same number to the bias of every class changes none.
        """
        return self._analysis.idle

    @cached_property
    def _analysis(self) -> _Analysis:
        e = self.e.distinct
        free = tuple(self.free.tolist())
        if e.exact is None and e.floats.size <= MAX_CACHED_COEFFICIENTS:
            return _shared_analysis(e.floats.tobytes(), e.shape, free)
        return _Analysis(e, free)

    def subset(self, groups: Array) -> Intercepts:
        return replace(self, e=self.e[groups])


class _Analysis:
    """What follows from the distinct rows of e alone, given the places of the free variables."""

    def __init__(self, e: Numbers, free: tuple[int, ...]) -> None:
        self.count = e.shape[1]
        self.free = list(free)
        self.e = e[:, self.free]

    @cached_property
    def sigmas(self) -> Numbers:
        """The first entry of each row that is not 0, or else 0."""
        rows = self.e.rationals()
        return Numbers.of(rows[np.arange(len(rows)), (rows != 0).argmax(axis=1)])

    @cached_property
    def lines(self) -> list[tuple[Array, Numbers]] | None:
        """For each line through 0 on which rows lie: marks on those rows, and a family's direction.

        It is None unless the lines are independent, and as many as the free variables.
        """
        rows_on = dict[tuple[fmpq, ...], list[int]]()
        for row, sigma in enumerate(self.sigmas.rationals()):
            if sigma:
                rows_on.setdefault(tuple(self.e.rationals()[row] / sigma), []).append(row)
            if len(rows_on) > len(self.free):
                return None
        if len(rows_on) < len(self.free):
            return None
        unit = RATIONALS.zeros(1) + np.eye(len(self.free), dtype=int)
        directions = RATIONALS.zeros(len(self.free), self.count)
        try:
            directions[:, self.free] = RATIONALS.solve(np.array([*rows_on]), unit).T
        except ZeroDivisionError:
            return None
        lines = []
        for rows, direction in zip(rows_on.values(), directions, strict=True):
            is_on_line = np.isin(np.arange(self.e.shape[0]), rows)
            lines.append((read_only(is_on_line), Numbers.of(direction)))
        return lines

    @cached_array
    def idle(self) -> Array:
        """An orthogonal basis of the null space of e, by Gram and Schmidt's method."""
        basis: list[Array] = []
        if self.free and np.linalg.matrix_rank(self.e.floats) < len(self.free):
            for null_vector in RATIONALS.null_space(self.e.rationals()):
                direction = RATIONALS.zeros(self.count)
                direction[self.free] = null_vector
                projection = sum(x * (x @ direction / (x @ x)) for x in basis)
                basis.append(direction - projection)
        return np.array(basis, dtype=object).reshape(len(basis), self.count)


@functools.lru_cache(64)
def _shared_analysis(e: bytes, shape: tuple[int, ...], free: tuple[int, ...]) -> _Analysis:
    """Return one analysis for all problems with this e, which comes as bytes to be hashable."""
    return _Analysis(Numbers(np.frombuffer(e).reshape(shape)), free)
