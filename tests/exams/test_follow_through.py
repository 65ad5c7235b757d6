"""`follow_through`: papers worked by hand, and seeded students who slip once and then work well."""

import random
from fractions import Fraction as F

import numpy as np
import pytest

from tests.exams.by_hand import INTERVAL, TEXTBOOK, THIRDS, XOR, case

# (0, 0) and (2, 2) are negative, and (2, 0) and (3, 0) positive. The optimum is w = (1, −1) and
# b = −1, with α = (1/2, 1/2, 1, 0). The new point is (6, 1).
RIGHT = {"w": "1, -1", "b": "-1", "alpha": "1/2, 1/2, 1, 0", "margin": "1/√2", "objective": "1"}
ON_THE_MARGIN = case(
    ((0, 0), (2, 0), (2, 1), (5, 5)), [("1/2 1/2 0 0", -1)] * 2, y=(-1, 1, 1, 1), trap="zero-alpha"
)


def lost(teacher, problem, cells, points=None, follow_through=True):
    """Return the asks that earn nothing, on an exam that asks for just these cells."""
    settings, variant = problem
    asks = dict.fromkeys(cells, 1) | (points or {})
    settings = settings | {"asks": asks, "follow_through": follow_through}
    (earned,) = teacher.mark(settings, [(variant, cells)])
    return " ".join(ask for ask in cells if not earned[ask])


@pytest.mark.parametrize(
    ("problem", "cells", "expected"),
    [
        # With w = (2, −1), rows 1, 2 and 3 give b = −1, −3 and −3, and row 4 gives −5.
        (TEXTBOOK, {"w": "2, -1", "b": "-3", "margin": "1/√5", "objective": "5/2"}, "w"),
        (TEXTBOOK, {"w": "2, -1", "b": "-7/3"}, "w"),
        (TEXTBOOK, {"w": "2, -1", "b": "-2"}, "w"),
        (TEXTBOOK, {"w": "2, -1", "b": "-5"}, "w b"),
        (TEXTBOOK, {"w": "2, -1", "b": "-3.01", "margin": "0.44"}, "w b margin"),
        (TEXTBOOK, {"w": "2, -1", "b": "-3.004", "margin": "0.45"}, "w"),
        (TEXTBOOK, {"w": "2, -1", "margin": "2/√5"}, "w margin"),
        (TEXTBOOK, RIGHT | {"w": "2, -1"}, "w"),
        (TEXTBOOK, {"w": "3, -3", "b": "-3", "alpha": "3/2, 3/2, 3, 0"}, "w"),
        (TEXTBOOK, {"w": "-1, 1", "b": "1", "prediction": "-1"}, "w"),
        (TEXTBOOK, {"w": "1, -1", "b": "-6", "prediction": "-1"}, "b"),
        (TEXTBOOK, {"w": "1, -1", "b": "-2", "prediction": "-1"}, "b prediction"),
        # A slip in α, with Σ αᵢyᵢ ≠ 0. The dual objective is then 5/2 − 5/2, and Σ α / 2 is 5/4.
        (TEXTBOOK, {"w": "2, -1", "b": "-3", "alpha": "1/2, 1/2, 3/2, 0"}, "alpha"),
        (TEXTBOOK, {"alpha": "1/2, 1/2, 3/2, 0", "objective": "5/4", "margin": "√(2/5)"}, "alpha"),
        (TEXTBOOK, {"alpha": "1/2, 1/2, 2, 0", "objective": "-2"}, "alpha objective"),
        (TEXTBOOK, {"alpha": "1/2, 0, 1/2, 0", "support": "1, 3"}, "alpha"),
        # With rows 1, 2 and 4 on the margin, w = (2/3, −2/3).
        (TEXTBOOK, {"support": "1, 2, 4", "w": "2/3, -2/3", "margin": "1.06"}, "support"),
        (TEXTBOOK, {"support": "1, 2, 4", "margin": "1.06"}, "support"),
        (TEXTBOOK, {"support": "1, 2, 4", "w": "1, 0"}, "support w"),
        # Rows 1 and 3 alone give w = (1, 0), but that is an easier problem than the sheet's.
        (TEXTBOOK, {"support": "1, 3", "margin": "1"}, "support margin"),
        (TEXTBOOK, {"support": "1, 3", "w": "1, 0", "b": "-1"}, "w"),
        (TEXTBOOK, {"w": "1, -1", "margin": "0.58", "objective": "3/2"}, "margin"),
        # Two wrong answers that follow from each other are still one slip.
        (TEXTBOOK, {"margin": "1", "objective": "1/2"}, "margin"),
        # w = (1/3, 0) was typed as decimals. Row 2 gives b = 0 from the fraction, or 0.01 as typed.
        (THIRDS, {"w": "0.33, 0", "b": "0", "margin": "3"}, "w"),
        (THIRDS, {"w": "0.33, 0", "b": "0.01", "margin": "3.03"}, "w"),
        (THIRDS, {"w": "1/3, 0", "b": "0.01", "margin": "3.03"}, "w b margin"),
        # A rounded w that is right serves as well as a wrong one.
        (THIRDS, {"w": "0.67, 0", "b": "-1.01", "margin": "1.49"}, ""),
        # Every row has slack. With w = (1/4, 0), any b from −1 to 1/4 keeps it so.
        (INTERVAL, {"w": "1/4, 0", "b": "[-1, 1/4]", "objective": "7/8"}, "w"),
        (INTERVAL, {"w": "1/4, 0", "b": "0", "slack": "1, 3/2, 1/2, 1/4"}, "w"),
        (INTERVAL, {"w": "1/4, 0", "b": "[-1, 1/2]"}, "w b"),
        (INTERVAL, {"w": "3/8, -1/4", "slack": "1, 1, 1, 1", "objective": "77/64"}, "slack"),
        # Nothing follows from w = 0, a blank, an unreadable cell, or "none".
        (TEXTBOOK, {"w": "0, 0", "b": "1", "objective": "0"}, "w b objective"),
        (TEXTBOOK, {"w": "0.001, 0", "b": "1", "alpha": "0, 0, 0, 0"}, "w b alpha"),
        (TEXTBOOK, {"w": "0, 0", "b": "-2", "prediction": "-1"}, "w b prediction"),
        (
            INTERVAL,
            {"w": "0, 0", "b": "0", "slack": "1 1 1 1", "objective": "1"},
            "w slack objective b",
        ),
        (TEXTBOOK, {"alpha": "0, 0, 0, 0", "w": "0, 0", "objective": "0"}, "alpha w objective"),
        (TEXTBOOK, {"w": "", "b": "-3", "margin": "1/√5"}, "w b margin"),
        (TEXTBOOK, {"w": "-1, 1", "b": "", "prediction": "-1"}, "w b prediction"),
        (TEXTBOOK, {"w": "2-Jan", "b": "-3"}, "w b"),
        (TEXTBOOK, {"w": "none", "b": "none"}, "w b"),
        (XOR, {"w": "1, 0", "margin": "1"}, "w margin"),
        # Where b is not asked, w = (0, −3) gives z either class, so a guess earns nothing.
        (TEXTBOOK, {"w": "0, -3", "prediction": "-1"}, "w prediction"),
        (TEXTBOOK, {"w": "-1, 1", "prediction": "-1"}, "w"),
        # The trap still catches one who takes every row on the margin for a support vector.
        (ON_THE_MARGIN, {"w": "1, 0", "b": "-1", "support": "1, 2, 3"}, "support"),
    ],
)
def test_papers_worked_by_hand(teacher, problem, cells, expected):
    assert sorted(lost(teacher, problem, cells).split()) == sorted(expected.split())


def test_nothing_follows_unless_the_exam_says_so(teacher):
    assert lost(teacher, TEXTBOOK, {"w": "2, -1", "b": "-3"}, follow_through=False) == "w b"


@pytest.mark.parametrize("order", [1, -1])
def test_the_slip_is_taken_to_be_the_cheaper_answer_in_any_order(teacher, order):
    cells = dict([("w", "2, -2"), ("alpha", "1, 1, 2, 0")][::order])
    assert lost(teacher, TEXTBOOK, cells, {"w": 3, "alpha": 2}) == "alpha"
    assert lost(teacher, TEXTBOOK, cells, {"w": 2, "alpha": 3}) == "w"


class Student:
    """Works a variant from the formulas of the lectures, in fractions."""

    def __init__(self, variant, a, cap, width, degree, has_bias):
        self.X = np.array(variant["X"], dtype=object)
        self.y = np.array(variant["y"], dtype=object)
        self.z = np.array(variant["new_point"], dtype=object)
        self.alpha = np.array([F(value) for value in variant["alpha"][0]])
        self.a = a
        self.cap = cap
        self.width = width
        self.degree = degree
        self.has_bias = has_bias
        self.on_margin = [row for row, alpha in enumerate(self.alpha) if 0 < alpha != cap]

    def kernel(self, points):
        products = points @ self.X.T
        return (products + 1) ** self.degree if self.degree else products

    def answers(self, row, slipped=None, error=0):
        """Return all the answers, where b is taken from `row` and `error` is added to one ask."""

        def written(ask, value):
            return value + error if ask == slipped else value

        alpha = written("alpha", self.alpha)
        beta = alpha * self.y / (2 * self.a)
        w = written("w", beta @ self.X)
        products = self.kernel(self.X) @ beta if self.degree else self.X @ w
        at_z = self.kernel(self.z) @ beta if self.degree else self.z @ w
        squared_norm = beta @ products if self.degree else w @ w
        b = written("b", self.y[row] - products[row] if self.has_bias else 0)
        slack = np.array([max(F(0), 1 - margin) for margin in self.y * (products + b)])
        slack = written("slack", slack)
        if squared_norm == 0 or at_z + b == 0:
            return None
        return {
            "w": w,
            "b": [b],
            "alpha": alpha,
            "margin": [self.width / float(squared_norm) ** 0.5],
            "slack": slack,
            "objective": [self.a * squared_norm + (self.cap or 0) * sum(slack)],
            "prediction": [1 if at_z + b > 0 else -1],
        }


def typed(answers, asks, places=None):
    def number(value):
        return f"{float(value):.{places}f}" if places else str(value)

    return {ask: "; ".join(map(number, answers[ask])) for ask in asks}


POLY = {"name": "poly", "degree": 2}
EXAMS = [
    # The keys, the asks, and then a, the cap, the margin's numerator, the degree and the bias.
    ({"formulation": "li-hard"}, "w b margin objective prediction", (1, None, 2, 0, True)),
    ({"formulation": "soft", "C": 1}, "w b alpha slack objective", (F(1, 2), 1, 1, 0, True)),
    ({"formulation": "hard"}, "w b alpha margin prediction", (F(1, 2), None, 1, 0, True)),
    ({"formulation": "stratos-soft", "C": 2}, "w slack margin objective", (1, 2, 1, 0, False)),
    (
        {"formulation": "hard", "kernel": POLY},
        "alpha b margin prediction",
        (F(1, 2), None, 1, 2, True),
    ),
]


@pytest.mark.slow(keep=0)
@pytest.mark.parametrize(("keys", "asks", "numbers"), EXAMS)
def test_one_slip_costs_one_ask(teacher, keys, asks, numbers):
    asks = asks.split()
    settings = keys | {"seed": 1, "asks": dict.fromkeys(asks, 1), "follow_through": True}
    chance = random.Random(0)
    scripts = []
    for variant in teacher.deal(settings, [f"s{number}" for number in range(12)]):
        student = Student(variant, *numbers)
        row = chance.choice(student.on_margin)
        right = student.answers(row)
        slipped = chance.choice([ask for ask in ("w", "b", "alpha", "slack") if ask in asks])
        error = np.zeros(len(right[slipped]), dtype=object)
        error[chance.randrange(len(error))] = F(chance.randint(1, 3), chance.randint(1, 3))
        answers = student.answers(row, slipped, error[0] if slipped == "b" else error)
        if answers is None:
            continue
        final = asks[-1] if asks[-1] != "prediction" else "margin"
        papers = [
            typed(answers, asks),
            typed(answers, asks, places=2),
            typed(answers | {final: right[final]}, asks),
            typed(answers | {final: [answers[final][0] + 100]}, asks),
        ]
        scripts += [(variant, cells) for cells in papers]

    losses = [len(asks) - sum(points.values()) for points in teacher.mark(settings, scripts)]
    assert len(scripts) >= 4 * 9
    # In fractions, in decimals, and with the right answer at the end; and with a second slip.
    assert losses == [1, 1, 1, 2] * (len(scripts) // 4)
