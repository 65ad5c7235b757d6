"""Drawing small problems from a seed.

They are meant to be easy for a correct solver and costly for a mistaken one, whereas the problems
of an audit are meant to be hard. A seed must keep its problems, so neither the order of the random
draws nor that of the arithmetic may change.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.symbols import classifiers, kernel_numbers, labels, shapes
from qpsvm.problem.kernels import RBF, Linear, Polynomial
from qpsvm.teaching.homework.exercise import Exercise

_KERNEL_LENGTHS = {Linear: 1.0, RBF: 0.5, Polynomial: 0.6}
"""The unit of length, for gamma = 1, at which each kernel is neither flat nor a spike."""
_PARAMETER_CHOICES = {"epsilon": (0.3, 0.4, 0.5), "nu": (0.3, 0.4, 0.6, 0.7)}
"""The values that a problem may have. LIBSVM's defaults are left out, so that using one shows."""
_TUBE_SHARE = 0.4
"""ε, as a share of the targets' distance from their middle. A narrower tube hides a wrong ε."""
_MAX_NU_FOR_UNEVEN_CLASSES = 0.6
"""Up to this ν, "nu-svc" has a minimum if a recipe's `balance` is at least this same number."""


@dataclass(frozen=True)
class Recipe:
    """Gaussian classes about 2 apart, of unequal size, and moved off the origin by `shift`.

    `ridge` is lam in (1/n) Σ hinge + lam ‖w‖². Below about 0.05 the lectures' schedules crawl.
    From there up the regulariser is much of the objective, so that a mistake in it shows.
    """

    rows: int
    features: int
    classes: int
    noise: float
    shift: float
    ridge: float
    balance: float = 0.6
    """The size of the smallest class over that of the largest."""
    decimals: int = 1

    def varied(self, random: np.random.Generator) -> Recipe:
        """Return a nearby recipe, on which a mistake tends to cost more."""
        factors = random.uniform(0.5, 1, size=4)
        return replace(
            self,
            noise=self.noise * factors[0],
            balance=self.balance * factors[1],
            shift=self.shift / factors[2],
            ridge=self.ridge / factors[3],
        )

    def with_more_free_rows(self, form: Formulation) -> Recipe:
        """Return a recipe with more rows on the margin. A w of d entries allows d + 1 of them."""
        if "w" in shapes(form):
            return replace(self, features=self.features + 10)
        return replace(self, features=self.features + 2, ridge=max(self.ridge, 0.3))

    def balanced_for(self, nu: float, classes: int) -> Recipe:
        """Return a recipe whose smallest class is large enough for "nu-svc" with this ν."""
        if nu <= _MAX_NU_FOR_UNEVEN_CLASSES:
            return replace(self, balance=max(self.balance, _MAX_NU_FOR_UNEVEN_CLASSES))
        return replace(self, balance=1, rows=classes * math.ceil(self.rows / classes))

    def with_another_feature(self) -> Recipe:
        """Return a recipe in more dimensions. In enough dimensions, any rows are separable."""
        return replace(self, features=max(self.features, self.classes) + 1)


RECIPES = (
    Recipe(rows=19, features=3, classes=5, noise=0.45, shift=0.6, ridge=0.2),
    Recipe(rows=26, features=4, classes=3, noise=0.7, shift=0.4, ridge=0.1),
    Recipe(rows=23, features=5, classes=3, noise=0.35, shift=0.6, ridge=0.6, balance=0.3),
    Recipe(rows=31, features=6, classes=4, noise=0.55, shift=0.4, ridge=0.08),
)
TINY_RECIPES = (
    Recipe(rows=5, features=2, classes=4, noise=0.6, shift=0.8, ridge=0.4, decimals=0),
    Recipe(rows=7, features=2, classes=4, noise=0.9, shift=0.6, ridge=0.15, decimals=0),
)


def drawn(
    name: str,
    recipe: Recipe,
    form: Formulation,
    is_open: Callable[[str], bool],
    random: np.random.Generator,
) -> Exercise:
    """Draw a problem. `is_open` tells whether the task leaves a parameter to be chosen.

    An open C or lam is fitted to the data, and the data is scaled to fit a fixed one. A regression
    and a one-class problem start from two classes too, which then lose their labels.
    """
    open_names = [key for key in _PARAMETER_CHOICES if is_open(key)]
    form = form.replace(**{key: random.choice(_PARAMETER_CHOICES[key]) for key in open_names})
    m = recipe.classes if classifiers(form) else 2
    if form.convention.loss is Loss.NU_HINGE:
        recipe = recipe.balanced_for(float(form.nu or 0), m)
    n = recipe.rows
    X, codes = _gaussian_classes(recipe, m, form, random)

    y = labels(form, codes)
    # `height` is how far a regression's targets lie from their middle.
    height = 1.0
    if form.task == "targets":
        height = float(form.epsilon or _TUBE_SHARE) / _TUBE_SHARE
        y = _targets(X, y, height, random)
    if form.task == "nothing":
        y = np.ones(n, dtype=int)

    ridge = _ridge(recipe, form, height)
    parameter = form.convention.parameter
    is_linear = isinstance(form.kernel, Linear)
    scale = _natural_scale(form)
    if parameter in ("C", "lam") and not is_open(parameter) and is_linear:
        scale = _scale_for_fixed_strength(form, n, ridge, random)
    decimals = recipe.decimals if is_linear else 1  # whole numbers are too coarse for a kernel
    X = _scaled_and_rounded(X, scale, decimals)

    if parameter in ("C", "lam") and is_open(parameter):
        # The recipe's ridge is meant for classes at a squared distance of 4.
        lam = ridge * max(_squared_spread(Exercise(name, X, codes, form)) / 4, 0.01)
        strength = lam if parameter == "lam" else 1 / (n * lam)
        form = form.replace(**{parameter: f"{strength:.0e}"})  # one digit is easy to read
    return Exercise(name, X, y, form)


def _gaussian_classes(
    recipe: Recipe, m: int, form: Formulation, random: np.random.Generator
) -> tuple[Array, Array]:
    """Return the features (n, d) in random order, and each row's class (n,) from 0 to m − 1."""
    n = recipe.rows
    d = recipe.features
    relative_sizes = np.linspace(1, recipe.balance, m)
    boundaries = relative_sizes.cumsum() / relative_sizes.sum()
    cloud_of_row = np.searchsorted(boundaries, (np.arange(n) + 0.5) / n)

    centres = random.normal(size=(m, d))
    centres -= centres.mean(axis=0)
    # At this distance from their centre, the m corners of a regular simplex are 2 apart.
    centres *= math.sqrt(2 - 2 / m) / np.linalg.norm(centres, axis=1, keepdims=True)
    shift = recipe.shift
    noise = recipe.noise
    if form.convention.parameter is None:
        # A hard margin needs room between the classes, and without a bias around the origin too.
        noise = 0.6 * noise
        if "b" not in shapes(form):
            shift = shift / 2
    if form.convention.loss is Loss.ONE_CLASS:  # one cloud, with the origin outside it
        centres[:] = centres[0]
        shift = -shift
    # With the largest class nearest the origin, the shift and the imbalance push b the same way.
    centres -= shift * centres[0]

    order = random.permutation(n)
    X = centres[cloud_of_row] + noise * random.normal(size=(n, d))
    class_of_cloud = random.permutation(m)
    return X[order], class_of_cloud[cloud_of_row][order]


def _ridge(recipe: Recipe, form: Formulation, height: float) -> float:
    """Return the recipe's lam, adapted to the formulation and to targets of this `height`."""
    if form.penalty == "l1":
        ridge = recipe.ridge / 3  # from a lam of about ½, w is 0
    else:
        # A kernel's features are worse conditioned, so its weaker ridges are drawn towards 1.
        exponent = 1 if isinstance(form.kernel, Linear) else 0.55
        ridge = recipe.ridge**exponent / float(form.convention.factor)
    if form.convention.loss is Loss.SQUARED_TUBE:
        return ridge * 3  # few rows lie outside the tube, so the curvature must come from ‖w‖²
    return ridge / height  # ‖w‖² grows as the square of the targets, and the loss only as they do


def _natural_scale(form: Formulation) -> float:
    """Return the factor on the features that suits the kernel and the loss."""
    is_linear = isinstance(form.kernel, Linear)
    if is_linear and form.convention.loss in (Loss.ONE_CLASS, Loss.SQUARED_TUBE):
        return 0.6  # on longer rows, the subgradient method is slow to find ρ or b
    gamma = kernel_numbers(form.kernel).get("gamma", 1)
    return _KERNEL_LENGTHS[type(form.kernel)] / math.sqrt(gamma)


def _scale_for_fixed_strength(
    form: Formulation, n: int, ridge: float, random: np.random.Generator
) -> float:
    """Return a factor on the features that tends to make the fixed C or lam act like `ridge`.

    Scaling the features by s divides the effective lam by s², or by s under an l1 penalty.
    `exact_scale` would make it equal `ridge`. A random power of it is returned, so that the
    problems differ in how strongly they are regularised.
    """
    lam = float(form.lam or 1 / (n * (form.C or 1)))
    exact_scale = lam / ridge if form.penalty == "l1" else math.sqrt(lam / ridge)
    return float(exact_scale ** random.uniform(-0.25, 1))


def _scaled_and_rounded(values: Array, scale: float, decimals: int) -> Array:
    """Return `values` times `scale`, with as many digits as `decimals` gives at a scale of 1."""
    # This is the scale's power of ten. The 0.3 is log₁₀ 2, so a scale of about 5 counts as 10.
    magnitude = math.floor(math.log10(scale) + 0.3)
    return np.asarray(np.round(values * scale, decimals - magnitude) + 0.0)  # −0.0 becomes 0.0


def _targets(X: Array, signs: Array, height: float, random: np.random.Generator) -> Array:
    """Return targets (n,) of about ±`height` around their middle, for `X` (n, d) and `signs` (n,).

    They rise from one class to the other, and are off centre so that b counts.
    """
    direction = X[signs > 0].mean(axis=0) - X[signs < 0].mean(axis=0)
    position = (X - X.mean(axis=0)) @ direction
    trend = (signs + position / position.std()) / 2
    offset = random.choice([-1.5, 1.5])
    return _scaled_and_rounded(trend + random.normal(offset, 0.1, len(X)), height, decimals=1)


def contradicted(exercise: Exercise) -> Exercise:
    """Repeat three rows under another label, which no kernel can separate."""
    repeated_rows = np.flatnonzero(exercise.y == 1)[:3]
    other_label = exercise.y[exercise.y != 1][0]
    X = np.vstack([exercise.X, exercise.X[repeated_rows]])
    y = np.append(exercise.y, [other_label] * len(repeated_rows))
    return replace(exercise, X=X, y=y)


def _squared_spread(exercise: Exercise) -> float:
    """Return the mean squared distance between two classes' centres, in the feature space."""
    is_member = exercise.y[:, None] == np.unique(exercise.y)  # (n, m)
    m = is_member.shape[1]
    averaging = is_member / is_member.sum(axis=0)
    centre_products = averaging.T @ exercise.gram @ averaging
    sum_over_pairs = 2 * (m * np.trace(centre_products) - centre_products.sum())
    return float(sum_over_pairs / (m * (m - 1)))
