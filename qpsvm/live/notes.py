"""The sentences that say what is unusual about a state."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from qpsvm.formulations.catalogue import WHY_ZERO
from qpsvm.geometry.surface import is_flat
from qpsvm.live.solved import Solved
from qpsvm.live.state import State
from qpsvm.live.wording import rows_named
from qpsvm.results.optimum import Optimum
from qpsvm.results.witness import Witness


def notes_on(solved: Solved) -> Iterator[str]:
    if solved.answer is None:
        yield solved.obstacle
        return
    if isinstance(solved.answer, Witness):
        yield solved.answer.explanation
    elif is_flat(solved.best):
        yield _why_flat(solved.best)
    yield from _on_coincident_points(solved.state)


def _why_flat(best: Optimum) -> str:
    loss = best.formulation.convention.loss
    if best.lower == best.upper == 0 and loss in WHY_ZERO:
        return WHY_ZERO[loss]
    return "The optimum has w = 0 as far as its bounds can tell, so f is the same everywhere."


def _on_coincident_points(state: State) -> Iterator[str]:
    """Name the first rows that lie at one place, since all but one of them are hidden."""
    rows_at = defaultdict(list)
    is_regression = state.form.convention.loss.task == "targets"
    for row, place in enumerate((state.coordinates if is_regression else state.X).tolist()):
        rows_at[tuple(place)].append(row)
    piles = [rows for rows in rows_at.values() if len(rows) > 1]
    if not piles:
        return
    sentence = f"{rows_named(piles[0]).capitalize()} lie at the same place"
    has_classes = state.form.convention.loss.task == "classes"
    if has_classes and len({state.points[row].place for row in piles[0]}) > 1:
        sentence += " in different classes, so no boundary can tell them apart."
    else:
        sentence += ", so they pose the same constraint."
    yield sentence + (" Other rows coincide too." if len(piles) > 1 else "")
