"""One typed number, such as 2√5/5, as a fraction. The text is parsed, and never run.

    number  = factor {("*" | "/") factor | root}
    factor  = [sign] (atom | root) ["^2"]
    root    = "√" atom
    atom    = decimal | "(" sum ")"
    sum     = number {sign number}

A sum stands only in brackets, since 1-2 is as likely a date or a range.
"""

from __future__ import annotations

import re
from collections import deque
from decimal import Decimal
from fractions import Fraction

from qpsvm.teaching.exams.variants import square_root

DECIMAL = r"(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,2})?"
_MAX_BITS = 90_000
"""No number may be longer than this, or squares of squares would fill the memory."""


def value_of(text: str) -> Fraction | None:
    """Return the number, or None if the text is not one.

    >>> value_of("-√(1/4)/2"), value_of("1-2")
    (Fraction(-1, 4), None)
    """
    try:
        return _Parser(text).whole()
    except (ValueError, ZeroDivisionError, RecursionError):
        return None


class _Parser:
    """Recursive descent through the grammar above. Text outside it raises `ValueError`."""

    def __init__(self, text: str) -> None:
        self._tokens = deque(re.findall(rf"{DECIMAL}|\^2|\S", text))

    def whole(self) -> Fraction:
        value = self._number()
        if self._tokens:
            raise ValueError
        return value

    def _next_is(self, *tokens: str) -> bool:
        return bool(self._tokens) and self._tokens[0] in tokens

    def _accept(self, token: str) -> bool:
        """Consume the next token if it is this one, and say whether it was."""
        if not self._next_is(token):
            return False
        self._tokens.popleft()
        return True

    def _sum(self) -> Fraction:
        value = self._number()
        while self._next_is("+", "-"):
            value += self._number()  # which consumes the sign
        return value

    def _number(self) -> Fraction:
        value = self._factor()
        has_divided = False
        while self._next_is("*", "/", "√"):
            if self._accept("*"):  # which ends a denominator, as in 1/2*√5/2
                has_divided = False
                value *= self._factor()
            elif has_divided:  # it is not clear where the denominator ends
                raise ValueError
            elif self._accept("/"):
                has_divided = True
                value /= self._factor()
            else:
                value *= self._factor()
        return value

    def _factor(self) -> Fraction:
        sign = -1 if self._next_is("-") else 1
        if self._next_is("+", "-"):
            self._tokens.popleft()
        is_root = self._accept("√")
        value = self._atom()
        if is_root and value < 0:
            raise ValueError
        if self._accept("^2"):
            value = value if is_root else value**2
        elif is_root:
            value = square_root(value)
        if value.numerator.bit_length() + value.denominator.bit_length() > _MAX_BITS:
            raise ValueError
        return sign * value

    def _atom(self) -> Fraction:
        if self._accept("("):
            value = self._sum()
            if self._accept(")"):
                return value
        elif self._tokens and re.fullmatch(DECIMAL, self._tokens[0]):
            return Fraction(Decimal(self._tokens.popleft()))
        raise ValueError
