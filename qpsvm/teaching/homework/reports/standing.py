"""A student's scores as they stand: the stored marks, with the teacher's overrides over them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from qpsvm.teaching.homework.assignment.assignment_file import Assignment
from qpsvm.teaching.homework.marks import HELD
from qpsvm.teaching.overrides import OVERRIDDEN, Override

Row = dict[str, Any]
"""What the gradebook and the summary need of a grade. It is kept in results/NAME.json.

Its "paper" is a hash of the problems and their marking, and its "files" is a hash of the work. Its
"score", "diagnosis", "gaps", "credits", "messages" and "paper" are for the whole assignment, and
each entry of "tasks" has the same six for one task. All are the grader's own, with no override.
"""


@dataclass(frozen=True)
class TaskScore:
    """What one student has in one task."""

    name: str
    points: float
    marks: Mapping[str, Any]
    """The task's entry of the `Row`."""
    override: Override | None

    @property
    def is_held(self) -> bool:
        """Whether a shortcoming of the grader decided it, and the teacher has not stepped in."""
        return not self.override and not HELD.isdisjoint(self.marks["diagnosis"])

    @property
    def earned(self) -> float:
        return self.override.score if self.override else float(self.marks["score"])


@dataclass(frozen=True)
class Standing:
    """What one student has in the whole assignment."""

    row: Row
    tasks: tuple[TaskScore, ...]

    @classmethod
    def of(cls, row: Row, assignment: Assignment, overrides: Mapping[str, Override]) -> Standing:
        """`overrides` are this student's, by the name of the task."""
        tasks = [
            TaskScore(task.name, task.settings.points, marks, overrides.get(task.name))
            for task, marks in zip(assignment.tasks, row["tasks"], strict=True)
        ]
        return cls(row, tuple(tasks))

    @property
    def earned(self) -> float:
        """The total, which is not final while it `is_held`."""
        return round(sum(task.earned for task in self.tasks), 6)

    @property
    def points(self) -> float:
        return round(sum(task.points for task in self.tasks), 6)

    @property
    def is_held(self) -> bool:
        return any(task.is_held for task in self.tasks)

    @property
    def is_overridden(self) -> bool:
        return any(task.override for task in self.tasks)

    @property
    def flags(self) -> list[str]:
        """What the teacher should notice, apart from a hold."""
        overridden = [f"{OVERRIDDEN} {task.name}" for task in self.tasks if task.override]
        return [*overridden, *self.row["flags"]]
