"""All that has been proved of one problem. The search hands it points, and gets certificates."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.base import Proving
from qpsvm.arithmetic.numbers import Numbers, float_above, rational
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.errors import NotCertifiedError
from qpsvm.problem.kernels import Linear, Polynomial
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem
from qpsvm.problem.spaces import Tick
from qpsvm.proof.bounds import certify
from qpsvm.proof.certificate import Certificate, is_narrow
from qpsvm.proof.settings import GRAM_DELTA_FACTOR, MOST_MONOMIALS


class Prover:
    """Keeps the narrowest bounds that any of its certificates has given."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._lower = problem.floor
        self._upper = math.inf
        self._best: Certificate | None = None

    @property
    def problem(self) -> Problem:
        return self._problem

    @property
    def allows_zero(self) -> bool:
        """Whether the narrowest bounds so far enclose 0."""
        return self._lower <= 0 <= self._upper

    def take_gram_as_exact(self, most_rows: int) -> bool:
        """Set δ to 0 if a user's Gram matrix is proved to be semidefinite. Say whether δ is 0.

        δ bounds how far each entry is from that of a semidefinite matrix. The proof is tried only
        on a matrix of at most `most_rows` rows.
        """
        self._problem = self._problem.in_rationals(most_rows) or self._problem
        return not self._problem.delta

    def certify(self, point: Point, arithmetic: Proving, tick: Tick) -> Certificate:
        """Return the bounds on the optimum that a point proves, and record the narrowest so far."""
        problem = self._problem
        if problem.delta:
            # The proof uses a slightly larger δ, so that a checker that rounds otherwise agrees.
            rougher = replace(problem, delta=problem.delta * GRAM_DELTA_FACTOR)
            certificate = replace(certify(rougher, point, arithmetic, tick), problem=problem)
        else:
            certificate = certify(problem, point, arithmetic, tick)
        if certificate.upper < self._upper or self._best is None:
            self._best = certificate
        self._lower = max(self._lower, certificate.lower)
        self._upper = min(self._upper, certificate.upper)
        return certificate

    def certify_flat(self, v: Numbers, alpha: Numbers, tick: Tick) -> Certificate | None:
        """Return an exact certificate if w = 0 is optimal with these v and α, under any kernel.

        At w = 0 the kernel enters only through the condition Σ α z = 0. So the proof is made in
        rationals on a `stand_in`, for which that holds just when it does for the true rows.
        Here v holds the intercepts, and z is a constraint's signed feature vector, such as y·φ(x).
        The result is None if there is no stand-in, or if the proof does not succeed.
        """
        problem = self._problem
        twin = stand_in(problem, alpha)
        if twin is None:
            return None
        certificate = certify(twin, Point(Point.origin(twin).weights, v, alpha), RATIONALS, tick)
        if not certificate.is_exact:
            return None
        if not is_narrow(certificate.lower, certificate.upper, problem.loss.widest_gap):
            return None
        weights = Point.origin(problem).weights
        if not problem.is_linear:
            # Under a kernel, w is held as coefficients on the examples. They are taken from the
            # α that the proof repaired to be feasible.
            assert certificate.repair is not None
            beta = problem.layout.beta(certificate.repair.applied(twin, RATIONALS))
            weights = Numbers.of(beta / (2 * problem.a))
        return replace(certificate, problem=problem, point=Point(weights, v, alpha))

    def failure(self, reason: str) -> NotCertifiedError:
        """Return the error that reports the bounds reached."""
        upper = min(self._upper, _bound_at_origin(self._problem))
        error = NotCertifiedError(reason, self._lower, upper)
        if self._best is not None:
            middle = self._lower / 2 + upper / 2
            error.reached = replace(self._best, lower=self._lower, upper=upper, objective=middle)
        return error


def stand_in(problem: Problem, alpha: Numbers) -> Problem | None:
    """Return a problem with rational rows, in which Σ α z = 0 just if it is so in `problem`.

    It is linear, but for a user's Gram matrix or a polynomial kernel with many monomials. The
    result is None for a penalty that is not strongly convex, for the logistic loss, and for a
    rounded Gram matrix unless α is 0.
    """
    if not problem.penalty.is_strongly_convex or problem.loss.is_logistic:
        return None
    if not alpha.nonzero().any():  # then any rows will do
        X = Numbers(np.zeros((problem.layout.size, 1)))
        return replace(problem, X=X, kernel=Linear(), gram=None, delta=0.0)
    if problem.kernel.irrational:
        # Under the RBF kernel the φ(x) of distinct rows are independent, as unit vectors are.
        return problem.with_orthogonal_rows()
    kernel = problem.kernel
    n, d = problem.X.shape
    if isinstance(kernel, Polynomial) and kernel.dimension(d) <= min(n, MOST_MONOMIALS / n):
        return replace(problem, X=kernel.monomials(problem.X), kernel=Linear())
    return None if problem.delta else problem


def _bound_at_origin(problem: Problem) -> float:
    """Return an upper bound on the objective at w = 0 and v = 0, and hence on the optimum.

    Every margin is 0 there, so no slack exceeds the largest right side h. With hard constraints
    the origin may be infeasible, and the bound is infinite.
    """
    if problem.has_hard:
        return math.inf
    slack = max(problem.h.distinct.rationals().max(), fmpq(0))
    if problem.loss.is_logistic:
        slack += 1  # log(1 + eˢ) <= max(s, 0) + 1
    return float_above(rational(problem.costs.total() * problem.loss.values(slack)))
