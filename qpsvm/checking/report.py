"""From the judgements of an answer's parts to the verdict that people read."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.judging import Judgement
from qpsvm.checking.reference import Target
from qpsvm.checking.standing import ROUNDING, Standing, has_box
from qpsvm.checking.verdict import Finding, Verdict, rounded_up, share
from qpsvm.data.labels import listed
from qpsvm.results.text import number
from qpsvm.solving.projection import project

_WORST_ROWS = 5
_SLIGHT = 1e-9
"""A KKT residual below this is not worth a line."""


def verdict_of(
    judgements: list[Judgement], tol: float, judge: str, findings: list[Finding], notes: list[str]
) -> Verdict:
    standings = [each.standing for each in judgements]
    worst = max(judgements, key=lambda each: (not each.passed, each.standing.need(judge).value))
    passed, need = worst.passed, rounded_up(max(each.need(judge).high for each in standings))
    dual_gaps = [each.dual_gap.value for each in standings if each.dual_gap is not None]
    with FLOATS.active():
        details = _details(worst)
    if len(judgements) > 1:
        details["parts"] = [
            {
                "part": each.target.problem.part,
                "passed": each.passed,
                "gap": each.standing.gap.value,
            }
            for each in judgements
        ]
    return Verdict(
        passed=passed,
        summary=_summary(worst, tol, judge, need),
        tol=tol,
        gap=max(each.gap.value for each in standings),
        dual_gap=max(dual_gaps, default=None),
        tol_needed=min(need, tol) if passed else need,
        findings=tuple(findings),
        notes=(*notes, *_notes(judgements, worst, tol, judge)),
        details=details,
        lines=tuple(_lines(worst, details)),
    )


def _summary(worst: Judgement, tol: float, judge: str, need: float) -> str:
    standing, problem = worst.standing, worst.target.problem
    facts = [f"The objective is {_off(standing.gap.value, 'above')}"]
    if math.isinf(standing.gap.value):
        facts = [
            "It does not separate the classes" if problem.is_hard else "The objective overflows"
        ]
    if standing.dual_gap is not None:
        facts.append(f"the dual objective is {_off(standing.dual_gap.value, 'below')}")
    if standing.shortfall.low > tol and problem.is_hard and judge == "primal":
        facts.append(f"the least margin is {number(standing.model.margins.min())} and not 1")
    if problem.form.bias == "none" and (b := worst.answer.bias) and abs(b.floats).max() > tol:
        facts.append("b is not 0, though this problem has no bias")
    elif judge == "dual" and standing.bias_gap > tol:
        facts.append(f"b adds {share(standing.bias_gap)} to the objective")
    if standing.dual_violation > tol:
        facts.append("α is not feasible")
    word = "Passed" if worst.passed else "Failed"
    decider = ", judged by the dual" * (judge == "dual")
    where = "" if problem.part is None else f" The worst part is {problem.part!r}."
    remedy = f" It would pass at tol = {need:g}." * (not worst.passed and need < math.inf)
    return f"{word} at tol = {tol:g}{decider}.{where} {', and '.join(facts)}.{remedy}"


def _off(gap: float, side: str) -> str:
    return f"{share(gap)} {side} the optimum" if gap > ROUNDING else "optimal to the last digits"


def _notes(judgements: list[Judgement], worst: Judgement, tol: float, judge: str) -> list[str]:
    notes = []
    problem, standing = worst.target.problem, worst.standing
    if worst.answer.bias is None and problem.form.bias != "none":
        source = "the best b for its w" if problem.free_bias else "the b that belongs to it"
        notes.append(f"The answer has no b, so {source} was supplied: {_bias_text(standing.bias)}.")
    if as_given := [each.as_given.need(judge).value for each in judgements if each.as_given]:
        notes.append(
            "The answer is an optimum rounded to floats, and passes as such. This problem is so "
            f"sensitive that, read digit for digit, it is off by {share(max(as_given))}."
        )
    if not worst.passed:
        if judge == "primal" and standing.dual_gap and standing.need("dual").high <= tol:
            notes.append('Its α is optimal to this tolerance, so it would pass with judge="dual".')
        return notes
    if (bound := standing.need(judge).high) > tol:
        notes.append(f"The bounds on the optimum prove this pass only to {share(bound)}.")
    if (constant := max(each.target.constant_gap for each in judgements)) <= tol:
        notes.append(
            f"This pass says little: a constant classifier, with w = 0, is only {share(constant)} "
            "off and would pass too. Use a smaller tol, or weigh the loss more."
        )
    return notes


def _bias_text(bias: Array) -> str:
    return number(bias[0] if len(bias) == 1 else bias)


def _details(judgement: Judgement) -> dict[str, Any]:
    target, standing = judgement.target, judgement.standing
    problem, best = target.problem, target.best
    change = standing.weights - target.point.weights.floats
    squared = target.floats.space.squared_norm(change, np.flatnonzero(change.any(axis=1)))
    least, greatest = best.b_interval
    return {
        "formulation": str(problem.form),
        "objective": standing.objective,
        "optimum": best.objective,
        "gap_bounds": [standing.gap.low, standing.gap.high],
        "violation": max(standing.shortfall.value, standing.dual_violation),
        "w_distance": math.sqrt(abs(squared)),
        "b": standing.bias.tolist() if len(standing.bias) > 1 else standing.bias.item(),
        "b_distance": float(np.max([least - standing.bias, standing.bias - greatest], initial=0)),
        "kkt": _kkt(judgement),
        "differing_rows": problem.rows[_differing(judgement, standing)].tolist(),
    }


def _differing(judgement: Judgement, standing: Standing) -> Array:
    """Return which examples the answer and the optimum put in different classes."""
    layout = judgement.target.problem.layout
    own, best = (
        margins * layout.signs > 0
        if layout.outputs == 1
        else layout.by_class(margins).argmin(axis=1)
        for margins in (standing.model.margins, judgement.target.margins)
    )
    return np.ravel(own != best)


def _kkt(judgement: Judgement) -> list[dict[str, Any]]:
    """Return the rows where α and the margin disagree most, measured as a margin.

    Every optimal α goes with every optimal w, so the optimum's stands in for a missing one.
    """
    target, margins = judgement.target, judgement.standing.model.margins
    alpha = (judgement.answer.alpha or target.point.alpha).floats
    residuals = _residuals(target, alpha, margins)
    n = len(target.problem.rows)
    residuals, alpha, margins = (each.reshape(n, -1) for each in (residuals, alpha, margins))
    worst = np.argsort(-residuals.max(axis=1), kind="stable")[:_WORST_ROWS]
    return [
        {
            "row": int(target.problem.rows[example]),
            "margin": float(margins[example, place]),
            "alpha": float(alpha[example, place]),
            "residual": float(residuals[example, place]),
        }
        for example, place in zip(worst, residuals[worst].argmax(axis=1), strict=True)
        if residuals[example, place] > _SLIGHT
    ]


def _residuals(target: Target, alpha: Array, margins: Array) -> Array:
    """Return how far one projected step on the dual would move α: 0 where the conditions hold."""
    problem, costs, unit = target.problem, target.floats.costs, target.point.alpha.floats.max()
    if problem.is_logistic:
        return np.asarray(abs(alpha / costs[:, None] - 1 / (1 + np.exp(margins))))
    gains = 1 - margins - (alpha / (2 * costs[:, None]) if problem.is_squared else 0)
    caps = costs / unit if has_box(problem) else None
    return np.asarray(abs(alpha / unit - project(alpha / unit + gains, caps)))


def _lines(worst: Judgement, details: dict[str, Any]) -> list[tuple[str, str]]:
    standing, best, problem = worst.standing, worst.target.best, worst.target.problem
    low, high = details["gap_bounds"]
    lines = [
        ("Formulation", details["formulation"]),
        (
            "Objective",
            f"{number(standing.objective, 12)}; the optimum is {number(best.objective, 12)}",
        ),
        ("Gap", f"proved to lie in [{low:.3g}, {high:.3g}]"),
    ]
    if problem.is_hard or standing.dual_gap or details["violation"]:
        missed = f"missed by {details['violation']:.2g}"
        lines.append(("Constraints", missed if details["violation"] else "all hold"))
    length = number(1 / best.margin, 3)
    lines.append(("w", f"{details['w_distance']:.3g} from the optimal w, whose length is {length}"))
    if problem.form.bias != "none":
        least, greatest = map(number, best.b_interval)
        optimal = f"b = {least}" if least == greatest else f"interval [{least}, {greatest}]"
        distance = f"{details['b_distance']:.3g} from the optimal {optimal}"
        lines.append(("b", f"{_bias_text(standing.bias)}, which is {distance}"))
    if details["kkt"]:
        whose = "α" if worst.answer.alpha else "the optimum's α"
        rows = (
            f"row {each['row']}: margin {each['margin']:.6g} with {whose} = {each['alpha']:.6g}, "
            f"off by {each['residual']:.2g}"
            for each in details["kkt"]
        )
        lines.append(("Worst KKT", "\n".join(rows)))
    differing = details["differing_rows"]
    count = f"{len(differing):,} of {len(problem.rows):,} differ from the optimum's"
    lines.append(("Predictions", count + f", at rows {listed(differing)}" * bool(differing)))
    if "parts" in details:
        gaps = (f"{each['part']!r}: gap {share(each['gap'])}" for each in details["parts"])
        lines.append(("Parts", "\n".join(gaps)))
    return lines
