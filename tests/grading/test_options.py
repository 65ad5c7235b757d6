"""An assignment takes every option of a formulation, says it, and grades by it."""

import inspect

import numpy as np
import pytest
from sklearn.svm import SVC, LinearSVC

from qpsvm import InputError, formulation
from tests.grading.course import (
    handout,
    points,
)

PARAMETERS = inspect.signature(formulation).parameters.values()
OPTIONS = [parameter.name for parameter in PARAMETERS if parameter.kind == parameter.KEYWORD_ONLY]
SOFT = {"formulation": "soft", "problems": 2}
LIBLINEAR = {"formulation": "squared-hinge", "bias": "penalized", "problems": 2}


def fitted(model, **options):
    def train(X, y, C):
        best = model(C=C, tol=1e-8, **options).fit(X, y)
        return best.coef_, best.intercept_

    return train


def said(**keys):
    return " ".join(handout(**keys).split())


@pytest.mark.parametrize("name", [name for name in OPTIONS if name != "subject_to"])
def test_every_option_is_a_key(name):
    with pytest.raises(InputError, match=name) as raised:
        points(None, **{name: "nonsense"})
    assert "Unknown key" not in str(raised.value)


@pytest.mark.slow(keep=0)
@pytest.mark.parametrize(
    ("weights", "words"), [({1: 3}, "3 for y = 1, and otherwise 1"), ("balanced", "(all rows) /")]
)
def test_class_weights_are_those_of_libsvm(weights, words):
    keys = {**SOFT, "class_weight": weights}
    assert words in said(**keys)
    assert points(fitted(SVC, kernel="linear", class_weight=weights), **keys) == 100
    assert points(fitted(SVC, kernel="linear"), **keys) < 100


@pytest.mark.slow(keep=0)
def test_the_bias_scale_and_the_weight_of_the_rest_are_those_of_liblinear():
    keys = {**LIBLINEAR, "bias_scale": 3, "multiclass": "ovr", "class_weight": {0: 4}}
    solver = fitted(LinearSVC, intercept_scaling=3, class_weight={0: 4})
    assert "(b/s)², with s = 3," in said(**keys)
    assert "The rest has weight 1." in said(**keys, rest_weight="one")
    assert points(solver, **keys, rest_weight="one") == 100
    assert points(solver, **keys) < 100


@pytest.mark.parametrize(
    ("mean_over", "count", "words"),
    [("weights", np.sum, "the sum of the rows' weights"), ("rows", len, "the number of rows")],
)
def test_a_weighted_loss_is_a_mean_over_what_the_handout_says(mean_over, count, words):
    def loss(w, X, y, lam):
        weights = np.where(y == 1, 3, 1)
        shares = weights / count(weights)
        slack = np.maximum(0, 1 - y * (X @ w))
        return lam / 2 * w @ w + shares @ slack, lam * w - (shares * y * (slack > 0)) @ X

    keys = {"formulation": "pegasos", "returns": ["loss", "gradient"], "problems": 1}
    keys |= {"class_weight": {1: 3}, "mean_over": mean_over}
    assert words in said(**keys)
    assert points(loss, **keys) == 100
