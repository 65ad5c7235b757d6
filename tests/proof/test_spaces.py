"""Kernel sums are enclosed however they are cut into tiles."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import pairwise_kernels

import qpsvm
from qpsvm.arithmetic.balls import BALLS
from qpsvm.arithmetic.numbers import Numbers
from qpsvm.arithmetic.precise import Intervals
from qpsvm.problem import spaces

KERNELS = [
    (qpsvm.RBF(gamma=0.05), {"metric": "rbf", "gamma": 0.05}),  # by inner products
    (qpsvm.RBF(gamma=3), {"metric": "rbf", "gamma": 3}),  # by differences
    (qpsvm.Polynomial(3), {"metric": "poly", "degree": 3, "gamma": 1, "coef0": 1}),
]


@pytest.mark.parametrize(("kernel", "options"), KERNELS)
@pytest.mark.parametrize("seed", range(6))
def test_scores_by_mirrored_tiles(seed, kernel, options, monkeypatch):
    random = np.random.default_rng(seed)
    X = random.normal(size=(23, 3)) * random.uniform(0.1, 2, (23, 1))
    problem = qpsvm.solve(X, np.arange(23) % 2, qpsvm.formulation(kernel=kernel)).evidence.problem
    support = np.sort(random.permutation(23)[: 8 + 3 * seed])
    beta = np.zeros((23, 1 + seed % 2))
    beta[support] = random.normal(size=(len(support), beta.shape[1]))

    monkeypatch.setattr(spaces, "KERNEL_TILE_COLUMNS", 2 + seed)
    monkeypatch.setattr(spaces, "KERNEL_TILE_ROWS", 4)
    monkeypatch.setattr(spaces, "KERNEL_BANDS_AT_ONCE", 3)
    ends = []
    for arithmetic in (BALLS, Intervals(200)):
        with arithmetic.active():
            scores = problem.space(arithmetic).scores(arithmetic.read(Numbers(beta)), support)
            ends.append(arithmetic.enclose(scores))
    (below, above), (least, greatest) = ends
    assert (below <= least).all()
    assert (greatest <= above).all()
    for end in (below, above):
        np.testing.assert_allclose(end, pairwise_kernels(X, **options) @ beta, atol=1e-9)
