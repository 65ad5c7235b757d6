"""A catalogue row in words and symbols, derived from the row so that the two cannot disagree."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal

from qpsvm.formulations.catalogue import Convention, Loss
from qpsvm.formulations.formulation import Formulation
from qpsvm.problem.parameters import shown

NOTATION = (
    "yᵢ is −1 or +1, or in a regression the target, and G is the Gram matrix. ρ, and the ε of "
    "nu-svr, are chosen along with w. αᵢ and αᵢ* belong to a row above and below the tube. "
    "With m classes W has one row wₖ for each, eₖ is the kth unit vector, "
    "k ranges over the classes other than yᵢ, and vᵢₖ = 1 + wₖ·xᵢ − w_yᵢ·xᵢ."
)
_SYMBOLS = {"rho": "ρ", "epsilon": "ε", "nu": "ν"}
VARIANTS = (
    "--penalty l1 puts ‖w‖₁ for (1/2) ‖w‖² or ‖w‖² in a linear binary soft margin. --bias free "
    "gives a formulation without b one, or one for each class. In Python, subject_to adds affine "
    "constraints on w and b."
)


@dataclass(frozen=True)
class Mathematics:
    """The primal problem, the dual's constraints on α, and how w follows from α."""

    minimise: str
    subject_to: str
    alpha: str
    w: str


def mathematics(row: Convention, sign: str = "+", *, l1: bool = False) -> Mathematics:
    """Write out a row, with `sign` before b, and perhaps with ‖w‖₁ as its penalty."""
    if row.loss.variable or row.loss.task != "classes":
        return _of_regression_or_nu_form(row, sign)
    score = _score(row, sign)
    if row.parameter == "lam":
        cost = "(1/n) "
        cap = "1/n"
    elif row.parameter == "prior_variance":
        cost = ""
        cap = "1"
    else:
        cost = "C "
        cap = "C"

    # Each loss's sum in the objective, its constraints, and the bounds on α.
    losses, constraints, bounds = {
        Loss.HARD: ("", f"yᵢ {score} ≥ 1", "αᵢ ≥ 0"),
        Loss.HINGE: ("Σ ξᵢ", f"yᵢ {score} ≥ 1 − ξᵢ, ξᵢ ≥ 0", f"0 ≤ αᵢ ≤ {cap}"),
        Loss.SQUARED_HINGE: ("Σ ξᵢ²", f"yᵢ {score} ≥ 1 − ξᵢ, ξᵢ ≥ 0", f"αᵢ = 2{cap} ξᵢ ≥ 0"),
        Loss.SHARED_SLACK: ("Σ ξᵢ", "vᵢₖ ≤ ξᵢ for every k, ξᵢ ≥ 0", f"αᵢₖ ≥ 0, Σₖ αᵢₖ ≤ {cap}"),
        Loss.WORST_RIVAL: ("Σ ξᵢ", "maxₖ vᵢₖ ≤ ξᵢ, ξᵢ ≥ 0", f"αᵢₖ ≥ 0, Σₖ αᵢₖ ≤ {cap}"),
        Loss.SUMMED_RIVALS: ("Σᵢ Σₖ ξᵢₖ", "vᵢₖ ≤ ξᵢₖ, ξᵢₖ ≥ 0", f"0 ≤ αᵢₖ ≤ {cap}"),
        Loss.LOGISTIC: (f"Σ log(1 + exp(−yᵢ {score}))", "nothing", f"0 < αᵢ < {cap}"),
    }[row.loss]

    if l1:
        penalty = "lam ‖w‖₁" if row.parameter == "lam" else "‖w‖₁"
        w = f"Σ αᵢ yᵢ xᵢ is a subgradient of {penalty} at w"
    else:
        penalty = _squared_penalty(row)
        w = _w_from_alpha(row)
    balance = "Σᵢ Σₖ αᵢₖ (e_yᵢ − eₖ) = 0" if row.loss.joint else "Σ αᵢ yᵢ = 0"
    return Mathematics(
        minimise=f"{penalty} + {cost}{losses}" if losses else penalty,
        subject_to=constraints,
        alpha=f"{bounds}, {balance}" if row.bias == "free" else bounds,
        w=w,
    )


def _score(row: Convention, sign: str) -> str:
    """Write f(xᵢ)."""
    if row.in_beta:
        return "(Gβ)ᵢ"
    return f"(w·xᵢ {sign} b)" if row.bias == "free" else "w·xᵢ"


def _squared_penalty(row: Convention) -> str:
    """Write a‖w‖², as in "(1/2) lam ‖w‖²"."""
    factors = [] if row.factor == 1 else [f"({row.factor})"]
    if row.parameter == "lam":
        factors.append("lam")
    if row.parameter == "prior_variance":
        factors.append("(1/prior_variance)")
    if row.in_beta:
        factors.append("βᵀGβ")
    else:
        factors.append("‖W‖²" if row.loss.joint else "‖w‖²")
    return " ".join(factors)


def _w_from_alpha(row: Convention) -> str:
    """Write w = Σ αᵢ yᵢ xᵢ/(2a), which stationarity gives for the penalty a‖w‖².

    Here a is the row's `factor`, times any lam, or divided by any prior variance. In a joint
    multiclass form e_yᵢ − eₖ takes the place of yᵢ, where eₖ is the unit vector of class k.
    """
    twice_factor = 2 * row.factor
    if row.parameter == "prior_variance":
        over_2a = " × prior_variance"
    elif row.parameter == "lam":
        over_2a = " / lam" if twice_factor == 1 else f" / ({twice_factor} lam)"
    else:
        over_2a = "" if twice_factor == 1 else f" / {twice_factor}"

    if row.loss.joint:
        return f"W = Σᵢ Σₖ αᵢₖ (e_yᵢ − eₖ) xᵢᵀ{over_2a}"
    if row.in_beta:
        return f"βᵢ = αᵢ yᵢ{over_2a}, w = Σ βᵢ xᵢ"
    return f"w = Σ αᵢ yᵢ xᵢ{over_2a}"


def _of_regression_or_nu_form(row: Convention, sign: str) -> Mathematics:
    """Write out a regression, or a row that chooses its own margin."""
    score = _score(row, sign)
    tube = f"|yᵢ − {score}| ≤ ε + ξᵢ"
    pair = "αᵢ, αᵢ* ≥ 0, αᵢ + αᵢ*"
    loss, constraints, bounds = {
        Loss.NU_HINGE: ("− νρ + (1/n) Σ ξᵢ", f"yᵢ {score} ≥ ρ − ξᵢ", "0 ≤ αᵢ ≤ 1/n, Σ αᵢ = ν"),
        Loss.ONE_CLASS: ("− ρ + (1/(νn)) Σ ξᵢ", "w·xᵢ ≥ ρ − ξᵢ", "0 ≤ αᵢ ≤ 1/(νn), Σ αᵢ = 1"),
        Loss.TUBE: ("+ C Σ ξᵢ", tube, f"{pair} ≤ C"),
        Loss.SQUARED_TUBE: ("+ C Σ ξᵢ²", tube, f"{pair} = 2C ξᵢ"),
        Loss.NU_TUBE: ("+ C (νnε + Σ ξᵢ)", f"{tube}, ε ≥ 0", f"{pair} ≤ C, Σ (αᵢ + αᵢ*) = Cνn"),
    }[row.loss]
    beta = {"classes": "αᵢ yᵢ", "targets": "(αᵢ − αᵢ*)", "nothing": "αᵢ"}[row.loss.task]
    return Mathematics(
        minimise=f"({row.factor}) ‖w‖² {loss}",
        subject_to=f"{constraints}, ξᵢ ≥ 0",
        alpha=f"{bounds}, Σ {beta} = 0" if row.bias == "free" else bounds,
        w=f"w = Σ {beta} xᵢ",
    )


def mathematics_of(form: Formulation, sign: str) -> Mathematics:
    """Write out a formulation, with b wherever it has one. `remarks` says the rest."""
    bias: Literal["none", "free"] = "none" if form.bias == "none" else "free"
    written = mathematics(replace(form.convention, bias=bias), sign, l1=form.penalty == "l1")
    if form.subject_to is None:
        return written
    return replace(
        written,
        subject_to=f"{written.subject_to}, and the side constraints",
        alpha=f"{written.alpha}, but for the terms of any side constraint on b",
        w=f"{written.w}, but for the terms of the side constraints",
    )


def remarks(
    form: Formulation, sign: str, negative_label: int, passed: Collection[str] = ()
) -> list[str]:
    """Return what a reader needs beside `mathematics_of` to solve just this formulation.

    `sign` stands before b, and `negative_label` is the y that a solver gets for the negative class.
    The options in `passed` are a solver's arguments, so their values are left unsaid.
    """
    row = form.convention
    sentences = []
    if row.loss.joint:
        sentences.append(
            "vᵢₖ = 1 + (the score of class k) − (the score of class yᵢ), for each k ≠ yᵢ."
        )
    if form.bias != "none" and (row.loss.joint or row.in_beta):
        sentences.append(f"A score is w·x {sign} b.")
    if form.bias == "free":
        sentences.append("b is not penalised.")
    if form.bias == "penalized":
        sentences.append(_penalized_bias(form))
    if row.loss.variable:
        sentences.append(f"{_SYMBOLS[row.loss.variable]} is chosen along with w.")
    if negative_label == 0 and form.task == "classes":
        sentences.append("Read the label 0 as yᵢ = −1.")
    for name, value in form.options.items():
        if name not in (row.parameter, "bias", "bias_scale", "penalty", *passed):
            sentences.append(_remark_on_option(form, name, value))
    return sentences


def _penalized_bias(form: Formulation) -> str:
    is_l1 = form.penalty == "l1"
    if form.bias_scale:
        term = "|b/s|" if is_l1 else "(b/s)²"
        term += f", with s = {shown(form.bias_scale)},"
    else:
        term = "|b|" if is_l1 else "b²"
    norm = "‖w‖₁" if is_l1 else "‖w‖²"
    return f"b is penalised like a weight: {term} joins {norm}."


def _remark_on_option(form: Formulation, name: str, value: Any) -> str:
    match name, value:
        case "kernel", _:
            return f"x·z is replaced by the {value}."
        case "multiclass", "ovr":
            return "Solve it for each class against the rest, in order."
        case "multiclass", "ovo":
            return (
                "Solve it for each pair of classes (0, 1), (0, 2), …, (1, 2), …, with the second "
                "of a pair positive."
            )
        case "class_weight", _:
            return _class_weights(form, value)
        case "mean_over", _:
            return "The n of 1/n is the number of rows."
        case "rest_weight", _:
            return "The rest has weight 1."
    return f"{_SYMBOLS.get(name, name)} is {shown(value)}."


def _class_weights(form: Formulation, class_weight: Any) -> str:
    if class_weight == "balanced":
        weights = "(all rows) / (classes × the class's rows)"
    else:
        given = [f"{shown(weight)} for y = {label}" for label, weight in class_weight.items()]
        weights = f"{', '.join(given)}, and otherwise 1"
    text = f"A row's loss is multiplied by the weight of its class: {weights}."
    if form.lam and not form.mean_over:
        text += " The n of 1/n is the sum of the rows' weights."
    return text
