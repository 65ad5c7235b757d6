"""What the grading tests share: an assignment, its right solver, and quick ways to grade."""

import csv
import json
import re
import runpy
import shutil
import tempfile
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
from sklearn.svm import SVC

from qpsvm import grading
from tests import command_line

EXAMPLES = Path(__file__).parents[2] / "examples"
HOMEWORK = {"formulation": "li-soft", "function": "train", "returns": ["w", "b"], "seed": 0}
RIGHT = (EXAMPLES / "subgradient/submissions/correct.py").read_text("utf-8").replace("2001", "501")


def points(function, /, **keys):
    """Return what a function earns, through the public call."""
    return grading.score(function, {**HOMEWORK, **keys})


@dataclass
class Feedback:
    """The text with which `grading.require` refuses a solver. It is empty for full marks."""

    text: str

    def __str__(self):
        return self.text

    @property
    def passed(self):
        return not self.text

    @property
    def score(self):
        """The points. Full marks are taken to be the default of 100."""
        if self.passed:
            return 100
        return float(re.match(r"(\S+) of \S+ points", self.text)[1])

    @property
    def problems(self):
        """Each problem's sizes and parameters, such as "n = 19, d = 2, C = 1"."""
        return re.findall(r"(?m)^(?:problem|data)-\d+ \((.*?)\): ", self.text)

    @property
    def gaps(self):
        """The gap of each problem whose line states one."""
        percents = re.findall(r"(?m)^\S.* is (\S+)% (?:or more )?above the optimum", self.text)
        return [float(percent) / 100 for percent in percents]

    @property
    def findings(self):
        """The (code, message) of each mistake on each problem."""
        return re.findall(r"(?m)^    ([a-z][a-zA-Z-]*): (.*)", self.text)

    @property
    def diagnosis(self):
        """The codes, the most frequent first. As in the gradebook, any other hides wrong-answer."""
        counts = Counter(code for code, _ in self.findings)
        codes = [code for code, _ in counts.most_common()]
        return [code for code in codes if code != "wrong-answer"] or codes


def feedback(solver, **keys):
    """Return what a function, or the submission at a path, is told."""
    try:
        grading.require(solver, {**HOMEWORK, **keys})
    except AssertionError as refusal:
        return Feedback(str(refusal))
    return Feedback("")


def arguments(**keys):
    """Return the arguments that a solver gets, for each problem."""
    calls = []
    told = feedback(lambda *given: calls.append(given), **keys)
    return calls[: len(told.problems)]  # any further calls are repeated runs


def command(*words):
    """Run the command line where the fixture `cli` is out of reach, and expect it to succeed."""
    ran = command_line.run(*words)
    assert ran.status == 0, ran.err
    return ran


@dataclass
class DryRun:
    """What `qpsvm grade --dry-run` prints."""

    text: str
    warnings: list[str]

    @property
    def handout(self):
        return self.text.split("\n\nProblems ")[0]

    @property
    def gaps(self):
        """Each known mistake's largest gap, by its code."""
        return {code: float(gap) for code, gap in re.findall(r"(\S+) +gap (\S+) on ", self.text)}

    @property
    def unseen(self):
        return re.findall(r"(\S+) +gap .* COULD GO UNSEEN", self.text)


def dry_run(**keys):
    with tempfile.TemporaryDirectory() as folder:
        ran = command("grade", write_assignment(Path(folder), "", **keys), "--dry-run")
    return DryRun(ran.out, ran.err.split("Warning: ")[1:])


def handout(**keys):
    return dry_run(**{"problems": 1, **keys}).handout


def grade(folder, *submissions, **keys):
    """Grade into `folder`/out, and return each submission's results/NAME.json by that name."""
    homework = write_assignment(folder, "", **keys)
    command("grade", homework, *submissions, "--out", folder / "out")
    return {file.stem: json.loads(file.read_bytes()) for file in folder.glob("out/results/*")}


def page(folder, name):
    """Return the HTML of a feedback page that `grade` wrote."""
    return (folder / f"out/feedback/{name}.html").read_text("utf-8")


def rows_of(file):
    """Return X from a problem's CSV file, as lists."""
    return np.loadtxt(file, delimiter=",", skiprows=1)[:, :-1].tolist()


def ungraded_problems(folder, **keys):
    """Grade a failing solver, and return the X of each problem that is tried only to be shown."""
    log = folder / "given.jsonl"
    source = f"def train(X, y, lam):\n    print(X.tolist(), file=open({str(log)!r}, 'a'))"
    grade(folder, write(folder / "ann.py", source), **keys)
    graded_rows = [sorted(rows_of(file)) for file in folder.glob("out/keys/*.csv")]
    given = map(json.loads, log.read_text().splitlines())
    return [X for X in given if sorted(X) not in graded_rows]


def run_autograder(root):
    """Do in this process what the script run_autograder does, and return the result."""
    with mock.patch("sys.argv", ["run_autograder", str(root)]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* found in sys.modules", RuntimeWarning)
        script = (root / "source/run_autograder").read_text("utf-8")
        runpy.run_module(re.search(r" -m (\S+)", script)[1], run_name="__main__")
    return json.loads((root / "results/results.json").read_bytes())


def unpack_bundle(homework, root):
    """Put an assignment's autograder where Gradescope does."""
    bundle = homework.with_name("autograder.zip")
    command("bundle", homework, "-o", bundle)
    shutil.unpack_archive(bundle, root / "source")


def libsvm(X, y, C):
    """Return w, b and α of the linear soft margin."""
    model = SVC(C=C, kernel="linear", tol=1e-9).fit(X, y)
    alpha = np.zeros(len(y))
    alpha[model.support_] = abs(model.dual_coef_[0])
    return model.coef_[0], model.intercept_[0], alpha


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def as_toml(value):
    if isinstance(value, dict):
        pairs = [f"{key} = {as_toml(entry)}" for key, entry in value.items()]
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    return json.dumps(value)


def write_assignment(folder, more="problems = 1", **keys):
    """Write an assignment file. A key of None is left out."""
    table = {key: value for key, value in {**HOMEWORK, **keys}.items() if value is not None}
    lines = [f"{key} = {as_toml(value)}" for key, value in table.items()]
    return write(folder / "assignment.toml", "\n".join([*lines, more]))


def gradebook(folder):
    with (folder / "gradebook.csv").open(encoding="utf-8", newline="") as file:
        return {row["submission"]: row for row in csv.DictReader(file)}
