"""What a student is told is true, and is told once."""

import html
import json
import re
import runpy

import numpy as np
import pytest

from tests.grading.course import EXAMPLES, RIGHT, feedback, grade, libsvm, page, write

pytestmark = pytest.mark.slow(keep=0)


def test_a_missing_two_is_named_once(tmp_path):
    student = EXAMPLES / "subgradient/submissions/missing_two.py"
    told = feedback(runpy.run_path(str(student))["train"])
    assert [code for code, _ in told.findings].count("wrong-C") > 1
    record = grade(tmp_path, student, problems=2)["missing_two"]
    assert all("wrong-C" in problem["output"] for problem in record["tests"])
    del record["extra_data"]  # which is for the staff
    for text in (str(told), page(tmp_path, "missing_two"), json.dumps(record)):
        assert text.count("look for a missing 2") == 1
        assert "missing ½" not in text


def half_a_kkt_test(X, y, C):
    """SMO that never starts from a row whose α is too large, however long it runs."""
    K = X @ X.T
    alpha = np.zeros(len(y))
    b = 0.0
    random = np.random.default_rng(0)
    for _ in range(1000):
        errors = K @ (alpha * y) + b - y
        inside = np.flatnonzero((y * errors < -1e-6) & (alpha < C - 1e-9))
        if not len(inside):
            break
        i = random.choice(inside)
        j = (i + random.integers(1, len(y))) % len(y)
        step = (errors[j] - errors[i]) / (K[i, i] + K[j, j] - 2 * K[i, j])
        for row, sign in ((i, y[i]), (j, -y[j])):
            step = np.clip(step, *sorted([-alpha[row] * sign, (C - alpha[row]) * sign]))
        alpha[[i, j]] += step * y[i], -step * y[j]
        free = [row for row in (i, j) if 1e-9 < alpha[row] < C - 1e-9]
        b = (y - K @ (alpha * y))[free[0]] if free else b
    return alpha, b


@pytest.mark.slow(keep=1)
def test_a_solver_that_has_settled_is_told_which_kkt_condition_fails():
    keys = {"formulation": "soft", "returns": ["alpha", "b"], "tolerance": 1e-3}
    told = str(feedback(half_a_kkt_test, **keys))
    assert "beyond the margin" in told
    assert "iterations" not in told
    assert "LIBSVM" not in told
    assert "longer run" not in told
    assert told.count("KKT conditions fail") == told.count("What is right") == 1


SHIFTED = """
def train(X, y, lam):
    print(X.tolist(), file=open(LOG, "a"))
    w, b = right(X, y, lam)
    return w, b + 0.3
"""


def test_the_drawn_boundaries_are_the_lines_of_the_two_answers(tmp_path):
    log = tmp_path / "given.jsonl"
    source = RIGHT.replace("train", "right") + f"LOG = {str(log)!r}" + SHIFTED
    grade(tmp_path, write(tmp_path / "ann.py", source), problems=1)
    example = page(tmp_path, "ann").split("A small problem that your code fails")[1]
    names = {"np": np}
    exec(html.unescape(re.search(r"(?s)<pre>(.*?)</pre>", example)[1]), names)
    X = names["X"]
    y = names["y"]
    lam = names["lam"]

    # The problem was cut down from a larger one that the solver was given.
    given = [set(map(tuple, json.loads(line))) for line in log.read_text().splitlines()]
    assert any(set(map(tuple, X.tolist())) < rows for rows in given)

    exec(RIGHT, names)
    own_w, own_b = names["train"](X, y, lam)
    answers = [libsvm(X, y, 1 / (2 * lam * len(y)))[:2], (own_w, own_b + 0.3)]
    for picture, (w, b) in zip(re.findall(r"(?s)<svg.*?</svg>", example), answers, strict=True):
        # The discs give the map from the picture back to the plane.
        centres = re.findall(r'<circle cx="(.*?)" cy="(.*?)"', picture)
        back = np.linalg.lstsq(np.array([[*centre, 1] for centre in centres], float), X)[0]
        boundary = re.search(r'class="boundary" d="M(.*?)"', picture)[1]
        places = np.array([[*point.split(","), 1] for point in boundary.split()], float)
        assert places @ back @ w + b == pytest.approx(0, abs=0.02)
