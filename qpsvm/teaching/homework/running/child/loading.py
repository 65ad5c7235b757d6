"""Loading what a function needs of a submission's files, and saying what was passed over.

A needed statement that fails does not stop the next, since the function may never come to use it.
If it does, the student is shown that failure as the cause.
"""

from __future__ import annotations

import ast
import linecache
import os
import re
import reprlib
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from .backward_slice import ANY, BackwardSlicer, nested_code
from .calling import seeded
from .failures import failure
from .statements import Statement, statements

_MOST_ERRORS = 5
"""The most failed statements that are shown."""
_MOST_LINES = 40
"""The most statements that are listed as not run."""
_MAIN = "__submission__"
"""The module's name, which none of the student's own files has."""

Cells = list[tuple[str, str]]
"""The title and the source of each cell of a file."""


class Script:
    """One file's module. A name that has not been loaded yet is loaded when it is asked for.

    `mentioned` is shared by all the files of a submission. It collects every name that needed code
    mentions, which tells what to load of a module that this code imports.
    """

    def __init__(self, module: ModuleType, cells: Cells, mentioned: set[str]) -> None:
        for title, source in cells:
            linecache.cache[title] = (len(source), None, source.splitlines(keepends=True), title)
        self.module = module
        self.slicer = BackwardSlicer(statements(cells))
        self.started: set[Statement] = set()
        self.errors: dict[Statement, BaseException] = {}
        self.reused: dict[Statement, str] = {}
        """The statements that overwrote a function, with the name of that function."""
        self._causes: dict[str, BaseException] = {}
        """For each name that a failed statement should have bound, the error."""
        self._mentioned = mentioned
        vars(module)["__getattr__"] = self._attribute

    def provide(self, targets: set[str]) -> None:
        """Run the statements that `targets` need, but none twice."""
        needed = self.slicer.needed_for(targets)
        for statement in needed:
            if statement.code:
                for code in nested_code(statement.code):
                    self._mentioned.update(code.co_names)
        functions = targets | self.slicer.called()
        for statement in needed:
            if statement not in self.started:
                self.started.add(statement)
                self._run(statement, functions)

    def cause(self, name: str) -> BaseException | None:
        """Return the error that left `name` undefined.

        Failing its own, that is the error of a `from … import *`, which is kept under `ANY`.
        """
        return self._causes.get(name) or self._causes.get(ANY)

    def late_settings(self) -> Iterator[str]:
        """Yield a sentence on each global whose value may not be the one that the student meant.

        That is a global which a function reads, and which is set more than once, or only below the
        function. The function sees its last value when it is called.
        """
        ran = [statement for statement in self.slicer.names if statement in self.started]
        first_readers: dict[str, Statement] = {}
        for statement in ran:
            names = self.slicer.names[statement]
            if names.defines:
                for name in sorted(names.reads_later):
                    first_readers.setdefault(name, statement)

        for name, reader in first_readers.items():
            value = vars(self.module).get(name)
            if value is None or callable(value) or isinstance(value, ModuleType):
                continue
            setters = [statement for statement in ran if self._sets(statement, name)]
            if not setters:
                continue
            if len(setters) > 1 or ran.index(setters[0]) > ran.index(reader):
                function = min(self.slicer.names[reader].defines)
                yield (
                    f"{function} reads the global {name}, which is {reprlib.repr(value)}. "
                    f"It was last set in {_place(setters[-1])}"
                )

    def _sets(self, statement: Statement, name: str) -> bool:
        names = self.slicer.names[statement]
        return name in names.binds | names.alters and statement not in self.errors

    def _run(self, statement: Statement, functions: set[str]) -> None:
        """Run one statement, and put back any of the `functions` that it overwrites with data."""
        namespace = vars(self.module)
        binds = self.slicer.names[statement].binds
        functions_before = {
            name: namespace[name] for name in binds & functions if callable(namespace.get(name))
        }
        try:
            if statement.code is None:
                raise statement.error or SyntaxError()
            with seeded():
                exec(statement.code, namespace)
        except (Exception, SystemExit) as error:
            self._record(statement, error)
            if statement.intended_name and not namespace["__file__"].lower().endswith(".ipynb"):
                # A notebook keeps the earlier version of a definition that is broken in a later
                # cell. In a Python file, the broken one removes it.
                namespace.pop(statement.intended_name, None)
                functions_before.pop(statement.intended_name, None)
        for name, function in functions_before.items():
            if not callable(namespace.get(name)):
                namespace[name] = function
                self.reused[statement] = name

    def _record(self, statement: Statement, error: BaseException) -> None:
        """Keep the error as the reason why the statement's names are undefined."""
        if isinstance(error, NameError) and error.name in self._causes:
            error = self._causes[error.name]  # an earlier failure is the real cause
        self.errors[statement] = error
        undefined = self.slicer.names[statement].binds
        if not statement.text.endswith("import *"):  # only that could have bound any name at all
            undefined = undefined - {ANY}
        for name in undefined:
            self._causes.setdefault(name, error)

    def _attribute(self, name: str) -> Any:
        """Serve as the module's `__getattr__`: load a name when another file asks for it."""
        namespace = vars(self.module)
        if name in self.slicer.bound:
            self.provide({name})
            if name in namespace:
                return namespace[name]
            if name in self._causes:
                raise self._causes[name]
        elif name == "__all__":  # `from module import *` asks for this
            self.provide(self.slicer.bound & self._mentioned)
            return [key for key in namespace if not key.startswith("_")]
        raise AttributeError(f"module {self.module.__name__!r} has no attribute {name!r}")


class _Loader(SourceFileLoader):
    """Fills a module by calling `load`, in place of running its whole file."""

    def __init__(self, name: str, path: str, load: Callable[[ModuleType], None]) -> None:
        super().__init__(name, path)
        self._load = load

    def exec_module(self, module: ModuleType) -> None:
        self._load(module)


class Loaded:
    """A submission's main file, and those of its other files that this imports.

    It also puts itself on `sys.meta_path`, so that Python asks its `find_spec` about each import.
    """

    def __init__(self, job: Mapping[str, Any]) -> None:
        self._function: str = job["function"]
        self._other_functions = set(job["other_functions"])
        self._sources: dict[str, Cells] = {
            os.path.realpath(os.path.join(job["root"], name)): cells
            for name, cells in job["sources"].items()
        }
        self._mentioned: set[str] = set()
        self.module = sys.modules[_MAIN] = ModuleType(_MAIN)
        self.module.__file__ = os.path.abspath(job["file"])
        self.module.__package__ = job["package"]
        self._scripts = [Script(self.module, job["cells"], self._mentioned)]
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        self._scripts[0].provide({self._function, *job["uses"]})

    @property
    def target(self) -> Any:
        """The function or class that was asked for, or None."""
        value = vars(self.module).get(self._function)
        return value if callable(value) else None

    def report(self) -> dict[str, Any]:
        """Return what was `skipped` and the late `settings`, or the `failure` of the loading."""
        main = self._scripts[0]
        if self.target is not None:
            settings = [text for script in self._scripts for text in script.late_settings()]
            return {"skipped": self._passed_over(), "settings": settings[:_MOST_LINES]}
        syntax_errors = (statement.error for statement in main.slicer.names if statement.error)
        error = main.cause(self._function) or next(syntax_errors, None)
        if error:
            return _loading_failure(error)
        return {"failure": "missing-function", "defined": sorted(main.slicer.defined)}

    def explained(self, reply: dict[str, Any]) -> dict[str, Any]:
        """If a call raised `NameError`, put first the failure that left that name undefined."""
        match = re.match(r"NameError: name '(\w+)'", reply.get("message", ""))
        if not match:
            return reply
        name = match[1]
        for script in self._scripts:
            error = script.cause(name)
            if error:
                cause = _loading_failure(error)
                return reply | {
                    "failure": cause["failure"],
                    "message": f"{self._function} needs {name}, which could not be loaded "
                    f"({cause['message'].rstrip('.')}).",
                    "traceback": f"{cause['traceback']}\nAnd so:\n\n{reply['traceback']}",
                }
        return reply

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Find a module as Python does, and load it as a `Script` if it is the student's."""
        spec = PathFinder.find_spec(name, path, target)
        if spec and spec.origin:
            cells = self._sources.get(os.path.realpath(spec.origin))
            if cells:
                spec.loader = _Loader(name, spec.origin, lambda module: self._load(module, cells))
        return spec

    def _load(self, module: ModuleType, cells: Cells) -> None:
        script = Script(module, cells, self._mentioned)
        self._scripts.append(script)
        # Now and not at the first call, which would pay for the imports out of its timeout.
        script.provide(script.slicer.defined & self._mentioned)

    def _passed_over(self) -> list[str]:
        """Return notes for the student on the statements that failed, and those not run."""
        errors: dict[BaseException, None] = {}
        lines = []
        for script in self._scripts:
            errors |= dict.fromkeys(script.errors.values())
            # What the other tasks need is run for them, and so is not left out.
            others = self._other_functions
            run_for_others = script.slicer.needed_for(others) if others else []
            for statement in script.slicer.names:
                place = _place(statement)
                has_run = statement in script.started or statement in run_for_others
                if statement in script.reused:
                    lines.append(f"{place}  (reuses the name {script.reused[statement]})")
                elif not has_run and not _is_idle(statement):
                    lines.append(f"{place}  (a syntax error)" if statement.error else place)
        notes = [
            f"This failed, and loading went on:\n{_loading_failure(error)['traceback']}"
            for error in list(errors)[:_MOST_ERRORS]
        ]
        if len(errors) > _MOST_ERRORS:
            notes.append(f"So did {len(errors) - _MOST_ERRORS} more.")
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES} more"]
        if lines:
            notes.append("\n".join([f"Left out, since {self._function} does not need it:", *lines]))
        return notes


def _place(statement: Statement) -> str:
    return f"{statement.title}, line {statement.line}: {statement.text[:70]}"


def _loading_failure(error: BaseException) -> dict[str, Any]:
    return failure("syntax-error" if isinstance(error, SyntaxError) else "import-error", error)


def _is_idle(statement: Statement) -> bool:
    """A docstring and a main guard do nothing on import, so nothing is lost with them."""
    match statement.node:
        case ast.Expr(ast.Constant()) | ast.If(ast.Compare(ast.Name("__name__")), orelse=[]):
            return True
    return False
