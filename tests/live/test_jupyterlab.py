"""The widget, used in a running JupyterLab."""

import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from verification.browser import centre, settle

CELLS = [
    "import qpsvm\nview = qpsvm.playground()\nview",
    "print('rows:', len(view.X), 'objective:', round(view.answer.objective, 6))",
]
OFFLINE = [
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--LabApp.news_url=None",
]


@pytest.fixture
def lab(browser, tmp_path):
    """Start JupyterLab with settings of its own, and return the address of a notebook in it."""
    pytest.importorskip("jupyterlab")
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, CELLS)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python"}
    nbformat.write(notebook, tmp_path / "try.ipynb")
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | {name: str(tmp_path / name) for name in folders}
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", *OFFLINE]
    command += ["--ip=127.0.0.1", "--port=0"]
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True
    ) as server:
        addresses = (re.search(r"http://127\S+/lab\?token=\w+", line) for line in server.stderr)
        yield next(filter(None, addresses))[0].replace("/lab?", "/lab/tree/try.ipynb?")
        server.terminate()


def run_cell(page, place):
    page.locator(".jp-Cell .cm-content").nth(place).click()
    page.keyboard.press("Control+Enter")


@pytest.mark.slow(keep=0)
def test_a_drag_in_the_notebook_reaches_python(browser, lab):
    with browser.new_context(viewport={"width": 1440, "height": 1200}) as context:
        context.set_default_timeout(120_000)
        page = context.new_page()
        page.goto(lab)
        page.get_by_text("| Idle").wait_for()
        run_cell(page, 0)
        settle(page)

        (left, level), (right, _) = centre(page, 0), centre(page, 2)
        page.mouse.move(right, level)
        page.mouse.down()
        page.mouse.move((left + right) / 2, level, steps=5)
        page.mouse.up()
        for key in ["n", "Delete", "d", "d"]:  # the last two would delete the notebook's cell
            page.keyboard.press(key)
        settle(page)

        expect(page.locator(".jp-Cell")).to_have_count(2)
        run_cell(page, 1)
        page.get_by_text("rows: 3 objective: 4.0").wait_for()
