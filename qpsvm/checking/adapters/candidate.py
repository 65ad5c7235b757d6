"""All that a candidate states, and the answer to each part that follows from it.

A *candidate* is the model or the numbers that were given to be checked. A *part* is one of the
binary problems of an `ovr` or `ovo` reduction. Any other problem is its own only part.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.adapters.answers import Answer, MalformedError
from qpsvm.checking.adapters.arrays import finite_numbers, transposed
from qpsvm.checking.adapters.coefficients import answer_of
from qpsvm.checking.adapters.declarations import Declaration
from qpsvm.checking.adapters.fields import Fields
from qpsvm.checking.adapters.layouts import Values
from qpsvm.checking.adapters.libsvm import rescaled
from qpsvm.checking.adapters.scikit_learn import (
    rows_for,
)
from qpsvm.checking.adapters.sources import Source
from qpsvm.formulations.posing import Posed
from qpsvm.keys.key import Key
from qpsvm.results.optimum import Optimum
from qpsvm.results.reduction import Reduction

OUTPUTS = ("decision_function", "predict")
"""The methods of a candidate whose results are judged too."""


class Figure(NamedTuple):
    """An objective, a margin or a support that is stated for some of the parts together."""

    quantity: str
    value: Any
    parts: range


@dataclass(eq=False)
class Candidate:
    """All that a candidate states, in qpsvm's order and signs.

    Attributes
    ----------
    values : each part's coefficients. It is empty for the answer "not separable".
    figures : the objectives, margins and supports that it claims.
    declarations : what it says of its own kernel, loss and penalty.
    outputs : the candidate's own scores and predictions on the rows.
    order : the position of each of its classes among the data's, if it names them.
    names : its own name for each quantity that it states.
    is_square : whether w is square, and nothing says whether its rows or its columns are the
        classes.
    ignored : its own names for the fields that were not judged.
    notes : what was assumed or passed over in reading it, as sentences for the report.
    library, svm_type : the library that made it and LIBSVM's name for its kind, as in `Fields`.
    was_cut_short : whether it is an estimator that used up its `max_iter`.
    fields : what was read, each with the parts that it stands for.
    support_readings : the number of ways in which its stated support can be understood.
    support_reading : which of those ways was taken here, counted from 0.
    """

    values: list[Values] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    declarations: list[Declaration] = field(default_factory=list)
    outputs: dict[str, Any] = field(default_factory=dict)
    order: Array | None = None
    names: dict[str, str] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    library: str | None = None
    svm_type: str | None = None
    is_square: bool = False
    was_cut_short: bool = False
    fields: list[tuple[Fields, range]] = field(default_factory=list)
    support_reading: int = 0
    support_readings: int = 1

    def name(self, quantity: str) -> str:
        """Return the candidate's own name for a quantity, or for the field that it came from."""
        if quantity in self.names:
            return self.names[quantity]
        if quantity in ("alpha", "beta"):
            return self.names.get("dual_coef", quantity)
        return quantity


def ask_for_outputs(candidate: Candidate, source: Source, parts: list[Posed]) -> None:
    """Call the candidate's own `decision_function` and `predict`, if it has them.

    What they return goes into `candidate.outputs`. A result of `solve` is not asked, since qpsvm
    made its coefficients and its classifier together. A key is asked, since its file may have been
    edited so that it predicts with other coefficients than it states.
    """
    predictor = source.content if isinstance(source.content, Key) else source.predictor
    if isinstance(predictor, Optimum | Reduction):
        return
    methods = [name for name in OUTPUTS if callable(getattr(predictor, name, None))]
    needs_gram = any(declared.kernel == "precomputed" for declared in candidate.declarations)
    if needs_gram and parts[0].gram is None:
        candidate.notes.append("The model predicts from a Gram matrix, so that was not judged.")
        return
    for name in methods:
        try:
            candidate.outputs[name] = getattr(predictor, name)(rows_for(predictor, source.given))
        except Exception as error:
            raise MalformedError(f"The model's {name}(X) raised {error!r}.") from None
    if isinstance(predictor, Key) and len(parts) > 1 and predictor.formulation.multiclass == "ovo":
        candidate.outputs["decision_function"] *= -1  # scikit-learn has a pair's first as positive


def readings(candidate: Candidate, parts: list[Posed]) -> list[tuple[list[Answer], list[str]]]:
    """Return each part's answer, and what was assumed: once, or both ways for a square W."""
    if not candidate.is_square:
        return [_answers(candidate.values, parts, candidate.svm_type, [])]
    note = "w is square, so both layouts were tried. It fits better with one {} for each class."
    by_column = _with_w_transposed(candidate.values)
    return [
        _answers(candidate.values, parts, candidate.svm_type, [note.format("row")]),
        _answers(by_column, parts, candidate.svm_type, [note.format("column")]),
    ]


def _answers(
    by_part: list[Values], parts: list[Posed], svm_type: str | None, notes: list[str]
) -> tuple[list[Answer], list[str]]:
    """Return each part's answer, and `notes` with what was assumed added to them."""
    answers = []
    for values, part in zip(by_part, parts, strict=True):
        answer = answer_of(values, part, notes)
        answers.append(rescaled(answer, part, svm_type, notes))
    return answers, notes


def _with_w_transposed(by_part: list[Values]) -> list[Values]:
    """Return the parts' values as they would be if the square W had been read the other way.

    A single part holds all of W. Several parts hold one row each, and then get one column each.
    """
    if len(by_part) == 1:
        return [by_part[0] | {"w": transposed(by_part[0]["w"])}]
    W = transposed(finite_numbers([values["w"].rationals() for values in by_part], "w"))
    return [values | {"w": W[place]} for place, values in enumerate(by_part)]
