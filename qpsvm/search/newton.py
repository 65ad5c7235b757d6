"""Semismooth Newton steps on the primal of a linear problem.

A smooth loss needs nothing more. The hinge is met by the augmented Lagrangian method (Li, Sun and
Toh, 2018). A *proximal step* from μ₀ replaces the hinge by a smooth one, whose slope is

    μ = the projection of μ₀ + (h − margin)/proximity onto the dual's box,

and minimises that by Newton's method. Only the rows in its curved part enter the Hessian, and they
become few as the proximity falls. Unlike plain smoothing, this converges to the true optimum while
the proximity is still above 0. Each proximal step works on the band of rows near the margin.
"""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from qpsvm.arithmetic.numbers import Array
from qpsvm.search import settings
from qpsvm.search.band import Band
from qpsvm.search.directions import Hessian
from qpsvm.search.dual import Dual, Iterate
from qpsvm.search.lasso import Lasso
from qpsvm.search.projection import FULL, Face, project, row_maxima, row_sums

NAME = "Newton steps"


def newton(dual: Dual, point: Iterate) -> bool:
    """Improve `point`, and say whether it is ready for the proof."""
    if dual.problem.determined.all():  # every μ follows from its margin, as under a smooth loss
        return _minimise_smooth(dual, point)
    return _take_proximal_steps(dual, point)


def _minimise_smooth(dual: Dual, point: Iterate) -> bool:
    primal = _Primal(Band(dual, None), point, proximity=0.0)
    try:
        return primal.converge()
    finally:
        primal.write_back()


def _take_proximal_steps(dual: Dual, point: Iterate) -> bool:
    proximity = _first_proximity(dual, point)
    reach = np.inf
    """How far the margins moved in the last step, which the next is unlikely to exceed."""
    gradient = dual.gradient(point)
    if point.mu.any():
        reach = dual.error(point, gradient, NAME).worst
    for _ in range(settings.MOST_PROXIMAL_STEPS):
        near = dual.layout.examples_with(_distances(dual, point, gradient) <= reach)
        is_narrow = 0 < len(near) < settings.WIDEST_BAND * dual.layout.size
        primal = _Primal(Band(dual, near if is_narrow else None), point, proximity)
        steps = primal.take_proximal_step()
        if steps is None:
            return False
        primal.write_back()

        before = gradient
        gradient = dual.gradient(point)
        error = dual.error(point, gradient, NAME)
        if error.excess <= 1 and primal.is_stationary():
            return True
        if not point.mu.sum() < settings.DIVERGED:
            return False
        reach = max(settings.BAND * float(abs(gradient - before).max()), error.worst)
        is_easy = steps < settings.MANY_NEWTON_STEPS
        proximity /= settings.BOLD_FALL if is_easy else settings.CAREFUL_FALL
        proximity = max(proximity, settings.LEAST_PROXIMITY * dual.squared_length)
        del primal, before, error  # on tall data, they would add to the next step's peak of memory
    return False


def _first_proximity(dual: Dual, point: Iterate) -> float:
    """Return the proximity of the first proximal step.

    The smooth hinge is curved over a width of cap × proximity. From μ = 0 that width starts as a
    typical margin, and from any other point as a small share of one.
    """
    caps = dual.caps[dual.problem.capped]
    widest = dual.unit / float(caps.mean()) if len(caps) else 0.0
    if point.mu.any():
        widest *= settings.WARM_WIDTH
    return max(widest, settings.FIRST_PROXIMITY * dual.squared_length) or 1.0


def _distances(dual: Dual, point: Iterate, gradient: Array) -> Array:
    """Return how far each group's margins must move before its μ wants to change.

    That is the least gradient of a variable in use, less the greatest of one at 0. The room under
    the cap counts as a variable whose gradient is 0. With two variables in use, it is 0.
    """
    is_positive = point.mu > 0
    has_room = row_sums(point.mu) < dual.caps * FULL
    least_in_use = -row_maxima(np.where(is_positive, -gradient, -np.inf))
    least_in_use = np.where(has_room, np.minimum(least_in_use, 0), least_in_use)
    best_unused = row_maxima(np.where(is_positive, -np.inf, gradient))
    best_unused = np.where(has_room, best_unused, np.maximum(best_unused, 0))
    in_use = row_sums(is_positive).astype(int) + has_room
    return np.where(in_use > 1, 0, least_in_use - best_unused)


class _Primal:
    """Minimises the penalty of θ = (w, v), plus q·v, plus the band's smooth or smoothed losses.

    `centre` is the μ₀ of the proximal step, and `mu` is the slope of each loss at the present θ.
    `shortfalls` is h − margin. All three cover only the band's groups. A Newton step's *decrement*
    is residual·direction: the rate at which the objective falls at the start of that step.
    """

    def __init__(self, band: Band, point: Iterate, proximity: float) -> None:
        dual = band.dual
        self.band = band
        self.dual = dual
        self.point = point
        self.proximity = proximity
        self.centre = point.mu[band.groups]
        self.theta = np.append(point.weights.T, point.v)
        self.shortfalls = dual.shortfalls(point)[band.groups]
        self.mu = self.centre

        inverse_scales = np.where(dual.is_free, 0, 1 / dual.squared_scales)
        self.precisions = np.append(np.ones(band.size), inverse_scales)
        """The penalty is ½ Σ precision·θ², or under l1 it is ½ Σ √precision·|θ|."""
        self.lasso = None
        if not dual.problem.penalty.is_strongly_convex:
            self.lasso = Lasso(band, np.sqrt(self.precisions) / 2)  # a‖w‖₁ over 2a is ½‖w‖₁
            self.precisions = np.zeros_like(self.precisions)
        self.hessian = Hessian(band, self.precisions)

        weights = dual.problem.X.floats.T @ dual.layout.beta(point.mu)
        self.residual = np.append(weights.T, dual.imbalance(point.mu))
        """Minus the gradient of all that is smooth."""
        self.residual -= self.precisions * self.theta

    def converge(self) -> bool:
        """Minimise a smooth loss as far as the proof needs, and say whether that has worked."""
        self._respond()
        if self.lasso is None:
            return self._take_newton_steps()
        self._approach_from_higher_prices(self.lasso)
        if not self._take_newton_steps():
            return False
        # Under l1, the proof needs the residual itself to nine digits of each price. Its updates
        # carry the rounding of the first steps, when it was far larger, so it is summed afresh.
        self.residual = self.band.combination(self.mu)
        return self._take_newton_steps()

    def _approach_from_higher_prices(self, lasso: Lasso) -> None:
        """Under l1, go roughly through the optima of a falling sequence of prices.

        At the true prices, the first steps can let in more weights than there are curved rows. The
        Hessian is then singular, and hundreds of short steps follow.
        """

        def error() -> float:
            return lasso.error(self.theta, self.residual, float(self.mu.sum()))

        true_prices = lasso.prices
        factor = error() / settings.PRICE_FALL
        while settings.ROUGH_LASSO_ERROR < factor < np.inf:
            lasso.prices = true_prices * factor
            for _ in range(settings.MOST_ROUGH_STEPS):
                self._advance(self._direction(0))
                if error() < settings.ROUGH_LASSO_ERROR:
                    break
            factor /= settings.PRICE_FALL
        lasso.prices = true_prices

    def _take_newton_steps(self) -> bool:
        last_move = np.inf
        for _ in range(settings.MOST_SMOOTH_STEPS):
            if (share := self._share_to_leave()) >= 1:
                return True
            direction = self._direction(share)
            move, length = self._advance(direction)
            is_tiny = move <= settings.QUADRATIC * self.dual.unit
            if self.lasso is None and is_tiny and self.hessian.is_exact and length == 1:
                return True  # Newton's method squares the error, so only rounding is left
            if is_tiny and not move < last_move / 2:
                return True  # rounding stops it, and the proof can tell whether that is too soon
            last_move = move
        return False

    def _share_to_leave(self) -> float:
        """Return the share of the present residual that may remain when the search ends.

        At 1 or more the point is good enough already. At 0 the search goes as far as floats can.
        """
        dual = self.dual
        if self.lasso is not None:
            error = self.lasso.error(self.theta, self.residual, float(self.mu.sum()))
            dual.clock.report(NAME, error)
            sought = settings.FINEST_TOLERANCE if dual.to_last_digit else settings.LASSO_TOLERANCE
            return sought / error if error else np.inf
        if dual.to_last_digit:
            return 0.0 if self.residual.any() else np.inf
        w = self.theta[: self.band.size]
        squared_norm = float(w @ w)
        # Only the objective's rough size is needed. A squared hinge's loss is ½ Σ μ·slack, and a
        # typical margin stands in for each slack.
        objective = squared_norm / 2 + float(self.mu.sum()) * dual.unit / 2
        # The penalty ½‖w‖² makes the primal strongly convex, so ½‖gradient‖² estimates the gap.
        gap = float(self.residual @ self.residual) / 2
        dual.clock.report(NAME, gap / objective if objective else None)
        sought = dual.gap_sought(self.theta[self.band.size :], objective, squared_norm)
        share = (sought / gap) ** 0.5 if gap else np.inf
        # A free intercept has no penalty, so its part of the residual gets a limit of its own.
        if len(missed := abs(self.residual[self.band.size :][dual.is_free])):
            share = min(share, settings.BIAS_TOLERANCE * self.mu.sum() / missed.max())
        return float(share)

    def take_proximal_step(self) -> int | None:
        """Return the number of Newton steps that it took, or None if they did not converge."""
        if self.centre.any():
            self._predict()
        self._respond()
        for step in range(1, settings.MOST_NEWTON_STEPS):
            direction = self._direction(0)
            decrement = float(self.residual @ direction)
            move, _ = self._advance(direction)
            change = self.mu - self.centre
            # The proximal step raises the dual by about this much. Newton's method stops once its
            # decrement is small beside that, or once its move is lost in rounding.
            gain = self.proximity * float(np.vdot(change, change))
            is_lost = move <= settings.FINEST_TOLERANCE * self.dual.unit
            if is_lost or not decrement > settings.INEXACTNESS * gain:
                return step
        return None

    def is_stationary(self) -> bool:
        """Whether w is Σ μz, to within what the gap allows."""
        w = self.theta[: self.band.size]
        residual = self.residual[: self.band.size]
        # This is only the objective's rough size, as in `_share_to_leave`.
        objective = float(w @ w) / 2 + float(self.point.mu.sum()) * self.dual.unit / 2
        return bool(residual @ residual <= settings.FINEST_GAP * objective)

    def _predict(self) -> None:
        """Step towards where the optimum would be if μ were to stay on the face of `centre`.

        On that face, each μ at a bound stays there. The others are linear in the shortfalls:

            μ = centre + (shortfall − ridge·centre)/(proximity + ridge)

        with the change projected onto the face. So one linear solve gives the direction. A lower
        proximity throws many rows off that face, and plain steps bring them back slowly.
        """
        face = Face.of(self.centre, self.band.caps)
        stiffness = self.proximity + self.band.ridge
        gradient = self.shortfalls - self.band.ridge[:, None] * self.centre
        residual = self.residual + self.band.combination(face.along(gradient) / stiffness[:, None])
        direction = self.hessian.solve(face, 1 / stiffness, residual, 0)
        self._respond()
        self._advance(direction)

    def _response(self, shortfalls: Array) -> Array:
        """Return the μ that goes with these shortfalls, which is the slope of the loss.

        Under the logistic loss it is cap/(1 + exp(−shortfall)). Otherwise it is the μ in the dual's
        box that maximises μ·shortfall − ½ ridge·μ² − ½ proximity·‖μ − centre‖².
        """
        band = self.band
        if self.dual.problem.loss.is_logistic:
            return np.asarray(band.caps[:, None] * expit(shortfalls))
        if not self.dual.problem.loss.ridge:
            return project(self.centre + shortfalls / self.proximity, band.caps)
        pull = np.maximum(self.proximity * self.centre + shortfalls, 0)
        return np.asarray(pull / (self.proximity + band.ridge[:, None]))

    def _respond(self, mu: Array | None = None) -> None:
        """Set μ to the response to the shortfalls, which may be given, and update the residual."""
        mu = self._response(self.shortfalls) if mu is None else mu
        self.residual += self.band.combination(mu - self.mu)
        self.mu = mu

    def _direction(self, share: float) -> Array:
        """Return Newton's direction. An iterative solver may leave this `share` of the residual."""
        band = self.band
        self.dual.clock()
        if self.dual.problem.loss.is_logistic:
            face = Face(np.ones(self.mu.shape, dtype=bool), np.zeros(len(self.mu)))
            curvatures = self.mu[:, 0] * expit(-self.shortfalls[:, 0])
        else:
            face = Face.of(self.mu, band.caps)
            curvatures = 1 / (self.proximity + band.ridge)
        if self.lasso is not None:
            arguments = self.hessian, face, curvatures, self.theta, self.residual
            return self.lasso.direction(*arguments, share)
        return self.hessian.solve(face, curvatures, self.residual, share)

    def _advance(self, direction: Array) -> tuple[float, float]:
        """Go along a direction if it descends. Return how far any margin moved, and the length."""
        decrement = float(self.residual @ direction)
        if self.lasso is not None:
            decrement -= self.lasso.slope(self.theta, direction)
        if not decrement > 0:
            return 0.0, 0.0
        rise = self.band.margins(direction)
        penalty_change = self.precisions * direction
        curvature = float(penalty_change @ direction)
        length, mu = self._line_search(rise, decrement, curvature)
        self.theta += length * direction
        self.shortfalls = self.shortfalls - length * rise
        self.residual -= length * penalty_change
        self._respond(mu)
        return length * float(abs(rise).max()), length

    def _line_search(self, rise: Array, decrement: float, curvature: float) -> tuple[float, Array]:
        """Return a length up to 1 at which the slope is near 0, and the μ there.

        `rise` is the change of the margins over a whole step, and `curvature` is the penalty's:

            slope(length) = length·curvature − decrement − (μ(length) − μ)·rise

        The slope rises with the length. Its root is found by the Illinois form of false position.
        """
        ends = [0.0, 1.0]
        slopes = [-decrement, np.inf]
        length = 1.0
        last_side = 0
        for _ in range(settings.MOST_TRIALS):
            mu = self._response(self.shortfalls - length * rise)
            slope = length * curvature - decrement - float(np.vdot(mu - self.mu, rise))
            if abs(slope) <= decrement * settings.FLAT_SLOPE or (length == 1 and slope < 0):
                break
            side = int(slope > 0)
            if side == last_side:
                slopes[1 - side] /= 2
            ends[side] = length
            slopes[side] = slope
            last_side = side
            share = slopes[0] / (slopes[0] - slopes[1])
            length = ends[0] + (ends[1] - ends[0]) * min(max(share, 0.01), 0.99)
        else:
            mu = self._response(self.shortfalls - length * rise)
        return length, mu

    def write_back(self) -> None:
        point = self.point
        size = self.band.size
        point.mu = point.mu.copy()
        point.mu[self.band.groups] = self.mu
        point.weights = self.theta[:size].reshape(self.dual.layout.outputs, -1).T.copy()
        point.v = self.theta[size:].copy()
        point.scores = self.dual.problem.X.floats @ point.weights
