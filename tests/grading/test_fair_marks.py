"""The same work earns the same mark, and one mistake has one cost."""

from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.svm import SVC

from qpsvm import InputError
from tests.grading.course import (
    arguments,
    feedback,
    libsvm,
    run_autograder,
    unpack_bundle,
    write,
    write_assignment,
)

pytestmark = pytest.mark.slow(keep=0)

DUAL = {"formulation": "soft", "returns": ["beta", "b"]}
WIDTH = {**DUAL, "kernel": {"name": "rbf", "sigma2": 1}, "args": ["X", "y", "C", "sigma2"]}
POLY = {
    **DUAL,
    "kernel": {"name": "poly", "degree": 2},
    "args": ["X", "y", "C", "degree", "coef0", "gamma"],
}


def kernel_svm(X, y, C, **kernel):
    model = SVC(C=C, tol=1e-9, **kernel).fit(X, y)
    beta = np.zeros(len(y))
    beta[model.support_] = model.dual_coef_[0]
    return beta, model.intercept_[0]


def with_width(change):
    return lambda X, y, C, sigma2: kernel_svm(X, y, C, gamma=1 / (2 * change(sigma2)))


@pytest.mark.slow(keep=1)
def test_code_that_uses_the_width_earns_full_marks():
    assert feedback(with_width(lambda sigma2: sigma2), **WIDTH).score == 100
    assert "sigma2 = 0.25" in feedback(None, **WIDTH).problems[1]


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    "change", [lambda s: s**2, lambda s: 1 / s, lambda s: 1], ids=["squared", "inverse", "ignored"]
)
def test_a_misused_width_costs_also_the_problem_on_which_it_cannot_show(change):
    result = feedback(with_width(change), **WIDTH)
    assert result.score == 0
    assert result.diagnosis[0] == "wrong-kernel-width"
    assert "sigma2" in str(result)
    assert "gamma" not in str(result)


@pytest.mark.parametrize("fixed", [{}, {"degree": 2}, {"coef0": 1}, {"gamma": 1}], ids=str)
def test_each_number_of_a_polynomial_kernel_must_be_used(fixed):
    def train(X, y, C, degree, coef0, gamma):
        numbers = {"degree": degree, "coef0": coef0, "gamma": gamma, **fixed}
        return kernel_svm(X, y, C, kernel="poly", **numbers)

    result = feedback(train, **POLY)
    assert result.score == (0 if fixed else 100), str(result)
    for name in fixed:
        assert f"The argument {name} seems to be ignored" in str(result)


def gamma_of(passed, given):
    """Return the gamma of the RBF kernel that a solver gets as the argument called `passed`."""
    if passed == "kernel":
        return -np.log(given(np.zeros(1), np.full(1, 0.1))) / 0.1**2
    return given if passed == "gamma" else 1 / (2 * given)


@pytest.mark.parametrize("written", ["gamma", "sigma2"])
@pytest.mark.parametrize("passed", ["gamma", "sigma2", "kernel"])
@pytest.mark.parametrize("value", [0.25, 1, "1/3", 50])
def test_a_passed_width_varies_and_the_teachers_comes_first(written, passed, value):
    keys = {**DUAL, "kernel": {"name": "rbf", written: value}, "args": ["X", "y", "C", passed]}
    keys["tolerance"] = 1e-9  # so that the first draws expose the mistakes, and are kept
    gammas = [gamma_of(passed, given) for *_, given in arguments(**keys)]
    assert gammas[0] == pytest.approx(gamma_of(written, float(Fraction(value))))
    assert len(set(np.round(gammas, 6))) == 4
    assert len(arguments(**keys, problems=1)) == 2


def test_a_list_fixes_the_values_and_what_is_not_passed_stays():
    def given(kernel, *args):
        keys = {**DUAL, "kernel": kernel, "args": [*args, "y", "C"], "tolerance": 1e-9}
        return [call[: len(args)] for call in arguments(**keys, problems=3)]

    def gammas_in_gram(kernel):
        pairs = given(kernel, "X", "K")
        return [-np.log(K[0, 1]) / np.sum((X[0] - X[1]) ** 2) for X, K in pairs]

    assert [gamma for _, gamma in given({"name": "rbf", "sigma2": [2]}, "X", "gamma")] == [0.25] * 3
    assert gammas_in_gram({"name": "rbf", "sigma2": 2}) == pytest.approx([0.25] * 3)
    assert gammas_in_gram({"name": "rbf", "gamma": [1, 3]}) == pytest.approx([1, 3, 1])
    polynomials = given({"name": "poly", "degree": 2}, "X", "K", "degree")
    assert [degree for *_, degree in polynomials] == [2, 3, 2]
    for X, K, degree in polynomials:
        assert pytest.approx((X @ X.T + 1) ** degree) == K
    for values, told in [([1, 2], "args passes none"), ([], "empty list"), ([1, -1], "positive")]:
        with pytest.raises(InputError, match=told):
            given({"name": "rbf", "gamma": values}, "X")


def test_the_teachers_own_data_is_used_with_two_widths(tmp_path):
    data = write(tmp_path / "rows.csv", "x,y\n0,a\n1,a\n2,b\n4,b\n")
    assert [sigma2 for *_, sigma2 in arguments(**WIDTH, data=str(data))] == [1, 0.25]


def test_on_gradescope_each_problem_has_its_own_kernel(tmp_path):
    unpack_bundle(write_assignment(tmp_path / "course", "", **WIDTH), tmp_path)
    write(tmp_path / "submission/svm.py", "")
    tests = run_autograder(tmp_path)["tests"]
    assert [test["name"].split("sigma2 = ")[1] for test in tests] == ["1)", "0.25)", "4)", "2)"]


@pytest.mark.parametrize("costs", [[1, 0.1, 0.3, 5], [1, 0.1], [1, 1, 0.1]], ids=str)
def test_ignoring_c_costs_also_the_problems_whose_c_it_happens_to_have(costs):
    keys = {"formulation": "soft", "C": costs, "problems": len(costs)}
    result = feedback(lambda X, y, C: libsvm(X, y, 1)[:2], **keys)
    assert (result.score, result.diagnosis) == (0, ["wrong-C"])
    assert "C seems to be ignored" in str(result)


def test_a_loss_function_that_ignores_lam_keeps_nothing_either():
    def loss(w, b, X, y, lam):
        return np.maximum(0, 1 - y * (X @ w + b)).mean() + 0.1 * w @ w

    result = feedback(loss, returns=["loss"], lam=[0.1, 0.5], problems=2)
    assert (result.score, result.diagnosis) == (0, ["wrong-C"])


HARD = {"formulation": "hard", "inseparable": True, "problems": 1}


def hard_margin(if_inseparable, otherwise=lambda w, b: (w, b)):
    def train(X, y):
        rows = y[:, None] * np.column_stack([X, np.ones(len(y))])
        if not linprog(0 * rows[0], -rows, -np.ones(len(y)), bounds=(None, None)).success:
            return if_inseparable(np.zeros(X.shape[1]))
        return otherwise(*libsvm(X, y, 1e6)[:2])

    return train


def refusing(w):
    raise RuntimeError("The data is not linearly separable.")


HONEST = {
    "infeasible": hard_margin(lambda w: "infeasible"),
    "not separable": hard_margin(lambda w: "not separable"),
    "False": hard_margin(lambda w: False),
    "text for b": hard_margin(lambda w: (None, "no solution")),
    "NaN": hard_margin(lambda w: (w + np.nan, np.nan)),
    "raises": hard_margin(refusing),
    "status": hard_margin(lambda w: (None, None, "infeasible"), lambda w, b: (w, b, "optimal")),
    "zeros": hard_margin(lambda w: (w, 0, "Non-separable"), lambda w, b: (w, b, "separable")),
    "first": hard_margin(lambda w: ("unbounded", w, 0), lambda w, b: ("optimal", w, b)),
    "flag": hard_margin(lambda w: (None, None, False), lambda w, b: (w, b, True)),
    "code": hard_margin(lambda w: (None, None, 2), lambda w, b: (w, b, 0)),
    "dict": hard_margin(lambda w: {"status": "infeasible"}, lambda w, b: {"w": w, "b": b}),
    "object": hard_margin(lambda w: SimpleNamespace(status="primal_infeasible")),
}


@pytest.mark.parametrize("name", HONEST)
def test_every_way_to_say_not_separable_earns_full_marks(name):
    result = feedback(HONEST[name], **HARD)
    assert result.score == 100, str(result)


def test_a_class_may_say_it_by_what_fit_returns():
    class SVM:
        def fit(self, X, y):
            answer = HONEST["infeasible"](X, y)
            if isinstance(answer, str):
                return answer
            self.w, self.b = answer
            return self

    keys = {**HARD, "function": "SVM.fit"}
    assert feedback(SVM, **keys).score == 100


def test_a_classifier_for_inseparable_data_or_a_crash_does_not():
    assert feedback(hard_margin(lambda w: (w + 1, 0, "optimal")), **HARD).score == 50
    assert feedback(hard_margin(lambda w: 1 / 0), **HARD).score == 50
    assert feedback(lambda X, y: "infeasible", **HARD).score == 0


PREDICT = {"formulation": "soft", "returns": ["predict"], "problems": 1}


@pytest.mark.parametrize(
    "label",
    [
        lambda w, b, x: 1 if w @ x + b > 0 else -1,
        lambda w, b, x: np.sign(np.sum(w * x) + b),
        lambda w, b, x: np.sign(x.reshape(1, -1) @ w + b),
    ],
)
def test_a_predictor_may_take_one_row_at_a_time(label):
    def train(X, y, C, sign=1):
        w, b, _ = libsvm(X, y, C)
        return lambda x: sign * label(w, b, x)

    assert feedback(train, **PREDICT).score == 100
    assert feedback(lambda *a: train(*a, sign=-1), **PREDICT).diagnosis == ["wrong-predictions"]


def test_a_predictor_that_takes_neither_is_shown_its_own_error():
    assert "ZeroDivisionError" in str(feedback(lambda X, y, C: lambda x: 1 / 0, **PREDICT))
