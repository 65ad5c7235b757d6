"""Each row's loss, and a subgradient of it with respect to that row's scores.

For two classes the scores f are a column, and so are the labels Y, of −1 and +1. For a joint
multiclass loss both have one column a class, and Y is 1 at the true class and 0 elsewhere.
"""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from qpsvm.arithmetic.numbers import Array
from qpsvm.formulations.catalogue import Loss


def hinge(f: Array, Y: Array) -> tuple[Array, Array]:
    """max(0, 1 − y f). At the kink any slope from −y to 0 would do; this takes 0."""
    h = np.maximum(0, 1 - Y * f)
    return h[:, 0], -Y * (h > 0)


def squared_hinge(f: Array, Y: Array) -> tuple[Array, Array]:
    """max(0, 1 − y f)²"""
    h = np.maximum(0, 1 - Y * f)
    return h[:, 0] ** 2, -2 * Y * h


def logistic(f: Array, Y: Array) -> tuple[Array, Array]:
    """log(1 + e^(−y f))"""
    return np.logaddexp(0, -Y * f)[:, 0], -Y * expit(-Y * f)


def summed_rivals(f: Array, Y: Array) -> tuple[Array, Array]:
    """Σ over k ≠ y of max(0, 1 + fₖ − f_y)"""
    h = _rival_hinges(f, Y)
    return h.sum(axis=1), (h > 0) - Y * (h > 0).sum(axis=1, keepdims=True)


def worst_rival(f: Array, Y: Array) -> tuple[Array, Array]:
    """max(0, 1 + max over k ≠ y of fₖ − f_y). Of rivals that tie, this takes the first."""
    h = _rival_hinges(f, Y)
    worst = np.arange(h.shape[1]) == h.argmax(axis=1, keepdims=True)
    loss = h.max(axis=1)
    return loss, (worst - Y) * (loss > 0)[:, None]


def _rival_hinges(f: Array, Y: Array) -> Array:
    own = (f * Y).sum(axis=1, keepdims=True)
    return np.asarray(np.maximum(0, 1 + f - own) * (1 - Y))


LOSSES = {
    Loss.HINGE: hinge,
    Loss.SQUARED_HINGE: squared_hinge,
    Loss.LOGISTIC: logistic,
    Loss.SUMMED_RIVALS: summed_rivals,
    Loss.WORST_RIVAL: worst_rival,
    Loss.SHARED_SLACK: worst_rival,  # The least slack that covers every rival is the worst hinge.
}
