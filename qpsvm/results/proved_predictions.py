"""`decision_bounds` and `certain`, which an `Optimum` and a `Reduction` share."""

from __future__ import annotations

from typing import Any

import numpy as np

from qpsvm.arithmetic.numbers import Array
from qpsvm.arithmetic.threads import one_blas_thread
from qpsvm.data.arrays import as_numbers
from qpsvm.errors import InputError
from qpsvm.formulations.formulation import Formulation
from qpsvm.problem.kernels import Precomputed
from qpsvm.results.certainty import Predictions, Rule, predictions
from qpsvm.results.optimal_set import NewRows, OptimalSet


class ProvedPredictions:
    """What all optima predict, and not just the one that is reported."""

    formulation: Formulation
    classes: Array

    def predict(self, X: Any) -> Array:
        raise NotImplementedError

    @property
    def optimal_sets(self) -> list[OptimalSet]:
        """Internal: what is proved of each part. Raises `InputError` if w is not pinned down."""
        raise NotImplementedError

    def decision_bounds(self, X: Any, *, diagonal: Any = None) -> tuple[Array, Array]:
        """Return (low, high), in the shape of `decision_function`, proved to hold every optimum's.

        Parameters
        ----------
        X
            New rows, as for `predict`.
        diagonal
            With `kernel="precomputed"`, K(x, x) for each new row, unless the answer is exact.

        Notes
        -----
        All optima have the same w, and b runs over `b_interval`. The bounds add the proof's radii
        to that. Where a label hangs on the radii, or the first three digits of a regression do,
        they are proved again more sharply, and a small problem is solved in fractions or long
        floats.

        An l1 penalty may have many optimal w, and a loaded key proves nothing until it is verified.
        Both are refused. With a kernel of your own, the bounds take on trust that it stays
        semidefinite on the new rows, to within `delta`.

        Examples
        --------
        At so small a C, any b from −0.6 to 0.6 is optimal, and decides the label of x = 1.

        >>> from qpsvm import formulation, solve
        >>> best = solve([-1, 1], [-1, 1], formulation(C=0.2))
        >>> low, high = best.decision_bounds([1, 5])
        >>> low.round(6), high.round(6)
        (array([-0.2,  1.4]), array([1. , 2.6]))
        >>> best.certain([1, 5])
        array([False,  True])
        """
        low, high, _ = self._predictions(X, diagonal)
        is_flat = low.shape[1] == 1 and self.formulation.multiclass is None
        return (low[:, 0], high[:, 0]) if is_flat else (low, high)

    def certain(self, X: Any, *, diagonal: Any = None) -> Array:
        """Mark the rows, (rows,), to which every optimum is proved to give the predicted label.

        Notes
        -----
        The parameters are those of `decision_bounds`. A row is not certain if the optima disagree
        on it, or if a score is within the proof's error of a tie, which `exact=True` rules out.
        The free biases of a joint multiclass problem are bounded one at a time. So if they are not
        unique, a row may be left open although no optimum combines their extremes.
        """
        if self.formulation.task == "targets":
            raise InputError("A regression has no labels to be certain of. Use decision_bounds.")
        possible = self._predictions(X, diagonal).possible
        is_predicted = self.predict(X)[:, None] == self.classes
        return np.asarray((possible == is_predicted).all(axis=1))

    def _predictions(self, X: Any, diagonal: Any) -> Predictions:
        parts = self.optimal_sets
        kernel = self.formulation.kernel
        rows = parts[0].classifier.rows(X)
        if diagonal is not None:
            diagonal = _diagonal(diagonal, rows.shape[0], kernel)
        elif isinstance(kernel, Precomputed) and any(part.w_radius for part in parts):
            raise InputError(
                "With a precomputed kernel, bounds on a score need the new row's own K(x, x). "
                "Give those values as diagonal, or solve with exact=True."
            )
        with one_blas_thread():
            rule = Rule(self.formulation, len(self.classes))
            return predictions(rule, parts, NewRows.of(rows, kernel, diagonal))


def _diagonal(values: Any, count: int, kernel: object) -> Array:
    """Validate the user's K(x, x) of `count` new rows."""
    if not isinstance(kernel, Precomputed):
        raise InputError("diagonal is only for a precomputed kernel. Leave it out.")
    diagonal = as_numbers(values, "diagonal").dense().floats
    if diagonal.shape != (count,):
        raise InputError(
            f"X has {count} rows but diagonal has shape {diagonal.shape}. Give one K(x, x) a row."
        )
    if (diagonal < 0).any():
        raise InputError(f"diagonal is negative at row {diagonal.argmin()}, and no K(x, x) is.")
    return np.asarray(diagonal)
