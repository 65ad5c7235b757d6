"""The setting `alpha_scale`: a course's α divided by qpsvm's, such as "n" or "1/(2*lam)"."""

from __future__ import annotations

import ast
import math
from collections.abc import Mapping

from qpsvm.errors import InputError


def alpha_factor(scale: str, symbols: Mapping[str, float]) -> float:
    """Evaluate `scale`, which may multiply and divide positive numbers and `symbols`.

    >>> alpha_factor("1/(2*lam)", {"lam": 0.25})
    2.0
    """

    def value(node: ast.expr) -> float:
        match node:
            case ast.Constant(bool()):
                pass  # Python counts True as the integer 1
            case ast.Constant(int(number) | float(number)) if 0 < number < math.inf:
                return float(number)
            case ast.Name(name) if name in symbols:
                return float(symbols[name])
            case ast.BinOp(left, ast.Mult(), right):
                return value(left) * value(right)
            case ast.BinOp(left, ast.Div(), right):
                return value(left) / value(right)
        raise ValueError(node)

    try:
        factor = value(ast.parse(scale.strip(), mode="eval").body)
    except (SyntaxError, ValueError, ArithmeticError):
        raise InputError(
            f"alpha_scale must be made of positive numbers, *, / and the symbols "
            f"{', '.join(symbols)}, not {scale!r}."
        ) from None
    if not 0 < factor < math.inf:
        raise InputError(f"alpha_scale must be positive and finite, but {scale!r} is {factor:g}.")
    return factor
