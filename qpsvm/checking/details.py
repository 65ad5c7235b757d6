"""The figures that compare an answer with the optimum, and their lines in the report."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.judging import Judgement
from qpsvm.checking.kkt import states_alpha, worst_rows
from qpsvm.checking.target import Target
from qpsvm.checking.verdict import share
from qpsvm.checking.wording import SYMBOLS, words
from qpsvm.data.labels import listed
from qpsvm.proof.certificate import REPORTED_ERROR
from qpsvm.rendering.text import number
from qpsvm.results.classifier import predicted_classes


def details_of(judgement: Judgement) -> dict[str, Any]:
    """Return the figures that `Verdict.details` describes."""
    gaps = judgement.gaps
    problem = judgement.target.problem
    # Under an l1 penalty there may be other optima, and nearer ones.
    is_unique = problem.penalty.is_strongly_convex
    details = {
        "formulation": str(problem.form),
        "objective": gaps.objective,
        "optimum": judgement.target.best.objective,
        "gap_bounds": [gaps.gap.low, gaps.gap.high],
        "violation": max(
            gaps.shortfall.value, gaps.side_miss.value, gaps.stray_bias, gaps.dual_violation
        ),
        "w_distance": _w_distance(judgement) if is_unique else None,
        "b": problem.b(gaps.v).tolist(),
        "b_distance": _b_distance(judgement) if is_unique else None,
        "kkt": worst_rows(judgement),
    }
    if name := problem.form.convention.loss.variable:
        details[name] = variable_of(judgement)
    return details | _prediction_details(judgement)


def variable_of(judgement: Judgement) -> float:
    """Return the answer's ρ or ε, or the best value that `check` supplied if the answer has none.

    A supplied ε may come out negative. Then ε = 0 is as good, and is returned in its place.
    """
    value = float(judgement.gaps.v[-1])
    is_supplied = judgement.answer.variable is None and judgement.target.best.epsilon is not None
    return max(value, 0.0) if is_supplied else value


def _w_distance(judgement: Judgement) -> float:
    """Return ‖w − w*‖, in the kernel's feature space."""
    target = judgement.target
    change = judgement.gaps.weights - target.point.weights.floats
    squared = target.float_objectives.space.squared_norm(change, np.flatnonzero(change.any(axis=1)))
    return math.sqrt(abs(squared))


def _b_distance(judgement: Judgement) -> float:
    """Return the distance from b to the interval of optimal b."""
    problem = judgement.target.problem
    b = problem.b(judgement.gaps.v)
    if len(problem.intercepts.idle) and b.ndim:
        b = b - b.mean()  # adding one number to the b of every class changes nothing
    least, greatest = judgement.target.best.b_interval
    return float(np.max([least - b, b - greatest], initial=0))


def _prediction_details(judgement: Judgement) -> dict[str, Any]:
    """Return how the answer's predictions on the rows differ from the optimum's."""
    target = judgement.target
    problem = target.problem
    count = len(problem.rows)
    scores = judgement.gaps.scores[:count].reshape(-1, *problem.layout.output_shape)
    optimal = target.scores[:count].reshape(-1, *problem.layout.output_shape)
    if problem.form.task == "targets":
        return {"prediction_distance": float(abs(scores - optimal).max())}
    on_boundary = _on_boundary(optimal, target)
    labels = predicted_classes(problem.classes, scores)
    differs = labels != predicted_classes(problem.classes, optimal)
    return {
        "differing_rows": problem.rows[differs & ~on_boundary].tolist(),
        "boundary_rows": problem.rows[on_boundary].tolist(),
    }


def _on_boundary(scores: Array, target: Target) -> Array:
    """Mark the rows whose label the optimum leaves to rounding: a score of 0, or a tie of two.

    `scores` is (rows,), or (rows, classes) in a joint problem.
    """
    if scores.ndim == 1:
        lead = abs(scores)
    else:
        best_two = np.sort(scores)[:, -2:]
        lead = np.ptp(best_two, axis=1)
    # A lead is compared with the lesser of the largest score and the margin, `target.unit`. The
    # margin is too large where a small C makes every score tiny, and the largest score is too
    # large where one row lies far away.
    size = min(max(abs(scores).max(), abs(target.best.rho or 0)), target.unit)
    return np.asarray(lead <= REPORTED_ERROR * size)


def lines_of(judgement: Judgement, details: dict[str, Any]) -> list[tuple[str, str]]:
    """Return `details` as the report words them: a heading and a text for each line."""
    gaps = judgement.gaps
    best = judgement.target.best
    problem = judgement.target.problem
    low, high = details["gap_bounds"]
    objectives = f"{number(gaps.objective, 12)}; the optimum is {number(best.objective, 12)}"
    lines = [
        ("Formulation", details["formulation"]),
        ("Objective", objectives),
        ("Gap", f"proved to lie in [{low:.3g}, {high:.3g}]"),
    ]
    if details["violation"]:
        lines.append(("Constraints", f"missed by {details['violation']:.2g}"))
    elif problem.has_hard or gaps.dual_gap:
        lines.append(("Constraints", "all hold"))
    if details["w_distance"] is not None:
        length = number(1 / best.margin, 3)
        text = f"{details['w_distance']:.3g} from the optimal w, whose length is {length}"
        lines.append(("w", text))
    for name in problem.form.intercept_names:
        lines.append((name, _intercept_text(judgement, details, name)))
    if details["kkt"] and states_alpha(judgement):
        rows = [
            f"row {row['row']}: {words(problem.form).measure} {row['margin']:.6g} with "
            f"α = {row['alpha']:.6g}, off by {row['residual']:.2g}"
            for row in details["kkt"]
        ]
        lines.append(("Worst KKT", "\n".join(rows)))
    lines.append(("Predictions", _predictions_text(details, len(problem.rows))))
    if "parts" in details:
        parts = [f"{part['part']!r}: gap {share(part['gap'])}" for part in details["parts"]]
        lines.append(("Parts", "\n".join(parts)))
    return lines


def _intercept_text(judgement: Judgement, details: dict[str, Any], name: str) -> str:
    """Show the answer's b, ρ or ε, and the optimal values if w is unique."""
    value = number(np.array(details[name])[()])
    if details["w_distance"] is None:
        return value
    least, greatest = map(number, getattr(judgement.target.best, f"{name}_interval"))
    optimal = f"interval [{least}, {greatest}]"
    if least == greatest:
        optimal = f"{SYMBOLS[name]} = {least}"
    if name == "b":
        return f"{value}, which is {details['b_distance']:.3g} from the optimal {optimal}"
    return f"{value}, beside the optimal {optimal}"


def _predictions_text(details: dict[str, Any], count: int) -> str:
    """Say how many of `count` rows get another label. Those on the boundary are counted apart."""
    optimal = "those of one optimum" if details["w_distance"] is None else "the optimum's"
    if "prediction_distance" in details:
        return f"within {details['prediction_distance']:.3g} of {optimal}"
    differing = details["differing_rows"]
    on_boundary = len(details["boundary_rows"])
    if on_boundary == count:
        return f"all {count:,} rows lie on the optimum's boundary, and may go either way"
    text = f"{len(differing):,} of {count - on_boundary:,} differ from {optimal}"
    if differing:
        text += f", at rows {listed(differing)}"
    if on_boundary:
        text += f"\nnot counted: {on_boundary:,} on the optimum's boundary, which may go either way"
    return text
