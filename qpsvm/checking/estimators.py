"""scikit-learn's estimators: what they really minimise, and their answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.numbers import Array, Numbers, fraction
from qpsvm.checking.answers import MalformedError, row_numbers
from qpsvm.checking.peers import Fields, from_pairs, from_vectors
from qpsvm.data.dataset import Dataset
from qpsvm.data.labels import listed
from qpsvm.errors import InputError
from qpsvm.formulations.formulation import Formulation, formulation
from qpsvm.formulations.kernels import RBF, Polynomial
from qpsvm.formulations.problem import Problem


def formulation_of(estimator: Any) -> Formulation:
    """Return the formulation that a fitted `SVC`, `LinearSVC`, `SGDClassifier` or
    `LogisticRegression` minimises, with all that its defaults imply.

    Row weights are no part of a formulation: give `check` the same `sample_weight` as `fit`.

    >>> from sklearn.svm import LinearSVC
    >>> formulation_of(LinearSVC().fit([[0], [1]], [0, 1]))
    formulation('squared-hinge', C=1.0, bias='penalized')
    """
    model = _fitted(estimator)
    for kind in type(model).__mro__:
        if kind.__name__.endswith("CV"):
            break  # it has chosen a C, and keeps it under another name
        if kind.__name__ in _TRANSLATIONS:
            return _TRANSLATIONS[kind.__name__](model)
    raise InputError(
        f"qpsvm does not know what a {type(model).__name__} minimises. It knows "
        f"{', '.join(_TRANSLATIONS)}."
    )


def is_estimator(candidate: Any) -> bool:
    return hasattr(candidate, "__sklearn_tags__") and not isinstance(candidate, type)


def mismatch(candidate: Any, form: Formulation) -> list[str]:
    """Return a note if the candidate is an estimator that sets out to solve another problem."""
    try:
        own = formulation_of(candidate)
    except InputError:
        return []
    return [f"This estimator minimises {own}. See qpsvm.formulation_of."] * (own != form)


def refuse_other_order(candidate: Any, data: Dataset) -> None:
    """Refuse an estimator that was fitted on these named columns in another order."""
    names = tuple(getattr(candidate, "feature_names_in_", ()))
    if data.columns and names != data.columns and sorted(names) == sorted(data.columns):
        raise InputError(
            f"X has its columns in another order than the estimator was fitted on: {listed(names)}."
            " Give X[estimator.feature_names_in_]."
        )


def _fitted(estimator: Any) -> Any:
    model, name = getattr(estimator, "best_estimator_", estimator), type(estimator).__name__
    if not is_estimator(model):
        raise InputError(f"Expected a fitted scikit-learn estimator, not {name}.")
    if hasattr(model, "steps"):
        raise InputError(
            "A pipeline's classifier sees transformed rows. Give its last step, pipeline[-1], "
            "with X = pipeline[:-1].transform(X)."
        )
    if not any(name.endswith("_") and not name.startswith("_") for name in vars(model)):
        raise InputError(f"This {name} is not fitted. Call its fit(X, y) first.")
    return model


def _unsupported(model: Any, what: str) -> InputError:
    return InputError(f"qpsvm has no formulation for {type(model).__name__} with {what}.")


def _setting(model: Any, name: str, otherwise: Any) -> Any:
    """Return a parameter that this version of scikit-learn may lack, or be phasing out."""
    value = getattr(model, name, "deprecated")
    return otherwise if value == "deprecated" else value


def _svc(model: Any) -> Formulation:
    kernel = model.kernel  # "scale" and "auto" become numbers only in the private _gamma
    if kernel == "rbf":
        kernel = RBF(gamma=model._gamma)
    elif kernel == "poly":
        kernel = Polynomial(model.degree, model.coef0, model._gamma)
    elif kernel == "sigmoid":
        raise _unsupported(model, "the sigmoid kernel, which is not positive semidefinite")
    many = "ovo" if len(model.classes_) > 2 else None
    if np.inf == model.C:
        return formulation("hard", kernel=kernel, multiclass=many)
    weights = _class_weight(model, model.class_weight_)
    return formulation("soft", C=model.C, kernel=kernel, multiclass=many, class_weight=weights)


def _class_weight(model: Any, factors: Array) -> dict[Any, float] | None:
    """Return the factors that were used. "balanced" can mean otherwise than it does in qpsvm."""
    pairs = zip(model.classes_.tolist(), factors.tolist(), strict=True)
    return None if model.class_weight is None else dict(pairs)


def _one_against_rest(model: Any) -> dict[str, Any]:
    if len(model.classes_) == 2:
        return {}
    return {"multiclass": "ovr", "rest_weight": None if model.class_weight is None else "one"}


def _liblinear(model: Any) -> dict[str, Any]:
    """LIBLINEAR's bias is the weight of a constant column."""
    if not model.fit_intercept:
        return {"bias": "none", "class_weight": model.class_weight}
    scale = _setting(model, "intercept_scaling", 1)
    scale = None if scale == 1 else scale
    return {"bias": "penalized", "bias_scale": scale, "class_weight": model.class_weight}


def _linear_svc(model: Any) -> Formulation:
    if model.multi_class == "crammer_singer":
        if len(model.classes_) == 2:
            # Only w₁ − w₀ is kept. With w₀ = −w₁, that is the hinge at twice the cost.
            return formulation("soft", C=2 * fraction(model.C), **_liblinear(model))
        return formulation("crammer-singer", C=model.C, **_liblinear(model))
    if model.penalty != "l2":
        raise _unsupported(model, f"penalty={model.penalty!r}")
    name = "soft" if model.loss == "hinge" else "squared-hinge"
    return formulation(name, C=model.C, **_liblinear(model), **_one_against_rest(model))


def _sgd(model: Any) -> Formulation:
    if model.loss != "hinge" or model.penalty != "l2":
        raise _unsupported(
            model, f'loss={model.loss!r} and penalty={model.penalty!r}, only with "hinge" and "l2"'
        )
    return formulation(
        "pegasos",
        lam=model.alpha,
        bias="free" if model.fit_intercept else "none",
        class_weight=_class_weight(model, model._expanded_class_weight),
        mean_over="rows",
        **_one_against_rest(model),
    )


def _logistic(model: Any) -> Formulation:
    penalty, C = _setting(model, "penalty", "elasticnet"), _setting(model, "C", None)
    if C is None:
        C = 1 / fraction(model.alpha) if model.alpha else np.inf
    if penalty == "elasticnet":
        penalty = {None: "l2", 0: "l2", 1: "l1"}.get(model.l1_ratio, "elasticnet")
    if penalty not in ("l1", "l2") or np.inf == C:
        raise _unsupported(model, "no penalty or a mixed one, only with l2 or l1")
    if model.solver == "liblinear":
        options = _liblinear(model) | _one_against_rest(model)
    elif len(model.classes_) > 2:
        raise _unsupported(model, "more than two classes, where its loss is the softmax")
    else:
        bias = "free" if model.fit_intercept else "none"
        options = {"bias": bias, "class_weight": model.class_weight}
    return formulation("logistic", C=C, penalty=penalty, **options)


_TRANSLATIONS: dict[str, Callable[[Any], Formulation]] = {
    "SVC": _svc,
    "LinearSVC": _linear_svc,
    "SGDClassifier": _sgd,
    "LogisticRegression": _logistic,
    "CertifiedSVC": lambda model: model.answer_.formulation,
}


def fields_of_estimator(estimator: Any, parts: list[Problem]) -> Any:
    model = _fitted(estimator)
    if hasattr(model, "answer_"):
        return model.answer_
    if hasattr(model, "n_support_") and hasattr(model, "classes_"):
        return _svc_fields(model, parts)
    if not hasattr(model, "coef_") or not hasattr(model, "classes_"):
        return model
    w = Numbers(model.coef_).dense().floats
    return from_vectors(
        model.classes_.tolist(), w, np.broadcast_to(model.intercept_, len(w)), parts
    )


def _svc_fields(model: Any, parts: list[Problem]) -> Fields:
    # With two classes scikit-learn reverses LIBSVM's signs, so that the second is positive.
    sign = -1 if len(model.classes_) == 2 else 1
    coefficients = sign * Numbers(model.dual_coef_).dense().floats
    owners = np.repeat(np.arange(len(model.classes_)), model.n_support_)
    rows = _support_rows(model, parts[0])
    return from_pairs(
        model.classes_.tolist(), rows, owners, coefficients, sign * model.intercept_, parts
    )


def fields_of_attributes(saved: Mapping[str, Any], parts: list[Problem]) -> Fields:
    """Read a mapping of a binary `SVC`'s attributes. Its `dual_coef_` is β over the support."""
    if len(parts) > 1 or parts[0].layout.outputs > 1:
        raise MalformedError("dual_coef_ is read for two classes only. Give the estimator itself.")
    fields = {**saved, "beta": saved["dual_coef_"]}
    if saved.get("support_") is not None:
        counted = _counted_rows(parts[0].data)
        fields["support"] = counted[row_numbers(saved["support_"], len(counted))]
    return fields


def _counted_rows(data: Dataset) -> Array:
    """Return the rows that `support_` counts, which are those of positive weight."""
    return np.arange(len(data)) if data.weights is None else np.flatnonzero(data.weights.nonzero())


def _support_rows(model: Any, problem: Problem) -> Array:
    """Return the rows of the support vectors."""
    data, vectors = problem.data, model.support_vectors_
    if sparse.issparse(vectors) and not data.X.is_sparse:
        vectors = vectors.toarray()
    for numbering in (_counted_rows(data), np.arange(len(data))):
        if model.shape_fit_[0] == len(data) and model.support_.max(initial=0) < len(numbering):
            rows = numbering[model.support_]
            own = data.X.floats[rows]
            if 0 in vectors.shape or (own.shape == vectors.shape and not (own != vectors).sum()):
                return np.asarray(rows)
    raise MalformedError(
        "The estimator's support vectors are not these rows. Give the X and the sample_weight "
        "that it was fitted on."
    )
