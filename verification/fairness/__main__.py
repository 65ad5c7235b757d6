"""Grade each function on each seed, and print how often it earns full marks.

Each is also graded once at home, which is on the problems of `practice/assignment.toml`.
The arguments may name some of the `GROUPS`.
"""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from qpsvm.teaching.homework.assignment.task import read_task
from qpsvm.teaching.homework.problems.problem_set import ProblemSet
from qpsvm.teaching.homework.repeated_runs import deciding_runs
from qpsvm.teaching.homework.reports.practice import home_tolerance
from qpsvm.teaching.homework.running.isolation import run_here
from verification.fairness import pieces, solvers
from verification.fairness.solvers import linear

SEEDS = range(8000, 8100)
_RBF = {"kernel": {"name": "rbf", "sigma2": 1}, "args": ["K", "y", "C"], "judge": "dual"}
_LI = {"formulation": "li-soft", "returns": ["w", "b"]}

SOLVERS = [
    (
        {"formulation": "soft", "returns": ["w", "b"]},
        {
            "SMO": linear(solvers.smo),
            "SMO, least step 1e-3": linear(solvers.smo, least_step=1e-3),
            "SMO, its own seed": linear(solvers.smo_with_its_own_seed),
            "wrong: half a KKT test": linear(solvers.smo, checks_excess=False),
            "wrong: SMO with 2C": lambda X, y, C: linear(solvers.smo)(X, y, 2 * C),
        },
    ),
    (
        {"formulation": "soft", "returns": ["alpha", "b"], **_RBF},
        {
            "SMO": solvers.smo,
            "random pairs": solvers.random_pairs,
            "wrong: b from all": partial(solvers.random_pairs, every_support_vector=True),
        },
    ),
    (
        _LI,
        {
            "cyclic SGD": solvers.cyclic_sgd,
            "shuffled SGD": solvers.shuffled_sgd,
            "wrong: no 2": partial(solvers.cyclic_sgd, two=1),
        },
    ),
    (
        {"formulation": "pegasos", "returns": ["w"]},
        {
            "batch Pegasos": solvers.batch_pegasos,
            "short Pegasos": solvers.short_pegasos,
            "coordinate descent": solvers.coordinate_descent,
            "wrong: seldom shrinks": partial(solvers.short_pegasos, always_shrinks=False),
        },
    ),
]
"""For each course: the task's keys, and the functions to grade."""

PIECES = [
    (
        _LI
        | {"args": ["X", "y", "lam", "c", "steps"]}
        | {"method": {"name": "subgradient", "step": "inverse_sqrt"}},
        {
            "steps in loops": pieces.steps_in_loops,
            "steps in float32": pieces.steps_in_float32,
            "wrong: no 2": partial(pieces.steps_in_loops, two=1),
            "wrong: b decays": partial(pieces.steps_in_loops, decays_bias=True),
            "wrong: best iterate": partial(pieces.steps_in_loops, last=False),
        },
    ),
    (
        {"formulation": "pegasos", "args": ["X", "y", "lam", "order"], "returns": ["w"]}
        | {"method": {"name": "pegasos"}},
        {
            "Pegasos in order": pieces.pegasos,
            "wrong: projects": partial(pieces.pegasos, projects=True),
            "wrong: tests too late": partial(pieces.pegasos, tests_after_shrinking=True),
        },
    ),
    (
        {"kernel": {"name": "rbf"}, "args": ["X", "Z", "sigma2"], "returns": ["K"]},
        {
            "kernel by expansion": pieces.gram_by_expansion,
            "wrong: sigma2 squared": partial(pieces.gram_by_expansion, power=2),
        },
    ),
    (
        _LI | {"args": ["w", "b", "X", "y"], "returns": ["loss"], "regulariser": False},
        {"mean hinge": pieces.mean_hinge, "wrong: no max": partial(pieces.mean_hinge, clips=False)},
    ),
    (
        {"formulation": "soft", "args": ["alpha", "K", "y"], "returns": ["dual_objective"]},
        {
            "dual objective": pieces.dual_objective,
            "wrong: no half": partial(pieces.dual_objective, half=1),
        },
    ),
    (
        {"formulation": "soft", "args": ["alpha", "K", "y", "C"], "returns": ["b"]},
        {
            "b from free rows": pieces.bias,
            "wrong: no cap": partial(pieces.bias, knows_the_cap=False),
        },
    ),
]

BUDGETS = [
    (
        _LI,
        {
            f"{schedule}, c = {c}, {steps} steps": partial(
                solvers.on_a_budget, schedule=schedule, c=c, steps=steps
            )
            for schedule, sizes in solvers.STEP_SIZES.items()
            for c in sizes
            for steps in (60, 150, 400)
        },
    )
]
"""Right methods with too few steps, or just enough. They test the promise of the check at home."""

GROUPS = {"solvers": SOLVERS, "pieces": PIECES, "budgets": BUDGETS}


def earns_full_marks(task, exercises, function):
    decisions, _ = deciding_runs(task, exercises, partial(run_here, function))
    return all(decision.attempt.mark.credit == 1 for decision in decisions)


def measure(keys, functions):
    problem_sets = [
        ProblemSet.of(read_task({**keys, "function": "train", "seed": seed}, Path(), None))
        for seed in SEEDS
    ]
    task = problem_sets[0].task
    at_home = replace(task, tolerance=home_tolerance(task))
    for name, function in functions.items():
        home = "passes" if earns_full_marks(at_home, problem_sets[0].home, function) else "fails"
        full = sum(earns_full_marks(each.task, each.exercises, function) for each in problem_sets)
        print(f"{task.form.name:8} {name:38} {home:6} at home, {full} of {len(SEEDS)}", flush=True)


if __name__ == "__main__":
    for group in sys.argv[1:] or GROUPS:
        for course in GROUPS[group]:
            measure(*course)
