"""Delta debugging (Zeller and Hildebrandt, 2002), over rows, columns, weights and digits."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.audit.instances import Instance, rounded
from qpsvm.checking.audit.settings import MAX_PLACES_TO_TRY_ALL, MAX_REFUSALS

_Change = tuple[str, Callable[[Array], Array]]
"""A field of an instance, and a function that gives simpler values for its entries."""
_MILD: list[Callable[[Array], Array]] = [partial(rounded, digits=digits) for digits in (1, 2, 3)]
"""Changes that keep an entry near its value."""
_BOLD: list[Callable[[Array], Array]] = [np.zeros_like, np.sign]
"""Changes that replace an entry by 0 or by its sign. They are tried only on problems of few rows.

With many rows they would make rows of different classes equal. The loss of those rows would then
be so large that the solver's error would hardly show in the relative gap.
"""

Edit = Callable[[Instance, Array], Instance]
"""Simplifies an instance at some places: rows, columns or entries."""


def shrink(
    instance: Instance,
    fails: Callable[[Instance], bool],
    *,
    has_targets: bool = False,
    only_rows: bool = False,
) -> Instance:
    """Simplify `instance` for as long as it `fails`. Every class keeps a row.

    With `has_targets`, y holds a regression's targets, which are simplified like the entries of X.
    With `only_rows`, rows are dropped and nothing else is changed.

    >>> X, y = np.arange(40.0).reshape(10, 4) + 0.25, np.arange(10) % 2
    >>> shrink(Instance("", X, y, np.ones(10)), lambda each: each.X.max() > 38.5).X.tolist()
    [[0.0], [40.0]]
    """
    classes = set(instance.y)
    tried = set()
    fields = ("X", "y") if has_targets else ("X",)
    bold: list[_Change] = [*itertools.product(fields, _BOLD)]
    mild: list[_Change] = [("weights", np.ones_like), *itertools.product(fields, _MILD)]

    def accepts(new: Instance) -> bool:
        key = hash((new.X.tobytes(), new.y.tobytes(), new.weights.tobytes()))
        if key in tried or not new.X.size or not (has_targets or set(new.y) == classes):
            return False
        tried.add(key)
        return fails(new)

    while True:
        before = instance
        instance = _sweep(instance, accepts, _all_rows, _without_rows)
        if only_rows:
            return instance
        instance = _sweep(instance, accepts, _all_columns, _without_columns)
        changes = bold + mild if len(instance.y) <= MAX_PLACES_TO_TRY_ALL else mild
        for field, simpler in changes:
            places = partial(_changed_by, field, simpler)
            edit = partial(_simplified, field, simpler)
            instance = _sweep(instance, accepts, places, edit)
        if instance is before:
            return instance


def _sweep(
    instance: Instance,
    accepts: Callable[[Instance], bool],
    places: Callable[[Instance], Array],
    edit: Edit,
) -> Instance:
    """Try `edit` on all `places` at once, then on halves, on quarters and so on."""
    remaining = places(instance)
    size = len(remaining)
    while size:
        start = 0
        refusals = 0
        while start < len(remaining):
            if refusals >= MAX_REFUSALS and len(remaining) > MAX_PLACES_TO_TRY_ALL:
                break
            edited = edit(instance, remaining[start : start + size])
            if accepts(edited):
                instance = edited
                remaining = places(edited)
                refusals = 0
            else:
                start += size
                refusals += 1
        if size == 1:
            break
        size = max(min(size, len(remaining)) // 2, 1)
    return instance


def _all_rows(instance: Instance) -> Array:
    return np.arange(len(instance.y))


def _all_columns(instance: Instance) -> Array:
    return np.arange(instance.X.shape[1])


def _without_rows(instance: Instance, rows: Array) -> Instance:
    return instance.rows(np.delete(np.arange(len(instance.y)), rows))


def _without_columns(instance: Instance, columns: Array) -> Instance:
    return replace(instance, X=np.delete(instance.X, columns, axis=1))


def _changed_by(field: str, simpler: Callable[[Array], Array], instance: Instance) -> Array:
    """Return the flat places of the entries that `simpler` would change."""
    values = getattr(instance, field)
    return np.flatnonzero(simpler(values) != values)


def _simplified(
    field: str, simpler: Callable[[Array], Array], instance: Instance, entries: Array
) -> Instance:
    values = getattr(instance, field).copy()
    values.flat[entries] = simpler(values.flat[entries])
    return replace(instance, **{field: values})
