"""What `tune` returns."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from qpsvm.arithmetic.numbers import Array, float_above, float_below, rational
from qpsvm.formulations.formulation import Formulation
from qpsvm.problem.kernels import RBF, Linear, Polynomial
from qpsvm.problem.parameters import shown
from qpsvm.rendering.records import finite
from qpsvm.rendering.text import Report, counted, label, number, table
from qpsvm.results.record import formulation_record

if TYPE_CHECKING:
    import pandas as pd

    from qpsvm.tuning.validation import Outcome

_KERNEL_NAMES = {Linear: "linear", Polynomial: "poly", RBF: "rbf"}


@dataclass(frozen=True, eq=False, repr=False)
class Tuning(Report):
    """The held-out errors of some formulations. Make one with `qpsvm.tune`.

    Attributes
    ----------
    forms
        The formulations, in the order given.
    errors
        (len(forms), 2). No choice of an optimum in each fold makes fewer mistakes in all than the
        first, nor more than the second. For a regression they bound the mean squared error. Both
        are NaN for a formulation that failed.
    fold_errors
        (len(forms), folds, 2). The same for each fold, but a regression has sums and not means.
    rows
        How many rows were held out, over all folds.
    failures
        For each place in `forms` that has no errors, the reason and its fold. Folds count from 0.
    best
        The formulation with the lowest upper bound, or None if all failed. Of several, it is the
        one with the lowest lower bound, and then the first.
    table
        A data frame with a row for each formulation: the options in which they differ, `least`,
        `most` and `failure`.

    Notes
    -----
    With two classes, the two bounds differ where b is an interval, and each is then the count of
    some optimum. They also differ by a row whose score stays within the proof's error of 0. With
    more classes each row is bounded on its own, so no single optimum need reach a bound.
    """

    forms: tuple[Formulation, ...]
    errors: Array
    fold_errors: Array
    rows: int
    failures: dict[int, str]

    @classmethod
    def of(
        cls,
        forms: Sequence[Formulation],
        outcomes: Sequence[Mapping[int, Outcome]],
        refusals: Mapping[int, str],
        rows: int,
    ) -> Tuning:
        """Add up each formulation's outcomes, which are by the number of their fold."""
        failures = dict(refusals)
        fold_errors = np.full((len(forms), max(map(len, outcomes)), 2), np.nan)
        for place, by_fold in enumerate(outcomes):
            reasons = {fold: text for fold, text in by_fold.items() if isinstance(text, str)}
            if reasons:
                failures[place] = f"Fold {min(reasons)}: {reasons[min(reasons)]}"
            elif by_fold:
                fold_errors[place, list(by_fold)] = list(by_fold.values())
        errors = fold_errors.sum(axis=1)
        if forms[0].task == "targets":
            errors = np.array([_means(by_fold, rows) for by_fold in fold_errors])
        return cls(tuple(forms), errors, fold_errors, rows, dict(sorted(failures.items())))

    @property
    def best_place(self) -> int | None:
        """The place of `best` in `forms`."""
        places = [place for place in range(len(self.forms)) if place not in self.failures]
        return min(places, key=lambda place: self.errors[place, ::-1].tolist(), default=None)

    @property
    def best(self) -> Formulation | None:
        return None if self.best_place is None else self.forms[self.best_place]

    @property
    def options(self) -> dict[str, list[Any]]:
        """Each option in which the formulations differ, with its value in each of them or None.

        If they differ in none, this has their parameter, such as C, or else their name.
        """
        of_forms = [_options(form) for form in self.forms]
        names = dict.fromkeys(name for options in of_forms for name in options)
        columns = {name: [options.get(name) for options in of_forms] for name in names}
        differing = {name: values for name, values in columns.items() if len(set(values)) > 1}
        return differing or {name: columns[name] for name in [*self.forms[0].strength] or ["form"]}

    @property
    def table(self) -> pd.DataFrame:
        import pandas as pd  # slow to load

        frame = pd.DataFrame(
            {name: list(map(_cell, values)) for name, values in self.options.items()}
        )
        kind = float if self._is_regression else "Int64"
        frame[["least", "most"]] = pd.DataFrame(self.errors).astype(kind)
        frame["failure"] = [self.failures.get(place) for place in range(len(self.forms))]
        return frame

    @property
    def _is_regression(self) -> bool:
        return self.forms[0].task == "targets"

    def facts(self) -> list[tuple[str, str]]:
        """Return the lines of the report, as (name, text)."""
        options = self.options
        lines = [[*options, "Mean squared error" if self._is_regression else "Mistakes"]]
        for place in range(len(self.forms)):
            cells = [option_text(values[place]) for values in options.values()]
            lines.append([*cells, self._errors_text(place)])
        folds = counted(self.fold_errors.shape[1], "fold")
        facts = [("Held out", f"{counted(self.rows, 'row')} in {folds}"), ("Errors", table(lines))]
        if not self._is_regression and (self.errors[:, 0] < self.errors[:, 1]).any():
            facts.append(("Ranges", "some labels hang on which optimum is taken, or on a near tie"))
        facts.append(("Best", "none, since all failed" if self.best is None else str(self.best)))
        return facts

    def record(self) -> dict[str, Any]:
        """Return what `qpsvm tune --json` prints."""
        settings = []
        for place, form in enumerate(self.forms):
            least, most = (None if math.isnan(x) else x for x in self.errors[place].tolist())
            if least is not None and most is not None and not self._is_regression:
                least = int(least)
                most = int(most)
            setting = {
                "formulation": formulation_record(form),
                "least": least,
                "most": finite(most),
            }
            settings.append({**setting, "failure": self.failures.get(place)})
        return {
            "status": "uncertified" if self.best is None else "tuned",
            "folds": self.fold_errors.shape[1],
            "rows": self.rows,
            "settings": settings,
            "best": self.best_place,
        }

    def _errors_text(self, place: int) -> str:
        if place in self.failures:
            return self.failures[place]
        least, most = self.errors[place]
        mark = "  ← best" if place == self.best_place else ""
        if self._is_regression:
            return f"{number(least)} to {number(most)}{mark}"
        if least == most:
            return f"{most:,.0f} ({most / self.rows:.1%}){mark}"
        shares = f"{least / self.rows:.1%} to {most / self.rows:.1%}"
        return f"{least:,.0f} to {most:,.0f} ({shares}){mark}"


def _means(sums: Array, rows: int) -> list[float]:
    """Bound the mean over all rows, from the bounds on each fold's sum, (folds, 2)."""
    if np.isnan(sums).any():
        return [math.nan, math.nan]
    lower_ends, upper_ends = sums.T.tolist()
    least = float_below(sum(map(rational, lower_ends), rational(0)) / rows)
    if math.inf in upper_ends:
        return [least, math.inf]
    return [least, float_above(sum(map(rational, upper_ends), rational(0)) / rows)]


def _options(form: Formulation) -> dict[str, Any]:
    """Return a formulation's name and options, with the kernel's numbers among them."""
    kernel = form.kernel
    options: dict[str, Any] = {"form": form.name}
    for name, value in form.options.items():
        if name != "kernel":
            options[name] = str(value) if isinstance(value, dict) else value
    options["kernel"] = _KERNEL_NAMES.get(type(kernel)) or str(kernel)
    return options | vars(kernel) if isinstance(kernel, Polynomial | RBF) else options


def _cell(value: Any) -> Any:
    """Return a fraction as a float, so that a column of numbers can be sorted and drawn."""
    return float(value) if hasattr(value, "denominator") and not isinstance(value, int) else value


def option_text(value: Any) -> str:
    """Show one of the `options` of a formulation."""
    if callable(value):
        return label(getattr(value, "__name__", "a function"))
    return "" if value is None else label(shown(value))
