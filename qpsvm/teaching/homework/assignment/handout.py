"""The signature to hand out, as Python that a student can start from."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence

from qpsvm.formulations.symbols import classifiers, kernel_numbers, shapes
from qpsvm.problem.kernels import Linear
from qpsvm.problem.parameters import shown
from qpsvm.teaching.homework.assignment.assignment_file import Assignment
from qpsvm.teaching.homework.assignment.task import Task
from qpsvm.teaching.homework.pieces.piece import remarks_on, written_out
from qpsvm.teaching.homework.signature import Signature
from qpsvm.teaching.homework.vocabulary import WEIGHTS

_SYMBOLS = ("C", "lam", "gamma", "sigma2", "coef0", "degree", "w", "b", "c", "rho")
"""The quantities that stand in the formulas under these very names."""
TO_DO = "raise NotImplementedError  # Your code goes here."
"""The body of each function in the starter file."""


def starter(assignment: Assignment) -> str:
    """Return a Python file with everything that students must define, and none of it filled in."""
    definitions: dict[str, str] = {}
    for task in assignment.tasks:
        target = task.signature.target
        method = task.signature.method
        if target not in definitions:
            definitions[target] = handout(task)
        elif method and f"def {method}(" not in definitions[target]:
            definitions[target] += "\n\n" + _method(task, _docstring(task) + "\n")
        else:  # two tasks judge one function
            also = _wrapped([f"The task {task.name} calls {target} too.", *_statement(task)])
            definitions[target] += "\n\n" + textwrap.indent(also, "    # ")
    return "\n\n\n".join(["import numpy as np", *definitions.values()]) + "\n"


def handout(task: Task) -> str:
    """Return the function or class to fill in, or only a comment if there is an adapter."""
    signature = task.signature
    if task.adapter:  # only the teacher knows the layout
        names = ", ".join(dict.fromkeys([signature.target, *task.adapter.uses]))
        sentences = [f"Define {names}, as the course describes.", *_statement(task)]
        return textwrap.indent(_wrapped(sentences), "# ")

    arguments = _parameters(signature, of_method=False)
    if not signature.method:
        results = ", ".join(slot.name for slot in signature.returns)
        opening = f"def {signature.target}({', '.join(arguments)}):"
        return f"{opening}\n{_docstring(task)}\n    {TO_DO}\n    return {results}"
    return (
        f"class {signature.target}:\n{_docstring(task)}\n\n"
        f"    def __init__({', '.join(['self', *arguments])}): ...\n\n{_method(task)}"
    )


def _method(task: Task, docstring: str = "") -> str:
    """Return the method of a class, indented."""
    signature = task.signature
    arguments = ", ".join(["self", *_parameters(signature, of_method=True)])
    if signature.gives("predict"):
        rest = f"\ndef {signature.name_of('predict')}(self, X): ..."
    else:
        rest = f"    {', '.join(f'self.{slot.name}' for slot in signature.returns)} = ..."
    text = f"def {signature.method}({arguments}):\n{docstring}    {TO_DO}\n{rest}"
    return textwrap.indent(text, "    ")


def _parameters(signature: Signature, *, of_method: bool) -> list[str]:
    """Return the parameters of a class's method, or else of the constructor or the function."""
    slots = [slot for slot in signature.args if signature.goes_to_method(slot) == of_method]
    extras = signature.extras(of_method=of_method)
    # Positional arguments come first. A renamed argument is passed by keyword.
    names = [slot.name for slot in sorted(slots, key=lambda slot: slot.renamed)]
    return names + [f"{name}={value!r}" for name, value in extras.items()]


def _docstring(task: Task) -> str:
    """Return the statement, and a line for each argument and result, indented and in quotes."""
    signature = task.signature
    meanings = _meanings(task)
    slots = signature.args if signature.has_free_returns else signature.args + signature.returns
    lines = [
        f"{slot.name}: {_in_course_names(signature, meanings[slot.quantity])}" for slot in slots
    ]
    text = "\n".join([_wrapped(_statement(task)), "", *dict.fromkeys(lines)])
    # The teacher's description may hold anything.
    text = text.replace("\\", "\\\\").replace('"""', r"\"\"\"")
    return textwrap.indent(f'"""{text}\n"""', "    ")


def _wrapped(sentences: list[str]) -> str:
    lines = [line for sentence in sentences for line in sentence.splitlines()]
    return "\n".join(textwrap.fill(line, 80) for line in lines)


def _in_course_names(signature: Signature, text: str) -> str:
    """Put the course's own name for each symbol, such as theta for w."""
    names = {
        slot.quantity: slot.name
        for slot in signature.args + (() if signature.has_free_returns else signature.returns)
        if slot.quantity in _SYMBOLS and slot.renamed
    }
    if "w" in names:
        names["W"] = names["w"]
    # A symbol is a word of its own, though a digit may come before it and a power after it.
    return re.sub(
        r"(?<![A-Za-z_])[A-Za-z][A-Za-z0-9]*(?![A-Za-z_])",
        lambda word: names.get(word[0], word[0]),
        text,
    )


def _statement(task: Task) -> list[str]:
    """Return the sentences that say what to compute, in the course's symbols."""
    signature = task.signature
    sentences = task.piece.statement() if task.piece else _solvers_statement(task)
    sentences = [_in_feature_space(task, sentence) for sentence in sentences] + _kernel(task)
    if signature.alpha_scale != "1" and (signature.takes("alpha") or signature.gives("alpha")):
        sentences.append(f"Your code works with α times {signature.alpha_scale}, and not with α.")
    if signature.up_to_scale:
        sentences.append("Any positive multiple of the whole answer is right too.")
    if signature.inseparable:
        act = "return None" if signature.inseparable is True else f"raise {signature.inseparable}"
        sentences.append(f"If the data cannot be separated, {act}.")
    described = [task.settings.description] if task.settings.description else []
    return described + [_in_course_names(signature, sentence) for sentence in sentences]


def _solvers_statement(task: Task) -> list[str]:
    words = written_out(task.form, task.signature)
    sentences = [f"Minimise {words.minimise} subject to {words.subject_to}."]
    sentences += remarks_on(task.form, task.signature)
    if task.signature.gives("alpha"):
        sentences.append(f"{words.w}.")  # the formula that gives w from α
    return sentences


def _in_feature_space(task: Task, text: str) -> str:
    """With a kernel, write φ(x) for each x or xᵢ in a formula, since w weighs φ(x) and not x."""
    if isinstance(task.form.kernel, Linear):
        return text
    return re.sub(r"(?<=[· ])xᵢ|(?<=w·)x", r"φ(\g<0>)", text)


def _kernel(task: Task) -> list[str]:
    """Define the kernel, with the value of each parameter that students are not given."""
    kernels = task.kernels
    is_linear = isinstance(task.form.kernel, Linear)
    sentences = []
    if not is_linear:
        sentences.append(f"The kernel is K(x, z) = φ(x)·φ(z) = {kernels.formula}.")
    if task.signature.takes("sigma"):
        sentences.append("sigma2 is the square of sigma.")
    for name, values in kernels.values.items():
        if not task.signature.takes(name):
            value = "differs between problems" if len(values) > 1 else f"is {shown(values[0])}"
            sentences.append(f"{name} {value}.")
    if task.form.convention.in_beta:
        sentences.append(f"Gᵢⱼ is {'xᵢ·xⱼ' if is_linear else 'K(xᵢ, xⱼ)'}.")
    return sentences


def _meanings(task: Task) -> dict[str, str]:
    """Return the shape and the meaning of every quantity that a signature can have."""
    form = task.form
    signature = task.signature
    class_axes = classifiers(form)
    w_axes = [*class_axes, "d + 1" if signature.bias_place else "d"]
    if signature.transposed:
        w_axes.reverse()
    w_shape = _shape(w_axes)
    b_shape = _shape(class_axes)
    alpha_shape = _shape(shapes(form)["alpha"])
    beta_shape = _shape(["n", *class_axes])
    numbers = [*form.strength, *kernel_numbers(form.kernel)]
    ones = signature.ones_column
    among = f", with b {signature.bias_place}" if signature.bias_place else ""
    listed = ", or only those of the support" if "support" in signature.marked else ""
    labels = "classes 0, …, m − 1" if class_axes else f"each {signature.negative_label} or 1"
    predicted = "their scores"
    if signature.predicts_labels:
        predicted = f"their labels, each {signature.negative_label} or 1"
    constraints = "the margin constraints"
    if form.task == "targets":
        constraints = "the tube's upper and lower edge, αᵢ and αᵢ*"
    alpha_meaning = f"{alpha_shape}, the multipliers of {constraints}"
    if signature.gives("alpha_star"):
        alpha_meaning = "(n,), the multipliers αᵢ of the tube's upper edge"
    K_meaning = "(n, n), the kernel at each pair of rows"
    if signature.gives("K") and signature.takes("Z", "z"):
        K_meaning = "(n, p)" if signature.takes("Z") else "a number"
    width = "d + 1" if ones else "d"
    return {
        "X": f"(n, d + 1), whose {ones} column is all ones" if ones else "(n, d)",
        "K": K_meaning,
        "Z": f"(p, {width}), other rows",
        **dict.fromkeys(["x", "z"], f"({width},), one row"),
        "label": "the y of the row x",
        "i": "the number of a row, counted from 0",
        "n": "the number of rows in the data",
        "order": "an array of row numbers, counted from 0",
        **dict.fromkeys(["steps", "epochs", "k"], "a whole number"),
        "y": f"(n,), {'the targets' if form.task == 'targets' else labels}",
        "kernel": "a function of two rows, or of two matrices of rows",
        **dict.fromkeys([*numbers, "sigma", "c", "loss", "dual_objective"], "a number"),
        **dict.fromkeys(WEIGHTS, w_shape + among),
        "b": b_shape,
        "rho": "a number" if signature.takes("rho") else f"{b_shape}, ρ",
        "epsilon": "a number, ε",
        "nu": "a number, ν",
        "alpha": alpha_meaning + listed,
        "alpha_star": f"(n,), the multipliers αᵢ* of its lower edge{listed}",
        "beta": _in_feature_space(task, f"{beta_shape}, with w = Σ βᵢ xᵢ{listed}"),
        "support": "the numbers of the rows with α > 0",
        "support_vectors": "the rows of X with α > 0",
        "predict": f"a function from rows to {predicted}",
        "w0": f"{w_shape}{among}, all 0, to start from",
        "b0": f"{b_shape}, 0, to start from",
        "gradient": w_shape,
        "bias_gradient": b_shape,
        "_": "anything",
    }


def _shape(axes: Sequence[str]) -> str:
    if len(axes) == 1:
        return f"({axes[0]},)"
    return f"({', '.join(axes)})" if axes else "a number"
