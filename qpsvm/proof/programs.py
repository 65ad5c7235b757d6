"""The exact checker of a convex quadratic program's status.

The program is

    minimise ½xᵀPx + qᵀx + r   subject to   Ax ≤ b,

in which some rows are equalities. A multiplier yᵢ of an inequality is never negative. Each status
has a certificate that takes a few products to check, whatever found it (Boyd and Vandenberghe,
Convex Optimization, 2004, sections 5.5.3 and 5.8):

    optimal      a feasible x, and y with Px + q + Aᵀy = 0 and yᵢ = 0 on each row with slack
    infeasible   y with Aᵀy = 0 and bᵀy < 0, so that the weighted rows add up to 0 ≤ bᵀy < 0
    unbounded    a feasible x, and a ray d with Ad ≤ 0, Pd = 0 and qᵀd < 0

The first proves a minimum only if P is semidefinite, so that has a certificate too. Making a
`ProvedProgram` runs all the checks, so there is no such object without a proof.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import InitVar, dataclass, replace
from typing import NamedTuple, TypeAlias

from flint import fmpq, fmpz_mat

from qpsvm.arithmetic.sparse_rows import Row, Rows, dot, integer_block, times, transposed
from qpsvm.problem.spaces import Tick, no_tick

Vector: TypeAlias = tuple[fmpq, ...]


class FalseCertificateError(ArithmeticError):
    """A certificate does not prove what it claims."""


@dataclass(frozen=True, eq=False)
class Program:
    """The numbers of a program with n variables and m rows. Nothing in it can be written to."""

    P: Rows
    """(n, n), and symmetric."""
    q: Vector
    r: fmpq
    A: Rows
    """(m, n)"""
    b: Vector
    is_equality: tuple[bool, ...]
    owners: tuple[int | None, ...]
    """For each row, the number of the user's constraint that it is an entry of.

    A row that bounds a variable or defines an atom has None. No conflict can leave it out.
    """

    @classmethod
    def linear(cls, costs: Sequence[fmpq], rows: Sequence[tuple[Row, fmpq, bool]]) -> Program:
        """Return a program without P. Each of `rows` is (a row of A, b, is an equality)."""
        return cls(
            P=(Row.of({}),) * len(costs),
            q=tuple(costs),
            r=fmpq(0),
            A=tuple(row for row, _, _ in rows),
            b=tuple(side for _, side, _ in rows),
            is_equality=tuple(is_equality for _, _, is_equality in rows),
            owners=(None,) * len(rows),
        )

    def objective(self, x: Vector, tick: Tick = no_tick) -> fmpq:
        return dot(x, times(self.P, x, tick)) / 2 + dot(self.q, x) + self.r

    def slacks(self, x: Vector, tick: Tick = no_tick) -> Vector:
        """Return b − Ax."""
        return tuple(b - Ax for b, Ax in zip(self.b, times(self.A, x, tick), strict=True))

    def rows_of(self, constraints: set[int]) -> list[int]:
        """Return the rows that are in force if only these of the user's constraints are."""
        return [i for i, owner in enumerate(self.owners) if owner is None or owner in constraints]

    def shifted(self, shifts: Mapping[int, fmpq]) -> Program:
        """Return the program with these amounts added to the diagonal of P."""
        P = list(self.P)
        for j, shift in shifts.items():
            entries = P[j].entries()
            entries[j] = entries.get(j, 0) + shift
            P[j] = Row.of(entries)
        return replace(self, P=tuple(P))


class Optimal(NamedTuple):
    x: Vector
    y: Vector


class Infeasible(NamedTuple):
    y: Vector
    points: Mapping[int, Vector]
    """For each of the user's constraints that y uses, a point that meets the others that y uses.

    The keys are numbers from `Program.owners`. The points prove that none can be left out.
    """


class Unbounded(NamedTuple):
    x: Vector
    ray: Vector


class Block(NamedTuple):
    """Variables that P couples with no others, and a T that makes TᵀPT nearly diagonal on them."""

    variables: tuple[int, ...]
    T: fmpz_mat
    """(len(variables), the rank of P on them)"""


class Convexity(NamedTuple):
    """The certificate that P is semidefinite, once `shifts` are added to its diagonal."""

    shifts: Mapping[int, fmpq]
    """What is added to P[j, j], for each variable j that has a shift.

    Rounding can leave a P that was meant to be semidefinite slightly indefinite. The shifts mend
    that, and the status is then proved for the shifted program.
    """
    blocks: tuple[Block, ...]
    """A variable whose row of P is diagonally dominant needs no block."""


@dataclass(frozen=True, eq=False)
class ProvedProgram:
    """A program with certificates that hold. Raises `FalseCertificateError` if they do not."""

    program: Program
    convexity: Convexity
    certificate: Optimal | Infeasible | Unbounded
    tick: InitVar[Tick] = no_tick

    def __post_init__(self, tick: Tick) -> None:
        convex = self.convex_program()
        _check_semidefinite(convex.P, self.convexity.blocks, tick)
        match self.certificate:
            case Optimal(x, y):
                _check_optimal(convex, x, y, tick)
            case Infeasible(y, points):
                _check_infeasible(convex, y, tick)
                _check_irreducible(convex, y, points, tick)
            case Unbounded(x, ray):
                _check_unbounded(convex, x, ray, tick)
            case _:
                raise FalseCertificateError("it is the certificate of no status")

    def convex_program(self) -> Program:
        """Return the program whose status is proved."""
        return self.program.shifted(self.convexity.shifts)

    def minimum(self) -> fmpq:
        """Return the optimal objective, which by the KKT conditions is ½(qᵀx − bᵀy) + r."""
        assert isinstance(self.certificate, Optimal)
        x, y = self.certificate
        return (dot(self.program.q, x) - dot(self.program.b, y)) / 2 + self.program.r

    def effect_of_shifts(self, x: Vector) -> fmpq:
        """Return what the shifts add to the objective at x."""
        shifts = self.convexity.shifts
        return dot([shift * x[j] for j, shift in shifts.items()], [x[j] for j in shifts]) / 2

    @property
    def delta(self) -> fmpq:
        """The most by which an entry of P has moved."""
        return max(map(abs, self.convexity.shifts.values()), default=fmpq(0))


def _check_optimal(program: Program, x: Vector, y: Vector, tick: Tick) -> None:
    slacks = program.slacks(x, tick)
    _require(_are_met(program, slacks), "x is not feasible")
    pull = _weighted_rows(program, y, tick)
    terms = zip(times(program.P, x, tick), program.q, pull, strict=True)
    _require(all(Px + q == -Aty for Px, q, Aty in terms), "Px + q + Aᵀy is not 0")
    pairs = zip(y, slacks, strict=True)
    _require(not any(weight and slack for weight, slack in pairs), "a row with slack has a y")


def _check_infeasible(program: Program, y: Vector, tick: Tick) -> None:
    _require(not any(_weighted_rows(program, y, tick)), "Aᵀy is not 0")
    _require(dot(program.b, y) < 0, "bᵀy is not negative")


def _check_irreducible(
    program: Program, y: Vector, points: Mapping[int, Vector], tick: Tick
) -> None:
    used = {owner for owner, weight in zip(program.owners, y, strict=True) if weight}
    _require(used - {None} == set(points), "y does not use just the constraints of the conflict")
    for left_out, x in points.items():
        others = program.rows_of(set(points) - {left_out})
        is_met = _are_met(program, program.slacks(x, tick), others)
        _require(is_met, f"the point without constraint {left_out} misses another")


def _check_unbounded(program: Program, x: Vector, ray: Vector, tick: Tick) -> None:
    _require(_are_met(program, program.slacks(x, tick)), "x is not feasible")
    slack_rates = [-rate for rate in times(program.A, ray, tick)]
    _require(_are_met(program, slack_rates), "the ray leaves the feasible set")
    _require(not any(times(program.P, ray, tick)), "the objective curves along the ray")
    _require(dot(program.q, ray) < 0, "the objective does not fall along the ray")


def _check_semidefinite(P: Rows, blocks: Sequence[Block], tick: Tick) -> None:
    """Check that P is symmetric, and has no negative eigenvalue.

    By Gershgorin's theorem, a symmetric matrix with a dominant diagonal is semidefinite, and is
    definite if the dominance is strict. If TᵀPT is definite and (k, k), then P has k positive
    eigenvalues, by Sylvester's law of inertia. If P also has the rank k, the rest are 0.
    """
    _require(transposed(P, len(P), tick) == P, "P is not symmetric")
    unproved = {j for j, row in enumerate(P) if diagonal_excess(row, j) < 0}
    for variables, T in blocks:
        members = set(variables)
        is_apart = all(members.issuperset(P[j].columns) for j in variables)
        _require(is_apart, "P couples a block with other variables")
        block = integer_block(P, variables)
        _require(is_strictly_dominant(congruent(block, T, tick)), "TᵀPT is not dominant")
        _require(T.is_square() or T.ncols() == block.rank(), "T misses a direction")
        unproved -= members
    _require(not unproved, "P is not shown to be semidefinite")


def diagonal_excess(row: Row, j: int) -> fmpq:
    """Return by how much the entry j of a row exceeds the sizes of all the others together."""
    entries = zip(row.columns, row.numerators, strict=True)
    return fmpq(sum(value if k == j else -abs(value) for k, value in entries)) / row.denominator


def congruent(P: fmpz_mat, T: fmpz_mat, tick: Tick) -> fmpz_mat:
    """Return TᵀPT."""
    tick()
    PT = P * T
    tick()
    return T.transpose() * PT


def is_strictly_dominant(matrix: fmpz_mat) -> bool:
    return all(2 * row[j] > sum(map(abs, row)) for j, row in enumerate(matrix.tolist()))


def _are_met(program: Program, slacks: Sequence[fmpq], rows: Sequence[int] | None = None) -> bool:
    """Say whether these rows, or all, have a slack that they may have."""
    chosen = range(len(slacks)) if rows is None else rows
    return all(slacks[i] == 0 if program.is_equality[i] else slacks[i] >= 0 for i in chosen)


def _weighted_rows(program: Program, y: Vector, tick: Tick) -> Vector:
    """Return Aᵀy, for a y whose signs are allowed."""
    pairs = zip(y, program.is_equality, strict=True)
    _require(all(is_equality or weight >= 0 for weight, is_equality in pairs), "a y is negative")
    return times(transposed(program.A, len(program.q), tick), y, tick)


def _require(condition: bool, failure: str) -> None:
    if not condition:
        raise FalseCertificateError(failure)
