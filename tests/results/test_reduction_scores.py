"""The parts of a reduction predict together, and must give what each one's own w or β gives."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

import qpsvm

KERNELS = {
    "linear": (None, {}),
    "rbf": (qpsvm.RBF(gamma=0.3), {"gamma": 0.3}),
    "poly": (qpsvm.Polynomial(2), {"degree": 2, "gamma": 1, "coef0": 1}),
}


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("multiclass", "classes"), [("ovo", 3), ("ovo", 10), ("ovr", 35)])
def test_each_column_is_its_parts_own_score(multiclass, classes, kernel, stored):
    random = np.random.default_rng(classes)
    y = np.arange(4 * classes) % classes
    X = random.normal(size=(len(y), 3)) + random.normal(size=(classes, 3))[y]
    new = random.normal(size=(7, 3))
    own, options = KERNELS[kernel]
    form = qpsvm.formulation(kernel=own, multiclass=multiclass)
    best = qpsvm.solve(stored(X), y, form, solver="newton")

    gram = pairwise_kernels(new, X, metric=kernel, **options)
    expected = np.column_stack([gram @ part.beta + part.b for part in best.parts.values()])
    np.testing.assert_allclose(best.decision_function(stored(new)), expected, atol=1e-8)


def test_an_exact_tie_of_one_pair_is_seen_beside_the_clear_scores_of_the_others():
    # The boundaries are at 0.2, 0.4 and 0.5, of which floats hold only the last.
    form = qpsvm.formulation("hard", multiclass="ovo")
    best = qpsvm.solve([[0.1], [0.3], [0.7]], ["a", "b", "c"], form, exact=True)
    scores = best.decision_function([[0.2], [0.4], [0.5]])
    assert np.sign(scores).tolist() == [[0, -1, -1], [1, 0, -1], [1, 1, 0]]


@pytest.mark.parametrize("kernel", [None, "precomputed", qpsvm.RBF(gamma=1), np.dot])
@pytest.mark.parametrize(("multiclass", "parts"), [("ovo", 6), ("ovr", 4)])
def test_no_rows_give_no_predictions(multiclass, parts, kernel):
    form = qpsvm.formulation(kernel=kernel, multiclass=multiclass)
    best = qpsvm.solve(np.eye(4), ["a", "b", "c", "d"], form, solver="newton")
    assert best.decision_function(np.empty((0, 4))).shape == (0, parts)
    assert best.predict(np.empty((0, 4))).shape == (0,)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("degree", [3, 4])
@pytest.mark.parametrize(("name", "multiclass"), [("soft", "ovr"), ("crammer-singer", None)])
def test_scores_that_overflow_are_still_ranked(name, multiclass, degree, exact):
    # With no bias and no coef0, stretching a row multiplies all of its scores by one factor.
    random = np.random.default_rng(degree)
    X = random.normal(size=(9, 3)).round(1)
    kernel = qpsvm.Polynomial(degree, coef0=0)
    form = qpsvm.formulation(name, kernel=kernel, bias="none", multiclass=multiclass)
    best = qpsvm.solve(X, np.arange(9) % 3, form, solver="newton", exact=exact)
    new = random.normal(size=(30, 3))

    parts = best.parts.values() if multiclass else [best]
    scores = (new @ X.T) ** degree @ np.column_stack([part.beta for part in parts])
    assert best.predict(new * 1e120).tolist() == scores.argmax(axis=1).tolist()
