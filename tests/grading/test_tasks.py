"""A homework of several tasks: one total, one page, one import, and the teacher's last word."""

import html
import json
import runpy
import shutil
from pathlib import Path

import pytest

from qpsvm import InputError, grading
from tests.grading.course import (
    EXAMPLES,
    RIGHT,
    command,
    gradebook,
    rows_of,
    run_autograder,
    unpack_bundle,
    write,
    write_assignment,
)
from tests.grading.test_course_systems import CANVAS, imported
from tests.grading.test_nothing_is_lost import RELEASE, contents
from tests.grading.test_pieces import pegasos

pytestmark = pytest.mark.slow(keep=0)

TASKS = """\
title = "Homework <3>"
problems = 1
timeout = 1

[[task]]
name = "optimum"
formulation = "li-soft"
function = "train"
returns = ["w", "b"]
points = 60

[[task]]
name = "kernel"
function = "gram"
returns = ["K"]
points = 40
"""
GRAM = "def gram(X, Z):\n    return X @ Z.T\n"
HEADER = "submission,task,score,reason\n"


@pytest.fixture
def homework(tmp_path):
    write(tmp_path / "homework.toml.seed", "3")
    return write(tmp_path / "homework.toml", TASKS)


def scores(out):
    columns = ("score", "optimum", "kernel")
    return {name: [row[column] for column in columns] for name, row in gradebook(out).items()}


def test_the_example_is_graded_through_to_the_import(cli, tmp_path):
    example = shutil.copytree(EXAMPLES / "homework", tmp_path / "homework")
    write(example / "assignment.toml.seed", "0")
    out = tmp_path / "out"
    options = "--out", out, "--roster", EXAMPLES / "canvas/export.csv", "--jobs", 2
    ran = cli("grade", example / "assignment.toml", example / "submissions", *options)
    assert (ran.status, ran.err) == (0, "")
    assert {line[1]: line[-1] for line in imported(out)[2:]} == {"12": "60.00", "13": "86.00"}
    assert gradebook(out)["doejane"]["diagnosis"] == "missing-two wrong-kernel-width"
    assert sorted(file.name for file in out.glob("feedback/*")) == ["doejane.html", "poepaul.html"]


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    ("broken", "code"),
    [
        ("", "missing-function"),
        ("def gram(X, Z):\n    1 / 0", "crash"),
        ("def gram(X, Z):\n    while True: pass", "timeout"),
        ("import os\ndef gram(X, Z):\n    os._exit(1)", "exited"),
        ("def gram(X, Z:\n    pass", "syntax-error"),
        ("import os\nTABLE = os._exit(1)\ndef gram(X, Z):\n    return TABLE", "exited"),
        ("from helper import product\ndef gram(X, Z):\n    return product(X, Z)", "exited"),
        ("def gram(X, Z):\n    np.zeros = None", "wrong-return"),
    ],
)
def test_a_failure_costs_its_own_task_alone(homework, tmp_path, broken, code):
    write(tmp_path / "ann/helper.py", "import os\nproduct = os._exit(1)")
    write(tmp_path / "ann/work.py", f"{broken}\n{RIGHT}")
    first, optimum, kernel = TASKS.split("[[task]]")
    write(homework, "[[task]]".join([f'{first}file = "work.py"\n', kernel, optimum]))
    with pytest.raises(AssertionError, match=rf"(?s)^60 of 100 points.*{code}:.*optimum: 60 of 60"):
        grading.require(tmp_path / "ann", homework)


def test_a_missing_package_holds_the_total_until_the_teacher_scores_that_task(homework, tmp_path):
    source = f"import no_such_package\n{RIGHT}\ndef gram(X, Z):\n    return no_such_package"
    out = tmp_path / "out"
    command("grade", homework, write(tmp_path / "ann.py", source), "--out", out)
    assert scores(out) == {"ann": ["", "60.0", ""]}
    write(out / "overrides.csv", f"{HEADER}ann,kernel,30,Read by hand\n")
    assert command("grade", homework, "--out", out).err == ""
    assert scores(out) == {"ann": ["90.0", "60.0", "30.0"]}
    assert "held for the staff" not in (out / "feedback/ann.html").read_text("utf-8")


def test_a_file_without_tasks_is_the_case_of_one(tmp_path):
    student = write(tmp_path / "ann.py", RIGHT.replace("2 * lam", "lam"))
    plain = write_assignment(tmp_path / "plain")
    listed = write(tmp_path / "listed/assignment.toml", f"[[task]]\n{plain.read_text()}")
    outputs = []
    for file in (plain, listed):
        command("grade", file, student, "--out", file.parent / "out")
        outputs.append(list(contents(file.parent / "out").values()))
    assert sorted(outputs[0]) == sorted(outputs[1])


@pytest.mark.slow(keep=1)
def test_two_tasks_share_no_problem(tmp_path):
    keys = {"formulation": "li-soft", "returns": ["w"], "problems": 2, "seed": 0}
    seen = {"one": [], "other": []}
    functions = {name: lambda X, y, lam, name=name: seen[name].append(X.tolist()) for name in seen}
    grading.score(functions, {**keys, "task": [{"function": name} for name in seen]})
    assert seen["one"]
    assert not any(X in seen["other"] for X in seen["one"])


def test_a_check_takes_a_module_its_names_a_function_or_one_task(homework):
    names = {}
    exec(RIGHT + GRAM, names)
    assert grading.score(names, homework) == grading.score(names["gram"], homework) == 100
    assert grading.score({"gram": names["gram"]}, homework) == 40
    assert grading.score(lambda X, Z: X @ Z.T, homework, task="kernel") == 40
    with pytest.raises(InputError, match="Did you mean 'kernel'"):
        grading.score(names, homework, task="kernal")


def test_one_bundle_grades_all_tasks_on_the_problems_of_the_class(homework, tmp_path):
    write(tmp_path / "staff.py", "def doubled(Z):\n    return 2 * Z  # the secret")
    third = '[[task]]\nfunction = "doubled"\nargs = ["Z"]\nreturns = ["Y"]\nreference = "staff.py"'
    write(homework, TASKS + third)
    unpack_bundle(homework, tmp_path / "root")
    source = f"{GRAM}def doubled(Z):\n    return Z + Z"
    student = write(tmp_path / "root/submission/work.py", source)
    command("grade", homework, student, "--out", tmp_path / "out")
    (tmp_path / "staff.py").unlink()

    record = run_autograder(tmp_path / "root")
    assert record["score"] == 140
    assert record["tests"] == json.loads((tmp_path / "out/results/work.json").read_bytes())["tests"]
    paper = (tmp_path / "root/source/paper.json").read_text()
    assert str(rows_of(tmp_path / "out/keys/kernel/problem-1.csv")) in paper
    assert "secret" not in paper


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"kernel"', '"Optimum"', r"Two tasks are called 'Optimum' \(line 6 and line 13\)"),
        ('"kernel"', '"score"', r"has a column 'score' already.*line 13"),
        ("points = 40", "point = 40", r"the task 'kernel' \(line 12\).*Did you mean 'points'"),
        ("points = 40", 'title = "a"', "Move it above"),
        ("timeout = 1", "C = 1", "li-soft takes no C"),
        ("[[task]]", "[[tasks]]", "Did you mean 'task'"),
    ],
)
def test_a_mistake_among_the_tasks_names_its_line(homework, old, new, message):
    with pytest.raises(InputError, match=message):
        grading.score(None, write(homework, TASKS.replace(old, new)))


@pytest.fixture
def graded(homework, tmp_path):
    write(tmp_path / "in/doejane_12_903_hw.py", RIGHT)
    write(tmp_path / "in/müllerjörg_13_904_hw.py", GRAM)
    options = "--out", tmp_path / "out", "--roster", CANVAS, "--column", "Homework 3"
    command("grade", homework, tmp_path / "in", *options)
    return "grade", homework, *options


def test_an_override_survives_every_rerun_and_goes_when_its_line_does(graded, tmp_path):
    out = tmp_path / "out"
    before = contents(out)
    reason = "=<b>Shown</b> in class, & right </section>"
    overrides = write(out / "overrides.csv", f'{HEADER}doejane,kernel,25.5,"{reason}"\n')
    written = overrides.read_bytes()
    for more in ([], [tmp_path / "in", "--resume"], [tmp_path / "in"]):
        command(*graded, *more)
        assert scores(out)["doejane"] == ["85.5", "60.0", "25.5"]
        assert gradebook(out)["doejane"]["flags"] == "overridden kernel"
        assert float(imported(out)[2][-1]) == pytest.approx(0.855 * float(imported(out)[1][-1]))
        page = (out / "feedback/doejane.html").read_text("utf-8")
        assert (page.count(html.escape(reason)), "85.5 of 100" in page) == (1, True)
        assert json.loads((out / "results/doejane.json").read_bytes())["score"] == 85.5
        assert overrides.read_bytes() == written

    overrides.write_bytes(before[overrides])
    command(*graded)
    assert {file.name for file in before if file.read_bytes() != before[file]} == {".qpsvm"}


@pytest.mark.parametrize("line", ["doejan,kernel,1,a", "doejane,gram,1,a", "doejane,kernel,41,a"])
def test_a_bad_override_names_its_line_and_changes_no_mark(cli, graded, tmp_path, line):
    write(tmp_path / "out/overrides.csv", f"{HEADER}doejane,optimum,1,fine\n{line}\n")
    before = contents(tmp_path / "out")
    ran = cli(*graded, tmp_path / "in")
    assert (ran.status, "line 3" in ran.err) == (2, True)
    assert contents(tmp_path / "out") == before


def test_an_override_reaches_a_page_of_the_release(tmp_path):
    course = shutil.copytree(RELEASE, tmp_path / "course")
    out = course / "graded"
    write(out / "overrides.csv", f"{HEADER}roerichard,,7,Right on paper\n")
    command("grade", course / "assignment.toml", "--out", out)
    assert {name: row["score"] for name, row in gradebook(out).items()} == {
        "doejane": "20.0",
        "roerichard": "7.0",
    }
    page = (out / "feedback/roerichard.html").read_text("utf-8")
    assert all(text in page for text in ("7 of 20", "Right on paper", "beta is None"))


def test_a_late_student_gets_the_problems_that_the_folder_keeps(graded, tmp_path):
    kept = tmp_path / "out/keys/kernel/problem-1.json"
    Z = json.loads(kept.read_bytes())["inputs"][0]["Z"]
    source = f"def gram(X, Z):\n    assert Z.tolist() == {Z}\n    return X @ Z.T"
    command(*graded, write(tmp_path / "eve_LATE_14_906_hw.py", source))
    assert scores(tmp_path / "out")["eve"] == ["40.0", "0.0", "40.0"]


def practice_of(homework):
    command("grade", homework, "--dry-run", "--out", homework.parent / "handout")
    folder = homework.parent / "handout/practice"
    return {str(file.relative_to(folder)): data for file, data in contents(folder).items()}


def test_practice_owes_nothing_to_the_seed_the_data_or_the_references_source(tmp_path):
    def practice(seed):
        folder = tmp_path / str(seed)
        write(folder / "rows.csv", f"x,y\n0,a\n1,a\n2,b\n{seed},b\n")
        write(folder / "staff.py", f"# {seed}\n{GRAM}{RIGHT.replace('501', '5001')}")
        secrets = 'data = "rows.csv"\nreference = "staff.py"\nfiles = ["rows.csv", "staff.py"]'
        return practice_of(write(folder / "a.toml", f"seed = {seed}\nlam = 1\n{secrets}\n{TASKS}"))

    assert practice(3) == practice(4)


def test_a_student_checks_their_work_with_nothing_but_the_practice_folder(cli, homework, tmp_path):
    files = practice_of(homework)
    for told in ("Homework <3>", "tolerance of 0.01", "1 second", "def gram(X, Z):"):
        assert told in " ".join(files["README.txt"].decode().split())
    home = shutil.move(tmp_path / "handout", tmp_path / "home") / Path("practice")
    homework.unlink()
    before = contents(home)

    ran = cli("grade", home / "assignment.toml", home / "starter.py")
    assert (ran.status, ran.out.split("\n")[0]) == (0, "starter: 0 of 100 points.")
    mine = write(tmp_path / "mine.py", RIGHT.replace("2 * lam", "lam") + GRAM)
    told = cli("grade", home / "assignment.toml", mine).out
    for text in ("mine: 40 of 100", "wrong-C", "A small problem that your code fails"):
        assert text in told
    assert contents(home) == before


def test_the_teachers_text_stays_text(tmp_path):
    names = ['=<i>a/b</i> "1"', "../é 学"]
    description = 'Say \\n and """ to\nthe <b>class</b>\\'
    tasks = [{"name": name, "description": description} for name in names]
    keys = {"formulation": None, "function": "gram", "returns": ["K"], "title": "<i>\x7f"}
    homework = write_assignment(tmp_path, **keys, task=tasks)
    write(homework, homework.read_text("utf-8").replace("\x7f", r"\u007f"))
    out = tmp_path / "out"
    student = write(tmp_path / "ann.py", GRAM)
    command("grade", homework, student, "--out", out)
    assert [gradebook(out)["ann"][name] for name in (f"'{names[0]}", names[1])] == ["100.0"] * 2
    assert not any("<i>" in page.read_text("utf-8") for page in out.rglob("*.html"))
    assert {file.name for file in tmp_path.iterdir()} == {"ann.py", "assignment.toml", "out"}
    assert 'Say \\n and """ to' in runpy.run_path(str(out / "practice/starter.py"))["gram"].__doc__
    assert grading.score(student, out / "practice/assignment.toml") == 200


def test_the_starter_gives_one_class_the_methods_of_all_its_tasks(tmp_path):
    steps = {
        "function": "SVM.step",
        "args": ["X", "y", "lam", "order"],
        "method": {"name": "pegasos"},
    }
    homework = write_assignment(tmp_path, task=[{"function": "SVM.fit"}, steps])
    names = {}
    exec(practice_of(homework)["starter.py"], names)
    assert {"fit", "step"} <= vars(names["SVM"]).keys()


def test_a_starter_file_beside_the_work_is_passed_over(homework, tmp_path):
    write(tmp_path / "ann/starter.py", practice_of(homework)["starter.py"].decode())
    cells = [{"cell_type": "code", "source": source} for source in (RIGHT, GRAM)]
    write(tmp_path / "ann/work.ipynb", json.dumps({"cells": cells}))
    assert grading.score(tmp_path / "ann", homework) == 100


def test_at_home_an_endless_loop_is_not_waited_for_on_every_problem(homework, tmp_path):
    practice_of(write(homework, TASKS.replace("timeout = 1", "timeout = 0.2")))
    mine = write(tmp_path / "mine.py", "def gram(X, Z):\n    while True: pass")
    told = command("grade", tmp_path / "handout/practice/assignment.toml", mine).out
    assert told.split("kernel: 0 of 40")[1].count("practice-") == 2
    assert "more problem" not in told.split("kernel: 0 of 40")[1]


def test_the_cell_that_checks_a_notebook_is_neither_run_nor_flagged_in_grading(homework, tmp_path):
    readme = practice_of(homework)["README.txt"].decode()
    cell = "\n".join(line.strip() for line in readme.split("\n") if "require" in line)
    source = (
        RIGHT.replace("501", "2001")
        + GRAM
        + cell.replace("practice", f"{tmp_path}/handout/practice")
    )
    exec(source, {})
    with pytest.raises(AssertionError, match="60 of 100"):
        exec(source.replace("X @ Z.T", "-X @ Z.T"), {})

    trap = "import os\nrequire = lambda *given: os._exit(1)\n"
    student = write(tmp_path / "ann.py", source.replace("require(", f"{trap}require("))
    command("grade", homework, student, "--out", tmp_path / "out")
    row = gradebook(tmp_path / "out")["ann"]
    assert (row["score"], row["flags"]) == ("100.0", "")


def test_a_practice_folder_of_the_third_version_opens():
    class SVM:
        def fit(self, X, y, lam, order):
            self.w = pegasos(X, y, lam, order)

    assert grading.score(SVM, RELEASE.with_name("version-3") / "assignment.toml") == 100


@pytest.mark.parametrize("quotes", ['"""', "'''"])
@pytest.mark.parametrize("ending", ["", '""', "\n    X: (n, d)"])
def test_a_docstring_left_open_costs_its_own_task_alone(homework, tmp_path, quotes, ending):
    broken = f"def gram(X, Z):\n    {quotes}The kernel.{ending}\n    return X @ Z.T\n"
    documented = f"def unused():\n    {quotes}Return ‖w‖.{quotes}\n"
    old_attempt = f"{quotes}\ndef train(X, y, lam):\n    return None\n{quotes}\n"
    source = "\n".join([broken, RIGHT, documented, old_attempt])
    assert grading.score(write(tmp_path / "ann.py", source), homework) == 60


def test_a_bare_loss_is_handed_out_with_no_optimum(tmp_path):
    keys = {"args": ["w", "b", "X", "y"], "returns": ["loss"], "regulariser": False}
    command("grade", write_assignment(tmp_path, **keys), "--dry-run", "--out", tmp_path / "out")
    assert not list(tmp_path.glob("out/practice/*.key.json"))
    assert "optimum" not in (tmp_path / "out/practice/README.txt").read_text("utf-8")
