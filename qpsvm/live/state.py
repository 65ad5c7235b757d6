"""All that the user can change in the view. The page sends it with each request."""

from __future__ import annotations

from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from qpsvm.arithmetic.numbers import Array
from qpsvm.data.dataset import Dataset
from qpsvm.errors import InputError
from qpsvm.formulations.formulation import Formulation
from qpsvm.geometry.window import Window, sides_around
from qpsvm.live import settings
from qpsvm.live.choices import Choices, Label, Name, Number, Record
from qpsvm.live.wording import name_of
from qpsvm.rendering.svg import path_data

Coordinate = Annotated[float, Field(ge=-settings.MAX_COORDINATE, le=settings.MAX_COORDINATE)]
Edge = Annotated[float, Field(ge=-settings.MAX_EDGE, le=settings.MAX_EDGE)]

_LIMITS_IN_WORDS = {
    "too_long": "There is room for at most {max_length:,}",
    "less_than_equal": "The most is {le:g}",
    "greater_than_equal": "The least is {ge:g}",
}
"""Plainer messages for these kinds of pydantic's errors."""

_LARGEST_INTEGER = 2**53
"""JavaScript rounds a whole number that is larger."""


class Point(NamedTuple):
    across: Coordinate
    up: Coordinate
    place: Annotated[int, Field(ge=0)]
    """The place of its label in `State.classes`."""


class Bounds(Record):
    """A rectangle of the plane."""

    left: Edge = -4
    right: Edge = 4
    bottom: Edge = -3
    top: Edge = 3
    is_to_scale: bool = True
    """Whether both axes have one scale. The page then shows more, to fill its own shape."""

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        if min(self.width, self.height) < 1 / settings.MAX_COORDINATE:
            raise ValueError("the rectangle has no area")
        return self

    @classmethod
    def around(cls, points: Array, room: float = settings.ROOM) -> Bounds:
        """Return a rectangle that holds the points, (n, 2), with room to add more."""
        if len(points) == 0:
            return Bounds()
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        sides = np.maximum(sides_around(points, room), settings.NOISE * abs(middle))
        left, bottom = (middle - sides / 2).tolist()
        right, top = (middle + sides / 2).tolist()
        is_to_scale = bool(sides.max() <= settings.MAX_EXTENT_RATIO * sides.min())
        return Bounds(left=left, right=right, bottom=bottom, top=top, is_to_scale=is_to_scale)

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.top - self.bottom


class Paper(Bounds):
    """The rectangle that the page really shows, and its size in pixels."""

    pixels: tuple[Annotated[float, Field(ge=1, le=1e5)], Annotated[float, Field(ge=1, le=1e5)]]

    @property
    def window(self) -> Window:
        across, up = np.divide(self.pixels, [self.width, self.height])
        sides = self.left, self.right, self.bottom, self.top
        return Window(*sides, settings.GRID_SAMPLES, stretch=up / across)

    def in_pixels(self, points: Array) -> Array:
        """Return where points of the plane, (…, 2), lie on the page, whose origin is top left."""
        shares = (points - [self.left, self.top]) / [self.width, -self.height]
        return np.asarray(shares * self.pixels)

    def path(self, lines: Any) -> str:
        """Return the SVG path of lines of the plane, each (vertices, 2)."""
        return path_data(map(self.in_pixels, lines))


class Descent(Record):
    """A run of the subgradient method, and the step of it that is shown."""

    schedule: Literal["inverse", "inverse_sqrt", "geometric", "constant"] = "inverse_sqrt"
    c: Number = 0.3
    rho: Number = 0.97
    step: int = Field(default=1, ge=1, le=settings.MAX_STEPS)


class State(Record):
    points: tuple[Point, ...] = Field(default=(), max_length=settings.MAX_POINTS)
    classes: tuple[Label, ...] = Field(
        default=(-1, 1), min_length=1, max_length=settings.MAX_CLASSES
    )
    axes: tuple[Name] | tuple[Name, Name] = ("x₁", "x₂")
    """The names of the coordinates. With one name, a classifier uses only `across`."""
    form: Choices = Choices()
    bounds: Bounds = Bounds()
    story: Name = ""
    """The title of the preset that the rest came from, if any."""
    part: int = Field(default=0, ge=0)
    """The problem of "ovr" or "ovo" whose dual is shown."""
    panel: Literal["dual", "working", "descent", "export"] = "dual"
    fractions: bool = False
    descent: Descent = Descent()

    @model_validator(mode="after")
    def _has_proper_classes(self) -> Self:
        if any(point.place >= len(self.classes) for point in self.points):
            raise ValueError("a point has an unknown class")
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("two classes have the same label")
        if len({isinstance(label, str) for label in self.classes}) > 1:
            raise ValueError("the labels mix numbers and text")
        return self

    @classmethod
    def of(cls, data: Dataset, form: Formulation) -> State:
        """Return the state that shows a user's rows. Raise InputError if the plane cannot."""
        _refuse_unfit(data, form)
        X = data.X.dense().floats
        axes = data.columns or ("x₁", "x₂")[: X.shape[1]]
        classes = [-1, 1]
        places = np.zeros(len(X), dtype=int)
        if form.task == "classes" and len(X):
            classes = data.classes.tolist()
            places = data.codes
        if any(isinstance(label, int) and abs(label) > _LARGEST_INTEGER for label in classes):
            raise InputError("y has labels too long for a browser's numbers. Give them as text.")
        if form.task == "targets":
            X = np.column_stack([X, data.y])
            axes = (axes[0], "target" if axes[0] != "target" else "y")
        elif X.shape[1] == 1:  # each class gets a lane of its own
            X = np.column_stack([X, places])
        bounds = Bounds.around(X)
        # The width of RBF and the tube's ε start at round numbers that suit the size of the rows.
        suited = Choices(
            sigma2=float(f"{(bounds.width / 8) ** 2:.1g}"),
            epsilon=float(f"{bounds.height / 20:.1g}"),
        )
        points = [*zip(*X.T.tolist(), places.tolist(), strict=True)]
        fields = {"points": points, "classes": classes, "axes": axes, "bounds": bounds}
        return cls.model_validate(fields | {"form": suited.showing(form)})

    @property
    def coordinates(self) -> Array:
        """The points, (n, 2)."""
        return np.array([point[:2] for point in self.points]).reshape(-1, 2)

    @property
    def features(self) -> int:
        """How many of the two coordinates are features. A regression's second is its target."""
        return 1 if self.form.convention.loss.task == "targets" else len(self.axes)

    @property
    def X(self) -> Array:
        return self.coordinates[:, : self.features]

    @property
    def y(self) -> Array | None:
        match self.form.convention.loss.task:
            case "classes":
                return np.array([self.classes[point.place] for point in self.points])
            case "targets":
                return self.coordinates[:, 1]
        return None

    @property
    def present_classes(self) -> list[Any]:
        """The labels of the classes that have a point."""
        return [self.classes[place] for place in sorted({point.place for point in self.points})]


def complaint(error: ValidationError) -> str:
    """Return a sentence that names the first invalid field and says what is wrong with it."""
    first = error.errors()[0]
    fields = [name for name in first["loc"] if isinstance(name, str) and name.isidentifier()]
    message = first["msg"].removeprefix("Value error, ").removesuffix(".")
    if first["type"] in _LIMITS_IN_WORDS:
        message = _LIMITS_IN_WORDS[first["type"]].format(**first["ctx"])
    return f"{name_of(fields[-1])}: {message}." if fields else f"{message}."


def _refuse_unfit(data: Dataset, form: Formulation) -> None:
    """Raise InputError for more features, rows or classes than the plane can show."""
    n, d = data.X.shape
    if d > 2:
        raise InputError(
            f"The playground is a plane, and the data has {d:,} features. Keep two of them, or "
            "project the rows on two with PCA. qpsvm explain and plot.margins take any number."
        )
    if d == 2 and form.task == "targets":
        raise InputError(
            "The playground draws a regression's target against one feature, and the data has "
            "two. Keep one of them, or draw both with plot.boundary."
        )
    if n > settings.MAX_POINTS:
        raise InputError(
            f"The playground holds up to {settings.MAX_POINTS:,} points, and the data has {n:,}. "
            "Take a sample of the rows, or draw them all with plot.boundary."
        )
    if len(data.classes) > settings.MAX_CLASSES:
        raise InputError(
            f"The playground tells up to {settings.MAX_CLASSES} classes apart, and the data has "
            f"{len(data.classes):,}. Keep the rows of fewer classes."
        )
