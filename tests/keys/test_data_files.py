"""Keys that encode or scale their data, and the first release's keys of files that read anew."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qpsvm
from qpsvm.keys import standalone
from tests.keys.test_invalid_keys import altered
from tests.keys.test_keys import FIXTURES

STORED = FIXTURES / "version-2-transformed.json"
TEXT = "colour,x,y\nred,0,a\nred,1,a\nblue,1,b\nblue,3,b\n"
ROWS = [["red", 0], ["red", 1], ["blue", 1], ["blue", 3]]
LABELS = ["a", "a", "b", "b"]
LINE = "x,y\n100,a\n101,a\n103,b\n107,b\n"
RELEASED = sorted(path for path in (FIXTURES / "first-release").iterdir() if path.suffix != ".json")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data.csv").write_text(TEXT)
    Path("line.csv").write_text(LINE)


@pytest.mark.parametrize("file", RELEASED, ids=lambda path: path.name)
def test_a_key_that_release_0_1_0_made_verifies_on_its_file(cli, file):
    key = file.with_suffix(".key.json")
    assert cli("verify", key, file).status == 0
    assert not qpsvm.verify(key, file).unproved
    assert cli("verify", key, "line.csv").status in (1, 2)


def test_the_report_says_when_a_file_is_read_as_it_once_was(cli):
    for name, is_old in (("quoted", True), ("id", False)):
        file = FIXTURES / "first-release" / f"{name}.csv"
        assert ("0.1.0" in cli("verify", file.with_suffix(".key.json"), file).out) == is_old


def test_a_stored_key_verifies_on_the_file_its_rows_and_its_features():
    features = qpsvm.read("data.csv", one_hot=True, scale="range")
    frame = pd.read_csv("data.csv")
    for data in (("data.csv",), (ROWS, LABELS), (frame[["x", "colour"]], frame.y), features):
        assert qpsvm.verify(STORED, *data).objective == 1 / 4
    with pytest.raises(qpsvm.InvalidKeyError, match="other data"):
        qpsvm.verify(STORED, [*ROWS[:3], ["blue", 4]], LABELS)


def test_a_key_predicts_from_rows_as_the_file_has_them():
    key = qpsvm.load(STORED)
    assert key.transformation.names() == ("colour=blue", "colour=red", "x")
    assert key.decision_function([["blue", 9], ["red", "1/2"]]).tolist() == [1, -1]
    assert key.predict(["blue", 9]).tolist() == ["b"]
    assert qpsvm.metrics(key, pd.read_csv("data.csv"), LABELS).correct == 4
    with pytest.warns(UserWarning, match="'green'"):
        assert key.decision_function([["green", 0]]).tolist() == [0]
    with pytest.raises(qpsvm.InputError, match="needs 2 columns"):
        key.predict([[1, -1, 0]])
    with pytest.raises(qpsvm.InputError, match="no value at row 0, column 0"):
        key.predict([[math.nan, 0]])


@pytest.mark.parametrize("scale", ["range", "standard"])
def test_rows_are_scaled_once(cli, scale):
    """The hard margin has f(x) = x − 102 on any scale."""
    Path("test.csv").write_text("x,y\n99,a\n104,b\n")
    cli("solve", "line.csv", "--form", "hard", "--scale", scale, "-o", "command.json")
    best = qpsvm.solve(*qpsvm.read("line.csv", scale=scale), "hard")
    qpsvm.save(best, "python.json", selection={"scale": scale})
    scaled, _ = qpsvm.read("test.csv", like="line.csv", scale=scale)
    for key in map(qpsvm.load, ("command.json", "python.json")):
        for answer in (key, qpsvm.verify(key, "line.csv")):
            for rows in ([[99], [104]], np.array([99, 104]), scaled, scaled[:2]):
                assert answer.decision_function(rows) == pytest.approx([-3, 2])
        with pytest.raises(qpsvm.InputError, match="other values than the key's"):
            key.predict(qpsvm.read("test.csv", scale=scale)[0])


def test_a_key_cannot_be_saved_as_scaled_without_the_values():
    with pytest.raises(qpsvm.InputError, match="not with which values"):
        qpsvm.save(qpsvm.solve([0, 1], [0, 1]), "key.json", selection={"scale": "range"})


def test_a_key_verifies_where_the_mean_is_summed_to_another_float(cli, monkeypatch):
    from sklearn.preprocessing import StandardScaler

    cli("solve", "line.csv", "--scale", "standard", "-o", "key.json")
    usual = StandardScaler.fit

    def fit(scaler, X):
        usual(scaler, X)
        scaler.mean_, scaler.var_ = np.nextafter(scaler.mean_, 0), scaler.var_ * (1 + 1e-15)
        return scaler

    monkeypatch.setattr(StandardScaler, "fit", fit)
    assert cli("verify", "key.json", "line.csv").status == 0
    assert qpsvm.verify("key.json", [100, 101, 103, 107], LABELS)


@pytest.mark.parametrize(
    ("place", "change", "status"),
    [
        (["transformation", "offset", 2], 0.5, 1),
        (["transformation", "spread", 2], math.nextafter(3, 4), 1),
        (["transformation", "scale"], "standard", 1),
        (["selection", "scale"], "standard", 1),
        (["transformation", "columns", 0, "values"], ["red", "blue"], 2),
        (["transformation", "columns", 0, "values"], ["red", "red"], 2),
        (["transformation", "columns", 1, "name"], "z", 2),
        (["transformation", "offset"], [0], 2),
        (["transformation", "scale"], None, 2),
        (["transformation"], None, 2),
    ],
)
def test_a_changed_transformation_is_refused(cli, place, change, status):
    Path("key.json").write_text(altered(json.loads(STORED.read_text()), ["data", *place], change))
    assert cli("verify", "key.json", "data.csv").status == status


def test_a_key_that_has_lost_its_transformation_does_not_predict():
    record = json.loads(STORED.read_text())
    del record["data"]["transformation"]
    Path("key.json").write_text(json.dumps(record))
    with pytest.raises(qpsvm.InputError, match="lacks the field"):
        qpsvm.load("key.json")


def test_the_lone_checker_transforms_a_plain_csv_and_says_what_it_trusts(cli):
    assert standalone.main(STORED, "data.csv").endswith("by the key's own offsets and spreads.")
    cli("solve", "data.csv", "--one-hot", "-o", "key.json")
    assert standalone.main("key.json", "data.csv").endswith("valid as to its bounds.")
    cli("solve", "line.csv", "--scale", "standard", "-o", "line.json")
    assert "<= optimum <=" in standalone.main("line.json", "line.csv")
    Path("data.csv").write_text(TEXT.replace("red,1", "blue,1"))
    with pytest.raises(standalone.InvalidError, match="other data"):
        standalone.main("key.json", "data.csv")


def test_check_and_explain_see_the_features(cli):
    Path("answer.json").write_text('{"w": [0.5, -0.5, 0], "b": 0}')
    options = ["--one-hot", "--scale", "range"]
    assert cli("check", "data.csv", "answer.json", *options).status == 0
    assert cli("check", "data.csv", "answer.json", "--key", STORED).status == 0
    assert cli("check", "data.csv", "answer.json", "--one-hot").status == 1
    assert cli("check", "data.csv", "answer.json", "--key", STORED, "--scale=standard").status == 2
    assert "colour=blue, colour=red, x" in cli("explain", "data.csv", *options).out


def test_a_key_finds_its_labels_beside_the_data_wherever_they_are_moved(cli):
    Path("here").mkdir()
    Path("here/X").write_text("0\n2\n"), Path("here/y").write_text("a\nb\n")
    cli("solve", "here/X", "--labels", Path("here/y").resolve(), "-o", "key.json")
    assert qpsvm.load("key.json").selection == {"labels": "y"}
    Path("here").rename("there")
    assert cli("verify", "key.json", "there/X").status == 0
    Path("there/y").rename("labels")
    assert cli("verify", "key.json", "there/X").status == 2
    assert cli("verify", "key.json", "there/X", "--labels", "labels").status == 0


def forged(features, values_by_column, scale=None, offset=(), spread=()):
    """Save an honest key of `features`, which claims that they come from these columns.

    A column of numbers has None for its values.
    """
    names = []
    for column, values in values_by_column.items():
        names += [f"{column}={value}" for value in values] if values else [column]
    qpsvm.save(qpsvm.solve(features, LABELS), "honest.json")
    record = json.loads(Path("honest.json").read_text())
    columns = [{"name": name, "values": values} for name, values in values_by_column.items()]
    record["data"] |= {
        "columns": names,
        "selection": {"one_hot": True},
        "transformation": {"columns": columns, "scale": scale, "offset": offset, "spread": spread},
    }
    Path("key.json").write_text(json.dumps(record))
    return record


def test_a_key_that_is_forged_with_the_true_values_verifies():
    """So the forgeries below fail by their lies, and not by the way in which they are made."""
    features = [[0, 1, 0], [0, 1, 1], [1, 0, 1], [1, 0, 3]]
    forged(features, {"colour": ["blue", "red"], "x": None})
    assert not qpsvm.verify("key.json", ROWS, LABELS).unproved
    assert "<= optimum <=" in standalone.main("key.json", "data.csv")
    forged([-1, -0.5, 0, 1], {"x": None}, "range", offset=[1e16], spread=[8.0])
    assert not qpsvm.verify("key.json", [1e16, 1e16 + 2, 1e16 + 4, 1e16 + 8], LABELS).unproved


def test_a_key_may_not_leave_out_a_value_of_a_text_column():
    forged([[0, 0], [0, 1], [0, 1], [0, 3]], {"colour": ["green"], "x": None})
    for data in (("data.csv",), (ROWS, LABELS)):
        with pytest.raises(qpsvm.InvalidKeyError, match="other data"):
            qpsvm.verify("key.json", *data)


def test_a_range_is_not_rounded_so_a_key_may_not_shift_it():
    rows = [1e16, 1e16 + 2, 1e16 + 4, 1e16 + 8]
    forged([24, 24.5, 25, 26], {"x": None}, "range", offset=[1e16 - 100], spread=[8.0])
    with pytest.raises(qpsvm.InvalidKeyError, match="other data"):
        qpsvm.verify("key.json", rows, LABELS)


def test_a_file_with_its_columns_named_in_another_order_is_refused():
    Path("data.csv").write_text("u,v,y\n0,1,a\n2,5,b\n")
    qpsvm.save(qpsvm.solve(pd.read_csv("data.csv")[["u", "v"]], ["a", "b"]), "key.json")
    Path("data.csv").write_text("v,u,y\n0,1,a\n2,5,b\n")
    with pytest.raises(qpsvm.InvalidKeyError, match="another order"):
        qpsvm.verify("key.json", "data.csv")


def test_the_lone_checker_doubts_offsets_that_come_without_a_scale():
    features = np.array([100, 101, 103, 107]) / 99
    record = forged(features, {"x": None}, "standard", offset=[0.0], spread=[99.0])
    Path("key.json").write_text(altered(record, ["data", "transformation", "scale"], None))
    assert "proved only in part" in standalone.main("key.json", "line.csv")


def test_the_lone_checker_sets_one_column_for_a_value_that_is_listed_twice():
    features = [[0, 1, 1, 0], [0, 1, 1, 1], [1, 0, 0, 1], [1, 0, 0, 3]]
    forged(features, {"colour": ["blue", "red", "red"], "x": None})
    with pytest.raises(standalone.InvalidError, match="other data"):
        standalone.main("key.json", "data.csv")


def test_the_lone_checker_says_when_it_takes_numbers_for_categories(cli):
    cli("solve", "line.csv", "--nominal", "x", "-o", "key.json")
    assert "'x' is one-hot encoded" in standalone.main("key.json", "line.csv")
