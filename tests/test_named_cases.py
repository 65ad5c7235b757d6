import numpy as np
import pytest
from scipy.optimize import linprog

import qpsvm
from qpsvm import cases, formulation


def by_name(form, **options):
    return {case.name: case for case in cases(form, **options)}


def separable_by_lp(case, bias):
    Z = case.y[:, None] * np.column_stack([case.X, np.full(len(case.y), bias)])
    return linprog(np.zeros(Z.shape[1]), -Z, -np.ones(len(Z)), bounds=(None, None)).status == 0


def test_binary_cases_are_float_rows_with_signs_for_labels():
    found = cases("soft")
    assert len(by_name("soft")) == len(found) > 20
    for case in found:
        assert case.X.dtype == float
        assert case.X.shape == (len(case.y), case.X.shape[1])
        assert set(case.y) == {-1, 1}


@pytest.mark.parametrize("form", ["crammer-singer", formulation("soft", multiclass="ovo")], ids=str)
def test_multiclass_cases_number_their_classes_and_have_no_square_w(form):
    for case in cases(form):
        m = len(set(case.y))
        assert set(case.y) == set(range(m))
        assert 2 < m != case.X.shape[1]


@pytest.mark.slow(keep=0)
@pytest.mark.parametrize(("form", "bias"), [("li-hard", 1), ("stratos-hard", 0)])
def test_a_hard_margin_splits_the_cases_as_a_linear_program_does(form, bias):
    yes = by_name(form)
    no = by_name(form, separable=False)
    assert sorted([*yes, *no]) == sorted(by_name("soft"))
    assert all(separable_by_lp(case, bias) for case in yes.values())
    assert not any(separable_by_lp(case, bias) for case in no.values())


def test_the_rbf_kernel_separates_all_but_equal_rows():
    form = formulation("hard", kernel=qpsvm.RBF(gamma=1))
    assert [*by_name(form, separable=False)] == ["contradiction"]


def test_a_precomputed_kernel_gets_gram_matrices():
    grams = by_name(formulation("soft", kernel="precomputed"))
    assert grams["manning"].X.tolist() == [[2, 2, 5], [2, 4, 4], [5, 4, 13]]
    assert grams["collinear"].X[0].tolist() == [0.1, 0.2, 0.3]


def test_changing_a_case_does_not_change_the_next_call():
    before = [(case.X.copy(), case.y.copy()) for case in cases()]
    for case in cases():
        case.X[:] = 0
        case.y[:] = 0
    for (X, y), case in zip(before, cases(), strict=True):
        assert np.array_equal(X, case.X)
        assert np.array_equal(y, case.y)


def test_class_weights_keep_the_cases_that_have_those_classes():
    assert [*by_name(formulation("crammer-singer", class_weight={3: 2}))] == ["four-overlapping"]
    with pytest.raises(qpsvm.InputError, match="labels are -1 and 1"):
        cases(formulation("soft", class_weight={"spam": 2}))


@pytest.mark.parametrize("name", ["svr", "squared-svr", "nu-svr", "one-class"])
def test_every_case_without_classes_has_an_optimum(name):
    found = cases(name)
    assert len(by_name(name)) == len(found) > 15
    for case in found:
        assert case.y is None if name == "one-class" else case.y.dtype == float
        assert qpsvm.solve(case.X, case.y, name, solver="newton").gap <= 1e-9


@pytest.mark.parametrize(
    ("form", "name", "quantity", "by_hand"),
    [
        ("svr", "two-targets", "objective", 0.9**2 / 2),
        ("svr", "all-in-tube", "objective", 0),
        ("svr", "all-on-edges", "w", [0.5]),
        ("svr", "free-intercept", "b_interval", (0.1, 8.9)),
        ("nu-svr", "constant-targets", "objective", 0),
        ("nu-svr", "exact-line", "epsilon", 0),
        ("one-class", "rho-interval", "rho_interval", (1, 3)),
        ("one-class", "corner", "w", [1, 1]),
        ("one-class", "around-origin", "objective", 0),
        ("one-class", "all-on-boundary", "w", [2, 0]),
    ],
)
def test_a_case_shows_what_it_is_there_for(form, name, quantity, by_hand):
    case = by_name(form)[name]
    best = qpsvm.solve(case.X, case.y, form, solver="newton")
    assert getattr(best, quantity) == pytest.approx(by_hand, abs=1e-9)


@pytest.mark.parametrize("nu", [0.1, 0.5, 1])
@pytest.mark.parametrize("kernel", [None, "precomputed"])
def test_nu_svc_keeps_the_cases_whose_rarer_class_is_large_enough(nu, kernel):
    large = [c.name for c in cases() if 2 * min(sum(c.y < 0), sum(c.y > 0)) >= nu * len(c.y)]
    assert [*by_name(formulation("nu-svc", nu=nu, kernel=kernel))] == large


def test_side_constraints_keep_the_cases_that_they_fit_and_leave_feasible():
    def shares(w, b):
        return [w[1] >= 0, w <= 0.4, w.sum() == 1]

    wide = [case.name for case in cases("svr") if case.X.shape[1] > 2]
    assert [*by_name(formulation("svr", subject_to=shares))] == wide
    with pytest.raises(qpsvm.InputError, match=r"No named case suits.*shape \(2,\)"):
        cases(formulation(subject_to=lambda w, b: [np.ones(77) @ w == 1]))


def test_a_soft_margin_has_no_inseparable_cases_to_ask_for():
    with pytest.raises(qpsvm.InputError, match="goes with a hard margin"):
        cases("soft", separable=False)
