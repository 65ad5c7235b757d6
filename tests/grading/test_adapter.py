"""`adapter` and `files`: the course's own layout, data and helpers."""

import runpy
import shutil

import pytest

from qpsvm import InputError, grading
from tests.grading.course import (
    RIGHT,
    gradebook,
    run_autograder,
    unpack_bundle,
    write,
    write_assignment,
)

pytestmark = pytest.mark.slow(keep=0)

ADAPTER = """
def call(module, X, y, lam):
    model = module.fit({"rows": X.T, "labels": y}, 1 / lam)
    return model["theta"], module.offset(model)
"""
STUDENT = """
import numpy as np
from helpers import train

assert np.loadtxt("data/rows.csv") == 7
SIGN = np.loadtxt("data/rows.csv") / 7

def fit(data, cost):
    return dict(zip(["theta", "b"], train(data["rows"].T, data["labels"], 1 / cost)))

def offset(model):
    return SIGN * model["b"]
"""
KEYS = """
formulation = "li-soft"
returns = ["w", "b"]
problems = 1
adapter = "adapt.py"
files = ["data/rows.csv", "../common/helpers.py"]
"""


@pytest.fixture
def homework(tmp_path):
    write(tmp_path / "course/adapt.py", ADAPTER)
    write(tmp_path / "course/data/rows.csv", "7\n")
    write(tmp_path / "common/helpers.py", RIGHT)
    return write(tmp_path / "course/assignment.toml", KEYS)


def test_a_submission_finds_the_files_and_is_called_through_the_adapter(cli, homework, tmp_path):
    write(tmp_path / "in/right.py", STUDENT)
    write(tmp_path / "in/no_offset.py", STUDENT.replace("def offset", "def intercept"))
    write(tmp_path / "in/own_helpers/svm.py", STUDENT)
    write(tmp_path / "in/own_helpers/helpers.py", "def train(*given): raise OSError('my own')")
    out = tmp_path / "out"
    assert cli("grade", homework, *tmp_path.glob("in/*"), "--out", out).status == 0
    scores = {name: float(row["score"]) for name, row in gradebook(out).items()}
    assert scores == {"right": 100, "no_offset": 0, "own_helpers": 0}
    assert "module.offset(model)" in (out / "feedback/no_offset.html").read_text("utf-8")
    assert "my own" in (out / "feedback/own_helpers.html").read_text("utf-8")
    assert cli("grade", homework, "--dry-run").out.startswith("# Define fit, offset,")


def test_an_adapter_may_take_its_parameters_by_position_only(cli, homework, tmp_path):
    write(tmp_path / "course/adapt.py", ADAPTER.replace("lam):", "lam, /):"))
    right = write(tmp_path / "in/right.py", STUDENT)
    assert cli("grade", homework, right, "--out", tmp_path / "out").status == 0
    assert float(gradebook(tmp_path / "out")["right"]["score"]) == 100


def test_the_bundle_carries_the_files_and_the_adapter(homework, tmp_path):
    unpack_bundle(homework, tmp_path / "autograder")
    for folder in ("course", "common"):
        shutil.rmtree(tmp_path / folder)
    write(tmp_path / "autograder/submission/svm.py", STUDENT)
    assert run_autograder(tmp_path / "autograder")["score"] == 100


@pytest.mark.slow(keep=1)
def test_a_check_in_this_process_gives_the_adapter_the_names_around_the_function(homework):
    names = {"SIGN": 1, **runpy.run_path(str(homework.parents[1] / "common/helpers.py"))}
    exec(STUDENT[STUDENT.index("def fit") :], names)
    assert grading.score(names["fit"], homework) == 100
    assert grading.score(None, homework) == 0


@pytest.mark.parametrize(
    ("source", "message"),
    [("def call(", "not valid Python"), ("def run(module): pass", "must define call")],
)
def test_an_unusable_adapter_is_named(tmp_path, source, message):
    write(tmp_path / "adapt.py", source)
    with pytest.raises(InputError, match=message):
        grading.score(None, write_assignment(tmp_path, adapter="adapt.py"))
