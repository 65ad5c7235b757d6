"""Make a course system's download, grade it, and read what `qpsvm grade` made of it."""

import csv
import io
import json
import math
import re
import zipfile
from pathlib import Path

from tests import command_line
from tests.grading.course import gradebook, write, write_assignment

CANVAS = Path(__file__).parent / "fixtures/canvas_export.csv"
MOODLE = Path(__file__).parent / "fixtures/moodle_worksheet.csv"


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def download(path, files):
    path.write_bytes(zipped(files))
    return path


def grade_paths(folder, *words, **keys):
    """Grade into `folder`/out, on a few rows of the teacher's own."""
    write(folder / "rows.csv", "x,y\n0,a\n1,a\n2,b\n4,b\n")
    homework = write_assignment(folder, "", data="rows.csv", lam=0.1, **keys)
    return command_line.run("grade", homework, *words, "--out", folder / "out")


def grade_download(folder, files, *options, **keys):
    folder.mkdir(exist_ok=True)
    return grade_paths(folder, download(folder / "a.zip", files), *options, **keys)


def rough_solver(gap):
    """Return a solver whose objective on those rows is `gap` above the optimum, up to 0.16."""
    # With b = −3w/2 and w from 1 to 2, the objective is 11/32 + (w − 5/4)²/10.
    w = 5 / 4 + math.sqrt(10 * gap * 11 / 32)
    return f"def train(X, y, lam):\n    return [{w}], {-3 * w / 2}"


LISTER = """\
from pathlib import Path
def train(X, y, lam):
    root = next(path for path in Path(__file__).parents if path.parent.name.startswith("qpsvm-"))
    for file in filter(Path.is_file, root.rglob("*")):
        print("FILE", file.relative_to(root).as_posix())
    return [1.25], -1.5
"""
"""A right solver, which prints the files that it was unpacked with."""


def results(out):
    """Return the JSON of each submission's result, by the submission's name."""
    records = [json.loads(file.read_bytes()) for file in out.glob("results/*")]
    return {record["extra_data"]["submission"]: record for record in records}


def files_listed(out):
    """Return the files that `LISTER` found, by the submission's name."""
    listed = {}
    for name, record in results(out).items():
        lines = record.get("output", "").splitlines()
        listed[name] = sorted({line[5:] for line in lines if line.startswith("FILE ")})
    return listed


def sorted_out(out):
    """Return each submission's id, lateness and files."""
    files = files_listed(out)
    return {name: [row["id"], row["late"], *files[name]] for name, row in gradebook(out).items()}


def absent(ran):
    return re.findall(r"(?m)^(\S.*?) +handed in nothing", ran.out)


def imported(out):
    return list(csv.reader((out / "import.csv").read_text("utf-8").splitlines()))
