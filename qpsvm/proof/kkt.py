"""The KKT equations of a guessed active set, solved in a proving arithmetic.

Whether a row is on the margin is an equality, which bounds on the objective leave open. It is
proved by solving these equations, and proving the sign of all that must be positive.

With μ = α/(2a), a group's variable 0 is what is left under its cap, and variable r + 1 is the μ of
its constraint r. Its *key* variable holds the cap, less what it gives to the *basic* ones. The
other variables are 0. A variable's *reduced cost* is its shortfall less that of its group's key,
where variable 0 has the shortfall 0. The equations say that each basic variable's reduced cost is
0, and that the dual's equalities hold. Here a cap is c/(2a), in the units of μ.

A *watched* variable is one whose reduced cost the caller wants. A *pinned* intercept is a free one
that the equations determine.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.base import Proving, Value
from qpsvm.arithmetic.numbers import Array
from qpsvm.problem.indexed_numbers import IndexedNumbers
from qpsvm.problem.problem import Problem
from qpsvm.problem.settings import TERMS_PER_BLOCK
from qpsvm.problem.spaces import FeatureSpace, Tick, blocks
from qpsvm.proof.linear_systems import verified_solve
from qpsvm.proof.settings import KKT_ROWS_PER_BLOCK


class Solution(NamedTuple):
    mu: Value
    """The values of the basic variables."""
    v: Value
    """The values of the pinned intercepts."""
    reduced_costs: Value
    """For each watched variable, by how much its shortfall exceeds that of its group's key."""


class _Rows(NamedTuple):
    """The constraints of some variables, each less the constraint of its group's key."""

    examples: Array
    codes: Array
    e: Value
    h: Value


class _ByVariable:
    """A table over the constraints, with a 0 for each group's variable 0."""

    def __init__(self, arithmetic: Proving, table: IndexedNumbers) -> None:
        zero = arithmetic.zeros(1, *table.distinct.shape[1:])
        self._distinct = arithmetic.stack([zero, arithmetic.read(table.distinct)])
        self._index = np.pad(table.index + 1, [(0, 0), (1, 0)])

    def differences(self, groups: Array, first: Array, second: Array) -> Value:
        """Return, for each group, the entry of its variable `first` less that of `second`."""
        first_entries = self._distinct[self._index[groups, first]]
        second_entries = self._distinct[self._index[groups, second]]
        return first_entries - second_entries


class Equations:
    """One problem in one arithmetic. Use inside `with arithmetic.active():`.

    Each result has one column. With `as_lines` it has two, p and q, and is p + t·q when every cost
    is multiplied by t. That q is a slope, and is not the q of the dual's equalities.
    """

    def __init__(
        self, problem: Problem, arithmetic: Proving, tick: Tick, *, as_lines: bool = False
    ) -> None:
        intercepts = problem.intercepts
        self.problem = problem
        self.arithmetic = arithmetic
        self.space = problem.space(arithmetic, tick)
        self.twice_a = arithmetic.scalar(2 * problem.a)
        self.as_lines = as_lines
        self.caps = (problem.costs.read(arithmetic) / self.twice_a)[:, None]
        self._q = (arithmetic.read(intercepts.q) / self.twice_a)[:, None]
        scales = arithmetic.read(intercepts.scales)
        self._squared_scales = scales * scales
        self._e = _ByVariable(arithmetic, intercepts.e)
        self._h = _ByVariable(arithmetic, problem.h)
        self.keys = np.zeros(len(problem.hard), int)
        """The number of each group's key variable."""
        self._sum_of_z = arithmetic.zeros(*problem.weights_shape)
        """Σ cap·z over the keys; or with a kernel, its score for every example."""
        self._sum_of_e = arithmetic.zeros(len(intercepts), 1)
        """Σ cap·e over the keys."""

    def line(self, p: Value, q: Value) -> Value:
        """Return p + t·q for two columns: as the pair if `as_lines`, and else at t = 1."""
        return self.arithmetic.stack([p.T, q.T]).T if self.as_lines else p + q

    def hold(self, keys: Array) -> None:
        """Take these keys, one for each group. Running sums make it cheap to change a few."""
        layout = self.problem.layout
        changed = np.flatnonzero(keys != self.keys)
        if not keys.any():  # start afresh, since an interval would not cancel to exactly 0
            self._sum_of_z = self._sum_of_z * 0
            self._sum_of_e = self._sum_of_e * 0
        elif len(changed):
            # 1 for a constraint that becomes its group's key, and −1 for one that ceases to be.
            numbers = 1 + np.arange(layout.width)
            signs = (keys[:, None] == numbers).astype(int) - (self.keys[:, None] == numbers)
            examples = layout.examples_with(signs)
            change = self.space.weights(layout.beta(self.caps * signs), examples)
            if not self.problem.is_linear:
                change = self.space.scores(change, examples)
            self._sum_of_z += change
            for block in blocks(len(changed), TERMS_PER_BLOCK):
                groups = changed[block]
                e = self._e.differences(groups, keys[groups], self.keys[groups])
                self._sum_of_e += self.arithmetic.matmul(e.T, self.caps[groups])
        self.keys = keys

    def solve(self, basic: Array, pinned: Array, watched: Array) -> Solution:
        """Solve for the `basic` variables and the `pinned` intercepts. Other free ones are 0.

        `basic` and `watched` hold one pair (group, number) for each variable. With Q the products
        z·z of the basic rows and E their e for the pinned intercepts, the system is

            [ Q   E ] [ μ ]   [ h − the margins that the keys alone give ]
            [ Eᵀ  0 ] [ v ] = [ q/(2a) − Σ cap·e over the keys           ]

        Each z, e and h is the variable's own less that of its key. A squared hinge adds its ridge
        to the diagonal of Q. Raises `ZeroDivisionError` unless the system is proved nonsingular.
        """
        arithmetic = self.arithmetic
        k = len(basic)
        size = k + len(pinned)
        rows = self._rows(np.concatenate([basic, watched]))
        key_margins = self._key_scores(rows.examples) * rows.codes
        if key_margins.shape[1] > 1:
            key_margins = key_margins.sum(axis=1)[:, None]
        shortfalls = self.line(rows.h[:, None], -key_margins)
        imbalance = self.line(-self._q, self._sum_of_e)
        gram = self.space.gram(rows.examples, rows.examples[:k])
        products = gram * (rows.codes @ rows.codes[:k].T)
        if len(self.problem.intercepts.penalized):
            # A penalized intercept is one more weight, whose feature is s·e.
            scaled_e = rows.e * self._squared_scales
            shortfalls = shortfalls - arithmetic.matmul(scaled_e, imbalance)
            products = products + arithmetic.matmul(scaled_e, rows.e[:k].T)
        if size == 0:
            return Solution(shortfalls[:0], shortfalls[:0], shortfalls)

        # Row i of `effects` says how the unknowns move the margin of basic or watched variable i.
        effects = arithmetic.stack([products.T, rows.e[:, pinned].T]).T
        corner = arithmetic.zeros(size - k, size - k)
        equalities = arithmetic.stack([effects[:k, k:], corner]).T
        matrix = arithmetic.stack([effects[:k], equalities])
        identity = np.eye(size, dtype=int)
        if self.problem.loss.ridge:
            ridge = self.problem.ridge(arithmetic)[basic[:, 0]] * self.twice_a
            matrix = matrix + arithmetic.stack([ridge, arithmetic.zeros(size - k)]) * identity
        sides = arithmetic.stack([shortfalls[:k], -imbalance[pinned]])
        # The unknowns themselves are wanted, and then their effect on the watched margins.
        wanted = arithmetic.stack([arithmetic.zeros(size, size) + identity, effects[k:]])
        solved = verified_solve(arithmetic, matrix, sides, wanted)
        return Solution(solved[:k], solved[k:size], shortfalls[k:] - solved[size:])

    def margins(self, basic: Array, pinned: Array, solution: Solution) -> Value:
        """Return every margin at a solution of one column."""
        problem = self.problem
        arithmetic = self.arithmetic
        rows = self._rows(basic)
        examples = np.arange(problem.layout.size)
        beta = solution.mu * rows.codes
        basic_scores = [
            arithmetic.matmul(self.space.gram(examples[block], rows.examples), beta)
            for block in blocks(len(examples), KKT_ROWS_PER_BLOCK)
        ]
        scores = self._key_scores(examples) + arithmetic.stack(basic_scores)
        imbalance = (self._sum_of_e - self._q)[:, 0] + (solution.mu * rows.e).sum(axis=0)
        unit_vectors = np.eye(len(problem.intercepts), dtype=int)[pinned]
        v = imbalance * self._squared_scales + (solution.v * unit_vectors).sum(axis=0)
        return problem.layout.margins(scores) + problem.intercepts.margins(arithmetic, v)

    def _key_scores(self, examples: Array) -> Value:
        """Return the scores that the keys alone give these examples."""
        if isinstance(self.space, FeatureSpace):
            return self.arithmetic.matmul(self.space.X[examples], self._sum_of_z)
        return self._sum_of_z[examples]

    def _rows(self, variables: Array) -> _Rows:
        layout = self.problem.layout
        groups, numbers = variables.T
        keys = self.keys[groups]
        codes = layout.codes_after_slack(groups)
        places = np.arange(len(groups))
        return _Rows(
            examples=groups // layout.groups_each,
            codes=codes[places, numbers] - codes[places, keys],
            e=self._e.differences(groups, numbers, keys),
            h=self._h.differences(groups, numbers, keys),
        )
