"""Solve the folds of formulations that share a kernel, and bound their held-out errors."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.arithmetic.threads import in_threads, one_blas_thread
from qpsvm.data.dataset import Dataset
from qpsvm.errors import InputError, NotCertifiedError, OutOfTimeError
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.parts import problems
from qpsvm.formulations.posing import Posed
from qpsvm.problem.kernel_table import KernelTable
from qpsvm.problem.kernels import RBF, Polynomial, Precomputed
from qpsvm.problem.point import Point
from qpsvm.results.certainty import Range, Rule, mistakes, squared_error
from qpsvm.results.optimal_set import NewRows, OptimalSet
from qpsvm.results.optimum import Optimum
from qpsvm.results.witness import NotSeparableError
from qpsvm.search.kernel_cache import Room
from qpsvm.solving.limits import OUT_OF_MEMORY, Clock
from qpsvm.solving.many_problems import is_mostly_compiled, start_from
from qpsvm.tuning import settings
from qpsvm.tuning.folds import Fold, Preparation, restricted
from qpsvm.tuning.rough_solve import RoughSolve
from qpsvm.tuning.whole import Whole

Outcome = Range | str
"""A fold's held-out mistakes or squared error, or else why the fold has no answer."""


@dataclass(frozen=True, eq=False)
class Task:
    """Some folds of some formulations with one kernel, in the order in which to solve them."""

    data: Dataset
    preparation: Preparation
    forms: Sequence[Formulation]
    folds: Sequence[Fold]
    starts_from_whole: bool
    """Whether folds start from the optimum on all rows, and not from their neighbour's in C."""
    deadline: float

    @property
    def size(self) -> int:
        """The number of outcomes: one for each fold of each formulation."""
        return len(self.forms) * len(self.folds)


def validate(task: Task, on_fold: Callable[[int], None] = lambda _: None) -> list[list[Outcome]]:
    """Return the outcomes, by fold and then by formulation.

    After each fold, `on_fold` is called with the number of that fold's outcomes.
    """
    with one_blas_thread():
        try:
            validation = _Validation(task)
        except (OutOfTimeError, MemoryError) as error:
            return [[_reason(error)] * len(task.forms) for _ in task.folds]

        def of_fold(fold: Fold) -> list[Outcome]:
            outcomes = validation.of_fold(fold)
            on_fold(len(outcomes))
            return outcomes

        if validation.is_worth_threads:
            return in_threads(of_fold, task.folds)
        return list(map(of_fold, task.folds))


class _Split(NamedTuple):
    """A fold's data, prepared as its training rows say."""

    training: Array
    data: Dataset
    held_out: NewRows
    table: KernelTable | None
    is_whole_less_rows: bool
    """Whether the training data differs from the whole data only by the held-out rows."""


class _Validation:
    """What the folds of a task share: the table of kernel values, and the optima on all rows."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.data = task.data
        self.kernel = task.forms[0].kernel
        self.clock = Clock(task.deadline)
        self.clock.is_long_job = True
        self._first_failure = [math.inf] * len(task.forms)
        """For each formulation, the first fold that has failed. Later ones need not be tried."""

        prepared = task.preparation.of_all_rows(self.data)
        parts = problems(prepared, task.forms[0])
        self.delta = parts[0].delta
        self.is_worth_threads = is_mostly_compiled(parts)
        self.table = None if task.preparation.scale else self._table(prepared.X)
        self.room = Room()
        self.wholes: list[Whole | None] = [None] * len(task.forms)
        if task.starts_from_whole:
            self._solve_wholes(prepared)

    def _table(self, X: Numbers) -> KernelTable | None:
        """Return the kernel's values among all rows, if it has a formula and there is room."""
        n, d = X.shape
        if (
            not isinstance(self.kernel, RBF | Polynomial)
            or 8 * n * max(n, d) > settings.TABLE_BYTES
        ):
            return None
        table = KernelTable.of(self.kernel, X.dense(), self.clock)
        return table if table.share < math.inf else None

    def _solve_wholes(self, data: Dataset) -> None:
        plain_folds = filter(self._only_drops_rows, self.task.folds)
        single_rows = np.array(
            [fold.held_out[0] for fold in plain_folds if len(fold.held_out) == 1]
        )
        neighbours: dict[Hashable, Optimum] = {}
        for place, form in enumerate(self.task.forms):
            # A hard margin that all rows cannot meet may still be met by each fold.
            with contextlib.suppress(InputError, NotSeparableError, NotCertifiedError):
                optima = []
                for part in problems(data, form):
                    solve = RoughSolve(part, self.table, part.rows, self.clock, self.room)
                    best = solve.tight(_start(neighbours, part))
                    neighbours[part.part] = best
                    optima.append(best)
                whole = Whole(form, optima, len(data))
                whole.leave_out_each(single_rows, self.table, self.clock)
                self.wholes[place] = whole

    def of_fold(self, fold: Fold) -> list[Outcome]:
        """Return the outcome of each formulation."""
        split = None
        neighbours: dict[Hashable, Optimum] = {}
        outcomes: list[Outcome] = []
        for place, (form, whole) in enumerate(zip(self.task.forms, self.wholes, strict=True)):
            try:
                outcome = self._known(place, fold, whole)
                if outcome is None:
                    split = split or self._split(fold)
                    parts = problems(split.data, form)
                    sets = [
                        self._optimal_set(part, fold, split, whole, neighbours) for part in parts
                    ]
                    outcome = self._errors(parts, sets, fold, split.held_out)
            except _FAILURES as error:
                self._first_failure[place] = min(self._first_failure[place], fold.number)
                outcome = _reason(error)
            outcomes.append(outcome)
        return outcomes

    def _known(self, place: int, fold: Fold, whole: Whole | None) -> Outcome | None:
        """Return an outcome that needs no solve."""
        if self._first_failure[place] < fold.number:
            return "An earlier fold has failed."
        self.clock()
        return whole.mistakes(fold.held_out) if whole and self._only_drops_rows(fold) else None

    def _only_drops_rows(self, fold: Fold) -> bool:
        """Whether a fold's data differs from the whole data only by its held-out rows."""
        is_complement = fold.listed_training is None
        return is_complement and not self.task.preparation.changes(self.data.X, fold.held_out)

    def _split(self, fold: Fold) -> _Split:
        training = fold.training(len(self.data))
        X = self.task.preparation.applied(self.data.X, training)
        is_unchanged = X is self.data.X
        table = self.table
        if not is_unchanged:
            table = self._table(X) if len(self.task.forms) > 1 else None
        diagonal = None
        if isinstance(self.kernel, Precomputed):
            diagonal = X.floats.diagonal()[fold.held_out]
            X = X[:, training]
        return _Split(
            training=training,
            data=restricted(self.data, X[training], training),
            held_out=NewRows.of(X[fold.held_out], self.kernel, diagonal),
            table=table,
            is_whole_less_rows=is_unchanged and fold.listed_training is None and diagonal is None,
        )

    def _optimal_set(
        self,
        part: Posed,
        fold: Fold,
        split: _Split,
        whole: Whole | None,
        neighbours: dict[Hashable, Optimum],
    ) -> OptimalSet:
        """Solve one part of a fold. `neighbours` has each part's latest optimum in this fold."""
        if whole and split.is_whole_less_rows:
            unchanged = whole.unchanged(part.part, fold.held_out)
            if unchanged is not None:
                return unchanged.optimal_sets[0]
        if self.delta > part.delta:  # the held-out rows' kernel values must be within it too
            part = replace(part, delta=self.delta)
        start = whole.start(part, split.training) if whole else _start(neighbours, part)
        solve = RoughSolve(part, split.table, split.training[part.rows], self.clock, self.room)
        if part.form.task == "targets":
            best = solve.tight(start)
        elif len(fold.held_out) <= settings.MOST_ROWS_TO_STOP_EARLY:
            best = solve.rough(start, settings.FIRST_TOLERANCE / len(fold.held_out) ** 2)
        else:
            best = solve.rough(start)
        neighbours[part.part] = best
        return solve.optimal_set(best, fold.held_out)

    def _errors(
        self, parts: list[Posed], optimal_sets: list[OptimalSet], fold: Fold, rows: NewRows
    ) -> Range:
        """Bound the errors on a fold's held-out `rows`."""
        if self.data.targets is not None:
            return squared_error(optimal_sets[0], rows, self.data.targets[fold.held_out])
        # A class whose weight is 0 is never predicted, so its rows are mistakes.
        classes = np.unique(np.concatenate([part.data.codes[part.rows] for part in parts]))
        codes = self.data.codes[fold.held_out]
        known = np.flatnonzero(np.isin(codes, classes))
        if len(known) == 0:
            return Range(len(codes), len(codes))
        truth = np.searchsorted(classes, codes[known])
        rule = Rule(parts[0].form, len(classes))
        least, most = mistakes(rule, optimal_sets, rows.chosen(known), truth)
        unknown = len(codes) - len(known)
        return Range(least + unknown, most + unknown)


def _start(neighbours: dict[Hashable, Optimum], problem: Posed) -> Point | None:
    return start_from(neighbours[problem.part], problem) if problem.part in neighbours else None


_FAILURES = InputError, NotSeparableError, NotCertifiedError, OutOfTimeError, MemoryError
"""What can stop one fold of one formulation, and leave the others to go on."""


def _reason(error: Exception) -> str:
    """Return why a fold has no answer."""
    if isinstance(error, OutOfTimeError):
        return "The time limit was reached."
    if isinstance(error, MemoryError):
        return OUT_OF_MEMORY
    if isinstance(error, NotSeparableError):  # its witness numbers the rows within the fold
        if error.witness.formulation.subject_to is None:
            return "Its training rows cannot be separated. Take a soft margin."
        return "No classifier meets all its hard constraints on the training rows."
    return str(error)
