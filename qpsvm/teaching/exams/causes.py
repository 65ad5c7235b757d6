"""Why a typed answer is wrong: the known mistake that gives just these numbers, if there is one.

The codes are those of `check`. Here a mistake must fit as closely as a right answer.

An *ask* is a quantity that the sheet asks for, such as "w" or "alpha". A variant's optima form a
segment, and `ends` holds the right answers at its two ends, which may be equal.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from qpsvm.checking.diagnosis.mistakes import known_mistakes, wrong_cost
from qpsvm.formulations.formulation import Formulation
from qpsvm.results.optimum import Optimum
from qpsvm.results.witness import NotSeparableError
from qpsvm.solving.one_problem import NEWTON
from qpsvm.solving.solve import solve
from qpsvm.teaching.exams.exam_file import Exam
from qpsvm.teaching.exams.proofs import posed
from qpsvm.teaching.exams.typed_answers import fits
from qpsvm.teaching.exams.variants import Values, Variant, Vector, middle, roles, supports
from qpsvm.teaching.mistakes import UNEXPLAINED

Cause = tuple[str, str]
"""A code and its sentence."""
NO_CAUSE = UNEXPLAINED, "This is not the value at any optimum."
_MAX_SCALE = 1000
"""A typed w counts as a multiple of the optimum's up to this factor."""


class _Slip(NamedTuple):
    """A known mistake. A student who makes it answers with a point from `first` to `last`.

    Both ends hold only the asks that the mistake bears on.
    """

    code: str
    message: str
    first: Values
    last: Values

    def explains(self, typed: Mapping[str, Vector]) -> bool:
        """Whether the typed answers to all of its asks fit one point of its segment.

        The asks are tested together, since a single answer could fit by chance.
        """
        asks = [ask for ask in self.first if ask in typed]
        return fits(_joined(typed, asks), _joined(self.first, asks), _joined(self.last, asks))


def causes(
    exam: Exam,
    variant: Variant,
    ends: list[Values],
    typed: Mapping[str, Vector],
    wrong: list[str],
) -> dict[str, Cause]:
    """Return a cause for each of the `wrong` asks. `typed` has all that was read as numbers."""
    by_ask: dict[str, Cause] = {}

    def blame(slips: Iterable[_Slip]) -> None:
        """Give each wrong ask that has no cause yet the first of the slips that explains it."""
        for slip in slips:
            if slip.explains(typed):
                for ask in slip.first:
                    if ask in wrong:
                        by_ask.setdefault(ask, (slip.code, slip.message))

    for ask in wrong:
        radii = [_coarse_radius(number) for number in typed[ask]]
        if ask != "prediction" and fits(typed[ask], ends[0][ask], ends[1][ask], radii):
            message = "This is near, but it must be within 0.005. Round to two places or more."
            by_ask[ask] = "rounded", message

    blame(_slips_in_w_and_b(ends, typed))
    blame(_slips_of_convention(exam, variant, ends))
    # These need a solve each, so they are tried only while the classifier is unexplained.
    main_ask = "w" if "w" in typed else "alpha"
    if main_ask in wrong and main_ask not in by_ask:
        blame(_optima_of_other_problems(exam, variant, main_ask))
    if "b" in wrong and "w" in typed and "w" not in wrong:
        by_ask.setdefault("b", ("wrong-bias", f"w is right, but b is not. {_way_to_b(exam, ends)}"))
    return {ask: by_ask.get(ask, NO_CAUSE) for ask in wrong}


def support_cause(exam: Exam, ends: list[Values], rows: frozenset[Fraction]) -> Cause:
    """Return why `rows`, as the student numbered them, are not the rows with α > 0."""
    by_role = roles(ends)
    if frozenset(row + 1 for row in rows) in supports(ends):
        return (
            "support-off-by-one",
            "These are the right rows counted from 0. The sheet counts from 1.",
        )
    if not exam.uses_duality:
        if rows == {*by_role["on"]}:
            return "wrong-support", "A row with slack is a support vector too."
        place = "on the margin or have slack" if exam.cap else "on the margin"
        return UNEXPLAINED, f"These are not exactly the rows that lie {place}."
    if rows == {*by_role["on"], *by_role["inside"], *by_role["misclassified"]}:
        return "wrong-support", "One of these rows lies on its margin, but has α = 0."
    if rows == {*by_role["on"]}:
        return "wrong-support", "A row with slack has α > 0 too: its α is at the cap."
    return UNEXPLAINED, "No optimum has α > 0 for just these rows."


def _slips_in_w_and_b(ends: list[Values], typed: Mapping[str, Vector]) -> Iterator[_Slip]:
    if "w" in typed:
        message = "Every sign is reversed. f(x) must be positive on the rows with y = +1."
        yield _scaled_slip("flipped-labels", message, ends, w=-1, b=-1)
    message = "b has the wrong sign, as if f(x) were w·x − b. Here it is w·x + b."
    yield _scaled_slip("flipped-bias", message, ends, w=1, b=-1)

    if any(typed.get("w", ())):
        message = (
            "This is a multiple of the optimum. The scale matters: it puts the margin at "
            "y f(x) = 1."
        )
        # The multiples of a model form a segment that starts at 0. The last model scales w alone.
        w = ends[0]["w"]
        biases = [ends[0]["b"], middle(ends, "b"), ends[1]["b"]]
        models = [{"w": w, "b": b} for b in biases]
        models.append({"w": w})
        for model in models:
            least = {ask: _times(values, 0) for ask, values in model.items()}
            greatest = {ask: _times(values, _MAX_SCALE) for ask, values in model.items()}
            yield _Slip("wrong-scale", message, least, greatest)


def _slips_of_convention(exam: Exam, variant: Variant, ends: list[Values]) -> Iterator[_Slip]:
    """Yield the answers that would be right under another scale or definition."""
    for a, written in ((Fraction(1, 2), "½‖w‖²"), (Fraction(1), "‖w‖²")):
        message = f"This is right for an objective that is scaled to {written}, unlike the sheet's."
        yield _scaled_slip("alpha-scale", message, ends, alpha=a / exam.form.a)
        yield _scaled_slip("objective-scale", message, ends, objective=a / exam.form.a)
    for factor, how in ((Fraction(2), "twice"), (Fraction(1, 2), "half")):
        message = (
            f"This is {how} the right value. Look at the factor on ‖w‖², and at its derivative."
        )
        yield _scaled_slip("alpha-scale", message, ends, alpha=factor)
        yield _scaled_slip("objective-scale", message, ends, objective=factor)

    first, last = ({"alpha": tuple(np.array(end["alpha"]) * variant.y)} for end in ends)
    yield _Slip("signed-alpha", "These are the products αᵢyᵢ. No αᵢ is negative.", first, last)

    width = exam.form.convention.margin
    other_width = 2 if width == 1 else 1
    message = f"This is {other_width}/‖w‖, as some books have it. The sheet asks for {width}/‖w‖."
    yield _scaled_slip("other-margin", message, ends, margin=Fraction(other_width, width))

    first, last = ({"prediction": end["score"]} for end in ends)
    yield _Slip(UNEXPLAINED, "This is f(z). The class is its sign.", first, last)


def _scaled_slip(code: str, message: str, ends: list[Values], **factors: Fraction | int) -> _Slip:
    """Return the slip that multiplies the right answer to each named ask by its factor."""
    first = {ask: _times(ends[0][ask], factor) for ask, factor in factors.items()}
    last = {ask: _times(ends[1][ask], factor) for ask, factor in factors.items()}
    return _Slip(code, message, first, last)


def _optima_of_other_problems(exam: Exam, variant: Variant, ask: str) -> Iterator[_Slip]:
    """Yield the optima of the problems that students solve by mistake. `ask` is w or alpha."""
    problem = posed(exam, variant)
    mistakes = [
        mistake for mistake in known_mistakes(problem) if mistake.aspect in ("bias", "kernel")
    ]
    if exam.cap:
        mistakes += [wrong_cost(problem, factor) for factor in (Fraction(2), Fraction(1, 2))]
    for mistake in mistakes:
        form: Formulation = mistake.change(exam.form)
        try:
            best = solve(variant.X, variant.y, form, exact=True, solver=NEWTON)
        except NotSeparableError:
            continue
        assert isinstance(best, Optimum)
        assert best.exact is not None
        values = tuple(getattr(best.exact, ask))
        first, last = ({ask: values, "b": (b,)} for b in best.exact.b_interval)
        yield _Slip(mistake.code, mistake.message, first, last)
        # The student's α may come from that problem too, and then it has the same cause.
        alpha = {"alpha": tuple(best.exact.alpha)}
        yield _Slip(mistake.code, mistake.message, first | alpha, last | alpha)


def _coarse_radius(number: Fraction) -> Fraction:
    """Return how far off a number can be by rounding to one place, or by cutting off after two."""
    has_one_place = number.denominator in (2, 5, 10)
    return Fraction(1, 20) if has_one_place else Fraction(1, 100)


def _way_to_b(exam: Exam, ends: list[Values]) -> str:
    if ends[0]["b"] != ends[1]["b"]:
        return "No row lies on its margin, so b follows from the inequalities of all the rows."
    if not exam.uses_duality:
        return "Solve y f(x) = 1 for a row that lies on its margin."
    between = "α strictly between 0 and its cap" if exam.cap else "α > 0"
    return f"Solve y f(x) = 1 for a row with {between}."


def _times(values: Vector, factor: Fraction | int) -> Vector:
    return tuple(value * factor for value in values)


def _joined(values: Mapping[str, Vector], asks: Iterable[str]) -> Vector:
    """Return the numbers of several asks as one vector."""
    return tuple(number for ask in asks for number in values[ask])
