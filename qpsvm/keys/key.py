"""What an answer key holds."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.arithmetic.numbers import Array, Numbers
from qpsvm.data.dataset import Dataset
from qpsvm.data.transformation import Transformation
from qpsvm.formulations.formulation import Formulation
from qpsvm.results.optimum import Optimum
from qpsvm.results.reduction import Reduction
from qpsvm.results.witness import Witness

FORMAT = "qpsvm-key"
VERSIONS = (1, 2)
"""The versions of the format that can be read. Keys are written in the last."""
LONGEST_NUMBER = 400_000
"""The most characters that a fraction in a key may have.

An optimum with 1,000 rows of 17-digit data on the margin needs a fifth of this.
"""


@dataclass(frozen=True, eq=False)
class CertifiedPoint:
    """The point that proves an optimum, in the shapes of the optimum's own arrays."""

    weights: Numbers
    """w for the linear kernel, else β."""
    b: Numbers
    alpha: Numbers
    scale: Numbers
    """The upper bound is the objective at the weights and intercepts times this number."""
    rho: Numbers | None = None
    epsilon: Numbers | None = None
    multipliers: Sequence[Numbers] = ()
    """Those of the side constraints, one array for each constraint of `subject_to`."""


@dataclass(frozen=True, eq=False, repr=False)
class Key:
    """A loaded answer key. Loading checks its form only; `qpsvm.verify` checks its claims.

    Attributes
    ----------
    answer
        An `Optimum`, a `Reduction` or a `Witness`. Its attributes and methods, such as `objective`
        and `predict`, can be used on the key itself.
    formulation, status
        What was asked, and "optimal" or "infeasible".
    shape, digest, sample_weight
        The size and the SHA-256 of the data, and its row weights.
    labels
        All classes of the data, also any of weight 0. A regression and one-class have none.
    selection
        The data options with which the file was read.
    transformation
        How the file's columns were encoded and scaled, or None. `predict` applies it to rows as the
        file has them, and w is for the columns that result: `names()` lists those.

    Notes
    -----
    A key recognises an X that `qpsvm.read` has already transformed, and leaves it as it is. A plain
    copy of that X, as from `numpy.array(X)`, would be scaled twice.
    """

    formulation: Formulation
    answer: Optimum | Reduction | Witness
    shape: tuple[int, int]
    labels: Array
    digest: str
    sample_weight: Numbers | None
    selection: dict[str, Any]
    transformation: Transformation | None
    points: tuple[CertifiedPoint, ...]
    """One for each of `optima`."""
    record: dict[str, Any]
    """Internal: the file's JSON, which is what the checker reads."""

    @property
    def status(self) -> str:
        return "infeasible" if isinstance(self.answer, Witness) else "optimal"

    @property
    def optima(self) -> list[Optimum]:
        if isinstance(self.answer, Reduction):
            return list(self.answer.parts.values())
        return [self.answer] if isinstance(self.answer, Optimum) else []

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "answer":  # as asked of a key that is being unpickled
            raise AttributeError(name)
        return getattr(self.answer, name)

    def __repr__(self) -> str:
        return repr(self.answer)


def digest(data: Dataset) -> str:
    """Return a digest of the numbers and each row's class or target, however they were stored."""
    has_classes = data.codes.min() < data.codes.max()
    sha = hashlib.sha256(_digested_bytes(data.X, data.codes if has_classes else ()))
    if data.targets is not None:
        sha.update(_digested_bytes(data.targets.reshape(-1, 1), ()))
    return f"sha256:{sha.hexdigest()}"


def _digested_bytes(matrix: Numbers, codes: Any) -> bytes:
    """Return the bytes of `standalone.digested_bytes`, but with the speed of NumPy."""
    X = sparse.csr_array(matrix.floats).sorted_indices()
    X.eliminate_zeros()
    integers = (X.shape, X.indptr, X.indices, codes)
    parts = [np.asarray(array, dtype="<i8").tobytes() for array in integers]
    parts.append(X.data.astype("<f8").tobytes())
    if matrix.exact is not None:
        is_missed_by_float = matrix.exact != Numbers(matrix.floats).rationals()
        for i, j in np.argwhere(is_missed_by_float):
            parts.append(f"{i},{j},{matrix.exact[i, j]};".encode())
    return b"".join(parts)
