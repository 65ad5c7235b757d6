"""The problem in symbols, its objective term by term, and the optimum's own numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import fraction
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.explore.findings import UNIQUENESS, Facts
from qpsvm.explore.report import Explanation
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.mathematics import mathematics_of
from qpsvm.formulations.notation import notation
from qpsvm.geometry.surface import is_flat, margin_level
from qpsvm.live import settings
from qpsvm.live.picture import blur_of_intercepts
from qpsvm.live.wording import enclosed, written
from qpsvm.problem.kernels import Linear
from qpsvm.proof.objectives import Objectives
from qpsvm.results.optimum import Optimum

_PRICES = {Loss.NU_HINGE: "−νρ", Loss.ONE_CLASS: "−ρ", Loss.NU_TUBE: "Cνnε"}
"""The term by which a formulation pays for the ρ or the ε that it chooses."""


def statement(form: Formulation) -> Facts:
    """Return the primal problem, and the dual's constraints."""
    symbols = mathematics_of(form, "+")
    minimise = symbols.minimise
    if form.bias == "penalized":
        minimise += ", with b as one more weight"
    if form.class_weight:
        minimise += ", each loss times its class's weight"
    lines = [("minimise", minimise), ("subject to", symbols.subject_to)]
    if form.convention.loss.joint:
        lines.append(("where", "vᵢₖ = 1 + rival k's score − own score"))
    if not form.class_weight and form.bias != "penalized":  # either changes the dual's constraints
        lines.append(("multipliers", symbols.alpha))
    if isinstance(form.kernel, Linear):
        return lines
    return [(name, text.replace("·xᵢ", "·φ(xᵢ)")) for name, text in lines]


def objective(best: Optimum) -> dict[str, Any]:
    """Return the optimal value, its proved bounds, and each term with its share of the whole."""
    terms = _terms(best)
    size = sum(abs(float(value)) for value in terms.values())
    bounds = enclosed(best.lower, "optimum", best.upper, settings.BOUND_DIGITS)
    return {
        "value": written((best.exact or best).objective, size),
        "bounds": "exactly, with a duality gap of 0" if best.exact else bounds,
        "terms": [
            {"name": name, "value": written(value, size), "share": abs(float(value)) / (size or 1)}
            for name, value in terms.items()
        ],
    }


def _terms(best: Optimum) -> dict[str, Any]:
    """Split the objective into the regulariser, the loss and any price of ρ or ε."""
    problem, point = best.evidence.solved()
    if best.exact:
        model = Objectives(problem, RATIONALS).model(point.weights, point.v)
        regulariser: Any = fraction(problem.a * model.penalty)
        price: Any = fraction(model.price)
    else:
        # The proof's ‖w‖² is used, since a kernel's sum may cancel in floats.
        v = point.v.floats
        v_weights = problem.intercepts.as_weights(FLOATS, v)
        squared_norm = 1 / best.margin / best.margin
        penalty = problem.penalty.value(FLOATS, point.weights.floats, squared_norm, v_weights)
        regulariser = float(problem.form.a) * float(penalty)
        price = float(problem.intercepts.q.floats @ v)

    loss = problem.form.convention.loss
    terms = {"regulariser": regulariser}
    if loss is not Loss.HARD:
        terms["loss"] = (best.exact or best).objective - regulariser - price
    if loss in _PRICES:
        terms[_PRICES[loss]] = price
    return terms


def facts(best: Optimum, explained: Explanation | None) -> Facts:
    """Return w, each intercept or its interval, the margin's width, and whether α is unique."""
    problem, _ = best.evidence.solved()
    shown = best.exact or best
    lines = []
    if is_flat(best):
        lines.append(("w", "0"))
    elif best.w is not None and best.w.ndim == 1:
        lines.append(("w", written(shown.w, abs(best.w).max())))

    blur = blur_of_intercepts(best)
    # With the scale blur / NOISE, `written` shows a float that is smaller than the blur as 0.
    for intercept in notation(problem).intercepts:
        ends = getattr(shown, f"{intercept.attribute}_interval")
        is_interval = np.any(np.subtract(ends[1], ends[0]) > blur)
        least, greatest = (written(end, blur / settings.NOISE) for end in ends)
        value = written(getattr(shown, intercept.attribute), blur / settings.NOISE)
        lines.append((intercept.name, f"{least} to {greatest}" if is_interval else value))

    level = margin_level(best)
    if level and best.w is not None and best.w.ndim == 1 and not is_flat(best):
        lines.append(("street's width", written(level * best.margin_width)))
    if problem.form.convention.loss is not Loss.LOGISTIC:
        lines.append(("α", "…" if explained is None else UNIQUENESS[explained.dual_is_unique]))
    return lines
