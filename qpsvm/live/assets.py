"""The page's files, which are shipped as they are written."""

from __future__ import annotations

from importlib.resources import files


def web_files() -> dict[str, str]:
    """Return the text of each file in the folder `web`, by its name."""
    folder = files("qpsvm.live") / "web"
    return {file.name: file.read_text("utf-8") for file in folder.iterdir() if file.is_file()}
