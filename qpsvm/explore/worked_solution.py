"""A small problem worked in fractions, from its primal to the check of its optimum."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array, rational
from qpsvm.explore import settings
from qpsvm.explore.worked_constraints import Constraints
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


class WorkedSolution(Constraints):
    """The steps of a solution on paper. The methods stand in the order of the steps.

    The symbols are explained in `worked_constraints`. The index r is always that of a constraint.
    """

    def legend(self) -> Section:
        """Return the paragraph that names the formulation, and says what its symbols mean."""
        words = f"Formulation: {self.problem.form}. Rows count from {self.first}. "
        words += self.notation.legend
        if self.is_side.any():
            words += " Each λ belongs to one entry of the side constraints, as a·w + eb ≥ h or = h."
        return Section(words)

    def sections(self) -> list[Section]:
        """Return every step, from the primal to its optimum and the check of that optimum."""
        return [
            *self._kernel_matrix(),
            Section("minimise", [(summed(self._primal_objective()), "")], "The primal"),
            Section("subject to", [*self._primal_constraints()]),
            self._lagrangian(),
            self._stationarity() if self.has_one_w else self._l1_stationarity(),
            Section("maximise", [(self._dual_objective(), "")], "The dual"),
            Section("subject to", [*self._dual_inequalities(), *self._dual_equalities()]),
            self._active_constraints(),
            self._kkt_equations(),
            *self._reduced_system(),
            Section("Their solution:", [*self._optimal_multipliers(), *self._optimal_model()]),
            self._kkt_check(),
        ]

    # The primal and its Lagrangian

    def _kernel_matrix(self) -> list[Section]:
        """Return the table of K(xᵢ, xⱼ), if there is a kernel and the table fits a page."""
        _, one_for_each_row = np.unique(self.examples, return_index=True)
        if self.problem.is_linear or len(one_for_each_row) > settings.MAX_KERNEL_COLUMNS:
            return []
        names = [prose(f"${self.vector_names[r]}$") for r in one_for_each_row]
        rows: list[list[Prose]] = [["", *names]]
        for name, r in zip(names, one_for_each_row, strict=True):
            rows.append([name, *map(_number_cell, self.gram[r, one_for_each_row])])
        words = "write $φ_{i}$ for $φ(x_{i})$. Each product $φ_{i}·φ_{j}$ is $K(x_{i}, x_{j})$."
        return [Section(prose(words), heading="The kernel", table=Table(rows))]

    def _primal_objective(self) -> list[Term]:
        """Return the terms of a‖w‖² + Σ a(v/s)² + q·v + Σ cξ, or of its form with l1 or with ξ²."""
        a = self.problem.a
        norm = "‖W‖" if self.problem.layout.output_shape else "‖w‖"
        terms = [(a, f"{norm}²" if self.has_one_w else f"{norm}_{{1}}")]
        for name, scale, q in zip(self.v_names, self.scales, self.q, strict=True):
            if scale and self.has_one_w:
                terms.append((a / scale**2, f"{name}²"))
            elif scale:
                terms.append((a / scale, f"|{name}|"))
            terms.append((q, name))
        for r in self.slack_holders:
            slack = self.slack_names[r]
            terms.append((self.costs[r], slack if self.is_capped[r] else _squared(slack)))
        return terms

    def _primal_constraints(self) -> Iterator[Line]:
        for r, subject in enumerate(self.subjects):
            relation = "=" if self.is_equality[r] else "≥"
            right_side = self._right_side(r, with_slack=self.is_soft[r])
            yield f"{summed(self.left_side(r))} {relation} {right_side}", subject
        if self.slack_holders:
            slacks = ", ".join(self.slack_names[r] for r in self.slack_holders)
            yield f"{slacks} ≥ 0", ""

    def _right_side(self, r: int, *, with_slack: bool) -> str:
        """Write h − ξ, or h alone."""
        terms = [(self.h[r], "")]
        if with_slack:
            terms.append((-1, self.slack_names[r]))
        return summed(terms)

    def _lagrangian(self) -> Section:
        terms = self._primal_objective()
        for r, alpha in enumerate(self.alpha_names):
            surplus = [*self.left_side(r), (-self.h[r], "")]
            if self.is_soft[r]:
                surplus.append((1, self.slack_names[r]))
            terms.append((-1, f"{alpha} ({summed(surplus)})"))
        # A squared slack is never negative at a minimum, so its bound needs no multiplier.
        linear_slacks = [self.slack_names[r] for r in self.slack_holders if self.is_capped[r]]
        terms += [(-1, f"{_multiplier_of(slack)} {slack}") for slack in linear_slacks]
        words = "each constraint joins the objective with a multiplier."
        if linear_slacks:
            words += " That of $ξ ≥ 0$ is $μ ≥ 0$."
        return Section(prose(words), [(f"L = {summed(terms)}", "")], "The Lagrangian")

    # Stationarity

    def _stationarity(self) -> Section:
        lines = [*self._weights_from_alphas(), *self._dual_equalities()]
        if self.slack_holders:
            equations = ", ".join(map(self._slack_stationarity, self.slack_holders))
            lines.append((equations, "from the slacks"))
        words = prose("the slope of $L$ in each variable of the primal is 0.")
        return Section(words, lines, "Stationarity")

    def _weights_from_alphas(self) -> Iterator[Line]:
        """Yield w = Σ α z / (2a) for each weight vector, and the like for its penalized bias."""
        problem = self.problem
        penalized = problem.intercepts.penalized
        for k, of_class in enumerate(np.ndindex(problem.layout.output_shape)):
            factors = self.codes[:, k] * (1 / (2 * problem.a))
            if self.has_short_w:
                for j, feature in enumerate(problem.X[self.examples].rationals().T):
                    name = self.weight_name(*of_class, j)
                    yield f"{name} = {self.sum_of_alphas(factors * feature)}", ""
            else:
                terms = [
                    (factors[r], self.alpha_names[r] + self.vector_names[r])
                    for r in range(self.count)
                ]
                yield f"{indexed('w', *of_class)} = {summed(terms)}", ""
            biases_of_class = penalized[k :: problem.layout.outputs]
            for j in biases_of_class:
                yield f"{self.v_names[j]} = {self.sum_of_alphas(self.v_per_alpha[:, j])}", ""

    def _slack_stationarity(self, r: int) -> str:
        """Write Σ α + μ = c for a slack that costs cξ, and Σ α = 2cξ for one that costs cξ²."""
        slack = self.slack_names[r]
        if self.is_capped[r]:
            return f"{self.group_sum(r)} + {_multiplier_of(slack)} = {self.costs[r]}"
        return f"{self.group_sum(r)} = {summed([(2 * self.costs[r], slack)])}"

    def _l1_stationarity(self) -> Section:
        """Write Σ α z = a·sign(w) for each weight that is not 0. Elsewhere |Σ α z| ≤ a suffices."""
        a = self.problem.a
        lines = []
        for name, value, combination in self._l1_variables():
            if value > 0:
                lines.append((f"{name} > 0, {combination} = {a}", ""))
            elif value < 0:
                lines.append((f"{name} < 0, {combination} = {-a}", ""))
            else:
                lines.append((f"{name} = 0", ""))
        return Section("Where a weight is not 0, its bound is met.", lines)

    def _l1_variables(self) -> Iterator[tuple[str, Any, str]]:
        """Yield the name, the optimal value and the Σ α z of each variable in an l1 penalty."""
        assert self.exact.w is not None
        for j, column in enumerate(self.z_columns()):
            yield self.weight_name(j), self.exact.w[j], self.sum_of_alphas(column)
        for j, scale in enumerate(self.scales):
            if scale:
                yield self.v_names[j], self.v[j], self.sum_of_alphas(self.e[:, j] * scale)

    # The dual

    def _dual_objective(self) -> str:
        """Write h·α − ½ αᵀQα − ½ Σ ridge·α²."""
        quadratic_terms = []
        for r, alpha in enumerate(self.alpha_names):
            quadratic_terms.append((-(self.Q[r, r] + self.ridge[r]) / 2, _squared(alpha)))
            for other in range(r + 1, self.count):
                quadratic_terms.append((-self.Q[r, other], alpha + self.alpha_names[other]))
        return self.sum_of_alphas(self.h, *quadratic_terms)

    def _dual_inequalities(self) -> Iterator[Line]:
        nonnegative = itertools.compress(self.alpha_names, ~self.is_equality)
        yield f"{', '.join(nonnegative)} ≥ 0", ""
        capped = np.flatnonzero(self.is_capped).tolist()
        caps = [f"{self.group_sum(r)} ≤ {self.costs[r]}" for r in capped]
        if caps:
            yield ", ".join(_without_repeats(caps)), ""
        if not self.has_one_w:
            a = self.problem.a
            for _, _, combination in self._l1_variables():
                yield f"{-a} ≤ {combination} ≤ {a}", "from the l1 penalty"

    def _dual_equalities(self) -> Iterator[Line]:
        for coefficients, right_side, remark in self.balances():
            yield f"{self.sum_of_alphas(coefficients)} = {right_side}", remark

    # The KKT equations

    def _active_constraints(self) -> Section:
        """Say which constraints are active, and what follows for their multipliers."""
        sentences = [
            "the problem is convex, so any point that meets the KKT conditions is optimal.",
            "It is enough to guess which constraints hold with equality, to solve, and to check.",
        ]
        is_just_met = self.is_active & ~self.has_slack
        needs_slack = self.is_active & self.has_slack
        rules = {
            "A constraint with room to spare has the multiplier 0": ~self.is_active,
            "One that is just met leaves its multiplier to be found": is_just_met,
            "Where $ξ > 0$, $μ$ is 0 and so $α$ is at its cap": needs_slack & self.is_capped,
            "Where $ξ > 0$, $α$ is the slope of its cost": needs_slack & ~self.is_capped,
        }
        for rule, applies in rules.items():
            names = [f"${alpha}$" for alpha in itertools.compress(self.alpha_names, applies)]
            if names:
                sentences.append(f"{rule}: here {enumerated(names)}.")
        return Section(prose(" ".join(sentences)), heading="The active constraints")

    def _kkt_equations(self) -> Section:
        if self.has_one_w:
            words = "The KKT equations, with each margin written in the multipliers:"
        else:
            words = "The KKT equations of one optimum:"
        lines = [self._kkt_equation(r) for r in range(self.count)]
        return Section(words, [*lines, *self._dual_equalities()])

    def _kkt_equation(self, r: int) -> Line:
        """Write how a constraint holds at the optimum, and what that says of its multiplier."""
        if self.has_one_w:
            left = self.sum_of_alphas(self.Q[r], *self.free_intercept_terms(r))
        else:
            left = summed(self.left_side(r))
        right = self._right_side(r, with_slack=self.has_slack[r])
        subject = self.subjects[r]
        alpha_is_zero = f"{self.alpha_names[r]} = 0"
        has_squared_slack = self.problem.determined[self.groups[r]]

        if not self.is_active[r]:
            return f"{left} > {right}, {alpha_is_zero}", f"{subject}, not active"
        if self.has_slack[r]:
            if has_squared_slack:
                slope = summed([(2 * self.costs[r], self.slack_names[r])])
            else:
                slope = summed([(self.costs[r], "")])
            return f"{left} = {right}, {self.group_sum(r)} = {slope}", f"{subject}, with slack"
        equation = f"{left} = {right}"
        if has_squared_slack:  # α = 2cξ, and ξ is 0
            equation += f", {alpha_is_zero}"
        if self.is_side[r]:
            return equation, f"{subject}, which binds"
        edges = self.notation.edges  # a tube has two, and a classifier has one for all its rivals
        return equation, f"{subject}, on {edges[self.place_in_example(r) % len(edges)]}"

    def _reduced_system(self) -> list[Section]:
        """Return the KKT equations with numbers in place of each α that is 0 or at its cap.

        The step is left out if slacks are shared or squared, since ξ > 0 then does not fix α.
        """
        problem = self.problem
        is_known = ~self.is_active | self.has_slack
        has_simple_slacks = problem.layout.width == 1 and not problem.determined.any()
        if not (self.has_one_w and has_simple_slacks and is_known.any()):
            return []
        lines = list(self._reduced_equations(is_known))
        if not lines:
            return []
        return [Section("With the known multipliers put in, these remain:", lines)]

    def _reduced_equations(self, is_known: Array) -> Iterator[Line]:
        """Yield the equations that remain. `is_known`, (constraints,), marks the α to put in."""
        problem = self.problem

        def substituted(coefficients: Array, *more: Term) -> str:
            known_sum = (coefficients * self.alpha * is_known).sum()
            unknown_terms = zip(coefficients * ~is_known, self.alpha_names, strict=True)
            return summed([(known_sum, ""), *unknown_terms, *more])

        # By hand it is shorter to keep w as an unknown than to write it out in every margin.
        keeps_w = self.has_short_w and not problem.layout.output_shape and not is_known.all()
        for r, subject in enumerate(self.subjects):
            intercepts = self.free_intercept_terms(r)
            left = summed(self.left_side(r)) if keeps_w else substituted(self.Q[r], *intercepts)
            if not is_known[r]:
                yield f"{left} = {self.h[r]}", subject
            elif is_known.all() and intercepts:  # only inequalities are left to place b
                relation = "≤" if self.has_slack[r] else "≥"
                yield f"{left} {relation} {self.h[r]}", subject
        if keeps_w:
            remark = "from stationarity"
            for j, column in enumerate(self.z_columns()):
                yield f"{self.weight_name(j)} = {substituted(column / (2 * problem.a))}", remark
            for k in problem.intercepts.penalized:
                yield f"{self.v_names[k]} = {substituted(self.v_per_alpha[:, k])}", remark
        for coefficients, right_side, remark in self.balances():
            if coefficients[~is_known].any():
                yield f"{substituted(coefficients)} = {right_side}", remark

    # The solution

    def _optimal_multipliers(self) -> Iterator[Line]:
        """Yield one optimal α, and the range of each multiplier that differs between optima."""
        structure = self.structure
        values = [f"{self.alpha_names[r]} = {self.alpha[r]}" for r in range(self.count)]
        yield ", ".join(values), "the only optimum" if structure.is_unique else "one optimum"
        signs = structure.totals.signs[self.groups]
        for owner, ends in enumerate(zip(structure.least, structure.greatest, strict=True)):
            least, greatest = map(written, ends)
            if least != greatest:
                total = self.sum_of_alphas((self.owners == owner) * signs)
                yield f"{least} ≤ {total} ≤ {greatest}", "over all optima"
        if self.problem.form.nu and any(peak > 0 for peak in structure.peaks):
            # A peak above 0 marks a row on both edges of the tube, so the chosen ε is 0.
            yield "a row's α and α* may fall together", "at ε = 0 the sum of all may be less"

    def _optimal_model(self) -> Iterator[Line]:
        """Yield w, the intercepts, the slacks that are above 0, and the objective."""
        if self.exact.w is not None:
            remark = "" if self.has_one_w else "there may be others"
            for of_class in np.ndindex(self.problem.layout.output_shape):
                yield f"{indexed('w', *of_class)} = {written(self.exact.w[of_class])}", remark
        yield from self._optimal_intercepts()
        slacks = [f"{self.slack_names[r]} = {xi}" for r, xi in enumerate(self.xi) if xi > 0]
        if slacks:
            yield ", ".join(_without_repeats(slacks)), ""
        yield f"P = D = {written(self.exact.objective)}", "primal and dual objective"

    def _optimal_intercepts(self) -> Iterator[Line]:
        """Yield each intercept's interval, if it has one, and then its value."""
        if not self.has_one_w:
            scope = "with this w"
        elif len(self.v) == 1:
            scope = "each of them is optimal"
        else:
            scope = "over all optima"
        for intercept in self.notation.intercepts:
            value = getattr(self.exact, intercept.attribute)
            least, greatest = getattr(self.exact, f"{intercept.attribute}_interval")
            remark = ""
            for index, low in np.ndenumerate(least):
                high = np.asarray(greatest)[index]
                if low != high:
                    name = indexed(intercept.name, *index)
                    yield f"{written(low)} ≤ {name} ≤ {written(high)}", scope
                    is_middle = np.all(least + greatest == 2 * value)
                    remark = "the middle" if is_middle else "one optimum"
            yield f"{intercept.name} = {written(value)}", remark

    # The check

    def _kkt_check(self) -> Section:
        lines = [
            (f"{_sum_of_numbers(coefficients * self.alpha)} = {right_side}", remark)
            for coefficients, right_side, remark in self.balances()
        ]
        lines.append((_evaluation("P", self._primal_values()), "the primal objective"))
        lines.append((_evaluation("D", self._dual_values()), "the dual objective"))
        words = (
            "each constraint of the primal holds, and its multiplier is 0 unless both sides are "
            "equal. The multipliers meet the dual's constraints, and the two objectives agree."
        )
        return Section(words, lines, "The KKT check", self._table_of_constraints())

    def _table_of_constraints(self) -> Table:
        columns = {
            "left side": self.structure.margins[self.groups, self.places],
            "right side": self.h - self.xi,
        }
        if self.is_soft.any():
            columns["$ξ$"] = self.xi
        columns["multiplier"] = self.alpha
        rows: list[list[Prose]] = [["", *map(prose, columns)]]
        for subject, *numbers in zip(self.subjects, *columns.values(), strict=True):
            rows.append([subject, *map(_number_cell, numbers)])
        return Table(rows)

    def _primal_values(self) -> list[Any]:
        """Return the values of the primal objective's terms: the penalty, q·v and the losses."""
        if self.has_one_w:
            penalty = self._quadratic_value()
        else:
            assert self.exact.w is not None
            weights = [rational(weight) for weight in self.exact.w]
            weights += [self.v[j] / scale for j, scale in enumerate(self.scales) if scale]
            penalty = self.problem.a * sum(map(abs, weights))
        losses = self.costs * np.where(self.is_capped, self.xi, self.xi**2)
        return [penalty, *(self.q * self.v), *losses[self.slack_holders]]

    def _dual_values(self) -> list[Any]:
        """Return the values of the three terms of `_dual_objective`."""
        linear = (self.h * self.alpha).sum()
        of_squared_slacks = (self.ridge * self.alpha**2).sum() / 2
        return [linear, -self._quadratic_value(), -of_squared_slacks]

    def _quadratic_value(self) -> Any:
        """Return ½ αᵀQα. By stationarity, this is also the value of a squared penalty."""
        return (self.Q * self.alpha * self.alpha[:, None]).sum() / 2


def _squared(symbol: str) -> str:
    return f"({symbol})²" if "*" in symbol else f"{symbol}²"


def _multiplier_of(slack: str) -> str:
    """Name the multiplier μ of the constraint ξ ≥ 0, given the name of that ξ."""
    return slack.replace("ξ", "μ")


def _number_cell(value: Any) -> Prose:
    return prose(f"${written(value)}$")


def _sum_of_numbers(values: Iterable[Any]) -> str:
    return summed((value, "") for value in values)


def _evaluation(name: str, values: list[Any]) -> str:
    """Write a sum and its result, such as "P = 1 + 2 = 3"."""
    steps = [name, _sum_of_numbers(values), written(sum(values))]
    return " = ".join(_without_repeats(steps))


def _without_repeats(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))
