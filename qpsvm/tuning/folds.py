"""The folds of a cross-validation, and the data that each of them trains and is tested on."""

from __future__ import annotations

import numbers
import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.data.dataset import Dataset
from qpsvm.data.labels import listed
from qpsvm.data.transformation import Column, Raw, Transformation
from qpsvm.errors import InputError

LEAVE_ONE_OUT = "loo"


class Fold(NamedTuple):
    """One split of the rows. Folds are numbered from 0."""

    number: int
    held_out: Array
    listed_training: Array | None
    """The training rows, or None if they are all that are not held out, which saves memory."""

    def training(self, rows: int) -> Array:
        """Return the training rows, among so many `rows` in all."""
        if self.listed_training is not None:
            return self.listed_training
        return np.delete(np.arange(rows), self.held_out)


def folds_of(data: Dataset, cv: Any, groups: Any) -> list[Fold]:
    """Return the folds that a user's `cv` stands for, or raise an error that names a bad one."""
    n = len(data)
    if groups is not None and not hasattr(cv, "get_n_splits"):
        raise InputError("groups needs a splitter that keeps them together, such as GroupKFold.")
    if isinstance(cv, str) and cv == LEAVE_ONE_OUT:
        folds = [Fold(row, np.array([row]), None) for row in range(n)]
    else:
        folds = _split_by_scikit_learn(data, cv, groups)
    if not folds:
        raise InputError("cv gave no folds. A generator of splits can be used only once.")
    weighted = np.ones(n, dtype=bool) if data.weights is None else data.weights.nonzero()
    in_all = np.bincount(data.codes, weighted)
    for fold in folds:
        if fold.listed_training is None:
            rows = fold.held_out
            in_training = in_all - np.bincount(data.codes[rows], weighted[rows], len(in_all))
        else:
            rows = fold.listed_training
            in_training = np.bincount(data.codes[rows], weighted[rows], len(in_all))
        _refuse_missing_class(data, fold, np.flatnonzero((in_all > 0) & (in_training == 0)))
    return folds


def _split_by_scikit_learn(data: Dataset, cv: Any, groups: Any) -> list[Fold]:
    """A number of folds means what it does to `GridSearchCV`: stratified, and not shuffled."""
    from sklearn.model_selection import check_cv  # scikit-learn is slow to load

    is_count = isinstance(cv, numbers.Integral) and not isinstance(cv, bool)
    is_splitter = not isinstance(cv, str) and (hasattr(cv, "split") or hasattr(cv, "__iter__"))
    if not (is_count or is_splitter) or (is_count and not 2 <= cv <= len(data)):
        raise InputError(
            f'cv must be a number of folds from 2 to the {len(data):,} rows, "loo", or a splitter '
            f"of scikit-learn, not {cv!r}."
        )
    y = data.codes if data.targets is None else data.targets.floats
    try:
        with warnings.catch_warnings():
            # A class with fewer rows than folds does no harm, if every training set has one.
            warnings.filterwarnings("ignore", "The least populated class")
            splitter = check_cv(cv, y, classifier=data.targets is None)
            splits = splitter.split(data.X.floats, y, groups)
            return [
                _fold(number, training, held_out, len(data))
                for number, (training, held_out) in enumerate(splits)
            ]
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"cv cannot split these rows: {str(error).rstrip('.')}.") from None


def _fold(number: int, training: Any, held_out: Any, n: int) -> Fold:
    """Validate one split of n rows. Each side is a list of rows, or a mask."""
    all_rows = np.arange(n)
    try:
        training = _chosen(all_rows, training)
        held_out = _chosen(all_rows, held_out)
    except IndexError as error:
        raise InputError(f"Fold {number} does not list rows of X: {error}.") from None
    if len(training) == 0 or len(held_out) == 0:
        raise InputError(f"Fold {number} has no rows to train on, or none to test on.")
    is_complement = len(training) + len(held_out) == n and np.array_equal(
        training, np.delete(all_rows, held_out)
    )
    return Fold(number, held_out, None if is_complement else training)


def _chosen(all_rows: Array, side: Any) -> Array:
    """Return the rows that a list or a mask chooses, or raise `IndexError`."""
    index = np.asarray(side)
    if index.ndim != 1:
        raise IndexError(f"each side must be a flat list, and one has shape {index.shape}")
    return all_rows[index] if len(index) else all_rows[:0]  # NumPy makes floats of an empty list


def _refuse_missing_class(data: Dataset, fold: Fold, missing: Array) -> None:
    if len(missing) == 0:
        return
    if data.targets is not None:
        raise InputError(f"Fold {fold.number} has no training row with a weight above 0.")
    names = listed(data.classes[missing].tolist())
    raise InputError(
        f"Fold {fold.number} has no training row of the class {names}. "
        "Use a stratified splitter, or leave out a class that has a single row."
    )


@dataclass(frozen=True, eq=False)
class Preparation:
    """What is learnt from the rows before the solve, and so must be learnt again in each fold."""

    scale: str | None
    indicators: Array
    """The columns that one-hot encoding made."""
    counts: Array
    """For each of the `indicators`, the number of rows in which it is not 0."""

    @classmethod
    def of(cls, data: Dataset, scale: str | None) -> Preparation:
        """Note how `qpsvm.read` encoded and scaled the rows. A given `scale` replaces its scaling.

        Rows that are scaled already can be scaled again in each fold. Apart from rounding, the
        result does not depend on an earlier shift and stretch of a column.
        """
        done = data.transformation
        if done is None:
            return cls(scale, np.arange(0), np.arange(0))
        # A nominal column became one feature for each of its values, and any other column one.
        widths = [len(column.values or [0]) for column in done.columns]
        is_nominal = [column.values is not None for column in done.columns]
        indicators = np.flatnonzero(np.repeat(is_nominal, widths))
        return cls(scale or done.scale, indicators, data.X[:, indicators].nonzero().sum(axis=0))

    def changes(self, X: Numbers, held_out: Array) -> bool:
        """Whether training without these rows gives other features than training on all.

        A scaling is always taken to change. An encoding changes if all the rows that have some
        nominal value are held out.
        """
        if self.scale is not None or len(self.indicators) == 0:
            return self.scale is not None
        in_held_out = X[np.ix_(np.unique(held_out), self.indicators)].dense().nonzero().sum(axis=0)
        return bool((in_held_out == self.counts).any())

    def of_all_rows(self, data: Dataset) -> Dataset:
        """Return the data as a solve on all its rows would get it."""
        return replace(data, X=self.applied(data.X, np.arange(len(data))))

    def applied(self, X: Numbers, training: Array) -> Numbers:
        """Return all the rows, as the encoding and scaling of the `training` rows make them.

        That is `X` itself if nothing depends on those rows.
        """
        if self.scale is not None:
            columns = [Column(place) for place in range(X.shape[1])]
            scaling = Transformation.fitted(Raw(X[training], {}), columns, self.scale)
            return scaling.applied(Raw(X, {}))
        # A nominal value that no training row has would get no column, so its column is set to 0.
        # A scaling does that too, as it does to every column that is constant in the training rows.
        is_used = X[np.ix_(training, self.indicators)].dense().nonzero().any(axis=0)
        if is_used.all():
            return X
        return X.signed(~np.isin(np.arange(X.shape[1]), self.indicators[~is_used]))


def restricted(data: Dataset, X: Numbers, rows: Array) -> Dataset:
    """Return the data of some rows, whose features are `X`."""
    return replace(
        data,
        X=X,
        codes=data.codes[rows],
        weights=None if data.weights is None else data.weights[rows],
        targets=None if data.targets is None else data.targets[rows],
    )
