"""An explanation is true or absent: answers for which a false one lies near."""

import re
import warnings

import numpy as np
import pytest
from sklearn.linear_model import SGDClassifier
from sklearn.svm import SVC, NuSVR, OneClassSVM

import qpsvm
from qpsvm import RBF, check, formulation, subgradient

pytestmark = pytest.mark.slow(keep=1)

LI_SOFT = formulation("li-soft", lam=0.05)


def solve(X, y, form):
    return qpsvm.solve(X, y, form, solver="newton")


def classes(seed, n=30, d=3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, np.sign(X @ rng.normal(size=d) + 0.4 + rng.normal(size=n) / 2)


def targets(seed, n=20, d=2):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, X @ rng.normal(size=d) + 1 + rng.normal(size=n) / 2


def test_b_as_the_mean_residual_is_not_taken_for_another_tube():
    failures = 0
    for seed in range(40):
        X, y = targets(seed, n=8 + seed % 9, d=1 + seed % 2)
        form = formulation("svr", C=(0.1, 1)[seed % 3 == 0], epsilon=0.2)
        best = solve(X, y, form)
        verdict = check(X, y, form, {"alpha": best.alpha, "b": np.mean(y - X @ best.w)}, key=best)
        assert verdict.passed or verdict.diagnosis == ["wrong-bias"]
        failures += not verdict.passed
    assert failures > 30


@pytest.mark.parametrize(
    ("error", "codes"), [(1, ["libsvm-scale"]), (1.3, ["libsvm-scale", "wrong-bias"])]
)
def test_one_class_in_libsvm_s_scale_is_the_optimum_only_with_the_right_rho(error, codes):
    X, _ = classes(0)
    form = formulation("one-class", nu=0.3, kernel=RBF(gamma=0.5))
    best = solve(X, None, form)
    verdict = check(X, None, form, {"beta": 9 * best.beta, "rho": 9 * best.rho * error})
    assert verdict.diagnosis == codes
    assert verdict.findings[0].message.startswith("This is the optimum") == (error == 1)


@pytest.mark.parametrize(("nu", "spacing"), [(0.02, 0.1), (0.01, 0.12), (0.1, 0.02)])
def test_a_model_that_takes_no_step_is_not_blamed_on_the_kernel_that_it_declares(nu, spacing):
    X = [[1, 2, 3 + k * spacing] for k in range(3)]
    model = OneClassSVM(nu=nu, gamma=1 / 3).fit(X)
    assert check(X, None, qpsvm.formulation_of(model), model).diagnosis == ["not-converged"]


@pytest.mark.parametrize("seed", range(4))
def test_swapped_parameters_are_no_early_stop(seed):
    X, y = targets(seed)
    asked = formulation("nu-svr", C=0.8, nu=0.2)
    other = solve(X, y, formulation("nu-svr", C=0.2, nu=0.8))
    for name in ("w", "alpha"):
        answer = {name: getattr(other, name), "b": other.b, "epsilon": other.epsilon}
        assert "not-converged" not in check(X, y, asked, answer).diagnosis


def test_a_b_that_its_alpha_does_not_give_is_no_early_stop():
    """Every row meets its KKT condition, but a penalized b would be Σ αᵢyᵢ/(2 lam) = 0."""
    X, _ = classes(1)
    y = X.argmax(axis=1)
    free = solve(X, y, formulation("cs231n", lam=50, bias="free"))
    asked = formulation("cs231n", lam=50, bias="penalized")
    assert "not-converged" not in check(X, y, asked, {"alpha": free.alpha, "b": free.b}).diagnosis


def test_nor_is_the_b_of_another_column_of_ones():
    """Every α is at its cap whatever b is, so b = Σ αᵢyᵢ = 0.01 meets each row's condition."""
    asked = formulation(C=0.01, bias="penalized", bias_scale=5)
    verdict = check([-1, 1, 2], [-1, 1, 1], asked, {"alpha": [0.01] * 3, "b": 0.01})
    assert not verdict.passed
    assert "not-converged" not in verdict.diagnosis


def test_nor_is_a_tube_that_too_few_rows_hold():
    """ε = 2 and these α meet each row's condition, but with ε > 0 they must add up to Cνn = 30."""
    form = formulation("nu-svr", C=10, nu=0.75)
    answer = {"alpha": [-1, 0, 0, 1], "b": 0, "epsilon": 2}
    verdict = check([0, 0, 0, 0], [-2, -1, 1, 2], form, answer)
    assert not verdict.passed
    assert "not-converged" not in verdict.diagnosis


def test_a_model_s_own_options_are_the_cause_that_is_named():
    X, y = targets(0)
    model = NuSVR(kernel="linear", C=0.2, nu=0.8, tol=1e-9).fit(X, y)
    verdict = check(X, y, formulation("nu-svr", C=0.8, nu=0.2), model)
    values = {finding.code: finding.values for finding in verdict.findings}
    assert (values["wrong-C"]["C"], values["wrong-nu"]["nu"]) == (0.2, 0.8)


def test_a_model_of_another_problem_is_not_told_to_run_longer():
    X, y = classes(0)
    with warnings.catch_warnings(action="ignore"):
        model = SVC(kernel="linear", C=5, max_iter=3).fit(X, y)
    assert "not-converged" not in check(X, y, "soft", model).diagnosis
    assert check(X, y, formulation(C=5), model).diagnosis == ["not-converged"]

    model = SGDClassifier(alpha=0.1, max_iter=3, tol=None, random_state=0).fit(X, y)  # C = 1/3
    assert "not-converged" not in check(X, y, "soft", model).diagnosis
    assert check(X, y, formulation(C=1 / 3), model).diagnosis == ["not-converged"]


@pytest.mark.parametrize("seed", range(6))
def test_a_descent_that_never_sees_its_last_batch_is_no_early_stop(seed):
    X, y = classes(seed)
    answer = subgradient.pegasos(X[:24], y[:24], LI_SOFT, epochs=200, batch_size=8).last
    assert "not-converged" not in check(X, y, LI_SOFT, answer, tol=1e-3).diagnosis


@pytest.mark.parametrize("lam", [0.05, 1, 5])
def test_the_limit_on_a_fit_follows_the_tolerance(lam):
    X, _ = classes(1, d=4)
    y = X[:, :3].argmax(axis=1)
    form = formulation("cs231n", lam=lam)
    best = solve(X, y, form)
    shrunk = (factor * best.w for factor in np.linspace(0.2, 1, 30))
    W = next(W for W in shrunk if check(X, y, form, {"w": W}, key=best, tol=0.05, diagnose=False))
    assert check(X, y, form, {"w": -W}, tol=0.05).diagnosis == ["flipped-labels"]


def test_a_cause_that_needs_a_looser_tolerance_is_only_noted_with_it():
    X, y = classes(2)
    other = solve(X, y, formulation("squared-hinge"))
    rough = {"w": other.w * [1.01, 0.99, 1], "b": other.b}
    verdict = check(X, y, "soft", rough)
    assert verdict.diagnosis == []
    looser = float(re.search(r"At tol = (\S+) it still fails", verdict.notes[0])[1])
    assert check(X, y, "soft", rough, tol=looser).diagnosis == ["squared-hinge"]


def test_a_rough_one_class_answer_is_not_blamed_on_a_kernel_so_wide_that_all_answers_fit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(16, 2))
    form = formulation("one-class", nu=0.3, kernel=RBF(gamma=0.75))
    rough = {"beta": solve(X, None, form.replace(nu=0.75)).beta * (1 + rng.normal(size=16) / 100)}
    assert check(X, None, form, rough, tol=0.01, time_limit=600).diagnosis == ["wrong-nu"]


def test_rows_on_the_boundary_are_counted_apart():
    """The rows are so far apart that K = I. Every α is then 1/n, and every score is ρ."""
    X = 100.0 * np.arange(20)
    form = formulation("one-class", nu=0.5, kernel=RBF(gamma=1))
    verdict = check(X, None, form, {"alpha": np.full(20, 0.05), "rho": 0.0500005}, tol=1e-3)
    assert verdict.details["boundary_rows"] == list(range(20))
    assert "all 20 rows lie on the optimum's boundary" in str(verdict)

    verdict = check([-1, 0, 0, 1], [-1, -1, 1, 1], formulation(bias="none"), {"w": [-1]})
    assert (verdict.details["differing_rows"], verdict.details["boundary_rows"]) == ([0, 3], [1, 2])
    assert "2 of 2 differ" in str(verdict)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("form", [LI_SOFT, formulation("pegasos", lam=0.01)])
def test_steps_that_are_too_small_are_named(form, seed):
    X, y = classes(seed)
    run = subgradient.descend(X, y, form, step=subgradient.inverse(0.1), iterations=500)
    verdict = check(X, y, form, run.last)
    finding = verdict.findings[-1]
    assert finding.code == "not-converged"
    assert "The steps are too small" in finding.message
    assert "LIBSVM" not in finding.message
    assert finding.values["total_step"] == pytest.approx(0.679, rel=0.2)  # 0.1 Σ 1/k


@pytest.mark.parametrize("iterations", [20, 110, 300])
def test_divergence_is_named(iterations):
    X, y = classes(0)
    w = np.zeros(3)
    for _ in range(iterations):  # each step multiplies w by about −9
        short = y * (X @ w) < 1
        w = w - 100 * (0.1 * w - y[short] @ X[short] / 30)
    verdict = check(X, y, LI_SOFT, {"w": w, "b": 0})
    assert verdict.diagnosis == ["diverged"]
    assert "α" not in str(verdict)


def test_a_perceptron_with_a_long_w_has_not_diverged():
    X = 1e4 * np.array([[0, 0], [2, 2], [2, 0], [3, 0]])
    y = [-1, -1, 1, 1]
    assert "diverged" not in check(X, y, "hard", {"w": [3e4, -2e4], "b": -3e8}).diagnosis


@pytest.mark.parametrize("form", [LI_SOFT, formulation("hard", kernel=RBF(gamma=1))])
def test_an_answer_without_alpha_hears_nothing_of_alpha(form):
    X, y = classes(3)
    best = solve(X, y, form)
    weights = getattr(best, form.weights_name)
    for answer in ((weights, best.b + 1), (weights[::-1], 0), (weights * 1.0001, best.b)):
        verdict = check(X, y, form, dict(zip((form.weights_name, "b"), answer, strict=True)), tol=0)
        assert not verdict.passed
        assert not re.search("α|KKT", str(verdict) + verdict.kkt)


@pytest.mark.parametrize(
    ("name", "options", "advice"),
    [
        ("soft", {}, {"name": "hard"}),
        ("stratos-soft", {}, {"name": "stratos-hard"}),
        ("svr", {}, {"name": "svr", "C": 1e9}),
        ("logistic", {}, {"name": "logistic", "C": 1e9}),
        ("crammer-singer", {}, {"name": "crammer-singer", "C": 1e9}),
        ("soft", {"penalty": "l1"}, {"name": "soft", "C": 1e9}),
    ],
)
def test_the_advice_on_an_infinite_c_works(name, options, advice):
    said = "such as 1e9" if "C" in advice else f'form="{advice["name"]}"'
    with pytest.raises(qpsvm.InputError, match=said):
        formulation(name, C=np.inf, **options)
    assert solve([-1, 2], [-1, 1], formulation(**advice, **options)).objective > 0


def test_one_distant_row_puts_no_other_on_the_boundary():
    verdict = check([-1, 1, 1e10], [-1, 1, 1], "hard", {"w": [1], "b": 3})
    assert (verdict.details["differing_rows"], verdict.details["boundary_rows"]) == ([0], [])


def test_a_rounded_w_does_not_excuse_a_wrong_alpha():
    X, y = classes(0)
    best = solve(X, y, "soft")
    answer = {"w": best.w.round(3), "b": round(best.b, 3), "alpha": best.alpha / 3}
    assert check(X, y, "soft", answer).diagnosis == ["rounded", "inconsistent-alpha"]
