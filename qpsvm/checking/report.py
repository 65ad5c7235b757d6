"""From the judgements of an answer's parts to the verdict that people read."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.checking.adapters.candidate import Candidate
from qpsvm.checking.claims import Claim
from qpsvm.checking.details import details_of, lines_of, variable_of
from qpsvm.checking.distances import is_consistent
from qpsvm.checking.intercepts import left_out
from qpsvm.checking.judging import Judgement
from qpsvm.checking.kkt import states_alpha, unmet_condition
from qpsvm.checking.reference import Reference
from qpsvm.checking.side_constraints import broken_constraints
from qpsvm.checking.target import ROUNDING, by_row
from qpsvm.checking.verdict import Finding, Verdict, refusal, rounded_up, share
from qpsvm.checking.wording import SYMBOLS, words
from qpsvm.rendering.text import number


def verdict_of(
    judgements: list[Judgement],
    claims: list[Claim],
    candidate: Candidate,
    tol: float,
    judge: str,
    findings: list[Finding],
    notes: list[str],
) -> Verdict:
    """Return the verdict on a whole answer. It describes the worst part, which also decides."""
    all_gaps = [part.gaps for part in judgements]
    worst = max(judgements, key=lambda part: part.badness(judge))
    wrong_names = [candidate.name(claim.quantity) for claim in claims if claim.error > tol]
    wrong_names = list(dict.fromkeys(wrong_names))
    passed = worst.passed and not wrong_names
    errors = [gaps.needed_tol(judge).high for gaps in all_gaps] + [claim.error for claim in claims]
    tol_needed = rounded_up(max(errors))

    reason = _reason(worst, tol, judge, wrong_names)
    outcome = "Passed" if passed else "Failed"
    decider = ", judged by the dual" if judge == "dual" else ""
    summary = f"{outcome} at tol = {tol:g}{decider}. {reason}"
    if not passed and tol_needed < math.inf:
        summary += f" It would pass at tol = {tol_needed:g}."

    with FLOATS.active():
        details = details_of(worst)
        kkt = "" if worst.passed else unmet_condition(worst)
    if len(judgements) > 1:
        details["parts"] = [
            {"part": part.target.problem.part, "passed": part.passed, "gap": part.gaps.gap.value}
            for part in judgements
        ]
    report_notes = _notes_on_reading(judgements, worst, judge)
    if passed:
        report_notes += _notes_on_a_pass(judgements, worst, tol, judge)
    else:
        report_notes += _notes_on_a_failure(worst, tol, judge)
    quantities = _quantities(candidate, claims)
    dual_gaps = [gaps.dual_gap.value for gaps in all_gaps if gaps.dual_gap is not None]
    return Verdict(
        passed=passed,
        summary=summary,
        tol=tol,
        gap=max(gaps.gap.value for gaps in all_gaps),
        dual_gap=max(dual_gaps, default=None),
        tol_needed=min(tol_needed, tol) if passed else tol_needed,
        findings=tuple(findings),
        notes=(*report_notes, *notes),
        details=details,
        lines=(*lines_of(worst, details), ("Judged", ", ".join(quantities.values()))),
        judged=tuple(quantities),
        reason=reason,
        kkt=kkt,
    )


def _quantities(candidate: Candidate, claims: list[Claim]) -> dict[str, str]:
    """Return each quantity that the verdict covers, with the words for it in the report."""
    stated = {name for values in candidate.values for name in values}
    coefficients = "w", "b", "rho", "epsilon", "alpha", "beta", "multipliers"
    names = [name for name in coefficients if name in stated]
    names += [claim.quantity for claim in claims]
    names += [aspect for declared in candidate.declarations for aspect in declared.aspects]
    return {
        name: name if candidate.name(name) == name else f"{name} ({candidate.name(name)})"
        for name in names
    }


def _reason(worst: Judgement, tol: float, judge: str, wrong_names: list[str]) -> str:
    """Return the sentences that say how far off the answer is, and which fields are wrong."""
    gaps = worst.gaps
    part = worst.target.problem.part
    facts = [_objective_fact(worst, tol)]
    if gaps.dual_gap is not None and math.isfinite(gaps.dual_gap.value):
        facts.append(f"the dual objective is {_off(gaps.dual_gap.value, 'below')}")
    facts += _constraint_facts(worst, tol, judge)

    reason = f"{', and '.join(facts)}."
    if part is not None:
        reason = f"The worst part is {_part_in_words(part)}. {reason}"
    if wrong_names:
        reason += f" The answer is wrong in its {' and '.join(wrong_names)}."
    return reason


def _objective_fact(judgement: Judgement, tol: float) -> str:
    """Return the clause that compares the answer's objective with the optimum.

    Under a hard margin the answer is first scaled until it is feasible, so an infinite gap means
    that no multiple of it is. An answer that misses a side constraint may lie below the optimum.
    """
    gaps = judgement.gaps
    problem = judgement.target.problem
    below = -judgement.target.excess(gaps.objective)
    if math.isinf(gaps.gap.value):
        if not problem.is_liftable:
            return "The objective overflows"
        if problem.side_constraints:
            return "No multiple of it is feasible"
        return "It does not separate the classes"
    if below > tol and gaps.side_miss.low > tol:
        return f"The objective is {_off(below, 'below')}"
    return f"The objective is {_off(gaps.gap.value, 'above')}"


def _constraint_facts(judgement: Judgement, tol: float, judge: str) -> Iterator[str]:
    """Yield a clause for each kind of constraint that the answer misses by more than `tol`."""
    gaps = judgement.gaps
    problem = judgement.target.problem
    if gaps.shortfall.low > tol and judge == "primal":
        is_hard = by_row(problem, problem.hard).any(axis=1)
        margins = by_row(problem, gaps.model.margins)[is_hard].ravel()
        required = by_row(problem, problem.h.floats)[is_hard].ravel()
        if (margins < required).any():
            worst = (margins - required).argmin()
            yield f"the least margin is {number(margins[worst])} and not {number(required[worst])}"
    if gaps.side_miss.low > tol:
        for place, miss in broken_constraints(judgement.target, gaps.model.margins, tol).items():
            yield f"constraint {place} of subject_to is missed by {miss:.3g}"
    if gaps.stray_bias > tol:
        yield "b is not 0, though this problem has no bias"
    elif judge == "dual" and gaps.bias_gap > tol:
        names = " or ".join(SYMBOLS[name] for name in problem.form.intercept_names)
        yield f"{names} adds {share(gaps.bias_gap)} to the objective"
    if gaps.dual_violation > tol:
        yield "α is not feasible"


def _part_in_words(part: object) -> str:
    if isinstance(part, tuple):
        return f"class {part[1]!r} against class {part[0]!r}"
    return f"class {part!r} against the rest"


def _off(gap: float, side: str) -> str:
    """Put a gap into words. `side` is "above" or "below"."""
    if gap <= ROUNDING:
        return "optimal to the last digits"
    amount = share(gap)
    if gap < 1 or amount.endswith("%"):
        return f"{amount} {side} the optimum"
    return f"{side} the optimum by {amount} times its size"


def _notes_on_reading(judgements: list[Judgement], worst: Judgement, judge: str) -> list[str]:
    """Return notes on what was supplied for the answer, and on how its gaps are to be read."""
    problem = worst.target.problem
    notes = []
    if worst.answer.bias is None and len(problem.bias_places):
        is_best = left_out(problem, worst.answer)[0]
        source = "the best b for its w" if is_best else "the b that belongs to it"
        b = number(problem.b(worst.gaps.v))
        notes.append(f"The answer has no b, so {source} was supplied: {b}.")
    name = problem.form.convention.loss.variable
    if name and worst.answer.variable is None:
        notes.append(
            f"The answer has no {name}, so the best {SYMBOLS[name]} for its w was supplied: "
            f"{number(variable_of(worst))}."
        )
    if problem.side_constraints and worst.answer.alpha and worst.answer.side_multipliers is None:
        notes.append("The answer has no multipliers, so the best for its α were supplied.")
    if worst.target.best.objective == 0:
        notes.append(
            f"The optimum is 0, so gaps are shares of {worst.target.size:.3g}, which is what an "
            "error of the data's own size would cost."
        )
    errors_as_given = [
        part.as_given.needed_tol(judge).value for part in judgements if part.as_given
    ]
    if errors_as_given:
        notes.append(
            "The answer is an optimum rounded to floats, and passes as such. This problem is so "
            f"sensitive that, read digit for digit, it is off by {share(max(errors_as_given))}."
        )
    return notes


def _notes_on_a_failure(worst: Judgement, tol: float, judge: str) -> list[str]:
    """Return a note if the answer would pass when judged by the dual."""
    gaps = worst.gaps
    solves_dual = not worst.passed and gaps.dual_gap and gaps.needed_tol("dual").high <= tol
    if not (judge == "primal" and solves_dual and is_consistent(worst.target, worst.answer, tol)):
        return []
    name = "α" if states_alpha(worst) else "β"
    return [f'Its {name} solves the dual to this tolerance, so it would pass with judge="dual".']


def _notes_on_a_pass(
    judgements: list[Judgement], worst: Judgement, tol: float, judge: str
) -> list[str]:
    """Return notes if a pass says less than it seems to."""
    notes = []
    bound = worst.gaps.needed_tol(judge).high
    if bound > tol:
        notes.append(f"The bounds on the optimum prove this pass only to {share(bound)}.")
    constant_gap = max(part.target.constant_gap for part in judgements)
    if constant_gap <= tol and worst.target.best.objective:
        model = words(worst.target.problem.form).model
        notes.append(
            f"This pass says little: a constant {model}, with w = 0, is only {share(constant_gap)} "
            "off and would pass too. Use a smaller tol, or weigh the loss more."
        )
    return notes


def on_separability(reference: Reference, candidate: Candidate, tol: float) -> Verdict:
    """Return the verdict where the problem has no solution, or the answer says so."""
    witness = reference.witness
    form = reference.form
    claim = "infeasible" if form.subject_to else "not separable"
    if witness and not candidate.values:
        summary = f"Passed. The answer is right. {witness.reason}"
        verdict = Verdict(True, summary, tol, gap=0.0, tol_needed=0.0)
    elif witness:
        reason = f"The answer is a {words(form).model}, but the problem has no solution."
        message = f'The right answer is "{claim}". {witness.explanation}'
        verdict = refusal(reason, Finding("not-separable", message, {"rows": witness.rows}), tol)
    else:
        reason = f'The answer is "{claim}", but the problem has a solution.'
        margin = min(target.best.margin for target in reference.targets)
        message = _why_there_is_a_solution(reference, margin)
        verdict = refusal(reason, Finding("separable", message, {"margin": margin}), tol)
    lines = ("Formulation", str(form)), ("Judged", "separability")
    return replace(verdict, notes=tuple(candidate.notes), lines=lines, judged=("separability",))


def _why_there_is_a_solution(reference: Reference, margin: float) -> str:
    form = reference.form
    if form.subject_to:
        best = reference.targets[0].best
        return f"The constraints can be met, as by w = {number(best.w)} and b = {number(best.b)}."
    if form.task != "classes":
        return f"{form.name} has an optimum on all data."
    if reference.parts[0].is_liftable:
        return (
            f"The data is separable, with a margin 1/‖w‖ of {margin:.3g}. A solver that gives "
            "up, or calls a thin margin infeasible, has not shown otherwise."
        )
    return "A soft margin has an optimum on all data, separable or not."
