"""`tune`: check the request, share out the folds, and add up their errors."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from qpsvm.data.dataset import Dataset
from qpsvm.data.selection import SCALINGS
from qpsvm.errors import InputError, unknown_name
from qpsvm.formulations.formulation import Formulation, as_formulation
from qpsvm.formulations.parts import problems
from qpsvm.problem.kernels import Precomputed
from qpsvm.solving.limits import Clock, Progress
from qpsvm.solving.many_problems import count_workers
from qpsvm.solving.solve import deadline
from qpsvm.tuning import settings
from qpsvm.tuning.folds import Fold, Preparation, folds_of
from qpsvm.tuning.result import Tuning
from qpsvm.tuning.validation import Outcome, Task, validate


def tune(
    X: Any,
    y: Any,
    forms: Iterable[Formulation | str] | Formulation | str,
    cv: Any = 5,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    scale: str | None = None,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Tuning:
    """Cross-validate some formulations, with proved bounds on the held-out errors of every optimum.

    Parameters
    ----------
    X, y, sample_weight
        As for `solve`. Weights count in training, and each held-out row counts once.
    forms
        The formulations to compare: all classifiers, or all regressions.
    cv
        A number of folds, "loo" to leave one row out at a time, a splitter of scikit-learn, or a
        list of (training rows, held-out rows). A number means the same folds as in `GridSearchCV`:
        stratified for classes, and not shuffled.
    groups
        For a splitter that needs them, such as `GroupKFold`.
    scale
        "standard" or "range": scale the columns as each fold's training rows say. An X that
        `qpsvm.read` has encoded or scaled is prepared again in each fold without being asked.
    time_limit
        Seconds, after which the formulations that are not finished count as failed.
    n_jobs, progress
        As for `solve`.

    Notes
    -----
    Each fold is the problem that `solve` would get on its rows, with its own n and class weights.
    If a fold has no optimum or no proof, its formulation gets a reason in `failures`, and the
    others go on. "one-class" has no labels to count, and an l1 penalty no unique w, so both are
    refused.

    Examples
    --------
    >>> from qpsvm import formulation
    >>> grid = [formulation(C=C) for C in (0.001, 10)]
    >>> found = tune([0, 1, 2, 6, 7, 8, 9], [0, 0, 0, 1, 1, 1, 1], grid, cv="loo")
    >>> found.errors
    array([[3., 7.],
           [0., 0.]])
    >>> found.best.C
    10.0
    """
    clock = Clock(deadline(time_limit), progress)
    chosen = _formulations(forms)
    data = chosen[0].dataset(X, y, sample_weight)
    folds = folds_of(data, cv, groups)
    return tune_dataset(data, chosen, folds, scale, clock, n_jobs)


def _formulations(forms: Iterable[Formulation | str] | Formulation | str) -> list[Formulation]:
    if isinstance(forms, Iterable) and not isinstance(forms, str):
        chosen = [*map(as_formulation, forms)]
    else:
        chosen = [as_formulation(forms)]
    refuse_untunable(chosen)
    return chosen


def refuse_untunable(forms: list[Formulation]) -> None:
    """Refuse formulations whose held-out errors cannot be proved, or cannot be compared."""
    if not forms:
        raise InputError("forms is empty. Give at least one formulation.")
    for form in forms:
        if form.task == "nothing":
            raise InputError(f"{form.name} is trained without labels, so it has no held-out error.")
        if form.penalty == "l1":
            raise InputError(
                "An l1 penalty may have many optimal w, so its held-out errors cannot be proved."
            )
        if form.task != forms[0].task:
            raise InputError(
                f"One of {forms[0].name} and {form.name} is a regression and the other a "
                "classifier, so their errors cannot be compared. Tune them apart."
            )
        if isinstance(form.kernel, Precomputed) != isinstance(forms[0].kernel, Precomputed):
            raise InputError("X cannot be both a Gram matrix and rows. Tune the two kinds apart.")


def tune_dataset(
    data: Dataset,
    forms: list[Formulation],
    folds: list[Fold],
    scale: str | None,
    clock: Clock,
    n_jobs: int | None,
) -> Tuning:
    """`tune` for data and folds that have been validated already."""
    if scale is not None and scale not in SCALINGS:
        raise unknown_name("scale", scale, SCALINGS)
    if scale is not None and isinstance(forms[0].kernel, Precomputed):
        raise InputError("X is a Gram matrix, which scale would spoil. Leave scale out.")
    workers = count_workers(n_jobs)
    preparation = Preparation.of(data, scale)

    prepared = preparation.of_all_rows(data)
    errors = [_refusal(prepared, form) for form in forms]
    refusals = {place: error for place, error in enumerate(errors) if error is not None}
    if len(refusals) == len(forms):
        raise refusals[0]
    chains = _chains(forms, [place for place in range(len(forms)) if place not in refusals])

    # A chain is the formulations of one kernel, which a fold solves in turn. Each task takes one
    # chain and a batch of the folds. A fold's outcome does not depend on the rest of its batch, so
    # the number of workers changes no result.
    held_out_share = np.mean([len(fold.held_out) for fold in folds]) / len(data)
    starts_from_whole = bool(held_out_share <= settings.MOST_HELD_OUT_SHARE)
    batches = min(-(-workers // len(chains)), len(folds))
    work = [(chain, folds[batch::batches]) for chain in chains for batch in range(batches)]
    tasks = [
        Task(data, preparation, [forms[i] for i in chain], batch, starts_from_whole, clock.deadline)
        for chain, batch in work
    ]

    outcomes: list[dict[int, Outcome]] = [{} for _ in forms]
    for (chain, batch), by_fold in zip(work, _run(tasks, clock, workers, n_jobs), strict=True):
        for fold, by_form in zip(batch, by_fold, strict=True):
            for place, outcome in zip(chain, by_form, strict=True):
                outcomes[place][fold.number] = outcome
    reasons = {place: str(error) for place, error in refusals.items()}
    return Tuning.of(forms, outcomes, reasons, rows=sum(len(fold.held_out) for fold in folds))


def _refusal(data: Dataset, form: Formulation) -> InputError | None:
    """Return the error with which `solve` would refuse a formulation on all the rows, if any.

    Such a formulation must not be chosen as the best, even if every fold accepts it. Some checks,
    such as that of ν against the classes' shares, need the problem's numbers, so it is posed.
    """
    try:
        problems(data, form)
    except InputError as error:
        return error
    return None


def _chains(forms: list[Formulation], places: list[int]) -> list[list[int]]:
    """Group some places in `forms` by their kernel, with neighbours in C or lam side by side."""

    def position(place: int) -> tuple[str, float]:
        form = forms[place]
        others = form.described(without=str(form.convention.parameter))
        return others, float(form.C or 1) / float(form.a)

    kernels = [form.kernel for form in forms]  # a user's function need not be hashable
    chains: dict[int, list[int]] = {}
    for place in sorted(places, key=position):
        chains.setdefault(kernels.index(kernels[place]), []).append(place)
    return list(chains.values())


def _run(
    tasks: list[Task], clock: Clock, workers: int, n_jobs: int | None
) -> Iterator[list[list[Outcome]]]:
    """Yield each task's outcomes in order, and report how many folds are done."""
    tally = _Tally(clock, total=sum(task.size for task in tasks))
    tally.add(0)
    if workers == 1:
        for task in tasks:
            yield validate(task, tally.add)
        return
    import joblib

    results = joblib.Parallel(n_jobs, return_as="generator")(map(joblib.delayed(validate), tasks))
    for task, outcomes in zip(tasks, results, strict=True):
        tally.add(task.size)
        yield outcomes


class _Tally:
    """The number of folds that are done, over all formulations. Threads may share it."""

    def __init__(self, clock: Clock, total: int) -> None:
        self._clock = clock
        self._total = total
        self._done = 0
        self._lock = threading.Lock()

    def add(self, folds: int) -> None:
        """Count so many more folds as done, and report the sum."""
        with self._lock:
            self._done += folds
            step = f"{self._done:,} of {self._total:,} folds"
        self._clock.report(step)
