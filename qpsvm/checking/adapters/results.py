"""The adapter for qpsvm's own results and keys."""

from __future__ import annotations

import numpy as np

from qpsvm.arithmetic.numbers import Numbers, rational
from qpsvm.checking.adapters.fields import Fields
from qpsvm.keys.key import CertifiedPoint
from qpsvm.proof.certificate import REPORTED_ERROR
from qpsvm.results.optimum import Optimum

_QUANTITIES = ("w", "b", "alpha", "beta", "objective", "margin", "support", "rho", "epsilon")


def fields_of_optimum(best: Optimum, point: CertifiedPoint | None = None) -> Fields:
    """Return what a result states, to all the digits that were proved.

    Its floats are a rounding of the proved point, and on ill-conditioned data that rounding can
    cost far more than any tolerance. An array that is no such rounding is judged as it stands.

    `point` is the proved point that a key stores. Without it, the result's own evidence is used.
    """
    values = {}
    for name in _QUANTITIES:
        value = getattr(best, name)
        if value is not None:
            values[name] = value
    if len(best.multipliers):
        values["multipliers"] = best.multipliers

    proved = _proved(best) if point is None else _stored(best, point)
    for name, numbers in proved.items():
        given = np.asarray(values.get(name, ()))
        if given.size != numbers.floats.size or given.dtype != float:
            continue
        if np.allclose(given.ravel(), numbers.floats.ravel(), rtol=REPORTED_ERROR, atol=0):
            values[name] = numbers.reshape(*given.shape)
    return Fields(values)


def _proved(best: Optimum) -> dict[str, Numbers]:
    """Return the point whose objective was proved, in the shapes of the result.

    That is the evidence's point, with its weights and intercepts multiplied by its `scale`. The
    dict is empty if the result lacks that point. It is also empty if the weights are plain floats
    and the scale is 1, since the result's own weights have then lost no digits.
    """
    problem = best.evidence.problem
    point = best.evidence.point
    scale = best.evidence.scale
    if problem is None or point is None or (point.weights.exact is None and scale == 1):
        return {}
    weights = point.weights.rationals() * rational(scale)
    v = point.v.rationals() * rational(scale)
    symbols = problem.symbols(weights, v, point.alpha.rationals())
    return {name: Numbers.of(value) for name, value in symbols.items()}


def _stored(best: Optimum, point: CertifiedPoint) -> dict[str, Numbers]:
    """Return the proved point that a key stores, by the names of the result's quantities."""
    primal = {best.formulation.weights_name: point.weights, "b": point.b}
    if name := best.formulation.convention.loss.variable:
        primal[name] = getattr(point, name)
    scale = point.scale.rationals().item()
    scaled = {name: Numbers.of(value.rationals() * scale) for name, value in primal.items()}
    return scaled | {"alpha": point.alpha}
