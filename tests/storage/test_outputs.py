"""qpsvm replaces only what it wrote and nobody has edited."""

import json
import zipfile
from pathlib import Path

import pytest

import qpsvm


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("out").mkdir()


def names_in_out():
    return sorted(file.name for file in Path("out").iterdir())


def save_key(distance):
    qpsvm.save(qpsvm.solve([[0], [distance]], [-1, 1], "hard"), "out/key.json")


def test_a_rerun_replaces_its_own_key_and_leaves_no_other_file():
    save_key(1)
    save_key(2)
    assert names_in_out() == ["key.json"]
    assert json.loads(Path("out/key.json").read_bytes())["format"] == "qpsvm-key"
    assert qpsvm.verify("out/key.json", [[0], [2]], [-1, 1]).w == pytest.approx([1])


def test_a_rerun_replaces_its_own_page_and_leaves_no_other_file(cli):
    for label in ("earlier-label", "later-label"):
        Path("data.csv").write_text(f"x,y\n0,a\n1,{label}\n")
        assert cli("explain", "data.csv", "--html", "out/page.html").status == 0
    assert names_in_out() == ["page.html"]
    assert "later-label" in Path("out/page.html").read_text("utf-8")


@pytest.mark.slow(keep=0)
def test_a_rerun_replaces_its_own_zip_and_leaves_no_other_file(cli):
    contents = set()
    for function in ("fit", "train"):
        Path("hw.toml").write_text(
            f'formulation = "hard"\nfunction = "{function}"\nreturns = ["w", "b"]\n'
            "problems = 1\nseed = 0"
        )
        assert cli("bundle", "hw.toml", "-o", "out/hw.zip").status == 0
        contents.add(Path("out/hw.zip").read_bytes())
    assert names_in_out() == ["hw.zip"]
    assert len(contents) == 2
    with zipfile.ZipFile("out/hw.zip") as archive:
        assert archive.testzip() is None


def test_a_private_file_stays_private():
    file = Path("out/key.json")
    file.touch(0o600)
    save_key(1)
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_key_without_a_seal_is_copied_before_it_is_replaced():
    keys = [f'{{\n  "format": "qpsvm-key",\n  "version": {number}\n}}\n' for number in (1, 2)]
    for key in keys:
        Path("out/key.json").write_text(key)
        save_key(1)
    copies = sorted(Path("out").glob("*before-upgrade*"))
    assert [copy.read_text() for copy in copies] == keys


@pytest.fixture
def set_exam(cli):
    def run(title="A", students=("ann",)):
        Path("exam.toml").write_text(
            f'title = "{title}"\nformulation = "hard"\nseed = 1\nasks = {{w = 1}}'
        )
        Path("roster.csv").write_text("\n".join(["student", *students]))
        return cli("exam", "exam.toml", "--students", "roster.csv", "--out", "out")

    return run


def test_a_folder_checks_every_file_before_it_writes_any(set_exam):
    Path("out/moodle.xml").write_text("mine")
    assert "moodle.xml is already there" in set_exam().err
    assert names_in_out() == ["moodle.xml"]


def test_a_folder_knows_its_owner(set_exam):
    assert set_exam("A").status == 0
    Path("out/exam.json").unlink()
    error = set_exam("B").err
    assert "belongs to the exam A (" in error
    assert "this is the exam B (" in error


def test_a_file_in_place_of_a_folder_is_named(set_exam):
    Path("out/keys").write_text("mine")
    assert "keys: a file has that name" in set_exam().err
    assert names_in_out() == ["keys"]


def test_a_ledger_that_was_cut_short_still_serves(set_exam):
    students = ["ann"]
    set_exam(students=students)
    with Path("out/.qpsvm").open("a") as ledger:
        ledger.write('\n{"written": "a.t')
    for student in ("bo", "cy"):
        students.append(student)
        assert set_exam(students=students).status == 0
    assert len(json.loads(Path("out/exam.json").read_bytes())["variants"]) == 3
