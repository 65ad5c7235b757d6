"""The proved optimum of one problem, and the scales by which errors beside it are measured."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

import numpy as np

from qpsvm.arithmetic.balls import UNIT
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.arithmetic.threads import cached_property
from qpsvm.checking.line_search import change_along_lines
from qpsvm.errors import InputError, NotCertifiedError
from qpsvm.formulations.posing import Posed
from qpsvm.problem.layout import Signs
from qpsvm.problem.losses import HINGE
from qpsvm.problem.point import Point
from qpsvm.proof.bias import Ends, best_shifts
from qpsvm.proof.certificate import REPORTED_ERROR
from qpsvm.proof.objectives import Model, Objectives
from qpsvm.results.optimum import Optimum, Provenance
from qpsvm.solving.limits import Clock
from qpsvm.solving.one_problem import NEWTON, solve_problem
from qpsvm.solving.true_optimum import true_optimum

ROUNDING = 64 * UNIT
"""The relative error of a number that is right but for a few roundings."""


@dataclass(frozen=True, eq=False)
class Target:
    """The optimum of one problem, and what is worth working out only once."""

    best: Optimum
    problem: Posed
    point: Point
    doubt: NotCertifiedError | None = None
    """Why the optimum is not proved, if it is not. Then only the bounds of `best` hold."""
    is_given: bool = False
    """Whether the optimum came from a key or a start, so that a plain solve may find another."""
    _others: dict[str, Target | None] = field(default_factory=dict)
    """Holds the results of `true_optimum` and `without_key`, once they have been asked for."""

    @classmethod
    def of(cls, best: Optimum) -> Target:
        problem = best.evidence.problem
        point = best.evidence.point
        if problem is None or point is None:
            raise InputError("This answer is not tied to its data. Give the key that it came from.")
        # A copy lets `best` be freed, though a cache with weak keys maps it to this target.
        return cls(replace(best), problem, point)

    @classmethod
    def reached(cls, problem: Posed, doubt: NotCertifiedError) -> Target:
        """Return what a solve had when it gave up. Raise `doubt` if that can bound no gap."""
        has_one_sign = 0 < doubt.lower <= doubt.upper < math.inf or (
            -math.inf < doubt.lower <= doubt.upper < 0
        )
        certificate = doubt.reached
        if certificate is None or not has_one_sign:
            raise doubt
        best = Optimum.of(certificate, Provenance(NEWTON), exact=False)
        return cls(best, problem, certificate.point, doubt)

    def true_optimum(self, clock: Clock) -> Target | None:
        """Return an optimum of which every digit of a float is right, if one can be had."""
        if self.doubt:
            return None
        if "true" not in self._others:
            certificate = true_optimum(self.problem, self.point, clock)
            target = None
            if certificate is not None:
                target = Target.of(Optimum.of(certificate, self.best.search, exact=False))
            self._others["true"] = target
        return self._others["true"]

    def without_key(self, clock: Clock) -> Target:
        """Return the optimum that a check would find if it were given no key.

        Where there are several optima, the verdict then does not depend on which the key holds.
        """
        if self.is_given and "own" not in self._others:
            self._others["own"] = Target.of(solve_problem(self.problem, clock, solver=NEWTON))
        return self._others.get("own") or self

    @cached_property
    def float_objectives(self) -> Objectives:
        """The problem's objectives, to be evaluated in floats."""
        return Objectives(self.problem, FLOATS)

    @cached_property
    def bias(self) -> Numbers:
        b: Numbers = self.problem.bias(self.point.v)
        return b

    @cached_property
    def scores(self) -> Array:
        """The optimum's f(x) on each row, with its true sign, (rows, outputs)."""
        problem = self.problem
        classifier = self.best.evidence.classifier
        margins = self.best.evidence.margins
        if margins is None or problem.is_linear or not isinstance(problem.layout, Signs):
            return classifier.scores(problem.data.X[problem.rows])
        # The proof's margins spare a pass over the kernel, but for the rows near the boundary.
        signed_scores = margins - problem.intercepts.margins(FLOATS, self._other_intercepts)
        scores = by_row(problem, signed_scores)[:, :1] * problem.layout.signs[:, :1]
        near = np.flatnonzero(abs(scores) <= 4 * REPORTED_ERROR * (1 + abs(margins).max()))
        scores[near] = classifier.scores(problem.data.X[problem.rows[near]])
        return np.asarray(scores)

    @property
    def _other_intercepts(self) -> Array:
        """v, with 0 for each intercept that is already part of f(x)."""
        v = self.point.v.floats
        is_other = np.arange(len(v)) >= len(self.problem.bias_places)
        return np.asarray(v * is_other * (self.problem.form.task != "nothing"))

    @cached_property
    def side_groups(self) -> Array:
        """The group of each inequality of the side constraints."""
        layout = self.problem.layout
        return np.arange(len(self.problem.rows), layout.size) * layout.groups_each

    @cached_property
    def margins(self) -> Array:
        """The optimum's margins, (groups, constraints in a group)."""
        if self.best.evidence.margins is not None:
            return self.best.evidence.margins
        problem = self.problem
        layout = problem.layout
        count = len(problem.rows)
        # `scores` includes b to its full precision, which plain floats may not reach.
        scores = np.pad(self.scores, [(0, layout.size - count), (0, 0)])
        margins = layout.margins(scores) + problem.intercepts.margins(
            FLOATS, self._other_intercepts
        )
        groups = self.side_groups
        if len(groups):
            margins[groups] = self._float_model.margins[groups]
        return np.asarray(margins)

    @cached_property
    def diameter(self) -> float:
        """About the largest distance between two rows, in the kernel's feature space."""
        problem = self.problem
        rows = np.arange(len(problem.rows))
        if problem.is_linear:
            X = problem.X.floats[rows]
            column_ranges = Numbers(X.max(axis=0) - X.min(axis=0)).dense().floats.ravel()
            return math.hypot(*column_ranges) or 1.0
        with_first_row = self.float_objectives.space.gram(rows, rows[:1])[:, 0]
        squared_distances = problem.squared_lengths + with_first_row[0] - 2 * with_first_row
        return math.sqrt(max(squared_distances.max(), 0)) or 1.0

    @cached_property
    def unit(self) -> float:
        """The size of a score that matters: the margin of 1, or ρ, or the spread of the targets."""
        problem = self.problem
        if problem.data.targets is not None:
            y = problem.data.targets.floats[problem.rows]
            return float(np.ptp(y) / 2 or problem.form.epsilon or abs(y[0]) or 1)
        if self.best.rho is None:
            return 1.0
        # If ρ is 0, take diameter² · Σα/(2a): about the largest score that a feasible α can give.
        return abs(self.best.rho) or float(self.beta_size * self.diameter**2 / 2)

    @cached_property
    def size(self) -> float:
        """What gaps are relative to: |optimum|, unless that is 0.

        Then it is the cost of a w that changes the scores by `unit` across the rows, or the loss
        of rows that all miss by so much, whichever is less.
        """
        if self.best.objective:
            return abs(self.best.objective)
        regulariser = (
            self.float_objectives.a * (self.unit / self.diameter) ** self.problem.penalty.degree
        )
        loss = self.float_objectives.costs.sum() * self.problem.loss.values(self.unit)
        return float(min(regulariser, loss or regulariser))

    @cached_property
    def alpha_scale(self) -> float:
        """A scale for errors in α where the optimum's α is all 0 and gives none. Otherwise 0."""
        return 0.0 if self.point.alpha.nonzero().any() else self.size / self.unit

    def excess(self, objective: float, optimum: float | None = None) -> float:
        """Return the gap of an objective over the optimum, or over one of its bounds."""
        optimum = self.best.objective if optimum is None else optimum
        size = abs(optimum) or self.size
        return objective / size - optimum / size

    @cached_property
    def shifts(self) -> list[Ends]:
        """How far the optimum's intercepts can shift down and up and stay optimal, by family."""
        shortfalls = self.float_objectives.h - self.margins
        return best_shifts(self.problem, FLOATS, shortfalls, self.point.alpha.nonzero())

    @cached_property
    def constant_gap(self) -> float:
        """The gap of w = 0, with the best of three choices of intercepts.

        They are 0, the optimum's, and those that are best under a hinge loss. The gap is infinite
        if none of them is feasible.
        """
        problem = self.problem
        floats = self.float_objectives
        origin = Point.origin(problem)
        all_free = replace(problem.intercepts, scales=Numbers(np.zeros(len(problem.intercepts))))
        hinge = replace(problem, loss=HINGE, intercepts=all_free)
        is_open = np.ones(len(problem.intercepts), dtype=bool)
        no_margins = np.zeros(problem.layout.shape)
        best_for_hinge = change_along_lines(hinge, is_open, FLOATS, origin.v.floats, no_margins)
        objectives = []
        for v in (origin.v, self.point.v, Numbers(best_for_hinge)):
            model = floats.model(origin.weights, v)
            if not floats.slacks(model.margins)[problem.hard].any():
                objectives.append(floats.primal(model))
        least = float(min(objectives, default=math.inf))
        return max(self.excess(least), 0.0)

    @cached_property
    def float_error(self) -> float:
        """The largest relative error of the optimum's margins, if worked out in plain floats."""
        rough = self._float_model.margins
        return float((abs(rough - self.margins) / (self.unit + abs(self.margins))).max())

    @cached_property
    def beta_size(self) -> float:
        """The optimum's Σα/a, which is an upper bound on its Σ|βᵢ|."""
        return float(self.point.alpha.floats.sum() / self.float_objectives.a)

    @cached_property
    def longest_row(self) -> float:
        """The greatest length of a row, in the kernel's feature space."""
        return math.sqrt(self.problem.squared_lengths.max())

    @cached_property
    def optimal_terms(self) -> Array:
        """The two terms of the optimal objective."""
        return objective_terms(self.float_objectives, self._float_model)

    @cached_property
    def _float_model(self) -> Model:
        return self.float_objectives.model(self.point.weights, self.point.v)


def objective_terms(floats: Objectives, model: Model) -> Array:
    """Return the regulariser, and the rest, which is all that C multiplies."""
    return np.array([floats.a * model.penalty, floats.loss(model.margins) + model.price])


def by_row(problem: Posed, values: Array) -> Array:
    """Reshape a value for each constraint to (rows, constraints of a row). Side constraints go."""
    return values.reshape(problem.layout.size, -1)[: len(problem.rows)]


def size_of(optimum: float) -> float:
    """Return what errors in a value are relative to, where nothing else gives a scale."""
    return abs(optimum) or 1.0
