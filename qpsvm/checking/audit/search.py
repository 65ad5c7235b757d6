"""`audit`: run the trials, sort the failures into kinds, and shrink one of each kind."""

from __future__ import annotations

import numbers
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from rich.console import Console

from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.audit.families import instances
from qpsvm.checking.audit.instances import Instance
from qpsvm.checking.audit.pasted_test import as_test
from qpsvm.checking.audit.report import Audit, Failure
from qpsvm.checking.audit.settings import CLEAR_MISS, FEW_COLUMNS, FEW_ROWS, LARGE_ENTRY
from qpsvm.checking.audit.shrinking import shrink
from qpsvm.checking.audit.trials import HangError, NoAnswerError, RightAnswer, Subject, Trial
from qpsvm.checking.check import judge_option, tol_option
from qpsvm.checking.diagnosis.causes import BOTH_CAUSES, EACH_CAUSE
from qpsvm.errors import InputError, NotCertifiedError, OutOfTimeError, unknown_name
from qpsvm.formulations.formulation import Formulation, as_formulation
from qpsvm.results.reduction import Reduction
from qpsvm.results.witness import Witness
from qpsvm.solving.limits import Clock, Progress
from qpsvm.solving.solve import deadline

_INSEPARABLE = "inseparable"
"""The name by which `skip` knows the problems that have no solution."""
_ZERO_OPTIMUM = "zero-optimum"
"""The name by which `skip` knows the problems whose optimum is 0."""
_TRAITS = (
    "{} rows or more",
    "{} columns or more",
    "a repeated row",
    "weights other than 1",
    f"an entry beyond ±{LARGE_ENTRY}",
    f"a column within ±1/{LARGE_ENTRY}",
    f"a target beyond ±{LARGE_ENTRY}",
)
"""The words for each feature of a problem that may set a rare bug off."""


def audit(
    train: Callable[..., Any],
    form: Formulation | str = "soft",
    tol: float = 1e-3,
    *,
    seed: int = 0,
    time_limit: float | None = 300,
    sparse: bool = False,
    weights: bool = False,
    judge: str = "primal",
    skip: Iterable[str] = (),
) -> Audit:
    """Run a solver on about 2,200 problems, and shrink each kind of failure to a small test.

    Parameters
    ----------
    train
        `train(X, y)` returns anything that `check` takes. The labels are −1 and +1, or 0, 1, 2, …
        for a multiclass formulation. A regression has float targets, and for one class y is None.
        It gets copies, and may write to them. An estimator's `fit` will do.
    form, tol, judge
        As for `check`.
    seed
        Chooses the generated problems.
    time_limit
        Seconds for the whole audit, or None. An audit that it cuts short does not pass.
    sparse
        Give X as a SciPy CSR matrix.
    weights
        Call `train(X, y, sample_weight)`. Half of the generated problems then have uneven weights.
    skip
        Names of cases and families that the solver is not meant for. "inseparable" and
        "zero-optimum" name the problems that have no solution, and those whose optimum is 0.

    Notes
    -----
    The problems. The audit poses those of `cases` and generated families, the smallest first, and
    then the 2,000 problems of the family "tiny". Their entries are scaled to the formulation, so
    that a lost row or a repeat changes the optimum at your C.

    "nu-svc" gets only the problems whose rarer class is large enough for its ν. If
    `subject_to` does not take a generated problem's number of columns, they are cut or repeated to
    the least number that it does take, up to 1,024.

    Shrinking. It drops rows and columns, sets weights to 1, and cuts entries and targets to 0, ±1
    or fewer digits, for as long as the problem is valid and the solver still fails clearly and in
    the same way. The result is a local minimum, so a smaller failing problem may exist.

    Kinds of failure. An exception's type and line make a kind of its own. A wrong answer counts
    under an earlier failure if its problem has everything in that failure's `needs`.

    The time limit. If the solver is running at `time_limit`, and has taken ten times as long as any
    earlier run, that problem is reported as a "timeout" and is not shrunk. A timer signal stops the
    solver. That works in the main thread on Linux and macOS, and only when the solver is in Python
    code or in a call that a signal interrupts. Otherwise the audit ends when the solver returns.
    """
    if not isinstance(seed, numbers.Integral) or not 0 <= seed < 2**32:
        raise InputError(f"seed must be a whole number from 0 to 2**32 - 1, not {seed!r}.")
    judge = judge_option(judge)
    form = as_formulation(form)
    tol = tol_option(tol)
    clock = Clock(deadline(time_limit), _progress_line())
    subject = Subject(train, form, tol, judge, sparse, weights, clock)
    subject.refuse_other_signature()
    problems = instances(form, seed, weights)
    names = [*dict.fromkeys(problem.name for problem in problems), _INSEPARABLE, _ZERO_OPTIMUM]
    skip = {skip} if isinstance(skip, str) else set(skip)
    if unknown := skip - set(names):
        raise unknown_name("case or family", unknown.pop(), names)
    kept = [problem for problem in problems if problem.name not in skip]
    posed = [problem for problem in kept if subject.is_posed(problem)]
    if kept and not posed:
        subject.optimum(kept[0])  # this raises an error that says why no problem suits `form`
    try:
        return _run(subject, posed, skip, skipped_by_name=len(problems) - len(kept))
    finally:
        clock.report("")


@dataclass(eq=False)
class _Kind:
    """A kind of failure: a symptom, and the traits that a problem needs to show it."""

    symptom: tuple[str, ...]
    needs: Array
    """The least value of each of `_traits`, as far as shrinking could tell."""
    smallest: Trial
    found_on: list[str]
    shrunk: bool = False

    def covers(self, symptom: tuple[str, ...], traits: Array) -> bool:
        """Whether a failure with this symptom, on a problem with these traits, is of this kind."""
        return symptom == self.symptom and bool((traits >= self.needs).all())


def _traits(instance: Instance) -> Array:
    """Return a number for each of `_TRAITS`, which is 0 if the problem lacks that trait."""
    n, d = instance.X.shape
    column_sizes = abs(instance.X).max(axis=0)
    return np.array(
        [
            n if n > FEW_ROWS else 0,
            d if d > FEW_COLUMNS else 0,
            len(np.unique(instance.X, axis=0)) < n,
            (instance.weights != 1).any(),
            column_sizes.max() > LARGE_ENTRY,
            (column_sizes[column_sizes > 0] < 1 / LARGE_ENTRY).any(),
            abs(instance.y).max() > LARGE_ENTRY,
        ]
    )


def _degeneracy(best: RightAnswer) -> str | None:
    """Return the name under which `skip` knows a problem with this answer, if it has one."""
    if isinstance(best, Witness):
        return _INSEPARABLE
    parts = best.parts.values() if isinstance(best, Reduction) else [best]
    return _ZERO_OPTIMUM if any(part.objective == 0 for part in parts) else None


def _run(subject: Subject, posed: list[Instance], skip: set[str], skipped_by_name: int) -> Audit:
    """Try the solver on each problem until the time is up, unless `skip` names its degeneracy."""
    skipped = skipped_by_name
    timed_out = False
    kinds: list[_Kind] = []
    unproved = []
    verdicts = []
    try:
        for place, instance in enumerate(posed, 1):
            subject.clock.report(f"problem {place} of {len(posed)}, {_about(instance)}")
            try:
                best = subject.optimum(instance)
                if _degeneracy(best) in skip:
                    skipped += 1
                    continue
                trial = subject.trial(instance, best)
                if not any(kind.covers(trial.symptom, _traits(instance)) for kind in kinds):
                    trial = subject.confirmed(trial)
            except NotCertifiedError as error:
                subject.clock()  # raises if the cause was the time limit
                unproved.append((instance.name, error.reason))
                continue
            verdicts.append(trial.verdict)
            if not trial.verdict.passed:
                _record_failure(subject, trial, kinds)
    except HangError as hang:
        timed_out = True
        instance = hang.trial.instance
        kinds.append(_Kind(hang.trial.symptom, _traits(instance), hang.trial, [instance.name]))
    except OutOfTimeError:
        timed_out = True
    failures = tuple(_failure(subject, kind, place) for place, kind in enumerate(kinds, 1))
    return Audit(
        failures,
        problems=len(posed) + skipped_by_name,
        judged=len(verdicts),
        skipped=skipped,
        unproved=tuple(unproved),
        timed_out=timed_out,
        quantities=dict(Counter(name for each in verdicts for name in each.judged)),
        supplied=dict(Counter(name for each in verdicts for name in each.supplied)),
        ignored=dict(Counter(name for each in verdicts for name in each.ignored)),
    )


def _record_failure(subject: Subject, trial: Trial, kinds: list[_Kind]) -> None:
    """Count a failure under one of `kinds`, or shrink it and add it to them as a new kind."""
    name = trial.instance.name
    traits = _traits(trial.instance)
    for kind in kinds:
        if kind.covers(trial.symptom, traits):
            kind.found_on.append(name)
            return
    earlier_kinds = list(kinds)
    new = _Kind(trial.symptom, traits, trial, [name])
    kinds.append(new)  # before shrinking, so that it is reported even if the time runs out
    if isinstance(trial.error, NoAnswerError) and trial.error.code == "timeout":
        _shrink_hang(subject, new, earlier_kinds)
    else:
        _shrink(subject, new, earlier_kinds)
    new.needs = np.minimum(traits, _traits(new.smallest.instance))
    # An earlier kind that needs all that the new one needs is a special case of it.
    for kind in earlier_kinds:
        if new.covers(kind.symptom, kind.needs):
            new.found_on += kind.found_on
            kinds.remove(kind)


def _shrink(subject: Subject, kind: _Kind, others: list[_Kind]) -> None:
    """Shrink without losing the symptom or the cause, and without slipping into another kind."""
    first = kind.smallest
    least_miss = min(first.verdict.tol_needed / 2, CLEAR_MISS * subject.tol)
    kind.smallest = _diagnosed(subject, first)
    codes = {*first.verdict.diagnosis, *kind.smallest.verdict.diagnosis}
    # The causes that the diagnosis adds to the symptom. A smaller problem must keep one of them.
    causes = codes - {"not-converged", *first.verdict.diagnosis}

    def still_fails(instance: Instance) -> bool:
        subject.clock.report(f"shrinking a failure, {_about(kind.smallest.instance)}")
        trial = _trial_like(subject, instance, kind, others)
        if trial is None or trial.verdict.tol_needed < least_miss:
            return False
        if causes:
            trial = _diagnosed(subject, trial)
            if causes.isdisjoint(trial.verdict.diagnosis):
                return False
        kind.smallest = trial
        return True

    shrink(first.instance, still_fails, has_targets=subject.form.task == "targets")
    if not causes and kind.smallest.instance is not first.instance:
        kind.smallest = _diagnosed(subject, kind.smallest)
    kind.smallest = _with_causes(kind.smallest, codes)
    kind.shrunk = True


def _shrink_hang(subject: Subject, kind: _Kind, others: list[_Kind]) -> None:
    """Shrink by suspected hangs, which are quick, and keep the result only if it really hangs."""
    smallest = kind.smallest

    def seems_to_hang(instance: Instance) -> bool:
        nonlocal smallest
        subject.clock.report(f"shrinking a hang, {_about(smallest.instance)}")
        trial = _trial_like(subject, instance, kind, others)
        smallest = trial or smallest
        return trial is not None

    shrink(smallest.instance, seems_to_hang, has_targets=subject.form.task == "targets")
    with suppress(NotCertifiedError):  # in which case the program has answered
        if subject.confirmed(smallest).symptom == kind.symptom:
            kind.smallest = smallest
            kind.shrunk = True


def _trial_like(
    subject: Subject, instance: Instance, kind: _Kind, others: list[_Kind]
) -> Trial | None:
    """Try a smaller problem, and return the trial if it fails as `kind` does and no other kind."""
    if any(other.covers(kind.symptom, _traits(instance)) for other in others):
        return None
    try:
        best = subject.optimum(instance)
        if _degeneracy(best) != _degeneracy(kind.smallest.optimum):
            return None
        trial = subject.trial(instance, best)
    except (NotCertifiedError, InputError):
        subject.clock()  # raises if the cause was the time limit
        return None
    return None if trial.verdict.passed or trial.symptom != kind.symptom else trial


def _diagnosed(subject: Subject, trial: Trial) -> Trial:
    """Return a failed trial with its causes.

    The solver runs again, since it may by now have reused the object that it returned.
    """
    try:
        again = subject.trial(trial.instance, trial.optimum, diagnose=True)
    except NotCertifiedError:
        return trial
    if not again.verdict.passed:
        return again
    notes = (*trial.verdict.notes, "On a second run the solver passed this problem.")
    return replace(trial, verdict=replace(trial.verdict, notes=notes))


def _with_causes(trial: Trial, codes: set[str]) -> Trial:
    """Keep only the causes among `codes`. On a shrunk problem, others may fit by chance."""
    verdict = trial.verdict
    others = [code for code in verdict.diagnosis if code not in codes]
    if not others:
        return trial
    kept = tuple(finding for finding in verdict.findings if finding.code in codes)
    notes = list(verdict.notes)
    if len(kept) <= 1:
        notes = [note for note in notes if note not in (EACH_CAUSE, BOTH_CAUSES)]
    fits = "also fits" if kept else "fits"
    note = f"The answer {fits} {', '.join(others)}, but did not before the problem was shrunk."
    return replace(trial, verdict=replace(verdict, findings=kept, notes=(*notes, note)))


def _failure(subject: Subject, kind: _Kind, place: int) -> Failure:
    trial = kind.smallest
    return Failure(
        X=subject.given(trial.instance),
        y=subject.labels(trial.instance),
        sample_weight=trial.instance.weights if subject.weighted else None,
        verdict=trial.verdict,
        optimum=trial.optimum,
        error=trial.error,
        found_on=tuple(kind.found_on),
        needs=tuple(text.format(n) for text, n in zip(_TRAITS, kind.needs, strict=True) if n),
        shrunk=kind.shrunk,
        test=as_test(subject, trial, place),
    )


def _about(instance: Instance) -> str:
    return "{}, {} × {}".format(instance.name, *instance.X.shape)


def _progress_line() -> Callable[[Progress], None] | None:
    """Return what rewrites one line, in a terminal or a notebook. rich's bars need ipywidgets."""
    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        return None
    width = min(console.width, 70) - 1
    return lambda now: print(f"\r{now.step:{width}.{width}}\r", end="", file=sys.stderr, flush=True)
