"""The variants as a question bank in Moodle's XML, each a cloze question.

The elements are those that `import_multianswer` reads in Moodle's `question/format/xml/format.php`,
and the fields follow `ANSWER_REGEX` in `question/type/multianswer/questiontype.php`. Moodle marks
each field alone, so where an answer's entries depend on each other, the question picks one optimum.
"""

from __future__ import annotations

import base64
import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from markupsafe import Markup

from qpsvm.arithmetic.numbers import fraction
from qpsvm.rendering.document import Section, enumerated, prose
from qpsvm.rendering.figure import Figure
from qpsvm.rendering.html import prose_html, sections_html
from qpsvm.rendering.svg import svg
from qpsvm.teaching.exams.exam_file import Exam
from qpsvm.teaching.exams.questions import statement, wording
from qpsvm.teaching.exams.typed_answers import TOLERANCE
from qpsvm.teaching.exams.variants import Values, Variant, middle, optima

_TOLERANCE = TOLERANCE + Fraction(1, 10**8)
"""The tolerance of `mark`, and a little for the rounding of the right value itself."""
_WIDE_WRONG_ANSWER = "-987654321.123"
"""Moodle makes a box as wide as its longest answer, which would show where an α is 0. It drops
trailing zeros on import, so padding does not help. Every box has this answer too, for no credit."""
_MAX_TOTAL_WEIGHT = 10_000
"""What the weights may add up to, but for rounding. Moodle stores only sums below 100,000."""
_DECIMALS = "Type decimals, rounded to at least two places. Moodle does not read fractions."


class Question(NamedTuple):
    words: str
    points: float
    fields: list[str]
    """Its boxes in the cloze syntax, each without the weight and the braces around it."""


def question_bank(exam: Exam, solutions: Mapping[Variant, Sequence[Section]]) -> str:
    """Return the XML. Moodle shows each variant's sections in `solutions` as its feedback."""
    quiz = ElementTree.Element("quiz")
    category = ElementTree.SubElement(quiz, "question", type="category")
    # A single slash would start a category within it.
    _add_text(category, "category", exam.name.replace("/", "//"))
    for variant, solution in solutions.items():
        question = ElementTree.SubElement(quiz, "question", type="cloze")
        _add_text(question, "name", f"Variant {variant.file}")
        rule, questions = _questions(exam, variant)
        sections = [*statement(exam, variant), Section(prose(f"{rule}{_DECIMALS}"), (), "Answers")]
        _add_html(question, "questiontext", sections, "".join(_cloze_paragraphs(questions)))
        _add_html(question, "generalfeedback", solution)
    ElementTree.indent(quiz)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(quiz, "unicode")}\n'


def _add_text(parent: ElementTree.Element, tag: str, text: str) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag)
    ElementTree.SubElement(element, "text").text = text
    return element


def _add_html(
    parent: ElementTree.Element, tag: str, sections: Sequence[Section], more: str = ""
) -> None:
    """Add an element with the sections and `more` as HTML, and their figures as files."""
    files: dict[str, str] = {}

    def picture(figure: Figure) -> Markup:
        name = f"figure{len(files) + 1}.svg"
        files[name] = svg(figure)
        return Markup(f'<img src="@@PLUGINFILE@@/{name}" alt="The grid">')

    element = _add_text(parent, tag, str(sections_html(sections, picture)) + more)
    element.set("format", "html")
    for name, drawing in files.items():
        file = ElementTree.SubElement(element, "file", name=name, path="/", encoding="base64")
        file.text = base64.b64encode(drawing.encode()).decode()


def _questions(exam: Exam, variant: Variant) -> tuple[str, list[Question]]:
    """Return a sentence that picks one optimum, if that is needed, and the questions."""
    if not variant.ends:
        return "", [_witness_question(exam, variant)]
    ends = optima(exam, variant)
    rule = ""
    first, last = (end["alpha"] for end in ends)
    if first != last and exam.asks.keys() & {"alpha", "support"}:
        row = next(i for i in range(exam.rows) if first[i] != last[i])
        chosen = min(ends, key=lambda end: end["alpha"][row])
        ends = [chosen, chosen]
        rule = f"If several $α$ are optimal, take the one with the least $α_{{{row + 1}}}$. "
    if ends[0]["b"] != ends[1]["b"] and "slack" in exam.asks:
        rule = "If several $b$ are optimal, give the slacks at the middle of their interval. "
    return rule, [
        Question(wording(exam, variant, ask), points, _answer_fields(exam, ends, ask))
        for ask, points in exam.asks.items()
    ]


def _answer_fields(exam: Exam, ends: list[Values], ask: str) -> list[str]:
    """Return the boxes for one ask. In the cloze syntax, "=" marks a right choice."""
    if ask == "support":
        rows = range(1, exam.rows + 1)
        boxes = (f"{'=' if row in ends[0][ask] else ''}row {row}" for row in rows)
        return [f"MULTIRESPONSE_H:{'~'.join(boxes)}"]
    if ask == "prediction":
        return ["MULTICHOICE:=+1~−1" if ends[0][ask][0] > 0 else "MULTICHOICE:+1~=−1"]
    # The box for b accepts its whole interval: the middle, plus or minus half the length.
    spread = abs(ends[0]["b"][0] - ends[1]["b"][0]) / 2 if ask == "b" else Fraction(0)
    return [_numerical_field(value, spread) for value in middle(ends, ask)]


def _witness_question(exam: Exam, variant: Variant) -> Question:
    """A numeric field cannot say "none", so the question asks for the proof."""
    rows = np.flatnonzero(np.array(variant.witness))
    image = "x_{i}" if exam.is_linear else "φ(x_{i})"
    total = "add up to 1 in each class" if exam.has_bias else "add up to 1"
    words = (
        f"Show that the problem has no solution. For rows {enumerated(rows + 1)}, give weights "
        f"$u_{{i}} > 0$ that {total}, with $Σ u_{{i}} y_{{i}} {image} = 0$."
    )
    fields = [_numerical_field(variant.witness[row], Fraction(0)) for row in rows]
    return Question(words, exam.points, fields)


def _numerical_field(value: Fraction, spread: Fraction) -> str:
    """Return a box that accepts `value` ± `spread`, within the tolerance.

    In the cloze syntax, an answer is value:tolerance, "~" separates two answers, and "%0%" marks
    one that earns nothing.
    """
    right = f"{float(value):.12f}"[: len(_WIDE_WRONG_ANSWER)]
    return f"NUMERICAL:={right}:{float(spread + _TOLERANCE):.9f}~%0%{_WIDE_WRONG_ANSWER}:0"


def _cloze_paragraphs(questions: list[Question]) -> Iterator[str]:
    """Share each question's points among its fields. Moodle's weights are whole numbers."""
    total = sum(fraction(question.points) for question in questions)
    shares = [fraction(question.points) / len(question.fields) for question in questions]
    exact_scale = math.lcm(*(share.denominator for share in shares))
    scale = min(Fraction(exact_scale), Fraction(_MAX_TOTAL_WEIGHT, total))
    for (words, _, fields), share in zip(questions, shares, strict=True):
        weight = max(1, round(share * scale))
        boxes = " ".join(f"{{{weight}:{field}}}" for field in fields)
        yield f"<p>{prose_html(prose(words))} {boxes}</p>\n"
