"""The function is found in an untidy file, and the student is told what was passed over."""

import json
import sys
import tempfile

import pytest

from tests.grading.course import (
    RIGHT,
    feedback,
    grade,
    gradebook,
    page,
    write,
    write_assignment,
)

pytestmark = pytest.mark.slow(keep=0)

# On these rows and at this lam, the optimum is w = 7 and b = 1. So a case needs no solver.
ROWS = f"x,y\n{-2 / 7},no\n0,yes\n"
LAM = 0.001
TRAIN = "def train(X, y, lam):\n    return [seven()], 1\n"
PLAIN = f"def seven():\n    return 7\n{TRAIN}"
BY_RATE = "def train(X, y, lam):\n    return [rate], 1\n"
FILL = (
    "def fill(into):\n    into.append(7)\nrates = {'a': []}\nrates['all'] = [rates['a']]\n"
    f"seven = lambda: rates['a'][0]\n{TRAIN}"
)
SLOW = "import time\nfor fold in range(99):\n    time.sleep(9)\n"


def notebook(*sources):
    return json.dumps({"cells": [{"cell_type": "code", "source": text} for text in sources]})


def hand_in(folder, files):
    """Write a submission, from one file's content or from several by name."""
    if isinstance(files, str | bytes):
        files = {"svm.py": files}
    for name, text in files.items():
        write(folder / name, "").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def own_problem(folder):
    return {"data": str(write(folder / "rows.csv", ROWS)), "lam": LAM}


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    """Grade the cases that should pass as one class, and return each one's record by its name."""
    folder = tmp_path_factory.mktemp("class")
    cases = {name: files for name, (files, _) in UNTIDY.items()} | NEEDED
    students = [hand_in(folder / "in" / name, files) for name, files in cases.items()]
    graded = grade(folder, *students, **own_problem(folder))
    return {record["extra_data"]["submission"]: record for record in graded.values()}


UNTIDY = {
    "missing data": (
        PLAIN + "import numpy as np\nrows = np.loadtxt('hw.csv')\nprint(train(rows, rows, 1))",
        "svm.py, line 6: rows = np.loadtxt('hw.csv')",
    ),
    "unused import": (
        "import not_installed, math\nseven = lambda: math.floor(7.5)\n" + TRAIN,
        "line 1: import not_installed",
    ),
    "import for a branch not taken": (
        "import not_installed\ndef seven(plot=False):\n    return not_installed if plot else 7\n"
        + TRAIN,
        "No module named 'not_installed'",
    ),
    "Colab": (
        {"a.ipynb": notebook("from google.colab import drive\n!ls\nrate = 7", BY_RATE, SLOW)},
        "a.ipynb, code cell 1, line 2: !ls",
    ),
    "Colab's export": ("%matplotlib inline\nfiles = !ls\n" + PLAIN, "line 2: files = !ls"),
    "reused name": (
        {"a.ipynb": notebook(PLAIN, SLOW + "train, test = [1], [2]")},
        "code cell 2, line 4: train, test",
    ),
    "reused for its own result": (PLAIN + "train = train(0, 0, 0)", "reuses the name train"),
    "helper's name reused": (PLAIN + "import math as seven", "reuses the name seven"),
    "later experiment": (
        f"rate = 7\n{BY_RATE}for rate in [1, 2]:\n    train(0, 0, 0)\n    input()",
        "line 4: for rate in [1, 2]:",
    ),
    "experiment by a function": (
        f"rate = 7\n{BY_RATE}def go():\n    global rate\n    rate = 1\n    train(0, 0, 0)\ngo()",
        "line 8: go()",
    ),
    "another argument altered": (
        f"rate = 7\n{BY_RATE}def go(log, step):\n    log[0] = input()\nlast = go([0], rate)",
        "last = go([0], rate)",
    ),
    "syntax errors elsewhere": (
        'print(1\ndef seven():\n    """\ndef no(:\n"""\n    return max(\nTrue, 7)\n'
        f'print "done"\n@(lambda f: f)\n{TRAIN}def plot(:\n    return 1\n\x1a',
        'line 8: print "done"  (a syntax error)',
    ),
    "untidy helper": (
        {
            "svm.py": "from steps import seven\n" + TRAIN,
            "steps.py": f"import not_installed\ndef seven():\n    return 7\n{SLOW}",
        },
        "steps.py, line 1: import not_installed",
    ),
}


@pytest.mark.parametrize("name", UNTIDY)
def test_what_the_function_does_not_need_costs_nothing_and_is_listed(records, name):
    _, told = UNTIDY[name]
    assert records[name]["score"] == 100, records[name]
    assert told in records[name]["output"].split("What was passed over")[1]


NEEDED = {
    "set after the function": '"""Homework."""\n' + BY_RATE + "rate = 1\nrate += 6",
    "altered in place": "rates = {}\nrates['a'] = []\nfor i in [3, 4]:\n    rates['a'].append(i)\n"
    f"seven = lambda: sum(rates['a'])\n{TRAIN}if __name__ == '__main__':\n    rates.clear()",
    "set by a function": f"def start():\n    global rate\n    rate = 7\nstart()\n{BY_RATE}",
    "filled by a function": "def fill(into):\n    into.append(7)\nrates = []\nfill(rates)\n"
    f"seven = lambda: rates[0]\n{TRAIN}",
    "filled by keyword": f"{FILL}fill(into=rates['a'])",
    "filled through a star": f"{FILL}fill(*rates['all'])",
    "filled for a result": f"{FILL}done = fill(rates['a'])",
    "registered": "known = []\ndef keep(f):\n    known.append(f)\n@keep\ndef one():\n"
    f"    return 7\nseven = known[0]\n{TRAIN}",
    "method added later": "class A: pass\ndef get(self):\n    return 7\nA.get = get\n"
    f"seven = A().get\n{TRAIN}",
    "wrapped": "import functools\ndef train(X, y, lam, k):\n    return [k], 1\n"
    "train = functools.partial(train, k=7)",
    "set by an experiment alone": f"{BY_RATE}for rate in [7]:\n    train(0, 0, 0)",
    "a number in a function's name": f"from math import gamma as rate\nrate = 7\n{BY_RATE}",
    "reached by its name": f"def other():\n    return 7\nseven = globals()['other']\n{TRAIN}",
    "future": "from __future__ import annotations\ndef seven() -> Unknown:\n    return 7\n" + TRAIN,
    "a library's option": "import math as m, math\nm.rate = 7\nseven = lambda: math.rate\n" + TRAIN,
    "Latin-1": f"# Jos\xe9\n{PLAIN}".encode("latin-1"),
    "UTF-16": PLAIN.encode("utf-16"),
    "a file called submission": {
        "svm.py": "import submission\nseven = submission.seven\n" + TRAIN,
        "submission.py": b"# \xe9\nseven = lambda: 7",
    },
    "another file's data": {"svm.py": PLAIN, "plots.py": "train = open('train.csv')"},
    "star and path": {
        "svm.py": "import sys\nsys.path.append('lib')\nfrom steps import *\n" + BY_RATE,
        "lib/steps.py": "import more\nrate = more.rate",
        "lib/more.py": "rate = 7",
    },
}


@pytest.mark.parametrize("name", NEEDED)
def test_what_the_function_needs_is_run(records, name):
    assert records[name]["output"] == "100 of 100 points.", records[name]


BROKEN = {
    "import": ("import gone as rate\n" + BY_RATE, "missing-package", "import gone as rate"),
    "data": (f"rows = open('a.csv')\nrate = len(rows)\n{BY_RATE}", "import-error", "open('a.csv')"),
    "helper": (f"def seven():\n    return (7\n{TRAIN}", "syntax-error", 'svm.py", line 2'),
    "second version": (f"{PLAIN}def train(X):\n    1 +\n", "syntax-error", "1 +"),
    "lost indent": ("def train(X, y, lam):\n    w = 7\nreturn [w], 1", "syntax-error", "line 3"),
    "other file": (
        {"svm.py": "from steps import seven\n" + TRAIN, "steps.py": "def seven(:\n    pass"},
        "syntax-error",
        'steps.py", line 1',
    ),
    "misspelt": ("import gone\n" + BY_RATE, "crash", "return [rate], 1"),
}


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(("files", "code", "line"), BROKEN.values(), ids=BROKEN)
def test_an_error_in_what_is_needed_fails_with_the_students_line(tmp_path, files, code, line):
    result = feedback(hand_in(tmp_path, files), problems=1)
    assert result.diagnosis == [code]
    assert line in str(result)
    assert "qpsvm" not in str(result)


def test_all_that_an_adapter_uses_is_needed(tmp_path):
    source = "def call(module, X, y, lam):\n    return module.train(X, y, lam)[0], module.bias()"
    adapter = write(tmp_path / "adapt.py", source)
    student = hand_in(tmp_path / "ann", PLAIN.replace("], 1", "], 0") + "def bias():\n    return 1")
    record = grade(tmp_path, student, **own_problem(tmp_path), adapter=str(adapter))["ann"]
    assert record["output"] == "100 of 100 points."


def test_the_page_says_what_was_passed_over(cli, tmp_path):
    student = write(tmp_path / "ann.py", f"import not_installed\n{RIGHT}")
    cli("grade", write_assignment(tmp_path), student, "--out", tmp_path / "out")
    assert float(gradebook(tmp_path / "out")["ann"]["score"]) == 100
    assert "ann.py, line 1: import not_installed" in page(tmp_path, "ann")


@pytest.mark.skipif(sys.platform == "win32", reason="a link stands in for Windows's short names")
def test_the_temporary_folder_may_have_two_names(tmp_path, monkeypatch):
    (tmp_path / "Jane Doe").mkdir()
    (tmp_path / "JANEDO~1").symlink_to(tmp_path / "Jane Doe")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "JANEDO~1"))
    files = {"svm.py": "from .steps import seven\n" + TRAIN, "steps.py": "seven = lambda: 1 / 0"}
    assert 'File "steps.py", line 1' in str(feedback(hand_in(tmp_path / "in", files), problems=1))
