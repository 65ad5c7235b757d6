"""No edit of an output is lost, whichever byte it changes and whenever it is made."""

import json
import random
import shutil
from pathlib import Path

import pytest

import qpsvm
from tests.exams.by_hand import TEXTBOOK
from tests.grading.course import write_assignment

TESTS = Path(__file__).parents[1]


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def with_a_bit_flipped(content, place):
    edited = bytearray(content)
    edited[place] ^= 1
    return bytes(edited)


def test_a_key_with_any_byte_changed_is_kept(tmp_path):
    file = tmp_path / "key.json"
    best = qpsvm.solve([0, 1], [0, 1], "hard")
    qpsvm.save(best, file)
    content = file.read_bytes()
    for place in range(len(content)):
        edited = with_a_bit_flipped(content, place)
        file.write_bytes(edited)
        with pytest.raises(qpsvm.InputError, match=r"key.json .* Move or delete it"):
            qpsvm.save(best, file)
        assert file.read_bytes() == edited


@pytest.mark.slow(keep=0)
@pytest.mark.parametrize("kind", ["page", "zip"])
def test_a_page_or_a_zip_with_a_byte_changed_is_kept(cli, tmp_path, kind):
    file = tmp_path / "out"
    words = {
        "page": ["explain", TESTS.parent / "examples/textbook.csv", "--html", file],
        "zip": ["bundle", write_assignment(tmp_path), "-o", file],
    }
    assert cli(*words[kind]).status == 0
    content = file.read_bytes()
    spread_evenly = range(0, len(content), len(content) // 10)
    in_and_before_the_seal = range(-100, 0)
    for place in [*spread_evenly, *in_and_before_the_seal]:
        edited = with_a_bit_flipped(content, place)
        file.write_bytes(edited)
        assert "Move or delete it" in cli(*words[kind]).err
        assert file.read_bytes() == edited


def test_files_of_the_release_are_copied_when_they_change_in_any_later_run(cli, tmp_path):
    course = shutil.copytree(TESTS / "exams/release_0_2", tmp_path / "course")
    marks = course / "marks"
    page = next(marks.glob("feedback/Ann*"))
    released_page = page.read_bytes()

    def mark(line):
        (course / "typed.csv").write_text(f"student,w,b\n{line}")
        assert cli("mark", course / "quiz", course / "typed.csv", "--out", marks).status == 0

    copy = marks / "before-upgrade/feedback" / page.name
    mark("Bo,0;0,0")
    assert not copy.exists()
    mark("Ann,0;0,0")
    assert page.read_bytes() != released_page
    assert copy.read_bytes() == released_page


def test_a_file_of_the_release_is_copied_before_it_is_deleted(cli, tmp_path):
    out = tmp_path / "out"
    shutil.copytree(TESTS / "grading/fixtures/release-0.2/graded/practice", out / "practice")
    stale = out / "practice/practice-2.csv"
    content = stale.read_bytes()
    assert cli("grade", write_assignment(tmp_path), "--dry-run", "--out", out).status == 0
    assert not stale.exists()
    assert (out / "practice/before-upgrade" / stale.name).read_bytes() == content


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("seed", range(10))
def test_no_order_of_runs_and_edits_loses_an_edit(cli, tmp_path, seed):
    students = ["a", "b", "c", "d", "e"]
    settings, variant = TEXTBOOK
    exam = {
        "format": "qpsvm exam",
        "version": 1,
        "settings": settings | {"asks": {"b": 1}},
        "variants": [variant | {"student": name, "file": name} for name in students],
    }
    (tmp_path / "exam.json").write_text(json.dumps(exam))
    out = tmp_path / "out"
    (out / "feedback").mkdir(parents=True)
    pages = {name: out / f"feedback/{name}.html" for name in students}

    chance = random.Random(seed)
    edits = {}
    for step in range(40):
        name = chance.choice(students)
        action = chance.choice(["edit", "delete", "run", "run"])
        if action == "edit":
            edits[name] = f"edit {step}"
            pages[name].write_text(edits[name])
        elif action == "delete":
            edits.pop(name, None)
            pages[name].unlink(missing_ok=True)
        else:
            marked = chance.sample(students, 2)
            typed = f"{step}.125"
            lines = ["student,b", *(f"{student},{typed}" for student in marked)]
            (tmp_path / "typed.csv").write_text("\n".join(lines))
            before = files_in(out)
            ran = cli("mark", tmp_path, tmp_path / "typed.csv", "--out", out)
            if edits.keys() & marked:
                assert ran.status == 2
                assert files_in(out) == before
            else:
                assert ran.status == 0, ran.err
                assert all(typed in pages[student].read_text("utf-8") for student in marked)
        assert {student: pages[student].read_text() for student in edits} == edits
