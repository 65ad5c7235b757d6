"""`qpsvm solve`, `verify` and `formulations`, and the meaning of each exit status."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import qpsvm
from tests.catalogue import CATALOGUE

TEXTBOOK = Path(__file__).parents[2] / "examples" / "textbook.csv"


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def test_the_report(cli):
    ran = cli("solve", TEXTBOOK, "--form", "li-soft", "--lam", "1", "--exact", "--test", TEXTBOOK)
    assert (ran.status, ran.err) == (0, "")
    for text in ("51/64", "(3/8, -1/4)", "[-1, -1/8]", "OSQP", "4 of 4 rows right"):
        assert text in ran.out


def test_json(cli):
    answer = json.loads(cli("solve", TEXTBOOK, "--form", "hard", "--exact", "--json").out)
    assert (answer["status"], answer["classes"], answer["support"]) == (
        "optimal",
        [-1, 1],
        [0, 1, 2],
    )
    assert answer["lower"] <= 1 <= answer["upper"]
    assert (answer["w"], answer["b"], answer["b_interval"]) == ([1, -1], -1, [-1, -1])
    assert answer["exact"]["alpha"] == ["1/2", "1/2", "1", "0"]
    assert (answer["route"], answer["solver_status"]) == ("OSQP", "optimal")


def test_kernel_options_are_taken_exactly(cli, tmp_path):
    (tmp_path / "xor").write_text("-1 1:-1 2:-1\n1 1:-1 2:1\n1 1:1 2:-1\n-1 1:1 2:1\n")
    kernel = ["--kernel", "poly", "--degree", "2", "--gamma", "1/3", "--coef0", "1/3"]
    ran = cli("solve", tmp_path / "xor", "--form", "hard", *kernel, "--exact", "--json")
    assert json.loads(ran.out)["exact"]["objective"] == "9/4"  # Haykin's 1/4, over (1/3)²


def test_parts_in_json(cli):
    answer = json.loads(cli("solve", TEXTBOOK, "--multiclass", "ovo", "--json").out)
    assert [(part["part"], round(part["objective"], 9)) for part in answer["parts"]] == [
        ([-1, 1], 1)
    ]


def test_inseparable_is_a_proved_no_with_a_key_of_its_own(cli, tmp_path):
    ran = cli("solve", TEXTBOOK, "--form", "stratos-hard", "--json", "-o", tmp_path / "key.json")
    answer = json.loads(ran.out)
    assert (ran.status, answer["status"]) == (1, "infeasible")
    assert (answer["witness"]["rows"], answer["witness"]["weights"]) == ([0], ["1"])
    assert cli("verify", tmp_path / "key.json", TEXTBOOK).status == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--form li-sfot", "Did you mean 'li-soft'"),
        ("-C -1", "positive"),
        ("--lam 1", "takes no --lam"),
        ("--gamma 1", "linear kernel takes no --gamma"),
        ("--kernel rbf --gamma 1 --exact", "no rational optimum"),
        ("--kernel poly", "degree"),
        ("--kernel precomputed", "square"),
        ("--class-weight 2", "CLASS=X"),
        ("-o nowhere/key.json", "no folder"),
        ("--nonsense", "No such option"),
    ],
)
def test_bad_input_is_status_2_with_no_traceback(cli, arguments, cause):
    ran = cli("solve", TEXTBOOK, *arguments.split())
    assert (ran.status, ran.out) == (2, "")
    assert cause in ran.err
    assert "Traceback" not in ran.err


def test_the_key_never_overwrites_the_data(cli, tmp_path):
    data = tmp_path / "data.csv"
    data.write_text(TEXTBOOK.read_text())
    assert cli("solve", data, "-o", data).status == 2
    assert data.read_text() == TEXTBOOK.read_text()


@pytest.mark.parametrize(("trouble", "status"), [(KeyboardInterrupt, 130), (ZeroDivisionError, 70)])
def test_other_endings(cli, monkeypatch, trouble, status):
    def fail(*_, **__):
        raise trouble

    monkeypatch.setattr("cvxpy.Problem.__init__", fail)
    assert cli("solve", TEXTBOOK).status == status


def test_out_of_time_is_status_3(cli):
    ran = cli("solve", TEXTBOOK, "--time-limit", "1e-9", "--solver", "newton")
    assert (ran.status, ran.out) == (3, "")
    assert "The optimum lies in [" in ran.err


def test_verify_reads_the_data_as_the_key_says(cli, tmp_path):
    data = tmp_path / "data.csv"
    key = tmp_path / "key.json"
    data.write_text("kind,id,x\na,7,0\nb,8,1\nc,9,5\n")
    selection = ["--label", "kind", "--ignore", "id", "--classes", "a", "b"]
    assert cli("solve", data, *selection, "--class-weight", "a=2", "-o", key).status == 0
    data.write_text("kind,id,x\r\na,1,0.0\r\nb,2,1e0\r\nc,3,6\r\n")
    assert "The key is valid" in cli("verify", key, data).out

    data.write_text("kind,id,x\na,7,0\nb,8,1.5\nc,9,5\n")
    ran = cli("verify", key, data)
    assert (ran.status, ran.out) == (1, "")
    assert "other data" in ran.err
    key.write_text(key.read_text()[:200])
    assert cli("verify", key, data).status == 2


def test_verify_and_help_load_no_solver():
    probe = (
        "import runpy, sys\n"
        "try: runpy.run_module('qpsvm', run_name='__main__')\n"
        "except SystemExit as e: print(e.code, *sys.modules, file=sys.stderr)"
    )
    key = TEXTBOOK.with_suffix(".key.json")
    status, *loaded = python("-c", probe, "verify", key, TEXTBOOK).stderr.split()
    assert status == "0"
    assert not {"cvxpy", "osqp", "qpsvm.solving", "qpsvm.statements"} & set(loaded)
    assert "numpy" not in python("-c", probe, "--help").stderr.split()


def test_a_terminal_that_cannot_show_greek():
    ran = python("-m", "qpsvm", "formulations", env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert (ran.returncode, ran.stderr) == (0, "")


def test_formulations(cli):
    listing = cli("formulations").out
    assert re.findall(r"^(\S+)  \(", listing, re.MULTILINE) == list(CATALOGUE)
    one = cli("formulations", "li-soft").out
    for text in ("lam ‖w‖² + (1/n) Σ ξᵢ", "0 ≤ αᵢ ≤ 1/n, Σ αᵢ yᵢ = 0", "Σ αᵢ yᵢ xᵢ / (2 lam)"):
        assert text in one
    assert "Did you mean 'pegasos'" in cli("formulations", "pegasus").err


def test_verify_shows_row_weights_that_only_the_key_has(cli, tmp_path):
    qpsvm.save(qpsvm.solve(*qpsvm.read(TEXTBOOK), sample_weight=[1, 1, 1, 0]), tmp_path / "key")
    out = cli("verify", tmp_path / "key", TEXTBOOK).out
    assert "1 rows of weight 0 are left out" in out
    assert "valid for its own row weights" in out
