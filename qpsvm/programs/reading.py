"""From a CVXPY problem to the numbers that it would hand to a solver."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.lin_ops import lin_utils
from flint import fmpq
from scipy import sparse

from qpsvm.arithmetic.numbers import Array, Matrix, rational
from qpsvm.arithmetic.sparse_rows import Row, Rows, from_floats, transposed
from qpsvm.arithmetic.threads import ignoring_warnings
from qpsvm.errors import InputError
from qpsvm.programs.refusals import ONLY_QPS, not_finite, refuse_bad_source, refuse_large
from qpsvm.programs.source import Source, innermost_fault, quoted
from qpsvm.proof.programs import Program
from qpsvm.results.program import NOWHERE, Layout, Part
from qpsvm.solving.limits import Clock

_CVXPY_FAILURES = (
    cp.SolverError,
    cp.DCPError,
    AssertionError,
    LookupError,
    NotImplementedError,
    TypeError,
    ValueError,
)
"""How CVXPY's reductions end on what they cannot handle."""
_REDUCTION_LOCK = threading.Lock()
"""Problems in two threads may share nodes, and one must not drop a cache that the other reads."""


def read(source: Source, clock: Clock) -> tuple[Program, Layout]:
    """Return the program, and the places in it of the user's variables and constraints."""
    with ignoring_warnings(module="cvxpy|scipy|qpsvm"), np.errstate(all="ignore"):
        refuse_bad_source(source, clock)
        with _free_of_history(source):
            # CVXPY replaces some variables, as a symmetric one by its triangle. The rows of
            # `v == 0` show what has become of each entry of v.
            probes = [variable == 0 for variable in source.variables or [cp.Variable()]]
            try:
                reduced = _Reduced(source.objective, [*source.constraints, *probes])
            except _CVXPY_FAILURES as failure:
                raise _reduction_error(source, clock) from failure

    own_rows = reduced.rows[: len(source.constraints)]
    probe_rows = reduced.rows[len(source.constraints) :]
    is_kept = np.ones(len(reduced.b), dtype=bool)
    for rows in probe_rows:
        is_kept[rows] = False
    new_numbers = np.cumsum(is_kept) - 1
    layout = Layout(
        variables=tuple(
            Part(name, reduced.columns_of(rows))
            for (name, _), rows in zip(source.named_variables(), probe_rows, strict=False)
        ),
        constraints=tuple(
            Part(name, new_numbers[rows])
            for (name, _), rows in zip(source.named_constraints(), own_rows, strict=True)
        ),
        is_maximum=isinstance(source.objective, cp.Maximize),
    )
    return _exact_program(reduced, is_kept, layout, clock), layout


@contextlib.contextmanager
def _free_of_history(source: Source) -> Iterator[None]:
    """Keep CVXPY from taking one variable for another, as it can in a problem that was copied.

    It knows a variable by an id from a counter. An unpickled problem can have ids that the counter
    has yet to give to the variables of atoms, so the counter is moved past them. It also caches a
    linear form in each node, and a deep copy's cache still has the ids of the original. So those
    caches are dropped before the reduction, and none is left in the user's nodes after it.
    """
    nodes = list(source.nodes())

    def drop_caches() -> None:
        for node in nodes:
            for name in [name for name in vars(node) if name.endswith("_canonical_form")]:
                delattr(node, name)

    with _REDUCTION_LOCK:
        last_id = max(getattr(node, "id", 0) for node in nodes)
        if lin_utils.ID_COUNTER.count <= last_id:
            lin_utils.ID_COUNTER.count = last_id + 1
        drop_caches()
        try:
            yield
        finally:
            drop_caches()


class _Reduced:
    """CVXPY's matrices for OSQP: minimise ½xᵀPx + qᵀx + r with Ax ≤ b, equalities first."""

    def __init__(self, objective: Any, constraints: list[Any]) -> None:
        # Rows are found by their constraint's id, so each constraint gets one of its own.
        copies = [constraint.copy() for constraint in constraints]
        for constraint in copies:
            constraint.id = lin_utils.get_id()
        # A problem of our own takes the caches that CVXPY fills.
        problem = cp.Problem(objective, copies)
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

        first_rows = {}
        row = 0
        for constraint in data[cp.settings.PARAM_PROB].constraints:
            first_rows[constraint.id] = row
            row += constraint.size
        self.rows: list[Array] = []
        """For each constraint, in its shape, the row of each of its entries."""
        for constraint in copies:
            first = first_rows[constraint.id] if constraint.size else 0
            rows = first + np.arange(constraint.size)
            self.rows.append(rows.reshape(constraint.shape, order="F"))

    def columns_of(self, rows: Array) -> Array:
        """Return the column of the one entry in each of these rows, or `NOWHERE` if it has none."""
        starts = self.A.indptr[rows]
        has_entry = self.A.indptr[rows + 1] > starts
        return np.where(has_entry, np.append(self.A.indices, NOWHERE)[starts], NOWHERE)


def _exact_program(reduced: _Reduced, is_kept: Array, layout: Layout, clock: Clock) -> Program:
    is_equality = reduced.is_equality[is_kept]
    A = reduced.A[is_kept]
    b = reduced.b[is_kept]
    refuse_large(len(reduced.q), len(b), reduced.P.nnz + A.nnz)
    owners = layout.owners(len(b))

    if not np.isfinite([reduced.r, *reduced.q]).all() or not np.isfinite(reduced.P.data).all():
        raise not_finite("the objective")
    # An infinite bound always holds, as 0 ≤ 1 does.
    is_vacuous = (b == np.inf) & ~is_equality
    b = np.where(is_vacuous, 1.0, b)
    entries = A.tocoo()
    faulty_rows = [*np.flatnonzero(~np.isfinite(b)), *entries.row[~np.isfinite(entries.data)]]
    if faulty_rows:
        owner = owners[faulty_rows[0]]
        raise not_finite("a bound or an atom" if owner is None else layout.constraints[owner].name)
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


def _reduction_error(source: Source, clock: Clock) -> InputError:
    """Return the error that names the first part which CVXPY cannot make part of a QP."""
    for name, part in source.parts():
        clock()
        is_objective = part is source.objective
        try:
            if is_objective:
                _Reduced(part, [cp.Variable() == 0])
            else:
                _Reduced(cp.Minimize(cp.Variable()), [part])
        except _CVXPY_FAILURES as failure:
            culprit = innermost_fault(part, _is_quadratic if is_objective else _is_linear)
            fault = f"makes CVXPY fail with {quoted(repr(failure))}"
            if isinstance(failure, cp.SolverError):
                fault = "needs a cone or integers"
            return InputError(f"In {name}, {quoted(culprit)} {fault}. {ONLY_QPS}")
    return InputError(f"CVXPY cannot reduce this problem to a quadratic program. {ONLY_QPS}")


def _is_quadratic(node: Any) -> bool:
    """Say whether a node may stand in a QP's objective, as quadratic or piecewise linear."""
    return not isinstance(node, cp.Expression) or bool(node.is_qpwa())


def _is_linear(node: Any) -> bool:
    """Say whether a node may stand in a QP's constraint, as piecewise linear."""
    return not isinstance(node, cp.Expression) or bool(node.is_pwl())
