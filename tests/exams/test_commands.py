"""`qpsvm exam` and `qpsvm mark`, with their files. format_1 is an exam as it was first stored."""

import csv
import datetime
import json
import shutil
from pathlib import Path

import openpyxl
import pytest

STORED = Path(__file__).parent / "format_1"
HEADER = "student,w,b,alpha\n"
RIGHT = 'unique,"(1, -1)",-1,1/2 1/2 1 0\n'


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(file):
    with open(file, encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines))


@pytest.fixture
def mark(cli):
    def run(content=None, file="answers.csv", encoding="utf-8"):
        if content is not None:
            Path(file).write_bytes(content.encode(encoding))
        ran = cli("mark", STORED, file, "--out", "marks")
        if ran.status == 0:
            ran.scores = {r["submission"]: float(r["score"]) for r in table("marks/gradebook.csv")}
            ran.listed = [(row["submission"], row["ask"]) for row in table("marks/review.csv")]
        return ran

    return run


def test_the_first_format_is_marked(mark):
    ran = mark(f'{HEADER}{RIGHT}7,"2, 0",1,<i>\n"<B>XOR, É",none,none,\n')
    assert ran.scores == {"unique": 100, "007": 0, "<b>xor, é": 70}
    assert ran.listed == [("007", "alpha"), ("<b>xor, é", "alpha")]
    assert table("marks/gradebook.csv")[1]["diagnosis"] == "wrong-scale wrong-answer unreadable"
    page = Path("marks/feedback/007.html").read_text("utf-8")
    assert page.count("<svg") == 2
    assert "&lt;i&gt;" in page
    assert "<b>xor" not in Path("marks/summary.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (
            "Midterm\r\n\r\nB;Student ;α;W;note\r\n-1,0;unique;0,5 0,5 1 0;(1, −1);x\r\n;;;;\r\n",
            "utf-16",
        ),
        ('student\tw\tb\talpha\nunique\t1, -1\t-1\t"½\n½\n1\n0"\n', "cp1252"),
        (f"{HEADER}unique,(1, -1),-1,[1/2,1/2,1,0]\n", "utf-8-sig"),
        (f"{HEADER}unique,,,\n{RIGHT}{RIGHT}", "utf-8"),
    ],
    ids=["semicolons", "tabs", "unquoted", "twice"],
)
def test_tables_as_people_save_them(mark, content, encoding):
    assert mark(content, encoding=encoding).scores == {"unique": 100}


def test_a_cell_of_several_lines_is_read_beside_a_stray_space_in_another_row(mark):
    ran = mark(f'{HEADER}unique,"(1, -1)",-1,"1/2\n1/2\n1\n0"\n007,"" ,-1,\n')
    assert ran.scores == {"unique": 100, "007": 30}


def test_a_shifted_line_is_not_marked_by_its_columns(mark):
    ran = mark(f"{HEADER}{RIGHT}007,1,0,-1,\n")
    assert ran.scores == {"unique": 100, "007": 0}
    assert len(ran.listed) == 3


def test_unknown_and_repeated_students_are_named_and_the_rest_marked(mark):
    mark(f"{HEADER}007,,-1,\n")
    ran = mark(f"{HEADER}nobody,,1,\n007,,-1,\n{RIGHT}007,,1,\n,,1,\n")
    assert ran.scores == {"unique": 100, "007": 30}
    for words in ("nobody is unknown (line 2)", "(lines 3, 5)", "(line 6)", "é has no mark"):
        assert words in ran.err


def test_a_workbook(mark):
    book = openpyxl.Workbook()
    book.active.append(["notes"])
    sheet = book.create_sheet()
    sheet.append(["student", "w", "b", "alpha"])
    sheet.append(["unique", "1; -1", "=-2/2", datetime.date(2026, 1, 2)])
    sheet.append([7, None, -1.0, "0 .5 0 .5"])
    book.save("answers.xlsx")
    ran = mark(file="answers.xlsx")
    assert ran.scores == {"unique": 70, "007": 60}
    assert ran.listed == [("unique", "alpha")]
    assert "date" in ran.err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("student,w,b\nunique,,\n", "no column alpha"),
        ("student,w,b,b,alpha\nunique,,,,\n", "more than one column b"),
        ("name,w,b,alpha\nunique,,,\n", "no column student"),
        (HEADER, "lists nobody"),
        (f'{HEADER}007,"(1, 0),,\n{RIGHT}', "quotation mark"),
        (f'{HEADER}007,,,"1', "quotation mark"),
        (f'{HEADER}007,"(1, 0),,\n\n', "quotation mark"),
    ],
)
def test_a_bad_table_is_refused_before_anything_is_written(mark, content, message):
    ran = mark(content)
    assert (ran.status, message in ran.err, Path("marks").exists()) == (2, True, False)


def test_other_marks_are_not_overwritten(mark):
    Path("marks").mkdir()
    Path("marks/gradebook.csv").write_text("homework")
    assert "choose another --out" in mark(HEADER + RIGHT).err
    assert Path("marks/gradebook.csv").read_text() == "homework"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('["-1", "-1"]', '["1", "1"]'),
        ('"version": 1', '"version": 2'),
        ('"file": "', '"file": "../'),
    ],
)
def test_a_changed_record_marks_nobody(cli, old, new):
    record = shutil.copytree(STORED, Path("exam")) / "exam.json"
    record.write_text(record.read_text("utf-8").replace(old, new), "utf-8")
    Path("answers.csv").write_text(HEADER + RIGHT)
    ran = cli("mark", "exam", "answers.csv", "--out", "marks")
    assert (ran.status, "not as qpsvm exam wrote it" in ran.err) == (2, True)


def test_a_folder_grows_with_its_roster_and_loses_nothing(cli):
    def run(names, seed=1, out="out"):
        Path("e.toml").write_text(f'formulation = "soft"\nseed = {seed}\nasks = {{ w = 1, b = 2 }}')
        Path("roster.csv").write_text("\n".join(["student", *names]))
        return cli("exam", "e.toml", "--students", "roster.csv", "--out", out)

    def stored():
        return json.loads(Path("out/exam.json").read_text())["variants"]

    ran = run(["../a b", "__/a_b", "=1+1"])
    assert ran.status == 0
    assert str(Path("out/answers.csv")) in ran.out
    first = stored()
    assert len({*Path("out/keys").iterdir()}) == 6
    assert [*table("out/answers.csv")[2].items()] == [("student", "'=1+1"), ("w", ""), ("b", "")]
    assert "no longer on the roster" in run(["late", "../a b"]).err
    assert stored()[:3] == first
    assert "unknown" not in cli("mark", "out", "out/answers.csv", "--out", "marks").err
    assert [row["diagnosis"] for row in table("marks/gradebook.csv")] == ["blank"] * 4

    Path("out/answers.csv").write_text("typed")
    assert "left as it is" in run(["late"]).err
    assert Path("out/answers.csv").read_text() == "typed"
    assert "another seed" in run(["late"], seed=2).err
    assert stored()[:3] == first
    Path("out/exam.json").unlink()
    assert "belongs to the exam" in run(["late"], seed=2).err
    assert "more than once: 'Late', 'late'" in run(["Late", "late"], out="new").err


def dealt(cli, toml, roster):
    """Run `exam`, and return the variants that it stores."""
    Path("exam.toml").write_text(toml)
    Path("roster.csv").write_text(roster)
    assert cli("exam", "exam.toml", "--students", "roster.csv", "--out", "out").status == 0
    return json.loads(Path("out/exam.json").read_text())["variants"]


@pytest.mark.slow(keep=0)
def test_a_roster_of_one_column_keeps_its_commas(cli):
    variants = dealt(cli, 'formulation = "hard"\nasks = {w = 1}', 'student\nDoe, A\n"Doe, B"\n')
    assert [variant["student"] for variant in variants] == ["Doe, A", "Doe, B"]


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    ("keys", "rows", "new_point"),
    [
        (
            'formulation = "hard"; seed = 5',
            [[-2, -1], [-4, -2], [-5, -2], [-2, 0], [-1, -3]],
            [-3, -1],
        ),
        (
            'formulation = "soft"; rows = 6; seed = 6',
            [[4, -2], [2, -5], [1, -1], [2, 0], [0, -4], [0, -1]],
            [0, -2],
        ),
        (
            'formulation = "soft"; trap = "b-interval"; seed = 7',
            [[-1, 0], [-1, 5], [-2, 1], [1, 1], [-2, 3]],
            [-3, 1],
        ),
        (
            'formulation = "hard"; trap = "alpha-not-unique"; seed = 8',
            [[-4, 1], [-3, -1], [-1, -1], [-5, 2], [0, -3]],
            [3, -4],
        ),
        (
            'formulation = "hard"; trap = "inseparable"; seed = 10',
            [[-2, 1], [-1, 4], [-1, 1], [2, 4], [-2, 2]],
            [0, 5],
        ),
        (
            'formulation = "hard"; kernel = {name = "poly", degree = 2}; seed = 11',
            [[0, 1], [2, 3], [2, 0], [-1, 2], [-2, 3]],
            [-1, 1],
        ),
    ],
)
def test_a_seed_deals_the_variants_that_version_0_2_dealt(cli, keys, rows, new_point):
    toml = "\n".join([*keys.split("; "), "asks = {b = 1, alpha = 1}"])
    _, variant = dealt(cli, toml, "student\nAnn\nBo\n")
    assert variant["X"] == rows
    assert variant["new_point"] == new_point
