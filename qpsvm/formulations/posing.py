"""From a formulation and data to the numbers of the general problem, and back to its symbols."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np
from flint import fmpq

from qpsvm.arithmetic.base import Value
from qpsvm.arithmetic.numbers import Array, Numbers, rational
from qpsvm.data.dataset import Dataset
from qpsvm.formulations.catalogue import Loss
from qpsvm.formulations.constraints import constraints, intercepts, unit_cost
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.side_constraints import SideConstraints
from qpsvm.problem.indexed_numbers import IndexedNumbers
from qpsvm.problem.kernels import Linear
from qpsvm.problem.layout import Rivals
from qpsvm.problem.losses import HINGE, LOGISTIC, SQUARED_HINGE
from qpsvm.problem.penalties import PENALTIES
from qpsvm.problem.point import Point
from qpsvm.problem.problem import Problem

_MAX_DENSE_ENTRIES = 2**24
"""Sparse rows stay sparse if a dense copy would have more entries than this."""
_LEAST_DENSITY = 1 / 3
"""With this share of their entries stored, rows are quicker dense, and at most twice as large."""
_LOSS_FUNCTIONS = {
    Loss.SQUARED_HINGE: SQUARED_HINGE,
    Loss.SQUARED_TUBE: SQUARED_HINGE,
    Loss.LOGISTIC: LOGISTIC,
}
"""What a slack costs in the general problem. Every other loss of the catalogue is a hinge there."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Examples:
    """The rows of some data that take part in one problem. Rows of weight 0 do not."""

    data: Dataset
    rows: Array
    """Each example's row in the data, (examples,)."""
    labels: Array
    """Each example's place in `classes`. In a binary problem class 1 is positive."""
    classes: Array
    """One against the rest has the classes False and True."""
    weights: IndexedNumbers
    """The factor on each example's loss."""
    part: Hashable = None
    """The class or pair that the problem stands for in a reduction."""
    gram: Numbers | None = None
    """The Gram matrix, (examples, examples), if the kernel is the user's own."""
    delta: float = 0.0
    """Each entry of `gram` is within this distance of a semidefinite matrix's."""

    def posing(self, form: Formulation) -> Posed:
        """Return the problem that `form` poses on these examples."""
        X = self._stored_rows(form)
        targets = None if self.data.targets is None else self.data.targets[self.rows]
        layout, codes, h = constraints(form, self.labels, len(self.classes), targets)

        loss = form.convention.loss
        n = self._count(form)
        cost = unit_cost(form, n)
        if loss is Loss.HARD:  # the general problem marks a hard group by a cost of 0
            costs = IndexedNumbers.full(layout.shape[:1], 0)
        else:
            example_of_group = np.repeat(np.arange(layout.size), layout.groups_each)
            costs = self.weights[example_of_group] * cost

        posed = Posed(
            data=self.data,
            rows=self.rows,
            labels=self.labels,
            classes=self.classes,
            weights=self.weights,
            part=self.part,
            gram=self.gram,
            delta=self.delta,
            form=form,
            unit_cost=cost,
            X=X,
            kernel=form.kernel,
            layout=layout,
            h=h,
            intercepts=intercepts(form, codes, n),
            costs=costs,
            a=rational(form.a),
            loss=_LOSS_FUNCTIONS.get(loss, HINGE),
            penalty=PENALTIES[form.penalty or "l2"],
        )
        if posed.side_constraints is None:
            return posed
        Z, b_coefficients, right_sides = posed.side_constraints.arrays(
            posed.side_constraints.inequalities()
        )
        # b is the first intercept. Without a bias its coefficients are all 0.
        is_first = np.arange(len(posed.intercepts)) == 0
        return posed.with_hard_rows(Z, b_coefficients[:, None] * is_first, right_sides)

    def _stored_rows(self, form: Formulation) -> Numbers:
        """Return the examples' rows, (examples, d). Parts that have all rows share one array."""
        X = self.data.dense_X if _is_better_dense(self.data.X, form) else self.data.X
        if len(self.rows) == len(self.data):
            return X
        X = X[self.rows]
        return X.dense() if _is_better_dense(X, form) else X

    def _count(self, form: Formulation) -> fmpq:
        """Return the n of a mean: the total weight, or with `mean_over` the number of rows."""
        if form.mean_over is None:
            return self.weights.total()
        rows_by_class = np.bincount(self.data.codes)
        if form.multiclass == "ovo":  # only the rows of the pair count
            rows_by_class = rows_by_class[np.unique(self.data.codes[self.rows])]
        return fmpq(int(rows_by_class.sum()))

    def chosen(self, examples: Array) -> dict[str, Any]:
        """Return the fields that change when only the examples at these places are kept."""
        return {
            "rows": self.rows[examples],
            "labels": self.labels[examples],
            "weights": self.weights[examples],
            "gram": None if self.gram is None else self.gram[np.ix_(examples, examples)],
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class Posed(Problem, Examples):
    """A problem that knows its formulation and its data.

    Its intercepts v begin with b, if it has one, and end with any ρ or ε. After the examples from
    the data come the rows of any side constraints.

    Most methods translate a point between the general problem's arrays and the user's. The former
    are `weights` (features or examples, outputs), `v` (intercepts,) and `alpha` (groups,
    constraints of a group). The latter have the shapes that `Optimum` describes.
    """

    form: Formulation
    unit_cost: fmpq
    """c for a row of weight 1."""

    @property
    def side_constraints(self) -> SideConstraints | None:
        """The side constraints, if there are any."""
        return cast(SideConstraints | None, self.form.subject_to)

    @property
    def binary_classes(self) -> tuple[Any, ...]:
        """A binary problem's negative and positive class, with None for "the rest"."""
        return (None, self.part) if self.form.multiclass == "ovr" else tuple(self.classes.tolist())

    @property
    def signs(self) -> Array:
        """A binary problem's labels as −1 and +1, (examples, 1)."""
        return np.asarray(2 * self.labels[:, None] - 1)

    @property
    def rivals(self) -> Array:
        """Each example's other classes in order, (examples, classes − 1)."""
        return Rivals(self.labels, len(self.classes), shared_slack=False).rivals

    def subset(self, examples: Array) -> Self:
        from_data = examples[examples < len(self.rows)]
        return replace(super().subset(examples), **self.chosen(from_data))

    @property
    def bias_places(self) -> Array:
        """Where v holds b."""
        return np.arange(0 if self.form.bias == "none" else self.layout.outputs)

    def bias(self, v: Any) -> Any:
        """Return b, (outputs,), from `Numbers` or an array of v. Without a bias it is 0."""
        outputs = self.layout.outputs
        if self.form.bias != "none":
            return v[:outputs]
        if isinstance(v, Numbers):
            return Numbers(np.zeros(outputs))
        return np.zeros(outputs, v.dtype)

    def b(self, v: Array) -> Any:
        """Return b as users see it: a number, or one for each class."""
        return self.bias(v).reshape(self.layout.output_shape)[()]

    def offsets(self, v: Numbers) -> Numbers:
        """Return what a prediction adds to w·x, (outputs,): b, or for one class −ρ."""
        offsets: Numbers = v.signed(-1) if self.form.task == "nothing" else self.bias(v)
        return offsets

    def named(self, v: Array) -> dict[str, Any]:
        """Return b, and ρ or ε if the formulation chooses it, by name."""
        values = {"b": self.b(v)}
        variable = self.form.convention.loss.variable
        if variable:
            values[variable] = v[-1]
        return values

    def intervals(self, v: Array, least: Array, greatest: Array) -> dict[str, Any]:
        """Return each intercept and its interval, by name. All three arrays are (intercepts,).

        The problem leaves out ε >= 0. With ν <= 1 that changes nothing, except that at ν = 1 the
        interval of ε reaches as far below 0 as above. That part is cut off here.
        """
        values = self.named(v)
        lows = self.named(least)
        highs = self.named(greatest)
        for name in lows:
            values[f"{name}_interval"] = (lows[name], highs[name])
        if "epsilon" in values:
            zero = values["epsilon"] * 0 + 0  # a float or a rational, as ε is, and never −0.0
            values["epsilon"] = max(zero, values["epsilon"])
            ends = values["epsilon_interval"]
            values["epsilon_interval"] = tuple(end if end > 0 else zero for end in ends)
        return values

    def side_multipliers(self, alpha: Array) -> list[Any]:
        """Return the multiplier of each side constraint, in its own shape."""
        if self.side_constraints is None:
            return []
        by_example = alpha.reshape(self.layout.size, -1)
        return self.side_constraints.multipliers(by_example[len(self.rows) :, 0])

    @property
    def weight_places(self) -> Array:
        """What each line of a point's weights belongs to: a feature, or else a row of the data."""
        return np.arange(self.X.shape[1]) if self.is_linear else self.rows

    def over_all_rows(self, values: Array) -> Array:
        """Spread values (examples, …) to (rows of the data, …), with zeros for the other rows."""
        spread = np.zeros((len(self.data), *values.shape[1:]), dtype=values.dtype)
        spread[self.rows] += values[: len(self.rows)]  # adding turns −0.0 into 0.0
        return spread

    @property
    def has_beta(self) -> bool:
        """Whether α gives a β with w = Σ βᵢφ(xᵢ). An l1 penalty and side constraints break that."""
        return self.penalty.is_strongly_convex and self.side_constraints is None

    def beta_over_all_rows(self, beta: Array) -> Array:
        """Return β, (examples, outputs), as users see it."""
        return self.over_all_rows(beta.reshape(-1, *self.layout.output_shape))

    def symbols(self, weights: Value, v: Value, alpha: Value) -> dict[str, Any]:
        """Return a point's w, or with a kernel its β, and its intercepts and α, by name."""
        if self.is_linear:
            values = {"w": weights.T.reshape(*self.layout.output_shape, -1)}
        else:
            values = {"beta": self.beta_over_all_rows(weights)}
        values |= self.named(v)
        values["alpha"] = self.over_all_rows(self.layout.by_example(alpha))
        return values

    def point_quantities(
        self, weights: Value, v: Value, alpha: Value, slacks: Value
    ) -> dict[str, Any]:
        """Return the `symbols`, the slack and the multipliers. Of w and β, the other is None."""
        slack = self.layout.by_group(slacks)
        if self.form.task == "targets":  # a row lies on at most one side of the tube
            slack = slack.sum(axis=1)
        return {
            "w": None,
            "beta": None,
            **self.symbols(weights, v, alpha),
            "slack": self.over_all_rows(slack),
            "multipliers": self.side_multipliers(alpha),
        }

    def quantities(
        self, weights: Value, v: Value, alpha: Value, slacks: Value, twice_a: Value
    ) -> dict[str, Any]:
        """Return the `point_quantities`, in floats or in fractions, with β worked out from α.

        Stationarity in w gives w = Σ βᵢφ(xᵢ), where for two classes βᵢ = αᵢyᵢ/(2a). The a is that
        of the penalty a‖w‖². β is worked out only if the problem `has_beta`.
        """
        values = self.point_quantities(weights, v, alpha, slacks)
        if self.has_beta:
            values["beta"] = self.beta_over_all_rows(self.layout.beta(alpha) / twice_a)
        return values

    def point_of(
        self,
        weights: Numbers,
        b: Numbers,
        alpha: Numbers,
        variable: Numbers | None = None,
        multipliers: Sequence[Numbers] = (),
    ) -> Point:
        """The inverse of `symbols` and `side_multipliers`. `variable` is any ρ or ε."""
        v = b.reshape(-1)[self.bias_places]
        if variable is not None:
            v = Numbers.joined([v, variable.reshape(1)])

        alpha = alpha[self.rows]
        if self.side_constraints is not None:
            side_alpha = self.side_constraints.alpha(
                [multiplier.rationals() for multiplier in multipliers]
            )
            # A side constraint's row has as many groups as any example, and uses only the first.
            is_first = np.arange(self.layout.groups_each) == 0
            padded = np.where(is_first, side_alpha[:, None], 0).reshape(-1, *alpha.shape[1:])
            alpha = Numbers.joined([alpha, Numbers.of(padded)])

        columns = self.form.weight_columns(weights)
        return Point(columns[self.weight_places], v, self.layout.by_constraint(alpha))


def _is_better_dense(X: Numbers, form: Formulation) -> bool:
    """Whether to make sparse rows dense. With a kernel, distances then also round better."""
    entries = math.prod(X.shape)
    if not X.is_sparse or entries > _MAX_DENSE_ENTRIES:
        return False
    return not isinstance(form.kernel, Linear) or X.floats.nnz >= _LEAST_DENSITY * entries
