"""`overrides.csv`, and the import for a course system. The exam is that of test_folders.py."""

import csv
import random
import shutil
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from tests.exams.by_hand import TEXTBOOK, stored
from tests.exams.test_folders import RELEASED, RIGHT, contents, scores

HEADER = "submission,task,score,reason\n"
CANVAS = "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (7)\n    Points Possible,,,,,20.00\n"


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "course"))


@pytest.fixture
def mark(cli):
    def run(answers, *options, out="new", overrides=None, folder="quiz"):
        if overrides is not None:
            Path(out).mkdir(exist_ok=True)
            Path(out, "overrides.csv").write_text(HEADER + overrides, "utf-8")
        with Path("typed.csv").open("w", encoding="utf-8", newline="") as file:
            lines = [[student, *cells] for student, cells in answers.items()]
            csv.writer(file).writerows([["student", "w", "b"], *lines])
        return cli("mark", folder, "typed.csv", "--out", out, *options)

    return run


def page(student, out="new"):
    text = Path(out, "feedback", f"{student}.html").read_text("utf-8")
    return " ".join(BeautifulSoup(text, "html.parser").body.text.split())


def imported(out="new"):
    with Path(out, "import.csv").open(encoding="utf-8", newline="") as lines:
        return list(csv.reader(lines))


def test_an_override_settles_a_review_survives_and_can_be_taken_back(mark):
    mark({"Ann": [RIGHT["Ann"][0], "2-Jan"]})
    automatic = contents("new")
    assert automatic["overrides.csv"].decode().split() == HEADER.split()

    reason = "<script>It is 13</script> on $paper$, {{ 1 + 1 }}"
    mark({"Ann": ["", ""]}, overrides=f"Ann,b,35,{reason}\n")
    mine = Path("new/overrides.csv").read_bytes()
    for answers in ({"Bo": RIGHT["Bo"]}, {"Ann": [RIGHT["Ann"][0], "2-Jan"]}):
        assert "0 for now" not in mark(answers).err
        assert scores("new") == {"Ann": 95, "Bo": 100}
        assert reason in page("Ann")
        assert "95 of 100" in page("Ann")
        assert "until your teacher" not in page("Ann")
        assert "Ann" not in Path("new/review.csv").read_text()
    assert Path("new/overrides.csv").read_bytes() == mine

    assert "from 95 to 60" in mark({"Bo": RIGHT["Bo"]}, overrides="").err
    for name in ("feedback/Ann.html", "review.csv"):
        assert contents("new")[name] == automatic[name]


def test_a_student_without_a_line_has_a_mark_only_while_an_override_gives_one(mark):
    mark({"Ann": RIGHT["Ann"]}, overrides="Bo,w,60,Oral exam\n")
    assert scores("new") == {"Ann": 100, "Bo": 60}
    mark({"Ann": RIGHT["Ann"]}, overrides="")
    assert (scores("new"), list(contents("new/feedback"))) == ({"Ann": 100}, ["Ann.html"])


def test_an_override_reaches_a_released_mark_and_its_page(mark):
    mark({"Bo": RIGHT["Bo"]}, out="marks", overrides="'=Cy,b,40,Right on paper\n")
    assert scores() == {"Ann": 100, "Bo": 100, "=Cy": 100}
    for words in ("(1/3, -5/3)", "2-Jan", "Right on paper"):
        assert words in page("_Cy", "marks")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            "sep=;\r\nSubmission;Task;Score;Reason;;\r\n ann ;B;7,5;Très bien, oui;;\r\n;;;\r\n",
            "cp1252",
        ),
        ("submission\ttask\tscore\treason\nAnn\tb\t7.5\tTrès bien, oui\n", "utf-16"),
        (f"{HEADER}Ann,b,7.50,Très bien, oui", "utf-8-sig"),
        ('reason,score,task,submission,mine\n"Très bien, oui","7,5",b,Ann,x\n', "utf-8"),
    ],
)
def test_overrides_as_people_save_them(mark, text, encoding):
    Path("new").mkdir()
    Path("new/overrides.csv").write_bytes(text.encode(encoding))
    mark({"Ann": RIGHT["Ann"]})
    assert (scores("new"), "Très bien, oui" in page("Ann")) == ({"Ann": 67.5}, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Anne,b,1,", "Unknown submission 'Anne'. Did you mean 'Ann'?"),
        (",b,1,", "Unknown submission"),
        ("Ann,alpha,1,", "Unknown task 'alpha'"),
        ("Ann,,1,", "Unknown task"),
        ("bo,W,2,", "Line 2 sets the same mark"),
        ("Ann,b,7,5,Good", "The score may be 7 or 7,5"),
        *(
            (f"Ann,b,{score},", "The score must be a number from 0 to 40")
            for score in ("40.01", "-1", "", "nan", "inf", "50%", "1/2")
        ),
    ],
)
def test_a_bad_override_names_its_line_and_changes_nothing(mark, line, message):
    mark({"Ann": RIGHT["Ann"]})
    Path("new/overrides.csv").write_text(f"{HEADER}Bo,w,1,\n\n{line}\n")
    before = contents("new")
    ran = mark(RIGHT)
    assert (ran.status, f"line 4: {message}" in ran.err, contents("new")) == (2, True, before)


def test_follow_through_can_be_chosen_after_the_exam(cli, mark):
    def set_exam(follow_through):
        Path("exam.toml").write_text(f"{toml}\nfollow_through = {follow_through}")
        assert cli("exam", "exam.toml", "--students", "roster.csv", "--out", "quiz").status == 0

    toml = Path("exam.toml").read_text()
    mark({"Ann": ["-3; -2", "26"]})  # twice the optimum, which has the same boundary
    assert scores("new") == {"Ann": 0}
    set_exam("true")
    mark({"Bo": RIGHT["Bo"]})
    assert scores("new") == {"Ann": 40, "Bo": 100}
    assert "keeps its points. It follows correctly from your w, by" in page("Ann")
    assert "follow-through b" in Path("new/gradebook.csv").read_text()
    set_exam("false")
    mark({"Bo": RIGHT["Bo"]})
    assert (scores("new")["Ann"], "keeps its points" in page("Ann")) == (0, False)


@pytest.fixture
def mark_class(mark):
    """Give the textbook's variant to these students, mark their answers, and import the marks."""

    def run(answers, roster, absent=(), **options):
        settings, variant = TEXTBOOK
        students = [*answers, *absent]
        variants = [variant | {"student": s, "file": f"s{i}"} for i, s in enumerate(students)]
        stored((settings | {"asks": {"w": 60, "b": 40}}, *variants), Path("class"))
        Path("export.csv").write_text(roster, "utf-8")
        return mark(answers, "--roster", "export.csv", folder="class", **options)

    return run


FULL = ["1, -1", "-1"]


def test_only_final_marks_are_imported(mark_class):
    answers = {"A A": FULL, "B B": ["1, -1", "2-Jan"], "C C": ["", ""], "D D": FULL, "F F": FULL}
    roster = CANVAS + "".join(f'"{x}, {x}",{i},,,S,\n' for i, x in enumerate("ABCE", 1))
    roster += '"D, D",9,,,S,EX\n'
    ran = mark_class(answers, roster)
    assert imported()[2:] == [["A, A", "1", "", "", "S", "20.00"]]
    for words in ("B B has a cell to review", "C C has no answers", "F F is not on the roster"):
        assert words in ran.err
    mark_class(answers, roster, overrides="B B,b,15,\nC C,w,0,Absent\n")
    assert [line[-1] for line in imported()[2:]] == ["20.00", "15.00", "0.00"]


def test_an_override_may_name_a_student_with_a_comma_and_no_quotes(mark_class):
    roster = f'{CANVAS}"Doe, Jane",1,101,jd1,S,\n'
    mark_class({"Doe, Jane": FULL}, roster, overrides="Doe, Jane,b,15,Late, by a day\n")
    assert (imported()[2][-1], "Late, by a day" in page("s0")) == ("15.00", True)


def test_moodle_knows_a_student_by_name_number_or_address(mark_class):
    roster = (
        "Identifier,Full name,ID number,Email address,Status,Marker,Grade,Maximum Grade\n"
        "Participant 7,Ann Lee,001,a@x.org,,Tom Tutor,,10\nParticipant 1,Bo Ek,007,b@x.org,,,,10\n"
        "Participant 3,Cy Oz,003,c@x.org,,,,10\n"
    )
    answers = {"Lee, Ann": FULL, "7": ["1, -1", "5"], "C@x.org": ["", "-1"], "Tom Tutor": FULL}
    mark_class(answers, roster)
    grades = {line[1]: line[6] for line in imported()[1:]}
    assert grades == {"Ann Lee": "10.00", "Bo Ek": "6.00", "Cy Oz": "4.00"}


@pytest.mark.parametrize(
    ("students", "absent", "ids"),
    [
        (["Jane Doe", "Al Roe"], [], ["5"]),
        (["Jane Doe (102)", "jd1"], [], ["2", "1"]),
        (["Li Wei", "Al Roe"], [], ["5"]),
        (["Wei, Li", "Li, Wei"], [], ["4", "3"]),
        (["Al Roe", "jd2"], ["roe"], ["2"]),
        # The number 1 is one student's id in Canvas, and another's at the university.
        (["1", "101", "102"], [], ["5", "1", "2"]),
        (["1", "2", "3"], [], ["1", "2", "3"]),
        (["1", "Li, Wei"], [], ["3"]),
        (["4", "77", "78", "Al Roe"], [], ["5"]),
    ],
)
def test_a_grade_in_doubt_reaches_nobody(mark_class, students, absent, ids):
    roster = CANVAS + (
        '"Doe, Jane",1,101,jd1,S,\n"Doe, Jane",2,102,jd2,S,\n"Li, Wei",3,103,lw,S,\n'
        '"Wei, Li",4,104,wl,S,\n"Roe, Al",5,001,roe,S,\n'
    )
    ran = mark_class(dict.fromkeys(students, FULL), roster, absent)
    assert [line[1] for line in imported()[2:]] == ids
    assert ran.err.count("has no grade to import") == len(students) - len(ids)


@pytest.mark.parametrize("seed", range(4))
def test_each_grade_reaches_its_own_student(mark_class, seed):
    chance = random.Random(seed)
    answers = {}
    lines = []
    expected = {}
    numbers = chance.sample(range(1, 60), 12)
    for canvas_id, number in zip(chance.sample(range(1, 30), 12), numbers, strict=True):
        given = chance.choice(["Ann", "Jo Ann", "Åsa"])
        family = chance.choice(["Li", "de Wit"])
        lines.append(f'"{family}, {given}",{canvas_id},{number:04},u{number},S,\n')
        cells, grade = chance.choice(
            [(FULL, "20.00"), (["1, -1", "7"], "12.00"), (["", "-1"], "8.00")]
        )
        spellings = [str(number), f"U{number}", f"{given} {family} (u{number})"]
        answers[spellings[0] if seed % 2 else chance.choice(spellings[1:])] = cells
        expected[str(canvas_id)] = grade
    chance.shuffle(lines)
    mark_class(answers, CANVAS + "".join(lines))
    assert {line[1]: line[-1] for line in imported()[2:]} == expected


def test_another_classs_roster_is_refused(mark_class):
    ran = mark_class({"Ann": FULL}, f'{CANVAS}"Doe, Jane",1,101,jd1,S,\n')
    assert (ran.status, "lists none" in ran.err, contents("new")) == (2, True, {})


def test_canvass_export_serves_as_the_list_of_students(cli):
    Path("export.csv").write_text(f'{CANVAS}"Doe, Jane",1,101,jd1,S,\n')
    assert cli("exam", "exam.toml", "--students", "export.csv", "--out", "new").status == 0
    assert sorted(contents("new/questions")) == ["Doe__Jane.html", "Doe__Jane.tex"]
