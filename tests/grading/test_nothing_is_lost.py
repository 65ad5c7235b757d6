"""`grade` and `bundle` replace only their own unedited files, and never drop a mark."""

import shutil
from pathlib import Path

import pytest

from tests.grading.course import RIGHT, gradebook, write, write_assignment
from tests.grading.downloads import CANVAS, imported

pytestmark = pytest.mark.slow(keep=0)

RELEASE = Path(__file__).parent / "fixtures/release-0.2"


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def graded(cli, tmp_path):
    student = write(tmp_path / "ann.py", RIGHT)
    cli("grade", write_assignment(tmp_path), student, "--out", tmp_path / "out")
    return tmp_path / "out"


def test_a_second_assignment_is_refused(cli, tmp_path, graded):
    before = contents(graded)
    others = [
        write_assignment(tmp_path / "a", formulation="soft"),
        write_assignment(tmp_path / "b", points=5),
        write_assignment(tmp_path / "c", seed=1),
        shutil.copy(tmp_path / "assignment.toml", tmp_path / "homework-2.toml"),
    ]
    for other in others:
        for given in (tmp_path / "ann.py", "--dry-run"):
            ran = cli("grade", other, given, "--out", graded)
            assert (ran.status, "another assignment" in ran.err) == (2, True)
    assert contents(graded) == before


def test_a_late_student_is_added_also_with_a_longer_timeout_and_without_the_keys(
    cli, tmp_path, graded
):
    homework = write_assignment(tmp_path, timeout=60)
    cli("grade", homework, write(tmp_path / "bob.py", ""), "--out", graded)
    shutil.rmtree(graded / "keys")
    cli("grade", homework, write(tmp_path / "cy.py", ""), "--out", graded)
    scores = {name: row["score"] for name, row in gradebook(graded).items()}
    assert scores == {"ann": "100.0", "bob": "0.0", "cy": "0.0"}


@pytest.mark.slow(keep=1)
def test_an_edited_file_stops_the_run_before_it_starts(cli, tmp_path, graded):
    command = "grade", tmp_path / "assignment.toml", tmp_path / "ann.py", "--out", graded
    for name in ("gradebook.csv", "summary.html", "feedback/ann.html"):
        (graded / name).write_bytes((graded / name).read_bytes() + b"Well done")
        before = contents(graded)
        ran = cli(*command)
        assert (ran.status, f"{graded / name} has been edited" in ran.err) == (2, True)
        assert contents(graded) == before
        (graded / name).unlink()
    notes = write(graded / "practice/README.txt", "Due on Friday")
    assert cli(*command).status == 0
    assert notes.read_text() == "Due on Friday"


@pytest.mark.parametrize("name", ["summary.html", "feedback/ann.html", "keys/problem-1.csv"])
def test_a_users_own_file_is_not_replaced(cli, tmp_path, name):
    own = write(tmp_path / "out" / name, "mine")
    student = write(tmp_path / "ann.py", "")
    assert cli("grade", write_assignment(tmp_path), student, "--out", tmp_path / "out").status == 2
    assert contents(tmp_path / "out") == {own: b"mine"}


def test_a_dry_run_replaces_its_own_practice_problems_and_no_edited_hand_out(cli, tmp_path):
    options = "--dry-run", "--out", tmp_path / "out"
    cli("grade", write_assignment(tmp_path, "problems = 2"), *options)
    assert cli("grade", write_assignment(tmp_path), *options).status == 0
    assert [file.name for file in tmp_path.glob("out/practice/*.csv")] == ["practice-1.csv"]
    write(tmp_path / "out/practice/README.txt", "Due on Friday")
    assert cli("grade", write_assignment(tmp_path), *options).status == 2


def test_a_bundle_replaces_only_a_bundle(cli, tmp_path):
    homework = write_assignment(tmp_path)
    own = write(tmp_path / "submissions.zip", "mine")
    assert cli("bundle", homework, "-o", own).status == 2
    assert own.read_text() == "mine"
    assert [cli("bundle", homework, "-o", tmp_path / "a.zip").status for _ in "12"] == [0, 0]


@pytest.mark.slow(keep=1)
def test_a_folder_of_the_release_keeps_its_problems_and_its_marks(cli, tmp_path):
    course = shutil.copytree(RELEASE, tmp_path / "course")
    out = course / "graded"
    before = contents(out)
    right = (course / "submissions/doejane_12_903_svm.py").read_text("utf-8")
    other = write_assignment(tmp_path, seed=None)
    assert cli("grade", other, course / "submissions", "--out", out).status == 2
    assert contents(out) == before

    options = "--out", out, "--roster", CANVAS, "--column", "Homework 3"
    for name in ("müllerjörg_LATE_13_905_svm.py", "eve_LATE_14_906_svm.py"):
        ran = cli("grade", course / "assignment.toml", write(tmp_path / name, right), *options)
        assert ran.status == 0, ran.err
    grades = {line[1]: line[-1] for line in imported(out)[2:]}
    assert grades == {"12": "20.00", "13": "20.00", "14": "20.00", "15": "0.00"}
    changed = {file.name for file in before if file.read_bytes() != before[file]}
    assert changed == {"gradebook.csv", "summary.html", "import.csv"}
    assert (out / "before-upgrade/gradebook.csv").read_bytes() == before[out / "gradebook.csv"]
