import json
import math
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import precision_recall_fscore_support

import qpsvm
from qpsvm import InputError, formulation, metrics

# With f(x) = x these are 2 true and 1 false positives, 2 false and 3 true negatives.
ROWS = [4, 3, 2, -1, -2, -3, -4, -5]
LABELS = ["spam", "ham", "spam", "spam", "ham", "spam", "ham", "ham"]


@pytest.fixture(scope="module")
def best():
    return qpsvm.solve([-1, 1], ["ham", "spam"], "hard", solver="newton")


def test_the_figures_are_the_lectures_formulas(best):
    found = metrics(best, ROWS, LABELS)
    assert (found.positive, found.correct, found.accuracy) == ("spam", 5, 5 / 8)
    assert (found.precision, found.recall, found.f1) == pytest.approx((2 / 3, 1 / 2, 4 / 7))
    assert found.roc_auc == pytest.approx(12 / 16)  # the pairs in which spam scores higher
    assert found.average_precision == pytest.approx((1 + 2 / 3 + 3 / 4 + 4 / 6) / 4)
    ham = found.by_class["ham"]
    assert (ham.precision, ham.recall, ham.roc_auc) == pytest.approx((3 / 5, 3 / 4, 12 / 16))


def test_each_point_of_a_curve_is_a_threshold_on_f(best):
    found = metrics(best, ROWS, LABELS)
    f = np.array(ROWS)
    spam = np.array(LABELS) == "spam"
    for false_rate, true_rate, threshold in zip(*found.roc_curve, strict=True):
        chosen = f >= threshold - 1e-9
        assert (false_rate, true_rate) == (chosen[~spam].mean(), chosen[spam].mean())
    for precision, recall, threshold in zip(*found.pr_curve, strict=False):
        chosen = f >= threshold - 1e-9
        assert (precision, recall) == (spam[chosen].mean(), chosen[spam].mean())


def test_always_guessing_the_common_class_has_accuracy_and_no_recall(best):
    found = metrics(best, [-1] * 1000, ["ham"] * 999 + ["spam"])
    assert (found.accuracy, found.recall, found.f1) == (0.999, 0, 0)
    assert math.isnan(found.precision)
    assert "undefined" in repr(found)


def test_rows_of_one_class_have_no_curves(best):
    found = metrics(best, [1, -1], ["spam", "spam"])
    assert (found.recall, found.roc_curve, found.pr_curve) == (0.5, None, None)


def test_a_label_that_training_lacked_is_wrong_and_named(best):
    found = metrics(best, [1, -1, -1], ["spam", "ham", "<eggs>"])
    assert (found.correct, found.unseen) == (2, ("<eggs>",))
    assert "&lt;eggs&gt;" in found._repr_html_()


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "form", ["crammer-singer", formulation(multiclass="ovr"), formulation(multiclass="ovo")]
)
def test_multiclass_figures_are_those_of_the_predictions(form, classes):
    X, y = make_blobs(120, centers=classes, cluster_std=3, random_state=0)
    answer = qpsvm.solve(X[:60], y[:60], form, solver="newton")
    found = metrics(answer, X[60:], y[60:])
    predicted = answer.predict(X[60:])
    expected = precision_recall_fscore_support(
        y[60:], predicted, average="binary" if classes == 2 else "macro", zero_division=0
    )
    assert found.accuracy == (predicted == y[60:]).mean()
    assert (found.precision, found.recall, found.f1) == pytest.approx(expected[:3])


def test_a_class_that_is_never_predicted_lowers_the_mean():
    answer = qpsvm.solve([0, 2, 4], list("abc"), formulation("hard", multiclass="ovo"))
    assert metrics(answer, [0, 2, 2], list("abc")).precision == pytest.approx((1 + 1 / 2 + 0) / 3)


def test_a_loaded_key_is_scored_as_its_answer(best, tmp_path):
    qpsvm.save(best, tmp_path / "key.json")
    assert metrics(qpsvm.load(tmp_path / "key.json"), ROWS, LABELS).correct == 5


def test_bad_input_is_named(best):
    with pytest.raises(InputError, match="2 rows and y has 1 labels"):
        metrics(best, [1, 2], ["ham"])
    with pytest.raises(InputError, match=r"result of qpsvm\.solve"):
        metrics([1, 0], [1, 2], [1, 0])


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "train.csv").write_text("x,label\n-1,ham\n1,spam\n")
    lines = (f"{x},{label}\n" for x, label in zip(ROWS, LABELS, strict=True))
    (tmp_path / "test.csv").write_text("x,label\n" + "".join(lines))
    return ["solve", "train.csv", "--form", "hard", "--solver", "newton"]


def test_the_command_gives_the_figures_in_its_report_and_the_curves_in_json(cli, command):
    report = cli(*command, "--test", "test.csv").out
    assert "5 of 8 rows right (62.5%)" in report
    assert ["F1", "0.5714"] in [line.split() for line in report.splitlines()]
    test = json.loads(cli(*command, "--test", "test.csv", "--json").out)["test"]
    assert (test["rows"], test["correct"], test["errors"], test["recall"]) == (8, 5, 3, 0.5)
    assert test["roc_curve"]["thresholds"][0] is None
    assert test["pr_curve"]["precision"][0] == 0.5


@pytest.mark.slow(keep=0)
def test_the_training_line_does_not_load_scikit_learn(command):
    python = [sys.executable, "-X", "importtime", "-m", "qpsvm"]
    done = subprocess.run([*python, *command], capture_output=True, encoding="utf-8")
    assert "2 of 2 rows right" in done.stdout
    assert "qpsvm.cli.scoring" in done.stderr
    assert "sklearn" not in done.stderr


def test_a_regression_has_errors_and_no_r2_on_constant_targets():
    best = qpsvm.solve([0, 1], [0, 1], formulation("svr", C=9, epsilon=0))  # f(x) = x
    found = metrics(best, [1, 6], [2, 2])
    assert (found.mean_absolute_error, found.max_error) == pytest.approx((2.5, 4))
    assert math.isnan(found.r2)
    with pytest.raises(InputError, match="one target a row"):
        metrics(best, [1, 6], [2])


def test_one_class_counts_a_row_on_the_boundary_as_its_own():
    best = qpsvm.solve([1, 3], None, "one-class", exact=True)  # the region is x >= 2
    found = metrics(best, [0, 2, 5, 6], [-1, 1, 1, -1])
    assert (found.correct, found.positive, found.recall, found.roc_auc) == (3, 1, 1, 0.5)
    with pytest.raises(InputError, match="-1 for an outlier"):
        metrics(best, [0, 5], [0, 1])
    with pytest.raises(InputError, match="true y"):
        metrics(best, [0, 5], None)
