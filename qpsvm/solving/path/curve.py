"""`path`, and the `Curve` that it returns."""

from __future__ import annotations

import bisect
import itertools
import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq
from threadpoolctl import threadpool_limits

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers, fraction, nearest_float, rational
from qpsvm.data.dataset import dataset
from qpsvm.errors import InputError, NotCertifiedError
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.formulation import Formulation, as_formulation
from qpsvm.formulations.parameters import Number, parameter
from qpsvm.formulations.problem import Problem, problems
from qpsvm.proof.bounds import REPORTED_ERROR
from qpsvm.proof.point import Point
from qpsvm.results.optimum import Optimum
from qpsvm.results.quantities import over_all_rows
from qpsvm.results.text import html_table, number, table
from qpsvm.solving.limits import Clock, OutOfTimeError, TooLargeError
from qpsvm.solving.path.conditions import INSIDE, ON, OUTSIDE
from qpsvm.solving.path.sweep import Piece, Sweep, UndecidedError
from qpsvm.solving.signs import merged
from qpsvm.solving.solve import deadline, solve_problem

_SIDES = {INSIDE: "inside", ON: "on", OUTSIDE: "outside"}
_MOST_ENTRIES = 10**9
"""A curve keeps one byte for each row and piece."""
_OVERHANG = 10
"""A path without an end gets a last knot this factor beyond its last breakpoint."""


class Event(NamedTuple):
    """As the parameter grows past `at`, a row goes between "inside", "on" and "outside"."""

    at: float
    row: int
    before: str
    after: str


@dataclass(frozen=True, eq=False, repr=False)
class Curve:
    """The optimum for every C, or lam, in `range`. Make one with `qpsvm.path`.

    parameter : "C" or "lam".
    breakpoints : ascending; each value inside `range` at which a row enters or leaves the margin.
        Between them w is linear in C, or in 1/lam.
    events : which rows do so, as (at, row, before, after).
    exact : the breakpoints as fractions, if they were asked for.
    hard_margin_at : the least C, or greatest lam, in `range` whose optimum is the hard margin's.
        None if every optimum in `range` has slack.
    knots, alpha, w : for drawing. The breakpoints and both ends, (K,), with an optimal α,
        (K, n), and w, (K, d) or None with a kernel. These are floats; `at` gives proved values.
    """

    formulation: Formulation
    classes: Array
    parameter: str
    range: tuple[float, float]
    breakpoints: Array
    events: list[Event]
    exact: tuple[Fraction, ...] | None
    hard_margin_at: float | None
    _track: _Track

    def at(
        self, *, C: Number | None = None, lam: Number | None = None, exact: bool = False
    ) -> Optimum:
        """Return the proved optimum at any C, or lam. Within `range` it is quick."""
        value = _own(self.formulation, C=C, lam=lam)
        if value is None:
            raise InputError(f"Say where on the path, as in at({self.parameter}=1).")
        problem = _posed(self._track.problem, value)
        alpha = Numbers(self._track.alpha(problem)[:, None])
        start = replace(Point.origin(problem), alpha=alpha)
        return solve_problem(problem, Clock(), exact=exact, start=start)

    @cached_property
    def knots(self) -> Array:
        least, greatest = self.range
        known = [value for value in (*self.range, *self.breakpoints) if 0 < value < math.inf]
        first = least or min(known, default=1) / _OVERHANG
        last = greatest if greatest < math.inf else max(known, default=1) * _OVERHANG
        return np.unique([first, *self.breakpoints, last])

    @cached_property
    def alpha(self) -> Array:
        posed = (_posed(self._track.problem, knot) for knot in self.knots)
        return np.array([over_all_rows(problem, self._track.alpha(problem)) for problem in posed])

    @cached_property
    def w(self) -> Array | None:
        problem = self._track.problem
        if not problem.is_linear:
            return None
        twice_a = [nearest_float(2 * _posed(problem, knot).a) for knot in self.knots]
        beta = self.alpha[:, problem.rows].T * problem.layout.signs / twice_a
        return np.asarray(problem.X.floats.T @ beta).T

    def facts(self) -> list[tuple[str, str]]:
        """Return the lines of the report, as (name, text)."""
        name, (least, greatest), tie = self.parameter, self.range, self._track.tie
        options = str(self.formulation).split(", ")
        points = np.array(self.exact, dtype=object) if self.exact else self.breakpoints
        proof = "exactly" if self.exact is not None else f"to {max(REPORTED_ERROR, tie):g}"
        facts = [
            ("Formulation", ", ".join(o for o in options if not o.startswith(f"{name} = "))),
            ("Range", f"{name} from {number(least)} to {number(greatest)}"),
            ("Breakpoints", f"{len(points):,}" + f": {number(points)}" * bool(len(points))),
            ("Proved", f"which rows move, and where {proof}"),
        ]
        if tie:
            facts.append(("Assumed", f"what has no sign and is within {tie:g} of 0 is a tie"))
        if self.hard_margin_at is not None:
            beyond = "≥" if name == "C" else "≤"
            facts.append(("Hard margin", f"for {name} {beyond} {number(self.hard_margin_at)}"))
        return facts

    def __repr__(self) -> str:
        return table(self.facts())

    def _repr_html_(self) -> str:
        return html_table(self.facts())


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
        As for `solve`. The formulation's own C or lam plays no part.
    C_min, C_max, lam_min, lam_max
        The range of whichever parameter the formulation has. By default, from 0 to infinity.
    exact
        Also give the breakpoints as fractions, in `.exact`.
    time_limit
        Seconds, after which `NotCertifiedError` says how far the path was followed.

    >>> curve = path([0, 1, 3], [-1, 1, 1], exact=True)
    >>> curve.exact, curve.hard_margin_at
    ((Fraction(2, 1),), 2.0)
    >>> curve.at(C=0.5).w
    array([0.5])
    """
    form, clock = as_formulation(form), Clock(deadline(time_limit))
    _refuse_other_forms(form)
    name = str(form.convention.parameter)
    least = _end(f"{name}_min", _own(form, C_min=C_min, lam_min=lam_min), 0)
    greatest = _end(f"{name}_max", _own(form, C_max=C_max, lam_max=lam_max), math.inf)
    if least and greatest and least >= greatest:
        raise InputError(
            f"{name}_min ({number(nearest_float(least))}) must be less than {name}_max "
            f"({number(nearest_float(greatest))})."
        )

    (problem,) = problems(dataset(X, y, sample_weight), form)
    fewer, places = merged(_posed(problem, 1))
    sweep = Sweep(fewer, clock, exact=exact)
    if exact and sweep.tie:
        raise InputError(
            "Exact breakpoints need a linear or polynomial kernel, or a small Gram matrix that is "
            "exactly semidefinite. Leave out exact."
        )
    low, high = (least, greatest) if name == "C" else (greatest, least)
    with threadpool_limits(limits=1, user_api="blas"):  # as in `solve`
        pieces, joints = _follow(sweep, low and _t(form, low), high and _t(form, high))
    track = _Track(problem, fewer, places, pieces, [*map(_float, joints)], sweep.tie)
    span = nearest_float(least or fmpq(0)), nearest_float(greatest) if greatest else math.inf
    return _curve(track, joints, span, exact)


def _refuse_other_forms(form: Formulation) -> None:
    loss = form.convention.loss
    if form.multiclass is not None or loss.joint:
        raise InputError(
            "The path is for two classes. Take the rows of two classes, or relabel one class "
            "against the rest, and choose a binary formulation such as soft."
        )
    if loss is not Loss.HINGE:
        reason = "has no C to vary" if loss is Loss.HARD else "has no piecewise linear path"
        raise InputError(f"{form.name} {reason}. Choose a hinge, such as soft or li-soft.")


def _own(form: Formulation, **options: Number | None) -> Number | None:
    """Of an option for C and its twin for lam, return the one that `form` takes."""
    (own, value), (other, misfit) = list(options.items())[:: 1 if form.lam is None else -1]
    if misfit is not None:
        raise InputError(
            f"The parameter of {form.name} is {form.convention.parameter}. Give {own}, not {other}."
        )
    return value


def _end(name: str, value: Number | None, endless: float) -> fmpq | None:
    return None if value is None or value == endless else rational(parameter(name, value))


def _t(form: Formulation, value: Any) -> Any:
    """Convert the parameter to t, the factor on every cost, or t to the parameter."""
    return value if form.lam is None else 1 / value


def _float(value: float | fmpq) -> float:
    return value if isinstance(value, float) else nearest_float(value)


def _posed(problem: Problem, value: object) -> Problem:
    form = problem.form
    return replace(problem, form=form.replace(**{str(form.convention.parameter): value}))


def _follow(sweep: Sweep, low: fmpq | None, high: fmpq | None) -> tuple[list[Piece], list[Any]]:
    """Return the pieces in the order of t, and the t between each and the next."""
    form, start = sweep.problem.form, low or min(fmpq(1), high or fmpq(1))
    down: list[Piece] = []
    up: list[Piece] = []
    try:
        basis = sweep.first_basis(_posed(sweep.problem, _t(form, start)), start)
        for pieces, stop in ((down, low or fmpq(0)), (up, high)):
            for piece in sweep.pieces(basis, start, stop) if stop != start else ():
                pieces.append(piece)
                if (len(down) + len(up)) * len(basis) > _MOST_ENTRIES:
                    raise TooLargeError("The path has too many pieces to keep.")
    except OutOfTimeError:
        reason = "The time limit was reached."
    except TooLargeError as error:
        reason = str(error)
    except UndecidedError:
        reason = "The kernel's values are too rough to tell which row moves next."
        reason += " Name the kernel instead of rounding its values." * bool(sweep.problem.delta)
    else:
        middle = [start] * bool(down and up)
        joints = [*(p.end for p in down[-2::-1]), *middle, *(p.end for p in up[:-1])]
        return down[::-1] + up, joints
    ends = [start, *(piece.end for piece in down + up if piece.end is not None)]
    reached = [_float(_t(form, t)) for t in ends]
    raise NotCertifiedError(
        f"{reason} The path was followed for {form.convention.parameter} from "
        f"{number(min(reached))} to {number(max(reached))}. Ask for a narrower range."
    )


@dataclass(frozen=True, eq=False)
class _Track:
    """The pieces, which are those of `fewer`: example i of `problem` is its `places[i]`."""

    problem: Problem
    fewer: Problem
    places: Array
    pieces: list[Piece]
    joints: list[float]
    tie: float

    def alpha(self, posed: Problem) -> Array:
        """Return an optimal α of the problem at some C or lam, in floats."""
        t = _t(posed.form, float(posed.form.lam or posed.form.C or 1))
        piece = self.pieces[bisect.bisect(self.joints, t)]
        on, shares = piece.basis == ON, (piece.basis == INSIDE).astype(float)
        with FLOATS.active():
            shares[on] = (piece.lam[:, 0] / t + piece.lam[:, 1]) / self._caps[on]
        # Repeated rows each take the same share of their own cap.
        return np.asarray(np.nan_to_num(shares).clip(0, 1)[self.places] * posed.costs.read(FLOATS))

    @cached_property
    def _caps(self) -> Array:
        return np.asarray(self.fewer.costs.read(FLOATS) / nearest_float(2 * self.fewer.a))

    def sides(self, piece: Piece) -> Array:
        """Return the sign of margin − 1 within a piece, at the middle of b's interval."""
        sides, y = piece.basis.copy(), self.fewer.layout.signs[:, 0]
        sides[piece.level] = ON
        if self.fewer.free_bias:
            for direction in (-1, 1):
                # b can move this way at no cost if the rows then inside are in balance.
                moved = np.where(sides == ON, y * direction, sides)
                if (self._whole_weights * y)[moved == INSIDE].sum() == 0:
                    return np.asarray(moved[self.places])
        return np.asarray(sides[self.places])

    @cached_property
    def _whole_weights(self) -> Array:
        return self.fewer.weights.integers()


def _curve(track: _Track, joints: list[Any], span: tuple[float, float], exact: bool) -> Curve:
    """Keep the joints at which a row changes sides. At the others, only α takes a new course."""
    problem, form = track.problem, track.problem.form
    order = 1 if form.lam is None else -1
    points, events = [], []
    neighbours = itertools.pairwise(map(track.sides, track.pieces[::order]))
    for t, (before, after) in zip(joints[::order], neighbours, strict=True):
        if len(changed := np.flatnonzero(before != after)):
            points.append(_t(form, t))
            events += [
                Event(_float(points[-1]), int(problem.rows[i]), _SIDES[before[i]], _SIDES[after[i]])
                for i in changed
            ]
    values = [*map(_float, points)]
    # Once no row is inside, w stands still: that is the last segment.
    last_start = [span[::order][0], *values[::order]][-1]
    return Curve(
        formulation=form,
        classes=problem.classes,
        parameter=str(form.convention.parameter),
        range=span,
        breakpoints=np.unique(values),
        events=events,
        exact=tuple(map(fraction, points)) if exact else None,
        hard_margin_at=None if INSIDE in track.sides(track.pieces[-1]) else last_start,
        _track=track,
    )
