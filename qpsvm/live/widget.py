"""The playground in a notebook."""

from __future__ import annotations

from typing import Any

import anywidget
import traitlets

from qpsvm.arithmetic.numbers import Array
from qpsvm.formulations.formulation import Formulation
from qpsvm.live.assets import web_files
from qpsvm.live.session import Session
from qpsvm.live.solved import Answer, Solved


class Playground(anywidget.AnyWidget):
    """What `qpsvm.playground` returns. Its attributes are what is on the screen now."""

    _esm = web_files()["widget.js"]
    _files = traitlets.Dict(web_files()).tag(sync=True)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.on_msg(self._reply)

    @property
    def X(self) -> Array:
        """The rows, (n, 2), or (n, 1) in a regression and for data of one feature."""
        return self._session.latest.X

    @property
    def y(self) -> Array | None:
        """Their labels or targets, (n,), or None in a one-class problem."""
        return self._session.latest.y

    @property
    def form(self) -> Formulation:
        state = self._session.latest
        return state.form.formulation(state.present_classes, self._session.functions)

    @property
    def answer(self) -> Answer | None:
        """The proved optimum, the witness that there is none, or None if nothing is proved."""
        return Solved.of(self._session.latest, self._session.functions).in_detail().answer

    def __repr__(self) -> str:
        return f"A playground with {len(self.X):,} points. Run this cell to use it."

    def _reply(self, _: object, message: dict[str, Any], buffers: object) -> None:
        self.send({"id": message["id"], "reply": self._session.reply(message["request"])})
