"""What a frame shows, held against answers known by hand."""

import random
from decimal import Decimal

import numpy as np
import pytest

import qpsvm
from qpsvm import formulation, subgradient
from tests.catalogue import CATALOGUE
from tests.live.asking import TEXTBOOK, Page, column, in_plane, shapes, vertices

LI_SOFT = formulation("li-soft", lam=1)  # w = (3/8, −1/4), and b is anything from −1 to −1/8


def test_the_textbooks_street():
    frame = Page(*TEXTBOOK, "hard").ask()
    assert frame["status"] == "optimal"
    assert vertices(*shapes(frame, "boundary")) @ [1, -1] - 1 == pytest.approx(0, abs=2e-3)
    assert set((vertices(*shapes(frame, "margin")) @ [1, -1] - 1).round(2)) == {-1, 1}
    rings = shapes(frame, "ring")
    assert in_plane([ring["at"] for ring in rings]) == pytest.approx(np.array(TEXTBOOK[0][:3]))
    assert [ring["size"] for ring in rings] == pytest.approx([0.5, 0.5, 1])
    assert column(frame, "alpha") == ["0.5", "0.5", "1", "0"]
    assert column(frame, "constraint") == ["1 ≥ 1", "1 ≥ 1", "1 ≥ 1", "2 ≥ 1"]
    assert column(frame, "role") == ["on", "on", "on", "outside"]
    assert not shapes(frame, "band") + shapes(frame, "slack")


def test_a_quick_frame_claims_no_role():
    assert column(Page(*TEXTBOOK, "hard").ask("frame"), "role") == [None] * 4


def test_the_bounds_as_written_hold_the_optimum():
    bounds = Page([[1, 1], [2, 0], [2, 3]], [-1, -1, 1], "hard").ask()["dual"]["objective"][
        "bounds"
    ]
    low, _, high = bounds.split(" ≤ ")
    assert Decimal("0.399999999") < Decimal(low) <= Decimal("0.4") <= Decimal(high)


def test_an_interval_of_b_is_a_band():
    frame = Page(*TEXTBOOK, LI_SOFT).ask()
    offsets = -vertices(*shapes(frame, "band")) @ [3 / 8, -1 / 4]
    assert [offsets.min(), offsets.max()] == pytest.approx([-1, -1 / 8], abs=1e-3)
    assert dict(frame["dual"]["facts"])["b"] == "−1 to −0.125"


def test_an_interval_of_rho_is_a_band():
    frame = Page([1, 3], None, formulation("one-class", nu=0.5)).ask()
    across = vertices(*shapes(frame, "band"))[:, 0]
    assert [across.min(), across.max()] == pytest.approx([1, 3], abs=1e-3)


@pytest.mark.parametrize(
    ("fractions", "value", "terms", "constraint"),
    [
        (True, "51/64", ["13/64", "19/32"], "9/16 ≥ 1 − 7/16"),
        (False, "0.7969", ["0.2031", "0.593"], "0.56"),
    ],
)
def test_the_objective_is_split_into_regulariser_and_loss(fractions, value, terms, constraint):
    frame = Page(*TEXTBOOK, LI_SOFT).ask(fractions=fractions)
    objective = frame["dual"]["objective"]
    assert objective["value"] == value
    assert all(map(str.startswith, (term["value"] for term in objective["terms"]), terms))
    assert [term["share"] for term in objective["terms"]] == pytest.approx([13 / 51, 38 / 51])
    assert column(frame, "constraint")[0].startswith(constraint)
    assert column(frame, "cap") == [1] * 4


@pytest.mark.parametrize("seed", range(12))
def test_every_constraint_is_true_as_it_is_written(seed):
    """These optima have an ε, a ρ or slacks that are about as small as their rounding."""
    random = np.random.default_rng(seed)
    name, nu = [("nu-svr", 0.5), ("one-class", 1), ("squared-svr", 1)][seed % 3]
    points = [[k / 2, random.integers(-200, 200) / 100, 0] for k in range(6)]
    form = {"name": name, "nu": nu, "C": 1e7, "epsilon": 0, "kernel": "rbf", "sigma2": 0.02}
    for line in column(Page().ask("frame", form, points=points), "constraint"):
        left, relation, *terms = line.replace("−", "-").replace("- ", "-").replace("+ ", "").split()
        numbers = np.array([left, *terms], dtype=float)
        excess = (numbers[0] - numbers[1:].sum()) * (1 if relation == "≤" else -1)
        assert excess <= 0.01 * abs(numbers).max(), line  # each has three digits


def test_the_constraint_of_one_class_names_the_feature_map_of_its_kernel():
    heading = Page().tell("One class").ask()["dual"]["multipliers"]["heading"]
    assert heading == "w·φ(x) − ρ ≥ 0 − ξ"


def test_the_farthest_points_can_be_fitted_into_view():
    frame = Page().ask("frame", points=[[-1e100, 0, 0], [1e100, 0, 1]])
    assert frame["fit"]["right"] > 1e100


def test_one_point_too_many_is_refused_in_plain_words():
    refusal = Page().ask("frame", points=[[0, 0, 0]] * 1001)["refusal"]
    assert refusal.endswith("points: There is room for at most 1,000.")


def test_each_alpha_has_its_range_over_all_optima():
    frame = Page([0, 0, 1, 3], [-1, -1, 1, 1], "hard").ask()
    assert column(frame, "range") == ["0 to 2", "0 to 2", None, None]
    assert column(frame, "whisker")[0] == [0, 1]
    assert dict(frame["dual"]["facts"])["α"] == "not unique"


def test_a_slack_leads_to_the_margin():
    (slack,) = shapes(Page(*TEXTBOOK, formulation("soft", C=0.5)).ask(), "slack")
    assert slack["row"] == 2  # w = (2/3, −2/3) and b = −1, so its margin is 1/3
    assert vertices(slack) == pytest.approx(np.array([[2, 0], [2.5, -0.5]]), abs=1e-3)


def test_the_tube_lies_epsilon_above_and_below_f():
    frame = Page([0, 2], [0, 3], formulation("svr", C=10, epsilon=0.5)).ask()  # f = x + 1/2
    assert set((vertices(*shapes(frame, "margin")) @ [-1, 1]).round(2)) == {0, 1}
    assert column(frame, "constraint") == ["0.5 ≤ 0.5"] * 2


def test_a_region_has_the_colour_of_its_class_whatever_the_order_of_the_labels():
    points = [[-2, 0, 0], [2, 0, 2]]
    frame = Page(*TEXTBOOK, "hard").ask(points=points, classes=["z", "unused", "a"])
    sides = {area["place"]: vertices(area)[:, 0].mean() > 0 for area in shapes(frame, "region")}
    assert sides == {0: False, 2: True}


def test_each_part_of_one_against_one_has_its_own_dual():
    page = Page([0, 1, 3], ["a", "b", "c"], "hard")
    frame = page.ask(part=2)
    assert frame["dual"]["parts"] == ["b against a", "c against a", "c against b"]
    assert column(frame, "row") == [1, 2]
    assert column(frame, "alpha") == ["0.5", "0.5"]
    assert set(vertices(*shapes(frame, "boundary"))[:, 0].round(2)) == {0.5, 2}


def test_an_impossible_hard_margin_shows_the_hulls_and_their_common_point():
    page = Page([[0, 0], [4, 4], [0, 2], [2, 0]], [-1, -1, 1, 1], "hard")
    frame = page.ask(fractions=True)
    assert frame["status"] == "infeasible"
    assert len(shapes(frame, "hull")) == 2
    assert in_plane(shapes(frame, "star")[0]["at"]) == pytest.approx([1, 1])
    assert column(frame, "alpha") == ["3/4", "1/4", "1/2", "1/2"]
    assert "not separable" in frame["notes"][0]
    assert isinstance(page.view.answer, qpsvm.Witness)


def test_without_a_bias_the_one_hull_holds_the_origin():
    frame = Page([[1, 1], [2, 2]], [-1, 1], "stratos-hard").ask()
    (hull,) = shapes(frame, "hull")
    assert sorted(vertices(hull)[:, 0].round(2)) == [-1, 2]
    assert in_plane(shapes(frame, "star")[0]["at"]) == pytest.approx([0, 0], abs=1e-9)


def test_the_breakpoints_say_which_row_changes_its_role():
    page = Page(*TEXTBOOK)
    marks = page.ask("breakpoints")["marks"]
    assert [mark["value"] for mark in marks] == ["2/9", "1/3", "2/3", 1]
    assert marks[-1]["sentence"] == "As C grows past 1, row 2 moves from inside the margin onto it."
    page.ask(form={"C": "2/9"})
    assert page.view.form == formulation("soft", C="2/9")


def test_the_working_ends_in_the_solution():
    steps = Page(*TEXTBOOK, "hard").ask(panel="working")["working"]
    equations = [equation for step in steps for equation, _ in step["lines"]]
    assert "α₀ = 1/2, α₁ = 1/2, α₂ = 1, α₃ = 0" in equations


@pytest.mark.parametrize(
    ("schedule", "step"),
    [
        ("inverse", lambda k: 0.5 / k),
        ("inverse_sqrt", lambda k: 0.5 / k**0.5),
        ("geometric", lambda k: 0.5 * 0.9**k),
    ],
)
def test_a_subgradient_step_is_drawn_with_its_gap(schedule, step):
    run = {"schedule": schedule, "c": 0.5, "rho": 0.9, "step": 7}
    shown = Page(*TEXTBOOK, LI_SOFT).ask("frame", panel="descent", descent=run)["descent"]
    expected = subgradient.descend(*TEXTBOOK, LI_SOFT, step=step, iterations=7)
    line = vertices(shown["shape"])
    assert line @ expected.last["w"] + expected.last["b"] == pytest.approx(0, abs=1e-3)
    low, _, high = shown["gap"].split(" ≤ ")
    assert float(low) <= expected.history[-1] / (51 / 64) - 1 <= float(high) < 1.01 * float(low)


@pytest.mark.parametrize(
    ("changes", "status", "words"),
    [
        ({"points": []}, "unsolved", "no points yet"),
        ({"points": [[0, 0, 1], [1, 1, 1]]}, "unsolved", "of one class"),
        (
            {"points": [[1, 1, 0], [1, 1, 1], [2, 2, 1]]},
            "optimal",
            "Rows 0, 1 lie at the same place",
        ),
        ({"points": [[1, 1, 0], [1, 1, 1]], "form": {"name": "hard"}}, "infeasible", "same place"),
        (
            {
                "points": [[0, 0, 0], *([k, 1, 1] for k in range(3))],
                "form": {"name": "nu-svc", "nu": 0.9},
            },
            "unsolved",
            "The largest that works is 0.5",
        ),
        ({"form": {"C": 0}}, "unsolved", "C must be a positive number"),
        ({"form": {"C": "1/0"}}, "unsolved", "C must be a positive number"),
        ({"form": {"kernel": "own"}}, "unsolved", "No kernel function"),
    ],
)
def test_an_awkward_state_gets_a_sentence_and_keeps_its_controls(changes, status, words):
    frame = Page(*TEXTBOOK).ask(**changes)
    assert frame["status"] == status
    assert words in " ".join(frame["notes"])
    assert frame["controls"]["usual"]


@pytest.mark.parametrize(
    "changes",
    [
        {"points": [[0, 0, 7]]},
        {"points": [[float("nan"), 0, 0]]},
        {"points": [[1e200, 0, 0]]},
        {"points": [[k, 0, 0] for k in range(1001)]},
        {"classes": [1, 1]},
        {"classes": [1, "a"]},
        {"form": {"name": "__import__('os')"}},
        {"form": {"C": "1e999999999"}},
        {"form": {"degree": 1000}},
        {"form": {"subject_to": "lambda w, b: []"}},
        {"descent": {"step": 10**9}},
        {"descent": {"schedule": "minimize"}},
        {"bounds": {"left": 1, "right": 1}},
        {"file": "rows.csv"},
    ],
    ids=lambda changes: str(changes)[:40],
)
def test_a_state_beyond_the_limits_is_refused_and_changes_nothing(changes):
    page = Page(*TEXTBOOK)
    assert page.ask(**changes)["refusal"].startswith("The playground cannot take this.")
    assert page.view.X.tolist() == TEXTBOOK[0]


@pytest.mark.parametrize(
    ("title", "holds"),
    [
        ("Four points", lambda frame: len(shapes(frame, "ring")) == 3),
        ("An outlier", lambda frame: 8 in [slack["row"] for slack in shapes(frame, "slack")]),
        ("No line will do", lambda frame: frame["status"] == "infeasible"),
        ("XOR", lambda frame: column(frame, "alpha") == ["0.125"] * 4),
        ("An interval of b", lambda frame: shapes(frame, "band")),
        ("α is not unique", lambda frame: any(column(frame, "whisker"))),
        ("Rival classes", lambda frame: max(map(len, column(frame, "pieces"))) == 2),
        ("Two moons", lambda frame: shapes(frame, "margin")),
        ("The tube", lambda frame: {"inside", "on", "outside"} <= {*column(frame, "role")}),
        ("One class", lambda frame: "outlier" in column(frame, "role")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_preset_shows_what_its_story_says(title, holds):
    assert holds(Page().tell(title).ask())


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_formulation_answers_every_request_on_random_points(name):
    draw = random.Random(name)
    page = Page()
    for panel in ("dual", "dual", "working", "descent", "export"):
        classes = draw.choice([2, 2, 3])
        points = [[draw.randint(-3, 3), draw.randint(-3, 3), k % classes] for k in range(6)]
        form = {
            "name": name,
            "kernel": draw.choice(["linear", "poly", "rbf"]),
            "bias": draw.choice([None, "free", "none", "penalized"]),
            "penalty": draw.choice(["l2", "l1"]),
            "multiclass": draw.choice(["ovo", "ovr"]),
            "class_weight": draw.choice([None, "balanced"]),
        }
        fractions = draw.random() < 0.5
        frame = page.ask(
            form=form, points=points, classes=[3, 1, 2], panel=panel, fractions=fractions
        )
        assert frame["status"] in ("optimal", "infeasible")
        assert frame[panel]
        assert "marks" in page.ask("breakpoints")
        assert qpsvm.check(page.view.X, page.view.y, page.view.form, page.view.answer).passed
