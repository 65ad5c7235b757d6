"""Jobs on public data files, with settings that are drawn at random."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.random import RandomState
from sklearn import svm
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from verification.benchmark.problems import dense
from verification.benchmark.workloads import LINEAR_OPTIONS, Job

FILES: dict[str, dict[str, Any]] = {
    "a9a": {},
    "dna.scale": {},
    "features.train": {"label": 0},
    "german.numer": {},
    "svmguide1": {},
    "svmguide3.csv": {"label": 0},
    "vehicle.arff": {},
}
"""Those with so many rows that scikit-learn takes more than a few milliseconds."""
MOST_KERNEL_ROWS = 12_000
TASKS = ["rbf", "rbf", "rbf", "poly", "nu", "one-class", "linear", *LINEAR_OPTIONS, "logistic"]


def real_job(seed: int) -> Job:
    """Return a file, scaled in one of the two usual ways, and an estimator for it."""
    random = RandomState(seed)
    name = list(FILES)[seed % len(FILES)]
    X, y = dense(name, **FILES[name])
    X = (StandardScaler() if random.rand() < 0.5 else MinMaxScaler()).fit_transform(X)
    task = random.choice(TASKS)
    C = float(f"{10 ** random.uniform(-1.5, 1.5):.2g}")
    gamma = float(f"{10 ** random.uniform(-0.7, 0.7) / (X.shape[1] * X.var()):.2g}")
    rarest_share = np.unique(y, return_counts=True)[1].min() / len(y)

    estimator: Any
    if task in LINEAR_OPTIONS:
        estimator = svm.LinearSVC(C=C, random_state=0, **LINEAR_OPTIONS[task])
    elif task == "logistic":
        y = y == y[0]  # LIBLINEAR takes two classes here
        estimator = LogisticRegression(C=C, solver="liblinear")
    else:
        X = X[:MOST_KERNEL_ROWS]
        y = y[:MOST_KERNEL_ROWS]
        estimator = {
            "rbf": svm.SVC(C=C, gamma=gamma),
            "poly": svm.SVC(C=C, gamma=gamma, kernel="poly", degree=2, coef0=1),
            "linear": svm.SVC(C=min(C, 1), kernel="linear"),
            "nu": svm.NuSVC(nu=round(1.5 * float(rarest_share), 2), gamma=gamma),
            "one-class": svm.OneClassSVM(nu=0.1, gamma=gamma),
        }[task]
    described = f"{name}, {len(X)} x {X.shape[1]}, {' '.join(repr(estimator).split())}"
    return Job(described, X, None if task == "one-class" else y, estimator)
