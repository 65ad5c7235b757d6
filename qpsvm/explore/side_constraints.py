"""Which of a user's own constraints bind, and what each costs.

A constraint of `subject_to` may be a vector. Each of its scalar constraints is an *entry*.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from qpsvm.arithmetic.numbers import Array
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.explore import settings
from qpsvm.explore.columns import clamped, floats, fractions, pairs
from qpsvm.explore.findings import Facts
from qpsvm.formulations.posing import Posed
from qpsvm.formulations.side_constraints import Row, SideConstraints
from qpsvm.proof.structure.structure import Structure
from qpsvm.rendering.text import number
from qpsvm.results.optimum import Optimum
from qpsvm.results.witness import Witness


def table(structure: Structure, best: Optimum) -> Any:
    """Return the data frame `Explanation.constraints`, or None without side constraints."""
    problem = best.evidence.solved()[0]
    if problem.side_constraints is None:
        return None
    totals = structure.totals
    n = len(problem.rows)
    # The first n totals belong to the data's rows, and the rest to the entries. Each entry has one
    # group of sign +1, and that group's first constraint is the entry itself.
    groups = np.flatnonzero((totals.owners >= n) & (totals.signs > 0))
    is_equality = np.isin(groups, totals.opposites)
    # Column 0 of `tight` is for a group's slack, and column 1 for its first constraint. So `active`
    # is 1 if the entry binds, 0 if it has room, and NaN if that is undecided.
    active = np.where(is_equality, 1, structure.tight[groups, 1])
    left_sides = structure.margins[groups, 0]
    right_sides = problem.h[groups, 0]
    is_rational = left_sides.dtype == object
    room = left_sides - (right_sides.read(RATIONALS) if is_rational else right_sides.floats)
    least = structure.least[n:]
    greatest = structure.greatest[n:]
    columns = {
        "binds": [None if np.isnan(state) else bool(state) for state in active],
        "room": np.where(active == 1, 0, np.maximum(floats(room), 0)),
        "multiplier": clamped(_by_entry(best.multipliers), floats(least), floats(greatest)),
        "multiplier_range": pairs(floats(least), floats(greatest)),
    }
    if best.exact is not None:
        columns["exact_room"] = fractions(room)
        columns["exact_multiplier"] = _by_entry(best.exact.multipliers)
        columns["exact_multiplier_range"] = pairs(fractions(least), fractions(greatest))
    return _frame(problem.side_constraints, columns)


def witness_table(witness: Witness, problem: Posed) -> Any:
    """Return a data frame of each entry's weight in a witness, or None without side constraints."""
    if problem.side_constraints is None:
        return None
    weights = _by_entry(witness.multipliers)
    return _frame(problem.side_constraints, {"witness": floats(weights), "exact_witness": weights})


def _by_entry(multipliers: Any) -> Array:
    """Flatten a list that has one array for each constraint into one array, (entries,)."""
    return np.concatenate([np.ravel(of_constraint) for of_constraint in multipliers])


def _frame(side: SideConstraints, columns: dict[str, Any]) -> Any:
    """Return the columns as a data frame, after a column that writes each entry out."""
    texts = [
        _written(row, constraint.is_equality)
        for constraint in side.constraints
        for row in constraint.rows
    ]
    return pd.DataFrame({"says": texts, **columns}, index=pd.Index(side.places, name="constraint"))


def _written(row: Row, is_equality: bool) -> str:
    """Write an entry as a person would, such as "w[0] + b ≤ 2"."""
    is_always_met = not (row.w or row.b or is_equality) and row.h < 0
    if is_always_met:  # an infinite bound is stored in this way
        return "no bound"
    first_coefficient = row.w[0][1] if row.w else row.b
    if is_equality:
        # The user's left == right is stored as −left = −right. The multiplier's sign refers to
        # the user's own right side, so that form is the one to show.
        row = row.negated()
        relation = "="
    elif first_coefficient < 0:
        row = row.negated()
        relation = "≤"
    else:
        relation = "≥"
    return f"{_left_side(row)} {relation} {number(row.h)}"


def _left_side(row: Row) -> str:
    terms = [_term(coefficient, f"w[{column}]") for column, coefficient in row.w if coefficient]
    if row.b:
        terms.append(_term(row.b, "b"))
    if len(terms) > settings.MAX_TERMS_IN_CONSTRAINT:
        first_terms = terms[: settings.MAX_TERMS_IN_CONSTRAINT - 2]
        terms = [*first_terms, "+ …", terms[-1]]
    return " ".join(terms).removeprefix("+ ") or "0"


def _term(coefficient: float, name: str) -> str:
    sign = "−" if coefficient < 0 else "+"
    size = "" if abs(coefficient) == 1 else f"{number(abs(coefficient))} "
    return f"{sign} {size}{name}"


def facts(entries: Any) -> Facts:
    """Return the line of a report that puts the data frame from `table` into words."""
    if entries is None:
        return []
    binding = entries[entries.binds.eq(True)]
    verb = "binds" if len(binding) == 1 else "bind"
    count = f"{len(binding):,} of {len(entries):,} {verb}"
    undecided = entries.binds.isna().sum()
    if undecided:
        count += f", {undecided:,} undecided"

    ranges = binding.get("exact_multiplier_range", binding.multiplier_range)
    sentences = [
        f"{says}: {_cost(least, greatest, is_equality='=' in says)}"
        for says, (least, greatest) in zip(binding.says, ranges, strict=True)
    ]
    lines = [count, *sentences[: settings.MAX_CONSTRAINTS_IN_WORDS]]
    left_out = len(sentences) - settings.MAX_CONSTRAINTS_IN_WORDS
    if left_out > 0:
        lines.append(f"… {left_out:,} more")
    return [("Side constraints", "\n".join(lines))]


def _cost(least: Any, greatest: Any, *, is_equality: bool) -> str:
    """Say what a binding entry costs, given the least and the greatest of its multipliers.

    The optimal objective is a convex function of the entry's right side, and the two multipliers
    are its slopes on either side. So a small change gains at the rate of the one nearer to 0.
    """
    if pd.isna(least) or pd.isna(greatest):
        return "what it costs is undecided"
    if least == greatest == 0:
        return "it costs nothing"
    if least <= 0 <= greatest:
        verb = "moving" if is_equality else "loosening"
        return f"{verb} it alone gains nothing"
    if not is_equality:
        change = "loosening it"
    elif least > 0:
        change = "raising its right side"
    else:
        change = "lowering its right side"
    rate = min(abs(least), abs(greatest))
    return f"{change} lowers the objective at the rate {number(rate)}"
