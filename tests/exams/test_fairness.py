"""The same answer earns the same mark however it is typed, and a better one never earns less."""

import os
import random
from fractions import Fraction
from math import lcm
from typing import NamedTuple

import pytest

import qpsvm
from tests.exams.by_hand import case

DRAWS = int(os.environ.get("QPSVM_DRAWS", 150))
FIRST = int(os.environ.get("QPSVM_FIRST_SEED", 0))
# An exam of five rows takes this lam if it is given none.
FORMS = {"hard": qpsvm.formulation("hard"), "li-soft": qpsvm.formulation("li-soft", lam="1/5")}

# With two rows that differ by d, w = 2d/‖d‖² and each α is 2/‖d‖².
MINUS_THIRDS = case(((3, 3), (0, 0), (4, 4)), [("1/9 1/9 0", 1)] * 2, y=(-1, 1, -1))
FIFTHS = case(((0, 0), (4, -2), (6, -2)), [("1/10 1/10 0", -1)] * 2, y=(-1, 1, 1))
WIDE = case(
    ((0, 0), (4, -2), (6, -2)), [("1/5 1/5 0", -1)] * 2, y=(-1, 1, 1), formulation="li-hard"
)


@pytest.mark.parametrize(
    ("problem", "ask", "text"),
    [
        (MINUS_THIRDS, "w", "-1/3 (1,1)"),
        (FIFTHS, "w", "(2,-1)/5"),
        (FIFTHS, "w", "θ = (0.4, -0.2)"),
        (WIDE, "margin", "10/√5 ≈ 4.47"),
        (WIDE, "margin", "4.4720"),
    ],
)
def test_right_answers_as_students_write_them(teacher, problem, ask, text):
    settings, variant = problem
    (points,) = teacher.mark(settings, [(variant, {ask: text})])
    assert points[ask] == 1


def settings_of(name):
    return {"formulation": name, "seed": 1, "asks": {"w": 1, "b": 1, "alpha": 1}}


@pytest.fixture(scope="module")
def solved(teacher):
    """Return variants, each with its formulation's name and the answers that `solve` finds."""
    problems = []
    for form in FORMS:
        students = [f"student {number}" for number in range(15)]
        for variant in teacher.deal(settings_of(form), students):
            exact = qpsvm.solve(variant["X"], variant["y"], FORMS[form], exact=True).exact
            answers = {"w": list(exact.w), "b": [exact.b], "alpha": list(exact.alpha)}
            problems.append(((form, variant), answers))
    return problems


def drawn(solved, chance):
    problem, answers = chance.choice(solved)
    ask = chance.choice(list(answers))
    return problem, ask, answers[ask]


class Cell(NamedTuple):
    seed: int
    problem: tuple
    ask: str
    text: str
    is_right: bool


def assert_marked(teacher, cells):
    """Mark each cell as a script of its own, with one command for each formulation."""
    for form in FORMS:
        batch = [cell for cell in cells if cell.problem[0] == form]
        scripts = [(cell.problem[1], {cell.ask: cell.text}) for cell in batch]
        marks = teacher.mark(settings_of(form), scripts) if batch else []
        for cell, points in zip(batch, marks, strict=True):
            assert points[cell.ask] == cell.is_right, (cell.seed, cell.text)


def spelt(values, ask, chance):
    """Write exact values in one of the ways that students do."""
    separator = chance.choice([",", ", ", "; ", " "])
    opening, closing = chance.choice(["()", "[]"])

    def listed(entries):
        text = separator.join(map(str, entries))
        return text if len(values) == 1 else opening + text + closing

    common = lcm(*(value.denominator for value in values))
    whole = listed(value * common for value in values)
    negated = listed(-value * common for value in values)
    times = chance.choice(["·", " * ", " × "] + ["", " "] * (len(values) > 1))
    exact = chance.choice(
        [
            listed(values),
            f"{whole}/{common}",
            f"1/{common}{times}{whole}",
            f"-1/{common}{times}{negated}",
        ]
    )
    places = chance.randint(2, 8)
    rounded = listed(f"{float(value):.{places}f}" for value in values)
    if separator != ",":
        rounded = rounded.replace(".", chance.choice(".,"))
    names = {"w": ["w", "θ", "w*"], "b": ["b", "θ₀", "w_0"], "alpha": ["α", "alpha", "λ"]}
    name = chance.choice(["", chance.choice(names[ask]) + chance.choice([" = ", "=", ": "])])
    body = chance.choice([exact, rounded, f"{exact} ≈ {rounded}"])
    return name + body.replace("-", chance.choice("-−"))


@pytest.mark.slow(keep=0)
def test_every_spelling_of_a_right_answer_is_right(teacher, solved):
    cells = []
    for seed in range(FIRST, FIRST + DRAWS):
        chance = random.Random(seed)
        problem, ask, values = drawn(solved, chance)
        text = spelt(values, ask, chance)
        cells.append(Cell(seed, problem, ask, text, is_right=True))
    assert_marked(teacher, cells)


@pytest.mark.slow(keep=0)
def test_no_spelling_of_a_wrong_answer_is_right(teacher, solved):
    cells = []
    for seed in range(FIRST, FIRST + DRAWS):
        chance = random.Random(seed)
        problem, ask, values = drawn(solved, chance)
        values = list(values)
        values[chance.randrange(len(values))] += Fraction(
            chance.choice([-1, 1]), chance.randint(1, 12)
        )
        text = spelt(values, ask, chance)
        cells.append(Cell(seed, problem, ask, text, is_right=False))
    assert_marked(teacher, cells)


def test_the_error_alone_decides_whatever_the_count_of_places(teacher, solved):
    cells = []
    for seed in range(FIRST, FIRST + DRAWS):
        chance = random.Random(seed)
        problem, answers = chance.choice(solved)
        (b,) = answers["b"]
        text = f"{float(b) + chance.uniform(-0.012, 0.012):.{chance.randint(0, 9)}f}"
        is_near = abs(Fraction(text) - b) <= Fraction("0.005")
        for same in (text, str(Fraction(text))):
            cells.append(Cell(seed, problem, "b", same, is_near))
    assert_marked(teacher, cells)
