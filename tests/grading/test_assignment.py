import inspect
import runpy
import shutil
import tomllib
from fractions import Fraction
from pathlib import Path

import pytest

from qpsvm import InputError, formulation, grading
from tests.command_line import choices_in
from tests.grading.course import (
    EXAMPLES,
    HOMEWORK,
    arguments,
    command,
    dry_run,
    feedback,
    handout,
    write,
    write_assignment,
)

FIXTURES = Path(__file__).parent / "fixtures"


IRIS = "id,x,z,kind\n1,0,1,a\n2,1,0,a\n3,,2,a\n4,3,2,b\n5,4,4,b\n6,9,0,c\n"


@pytest.fixture
def course(tmp_path):
    """A copy of the kept files, beside which a secret seed may be written."""
    return shutil.copytree(FIXTURES, tmp_path / "course")


def first_call(homework):
    calls = []
    grading.score(lambda *given: calls.append(given), homework)
    return calls[0]


def test_the_kept_files_cover_every_key():
    with pytest.raises(InputError) as raised:
        feedback(None, no_such_key=1)
    own_keys = set(choices_in(raised.value)) - set(inspect.signature(formulation).parameters)
    files = [tomllib.loads(file.read_text("utf-8")) for file in FIXTURES.rglob("*.toml")]
    keys = {key for file in files for table in [file, *file.get("task", [])] for key in table}
    assert keys >= {*own_keys, "C", "lam", "bias"}


def test_files_of_the_second_version_open(course):
    for file in course.glob("version-2/*.toml"):
        write(file, file.read_text("utf-8") + "problems = 1\nseed = 0\n")  # for speed
    adapted = course / "version-2/adapted.toml"
    report = command("grade", adapted, "--dry-run").out
    assert report.startswith("# Define fit, offset,")
    assert "alpha 40%, w 30%, b 20%, support 10%" in report
    source = "def fit(*given):\n    raise OSError(open('data/train.csv').readline())"
    student = write(course / "ann.py", source)
    with pytest.raises(AssertionError, match="OSError: x,y"):
        grading.require(student, adapted)

    report = command("grade", course / "version-2/scaled.toml", "--dry-run").out
    assert report.startswith("def train(X, y, lam, w0, b0):")
    assert "Any positive multiple" in report


def test_the_first_versions_file_of_every_key_opens(cli, course):
    write(course / "plain.csv", "x,y\n0,a\n1,a\n2,b\n4,b\n")
    write(course / "iris.csv", IRIS)
    write(course / "staff.py", "class SVM(:")
    ran = cli("grade", course / "every_key.toml", "--dry-run")
    report = " ".join(ran.out.split())
    assert "def __init__(self, cost, kernel, max_passes=50)" in report
    assert "data-1 n = 4, d = 1, C = 0.1, gamma = 0.5, coef0 = 1, degree = 2" in report
    assert "data-2 n = 4, d = 1, C = 1/3," in report
    assert "data-3 n = 4, d = 2," in report  # without the ids, the gap and the third class
    assert "50% up to 0.01; 25% up to 0.1" in report
    assert 'staff.py", line 1' in ran.err
    names = {}
    exec(ran.out.split("\n\nProblems ")[0], names)
    assert callable(names["SVM"])


def test_the_first_versions_file_of_a_multiclass_layout_opens(cli, course):
    write(course / "iris.csv", "x,z,u,kind\n0,1,0,a\n1,0,1,a\n3,2,0,b\n4,4,1,b\n9,0,2,c\n")
    ran = cli("grade", course / "multiclass_layout.toml", "--dry-run")
    assert "lam is 0.1." in ran.out, ran.err
    assert "W: (d + 1, m), with b first" in ran.out
    assert "data-1" in ran.out
    assert "problem-1" not in ran.out
    names = {}
    exec(ran.out.split("\n\nProblems ")[0], names)
    assert callable(names["train"])


def test_data_is_encoded_scaled_and_given_its_labels_from_beside_the_assignment(course):
    X, y, _ = first_call(course / "prepared/assignment.toml")
    assert X.tolist() == [[-1, 1, -1, 1, -1], [1, -1, -1, 1, 0], [1, -1, 1, -1, 1]]
    assert y.tolist() == [-1, 1, 1]


def test_defaults():
    report = dry_run()
    assert "100, shared evenly, for a gap up to 0.01" in report.text
    assert len(arguments()) == 4
    assert report.handout.startswith("def train(X, y, lam):")
    assert handout(formulation="soft").startswith("def train(X, y, C):")
    assert handout(formulation="li-hard").startswith("def train(X, y):")


@pytest.mark.slow(keep=0)
@pytest.mark.parametrize("file", sorted(EXAMPLES.glob("*/assignment.toml")))
def test_the_starter_is_python_that_defines_what_is_asked(tmp_path, file):
    keys = tomllib.loads(file.read_text("utf-8"))
    homework = write_assignment(tmp_path, **dict.fromkeys(HOMEWORK) | keys | {"reference": None})
    command("grade", homework, "--dry-run", "--out", tmp_path)
    names = runpy.run_path(str(tmp_path / "practice/starter.py"))
    assert all(callable(names[task["function"]]) for task in keys.get("task", [keys]))


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = write_assignment(tmp_path, tiers=[{"gap": 0.1, "credit": 0.5}]).read_text("utf-8")
    clean = write(tmp_path / "clean.toml", f"# Müller's class\n{text}")
    windows = tmp_path / "windows.toml"
    windows.write_text(clean.read_text("utf-8"), encoding="utf-8-sig", newline="\r\n")
    expected = command("grade", clean, "--dry-run").out
    assert command("grade", windows, "--dry-run").out == expected
    windows.write_text(clean.read_text("utf-8"), encoding="utf-16")
    with pytest.raises(InputError, match="Save it as UTF-8"):
        grading.score(None, windows)


LOSS = {"returns": ["loss", "gradient"]}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"tolerence": 0.1}, "'tolerence'. Did you mean 'tolerance'"),
        ({"Timeout": 1}, "Did you mean 'timeout'"),
        ({"kernel": {"name": "rbf", "sigma": 1}}, "'sigma'. Did you mean 'sigma2'"),
        ({"kernel": {"name": "rbf", "timeout": 1}}, "Move it above"),
        ({"tiers": [{"gap": 0.1, "credits": 0.5}]}, "Did you mean 'credit'"),
        ({"data": {"file": "a", "lable": 0}}, "Did you mean 'label'"),
        ({"formulation": "li_soft"}, "Did you mean 'li-soft'"),
        ({"args": ["X", "y", "lambda"]}, "'lambda'. Did you mean 'lam'"),
        ({"args": ["X", "y", "C"]}, "'C'"),
        ({"tolerance": "1%"}, "tolerance must be a positive number"),
        ({"timeout": True}, "timeout must be"),
        ({"returns": "w"}, "returns must be a list"),
        ({"function": "train()"}, "function must be a name"),
        ({"returns": ["b"]}, "returns needs"),
        ({"returns": ["w", "w"]}, "twice"),
        ({"args": ["X", "lam"]}, 'needs "y"'),
        ({"args": ["X", "y"]}, "give its value"),
        ({"args": ["X", "y"], "lam": [1, 2]}, "several values"),
        ({"args": ["reg=lam", "X", "y"]}, "go last"),
        ({"lam": []}, "empty list"),
        ({"lam": 0}, "lam must be"),
        ({"C": 1}, "takes no C"),
        ({"bias_scale": 2}, "takes no bias_scale"),
        ({"class_weight": {"1": 0}}, "must be positive here"),
        ({"extra_args": {"a": Fraction(1)}}, "extra_args must hold numbers"),
        ({"data": {"file": "a", "header": "yes"}}, "header must be true or false"),
        ({"tiers": [{"gap": 0.1}]}, "'credit' is missing in tiers"),
        ({"points": float("inf")}, "points must be a positive number"),
        ({"judge": "dual"}, "needs .alpha"),
        ({"kernel": {"name": "rbf", "gamma": 1}}, "'w'"),
        ({"kernel": "precomputed"}, 'put "K" in args'),
        ({"formulation": "logistic"}, "no quadratic program"),
        ({"formulation": "pegasos"}, "'b'"),
        ({"ones_column": "first"}, "among the weights already"),
        ({"inseparable": True}, "hard margin"),
        ({"w_shape": "d x m"}, "more than two classes"),
        ({"tiers": [{"gap": 0.001, "credit": 0.5}]}, "above the tolerance"),
        ({"tiers": [{"gap": 0.1, "credit": 0.2}, {"gap": 0.2, "credit": 0.5}]}, "more credit"),
        ({"problems": 0}, "nothing to grade"),
        (LOSS, "bias_gradient"),
        ({"returns": ["loss", "bias_gradient"]}, 'needs "gradient"'),
        ({"rubric": {"w": 1}}, "no share for b"),
        ({"rubric": {"w": 1, "b": 1, "alpha": 1}}, "'alpha'.*choices are: w, b"),
        ({"rubric": {"w": 1, "b": 0}}, "positive shares"),
        ({"rubric": {"w": 1, "c": 1, "b": 1}, "returns": ["c=w", "b"]}, "w twice"),
        ({"rubric": {"w": 1, "b": 1}, "up_to_scale": True}, "Leave rubric out"),
        ({"up_to_scale": True, "returns": ["w", "alpha"]}, "just one of"),
        ({"up_to_scale": True, "returns": ["alpha"], "judge": "dual"}, "leave out judge"),
        ({"up_to_scale": True, "multiclass": "ovr"}, "for two classes"),
        ({"returns": ["predict", "w"]}, "gives nothing else"),
        ({"returns": ["predict"], "multiclass": "ovr"}, "for two classes"),
        ({"returns": ["alpha", "support", "support_vectors"]}, "support twice"),
        ({"files": ["no such file"]}, "does not exist"),
        ({"files": ["."]}, "holds the assignment"),
        ({"adapter": "no such file"}, "Cannot read the adapter"),
        ({**LOSS, "formulation": "stratos-hard"}, "soft margin"),
    ],
)
def test_a_mistake_in_the_assignment_is_named(given, message):
    with pytest.raises(InputError, match=message):
        feedback(None, **given)


def test_a_bad_assignment_stops_the_command_before_anything_runs(cli, tmp_path):
    marker = tmp_path / "ran"
    student = write(tmp_path / "a.py", f"open({str(marker)!r}, 'w')")
    for text, message in [("timout = 3", "'timeout'"), ("timeout = 3 s\n", "line 5")]:
        ran = cli("grade", write_assignment(tmp_path, text), student, "--out", tmp_path / "out")
        assert (ran.status, message in ran.err) == (2, True)
    assert "'function' is missing" in cli("grade", write(student, "formulation = 'soft'")).err
    assert not marker.exists()
    assert not (tmp_path / "out").exists()
