"""Named problems to put a solver through: the textbooks' own, and those that break solvers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array, Numbers, each, nearest_float
from qpsvm.arithmetic.precise import RATIONALS
from qpsvm.errors import InputError, NotCertifiedError
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.formulation import Formulation, as_formulation
from qpsvm.formulations.parts import problems
from qpsvm.formulations.symbols import classifiers
from qpsvm.problem.kernels import Precomputed
from qpsvm.rendering.text import html_table
from qpsvm.results.witness import NotSeparableError
from qpsvm.solving.one_problem import NEWTON
from qpsvm.solving.solve import solve

_ABOUT_IDLE_COLUMNS = "a repeated, a constant and an empty column"
_ABOUT_UNSCALED = "one column 100,000 times the size of the other"


@dataclass(frozen=True, eq=False, repr=False)
class Case:
    """A small problem with a name.

    Attributes
    ----------
    name, about
        What it is called, and what it tests.
    X
        (n, d) floats.
    y
        (n,) labels: −1 and +1, or 0, 1, 2, … for many classes. A regression has float targets, and
        one class has None.
    """

    name: str
    about: str
    X: Array
    y: Any

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"Case({self.name!r}, {len(self.X)} × {self.X.shape[1]}: {self.about})"

    def _repr_html_(self) -> str:
        return html_table([(self.name, self.about), ("X", f"{len(self.X)} × {self.X.shape[1]}")])


def cases(form: Formulation | str = "soft", *, separable: bool = True) -> list[Case]:
    """Return the named problems on which `form` has an optimum. They are the same on every call.

    For a hard margin, `separable=False` returns the others, where "not separable" is the right
    answer. For a precomputed kernel each X is the Gram matrix of the rows. A case is left out if
    ν is too large for its classes, or if `subject_to` cannot take its columns or cannot be met.

    Notes
    -----
    A joint multiclass formulation, "ovr" and "ovo" get the multiclass cases. A hard margin gets
    those that are proved separable with its bias and kernel. With a kernel given as a function, a
    case that its rounded values leave undecided is in neither list. With a `class_weight` mapping,
    only cases that have its classes are listed.

    Examples
    --------
    >>> cases("hard")[0]
    Case('learning-from-data', 4 × 2: Learning From Data, chapter 8)
    >>> "xor" in map(str, cases("hard", separable=False))
    True
    """
    form = as_formulation(form)
    hard = form.convention.loss is Loss.HARD
    if not separable and not hard:
        raise InputError(
            f"{form.name} needs no separable data. separable=False goes with a hard margin."
        )
    candidates = all_cases(form)
    if isinstance(form.kernel, Precomputed):
        candidates = [replace(case, X=gram(case.X)) for case in candidates]
    refusals = [refusal_of(form, case.X, case.y) for case in candidates]
    if all(refusals):
        raise InputError(f"No named case suits {form}. On {candidates[0]}: {refusals[0]}")
    candidates = [case for case, refusal in zip(candidates, refusals, strict=True) if not refusal]
    if hard or form.subject_to:
        return [case for case in candidates if _is_feasible(case, form) == separable]
    return candidates


def refusal_of(form: Formulation, X: Array, y: Any, weights: Array | None = None) -> str | None:
    """Return why the ν or the `subject_to` of `form` cannot apply to this data, or else None."""
    if form.nu or form.subject_to:
        # The kernel is dropped, since it has no bearing on this and X may not be its Gram matrix.
        try:
            problems(form.dataset(X, y, weights), form.replace(kernel=None))
        except InputError as error:
            return str(error)
    return None


def all_cases(form: Formulation) -> list[Case]:
    """Return the cases for the task of `form`, whether or not it has an optimum on them.

    The task is regression, one class, many classes or two classes. Each X holds rows of features,
    even if the kernel is precomputed.
    """
    if form.task == "targets":
        return [*_regressions(), *_awkward_regressions()]
    if form.task == "nothing":  # one class, which has no y
        return [*_one_class()]
    if classifiers(form):  # several classifiers, so the formulation is multiclass
        candidates = [*_many_classes()]
    else:
        candidates = [*_textbook(), *_plain(), *_awkward(), *_real_data()]
    labels = set(dict(form.class_weight)) if isinstance(form.class_weight, tuple) else set()
    kept = [case for case in candidates if labels <= set(case.y.tolist())]
    if not kept:
        raise InputError(
            "class_weight names a class that no case has. "
            "Their labels are -1 and 1, or 0, 1, 2 and so on for many classes."
        )
    return kept


def gram(X: Array) -> Array:
    """Return XXᵀ, multiplied exactly, so that short decimals keep it exactly semidefinite."""
    rows = Numbers(X).rationals()
    return np.asarray(each(nearest_float, RATIONALS.matmul(rows, rows.T)), dtype=float)


def _is_feasible(case: Case, form: Formulation) -> bool | None:
    """Whether the constraints can be met. None if a kernel's rounded values leave that open."""
    try:
        solve(case.X, case.y, form, solver=NEWTON)
    except NotSeparableError:
        return False
    except NotCertifiedError:
        return None
    return True


def _case(name: str, about: str, rows: Any, labels: Any) -> Case:
    """Return a case. `labels` is a sequence, or text such as "--+" for −1, −1, +1."""
    if isinstance(labels, str):
        labels = [1 if sign == "+" else -1 for sign in labels]
    X = np.array(rows, dtype=float).reshape(len(labels), -1)
    return Case(name, about, X, np.array(labels))


def _clouds(seed: int, centres: Any, sizes: Any, spread: float = 1) -> tuple[Array, Array]:
    """Return shuffled normal clouds of short decimals, one about each centre, and their labels.

    Two clouds have the labels −1 and +1, and more have 0, 1, 2, …
    """
    random = np.random.RandomState(seed)  # NumPy keeps this generator's stream for ever.
    labels = random.permutation(np.repeat(np.arange(len(centres)), sizes))
    means = np.array(centres)[labels]
    X = random.normal(means, spread).round(2)
    if len(centres) > 2:
        return X, labels
    return X, 2 * labels - 1


def _textbook() -> Iterator[Case]:
    rows = [(0, 0), (2, 2), (2, 0), (3, 0)]
    yield _case("learning-from-data", "Learning From Data, chapter 8", rows, "--++")
    yield _case("li-hang", "Li Hang, example 7.1", [(3, 3), (4, 3), (1, 1)], "++-")
    yield _case("manning", "Manning et al., section 15.1", [(1, 1), (2, 0), (2, 3)], "--+")
    rows = [(-1, -1), (-1, 1), (1, -1), (1, 1)]
    yield _case("xor", "Haykin's XOR, which needs a kernel", rows, "-++-")
    rows = [(1, 0), (0, 1), (0, -1), (-1, 0), (0, 2), (0, -2), (-2, 0)]
    yield _case("seven-points", "with the kernel (x·z + 1)², α is not unique", rows, "---++++")


def _plain() -> Iterator[Case]:
    X, y = _clouds(1, [(-2, -1), (2, 1)], 20, spread=0.7)
    yield _case("apart", "two clouds, separable even without a bias", X, y)
    X, y = _clouds(2, [(-0.7, -0.5), (0.7, 0.5)], 30)
    yield _case("overlapping", "two clouds that overlap", X, y)
    X, y = _clouds(3, [(2, 2), (5, 5)], 20, spread=0.6)
    yield _case("needs-bias", "separable, but not through the origin", X, y)
    X, y = _clouds(4, [(2, 3, 1), (3.5, 4, 2)], (25, 15))
    yield _case("off-centre", "clouds that overlap away from the origin, so b matters", X, y)
    X, _ = _clouds(5, [(0, 0), (0, 0)], 30)
    radius = np.hypot(*X.T)
    clear = abs(radius - 1.1) > 0.15
    y = np.where(radius[clear] > 1.1, 1, -1)
    yield _case("ring", "one class surrounds the other, which needs a kernel", X[clear], y)


def _awkward() -> Iterator[Case]:
    yield _case("thin-gap", "two rows 0.0001 apart", [0, 0.0001], "-+")
    yield _case("bias-interval", "at C = 1 no row fixes b", [0, 1], "-+")
    yield _case("large-bias", "a penalty on b changes the answer entirely", [10, 12], "-+")
    yield _case("far-away", "two rows 1 apart, 10,000 from the origin", [10000, 10001], "-+")
    rows = [-5, 1, -9, 2, 0, 4, -0.1]
    yield _case("zero-w", "with a free bias, the hinge's best w is 0", rows, "-+++++-")
    line = [(0.1, 0.3), (0.2, 0.6), (0.3, 0.9)]
    yield _case("collinear", "on one line as decimals, but not as floats", line, "+-+")
    points = [(1, 1), (1, 3), (0, 2), (1, 2), (3, 1), (3, 3)]
    yield _case("touching", "the classes' hulls share one point", points, "---+++")
    points = [(1, 2), (-1, 0), (1, 2), (3, 3)]
    yield _case("contradiction", "one row under both labels", points, "--++")
    points = [(side, height) for side in (-1, 1) for height in range(-2, 3)]
    yield _case("all-on-margin", "ten rows on the margin, in two columns", points, "-----+++++")

    X, y = _clouds(6, [(-1, 0), (1, 0.5)], 10)
    yield _case("repeated-rows", "each row three times", np.tile(X, (3, 1)), np.tile(y, 3))
    yield _case("idle-columns", _ABOUT_IDLE_COLUMNS, _with_idle_columns(X), y)
    yield _case("unscaled", _ABOUT_UNSCALED, _unscaled(X), y)
    X, y = _clouds(7, [(0, 0), (2, 1.5)], (57, 3))
    yield _case("imbalanced", "3 positive rows in 60, which a soft margin may ignore", X, y)
    X, y = _clouds(8, np.zeros((2, 30)), 6)
    yield _case("wide", "more columns than rows", X, y)


def _real_data() -> Iterator[Case]:
    X, y = _bundled("iris")
    yield _case("iris", "versicolor against virginica", X[y > 0], 2 * y[y > 0] - 3)
    X, y = _bundled("breast_cancer", every=4)
    yield _case("breast-cancer", "every fourth row, standardised", _standardised(X), 2 * y - 1)


def _many_classes() -> Iterator[Case]:
    rows = [(1, 0), (0, 1), (-1, -1), (1, 1)]
    yield _case("four-points", "the two multiclass losses differ, by hand", rows, [0, 1, 2, 2])
    X, y = _clouds(9, [(3, 0), (-2, 3), (-2, -3)], 12, spread=0.6)
    yield _case("three-apart", "three clouds, each separable from the rest", X, y)
    X, y = _clouds(10, [(1, 0, 0), (0, 1, 0), (0, 0, 1), (-1, -1, 0)], 12)
    yield _case("four-overlapping", "rows with several rivals inside the margin", X, y)
    X, y = _clouds(11, [(1, 1), (3, 3), (5, 5)], 12, spread=0.4)
    yield _case("three-in-line", "the middle class is not separable from the rest", X, y)
    X, y = _clouds(12, [(2, 0), (-2, 0), (0, 3)], (15, 15, 1))
    yield _case("lone-row", "a class with one row", X, y)
    rows = [(1, 2), (1, 2), (1, 2), (3, 0), (0, -3)]
    yield _case("three-labels", "one row under three labels", rows, [0, 1, 2, 0, 1])
    yield _case("three-irises", "Fisher's measurements", *_bundled("iris"))
    X, y = _bundled("wine", every=2)
    yield _case("wine", "every second row, standardised", _standardised(X), y)


def _regression(name: str, about: str, rows: Any, targets: Any) -> Case:
    short_decimals = np.array(targets, dtype=float).round(4) + 0.0  # adding 0 turns −0.0 into 0.0
    return _case(name, about, rows, short_decimals)


def _line(seed: int, n: int, w: Any, b: float, noise: float) -> tuple[Array, Array]:
    """Return normal rows, and w·x + b with normal noise, all as short decimals."""
    random = np.random.RandomState(seed)
    X = random.normal(size=(n, len(w))).round(2)
    return X, random.normal((X * w).sum(axis=1) + b, noise).round(2)


def _regressions() -> Iterator[Case]:
    yield _regression("two-targets", "one row on each edge of the tube, by hand", [1, 3], [-1, 1])
    yield _regression("three-targets", "no line fits them, by hand", [0, 1, 2], [0, 2, 1])
    yield _regression("noisy-line", "a line with noise", *_line(13, 30, [1.5], 0.5, 0.3))
    yield _regression("noisy-plane", "b matters", *_line(14, 50, [1, -0.5, 0.25], 2, 0.5))
    X, noise = _line(15, 40, [0], 0, 0.1)
    yield _regression(
        "wave", "a sine, which needs a kernel", X, np.sin(2 * X[:, 0]).round(2) + noise
    )
    X, y = _bundled("diabetes", every=6)
    yield _regression("diabetes", "every sixth row, with targets of about 150", _standardised(X), y)


def _awkward_regressions() -> Iterator[Case]:
    rows = [0, 1, 2, 3]
    yield _regression("all-in-tube", "at ε = 0.1 the optimum is 0", rows, [5, 5.05, 4.95, 5.02])
    yield _regression("constant-targets", "the optimum is 0 at any ε", rows, [3, 3, 3, 3])
    yield _regression("exact-line", "a tube of width 0 holds every row", rows, [1, 1.5, 2, 2.5])
    yield _regression("free-intercept", "at C = 1 no row fixes b", [0, 1], [0, 10])
    yield _regression("one-target", "a single row", [(1, 2)], [3])
    rows = [1, 1, 1, 2, 2]
    yield _regression("clashing-targets", "equal rows, unequal targets", rows, [0, 1, 5, 2, -2])
    x = np.repeat(range(5), 2)
    y = x / 2 + np.tile([-0.1, 0.1], 5)
    yield _regression("all-on-edges", "at ε = 0.1 ten rows lie on the tube's edges", x, y)
    yield _regression("far-away", "two rows 10,000 from the origin", [10000, 10001], [-1, 1])

    X, y = _line(16, 20, [1, -1], 0.5, 0.4)
    yield _regression("far-targets", "targets within a few units of 10,000", X, y + 10000)
    yield _regression("large-targets", "targets in thousands, so each α is at a bound", X, 1000 * y)
    yield _regression("wild-target", "one target is 1,000 off", X, np.append(y[:-1], 1000))
    yield _regression("repeated-rows", "each row three times", np.tile(X, (3, 1)), np.tile(y, 3))
    yield _regression("idle-columns", _ABOUT_IDLE_COLUMNS, _with_idle_columns(X), y)
    yield _regression("unscaled", _ABOUT_UNSCALED, _unscaled(X), y)
    yield _regression("wide", "more columns than rows", *_line(17, 12, np.full(30, 0.2), 1, 0.2))


def _one_class() -> Iterator[Case]:
    def case(name: str, about: str, rows: Any) -> Case:
        return Case(name, about, np.array(rows, dtype=float).reshape(len(rows), -1), None)

    yield case("rho-interval", "at ν = ½ any ρ from 1 to 3 is optimal, by hand", [1, 3])
    yield case("corner", "w lies between two rows, by hand", [(2, 0), (0, 2), (3, 3)])
    X, _ = _clouds(18, [(3, 2)], 30, spread=0.7)
    yield case("cloud", "one cloud, away from the origin", X)
    yield case("strays", "a cloud and three rows far from it", [*X, (-2, 1), (0, -3), (9, 9)])
    yield case("two-clouds", "a kernel finds two regions", _clouds(19, [(1, 5), (5, 1)], 20)[0])
    yield case("setosa", "Fisher's first fifty irises", _bundled("iris")[0][:50])

    centred = (X[:10] - (3, 2)).round(2)
    yield case("around-origin", "without a kernel, w = 0 at any ν", [*centred, *-centred])
    yield case("origin-row", "the origin is a row", [(0, 0), (1, 2), (2, 1), (2, 2), (3, 1)])
    yield case("one-row", "a single row", [(1, 2)])
    yield case("all-alike", "one row five times, so α is not unique", [(1, 2)] * 5)
    yield case("all-on-boundary", "seven rows on the boundary", [(2, z) for z in range(-3, 4)])
    yield case("far-away", "a cloud 10,000 from the origin", (X + 10000).round(2))
    yield case("repeated-rows", "each row three times", np.tile(X[:15], (3, 1)))
    yield case("idle-columns", _ABOUT_IDLE_COLUMNS, _with_idle_columns(X))
    yield case("unscaled", _ABOUT_UNSCALED, _unscaled(X))
    yield case("wide", "more columns than rows", _clouds(20, np.zeros((1, 30)), 12)[0])


def _with_idle_columns(X: Array) -> Array:
    return np.column_stack([X, X[:, 0], np.ones(len(X)), np.zeros(len(X))])


def _unscaled(X: Array) -> Array:
    return np.asarray((X * (1000, 0.01)).round(4))


def _bundled(name: str, every: int = 1) -> tuple[Array, Array]:
    """Return every `every`-th row of a data set that comes with scikit-learn."""
    from sklearn import datasets  # scikit-learn is slow to load

    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return X[::every], y[::every]


def _standardised(X: Array) -> Array:
    return np.asarray(((X - X.mean(axis=0)) / X.std(axis=0)).round(3))
