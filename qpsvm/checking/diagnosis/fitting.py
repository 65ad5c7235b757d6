"""The C, ε, ν, gamma or scale that an answer fits best.

Each function extends a hypothesis `base` by one mistake. It tries the usual values first, and then
ever longer decimals of an estimate. An answer's α gives most estimates at once. Without one, the
estimate is sought by solving.

A hypothesis's `distance` is how far the answer is from optimal for the problem that the hypothesis
poses, so less is better. `can_screen` says that the answer's α or β gives it without a solve.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import chain

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, fraction, nearest_float
from qpsvm.checking.diagnosis.cost_search import CostSearch, short_factor
from qpsvm.checking.diagnosis.hypotheses import Hypothesis, short_decimal, simplest
from qpsvm.checking.diagnosis.mistakes import (
    usual_factors,
    wrong_cost,
    wrong_scale,
    wrong_tube_or_share,
    wrong_width,
)
from qpsvm.checking.diagnosis.screening import multipliers, regulariser
from qpsvm.checking.diagnosis.settings import (
    COST_FACTORS,
    FITTED_DIGITS,
    GAMMA_GAIN,
    GAMMA_OCTAVES,
    GAMMA_SAMPLE_ROWS,
    MINIMISER_CEILING,
    MINIMISER_PRECISION,
    MINIMISER_STEPS,
    MOST_DIGITS,
    NEIGHBOURING_COST,
    SAME_FIT_FACTOR,
    SHARE_GRID,
    SHORT_GAMMA_FACTOR,
)
from qpsvm.checking.spans import HUGE
from qpsvm.checking.target import by_row
from qpsvm.formulations import neighbours
from qpsvm.solving.residuals import natural_residual


def best_cost(base: Hypothesis, good_enough: float) -> Hypothesis | None:
    """Find the factor on the loss. A search gives up once no factor can be `good_enough`."""
    problem = base.failure.problem
    is_declared = problem.form.convention.parameter in base.failure.declared
    if is_declared or not neighbours.has_cost(problem.form):
        return None

    def at(factor: Fraction) -> Hypothesis:
        return base.plus(wrong_cost(problem, factor))

    if base.failure.can_screen and not base.failure.problem.loss.is_logistic:
        estimate = _cost_from_alpha(at(Fraction(1)))
        decimals = (
            [short_factor(problem.form, estimate, k) for k in FITTED_DIGITS] if estimate else []
        )
        usual = [t for t in usual_factors(problem) if t > estimate / 2]
        found = simplest(map(at, dict.fromkeys([*usual, *decimals])))
    else:
        found = CostSearch(base, good_enough).best()
    if found is None or found.distance > good_enough:
        return found

    mistake = found.mistakes[-1]
    factor = fraction(mistake.values["factor"])
    as_good = SAME_FIT_FACTOR * found.distance
    if any(
        at(other).distance <= as_good
        for other in (factor * NEIGHBOURING_COST, factor / NEIGHBOURING_COST)
    ):
        message = f"{mistake.message} A range of other values gives this optimum too."
        return base.plus(replace(mistake, message=message))
    return found


def _cost_from_alpha(unchanged: Hypothesis) -> float:
    """Return the factor on the loss that α shows, or 0 if it shows none."""
    if not unchanged.parts:
        return 0.0
    estimates = []
    for problem, answer in zip(unchanged.parts, unchanged.answers, strict=True):
        alpha = multipliers(problem, answer)
        if problem.loss.is_capped:
            estimates.append((alpha.sum(axis=1) / problem.caps).max())
            if problem.form.nu:  # Σ α <= Cνn
                estimates.append(alpha.sum() / problem.intercepts.q.floats[-1])
        else:
            # With the factor t on a squared loss, the slacks are ξ = α/(2tc), and `ridge` is
            # 1/(2c). So t = Σ ridge·α² / Σ αξ. At an optimum, Σ αξ = Σ αh − 2a‖w‖².
            twice_regulariser = 2 * regulariser(problem, answer)
            weighted_slacks = np.vdot(alpha, problem.h.floats) - twice_regulariser
            estimates.append(problem.ridge(FLOATS) @ alpha[:, 0] ** 2 / weighted_slacks)
    estimate = float(max(estimates))
    least, greatest = COST_FACTORS
    return estimate if least < estimate < greatest else 0.0


def best_tube_or_share(base: Hypothesis) -> Hypothesis | None:
    """Find the ε, which sets the tube, or the ν, which bounds the share of support vectors."""
    problem = base.failure.problem
    given = neighbours.tube_or_share(problem.form)
    if given is None or given[0] in base.failure.declared:
        return None

    def at(value: Fraction) -> Hypothesis:
        return base.plus(wrong_tube_or_share(problem, value))

    def distance(value: float) -> float:
        return at(short_decimal(value, MOST_DIGITS)).distance

    def estimates() -> Iterator[float]:
        if problem.form.nu is None:  # the edge of a tube lies among the residuals
            scores = base.all_gaps[0].scores[: len(problem.rows), 0]
            residuals = abs(problem.data.y[problem.rows] - scores)
            if 0 < residuals.max() < math.inf:
                found = _minimiser(distance, [0, *np.unique(np.quantile(residuals, SHARE_GRID))])
                yield from (residuals[abs(residuals - found).argmin()], found)
        elif base.failure.can_screen:
            alpha = multipliers(problem, base.answers[0])
            asked = float(problem.form.nu)
            # In ν-SVC and ν-SVR, Σ α is |q|, the coefficient of ρ or ε, which is proportional to ν.
            yield asked * alpha.sum() / abs(problem.intercepts.q.floats[-1])
            # In the one-class problem Σ α does not depend on ν, but each cap is proportional to
            # 1/ν. The largest α is taken to be at its cap.
            yield asked / (alpha[:, 0] / problem.caps).max()
        else:
            yield _minimiser(distance, SHARE_GRID)

    most = 1 if problem.form.nu else math.inf
    decimals = (value for value in _decimals(estimates()) if value <= most)
    return simplest(map(at, chain(neighbours.usual_values(problem.form), decimals)))


def best_width(base: Hypothesis) -> Hypothesis | None:
    """Find the gamma at which a sample of the rows meets the KKT conditions best."""
    failure = base.failure
    problem = failure.problem
    asked = neighbours.gamma_of(problem.kernel)
    is_declared = any("gamma" in each.parameters for each in failure.candidate.declarations)
    if asked is None or is_declared:
        return None
    residual = _sampled_residual(base)

    def at_octave(octave: float) -> float:
        return residual(fraction(float(asked) * 2**octave))

    octave = _minimiser(at_octave, GAMMA_OCTAVES)
    least = at_octave(octave)
    # Octave 0 is the gamma that was asked for. Another must fit clearly better than that one.
    if not least < at_octave(0) / GAMMA_GAIN:
        return None
    usual = neighbours.usual_gammas(problem.kernel, problem.X.shape[1])
    gammas = [*usual, *_decimals([float(asked) * 2**octave])]
    close_enough = SHORT_GAMMA_FACTOR * least + failure.negligible**2
    gamma = next((each for each in gammas if residual(each) <= close_enough), gammas[-1])
    return base.plus(wrong_width(problem, gamma))


def _sampled_residual(base: Hypothesis) -> Callable[[Fraction], float]:
    """Return the squared KKT residual of some rows, as a function of gamma.

    The rows are those whose α is furthest from its bounds. They must lie on the margin, so the
    intercepts are fitted to them by least squares, and a wrong b does no harm.
    """
    problem = base.failure.problem
    answer = base.answers[0]
    all_alpha = multipliers(problem, answer)
    beta = problem.layout.beta(all_alpha) / nearest_float(2 * problem.a)
    support = np.flatnonzero(beta.any(axis=1))
    room = (problem.caps - all_alpha.sum(axis=1))[:, None]
    # How far each α is from the nearer of 0 and its cap, as a share of the largest α.
    freedom = np.maximum(np.minimum(all_alpha, room), 0) / (abs(all_alpha).max() or 1)
    rows = np.sort(np.argsort(-by_row(problem, freedom).max(axis=1))[:GAMMA_SAMPLE_ROWS])

    sample = problem.subset(rows)
    groups = problem.layout.groups_of(rows)
    alpha = all_alpha[groups]
    emphasis = freedom[groups].ravel()  # each constraint's weight in the least squares
    e = sample.intercepts.e.floats.reshape(alpha.size, -1)
    on_margin = sample.h.floats - sample.ridge(FLOATS)[:, None] * alpha
    target = base.failure.asked.targets[0]
    # The fit starts from the intercepts that the answer states, and the optimum's for the others.
    stated = target.point.v.floats.copy()
    if answer.bias:
        stated[problem.bias_places] = answer.bias.floats[problem.bias_places]
    if answer.variable:
        stated[-1] = answer.variable.floats.item()

    def residual(gamma: Fraction) -> float:
        base.failure.clock()
        other = replace(problem, kernel=neighbours.with_gamma(problem.kernel, gamma))
        scores = other.space(FLOATS).gram(rows, support) @ beta[support]
        margins: Array = sample.layout.margins(scores) + (e @ stated).reshape(alpha.shape)
        if not np.isfinite(margins).all():
            return math.inf
        shortfalls = (on_margin - margins).ravel()
        shift = np.linalg.lstsq(e * emphasis[:, None], shortfalls * emphasis)[0]
        margins = margins + (e @ shift).reshape(alpha.shape)
        unit = (abs(alpha).max() or 1) / target.unit
        return float(np.square(natural_residual(sample, alpha, margins, unit) / target.unit).sum())

    return residual


def best_scale(base: Hypothesis) -> Hypothesis | None:
    """Find the factor by which the answer is the optimum, from the length of its w."""
    own = sum(float(gaps.model.squared_norm) for gaps in base.all_gaps)
    # The margin is 1/‖w‖, so this is the optimum's ‖w‖², as `own` is the answer's.
    best = sum(target.best.margin**-2 for target in base.targets)
    if not (0 < own < math.inf and best > 0):
        return None
    factors = _decimals([math.sqrt(own) / math.sqrt(best)])  # the ratio itself may overflow
    return simplest(base.plus(wrong_scale(base.failure.problem, float(t))) for t in factors)


def _decimals(estimates: Iterable[float]) -> Iterator[Fraction]:
    """Yield ever longer decimals of each estimate that is positive and finite."""
    for estimate in estimates:
        if 1 / HUGE < estimate < HUGE:
            yield from dict.fromkeys(short_decimal(estimate, digits) for digits in FITTED_DIGITS)


def _minimiser(function: Callable[[float], float], grid: Sequence[float]) -> float:
    """Return where a function is least: first on a grid, and then between two of its points."""
    from scipy.optimize import minimize_scalar

    def finite(value: float) -> float:
        return float(np.fmin(function(value), MINIMISER_CEILING))

    place = int(np.argmin([finite(value) for value in grid]))
    low = grid[max(place - 1, 0)]
    high = grid[min(place + 1, len(grid) - 1)]
    options = {"xatol": MINIMISER_PRECISION * (high - low), "maxiter": MINIMISER_STEPS}
    return float(minimize_scalar(finite, bounds=(low, high), options=options).x)
