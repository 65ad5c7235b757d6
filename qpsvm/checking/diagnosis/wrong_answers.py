"""What a solver returns if it makes a known mistake, which shows whether a problem exposes it."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

from qpsvm.arithmetic.numbers import fraction, nearest_float
from qpsvm.checking.diagnosis.mistakes import (
    Mistake,
    known_mistakes,
    wrong_cost,
    wrong_tube_or_share,
    wrong_width,
)
from qpsvm.checking.reference import Reference, reference_in
from qpsvm.checking.target import Target
from qpsvm.formulations import neighbours
from qpsvm.formulations.posing import Posed
from qpsvm.problem.kernels import RBF
from qpsvm.results.optimum import Optimum
from qpsvm.results.reduction import Reduction
from qpsvm.solving.limits import Clock


def wrong_answers(best: Optimum | Reduction) -> list[tuple[str, dict[str, Any]]]:
    """Return each known mistake's code, with the candidate that a solver which made it returns.

    A candidate has w, b, alpha, beta and any rho or epsilon, or `parts` that have. Keep the
    fields that such a solver would give: the problem exposes the mistake if `check` then fails it.
    """
    reference = reference_in(best, Reference.of(best).data)
    problem = reference.parts[0]
    clock = Clock()
    mistakes = [each for each in known_mistakes(problem) if each.code != "alpha-scale"]
    if neighbours.tube_or_share(problem.form):
        values = neighbours.usual_values(problem.form)
        mistakes += [wrong_tube_or_share(problem, value) for value in values]
    if problem.form.strength and neighbours.has_cost(problem.form):
        n = len(problem.rows)
        factors = Fraction(2), Fraction(1, 2), Fraction(n), Fraction(1, n)
        mistakes += [wrong_cost(problem, factor) for factor in factors]
    kernel = problem.form.kernel
    if isinstance(kernel, RBF):
        mistakes += [wrong_width(problem, fraction(kernel.gamma) * k) for k in (2, Fraction(1, 2))]

    answers = []
    for mistake in mistakes:
        nearby = reference.nearby(mistake.change(problem.form), clock, weighted=mistake.weighted)
        if nearby is not None:
            pairs = zip(nearby.targets, reference.parts, strict=True)
            parts = [_as_returned(solved, asked, mistake) for solved, asked in pairs]
            answers.append((mistake.code, {"parts": parts} if len(parts) > 1 else parts[0]))
    return answers


def _as_returned(solved: Target, asked: Posed, mistake: Mistake) -> dict[str, Any]:
    """Return the optimum of the problem that was solved, with the mistake's signs and scale.

    With the regulariser a‖w‖², w = Σ αᵢyᵢxᵢ/(2a). The two problems may differ in a, so α is
    rescaled to give the same w in the problem that was asked.
    """
    best = solved.best
    sign = -1 if mistake.code == "flipped-labels" else 1
    returned = {
        "w": None if best.w is None else sign * best.w,
        "b": -best.b if mistake.aspect == "sign" else best.b,
        "alpha": best.alpha * nearest_float(asked.a / solved.problem.a),
        "beta": None if best.beta is None else sign * best.beta,
    }
    if sign < 0 and asked.form.task == "targets":
        # Reversing the signs swaps the edges of the tube, and each edge has a column of α.
        returned["alpha"] = returned["alpha"][:, ::-1]
    if name := asked.form.convention.loss.variable:
        is_flipped = mistake.aspect == "sign" and asked.form.task == "nothing"
        returned[name] = -getattr(best, name) if is_flipped else getattr(best, name)
    return returned
