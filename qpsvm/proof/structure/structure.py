"""Which constraints hold an optimum in place, and what its multipliers can be.

A group's slack counts as one more constraint, variable 0, whose shortfall is always 0. A variable
is *tight* if its shortfall is the greatest of its group. Every optimal α puts a group's whole cap
on its tight variables. Which are tight is taken at one primal optimum: the middle of an interval of
b, ρ or ε, and under an l1 penalty the w at hand. The ranges of α do not depend on that choice.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.numbers import Array
from qpsvm.problem.problem import Problem
from qpsvm.proof.structure.totals import Totals

UNDECIDED = "undecided"


@dataclass(frozen=True, eq=False)
class Structure:
    """Only what is proved: an array holds NaN where nothing is."""

    problem: Problem
    totals: Totals
    margins: Array
    """(groups, width). Rationals if the proof was exact, and so are `least` and `greatest`."""
    tight: Array
    """(groups, 1 + width): 1 if a variable is tight, else 0. Column 0 is the slack."""
    correct: Array
    """For each example, 1 if all its margins, without any ρ or ε, are above 0, else 0."""
    least: Array
    greatest: Array
    """The range, over all optima, of each of the `totals`. An end may be a float's infinity."""
    peaks: Array
    """For a row on both edges of a tube, the most that its α or α* is in any optimum. Else 0."""
    is_unique: bool | None
    """Whether there is only one optimal α, or None if that is not proved either way."""
    proof: str
    """How all this was proved, in words for the report."""
    squared_norm: fmpq | None = None
    """‖w‖², if it is known exactly."""

    def by_example(self, values: Array) -> Array:
        """Return values over the groups with one row for each example."""
        return values.reshape(len(self.correct), -1)

    def positions(self, clear: str, on: str, short: str) -> Array:
        """Return for each example whether it clears its constraints, is on one, or has slack.

        The arguments are the words for these three cases. What is not proved is `UNDECIDED`.
        """
        no_slack = self.by_example(self.tight[:, 0])
        active = self.by_example(self.tight[:, 1:])
        conditions = {
            short: (no_slack == 0).any(axis=1),
            on: (no_slack == 1).all(axis=1) & (active == 1).any(axis=1),
            clear: (active == 0).all(axis=1),
        }
        return np.select([*conditions.values()], [*conditions], UNDECIDED).astype(object)

    def sizes(self) -> tuple[Array, Array]:
        """Return the range of each total's absolute value."""
        ends = np.array([*map(_size, self.least, self.greatest)], dtype=self.least.dtype)
        return ends[:, 0], ends[:, 1]

    def support(self) -> Array:
        """Say for each total whether its multipliers are not 0 in all optima, in some or in none.

        An α and an α* that cancel can always fall to 0 together, so they count only sometimes.
        """
        least, greatest = map(_signs, self.sizes())
        greatest = np.where(greatest == 0, _signs(self.peaks), greatest)
        conditions = {
            "always": least == 1,
            "never": greatest == 0,
            "sometimes": (least == 0) & (greatest == 1),
        }
        return np.select([*conditions.values()], [*conditions], UNDECIDED).astype(object)


def _size(least: Any, greatest: Any) -> tuple[Any, Any]:
    """Return the range of |x|, from that of x. A single NaN is taken to be the end nearer to 0."""
    if not least < 0:
        return least, greatest
    if greatest > 0:
        has_no_end = any(isinstance(end, float) and np.isinf(end) for end in (least, greatest))
        return 0, np.inf if has_no_end else max(-least, greatest)
    return abs(greatest), -least


def _signs(values: Array) -> Array:
    """Return 1 for each positive size, 0 for a zero, and NaN for a NaN."""
    return np.array([np.sign(x) if isinstance(x, float) else x > 0 for x in values], float)
