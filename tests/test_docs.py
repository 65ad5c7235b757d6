"""Every example in the README and the manual runs, and prints what the page shows."""

import glob
import re
import shlex
import shutil
from pathlib import Path

import pytest

import qpsvm
from tests.catalogue import CATALOGUE
from tests.exams.teacher import Teacher

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for settings in (tmp_path / "examples").glob("*/*.toml"):
        Path(f"{settings}.seed").write_text("0")  # or each run would draw other problems
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")


def assert_runs(cli, command, shown=()):
    """Each line shown must be printed, where … stands for any text."""
    program, *words = shlex.split(command, comments=True)
    assert program == "qpsvm"
    ran = cli(*(name for word in words for name in sorted(glob.glob(word)) or [word]))
    assert ran.status in (0, 1), f"{command}\n{ran.err}"
    printed = ran.out + ran.err
    for line in shown:
        assert re.search(".*".join(map(re.escape, line.strip().split("…"))), printed), printed


@pytest.mark.slow(keep=2)
@pytest.mark.usefixtures("scratch")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_a_pages_examples(page, cli):
    names = {"__name__": "example"}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for block in re.split(r"^\$ ", code.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, *shown = block.splitlines()
            assert_runs(cli, command, shown)


@pytest.mark.slow(keep=1)
@pytest.mark.usefixtures("scratch")
@pytest.mark.parametrize(
    "command",
    [
        "solve",
        "predict",
        "verify",
        "check",
        "grade",
        "bundle",
        "exam",
        "mark",
        "explain",
        "formulations",
    ],
)
def test_each_commands_help_has_an_example_that_runs(command, cli):
    examples = re.findall(r"^ +(qpsvm .*)", cli(command, "--help").out.replace("\\\n", ""), re.M)
    assert examples
    for example in examples:
        assert_runs(cli, example)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", BLOCK.sub("", page.read_text("utf-8")))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_api_reference_lists_every_public_name():
    listed = re.findall(r"^::: (.*)", (ROOT / "docs/reference/api.md").read_text("utf-8"), re.M)
    for module in (qpsvm, qpsvm.grading, qpsvm.plot, qpsvm.subgradient):
        assert {f"{module.__name__}.{name}" for name in module.__all__} <= set(listed)


def support_table():
    """Yield each formulation's name, the option that its row adds, and the row's cells."""
    page = (ROOT / "docs/reference/support.md").read_text("utf-8")
    for first, cells in re.findall(r"^\| (`.*?) \| ((?:(?:yes|no) \| ?)+)$", page, re.M):
        names, _, option = first.replace("`", "").partition(" with ")
        for name in names.split(", "):
            yield name, option, re.findall("yes|no", cells)


def test_the_support_table_has_every_formulation():
    assert {name for name, _, _ in support_table()} == set(CATALOGUE)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(("name", "option", "cells"), list(support_table()))
def test_the_support_table_is_true(name, option, cells, cli, tmp_path):
    values = {"multiclass": "ovr", "penalty": "l1", "subject_to": lambda w, b: [w >= 0]}
    options = {option: values[option]} if option else {}
    row = CATALOGUE[name]
    form = qpsvm.formulation(name, **options, **{row.parameter: 0.5} if row.parameter else {})
    X = [[1, 1], [2, 0], [2, 3], [3, 4]]
    y = [0, 1, 2, 2] if row.loss.joint or form.multiclass else [-1, -1, 1, 1]
    y = None if form.task == "nothing" else y
    best = qpsvm.solve(X, y, form)
    qpsvm.save(best, tmp_path / "key.json")
    qpsvm.verify(tmp_path / "key.json", X, y)

    keys = {"formulation": name, "seed": 1, **options}

    def set_exam():
        settings = {**keys, "rows": 5, "asks": {"alpha": 1}}
        if option == "subject_to":  # a file can hold no function
            settings[option] = "w >= 0"
        ran = Teacher(cli, tmp_path).run_exam(settings, ["ann"])
        if ran.status == 2:
            raise qpsvm.InputError(ran.err)
        assert ran.status == 0, ran.err

    homework = {**keys, "function": "train", "returns": ["w"], "problems": 1}
    jobs = [
        lambda: qpsvm.solve(X, y, form, exact=True),
        lambda: qpsvm.solve(X, y, form.replace(kernel=qpsvm.RBF(gamma=1))),
        lambda: qpsvm.check(X, y, form, best).require(),
        lambda: qpsvm.check_loss(lambda w, X, y: None, X, y, form),
        lambda: qpsvm.explain(X, y, form),
        lambda: qpsvm.path(X, y, form),
        lambda: qpsvm.grading.score(None, homework),
        set_exam,
    ]
    for job, cell in zip(jobs, cells, strict=True):
        if cell == "yes":
            job()
        else:
            with pytest.raises(qpsvm.InputError):
                job()
