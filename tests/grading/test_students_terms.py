"""The page and the hand-out speak of the task as it was set."""

import html
import json
import re

import numpy as np
import pytest

from tests.grading.course import (
    EXAMPLES,
    RIGHT,
    grade,
    gradebook,
    handout,
    page,
    write,
    write_assignment,
)

pytestmark = pytest.mark.slow(keep=0)

DUAL = {"formulation": "soft", "returns": ["alpha", "beta", "b"]}


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    ("kernel", "args", "said", "unsaid"),
    [
        ({"name": "rbf", "sigma2": 1}, ["sigma2"], "exp(−‖x − z‖² / (2 sigma2)).", "gamma"),
        ({"name": "rbf", "gamma": 1}, ["width=sigma2"], "exp(−‖x − z‖² / (2 width)).", "gamma"),
        ({"name": "rbf", "sigma2": 1}, ["gamma"], "exp(−gamma ‖x − z‖²).", "sigma2"),
        ({"name": "rbf", "sigma2": 3}, ["K"], "sigma2 is 3.", "gamma"),
        ({"name": "poly", "degree": 2}, ["degree"], "coef0)^degree.", "degree is"),
    ],
)
def test_a_kernels_hand_out_has_the_assignments_symbols(tmp_path, kernel, args, said, unsaid):
    rows = write(tmp_path / "rows.csv", "x,y\n0,a\n1,a\n2,b\n4,b\n")
    text = handout(**DUAL, kernel=kernel, args=["X", "y", "C", *args], data=str(rows), problems=0)
    assert said in text
    assert unsaid not in text
    for formula in ("w·φ(xᵢ) + b", "w = Σ βᵢ φ(xᵢ)", "w = Σ αᵢ yᵢ φ(xᵢ)", "φ(x)·φ(z)"):
        assert formula in " ".join(text.split())
    assert not re.search(r"[· ]xᵢ|Gᵢⱼ", text)


@pytest.mark.parametrize("spoilt", ["gradient.T", "1 / 0"], ids=["shape", "crash"])
def test_a_loss_function_is_shown_the_right_loss_and_gradient(tmp_path, spoilt):
    source = (EXAMPLES / "multiclass/submissions/correct.py").read_text("utf-8")
    train = f"def train(*given):\n    loss, gradient = svm_loss(*given)\n    return loss, {spoilt}"
    keys = {"formulation": "cs231n", "returns": ["loss", "gradient"], "w_shape": "d x m"}
    grade(tmp_path, write(tmp_path / "ann.py", source + train), **keys, problems=1)
    example = html.unescape(page(tmp_path, "ann")).split("A small problem that your code fails")[1]

    given = {}
    exec(source, given)
    exec(re.search(r"(?s)<pre>(.*?)</pre>", example)[1], given)
    expected = given["svm_loss"](given["w"], given["X"], given["y"], given["lam"])
    rows = re.findall(r'(?s)<th>(\w+)</th><td class="values">(.*?)</td>', example)
    assert [name for name, _ in rows] == ["loss", "gradient"]
    for (_, text), value in zip(rows, expected, strict=True):
        numbers = [float(word) for word in re.findall(r"-?\d[\d.e-]*", text)]
        assert numbers == pytest.approx(np.ravel(value), rel=1e-4, abs=1e-9)


@pytest.mark.parametrize(
    ("first", "step", "later", "told"),
    [
        ("c = 0.5", "c", "c = 0.001", "global c, which is 0.001"),
        ("", "c", "c = 0.001", "global c, which is 0.001"),
        ("c = {'k': 0.5}", "c['k']", "c['k'] = 0.001", "which is {'k': 0.001}"),
    ],
)
def test_the_page_names_a_value_that_a_later_cell_set(cli, tmp_path, first, step, later, told):
    sources = [first, RIGHT.replace("0.5 /", f"{step} /"), f"{later}\ntrain(X, y, 0.1)"]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    student = write(tmp_path / "ann.ipynb", json.dumps({"cells": cells}))
    cli("grade", write_assignment(tmp_path), student, "--out", tmp_path / "out")
    text = html.unescape(page(tmp_path, "ann"))
    assert f"{told}. It was last set in ann.ipynb, code cell 3, line 1: {later}" in text


@pytest.mark.parametrize(
    ("step", "code", "told"),
    [("0.1 / k", "not-converged", "steps are too small"), ("8 / lam", "diverged", "It diverged")],
)
def test_a_subgradient_method_hears_of_its_steps_and_nothing_of_alpha(tmp_path, step, code, told):
    source = RIGHT.replace("0.5 / np.sqrt(k)", step).replace("501", "91")
    grade(tmp_path, write(tmp_path / "ann.py", source))
    assert gradebook(tmp_path / "out")["ann"]["diagnosis"] == code
    text = page(tmp_path, "ann")
    assert told in text
    assert not re.search("α|alpha|KKT|No known mistake", text)
