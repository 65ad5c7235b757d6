"""The time to grade a class, and the memory to grade one submission, through the command."""

from __future__ import annotations

import csv
import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

_EXAMPLES = Path(__file__).parents[2] / "examples"
_EXAMPLE = _EXAMPLES / "subgradient"
_MIX = ("correct", "missing_two", "correct", "penalized_bias", "stops_early", "shape_error")
"""Two in three are wrong, and a wrong one costs a diagnosis and a second process."""
_SLIPS = (("2 * lam * theta", "lam * theta"), ("(2 * sigma2)", "sigma2"), ("2 * W +", "W +"))
"""A slip in each of the example homework's three pieces, as a text and its replacement."""

_PEAKS = """
import resource, sys
from qpsvm.cli.main import app
app(sys.argv[1:], standalone_mode=False)
whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
print(sum(resource.getrusage(who).ru_maxrss for who in whose))
"""


def grading(submissions: int = 200, jobs: int = 2) -> dict[str, float]:
    """Return the `seconds` and `cpu_seconds` for the class, and one submission's `megabytes`.

    The memory is the grader's peak plus that of its largest child. That is an upper bound, since
    a child's peak counts the moment before it leaves its parent's memory.
    """
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        files = [folder / f"{number}.py" for number in range(submissions)]
        for number, file in enumerate(files):
            shutil.copy(_EXAMPLE / "submissions" / f"{_MIX[number % len(_MIX)]}.py", file)
        times = _times_to_grade(_EXAMPLE / "assignment.toml", files, jobs)

        grade = ["grade", _EXAMPLE / "assignment.toml", "--out"]
        wrong = _EXAMPLE / "submissions" / "missing_two.py"
        peak = int(_run("-c", _PEAKS, *grade, folder / "one", wrong).split()[-1])
    return times | {"megabytes": peak / (2**20 if sys.platform == "darwin" else 2**10)}


def four_tasks(submissions: int = 200, jobs: int = 2) -> float:
    """Return the CPU seconds for the same class, with three pieces beside its solver.

    Whoever has a wrong solver has a slip in each piece too.
    """
    _, *tasks = (_EXAMPLES / "homework/assignment.toml").read_text("utf-8").split("[[task]]")
    pieces = [task for task in tasks if re.search('name = "(steps|kernel|multiclass)"', task)]
    solver = (_EXAMPLE / "assignment.toml").read_text("utf-8")
    right = (_EXAMPLES / "homework/staff.py").read_text("utf-8")
    wrong = right
    for text, replacement in _SLIPS:
        wrong = wrong.replace(text, replacement)

    with tempfile.TemporaryDirectory() as scratch:
        assignment = Path(scratch, "assignment.toml")
        assignment.write_text("".join(f"[[task]]\n{task}" for task in [solver, *pieces]), "utf-8")
        files = [Path(scratch, f"{number}.py") for number in range(submissions)]
        for file, name in zip(files, itertools.cycle(_MIX)):
            source = (_EXAMPLE / "submissions" / f"{name}.py").read_text("utf-8")
            file.write_text(source + (right if name == "correct" else wrong), "utf-8")
        return _times_to_grade(assignment, files, jobs)["cpu_seconds"]


def _times_to_grade(assignment: Path, files: list[Path], jobs: int) -> dict[str, float]:
    out = files[0].parent / "class"
    start = os.times()
    _run("-m", "qpsvm", "grade", assignment, "--out", out, "--jobs", str(jobs), *files)
    end = os.times()
    with (out / "gradebook.csv").open(encoding="utf-8") as gradebook:
        full = [row["diagnosis"] for row in csv.DictReader(gradebook)].count("")
    assert full == sum(_MIX[number % len(_MIX)] == "correct" for number in range(len(files)))
    user = end.children_user - start.children_user
    system = end.children_system - start.children_system
    return {"seconds": end.elapsed - start.elapsed, "cpu_seconds": user + system}


def _run(*arguments: str | Path) -> str:
    return subprocess.run(
        [sys.executable, *arguments], check=True, capture_output=True
    ).stdout.decode()
