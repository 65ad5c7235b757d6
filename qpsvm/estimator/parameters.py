"""From an estimator's parameters, as scikit-learn's users write them, to a formulation."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.numbers import Matrix
from qpsvm.data.selection import TASKS
from qpsvm.errors import InputError
from qpsvm.formulations.catalogue import CATALOGUE, Task
from qpsvm.formulations.formulation import Formulation, formulation, with_named_kernel
from qpsvm.formulations.options import KERNEL_OPTIONS, OPTIONS
from qpsvm.problem.kernels import Formula

_ESTIMATOR_FOR_TASK = {
    "classes": "CertifiedSVC",
    "targets": "CertifiedSVR",
    "nothing": "qpsvm.solve",
}

_DEFAULT_DEGREE = 3
"""The degree of "poly" if none is given, as in scikit-learn."""


def refuse_other_task(form: Formulation | str, task: Task) -> None:
    """Refuse a formulation that is another estimator's work."""
    name = form.name if isinstance(form, Formulation) else form
    if isinstance(name, str) and name in CATALOGUE and CATALOGUE[name].loss.task != task:
        raise InputError(
            f"{_ESTIMATOR_FOR_TASK[task]} is {TASKS[task]}, and {name} is not. "
            f"Give it to {_ESTIMATOR_FOR_TASK[CATALOGUE[name].loss.task]}."
        )


def formulation_from(parameters: Mapping[str, Any], X: Matrix) -> Formulation:
    """Return `parameters["form"]` with the other parameters applied, for the rows X, (n, d)."""
    form = parameters["form"]
    options = {option.name: parameters.get(option.name) for option in OPTIONS}
    options = with_named_kernel(options | _kernel_numbers(parameters, X))
    if isinstance(form, Formulation):
        return form.replace(**options)
    if form == "soft" and options.get("C") == math.inf and options.keys() <= {"C", "kernel"}:
        return formulation("hard", kernel=options.get("kernel"))  # as `SVC(C=np.inf)` means
    return formulation(form, **options)


def _kernel_numbers(parameters: Mapping[str, Any], X: Matrix) -> dict[str, Any]:
    """Return the numbers that the kernel takes. A grid also gives it those of its other kernels."""
    kernel = parameters["kernel"]
    numbers = {name: parameters[name] for name in KERNEL_OPTIONS}
    if kernel is None or isinstance(kernel, Formula):
        return numbers  # which are refused, since the kernel that they are meant for is not named
    if kernel == "sigmoid":
        raise InputError(
            "The sigmoid kernel is not positive semidefinite, so its problem is not convex and no "
            'optimum can be proved. Choose "rbf" or "poly".'
        )
    if kernel == "poly":
        degree = _DEFAULT_DEGREE if numbers["degree"] is None else numbers["degree"]
        return {"degree": degree, "coef0": numbers["coef0"], "gamma": _gamma(numbers["gamma"], X)}
    if kernel == "rbf":
        lacks_width = numbers["gamma"] is None and numbers["sigma2"] is None
        gamma = "scale" if lacks_width else numbers["gamma"]
        return {"gamma": _gamma(gamma, X), "sigma2": numbers["sigma2"]}
    return {}


def _gamma(gamma: Any, X: Matrix) -> Any:
    """Work out "auto", 1/d, and "scale", 1/(d Var X). As in `SVC`, row weights play no part."""
    if not isinstance(gamma, str) or gamma not in ("scale", "auto"):
        return gamma
    d = X.shape[1]
    if gamma == "auto":
        return 1 / d
    X = X.astype(np.float64, copy=False)
    variance = X.multiply(X).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()
    return float(1 / (d * variance)) if variance > 0 else 1.0
