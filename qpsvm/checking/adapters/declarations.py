"""The kernel, loss and penalty that a model declares, held against those of the problem."""

from __future__ import annotations

import contextlib
import math
import numbers
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qpsvm.checking.adapters.answers import MalformedError
from qpsvm.checking.adapters.arrays import finite_numbers
from qpsvm.checking.adapters.fields import KERNEL_SETTINGS, SETTINGS, Fields, spelling
from qpsvm.checking.adapters.settings import ROWS_TO_COMPARE_KERNELS
from qpsvm.checking.verdict import Finding
from qpsvm.errors import InputError
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.loss_names import IN_LIBRARIES, NAMED, NamedLoss
from qpsvm.formulations.posing import Posed
from qpsvm.problem.kernels import RBF, Function, Linear, Polynomial, Precomputed, named_kernel
from qpsvm.problem.parameters import shown

_KERNEL_NAMES = {
    "linear": "linear",
    "poly": "poly",
    "polynomial": "poly",
    "rbf": "rbf",
    "gaussian": "rbf",
    "radial": "rbf",
    "sigmoid": "sigmoid",
    "precomputed": "precomputed",
    "laplacian": "laplacian",
    "exponential": "exponential",
    "cosine": "cosine",
    "chi2": "chi2",
    "tanh": "tanh",
}
"""The name that is used here for each word with which a model may declare its kernel."""

_KERNEL_TYPES = {Linear: "linear", Polynomial: "poly", RBF: "rbf", Precomputed: "precomputed"}
_PENALTIES = {"l1": "l1", "l2": "l2", "elasticnet": "elasticnet"}

_PARAMETER_TOLERANCE = 1e-5
"""Two values of a kernel's parameter agree to this share. Many model files have six digits."""


@dataclass(frozen=True)
class Declaration:
    """What a model says of its own problem. None is no statement."""

    kernel: str | None = None
    parameters: dict[str, float] = field(default_factory=dict)
    loss: NamedLoss | None = None
    penalty: str | None = None

    @property
    def aspects(self) -> list[str]:
        """Which of "kernel", "loss" and "penalty" are declared."""
        return [name for name in ("kernel", "loss", "penalty") if getattr(self, name)]

    @property
    def formulation_name(self) -> str | None:
        """The name of a formulation with this loss and penalty, if qpsvm has one."""
        return self.loss.stated_with(self.penalty) if self.loss else None


def declared_by(form: Formulation) -> Declaration:
    """Return what a model of this formulation would declare."""
    kernel = _KERNEL_TYPES.get(type(form.kernel))
    used = KERNEL_SETTINGS.get(kernel or "", ())
    parameters = {name: float(vars(form.kernel)[name]) for name in used}
    return Declaration(kernel, parameters, NAMED.get(form.convention.loss), form.penalty or "l2")


def declared_in(fields: Fields) -> Declaration:
    """Take from `fields` the kernel, loss and penalty that the model declares.

    A setting that is not understood, such as a `loss` of 0.3, stays in `fields` and is not judged.
    """
    values = fields.values
    if isinstance(values.get("kernel"), Mapping) and "name" in values["kernel"]:  # as in a key
        description = dict(values["kernel"])
        values["kernel"] = description.pop("name")
        values |= description
    for name in values.keys() & set(SETTINGS):
        values[name] = _scalar(values[name])
    kernel_object = values.get("kernel")
    if type(kernel_object) in _KERNEL_TYPES:
        values |= vars(kernel_object)
        values["kernel"] = _KERNEL_TYPES[type(kernel_object)]

    kernel = _take_word(fields, "kernel", _KERNEL_NAMES)
    used = KERNEL_SETTINGS.get(kernel, ())
    numeric = [name for name in used if isinstance(values.get(name), numbers.Real)]
    parameters = {name: float(value) for name, value in fields.take(*numeric).items()}
    if kernel:
        unused = {"degree", "gamma", "coef0"} - set(used)
        fields.take(*unused)

    # LinearSVC disregards its loss and penalty for Crammer–Singer.
    loss = _take_word(fields, "multi_class", {"crammersinger": IN_LIBRARIES["crammersinger"]})
    if loss:
        return Declaration(kernel, parameters, loss, "l2")
    penalty = _take_word(fields, "penalty", _PENALTIES)
    loss = _take_word(fields, "loss", IN_LIBRARIES)
    return Declaration(kernel, parameters, loss, penalty)


def _take_word(fields: Fields, name: str, meanings: Mapping[str, Any]) -> Any:
    """Take a setting and return its meaning. If it has none, leave it there and return None."""
    word = fields.values.get(name)
    if not isinstance(word, str) or spelling(word) not in meanings:
        return None
    fields.take(name)
    return meanings[spelling(word)]


def _scalar(setting: Any) -> Any:
    """Unwrap a setting that NumPy or R saved as an array of one, and read a number in text."""
    if isinstance(setting, np.ndarray):
        setting = setting.ravel().tolist()
    if isinstance(setting, list) and len(setting) == 1:
        setting = setting[0]
    if isinstance(setting, str):
        with contextlib.suppress(MalformedError):
            return finite_numbers(setting, "A setting").floats.item()
    return setting


def other_kernel(declared: Declaration, problem: Posed) -> Finding | None:
    """Return a finding if the model has another kernel, which makes it another classifier."""
    asked = declared_by(problem.form)
    if declared.kernel in (None, "precomputed") or asked.kernel == "precomputed":
        return None  # a Gram matrix may be that of any kernel
    try:
        model_kernel = named_kernel(declared.kernel or "", **declared.parameters)
    except InputError:
        model_kernel = None
    if isinstance(problem.form.kernel, Function):
        if not callable(model_kernel):
            return None
        rows = problem.X[:ROWS_TO_COMPARE_KERNELS].dense().floats
        if np.allclose(model_kernel(rows, rows), problem.form.kernel(rows, rows)):
            return None
    elif _is_linear(declared, problem) and _is_linear(asked, problem):
        return None
    differing = _differing_parameters(declared, asked)
    if declared.kernel == asked.kernel and not differing:
        return None

    described = model_kernel or f"{declared.kernel} kernel"
    message = f"The model has the {described}, but the problem has the {problem.form.kernel}."
    if model_kernel is not None:
        message += f" {_how_to_ask_for(model_kernel, str(declared.kernel))}"
    values: dict[str, Any] = {"kernel": declared.kernel, **declared.parameters}
    if isinstance(model_kernel, RBF):
        values["sigma2"] = float(model_kernel.sigma2)
    is_width = declared.kernel == asked.kernel and differing == ["gamma"]
    return Finding("wrong-kernel-width" if is_width else "wrong-kernel", message, values)


def _differing_parameters(declared: Declaration, asked: Declaration) -> list[str]:
    differing = []
    for name, value in declared.parameters.items():
        asked_value = asked.parameters.get(name, math.nan)
        if not math.isclose(value, asked_value, rel_tol=_PARAMETER_TOLERANCE):
            differing.append(name)
    return differing


def _how_to_ask_for(kernel: Any, kernel_name: str) -> str:
    """Return a sentence with the keyword and the flags that choose this kernel."""
    parameters = {name: shown(value) for name, value in vars(kernel).items()}
    arguments = ", ".join(f"{name}={value}" for name, value in parameters.items())
    python = f"qpsvm.{type(kernel).__name__}({arguments})" if parameters else "None"
    flags = "".join(f" --{name} {value}" for name, value in parameters.items())
    return (
        f"To check it on its own kernel, give kernel={python}, or on the command line "
        f"--kernel {kernel_name}{flags}."
    )


def _is_linear(declared: Declaration, problem: Posed) -> bool:
    """Whether a kernel acts as x·z. The polynomial x·z + c does, if a free bias absorbs c."""
    if declared.kernel != "poly":
        return declared.kernel == "linear"
    parameters = declared.parameters
    is_affine = parameters.get("degree") == 1 and parameters.get("gamma") == 1
    return is_affine and (parameters.get("coef0") == 0 or problem.form.bias == "free")


def other_objective(declared: Declaration, problem: Posed) -> Iterator[tuple[str, Finding]]:
    """Yield "loss" or "penalty", with a finding, for each that differs from the problem's.

    A hard margin has no loss to compare. A model with any loss may solve it, so only its duality
    gap decides.
    """
    asked = declared_by(problem.form)
    loss = _effective_loss(declared.loss, problem)
    asked_loss = _effective_loss(asked.loss, problem)
    if loss and asked_loss and loss != asked_loss:
        with_penalty = f" with the {declared.penalty} penalty" if declared.penalty else ""
        message = (
            f"The model minimises {loss.words}{with_penalty}, but the problem has "
            f"{asked_loss.words}."
        )
        if declared.formulation_name:
            message += f" Its formulation is called {loss.formulation}."
        yield "loss", Finding(loss.code, message, {"loss": loss.formulation or loss.words})
    if declared.penalty not in (None, asked.penalty):
        on_loss = f" on {loss.words}" if loss and loss.formulation else ""
        message = (
            f"The model has the {declared.penalty} penalty{on_loss}, but the problem has the "
            f"{asked.penalty} penalty."
        )
        yield "penalty", Finding("wrong-penalty", message, {"penalty": declared.penalty})


def _effective_loss(loss: NamedLoss | None, problem: Posed) -> NamedLoss | None:
    """Return a loss, or the binary loss that it amounts to if the problem has two classes."""
    if loss and len(problem.classes) == 2 and not problem.form.multiclass:
        return loss.on_two_classes
    return loss
