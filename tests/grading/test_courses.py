"""Where courses already grade: Gradescope, pytest, nbgrader and otter-grader."""

import base64
import csv
import hashlib
import json
import os
import subprocess
import sys
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pytest

from qpsvm import InputError, grading
from tests.grading import honest
from tests.grading.course import (
    EXAMPLES,
    HOMEWORK,
    RIGHT,
    arguments,
    run_autograder,
    ungraded_problems,
    unpack_bundle,
    write,
    write_assignment,
)

pytestmark = pytest.mark.slow(keep=0)

SMALL = {**HOMEWORK, "problems": 2, "points": 4}


@pytest.mark.skipif(sys.platform == "win32", reason="runs a shell script")
def test_the_bundle_grades_in_a_scratch_folder_from_its_own_wheel(cli, tmp_path):
    write(tmp_path / "course/staff.py", RIGHT)
    write(tmp_path / "course/rows.csv", "x,y\n0,a\n1,a\n2,b\n4,b\n5,b\n")
    keys = {"reference": "staff.py", "data": "rows.csv", "lam": "1/3", "points": 10}
    homework = write_assignment(tmp_path / "course", **keys)
    assert cli("bundle", homework, "-o", homework).status == 2
    assert cli("bundle", homework, "-o", tmp_path / "a.zip").status == 0
    (tmp_path / "course").rename(tmp_path / "gone")

    root = tmp_path / "autograder"
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        archive.extractall(root / "source")
        modes = {entry.filename: entry.external_attr >> 16 for entry in archive.infolist()}
    (wheel,) = root.glob("source/qpsvm-*-py3-none-any.whl")
    pins = {"python-version.txt", "constraints.txt"}
    assert set(modes) == {"setup.sh", "run_autograder", "paper.json", wheel.name, *pins}
    assert all(name in (root / "source/setup.sh").read_text("utf-8") for name in pins)
    assert sys.version.startswith((root / "source/python-version.txt").read_text().strip() + ".")
    assert f"numpy=={np.__version__}" in (root / "source/constraints.txt").read_text().split()
    assert modes["run_autograder"] & modes["setup.sh"] & 0o111
    subprocess.run(["bash", "-n", root / "source/setup.sh"], check=True)
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    (record,) = tmp_path.glob("site/*.dist-info/RECORD")
    for name, digest, _ in list(csv.reader(record.read_text().splitlines()))[:-1]:
        found = hashlib.sha256((tmp_path / "site" / name).read_bytes()).digest()
        assert base64.urlsafe_b64decode(digest.removeprefix("sha256=") + "=") == found
    assert "Requires-Dist: cvxpy" in record.with_name("METADATA").read_text("utf-8")

    (root / "source/run_autograder").rename(root / "run_autograder")  # as Gradescope does
    (root / "run_autograder").chmod(modes["run_autograder"])
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "PYTHONPATH": str(tmp_path / "site")}

    def results(source):
        write(root / "submission/svm.py", source)
        subprocess.run([root / "run_autograder"], env=environment, cwd=tmp_path, check=True)
        return json.loads((root / "results/results.json").read_bytes())

    right = results(RIGHT + "import qpsvm; np.said = print(qpsvm.__file__)")
    assert right["score"] == 10
    assert [(t["score"], t["max_score"], t["status"]) for t in right["tests"]] == [
        (5, 5, "passed")
    ] * 2
    assert str(tmp_path / "site") in right["output"]
    assert "imports qpsvm" in right["output"]
    wrong = results((EXAMPLES / "subgradient/submissions/missing_two.py").read_text("utf-8"))
    assert (wrong["tests"][0]["status"], wrong["output_format"]) == ("failed", "text")
    assert "wrong-C" in wrong["tests"][0]["output"]
    assert "It is not graded" in wrong["output"]


@pytest.mark.slow(keep=1)
def test_on_gradescope_a_student_sees_no_graded_problem(tmp_path, capsys):
    unpack_bundle(write_assignment(tmp_path / "course", "problems = 2"), tmp_path)
    source = (
        "import not_installed\ndef train(X, y, lam):\n"
        "    print(sorted(X.tolist()), y)\n    assert lam < 0, sorted(X.tolist())\n"
    )
    write(tmp_path / "submission/svm.py", source)
    record = run_autograder(tmp_path)
    shown = json.dumps(record)
    for_staff = capsys.readouterr().out
    for X, _, _ in arguments(problems=2):
        assert str(min(X.tolist())) in for_staff
        assert not any(str(row) in shown for row in X.tolist())
    assert "not graded: AssertionError" in record["tests"][0]["output"]
    assert "assert lam < 0" in record["tests"][0]["output"]
    assert "AssertionError: [[" in record["output"]
    assert "import not_installed" in record["output"]
    printed = record["output"].split("What your code printed")[1]
    small = ungraded_problems(tmp_path / "again", problems=1)[0]
    assert str(sorted(small)) in printed


def test_bundle_warns_of_gradescopes_limits(cli, tmp_path):
    modest = cli("bundle", write_assignment(tmp_path, ""), "-o", tmp_path / "modest.zip")
    assert (modest.status, modest.err) == (0, "")
    ran = cli("bundle", write_assignment(tmp_path, timeout=300, memory=2000), "-o", tmp_path / "a")
    assert (ran.status, "stops it after 10" in ran.err, "768 MB" in ran.err) == (0, True, True)


@pytest.mark.slow(keep=1)
def test_require_raises_unless_the_marks_are_full(tmp_path):
    assert grading.require(honest.DESCENTS["1/sqrt(k)"], SMALL) is None
    assert grading.require(write(tmp_path / "a.py", RIGHT), SMALL) is None
    with pytest.raises(AssertionError, match="wrong-C"):
        grading.require(lambda X, y, lam: honest.DESCENTS["1/sqrt(k)"](X, y, lam / 2), SMALL)
    with pytest.raises(AssertionError, match="got None"):  # otter's missing variable
        grading.require(None, SMALL)
    with pytest.raises(InputError, match="solver first"):
        grading.require("assignment.toml", print)


def test_score_is_a_plain_number_and_lets_nothing_reach_standard_error(tmp_path, capfd):
    def noisy(X, y, lam):
        print("epoch 1", file=sys.stderr)
        warnings.warn("slow", stacklevel=1)
        np.random.seed(3)
        return honest.DESCENTS["1/sqrt(k)"](X, y, lam) if len(y) == 19 else 1 / 0

    np.random.seed(1)
    points = grading.score(noisy, write_assignment(tmp_path, "", **SMALL))
    assert repr(points) == "2.0"
    assert repr(grading.score(None, SMALL)) == "0.0"
    assert capfd.readouterr() == ("", "")
    assert np.random.rand() == np.random.RandomState(1).rand()
