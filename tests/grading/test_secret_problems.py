"""Only the teacher can make the graded problems, and gets the same ones every time."""

import json
import shutil
import zipfile

import pytest

from qpsvm import InputError, grading
from tests.grading.course import (
    EXAMPLES,
    RIGHT,
    feedback,
    rows_of,
    ungraded_problems,
    write,
    write_assignment,
)

pytestmark = pytest.mark.slow(keep=0)


def test_the_dry_run_the_bundle_and_every_grading_agree_and_nobody_elses_do(cli, tmp_path):
    mine = write_assignment(tmp_path / "mine", seed=None)
    guessed = write_assignment(tmp_path / "guessed", seed=None)
    student = write(tmp_path / "ann.py", "")

    def graded_rows(homework, out):
        cli("grade", homework, student, "--out", tmp_path / out)
        lines = (tmp_path / out / "keys/problem-1.csv").read_text().split()[1:]
        return [[float(cell) for cell in line.split(",")[:-1]] for line in lines]

    announced = cli("grade", mine, "--dry-run").out
    cli("bundle", mine, "-o", tmp_path / "a.zip")
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        paper = archive.read("paper.json").decode()
    (bundled,) = json.loads(paper)["problems"]
    assert bundled["X"] == graded_rows(mine, "first") == graded_rows(mine, "regrade")
    assert bundled["X"] != graded_rows(guessed, "theirs")
    assert announced == cli("grade", mine, "--dry-run").out

    seed = (tmp_path / "mine/assignment.toml.seed").read_text().strip()
    written = [file.read_text("utf-8") for file in tmp_path.glob("first/**/*") if file.is_file()]
    assert not any(seed in text for text in [announced, paper, *written])
    assert cli("grade", guessed, student, "--out", tmp_path / "first").status == 2


def test_what_students_are_shown_owes_nothing_to_the_seed(tmp_path):
    def shown(seed):
        folder = tmp_path / str(seed)
        small = ungraded_problems(folder, problems=1, seed=seed)
        return [*small, rows_of(folder / "out/practice/practice-1.csv")]

    first = shown(0)
    assert len(first) == 3
    assert first == shown(1)


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*/assignment.toml")))
def test_a_copied_example_is_secret(tmp_path, example):
    def seed_of_a_copy(folder):
        shutil.copytree(example.parent, folder, ignore=shutil.ignore_patterns("*.seed"))
        grading.score(None, folder / "assignment.toml")
        return (folder / "assignment.toml.seed").read_text()

    assert seed_of_a_copy(tmp_path / "a") != seed_of_a_copy(tmp_path / "b")


def test_the_seed_cannot_be_handed_out_among_the_files(tmp_path):
    write(tmp_path / "assignment.toml.seed", "5")
    with pytest.raises(InputError, match="students must not read"):
        grading.score(None, write_assignment(tmp_path, seed=None, files=["assignment.toml.seed"]))


def test_a_dict_has_a_secret_of_its_user(tmp_path, monkeypatch):
    homework = {"formulation": "li-soft", "function": "train", "returns": ["w"], "problems": 1}

    def rows_given_to(user):
        for variable in ("HOME", "USERPROFILE"):
            monkeypatch.setenv(variable, str(tmp_path / user))
        seen = []
        grading.score(lambda X, y, lam: seen.append(X.tolist()), homework)
        return seen[0]

    assert rows_given_to("teacher") == rows_given_to("teacher") != rows_given_to("student")


@pytest.mark.slow(keep=1)
def test_a_page_holds_no_graded_problem_and_shows_one_for_practice_instead(cli, tmp_path):
    start = "def train(X, y, lam):\n    print(X.tolist())\n    assert len(y) < 10, X.tolist()\n"
    source = RIGHT.replace("train", "right") + start + "    return right(X, y, lam)"
    out = tmp_path / "out"
    cli("grade", write_assignment(tmp_path), write(tmp_path / "ann.py", source), "--out", out)
    text = (out / "feedback/ann.html").read_text("utf-8")
    assert not any(str(row) in text for row in rows_of(out / "keys/problem-1.csv"))
    assert f"AssertionError: {rows_of(out / 'practice/practice-1.csv')}" in text


@pytest.mark.parametrize("quantity", ["loss", "gradient"])
def test_the_feedback_on_a_loss_quotes_no_number_of_a_graded_problem(quantity):
    def telltale(w, X, y, lam):
        return 4242.0 if quantity == "loss" else 4242.0 + 0 * w

    told = feedback(telltale, bias="none", returns=[quantity], problems=1)
    on_graded_problems, *_ = told.text.split("A small problem")
    assert " is wrong." in on_graded_problems
    assert "4242" not in on_graded_problems
    assert "should be" not in on_graded_problems
