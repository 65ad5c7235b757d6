"""Grade each solver on each seed, and print how often it earns each score."""

from collections import Counter
from functools import partial
from pathlib import Path

from qpsvm.teaching.homework.assignment.assignment_file import assignment
from qpsvm.teaching.homework.problems.problem_set import ProblemSet
from qpsvm.teaching.homework.repeated_runs import deciding_runs
from qpsvm.teaching.homework.results import graded
from qpsvm.teaching.homework.running.isolation import run_here
from verification.fairness import solvers
from verification.fairness.solvers import linear

FIRST_SEED = 5000
_FULLY_SCORED_SEEDS = 20
"""On further seeds only "full marks or not" is found, which needs no search for causes."""
_RBF = {"kernel": {"name": "rbf", "sigma2": 1}, "args": ["K", "y", "C"], "judge": "dual"}

COURSES = [
    (
        {"formulation": "soft", "returns": ["w", "b"]},
        100,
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
        20,
        {
            "SMO": solvers.smo,
            "random pairs": solvers.random_pairs,
            "wrong: b from all": partial(solvers.random_pairs, every_support_vector=True),
        },
    ),
    (
        {"formulation": "li-soft", "returns": ["w", "b"]},
        20,
        {
            "cyclic SGD": solvers.cyclic_sgd,
            "shuffled SGD": solvers.shuffled_sgd,
            "wrong: no 2": partial(solvers.cyclic_sgd, two=1),
        },
    ),
    (
        {"formulation": "pegasos", "returns": ["w"]},
        20,
        {
            "batch Pegasos": solvers.batch_pegasos,
            "short Pegasos": solvers.short_pegasos,
            "coordinate descent": solvers.coordinate_descent,
            "wrong: seldom shrinks": partial(solvers.short_pegasos, always_shrinks=False),
        },
    ),
]
"""For each course: the assignment's keys, the number of seeds, and the solvers to grade."""


def measure(keys, seeds, solvers_by_name):
    scores = {name: Counter() for name in solvers_by_name}
    for count in range(seeds):
        asked = assignment({**keys, "function": "train", "seed": FIRST_SEED + count}, Path())
        chosen = ProblemSet.of(asked)
        for name, solver in solvers_by_name.items():
            runner = partial(run_here, solver)
            if count < _FULLY_SCORED_SEEDS:
                scores[name][f"{graded(chosen, runner).score:g}"] += 1
            else:
                decisions = deciding_runs(asked, chosen.exercises, runner)[0]
                is_full = all(decision.attempt.mark.credit == 1 for decision in decisions)
                scores[name]["100" if is_full else "less"] += 1
    for name, counts in scores.items():
        print(f"{keys['formulation']:8} {name:26} {dict(counts)}", flush=True)


if __name__ == "__main__":
    for course in COURSES:
        measure(*course)
