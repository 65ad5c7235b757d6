"""The surface of another solver's answer, read as `check` reads it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.checking.adapters.answers import Answer, MalformedError
from qpsvm.checking.adapters.candidate import readings
from qpsvm.checking.adapters.declarations import other_kernel
from qpsvm.checking.adapters.reading import read
from qpsvm.checking.adapters.sources import Source, opened
from qpsvm.checking.gaps import Gaps, gaps_of
from qpsvm.checking.reference import Reference
from qpsvm.checking.target import Target
from qpsvm.data.arrays import as_matrix
from qpsvm.errors import InputError
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.posing import Posed
from qpsvm.geometry.surface import Surface
from qpsvm.problem.kernels import named_kernel
from qpsvm.results.classifier import Classifier
from qpsvm.results.optimum import Optimum
from qpsvm.results.reduction import Reduction
from qpsvm.results.witness import NotSeparableError
from qpsvm.solving.limits import Clock
from qpsvm.solving.one_problem import NEWTON
from qpsvm.solving.solve import solve_dataset


def surface_of(candidate: Any, optimum: Optimum | Reduction, clock: Clock) -> Surface | None:
    """Return the f that a candidate states, or None if it says that the problem has no solution.

    A model keeps its own kernel and its own scaling of the rows. An intercept that the candidate
    leaves out is supplied as in `check`. Raise InputError if the candidate cannot be read.
    """
    try:
        return _surface(candidate, optimum, clock)
    except (MalformedError, NotSeparableError) as error:
        raise InputError(f"The candidate cannot be drawn. {error}") from None


def _surface(candidate: Any, optimum: Optimum | Reduction, clock: Clock) -> Surface | None:
    """Read a candidate against the optimum of a problem with its own rows and its own kernel.

    That optimum decides how the candidate's arrays are best read. So the problem is solved again if
    the candidate transforms the rows, as a pipeline's scaler does, or declares another kernel.
    """
    reference = Reference.of(optimum)
    data = reference.data
    source = opened(candidate, data.X)
    has_transform = source.X is not data.X
    if has_transform:
        data = replace(data, X=as_matrix(source.X), columns=None)
        (optimum,) = solve_dataset(data, [reference.form], clock, solver=NEWTON)
        reference = Reference.of(optimum)
    form = _with_own_kernel(source, reference.parts)
    if form != reference.form:
        (optimum,) = solve_dataset(data, [form], clock, solver=NEWTON)
        reference = Reference.of(optimum)

    def transform(points: Array) -> Array:
        rows = opened(candidate, points).X if has_transform else points
        return np.asarray(as_matrix(rows).dense().floats)

    classifiers = _best_reading(source, reference)
    return Surface(optimum, classifiers, transform, clock) if classifiers else None


def _with_own_kernel(source: Source, parts: list[Posed]) -> Formulation:
    """Return the problem's formulation, but with the kernel that the candidate declares."""
    form = parts[0].form
    for declared in read(source, parts)[0].declarations:
        if other_kernel(declared, parts[0]):
            return form.replace(kernel=named_kernel(str(declared.kernel), **declared.parameters))
    return form


def _best_reading(source: Source, reference: Reference) -> list[Classifier]:
    """Return each part's classifier. Of several ways to read the arrays, take the least wrong."""
    alternatives = [
        [*zip(answers, map(gaps_of, reference.targets, answers), strict=True)]
        for stated in read(source, reference.parts)
        if stated.values
        for answers, _ in readings(stated, reference.parts)
    ]

    def error(reading: list[tuple[Answer, Gaps]]) -> float:
        return max(gaps.needed_tol("primal").value for _, gaps in reading)

    best = min(alternatives, key=error, default=[])
    return [
        _classifier(target, *part) for target, part in zip(reference.targets, best, strict=False)
    ]


def _classifier(target: Target, answer: Answer, gaps: Gaps) -> Classifier:
    point = replace(target.point, weights=Numbers(gaps.weights), v=Numbers(gaps.v))
    classifier = Classifier.of(target.problem, point)
    if gaps.stray_bias and answer.bias is not None:  # the problem has no b, but the answer does
        return replace(classifier, bias=answer.bias)
    return classifier
