"""`qpsvm grade` and `qpsvm bundle`"""

from __future__ import annotations

import contextlib
import itertools
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from qpsvm.cli.command import Status
from qpsvm.cli.rosters import RosterColumn, RosterFile, report_import, requested_roster
from qpsvm.errors import InputError

if TYPE_CHECKING:
    from qpsvm.teaching.homework.assignment.assignment_file import Assignment
    from qpsvm.teaching.homework.problems.problem_set import Paper, ProblemSet
    from qpsvm.teaching.homework.reports.folder import Folder
    from qpsvm.teaching.homework.reports.standing import TaskScore
    from qpsvm.teaching.homework.results import Result
    from qpsvm.teaching.homework.running.submissions import Submission

AssignmentFile = Annotated[
    Path, Argument(metavar="ASSIGNMENT.toml", help="What is asked, and how it is marked.")
]


def grade(
    file: AssignmentFile,
    paths: Annotated[
        list[Path] | None,
        Argument(
            metavar="SUBMISSION...",
            help="Each a .py file, a notebook, a folder or a zip; or a Canvas or Moodle download.",
        ),
    ] = None,
    out: Annotated[
        Path | None, Option("--out", metavar="DIR", help="Where the gradebook and the rest go.")
    ] = None,
    jobs: Annotated[
        int, Option("--jobs", metavar="N", help="Run so many at once; -1 for one a core.")
    ] = 1,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the signature and the problems; grade nobody.")
    ] = False,
    resume: Annotated[
        bool, Option("--resume", help="Pass over submissions that DIR holds a result for.")
    ] = False,
    roster: RosterFile = None,
    column: RosterColumn = None,
) -> Status:
    """Grade students' homework, with feedback for each.

    \b
    Example:
      qpsvm grade examples/subgradient/assignment.toml --dry-run
    """
    from qpsvm.storage.locks import locked_folder
    from qpsvm.teaching.homework.assignment.assignment_file import read_assignment
    from qpsvm.teaching.homework.reports.folder import Folder

    assignment = read_assignment(file)
    if jobs == 0:
        raise InputError("--jobs must be 1 or more, or -1 for one a core.")
    class_roster = requested_roster(roster, column, out)
    if out is None and paths and assignment.is_practice and not dry_run:
        return _check_at_home(assignment, _find_submissions(paths, None))
    has_marks = out is not None and any(out.glob("results/*.json"))
    if not dry_run and not (out and (paths or has_marks)):
        raise InputError("Give the submissions and --out DIR, or see the problems with --dry-run.")
    if out is None:
        _find_submissions(paths or [], None)  # only to report what is wrong with them
        _choose_problems(assignment, print_handout=True)
        return Status.YES

    with locked_folder(out):
        folder = Folder(out, assignment, class_roster)
        submissions = _find_submissions(paths or [], folder)
        folder.read_overrides(submissions)
        paper = _choose_problems(folder.assignment, folder.kept, print_handout=dry_run)
        folder.require_same_problems(paper)
        if dry_run:
            folder.write_practice(paper)
            print(f"\nWhat students get is in {folder.path / 'practice'}.")
            return Status.YES

        if resume:
            submissions = [work for work in submissions if not folder.has_marked(paper, work)]
        folder.prepare(paper, submissions)
        _grade_with_progress(paper, submissions, folder, jobs)
        _report(paper, folder)
    return Status.YES


def bundle(
    file: AssignmentFile,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE.zip", help="The zip to write.")
    ] = Path("autograder.zip"),
) -> Status:
    """Build an assignment's autograder zip for Gradescope.

    \b
    Example:
      qpsvm bundle examples/subgradient/assignment.toml -o autograder.zip
    """
    from qpsvm.storage.guard import check_file, write_file
    from qpsvm.storage.seals import sealed_zip
    from qpsvm.teaching.homework.assignment.assignment_file import read_assignment
    from qpsvm.teaching.homework.reports.bundle import warnings, zipped_autograder

    assignment = read_assignment(file)
    check_file(output)
    paper = _choose_problems(assignment, print_handout=False)
    for warning in warnings(paper):
        _warn(warning)
    write_file(output, sealed_zip(zipped_autograder(paper)))
    print(f"Wrote {output}. Upload it under Configure Autograder.")
    return Status.YES


def _find_submissions(paths: list[Path], folder: Folder | None) -> list[Submission]:
    """Find the submissions, and refuse before any grading what would go wrong after it."""
    from qpsvm.teaching.homework.downloads import handed_in

    for path in paths:
        if folder and folder.path.resolve().is_relative_to(path.resolve()):
            raise InputError(
                f"{folder.path} would hand the answer keys to the submission {path}, which "
                "holds it. Choose an --out apart from the submissions."
            )
    roster = folder.roster if folder else None
    earlier_names = folder.names() if folder else {}
    work = handed_in(paths, earlier_names, roster)
    if folder and roster and work.submissions:
        work = work.held_against(roster)
        students = [submission.student for submission in work.submissions if submission.student]
        roster.refuse_double_claims([*folder.students(), *students])
    for warning in work.warnings:
        _warn(warning)
    return work.submissions


def _check_at_home(assignment: Assignment, submissions: list[Submission]) -> Status:
    """Print the feedback on a student's own work, and write nothing."""
    from qpsvm.teaching.homework.classroom import graded_at_home
    from qpsvm.teaching.homework.problems.problem_set import Paper, ProblemSet
    from qpsvm.teaching.homework.reports.text import at_home

    paper = Paper(assignment, tuple(map(ProblemSet.of, assignment.tasks)))
    for submission in submissions:
        with submission.unpacked() as files:
            print(f"{submission.name}: {at_home(graded_at_home(paper, files))}")
    return Status.YES


def _choose_problems(
    assignment: Assignment, kept: Sequence[ProblemSet | None] = (), *, print_handout: bool
) -> Paper:
    """Choose the problems, and say what the teacher should know of them.

    `kept` holds each task's problems, if an earlier run stored them in the output folder.
    """
    from qpsvm.teaching.homework.classroom import require_full_marks, select_problems
    from qpsvm.teaching.homework.problems.problem_set import Paper

    problem_sets = []
    references = []
    for task, kept_set in itertools.zip_longest(assignment.tasks, kept):
        try:
            problem_set, reference = select_problems(task, kept_set)
            if print_handout:
                _print_task(assignment, problem_set, reference)
        except InputError as error:
            raise InputError(assignment.qualified(task, str(error), ": ")) from None
        problem_sets.append(problem_set)
        references.append(reference)
    paper = Paper(assignment, tuple(problem_sets))
    for warning in paper.warnings:
        _warn(warning)
    for reference in references:
        require_full_marks(reference)
    return paper


def _print_task(assignment: Assignment, problem_set: ProblemSet, reference: Result | None) -> None:
    """Print the dry run's report on one task."""
    from qpsvm.rendering.text import table
    from qpsvm.teaching.homework.assignment.handout import handout
    from qpsvm.teaching.homework.classroom import reference_at_home

    task = problem_set.task
    if assignment.has_several_tasks:
        space = "" if task is assignment.tasks[0] else "\n"
        print(f"{space}# The task {task.name}")
    earned = "none was given" if reference is None else reference.headline
    at_home = reference_at_home(problem_set) if reference and reference.passed else None
    if at_home:
        earned += f" In the students' own check, which is stricter: {at_home.headline}"
    print(f"{handout(task)}\n\n{table([*problem_set.facts(), ('Reference', earned)])}")


def _grade_with_progress(
    paper: Paper, submissions: list[Submission], folder: Folder, jobs: int
) -> None:
    from qpsvm.cli.progress import progress_bar
    from qpsvm.teaching.homework.classroom import grade_class

    try:
        with (
            progress_bar("Grading", len(submissions), transient=False) as update,
            contextlib.closing(grade_class(paper, submissions, folder, jobs)) as results,
        ):
            for _ in results:
                update(advance=1)
    except KeyboardInterrupt:
        print(f"The finished results are in {folder.path}. --resume goes on.", file=sys.stderr)
        raise


def _report(paper: Paper, folder: Folder) -> None:
    """Print each mark, and what the teacher has yet to do."""
    from qpsvm.rendering.text import label, table
    from qpsvm.teaching.gradebook import GRADEBOOK, SUMMARY

    standings = folder.standings(paper)
    points = paper.assignment.points
    stale_count = len(folder.names()) - len(standings)
    if stale_count:
        _warn(
            f"{folder.path} also holds results marked under other settings ({stale_count}). "
            "They are left out of the gradebook until they are graded again."
        )

    lines = []
    for standing in standings:
        name = standing.row["submission"]
        warnings = [warning for task in standing.tasks for warning in _left_to_the_teacher(task)]
        for warning in dict.fromkeys(warnings):
            _warn(f"{name}: {label(warning)}")
        score = "held" if standing.is_held else f"{standing.earned:.4g}"
        notes = ", ".join(standing.row["diagnosis"] + standing.flags)
        lines.append((name, f"{score:>5} / {points:g}  {notes}".rstrip()))
    lines += [(name, "handed in nothing") for name in folder.absent()]
    lines.append(("Written", f"{folder.path / GRADEBOOK} and {folder.path / SUMMARY}"))
    lines += report_import(folder.roster, folder.path, points)
    print(table(lines))


def _left_to_the_teacher(task: TaskScore) -> list[str]:
    """Return what went wrong that may be the teacher's to mend, and not the student's."""
    by_hand = f"score the task {task.name} in overrides.csv."
    advice = {
        "unreadable": "",
        "missing-package": "The mark is held. Install the package and grade again with --resume. "
        f"If it is a file that the student left out, {by_hand}",
        "not-judged": f"The mark is held, so {by_hand}",
    }
    messages = {} if task.override else task.marks["messages"]
    return [f"{messages[code]} {advice[code]}".strip() for code in advice if code in messages]


def _warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)
