"""The marks of a class, from a table of answers, the earlier marks and the teacher's overrides."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from qpsvm.errors import InputError
from qpsvm.rendering.text import label
from qpsvm.teaching.exams.exam_file import Exam
from qpsvm.teaching.exams.marks import Script, marks
from qpsvm.teaching.exams.results import Result, earlier_results
from qpsvm.teaching.exams.tables import Entry
from qpsvm.teaching.exams.variants import Variant
from qpsvm.teaching.overrides import Override, read_overrides
from qpsvm.teaching.students import identity


@dataclass
class ClassMarks:
    results: list[Result] = field(default_factory=list)
    """Every mark, in the order of the roster."""
    scripts: list[Script] = field(default_factory=list)
    """The papers that this run has marked, whose pages are to be written."""
    withdrawn: list[Result] = field(default_factory=list)
    """The earlier marks that stood only on overrides, which the teacher has since deleted."""
    notes: list[str] = field(default_factory=list)
    """What the teacher should know, in sentences."""


def mark_class(
    folder: Path, exam: Exam, variants: Sequence[Variant], entries: Sequence[Entry]
) -> ClassMarks:
    """Add the `entries` to the marks that a folder holds, and apply its overrides to them all."""
    earlier = {
        identity(result.student): result for result in earlier_results(folder, exam, variants)
    }
    overrides = read_overrides(folder, [variant.student for variant in variants], exam.asks)
    lines = defaultdict(list)
    for entry in entries:
        lines[identity(entry.student)].append(entry)

    marked = ClassMarks()
    for variant in variants:
        key = identity(variant.student)
        name = label(variant.student)
        before = earlier.pop(key, None)
        own_overrides = overrides.get(variant.student, {})
        if before and not own_overrides and _stood_on_overrides_alone(before):
            marked.withdrawn.append(before)
            before = None

        new_entry = _new_entry(name, lines.pop(key, []), before, marked.notes)
        script = _script(exam, variant, new_entry, before, own_overrides)
        result = Result.of(script) if script else before
        if script:
            marked.scripts.append(script)
        if result is None:
            marked.notes.append(f"{name} has no mark.")
            continue
        if before and before.score != result.score and not before.is_blank:
            change = f"from {before.score:g} to {result.score:g}"
            marked.notes.append(f"The mark of {name} changes {change}.")
        marked.results.append(result)

    marked.results += earlier.values()
    for unmatched in lines.values():
        for entry in unmatched:
            whose = f"{label(entry.student)} is unknown" if entry.student else "No student is named"
            marked.notes.append(f"{whose} (line {entry.line}), and the line is not marked.")
    return marked


def _new_entry(
    name: str, entries: Sequence[Entry], before: Result | None, notes: list[str]
) -> Entry | None:
    """Return the one of a student's lines that is to be marked, if any is. Add to the `notes`.

    A line that is empty or has shifted replaces no earlier mark.
    """
    if not entries:
        return None
    # An empty line beside a filled one is left from the blank table, and is no second answer.
    filled = [entry for entry in entries if not entry.is_empty] or entries
    chosen = filled[0]
    numbers = ", ".join(str(entry.line) for entry in entries)
    if any(entry.cells != chosen.cells for entry in filled):
        notes.append(
            f"{name} is repeated with other answers (lines {numbers}), and none is marked."
        )
        return None
    if len(entries) > 1:
        notes.append(f"{name} is repeated (lines {numbers}), and is marked once.")
    if before and chosen.fault:
        notes.append(f"{name} keeps the earlier mark, since line {chosen.line} {chosen.fault}.")
        return None
    return None if before and chosen.is_empty else chosen


def _script(
    exam: Exam,
    variant: Variant,
    new_entry: Entry | None,
    before: Result | None,
    overrides: Mapping[str, Override],
) -> Script | None:
    """Return a student's marked paper, or None if there is none or the earlier mark stands."""

    def marked(entry: Entry) -> Script:
        return Script(exam, variant, entry, marks(exam, variant, entry), overrides)

    if new_entry:
        return marked(new_entry)
    if before is None:
        no_answers = Entry(0, variant.student, dict.fromkeys(exam.asks, ""))
        return marked(no_answers) if overrides else None

    involves_overrides = bool(overrides or before.overridden)
    if not (involves_overrides or exam.follow_through or before.followed):
        return None
    if before.entry is None:
        raise InputError(
            f"The mark of {label(variant.student)} must be worked out again, and the folder of "
            "marks no longer has their answers.",
            "Put their line into the table of answers. No mark was changed.",
        )
    script = marked(before.entry)
    has_changed = involves_overrides or Result.of(script).followed != before.followed
    return script if has_changed else None


def _stood_on_overrides_alone(result: Result) -> bool:
    """Whether a mark has overrides, and no table of answers had a line for its student."""
    entry = result.entry
    return bool(result.overridden and entry and entry.is_empty and entry.line == 0)
