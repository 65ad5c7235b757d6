"""An exam that does not ask for α never mentions it, and each line of its solutions is true."""

import csv
import itertools
import re
from fractions import Fraction as F

import numpy as np
import pytest
from bs4 import BeautifulSoup

from tests.exams.by_hand import TEXTBOOK
from tests.exams.test_sheets import words, written

DUALITY = re.compile(r"α|alpha|multiplier|dual|kkt|lagrang|stationar", re.IGNORECASE)
POLY = {"name": "poly", "degree": 2}


def test_the_textbook_example_is_solved_from_its_geometry(cli, tmp_path):
    settings, variant = TEXTBOOK
    written(cli, (settings | {"asks": {"w": 1, "b": 1}}, variant), tmp_path)
    solution = words(tmp_path / "solutions/a.html")
    steps = [
        "p = x3 = (2, 0)",
        "q = (0, 0) + t (2, 2)",
        "(q − p)·(2, 2) = −4 + 8 t = 0",
        "q = 1/2 x1 + 1/2 x2 = (1, 1)",
        "w = 2 (p − q) / ‖p − q‖² = (1, −1)",
        "b = 1 − w·p = −1",
        "‖w‖² ≥ 4 / ‖p − q‖² = 2",
    ]
    assert sorted(steps, key=solution.index) == steps


def value(text, names):
    """Work out one side of a printed equation. A vector is an array of fractions."""
    text = text.replace("−", "-").replace("·", " @ ")
    text = re.sub(r"‖([^‖]*)‖²", r"square(\1)", text)
    text = re.sub(r"(?<![\w])\d+", r"F(\g<0>)", text)
    text = re.sub(r"\(((?:-?F\(\d+\)/?)+), ((?:-?F\(\d+\)/?)+)\)", r"vector(\1, \2)", text)
    text = re.sub(r"(?<=[\w)]) +(?=[\w(])|(?<=\d)(?=φ)", " * ", text)
    tools = {"F": F, "square": lambda v: v @ v, "vector": lambda *entries: np.array(entries)}
    return eval(text, tools | names)


def assert_true(page, variant, is_linear):
    """Check every equation of the working in fractions. Return how many there are."""
    X = np.array(variant["X"], dtype=object)
    sections = BeautifulSoup(page, "html.parser").select("section")[2:-1]
    cells = [cell for section in sections for cell in section.select(".equations td:first-child")]
    equations = []
    for cell in cells:
        for line_break in cell.select("br"):
            line_break.replace_with(" ")
        equations += re.split(r", (?=[sβ]\d)", " ".join(cell.text.split()))

    names = {f"x{i}": x for i, x in enumerate(X, 1)}
    if not is_linear:
        # Each product of two monomials counts once, so φ(u)·φ(v) = (u·v + 1)² with no roots.
        names |= {f"φ{i}": np.outer([*x, 1], [*x, 1]).ravel() for i, x in enumerate(X, 1)}
    # A name gets the value of the last equation that has it alone on the left.
    for _ in range(2):
        for equation in equations:
            name, *sides = equation.split(" = ")
            if re.fullmatch(r"[pqtbwP]|[sβ]\d+", name) and sides:
                try:
                    names[name] = value(sides[-1], names)
                except NameError:
                    continue
    if is_linear:
        names["w1"], names["w2"] = names["w"]

    count = 0
    for equation in equations:
        if "Σ" in equation or "‖w‖ " in equation:
            continue  # a general formula, with no number of this variant to check
        parts = re.split(r" ([=≤≥]) ", equation)
        values = [value(side, names) for side in parts[::2]]
        for (left, right), relation in zip(itertools.pairwise(values), parts[1::2], strict=True):
            holds = {"=": np.equal, "≤": np.less_equal, "≥": np.greater_equal}[relation]
            assert np.all(holds(left, right)), equation
        count += 1

    images = [names[f"{'x' if is_linear else 'φ'}{i}"] for i in range(1, len(X) + 1)]
    margins = variant["y"] * (np.array(images) @ names["w"] + names.get("b", 0))
    (check,) = [section for section in sections if section.text.strip().startswith("The check")]
    rows = [
        [value(td.text, {}) for td in tr.select("td")] for tr in check.select(".numbers tr")[1:]
    ]
    assert [row[1] for row in rows] == list(margins)
    for _, margin, *soft in rows:
        if soft:
            slack, share = soft
            assert slack == max(0, 1 - margin)
            assert 0 <= share <= 1 if margin == 1 else share == (margin < 1)
        else:
            assert margin >= 1
    return count


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    ("keys", "asks"),
    [
        ({"formulation": "li-hard"}, "w b support margin objective prediction"),
        ({"formulation": "li-soft"}, "w b support slack objective"),
        ({"formulation": "stratos-hard"}, "w support margin"),
        ({"formulation": "stratos-soft"}, "w support slack"),
        ({"formulation": "soft", "trap": "b-interval"}, "w b support slack"),
        ({"formulation": "hard", "rows": 3}, "w b"),
        ({"formulation": "hard", "kernel": POLY}, "b support margin"),
        ({"formulation": "stratos-hard", "kernel": POLY}, "support margin"),
        ({"formulation": "soft", "kernel": POLY}, "b support slack"),
        ({"formulation": "li-hard", "trap": "inseparable"}, "w b support"),
    ],
)
def test_no_page_mentions_duality_and_every_step_is_true(cli, teacher, keys, asks):
    asks = asks.split()
    settings = keys | {"seed": 2, "asks": dict.fromkeys(asks, 1), "follow_through": True}
    variants = teacher.deal(settings, [f"s{number}" for number in range(6)])
    folder = teacher.folder
    for variant in variants:
        if variant["alpha"]:
            page = (folder / f"solutions/{variant['file']}.html").read_text("utf-8")
            assert assert_true(page, variant, "kernel" not in keys) >= 4

    with (folder / "typed.csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, ["student", *asks], restval="7", extrasaction="ignore")
        table.writeheader()
        for variant in variants:
            table.writerow({"student": variant["student"], "w": "1, 7", "support": "1"})
    assert cli("mark", folder, folder / "typed.csv", "--out", folder).status == 0
    for file in [*folder.rglob("*.html"), *folder.rglob("*.tex"), folder / "moodle.xml"]:
        text = re.sub(r"<file .*?</file>", "", file.read_text("utf-8"))  # a figure, in base 64
        assert not DUALITY.findall(text), file
        assert file.suffix != ".tex" or set(text) <= {*map(chr, range(128)), "–"}
