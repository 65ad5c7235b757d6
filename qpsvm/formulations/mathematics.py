"""A catalogue row in words and symbols, derived from the row so that the two cannot disagree."""

from __future__ import annotations

from dataclasses import dataclass

from qpsvm.formulations.catalogue import Convention, Loss

NOTATION = (
    "yᵢ is −1 or +1, and G is the Gram matrix. With m classes W has one row wₖ for each, "
    "k ranges over the classes other than yᵢ, and vᵢₖ = 1 + wₖ·xᵢ − w_yᵢ·xᵢ."
)


@dataclass(frozen=True)
class Mathematics:
    """The primal problem, the dual's constraints on α, and how w follows from α."""

    minimise: str
    subject_to: str
    alpha: str
    w: str


def mathematics(row: Convention) -> Mathematics:
    norm = "βᵀGβ" if row.in_beta else "‖W‖²" if row.loss.joint else "‖w‖²"
    free_bias = row.bias == "free"
    score = "(Gβ)ᵢ" if row.in_beta else "(w·xᵢ + b)" if free_bias else "w·xᵢ"
    if row.parameter == "lam":
        scale = "lam " if row.factor == 1 else f"({row.factor}) lam "
        cost, cap = "(1/n)", "1/n"
    elif row.parameter == "prior_variance":
        scale, cost, cap = f"({row.factor}) (1/prior_variance) ", "", "1"
    else:
        scale = "" if row.factor == 1 else f"({row.factor}) "
        cost, cap = "C", "C"

    losses, constraints, box = {
        Loss.HARD: ("", f"yᵢ {score} ≥ 1", "αᵢ ≥ 0"),
        Loss.HINGE: ("Σ ξᵢ", f"yᵢ {score} ≥ 1 − ξᵢ, ξᵢ ≥ 0", f"0 ≤ αᵢ ≤ {cap}"),
        Loss.SQUARED_HINGE: ("Σ ξᵢ²", f"yᵢ {score} ≥ 1 − ξᵢ, ξᵢ ≥ 0", f"αᵢ = 2{cap} ξᵢ ≥ 0"),
        Loss.SHARED_SLACK: ("Σ ξᵢ", "vᵢₖ ≤ ξᵢ for every k, ξᵢ ≥ 0", f"αᵢₖ ≥ 0, Σₖ αᵢₖ ≤ {cap}"),
        Loss.WORST_RIVAL: ("Σ ξᵢ", "maxₖ vᵢₖ ≤ ξᵢ, ξᵢ ≥ 0", f"αᵢₖ ≥ 0, Σₖ αᵢₖ ≤ {cap}"),
        Loss.SUMMED_RIVALS: ("Σᵢ Σₖ ξᵢₖ", "vᵢₖ ≤ ξᵢₖ, ξᵢₖ ≥ 0", f"0 ≤ αᵢₖ ≤ {cap}"),
        Loss.LOGISTIC: (f"Σ log(1 + exp(−yᵢ {score}))", "nothing", f"0 < αᵢ < {cap}"),
    }[row.loss]

    # Stationarity gives 2a·w = Σ α z, where a is the coefficient of ‖w‖².
    doubled = "" if 2 * row.factor == 1 else str(2 * row.factor)
    divisor = f"{doubled} lam".strip() if row.parameter == "lam" else doubled
    over = f" / ({divisor})" if " " in divisor else f" / {divisor}" if divisor else ""
    over = " × prior_variance" if row.parameter == "prior_variance" else over
    if row.loss.joint:
        w = f"W = Σᵢ Σₖ αᵢₖ (e_yᵢ − eₖ) xᵢᵀ{over}"
    else:
        w = f"βᵢ = αᵢ yᵢ{over}, w = Σ βᵢ xᵢ" if row.in_beta else f"w = Σ αᵢ yᵢ xᵢ{over}"
    return Mathematics(
        minimise=scale + norm + (" + " + f"{cost} {losses}".strip() if losses else ""),
        subject_to=constraints,
        alpha=box + (", Σ αᵢ yᵢ = 0" if free_bias else ""),
        w=w,
    )
