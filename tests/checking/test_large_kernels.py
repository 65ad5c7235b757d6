"""A large check starts from the answer's α and reuses its scores. Neither changes a verdict."""

import numpy as np
import pytest
from sklearn.svm import SVC, SVR, NuSVC, OneClassSVM

import qpsvm
from qpsvm import RBF, check, formulation, formulation_of

pytestmark = pytest.mark.slow(keep=1)

RNG = np.random.default_rng(0)
X = RNG.normal(size=(700, 3))
TARGETS = np.sin(X[:, 0]) + X[:, 1] + RNG.normal(size=700) / 2
LABELS = np.where(TARGETS > 0, 1, -1)
THREE_CLASSES = np.digitize(TARGETS, [-0.5, 0.5])
OPTIONS = {"gamma": 0.5, "tol": 1e-6}
MODELS = {
    "svc": (SVC(**OPTIONS), LABELS),
    "ovo": (SVC(**OPTIONS), THREE_CLASSES),
    "nu-svc": (NuSVC(**OPTIONS), LABELS),
    "svr": (SVR(**OPTIONS), TARGETS),
    "one-class": (OneClassSVM(**OPTIONS), None),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("tol", [1e-3, 1e-12])
def test_a_model_gets_the_verdict_and_the_optimum_that_a_key_gives(name, tol):
    model, y = MODELS[name]
    form = formulation_of(model.fit(X, y))
    alone = check(X, y, form, model, tol=tol, diagnose=False)
    with_key = check(X, y, form, model, tol=tol, diagnose=False, key=qpsvm.solve(X, y, form))
    assert alone.passed == with_key.passed == (tol == 1e-3)
    assert alone.gap == pytest.approx(with_key.gap, abs=2e-9)


@pytest.mark.parametrize("size", [0, 1e-300, 0.5, 1, 1e300])
def test_no_alpha_misleads_the_search_for_the_optimum(size):
    form = formulation(kernel=RBF(gamma=0.5))
    balanced = np.zeros(len(X))
    for label in (-1, 1):
        balanced[np.flatnonzero(label == LABELS)[:300]] = size
    verdict = check(X, LABELS, form, {"alpha": balanced, "b": 0}, diagnose=False)
    assert not verdict.passed
    optimum = qpsvm.solve(X, LABELS, form).objective
    assert verdict.details["optimum"] == pytest.approx(optimum, rel=2e-9)


@pytest.mark.parametrize(
    ("solved", "factor", "cause"),
    [
        ({"C": 2}, 1, "wrong-C"),
        ({"kernel": RBF(gamma=1)}, 1, "wrong-kernel-width"),
        ({}, 3, "wrong-scale"),
        ({}, -1, "flipped-labels"),
    ],
)
def test_scores_are_reused_only_for_the_same_kernel_and_direction(solved, factor, cause):
    form = formulation(kernel=RBF(gamma=0.5))
    wrong = qpsvm.solve(X, LABELS, form.replace(**solved))
    verdict = check(X, LABELS, form, {"beta": factor * wrong.beta, "b": factor * wrong.b})
    assert verdict.diagnosis == [cause]
