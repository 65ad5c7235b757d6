"""A formulation as the view's controls hold it."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from types import SimpleNamespace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema, field_validator
from pydantic_core import core_schema

from qpsvm.errors import InputError, unknown_name
from qpsvm.formulations.catalogue import CATALOGUE, Convention, Loss
from qpsvm.formulations.formulation import Formulation, formulation
from qpsvm.formulations.options import OPTIONS
from qpsvm.live import settings
from qpsvm.problem.kernels import RBF, Function, Linear, Polynomial, Precomputed

Name = Annotated[str, Field(max_length=settings.MAX_NAME_LENGTH)]
Label = bool | int | float | Name
_Fraction = Annotated[str, Field(pattern=r"^[0-9]{1,40}/[0-9]{1,40}$")]
_NO_NUMBER = "Give a number such as 0.5, or a fraction such as 1/3"
Number = Annotated[
    float | _Fraction,
    GetPydanticSchema(
        lambda source, handler: core_schema.custom_error_schema(
            handler(source), "number", custom_error_message=_NO_NUMBER
        )
    ),
]
"""A decimal, or a fraction such as "2/9". Anything else gets one message, not one for each kind."""
ClassWeights = Annotated[tuple[tuple[Label, Number], ...], Field(max_length=settings.MAX_CLASSES)]


class Record(BaseModel):
    """Part of a request. It is input, so every field is checked, and no other is allowed."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True
    )


class Choices(Record):
    """A value for every control. Those that the chosen formulation lacks wait for one that has."""

    name: Name = "soft"
    C: Number = 1
    lam: Number = 0.1
    prior_variance: Number = 1
    epsilon: Number = 0.3
    nu: Number = 0.5
    kernel: Literal["linear", "poly", "rbf", "own"] = "linear"
    sigma2: Number = 1
    degree: int = Field(default=2, le=settings.MAX_DEGREE)
    coef0: Number = 1
    gamma: Number = 1
    """The polynomial kernel's. That of RBF is 1/(2 sigma2)."""
    bias: Literal["free", "none", "penalized"] | None = None
    bias_scale: Number | None = None
    penalty: Literal["l2", "l1"] = "l2"
    multiclass: Literal["ovo", "ovr"] = "ovo"
    class_weight: Literal["balanced"] | ClassWeights | None = None
    mean_over: Literal["rows"] | None = None
    rest_weight: Literal["one"] | None = None

    @field_validator("name")
    @classmethod
    def _is_in_catalogue(cls, name: str) -> str:
        if name not in CATALOGUE:
            raise unknown_name("formulation", name, CATALOGUE)
        return name

    @property
    def convention(self) -> Convention:
        return CATALOGUE[self.name]

    def showing(self, form: Formulation) -> Choices:
        """Return these choices, changed so that they give `form`."""
        options = {name: value for name, value in form.options.items() if name != "subject_to"}
        options |= _kernel_choices(form)
        if form.bias == form.convention.bias:
            options["bias"] = None
        if isinstance(form.class_weight, tuple):
            options["class_weight"] = [(label, _plain(value)) for label, value in form.class_weight]
        plain = {name: _plain(value) for name, value in options.items()}
        return Choices.model_validate(dict(self) | plain | {"name": form.name})

    def applying(self, class_count: int) -> list[str]:
        """Return the names of the options that the chosen formulation takes on so many classes."""
        loss = self.convention.loss
        has_kernel = self.kernel != "linear" and loss is not Loss.LOGISTIC
        # An option looks at a formulation to say whether it applies. None can be made before the
        # options are known, so this stands in for one.
        chosen: Any = SimpleNamespace(
            convention=self.convention,
            task=loss.task,
            bias="none" if loss is Loss.ONE_CLASS else self.bias,
            multiclass=self.multiclass if class_count > 2 and not loss.joint else None,
            in_beta=self.convention.in_beta or has_kernel,
        )
        names = [option.name for option in OPTIONS if option.applies(chosen)]
        is_needless = {"bias": loss is Loss.ONE_CLASS, "multiclass": class_count <= 2}
        if loss.task != "classes":
            is_needless["rest_weight"] = True
        return [name for name in names if not is_needless.get(name)]

    def formulation(self, classes: list[Any], functions: Mapping[str, Any]) -> Formulation:
        """Return the formulation for rows of these `classes`.

        `functions` has the user's own kernel and side constraints, as `functions_of` returns them.
        """
        values = dict(self)
        values["kernel"] = self._kernel(functions)
        values["subject_to"] = functions.get("subject_to")
        if isinstance(self.class_weight, tuple):
            weights = {label: value for label, value in self.class_weight if label in classes}
            values["class_weight"] = weights or None
        return formulation(
            self.name, **{name: values[name] for name in self.applying(len(classes))}
        )

    def _kernel(self, functions: Mapping[str, Any]) -> Any:
        match self.kernel:
            case "poly":
                return Polynomial(self.degree, self.coef0, self.gamma)
            case "rbf":
                return RBF(sigma2=self.sigma2)
            case "own" if "kernel" not in functions:
                raise InputError("No kernel function was given. Choose another kernel.")
            case "own":
                return functions["kernel"]
        return Linear()


def functions_of(form: Formulation) -> dict[str, Any]:
    """Return the options that are the user's code. They stay in Python, and no request has them."""
    functions: dict[str, Any] = {}
    if isinstance(form.kernel, Function):
        functions["kernel"] = form.kernel
    if form.subject_to is not None:
        functions["subject_to"] = form.subject_to
    return functions


def _kernel_choices(form: Formulation) -> dict[str, Any]:
    """Return the fields of `Choices` that give a formulation's kernel."""
    match form.kernel:
        case Polynomial():
            return {"kernel": "poly", **vars(form.kernel)}
        case RBF():
            return {"kernel": "rbf", "sigma2": form.kernel.sigma2}
        case Function():
            return {"kernel": "own"}
        case Precomputed():
            raise InputError(
                "A Gram matrix has no points to drag. Give the rows themselves, and the kernel "
                "by name or as a function."
            )
    return {"kernel": "linear"}


def _plain(value: Any) -> Any:
    """Return a value as JSON can hold it, with a fraction as text."""
    return f"{value.numerator}/{value.denominator}" if isinstance(value, Fraction) else value
