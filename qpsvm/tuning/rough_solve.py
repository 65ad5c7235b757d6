"""A solve that reads its kernel from a shared table, and stops early if wide radii will do."""

from __future__ import annotations

import math
from dataclasses import replace

from qpsvm.arithmetic.balls import BALLS
from qpsvm.arithmetic.numbers import Array
from qpsvm.formulations.posing import Posed
from qpsvm.problem.kernel_table import KernelTable, TableSpace
from qpsvm.problem.point import Point
from qpsvm.proof.bounds import certify
from qpsvm.results.optimal_set import OptimalSet
from qpsvm.results.optimum import Optimum, Provenance
from qpsvm.search.cascade import search
from qpsvm.search.kernel_cache import Room, TableCache
from qpsvm.solving.limits import Clock
from qpsvm.solving.one_problem import NEWTON, solve_problem
from qpsvm.solving.sharpening import Sharpener
from qpsvm.solving.tidying import point_of


class RoughSolve:
    """Solves one problem, whose examples are at `places` in the `table` if there is one."""

    def __init__(
        self, problem: Posed, table: KernelTable | None, places: Array, clock: Clock, room: Room
    ) -> None:
        self.problem = problem
        self.clock = clock
        self.cache = None if table is None else TableCache(table, places, clock, room)
        self.space = None if table is None else TableSpace(table, places, clock)
        self._sharpener = Sharpener(clock, self.cache, self.space)

    def rough(self, start: Point | None, tolerance: float | None = None) -> Optimum:
        """Return an optimum whose radii are true and finite, but may be wide. It can be sharpened.

        The search stops at a violation of `tolerance`, or by default where `solve` would.
        """
        problem = self.problem
        found = search(problem, self.clock, start, self.cache, to_within=tolerance)
        point = point_of(problem, found)
        self.clock()
        if found.is_converged:
            certificate = certify(problem, point, BALLS, self.clock, self.space)
            if certificate.w_radius + certificate.b_radius < math.inf:
                provenance = Provenance(NEWTON)
                return Optimum.of(certificate, provenance, exact=False, sharpen=self._sharpener)
        return self._in_full(point)

    def tight(self, start: Point | None) -> Optimum:
        """Return an optimum that keeps the promise of `solve`."""
        best = self.rough(start)
        is_tight = best.evidence.margins is not None
        return best if is_tight else self._in_full(best.evidence.solved()[1])

    def optimal_set(self, best: Optimum, held_out: Array) -> OptimalSet:
        """Return the optimal set of `best`, for scoring the table's rows `held_out`.

        The proof has scored every row of the table, so that need not be done again.
        """
        (optimal_set,) = best.optimal_sets
        if self.space is None:
            return optimal_set
        _, point = best.evidence.solved()
        products = self.space.scores_elsewhere(point.weights, held_out)
        return replace(optimal_set, known_products=products)

    def _in_full(self, start: Point) -> Optimum:
        best = solve_problem(self.problem, self.clock, solver=NEWTON, start=start, cache=self.cache)
        return replace(best, evidence=replace(best.evidence, sharpen=self._sharpener))
