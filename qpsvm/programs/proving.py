"""`prove`: from a CVXPY problem to its proved status."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from qpsvm.arithmetic.numbers import nearest_float, rational
from qpsvm.arithmetic.sparse_rows import dot
from qpsvm.arithmetic.threads import one_blas_thread
from qpsvm.errors import InputError, NotCertifiedError, OutOfTimeError, TooLargeError
from qpsvm.programs import settings
from qpsvm.programs.convexity import convexity_of
from qpsvm.programs.first_answer import solver_named
from qpsvm.programs.reading import read
from qpsvm.programs.result import Proof
from qpsvm.programs.source import Source
from qpsvm.programs.statuses import Search
from qpsvm.proof.programs import FalseCertificateError, Optimal, ProvedProgram
from qpsvm.solving.limits import OUT_OF_MEMORY, Clock, Progress
from qpsvm.solving.solve import deadline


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
        If the problem is no continuous convex QP, lacks a number, or is too large. For an
        indefinite matrix, the error's `direction` maps entries such as "x[0]" to a direction in
        which the objective curves the wrong way.
    NotCertifiedError
        If a limit on time or memory is met, or the optimum would be an artefact of rounding.

    Notes
    -----
    What is proved is the problem in the numbers that CVXPY hands to a solver, each read as its
    shortest decimal. So 0.1 is 1/10, but `x / 3` has the coefficient 0.3333333333333333, and n
    weights of 1/n may add up to just under 1. The report has a line "Rounding" if a contradiction
    or the slope of a ray is only as large as rounding, or if an optimum's multipliers cancel to
    that size. If there are several optima, you get one of them.

    Convexity. `psd_wrap` only asserts it, so it is proved. At most the proof's `delta` is added to
    the diagonal of P in ½xᵀPx. A matrix that needs more than about 1e-9 of its diagonal, as one
    made in float32 does, is refused. If `delta` would account for more than about 0.1% of an
    optimum that is not near 0, the result is a `NotCertifiedError`. `sum_squares(X.T @ a)` needs
    no `delta`.

    Size. The limits are 10,000 variables, 20,000 scalar constraints and 2.5 million coefficients,
    counting those that CVXPY adds, and a `quad_form` that couples 1,500 variables. An answer that
    rests on more than 2,500 coupled equations gets a `NotCertifiedError`.

    Method. Exact pivots go on from the solver's answer, and a separate checker makes the
    result. `time_limit` and Ctrl-C wait for a step inside CVXPY, a solver or FLINT, which takes
    some seconds at the largest sizes.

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
    try:
        source = Source.of(problem)
        with one_blas_thread():
            clock.report("reading the problem")
            program, layout = read(source, clock)
            convexity = convexity_of(program, layout, clock)
            certificate = search.certificate(program.shifted(convexity.shifts))
            clock.report("checking the certificate")
            proved = ProvedProgram(program, convexity, certificate, clock)
    except OutOfTimeError:
        raise _not_proved(
            f"No status was proved within the time limit of {time_limit} s."
        ) from None
    except TooLargeError as error:
        raise _not_proved(str(error)) from None
    except FalseCertificateError as error:
        raise _not_proved(f"The checker refused what the search found: {error}.") from error
    except RecursionError:
        raise InputError(
            "An expression is nested more deeply than CVXPY can follow. If a loop built it, give "
            "each step a variable of its own, with an equality."
        ) from None
    except MemoryError:
        raise _not_proved(OUT_OF_MEMORY) from None
    _refuse_artefact(proved)
    return Proof(proved, layout, source)


def _refuse_artefact(proved: ProvedProgram) -> None:
    """Refuse an optimum that is set by the shift of P, and not by the problem.

    The objective is ½xᵀPx + qᵀx + r. If rounding has left P slightly indefinite, the proof is for
    P with a small *shift* added to its diagonal. That adds about 1e-13·‖x‖² to the objective, so
    it matters only where x is vast. There are two such cases:

    - The problem that was meant is unbounded, and only the shift stops qᵀx from falling for ever.
      What the shift adds is then about half of −qᵀx, so it is compared with −qᵀx.
    - The problem that was meant is infeasible, and its rounded constraints meet far away. The
      shift then makes up much of the minimum less r, with which it is compared if qᵀx >= 0.
    """
    if not (proved.delta and isinstance(proved.certificate, Optimal)):
        return
    program = proved.program
    x, y = proved.certificate
    size = -dot(program.q, x)
    if size <= 0:
        # The optimum may be 0, so it is also measured by an x of the size that the rows suggest.
        # That size, `reach`, is the largest |bᵢ| / maxⱼ |Aᵢⱼ| over the rows with a multiplier.
        binding = [i for i, weight in enumerate(y) if weight and program.A[i].columns]
        reach = max((abs(program.b[i]) / program.A[i].largest() for i in binding), default=0)
        curvature = max(row.largest() for row in program.P)
        size = max(proved.minimum() - program.r, curvature * reach**2)
    if proved.effect_of_shifts(x) > size * rational(settings.MAX_SHARE_OF_SHIFT):
        raise _not_proved(
            "The answer hangs on how the objective's matrix was rounded. With "
            f"{nearest_float(proved.delta):g} added to its diagonal, the optimum has entries of "
            f"{nearest_float(max(map(abs, x))):.1g}, and the problem that was meant may be "
            "unbounded or infeasible. If the matrix is MᵀM, write the problem in M @ x, with "
            "sum_squares, which rounds nothing."
        )


def _not_proved(reason: str) -> NotCertifiedError:
    return NotCertifiedError(reason, lower=-math.inf)
