"""What `prove` refuses in a problem as it is written, each time naming the part at fault."""

from __future__ import annotations

from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.binary_operators import DivExpression
from cvxpy.atoms.atom import Atom
from scipy import sparse
from scipy.sparse.linalg import ArpackError

from qpsvm.errors import InputError
from qpsvm.programs import settings
from qpsvm.programs.source import Source, innermost_fault, nodes_of, quoted
from qpsvm.rendering.text import printable
from qpsvm.solving.limits import Clock

ONLY_QPS = (
    "prove takes a linear or quadratic objective under linear constraints, in which atoms such as "
    "abs, pos, max and norm1 count as linear. To minimise a 2-norm, minimise its sum_squares."
)


def refuse_bad_source(source: Source, clock: Clock) -> None:
    """Raise an `InputError` for any fault that shows before CVXPY has reduced the problem."""
    _refuse_large_source(source)
    _refuse_bad_variables(source)
    _refuse_bad_numbers(source)
    for name, part in source.parts():
        clock()
        _refuse_nonconvex(name, part)


def _refuse_large_source(source: Source) -> None:
    """Refuse what is plainly too large, before CVXPY spends its time on it."""
    rows = sum(constraint.size for constraint in source.constraints)
    nonzeros = 0
    for node in source.nodes():
        if isinstance(node, cp.Constant):
            value = node.value
            count = value.nnz if sparse.issparse(value) else np.count_nonzero(value)
            nonzeros = max(nonzeros, int(count))
        elif isinstance(node, Atom) and not isinstance(node, AffAtom):
            # CVXPY adds at least one row for each entry of a nonlinear atom's argument. A constant
            # needs none, and a bare variable, which has no `args`, may need none.
            argument = node.args[0]
            rows += argument.size if argument.args and argument.variables() else 0
    refuse_large(sum(variable.size for variable in source.variables), rows, nonzeros)


def refuse_large(variables: int, rows: int, nonzeros: int) -> None:
    for count, most, noun in [
        (variables, settings.MAX_VARIABLES, "variables"),
        (rows, settings.MAX_ROWS, "scalar constraints"),
        (nonzeros, settings.MAX_NONZEROS, "coefficients that are not 0"),
    ]:
        if count > most:
            raise InputError(
                f"This problem has at least {count:,} {noun}, with those that CVXPY adds, and "
                f"prove takes at most {most:,}. Use a smaller one, or qpsvm.solve for an SVM."
            )


def _refuse_bad_variables(source: Source) -> None:
    """Refuse integer and semidefinite variables, and two that CVXPY would take for one."""
    first_with_id: dict[int, Any] = {}
    for node in source.nodes():
        if isinstance(node, cp.Variable):
            first = first_with_id.setdefault(node.id, node)
            if (first.name(), first.shape) != (node.name(), node.shape):
                raise InputError(
                    f"CVXPY takes the variables {quoted(first)} and {quoted(node)} for one, since "
                    "two processes gave them the same id. Make all variables in one process."
                )

    for own_name, variable in source.named_variables():
        name = printable(own_name)
        for kind in ("integer", "boolean"):
            if variable.attributes[kind] is not False and np.size(variable.attributes[kind]):
                raise InputError(
                    f"The variable {name} is {kind}, and prove takes only continuous problems. "
                    f"Leave out {kind}= to prove the relaxation."
                )
        if variable.attributes["PSD"] or variable.attributes["NSD"]:
            raise InputError(f"The variable {name} is semidefinite, which is a cone. {ONLY_QPS}")


def _refuse_bad_numbers(source: Source) -> None:
    """Refuse complex numbers, parameters without a value, NaN, and atoms that CVXPY misreads."""
    bounds = [
        (f"the bounds of {printable(name)}", bound)
        for name, variable in source.named_variables()
        for bound in variable.bounds or ()
        if isinstance(bound, cp.Expression)
    ]
    for name, part in [*source.parts(), *bounds]:
        for leaf in [*part.variables(), *part.parameters(), *part.constants()]:
            if leaf.is_complex():
                raise InputError(
                    f"{quoted(leaf)} in {name} is complex. Write its real and imaginary parts."
                )
        for leaf in [*part.parameters(), *part.constants()]:
            value = leaf.value if leaf.sparse_idx is None else leaf.value_sparse
            if value is None:
                raise InputError(f"The parameter {quoted(leaf)} in {name} has no value. Set one.")
            if np.isnan(value.data if sparse.issparse(value) else value).any():
                raise not_finite(name)
        for node in nodes_of([part]):
            if fault := _misreading(node):
                raise InputError(f"In {name}, {quoted(node)} {fault}.")


def _misreading(node: Any) -> str | None:
    """Say what is wrong with an atom for which CVXPY would silently give the wrong matrices."""
    if isinstance(node, DivExpression | cp.quad_over_lin) and node.args[1].is_constant():
        value = node.args[1].value
        divisors = value.toarray() if sparse.issparse(value) else value
        if not np.all(divisors):  # CVXPY takes x/0 for 0
            return "divides by 0"
        if isinstance(node, cp.quad_over_lin) and np.any(divisors < 0):
            return "divides by a negative number, which is outside its domain"
    # While x has no value, CVXPY takes x**0 for a single 1, whatever the shape of x.
    is_constant_of_variable = isinstance(node, Atom) and node.is_constant() and node.variables()
    if is_constant_of_variable and node.size > 1 and np.shape(node.value) != node.shape:
        return "is a constant whose shape CVXPY loses. Write its value, such as np.ones(n)"
    return None


def _refuse_nonconvex(name: str, part: Any) -> None:
    if _is_dcp(part):
        return
    culprit = innermost_fault(part, _is_dcp)
    fix = "Rewrite it with CVXPY's atoms, so that it is convex by those rules."
    forms = [node for node in nodes_of([culprit]) if isinstance(node, cp.QuadForm)]
    if any(form.args[0].is_affine() for form in forms):
        fix = "If its matrix P is semidefinite, write cp.psd_wrap(P), and prove will check that."
    raise InputError(f"In {name}, {quoted(culprit)} breaks CVXPY's rules of convexity (DCP). {fix}")


def _is_dcp(node: Any) -> bool:
    try:
        return bool(node.is_dcp())
    except ArpackError:  # as CVXPY's test of a Gram matrix can end
        return False


def not_finite(name: str) -> InputError:
    return InputError(
        f"A number in {printable(name)} is NaN or infinite. Use finite ones; only a bound that "
        "always holds may be infinite."
    )
