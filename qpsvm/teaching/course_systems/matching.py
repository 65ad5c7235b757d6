"""Which line of a course system's roster is meant by a name or a number from the teacher's list.

A download of homework carries the system's own ids. An exam has only what the teacher typed. A
student gets a line only if no other line fits them, and no other student fits that line.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from qpsvm.rendering.text import label
from qpsvm.teaching.course_systems.rosters import Line, Roster
from qpsvm.teaching.students import identity

UNLISTED = "is not on the roster"


def match_students(
    roster: Roster, students: Sequence[str]
) -> tuple[dict[str, Line], dict[str, str]]:
    """Return the line of each student who has one, and for each of the others why not.

    A reason follows the student's name in a sentence.
    """
    index = _Index(roster, students)
    places = {student: index.places_of(student) for student in students}
    claims = Counter(min(fitting) for fitting in places.values() if len(fitting) == 1)

    lines = {}
    reasons = {}
    for student, fitting in places.items():
        if not fitting:
            reasons[student] = UNLISTED
        elif len(fitting) > 1:
            reasons[student] = f"may be any of {len(fitting)} students on the roster"
        else:
            (place,) = fitting
            line = roster.lines[place]
            if claims[place] == 1:
                lines[student] = line
            else:
                reasons[student] = f"is not the only one who may be {label(roster.name(line))}"
    return lines, reasons


class _Index:
    """The places of a roster's lines, by each way in which a teacher may write their student."""

    def __init__(self, roster: Roster, students: Sequence[str]) -> None:
        self._by_cell: dict[str, set[int]] = defaultdict(set)
        self._by_words: dict[str, set[int]] = defaultdict(set)
        number_columns = _columns_of_numbers(roster, students)
        for place, line in enumerate(roster.lines):
            name = roster.name(line)
            self._by_cell[identity(name)].add(place)
            ids = []
            for column in roster.id_columns:
                cell = identity(line[column])
                if cell:
                    ids.append(cell)
                if column in number_columns or not cell.isdigit():
                    self._by_cell[cell].add(place)

            # A teacher tells namesakes apart by an id, as in "Jane Doe (1234)".
            for spelling in _spellings(name):
                self._by_words[spelling].add(place)
                for id_words in map(_words, ids):
                    self._by_words[f"{spelling} {id_words}"].add(place)
                    self._by_words[f"{id_words} {spelling}"].add(place)

    def places_of(self, student: str) -> set[int]:
        """Return the lines that have just this text, or else the same name in another order."""
        places = self._by_cell[identity(student)]
        return places or set().union(*(self._by_words[words] for words in _spellings(student)))


def _columns_of_numbers(roster: Roster, students: Sequence[str]) -> list[int]:
    """Return the columns from which the bare numbers among `students` were taken.

    A roster has several kinds of number, and one student's number of one kind may be another's of
    another kind. So only the column that has the most of them counts, and it must have over half.
    """
    numbers = {key for key in map(identity, students) if key.isdigit()}
    counts = {
        column: len(numbers & {identity(line[column]) for line in roster.lines})
        for column in roster.id_columns
    }
    most = max(counts.values(), default=0)
    return [column for column in counts if counts[column] == most and 2 * most > len(numbers)]


def _spellings(name: str) -> set[str]:
    """Return a name's words. With a comma, as in "Doe, Jane", the given name may come first too."""
    family_name, _, given_name = name.partition(",")
    return {_words(name), _words(f"{given_name} {family_name}")} - {""}


def _words(text: str) -> str:
    """Return the words of a text without commas and brackets, each as `identity` has it."""
    return " ".join(identity(word) for word in re.findall(r"[^\s,()\[\]]+", text))
