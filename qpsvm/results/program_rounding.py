"""Whether a program's status is so close to another that rounding may have decided it.

The status is proved for the numbers as they were read, and nothing here changes it. This only
tells the reader of a report when the problem that was meant may have another answer.
"""

from __future__ import annotations

from flint import fmpq

from qpsvm.arithmetic.numbers import nearest_float
from qpsvm.arithmetic.sparse_rows import dot
from qpsvm.proof.programs import Infeasible, Optimal, Program, ProvedProgram, Unbounded, Vector

_ROUNDING = fmpq(1, 10**14)
"""A share this small is what some tens of operations in float64 can leave in the place of 0."""
_ZERO = fmpq(0)


def note_on_rounding(proved: ProvedProgram) -> str | None:
    """Return the report's lines on a certificate that holds only by a hair, or else None."""
    program = proved.program
    match proved.certificate:
        case Infeasible(y, _):
            share = _width_of_contradiction(program, y)
            finding = "The contradiction is only {:.1g} of the size of the constraints."
            doubt = "may be feasible"
        case Unbounded(_, ray):
            share = -dot(program.q, ray) / _largest(program.q) / _largest(ray)
            finding = "The slope along the ray is only {:.1g} of the objective's coefficients."
            doubt = "may have an optimum"
        case Optimal(x, y):
            share = _gradient_beside_multipliers(program, x, y)
            finding = "The multipliers cancel to {:.1g} of their size, as if constraints repeated."
            doubt = "may have a better optimum"
    if not 0 < share <= _ROUNDING:
        return None
    return (
        f"{finding.format(nearest_float(share))}\n"
        "The status is true of the numbers as they were read. If those were rounded,\n"
        f"as 1/3 and 0.1 + 0.2 are, the problem that was meant {doubt}."
    )


def _width_of_contradiction(program: Program, y: Vector) -> fmpq:
    """Return how far the rows must move to undo the contradiction, as a share of the size of x.

    The weights y add the rows aᵢ·x <= bᵢ up to 0 <= b·y, which is false. Let ‖aᵢ‖ be the size of a
    row's largest coefficient, or 1 if it has none. Moving each row by the distance t changes bᵢ by
    t‖aᵢ‖, so the contradiction ends at t = −b·y / Σ |yᵢ|‖aᵢ‖.

    The size of x is taken to be the largest distance |bᵢ|/‖aᵢ‖ of a row that y uses or that x = 0
    misses. The other rows are left out, since one may be a bound such as 1e20.
    """
    norms = [row.largest() or fmpq(1) for row in program.A]
    size = max(
        abs(b) / norms[i]
        for i, b in enumerate(program.b)
        if y[i] or program.is_equality[i] or b < 0
    )
    distance = -dot(program.b, y) / dot(tuple(map(abs, y)), norms)
    return distance / size


def _gradient_beside_multipliers(program: Program, x: Vector, y: Vector) -> fmpq:
    """Return the size of the terms of Px + q, as a share of the largest term of Aᵀy.

    That size is max|q| + max|P|·max|x|. At an optimum Px + q = −Aᵀy, so a tiny share means that the
    terms of Aᵀy nearly cancel each other. If Aᵀy has no terms, the result is 1.
    """
    gradient_size = _largest(program.q) + max(row.largest() for row in program.P) * _largest(x)
    terms = tuple(weight * row.largest() for weight, row in zip(y, program.A, strict=True))
    return gradient_size / _largest(terms) if any(terms) else fmpq(1)


def _largest(vector: Vector) -> fmpq:
    return max(map(abs, vector), default=_ZERO)
