"""Cutting a source into its top-level statements, even where some of them are not Python."""

from __future__ import annotations
import __future__

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from types import CodeType

_MAGIC = re.compile(r"(?m)^([ \t]*)(?:%+[A-Za-z]|!(?!=)).*")
"""A line for IPython, such as `%matplotlib inline` or `!pip install cvxopt`."""
_STATEMENT_START = re.compile(r"(?m)^(?=[^\s\d#()\[\]{}-])(?!(?:else|elif|except|finally)\b)")
"""Where a statement may start.

That is an unindented line which does not begin with a digit, a comment, a bracket, a minus or a
continuing clause such as `else`.
"""
_STILL_OPEN = re.compile("was never closed|unterminated triple-quoted")
"""Python's words for a source that ends within brackets or within a string of several lines."""
_DEFINITION = re.compile(r"(?m)^[ \t]*(?:def|class)\s+(\w+)|^(\w+)\s*=(?!=)")
"""The name in a `def`, a `class` or an assignment, for text that cannot be parsed."""
_REST_OF_A_DEFINITION = re.compile(r"(?m)^\s*return\b|^[ \t]+def\s")
"""A `return` or an indented `def`, which can only belong to a function or a class.

A line that has lost its indent cuts a definition in two. This recognises the second piece.
"""
_PARSING_ERRORS = (SyntaxError, ValueError, RecursionError)


@dataclass(frozen=True, eq=False)
class Statement:
    """One top-level statement, either compiled or with the error that prevents that."""

    title: str
    """The name of its file or cell."""
    line: int
    text: str
    """Its first line."""
    node: ast.stmt | None = None
    code: CodeType | None = None
    error: Exception | None = None
    """Why it has no node and no code."""
    intended_name: str | None = None
    """The name that it would define, but for that error."""


def statements(cells: list[tuple[str, str]]) -> list[Statement]:
    """Return the statements of a file's cells. `import a, b` counts as two."""
    result: list[Statement] = []
    flags = 0
    with warnings.catch_warnings(action="ignore"):
        for title, source in cells:
            lines = source.split("\n")
            for first, last, piece in _pieces(source, title):
                statement = Statement(title, first, lines[first - 1].strip())
                try:
                    if isinstance(piece, Exception):
                        raise piece
                    code = compile(ast.Module([piece], []), title, "exec", flags, dont_inherit=True)
                except _PARSING_ERRORS as error:
                    text = "\n".join(lines[first - 1 : last])
                    above = result[-1] if result else None
                    name = _intended_name(text, above)
                    result.append(replace(statement, error=error, intended_name=name))
                else:
                    # `from __future__ import annotations` holds for the statements after it.
                    flags |= code.co_flags & __future__.annotations.compiler_flag
                    if isinstance(piece, ast.Import | ast.ImportFrom):
                        statement = replace(statement, text=ast.unparse(piece))
                    result.append(replace(statement, node=piece, code=code))
    return result


def _intended_name(text: str, above: Statement | None) -> str | None:
    """Return the name that a broken statement was to define, or whose definition it continues."""
    opens_definition = re.match(r"\s*(def\s|class\s|@|if __name__)", text)
    if above and _REST_OF_A_DEFINITION.search(text) and not opens_definition:
        return above.intended_name or getattr(above.node, "name", None)
    match = _DEFINITION.search(text)
    return match and (match[1] or match[2])


def _pieces(source: str, title: str) -> Iterator[tuple[int, int, ast.stmt | Exception]]:
    """Yield the first and last line of each statement, with its tree or why it has none.

    A source that does not parse as a whole is cut wherever a statement may start, and each piece
    is parsed alone. So a syntax error costs only its own statement. A piece that leaves a bracket
    or a string open is joined to the following ones, but only if together they parse.
    """
    cuts = [0, len(source)]
    if isinstance(_parsed(source, 1, title), Exception):
        source = _MAGIC.sub(r"\1pass", textwrap.dedent(source))
        cuts = sorted({0, len(source), *_possible_starts(source)})
    last_cut = len(cuts) - 1
    begin = 0
    while begin < last_cut:
        line = source.count("\n", 0, cuts[begin]) + 1
        end = begin + 1
        first_try = _parsed(source[cuts[begin] : cuts[end]], line, title)
        tree = first_try
        while _STILL_OPEN.search(str(tree)) and end < last_cut:
            end += 1  # a line within brackets or a string need not be indented
            tree = _parsed(source[cuts[begin] : cuts[end]], line, title)
        if isinstance(tree, ast.Module):
            for node in tree.body:
                for part in _single_imports(node):
                    yield node.lineno, node.end_lineno or node.lineno, part
            begin = end
        else:
            assert isinstance(first_try, Exception)
            last_line = line + source.count("\n", cuts[begin], cuts[begin + 1] - 1)
            yield line, last_line, first_try
            begin += 1


def _possible_starts(source: str) -> Iterator[int]:
    """Yield each offset at which a statement may start. A decorator starts its definition."""
    decorated = False
    for match in _STATEMENT_START.finditer(source):
        if not decorated:
            yield match.start()
        decorated = source.startswith("@", match.start())


def _parsed(source: str, line: int, title: str) -> ast.Module | Exception:
    """Return the tree of a piece that starts at this `line` of its file, or the error."""
    try:
        return ast.parse("\n" * (line - 1) + source, title)
    except _PARSING_ERRORS as error:
        return error.with_traceback(None)


def _single_imports(node: ast.stmt) -> list[ast.stmt]:
    """Return an import of several names as one import for each, and any other node as it is."""
    match node:
        case ast.Import(names):
            return [ast.copy_location(ast.Import([name]), node) for name in names]
        case ast.ImportFrom(module, names, level):
            return [ast.copy_location(ast.ImportFrom(module, [n], level), node) for n in names]
    return [node]
