"""The exact values of the variables that CVXPY adds for atoms, at a point of the user's variables.

CVXPY writes abs(x) as a new t with t ≥ x and t ≥ −x. By its rules of convexity, t = |x| is best
for the objective and for every inequality at once. So the added variables solve a program: they
minimise the sum of the objective and the user's inequalities, under the rows that define them.

With the user's variables fixed, that program falls into independent pieces, most of them one entry
of one atom. Each is solved by itself, since no solver in floats could tell on which side of 0 each
of a thousand entries such as 1e-20 lies, and every wrong guess would cost a pivot of the whole.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from flint import fmpq
from scipy.cluster.hierarchy import DisjointSet

from qpsvm.arithmetic.sparse_rows import Row, times, transposed
from qpsvm.problem.spaces import no_tick
from qpsvm.programs import settings
from qpsvm.programs.first_answer import blind_guess
from qpsvm.programs.homotopy import Ray, first_to_end, path_from
from qpsvm.programs.statuses import Search
from qpsvm.proof.programs import Optimal, Program, ProvedProgram, Vector
from qpsvm.solving.limits import Clock

_ZERO = fmpq(0)


def completed(proved: ProvedProgram, fixed: Mapping[int, fmpq]) -> Vector | None:
    """Return the whole x, given the values of the user's variables by their columns in `fixed`.

    The added variables get their optimal values. Return None if they have none, as when the point
    is outside the domain of an atom.
    """
    fixed = _with_implied(proved.program, fixed)
    x = [fixed.get(j, _ZERO) for j in range(len(proved.program.q))]
    if len(fixed) == len(x):
        return tuple(x)
    atoms = _program_of_atoms(proved.program, fixed)
    convex = atoms.shifted(proved.convexity.shifts)
    # While the added variables are still 0, these are the q and the b that they have to meet.
    rest = replace(convex, q=_gradient(convex, x), b=convex.slacks(tuple(x)))
    y = [_ZERO] * len(atoms.b)
    for columns, rows in _independent_pieces(rest, fixed):
        outcome = _optimum_or_ray(_piece(rest, columns, rows))
        if not isinstance(outcome, Optimal):
            return None
        for j, value in zip(columns, outcome.x, strict=True):
            x[j] = value
        for i, value in zip(rows, outcome.y, strict=True):
            y[i] = value

    # Prove that x is optimal, which needs Px + q + Aᵀy = 0. The first rows are the equations that
    # fix a variable each. Their multipliers have any sign, and are chosen to make that entry 0.
    gradient = _gradient(convex, x)
    ATy = times(transposed(atoms.A, len(x), no_tick), y, no_tick)
    y[: len(fixed)] = [-gradient[j] - ATy[j] for j in fixed]
    ProvedProgram(atoms, proved.convexity, Optimal(tuple(x), tuple(y)))  # raises if it is false
    return tuple(x)


def _with_implied(program: Program, given: Mapping[int, fmpq]) -> dict[int, fmpq]:
    """Add each variable that is the one unknown of an atom's equation, as in cumsum's."""
    fixed = dict(given)
    equations = [i for i in program.rows_of(set()) if program.is_equality[i]]
    count = -1
    while len(fixed) > count:
        count = len(fixed)
        for i in equations:
            unknowns = [j for j in program.A[i].columns if j not in fixed]
            if len(unknowns) == 1:
                entries = program.A[i].entries()
                pivot = entries.pop(unknowns[0])
                known = sum(value * fixed[j] for j, value in entries.items())
                fixed[unknowns[0]] = (program.b[i] - known) / pivot
    return fixed


def _program_of_atoms(program: Program, fixed: Mapping[int, fmpq]) -> Program:
    """Return the program that the added variables solve. Its first rows hold `fixed`."""
    costs = list(program.q)
    rows = [(Row.of({j: fmpq(1)}), value, True) for j, value in fixed.items()]
    for row, side, is_equality, owner in zip(
        program.A, program.b, program.is_equality, program.owners, strict=True
    ):
        if owner is None and not fixed.keys() >= set(row.columns):
            rows.append((row, side, is_equality))
        elif not is_equality:
            for j, value in row.entries().items():
                costs[j] += value
    return replace(Program.linear(costs, rows), P=program.P)


def _gradient(program: Program, x: Sequence[fmpq]) -> Vector:
    """Return Px + q."""
    return tuple(Px + q for Px, q in zip(times(program.P, x, no_tick), program.q, strict=True))


def _independent_pieces(
    program: Program, fixed: Mapping[int, fmpq]
) -> Iterator[tuple[list[int], list[int]]]:
    """Yield the columns and the rows of each set of free variables that P and A link together."""
    free = [j for j in range(len(program.q)) if j not in fixed]
    free_in_rows = [[j for j in row.columns if j not in fixed] for row in program.A]
    free_in_P = [[j, *(k for k in program.P[j].columns if k not in fixed)] for j in free]
    pieces = DisjointSet(free)
    for linked in (*free_in_rows, *free_in_P):
        for j in linked:
            pieces.merge(linked[0], j)

    rows_by_root: dict[int, list[int]] = {pieces[j]: [] for j in free}
    for i, linked in enumerate(free_in_rows):
        if linked:
            rows_by_root[pieces[linked[0]]].append(i)
    for root, rows in rows_by_root.items():
        yield sorted(pieces.subset(root)), rows


def _piece(program: Program, columns: list[int], rows: list[int]) -> Program:
    """Return the program in only these columns and rows."""
    places = {j: place for place, j in enumerate(columns)}

    def narrowed(row: Row) -> Row:
        entries = zip(row.columns, row.numerators, strict=True)
        return Row.of({places[j]: fmpq(top, row.denominator) for j, top in entries if j in places})

    linear = Program.linear(
        costs=[program.q[j] for j in columns],
        rows=[(narrowed(program.A[i]), program.b[i], program.is_equality[i]) for i in rows],
    )
    return replace(linear, P=tuple(narrowed(program.P[j]) for j in columns))


def _optimum_or_ray(piece: Program) -> Optimal | Ray | None:
    n = len(piece.q)
    if n > settings.MAX_VARIABLES_WITHOUT_SOLVER:
        return Search("OSQP", Clock()).optimum_or_ray(piece)
    return first_to_end([path_from(blind_guess(n, len(piece.b)), piece, Clock())])
