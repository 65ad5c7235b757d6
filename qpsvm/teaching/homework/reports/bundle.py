"""Gradescope's autograder zip, with a wheel of the qpsvm that is running."""

from __future__ import annotations

import base64
import hashlib
import io
import math
import stat
import sys
import zipfile
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path

from qpsvm.errors import InputError
from qpsvm.teaching.homework.marking import request
from qpsvm.teaching.homework.problems.problem_set import Paper, ProblemSet
from qpsvm.teaching.homework.repeated_runs import PATIENCE
from qpsvm.teaching.homework.reports.gradescope import source_files
from qpsvm.teaching.homework.running.isolation import LEAST_LOADING_TIME

_PACKAGE = Path(__file__).parents[3]
_SHIPPED_SUFFIXES = (".py", ".pyi", ".typed", ".html", ".css", ".svg", ".sh")
_GRADESCOPE_SECONDS = 600
"""Gradescope's limit on the time for one submission, unless the teacher raises it."""
_GRADESCOPE_MEGABYTES = 768
"""The memory of Gradescope's container, unless the teacher chooses a larger one."""
_GRADER_MEGABYTES = 256
"""The memory to allow for qpsvm itself, beside that of the submission."""
_UNIX = 3
"""The zip format's code for the system whose file modes an entry has."""
_WHEEL = "Wheel-Version: 1.0\nGenerator: qpsvm\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def zipped_autograder(paper: Paper) -> bytes:
    """Return the zip. It holds no optimum, no seed, and not the teacher's reference."""
    scripts = Path(__file__).parent / "scripts"
    files = {
        "setup.sh": (scripts / "setup.sh").read_text("utf-8").encode(),
        "run_autograder": (scripts / "run_autograder.sh").read_text("utf-8").encode(),
        "python-version.txt": f"{sys.version_info.major}.{sys.version_info.minor}\n".encode(),
        "constraints.txt": _pinned_versions().encode(),
        **source_files(paper),
    }
    wheel_name, wheel = _wheel()
    files[wheel_name] = wheel
    return _zipped(files)


def warnings(paper: Paper) -> list[str]:
    """Say which of Gradescope's default limits a submission could break, and so earn nothing."""
    timeout = max(task.settings.timeout for task in paper.assignment.tasks)
    memory = max(task.settings.memory for task in paper.assignment.tasks)
    messages = []
    seconds = sum(map(_longest_run_seconds, paper.problem_sets))
    if seconds > _GRADESCOPE_SECONDS:
        messages.append(
            f"With timeout = {timeout:g}, a slow submission can take "
            f"{math.ceil(seconds / 60)} minutes. Gradescope stops it after 10, and gives it 0. "
            "Lower the timeout, or raise Gradescope's in the assignment's settings, to at most 40."
        )
    if memory + _GRADER_MEGABYTES > _GRADESCOPE_MEGABYTES:
        messages.append(
            f"memory = {memory:g} and the grader can together exceed the "
            f"{_GRADESCOPE_MEGABYTES} MB of Gradescope's container. Choose a larger one in the "
            "autograder's settings."
        )
    return messages


def _longest_run_seconds(problem_set: ProblemSet) -> float:
    """Return the seconds that the timeouts allow, with a new process for each problem."""
    task = problem_set.task
    # The first small problem runs once more, to show the student what the code prints.
    exercises = [*problem_set.exercises, *problem_set.tiny, problem_set.tiny[0]]
    calls = sum(len(request(task, exercise)) for exercise in exercises)
    if not task.piece:  # repeated runs, beyond the first that is counted above
        calls += (PATIENCE - 1) * len(problem_set.exercises)
    timeout = task.settings.timeout
    return calls * timeout + len(exercises) * max(timeout, LEAST_LOADING_TIME)


def _pinned_versions() -> str:
    """Pin all that is installed here. As constraints, the pins install nothing themselves."""
    names = {package.name for package in metadata.distributions() if package.name}
    pins = []
    for name in sorted(names - {"qpsvm"}):
        # A build such as 2.1.0+cpu is not on PyPI, where 2.1.0 is.
        version = metadata.version(name).partition("+")[0]
        pins.append(f"{name}=={version}\n")
    return "".join(pins)


def _wheel() -> tuple[str, bytes]:
    """Return a wheel's name and bytes. Packing the installed files needs no build tool."""
    installed = next(
        (package for package in metadata.distributions(name="qpsvm") if package.read_text("WHEEL")),
        None,
    )
    if installed is None:
        raise InputError("The zip carries the installed qpsvm. Install it first: pip install .")
    stem = f"qpsvm-{installed.version}"
    files = {
        file.relative_to(_PACKAGE.parent).as_posix(): file.read_bytes()
        for file in sorted(_PACKAGE.rglob("*"))
        if file.suffix in _SHIPPED_SUFFIXES
    }
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        files[f"{stem}.dist-info/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{stem}.dist-info/WHEEL"] = _WHEEL.encode()
    listing = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    record = f"{stem}.dist-info/RECORD"
    files[record] = "".join([*listing, f"{record},,\n"]).encode()
    return f"{stem}-py3-none-any.whl", _zipped(files)


def _digest(data: bytes) -> str:
    """Return the SHA-256 as a wheel's RECORD spells it."""
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def _zipped(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = _UNIX  # or a zip made on Windows would lose the modes
            mode = 0o755 if data.startswith(b"#!") else 0o644
            entry.external_attr = (stat.S_IFREG | mode) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
