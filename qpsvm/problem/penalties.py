"""What the weights cost. A penalized intercept, over its scale, counts as one more weight."""

from __future__ import annotations

import numpy as np

from qpsvm.arithmetic.base import Arithmetic, Value
from qpsvm.arithmetic.numbers import Array


class Penalty:
    """‖w‖². It is also the base class of `L1`."""

    degree = 2
    """The penalty of t·w is t to this power times that of w."""
    is_strongly_convex = True
    """Then w is unique, and is Σ α z/(2a)."""

    def value(
        self, arithmetic: Arithmetic, w: Value, squared_norm: Value, v_weights: Value
    ) -> Value:
        """Return the penalty of `w`, whose squared norm is given, and of the penalized v/s."""
        if v_weights.shape == (0,):
            return squared_norm
        return squared_norm + arithmetic.inner(v_weights, v_weights)

    def slopes(self, weights: Array) -> Array:
        """Return a subgradient, in floats."""
        return 2 * weights


class L1(Penalty):
    """‖w‖₁. In place of the term ‖Σ α z‖²/(4a), the dual has the constraint ‖Σ α z‖∞ <= a."""

    degree = 1
    is_strongly_convex = False

    def value(
        self, arithmetic: Arithmetic, w: Value, squared_norm: Value, v_weights: Value
    ) -> Value:
        weights = arithmetic.stack([w.reshape(-1), v_weights])
        return arithmetic.total(arithmetic.maximum(weights, -weights))

    def slopes(self, weights: Array) -> Array:
        return np.asarray(np.sign(weights))


L2 = Penalty()
PENALTIES = {"l2": L2, "l1": L1()}
