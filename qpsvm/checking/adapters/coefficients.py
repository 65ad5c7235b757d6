"""From one part's fields, in the shapes that people use, to an `Answer`.

A formulation's `task` says what y holds: "classes", a regression's "targets", or "nothing" for
one-class.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Numbers, nearest_float
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.checking.adapters.answers import Answer, MalformedError, in_two_columns, with_side
from qpsvm.checking.adapters.arrays import (
    finite_numbers,
    in_shape,
    over_largest,
    signed,
    transposed,
)
from qpsvm.checking.adapters.idle_rows import (
    on_examples,
    onto_equal_rows,
    over_all_rows,
    over_examples,
    row_lengths,
    uses_idle_rows,
)
from qpsvm.checking.adapters.settings import NOISE_SHARE
from qpsvm.formulations.posing import Posed
from qpsvm.formulations.side_constraints import SideConstraints


def expected_shapes(problem: Posed) -> str:
    """Return a sentence that says what an answer to this problem looks like."""
    n, d = problem.data.X.shape
    form = problem.form
    if form.multiclass is not None:
        for_each = "for each class" if form.multiclass == "ovr" else "for each pair of classes"
        w = f"w with a row of {d} {for_each}, or " if problem.is_linear else ""
        return f"Expected {w}alpha or beta with a column of {n} {for_each}, and b for each."
    shapes = form.shapes(n, d, len(problem.classes))
    choices = [f"w of shape {shapes['w']}"] if shapes["w"] else []
    if shapes["beta"] == shapes["alpha"]:
        choices.append(f"alpha or beta of shape {shapes['alpha']}")
    elif shapes["beta"]:
        choices.append(f"alpha of shape {shapes['alpha']}")
        choices.append(f"beta of shape {shapes['beta']}")
    sentence = f"Expected {', or '.join(choices)}"
    for name in form.intercept_names:
        kind = f"of shape {shapes[name]}" if shapes[name] else "a number"
        sentence += f", and {name} {kind}"
    return f"{sentence}."


def answer_of(fields: Mapping[str, Any], problem: Posed, notes: list[str]) -> Answer:
    """Read one part's fields, and add to `notes` what was assumed."""
    given = {
        name: finite_numbers(fields[name], name)
        for name in fields.keys() - {"support", "multipliers"}
    }
    support = fields.get("support")
    answer = _coefficients(given, support, "multipliers" in fields, problem, notes)
    if problem.side_constraints and "multipliers" in fields:
        answer["side_multipliers"] = _side_multipliers(
            fields["multipliers"], problem.side_constraints
        )
    if problem.side_constraints and "alpha" in answer:
        answer["alpha"] = with_side(problem, answer["alpha"], answer.get("side_multipliers"))
    variable = problem.form.convention.loss.variable
    if variable in given:
        answer["variable"] = in_shape(variable, given[variable], 1, 1).reshape(1)
    if "b" in given:
        answer["bias"] = _bias(given["b"], problem)
    dropped = 0.0
    if "w" not in answer and len(problem.rows) < len(problem.data):
        dropped = _dropped_length(given, support, problem)
    return Answer(dropped=dropped).having(answer)


def _coefficients(
    given: Mapping[str, Numbers],
    support: Any,
    has_side_multipliers: bool,
    problem: Posed,
    notes: list[str],
) -> dict[str, Numbers]:
    """Return those of w, α and β that are given and of use, in the shapes of `Answer`."""
    answer = {}
    if "w" in given and problem.is_linear:
        answer["w"] = _weights(given["w"], problem, notes)
    elif not problem.penalty.is_strongly_convex:
        raise MalformedError("The answer has no w, and with an l1 penalty α does not give one.")
    elif problem.side_constraints and not ("alpha" in given and has_side_multipliers):
        raise MalformedError(
            "The answer has no w, and under side constraints α gives one only with multipliers."
        )
    if "alpha" in given:
        answer["alpha"] = _multipliers(given["alpha"], support, problem, notes)
    if "beta" in given and not problem.side_constraints:
        beta = over_all_rows("beta", given["beta"], support, problem, problem.layout.outputs)
        beta = onto_equal_rows(beta, problem)
        if uses_idle_rows(beta, problem) and problem.is_linear and "w" not in answer:
            # β on the examples alone would be another classifier, so form w = Xᵀβ from all rows.
            X = RATIONALS.read(problem.data.X)
            answer["w"] = Numbers.of(RATIONALS.matmul(X.T, beta.rationals()))
        else:
            answer["beta"] = on_examples("beta", beta, problem)
    if answer:
        return answer
    if "w" in given:
        raise MalformedError("The answer has no alpha or beta, and with a kernel there is no w.")
    raise MalformedError("The answer has none of w, alpha and beta.")


def _bias(b: Numbers, problem: Posed) -> Numbers:
    """Return b as (outputs,). A problem without a bias takes zeros in any shape."""
    outputs = problem.layout.outputs
    if len(problem.bias_places) == 0 and not b.nonzero().any():
        return Numbers(np.zeros(outputs))
    return in_shape("b", b, outputs, 1).reshape(outputs)


def _dropped_length(given: Mapping[str, Numbers], support: Any, problem: Posed) -> float:
    """Bound Σ|βᵢ|‖xᵢ‖ over the idle rows, for the β or else the α that gives w."""
    outputs = problem.layout.outputs
    if "beta" in given and not problem.side_constraints:
        beta = over_all_rows("beta", given["beta"], support, problem, outputs)
        sizes = abs(onto_equal_rows(beta, problem).floats).sum(axis=1)
    else:
        is_paired = problem.form.task == "targets" and not _has_one_column(given["alpha"])
        columns = 2 if is_paired else outputs
        alpha = over_all_rows("alpha", given["alpha"], support, problem, columns)
        # Each multiplier adds α/(2a) to the size of at most two entries of its row's β.
        sizes = abs(alpha.floats).sum(axis=1) / nearest_float(problem.a)
    sizes[problem.rows] = 0
    return float(sizes @ row_lengths(problem)) if sizes.any() else 0.0


def _has_one_column(alpha: Numbers) -> bool:
    """Whether a regression's α has one number a row. The shape (1, 2) is one row's pair."""
    return len(alpha.shape) < 2 or (1 in alpha.shape and alpha.shape != (1, 2))


def _side_multipliers(given: Any, side: SideConstraints) -> Numbers:
    """Read the field `multipliers`, which has an array for each of the user's constraints."""
    shapes = [constraint.shape for constraint in side.constraints]
    if not np.iterable(given) or isinstance(given, str) or len(given) != len(shapes):  # type: ignore[arg-type]
        given = [given]
    arrays = [finite_numbers(entry, "multipliers") for entry in given]
    sizes = [len(constraint.rows) for constraint in side.constraints]
    if [array.floats.size for array in arrays] != sizes:
        raise MalformedError(
            f"multipliers must hold an entry for each side constraint, with the shapes {shapes}."
        )
    return Numbers.of(side.alpha([array.rationals() for array in arrays]))


def _weights(w: Numbers, problem: Posed, notes: list[str]) -> Numbers:
    """Return w as (d, outputs)."""
    m = problem.layout.outputs
    d = problem.data.X.shape[1]
    if w.floats.size == m * (d + 1):
        raise MalformedError(
            f"w has shape {w.shape}, which is one feature too many. If that is the weight of a "
            "column of ones, take it out and give it as b."
        )
    if m > 1 and m != d and w.shape == (d, m):
        notes.append(f"w has shape {w.shape}, so it was read with one column for each class.")
    return transposed(in_shape("w", w, m, d))


def _multipliers(alpha: Numbers, support: Any, problem: Posed, notes: list[str]) -> Numbers:
    """Return α in the shape of the problem's layout."""
    if problem.form.task == "targets":
        return _regression_multipliers(alpha, support, problem, notes)
    layout = problem.layout
    alpha = over_examples("alpha", alpha, support, problem, layout.outputs)
    if problem.form.task == "nothing":
        return alpha
    relative = over_largest(alpha.floats)
    noise = NOISE_SHARE * abs(relative).sum()
    if layout.outputs > 1:
        if abs(relative[np.arange(layout.size), problem.labels]).sum() > noise:
            raise MalformedError(
                "alpha is not 0 at each row's own class. If these are the coefficients of "
                "W = Σ βᵢxᵢ, give them as beta."
            )
        constraints: Numbers = layout.by_constraint(alpha)
        return constraints

    # An α with negative entries is really αᵢyᵢ if all its signs follow the labels, or all oppose.
    # If they oppose, the α that is read is negative throughout. It then fails, and the diagnosis
    # takes that as a sign of flipped labels.
    has_negatives = -np.minimum(relative, 0).sum() > noise
    opposing = np.maximum(-relative * problem.signs, 0).sum()
    following = np.maximum(relative * problem.signs, 0).sum()
    if has_negatives and min(opposing, following) <= noise:
        which = "signs" if opposing <= following else "opposite signs"
        notes.append(f"alpha has the {which} of the labels, so it was read as αᵢyᵢ.")
        return signed(alpha, problem.signs)
    return alpha


def _regression_multipliers(
    alpha: Numbers, support: Any, problem: Posed, notes: list[str]
) -> Numbers:
    """Return α as (2·examples, 1): each example's multiplier above the tube, and that below."""
    if not _has_one_column(alpha):
        return over_examples("alpha", alpha, support, problem, 2).reshape(-1, 1)
    notes.append(
        "alpha has one column, so it was read as the multiplier above the tube less that below it."
    )
    differences = over_examples("alpha", alpha, support, problem, 1)
    return in_two_columns(differences).reshape(-1, 1)
