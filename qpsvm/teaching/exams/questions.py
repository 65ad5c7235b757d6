"""The question sheet. Its wording is the same with and without a trap, and so gives none away.

A *trap* is a special case that the teacher asks the data to have, such as a b that is not unique.
"""

from __future__ import annotations

from qpsvm.arithmetic.numbers import fraction
from qpsvm.formulations.mathematics import mathematics_of
from qpsvm.problem.kernels import Polynomial
from qpsvm.rendering.document import (
    Prose,
    Section,
    Sheet,
    Table,
    enumerated,
    prose,
    summed,
    written,
)
from qpsvm.rendering.figure import Figure
from qpsvm.rendering.text import plural
from qpsvm.teaching.exams.exam_file import Exam
from qpsvm.teaching.exams.figures import whole_grid
from qpsvm.teaching.exams.variants import Variant, optima, roles


def question_sheet(exam: Exam, variant: Variant) -> Sheet:
    rules = (
        "Give fractions such as $-2/3$, roots such as $√{5}/2$, or decimals rounded to at least "
        "two places. If several answers are optimal, any one of them is right."
    )
    if exam.cap is None:
        rules += " If the problem has no solution, write “none” in every box."
    boxes = [
        (prose(f"({letter}) {wording(exam, variant, ask)}"), worth(points))
        for letter, (ask, points) in zip("abcdefgh", exam.asks.items(), strict=False)
    ]
    sections = [*statement(exam, variant), Section(prose(rules), heading="Answers", boxes=boxes)]
    return Sheet(sections, exam.title, variant.student)


def worth(points: float) -> str:
    return f"{points:g} point" if points == 1 else f"{points:g} points"


def wording(exam: Exam, variant: Variant, ask: str) -> str:
    """Return a question, with its mathematics between dollar signs."""
    n = exam.rows
    width = exam.form.convention.margin
    return {
        "w": "The weights $w = (w_{1}, w_{2})$.",
        "b": "The bias $b$.",
        "alpha": f"The multipliers $(α_{{1}}, …, α_{{{n}}})$, with any zeros.",
        "support": f"The numbers of {_support_vectors(exam)}.",
        "margin": f"The margin, defined as ${width} / ‖w‖$.",
        "slack": f"The slacks $(ξ_{{1}}, …, ξ_{{{n}}})$, with any zeros.",
        "objective": "The least value of the objective.",
        "prediction": f"The class, $+1$ or $-1$, of $z = {written(variant.new_point)}$.",
    }[ask]


def _support_vectors(exam: Exam) -> str:
    """Define the support vectors. Without a trap about α, both definitions give the same rows."""
    if exam.uses_duality:
        return "the rows with $α_{i} > 0$"
    relation = "≤" if exam.cap else "="
    return f"the support vectors, the rows with $y_{{i}} f(x_{{i}}) {relation} 1$"


def data_table(variant: Variant) -> Table:
    rows: list[list[Prose]] = [
        [str(i), prose(f"${written(x)}$"), prose(f"${y:+}$")]
        for i, (x, y) in enumerate(zip(variant.X, variant.y, strict=True), 1)
    ]
    return Table([[prose("row $i$"), prose("$x_{i}$"), prose("$y_{i}$")], *rows])


def statement(exam: Exam, variant: Variant) -> list[Section]:
    """Return the problem, the data beside an empty grid, and any hint."""
    data = f"The table has the {exam.rows} training points. Draw them on the grid."
    sections = [
        *problem(exam),
        Section(
            data, heading="Data", table=data_table(variant), figure=Figure(whole_grid(exam), [])
        ),
    ]
    hint = _hint(exam, variant)
    if hint:
        sections.append(Section(prose(hint), heading="Hint"))
    return sections


def problem(exam: Exam) -> list[Section]:
    """Return two sections: the optimisation problem, and what its symbols mean."""
    form = exam.form
    kernel = form.kernel
    stated = mathematics_of(form, "+")

    def in_symbols(text: str) -> str:
        text = text if exam.is_linear else text.replace("xᵢ", "φ(xᵢ)")
        return text.replace("ᵢ", "_{i}").replace("lam", "λ").replace("(1/2)", "1/2")

    given = [f"${in_symbols(name)} = {fraction(value)}$" for name, value in form.strength.items()]
    if form.lam:
        given.append(f"$n = {exam.rows}$")
    kind = "soft" if exam.cap else "hard"
    without_bias = "" if exam.has_bias else " with no bias"
    words = f"Train a {kind}-margin support vector machine{without_bias}"
    words += f", for {enumerated(given)}." if given else "."
    lines = [
        (f'"minimise" {in_symbols(stated.minimise)}', ""),
        (f'"subject to" {in_symbols(stated.subject_to)} "for every row"', ""),
    ]
    if isinstance(kernel, Polynomial):
        inner = summed([(kernel.gamma, "u·v"), (kernel.coef0, "")])
        lines.append((f'"with" φ(u)·φ(v) = K(u, v) = ({inner})^{{{kernel.degree}}}', ""))
    score = "w·x" if exam.is_linear else "w·φ(x)"
    if exam.has_bias:
        score += " + b"
    meaning = f"The class of a point $x$ is the sign of $f(x) = {score}$."
    if exam.uses_duality:
        meaning += (
            " The multiplier $α_{i} ≥ 0$ belongs to the constraint on $y_{i} f(x_{i})$, in the "
            "Lagrangian of the objective just as it is written here."
        )
    return [Section(prose(words), lines, "Problem"), Section(prose(meaning))]


def _hint(exam: Exam, variant: Variant) -> str:
    """Say what a drawing cannot show: which rows have slack, or lie on a curved margin."""
    has_optimum = bool(variant.ends)
    is_linear_hard_margin = exam.is_linear and not exam.cap
    if not has_optimum or is_linear_hard_margin:
        return ""
    rows = roles(optima(exam, variant))
    on_margin = rows["on"]
    with_slack = sorted(rows["inside"] + rows["misclassified"])
    facts = []
    if with_slack:
        facts.append(f"$ξ_{{i}} > 0$ just for {_named_rows(with_slack)}")
    if on_margin and not exam.is_linear and "support" not in exam.asks:
        facts.append(f"$y_{{i}} f(x_{{i}}) = 1$ just for {_named_rows(on_margin)}")
    else:
        facts.append(f"$y_{{i}} f(x_{{i}}) = 1$ for {len(on_margin) or 'none'} of the rows")
    return f"There is an optimum with {', and '.join(facts)}."


def _named_rows(rows: list[int]) -> str:
    return f"{plural(len(rows), 'row')} {enumerated(rows)}"
