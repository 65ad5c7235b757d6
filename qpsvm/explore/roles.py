"""The tables that say what holds the optimum in place: by row, and by pair of classes.

A row's *measure* is the number that places it: its margin, or in a regression its residual.

`structure.tight` has a line for each group of constraints that share a slack ξ. Column 0 says
whether ξ = 0, and each later column whether one constraint is active. An entry is 1 for yes, 0 for
no, and NaN if it is undecided.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, fraction, nearest_float, rational
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.explore.columns import clamped, floats, fractions, pairs
from qpsvm.formulations.notation import notation
from qpsvm.formulations.posing import Posed
from qpsvm.proof.bias import Ends, intercept_shifts, is_infinite
from qpsvm.proof.structure.structure import UNDECIDED, Structure
from qpsvm.results.optimum import Optimum
from qpsvm.results.witness import Witness

UNUSED = "unused"
"""The role of a row that has weight 0, or belongs to neither class of a pair."""


class _Column(NamedTuple):
    values: Array
    """One value for each row that takes part in the problem."""
    if_unused: Any
    """The value of every other row of the data."""


def roles_of(structure: Structure, problem: Posed) -> Array:
    """Return the role of each row and then of each side inequality, in the formulation's words."""
    clear, on, with_slack = notation(problem).roles
    roles = structure.positions(clear, on, with_slack)
    if problem.form.task == "classes":
        n = len(problem.rows)
        row_roles = roles[:n]  # a view, so the changes below reach `roles`
        is_correct = structure.correct[:n]
        # Where ρ is chosen it may be 0, and a row on the margin then has y·f(x) = 0.
        keeps_role = np.isin(row_roles, [on, UNDECIDED] if problem.form.nu else [on])
        row_roles[~keeps_role & (is_correct == 0)] = "misclassified"
        row_roles[~keeps_role & np.isnan(is_correct)] = UNDECIDED
    return roles


def by_row(structure: Structure, problem: Posed, values: Array) -> Array:
    """Reshape values, (groups, ...), to (rows, values of a row), without the side constraints."""
    return structure.by_example(values)[: len(problem.rows)]


def row_table(structure: Structure, best: Optimum) -> Any:
    """Return the data frame `Explanation.rows`, which has one line for each row of the data."""
    problem = best.evidence.solved()[0]
    columns = _rounded_columns(structure, best) | _exact_columns(structure, best)
    table = _label_column(problem)
    for name, column in columns.items():
        table[name] = np.empty(len(problem.data), dtype=column.values.dtype)
        table[name].fill(column.if_unused)
        table[name][problem.rows] = column.values
    return pd.DataFrame(table).rename_axis("row")


def _rounded_columns(structure: Structure, best: Optimum) -> dict[str, _Column]:
    """Return the columns of floats and of words. An equality that is proved holds in them too."""
    problem = best.evidence.solved()[0]
    symbols = notation(problem)
    n = len(problem.rows)
    h = problem.h.floats
    has_no_slack = structure.tight[:, 0] == 1
    is_active = structure.tight[:, 1:] == 1
    margins = np.where(has_no_slack[:, None] & is_active, h, floats(structure.margins))
    slacks = np.where(has_no_slack, 0, np.maximum((h - margins).max(axis=1), 0))
    measures = _measures(structure, problem, margins, h, best.rho)
    # The range of each row's α, or in a regression of |α − α*|, over all optima.
    least, greatest = (floats(ends[:n]) for ends in structure.sizes())
    columns = {
        symbols.measure: _Column(measures, np.nan),
        "slack": _Column(by_row(structure, problem, slacks).sum(axis=1), 0),
        "alpha": _Column(clamped(row_alphas(problem, best.alpha), least, greatest), 0),
        "alpha_range": _Column(pairs(least, greatest), (0.0, 0.0)),
        "role": _Column(roles_of(structure, problem)[:n], UNUSED),
        "support": _Column(structure.support()[:n], "never"),
    }
    changes = _measure_changes(problem, intercept_changes(structure, best))
    if changes.any():
        ranges = pairs(measures + changes[:, 0], measures + changes[:, 1])
        columns[f"{symbols.measure}_range"] = _Column(ranges, (np.nan, np.nan))
    # A row on both edges of a tube may have both α and α* above 0, and so above |α − α*|.
    peaks = floats(structure.peaks[:n])
    if (peaks > 0).any():
        columns["multiplier_max"] = _Column(np.maximum(peaks, greatest), 0)
    if symbols.rivals is not None:
        rivals = problem.classes[symbols.rivals]
        binds = by_row(structure, problem, is_active)
        binding_rivals = (tuple(rivals[row][binds[row]].tolist()) for row in range(n))
        columns["rivals"] = _Column(np.fromiter(binding_rivals, object), ())
    return columns


def _exact_columns(structure: Structure, best: Optimum) -> dict[str, _Column]:
    """Return the columns of fractions, if fractions were asked for."""
    exact = best.exact
    if exact is None:
        return {}
    problem = best.evidence.solved()[0]
    n = len(problem.rows)
    h = problem.h.read(RATIONALS)
    measures = _measures(structure, problem, structure.margins, h, rational(exact.rho or 0))
    slacks = exact.slack[problem.rows].reshape(n, -1).sum(axis=1)
    least, greatest = (fractions(ends[:n]) for ends in structure.sizes())
    zero = fraction(0)
    return {
        f"exact_{notation(problem).measure}": _Column(fractions(measures), None),
        "exact_slack": _Column(fractions(slacks), zero),
        "exact_alpha": _Column(fractions(row_alphas(problem, exact.alpha)), zero),
        "exact_alpha_range": _Column(pairs(least, greatest), (zero, zero)),
    }


def _label_column(problem: Posed) -> dict[str, Array]:
    """Return the column of labels or of targets, if the formulation has either."""
    heading = {"classes": "label", "targets": "target"}.get(problem.form.task)
    return {heading: problem.data.y} if heading else {}


def _measures(structure: Structure, problem: Posed, margins: Array, h: Array, rho: Any) -> Array:
    """Return each row's y·f(x) against its closest rival, or its y − f(x), or its w·x − ρ.

    `margins` and `h`, both (groups, width), are the two sides of the constraints margin ≥ h.
    """
    row_margins = by_row(structure, problem, margins)
    if problem.form.task == "targets":
        shortfalls = by_row(structure, problem, h) - row_margins
        above, below = shortfalls.T  # y − f − ε and f − y − ε
        return np.asarray((above - below) / 2)
    least = row_margins.min(axis=1)
    if rho and problem.form.task == "classes":  # the left side of "nu-svc" is y·f(x) − ρ
        return np.asarray(least + rho)
    return np.asarray(least)


def row_alphas(problem: Posed, alpha: Array) -> Array:
    """Return each row's sum of α, or in a regression |α − α*|, from a result's α, (n, ...)."""
    multipliers = alpha[problem.rows].reshape(len(problem.rows), -1)
    if problem.form.task == "targets":
        return np.asarray(abs(multipliers[:, 0] - multipliers[:, 1]))
    return np.asarray(multipliers.sum(axis=1))


def intercept_changes(structure: Structure, best: Optimum) -> Array:
    """Return how far down and up each intercept can move and stay optimal, (2, intercepts).

    This is known only if the constraints fall into *families*. The constraints of one family depend
    on the intercepts through one number, such as b or b − ρ, which can shift on its own.
    """
    problem = best.evidence.solved()[0]
    is_on_margin = (structure.tight == 1).all(axis=1)
    shifts = []
    for family, ends in zip(problem.intercepts.families or (), best.evidence.shifts, strict=True):
        # If a row is on the margin at the interval's middle, the interval is a single point,
        # whatever rounding has done to its ends.
        is_pinned = is_on_margin[family.groups].any() and not any(map(is_infinite, ends))
        shifts.append(Ends(0.0, 0.0) if is_pinned else ends)
    return intercept_shifts(problem, FLOATS, shifts)


def _measure_changes(problem: Posed, changes: Array) -> Array:
    """Return how far down and up each row's measure moves with b, or for one class with ρ.

    `changes` comes from `intercept_changes`, and the result is (rows, 2).
    """
    form = problem.form
    is_one_class = form.task == "nothing"
    if form.bias == "none" and not is_one_class:
        return np.zeros((len(problem.rows), 2))
    # A margin y·f(x) has the slope y in b. A residual y − f(x), and w·x − ρ, have the slope −1.
    slopes = problem.signs if form.task == "classes" else np.full((len(problem.rows), 1), -1)
    return np.sort(slopes * changes[:, 0])


def witness_table(witness: Witness, problem: Posed) -> Any:
    """Return a data frame of each row's weight in the witness."""
    weights = np.zeros(len(problem.data))
    weights[witness.rows] = [nearest_float(rational(weight)) for weight in witness.weights]
    return pd.DataFrame({**_label_column(problem), "witness": weights}).rename_axis("row")


def pair_table(structures: list[Structure], optima: list[Optimum]) -> Any:
    """Return the data frame `Explanation.pairs`, for one joint problem or for several parts."""
    lines: list[tuple[Any, ...]] = []
    for structure, best in zip(structures, optima, strict=True):
        lines.extend(_pair_lines(structure, best))
    header = ["label", "rival", "on", "inside", "alpha", "binds"]
    frame = pd.DataFrame(lines, columns=header, dtype=object)
    return frame.astype({"on": int, "inside": int, "alpha": float})


def _pair_lines(structure: Structure, best: Optimum) -> Iterator[tuple[Any, ...]]:
    """Yield (label, rival, on, inside, alpha, binds) for each ordered pair of classes."""
    problem, point = best.evidence.solved()
    no_slack = structure.tight[:, :1]
    active = structure.tight[:, 1:]
    is_on = by_row(structure, problem, (active == 1) & (no_slack == 1))
    is_inside = by_row(structure, problem, (active == 1) & (no_slack == 0))
    is_undecided = by_row(structure, problem, np.isnan(active))
    alpha = by_row(structure, problem, point.alpha.floats)
    for label, rival in itertools.permutations(range(len(problem.binary_classes)), 2):
        of_pair = (problem.labels[:, None] == label) & (problem.rivals == rival)
        on = is_on[of_pair].sum()
        inside = is_inside[of_pair].sum()
        binds: bool | None = bool(on or inside)
        if not binds and is_undecided[of_pair].any():
            binds = None
        yield (
            problem.binary_classes[label],
            problem.binary_classes[rival],
            on,
            inside,
            alpha[of_pair].sum(),
            binds,
        )
