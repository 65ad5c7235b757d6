"""`path`: check the request, and sweep from one solved point to both ends of the range."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.numbers import Array, nearest_float, rational
from qpsvm.arithmetic.threads import one_blas_thread
from qpsvm.data.dataset import dataset
from qpsvm.errors import InputError, NotCertifiedError, OutOfTimeError, TooLargeError
from qpsvm.formulations.catalogue import CATALOGUE, Loss
from qpsvm.formulations.formulation import Formulation, as_formulation, formulation
from qpsvm.formulations.parts import problems
from qpsvm.formulations.symbols import classifiers
from qpsvm.problem.parameters import Number, parameter
from qpsvm.proof.lookahead import Lookahead
from qpsvm.proof.objectives import Objectives
from qpsvm.proof.sweep import INSIDE, ON, OUTSIDE, Piece, Sweep, UndecidedError
from qpsvm.rendering.text import number
from qpsvm.search import cascade
from qpsvm.solving.active_set.finish import finish
from qpsvm.solving.active_set.pivoting import interior, variables
from qpsvm.solving.limits import Clock
from qpsvm.solving.path.curve import Curve, Track, as_float, curve_of, own_option, posed_at, t_of
from qpsvm.solving.path.forecast import Forecast
from qpsvm.solving.settings import MAX_DENSE_PATH_ENTRIES, MAX_PATH_BYTES
from qpsvm.solving.solve import deadline
from qpsvm.solving.tidying import point_of


def path(
    X: Any,
    y: Any,
    form: Formulation | str = "soft",
    *,
    C_min: Number | None = None,
    C_max: Number | None = None,
    lam_min: Number | None = None,
    lam_max: Number | None = None,
    sample_weight: Any = None,
    exact: bool = False,
    time_limit: float | None = None,
) -> Curve:
    """Follow the optimum of a binary hinge formulation through every C, or lam.

    Parameters
    ----------
    X, y, form, sample_weight
        As for `solve`. The formulation's own C or lam plays no part, so a name will do.
    C_min, C_max, lam_min, lam_max
        The range of whichever parameter the formulation has. By default, from 0 to infinity.
    exact
        Also give the breakpoints as fractions, in `.exact`.
    time_limit
        Seconds, after which `NotCertifiedError` says how far the path was followed.

    Notes
    -----
    Breakpoints are defined by the margins, since α need not be unique: where only α changes course,
    there is none. Where b is an interval, a row's side is taken at its middle, and `at` works b out
    afresh.

    The method holds a linearly independent set of rows on the margin, so that every margin and α is
    a line in C, and moves the row whose line first meets its bound. At a tie it moves the first
    row, which cannot cycle. With an empty margin, one row pins b to an end of its interval. Every
    comparison is made in floats with bounded rounding, then if need be in intervals, then in
    rationals. What that proves depends on the kernel.

    - With a linear or polynomial kernel, or an exactly semidefinite Gram matrix of up to 300 rows,
      the events and their order are proved, ties included. The breakpoints are proved to a relative
      1e-8.
    - With RBF the same holds, but a quantity within 1e-40 of 0 whose sign the intervals cannot tell
      is taken as a tie.
    - With any other Gram matrix or function, the events are proved for every semidefinite matrix
      within δ, with ties taken within 1e-6, and the breakpoints to 1e-6. A Gram matrix that is too
      rough, as float32 usually is, gives `NotCertifiedError`.

    Each breakpoint costs one pass over the rows, and a linear system as large as the number of rows
    on the margin. Plain floats forecast up to 64 moves, which are then proved together, so a wrong
    forecast costs only time. Ctrl-C and `time_limit` act between steps. The longest are one solve
    in long arithmetic and, for `time_limit` alone, reading X into long numbers at the first tie,
    which takes about a second for 200,000 entries.

    Examples
    --------
    >>> curve = path([0, 1, 3], [-1, 1, 1], exact=True)
    >>> curve.exact, curve.hard_margin_at
    ((Fraction(2, 1),), 2.0)
    >>> curve.at(C=0.5).w
    array([0.5])
    """
    form = _with_any_parameter(form)
    clock = Clock(deadline(time_limit))
    _refuse_other_forms(form)
    name = str(form.convention.parameter)
    least = _end(f"{name}_min", own_option(form, C_min=C_min, lam_min=lam_min), 0)
    greatest = _end(f"{name}_max", own_option(form, C_max=C_max, lam_max=lam_max), math.inf)
    if least and greatest and least >= greatest:
        raise InputError(
            f"{name}_min ({number(nearest_float(least))}) must be less than {name}_max "
            f"({number(nearest_float(greatest))})."
        )

    data = dataset(X, y, sample_weight)
    if math.prod(data.X.shape) <= MAX_DENSE_PATH_ENTRIES:
        data = replace(data, X=data.X.dense())
    (problem,) = problems(data, form)
    merged, places = posed_at(problem, 1).merged()
    sweep = Lookahead(merged, clock, Forecast(merged, clock), exact=exact)
    if exact and sweep.tie:
        raise InputError(
            "Exact breakpoints need a linear or polynomial kernel, or a small Gram matrix that is "
            "exactly semidefinite. Leave out exact."
        )
    low, high = (None if end is None else t_of(form, end) for end in (least, greatest))
    if form.lam is not None:  # t is 1/lam
        low, high = high, low
    with one_blas_thread():
        pieces, joints = _follow(sweep, form, clock, low, high)
    track = Track(problem, merged, places, pieces, [*map(as_float, joints)], sweep.tie)
    span = nearest_float(least or fmpq(0)), nearest_float(greatest) if greatest else math.inf
    try:
        return curve_of(track, joints, span, exact, clock)
    except OutOfTimeError:
        raise NotCertifiedError("The time limit was reached while listing the events.") from None


def _with_any_parameter(form: Formulation | str) -> Formulation:
    """Accept also a name whose parameter has no default, since the path varies it."""
    if isinstance(form, str) and form in CATALOGUE and CATALOGUE[form].parameter:
        options: dict[str, Any] = {str(CATALOGUE[form].parameter): 1}
        return formulation(form, **options)
    return as_formulation(form)


def _refuse_other_forms(form: Formulation) -> None:
    if classifiers(form):
        raise InputError(
            "The path is for two classes. Take the rows of two classes, or relabel one class "
            "against the rest, and choose a binary formulation such as soft."
        )
    if form.task != "classes" or form.nu or form.penalty or form.subject_to:
        raise InputError(
            f"The path is followed only for the binary hinge with ‖w‖² and no side constraints, "
            f"and not for {form.described(without=str(form.convention.parameter))}. "
            "Use qpsvm.solve_each at the values that you want."
        )
    if form.convention.loss is not Loss.HINGE:
        reason = "has no piecewise linear path" if form.strength else "has no C to vary"
        raise InputError(f"{form.name} {reason}. Choose a hinge, such as soft or li-soft.")


def _end(name: str, value: Number | None, endless: float) -> fmpq | None:
    """Return one end of the range, or None if it is missing or is `endless`, which is 0 or ∞."""
    return None if value is None or value == endless else rational(parameter(name, value))


def _first_basis(sweep: Sweep, t: fmpq, clock: Clock) -> Array:
    """Return the basis of a vertex that the finish finds at `t`, once it is proved optimal."""
    problem = replace(sweep.problem, costs=sweep.problem.costs * t)
    point = point_of(problem, cascade.search(problem, clock))
    for arithmetic, _ in sweep.stages:
        point = finish(problem, point, arithmetic, clock, to_vertex=True).point
        clock()
        with arithmetic.active():
            alpha = arithmetic.read(point.alpha)
            costs = problem.costs.read(arithmetic)
            values, keys = variables(alpha, costs, problem.capped, arithmetic.epsilon)
            # A row whose key is its multiplier has that at the cap. See `pivoting` for the terms.
            basis = np.where(keys == 1, INSIDE, OUTSIDE).astype(np.int8)
            basis[interior(values, keys).any(axis=1)] = ON
            if len(problem.intercepts.free) and ON not in basis:
                # A free b needs a row to pin it, so take the row that is nearest the margin.
                margins = Objectives(problem, arithmetic).model(point.weights, point.v).margins
                basis[abs(margins - problem.h.read(arithmetic)).argmin()] = ON
        if sweep.is_optimal(basis, t):
            return basis
    raise UndecidedError


def _follow(
    sweep: Sweep, form: Formulation, clock: Clock, low: fmpq | None, high: fmpq | None
) -> tuple[list[Piece], list[Any]]:
    """Return the pieces in the order of t, and the t between each and the next.

    t is the factor on every cost: C, or 1/lam. It runs from `low` to `high`, where None stands for
    0 and for infinity. The sweep starts from one solved t, and goes down and then up from there.
    """
    start = low or min(fmpq(1), high or fmpq(1))
    down: list[Piece] = []
    up: list[Piece] = []
    try:
        basis = _first_basis(sweep, start, clock)
        for pieces, stop in ((down, low or fmpq(0)), (up, high)):
            if stop == start:
                continue
            for piece in sweep.pieces(basis, start, stop):
                pieces.append(piece)
                if (len(down) + len(up)) * len(basis) > MAX_PATH_BYTES:
                    raise TooLargeError("The path has too many pieces to keep.")
    except OutOfTimeError:
        reason = "The time limit was reached."
    except TooLargeError as error:
        reason = str(error)
    except UndecidedError:
        reason = "The kernel's values are too rough to tell which row moves next."
        if sweep.problem.delta:
            reason += " Name the kernel instead of rounding its values."
    else:
        # The last piece in each direction ends at an end of the range, which is no joint.
        joints = [piece.end for piece in reversed(down[:-1])]
        if down and up:
            joints.append(start)
        joints += [piece.end for piece in up[:-1]]
        return down[::-1] + up, joints
    ends = [start, *(piece.end for piece in down + up if piece.end is not None)]
    reached = [as_float(t_of(form, t)) for t in ends]
    if len(reached) > 1:
        reason += (
            f" The path was followed for {form.convention.parameter} from "
            f"{number(min(reached))} to {number(max(reached))}. Ask for a narrower range."
        )
    raise NotCertifiedError(reason)
