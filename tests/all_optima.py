"""What all optima of a small problem predict, from an exact solve and in `Fraction`s.

The scores are worked out here from the fractions, and the labels by trying every kind of optimal b.
So this shares nothing with `decision_bounds`, `certain`, `tune` or `Curve.errors`.
"""

import itertools
from fractions import Fraction

import numpy as np

from tests.reference import exact, exact_rows

FAR = Fraction(10) ** 400
"""Stands for the end that an interval of b lacks."""


def parts_of(answer):
    return list(answer.parts.values()) if hasattr(answer, "parts") else [answer]


def products(best, X, new_rows):
    """w·φ(x), (rows, outputs). With a precomputed kernel, `new_rows` holds the kernel's values."""
    Z = exact_rows(new_rows)
    kernel = best.formulation.kernel
    if best.exact.w is not None:
        return Z @ np.atleast_2d(best.exact.w).T
    if hasattr(kernel, "degree"):
        Z = (exact(kernel.gamma) * (Z @ exact_rows(X).T) + exact(kernel.coef0)) ** kernel.degree
    return Z @ best.exact.beta.reshape(len(X), -1)


def offsets(best):
    """The least and the greatest b, or −ρ, (2, outputs)."""
    if best.formulation.task == "nothing":
        ends = [-end for end in reversed(best.exact.rho_interval)]
    else:
        ends = best.exact.b_interval
    ends = np.array(ends, dtype=object).reshape(2, -1)
    return np.clip(ends, -FAR, FAR)


def scores(answer, X, new_rows):
    """The lowest and the highest score of each row and output."""
    of_parts = [(products(best, X, new_rows), offsets(best)) for best in parts_of(answer)]
    low = np.hstack([values + ends[0] for values, ends in of_parts])
    high = np.hstack([values + ends[1] for values, ends in of_parts])
    return low, high


def label(answer, row_scores):
    """The place of the class that some scores give."""
    form = answer.formulation
    if form.task == "nothing":
        return int(row_scores[0] >= 0)
    if form.multiclass == "ovo":
        votes = [0] * len(answer.classes)
        pairs = itertools.combinations(range(len(votes)), 2)
        for pair, score in zip(pairs, row_scores, strict=True):
            votes[pair[int(score > 0)]] += 1
        return votes.index(max(votes))
    if len(row_scores) == 1:
        return int(row_scores[0] > 0)
    return list(row_scores).index(max(row_scores))


def labels(answer, X, new_rows):
    """For each row, the set of classes that it gets at some corner of the intervals of b."""
    low, high = scores(answer, X, new_rows)
    return [
        {label(answer, corner) for corner in itertools.product(*map(set, zip(*ends, strict=True)))}
        for ends in zip(low, high, strict=True)
    ]


def has_coupled_biases(answer):
    """Whether there are corners of the intervals of b that may not be optimal."""
    (best, *others) = parts_of(answer)
    ends = offsets(best)
    return not others and ends.shape[1] > 1 and (ends[0] != ends[1]).any()


def tried_biases(least, greatest, values):
    """Some b from every stretch of its interval over which no row of `values` changes its label."""
    turns = sorted({least, greatest, *(-x for x in values if least < -x < greatest)})
    return turns + [(first + second) / 2 for first, second in itertools.pairwise(turns)]


def mistakes(answer, X, new_rows, y):
    """The least and the most mistakes: over all b with two classes, and else row by row."""
    names = answer.classes.tolist()
    truth = [names.index(name) if name in names else -1 for name in y.tolist()]
    if len(names) == 2:
        values = np.hstack([products(best, X, new_rows) for best in parts_of(answer)])
        ends = np.hstack([offsets(best) for best in parts_of(answer)])
        if values.shape[1] == 2:  # the second class's score less the first's decides
            values = values[:, 1:] - values[:, :1]
            ends = ends[:, 1:] - ends[::-1, :1]
        values = values[:, 0]
        counts = [((values + b > 0) != truth).sum() for b in tried_biases(*ends[:, 0], values)]
        return min(counts), max(counts)
    possible = list(zip(truth, labels(answer, X, new_rows), strict=True))
    return sum(k not in got for k, got in possible), sum({k} != got for k, got in possible)


def squared_errors(best, X, new_rows, y):
    """The least and the most Σ (f(x) − y)²."""
    residuals = exact(y.tolist()) - products(best, X, new_rows)[:, 0]
    (least,), (greatest,) = offsets(best)
    nearest = min(max(residuals.sum() / len(residuals), least), greatest)
    sums = [((residuals - b) ** 2).sum() for b in (least, greatest, nearest)]
    return min(sums), max(sums)
