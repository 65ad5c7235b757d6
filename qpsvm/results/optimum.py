"""A proved optimum."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array, Numbers, nearest_float
from qpsvm.arithmetic.threads import cached_property
from qpsvm.errors import InputError
from qpsvm.formulations.catalogue import WHY_ZERO, Loss
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.posing import Posed
from qpsvm.problem.point import Point
from qpsvm.proof.bias import Ends, in_floats, is_infinite
from qpsvm.proof.certificate import W_ERROR, Certificate, is_sharp
from qpsvm.proof.radii import reported_weight_radius
from qpsvm.proof.repair import Repair
from qpsvm.rendering.text import Report, number, rounded_up
from qpsvm.results import settings
from qpsvm.results.classifier import Classifier, predicted_classes, ranked_scores
from qpsvm.results.exact import Exact
from qpsvm.results.optimal_set import OptimalSet
from qpsvm.results.proved_predictions import ProvedPredictions

Sharpen = Callable[["Optimum"], "Optimum | None"]
"""Solves an optimum's problem again with smaller radii, if it can. The solver supplies it."""


@dataclass(frozen=True)
class Provenance:
    """How an answer was found. The proof relies on none of it."""

    route: str
    """The CVXPY solver that gave the first answer, "newton", or "key" for a loaded answer."""
    steps: tuple[str, ...] = ()
    """What ran, in order."""
    solver_status: str | None = None
    """CVXPY's word for what the solver claimed, such as "optimal" or "user_limit"."""
    solver_objective: float | None = None


@dataclass(frozen=True, eq=False)
class Evidence:
    """Internal: what prediction, answer keys and checks need.

    Until it is verified, a loaded key has only `classifier` and `w_radius`.
    """

    classifier: Classifier
    problem: Posed | None = None
    point: Point | None = None
    scale: float = 1.0
    """The upper bound is the objective at the point's weights and intercepts times this number."""
    repair: Repair | None = None
    """How to make the point's α exactly feasible."""
    shifts: Sequence[Ends] = ()
    """As in the certificate: how far the free intercepts can move, and stay optimal."""
    w_radius: float = math.inf
    """The distance from the point's w to the optimal w, before the point is rounded to floats."""
    margins: Array | None = None
    """The point's margins, which the proof has worked out to 1e-8."""
    sharpen: Sharpen | None = None

    def solved(self) -> tuple[Posed, Point]:
        """Return the problem and the point, which a loaded key lacks until it is verified."""
        if self.problem is None or self.point is None:
            raise InputError(
                "This answer was loaded from a key, and lacks its data. Verify it first."
            )
        return self.problem, self.point


@dataclass(frozen=True, eq=False, repr=False)
class Optimum(Report, ProvedPredictions):
    """The optimum of one problem, with `lower <= true optimum <= upper` proved.

    The shapes are for n rows, d features and, in a joint multiclass problem, m classes.

    Attributes
    ----------
    objective, lower, upper
        The optimal value, and the proved bounds on it.
    w
        (d,) or (m, d); None with a kernel. Under an l1 penalty there may be other optimal w.
    b
        A float, or (m,). The midpoint of `b_interval`, the optimal b to within `b_radius`. It is 0
        without a bias.
    b_interval
        The least and the greatest optimal b.
    alpha
        (n,) or (n, m). The margin constraints' multipliers, in the formulation's scale. An (n, m)
        array has 0 at each row's true class. In a regression it is (n, 2), for a row above and a
        row below the tube.
    slack
        (n,), or (n, m) where each rival class has its own. For a logistic form, the loss.
    beta
        (n,) or (n, m), with w = Σ βᵢxᵢ. For a binary objective a‖w‖² + …, it is αy/(2a). None under
        an l1 penalty or side constraints, where that fails.
    support
        The rows with α > 0 in this optimum. Another optimum may have others.
    w_radius
        The proved distance in feature space from the floats `w`, or with a kernel from Σ βᵢφ(xᵢ)
        with the floats `beta`, to the optimal w. It is infinite under an l1 penalty.
    b_radius
        The proved distance from b to an optimal b, which also holds for each end of `b_interval`.
        Infinite if none is proved: under an l1 penalty, or in a loaded key.
    rho, rho_interval
        The ρ of "nu-svc" and "one-class", and all its optimal values. Else None.
    epsilon, epsilon_interval
        The same for the ε of "nu-svr". `b_radius` covers both. An end may be infinite, and then, or
        under a constraint on b, the values are just one optimum.
    multipliers
        One for each constraint of `subject_to`, in its shape, and signed as in CVXPY.
    margin
        1/‖w‖, the distance from the boundary to where f = ±1. The whole width is `margin_width`.
        In "nu-svc" the band is ρ times this.
    delta
        For a user's Gram matrix, the bounds hold for every semidefinite matrix whose entries are
        within `delta` of it. Otherwise 0.
    exact
        The same numbers as fractions, if they were asked for.
    classes
        The labels, in sorted order. Of two, the second is positive.
    route, steps
        What gave the first answer, and all that ran after it.
    solver_status
        What the CVXPY solver said. It is no part of the proof.

    Notes
    -----
    Prediction. A tie goes to the first class, and only `exact=True` sees every tie. For "one-class"
    the decision function is w·x − ρ, and the prediction is −1 for an outlier and +1 on or inside
    the boundary. Without fractions, a score within 1e-9 of ρ, relatively, counts as on the
    boundary.

    Regression. `beta` is the difference of the two columns of `alpha`.

    The ν forms. At the largest ν, an interval can lack an end. Without `subject_to`, the optimum of
    "nu-svc" and of "one-class" is negative or 0, and `gap` is relative to its size. An optimum of 0
    is proved to be exactly 0, and the report says what it means.

    An l1 penalty. `b_interval` belongs to the w that is reported.

    Side constraints. They hold exactly at the proved point. `w` and `b` are that point rounded to
    floats, so an equality may miss in its last digit there, and holds in `exact`.

    Free multiclass biases. Only their differences matter, so they are reported with a sum of 0. If
    they are not unique, `b_interval` has the least and the greatest value of each. Not every choice
    within those ranges is optimal, but `b` is. In fractions it has the first class's bias at the
    middle of its range, the second at the middle of what is then left to it, and so on.
    """

    formulation: Formulation
    classes: Array
    objective: float
    lower: float
    upper: float
    w: Array | None
    b: Any
    b_interval: tuple[Any, Any]
    alpha: Array
    slack: Array
    beta: Any
    support: Array
    w_radius: float
    margin: float
    delta: float
    exact: Exact | None
    search: Provenance
    evidence: Evidence
    b_radius: float = math.inf
    rho: float | None = None
    rho_interval: tuple[float, float] | None = None
    epsilon: float | None = None
    epsilon_interval: tuple[float, float] | None = None
    multipliers: Sequence[Any] = ()

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)

    @classmethod
    def of(
        cls,
        certificate: Certificate,
        search: Provenance,
        *,
        exact: bool,
        sharpen: Sharpen | None = None,
    ) -> Optimum:
        """Return the optimum that a certificate proves, with its fractions if `exact`."""
        problem = certificate.problem
        assert isinstance(problem, Posed)
        point = certificate.point
        v = point.v.floats

        # With a kernel, β is the point's own, since that is the β for which the radius is proved.
        values = problem.point_quantities(
            point.weights.floats, v, point.alpha.floats, certificate.slacks
        )
        if problem.is_linear and problem.has_beta:
            values["beta"] = problem.beta_over_all_rows(_beta_of(problem, point.alpha))
        least, greatest = v + in_floats(certificate.ranges)
        intervals = problem.intervals(v, least, greatest)
        intercepts = {name: _python_floats(value) for name, value in intervals.items()}

        fractions = Exact.of(problem, certificate) if exact else None
        support = problem.layout.examples_with(point.alpha.floats > 0)
        support = support[support < len(problem.rows)]  # later examples are side constraints
        squared_norm = certificate.squared_norm
        evidence = Evidence(
            classifier=Classifier.of(problem, point),
            problem=problem,
            point=point,
            scale=certificate.scale,
            repair=certificate.repair,
            shifts=certificate.shifts,
            w_radius=certificate.w_radius,
            margins=certificate.margins if certificate.is_tight else None,
            sharpen=sharpen,
        )
        return cls(
            formulation=problem.form,
            classes=problem.classes,
            objective=certificate.objective,
            lower=certificate.lower,
            upper=certificate.upper,
            support=problem.rows[support],
            margin=1 / math.sqrt(squared_norm) if squared_norm > 0 else math.inf,
            w_radius=reported_weight_radius(certificate),
            b_radius=certificate.b_radius if fractions is None else fractions.error_of(intercepts),
            delta=problem.delta,
            exact=fractions,
            search=search,
            evidence=evidence,
            **(values | intercepts),
        )

    @property
    def gap(self) -> float:
        """(upper − lower)/|optimum|, which is at most 1e-9, or 1e-6 for logistic regression."""
        size = min(abs(self.lower), abs(self.upper))
        return (self.upper - self.lower) / (size or 1)

    @property
    def margin_width(self) -> float:
        """2/‖w‖, the whole width of the margin."""
        return 2 * self.margin

    @property
    def route(self) -> str:
        return self.search.route

    @property
    def steps(self) -> tuple[str, ...]:
        return self.search.steps

    @property
    def solver_status(self) -> str | None:
        return self.search.solver_status

    @property
    def solver_error(self) -> float | None:
        """The error of the objective that the solver claimed: relative, unless the optimum is 0."""
        claimed = self.search.solver_objective
        if claimed is None:
            return None
        return abs(claimed - self.objective) / (abs(self.objective) or 1)

    def decision_function(self, X: Any) -> Array:
        """Return f(x) for each row: (rows,), or (rows, m) for a joint multiclass problem.

        For "one-class" it is w·x − ρ.
        """
        classifier = self.evidence.classifier
        rows = classifier.rows(X)
        if np.ndim(self.b):
            return ranked_scores([classifier], rows, exact=self.exact is not None)
        scores = classifier.scores(rows)[:, 0]
        if self.formulation.task == "nothing" and self.exact is None:
            # Support vectors lie on the boundary itself, so their side must not hang on rounding.
            scores[abs(scores) <= settings.ON_BOUNDARY * abs(self.rho or 0)] = 0
        return scores

    def predict(self, X: Any) -> Array:
        """Return each row's class, in the labels of the data. A tie goes to the first class.

        A regression returns f(x). "one-class" returns −1 for an outlier, and otherwise +1.
        """
        scores = self.decision_function(X)
        if self.formulation.task == "classes":
            return predicted_classes(self.classes, scores)
        if self.formulation.task == "targets":
            return scores
        return np.where(scores < 0, -1, 1)

    @cached_property
    def optimal_sets(self) -> list[OptimalSet]:
        """Internal: what is proved of all optima, as far as it bears on prediction."""
        evidence = self.evidence
        evidence.solved()
        if self.formulation.penalty == "l1":
            raise InputError(
                "An l1 penalty may have many optimal w, so their predictions cannot be bounded."
            )
        has_offset = self.formulation.bias != "none" or self.formulation.task == "nothing"
        is_exact = self.exact is not None and evidence.w_radius == 0
        optimal_set = OptimalSet(
            classifier=evidence.classifier,
            w_radius=evidence.w_radius,
            offsets=self._offsets(self).astype(float),
            offset_radius=self.b_radius if has_offset else 0.0,
            delta=self.delta,
            exact_offsets=self._offsets(self.exact) if self.exact and is_exact else None,
            sharpen=self._sharper_set,
        )
        return [optimal_set]

    def _offsets(self, values: Optimum | Exact) -> Array:
        """Return the interval, (2, outputs), of what a score adds to w·φ(x): b, or −ρ."""
        if self.formulation.task == "nothing":
            return -np.array(values.rho_interval, dtype=object)[::-1, None]
        return np.array(values.b_interval, dtype=object).reshape(2, -1)

    def _sharper_set(self) -> OptimalSet | None:
        sharper = self.evidence.sharpen and self.evidence.sharpen(self)
        return sharper.optimal_sets[0] if sharper else None

    def facts(self) -> list[tuple[str, str]]:
        """Return the lines of the report, as (name, text)."""
        shown = self.exact or self
        facts = [
            ("Formulation", str(self.formulation)),
            ("Objective", number(shown.objective, 16 if self.exact else 13)),
            ("Proved", f"{self.lower!r} <= optimum <= {self.upper!r}  ({self._gap_text()})"),
        ]
        if shown.w is not None:
            facts.append(("w", _weights_text(shown.w)))
        for name in self.formulation.intercept_names:
            least, greatest = getattr(shown, f"{name}_interval")
            facts.append((name, _intercept_text(getattr(shown, name), least, greatest)))
        for place, multiplier in enumerate(shown.multipliers):
            facts.append((f"Constraint {place}", f"multiplier {number(multiplier)}"))
        accuracy = self._accuracy_text()
        if accuracy:
            facts.append(("Accuracy", accuracy))

        loss = self.formulation.convention.loss
        is_zero = self.lower == self.upper == 0 and self.margin == math.inf
        if is_zero and loss in WHY_ZERO:
            facts.append(("Zero", textwrap.fill(WHY_ZERO[loss], settings.TEXT_WIDTH)))
        is_svm = loss is not Loss.LOGISTIC
        rows = len(self.alpha)
        if is_svm and self.alpha.ndim == 1:
            facts.append(("Margin", self._margin_text()))
        if rows <= settings.MAX_ROWS_TO_SHOW_ALPHA:
            facts.append(("alpha", number(shown.alpha)))
        if is_svm:
            facts.append(("Support", f"{len(self.support):,} of {rows:,} rows have α > 0"))

        if self.solver_status is not None:
            off = "" if self.solver_error is None else f", and was off by {self.solver_error:.1e}"
            facts.append((self.route, f'said "{self.solver_status}"{off}'))
        if self.steps:
            facts.append(("Steps", "; ".join(self.steps)))
        return facts

    def _gap_text(self) -> str:
        if self.exact:
            return "exact, with a duality gap of 0"
        within = f", for any Gram matrix within {self.delta:.1e}" if self.delta else ""
        return f"relative gap {self.gap:.1e}{within}"

    def _accuracy_text(self) -> str:
        """Say how well the intercepts are known, and w too if that is worse than usual."""
        lines = []
        if self.formulation.penalty == "l1":
            lines.append("an l1 penalty may have other optimal w, each with its own b")
        usual_radius = W_ERROR / self.margin
        if usual_radius < self.evidence.w_radius < math.inf:
            lines.append(f"w is proved to within {rounded_up(self.w_radius)} only")
        elif 0 < usual_radius < self.w_radius < math.inf:
            lines.append(
                f"the floats of beta give w to within {rounded_up(self.w_radius)} only; "
                "predictions use more digits"
            )
        if self.exact is None and settings.LEAST_RADIUS_SHOWN < self.b_radius < math.inf:
            names = self.formulation.intercept_names
            verb = "is" if len(names) == 1 else "are"
            line = f"{' and '.join(names)} {verb} proved to within {rounded_up(self.b_radius)}"
            intercepts = np.append(self.b, self.rho or self.epsilon or 0)
            lines.append(line if is_sharp(intercepts, self.b_radius) else f"{line} only")
        return "\n".join(lines)

    def _margin_text(self) -> str:
        radius = self.evidence.w_radius
        if self.margin == math.inf or 1 / self.margin <= radius < math.inf:
            doubt = " as far as the bounds can tell" if 0 < radius < math.inf else ""
            return f"none: w = 0{doubt}"
        if self.rho is not None:
            return f"ρ/‖w‖ = {number(self.rho * self.margin)}"
        half = f"1/‖w‖ = {number(self.margin)}"
        whole = f"2/‖w‖ = {number(self.margin_width)}"
        if self.formulation.convention.is_from_lectures:
            return f"{half} (Stratos), {whole} (Li)"
        return f"{half} (each side), {whole} (whole width)"


def _beta_of(problem: Posed, alpha: Numbers) -> Any:
    """Return β = Σ α z/(2a) in floats, (examples, outputs)."""
    if alpha.exact is None:
        return problem.layout.beta(alpha.floats) / nearest_float(2 * problem.a)
    # A regression's two α may cancel, so β is rounded only after their difference.
    return Numbers.of(problem.layout.beta(alpha.exact) / (2 * problem.a)).floats


def _python_floats(value: Any) -> Any:
    """Turn a scalar, or each scalar of a tuple, into a Python float. Arrays stay as they are."""
    if isinstance(value, tuple):
        return tuple(map(_python_floats, value))
    return value if isinstance(value, np.ndarray) and value.ndim else float(value)


def _weights_text(w: Array) -> str:
    """Write w, (d,) or (m, d), with a line for each weight vector."""
    vectors = np.atleast_2d(w)
    lines = [number(vector) for vector in vectors[: settings.MAX_WEIGHT_VECTORS_SHOWN]]
    if len(vectors) > len(lines):
        lines.append("…")
    return "\n".join(lines)


def _intercept_text(value: Any, least: Any, greatest: Any) -> str:
    """Write b, ρ or ε, and where it lies among the optimal values if there are several."""
    if np.all(least == greatest):
        return number(value)
    if np.ndim(value):
        return f"{number(value)}\nthe optima range from {number(least)} to {number(greatest)}"
    if math.isclose(value - least, greatest - value, rel_tol=1e-6) and not is_infinite(least):
        where = "the middle"
    elif value in (least, greatest):
        where = "an end"
    else:
        where = "a point"
    return f"{number(value)}, {where} of the optimal interval [{number(least)}, {number(greatest)}]"
