"""`qpsvm tune`"""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import qpsvm

RINGS = Path(__file__).parents[2] / "examples" / "rings.csv"


@pytest.mark.parametrize("shuffle", [None, 7])
def test_the_table_and_the_winners_key(cli, tmp_path, shuffle):
    X, y = qpsvm.read(RINGS)
    folds = StratifiedKFold(4, shuffle=shuffle is not None, random_state=shuffle)
    grid = [(gamma, C) for gamma in (0.1, 1) for C in (3, 100)]
    peers = [make_pipeline(StandardScaler(), SVC(C=C, gamma=g, tol=1e-9)) for g, C in grid]
    true = [(cross_val_predict(peer, X, y, cv=folds) != y).sum() for peer in peers]

    key = tmp_path / "key.json"
    options = ["--scale", "standard", "-C", 3, "-C", 100, "--gamma", 0.1, "--gamma", 1, "--cv", 4]
    options += ["--shuffle", shuffle] if shuffle else []
    ran = cli("tune", RINGS, *options, "-o", key, "--json")
    printed = json.loads(ran.out)
    assert ran.status == 0
    assert [[row["least"], row["most"]] for row in printed["settings"]] == [[k, k] for k in true]
    assert printed["best"] == np.argmin(true)
    assert grid[printed["best"]][1] == qpsvm.verify(key, RINGS).formulation.C
    assert (qpsvm.load(key).predict(X) == peers[printed["best"]].fit(X, y).predict(X)).all()


def test_a_nominal_value_that_only_the_held_out_row_has(cli, tmp_path):
    # Without a column of its own, that row is exactly as near to the others as if it had no colour.
    colours = ["red", "red", "blue", "blue", "red", "green"]
    sizes = [0, 0.3, 3, 3.3, 0.6, 2.2]
    labels = ["a", "a", "b", "b", "a", "b"]
    lines = [f"{colour},{size},{y}" for colour, size, y in zip(colours, sizes, labels, strict=True)]
    options = ["--one-hot", "--keep", "colour", "--kernel", "rbf", "--gamma", 1, "-C", 10]
    wrong = 0
    for row in range(6):
        for name, rows in (("train", lines[:row] + lines[row + 1 :]), ("test", [lines[row]])):
            (tmp_path / f"{name}{row}.csv").write_text("\n".join(["colour,size,class", *rows]))
        files = tmp_path / f"train{row}.csv", "--test", tmp_path / f"test{row}.csv"
        wrong += json.loads(cli("solve", *files, *options, "--json").out)["test"]["errors"]
    (tmp_path / "all.csv").write_text("\n".join(["colour,size,class", *lines]))
    ran = cli("tune", tmp_path / "all.csv", *options, "--cv", "loo", "--json")
    (setting,) = json.loads(ran.out)["settings"]
    assert (setting["least"], setting["most"]) == (wrong, wrong)


def test_a_kernel_that_fails_keeps_the_rest_of_the_table(cli):
    kernels = "--kernel", "linear", "--kernel", "rbf", "--gamma", 1
    ran = cli("tune", RINGS, "--form", "hard", *kernels)
    assert ran.status == 0
    assert "Fold 0: Its training rows cannot be separated" in ran.out
    assert "← best" in ran.out
    assert cli("tune", RINGS, "--form", "hard").status == 3


def test_a_key_that_is_refused_costs_no_work_and_no_file(cli, tmp_path):
    (tmp_path / "notes.json").write_text("mine")
    assert cli("tune", RINGS, "-o", tmp_path / "notes.json").status == 2
    assert (tmp_path / "notes.json").read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--cv", "1"], "--cv takes"),
        (["--cv", "five"], "--cv takes"),
        (["--shuffle", "-1"], "cannot split"),
        (["--kernel", "linear", "--gamma", "1"], "takes no --gamma"),
        (["-C", "1", "-C", "0"], "must be a positive number"),
        (["--penalty", "l1"], "many optimal w"),
    ],
)
def test_bad_options(cli, options, cause):
    ran = cli("tune", RINGS, *options)
    assert ran.status == 2
    assert cause in ran.err


def test_the_report_of_solve_counts_the_rows_that_are_not_certain(cli, tmp_path):
    # w = 0.2 and |b| <= 0.8, so only rows beyond ±4 are certain.
    (tmp_path / "train.csv").write_text("x,class\n-1,no\n1,yes\n")
    (tmp_path / "test.csv").write_text("x,class\n-5,no\n1,yes\n3,yes\n")
    words = "solve", tmp_path / "train.csv", "-C", 0.1, "--test", tmp_path / "test.csv"
    assert "2 rows, which another optimum may label otherwise" in cli(*words).out
    assert json.loads(cli(*words, "--json").out)["test"]["uncertain"] == 2
