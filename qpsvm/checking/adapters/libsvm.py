"""The adapter for LIBSVM's models, in memory or saved as text.

The first label of a pair is the positive one, and rho is −b. LIBLINEAR and e1071 follow these
conventions too. A model with m classes has m − 1 coefficients for each support vector, and one rho
for each pair of classes. A regression or a one-class model is laid out as if it had two classes.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.numbers import Array, Matrix, Numbers, nearest_float
from qpsvm.checking.adapters.answers import Answer, MalformedError
from qpsvm.checking.adapters.fields import KERNEL_SETTINGS, Fields
from qpsvm.formulations.posing import Posed

TASKS = {
    "c_svc": "classes",
    "nu_svc": "classes",
    "one_class": "nothing",
    "epsilon_svr": "targets",
    "nu_svr": "targets",
}
"""What y holds for each of LIBSVM's types of model."""

SVM_TYPES = tuple(TASKS)
"""By the number that `-s` takes."""

KERNELS = ("linear", "poly", "rbf", "sigmoid", "precomputed")
"""By the number that `-t` takes."""

SparseVector = dict[int, float]


def libsvm_model(
    svm_type: str, labels: list[Any], coefficients: Array, rho: Array, **others: Any
) -> Fields:
    """Return a model with m `labels`, `coefficients` (m − 1, support) and `rho` (pairs,).

    `others` are further values under qpsvm's names, such as `support` and `gamma`.
    """
    task = TASKS[svm_type]
    values = {"dual_coef": coefficients, **others}
    values["loss"] = "epsilon_insensitive" if task == "targets" else "hinge"
    if task == "nothing":
        values["rho"] = rho
    else:
        values["b"] = -rho
    if task == "classes":
        # Of two classes, scikit-learn has the positive one second.
        values["classes"] = labels[::-1] if len(labels) == 2 else labels
    names = {"dual_coef": "sv_coef", "b": "rho"}
    return Fields(values, names, library="LIBSVM", svm_type=svm_type, has_layout=True)


def is_in_memory(model: Any) -> bool:
    """Whether a model is what `svm_train` or `svm_load_model` returned."""
    return all(hasattr(model, name) for name in ("param", "get_labels", "get_sv_coef"))


def from_memory(model: Any, columns: int) -> Fields:
    """Read a model in memory, for data with so many `columns`."""
    param = model.param
    labels = model.get_labels()
    m = len(labels)
    svm_type = SVM_TYPES[param.svm_type]
    kernel = KERNELS[param.kernel_type]
    others = _kernel_settings(kernel, degree=param.degree, gamma=param.gamma, coef0=param.coef0)
    rows_from_one = np.array(model.get_sv_indices(), dtype=int)
    if rows_from_one.all():  # they are 0 in a model that was loaded from a file
        others["support"] = rows_from_one - 1
    if TASKS[svm_type] == "classes":
        others["n_support"] = model.nSV[:m]
    coefficients = np.reshape(model.get_sv_coef(), (-1, m - 1)).T
    rho = np.array(model.rho[: m * (m - 1) // 2])
    fields = libsvm_model(svm_type, labels, coefficients, rho, **others)
    _add_support_vectors(fields, model.get_SV(), kernel, columns)
    return fields


class ModelText(NamedTuple):
    """A model file of LIBSVM or LIBLINEAR, cut into words.

    A missing line raises `KeyError`, and a bad one `ValueError`.
    """

    header: dict[str, list[str]]
    """The words of each line of the header, by its first word."""
    body: list[list[str]]

    @classmethod
    def of(cls, text: str, divider: str) -> ModelText:
        """`divider` is the word on the line between the header and the body."""
        lines = [line.split() for line in text.splitlines() if line.strip()]
        if [divider] not in lines:
            raise KeyError(divider)
        end = lines.index([divider])
        return cls({words[0]: words[1:] for words in lines[:end]}, lines[end + 1 :])

    def number(self, name: str) -> float:
        return float(parsed_numbers(self.header[name], 1).item())

    def labels(self, svm_type: str) -> list[int]:
        """Return the model's classes. A model without classes gets two dummy labels."""
        if TASKS[svm_type] != "classes":
            if "label" in self.header:
                raise ValueError(f"it names classes, which a model of the type {svm_type} has not")
            return [0, 0]
        if len(self.header.get("label", ())) < 2:
            raise ValueError("it names no two classes, so it is not the model of a classifier")
        return [int(label) for label in self.header["label"]]


def parsed_numbers(words: Any, *shape: int) -> Array:
    """Return the words of a model file as floats, which must have this shape."""
    if np.shape(np.array(words, dtype=object)) != shape:
        raise ValueError("it is cut short, or has other numbers than its header says")
    return np.array(words, dtype=float)


def from_text(text: str, columns: int) -> Fields:
    """Read a model file. Each line of its body has m − 1 coefficients and a support vector."""
    file = ModelText.of(text, divider="SV")
    svm_type = " ".join(file.header["svm_type"])
    if svm_type not in TASKS:
        raise ValueError(f"its svm_type is {svm_type!r}, which LIBSVM does not have")
    labels = file.labels(svm_type)
    m = len(labels)
    kernel = " ".join(file.header["kernel_type"]).replace("polynomial", "poly")
    if kernel not in KERNELS:
        raise ValueError(f"its kernel_type is {kernel!r}, which LIBSVM does not have")
    if TASKS[svm_type] == "classes":
        counts = parsed_numbers(file.header["nr_sv"], m)
    else:
        counts = parsed_numbers(file.header["total_sv"], 1)

    first_words = [words[: m - 1] for words in file.body] if file.body else np.zeros((0, m - 1))
    coefficients = parsed_numbers(first_words, counts.sum(), m - 1).T
    vectors = [_sparse_vector(words[m - 1 :]) for words in file.body]
    parameters = {
        name: file.number(name) for name in ("degree", "gamma", "coef0") if name in file.header
    }
    rho = parsed_numbers(file.header["rho"], m * (m - 1) // 2)
    settings = _kernel_settings(kernel, **parameters)
    fields = libsvm_model(svm_type, labels, coefficients, rho, n_support=counts, **settings)
    _add_support_vectors(fields, vectors, kernel, columns)
    return fields


def _sparse_vector(pairs: list[str]) -> SparseVector:
    vector = {}
    for pair in pairs:
        index_text, _, value = pair.partition(":")
        index = int(index_text)
        vector[index] = float(value)
    return vector


def _kernel_settings(kernel: str, **parameters: Any) -> dict[str, Any]:
    """Return a kernel's name, and those of the parameters that it uses."""
    settings = {"kernel": kernel}
    for name in KERNEL_SETTINGS.get(kernel, ()):
        settings[name] = parameters[name]
    return settings


def _add_support_vectors(
    fields: Fields, vectors: list[SparseVector], kernel: str, columns: int
) -> None:
    if kernel == "precomputed":  # each vector holds only its row's number, counted from 1
        fields.values["support"] = [vector.get(0, 0) - 1 for vector in vectors]
    elif any(0 in vector for vector in vectors):
        fields.values["support_vectors"] = _matrix(vectors, columns, first_index=0)
    else:
        fields.values["support_vectors"] = _matrix(vectors, columns, first_index=1)
        # The data may have the index 0 although no support vector has it.
        from_zero = _matrix(vectors, columns, first_index=0)
        if from_zero.shape[1] == columns:
            fields.vectors_from_zero = from_zero


def _matrix(vectors: list[SparseVector], columns: int, first_index: int) -> Matrix:
    """Return the vectors as the rows of a sparse matrix with at least so many `columns`."""
    entries = [
        (row, index - first_index, value)
        for row, vector in enumerate(vectors)
        for index, value in vector.items()
    ]
    rows, indices, values = np.reshape(entries, (-1, 3)).T
    width = max(columns, int(indices.max(initial=-1)) + 1)
    coordinates = (rows.astype(np.int64), indices.astype(np.int64))
    return sparse.csr_array((values, coordinates), shape=(len(vectors), width))


def rescaled(answer: Answer, problem: Posed, svm_type: str | None, notes: list[str]) -> Answer:
    """Undo the scale in which LIBSVM and LIBLINEAR report one-class and nu-svc.

    Their one-class has 0 ≤ α ≤ 1 where qpsvm has 0 ≤ α ≤ 1/(νn), which is `problem.unit_cost`. Any
    other type of model is returned as it is.
    """
    if svm_type == "one_class":
        factor = nearest_float(problem.unit_cost)
        notes.append("The library multiplies one-class by νn, so its numbers were divided by that.")
        return replace(answer.scaled(factor), factor=factor)
    if svm_type != "nu_svc" or problem.form.nu is None or answer.alpha is None:
        return answer
    # The model was divided by ρ, which it does not keep. Before that division Σα was ν.
    with np.errstate(over="ignore", divide="ignore"):
        rho = float(float(problem.form.nu) / abs(answer.alpha.floats).sum())
    if not 0 < rho < np.inf:
        raise MalformedError("The model's coefficients give no ρ. LIBSVM fails where that is 0.")
    notes.append("LIBSVM divides nu-svc by ρ, so its numbers were multiplied by ρ = ν/Σα.")
    return replace(answer.scaled(rho), variable=Numbers(np.array([rho])), factor=rho)
