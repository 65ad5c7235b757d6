"""What `tune` costs, beside scikit-learn's own cross-validation of `SVC`."""

from __future__ import annotations

import time
from typing import Any

from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_score
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import qpsvm
from verification.benchmark.measuring import median_time

COLUMNS = 20
GRID = {"C": [0.1, 1, 10, 100], "gamma": [0.2 / COLUMNS, 1 / COLUMNS, 5 / COLUMNS]}


def _table(rows: int, seed: int) -> tuple[Any, Any]:
    X, y = make_classification(rows, COLUMNS, n_informative=10, flip_y=0.05, random_state=seed)
    return StandardScaler().fit_transform(X), y


def grid_ratio(rows: int, seed: int) -> float:
    """Time five folds of twelve RBF settings, over `GridSearchCV` without its last fit."""
    X, y = _table(rows, seed)
    forms = [
        qpsvm.formulation(C=C, kernel=qpsvm.RBF(gamma=gamma))
        for C in GRID["C"]
        for gamma in GRID["gamma"]
    ]
    search = GridSearchCV(SVC(), GRID, refit=False)
    return _ratio(lambda: qpsvm.tune(X, y, forms), lambda: search.fit(X, y))


def leave_one_out_ratio(rows: int, seed: int) -> float:
    """Time leave-one-out at `SVC`'s default setting."""
    X, y = _table(rows, seed)
    form = qpsvm.formulation(kernel=qpsvm.RBF(gamma=1 / COLUMNS))
    return _ratio(
        lambda: qpsvm.tune(X, y, form, cv="loo"),
        lambda: cross_val_score(SVC(gamma=1 / COLUMNS), X, y, cv=LeaveOneOut()),
    )


def _ratio(ours: Any, theirs: Any) -> float:
    """scikit-learn takes many seconds and loads nothing late, so it runs only once."""
    start = time.perf_counter()
    theirs()
    their_seconds = time.perf_counter() - start
    return median_time(ours)[0] / their_seconds
