"""Why an answer fails. An explanation is true or absent.

A cause is a change to the answer or to the problem. It is named only once that change has been
made, and the mended answer has passed the same check at the same tolerance.
"""

from __future__ import annotations

import math
import time
from dataclasses import replace

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.checking.adapters.answers import Answer
from qpsvm.checking.adapters.candidate import Candidate
from qpsvm.checking.claims import disagreement
from qpsvm.checking.diagnosis.convergence import divergence, early_stop
from qpsvm.checking.diagnosis.failure import Assess, Failure
from qpsvm.checking.diagnosis.hypotheses import Hypothesis
from qpsvm.checking.diagnosis.search import Search
from qpsvm.checking.diagnosis.settings import (
    DEFAULT_SECONDS,
    DESCENT_NEARNESS,
    MIN_MENTIONED_MISFIT,
)
from qpsvm.checking.distances import is_consistent
from qpsvm.checking.gaps import gaps_of
from qpsvm.checking.judging import Judgement
from qpsvm.checking.kkt import unmet_condition
from qpsvm.checking.reference import Reference
from qpsvm.checking.verdict import Finding, rounded_up, share
from qpsvm.checking.wording import words
from qpsvm.errors import OutOfTimeError
from qpsvm.solving.limits import Clock

EACH_CAUSE = "Each of these causes would explain the answer; this data cannot tell which."
BOTH_CAUSES = "It takes both causes together to explain the answer."

_OTHER_DUAL = {"flipped-labels", "ignored-constraints", "wrong-penalty"}
"""With these causes α belongs to another dual, and advice on making it feasible would mislead."""


def causes(
    reference: Reference,
    judgements: list[Judgement],
    candidate: Candidate,
    tol: float,
    clock: Clock,
    notes: list[str],
    *,
    judge: str,
    model: object,
    assess: Assess,
) -> list[Finding]:
    """Return the causes of a failure, and add to `notes` what qualifies them.

    Parameters
    ----------
    reference, judgements, candidate
        The optimum, the judgement on each part of the answer, and all that the answer states.
    tol, judge, clock
        The terms of the check.
    model
        What the answer was read from. A fitted estimator declares its own options.
    assess
        The check itself, by which each cause is confirmed.
    """
    if clock.deadline == math.inf:
        clock = Clock(time.time() + DEFAULT_SECONDS)
    with FLOATS.active():
        # Facts are findings that need no search: α is infeasible, or it does not give w.
        facts = _infeasible(judgements, tol)
        inconsistent = [each for each in judgements if not is_consistent(each.target, each.answer)]
        if inconsistent:
            facts.append(_disagreement(inconsistent[0], candidate, tol))
        elif name := _weights_set_aside(judgements, candidate):
            facts.append(disagreement(name, "alpha", candidate.name, reference.form))
        answers = [
            _to_explain(each.answer, is_inconsistent=bool(inconsistent)) for each in judgements
        ]
        failure = Failure(reference, answers, candidate, model, tol, judge, clock, assess)
        try:
            found = _explanations(failure, judgements, notes, has_facts=bool(facts))
        except OutOfTimeError:
            notes.append(
                "The search for causes ran out of time. A larger time limit may find more."
            )
            return facts
    if failure.has_alpha and any(finding.code == "rounded" for finding in found):
        return found  # it is only for its rounding that α is not feasible
    if any(finding.code in _OTHER_DUAL for finding in found):
        facts = [each for each in facts if each.code != "dual-infeasible"]
    return [*found, *facts]


def _to_explain(answer: Answer, *, is_inconsistent: bool) -> Answer:
    """Return what a cause must explain: the answer, less an α that is implied or contradicts w."""
    has_weights = answer.w is not None or answer.beta is not None
    if has_weights and (is_inconsistent or answer.is_alpha_implied):
        return replace(answer, alpha=None, is_alpha_implied=False)
    return answer


def _explanations(
    failure: Failure, judgements: list[Judgement], notes: list[str], *, has_facts: bool
) -> list[Finding]:
    """Return the findings that explain a failure: mistakes, an early stop, or divergence.

    An early stop is named beside a single confirmed mistake, but in place of a pair of mistakes.
    If nothing can be named, `notes` may get a cause that holds at a looser tolerance, or else a KKT
    condition that is not met. `has_facts` says whether α is infeasible, or does not give w.
    """
    fits = Search(failure).run()
    confirmed = [each for each in fits if each.is_confirmed(failure.tol)]
    if not (fits or failure.has_alpha) and (diverged := divergence(judgements)):
        return [diverged]

    # An early stop is ruled out by a fact. It is also ruled out by a confirmed mistake, if the
    # answer has an α or comes from a library.
    stopped = None
    if not has_facts and not (confirmed and (failure.has_alpha or failure.candidate.library)):
        stopped = early_stop(failure, judgements, _nearness(fits))
    is_pair = bool(confirmed) and len(confirmed[0].mistakes) > 1
    if stopped and (is_pair or not confirmed):
        return [stopped]
    if confirmed:
        findings = [*_findings(confirmed), *filter(None, [stopped])]
        if len(findings) > 1:
            notes.append(BOTH_CAUSES if is_pair else EACH_CAUSE)
        return findings

    if (fits and _note_rough_fit(fits[0], notes)) or has_facts:
        return []
    worst = max(judgements, key=lambda each: (not each.passed, each.gaps.gap.value))
    if sentence := unmet_condition(worst):
        notes.append(sentence)
    return []


def _nearness(fits: list[Hypothesis]) -> float:
    """Return how near to the answer a descent must pass, to rival the mistake that fits best.

    A descent that passes near the answer suggests that the solver only stopped early. But on its
    way a descent also comes near to the optima of other problems, such as those of a smaller C.
    So the better a mistake fits, the nearer the descent must pass.

    A misfit is a gap, which grows as the square of the distance from the optimum, so its root is
    taken. That is multiplied by the mistake's `evidence`, since a mistake that could fit by chance
    is easier to rival.
    """
    if not fits:
        return DESCENT_NEARNESS
    return DESCENT_NEARNESS * min(fits[0].evidence * math.sqrt(fits[0].misfit), 1)


def _findings(hypotheses: list[Hypothesis]) -> list[Finding]:
    """Return a finding for each mistake of these hypotheses, with each code once."""
    named: dict[str, Finding] = {}
    for hypothesis in hypotheses:
        remark = ""
        values = {"gap": hypothesis.needed_tol}
        if hypothesis.needed_tol > MIN_MENTIONED_MISFIT:
            remark += f" (It fits that to {share(hypothesis.needed_tol)}.)"
        if hypothesis.failure.has_alpha and hypothesis.alpha_factor != 1:
            remark += f" In that problem's scale, α is {hypothesis.alpha_factor:.9g} times this."
            values["alpha_factor"] = hypothesis.alpha_factor
        condition = "With the other cause mended too: " if len(hypothesis.mistakes) > 1 else ""
        # A wrong b comes last, since it is wrong only beside the w that the other cause mends.
        mistakes = sorted(hypothesis.mistakes, key=lambda each: each.code == "wrong-bias")
        for mistake in mistakes:
            is_last = mistake is mistakes[-1]
            message = condition + mistake.message + (remark if is_last else "")
            named.setdefault(mistake.code, Finding(mistake.code, message, mistake.values | values))
    return list(named.values())


def _note_rough_fit(hypothesis: Hypothesis, notes: list[str]) -> bool:
    """Note a cause that is confirmed at a looser tolerance, and return whether there is one."""
    looser = rounded_up(2 * hypothesis.needed_tol)
    # The note tells something only if the unmended answer, which is a hypothesis with no mistakes,
    # still fails at the looser tolerance.
    is_telling = hypothesis.failure.tol < looser < Hypothesis(hypothesis.failure).needed_tol
    if not (is_telling and hypothesis.is_confirmed(looser)):
        return False
    said = " ".join(mistake.message for mistake in hypothesis.mistakes)
    notes.append(
        f"The answer is too rough for a cause to be confirmed at this tol. At tol = {looser:g} it "
        f"still fails, and there this is confirmed: {said}"
    )
    return True


def _weights_set_aside(judgements: list[Judgement], candidate: Candidate) -> str | None:
    """Return "w" or "beta", if the dual judge left it out because α does not give it."""
    for judgement, stated in zip(judgements, candidate.values, strict=True):
        if judgement.answer.w is None and judgement.answer.beta is None:
            for name in ("w", "beta"):
                if name in stated:
                    return name
    return None


def _disagreement(judgement: Judgement, candidate: Candidate, tol: float) -> Finding:
    """Say that α does not give the answer's weights, and which of the two is optimal, if one is."""
    target = judgement.target
    answer = judgement.answer
    weights = "w" if answer.w else "beta"
    finding = disagreement(weights, "alpha", candidate.name, target.problem.form)
    dual_gap = judgement.gaps.dual_gap
    gaps = {
        "alpha": max(dual_gap.value if dual_gap else math.inf, judgement.gaps.dual_violation),
        weights: gaps_of(target, replace(answer, alpha=None, bias=None)).needed_tol("primal").value,
    }
    wrong = [name for name, gap in gaps.items() if gap > tol]
    if len(wrong) != 1:
        return finding
    return finding._replace(
        message=f"{finding.message} The fault is in {candidate.name(wrong[0])}."
    )


def _infeasible(judgements: list[Judgement], tol: float) -> list[Finding]:
    worst = max(judgements, key=lambda each: each.gaps.dual_violation)
    misses = {name: miss for name, miss in worst.gaps.infeasibility.items() if miss > tol}
    form = worst.target.problem.form
    said = {
        "negative": "Some α is negative, by {} of the largest: clip at 0.",
        "box": "Some row's α exceeds its upper bound, the weight of its loss, by {}.",
        "balance": "Σ αᵢyᵢ is not 0 but {} of Σ αᵢ: with a free bias, change two α at a time.",
    }
    said["l1"] = "Some entry of Σ αᵢyᵢxᵢ exceeds the weight of ‖w‖₁ in size, by {}."
    if form.task != "classes" or form.nu or form.subject_to or form.convention.loss.joint:
        said["balance"] = "α misses an equality of the dual, by {} of its sum."
        if not (form.subject_to or form.convention.loss.joint):
            said["balance"] += f" It must have {words(form).equalities}."
    message = " ".join(said[name].format(share(miss)) for name, miss in misses.items())
    return [Finding("dual-infeasible", message, misses)] if misses else []
