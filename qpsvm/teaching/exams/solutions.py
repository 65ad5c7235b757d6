"""The model solution: the answers, the figure, and then the working.

An exam about α gets the working that `explain` gives, and any other that of `primal_solution`.
"""

from __future__ import annotations

import math
from fractions import Fraction

from qpsvm.explore.worked_figure import CURVES, LABELS, WITNESS
from qpsvm.explore.worked_solution import WorkedSolution
from qpsvm.explore.worked_witness import worked_witness
from qpsvm.rendering.document import (
    Section,
    Sheet,
    enumerated,
    prose,
    summed,
    written,
)
from qpsvm.rendering.text import plural
from qpsvm.results.witness import Witness
from qpsvm.teaching.exams.exam_file import Exam
from qpsvm.teaching.exams.figures import close_up, curves_of, figure, witness_figure
from qpsvm.teaching.exams.primal_solution import primal_working
from qpsvm.teaching.exams.proofs import Proof
from qpsvm.teaching.exams.questions import data_table, problem, worth
from qpsvm.teaching.exams.variants import End, Values, Variant, optima, roles, supports

_CURVES_WITHOUT_ALPHA = (
    "The boundary is solid, the margins are dashed, and a ring marks a support vector."
)


def solution_sheet(exam: Exam, variant: Variant, proof: Proof) -> Sheet:
    sections = [problem(exam)[0], *solution(exam, variant, proof)]
    return Sheet(sections, f"{exam.title} (solution)", variant.student)


def solution(exam: Exam, variant: Variant, proof: Proof) -> list[Section]:
    if isinstance(proof, Witness):
        return _without_an_optimum(exam, variant, proof)
    structure, best = proof
    assert best.exact is not None
    ends = optima(exam, variant)
    shown = End(tuple(best.exact.alpha), best.exact.b)
    paper = close_up(exam, variant)
    curves = curves_of(exam, variant, paper, shown)
    drawn = figure(exam, variant, paper, curves, (best.support + 1).tolist())
    if exam.uses_duality:
        curves_in_words = CURVES
        working = WorkedSolution(structure, best, first=1).sections()
    else:
        curves_in_words = _CURVES_WITHOUT_ALPHA
        working = primal_working(exam, variant, shown)
    caption = prose(f"{LABELS} {curves_in_words} {_active_rows_in_words(exam, ends)}")
    answers = [
        (right_answer(exam, ends, ask), f"({letter}), {worth(points)}")
        for letter, (ask, points) in zip("abcdefgh", exam.asks.items(), strict=False)
    ]
    return [
        Section(caption, heading="The figure", table=data_table(variant), figure=drawn),
        *working,
        Section(prose(_conclusion(exam, ends)), answers, "The answers"),
    ]


def right_answer(exam: Exam, ends: list[Values], ask: str) -> str:
    """Return the answer to one ask as an equation, which covers every optimum."""
    first, last = (end[ask] for end in sorted(ends, key=lambda end: end["b"]))
    match ask:
        case "b" if first != last:
            return f"{first[0]} ≤ b ≤ {last[0]}"
        case "support":
            return '"rows" ' + ' "or" '.join(written(sorted(rows)) for rows in supports(ends))
        case "margin":
            (squared_norm,) = ends[0]["squared_norm"]
            width = exam.form.convention.margin
            root = _simplified_root(width**2 / squared_norm)
            rounded = f" ≈ {float(first[0]):.3f}" if "√" in root else ""
            return f"‖w‖² = {squared_norm}, {width} / ‖w‖ = {root}{rounded}"
        case "prediction":
            low, high = sorted(end["score"][0] for end in ends)
            score = f"f(z) = {low}" if low == high else f"{low} ≤ f(z) ≤ {high}"
            return f"{score}, y = {int(first[0]):+}"
    symbol = {"alpha": "α", "slack": "ξ", "objective": "P"}.get(ask, ask)
    if first == last:
        return f"{symbol} = {written(first if len(first) > 1 else first[0])}"
    return f"{symbol} = (1 − t) {written(first)} + t {written(last)}"


def _simplified_root(square: Fraction) -> str:
    """Write √square as p√r/q, with no square left under the root."""
    radicand = square.numerator * square.denominator  # √(n/d) = √(nd)/d
    outside = max(k for k in range(1, math.isqrt(radicand) + 1) if radicand % k**2 == 0)
    inside = radicand // outside**2
    factor = Fraction(outside, square.denominator)
    if inside == 1:
        return str(factor)
    numerator = summed([(factor.numerator, f"√{{{inside}}}")]).replace(" ", "")
    return numerator if factor.denominator == 1 else f"{numerator}/{factor.denominator}"


def _active_rows_in_words(exam: Exam, ends: list[Values]) -> str:
    """Say which rows are active, and how one sees it."""
    verbs = {
        "on": ("lies on its margin", "lie on their margins"),
        "inside": ("lies inside the band", "lie inside the band"),
        "misclassified": ("is misclassified", "are misclassified"),
        "outside": ("clears its margin", "clear their margins"),
    }
    sentences = []
    for role, rows in roles(ends).items():
        if rows:
            of_one, of_several = verbs[role]
            verb = of_one if len(rows) == 1 else of_several
            sentences.append(f"{plural(len(rows), 'Row')} {enumerated(rows)} {verb}.")
    if exam.cap:
        why = "The band widens until the cost of more slack outweighs the gain."
    elif not exam.is_linear:
        why = "The band is the widest in the space of $φ$, and so is curved here."
    elif exam.has_bias:
        why = "The widest band lies across the shortest way between the classes' convex hulls."
    else:
        why = "The band is the widest whose middle passes through the origin."
    return " ".join([why, *sentences])


def _conclusion(exam: Exam, ends: list[Values]) -> str:
    """Say whether the answers are unique, and point out any trap."""
    first, last = ends
    if first["b"] != last["b"]:
        reason = "Every $α$ is 0 or at its cap, so no" if exam.uses_duality else "No"
        remark = f"{reason} row fixes $b$: any $b$ in its interval is right."
        if "slack" in exam.asks:
            remark += " The slacks follow $b$, with $0 ≤ t ≤ 1$."
        return remark
    if not exam.uses_duality:
        return "Each is unique."
    if first["alpha"] != last["alpha"]:
        remark = "More rows lie on the margins than it takes to fix them, so $α$ is not unique."
        if "alpha" in exam.asks:
            remark += " Every $0 ≤ t ≤ 1$ is right."
        return remark
    for row, (margin, alpha) in enumerate(zip(first["margins"], first["alpha"], strict=True), 1):
        if margin == 1 and alpha == 0:
            return f"Each is unique. Row {row} lies on its margin, and yet has $α_{{{row}}} = 0$."
    return "Each is unique."


def _without_an_optimum(exam: Exam, variant: Variant, witness: Witness) -> list[Section]:
    rows = [row + 1 for row in witness.rows]
    if exam.has_bias:
        reason = (
            f"the convex hulls of the two classes share a point, made from rows {enumerated(rows)}"
        )
    else:
        image = "x_{i}" if exam.is_linear else "φ(x_{i})"
        reason = (
            f"the origin lies in the convex hull of $y_{{i}} {image}$ over rows {enumerated(rows)}"
        )
    if not exam.is_linear:
        reason = f"in the space of $φ$, {reason}"
    caption = f"{LABELS} {WITNESS} {reason[0].upper()}{reason[1:]}."
    drawn = witness_figure(exam, variant)
    answer = "The rows are not separable, so the problem has no solution. Every answer is “none”."
    return [
        Section(prose(caption), heading="The figure", table=data_table(variant), figure=drawn),
        *worked_witness(
            witness, "The weights of that point show that the constraints conflict.", 1
        ),
        Section(answer, heading="The answers"),
    ]
