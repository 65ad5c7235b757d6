"""The options of a formulation, each declared once.

`formulation()`, the command line, the estimator and assignment files all work from `OPTIONS`. A new
option is a row there. Editors and scikit-learn read signatures, so it is also named in
`Formulation`, `formulation()` and the estimators. A test checks that they agree with the table.

`qpsvm --help` imports this module, so whatever needs NumPy is imported only when it is used.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from qpsvm.errors import InputError, unknown_name
from qpsvm.formulations.catalogue import Convention, Loss, Task


class Choices(Protocol):
    """Those properties of a `Formulation` that decide which options apply to it."""

    @property
    def convention(self) -> Convention: ...
    @property
    def task(self) -> Task: ...
    @property
    def bias(self) -> str: ...
    @property
    def multiclass(self) -> str | None: ...
    @property
    def in_beta(self) -> bool:
        """Whether its variables are the β of w = Σ βᵢφ(xᵢ), as with any kernel, and not w."""


@dataclass(frozen=True, kw_only=True)
class Option:
    """One keyword of `formulation()`, which is also a flag and a key of an assignment."""

    name: str
    metavar: str | None
    """What the help calls its value. A flag of the kind KEY=X may be repeated.

    None if no text can hold the value, so that only Python has the option.
    """
    help: str
    read: Callable[[str, Any], Any]
    """From the name and a user's value to the one form in which it is kept, or `InputError`."""
    applies: Callable[[Choices], bool] = lambda form: True
    why_not: str = ""
    """Why it is refused where it does not apply. By default, what the formulation takes instead."""
    default: Callable[[Convention], Any] = lambda convention: None
    is_needed: bool = False
    """Whether it must have a value wherever it applies."""


def _read_number(name: str, value: object, *, may_be_zero: bool = False) -> Any:
    from qpsvm.problem.parameters import parameter

    return parameter(name, value, may_be_zero=may_be_zero)


def _read_share(name: str, value: object) -> Any:
    share = _read_number(name, value)
    if share > 1:
        raise InputError(
            f"{name} is a share of the rows: give one above 0 and at most 1, not {value}."
        )
    return share


def _read_function(name: str, function: object) -> Any:
    if not callable(function):
        raise InputError(
            f"{name} must be a function of w and b that returns CVXPY constraints, such as "
            f"lambda w, b: [w >= 0], not {type(function).__name__}."
        )
    return function


def _read_kernel(name: str, kernel: object) -> Any:
    from qpsvm.problem.kernels import as_kernel

    return as_kernel(kernel)


def _read_class_weight(name: str, weights: Any) -> Any:
    """Return "balanced", or the pairs of a class and its weight, in one fixed order."""
    if isinstance(weights, str) and weights == "balanced":
        return weights
    if not isinstance(weights, Mapping):
        raise InputError(f'{name} must map classes to weights, or be "balanced", not {weights!r}.')
    pairs = []
    for label, weight in weights.items():
        plain_label = label.item() if hasattr(label, "item") else label  # not NumPy's scalar
        number = _read_number(f"The {name} of {label}", weight, may_be_zero=True)
        pairs.append((plain_label, number))
    return tuple(sorted(pairs, key=lambda pair: str(pair[0])))


def _one_of(*choices: str, usual: str | None = None) -> Callable[[str, Any], str | None]:
    """Return the reader of an option that is a word.

    The `usual` word is kept as None, so that a formulation that spells it out equals one that does
    not.
    """

    def read(name: str, value: str) -> str | None:
        if value not in choices:
            raise unknown_name(name, value, choices)
        return None if value == usual else value

    return read


def _has_given_tube(convention: Convention) -> bool:
    return convention.loss in (Loss.TUBE, Loss.SQUARED_TUBE)


def _takes_l1_penalty(form: Choices) -> bool:
    if form.convention.name == "logistic":
        return True
    return form.convention.loss in (Loss.HINGE, Loss.SQUARED_HINGE) and not form.in_beta


def _takes_side_constraints(form: Choices) -> bool:
    loss = form.convention.loss
    return not form.in_beta and not loss.joint and loss is not Loss.LOGISTIC


OPTIONS = (
    Option(
        name="C",
        metavar="X",
        help="The weight of the loss; 1 by default.",
        read=_read_number,
        applies=lambda form: form.convention.parameter == "C",
        default=lambda convention: 1 if convention.parameter == "C" else None,
    ),
    Option(
        name="lam",
        metavar="X",
        help="The weight of the regulariser.",
        read=partial(_read_number, may_be_zero=True),
        applies=lambda form: form.convention.parameter == "lam",
        is_needed=True,
    ),
    Option(
        name="prior_variance",
        metavar="X",
        help="The variance of stratos-logistic.",
        read=_read_number,
        applies=lambda form: form.convention.parameter == "prior_variance",
        is_needed=True,
    ),
    Option(
        name="epsilon",
        metavar="X",
        help="The half-width of svr's tube; 0.1 by default.",
        read=partial(_read_number, may_be_zero=True),
        applies=lambda form: _has_given_tube(form.convention),
        why_not="Only svr and squared-svr have a tube of a given width.",
        default=lambda convention: 0.1 if _has_given_tube(convention) else None,
    ),
    Option(
        name="nu",
        metavar="X",
        help="The most rows with slack, as a share; 0.5 by default.",
        read=_read_share,
        applies=lambda form: form.convention.loss.variable is not None,
        why_not="Only nu-svc, nu-svr and one-class have one.",
        default=lambda convention: 0.5 if convention.loss.variable else None,
    ),
    Option(
        name="penalty",
        metavar="KIND",
        help="l2 or l1.",
        read=_one_of("l2", "l1", usual="l2"),
        applies=_takes_l1_penalty,
        why_not="An l1 penalty goes with a binary soft margin and the linear kernel, or with "
        "logistic.",
    ),
    Option(
        name="bias",
        metavar="KIND",
        help="free, none or penalized.",
        read=_one_of("free", "none", "penalized"),
        default=lambda convention: convention.bias,
    ),
    Option(
        name="bias_scale",
        metavar="X",
        help="A penalized bias's column: LIBLINEAR's -B.",
        read=_read_number,
        applies=lambda form: form.bias == "penalized",
        why_not='That goes with bias="penalized".',
    ),
    Option(
        name="multiclass",
        metavar="KIND",
        help="ovr or ovo: one binary problem a class or pair.",
        read=_one_of("ovr", "ovo"),
        applies=lambda form: not form.convention.loss.joint and form.task == "classes",
        why_not="Only a formulation for two classes is solved for each class or pair.",
    ),
    Option(
        name="class_weight",
        metavar="CLASS=X",
        help="A factor on a class's loss (repeatable), or balanced.",
        read=_read_class_weight,
        applies=lambda form: form.convention.loss is not Loss.HARD and form.task == "classes",
        why_not="That needs classes, and a hard margin has no loss to weigh.",
    ),
    Option(
        name="mean_over",
        metavar="KIND",
        help="weights or rows: what the n of a mean counts.",
        read=_one_of("weights", "rows", usual="weights"),
        applies=lambda form: form.convention.parameter == "lam",
        why_not="Its loss is a sum, not a mean.",
    ),
    Option(
        name="rest_weight",
        metavar="KIND",
        help="own or one: the class weight of the rest, in ovr.",
        read=_one_of("own", "one", usual="own"),
        applies=lambda form: form.multiclass == "ovr",
        why_not='That goes with multiclass="ovr".',
    ),
    Option(
        name="kernel",
        metavar="KIND",
        help="linear, poly, rbf or precomputed.",
        read=_read_kernel,
        applies=lambda form: form.convention.loss is not Loss.LOGISTIC,
        why_not="Expand the features instead.",
        default=lambda convention: "linear",
    ),
    Option(
        name="subject_to",
        metavar=None,
        help="Affine constraints on w and b, in CVXPY.",
        read=_read_function,
        applies=_takes_side_constraints,
        why_not="That needs a QP in one weight vector w, which a kernel, a β form, a joint "
        "multiclass problem and logistic regression lack. Add your constraints to the problem of "
        "qpsvm.state, and give that to qpsvm.prove.",
    ),
)

KERNEL_OPTIONS = {
    "degree": (int, "P", "poly: (gamma x.z + coef0)^P."),
    "coef0": (str, "X", "poly: 1 by default."),
    "gamma": (str, "X", "rbf: exp(-X |x - z|^2). poly: 1 by default."),
    "sigma2": (str, "X", "rbf: gamma = 1/(2X)."),
}
"""The numbers of a kernel that is given by name: each one's type as a flag, metavar and help."""
