"""`check`: judge any solver's answer against the proved optimum."""

from __future__ import annotations

from typing import Any

from qpsvm.checking.adapters.sources import opened, refuse_other_training_rows
from qpsvm.checking.assessment import assess, solve_and_assess
from qpsvm.checking.reference import matching_reference
from qpsvm.checking.verdict import Verdict
from qpsvm.errors import unknown_name
from qpsvm.formulations.formulation import Formulation, as_formulation
from qpsvm.formulations.parts import problems
from qpsvm.problem.parameters import parameter
from qpsvm.solving.limits import Clock
from qpsvm.solving.solve import deadline

_JUDGES = ("primal", "dual")


def check(
    X: Any,
    y: Any,
    form: Formulation | str,
    candidate: Any,
    *,
    tol: float = 1e-6,
    judge: str = "primal",
    key: Any = None,
    sample_weight: Any = None,
    time_limit: float | None = None,
    diagnose: bool = True,
) -> Verdict:
    """Say whether `candidate` is optimal to `tol`, and if it is not, what it solves instead.

    A pass covers everything that the candidate states. The verdict's `judged` lists that, and a
    note names any field that was ignored.

    Parameters
    ----------
    X, y, form, sample_weight
        The problem, as for `solve`.
    candidate
        A mapping or an object with `w`, `alpha` or `beta`, and perhaps `b`, `rho`, `epsilon`,
        `multipliers`, `support`, `objective` and `margin`; a pair (w, b); a fitted estimator or
        pipeline; a model of LIBSVM, LIBLINEAR, e1071 or fitcsvm; the path of a file with one; or
        "not separable" or "infeasible".
    tol
        The largest relative gap, and the largest miss of a constraint, that pass.
    judge
        "dual" lets the gap of α decide, and judges b on its own.
    key
        The optimum, so that it is not solved again: an answer key or its path, or what `solve`
        returned. Checks that share one such object also share the work of their diagnoses.
    time_limit
        Seconds. A diagnosis that is cut short leaves the verdict as it is.
    diagnose
        False gives the verdict alone, without the search for the causes of a failure.

    Raises
    ------
    InputError
        For an unfitted estimator, an unreadable file, a key of another problem, a data frame whose
        columns are in another order than the estimator was fitted on, or a model whose training
        rows cannot be had again, as behind a `TargetEncoder`.
    NotCertifiedError
        If the bounds reached do not decide the verdict. No candidate fails for that reason.

    Notes
    -----
    An optimum of 0. It has no size of its own, so the gap is a share of what an error of the data's
    own size would cost, and a note gives that number. Let D be the diameter of the rows in the
    feature space. Let u be half the range of the targets, or in "nu-svc" and "one-class" D²Σα,
    which is about the largest score that a feasible α can give. The cost is the regulariser of a w
    of length u/D, or the loss if every row missed by u, whichever is less.

    The dual. `dual_gap` is taken after α is made feasible. With `judge="dual"`, b fails only if
    f(x) errs to one side on every row, and the best b would gain more than `tol`.

    Rounding. The objective is evaluated with a proved bound on its rounding, in longer arithmetics
    where floats cannot decide, and against the exact optimum where its bounds cannot. An answer
    fails only when it is proved to miss `tol`. Gaps are known to about 1e-14, and to 1e-9 where no
    exact optimum can be had. If `tol` is finer, a note says how far the pass is proved.

    A rounded optimum. An optimum rounded to floats passes even where, digit for digit, it is far
    off: with C = 1e12, with an offset of 1e9, or with a kernel so ill-conditioned that the rounded
    β misclassifies rows. Every entry of the classifier must then be within a relative 9e-16 of the
    entry of one true optimum, or within 1e-32 of the largest entry where that is 0. A β must be
    that of an optimal α. A note gives the gap of the answer as it stands. Three kinds of problem
    have no true optimum at hand, and are judged as they stand: a Gram matrix that is not exactly
    semidefinite, a problem with over 200,000 entries that floats suffice to prove, and logistic
    regression on n rows and d columns where (n + d)·d² exceeds 2e7.

    Diagnosis. A cause is named only if the answer, mended as that cause says, passes at the same
    `tol`. It must also explain most of the gap, and more is demanded of a number that was fitted to
    the answer. Two causes are given when each mends the answer alone or when both are needed, and
    a note says which. When nothing fits an answer that states α, a note says which KKT condition
    fails. Without a `time_limit` the search stops after 10 seconds, and a note says so.

    Examples
    --------
    >>> X, y = [[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1]
    >>> check(X, y, "hard", {"w": [1, -1], "b": -1}).passed
    True
    >>> check(X, y, "hard", {"w": [1, -1], "b": 1}).diagnosis
    ['flipped-bias']
    """
    clock = Clock(deadline(time_limit))
    tol = tol_option(tol)
    judge = judge_option(judge)
    source = opened(candidate, X)
    form = as_formulation(form)
    data = form.dataset(source.X, y, sample_weight)
    if key is None:
        verdict = solve_and_assess(problems(data, form), source, tol, judge, clock, diagnose)
    else:
        verdict = assess(matching_reference(key, data, form), source, tol, judge, clock, diagnose)
    if not verdict.passed:
        refuse_other_training_rows(candidate, X, y)
    return verdict


def judge_option(judge: str) -> str:
    """Return the option `judge`, or raise `InputError` if it names no judge."""
    if judge not in _JUDGES:
        raise unknown_name("judge", judge, _JUDGES)
    return judge


def tol_option(tol: object) -> float:
    """Return the option `tol` as a float, or raise `InputError` if it is no number >= 0."""
    return float(parameter("tol", tol, may_be_zero=True))
