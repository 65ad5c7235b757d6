"""An answer that is asked for up to a positive factor, as the counts of kernel Pegasos are."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, cast

from scipy.optimize import minimize_scalar

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Numbers
from qpsvm.checking.adapters.answers import Answer
from qpsvm.checking.adapters.coefficients import answer_of
from qpsvm.checking.classifiers import expansion
from qpsvm.checking.gaps import gaps_of
from qpsvm.checking.target import Target
from qpsvm.teaching.homework.settings import MAX_SCALE_FACTOR

_GAP_CEILING = 1e9
"""Stands in for a larger or infinite gap, since the scalar minimiser needs finite values."""


def best_multiple(target: Target, fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return the classifier's w or β, and its b, times the factor with the least objective.

    An α becomes a β, since only the classifier is asked for and not a point of the dual.
    """
    given = answer_of(fields, target.problem, [])
    with FLOATS.active():
        answer = Answer(w=given.w, bias=given.bias)
        if given.w is None:
            answer = Answer(
                beta=Numbers(expansion(target.float_objectives, given)[0]), bias=given.bias
            )
        squared_length = float(gaps_of(target, answer).model.squared_norm)
        if 0 < squared_length < math.inf and target.best.margin < math.inf:
            # Scale w to the optimum's length first, so that the best factor is sought near 1.
            optimal_length = 1 / target.best.margin
            answer = _times(answer, optimal_length / squared_length**0.5)
            answer = _times(answer, _best_factor(target, answer))
    scaled = {"w": answer.w, "beta": answer.beta, "b": answer.bias}
    return {name: value.floats.ravel() for name, value in scaled.items() if value}


def _best_factor(target: Target, answer: Answer) -> float:
    """Return the factor that gives the answer its least primal gap, by Brent's bounded method."""

    def gap(factor: float) -> float:
        gaps = gaps_of(target, _times(answer, factor))
        return min(gaps.needed_tol("primal").value, _GAP_CEILING)

    minimum = minimize_scalar(gap, bounds=(0, MAX_SCALE_FACTOR), options={"xatol": 1e-9})
    return cast(float, minimum.x)


def _times(answer: Answer, factor: float) -> Answer:
    return answer.times(w=factor, beta=factor, bias=factor)
