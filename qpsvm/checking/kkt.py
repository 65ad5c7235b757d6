"""Where an answer misses the KKT conditions. This explains a verdict, and never decides one."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.judging import Judgement
from qpsvm.checking.settings import MAX_KKT_ROWS, MIN_KKT_RESIDUAL, MIN_KKT_SHARE
from qpsvm.checking.target import by_row
from qpsvm.checking.wording import Words, words
from qpsvm.data.labels import listed
from qpsvm.solving.residuals import natural_residual


class Sides(NamedTuple):
    """The rows that miss complementary slackness on each side of the margin, the worst first."""

    inside: list[int]
    beyond: list[int]
    largest: float
    """The size of the largest KKT residual of any row."""

    @classmethod
    def of(cls, judgement: Judgement) -> Sides:
        """Sort the rows by the sign of their KKT residuals, and leave out the small residuals.

        A residual is negative where a row is inside the margin though its α could still rise. It
        is positive where a row is beyond the margin though its α is above 0.
        """
        rows = judgement.target.problem.rows
        _, _, residuals = _by_example(judgement)
        largest = float(np.nan_to_num(abs(residuals).max()))
        threshold = max(MIN_KKT_SHARE * largest, MIN_KKT_RESIDUAL)

        def failing_rows(misses: Array) -> list[int]:
            worst_first = np.argsort(-misses, kind="stable")
            failing = worst_first[misses[worst_first] > threshold]
            return list(rows[failing].tolist())

        inside = failing_rows(-residuals.min(axis=1))
        beyond = failing_rows(residuals.max(axis=1))
        return cls(inside, beyond, largest)

    def sentence(self, wording: Words) -> str:
        """Say on which side the conditions fail, at which rows, and what they demand there."""
        failures = []
        if self.inside:
            failures.append(
                f"{wording.short}, at rows {listed(self.inside, MAX_KKT_ROWS)}: a row whose α is "
                f"below its cap must have {wording.short_rule}"
            )
        if self.beyond:
            failures.append(
                f"{wording.clear}, at rows {listed(self.beyond, MAX_KKT_ROWS)}: a row with α > 0 "
                f"must have {wording.clear_rule}"
            )
        how = "on one side only," if len(failures) == 1 else "on both sides. They fail"
        return f"The KKT conditions fail {how} {'. They also fail '.join(failures)}."


def unmet_condition(judgement: Judgement) -> str:
    """Return a sentence on the rows that miss complementary slackness, if the answer has an α."""
    problem = judgement.target.problem
    if problem.loss.is_logistic or not states_alpha(judgement):
        return ""
    sides = Sides.of(judgement)
    return sides.sentence(words(problem.form)) if sides.inside or sides.beyond else ""


def states_alpha(judgement: Judgement) -> bool:
    """Whether the answer gave an α. One that did not is told nothing of α."""
    return judgement.answer.alpha is not None and not judgement.answer.is_alpha_implied


def worst_rows(judgement: Judgement) -> list[dict[str, Any]]:
    """Return the rows where α and the margin disagree most, measured as a margin.

    In a regression, "margin" holds yᵢ − f(xᵢ).
    """
    problem = judgement.target.problem
    alpha, margins, signed_residuals = _by_example(judgement)
    residuals = abs(signed_residuals)
    if problem.data.targets is not None:
        targets = problem.data.targets.floats[problem.rows, None]
        errors = targets - judgement.gaps.scores[: len(alpha)]
        margins = np.hstack([errors, errors])  # one for each side of the tube
    elif judgement.target.best.rho is not None:
        margins = margins + judgement.gaps.v[-1]  # the general problem's margins have ρ taken off
    worst = np.argsort(-residuals.max(axis=1), kind="stable")[:MAX_KKT_ROWS]
    return [
        {
            "row": int(problem.rows[example]),
            "margin": float(margins[example, place]),
            "alpha": float(alpha[example, place]),
            "residual": float(residuals[example, place]),
        }
        for example, place in zip(worst, residuals[worst].argmax(axis=1), strict=True)
        if residuals[example, place] > MIN_KKT_RESIDUAL
    ]


def _by_example(judgement: Judgement) -> tuple[Array, Array, Array]:
    """Return α, the margins and the KKT residuals, each (rows, constraints of a row).

    Every optimal α goes with every optimal w, so the optimum's α stands in for a missing one.
    """
    problem = judgement.target.problem
    optimal_alpha = judgement.target.point.alpha
    alpha = (judgement.answer.alpha or optimal_alpha).floats
    margins = judgement.gaps.model.margins
    residuals = natural_residual(problem, alpha, margins, optimal_alpha.floats.max() or 1)
    return by_row(problem, alpha), by_row(problem, margins), by_row(problem, residuals)
