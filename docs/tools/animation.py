"""Film the playground for the README, and photograph it: `python -m docs.tools.animation`.

It needs Chromium and the `test` extra.
"""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from playwright.sync_api import Page

from qpsvm.live.session import Session
from verification.browser import centre, chromium, press, serving, settle

IMAGES = Path(__file__).parents[1] / "images"
SCREEN = {"width": 1260, "height": 620}
SCALE = 0.75
ARROW = np.array([(0, 0), (0, 17), (4, 13), (7, 20), (10, 19), (7, 12), (12, 12)])
MOVE_MS = 90
PAUSE_MS = 1100
COLOURS = 255


class Film:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.frames: list[Image.Image] = []
        self.durations: list[int] = []

    def shoot(self, pointer: tuple[float, float], milliseconds: int) -> None:
        settle(self.page)
        frame = Image.open(io.BytesIO(self.page.screenshot())).convert("RGB")
        arrow = ARROW + SCALE * np.array(pointer)
        ImageDraw.Draw(frame).polygon(arrow.ravel().tolist(), fill="black", outline="white")
        self.frames.append(frame)
        self.durations.append(milliseconds)

    def drag(self, row: int, shift: tuple[float, float], steps: int) -> None:
        start = np.array(centre(self.page, row))
        self.page.mouse.move(*start)
        self.page.mouse.down()
        for step, share in enumerate(np.linspace(0, 1, steps + 1)):
            x, y = start + share * np.array(shift)
            self.page.mouse.move(x, y)
            self.shoot((x, y), MOVE_MS if 0 < step < steps else PAUSE_MS)
        self.page.mouse.up()

    def save(self, path: Path) -> None:
        """Give all frames one palette, so that the file holds only the pixels that change."""
        strip = Image.fromarray(np.vstack(self.frames)).quantize(COLOURS)
        width, height = self.frames[0].size
        tops = range(0, strip.height, height)
        first, *rest = (strip.crop((0, top, width, top + height)) for top in tops)
        first.save(path, save_all=True, append_images=rest, duration=self.durations, loop=0)


def film(page: Page) -> None:
    shots = Film(page)
    press(page, "An outlier")
    shots.drag(8, (-60, 220), steps=13)
    press(page, "Two moons")
    shots.drag(10, (30, 130), steps=10)
    press(page, "No line will do")
    shots.drag(6, (-140, 0), steps=9)
    shots.save(IMAGES / "playground.gif")


def photograph(page: Page) -> None:
    press(page, "Rival classes")
    press(page, "Light or dark")
    page.mouse.move(*centre(page, 6))
    settle(page)
    page.screenshot(path=IMAGES / "playground.png")


if __name__ == "__main__":
    with serving(Session.of(None, None)) as server, chromium() as browser:
        screen = browser.new_page(viewport=SCREEN, device_scale_factor=SCALE)
        screen.goto(server.address)
        settle(screen)
        film(screen)
        photograph(screen)
