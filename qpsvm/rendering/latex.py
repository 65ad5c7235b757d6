"""Sheets as a LaTeX document, which needs amsmath and geometry, and TikZ for a figure."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from qpsvm.rendering.document import Line, Prose, Section, Sheet, Table, break_equation, parts
from qpsvm.rendering.tikz import tikz_picture

_COMMANDS = {
    "α": r"\alpha",
    "β": r"\beta",
    "ξ": r"\xi",
    "φ": r"\phi",
    "ρ": r"\rho",
    "ε": r"\varepsilon",
    "λ": r"\lambda",
    "μ": r"\mu",
    "≤": r"\le",
    "≥": r"\ge",
    "≈": r"\approx",
    "±": r"\pm",
    "∞": r"\infty",
    "·": r"\cdot",
    "×": r"\times",
    "√": r"\sqrt",
    "…": r"\dots",
}
"""The symbols that LaTeX writes as one named command."""

_IN_MATHEMATICS = str.maketrans(
    _COMMANDS | {"²": "^2", "−": "-", "*": "^*", "‖": r"\|", "Σ": r"\textstyle\sum"}
)
"""How symbols are written between dollar signs."""

_SPECIAL_CHARACTERS = '\\{}$&#^_%~<>|"'
"""LaTeX reads these as commands or misprints them, so they are set by their typewriter codes."""

_IN_WORDS = str.maketrans(
    {"“": "``", "”": "''"}
    | {special: rf"\texttt{{\symbol{{{ord(special)}}}}}" for special in _SPECIAL_CHARACTERS}
    | {symbol: f"${symbol.translate(_IN_MATHEMATICS)}$" for symbol in "αξρελμ≥·−"}
)
"""How characters are written in words, so that a user's text stays text."""

_PDFLATEX_CHARACTERS = "ÆØßæøıŁłŒœ‘’“”–—"
"""The characters beyond ASCII that pdfLaTeX's default fonts have, apart from accented letters."""

_PDFLATEX_ACCENTS = frozenset(
    "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
)
"""The combining accents that pdfLaTeX's default fonts can put on an ASCII letter."""

_LAST_PDFLATEX_LETTER = "\u017f"
"""The end of Unicode's block Latin Extended-A. Later accented letters are given stand-ins."""

_PREAMBLE = r"""\documentclass[11pt, fleqn]{article}
\usepackage[hmargin=20mm, vmargin=15mm]{geometry}
\usepackage{amsmath}
\allowdisplaybreaks[1]
\interlinepenalty=10000
\raggedbottom
\pagestyle{empty}
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
\renewcommand{\arraystretch}{1.3}
\AtBeginDocument{\abovedisplayskip=3pt \belowdisplayskip=3pt}"""


def latex_document(sheets: Iterable[str]) -> str:
    """Return a whole document of sheets, each of which comes from `sheet_latex`."""
    body = "\n\\clearpage\n".join(sheets)
    lines = [_PREAMBLE]
    if r"\begin{tikzpicture}" in body:
        lines.append(r"\usepackage{tikz}")
    missing = beyond_pdflatex(body)
    if missing:
        lines += [r"\ifdefined\pdftexversion", *map(_declare_stand_in, missing), r"\fi"]
    lines += [r"\begin{document}", body, r"\end{document}"]
    return "\n".join(lines)


def beyond_pdflatex(text: str) -> list[str]:
    """Return the characters that pdfLaTeX cannot print. `latex_document` gives them stand-ins."""
    return sorted(character for character in set(text) if not _is_in_pdflatex(character))


def _is_in_pdflatex(character: str) -> bool:
    if character.isascii() or character in _PDFLATEX_CHARACTERS:
        return True
    if character > _LAST_PDFLATEX_LETTER:
        return False
    base, *accents = list(unicodedata.normalize("NFD", character))
    return base.isalpha() and base.isascii() and _PDFLATEX_ACCENTS.issuperset(accents)


def _declare_stand_in(character: str) -> str:
    """Tell pdfLaTeX to print a character as its bare ASCII letters, or else as its code point."""
    code_point = f"{ord(character):04X}"
    letters = re.sub("[^A-Za-z]", "", unicodedata.normalize("NFKD", character))
    stand_in = letters or f"[U+{code_point}]"
    return rf"\DeclareUnicodeCharacter{{{code_point}}}{{{stand_in}}}"


def sheet_latex(sheet: Sheet) -> str:
    """Return a sheet's header, if it has a title, and its sections."""
    lines = []
    if sheet.title:
        title = _prose(sheet.title)
        owner = _prose(sheet.owner)
        lines.append(rf"{{\Large\bfseries {title}}}\hfill{{\large {owner}}}\par\hrule\medskip")
    for section in sheet.sections:
        lines.extend(_section(section))
    return "\n".join(lines)


def _section(section: Section) -> Iterator[str]:
    heading = rf"\textbf{{{_prose(section.heading)}.}} " if section.heading else ""
    yield rf"\noindent {heading}{_prose(section.sentence)}"
    exhibits = []
    if section.table:
        exhibits.append(_table(section.table))
    if section.figure:
        exhibits.append(tikz_picture(section.figure))
    if exhibits:
        yield "\\par\\nopagebreak{\\centering\n" + "\\hfil\n".join(exhibits) + "\\par}"
    if section.lines:
        yield _equations(section.lines)
    for question, worth in section.boxes:
        yield _answer_box(question, worth)
    yield ""


def _table(table: Table) -> str:
    header, *rows = (" & ".join(map(_prose, row)) + r" \\" for row in table.rows)
    columns = "c" * len(table.rows[0])
    lines = [rf"\begin{{tabular}}{{{columns}}}", header + r" \hline", *rows, r"\end{tabular}"]
    return "\n".join(lines)


def _equations(lines: Sequence[Line]) -> str:
    """Set equations in one column, and their remarks in another."""
    rows = []
    for equation, remark in lines:
        text = " \\\\\n&\\qquad {}".join(map(_mathematics, break_equation(equation)))
        text = re.sub("^-", "{-}", text)  # a bare minus after & would be spaced as a subtraction
        row = f"&{text}"
        if remark:
            row += rf" &\qquad&\text{{{_prose(remark)}}}"
        rows.append(row)
    return "\n".join([r"\begin{alignat*}{2}", " \\\\\n".join(rows), r"\end{alignat*}"])


def _answer_box(question: Prose, worth: str) -> str:
    words = rf"\raggedright {_prose(question)}\ \mbox{{({_prose(worth)})}}"
    box = r"\fbox{\parbox[c][6mm]{.37\linewidth}{\ }}"
    return rf"\par\parbox[c]{{.58\linewidth}}{{{words}}}\hfill{box}"


def _mathematics(text: str) -> str:
    """Translate the notation that `document` describes into LaTeX's mathematics."""
    latex = re.sub(r"(\d+)/(\d+)", r"\\tfrac{\1}{\2}", text)
    latex = latex.replace(", ", r",\, ")
    # Quoted words are upright, with space on both sides except at the start of the line.
    latex = re.sub(r' ?"(.*?)" ?', r"\\;\\;\\text{\1}\\;\\;", latex)
    latex = latex.removeprefix(r"\;\;")
    # A letter straight after a command would become a part of the command's name.
    latex = re.sub(rf"([{''.join(_COMMANDS)}])(?=[A-Za-z])", r"\1 ", latex)
    return latex.translate(_IN_MATHEMATICS)


def _prose(words: Prose) -> str:
    return "".join(
        f"${_mathematics(part)}$" if is_mathematics else part.translate(_IN_WORDS)
        for part, is_mathematics in parts(words)
    )
