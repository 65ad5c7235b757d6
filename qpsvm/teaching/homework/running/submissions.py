"""What a student hands in: files, notebooks, folders and zips. Nothing here runs it."""

from __future__ import annotations

import ast
import contextlib
import hashlib
import json
import os
import re
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from qpsvm.data.reading.source import decoded_lines
from qpsvm.errors import InputError
from qpsvm.rendering.text import label
from qpsvm.teaching.homework.assignment.handout import TO_DO
from qpsvm.teaching.homework.running.archives import PROGRAMS, Piece, is_clutter, is_zip, unpack
from qpsvm.teaching.homework.running.child.statements import statements
from qpsvm.teaching.students import Student, file_stem

_NO_STUDENT = ("__pycache__", "__MACOSX", ".DS_Store", ".ipynb_checkpoints", "Thumbs.db")
"""Names that a pattern such as `submissions/*` may match, but that are no student's work."""


class Unusable(Exception):
    """A submission cannot be run, for a reason that its author should read."""


@dataclass(frozen=True)
class Submission:
    """One student's work: a file, a folder, or some `pieces` of a course system's download."""

    name: str
    path: Path
    """The file or folder, or the download that has the `pieces`."""
    student: Student | None = None
    pieces: tuple[Piece, ...] = ()
    refusal: str = ""
    """Why it could not be unpacked."""

    @property
    def key(self) -> str:
        """How a later run recognises it: by its student in any download, or else by its path."""
        return self.student.key if self.student else str(self.path)

    @property
    def slug(self) -> str:
        """The name, as safe for a file and a link."""
        return file_stem(self.name)

    def contents(self) -> list[Piece]:
        """Return every file that was handed in, with any zip still packed."""
        if self.pieces:
            return list(self.pieces)
        return [Piece(file.relative_to(self.root).as_posix(), file) for file in self.files()]

    @contextlib.contextmanager
    def unpacked(self) -> Iterator[Submission]:
        """Yield the submission as plain files on disk, with its zips unpacked.

        Call `programs`, `modules`, `main_file` and `imports` on what this yields.
        """
        if not (self.pieces or any(is_zip(file.name) for file in self.files())):
            yield self
            return
        with tempfile.TemporaryDirectory(prefix="qpsvm-", ignore_cleanup_errors=True) as scratch:
            ready = Submission(self.name, Path(scratch))
            try:
                unpack(self.contents(), ready.path)
            except InputError as error:
                ready = replace(ready, refusal=str(error))
            yield ready

    @property
    def root(self) -> Path:
        return self.path if self.path.is_dir() else self.path.parent

    def files(self) -> list[Path]:
        """Return the plain files that are the student's own, the shallowest first."""
        found = [self.path]
        for folder, folders, names in os.walk(self.path):
            folders[:] = [name for name in folders if not is_clutter(name)]
            found += [Path(folder, name) for name in names if not is_clutter(name)]
        return sorted(filter(Path.is_file, found), key=lambda file: (len(file.parts), file))

    def digest(self) -> str:
        """Return a text that changes when one of the files does."""
        stamps = [piece.stamp() for piece in self.contents()]
        return hashlib.sha256(ascii(stamps).encode()).hexdigest()

    def programs(self) -> list[Path]:
        return [file for file in self.files() if file.suffix.lower() in PROGRAMS]

    def modules(self) -> dict[str, list[tuple[str, str]]]:
        """Return the source of each file that another may import, by its path from the root."""
        return {
            str(file.relative_to(self.root)): _readable_cells(file)
            for file in self.programs()
            # An __init__.py is there for the effects of its imports, so it runs whole.
            if not is_notebook(file) and file.name != "__init__.py"
        }

    def main_file(self, function: str, wanted: str | None) -> Path:
        """Return the file to run: the one called `wanted`, or else that defines `function`."""
        if self.refusal:
            raise Unusable(self.refusal)
        files = self.programs()
        if not files:
            for file in self.files():
                if is_zip(file.name) and not zipfile.is_zipfile(file):
                    raise Unusable(f"{file.name} is damaged, or is no zip archive.")
            raise Unusable("There is no Python file (.py) or notebook (.ipynb) in the submission.")

        if wanted is not None:
            named = [file for file in files if file.name.lower() == wanted.lower()]
            if named:
                return named[0]
        definition = rf"^(?:def|class)\s+{function}\b"
        assignment = rf"^{function}\s*="
        defining = _files_matching(files, f"{definition}|{assignment}")
        if len(files) > 1 and not defining:
            raise Unusable(f"None of the submission's files defines {function}.")
        # The starter file may be handed in beside the student's own.
        unfilled = _files_matching(
            defining, rf"{definition}.*\n(?:[ \t].*\n|\n)*? +{re.escape(TO_DO)}"
        )
        defining = [file for file in defining if file not in unfilled] or defining
        # A notebook beside a module is usually the place where the module was tried out.
        modules = [file for file in defining if not is_notebook(file)]
        files = modules or defining or files
        least_depth = len(files[0].parts)
        files = [file for file in files if len(file.parts) == least_depth]
        # A `def train` goes before another file's `train =`, which may be the training data.
        files = _files_matching(files, definition) or files
        rivals = [file.name for file in files]
        if len(rivals) > 1:
            raise Unusable(
                f"Several files define {function}: {', '.join(rivals[:8])}. Hand in only one. "
                "(If this folder holds a whole class, grade FOLDER/* instead.)"
            )
        return files[0]

    def imports(self, forbidden: Iterable[str]) -> list[str]:
        """Return those of the `forbidden` modules that the source mentions as code."""
        used = {name for file in self.programs() for name in _dotted_names(file)}
        self_checks = {name for name in used if name.startswith("qpsvm.grading")}
        if self_checks:
            # Students are told to check their work with `qpsvm.grading`, so neither it nor the
            # `import qpsvm` that it may need counts. Any other `qpsvm.name` still does.
            used -= {"qpsvm", *self_checks}
        return [
            module
            for module in dict.fromkeys(forbidden)
            if any(name == module or name.startswith(f"{module}.") for name in used)
        ]


def as_given(paths: Iterable[Path]) -> list[Submission]:
    """Take each path once, as a submission with the name of its file or folder."""
    found: dict[Path, Submission] = {}
    for given in paths:
        path = Path(os.path.abspath(given))
        if not os.path.lexists(path):
            raise InputError(f"There is no submission {label(given)}. Give files or folders.")
        if path.name not in _NO_STUDENT:
            found[path] = Submission(label(path.name if path.is_dir() else path.stem), path)
    return list(found.values())


def named_apart(found: Iterable[Submission], earlier: Mapping[str, str]) -> list[Submission]:
    """Give each a name of its own. `earlier` has the name that a past run gave to a key."""
    taken = {Submission(name, Path()).slug.casefold() for name in earlier.values()}
    named = []
    for given in found:
        submission = replace(given, name=earlier.get(given.key, given.name))
        count = 1
        while given.key not in earlier and submission.slug.casefold() in taken:
            count += 1
            submission = replace(given, name=f"{given.name}-{count}")
        taken.add(submission.slug.casefold())
        named.append(submission)
    return named


def is_notebook(file: Path) -> bool:
    return file.suffix.lower() == ".ipynb"


def cells(file: Path) -> list[tuple[str, str]]:
    """Return the title and the source of each code cell. A Python file is one cell."""
    try:
        text = "\n".join(decoded_lines(file.read_bytes(), None))
        if not is_notebook(file):
            return [(file.name, text)]
        # nbformat refuses a notebook that lacks its metadata, though the code in it can be run.
        notebook = json.loads(text)
        code = [
            "".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"
        ]
    except (OSError, InputError, ValueError, LookupError, TypeError, RecursionError) as error:
        kind = "a Jupyter notebook" if is_notebook(file) else "Python source"
        reason = "It is not text." if isinstance(error, InputError) else error
        raise Unusable(f"{file.name} cannot be read as {kind}: {reason}") from None
    return [
        (f"{file.name}, code cell {number}", re.sub(r"\r\n?", "\n", source))
        for number, source in enumerate(code, 1)
    ]


def _readable_cells(file: Path) -> list[tuple[str, str]]:
    """Return the file's cells, or none if it cannot be read."""
    try:
        return cells(file)
    except Unusable:
        return []


def _files_matching(files: list[Path], pattern: str) -> list[Path]:
    """Search the text and not the parsed code, so that a file with a syntax error is found too."""
    search = re.compile(pattern, re.MULTILINE).search
    return [file for file in files if any(search(text) for _, text in _readable_cells(file))]


def _dotted_names(file: Path) -> Iterator[str]:
    """Yield what may be a module's name: each import, and each `a.b` in the code."""
    for statement in statements(_readable_cells(file)):
        if statement.node is None:
            continue
        for node in ast.walk(statement.node):
            match node:
                case ast.Import(names):
                    yield from (alias.name for alias in names)
                case ast.ImportFrom(module, names, 0):
                    yield from (f"{module}.{alias.name}" for alias in names)
                case ast.Attribute(ast.Name(package), attribute):
                    yield f"{package}.{attribute}"
                case ast.Call(
                    ast.Name("__import__" | "import_module") | ast.Attribute(_, "import_module"),
                    [ast.Constant(str(name)), *_],
                ):
                    yield name
