"""The subgradient method, Pegasos and the perceptron. Each takes steps θ ← θ − μₖ sₖ."""

from __future__ import annotations

import itertools
import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from qpsvm.errors import InputError
from qpsvm.formulations.formulation import Formulation, as_formulation
from qpsvm.subgradient.losses import LOSSES
from qpsvm.subgradient.objective import Objective
from qpsvm.subgradient.run import Iterates, Run
from qpsvm.subgradient.settings import STEP_DECAY
from qpsvm.subgradient.steps import Schedule, constant, geometric, inverse, inverse_sqrt

Oracle = Callable[[Any], tuple[float, Any]]
"""A function from θ to the objective's value and a subgradient there."""


# Steps that are too long overflow, and `Iterates.record` says so in place of NumPy's warning.
_may_diverge = np.errstate(over="ignore", invalid="ignore")


def minimize(function: Oracle, start: Any, *, step: Schedule, iterations: int = 1000) -> Run:
    """Run the subgradient method on any `function(θ)` that returns (value, subgradient).

    Examples
    --------
    Li's example, |θ| with a constant step, never converges:

    >>> from qpsvm.subgradient import constant
    >>> minimize(lambda t: (abs(t), np.sign(t)), 0.05, step=constant(0.1), iterations=3).history
    array([0.05, 0.05, 0.05, 0.05])
    """
    iterates = Iterates(np.array(start, dtype=float))
    _subgradient_method(
        function,
        lambda s: np.vdot(s, s),
        iterates,
        _checked_schedule(step),
        _checked_count("iterations", iterations),
    )
    return iterates.run("subgradient method", lambda theta: theta[()])  # a scalar stays a scalar


def descend(
    X: Any,
    y: Any,
    form: Formulation | str = "soft",
    *,
    step: Schedule | None = None,
    iterations: int = 1000,
    sample_weight: Any = None,
) -> Run:
    """Run the subgradient method from θ = 0 on any formulation without constraints.

    Step k is θ ← θ − μₖsₖ, for a subgradient sₖ. `step` is any function from k = 1, 2, … to μₖ.
    The default `step` is geometric, and falls 1000-fold over the run. With a kernel the steps
    are those that w = Σ βᵢφ(xᵢ) would take in the feature space, and only β is stored. A ρ or
    an ε that the formulation chooses is part of θ, and a step that takes ε below 0 ends at 0.

    Notes
    -----
    The first default step moves θ by at most 1, or in a regression by at most the largest |y|.

    Here and in `pegasos` and `perceptron`, "ovr", "ovo" and `subject_to` are refused, and a run
    that diverges raises `InputError`.

    With a kernel, "stratos-soft-beta" follows the same course as "stratos-soft". The gradient in β
    itself is G times the direction taken here. It has the same optimum and inherits G's
    conditioning. Give it to `minimize` to try it.

    Examples
    --------
    >>> run = descend([[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1], "stratos-soft")
    >>> run.best["w"].round(2)
    array([ 0.33, -0.83])
    """
    L = _unconstrained_objective(X, y, form, sample_weight)
    iterates = Iterates(L.zero(), L.project)
    step = _geometric_schedule(L, iterations) if step is None else _checked_schedule(step)
    _subgradient_method(L, L.squared_norm, iterates, step, _checked_count("iterations", iterations))
    return iterates.run("subgradient method", L.answer)


@_may_diverge
def _subgradient_method(
    L: Oracle,
    squared_norm: Callable[[Any], float],
    iterates: Iterates,
    mu: Schedule,
    iterations: int,
) -> None:
    """Take the steps θ ← θ − μₖ sₖ, where sₖ is a subgradient of L at θ."""
    for k in range(1, iterations + 1):
        value, s = L(iterates.theta)
        iterates.record(value)
        iterates.step(mu(k), np.asarray(s))
        iterates.norms.append(math.sqrt(squared_norm(s)))
    iterates.record(L(iterates.theta)[0])


@_may_diverge
def pegasos(
    X: Any,
    y: Any,
    form: Formulation | str,
    *,
    step: Schedule | None = None,
    epochs: int = 100,
    batch_size: int = 1,
    seed: int = 0,
    sample_weight: Any = None,
) -> Run:
    """Run `descend` with each subgradient estimated from `batch_size` rows drawn at random.

    An epoch draws as many rows as the data has, rounded up to whole batches. For an objective
    a‖w‖² + … the default `step` is 1/(2ak), which on the formulation "pegasos" is that algorithm's
    1/(lam k).

    Notes
    -----
    For the squared hinge the default step is held back, so that it does not diverge.

    Examples
    --------
    >>> from qpsvm import formulation
    >>> pegasos([[-1], [1]], [-1, 1], formulation("pegasos", lam=2)).last
    {'w': array([0.5]), 'b': 0.0}
    """
    L = _unconstrained_objective(X, y, form, sample_weight)
    n = len(L.Y)
    size = _checked_count("batch_size", batch_size)
    mu = _pegasos_schedule(L) if step is None else _checked_schedule(step)
    random = np.random.default_rng(_checked_count("seed", seed, least=0))
    k = itertools.count(1)

    iterates = Iterates(L.zero(), L.project)
    iterates.record(L(iterates.theta)[0])
    for _ in range(_checked_count("epochs", epochs)):
        batches = random.integers(n, size=(math.ceil(n / size), size))
        for rows in batches:
            iterates.step(mu(next(k)), L.estimate(iterates.theta, rows))
        iterates.record(L(iterates.theta)[0])
    return iterates.run("Pegasos", L.answer)


@_may_diverge
def perceptron(
    X: Any, y: Any, form: Formulation | str = "hard", *, epochs: int = 1000, seed: int | None = None
) -> Run:
    """Add yᵢxᵢ to w for each row that has yᵢ f(xᵢ) ≤ 0, until none has or the epochs run out.

    `form` is the hard margin whose bias and kernel to use. Rows are visited in order, or with
    a `seed` in a new random order each epoch. `history` counts the rows that are not on their
    own side, so it ends in 0 if a separator was found.

    Examples
    --------
    >>> run = perceptron([[0], [1]], [-1, 1])
    >>> run.last, run.history
    ({'w': array([2.]), 'b': -1.0}, array([2, 1, 1, 0]))
    """
    form = as_formulation(form)
    if form.convention.loss in LOSSES:
        raise InputError(
            f"The perceptron seeks a separator, so it has no use for the loss of {form.name}. "
            "Give a hard margin, such as li-hard or stratos-hard."
        )
    L = Objective.of(form.dataset(X, y), form)
    n = len(L.Y)
    random = None if seed is None else np.random.default_rng(_checked_count("seed", seed, least=0))

    iterates = Iterates(L.zero())
    iterates.record(n)
    for _ in range(_checked_count("epochs", epochs)):
        order = np.arange(n) if random is None else random.permutation(n)
        for i in order:
            row = np.array([i])
            if L.Y[row] * L.scores(iterates.theta, row) <= 0:
                iterates.step(1.0, L.combine(-L.Y[row], row))
        mistakes = n - int(np.count_nonzero(L.Y * L.scores(iterates.theta) > 0))
        iterates.record(mistakes)
        if mistakes == 0:
            break
    return iterates.run("perceptron (counting mistakes)", L.answer)


def _unconstrained_objective(
    X: Any, y: Any, form: Formulation | str, sample_weight: Any
) -> Objective:
    form = as_formulation(form)
    if form.convention.loss not in LOSSES:
        raise InputError(
            f"{form.name} has constraints, which the subgradient method cannot keep. "
            "Choose a soft margin such as li-soft, or use the perceptron."
        )
    return Objective.of(form.dataset(X, y, sample_weight), form)


def _geometric_schedule(L: Objective, iterations: int) -> Schedule:
    """Return steps that fall geometrically, by the factor `STEP_DECAY` over the whole run.

    The first is at most 1/curvature, so that it does not overshoot the minimum of L's quadratic
    part. It also moves θ by no more than the largest |y|.
    """
    _, first_subgradient = L(L.zero())
    largest_y = abs(L.Y).max() or 1
    slope = math.sqrt(L.squared_norm(first_subgradient)) / largest_y
    curvature = 2 * L.a + L.loss_curvature()
    first_step = 1 / (max(slope, curvature) or 1)
    return lambda k: first_step * STEP_DECAY ** (k / iterations)


def _pegasos_schedule(L: Objective) -> Schedule:
    """Return the steps 1/(2ak + the loss's curvature), where a is the factor on ‖w‖².

    The curvature keeps the first steps on a squared loss from diverging.
    """
    if L.a == 0:
        raise InputError("Pegasos's step 1/(lam k) needs a positive lam. Give one, or a step.")
    curvature = L.loss_curvature()
    return lambda k: 1 / (2 * L.a * k + curvature)


def _checked_schedule(step: Callable[..., Any]) -> Schedule:
    if not callable(step):
        raise InputError(
            f"step must be a function of k, such as subgradient.constant(0.1), not {step!r}."
        )
    if step in (constant, inverse, inverse_sqrt, geometric):
        arguments = "0.1, 0.99" if step is geometric else "0.1"
        call = f"{step.__name__}({arguments})"
        raise InputError(f"step lacks its size. Give, for example, step=subgradient.{call}.")
    return step


def _checked_count(name: str, value: int, least: int = 1) -> int:
    if not isinstance(value, numbers.Integral) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)
