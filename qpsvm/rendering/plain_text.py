"""Sections as plain text, which leaves their figures out."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator

from qpsvm.rendering import settings
from qpsvm.rendering.document import Prose, Section, break_equation, parts
from qpsvm.rendering.text import table

_SUBSCRIPTS = str.maketrans("0123456789ij", "₀₁₂₃₄₅₆₇₈₉ᵢⱼ")
_INDENT = "    "


def as_text(sections: Iterable[Section]) -> str:
    """Return sections as text for a terminal."""
    lines: list[str] = []
    for section in sections:
        is_only_a_caption = section.figure is not None and section.table is None
        if not is_only_a_caption:
            lines.extend(_section(section))
    return "\n".join(lines)


def _section(section: Section) -> Iterator[str]:
    pieces = [section.heading, prose_text(section.words)]
    paragraph = ": ".join(piece for piece in pieces if piece)
    yield textwrap.fill(paragraph, settings.PARAGRAPH_WIDTH, break_on_hyphens=False)
    if section.table:
        rows = [[prose_text(cell) for cell in row] for row in section.table.rows]
        yield textwrap.indent(table(rows), _INDENT)
    continuation = "\n" + 2 * _INDENT
    for equation, remark in section.lines:
        line = _INDENT + continuation.join(map(mathematics_text, break_equation(equation)))
        yield f"{line}{_INDENT}({remark})" if remark else line


def mathematics_text(text: str) -> str:
    """Write subscripts with Unicode's own characters, and drop the braces and quotation marks."""
    lowered = re.sub(r"_\{(.*?)\}", lambda match: match[1].translate(_SUBSCRIPTS), text)
    return re.sub('[{}"]', "", lowered).replace("-", "−")


def prose_text(words: Prose) -> str:
    return "".join(
        mathematics_text(part) if is_mathematics else part for part, is_mathematics in parts(words)
    )
