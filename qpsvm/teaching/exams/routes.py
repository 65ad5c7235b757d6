"""The routes by which a student gets from some answers to another, in exact fractions.

A route takes any values, right or wrong, and yields what correct working makes of them. It yields
nothing from values that leave no real work to do, such as w = 0. Beside the asks, two steps of the
working that no sheet asks for have routes: `classifier` and `active` (see their classes). So has
`squared_norm`, which is ‖w‖². Here a is the factor on ‖w‖², and rows count from 0.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq_mat

from qpsvm.arithmetic.numbers import Array, each, fraction, rational
from qpsvm.teaching.exams.exam_file import Exam, Trap
from qpsvm.teaching.exams.typed_answers import TOLERANCE
from qpsvm.teaching.exams.unrounding import rounding_radius, simplest_between
from qpsvm.teaching.exams.variants import (
    Variant,
    Vector,
    exact_kernel,
    optima,
    roles,
    square_root,
)


class Classifier(NamedTuple):
    """What the working needs of w. With a kernel, w itself cannot be written down."""

    products: Vector
    """w·φ(x) for each row."""
    new_product: Fraction
    """The same for the point whose class is asked for."""
    squared_norm: Fraction


class Active(NamedTuple):
    """The rows that a student takes to decide the optimum."""

    on_margin: tuple[int, ...]
    with_slack: tuple[int, ...]


class Segment(NamedTuple):
    """What a route yields where every point between two vectors follows equally."""

    first: Vector
    last: Vector


class Working:
    """One variant's numbers, with a method for each route. The method's arguments are its sources.

    An answer is a `Vector`, even if it is one number.
    """

    def __init__(self, exam: Exam, variant: Variant) -> None:
        self.exam = exam
        self.X = np.array(variant.X, dtype=object)
        self.y = np.array(variant.y, dtype=object)
        self.z = np.array(variant.new_point, dtype=object)
        self.K = exact_kernel(exam, self.X, self.X)
        self.twice_a = 2 * exam.form.a
        self.optimal_alpha = variant.ends[0].alpha
        by_role = roles(optima(exam, variant))
        self.optimal_active = Active(
            tuple(row - 1 for row in by_role["on"]),
            tuple(sorted(row - 1 for row in by_role["inside"] + by_role["misclassified"])),
        )

    # The active rows

    def active_from_the_sheet(self) -> Iterator[Active]:
        """The drawing and the hint show the right rows, whatever goes wrong afterwards."""
        yield self.optimal_active

    def active_from_support(self, support: Vector) -> Iterator[Active]:
        """The hint says which of the rows have slack."""
        rows = [int(number) - 1 for number in support if number > 0]
        hinted = self.optimal_active.with_slack
        on_margin = tuple(row for row in rows if row not in hinted)
        yield Active(on_margin, tuple(row for row in rows if row in hinted))

    def active_from_alpha(self, alpha: Vector) -> Iterator[Active]:
        cap = self.exam.cap
        rows = [row for row, value in enumerate(alpha) if value > 0]
        capped = tuple(row for row in rows if cap and alpha[row] >= cap - TOLERANCE)
        yield Active(tuple(row for row in rows if row not in capped), capped)

    def active_from_model(self, classifier: Classifier, b: Vector) -> Iterator[Active]:
        """Take the rows with y f(x) = 1, and in a soft margin those below that."""
        if self.exam.trap is Trap.ZERO_ALPHA:
            return  # the trap is just that these are not the rows with α > 0
        margins = list(enumerate(self._margins(classifier, b)))
        on_margin = [row for row, margin in margins if abs(margin - 1) <= TOLERANCE]
        below = [row for row, margin in margins if self.exam.cap and margin < 1 - TOLERANCE]
        if self._can_hold_a_margin(on_margin + below):
            yield Active(tuple(on_margin), tuple(below))

    def support_from_active(self, active: Active) -> Iterator[Vector]:
        yield tuple(Fraction(row + 1) for row in sorted(active.on_margin + active.with_slack))

    # w and α

    def classifier_from_w(self, w: Vector) -> Iterator[Classifier]:
        weights = np.array(w)
        if not _is_zero(w):
            yield Classifier(tuple(self.X @ weights), self.z @ weights, weights @ weights)

    def classifier_from_alpha(self, alpha: Vector) -> Iterator[Classifier]:
        """w = Σ αᵢyᵢ φ(xᵢ) / 2a."""
        beta = self._beta(alpha)
        products = self.K @ beta
        if not _is_zero(products):
            new_product = (exact_kernel(self.exam, self.z, self.X) * beta).sum()
            yield Classifier(tuple(products), new_product, beta @ products)

    def classifier_from_active(self, active: Active) -> Iterator[Classifier]:
        """Where the sheet shows a student's w or α, the later working must use those."""
        if not self.exam.asks.keys() & {"w", "alpha"}:
            for alpha in self._solve_margin_equations(active):
                yield from self.classifier_from_alpha(alpha)

    def w_from_alpha(self, alpha: Vector) -> Iterator[Vector]:
        w = self._beta(alpha) @ self.X
        if not _is_zero(w):
            yield tuple(w)

    def w_from_active(self, active: Active) -> Iterator[Vector]:
        for alpha in self._solve_margin_equations(active):
            yield from self.w_from_alpha(alpha)

    def alpha_from_active(self, active: Active) -> Iterator[Vector]:
        yield from filter(self._is_possible_alpha, self._solve_margin_equations(active))

    def alpha_from_w(self, w: Vector, active: Active) -> Iterator[Segment]:
        """Solve Σ αᵢyᵢxᵢ = 2a w, and with a bias Σ αᵢyᵢ = 0, for the rows on the margin.

        With a row more than there are equations, the solutions form a segment. Each of its ends
        has one more α at 0 or at the cap.
        """
        if _is_zero(w):
            return
        equations = list((self.X * self.y[:, None]).T)
        targets = [self.twice_a * weight for weight in w]
        if self.exam.has_bias:
            equations.append(self.y)
            targets.append(Fraction(0))

        on_margin, with_slack = active
        choices = [active]
        for row in on_margin:
            others = tuple(other for other in on_margin if other != row)
            choices.append(Active(others, with_slack))
            if self.exam.cap:
                choices.append(Active(others, (*with_slack, row)))
        ends = set()
        for choice in choices:
            for alpha in self._solve(np.array(equations), targets, choice):
                if self._is_possible_alpha(alpha):
                    ends.add(alpha)
        for first, last in itertools.combinations_with_replacement(sorted(ends), 2):
            yield Segment(first, last)

    # b

    def b_without_bias(self) -> Iterator[Vector]:
        if not self.exam.has_bias:
            yield (Fraction(0),)

    def b_from_one_row(self, classifier: Classifier, active: Active) -> Iterator[Vector]:
        if self.exam.has_bias:
            biases = self._biases(classifier)
            yield from ((biases[row],) for row in active.on_margin)

    def b_from_mean(self, classifier: Classifier, active: Active) -> Iterator[Vector]:
        """Average over all the rows on the margin, or over one of each class."""
        if not (self.exam.has_bias and active.on_margin):
            return
        biases = self._biases(classifier)
        yield (biases[list(active.on_margin)].sum() / len(active.on_margin),)
        for one, other in itertools.combinations(active.on_margin, 2):
            if self.y[one] != self.y[other]:
                yield ((biases[one] + biases[other]) / 2,)

    def b_from_nearest_rows(self, classifier: Classifier) -> Iterator[Vector]:
        """In a hard margin, take the rows of each class that come first along w."""
        if self.exam.cap or not self.exam.has_bias:
            return
        biases = self._biases(classifier)
        of_positive = biases[self.y > 0].max()
        of_negative = biases[self.y < 0].min()
        yield from [(of_positive,), (of_negative,), ((of_positive + of_negative) / 2,)]

    def b_from_nearest_points(self, classifier: Classifier) -> Iterator[Vector]:
        """In a hard margin, b = −w·(p + q)/2, where p and q are the nearest points of the hulls."""
        if self.exam.has_bias and not self.exam.cap:
            shares = np.array(self.optimal_alpha) / sum(self.optimal_alpha)
            yield (-(shares @ np.array(classifier.products)),)

    def b_from_inequalities(self, classifier: Classifier, active: Active) -> Iterator[Segment]:
        """With no row on the margin, y f(x) ≤ 1 for the rows with slack, and ≥ 1 for the others."""
        if active.on_margin or not self.exam.has_bias:
            return
        biases = self._biases(classifier)
        has_slack = np.isin(range(len(self.y)), active.with_slack)
        bounds_above = has_slack == (self.y > 0)
        if bounds_above.any() and not bounds_above.all():
            least = biases[~bounds_above].max()
            greatest = biases[bounds_above].min()
            if least <= greatest:
                yield Segment((least,), (greatest,))

    # The margin and the objective

    def norm_from_classifier(self, classifier: Classifier) -> Iterator[Fraction]:
        yield classifier.squared_norm

    def norm_from_alpha(self, alpha: Vector) -> Iterator[Fraction]:
        """At the optimum of a hard margin, Σ αᵢ = 2a‖w‖²."""
        if not self.exam.cap and sum(alpha) > TOLERANCE:
            yield sum(alpha) / self.twice_a

    def norm_from_margin(self, margin: Vector) -> Iterator[Fraction]:
        """A margin that is typed as a decimal may stand for the root of a fraction."""
        (value,) = margin
        if value <= TOLERANCE:
            return
        width = self.exam.form.convention.margin
        yield (width / value) ** 2
        radius = rounding_radius(value)
        if radius:
            least = (width / (value + radius)) ** 2
            greatest = (width / (value - radius)) ** 2
            yield from (norm for (norm,) in simplest_between((least,), (greatest,)))

    def norm_from_objective(self, objective: Vector) -> Iterator[Fraction]:
        if not self.exam.cap and objective[0] > TOLERANCE:
            yield objective[0] / self.exam.form.a

    def margin_from_norm(self, squared_norm: Fraction) -> Iterator[Vector]:
        yield (square_root(self.exam.form.convention.margin**2 / squared_norm),)

    def objective_from_norm(self, squared_norm: Fraction) -> Iterator[Vector]:
        if not self.exam.cap:
            yield (self.exam.form.a * squared_norm,)

    def objective_from_slack(self, squared_norm: Fraction, slack: Vector) -> Iterator[Vector]:
        if self.exam.cap:
            yield (self.exam.form.a * squared_norm + self.exam.cap * sum(slack),)

    def objective_from_model(self, classifier: Classifier, b: Vector) -> Iterator[Vector]:
        for slack in self.slack_from_model(classifier, b):
            yield from self.objective_from_slack(classifier.squared_norm, slack)

    def objective_from_dual(self, classifier: Classifier, alpha: Vector) -> Iterator[Vector]:
        """The dual objective is Σ αᵢ − a‖w‖²."""
        value = sum(alpha) - self.exam.form.a * classifier.squared_norm
        if value > TOLERANCE:
            yield (value,)

    # The slacks and the prediction

    def slack_from_model(self, classifier: Classifier, b: Vector) -> Iterator[Vector]:
        """ξ = max(0, 1 − y f(x)) for every row, or only for those that the hint names."""
        slack = tuple(max(1 - margin, Fraction(0)) for margin in self._margins(classifier, b))
        yield slack
        hinted = self.optimal_active.with_slack
        if hinted and all(slack[row] > 0 for row in hinted):
            yield tuple(value if row in hinted else Fraction(0) for row, value in enumerate(slack))

    def prediction_from_model(self, classifier: Classifier, b: Vector) -> Iterator[Vector]:
        score = classifier.new_product + b[0]
        if score != 0:
            yield (Fraction(1 if score > 0 else -1),)

    # What the routes share

    def _beta(self, alpha: Vector) -> Array:
        return np.asarray(np.array(alpha) * self.y / self.twice_a)

    def _margins(self, classifier: Classifier, b: Vector) -> Array:
        """Return y f(x) for each row."""
        return np.asarray(self.y * (np.array(classifier.products) + b[0]))

    def _biases(self, classifier: Classifier) -> Array:
        """Return for each row the b that puts it on its margin."""
        return np.asarray(self.y - np.array(classifier.products))

    def _can_hold_a_margin(self, rows: Sequence[int]) -> bool:
        """With a bias it takes a row of each class, and without one any row."""
        classes = {self.y[row] for row in rows}
        return len(classes) >= (2 if self.exam.has_bias else 1)

    def _is_possible_alpha(self, alpha: Vector) -> bool:
        cap = self.exam.cap
        return min(alpha) >= 0 and max(alpha) > 0 and (cap is None or max(alpha) <= cap)

    def _solve_margin_equations(self, active: Active) -> Iterator[Vector]:
        """Yield the α with f(x) = y on the rows of the margin, and with a bias Σ αᵢyᵢ = 0.

        Fewer rows than the optimum needs would make the problem an easier one, and yield nothing.
        """
        rows_needed = sum(alpha > 0 for alpha in self.optimal_alpha)
        if len(active.on_margin + active.with_slack) < rows_needed:
            return
        rows = list(active.on_margin)
        equations = self.K[rows] * self.y / self.twice_a
        targets = self.y[rows]
        if self.exam.has_bias:
            # Taking the first equation from the others removes b.
            equations = np.vstack([equations[1:] - equations[:1], self.y])
            targets = np.append(targets[1:] - targets[:1], 0)
        yield from self._solve(equations, list(targets), active)

    def _solve(self, equations: Array, targets: list[Any], active: Active) -> Iterator[Vector]:
        """Yield an α with `equations` @ α = `targets`, if there is one. `equations` is (m, rows).

        α is at its cap on the rows with slack, and 0 on all others but those on the margin.
        """
        alpha = np.full(len(self.y), Fraction(0))
        alpha[list(active.with_slack)] = self.exam.cap
        unknowns = list(active.on_margin)
        augmented = np.column_stack([equations[:, unknowns], targets - equations @ alpha])
        echelon, rank = fmpq_mat(each(rational, augmented).tolist()).rref()
        for row in echelon.tolist()[:rank]:
            *coefficients, value = map(fraction, row)
            if not any(coefficients):
                return  # this equation says that 0 = 1
            alpha[unknowns[coefficients.index(Fraction(1))]] = value
        yield tuple(alpha)


def _is_zero(vector: Iterable[Fraction]) -> bool:
    """Whether a vector would be marked as equal to 0."""
    return all(abs(entry) <= TOLERANCE for entry in vector)


class Route(NamedTuple):
    sources: tuple[str, ...]
    work_out: Callable[..., Iterator[Any]]
    """A method of `Working`, which takes the values of the sources."""
    how: str = ""
    """For a route to an ask, the words that end "It follows from your w, …"."""


_BY_MARGIN_EQUATIONS = "by solving y f(x) = 1 for the rows on the margin"
ROUTES: dict[str, list[Route]] = {
    "active": [
        Route((), Working.active_from_the_sheet),
        Route(("support",), Working.active_from_support),
        Route(("alpha",), Working.active_from_alpha),
        Route(("classifier", "b"), Working.active_from_model),
    ],
    "classifier": [
        Route(("w",), Working.classifier_from_w),
        Route(("alpha",), Working.classifier_from_alpha),
        Route(("active",), Working.classifier_from_active),
    ],
    "squared_norm": [
        Route(("classifier",), Working.norm_from_classifier),
        Route(("alpha",), Working.norm_from_alpha),
        Route(("margin",), Working.norm_from_margin),
        Route(("objective",), Working.norm_from_objective),
    ],
    "support": [
        Route(("active",), Working.support_from_active, "by the definition of a support vector"),
    ],
    "w": [
        Route(("alpha",), Working.w_from_alpha, "by the equation that gives w from α"),
        Route(("active",), Working.w_from_active, _BY_MARGIN_EQUATIONS),
    ],
    "alpha": [
        Route(("w", "active"), Working.alpha_from_w, "by solving the equation between w and α"),
        Route(("active",), Working.alpha_from_active, _BY_MARGIN_EQUATIONS),
    ],
    "b": [
        Route((), Working.b_without_bias),
        Route(
            ("classifier", "active"),
            Working.b_from_one_row,
            "by solving y f(x) = 1 for a row on the margin",
        ),
        Route(
            ("classifier", "active"),
            Working.b_from_mean,
            "by solving y f(x) = 1 for rows on the margin, and taking the mean",
        ),
        Route(
            ("classifier",),
            Working.b_from_nearest_rows,
            "by placing the boundary from the rows that lie nearest to it",
        ),
        Route(
            ("classifier",),
            Working.b_from_nearest_points,
            "by placing the boundary halfway between the nearest points of the two classes",
        ),
        Route(
            ("classifier", "active"),
            Working.b_from_inequalities,
            "by the inequalities of all the rows",
        ),
    ],
    "margin": [Route(("squared_norm",), Working.margin_from_norm, "by the margin's definition")],
    "slack": [Route(("classifier", "b"), Working.slack_from_model, "by ξ = max(0, 1 − y f(x))")],
    "objective": [
        Route(("squared_norm",), Working.objective_from_norm, "by the objective's formula"),
        Route(
            ("squared_norm", "slack"), Working.objective_from_slack, "by the objective's formula"
        ),
        Route(("classifier", "b"), Working.objective_from_model, "by the objective's formula"),
        Route(("classifier", "alpha"), Working.objective_from_dual, "by the dual objective"),
    ],
    "prediction": [
        Route(("classifier", "b"), Working.prediction_from_model, "by the sign of f(z)")
    ],
}
"""The routes to each ask, and to each step of the working."""
UNSEEN_STEPS = ("active", "classifier", "squared_norm", "b")
"""What a student may have worked out on the way, if the sheet does not ask for it."""
