"""The order of a problem's rows in each run. The optimum does not depend on it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.teaching.homework.exercise import Exercise


def order_of(exercise: Exercise, run: int) -> Array:
    """Return the permutation (n,) of the rows for this run. Run 0 has the rows as they are.

    A new order gives new random choices even to code that fixes its own seed.
    """
    n = len(exercise.X)
    if run == 0:
        return np.arange(n)
    return np.random.default_rng(run).permutation(n)


def unshuffled(answer: Mapping[str, Any], order: Array) -> dict[str, Any]:
    """Return an answer for the rows in `order` (n,) as an answer for the problem's own order.

    A malformed part stays as it is, so that the check can say what is wrong with it.
    """
    n = len(order)
    restored = dict(answer)
    support_lists_every_row = False
    support = answer.get("support")
    if support is not None:
        if support.dtype == bool and support.size == n:
            support = np.flatnonzero(support)
        if np.isin(support, np.arange(n)).all():
            restored["support"] = order[support.astype(int).ravel()]
            support_lists_every_row = support.size == n
    if support_lists_every_row:  # α and β then follow the support, which is restored already
        return restored
    for name in answer.keys() & {"alpha", "beta"}:
        shape = answer[name].shape
        if n in shape:
            restored[name] = answer[name].take(np.argsort(order), axis=shape.index(n))
    return restored
