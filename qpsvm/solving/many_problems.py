"""Many problems, as "ovr", "ovo" and a grid pose them.

They are solved in *chains*. The problems of a chain share one kernel cache, and each starts from
its neighbour's answer. The chains depend on the job alone, so the answers do not depend on how many
threads or workers take them.
"""

from __future__ import annotations

import math
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean

import numpy as np

from qpsvm.arithmetic.numbers import Numbers, nearest_float
from qpsvm.arithmetic.threads import in_threads, one_blas_thread
from qpsvm.errors import InputError
from qpsvm.formulations.posing import Posed
from qpsvm.problem.kernels import Formula
from qpsvm.problem.point import Point
from qpsvm.problem.spaces import blocks
from qpsvm.results.optimum import Optimum
from qpsvm.search import settings
from qpsvm.search.kernel_cache import KernelCache
from qpsvm.search.projection import FULL, row_sums
from qpsvm.solving.limits import Clock
from qpsvm.solving.one_problem import NEWTON, is_classroom_size, solve_in_stages, solve_problem
from qpsvm.solving.turns import Stages, take_turns


def solve_all(
    parts: list[Posed], clock: Clock, exact: bool, solver: str | None, n_jobs: int | None
) -> list[Optimum]:
    """Return the optimum of each part, in order."""
    workers = count_workers(n_jobs)
    if len(parts) == 1:
        return [solve_problem(parts[0], clock, exact=exact, solver=solver)]

    clock.is_long_job = not is_classroom_size(*parts)
    if solver is None and clock.is_long_job:
        solver = NEWTON
    is_search = str(solver).lower() == NEWTON
    chains = _chains(parts) if is_search else [[place] for place in range(len(parts))]
    is_large = is_mostly_compiled(parts)
    batch_size = _chains_in_turns(parts) if is_search and not is_large and workers == 1 else 1
    batches = [
        [[parts[place] for place in chain] for chain in chains[block]]
        for block in blocks(len(chains), batch_size)
    ]
    clock.report(f"{len(parts)} independent problems")

    if workers > 1:
        import joblib

        work = joblib.delayed(_solve_chains)
        worker_clock = Clock(clock.deadline)  # the listener stays in this process
        solved = joblib.Parallel(n_jobs)(work(worker_clock, exact, solver, x) for x in batches)
    else:
        solve_chains = partial(_solve_chains, clock, exact, solver)
        with one_blas_thread():
            if n_jobs is None and is_search and is_large and not exact:
                solved = in_threads(solve_chains, batches)
            else:
                solved = list(map(solve_chains, batches))

    places = [place for chain in chains for place in chain]
    optima = dict(zip(places, (best for batch in solved for best in batch), strict=True))
    return [optima[place] for place in range(len(parts))]


def count_workers(n_jobs: int | None) -> int:
    """Return how many of joblib's workers `n_jobs`, or `joblib.parallel_config`, asks for."""
    if n_jobs is not None and (not isinstance(n_jobs, int) or n_jobs == 0):
        raise InputError(f"The number of jobs must be 1 or more, or -1 for all, not {n_jobs!r}.")
    if n_jobs is None and "joblib" not in sys.modules:
        return 1
    import joblib

    return int(joblib.effective_n_jobs(n_jobs))


def is_mostly_compiled(parts: Sequence[Posed]) -> bool:
    """Small parts spend their time in Python, where threads only get in each other's way."""
    if all(part.is_linear for part in parts):
        return fmean(part.X.floats.size for part in parts) >= settings.FEWEST_ENTRIES_FOR_THREADS
    return fmean(part.layout.size for part in parts) >= settings.FEWEST_ROWS_FOR_THREADS


def _chains_in_turns(parts: Sequence[Posed]) -> int:
    """Return how many chains may take turns. Each holds its matrix and its weights meanwhile."""
    entries = max(part.layout.size**2 + math.prod(part.weights_shape) for part in parts)
    return max(1, min(settings.MOST_CHAINS_IN_TURNS, settings.MOST_ENTRIES_IN_TURNS // entries))


def _chains(parts: Sequence[Posed]) -> list[list[int]]:
    """Return the places of the problems in each chain, by rising cost of slack."""
    sharing = defaultdict[object, list[int]](list)
    for place, part in enumerate(parts):
        if part.is_linear:  # with no cache to share, only a neighbour's answer is of use
            sharing[id(part.data), part.form.name, part.part].append(place)
        elif isinstance(part.kernel, Formula):
            sharing[id(part.data), part.kernel, part.rows.tobytes()].append(place)
        else:
            sharing[place].append(place)

    def position(place: int) -> tuple[str, object]:
        return repr(parts[place].part), parts[place].unit_cost / parts[place].a

    chains = []
    for alike in sharing.values():
        alike.sort(key=position)
        chains += [alike[block] for block in blocks(len(alike), settings.LONGEST_CHAIN)]
    return chains


def _solve_chains(
    clock: Clock, exact: bool, solver: str | None, chains: list[list[Posed]]
) -> list[Optimum]:
    """Solve some chains in turns, and return the optima of all, chain after chain."""
    solved = take_turns([_solve_chain(clock, exact, solver, chain) for chain in chains])
    return [best for optima in solved for best in optima]


def _solve_chain(
    clock: Clock, exact: bool, solver: str | None, parts: list[Posed]
) -> Stages[list[Optimum]]:
    """Solve the parts in order, each from the answer before it, with one kernel cache."""
    shares_kernel = len(parts) > 1 and not parts[0].is_linear
    cache = KernelCache.of(parts[0], clock) if shares_kernel else None
    optima: list[Optimum] = []
    for part in parts:
        start = start_from(optima[-1], part) if optima else None
        stages = solve_in_stages(part, clock, exact=exact, solver=solver, start=start, cache=cache)
        optima.append((yield from stages))
    return optima


def start_from(neighbour: Optimum, problem: Posed) -> Point | None:
    """Return a neighbour's point as a start, if its problem differs only in the cost of slack."""
    earlier, point = neighbour.evidence.solved()
    if earlier.part != problem.part or earlier.form.name != problem.form.name:
        return None
    if problem.form.replace(**earlier.form.strength) != earlier.form:
        return None
    if problem.form.nu is not None or problem.has_hard:
        return None
    # If most nonzero multipliers are at their caps, scale α with the caps. Otherwise scale it with
    # a, which keeps w = Σ α z/(2a) as it was.
    alpha = point.alpha.floats
    totals = row_sums(alpha)
    is_mostly_full = 2 * np.count_nonzero(totals >= earlier.caps * FULL) > np.count_nonzero(totals)
    factor = problem.unit_cost / earlier.unit_cost if is_mostly_full else problem.a / earlier.a
    return replace(point, alpha=Numbers(alpha * nearest_float(factor)))
