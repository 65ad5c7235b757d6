"""Whatever method the search takes, its answer is proved, and is the one that others find."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.base import is_classifier
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import qpsvm
from qpsvm import RBF, formulation
from qpsvm.search import settings
from tests.awkward import KINDS, blobs
from tests.draws import seeds
from tests.search import problems


def model_scores(model, X):
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("seed", seeds(96))
def test_a_random_problem_is_proved_and_its_key_verifies(seed, tmp_path):
    X, y, form, weights = problems.problem(seed)
    best = qpsvm.solve(X, y, form, sample_weight=weights, solver="newton")
    assert best.gap <= (1e-6 if form.name == "logistic" else 1e-9)
    qpsvm.save(best, tmp_path / "key.json")
    verified = qpsvm.verify(tmp_path / "key.json", X, y, sample_weight=weights)
    assert verified.objective == pytest.approx(best.objective, rel=1e-6)


PEERS = [
    (problems.texts, svm.SVC(C=0.01, kernel="linear")),
    (problems.texts, svm.SVC(C=100, kernel="linear")),
    (problems.texts, svm.SVR(kernel="linear")),
    (problems.texts, svm.NuSVC(kernel="linear")),
    (problems.texts, svm.LinearSVC()),
    (problems.texts, svm.LinearSVC(penalty="l1", C=0.5, max_iter=10**5)),
    (problems.texts, svm.LinearSVC(multi_class="crammer_singer")),
    (problems.texts, LogisticRegression(max_iter=1000)),
    (problems.measurements, svm.SVC(kernel="linear")),
    (problems.measurements, svm.LinearSVC(C=10)),
    (problems.measurements, svm.LinearSVC(penalty="l1", C=0.1)),
    (problems.measurements, svm.SVC(C=10, gamma=0.05)),
    (problems.measurements, svm.SVC(gamma=2)),
    (problems.measurements, svm.SVC(kernel="poly", degree=2, gamma=0.1, coef0=1)),
    (problems.measurements, svm.SVR(gamma=0.1)),
    (problems.measurements, svm.SVR(C=1e7, gamma=0.5)),
    (problems.measurements, svm.NuSVR(C=10, gamma=0.1)),
    (problems.measurements, svm.NuSVR(C=1000, gamma=0.5)),
    (problems.ratings, svm.NuSVC(gamma=3, nu=0.7)),
    (problems.ratings, svm.OneClassSVM(gamma=3, nu=0.2)),
    (problems.wide, svm.SVC(kernel="linear")),
]


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(("kind", "peer"), PEERS, ids=lambda x: getattr(x, "__name__", repr(x)))
def test_scores_agree_with_scikit_learn(kind, peer):
    random = np.random.default_rng(0)
    X = kind(random, 1200)
    y = X @ random.normal(size=X.shape[1])
    y = (y - y.mean()) / y.std() + 0.5 * random.normal(size=1200)
    if getattr(peer, "multi_class", None) == "crammer_singer":
        y = np.digitize(y, [-0.5, 0.5])
    elif is_classifier(peer):
        y = y > 0
    elif isinstance(peer, svm.OneClassSVM):
        y = None
    peer = peer.set_params(tol=1e-8).fit(X, y)
    best = qpsvm.solve(X, y, qpsvm.formulation_of(peer))

    ours = model_scores(best, X[:50])
    theirs = model_scores(peer, X[:50])
    if isinstance(peer, svm.NuSVC | svm.OneClassSVM):  # LIBSVM reports these in another scale
        ours = ours * np.linalg.norm(theirs) / np.linalg.norm(ours)
    assert ours == pytest.approx(theirs, abs=2e-4 * max(abs(theirs).max(), 1))
    assert best.steps[-1] == "proof in floats with bounded rounding"


FORMS = [
    formulation(),
    formulation("li-soft", lam=1e-4, class_weight="balanced"),
    formulation("squared-hinge", bias="penalized"),
    formulation("crammer-singer", C=0.1),
    formulation("weston-watkins", bias="penalized"),
    formulation(C=10, kernel=RBF(gamma=0.5)),
    formulation("stratos-soft", kernel=qpsvm.Polynomial(2, gamma=0.1)),
    formulation("crammer-singer", kernel=RBF(gamma=0.5)),
]


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_awkward_data_has_the_optimum_of_the_statement(kind, monkeypatch):
    # So that small data is treated as large data is, and kernel rows are pushed out of the cache.
    # Real data would need over 8,192 rows for that, which is too many for CLARABEL with a kernel.
    for name, value in {"FEW_ROWS": 0, "WHOLE_PROBLEM": 0, "NEWCOMERS": 12}.items():
        monkeypatch.setattr(settings, name, value)
    monkeypatch.setattr(settings, "CACHE_BYTES", 8 * 50 * 7)
    for form in FORMS[KINDS.index(kind) % 2 :: 2]:
        X, y = kind(np.random.default_rng(1), 50, 3, 3 if form.convention.loss.joint else 2)
        searched, stated = (qpsvm.solve(X, y, form, solver=by) for by in ("newton", "CLARABEL"))
        assert max(searched.lower, stated.lower) <= min(searched.upper, stated.upper)


def test_many_rows_against_the_optimum_of_their_distinct_ones():
    random = np.random.default_rng(0)
    X, y = blobs(random, 300, 4, 2, spread=0.5)
    rows = random.integers(300, size=60_000)
    best = qpsvm.solve(X[rows], y[rows])
    small = qpsvm.solve(X, y, sample_weight=np.bincount(rows, minlength=300), exact=True)
    assert (best.route, best.solver_status, small.route) == ("newton", None, "OSQP")
    assert best.lower <= small.exact.objective <= best.upper


def test_orthonormal_rows_of_unequal_classes_by_hand():
    # With 700 rows against 300, α is 3/5 and 7/5, so b = 2/5 and the optimum is ½ Σ α = 420.
    X = sparse.eye_array(1000, 3000, format="csr")
    best = qpsvm.solve(X, np.arange(1000) < 700, "hard", solver="newton")
    assert best.lower <= 420 <= best.upper
    assert best.b == pytest.approx(0.4, abs=1e-9)


def test_empty_repeated_and_contradicting_texts():
    random = np.random.default_rng(0)
    X = problems.texts(random, 700)
    y = random.integers(2, size=700)
    X = sparse.vstack([X, X[:100], sparse.csr_array((3, 3000))], "csr")
    y = np.concatenate([y, y[:50], 1 - y[50:100], [0, 1, 1]])
    peer = svm.SVC(kernel="linear", tol=1e-7).fit(X, y)
    assert qpsvm.solve(X, y, solver="newton").w == pytest.approx(peer.coef_.toarray()[0], abs=1e-4)


def test_rows_that_are_all_zero_in_feature_space():
    form = formulation("stratos-soft", kernel=qpsvm.Polynomial(2, coef0=0))
    assert qpsvm.solve([0, 0, 0], [0, 1, 1], form, solver="newton").objective == 3


def test_wide_sparse_data_stays_sparse(monkeypatch):
    X, y = blobs(np.random.default_rng(0), 80, 6, 2, spread=0.5)
    columns = np.arange(6) * 200_000
    wide = sparse.csr_array((X.ravel(), np.tile(columns, 80), np.arange(81) * 6), (80, 1_000_001))
    toarray = sparse.csr_array.toarray

    def narrow_only(self, *arguments, **options):
        assert self.shape[1] < 1000
        return toarray(self, *arguments, **options)

    monkeypatch.setattr(sparse.csr_array, "toarray", narrow_only)
    best = qpsvm.solve(wide, y)
    narrow = qpsvm.solve(X, y)
    assert best.lower <= narrow.objective <= best.upper
    assert best.w[columns] == pytest.approx(narrow.w)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    ("kind", "rows", "form"),
    [
        (problems.measurements, 2500, formulation("svr", C=10, kernel=RBF(gamma=0.3))),
        (problems.measurements, 1500, formulation(kernel=RBF(gamma=0.1), multiclass="ovo")),
        (problems.measurements, 30_000, formulation("squared-hinge", multiclass="ovr")),
        (problems.texts, 20_000, formulation(multiclass="ovr")),
    ],
    ids=["kernel", "pairs", "tall", "texts"],
)
def test_a_key_does_not_depend_on_the_number_of_threads(kind, rows, form, tmp_path):
    random = np.random.default_rng(0)
    X = kind(random, rows)
    y = (X @ random.normal(size=(X.shape[1], 3))).argmax(axis=1)
    keys = set()
    for threads in (1, 2, 5):
        with threadpool_limits(threads, "blas"):
            qpsvm.save(qpsvm.solve(X, y, form), tmp_path / f"{threads}.json")
        keys.add((tmp_path / f"{threads}.json").read_bytes())
    assert len(keys) == 1


def test_a_grid_of_different_formulations_on_one_kernel():
    # At this width the two rows do not see each other, so each has a multiplier of its own.
    kernel = qpsvm.RBF(gamma=1000)
    forms = [qpsvm.formulation(name, kernel=kernel) for name in ("soft", "nu-svc", "hard")]
    optima = qpsvm.solve_each([0, 1], [0, 1], forms, solver="newton")
    assert [best.objective for best in optima] == pytest.approx([1, -1 / 16, 1])


@pytest.mark.parametrize(("C", "solver"), [(3.5, None), (3.5, "newton"), (20, "newton")])
def test_an_l1_penalty_on_pixels_that_few_images_use(C, solver):
    X, digit = load_digits(return_X_y=True)
    X = scale(X[digit < 8][:1400])
    y = digit[digit < 8][:1400] % 2
    peer = svm.LinearSVC(C=C, penalty="l1", dual=False, tol=1e-5, max_iter=10**5).fit(X, y)
    slacks = np.maximum(1 - (2 * y - 1) * peer.decision_function(X), 0)
    objective = abs(peer.coef_).sum() + abs(peer.intercept_[0]) + C * slacks @ slacks
    best = qpsvm.solve(X, y, qpsvm.formulation_of(peer), solver=solver)
    assert best.objective == pytest.approx(objective, rel=1e-4)


@pytest.mark.parametrize("seed", seeds(6))
def test_a_nu_svr_that_fits_every_row_is_the_interpolant_of_least_norm(seed, tmp_path):
    random = np.random.default_rng(seed)
    X = random.normal(size=(600, 20))
    y = random.normal(size=600)
    kernel = RBF(gamma=0.1)
    ones = np.ones((600, 1))
    system = np.block([[kernel(X, X), ones], [ones.T, 0]])
    *beta, b = np.linalg.solve(system, np.append(y, 0))

    C = [100, 100, 3000][seed % 3]
    form = formulation("nu-svr", C=C, nu=random.choice([0.2, 0.5, 0.9]), kernel=kernel)
    weights = random.integers(1, 4, size=600) if seed % 2 else None
    best = qpsvm.solve(X, y, form, sample_weight=weights)
    assert best.objective == pytest.approx(y @ beta / 2, rel=1e-8)
    assert (best.b, best.epsilon) == pytest.approx((b, 0), abs=1e-8)
    qpsvm.save(best, tmp_path / "key.json")
    assert qpsvm.verify(tmp_path / "key.json", X, y, sample_weight=weights).lower == best.lower


def test_an_l1_penalty_on_hundreds_of_columns_that_all_want_a_weight():
    random = np.random.default_rng(0)
    X = random.random((1500, 450))
    y = X @ random.normal(size=450) + random.normal(size=1500)
    signs = np.where(y > np.median(y), 1, -1)
    peer = svm.LinearSVC(penalty="l1", C=0.1, tol=1e-7, max_iter=10**5).fit(X, signs)
    best = qpsvm.solve(X, signs, qpsvm.formulation_of(peer), time_limit=60)

    slacks = np.maximum(1 - signs * peer.decision_function(X), 0)
    objective = abs(peer.coef_).sum() + abs(peer.intercept_).sum() + 0.1 * slacks @ slacks
    assert best.lower <= objective <= best.upper * (1 + 1e-4)
