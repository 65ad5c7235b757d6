"""An answer to one problem, in the shapes that the problem itself uses.

α holds the dual's multipliers, and β the coefficients in w = Σ βᵢxᵢ. With two classes
βᵢ = αᵢyᵢ/(2a), where a is the weight of ‖w‖² in the objective. `outputs` is the number of weight
vectors, which is 1 unless each class has its own.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Numbers, nearest_float
from qpsvm.checking.kernel_sums import KernelSums
from qpsvm.formulations.posing import Posed


class MalformedError(Exception):
    """A candidate is no answer to this problem. `check` turns this into a failing verdict."""


@dataclass(frozen=True, eq=False)
class Answer:
    """What a candidate gave. Its classifier is `w`, or else `beta`, or else that of `alpha`."""

    w: Numbers | None = None
    """(d, outputs)"""
    beta: Numbers | None = None
    """(examples, outputs)"""
    alpha: Numbers | None = None
    """In the shape of the problem's layout."""
    bias: Numbers | None = None
    """(outputs,)"""
    variable: Numbers | None = None
    """ρ or ε, (1,), where the formulation chooses it."""
    side_multipliers: Numbers | None = None
    """The multiplier of each inequality of the side constraints. They are in `alpha` too."""
    is_alpha_implied: bool = False
    """Whether `alpha` was worked out from `beta`. A primal method owes no optimal α."""
    factor: float | None = None
    """What the candidate's numbers were multiplied by, if they were in a library's scale."""
    dropped: float = 0.0
    """A bound on the length of the terms of w that were dropped, as noise on rows of no weight."""
    kernel_sums: KernelSums = field(default_factory=KernelSums)
    """A cache of scores. It is shared with every answer that `replace` makes from this one."""
    intercept_changes: dict[bytes, Numbers] = field(default_factory=dict)
    """A cache of what `intercepts.best_change` has solved for. It is shared in the same way."""

    def scaled(self, factor: float) -> Answer:
        """Return the answer in floats, with its coefficients and intercepts multiplied."""
        return self.times(**dict.fromkeys(("w", "beta", "alpha", "bias", "variable"), factor))

    def times(self, **factors: float) -> Answer:
        """Return the answer in floats, with some of its fields multiplied."""
        products = {}
        for name, factor in factors.items():
            value = getattr(self, name)
            if value is not None:
                products[name] = Numbers(value.floats * factor)
        return self.having(products)

    def having(self, arrays: Mapping[str, Any]) -> Answer:
        """Return the answer with these fields replaced."""
        return replace(self, **arrays)

    def multipliers(self, problem: Posed) -> Numbers | None:
        """Return α, or what β implies for it. That need not be feasible, even at an optimum.

        With two classes αᵢ = 2a·yᵢβᵢ. In a regression, 2a·βᵢ is the multiplier above the tube less
        the one below it. In a joint form, row i has αᵢₖ = −2a·βᵢₖ for each class k but its own.
        """
        if self.alpha is not None or self.beta is None:
            return self.alpha
        layout = problem.layout
        scaled = self.beta.floats * nearest_float(2 * problem.a)
        if problem.form.task == "targets":
            return in_two_columns(Numbers(scaled)).reshape(*layout.shape)
        if layout.outputs == 1:
            return Numbers(scaled * problem.signs)
        return Numbers(layout.by_constraint(-scaled))


def in_two_columns(differences: Numbers) -> Numbers:
    """Return a regression's α (n, 2), from the multipliers above the tube less those below (n,).

    A difference δ becomes the row (max(δ, 0), max(−δ, 0)).
    """
    both = Numbers.joined([differences.reshape(-1, 1)] * 2, axis=1)
    signs = np.array([1, -1])
    return both.signed(signs * (both.floats * signs > 0))


def with_side(problem: Posed, alpha: Numbers, side: Numbers | None) -> Numbers:
    """Return the α of the whole problem, from that of the data and that of the side constraints."""
    layout = problem.layout
    if side is None:
        side = Numbers(np.zeros(layout.size - len(problem.rows)))
    side = side.reshape(-1, 1)
    # Every row of the layout has `groups_each` multipliers. A side constraint uses the first.
    padding = Numbers(np.zeros((side.shape[0], layout.groups_each - 1)))
    padded = Numbers.joined([side, padding], axis=1).reshape(-1, 1)
    return Numbers.joined([alpha, padded])
