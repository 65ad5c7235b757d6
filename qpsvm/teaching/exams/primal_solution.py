"""The working of a model solution for a course that teaches no duality.

A hard margin is solved from the nearest points of the classes' convex hulls, and a soft margin by
finding where 0 is a subgradient. With a kernel, w = Σ βᵢ φ(xᵢ), by the representer theorem.

The reader never sees α, but each number here is read off the α that `proofs` has proved:

    the weight of a row in a nearest point    αᵢ / Σ α, summed over the rows of that point
    the share sᵢ of a hinge's slope           αᵢ / cap
    βᵢ                                        αᵢyᵢ / 2a, where a is the factor on ‖w‖²
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.rendering.document import (
    Line,
    Prose,
    Section,
    Table,
    Term,
    enumerated,
    indexed,
    prose,
    summed,
    written,
)
from qpsvm.rendering.text import plural
from qpsvm.teaching.exams.exam_file import Exam
from qpsvm.teaching.exams.variants import End, Variant, exact_kernel, values_at


def primal_working(exam: Exam, variant: Variant, optimum: End) -> list[Section]:
    """Return the steps that find an optimum, and show that nothing is better."""
    if exam.cap:
        return _SoftMargin(exam, variant, optimum).sections()
    return _HardMargin(exam, variant, optimum).sections()


class _Working:
    """The numbers of one optimum, and the steps that both margins share. Rows count from 0."""

    def __init__(self, exam: Exam, variant: Variant, optimum: End) -> None:
        self.exam = exam
        self.variant = variant
        self.X = np.array(variant.X, dtype=object)
        self.y = np.array(variant.y, dtype=object)
        self.K = exact_kernel(exam, self.X, self.X)
        self.alpha = np.array(optimum.alpha)
        self.beta = self.alpha * self.y / (2 * exam.form.a)
        self.b = optimum.b
        self.values = values_at(exam, variant, optimum)
        self.margins = self.values["margins"]
        (self.squared_norm,) = self.values["squared_norm"]
        self.rows = range(exam.rows)
        self.on_or_inside = [row for row in self.rows if self.margins[row] <= 1]
        self.on_margin = [row for row in self.rows if self.margins[row] == 1]

    def vector_name(self, row: int) -> str:
        return _numbered("x" if self.exam.is_linear else "φ", row)

    def kernel_matrix(self) -> Section:
        header: list[Prose] = ["", *(_cell(self.vector_name(row)) for row in self.rows)]
        lines = [[_cell(self.vector_name(i)), *map(_number_cell, self.K[i])] for i in self.rows]
        expansion = summed(
            (1, _numbered("β", row) + self.vector_name(row)) for row in self.on_or_inside
        )
        words = (
            "Write $φ_{i}$ for $φ(x_{i})$. The table has each $φ_{i}·φ_{j} = K(x_{i}, x_{j})$. By "
            "the representer theorem, $w$ is a combination of the $φ_{i}$. Try one without the "
            "rows that clear their margins. The check below confirms it."
        )
        return Section(
            prose(words), [(f"w = {expansion}", "")], "The kernel", Table([header, *lines])
        )

    def margin_equations(self) -> Iterator[Line]:
        """Yield f(x) = y for each row on the margin, in w or in β."""
        for row in self.on_margin:
            if self.exam.is_linear:
                terms = [(x, _numbered("w", j)) for j, x in enumerate(self.X[row])]
            else:
                terms = [(self.K[row, j], _numbered("β", j)) for j in self.on_or_inside]
            terms.append((int(self.exam.has_bias), "b"))
            yield f"{summed(terms)} = {self.y[row]}", f"row {row + 1} is on its margin"

    def model(self) -> Iterator[Line]:
        """Yield w or β, and any b."""
        if self.exam.is_linear:
            yield f"w = {written(self.values['w'])}", ""
        else:
            yield _assignments("β", self.on_or_inside, self.beta), ""
        if self.exam.has_bias:
            yield f"b = {self.b}", ""

    def check(self, words: str, columns: dict[str, Sequence[Any]]) -> Section:
        """Return the table of y f(x) with any more `columns`, and the objective's value."""
        columns = {"y_{i} f(x_{i})": self.margins, **columns}
        table: list[list[Prose]] = [["row", *map(_cell, columns)]]
        for row in self.rows:
            table.append([str(row + 1), *(_number_cell(each[row]) for each in columns.values())])

        norm = "w·w" if self.exam.is_linear else "Σ β_{i} β_{j} K(x_{i}, x_{j})"
        terms = [(self.exam.form.a, "‖w‖²"), (self.exam.cap or 0, "Σ ξ_{i}")]
        lines = [
            (f"‖w‖² = {norm} = {self.squared_norm}", ""),
            (f"P = {summed(terms)} = {self.values['objective'][0]}", "the objective"),
        ]
        return Section(prose(words), lines, "The check", Table(table))


class _HardMargin(_Working):
    """With a bias, p and q are the nearest points of the hulls of the classes +1 and −1.

    Without one, p is the point nearest to the origin in the hull of all the yᵢxᵢ, and q is 0.
    """

    def sections(self) -> list[Section]:
        if self.exam.is_linear:
            finding = [self._nearest_points(), self._band()]
        else:
            finding = [self.kernel_matrix(), *self._equations()]
        check = self.check("Every row has $y f(x) ≥ 1$, so no row lies inside the band.", {})
        return [*finding, check, self._no_wider_band()]

    def _points(self) -> dict[str, list[int]]:
        """Return, for "p" and any "q", the rows of which that point is a weighted mean.

        The point with fewer rows comes first, so that `_nearest_points` can find the other by
        dropping a perpendicular from it.
        """
        used = [row for row in self.rows if self.alpha[row]]
        if not self.exam.has_bias:
            return {"p": used}
        rows = {
            "p": [row for row in used if self.y[row] > 0],
            "q": [row for row in used if self.y[row] < 0],
        }
        return dict(sorted(rows.items(), key=lambda item: len(item[1])))

    def _weights(self, rows: list[int]) -> Array:
        """Return the factor of each of these rows in its point: αᵢ/Σα, times yᵢ without a bias."""
        signs = 1 if self.exam.has_bias else self.y[rows]
        return np.asarray(signs * self.alpha[rows] / self.alpha[rows].sum())

    def _mean(self, rows: list[int]) -> str:
        return summed(zip(self._weights(rows), map(self.vector_name, rows), strict=True))

    def _coordinates(self, point: str) -> Array:
        rows = self._points().get(point)
        return np.asarray(self._weights(rows) @ self.X[rows]) if rows else np.zeros(2, dtype=object)

    def _nearest_points(self) -> Section:
        if self.exam.has_bias:
            words = (
                "The convex hull of a class holds all weighted means of its rows. The drawing "
                "shows where the two hulls come nearest: at $p$ in the class $+1$, and at $q$ in "
                "the class $−1$. The check below confirms it."
            )
        else:
            words = (
                "Reflect each row with $y = −1$ in the origin, so that every row becomes $y x$. "
                "The convex hull of these points holds all their weighted means. The drawing shows "
                "its point $p$ that is nearest to the origin. The check below confirms it."
            )
        lines: list[Line] = []
        for place, (point, rows) in enumerate(self._points().items()):
            is_other_known = place > 0 or not self.exam.has_bias
            if len(rows) == 2 and is_other_known:
                lines += self._foot_of_perpendicular(point, *rows)
            lines.append(
                (f"{point} = {self._mean(rows)} = {written(self._coordinates(point))}", "")
            )
        return Section(prose(words), lines, "The nearest points")

    def _foot_of_perpendicular(self, point: str, first: int, second: int) -> list[Line]:
        """Return the lines that find `point`, "p" or "q", on the edge between two rows.

        The point is start + t·edge, and it is nearest to the other of p and q. So t solves
        (start + t·edge − other)·edge = 0.
        """
        other = "q" if point == "p" else "p"
        start_sign = 1 if self.exam.has_bias else self.y[first]
        end_sign = 1 if self.exam.has_bias else self.y[second]
        start = start_sign * self.X[first]
        edge = end_sign * self.X[second] - start
        on_edge = f"{written(start)} + t {written(edge)}"
        way = f"({point} − {other})" if self.exam.has_bias else point
        offset = (start - self._coordinates(other)) @ edge
        product = summed([(offset, ""), (edge @ edge, "t")])
        return [
            (f"{point} = {on_edge}", f"on the edge from row {first + 1} to row {second + 1}"),
            (
                f"{way}·{written(edge)} = {product} = 0",
                "the shortest way meets it at a right angle",
            ),
            (f"t = {Fraction(-offset) / (edge @ edge)}", ""),
        ]

    def _band(self) -> Section:
        p = self._coordinates("p")
        q = self._coordinates("q")
        squared_distance = (p - q) @ (p - q)
        if not self.exam.has_bias:
            words = "Point $w$ along $p$, and scale it so that $f(p) = 1$."
            lines = [
                (f"‖p‖² = {squared_distance}", ""),
                (f"w = p / ‖p‖² = {written(p / squared_distance)}", ""),
            ]
            return Section(prose(words), lines, "The band")

        w = 2 * (p - q) / squared_distance
        words = (
            "Point $w$ along $p − q$, and choose its length and $b$ so that $f(p) = 1$ and "
            "$f(q) = −1$."
        )
        lines = [
            (f"p − q = {written(p - q)}", ""),
            (f"‖p − q‖² = {squared_distance}", ""),
            (f"w = 2 (p − q) / ‖p − q‖² = {written(w)}", ""),
            (f"b = 1 − w·p = {1 - w @ p}", ""),
        ]
        return Section(prose(words), lines, "The band")

    def _equations(self) -> list[Section]:
        words = "Each row on the margin has $f(x) = y$."
        lines = list(self.margin_equations())
        if self.exam.has_bias:
            words += (
                " The widest band has its $w$ along the way from a mean of one class to a mean of "
                "the other, so the $β$ add up to 0."
            )
            lines.append(
                (f"{summed((1, _numbered('β', row)) for row in self.on_or_inside)} = 0", "")
            )
        return [
            Section(prose(words), lines, "The equations"),
            Section("These numbers solve them:", list(self.model())),
        ]

    def _no_wider_band(self) -> Section:
        """Bound ‖w‖ from below by the Cauchy–Schwarz inequality.

        Any feasible w has ‖w‖ ‖way‖ ≥ w·way ≥ rise. With a bias, `way` is p − q and `rise` is 2.
        Without one they are p and 1. `factor` is `way` with the brackets that a product needs.
        """
        if self.exam.has_bias:
            words = (
                "The point $p$ is a weighted mean of rows with $y = +1$, and $q$ of rows with "
                "$y = −1$. So any $w$ and $b$ that meet the constraints have $w·p + b ≥ 1$ and "
                "$w·q + b ≤ −1$. Subtract the two."
            )
            way = "p − q"
            factor = "(p − q)"
            rise = 2
        else:
            image = "y x" if self.exam.is_linear else "y φ(x)"
            words = (
                f"The point $p$ is a weighted mean of points ${image}$. So any $w$ that meets the "
                "constraints has $w·p ≥ 1$."
            )
            way = "p"
            factor = "p"
            rise = 1

        lines: list[Line] = []
        if not self.exam.is_linear:
            points = sorted(self._points().items())
            lines += [(f"{point} = {self._mean(rows)}", "") for point, rows in points]
            lines.append((f"‖{way}‖² = {rise**2 / self.squared_norm}", "from the kernel's table"))
        lines += [
            (f"‖w‖ ‖{way}‖ ≥ w·{factor} ≥ {rise}", "by the Cauchy–Schwarz inequality"),
            (f"‖w‖² ≥ {rise**2} / ‖{way}‖² = {self.squared_norm}", "which the w above attains"),
        ]
        return Section(prose(words), lines, "No band is wider")


class _SoftMargin(_Working):
    def __init__(self, exam: Exam, variant: Variant, optimum: End) -> None:
        super().__init__(exam, variant, optimum)
        assert exam.cap is not None
        self.cap = exam.cap
        self.shares = self.alpha / exam.cap
        self.with_slack = [row for row in self.rows if self.margins[row] < 1]

    def sections(self) -> list[Section]:
        solution = list(self.model())
        if self.on_margin:
            solution.insert(0, (_assignments("s", self.on_margin, self.shares), ""))
        words = (
            "Each $s_{i}$ lies between 0 and 1. It is 1 where $y f(x) < 1$, and 0 where "
            "$y f(x) > 1$. So 0 is a subgradient here, and no $w$ has a lower objective."
        )
        return [
            self._subgradient(),
            *([] if self.exam.is_linear else [self.kernel_matrix()]),
            self._equations(),
            Section("These numbers solve them:", solution),
            *self._interval_of_b(),
            self.check(words, {"ξ_{i}": self.values["slack"], "s_{i}": list(self.shares)}),
        ]

    def _subgradient(self) -> Section:
        image = "x_{i}" if self.exam.is_linear else "φ(x_{i})"
        a = self.exam.form.a
        words = (
            'The least slack of a row is its hinge loss, $ξ = "max"(0, 1 − y f(x))$. The '
            "objective $P$ is then convex, so it is least wherever 0 is a subgradient. A hinge "
            "adds a share $s_{i}$ of its slope: all of it if $y f(x) < 1$, none if $y f(x) > 1$, "
            "and any share from 0 to 1 at the kink, where the row is on its margin."
        )
        in_w = summed([(2 * a, "w"), (-self.cap, f"Σ s_{{i}} y_{{i}} {image}")])
        lines = [(f"{in_w} = 0", "the subgradient in w")]
        if self.exam.has_bias:
            in_b = summed([(-self.cap, "Σ s_{i} y_{i}")])
            lines.append((f"{in_b} = 0", "the subgradient in b"))
        return Section(prose(words), lines, "The subgradient")

    def _equations(self) -> Section:
        facts = [
            f"{plural(len(rows), 'Row')} {enumerated(row + 1 for row in rows)}: {fact}."
            for rows, fact in [
                (self.with_slack, "the hint gives slack, so $s = 1$"),
                (self.on_margin, "try the margin, where $s$ is to be found"),
            ]
            if rows
        ]
        if len(self.on_or_inside) < self.exam.rows:
            facts.append("Any other row has $s = 0$.")

        lines = list(self.margin_equations())
        factors = self.y * self.cap / (2 * self.exam.form.a)  # β = factor · s
        remark = "from the subgradient in w"
        if self.exam.is_linear:
            for j, feature in enumerate(self.X.T):
                lines.append(
                    (f"{_numbered('w', j)} = {self._in_shares(factors * feature)}", remark)
                )
        else:
            for row in self.on_or_inside:
                own_factor = factors * (np.arange(self.exam.rows) == row)
                lines.append((f"{_numbered('β', row)} = {self._in_shares(own_factor)}", remark))
        if self.exam.has_bias and self.on_margin:
            lines.append((f"{self._in_shares(self.y)} = 0", "from the subgradient in b"))
        return Section(prose(" ".join(facts)), lines, "The equations")

    def _in_shares(self, coefficients: Array) -> str:
        """Write Σ coefficientᵢ sᵢ, with each share that is known put in."""
        known: Term = (sum(coefficients[row] for row in self.with_slack), "")
        return summed(
            [known, *((coefficients[row], _numbered("s", row)) for row in self.on_margin)]
        )

    def _interval_of_b(self) -> list[Section]:
        """Return the section that finds all the optimal b, or no section if there is only one.

        A row with slack must keep y (w·x + b) ≤ 1, and any other row y (w·x + b) ≥ 1. So each row
        bounds b by y − w·x, and a label of −1 reverses the inequality.
        """
        least, greatest = sorted(end.b for end in self.variant.ends)
        if least == greatest:
            return []
        lines = []
        for row in self.rows:
            has_slack = row in self.with_slack
            relation = "≤" if has_slack == (self.y[row] > 0) else "≥"
            bound = self.y[row] - self.K[row] @ self.beta
            remark = "stays on or inside its margin" if has_slack else "needs no slack"
            lines.append((f"b {relation} {bound}", f"row {row + 1} {remark}"))
        lines.append((f"{least} ≤ b ≤ {greatest}", "the b above is the middle"))
        words = (
            "Both classes have equally many rows with slack. So the subgradient in $b$ is 0 for "
            "every $b$ that keeps each row on its side of the margin."
        )
        return [Section(prose(words), lines, "The bias")]


def _numbered(symbol: str, place: int) -> str:
    """Write a symbol with the number of a row or a feature. Place 0 gets the subscript 1."""
    return indexed(symbol, place + 1)


def _assignments(symbol: str, rows: Iterable[int], values: Array) -> str:
    return ", ".join(f"{_numbered(symbol, row)} = {values[row]}" for row in rows)


def _cell(mathematics: str) -> Prose:
    return prose(f"${mathematics}$")


def _number_cell(value: Any) -> Prose:
    return _cell(written(value))
