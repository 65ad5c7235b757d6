"""Coefficients that are given for some rows of the data, placed on the problem's examples.

The examples are those rows that take part in the problem. The other rows are *idle*: they have
weight 0, or belong to another pair of classes.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.checking.adapters.answers import MalformedError
from qpsvm.checking.adapters.arrays import (
    in_shape,
    over_largest,
    row_numbers,
)
from qpsvm.checking.adapters.settings import NOISE_SHARE
from qpsvm.formulations.posing import Posed
from qpsvm.problem.kernels import Formula, Precomputed


def over_examples(name: str, values: Numbers, support: Any, problem: Posed, m: int) -> Numbers:
    """Return values for all rows, or for the rows `support`, as (examples, m)."""
    return on_examples(name, over_all_rows(name, values, support, problem, m), problem)


def over_all_rows(name: str, values: Numbers, support: Any, problem: Posed, m: int) -> Numbers:
    """Return values for some rows as (rows of the data, m), with zeros for the others.

    The length of `values` tells which rows they are for: those that `support` names, else the
    problem's examples, else all rows. `m` is the number of values for each row.
    """
    n = len(problem.data)
    count = values.floats.size // m
    named = None if support is None else row_numbers(support, n)
    if named is not None and len(named) == count:
        rows = named
    elif count == len(problem.rows):
        rows = problem.rows
    elif count == n:
        rows = np.arange(n)
    elif named is None:
        hint = " If it covers the support only, give those rows' numbers as support."
        raise MalformedError(f"{name} has shape {values.shape}.{hint if count < n else ''}")
    else:
        raise MalformedError(f"{name} has shape {values.shape}, but support has {len(named)} rows.")
    places = np.full(n, count)  # each row's place in `values`, or else that of the added zeros
    places[rows] = np.arange(count)
    return _with_zero_row(in_shape(name, values, count, m))[places]


def on_examples(name: str, values: Numbers, problem: Posed) -> Numbers:
    """Return (examples, m) from (rows of the data, m). The idle rows may hold only noise."""
    if len(problem.rows) == len(problem.data):
        return values
    # A row adds |coefficient| × its length to w, so a small coefficient on a long row is no noise.
    terms = abs(over_largest(values.floats)).sum(axis=1) * over_largest(row_lengths(problem))
    idle = terms.copy()
    idle[problem.rows] = 0
    if idle.sum() > NOISE_SHARE * terms.sum():
        raise MalformedError(
            f"{name} is not 0 at row {idle.argmax()}, which takes no part in this problem: "
            "it has weight 0, or belongs to another pair of classes."
        )
    return values[problem.rows]


def uses_idle_rows(beta: Numbers, problem: Posed) -> bool:
    """Whether β (rows of the data, outputs) is not 0 on some idle row."""
    return bool(np.delete(beta.nonzero(), problem.rows, axis=0).any())


def row_lengths(problem: Posed) -> Array:
    """Return the length of each row of the data in the kernel's feature space.

    If the kernel is a user's own function, it is not called again. Every row is then given the
    length of the longest example.
    """
    X = problem.data.X.floats
    if isinstance(problem.kernel, Formula):
        return np.asarray(np.sqrt(np.nan_to_num(problem.kernel.squared_lengths(X))))
    if isinstance(problem.kernel, Precomputed):
        return np.asarray(np.sqrt(abs(X.diagonal())))
    return np.full(X.shape[0], np.sqrt(problem.squared_lengths.max()))


def onto_equal_rows(beta: Numbers, problem: Posed) -> Numbers:
    """Move β from idle rows to examples that equal them. That leaves w as it is."""
    if not uses_idle_rows(beta, problem):
        return beta
    moved = RATIONALS.zeros(*beta.shape)
    np.add.at(moved, stand_ins(problem.data.X, problem.rows), beta.rationals())
    return Numbers.of(moved)


def stand_ins(X: Numbers, used: Array) -> Array:
    """Return, for each row of X, the number of the row that stands in for it, (n,).

    A row that is not among `used` is stood in for by an equal row that is, if there is one. Any
    other row stands for itself.
    """
    identities = X.row_identities()
    equal = {identities[row]: row for row in used}
    rows = np.array([equal.get(identity, row) for row, identity in enumerate(identities)])
    rows[used] = used
    return rows


def _with_zero_row(values: Numbers) -> Numbers:
    zeros = Numbers(np.zeros((1, values.shape[1])))
    exact = None if values.exact is None else np.vstack([values.exact, zeros.rationals()])
    return Numbers(np.vstack([values.floats, zeros.floats]), exact)
