"""Some examples of a linear problem, with the products that Newton's method needs of them.

A *vector* here is θ = (w, v): the weights output by output, and then the intercepts. Constraint r
has the margin (z_r, e_r)·θ. Its z_r is its example x times a *code*, which has one coefficient for
each output. The other symbols are explained in `dual`.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Matrix
from qpsvm.arithmetic.threads import in_threads
from qpsvm.problem.layout import Rivals
from qpsvm.problem.spaces import blocks
from qpsvm.search import settings
from qpsvm.search.dual import Dual
from qpsvm.search.projection import Face


class Band:
    """The examples near the margin, or with `examples` None, all of them."""

    def __init__(self, dual: Dual, examples: Array | None) -> None:
        self.dual = dual
        self.X: Matrix = dual.problem.X.floats
        self.layout = dual.layout
        self.groups: Array | slice = slice(None)
        if examples is not None:
            self.X = self.X[examples]
            self.layout = dual.layout.subset(examples)
            self.groups = dual.layout.groups_of(examples)
        self.caps = dual.caps[self.groups]
        self.ridge = dual.ridge[self.groups]
        self.e_index = dual.e_index[self.groups]
        self.size = self.X.shape[1] * self.layout.outputs
        """The number of weights, after which come the intercepts."""
        self._transposed = self.X.T

    def margins(self, theta: Array) -> Array:
        """Return each constraint's margin at θ."""
        weights = theta[: self.size].reshape(self.layout.outputs, -1).T
        margins = self.layout.margins(self.X @ weights)
        if len(theta) > self.size:
            margins += (self.dual.e @ theta[self.size :])[self.e_index]
        return np.asarray(margins)

    def combination(self, mu: Array) -> Array:
        """Return Σ μ (z, e), which is the transpose of `margins`."""
        totals = np.bincount(self.e_index.ravel(), mu.ravel(), len(self.dual.e))
        weights = self._transposed @ self.layout.beta(mu)
        return np.concatenate([weights.T.ravel(), totals @ self.dual.e])

    def add_hessian(self, hessian: Array, groups: Array, face: Face, curvatures: Array) -> None:
        """Add the second derivative of some groups' losses, given their `face` and `curvatures`.

        `face` and `curvatures` have one entry for each of `groups`. A curvature is the second
        derivative of the group's smoothed loss in its margin. Only the lower triangle of `hessian`
        is complete.

        On a face, μ can be moved along *edges*: between a constraint and what is left under the
        cap, or in a full group between two constraints. The Hessian is Σ factor·uuᵀ over the edges.
        An edge's u is the (z, e) of its first constraint, less that of its second if it has one.
        Its factor is its share, from `Face.edges`, times its group's curvature. For the plain soft
        margin this is Σ curvature·(x, 1)(x, 1)ᵀ over the rows with 0 < μ < cap.
        """
        members, first, second, shares = face.edges()
        factors = shares * curvatures[members]
        groups = groups[members]
        examples = groups // self.layout.groups_each
        if isinstance(self.layout, Rivals):
            ends = self.layout.class_at(groups, first), self.layout.class_at(groups, second)
            for pair, edges in _by_pair(*ends, self.layout.outputs):
                self._add_pair(hessian, pair, examples[edges], factors[edges])
        else:
            signs = self.layout.code(groups, first)[:, 0]
            e = self.dual.e.take(self.e_index[groups, first], axis=0)
            hessian += self._products(examples, signs, e, factors)

    def _add_pair(
        self, hessian: Array, pair: tuple[int, int], examples: Array, factors: Array
    ) -> None:
        """Add the edges between two classes, of which the first has the lower number.

        Such an edge's u is (x, 1) at the weights and the bias of one class, and −(x, 1) at those of
        the other. So with P = Σ factor·(x, 1)(x, 1)ᵀ, the two classes get [[P, −P], [−P, P]].
        """
        d = self.X.shape[1]
        has_biases = len(hessian) > self.size
        ones = np.ones(len(examples))
        products = self._products(examples, ones, ones[:, None], factors)
        for row, column in itertools.product(pair, pair):
            signed = products if row == column else -products
            weights = slice(column * d, (column + 1) * d)
            if row >= column:
                hessian[row * d : (row + 1) * d, weights] += signed[:d, :d]
            if has_biases:
                hessian[self.size + row, weights] += signed[d, :d]
                hessian[self.size + row, self.size + column] += signed[d, d]

    def _products(self, examples: Array, signs: Array, e: Array, factors: Array) -> Array:
        """Return Σ factor·uuᵀ for u = (sign·x, e), where each sign is −1, 0 or 1.

        The upper right block, which pairs x with e, is left at 0.
        """
        d = self.X.shape[1]

        is_uniform = len(factors) > 0 and factors.min() == factors.max()

        def of_chunk(chunk: slice) -> Array:
            self.dual.clock()
            X = rows_for_product(self.X, examples[chunk])
            weighted_e = e[chunk].T * factors[chunk]
            products = np.zeros((d + e.shape[1],) * 2)
            products[d:, :d] = (weighted_e * signs[chunk]) @ X
            products[d:, d:] = weighted_e @ e[chunk]
            if is_uniform and signs[chunk].all():
                products[:d, :d] = factors[0] * FLOATS.matmul(X.T, X)
            else:
                X = X * (np.sqrt(factors[chunk]) * signs[chunk])[:, None]
                products[:d, :d] = FLOATS.matmul(X.T, X)
            return products

        height = max(settings.ENTRIES_A_CHUNK // d, settings.SHORTEST_CHUNK)
        chunks = list(blocks(len(examples), height))
        total = np.zeros((d + e.shape[1],) * 2)
        for batch in blocks(len(chunks), settings.CHUNKS_AT_ONCE):
            for products in in_threads(of_chunk, chunks[batch]):
                total += products
        return total


def rows_for_product(X: Matrix, examples: Array) -> Matrix:
    """Return a copy of some rows, to be multiplied by its transpose.

    It is dense, unless the product is quicker left sparse or a dense copy would be very large.
    """
    if not sparse.issparse(X):
        return X.take(examples, 0)
    rows = X[examples]
    entries = rows.shape[0] * rows.shape[1]
    is_thin = rows.nnz < settings.LEAST_DENSITY * entries
    return rows if is_thin or entries > settings.MOST_ENTRIES_MADE_DENSE else rows.toarray()


def _by_pair(one: Array, other: Array, classes: int) -> Iterator[tuple[tuple[int, int], Array]]:
    """Yield each pair of classes that some edges join, in ascending order, and those edges."""
    # A pair is packed into one number, which `divmod` unpacks. Short numbers are quick to sort.
    pairs = np.minimum(one, other) * classes + np.maximum(one, other)
    order = np.argsort(pairs.astype(np.min_scalar_type(classes**2)), kind="stable")
    starts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
    for start, stop in itertools.pairwise([*starts.tolist(), len(order)]):
        yield divmod(int(pairs[order[start]]), classes), order[start:stop]
