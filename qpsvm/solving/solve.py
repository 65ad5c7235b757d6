"""`solve` and `solve_each`: from a user's data and formulations to proved answers."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable
from typing import Any, TypedDict, Unpack, overload

import numpy as np

from qpsvm.data.dataset import Dataset, dataset
from qpsvm.formulations.formulation import Formulation, as_formulation
from qpsvm.formulations.parts import problems
from qpsvm.formulations.posing import Posed
from qpsvm.problem.parameters import parameter
from qpsvm.results.optimum import Optimum
from qpsvm.results.reduction import Reduction
from qpsvm.solving.limits import Clock, Progress
from qpsvm.solving.many_problems import solve_all


class _Settings(TypedDict, total=False):
    sample_weight: Any
    exact: bool
    solver: str | None
    time_limit: float | None
    n_jobs: int | None
    progress: Callable[[Progress], None] | None


@overload
def solve(X: Any, y: Any, form: str = "soft", **settings: Unpack[_Settings]) -> Optimum: ...
@overload
def solve(
    X: Any, y: Any, form: Formulation, **settings: Unpack[_Settings]
) -> Optimum | Reduction: ...
def solve(
    X: Any,
    y: Any,
    form: Formulation | str = "soft",
    *,
    sample_weight: Any = None,
    exact: bool = False,
    solver: str | None = None,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Optimum | Reduction:
    """Return the proved optimum: an `Optimum`, or for "ovr" and "ovo" a `Reduction`.

    Parameters
    ----------
    X, y
        Rows (n, d) as an array, a sparse matrix or a data frame, and their n labels. A
        regression takes n numbers, and "one-class" takes None.
    form
        From `qpsvm.formulation`, or just a name.
    sample_weight
        A factor on each row's loss. Weight 2 is the row twice, and weight 0 is no row.
    exact
        Also solve for the optimum in fractions, as `.exact`.
    solver
        What gives the first answer: any CVXPY solver, on the literal statement, or "newton".
        By default OSQP (for a logistic form, Clarabel) if all parts together are of
        classroom size, and else "newton". The proof is the same.
    time_limit
        Seconds, after which `NotCertifiedError` gives the bounds reached.
    n_jobs
        How many of joblib's workers solve the parts of "ovr" or "ovo". By default the solve stays
        in this process, and uses as many threads as BLAS is allowed.
    progress
        Called now and then with an object that has `step` and `gap`.

    Raises
    ------
    InputError
        For bad data or options.
    NotSeparableError
        If a hard margin or the constraints of `subject_to` cannot be met.
    NotCertifiedError
        If a limit on time, size or precision is met.

    Notes
    -----
    Numbers. A flat X is a single feature. A float means the shortest decimal that rounds to it, so
    0.1 is 1/10, and float32 is widened first. `Fraction`s and text such as "1/3" are taken exactly.
    A row of weight 2 counts as two rows, so the n of a mean is the sum of the weights.

    Time. The solve stops at the first step after `time_limit`. The error's bounds are those of the
    point reached, if proving them takes less than a second more, and otherwise those of w = 0.

    Threads. `solve`, `check`, `verify`, `explain` and `path` may be called from several threads,
    and give what one thread gives. The threads take turns in CVXPY's solvers and in FLINT. BLAS
    stays on one thread, for the whole process, until the last solve has ended.
    `joblib.parallel_config` chooses the back end of `n_jobs`.

    Examples
    --------
    >>> best = solve([[1, 1], [2, 0], [2, 3]], [-1, -1, 1], "hard", exact=True)
    >>> best.exact
    Exact(objective=2/5, w=(2/5, 4/5), b=-11/5)
    """
    return solve_each(
        X,
        y,
        [form],
        sample_weight=sample_weight,
        exact=exact,
        solver=solver,
        time_limit=time_limit,
        n_jobs=n_jobs,
        progress=progress,
    )[0]


def solve_each(
    X: Any,
    y: Any,
    forms: Iterable[Formulation | str],
    *,
    sample_weight: Any = None,
    exact: bool = False,
    solver: str | None = None,
    time_limit: float | None = None,
    n_jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> list[Optimum | Reduction]:
    """`solve` several formulations, such as a grid of C, `n_jobs` at once through joblib.

    Examples
    --------
    >>> from qpsvm import formulation
    >>> grid = [formulation("soft", C=C) for C in (0.5, 1, 4)]
    >>> [round(best.objective, 9) for best in solve_each([0, 1], [-1, 1], grid)]
    [0.875, 1.5, 2.0]
    """
    clock = Clock(deadline(time_limit), progress)
    chosen = [*map(as_formulation, forms)]
    data = {task: dataset(X, y, sample_weight, task) for task in {form.task for form in chosen}}
    posed = [problems(data[form.task], form) for form in chosen]
    return _answers(posed, clock, exact, solver, n_jobs)


def deadline(time_limit: float | None) -> float:
    """Return the wall time at which `time_limit` seconds from now will have passed."""
    if time_limit is None or time_limit == math.inf:
        return math.inf
    return time.time() + float(parameter("time_limit", time_limit))


def solve_dataset(
    data: Dataset,
    forms: Iterable[Formulation],
    clock: Clock,
    exact: bool = False,
    solver: str | None = None,
    n_jobs: int | None = None,
) -> list[Optimum | Reduction]:
    """`solve_each` for data that has been read and validated already."""
    return _answers([problems(data, form) for form in forms], clock, exact, solver, n_jobs)


def _answers(
    posed: list[list[Posed]], clock: Clock, exact: bool, solver: str | None, n_jobs: int | None
) -> list[Optimum | Reduction]:
    """Solve the parts of all formulations as one job, and return an answer for each formulation."""
    everything = [part for parts in posed for part in parts]
    optima = iter(solve_all(everything, clock, exact, solver, n_jobs))
    answers: list[Optimum | Reduction] = []
    for parts in posed:
        form = parts[0].form
        data = parts[0].data
        if form.multiclass is None:
            answers.append(next(optima))
        else:
            present = np.unique(np.concatenate([data.codes[part.rows] for part in parts]))
            solved = {part.part: next(optima) for part in parts}
            answers.append(Reduction(form, data.classes[present], solved))
    return answers
