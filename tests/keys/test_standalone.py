"""The lone checker, copied out of the package, and its independence of the solver's modelling."""

import ast
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import flint
import numpy as np
import pytest
from rich.progress import Progress

import qpsvm
from qpsvm.keys import standalone
from tests.awkward import FAMILY, blobs, strength
from tests.catalogue import CATALOGUE
from tests.keys.test_invalid_keys import DATA, FALSE, UNREADABLE, write_defect
from tests.keys.test_keys import CLAIMS, FIXTURES, TEXTBOOK, XOR

SOURCE = Path(standalone.__file__)
UNREAD = {*CLAIMS[3:], "classes", "vectors", "w_radius", "margin", "exact"}
SCOPE = (
    "Only `qpsvm verify` checks w, b, the margin and the key's other numbers.\n"
    "The key is valid as to its bounds."
)


def write_csv(path, X, y, spelling="{:.18e}"):
    rows = [[*map(spelling.format, row), str(label)] for row, label in zip(X, y, strict=True)]
    header = [f"x{j}" for j in range(len(X[0]))] + ["y"]
    path.write_text("".join(",".join(row) + "\n" for row in [header, *rows]))
    return path


@pytest.fixture(scope="module")
def sceptic(tmp_path_factory):
    """Run a Python that has the standard library, FLINT and a copy of the checker, and no more."""
    folder = tmp_path_factory.mktemp("sceptic")
    shutil.copy(SOURCE, folder)
    (folder / "flint").symlink_to(Path(flint.__file__).parent)

    def run(*arguments):
        command = [sys.executable, "-S", "-E", "-B", *map(str, arguments)]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)

    assert all(
        "ModuleNotFound" in run("-c", f"import {name}").stderr for name in ("qpsvm", "numpy")
    )
    return run


def imported(path):
    nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
    names = {
        f"{n.module}.{x.name}" for n in nodes if isinstance(n, ast.ImportFrom) for x in n.names
    }
    return names | {x.name for n in nodes if isinstance(n, ast.Import) for x in n.names}


def test_its_siblings_share_nothing_with_the_solver():
    siblings = ["standalone", "quantities", "intervals", "radii", "enclosures"]
    own = ("flint.", "numpy", "scipy.sparse", *(f"qpsvm.keys.{name}" for name in siblings))
    for name in set().union(*(imported(SOURCE.with_stem(stem)) for stem in siblings)):
        assert name.startswith(own) or name.split(".")[0] in sys.stdlib_module_names


def test_it_imports_only_the_standard_library_and_flint():
    assert {name.split(".")[0] for name in imported(SOURCE)} - sys.stdlib_module_names == {"flint"}


@pytest.mark.parametrize("name", ["exact", "multiclass", "pairs", "polynomial", "rbf", "witness"])
def test_a_copy_accepts_stored_keys(sceptic, tmp_path, name):
    data = write_csv(tmp_path / "data.csv", *DATA.get(name, XOR))
    ran = sceptic("standalone.py", FIXTURES / f"version-1-{name}.json", data)
    assert (ran.returncode, ran.stderr) == (0, "")
    scope = "witness" if name == "witness" else "bounds"
    assert ran.stdout.splitlines()[-1] == f"The key is valid as to its {scope}."


def test_a_copy_has_the_exit_statuses_of_verify(sceptic, tmp_path):
    key = tmp_path / "key.json"
    data = write_csv(tmp_path / "data.csv", *TEXTBOOK)
    write_defect(key, "exact", "lower", 0.8)
    ran = sceptic("standalone.py", key, data)
    assert (ran.returncode, ran.stdout) == (1, "")
    assert "lower is above" in ran.stderr
    key.write_text(key.read_text()[:200])
    for arguments in ([key, data], [key], [tmp_path / "absent.json", data]):
        ran = sceptic("standalone.py", *arguments)
        assert (ran.returncode, ran.stdout) == (2, "")
        assert "Traceback" not in ran.stderr


@pytest.mark.parametrize("defect", [name for name in FALSE if name != "row weights of its own"])
def test_it_refuses_each_false_key_alone_or_says_that_it_did_not_look(tmp_path, defect):
    name, place, change, _ = FALSE[defect]
    write_defect(tmp_path / "key.json", name, place, change)
    data = write_csv(tmp_path / "data.csv", *DATA.get(name, XOR))
    if place.split(".")[0] in UNREAD:
        assert standalone.main(tmp_path / "key.json", data).endswith(SCOPE)
    else:
        with pytest.raises(standalone.InvalidError):
            standalone.main(tmp_path / "key.json", data)


@pytest.mark.parametrize(
    "defect",
    ["a version from the future", "a missing field", "NaN"],
)
def test_it_cannot_read_a_malformed_key(tmp_path, defect):
    write_defect(tmp_path / "key.json", *UNREADABLE[defect][:3])
    with pytest.raises(ValueError, match=r"version|missing|NaN"):
        standalone.main(tmp_path / "key.json", write_csv(tmp_path / "data.csv", *TEXTBOOK))


@pytest.mark.parametrize("name", CATALOGUE)
def test_it_knows_every_formulation(tmp_path, name):
    X, y = blobs(np.random.default_rng(0), 12, 12, 3 if CATALOGUE[name].loss.joint else 2)
    y = np.ones(12) if name == "one-class" else y
    options = {} if name in FAMILY else strength(name, 0.3)
    best = qpsvm.solve(X, y, qpsvm.formulation(name, **options), solver="newton")
    qpsvm.save(best, tmp_path / "key.json")
    report = standalone.main(tmp_path / "key.json", write_csv(tmp_path / "data.csv", X, y))
    assert f"{best.lower} <= optimum <= {best.upper}" in report


def test_it_reads_cells_as_qpsvm_does(tmp_path):
    X = [["1/3", "0.10000000000000001"], [" +2 ", "-0.0"]]
    y = ["+1", "-1.0"]
    data = write_csv(tmp_path / "data.csv", X, y, "{}")
    qpsvm.save(qpsvm.solve(*qpsvm.read(data), "hard", exact=True), tmp_path / "key.json")
    assert "The key is valid" in standalone.main(tmp_path / "key.json", data)
    X[0][0] = "0.3333333333333333"
    with pytest.raises(standalone.InvalidError, match="other data"):
        standalone.main(tmp_path / "key.json", write_csv(data, X, y, "{}"))


def test_it_names_what_it_takes_on_trust(tmp_path):
    G = [[2, 1], [1, 2]]
    y = [0, 1]
    form = qpsvm.formulation(kernel="precomputed")
    qpsvm.save(qpsvm.solve(G, y, form, sample_weight=[1, 2]), tmp_path / "key.json")
    report = standalone.main(tmp_path / "key.json", write_csv(tmp_path / "data.csv", G, y))
    assert all(text in report for text in ("only in part", "row weights", "semidefinite"))


def test_a_slip_in_the_solvers_modelling_is_caught(tmp_path):
    """A solver that forgot the 1/n of "li-soft" would solve "stratos-soft" with a free bias."""
    slipped = qpsvm.solve(*TEXTBOOK, qpsvm.formulation("stratos-soft", bias="free"), exact=True)
    assert str(slipped.exact.objective) == "14/9"  # and the optimum is 51/64
    qpsvm.save(slipped, tmp_path / "key.json")
    record = json.loads((tmp_path / "key.json").read_text())
    record["formulation"] = {"name": "li-soft", "lam": "1"}
    (tmp_path / "key.json").write_text(json.dumps(record))
    with pytest.raises(qpsvm.InvalidKeyError, match="α exceeds its upper bound"):
        qpsvm.verify(tmp_path / "key.json", *TEXTBOOK)


def test_kernel_values_come_in_tiles_and_report_progress(cli, tmp_path, monkeypatch):
    X, y = blobs(np.random.default_rng(0), 20, 2, 2)
    qpsvm.save(qpsvm.solve(X, y, qpsvm.formulation(kernel=qpsvm.RBF(gamma=1))), tmp_path / "key")
    np.savez(tmp_path / "data.npz", X=X, y=y)
    sizes = []
    shares = []
    values = standalone.kernel_values

    def watched(problem, rows, others):
        sizes.append(len(rows) * len(others))
        return values(problem, rows, others)

    monkeypatch.setattr(standalone, "TILE", 6)
    monkeypatch.setattr(standalone, "kernel_values", watched)
    monkeypatch.setattr(Progress, "update", lambda *_, completed: shares.append(completed))
    ran = cli("verify", tmp_path / "key", tmp_path / "data.npz")
    assert ran.status == 0
    assert (max(sizes), shares) == (36, [0.3, 0.6, 0.9, 1])


def test_threads_verify_as_one_thread_does(tmp_path):
    X = np.arange(12)
    y = np.arange(12) % 2
    precision = flint.ctx.prec
    paths = [tmp_path / f"{k}.json" for k in (1, 3, 5)]
    for path in paths:
        form = qpsvm.formulation("hard", kernel=qpsvm.RBF(gamma=f"1e-{path.stem}"))
        qpsvm.save(qpsvm.solve(X, y, form, solver="newton"), path)

    def report(path):
        return json.dumps(qpsvm.verify(path, X, y).record())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(report, paths * 6)) == list(map(report, paths)) * 6
    assert flint.ctx.prec == precision
