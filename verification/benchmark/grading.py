"""The time to grade a class, and the memory to grade one submission, through the command."""

from __future__ import annotations

import csv
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_EXAMPLE = Path(__file__).parents[2] / "examples" / "subgradient"
_MIX = ("correct", "missing_two", "correct", "penalized_bias", "stops_early", "shape_error")
"""Two in three are wrong, and a wrong one costs a diagnosis and a second process."""

_PEAKS = """
import resource, sys
from qpsvm.cli.main import app
app(sys.argv[1:], standalone_mode=False)
whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
print(sum(resource.getrusage(who).ru_maxrss for who in whose))
"""


def grading(submissions: int = 200, jobs: int = 2) -> dict[str, float]:
    """Return the `seconds` for the class, and the `megabytes` for one wrong submission.

    The memory is the grader's peak plus that of its largest child. That is an upper bound, since
    a child's peak counts the moment before it leaves its parent's memory.
    """
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        files = [folder / f"{number}.py" for number in range(submissions)]
        for number, file in enumerate(files):
            shutil.copy(_EXAMPLE / "submissions" / f"{_MIX[number % len(_MIX)]}.py", file)
        grade = ["grade", _EXAMPLE / "assignment.toml", "--out"]

        start = time.perf_counter()
        _run("-m", "qpsvm", *grade, folder / "class", "--jobs", str(jobs), *files)
        seconds = time.perf_counter() - start
        with (folder / "class" / "gradebook.csv").open(encoding="utf-8") as gradebook:
            full = [row["diagnosis"] for row in csv.DictReader(gradebook)].count("")
        assert full == sum(_MIX[number % len(_MIX)] == "correct" for number in range(submissions))

        wrong = _EXAMPLE / "submissions" / "missing_two.py"
        peak = int(_run("-c", _PEAKS, *grade, folder / "one", wrong).split()[-1])
    return {"seconds": seconds, "megabytes": peak / (2**20 if sys.platform == "darwin" else 2**10)}


def _run(*arguments: str | Path) -> str:
    return subprocess.run(
        [sys.executable, *arguments], check=True, capture_output=True
    ).stdout.decode()
