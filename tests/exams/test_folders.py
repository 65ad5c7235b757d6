"""Nothing in an exam's folders is lost or leaked.

release_0_2 holds what version 0.2 made of its exam.toml, without the larger sheets. Ann has 100
there, =Cy has 60 and a cell to review, and Bo has not been marked.
"""

import csv
import json
import random
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow(keep=0)

RELEASED = Path(__file__).parent / "release_0_2"
EXAMPLE = Path(__file__).parents[2] / "examples" / "exam"
RIGHT = {
    "Ann": ["-3/2; -1", "13"],
    "Bo": ["-2/5; 6/5", "1"],
    "=Cy": ["1/3; -5/3", "-4"],
}


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "course"))


@pytest.fixture
def exam(cli):
    def run(out, *late, toml="exam.toml"):
        Path("class.csv").write_text("\n".join(["student", *RIGHT, *late]))
        return cli("exam", toml, "--students", "class.csv", "--out", out)

    return run


@pytest.fixture
def mark(cli):
    def run(answers, out="marks", folder="quiz"):
        lines = [",".join([student, *cells]) for student, cells in answers.items()]
        Path("typed.csv").write_text("\n".join(["student,w,b", *lines]))
        return cli("mark", folder, "typed.csv", "--out", out)

    return run


def contents(folder):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


def variants(folder):
    return json.loads(Path(folder, "exam.json").read_text())["variants"]


def scores(folder="marks"):
    with Path(folder, "gradebook.csv").open(newline="") as lines:
        return {row["submission"].lstrip("'"): float(row["score"]) for row in csv.DictReader(lines)}


def test_only_the_teacher_gets_the_same_problems_again(exam):
    shutil.copy("exam.toml", "guess.toml")
    assert exam("first").err == ""
    exam("again")
    exam("guessed", toml="guess.toml")
    assert contents("first") == contents("again")
    assert variants("first") not in (variants("guessed"), variants("quiz"))
    assert "another seed" in exam("first", toml="guess.toml").err


@pytest.mark.slow(keep=1)
def test_only_the_record_holds_the_seed(exam, mark):
    exam("new")
    mark(RIGHT, out="new", folder="new")
    seed = Path("exam.toml.seed").read_bytes().strip()
    assert [name for name, content in contents("new").items() if seed in content] == ["exam.json"]
    assert "seed" not in (EXAMPLE / "exam.toml").read_text()


def test_added_students_leave_the_others_variants_alone(exam):
    exam("new")
    before = contents("new/questions")
    assert exam("new", *(f"A{number}" for number in range(8))).status == 0
    assert before.items() < contents("new/questions").items()


@pytest.mark.slow(keep=1)
def test_a_released_exam_keeps_its_problems_and_its_edits(exam):
    edited = Path("quiz/questions.tex").read_text("utf-8") + "% my own words"
    Path("quiz/questions.tex").write_text(edited, "utf-8")
    for late in (["Di"], ["Di", "Ed"]):
        ran = exam("quiz", *late)
        assert (ran.status, "guesses the seed 0" in ran.err) == (0, True)
        assert variants("quiz")[:3] == variants(RELEASED / "quiz")
        assert late[-1] in Path("quiz/answers.csv").read_text()
    assert Path("quiz/before-upgrade/questions.tex").read_text("utf-8") == edited


def test_answers_typed_into_a_released_folder_stay(exam):
    Path("quiz/answers.csv").write_text(typed := "student,w,b\nAnn,,13\n")
    assert "left as it is" in exam("quiz", "Di").err
    assert Path("quiz/answers.csv").read_text() == typed


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    "name", ["questions.tex", "solutions/Bo.html", "moodle.xml", "keys/Bo.csv"]
)
def test_an_edited_sheet_stops_the_run_before_it_writes(exam, name):
    exam("new")
    Path("new", name).write_text("my own words")
    before = contents("new")
    ran = exam("new", "Di")
    assert (ran.status, f"{Path('new', name)} has been edited" in ran.err) == (2, True)
    assert contents("new") == before
    Path("new", name).unlink()
    assert exam("new", "Di").status == 0


def test_a_late_paper_is_added_to_released_marks(mark):
    gradebook = Path("marks/gradebook.csv")
    gradebook.write_text(gradebook.read_text().replace('"Ann",100', '"Ann",95'))  # by the teacher
    pages = contents("marks/feedback")
    for _ in range(2):
        assert mark({"Bo": RIGHT["Bo"]}).status == 0
        assert scores() == {"Ann": 95, "Bo": 100, "=Cy": 60}
    assert pages.items() < contents("marks/feedback").items()
    assert contents("marks")["review.csv"] == contents(RELEASED / "marks")["review.csv"]
    assert "Marked: 3" in Path("marks/summary.html").read_text("utf-8")

    assert "changes from 60 to 100" in mark({"=Cy": RIGHT["=Cy"]}).err
    assert "Cy" not in Path("marks/review.csv").read_text()


@pytest.mark.parametrize("seed", range(4))
def test_each_student_has_the_mark_of_their_last_filled_line(mark, seed):
    chance = random.Random(seed)
    expected = {}
    for _ in range(6):
        answers = {}
        for student in chance.sample(list(RIGHT), chance.randint(1, 3)):
            w, b = RIGHT[student]
            cells, score = chance.choice(
                [([w, b], 100), ([w, "99"], 60), (["", b], 40), (["", ""], 0)]
            )
            answers[student] = cells
            if any(cells) or student not in expected:
                expected[student] = score
        assert mark(answers, out="new").status == 0
        assert scores("new") == expected
        assert len(contents("new/feedback")) == len(expected)


@pytest.mark.parametrize("lost", [".qpsvm", "marks.json", "gradebook.csv"])
def test_marks_outlive_any_one_file(mark, lost):
    mark({"Ann": RIGHT["Ann"]}, out="new")
    Path("new", lost).unlink()
    mark({"Bo": RIGHT["Bo"]}, out="new")
    assert scores("new") == {"Ann": 100, "Bo": 100}


def test_a_shifted_line_replaces_no_mark(mark):
    ran = mark({"Bo": RIGHT["Bo"], "Ann": ["-3/2", "-1", "13"]})
    assert ("Ann keeps the earlier mark" in ran.err, scores()["Ann"]) == (True, 100)


def test_an_edited_gradebook_is_kept(mark):
    mark(RIGHT, out="new")
    Path("new/gradebook.csv").write_text("my own marks")
    before = contents("new")
    assert "gradebook.csv has been edited" in mark(RIGHT, out="new").err
    assert contents("new") == before


def test_the_marks_of_another_exam_are_kept(exam, mark):
    exam("other")
    mark(RIGHT, out="new")
    for out in ("marks", "new"):
        before = contents(out)
        assert mark(RIGHT, out=out, folder="other").status == 2
        assert contents(out) == before
