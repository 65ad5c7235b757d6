"""A grade reaches exactly the student who earned it."""

import pytest

from tests.grading.course import (
    RIGHT,
    gradebook,
    write,
    write_assignment,
)
from tests.grading.downloads import (
    CANVAS,
    LISTER,
    download,
    files_listed,
    grade_download,
    imported,
    rough_solver,
    sorted_out,
)

pytestmark = pytest.mark.slow(keep=0)

UUID = "c5b4a3f2-7a4d-4e59-9c06-5d1e2f3a4b5c"


def uploads(names):
    """Return files by name, of which svm.py lists the files that it is unpacked with."""
    return {name: LISTER if "svm" in name else "" for name in names}


def test_from_the_ninth_upload_on_canvas_adds_a_uuid(tmp_path):
    names = [f"doe_12_903_svm-{UUID}.py", f"doe_12_904_helper-{UUID}.py", "doe_12_905_a-2.tar.gz"]
    grade_download(tmp_path, uploads(names))
    rows = gradebook(tmp_path / "out")
    assert [(name, row["id"], row["late"]) for name, row in rows.items()] == [("doe", "12", "no")]
    assert files_listed(tmp_path / "out")["doe"] == [
        "a-2.tar.gz",
        "a.tar.gz",
        "helper.py",
        "svm.py",
    ]


@pytest.mark.parametrize(
    ("names", "listed", "owner", "files"),
    [
        (["team_3_101_901_svm.py", "team_3_101_902_a.py"], [3, 101], "101", ["svm.py", "a.py"]),
        (["team_3_101_901_svm.py", "team_3_101_902_a.py"], None, "101", ["svm.py", "a.py"]),
        (["team_3_101_901_svm.py"], [101], "101", ["svm.py"]),
        (["team_3_101_text.html"], [101], "101", []),
        (["team_3_LATE_101_901_svm.py"], [3, 101], "101", ["svm.py"]),
        (["team_3_101_901_svm.py"], [3], "3", ["901_svm.py"]),
        (["doejane_3_101_901_svm.py"], [3, 101], "3", ["901_svm.py"]),
        (["team_3_101_901_svm.py"], [3, 101], "3 or 101", ["901_svm.py"]),
        (["team_3_101_901_svm.py"], None, "3 or 101", ["901_svm.py"]),
    ],
)
def test_a_number_may_end_a_groups_name_or_start_a_files(tmp_path, names, listed, owner, files):
    # A roster that lists nobody who handed in is refused, so a classmate hands in too.
    everyone = {**uploads(names), "roe_55_999_report.pdf": ""}
    options = []
    if listed:
        lines = "".join(f'"Doe, Jane",{number},A,\n' for number in [*listed, 55])
        options = ["--roster", write(tmp_path / "a.csv", f"Student,ID,Section,SVM (7)\n{lines}")]
    grade_download(tmp_path, everyone, *options)
    assert sorted(row["id"] for row in gradebook(tmp_path / "out").values()) == [owner, "55"]
    listed_files = files_listed(tmp_path / "out")
    del listed_files["roe"]
    assert list(listed_files.values()) == [sorted(files)]


def test_typed_text_lies_beside_its_students_files_under_its_own_name(tmp_path):
    grade_download(tmp_path, uploads(["team_3_101_text.html", "team_3_101_901_svm.py"]))
    assert sorted_out(tmp_path / "out") == {"team_3": ["101", "no", "svm.py", "text.html"]}


def worksheet(folder, groups):
    lines = [f'Participant {n},Student {n},,"{group}",,100' for n, group in enumerate(groups, 1)]
    text = "\n".join(["Identifier,Full name,Status,Group,Grade,Maximum grade", *lines])
    return write(folder / "worksheet.csv", text)


FOLDERS = {
    "Lab 1-12": "Lab 1-12",
    "Lab 11-2": "Lab 11-2",
    "Lab 1.12": "Lab 1.12",
    "lab 1-12": "lab 1-12",
    "Ann & Bob": "Ann amp; Bob",
    "Ann Bob": "Ann Bob",
    "O'Neill: A/B_2": "ONeill AB 2",
    "<b>x</b> > y": "x gt; y",
    "Why?": "Why_",
    "Zoë": "Zoe\u0308",
}


def test_each_moodle_group_gets_its_own_grade(tmp_path):
    files = {}
    tiers = []
    expected = {}
    for place, (group, folder) in enumerate(FOLDERS.items()):
        gap = 0.02 + place / 100
        points = 90 - 5 * place
        files[f"{folder}_1_assignsubmission_file/svm.py"] = rough_solver(gap)
        tiers.append({"gap": gap + 0.005, "credit": points / 100})
        expected[group] = f"{points}.00"
    ran = grade_download(tmp_path, files, "--roster", worksheet(tmp_path, FOLDERS), tiers=tiers)
    assert ran.status == 0
    grades = [(line[3], line[4]) for line in imported(tmp_path / "out")[1:]]
    assert sorted(grades) == sorted(expected.items())


@pytest.mark.parametrize(
    ("groups", "folders", "told"),
    [(["A/B", "AB"], ["AB_7"], "alike"), (["Lab"], ["Lab_7", "Lab_8"], "two grades")],
)
def test_two_claims_on_one_line_are_refused(cli, tmp_path, groups, folders, told):
    files = {f"{folder}_assignsubmission_file/svm.py": "" for folder in folders}
    options = "--out", tmp_path / "out", "--roster", worksheet(tmp_path, groups)
    ran = cli("grade", write_assignment(tmp_path), download(tmp_path / "a.zip", files), *options)
    assert (ran.status, told in ran.err) == (2, True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("identifier", "folder"),
    [("Participant", "Participant"), ("Teilnehmer/in", "Teilnehmerin"), ("参加者 ", "参加者")],
)
def test_moodles_anonymous_marking_in_any_language(tmp_path, identifier, folder):
    text = f"Identifiant,Statut,Note,Note maximale\n{identifier}5,,,20\n{identifier}51,,,20"
    options = "--roster", write(tmp_path / "a.csv", text), "--column", "Note"
    grade_download(tmp_path, {f"{folder}_51_assignsubmission_file/svm.py": RIGHT}, *options)
    assert imported(tmp_path / "out")[1:] == [[f"{identifier}51", "", "20.00", "20"]]


def test_a_group_is_not_the_student_who_has_its_id_and_one_of_its_words(tmp_path):
    text = "Identifiant,Nom,Groupe,Note,Note maximale\nParticipant7,Ann Lee,Autre,,20"
    options = "--roster", write(tmp_path / "a.csv", text), "--column", "Note"
    files = {
        "Ann amp; Bob_7_assignsubmission_file/report.pdf": "",
        "Autre_3_assignsubmission_file/svm.py": RIGHT,
    }
    assert "Ann amp; Bob is not on the roster" in grade_download(tmp_path, files, *options).err
    assert imported(tmp_path / "out")[1:] == [["Participant7", "Ann Lee", "Autre", "20.00", "20"]]


@pytest.mark.slow(keep=1)
def test_a_mark_that_a_missing_package_decided_is_held(cli, tmp_path, monkeypatch):
    wrapped = RIGHT.replace("in range(1, 501)", "in bar(range(1, 501))")
    assert wrapped != RIGHT
    inner_import = "def bar(x):\n    import progress_meter\n    return x"
    files = {
        "doejane_12_903_svm.py": f"from progress_meter import bar\n{wrapped}",
        "müllerjörg_13_904_svm.py": f"{inner_import}\n{wrapped}",
        "roerichard_15_905_svm.py": "import progress_meter\ndef train(X, y, lam):\n    pass",
    }
    out = tmp_path / "out"
    command = ["grade", write_assignment(tmp_path), download(tmp_path / "a.zip", files)]
    command += ["--out", out, "--roster", CANVAS, "--column", "Homework 3", "--resume"]
    assert cli(*command).err.count("'progress_meter'") == 2
    assert [(row["score"], row["flags"]) for row in gradebook(out).values()] == [
        ("", "held"),
        ("", "held"),
        ("0.0", ""),
    ]
    assert [line[1] for line in imported(out)[2:]] == ["15"]
    assert "held for the staff" in (out / "feedback/doejane.html").read_text("utf-8")

    installed = write(tmp_path / "site/progress_meter.py", "bar = iter")
    monkeypatch.setenv("PYTHONPATH", str(installed.parent))
    cli(*command)
    assert [line[-1] for line in imported(out)[2:]] == ["20.00", "20.00", "0.00"]
