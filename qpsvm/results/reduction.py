"""Many classes by way of independent binary problems."""

from __future__ import annotations

import itertools
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.formulations.formulation import Formulation
from qpsvm.rendering.text import Report, label, number
from qpsvm.results.classifier import predicted_classes, ranked_scores, scores_of_parts
from qpsvm.results.optimal_set import OptimalSet
from qpsvm.results.optimum import Optimum
from qpsvm.results.proved_predictions import ProvedPredictions


@dataclass(frozen=True, eq=False, repr=False)
class Reduction(Report, ProvedPredictions):
    """One certified `Optimum` for each class ("ovr") or pair of classes ("ovo").

    In a pair the second class is positive. A part's arrays run over all rows of the data, with
    zeros for the rows of other classes.

    Attributes
    ----------
    classes
        All classes, in order.
    parts
        The `Optimum` of each class, or of each pair (first, second).
    """

    formulation: Formulation
    classes: Array
    parts: dict[Hashable, Optimum]

    @property
    def gap(self) -> float:
        """The widest relative gap of any part."""
        return max(part.gap for part in self.parts.values())

    def decision_function(self, X: Any) -> Array:
        """Return each part's f(x), (rows, parts), in the order of `parts`."""
        classifiers = [part.evidence.classifier for part in self.parts.values()]
        rows = classifiers[0].rows(X)
        if self.formulation.multiclass == "ovo":
            return scores_of_parts(classifiers, rows)
        exact = all(part.exact is not None for part in self.parts.values())
        return ranked_scores(classifiers, rows, exact=exact)

    def by_class(self, scores: Array) -> Array:
        """Turn scores (rows, parts) into (rows, classes): the same for "ovr", votes for "ovo"."""
        if self.formulation.multiclass == "ovr":
            return scores
        count = len(self.classes)
        first, second = np.array([*itertools.combinations(range(count), 2)]).T
        winners = np.where(scores > 0, second, first)
        # Each vote is for one cell of the table (rows, classes), which is counted flat.
        cells = winners + count * np.arange(len(scores))[:, None]
        return np.bincount(cells.ravel(), minlength=len(scores) * count).reshape(-1, count)

    def predict(self, X: Any) -> Array:
        """Return the class of highest score, or of most votes. A tie goes to the first."""
        return predicted_classes(self.classes, self.by_class(self.decision_function(X)))

    @property
    def optimal_sets(self) -> list[OptimalSet]:
        """Internal: what is proved of all optima of each part."""
        return [part.optimal_sets[0] for part in self.parts.values()]

    def facts(self) -> list[tuple[str, str]]:
        """Return the lines of the report, as (name, text)."""
        facts = [("Formulation", str(self.formulation))]
        for name, part in self.parts.items():
            if isinstance(name, tuple):
                negative, positive = name
            else:
                negative = "the rest"
                positive = name
            objective = number((part.exact or part).objective, 13)
            text = f"objective {objective}, {len(part.support):,} rows with α > 0"
            facts.append((f"{label(positive)} against {label(negative)}", text))
        facts.append(("Proved", f"every part to a relative gap of {self.gap:.1e} or less"))
        return facts
