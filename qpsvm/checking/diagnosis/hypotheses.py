"""A guess at why an answer fails, and the three steps by which every guess is tested.

1. `own_gap` screens it by the answer's own numbers, and solves nothing.
2. `misfit` solves the problem that it names, and measures the mended answer there in floats.
3. `is_confirmed` hands the mended answer to the check itself. Only that lets a cause be named.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from qpsvm.arithmetic.numbers import Numbers, nearest_float
from qpsvm.arithmetic.threads import cached_property
from qpsvm.checking.adapters.answers import Answer
from qpsvm.checking.adapters.declarations import other_kernel, other_objective
from qpsvm.checking.diagnosis.failure import Failure
from qpsvm.checking.diagnosis.mistakes import Mistake
from qpsvm.checking.diagnosis.screening import duality_gap
from qpsvm.checking.diagnosis.settings import FITTED_EVIDENCE, SIMPLER_VALUE_FACTOR
from qpsvm.checking.gaps import Gaps, gaps_of
from qpsvm.checking.reference import Reference
from qpsvm.checking.target import Target
from qpsvm.errors import InputError, NotCertifiedError
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.parts import problems
from qpsvm.formulations.posing import Posed


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """The claim that a failing answer would pass, but for some `mistakes`."""

    failure: Failure
    mistakes: tuple[Mistake, ...] = ()

    def plus(self, *mistakes: Mistake) -> Hypothesis:
        return replace(self, mistakes=(*self.mistakes, *mistakes))

    @property
    def evidence(self) -> float:
        """By what factor it must reduce the answer's misfit, or the fit could be chance."""
        return math.prod(mistake.evidence for mistake in self.mistakes)

    @property
    def has_fitted_number(self) -> bool:
        return any(mistake.evidence >= FITTED_EVIDENCE for mistake in self.mistakes)

    @cached_property
    def form(self) -> Formulation:
        """The formulation that it says was solved."""
        form = self.failure.asked.form
        for mistake in self.mistakes:
            form = mistake.change(form)
        return form

    @property
    def is_weighted(self) -> bool:
        return all(mistake.weighted for mistake in self.mistakes)

    @property
    def keeps_the_problem(self) -> bool:
        return self.is_weighted and self.form == self.failure.asked.form

    @cached_property
    def parts(self) -> list[Posed]:
        """The problem that it says was solved. Empty if no such problem exists on these rows."""
        asked = self.failure.asked
        if self.keeps_the_problem:
            return asked.parts
        try:
            if self.is_weighted:
                return [part.posing(self.form) for part in asked.parts]
            parts = problems(replace(asked.data, weights=None), self.form)
        except InputError:
            return []
        has_same_rows = [len(p.rows) for p in parts] == [len(p.rows) for p in asked.parts]
        return parts if has_same_rows else []

    @property
    def alpha_factor(self) -> float:
        """What α is multiplied by, so that it gives the same classifier in that problem."""
        return nearest_float(self.parts[0].a / self.failure.problem.a)

    @cached_property
    def answers(self) -> list[Answer]:
        """The mended answer to each part."""
        mended = []
        triples = zip(self.failure.answers, self.failure.asked.parts, self.parts, strict=False)
        for answer, asked, part in triples:
            for mistake in self.mistakes:
                answer = mistake.undo(answer)
            if answer.alpha is not None:
                alpha = answer.alpha.floats.reshape(asked.layout.size, -1) * self.alpha_factor
                alpha = alpha[: part.layout.size]  # less those of side constraints that it lacks
                answer = replace(answer, alpha=Numbers(alpha.reshape(part.layout.shape)))
            mended.append(answer)
        return mended

    @cached_property
    def is_possible(self) -> bool:
        """Whether it changes the problem only in ways that the answer's declarations allow."""
        failure = self.failure
        asked = failure.asked.form.options
        for name, declared in failure.declared.items():
            if self.form.options.get(name) not in (asked[name], declared):
                return False
        if not self.parts:
            return False
        for declared in failure.candidate.declarations:
            if other_kernel(declared, self.parts[0]):
                return False
            if self.form.name != failure.asked.form.name and any(
                other_objective(declared, self.parts[0])
            ):
                return False
        return True

    @cached_property
    def own_gap(self) -> float:
        """The mended answer's own duality gap, of its worst part. It needs `can_screen`."""
        failure = self.failure
        failure.clock()
        if not self.is_possible:
            return math.inf
        gaps = [failure.negligible]
        for part, answer, target in zip(
            self.parts, self.answers, failure.asked.targets, strict=True
        ):
            # The size of the optimum, which scales the gap, is known only for the asked problem.
            size = target.size if self.keeps_the_problem else 0
            gaps.append(duality_gap(part, answer, size))
        return max(gaps)

    @cached_property
    def reference(self) -> Reference | None:
        """The optimum of the problem that it says was solved, if one can be had."""
        if not self.is_possible:
            return None
        return self.failure.asked.nearby(self.form, self.failure.clock, weighted=self.is_weighted)

    @property
    def targets(self) -> list[Target]:
        return self.reference.targets if self.reference else []

    @cached_property
    def all_gaps(self) -> list[Gaps]:
        self.failure.clock()
        return list(map(gaps_of, self.targets, self.answers))

    @property
    def needed_tol(self) -> float:
        """About the least tolerance at which the mended answer passes."""
        needs = (gaps.needed_tol(self.failure.judge).value for gaps in self.all_gaps)
        return max(needs, default=math.inf)

    @cached_property
    def misfit(self) -> float:
        """`needed_tol`, as a share of the gap of a trivial answer where that is below 1.

        With a small C every answer has a small gap, which would be no evidence of anything. A part
        whose optimum is itself trivial is no evidence either way, so it leaves that to the others.
        """
        negligible = self.failure.negligible
        noise = self.failure.noise
        scales = [min(_trivial_gap(target), 1) for target in self.targets]
        if any(scale > negligible for scale in scales):
            scales = [scale if scale > negligible else 1 for scale in scales]
        misfits = [
            (gaps.needed_tol(self.failure.judge).value + noise) / (scale + noise)
            for scale, gaps in zip(scales, self.all_gaps, strict=True)
        ]
        return max(*misfits, negligible) if misfits else math.inf

    @property
    def distance(self) -> float:
        """What ranks the values tried for a fitted number: `own_gap` if usable, else `misfit`."""
        return self.own_gap if self.failure.can_screen else self.misfit

    def is_confirmed(self, tol: float) -> bool:
        """Whether the mended answer passes, at `tol`, for the problem that it says was solved."""
        failure = self.failure
        if self.reference is None:
            return False
        parts = list(map(_as_fields, self.parts, self.answers))
        mended = {"parts": parts} if len(parts) > 1 else parts[0]
        try:
            verdict = failure.assess(
                self.reference, mended, tol, failure.judge, failure.clock, False
            )
        except NotCertifiedError:
            failure.clock()  # raises `OutOfTimeError` if the proof failed for lack of time
            return False
        return verdict.passed


def _as_fields(problem: Posed, answer: Answer) -> dict[str, Any]:
    """Return an answer as a user would give it."""
    layout = problem.layout
    fields: dict[str, Any] = {}
    if answer.w:
        fields["w"] = answer.w.floats.T.reshape(*layout.output_shape, -1)
    if answer.beta:
        fields["beta"] = problem.over_all_rows(answer.beta.floats.reshape(-1, *layout.output_shape))
    if answer.alpha:
        fields["alpha"] = problem.over_all_rows(layout.by_example(answer.alpha.floats))
    if answer.alpha and answer.side_multipliers and problem.side_constraints:
        fields["multipliers"] = problem.side_multipliers(answer.alpha.floats)
    if answer.bias:
        fields["b"] = answer.bias.floats.reshape(layout.output_shape)
    if answer.variable:
        fields[problem.form.intercept_names[-1]] = answer.variable.floats.item()
    return fields


def _trivial_gap(target: Target) -> float:
    """Return the gap of w = 0, or for one class that of the rows' mean.

    Under a very wide kernel every average of the rows is nearly the optimum of "one-class".
    """
    if target.problem.form.task != "nothing":
        return target.constant_gap
    costs = target.float_objectives.costs[:, None]
    return gaps_of(target, Answer(alpha=Numbers(costs / costs.sum()))).gap.value


def simplest(hypotheses: Iterable[Hypothesis]) -> Hypothesis | None:
    """Return the first hypothesis that fits about as well as any."""
    tried = []
    for hypothesis in hypotheses:
        tried.append(hypothesis)
        if hypothesis.distance <= hypothesis.failure.negligible:
            break
    least = min((hypothesis.distance for hypothesis in tried), default=math.inf)
    if least == math.inf:
        return None
    return next(each for each in tried if each.distance <= least * SIMPLER_VALUE_FACTOR)


def short_decimal(value: float, digits: int) -> Fraction:
    """Return `value` rounded to so many significant digits."""
    return Fraction(f"{value:.{digits}g}")
