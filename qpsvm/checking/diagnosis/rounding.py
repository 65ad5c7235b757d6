"""The mistake of giving an optimum to too few digits."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

import numpy as np

from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.checking.adapters.answers import Answer
from qpsvm.checking.classifiers import expansion
from qpsvm.checking.diagnosis.failure import Failure
from qpsvm.checking.diagnosis.mistakes import Mistake
from qpsvm.checking.diagnosis.settings import HALF_A_PLACE, MAX_ROUNDED_DIGITS, MIN_ROUNDED_DIGITS
from qpsvm.checking.target import Target
from qpsvm.rendering.text import counted

_FIELDS = ("w", "beta", "alpha", "bias", "variable")


def rounding(failure: Failure) -> Iterator[Mistake]:
    """Yield the mistake if every number of the answer is an optimum's, cut to fewer digits."""
    answers = failure.answers
    restored = list(map(_with_all_digits, failure.asked.targets, answers))
    own = _all_numbers(answers)
    best = _all_numbers(restored)
    errors = abs(own - best)
    for name, unit in _last_places(own, best).items():
        if (errors <= HALF_A_PLACE * unit).all() and errors.any():
            yield Mistake(
                "rounded",
                "digits",
                f"This is the optimum rounded to {name}, and that rounding is what fails. "
                "Give all its digits, or allow a larger tolerance.",
                undo=lambda answer: restored[answers.index(answer)],
                values={"to": name},
                evidence=1,
            )
            return


def _with_all_digits(target: Target, answer: Answer) -> Answer:
    """Return the optimum in the answer's own fields, with the optimal intercepts nearest to its."""
    point = target.point
    best = target.best
    if answer.w is not None:
        answer = replace(answer, w=point.weights)
    if answer.alpha is not None:
        answer = replace(answer, alpha=point.alpha)
    if answer.beta is not None:
        beta, _ = expansion(target.float_objectives, Answer(alpha=point.alpha))
        answer = replace(answer, beta=Numbers(beta))
    if answer.bias is not None:
        answer = replace(answer, bias=Numbers(np.clip(answer.bias.floats, *best.b_interval)))
    if answer.variable is not None:
        interval = best.rho_interval or best.epsilon_interval
        assert interval is not None
        answer = replace(answer, variable=Numbers(np.clip(answer.variable.floats, *interval)))
    return answer


def _all_numbers(answers: list[Answer]) -> Array:
    arrays = (getattr(answer, name) for answer in answers for name in _FIELDS)
    return np.concatenate([array.floats.ravel() for array in arrays if array is not None])


def _last_places(own: Array, best: Array) -> dict[str, Array]:
    """Return each way in which `own` may have been rounded, with the unit of each last place."""
    shortest = [Decimal(repr(x)).normalize().as_tuple() for x in np.unique(own).tolist()]
    decimals = max(1, *(-int(x.exponent) for x in shortest))
    digits = max(len(x.digits) for x in shortest)
    if MIN_ROUNDED_DIGITS <= digits <= MAX_ROUNDED_DIGITS:
        leading_places = np.floor(np.log10(np.maximum(abs(own), abs(best))))
        return {
            counted(decimals, "decimal"): np.full(len(own), 10.0**-decimals),
            f"{digits} digits": 10.0 ** (leading_places + 1 - digits),
        }
    if digits > MAX_ROUNDED_DIGITS and (own == own.astype(np.float32)).all():
        return {"float32": np.spacing(abs(own).astype(np.float32)).astype(float)}
    return {}
