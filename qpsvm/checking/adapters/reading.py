"""Reading a candidate in full: the coefficients of each part, and all else that it states."""

from __future__ import annotations

import contextlib
import copy
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.adapters.answers import MalformedError
from qpsvm.checking.adapters.arrays import finite_numbers
from qpsvm.checking.adapters.candidate import OUTPUTS, Candidate, Figure
from qpsvm.checking.adapters.declarations import Declaration, declared_by, declared_in
from qpsvm.checking.adapters.fields import COEFFICIENTS, FIGURES, Fields
from qpsvm.checking.adapters.layouts import class_order, class_pair_of, classes_in, split
from qpsvm.checking.adapters.libsvm import TASKS
from qpsvm.checking.adapters.objectives import logistic_penalty
from qpsvm.checking.adapters.plain import fields_of
from qpsvm.checking.adapters.results import fields_of_optimum
from qpsvm.checking.adapters.scikit_learn import (
    is_trained_by_libsvm,
    reduction_of,
    unwrapped,
)
from qpsvm.checking.adapters.sources import NOT_SEPARABLE, Source
from qpsvm.checking.adapters.support import support_readings
from qpsvm.data.labels import listed
from qpsvm.errors import InputError
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.loss_names import IN_LIBRARIES
from qpsvm.formulations.posing import Posed
from qpsvm.keys.key import Key
from qpsvm.results.optimum import Optimum
from qpsvm.results.reduction import Reduction
from qpsvm.results.witness import NotSeparableError, Witness


def read(source: Source, parts: list[Posed]) -> list[Candidate]:
    """Return the candidate once for each way in which its support can be meant.

    Raises `MalformedError` for anything that cannot be read in full.
    """
    candidates: list[Candidate] = []
    errors: list[MalformedError] = []
    # How many readings there are is known only once `_read` has seen the support.
    for reading in itertools.count():
        candidate = Candidate(notes=list(source.notes), support_reading=reading)
        try:
            _read(candidate, source.content, parts)
            _refuse_hidden_intercepts(candidate, parts[0].form)
            candidates.append(candidate)
        except MalformedError as error:
            errors.append(error)
        if reading + 1 == candidate.support_readings:
            break
    if not candidates:
        raise errors[0]
    return candidates


def _refuse_hidden_intercepts(candidate: Candidate, form: Formulation) -> None:
    """Refuse a candidate that lacks b, ρ or ε, but may hold it under a name that is not known.

    A check supplies the best value for an intercept only if the candidate plainly leaves it out.
    """
    for fields, span in candidate.fields:
        by_part = candidate.values[span.start : span.stop]
        for name in form.intercept_names:
            if all(name in values for values in by_part):
                continue
            if name != "b" and fields.svm_type:
                continue  # LIBSVM's models keep neither the ρ of nu-svc nor the ε of nu-svr
            if name in fields.blank:
                raise MalformedError(
                    f"The answer's {fields.blank[name]} is None, and this problem needs {name}. "
                    "Give a number, or leave the field out to have the rest judged alone."
                )
            if unread := fields.unread_numbers(read=candidate.names.values()):
                spelling = f"{name}_" if fields.is_estimator else name
                raise MalformedError(
                    f"The answer has no {name}, but has numbers that were not read, in "
                    f"{listed(unread)}. If {name} is among them, call it {spelling}. Otherwise "
                    f"give {name} too, or leave those fields out."
                )


def _read(candidate: Candidate, content: Any, parts: list[Posed]) -> None:
    """Fill `candidate` from the content of a `Source`."""
    if isinstance(content, MalformedError):
        raise content
    if isinstance(content, NotSeparableError | Witness):
        return
    if isinstance(content, Key | Optimum | Reduction):
        _add_result(candidate, content, parts)
        return

    all_parts = range(len(parts))
    if isinstance(getattr(content, "answer_", None), Key | Optimum | Reduction):
        _add_certified_estimator(candidate, content, parts)
    elif hasattr(content, "estimators_") and hasattr(content, "estimator"):
        _add_binary_estimators(candidate, content, parts)
    elif isinstance(content, Fields):
        # Reading empties the fields, and they may be read again with another support.
        _add(candidate, copy.deepcopy(content), parts, all_parts)
    else:
        _add(candidate, fields_of(content, parts[0].form), parts, all_parts)

    if penalty := logistic_penalty(content):
        candidate.declarations = [Declaration(loss=IN_LIBRARIES["logistic"], penalty=penalty)]
    if is_trained_by_libsvm(content):
        candidate.library = "LIBSVM"
    with contextlib.suppress(AttributeError, TypeError, ValueError):
        candidate.was_cut_short = bool(0 < content.max_iter <= np.max(content.n_iter_))


def _add(
    candidate: Candidate,
    fields: Fields,
    parts: list[Posed],
    span: range,
    order: Array | None = None,
    training_rows: Array | None = None,
) -> None:
    """Add the fields that stand for the parts at the positions `span`.

    For a model of one part, `order` holds the positions of its negative and its positive class
    among the data's classes. `training_rows` are the numbers of the rows that the model was trained
    on, or None for all rows.
    """
    form = parts[span.start].form
    stated = set(fields.values)
    is_whole = len(span) == len(parts) and order is None
    if fields.svm_type and TASKS[fields.svm_type] != form.task:
        raise MalformedError(
            f"The model's type is {fields.svm_type}, and {form.name} is another task."
        )
    multipliers = fields.values.get("multipliers")
    if isinstance(multipliers, tuple | list) and not multipliers:
        fields.take("multipliers")

    if str(fields.values.get("status")).strip().lower() in NOT_SEPARABLE:
        fields.take("status")
    elif "parts" in fields.values and form.multiclass and is_whole:
        _add_separate_parts(candidate, fields.values.pop("parts"), parts)
    else:
        if not COEFFICIENTS & fields.values.keys():
            has = listed(fields.ignored) or "nothing"
            raise MalformedError(f"The answer has none of w, alpha and beta: it has {has}.")
        if is_whole and form.task == "classes":
            order = _take_classes(candidate, fields, parts)
        spanned = parts[span.start : span.stop]
        if is_whole and order is None and _count_weight_vectors(spanned) > 1:
            candidate.is_square = _has_square_w(fields, parts[0].data.X.shape[1])
        stated -= _set_aside_unused(fields, spanned)
        _add_coefficients(candidate, fields, spanned, span, order, training_rows)

    for name, value in fields.take(*FIGURES).items():
        candidate.figures += _figures(name, value, span)
    if not is_whole:
        fields.take("classes")
    candidate.outputs |= fields.take(*OUTPUTS)
    candidate.declarations.append(declared_in(fields))
    taken = stated - fields.values.keys()
    candidate.names |= {name: fields.name(name) for name in taken}
    candidate.library = fields.library
    candidate.svm_type = fields.svm_type
    candidate.notes += fields.notes
    candidate.ignored += fields.ignored
    candidate.fields.append((fields, span))


def _take_classes(candidate: Candidate, fields: Fields, parts: list[Posed]) -> Array | None:
    """Note a whole model's classes. Return their order if the model's arrays follow it."""
    data = parts[0].data
    if fields.has_layout and fields.values.keys() & {"classes", "dual_coef"}:
        labels = fields.values.pop("classes", None)
        candidate.order = classes_in(parts) if labels is None else class_order(labels, data)
        return candidate.order
    if "classes" in fields.values and fields.name("classes") == "classes_":
        candidate.order = class_order(fields.values.pop("classes"), data)
        if (np.diff(candidate.order) < 0).any():
            fields.unknown["classes_"] = None
            fields.notes.append(
                "classes_ is not in sorted order, but the coefficients were read as if it were."
            )
    return None


def _count_weight_vectors(parts: list[Posed]) -> int:
    return max(len(parts), parts[0].layout.outputs)


def _has_square_w(fields: Fields, d: int) -> bool:
    return "w" in fields.values and finite_numbers(fields.values["w"], "w").shape == (d, d)


def _set_aside_unused(fields: Fields, parts: list[Posed]) -> set[str]:
    """Move the quantities that the formulation lacks, such as a kernel's w, to `fields.unknown`.

    Return their names. They stay if no other coefficient is given, so that an error explains them.
    """
    n, d = parts[0].data.X.shape
    shapes = parts[0].form.shapes(n, d, _count_weight_vectors(parts))
    unused = {name for name, shape in shapes.items() if shape is None}
    if not (COEFFICIENTS - unused) & fields.values.keys():
        return set()
    for name, value in fields.take(*unused).items():
        fields.unknown[fields.name(name)] = value
    return unused


def _add_coefficients(
    candidate: Candidate,
    fields: Fields,
    spanned: list[Posed],
    span: range,
    order: Array | None,
    training_rows: Array | None,
) -> None:
    """Add the coefficients and the support of the parts `spanned`, whose places are `span`."""
    n, d = spanned[0].data.X.shape
    supports = support_readings(fields, d)
    candidate.support_readings = max(candidate.support_readings, len(supports))
    fields.values |= supports[min(candidate.support_reading, len(supports) - 1)]
    if training_rows is None:
        training_rows = np.arange(n)
    by_part = split(fields, order, spanned, training_rows)
    candidate.values += by_part
    if "support" in by_part[0]:
        candidate.figures.append(Figure("support", by_part[0]["support"], span))


def _figures(name: str, stated: Any, span: range) -> list[Figure]:
    """Return a figure for each part, or one objective for their sum."""
    try:
        values = np.ravel(np.asarray(stated, dtype=float))
    except (TypeError, ValueError):
        values = finite_numbers(
            stated, name
        ).floats.ravel()  # reads fractions as text, or says why not
    if len(values) == len(span):
        pairs = zip(span, values, strict=True)
        return [Figure(name, value, _only(place)) for place, value in pairs]
    if len(values) == 1 and name == "objective":
        return [Figure(name, values[0], span)]
    raise MalformedError(f"{name} has shape {np.shape(stated)}. Give one number for each part.")


def _only(place: int) -> range:
    """Return the span of a single part."""
    return range(place, place + 1)


def _add_separate_parts(candidate: Candidate, answers: Any, parts: list[Posed]) -> None:
    """Add a field `parts`, which holds an answer for each part: by its name, or in order."""
    names = [part.part for part in parts]
    if isinstance(answers, Mapping) and set(answers) == set(names):
        answers = [answers[name] for name in names]
    elif not isinstance(answers, tuple | list) or len(answers) != len(names):
        raise MalformedError(f"parts must hold one answer for each of {listed(names)}.")
    for place, answer in enumerate(answers):
        if isinstance(answer, Optimum):
            fields = fields_of_optimum(answer)
        else:
            fields = fields_of(answer, parts[0].form)
        _add(candidate, fields, parts, _only(place), class_pair_of(parts[place]))


def _add_result(
    candidate: Candidate, result: Key | Optimum | Reduction, parts: list[Posed]
) -> None:
    """Add one of qpsvm's own results."""
    answer = result.answer if isinstance(result, Key) else result
    if isinstance(answer, Witness):
        return
    optima = [answer] if isinstance(answer, Optimum) else list(answer.parts.values())
    points = result.points if isinstance(result, Key) else [None] * len(optima)
    if len(optima) != len(parts):
        raise MalformedError(f"The result has {len(optima)} parts, and the problem {len(parts)}.")
    for place, (best, point) in enumerate(zip(optima, points, strict=True)):
        order = class_pair_of(parts[place]) if len(parts) > 1 else None
        _add(candidate, fields_of_optimum(best, point), parts, _only(place), order)
    candidate.is_square = False
    candidate.declarations = [declared_by(answer.formulation)]


def _add_certified_estimator(candidate: Candidate, estimator: Any, parts: list[Posed]) -> None:
    """Add a `CertifiedSVC` or a `CertifiedSVR`, which holds one of qpsvm's results."""
    _add_result(candidate, estimator.answer_, parts)
    if hasattr(estimator, "classes_"):
        candidate.order = class_order(estimator.classes_, parts[0].data)
    if hasattr(estimator, "coef_"):
        candidate.outputs["coef_"] = (estimator.coef_, estimator.intercept_)


def _add_binary_estimators(candidate: Candidate, wrapper: Any, parts: list[Posed]) -> None:
    """Add the binary estimators of a `OneVsRestClassifier` or a `OneVsOneClassifier`."""
    data = parts[0].data
    estimators = list(wrapper.estimators_)
    reduction = reduction_of(wrapper)
    if reduction is None:
        raise MalformedError(f"The answer is a {type(wrapper).__name__}, with no w, alpha or beta.")
    order = class_order(wrapper.classes_, data)
    candidate.order = order
    if any(unwrapped(estimator).transforms for estimator in estimators):
        raise InputError(
            f"Each part of this {type(wrapper).__name__} has a transform of its own. Put the "
            "transform first in a pipeline, and the wrapper after it."
        )
    models = [fields_of(unwrapped(estimator).model, parts[0].form) for estimator in estimators]
    if len(order) == 2:
        models[0].take("classes")
        _add(candidate, models[0], parts, range(len(parts)), order)
        return
    if reduction != parts[0].form.multiclass or len(models) != len(parts):
        raise MalformedError(
            f"The model is {reduction} on {len(order)} classes, and this problem is not."
        )

    if reduction == "ovr":
        for place, index in enumerate(np.argsort(order)):
            _add(candidate, models[index], parts, _only(place), class_pair_of(parts[place]))
        return
    # The wrapper's estimators follow its own order of classes, and the parts follow the data's.
    pairs = np.array(list(itertools.combinations(order, 2)))
    indices = sorted(range(len(models)), key=lambda index: sorted(pairs[index]))
    for place, index in enumerate(indices):
        training_rows = np.flatnonzero(np.isin(data.codes, pairs[index]))
        _add(candidate, models[index], parts, _only(place), pairs[index], training_rows)
