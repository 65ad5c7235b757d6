"""The primal problems, as the lectures write them.

They share the data with the general problem and none of its algebra, so that the agreement of
the two is a real test.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import cvxpy as cp
import numpy as np

from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.formulation import Formulation, as_formulation
from qpsvm.formulations.parts import problems
from qpsvm.formulations.posing import Posed
from qpsvm.statements.statement import Statement, Symbols, joined

_Terms: TypeAlias = tuple[dict[str, Any], dict[str, Any], Any]
"""What a loss adds: its variables, its constraints, and its part of the objective."""


def state(
    X: Any, y: Any, form: Formulation | str = "soft", *, sample_weight: Any = None
) -> Statement:
    """Return the formulation as a CVXPY problem, with its variables and constraints by name.

    The variables are "w" (or "beta", with a kernel or in a β form), "b", "xi", "rho" and
    "epsilon", as far as the formulation has them. The constraints are "margin", whose dual is α,
    and "nonnegative". A regression has "above" and "below" for "margin", and "nu-svr" has "tube"
    for ε ≥ 0. Those of `subject_to` are "subject_to[0]" and so on.

    Notes
    -----
    In a multiclass form, "margin" has a column for each rival class in order, or under the max of
    "stratos-one-vs-one" one entry a row. `prove` takes the statement, or your variant of it.

    Examples
    --------
    >>> primal = state([[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1], "li-hard")
    >>> print(f"{primal.problem.solve(solver='CLARABEL'):.4f}")
    2.0000
    >>> primal.variables["w"].value.round(4)
    array([ 1., -1.])
    """
    form = as_formulation(form)
    parts = problems(form.dataset(X, y, sample_weight), form)
    return joined(parts, [primal_statement(part) for part in parts])


def primal_statement(problem: Posed) -> Statement:
    """State one problem: minimise a‖w‖² plus the loss, under all the constraints."""
    given = Symbols(problem)
    variables, f, penalty = _model(given)
    loss_variables, constraints, loss = _LOSSES[problem.form.convention.loss](given, f)
    if given.side_constraints is not None:
        side_constraints = given.side_constraints(variables["w"], variables.get("b", 0))
        for place, constraint in enumerate(side_constraints):
            constraints[f"subject_to[{place}]"] = constraint
    objective = cp.Minimize(given.a * penalty + loss)
    return Statement.of(objective, variables | loss_variables, constraints, problem)


def _model(given: Symbols) -> tuple[dict[str, Any], Any, Any]:
    """Return the variables, the scores f(xᵢ), (n,) or (n, m), and the penalty ‖w‖² or ‖w‖₁."""
    penalty_of = cp.norm1 if given.l1 else cp.sum_squares
    outputs = (given.m,) if given.joint else ()
    variables = {}
    if given.in_beta:
        beta = cp.Variable((given.n, *outputs), name="beta")
        variables["beta"] = beta
        G = given.gram()
        f = G @ beta
        columns = [beta[:, k] for k in range(given.m)] if given.joint else [beta]
        # G is semidefinite up to rounding, which CVXPY's own test does not forgive.
        penalty = sum(cp.quad_form(column, cp.psd_wrap(G)) for column in columns)
    else:
        w = cp.Variable((*outputs, given.d), name="w")
        variables["w"] = w
        f = given.X @ w.T
        penalty = penalty_of(w)

    if given.bias != "none":
        b = cp.Variable(outputs, name="b")
        variables["b"] = b
        f = f + (cp.outer(np.ones(given.n), b) if given.joint else b)
        if given.bias == "penalized":
            penalty = penalty + penalty_of(b / given.bias_scale)
    return variables, f, penalty


def _with_slack(xi: Any, margin: Any, loss: Any, **other_variables: Any) -> _Terms:
    """Return the terms of a loss with the slack ξ ≥ 0 in its constraint `margin`."""
    return {"xi": xi, **other_variables}, {"margin": margin, "nonnegative": xi >= 0}, loss


def _hard(given: Symbols, f: Any) -> _Terms:
    """yᵢ f(xᵢ) ≥ 1"""
    return {}, {"margin": cp.multiply(given.y, f) >= 1}, 0


def _logistic(given: Symbols, f: Any) -> _Terms:
    """Σ cᵢ log(1 + exp(−yᵢ f(xᵢ)))"""
    return {}, {}, given.c @ cp.logistic(-cp.multiply(given.y, f))


def _hinge(given: Symbols, f: Any) -> _Terms:
    """Σ cᵢ ξᵢ  with  yᵢ f(xᵢ) ≥ 1 − ξᵢ"""
    xi = cp.Variable(given.n, name="xi")
    return _with_slack(xi, cp.multiply(given.y, f) >= 1 - xi, given.c @ xi)


def _squared_hinge(given: Symbols, f: Any) -> _Terms:
    """Σ cᵢ ξᵢ²  with  yᵢ f(xᵢ) ≥ 1 − ξᵢ"""
    xi = cp.Variable(given.n, name="xi")
    return _with_slack(xi, cp.multiply(given.y, f) >= 1 - xi, given.c @ cp.square(xi))


def _shared_slack(given: Symbols, f: Any) -> _Terms:
    """Σ cᵢ ξᵢ  with  f_yᵢ(xᵢ) − fₖ(xᵢ) ≥ 1 − ξᵢ  for every k ≠ yᵢ"""
    xi = cp.Variable(given.n, name="xi")
    own, rivals = _own_and_rivals(given, f)
    margin = _repeated_like(own, rivals) - rivals >= 1 - _repeated_like(xi, rivals)
    return _with_slack(xi, margin, given.c @ xi)


def _worst_rival(given: Symbols, f: Any) -> _Terms:
    """Σ cᵢ ξᵢ  with  f_yᵢ(xᵢ) − max over k ≠ yᵢ of fₖ(xᵢ) ≥ 1 − ξᵢ"""
    xi = cp.Variable(given.n, name="xi")
    own, rivals = _own_and_rivals(given, f)
    return _with_slack(xi, own - cp.max(rivals, axis=1) >= 1 - xi, given.c @ xi)


def _summed_rivals(given: Symbols, f: Any) -> _Terms:
    """Σᵢ cᵢ Σₖ ξᵢₖ  with  f_yᵢ(xᵢ) − fₖ(xᵢ) ≥ 1 − ξᵢₖ  for every k ≠ yᵢ"""
    xi = cp.Variable((given.n, given.m - 1), name="xi")
    own, rivals = _own_and_rivals(given, f)
    margin = _repeated_like(own, rivals) - rivals >= 1 - xi
    return _with_slack(xi, margin, given.c @ cp.sum(xi, axis=1))


def _nu_hinge(given: Symbols, f: Any) -> _Terms:
    """−νρ + (1/n) Σ ξᵢ  with  yᵢ f(xᵢ) ≥ ρ − ξᵢ"""
    xi = cp.Variable(given.n, name="xi")
    rho = cp.Variable(name="rho")
    loss = given.c @ xi - given.nu * rho
    return _with_slack(xi, cp.multiply(given.y, f) >= rho - xi, loss, rho=rho)


def _one_class(given: Symbols, f: Any) -> _Terms:
    """−ρ + (1/(νn)) Σ ξᵢ  with  w·xᵢ ≥ ρ − ξᵢ"""
    xi = cp.Variable(given.n, name="xi")
    rho = cp.Variable(name="rho")
    return _with_slack(xi, f >= rho - xi, given.c @ xi - rho, rho=rho)


def _in_tube(given: Symbols, f: Any, epsilon: Any, xi: Any) -> dict[str, Any]:
    """|yᵢ − f(xᵢ)| ≤ ε + ξᵢ"""
    above = given.y - f <= epsilon + xi
    below = f - given.y <= epsilon + xi
    return {"above": above, "below": below, "nonnegative": xi >= 0}


def _tube(given: Symbols, f: Any) -> _Terms:
    """Σ cᵢ ξᵢ"""
    xi = cp.Variable(given.n, name="xi")
    return {"xi": xi}, _in_tube(given, f, given.epsilon, xi), given.c @ xi


def _squared_tube(given: Symbols, f: Any) -> _Terms:
    """Σ cᵢ ξᵢ²"""
    xi = cp.Variable(given.n, name="xi")
    return {"xi": xi}, _in_tube(given, f, given.epsilon, xi), given.c @ cp.square(xi)


def _nu_tube(given: Symbols, f: Any) -> _Terms:
    """C(νnε + Σ ξᵢ)  with  ε ≥ 0"""
    xi = cp.Variable(given.n, name="xi")
    epsilon = cp.Variable(name="epsilon")
    constraints = {**_in_tube(given, f, epsilon, xi), "tube": epsilon >= 0}
    loss = given.nu * given.c.sum() * epsilon + given.c @ xi
    return {"xi": xi, "epsilon": epsilon}, constraints, loss


def _own_and_rivals(given: Symbols, f: Any) -> tuple[Any, Any]:
    """Return each row's score for its own class, (n,), and for the others in order, (n, m − 1)."""
    is_own = given.labels[:, None] == np.arange(given.m)
    rivals = cp.reshape(f[np.nonzero(~is_own)], (given.n, given.m - 1), order="C")
    return f[np.nonzero(is_own)], rivals


def _repeated_like(column: Any, matrix: Any) -> Any:
    """Repeat a vector (n,) as each column of an array with the shape of `matrix`, (n, m − 1)."""
    return cp.outer(column, np.ones(matrix.shape[1]))


_LOSSES = {
    Loss.HARD: _hard,
    Loss.LOGISTIC: _logistic,
    Loss.HINGE: _hinge,
    Loss.SQUARED_HINGE: _squared_hinge,
    Loss.SHARED_SLACK: _shared_slack,
    Loss.WORST_RIVAL: _worst_rival,
    Loss.SUMMED_RIVALS: _summed_rivals,
    Loss.NU_HINGE: _nu_hinge,
    Loss.ONE_CLASS: _one_class,
    Loss.TUBE: _tube,
    Loss.SQUARED_TUBE: _squared_tube,
    Loss.NU_TUBE: _nu_tube,
}
