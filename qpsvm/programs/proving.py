"""`prove`: from a CVXPY problem to its proved status."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from qpsvm.arithmetic.numbers import nearest_float, rational
from qpsvm.arithmetic.sparse_rows import dot
from qpsvm.arithmetic.threads import one_blas_thread
from qpsvm.errors import InputError, NotCertifiedError, OutOfTimeError, TooLargeError
from qpsvm.programs import settings
from qpsvm.programs.convexity import NotConvexError, convexity_of
from qpsvm.programs.first_answer import solver_named
from qpsvm.programs.reading import Source, read
from qpsvm.programs.result import Proof
from qpsvm.programs.statuses import Search
from qpsvm.proof.programs import Convexity, Optimal, Program, ProvedProgram
from qpsvm.results.program import Layout
from qpsvm.solving.limits import OUT_OF_MEMORY, Clock, Progress
from qpsvm.solving.solve import deadline

_MAX_ENTRIES_NAMED = 8
"""The most entries of a direction that an error's message lists."""


def prove(
    problem: Any,
    *,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
    solver: str | None = None,
) -> Proof:
    """Prove that a linear or convex quadratic program is optimal, infeasible or unbounded.

    Parameters
    ----------
    problem
        A `cvxpy.Problem` or a `Statement`. It is left as it is.
    time_limit
        Seconds, after which `NotCertifiedError` is raised.
    progress
        Called now and then with an object that has `step`.
    solver
        The CVXPY solver that gives the first answer, by default OSQP. Clarabel takes over if that
        answer is not clear. The proof is the same.

    Raises
    ------
    InputError
        If the problem is no continuous convex QP, lacks a number, or is too large.
    NotCertifiedError
        If a limit on time or memory is met, or the optimum would be an artefact of rounding.

    Notes
    -----
    What is proved is the problem in the numbers that CVXPY hands to a solver, each read as its
    shortest decimal. So 0.1 is 1/10, but `x / 3` has the coefficient 0.3333333333333333.

    Examples
    --------
    >>> import cvxpy as cp
    >>> x = cp.Variable(2)
    >>> budget = x[0] + 2 * x[1] >= 1
    >>> proof = prove(cp.Problem(cp.Minimize(cp.sum_squares(x)), [budget]))
    >>> print(proof.status, proof.objective, *proof[x], proof[budget])
    optimal 1/5 1/5 2/5 2/5
    """
    clock = Clock(deadline(time_limit), progress)
    search = Search(solver_named(solver), clock)
    source = Source.of(problem)
    try:
        with one_blas_thread():
            clock.report("reading the problem")
            program, layout = read(source, clock)
            convexity = _convexity(program, layout, clock)
            certificate = search.certificate(program.shifted(convexity.shifts))
            clock.report("checking the certificate")
            proved = ProvedProgram(program, convexity, certificate, clock)
    except OutOfTimeError:
        raise _not_proved(f"No status was proved within {time_limit} seconds.") from None
    except TooLargeError as error:
        raise _not_proved(str(error)) from None
    except MemoryError:
        raise _not_proved(OUT_OF_MEMORY) from None
    _refuse_artefact(proved)
    return Proof(proved, layout, source)


def _convexity(program: Program, layout: Layout, clock: Clock) -> Convexity:
    """Return the certificate, or raise the error whose `direction` has the wrong curvature."""
    try:
        return convexity_of(program, clock)
    except NotConvexError as error:
        names = layout.column_names()
        direction = {
            names.get(column, f"(entry {place} of a quad_form's argument)"): float(entry)
            for place, (column, entry) in enumerate(
                zip(error.variables, error.direction, strict=True)
            )
            if entry
        }
    largest = sorted(direction, key=lambda name: -abs(direction[name]))[:_MAX_ENTRIES_NAMED]
    shown = ", ".join(
        f"{name} = {entry:.15g}" for name, entry in direction.items() if name in largest
    )
    if len(direction) > len(largest):
        shown += f" and {len(direction) - len(largest):,} more, as in this error's `direction`"
    shape, curvature = ("concave", "positive") if layout.is_maximum else ("convex", "negative")
    refusal = InputError(
        f"The objective is not {shape}, by more than rounding to float64 explains: it has "
        f"{curvature} curvature in the direction {shown}. Use a semidefinite matrix."
    )
    vars(refusal).update(direction=direction)
    raise refusal


def _refuse_artefact(proved: ProvedProgram) -> None:
    """Refuse an optimum that exists only because P was shifted.

    Along a ray on which P is flat, the shift alone stops the fall of qᵀx, at a vast x.
    """
    if not isinstance(proved.certificate, Optimal):
        return
    x = proved.certificate.x
    shifts = proved.convexity.shifts
    pull = dot([shift * x[j] for j, shift in shifts.items()], [x[j] for j in shifts])
    gain = -dot(proved.program.q, x)
    if 0 < gain * rational(settings.MAX_SHARE_OF_SHIFT) < pull:
        raise _not_proved(
            "The answer hangs on how the objective's matrix was rounded. With "
            f"{nearest_float(proved.delta):g} added to its diagonal, the optimum has entries of "
            f"{nearest_float(max(map(abs, x))):.1g}, and the problem that was meant may be "
            "unbounded. If the matrix is MᵀM, write sum_squares(M @ x), which rounds nothing."
        )


def _not_proved(reason: str) -> NotCertifiedError:
    return NotCertifiedError(reason, lower=-float("inf"))
