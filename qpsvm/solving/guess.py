"""The route beyond classroom size: find which rows matter, by Newton steps on few at a time."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from typing import Any

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.data.dataset import Dataset
from qpsvm.formulations.problem import Problem
from qpsvm.formulations.spaces import no_tick
from qpsvm.formulations.weighting import Weights
from qpsvm.proof.point import Point
from qpsvm.solving.limits import Clock, OutOfTimeError, TooLargeError
from qpsvm.solving.newton import Newton
from qpsvm.solving.pairs import Pairs
from qpsvm.solving.projection import FULL, project
from qpsvm.solving.workset import WIDEST_FEATURES, Scaled, Workset

_TOLERANCE = 1e-6
"""An error in the margins at which the finish has few pivots left to make."""
_SAMPLE_FROM, _SAMPLING = 50_000, 8
"""From so many rows on, first solve for one row in `_SAMPLING`."""
_BAND = 0.2
"""The share of the rows, nearest the sample's margin, that are then left to be decided."""
_FIRST_CHUNK, _LARGEST_CHUNK = 600, 5_000
_CHUNK_TOLERANCE = 1e-3
"""Chunks gain slowly near the end, so the finish takes over sooner."""
_DIVERGED = 1e9
_FIRST_SIGMA = 50
_PAIR_STEPS = 60
"""For each row. A problem that needs more is better left to Newton's method."""
_RANK = 200
"""The number of weights in Nyström's approximation of a kernel."""


def guess(problem: Problem, clock: Clock) -> tuple[Point, str | None]:
    """Return a start for the finish, and a line that says how it was found."""
    few_weights = problem.X.shape[1] * problem.layout.outputs <= WIDEST_FEATURES
    in_features = problem.is_linear and few_weights
    if problem.is_logistic:
        return Point.origin(problem), None  # its finish is Newton's method already
    if problem.is_hard and in_features:
        return Point.origin(problem), None  # at most d + 1 rows matter, and pivots find them fast
    with FLOATS.active():
        state = _Guess(problem, clock)
        with contextlib.suppress(
            OutOfTimeError, TooLargeError, ArithmeticError, np.linalg.LinAlgError
        ):
            state.in_features(_TOLERANCE) if in_features else state.in_chunks()
        alpha = state.lam * state.scaled.twice_a
        state.scaled.space.tick = no_tick
        weights = state.weights if in_features else state.scaled.weights(state.lam)[0]
    counts = {"steps on pairs": state.pair_steps, "Newton steps on a smoothed hinge": state.steps}
    step = " and ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    parts = weights, state.bias, alpha
    if not all(np.isfinite(part).all() for part in parts):
        return Point.origin(problem), step
    return Point(*map(Numbers, parts)), step


class _Guess:
    def __init__(self, problem: Problem, clock: Clock) -> None:
        self.problem, self.layout, self.clock = problem, problem.layout, clock
        self.scaled, self.steps, self.pair_steps = Scaled(problem, FLOATS, clock), 0, 0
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
        factor = _SAMPLING * self.problem.unit_cost / part.unit_cost  # its loss stands for all rows
        heavier = Weights(part.weights.distinct * factor, part.weights.index)
        sample = _Guess(replace(part, weights=heavier), self.clock)
        sample.in_features(1e-2)
        self.weights, self.bias, self.steps = sample.weights, sample.bias, sample.steps
        self._refresh_gains()

    def in_chunks(self) -> None:
        """A kernel, or very many features: improve a chunk of the rows at a time."""
        n, random = len(self.layout.labels), np.random.default_rng(0)
        if n > 2 * _FIRST_CHUNK:
            features = self._low_rank_features(random)
            if features is None and self.layout.outputs == 1:
                self._start_from_pairs()
            elif features is not None and not self.problem.is_hard:
                self._start_from(features)
        size, best, waited = _FIRST_CHUNK, np.inf, 0
        while size <= _LARGEST_CHUNK:
            regrets = self._regrets()
            worst = float(regrets.max())
            if not _CHUNK_TOLERANCE < worst < _DIVERGED:
                return
            if size >= n:
                self._improve_chunk(np.arange(n), min(worst, 1), _TOLERANCE)
                return
            tolerance = min(worst, 1) / 10
            self._improve_chunk(self._chunk(regrets, size, random), tolerance, tolerance)

            # If the regrets fail to halve for long, the rows pull on each other too much.
            halved = regrets.sum() < best / 2
            best, waited = (float(regrets.sum()), 0) if halved else (best, waited + size)
            if waited >= max(4 * size, 2 * int(np.count_nonzero(self.lam))):
                size, waited = 2 * size, 0

    def _chunk(self, regrets: Array, size: int, random: np.random.Generator) -> Array:
        """Choose the rows on the margin if they fit, then the worst, then those near changing."""
        urgency = np.where(regrets > 0, regrets, -self._distances())
        urgency *= random.uniform(0.2, 1, len(urgency))  # ties could fill it with one class
        caps = np.inf if self.scaled.caps is None else self.scaled.caps[:, None] * FULL
        between = self.layout.examples_with((self.lam > 0) & (self.lam < caps))
        if len(between) < 0.8 * size:
            urgency[between] = np.inf
        order = np.argsort(-urgency)
        if self.problem.free_bias:
            # Σ λy = 0 lets rows move only against each other, so take turns between the two ways.
            gains = self.gains[:, 0] - self.scaled.ridge * self.lam[:, 0]
            raises_sum = ((gains * self.layout.signs[:, 0] > 0) == (regrets > 0))[order]
            turn = np.where(raises_sum, np.cumsum(raises_sum), np.cumsum(~raises_sum))
            order = order[np.argsort(np.where(urgency[order] == np.inf, 0, turn), kind="stable")]
        return np.sort(order[:size])

    def _improve_chunk(self, examples: Array, width: float, tolerance: float) -> None:
        lam, bias = self.lam.copy(), self.bias
        self._improve(examples, width, tolerance)
        change, sums = self.scaled.weights(self.lam - lam)
        if not self.problem.free_bias:
            self.bias = bias + sums * float(self.problem.constant) ** 2
        self.gains -= self.layout.margins(self.scaled.scores(change) + self.bias - bias)

    def _start_from_pairs(self) -> None:
        pairs, signs = Pairs(self.scaled), self.layout.signs

        def adopt() -> None:
            self.lam, self.bias = pairs.beta[:, None] * signs, np.array([pairs.bias])
            self.gains = (pairs.slopes[:, None] - self.bias * self.problem.free_bias) * signs
            self.clock.report("pair steps", self.scaled.gap(self.lam, self.gains))
            self.gains += self.scaled.ridge[:, None] * self.lam
            self.pair_steps = pairs.steps
            self.clock()

        pairs.run(_TOLERANCE * 10, _PAIR_STEPS * len(signs), adopt)
        adopt()

    def _low_rank_features(self, random: np.random.Generator) -> Numbers | None:
        """Project the features on a few rows, if that keeps most of their length."""
        n = len(self.layout.labels)
        landmarks, probes = (
            random.choice(n, count, replace=False)
            for count in (max(_RANK // self.layout.outputs, 1), _RANK)
        )
        gram = self.scaled.space.gram
        values, vectors = np.linalg.eigh(gram(landmarks, landmarks))
        kept = values > values.max() * 1e-12
        whitening = vectors[:, kept] / np.sqrt(values[kept])
        if (
            not np.square(gram(probes, landmarks) @ whitening).sum()
            > gram(probes, probes).trace() / 2
        ):
            return None
        return Numbers(gram(np.arange(n), landmarks) @ whitening)

    def _start_from(self, features: Numbers) -> None:
        problem, n = self.problem, len(self.layout.labels)
        data = Dataset(features, problem.classes, self.layout.labels)
        form = problem.form.replace(kernel=None)
        rough = _Guess(
            replace(problem, form=form, data=data, rows=np.arange(n), gram=None), self.clock
        )
        rough.in_features(_CHUNK_TOLERANCE)
        self.lam, self.bias, self.steps = rough.lam, rough.bias, rough.steps
        self.weights = self.scaled.weights(self.lam)[0]
        self._refresh_gains()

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
        # With a larger σ than this, the first proximal step takes many short Newton steps.
        sigma = min(typical / width, _FIRST_SIGMA / float(work.lengths.mean()))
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
