"""What a small grid search costs with `CertifiedSVC` in place of `SVC`."""

from __future__ import annotations

import statistics
import time
from typing import Any

from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from qpsvm import CertifiedSVC

_GRID = {"C": [0.1, 1, 10, 100], "gamma": [0.01, 0.1, 1]}
_COLUMNS = (5, 10, 20, 40, 60)


def grid_search_ratio(seed: int, classes: int = 2) -> float:
    """Time five folds of 12 RBF settings on 250 rows, and return the mean over `SVC`'s time."""
    ratios = []
    for columns in _COLUMNS:
        X, y = make_classification(
            250, columns, n_informative=3, n_classes=classes, flip_y=0.05, random_state=seed
        )
        X = scale(X)
        ratios.append(_seconds(CertifiedSVC(kernel="rbf"), X, y) / _seconds(SVC(), X, y))
    return statistics.geometric_mean(ratios)


def _seconds(model: Any, X: Any, y: Any) -> float:
    """The median of three searches leaves out the first one's imports."""
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        GridSearchCV(model, _GRID, cv=5, error_score="raise").fit(X, y)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)
