"""A program's key verifies with no solver, and each of the two checkers rejects a spoiled one."""

import json
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest

import qpsvm
from qpsvm.keys import programs, standalone
from qpsvm.proof.programs import FalseCertificateError
from tests.draws import seeds
from tests.programs.planted import planted

EXAMPLES = Path(__file__).parents[2] / "examples"
FIXTURES = Path(__file__).parent / "fixtures"

x = cp.Variable(3, name="x")
BOWL = cp.quad_form(x, cp.psd_wrap(np.array([[1.0, 2, 0], [2, 4, 0], [0, 0, 0]]))) / 2
PROBLEMS = {
    "optimal": cp.Problem(cp.Minimize(BOWL + x[2]), [x >= 1, x[2] <= 5]),
    "infeasible": cp.Problem(cp.Minimize(BOWL), [x >= 1, x[0] + x[1] <= 1, x[2] <= 5]),
    "unbounded": cp.Problem(cp.Maximize(x[2] - BOWL), [x >= 1]),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "key.json"


@pytest.mark.parametrize("status", PROBLEMS)
@pytest.mark.parametrize("seed", seeds(4))
def test_a_key_holds_the_whole_proof(seed, status, path):
    problem, x, _ = planted(seed, status).stated(np.random.default_rng(seed))
    proof = qpsvm.prove(problem)
    qpsvm.save(proof, path)
    key = qpsvm.verify(path)
    assert (key.status, key.objective, key.delta, key.unproved) == (status, proof.objective, 0, {})
    if status == "infeasible":
        assert len(key.conflict) == len(proof.conflict)
        assert (key[key.conflict[0]] == proof[proof.conflict[0]]).all()
    else:
        assert (key["x"] == proof[x]).all()


@pytest.mark.parametrize("status", PROBLEMS)
def test_a_stored_key_verifies_by_the_command(status, cli):
    key = FIXTURES / f"version-1-{status}.json"
    assert "The key is valid" in cli("verify", key).out
    record = json.loads(cli("verify", key, "--json").out)
    assert (record["valid"], record["answer"]) == (True, status)
    assert record["objective"] == ("11/2" if status == "optimal" else None)


def test_neither_checker_loads_a_solver():
    key = FIXTURES / "version-1-optimal.json"
    lone = subprocess.run([sys.executable, "-I", standalone.__file__, key], capture_output=True)
    assert (lone.returncode, b"The key is valid" in lone.stdout) == (0, True)
    script = "import sys, qpsvm; qpsvm.verify(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, key], text=True).split()
    assert not {"cvxpy", "osqp", "clarabel", "qpsvm.programs"} & set(loaded)


def test_fractions_of_any_length_and_a_delta_are_kept(path, cli):
    chain = cp.Variable(20, name="chain")
    rounded = cp.psd_wrap(np.array([[1, 2], [2, 3.999999999999999]]))
    constraints = [chain[0] == 1, chain[1:] == 1.2345e-300 * chain[:-1]]
    objective = cp.quad_form(chain[:2], rounded) + chain[-1]
    proof = qpsvm.prove(cp.Problem(cp.Minimize(objective), constraints))
    assert proof[chain][-1] == Fraction("1.2345e-300") ** 19
    assert "≈1" in repr(proof)
    assert proof.check({chain: proof[chain]}, tol=0)
    qpsvm.save(proof, path)
    key = qpsvm.verify(path)
    assert (key.objective, key.delta) == (proof.objective, proof.delta)
    assert key.delta > 0
    assert "added to the diagonal" in standalone.main(path)
    assert len(json.loads(cli("verify", path, "--json").out)["objective"]) > 4300


def spoiled(status, place, value, path):
    """Write a stored key with one field replaced."""
    record = json.loads((FIXTURES / f"version-1-{status}.json").read_bytes())
    *outer, last = (int(step) if step.isdigit() else step for step in place.split("."))
    inner = record
    for step in outer:
        inner = inner[step]
    assert inner[last] != value
    inner[last] = value
    path.write_text(json.dumps(record))
    return path


FALSE_CERTIFICATES = {
    "infeasible x": ("optimal", "program.b.3", "1/2"),
    "not stationary": ("optimal", "certificate.y.0", "3000000000000000000001/1" + "0" * 21),
    "multiplier with slack": ("optimal", "certificate.y", ["3", "6", "2", "1"]),
    "asymmetric": ("infeasible", "program.P.2", [[0, "1"], [2, "9"]]),
    "indefinite outside T": ("infeasible", "program.P.1", [[0, "2"], [1, "3"]]),
    "negative diagonal": ("infeasible", "program.P.2", [[2, "-1/1000"]]),
    "no block": ("optimal", "convexity.blocks", []),
    "half a block": ("optimal", "convexity.blocks.0", {"columns": [0], "T": [["1"]]}),
    "T in the null space": ("optimal", "convexity.blocks.0.T", [["2"], ["-1"]]),
    "rows do not cancel": ("infeasible", "certificate.y.0", "2"),
    "no contradiction": ("infeasible", "program.b.3", "2"),
    "negative weights": ("infeasible", "certificate.y", ["1", "1", "-1/10", "1", "-1/10"]),
    "missing point": ("infeasible", "certificate.points", []),
    "point misses a constraint": ("infeasible", "certificate.points.0.x", ["9", "9", "0"]),
    "ray from nowhere": ("unbounded", "certificate.x.0", "0"),
    "ray leaves": ("unbounded", "certificate.ray", ["2", "-1", "1"]),
    "ray curves": ("unbounded", "certificate.ray.0", "1"),
    "ray is level": ("unbounded", "certificate.ray.2", "0"),
}


@pytest.mark.parametrize("defect", FALSE_CERTIFICATES)
def test_each_checker_rejects_a_false_certificate(defect, path, monkeypatch):
    spoiled(*FALSE_CERTIFICATES[defect], path)
    with pytest.raises(qpsvm.InvalidKeyError):
        qpsvm.verify(path)
    monkeypatch.setattr(programs.standalone, "check_program", lambda key, progress: None)
    with pytest.raises(FalseCertificateError):
        qpsvm.verify(path)


@pytest.mark.parametrize(
    "change",
    [
        ("optimal", "objective", "5"),
        ("optimal", "objective", None),
        ("optimal", "sense", "maximise"),
        ("optimal", "delta", "1"),
        ("infeasible", "convexity.shifts", [[0, "1"]]),
        ("unbounded", "objective", "0"),
    ],
)
def test_a_false_claim_is_rejected(change, path, cli):
    assert cli("verify", spoiled(*change, path)).status == 1


@pytest.mark.parametrize(
    "change",
    [
        ("version", 2),
        ("status", "infeasible"),
        ("sense", "up"),
        ("certificate.x", ["1", "1"]),
        ("certificate.x.0", "1/0"),
        ("certificate.x.0", None),
        ("program.A.0", [[7, "1"]]),
        ("program.A.0", [[0, "1"], [0, "-1"]]),
        ("program.equalities", [-1]),
        ("variables.0.places", [0, 1, 3]),
        ("variables.0.shape", [2]),
        ("constraints.1.shape", {}),
        ("constraints.1.places", [0]),
        ("convexity.blocks.0.T", [["1"]]),
        ("convexity", 3),
    ],
)
def test_a_malformed_key_is_refused(change, path):
    with pytest.raises(qpsvm.InputError, match="Cannot read the key"):
        qpsvm.verify(spoiled("optimal", *change, path))


def test_each_kind_of_key_says_what_it_needs(cli):
    key = FIXTURES / "version-1-optimal.json"
    assert "Give no data" in cli("verify", key, EXAMPLES / "textbook.csv").err
    assert "Give the data" in cli("verify", EXAMPLES / "textbook.key.json").err
    with pytest.raises(qpsvm.InputError, match=r"qpsvm\.verify"):
        qpsvm.load(key)
