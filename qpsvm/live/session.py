"""The page's requests, and their replies. Both are JSON, in a notebook and in a browser alike."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from qpsvm.data.dataset import Dataset
from qpsvm.errors import InputError, OutOfTimeError
from qpsvm.formulations.formulation import Formulation
from qpsvm.live import exports
from qpsvm.live.background import Background, Reply
from qpsvm.live.breakpoints import breakpoints
from qpsvm.live.choices import Record, functions_of
from qpsvm.live.frame import frame, surroundings
from qpsvm.live.own_solver import OwnSolver
from qpsvm.live.solved import Solved
from qpsvm.live.state import Paper, State, complaint
from qpsvm.live.stories import STORIES, Story, example_for

_SLOW_TOPICS = ("details", "verdict", "breakpoints")
_OWN_STORY = "Each change that you make is solved anew, and proved before it is drawn."
_TOO_FINE = (
    "Floats cannot draw this f, and longer numbers took too long. Take a smaller C or degree, or "
    "centre and scale the rows."
)


class Opening(Record):
    """The page's first request, with any state that it found in its address."""

    ask: Literal["opening"]
    address: str = ""


class Question(Record):
    """Any later request. "details" asks for the frame again, with what takes longer to prove."""

    ask: Literal["frame", "details", "verdict", "breakpoints", "rows", "key"]
    state: State
    paper: Paper


_REQUEST = TypeAdapter[Opening | Question](
    Annotated[Opening | Question, Field(discriminator="ask")]
)


@dataclass
class Session:
    """What a playground was opened with, and the replies to its page.

    A `Question` carries the whole state, so the content of its answer does not depend on earlier
    requests. Only the reply to an `Opening` can, if the session `resumes`.
    """

    stories: list[Story]
    """The first is the one that a new page shows."""
    functions: dict[str, Any] = field(default_factory=dict)
    solver: OwnSolver | None = None
    resumes: bool = False
    """Whether a new page shows `latest`. A notebook has no address in which to keep the state."""
    latest: State = field(init=False)
    """The state of the latest request, which is the one on the screen."""
    _background: Background = field(default_factory=Background, init=False)

    def __post_init__(self) -> None:
        self.latest = self.stories[0].state

    @classmethod
    def of(cls, data: Dataset | None, form: Formulation | None) -> Session:
        """Open on a user's rows, or else on an example of their formulation, or else a preset."""
        if form is None:
            return cls(STORIES)
        try:
            state = example_for(form) if data is None else State.of(data, form)
        except ValidationError as error:
            raise InputError(f"The playground cannot show this. {complaint(error)}") from None
        own = Story(_OWN_STORY, state.model_copy(update={"story": "Your problem"}))
        return cls([own, *STORIES], functions_of(form))

    def reply(self, request: str | bytes) -> str:
        """Answer a request. Whatever goes wrong becomes a sentence for the page to show.

        A reply with `is_invalid` has the page take its change back. One with `is_pending` has the
        page ask again.
        """
        try:
            asked = _REQUEST.validate_json(request)
        except ValidationError as error:
            refusal = f"The playground cannot take this. {complaint(error)}"
            return json.dumps({"refusal": refusal, "is_invalid": True})
        if isinstance(asked, Opening):
            return json.dumps(self._opening(asked.address))
        self.latest = asked.state
        if asked.ask == "frame":
            self._background.abandon()
        work = partial(self._whole_answer, asked)
        reply = self._background.collect(request, work) if asked.ask in _SLOW_TOPICS else work()
        return json.dumps({"is_pending": True} if reply is None else reply, allow_nan=False)

    def _opening(self, address: str) -> Reply:
        """Return the presets, and the state to start from: that of the address, if it is valid."""
        state = self.latest if self.resumes else self.stories[0].state
        notice = ""
        try:
            state = State.model_validate_json(address) if address else state
        except ValidationError as error:
            notice = f"The address holds no state that can be shown. {complaint(error)}"
        return {
            "state": state.model_dump(),
            "notice": notice,
            "stories": [{"text": text, "state": each.model_dump()} for text, each in self.stories],
            "has_solver": self.solver is not None,
        }

    def _whole_answer(self, asked: Question) -> Reply:
        """Return the answer or a refusal. A frame gets its controls either way."""
        reply = _or_refusal(lambda: self._answer(asked))
        if asked.ask in ("frame", "details"):
            reply |= _or_refusal(lambda: surroundings(asked.state, self.functions))
        return reply

    def _answer(self, asked: Question) -> Reply:
        if asked.ask == "rows":
            return {"text": exports.rows_csv(asked.state)}
        if asked.ask == "key":
            return {"text": exports.key(asked.state, self.functions)}
        solved = Solved.of(asked.state, self.functions)
        match asked.ask:
            case "frame":
                return frame(solved, asked.paper)
            case "details":
                return frame(solved.in_detail(), asked.paper)
            case "breakpoints" if solved.answer is not None:
                return breakpoints(asked.state, solved.answer.formulation)
            case "verdict" if self.solver is not None:
                return self.solver.report(solved, asked.paper)
        return {}


def _or_refusal(work: Callable[[], Reply]) -> Reply:
    """Return `work()`, or any error that it raises as a sentence."""
    try:
        return work()
    except InputError as error:
        return {"refusal": str(error)}
    except OutOfTimeError:
        return {"refusal": _TOO_FINE}
    except Exception as error:
        logging.getLogger("qpsvm").exception("The playground could not answer a request.")
        return {"refusal": f"This is a fault in qpsvm: {error!r}. Undo, or change the problem."}
