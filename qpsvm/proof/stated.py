"""Exact checks of an answer that was stated in fractions, such as the one an exam is built around.

The problem has two classes, one constraint for each example, and a kernel with rational values.
With zᵢ = yᵢφ(xᵢ) and eᵢ the coefficients of the intercepts, constraint i is zᵢ·w + eᵢ·v ≥ hᵢ.
"""

from __future__ import annotations

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem
from qpsvm.proof.bounds import certify
from qpsvm.proof.certificate import Certificate
from qpsvm.proof.separation import constraint_products
from qpsvm.proof.structure.structure import Structure


class UnprovedError(ValueError):
    """A stated answer is not what it claims to be."""


def prove_optimal(problem: Problem, point: Point) -> Certificate:
    """Prove that the point's weights, intercepts and α, just as they are, are optimal."""
    certificate = certify(problem, point, RATIONALS)
    if not certificate.is_exact or certificate.repair is None:
        raise UnprovedError("its duality gap is not zero")
    # The certificate is about α after any repair, so the stated α must have needed none.
    if (certificate.repair.applied(problem, RATIONALS) != point.alpha.rationals()).any():
        raise UnprovedError("its α is not feasible")
    return certificate


def prove_segment(structure: Structure, first: Array, last: Array) -> None:
    """Prove that every optimal α lies between two α that are known to be optimal."""
    reaches_least = (np.minimum(first, last) == structure.least).all()
    reaches_greatest = (np.maximum(first, last) == structure.greatest).all()
    if not (reaches_least and reaches_greatest):
        raise UnprovedError("an optimal α lies beyond its two ends")
    # The difference u of two optimal α has Σ u z = 0 and Σ u e = 0, so it is a linear relation
    # among the rows whose α varies. If all such relations are multiples of one, the optima lie on a
    # line, and the ranges above end that line at `first` and `last`.
    varying = np.flatnonzero(first != last)
    if len(varying) == 0:
        return
    relations = RATIONALS.null_space(constraint_products(structure.problem, varying))
    if len(relations) > 1:
        raise UnprovedError("the optimal α do not lie on one line")


def prove_infeasible(problem: Problem, rows: Array, u: Array) -> None:
    """Prove that weights u on these rows have u > 0, Σ u z = 0, Σ u e = 0 and Σ u h > 0.

    The hard constraints, so weighted, then add up to 0 ≥ Σ u h, which no point meets.
    """
    if not (len(rows) and problem.hard[rows].all() and (u > 0).all()):
        raise UnprovedError("its witness does not put positive weights on hard constraints")
    # This is ‖Σ u z‖² + ‖Σ u e‖², which is 0 only if both sums are.
    squared_norm = (constraint_products(problem, rows) * u * u[:, None]).sum()
    right_side = (u * problem.h[rows, 0].read(RATIONALS)).sum()
    if squared_norm != 0 or right_side <= 0:
        raise UnprovedError("its witness shows no contradiction")
