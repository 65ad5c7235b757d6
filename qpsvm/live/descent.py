"""One step of a run of the subgradient method, held against the proved optimum."""

from __future__ import annotations

from typing import Any

import numpy as np

from qpsvm import subgradient
from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.check import check
from qpsvm.errors import InputError, NotCertifiedError
from qpsvm.formulations.catalogue import Loss
from qpsvm.geometry.candidates import surface_of
from qpsvm.live import settings
from qpsvm.live.controls import descent_controls
from qpsvm.live.picture import other_answer
from qpsvm.live.solved import Solved, clock_for
from qpsvm.live.state import Descent, Paper, State
from qpsvm.live.wording import enclosed, written
from qpsvm.results.optimum import Optimum
from qpsvm.subgradient.steps import Schedule


def descent(solved: Solved, paper: Paper) -> dict[str, Any]:
    """Return the run's controls, and its step or the reason why there is none."""
    state = solved.state
    panel = {"controls": descent_controls(state.descent), "last": settings.MAX_STEPS}
    if state.form.convention.loss is Loss.HARD:
        reason = "The subgradient method cannot keep hard constraints. Choose a soft margin."
        return panel | {"obstacle": reason}
    if solved.answer is None:
        return panel | {"obstacle": "There is no optimum to run towards."}
    if not isinstance(solved.answer, Optimum):
        reason = "The method minimises one objective. Choose a formulation for many classes."
        return panel | {"obstacle": reason}
    try:
        return panel | _step(solved.answer, state, paper)
    except (InputError, NotCertifiedError) as error:
        return panel | {"obstacle": str(error)}


def _schedule(run: Descent) -> Schedule:
    if run.schedule == "geometric":
        return subgradient.geometric(run.c, run.rho)
    schedule: Schedule = getattr(subgradient, run.schedule)(run.c)
    return schedule


def _step(best: Optimum, state: State, paper: Paper) -> dict[str, Any]:
    problem = state.X, state.y, best.formulation
    k = state.descent.step
    run = subgradient.descend(*problem, step=_schedule(state.descent), iterations=k)

    limit = settings.SOLVE_SECONDS
    verdict = check(*problem, run.last, key=best, diagnose=False, time_limit=limit)
    if "gap_bounds" not in verdict.details:
        raise InputError(f"{verdict.summary} Take smaller steps.")
    low, high = verdict.details["gap_bounds"]
    surface = surface_of(run.last, best, clock_for(limit))
    assert surface is not None
    return {
        "shape": other_answer(surface, "iterate", f"step {k}", state, paper),
        "facts": [
            ("objective", written(run.history[-1])),
            ("optimum", written(best.objective)),
            ("μₖ", written(run.steps[-1])),
        ],
        "gap": enclosed(low, "relative gap", high, settings.DIGITS),
        "decades": settings.GAP_DECADES,
        "history": _gap_exponents(run.history, best).tolist(),
    }


def _gap_exponents(objectives: Array, best: Optimum) -> Array:
    """Return the log₁₀ of each objective's relative gap, cut off at the edges of the chart."""
    gaps = (objectives - best.objective) / (abs(best.objective) or 1)
    least, greatest = settings.GAP_DECADES
    return np.asarray(np.log10(gaps.clip(10.0**least, 10.0**greatest)).round(3))
