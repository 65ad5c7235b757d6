"""From arrays in the shapes that people use to an answer to one problem.

The problem's examples are those rows of the data that take part in it. The other rows are idle:
they have weight 0, or belong to another pair of classes.

α holds the dual's multipliers, and β the coefficients in w = Σ βᵢxᵢ. With two classes
βᵢ = αᵢyᵢ/(2a), where a is the weight of ‖w‖² in the objective. `outputs` is the number of weight
vectors, which is 1 unless each class has its own. A formulation's `task` says what y holds:
"classes", a regression's "targets", or "nothing" for one-class.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array, Numbers, nearest_float
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.checking.adapters.settings import NOISE_SHARE
from qpsvm.checking.kernel_sums import KernelSums
from qpsvm.data.arrays import as_array, as_numbers
from qpsvm.errors import InputError
from qpsvm.formulations.posing import Posed
from qpsvm.formulations.side_constraints import SideConstraints
from qpsvm.problem.kernels import Formula, Precomputed

COUNTED_FROM_ONE = (
    "support is off by one: it counts rows from 1, as R and MATLAB do. Here they count from 0, "
    "so subtract 1."
)


class MalformedError(Exception):
    """A candidate is no answer to this problem. `check` turns this into a failing verdict."""


@dataclass(frozen=True, eq=False)
class Answer:
    """What a candidate gave. Its classifier is `w`, or else `beta`, or else that of `alpha`."""

    w: Numbers | None = None
    """(d, outputs)"""
    beta: Numbers | None = None
    """(examples, outputs)"""
    alpha: Numbers | None = None
    """In the shape of the problem's layout."""
    bias: Numbers | None = None
    """(outputs,)"""
    variable: Numbers | None = None
    """ρ or ε, (1,), where the formulation chooses it."""
    side: Numbers | None = None
    """The multiplier of each inequality of the side constraints. They are in `alpha` too."""
    is_alpha_implied: bool = False
    """Whether `alpha` was worked out from `beta`. A primal method owes no optimal α."""
    factor: float | None = None
    """What the candidate's numbers were multiplied by, if they were in a library's scale."""
    dropped: float = 0.0
    """A bound on the length of the terms of w that were dropped, as noise on rows of no weight."""
    kernel_sums: KernelSums = field(default_factory=KernelSums)
    """A cache of scores. It is shared with every answer that `replace` makes from this one."""

    def scaled(self, factor: float) -> Answer:
        """Return the answer in floats, with its coefficients and intercepts multiplied."""
        return self.times(**dict.fromkeys(("w", "beta", "alpha", "bias", "variable"), factor))

    def times(self, **factors: float) -> Answer:
        """Return the answer in floats, with some of its fields multiplied."""
        products = {}
        for name, factor in factors.items():
            value = getattr(self, name)
            if value is not None:
                products[name] = Numbers(value.floats * factor)
        return self.having(products)

    def having(self, arrays: Mapping[str, Any]) -> Answer:
        """Return the answer with these fields replaced."""
        return replace(self, **arrays)

    def multipliers(self, problem: Posed) -> Numbers | None:
        """Return α, or what β implies for it. That need not be feasible, even at an optimum."""
        if self.alpha is not None or self.beta is None:
            return self.alpha
        layout = problem.layout
        scaled = self.beta.floats * nearest_float(2 * problem.a)
        if problem.form.task == "targets":
            return in_two_columns(Numbers(scaled)).reshape(*layout.shape)
        if layout.outputs == 1:
            return Numbers(scaled * problem.signs)
        return Numbers(layout.by_constraint(-scaled))


def in_two_columns(differences: Numbers) -> Numbers:
    """Return a regression's α (n, 2), from the multipliers above the tube less those below (n,).

    A difference δ becomes the row (max(δ, 0), max(−δ, 0)).
    """
    both = Numbers.joined([differences.reshape(-1, 1)] * 2, axis=1)
    signs = np.array([1, -1])
    return both.signed(signs * (both.floats * signs > 0))


def expected(problem: Posed) -> str:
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
        name: finite(fields[name], name) for name in fields.keys() - {"support", "multipliers"}
    }
    support = fields.get("support")
    answer = _coefficients(given, support, "multipliers" in fields, problem, notes)
    if problem.side and "multipliers" in fields:
        answer["side"] = _side_multipliers(fields["multipliers"], problem.side)
    if problem.side and "alpha" in answer:
        answer["alpha"] = with_side(problem, answer["alpha"], answer.get("side"))
    variable = problem.form.convention.loss.variable
    if variable in given:
        answer["variable"] = fitted(variable, given[variable], 1, 1).reshape(1)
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
    elif problem.side and not ("alpha" in given and has_side_multipliers):
        raise MalformedError(
            "The answer has no w, and under side constraints α gives one only with multipliers."
        )
    if "alpha" in given:
        answer["alpha"] = _multipliers(given["alpha"], support, problem, notes)
    if "beta" in given and not problem.side:
        beta = _over_all_rows("beta", given["beta"], support, problem, problem.layout.outputs)
        beta = _onto_equal_rows(beta, problem)
        if _uses_idle_rows(beta, problem) and problem.is_linear and "w" not in answer:
            # β on the examples alone would be another classifier, so form w = Xᵀβ from all rows.
            X = RATIONALS.read(problem.data.X)
            answer["w"] = Numbers.of(RATIONALS.matmul(X.T, beta.rationals()))
        else:
            answer["beta"] = _on_examples("beta", beta, problem)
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
    return fitted("b", b, outputs, 1).reshape(outputs)


def _uses_idle_rows(beta: Numbers, problem: Posed) -> bool:
    """Whether β (rows of the data, outputs) is not 0 on some idle row."""
    return bool(np.delete(beta.nonzero(), problem.rows, axis=0).any())


def _dropped_length(given: Mapping[str, Numbers], support: Any, problem: Posed) -> float:
    """Bound Σ|βᵢ|‖xᵢ‖ over the idle rows, for the β or else the α that gives w."""
    outputs = problem.layout.outputs
    if "beta" in given and not problem.side:
        beta = _over_all_rows("beta", given["beta"], support, problem, outputs)
        sizes = abs(_onto_equal_rows(beta, problem).floats).sum(axis=1)
    else:
        is_paired = problem.form.task == "targets" and not _has_one_column(given["alpha"])
        columns = 2 if is_paired else outputs
        alpha = _over_all_rows("alpha", given["alpha"], support, problem, columns)
        # Each multiplier adds α/(2a) to the size of at most two entries of its row's β.
        sizes = abs(alpha.floats).sum(axis=1) / nearest_float(problem.a)
    sizes[problem.rows] = 0
    return float(sizes @ _row_lengths(problem)) if sizes.any() else 0.0


def _has_one_column(alpha: Numbers) -> bool:
    """Whether a regression's α has one number a row. The shape (1, 2) is one row's pair."""
    return len(alpha.shape) < 2 or (1 in alpha.shape and alpha.shape != (1, 2))


def with_side(problem: Posed, alpha: Numbers, side: Numbers | None) -> Numbers:
    """Return the α of the whole problem, from that of the data and that of the side constraints."""
    layout = problem.layout
    if side is None:
        side = Numbers(np.zeros(layout.size - len(problem.rows)))
    side = side.reshape(-1, 1)
    # Every row of the layout has `groups_each` multipliers. A side constraint uses the first.
    padding = Numbers(np.zeros((side.shape[0], layout.groups_each - 1)))
    padded = Numbers.joined([side, padding], axis=1).reshape(-1, 1)
    return Numbers.joined([alpha, padded])


def _side_multipliers(given: Any, side: SideConstraints) -> Numbers:
    """Read the field `multipliers`, which has an array for each of the user's constraints."""
    shapes = [constraint.shape for constraint in side.constraints]
    if not np.iterable(given) or isinstance(given, str) or len(given) != len(shapes):  # type: ignore[arg-type]
        given = [given]
    arrays = [finite(entry, "multipliers") for entry in given]
    sizes = [len(constraint.rows) for constraint in side.constraints]
    if [array.floats.size for array in arrays] != sizes:
        raise MalformedError(
            f"multipliers must hold an entry for each side constraint, with the shapes {shapes}."
        )
    return Numbers.of(side.alpha([array.rationals() for array in arrays]))


def finite(values: Any, name: str) -> Numbers:
    """Return a candidate's array as dense, finite numbers."""
    if isinstance(values, Numbers):
        return values
    if type(values).__module__.startswith("cvxpy."):
        raise MalformedError(f"{name} is a CVXPY expression. Give its .value, after solving.")
    try:
        return as_numbers(values, name).dense()
    except InputError as error:
        raise MalformedError(error.cause) from None  # the fix is for data, not for an answer


def over_largest(values: Array) -> Array:
    """Scale to at most 1, so that a sum cannot overflow even if the solver has diverged."""
    return np.asarray(values / (abs(values).max(initial=0) or 1))


def signed(values: Numbers, signs: Any) -> Numbers:
    """Return `values` times `signs` of ±1, exactly."""
    # `asarray` is needed because the product of an array with no axes is a bare number.
    exact = None if values.exact is None else np.asarray(values.exact * signs, dtype=object)
    return Numbers(np.asarray(values.floats * signs), exact)


def transposed(values: Numbers) -> Numbers:
    return Numbers(values.floats.T, None if values.exact is None else values.exact.T)


def fitted(name: str, values: Numbers, rows: int, columns: int) -> Numbers:
    """Reshape or transpose `values` to (rows, columns), or raise `MalformedError`.

    Axes of length 1 are disregarded. A square array is never transposed.
    """
    sides = [side for side in values.shape if side != 1]
    if sides == [side for side in (rows, columns) if side != 1]:
        return values.reshape(rows, columns)
    if sides == [columns, rows]:
        return transposed(values.reshape(columns, rows))
    raise MalformedError(f"{name} has shape {values.shape}.")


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
    return transposed(fitted("w", w, m, d))


def _over_examples(name: str, values: Numbers, support: Any, problem: Posed, m: int) -> Numbers:
    """Return values for all rows, or for the rows `support`, as (examples, m)."""
    return _on_examples(name, _over_all_rows(name, values, support, problem, m), problem)


def _over_all_rows(name: str, values: Numbers, support: Any, problem: Posed, m: int) -> Numbers:
    """Return values for some rows as (rows of the data, m), with zeros for the others.

    The length of `values` tells which rows they are for: those that `support` names, else the
    problem's examples, else all rows. `m` is the number of values for each row.
    """
    n = len(problem.data)
    count = values.floats.size // m
    named = None if support is None else row_numbers(support, n)
    if named is not None and len(named) == count:
        rows = named
    elif count == len(problem.rows):
        rows = problem.rows
    elif count == n:
        rows = np.arange(n)
    elif named is None:
        hint = " If it covers the support only, give those rows' numbers as support."
        raise MalformedError(f"{name} has shape {values.shape}.{hint if count < n else ''}")
    else:
        raise MalformedError(f"{name} has shape {values.shape}, but support has {len(named)} rows.")
    places = np.full(n, count)  # each row's place in `values`, or else that of the added zeros
    places[rows] = np.arange(count)
    return _with_zero_row(fitted(name, values, count, m))[places]


def _on_examples(name: str, values: Numbers, problem: Posed) -> Numbers:
    """Return (examples, m) from (rows of the data, m). The idle rows may hold only noise."""
    if len(problem.rows) == len(problem.data):
        return values
    # A small coefficient on a very long row is no noise.
    terms = abs(over_largest(values.floats)).sum(axis=1) * over_largest(_row_lengths(problem))
    idle = terms.copy()
    idle[problem.rows] = 0
    if idle.sum() > NOISE_SHARE * terms.sum():
        raise MalformedError(
            f"{name} is not 0 at row {idle.argmax()}, which takes no part in this problem: "
            "it has weight 0, or belongs to another pair of classes."
        )
    return values[problem.rows]


def _row_lengths(problem: Posed) -> Array:
    """Return the length of each row of the data in the kernel's feature space.

    A user's function is not called again, so the longest example stands in for every row.
    """
    X = problem.data.X.floats
    if isinstance(problem.kernel, Formula):
        return np.asarray(np.sqrt(np.nan_to_num(problem.kernel.squared_lengths(X))))
    if isinstance(problem.kernel, Precomputed):
        return np.asarray(np.sqrt(abs(X.diagonal())))
    return np.full(X.shape[0], np.sqrt(problem.squared_lengths.max()))


def _onto_equal_rows(beta: Numbers, problem: Posed) -> Numbers:
    """Move β from idle rows to examples that equal them. That leaves w as it is."""
    if not _uses_idle_rows(beta, problem):
        return beta
    moved = RATIONALS.zeros(*beta.shape)
    np.add.at(moved, stand_ins(problem.data.X, problem.rows), beta.rationals())
    return Numbers.of(moved)


def stand_ins(X: Numbers, used: Array) -> Array:
    """Return, for each row of X, the number of the row that stands in for it, (n,).

    A row that is not among `used` is stood in for by an equal row that is. Any other row stands for
    itself.
    """
    identities = X.row_identities()
    equal = {identities[row]: row for row in used}
    rows = np.array([equal.get(identity, row) for row, identity in enumerate(identities)])
    rows[used] = used
    return rows


def _with_zero_row(values: Numbers) -> Numbers:
    zeros = Numbers(np.zeros((1, values.shape[1])))
    exact = None if values.exact is None else np.vstack([values.exact, zeros.rationals()])
    return Numbers(np.vstack([values.floats, zeros.floats]), exact)


def row_numbers(support: Any, n: int) -> Array:
    """Return `support` as numbers of rows. It may also be a mask of all n rows."""
    rows = finite(support, "support").floats.ravel()
    if len(rows) == n and as_array(support, "support").dtype == bool:
        return np.flatnonzero(rows)
    are_whole = (rows == np.round(rows)).all()
    least = rows.min(initial=n)
    greatest = rows.max(initial=-1)
    if are_whole and least >= 1 and greatest == n:
        raise MalformedError(COUNTED_FROM_ONE)
    if are_whole and least >= 0 and greatest < n:
        numbers = np.asarray(rows.astype(int))
        if np.bincount(numbers).max(initial=0) <= 1:
            return numbers
    raise MalformedError(f"support must hold distinct row numbers from 0 to {n - 1}.")


def _multipliers(alpha: Numbers, support: Any, problem: Posed, notes: list[str]) -> Numbers:
    """Return α in the shape of the problem's layout."""
    if problem.form.task == "targets":
        return _regression_multipliers(alpha, support, problem, notes)
    layout = problem.layout
    alpha = _over_examples("alpha", alpha, support, problem, layout.outputs)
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
        return _over_examples("alpha", alpha, support, problem, 2).reshape(-1, 1)
    notes.append(
        "alpha has one column, so it was read as the multiplier above the tube less that below it."
    )
    differences = _over_examples("alpha", alpha, support, problem, 1)
    return in_two_columns(differences).reshape(-1, 1)
