"""Choose a method by its estimated cost. One that stalls hands its point to the next."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Numbers
from qpsvm.errors import OutOfTimeError
from qpsvm.problem.kernels import Linear, Polynomial
from qpsvm.problem.point import Point, nonzero_rows
from qpsvm.problem.problem import Problem
from qpsvm.search import coordinate_descent, newton, settings, smo
from qpsvm.search.dual import Dual, Iterate
from qpsvm.search.factorisation import factoring_cost
from qpsvm.search.kernel_cache import KernelCache
from qpsvm.search.projection import Face, project

if TYPE_CHECKING:
    from qpsvm.solving.limits import Clock


@dataclass(frozen=True)
class Found:
    point: Iterate
    is_converged: bool
    """Whether the point seems ready for the proof."""
    steps: tuple[str, ...]
    """The names of the methods that ran."""
    unit: float
    """The size of a typical margin."""


def search(
    problem: Problem,
    clock: Clock,
    start: Point | None = None,
    cache: KernelCache | None = None,
    *,
    to_within: float | None = None,
) -> Found:
    """Return a near optimum, or the point reached when time runs out or floats fail.

    The search ends where the proof should succeed, or where no violation is above `to_within`.
    If that is 0, it goes as far as floats can.
    """
    with FLOATS.active():
        if (features := written_out(problem)) is not None:
            found = search(features, clock, to_within=to_within)
            # That search found w in the features, but a problem with a kernel keeps β instead.
            found.point.weights = problem.layout.beta(found.point.mu)
            return found

        dual = Dual(problem, clock, to_within)
        point = dual.origin()
        steps = []
        is_converged = False
        with contextlib.suppress(OutOfTimeError):
            if cache is None and not problem.is_linear:
                cache = KernelCache.of(problem, clock)
            if start is not None:
                point = _iterate_at(dual, start, cache)
            for name, method in _methods(dual, point, cache):
                steps.append(name)
                with contextlib.suppress(ArithmeticError, np.linalg.LinAlgError):
                    is_converged = method()
                if is_converged:
                    break
        if not all(np.isfinite(part).all() for part in vars(point).values()):
            return Found(dual.origin(), False, tuple(steps), dual.unit)
        return Found(point, is_converged, tuple(steps), dual.unit)


def written_out(problem: Problem) -> Problem | None:
    """Return a polynomial kernel's problem as a linear one on rounded features, if those are few.

    It has nearly the same α, and its condition number is the square root of the kernel matrix's.
    """
    kernel = problem.kernel
    n, d = problem.X.shape
    if not isinstance(kernel, Polynomial):
        return None
    features = kernel.dimension(d)
    is_tall = features * problem.layout.outputs <= n * settings.MOST_FEATURES_A_ROW
    if n < settings.FEWEST_ROWS_TO_WRITE_OUT or not is_tall:
        return None
    if 8 * n * features > settings.CACHE_BYTES:
        return None
    return replace(problem, X=Numbers(kernel.features(problem.X.dense().floats)), kernel=Linear())


def _iterate_at(dual: Dual, start: Point, cache: KernelCache | None) -> Iterate:
    """Take a start's α and intercepts, and under a smooth loss with no kernel its w."""
    mu = project(start.alpha.floats / dual.twice_a, dual.caps)
    beta = dual.layout.beta(mu)
    v = start.v.floats.copy()
    if cache is not None:
        support = nonzero_rows(Numbers(beta))
        return Iterate(mu, beta, v, cache.scores(support, beta[support]))
    X = dual.problem.X.floats
    weights = start.weights.floats.copy() if dual.problem.determined.all() else X.T @ beta
    if not dual.problem.penalty.is_strongly_convex:  # a CVXPY solver leaves no weight at exactly 0
        weights[abs(weights) < settings.FAINT_WEIGHT * abs(weights).max()] = 0
    return Iterate(mu, weights, v, X @ weights)


def _methods(
    dual: Dual, point: Iterate, cache: KernelCache | None
) -> Iterator[tuple[str, Callable[[], bool]]]:
    """Yield the methods to try. Each is chosen once those before it have had their turn."""
    problem = dual.problem
    by_smo = smo.NAME, partial(smo.smo, dual, point, cache)
    by_newton = newton.NAME, partial(newton.newton, dual, point)
    if not np.isfinite(dual.squared_length * dual.unit):
        return  # the data's scale overflows in floats, so no method can run
    if not problem.is_linear:
        yield by_smo
        return
    # SMO and coordinate descent need a quadratic dual, which the logistic loss and l1 do not have.
    if problem.loss.is_logistic or not problem.penalty.is_strongly_convex:
        if problem.determined.all():  # otherwise it is a linear program, for the finish
            yield by_newton
        return
    if dual.h.size <= settings.FEW_ROWS:
        yield by_smo
        yield by_newton
        return

    costs = _Costs(dual)
    # A smooth loss takes few Newton steps, and gains little from a rough start.
    if not (problem.loss.is_smooth and costs.of_newton < settings.SMOOTH_SWEEPS * costs.of_pass):
        descend = partial(coordinate_descent.coordinate_descent, dual, point, costs.of_alternative)
        yield coordinate_descent.NAME, descend
    # SMO's cost depends on how many multipliers are free to move at the point now reached. If none
    # is, as at the origin, the estimate counts them all.
    free = Face.of(point.mu, dual.caps).dimension or dual.h.size
    is_smo_cheaper = costs.of_smo(free) < costs.of_newton
    yield from (by_smo, by_newton) if is_smo_cheaper else (by_newton, by_smo)


class _Costs:
    """Estimates of what each method would cost on a linear problem."""

    def __init__(self, dual: Dual) -> None:
        n, d = dual.problem.X.shape
        self._entries_a_row = dual.problem.X.floats.size / n
        self.of_pass = coordinate_descent.pass_cost(dual)

        unknowns = d * dual.layout.outputs
        self.of_newton = settings.ITERATIVE_NEWTON_SWEEPS * self.of_pass
        if unknowns <= settings.MOST_FACTORED:
            effort = (
                settings.SMOOTH_EFFORT if dual.problem.loss.is_smooth else settings.NEWTON_EFFORT
            )
            forming = settings.FLOP_COST * dual.h.size * d * d + self.of_pass
            # The line search costs as much in Python as the factorisation does.
            factoring = factoring_cost(unknowns) + settings.NEWTON_STEP_OVERHEAD
            self.of_newton = min(self.of_newton, effort.cost(forming, factoring))

    def of_smo(self, free: int) -> float:
        """Each round forms the matrix of the `free` variables and of some newcomers."""
        if free > settings.LARGEST_WORKING_SET:
            return np.inf
        entry = settings.FLOP_COST * self._entries_a_row + settings.MATRIX_ENTRY_COST
        forming = entry * (free * (1 + settings.GROWTH)) ** 2 + self.of_pass
        return settings.SMO_EFFORT.cost(forming, factoring_cost(free))

    def of_alternative(self, active: int) -> float:
        """Return what coordinate descent may spend, since the others could take over."""
        return min(self.of_newton, self.of_smo(active)) * settings.DESCENT_SHARE
