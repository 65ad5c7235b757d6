"""Notes on how the objective that an estimator minimises differs from the problem's."""

from __future__ import annotations

from qpsvm.checking.adapters.objectives import formulation_of
from qpsvm.errors import InputError
from qpsvm.formulations.posing import Posed


def estimator_notes(model: object, problem: Posed, *, has_failed: bool) -> list[str]:
    """Return what is known of an estimator's own objective."""
    data = problem.data
    # scikit-learn's SGD estimators count their steps in `t_`. SGDOneClassSVM has `offset_`.
    is_sgd = hasattr(model, "t_")
    notes = []
    if is_sgd and getattr(model, "fit_intercept", False) and data.X.is_sparse:
        notes.append(
            "On sparse rows scikit-learn's SGD takes steps in the intercept that are 100 times "
            "smaller, so its b may be far from settled. Dense rows avoid that."
        )
    if is_sgd and hasattr(model, "offset_") and data.weights and data.weights.floats.mean() != 1:
        notes.append(
            "SGDOneClassSVM divides its loss by the number of rows, and not by their weight. "
            "Its ν is that of one-class only if the weights average 1."
        )
    if has_failed:
        try:
            model_form = formulation_of(model)
            if model_form != problem.form:
                notes.append(f"This estimator minimises {model_form}. See qpsvm.formulation_of.")
        except InputError as error:
            if is_sgd:
                notes.append(str(error))
    return notes
