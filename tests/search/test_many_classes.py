"""Joint problems of many classes, whose rivals tie or whose biases are coupled."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC

import qpsvm
from tests.search import problems


@pytest.mark.slow(keep=0)
def test_twelve_clusters_agree_with_liblinear():
    random = np.random.default_rng(0)
    y = np.arange(240) % 12
    X = random.normal(random.normal(size=(12, 4))[y])
    best = qpsvm.solve(X, y, "crammer-singer", solver="newton")
    peer = LinearSVC(multi_class="crammer_singer", fit_intercept=False, max_iter=10**5)
    W = peer.set_params(random_state=0).fit(X, y).coef_
    scores = X @ W.T
    losses = (scores + (np.arange(12) != y[:, None])).max(axis=1) - scores[np.arange(240), y]
    reached = np.square(W).sum() / 2 + losses.sum()
    assert best.lower <= reached <= best.upper * (1 + 1e-3)
    assert best.steps[-1] == "proof in floats with bounded rounding"


@pytest.mark.parametrize(("classes", "C"), [(3, 10), (5, 1e-3), (9, 1)])
def test_texts_of_which_some_are_empty_agree_with_liblinear(classes, C):
    random = np.random.default_rng(classes)
    X = sparse.vstack([problems.texts(random, 700), sparse.csr_array((3, 3000))], "csr")
    y = random.integers(classes, size=703)
    best = qpsvm.solve(X, y, qpsvm.formulation("crammer-singer", C=C), solver="newton")
    peer = LinearSVC(C=C, multi_class="crammer_singer", fit_intercept=False, tol=1e-7)
    assert best.w == pytest.approx(peer.fit(X, y).coef_, abs=1e-4)


def test_twice_as_many_rows_on_the_margin_as_columns_of_which_there_are_many():
    # Each unit vector comes twice, so every row is on the margin and w holds their labels. The
    # active-set finish, which follows CLARABEL, takes so many rows in more than one block.
    labels = np.repeat([1, -1], 512)
    X = np.repeat(np.eye(1024), 2, axis=0)
    best = qpsvm.solve(X, np.repeat(labels, 2), "hard", solver="CLARABEL")
    assert best.w == pytest.approx(labels, abs=1e-9)
    assert best.steps[-1] == "proof in floats with bounded rounding"


@pytest.mark.parametrize("seed", range(12))
def test_free_biases_are_balanced_when_the_cost_of_slack_is_tiny(seed):
    random = np.random.default_rng(seed)
    y = np.array([0, 0, 1, 1, 2, 2, 3])
    weights = random.choice([0.1, 0.5, 1, 3, 7], size=7)
    form = qpsvm.formulation("weston-watkins", C=1e-15, bias="free")
    best = qpsvm.solve(np.eye(7), y, form, sample_weight=weights, solver="newton")

    # With so small a C, w is of no use. What is left is a linear program in the biases.
    b = cp.Variable(4)
    hinges = [
        weight * cp.pos(1 + b[rival] - b[own])
        for own, weight in zip(y, weights, strict=True)
        for rival in range(4)
        if rival != own
    ]
    least = cp.Problem(cp.Minimize(sum(hinges))).solve(solver="CLARABEL")
    assert best.objective / 1e-15 == pytest.approx(least, rel=1e-6)
