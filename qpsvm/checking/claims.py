"""What a candidate states that no gap has judged: its objective, margin, support and second w.

Each of w, β and α defines a classifier. A *second w* is one that the candidate states beside those
whose gaps were judged, such as a β beside a w.

Each statement must be true of the candidate's own classifier or of the optimum, whichever is
nearer. The gap grows as the square of the distance to the optimum. So for a second w, and for the
rows of a support, it is the square of a relative distance that is compared with `tol`. For an
objective, a margin and a negative ε it is the relative error itself.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.checking.adapters.answers import Answer, with_side
from qpsvm.checking.adapters.candidate import Figure
from qpsvm.checking.adapters.idle_rows import stand_ins
from qpsvm.checking.distances import squared_distance
from qpsvm.checking.judging import Judgement, judged
from qpsvm.checking.settings import HINT_TOLERANCE
from qpsvm.checking.side_constraints import completed_alpha
from qpsvm.checking.target import Target, by_row
from qpsvm.checking.verdict import Finding
from qpsvm.checking.wording import words
from qpsvm.data.labels import listed
from qpsvm.formulations.formulation import Formulation
from qpsvm.proof.certificate import REPORTED_ERROR
from qpsvm.proof.repair import feasible_alpha
from qpsvm.rendering.text import number
from qpsvm.solving.limits import Clock
from qpsvm.solving.one_problem import NEWTON, solve_problem


class Claim(NamedTuple):
    """A stated quantity, the least tolerance at which it holds, and what to say if it does not."""

    quantity: str
    error: float
    finding: Finding


def agreement_claims(
    target: Target,
    answer: Answer,
    names: Callable[[str], str],
    tol: float,
    judge: str,
    clock: Clock,
) -> Iterator[Claim]:
    """Yield a claim for each of w, β and α that the answer states and that no gap has judged.

    Each of the three defines a classifier. A claim holds if its classifier agrees with one that a
    gap has judged, or is itself optimal within `tol`. `judge` is "primal" or "dual", and says which
    objective's gap decided the verdict. `names` maps each of the three to the candidate's own name.
    """
    stated = {}
    for name in ("w", "beta", "alpha"):
        if value := getattr(answer, name):
            stated[name] = Answer(**{name: value})
    # With the judge "primal", the gaps cover the first stated of w, β and α, and also α if it is
    # stated. With the judge "dual", they cover only the last stated.
    order = list(stated)
    already_judged = sorted({order[0], "alpha"} & stated.keys())
    if judge == "dual":
        already_judged = [order[-1]]

    for name, classifier in stated.items():
        if name in already_judged:
            continue
        error = min(squared_distance(target, stated[other], classifier) for other in already_judged)
        if error > tol:
            with_intercepts = replace(classifier, bias=answer.bias, variable=answer.variable)
            alone = judged(target, with_intercepts, tol, "primal", clock)
            error = min(error, tol if alone.passed else alone.gaps.needed_tol("primal").high)
        if "alpha" in already_judged:
            compared_with = "alpha"
        elif name == "w":
            compared_with = "beta"
        else:
            compared_with = "w"
        yield Claim(name, error, disagreement(name, compared_with, names, target.problem.form))


def sign_and_multiplier_claims(
    target: Target, answer: Answer, tol: float, clock: Clock
) -> Iterator[Claim]:
    """ε may not be negative, and multipliers that come without α must go with some optimal α."""
    problem = target.problem
    point = target.point
    if answer.variable and problem.form.task == "targets":
        epsilon = answer.variable.floats.item()
        message = f"The answer's epsilon is {number(epsilon)}, and may not be negative."
        finding = Finding("wrong-epsilon", message, {"stated": epsilon})
        yield Claim("epsilon", max(-epsilon / target.unit, 0.0), finding)
    if answer.side_multipliers and answer.alpha is None:
        # Keep the answer's multipliers, fill in the α of the data's rows as well as possible, and
        # judge that α together with the optimal w.
        groups = np.arange(problem.layout.shape[0])
        is_data = groups < target.side_groups[0]
        alpha = completed_alpha(
            target, with_side(problem, point.alpha[is_data], answer.side_multipliers), is_data
        )
        judgement = judged(target, Answer(w=point.weights, alpha=alpha), tol, "primal", clock)
        need = judgement.gaps.needed_tol("primal").high
        message = (
            "No optimal α goes with the answer's multipliers. They are signed as in CVXPY, and "
            f"one optimum has {', '.join(map(number, target.best.multipliers))}."
        )
        finding = Finding("wrong-multipliers", message, {})
        yield Claim("multipliers", min(need, tol) if judgement.passed else need, finding)


def disagreement(
    first: str, second: str, names: Callable[[str], str], form: Formulation
) -> Finding:
    """Return the finding that two of w, β and α are not one classifier."""
    if second == "alpha":
        term = {"classes": "αᵢyᵢ", "targets": "(αᵢ above − αᵢ below)", "nothing": "αᵢ"}[form.task]
        side_terms = ", and a term for each side constraint" if form.subject_to else ""
        code = "inconsistent-alpha"
        rule = f"With the regulariser a‖w‖², w = Σ {term}xᵢ/(2a){side_terms}."
    else:
        code = "inconsistent-beta"
        rule = "They must have w = Σ βᵢxᵢ."
    return Finding(
        code, f"The answer's {names(first)} is not what its {names(second)} gives. {rule}", {}
    )


def figure_claim(figure: Figure, judgements: list[Judgement], tol: float, clock: Clock) -> Claim:
    """Judge a stated support, objective or margin against the parts that it is about."""
    parts = [judgements[place] for place in figure.parts]
    if figure.quantity == "support":
        return _support(figure.value, parts, tol, clock)
    if figure.quantity == "objective":
        return _objective(figure.value, parts)
    return _margin(figure.quantity, figure.value, parts[0])


def _error(
    stated: float, truths: list[float], allowance: float, unit: float | None = None
) -> float:
    """Return the least relative distance from `stated` to any of `truths`, less `allowance`.

    A distance is divided by `unit`, or by the true value if there is no unit. The result is >= 0.
    """
    least = math.inf
    for truth in truths:
        distance = 0.0 if stated == truth else abs(stated - truth) / (unit or truth or math.nan)
        if distance >= 0:  # and so not NaN
            least = min(least, distance)
    return max(least - allowance, 0.0)


def _objective(stated: float, judgements: list[Judgement]) -> Claim:
    """The primal value, the dual value and the optimum all count as the answer's objective."""
    optimum = sum(part.target.best.objective for part in judgements)
    size = abs(optimum) or sum(part.target.size for part in judgements)
    as_judged = [part.gaps for part in judgements]
    as_given = [part.as_given or part.gaps for part in judgements]
    truths = [optimum]
    for all_gaps in (as_judged, as_given):
        truths.append(sum(gaps.objective for gaps in all_gaps))
        if all(gaps.dual_gap for gaps in all_gaps):
            truths.append(sum(gaps.dual_objective for gaps in all_gaps))

    actual = sum(gaps.objective for gaps in as_judged)
    message = (
        f"The answer gives its objective as {number(stated, 9)}, but it is {number(actual, 9)}."
    )
    if _error(-stated, truths, HINT_TOLERANCE, size) == 0:
        message += " That is the dual as a minimiser sees it: change its sign."
    finding = Finding("wrong-objective", message, {"stated": stated, "actual": actual})
    allowance = judgements[0].target.problem.loss.widest_gap
    return Claim("objective", _error(stated, truths, allowance, size), finding)


def _margin(quantity: str, stated: float, judgement: Judgement) -> Claim:
    """A "margin" must be 1/‖w‖ and a "margin_width" 2/‖w‖, of the answer's w or the optimum's."""
    problem = judgement.target.problem
    best = judgement.target.best
    lengths = [
        math.sqrt(max(float(gaps.model.squared_norm), 0))
        for gaps in (judgement.gaps, judgement.as_given or judgement.gaps)
    ]
    radius = best.evidence.w_radius if best.evidence.w_radius < math.inf else 0.0

    def error(numerator: float) -> float:
        """Return the error in the length of w, if the stated value is numerator/‖w‖."""
        length = numerator / stated if stated else math.inf
        truths = list(lengths)
        if problem.penalty.is_strongly_convex:  # the optimal length is then known to `radius`
            optimal_length = 1 / best.margin
            truths.append(min(max(length, optimal_length - radius), optimal_length + radius))
        return _error(length, truths, REPORTED_ERROR)

    numerator = 2 if quantity == "margin_width" else 1
    # Some formulations call the whole width the margin, and those with a ρ may give ρ/‖w‖.
    allowed: set[float] = {numerator, max(numerator, problem.form.convention.margin)}
    if best.rho:
        rho = float(judgement.gaps.v[-1])
        allowed.add(numerator * rho)

    actual = numerator / lengths[0] if lengths[0] else math.inf
    message = (
        f"The answer gives its {quantity} as {number(stated)}, but {numerator}/‖w‖ is "
        f"{number(actual)}."
    )
    confused = 1 if numerator == 2 else 2
    if error(confused) < HINT_TOLERANCE:
        message += f" That is {confused}/‖w‖. Here margin is 1/‖w‖, and margin_width is 2/‖w‖."
    finding = Finding("wrong-margin", message, {"stated": stated, "actual": actual})
    return Claim(quantity, min(map(error, allowed)), finding)


def _support(rows: Array, judgements: list[Judgement], tol: float, clock: Clock) -> Claim:
    """Judge `rows`, the row numbers that the answer gives as its support vectors.

    They must include every row whose coefficient is not negligible, and no row that lies beyond
    the margin with a coefficient of 0. The claim's error is the larger of two:

    - For a row too many, it is the square of that row's distance beyond the margin.
    - For a row left out, it is the square of its coefficient, as a share of the largest. An answer
      that states no α or β may mean any optimal α. So if it leaves out a row that the optimum uses,
      the error is the dual gap of the best α on `rows`.
    """
    data = judgements[0].target.problem.data
    rows_in_use = np.unique(np.concatenate([part.target.problem.rows for part in judgements]))
    if not np.isin(rows, rows_in_use).all():
        rows = np.unique(stand_ins(data.X, rows_in_use)[rows])

    # For each row of the data: its least distance beyond the margin in any part, and, if the
    # support leaves it out, its largest coefficient as a share of that part's largest.
    beyond = np.full(len(data), math.inf)
    omitted = np.zeros(len(data))
    omission_error = 0.0
    for part in judgements:
        problem = part.target.problem
        answer = part.answer
        coefficients = answer.beta if answer.is_alpha_implied else answer.alpha or answer.beta
        sizes = by_row(problem, abs((coefficients or part.target.point.alpha).floats)).sum(axis=1)
        largest = max(sizes.max(), part.target.alpha_scale) or 1
        left_out = sizes * ~np.isin(problem.rows, rows) / largest
        distances = _distances_beyond_margin(part)
        if coefficients:
            distances[sizes > 0] = 0  # a row that the answer uses belongs in its support
            omission_error = max(omission_error, left_out.max() ** 2)
        elif left_out.any():
            omission_error = max(omission_error, _dual_gap_on_rows(part, rows, clock))
        beyond[problem.rows] = np.minimum(beyond[problem.rows], distances)
        omitted[problem.rows] = np.maximum(omitted[problem.rows], left_out)

    extra = rows[beyond[rows] ** 2 > tol].tolist()
    missing = []
    if omission_error > tol:
        # Name the rows whose share exceeds √tol. The largest is named even if it does not.
        threshold = min(tol**0.5, omitted.max() / 2)
        missing = np.flatnonzero(omitted > threshold).tolist()
    faults = []
    if extra:
        where = words(judgements[0].target.problem.form).clear
        faults.append(f"has rows {listed(extra)}, which lie {where} with α = 0")
    if missing:
        faults.append(f"lacks rows {listed(missing)}, which have α > 0")
    message = f"The answer's support {', and '.join(faults)}."
    finding = Finding("wrong-support", message, {"extra": extra, "missing": missing})
    error = max(omission_error, beyond[rows].max(initial=0) ** 2)
    return Claim("support", float(error), finding)


def _distances_beyond_margin(judgement: Judgement) -> Array:
    """Return how far each row lies beyond both the answer's margin and the optimum's, (rows,)."""
    target = judgement.target
    problem = target.problem
    room = np.fmin(judgement.gaps.model.margins, target.margins) - problem.h.floats
    # A loss that still falls at the margin, as the logistic does, has a use for every row.
    room[problem.loss.slopes(FLOATS, np.zeros(room.shape)) > 0] = 0
    return np.asarray(np.maximum(by_row(problem, room).min(axis=1), 0) / target.unit)


def _dual_gap_on_rows(judgement: Judgement, rows: Array, clock: Clock) -> float:
    """Return the dual gap of the best α on `rows`. It is 0 if they carry any optimal α."""
    problem = judgement.target.problem
    kept = np.flatnonzero(np.isin(problem.rows, rows))
    side_constraints = np.arange(len(problem.rows), problem.layout.size)
    kept = np.append(kept, side_constraints)
    # `upper` bounds the dual objective on these rows. It stays at the floor of the objective if
    # they have no feasible α other than 0.
    upper = problem.floor
    if len(kept):
        fewer = problem.subset(kept)
        alpha = feasible_alpha(fewer, FLOATS, Numbers(np.ones(fewer.layout.shape)))
        if alpha is not None and alpha.any():
            upper = solve_problem(fewer, clock, solver=NEWTON).upper
    return max(-judgement.target.excess(upper, judgement.target.best.lower), 0.0)
