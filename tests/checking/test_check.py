"""Verdicts. The figures for the four textbook rows are worked out by hand."""

import json
import math
import pickle
from fractions import Fraction
from types import SimpleNamespace

import cvxpy
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import sparse

import qpsvm
from qpsvm import RBF, InputError, NotCertifiedError, Polynomial, check, formulation
from tests.awkward import draws

X = np.array([[0, 0], [2, 2], [2, 0], [3, 0]])
Y = np.array([-1, -1, 1, 1])
ALPHA = np.array([0.5, 0.5, 1, 0])
XOR = [[-1, -1], [-1, 1], [1, -1], [1, 1]], [-1, 1, 1, -1]
JOINT = [[1, 0], [0, 1], [-1, -1], [1, 1]], [0, 1, 2, 2]
W = np.array([[0.5, -0.25], [-0.25, 0.5], [-0.25, -0.25]])
LI_SOFT = formulation("li-soft", lam=1)


def solve(*problem, **options):
    return qpsvm.solve(*problem, solver="newton", **options)


@pytest.mark.parametrize(
    "candidate",
    [
        {"w": [1, -1], "b": -1},
        {"w": [[1], [-1]], "b": np.array([[-1.0]]), "history": "ignored"},
        {"w": [Fraction(1), "-1"]},
        ([1, -1], -1),
        [-1, np.array([1, -1])],
        np.array([1, -1], dtype=np.float32),
        SimpleNamespace(coef_=[[1, -1]], intercept_=[-1]),
        {"alpha": ALPHA[:, None], "b": -1},
        {"alpha": ALPHA * Y},
        {"alpha": [1, 0.5, 0.5], "support": [2, 0, 1]},
        {"alpha": ALPHA[:3], "support": ALPHA > 0},
        {"beta": ALPHA * Y},
        {"beta": [7, -0.5, -0.5, 1]},  # the same w, but no feasible α
    ],
)
def test_an_optimum_passes_in_any_form(candidate):
    verdict = check(X, Y, "hard", candidate)
    assert verdict
    assert verdict.gap < 1e-14
    assert verdict.diagnosis == []
    verdict.require()


@pytest.mark.parametrize(
    ("candidate", "message"),
    [
        (None, "is None"),
        ({}, "none of w"),
        ({"b": 1}, "none of w"),
        ({"theta": [1, -1]}, "'theta'"),
        (object(), "no w"),
        (3.5, "shape ()"),
        ({"w": [1, np.nan]}, "NaN at row 1"),
        ({"w": [1, -1], "b": math.inf}, "b has inf, which"),
        ({"w": [1, -1], "b": [1, 2]}, "b has shape (2,)"),
        ({"w": [1, -1, -1]}, "column of ones"),
        ({"w": [[1, 2], [3]]}, "differ in length"),
        ({"w": [1j, 1]}, "complex"),
        ({"w": "text"}, "'text'"),
        ({"w": np.zeros(0)}, "shape (0,)"),
        ({"alpha": [0.5, 0.5, 1]}, "as support"),
        ({"alpha": [0.5, 0.5, 1], "support": [0, 1]}, "support has 2"),
        ({"alpha": [0.5, 0.5, 1], "support": [0, 1, 4]}, "from 0 to 3"),
    ],
)
def test_a_malformed_answer_fails_and_is_told_what_was_expected(candidate, message):
    verdict = check(X, Y, "hard", candidate)
    assert (verdict.passed, verdict.gap, verdict.diagnosis) == (False, math.inf, ["malformed"])
    assert message in verdict.findings[0].message
    assert "Expected w of shape (2,), or alpha or beta of shape (4,)" in verdict.findings[0].message


def test_any_b_of_the_interval_passes_and_no_other():
    w = [3 / 8, -1 / 4]
    assert all(check(X, Y, LI_SOFT, (w, b)) for b in (-1, -0.3, -1 / 8))
    verdict = check(X, Y, LI_SOFT, (w, 0))  # row 3 is then beyond its margin by 1/8
    assert verdict.gap == pytest.approx((1 / 32) / (51 / 64))
    assert verdict.details["b_distance"] == pytest.approx(1 / 8)
    assert verdict.details["w_distance"] == pytest.approx(0, abs=1e-12)
    assert verdict.details["differing_rows"] == [1]
    assert verdict.details["kkt"][0]["row"] == 3
    assert verdict.diagnosis == ["wrong-bias"]
    assert "would pass at tol = 0.04" in verdict.summary
    assert check(X, Y, LI_SOFT, (w, 0), tol=verdict.tol_needed)
    with pytest.raises(AssertionError, match="w is right, but b is not"):
        verdict.require()


def test_every_alpha_of_a_degenerate_dual_passes():
    rows = [[1, 0], [0, 1], [0, -1], [-1, 0], [0, 2], [0, -2], [-2, 0]]
    form = formulation("hard", kernel=Polynomial(2))
    y = [-1, -1, -1, 1, 1, 1, 1]
    ends = []
    for first in (Fraction(5, 27), Fraction(11, 9)):
        # Rows 1 and 2 have α in [5/27, 11/9], and rows 4 and 5 in [0, 14/27].
        shift = (first - Fraction(19, 27)) * np.array(
            [0, 1, -1, 0, Fraction(1, 2), Fraction(-1, 2), 0]
        )
        alpha = solve(rows, y, form, exact=True).exact.alpha
        ends.append((alpha + alpha[[0, 2, 1, 3, 5, 4, 6]]) / 2 + shift)
        assert check(rows, y, form, {"alpha": ends[-1].astype(float), "b": -5 / 3}, tol=1e-12)
    assert (ends[0][4], ends[1][5]) == (0, 0)


def test_the_best_b_is_supplied_and_said_to_be():
    for name, b in (("hard", -1), ("squared-hinge", None), ("logistic", None)):
        best = solve(X, Y, name)
        verdict = check(X, Y, name, {"w": best.w}, key=best)
        assert verdict.details["b"] == pytest.approx(b or best.b, abs=1e-5)
        assert "was supplied" in verdict.notes[0]


def test_the_kkt_conditions_hold_at_each_kind_of_optimum():
    for form in (
        "hard",
        "soft",
        "squared-hinge",
        "logistic",
        formulation("logistic", penalty="l1"),
    ):
        best = solve(X, Y, form)
        assert all(row["residual"] < 1e-4 for row in check(X, Y, form, best).details["kkt"])
    assert check(X, Y, form, {"alpha": best.alpha}).diagnosis == ["malformed"]


def test_a_hard_margin_is_repaired_and_must_hold_to_tol():
    short = {"w": [0.999, -0.999], "b": -0.999}
    verdict = check(X, Y, "hard", short)
    assert not verdict
    assert verdict.gap < 1e-12
    assert verdict.details["violation"] == pytest.approx(1e-3)
    assert check(X, Y, "hard", short, tol=2e-3)
    assert check(X, Y, "hard", {"w": [2, -2], "b": -2}).gap == pytest.approx(3)
    assert check(X, Y, "hard", {"w": [0, 0], "b": 0}).gap == math.inf


def test_b_must_be_zero_without_a_bias():
    w = [1 / 3, -5 / 6]
    assert check(X, Y, "stratos-soft", (w, 0))
    assert "no bias" in check(X, Y, "stratos-soft", (w, 0.5)).summary


@pytest.mark.parametrize(
    ("alpha", "constraint"),
    [([0.5, 0.5, 1.1, -0.1], "negative"), ([1, 1, 2, 0], "box"), ([0.9, 0.5, 1, 0], "balance")],
)
def test_alpha_must_be_feasible(alpha, constraint):
    verdict = check(X, Y, formulation(C=1.5), {"w": [1, -1], "b": -1, "alpha": alpha})
    assert verdict.gap < 1e-12
    assert not verdict
    assert constraint in {f.code: f.values for f in verdict.findings}["dual-infeasible"]


def test_the_dual_can_decide_with_b_judged_on_its_own():
    form = formulation(C=1000)
    alpha = ALPHA * (1 - 1e-4)
    verdict = check(X, Y, form, {"alpha": alpha, "b": -1})
    assert verdict.dual_gap == pytest.approx(1e-8, rel=1e-4)  # 1 − (2t − t²), with t = 1 − 1e-4
    assert verdict.gap == pytest.approx(0.2 - 2e-4, rel=1e-4)  # row 2 is short by 2e-4
    assert not verdict
    assert 'judge="dual"' in verdict.notes[0]
    assert check(X, Y, form, {"alpha": alpha, "b": -1}, judge="dual")
    assert check(X, Y, form, {"alpha": alpha, "b": -0.5}, judge="dual").diagnosis == ["wrong-bias"]
    excused = {"alpha": alpha, "w": [-5, 5], "b": -0.5}
    causes = check(X, Y, form, excused, judge="dual").diagnosis
    assert causes == ["wrong-bias", "inconsistent-alpha"]
    assert check(X, Y, form, ([1, -1], -1), judge="dual").diagnosis == ["malformed"]


def test_not_separable_is_right_or_wrong():
    with pytest.raises(qpsvm.NotSeparableError) as raised:
        solve(*XOR, "hard")
    for claim in ("not separable", {"status": "infeasible"}, raised.value):
        assert check(*XOR, "hard", claim, key=raised.value.witness)
        assert check([0, 1e-4], [-1, 1], "hard", claim).diagnosis == ["separable"]
        assert not check(*XOR, "soft", claim)
    assert check(*XOR, "hard", ([1, 1], 0)).diagnosis == ["not-separable"]


def test_a_pass_warns_if_a_constant_would_pass_too():
    assert "constant" in check(X, Y, formulation(C=1e-5), ([0, 0], 0), tol=1e-3).notes[0]
    assert check(X, Y, "soft", ([1, -1], -1), tol=1e-3).notes == ()


def test_either_layout_of_w_and_a_square_one_never_silently():
    assert check(*JOINT, "stratos-one-vs-all", W).notes == ()
    assert "one column for each class" in check(*JOINT, "stratos-one-vs-all", W.T).notes[0]
    assert not check(*JOINT, "stratos-one-vs-all-sum", W)
    wide = np.pad(JOINT[0], [(0, 0), (0, 1)])
    square = np.pad(W, [(0, 0), (0, 1)])
    for layout, side in ((square, "row"), (square.T, "column")):
        verdict = check(wide, JOINT[1], "stratos-one-vs-all", {"W": layout})
        assert verdict
        assert f"one {side} for each class" in verdict.notes[0]


@pytest.mark.parametrize("multiclass", ["ovr", "ovo"])
def test_a_reduction_is_as_good_as_its_worst_part(multiclass):
    form = formulation(multiclass=multiclass)
    best = solve(*JOINT, form)
    w, b, alpha = (
        np.array([getattr(p, k) for p in best.parts.values()]) for k in ("w", "b", "alpha")
    )
    for candidate in (best, (w, b), {"alpha": alpha.T}, {"alpha": alpha, "b": b}):
        assert check(*JOINT, form, candidate, key=best)
    verdict = check(*JOINT, form, (w + np.array([[0], [1], [0]]), b), key=best)
    assert [part["passed"] for part in verdict.details["parts"]] == [True, False, True]
    assert verdict.gap == verdict.details["parts"][1]["gap"]
    sides = {"ovr": "class 1 against the rest", "ovo": "class 2 against class 0"}[multiclass]
    assert f"The worst part is {sides}." in verdict.summary
    assert check(*JOINT, form, (w[:2], b[:2])).diagnosis == ["malformed"]


def test_weights_and_sparse_rows():
    rows = sparse.csr_array([[0.0], [11], [10], [5]])
    form = formulation(C=100)
    problem = (rows, [-1, -1, 1, 1], form)
    weights = [0.5, 0.5, 1, 0]
    verdict = check(*problem, ([0.2], -1), sample_weight=weights)
    assert verdict
    assert verdict.details["objective"] == pytest.approx(110.02)
    verdict = check(*problem, {"alpha": [1, 1, 1, 1]}, sample_weight=weights)
    assert "row 3, which takes no part" in verdict.findings[0].message


def test_a_key_is_not_solved_again_and_must_be_for_this_problem(tmp_path, monkeypatch):
    best = solve(X, Y, "hard")
    qpsvm.save(best, tmp_path / "key.json")
    monkeypatch.setattr("qpsvm.checking.reference.solve_problem", None)
    for key in (best, tmp_path / "key.json", qpsvm.load(tmp_path / "key.json")):
        assert check(X, Y, "hard", ([1, -1], -1), key=key)
        for problem, options, message in (
            ((X + 1, Y, "hard"), {}, "other data"),
            ((X, -Y, "hard"), {}, "other data"),
            ((X, Y, "soft"), {}, "another problem"),
            ((X, Y, "hard"), {"sample_weight": [1, 1, 1, 0]}, "other row weights"),
        ):
            with pytest.raises(InputError, match=message):
                check(*problem, ([1, -1], -1), key=key, **options)
    with pytest.raises(InputError, match="not dict"):
        check(X, Y, "hard", None, key={})


def test_time_runs_out_for_the_reference_or_for_the_diagnosis_alone():
    rows = np.random.default_rng(0).normal(size=(60, 3))
    y = rows[:, 0] > rows[:, 1] ** 2 - 1
    answer = ([1, 1, 1], 0)
    with pytest.raises(NotCertifiedError):
        check(rows, y, "soft", answer, time_limit=1e-9)
    verdict = check(rows, y, "soft", answer, time_limit=1e-9, key=solve(rows, y, "soft"))
    assert (verdict.passed, verdict.diagnosis) == (False, [])
    assert "ran out of time" in verdict.notes[0]


def test_a_verdict_is_shown_stored_and_escaped():
    labels = np.array(["<a>", "<b>", "<c>"])[JOINT[1]]
    verdict = check(JOINT[0], labels, formulation(multiclass="ovr"), np.ones((3, 2)))
    assert "<a>" in repr(verdict)
    assert "<a>" not in verdict._repr_html_()
    assert repr(pickle.loads(pickle.dumps(verdict))) == repr(verdict)
    assert json.loads(json.dumps(verdict.record(), allow_nan=False))["passed"] is False


def test_cancellation_neither_passes_nor_fails_an_answer():
    # In floats, each of these objectives is lost in the rounding of 1e17 − 1e17.
    rows = [10**17, 10**17 + 1]
    y = [-1, 1]
    form = formulation(C=10)
    assert check(rows, y, form, {"w": [2], "b": -2 * 10**17 - 1}).gap < 1e-15
    assert check(rows, y, form, {"w": [3], "b": -3 * 10**17 - 1}).gap == pytest.approx(1.25)


def test_a_tolerance_finer_than_the_bounds_of_the_optimum():
    off = {"w": [1 + 1e-13, -1 - 1e-13], "b": -1 - 1e-13}
    assert not check(X, Y, "hard", off, tol=1e-13)
    assert check(X, Y, "hard", off, tol=3e-13)
    assert check(X, Y, "stratos-soft", [1 / 3, -5 / 6], tol=0)


ANY_SIZE = st.one_of(st.floats(-3, 3), st.floats(allow_nan=False, allow_infinity=False))
BEST = {}


def optimum(form):
    if form not in BEST:
        BEST[form] = solve(X, Y, form)
    return BEST[form]


@settings(max_examples=draws(30))
@given(st.tuples(ANY_SIZE, ANY_SIZE), ANY_SIZE)
@example((0.0, 6.1e153), 0.0)
def test_the_bounds_enclose_the_gap_in_fractions(w, b):
    verdict = check(X, Y, LI_SOFT, (list(w), b), key=optimum(LI_SOFT))
    exact = np.array([Fraction(repr(entry)) for entry in w])
    b = Fraction(repr(b))
    losses = sum(max(0, 1 - margin) for margin in Y * (X @ exact + b))
    objective = exact @ exact + Fraction(losses, 4)
    gap = objective / Fraction(51, 64) - 1
    (low, high) = verdict.details["gap_bounds"]
    assert low <= gap <= high
    assert verdict.passed == (gap <= 1e-6)


@settings(max_examples=draws(30))
@given(
    st.sampled_from(
        [
            formulation("hard"),
            formulation("logistic"),
            formulation("squared-hinge", bias="penalized"),
            formulation(kernel=RBF(gamma=1)),
        ]
    ),
    st.sampled_from(["alpha", "beta"]),
    st.lists(ANY_SIZE, min_size=4, max_size=4),
    st.none() | ANY_SIZE,
    st.sampled_from(["primal", "dual"]),
)
@example(formulation("hard"), "alpha", [0, 0, 9e307, 9e307], None, "primal")
def test_wild_answers_get_a_verdict(form, name, values, b, judge):
    verdict = check(X, Y, form, {name: values, "b": b}, key=optimum(form), judge=judge)
    assert not verdict.passed or verdict.details["w_distance"] < 0.01
    assert verdict.gap >= 0
    json.dumps(verdict.record(), allow_nan=False)


@pytest.mark.parametrize(("alpha", "dual"), [([0, 0, 0, 0], 0), ([1, 0, 1, 0], -2)])
def test_a_logistic_alpha_at_the_ends_of_its_box(alpha, dual):
    # The entropy is 0 at both ends, which leaves −½‖Σ αᵢyᵢxᵢ‖².
    form = formulation("logistic")
    verdict = check(X, Y, form, {"alpha": alpha}, key=optimum(form), judge="dual")
    assert not verdict
    assert verdict.dual_gap == pytest.approx(1 - dual / optimum(form).objective)


@pytest.mark.parametrize("seed", range(3))
def test_the_optimum_of_a_rounded_gram_matrix_passes_at_a_large_cost(seed):
    rows = np.random.default_rng(seed).normal(size=(8, 2)) + [[3, 3], [-3, -3]] * 4
    gram = rows @ rows.T
    y = [0, 1] * 4
    form = formulation(C=1e10, kernel="precomputed")
    best = solve(gram, y, form)
    assert best.delta > 0
    assert check(gram, y, form, {"beta": best.beta, "b": best.b})
    assert not check(gram, y, form, {"beta": best.beta * 1.01, "b": best.b * 1.01})


RANDOM = np.random.default_rng(3)
CLASSES = np.arange(12) % 3
APART = RANDOM.normal(size=(12, 2)) / 5 + np.array([[2, 0], [-2, 0], [0, 3]])[CLASSES]
THIN = np.column_stack([(CLASSES == 1) * 1e-9 + 0.3, RANDOM.normal(size=12)]) @ [[3, 4], [-4, 3]]
ILL = RBF(gamma=0.01)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize(
    ("rows", "y", "form"),
    [
        (APART + 1e5, CLASSES == 1, formulation(C=1e6)),
        (APART + 1e9, CLASSES == 1, formulation(C=1e12, class_weight="balanced")),
        (APART + 1e5, CLASSES == 1, formulation("li-hard", bias="penalized")),
        (APART + 1e5, CLASSES == 1, formulation("squared-hinge", C=1e6)),
        (APART * [1e-7, 1e7], CLASSES == 1, formulation("stratos-soft-beta", C=1e6)),
        (APART * [1e-3, 1e3], CLASSES == 1, formulation("hard", kernel=Polynomial(3))),
        (THIN, CLASSES == 1, formulation("hard")),
        (np.arange(12), np.arange(12) % 2, formulation("hard", kernel=ILL)),
        (np.arange(12), CLASSES, formulation("crammer-singer", C=1e15, kernel=ILL)),
        (APART + 1e5, CLASSES, formulation("weston-watkins", C=1e6, bias="penalized")),
        (APART + 1e5, CLASSES, formulation(C=1e6, multiclass="ovr")),
        (APART + 1e5, CLASSES, formulation("hard", multiclass="ovo")),
    ],
)
def test_an_optimum_rounded_to_floats_passes_and_a_spoilt_one_does_not(rows, y, form):
    key = solve(rows, y, form)
    # Another solve, on the rows in reverse, and in fractions where there are any.
    other = solve(rows[::-1], y[::-1], form, exact=form.kernel != ILL)

    def rounded(names, factor):
        def fields(best):
            values = {name: np.array(getattr(best.exact or best, name), float) for name in names}
            return {k: (v if k in "wb" else v[::-1]) * factor for k, v in values.items()}

        parts = getattr(other, "parts", None)
        return {"parts": list(map(fields, parts.values()))} if parts else fields(other)

    weights = "w" if "kernel" not in form.options else "beta"
    for names in ([weights, "b"], [weights], ["alpha", "b"], ["alpha"]):
        check(rows, y, form, rounded(names, 1), key=key).require()
    check(rows, y, form, rounded(["alpha", "b"], 1), key=key, judge="dual").require()
    for factor in (-1, 0, 1.01, 1e20):
        assert not check(rows, y, form, rounded([weights, "b"], factor), key=key, time_limit=0.5)


def test_what_holds_an_answer_is_told_how_to_give_it():
    w = cvxpy.Variable(2)
    b = cvxpy.Variable()
    run = qpsvm.subgradient.descend(X, Y, iterations=1)
    for candidate, hint in [
        ({"w": w, "b": b}, ".value"),
        ((w, b), ".value"),
        (w, ".value"),
        (run, "run.best"),
    ]:
        (finding,) = check(X, Y, "soft", candidate).findings
        assert (finding.code, hint in finding.message) == ("malformed", True)


def test_the_verdict_alone_solves_no_nearby_problem(monkeypatch):
    best = solve(X, Y, LI_SOFT)
    monkeypatch.setattr("qpsvm.checking.reference.solve_problem", None)
    verdict = check(X, Y, LI_SOFT, ([3 / 8, -1 / 4], 0), key=best, diagnose=False)
    assert (verdict.passed, verdict.diagnosis) == (False, [])
    assert verdict.gap == pytest.approx((1 / 32) / (51 / 64))
