"""Small solves that take turns, so that they all pass through one stage before the next.

A small solve spends its time in Python, on more code than the processor's cache holds. One stage's
code does fit. So many small solves take about a sixth less time in turns than one after another.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import TypeAlias, TypeVar

from qpsvm.arithmetic.threads import one_blas_thread

_Result = TypeVar("_Result")

Stages: TypeAlias = Generator[None, None, _Result]
"""Work that yields after each of its stages, and returns its result at the end."""


def take_turns(works: Sequence[Stages[_Result]]) -> list[_Result]:
    """Advance each work by one stage, round and round, and return their results in order.

    If several fail, the error is that of the first, as it is when they run one after another.
    """
    results: dict[int, _Result] = {}
    with one_blas_thread():
        while len(results) < len(works):
            pending = [place for place in range(len(works)) if place not in results]
            for place in pending:
                try:
                    next(works[place])
                except StopIteration as end:
                    results[place] = end.value
                except Exception:
                    take_turns([works[earlier] for earlier in pending if earlier < place])
                    raise
    return [results[place] for place in range(len(works))]
