"""Two runs into one folder at the same moment lose no mark: the second is refused."""

import contextlib
import csv
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.grading.course import RIGHT, gradebook, write, write_assignment

EXAM = Path(__file__).parents[2] / "examples" / "exam"
REFUSAL = "Another run of qpsvm is writing in"

WAITING_STUDENT = """
import pathlib, time

def train(*arguments, **options):
    pathlib.Path({started!r}).touch()
    while not pathlib.Path({go_on!r}).exists():
        time.sleep(0.02)
"""


@contextlib.contextmanager
def grading_in_progress(folder, homework, out):
    """Run `grade` in another process, on a submission that returns only after this block."""
    started = folder / "started"
    go_on = folder / "go-on"
    ann = write(folder / "ann.py", WAITING_STUDENT.format(started=str(started), go_on=str(go_on)))
    with subprocess.Popen(
        [sys.executable, "-m", "qpsvm", "grade", homework, ann, "--out", out],
        env={**os.environ, "TMPDIR": str(folder)},
    ) as process:
        try:
            while not started.exists():
                assert process.poll() is None
                time.sleep(0.02)
            yield process
        finally:
            go_on.touch()


def test_a_second_run_is_refused_until_the_first_has_finished(cli, tmp_path):
    homework = write_assignment(tmp_path, timeout=600)
    bob = write(tmp_path / "bob.py", RIGHT)
    out = tmp_path / "out"
    second_runs = [
        ["grade", homework, bob],
        ["mark", EXAM / "sample", EXAM / "answers.csv"],
    ]
    with grading_in_progress(tmp_path, homework, out):
        for arguments in second_runs * 2:  # a refusal must leave the lock in place
            refused = cli(*arguments, "--out", out)
            assert refused.status == 2
            assert REFUSAL in refused.err

    assert cli("grade", homework, bob, "--out", out).status == 0
    assert set(gradebook(out)) == {"ann", "bob"}
    assert [file.name for file in out.glob(".*")] == [".qpsvm"]


@pytest.mark.slow(keep=0)
def test_a_run_that_was_killed_blocks_no_later_one(cli, tmp_path):
    homework = write_assignment(tmp_path, timeout=600)
    out = tmp_path / "out"
    with grading_in_progress(tmp_path, homework, out) as process:
        process.kill()
    assert cli("grade", homework, write(tmp_path / "bob.py", RIGHT), "--out", out).status == 0


@pytest.mark.slow(keep=0)
def test_every_mark_that_a_run_reports_is_kept(tmp_path):
    header, *lines = (EXAM / "answers.csv").read_text("utf-8").splitlines()
    out = tmp_path / "marks"
    runs = {}
    for number, line in enumerate(lines[:3], 1):
        answers = write(tmp_path / f"{number}.csv", f"{header}\n{line}\n")
        command = [sys.executable, "-m", "qpsvm", "mark", EXAM / "sample", answers, "--out", out]
        runs[f"student-{number}"] = subprocess.Popen(command)

    statuses = {student: run.wait() for student, run in runs.items()}
    assert set(statuses.values()) <= {0, 2}
    with (out / "gradebook.csv").open(newline="") as file:
        marked = {row["submission"] for row in csv.DictReader(file)}
    assert marked == {student for student, status in statuses.items() if status == 0}
