"""Assignments on regression, ν, one class, l1 and free biases, with scikit-learn as the student."""

import cvxpy as cp
import numpy as np
import pytest
from sklearn.svm import SVR, LinearSVR, NuSVC, NuSVR, OneClassSVM

from qpsvm import InputError, formulation, solve
from tests.grading.course import (
    EXAMPLES,
    arguments,
    dry_run,
    feedback,
    grade,
    gradebook,
    handout,
    write,
)

pytestmark = pytest.mark.slow(keep=0)

TIGHT = {"kernel": "linear", "tol": 1e-7}
KEYS = {
    "svr": {"formulation": "svr"},
    "squared-svr": {"formulation": "squared-svr"},
    "nu-svr": {"formulation": "nu-svr"},
    "nu-svc": {"formulation": "nu-svc", "returns": ["w", "b", "rho"]},
    "one-class": {"formulation": "one-class", "returns": ["w", "rho"]},
    "l1": {"formulation": "soft", "penalty": "l1"},
    "biases": {"formulation": "crammer-singer", "bias": "free"},
}


def svr(X, y, C, epsilon):
    model = SVR(C=C, epsilon=epsilon, **TIGHT).fit(X, y)
    return model.coef_, model.intercept_


def squared_svr(X, y, C, epsilon):
    model = LinearSVR(C=C, epsilon=epsilon, loss="squared_epsilon_insensitive", dual=False)
    model.set_params(intercept_scaling=100, tol=1e-10).fit(X, y)  # b is then all but free
    return model.coef_, model.intercept_


def nu_svr(X, y, C, nu):
    model = NuSVR(C=C, nu=nu, **TIGHT).fit(X, y)
    return model.coef_, model.intercept_


def nu_svc(X, y, nu):
    model = NuSVC(nu=nu, **TIGHT).fit(X, y)
    rho = nu / abs(model.dual_coef_).sum()
    return model.coef_ * rho, model.intercept_ * rho, rho


def one_class(X, nu):
    model = OneClassSVM(nu=nu, **TIGHT).fit(X)
    return model.coef_ / (nu * len(X)), model.offset_ / (nu * len(X))


def lasso(X, y, C, norm=cp.norm1):
    w = cp.Variable(X.shape[1])
    b = cp.Variable()
    cp.Problem(cp.Minimize(norm(w) + C * cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b))))).solve()
    return w.value, b.value


def biases(X, y, C, on_b=0):
    own = np.eye(y.max() + 1)[y]
    W = cp.Variable((own.shape[1], X.shape[1]))
    b = cp.Variable((1, own.shape[1]))
    scores = X @ W.T + np.ones((len(X), 1)) @ b
    losses = cp.max(scores + 1 - own, axis=1) - cp.sum(cp.multiply(scores, own), axis=1)
    penalty = cp.sum_squares(W) + on_b * cp.sum_squares(b)
    cp.Problem(cp.Minimize(penalty / 2 + C * cp.sum(losses))).solve()
    return W.value, b.value[0]


def graded(function, name):
    return feedback(function, **KEYS[name])


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    ("name", "solver"),
    [*zip(KEYS, [svr, squared_svr, nu_svr, nu_svc, one_class, lasso, biases], strict=True)],
)
def test_a_right_solver_earns_full_marks_on_problems_that_expose_every_mistake(name, solver):
    result = graded(solver, name)
    assert result.passed, str(result)
    assert dry_run(**KEYS[name]).warnings == []


@pytest.mark.parametrize(
    ("name", "solver", "code"),
    [
        ("svr", lambda X, y, C, epsilon: svr(X, y, C, 0.1), "wrong-epsilon"),
        ("squared-svr", svr, "wrong-loss"),
        ("nu-svr", lambda X, y, C, nu: nu_svr(X, y, C, nu / 2), "wrong-nu"),
        ("nu-svc", lambda X, y, nu: nu_svc(X, y, 0.5), "wrong-nu"),
        ("nu-svc", lambda X, y, nu: nu_svc(X, y, nu)[:2], "wrong-return"),
        ("one-class", lambda X, nu: one_class(X, 1 - nu), "wrong-nu"),
        ("one-class", lambda X, nu: (one_class(X, nu)[0], 0), "wrong-bias"),
        ("l1", lambda X, y, C: lasso(X, y, C, lambda w: cp.sum_squares(w) / 2), "wrong-penalty"),
        ("biases", lambda X, y, C: biases(X, y, C, on_b=1), "penalized-bias"),
    ],
)
def test_a_usual_mistake_earns_less_and_is_named(name, solver, code):
    result = graded(solver, name)
    assert result.score < 100
    assert code in result.diagnosis, str(result)


def test_the_example_is_graded_as_its_files_are_named(tmp_path):
    folder = EXAMPLES / "regression/submissions"
    records = grade(tmp_path, folder / "correct.py", folder / "narrow_tube.py", **KEYS["svr"])
    assert records["correct"]["score"] == 100
    assert "wrong-epsilon" in gradebook(tmp_path / "out")["narrow_tube"]["diagnosis"]
    assert "\nepsilon = 0." in records["narrow_tube"]["output"]


@pytest.mark.parametrize(
    ("keys", "said", "unsaid"),
    [
        (KEYS["svr"], ["def train(X, y, C, epsilon):", "(n,), the targets"], "ε is 0.1"),
        ({**KEYS["svr"], "args": ["X", "y", "C"], "epsilon": 0.2}, ["ε is 0.2."], "epsilon:"),
        ({**KEYS["svr"], "returns": ["alpha", "beta"]}, ["alpha: (n, 2)", "beta: (n,)"], "margin"),
        ({**KEYS["nu-svr"], "returns": ["w", "epsilon"]}, ["(X, y, C, nu)", "νnε"], "ν is"),
        (KEYS["one-class"], ["def train(X, nu):", "rho: a number", "return w, rho"], "y:"),
        (KEYS["l1"], ["‖w‖₁"], "‖w‖²"),
    ],
)
def test_the_handout(keys, said, unsaid):
    text = " ".join(handout(**keys).split())
    assert [words for words in said if words not in text] == []
    assert unsaid not in text


def test_the_classes_are_even_enough_for_any_nu():
    problems = arguments(**KEYS["nu-svc"], nu=[0.6, 0.95], problems=2)
    assert [nu for _, _, nu in problems] == [0.6, 0.95]
    for X, y, nu in problems:
        assert solve(X, y, formulation("nu-svc", nu=nu)).objective < 0


def test_a_teachers_own_targets_are_handed_over_as_they_are(tmp_path):
    file = write(tmp_path / "own.csv", "x,y\n0,-2.5\n1,-1\n2,0.25\n3,4\n")
    seen = []

    def train(X, y, C, epsilon):
        seen.append((y.tolist(), epsilon))
        return svr(X, y, C, epsilon)

    assert feedback(train, **KEYS["svr"], data=str(file)).passed
    assert seen[0] == ([-2.5, -1, 0.25, 4], 0.1)


def test_a_regressions_loss_function():
    def loss(w, b, X, y, C, epsilon, width=1):
        residuals = X @ w + b - y
        excess = np.maximum(abs(residuals) - width * epsilon, 0)
        pulls = C * np.sign(residuals) * (excess > 0)
        return w @ w / 2 + C * excess.sum(), w + pulls @ X, pulls.sum()

    keys = {**KEYS["svr"], "returns": ["loss", "gradient", "bias_gradient"], "problems": 1}
    assert feedback(loss, **keys).passed
    assert feedback(lambda *given: loss(*given, width=2), **keys).diagnosis == ["wrong-epsilon"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({**KEYS["svr"], "labels": [0, 1]}, "no labels"),
        ({**KEYS["one-class"], "args": ["X", "y", "nu"]}, "Unknown entry of args"),
        ({**KEYS["one-class"], "args": ["nu"]}, 'args needs "X" or "K"'),
        ({**KEYS["svr"], "returns": ["w", "rho"]}, "Unknown entry of returns"),
        ({**KEYS["nu-svc"], "returns": ["loss", "gradient"]}, "no loss function"),
        ({**KEYS["nu-svc"], "multiclass": "ovr"}, "Take ovo"),
        ({**KEYS["l1"], "returns": ["alpha", "b"]}, 'returns needs "w"'),
        ({"subject_to": "w >= 0"}, "Unknown key"),
    ],
)
def test_what_does_not_fit_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        feedback(None, **keys)
