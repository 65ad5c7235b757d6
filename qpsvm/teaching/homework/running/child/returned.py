"""Reading what a submission's function returns, into plain lists."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

_MOST_NUMBERS = 4_000_000
"""No answer has more entries than this."""
_NO_SOLUTION = re.compile(
    r"(?:in|un)(?:feasible|separab)|unbounded"
    r"|(?:\bnot?|\bnon|n't|cannot)[\W_]*(?:[a-z]+[\W_]+){0,2}(?:separa|feasible|solution)",
    re.IGNORECASE,
)
"""Words for data that cannot be separated, such as "infeasible" and "not linearly separable"."""


class Unreadable(Exception):
    """What a function returned is not what the task asks for."""


def says_no_solution(text: object) -> bool:
    return isinstance(text, str) and _NO_SOLUTION.search(text) is not None


def values_of(result: Any, call: Mapping[str, Any]) -> dict[str, Any]:
    """Return each quantity as numbers, as None, or as a text that says why it is neither.

    Where the data may be inseparable, every way of saying so comes back as None for all of them.
    """
    returns = call["returns"]
    if call["declines"]:  # the task lets a solver say that there is no solution
        result = None if _declines(result) else _without_status(result, len(returns))
    parts = _parts(result, [name for _, name in returns], is_model="queries" in call)
    values = {}
    for (quantity, name), part in zip(returns, parts, strict=True):
        if quantity == "predict" and part is not None:
            if not callable(part):
                raise Unreadable(f"{name} must be a function, not this {type(part).__name__}.")
            labels = _predictions(part, call["queries"])
            values[quantity] = _numbers(labels, f"What {name} returns")
        elif quantity != "_":
            values[quantity] = _numbers(part, name)
    return values


def _declines(result: Any) -> bool:
    """Whether a result says that there is no solution.

    It does if it holds nothing but None, text and booleans, or has a text such as "infeasible".
    """
    if isinstance(result, Mapping):
        entries = list(result.values())
    elif isinstance(result, tuple | list):
        entries = list(result)
    else:
        entries = [result]
    if all(map(_is_status, entries)):
        return True
    return any(map(says_no_solution, [*entries, getattr(result, "status", None)]))


def _without_status(result: Any, count: int) -> Any:
    """Drop a status that comes before or after the `count` values that were asked for."""
    if not isinstance(result, tuple | list) or len(result) != count + 1:
        return result
    ends_with_status_code = count > 1 and isinstance(result[-1], int)
    if _is_status(result[-1]) or ends_with_status_code:
        values = result[:-1]
    elif _is_status(result[0]):
        values = result[1:]
    else:
        return result
    return values[0] if count == 1 else values


def _is_status(value: Any) -> bool:
    return value is None or isinstance(value, str | bool | np.bool_)


def _predictions(predict: Callable[[Any], Any], rows: list[list[float]]) -> Any:
    """Return the labels of the rows, from a function that takes a matrix or else a single row."""
    try:
        labels = predict(np.array(rows))
    except Exception:
        one_by_one = _row_by_row(predict, rows)
        if one_by_one is None:
            raise
        return one_by_one
    array = _array(labels)
    if array is not None and array.size == len(rows):
        return labels
    return _row_by_row(predict, rows) or labels


def _row_by_row(predict: Callable[[Any], Any], rows: list[list[float]]) -> list[float] | None:
    """Return a number for each row, or None if the function does not give that."""
    try:
        return [float(_array(predict(np.array(row))).item()) for row in rows]
    except Exception:
        return None


def _parts(result: Any, names: list[str], *, is_model: bool) -> list[Any]:
    """Take each quantity by its place in a sequence, or by its name in a dict or an object.

    `is_model` says that the task asks for a function that predicts, and not for numbers.
    """
    if result is None:
        return [None] * len(names)
    if len(names) == 1 and _is_the_value_itself(result, names[0], is_model=is_model):
        return [result]
    holds_arrays = isinstance(result, np.ndarray) and result.dtype == object and result.ndim == 1
    if isinstance(result, tuple | list) or holds_arrays:
        if len(result) != len(names):
            raise Unreadable(f"Expected ({', '.join(names)}), but got {len(result)} values.")
        return list(result)
    return [None if name == "_" else _named(result, name, names) for name in names]


def _is_the_value_itself(result: Any, name: str, *, is_model: bool) -> bool:
    """Whether the result is the one quantity that was asked for, and not a container of it."""
    is_array = isinstance(result, np.ndarray | np.generic)  # which has attributes such as `mean`
    if isinstance(result, Mapping) or (hasattr(result, name) and not is_array):
        return False
    if isinstance(result, list):
        return True
    if isinstance(result, tuple) and not all(map(np.isscalar, result)):
        return False
    return callable(result) if is_model else _array(result) is not None


def _named(result: Any, name: str, names: list[str]) -> Any:
    """Return the result's key or attribute `name`. `names` are all that were asked for."""
    try:
        return result[name] if isinstance(result, Mapping) else getattr(result, name)
    except (KeyError, AttributeError):
        kind = type(result).__name__
        raise Unreadable(
            f"Expected ({', '.join(names)}), but got one {kind}, which has no {name!r}."
        ) from None


def _numbers(value: Any, name: str) -> Any:
    """Return `value` as nested lists, or None as it is, or a text that says why it is neither."""
    if value is None:
        return None
    array = _array(value)
    if array is None:
        return f"{name} must be an array of real numbers, not this {type(value).__name__}."
    return array.tolist()


def _array(value: Any) -> Any:
    """Return `value` as an array of floats or booleans, or None if NumPy cannot make one."""
    with contextlib.suppress(TypeError, ValueError, OverflowError, RuntimeError):
        if hasattr(value, "detach"):  # PyTorch converts no tensor that has a gradient
            value = value.detach()
        array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
        if array.size <= _MOST_NUMBERS and not np.iscomplexobj(array):
            return array if array.dtype == bool else array.astype(float)
    return None
