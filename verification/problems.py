"""The suite's data: `qpsvm.cases` by name, and rows that a test writes out."""

import functools
from typing import NamedTuple

import numpy as np

import qpsvm


@functools.cache
def _by_name():
    """Where tasks share a name, the classifier's case has it."""
    forms = ("one-class", "svr", "soft", "crammer-singer")
    return {case.name: case for form in forms for case in qpsvm.cases(form)}


def named(name):
    return _by_name()[name]


class Written(NamedTuple):
    """Data that a test writes out. Like a case, it is shown by its name."""

    name: str
    X: np.ndarray
    y: np.ndarray

    def __str__(self):
        return self.name


def written(name, X, y):
    rows = np.array(X, dtype=float).reshape(len(y), -1)
    return Written(name, rows, np.array(y))


@functools.cache
def optimum(name, form):
    return qpsvm.solve(named(name).X, named(name).y, form, solver="newton")


def case_for(task, classes=2):
    """Rows away from the origin, so that b and ρ matter. The first two are equal."""
    random = np.random.default_rng(1)
    X = random.normal(size=(36, 3)) + np.array([1, 2, 0])
    X[1] = X[0]
    scores = X @ [1, -0.5, 0.1] + 2 + random.normal(size=36) / 3
    labels = scores.argsort().argsort() * classes // 36
    return written(task, X, {"classes": labels, "targets": scores, "nothing": np.ones(36)}[task])
