"""The nearest point of the dual's box, or of its simplices, in floats."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from qpsvm.arithmetic.base import Value
from qpsvm.arithmetic.numbers import Array, repeated

FULL = 1 - 1e-12
"""A projected group with this share of its cap has reached the cap, but for rounding."""


def row_sums(values: Array) -> Array:
    """Sum each short row. NumPy's own reduction is slow along a short last axis."""
    return values[:, 0] if values.shape[1] == 1 else np.asarray(values @ np.ones(values.shape[1]))


def row_maxima(values: Array) -> Array:
    """Return the greatest entry of each short row."""
    if values.shape[1] == 1:
        return values[:, 0]
    return np.asarray(np.ascontiguousarray(values.T).max(axis=0))


def filled_in_order(rooms: Array, amount: Value) -> Array:
    """Share out an amount in any arithmetic, so that each room is full before the next gets any."""
    room_before = np.cumsum(rooms) - rooms
    still_needed = np.maximum(amount - room_before, amount * 0)
    return np.asarray(np.minimum(rooms, still_needed))


def project(values: Array, caps: Array) -> Array:
    """Project each row of `values` onto μ >= 0 with Σ μ <= its cap, which may be infinite."""
    projected = np.maximum(values, 0)
    if values.shape[1] == 1:
        return np.asarray(np.minimum(projected, caps[:, None], out=projected))
    full = np.flatnonzero(row_sums(projected) > caps)
    # Subtract the one level that leaves the cap. Measuring from the largest keeps the cap's digits.
    relative = values[full]
    relative -= row_maxima(relative)[:, None]
    descending = np.sort(relative, axis=1)[:, ::-1]
    totals = np.cumsum(descending, axis=1) - caps[full, None]
    level = row_maxima(totals / np.arange(1, values.shape[1] + 1))
    projected[full] = np.maximum(relative - level[:, None], 0)
    return np.asarray(projected)


@dataclass(frozen=True, eq=False)
class Face:
    """The directions in which a projected μ can move both ways."""

    moving: Array
    """Marks the constraints whose μ can, (groups, constraints in a group)."""
    shares: Array
    """One over the number of a full group's variables that move, and 0 for a group with room."""

    @classmethod
    def of(cls, mu: Array, caps: Array) -> Face:
        is_full = row_sums(mu) >= caps * FULL
        is_positive = mu > 0
        if mu.shape[1] == 1:
            return cls(is_positive & ~is_full[:, None], repeated(0.0, caps.shape))
        counts = row_sums(is_positive)
        # A full group needs two positive μ to move, and any other needs one.
        can_move = counts >= np.where(is_full, 2, 1)
        return cls(is_positive & can_move[:, None], is_full / np.maximum(counts, 1))

    def __getitem__(self, groups: Array) -> Face:
        return Face(self.moving.take(groups, axis=0), self.shares[groups])

    @property
    def dimension(self) -> int:
        """A full group's variables that move have a fixed sum, which takes one direction away."""
        is_tied = (self.shares > 0) & (row_sums(self.moving) > 0)
        return int(self.moving.sum() - is_tied.sum())

    def along(self, change: Array) -> Array:
        """Project a change of μ. The variables of a full group move only against each other."""
        if change.shape[1] > 1:
            change = change - (row_sums(change * self.moving) * self.shares)[:, None]
        return np.asarray(change * self.moving)

    def edges(self) -> tuple[Array, Array, Array, Array]:
        """Write `along` as Σ share·uuᵀ, where each u is 1 at a first place and −1 at a second.

        Returns the group, the two places and the share of each u. In a group with room the second
        place is −1, which stands for what is left under the cap.
        """
        if self.moving.shape[1] == 1:
            groups = np.flatnonzero(self.moving)
            shape = groups.shape
            return groups, repeated(0, shape), repeated(-1, shape), repeated(1.0, shape)
        groups, first = np.nonzero(self.moving)
        is_full = self.shares[groups] > 0
        is_later = np.arange(self.moving.shape[1]) > first[:, None]
        paired, second = np.nonzero(self.moving[groups] & is_later & is_full[:, None])
        alone = np.flatnonzero(~is_full)
        both = np.concatenate([paired, alone])
        shares = np.concatenate([self.shares[groups[paired]], np.ones(len(alone))])
        return groups[both], first[both], np.append(second, np.full(len(alone), -1)), shares
