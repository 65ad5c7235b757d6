"""Another solver's point, held against a program's proved optimum. All figures are exact."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq
from scipy import sparse

from qpsvm.arithmetic.numbers import Array, each, nearest_float, rational
from qpsvm.arithmetic.sparse_rows import Rows, dot, times
from qpsvm.checking.verdict import Finding, Verdict, refusal, rounded_up, share
from qpsvm.errors import InputError
from qpsvm.problem.spaces import no_tick
from qpsvm.programs import settings
from qpsvm.programs.completion import completed
from qpsvm.proof.programs import Optimal, Program, ProvedProgram, Vector
from qpsvm.rendering.text import number, printable
from qpsvm.results.program import NOWHERE, Layout, Part, ProgramAnswer

_ZERO = fmpq(0)


class _Miss(NamedTuple):
    """By how much a point misses one condition."""

    relative: fmpq
    amount: fmpq
    condition: str


def verdict_on(answer: ProgramAnswer, values: Sequence[Any], tol: float) -> Verdict:
    """Judge the point that has these values, one for each of the user's variables."""
    optimum = answer.proved.certificate
    if not isinstance(optimum, Optimal):
        reason = f"The answer is a point, but the problem is {answer.status} and has no optimum."
        return refusal(reason, Finding(f"{answer.status}-problem", reason, {}), tol)
    layout = answer.layout
    given = [_exact(part, value) for part, value in zip(layout.variables, values, strict=True)]
    for part, entries in zip(layout.variables, given, strict=True):
        if any(entry is None for entry in entries.flat):
            reason = f"The answer's {printable(part.name)} has an entry that is NaN or infinite."
            return refusal(reason, Finding("not-finite", reason, {}), tol)

    fixed: dict[int, Any] = {
        int(column): entries[index]
        for part, entries in zip(layout.variables, given, strict=True)
        for index, column in np.ndenumerate(part.places)
        if column != NOWHERE
    }
    x = completed(answer.proved, fixed)
    if x is None:
        reason = "The answer is outside the domain of the problem's expressions."
        return refusal(reason, Finding("infeasible", reason, {}), tol)

    program = answer.proved.convex_program()
    sizes = _sizes(optimum.x, fixed)
    misses = [*_missed_rows(program, layout, x, sizes), *_missed_patterns(layout, given, x, sizes)]
    worst = max(misses, default=_Miss(_ZERO, _ZERO, ""))
    minimum = answer.proved.minimum()
    objective = program.objective(x)
    unit, notes = _unit_of_gap(answer.proved, x, sizes)
    sign = -1 if layout.is_maximum else 1
    details = {
        "objective": nearest_float(sign * objective),
        "optimum": nearest_float(sign * minimum),
        "violation": nearest_float(worst.relative),
    }
    verdict = _verdict((objective - minimum) / unit, worst, tol, details)
    return replace(verdict, notes=notes, judged=tuple(part.name for part in layout.variables))


def _verdict(gap: fmpq, worst: _Miss, tol: float, details: dict[str, float]) -> Verdict:
    findings = []
    if worst.relative > rational(tol):
        message = f"It misses {worst.condition} by {nearest_float(worst.amount):.3g}."
        findings.append(Finding("infeasible", message, {"violation": details["violation"]}))
    side = "better" if gap < 0 else "worse"
    on_gap = f"Its objective is {share(nearest_float(abs(gap)))} {side} than the optimum."
    if abs(gap) > rational(tol):
        findings.append(Finding("not-optimal", on_gap, {"gap": nearest_float(gap)}))

    needed = rounded_up(nearest_float(max(abs(gap), worst.relative)))
    if findings:
        reason = findings[0].message
        summary = f"Failed at tol = {tol:g}. {reason}"
        summary += f" It would pass at tol = {needed:g}." if needed < math.inf else ""
    else:
        reason = on_gap if gap else "Its objective is the optimum."
        summary = f"Passed at tol = {tol:g}. {reason}"
    return Verdict(
        passed=not findings,
        summary=summary,
        tol=tol,
        gap=nearest_float(gap),
        tol_needed=needed if findings else min(needed, tol),
        findings=tuple(findings),
        details=details,
        lines=tuple((name.capitalize(), number(value, 10)) for name, value in details.items()),
        reason=reason,
    )


def _exact(variable: Part, value: Any) -> Array:
    """Return a value as rationals in the variable's shape, with None for NaN and infinity."""
    name = printable(variable.name)
    if value is None:
        raise InputError(f"The point has no value for {name}. Give one for each variable.")
    shape = variable.places.shape
    entries = np.asarray(value.toarray() if sparse.issparse(value) else value, dtype=object)
    if entries.squeeze().shape != variable.places.squeeze().shape:
        raise InputError(f"The value of {name} has the shape {entries.shape}, and not {shape}.")

    def read(entry: Any) -> fmpq | None:
        is_float = isinstance(entry, float | np.floating)
        return None if is_float and not np.isfinite(entry) else rational(entry)

    try:
        return each(read, entries.reshape(shape))
    except ValueError as error:
        raise InputError(f"In the value of {name}, {error}.") from None


def _sizes(optimum: Vector, own_columns: dict[int, fmpq]) -> Vector:
    """Return for each column j the size against which an error in xⱼ is measured.

    That is max(|optimum[j]|, least), rounded to a float. `least` is 1, or the largest |optimum[j]|
    among the user's `own_columns` if that lies between 0 and 1.
    """
    least = min(max((abs(optimum[j]) for j in own_columns), default=_ZERO), fmpq(1)) or fmpq(1)
    return tuple(rational(min(nearest_float(max(abs(value), least)), 1e300)) for value in optimum)


def _missed_rows(program: Program, layout: Layout, x: Vector, sizes: Vector) -> Iterator[_Miss]:
    """Yield each row i of the constraints that x violates.

    The relative miss is the violation over the row's largest term, max(|bᵢ|, maxⱼ |Aᵢⱼ|·sizeⱼ).
    """
    names = {
        row: part.entry_name(index)
        for part in layout.constraints
        for index, row in np.ndenumerate(part.places)
    }
    column_names = layout.column_names()
    for i, slack in enumerate(program.slacks(x)):
        amount = abs(slack) if program.is_equality[i] else -slack
        if amount > 0:
            terms = [abs(value) * sizes[j] for j, value in program.A[i].entries().items()]
            bounded = ", ".join(column_names.get(j, "") for j in program.A[i].columns)
            condition = names.get(i, f"a bound on {bounded}")
            yield _Miss(amount / max([abs(program.b[i]), *terms]), amount, condition)


def _missed_patterns(
    layout: Layout, given: list[Array], x: Vector, sizes: Vector
) -> Iterator[_Miss]:
    """Yield the entries that should equal another, as in a symmetric variable, or should be 0."""
    for part, entries in zip(layout.variables, given, strict=True):
        for index, column in np.ndenumerate(part.places):
            is_zero = column == NOWHERE
            entry = rational(entries[index])
            if amount := abs(entry if is_zero else entry - x[column]):
                size = min(sizes) if is_zero else sizes[column]
                yield _Miss(amount / size, amount, f"the pattern of {part.entry_name(index)}")


def _unit_of_gap(proved: ProvedProgram, x: Vector, sizes: Vector) -> tuple[fmpq, tuple[str, ...]]:
    """Return what the gap at x is a share of, and a note if that is not the optimum.

    An optimum of 0 cannot serve. The unit is then Σ (|qⱼ|·sizeⱼ + ½Pⱼⱼ·sizeⱼ²), over the j at which
    x differs from the optimal point, or 1 if that sum is 0.
    """
    if abs(proved.minimum()) > _rounding_of_minimum(proved):
        return abs(proved.minimum()), ()
    assert isinstance(proved.certificate, Optimal)
    program = proved.program
    cost = _ZERO
    for j, size in enumerate(sizes):
        if x[j] != proved.certificate.x[j]:  # an entry that is right excuses no error in another
            curvature = program.P[j].entries().get(j, _ZERO)
            cost += abs(program.q[j]) * size + curvature * size**2 / 2
    unit = cost or fmpq(1)
    note = (
        f"The optimum is 0, or is so but for rounding. So the gap is a share of "
        f"{nearest_float(unit):.3g}, which is what errors of the variables' own size would cost."
    )
    return unit, (note,)


def _rounding_of_minimum(proved: ProvedProgram) -> fmpq:
    """Return how far the rounding of the program's numbers may have moved its minimum.

    To first order, a change in one number moves the minimum as it moves that number's term in the
    Lagrangian ½xᵀPx + qᵀx + r + yᵀ(Ax − b). So a large penalty on a slack of 0 counts for nothing.
    """
    assert isinstance(proved.certificate, Optimal)
    program = proved.program
    x, y = (tuple(map(abs, vector)) for vector in proved.certificate)
    terms = dot(x, _absolute_product(program.P, x)) / 2 + dot(tuple(map(abs, program.q)), x)
    terms += dot(y, _absolute_product(program.A, x)) + dot(tuple(map(abs, program.b)), y)
    terms += abs(program.r)
    return rational(settings.NEGLIGIBLE_OPTIMUM) * terms + proved.effect_of_shifts(x)


def _absolute_product(matrix: Rows, x: Vector) -> Vector:
    """Return the product with x of the matrix's absolute values."""
    rows = tuple(row._replace(numerators=tuple(map(abs, row.numerators))) for row in matrix)
    return times(rows, x, no_tick)
