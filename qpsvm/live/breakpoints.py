"""The marks on the slider of C or lam: each value at which a row changes its role."""

from __future__ import annotations

from collections import defaultdict
from fractions import Fraction
from typing import Any

from qpsvm.errors import InputError, NotCertifiedError
from qpsvm.formulations.formulation import Formulation
from qpsvm.live import settings
from qpsvm.live.controls import strength_slider
from qpsvm.live.state import State
from qpsvm.live.wording import rows_named, written
from qpsvm.rendering.settings import FRACTION_LIMIT
from qpsvm.solving.path.curve import Event
from qpsvm.solving.path.following import path

_MOVES = {
    ("inside", "on"): "from inside the margin onto it",
    ("inside", "outside"): "from inside the margin to outside it",
    ("on", "inside"): "off the margin, to its inside",
    ("on", "outside"): "off the margin, to its outside",
    ("outside", "on"): "from outside the margin onto it",
    ("outside", "inside"): "from outside the margin to inside it",
}


def breakpoints(state: State, form: Formulation) -> dict[str, Any]:
    """Return the marks within the slider's range, in ascending order, and a sentence on them."""
    name = form.convention.parameter
    if name not in ("C", "lam"):
        return {"marks": [], "summary": ""}
    slider = strength_slider(state, name)
    span: dict[str, Any] = {f"{name}_min": slider["low"], f"{name}_max": slider["high"]}
    is_rational = state.form.kernel in ("linear", "poly")
    exact = is_rational and len(state.points) <= settings.MAX_POINTS_FOR_EXACT_PATH
    try:
        limit = settings.DETAIL_SECONDS
        curve = path(state.X, state.y, form, exact=exact, time_limit=limit, **span)
    except InputError:
        return {"marks": [], "summary": "Only the hinge on two classes has breakpoints to mark."}
    except NotCertifiedError:
        return {"marks": [], "summary": "The breakpoints were not proved in time."}

    fractions = {float(value): value for value in curve.exact or () if _is_short(value)}
    events_at = defaultdict(list)
    for event in curve.events:
        events_at[event.at].append(event)
    marks = [_mark(name, fractions.get(at, at), events) for at, events in events_at.items()]
    summary = f"Each of the {len(marks)} marks is a value at which a row changes its role."
    if len(marks) < 2:
        summary = f"A row changes its role at {'only one' if marks else 'no'} value in this range."
    return {"marks": marks, "summary": summary}


def _is_short(value: Fraction) -> bool:
    return max(value.numerator, value.denominator) < FRACTION_LIMIT


def _mark(name: str, at: float | Fraction, events: list[Event]) -> dict[str, Any]:
    rows_by_move = defaultdict(list)
    for event in events:
        rows_by_move[_MOVES[event.before, event.after]].append(event.row)
    changes = [
        f"{rows_named(rows)} {'moves' if len(rows) == 1 else 'move'} {move}"
        for move, rows in rows_by_move.items()
    ]
    is_fraction = isinstance(at, Fraction) and at.denominator > 1
    is_easy_to_read = is_fraction and len(str(at)) <= settings.MAX_BREAKPOINT_LENGTH
    shown = written(at if is_easy_to_read else float(at))
    return {
        "value": str(at) if is_fraction else float(at),
        "rows": [event.row for event in events],
        "sentence": f"As {name} grows past {shown}, {', and '.join(changes)}.",
    }
