"""The route beyond classroom size: find which rows matter, by Newton steps on few at a time."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from typing import Any

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.formulations.problem import Problem
from qpsvm.formulations.weighting import Weights
from qpsvm.proof.point import Point
from qpsvm.solving.limits import Clock, OutOfTimeError, TooLargeError
from qpsvm.solving.newton import Newton
from qpsvm.solving.projection import project
from qpsvm.solving.workset import WIDEST_FEATURES, Scaled, Workset

_TOLERANCE = 1e-6
"""An error in the margins at which the finish has few pivots left to make."""
_SAMPLE_FROM, _SAMPLING = 50_000, 8
"""From so many rows on, first solve for one row in `_SAMPLING`."""
_BAND = 0.2
"""The share of the rows, nearest the sample's margin, that are then left to be decided."""
_NEWCOMERS, _LARGEST_CHUNK = 400, 2_000


def guess(problem: Problem, clock: Clock) -> tuple[Point, str | None]:
    """Return a start for the finish, and a line that says how it was found."""
    few_weights = problem.X.shape[1] * problem.layout.outputs <= WIDEST_FEATURES
    in_features = problem.is_linear and few_weights
    if problem.is_hard and in_features:
        return Point.origin(problem), None  # at most d + 1 rows matter, and pivots find them fast
    with FLOATS.active():
        state = _Guess(problem, clock)
        with contextlib.suppress(OutOfTimeError, TooLargeError, np.linalg.LinAlgError):
            state.in_features(_TOLERANCE) if in_features else state.in_chunks()
        alpha = state.lam * state.scaled.twice_a
    step = f"{state.steps:,} Newton steps on a smoothed hinge"
    if not (np.isfinite(alpha).all() and np.isfinite(state.bias).all()):
        return Point.origin(problem), step
    return replace(Point.origin(problem), alpha=Numbers(alpha), bias=Numbers(state.bias)), step


class _Guess:
    def __init__(self, problem: Problem, clock: Clock) -> None:
        self.problem, self.layout, self.clock = problem, problem.layout, clock
        self.scaled, self.steps = Scaled(problem, FLOATS, clock), 0
        origin = Point.origin(problem)
        self.weights, self.bias = origin.weights.floats, origin.bias.floats
        self.lam, self.gains = origin.alpha.floats, np.ones(self.layout.shape)

    def in_features(self, tolerance: float) -> None:
        """Few features: every Newton step is cheap, and a sample says which rows can wait."""
        n = len(self.layout.labels)
        examples, width = np.arange(n), 1.0
        if n >= _SAMPLE_FROM:
            self._start_from_sample()
            if self.scaled.caps is not None:
                distances = self._distances()
                width = max(float(np.quantile(distances[::_SAMPLING], _BAND)), _TOLERANCE)
                examples = np.flatnonzero(distances <= width)
                self.lam = self._response(self.gains / width)
        while True:
            self._improve(examples, width, tolerance)
            self._refresh_gains()
            regrets = self._regrets()
            regrets[examples] = 0
            if not regrets.max() > tolerance:
                return
            # Some rows left out have crossed the margin. Take them in, and those now near it.
            width = float(regrets.max())
            examples = np.union1d(examples, np.flatnonzero(regrets + (self._distances() < width)))

    def _start_from_sample(self) -> None:
        n = len(self.layout.labels)
        # Every so-manyth row of each class in a shuffled order, so that no class is missed.
        shuffled = np.random.default_rng(0).permutation(n)
        labels = self.layout.labels[shuffled]
        chosen = [shuffled[labels == label][::_SAMPLING] for label in range(labels.max() + 1)]
        part = self.problem.subset(np.sort(np.concatenate(chosen)))
        # Its loss stands for all rows. In a mean, fewer rows weigh more already.
        factor = _SAMPLING if self.problem.form.lam is None else 1
        heavier = Weights(part.weights.distinct * factor, part.weights.index)
        sample = _Guess(replace(part, weights=heavier), self.clock)
        sample.in_features(1e-2)
        self.weights, self.bias, self.steps = sample.weights, sample.bias, sample.steps
        self._refresh_gains()

    def in_chunks(self) -> None:
        """A kernel, or very many features: improve the worst rows, with those on the margin."""
        random, width = np.random.default_rng(0), 1.0
        for _ in range(100 + len(self.layout.labels) // 20):
            regrets = self._regrets()
            worst = float(regrets.max())
            if not _TOLERANCE * 100 < worst < 1e6:
                return
            caps = np.inf if self.scaled.caps is None else self.scaled.caps[:, None] * (1 - 1e-12)
            between = self.layout.examples_with((self.lam > 0) & (self.lam < caps))
            if len(between) > _LARGEST_CHUNK:
                between = random.choice(between, _LARGEST_CHUNK, replace=False)
            # The jitter breaks ties, which would otherwise fill a chunk with one class.
            urgency = regrets * random.uniform(0.2, 1, len(regrets))
            newcomers = np.argsort(-urgency)[:_NEWCOMERS]
            examples = np.union1d(between, newcomers[regrets[newcomers] > 0])

            before, bias = self.lam.copy(), self.bias
            self._improve(examples, min(worst, width), min(worst, 1) / 100)
            change, sums = self.scaled.weights(self.lam - before)
            if not self.problem.free_bias:
                self.bias = bias + sums * float(self.problem.constant) ** 2
            self.gains -= self.layout.margins(self.scaled.scores(change) + self.bias - bias)

    def _improve(self, examples: Array, width: float, tolerance: float) -> None:
        """Solve for some examples, from a smooth hinge whose curved part has about this width."""
        work = Workset(self.scaled, examples)
        residual, imbalance = work.zero_weights(), float(self.layout.beta(self.lam).sum())
        typical = float(np.mean(work.caps if work.caps is not None else 1 / work.ridge))
        if self.problem.free_bias:
            # So that b can move far in one proximal step even when C is tiny.
            work.constant = max(work.constant, typical**-0.5)
        if work.features is not None:
            pull, sums = self.scaled.weights(self.lam)
            residual[:-1] = pull - self.weights
            if work.constant:
                residual[-1] = sums * work.constant - self.bias / work.constant
        sigma = min(typical, 100 / float(work.lengths.mean())) / width
        groups = work.groups
        newton = Newton(work, self.lam[groups], self.gains[groups], residual, imbalance, sigma)
        try:
            newton.run(tolerance)
        finally:
            self.lam[groups], self.steps = newton.lam, self.steps + newton.steps
            self.bias = self.bias + newton.moved[-1] * work.constant
            if work.features is not None:
                self.weights = self.weights + newton.moved[:-1]

    def _refresh_gains(self) -> None:
        self.gains = 1 - self.layout.margins(self.scaled.scores(self.weights) + self.bias)

    def _response(self, gains: Array) -> Array:
        caps: Any = self.scaled.caps
        return project(gains * caps[:, None], caps)

    def _by_example(self, values: Array) -> Array:
        return values.reshape(len(self.layout.labels), -1)

    def _distances(self) -> Array:
        """How far each example is from changing its best slot."""
        ranked = np.sort(np.column_stack([np.zeros(len(self.gains)), self.gains]), axis=1)
        return np.asarray(self._by_example(ranked[:, -1] - ranked[:, -2]).min(axis=1))

    def _regrets(self) -> Array:
        gains = self.gains - self.scaled.ridge[:, None] * self.lam
        self.clock.report("Newton steps", self.scaled.gap(self.lam, gains))
        return np.asarray(self.scaled.regrets(self.lam, gains))
