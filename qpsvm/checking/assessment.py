"""From a candidate to its verdict: read it, judge each part and each claim, and seek the causes."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.checking.adapters.answers import Answer, MalformedError
from qpsvm.checking.adapters.arrays import COUNTED_FROM_ONE
from qpsvm.checking.adapters.candidate import Candidate, ask_for_outputs, readings
from qpsvm.checking.adapters.coefficients import expected_shapes
from qpsvm.checking.adapters.declarations import other_kernel, other_objective
from qpsvm.checking.adapters.reading import read
from qpsvm.checking.adapters.sources import Source, opened
from qpsvm.checking.claims import Claim, agreement_claims, figure_claim, sign_and_multiplier_claims
from qpsvm.checking.diagnosis.causes import causes
from qpsvm.checking.distances import is_consistent
from qpsvm.checking.dual_side import dual_misses, topped_up
from qpsvm.checking.estimator_notes import estimator_notes
from qpsvm.checking.judging import Judgement, judged
from qpsvm.checking.outputs import output_claims
from qpsvm.checking.reference import Reference
from qpsvm.checking.report import on_separability, verdict_of
from qpsvm.checking.side_constraints import completed_alpha
from qpsvm.checking.target import Target
from qpsvm.checking.unproved import from_bounds
from qpsvm.checking.verdict import Finding, Verdict, refusal
from qpsvm.checking.warm_start import starts_from
from qpsvm.checking.wording import words
from qpsvm.data.labels import listed
from qpsvm.errors import NotCertifiedError, OutOfTimeError
from qpsvm.formulations.posing import Posed
from qpsvm.solving.limits import Clock


def assess(
    reference: Reference, candidate: Any, tol: float, judge: str, clock: Clock, explain: bool = True
) -> Verdict:
    """Judge a candidate against a known optimum. Without `explain`, no causes are sought."""
    source = opened(candidate, reference.data.X)
    try:
        candidates = read(source, reference.parts)
    except MalformedError as error:
        return _malformed(error, reference.parts[0], tol)
    return _Check(reference, source, tol, judge, clock).of_any(candidates, explain)


def solve_and_assess(
    parts: list[Posed], source: Source, tol: float, judge: str, clock: Clock, explain: bool
) -> Verdict:
    """Like `assess`, where the optimum is yet to be found. The search may start from the answer."""
    try:
        candidates = read(source, parts)
    except MalformedError as error:
        return _malformed(error, parts[0], tol)
    reference = Reference.reached(parts, clock, starts_from(candidates[0], parts))
    return _Check(reference, source, tol, judge, clock).of_any(candidates, explain)


def _malformed(error: MalformedError, problem: Posed, tol: float) -> Verdict:
    """Return the verdict on a candidate that cannot be read."""
    finding = Finding("malformed", f"{error} {expected_shapes(problem)}", {})
    return refusal("The answer cannot be judged.", finding, tol)


@dataclass(frozen=True)
class _Reading:
    """One way to read a candidate's arrays: an answer and its judgement for each part."""

    answers: list[Answer]
    assumptions: list[str]
    """Notes that say how the arrays were read."""
    judgements: list[Judgement]


@dataclass(frozen=True)
class _Check:
    """The check of one candidate. Its fields may be read in several ways, and any may pass."""

    reference: Reference
    source: Source
    tol: float
    judge: str
    clock: Clock

    def of_any(self, candidates: list[Candidate], explain: bool) -> Verdict:
        """Return the verdict on the first of the `candidates` that passes, or else on the first.

        They are one answer, taken once for each way in which its stated support can be meant, such
        as row numbers or a support vector. The likeliest comes first.
        """
        likeliest, *others = candidates
        verdict = self.run(likeliest, explain)
        if verdict.passed:
            return verdict
        for other in others:
            other_verdict = self.run(other, explain=False)
            if other_verdict.passed:
                return other_verdict
        return verdict

    def run(self, stated: Candidate, explain: bool) -> Verdict:
        """Return the verdict on what the candidate states. `explain` seeks a failure's causes."""
        try:
            return self._run(stated, explain)
        except MalformedError as error:
            return _malformed(error, self.reference.parts[0], self.tol)
        except OutOfTimeError:
            reason = "The time limit came before the candidate was judged."
            raise NotCertifiedError(reason) from None

    def _run(self, stated: Candidate, explain: bool) -> Verdict:
        problem = self.reference.parts[0]
        ignored = tuple(dict.fromkeys(stated.ignored))
        if ignored:
            names = listed(ignored, 30)
            stated.notes.append(f"These fields were ignored, and are not judged: {names}.")
        for declared in stated.declarations:
            if finding := other_kernel(declared, problem):
                model = words(problem.form).model
                return refusal(f"The answer is a {model} with another kernel.", finding, self.tol)
        if stated.values:
            ask_for_outputs(stated, self.source, self.reference.parts)
            verdict = self.verdict(stated, explain and not self.reference.doubt)
        else:
            verdict = on_separability(self.reference, stated, self.tol)
        return replace(verdict, ignored=ignored)

    def verdict(self, stated: Candidate, explain: bool) -> Verdict:
        """Return the verdict on the first reading that passes or has a cause, or else on the best.

        A reading is one way to take ambiguous arrays, such as a square W by rows or by columns.
        """
        alternatives = readings(stated, self.reference.parts)
        if self.reference.witness:
            return on_separability(self.reference, stated, self.tol)
        judged_readings = []
        for answers, assumptions in alternatives:
            judgements = list(map(self._judged, self.reference.targets, answers))
            judged_readings.append(_Reading(answers, assumptions, judgements))
        judged_readings.sort(key=self._badness)

        verdicts = []
        for reading in judged_readings:
            verdict = self._verdict_on(stated, reading, explain)
            if verdict.passed or verdict.findings:
                return verdict
            verdicts.append(verdict)
        return verdicts[0]

    def _badness(self, reading: _Reading) -> tuple[bool, float]:
        return max(judgement.badness(self.judge) for judgement in reading.judgements)

    def _verdict_on(self, stated: Candidate, reading: _Reading, explain: bool) -> Verdict:
        judgements = reading.judgements
        claims = self._claims(stated, judgements, reading.answers)
        wrong_claims = [claim for claim in claims if claim.error > self.tol]
        has_failed = bool(wrong_claims) or not all(part.passed for part in judgements)

        notes = [*stated.notes, *reading.assumptions]
        findings = []
        if explain and has_failed:
            findings = self._findings(stated, judgements, wrong_claims, notes)
        notes += estimator_notes(
            self.source.content, self.reference.parts[0], has_failed=has_failed
        )
        notes = list(dict.fromkeys(notes))

        verdict = verdict_of(judgements, claims, stated, self.tol, self.judge, findings, notes)
        verdict = replace(verdict, supplied=_supplied(judgements))
        if self.reference.doubt:
            return from_bounds(verdict, judgements, self.judge, self.reference.doubt)
        return verdict

    def _judged(self, target: Target, answer: Answer) -> Judgement:
        """Judge one part of the answer, after filling in the α that it implies."""
        gives_w = (answer.alpha or answer.beta) and target.problem.penalty.is_strongly_convex
        if self.judge == "dual" and not gives_w:
            raise MalformedError(
                "The dual is to be judged, but the answer has no alpha that gives w."
            )
        if target.problem.side_constraints and answer.alpha and answer.side_multipliers is None:
            is_side = np.arange(answer.alpha.shape[0]) >= target.side_groups[0]
            answer = replace(answer, alpha=completed_alpha(target, answer.alpha, is_side))
        if answer.alpha is None and answer.beta is not None:
            # A β implies an α, which is used only if it is feasible. A primal method's need not be.
            dual = replace(answer, alpha=answer.multipliers(target.problem), is_alpha_implied=True)
            if self.judge == "dual" or _is_feasible(target, dual, self.tol):
                answer = dual
        if self.judge == "dual" and not is_consistent(target, answer):
            # b is judged beside the w that α gives. The stated w is judged later, as a claim.
            answer = replace(answer, w=None, beta=None)
        return judged(target, answer, self.tol, self.judge, self.clock)

    def _claims(
        self, stated: Candidate, judgements: list[Judgement], answers: list[Answer]
    ) -> list[Claim]:
        """Return a claim for each thing that the candidate states and that no gap has judged."""
        tol = self.tol
        claims: list[Claim] = []
        for part, answer in zip(judgements, answers, strict=True):
            if answer.alpha:
                answer = replace(answer, alpha=part.answer.alpha)  # with any side multipliers
            claims += agreement_claims(
                part.target, answer, stated.name, tol, self.judge, self.clock
            )
        # A model's outputs can be compared with its coefficients only if those agree.
        if all(claim.error <= tol for claim in claims) and all(
            part.passed or is_consistent(part.target, part.answer) for part in judgements
        ):
            claims += output_claims(stated, judgements, tol)
        for part in judgements:
            claims += sign_and_multiplier_claims(part.target, part.answer, tol, self.clock)
        for figure in stated.figures:
            claims.append(figure_claim(figure, judgements, tol, self.clock))
        for declared in stated.declarations:
            for aspect, finding in other_objective(declared, self.reference.parts[0]):
                claims.append(Claim(aspect, math.inf, finding))
        return claims

    def _findings(
        self,
        stated: Candidate,
        judgements: list[Judgement],
        wrong_claims: list[Claim],
        notes: list[str],
    ) -> list[Finding]:
        """Return the causes of a failure, one for each code. The diagnosis may add to `notes`."""
        if self._counts_from_one(stated):
            return [Finding("support-off-by-one", COUNTED_FROM_ONE, {})]
        findings: list[Finding] = []
        if not all(part.passed for part in judgements):
            findings = causes(
                self.reference,
                judgements,
                stated,
                self.tol,
                self.clock,
                notes,
                judge=self.judge,
                model=self.source.content,
                assess=assess,
            )
            # A solver that solved another problem states that problem's objective. So once the
            # classifier has failed, a wrong objective is not reported as a cause of its own.
            wrong_claims = [claim for claim in wrong_claims if claim.quantity != "objective"]
        # A model that declares another loss or penalty would not reach this optimum by running on.
        if any(claim.quantity in ("loss", "penalty") for claim in wrong_claims):
            findings = [finding for finding in findings if finding.code != "not-converged"]
        findings += [claim.finding for claim in wrong_claims]
        by_code = {finding.code: finding for finding in findings}
        return list(by_code.values())

    def _counts_from_one(self, stated: Candidate) -> bool:
        """Whether the answer passes once 1 is taken from the numbers in its support."""
        supports = [figure.value for figure in stated.figures if figure.quantity == "support"]
        has_row_zero = not all(rows.all() for rows in supports)
        if not supports or has_row_zero or stated.library:
            return False
        try:
            return self.verdict(_with_support_shifted(stated), explain=False).passed
        except MalformedError:
            return False


def _is_feasible(target: Target, answer: Answer, tol: float) -> bool:
    """Whether the answer has an α that meets the constraints of the dual, to within `tol`."""
    if answer.alpha is None:
        return False
    with FLOATS.active():
        alpha = topped_up(target.problem, answer.alpha)
        return all(miss <= tol for miss in dual_misses(target, alpha.floats).values())


def _supplied(judgements: list[Judgement]) -> tuple[str, ...]:
    """Return the names of the intercepts (b, ρ or ε) that qpsvm had to supply for the answer.

    They are those that the problem needs, and that some part of the answer leaves out.
    """
    names = []
    for name in judgements[0].target.problem.form.intercept_names:
        values = [part.answer.bias if name == "b" else part.answer.variable for part in judgements]
        if any(value is None for value in values):
            names.append(name)
    return tuple(names)


def _with_support_shifted(stated: Candidate) -> Candidate:
    """Return the candidate with 1 taken from each row number in its support."""
    values = [dict(part) for part in stated.values]
    for part in values:
        if "support" in part:
            part["support"] = part["support"] - 1
    figures = [
        figure._replace(value=figure.value - 1) if figure.quantity == "support" else figure
        for figure in stated.figures
    ]
    return replace(stated, values=values, figures=figures)
