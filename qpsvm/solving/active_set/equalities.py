"""The dual's equalities Σ μe = q, one for each free intercept: how to meet them, and keep them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.base import Value
from qpsvm.arithmetic.numbers import Array
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.proof.simplex import best_point
from qpsvm.search.projection import filled_in_order
from qpsvm.solving import settings
from qpsvm.solving.active_set.systems import System
from qpsvm.solving.active_set.workset import Rows, Scaled, Workset
from qpsvm.solving.settings import NOISE


class _Move(NamedTuple):
    """To raise (`sign` 1) or lower (−1) the multipliers at `places`, which share one row of e."""

    row_of_e: int
    places: Array
    sign: int


def _excess(scaled: Scaled, mu: Value) -> tuple[Value, Value]:
    """Return Σ μe − q for each free intercept, and Σ μ|e|, which is the scale of its rounding."""
    intercepts = scaled.intercepts
    e = scaled.arithmetic.read(intercepts.e.distinct)[:, intercepts.free]
    excess = scaled.imbalance(mu)[intercepts.free]
    sizes = intercepts.totals(scaled.arithmetic, mu) @ abs(e)
    return excess, sizes


def is_balanced(scaled: Scaled, mu: Value, roundings: int = 1) -> bool:
    """Whether μ, (groups, width), meets every equality to within this many roundings."""
    excess, sizes = _excess(scaled, mu)
    return bool((abs(excess) <= sizes * scaled.arithmetic.epsilon * roundings).all())


def will_settle(scaled: Scaled, mu: Value, is_interior: Array) -> bool:
    """Whether the equalities are so nearly met that the interior multipliers can do the rest.

    `is_interior` has the shape of μ, and marks the multipliers strictly between their bounds.
    """
    arithmetic = scaled.arithmetic
    intercepts = scaled.intercepts
    excess, sizes = _excess(scaled, mu)
    if not (abs(excess) * settings.SLIGHT_IMBALANCE <= sizes).all():
        return False

    # The interior multipliers can cancel only the part of the excess in the span of their e.
    rows_of_e = np.unique(intercepts.e.index[is_interior])
    e = arithmetic.read(intercepts.e.distinct[rows_of_e])
    echelon, columns = _row_echelon(e[:, intercepts.free], arithmetic.epsilon * NOISE**2)
    outside_span = excess - excess[columns] @ echelon
    return bool((abs(outside_span) <= sizes * arithmetic.epsilon * NOISE).all())


def balanced(scaled: Scaled, mu: Value, is_interior: Array) -> Value:
    """Return a μ that meets the equalities, by changing few multipliers, the interior ones first.

    A small linear program says by how much the total for each distinct e is to rise or fall.
    μ and `is_interior` are (groups, width). If no change can do it, μ is returned as it is.
    """
    if is_balanced(scaled, mu):
        return mu
    arithmetic = scaled.arithmetic
    width = mu.shape[1]
    flat_mu = mu.flatten()
    below_cap = np.maximum(scaled.caps - mu.sum(axis=1), arithmetic.scalar(0))
    room_to_rise = np.repeat(below_cap / width, width)
    is_uncapped = np.repeat(~scaled.capped, width)

    moves = _possible_moves(scaled, is_interior.ravel(), is_uncapped)
    rooms = [(room_to_rise if move.sign > 0 else flat_mu)[move.places] for move in moves]
    amounts = _cheapest_amounts(scaled, mu, moves, rooms, is_uncapped)
    if amounts is None:
        return mu

    for move, room, exact_amount in zip(moves, rooms, amounts, strict=True):
        if not exact_amount:
            continue
        amount = arithmetic.scalar(exact_amount)
        if move.sign > 0:
            room = np.where(is_uncapped[move.places], amount, room)
        # The multipliers with the most room go first, so that few of them change.
        order = np.argsort(-room, kind="stable")
        flat_mu[move.places[order]] += filled_in_order(room[order], amount) * move.sign
    return flat_mu.reshape(mu.shape)


def _possible_moves(scaled: Scaled, is_interior: Array, is_uncapped: Array) -> list[_Move]:
    """Return four moves for each distinct e, in the order of `BALANCING_COSTS`."""
    moves = []
    for row, members in enumerate(scaled.intercepts.members):
        interior = members[is_interior[members]]
        at_bound = members[~is_interior[members]]
        # To raise a multiplier that has no cap is the last resort too.
        costly_to_raise = np.append(interior[is_uncapped[interior]], at_bound)
        moves += [
            _Move(row, interior, -1),
            _Move(row, interior[~is_uncapped[interior]], 1),
            _Move(row, at_bound, -1),
            _Move(row, costly_to_raise, 1),
        ]
    return moves


def _cheapest_amounts(
    scaled: Scaled, mu: Value, moves: list[_Move], rooms: list[Value], is_uncapped: Array
) -> Array | None:
    """Minimise Σ cost·amount, subject to Σ sign·amount·e = −excess and 0 <= amount <= room.

    Return an exact amount for each move, or None if no amounts meet the constraints or the program
    is too large. `rooms` says, for each move, how far each of its multipliers can go.
    """
    arithmetic = scaled.arithmetic
    intercepts = scaled.intercepts
    excess, _ = _excess(scaled, mu)

    # The equalities may need all the room there is, which rounding must not hide.
    totals = np.array([room.sum() for room in rooms]) * (1 + arithmetic.epsilon * NOISE**2)
    if not arithmetic.costly and not np.isfinite([*totals, *excess]).all():
        raise FloatingPointError
    is_unlimited = np.array([move.sign > 0 and is_uncapped[move.places].any() for move in moves])
    limits = np.where(is_unlimited, np.array(None), arithmetic.numbers(totals).rationals())

    e = intercepts.e.distinct[:, intercepts.free].rationals()
    # The tableau is (equalities, moves). Elimination lengthens each entry once for each equality.
    bits = max(entry.height_bits() for entry in e.flat)
    if len(moves) * e.shape[1] ** 2 * bits > settings.MAX_BITS_TO_BALANCE:
        return None
    effects = np.column_stack([e[move.row_of_e] * move.sign for move in moves])
    # The equalities of many classes are dependent. A rounded excess would make them contradict
    # each other, so it is worked out exactly from the rounded totals of μ.
    totals_of_mu = arithmetic.numbers(intercepts.totals(arithmetic, mu)).rationals()
    wanted = arithmetic.numbers(scaled.q).rationals()[intercepts.free] - totals_of_mu @ e
    start = RATIONALS.zeros(len(moves))
    gains = start - np.tile(settings.BALANCING_COSTS, len(intercepts.members))
    return best_point(gains, effects, wanted, limits, start, scaled.tick)


class Span:
    """The span of the basic rows' e, in reduced echelon form.

    Rows that must stay on the margin fix as many free intercepts as this span has dimensions.
    `pinned` lists those intercepts, and `is_full` says that none is left over.
    """

    def __init__(self, work: Workset, rows: Rows) -> None:
        self.work = work
        self.free = work.intercepts.free
        self._noise = work.arithmetic.epsilon * NOISE**2
        self._echelon, self._columns = _row_echelon(rows.e[:, self.free], self._noise)
        self.pinned = self.free[self._columns]
        self.is_full = len(self._columns) == len(self.free)

    def escape(self, row: Rows) -> Value | None:
        """Return a shift of the free intercepts, as weights, that raises the row's margin by 1.

        It leaves the basic rows' margins as they are. There is none if the row's e is in the span.
        """
        if self.is_full:
            return None
        e = row.e[0, self.free]
        remainder = e - e[self._columns] @ self._echelon
        j = abs(remainder).argmax()
        if not abs(remainder[j]) > abs(e).max() * self._noise:
            return None
        weights = self.work.arithmetic.zeros(self.work.dimension)
        intercept_part = self.work.intercept_part(weights)
        intercept_part[self.pinned] = -self._echelon[:, j] / remainder[j]
        intercept_part[self.free[j]] = 1 / remainder[j]
        return weights

    def balanced(
        self, system: System, mu: Value, weights: Value, imbalance: Value
    ) -> tuple[Value, Value, Value]:
        """Shift the pinned intercepts, so that a move changes s·Σ μe by `imbalance`.

        Return the move's μ and weights, and the shift as weights. This is block elimination of the
        bordered system, with a Schur complement of one row for each pinned intercept.

        `mu`, (basic rows,), and `weights` are the move so far. A shift alone would change the basic
        rows' margins, so μ changes with it to keep them. The shift is chosen so that the intercept
        part of the resulting weights, which is the change in s·Σ μe, equals `imbalance`.
        """
        shift = weights * 0
        if len(self.pinned) == 0:
            return mu, weights, shift
        responses = [system.solve(system.rows.e[:, j]) for j in self.pinned]
        mu_per_shift = np.array([response[0] for response in responses])
        weights_per_shift = np.array([response[1] for response in responses])

        places = self.work.size + self.pinned
        schur_complement = weights_per_shift[:, places].T
        excess = weights[places] - imbalance[self.pinned]
        amounts = self.work.arithmetic.solve(schur_complement, excess[:, None])[:, 0]
        shift[places] = amounts
        return mu - amounts @ mu_per_shift, weights - amounts @ weights_per_shift, shift


def _row_echelon(rows: Value, noise: Value) -> tuple[Value, list[int]]:
    """Return the reduced echelon form and its pivot columns, by Gauss-Jordan elimination.

    The pivot is the largest entry left. One below `noise` times the first pivot counts as 0.
    """
    echelon = rows[:0]
    columns: list[int] = []
    least_pivot = abs(rows).max(initial=0) * noise
    while len(columns) < rows.shape[1]:
        sizes = abs(rows)
        if not sizes.max(initial=0) > least_pivot:
            break
        i, j = np.unravel_index(sizes.argmax(), rows.shape)
        pivot_row = rows[i] / rows[i, j]
        rows = rows - rows[:, j, None] * pivot_row
        echelon = np.vstack([echelon - echelon[:, j, None] * pivot_row, pivot_row])
        columns.append(int(j))
    return echelon, columns
