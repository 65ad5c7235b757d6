"""`qpsvm predict`. The expected scores are scikit-learn's, from the arrays behind the files."""

import itertools
import json
import math
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

import qpsvm

pytestmark = pytest.mark.slow(keep=1)

KEYS = Path(__file__).parents[1] / "keys/fixtures"
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(30, 3)).round(2)
Y = np.where(X @ [1, -2, 0.5] + RANDOM.normal(size=30) > 0, 1, -1)
NEW = RANDOM.normal([1, -1, 0], size=(7, 3)).round(2)
NEW_Y = np.array([1, -1, 1, 1, -1, -1, 1])
MODEL = SVC(kernel="linear", tol=1e-9).fit(X, Y)
SCORES = MODEL.decision_function(NEW)
RIGHT = int((MODEL.predict(NEW) == NEW_Y).sum())


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def train(cli):
    """Save key.json, and remove the training file."""

    def run(file, *options):
        ran = cli("solve", file, "--solver", "newton", "-o", "key.json", *options)
        assert ran.status == 0, ran.err
        Path(file).unlink()

    return run


@pytest.fixture
def predict(cli):
    def run(file, *options, key="key.json"):
        ran = cli("predict", key, file, "--json", "--scores", *options)
        assert ran.status == 0, ran.err
        return json.loads(ran.out)

    return run


def assert_scores(result, *, has_labels):
    assert result["scores"] == pytest.approx(SCORES, abs=1e-4)
    assert result["predictions"] == MODEL.predict(NEW).tolist()
    assert (result["test"] and result["test"]["correct"]) == (RIGHT if has_labels else None)


def frame(rows, labels):
    columns = dict(zip("abc", rows.T, strict=True))
    return pd.DataFrame({**columns, "kind": labels, "id": np.arange(len(rows)) + 100})


def csv(name, rows, labels, columns, header=True):
    frame(rows, labels)[columns.split()].to_csv(name, index=False, header=header)
    return name


def text(name, content):
    Path(name).write_text(content, "utf-8")
    return name


def saved(kind, rows, labels):
    """Write rows in one of the formats, with labels unless those are None."""
    table = pd.DataFrame(rows, columns=list("abc"))
    arrays = {"X": rows}
    if labels is not None:
        table["class"] = labels
        arrays["y"] = labels
    name = f"rows.{kind.split()[0]}"
    if kind in ("csv", "csv.gz"):
        table.to_csv(name, index=False)
    elif kind == "csv with row names":
        table.to_csv(name)
    elif kind == "csv in German":
        table.to_csv(name, index=False, sep=";", decimal=",", encoding="utf-16")
    elif kind == "txt":
        np.savetxt(name, table)
    elif kind == "xlsx":
        table.to_excel(name, index=False)
    elif kind == "arff":
        header = "".join(f"@attribute {column} numeric\n" for column in table)
        text(name, f"@relation r\n{header}@data\n{table.to_csv(index=False, header=False)}")
    elif kind == "npy":
        np.save(name, table.to_numpy())
    elif kind == "npz":
        np.savez(name, **arrays)
    elif kind == "mat":
        savemat(name, arrays | {"X": sparse.csc_array(rows)})
    else:
        first = [""] * len(rows) if labels is None else [f"{label:+} " for label in labels]
        pairs = [" ".join(f"{j}:{x}" for j, x in enumerate(row, 1)) for row in rows]
        text(name, "".join(f"{a}{b}\n" for a, b in zip(first, pairs, strict=True)))
    return name


FORMATS = ["csv", "csv.gz", "csv with row names", "csv in German", "txt", "xlsx", "arff"]
FORMATS += ["npy", "npz", "mat", "libsvm"]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_key_of_any_format_predicts_rows_of_any_format(train, predict, kind):
    train(saved(kind, X, Y))
    for new_kind in FORMATS:
        assert_scores(predict(saved(new_kind, NEW, NEW_Y)), has_labels=True)
        assert_scores(predict(saved(new_kind, NEW, None)), has_labels=False)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_single_row(train, predict, kind):
    train(saved(kind, X, Y))
    for labels in (None, NEW_Y[:1]):
        assert predict(saved(kind, NEW[:1], labels))["scores"] == pytest.approx(SCORES[:1], 1e-4)


def test_standard_output_has_one_label_a_line_and_the_accuracy_goes_elsewhere(cli, train):
    train(saved("libsvm", X, Y))
    ran = cli("predict", "key.json", saved("libsvm", NEW, NEW_Y))
    assert ran.out == "".join(f"{label}\n" for label in MODEL.predict(NEW))
    assert f"{RIGHT} of 7 rows right" in ran.err
    lines = cli("predict", "key.json", "rows.libsvm", "--scores").out.splitlines()
    assert np.loadtxt(lines, delimiter=",") == pytest.approx(np.c_[np.sign(SCORES), SCORES], 1e-4)


@pytest.mark.parametrize("columns", ["c a b", "id kind c b a", "b kind a c", "a b c id"])
@pytest.mark.parametrize("options", [[], ["--label", "kind"], ["--label", "4"]])
def test_named_columns_come_in_any_order(train, predict, options, columns):
    train(csv("train.csv", X, Y, "id a b c kind"), "--ignore", "id", *options)
    assert_scores(predict(csv("new.csv", NEW, NEW_Y, columns)), has_labels="kind" in columns)


@pytest.mark.parametrize("from_end", [False, True])
@pytest.mark.parametrize(("label", "ignored"), list(itertools.permutations([0, 1, 3, 4], 2)))
def test_without_a_header_the_label_and_an_ignored_column_keep_their_places(
    train, predict, label, ignored, from_end
):
    features = iter("abc")
    layout = [{label: "kind", ignored: "id"}.get(j) or next(features) for j in range(5)]
    shift = -5 if from_end else 0
    options = [f"--label={label + shift}", f"--ignore={ignored + shift}"]
    train(csv("train.csv", X, Y, " ".join(layout), header=False), *options)
    for absent in ([], ["kind"], ["kind", "id"]):
        columns = " ".join(name for name in layout if name not in absent)
        result = predict(csv("new.csv", NEW, NEW_Y, columns, header=False))
        assert_scores(result, has_labels=not absent)


@pytest.mark.parametrize("columns", ["kind a b c", "a b c kind"])
def test_a_label_at_either_end_is_known_by_its_classes(train, predict, columns):
    train(csv("train.csv", X, Y, "kind a b c"), "--label", "kind")
    assert_scores(predict(csv("new.csv", NEW, NEW_Y, columns, header=False)), has_labels=True)


@pytest.mark.parametrize(
    ("layout", "options", "columns", "has_labels"),
    [
        ("id a b c kind", ["--ignore", "0"], "a b c kind", True),
        ("a b c kind", [], "kind a b c", True),
        ("a b c kind", [], "id a b c", False),
    ],
)
def test_a_spare_column_in_doubt_gets_a_command_that_settles_it(
    cli, train, layout, options, columns, has_labels
):
    train(csv("train.csv", X, Y, layout, header=False), *options)
    file = csv("new.csv", NEW, NEW_Y, columns, header=False)
    ran = cli("predict", "key.json", file, "--json", "--scores")
    assert ran.status == 2
    results = [
        json.loads(cli(*shlex.split(line)[1:]).out) for line in json.loads(ran.out)["commands"]
    ]
    right = next(each for each in results if np.allclose(each["scores"], SCORES, atol=1e-4))
    assert_scores(right, has_labels=has_labels)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,c,kind\n1,2,1\n", "lacks 1 column of the training file: 'b'"),
        ("a,bee,c\n1,2,3\n", "'b'. Its columns are 'a', 'bee', 'c'"),
        ("a,b,c,b\n1,2,3,4\n", "1 column called 'b'"),
        ("1,2\n3,4\n", "from column 'c' on"),
        ("1,2,3,4,5\n3,4,5,6,7\n", "It has 5 columns, and the key has 3 features"),
        ("a,b,c\n1,2,3\n1,two,3\n", "'two' at line 3, column 1 ('b')"),
        ("a,b,c\n1,2,3\n1,,3\n", "missing at line 3, column 1 ('b')"),
        ("a,b,c\n1,2,1e999\n", "line 2, column 2 ('c') is infinite"),
        ("1 1:1 5:2\n", "at index 5"),
        ("1:1\n\n2:1\n", "Line 2 is empty"),
        ("a,b,c\n", "no row"),
        ("", "no rows"),
    ],
)
def test_other_columns_and_bad_cells_are_named(cli, train, content, message):
    train(saved("csv", X, Y))
    ran = cli("predict", "key.json", text("new.txt", content))
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err


def test_a_further_named_column_is_left_out_and_named(cli, train):
    train(saved("csv", X, Y))
    ran = cli("predict", "key.json", text("new.csv", "a,b,z,c\n9,0,-99,0\n"))
    assert ran.out == "1\n"
    assert "column 2 ('z') left out" in ran.err


@pytest.mark.parametrize("ignore", [False, True])
@pytest.mark.parametrize("base", [0, 1])
def test_libsvm_rows_that_lack_the_first_and_last_index(cli, train, predict, base, ignore):
    wide = np.c_[X, np.arange(30)] if ignore else X
    dump_svmlight_file(wide, Y, "train.txt", zero_based=base == 0)
    train("train.txt", *(["--ignore", 3 + base] if ignore else []))
    result = predict(text("new.txt", f"1 {1 + base}:2\n"))
    assert result["scores"] == pytest.approx(MODEL.decision_function([[0, 2, 0]]), abs=1e-4)


def test_a_key_that_records_its_base_verifies_on_a_copy_in_another_format(cli, train):
    dump_svmlight_file(X, Y, "train.txt")
    train("train.txt")
    for kind in ("libsvm", "csv"):
        assert cli("verify", "key.json", saved(kind, X, Y)).status == 0


def test_an_index_that_training_never_used_counts_in_a_distance(train, predict):
    train(saved("libsvm", X, Y), "--kernel", "rbf", "--gamma", "0.5")
    model = SVC(gamma=0.5, tol=1e-9).fit(np.c_[X, np.zeros(30)], Y)
    result = predict(text("new.txt", "1:1 4:1\n"))
    assert result["scores"] == pytest.approx(model.decision_function([[1, 0, 0, 1]]), abs=1e-4)
    assert "index 4" in result["data"]["Data"]


def test_a_gram_matrix_in_libsvms_layout(train, predict):
    dump_svmlight_file(np.c_[np.arange(1, 31), rbf_kernel(X)], Y, "train.txt")
    train("train.txt", "--kernel", "precomputed")
    expected = SVC(gamma=1 / 3, tol=1e-9).fit(X, Y).decision_function(NEW)
    dump_svmlight_file(np.c_[np.arange(1, 8), rbf_kernel(NEW, X)], NEW_Y, "new.txt")
    np.savetxt("new.csv", rbf_kernel(NEW, X))
    for file in ("new.txt", "new.csv"):
        assert predict(file)["scores"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("header", [True, False])
def test_the_keys_encoding_and_scaling_are_applied(train, predict, header):
    soil = np.array(["clay", "sand", "silt"])[np.arange(30) % 3]
    table = pd.DataFrame({"a": X[:, 0], "soil": soil, "b": 100 * X[:, 1], "class": Y})
    table.to_csv("train.csv", index=False, header=header)
    train("train.csv", "--one-hot", "--scale", "standard")
    encoded = np.c_[X[:, 0], np.eye(3)[np.arange(30) % 3], 100 * X[:, 1]]
    scaler = StandardScaler().fit(encoded)
    model = SVC(kernel="linear", tol=1e-9).fit(scaler.transform(encoded), Y)
    expected = model.decision_function(scaler.transform([[1, 0, 0, 1, 50], [2, 0, 0, 0, 7]]))
    content = "soil,b,a\nsilt,50,1\npeat,7,2\n" if header else "1,silt,50\n2,peat,7\n"
    result = predict(text("new.csv", content))
    assert result["scores"] == pytest.approx(expected, abs=1e-4)
    assert "'peat'" in result["data"]["Data"]


def test_a_table_of_words(cli, train):
    rows = "sun,calm,go\nsun,wind,go\nrain,calm,stay\nrain,wind,stay\n"
    train(text("train.csv", f"sky,air,class\n{rows}"), "--one-hot", "--header")
    for content in ("rain,calm\n", "air,sky\ncalm,rain\n", "rain,calm,stay\n"):
        assert cli("predict", "key.json", text("new.csv", content)).out == "stay\n"
    assert "'air'" in cli("predict", "key.json", text("new.csv", "sky,are\nrain,calm\n")).err


def test_a_single_feature(cli, train):
    train(text("train.csv", "size,class\n0,small\n4,big\n"))
    for content in ("1\n3\n", "size\n1\n3\n", "1,small\n3,big\n"):
        assert cli("predict", "key.json", text("new.csv", content)).out == "small\nbig\n"


@pytest.mark.parametrize(
    ("labels", "printed"),
    [
        (["0.5", "2"], "0.5\n2\n"),
        (["-1.0", "+1"], "-1\n1\n"),  # a key holds the numbers, and not their spelling
        (["-1", "yes"], "-1\nyes\n"),
        (["-", "+"], "-\n+\n"),
        (["=1+1", "@x"], "'=1+1\n'@x\n"),
        (['"a, b"', "né"], '"a, b"\nné\n'),
    ],
)
def test_labels_are_written_as_the_key_holds_them_and_stay_text(cli, train, labels, printed):
    content = "x,class\n0,{}\n4,{}\n".format(*labels)
    train(text("train.csv", content))
    ran = cli("predict", "key.json", text("new.csv", content))
    assert ran.out == printed
    assert "2 of 2 rows right" in ran.err


@pytest.mark.parametrize(
    ("options", "labels", "predictions", "counts"),
    [
        (["--multiclass", "ovo"], "ash elm oak", "ash elm oak", (3, 3)),
        (["--multiclass", "ovr"], "Ash ? fir", "ash elm oak", (1, 2)),
        (["--multiclass", "ovo"], "? ? ?", "ash elm oak", None),
        (["--multiclass", "ovo"], "0 0 0", "ash elm oak", None),
        (["--positive", "ash"], "ash elm oak", "ash (not (not", (3, 3)),
        (["--classes", "ash", "elm"], "ash elm oak", "ash elm elm", (2, 2)),
    ],
)
def test_every_row_is_predicted_whatever_its_label(
    train, predict, options, labels, predictions, counts
):
    rows = "a,b,class\n0,9,{}\n9,0,{}\n0,-9,{}\n"
    train(text("train.csv", rows.format("ash", "elm", "oak")), *options)
    result = predict(text("new.csv", rows.format(*labels.split())))
    assert [name.split()[0] for name in result["predictions"]] == predictions.split()
    assert (result["test"] and (result["test"]["correct"], result["test"]["rows"])) == counts


def test_labels_that_depend_on_the_choice_of_b_are_counted(cli, train, predict):
    # With C = 0.2, w is 0.4 and any b from −0.6 to 0.6 is optimal. That decides for |x| < 1.5.
    train(text("train.csv", "x,class\n-1,no\n1,yes\n"), "-C", "0.2")
    assert predict(text("new.csv", "-2\n-1\n1.4\n5\n"))["depending_on_b"] == 2
    assert "Not certain" in cli("predict", "key.json", "new.csv").err
    assert "Not certain" not in cli("predict", "key.json", text("new.csv", "5\n")).err


def test_a_row_with_a_gap_keeps_its_line(cli, train):
    train(text("train.csv", "x,class\n0,no\n?,no\n4,yes\n"), "--drop-missing")
    ran = cli("predict", "key.json", text("new.csv", "x,class\n0,no\n?,no\n4,yes\n"))
    assert ran.out == "no\n?\nyes\n"


def test_labels_in_a_file_of_their_own(train, predict):
    np.savetxt("y.txt", Y)
    train(csv("train.csv", X, Y, "id a b c", header=False), "--labels", "y.txt", "--ignore", "0")
    file = csv("new.csv", NEW, NEW_Y, "id a b c", header=False)
    assert_scores(predict(file), has_labels=False)
    np.savetxt("y.txt", NEW_Y)
    assert_scores(predict(file, "--labels", "y.txt"), has_labels=True)


def test_the_test_rows_of_a_file_of_arrays(train, predict):
    savemat("train.mat", {"X": X, "y": Y})
    train("train.mat")
    savemat("all.mat", {"X": X, "y": Y, "Xval": NEW, "yval": NEW_Y, "Xtest": NEW})
    assert_scores(predict("all.mat", "--features", "Xval"), has_labels=True)
    assert_scores(predict("all.mat", "--features", "Xtest"), has_labels=False)


@pytest.mark.parametrize("kind", ["csv", "txt", "libsvm", "npz"])
def test_a_regression(cli, train, predict, kind):
    targets = X @ [1, 2, 3]
    train(saved(kind, X, targets), "--form", "svr")
    expected = SVR(kernel="linear", tol=1e-9).fit(X, targets).predict(NEW)
    lines = cli("predict", "key.json", saved(kind, NEW, None)).out.splitlines()
    assert list(map(float, lines)) == pytest.approx(expected, abs=1e-4)
    error = predict(saved(kind, NEW, expected + 0.5))["test"]["mean_absolute_error"]
    assert error == pytest.approx(0.5, abs=1e-4)


def test_one_class(train, predict):
    options = ["--form", "one-class", "--kernel", "rbf", "--gamma", "0.1", "--only", "ok"]
    train(text("train.csv", "a,b,class\n-1,0,ok\n1,0,ok\n7,7,bad\n"), *options)
    assert predict(text("new.csv", "0,0\n9,9\n"))["predictions"] == [1, -1]
    assert predict(text("new.csv", "a,b,class\n0,0,ok\n9,9,odd\n"))["test"]["correct"] == 2


def test_a_key_that_was_saved_from_arrays(cli, predict):
    qpsvm.save(qpsvm.solve(X, Y.astype(float), solver="newton"), "key.json")
    assert_scores(predict(saved("csv", NEW, NEW_Y)), has_labels=True)
    assert set(cli("predict", "key.json", saved("txt", NEW, None)).out.split()) == {"1", "-1"}


@pytest.mark.parametrize(
    "name",
    [
        *("first-release/id.csv", "first-release/quoted.csv", "first-release/quoted-header.csv"),
        *("guessed-labels/last.csv", "guessed-labels/middle.csv", "guessed-labels/scaled.csv"),
    ],
)
def test_keys_of_earlier_releases_give_their_own_rows_the_stored_margins(predict, name):
    key = (KEYS / name).with_suffix(".key.json")
    stored = qpsvm.load(key)
    result = predict(KEYS / name, key=key)
    margins = np.abs(result["scores"])[stored.support]
    assert margins == pytest.approx(abs(1 - stored.slack[stored.support]), abs=1e-6)
    assert result["test"]["unseen"] == []


def test_a_proof_that_there_is_no_classifier_predicts_nothing(cli):
    ran = cli("predict", KEYS / "version-1-witness.json", text("new.csv", "1,2\n"))
    assert ran.status == 2
    assert "holds no SVM" in ran.err


def test_the_output_holds_only_labels_and_replaces_only_itself(cli, train):
    train(saved("csv", X, Y))
    file = saved("csv", NEW, None)
    for kept in (file, "key.json"):
        before = Path(kept).read_bytes()
        assert cli("predict", "key.json", file, "-o", kept).status == 2
        assert Path(kept).read_bytes() == before
    for options in (["--scores"], []):
        ran = cli("predict", "key.json", file, "-o", "out.csv", *options)
        assert (ran.status, ran.out) == (0, "")
    assert Path("out.csv").read_text() == cli("predict", "key.json", file).out
    text("out.csv", "mine\n")
    assert "edited" in cli("predict", "key.json", file, "-o", "out.csv").err
    assert Path("out.csv").read_text() == "mine\n"


def test_fractions_in_the_support_vectors_are_kept_beside_a_wider_file(cli, tmp_path):
    # The new row is 2/3 from the first row and 4/3 from the second, which floats cannot tell.
    first = 3 * 10**12 + 1
    (tmp_path / "train.csv").write_text(f"{first}/3,-1\n{first + 6}/3,1\n")
    (tmp_path / "new.txt").write_text(f"1 1:{10**12 + 1} 2:1\n")
    key = tmp_path / "key.json"
    cli("solve", tmp_path / "train.csv", "--kernel", "rbf", "--gamma", 1, "-C", 10, "-o", key)
    ran = cli("predict", key, tmp_path / "new.txt", "--scores", "--json")
    (score,) = json.loads(ran.out)["scores"]
    true = (math.exp(-1 - 16 / 9) - math.exp(-1 - 4 / 9)) / (1 - math.exp(-4))
    assert score == pytest.approx(true, rel=1e-7)
