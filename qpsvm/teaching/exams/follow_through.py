"""Which wrong answers keep their points, because they follow from the student's other answers.

The paper does not show in which order a student worked, and two wrong answers may each follow from
the other. So some wrong answers count as the slips and earn nothing, and every other wrong answer
must be reached from those and the right ones, step by step. The slips are chosen to cost least.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from qpsvm.arithmetic.numbers import fraction
from qpsvm.rendering.document import enumerated
from qpsvm.teaching.exams.exam_file import Exam
from qpsvm.teaching.exams.routes import ROUTES, UNSEEN_STEPS, Route, Segment, Working
from qpsvm.teaching.exams.typed_answers import fits
from qpsvm.teaching.exams.unrounding import unrounded
from qpsvm.teaching.exams.variants import Variant, Vector, optima

_NAMES = {"alpha": "α", "support": "support vectors", "slack": "slacks"}
"""What the student's page calls an ask, where that is not its key."""

_Known = dict[str, Any]
"""One value for each of the answers and steps that a line of working has used so far."""


class Derivation(NamedTuple):
    """How one of a student's answers follows from others."""

    sources: tuple[str, ...]
    how: str

    @property
    def sentence(self) -> str:
        names = enumerated(_NAMES.get(ask, ask) for ask in self.sources)
        return (
            "This is not the right answer, but it keeps its points. It follows correctly from "
            f"your {names}, {self.how}."
        )


def kept_answers(
    exam: Exam, variant: Variant, claims: Mapping[str, Sequence[Vector]], wrong: Sequence[str]
) -> dict[str, Derivation]:
    """Return those of the `wrong` asks that keep their points, each with its derivation.

    `claims` has what the student wrote for each ask that could be read: one vector, or for an
    interval of b its two ends. The variant must have an optimum.
    """
    if not wrong:
        return {}
    paper = _Paper(exam, variant, claims, wrong)
    derivations = {ask: paper.derivations(ask) for ask in wrong}

    def merit(kept: Mapping[str, Derivation]) -> tuple[Fraction, list[bool]]:
        """Of two choices with equal points, prefer the one whose slip comes first on the sheet."""
        points = sum((fraction(exam.asks[ask]) for ask in kept), Fraction(0))
        return points, [ask not in kept for ask in wrong]

    derivable = [ask for ask in wrong if derivations[ask]]
    choices = []
    for count in range(len(derivable) + 1):
        for hoped_for in itertools.combinations(derivable, count):
            given = claims.keys() - hoped_for
            choices.append(_reached({ask: derivations[ask] for ask in hoped_for}, given))
    return max(choices, key=merit)


def _reached(
    derivations: Mapping[str, Sequence[Derivation]], given: set[str]
) -> dict[str, Derivation]:
    """Return the asks that can be derived from the `given` ones, each resting on earlier ones."""
    reached: dict[str, Derivation] = {}
    for _ in derivations:  # each round reaches one more ask, or no later round does
        for ask, options in derivations.items():
            usable = [way for way in options if set(way.sources) <= given | reached.keys()]
            if usable:
                reached.setdefault(ask, usable[0])
    return reached


class _Paper:
    """One student's answers, and all that correct working could make of them."""

    def __init__(
        self,
        exam: Exam,
        variant: Variant,
        claims: Mapping[str, Sequence[Vector]],
        wrong: Sequence[str],
    ) -> None:
        self._asks = exam.asks
        self._claims = claims
        self._wrong = set(wrong)
        self._working = Working(exam, variant)

        # A student may go on with a number as it is typed, or as it was before rounding.
        self._values: dict[str, list[Vector]] = {}
        first, last = optima(exam, variant)
        for ask, vectors in claims.items():
            if len(vectors) > 1:
                values = _points_of(Segment(*vectors))
            elif ask not in wrong and first[ask] == last[ask]:
                values = [*vectors, first[ask]]
            else:
                values = unrounded(vectors[0])
            self._values[ask] = list(dict.fromkeys(values))

    def derivations(self, ask: str) -> list[Derivation]:
        """Return the ways in which the answer to `ask` follows, those with fewest sources first."""
        verdicts: dict[Derivation, set[bool]] = defaultdict(set)
        for route, known, result in self._results(ask, {}, frozenset()):
            sources = tuple(name for name in self._asks if name in known)
            if self._wrong & set(sources) or (sources and self._may_rest_on_rounding(ask, known)):
                ends = result if isinstance(result, Segment) else Segment(result, result)
                follows = all(fits(claim, *ends) for claim in self._claims[ask])
                verdicts[Derivation(sources, route.how)].add(follows)

        # There are only two classes. If the unseen steps could lead to either, a guess would do.
        needs = all if ask == "prediction" else any
        found = [derivation for derivation in verdicts if needs(verdicts[derivation])]
        return sorted(found, key=lambda derivation: len(derivation.sources))

    def _may_rest_on_rounding(self, ask: str, known: _Known) -> bool:
        """Rounding a right answer moves later numbers, but excuses no other rows or class."""
        optimal = self._working.optimal_active
        return ask != "prediction" and known.get("active", optimal) == optimal

    def _results(
        self, name: str, known: _Known, pending: frozenset[str]
    ) -> Iterator[tuple[Route, _Known, Any]]:
        """Yield each result of each route to `name`. No step may rest on a `pending` one."""
        for route in ROUTES[name]:
            for extended in self._with_values(route.sources, known, pending | {name}):
                arguments = [extended[source] for source in route.sources]
                for result in route.work_out(self._working, *arguments):
                    yield route, extended, result

    def _with_values(
        self, names: Sequence[str], known: _Known, pending: frozenset[str]
    ) -> Iterator[_Known]:
        """Yield `known` with each choice of values for the `names` that it lacks."""
        if not names:
            yield known
            return
        name, *others = names
        if name in pending:
            return
        if name in known:
            choices = [known]
        elif name in self._asks:  # a blank has no value, so nothing follows from it
            choices = [known | {name: value} for value in self._values.get(name, [])]
        elif name in UNSEEN_STEPS:
            choices = [
                extended | {name: value}
                for _, extended, result in self._results(name, known, pending)
                for value in (_points_of(result) if isinstance(result, Segment) else [result])
            ]
        else:
            choices = []
        for choice in choices:
            yield from self._with_values(others, choice, pending)


def _points_of(segment: Segment) -> list[Vector]:
    """Return the points of a segment that a student would go on with: its ends and its middle."""
    middle = tuple((start + end) / 2 for start, end in zip(*segment, strict=True))
    return [segment.first, middle, segment.last]
