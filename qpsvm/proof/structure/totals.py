"""The sums of multipliers whose ranges are sought."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from qpsvm.arithmetic.numbers import Array


@dataclass(frozen=True, eq=False)
class Totals:
    """The multipliers that a user sees, each a signed sum of the α of some groups.

    A group is a set of constraints that share a slack. Total j is Σ signs[g]·α[g], over the groups
    g with owners[g] = j. For example, a regression's row has a group for each edge of the tube, and
    its total is α − α*. An equality is two opposite inequalities, and its total is the difference
    of their multipliers.
    """

    owners: Array
    """For each group, the index of the total to which it belongs."""
    signs: Array
    """For each group, 1 if it is added to its total and −1 if it is subtracted.

    It is 0 for padding: a side constraint is stored with as many groups as a row, and uses one.
    """
    opposites: Array
    """Pairs of groups, (2, pairs), whose constraints together are an equality."""

    def of(self, values: Array) -> Array:
        """Return the totals of a value for each group."""
        totals = np.full(self.owners.max() + 1, 0, dtype=values.dtype)
        counted = self.signs != 0
        np.add.at(totals, self.owners[counted], (values * self.signs)[counted])
        return totals

    def opposed(self, marked: Array) -> Array:
        """Mark the totals in which a `marked` group is added and another is subtracted.

        A row's α and α* can then both be above 0, and cancel.
        """
        added, subtracted = (self.owners[marked & (self.signs == sign)] for sign in (1, -1))
        return np.isin(np.arange(self.owners.max() + 1), np.intersect1d(added, subtracted))

    def spans(self, least: Array, greatest: Array) -> tuple[Array, Array]:
        """Return the least and the greatest value of each total, from those of each group."""
        is_added = self.signs > 0
        low = np.where(is_added, least, greatest)
        high = np.where(is_added, greatest, least)
        return self.of(low), self.of(high)
