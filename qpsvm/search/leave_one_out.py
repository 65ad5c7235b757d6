"""Guesses for `proof.leave_one_out`, by SMO from the optimum on all rows.

All folds share one working set and its matrix. Each is the same small program with one variable
changed: first that variable is driven to 0, and then it is set free to push the row's score to 0.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, nearest_float
from qpsvm.problem.layout import Signs
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem
from qpsvm.problem.spaces import gram_matrix
from qpsvm.search import settings
from qpsvm.search.subproblem import Subproblem

if TYPE_CHECKING:
    from qpsvm.solving.limits import Clock


class Guesses(NamedTuple):
    """β of the optimum without a row, its b, and β once that row's score is pushed to 0."""

    primal: Array
    """(n, rows left out)"""
    biases: Array
    dual: Array


class LeaveOneOut:
    """The dual of a binary soft margin, on the rows that are near their margins.

    Its variables are x = yμ with μ = α/(2a), which are the β of w = Σ βᵢφ(xᵢ). The objective, the
    costs and the caps are divided by 2a too. A *level* is a change of a free b from its value at
    the optimum on all rows. It lowers every slope by that amount.
    """

    def __init__(self, problem: Problem, point: Point, margins: Array, clock: Clock) -> None:
        assert isinstance(problem.layout, Signs)
        twice_a = nearest_float(2 * problem.a)
        self.clock = clock
        self.size = problem.layout.size
        self.rows = np.flatnonzero(margins[:, 0] < settings.LEAVE_ONE_OUT_MARGIN)
        """The working set."""
        self.labels = problem.layout.signs[self.rows, 0].astype(float)
        self.has_free_bias = len(problem.intercepts.free) > 0
        self.is_capped = problem.loss.is_capped
        self.costs = problem.costs.floats[self.rows] / twice_a
        caps = problem.caps[self.rows] / twice_a
        self.lower = np.where(self.labels < 0, -caps, 0)
        self.upper = np.where(self.labels > 0, caps, 0)
        self.x = point.alpha.floats[self.rows, 0] / twice_a * self.labels
        self.x = np.clip(self.x, self.lower, self.upper)

        ridge = problem.ridge(FLOATS)[self.rows] * twice_a
        self.Q = gram_matrix(problem.space(FLOATS, clock), self.rows)
        self.Q += np.square(problem.intercepts.scales.floats).sum()
        self.Q.flat[:: len(self.Q) + 1] += ridge
        self.slopes = self.labels * (1 - margins[self.rows, 0]) - ridge * self.x
        """y − f(x) with the bias of the whole optimum, less the ridge's pull."""
        self.bias = float(point.v.floats.sum())
        self.starts = np.array([0, len(self.rows)] if self.has_free_bias else [0], dtype=np.uintp)
        # No row is further than this squared distance from any mixture of the others.
        self.squared_diameter = 4 * float(self.Q.diagonal().max())

    def guesses(self, rows: Array) -> Guesses:
        """Return a column for each of these rows, which must be in the working set."""
        shape = self.size, len(rows)
        found = Guesses(np.zeros(shape), np.zeros(len(rows)), np.zeros(shape))
        for column, place in enumerate(np.searchsorted(self.rows, rows)):
            program, level, score = self._without(place)
            found.primal[self.rows, column] = program.x
            found.biases[column] = self.bias + level
            self._push_to_zero(program, place, level, score)
            found.dual[self.rows, column] = program.x
        return found

    def _without(self, place: int) -> tuple[Subproblem, float, float]:
        """Solve without one row. Return the program, the change of b, and that row's score."""
        program = Subproblem(
            self.Q,
            self.x.copy(),
            self.slopes.copy(),
            self.lower.copy(),
            self.upper.copy(),
            self.starts,
            self.clock,
        )
        # A penalty that outweighs any slope drives the variable to 0.
        penalty = self.labels[place] * (1 + self.squared_diameter * abs(self.x).sum())
        program.slopes[place] -= penalty
        for tolerance in settings.LEAVE_ONE_OUT_TOLERANCES:
            program.solve(tolerance)
            level = self._level(program)
            score = self.labels[place] - (program.slopes[place] + penalty - level)
            # The gap must not hide what it costs to push the score to 0: about this, or more.
            if self._gap(program, level) < score * score / self.squared_diameter:
                break
        return program, level, score

    def _level(self, program: Subproblem) -> float:
        """Return the change of a free b at which the worst violations up and down are equal."""
        if not self.has_free_bias:
            return 0.0
        rising = program.slopes[program.x < program.upper]
        falling = program.slopes[program.x > program.lower]
        ends = [rising.max()] if len(rising) else []
        ends += [falling.min()] if len(falling) else []
        return float(sum(ends) / len(ends))

    def _gap(self, program: Subproblem, level: float) -> float:
        """Estimate the duality gap on the working set.

        Let g be the dual's gradient in a row's μ, which is 1 − yf(x) less ridge·μ, and c its cost.
        Under the hinge the row adds c·max(g, 0) − μg. Under the squared hinge it adds about c·g²,
        or nothing if μ = 0 and g < 0.
        """
        gradient = (program.slopes - level) * self.labels
        mu = abs(program.x)
        if self.is_capped:
            return float(self.costs @ np.maximum(gradient, 0) - mu @ gradient)
        return float(self.costs @ np.square(np.where(mu > 0, gradient, np.maximum(gradient, 0))))

    def _push_to_zero(self, program: Subproblem, place: int, level: float, score: float) -> None:
        """Let the row's variable take any value, with the score 0 as its aim."""
        program.slopes[place] = level - score
        program.lower[place] = -np.inf
        program.upper[place] = np.inf
        program.solve(max(abs(score) * settings.PUSH_SHARE, settings.LEAVE_ONE_OUT_TOLERANCES[-1]))
