"""Candidates in files, and `qpsvm check`."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import qpsvm
from qpsvm import RBF, InputError, check, formulation

EXAMPLES = Path(__file__).parents[2] / "examples"
TEXTBOOK = EXAMPLES / "textbook.csv"
OPTIMAL = EXAMPLES / "candidates" / "optimal.json"
FOUR = [[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1]
LI_SOFT = "--form", "li-soft", "--lam", "1"

RANDOM = np.random.default_rng(2)
CODES = np.tile([0, 1, 2, 0], 8)
X = RANDOM.normal(size=(32, 4)) + np.eye(4)[CODES]
X[4], X[:, 3] = X[0], 0  # a repeated row, and a last column that no model file mentions
LABELS = {"signs": np.where(CODES, 1, -1), "two": np.where(CODES, 7, 3), "three": (5 - CODES) % 3}

# What LIBSVM writes for the four textbook rows with -t 0 -c 10.
LIBSVM = """svm_type c_svc
kernel_type linear
nr_class 2
total_sv 3
rho 1
label 1 -1
nr_sv 1 2
SV
1 1:2
-0.5
-0.5 1:2 2:2
"""


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize(("option", "kernel"), [("-t 2 -g 0.3", RBF(gamma=0.3)), ("-t 0", None)])
def test_libsvm(tmp_path, labels, option, kernel):
    svm = pytest.importorskip("libsvm.svmutil")
    y = LABELS[labels]
    svm.svm_save_model(str(tmp_path / "m"), svm.svm_train(y, X, f"-q -c 2 -e 1e-9 {option}"))
    form = formulation(C=2, kernel=kernel, multiclass="ovo" if labels == "three" else None)
    check(X, y, form, tmp_path / "m", tol=1e-5).require()
    assert check(X, y, form.replace(C=1), tmp_path / "m").findings[0].values["C"] == 2
    assert "no row of this data" in check(X * 2, y, form, tmp_path / "m").findings[0].message


def test_libsvm_with_a_precomputed_kernel(tmp_path):
    svm = pytest.importorskip("libsvm.svmutil")
    y = LABELS["two"]
    G = X @ X.T
    rows = [dict(enumerate([place + 1, *row])) for place, row in enumerate(G)]
    model = svm.svm_train(svm.svm_problem(y.tolist(), rows, isKernel=True), "-q -t 4 -e 1e-9")
    svm.svm_save_model(str(tmp_path / "m"), model)
    check(G, y, formulation(kernel="precomputed"), tmp_path / "m", tol=1e-5).require()


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize(
    ("option", "name", "options"),
    [
        ("-s 2", "squared-hinge", {"bias": "none"}),
        ("-s 2 -B 3", "squared-hinge", {"bias": "penalized", "bias_scale": 3}),
        ("-s 0 -B 1", "logistic", {"bias": "penalized"}),
        ("-s 4", "crammer-singer", {}),
    ],
)
def test_liblinear(tmp_path, labels, option, name, options):
    linear = pytest.importorskip("liblinear.liblinearutil")
    y = LABELS[labels]
    linear.save_model(str(tmp_path / "m"), linear.train(y, X[:, :3], f"-q -e 1e-8 {option}"))
    many = "ovr" if labels == "three" and name != "crammer-singer" else None
    check(X, y, formulation(name, multiclass=many, **options), tmp_path / "m", tol=1e-5).require()
    if name == "crammer-singer" and labels != "three":
        check(X, y, formulation(C=2, bias="none"), tmp_path / "m", tol=1e-5).require()


def test_files_as_users_save_them(tmp_path):
    np.savez(tmp_path / "a.npz", w=[1, -1], b=-1)
    (tmp_path / "b.json").write_text('{"w": ["1", "-2/2"], "b": -1}', encoding="utf-8-sig")
    (tmp_path / "c.json").write_text('{"alpha": [0.5, 0.5, 1, 0]}', encoding="utf-16")
    (tmp_path / "d").write_bytes(LIBSVM.replace("\n", " \r\n").encode("utf-8-sig"))
    np.save(tmp_path / "e.npy", [1, -1])
    qpsvm.save(qpsvm.solve(*FOUR, "hard", solver="newton"), tmp_path / "key.json")
    for path in tmp_path.iterdir():
        check(*FOUR, "hard", str(path)).require()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "nor valid JSON"),
        (b'{"w": [1, ', "nor valid JSON"),
        (b"PK\x03\x04", "zip"),
        (pickle.dumps({"w": [1, -1]}), "pickle"),
        (LIBSVM[:-14].encode(), "cut short"),
        (LIBSVM[:60].encode(), "lacks the line 'SV'"),
        (LIBSVM.replace("rho 1", "rho x").encode(), "'x'"),
        (LIBSVM.replace("c_svc", "nu_svr").encode(), "nu_svr"),
        (LIBSVM.replace("nr_sv 1 2", "nr_sv 1 1e18").encode(), "cut short"),
        (b"solver_type L2R_LR\nlabel 1 -1\nnr_feature 2\nbias -1\nw\n1\n", "cut short"),
    ],
)
def test_an_unreadable_file_is_bad_input(tmp_path, content, message):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(InputError, match=f"Cannot read the candidate .*{message}"):
        check(*FOUR, "hard", tmp_path / "model")


def test_an_npz_of_objects_is_not_unpickled(tmp_path):
    np.savez(tmp_path / "m.npz", w=np.array([{}, {}], dtype=object))
    with pytest.raises(InputError, match="pickle"):
        check(*FOUR, "hard", tmp_path / "m.npz")


def test_command(cli, tmp_path):
    ran = cli("check", TEXTBOOK, OPTIMAL, *LI_SOFT)
    assert (ran.status, "Passed" in ran.out) == (0, True)

    ran = cli("check", TEXTBOOK, OPTIMAL, "--form", "li-soft", "--lam", "2", "--json")
    record = json.loads(ran.out)
    assert (ran.status, record["passed"], record["findings"][0]["values"]["lam"]) == (1, False, 1)

    (tmp_path / "nan.json").write_text('{"w": [NaN, 1]}')
    ran = cli("check", TEXTBOOK, tmp_path / "nan.json", "--json")
    assert (ran.status, json.loads(ran.out)["gap"]) == (1, None)

    for arguments in ([tmp_path / "none"], [OPTIMAL, "--tol", "-1"], [OPTIMAL, "--judge", "both"]):
        assert cli("check", TEXTBOOK, *arguments).status == 2


@pytest.mark.slow(keep=0)
def test_command_with_a_key(cli, tmp_path):
    key = tmp_path / "key.json"
    other = tmp_path / "other.csv"
    assert cli("solve", TEXTBOOK, *LI_SOFT, "--solver", "newton", "-o", key).status == 0
    assert cli("check", TEXTBOOK, OPTIMAL, "--key", key, *LI_SOFT).status == 0
    assert "another problem" in cli("check", TEXTBOOK, OPTIMAL, "--key", key, "-C", "3").err
    other.write_text(TEXTBOOK.read_text().replace("3,0", "4,0"))
    ran = cli("check", other, OPTIMAL, "--key", key)
    assert (ran.status, "other data" in ran.err) == (2, True)

    script = (
        f"import sys, qpsvm; key = qpsvm.load({str(key)!r});"
        f"verdict = qpsvm.check(*{FOUR}, key.formulation, {{'w': [1, 1]}}, key=key);"
        "sys.exit(verdict.passed or 'cvxpy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_command_with_its_files_swapped(cli):
    ran = cli("check", OPTIMAL, TEXTBOOK)
    assert (ran.status, "DATA, then CANDIDATE" in ran.err) == (2, True)


def test_command_shows_a_key_s_row_weights(cli, tmp_path):
    key = tmp_path / "key.json"
    qpsvm.save(qpsvm.solve(*FOUR, "soft", sample_weight=[1, 2, 1, 0], solver="newton"), key)
    assert "1 rows of weight 0" in cli("check", TEXTBOOK, OPTIMAL, "--key", key).out


def rbf_model_file(tmp_path, *changes):
    svm = pytest.importorskip("libsvm.svmutil")
    path = tmp_path / "rbf.model"
    svm.svm_save_model(str(path), svm.svm_train(LABELS["signs"], X, "-q -g 0.125 -e 1e-9"))
    path.write_text(path.read_text().replace(*changes or ("", "")))
    return path


@pytest.mark.parametrize(
    ("change", "code"),
    [(("gamma 0.125", "gamma 100"), "wrong-kernel-width"), (("rbf", "sigmoid"), "wrong-kernel")],
)
def test_a_model_file_with_another_kernel_is_another_classifier(tmp_path, change, code):
    problem = X, LABELS["signs"], formulation(kernel=RBF(gamma=0.125))
    assert check(*problem, rbf_model_file(tmp_path), tol=1e-5)
    assert check(*problem, rbf_model_file(tmp_path, *change), tol=1e-5).diagnosis == [code]


def test_the_options_that_match_a_file_s_kernel_are_named(tmp_path, cli):
    data = tmp_path / "data.csv"
    model = rbf_model_file(tmp_path)
    np.savetxt(data, np.column_stack([X, LABELS["signs"]]), delimiter=",")
    (finding,) = json.loads(cli("check", data, model, "--json").out)["findings"]
    options = finding["message"].rstrip(".").rpartition("command line ")[2].split()
    assert options == ["--kernel", "rbf", "--gamma", "0.125"]
    assert cli("check", data, model, "--tol", "1e-5", *options).status == 0


@pytest.mark.parametrize(("solver", "words"), [(5, "the l1 penalty"), (0, "the logistic loss")])
@pytest.mark.parametrize("C", [1e-6, 1])  # with the first, all of them have w near 0
def test_a_model_file_s_own_loss_and_penalty_are_named(tmp_path, solver, words, C):
    linear = pytest.importorskip("liblinear.liblinearutil")
    y = LABELS["signs"]
    linear.save_model(str(tmp_path / "m"), linear.train(y, X, f"-q -s {solver} -c {C}"))
    form = formulation("squared-hinge", C=C, bias="none")
    verdict = check(X, y, form, tmp_path / "m", tol=1e-3)
    assert not verdict
    assert words in verdict.findings[-1].message
    assert "not-converged" not in verdict.diagnosis
