"""Candidates are read by what they have. Each kind passes, and fails once a field is spoilt."""

import copy
import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.io import savemat
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

import qpsvm
from qpsvm import RBF, InputError, Polynomial, check, formulation, formulation_of
from tests.awkward import draws

RANDOM = np.random.default_rng(4)
THREE = np.tile([2, 0, 1], 10)
X = RANDOM.normal(size=(30, 4)) + np.eye(4)[THREE] * 1.5 + 0.5
TWO = np.where(THREE == 0, 1, -1)
TARGETS = X @ [1, -1, 0.5, 0] + THREE
SOFT = formulation(C=2)
GAUSSIAN = formulation(C=2, kernel=RBF(gamma=0.25))

# The fixtures are what e1071 1.7 made of these rows, with cost = 2 and tolerance = 1e-9.
R_ROWS = [[0, 0], [2, 2], [2, 0], [3, 0], [1, 3], [4, 1], [1, 0.5], [5, 4], [6, 3]]
R_TWO = ["no", "no", "yes", "yes", "no", "yes", "yes", "no", "yes"]
R_THREE = list("bcaacabca")
R_TARGETS = [0.5, 1, 3, 3.5, -1, 4, 2, 2.5, 5]


def svc(y=TWO, rows=X, **options):
    return SVC(**{"C": 2, "kernel": "linear", "tol": 1e-10, **options}).fit(rows, y)


def unsigned_alpha(model):
    alpha = np.zeros(len(X))
    alpha[model.support_] = abs(model.dual_coef_[0])
    return alpha


def mapping():
    model = svc()
    w = model.coef_[0]
    alpha = unsigned_alpha(model)
    loss = np.maximum(1 - TWO * model.decision_function(X), 0).sum()
    fields = {"w": w, "b": model.intercept_[0], "alpha": alpha, "beta": alpha * TWO}
    figures = {"objective": w @ w / 2 + 2 * loss, "margin": 1 / np.linalg.norm(w)}
    return X, TWO, SOFT, {**fields, **figures, "support": np.sort(model.support_)}


def support_vectors():
    model = svc(kernel="rbf", gamma=0.25)
    fields = {"alpha": abs(model.dual_coef_[0]), "b": model.intercept_}
    return X, TWO, GAUSSIAN, {**fields, "support": model.support_vectors_}


def flat_coefficients():
    model = svc()
    return X, TWO, SOFT, SimpleNamespace(coef_=model.coef_[0], intercept_=model.intercept_[0])


def dual_attributes():
    model = svc(kernel="rbf", gamma=0.25)
    names = "dual_coef_", "support_", "intercept_"
    return X, TWO, GAUSSIAN, type("SVC", (), {})(), {name: getattr(model, name) for name in names}


def namesake():
    """Another library's class called SVC."""
    *problem, model, attributes = dual_attributes()
    vars(model).update(attributes)
    return (*problem, model)


def alpha_for_every_row():
    """skglm's LinearSVC: no bias, no support_, and dual_coef_ without signs."""
    form = formulation(C=2, bias="none")
    best = qpsvm.solve(X, TWO, form)
    model = type("LinearSVC", (), {})()
    vars(model).update(coef_=best.w[None], dual_coef_=best.alpha[None], intercept_=0.0)
    return X, TWO, form, model


def estimator(model, y, rows=X):
    return rows, y, formulation_of(model.fit(rows, y)), model


def e1071(name, y, form):
    path = Path(__file__).parent / "fixtures" / f"e1071-{name}.json"
    return R_ROWS, y, form, json.loads(path.read_bytes())


def fitcsvm(function, scale, standardise):
    """MATLAB divides the rows by the kernel's scale, and its second class is the positive one."""
    mu = X.mean(axis=0)
    sigma = X.std(axis=0, ddof=1)
    rows = (X - mu) / sigma if standardise else X
    model = svc(rows=rows / scale, kernel="linear" if function == "linear" else "rbf", gamma=1)
    alpha = unsigned_alpha(model)
    fields = {
        "Alpha": alpha[alpha > 0][:, None],
        "Beta": model.coef_.T if function == "linear" else [],
        "Bias": model.intercept_[0],
        "IsSupportVector": alpha > 0,
        "SupportVectors": rows[alpha > 0],
        "SupportVectorLabels": TWO[alpha > 0],
        "ClassNames": [-1, 1],
        "KernelParameters": {"Function": function, "Scale": scale},
        "Mu": mu if standardise else [],
        "Sigma": sigma if standardise else [],
    }
    return X, TWO, SOFT if function == "linear" else GAUSSIAN, fields


def own_result(form, y):
    return X, y, form, qpsvm.solve(X, y, form, solver="newton")


TIGHT = {"C": 2, "tol": 1e-10}
KINDS = {
    "mapping": mapping,
    "support vectors": support_vectors,
    "flat coef_": flat_coefficients,
    "namesake": namesake,
    "skglm": alpha_for_every_row,
    "SVC": lambda: estimator(SVC(**TIGHT), TWO),
    "SVC, ovo": lambda: estimator(SVC(**TIGHT), THREE),
    "LinearSVC": lambda: estimator(LinearSVC(**TIGHT), THREE),
    "OneVsRest": lambda: estimator(OneVsRestClassifier(SVC(gamma=0.3, **TIGHT)), THREE),
    "OneVsOne": lambda: estimator(OneVsOneClassifier(SVC(gamma=0.3, **TIGHT)), THREE),
    "OneVsOne, linear": lambda: estimator(OneVsOneClassifier(LinearSVC(**TIGHT)), THREE),
    "OneVsRest, two": lambda: estimator(OneVsRestClassifier(LinearSVC(**TIGHT)), TWO),
    "pipeline": lambda: estimator(make_pipeline(StandardScaler(), SVC(**TIGHT)), TWO, 50 * X),
    "e1071": lambda: e1071("linear", R_TWO, SOFT),
    "e1071, scaled": lambda: e1071("scaled", R_TWO, formulation(C=2, kernel=RBF(gamma=0.5))),
    "e1071, ovo": lambda: e1071(
        "three", R_THREE, formulation(C=2, kernel=Polynomial(2, 1, 1), multiclass="ovo")
    ),
    "e1071, nu": lambda: e1071("nu", R_TWO, formulation("nu-svc", nu=0.7)),
    "e1071, one": lambda: e1071("one", None, formulation("one-class", kernel=RBF(gamma=0.5))),
    "e1071, svr": lambda: e1071("svr", R_TARGETS, formulation("svr", C=2)),
    "e1071, nu-svr": lambda: e1071("nu-svr", R_TARGETS, formulation("nu-svr", C=2)),
    "fitcsvm": lambda: fitcsvm("linear", 1, standardise=False),
    "fitcsvm, gaussian": lambda: fitcsvm("gaussian", 2, standardise=True),
    "result": lambda: own_result(SOFT, TWO),
    "result, kernel": lambda: own_result(GAUSSIAN, TWO),
    "result, joint": lambda: own_result(formulation("crammer-singer"), THREE),
    "SVR": lambda: estimator(SVR(**TIGHT), TARGETS),
    "NuSVR": lambda: estimator(NuSVR(kernel="linear", **TIGHT), TARGETS),
    "LinearSVR": lambda: estimator(LinearSVR(max_iter=10**6, random_state=0, **TIGHT), TARGETS),
    "NuSVC, ovo": lambda: estimator(NuSVC(nu=0.6, tol=1e-10), THREE),
    "OneClassSVM": lambda: estimator(OneClassSVM(nu=0.35, tol=1e-10), None),
    "LinearSVC, l1": lambda: estimator(LinearSVC("l1", max_iter=10**5, **TIGHT), TWO),
    "CertifiedSVR": lambda: estimator(qpsvm.CertifiedSVR(), TARGETS),
    "result, nu-svr": lambda: own_result(formulation("nu-svr"), TARGETS),
    "result, nu-svc": lambda: own_result(formulation("nu-svc"), TWO),
    "result, one-class": lambda: own_result(formulation("one-class", nu=0.35), None),
    "result, l1": lambda: own_result(formulation(penalty="l1"), TWO),
    "result, free biases": lambda: own_result(formulation("crammer-singer", bias="free"), THREE),
    "result, subject_to": lambda: own_result(formulation(subject_to=lambda w, b: [w >= 0]), TWO),
}
SPOILABLE = {
    *("w", "b", "alpha", "beta", "objective", "margin", "support"),
    *("epsilon", "multipliers", "offset_"),
    *("coef_", "intercept_", "dual_coef_", "support_", "support_vectors_"),
    *("_dual_coef_", "_intercept_"),  # what an SVC predicts with
    *("coefs", "rho", "SV", "index", "decision.values"),
    *("Alpha", "Beta", "Bias", "SupportVectors", "SupportVectorLabels", "Mu", "Sigma"),
}


@pytest.fixture(scope="module", params=KINDS)
def right(request):
    return KINDS[request.param]()


def test_a_right_candidate_of_each_kind_passes(right):
    check(*right, tol=1e-5).require()


def places(candidate):
    """Yield each dictionary that holds some of a candidate's numbers, with their names."""
    entries = candidate if isinstance(candidate, dict) else vars(candidate)
    for name, value in entries.items():
        is_setting = name == "epsilon" and not isinstance(candidate, qpsvm.Optimum)
        if name in SPOILABLE and not is_setting and value is not None and np.size(value):
            yield entries, name
    for inner in entries.get("estimators_", [step for _, step in entries.get("steps", [])][1:]):
        yield from places(inner)


@settings(max_examples=draws(5), deadline=None, derandomize=True, phases=[Phase.generate])
@given(st.data())
def test_no_candidate_passes_with_one_number_spoilt(right, data):
    *problem, candidate = right
    spoilt = (
        replace(candidate) if isinstance(candidate, qpsvm.Optimum) else copy.deepcopy(candidate)
    )
    for entries, name in list(places(spoilt)):
        original = entries[name]
        values = np.array(original, order="C")
        place = data.draw(st.integers(0, values.size - 1), label=name)
        if values.dtype.kind == "i" and name in ("support", "support_", "index"):
            values.flat[place] = min(set(range(1, len(problem[0]))) - set(values.flat), default=0)
        else:
            values = values.astype(float)
            values.flat[place] += data.draw(st.sampled_from([-7, -0.5, 0.5, 7]), label="change")
        entries[name] = values
        assert not check(*problem, spoilt, tol=1e-5, diagnose=False), name
        entries[name] = original


@pytest.mark.parametrize("as_struct", [False, True])
def test_fitcsvm_s_fields_in_a_mat_file(tmp_path, as_struct):
    *problem, fields = fitcsvm("gaussian", 2, standardise=True)
    savemat(tmp_path / "model.mat", {"model": fields} if as_struct else fields)
    check(*problem, tmp_path / "model.mat", tol=1e-5).require()


@pytest.mark.parametrize("kind", [namesake, alpha_for_every_row, flat_coefficients])
def test_formulation_of_refuses_what_it_does_not_know(kind):
    with pytest.raises(InputError, match="does not know"):
        formulation_of(kind()[-1])


@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
@pytest.mark.parametrize("options", ["-t 0", "-t 2 -g 0.3", "-t 1 -d 2 -r 1"])
def test_libsvm_in_memory(options, y):
    svm = pytest.importorskip("libsvm.svmutil")
    model = svm.svm_train(y, X, f"-q -c 2 -e 1e-9 {options}")
    form = formulation_of(model)
    check(X, y, form, model, tol=1e-4).require()
    for numbers in (model.rho, model.sv_coef[0]):
        numbers[0] += 0.5
        assert not check(X, y, form, model, tol=1e-4, diagnose=False)
        numbers[0] -= 0.5


@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
@pytest.mark.parametrize("options", ["-s 2", "-s 3 -B 2", "-s 0 -B 1"])
def test_liblinear_in_memory(options, y):
    linear = pytest.importorskip("liblinear.liblinearutil")
    model = linear.train(y, X, f"-q -c 0.25 -e 1e-9 {options}")
    form = formulation_of(model)
    check(X, y, form, model, tol=1e-3).require()
    model.w[0] += 0.5
    assert not check(X, y, form, model, tol=1e-3, diagnose=False)
