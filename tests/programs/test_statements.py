"""The general problem and the literal statements have the same optimum, to the last digit."""

import numpy as np
import pytest

import qpsvm
from tests.catalogue import CATALOGUE, Loss
from tests.draws import seeds

RATIONAL = [name for name, entry in CATALOGUE.items() if entry.loss is not Loss.LOGISTIC]
OPTIONS = {"C": 0.5, "lam": 0.25, "nu": 0.25}


@pytest.mark.parametrize("seed", seeds(3))
@pytest.mark.parametrize("name", RATIONAL)
def test_prove_agrees_with_solve(name, seed):
    """With 8 rows of small integers, and powers of two as the options, CVXPY rounds nothing."""
    rng = np.random.default_rng(seed)
    loss = CATALOGUE[name].loss
    labels = np.arange(8) % (3 if loss.joint else 2)
    X = rng.integers(-3, 4, (8, 2)) + 7 * (seed % 2) * (2 * labels[:, None] - 1)
    y = {"classes": labels, "targets": rng.integers(-5, 6, 8)}.get(loss.task)
    options = {key: value for key, value in OPTIONS.items() if key == CATALOGUE[name].parameter}
    if loss.task == "targets":
        options |= {"nu": 0.25} if loss is Loss.NU_TUBE else {"epsilon": 0.5}
    kernel = qpsvm.Polynomial(degree=2, gamma=1, coef0=1) if seed % 3 == 2 else "linear"
    form = qpsvm.formulation(name, kernel=kernel, **options)

    primal = qpsvm.prove(qpsvm.state(X, y, form))
    dual = qpsvm.prove(qpsvm.state_dual(X, y, form))
    try:
        exact = qpsvm.solve(X, y, form, exact=True).exact
    except qpsvm.NotSeparableError:
        assert (primal.status, dual.status) == ("infeasible", "unbounded")
        return
    assert primal.objective == dual.objective == exact.objective
    assert primal.delta == dual.delta == 0
    if not form.in_beta:
        assert (primal["w"] == exact.w).all()
