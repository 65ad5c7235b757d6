"""`solve` as a scikit-learn regressor."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from sklearn.base import RegressorMixin
from sklearn.utils.validation import validate_data

from qpsvm.arithmetic.numbers import Array
from qpsvm.estimator.base import Certified
from qpsvm.estimator.parameters import formulation_from, refuse_other_task
from qpsvm.formulations.formulation import Formulation
from qpsvm.problem.parameters import Number


class CertifiedSVR(RegressorMixin, Certified):  # type: ignore[misc]
    """A regressor whose every fit is a proved optimum, for pipelines and grid searches.

    Parameters
    ----------
    form
        "svr", "squared-svr" or "nu-svr", or a `Formulation` of one. Any option below that is not
        None replaces the formulation's own.
    C, epsilon, nu, bias, bias_scale, subject_to
        As in `qpsvm.formulation`.
    kernel
        As in `qpsvm.formulation`, or "poly" or "rbf" with the next four, which a grid can search.
    degree, coef0, gamma, sigma2
        As in `qpsvm.Polynomial` and `qpsvm.RBF`. `gamma` may also be "auto" or "scale", which is
        the default of "rbf". `degree` is 3 by default. A kernel given by name, or as a function,
        ignores those of the four that it does not take.
    exact, solver, time_limit
        As in `qpsvm.solve`, but `solver` is "newton" by default at every size.
    shrinking, tol, cache_size, verbose, max_iter
        They steer `SVR`'s search, and have no effect here, where every fit ends at the optimum.

    Attributes
    ----------
    answer_
        The `Optimum`, with its bounds and multipliers, and the ε that "nu-svr" chose.
    n_features_in_, feature_names_in_, shape_fit_, fit_status_
        As in `SVR`.
    coef_, intercept_, support_, support_vectors_, n_support_, dual_coef_
        As in `SVR`. Only the linear kernel has `coef_`.
    n_iter_
        The number of `steps` that the answer lists.

    Notes
    -----
    It passes `check_estimator` with its defaults. The default kernel is linear.

    Examples
    --------
    >>> model = CertifiedSVR(C=10, epsilon=0.5).fit([[1], [3]], [-1, 1])
    >>> model.coef_.round(9), model.intercept_.round(9)
    (array([[0.5]]), array([-1.]))
    """

    def __init__(
        self,
        form: Formulation | str = "svr",
        *,
        C: Number | None = None,
        epsilon: Number | None = None,
        nu: Number | None = None,
        bias: str | None = None,
        bias_scale: Number | None = None,
        subject_to: Callable[[Any, Any], Any] | None = None,
        kernel: Any = None,
        degree: int | None = None,
        coef0: Number | None = None,
        gamma: Number | None = None,
        sigma2: Number | None = None,
        exact: bool = False,
        solver: str | None = None,
        time_limit: float | None = None,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
    ) -> None:
        self.form = form
        self.C = C
        self.epsilon = epsilon
        self.nu = nu
        self.bias = bias
        self.bias_scale = bias_scale
        self.subject_to = subject_to
        self.kernel = kernel
        self.degree = degree
        self.coef0 = coef0
        self.gamma = gamma
        self.sigma2 = sigma2
        self.exact = exact
        self.solver = solver
        self.time_limit = time_limit
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and prove. Side constraints that cannot be met raise `NotSeparableError`."""
        refuse_other_task(self.form, "targets")
        X, y = validate_data(self, X, y, accept_sparse="csr")
        self._solve(X, y, formulation_from(vars(self), X), sample_weight)
        return self

    def predict(self, X: Any) -> Array:
        """Return f(x) for each row."""
        rows = self._validated_rows(X)
        return self.answer_.predict(rows)

    @property
    def n_iter_(self) -> int:
        return len(self._optima[0].steps)
