"""The closing table, as a run of pytest really prints it."""

import subprocess
import sys

import pytest

TWO_RUNS = """
def test_near(tabulate):
    tabulate("mine", "soft", "easy", 1e-9, "fine")

def test_far(tabulate):
    tabulate("mine", "soft", "awkward", 2e-4, "fine")
"""


@pytest.mark.parametrize("workers", [0, 1])
def test_the_worst_run_is_shown_above_pytest_s_last_line(workers, tmp_path, request, monkeypatch):
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    (tmp_path / "conftest.py").write_bytes(request.path.with_name("conftest.py").read_bytes())
    (tmp_path / "test_two.py").write_text(TWO_RUNS, encoding="utf-8")
    command = [sys.executable, "-m", "pytest", f"--numprocesses={workers}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    *_, row, last = done.stdout.splitlines()
    assert " ".join(row.split()) == "mine soft awkward (worst of 2) 2.0e-04 fine"
    assert "2 passed" in last
