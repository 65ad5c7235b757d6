"""On the command line an error names flags, and with --json it is one JSON object."""

import errno
import json
from pathlib import Path

import pytest

import qpsvm

DATA = Path(__file__).parents[2] / "examples/textbook.csv"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("solve -C inf", "hard margin: take --form hard"),
        ("solve --form li-soft", "needs --lam"),
        ("solve --bias-scale 2", "no --bias-scale. That goes with --bias penalized"),
        ("solve --kernel rbf", "either --gamma or --sigma2"),
        ("solve --kernel rbf --gamma 1 --exact", "Leave out --exact"),
        ("solve --test-label y", "need --test"),
        ("solve --colour", "No such option: --colour"),
        ("solve --degree two", "Invalid value for '--degree'"),
        ("explain --time-limit 0", "--time-limit must be"),
        ("check answer.json --tol x", "--tol must be"),
        ("verify absent.csv", "Cannot read the key"),
    ],
)
def test_bad_input(cli, words, message):
    command, *options = words.split()
    ran = cli(command, DATA, *options, "--json")
    report = json.loads(ran.out)
    assert (ran.status, report["status"]) == (2, "error")
    assert message in report["message"]
    assert message in ran.err
    assert cli(command, DATA, *options).out == ""


@pytest.mark.parametrize("form", ["soft", "hard"])
def test_an_answer_that_is_not_certified_has_its_bounds(cli, form):
    ran = cli("solve", DATA, "--form", form, "--time-limit", "1e-9", "--json")
    report = json.loads(ran.out)
    assert (ran.status, report["status"]) == (3, "uncertified")
    # Both optima are 1. No point that meets the hard margin is known, and JSON has no infinity.
    assert 0 <= report["lower"] <= 1
    if form == "hard":
        assert report["upper"] is None
    else:
        assert report["upper"] >= 1


def test_a_key_that_cannot_be_written_leaves_one_object_with_the_answer(cli, tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", fail)
    ran = cli("solve", DATA, "--form", "hard", "--json", "-o", tmp_path / "key.json")
    report = json.loads(ran.out)
    assert (ran.status, report["status"], report["objective"]) == (2, "error", pytest.approx(1))


def test_a_truth_value_is_no_degree():
    with pytest.raises(qpsvm.InputError, match="whole number"):
        qpsvm.Polynomial(degree=True)


def test_an_optimum_of_zero_shows_no_allowance_for_underflow():
    assert "Accuracy" not in dict(qpsvm.solve([1, -1], None, "one-class").facts())
