"""Whose file it is, by its name in a download from Canvas.

Canvas's `lib/content_zipper.rb` joins the name of the student or the group, the user's id, the
upload's number and the file's name with underscores: `doejane_LATE_12_903_svm.py`. A group's name
may end with a number, and a file's may start with one. So `team_3_101_901_svm.py` is either user
101's `svm.py` or user 3's `901_svm.py`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from qpsvm.teaching.course_systems.rosters import Roster
from qpsvm.teaching.students import Student

EITHER = " or "
"""Joins two ids, where nothing shows which of the two users handed a file in."""
_AFTER_THE_NAME = (
    r"(?P<late>LATE_|late_)?(?P<id>anon_[^\W_]+|(?<=_)\d+)_"
    r"(?:(?P<upload>\d+)_(?P<file>[^/]+)|(?P<typed>(?:text|link)\.html))"
)
_SHORTEST_NAME = re.compile(rf"(?:(?P<name>[^/]*?)_)??{_AFTER_THE_NAME}")
_NAME_WITH_A_NUMBER = re.compile(rf"(?P<name>[^/]*?_\d+)_{_AFTER_THE_NAME}")
_VERSION = re.compile(
    r"-(?:\d+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=(?:\.[A-Za-z]\w*)*(?:\.\w+)?$)"
)
"""What `make_unique_filename`, in Canvas's `attachment.rb`, puts before a file's endings."""


@dataclass(frozen=True)
class Upload:
    """One reading of a name in the download."""

    student: Student
    number: str
    """Canvas's number for the upload. It is empty for a typed text or a link."""
    file: str


def uploads(names: Iterable[str], roster: Roster | None = None) -> dict[str, Upload]:
    """Return the reading of each name that fits Canvas's layout."""
    shortest = {}
    for name in names:
        upload = _read(_SHORTEST_NAME, name)
        if upload:
            shortest[name] = upload

    readings = dict(shortest)
    for name, upload in shortest.items():
        of_group = _read(_NAME_WITH_A_NUMBER, name)
        # The name is ambiguous if one number can be the upload's or, after a group, the user's id.
        if of_group and of_group.student.id == upload.number:
            readings[name] = _choose_reading(upload, of_group, list(shortest.values()), roster)
    return readings


def without_version(file: str) -> str:
    """Return the name that the student gave a file.

    Canvas calls a student's second `svm.py` `svm-1.py`, in whichever assignment the first was.
    From the ninth on, a UUID stands in place of the number.
    """
    return _VERSION.sub("", file, count=1)


def _read(layout: re.Pattern[str], name: str) -> Upload | None:
    match = layout.fullmatch(name)
    if match is None:
        return None
    late = "yes" if match["late"] else "no"
    student = Student("Canvas", match["id"], match["name"] or match["id"], late)
    return Upload(student, match["upload"] or "", match["file"] or match["typed"])


def _choose_reading(
    of_user: Upload, of_group: Upload, everyone: Sequence[Upload], roster: Roster | None
) -> Upload:
    """Choose between the reading with the shortest name, and that of a group with a number.

    `everyone` has the reading with the shortest name of each file in the download.
    """
    upload_numbers = [upload.number for upload in everyone if upload.student == of_user.student]
    # No upload's number comes twice. So a number that does is the user's id of the other reading.
    if upload_numbers.count(of_user.number) > 1:
        return of_group

    if roster:
        user_lines = roster.lines_of(of_user.student)
        if not roster.lines_of(of_group.student):
            return of_user
        if not user_lines:
            return of_group
        name_as_in_files = re.sub(r"\W", "", roster.name(user_lines[0])).lower()
        if of_user.student.name == name_as_in_files:
            return of_user
    if len(upload_numbers) > 1:  # other files, with other numbers, have this name and id too
        return of_user
    if of_group.number and int(of_group.number) < int(of_group.student.id) and not roster:
        # Canvas has far more uploads than users, so an upload's number should exceed a user's id.
        return of_user

    # The owner is in doubt. No roster has the joined id, so the grade reaches neither user.
    either = EITHER.join([of_user.student.id, of_group.student.id])
    return replace(of_user, student=replace(of_user.student, id=either))
