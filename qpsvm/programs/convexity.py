"""A certificate that P is semidefinite, or is so but for rounding.

This module only searches for the certificate, and `proof.programs` checks it.

For each block of P it is a T that makes TᵀPT nearly the identity. The eigenvectors in floats give
one unless P is ill-conditioned. Then TᵀPT, worked out exactly, is better conditioned,
and its own eigenvectors improve T (as in Ogita's inverse factorisations, 2010).
"""

from __future__ import annotations

import math
from decimal import ROUND_CEILING, Context

import numpy as np
from flint import fmpq, fmpz_mat
from scipy import linalg
from scipy.sparse import csgraph

from qpsvm.arithmetic.numbers import Array, rational
from qpsvm.arithmetic.sparse_rows import integer_block, to_floats
from qpsvm.errors import InputError
from qpsvm.programs import settings
from qpsvm.programs.lifting import independent_columns
from qpsvm.proof.programs import (
    Block,
    Convexity,
    Program,
    congruent,
    diagonal_excess,
    is_strictly_dominant,
)
from qpsvm.results.program import Layout
from qpsvm.solving.limits import Clock

_EPSILON = float(np.finfo(float).eps)
_TINY = float(np.finfo(float).tiny)
_MAX_ENTRIES_NAMED = 8
"""The most entries of a direction that a message lists."""


class NotConvexError(InputError):
    """P is indefinite by more than rounding."""

    direction: dict[str, float]
    """The entries, by name, of a direction in which the objective curves the wrong way."""


def convexity_of(program: Program, layout: Layout, clock: Clock) -> Convexity:
    """Return the certificate. Raises `NotConvexError` if there is none.

    A block is a set of variables that P couples with no others. It needs a T only if one of its
    rows is not diagonally dominant. If it is indefinite only by rounding, its diagonal is raised
    by a small share of itself, which grows tenfold until there is a T.
    """
    P = to_floats(program.P, len(program.P), clock)
    _, labels = csgraph.connected_components(P != 0, directed=False)
    doubtful = {labels[j] for j, row in enumerate(program.P) if diagonal_excess(row, j) < 0}
    groups = [np.flatnonzero(labels == label).tolist() for label in sorted(doubtful)]
    _refuse_large_block(max(map(len, groups), default=0))

    shifts: dict[int, fmpq] = {}
    blocks = []
    for variables in groups:
        clock()
        clock.report("proving that the objective is convex")
        block = P[variables][:, variables].toarray()
        # A lone negative entry can be rounding only beside the rest of P.
        largest = abs(block if len(variables) > 1 else P).max()
        scales = np.maximum(block.diagonal(), max(settings.LEAST_DIAGONAL_SHARE * largest, _TINY))
        least_eigenvalue, direction = _least_curvature(block, scales)
        if least_eigenvalue < -settings.MAX_RELATIVE_SHIFT:
            raise _not_convex(layout, variables, _in_few_digits(direction, block))

        T = _congruence(integer_block(program.P, variables), direction, clock)
        share = max(-2 * least_eigenvalue, _EPSILON * len(variables))
        while T is None:
            shifts.update(zip(variables, map(_one_digit_above, share * scales), strict=True))
            T = _congruence(integer_block(program.shifted(shifts).P, variables), direction, clock)
            share *= 10
        blocks.append(Block(tuple(variables), T))
    return Convexity(shifts, tuple(blocks))


def _least_curvature(block: Array, scales: Array) -> tuple[float, Array]:
    """Return the least λ with block·d = λ·diag(scales)·d, and its d, whose largest entry is 1."""
    roots = np.sqrt(scales)
    values, vectors = linalg.eigh(block / roots / roots[:, None], subset_by_index=[0, 0])
    direction = vectors[:, 0] / roots
    return values[0], direction / direction[abs(direction).argmax()]


def _in_few_digits(direction: Array, block: Array) -> Array:
    """Round a direction of negative curvature as far as keeps half of that curvature."""
    curvature = direction @ block @ direction
    roundings = (direction.round(digits) + 0.0 for digits in range(17))
    return next((d for d in roundings if d @ block @ d < curvature / 2), direction)


def _congruence(block: fmpz_mat, suspect: Array, clock: Clock) -> fmpz_mat | None:
    """Return a block's T, or None if it is indefinite, as the direction `suspect` may show."""
    # Whole numbers along `suspect` let its curvature be worked out exactly.
    column = fmpz_mat([[int(entry * 2**60)] for entry in suspect])
    if congruent(block, column, clock)[0, 0] < 0:
        return None
    # A symmetric matrix is semidefinite if and only if it is definite on a basis of its columns.
    basis = independent_columns(block, clock)
    T = fmpz_mat(block.nrows(), len(basis))
    for place, j in enumerate(basis):
        T[j, place] = 1
    while True:
        G = congruent(block, T, clock)
        if any(G[j, j] <= 0 for j in range(len(basis))):
            return None
        if is_strictly_dominant(G):
            return T
        improvement = _inverse_root(G, clock)
        if improvement is None:
            return None
        T *= improvement


def _inverse_root(G: fmpz_mat, clock: Clock) -> fmpz_mat | None:
    """Return integers R that are nearly a multiple of D⁻¹V|Λ|^(−½), where D⁻¹GD⁻¹ = VΛVᵀ.

    The diagonal of G is positive, and D is diagonal, with a power of two near each √Gⱼⱼ. If G is
    definite, RᵀGR is nearer a multiple of the identity. The result is None if G is plainly
    indefinite.
    """
    n = G.nrows()
    # Powers of two bring the diagonal near 1, whatever the size of the integers.
    exponents = [G[j, j].bit_length() // 2 for j in range(n)]
    scaled = np.empty((n, n))
    for i, row in enumerate(G.tolist()):
        clock()
        sizes = (exponents[i] + exponent for exponent in exponents)
        pairs = list(zip(map(int, row), sizes, strict=True))
        if any(entry.bit_length() > size + 2 for entry, size in pairs):  # so Gᵢⱼ² > GᵢᵢGⱼⱼ
            return None
        scaled[i] = [entry / (1 << size) for entry, size in pairs]

    values, vectors = linalg.eigh(scaled, driver="evd")
    sizes = np.maximum(abs(values), _EPSILON * values[-1])
    # The rounding must add up to less than the diagonal, over a row of n entries.
    bits = 2 * math.ceil(math.log2(n)) + 8
    root = np.rint(vectors / np.sqrt(sizes) * 2**bits)
    most = max(exponents)
    pairs_of_rows = zip(root.tolist(), exponents, strict=True)
    return fmpz_mat([[int(x) << most - exponent for x in row] for row, exponent in pairs_of_rows])


def _one_digit_above(value: float) -> fmpq:
    return rational(Context(prec=1, rounding=ROUND_CEILING).create_decimal(value))


def _not_convex(layout: Layout, variables: list[int], entries: Array) -> NotConvexError:
    """Return the error for a direction of negative curvature, with its entries on `variables`."""
    names = layout.column_names()
    direction = {}
    for place in np.flatnonzero(entries):
        name = names.get(variables[place], f"(entry {place} of a quad_form's argument)")
        direction[name] = float(entries[place])

    largest = sorted(direction, key=lambda name: -abs(direction[name]))[:_MAX_ENTRIES_NAMED]
    shown = ", ".join(f"{name} = {direction[name]:.15g}" for name in direction if name in largest)
    if len(direction) > len(largest):
        shown += f" and {len(direction) - len(largest):,} more, as in this error's `direction`"
    shape, curvature = ("concave", "positive") if layout.is_maximum else ("convex", "negative")
    error = NotConvexError(
        f"The objective is not {shape}, by more than rounding to float64 explains: it has "
        f"{curvature} curvature in the direction {shown}. Use a semidefinite matrix."
    )
    error.direction = direction
    return error


def _refuse_large_block(size: int) -> None:
    if size > settings.MAX_BLOCK:
        raise InputError(
            f"The objective's matrix couples {size:,} variables, and prove takes at most "
            f"{settings.MAX_BLOCK:,}. If the matrix is MᵀM, write sum_squares(M @ x)."
        )
