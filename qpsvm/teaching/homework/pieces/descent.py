"""A fixed number of steps θ ← θ − μₖ sₖ, as `qpsvm.subgradient` takes them, or with a slip.

θ is laid out as in `subgradient/objective.py`: θ[:-2] is w or β, and θ[-2] is the weight of the
constant feature, which makes b. The number of a step counts from 1.

At a kink of the objective there are many subgradients, so right code may take different steps.
"""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import nnls

from qpsvm import subgradient
from qpsvm.arithmetic.numbers import Array
from qpsvm.arithmetic.threads import cached_property
from qpsvm.formulations.catalogue import Loss
from qpsvm.subgradient.losses import LOSSES
from qpsvm.subgradient.objective import Objective
from qpsvm.teaching.homework.exercise import Values
from qpsvm.teaching.homework.settings import (
    KINK_SHARES,
    KINK_WIDTH,
    MAX_BRANCHES,
    MAX_RUNS_FOLLOWED,
)

_JUST_ABOVE_ZERO = float(np.finfo(float).tiny)
"""The perceptron is a step of size 1 on a hinge with this margin, since y f ≤ 0 is a mistake."""

Kink = Array
"""(corners, *θ's shape): what one term may add to the subgradient, the first corner being 0.

Any mean of its corners is allowed too.
"""


@dataclass(frozen=True, eq=False)
class Descent:
    """One run of a method. The fields that have defaults are the ways in which code may differ."""

    method: str
    objective: Objective
    start: Array
    steps: int
    order: Array | None
    """The rows that the steps take in turn, one each. With None, every step takes all rows."""
    schedule: str | None
    """The name of a schedule in `qpsvm.subgradient`, or None for the method's own."""
    c: float
    """The schedule's constant, as in μₖ = c/k. The objective's `c` is another: the rows' costs."""
    rho: float
    """The ratio of the geometric schedule, μₖ = cρᵏ."""
    first_k: int
    """The k of the first step."""

    kink_share: float = 0
    """The share of each kink's second corner that is taken. Any from 0 to 1 is right."""
    penalty_factor: float = 1
    loss_factor: float = 1
    margin: float | None = None
    """The loss's margin or ε, or None for the right one."""
    bias_factor: float = 1
    """The factor on the step of b."""
    decays_bias: bool | None = None
    """Whether the regulariser counts b, or None to follow the formulation."""
    k_shift: int = 0
    """What is added to k in the schedule, such as −1 for code that counts from 0."""
    extra_steps: int = 0
    moves_bias_later: bool = False
    """Whether the subgradient of b is taken at the w that has already moved."""
    shrinks_first: bool = False
    """Whether the loss's subgradient is taken after the regulariser's part of the step."""
    shrinks_always: bool = True
    """Whether the regulariser's step is also taken at a row that has no loss."""
    is_gradient_in_beta: bool = False
    """Whether β follows its own gradient, which is the Gram matrix times the right direction."""
    result: str = "last"
    """Which iterate is returned: "last", "average" or "best"."""

    @cached_property
    def iterates(self) -> list[Array]:
        """θ at the start and after each step."""
        thetas = [self.start]
        for step in range(1, self.steps + self.extra_steps + 1):
            thetas.append(self._after(thetas[-1], step))
        return thetas

    @property
    def returned(self) -> Array:
        if self.result == "average":
            return np.asarray(np.mean(self.iterates[1:] or self.iterates, axis=0))
        if self.result == "best":
            return min(self.iterates, key=lambda theta: self._L(theta)[0])
        return self.iterates[-1]

    def answer(self, theta: Array) -> Values:
        """Return θ as w or β, and b."""
        return self.objective.answer(theta)

    def theta(self, answer: Values) -> Array:
        """Return the θ of an `answer`."""
        return theta_of(self.objective, answer)

    def size(self, step: int) -> float:
        """Return μₖ."""
        k = self.first_k + step - 1 + self.k_shift
        if self.method == "perceptron":
            return 1.0
        if self.schedule == "geometric":
            return subgradient.geometric(self.c, self.rho)(k)
        k = max(k, 1)  # code that counts from 0 has to guard its first division
        if self.schedule is None:
            return 1 / (2 * self.objective.a * k)
        return float(getattr(subgradient, self.schedule)(self.c)(k))

    @cached_property
    def _L(self) -> Objective:
        """The objective whose subgradients are followed."""
        L = copy.copy(self.objective)
        if self.method == "perceptron":
            L.loss = Loss.HINGE
            L.given_t = _JUST_ABOVE_ZERO
            L.a = 0
            L.c = np.full(len(L.c), 1 / len(L.c))
        L.a = L.a * self.penalty_factor
        L.c = L.c * self.loss_factor
        if self.margin is not None:
            L.given_t = self.margin
        if self.decays_bias is not None:
            L.penalized = L.penalized.copy()
            L.penalized[-2] = self.decays_bias
        return L

    def _rows(self, step: int) -> Array:
        if self.order is None:
            return np.arange(len(self.objective.Y))
        return np.array([self.order[(step - 1) % len(self.order)]])

    def _slopes(self, scores: Array, rows: Array) -> Array:
        _, slopes = LOSSES[self._L.loss](scores, self._L.Y[rows], self._L.given_t)
        return slopes

    def _penalty_slope(self, theta: Array) -> Array:
        return self._L.a * self._L.penalty_slope(theta * self._L.penalized)

    def _after(self, theta: Array, step: int) -> Array:
        """Return the iterate that follows θ."""
        L = self._L
        rows = self._rows(step)
        if not self.shrinks_always and not self._slopes(L.scores(theta, rows), rows).any():
            return theta
        mu = self.size(step)
        s = L.estimate(theta, rows)
        if self.shrinks_first:
            shrunk = theta - mu * self._penalty_slope(theta)
            s = self._penalty_slope(theta) + L.estimate(shrunk, rows) - self._penalty_slope(shrunk)
        if self.kink_share:
            s += self.kink_share * sum(kink[1] for kink in self.kinks(theta, step))
        if self.is_gradient_in_beta:
            s[:-2] = L.X @ s[:-2]  # in β, L.X is the Gram matrix
        moved = theta.copy()
        moved[:-2] -= mu * s[:-2]
        if self.moves_bias_later:
            s = L.estimate(moved, rows)
        moved[-2] -= self.bias_factor * mu * s[-2]
        return np.asarray(moved)

    def kinks(self, theta: Array, step: int, width: float = KINK_WIDTH) -> list[Kink]:
        """Return the terms whose slope jumps if a score at θ moves by `width`."""
        L = self._L
        if self.method == "perceptron" and not theta.any():
            return []  # its rule decides the tie at 0, or it would never start
        rows = self._rows(step)
        scores = L.scores(theta, rows)
        moves = width * np.vstack([np.eye(scores.shape[1]), -np.eye(scores.shape[1])])
        slopes = self._slopes(scores, rows)
        # (moves, rows, outputs). At a kink a slope jumps by a whole number. Rounding keeps that,
        # and drops the tiny change in the slope of a smooth loss.
        jumps = np.array([self._slopes(scores + move, rows) - slopes for move in moves]).round()

        kinks = []
        for place in np.flatnonzero(jumps.any(axis=(0, 2))):
            row = rows[[place]]
            cost = L.c[row] * len(L.c) / len(rows)  # the row's factor in `L.estimate`
            others = [jump for jump in np.unique(jumps[:, place], axis=0) if jump.any()]
            corners = [L.combine(cost * jump[None], row) for jump in others]
            kinks.append(np.array([L.zero(), *corners]))
        if L.penalty_slope is np.sign:  # an l1 penalty has a kink at each weight of 0
            for entry in np.argwhere((theta == 0) & (L.penalized > 0)):
                corner = L.zero()
                corner[tuple(entry)] = L.a
                kinks.append(np.array([L.zero(), corner, -corner]))
        return kinks

    def steps_at_kinks(self, width: float) -> list[int]:
        """Return the steps that start within `width` of a kink."""
        starts = enumerate(self.iterates[:-1], 1)
        return [step for step, theta in starts if self.kinks(theta, step, width)]

    def nearest_iterates(self, seen: Callable[[int], Array | None]) -> list[Array]:
        """Return the iterates of a right run that chooses at each kink as the student did.

        `seen` gives the student's θ after so many steps, or None if that cannot be had. Until one
        is seen, a run is followed for each choice.
        """
        iterates = [self.start]
        runs = [self.start]
        for step in range(1, self.steps + 1):
            mu = self.size(step)
            options = [
                (self._after(theta, step), [-mu * kink for kink in self.kinks(theta, step)])
                for theta in runs
            ]
            has_choice = len(options) > 1 or any(kinks for _, kinks in options)
            theirs = seen(step) if has_choice else None
            if theirs is None:
                runs = [after + change for after, kinks in options for change in _choices(kinks)]
                runs = runs[:MAX_RUNS_FOLLOWED]
            else:
                ends = [after + _nearest_sum(kinks, theirs - after) for after, kinks in options]
                runs = [_nearest(ends, theirs)]
            iterates.append(runs[0])
        return iterates

    def nearest_end(self, theirs: Array) -> Array:
        """Return the last θ of the right run that ends nearest to the student's θ, `theirs`.

        Each run that is tried has one `kink_share` for all its kinks. Evenly spaced shares come
        first. The last θ is piecewise linear in the share, so `theirs` is then projected onto the
        segment between each two neighbouring ends, and the share at that point is tried too.
        """
        shares = np.linspace(0, 1, KINK_SHARES)
        ends = [replace(self, kink_share=share).iterates[-1] for share in shares]
        for place in range(KINK_SHARES - 1):
            segment = ends[place + 1] - ends[place]
            along = np.vdot(theirs - ends[place], segment) / (np.vdot(segment, segment) or 1)
            if 0 < along < 1:
                share = shares[place] + along / (KINK_SHARES - 1)
                ends.append(replace(self, kink_share=share).iterates[-1])
        return _nearest(ends, theirs)


def theta_of(objective: Objective, point: Values) -> Array:
    """Return θ for a w or β and a b. It is 0 in whatever `point` lacks."""
    theta = objective.zero()
    (name,) = objective.answer(theta).keys() - {"b"}
    if name in point:
        weights = point[name].T if name == "w" else point[name]
        theta[:-2] = weights.reshape(theta[:-2].shape)
    if objective.constant:
        theta[-2] = point.get("b", 0) / objective.constant
    return theta


def _choices(kinks: list[Kink]) -> Iterator[Array | float]:
    """Yield what code may add at these kinks: nothing, the middle of each, or a corner of each."""
    yield 0.0
    if not kinks:
        return
    yield sum(kink.mean(axis=0) for kink in kinks)
    for corners in itertools.islice(itertools.product(*kinks), 1, MAX_BRANCHES):
        yield sum(corners)


def _nearest(points: list[Array], target: Array) -> Array:
    return min(points, key=lambda point: float(np.abs(point - target).max()))


def _nearest_sum(hulls: list[Array], target: Array) -> Array:
    """Return the point nearest to `target` that is a sum of one mean of each hull's corners."""
    if not hulls:
        return np.zeros_like(target)
    corners = np.concatenate(hulls)
    scale = np.abs(corners).max() or 1
    # `nnls` keeps the weights at 0 or above, and one more equation a hull makes them sum to 1.
    sums = np.repeat(np.eye(len(hulls)), list(map(len, hulls)), axis=1)
    matrix = np.vstack([corners.reshape(len(corners), -1).T / scale, sums])
    weights, _ = nnls(matrix, np.append(target.ravel() / scale, np.ones(len(hulls))))
    # A distant target pulls the sums off 1. Then a hull with no weight gets its first corner.
    weights[sums.argmax(axis=1)] += sums @ weights == 0
    weights /= sums.T @ (sums @ weights)  # each weight over the total of its hull
    return np.tensordot(weights, corners, axes=1)
