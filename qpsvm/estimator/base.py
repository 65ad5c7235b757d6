"""What the estimators share: the solve, and the fitted attributes in scikit-learn's layout."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from qpsvm.arithmetic.numbers import Array, Matrix
from qpsvm.data.dataset import Dataset
from qpsvm.formulations.formulation import Formulation
from qpsvm.problem.kernels import Precomputed
from qpsvm.results.optimum import Optimum
from qpsvm.solving.one_problem import NEWTON
from qpsvm.solving.solve import solve


class Certified(BaseEstimator):  # type: ignore[misc]
    """An estimator whose fitted attributes are worked out from `answer_` when they are read.

    An answer has one *output* for each weight vector: one in all, one a class, or one a pair.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        """Cache the constructor's signature, to save time in the likes of `GridSearchCV`.

        scikit-learn inspects it in `get_params`, which is called several times for each fit.
        """
        super().__init_subclass__(**options)
        cls.__init__.__signature__ = inspect.signature(cls.__init__)  # type: ignore[attr-defined]

    @property
    def coef_(self) -> Array:
        weights = [best.w for best in self._optima if best.w is not None]
        if not weights:
            raise AttributeError("Only the linear kernel has coef_. See dual_coef_.")
        return self._arranged(np.vstack(weights))

    @property
    def intercept_(self) -> Array:
        return self._intercepts()

    @property
    def support_(self) -> Array:
        rows = np.unique(np.concatenate([best.support for best in self._optima]))
        by_class = np.argsort(self._class_places()[rows], kind="stable")
        return np.asarray(rows[by_class], dtype=np.int32)

    @property
    def n_support_(self) -> Array:
        count = len(getattr(self, "classes_", [None]))  # a regression counts as one class
        return np.bincount(self._class_places()[self.support_], minlength=count).astype(np.int32)

    @property
    def support_vectors_(self) -> Matrix:
        if isinstance(self._optima[0].formulation.kernel, Precomputed):
            return np.empty((0, 0))
        return self._stored_like_rows(self._data.X.floats[self.support_])

    @property
    def dual_coef_(self) -> Matrix:
        optima = self._optima
        if optima[0].beta is None:
            raise AttributeError(
                "With an l1 penalty or side constraints, w is no sum of support vectors, so there "
                "is no dual_coef_. See answer_.alpha."
            )
        support = self.support_
        beta = np.vstack([np.atleast_2d(best.beta[support].T) for best in optima])
        return self._stored_like_rows(self._dual_layout(self._arranged(beta)))

    @property
    def shape_fit_(self) -> tuple[int, ...]:
        return self._data.X.shape

    @property
    def fit_status_(self) -> int:
        check_is_fitted(self)
        return 0  # a fit without a proof raises an error

    @property
    def _optima(self) -> list[Optimum]:
        """The answer, or each of its parts."""
        check_is_fitted(self)
        answer = self.answer_
        return [answer] if isinstance(answer, Optimum) else list(answer.parts.values())

    @property
    def _data(self) -> Dataset:
        problem, _ = self._optima[0].evidence.solved()
        return problem.data

    def _intercepts(self) -> Array:
        return self._arranged(np.hstack([best.b for best in self._optima]))

    def _class_places(self) -> Array:
        """Return the place of each training row's class in `classes_`, (n,)."""
        return np.zeros(len(self._data), dtype=int)

    def _arranged(self, by_output: Array) -> Array:
        """Turn an array with a row for each output into one with the rows of `coef_`."""
        return by_output

    def _dual_layout(self, beta: Array) -> Array:
        """Turn β, (rows of `coef_`, support), into `dual_coef_`."""
        return beta

    def _stored_like_rows(self, matrix: Matrix) -> Matrix:
        """Return a matrix as scikit-learn's kind of sparse one, if the training rows are sparse."""
        if not self._data.X.is_sparse:
            return matrix
        wants_array = get_config()["sparse_interface"] == "sparray"
        return sparse.csr_array(matrix) if wants_array else sparse.csr_matrix(matrix)

    def _solve(self, X: Any, y: Any, form: Formulation, sample_weight: Any) -> None:
        self.answer_ = solve(
            X,
            y,
            form,
            sample_weight=sample_weight,
            exact=self.exact,
            solver=self.solver or NEWTON,  # an estimator is fitted many times, and CVXPY is slow
            time_limit=self.time_limit,
            n_jobs=getattr(self, "n_jobs", None),
        )

    def _validated_rows(self, X: Any) -> Any:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)  # which raises scikit-learn's own error
        return validate_data(self, X, accept_sparse="csr", reset=False)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "answer_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        kernel = getattr(self.form, "kernel", None) if self.kernel is None else self.kernel
        tags.input_tags.sparse = True
        # Cross-validation must then cut a Gram matrix by columns as well as by rows.
        tags.input_tags.pairwise = isinstance(kernel, Precomputed) or str(kernel) == "precomputed"
        return tags
