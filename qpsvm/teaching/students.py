"""Who a student is, and how a student's name is written in the name of a file."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

_MAX_STEM_LENGTH = 50
"""The most characters in a stem. A file's name may have 255 bytes, and a character may take 4."""
_KEPT_END_LENGTH = 10
"""The characters that are kept from the end of a longer name, since they tell namesakes apart."""


@dataclass(frozen=True)
class Student:
    """The person or group who, according to a course system, handed something in."""

    system: str
    """Either "Canvas" or "Moodle"."""
    id: str
    name: str
    late: str = ""
    """Either "no", "yes" or by how much. It is empty if that is not known."""
    draft: bool = False

    @property
    def key(self) -> str:
        """The text by which a later run knows the same student."""
        # Moodle numbers its groups and its students apart, so one id may belong to one of each.
        name = self.name if self.system == "Moodle" else ""
        return f"{self.system} {self.id} {name}".rstrip()


def identity(name: str) -> str:
    """Return a form of a student's name that is the same for all its spellings.

    Case and spacing are ignored. A spreadsheet may turn the student number 007 into 7 or 7.0, so
    those three are the same too.
    """
    plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    plain = re.sub(r"^'(?=[=+\-@\d])", "", plain)  # a spreadsheet's mark for a text cell
    return re.sub(r"^0*(\d+)(?:\.0)?$", r"\1", plain)


def file_stem(name: str) -> str:
    """Return a name in a form that is safe in a file's name and in a link.

    >>> file_stem("Doe, Jane")
    'Doe__Jane'
    """
    safe = re.sub(r"[^\w.-]|^\.", "_", name)
    if len(safe) <= _MAX_STEM_LENGTH:
        return safe
    start = safe[: _MAX_STEM_LENGTH - _KEPT_END_LENGTH - 1]
    end = safe[-_KEPT_END_LENGTH:]
    return f"{start}_{end}"
