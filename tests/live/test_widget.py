"""`qpsvm.playground`: what it takes, what it gives back, and the user's own solver."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from sklearn.svm import SVC

import qpsvm
from qpsvm import RBF, InputError, Polynomial, formulation
from qpsvm.live import settings
from tests.live.asking import TEXTBOOK, Page, vertices

AWKWARD_LABELS = ["=1+1", "'''\n\"\"\"<b>$x$,"]
FORMS = [
    formulation("hard"),
    formulation("li-soft", lam="1/3", bias="penalized", bias_scale=2),
    formulation("soft", kernel=RBF(gamma=0.3), class_weight={1: "2/3"}),
    formulation("stratos-soft", kernel=Polynomial(3, coef0="1/7", gamma=2)),
    formulation("squared-hinge", penalty="l1", class_weight="balanced"),
    formulation("nu-svc", nu=0.25),
    formulation("stratos-logistic", prior_variance=4),
    formulation("crammer-singer", bias="free"),
]


def test_its_attributes_follow_the_screen():
    page = Page(*TEXTBOOK, "hard")
    assert page.view.X.tolist() == TEXTBOOK[0]
    assert page.view.y.tolist() == TEXTBOOK[1]
    page.ask("frame", points=[[1, 1, 0], [2, 0, 0], [2, 3, 1]], fractions=True)
    assert page.view.y.tolist() == [-1, -1, 1]
    assert page.view.answer.exact.objective == Fraction(2, 5)
    page.ask("frame", form={"name": "svr"})
    assert (page.view.X.tolist(), page.view.y.tolist()) == ([[1], [2], [2]], [1, 0, 3])
    page.ask("frame", points=[])
    assert page.view.answer is None


def test_a_second_view_opens_where_the_first_is():
    page = Page()
    page.ask("frame", points=[[1, 2, 0]])
    assert page.send({"ask": "opening"})["state"]["points"] == [[1, 2, 0]]


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_the_formulation_comes_back_from_the_page_as_it_was_given(form):
    page = Page(*TEXTBOOK, form)
    assert page.ask()["status"] == "optimal"
    assert page.view.form == form


def test_a_users_functions_stay_in_force():
    page = Page([1, 3], [-1, 1], formulation("soft", subject_to=lambda w, b: [w <= 0.5]))
    assert page.ask(fractions=True)["dual"]["objective"]["value"] == "9/8"
    page = Page(*TEXTBOOK, formulation("hard", kernel=lambda X, Z: X @ Z.T))
    assert page.ask()["dual"]["objective"]["value"] == "1"


@pytest.mark.parametrize("name", ["hard", "crammer-singer", "svr", "one-class"])
def test_a_formulation_alone_gets_points_that_suit_it(name):
    page = Page(form=name)
    assert page.ask()["status"] == "optimal"
    assert page.view.form == formulation(name)


@pytest.mark.parametrize(
    ("X", "y", "words"),
    [([], [], "no points"), (np.zeros((0, 2)), None, "no points"), ([[0, 1]], ["a"], "one class")],
)
def test_it_opens_on_too_few_rows(X, y, words):
    assert words in Page(X, y).ask()["notes"][0]


def test_a_data_frame_names_the_axes():
    frame = Page(pd.DataFrame(TEXTBOOK[0], columns=["height", "girth"]), TEXTBOOK[1]).ask()
    assert frame["axes"] == ["height", "girth"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((np.eye(3), [0, 0, 1]), "has 3 features. Keep two"),
        ((*TEXTBOOK, "svr"), "Keep one of them"),
        ((np.arange(1001), np.arange(1001) % 2), "Take a sample"),
        ((np.arange(22), [*"abcdefghijk"] * 2), "up to 10 classes"),
        ((np.eye(2), [0, 1], formulation(kernel="precomputed")), "no points to drag"),
        (([0, 1], [0, 2**53 + 1]), "Give them as text"),
        (([0, 1e200], [0, 1]), "cannot show this"),
        ((*TEXTBOOK, formulation(kernel=Polynomial(11))), "degree"),
        ((None, [0, 1]), "Give X as well"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_the_plane_cannot_show_is_refused(arguments, words):
    with pytest.raises(InputError, match=words):
        qpsvm.playground(*arguments)


@pytest.mark.slow(keep=0)
def test_without_its_extra_it_says_what_to_install():
    code = "import sys; sys.modules['anywidget'] = None; from qpsvm import *; playground()"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert "`playground` extra" in ran.stderr


def test_a_right_solver_passes_and_follows_the_controls():
    page = Page(
        *TEXTBOOK, train=lambda X, y, form: SVC(kernel="linear", C=form.C, tol=1e-9).fit(X, y)
    )
    assert page.opening["has_solver"]
    assert page.ask("verdict", form={"C": 0.5})["passed"]


def test_a_wrong_solver_is_drawn_and_diagnosed():
    page = Page(*TEXTBOOK, "hard", train=lambda X, y: {"w": [1, -1], "b": 1})
    report = page.ask("verdict")
    assert not report["passed"]
    assert [code for code, _ in report["findings"]] == ["flipped-bias"]
    assert vertices(report["shape"]) @ [1, -1] + 1 == pytest.approx(0, abs=2e-3)
    assert "train(X, y, form)" in page.ask("verdict", form={"name": "soft"})["notes"][-1]


@pytest.mark.parametrize(
    ("train", "code"),
    [
        (lambda X, y: 1 / 0, "exception"),
        (lambda X, y: sys.exit(), "exception"),
        (lambda X, y: None, "malformed"),
        (lambda X, y: {"w": [np.nan, 0], "b": 0}, "malformed"),
    ],
)
def test_a_broken_solver_leaves_the_view_working(train, code):
    page = Page(*TEXTBOOK, train=train)
    assert page.ask("verdict")["findings"][0][0] == code
    assert page.ask()["status"] == "optimal"


def test_a_solver_that_never_ends_is_stopped_in_any_thread(monkeypatch):
    def train(X, y):
        while True:
            threading.Event().wait(0.01)

    monkeypatch.setattr(settings, "SOLVER_SECONDS", 0.5)
    page = Page(*TEXTBOOK, train=train)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(page.ask, "verdict").result()["findings"][0][0] == "timeout"


def test_a_solver_that_is_stuck_outside_python_is_left_behind(monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(settings, "SOLVER_SECONDS", 0.5)
    page = Page(*TEXTBOOK, train=lambda X, y: release.wait())
    assert page.ask("verdict")["findings"][0][0] == "timeout"
    assert page.ask()["status"] == "optimal"
    release.set()


def test_a_move_does_not_wait_for_a_slow_reply_and_gets_none_that_is_stale():
    release = threading.Event()

    def train(X, y):
        release.wait()
        return {"w": [1, -1], "b": -1}  # the textbook's optimum

    page = Page(*TEXTBOOK, "hard", train=train)
    assert page.ask_once("verdict") == {"is_pending": True}
    moved = page.ask("frame", points=[[0, 0, 0], [2, 2, 0], [1, 0, 1]])
    assert moved["dual"]["objective"]["value"] == "4"
    release.set()
    assert not page.ask("verdict")["passed"]


def test_a_move_ends_the_work_on_a_slow_reply():
    has_begun = threading.Event()
    has_ended = threading.Event()

    def kernel(X, Z):
        if threading.current_thread() is not threading.main_thread() and not has_ended.is_set():
            has_begun.set()
            try:
                while True:
                    qpsvm.solve(*TEXTBOOK)
            finally:
                has_ended.set()
        return X @ Z.T

    page = Page(*TEXTBOOK, formulation("hard", kernel=kernel))
    assert page.ask_once("details") == {"is_pending": True}
    assert has_begun.wait(60)
    page.ask("frame")
    assert has_ended.wait(60)
    assert page.ask()["dual"]["objective"]["value"] == "1"


def test_a_solver_that_cannot_be_called_is_refused():
    with pytest.raises(InputError, match=r"train\(X, y\)"):
        qpsvm.playground(train=lambda X: None)


@pytest.mark.parametrize(
    "title",
    ["Four points", "No line will do", "Rival classes", "Two moons", "The tube", "One class"],
)
def test_the_key_verifies_against_the_rows(title, cli, tmp_path):
    assert_key_verifies(Page().tell(title), cli, tmp_path)


@pytest.mark.parametrize(
    ("columns", "labels"),
    [
        (["a", "b"], AWKWARD_LABELS),
        (["a", "b"], ["-1", "+1"]),
        (["a", "b"], [False, True]),
        (["label", "id"], ["a", "b"]),
        (["=a", "1"], [0.5, 1.5]),
        (["a", "a"], ["NA", ""]),
        (["", "b"], ["?", "nan"]),
        (["#a", "b"], ["a", "A"]),
        ([" a", "a"], ["01", "1"]),
        (["a", "b"], ["1/2", "1/3"]),
        (["a", "b"], ["'1'", "a\0b"]),
        (["a", "b"], ["a b", "a  b"]),
        (["a", "b"], ["<b>", "=1+1"]),
    ],
    ids=str,
)
def test_the_key_verifies_whatever_the_names(columns, labels, cli, tmp_path):
    X = pd.DataFrame(TEXTBOOK[0], columns=columns)
    page = Page(X, np.repeat(labels, 2), formulation(class_weight={labels[0]: 2}))
    assert_key_verifies(page, cli, tmp_path)
    in_key = qpsvm.load(tmp_path / "key.json")
    on_screen = page.view.answer.decision_function(TEXTBOOK[0])
    assert in_key.decision_function(TEXTBOOK[0]) == pytest.approx(on_screen)  # even in its sign


def test_the_key_of_one_feature_without_labels_verifies(cli, tmp_path):
    assert_key_verifies(Page([1, 2, 4], None, "one-class"), cli, tmp_path)


@pytest.mark.parametrize(
    ("labels", "written"),
    [
        (["cat", "dog"], ["cat", "dog"]),
        (["NA", "EU"], ["class 1: NA", "class 0: EU"]),
        (["NA", "NA"], ["NA", "NA"]),
    ],
)
def test_labels_are_changed_only_if_a_reader_would_misread_them(labels, written):
    lines = Page([1, 2], labels).ask("rows")["text"].splitlines()
    assert [line.split(",")[1] for line in lines[1:]] == written


def assert_key_verifies(page, cli, folder):
    (folder / "rows.csv").write_bytes(page.ask("rows")["text"].encode())
    (folder / "key.json").write_bytes(page.ask("key")["text"].encode())
    ran = cli("verify", folder / "key.json", folder / "rows.csv", "--json")
    assert json.loads(ran.out)["status"] == "valid", ran.err


def test_no_label_becomes_a_spreadsheets_formula():
    rows = Page(TEXTBOOK[0], np.repeat(AWKWARD_LABELS, 2)).ask("rows")["text"]
    assert rows.splitlines()[1] == "0.0,0.0,'=1+1"


@pytest.fixture
def shown(monkeypatch):
    """The figures that a script shows."""
    figures = []
    pyplot.switch_backend("Agg")
    monkeypatch.setattr(pyplot, "show", lambda: figures.append(pyplot.gcf()))
    yield figures
    pyplot.close("all")


@pytest.mark.parametrize("form", [*FORMS[:2], FORMS[3]], ids=str)
def test_the_script_solves_the_same_problem(form, shown):
    labels = np.repeat(AWKWARD_LABELS, 2).tolist()
    names = {}
    exec(Page(TEXTBOOK[0], labels, form).ask(panel="export")["export"], names)
    assert (names["X"], names["y"], names["form"]) == (TEXTBOOK[0], labels, form)
    assert names["best"].formulation == form
    assert len(shown) == 1


def test_the_script_of_an_impossible_problem_prints_its_witness(shown, capsys):
    exec(Page().tell("No line will do").ask(panel="export")["export"], {})
    assert "not separable" in capsys.readouterr().out
    assert len(shown) == 1
