"""Each way in which a submission can go wrong costs that submission, and is explained to it."""

import json
import re
import sys
import textwrap
import time
from pathlib import Path

import pytest

from tests.grading.course import RIGHT, arguments, feedback, grade, gradebook, write

pytestmark = pytest.mark.slow(keep=0)

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and /proc")


def run(path, problems=1, **keys):
    return feedback(path, problems=problems, **keys)


def printed(folder, path):
    """Grade a right submission, and return what it is shown of its own output."""
    (record,) = grade(folder, path, problems=1).values()
    assert record["score"] == 100
    _about_the_problem, output = (
        record["output"].split("What your code printed:\n")[1].split("\n", 1)
    )
    return output


def with_body(tmp_path, body):
    """Write a solver that does `body` first, and is right if it gets past that."""
    start = RIGHT.replace("def train", "def right") + "\nimport os, sys\ndef train(X, y, lam):\n"
    code = textwrap.indent(f"{body}\nreturn right(X, y, lam)\n", "    ")
    return write(tmp_path / "student.py", start + code)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    ("body", "code", "told"),
    [
        ("1 / 0", "crash", "    1 / 0"),
        ("sys.exit('done')", "crash", "SystemExit: done"),
        ("input()", "crash", "EOFError"),
        ("train(X, y, lam)", "crash", "RecursionError"),
        ("os._exit(0)", "exited", "status 0"),
        ("raise KeyboardInterrupt", "exited", "before it gave an answer"),
        pytest.param("os.abort()", "exited", '"student.py", line', marks=linux_only),
        pytest.param("np.ones(10**8)", "out-of-memory", "MemoryError", marks=linux_only),
    ],
)
def test_a_failure_costs_the_problem_that_it_happens_on(tmp_path, body, code, told):
    _, y, _ = arguments(problems=2)[0]
    result = run(with_body(tmp_path, f"if len(y) == {len(y)}:\n    {body}"), problems=2)
    first_problem = str(result).split("\nproblem-2")[0]
    assert (result.score, result.diagnosis) == (50, [code])
    assert told in first_problem
    assert "calling.py" not in str(result)


def test_an_endless_loop_is_stopped_even_if_it_catches_everything(tmp_path):
    body = (
        "while True:\n    try:\n        sum(range(10**12))\n    except BaseException:\n        pass"
    )
    result = run(with_body(tmp_path, body), timeout=0.2)
    assert result.diagnosis == ["timeout"]
    assert '"student.py", line' in str(result)


@pytest.fixture
def hang(tmp_path, monkeypatch):
    """Return an expression that hangs. When a submission reaches it, the grader's clock jumps."""
    signal = tmp_path / "hanging"
    real_time = time.monotonic
    skipped_seconds = 0

    def monotonic():
        nonlocal skipped_seconds
        if signal.exists():
            signal.unlink()
            skipped_seconds += 3600
        return real_time() + skipped_seconds

    monkeypatch.setattr(time, "monotonic", monotonic)
    return f"[open({str(signal)!r}, 'w').close(), __import__('time').sleep(99)]"


def test_a_submission_that_stops_its_watchdog_is_killed_after_20_seconds(tmp_path, hang):
    body = f"import faulthandler\nfaulthandler.cancel_dump_traceback_later()\n{hang}"
    result = run(with_body(tmp_path, body))
    assert result.diagnosis == ["timeout"]
    assert "still running after 20 s" in str(result)


def test_loading_may_take_10_seconds_under_any_timeout(tmp_path, hang):
    result = run(write(tmp_path / "student.py", f"{RIGHT}np = {hang}"), problems=2, timeout=0.2)
    assert [code for code, _ in result.findings] == ["timeout", "timeout"]
    assert "did not finish loading. It was still running after 10 s" in str(result)


def test_a_file_that_never_loads_is_shown_where_it_stopped(tmp_path):
    source = RIGHT + "import time\nnp = time.sleep(99)"
    result = run(write(tmp_path / "student.py", source), timeout=0.2)
    assert result.diagnosis == ["timeout"]
    assert '"student.py", line' in str(result)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    ("source", "code", "told"),
    [
        (RIGHT + "import os\nnp = os._exit(3)", "exited", "status 3"),
        ("import no_such_module\n@no_such_module.jit\ndef train(): 0", "missing-package", "line 1"),
        ("def train(X, y, lam)\n    pass", "syntax-error", 'student.py", line 1'),
        (RIGHT.replace("train", "train_svm"), "missing-function", "It has train_svm"),
        (RIGHT.replace("train", "TRAIN"), "missing-function", "It has TRAIN"),
        ("", "missing-function", "does not define train"),
    ],
)
def test_a_file_that_does_not_load(tmp_path, source, code, told):
    result = run(write(tmp_path / "student.py", source), problems=2, timeout=0.2)
    assert [found for found, _ in result.findings] == [code, code]
    assert told in str(result)


def test_training_at_import_and_a_main_guard_do_no_harm(tmp_path):
    source = RIGHT + "train(np.eye(2), np.array([1, -1]), 1)\nif __name__ == '__main__':\n    1 / 0"
    assert run(write(tmp_path / "numpy.py", source)).passed


@linux_only
def test_leftover_processes_and_threads_end_with_the_submission(tmp_path):
    log = tmp_path / "pids"
    body = f"""\
import subprocess, threading, time
threading.Thread(target=time.sleep, args=[99]).start()
print(subprocess.Popen(["sleep", "99"]).pid, file=open({str(log)!r}, "a"))
if os.fork() == 0:
    return None"""
    assert run(with_body(tmp_path, body)).passed

    def is_alive(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
        except OSError:
            return False

    for pid in log.read_text().split():
        for _ in range(500):
            time.sleep(0.01 * is_alive(pid))
        assert not is_alive(pid)


def processes_of_calls(tmp_path, body, problems):
    """Return the result of a solver that does `body`, and the id of the process at each call."""
    log = tmp_path / "pids"
    file = with_body(tmp_path, f"print(os.getpid(), file=open({str(log)!r}, 'a'))\n{body}")
    result = run(file, problems)
    return result, log.read_text().split()


def test_a_process_takes_further_rounds_up_to_sixteen_calls(tmp_path):
    # Eight problems are run twice, and then a small problem is sought that fails too.
    _, pids = processes_of_calls(tmp_path, "return None", problems=8)
    first_sixteen = set(pids[:16])
    later = set(pids[16:])
    assert len(first_sixteen) == len(later) == 1
    assert first_sixteen != later


def test_a_round_after_the_process_has_ended_gets_a_new_one(tmp_path):
    body = "train.calls = getattr(train, 'calls', 0) + 1\nif train.calls > 1:\n    os._exit(1)"
    result, (first, ended, third, *_) = processes_of_calls(tmp_path, body, problems=2)
    assert first == ended != third
    assert (result.score, result.diagnosis) == (50, ["exited"])


@pytest.mark.slow(keep=1)
def test_output_is_capped_and_cannot_pass_for_a_reply(tmp_path):
    body = """os.write(1, b'{"values": []}\\n')\nfor _ in range(100): print("é" * 10**4)"""
    output = printed(tmp_path, with_body(tmp_path, body))
    assert len(output.encode()) < 4100
    assert output.startswith("éé")
    assert output.endswith("the rest was dropped")


def test_the_child_is_seeded_and_has_copies_and_nothing_of_qpsvm(tmp_path):
    body = """\
import random
print(random.random(), np.random.rand(), np.random.default_rng().random(), hash("a"))
print(os.listdir(), [name for name in sys.modules if name.split(".")[0] == "qpsvm"])
open(__file__, "w").close()
answer = right(X, y, lam)
X[:], y[:] = 0, 0
return answer"""
    file = with_body(tmp_path, body)
    write(tmp_path / "classmate.py", RIGHT)
    output = printed(tmp_path / "first", file)
    assert output == printed(tmp_path / "second", file)
    assert output.endswith("['student.py'] []\n")


def test_the_files_beside_a_submission_hold_its_arguments_and_no_secret(tmp_path):
    """Neither the optimum nor the seed of the problems is within the submission's reach."""
    log = tmp_path / "seen.txt"
    source = f"""\
from pathlib import Path
def train(X, y, lam):
    scratch = Path.cwd().parent
    texts = [file.read_text() for file in scratch.iterdir() if file.is_file()]
    seen = " ".join(texts).replace(scratch.name, "")
    log = Path({str(log)!r})
    if not log.exists():
        log.write_text(seen)
"""
    keys = {"seed": 987654321, "timeout": 33, "memory": 777}
    run(write(tmp_path / "student.py", source), **keys)
    text = log.read_text().replace(str(tmp_path), "")
    seen = set(map(float, re.findall(r"-?\b\d[\d.]*(?:e-?\d+)?", text)))

    ((X, y, lam),) = arguments(problems=1, **keys)
    given = {*X.flat, *y, lam}
    first_runs_seed = 0
    assert given <= seen <= {*given, keys["timeout"], keys["memory"], first_runs_seed}


def notebook(*sources):
    return json.dumps({"cells": [{"cell_type": "code", "source": [text]} for text in sources]})


def test_a_notebook_survives_magics_and_failing_cells(tmp_path):
    cells = "%matplotlib inline\n!pip install numpy", "open('gone')", f"%%time\n{RIGHT}", "1 +"
    record = grade(tmp_path, write(tmp_path / "work.ipynb", notebook(*cells)), problems=1)["work"]
    assert record["score"] == 100
    assert "work.ipynb, code cell 2, line 1: open('gone')" in record["output"]


@pytest.mark.parametrize(("file", "module"), [("hw.py", ".src.steps"), ("src/hw.py", ".steps")])
def test_relative_imports(tmp_path, file, module):
    write(tmp_path / "src/__init__.py", "")
    write(tmp_path / "src/steps.py", RIGHT.replace("train", "descend"))
    write(tmp_path / file, f"from {module} import descend\ntrain = descend")
    assert run(tmp_path).passed


def test_a_damaged_zip_is_named_and_litter_is_no_student(tmp_path):
    for name in ["hal.zip", ".DS_Store", "__pycache__/a.pyc"]:
        write(tmp_path / "in" / name, "")
    (record,) = grade(tmp_path, *(tmp_path / "in").iterdir(), problems=1).values()
    assert "hal.zip is damaged" in record["tests"][0]["output"]


def test_a_folder_is_run_from_the_file_that_defines_the_function(tmp_path):
    write(tmp_path / "hw/steps.py", RIGHT.replace("train", "descend"))
    write(
        tmp_path / "hw/svm.py", "import steps\ndef train(*given):\n    return steps.descend(*given)"
    )
    write(tmp_path / "hw/scratch.ipynb", notebook("def train(): pass"))
    write(tmp_path / "__MACOSX/svm.py", "def train(): pass")
    write(tmp_path / "main.py", "1 / 0")
    assert run(tmp_path).passed
    write(tmp_path / "hw/old.py", "def train(): pass")
    assert "old.py, svm.py" in run(tmp_path).findings[0][1]
    assert run(tmp_path, file="svm.py").passed


def test_a_file_saved_on_windows_runs(tmp_path):
    (tmp_path / "a.py").write_text(RIGHT, encoding="utf-8-sig", newline="\r\n")
    assert run(tmp_path / "a.py").passed


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        ("a.pdf", b"%PDF", "no Python file"),
        ("a.ipynb", b"{", "Jupyter notebook"),
        ("a.ipynb", b'{"cells": [1]}', "Jupyter notebook"),
        ("a.py", b"PK\3\4\0\0", "not text"),
    ],
)
def test_what_is_no_program_is_feedback(tmp_path, name, content, told):
    (tmp_path / name).write_bytes(content)
    ((code, message),) = run(tmp_path / name).findings
    assert (code, told in message) == ("unreadable", True)


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("from sklearn import svm", ["sklearn.svm"]),
        ("def f():\n    from sklearn.svm import SVC", ["sklearn.svm"]),
        ("import sklearn\nsklearn.svm.SVC", ["sklearn.svm"]),
        ("importlib.import_module('qpsvm.subgradient')", ["qpsvm"]),
        ("import qpsvm as q", ["qpsvm"]),
        ("import sklearn.metrics, qpsvm_notes  # not sklearn.svm\n'import qpsvm'", []),
    ],
)
def test_forbidden_imports(tmp_path, source, found):
    grade(tmp_path, write(tmp_path / "a.py", source), problems=1, forbid_imports=["sklearn.svm"])
    assert gradebook(tmp_path / "out")["a"]["flags"] == "".join(f"imports {name}" for name in found)


def test_submissions_with_one_name_are_told_apart(tmp_path):
    names = ["a/svm.py", "b/svm.py", "c/SVM.ipynb", "d/svm-2.py", "x y.py", "x?y.py", "v1.2/m.py"]
    paths = [write(tmp_path / name, "") for name in names]
    distinct = [*paths[:-1], paths[-1].parent]
    grade(tmp_path, *distinct, paths[0], problems=1)
    rows = gradebook(tmp_path / "out")
    assert len(rows) == len(distinct)
    by_path = {row["path"]: name for name, row in rows.items()}
    found = [by_path[str(path)] for path in distinct]
    assert found == ["svm", "svm-2", "SVM-3", "svm-2-2", "x y", "x?y-2", "v1.2"]
