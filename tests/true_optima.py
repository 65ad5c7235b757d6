"""The optimum of a drawn problem in `Fraction`s, with far more digits than a float has.

A rational optimum comes from `exact=True`. So does that of an RBF kernel, once its Gram matrix has
been worked out to 400 digits. That of a logistic loss comes from Newton's method.
"""

from dataclasses import replace
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mat

import qpsvm
from tests.all_optima import parts_of
from tests.exact_gap import ExactProblem, _exp
from tests.reference import exact

_NEWTON_STEPS = 50
_LAST_STEP = Fraction(1, 10**30)
"""Newton's method ends with a step that moves no margin by more than this share of the largest."""
_NO_MARGIN = Fraction(1, 10**50)
"""This stands in for the largest margin where the optimum has w = 0 and b = 0."""
_DAMPING = Fraction(1, 10**60)
"""The Hessian's diagonal is raised by this share, since columns of X may be dependent."""


def true_optima(problem, parts):
    """Return the fields of each part's optimum. `parts` maps each to its optimum in floats."""
    if "logistic" in problem.form.name:
        return {part: _logistic(ExactProblem(problem, part), best) for part, best in parts.items()}
    if isinstance(problem.form.kernel, qpsvm.RBF):
        gram = ExactProblem(problem, next(iter(parts))).gram
        problem = replace(problem, X=gram, form=problem.form.replace(kernel="precomputed"))
    solved = problem.solve(exact=True)
    return {part: vars(best.exact) for part, best in zip(parts, parts_of(solved), strict=True)}


def _logistic(problem, start):
    """Minimise a·penalty(θ) + Σ cᵢ log(1 + exp(−zᵢ·θ)), with θ = (w, b) and zᵢ = yᵢ(xᵢ, 1).

    Under an l1 penalty, the zeros and the signs of θ are those of `start`.
    """
    form = problem.form
    theta = exact([*start.w.tolist(), float(start.b)])
    Z = np.column_stack([problem.X, np.ones(len(problem.X), dtype=int)]) * problem.signs[:, None]
    cost = exact(form.C or 1) if form.lam is None else Fraction(1) / problem.count
    costs = cost * problem.weights

    # The penalty is Σ factorⱼ |θⱼ|^power.
    power = 1 if form.penalty == "l1" else 2
    factors = np.full(len(theta), Fraction(problem.a))
    factors[-1] *= (form.bias == "penalized") / exact(form.bias_scale or Fraction(1)) ** power
    is_moving = (theta != 0) | (factors == 0) | (power == 2)
    is_moving[-1] &= form.bias != "none"
    moving = np.ix_(is_moving, is_moving)

    for _ in range(_NEWTON_STEPS):
        margins = Z @ theta
        wrong_chances = np.array([_sigmoid(-margin) for margin in margins])
        alpha = costs * wrong_chances
        gradient = factors * (2 * theta if power == 2 else np.sign(theta)) - alpha @ Z
        hessian = (Z.T * alpha * (1 - wrong_chances)) @ Z + np.diag(2 * factors * (power == 2))
        hessian += np.diag(_DAMPING * hessian.diagonal())
        step = _solve(hessian[moving], gradient[is_moving])
        theta[is_moving] = [_shortened(value) for value in theta[is_moving] - step]
        if abs(Z @ theta - margins).max() <= _LAST_STEP * max(*abs(margins), _NO_MARGIN):
            beta = alpha * problem.signs / (2 * problem.a)
            return {"w": theta[:-1], "b": theta[-1], "alpha": alpha, "beta": beta}
    raise AssertionError("Newton's method did not settle.")


def _sigmoid(x):
    return _shortened(1 / (1 + _exp(-x))) if x >= 0 else _shortened(_exp(x) / (1 + _exp(x)))


def _shortened(x):
    """Round to about 300 bits, so that the fractions do not grow from step to step."""
    unit = Fraction(2) ** (x.numerator.bit_length() - x.denominator.bit_length() - 300)
    return round(x / unit) * unit


def _solve(matrix, vector):
    def in_flint(values, columns):
        entries = [fmpq(x.numerator, x.denominator) for x in values.flat]
        return fmpq_mat(len(vector), columns, entries)

    solution = in_flint(matrix, len(vector)).solve(in_flint(vector, 1))
    return np.array([Fraction(int(x.p), int(x.q)) for x in solution.entries()], dtype=object)
