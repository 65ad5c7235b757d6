"""The proof of a variant. Its intended answer goes to `qpsvm.proof` like any solver's."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from qpsvm.arithmetic.numbers import Array, Numbers, each, rational
from qpsvm.explore.deciding import decide
from qpsvm.formulations.parts import problems
from qpsvm.formulations.posing import Posed
from qpsvm.problem.point import Point
from qpsvm.proof.stated import UnprovedError, prove_infeasible, prove_optimal, prove_segment
from qpsvm.proof.structure.structure import Structure
from qpsvm.results.optimum import Optimum, Provenance
from qpsvm.results.witness import Witness
from qpsvm.solving.limits import Clock
from qpsvm.teaching.exams.exam_file import Exam
from qpsvm.teaching.exams.variants import End, Variant, Vector


class ProvedOptimum(NamedTuple):
    structure: Structure
    """Which rows lie on the margin, and how far each α can vary."""
    optimum: Optimum


Proof = ProvedOptimum | Witness


def posed(exam: Exam, variant: Variant) -> Posed:
    """Return a variant as the general problem that the proof and the solver take."""
    dataset = exam.form.dataset(np.array(variant.X), np.array(variant.y))
    return problems(dataset, exam.form)[0]


def proof_of(exam: Exam, variant: Variant) -> Proof:
    """Prove that the variant's ends span all its optima, or that its witness holds.

    Raises `UnprovedError` otherwise.
    """
    problem = posed(exam, variant)
    if not variant.ends:
        rows = np.flatnonzero(np.array(variant.witness))
        weights = _rationals(variant.witness)[rows]
        prove_infeasible(problem, rows, weights)
        return Witness.of(problem, rows, weights)

    first, last = variant.ends
    # The key and the model solution show this optimum, whose b is the middle of its interval.
    middle = End(first.alpha, (first.b + last.b) / 2)
    certificates = {
        end: prove_optimal(problem, _point(exam, variant, problem, end))
        for end in {first, middle, last}
    }
    provenance = Provenance("start", ("proof in rationals",))
    structure, best = decide(Optimum.of(certificates[middle], provenance, exact=True), Clock())
    prove_segment(structure, _rationals(first.alpha), _rationals(last.alpha))
    if best.exact is None or sorted([first.b, last.b]) != list(best.exact.b_interval):
        raise UnprovedError("its ends are not those of the interval of optimal b")
    return ProvedOptimum(structure, best)


def _point(exam: Exam, variant: Variant, problem: Posed, end: End) -> Point:
    """Return the primal and dual point at one end. With a kernel, β stands in for w."""
    alpha = np.array(end.alpha)[:, None]
    beta = alpha * np.array(variant.y)[:, None] / (2 * exam.form.a)
    weights = np.array(variant.X).T @ beta if exam.is_linear else beta
    intercepts = np.full(len(problem.intercepts), end.b)
    return Point(Numbers.of(weights), Numbers.of(intercepts), Numbers.of(alpha))


def _rationals(values: Vector) -> Array:
    return each(rational, np.array(values))
