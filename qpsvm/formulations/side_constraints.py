"""A user's own affine constraints on w and b, taken from CVXPY and kept as numbers."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.numbers import Array, Matrix
from qpsvm.errors import InputError
from qpsvm.rendering.text import counted

_EXAMPLE = "such as subject_to=lambda w, b: [w >= 0, cp.sum(w) == 1]"
_USE_PROVE = "qpsvm.prove takes any convex QP, with more variables or atoms such as norm1."


class Row(NamedTuple):
    """One inequality: Σ coefficient·w[column] + `b`·b >= h. A float means its shortest decimal."""

    w: tuple[tuple[int, float], ...]
    """Pairs of a column and its coefficient, in the order of the columns."""
    b: float
    h: float

    def negated(self) -> Row:
        w = tuple((column, -coefficient) for column, coefficient in self.w)
        return Row(w, 0.0 - self.b, 0.0 - self.h)  # a plain minus would turn 0.0 into −0.0


class Constraint(NamedTuple):
    """One of CVXPY's constraints: a row for each entry, in C order. An equality has = for >=."""

    shape: tuple[int, ...]
    is_equality: bool
    rows: tuple[Row, ...]

    def inequalities(self) -> list[Row]:
        """Return its rows and, for an equality, then their opposites."""
        if self.is_equality:
            return [*self.rows, *(row.negated() for row in self.rows)]
        return list(self.rows)


@dataclass(frozen=True, repr=False)
class SideConstraints:
    """The numbers in a user's `subject_to`, for a w with so many `columns`.

    It can be called as that function can, and so takes its place in a formulation.
    """

    columns: int
    constraints: tuple[Constraint, ...]

    @classmethod
    def of(cls, function: Callable[[Any, Any], Any], columns: int) -> SideConstraints:
        """Call the user's function with CVXPY's variables, and read the constraints it returns."""
        if isinstance(function, SideConstraints):
            if function.columns != columns:
                raise InputError(
                    f"subject_to is for {function.columns} features, and X has {columns}."
                )
            return function
        import cvxpy as cp

        w = cp.Variable(columns, name="w")
        b = cp.Variable(name="b")
        try:
            given = function(w, b)
        except Exception as error:
            raise InputError(
                f"subject_to raised {error!r} for a w of shape ({columns},). It must take w and b "
                f"and return CVXPY constraints, {_EXAMPLE}."
            ) from error
        if not isinstance(given, list | tuple):
            given = [given]

        w.value = np.zeros(columns)
        b.value = 0.0
        try:
            constraints = [_read(constraint, place, w, b) for place, constraint in enumerate(given)]
        except (TypeError, NotImplementedError) as error:
            raise InputError(
                f"CVXPY could not give the coefficients of subject_to ({error!r}). Write it with "
                "sums and real multiples of w and b alone."
            ) from error
        return cls(columns, tuple(constraints))

    def __call__(self, w: Any, b: Any) -> list[Any]:
        """Return the constraints on CVXPY's variables. Without a bias, b is 0."""
        stated = []
        for shape, is_equality, rows in self.constraints:
            A, e, h = self.arrays(list(rows))
            shortfall = (h - A @ w - e * b).reshape(shape, order="C")
            stated.append(shortfall == 0 if is_equality else shortfall <= 0)
        return stated

    @property
    def has_b(self) -> bool:
        return any(row.b for constraint in self.constraints for row in constraint.rows)

    @property
    def places(self) -> list[int]:
        """For each entry in order, the constraint that it belongs to."""
        constraints = enumerate(self.constraints)
        return [place for place, constraint in constraints for _ in constraint.rows]

    def inequalities(self) -> list[Row]:
        """Return all rows, where an equality is two opposite inequalities."""
        return [row for constraint in self.constraints for row in constraint.inequalities()]

    def arrays(self, rows: list[Row]) -> tuple[Matrix, Array, Array]:
        """Return A (rows, columns), e (rows,) and h (rows,), where the rows say Aw + eb >= h."""
        A = sparse.lil_array((len(rows), self.columns))
        for place, row in enumerate(rows):
            A.rows[place] = [column for column, _ in row.w]
            A.data[place] = [coefficient for _, coefficient in row.w]
        e = np.array([row.b for row in rows])
        h = np.array([row.h for row in rows])
        return A.tocsr(), e, h

    def multipliers(self, alpha: Array) -> list[Any]:
        """Return each constraint's multiplier, as CVXPY signs it, from α of `inequalities`."""
        multipliers = []
        start = 0
        for shape, is_equality, rows in self.constraints:
            size = len(rows)
            multiplier = alpha[start : start + size]
            start += size
            if is_equality:  # the opposite inequalities follow
                multiplier = multiplier - alpha[start : start + size]
                start += size
            multipliers.append(multiplier.reshape(shape)[()])
        return multipliers

    def alpha(self, multipliers: list[Array]) -> Array:
        """The inverse of `multipliers`."""
        parts = []
        for constraint, multiplier in zip(self.constraints, multipliers, strict=True):
            flat = np.ravel(multiplier)
            if constraint.is_equality:
                parts += [np.maximum(flat, 0), np.maximum(-flat, 0)]
            else:
                parts.append(flat)
        return np.concatenate(parts)

    def __repr__(self) -> str:
        return f"<{counted(len(self.constraints), 'constraint')}>"


def _read(constraint: Any, place: int, w: Any, b: Any) -> Constraint:
    """Read the numbers of a CVXPY constraint on the variables w and b, whose values are 0.

    CVXPY holds it as shortfall <= 0 or shortfall == 0, where the shortfall is h − Aw − eb. So h is
    the shortfall's value at 0, and A and e are its gradients, negated.
    """
    from cvxpy import constraints as kinds

    name = f"Constraint {place} of subject_to"
    is_equality = isinstance(constraint, kinds.Equality | kinds.Zero)
    if not is_equality and not isinstance(constraint, kinds.Inequality | kinds.NonNeg):
        raise InputError(
            f"{name} is {type(constraint).__name__}. Give CVXPY's <=, >= or ==, {_EXAMPLE}."
        )
    shortfall = -constraint.expr if isinstance(constraint, kinds.NonNeg) else constraint.expr
    if not shortfall.is_affine() or shortfall.is_complex():
        raise InputError(
            f"{name}, {constraint}, is not affine. Write it with sums and constant multiples "
            f"alone: abs(w) <= 1, for one, is [w <= 1, w >= -1]. {_USE_PROVE}"
        )
    if any(variable.id not in (w.id, b.id) for variable in shortfall.variables()):
        raise InputError(
            f"{name} has a variable of its own. Write it in w and b alone. {_USE_PROVE}"
        )

    flat = shortfall.flatten(order="C")
    with np.errstate(invalid="ignore"):
        value_at_zero = flat.value
        if value_at_zero is None:
            raise InputError(f"{name} has a parameter without a value. Give it one.")
        gradients = {variable.id: gradient for variable, gradient in flat.grad.items()}
    A = -_jacobian(gradients, w, flat.size)
    A.eliminate_zeros()
    e = -_jacobian(gradients, b, flat.size)
    b_coefficients = e.toarray()[:, 0].tolist()
    right_sides = np.ravel(value_at_zero).tolist()

    rows = []
    for i, (b_coefficient, h) in enumerate(zip(b_coefficients, right_sides, strict=True)):
        span = slice(A.indptr[i], A.indptr[i + 1])
        pairs = zip(A.indices[span].tolist(), A.data[span].tolist(), strict=True)
        row = Row(tuple(sorted(pairs)), b_coefficient + 0.0, h + 0.0)  # −0.0 becomes 0.0
        if h == -math.inf and not is_equality:
            row = Row((), 0.0, -1.0)  # an infinite bound always holds, as 0 >= −1 does
        if not np.isfinite([*A.data[span], row.b, row.h]).all():
            raise InputError(f"{name} has a number that is NaN or infinite. Use finite ones.")
        rows.append(row)
    return Constraint(tuple(shortfall.shape), is_equality, tuple(rows))


def _jacobian(gradients: dict[int, Any], variable: Any, entries: int) -> Any:
    """Return the derivatives of so many `entries` by a variable, in CSR, (entries, variable.size).

    `gradients` are CVXPY's, by the variable's id. Each is the transpose, or a scalar if 1 × 1.
    """
    if variable.id not in gradients:
        return sparse.csr_array((entries, variable.size))
    gradient = gradients[variable.id]
    if entries * variable.size == 1:
        return sparse.csr_array([[float(np.sum(gradient))]])
    return sparse.csr_array(gradient).T.tocsr()
