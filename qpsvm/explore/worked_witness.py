"""A witness worked in fractions: the constraints that it weighs, and why they cannot all hold."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from qpsvm.arithmetic.numbers import rational
from qpsvm.explore import settings
from qpsvm.formulations.posing import Posed
from qpsvm.rendering.document import Line, Section, indexed, prose, summed, written
from qpsvm.results.witness import Witness


class _Inequality(NamedTuple):
    """A constraint Σ aⱼwⱼ + eb ≥ right side, and its weight in a witness."""

    name: str
    weight: Any
    w_coefficients: Iterable[tuple[int, Any]]
    """Pairs of a column j and its coefficient aⱼ."""
    b_coefficient: Any
    right_side: Any

    def line(self, first: int) -> Line:
        """Write the inequality, with the features counted from `first`."""
        terms = [(value, indexed("w", column + first)) for column, value in self.w_coefficients]
        terms.append((self.b_coefficient, "b"))
        remark = f"{self.name}, with weight {written(self.weight)}"
        return f"{summed(terms)} ≥ {written(self.right_side)}", remark


def worked_witness(witness: Witness, words: str, first: int = 0) -> list[Section]:
    """Return the working, which opens with `words`. Rows and features count from `first`."""
    problem = witness.problem
    assert problem is not None
    has_short_w = problem.is_linear and problem.X.shape[1] <= settings.MAX_WORKED_WEIGHTS
    uses_side_constraints = bool(witness.at_fault)
    if uses_side_constraints or has_short_w:
        return _by_adding_inequalities(witness, problem, words, first)
    return _by_adding_vectors(witness, problem, words, first)


def _by_adding_inequalities(
    witness: Witness, problem: Posed, words: str, first: int
) -> list[Section]:
    """Write each constraint out. Their weighted sum says that 0 is at least a positive number."""
    inequalities = [*_of_rows(witness, problem, first), *_of_side_constraints(witness, problem)]
    lines = [inequality.line(first) for inequality in inequalities]
    total = sum(
        rational(inequality.weight) * rational(inequality.right_side) for inequality in inequalities
    )
    variables = "$w$" if problem.form.bias == "none" else "$w$ and $b$"
    step = f"Multiply each by its weight and add them. Every {variables} cancels, which leaves"
    return [Section(words, lines), Section(prose(step), [(f"0 ≥ {written(total)}", "")])]


def _of_rows(witness: Witness, problem: Posed, first: int) -> Iterator[_Inequality]:
    """Yield y (w·x + b) ≥ 1 for each row that the witness uses."""
    X = problem.data.X[np.array(witness.rows, dtype=int)].rationals()
    for row, x, y, weight in zip(witness.rows, X, witness.signs, witness.weights, strict=True):
        b_coefficient = 0 if problem.form.bias == "none" else y
        yield _Inequality(f"row {row + first}", weight, list(enumerate(x * y)), b_coefficient, 1)


def _of_side_constraints(witness: Witness, problem: Posed) -> Iterator[_Inequality]:
    """Yield each entry of `subject_to` that the witness uses."""
    if problem.side_constraints is None:
        return
    for place, constraint in enumerate(problem.side_constraints.constraints):
        for row, weight in zip(constraint.rows, np.ravel(witness.multipliers[place]), strict=True):
            if weight == 0:
                continue
            # Only an equality has a negative weight, and an equality holds either way round.
            used = row if weight > 0 else row.negated()
            yield _Inequality(f"constraint {place}", abs(weight), used.w, used.b, used.h)


def _by_adding_vectors(witness: Witness, problem: Posed, words: str, first: int) -> list[Section]:
    """Write Σ uᵢ yᵢ xᵢ = 0 and Σ uᵢ yᵢ = 0 for the weights u, with each row as one symbol."""
    vectors = [indexed(witness.formulation.kernel.symbol, row + first) for row in witness.rows]
    coefficients = [
        rational(weight) * y for weight, y in zip(witness.weights, witness.signs, strict=True)
    ]
    lines = [(f"{summed(zip(coefficients, vectors, strict=True))} = 0", "")]
    if len(problem.intercepts) > 0:
        constants = [(coefficient, "") for coefficient in coefficients]
        lines.append((f"{summed(constants)} = 0", "the same weights"))
    conclusion = (
        "So these weights give the margins a sum of 0, and not all of them can be 1 or more."
    )
    if not problem.is_linear:
        product = "$φ_{i}·φ_{j} = K(x_{i}, x_{j})$"
        hint = f"To see that the sum of the $φ$ is 0, square it and put in {product}."
        conclusion = f"{hint} {conclusion}"
    return [Section(words, lines), Section(prose(conclusion))]
