"""A variant for each student of a class, no two with the same answer."""

from __future__ import annotations

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from qpsvm.arithmetic.numbers import fraction
from qpsvm.errors import InputError
from qpsvm.rendering.text import counted
from qpsvm.teaching.exams.exam_file import Exam, exam_of, usual_strength
from qpsvm.teaching.exams.pool import Pool, find_pool
from qpsvm.teaching.exams.random_variant import random_variant
from qpsvm.teaching.exams.settings import DRAWS_FOR_A_NEW_CLASSIFIER, DRAWS_PER_STUDENT, SPARE_DRAWS
from qpsvm.teaching.exams.support_sets import SupportSets, fingerprints
from qpsvm.teaching.exams.variants import End, Variant, optima, roles
from qpsvm.teaching.students import file_stem, identity


def deal(exam: Exam, students: Sequence[str], earlier: Sequence[Variant] = ()) -> list[Variant]:
    """Return the `earlier` variants, and then one for each of the other students."""
    known = {identity(variant.student) for variant in earlier}
    newcomers = [student for student in students if identity(student) not in known]
    if not newcomers:
        return list(earlier)

    pool = find_pool(exam)
    drawn = _draw_variants(exam, pool, newcomers, earlier) if pool else {}
    if len(drawn) < len(newcomers):
        everyone = [variant.student for variant in earlier] + newcomers
        raise _shortage_error(exam, everyone, available=len(earlier) + len(drawn))
    return [*earlier, *(drawn[student] for student in newcomers)]


def facts_of_variants(exam: Exam, variants: Sequence[Variant]) -> list[tuple[str, str]]:
    """Return what a teacher should know of the variants, as (name, text)."""
    variety = f"{len(variants):,}"
    ends = optima(exam, variants[0])
    if ends:
        role_counts = ", ".join(f"{len(rows)} {role}" for role, rows in roles(ends).items() if rows)
        classifiers = len({_fingerprint(exam, variant) for variant in variants})
        variety += f", with no answer twice, and {counted(classifiers, 'different classifier')}"
    else:
        role_counts = "not separable, so every answer is none"
    return [
        ("Problem", f"{exam.form}, {exam.rows} rows"),
        ("Roles", role_counts),
        ("Variants", variety),
    ]


def _draw_variants(
    exam: Exam, pool: Pool, students: Sequence[str], earlier: Sequence[Variant] = ()
) -> dict[str, Variant]:
    """Return a variant by student. Some students have none if the pool is used up."""
    claims = _Claims(exam)
    for variant in earlier:
        claims.claim(variant)
    classifiers = np.array(list(pool.by_classifier))
    draws_left = DRAWS_PER_STUDENT * len(students) + SPARE_DRAWS

    variants: dict[str, Variant] = {}
    # In the order of the names, so that the roster's order does not decide who wins a clash.
    for student in sorted(students, key=identity):
        random = _random_state(exam, student)
        shuffled = random.permutation(classifiers)
        unused = (classifier for classifier in shuffled if classifier not in claims.classifiers)
        first_choices = itertools.islice(unused, DRAWS_FOR_A_NEW_CLASSIFIER)
        for classifier in itertools.chain(first_choices, itertools.cycle(shuffled)):
            if draws_left == 0:
                return variants
            draws_left -= 1

            support = pool.sets.select(random.choice(pool.by_classifier[classifier], 1))
            drawn = random_variant(exam, support, random, student, claims.free_file_stem(student))
            if drawn is None:
                continue
            if claims.claim(drawn):
                variants[student] = drawn
                break
            claims.classifiers.add(classifier)  # its answer is taken, so it counts as used
    return variants


def _random_state(exam: Exam, student: str) -> np.random.RandomState:
    """Return a stream of random numbers that depends on the seed and the student's name alone."""
    digest = hashlib.sha256(f"{exam.seed} {identity(student)}".encode()).digest()
    return np.random.RandomState(np.frombuffer(digest, "<u4"))


class _Claims:
    """The classifiers, answers and file names that students already have."""

    def __init__(self, exam: Exam) -> None:
        self.exam = exam
        self.classifiers: set[float] = set()
        self._file_stems: set[str] = set()
        self._b_intervals: dict[object, list[tuple[Fraction, Fraction]]] = defaultdict(list)
        """For each answer to the asks other than b, the intervals of b that go with it."""

    def free_file_stem(self, student: str) -> str:
        """Return the stem for a student's files, with a number added if another student has it."""
        stem = file_stem(student)
        number = 1
        while stem.casefold() in self._file_stems:
            number += 1
            stem = file_stem(f"{student}-{number}")
        return stem

    def claim(self, variant: Variant) -> bool:
        """Record a variant and return True, unless one of its right answers is another's too."""
        answers = self._answers_without_b(variant)
        least_b, greatest_b = self._b_interval(variant)
        for answer in answers:
            for low, high in self._b_intervals[answer]:
                if low <= greatest_b and least_b <= high:
                    return False

        for answer in answers:
            self._b_intervals[answer].append((least_b, greatest_b))
        self._file_stems.add(variant.file.casefold())
        self.classifiers.add(_fingerprint(self.exam, variant))
        return True

    def _answers_without_b(self, variant: Variant) -> set[object]:
        """Return the answer at each end. Where there is no optimum, the rows stand in for it."""
        ends = optima(self.exam, variant)
        if not ends:
            return {(variant.X, variant.y)}
        # The predicted class can be guessed, so it does not make two answers differ.
        asks = [ask for ask in self.exam.asks if ask not in ("b", "prediction")]
        return {tuple(end[ask] for ask in asks) for end in ends}

    def _b_interval(self, variant: Variant) -> tuple[Fraction, Fraction]:
        """Return the interval of optimal b. Where b is no part of the answer, all have [0, 0]."""
        if not variant.ends or "b" not in self.exam.asks:
            return Fraction(0), Fraction(0)
        biases = [end.b for end in variant.ends]
        return min(biases), max(biases)


def _fingerprint(exam: Exam, variant: Variant) -> float:
    """Return a number that two variants share if they have the same classifier."""
    ends = variant.ends or [End(variant.witness, Fraction(0))] * 2
    return float(fingerprints(exam, SupportSets.of(variant, ends))[0])


def _shortage_error(exam: Exam, students: Sequence[str], available: int) -> InputError:
    if available:
        shortage = f"Only about {available:,} neat problems with different answers exist"
    else:
        shortage = "No neat problem exists"
    verb = "is" if len(students) == 1 else "are"
    return InputError(
        f"{shortage} for these settings ({exam.form}, {exam.rows} rows), as far as the search "
        f"finds, and there {verb} {counted(len(students), 'student')}. {_advice(exam, students)}"
    )


def _advice(exam: Exam, students: Sequence[str]) -> str:
    """Name a change under which the search does find enough problems."""
    changes = []
    for description, changed_keys in _changes_to_try(exam):
        changed = exam_of({**exam.table, **changed_keys})
        if changed == exam:
            continue
        pool = find_pool(changed)
        if pool is None or pool.answer_count < len(students):
            continue
        if len(_draw_variants(changed, pool, students)) == len(students):
            changes.append(description)
            if changed.uses_duality == exam.uses_duality:
                break  # otherwise look on, since the course may not teach α
    if changes:
        return f"There are enough with {', or with '.join(changes)}."
    if exam.trap:
        return "Leave out the trap, or take more rows."
    if not exam.is_linear:
        return "Leave out the kernel, or take more rows."
    return "Ask for more, such as w and alpha, or take more rows."


def _changes_to_try(exam: Exam) -> Iterator[tuple[str, dict[str, object]]]:
    """Yield changes to the exam file, each in words and as the keys to replace."""
    if "alpha" not in exam.asks:
        yield "alpha among the asks", {"asks": {**exam.asks, "alpha": 1}}
    more_asks = [ask for ask in ("w", "support") if ask not in exam.asks]
    if more_asks and exam.is_linear:
        asks = {**exam.asks, **dict.fromkeys(more_asks, 1)}
        yield f"{' and '.join(more_asks)} among the asks", {"asks": asks}

    # Where the loss is a mean, the cap on α is 1/rows, and 1/6 has many neat fractions below it.
    other_rows = 6 if exam.form.lam else min(exam.rows + 2, 10)
    for rows in dict.fromkeys([exam.rows, other_rows]):
        rows_in_words = [] if rows == exam.rows else [f"rows = {rows}"]
        usual = usual_strength(exam.form.name, rows, exam.trap)
        if not usual:  # a hard margin
            yield " and ".join(rows_in_words), {"rows": rows}
        for name, value in usual.items():
            for factor in (Fraction(1), Fraction(2), Fraction(1, 2)):
                strength = fraction(value) * factor
                in_toml = f'"{strength}"' if strength.denominator > 1 else str(strength)
                description = " and ".join([*rows_in_words, f"{name} = {in_toml}"])
                yield description, {"rows": rows, name: str(strength)}
