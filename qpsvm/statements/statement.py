"""A CVXPY problem with names, and the symbols from which one is written."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp
import numpy as np

from qpsvm.arithmetic.floats import FLOATS
from qpsvm.arithmetic.numbers import Array, nearest_float
from qpsvm.formulations.posing import Posed
from qpsvm.problem.gram import refuse_large_gram


@dataclass(frozen=True, repr=False)
class Statement:
    """A `cvxpy.Problem`, yours to inspect, extend or solve.

    `rows` are the rows of the data that it covers: all but those of weight 0. For "ovr" and
    "ovo", `parts` has one statement for each class or pair, `problem` is their sum, and the
    keys of `variables` and `constraints` are (part, name).
    """

    problem: Any
    variables: dict[Any, Any]
    constraints: dict[Any, Any]
    rows: Array
    parts: dict[Hashable, Statement] = field(default_factory=dict)

    @classmethod
    def of(
        cls, objective: Any, variables: dict[str, Any], constraints: dict[str, Any], source: Posed
    ) -> Statement:
        problem = cp.Problem(objective, list(constraints.values()))
        return cls(problem, variables, constraints, source.rows)

    def __repr__(self) -> str:
        variables = _with_shapes(self.variables)
        constraints = _with_shapes(self.constraints)
        return f"Statement(variables: {variables}; constraints: {constraints})"


def _with_shapes(items: dict[Any, Any]) -> str:
    return ", ".join(f"{name} {item.shape}" for name, item in items.items())


def joined(sources: list[Posed], statements: list[Statement]) -> Statement:
    """Return the one statement of a plain problem, or the sum of a reduction's."""
    if sources[0].form.multiclass is None:
        return statements[0]
    parts = {}
    variables = {}
    constraints = {}
    for source, statement in zip(sources, statements, strict=True):
        parts[source.part] = statement
        for name, variable in statement.variables.items():
            variables[source.part, name] = variable
        for name, constraint in statement.constraints.items():
            constraints[source.part, name] = constraint
    problem = sum(statement.problem for statement in statements)
    rows = np.unique(np.concatenate([statement.rows for statement in statements]))
    return Statement(problem, variables, constraints, rows, parts)


class Symbols:
    """A problem's data in floats, under the lectures' names: n rows, d features and m classes."""

    def __init__(self, problem: Posed) -> None:
        form = problem.form
        self._problem = problem
        self.n = len(problem.rows)
        self.d = problem.X.shape[1]
        self.m = len(problem.classes)
        self.X = problem.X.floats[: self.n]
        """(n, d), without the rows of any side constraints."""
        self.labels = problem.labels
        """Each row's class, from 0 to m − 1."""
        self.y = problem.data.y[problem.rows] if form.task == "targets" else 2.0 * self.labels - 1
        """A regression's targets, or for two classes −1 and +1."""

        self.a = nearest_float(problem.a)
        """The coefficient of ‖w‖²."""
        self.c = problem.weights.read(FLOATS) * nearest_float(problem.unit_cost)
        """The coefficient of each row's loss: its weight times C, 1/n, or for one class 1/(νn)."""
        self.nu = float(form.nu or 0)
        self.epsilon = float(form.epsilon or 0)

        self.joint = form.convention.loss.joint
        self.in_beta = form.in_beta
        self.l1 = form.penalty == "l1"
        self.bias = form.bias
        self.bias_scale = float(form.bias_scale or 1)
        self.side_constraints = problem.side_constraints

    def gram(self) -> Array:
        """Return the Gram matrix, (n, n), made exactly symmetric."""
        refuse_large_gram(self.n, "solve() needs no such matrix if no solver is named.")
        rows = np.arange(self.n)
        with FLOATS.active():
            G = self._problem.space(FLOATS).gram(rows, rows)
            return np.asarray((G + G.T) / 2)
