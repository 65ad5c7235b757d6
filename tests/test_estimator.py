import numpy as np
import pytest
from sklearn.datasets import load_iris, make_blobs, make_moons
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, NuSVC, NuSVR
from sklearn.utils.estimator_checks import parametrize_with_checks

from qpsvm import RBF, CertifiedSVC, CertifiedSVR, InputError, NotSeparableError, formulation

TEXTBOOK = [[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1]
MOONS = make_moons(60, noise=0.25, random_state=0)


@parametrize_with_checks(
    [
        CertifiedSVC(),
        CertifiedSVC(kernel="rbf", gamma=0.5, multiclass="ovr", solver="newton"),
        CertifiedSVC("crammer-singer", bias="penalized", solver="newton"),
        CertifiedSVR(),
    ]
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_options_replace_those_of_a_formulation():
    model = CertifiedSVC(formulation("li-soft", lam=5), lam=1).fit(*TEXTBOOK)
    assert model.answer_.objective == pytest.approx(51 / 64)
    assert model.coef_[0] == pytest.approx([3 / 8, -1 / 4])


def test_a_grid_search_over_a_pipeline_scores_as_svc_does():
    def scores(model):
        name = type(model).__name__.lower()
        grid = {f"{name}__C": [0.3, 10], f"{name}__gamma": [0.1, 2]}
        pipeline = make_pipeline(StandardScaler(), model)
        search = GridSearchCV(pipeline, grid, cv=3, scoring="roc_auc", error_score="raise")
        return search.fit(*MOONS).cv_results_["mean_test_score"]

    ours = scores(CertifiedSVC(kernel="rbf", solver="newton"))
    assert ours == pytest.approx(scores(SVC(tol=1e-9)))


def test_many_classes_are_one_against_one_as_in_svc():
    X, y = load_iris(return_X_y=True)
    ours = CertifiedSVC().fit(X, y)
    theirs = SVC(kernel="linear", tol=1e-9).fit(X, y)
    assert np.array_equal(ours.predict(X), theirs.predict(X))
    assert ours.coef_ == pytest.approx(-theirs.coef_, abs=1e-3)  # SVC's first class is positive


@pytest.mark.parametrize(
    "options", [{"kernel": "precomputed"}, {"form": formulation(kernel="precomputed")}]
)
def test_cross_validation_cuts_a_gram_matrix_both_ways(options):
    X, y = MOONS
    given = CertifiedSVC(solver="newton", **options)
    named = CertifiedSVC(kernel=RBF(gamma=1))
    assert np.array_equal(
        cross_val_predict(given, rbf_kernel(X, gamma=1), y, cv=3),
        cross_val_predict(named, X, y, cv=3),
    )


@pytest.mark.parametrize("labels", [["9", "10"], ["9", "10", "11"]])
@pytest.mark.parametrize("options", [{"multiclass": "ovr"}, {"form": "weston-watkins"}])
def test_scores_and_coefficients_follow_scikit_learns_order_of_classes(options, labels):
    X, codes = make_blobs(30, centers=[[0, 6], [6, -4], [-6, -4]][: len(labels)], random_state=0)
    y = np.array(labels)[codes]
    model = CertifiedSVC(solver="newton", **options).fit(X, y)
    scores = model.decision_function(X)
    assert model.classes_.tolist() == sorted(labels)
    assert (X @ model.coef_.T + model.intercept_).squeeze() == pytest.approx(scores)
    if len(labels) == 2:
        assert roc_auc_score(y, scores) == 1
    else:
        assert np.array_equal(model.classes_[scores.argmax(axis=1)], y)


@pytest.mark.parametrize(
    ("options", "X", "y"),
    [
        ({"form": "hard"}, [[1, 0], [0, 1]], ["9", "10"]),
        ({"form": "crammer-singer"}, [[1, 0], [0, 1], [-1, -1]], ["9", "10", "11"]),
        ({"multiclass": "ovr"}, [[1, 0], [0, 1], [-1, -1]], ["9", "10", "11"]),
    ],
)
def test_a_tie_goes_to_the_first_class_in_scikit_learns_order(options, X, y):
    model = CertifiedSVC(exact=True, **options).fit(X, y)  # "9" and "10" tie on the diagonal
    assert model.predict([[2, 2], [2.001, 2]]).tolist() == ["10", "9"]


def test_a_kernel_has_no_coefficients():
    assert not hasattr(CertifiedSVC(kernel="poly", degree=2).fit(*TEXTBOOK), "coef_")


def test_a_hard_margin_that_cannot_be_met_gives_its_witness():
    with pytest.raises(NotSeparableError) as caught:
        CertifiedSVC("stratos-hard").fit(*TEXTBOOK)
    assert caught.value.witness.rows == [0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gamma": 1}, "gamma needs a kernel by name"),
        ({"gamma": "scale"}, "gamma needs a kernel by name"),
        ({"kernel": RBF(gamma=1), "gamma": 2}, "gamma needs a kernel by name"),
        ({"kernel": "rbf", "gamma": 1, "sigma2": 1}, "needs one width"),
        ({"kernel": "rbf", "gamma": "scaled"}, "gamma must be"),
        ({"kernel": "sigmoid"}, "not convex"),
        ({"kernel": "poly", "coef0": -1}, "coef0 must be"),
        ({"probability": True}, "CalibratedClassifierCV"),
        ({"decision_function_shape": "ova"}, "Unknown decision_function_shape"),
        ({"class_weight": {1: 2, "minus": 1}}, "no class 'minus'"),
        ({"form": "hard", "C": 2}, "takes no C"),
        ({"multiclass": "ova"}, "Unknown multiclass"),
    ],
)
def test_no_option_that_would_change_the_answer_is_ignored(options, message):
    with pytest.raises(InputError, match=message):
        CertifiedSVC(**options).fit(*TEXTBOOK)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (CertifiedSVR(C=3, epsilon=0.2), SVR(kernel="linear", C=3, epsilon=0.2, tol=1e-9)),
        (CertifiedSVR("nu-svr", nu=0.33, kernel="rbf", gamma=1), NuSVR(nu=0.33, gamma=1, tol=1e-9)),
    ],
)
def test_a_regression_predicts_as_libsvm_does(ours, theirs):
    X = MOONS[0]
    y = np.sin(2 * X[:, 0]) + X[:, 1]
    assert ours.fit(X, y).predict(X) == pytest.approx(theirs.fit(X, y).predict(X), abs=1e-4)
    for name in ("coef_", "intercept_") if theirs.kernel == "linear" else ():
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), abs=1e-4)


def test_nu_svc_is_libsvms_times_rho():
    ours = CertifiedSVC("nu-svc", nu=0.55).fit(*MOONS)
    theirs = NuSVC(nu=0.55, kernel="linear", tol=1e-9).fit(*MOONS)
    assert ours.coef_ / ours.answer_.rho == pytest.approx(theirs.coef_, abs=1e-4)


@pytest.mark.parametrize(
    ("model", "X", "y", "w", "b"),
    [
        (CertifiedSVC(penalty="l1"), [1, 3], [-1, 1], [1], [-2]),
        (CertifiedSVC(subject_to=lambda w, b: [w <= 0.5]), [1, 3], [-1, 1], [0.5], [-1]),
        (CertifiedSVR(C=9, epsilon=0, subject_to=lambda w, b: b == 0), [1, 3], [2, 6], [2], [0]),
        (
            CertifiedSVC("crammer-singer", C=10, bias="free"),
            [0, 2, 4], [0, 1, 2], [-1, 0, 1], [5 / 3, 2 / 3, -7 / 3],
        ),
    ],
)  # fmt: skip
def test_the_options_of_the_family_give_the_answers_worked_by_hand(model, X, y, w, b):
    model.fit(np.c_[X], y)
    assert model.coef_[:, 0] == pytest.approx(w)
    assert model.intercept_ == pytest.approx(b)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (CertifiedSVC("svr"), [0.1, 0.2, 0.3, 0.4], "svr is not. Give it to CertifiedSVR"),
        (CertifiedSVC("one-class"), [1, 1, 1, 1], "Give it to qpsvm.solve"),
        (CertifiedSVR("li-soft"), [0, 0, 1, 1], "Give it to CertifiedSVC"),
        (CertifiedSVR(formulation("nu-svc")), [0, 0, 1, 1], "Give it to CertifiedSVC"),
        (CertifiedSVR(nu=0.5), [0, 0, 1, 1], "svr takes no nu"),
        (CertifiedSVR(), list("aabb"), "needs a number as each row's target"),
    ],
)
def test_each_estimator_refuses_the_others_work(model, y, message):
    with pytest.raises(InputError, match=message):
        model.fit(TEXTBOOK[0], y)


def test_the_rows_of_ovo_follow_the_pairs_of_classes_whatever_their_order_as_text():
    model = CertifiedSVC(C=100).fit([[0], [2], [6]], ["9", "10", "11"])
    assert model.classes_.tolist() == ["10", "11", "9"]
    # Each boundary is halfway between two points, and is 1 at that of the second class.
    assert model.coef_[:, 0] == pytest.approx([1 / 2, -1, -1 / 3])
    assert model.intercept_ == pytest.approx([-2, 1, 1])
