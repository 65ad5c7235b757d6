"""The search for the simplest hypotheses that fit an answer."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qpsvm.arithmetic.numbers import fraction
from qpsvm.checking.diagnosis import fitting
from qpsvm.checking.diagnosis.failure import Failure
from qpsvm.checking.diagnosis.hypotheses import Hypothesis
from qpsvm.checking.diagnosis.mistakes import (
    Mistake,
    is_negated,
    known_mistakes,
    library_scale,
    wrong_bias_kind,
    wrong_cost,
    wrong_intercept,
    wrong_tube_or_share,
)
from qpsvm.checking.diagnosis.rounding import rounding
from qpsvm.checking.diagnosis.settings import (
    ALIKE_FACTOR,
    MAX_FLOAT_ERROR,
    MAX_NOTED_TOLERANCE,
    PLAIN_EVIDENCE,
    SCREEN_SLACK,
)
from qpsvm.formulations.neighbours import strength


class Search:
    """Try ever less simple hypotheses, in rounds.

    Attributes
    ----------
    plain : the hypothesis with no mistake, which is the answer as it stands. Others add to it.
    best : the hypotheses that fit best so far.
    """

    def __init__(self, failure: Failure) -> None:
        self.failure = failure
        self.plain = Hypothesis(failure)
        self.best: list[Hypothesis] = []

    def run(self) -> list[Hypothesis]:
        """Return the hypotheses that fit alike, the best first. They are yet to be confirmed."""
        for hypotheses in self._rounds():
            fits = sorted(filter(self._fits, hypotheses), key=lambda each: each.misfit)
            if not fits:
                continue
            self.best = [each for each in fits if each.misfit <= ALIKE_FACTOR * fits[0].misfit]
            if len(fits[0].mistakes) > 1:
                self.best = fits[:1]
            if fits[0].misfit <= ALIKE_FACTOR * self.failure.negligible:
                break
        return self.best

    def _rounds(self) -> Iterator[list[Hypothesis]]:
        """Yield the hypotheses of each round. Of two that fit alike, the earlier is kept.

        `run` updates `best` after each yield, so what has fitted decides which rounds follow.
        In order, the rounds try:

        1. an optimum that was rounded;
        2. the options that a fitted model declares;
        3. one mistake from the list of known ones;
        4. a wrong intercept;
        5. one wrong number: C, gamma, ε, ν, or a factor on the whole answer;
        6. two mistakes;
        7. a fitted C together with a mistake of round 3 or 4.
        """
        failure = self.failure
        plain = self.plain
        yield [plain.plus(mistake) for mistake in rounding(failure)]
        if self.best or not all(t.float_error <= MAX_FLOAT_ERROR for t in failure.asked.targets):
            return

        if declared := list(_declared_mistakes(failure)):
            yield [plain.plus(*declared)]

        listed = list(_listed_mistakes(plain))
        singles = [plain.plus(mistake) for mistake in listed]
        yield singles

        intercepts = list(_wrong_intercepts(failure))
        with_intercept = [plain.plus(mistake) for mistake in intercepts]
        yield with_intercept
        if failure.has_alpha and self._has_passed():
            return  # α solves that problem, so no other C, ε or ν is needed

        cost = fitting.best_cost(plain, self._misfit_to_beat())
        scale = fitting.best_scale(plain)
        if cost and not cost.has_fitted_number:  # a usual C may spare the other searches
            yield _found(cost, scale)
        numbers = _found(cost, fitting.best_width(plain), fitting.best_tube_or_share(plain))
        yield _found(*numbers, scale)

        if self._has_passed():
            return  # one mistake is enough

        # Pairs of mistakes. `bases` starts with the listed mistakes and then the intercepts, so
        # cutting that same list at `place` gives each pair once.
        bases = [*singles, *with_intercept, *numbers]
        if declared:
            bases.append(plain.plus(*declared))
        yield [
            plain.plus(mistake, *base.mistakes)
            for place, base in enumerate(bases)
            for mistake in [*listed, *intercepts][:place]
            if all(mistake.aspect != other.aspect for other in base.mistakes)
        ]

        # Last, a fitted C together with one other mistake.
        if (bar := self._misfit_to_beat() / PLAIN_EVIDENCE) > failure.negligible:
            yield _found(*(fitting.best_cost(base, bar) for base in [*singles, *with_intercept]))

    def _has_passed(self) -> bool:
        """Whether one of the best hypotheses mends the answer so well that it passes at `tol`."""
        return any(each.needed_tol <= self.failure.tol for each in self.best)

    def _misfit_to_beat(self) -> float:
        """Return the misfit that a search for C must be able to reach, or else it gives up.

        A useful C fits clearly better than the answer as it stands, and than each of `best`. It
        also fits well enough to pass, or to be worth a note.
        """
        rival = min(
            [
                self.plain.misfit / PLAIN_EVIDENCE,
                *(each.misfit / ALIKE_FACTOR for each in self.best),
            ]
        )
        return min(rival, max(self.failure.tol, MAX_NOTED_TOLERANCE))

    def _fits(self, hypothesis: Hypothesis) -> bool:
        """Whether it explains nearly all of the failure, and more than any simpler one does."""
        if not hypothesis.is_possible:
            return False
        rivals = [(self.plain, hypothesis.evidence)]
        rivals += [(rival, _handicap(hypothesis, rival)) for rival in self.best]
        if self.failure.can_screen:
            for rival, factor in rivals:
                if hypothesis.own_gap * factor > SCREEN_SLACK * rival.own_gap:
                    return False
        if not hypothesis.needed_tol <= max(self.failure.tol, MAX_NOTED_TOLERANCE):
            return False
        return all(hypothesis.misfit * factor <= rival.misfit for rival, factor in rivals)


def _found(*hypotheses: Hypothesis | None) -> list[Hypothesis]:
    return [each for each in hypotheses if each is not None]


def _handicap(hypothesis: Hypothesis, rival: Hypothesis) -> float:
    """Return how much better a hypothesis must fit than one of an earlier round.

    One that has more freedom in the rival's own direction always fits a little better: the best b
    fits at least as well as −b, and two mistakes at least as well as one.
    """
    aspects = {mistake.aspect for mistake in rival.mistakes}
    if len(hypothesis.mistakes) > 1 or hypothesis.mistakes[0].aspect in aspects:
        return max(mistake.evidence for mistake in hypothesis.mistakes)
    return ALIKE_FACTOR


def _declared_mistakes(failure: Failure) -> Iterator[Mistake]:
    """Yield the ways in which a fitted model's own options differ from the problem's."""
    problem = failure.problem
    for name, value in failure.declared_otherwise.items():
        if name == "bias":
            mistake = wrong_bias_kind(problem, value)
        elif name in ("epsilon", "nu"):
            mistake = wrong_tube_or_share(problem, fraction(value))
        else:
            _, asked, power = strength(problem.form)
            mistake = wrong_cost(problem, (fraction(value) / asked) ** power)
        yield replace(mistake, evidence=1)  # what a model declares does not fit by chance


def _listed_mistakes(plain: Hypothesis) -> Iterator[Mistake]:
    """Yield the mistakes that have no number to fit, and that the answer's fields can show."""
    failure = plain.failure
    answer = failure.answers[0]
    has_weights = answer.w is not None or answer.beta is not None
    # For the codes that need certain fields, this says whether the answer has them. Swapping the
    # classes leaves α as it is, so α alone shows that mistake only if it is given as negative.
    can_show = {
        "flipped-labels": has_weights
        or is_negated(answer)
        or failure.problem.form.task != "classes",
        "flipped-bias": answer.bias is not None or answer.variable is not None,
        "alpha-scale": not has_weights,
    }
    for mistake in known_mistakes(failure.problem):
        if can_show.get(mistake.code, True):
            yield mistake

    # LIBSVM scales the formulations that have a ρ in its own way. An answer with a `factor` has
    # been converted from a library's scale already.
    target, *other_parts = failure.asked.targets
    if target.best.rho and target.best.objective and answer.factor is None and not other_parts:
        length = math.sqrt(abs(plain.all_gaps[0].model.squared_norm))
        if 0 < length < math.inf:
            yield library_scale(target, length)


def _wrong_intercepts(failure: Failure) -> Iterator[Mistake]:
    """Yield a mistake for each free intercept that the answer states."""
    problem = failure.problem
    answer = failure.answers[0]
    names = []
    if answer.bias and np.isin(problem.bias_places, problem.intercepts.free).any():
        names.append("b")
    if answer.variable:
        names.append(problem.form.intercept_names[-1])
    for name in names:
        yield wrong_intercept(failure.asked.targets, name, has_alpha=failure.has_alpha)
