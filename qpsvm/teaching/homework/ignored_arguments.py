"""Finding an argument that the code ignores: one value of it fits the answers to all problems."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from qpsvm.errors import InputError
from qpsvm.formulations.symbols import kernel_numbers
from qpsvm.teaching.homework.assignment.kernels import with_number
from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.exercise import Exercise
from qpsvm.teaching.homework.marks import Mark
from qpsvm.teaching.homework.settings import EXPOSURE_FACTOR, SAME_FACTOR_RATIO

MarkAgain = Callable[[int, Task, Exercise, bool], Mark]
"""Marks a stored answer again, as if another task or problem had been set.

Its arguments are the answer's place among the marks, the task, the problem, and whether to
look for the cause of a failure.
"""

_CODES = {
    "C": "wrong-C",
    "lam": "wrong-C",
    "epsilon": "wrong-epsilon",
    "nu": "wrong-nu",
    "gamma": "wrong-kernel-width",
    "sigma2": "wrong-kernel-width",
    "degree": "wrong-kernel",
    "coef0": "wrong-kernel",
    "kernel": "wrong-kernel",
}
"""The arguments that can differ between problems, and the code for a wrong value of each."""


def ignored_argument(
    task: Task, marks: list[Mark], mark_again: MarkAgain
) -> tuple[str, str] | None:
    """Return the code and the message for an argument that the answers show to be ignored.

    An argument is ignored if one fixed value of it makes some failed answer pass, and brings every
    answer within a few times the tolerance.
    """
    judged = {place: mark for place, mark in enumerate(marks) if mark.is_judged}
    failed = [place for place, mark in judged.items() if mark.credit < 1]
    if not failed:
        return None
    strict = replace(task, tiers=(), rubric={})
    lenient = replace(strict, tolerance=EXPOSURE_FACTOR * task.tolerance)

    def passes(place: int, terms: Task, name: str, value: Any) -> bool:
        """Whether the answer would pass under `terms`, had the problem set `name` to `value`."""
        try:
            other_problem = _with_value(marks[place].exercise, name, value)
            return mark_again(place, terms, other_problem, False).credit == 1
        except InputError:  # the problem's classes are too uneven for this value of ν
            return False

    for slot in task.signature.args:
        name = "sigma2" if slot.quantity == "sigma" else slot.quantity
        if name not in _CODES:
            continue
        for value in _suspected_values(list(judged.values()), name):
            explains_a_failure = any(passes(place, strict, name, value) for place in failed)
            if explains_a_failure and all(passes(place, lenient, name, value) for place in judged):
                fits = f"{name} = {value}"
                if name == "kernel":
                    fits = f"the {task.kernels.described(value)}"
                return _CODES[name], (
                    f"The argument {slot.name} seems to be ignored: every answer fits {fits}, "
                    "whatever was asked. Check the order of your parameters, and that you use it."
                )
    return None


def _suspected_values(marks: list[Mark], name: str) -> list[Any]:
    """Return the values that the code may use in place of the argument, the likeliest first.

    First come those asked on the problems that passed, and then those that the failed answers fit.
    A real number is returned as rounded text, which the message quotes.
    """
    asked = [_value(mark.exercise, name) for mark in marks]
    if len(set(asked)) < 2:
        return []
    passing = [value for value, mark in zip(asked, marks, strict=True) if mark.credit == 1]
    if name in ("kernel", "degree"):
        return list(dict.fromkeys(passing))

    fitted = [mark.fitted(name) for mark in marks]
    if _is_used_with_a_factor(asked, fitted, some_passed=bool(passing)):
        return []
    # The fitted values need not agree, since a range of values may give one optimum.
    counts = Counter(f"{value:.3g}" for value in fitted if value is not None)
    suspects = [f"{value:g}" for value in passing]
    suspects += [value for value, _ in counts.most_common()]
    return list(dict.fromkeys(suspects))


def _is_used_with_a_factor(
    asked: list[float], fitted: list[float | None], *, some_passed: bool
) -> bool:
    """Whether the values that the answers fit are the asked ones times about one constant.

    The code then does use the argument, but on a wrong scale, such as 2C or C/n. `asked` and
    `fitted` have an entry for each answer, and `some_passed` says whether any answer passed.
    """
    factors = [fit / value for fit, value in zip(fitted, asked, strict=True) if fit and value]
    if len(factors) < 2:
        return False
    # A factor such as 1/n varies a little between problems. So factors that are only roughly equal
    # count, unless some answer was right for the value that was asked.
    if not some_passed and max(factors) < SAME_FACTOR_RATIO * min(factors):
        return True
    # Otherwise the factors must agree to two digits, and the fitted values must differ. An ignored
    # argument would give the same fitted value on every problem.
    rounded_factors = {f"{factor:.2g}" for factor in factors}
    distinct_fits = {fit for fit in fitted if fit}
    return len(rounded_factors) == 1 and len(distinct_fits) > 1


def _value(exercise: Exercise, name: str) -> Any:
    """Return what the problem passes for the argument `name`."""
    kernel = exercise.form.kernel
    return {**exercise.parameters, **kernel_numbers(kernel), "kernel": kernel}[name]


def _with_value(exercise: Exercise, name: str, value: Any) -> Exercise:
    """Return the problem with another value for the argument `name`."""
    form = exercise.form
    if name in kernel_numbers(form.kernel):
        return replace(exercise, form=form.replace(kernel=with_number(form.kernel, name, value)))
    return replace(exercise, form=form.replace(**{name: value}))
