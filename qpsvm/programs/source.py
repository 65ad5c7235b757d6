"""The user's own CVXPY objects, with their names, and ways to walk through their expressions."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from qpsvm.errors import InputError
from qpsvm.rendering.text import printable
from qpsvm.statements.statement import Statement

_MAX_QUOTED = 70
"""The most characters of an expression that a message quotes."""


@dataclass(frozen=True)
class Source:
    """The user's own objects. None of them is ever changed.

    They are told apart by Python's `id`. CVXPY's own `.id` comes from a counter in each process,
    so an object that was unpickled or copied can share it with another.
    """

    objective: Any
    variables: tuple[Any, ...]
    constraints: tuple[Any, ...]
    """Each one once, however often the problem lists it."""
    names: tuple[str, ...]
    """Of the variables, and then of the constraints."""

    @classmethod
    def of(cls, given: object) -> Source:
        problem: Any = given.problem if isinstance(given, Statement) else given
        if not isinstance(problem, cp.Problem):
            raise InputError(
                f"prove takes a cvxpy.Problem or a Statement, not {type(given).__name__}. Give "
                "cp.Problem(objective, constraints)."
            )
        variables = tuple(problem.variables())
        constraints = tuple({id(each): each for each in problem.constraints}.values())
        names = {id(variable): variable.name() for variable in variables}
        for place, constraint in enumerate(problem.constraints):
            names.setdefault(id(constraint), constraint.label or f"constraints[{place}]")
        if isinstance(given, Statement):
            for name, item in [*given.variables.items(), *given.constraints.items()]:
                names[id(item)] = str(name)
        in_order = tuple(names[id(item)] for item in (*variables, *constraints))
        return cls(problem.objective, variables, constraints, in_order)

    def named_variables(self) -> Iterator[tuple[str, Any]]:
        return zip(self.names, self.variables, strict=False)

    def named_constraints(self) -> Iterator[tuple[str, Any]]:
        return zip(self.names[len(self.variables) :], self.constraints, strict=True)

    def parts(self) -> Iterator[tuple[str, Any]]:
        """Yield the objective and each constraint, with the words that name it in a message."""
        yield "the objective", self.objective
        for name, constraint in self.named_constraints():
            yield printable(name), constraint

    def nodes(self) -> Iterator[Any]:
        """Yield each node of the objective and the constraints once."""
        return nodes_of([self.objective, *self.constraints])


def nodes_of(roots: Iterable[Any]) -> Iterator[Any]:
    """Yield each node of some expressions once."""
    seen = set()
    waiting = list(roots)
    while waiting:
        node = waiting.pop()
        if id(node) not in seen:
            seen.add(id(node))
            yield node
            waiting.extend(_arguments(node))


def _arguments(node: Any) -> list[Any]:
    """Return a node's children. A problem inside `partial_optimize` has a list of constraints."""
    return [node.objective, *node.constraints] if isinstance(node, cp.Problem) else list(node.args)


def innermost_fault(node: Any, is_sound: Callable[[Any], bool]) -> Any:
    """Go down from a node for as long as one of its children is not sound."""
    while faulty := [child for child in _arguments(node) if not is_sound(child)]:
        node = faulty[0]
    return node


def quoted(node: Any) -> str:
    return printable(textwrap.shorten(str(node), _MAX_QUOTED, placeholder=" …"))
