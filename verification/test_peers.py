"""Other people's solvers, each held against the problem that it really minimises.

Their stopping rules are tightened, so that a failure here means a wrong convention.
"""

import ctypes

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.svm import SVC, LinearSVC

import qpsvm
from qpsvm import RBF, Polynomial, formulation
from qpsvm.formulations.catalogue import CATALOGUE, Loss
from verification.problems import named, written

TIGHT = 1e-5
"""LIBSVM caches its kernel in float32, which can cost it more than the default tol of `check`."""
TWO = ["overlapping", "off-centre", "imbalanced", "breast-cancer"]
MANY = ["four-overlapping", "wine"]


def uneven(case):
    """Row weights of 0, ½, 1 and 3/2."""
    return np.arange(1, len(case.y) + 1) % 4 / 2


def svc(**options):
    # Below this tol, LIBSVM can cycle for minutes on a degenerate problem such as "imbalanced".
    return SVC(tol=1e-6, max_iter=100_000, **options)


def linear_svc(**options):
    return LinearSVC(tol=1e-9, max_iter=1_000_000, random_state=0, **options)


@pytest.mark.parametrize("weighted", [False, True], ids=["plain", "weighted"])
@pytest.mark.parametrize("name", TWO + MANY)
@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: svc(kernel="linear", C=0.5), id="linear"),
        pytest.param(lambda: svc(C=3, class_weight="balanced"), id="rbf"),
        pytest.param(lambda: svc(kernel="poly", degree=2, coef0=1), id="poly"),
        pytest.param(lambda: linear_svc(), id="squared"),
        pytest.param(lambda: linear_svc(loss="hinge", intercept_scaling=3), id="hinge"),
        pytest.param(lambda: linear_svc(fit_intercept=False, class_weight={1: 3}), id="no-bias"),
        pytest.param(lambda: linear_svc(multi_class="crammer_singer", C=0.3), id="joint"),
    ],
)
# scikit-learn before 1.9 reads a stray number as Crammer–Singer's count of iterations.
@pytest.mark.filterwarnings("ignore:Liblinear failed to converge")
def test_scikit_learn(make, name, weighted, must_pass):
    case = named(name)
    weights = uneven(case) if weighted else None
    model = make().fit(case.X, case.y, sample_weight=weights)
    form = qpsvm.formulation_of(model)
    must_pass(type(model).__name__, case, form, model, tol=TIGHT, sample_weight=weights)


@pytest.mark.parametrize("weighted", [False, True], ids=["plain", "weighted"])
@pytest.mark.parametrize("name", ["overlapping", "four-overlapping"])
def test_sgd_classifier(name, weighted, must_pass):
    case = named(name)
    weights = uneven(case) if weighted else None
    model = SGDClassifier(alpha=0.1, tol=None, max_iter=5000, random_state=0)
    model.fit(case.X, case.y, sample_weight=weights)
    form = qpsvm.formulation_of(model)
    must_pass("SGDClassifier", case, form, model, tol=1e-3, sample_weight=weights)


@pytest.mark.parametrize("solver", ["newton-cholesky", "liblinear"])
@pytest.mark.parametrize("name", TWO)
@pytest.mark.filterwarnings("ignore:The solver 'liblinear' was deprecated")
def test_logistic_regression(name, solver, must_pass):
    case = named(name)
    model = LogisticRegression(solver=solver, tol=1e-9)
    model.fit(case.X, case.y, sample_weight=uneven(case))
    form = qpsvm.formulation_of(model)
    must_pass("LogisticRegression", case, form, model, tol=TIGHT, sample_weight=uneven(case))


def shuffled(case, first):
    """Start with the class `first`: the makers' files list classes in order of appearance."""
    order = np.argsort(case.y != first, kind="stable")
    return written(case.name, case.X[order], case.y[order])


def orders(name):
    """A case with its own labels, and with the labels 3, 4, … in two orders of appearance."""
    case = named(name)
    renamed = written(name, case.X, np.unique(case.y, return_inverse=True)[1] + 3)
    return case, shuffled(renamed, 3), shuffled(renamed, 4)


@pytest.mark.parametrize(
    ("name", "flags", "options"),
    [
        ("off-centre", "-t 0 -c 2", {"C": 2}),
        ("breast-cancer", "-t 0", {}),
        ("ring", "-t 2 -g 0.5 -c 10", {"C": 10, "kernel": RBF(sigma2=1)}),
        ("ring", "-t 1 -d 3 -g 0.5 -r 1", {"kernel": Polynomial(3, gamma=0.5)}),
        ("four-overlapping", "-t 0", {"multiclass": "ovo"}),
        ("wine", "-t 2 -g 0.1", {"multiclass": "ovo", "kernel": RBF(gamma=0.1)}),
    ],
)
def test_libsvm_s_model_files(name, flags, options, must_pass, tmp_path):
    libsvm = pytest.importorskip("libsvm.svmutil")
    path = tmp_path / "model"
    for case in orders(name):
        model = libsvm.svm_train(case.y.tolist(), case.X.tolist(), f"{flags} -e 1e-9 -q")
        libsvm.svm_save_model(str(path), model)
        must_pass("LIBSVM", case, formulation("soft", **options), path, tol=TIGHT)


@pytest.mark.parametrize(
    ("name", "flags", "form"),
    [
        ("overlapping", "", formulation("squared-hinge", bias="none")),
        ("off-centre", "-s 2 -B 1", formulation("squared-hinge", bias="penalized")),
        ("off-centre", "-s 2 -B 1 -R", formulation("squared-hinge")),
        ("overlapping", "-s 3 -c 0.5", formulation("stratos-soft")),
        ("overlapping", "-s 3 -B 2", formulation("soft", bias="penalized", bias_scale=2)),
        ("overlapping", "-s 4", formulation("crammer-singer")),
        ("four-overlapping", "-s 3 -c 0.1", formulation(C=0.1, bias="none", multiclass="ovr")),
        ("four-overlapping", "-s 4 -c 0.5", formulation("stratos-one-vs-one")),
        ("wine", "-s 4 -B 1", formulation("crammer-singer", bias="penalized")),
    ],
    ids=str,
)
def test_liblinear_s_model_files(name, flags, form, must_pass, tmp_path):
    liblinear = pytest.importorskip("liblinear.liblinearutil")
    path = tmp_path / "model"
    for case in orders(name):
        # LIBLINEAR orders its rows by C's rand(), and a few orders in 100 end short of the optimum.
        ctypes.CDLL(None).srand(1)
        model = liblinear.train(case.y.tolist(), case.X.tolist(), f"{flags} -e 1e-9 -q")
        liblinear.save_model(str(path), model)
        must_pass("LIBLINEAR", case, form, path, tol=TIGHT)


@pytest.mark.parametrize("row", CATALOGUE.values(), ids=CATALOGUE)
def test_clarabel_on_every_literal_statement(row, must_pass):
    form = formulation(row.name, **{row.parameter: 0.3} if row.parameter else {})
    names = MANY if row.loss.joint else ["apart", "wide"] if row.loss is Loss.HARD else TWO[:3]
    for case in map(named, names):
        primal = qpsvm.state(case.X, case.y, form)
        primal.problem.solve(solver="CLARABEL")
        answer = {name: variable.value for name, variable in primal.variables.items()}
        must_pass("Clarabel", case, form, answer, tol=1e-6)
