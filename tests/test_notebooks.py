"""Run the lessons. Their own assertions hold them to what they teach.

After editing a lesson, store its outputs with
`QPSVM_THOROUGH=1 QPSVM_STORE_NOTEBOOKS=1 pytest tests/test_notebooks.py`.
"""

import os
import re
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
each_notebook = pytest.mark.parametrize(
    "path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem
)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def kinds_of_output(notebook):
    return [
        {kind for output in cell.outputs for kind in output.get("data") or [output.get("name")]}
        for cell in code_cells(notebook)
    ]


@pytest.mark.slow(keep=0)
@each_notebook
def test_it_runs_quietly_and_shows_what_is_stored(path, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, as_version=4)
    options = {"record_timing": False, "coalesce_streams": True, "store_widget_state": False}
    NotebookClient(notebook, **options).execute(cwd=tmp_path)
    for cell in code_cells(notebook):  # a widget needs its kernel, so only its text is stored
        for output in cell.outputs:
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    if os.environ.get("QPSVM_STORE_NOTEBOOKS"):
        notebook.metadata.language_info = {"name": "python"}
        nbformat.write(notebook, path)
    shown = kinds_of_output(notebook)
    assert not any("stderr" in kinds for kinds in shown)
    assert shown == kinds_of_output(nbformat.read(path, as_version=4))


@each_notebook
def test_it_is_stored_small_in_order_and_without_traces_of_a_machine(path):
    notebook = nbformat.read(path, as_version=4)
    cells = code_cells(notebook)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert any("image/png" in kinds for kinds in kinds_of_output(notebook))
    assert not any(cell.metadata for cell in notebook.cells)
    assert not re.search(r"site-packages|ipykernel_\d| at 0x", path.read_text(encoding="utf-8"))
    assert path.stat().st_size < 400_000


@each_notebook
def test_it_uses_the_public_interface_only(path):
    code = "\n".join(cell.source for cell in code_cells(nbformat.read(path, as_version=4)))
    assert not re.search(r"(from|import) qpsvm\.|\.evidence|\._[a-z]", code)
