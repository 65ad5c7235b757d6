"""Roles, ranges and the other findings, against published answers and SciPy's linear programs."""

import math
import os
from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog

import qpsvm
from tests import awkward

TEXTBOOK = [[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1]
SEVEN = [[1, 0], [0, 1], [0, -1], [-1, 0], [0, 2], [0, -2], [-2, 0]], [-1] * 3 + [1] * 4
XOR = [[-1, -1], [-1, 1], [1, -1], [1, 1]], [-1, 1, 1, -1]
THREE = [[1, 0], [0, 1], [-1, -1], [1, 1]], [0, 1, 2, 2]
QUADRATIC = qpsvm.formulation("hard", kernel=qpsvm.Polynomial(2))
RBF = qpsvm.RBF(gamma=1)


def test_the_textbook_example():
    found = qpsvm.explain(*TEXTBOOK, "hard")
    assert found.rows.margin.tolist() == [1, 1, 1, 2]
    assert found.rows.role.tolist() == ["on", "on", "on", "outside"]
    assert found.rows.alpha_range.tolist() == [(0.5, 0.5), (0.5, 0.5), (1, 1), (0, 0)]
    assert found.dual_is_unique is True
    assert found.kkt.residual.max() < 1e-12
    assert found.optimum.exact is None


def test_four_and_five_support_vectors_are_both_right():
    found = qpsvm.explain(*SEVEN, QUADRATIC, exact=True)
    ranges = found.rows.exact_alpha_range
    assert ranges[1] == ranges[2] == (F(5, 27), F(11, 9))
    assert ranges[4] == ranges[5] == (0, F(14, 27))
    assert found.rows.support.tolist() == ["never", *["always"] * 3, *["sometimes"] * 2, "never"]
    assert found.dual_is_unique is False
    assert (found.kkt.residual == 0).all()


def test_a_row_on_the_margin_need_not_be_a_support_vector():
    rows = qpsvm.explain([[0, 0], [2, 0], [2, 1]], [-1, 1, 1], "hard").rows
    assert (rows.role[2], rows.support[2]) == ("on", "never")


def test_no_tolerance_decides_a_role():
    rows = qpsvm.explain([0, 1, 1 + F(1, 10**40)], [-1, 1, 1], "hard").rows
    assert rows.role.tolist() == ["on", "on", "outside"]
    assert rows.support.tolist() == ["always", "always", "never"]


@pytest.mark.parametrize(
    ("data", "form", "interval"),
    [
        (TEXTBOOK, qpsvm.formulation("li-soft", lam=1), (-1, -1 / 8)),
        (([0, 1], [-1, 1]), "soft", (-1, 0)),
    ],
)
def test_roles_are_those_of_the_middle_of_b_s_interval(data, form, interval):
    found = qpsvm.explain(*data, form)
    assert found.b_interval == pytest.approx(interval)
    assert set(found.rows.role) == {"inside"}
    # Row 0 is the origin, so its margin is −b.
    assert found.rows.margin_range[0] == pytest.approx((-interval[1], -interval[0]))


def test_alpha_is_not_unique_where_w_is_zero():
    X = [-5, 1, -9, 2, 0, 4, -0.1]
    y = [-1, 1, 1, 1, 1, 1, -1]
    found = qpsvm.explain(X, y, qpsvm.formulation(C=100))
    assert found.rows.role.tolist() == ["misclassified", *["on"] * 5, "misclassified"]
    assert found.dual_is_unique is False
    # The positive α have Σ α = 200, Σ αx = −510. With α₄ = 100, −9α₂ + (100 − α₂) = −510.
    assert found.rows.alpha_range[2][0] == pytest.approx(61)
    assert found.vc_bound is None


def test_a_margin_of_zero_is_misclassified():
    assert qpsvm.explain(*TEXTBOOK, "stratos-soft").rows.role[0] == "misclassified"


def test_weight_zero_is_no_row():
    rows = qpsvm.explain([0, 5, 1], [-1, -1, 1], "hard", sample_weight=[1, 0, 1]).rows
    assert rows.role.tolist() == ["on", "unused", "on"]
    assert rows.alpha.tolist() == [2, 0, 2]


@pytest.mark.parametrize(
    ("data", "form", "bound"),
    [
        (TEXTBOOK, "li-hard", 3),  # d = 2 is below R²‖w‖² = 18
        (XOR, QUADRATIC, 6),  # R² = 9 and ‖w‖² = 1/2, with d = 6
        # R = 2 and ρ = 1 give exactly 4. Li's width 2/‖w‖ in place of ρ would give 1.
        ((np.outer([-1, 1, 2], np.eye(9)[0]), [-1, 1, 1]), "li-hard", 5),
        # R = 1 and ‖w‖² = 2/(1 − 1/e), in a space of infinite dimension.
        (([0, 1], [-1, 1]), qpsvm.formulation("hard", kernel=RBF), 5),
        (TEXTBOOK, qpsvm.formulation(C=1), 3),
        (TEXTBOOK, qpsvm.formulation(C=0.9), None),
        (THREE, "crammer-singer", None),
    ],
)
def test_the_vc_bound_takes_half_the_width_and_no_slack(data, form, bound):
    assert qpsvm.explain(*data, form).vc_bound == bound


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(("height", "bound"), [(1, 3), (2, 6), (3, 11)])
def test_the_vc_bound_of_a_gram_matrix_that_is_exactly_semidefinite(height, bound, exact):
    """Here w = (1, 0) and R² = 1 + height², and the dimension counts as infinite."""
    X = np.array([[-1, 0], [1, 0], [1, height]])
    form = qpsvm.formulation("hard", kernel="precomputed")
    assert qpsvm.explain(X @ X.T, [-1, 1, 1], form, exact=exact).vc_bound == bound


def test_inseparable_data_gives_its_witness():
    found = qpsvm.explain(*XOR, "hard")
    assert found.optimum is None
    assert found.witness.weights == [F(1, 2)] * 4
    assert found.rows.witness.tolist() == [0.5] * 4
    assert "not separable" in repr(found)


def test_which_classes_bind():
    X = [[0], [2], [4]]
    y = ["a", "b", "c"]
    found = qpsvm.explain(X, y, qpsvm.formulation("crammer-singer", C=1000, bias="penalized"))
    assert found.rows.rivals.tolist() == [("b",), ("a", "c"), ("b",)]
    loose = found.pairs[~found.pairs.binds.astype(bool)]
    assert [*zip(loose.label, loose.rival, strict=True)] == [("a", "c"), ("c", "a")]


def test_a_joint_dual_can_vary_though_no_row_s_sum_does():
    # Rows 2 and 3 are opposite, so a rival's α may grow in both, at the other rival's expense.
    found = qpsvm.explain(*THREE, "stratos-one-vs-all")
    assert found.rows.alpha_range.tolist() == [(1, 1)] * 4
    assert found.dual_is_unique is False


def test_a_reduction_explains_each_part():
    form = qpsvm.formulation("hard", multiclass="ovo")
    found = qpsvm.explain([0, 0, 2, 4], ["a", "a", "b", "c"], form)
    assert found.parts["b", "c"].rows.role.tolist() == ["unused", "unused", "on", "on"]
    assert [part.dual_is_unique for part in found.parts.values()] == [False, False, True]
    assert found.dual_is_unique is False
    assert found.rows.index.tolist() == [0, 1, 2, 0, 1, 3, 2, 3]
    assert found.pairs.on.tolist() == [2, 1, 2, 1, 1, 1]


@pytest.mark.parametrize("name", ["hard", "soft"])
def test_repeated_rows_share_their_alpha_under_rbf(name):
    form = qpsvm.formulation(name, kernel=RBF, **awkward.strength(name, 10))
    found = qpsvm.explain([0, 0, 1], [-1, -1, 1], form)
    assert found.rows.alpha_range[0] == pytest.approx((0, 1 / (1 - 1 / math.e)))
    assert found.rows.support.tolist() == ["sometimes", "sometimes", "always"]
    assert found.dual_is_unique is False


def test_an_equality_that_no_interval_proves_is_undecided():
    # The twins' α add up to exactly C, so either may be 0. An interval leaves room for more.
    rows = qpsvm.explain([0, 0, 1], [-1, -1, 1], qpsvm.formulation(C=1, kernel=RBF)).rows
    assert rows.role.tolist()[:2] == ["on", "on"]
    assert rows.support.tolist() == ["undecided", "undecided", "always"]


def test_a_repeat_must_take_what_its_twin_cannot():
    form = qpsvm.formulation(C=1, kernel=RBF)
    rows = qpsvm.explain([0, 0, 1, 1], [-1, -1, 1, 1], form).rows
    assert rows.alpha_range[0] == pytest.approx((1 / (1 - 1 / math.e) - 1, 1))
    assert set(rows.support) == {"always"}


def test_an_ill_conditioned_rbf_problem_is_decided():
    form = qpsvm.formulation("hard", kernel=qpsvm.RBF(gamma=0.01))
    found = qpsvm.explain(range(12), np.arange(12) % 2, form, solver="newton")
    assert set(found.rows.role) == {"on"}
    assert set(found.rows.support) == {"always"}


def test_a_tie_in_a_rounded_gram_matrix_is_undecided():
    X = np.array([[0, 0], [2, 0], [2, 1], [5, 0], [-1, 3]]) @ [[0.6, 0.8], [-0.8, 0.6]] / 3 + 0.1
    found = qpsvm.explain(X @ X.T, [-1, 1, 1, 1, -1], qpsvm.formulation(C=9, kernel="precomputed"))
    assert found.rows.role.tolist()[2:] == ["undecided", "outside", "outside"]
    assert found.dual_is_unique is None
    assert "Undecided" in repr(found)


@pytest.mark.slow(keep=0)
def test_ranges_beyond_the_limit_are_undecided_and_roles_are_not():
    X, y = SEVEN
    copies = 150  # which put 750 rows on the margin
    found = qpsvm.explain(X * copies, y * copies, QUADRATIC, exact=True)
    assert found.rows.role.tolist() == ["outside", *["on"] * 5, "outside"] * copies
    assert found.rows.support.tolist() == ["never", *["undecided"] * 5, "never"] * copies
    assert found.dual_is_unique is None


def test_a_logistic_form_is_refused():
    with pytest.raises(qpsvm.InputError, match="no support vectors"):
        qpsvm.explain(*TEXTBOOK, "logistic")


def ranges_by_linprog(X, y, best):
    """Range each row's α over the feasible α that give the optimum's w, b and Σ α."""
    form = best.formulation
    n = len(y)
    m = len(best.classes)
    X = np.column_stack([X, np.full(n, float(form.bias != "none"))])
    if best.alpha.ndim == 1:
        owners = np.arange(n)
        Z = X * (2 * y - 1)[:, None]
        alpha = best.alpha
    else:
        owners, rivals = np.nonzero(y[:, None] != np.arange(m))
        codes = np.eye(m)[y[owners]] - np.eye(m)[rivals]
        Z = (X[owners, :, None] * codes[:, None]).reshape(len(owners), -1)
        alpha = best.alpha[owners, rivals]
    A = np.vstack([Z.T, np.ones(len(Z))])
    sums = (np.arange(n)[:, None] == owners) * 1.0
    shared = {"A_ub": sums, "b_ub": np.full(n, form.C)} if form.name == "crammer-singer" else {}
    return [
        [
            s * linprog(s * c, A_eq=A, b_eq=A @ alpha, bounds=(0, form.C), **shared).fun
            for s in (1, -1)
        ]
        for c in sums
    ]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", [awkward.lattice, awkward.noisy_lattice, awkward.zero_w])
@pytest.mark.parametrize("name", ["soft", "stratos-soft", "crammer-singer", "weston-watkins"])
def test_ranges_agree_with_linear_programs_in_floats(name, kind, seed):
    X, y = kind(np.random.default_rng(seed), 6, 2, 2 if "soft" in name else 3)
    found = qpsvm.explain(X, y, qpsvm.formulation(name, C=[0.3, 5][seed]), solver="newton")
    expected = np.array(ranges_by_linprog(X, y, found.optimum))
    assert np.array(found.rows.alpha_range.tolist()) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", ["crammer-singer", "weston-watkins"])
def test_ranges_with_free_biases_agree_with_linear_programs(name):
    X, y = awkward.noisy_lattice(np.random.default_rng(0), 6, 2, 3)
    found = qpsvm.explain(X, y, qpsvm.formulation(name, C=0.3, bias="free"), solver="newton")
    expected = np.array(ranges_by_linprog(X, y, found.optimum))
    assert np.array(found.rows.alpha_range.tolist()) == pytest.approx(expected, abs=1e-6)


@pytest.mark.skipif("QPSVM_DATA" not in os.environ, reason="needs the public data sets")
def test_the_mixture_has_an_empty_margin_and_an_interval_of_b():
    X, y = qpsvm.read(Path(os.environ["QPSVM_DATA"]) / "mixture.txt")
    found = qpsvm.explain(X, y, qpsvm.formulation(C=0.01))
    assert found.b_interval == pytest.approx((-0.27502, -0.27419), abs=1e-5)
    assert set(found.rows.role) == {"outside", "inside", "misclassified"}
