"""Exact witnesses, or Farkas certificates, that the hard constraints cannot all be met.

A hard constraint says that its margin z·w + e·v is at least h, where v holds the intercepts. For a
binary SVM, z = y·φ(x), e = y and h = 1. If weights u >= 0 have Σ u z = 0, Σ u e = 0 and Σ u h > 0,
then Σ u·(margin − h) < 0 at every point, so some constraint fails there.
"""

from __future__ import annotations

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.problem.problem import Problem


class InfeasibleError(Exception):
    """The weights `u` on these hard `groups` prove that the problem has no solution."""

    def __init__(self, groups: Array, u: Array) -> None:
        self.groups = groups
        self.u = u


def constraint_products(problem: Problem, groups: Array) -> Array:
    """Return Q = zᵢ·zⱼ + eᵢ·eⱼ in rationals, for each pair of these groups of one constraint.

    So uᵀQu is ‖Σ u z‖² + ‖Σ u e‖². Under the RBF kernel, orthogonal rows stand in for the φ(x),
    which keeps the u for which that is 0.
    """
    examples = problem.subset(groups // problem.layout.groups_each)
    if examples.kernel.irrational:
        examples = examples.with_orthogonal_rows()
    places = np.arange(len(groups))
    gram = examples.space(RATIONALS).gram(places, places)
    # Each z is φ(x) ⊗ its code, so zᵢ·zⱼ is K(xᵢ, xⱼ) times the inner product of the two codes.
    codes = problem.layout.first_codes(groups)
    e = problem.intercepts.e[groups, 0].read(RATIONALS)
    return np.asarray(gram * (codes @ codes.T) + RATIONALS.matmul(e, e.T))


def refute(problem: Problem, groups: Array) -> None:
    """Raise `InfeasibleError` if a linear relation among these groups' constraints is a witness.

    Only a basis of the relations is tried, so a return does not prove that there is no witness.
    Each group must be a single constraint. A user's Gram matrix must be known to be semidefinite.
    """
    groups = groups[problem.hard[groups]]
    h = problem.h[groups, 0].read(RATIONALS)
    for u in RATIONALS.null_space(constraint_products(problem, groups)):
        if (u >= 0).all() and (u * h).sum() > 0:
            raise InfeasibleError(groups[u > 0], u[u > 0])


def refute_by_pairs(problem: Problem) -> None:
    """Raise `InfeasibleError` if two equal examples have hard constraints that contradict.

    The RBF kernel is strictly positive definite, so it separates all data without such a pair.
    """
    first_example_with: dict[object, int] = {}
    patterns = problem.layout.patterns
    for example, row in enumerate(problem.X.row_identities()):
        first = first_example_with.setdefault(row, example)
        # Patterns differ where the two examples have different codes, as with different labels.
        if patterns[first] != patterns[example]:
            refute(problem, problem.layout.groups_of(np.array([first, example])))
