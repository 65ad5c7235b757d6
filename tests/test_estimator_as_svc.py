"""The estimators, held against scikit-learn's `SVC` and `SVR` with the same parameters."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC, SVR

import qpsvm
from qpsvm import CertifiedSVC, CertifiedSVR

LABELS = {
    "two": [-1, 1],
    "two in another order as text": ["9", "10"],
    "four": [3, 0, 7, 1],
    "three in another order as text": ["9", "10", "11"],
}
KERNELS = {
    "linear": {"kernel": "linear", "gamma": "auto", "degree": 5},
    "rbf": {"kernel": "rbf"},
    "rbf auto": {"kernel": "rbf", "gamma": "auto", "coef0": -1},
    "poly": {"kernel": "poly", "gamma": "scale", "coef0": 0.5},
    "precomputed": {"kernel": "precomputed", "gamma": "scale"},
}
STORAGE = [(name, "dense") for name in KERNELS] + [("linear", "sparse"), ("rbf", "sparse")]


def rows_and_labels(labels, seed=0, n=49):
    random = np.random.default_rng(seed)
    codes = random.permutation(n) % len(labels)
    X = 2 * random.normal(size=(n, 4)) + 2 * np.eye(4)[codes]
    return X * (random.random(X.shape) < 0.9), np.array(labels)[codes]


def as_given(X, kernel, storage):
    if kernel == "precomputed":
        return rbf_kernel(X, gamma=0.2)
    return sparse.csr_matrix(X) if storage == "sparse" else X


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def assert_same(ours, theirs, *names):
    for name in names:
        mine = getattr(ours, name)
        other = getattr(theirs, name)
        assert type(mine) is type(other), name
        assert np.shape(mine) == np.shape(other), name
        assert dense(mine) == pytest.approx(dense(other), abs=2e-3), name


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize(("kernel", "storage"), STORAGE)
def test_a_classifier_has_the_attributes_and_scores_of_svc(kernel, storage, labels):
    X, y = rows_and_labels(LABELS[labels])
    X = as_given(X, kernel, storage)
    theirs = SVC(C=0.7, tol=1e-9, class_weight="balanced", **KERNELS[kernel])
    ours = CertifiedSVC(**theirs.get_params()).fit(X, y)
    theirs.fit(X, y)

    assert ours.classes_.tolist() == theirs.classes_.tolist()
    assert_same(ours, theirs, "support_", "n_support_", "support_vectors_", "dual_coef_")
    assert_same(ours, theirs, "class_weight_", "shape_fit_", "fit_status_", "n_features_in_")
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    sign = -1 if kernel == "linear" and len(ours.classes_) > 2 else 1
    assert sign * ours.intercept_ == pytest.approx(theirs.intercept_, abs=2e-3)
    if kernel == "linear":
        assert sign * ours.coef_ == pytest.approx(dense(theirs.coef_), abs=2e-3)
    assert ours.predict(X).tolist() == theirs.predict(X).tolist()
    for shape in ("ovr", "ovo"):
        scores = ours.set_params(decision_function_shape=shape).decision_function(X)
        expected = theirs.set_params(decision_function_shape=shape).decision_function(X)
        assert scores == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(("kernel", "storage"), STORAGE)
def test_a_regressor_has_the_attributes_and_predictions_of_svr(kernel, storage):
    X, _ = rows_and_labels([0])
    y = np.sin(X[:, 0]) + X[:, 1] / 3
    X = as_given(X, kernel, storage)
    theirs = SVR(C=0.7, epsilon=0.3, tol=1e-9, **KERNELS[kernel])
    ours = CertifiedSVR(**theirs.get_params()).fit(X, y)
    theirs.fit(X, y)
    assert_same(ours, theirs, "support_", "n_support_", "support_vectors_", "dual_coef_")
    assert_same(ours, theirs, "intercept_", "shape_fit_", "fit_status_")
    assert ours.predict(X) == pytest.approx(theirs.predict(X), abs=2e-3)


@pytest.mark.parametrize(("ours", "theirs"), [(CertifiedSVC, SVC), (CertifiedSVR, SVR)])
def test_no_fitted_attribute_is_lacking_or_there_before_the_fit(ours, theirs):
    X, y = rows_and_labels([0, 1])
    X = pd.DataFrame(X, columns=list("abcd"))
    fitted = theirs(kernel="linear").fit(X, y)
    names = {name for name in dir(fitted) if name.endswith("_") and not name.startswith("_")}
    names -= {"probA_", "probB_"}
    model = ours(kernel="linear")
    assert [name for name in names if hasattr(model, name)] == []
    model.fit(X, y)
    assert [name for name in names if not hasattr(model, name)] == []


@pytest.mark.parametrize("labels", LABELS)
def test_rows_of_weight_zero_keep_the_other_rows_numbers(labels):
    X, y = rows_and_labels(LABELS[labels], seed=1)
    weights = np.random.default_rng(1).choice([0, 0.7, 1.9], len(y))
    ours = CertifiedSVC(kernel="rbf").fit(X, y, weights)
    theirs = SVC(tol=1e-9).fit(X, y, weights)
    assert ours.support_.tolist() == np.flatnonzero(weights)[theirs.support_].tolist()
    assert_same(ours, theirs, "n_support_", "support_vectors_", "dual_coef_", "intercept_")


def test_a_class_of_weight_zero_is_no_class():
    X, y = rows_and_labels([0, 1, 2])
    ours = CertifiedSVC(kernel="rbf", gamma=0.2).fit(X, y, y != 1)
    theirs = SVC(gamma=0.2, tol=1e-9).fit(X[y != 1], y[y != 1])
    assert_same(ours, theirs, "classes_", "class_weight_", "n_support_", "dual_coef_", "intercept_")


def test_ties_between_votes_are_broken_as_in_svc():
    X, y = rows_and_labels(["9", "10", "11"])
    new = 2 * np.random.default_rng(0).normal(size=(600, 4))
    predicted = {}
    for break_ties in (False, True):
        ours = CertifiedSVC(kernel="linear", break_ties=break_ties).fit(X, y)
        theirs = SVC(kernel="linear", break_ties=break_ties, tol=1e-9).fit(X, y)
        predicted[break_ties] = ours.predict(new).tolist()
        assert predicted[break_ties] == theirs.predict(new).tolist()
        best = ours.decision_function(new).argmax(axis=1)
        assert predicted[break_ties] == ours.classes_[best].tolist()
    assert predicted[False] != predicted[True]


def test_the_defaults_that_differ_from_those_of_svc():
    X, y = rows_and_labels([0, 1, 2])
    model = CertifiedSVC(kernel="poly").fit(X, y)
    assert model.answer_.formulation.kernel == qpsvm.Polynomial(degree=3, coef0=1, gamma=1)
    votes = model.decision_function(X)
    assert set(votes.ravel()) == {0, 1, 2}


@pytest.mark.parametrize("options", [{"multiclass": "ovr"}, {"form": "crammer-singer"}])
@pytest.mark.parametrize("labels", LABELS)
def test_without_pairs_the_support_vectors_give_each_classes_score(options, labels):
    X, y = rows_and_labels(LABELS[labels])
    model = CertifiedSVC(kernel="rbf", gamma=0.2, **options).fit(X, y)
    scores = rbf_kernel(X, model.support_vectors_, 0.2) @ model.dual_coef_.T + model.intercept_
    assert scores.squeeze() == pytest.approx(model.decision_function(X))
    assert y[model.support_].tolist() == np.repeat(model.classes_, model.n_support_).tolist()


def test_scores_by_pair_need_a_model_of_pairs():
    with pytest.raises(qpsvm.InputError, match="a score for each pair"):
        CertifiedSVC(multiclass="ovr", decision_function_shape="ovo").fit(
            [[0], [1], [2]], [0, 1, 2]
        )


def test_a_grid_over_kernels_scores_as_svc_does():
    X, y = rows_and_labels([0, 1])
    grid = {"kernel": ["linear", "rbf", "poly", rbf_kernel], "gamma": ["scale", 0.1], "degree": [2]}

    def scores(model):
        search = GridSearchCV(model(coef0=0, tol=1e-9), grid, cv=2, error_score="raise")
        return search.fit(X, y).cv_results_["mean_test_score"].tolist()

    assert scores(CertifiedSVC) == scores(SVC)


def test_an_infinite_c_is_the_hard_margin():
    model = CertifiedSVC(kernel="linear", C=np.inf).fit([[0], [0.01]], [0, 1])
    assert model.coef_[0] == pytest.approx([200])


def test_a_fold_may_lack_a_class_that_has_a_weight():
    model = CertifiedSVC(class_weight={0: 1, 1: 2, 2: 3}).fit([[0], [1]], [0, 2])
    assert model.class_weight_.tolist() == [1, 3]


def test_constant_rows_have_the_gamma_one():
    model = CertifiedSVC(kernel="rbf").fit(np.ones((4, 2)), [0, 0, 0, 1])
    assert model.answer_.formulation.kernel.gamma == 1


def test_a_clone_and_a_pickle_keep_the_model():
    X, y = rows_and_labels([0, 1, 2])
    model = CertifiedSVC(kernel="rbf", gamma="scale", random_state=3).fit(X, y)
    assert model.get_params()["gamma"] == "scale"
    for other in (clone(model).fit(X, y), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(other.dual_coef_, model.dual_coef_)
        assert np.array_equal(other.predict(X), model.predict(X))


@pytest.mark.parametrize("shape", [None, "ovr", "ovo"])
def test_check_reads_every_shape_of_scores(shape):
    X, y = rows_and_labels(["9", "10", "11"], n=18)
    model = CertifiedSVC(kernel="rbf", decision_function_shape=shape).fit(X, y)
    qpsvm.check(X, y, qpsvm.formulation_of(model), model).require()


def test_calibration_gives_the_probabilities_of_svc():
    X, y = rows_and_labels([0, 1])

    def probabilities(model):
        calibrated = CalibratedClassifierCV(model(kernel="rbf", tol=1e-9), cv=2, ensemble=False)
        return calibrated.fit(X, y).predict_proba(X)

    assert probabilities(CertifiedSVC) == pytest.approx(probabilities(SVC), abs=1e-4)
