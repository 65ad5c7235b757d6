"""Which of a file's statements a function needs: a backward slice, by global names.

A statement is needed if it binds or alters a name that needed code reads. The exception is an
experiment, which is a statement that itself uses the function. That is needed only for a name
that nothing else binds, so `for rate in rates: train(...)` leaves `rate` as it was set above.

The targets are the names to be loaded, usually just that of the function.
"""

from __future__ import annotations

import ast
import dis
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from types import CodeType

from .statements import Statement

ANY = "*"
"""What a statement binds if it may matter to any code, as `from numpy import *` does."""
_DYNAMIC_LOOKUPS = {"globals", "vars", "eval", "exec"}
"""These reach names that the source does not show."""
_INTERPRETER_SETTINGS = {("sys", "path"), ("sys", "setrecursionlimit"), ("os", "chdir")}
"""A statement that touches one of these can change how any later code runs."""
_PLOTTING = {"plt", "sns", "matplotlib", "mpl"}
"""No answer depends on the state of a plot."""
_FUNCTION = ast.FunctionDef | ast.AsyncFunctionDef
_DEFINITION = _FUNCTION | ast.ClassDef


@dataclass
class Names:
    """The global names that one statement reads, binds or alters."""

    reads: set[str] = field(default_factory=set)
    """Those read when the statement runs, or when a function that it defines is called."""
    reads_later: set[str] = field(default_factory=set)
    """Those that its functions read when they are called."""
    calls: set[str] = field(default_factory=set)
    """Those of `reads` that it calls."""
    binds: set[str] = field(default_factory=set)
    """Those that it assigns, defines or imports."""
    defines: set[str] = field(default_factory=set)
    """Those that it binds by `def` or `class`."""
    imports: set[str] = field(default_factory=set)
    binds_later: set[str] = field(default_factory=set)
    """Those that a function of its own declares `global`."""
    alters: set[str] = field(default_factory=set)
    """Those whose objects it may change in place, as `options["tol"] = 0.1` does."""


class BackwardSlicer:
    """Knows the `names` of each statement of a file, and finds the statements that a name needs."""

    def __init__(self, statements: list[Statement]) -> None:
        self.names = {statement: _names(statement) for statement in statements}
        self.defined = {name for names in self.names.values() for name in names.defines}
        self._imported = {name for names in self.names.values() for name in names.imports}
        for statement, names in self.names.items():
            if statement.node:
                self._add_direct_effects(statement.node, names)
                self._add_effects_of_functions(statement.node, names)
        self.bound = {name for names in self.names.values() for name in names.binds}

    def called(self) -> set[str]:
        """Return the names that the file's functions and classes call."""
        return {name for names in self.names.values() if names.defines for name in names.calls}

    def needed_for(self, targets: set[str]) -> list[Statement]:
        """Return the statements that the names in `targets` need, in the file's order."""
        functions = self.defined & (targets | self.called())
        provides = {statement: self._provided_by(statement, functions) for statement in self.names}

        dependents = self._dependents((targets & self.defined) or targets)
        experiments = []
        bound_elsewhere: set[str] = set()
        for statement, names in self.names.items():
            is_definition = names.defines or provides[statement] & targets
            if names.reads & dependents and not is_definition:
                experiments.append(statement)
            else:
                bound_elsewhere |= names.binds
        for statement in experiments:
            provides[statement] = self.names[statement].binds - bound_elsewhere - {ANY}

        # Add the names that the needed statements read, until that brings in no new name.
        wanted = {ANY, *targets}
        while True:
            needed = [statement for statement in self.names if provides[statement] & wanted]
            read = {name for statement in needed for name in self.names[statement].reads}
            if read & _DYNAMIC_LOOKUPS:
                read |= bound_elsewhere
            if read <= wanted:
                return needed
            wanted |= read

    def _provided_by(self, statement: Statement, functions: set[str]) -> set[str]:
        """Return the names that the statement binds or alters.

        A statement such as `train, test = split(data)` only happens to reuse the name of one of
        the `functions`, and does not count as providing that name.
        """
        names = self.names[statement]
        match statement.node:
            # These may be meant to define the function, as `train = jit(train)` is. None stands
            # for a statement with a syntax error.
            case None | ast.Assign([ast.Name()]) | ast.AnnAssign() | ast.If() | ast.Try():
                reused = set()
            case _:
                reused = functions - names.defines - names.imports
        return (names.binds - reused) | names.alters

    def _dependents(self, targets: set[str]) -> set[str]:
        """Return `targets`, and the names of whatever is made from them or calls them."""
        dependents = set(targets)
        while True:
            users = [names for names in self.names.values() if names.reads & dependents]
            others = [names for names in self.names.values() if not names.reads & dependents]
            # A variable that is also set without the function is a setting, and not a result.
            settings = {name for names in others for name in names.binds}
            results: set[str] = set()
            for names in users:
                results |= names.defines or (names.binds - settings)
            if results <= dependents:
                return dependents
            dependents |= results

    def _add_direct_effects(self, statement: ast.stmt, names: Names) -> None:
        """Add to `names` what the statement's own code alters.

        A statement that sets a library's option, as `lib.option = 5` does, binds `ANY`. Other
        code may import that library under another name, and is still affected by the option.
        """
        nodes = list(_run_at_once(statement))
        stored = _stored_into(nodes) - _PLOTTING
        handed = _handed_to_calls(nodes) - _PLOTTING
        if any(isinstance(node, ast.For | ast.While) for node in nodes):
            handed -= self._imported  # a loop uses a library, and does not set its options
        elif stored & self._imported:
            names.binds.add(ANY)
        if any(_is_interpreter_setting(node) for node in nodes):
            names.binds.add(ANY)
        names.alters |= stored | (handed - self.defined)

    def _add_effects_of_functions(self, statement: ast.stmt, names: Names) -> None:
        """Add to `names` what is altered by the file's functions that the statement can reach."""
        mentioned = {node.id for node in _run_at_once(statement) if isinstance(node, ast.Name)}
        reached = mentioned & self.defined
        waiting = set(reached)
        while waiting:
            function = waiting.pop()
            for definition, callee in self.names.items():
                if not definition.node or definition.node is statement:
                    continue
                if function not in callee.defines:
                    continue
                nodes = list(ast.walk(definition.node))
                touched = _stored_into(nodes) | _handed_to_calls(nodes)
                altered = (touched & callee.reads) | _passed_as(touched, definition.node, statement)
                names.alters |= altered - self._imported - self.defined
                names.binds |= callee.binds_later
                waiting |= (callee.reads & self.defined) - reached
                reached |= waiting


def _names(statement: Statement) -> Names:
    """Read a statement's names off its bytecode, which tells globals from locals, and its tree."""
    if statement.node is None or statement.code is None:
        return Names(binds={statement.intended_name} if statement.intended_name else set())
    names = Names()
    for code in nested_code(statement.code):
        for instruction in dis.get_instructions(code):
            if instruction.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
                names.reads.add(instruction.argval)
                if instruction.opname == "LOAD_GLOBAL":
                    names.reads_later.add(instruction.argval)
            elif instruction.opname in ("STORE_NAME", "STORE_GLOBAL") and code is statement.code:
                names.binds.add(instruction.argval)
            elif instruction.opname == "STORE_GLOBAL":
                names.binds_later.add(instruction.argval)
    for node in ast.walk(statement.node):
        match node:
            case ast.Call(ast.Name(name)) if name in names.reads:
                names.calls.add(name)
    for node in _run_at_once(statement.node):
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                names.defines |= {name} & names.binds
            case ast.alias("*") | ast.ImportFrom("__future__") | ast.Name("exec" | "globals"):
                names.binds.add(ANY)
            case ast.alias(name, alias):
                names.imports.add(alias or name.split(".")[0])
    if any(map(_is_self_check, _run_at_once(statement.node))):
        names.binds.discard(ANY)
    return names


def _is_self_check(node: ast.AST) -> bool:
    """Whether this calls `require` or `score` of `qpsvm.grading` on `globals()`.

    Students check their own work with such a call. It only reads the global names, and binds none.
    """
    match node:
        case ast.Call(function, [ast.Call(ast.Name("globals")), *_]):
            return ast.unparse(function).rpartition(".")[2] in ("require", "score")
    return False


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """Yield `code`, and that of every function and class within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def _run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes that run with the statement, which leaves out the bodies of functions."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        yield node
        if isinstance(node, _FUNCTION):
            waiting += [*node.decorator_list, node.args]
        elif not isinstance(node, ast.Lambda):
            waiting += ast.iter_child_nodes(node)


def _stored_into(nodes: Iterable[ast.AST]) -> set[str]:
    """Return the `a` of each `a.b = c`, `a[b] = c`, `setattr(a, b, c)`, `@add_to(a)` and `@a.b`."""
    targets: list[ast.expr] = []
    for node in nodes:
        match node:
            case ast.Attribute(ctx=ast.Store() | ast.Del()):
                targets.append(node)
            case ast.Subscript(ctx=ast.Store() | ast.Del()):
                targets.append(node)
            case ast.Call(ast.Name("setattr"), [first, *_]):
                targets.append(first)
            case _ if isinstance(node, _DEFINITION):
                for decorator in node.decorator_list:
                    if isinstance(decorator, ast.Call):
                        targets += _arguments(decorator)
                        decorator = decorator.func
                    if isinstance(decorator, ast.Attribute):
                        targets.append(decorator)
    return _roots(targets)


def _handed_to_calls(nodes: Iterable[ast.AST]) -> set[str]:
    """Return the `a` and `c` of each `a.b(c)` whose result is dropped.

    Such a call is made only for its effect, so it may alter either of them.
    """
    handed: list[ast.expr] = []
    for node in nodes:
        match node:
            case ast.Expr(ast.Call() as call):
                only_shows = _roots([call.func]) & {"print", "display", *_PLOTTING}
                if not only_shows:
                    handed += [call.func, *_arguments(call)]
    return _roots(handed)


def _arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def _passed_as(parameters: set[str], definition: ast.stmt, statement: ast.stmt) -> set[str]:
    """Return the names that the statement passes to a function as any of these `parameters`."""
    if not isinstance(definition, _FUNCTION):
        return set()
    in_order = [node.arg for node in (*definition.args.posonlyargs, *definition.args.args)]
    passed = []
    for node in _run_at_once(statement):
        match node:
            case ast.Call(ast.Name(definition.name), arguments, keywords):
                by_position = zip(in_order, arguments, strict=False)
                passed += [value for name, value in by_position if name in parameters]
                passed += [keyword.value for keyword in keywords if keyword.arg in parameters]
    return _roots(passed)


def _roots(expressions: Iterable[ast.expr]) -> set[str]:
    """Return the name with which each expression starts, such as the `a` of `a.b[c]`."""
    roots = set()
    for node in expressions:
        while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred):
            node = node.value
        if isinstance(node, ast.Name):
            roots.add(node.id)
    return roots


def _is_interpreter_setting(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(ast.Name(module), name):
            return (module, name) in _INTERPRETER_SETTINGS
    return False
