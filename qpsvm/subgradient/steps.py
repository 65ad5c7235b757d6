"""The step sizes of the subgradient method in Xiao Li's lecture.

A schedule is any function from the iteration k = 1, 2, … to the step size μₖ.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

from qpsvm.errors import InputError
from qpsvm.problem.parameters import Number, parameter

Schedule: TypeAlias = Callable[[int], float]


def constant(c: Number) -> Schedule:
    """μₖ = c. At a kink it circles the optimum for ever."""
    size = float(parameter("c", c))
    return lambda k: size


def inverse(c: Number) -> Schedule:
    """μₖ = c/k. For an objective a‖w‖² + … with no free bias, c = 1/(2a) suits it."""
    size = float(parameter("c", c))
    return lambda k: size / k


def inverse_sqrt(c: Number) -> Schedule:
    """μₖ = c/√k."""
    size = float(parameter("c", c))
    return lambda k: size / math.sqrt(k)


def geometric(c: Number, rho: Number) -> Schedule:
    """μₖ = cρᵏ. The steps sum to cρ/(1 − ρ), which may be too little to reach the optimum.

    Examples
    --------
    >>> step = geometric(8, 0.5)
    >>> step(1), step(2), step(3)
    (4.0, 2.0, 1.0)
    """
    size = float(parameter("c", c))
    ratio = float(parameter("rho", rho))
    if ratio >= 1:
        raise InputError(f"rho must lie between 0 and 1 for the steps to decay, not {rho}.")
    return lambda k: size * ratio**k
