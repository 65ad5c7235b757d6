"""The problems of an audit: the named cases, and families that each provoke one sort of bug.

A seed must give the same problems in every version, so the order of the random draws is fixed.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.checking.audit import settings
from qpsvm.checking.audit.instances import Instance, rounded
from qpsvm.errors import InputError
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.neighbours import gamma_of
from qpsvm.named_cases import all_cases
from qpsvm.problem.kernels import Formula, Linear
from qpsvm.problem.penalties import PENALTIES

TINY = "tiny"
"""The name of the family of tiny problems."""


def instances(form: Formulation, seed: int, weighted: bool) -> list[Instance]:
    """Return every problem. Some may not suit a ν or a `subject_to`.

    The smallest come first, but the tiny family comes last. It has so many problems that it would
    keep a slow solver from the others.
    """
    problems = []
    for case in all_cases(form):
        y = np.zeros(len(case.X), int) if case.y is None else case.y
        problems.append(Instance(case.name, case.X, y, np.ones(len(case.X))))

    generator: _Generator
    if form.task == "targets":
        generator = _RegressionGenerator(form, seed)
    else:
        generator = _Generator(form, seed, classes=min(len(set(case.y)) for case in problems))
    width = functools.cache(functools.partial(_allowed_columns, form))
    for problem in _generated(generator, weighted):
        d = problem.X.shape[1]
        X = problem.X[:, np.arange(width(d)) % d]  # the columns are cut or repeated
        problems.append(
            replace(problem, X=rounded(X, settings.ROW_DIGITS), y=generator.as_given(problem.y))
        )
    return sorted(problems, key=lambda problem: (problem.name == TINY, sum(problem.X.shape)))


def _generated(generator: _Generator, weighted: bool) -> list[Instance]:
    """Return the problems of all families. With `weighted`, every second one has row weights."""
    problems = [*generator.small(), *generator.across_blocks()]
    if weighted:
        problems[1::2] = map(generator.weighted, problems[1::2])
        for n in settings.WEIGHTED_ROWS:
            problems.append(generator.weighted(generator.clouds("weights", n, 2), least=0))
    tiny = [generator.tiny() for _ in range(settings.TINY_PROBLEMS)]
    if weighted:
        tiny[1::2] = map(generator.weighted, tiny[1::2])
    return problems + tiny


def _one_digit(value: float) -> float:
    """Round a scale to one significant digit, so that the entries stay short decimals."""
    return float(f"{value:.0e}")


def _allowed_columns(form: Formulation, columns: int) -> int:
    """Return this number of columns, or if `subject_to` does not take it, the least that it does.

    One column is tried last, since it often passes only by broadcasting.
    """
    choices = (columns, *range(2, settings.MAX_COLUMNS + 1), 1)
    return next((count for count in choices if _takes(form, count)), columns)


def _takes(form: Formulation, columns: int) -> bool:
    try:
        form.for_columns(columns)
    except InputError:
        return False
    return True


class _Generator:
    """Random problems with the labels 0, 1, …, at a scale where `form` is sensitive to them.

    `unit` is the length over which the kernel changes, rounded to one digit. `chooses_margin` says
    that the formulation has a ρ. `degree` is that of the penalty: 2 for ‖w‖², and 1 for ‖w‖₁.
    """

    def __init__(self, form: Formulation, seed: int, classes: int) -> None:
        self.form = form
        self.classes = classes
        self.random = np.random.RandomState(seed)  # NumPy keeps this generator's stream for ever.
        self.unit = _one_digit((gamma_of(form.kernel) or 1) ** -0.5)
        self.degree = PENALTIES[form.penalty or "l2"].degree
        self.chooses_margin = form.convention.loss.variable == "rho"

    def row_length(self, n: int) -> float:
        """Return the length of x at which one of n rows alone can just give itself a margin of 1.

        With α at its cap c, that margin is c‖x‖²/(2a). Under an l1 penalty the length is 2a/c. With
        no cost, or with a kernel, it is `unit`.
        """
        has_cost = self.form.C or self.form.lam is not None or self.form.prior_variance
        if not has_cost or not isinstance(self.form.kernel, Linear):
            return self.unit
        cost = 1 / n if self.form.lam else self.form.C or 1
        return _one_digit((2 * self.form.a / cost) ** (1 / self.degree))

    def as_given(self, y: Array) -> Array:
        """Return y as the solver is given it."""
        return 2 * y - 1 if self.classes == 2 else y

    def clouds(
        self, name: str, n: int, d: int, *, classes: int = 0, apart: bool = False
    ) -> Instance:
        """Return n rows of d columns, in a cloud for each class. `apart` makes them separable.

        The centres lie on a circle in the first and the last column.
        """
        classes = classes or self.classes
        y = self.random.permutation(np.arange(max(n, classes)) % classes)
        angles = 2 * np.pi * y / classes + settings.CENTRE_ANGLE
        # The clouds overlap unless they are to be apart, as they must also be for a hard margin.
        radius = (
            settings.OVERLAP_RADIUS
            if self.form.strength and not apart
            else settings.APART_RADIUS * classes
        )
        if self.chooses_margin:  # nearer clouds would mostly have the optimum w = 0
            radius = settings.APART_RADIUS
        # The divisor keeps a cloud of many columns about as large as one of four columns.
        X = self.random.uniform(-1, 1, (len(y), d)) / math.sqrt(max(d / 4, 1))
        X[:, 0] += radius * np.cos(angles)
        X[:, -1] += radius * np.sin(angles)
        return Instance(name, X.round(3) * self.unit, y, np.ones(len(y)))

    def weighted(self, plain: Instance, least: float = settings.LEAST_WEIGHT) -> Instance:
        """Return the problem with uneven row weights, of which the smallest is `least`."""
        weights = self.random.choice([least, *settings.ROW_WEIGHTS], len(plain.y))
        weights[np.unique(plain.y, return_index=True)[1]] = settings.FIRST_ROW_WEIGHT
        return replace(plain, weights=weights)

    def small(self) -> Iterator[Instance]:
        """Yield the families whose size does not matter."""
        least_rows = max(self.classes, 2)
        sizes = (least_rows, 1), (least_rows + 1, 2), *settings.SMALL_SHAPES
        for n, d in sizes:
            plain = self.clouds("order", n, d)
            yield from self._orders(plain)
            yield from self._ties_and_zeros(plain)
            yield from self._repeats(plain)
        for factor in settings.SCALES:
            plain = self.clouds("scales", *settings.USUAL_SHAPE)
            yield replace(plain, X=plain.X * factor)
        for shift in (-settings.SHIFT, settings.SHIFT):
            plain = self.clouds("shifted", *settings.USUAL_SHAPE)
            yield replace(plain, X=plain.X + shift * self.unit)
        plain = self.clouds("zeros", *settings.SPARSE_SHAPE)
        is_kept = self.random.rand(*settings.SPARSE_SHAPE) < settings.SPARSE_SHARE
        yield replace(plain, X=settings.SPARSE_SCALE * plain.X * is_kept)
        yield from self.of_the_task()

    def _orders(self, plain: Instance) -> Iterator[Instance]:
        """Yield the rows sorted by y, and with one row of the last class. Each goes both ways."""
        order = np.argsort(plain.y, kind="stable")
        yield plain.rows(order)
        yield plain.rows(order[::-1])
        if self.classes > 1:
            lone_row_last = np.append(np.flatnonzero(plain.y != self.classes - 1), order[-1])
            yield plain.rows(lone_row_last)
            yield plain.rows(lone_row_last[::-1])

    def _ties_and_zeros(self, plain: Instance) -> Iterator[Instance]:
        """Yield the rows on a grid, with half their entries 0, and between two empty columns."""
        grid = (2 * plain.X / self.unit).round() / 2
        yield replace(plain, name="ties", X=grid * self.unit)
        is_kept = self.random.rand(*plain.X.shape) < 0.5
        yield replace(plain, name="zeros", X=plain.X * is_kept)
        yield replace(plain, name="zeros", X=np.pad(plain.X, ((0, 0), (1, 1))))

    def _repeats(self, plain: Instance) -> Iterator[Instance]:
        """Yield problems with repeated rows.

        A repeat changes the optimum only where α is at its cap. So the rows are made short, and in
        the last problem the copies of a row may have different labels.
        """
        n = len(plain.y)
        order = np.argsort(plain.y, kind="stable")
        short_rows = plain.X / self.unit * settings.REPEATED_LENGTH * self.row_length(n)
        short = replace(plain, name="repeats", X=short_rows)
        for row in (order[0], order[-1]):
            yield short.rows(np.append(np.arange(n), row))
        copies = short.rows(
            np.repeat(np.arange(n), self.random.randint(1, settings.MOST_COPIES + 1, n))
        )
        yield copies
        if self.form.task != "nothing":
            yield replace(copies, y=self.random.permutation(copies.y))

    def tiny(self) -> Instance:
        """Return a few rows of small whole numbers or halves.

        There, gradients, margins and steps are often exactly equal or exactly 0. A rule that is
        wrong only in such a tie shows on about one problem in a hundred.
        """
        n = max(self.classes, 2) + self._one_of(0, 1, 1, 1, 2, 3)
        d = self._one_of(1, 2, 2, 2, 3)
        largest = self._one_of(1, 2)
        X = self.random.randint(-largest, largest + 1, (n, d)) / self._one_of(1, largest)
        return Instance(TINY, X * self.row_length(n), self.tiny_y(n), np.ones(n))

    def _one_of(self, *choices: int) -> int:
        return choices[self.random.randint(len(choices))]

    def tiny_y(self, n: int) -> Array:
        """Return the y of a tiny problem of n rows. Every class has a row."""
        others = self.random.randint(self.classes, size=n - self.classes)
        return self.random.permutation(np.append(np.arange(self.classes), others))

    def of_the_task(self) -> Iterator[Instance]:
        """Yield the families that vary y, or for one class the outliers."""
        m = self.classes
        if m == 1:
            for row, factor in itertools.product((0, -1), settings.OUTLIER_FACTORS):
                plain = self.clouds("outliers", *settings.USUAL_SHAPE)
                plain.X[row] *= factor
                yield plain
            return
        for rare in (0, m - 1):
            plain = self.clouds("rare-class", settings.COMMON_CLASS_ROWS * m, 2)
            all_but_two = np.flatnonzero(plain.y == rare)[2:]
            yield plain.rows(np.delete(np.arange(settings.COMMON_CLASS_ROWS * m), all_but_two))
        if m > 2:
            for classes in settings.MANY_CLASSES:
                yield self.clouds("classes", 3 * classes, classes, classes=classes)

    def across_blocks(self) -> Iterator[Instance]:
        """Yield sizes that fill a block, that leave a tail of one, and that leave a longer one.

        A solver may work through its rows or columns in blocks, such as batches or tiles, and get
        the last, partial block wrong.
        """
        kernel = self.form.kernel
        if isinstance(kernel, Linear):
            longest_block = settings.LONGEST_LINEAR_BLOCK
        elif isinstance(kernel, Formula):
            longest_block = settings.LONGEST_KERNEL_BLOCK
        else:
            longest_block = settings.LONGEST_GRAM_BLOCK
        for block in settings.BLOCK_SIZES:
            longer = block + self.random.randint(2, block // 2 + 2)
            prefix = "" if block <= settings.LONGEST_SHORT_BLOCK else "many-"
            if block <= longest_block:
                for n in (block, block + 1, longer):
                    yield self.decided_by_few(f"{prefix}rows", n, block)
                yield self.clouds(f"{prefix}rows", longer, 3)
            if block <= settings.MAX_COLUMNS:
                for d in (block, block + 1, longer):
                    yield self.clouds(f"{prefix}columns", 12, d)
        for n, d in settings.ODD_SHAPES:
            yield self.clouds("rows-and-columns", n, d)
        if isinstance(kernel, Linear):
            yield self.clouds("many-rows", *settings.SHAPE_BEYOND_16_BITS)

    def decided_by_few(self, name: str, n: int, block: int) -> Instance:
        """Return n easy rows, of which a few decide the optimum.

        The few are at the ends and at the border of the first block, and each has a column in which
        all other rows are 0.

        Losing or doubling one row of n in a cloud costs about 1/n² of the objective, which no usual
        tolerance notices. With one of these few it costs a fair share, whatever n is.
        """
        easy = self.clouds(name, n, 2, apart=True)
        few = _at_borders(n, block)
        X = np.pad(easy.X / self.unit, ((0, 0), (0, len(few))))
        y = easy.y.copy()
        length = settings.DECIDING_LENGTH_UNDER_L1 if self.degree == 1 else settings.DECIDING_LENGTH
        X[few] = length * np.eye(len(few), X.shape[1], 2)
        if self.chooses_margin:
            # With a ρ, w is in proportion to the mean of yx over about νn rows. A row that is
            # reversed and made νn/10 times as long takes about a tenth off that mean.
            X[few, :2] = easy.X[few] / self.unit * -float(self.form.nu or 0) * n / 10
        elif n > len(few) * self.classes:  # with fewer, a class might lose all its rows
            y[few] = (self.random.randint(self.classes) + np.arange(len(few))) % self.classes
        return replace(easy, X=X * self.row_length(n), y=y)


class _RegressionGenerator(_Generator):
    """Random regressions, whose targets spread over several times the width of the tube.

    `height` is the scale of the targets: 10ε, or 1 if the formulation gives no positive ε.
    """

    def __init__(self, form: Formulation, seed: int) -> None:
        super().__init__(form, seed, classes=1)
        self.epsilon = float(form.epsilon or 0)
        self.height = 10 * self.epsilon or 1

    def row_length(self, n: int) -> float:
        """Return the length of x at which one row moves its own score by the targets' spread."""
        scale = math.sqrt(self.height) if isinstance(self.form.kernel, Linear) else 1
        return _one_digit(super().row_length(n) * scale)

    def as_given(self, y: Array) -> Array:
        return rounded(y, settings.TARGET_DIGITS)

    def clouds(
        self, name: str, n: int, d: int, *, classes: int = 0, apart: bool = False
    ) -> Instance:
        """Return one cloud, with noisy targets that follow its first and last column."""
        X = (self.random.uniform(-1, 1, (n, d)) / math.sqrt(max(d / 4, 1))).round(3)
        X[:, [0, -1]] = self.random.uniform(-1, 1, (n, 2)).round(3)
        y = X[:, 0] + 0.8 * X[:, -1] + self.random.uniform(0.2, 0.8, n)
        return Instance(name, X * self.unit, y.round(2) * self.height, np.ones(n))

    def weighted(self, plain: Instance, least: float = settings.LEAST_WEIGHT) -> Instance:
        weights = self.random.choice([least, *settings.ROW_WEIGHTS], len(plain.y))
        return replace(plain, weights=np.append(settings.FIRST_ROW_WEIGHT, weights[1:]))

    def tiny_y(self, n: int) -> Array:
        return np.asarray(self.random.randint(-2, 3, n) / 2 * self.height)

    def of_the_task(self) -> Iterator[Instance]:
        for n, d in ((4, 1), settings.USUAL_SHAPE):
            plain = self.clouds("targets", n, d)
            y = plain.y
            height = self.height
            steps = (y / height * 5).round() * height / 5  # as wide as the tube
            wild = np.append(y[:-1], 100 * height)
            for targets in (y / 100, y * 100, y + 1000 * height, -abs(y), steps, wild, np.sign(y)):
                yield replace(plain, y=targets)

    def decided_by_few(self, name: str, n: int, block: int) -> Instance:
        """The easy rows lie in the tube, or together cost about as much as one of the few."""
        easy = self.clouds(name, n, 2)
        few = _at_borders(n, block)
        X = np.pad(easy.X / self.unit, ((0, 0), (0, len(few))))
        y = self.random.uniform(-1, 1, n).round(3) * (self.epsilon / 2 + self.height / n)
        X[few] = settings.DECIDING_LENGTH * np.eye(len(few), X.shape[1], 2)
        y[few] = self.height * (-1.0) ** np.arange(len(few))
        return replace(easy, X=X * self.row_length(n), y=y)


def _at_borders(n: int, block: int) -> Array:
    """Return the rows at both ends, and on both sides of the end of the first block."""
    return np.unique(np.minimum([0, block - 1, block, n - 2, n - 1], n - 1))
