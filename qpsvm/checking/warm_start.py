"""Starts for the search for the optimum, from the α of the answer that is to be judged.

A start only saves time. The optimum is proved in the same way wherever its search began.
"""

from __future__ import annotations

from dataclasses import replace

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Numbers
from qpsvm.checking.adapters.answers import Answer, MalformedError
from qpsvm.checking.adapters.candidate import Candidate, readings
from qpsvm.checking.diagnosis.screening import dual_miss
from qpsvm.checking.settings import MAX_START_MISS
from qpsvm.formulations.posing import Posed
from qpsvm.problem.point import Point
from qpsvm.solving.one_problem import is_classroom_size


def starts_from(candidate: Candidate, parts: list[Posed]) -> list[Point | None]:
    """Return a start for each part, or None for a part that is better solved from nothing."""
    no_starts: list[Point | None] = [None] * len(parts)
    if not (candidate.values and _gains_from_a_start(parts)):
        return no_starts
    try:
        answers, _ = readings(candidate, parts)[0]
    except MalformedError:
        return no_starts
    return list(map(_start, parts, answers))


def _gains_from_a_start(parts: list[Posed]) -> bool:
    """Whether the search is long and runs on α, and caps keep a wild α from leading it astray."""
    problem = parts[0]
    return not (problem.is_linear or is_classroom_size(*parts)) and problem.is_all_capped


def _start(problem: Posed, answer: Answer) -> Point | None:
    with FLOATS.active():
        alpha = answer.multipliers(problem)
        if alpha is None or not dual_miss(problem, alpha.floats) <= MAX_START_MISS:
            return None
    return replace(Point.origin(problem), alpha=Numbers(alpha.floats))
