"""The few variables v beside w, such as a bias b or the ρ of a one-class problem."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.base import Arithmetic, Value
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers, places_of, read_only
from qpsvm.arithmetic.threads import cached_property
from qpsvm.problem.indexed_numbers import IndexedNumbers
from qpsvm.problem.intercept_table import InterceptTable


@dataclass(frozen=True, eq=False)
class Family:
    """Constraints that see the free v only through one number t, as e·v = σt."""

    groups: Array
    sigma: IndexedNumbers
    """σ for each of the `groups`. For a classifier's bias it is the label ±1."""
    signs: Array
    """The sign of each σ, as −1 or 1."""
    price: fmpq
    """The coefficient of t in q·v."""
    direction: Numbers
    """The change of v, (k,), that raises t by 1 and leaves the other families' as they are."""

    @property
    def rates(self) -> IndexedNumbers:
        """Each |σ|."""
        return IndexedNumbers(self.sigma.distinct.sizes, self.sigma.index)

    @property
    def has_unit_rates(self) -> bool:
        """Whether every |σ| is known to be 1, as it is without side constraints."""
        return self.sigma.distinct.sizes.are_ones


class KinkWeights(NamedTuple):
    """The objective's slope in a family's t, for a fixed w, in whole numbers.

    A constraint's *kink* is the t at which it is met exactly, and its hinge bends. Far to the left
    the slope is price − Σ cσ, summed over the σ > 0, and each kink that is passed adds its c·|σ|.
    All of these are multiplied by one common denominator of the c·|σ|.
    """

    weights: Array
    """What each constraint's kink adds to the slope. It is 0 for a hard constraint."""
    deficit: fmpq
    """How far the slope is below 0 to the left of all kinks."""

    @classmethod
    def of(cls, family: Family, costs: IndexedNumbers) -> KinkWeights:
        has_all = len(family.groups) == len(costs.index)
        own_costs = costs if has_all else costs[family.groups]
        weights, denominator = own_costs.times(family.rates).integers()
        deficit = int(weights.dot(family.signs > 0)) - family.price * denominator
        return cls(read_only(weights), deficit)


@dataclass(frozen=True, eq=False)
class Intercepts:
    """Constraint r has the margin z_r·w + e_r·v, and the objective has the term q·v.

    A free v_j gives the dual the equality Σ α_r e_rj = q_j. Any other is its scale s_j times a
    weight, so that (v_j/s_j)² joins ‖w‖².
    """

    e: IndexedNumbers
    """A row of k numbers for each constraint. Constraints with the same row are of one *kind*."""
    q: Numbers
    scales: Numbers
    """s for each variable, (k,). It is 0 for a free one."""

    def __len__(self) -> int:
        return len(self.q.floats)

    @cached_property
    def table(self) -> InterceptTable:
        return InterceptTable.of(self.e.distinct, self.q, self.scales)

    @property
    def free(self) -> Array:
        """The places of the free variables."""
        return self.table.free

    @property
    def penalized(self) -> Array:
        """The places of the other variables."""
        return self.table.penalized

    @property
    def has_price(self) -> bool:
        """Whether the objective has a term q·v."""
        return self.table.has_price

    @property
    def idle(self) -> Array:
        """Orthogonal directions of the free v that change no margin, (directions, k).

        For example, adding the same number to the bias of every class changes none.
        """
        return self.table.idle

    def margins(self, arithmetic: Arithmetic, v: Value) -> Value:
        """Return e_r·v for every constraint."""
        of_kinds = arithmetic.matmul(arithmetic.read(self.e.distinct), v[:, None])
        return of_kinds.reshape(-1)[self.e.index]

    def totals(self, arithmetic: Arithmetic, alpha: Value) -> Value:
        """Return the sum of α over the constraints of each kind, as a vector."""
        if arithmetic is FLOATS:
            return np.bincount(self.e.index.ravel(), alpha.ravel(), self.e.distinct.shape[0])
        return arithmetic.vector(self.totals_of_kinds(arithmetic, alpha))

    def totals_of_kinds(self, arithmetic: Arithmetic, alpha: Value) -> list[Value]:
        """Return the same sums as a list of single numbers."""
        flat = alpha.reshape(-1)
        return [arithmetic.total(flat[places]) for places in self.members]

    def sums(self, arithmetic: Arithmetic, alpha: Value) -> Value:
        """Return Σ α_r e_r."""
        if len(self) == 0:
            return arithmetic.zeros(0)
        totals = self.totals(arithmetic, alpha)[:, None]
        return arithmetic.matmul(arithmetic.read(self.e.distinct).T, totals)[:, 0]

    def as_weights(self, arithmetic: Arithmetic, v: Value) -> Value:
        """Return v_j/s_j for each penalized variable."""
        if len(self.penalized) == 0:
            return arithmetic.zeros(0)
        return v[self.penalized] / arithmetic.read(self.scales[self.penalized])

    @cached_property
    def members(self) -> list[Array]:
        """The constraints of each kind, as places in a flattened array."""
        kinds = range(self.e.distinct.shape[0])
        return [read_only(places_of(self.e.index == kind)) for kind in kinds]

    @cached_property
    def families(self) -> list[Family] | None:
        """The families that let each free intercept be chosen on its own, or None if none do.

        They exist if no slack is shared, and the e lie on as many independent lines as there are
        free variables. That holds for a single variable, and for the (y, −1) of ν-SVC.
        """
        if len(self.free) == 0:
            return []
        if self.e.index.shape[1] > 1 or self.table.lines is None:
            return None
        kinds = self.e.index[:, 0]
        families = []
        for line in self.table.lines:
            groups = read_only(places_of(line.has_kind[kinds]))
            has_all = len(groups) == len(kinds)
            own_kinds = kinds if has_all else kinds[groups]
            sigma = IndexedNumbers(self.table.sigmas, own_kinds)
            signs = read_only(self.table.signs[own_kinds])
            families.append(Family(groups, sigma, signs, line.price, line.direction))
        return families

    def subset(self, groups: Array) -> Intercepts:
        return replace(self, e=self.e[groups])
