"""The worked solution, as steps of plain text for the page to set."""

from __future__ import annotations

from typing import Any

from qpsvm.errors import InputError
from qpsvm.live.solved import Solved
from qpsvm.rendering.document import Section
from qpsvm.rendering.plain_text import mathematics_text, prose_text


def working(solved: Solved) -> list[dict[str, Any]]:
    """Return the steps, or one that says why there are none.

    The list is empty until `Solved.in_detail` has added the explanation.
    """
    if solved.obstacle:
        return [_step(Section(solved.obstacle))]
    if solved.explanation is None:
        return []
    try:
        sections = solved.explanation.sections()
    except InputError as error:
        sections = [Section(str(error))]
    return [_step(section) for section in sections if section.figure is None]


def _step(section: Section) -> dict[str, Any]:
    table = section.table.rows if section.table else []
    return {
        "heading": section.heading,
        "words": prose_text(section.sentence),
        "table": [[*map(prose_text, row)] for row in table],
        "lines": [(mathematics_text(equation), remark) for equation, remark in section.lines],
    }
