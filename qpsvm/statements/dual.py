"""The Lagrange duals of the primal problems, as a course derives them.

Like the primals, they share the data with the general problem and none of its algebra.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import cvxpy as cp
import numpy as np

from qpsvm.errors import InputError
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.formulation import Formulation, as_formulation
from qpsvm.formulations.parts import problems
from qpsvm.formulations.posing import Posed
from qpsvm.statements.statement import Statement, Symbols, joined

_Terms: TypeAlias = tuple[Any, dict[str, Any]]
"""What a loss gives the dual: the objective without its norm term, and constraints by name."""


def state_dual(
    X: Any, y: Any, form: Formulation | str = "soft", *, sample_weight: Any = None
) -> Statement:
    """Return the formulation's dual as a CVXPY problem, whose maximum is the primal's minimum.

    For a primal a‖w‖² + Σ cᵢ ξᵢ it is

        maximise Σ αᵢ − ‖Σ αᵢ yᵢ xᵢ‖² / (4a)   with   0 ≤ αᵢ ≤ cᵢ  and  Σ αᵢ yᵢ = 0.

    The variable is "alpha": (n,), (n, m) for a joint multiclass problem, or (n, 2) for a
    regression. Each side constraint adds one, from "subject_to[0]" on. The constraints are,
    as far as the formulation has them, "nonnegative", "cap", whose dual is the slack ξ,
    "balance", whose dual is b, and "own_class", which holds α at 0 for each row's true class.
    With ν there is "total", on Σ α, and with an l1 penalty "penalty", on ‖Σ αᵢ yᵢ xᵢ‖∞.

    Notes
    -----
    The squared hinge has no cap, and subtracts Σ αᵢ²/(4cᵢ) instead. For a slack that a row's rivals
    share, the cap is on their sum. The dual of "nonnegative" is margin − 1 + ξ.

    Examples
    --------
    >>> dual = state_dual([[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1], "li-hard")
    >>> print(f"{dual.problem.solve(solver='CLARABEL'):.4f}")
    2.0000
    >>> print(f"{dual.constraints['balance'].dual_value:.4f}")
    -1.0000
    """
    form = as_formulation(form)
    if form.convention.loss not in _LOSSES:
        raise InputError(
            f"{form.name} is not a QP: its dual maximises an entropy, and state_dual states the "
            "duals of QPs. Use qpsvm.state for its primal, or choose a hinge such as soft."
        )
    parts = problems(form.dataset(X, y, sample_weight), form)
    return joined(parts, [_dual_statement(part) for part in parts])


def _dual_statement(problem: Posed) -> Statement:
    """State the dual of one problem, in which w and b are eliminated by stationarity."""
    given = Symbols(problem)
    form = problem.form
    alpha = cp.Variable(form.shapes(given.n, given.d, given.m)["alpha"], name="alpha")
    value, limits = _LOSSES[form.convention.loss](given, alpha)
    variables = {"alpha": alpha}
    constraints = {"nonnegative": alpha >= 0, **limits}

    # Stationarity gives 2a·w = Σ uᵢ xᵢ. The list `us` has one such u, (n,), for each weight vector.
    if given.joint:
        is_own = given.labels[:, None] == np.arange(given.m)
        constraints["own_class"] = alpha[np.nonzero(is_own)] == 0
        row_totals = cp.sum(alpha, axis=1)
        us = [cp.multiply(is_own[:, k], row_totals) - alpha[:, k] for k in range(given.m)]
    elif form.task == "targets":
        us = [alpha[:, 0] - alpha[:, 1]]
    else:
        us = [cp.multiply(given.y, alpha)]
    # In the Lagrangian, each w is multiplied by −Σ uᵢ xᵢ and each b by −Σ uᵢ. A problem stated in β
    # does not form the first sum: its squared norm is added below as uᵀGu, with the Gram matrix G.
    w_sums = [] if given.in_beta else [given.X.T @ u for u in us]
    b_sums = [cp.sum(u) for u in us]

    # A side constraint h − Aw − eb ≤ 0 with the multiplier λ adds Aᵀλ, e·λ and h·λ.
    if given.side_constraints is not None:
        for place, (_, is_equality, rows) in enumerate(given.side_constraints.constraints):
            A, e, h = given.side_constraints.arrays(list(rows))
            name = f"subject_to[{place}]"
            multiplier = cp.Variable(len(rows), name=name, nonneg=not is_equality)
            variables[name] = multiplier
            w_sums[0] = w_sums[0] + A.T @ multiplier
            b_sums[0] = b_sums[0] + e @ multiplier
            value = value + h @ multiplier

    if given.bias == "free":
        balance = cp.hstack(b_sums) if given.joint else b_sums[0]
        constraints["balance"] = balance == 0
    if given.bias == "penalized":  # b is then the weight of one more, constant feature
        w_sums.extend(given.bias_scale * b_sum for b_sum in b_sums)
    if given.l1:
        constraints["penalty"] = cp.abs(cp.hstack(w_sums)) <= given.a
        return Statement.of(cp.Maximize(value), variables, constraints, problem)

    squared_norm = sum(cp.sum_squares(w_sum) for w_sum in w_sums)
    if given.in_beta:
        # G is semidefinite up to rounding, which CVXPY's own test does not forgive.
        G = cp.psd_wrap(given.gram())
        squared_norm += sum(cp.quad_form(u, G) for u in us)
    objective = cp.Maximize(value - squared_norm / (4 * given.a))
    return Statement.of(objective, variables, constraints, problem)


def _hard(given: Symbols, alpha: Any) -> _Terms:
    """Σ αᵢ. There is no slack, so nothing holds α down."""
    return cp.sum(alpha), {}


def _hinge(given: Symbols, alpha: Any) -> _Terms:
    """Σ αᵢ  with  αᵢ ≤ cᵢ"""
    return cp.sum(alpha), {"cap": alpha <= given.c}


def _squared_hinge(given: Symbols, alpha: Any) -> _Terms:
    """Σ αᵢ − Σ αᵢ² / (4cᵢ), with no cap"""
    return cp.sum(alpha) - (1 / (4 * given.c)) @ cp.square(alpha), {}


def _shared_slack(given: Symbols, alpha: Any) -> _Terms:
    """Σ αᵢₖ  with  Σₖ αᵢₖ ≤ cᵢ"""
    return cp.sum(alpha), {"cap": cp.sum(alpha, axis=1) <= given.c}


def _summed_rivals(given: Symbols, alpha: Any) -> _Terms:
    """Σ αᵢₖ  with  αᵢₖ ≤ cᵢ  for every k"""
    return cp.sum(alpha), {"cap": alpha <= np.outer(given.c, np.ones(given.m))}


def _nu_hinge(given: Symbols, alpha: Any) -> _Terms:
    """αᵢ ≤ 1/n  and  Σ αᵢ = ν"""
    return 0, {"cap": alpha <= given.c, "total": cp.sum(alpha) == given.nu}


def _one_class(given: Symbols, alpha: Any) -> _Terms:
    """αᵢ ≤ 1/(νn)  and  Σ αᵢ = 1"""
    return 0, {"cap": alpha <= given.c, "total": cp.sum(alpha) == 1}


def _tube(given: Symbols, alpha: Any) -> _Terms:
    """Σ yᵢ(αᵢ − αᵢ*) − ε Σ (αᵢ + αᵢ*)  with  αᵢ + αᵢ* ≤ cᵢ

    Column 0 of `alpha` is α, the multiplier of yᵢ − f(xᵢ) ≤ ε + ξᵢ. Column 1 is α*, that of
    f(xᵢ) − yᵢ ≤ ε + ξᵢ. The two constraints share one slack, so the cap is on their sum.
    """
    value = given.y @ (alpha[:, 0] - alpha[:, 1]) - given.epsilon * cp.sum(alpha)
    return value, {"cap": cp.sum(alpha, axis=1) <= given.c}


def _squared_tube(given: Symbols, alpha: Any) -> _Terms:
    """Σ yᵢ(αᵢ − αᵢ*) − ε Σ (αᵢ + αᵢ*) − Σ (αᵢ + αᵢ*)² / (4cᵢ), with no cap"""
    value, _ = _tube(given, alpha)
    return value - (1 / (4 * given.c)) @ cp.square(cp.sum(alpha, axis=1)), {}


def _nu_tube(given: Symbols, alpha: Any) -> _Terms:
    """Σ yᵢ(αᵢ − αᵢ*)  with  αᵢ + αᵢ* ≤ cᵢ  and  Σ (αᵢ + αᵢ*) ≤ Cνn"""
    value, limits = _tube(given, alpha)  # no ε is given, so that term is 0
    return value, {**limits, "total": cp.sum(alpha) <= given.nu * given.c.sum()}


_LOSSES = {
    Loss.HARD: _hard,
    Loss.HINGE: _hinge,
    Loss.SQUARED_HINGE: _squared_hinge,
    Loss.SHARED_SLACK: _shared_slack,
    Loss.WORST_RIVAL: _shared_slack,
    Loss.SUMMED_RIVALS: _summed_rivals,
    Loss.NU_HINGE: _nu_hinge,
    Loss.ONE_CLASS: _one_class,
    Loss.TUBE: _tube,
    Loss.SQUARED_TUBE: _squared_tube,
    Loss.NU_TUBE: _nu_tube,
}
