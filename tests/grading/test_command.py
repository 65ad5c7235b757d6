"""`qpsvm grade`, and what it leaves in its folder."""

import html
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import qpsvm
from tests.grading.course import EXAMPLES, RIGHT, gradebook, write, write_assignment

pytestmark = pytest.mark.slow(keep=0)

DIAGNOSES = {
    "subgradient": {
        "correct": "",
        "correct_notebook": "",
        "endless_loop": "timeout",
        "missing_two": "wrong-C",
        "penalized_bias": "penalized-bias",
        "returns_only_w": "wrong-return",
        "shape_error": "crash",
        "small_steps": "not-converged",
        "stops_early": "wrong-answer",
    },
    "smo": {
        "bias_from_every_support_vector": "wrong-bias",
        "calls_sklearn": "",
        "correct": "",
        "ignores_the_equality": "no-bias",
        "syntax_error": "syntax-error",
    },
    "multiclass": {
        "correct": "",
        "correct_with_loops": "",
        "gradient_missing_two": "wrong-gradient",
        "half_regulariser": "wrong-C",
        "misnamed_function": "missing-function",
        "worst_rival_only": "other-multiclass-loss",
    },
}


@pytest.mark.parametrize("name", DIAGNOSES)
def test_the_examples_are_graded_as_their_names_say(cli, tmp_path, name):
    example = shutil.copytree(EXAMPLES / name, tmp_path / name)
    out = tmp_path / "out"
    if name == "subgradient":  # one wait for the endless loop is enough
        loop = example / "submissions/endless_loop.py"
        write(loop, loop.read_text("utf-8").replace("    while", "    assert n == 19\n    while"))
    write(example / "assignment.toml.seed", "0")
    files = sorted(example.glob("submissions/*"))
    ran = cli("grade", example / "assignment.toml", *files, "--out", out, "--jobs", 2)
    assert (ran.status, ran.err) == (0, "")

    rows = gradebook(out)
    assert list(rows) == list(DIAGNOSES[name])
    for student, code in DIAGNOSES[name].items():
        row = rows[student]
        assert (float(row["score"]) == float(row["max_score"])) == (not code)
        assert code in row["diagnosis"].split() if code else row["diagnosis"] == ""
        assert row["flags"] == "imports sklearn.svm" * (student == "calls_sklearn")
        assert code in (out / f"feedback/{student}.html").read_text("utf-8")
        assert code in (out / "summary.html").read_text("utf-8")
        record = json.loads((out / f"results/{student}.json").read_bytes())
        assert sum(test["score"] for test in record["tests"]) == pytest.approx(float(row["score"]))
    for key in [out / "keys/problem-1.key.json", out / "practice/practice-4.key.json"]:
        assert cli("verify", key, str(key).replace(".key.json", ".csv")).status == 0


@pytest.mark.slow(keep=1)
def test_the_page_has_a_small_failing_problem_with_its_exact_answer(cli, tmp_path):
    student = EXAMPLES / "subgradient/submissions/missing_two.py"
    cli("grade", write_assignment(tmp_path), student, "--out", tmp_path / "out")
    page = html.unescape((tmp_path / "out/feedback/missing_two.html").read_text("utf-8"))
    given = {"np": np}
    exec(re.search(r"<pre>(X = .*?)</pre>", page, re.DOTALL)[1], given)
    shown = dict(re.findall(r'<th>(\w+)</th><td class="values">\(?(.*?)\)?</td>', page))
    w = np.array([*map(Fraction, shown["w"].split(", "))])
    X = given["X"].astype(int)
    y = given["y"].astype(int)
    lam = Fraction(str(given["lam"]))
    assert len(y) <= 4
    assert page.count('class="boundary" d="M') == 2
    assert (given["X"] == X).all()

    def objective(w, b):
        return Fraction(sum(np.maximum(0, 1 - y * (X @ w + b)))) / len(y) + lam * (w @ w)

    b = Fraction(shown["b"].split()[-1])
    least = Fraction(shown["objective"])
    assert objective(w, b) == least
    moves = np.random.default_rng(0).integers(-9, 10, size=(100, 3)) * Fraction(1, 1000)
    assert all(objective(w + move[:2], b + move[2]) >= least for move in moves)


def test_a_function_with_no_body_is_shown_no_graded_problem(cli, tmp_path):
    student = write(tmp_path / "idle.py", "def train(X, y, lam): pass")
    cli("grade", write_assignment(tmp_path), student, "--out", tmp_path / "out")
    page = (tmp_path / "out/feedback/idle.html").read_text("utf-8")
    assert "It is not graded." in page
    assert "It is problem-1." not in page


@pytest.mark.slow(keep=1)
def test_students_text_stays_text(cli, tmp_path):
    markup = "<script>alert(1)</script>"
    body = f"print({markup!r})\n    raise Exception({markup!r} + '\\ud800')"
    source = f"print({markup!r})\ndef train(X, y, lam):\n    {body}"
    names = ["=1+1", "@x, y", "-2", "é 学", *['<img src=x>"#'] * (sys.platform != "win32")]
    files = [write(tmp_path / f"in/{name}.py", source) for name in names]
    out = tmp_path / "out"
    assert cli("grade", write_assignment(tmp_path), *files, "--out", out).status == 0
    assert set(gradebook(out)) == {"'=1+1", "'@x, y", "'-2", *names[3:]}
    pages = [page.read_text("utf-8") for page in out.rglob("*.html")]
    assert len(pages) == len(names) + 1
    assert all(html.escape(markup) in page for page in pages)
    assert not any("<script" in page or "<img" in page for page in pages)


def test_later_runs_add_to_the_gradebook_and_overwrite_nobody(cli, tmp_path):
    homework = write_assignment(tmp_path)
    out = tmp_path / "out"
    first = write(tmp_path / "a/svm.py", RIGHT)
    second = write(tmp_path / "b/svm.py", "")

    def scores():
        return {name: float(row["score"]) for name, row in gradebook(out).items()}

    cli("grade", homework, first, "--out", out)
    cli("grade", homework, second, "--out", out)
    assert scores() == {"svm": 100, "svm-2": 0}
    cli("grade", homework, write(second, RIGHT), "--out", out, "--resume")
    assert scores() == {"svm": 100, "svm-2": 100}


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_an_interrupted_run_keeps_what_was_finished_and_leaves_nothing_running(cli, tmp_path):
    out = tmp_path / "out"
    started = tmp_path / "started"
    count = tmp_path / "count"
    quick = write(tmp_path / "a.py", f"np = open({str(count)!r}, 'a').write('x')\n{RIGHT}")
    link = f"os.symlink(str(os.getpid()), {str(started)!r})"
    waiting = f"import os, time\ndef train(*given):\n    {link}\n    time.sleep(99)"
    arguments = ["grade", write_assignment(tmp_path), quick, write(tmp_path / "b.py", waiting)]
    command = [sys.executable, "-m", "qpsvm", *arguments, "--out", out, "--jobs", "2"]

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not (started.is_symlink() and (out / "gradebook.csv").exists()):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert "--resume" in process.communicate()[1]
    assert process.returncode == 130
    assert list(gradebook(out)) == ["a"]
    assert (out / "summary.html").exists()
    with pytest.raises(ProcessLookupError):
        os.kill(int(os.readlink(started)), 0)

    write(tmp_path / "b.py", RIGHT)
    assert cli(*arguments, "--out", out, "--resume").status == 0
    assert list(gradebook(out)) == ["a", "b"]
    assert count.read_text() == "x"


def test_a_dry_run_needs_no_submissions(cli, tmp_path):
    write(tmp_path / "staff.py", RIGHT)
    homework = write_assignment(tmp_path, reference="staff.py", tolerance=0.3)
    ran = cli("grade", homework, "--dry-run", "--out", tmp_path / "out")
    assert ran.status == 0
    for shown in ["def train(X, y, lam):", "n = 19, d = 3, lam =", "100 of 100", "COULD GO UNSEEN"]:
        assert shown in ran.out
    assert "wrong-C could go unseen" in ran.err
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["practice"]


def test_a_wrong_reference_stops_the_run(cli, tmp_path):
    wrong = EXAMPLES / "subgradient/submissions/missing_two.py"
    out = tmp_path / "out"
    ran = cli("grade", write_assignment(tmp_path, reference=str(wrong)), wrong, "--out", out)
    assert ran.status == 2
    assert "The reference must earn full marks" in ran.err
    assert "wrong-C" in ran.err
    assert not out.exists()


def test_a_whole_class_given_as_one_folder_is_pointed_out(cli, tmp_path):
    everyone = EXAMPLES / "subgradient/submissions"
    assert "FOLDER/*" in cli("grade", write_assignment(tmp_path), everyone, "--out", tmp_path).err


def test_bad_arguments(cli, tmp_path):
    homework = write_assignment(tmp_path)
    student = write(tmp_path / "in/a.py", RIGHT)
    theirs = write(tmp_path / "theirs/gradebook.csv", "kept")
    out = tmp_path / "out"
    for arguments, message in [
        ([student], "--out DIR"),
        (["--out", out], "Give the submissions"),
        ([tmp_path / "gone.py", "--out", out], "no submission"),
        ([student, "--out", out, "--jobs", 0], "--jobs"),
        ([student.parent, "--out", student.parent / "out"], "answer keys"),
        ([student, "--out", theirs.parent], "nothing shows that qpsvm wrote it"),
        ([student, "--out", theirs], "Cannot make the folder"),
    ]:
        ran = cli("grade", homework, *arguments)
        assert (ran.status, message in ran.err) == (2, True), ran.err
    assert theirs.read_text() == "kept"
    assert "Cannot read" in cli("grade", tmp_path / "gone.toml", "--dry-run").err
    assert "no reference" in cli("grade", write_assignment(out, reference="x"), "--dry-run").err


def test_the_autograders_wheel_carries_every_template(cli, tmp_path):
    assert cli("bundle", write_assignment(tmp_path), "-o", tmp_path / "a.zip").status == 0
    with zipfile.ZipFile(tmp_path / "a.zip") as bundle:
        (wheel_name,) = [name for name in bundle.namelist() if name.endswith(".whl")]
        with zipfile.ZipFile(bundle.open(wheel_name)) as wheel:
            shipped = {Path(name).name for name in wheel.namelist()}
    templates = Path(qpsvm.__file__).parent / "rendering" / "templates"
    assert {file.name for file in templates.iterdir()} <= shipped
