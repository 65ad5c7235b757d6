import math

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import qpsvm
from qpsvm import formulation
from tests.awkward import KINDS, blobs, thin
from tests.draws import draw, seeds

X, y = blobs(np.random.default_rng(1), 80, 6, 2, spread=0.4)
WEIGHTS = np.arange(80) % 3


def test_l2_against_scikit_learn():
    peer = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y, 3 * WEIGHTS)
    best = qpsvm.solve(X, y, formulation("logistic", C=3), sample_weight=WEIGHTS)
    losses = np.logaddexp(0, (1 - 2 * y) * peer.decision_function(X))
    assert best.objective == pytest.approx((peer.coef_**2).sum() / 2 + 3 * WEIGHTS @ losses)
    assert best.w == pytest.approx(peer.coef_[0])
    assert best.slack[WEIGHTS > 0] == pytest.approx(losses[WEIGHTS > 0])
    assert best.beta @ X == pytest.approx(best.w)
    assert best.route == "CLARABEL"


def test_l1_by_hand():
    # |w| + 2C log(1 + e^−w) is least at w = log(2C − 1), or at 0 if that is negative.
    form = formulation("logistic", C=2, penalty="l1")
    best = qpsvm.solve([[-1, 0.1], [1, 0.2]], [0, 1], form)
    assert best.w.tolist() == [pytest.approx(math.log(3)), 0]
    assert best.lower <= math.log(3) + 4 * math.log(4 / 3) <= best.upper
    assert qpsvm.solve([-1, 1], [0, 1], form.replace(C=0.9)).w.tolist() == [0]


def test_the_lectures_form_is_the_same_problem_over_its_variance():
    lecture = qpsvm.solve(X, y, formulation("stratos-logistic", prior_variance=4))
    usual = qpsvm.solve(X, y, formulation("logistic", C=4))
    assert 4 * lecture.objective == pytest.approx(usual.objective, rel=1e-10)


@pytest.mark.parametrize("bias", [{}, {"bias": "none"}, {"bias": "penalized", "bias_scale": 3}])
@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_the_statement_agrees(penalty, bias):
    form = formulation("logistic", C=0.3, penalty=penalty, **bias)
    best = qpsvm.solve(thin(X + 1), y, form, solver="newton")
    value = qpsvm.state(X + 1, y, form).problem.solve(solver="CLARABEL")
    assert value == pytest.approx(best.objective, rel=1e-6)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_awkward_data_by_both_routes(kind, penalty):
    data = kind(np.random.default_rng(0), 20, 3, 2)
    form = formulation("logistic", penalty=penalty)
    one, other = (qpsvm.solve(*data, form, solver=solver) for solver in (None, "newton"))
    assert max(one.lower, other.lower) <= min(one.upper, other.upper)
    assert max(one.gap, other.gap) <= 1e-6


def test_wide_data_by_conjugate_gradients():
    """With this many rows and columns, the Hessian is never formed."""
    random = np.random.default_rng(0)
    rows = sparse.random_array((4200, 4200), density=0.002, format="csr", rng=random)
    labels = rows @ random.normal(size=4200) > 0
    peer = LogisticRegression(solver="newton-cg", tol=1e-10).fit(rows, labels)
    best = qpsvm.solve(rows, labels, "logistic", solver="newton")
    assert best.w == pytest.approx(peer.coef_[0], abs=1e-5)


@pytest.mark.parametrize(
    ("options", "cause"), [({"exact": True}, "no rational"), ({"solver": "OSQP"}, "only QPs")]
)
def test_what_needs_a_qp(options, cause):
    with pytest.raises(qpsvm.InputError, match=cause):
        qpsvm.solve(X, y, "logistic", **options)


@pytest.mark.parametrize("solver", [None, "newton"])
@pytest.mark.parametrize("scale", [1e-9, 1e9, 1e14])
def test_l1_with_a_free_bias_does_not_depend_on_the_unit_of_the_rows(scale, solver):
    # C is too small for any weight, so the optimum is C times the entropy of the labels.
    C = 0.01 / scale
    form = formulation("logistic", C=C, penalty="l1")
    best = qpsvm.solve(scale * np.array([[1.0], [2], [-1], [3]]), [0, 1, 1, 1], form, solver=solver)
    assert best.b == pytest.approx(math.log(3))
    assert best.objective / C == pytest.approx(math.log(4) + 3 * math.log(4 / 3))


@pytest.mark.parametrize("solver", [None, "newton"])
@pytest.mark.parametrize(("scale", "C"), [(1, 1e15), (1e10, 1e6), (1e-5, 1e22)])
def test_l1_whose_price_is_lost_in_the_rounding_of_the_losses(scale, C, solver):
    # Of three equal rows two are positive, so the penalty hardly moves the score from log 2.
    # The columns are parallel, which makes the Hessian singular.
    rows = scale * np.array([[1, 0.5]] * 3)
    form = formulation("logistic", C=C, penalty="l1", bias="none")
    best = qpsvm.solve(rows, [0, 1, 1], form, solver=solver)
    assert best.decision_function(rows) == pytest.approx(math.log(2), rel=1e-6)
    assert best.objective / C == pytest.approx(math.log(3) + 2 * math.log(3 / 2), rel=1e-6)
    assert qpsvm.check(rows, [0, 1, 1], form, best).passed


@pytest.mark.parametrize("seed", [552, 1838, *seeds(20)])
def test_any_scale_is_proved_and_accepted(tmp_path, seed):
    problem = draw(seed, names=("logistic", "stratos-logistic"))
    best = problem.solve()
    qpsvm.save(best, tmp_path / "key.json")
    key = qpsvm.verify(
        tmp_path / "key.json", problem.X, problem.y, sample_weight=problem.sample_weight
    )
    assert key.gap <= 1e-6
    assert problem.check(best).passed
