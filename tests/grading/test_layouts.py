"""A right answer earns full marks in every layout that an assignment can declare."""

import array
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.svm import SVC

from tests.grading import honest
from tests.grading.course import (
    feedback,
)

SOFT = {"formulation": "soft"}


def fixed_rows(labels):
    """Return X and y, with 5 × 3 numbers for each of two or four classes."""
    y = np.repeat(labels, 5)
    noise = np.random.default_rng(0).normal(size=(len(y), 3))
    return (noise + np.eye(4, 3)[y] * 2 + 0.5).round(1), y


def result(function, /, **keys):
    """Grade on the fixed rows, as the teacher's own data."""
    has_many_classes = "multiclass" in keys or keys.get("formulation") == "cs231n"
    X, y = fixed_rows(range(4) if has_many_classes else [-1, 1])
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "rows.csv")
        np.savetxt(file, np.column_stack([X, y]), "%g", ",")
        return feedback(function, data=str(file), **keys)


def svc(X, y, C, **options):
    return SVC(C=C, **{"tol": 1e-8, "kernel": "linear", **options}).fit(X, y)


def w_b(X, y, C, **options):
    model = svc(X, y, C, **options)
    return model.coef_[0], model.intercept_[0]


def alpha_b(model, n):
    alpha = np.zeros(n)
    alpha[model.support_] = abs(model.dual_coef_[0])
    return alpha, model.intercept_


class Model:
    def __init__(self, rate=None, cost=None, epochs=None):
        assert (rate, epochs) == (None, 3)
        self.cost = cost

    def fit(self, X, y):
        self.coef_, self.offset = w_b(X, y, self.cost)


def zero_one(X, y, C):
    assert set(y) == {0, 1}
    return w_b(X, y, C)


def ones_first(X, y, C):
    assert (X[:, 0] == 1).all()
    return np.hstack(w_b(X[:, 1:], y, C)[::-1])


def support_only(X, y, C):
    model = svc(X, y, C)
    return model.dual_coef_, model.support_, model.intercept_


def masked(X, y, C):
    alpha, b = alpha_b(svc(X, y, C), len(y))
    return alpha[alpha > 0], alpha > 0, b


def by_kernel(X, y, C, kernel):
    K = np.array([[kernel(x, z) for z in X] for x in X])
    assert np.allclose(K, kernel(X, X))
    assert np.allclose(K[0], kernel(X, X[0]))
    return alpha_b(svc(K, y, C, kernel="precomputed"), len(y))


def one_against_rest(X, y, C):
    return np.transpose([np.hstack(w_b(X, y == k, C, tol=1e-4)) for k in range(4)])


def one_against_one(X, y, C):
    model = svc(X, y, C)  # its positive class is the first of each pair
    return -model.coef_, -model.intercept_


def vectors(X, y, C):
    model = svc(X, y, C)
    return model.dual_coef_, model.support_vectors_.astype(np.float32), model.intercept_


def from_start(X, y, C, w, b):
    assert (w.tolist(), b) == ([0, 0, 0], 0)
    w += w_b(X, y, C)[0]
    return w, b + w_b(X, y, C)[1]


def with_float_labels(X, y, C):
    alpha = np.zeros_like(y)  # integers would cut each α to 0 or 1, with no error
    alpha[:] = alpha_b(svc(X, y, C), len(y))[0]
    return alpha


class Buffer(array.array):
    """Like CVXOPT's matrix, it has no `__array__`, and its size is a pair."""

    size = (3, 1)


SCALED = {"up_to_scale": True}
DUAL = {"returns": ["alpha", "b"], "judge": "dual"}
RBF = {"name": "rbf", "sigma2": 2}
LAYOUTS = {
    "order of arguments": (lambda C, y, X: w_b(X, y, C), {"args": ["C", "y", "X"]}),
    "keyword": (lambda X, y, _=0, c=0: w_b(X, y, c), {"args": ["X", "y", "c=C"]}),
    "C not passed": (lambda X, y: w_b(X, y, 0.3), {"args": ["X", "y"], "C": 0.3}),
    "b first": (lambda *a: ("log", *w_b(*a)[::-1]), {"returns": ["_", "b", "w"]}),
    "list": (lambda *a: [w_b(*a)[0].tolist(), w_b(*a)[1]], {}),
    "column": (lambda *a: (w_b(*a)[0][:, None], np.array([[w_b(*a)[1]]])), {}),
    "dict": (lambda *a: dict(zip("wb", w_b(*a), strict=True), history=object()), {}),
    "object": (lambda *a: SimpleNamespace(w=w_b(*a)[0], b=w_b(*a)[1]), {}),
    "class": (
        Model,
        {
            "function": "Model.fit",
            "args": ["X", "y", "cost=C"],
            "extra_args": {"epochs": 3},
            "returns": ["coef_=w", "offset=b"],
        },
    ),
    "minus b": (lambda *a: (w_b(*a)[0], -w_b(*a)[1]), {"bias_sign": -1}),
    "labels": (zero_one, {"labels": [0, 1]}),
    "ones column": (ones_first, {"ones_column": "first", "returns": ["w"]}),
    "b after w": (lambda *a: np.hstack(w_b(*a)), {"returns": ["wb"]}),
    "alpha alone": (lambda X, y, C: alpha_b(svc(X, y, C), len(y))[0], {"returns": ["alpha"]}),
    "signed, support only": (support_only, {"returns": ["alpha", "support", "b"]}),
    "support as a mask": (masked, {"returns": ["alpha", "support", "b"]}),
    "gram": (honest.scipy_dual, {**DUAL, "kernel": RBF, "args": ["K", "y", "C"]}),
    "sigma2": (
        lambda X, y, C, s: alpha_b(svc(X, y, C, kernel="rbf", gamma=0.5 / s), len(y)),
        {**DUAL, "kernel": RBF, "args": ["X", "y", "C", "sigma2"]},
    ),
    **{
        f"kernel function {kernel['name']}": (
            by_kernel,
            {**DUAL, "kernel": kernel, "args": ["X", "y", "C", "kernel"]},
        )
        for kernel in [RBF, {"name": "poly", "degree": 2, "gamma": 0.5}, {"name": "linear"}]
    },
    "support vectors": (vectors, {"returns": ["alpha", "support_vectors", "b"]}),
    "start": (from_start, {"args": ["X", "y", "C", "w0", "b0"]}),
    "start with ones": (
        lambda X, y, C, w: w + ones_first(X, y, C),
        {"args": ["X", "y", "C", "w0"], "ones_column": "first", "returns": ["w"]},
    ),
    "w up to a scale": (lambda *a: np.hstack(w_b(*a)) * 37, {"returns": ["wb"], **SCALED}),
    "model that predicts": (svc, {"returns": ["predict"]}),
    "function that predicts": (lambda *a: svc(*a).predict, {"returns": ["predict"]}),
    "needs float labels": (with_float_labels, {"returns": ["alpha"]}),
    "needs integer labels": (lambda X, y, C: w_b(X, np.array([0, 1, -1])[y], C), {}),
    "buffer": (lambda *a: (Buffer("d", w_b(*a)[0]), w_b(*a)[1]), {}),
    "buffer alone": (lambda *a: Buffer("d", w_b(*a)[0]), {"returns": ["w"]}),
    "tuple alone": (lambda *a: tuple(w_b(*a)[0]), {"returns": ["w"]}),
    "sparse": (lambda *a: (csr_array(w_b(*a)[0][None]), w_b(*a)[1]), {}),
    "array of objects": (lambda *a: np.array(w_b(*a), dtype=object), {}),
    "ovr": (one_against_rest, {"multiclass": "ovr", "returns": ["wb"], "w_shape": "d x m"}),
    "ovo": (one_against_one, {"multiclass": "ovo"}),
    "either orientation": (
        honest.multiclass_descent,
        {"formulation": "cs231n", "lam": 0.2, "returns": ["W"]},
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_right_solver_passes(name):
    function, keys = LAYOUTS[name]
    marked = result(function, **{**SOFT, **keys})
    assert marked.score == 100, str(marked)


def test_a_layout_that_was_not_declared_fails_with_its_cause():
    assert result(LAYOUTS["minus b"][0], **SOFT).diagnosis == ["flipped-bias"]
    assert result(w_b, **SOFT, bias_sign=-1).diagnosis == ["flipped-bias"]


@pytest.mark.slow(keep=0)
def test_the_counts_of_kernel_pegasos_pass_once_the_assignment_allows_a_scale():
    keys = {"formulation": "pegasos", "kernel": RBF, "args": ["K", "y", "lam"], "problems": 1}
    keys["returns"] = ["alpha"]
    assert result(honest.kernel_pegasos, **keys, lam=0.1).score == 0
    assert feedback(honest.kernel_pegasos, **keys, **SCALED).score == 100
    assert feedback(lambda K, y, lam: np.ones(len(y)), **keys, **SCALED).score == 0


@pytest.mark.parametrize(
    ("keys", "options"),
    [(SOFT, {}), ({**SOFT, "kernel": RBF}, {"kernel": "rbf", "gamma": 0.25})],
)
def test_a_model_that_only_predicts_gets_a_gap_no_larger_than_its_own(keys, options):
    seen = {}

    def shifted(X, y, C):
        model = svc(X, y, C, **options)
        margins = y * model.decision_function(X)
        beta = model.dual_coef_[0]
        norm = beta @ (model.decision_function(model.support_vectors_) - model.intercept_) / 2
        best, own = (norm + C * np.maximum(0, 1 - margins - y * b).sum() for b in (0, 0.8))
        seen["gap"] = own / best - 1
        return lambda Z: np.sign(model.decision_function(Z) + 0.8)

    marked = result(shifted, **keys, returns=["predict"])
    assert marked.diagnosis == ["wrong-predictions"]
    assert seen["gap"] / 10 < marked.gaps[0] < seen["gap"] * 1.1
    scores = result(lambda *a: svc(*a).decision_function, **keys, returns=["predict"])
    assert "must be -1 or 1" in str(scores)


def test_vectors_that_are_no_rows_are_named():
    keys = {**SOFT, "returns": ["alpha", "support_vectors", "b"]}
    assert "its row 1 is not one" in str(result(lambda X, *_: ([1, 1], [X[0], X[0]], 0), **keys))
    assert "has shape (2, 2)" in str(result(lambda *_: ([1, 1], np.eye(2), 0), **keys))


def test_a_crash_that_depends_on_the_type_of_the_labels_shows_both_errors():
    told = str(result(lambda X, y, C: X[y] + missing, **SOFT))  # noqa: F821
    assert told.count("IndexError: arrays used as indices") == 2  # the finding and its traceback
    assert "With y as integers" in told
    assert "NameError" in told


def hinge_loss(w, b, X, y, lam):
    hinges = np.maximum(0, 1 - y * (X @ w + b))
    pull = y * (hinges > 0) / len(y)
    return hinges.mean() + lam * w @ w, 2 * lam * w - pull @ X, -pull.sum()


def minus_b_loss(w, b, X, y, lam):
    value, of_w, of_b = hinge_loss(w, -b, X, 2 * y - 1, lam)
    return value, of_w, -of_b


def ones_loss(theta, X, y, lam):
    value, *gradient = hinge_loss(theta[:-1], theta[-1], X[:, :-1], y, lam)
    return value, np.hstack(gradient)


APART = {"returns": ["loss", "gradient", "bias_gradient"]}


@pytest.mark.parametrize(
    ("function", "keys"),
    [
        (hinge_loss, APART),
        (lambda *a: hinge_loss(*a)[0], {"returns": ["loss"]}),
        (minus_b_loss, {**APART, "bias_sign": -1, "labels": [0, 1]}),
        (ones_loss, {"returns": ["loss", "gradient"], "ones_column": "last"}),
    ],
)
def test_a_right_loss_passes(function, keys):
    assert result(function, **keys).score == 100


def test_a_wrong_loss_without_a_gradient_is_told_of_no_gradient():
    marked = result(lambda w, b, X, y, lam: hinge_loss(w, b, X, y, lam / 2)[0], returns=["loss"])
    assert marked.diagnosis == ["wrong-C"]
    assert "gradient" not in str(marked)


@pytest.mark.parametrize(("place", "score"), [(0, 50), (1, 70), (2, 80)])
@pytest.mark.parametrize("factor", [2, np.nan])
def test_a_rubric_marks_each_part_of_a_loss(place, score, factor):
    def spoilt(*given):
        return [x * factor if k == place else x for k, x in enumerate(hinge_loss(*given))]

    rubric = {"loss": 5, "gradient": 3, "bias_gradient": 2}
    assert result(spoilt, **APART, rubric=rubric).score == score


@pytest.mark.parametrize(
    ("returned", "told"),
    [
        ((1.0, np.zeros(4), 0), "shape (3,), but has shape (4,)"),
        ((np.ones(2), np.zeros(3), 0), "one number"),
        ((1.0, np.zeros(3), np.zeros(3)), "bias_gradient must be one number"),
        ((np.nan, np.zeros(3), 0), "NaN"),
    ],
)
def test_a_malformed_loss_is_feedback(returned, told):
    assert told in str(result(lambda *_: returned, **APART))


@pytest.mark.parametrize(
    ("returned", "told"),
    [
        (None, "w is None"),
        ((np.zeros(3), None), "b is None"),
        (np.zeros(3), "Expected (w, b), but got one ndarray"),
        ((1, 2, 3), "got 3 values"),
        ((0.0, np.zeros(3)), "w must have shape (3,), but has shape ()"),
        ((np.zeros(4), 0), "w must have shape (3,), but has shape (4,)"),
        ((np.zeros(3), np.zeros(2)), "b has shape (2,)"),
        ((np.full(3, np.nan), 0), "NaN"),
        ((np.full(3, 1e308), -1e308), "diverged"),
        (("model.json", 0), "real numbers"),
        (([[1], [2, 3]], 0), "real numbers"),
        ((np.ones(3) * 1j, 0), "real numbers"),
        ({"weights": 1}, "has no 'w'"),
    ],
)
def test_a_wrong_return_is_feedback(returned, told):
    marked = result(lambda *_: returned)
    assert marked.score == 0
    assert told in str(marked)


def test_tiers_give_partial_credit_by_the_gap():
    X, y = fixed_rows([-1, 1])
    lam = 0.1
    w, b = w_b(X, y, 1 / (2 * lam * len(y)))
    gap = hinge_loss(0.8 * w, b, X, y, lam)[0] / hinge_loss(w, b, X, y, lam)[0] - 1

    def points(*bounds):
        tiers = [{"gap": g, "credit": c} for g, c in zip(bounds, (0.5, 0.25), strict=True)]
        keys = {"lam": lam, "tiers": tiers, "points": 8, "tolerance": gap / 10}
        return result(lambda *_: (0.8 * w, b), **keys).score

    assert points(1.001 * gap, 2 * gap) == 4
    assert points(0.999 * gap, 2 * gap) == 2
    assert points(0.5 * gap, 0.999 * gap) == 0
