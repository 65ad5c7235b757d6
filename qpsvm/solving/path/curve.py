"""The path as users see it: the breakpoints of the margins, and an optimum at any point."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers, fraction, nearest_float
from qpsvm.arithmetic.threads import cached_property, one_blas_thread
from qpsvm.data.labels import places_of_labels
from qpsvm.errors import InputError, NotCertifiedError, OutOfTimeError
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.posing import Posed
from qpsvm.problem.parameters import Number
from qpsvm.problem.point import Point
from qpsvm.proof.certificate import REPORTED_ERROR
from qpsvm.proof.path_events import Sides
from qpsvm.proof.path_labels import NewLabels
from qpsvm.proof.sweep import INSIDE, ON, OUTSIDE, Piece, Sweep, UndecidedError
from qpsvm.rendering.text import Report, number
from qpsvm.results.classifier import Classifier
from qpsvm.results.optimum import Optimum
from qpsvm.solving.limits import Clock
from qpsvm.solving.one_problem import solve_problem
from qpsvm.solving.path.validation import Step, extended, reciprocal, steps_of
from qpsvm.solving.settings import KNOT_OVERHANG
from qpsvm.solving.solve import deadline

if TYPE_CHECKING:
    import pandas as pd

_SIDES = {INSIDE: "inside", ON: "on", OUTSIDE: "outside"}


class Event(NamedTuple):
    """As the parameter grows past `at`, a row goes between "inside", "on" and "outside"."""

    at: float
    row: int
    before: str
    after: str


@dataclass(frozen=True, eq=False, repr=False)
class Curve(Report):
    """The optimum for every C, or lam, in `range`. Make one with `qpsvm.path`.

    Attributes
    ----------
    formulation, classes
        What was asked, and the negative and the positive class.
    parameter, range
        "C" or "lam", and its least and greatest value.
    breakpoints
        Ascending; each value inside `range` at which a row enters or leaves the margin. Between
        them w is linear in C, or in 1/lam.
    events
        Which rows do so, as (at, row, before, after), while the parameter grows.
    exact
        The breakpoints as fractions, if they were asked for.
    hard_margin_at
        The least C, or greatest lam, in `range` whose optimum is the hard margin's. None if every
        optimum in `range` has slack.
    knots, alpha, w
        For drawing. The breakpoints and both ends, (K,), with an optimal α, (K, n), and w, (K, d)
        or None with a kernel. These are floats; `at` gives proved values.
    """

    formulation: Formulation
    classes: Array
    parameter: str
    range: tuple[float, float]
    breakpoints: Array
    events: list[Event]
    exact: tuple[Fraction, ...] | None
    hard_margin_at: float | None
    _track: Track

    def at(
        self, *, C: Number | None = None, lam: Number | None = None, exact: bool = False
    ) -> Optimum:
        """Return the proved optimum at any C, or lam. Within `range` it is quick."""
        value = own_option(self.formulation, C=C, lam=lam)
        if value is None:
            raise InputError(f"Say where on the path, as in at({self.parameter}=1).")
        problem = posed_at(self._track.problem, value)
        alpha = Numbers(self._track.alpha(problem)[:, None])
        start = replace(Point.origin(problem), alpha=alpha)
        return solve_problem(problem, Clock(), exact=exact, start=start)

    def errors(self, X: Any, y: Any, *, time_limit: float | None = None) -> pd.DataFrame:
        """Return the mistakes on validation rows, as a proved step function of C, or of lam.

        The data frame has a row for each range on which the counts stay the same, in ascending
        order. Its columns are `C_min` and `C_max`, or `lam_min` and `lam_max`, and these two:

        - `mistakes`, of the optimum that `at` returns, whose b is the middle of its interval;
        - `uncertain`, the rows whose label depends on which optimal b is taken. Under RBF or a
          rounded Gram matrix, it also counts the rows whose score is within the proof's error of 0.
          `mistakes` takes such a score as 0.

        Notes
        -----
        The ends of a range are as accurate as the breakpoints, and the counts hold between them. A
        range that is narrower than that accuracy is not listed. A label that the training data
        lacks is always a mistake.

        Examples
        --------
        >>> from qpsvm import path
        >>> path([-1, 1], ["no", "yes"]).errors([3, -1], ["no", "no"])
           C_min  C_max  mistakes  uncertain
        0  0.000  0.125         1          2
        1  0.125  0.250         1          1
        2  0.250    inf         1          0
        """
        import pandas as pd  # slow to load

        problem = self._track.problem
        rows = Classifier.of(problem, Point.origin(problem)).rows(X)
        truth = places_of_labels(self.classes, y, rows.shape[0])
        is_in_lam = self.parameter == "lam"
        span = tuple(map(reciprocal, self.range[::-1])) if is_in_lam else self.range
        steps = self._track.steps(rows, truth, span, Clock(deadline(time_limit)))

        inner_ends = [step.start for step in steps[1:]]
        if is_in_lam:
            inner_ends = [reciprocal(t) for t in reversed(inner_ends)]
            steps.reverse()
        columns = {
            f"{self.parameter}_min": [self.range[0], *inner_ends],
            f"{self.parameter}_max": [*inner_ends, self.range[1]],
            "mistakes": [step.mistakes for step in steps],
            "uncertain": [step.uncertain for step in steps],
        }
        return pd.DataFrame(columns)

    @cached_property
    def knots(self) -> Array:
        least, greatest = self.range
        known = [value for value in (*self.range, *self.breakpoints) if 0 < value < math.inf]
        first = least if least > 0 else min(known, default=1) / KNOT_OVERHANG
        last = greatest if greatest < math.inf else max(known, default=1) * KNOT_OVERHANG
        return np.unique([first, *self.breakpoints, last])

    @cached_property
    def alpha(self) -> Array:
        posed = (posed_at(self._track.problem, knot) for knot in self.knots)
        return np.array([problem.over_all_rows(self._track.alpha(problem)) for problem in posed])

    @cached_property
    def w(self) -> Array | None:
        problem = self._track.problem
        if not problem.is_linear:
            return None
        twice_a = [nearest_float(2 * posed_at(problem, knot).a) for knot in self.knots]
        beta = self.alpha[:, problem.rows].T * problem.signs / twice_a
        return np.asarray(problem.X.floats.T @ beta).T

    def facts(self) -> list[tuple[str, str]]:
        """Return the lines of the report, as (name, text)."""
        name = self.parameter
        least, greatest = self.range
        tie = self._track.tie
        points = np.array(self.exact, dtype=object) if self.exact else self.breakpoints
        proof = "exactly" if self.exact is not None else f"to {max(REPORTED_ERROR, tie):g}"
        facts = [
            ("Formulation", self.formulation.described(without=name)),
            ("Range", f"{name} from {number(least)} to {number(greatest)}"),
            ("Breakpoints", f"{len(points):,}: {number(points)}" if len(points) else "0"),
            ("Proved", f"which rows move, and where {proof}"),
        ]
        if tie:
            facts.append(("Assumed", f"what has no sign and is within {tie:g} of 0 is a tie"))
        if self.hard_margin_at is not None:
            beyond = "≥" if name == "C" else "≤"
            facts.append(("Hard margin", f"for {name} {beyond} {number(self.hard_margin_at)}"))
        return facts


def own_option(form: Formulation, **options: Number | None) -> Number | None:
    """Return the value of whichever of two options `form` takes, and refuse the other if given.

    The option for C must come first, as in `own_option(form, C_min=…, lam_min=…)`.
    """
    if form.lam is None:
        right_name, wrong_name = options
    else:
        wrong_name, right_name = options
    if options[wrong_name] is not None:
        raise InputError(
            f"The parameter of {form.name} is {form.convention.parameter}. "
            f"Give {right_name}, not {wrong_name}."
        )
    return options[right_name]


def t_of(form: Formulation, value: Any) -> Any:
    """Convert the parameter to t, the factor on every cost, or t to the parameter."""
    return value if form.lam is None else 1 / value


def as_float(value: float | fmpq) -> float:
    return value if isinstance(value, float) else nearest_float(value)


def posed_at(problem: Posed, value: object) -> Posed:
    """Return the same problem with this value of C, or of lam."""
    form = problem.form
    return problem.posing(form.replace(**{str(form.convention.parameter): value}))


@dataclass(frozen=True, eq=False)
class Track:
    """The pieces of a path, in the order of t, and the `joints`: the t between each and the next.

    They were followed on `merged`, which has repeated rows only once. Example i of `problem` is
    example `places[i]` of `merged`. `tie` is the size below which a quantity was taken as 0.
    """

    problem: Posed
    merged: Posed
    places: Array
    pieces: list[Piece]
    joints: list[float]
    tie: float

    def alpha(self, posed: Posed) -> Array:
        """Return an optimal α of the problem at some C or lam, in floats."""
        t = t_of(posed.form, float(posed.form.lam or posed.form.C or 1))
        piece = self.pieces[bisect.bisect(self.joints, t)]
        on = piece.basis == ON
        # A row inside the margin has all of its cap, and a row on it has a share that moves with t.
        shares = (piece.basis == INSIDE).astype(float)
        with FLOATS.active():
            shares[on] = (piece.mu[:, 0] / t + piece.mu[:, 1]) / self._caps[on]
        # Repeated rows each take the same share of their own cap.
        return np.asarray(np.nan_to_num(shares).clip(0, 1)[self.places] * posed.costs.read(FLOATS))

    def steps(self, X: Numbers, truth: Array, span: Sequence[float], clock: Clock) -> list[Step]:
        """Return the mistakes on new rows, as t runs over `span`. See `steps_of` for `truth`."""
        sweep = Sweep(self.merged, clock, exact=False)
        assert isinstance(sweep.problem, Posed)
        labels = NewLabels(sweep, extended(sweep.problem, X))
        stretches = labels.stretches(self.pieces, [span[0], *self.joints, span[1]])
        try:
            with one_blas_thread():
                return steps_of(stretches, truth, labels.accuracy)
        except OutOfTimeError:
            raise NotCertifiedError("The time limit was reached while counting.") from None
        except UndecidedError:
            raise NotCertifiedError(
                "The kernel's values are too rough to tell where a validation row changes sides."
            ) from None

    @cached_property
    def _caps(self) -> Array:
        """The cap on μ = α/(2a) of each merged row at t = 1. At any t it is t times this."""
        return np.asarray(self.merged.costs.read(FLOATS) / nearest_float(2 * self.merged.a))


def curve_of(
    track: Track, joints: list[Any], span: tuple[float, float], exact: bool, clock: Clock
) -> Curve:
    """Return the curve whose breakpoints are the joints at which a row changes sides.

    `joints` are those of `track` before they were rounded to floats, and `span` is the range of C
    or lam.
    """
    problem = track.problem
    form = problem.form
    sides = Sides(track.merged)
    pieces = track.pieces
    if form.lam is not None:  # events are listed as lam grows, which is as t falls
        pieces = pieces[::-1]
        joints = joints[::-1]
    points = []
    events = []
    for joint, merged_before, merged_after in sides.changes(pieces, clock):
        before = merged_before[track.places]
        after = merged_after[track.places]
        points.append(t_of(form, joints[joint]))
        at = as_float(points[-1])
        for i in np.flatnonzero(before != after):
            events.append(Event(at, int(problem.rows[i]), _SIDES[before[i]], _SIDES[after[i]]))
    values = [*map(as_float, points)]
    # Once no row is inside the margin, w no longer changes. So the hard margin can begin only at
    # the breakpoint of greatest t, or at the end of the range with least t if there is none.
    if form.lam is None:
        last_start = values[-1] if values else span[0]
    else:
        last_start = values[0] if values else span[1]
    return Curve(
        formulation=form,
        classes=problem.classes,
        parameter=str(form.convention.parameter),
        range=span,
        breakpoints=np.unique(values),
        events=events,
        exact=tuple(map(fraction, points)) if exact else None,
        hard_margin_at=None if sides.has_slack(track.pieces[-1]) else last_start,
        _track=track,
    )
