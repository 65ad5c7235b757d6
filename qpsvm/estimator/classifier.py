"""`solve` as a scikit-learn classifier."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from qpsvm.arithmetic.numbers import Array
from qpsvm.errors import InputError, unknown_name
from qpsvm.estimator.base import Certified
from qpsvm.estimator.parameters import formulation_from, refuse_other_task
from qpsvm.formulations.formulation import Formulation
from qpsvm.formulations.weighting import class_factors, row_weights
from qpsvm.problem.parameters import Number
from qpsvm.results.classifier import predicted_classes
from qpsvm.scoring import class_scores


class CertifiedSVC(ClassifierMixin, Certified):  # type: ignore[misc]
    """A classifier whose every fit is a proved optimum, for pipelines and grid searches.

    Parameters
    ----------
    form
        A classifier's name from the catalogue, or a `Formulation`. Any option below that is not
        None replaces the formulation's own.
    C, lam, nu, bias, class_weight, penalty, subject_to
        As in `qpsvm.formulation`.
    prior_variance, bias_scale, mean_over, rest_weight
        As in `qpsvm.formulation`.
    multiclass
        What a binary formulation does with more than two classes: "ovr", or by default "ovo".
    kernel
        As in `qpsvm.formulation`, or "poly" or "rbf" with the next four, which a grid can search.
    degree, coef0, gamma, sigma2
        As in `qpsvm.Polynomial` and `qpsvm.RBF`. `gamma` may also be "auto" or "scale", which is
        the default of "rbf". `degree` is 3 by default. A kernel given by name, or as a function,
        passes over the numbers that it does not take.
    exact, solver, time_limit, n_jobs
        As in `qpsvm.solve`, but `solver` is "newton" by default at every size.
    decision_function_shape
        What `decision_function` gives for more than two classes under "ovo". By default it is each
        class's votes. "ovr" and "ovo" give what they give in `SVC`.
    break_ties
        Let the sum of a class's scores decide between equal votes, as in `SVC`.
    probability
        True is refused. Wrap the estimator in `CalibratedClassifierCV` instead.
    shrinking, tol, cache_size, verbose, max_iter, random_state
        They steer `SVC`'s search, and have no effect here, where every fit ends at the optimum.

    Attributes
    ----------
    answer_
        The `Optimum` or `Reduction`, with its bounds and multipliers.
    classes_, n_features_in_, feature_names_in_, class_weight_, shape_fit_, fit_status_
        As in `SVC`.
    coef_
        For the linear kernel, (1, d) with two classes. With more, one row for each class, or for
        "ovo" each pair of `classes_`, in which the second class is positive.
    intercept_
        One for each row of `coef_`. With another kernel it goes with `dual_coef_` instead, so that
        the first class of a pair is positive, as in `SVC`.
    support_, support_vectors_, n_support_, dual_coef_
        As in `SVC`. Under "ovr" or a joint formulation, `dual_coef_` has one row for each class.
    n_iter_
        For each part, the number of `steps` that its answer lists.

    Notes
    -----
    It passes `check_estimator`, with no expected failures, by default, with an RBF kernel and
    "ovr", and as "crammer-singer". Like `SVC`'s, its `gamma="scale"` takes no account of row
    weights, which fails the checks that compare weights with repeated rows. With
    `kernel="precomputed"` cross-validation works, but some checks fail: they pass Gram matrices
    that are indefinite, or rounded too coarsely for a proof.

    As "nu-svc", its `coef_`, `intercept_` and scores are ρ times those of `NuSVC`, which divides by
    ρ. A `subject_to` that is a lambda cannot be pickled, so define a function if you will store the
    estimator.

    Examples
    --------
    >>> model = CertifiedSVC(C=10).fit([[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1])
    >>> model.coef_.round(9), round(model.answer_.objective, 9)
    (array([[ 1., -1.]]), 1.0)
    """

    def __init__(
        self,
        form: Formulation | str = "soft",
        *,
        C: Number | None = None,
        lam: Number | None = None,
        bias: str | None = None,
        multiclass: str | None = None,
        class_weight: Any = None,
        penalty: str | None = None,
        prior_variance: Number | None = None,
        bias_scale: Number | None = None,
        mean_over: str | None = None,
        rest_weight: str | None = None,
        nu: Number | None = None,
        subject_to: Callable[[Any, Any], Any] | None = None,
        kernel: Any = None,
        degree: int | None = None,
        coef0: Number | None = None,
        gamma: Number | None = None,
        sigma2: Number | None = None,
        exact: bool = False,
        solver: str | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        decision_function_shape: str | None = None,
        break_ties: bool = False,
        probability: bool | str = False,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        random_state: Any = None,
    ) -> None:
        self.form = form
        self.C = C
        self.lam = lam
        self.bias = bias
        self.multiclass = multiclass
        self.class_weight = class_weight
        self.penalty = penalty
        self.prior_variance = prior_variance
        self.bias_scale = bias_scale
        self.mean_over = mean_over
        self.rest_weight = rest_weight
        self.nu = nu
        self.subject_to = subject_to
        self.kernel = kernel
        self.degree = degree
        self.coef0 = coef0
        self.gamma = gamma
        self.sigma2 = sigma2
        self.exact = exact
        self.solver = solver
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.probability = probability
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and prove. A hard margin raises `NotSeparableError` if it has no solution."""
        refuse_other_task(self.form, "classes")
        if self.probability and self.probability != "deprecated":  # which is `SVC`'s default
            raise InputError(
                "CertifiedSVC gives no probabilities. Leave probability out, and fit "
                "sklearn.calibration.CalibratedClassifierCV(CertifiedSVC(...), ensemble=False)."
            )
        X, y = validate_data(self, X, y, accept_sparse="csr")
        classes = _checked_classes(y)
        parameters = vars(self) | {"class_weight": _for_classes(self.class_weight, classes)}
        form = formulation_from(parameters, X).for_classes(len(classes))
        self._refuse_unfit_shape(form, len(classes))
        self._solve(X, y, form, sample_weight)
        self.classes_ = np.sort(self.answer_.classes)
        return self

    def predict(self, X: Any) -> Array:
        """Return each row's class. A tie goes to the first in `classes_`."""
        rows = self._validated_rows(X)
        return predicted_classes(self.classes_, self._class_scores(rows, self.break_ties))

    def decision_function(self, X: Any) -> Array:
        """Return f(x), (rows,), for two classes. For more, each class's score or "ovo" votes.

        See `decision_function_shape` for the other layouts of "ovo".
        """
        rows = self._validated_rows(X)
        self._refuse_unfit_shape(self.answer_.formulation, len(self.classes_))
        if self.decision_function_shape == "ovo" and self._has_pairs:
            return 0.0 - self._pair_scores(rows)  # in `SVC` the first class of a pair is positive
        return self._class_scores(rows, self.break_ties or self.decision_function_shape == "ovr")

    @property
    def intercept_(self) -> Array:
        goes_with_dual_coef = self._optima[0].w is None and self._has_pairs
        return 0.0 - self._intercepts() if goes_with_dual_coef else self._intercepts()

    @property
    def class_weight_(self) -> Array:
        data = self._data
        factors = class_factors(data, self.answer_.formulation, row_weights(data)).distinct.floats
        by_class = dict(zip(data.classes.tolist(), factors, strict=True))
        return np.array([by_class[name] for name in self.classes_.tolist()])

    @property
    def n_iter_(self) -> Array:
        return np.array([len(best.steps) for best in self._optima], dtype=np.int32)

    def _refuse_unfit_shape(self, form: Formulation, class_count: int) -> None:
        shape = self.decision_function_shape
        if shape not in (None, "ovr", "ovo"):
            raise unknown_name("decision_function_shape", shape, ["ovr", "ovo"])
        if shape == "ovo" and class_count > 2 and form.multiclass != "ovo":
            raise InputError(
                f'decision_function_shape="ovo" needs a score for each pair of classes, but {form} '
                "has one for each class. Leave it out."
            )

    @property
    def _has_pairs(self) -> bool:
        """Whether there are more than two classes, with one output for each pair of them."""
        return len(self.classes_) > 2 and self.answer_.formulation.multiclass == "ovo"

    @property
    def _order(self) -> Array:
        """The place of each of `classes_` among the answer's classes.

        The two orders can differ, since qpsvm sorts "9" before "10" and NumPy does not.
        """
        return np.argsort(self.answer_.classes)

    def _class_scores(self, rows: Any, breaks_ties: bool) -> Array:
        """Return f(x), (rows,), for two classes, and else a score for each class, (rows, m)."""
        if not (breaks_ties and self._has_pairs):
            scores = class_scores(self.answer_, rows)[:, self._order]
            return scores[:, 1] if len(self.classes_) == 2 else scores
        # `SVC` adds to a class's votes the sum s of its scores, squashed to s/(3(|s| + 1)). That
        # lies within ±1/3, and so never outweighs a vote.
        scores = self._pair_scores(rows)
        first, second = np.triu_indices(len(self.classes_), 1)
        one_for = np.eye(len(self.classes_))
        votes = (scores > 0) @ one_for[second] + (scores <= 0) @ one_for[first]
        sums = scores @ (one_for[second] - one_for[first])
        return np.asarray(votes + sums / (3 * (abs(sums) + 1)))

    def _pair_scores(self, rows: Any) -> Array:
        """Return f(x) of each pair of `classes_`, (rows, pairs). The second class is positive."""
        return self._arranged(self.answer_.decision_function(rows).T).T

    def _class_places(self) -> Array:
        # A class whose rows all have weight 0 is not in `classes_`, and has no support vector.
        data = self._data
        return np.asarray(np.searchsorted(self.classes_, data.classes)[data.codes])

    def _arranged(self, by_output: Array) -> Array:
        if len(self.classes_) == 2:
            # A multiclass formulation has an output for each of the two, and f is their difference.
            f = by_output if len(by_output) == 1 else by_output[1:] - by_output[:1]
            has_same_positive_class = self._order[1] == 1
            return f if has_same_positive_class else -f
        if not self._has_pairs:
            return np.asarray(by_output[self._order])
        row_of_pair = {}
        pairs = itertools.combinations(range(len(self.classes_)), 2)
        for (negative, positive), row in zip(pairs, by_output, strict=True):
            row_of_pair[negative, positive] = row
            row_of_pair[positive, negative] = -row
        return np.array([row_of_pair[pair] for pair in itertools.combinations(self._order, 2)])

    def _dual_layout(self, beta: Array) -> Array:
        """Pack pairs as LIBSVM does, (m − 1, support), with the first class of each as positive.

        In the pair i < j, the vectors of class i have their coefficients in row j − 1, and those of
        class j in row i.
        """
        if not self._has_pairs:
            return beta
        m = len(self.classes_)
        places = self._class_places()[self.support_]
        packed = np.zeros((m - 1, len(places)))
        for (i, j), of_pair in zip(itertools.combinations(range(m), 2), beta, strict=True):
            packed[j - 1, places == i] -= of_pair[places == i]
            packed[i, places == j] -= of_pair[places == j]
        return packed


def _checked_classes(y: Array) -> Array:
    """Return the distinct labels, if scikit-learn's check does not take them for a regression's.

    That check is slow beside a small fit, and has no objection to whole numbers that repeat.
    """
    if y.dtype.kind in "iub" and 2 * len(classes := np.unique(y)) < len(y):
        return classes
    check_classification_targets(y)
    return np.unique(y)


def _for_classes(class_weight: Any, classes: Array) -> Any:
    """Leave out the weights of classes that a fold lacks, provided that each class here has one.

    Otherwise a class that is not here may be a misspelling, and is refused later.
    """
    names = classes.tolist()
    if isinstance(class_weight, Mapping) and all(name in class_weight for name in names):
        return {name: class_weight[name] for name in names}
    return class_weight
