"""Published and hand-derived optima."""

from fractions import Fraction as F

import numpy as np
import pytest
from sklearn import datasets
from sklearn.svm import SVR

import qpsvm
from qpsvm import formulation
from tests.reference import assert_optimal, assert_witness, exact

TEXTBOOK = [[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1]
XOR = [[-1, -1], [-1, 1], [1, -1], [1, 1]], [-1, 1, 1, -1]
SEVEN = [[1, 0], [0, 1], [0, -1], [-1, 0], [0, 2], [0, -2], [-2, 0]], [-1, -1, -1, 1, 1, 1, 1]
THREE = [[1, 0], [0, 1], [-1, -1], [1, 1]], [0, 1, 2, 2]
SQUARED = formulation("hard", kernel=qpsvm.Polynomial(degree=2))
SHARED_W = [["1/2", "-1/4"], ["-1/4", "1/2"], ["-1/4", "-1/4"]]
SUMMED_W = [["2/3", "-1/3"], ["-1/3", "2/3"], ["-1/3", "-1/3"]]

KNOWN = {
    "Learning From Data": (
        TEXTBOOK,
        "hard",
        {"w": [1, -1], "b": -1, "alpha": ["1/2", "1/2", 1, 0], "objective": 1},
    ),
    "Li's scale": (
        TEXTBOOK,
        "li-hard",
        {"w": [1, -1], "b": -1, "alpha": [1, 1, 2, 0], "objective": 2},
    ),
    "an interval of b": (
        TEXTBOOK,
        formulation("li-soft", lam=1),
        {"w": ["3/8", "-1/4"], "objective": "51/64", "b_interval": [-1, "-1/8"], "b": "-9/16"},
    ),
    "Stratos in w": (TEXTBOOK, "stratos-soft", {"w": ["1/3", "-5/6"], "objective": "77/36"}),
    "Stratos in beta": (
        TEXTBOOK,
        "stratos-soft-beta",
        {"w": ["1/3", "-5/6"], "objective": "77/36"},
    ),
    "Li Hang 7.1": (
        ([[3, 3], [4, 3], [1, 1]], [1, 1, -1]),
        "hard",
        {"w": ["1/2", "1/2"], "b": -2, "alpha": ["1/4", 0, "1/4"]},
    ),
    "Manning 15.1": (
        ([[1, 1], [2, 0], [2, 3]], [-1, -1, 1]),
        "hard",
        {"w": ["2/5", "4/5"], "b": "-11/5"},
    ),
    "Haykin's XOR": (XOR, SQUARED, {"alpha": ["1/8"] * 4, "objective": "1/4"}),
    "alpha not unique": (SEVEN, SQUARED, {"objective": "38/27", "b": "-5/3"}),
    "one-vs-all": (THREE, "stratos-one-vs-all", {"objective": "13/4", "w": SHARED_W}),
    "one-vs-one is the same": (THREE, "stratos-one-vs-one", {"objective": "13/4", "w": SHARED_W}),
    "the sum is not": (THREE, "stratos-one-vs-all-sum", {"objective": "16/3", "w": SUMMED_W}),
    "OSQP says infeasible": (([0, 0.0001], [-1, 1]), "hard", {"w": [20000], "b": -1}),
    "no free row": (([0, 1], [-1, 1]), "soft", {"w": [1], "objective": 1.5, "b_interval": [-1, 0]}),
    "far from the origin": (([10000, 10001], [-1, 1]), formulation(C=10), {"w": [2], "b": -20001}),
    "w is zero": (
        ([-5, 1, -9, 2, 0, 4, -0.1], [-1, 1, 1, 1, 1, 1, -1]),
        formulation(C=100),
        {"w": [0], "b": 1, "objective": 400},
    ),
    "a penalized bias": (
        ([10, 12], [-1, 1]),
        formulation(bias="penalized"),
        {"w": ["14/145"], "b": "-23/145"},
    ),
    "row weights": (
        ([0, 11, 10], [-1, -1, 1], [0.5, 0.5, 1]),
        formulation(C=100),
        {"w": [0.2], "b": -1, "objective": 110.02},
    ),
    "class weights": (
        ([0, 11, 10], [-1, -1, 1]),
        formulation(C=100, class_weight={-1: 0.5}),
        {"w": [0.2], "b": -1, "objective": 110.02},
    ),
    "balanced classes": (
        ([0, 11, 10], [-1, -1, 1]),
        formulation(C="200/3", class_weight="balanced"),
        {"w": [0.2], "b": -1, "objective": 110.02},
    ),
}


@pytest.mark.parametrize("solver", ["OSQP", "CLARABEL", "newton"])
@pytest.mark.parametrize("case", KNOWN)
def test_in_floats(case, solver):
    (X, y, *weights), form, known = KNOWN[case]
    best = qpsvm.solve(X, y, form, sample_weight=weights[0] if weights else None, solver=solver)
    for name, value in known.items():
        expected = np.array(exact(value), dtype=float)
        assert np.array(getattr(best, name)) == pytest.approx(expected, rel=1e-9, abs=1e-10)
    assert "objective" not in known or best.lower <= exact(known["objective"]) <= best.upper
    assert best.lower <= best.objective <= best.upper <= best.lower * (1 + 1e-9)
    assert best.route == solver


@pytest.mark.parametrize("case", KNOWN)
def test_in_fractions(case):
    (X, y, *weights), form, known = KNOWN[case]
    best = qpsvm.solve(X, y, form, sample_weight=weights[0] if weights else None, exact=True)
    for name, value in known.items():
        assert np.array_equal(getattr(best.exact, name), exact(value))
    assert {type(value) for value in best.exact.alpha.flat} == {F}


def test_where_alpha_is_not_unique_it_lies_in_the_known_range():
    alpha = qpsvm.solve(*SEVEN, SQUARED, exact=True).exact.alpha
    assert all(F(5, 27) <= alpha[row] <= F(11, 9) for row in (1, 2))
    assert all(0 <= alpha[row] <= F(14, 27) for row in (4, 5))


def test_both_lectures_margins():
    best = qpsvm.solve(*TEXTBOOK, "hard")
    assert (best.margin, best.margin_width) == pytest.approx((0.5**0.5, 2**0.5))
    assert best.support.tolist() == [0, 1, 2]


def test_the_solvers_own_word_is_kept_beside_the_proof():
    assert qpsvm.solve([0, 0.0001], [-1, 1], "hard").solver_status.startswith("infeasible")
    best = qpsvm.solve(*KNOWN["w is zero"][0], formulation(C=100))
    assert best.solver_status == "optimal"
    assert best.solver_error == pytest.approx(0.0026 / 400, rel=0.5)  # it claims 399.9974
    assert best.steps[0].startswith("OSQP")


def test_osqp_is_stopped_early_only_if_it_was_not_named():
    X, y = datasets.make_classification(1500, 30, n_redundant=0, flip_y=0.3, random_state=0)
    default = qpsvm.solve(X, y)
    named = qpsvm.solve(X, y, solver="OSQP")
    assert default.route == "OSQP"
    assert default.solver_status in ("user_limit", "optimal_inaccurate")
    assert named.solver_status == "optimal"
    assert default.objective == pytest.approx(named.objective, rel=1e-9)


def test_a_regression_whose_rows_crowd_the_tube_agrees_with_libsvm():
    random = np.random.default_rng(0)
    X = random.integers(4, size=(900, 20)) / 3
    y = X[:, 0] + random.choice([0, 0.01, 1], size=900)
    best = qpsvm.solve(X, y, formulation("svr", C=3, epsilon=0.01))
    peer = SVR(kernel="linear", C=3, epsilon=0.01, tol=1e-7).fit(X, y)
    assert best.route == "OSQP"
    slacks = np.maximum(abs(y - peer.predict(X)) - 0.01, 0)
    reached = np.square(peer.coef_).sum() / 2 + 3 * slacks.sum()
    assert best.lower <= reached <= best.upper * (1 + 1e-5)


@pytest.mark.parametrize(
    ("X", "y", "name", "weights"),
    [
        (*TEXTBOOK, "stratos-hard", [1]),
        (*XOR, "hard", ["1/2"] * 4),
        ([[0.1, 0.3], [0.2, 0.6], [0.3, 0.9]], [1, -1, 1], "hard", ["1/2", 1, "1/2"]),
    ],
)
def test_inseparable(X, y, name, weights):
    with pytest.raises(qpsvm.NotSeparableError) as raised:
        qpsvm.solve(X, y, name)
    assert raised.value.witness.weights == exact(weights).tolist()
    assert_witness(X, y, formulation(name), raised.value.witness)


@pytest.mark.parametrize("digits", [10, 17, 40, 100])
def test_a_margin_however_thin_is_a_margin(digits):
    gap = F(1, 10**digits)
    X = [[0, 0], [2, 2], [1, 1 + gap]]
    y = [-1, -1, 1]
    best = qpsvm.solve(X, y, "hard")  # the last row is gap/√2 from the line through the others
    assert best.lower <= 4 / gap**2 <= best.upper
    assert best.predict(X).tolist() == y


def test_a_singular_gram_matrix_in_the_beta_form():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 2))
    y = rng.integers(2, size=60)
    in_beta = qpsvm.solve(X, y, "stratos-soft-beta")
    in_w = qpsvm.solve(X, y, "stratos-soft")
    assert in_beta.solver_status == "optimal"
    assert in_w.lower <= in_beta.objective <= in_w.upper


def test_an_rbf_problem_beyond_floats():
    X = np.arange(12)
    y = np.arange(12) % 2
    best = qpsvm.solve(X, y, formulation("hard", kernel=qpsvm.RBF(gamma=0.01)))
    assert best.objective == pytest.approx(2.7e17, rel=0.02)
    assert best.decision_function(X) == pytest.approx(2 * y - 1)
    in_floats = qpsvm.RBF(gamma=0.01)(X, X) @ best.beta + best.b
    assert ((in_floats > 0) != y).any()


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    ("form", "objective"),
    [
        (formulation(), 48.875725714504355),
        (formulation(C=100), 2892.0885138830445),
        (formulation("hard"), 292126013.4547394),
    ],
    ids=str,
)
def test_breast_cancer_unscaled(form, objective):
    best = qpsvm.solve(*datasets.load_breast_cancer(return_X_y=True), form)
    assert best.lower <= objective <= best.upper
    assert best.route == "OSQP"


def test_iris():
    X, y = datasets.load_iris(return_X_y=True)
    with pytest.raises(qpsvm.NotSeparableError) as raised:
        qpsvm.solve(X, y, formulation("hard", multiclass="ovr"))
    assert raised.value.witness.classes == (None, 1)
    assert len(raised.value.witness.rows) <= 6
    assert_witness(X, y, formulation("hard"), raised.value.witness)

    with pytest.raises(qpsvm.NotSeparableError) as raised:
        qpsvm.solve(X, y, formulation("hard", multiclass="ovo"))
    assert raised.value.witness.classes == (1, 2)
    assert_witness(X, y, formulation("hard"), raised.value.witness)

    form = formulation("crammer-singer")
    assert_optimal(X, y, form, None, qpsvm.solve(X, y, form, exact=True).exact)


@pytest.mark.parametrize(
    ("name", "objective"), [("crammer-singer", 119.672999), ("weston-watkins", 137.557762)]
)
def test_digits(name, objective):
    X, y = datasets.load_digits(return_X_y=True)
    assert qpsvm.solve(X / 16, y, name).objective == pytest.approx(objective, abs=1e-6)
