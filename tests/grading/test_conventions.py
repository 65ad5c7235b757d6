"""Common conventions of courses need no adapter."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.svm import SVC, SVR

from qpsvm import InputError, grading
from tests.grading.course import dry_run, feedback, libsvm, points

pytestmark = pytest.mark.slow(keep=1)

COURSES = Path(__file__).parent / "fixtures/courses"


@pytest.mark.slow(keep=0)
@pytest.mark.parametrize(("course", "total"), [("epfl", 500), ("mit", 800), ("cornell", 700)])
def test_a_public_assignment_is_stated_and_graded(cli, tmp_path, course, total):
    folder = shutil.copytree(COURSES, tmp_path / "course")
    (folder / f"{course}.toml.seed").write_text("1")
    ran = cli("grade", folder / f"{course}.toml", "--dry-run", "--out", tmp_path)
    assert (ran.status, ran.err) == (0, "")
    at_home = tmp_path / "practice/assignment.toml"
    assert grading.score(folder / f"{course}.py", at_home) == total
    assert grading.score(tmp_path / "practice/starter.py", at_home) == 0


def test_alpha_in_another_scale():
    def from_0_to_1(X, y, C):
        _, b, alpha = libsvm(X, y, C)
        return alpha / C, b

    keys = {"formulation": "soft", "returns": ["alpha", "b"], "judge": "dual"}
    assert points(from_0_to_1, **keys, alpha_scale="1/C") == 100
    assert points(from_0_to_1, **keys) == 0
    assert "α times 1/C" in dry_run(**keys, alpha_scale="1/C", problems=1).handout


@pytest.mark.parametrize("scale", ["1/lam", "C + 1", "0*C", "exit()", "C**2", "(C", "True"])
def test_a_scale_that_is_no_product_of_the_tasks_symbols_is_refused(scale):
    with pytest.raises(InputError, match="alpha_scale must be"):
        points(None, formulation="soft", returns=["alpha"], alpha_scale=scale)


@pytest.mark.parametrize("scale", ["1e200*1e200", "1e-200*1e-200", "1e200*1e200/(1e200*1e200)"])
def test_a_scale_beyond_the_range_of_floats_is_refused(scale):
    with pytest.raises(InputError, match="alpha_scale must be positive and finite"):
        points(None, formulation="soft", returns=["alpha"], alpha_scale=scale)


def test_alpha_and_alpha_star_apart():
    def train(X, y, C, epsilon):
        model = SVR(kernel="linear", C=C, epsilon=epsilon, tol=1e-8).fit(X, y)
        beta = np.zeros(len(y))
        beta[model.support_] = model.dual_coef_[0]
        return np.maximum(beta, 0), np.maximum(-beta, 0), model.intercept_

    keys = {"formulation": "svr", "problems": 2}
    assert points(train, **keys, returns=["alpha", "alpha_star", "b"]) == 100
    assert points(train, **keys, returns=["alpha_star", "alpha", "b"]) == 0


@pytest.mark.slow(keep=0)
@pytest.mark.parametrize(
    "kernel",
    [{"name": "linear"}, {"name": "rbf", "gamma": 1}, {"name": "poly", "degree": 2, "coef0": 1}],
)
def test_a_regression_that_only_predicts(kernel):
    options = {"gamma": 1, **kernel}
    name = options.pop("name")

    def model(factor=1, name=name):
        return lambda X, y, C, epsilon: SVR(
            kernel=name, C=factor * C, epsilon=epsilon, tol=1e-8, **options
        ).fit(X, y)

    keys = {"formulation": "svr", "kernel": kernel, "returns": ["predict"], "problems": 2}
    assert points(model(), **keys) == 100
    told = feedback(model(factor=0.25), **keys)
    assert (told.score, told.diagnosis) == (0, ["wrong-C"])
    assert points(model(name="linear" if name == "rbf" else "rbf"), **keys) == 0


def test_a_classifier_that_gives_only_its_scores():
    keys = {"formulation": "soft", "returns": ["decision_function"], "problems": 2}
    assert points(lambda X, y, C: SVC(kernel="linear", C=C, tol=1e-8).fit(X, y), **keys) == 100
    told = feedback(lambda X, y, C: SVC(kernel="linear", C=C / 4, tol=1e-8).fit(X, y), **keys)
    assert told.diagnosis == ["wrong-C"]


def test_hyperparameters_go_to_the_method():
    class SVM:
        def __init__(self, verbose):
            pass

        def train(self, X, y, cost, passes):
            self.w, self.b, _ = libsvm(X, y, cost)

    keys = {"formulation": "soft", "function": "SVM.train", "args": ["X", "y", "cost=C"]}
    keys |= {"extra_args": {"passes": 5, "verbose": False}, "problems": 1}
    assert points(SVM, **keys, constructor_args=["verbose"]) == 100
    assert (
        "def train(self, X, y, cost, passes=5)"
        in dry_run(**keys, constructor_args=["verbose"]).text
    )
    with pytest.raises(InputError, match="'verbos', which is in neither"):
        points(SVM, **keys, constructor_args=["verbos"])
