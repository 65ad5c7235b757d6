"""The adapter for the fields that R's `e1071::svm` saves.

e1071 wraps LIBSVM, and has its layout. It counts from 1, and its `labels` point into its `levels`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from qpsvm.checking.adapters.answers import MalformedError
from qpsvm.checking.adapters.arrays import finite_numbers, in_shape
from qpsvm.checking.adapters.fields import Fields
from qpsvm.checking.adapters.libsvm import KERNELS, SVM_TYPES, TASKS, libsvm_model
from qpsvm.checking.adapters.saved_fields import SavedFields, Scaling

_TYPES: dict[int | str, str] = {
    "C-classification": "c_svc",
    "nu-classification": "nu_svc",
    "one-classification": "one_class",
    "eps-regression": "epsilon_svr",
    "nu-regression": "nu_svr",
}
"""LIBSVM's name for each type, which may be saved as e1071's name or as a number."""
_TYPES.update(enumerate(SVM_TYPES))

_FIELD_NAMES = {
    "dual_coef": "coefs",
    "support": "index",
    "support_vectors": "SV",
    "decision_function": "decision.values",
    "predict": "fitted",
}


def is_saved_in(entries: Mapping[Any, Any]) -> bool:
    saved = SavedFields(entries)
    return "coefs" in saved and "rho" in saved


def from_mapping(entries: Mapping[Any, Any]) -> Fields:
    saved = SavedFields(entries)
    svm_type = _TYPES.get(saved.flat("type")[0] if "type" in saved else 0)
    if svm_type is None:
        raise MalformedError("The model's type is none that e1071 has.")
    if "y.scale" in saved:
        raise MalformedError(
            "e1071 standardised the targets, so its model is not for this y. Train it with "
            "scale = FALSE."
        )
    has_classes = TASKS[svm_type] == "classes"
    # A model without classes has the layout of one with two, so it gets two dummy labels.
    labels = _class_names(saved) if has_classes else [0, 0]
    m = len(labels)
    coefficients = finite_numbers(saved.take("coefs"), "coefs")
    support_size = coefficients.floats.size // max(m - 1, 1)
    coefficients = in_shape("coefs", coefficients, support_size, m - 1)
    fields = libsvm_model(svm_type, labels, coefficients.floats.T, saved.numbers("rho").ravel())
    fields.names |= _FIELD_NAMES

    values = fields.values
    if has_classes and "nSV" in saved:
        values["n_support"] = saved.numbers("nSV")
    if "index" in saved:
        values["support"] = saved.numbers("index").ravel() - 1
    if "SV" in saved:
        values["support_vectors"] = saved.matrix("SV", support_size)
    if "fitted" in saved:
        values["predict"] = saved.flat("fitted")
        if svm_type == "one_class":  # TRUE for a row that is no outlier
            values["predict"] = np.where(values["predict"], 1, -1)
    if "decision.values" in saved:
        values["decision_function"] = saved.numbers("decision.values")
    if "kernel" in saved:
        values |= _kernel_settings(saved)
    if "x.scale" in saved:
        values["scaling"] = _scaling(saved)
    fields.unknown = saved.unread()
    return fields


def _class_names(saved: SavedFields) -> list[Any]:
    labels = saved.flat("labels")
    if "levels" not in saved:
        return labels
    levels = dict(enumerate(saved.flat("levels"), 1))
    return [levels.get(label) for label in labels]


def _kernel_settings(saved: SavedFields) -> dict[str, Any]:
    number_or_name = saved.flat("kernel")[0]
    settings: dict[str, Any] = {
        "kernel": dict(enumerate(KERNELS)).get(number_or_name, number_or_name)
    }
    for name in ("degree", "gamma", "coef0"):
        if name in saved:
            settings[name] = saved.number(name)
    return settings


def _scaling(saved: SavedFields) -> Scaling:
    moments = saved.nested("x.scale")
    columns = np.flatnonzero(saved.numbers("scaled")) if "scaled" in saved else slice(None)
    return Scaling(columns, moments.numbers("scaled:center"), moments.numbers("scaled:scale"))
