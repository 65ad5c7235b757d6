"""The finish of logistic regression in long floats, by Newton's method on the primal.

Let θ = (w, v) hold the weights and any intercept. Row i of the matrix A is `Problem`'s (z, e),
which here is yᵢxᵢ, followed by yᵢ if there is an intercept. So Aθ holds the margins. With each
row's cost c, and the loss ℓ(s) = log(1 + exp(s)), the finish minimises

    Σ precision·θ² + Σ price·|θ| + Σ c ℓ(−Aθ)

Under the penalty ‖w‖² every price is 0, and under ‖w‖₁ every precision is. A free intercept has
neither. Prices make this an active-set method (Lee and others, 2006): the weights that are not 0
keep their signs and move, one that reaches 0 stops there, and when no step gains any more, the
weight that most wants to leave 0 joins them.
"""

from __future__ import annotations

import contextlib

import numpy as np

from qpsvm.arithmetic.base import Searching, Value
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.errors import OutOfTimeError
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem
from qpsvm.solving import settings
from qpsvm.solving.limits import Clock
from qpsvm.solving.settings import NOISE


def is_affordable(problem: Problem) -> bool:
    """Whether a Newton step in long floats takes at most about a second."""
    n, d = problem.X.shape
    return (n + d) * d * d <= settings.MAX_LONG_NEWTON_PRODUCTS


def finish_logistic(problem: Problem, start: Point, arithmetic: Searching, clock: Clock) -> Point:
    """Return the optimum as far as `arithmetic` can tell, or the point reached if time runs out."""
    with arithmetic.active():
        primal = _Primal(problem, arithmetic)
        theta = np.append(arithmetic.read(start.weights), arithmetic.read(start.v))
        signs = _signs(theta)
        with contextlib.suppress(OutOfTimeError):
            for _ in range(settings.MAX_LONG_NEWTON_STEPS):
                clock()
                theta, has_gained = primal.newton_step(theta, signs)
                signs = _signs(theta)
                if not has_gained:
                    wishes = primal.wish_to_leave_zero(theta)
                    if not wishes.any():
                        break
                    signs += wishes
        return primal.point(theta)


def _signs(values: Value) -> Array:
    return np.asarray((values > 0).astype(int) - (values < 0))


class _Primal:
    """The objective above. Vectors such as θ have an entry for each weight and each intercept."""

    def __init__(self, problem: Problem, arithmetic: Searching) -> None:
        self.problem = problem
        self.arithmetic = arithmetic
        intercepts = problem.intercepts
        # Each row has one constraint, whose code is the row's label y = ±1.
        labels = problem.layout.first_codes(np.arange(problem.layout.size))
        z = problem.X.dense().signed(labels)
        e = intercepts.e.distinct[intercepts.e.index[:, 0]]
        self.A = arithmetic.read(Numbers.joined([z, e], axis=1))
        self.costs = problem.costs.read(arithmetic)

        # The penalty sees each weight as it is, and a penalized intercept over its scale.
        inverse_scales = [1 / scale if scale else 0 for scale in intercepts.scales.rationals()]
        factors = arithmetic.read(Numbers.of([1] * z.shape[1] + inverse_scales))
        a = arithmetic.scalar(problem.a)
        none = arithmetic.zeros(len(factors))
        is_l1 = not problem.penalty.is_strongly_convex
        self.precisions = none if is_l1 else factors * factors * a
        self.prices = factors * a if is_l1 else none

    def newton_step(self, theta: Value, signs: Array) -> tuple[Value, bool]:
        """Move the weights that have a sign or no price. Say whether more than rounding was gained.

        A step that is so short that the objective cannot show its gain is still taken, since it
        doubles the correct digits of θ.
        """
        gradient = self._smooth_gradient(theta) + self.prices * signs
        direction = self._direction(theta, gradient, (signs != 0) | (self.prices == 0))
        # Newton's decrement, squared: the gain that the slope promises for a whole step.
        decrement = -self.arithmetic.total(gradient * direction)
        objective = self._objective(theta)
        rounding = objective * self.arithmetic.epsilon * NOISE**2

        # Each priced weight that moves towards 0 gets there after the share −θ/direction of a step.
        closing = np.flatnonzero((self.prices > 0) & (direction * signs < 0))
        shares = -theta[closing] / direction[closing]
        length = min([self.arithmetic.scalar(1), *shares])
        while True:
            moved = theta + direction * length
            moved[closing[shares <= length]] = self.arithmetic.scalar(0)
            # Armijo's rule: the step must gain a quarter of what its slope promises.
            if self._objective(moved) <= objective - length * decrement / 4 + rounding:
                return moved, bool(decrement > rounding)
            length /= 2

    def wish_to_leave_zero(self, theta: Value) -> Array:
        """Return the sign that the most eager weight at 0 wants, and 0 for all other weights."""
        gradient = self._smooth_gradient(theta)
        # A weight leaves 0 if |gradient| exceeds its price. The two are equal if its column repeats
        # that of a weight that is not 0. So the price is raised by more than the gradient's error,
        # which is confined to the last half of its digits.
        allowed = self.prices * (1 + self.arithmetic.scalar(2.0 ** -(self.arithmetic.bits // 2)))
        eager = np.flatnonzero((theta == 0) & (self.prices > 0) & (abs(gradient) > allowed))
        wishes = np.zeros(len(theta), dtype=int)
        if len(eager):
            most_eager = eager[np.argmax(abs(gradient[eager]) / self.prices[eager])]
            wishes[most_eager] = -_signs(gradient)[most_eager]
        return wishes

    def point(self, theta: Value) -> Point:
        """Return θ with its α, which stays inside its box so that the dual's entropy is finite."""
        arithmetic = self.arithmetic
        least = arithmetic.scalar(settings.MIN_LOGISTIC_SHARE)
        greatest = 1 - arithmetic.epsilon * NOISE
        shares = np.minimum(np.maximum(self._shares(theta), least), greatest)
        w, v = np.split(theta, [self.problem.X.shape[1]])
        return Point(*map(arithmetic.numbers, (w[:, None], v, (self.costs * shares)[:, None])))

    def _direction(self, theta: Value, gradient: Value, is_moving: Array) -> Value:
        """Return Newton's direction, which is 0 outside the marked entries of θ."""
        arithmetic = self.arithmetic
        direction = arithmetic.zeros(len(theta))
        if not is_moving.any():
            return direction
        A = self.A[:, is_moving]
        curvatures = self.problem.loss.curvatures(arithmetic, self._shortfalls(theta))
        hessian = arithmetic.matmul(A.T, A * (self.costs[:, None] * curvatures))
        # Columns that depend on each other make the Hessian singular. With a slight ridge, the step
        # along such a dependence is long, and ends where a weight reaches 0. The ridge is a share
        # of each diagonal entry, or 1 where that entry is 0.
        diagonal = hessian.diagonal() + self.precisions[is_moving] * 2
        ridge = diagonal * (arithmetic.epsilon * NOISE**3) + (diagonal == 0).astype(int)
        np.fill_diagonal(hessian, diagonal + ridge)
        direction[is_moving] = -arithmetic.solve(hessian, gradient[is_moving, None])[:, 0]
        return direction

    def _shortfalls(self, theta: Value) -> Value:
        return -self.arithmetic.matmul(self.A, theta[:, None])

    def _shares(self, theta: Value) -> Value:
        """Return α/c for each row, which is the slope of its loss."""
        return self.problem.loss.slopes(self.arithmetic, self._shortfalls(theta))[:, 0]

    def _smooth_gradient(self, theta: Value) -> Value:
        """Return the gradient of all but the prices."""
        alpha = self.costs * self._shares(theta)
        return self.precisions * theta * 2 - self.arithmetic.matmul(self.A.T, alpha[:, None])[:, 0]

    def _objective(self, theta: Value) -> Value:
        arithmetic = self.arithmetic
        losses = self.problem.loss.slacks(arithmetic, self._shortfalls(theta))
        penalty = arithmetic.total(self.precisions * theta * theta + self.prices * abs(theta))
        return penalty + arithmetic.total(self.costs * losses)
