"""The menus and sliders that suit a state. Each names the field that it sets."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

from qpsvm.formulations.catalogue import CATALOGUE, Convention, Loss
from qpsvm.live import settings
from qpsvm.live.state import Descent, State

Control = dict[str, Any]

_STRENGTH_SYMBOLS = {"C": "C", "lam": "lam", "prior_variance": "σ²", "nu": "ν"}
_SCHEDULES = {"inverse": "c / k", "inverse_sqrt": "c / √k", "geometric": "c ρᵏ", "constant": "c"}


def _menu(field: str, label: str, choices: dict[Any, str]) -> Control:
    entries = [{"value": value, "text": text} for value, text in choices.items()]
    return {"field": field, "label": label, "choices": entries}


def _slider(field: str, label: str, low: float, high: float, step: float | None = None) -> Control:
    """A slider without a `step` is logarithmic."""
    return {"field": field, "label": label, "low": low, "high": high, "step": step}


def controls(state: State, functions: Collection[str]) -> dict[str, Any]:
    """Return the usual controls, the rarer ones, and the slider that weighs the loss."""
    takes = state.form.applying(len(state.present_classes))
    parameter = state.form.convention.parameter
    usual = [_formulations()]
    if "multiclass" in takes:
        reductions = {"ovo": "one against one", "ovr": "one against the rest"}
        usual.append(_menu("multiclass", "Many classes", reductions))
    if "kernel" in takes:
        usual += _kernel_controls(state, has_own="kernel" in functions)
    if "epsilon" in takes:
        step = _power_of_ten(state.bounds.height / 500)
        usual.append(_slider("epsilon", "Tube ε", 0, state.bounds.height / 4, step))
    if "nu" in takes and parameter != "nu":
        usual.append(strength_slider(state, "nu"))
    return {
        "usual": usual,
        "rare": [menu for menu in _rare_menus(state) if menu["field"] in takes],
        "strength": strength_slider(state, parameter) if parameter else None,
    }


def strength_slider(state: State, parameter: str) -> Control:
    """Return the slider of C, lam, ν or the prior variance, with a range that suits the rows."""
    symbol = _STRENGTH_SYMBOLS[parameter]
    if parameter == "nu":
        return _slider("nu", symbol, 0.01, 1, 0.01)
    # Rows that are s times larger have the same linear classifier at C/s², or at lam·s².
    is_linear_classifier = state.form.kernel == "linear" and state.features == len(state.axes)
    size = _power_of_ten(max(state.bounds.width, state.bounds.height) / 2)
    unit = size**2 if is_linear_classifier else 1
    middle = unit / 10 if parameter == "lam" else 1 / unit
    return _slider(parameter, symbol, middle / 1000, middle * 1000)


def descent_controls(descent: Descent) -> list[Control]:
    """Return the controls of a subgradient run."""
    shown = [_menu("schedule", "Step size μₖ", _SCHEDULES), _slider("c", "c", 1e-4, 100)]
    if descent.schedule == "geometric":
        shown.append(_slider("rho", "ρ", 0.5, 0.995, 0.005))
    return [*shown, _slider("step", "Step k", 1, settings.MAX_STEPS, 1)]


def _formulations() -> Control:
    menu = _menu("name", "Formulation", {name: name for name in CATALOGUE})
    for choice in menu["choices"]:
        choice["group"] = _family(CATALOGUE[choice["value"]])
    return menu


def _family(convention: Convention) -> str:
    loss = convention.loss
    if loss is Loss.HARD:
        return "Hard margin"
    if loss.joint:
        return "Many classes"
    return {"classes": "Soft margin", "targets": "Regression", "nothing": "No labels"}[loss.task]


def _kernel_controls(state: State, *, has_own: bool) -> list[Control]:
    kernels = {"linear": "linear", "poly": "polynomial", "rbf": "RBF"}
    menu = _menu("kernel", "Kernel", kernels | ({"own": "your function"} if has_own else {}))
    if state.form.kernel == "poly":
        return [menu, _slider("degree", "Degree", 1, settings.MAX_DEGREE, 1)]
    if state.form.kernel == "rbf":
        middle = _power_of_ten(state.bounds.width / 2) ** 2
        return [menu, _slider("sigma2", "Width σ²", middle / 50, middle * 100)]
    return [menu]


def _rare_menus(state: State) -> list[Control]:
    usual_bias = f"default ({state.form.convention.bias})"
    biases = {None: usual_bias, "free": "free", "none": "none", "penalized": "penalized"}
    weights: dict[Any, str] = {None: "equal", "balanced": "balanced"}
    weights.setdefault(state.form.class_weight, "as given")
    return [
        _menu("bias", "Bias", biases),
        _menu("penalty", "Penalty", {"l2": "l2", "l1": "l1"}),
        _menu("class_weight", "Class weights", weights),
    ]


def _power_of_ten(size: float) -> float:
    """Return the largest power of ten that is at most `size`."""
    return float(f"1e{math.floor(math.log10(size))}")
