"""Coordinate descent on the dual of a linear problem, with shrinking, as in LIBLINEAR.

w = Σ μz is kept up to date, so a step on one μ costs two passes over one row. It is quick where the
rows are nearly orthogonal, as those of texts are.

An intercept is a column that every row shares, which would make all steps short. So it is given a
small scale s̃, and is drawn to its last value by a proximal term that is renewed after each sweep.
For a free intercept that is the method of multipliers. For one that is penalized with the scale s,

    v ← s̃²·(Σ μe − q) + (1 − s̃²/s²)·v,  whose fixed point is v = s²·(Σ μe − q).

`dual.py` defines the symbols. A *sweep* visits each active variable once, and `descent_loops.py`
says how it shrinks the list of them. A *cost* is an estimate of time, in the units of `settings`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.numbers import Array, Matrix
from qpsvm.problem.layout import Rivals
from qpsvm.search import settings
from qpsvm.search.dual import Dual, Iterate
from qpsvm.search.projection import row_maxima, row_sums

NAME = "coordinate descent"
_LEAST_CURVATURE = 1e-100
"""Replaces the curvature 0 of a row of zeros, so that its μ steps all the way to a bound."""


class CompressedRows(NamedTuple):
    """A matrix as the compiled loops take it. A dense one has no `columns`."""

    values: Array
    columns: Array
    starts: Array

    @classmethod
    def of(cls, X: Matrix) -> CompressedRows:
        if sparse.issparse(X):
            columns = X.indices.astype(np.int32, copy=False).view(np.uint32)
            return cls(X.data, columns, X.indptr.astype(np.uintp))
        starts = np.arange(len(X) + 1, dtype=np.uintp) * np.uintp(X.shape[1])
        return cls(X.ravel(), np.zeros(0, np.uint32), starts)


def pass_cost(dual: Dual) -> float:
    """Return the cost of working through every example in order."""
    X = dual.problem.X
    entry_cost = settings.SPARSE_ENTRY_COST if X.is_sparse else settings.ENTRY_COST
    entries = X.floats.size * dual.layout.outputs
    return float(entry_cost * entries + settings.VISIT_OVERHEAD * dual.layout.size)


def coordinate_descent(dual: Dual, point: Iterate, alternative: Callable[[int], float]) -> bool:
    """Improve `point`, and say whether it is ready for the proof.

    `alternative` gives what another method would cost, if so many variables are still active. The
    descent gives up once it has cost that much, or its rate of progress says that the rest would.
    """
    sweeper = (_ByExample if isinstance(dual.layout, Rivals) else _ByConstraint)(dual, point)
    while True:
        gradient = dual.gradient(point)
        error = dual.error(point, gradient, NAME)
        if error.excess <= 1:
            return True
        if not np.isfinite(error.worst):
            return False
        # At the violation worst/excess the proof can be tried. A sweep reports the violations
        # that it met before its steps, so it ends somewhat below its aim.
        final = error.worst / error.excess
        # The first sweeps shrink away many variables that should come back, so they stop early.
        is_first = error.worst > settings.FAR_FROM_OPTIMAL * dual.unit
        tolerance = max(error.worst * settings.FIRST_STAGE, final) if is_first else final
        active = sweeper.not_held(gradient, error.worst)
        del gradient, error  # on tall data, the vectors of this loop make up the peak of memory
        try:
            if not _sweep_until(sweeper, active, tolerance, final, alternative):
                return False
        finally:  # the point reached is of use even if time has run out
            sweeper.write_back()


def _sweep_until(
    sweeper: _Sweeper,
    active: Array,
    tolerance: float,
    final: float,
    alternative: Callable[[int], float],
) -> bool:
    """Sweep until no violation is above `tolerance`, and say whether that was reached.

    `final` is the violation at which the whole descent aims. The sweeps give up if they have cost
    more than the `alternative`, or if at their present rate going on to `final` would.
    """
    threshold = np.inf
    errors = [np.inf]
    while True:
        active, worst = sweeper.sweep(active, threshold)
        threshold = worst * settings.SHRINKING
        errors.append(min(worst, errors[-1]))
        budget = alternative(len(active))
        if sweeper.spent > budget:
            return False
        if not worst > tolerance:
            return True
        fewest = max(settings.SWEEPS_TO_JUDGE, settings.SHARE_TO_JUDGE * sweeper.sweeps)
        has_a_rate = len(errors) > fewest
        if has_a_rate and sweeper.spent > budget * settings.TRIAL_SHARE:
            # The rate is that of the later half of the sweeps. The rest would cost (digits to go)
            # · (cost of a sweep) / (digits a sweep), and the test multiplies that division out.
            half = len(errors) // 2
            digits_a_sweep = np.log10(errors[half] / errors[-1]) / (len(errors) - half)
            if np.log10(errors[-1] / final) * sweeper.cost(len(active)) > digits_a_sweep * budget:
                return False


class _Sweeper(ABC):
    """The problem in the form that a compiled sweep takes, with the point that it improves."""

    def __init__(self, dual: Dual, point: Iterate) -> None:
        self.dual = dual
        self.point = point
        self.X = dual.problem.X.floats
        self.rows = CompressedRows.of(self.X)
        self.weights = point.weights.copy()
        self.v = point.v.copy()
        self.imbalance = dual.imbalance(point.mu)
        small = settings.INTERCEPT_SCALE * dual.squared_length or 1.0
        self.squared_scales = np.where(dual.is_free, small, np.minimum(dual.squared_scales, small))
        """s̃² for each intercept, as in the formula at the top of this file."""
        self._memory = 1 - np.where(dual.is_free, 0, self.squared_scales / dual.squared_scales)
        """The share of its last value that each intercept keeps: 1 − s̃²/s², or 1 if it is free."""
        self.sweeps = 0

        self.spent = 0.0
        self._cost_of_visit = pass_cost(dual) / dual.layout.size
        if self.rows.values.nbytes > settings.PROCESSOR_CACHE_BYTES:
            self._cost_of_visit += settings.MEMORY_LATENCY

    def cost(self, visits: int) -> float:
        return visits * self._cost_of_visit + settings.SWEEP_OVERHEAD

    def sweep(self, active: Array, threshold: float) -> tuple[Array, float]:
        """Return the variables that are still active, and the largest violation met."""
        self.sweeps += 1
        self.spent += self.cost(len(active))
        before = self.v
        self.v = self.squared_scales * self.imbalance + self._memory * before
        drift = abs(self.v - before).max(initial=0)
        kept, worst = self._sweep(active, threshold)
        return active[:kept], max(worst, drift)

    def write_back(self) -> None:
        self.spent += self.cost(self.dual.layout.size)
        self.point.mu = self._mu()
        self.point.weights = self.weights[:, : self.dual.layout.outputs].copy()
        self.point.v = self.v.copy()
        self.point.scores = self.X @ self.point.weights

    @abstractmethod
    def not_held(self, gradient: Array, threshold: float) -> Array:
        """Return the variables to sweep: all but those that are firmly held at a bound.

        A variable is firmly held if its gradient points past the bound by more than `threshold`.
        """

    @abstractmethod
    def _sweep(self, active: Array, threshold: float) -> tuple[int, float]: ...

    @abstractmethod
    def _mu(self) -> Array: ...

    def _is_held(self, gradient: Array, threshold: float) -> Array:
        """Mark each μ that is firmly held at 0 or at its cap. Each group must be one constraint."""
        mu = self.point.mu[:, 0]
        is_held_at_zero = (mu == 0) & (gradient[:, 0] < -threshold)
        is_held_at_cap = (mu == self.dual.caps) & (gradient[:, 0] > threshold)
        return np.asarray(is_held_at_zero | is_held_at_cap)


class _ByConstraint(_Sweeper):
    """One weight vector. A variable is one constraint's μ."""

    def __init__(self, dual: Dual, point: Iterate) -> None:
        super().__init__(dual, point)
        layout = dual.layout
        signs = layout.first_codes(np.arange(layout.shape[0]))[:, 0].astype(np.int8)
        examples = np.arange(layout.size).repeat(layout.groups_each)
        e_rows = dual.e_index[:, 0]
        # A constraint has z = sign·x. The dual's curvature in its μ is ‖z‖² + ridge + Σⱼ s̃ⱼ²eⱼ².
        curvatures = dual.problem.squared_lengths[examples] * abs(signs) + dual.ridge
        curvatures += (np.square(dual.e) @ self.squared_scales)[e_rows]
        self.table = constraint_table(
            point.mu[:, 0], dual.caps, dual.h[:, 0], dual.ridge, curvatures, signs, examples, e_rows
        )

    def not_held(self, gradient: Array, threshold: float) -> Array:
        return np.flatnonzero(~self._is_held(gradient, threshold)).astype(np.uintp)

    def _sweep(self, active: Array, threshold: float) -> tuple[int, float]:
        from qpsvm.search.descent_loops import sweep_constraints

        fixed = *self.rows, np.ascontiguousarray(self.dual.e), self.squared_scales
        state = self.table, self.weights[:, 0], self.v, self.imbalance
        return sweep_constraints(self.dual.clock, *fixed, *state, active, threshold, self.sweeps)

    def _mu(self) -> Array:
        return self.table[:, :1].copy()


def constraint_table(
    mu: Array,
    caps: Array,
    h: Array,
    ridge: Array,
    curvatures: Array,
    signs: Array,
    examples: Array,
    e_rows: Array,
) -> Array:
    """Return the table of `descent_loops.sweep_constraints`, from a vector for each column.

    The table holds steps in place of the `curvatures`.
    """
    steps = _relaxed_steps(curvatures, ridge)
    return np.column_stack([mu, caps, h, ridge, steps, signs, examples, e_rows])


def _relaxed_steps(curvatures: Array, ridge: Array) -> Array:
    """Return each variable's step. A visit adds step·gradient to its μ.

    The step 1/curvature would reach the maximum along that μ. Over-relaxation takes a longer one.
    """
    curvatures = np.maximum(curvatures, _LEAST_CURVATURE)
    # A longer step helps only if the variables affect each other. The ridge couples none of them,
    # so the factor falls from `RELAXATION` to 1 as the ridge's share of the curvature grows.
    coupled_share = 1 - ridge / curvatures
    relaxation = 1 + (settings.RELAXATION - 1) * np.square(coupled_share)
    return np.asarray(relaxation / curvatures)


class _ByExample(_Sweeper):
    """A weight vector, and perhaps a bias, for each class. A variable is all μ of one example."""

    def __init__(self, dual: Dual, point: Iterate) -> None:
        super().__init__(dual, point)
        layout = dual.layout
        assert isinstance(layout, Rivals)
        self.layout = layout
        # `sweep_examples` takes the classes four at a time, so columns of zeros are added.
        self.weights = np.pad(point.weights, [(0, 0), (0, -layout.outputs % 4)])
        self.caps = np.ascontiguousarray(dual.caps[:: layout.groups_each])
        self.h = layout.by_example(dual.h)
        self.mu = layout.by_example(point.mu)
        if layout.shared_slack:  # an example's own class holds what is left under its cap
            spare = np.maximum(self.caps - row_sums(self.mu), 0)
            self.mu[np.arange(layout.size), layout.labels] = spare
        self.curvatures = dual.problem.squared_lengths + self.squared_scales.max(initial=0)
        self.curvatures = np.maximum(self.curvatures / settings.RELAXATION, _LEAST_CURVATURE)
        self.labels = layout.labels.astype(np.uintp)

    def not_held(self, gradient: Array, threshold: float) -> Array:
        if self.layout.shared_slack:
            is_held = (row_sums(self.point.mu) == 0) & (row_maxima(gradient) < -threshold)
        else:
            is_held = self._is_held(gradient, threshold)
        return self.layout.examples_with(~is_held).astype(np.uintp)

    def _sweep(self, active: Array, threshold: float) -> tuple[int, float]:
        from qpsvm.search.descent_loops import sweep_examples

        examples = self.labels, self.h, self.caps, self.curvatures
        fixed = *self.rows, *examples, self.squared_scales, self.layout.shared_slack
        state = self.mu, self.weights, self.v, self.imbalance, np.zeros((2, self.weights.shape[1]))
        return sweep_examples(self.dual.clock, *fixed, *state, active, threshold, self.sweeps)

    def _mu(self) -> Array:
        return np.asarray(self.layout.by_constraint(self.mu))
