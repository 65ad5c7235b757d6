"""The order in which the arithmetics are tried: each is slower and sharper than the last."""

from __future__ import annotations

import functools
from typing import NamedTuple

from qpsvm.arithmetic.balls import BALLS, LONG_BALLS
from qpsvm.arithmetic.base import Proving, Searching
from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.precise import RATIONALS, BigFloats, Intervals

MOST_BITS = 4096
"""The cap on precision. It is reached only where rationals cannot take over, as with RBF."""
_BITS = 128, 256, 512, 1024, 2048, MOST_BITS
"""The lengths of the long floats, in the order in which they are tried."""
_MAX_BITS_BEFORE_RATIONALS = 256
"""If the optimum is rational, rationals are tried in place of floats longer than this."""
_GUARD_BITS = 64
"""A proof is this much more precise than the search whose point it judges."""


class Stage(NamedTuple):
    """An arithmetic in which to find a point, and one in which to prove it."""

    search: Searching
    proof: Proving


@functools.cache
def stages(*, rational: bool, bits: tuple[int, ...] = _BITS) -> tuple[Stage, ...]:
    """Return the stages of a search. If what is sought is `rational`, the last one is exact."""
    extended = LONG_BALLS if LONG_BALLS.available else Intervals(_BITS[0])
    schedule = [Stage(FLOATS, BALLS), Stage(FLOATS, extended)]
    for length in bits:
        if length <= _MAX_BITS_BEFORE_RATIONALS or not rational:
            schedule.append(Stage(BigFloats(length), Intervals(length + _GUARD_BITS)))
    if rational:
        schedule.append(Stage(RATIONALS, RATIONALS))
    return tuple(schedule)


def few_stages(*, rational: bool) -> tuple[Stage, ...]:
    """Return the stages with only every other length of long float.

    They suit work whose open questions are mostly exact ties, which no precision can settle.
    """
    return stages(rational=rational, bits=_BITS[1::2])


def provers(*, rational: bool) -> list[Proving]:
    """Return the proving arithmetics of `few_stages`."""
    return [stage.proof for stage in few_stages(rational=rational)]
