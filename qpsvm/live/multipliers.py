"""Each row's line of the dual: its α against its cap, its constraint and its role."""

from __future__ import annotations

from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.explore.report import Explanation
from qpsvm.explore.roles import row_alphas
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.posing import Posed
from qpsvm.geometry.slacks import slack_unit, slacks_of
from qpsvm.geometry.surface import least_margins
from qpsvm.live import settings
from qpsvm.live.state import State
from qpsvm.live.wording import written
from qpsvm.problem.kernels import Linear
from qpsvm.results.optimum import Optimum
from qpsvm.results.witness import Witness

_ROW_DIGITS = 3
"""The digits of a number in the table. They are few, so that a constraint fits its cell."""


def multipliers(best: Optimum, explained: Explanation | None, state: State) -> dict[str, Any]:
    """Return the bar chart of α and its table, with one entry of "lines" for each row.

    A bar is a stack of pieces. A piece has the colour of a class, and its "place" is that class's
    index in `state.classes`. Where a row's α is not unique, a *whisker* spans its optimal values.
    Heights, caps and whiskers are shares of a full bar, from 0 to 1.
    """
    problem, _ = best.evidence.solved()
    alphas = row_alphas(problem, best.alpha)
    caps = _caps(problem)
    ranges = np.column_stack([alphas, alphas])
    if explained is not None:
        ranges = np.array(explained.rows.alpha_range[problem.rows].tolist())
    tallest = np.nanmax([*alphas, *ranges[np.isfinite(ranges)]])
    shows_cap = caps.max() <= settings.CAP_HEADROOM * tallest
    top = (caps.max() if shows_cap else tallest) or 1

    shown_alphas = row_alphas(problem, (best.exact or best).alpha)
    heading, constraints = _constraints(best, explained)
    lines = [
        {
            "row": row,
            "pieces": _pieces(best, row, alpha / top, state),
            "cap": cap / top if cap <= top else None,
            "alpha": written(shown_alpha, digits=_ROW_DIGITS),
            "constraint": constraint,
        }
        for row, alpha, shown_alpha, cap, constraint in zip(
            problem.rows.tolist(), alphas, shown_alphas, caps, constraints, strict=True
        )
    ]
    if explained is not None:
        findings = explained.rows.loc[problem.rows].to_dict("records")
        for line, found in zip(lines, findings, strict=True):
            line |= _role_and_range(found, top)
    return {
        "symbol": "|α − α*|" if problem.form.task == "targets" else "α",
        "scale": _scale_in_words(caps, top, shows_cap=shows_cap),
        "heading": heading,
        "lines": lines,
    }


def witness_weights(witness: Witness, state: State) -> dict[str, Any]:
    """Return the same for a witness, whose weights stand in the place of α."""
    lines = [
        {
            "row": row,
            "pieces": [{"place": state.points[row].place, "height": float(weight)}],
            "alpha": written(weight if state.fractions else float(weight)),
            "constraint": written(sign),
        }
        for row, weight, sign in zip(witness.rows, witness.weights, witness.signs, strict=True)
    ]
    return {
        "symbol": "weight",
        "scale": "of each row in the witness",
        "heading": "y",
        "lines": lines,
    }


def _caps(problem: Posed) -> Array:
    """Return the most that each row's α, or its sum over the rivals, can be, (examples,)."""
    # The logistic loss has a slope below 1, so its α stays below the row's cost.
    is_logistic = problem.form.convention.loss is Loss.LOGISTIC
    caps = problem.costs.floats if is_logistic else problem.caps
    # A row has a cap for each of its slacks. In a regression those of α and α* are equal, and
    # either one bounds |α − α*|.
    by_row = caps.reshape(problem.layout.size, -1)[: len(problem.rows)]
    return np.asarray(by_row[:, 0] if problem.form.task == "targets" else by_row.sum(axis=1))


def _scale_in_words(caps: Array, top: float, *, shows_cap: bool) -> str:
    """Return the words after "α" in the chart's heading. `top` is the α of a full bar."""
    if shows_cap:
        return f"against its cap of {' or '.join(map(written, np.unique(caps)))}"
    if np.isinf(caps).all():
        return "has no cap"
    return f"drawn up to {written(top)}, with a cap of {written(caps.max())}"


def _pieces(best: Optimum, row: int, height: float, state: State) -> list[dict[str, Any]]:
    """Return a row's bar in its own colour, or among many classes in those of its rivals."""
    if not height:
        return []
    if not best.formulation.convention.loss.joint:
        place = state.points[row].place if best.formulation.task == "classes" else 0
        return [{"place": place, "height": height}]
    shares = best.alpha[row] / best.alpha[row].sum()
    return [
        {"place": state.classes.index(rival), "height": height * share}
        for rival, share in zip(best.classes.tolist(), shares, strict=True)
        if share
    ]


def _role_and_range(found: dict[str, Any], top: float) -> dict[str, Any]:
    """Return what `explain` has proved of one row. An end that it left undecided is written ?."""
    least, greatest = found.get("exact_alpha_range", found["alpha_range"])
    line = {"role": found["role"]}
    if least != greatest:
        line["range"] = " to ".join(written(end, digits=_ROW_DIGITS) for end in (least, greatest))
        if not np.isnan(found["alpha_range"]).any():
            line["whisker"] = [min(end / top, 1) for end in found["alpha_range"]]
    return line


def _constraints(best: Optimum, explained: Explanation | None) -> tuple[str, list[str]]:
    """Return the constraint in symbols, and then each row's with its numbers filled in."""
    problem, _ = best.evidence.solved()
    form = problem.form
    shown = best.exact or best
    slacks = slacks_of(best) if best.exact is None else best.exact.slack
    slacks = slacks[problem.rows].reshape(len(problem.rows), -1).max(axis=1)
    measures = _measures(best, explained)

    if form.convention.loss is Loss.LOGISTIC:
        return "y f(x)", [written(measure, digits=_ROW_DIGITS) for measure in measures]
    if form.task == "targets":
        symbols = "|y − f(x)|", "≤", "ε", "+"
        bound: Any = form.epsilon if shown.epsilon is None else shown.epsilon
    elif form.task == "nothing":
        measure = "w·x − ρ" if isinstance(form.kernel, Linear) else "w·φ(x) − ρ"
        symbols = measure, "≥", "0", "−"
        bound = 0
    else:
        measure = "least lead" if form.convention.loss.joint else "y f(x)"
        symbols = measure, "≥", "1" if shown.rho is None else "ρ", "−"
        bound = 1 if shown.rho is None else shown.rho
    left, relation, right, sign = symbols
    unit = slack_unit(best)
    bound_text = written(bound, unit, _ROW_DIGITS)

    def filled_in(measure: Any, slack: Any) -> str:
        measure_text = written(measure, unit, _ROW_DIGITS)
        if not slack and measure_text != bound_text and best.exact is None:
            # A slack that is too small to draw is still written, if the line is false without it.
            shortfall = measure - float(bound) if relation == "≤" else float(bound) - measure
            slack = max(shortfall, 0)
        sides = f"{measure_text} {relation} {bound_text}"
        return f"{sides} {sign} {written(slack, 0, _ROW_DIGITS)}" if slack else sides

    slack_term = "" if form.convention.loss is Loss.HARD else f" {sign} ξ"
    return f"{left} {relation} {right}{slack_term}", [*map(filled_in, measures, slacks)]


def _measures(best: Optimum, explained: Explanation | None) -> Array:
    """Return the left side of each row's constraint: its margin, or the size of its residual."""
    problem, _ = best.evidence.solved()
    is_regression = problem.form.task == "targets"
    if best.exact is not None and explained is not None:
        table = explained.rows.loc[problem.rows]
        return np.array(abs(table.exact_residual) if is_regression else table.exact_margin)
    if is_regression:
        return np.asarray(abs(problem.data.y - best.predict(problem.data.X)))
    return least_margins(best)
