"""The part of a ν-regression's multipliers that does nothing to w.

The two constraints of an example have opposite z, so the lesser of their μ, the *overlap*, cancels.
An equality fixes Σ μ, and whatever w does not need of that sum is overlap. It does not matter which
examples have it. But each one that has it below the cap adds a free variable to SMO's working set,
and makes the matrix of a Newton step singular.
"""

from __future__ import annotations

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.search.dual import Dual
from qpsvm.search.projection import filled_in_order


def with_overlap_gathered(dual: Dual, mu: Array) -> Array:
    """Move the overlap to as few examples as can hold it. Any other problem keeps its μ."""
    problem = dual.problem
    is_nu_tube = dual.layout.groups_each == 2 and problem.intercepts.has_price
    if not (is_nu_tube and problem.is_all_capped):
        return mu
    sides = mu.reshape(-1, 2)
    caps = dual.caps.reshape(-1, 2)
    overlaps = sides.min(axis=1, keepdims=True)
    sides = sides - overlaps
    rooms = caps - sides
    common_rooms = rooms.min(axis=1)
    order = np.argsort(-common_rooms, kind="stable")
    overlaps[order, 0] = filled_in_order(common_rooms[order], overlaps.sum())
    # A side that is filled must be at its cap exactly, however the sum is rounded.
    return np.where(overlaps == rooms, caps, sides + overlaps).reshape(mu.shape)
