"""Canvas's and Moodle's downloads go in as they are, and their gradebooks get a file to import."""

import io
import re
import zipfile

import pytest

from tests.grading.course import RIGHT, gradebook, write, write_assignment
from tests.grading.downloads import (
    CANVAS,
    LISTER,
    MOODLE,
    absent,
    download,
    files_listed,
    grade_download,
    grade_paths,
    imported,
    results,
    rough_solver,
    sorted_out,
    zipped,
)

pytestmark = pytest.mark.slow(keep=0)


@pytest.mark.slow(keep=1)
def test_canvas_from_the_download_to_the_import(cli, tmp_path):
    files = {
        "doejane_LATE_12_903_svm-1.py": "from helper import descend as run\ntrain = run",
        "doejane_LATE_12_904_helper-2.py": RIGHT.replace("train", "descend"),
        "doejane_LATE_12_905_report.pdf": "%PDF",
        "müllerjörg_13_906_hw.zip": zipped({"../svm.py": RIGHT}),
        "droppedout_99_907_link.html": "",
    }
    homework = write_assignment(tmp_path)
    out = tmp_path / "out"
    options = "--out", out, "--roster", CANVAS, "--column", "homework 3"
    ran = cli("grade", homework, download(tmp_path / "submissions.zip", files), *options)
    assert ran.status == 0
    assert "droppedout is not on the roster" in ran.err
    assert "müllerjörg: hw.zip was not unpacked, since the path ../svm.py leads outside" in ran.err
    assert "scaled from 100 points to its 20" in ran.out
    row = gradebook(out)["doejane"]
    assert [row[key] for key in ("score", "id", "late", "flags")] == ["100.0", "12", "yes", "late"]
    assert imported(out) == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Homework 3: SVM (71)"],
        ["    Points Possible", "", "", "", "", "20.00"],
        ["Doe, Jane", "12", "0012", "jdoe", "A", "20.00"],
        ["Müller, Jörg", "13", "0013", "jm", "A", "0.00"],
    ]
    absent = (out / "summary.html").read_text("utf-8").split("<h2>Handed in nothing")[1]
    assert absent.count("<li>") == ran.out.count("handed in nothing") == 2
    assert "=1+1, &lt;b&gt;Eve" in absent
    assert "Roe, Richard" in absent

    # A later download has one more student, and the others are not graded twice.
    page = out / "feedback/doejane.html"
    page.unlink()
    later = download(tmp_path / "submissions (1).zip", {**files, "11eve_14_908_svm.py": ""})
    assert cli("grade", homework, later, *options, "--resume").out.count("handed in nothing") == 1
    assert not page.exists()
    assert list(gradebook(out)) == ["11eve", "doejane", "droppedout", "müllerjörg"]
    assert imported(out)[2] == ["'=1+1, <b>Eve</b>", "14", "0014", "eve", "B", "0.00"]
    assert "was not updated" in cli("grade", homework, later, "--out", out, "--resume").err


@pytest.mark.slow(keep=1)
def test_moodle_from_the_download_to_the_import(cli, tmp_path):
    files = {
        "Jane Doe_1234_assignsubmission_file_/hw.zip": zipped({"hw/svm.py": RIGHT}),
        "Jane Doe_1235_assignsubmission_onlinetext_/onlinetext.html": "<p>Sorry</p>",
    }
    out = tmp_path / "out"
    everyone = download(tmp_path / "ML-Homework 3-88.zip", files)
    ran = cli("grade", write_assignment(tmp_path), everyone, "--out", out, "--roster", MOODLE)
    assert "Seán O'Neill   handed in nothing" in ran.out
    assert [(name, row["late"], row["flags"]) for name, row in gradebook(out).items()] == [
        ("Jane Doe 1234", "2 days 3 hours", "2 days 3 hours late"),
        ("Jane Doe 1235", "no", "draft"),
    ]
    header, *lines = imported(out)
    needed = [header.index(title) for title in ("Identifier", "Grade", "Last modified (grade)")]
    assert [[line[place] for place in needed] for line in lines] == [
        ["Participant 1234", "100.00", "-"],
        ["Participant 1235", "0.00", "-"],
    ]
    assert "Feedback comments" not in header


LAYOUTS = {
    "Canvas": (
        ["doe_LATE_12_903_svm-1.py", "doe_LATE_12_904_fold-1.csv", "van_roe_13_905_1_2_a.py"],
        {
            "doe": ["12", "yes", "fold-1.csv", "fold.csv", "svm.py"],
            "van_roe": ["13", "no", "1_2_a.py"],
        },
    ),
    "Canvas, with numbered parts and typed text": (
        ["doe_12_903_part-1.py", "doe_12_904_part-2.py", "李雷_13_text.html", "李雷_13_905_a.py"],
        {"doe": ["12", "no", "part-1.py", "part-2.py"], "李雷": ["13", "no", "a.py", "text.html"]},
    ),
    "Canvas, anonymous": (
        ["LATE_anon_x7Kp2_903_svm.py", "anon_12345_904_svm.py"],
        {
            "anon_x7Kp2": ["anon_x7Kp2", "yes", "svm.py"],
            "anon_12345": ["anon_12345", "no", "svm.py"],
        },
    ),
    "Moodle": (
        ["A B_1_assignsubmission_file/src/a-1.py", "A B_1_assignsubmission_onlinetext/a.html"],
        {"A B": ["1", "", "a.html", "src/a-1.py"]},
    ),
    "Moodle, flat and anonymous": (
        ["Participant_1_assignsubmission_file_a.py", "Participant_2_assignsubmission_file_b_c.py"],
        {"Participant 1": ["1", "", "a.py"], "Participant 2": ["2", "", "b_c.py"]},
    ),
}


@pytest.mark.parametrize("given_as", ["zip", "zipped again", "folder", "files"])
@pytest.mark.parametrize(("names", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_download_is_the_same_zipped_unzipped_and_zipped_again(
    tmp_path, names, expected, given_as
):
    files = {name: "" if "part-2" in name else LISTER for name in names}
    again = {f"{top}/{name}": files[name] for name in names for top in ("work", "__MACOSX")}
    for name, content in files.items():
        write(tmp_path / "unzipped" / name, content)
    paths = {
        "zip": [download(tmp_path / "a.zip", files)],
        "zipped again": [download(tmp_path / "b.zip", again)],
        "folder": [tmp_path / "unzipped"],
        "files": (tmp_path / "unzipped").iterdir(),
    }
    assert grade_paths(tmp_path, *paths[given_as]).status == 0
    assert sorted_out(tmp_path / "out") == expected


def test_a_name_in_utf8_need_not_say_so(tmp_path):
    raw = zipped({"jXXrg_1_2_a.pdf": ""}).replace(b"XX", "ö".encode())
    (tmp_path / "a.zip").write_bytes(raw)
    grade_paths(tmp_path, tmp_path / "a.zip")
    assert list(gradebook(tmp_path / "out")) == ["jörg"]


@pytest.mark.parametrize("start", ["hw_2031_03_", "Homework_3_1_"])
def test_files_that_only_look_like_canvas_stay_apart(tmp_path, start):
    files = [write(tmp_path / f"{start}{name}.py", "") for name in ("ann", "bob")]
    grade_paths(tmp_path, *files)
    assert list(gradebook(tmp_path / "out")) == [f"{start}ann", f"{start}bob"]


def test_strays_and_a_student_in_two_downloads_are_pointed_out(tmp_path):
    first = download(tmp_path / "a.zip", {"a_1_2_a.py": "", "b_3_4_a.pdf": "", "../notes.py": ""})
    second = download(tmp_path / "b.zip", {"a_LATE_1_5_b.py": LISTER})
    warnings = grade_paths(tmp_path, first, second).err
    assert re.search(r"a\.zip holds files of no student .*: \.\./notes\.py", warnings)
    assert "a is in two downloads" in warnings
    assert sorted_out(tmp_path / "out")["a"] == ["1", "yes", "b.py"]


def test_zips_that_hold_code_are_opened_and_overwrite_nothing(tmp_path):
    files = {
        "svm.py": LISTER,
        "lib.zip": zipped({"lib\\steps.py": "", "venv/a.py": ""}),
        "svm.py.zip": zipped({"a.py": ""}),
        "data.zip": zipped({"../rows.csv": ""}),
    }
    grade_paths(tmp_path, download(tmp_path / "ann.zip", files))
    found = files_listed(tmp_path / "out")["ann"]
    programs = [name for name in found if not name.endswith(".zip")]
    assert programs == ["ann/lib/steps.py", "ann/svm.py", "ann/svm.py_/a.py"]


def nested(depth):
    return zipped({"in.zip": nested(depth - 1)}) if depth else zipped({"svm.py": LISTER})


def declaring(megabytes):
    """Return a small zip whose directory says that its one file has this size."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("svm.py", "")
        archive.getinfo("svm.py").file_size = megabytes * 2**20
    return buffer.getvalue()


REFUSED = {
    "up": (zipped({"../svm.py": ""}), "leads outside"),
    "up from a folder": (zipped({"a/svm.py": "", "a/../../x": ""}), "leads outside"),
    "up on Windows": (zipped({"..\\svm.py": ""}), "leads outside"),
    "absolute": (zipped({"/svm.py": ""}), "leads outside"),
    "a drive": (zipped({"C:/svm.py": ""}), "leads outside"),
    "large": (declaring(257), "more than 256 MB"),
    "large in all": (zipped({f"{n}.zip": declaring(100) for n in "abc"}), "more than 256 MB"),
    "many": (zipped({f"{n}.py": "" for n in range(5001)}), "more than 5,000 files"),
    "deep": (nested(3), "within 3 other zips"),
    "unbounded": (zipped({"svm.py": ""}, zipfile.ZIP_BZIP2), "unusual method"),
    "damaged": (zipped({"svm.py": "abc"}, zipfile.ZIP_STORED).replace(b"abc", b"abd"), "CRC"),
}


def test_a_bad_archive_is_refused_for_its_student_alone(tmp_path):
    files = {"bob_99_99_hw.zip": nested(2)}
    for number, (content, _) in enumerate(REFUSED.values()):
        files[f"ann{number}_{number}_{number}_hw.zip"] = content
    assert grade_download(tmp_path, files).status == 0

    records = results(tmp_path / "out")
    for number, (defect, (_, told)) in enumerate(REFUSED.items()):
        assert records[f"ann{number}"]["score"] == 0, defect
        assert told in records[f"ann{number}"]["tests"][0]["output"], defect
    assert records["bob"]["score"] == 100
    assert "hw/in/in/svm.py" in files_listed(tmp_path / "out")["bob"]


def test_a_long_name_keeps_its_start_and_its_end(tmp_path):
    grade_paths(tmp_path, write(tmp_path / f"doe{'x' * 99}-2.pdf", ""))
    (page,) = tmp_path.glob("out/feedback/*")
    assert (page.stem[:3], page.stem[-2:], len(page.stem)) == ("doe", "-2", 50)


def test_canvas_with_semicolons_and_split_names(tmp_path):
    text = (
        "\ufeffLastName;FirstName;ID;SIS Login ID;Section;SVM (7)\r\n"
        "    Points Possible;;;;;1.000,50\r\nDoe;Jane;12;jd;A;\r\nRoe;Rick;13;rr;A;\r\n"
    )
    options = "--roster", write(tmp_path / "a.csv", text)
    files = {"d_12_903_svm.py": rough_solver(gap=0.05)}
    ran = grade_download(tmp_path, files, *options, points=4, tiers=[{"gap": 0.1, "credit": 0.5}])
    assert imported(tmp_path / "out")[2:] == [["Doe", "Jane", "12", "jd", "A", "500.25"]]
    assert absent(ran) == ["Roe, Rick"]


def test_a_moodle_groups_grade_goes_to_its_members_and_not_to_the_student_with_its_id(tmp_path):
    text = (
        "Identifier,Full name,Status,Group,Grade,Maximum grade\n"
        "Participant 1,Ann A,,Team: A,,10\nParticipant 2,Bob B,,Team: A,,10\n"
        "Participant 7,Cy C,,Team: C,,10\n"
    )
    files = {
        "Team A_7_assignsubmission_file/svm.py": rough_solver(gap=0),
        "Team Z_7_assignsubmission_file/report.pdf": "",
    }
    ran = grade_download(tmp_path, files, "--roster", write(tmp_path / "a.csv", text))
    assert [line[1::3] for line in imported(tmp_path / "out")[1:]] == [
        ["Ann A", "10.00"],
        ["Bob B", "10.00"],
    ]
    assert absent(ran) == ["Cy C"]
    assert "Team Z is not on the roster" in ran.err


def test_moodle_in_another_language(tmp_path):
    text = 'ID,Name,Status,Bewertung,Bestwertung\nTeilnehmer/in5,Jörg,,,"10,00"\n'
    options = "--roster", write(tmp_path / "a.csv", text)
    files = {"Jörg_5_assignsubmission_file/svm.py": rough_solver(gap=0)}
    refused = grade_download(tmp_path, files, *options)
    assert refused.status == 2
    assert "--column" in refused.err
    grade_download(tmp_path, files, *options, "--column", "Bewertung")
    assert imported(tmp_path / "out")[1][3] == "10.00"


def test_a_roster_that_cannot_be_used_stops_the_run_before_it_starts(cli, tmp_path):
    homework = write_assignment(tmp_path)
    out = tmp_path / "out"
    everyone = download(tmp_path / "a.zip", {"doe_12_903_svm.py": ""})
    scale = "Identifier,Full name,Grade,Scale\nParticipant 1,Ann,,Good"
    for options, message in [
        (["--roster", CANVAS], 'one of "Quiz 1 (70)", "Homework 3: SVM (71)".'),
        (["--roster", CANVAS, "--column", "Current Score"], "--column"),
        (["--roster", MOODLE], "lists none of those"),
        (["--roster", homework], "too many cells"),
        (["--roster", write(tmp_path / "own.csv", "name,id\nAnn,1")], "not those of a course"),
        (["--roster", write(tmp_path / "empty.csv", "")], "lists nobody"),
        (["--roster", write(tmp_path / "scale.csv", scale)], "graded by points"),
        (["--roster", tmp_path / "gone.csv"], "Cannot read"),
        (["--roster", out / "import.csv"], "would overwrite"),
        (["--column", "Grade"], "Give --roster"),
    ]:
        ran = cli("grade", homework, everyone, "--out", out, *options)
        assert (ran.status, message in ran.err) == (2, True), ran.err
    assert not out.exists()
