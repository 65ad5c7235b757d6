"""A radius that goes with the error of the KKT conditions, and not with its square root.

The duality gap proves ‖w − w*‖ only to the root of the rounding, which on thousands of rows is
about 1e-3. If the rows on the margin are linearly independent, far more is true.

The symbols a, z, e, q and v are those of `qpsvm.problem.problem`. Write θ for w with any penalized
intercepts, s for the point's shortfalls, s* for the optimum's, and Δ for the optimum less the
point. Take any α in the dual's box. The optimal α maximises α·s* over that box, so Δα·s* >= 0.
Putting in s* = s − z·Δθ − e·Δv gives

    2a‖Δθ‖² <= Δα·s + 2a‖ρ‖‖Δθ‖ + ‖η‖₁‖Δv‖∞,  where  ρ = θ − Σ αz/(2a)  and  η = q − Σ αe.

A *held* constraint has α at a bound, and a shortfall whose sign keeps it there. It adds −|s||Δα| to
Δα·s. The others are *loose*. Let u = (z, τe) for some τ > 0, and let λ be the least eigenvalue of
the Gram matrix of the loose u. Since Σ Δα·u = (2a(Δθ + ρ), τη),

    √λ ‖Δα of the loose‖ <= 2a(‖Δθ‖ + ‖ρ‖) + τ‖η‖₁ + Σ over the held of ‖u‖|Δα|.

With κ = ‖s of the loose‖/√λ, the held terms cancel if each has |s| >= κ‖u‖. What is left is a
quadratic inequality in ‖Δθ‖, which gives

    ‖Δθ‖ <= κ + ‖ρ‖ + √(κ‖ρ‖ + ‖η‖₁(κτ + ‖Δv‖∞)/(2a)).
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from qpsvm.arithmetic import outward
from qpsvm.arithmetic.balls import BALLS
from qpsvm.arithmetic.base import Value
from qpsvm.arithmetic.numbers import Array, Numbers, float_above
from qpsvm.problem.gram import least_eigenvalue_above
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem
from qpsvm.problem.spaces import Space, Tick
from qpsvm.proof import settings
from qpsvm.proof.bounds import certify
from qpsvm.proof.certificate import Certificate
from qpsvm.proof.objectives import Objectives
from qpsvm.proof.radii import with_intercept_radius


def with_error_bound(
    problem: Problem, point: Point, tick: Tick, space: Space | None = None
) -> Certificate | None:
    """Return a certificate with far smaller radii than its gap gives, or None if none is proved.

    It needs the hinge with ‖w‖², a slack for each constraint, and intercepts that can be chosen one
    at a time. The certificate serves for predictions alone: other proofs, such as
    `radii.sharpened`, rely on gap <= a·w_radius², which the smaller radius does not satisfy.
    """
    is_plain = problem.layout.width == 1 and problem.intercepts.families is not None
    if not is_plain or problem.loss.is_smooth or not problem.penalty.is_strongly_convex:
        return None
    certificate = certify(problem, point, BALLS, tick, space)
    if not 0 < certificate.w_radius + certificate.b_radius < math.inf:
        return None
    with BALLS.active():
        objectives = Objectives(problem, BALLS, tick, space)
        residuals = _Residuals(objectives, certificate)
        kappa = residuals.kappa(certificate.w_radius)
        if kappa is None:
            return None
        # A smaller radius of b gives a smaller one of w, and that a smaller one of b.
        for _ in range(settings.ERROR_BOUND_ROUNDS):
            w_radius = min(residuals.radius(kappa, certificate.b_radius), certificate.w_radius)
            unscaled = replace(certificate, scale=1.0, w_radius=w_radius)
            b_radius = with_intercept_radius(objectives, unscaled, None).b_radius
            b_radius = min(b_radius, certificate.b_radius)
            certificate = replace(certificate, w_radius=w_radius, b_radius=b_radius)
    return certificate


class _Residuals:
    """By how much a point misses the KKT conditions, in the symbols above.

    Attributes
    ----------
    is_held
        Marks the held constraints: those with α at its cap and s > 0, or with α = 0 and s < 0.
    least_shortfalls
        A lower bound on each constraint's |s|.
    loose_norm, eta, rho
        Upper bounds on ‖s of the loose‖, on ‖η‖₁ and on ‖ρ‖.
    tau
        Any τ > 0 gives a true bound. This one makes τe about as long as a typical z.
    """

    def __init__(self, objectives: Objectives, certificate: Certificate) -> None:
        problem = self.problem = objectives.problem
        self.objectives = objectives
        intercepts = problem.intercepts
        given = np.maximum(certificate.point.alpha.floats[:, 0], 0)
        is_full = problem.capped & (given >= problem.caps * settings.AT_CAP)
        is_empty = (given == 0) & ~is_full
        # A full α is its cap exactly, which no float need be.
        alpha = BALLS.read(Numbers(np.where(is_full, 0, given))) + objectives.costs * is_full
        alpha = alpha[:, None]

        below, above = BALLS.enclose((objectives.h - certificate.model.margins)[:, 0])
        self.is_held = (is_full & (below > 0)) | (is_empty & (above < 0))
        self.least_shortfalls = np.maximum(below, -above)
        loose_shortfalls = np.maximum(-below, above)[~self.is_held]
        self.loose_norm = float(outward.length_above(np.square(loose_shortfalls).sum()))

        imbalance = objectives.q - intercepts.sums(BALLS, alpha)
        self.eta = outward.positive_sum(BALLS.magnitudes(imbalance)[intercepts.free])
        self.rho = self._rho(certificate.point, alpha, problem.layout.examples_with(~is_empty))
        self.tau = math.sqrt(problem.squared_lengths.mean())

    def _rho(self, point: Point, alpha: Value, support: Array) -> float:
        """Bound ‖ρ‖ by the triangle inequality."""
        objectives = self.objectives
        problem = self.problem
        twice_a = objectives.a * 2
        weights, v_weights = objectives.combination(alpha, support, objectives.q)
        of_w = BALLS.magnitudes(BALLS.read(point.weights) - weights / twice_a)
        if not problem.is_linear:
            of_w = outward.positive_product(
                of_w, outward.length_above(problem.squared_lengths)[:, None]
            )
        given = problem.intercepts.as_weights(BALLS, BALLS.read(point.v))
        of_v = BALLS.magnitudes(given - v_weights / twice_a)
        return outward.positive_sum(np.append(of_w, of_v))

    def kappa(self, w_radius: float) -> float | None:
        """Return a κ that is well below `w_radius`, and small enough for the held constraints.

        λ is never computed. Each κ that is tried has κ‖u‖ <= |s| for every held constraint, and is
        accepted if λ is proved to exceed (‖s of the loose‖/κ)². The result is None if none is.
        """
        loose = np.flatnonzero(~self.is_held)
        if len(loose) > settings.MAX_LOOSE_CONSTRAINTS:
            return None
        intercepts = self.problem.intercepts
        free_e = abs(intercepts.e.floats[:, 0, intercepts.free]).sum(axis=1)
        lengths = outward.rounded_up(self.problem.reach[:, 0] + self.tau * free_e)
        # Half of each quotient leaves ample room for its rounding.
        largest = float((self.least_shortfalls / lengths)[self.is_held].min(initial=math.inf)) / 2
        if len(loose) == 0:
            return 0.0
        gram = self._gram(loose)
        for share in settings.ERROR_BOUND_SHARES:
            kappa = min(w_radius * share, largest)
            if not outward.is_clear_of_underflow(kappa):
                return None
            eigenvalue = outward.rounded_up(np.square(self.loose_norm / kappa))
            if least_eigenvalue_above(gram, eigenvalue):
                return kappa
        return None

    def _gram(self, groups: Array) -> Value:
        """Enclose the Gram matrix of the u of some constraints.

        u is z, followed by e with each entry times τ for a free intercept, and times its scale for
        a penalized one. Each z is an example's φ(x) times the constraint's code (see `Layout`).
        """
        layout = self.problem.layout
        intercepts = self.problem.intercepts
        examples = groups // layout.groups_each
        codes = layout.first_codes(groups)
        gram = self.objectives.space.gram(examples, examples) * (codes @ codes.T)
        is_free = ~intercepts.scales.nonzero()
        factors = BALLS.read(intercepts.scales) + BALLS.scalar(self.tau) * is_free
        e = intercepts.e[groups, 0].read(BALLS) * factors
        return gram + BALLS.matmul(e, e.T)

    def radius(self, kappa: float, b_radius: float) -> float:
        """Return the last bound above, given that ‖Δv‖∞ <= `b_radius`."""
        product = outward.positive_product
        of_intercepts = product(kappa, self.tau) + b_radius
        under_root = product(kappa, self.rho)
        under_root += product(self.eta, of_intercepts, float_above(1 / (2 * self.problem.a)))
        return float(outward.rounded_up(kappa + self.rho + math.sqrt(under_root)))
