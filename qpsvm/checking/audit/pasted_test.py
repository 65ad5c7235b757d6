"""A failure as the source of a pytest test, which a user pastes into their own suite."""

from __future__ import annotations

import inspect
import re
import textwrap
from fractions import Fraction
from typing import Any

import numpy as np

from qpsvm.checking.audit.settings import LINE_WIDTH
from qpsvm.checking.audit.trials import RightAnswer, Subject, Trial
from qpsvm.formulations.side_constraints import Constraint, SideConstraints
from qpsvm.problem.kernels import RBF, Function, Polynomial, Precomputed
from qpsvm.rendering.text import number
from qpsvm.results.optimum import Optimum
from qpsvm.results.reduction import Reduction
from qpsvm.results.witness import Witness


def as_test(subject: Subject, trial: Trial, place: int) -> str:
    """Return the source of `test_failure_<place>`, which repeats a failed trial.

    The user has to supply only the solver and any kernel function, which it calls by their names.
    """
    instance = trial.instance
    X = subject.given(instance)
    y = subject.labels(instance)
    form = subject.form.for_columns(instance.X.shape[1])

    imports = ["import numpy as np", "import qpsvm"]
    options = "".join(f", {name}={_source(value)}" for name, value in form.options.items())
    body = [f"form = qpsvm.formulation({form.name!r}{options})"]
    if subject.sparse:
        imports.append("from scipy.sparse import csr_matrix")
        body.append(f"X = csr_matrix({_source(X.toarray())})")
    else:
        body.append(f"X = {_source(X)}")
    body.append(f"y = {_source(y)}")

    train_arguments = "X.copy(), y" if y is None else "X.copy(), y.copy()"
    check_options = f"tol={subject.tol!r}"
    if subject.judge != "primal":
        check_options += f", judge={subject.judge!r}"
    if subject.weighted:
        body.append(f"weights = {_source(instance.weights)}")
        keyword = "sample_weight=" if subject.names_weights else ""
        train_arguments += f", {keyword}weights.copy()"
        check_options += ", sample_weight=weights"

    body += [f"# {line}" for line in _right_answer(trial.optimum)]
    call = f"answer = {_name(subject.train, 'train')}({train_arguments})"
    may_have_no_solution = not form.strength or isinstance(trial.optimum, Witness)
    if may_have_no_solution:
        body += ["try:", f"    {call}"]
        body += ["except qpsvm.NotSeparableError:", "    answer = 'not separable'"]
    else:
        body.append(call)
    body.append(f"qpsvm.check(X, y, form, answer, {check_options}).require()")
    code = textwrap.indent("\n".join(body), "    ")
    return "\n".join([*imports, "", "", f"def test_failure_{place}():", code, ""])


def _right_answer(best: RightAnswer) -> list[str]:
    """Return the right answer in sentences, for a comment in the test."""
    if isinstance(best, Witness):
        return ['The right answer is "not separable".']
    if isinstance(best, Reduction):
        return [_described(f"Part {part}", optimum) for part, optimum in best.parts.items()]
    return [_described("The optimum", best)]


def _described(title: str, best: Optimum) -> str:
    weights = f"alpha = {number(best.alpha)}" if best.w is None else f"w = {number(best.w)}"
    names = best.formulation.intercept_names or ["b"]
    intercepts = ", ".join(
        f"{name} = {number(np.round(getattr(best, name), 12))}" for name in names
    )
    return f"{title} has {weights}, {intercepts} and the objective {best.objective:.9g}."


def _name(function: Any, otherwise: str) -> str:
    """Return the name by which a test can call a plain function, or else `otherwise`."""
    is_named = inspect.isfunction(function) and function.__name__.isidentifier()
    return str(function.__name__) if is_named else otherwise


def _constraint(side: SideConstraints, constraint: Constraint) -> str:
    """Return a side constraint as numbers, since its function may have no name to call it by."""
    A, e, h = side.arrays(list(constraint.rows))
    of_b = f" - {_source(e)} * b" if e.any() else ""
    excess = f"{_source(h)} - {_source(A.toarray())} @ w{of_b}"
    return f"{excess} {'==' if constraint.is_equality else '<='} 0"


def _source(value: Any) -> str:
    """Return Python source for an array or for an option of a formulation."""
    match value:
        case np.ndarray():
            entries = re.sub(r"\.0\b", "", str(value.tolist()))
            text = f"np.array({entries}{', dtype=float' if value.dtype == float else ''})"
            return "\n    ".join(textwrap.wrap(text, LINE_WIDTH - 8, break_on_hyphens=False))
        case Fraction():
            return repr(str(value))
        case dict():
            return "{" + ", ".join(f"{key!r}: {_source(v)}" for key, v in value.items()) + "}"
        case RBF() | Polynomial():
            fields = ", ".join(f"{name}={_source(v)}" for name, v in vars(value).items())
            return f"qpsvm.{type(value).__name__}({fields})"
        case SideConstraints():
            lines = (f"    {_constraint(value, each)}," for each in value.constraints)
            return "\n".join(["lambda w, b: [", *lines, "]"])
        case Precomputed():
            return repr("precomputed")
        case Function():
            return _name(value.function, "kernel")
    return repr(value)
