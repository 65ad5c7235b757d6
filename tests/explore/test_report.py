"""The working, the page and the command."""

import itertools
import json
import re
import sys
from fractions import Fraction as F
from html.parser import HTMLParser

import numpy as np
import pytest

import qpsvm
from tests import awkward

TEXTBOOK = [[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1]
MARKUP = ["<script>alert(1)</script>", r"$\frac{a_1$ & 100% #~^"]


def test_the_working_of_the_textbook_example():
    text = " ".join(qpsvm.explain(*TEXTBOOK, "hard", exact=True).working().split())
    # ½‖α₁(−2, −2) + α₂(2, 0) + α₃(3, 0)‖², multiplied out.
    assert "α₀ + α₁ + α₂ + α₃ − 4 α₁² + 4 α₁α₂ + 6 α₁α₃ − 2 α₂² − 6 α₂α₃ − 9/2 α₃²" in text
    assert "8 α₁ − 4 α₂ − 6 α₃ − b = 1 (row 1, on the margin)" in text
    assert "α₀ = 1/2, α₁ = 1/2, α₂ = 1, α₃ = 0 (the only optimum) w = (1, −1) b = −1" in text


DIGITS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")


def equations_by_heading(working):
    """Return the equations below each paragraph of the working, by the paragraph's first words."""
    from_the_primal = working[working.index("The primal:") :]
    unbroken = re.sub(r"\n {8}(?=\S)", " ", from_the_primal)
    equations = {}
    for paragraph, block in re.findall(r"(?m)((?:^\S.*\n)+)((?:^ .*\n?)+)", unbroken):
        heading = paragraph.splitlines()[0].split(":")[0]
        lines = [line.strip().split("    (")[0] for line in block.splitlines()]
        equations.setdefault(heading, []).extend(lines)
    return equations


def as_python(equation):
    """Turn an equation of the working into an expression in fractions."""
    text = re.sub("[₀-₉]+(?:,[₀-₉]+)*", r"_{\g<0>}", equation).translate(DIGITS)
    text = text.replace("‖w‖_{1}", "v('‖w‖₁')").replace("|b|", "v('|b|')")
    text = re.sub("‖[wW]‖²", "v('‖w‖·‖w‖')", text).replace("₁", "")
    text = re.sub(r"\d+(?:/\d+)?(?![^{]*\})", r"F('\g<0>')", text)
    text = re.sub(r"(\w\*?)_\{(.*?)\}", r"v('\1',\2)", text).replace("²", "**2")
    text = re.sub(r"\) ?(?=[vbρε(])", ")*", text).replace("−", "-").replace(" = ", " == ")
    return text.replace("≤", "<=").replace("≥", ">=")


@pytest.mark.parametrize("bias", [None, "penalized"])
@pytest.mark.parametrize(
    "name", ["li-hard", "li-soft", "squared-hinge", "stratos-one-vs-one", "cs231n"]
)
def test_every_equation_of_the_working_is_true(name, bias):
    y = [0, 1, 2, 2, 0] if name in ("stratos-one-vs-one", "cs231n") else [0, 1, 1, 1, 0]
    X = [[1, 1], [0, -1], [-1, 0.5], [-3, 0], [2, 0]]
    scale = {"bias_scale": 2} if bias else {}
    form = qpsvm.formulation(name, bias=bias, **scale, **awkward.strength(name, 2))
    found = qpsvm.explain(X, y, form, exact=True, sample_weight=[1, 2, 1, 1, 0.5])
    assert_every_equation_is_true(found)


def bounded(w, b):
    return [w <= 0.25, w[0] + 2 * w[1] + b == -0.5]


@pytest.mark.parametrize(
    "form",
    [
        *map(qpsvm.formulation, awkward.FAMILY),
        qpsvm.formulation("nu-svr", bias="penalized", subject_to=bounded),
        qpsvm.formulation("squared-hinge", subject_to=bounded),
        qpsvm.formulation("li-soft", lam=0.1, penalty="l1", subject_to=bounded),
        qpsvm.formulation("squared-hinge", penalty="l1", bias="penalized", bias_scale=9),
        qpsvm.formulation("weston-watkins", bias="free"),
    ],
    ids=str,
)
def test_every_equation_of_the_family_s_working_is_true(form):
    y = [0, 1, 2, 2, 0] if form.name == "weston-watkins" else [0, 1, 1, 1, 0]
    X = [[3, 1], [2, -1], [1, 0.5], [-1, 0], [4, 0]]
    options = {"exact": True, "sample_weight": [1, 2, 1, 1, 0.5], "solver": "newton"}
    assert_every_equation_is_true(
        qpsvm.explain(X, None if form.task == "nothing" else y, form, **options)
    )


def assert_every_equation_is_true(found):
    exact = found.optimum.exact
    values = {"α": exact.alpha, "ξ": exact.slack, "ξ*": exact.slack, "w": exact.w, "b": exact.b}
    values["λ"] = np.hstack([*exact.multipliers, []])
    if found.formulation.task == "targets":
        values["α"], values["α*"] = exact.alpha.T
        values["ξ"], values["ξ*"] = exact.slack * (exact.alpha.T > 0)
    names = {"F": F, "b": exact.b, "ρ": exact.rho, "ε": exact.epsilon}
    values |= {"‖w‖·‖w‖": (exact.w**2).sum(), "‖w‖": abs(exact.w).sum(), "|b|": abs(exact.b)}
    names["v"] = lambda symbol, *index: np.asarray(values[symbol])[index]
    names |= dict.fromkeys("PDL", exact.objective)

    by_heading = equations_by_heading(found.working())
    for objective in ("The primal", "The dual"):
        assert eval(as_python(by_heading[objective][0]), names) == exact.objective
    # μξ is 0 at the optimum, and the key has no μ to put in.
    lagrangian = re.sub(r" − μ\S+ ξ\S+", "", by_heading["The Lagrangian"][0])
    assert eval(as_python(lagrangian), names)
    del by_heading["Their solution"]
    lines = itertools.chain(*by_heading.values())
    clauses = [clause for line in lines for clause in line.split(", ")]
    relations = [clause for clause in clauses if re.search("[=≤≥>]", clause) and "μ" not in clause]
    assert len(relations) > 16
    assert [each for each in relations if not eval(as_python(each), names)] == []


def test_the_working_says_why_there_is_none():
    with pytest.raises(qpsvm.InputError, match="exact=True"):
        qpsvm.explain(*TEXTBOOK).latex()
    with pytest.raises(qpsvm.InputError, match="up to 20 multipliers"):
        qpsvm.explain(range(21), np.arange(21) > 9, exact=True).working()


@pytest.mark.parametrize("X", [[0, 1], [0, 0]], ids=["optimum", "witness"])
def test_labels_stay_text_in_latex(X):
    latex = qpsvm.explain(X, [r"\input{x}", "$a_1 & 9% #~^"], "hard", exact=True).latex()
    (prose,) = (line for line in latex.splitlines() if "input" in line)
    bare = re.sub(r"\\texttt\{\\symbol\{\d+\}\}", "", prose.removeprefix(r"\noindent"))
    assert not set(bare) & set("\\{}$&#^_%~")
    assert latex.isascii()


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags = []
        self.links = []
        self.text = ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize(
    ("X", "form", "pictures"),
    [
        ([0, 1], "soft", 2),
        ([[0, 0, 0], [1, 1, 1]], qpsvm.formulation(multiclass="ovo"), 1),
        ([0, 0], "hard", 1),
    ],
)
def test_the_page_is_self_contained_and_keeps_labels_as_text(X, form, pictures):
    found = qpsvm.explain(X, MARKUP, form, exact=True)
    page = Page(found.html())
    fragment = Page(found._repr_html_())
    assert [link[:22] for link in page.links] == ["data:image/png;base64,"] * pictures
    for shown in (page, fragment):
        assert "script" not in shown.tags
        assert all(label in shown.text for label in MARKUP)


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text("x1,x2,y\n0,0,no\n2,2,no\n2,0,yes\n3,0,yes\n")
    return lambda *words: cli("explain", "data.csv", *words)


def test_the_table(run):
    result = run("--form", "hard", "--exact")
    assert result.status == 0
    assert re.search(r"1 +no +1 +0 +1/2 +\[1/2, 1/2\] +on +always", result.out)
    assert "The KKT equations" in result.out


def test_json(run):
    record = json.loads(run("--form", "li-soft", "--lam", "1", "--exact", "--json").out)
    assert (record["status"], record["exact"]["b_interval"]) == ("optimal", ["-1", "-1/8"])
    expected = {"margin": 9 / 16, "slack": 7 / 16, "alpha": 0.25, "alpha_range": [0.25, 0.25]}
    assert record["rows"][0].items() >= {**expected, "role": "inside", "label": "no"}.items()
    assert record["rows"][0]["exact_alpha_range"] == ["1/4", "1/4"]


def test_json_of_a_reduction(run):
    record = json.loads(run("--multiclass", "ovr", "--json").out)
    assert [row["part"] for row in record["rows"]] == ["no"] * 4 + ["yes"] * 4
    assert [part["vc_bound"] for part in record["parts"]] == [3, 3]


def test_inseparable_data_is_a_proved_no(run):
    result = run("--form", "stratos-hard", "--json")
    assert result.status == 1
    assert json.loads(result.out)["witness"]["rows"] == [0]


def test_latex_needs_no_other_option(run):
    latex = run("--latex").out
    assert latex.startswith(r"\documentclass")
    assert r"\alpha_{0} = \tfrac{1}{2}" in latex
    steps = "tikzpicture", "The primal", "Lagrangian", "The dual", "active constraints", "KKT check"
    assert sorted(steps, key=latex.index) == list(steps)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--json", "--latex"], "Choose one"),
        (["--html", "data.csv"], "is already there"),
        (["--form", "logistic"], "no support vectors"),
        (["--kernel", "rbf", "--gamma", "1", "--latex"], "no rational optimum"),
    ],
)
def test_bad_requests_are_named(run, words, message):
    result = run(*words)
    assert result.status == 2
    assert message in result.err


def test_the_page_is_written_without_matplotlib(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "qpsvm.plot", raising=False)
    monkeypatch.delitem(vars(qpsvm), "plot", raising=False)
    result = run("--html", "page.html")
    page = Page((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert result.status == 0
    assert "pip install" in result.err
    assert "pip install" in page.text
    assert "always" in page.text
