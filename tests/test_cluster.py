"""Work handed to joblib reaches a Dask cluster's worker process, and gives the same there."""

import json
import os
import runpy
import sys

import joblib
import numpy as np
import pytest
from dask.distributed import Client, LocalCluster, WorkerPlugin

import qpsvm
from tests.grading.course import RIGHT, write

pytestmark = pytest.mark.slow(keep=0)

X = np.random.default_rng(0).normal(size=(30, 2))
y = np.arange(30) % 3


@pytest.fixture(scope="module")
def client():
    loopback = "127.0.0.1"
    with (
        LocalCluster(
            host=loopback,
            n_workers=1,
            threads_per_worker=2,
            dashboard_address=None,
            # Without a dashboard the scheduler still serves HTTP, by default on a fixed port.
            scheduler_kwargs={"dashboard_address": f"{loopback}:0"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_a_grid_and_the_pairs_of_ovo(client):
    grid = [qpsvm.formulation("soft", C=C) for C in (0.5, 4)]
    pairs = qpsvm.formulation("soft", multiclass="ovo")

    def solve_grid(jobs):
        return qpsvm.solve_each(X, y > 0, grid, solver="newton", exact=True, n_jobs=jobs)

    def solve_pairs(jobs):
        return list(qpsvm.solve(X, y, pairs, solver="newton", n_jobs=jobs).parts.values())

    for job in (solve_grid, solve_pairs):
        before = tasks_done(client)
        with joblib.parallel_config("dask"):
            there = job(-1)
        assert tasks_done(client) > before
        for own, other in zip(job(1), there, strict=True):
            assert other.objective == pytest.approx(own.objective, rel=1e-9)
            assert other.decision_function(X) == pytest.approx(own.decision_function(X), abs=1e-6)


def test_the_grade_command(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keys = 'formulation = "li-soft"\nfunction = "train"\nreturns = ["w", "b"]\nproblems = 1\n'
    write(tmp_path / "hw.toml", keys + 'seed = 0\nfiles = ["course.py"]')
    write(tmp_path / "course.py", RIGHT.replace("train", "descend"))
    start = "import os, course\ndef train(X, y, lam):\n    print('parent', os.getppid(), '.')\n"
    write(tmp_path / "right.py", start + "    return course.descend(X, y, lam)")
    write(tmp_path / "crash.py", start + "    return 1 / 0")
    command = "cluster.py grade hw.toml right.py crash.py --out marks --jobs -1"
    monkeypatch.setattr(sys, "argv", command.split())

    with joblib.parallel_config("dask"), pytest.raises(SystemExit, match=r"^0$"):
        runpy.run_module("qpsvm", run_name="__main__")

    (worker,) = client.run(os.getpid).values()
    for name, expected in {"right": (100, []), "crash": (0, ["crash"])}.items():
        row = json.loads((tmp_path / f"marks/results/{name}.json").read_bytes())["extra_data"]
        assert (row["score"], row["diagnosis"]) == expected
        page = (tmp_path / "marks" / row["page"]).read_text("utf-8")
        assert f"parent {worker} ." in page


def test_a_file_that_a_worker_cannot_see_stops_the_run_and_costs_no_marks(client, cli, tmp_path):
    keys = 'formulation = "li-soft"\nfunction = "train"\nreturns = ["w", "b"]\nproblems = 1\n'
    assignment = write(tmp_path / "hw.toml", keys + "seed = 0")
    files = [tmp_path / "ada.py", tmp_path / "bo.py"]
    for file in files:
        write(file, RIGHT)

    class HideFiles(WorkerPlugin):
        """The files are there when the command looks, and gone when a task reaches the worker."""

        def transition(self, *args, **kwargs):
            for file in files:
                file.unlink(missing_ok=True)

    client.register_plugin(HideFiles(), name="hide")
    try:
        with joblib.parallel_config("dask"):
            ran = cli("grade", assignment, *files, "--out", tmp_path / "marks", "--jobs", -1)
    finally:
        client.unregister_worker_plugin("hide")
    assert ran.status == 2
    assert ".py is missing on" in ran.err
    assert not list(tmp_path.glob("marks/results/*"))
