"""The playground's time from a move of the pointer to its proved frame, in a real Chromium."""

from __future__ import annotations

import math
import random
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

from sklearn.datasets import make_moons

import qpsvm
from qpsvm.live.session import Session
from verification.browser import LAPTOP, centre, chromium, serving, settle

_MOVES = 60
_CIRCLE_PIXELS = 90
_PAINT_SECONDS = 1 / 60

_WATCH = """plane => {
  const view = plane.closest(".playground");
  window.frames_ms = [];
  let movedAt = null;
  plane.addEventListener("pointermove", (event) => { movedAt = event.timeStamp; });
  new MutationObserver(() => {
    if (movedAt === null || view.dataset.status !== "optimal") return;
    const start = movedAt;
    movedAt = null;
    // The page changes just before it is painted, so a task that is queued now runs just after.
    setTimeout(() => frames_ms.push(performance.now() - start));
  }).observe(view, { subtree: true, attributeFilter: ["data-status", "transform"] });
}"""
"""Notes when each move happened, and when the page next showed the moved point as proved."""


class Medians(NamedTuple):
    """Milliseconds for one move."""

    to_frame: float
    """By the page's own clock, until the frame is painted."""
    in_python: float
    """The processor time of the reply, which other work on the machine hardly changes."""


class _TimedSession(Session):
    def __post_init__(self) -> None:
        super().__post_init__()
        self.seconds: list[float] = []

    def reply(self, request: str | bytes) -> str:
        start = time.process_time()
        reply = super().reply(request)
        if b'"ask":"frame"' in request:
            self.seconds.append(time.process_time() - start)
        return reply


def drag(points: int, kernel: str) -> Medians:
    """Drag one of two noisy moons' points round a circle, and wait for each move's frame."""
    X, y = make_moons(points, noise=0.25, random_state=0)
    form = qpsvm.formulation("soft", C=10, kernel=qpsvm.RBF(gamma=1) if kernel == "RBF" else None)
    session = _TimedSession.of(form.dataset(X.round(3), y), form)
    with serving(session) as server, chromium() as browser:
        page = browser.new_page(viewport=LAPTOP, bypass_csp=True)
        page.goto(server.address)
        settle(page)
        page.mouse.move(*centre(page, 0))
        page.mouse.down()
        plane = page.locator(".plane")
        box = plane.bounding_box()
        plane.evaluate(_WATCH)
        phases = random.Random(0)
        for move in range(_MOVES):
            time.sleep(phases.uniform(0, _PAINT_SECONDS))  # a hand moves at any moment
            angle = 2 * math.pi * move / _MOVES
            page.mouse.move(
                box["x"] + box["width"] / 2 + _CIRCLE_PIXELS * math.cos(angle),
                box["y"] + box["height"] / 2 + _CIRCLE_PIXELS * math.sin(angle),
            )
            page.wait_for_function(f"frames_ms.length > {move}")
        frames = page.evaluate("frames_ms")
    return Medians(statistics.median(frames), 1e3 * statistics.median(session.seconds))


def frame_ms(points: int, kernel: str) -> Callable[[], float]:
    """Return the measurement for one target. It also prints Python's share of the time."""

    def measure() -> float:
        medians = drag(points, kernel)
        print(f"playground, {points} points, {kernel}: {medians.in_python:.1f} ms are Python's")
        return medians.to_frame

    return measure
