"""The one problem that the search solves and the proof bounds.

    minimise  a‖w‖² + q·v + Σ_g c_g · ℓ(max over r in g of h_r − z_r·w − e_r·v)
    maximise  h·α − ‖Σ α_r z_r‖²/(4a) − Σ_g c_g · ℓ*(Σ α_r / c_g),  α >= 0,  Σ α_r e_r = q

The first line is the primal, in the weights w and a few intercepts v. The second is the dual, with
a multiplier α_r for each constraint r. Constraint r asks that its *margin* z_r·w + e_r·v be at
least h_r, and h_r less that margin is its *shortfall*. The constraints of a group share one slack.
The dual is written for free v, and `intercepts` says how a penalized v differs.

`layout` has the z and the groups g, `intercepts` has e and q, and `losses` has ℓ and its conjugate
ℓ*. A group whose cost c is infinite is a hard constraint. `penalties` has what may replace ‖w‖².
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from flint import fmpq
from scipy import sparse

from qpsvm.arithmetic.base import Arithmetic, Value
from qpsvm.arithmetic.numbers import Array, Matrix, Numbers, cached_array, each, rational
from qpsvm.arithmetic.outward import length_above, squared_length_above
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.arithmetic.threads import cached_property
from qpsvm.errors import InputError
from qpsvm.problem.gram import is_semidefinite
from qpsvm.problem.indexed_numbers import IndexedNumbers
from qpsvm.problem.intercepts import Family, Intercepts, KinkWeights
from qpsvm.problem.kernels import Formula, Kernel, Linear
from qpsvm.problem.layout import Layout, Signs
from qpsvm.problem.losses import HINGE, LossFunction
from qpsvm.problem.penalties import L2, Penalty
from qpsvm.problem.settings import MAX_DENSE_COEFFICIENTS
from qpsvm.problem.spaces import FeatureSpace, KernelSpace, Space, Tick, no_tick


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """The numbers of the problem above. It is frozen, and its arrays are read-only."""

    X: Numbers
    """The examples, (n, d)."""
    layout: Layout
    h: IndexedNumbers
    """The right side of each constraint, (groups, constraints in a group)."""
    intercepts: Intercepts
    costs: IndexedNumbers
    """c for each group. A hard group adds nothing to the objective, so its ∞ is stored as 0."""
    a: fmpq
    """The factor on the penalty, such as ½."""
    loss: LossFunction = HINGE
    penalty: Penalty = L2
    kernel: Kernel = Linear()  # noqa: RUF009
    gram: Numbers | None = None
    """The examples' Gram matrix, if the kernel is the user's own."""
    delta: float = 0.0
    """Each entry of `gram` is uncertain by this much."""

    @staticmethod
    def of(Z: Any, h: Any, c: Any, e: Any, q: Any, a: object = "1/2", **parts: Any) -> Problem:
        """Return the problem with a row of Z, h, c and e for each group, and with free v.

        Here is ½w² + max(0, 1 − w), subject to w <= 1/4:

        >>> from qpsvm.solving.precision import proved
        >>> bounded = Problem.of([[1], [-1]], [1, "-1/4"], [1, math.inf], [[], []], [])
        >>> round(proved(bounded).objective, 9)
        0.78125
        """
        if not all(cost == math.inf or rational(cost) > 0 for cost in c):
            raise InputError("Every cost must be positive or infinite.")
        groups = np.arange(len(h))[:, None]
        costs = each(lambda x: 0 if x == math.inf else x, c)
        return Problem(
            X=Numbers.of(Z),
            layout=Signs(np.ones_like(groups)),
            h=IndexedNumbers(Numbers.of(h), groups),
            intercepts=Intercepts(
                IndexedNumbers(Numbers.of(e), groups), Numbers.of(q), Numbers(np.zeros(len(q)))
            ),
            costs=IndexedNumbers.of(Numbers.of(costs)),
            a=rational(a),
            **parts,
        )

    @property
    def is_linear(self) -> bool:
        return isinstance(self.kernel, Linear)

    @property
    def irrational(self) -> str | None:
        """The name of what brings in an exponential. Without one the optimum is rational."""
        return "Logistic regression" if self.loss.is_logistic else self.kernel.irrational

    @property
    def weights_shape(self) -> tuple[int, int]:
        """The shape of w for the linear kernel, and else that of β in w = Σ βᵢ φ(xᵢ)."""
        rows = self.X.shape[1] if self.is_linear else self.layout.size
        return rows, self.layout.outputs

    @property
    def floor(self) -> float:
        """A lower bound on the objective that needs no proof: only q·v can be negative."""
        return -math.inf if self.intercepts.has_price else 0.0

    @cached_array
    def hard(self) -> Array:
        """Marks the groups that may have no slack."""
        return ~self.costs.nonzero()

    @cached_property
    def has_hard(self) -> bool:
        return bool(np.count_nonzero(self.hard))

    @property
    def is_all_capped(self) -> bool:
        """Whether every group is `capped`, as under the hinge with no hard constraint."""
        return self.loss.is_capped and not self.has_hard

    @property
    def is_liftable(self) -> bool:
        """Whether it is a hard margin: any point with positive margins has a feasible multiple."""
        return bool(self.hard.all() and (self.h.floats > 0).all())

    @cached_array
    def capped(self) -> Array:
        """Marks the groups whose multipliers add up to at most their cost."""
        return ~self.hard & self.loss.is_capped

    @property
    def determined(self) -> Array:
        """Marks the groups whose α follows from their slack, as it does under a smooth loss."""
        return ~self.hard & self.loss.is_smooth

    @cached_array
    def caps(self) -> Array:
        """Each group's cap in floats, which may be infinite."""
        costs = self.costs.floats
        return costs if self.is_all_capped else np.where(self.capped, costs, np.inf)

    @cached_property
    def kink_weights(self) -> dict[Family, KinkWeights]:
        """For each family of constraints, the weight c·|σ| of each constraint's kink.

        A family sees the free v only through one number t, such as the bias, as e·v = σt. With w
        fixed, each of its hinges bends at one t, its *kink*, where the objective's slope in t grows
        by c·|σ|. So the best t is a quantile of the kinks under these weights.
        """
        families = self.intercepts.families or ()
        return {family: KinkWeights.of(family, self.costs) for family in families}

    def inverse_costs(self, arithmetic: Arithmetic) -> Value:
        """Return 1/c for each group, which is 0 for a hard one."""
        hard = self.hard.astype(int)
        return (arithmetic.zeros(1) + (1 - hard)) / (self.costs.read(arithmetic) + hard)

    def ridge(self, arithmetic: Arithmetic) -> Value:
        """Return what the loss adds to the diagonal of the dual's Hessian, for each group."""
        if not self.loss.ridge:
            return arithmetic.zeros(len(self.hard))
        return self.inverse_costs(arithmetic) * arithmetic.scalar(self.loss.ridge)

    @cached_array
    def squared_lengths(self) -> Array:
        """Upper bounds on each K(xᵢ, xᵢ), (n,)."""
        if isinstance(self.kernel, Formula):
            return self.kernel.squared_lengths(self.X.floats)
        assert self.gram is not None
        return squared_length_above(abs(self.gram.floats.diagonal()) + self.delta)

    @cached_array
    def reach(self) -> Array:
        """Upper bounds on how far each margin moves as w, with any penalized v, moves by 1.

        By Cauchy–Schwarz that is the length of (z, s·e), where s holds the intercepts' `scales`.
        The shape is that of `h`.
        """
        squared_code = min(self.layout.outputs, 2)  # a code has at most two entries, each ±1
        squared_z = (self.squared_lengths * squared_code).repeat(self.layout.groups_each)
        squared_e = self.intercepts.table.squared_lengths[self.intercepts.e.index]
        return length_above(squared_z[:, None] + squared_e)

    def space(self, arithmetic: Arithmetic, tick: Tick = no_tick) -> Space:
        """Return the examples' inner products, as `arithmetic` computes them."""
        size = self.layout.size
        if self.is_linear:
            return FeatureSpace(arithmetic, arithmetic.read(self.X), tick, self.X.is_sparse)
        if isinstance(self.kernel, Formula):
            entries = self.kernel.entries(arithmetic, arithmetic.read(self.X))
            return KernelSpace(arithmetic, entries, size, tick, is_symmetric=True)
        assert self.gram is not None
        gram = arithmetic.read(self.gram)
        places = np.arange(size)

        def looked_up(rows: Array | slice, columns: Array | slice) -> Value:
            return arithmetic.widen(gram[np.ix_(places[rows], places[columns])], self.delta)

        # `gram` may be slightly asymmetric. But the bounds are for symmetric matrices within δ of
        # it, so an entry that is widened by δ holds its mirror image too.
        return KernelSpace(arithmetic, looked_up, size, tick, is_symmetric=True)

    def subset(self, examples: Array) -> Self:
        """Return the problem on some of its examples, each at the cost that it has here."""
        groups = self.layout.groups_of(examples)
        return replace(
            self,
            X=self.X[examples],
            layout=self.layout.subset(examples),
            h=self.h[groups],
            intercepts=self.intercepts.subset(groups),
            costs=self.costs[groups],
            gram=None if self.gram is None else self.gram[np.ix_(examples, examples)],
        )

    def with_hard_rows(self, Z: Matrix, e: Array, h: Array) -> Self:
        """Return the problem with the hard constraints Zw + ev >= h, each as one more example.

        The problem must be linear, with one weight vector. `Z` is sparse and (m, d), `e` is (m, k)
        and `h` is (m,). If examples have several constraints, a new one's others say 0 >= −1.
        """
        assert isinstance(self.layout, Signs)
        groups_each = self.layout.groups_each
        signs = np.zeros((len(h), groups_each), dtype=int)
        signs[:, 0] = 1
        # Adding 0.0 turns −0.0 into 0.0.
        e_rows = np.repeat(e, groups_each, axis=0) * signs.reshape(-1, 1) + 0.0
        distinct, index = np.unique(e_rows, axis=0, return_inverse=True)
        new_e = IndexedNumbers(Numbers(distinct), index.reshape(-1, 1))
        new_h = np.where(signs, h[:, None], -1.0).reshape(-1, 1)

        is_large = math.prod(Z.shape) > MAX_DENSE_COEFFICIENTS and self.X.exact is None
        if self.X.is_sparse or is_large:
            X = Numbers(sparse.vstack([sparse.csr_array(self.X.floats), Z], "csr"))
        else:
            X = Numbers.joined([self.X, Numbers(Z.toarray())])
        return replace(
            self,
            X=X,
            layout=Signs(np.vstack([self.layout.signs, signs])),
            h=self.h.followed_by(IndexedNumbers.of(Numbers(new_h))),
            intercepts=replace(self.intercepts, e=self.intercepts.e.followed_by(new_e)),
            costs=self.costs.followed_by(IndexedNumbers.full((signs.size,), 0)),
        )

    def merged(self) -> tuple[Self, Array]:
        """Return the problem with each set of repeated examples as one, and each example's place.

        An example's place is the number of the merged example that stands for it. The repeats'
        costs add up, so the result has the same optimal w and v. Repeats have exactly equal
        margins, which intervals cannot prove, and merging removes the need to.
        """
        n = self.layout.size
        tables = [self.layout.patterns, self.h.index, self.intercepts.e.index, self.hard]
        constraints = np.hstack([table.reshape(n, -1) for table in tables]).tolist()
        rows = (self.gram or self.X).row_identities()
        places = _numbered(zip(map(tuple, constraints), rows, strict=True))
        _, first_of_each = np.unique(places, return_index=True)
        if len(first_of_each) == n:
            return self, places
        merged = self.subset(first_of_each)
        costs = RATIONALS.zeros(len(merged.hard))
        np.add.at(costs, merged.layout.groups_of(places), self.costs.read(RATIONALS))
        return replace(merged, costs=IndexedNumbers.of(Numbers.of(costs))), places

    def in_rationals(self, most_gram_rows: int = 300) -> Self | None:
        """Return the problem in a form that rationals can solve, or None if there is none.

        Without a δ, that is the problem itself, unless it is `irrational`.

        A Gram matrix with a δ must have at most `most_gram_rows` rows and be exactly semidefinite.
        It then needs no δ, and the result has δ = 0. In this case the loss is not looked at, so
        the result may still be `irrational`.

        To prove a Gram matrix exactly semidefinite takes some seconds at the default size.
        """
        if self.gram is None or not self.delta:
            return None if self.irrational else self
        is_exact = self.layout.size <= most_gram_rows and is_semidefinite(self.gram)
        return replace(self, delta=0.0) if is_exact else None

    def with_orthogonal_rows(self) -> Self:
        """Return the linear problem in which each distinct row is a unit vector of its own.

        The φ(x) of distinct rows are independent under the RBF kernel. So Σ α z = 0 holds there
        just if it does here, where rationals can decide it.
        """
        columns = _numbered(self.X.row_identities())
        units = sparse.eye_array(columns.max(initial=-1) + 1, format="csr")[columns]
        return replace(self, X=Numbers(units), kernel=Linear(), gram=None, delta=0.0)


def _numbered(items: Iterable[object]) -> Array:
    """Number the distinct items in the order of their first appearance, and return each one's."""
    number_of: dict[object, int] = {}
    return np.array([number_of.setdefault(item, len(number_of)) for item in items], dtype=int)
