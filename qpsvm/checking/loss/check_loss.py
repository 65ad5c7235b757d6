"""`check_loss`: hold a function that returns a loss and its gradient against a formulation."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qpsvm.checking.adapters.answers import MalformedError
from qpsvm.checking.adapters.arrays import finite_numbers, in_shape
from qpsvm.checking.check import tol_option
from qpsvm.checking.loss.probes import Probe, probes
from qpsvm.checking.loss.verdict import Evaluation, judge_evaluations
from qpsvm.checking.verdict import Finding, Verdict, refusal
from qpsvm.data.labels import listed
from qpsvm.errors import InputError
from qpsvm.formulations.formulation import Formulation, as_formulation
from qpsvm.formulations.symbols import classifiers, shapes

_PARAMETERS = ("lam", "reg", "C", "lambda_", "prior_variance")
"""Usual names for the parameter that takes lam or C.

The value normally follows y by position. In `loss(w, X, y, delta=1, reg=0)` that place belongs to
another option, so the value is passed by name, as `reg`.
"""
_EPSILONS = ("epsilon", "eps")
"""A parameter with one of these names gets a regression's ε."""


def check_loss(
    function: Callable[..., Any],
    X: Any,
    y: Any,
    form: Formulation | str,
    *,
    tol: float = 1e-6,
    classes: Any = None,
) -> Verdict:
    """Say whether `function` returns the objective of `form` and a true subgradient of it.

    It is tried at random points, at kinks, and on batches that lack a class.

    Parameters
    ----------
    function
        Called as `function(w, X, y)`, with the formulation's lam or C after them if it takes a
        fourth argument, and returning `(value, gradient)`. W may be (m, d) or (d, m). A bias is
        the last or the first entry of w, unless the function has a parameter `b`: then it is
        called as `function(w, b, X, y)` and returns `(value, gradient of w, gradient of b)`.
        A parameter `epsilon` or `eps` gets a regression's ε.
    X, y
        Any batch. The function gets the labels as they are given here.
    tol
        The largest relative error in the value or the gradient that passes.
    classes
        All classes, or their number. By default the labels 0, 1, … of a joint problem run up to
        the largest in `y`.

    Notes
    -----
    With a kernel, w is β. For a function with no bias, give the formulation `bias="none"`. lam may
    be 0. The verdict's `gap` is the largest error found.

    A regression's function is also tried inside the tube and on both of its edges. A tube that is
    missing, halved or doubled is a "wrong-epsilon". A "wrong-C" gives the factors on the
    `regulariser` and on the `loss`.

    "nu-svc", "nu-svr" and "one-class" are refused, since their objective is no function of w and b
    alone. So is `subject_to`, which is no part of a loss.

    Examples
    --------
    >>> def loss(w, X, y, C):
    ...     short = y * (X @ w) < 1
    ...     return w @ w + C * (1 - y * (X @ w))[short].sum(), w - C * y[short] @ X[short]
    >>> check_loss(loss, [[0, 1], [2, 2], [2, 0]], [-1, -1, 1], "stratos-soft").diagnosis
    ['wrong-gradient']
    """
    if not callable(function):
        raise InputError(f"Expected a function loss(w, X, y), not {type(function).__name__}.")
    form = as_formulation(form)
    tol = tol_option(tol)
    points = probes(X, y, form, classes)
    verdicts = []
    errors = []
    for call in _calls(function, form):
        try:
            evaluations = [call(probe) for probe in points]
        except MalformedError as error:
            errors.append((call.answered, str(error)))
        else:
            verdicts.append(judge_evaluations(points, evaluations, tol, call.notes))
            if verdicts[-1].passed:
                return verdicts[-1]
    if verdicts:
        # A way of calling that shows a known cause is likelier to be the one that was meant.
        verdict = min(verdicts, key=lambda each: (each.diagnosis == ["wrong-value"], each.gap))
    else:
        _, message = max(errors, key=lambda error: error[0])  # of the call that got furthest
        finding = Finding("malformed", message, {})
        verdict = refusal("The function cannot be judged.", finding, tol)
    # `call` is the last way of calling that was tried. Every way gives the same hints.
    return replace(verdict, notes=(*verdict.notes, *_hints(verdict, points[0], call)))


def _hints(verdict: Verdict, probe: Probe, call: _Call) -> Iterator[str]:
    """Yield what the function may not have expected, for a failure that has no known cause."""
    classes = probe.data.classes.tolist()
    is_malformed = verdict.diagnosis == ["malformed"]
    is_unexplained = is_malformed or verdict.diagnosis == ["wrong-value"]
    if is_unexplained and not call.class_axis and classes not in ([], [-1, 1]):
        yield (
            f"The function got the labels as they are in y: {listed(classes)}. If it is written "
            "for ±1, give y as −1 and 1."
        )
    if is_malformed and call.bias in ("last", "first"):
        yield (
            "This formulation has a bias, so w was given with one more entry, b. If the function "
            'has no bias, give the formulation bias="none".'
        )


@dataclass
class _Call:
    """One way of handing a probe to a function, and of reading what comes back."""

    function: Callable[..., Any]
    bias: str
    """Where b goes: "none", "apart", or as the "last" or "first" entry of w."""
    class_axis: str | None
    """W has a "row" or a "column" for each class. None is for a single w."""
    passes_parameter: bool
    """Whether lam or C follows y as a positional argument."""
    keyword: str | None
    """The name under which lam or C is passed, if it is passed by name."""
    epsilon: dict[str, float]
    """ε under the function's name for it, if it takes one."""
    answered: int = 0
    """The number of probes for which the function has returned something readable."""

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.class_axis:
            notes.append(f"W was given with one {self.class_axis} for each class.")
        if self.bias in ("last", "first"):
            notes.append(f"b was given as the {self.bias} entry of w.")
        return notes

    def __call__(self, probe: Probe) -> Evaluation:
        """Call the function at a probe. Raise `MalformedError` if it gives no evaluation."""
        theta = probe.theta
        if self.bias == "first":
            theta = np.roll(theta, 1, axis=1)
        if not self.class_axis:
            theta = theta[0]
        w = theta if self.bias in ("last", "first") else theta[..., :-1]
        w = np.array(w.T if self.class_axis == "column" else w, order="C")
        arguments: list[Any] = [w, probe.X, probe.y]
        if self.bias == "apart":
            arguments.insert(1, theta[:, -1].copy() if self.class_axis else float(theta[-1]))
        (strength,) = map(float, probe.form.strength.values())
        if self.passes_parameter:
            arguments.append(strength)
        keywords = {self.keyword: strength} if self.keyword else {}
        where = f"At {probe.about}, with w of shape {w.shape} and X of shape {probe.X.shape},"
        try:
            result = self.function(*arguments, **keywords, **self.epsilon)
        except Exception as error:
            raise MalformedError(f"{where} the function raised {error!r}.") from None
        try:
            evaluation = self._read(result, probe)
        except MalformedError as error:
            wanted = "gradient of w, gradient of b" if self.bias == "apart" else "gradient"
            raise MalformedError(f"{where} {error} Expected (value, {wanted}).") from None
        self.answered += 1
        return evaluation

    def _read(self, result: Any, probe: Probe) -> Evaluation:
        """Return the function's result as a value and a gradient in the shape of `probe.theta`."""
        is_apart = self.bias == "apart"
        is_in_w = self.bias in ("last", "first")
        items = list(result) if isinstance(result, tuple | list) else [result]
        if is_apart and len(items) == 2 and isinstance(items[1], tuple):
            items = [items[0], *items[1]]  # it was (value, (gradient of w, gradient of b))
        if len(items) != (3 if is_apart else 2):
            raise MalformedError(f"the function returned {type(result).__name__} of {len(items)}.")
        value = in_shape("the value", finite_numbers(items[0], "the value"), 1, 1).floats.item()

        outputs, width = probe.theta.shape
        if not is_in_w:
            width -= 1
        gradient = finite_numbers(items[1], "the gradient")
        if self.class_axis == "column":
            w_gradient = in_shape("the gradient", gradient, width, outputs).floats.T
        else:
            w_gradient = in_shape("the gradient", gradient, outputs, width).floats
        if is_in_w:
            shift = -1 if self.bias == "first" else 0
            return value, np.roll(w_gradient, shift, axis=1)
        given = finite_numbers(items[2] if is_apart else np.zeros(outputs), "the gradient of b")
        b_gradient = in_shape("the gradient of b", given, outputs, 1).floats
        return value, np.hstack([w_gradient, b_gradient])


def _calls(function: Callable[..., Any], form: Formulation) -> Iterator[_Call]:
    """Yield each way of calling the function that its signature allows."""
    parameters = inspect.signature(function).parameters.values()
    positional = [
        p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
    ]
    is_apart = positional[1:2] in (["b"], ["bias"])
    if is_apart:
        biases = ["apart"]
    elif "b" in shapes(form):
        biases = ["last", "first"]
    else:
        biases = ["none"]

    epsilon = {}
    if form.epsilon is not None:
        epsilon = {p.name: float(form.epsilon) for p in parameters if p.name in _EPSILONS}

    # lam or C goes by name if it must, or if another option stands between it and y.
    data_arguments = 4 if is_apart else 3  # w, perhaps b, X and y
    names = [p.name for p in parameters if p.kind is p.KEYWORD_ONLY and p.default is p.empty]
    names += [name for name in positional[data_arguments + 1 :] if name in _PARAMETERS]
    keyword = next((name for name in names if name not in epsilon), None)
    if keyword:
        passes_parameter = [False]
    elif any(p.kind is p.VAR_POSITIONAL for p in parameters):
        passes_parameter = [True, False]
    else:
        open_places = [name for name in positional if name not in epsilon]
        passes_parameter = [len(open_places) > data_arguments]

    class_axes = ("column", "row") if classifiers(form) else (None,)
    for bias, class_axis, passes in itertools.product(biases, class_axes, passes_parameter):
        yield _Call(function, bias, class_axis, passes, keyword, epsilon)
