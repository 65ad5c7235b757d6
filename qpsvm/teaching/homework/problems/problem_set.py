"""Selecting the problems: each is fair to a correct solver, and together they expose mistakes.

A problem exposes a mistake if the mistaken answer's gap is at least `EXPOSURE_FACTOR` times the
tolerance. A draw is one random problem from a recipe of `generate.py`. A free row has 0 < α < C.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from qpsvm.arithmetic.threads import cached_property
from qpsvm.errors import InputError
from qpsvm.rendering.text import table
from qpsvm.teaching.homework.assignment.assignment_file import Assignment
from qpsvm.teaching.homework.assignment.task import DEFAULT_PROBLEMS, Task
from qpsvm.teaching.homework.exercise import Exercise
from qpsvm.teaching.homework.problems.coverage import Variant, misses
from qpsvm.teaching.homework.problems.fairness import (
    has_free_rows,
    lectures_gap,
    suits_smo,
)
from qpsvm.teaching.homework.problems.generate import RECIPES, TINY_RECIPES, contradicted, drawn
from qpsvm.teaching.homework.problems.own_data import own_exercises
from qpsvm.teaching.homework.problems.problem_file import read_problems
from qpsvm.teaching.homework.problems.reference_answers import with_answers
from qpsvm.teaching.homework.settings import (
    EXPOSURE_FACTOR,
    FAIR_GAP,
    FREE_ROWS_FOR_SMO,
    HOME_DRAWS,
    HOME_DRAWS_OF_A_PIECE,
    MAX_DRAWS,
    NEGLIGIBLE_GAP,
)


class _Purpose(IntEnum):
    """What problems are for. The value goes into their seed, so each purpose has its own."""

    GRADED = 0
    PRACTICE = 1
    TINY = 2
    HOME = 3


_PUBLIC_SEED = 0
"""The seed of the problems that students may see, which thus tell nothing of the secret seed."""


@dataclass(frozen=True, eq=False)
class ProblemSet:
    """A task with the problems that it is graded on."""

    task: Task
    exercises: tuple[Exercise, ...]

    @classmethod
    def of(cls, task: Task, unfair: Iterable[Exercise] = ()) -> ProblemSet:
        """Choose the problems, leaving out those that the reference has shown to be `unfair`."""
        if task.problem_file:
            return cls(task, tuple(read_problems(task, "problems")))
        from_files = own_exercises(task)
        generated = _Selector(task, _Purpose.GRADED, "problem", tuple(unfair)).choose(task.problems)
        exercises = [*generated, *from_files]
        for exercise in exercises:
            if task.piece and task.piece.unfairness(exercise) == math.inf:
                raise InputError(f"On {exercise.name}, {task.piece.why_unanswerable}.")
        return cls(task, tuple(with_answers(task, exercises)))

    @cached_property
    def practice(self) -> list[Exercise]:
        """Other problems of the same kind."""
        if self.task.problem_file:
            return read_problems(self.task, "practice")
        selector = _Selector(self.task, _Purpose.PRACTICE, "practice")
        return with_answers(self.task, selector.choose(self.task.problems))

    @cached_property
    def home(self) -> list[Exercise]:
        """The problems on which students check themselves. The first are those of `practice`."""
        task = self.task
        count = task.problems or DEFAULT_PROBLEMS
        exercises = _Selector(task, _Purpose.PRACTICE, "practice").choose(count)
        draws = HOME_DRAWS_OF_A_PIECE if task.piece else HOME_DRAWS
        # A task with more problems than recipes repeats those, and so needs fewer draws of each.
        draws = math.ceil(draws * min(1, len(RECIPES) / count))
        exercises += _Selector(task, _Purpose.HOME, "practice").sample(count, draws)
        named = [replace(each, name=f"practice-{place}") for place, each in enumerate(exercises, 1)]
        return with_answers(task, named)

    @cached_property
    def tiny(self) -> list[Exercise]:
        """Problems to follow by hand, which are not graded and only illustrate a failure."""
        if self.task.problem_file:
            return read_problems(self.task, "small")
        exercises = _Selector(self.task, _Purpose.TINY, "small").choose(len(TINY_RECIPES))
        try:
            return with_answers(self.task, exercises)
        except InputError:  # the teacher's reference need not work on so few rows
            return self.home[: len(TINY_RECIPES)]

    @cached_property
    def coverage(self) -> dict[str, tuple[float, str]]:
        """Each known mistake's largest gap over the problems, and the name of that problem.

        A mistake may have several forms, such as 2C and C/2. The one that is hardest to see counts.
        """
        coverage: dict[str, tuple[float, str]] = {}
        for (code, _), worst in _largest_gaps(self.task, self.exercises).items():
            coverage[code] = min(worst, coverage.get(code, worst))
        return coverage

    @property
    def unseen(self) -> list[str]:
        """The codes of the known mistakes that no problem exposes."""
        least = EXPOSURE_FACTOR * self.task.tolerance
        return [code for code, (gap, _) in self.coverage.items() if gap < least]

    def facts(self) -> list[tuple[str, str]]:
        """Return the lines of the dry run's report, as (name, text)."""
        problems = []
        for exercise in self.exercises:
            remark = ", not separable" if exercise.is_infeasible else ""
            problems.append((exercise.name, f"{exercise}{remark}"))
        mistakes = []
        for code, (gap, name) in self.coverage.items():
            alarm = "  COULD GO UNSEEN" if code in self.unseen else ""
            mistakes.append((code, f"gap {gap:.2g} on {name}{alarm}"))
        return [
            ("Problems", table(problems)),
            ("Points", _how_points_are_given(self.task)),
            ("Mistakes", table(mistakes) if mistakes else "none can show"),
        ]

    @cached_property
    def warnings(self) -> list[str]:
        """What the teacher should know: mistakes that could pass, and problems that are hard."""
        return [*map(self._unseen_warning, self.unseen), *self._hardness_warnings()]

    def _unseen_warning(self, code: str) -> str:
        gap, _ = self.coverage[code]
        advice = (
            "Lower the tolerance, or" if gap > NEGLIGIBLE_GAP else "No tolerance exposes it, so"
        )
        remedy = "raise problems"
        if not self.task.problems:
            remedy = "add generated problems with problems = 4"
        return (
            f"The mistake {code} could go unseen: its largest gap is {gap:.2g}, "
            f"under {EXPOSURE_FACTOR} times the tolerance of {self.task.tolerance:g}. "
            f"{advice} {remedy}."
        )

    def _hardness_warnings(self) -> list[str]:
        if self.task.piece or self.task.signature.gives("alpha"):
            return []
        soft_margins = [exercise for exercise in self.exercises if exercise.strength]
        gaps = {exercise.name: lectures_gap(exercise) for exercise in soft_margins}
        hard = [name for name, gap in gaps.items() if gap > self.task.tolerance]
        if not hard:
            return []
        return [
            f"A correct subgradient method may fail on {', '.join(hard)}: on a modest budget, "
            f"one of the lectures' schedules is left with a gap of {max(gaps.values()):.2g}. "
            "That is fair to a QP solver. Otherwise raise the tolerance or the "
            "regularisation, or standardise the data."
        ]


@dataclass(frozen=True, eq=False)
class Paper:
    """An assignment with the problems of each of its tasks."""

    assignment: Assignment
    problem_sets: tuple[ProblemSet, ...]

    @property
    def warnings(self) -> list[str]:
        return [
            self.assignment.qualified(problem_set.task, warning, ": ")
            for problem_set in self.problem_sets
            for warning in problem_set.warnings
        ]


def _how_points_are_given(task: Task) -> str:
    points = task.settings.points
    text = f"{points:g}, shared evenly, for a gap up to {task.tolerance:g}"
    for gap, credit in task.tiers:
        text += f"; {credit:.0%} up to {gap:g}"
    if task.rubric:
        total = sum(task.rubric.values())
        shares = [f"{name} {share / total:.0%}" for name, share in task.rubric.items()]
        text += "\n" + ", ".join(shares)
    return text


@dataclass(frozen=True, eq=False)
class _Selector:
    """Chooses the generated problems for one purpose. Their names start with `prefix`."""

    task: Task
    purpose: _Purpose
    prefix: str
    unfair: tuple[Exercise, ...] = ()

    @property
    def _for_smo(self) -> bool:
        """Whether the problems should have many free rows, for a solver that moves pairs of α."""
        is_dual = self.task.signature.gives("alpha") and not self.task.piece
        return is_dual and suits_smo(self.task.form) and self.purpose != _Purpose.TINY

    def choose(self, count: int) -> list[Exercise]:
        """Take a fair draw of each recipe, then swap in others while they expose more mistakes."""
        if not count:
            return []
        if self.purpose == _Purpose.TINY:
            return self._fair_draws(count)
        count = max(count, self.task.least_problems)
        chosen = self._with_better_coverage(self._fair_draws(count))
        if self.task.signature.inseparable:  # add one problem that cannot be separated
            chosen.append(contradicted(next(self._draws(count))))
        return chosen

    def sample(self, count: int, draws: int) -> list[Exercise]:
        """Return so many `draws` of each kind of problem that `choose` could take."""
        exercises = []
        for place in range(max(count, self.task.least_problems)):
            for varied in (False, True):
                candidates = self._draws(place, varied=varied)
                exercises += [self._first_fair(candidates) for _ in range(draws)]
            if self.task.signature.inseparable:
                exercises.append(contradicted(next(candidates)))
        return exercises

    def _fair_draws(self, count: int) -> list[Exercise]:
        return [self._first_fair(self._draws(place)) for place in range(count)]

    def _with_better_coverage(self, chosen: list[Exercise]) -> list[Exercise]:
        """Try other draws for each problem in turn, until every known mistake is exposed."""
        places = range(len(chosen))
        alternatives = [self._draws(place, varied=True) for place in places]
        for _, place in itertools.product(range(MAX_DRAWS // 2), places):
            shortfall = self._shortfall(chosen)
            if not shortfall:
                break
            trial = list(chosen)
            trial[place] = next(alternatives[place])
            exposes_more = self._shortfall(trial) < shortfall
            if exposes_more and self._may_replace(chosen[place], trial[place]):
                chosen = trial
        return chosen

    def _shortfall(self, exercises: Sequence[Exercise]) -> float:
        """Count the mistakes that could go unseen, plus a fraction for how far they fall short.

        The fraction is at most 1 in all, so it only ranks sets that leave equally many unseen.
        """
        wanted = EXPOSURE_FACTOR * self.task.tolerance
        gaps = [gap for gap, _ in _largest_gaps(self.task, exercises).values()]
        return sum(1 + (1 - gap / wanted) / len(gaps) for gap in gaps if gap < wanted)

    def _may_replace(self, old: Exercise, new: Exercise) -> bool:
        """Whether the new problem is fair, or the old one is unfair too and the new one usable.

        The second case is for a weak regulariser that the teacher has fixed, where no draw is fair.
        """
        old_unfairness = self._unfairness(old)
        new_unfairness = self._unfairness(new)
        return new_unfairness <= 1 or (old_unfairness > 1 and new_unfairness < math.inf)

    def _draws(self, place: int, *, varied: bool = False) -> Iterator[Exercise]:
        """Yield without end the candidates for this place, each with an optimum above 0.

        With `varied`, each comes from a variation of the place's recipe.
        """
        task = self.task
        seed = task.seed() if self.purpose == _Purpose.GRADED else _PUBLIC_SEED
        random = np.random.default_rng([seed, int(self.purpose), place, varied])
        form = task.form_at(place)
        name = f"{self.prefix}-{place + 1}"
        recipes = TINY_RECIPES if self.purpose == _Purpose.TINY else RECIPES
        recipe = recipes[place % len(recipes)]
        failures = 0
        if self._for_smo:
            recipe = recipe.with_more_free_rows(form)
        if task.piece:
            recipe = replace(recipe, rows=max(recipe.rows, task.piece.least_rows))
        while True:
            used = recipe.varied(random) if varied else recipe
            exercise = drawn(name, used, form, task.leaves_open, random)
            exercise = replace(exercise, symbols=task.symbols)
            if not exercise.separable or exercise.is_trivial:
                failures += 1
                if failures % MAX_DRAWS == 0:
                    recipe = recipe.with_another_feature()
            elif not any(np.array_equal(exercise.X, other.X) for other in self.unfair):
                yield task.piece.with_inputs(exercise, random) if task.piece else exercise

    def _first_fair(self, draws: Iterator[Exercise]) -> Exercise:
        """Return the first fair draw, or the fairest if none comes soon."""
        tried = []
        for exercise in itertools.islice(draws, MAX_DRAWS):
            if self._unfairness(exercise) <= 1:
                return exercise
            tried.append(exercise)
        return min(tried, key=self._unfairness)

    def _unfairness(self, exercise: Exercise) -> float:
        """Return at most 1 for a problem that is fair to a correct solver, and otherwise more.

        A piece has its own measure. For a solver it is infinite if no free row gives b, and 2 if
        rows repeat or too few are free for SMO. Otherwise it is the gap that the lectures' methods
        are left with, in units of `FAIR_GAP`.
        """
        if self.task.piece:
            return self.task.piece.unfairness(exercise)
        if not has_free_rows(exercise, 1):
            return math.inf
        has_equal_rows = len(np.unique(exercise.X, axis=0)) < len(exercise.X)
        if has_equal_rows or (self._for_smo and not has_free_rows(exercise, FREE_ROWS_FOR_SMO)):
            return 2.0
        return lectures_gap(exercise) / FAIR_GAP


def _largest_gaps(task: Task, exercises: Iterable[Exercise]) -> dict[Variant, tuple[float, str]]:
    """Return each mistake's largest gap over the problems, and the name of that problem."""
    largest: dict[Variant, tuple[float, str]] = {}
    for exercise in exercises:
        for variant, gap in misses(task, exercise).items():
            largest_so_far, _ = largest.get(variant, (-1.0, ""))
            if gap > largest_so_far:
                largest[variant] = (gap, exercise.name)
    return largest
