"""The playground in a real Chromium, for the tests, the benchmark and the manual's animation."""

from __future__ import annotations

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page, sync_playwright

from qpsvm.live.server import Server
from qpsvm.live.session import Session

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, _PROGRAMS)), None)
"""The browser's path, or None if there is none."""

LAPTOP = {"width": 1366, "height": 700}

_TWO_PAINTS = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


@contextmanager
def chromium() -> Iterator[Browser]:
    if CHROMIUM is None:
        raise FileNotFoundError("there is no Chromium on the path")
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        with playwright.chromium.launch(executable_path=CHROMIUM, args=flags) as browser:
            yield browser


@contextmanager
def serving(session: Session) -> Iterator[Server]:
    """Serve a session on a free port, from a thread of this process."""
    with Server(session, 0) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.02])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


def settle(page: Page) -> None:
    """Wait until the page has drawn the latest change, and every reply about it."""
    page.evaluate(_TWO_PAINTS)
    page.locator('[aria-busy="false"] .plane').wait_for()


def press(page: Page, button: str) -> None:
    page.get_by_role("button", name=button, exact=True).click()
    settle(page)


def centre(page: Page, row: int) -> tuple[float, float]:
    """Return where a row's point is on the screen."""
    point = page.locator(f'.point[data-row="{row}"]')
    x, y = point.evaluate("point => [point.getScreenCTM().e, point.getScreenCTM().f]")
    return x, y
