"""A few examples, held so that products among them are cheap.

The finish divides the objective by 2a. Then μ = α/(2a) gives w = Σ μz, a group's cap is c/(2a),
and the squared hinge is a ridge a/c on the diagonal of the dual's matrix, with no cap.

Each intercept is its scale s times the weight of one more feature, s·e. A workset's `weights` are
one flat vector: w, followed by the weights of those extra features. A free intercept gets a scale
too. That changes nothing where its equality holds, and it makes the dual's matrix definite.

The terms h, z, e, q, group and code are defined in `problem.problem` and `problem.layout`.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from flint import fmpq
from scipy import sparse

from qpsvm.arithmetic.base import Searching, Value
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array
from qpsvm.problem.problem import Problem
from qpsvm.problem.spaces import FeatureSpace, Tick, gram_matrix
from qpsvm.solving import settings
from qpsvm.solving.limits import refuse_large_matrix
from qpsvm.solving.settings import NOISE


class Scaled:
    """A problem divided by 2a, in one arithmetic. μ and a gradient are (groups, width)."""

    def __init__(self, problem: Problem, arithmetic: Searching, tick: Tick) -> None:
        self.problem = problem
        self.arithmetic = arithmetic
        self.tick = tick
        self.layout = problem.layout
        self.space = problem.space(arithmetic, tick)
        self.intercepts = problem.intercepts
        self.capped = problem.capped
        self.twice_a = arithmetic.scalar(2 * problem.a)
        self.h = problem.h.read(arithmetic)
        self.caps = problem.costs.read(arithmetic) / self.twice_a
        """The cap c/(2a) of each group. It binds only where `capped` is true."""
        self.ridge = problem.ridge(arithmetic) * self.twice_a
        self.q = arithmetic.read(self.intercepts.q) / self.twice_a
        self.scales = arithmetic.read(self.intercepts.scales)

    def weights(self, mu: Value) -> Value:
        """Return w = Σ μz, or with a kernel the β of w = Σ βᵢφ(xᵢ)."""
        return self.space.weights(self.layout.beta(mu), self.layout.examples_with(mu != 0))

    def imbalance(self, mu: Value) -> Value:
        """Return Σ μe − q. It is 0 for a free intercept at the optimum, and v/s² for another."""
        return self.intercepts.sums(self.arithmetic, mu) - self.q

    def scores(self, weights: Value) -> Value:
        return self.space.scores(weights, np.flatnonzero((weights != 0).any(axis=1)))

    def margins(self, scores: Value, v: Value) -> Value:
        return self.layout.margins(scores) + self.intercepts.margins(self.arithmetic, v)

    def violations(self, mu: Value, gradient: Value) -> Value:
        """Return each example's largest KKT violation, max gᵢ − min gⱼ within one of its groups.

        j ranges over the variables that are above 0. What is left under a cap is one, with g = 0.
        """
        zero = self.arithmetic.scalar(0)
        best = np.maximum(gradient.max(axis=1), zero)
        worst = np.where(mu > 0, gradient, best[:, None]).min(axis=1)
        rounding = self.arithmetic.epsilon * NOISE
        has_room = ~self.capped | (mu.sum(axis=1) < self.caps * (1 - rounding))
        violations = best - np.where(has_room, np.minimum(worst, zero), worst)
        return violations.reshape(self.layout.size, -1).max(axis=1)

    def gap(self, mu: Value, gradient: Value) -> float | None:
        """Estimate the relative duality gap, for a display of progress."""
        if self.arithmetic.costly or not self.capped.any():
            return None
        losses = self.caps @ np.maximum(gradient.max(axis=1), 0)
        gap = losses - np.vdot(mu, gradient)
        # h − gradient is the margins, so the second term is about ½‖w‖².
        primal = losses + np.vdot(mu, self.h - gradient) / 2
        return float(abs(gap) / abs(primal))


@dataclass(frozen=True)
class Rows:
    """Vectors (φ(x) ⊗ code, s·e), each with its entry on the diagonal ridge.

    `examples` and `ridge` are (rows,), `codes` is (rows, outputs), and `e` is (rows, intercepts).
    """

    examples: Array
    codes: Array
    e: Value
    ridge: Value

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, index: Array | slice) -> Rows:
        return Rows(*(part[index] for part in vars(self).values()))

    def __add__(self, other: Rows) -> Rows:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Rows(*(np.concatenate(pair) for pair in pairs))


class Workset:
    """The part of a `Scaled` problem that belongs to some examples.

    It holds either their `features`, (examples, d), or their `gram` matrix, and the other is None.
    With features, `weights` are w. With a Gram matrix, they are the β of w = Σ βᵢφ(xᵢ).
    """

    def __init__(self, scaled: Scaled, examples: Array) -> None:
        self.scaled = scaled
        self.arithmetic = scaled.arithmetic
        self.examples = examples
        self.layout = scaled.layout.subset(examples)
        self.groups = scaled.layout.groups_of(examples)
        self.intercepts = scaled.intercepts.subset(self.groups)
        self.capped = scaled.capped[self.groups]
        self.caps = scaled.caps[self.groups]
        self.ridge = scaled.ridge[self.groups]

        space = scaled.space
        self.features: Value = None
        self.gram: Value = None
        if isinstance(space, FeatureSpace) and self._features_are_smaller(space):
            self.features = space.X if len(examples) == space.X.shape[0] else space.X[examples]
            lengths = self.arithmetic.squared_row_norms(self.features)
        else:
            refuse_large_matrix(len(examples), self.arithmetic)
            self.gram = gram_matrix(space, examples)
            lengths = self.gram.diagonal()
        side = len(examples) if self.features is None else self.features.shape[1]
        self.size = int(side) * self.layout.outputs
        """The number of weights before those of the intercepts."""
        self.dimension = self.size + len(self.intercepts)

        self.scales = self._scales(self.arithmetic.floats(lengths).mean())
        self.e = self.arithmetic.read(self.intercepts.e.distinct) * self.scales
        """The distinct rows of s·e."""
        lengths_of_e = (self.e * self.e).sum(axis=1)[self.intercepts.e.index[:, 0]]
        self.lengths = np.repeat(lengths, self.layout.groups_each) + lengths_of_e
        """About ‖row‖², for each group."""

    def _features_are_smaller(self, space: FeatureSpace) -> bool:
        if self.arithmetic.costly and not isinstance(space.X, np.ndarray):
            return False
        limit = settings.MAX_FEATURE_WEIGHTS
        if self.arithmetic.costly:
            limit = settings.MAX_FEATURE_WEIGHTS_IN_LONG_NUMBERS
        return bool(space.X.shape[1] * self.layout.outputs <= max(limit, len(self.examples)))

    def _scales(self, squared_length: float) -> Value:
        """Return each intercept's scale s, given the rows' mean squared length.

        A penalized intercept keeps its own. A free one gets an s that makes s·e about as long as
        the rows, for good conditioning. That s is a power of 2, so multiplying by it is exact.
        """
        scales = self.scaled.scales.copy()
        e = self.intercepts.e
        counts = np.bincount(e.index.ravel(), minlength=e.distinct.shape[0])
        nonzero_counts = np.maximum(counts @ e.distinct.nonzero(), 1)
        mean_squares = counts @ np.square(e.distinct.floats) / nonzero_counts
        for j in self.intercepts.free:
            exponent = np.frexp((squared_length or 1) / (mean_squares[j] or 1))[1]
            scales[j] = self.arithmetic.scalar(fmpq(2) ** int(exponent // 2))
        return scales

    def w_part(self, weights: Value) -> Value:
        """Return the part of `weights` that is w, or β, with a column for each output."""
        return weights[: self.size].reshape(-1, self.layout.outputs)

    def intercept_part(self, weights: Value) -> Value:
        """Return the part of `weights` that belongs to the intercepts."""
        return weights[self.size :]

    def weights(self, beta: Value, intercept_part: Value) -> Value:
        """Return the weights of Σ βᵢ φ(xᵢ), followed by `intercept_part`."""
        w_part = beta if self.features is None else self.arithmetic.matmul(self.features.T, beta)
        return np.concatenate([w_part.ravel(), intercept_part])

    def combine(self, rows: Rows, amounts: Value) -> Value:
        """Return the weights of Σ amount · row."""
        beta = self.arithmetic.zeros(len(self.examples), self.layout.outputs)
        np.add.at(beta, rows.examples, amounts[:, None] * rows.codes)
        return self.weights(beta, amounts @ rows.e)

    def scores(self, weights: Value) -> Value:
        """Return w·φ(x), as (examples, outputs)."""
        w_part = self.w_part(weights)
        if self.features is not None:
            return self.arithmetic.matmul(self.features, w_part)
        # A pivot moves only the rows on the margin, which may be few of the workset's.
        used = self.layout.examples_with(w_part != 0)
        if isinstance(self.gram, np.ndarray) and 0 < len(used) < len(w_part) / 4:
            return self.arithmetic.matmul(self.gram[used].T, w_part[used])
        return self.arithmetic.matmul(self.gram, w_part)

    def margins(self, weights: Value, scores: Value) -> Value:
        """Return the margins, (groups, width), given the weights and their scores."""
        return (
            self.layout.margins(scores)
            + (self.e @ self.intercept_part(weights))[self.intercepts.e.index]
        )

    def apply(self, rows: Rows, weights: Value) -> Value:
        """Return row · weights for each row."""
        of_w = (self.scores(weights)[rows.examples] * rows.codes).sum(axis=1)
        return of_w + rows.e @ self.intercept_part(weights)

    def inner(self, left: Value, right: Value, right_scores: Value) -> Value:
        """Return the inner product of two weights. `right_scores` are the scores of `right`."""
        if self.features is None:
            right = np.concatenate([right_scores.ravel(), self.intercept_part(right)])
        return (left * right).sum()

    def products(self, left: Rows, right: Rows) -> Value:
        """Return the inner product of each of `left` with each of `right`.

        The result is (left, right), and column-major so that LAPACK can factor it with no copy.
        """
        if self.features is None:
            gram = self.gram[right.examples].take(left.examples, axis=1).T
        else:
            features = self.features
            gram = self.arithmetic.matmul(features[right.examples], features[left.examples].T).T
        overlap = (right.codes.astype(float) @ left.codes.T.astype(float)).T
        gram *= overlap if self.arithmetic is FLOATS else overlap.astype(int)
        if len(self.intercepts):
            gram += self.arithmetic.matmul(right.e, left.e.T).T
        return gram

    def dense(self, examples: Array) -> Value:
        """Return the features of some examples as a dense array."""
        features = self.features[examples]
        return features.toarray() if sparse.issparse(features) else features

    def vectors(self, rows: Rows) -> Value:
        """Write out some rows in feature space."""
        outer = self.dense(rows.examples)[:, :, None] * rows.codes[:, None, :]
        return np.hstack([outer.reshape(len(rows), -1), rows.e])

    def variables(self, groups: Array, numbers: Array) -> tuple[Array, Value]:
        """Return the code and the e of one variable of each group. Those of variable 0 are 0.

        `numbers` says which variable of each of `groups` is meant. Variable k >= 1 is the μ of the
        group's constraint k − 1, and variable 0 is what is left under the group's cap.
        """
        places = numbers - 1
        is_real = (numbers > 0).astype(int)[:, None]
        e = self.e[self.intercepts.e.index[groups, places]]
        return self.layout.code(groups, places) * is_real, e * is_real

    def to_model(self, weights: Value) -> tuple[Value, Value]:
        """Return the weights in the whole problem's space, and the intercepts."""
        w_part = self.w_part(weights)
        if self.features is None:
            beta = self.arithmetic.zeros(self.scaled.layout.size, self.layout.outputs)
            beta[self.examples] = w_part
            w_part = self.scaled.space.weights(beta, self.examples[(w_part != 0).any(axis=1)])
        return w_part, self.intercept_part(weights) * self.scales
