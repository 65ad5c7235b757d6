"""The finish under an l1 penalty, by column generation on a problem that has no w.

With its sign fixed, a weight acts as an intercept u >= 0 whose coefficient q in the objective, its
*price*, is a. So the weights that are allowed to differ from 0 become intercepts, the usual finish
solves for them, and any other weight whose dual constraint |Σ α z| <= a is then violated joins
them. A *column* is one such weight with its sign.
"""

from __future__ import annotations

import contextlib
from dataclasses import replace

import numpy as np

from qpsvm.arithmetic.base import Searching, Value
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers, nearest_float
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.errors import OutOfTimeError
from qpsvm.problem.indexed_numbers import IndexedNumbers
from qpsvm.problem.intercepts import Intercepts
from qpsvm.problem.layout import Signs
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem
from qpsvm.proof.objectives import Objectives
from qpsvm.search.cascade import search
from qpsvm.solving import settings
from qpsvm.solving.active_set.finish import Finished, finish
from qpsvm.solving.limits import Clock
from qpsvm.solving.linear_program import dual_vertex
from qpsvm.solving.settings import NOISE
from qpsvm.solving.tidying import centred, point_of

_Column = tuple[int, int]
"""The place of a weight in θ, and the sign that the weight is allowed."""


def first_answer(problem: Problem, start: Point, clock: Clock) -> Point:
    """Return a near optimum whose zeros are exact: by Newton's method, or a vertex from HiGHS."""
    if not problem.loss.is_smooth:
        return dual_vertex(problem, nearest_float(problem.a), clock) or start
    if problem.has_hard:
        return start
    return point_of(problem, search(problem, clock, start, to_within=0.0))


def finish_lasso(problem: Problem, point: Point, arithmetic: Searching, clock: Clock) -> Finished:
    """Return the optimum as far as `arithmetic` can tell, or the point reached if time runs out."""
    pivots = 0
    ray = None
    with arithmetic.active():
        columns = _Columns(problem, arithmetic)
        chosen = columns.in_use(point)
        with contextlib.suppress(OutOfTimeError):
            while True:
                places, signs = np.array(sorted(chosen), dtype=int).reshape(-1, 2).T
                restricted = columns.restricted_problem(places, signs)
                start = columns.restricted_point(places, signs, point, restricted)
                finished = finish(restricted, start, arithmetic, clock, to_vertex=True)
                point = columns.restored_point(places, signs, finished.point)
                pivots += finished.pivots
                ray = finished.ray

                if ray is None:
                    violated = [
                        column for column in columns.violated(point) if column not in chosen
                    ]
                    entering = set(violated[: settings.MAX_NEW_COLUMNS])
                else:  # the weights left out may be what the hard constraints need
                    entering = columns.every_column() - chosen
                if not entering:
                    break
                chosen |= entering
                clock()

        margins = columns.objectives.model(point.weights, point.v).margins
        v = centred(problem, arithmetic, arithmetic.read(point.v), margins, point.alpha.nonzero())
        if ray is not None:
            ray = ray[ray < len(problem.hard)]  # the constraints u >= 0 are not the problem's
        return Finished(replace(point, v=arithmetic.numbers(v)), pivots, ray)


class _Columns:
    """The penalized weights θ of a binary problem: the d of w, and then any penalized intercepts.

    Chosen columns are given as `places` in θ, ascending, and their `signs`.
    """

    def __init__(self, problem: Problem, arithmetic: Searching) -> None:
        self.problem = problem
        self.arithmetic = arithmetic
        self.objectives = Objectives(problem, arithmetic)
        self.n, self.d = problem.X.shape
        self.penalized = problem.intercepts.penalized
        self.count = self.d + len(self.penalized)

    def theta(self, point: Point) -> Value:
        w = self.arithmetic.read(point.weights)
        v = self.arithmetic.read(point.v)
        return np.append(w, v[self.penalized])

    def correlations(self, point: Point) -> Value:
        """Return Σ α z/a for each weight. The dual constraint keeps it between −1 and 1."""
        support = self.problem.layout.examples_with(point.alpha.nonzero())
        of_w, of_intercepts = self.objectives.combination(
            self.arithmetic.read(point.alpha), support
        )
        return np.append(of_w, of_intercepts) / self.objectives.a

    def every_column(self) -> set[_Column]:
        return {(j, sign) for j in range(self.count) for sign in (-1, 1)}

    def in_use(self, point: Point) -> set[_Column]:
        """Return the columns whose weight is not 0, or whose dual constraint nearly binds."""
        correlations = self.arithmetic.floats(self.correlations(point))
        theta = self.arithmetic.floats(self.theta(point))
        binding = np.flatnonzero(abs(correlations) > 1 - settings.NEARLY_BINDING)
        columns = {(int(j), int(np.sign(correlations[j]))) for j in binding}
        return columns | {(int(j), int(np.sign(theta[j]))) for j in np.flatnonzero(theta)}

    def violated(self, point: Point) -> list[_Column]:
        """Return the columns whose dual constraint fails by more than rounding, the worst first."""
        size = point.alpha.floats.sum() * np.sqrt(self.problem.squared_lengths.max())
        rounding = (
            self.arithmetic.epsilon * self.arithmetic.scalar(size) / self.objectives.a / NOISE
        )
        correlations = self.correlations(point)
        excess = abs(correlations) - 1 - rounding
        worst_first = [int(j) for j in np.argsort(-excess) if excess[j] > 0]
        return [(j, 1 if correlations[j] > 0 else -1) for j in worst_first]

    def restricted_problem(self, places: Array, signs: Array) -> Problem:
        """Return the problem whose only unknowns are u = sign·θ and the free intercepts.

        Its constraints are the n margins, followed by a hard u >= 0 for each column.
        """
        problem = self.problem
        intercepts = problem.intercepts
        free = intercepts.free
        count = len(places)
        chosen_features = places[places < self.d]
        chosen_intercepts = self.penalized[places[places >= self.d] - self.d]

        e = intercepts.e.distinct[intercepts.e.index[:, 0]]
        labels = problem.layout.first_codes(np.arange(self.n))
        z = problem.X[:, chosen_features].dense().signed(labels)
        of_theta = Numbers.joined([z, e[:, chosen_intercepts]], axis=1)
        margin_rows = Numbers.joined([of_theta.signed(signs), e[:, free]], axis=1)
        sign_rows = Numbers(np.eye(count, count + len(free)))
        rows = Numbers.joined([margin_rows, sign_rows])

        prices = [problem.a] * len(chosen_features)
        prices += [problem.a / scale for scale in intercepts.scales.rationals()[chosen_intercepts]]
        q = Numbers.of([*prices, *intercepts.q.rationals()[free]])
        index = np.arange(self.n + count)[:, None]
        return Problem(
            X=Numbers(np.zeros(index.shape)),
            layout=Signs(np.ones_like(index)),
            h=problem.h.followed_by(IndexedNumbers.full((count, 1), 0)),
            intercepts=Intercepts(IndexedNumbers(rows, index), q, Numbers(np.zeros(q.shape))),
            costs=problem.costs.followed_by(IndexedNumbers.full((count,), 0)),
            a=problem.a,
            loss=problem.loss,
        )

    def restricted_point(
        self, places: Array, signs: Array, point: Point, restricted: Problem
    ) -> Point:
        """Return a point of the whole problem as a start for the `restricted` one."""
        arithmetic = self.arithmetic
        zero = arithmetic.scalar(0)
        u = self.theta(point)[places] * signs

        # The multiplier of u >= 0 is the room left in that weight's dual constraint.
        room = 1 - self.correlations(point)[places] * signs
        is_binding = (u > 0) | (arithmetic.floats(room) < FLOATS.epsilon * NOISE**2)
        prices = arithmetic.read(restricted.intercepts.q)[: len(places)]
        alpha = np.append(arithmetic.read(point.alpha), np.where(is_binding, zero, room) * prices)

        v = np.append(np.maximum(u, zero), arithmetic.read(point.v)[self.problem.intercepts.free])
        if arithmetic is RATIONALS:  # among many optima, the start's rounding would stay in w
            v = v * 0
        no_weights = Numbers(np.zeros((1, 1)))
        return Point(no_weights, arithmetic.numbers(v), arithmetic.numbers(alpha[:, None]))

    def restored_point(self, places: Array, signs: Array, point: Point) -> Point:
        """Return a point of the restricted problem as one of the whole problem."""
        arithmetic = self.arithmetic
        intercepts = self.problem.intercepts
        u, free_values = np.split(arithmetic.read(point.v), [len(places)])
        is_held_at_zero = point.alpha.nonzero()[self.n :, 0]
        is_used = (u > 0) & ~is_held_at_zero
        theta = arithmetic.zeros(self.count)
        np.add.at(theta, places[is_used], (u * signs)[is_used])

        w = theta[: self.d, None]
        v = arithmetic.zeros(len(intercepts))
        v[self.penalized] = theta[self.d :]
        v[intercepts.free] = free_values
        return Point(arithmetic.numbers(w), arithmetic.numbers(v), point.alpha[: self.n])
