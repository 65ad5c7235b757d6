"""Verdicts on regression, the ν forms, one class, l1 and side constraints.

Unless a test says otherwise the rows are 1 and 3, with the labels or targets −1 and +1, and each
optimum was worked by hand.
"""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from sklearn.linear_model import SGDOneClassSVM, SGDRegressor
from sklearn.svm import SVR, NuSVC, OneClassSVM

import qpsvm
from qpsvm import InputError, check, formulation, formulation_of
from tests import awkward
from tests.awkward import draws

pytestmark = pytest.mark.slow(keep=1)

X = [[1], [3]]
Y = [-1, 1]
TUBE = formulation("svr", C=10, epsilon=0.5)
NU_TUBE = formulation("nu-svr", C=0.5)
BOUNDED = formulation(subject_to=lambda w, b: [w >= -5, w <= 0.5])


def judge(form, judge="primal", **answer):
    return check(X, None if form == "one-class" else Y, form, answer, judge=judge, time_limit=600)


# fmt: off
OPTIMA = [
    (TUBE, {"b": -1, "alpha": [[0, 0.25], [0.25, 0]], "beta": [-0.25, 0.25], "objective": 1 / 8}),
    (NU_TUBE, {"b": -1, "epsilon": 0.5, "alpha": [[0, 0.25], [0.25, 0]], "objective": 3 / 8}),
    ("nu-svc", {"b": -1, "rho": 0.5, "alpha": [0.25, 0.25], "objective": -1 / 8}),
    ("one-class", {"w": [1], "rho": 2.5, "alpha": [1, 0], "objective": -0.5}),
    (formulation(penalty="l1"), {"w": [1], "b": -2, "alpha": [0.5, 0.5], "objective": 1}),
    (BOUNDED, {"b": -1.2, "alpha": [1, 1], "multipliers": [[0], [1.5]], "objective": 9 / 8}),
]
# fmt: on


@pytest.mark.parametrize(("form", "fields"), OPTIMA, ids=lambda each: str(each)[:12])
def test_every_field_is_judged_with_the_others_and_beside_w_alone(form, fields):
    fields = {"w": [0.5], **fields}
    verdict = judge(form, **fields)
    assert verdict.passed
    assert set(verdict.judged) == set(fields)
    for name, value in fields.items():
        alone = {"w": fields["w"], name: value}
        assert judge(form, **alone), name
        for answer in (fields, alone):
            spoilt = answer | {name: np.array(value) * 1.5}
            y = None if form == "one-class" else Y
            assert not check(X, y, form, spoilt, diagnose=False), name


@settings(max_examples=draws(16), deadline=None)
@given(awkward.variants())
def test_qpsvm_s_own_result_passes_and_so_does_its_w_alone(problem):
    rows, y, form, weights = problem
    try:
        best = qpsvm.solve(rows, y, form, sample_weight=weights, solver="newton")
        answers = best, {form.weights_name: getattr(best, form.weights_name)}
    except qpsvm.NotSeparableError as error:
        best = error.witness
        answers = ["infeasible"]
    for answer in answers:
        check(rows, y, form, answer, sample_weight=weights, key=best).require()


@pytest.mark.parametrize("form", [NU_TUBE, "nu-svc", "one-class", BOUNDED], ids=str)
def test_a_key_serves_as_the_optimum_and_as_a_candidate(form, tmp_path):
    y = None if form == "one-class" else Y
    path = tmp_path / "key.json"
    qpsvm.save(qpsvm.solve(X, y, form, solver="newton"), path)
    check(X, y, form, path, key=path).require()


def test_rho_is_minus_b_only_where_the_formulation_has_no_rho():
    assert judge(TUBE, w=[0.5], rho=1)
    verdict = judge("nu-svc", w=[0.5], rho=1)
    assert not verdict
    assert "If it is LIBSVM's rho" in " ".join(verdict.notes)


@pytest.mark.parametrize(
    ("name", "sign"), [("rho", 1), ("offset", 1), ("intercept", -1), ("b", -1)]
)
def test_one_class_has_rho_under_each_name(name, sign):
    assert judge("one-class", w=[1], **{name: 2 * sign})
    assert not judge("one-class", w=[1], **{name: -2 * sign})


def test_the_dual_judges_rho_on_its_own():
    assert judge("one-class", "dual", alpha=[1, 0], rho=2)
    assert not judge("one-class", "dual", alpha=[1, 0], rho=4)


def test_a_negative_epsilon_fails_though_it_costs_nothing_at_nu_1():
    form = formulation("nu-svr", C=0.1, nu=1)  # both α are at C, so w = 0.2
    assert judge(form, w=[0.2], b=-0.4, epsilon=0.1)
    assert judge(form, w=[0.2], b=-0.4, epsilon=-0.1).diagnosis == ["wrong-epsilon"]


def test_with_epsilon_at_0_alpha_may_add_up_to_less_than_its_bound():
    # The line through both rows costs ½, with Σα = 1 and Cνn = 10.
    form = formulation("nu-svr", C=10)
    assert judge(form, alpha=[[0, 0.5], [0.5, 0]], b=-2, epsilon=0, support=[0, 1])
    assert not judge(form, alpha=[[4, 4.5], [4.5, 4]], b=-2, epsilon=0)


def test_a_regression_s_alpha_may_be_one_signed_column():
    assert judge(TUBE, alpha=[-0.25, 0.25])
    assert not judge(TUBE, alpha=[0.25, -0.25])


def test_a_regression_is_told_of_residuals_and_its_tube():
    answer = {"alpha": qpsvm.solve(X, Y, TUBE).alpha, "b": 0.3}
    assert "residual" in str(check(X, Y, TUBE, answer, diagnose=False))
    rows = [[1], [3], [2]]
    y = [-1, 1, 0]
    verdict = check(rows, y, TUBE, {"w": [0.5], "b": -1, "support": [0, 1, 2]})
    assert "inside the tube" in verdict.findings[0].message


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_the_gap_over_an_optimum_of_0_does_not_depend_on_the_targets_unit(unit):
    form = formulation("svr", C=1e3 * unit, epsilon=5 * unit)
    y = np.multiply(Y, unit)
    assert check(X, y, form, {"w": [0], "b": 3 * unit, "alpha": np.zeros((2, 2)), "support": []})
    # This w stays in the tube. It is a fifth of the one that moves f by `unit` across the rows.
    verdict = check(X, y, form, {"w": [0.1 * unit], "b": 0}, diagnose=False)
    assert verdict.gap == pytest.approx(0.04)


def test_far_targets_do_not_hide_a_wrong_b():
    y = np.add(Y, 1e9)
    beta = [-0.25, 0.25]
    assert check(X, y, TUBE, {"beta": beta, "b": 1e9 - 1})
    assert not check(X, y, TUBE, {"beta": beta, "b": 1e9}, diagnose=False)


def test_under_l1_any_optimal_w_passes_and_no_distance_is_given():
    for w in ([1, 0], [0, 1], [0.3, 0.7]):
        verdict = check([[1, 1], [3, 3]], Y, formulation(penalty="l1"), {"w": w, "b": -2})
        assert verdict.passed
        assert verdict.details["w_distance"] is None
        assert "optimal w" not in str(verdict)


def test_free_biases_pass_with_any_constant_added():
    form = formulation("crammer-singer", C=10, bias="free")
    b = np.array([5, 2, -7]) / 3
    verdict = check([[0], [2], [4]], [0, 1, 2], form, {"w": [[-1], [0], [1]], "b": b + 8})
    assert verdict.passed
    assert verdict.details["b_distance"] < 1e-9


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_a_broken_constraint_fails_and_is_named_however_it_is_scaled(scale):
    form = formulation(subject_to=lambda w, b: [w >= -5, scale * w <= scale / 2])
    assert judge(form, w=[0.5])
    for how in ("primal", "dual"):
        verdict = judge(form, how, alpha=[0.5, 0.5], multipliers=[0, 0], b=-2)
        assert "constraint 1 of subject_to" in verdict.summary
        assert (verdict.passed, verdict.diagnosis) == (False, ["ignored-constraints"])
    assert not judge(form, w=[0.5001])


def test_a_missing_b_is_supplied_within_its_constraints():
    # With b = −1 only row 1 has slack, and ½w² + w² + (2 − 3w)² is least at w = 4/7.
    assert judge(formulation("squared-hinge", subject_to=lambda w, b: [b >= -1]), w=["4/7"])


def test_any_optimal_multipliers_pass():
    twice = formulation(subject_to=lambda w, b: [w <= 0.5, 2 * w <= 1])
    for multipliers in ([1.5, 0], [0, 0.75], [0.5, 0.5]):
        assert judge(twice, w=[0.5], multipliers=multipliers)
    assert judge(twice, w=[0.5], multipliers=[2.5, -0.5]).diagnosis == ["wrong-multipliers"]


def test_multipliers_may_go_with_another_alpha_than_the_optimum_s():
    # At w = 1 and b = −2 both rows are on the margin, and any α = (t, t) has μ = 2t − 1.
    form = formulation(subject_to=lambda w, b: [w == 1])
    for t in (0, 0.3, 1):
        assert judge(form, w=[1], multipliers=[2 * t - 1])
        assert judge(form, w=[1], alpha=[t, t])
    assert not judge(form, w=[1], multipliers=[1.1])


def test_the_claim_that_constraints_cannot_be_met():
    impossible = formulation("svr", subject_to=lambda w, b: [w >= 1, w <= 0])
    assert check(X, Y, impossible, "infeasible")
    assert '"infeasible"' in judge(impossible, w=[0.5]).findings[0].message
    assert "can be met" in check(X, Y, BOUNDED, "infeasible").findings[0].message


def test_a_library_s_model_for_another_nu_is_told_so():
    rows = np.random.default_rng(0).normal(size=(30, 3)) + 2
    y = np.sign(rows[:, 0] - 2)
    for model, labels in ((OneClassSVM, None), (NuSVC, y)):
        fitted = model(nu=0.37, kernel="linear", tol=1e-9).fit(rows, labels)
        verdict = check(
            rows, labels, formulation_of(fitted).replace(nu=0.6), fitted, time_limit=600
        )
        assert verdict.findings[0].values["nu"] == 0.37


def test_a_regressor_must_predict_with_its_coefficients():
    class Shifted(SVR):
        def predict(self, X):
            return super().predict(X) + 0.01

    model = Shifted(kernel="linear", C=10, epsilon=0.5).fit(X, Y)
    assert check(X, Y, TUBE, model).diagnosis == ["wrong-predictions"]


def test_a_model_of_another_task_is_malformed():
    assert check(X, Y, "soft", OneClassSVM(kernel="linear").fit(X)).diagnosis == ["malformed"]


def test_sgd_whose_formulation_cannot_be_told_is_refused():
    with pytest.raises(InputError, match="partial_fit"):
        formulation_of(SGDRegressor().partial_fit(X, Y).partial_fit(X, Y))
    with pytest.raises(InputError, match="holds ρ at 1"):
        formulation_of(SGDOneClassSVM(fit_intercept=False).partial_fit(X))


def test_n_support_is_judged_with_a_support_and_named_without_one():
    assert "n_support" in " ".join(judge("hard", w=[1], b=-2, n_support=[7, 7]).notes)
    assert not judge("hard", w=[1], b=-2, support=[0, 1], n_support=[2, 0])


@pytest.mark.parametrize("fields", [{"w": [1]}, {"alpha": [0.5, 0.5]}])
def test_classes_in_another_order_are_named_beside_plain_fields(fields):
    verdict = check(X, Y, "hard", SimpleNamespace(classes_=[1, -1], **fields))
    assert "not judged: 'classes_'" in " ".join(verdict.notes)
