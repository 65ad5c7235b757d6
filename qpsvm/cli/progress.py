"""A line on the terminal that says what a long solve is doing."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qpsvm.solving.limits import Progress


@contextmanager
def progress_line() -> Iterator[Callable[[Progress], None] | None]:
    """Yield a listener for `solve`, or None unless standard error is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = progress.SpinnerColumn(), progress.TimeElapsedColumn(), "{task.description}"
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task, gap = bar.add_task("starting"), ""

        def show(now: Progress) -> None:
            nonlocal gap
            gap = gap if now.gap is None else f", gap about {now.gap:.0e}"
            bar.update(task, description=now.step + gap)

        yield show
