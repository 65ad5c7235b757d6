"""What follows from the intercepts' coefficients alone, whatever the examples are.

Constraints with the same row e are of one *kind*. A classifier with a bias has two kinds, e = (−1)
and e = (+1). The parts of "ovo" and the problems of a grid all have the same kinds, so they share
one table.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.numbers import Array, Numbers, cached_array, places_of, read_only
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.arithmetic.threads import cached_property
from qpsvm.problem.settings import MAX_SHARED_COEFFICIENTS


class Line(NamedTuple):
    """The kinds whose e, in the free variables, are multiples of one vector.

    They see the free v only through one number t, as e·v = σt.
    """

    kinds: tuple[int, ...]
    has_kind: Array
    """Marks those kinds among all."""
    price: fmpq
    """The coefficient of t in q·v."""
    direction: Numbers
    """The change of v, (k,), that raises t by 1 and leaves the other lines' t as they are."""


class InterceptTable:
    """Facts about the distinct rows `e`, (kinds, k), and the `q` and `scales` of `Intercepts`."""

    def __init__(self, e: Numbers, q: Numbers, scales: Numbers) -> None:
        self._e = e
        self._q = q
        self._scales = scales
        self.free = read_only(places_of(~scales.nonzero()))
        """The places of the free variables."""
        self.penalized = read_only(places_of(scales.nonzero()))
        """The places of the others."""
        self.has_price = bool(q.nonzero().any())
        """Whether the objective has a term q·v."""

    @staticmethod
    def of(e: Numbers, q: Numbers, scales: Numbers) -> InterceptTable:
        """Return the table. A small one is shared, if `q` and `scales` are the same objects."""
        if e.exact is None and e.floats.size <= MAX_SHARED_COEFFICIENTS:
            return _shared_table(e.floats.tobytes(), e.shape, q, scales)
        return InterceptTable(e, q, scales)

    @cached_array
    def free_e(self) -> Array:
        """e in the free variables, as rationals, (kinds, free variables)."""
        return self._e[:, self.free].rationals()

    @cached_array
    def free_q(self) -> Array:
        """q in the free variables, as rationals."""
        return self._q[self.free].rationals()

    @cached_array
    def is_seen(self) -> Array:
        """Marks the kinds whose margins depend on a free variable."""
        return np.asarray(self._e.nonzero()[:, self.free].any(axis=1))

    @cached_array
    def squared_lengths(self) -> Array:
        """‖s·e‖² for each kind, in floats, where s holds the scales."""
        return np.asarray(np.square(self._e.floats * self._scales.floats).sum(axis=1))

    @cached_property
    def sigmas(self) -> Numbers:
        """σ for each kind: its first entry in the free variables that is not 0, or else 0."""
        e = self._e[:, self.free]
        return e[np.arange(e.shape[0]), e.nonzero().argmax(axis=1)]

    @cached_array
    def signs(self) -> Array:
        """The sign of each σ."""
        sigmas = self.sigmas.rationals()
        return np.asarray((sigmas > 0).astype(np.int8) - (sigmas < 0))

    @cached_property
    def lines(self) -> list[Line] | None:
        """The lines, or None unless they are independent, and as many as the free variables."""
        count = len(self.free)
        kinds_on = dict[tuple[fmpq, ...], list[int]]()
        # Rows are made rational one by one, since of many kinds the first few may settle it.
        for kind in places_of(self.is_seen).tolist():
            row = self._e[kind][self.free].rationals()
            sigma = row[(row != 0).argmax()]
            kinds_on.setdefault(tuple(row / sigma), []).append(kind)
            if len(kinds_on) > count:
                return None
        if len(kinds_on) < count:
            return None

        identity = RATIONALS.zeros(1) + np.eye(count, dtype=int)
        directions = RATIONALS.zeros(count, self._q.shape[0])
        try:
            directions[:, self.free] = RATIONALS.solve(np.array([*kinds_on]), identity).T
        except ZeroDivisionError:
            return None

        lines = []
        for kinds, direction in zip(kinds_on.values(), directions, strict=True):
            has_kind = read_only(np.isin(np.arange(self._e.shape[0]), kinds))
            price = self._q.rationals() @ direction
            lines.append(Line(tuple(kinds), has_kind, price, Numbers.of(direction)))
        return lines

    @cached_array
    def idle(self) -> Array:
        """An orthogonal basis of the null space of `free_e`, by Gram and Schmidt's method.

        Each vector is written over all k variables, so the shape is (directions, k).
        """
        k = self._q.shape[0]
        basis: list[Array] = []
        if len(self.free) and np.linalg.matrix_rank(self._e.floats[:, self.free]) < len(self.free):
            for null_vector in RATIONALS.null_space(self.free_e):
                direction = RATIONALS.zeros(k)
                direction[self.free] = null_vector
                projection = sum(x * (x @ direction / (x @ x)) for x in basis)
                basis.append(direction - projection)
        return np.array(basis, dtype=object).reshape(len(basis), k)


@functools.lru_cache(64)
def _shared_table(e: bytes, shape: tuple[int, ...], q: Numbers, scales: Numbers) -> InterceptTable:
    """Return one table for all problems with this e, which comes as bytes to be hashable."""
    return InterceptTable(Numbers(np.frombuffer(e).reshape(shape)), q, scales)
