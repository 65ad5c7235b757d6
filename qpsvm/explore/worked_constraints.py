"""The constraints of a small problem, each with its symbols and its numbers at the optimum.

The symbols are those of `problem/problem.py`. Constraint r says z_r·w + e_r·v ≥ h_r − ξ, where v
holds the intercepts: b, and ρ or ε. The objective is a‖w‖² + q·v + the costs of the slacks.
Constraints that share one slack ξ are a *group*. An *example* is a row of the data, or an
inequality of `subject_to`, which the problem stores after the rows. A penalized intercept with the
*scale* s adds a(v/s)² to the objective, or a|v|/s under an l1 penalty.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.numbers import Array, each, rational
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.errors import InputError
from qpsvm.explore import settings
from qpsvm.formulations.notation import notation
from qpsvm.proof.structure.structure import Structure
from qpsvm.rendering.document import Term, indexed, summed
from qpsvm.results.optimum import Optimum


class Balance(NamedTuple):
    """The equality Σ coefficient·α = right side, which a free intercept brings to the dual."""

    coefficients: Array
    right_side: object
    remark: str


class Constraints:
    """The constraints at an exact optimum. Rows and features are counted from `first`.

    An equality of `subject_to` is one constraint here, whose multiplier may have either sign.
    Unless its comment says otherwise, an array or a list has one entry for each constraint.
    """

    def __init__(self, structure: Structure, best: Optimum, first: int = 0) -> None:
        assert best.exact is not None
        problem, point = best.evidence.solved()
        self.structure = structure
        self.exact = best.exact
        self.problem = problem
        self.first = first
        self.notation = notation(problem)
        self.has_one_w = problem.penalty.is_strongly_convex
        """False under an l1 penalty, where α does not determine w."""
        w = best.exact.w
        self.has_short_w = w is not None and w.size <= settings.MAX_WORKED_WEIGHTS
        """Whether w is written entry by entry."""

        # These three have one entry for each intercept. A free intercept has the scale 0.
        self.v = point.v.rationals()
        self.q = problem.intercepts.q.rationals()
        self.scales = problem.intercepts.scales.rationals()

        self._locate_constraints()
        self._name_variables()
        self._read_coefficients()
        self._read_optimum()

    def _locate_constraints(self) -> None:
        """Choose the constraints to write: all of the rows', and one for each side constraint."""
        problem = self.problem
        totals = self.structure.totals
        # A side constraint's other groups only fill a place, or are an equality's negated half.
        is_written = (totals.owners < len(problem.rows)) | (totals.signs > 0)
        # Constraint r is number `places[r]` within the group `groups[r]`.
        self.groups, self.places = np.nonzero(np.tile(is_written[:, None], problem.layout.width))
        self.count = len(self.groups)
        _refuse_long(self.count, l1_weights=0 if self.has_one_w else problem.X.shape[1])
        self.examples = self.groups // problem.layout.groups_each
        self.owners = totals.owners[self.groups]
        """The constraint's row in the problem. The entries of `subject_to` are numbered next."""
        self.is_side = self.owners >= len(problem.rows)
        self.is_equality = self.is_side & np.isin(self.groups, totals.opposites)
        self.is_soft = ~problem.hard[self.groups]
        self.is_capped = problem.capped[self.groups]
        """Whether the slack's cost is linear, which puts a cap on α."""
        self.slack_holders = np.flatnonzero(self.is_soft & (self.places == 0)).tolist()
        """For each slack, the first constraint that has it."""

    def _name_variables(self) -> None:
        names = [self._names(r) for r in range(self.count)]
        self.alpha_names, self.slack_names, self.vector_names, self.subjects = zip(
            *names, strict=True
        )
        self.v_names = []
        """One name for each intercept."""
        for intercept in self.notation.intercepts:
            shape = np.shape(self.v[intercept.places])
            self.v_names += [indexed(intercept.name, *index) for index in np.ndindex(shape)]

    def _names(self, r: int) -> tuple[str, str, str, str]:
        """Return a constraint's symbols for its multiplier, slack and vector, and its subject.

        The subject is words such as "row 3" or "constraint 0".
        """
        problem = self.problem
        if self.is_side[r]:
            assert problem.side_constraints is not None
            entry = self.owners[r] - len(problem.rows)
            subject = f"constraint {problem.side_constraints.places[entry]}"
            return indexed("λ", entry), "", indexed("a", entry), subject
        row = problem.rows[self.examples[r]] + self.first
        if self.notation.rivals is None:
            mark = self.notation.marks[self.place_in_example(r)]
            alpha = indexed("α" + mark, row)
            slack = indexed("ξ" + mark, row)
        else:
            rival = self.notation.rivals[self.examples[r], self.place_in_example(r)]
            alpha = indexed("α", row, rival)
            slack = indexed("ξ", row) if problem.layout.shared_slack else indexed("ξ", row, rival)
        return alpha, slack, indexed(problem.kernel.symbol, row), f"row {row}"

    def _read_coefficients(self) -> None:
        problem = self.problem
        every = np.arange(self.count)
        self.h = problem.h.read(RATIONALS)[self.groups, self.places]
        self.costs = problem.costs.read(RATIONALS)[self.groups]
        self.ridge = problem.ridge(RATIONALS)[self.groups]
        """A squared slack subtracts ridge·α²/2 from the dual objective."""
        # A group's code number 0 stands for its slack, so its constraints' codes start at 1.
        self.codes = problem.layout.codes_after_slack(self.groups)[every, self.places + 1]
        """(constraints, weight vectors). z is φ(x) times this code. For two classes it is y."""
        self.e = problem.intercepts.e[self.groups, self.places].read(RATIONALS)
        """(constraints, intercepts)."""
        self.v_per_alpha = self.e * self.scales**2 / (2 * problem.a)
        """(constraints, intercepts). Stationarity gives a penalized v = Σ α_r v_per_alpha[r]."""
        self.gram = problem.subset(self.examples).space(RATIONALS).gram(every, every)
        """(constraints, constraints). The kernel's value for the rows of two constraints."""
        through_w = self.gram * (self.codes @ self.codes.T) / (2 * problem.a)
        self.Q = through_w + self.v_per_alpha @ self.e.T
        """(constraints, constraints). The left sides are Qα, plus e·v for the free intercepts."""
        if not self.has_one_w:  # the dual of an l1 penalty has no quadratic term
            self.Q = self.Q * 0

    def _read_optimum(self) -> None:
        problem = self.problem
        structure = self.structure
        of_rows = self.exact.alpha[problem.rows]
        if self.notation.rivals is not None:
            of_rows = problem.layout.by_constraint(of_rows)
        multipliers = [np.ravel(part) for part in (of_rows, *self.exact.multipliers)]
        self.alpha = each(rational, np.concatenate(multipliers))
        shortfalls = problem.h.read(RATIONALS) - structure.margins
        self.xi = np.maximum(shortfalls.max(axis=1), RATIONALS.zeros(1))[self.groups]
        # In `tight`, column 0 is 1 if ξ = 0, and each later column is 1 if a constraint is active.
        self.is_active = structure.tight[self.groups, self.places + 1] == 1
        self.has_slack = structure.tight[self.groups, 0] == 0

    def place_in_example(self, r: int) -> int:
        """Return which of its row's constraints r is, counted from 0.

        In a joint multiclass form, a row has one for each other class, or *rival*. In a regression,
        it has one for each edge of the tube.
        """
        return int(self.groups[r] % self.problem.layout.groups_each + self.places[r])

    def weight_name(self, *index: int) -> str:
        """Name an entry of w. A class keeps its number, and a feature is counted like a row."""
        *of_class, feature = index
        return indexed("w", *of_class, feature + self.first)

    def left_side(self, r: int) -> list[Term]:
        """Return the terms of z·w + e·v."""
        terms: list[Term] = []
        for k, of_class in enumerate(np.ndindex(self.problem.layout.output_shape)):
            if self.has_short_w:
                x = self.problem.X[self.examples[[r]]].rationals()[0]
                z = x * self.codes[r, k]
                terms += [(z[j], self.weight_name(*of_class, j)) for j in range(len(z))]
            else:
                product = f"{indexed('w', *of_class)}·{self.vector_names[r]}"
                terms.append((self.codes[r, k], product))
        return [*terms, *zip(self.e[r], self.v_names, strict=True)]

    def free_intercept_terms(self, r: int) -> list[Term]:
        """Return the terms of e·v for the intercepts that are not penalized."""
        return [(self.e[r, j], self.v_names[j]) for j in self.problem.intercepts.free]

    def sum_of_alphas(self, coefficients: Array, *more: Term) -> str:
        """Write Σ coefficient·α, for one coefficient a constraint, and then any further terms."""
        return summed([*zip(coefficients, self.alpha_names, strict=True), *more])

    def group_sum(self, r: int) -> str:
        """Write the sum of the multipliers that share the slack of constraint r."""
        return self.sum_of_alphas(self.groups == self.groups[r])

    def z_columns(self) -> Array:
        """Return the z as (features, constraints), for a linear problem with one weight vector."""
        return np.asarray(self.problem.X[self.examples].rationals() * self.codes).T

    def balances(self) -> Iterator[Balance]:
        """Yield Σ α e = q for each free intercept, signed so that q is not negative."""
        for intercept in self.notation.intercepts:
            for j in np.intersect1d(np.r_[intercept.places], self.problem.intercepts.free):
                sign = -1 if self.q[j] < 0 else 1
                yield Balance(self.e[:, j] * sign, abs(self.q[j]), f"from {intercept.origin}")


def _refuse_long(multipliers: int, l1_weights: int) -> None:
    """Raise InputError if the working would be too long to read."""
    if multipliers > settings.MAX_WORKED_MULTIPLIERS:
        raise InputError(
            f"The working is written out for up to {settings.MAX_WORKED_MULTIPLIERS} multipliers, "
            f"and this problem has {multipliers:,}. Use fewer rows."
        )
    if l1_weights > settings.MAX_WORKED_WEIGHTS:
        raise InputError(
            "Under an l1 penalty the working is written out for up to "
            f"{settings.MAX_WORKED_WEIGHTS} features, and this problem has {l1_weights:,}. "
            "Use fewer columns."
        )
