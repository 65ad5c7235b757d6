"""The presets, each of which makes one point of the lectures."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.formulations.formulation import Formulation
from qpsvm.live import settings
from qpsvm.live.choices import Choices
from qpsvm.live.state import Bounds, Point, State

_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


class Story(NamedTuple):
    text: str
    """What to look at, and what to try."""
    state: State


def story(
    title: str, text: str, rows_by_class: list[Any], room: float = settings.ROOM, **choices: Any
) -> Story:
    points = [
        Point(round(across, 2), round(up, 2), place)
        for place, rows in enumerate(rows_by_class)
        for across, up in np.array(rows, dtype=float).tolist()
    ]
    form = Choices(**choices)
    state = State(
        points=tuple(points),
        classes=(0, 1, 2) if len(rows_by_class) == 3 else (-1, 1),
        axes=("x", "y") if form.convention.loss.task == "targets" else ("x₁", "x₂"),
        form=form,
        bounds=Bounds.around(np.array(points)[:, :2], room),
        story=title,
    )
    return Story(text, state)


def _cloud(count: int, across: float, up: float, radius: float) -> Array:
    """Return points that fill a disc evenly, as a sunflower's seeds do, (count, 2)."""
    k = np.arange(count)
    distances = radius * np.sqrt((k + 0.5) / count)
    angles = k * _GOLDEN_ANGLE
    return np.column_stack([across + distances * np.cos(angles), up + distances * np.sin(angles)])


def _scatter(count: int, size: float) -> Array:
    """Return offsets that look like noise but are always the same, (count, 2).

    They are a disc's points, shuffled by taking every seventh, so 7 must not divide `count`.
    """
    return _cloud(count, 0, 0, size)[np.arange(count) * 7 % count]


def _moon(count: int) -> Array:
    angles = np.linspace(0, math.pi, count)
    arc = np.column_stack([2 * np.cos(angles) - 1, 2 * np.sin(angles) - 0.5])
    return np.asarray(arc + _scatter(count, 0.7))


def _wave(count: int) -> Array:
    x = np.linspace(-4, 4, count)
    return np.column_stack([x, 1.5 * np.sin(x) + _scatter(count, 1.1)[:, 1]])


_TEXTBOOK = [[(0, 0), (2, 2)], [(2, 0), (3, 0)]]

STORIES = [
    story(
        "Four points",
        "An SVM lays the widest empty street between two classes. The ringed points, its support "
        "vectors, hold it in place. Drag one, and then drag a point that has no ring.",
        _TEXTBOOK,
        room=0.3,
        name="hard",
    ),
    story(
        "An outlier",
        "A soft margin lets a point pay for its slack, and caps its pull α at C. Step through "
        "the marks on the slider, and watch the street bend to the outlier as C grows.",
        [[*_cloud(8, -2, -0.6, 1.4), (1.1, 1.8)], _cloud(8, 2.3, -0.2, 1.4)],
        room=0.3,
        C=0.3,
    ),
    story(
        "No line will do",
        "A hard margin is impossible when the classes' hulls overlap, since a point in both "
        "would have to lie on both sides. Drag the ringed points until the hulls part.",
        [
            [*_cloud(6, -2.7, 0, 1.8), (1.6, 0.5)],
            [(0, 2), (0.2, -1.8), (2.5, -1.2), (3.2, 0.4), (2.2, 2.1)],
        ],
        name="hard",
    ),
    story(
        "XOR",
        "No line separates XOR, but the kernel (x·z + 1)² has the product x₁x₂ among its "
        "features. Choose the linear kernel to see the proof that a line fails.",
        [[(-1, -1), (1, 1)], [(-1, 1), (1, -1)]],
        room=0.5,
        name="hard",
        kernel="poly",
    ),
    story(
        "An interval of b",
        "Here no point lies on the margin to pin b down, so every line in the band is optimal. "
        "Two correct solvers may disagree. Lower lam until the band closes.",
        _TEXTBOOK,
        room=0.9,
        name="li-soft",
        lam=1,
    ),
    story(
        "α is not unique",
        "More points lie on the margin than it needs, so they can share its weight in many "
        "ways. Each whisker spans one α over all optima. Nudge a point to break the tie.",
        [[(-1, -1), (-1, 0), (-1, 1), (-2, 0.5)], [(1, -0.5), (1, 1), (2, -1)]],
        name="hard",
    ),
    story(
        "Rival classes",
        "Each class has a score, and must beat every rival by 1. A bar has the colours of the "
        "rivals that press on its point. Compare weston-watkins, which pays for each rival.",
        [
            [*_cloud(6, -2.2, -1, 1.3), (0.8, 0.24)],
            _cloud(6, 2.2, -1, 1.3),
            _cloud(6, 0, 2, 1.3),
        ],
        name="crammer-singer",
        C=0.5,
    ),
    story(
        "Two moons",
        "The RBF kernel puts a bump on each support vector. Narrow it until every point is an "
        "island, and widen it until the boundary is nearly straight.",
        [_moon(20), -_moon(20)],
        kernel="rbf",
        C=3,
    ),
    story(
        "The tube",
        "A regression pays nothing for a point within ε of its curve. Only the points on the "
        "tube or outside it pull on the curve. Widen the tube, and watch them thin out.",
        [_wave(24)],
        name="svr",
        kernel="rbf",
        sigma2=2,
        epsilon=0.45,
        C=2,
    ),
    story(
        "One class",
        "With no labels, the SVM draws a region around most of the points. At most a share ν "
        "of them are left outside, and at least that share are support vectors.",
        [[*_cloud(16, -1.6, -0.4, 1.3), *_cloud(11, 1.9, 0.7, 1), (0.8, -2.1), (-2.6, 2.1)]],
        name="one-class",
        kernel="rbf",
        nu=0.35,
        sigma2=1.5,
    ),
]


def example_for(form: Formulation) -> State:
    """Return a preset's points that suit a formulation, for a user who gave no rows."""
    titles = {"classes": "An outlier", "targets": "The tube", "nothing": "One class"}
    has_many_classes = form.convention.loss.joint or form.multiclass
    title = "Rival classes" if has_many_classes else titles[form.task]
    (state,) = (each.state for each in STORIES if each.state.story == title)
    return state.model_copy(update={"form": state.form.showing(form), "story": ""})
