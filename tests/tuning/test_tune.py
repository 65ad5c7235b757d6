"""`tune`, against a separate exact solve of each fold.

To run the property test on other seeds: QPSVM_SEEDS=1000:6000 pytest tests/tuning/test_tune.py
"""

import numpy as np
import pytest
from scipy import sparse
from sklearn import gaussian_process, model_selection
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, SVR

import qpsvm
from qpsvm import formulation
from tests import all_optima
from tests.awkward import blobs
from tests.catalogue import CATALOGUE, Loss
from tests.draws import RATIONAL_KERNELS, Draw, draw, seeds

NAMES = tuple(
    name for name, row in CATALOGUE.items() if row.loss not in (Loss.LOGISTIC, Loss.ONE_CLASS)
)


def usable_folds(problem):
    """Single rows, or random sets of rows, but only those that leave every class a training row."""
    n = len(problem.X)
    rng = np.random.default_rng(problem.seed)
    if problem.seed % 2:
        held_out = [[row] for row in range(n)]
    else:
        held_out = [np.flatnonzero(rng.random(n) < 0.35) for _ in range(4)]
    weights = np.ones(n) if problem.sample_weight is None else problem.sample_weight
    classes = problem.y if problem.form.task == "classes" else np.zeros(n)
    folds = [(np.setdiff1d(range(n), rows), np.array(rows)) for rows in held_out if len(rows)]
    return [
        (training, rows)
        for training, rows in folds
        if set(classes[training][weights[training] > 0]) == set(classes)
    ]


def exact_errors(problem, form, training, held_out):
    """Return a fold's errors and whether they are reached, or None if it has no optimum."""
    X = problem.X[:, training] if str(form.kernel) == "precomputed kernel" else problem.X
    weights = None if problem.sample_weight is None else problem.sample_weight[training]
    try:
        true = qpsvm.solve(
            X[training],
            problem.y[training],
            form,
            sample_weight=weights,
            exact=True,
            solver="newton",
        )
    except (qpsvm.NotSeparableError, qpsvm.InputError):
        return None
    count = all_optima.squared_errors if form.task == "targets" else all_optima.mistakes
    return count(true, X[training], X[held_out], problem.y[held_out])


@pytest.mark.parametrize("seed", seeds(50))
def test_each_fold_against_its_exact_solve(seed):
    problem = draw(seed, NAMES, RATIONAL_KERNELS)
    while not usable_folds(problem) or problem.form.penalty == "l1":
        problem = draw(problem.seed + 10**6, NAMES, RATIONAL_KERNELS)
    folds = usable_folds(problem)
    forms = [problem.form]
    for name, value in problem.form.strength.items():
        forms.append(problem.form.replace(**{name: value / 4}))

    found = qpsvm.tune(problem.X, problem.y, forms, folds, sample_weight=problem.sample_weight)
    for place, form in enumerate(forms):
        true = [exact_errors(problem, form, *fold) for fold in folds]
        if None in true:
            assert found.failures[place].startswith(f"Fold {true.index(None)}: ")
            assert np.isnan(found.errors[place]).all()
            continue
        assert place not in found.failures
        least, most = np.array(true, dtype=object).T
        bounds = found.fold_errors[place]
        assert (bounds[:, 0] <= least).all()
        assert (most <= bounds[:, 1]).all()
        if form.task == "targets":
            assert found.errors[place, 0] <= least.sum() / found.rows
            assert most.sum() / found.rows <= found.errors[place, 1]
        else:
            assert bounds[:, 1].tolist() == most.tolist()
            # Whether a class can win the votes of `ovo` is bounded, and not decided.
            assert form.multiclass == "ovo" or bounds[:, 0].tolist() == least.tolist()


X, y = blobs(np.random.default_rng(3), 61, 3, 2, spread=0.7)
GRID = [formulation(C=C, kernel=qpsvm.RBF(gamma=gamma)) for gamma in (0.2, 1) for C in (10, 1)]


def mistakes_of(model, X, y, cv):
    return (model_selection.cross_val_predict(model, X, y, cv=cv) != y).sum()


@pytest.mark.parametrize("cv", [4, 10, "loo"])
def test_an_rbf_grid_against_scikit_learn(cv):
    splitter = model_selection.LeaveOneOut() if cv == "loo" else cv
    peers = [SVC(C=form.C, gamma=form.kernel.gamma, tol=1e-9) for form in GRID]
    true = [mistakes_of(peer, X, y, splitter) for peer in peers]
    found = qpsvm.tune(sparse.csr_array(X), y, GRID, cv)
    assert found.errors.T.tolist() == [true, true]
    assert found.best == GRID[np.argmin(true)]
    assert found.table.to_dict("list") == {
        "C": [10, 1, 10, 1],
        "gamma": [0.2, 0.2, 1, 1],
        "least": true,
        "most": true,
        "failure": [None] * 4,
    }


@pytest.mark.parametrize("seed", seeds(12))
def test_leaving_one_out_against_separate_solves(seed):
    rng = np.random.default_rng(seed)
    rows, labels = blobs(rng, 24, 2, 2, spread=0.7)
    rows = rows.round(rng.choice([0, 3]))
    weights = rng.choice([0, 0.5, 1, 1, 3], 24) if seed % 2 else np.ones(24)
    form = formulation(
        ["soft", "squared-hinge"][rng.integers(2)],
        C=10.0 ** rng.integers(-2, 3),
        bias=["free", "none", "penalized"][seed % 3],
        kernel=[None, qpsvm.Polynomial(2)][rng.integers(2)],
    )
    problem = Draw(seed, rows, labels, form, weights, None)
    folds = model_selection.LeaveOneOut().split(rows)
    true = [list(exact_errors(problem, form, *fold)) for fold in folds]
    found = qpsvm.tune(rows, labels, form, "loo", sample_weight=weights)
    assert found.fold_errors[0].tolist() == true


def test_leaving_one_out_of_many_classes():
    X, y = blobs(np.random.default_rng(4), 45, 2, 3, spread=2)
    true = mistakes_of(SVC(C=10, gamma=0.5, tol=1e-9), X, y, model_selection.LeaveOneOut())
    form = formulation(C=10, kernel=qpsvm.RBF(gamma=0.5), multiclass="ovo")
    assert qpsvm.tune(X, y, form, "loo").errors.tolist() == [[true, true]]


@pytest.mark.parametrize("scale", ["standard", "range"])
def test_each_fold_is_scaled_by_its_own_rows(tmp_path, scale):
    rows = X.copy()
    rows[0, 0] = 300  # it squeezes this column in every fold but the one that holds it out
    scaler = StandardScaler() if scale == "standard" else MinMaxScaler((-1, 1))
    peers = [SVC(C=form.C, gamma=form.kernel.gamma, tol=1e-9) for form in GRID]
    true = [mistakes_of(make_pipeline(scaler, peer), rows, y, 2) for peer in peers]
    assert qpsvm.tune(rows, y, GRID, 2, scale=scale).errors[:, 1].tolist() == true

    np.savetxt(tmp_path / "rows.csv", np.column_stack([rows, y]), delimiter=",")
    scaled = qpsvm.read(tmp_path / "rows.csv", scale=scale)
    assert qpsvm.tune(*scaled, GRID, 2).errors[:, 1].tolist() == true
    assert qpsvm.tune(np.array(scaled[0]), y, GRID, 2).errors[:, 1].tolist() != true


def test_a_regression_against_scikit_learn():
    targets = np.sin(X[:, 0]) + X[:, 1]
    peer = SVR(C=3, gamma=0.2, tol=1e-9)
    true = np.mean((model_selection.cross_val_predict(peer, X, targets, cv=5) - targets) ** 2)
    found = qpsvm.tune(X, targets, [formulation("svr", C=3, kernel=qpsvm.RBF(gamma=0.2))])
    assert found.errors[0] == pytest.approx([true, true], rel=1e-3)


def test_logistic_regression_against_separate_solves():
    true = 0
    for row in range(len(X)):
        best = qpsvm.solve(np.delete(X, row, 0), np.delete(y, row), "logistic", solver="newton")
        true += best.predict(X[[row]])[0] != y[row]
    assert qpsvm.tune(X, y, "logistic", "loo").errors.tolist() == [[true, true]]


@pytest.mark.parametrize("name", ["svr", "squared-svr", "nu-svr"])
def test_a_squared_error_is_sharp_on_rows_far_from_the_origin(name):
    rows = X[:18].round(1) + 1000
    problem = Draw(0, rows, (X[:18, 0] + y[:18]).round(1), formulation(name, C=1e4), None, None)
    folds = list(model_selection.KFold(3).split(rows))
    true = np.array([exact_errors(problem, problem.form, *fold) for fold in folds], dtype=float)
    found = qpsvm.tune(rows, problem.y, problem.form, folds)
    assert found.fold_errors[0] == pytest.approx(true, rel=2e-3)


@pytest.mark.parametrize(
    "options", [{}, {"multiclass": "ovr"}, {"name": "crammer-singer", "bias": "free"}]
)
def test_two_classes_share_one_b_in_any_formulation(options):
    # So small a C lets b put the boundary anywhere among the new rows, but never turn it round.
    folds = [([0, 1], [2, 3, 4, 5])]
    form = formulation(C=0.001, **options)
    found = qpsvm.tune([-1, 1, -3, -2, 2, 3], [0, 1, 0, 0, 1, 1], form, folds)
    assert found.errors.tolist() == [[0, 2]]


@pytest.mark.parametrize(
    ("class_weight", "sample_weight"), [({2: 0}, None), (None, [1, 1, 1, 1, 0, 0])]
)
def test_the_rows_of_a_class_without_weight_are_mistakes(class_weight, sample_weight):
    form = formulation(C=10, class_weight=class_weight)
    labels = [0, 0, 1, 1, 2, 2]
    found = qpsvm.tune([0, 1, 8, 9, 20, 21], labels, form, "loo", sample_weight=sample_weight)
    assert found.fold_errors[0].T.tolist() == [[0, 0, 0, 0, 1, 1]] * 2


def test_a_kernel_function_need_not_be_hashable():
    # This kernel is exp(−‖x − z‖²/(2·length²)).
    forms = [formulation(C=10, kernel=gaussian_process.kernels.RBF(length)) for length in (0.5, 1)]
    true = [mistakes_of(SVC(C=10, gamma=gamma, tol=1e-9), X, y, 3) for gamma in (2, 0.5)]
    assert qpsvm.tune(X, y, forms, 3).errors.T.tolist() == [true, true]


@pytest.mark.parametrize(
    "kernel", [lambda A, B: (A @ B.T + 1) ** 3, lambda A, B: np.exp(A @ B.T / 4)]
)
def test_a_kernel_function_sees_only_scaled_rows(kernel):
    true = mistakes_of(make_pipeline(StandardScaler(), SVC(kernel=kernel, tol=1e-9)), X, y, 3)
    found = qpsvm.tune(X * 1e4, y, formulation(kernel=kernel), 3, scale="standard")
    assert found.errors.tolist() == [[true, true]]


def test_groups_workers_and_progress():
    groups = np.arange(len(X)) % 3
    splitter = model_selection.GroupKFold(3)
    steps = []
    alone = qpsvm.tune(X, y, GRID, splitter, groups=groups, progress=steps.append)
    assert steps[-1].step == "12 of 12 folds"
    with pytest.importorskip("joblib").parallel_config("threading"):
        shared = qpsvm.tune(X, y, GRID, splitter, groups=groups, n_jobs=5)
    assert shared.fold_errors.tolist() == alone.fold_errors.tolist()


def test_a_setting_that_fails_does_not_lose_the_others():
    rows = [0, 1, 2, 3, 10, 11, 12, 0.5]
    labels = [0, 0, 0, 0, 1, 1, 1, 1]
    forms = ["hard", "soft", formulation("nu-svc", nu=1)]
    found = qpsvm.tune(rows, labels, forms, [([0, 1, 4, 5], [7]), ([0, 1, 4, 7], [5])])
    assert found.failures == {
        0: "Fold 1: Its training rows cannot be separated. Take a soft margin."
    }
    assert found.errors[1].tolist() == [1, 1]
    assert "Fold 1" in str(found)
    assert found.table["failure"].notna().tolist() == [True, False, False]
    assert qpsvm.tune(rows, labels, "hard", [([0, 1, 4, 7], [5])]).best is None


def test_a_setting_that_all_the_rows_refuse_is_not_chosen_though_its_fold_accepts_it():
    rows = [0, 1, 2, 3, 4, 5, 10, 11]
    labels = [0, 0, 0, 0, 0, 0, 1, 1]
    even_fold = [([0, 1, 6, 7], [2])]
    too_large = formulation("nu-svc", nu=0.75)  # twice the rarer class's share is 0.5
    found = qpsvm.tune(rows, labels, [too_large, "soft"], even_fold)
    assert found.best.name == "soft"
    assert found.failures[0].startswith("nu = 0.75 is too large")
    with pytest.raises(qpsvm.InputError, match=r"largest that works is 0\.5"):
        qpsvm.tune(rows, labels, too_large, even_fold)


def test_the_time_limit_is_a_failure_that_is_named():
    found = qpsvm.tune(X, y, GRID, time_limit=1e-9)
    assert found.best is None
    assert all("time limit" in reason for reason in found.failures.values())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cv": model_selection.KFold(2)}, "Fold 0 has no training row of the class 'a'"),
        ({"cv": 1}, "from 2 to the 6 rows"),
        ({"cv": "5"}, "cv must be"),
        ({"cv": 2.0}, "cv must be"),
        ({"cv": 4}, "cannot split"),
        ({"cv": []}, "no folds"),
        ({"cv": [([0, 9], [1])]}, "Fold 0 does not list rows"),
        ({"cv": [([0, 5], [])]}, "Fold 0 has no rows"),
        ({"cv": [([True] * 6, [False] * 6)]}, "Fold 0 has no rows"),
        ({"cv": [(np.where(np.arange(6) > 0), [0])]}, "flat list"),
        ({"cv": 2, "groups": [0, 0, 1, 1, 2, 2]}, "GroupKFold"),
        ({"cv": "loo", "groups": [0, 0, 1, 1, 2, 2]}, "GroupKFold"),
        ({"cv": 2, "scale": "unit"}, "Unknown scale"),
        ({"forms": []}, "empty"),
        ({"forms": ["soft", "svr"]}, "cannot be compared"),
        ({"forms": "one-class"}, "without labels"),
        ({"forms": formulation(penalty="l1")}, "many optimal w"),
    ],
)
def test_bad_requests(options, cause):
    with pytest.raises(qpsvm.InputError, match=cause):
        qpsvm.tune(range(6), list("aaabbb"), **{"forms": "soft", **options})
