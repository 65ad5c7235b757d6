"""A course system's own export of its class, and the same file with the grades, to import.

The columns are those of Canvas's `lib/gradebook_exporter.rb` and `lib/gradebook_importer.rb`, and
of Moodle's `mod/assign/gradingtable.php` and `mod/assign/feedback/offline/importgradeslib.php`.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from qpsvm.data.reading.source import contents
from qpsvm.data.spreadsheets import csv_table
from qpsvm.errors import InputError
from qpsvm.rendering.text import label
from qpsvm.teaching.course_systems import moodle_names
from qpsvm.teaching.students import Student

Line = list[str]
"""The cells of one line of an export."""

IMPORT_FILE = "import.csv"
"""The roster with the grades filled in, for a course system to import."""
POINTS_POSSIBLE = "Points Possible"
"""What stands in place of a name on the line of Canvas's export that has each column's points."""

_WHAT_TO_GIVE = "Give Canvas's export of the gradebook, or Moodle's grading worksheet, as CSV."
_EXEMPT_GRADES = ("EX", "N/A")
"""Canvas's grades for a student who is excused, and for one who was not set the work."""
_ASSIGNMENT_ID = re.compile(r" \(\d+\)$")
"""How Canvas ends the title of an assignment's column, as in "Homework 3 (71)"."""


class Roster(ABC):
    """A course system's list of a class, with the column in which one assignment is graded."""

    system: str
    header: Line
    lines: list[Line]
    """One for each student."""
    column: int
    """Where the grade goes."""
    id_columns: Sequence[int]
    """The columns that may tell who a student is, such as a number, a login or an address."""
    maximum: float | None
    """The points that the system gives the assignment, if it says."""

    @abstractmethod
    def lines_of(self, student: Student) -> list[Line]:
        """Return the student's line, or those of a group's members."""

    @abstractmethod
    def name(self, line: Line) -> str:
        """Return the name of the student on a line."""

    @abstractmethod
    def _import_table(self, lines: list[Line]) -> list[Line]:
        """Return the table to import, with the heading and only the columns that it needs."""

    def completed(self, student: Student) -> Student:
        """Add what the roster knows of a student, and the download does not."""
        return student

    def absent(self, students: Sequence[Student]) -> list[str]:
        """Return the names of those who owe the work and are not among `students`."""
        # Two lines may have equal cells, so a line is known by the identity of its list.
        present = {id(line) for student in students for line in self.lines_of(student)}
        owing = [line for line in self.lines if line[self.column] not in _EXEMPT_GRADES]
        return [label(self.name(line)) for line in owing if id(line) not in present]

    def refuse_double_claims(self, students: Iterable[Student]) -> None:
        """Make sure that no line of the roster would get two grades."""
        claims: dict[int, Student] = {}
        for student in students:
            for line in self.lines_of(student):
                first = claims.setdefault(id(line), student)
                if first.key != student.key:
                    raise InputError(
                        f"{label(self.name(line))} would get two grades: that of "
                        f"{label(first.name)} (id {first.id}), and that of "
                        f"{label(student.name)} (id {student.id}).",
                        "Take the one that is wrong out of the download, and out of the folder "
                        "results in --out if it was graded before.",
                    )

    def graded(self, scores: Mapping[Student, float], points: float) -> list[Line]:
        """Return the table to import, for students whom the system's own download has named."""
        by_line = [
            (line, score) for student, score in scores.items() for line in self.lines_of(student)
        ]
        return self.graded_lines(by_line, points)

    def graded_lines(self, scores: Iterable[tuple[Line, float]], points: float) -> list[Line]:
        """Return the table to import, with scores out of `points` scaled to the system's maximum.

        A student who is exempt or has no score gets no line, and so keeps the present grade.
        """
        scale = (self.maximum or points) / points
        graded_lines = []
        for line, score in scores:
            if line[self.column] in _EXEMPT_GRADES:
                continue
            graded_line = line.copy()
            graded_line[self.column] = f"{scale * score:.2f}"
            graded_lines.append(graded_line)
        return self._import_table(graded_lines)


class _Canvas(Roster):
    """Canvas's export of the gradebook. Its columns up to Section say who a student is."""

    system = "Canvas"

    def __init__(self, header: Line, lines: list[Line], column: str | None) -> None:
        self.header = header
        self._id_column = header.index("ID")
        self._identity_width = header.index("Section") + 1
        self.id_columns = range(self._id_column, header.index("Section"))
        self.lines = [line for line in lines if line[self._id_column]]
        points_lines = (line for line in lines if line[0].strip() == POINTS_POSSIBLE)
        self._points_line = next(points_lines, None)

        maxima = self._points_line or [""] * len(header)
        assignments = []
        for title, maximum in zip(header, maxima, strict=True):
            is_read_only = maximum.startswith("(")  # "(read only)", in the course's language
            if _ASSIGNMENT_ID.search(title) and not is_read_only:
                assignments.append(title)
        self.column = header.index(_choose_title(assignments, column))
        self.maximum = _read_points(maxima[self.column])

    def lines_of(self, student: Student) -> list[Line]:
        if student.system != self.system:
            return []
        return [line for line in self.lines if line[self._id_column] == student.id]

    def name(self, line: Line) -> str:
        return ", ".join(line[: self._id_column])

    def _import_table(self, lines: list[Line]) -> list[Line]:
        heading = [self.header]
        if self._points_line:
            heading.append(self._points_line)
        return [[*line[: self._identity_width], line[self.column]] for line in [*heading, *lines]]


class _Moodle(Roster):
    """Moodle's grading worksheet. A line starts with an identifier, such as "Participant 12"."""

    system = "Moodle"

    def __init__(self, header: Line, lines: list[Line], column: str | None) -> None:
        self.header = header
        self.lines = lines
        if column is None and "Grade" not in header:
            raise InputError(
                f"It has no column Grade. Name the one for it with --column. {_WHAT_TO_GIVE}"
            )
        self.column = header.index(_choose_title(header, column or "Grade"))
        # The ids stand before the status. After it come the names of a group and of a marker.
        self.id_columns = range(header.index("Status") if "Status" in header else self.column)
        # Whatever the language, the maximum comes next, or else the steps of a scale.
        is_last_column = self.column == len(header) - 1
        self.maximum = None if is_last_column else _read_points(lines[0][self.column + 1])
        if self.maximum is None:
            raise InputError(
                f"The column after {label(header[self.column])} holds no maximum grade. "
                "Set the assignment to be graded by points, and download the worksheet again."
            )

    def lines_of(self, student: Student) -> list[Line]:
        if student.system != self.system:
            return []
        # A group's folder has the group's id, which may be a student's too. So the name must agree.
        personal = [
            line
            for line in self.lines
            if re.findall(r"\d+$", line[0]) == [student.id] and self._is_called(line, student.name)
        ]
        if "Group" in self.header:
            return self._members(student.name, self.header.index("Group")) or personal
        is_in_english = "Grade" in self.header  # then no column Group means no groups
        if personal or is_in_english:
            return personal
        # In another language, the groups' column is one of those between the name and the grade.
        for column in range(2, self.column):
            members = self._members(student.name, column)
            if members:
                return members
        return []

    def _members(self, folder: str, column: int) -> list[Line]:
        """Return the lines of the group in `column` whose folder has this name."""
        wanted = moodle_names.cleaned(folder)
        members = [line for line in self.lines if moodle_names.group_folder(line[column]) == wanted]
        groups = sorted({label(line[column]) for line in members})
        if len(groups) > 1:
            raise InputError(
                f'Moodle calls the folders of the groups "{groups[0]}" and "{groups[1]}" alike, '
                f'"{label(folder)}", so nothing shows whose work is whose.',
                "Rename one group, and download the work and the worksheet again.",
            )
        return members

    def _is_called(self, line: Line, name: str) -> bool:
        """Whether a folder's name holds the student's, or is the word for "participant"."""
        words = moodle_names.words(name)
        participant = moodle_names.words(re.sub(r"\d+$", "", line[0]))
        full_name = moodle_names.words(line[1])
        return words == participant or (bool(full_name) and set(full_name) <= set(words))

    def name(self, line: Line) -> str:
        # While marking is anonymous, the worksheet has no column of names.
        return line[0] if self.header[1] == "Status" else line[1]

    def completed(self, student: Student) -> Student:
        lines = self.lines_of(student)
        if not lines or "Status" not in self.header:
            return student
        status = lines[0][self.header.index("Status")]
        # A status such as "Submitted for grading - 2 days 3 hours late" gives "2 days 3 hours".
        late = re.search(r"(?:^| - )\s*([^-]+) late\b", status)
        return replace(student, late=late[1] if late else "no", draft=status.startswith("Draft"))

    def _import_table(self, lines: list[Line]) -> list[Line]:
        # Moodle would write the comments back, over any that were made since the export.
        left_out = ("Online text", "Feedback comments")
        kept = [place for place, title in enumerate(self.header) if title not in left_out]
        return [[line[place] for place in kept] for line in [self.header, *lines]]


def read_roster(path: Path, column: str | None) -> Roster:
    """Read either system's export. `column` names the one for the grades, or a part of it."""
    try:
        header, *lines = _read_lines(path)
        if "ID" in header[1:3] and "Section" in header:
            return _Canvas(header, lines, column)
        if len(header) > 3 and all(re.fullmatch(r"\D+\d+", line[0]) for line in lines):
            return _Moodle(header, lines, column)
        raise InputError(f"Its columns are not those of a course system. {_WHAT_TO_GIVE}")
    except InputError as error:
        raise InputError(f"The roster {label(path)} cannot be used. {error}") from None


def _read_lines(path: Path) -> list[Line]:
    """Return the header and the lines below it, each with as many cells as the header."""
    raw, _ = contents(path)
    # Canvas writes semicolons where a comma is the decimal mark. The first line is the header.
    table = csv_table(raw, ",;\t", lambda cells: True, verbatim=True)
    if table is None or not table.rows:
        raise InputError(f"It lists nobody. {_WHAT_TO_GIVE}")

    width = len(table.header.cells)
    lines = [table.header.cells]
    for _, cells in table.rows:
        if any(cell.strip() for cell in cells[width:]):
            raise InputError(f"The line of {label(cells[0])} has too many cells. {_WHAT_TO_GIVE}")
        padding = [""] * (width - len(cells))
        lines.append(cells[:width] + padding)
    return lines


def _choose_title(titles: Sequence[str], wanted: str | None) -> str:
    """Return the one title that is `wanted`, or failing that the one that contains it."""
    if not titles:
        raise InputError(
            "It has no column for an assignment. Publish the assignment, and export again."
        )
    text = (wanted or "").casefold()
    equal = [title for title in titles if text in (title.casefold(), _without_id(title).casefold())]
    fitting = equal or [title for title in titles if text in title.casefold()]
    if len(fitting) != 1:
        choices = ", ".join(f'"{label(title)}"' for title in fitting or titles)
        raise InputError(f"Name the column for the grades with --column, as one of {choices}.")
    return fitting[0]


def _without_id(title: str) -> str:
    return _ASSIGNMENT_ID.sub("", title)


def _read_points(text: str) -> float | None:
    """Read a number of points as Canvas does: the last comma or point is the decimal mark."""
    match = re.fullmatch(r"([\d.,]*?\d)(?:[.,](\d+))?", text.strip())
    if match is None:
        return None
    whole = re.sub("[.,]", "", match[1])
    decimals = match[2] or "0"
    return float(f"{whole}.{decimals}")
