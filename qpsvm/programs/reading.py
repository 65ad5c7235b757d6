"""From a CVXPY problem to the numbers that it would hand to a solver, or to a refusal."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.binary_operators import DivExpression
from cvxpy.atoms.atom import Atom
from flint import fmpq
from scipy import sparse
from scipy.sparse.linalg import ArpackError

from qpsvm.arithmetic.numbers import Array, Matrix, rational
from qpsvm.arithmetic.sparse_rows import Row, Rows, from_floats, transposed
from qpsvm.arithmetic.threads import ignoring_warnings
from qpsvm.errors import InputError
from qpsvm.programs import settings
from qpsvm.proof.programs import Program
from qpsvm.rendering.text import printable
from qpsvm.results.program import NOWHERE, Layout, Part
from qpsvm.solving.limits import Clock
from qpsvm.statements.statement import Statement

_MAX_QUOTED = 70
"""The most characters of an expression that a message quotes."""
_ONLY_QPS = (
    "prove takes a linear or quadratic objective under linear constraints, in which atoms such as "
    "abs, pos, max and norm1 count as linear. To minimise a 2-norm, minimise its sum_squares."
)


@dataclass(frozen=True)
class Source:
    """The user's own objects. None of them is ever changed."""

    objective: Any
    variables: tuple[Any, ...]
    constraints: tuple[Any, ...]
    """Each one once, however often the problem lists it."""
    names: dict[int, str]
    """Of each variable and constraint, by its id in CVXPY."""

    @classmethod
    def of(cls, given: object) -> Source:
        problem: Any = given.problem if isinstance(given, Statement) else given
        if not isinstance(problem, cp.Problem):
            raise InputError(
                f"prove takes a cvxpy.Problem or a Statement, not {type(given).__name__}. Give "
                "cp.Problem(objective, constraints)."
            )
        names = {variable.id: variable.name() for variable in problem.variables()}
        for place, constraint in enumerate(problem.constraints):
            names.setdefault(constraint.id, constraint.label or f"constraints[{place}]")
        if isinstance(given, Statement):
            for name, item in [*given.variables.items(), *given.constraints.items()]:
                names[item.id] = str(name)
        distinct = {constraint.id: constraint for constraint in problem.constraints}
        return cls(problem.objective, tuple(problem.variables()), tuple(distinct.values()), names)

    def parts(self) -> Iterator[tuple[str, Any]]:
        """Yield the objective and each constraint, with the words that name it in a message."""
        yield "the objective", self.objective
        for constraint in self.constraints:
            yield printable(self.names[constraint.id]), constraint


def read(source: Source, clock: Clock) -> tuple[Program, Layout]:
    """Return the program, and the places in it of the user's variables and constraints."""
    with ignoring_warnings(module="cvxpy|scipy|qpsvm"), np.errstate(all="ignore"):
        _refuse_large_source(source)
        _refuse_bad_leaves(source)
        for name, part in source.parts():
            clock()
            _refuse_nonconvex(name, part)
        # CVXPY replaces some variables, as a symmetric one by its triangle. The rows of `v == 0`
        # show what has become of each entry of v.
        probes = [variable == 0 for variable in source.variables or [cp.Variable()]]
        try:
            reduced = _Reduced(source.objective, [*source.constraints, *probes])
        except cp.SolverError:
            raise _cone_error(source, clock) from None

    probe_rows = [reduced.rows_of(probe) for probe in probes]
    is_kept = np.ones(len(reduced.b), dtype=bool)
    for rows in probe_rows:
        is_kept[rows] = False
    new_numbers = np.cumsum(is_kept) - 1
    layout = Layout(
        variables=tuple(
            Part(source.names[variable.id], reduced.columns_of(rows))
            for variable, rows in zip(source.variables, probe_rows, strict=False)
        ),
        constraints=tuple(
            Part(source.names[constraint.id], new_numbers[reduced.rows_of(constraint)])
            for constraint in source.constraints
        ),
        is_maximum=isinstance(source.objective, cp.Maximize),
    )
    return _exact_program(reduced, is_kept, layout, clock), layout


class _Reduced:
    """CVXPY's matrices for OSQP: minimise ½xᵀPx + qᵀx + r with Ax ≤ b, equalities first."""

    def __init__(self, objective: Any, constraints: list[Any]) -> None:
        # A problem of our own takes the caches that CVXPY fills.
        problem = cp.Problem(objective, constraints)
        # The back end is named, since another may round otherwise or read only half of P.
        data, _, inverses = problem.get_problem_data(
            cp.OSQP, ignore_dpp=True, canon_backend=cp.SCIPY_CANON_BACKEND
        )
        if len(data[cp.settings.BOOL_IDX]) or len(data[cp.settings.INT_IDX]):
            raise cp.SolverError("A constraint such as FiniteSet has brought integer variables.")
        self.P = sparse.csr_array(data["P"])
        self.q = data["q"]
        self.r = float(np.sum(inverses[-1][cp.settings.OFFSET]))
        self.A = sparse.csr_array(sparse.vstack([data["A"], data["F"]]))
        self.A.eliminate_zeros()
        self.b = np.append(data["b"], data["G"])
        self.is_equality = np.arange(len(self.b)) < data["n_eq"]
        self._first_rows = {}
        row = 0
        for constraint in data[cp.settings.PARAM_PROB].constraints:
            self._first_rows[constraint.id] = row
            row += constraint.size

    def rows_of(self, constraint: Any) -> Array:
        """Return the row of each entry of a constraint, in its shape."""
        first = self._first_rows[constraint.id] if constraint.size else 0
        return (first + np.arange(constraint.size)).reshape(constraint.shape, order="F")

    def columns_of(self, rows: Array) -> Array:
        """Return the column of the one entry in each of these rows, or `NOWHERE` if it has none."""
        starts = self.A.indptr[rows]
        has_entry = self.A.indptr[rows + 1] > starts
        return np.where(has_entry, np.append(self.A.indices, NOWHERE)[starts], NOWHERE)


def _exact_program(reduced: _Reduced, is_kept: Array, layout: Layout, clock: Clock) -> Program:
    is_equality = reduced.is_equality[is_kept]
    A = reduced.A[is_kept]
    b = reduced.b[is_kept]
    _refuse_large(len(reduced.q), len(b), reduced.P.nnz + A.nnz)
    owners = layout.owners(len(b))

    if not np.isfinite([reduced.r, *reduced.q]).all() or not np.isfinite(reduced.P.data).all():
        raise _not_finite("the objective")
    # An infinite bound always holds, as 0 ≤ 1 does.
    is_vacuous = (b == np.inf) & ~is_equality
    b = np.where(is_vacuous, 1.0, b)
    entries = A.tocoo()
    faulty_rows = [*np.flatnonzero(~np.isfinite(b)), *entries.row[~np.isfinite(entries.data)]]
    if faulty_rows:
        owner = owners[faulty_rows[0]]
        raise _not_finite("a bound or an atom" if owner is None else layout.constraints[owner].name)
    return Program(
        P=_symmetric_part(reduced.P, clock),
        q=tuple(map(rational, reduced.q)),
        r=rational(reduced.r),
        A=from_floats(sparse.diags_array(1.0 - is_vacuous) @ A, clock),
        b=tuple(map(rational, b)),
        is_equality=tuple(is_equality.tolist()),
        owners=owners,
    )


def _symmetric_part(P: Matrix, clock: Clock) -> Rows:
    """Return (P + Pᵀ)/2, which has the same xᵀPx. Rounding can leave P a little asymmetric."""
    rows = from_floats(P, clock)
    if (P != P.T).nnz == 0:
        return rows
    means = []
    for row, column in zip(rows, transposed(rows, len(rows), clock), strict=True):
        clock()
        sums = row.entries()
        for j, value in column.entries().items():
            sums[j] = sums.get(j, fmpq(0)) + value
        means.append(Row.of({j: total / 2 for j, total in sums.items()}))
    return tuple(means)


# ---- Refusals


def _refuse_large_source(source: Source) -> None:
    """Refuse what is plainly too large, before CVXPY spends its time on it."""
    rows = sum(constraint.size for constraint in source.constraints)
    nonzeros = 0
    for node in _nodes(part for _, part in source.parts()):
        if isinstance(node, cp.Constant):
            value = node.value
            count = value.nnz if sparse.issparse(value) else np.count_nonzero(value)
            nonzeros = max(nonzeros, int(count))
        elif isinstance(node, Atom) and not isinstance(node, AffAtom):
            argument = node.args[0]  # each of whose entries gets a row, unless it is a variable's
            rows += argument.size if argument.args and argument.variables() else 0
    _refuse_large(sum(variable.size for variable in source.variables), rows, nonzeros)


def _refuse_large(variables: int, rows: int, nonzeros: int) -> None:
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


def _refuse_bad_leaves(source: Source) -> None:
    """Refuse integer and complex variables, parameters without a value, NaN and 1/0."""
    for variable in source.variables:
        name = printable(source.names[variable.id])
        for kind in ("integer", "boolean"):
            if variable.attributes[kind] is not False and np.size(variable.attributes[kind]):
                raise InputError(
                    f"The variable {name} is {kind}, and prove takes only continuous problems. "
                    f"Leave out {kind}= to prove the relaxation."
                )
        if variable.attributes["PSD"] or variable.attributes["NSD"]:
            raise InputError(f"The variable {name} is semidefinite, which is a cone. {_ONLY_QPS}")

    bounds = [
        (f"the bounds of {printable(source.names[variable.id])}", bound)
        for variable in source.variables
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
                raise _not_finite(name)
        for node in _nodes([part]):
            # CVXPY would take x/0 for 0.
            divisor = node.args[1] if isinstance(node, DivExpression) else None
            if divisor is not None and divisor.is_constant() and _has_zero(divisor.value):
                raise InputError(f"In {name}, {quoted(node)} divides by 0.")


def _has_zero(value: Any) -> bool:
    return not np.all(value.toarray() if sparse.issparse(value) else value)


def _refuse_nonconvex(name: str, part: Any) -> None:
    if _is_dcp(part):
        return
    culprit = _innermost_fault(part, _is_dcp)
    fix = "Rewrite it with CVXPY's atoms, so that it is convex by those rules."
    if any(isinstance(node, cp.QuadForm) for node in _nodes([culprit])):
        fix = "If its matrix P is semidefinite, write cp.psd_wrap(P), and prove will check that."
    raise InputError(f"In {name}, {quoted(culprit)} breaks CVXPY's rules of convexity (DCP). {fix}")


def _is_dcp(node: Any) -> bool:
    try:
        return bool(node.is_dcp())
    except ArpackError:  # as CVXPY's test of a Gram matrix can end
        return False


def _is_quadratic(node: Any) -> bool:
    return not isinstance(node, cp.Expression) or bool(node.is_qpwa())


def _is_linear(node: Any) -> bool:
    return not isinstance(node, cp.Expression) or bool(node.is_pwl())


def _cone_error(source: Source, clock: Clock) -> InputError:
    """Return the error that names the first part which CVXPY cannot make part of a QP."""
    for name, part in source.parts():
        clock()
        try:
            if part is source.objective:
                _Reduced(part, [cp.Variable() == 0])
            else:
                _Reduced(cp.Minimize(cp.Variable()), [part])
        except cp.SolverError:
            culprit = _innermost_fault(
                part, _is_quadratic if part is source.objective else _is_linear
            )
            return InputError(f"In {name}, {quoted(culprit)} needs a cone or integers. {_ONLY_QPS}")
    return InputError(f"CVXPY cannot reduce this problem to a quadratic program. {_ONLY_QPS}")


def _not_finite(name: str) -> InputError:
    return InputError(
        f"A number in {printable(name)} is NaN or infinite. Use finite ones; only a bound that "
        "always holds may be infinite."
    )


def _nodes(roots: Iterable[Any]) -> Iterator[Any]:
    """Yield each node of some expressions once."""
    seen = set()
    waiting = list(roots)
    while waiting:
        node = waiting.pop()
        if id(node) not in seen:
            seen.add(id(node))
            yield node
            waiting.extend(_arguments(node))


def _arguments(node: Any) -> list[Any]:
    """Return a node's children. A problem inside `partial_optimize` has a list of constraints."""
    return [node.objective, *node.constraints] if isinstance(node, cp.Problem) else list(node.args)


def _innermost_fault(node: Any, is_sound: Callable[[Any], bool]) -> Any:
    """Go down from a node for as long as one of its children is not sound."""
    while faulty := [child for child in _arguments(node) if not is_sound(child)]:
        node = faulty[0]
    return node


def quoted(node: Any) -> str:
    return printable(textwrap.shorten(str(node), _MAX_QUOTED, placeholder=" …"))
