"""Every formulation is certified on awkward data, and changes that should not matter do not."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import qpsvm
from tests.awkward import KINDS, QPS, draws, mixed_units, offset, problem, problems
from tests.reference import assert_optimal, assert_witness, exact


def outcome(X, y, form, weights=None, solver="newton", **options):
    """Return the optimum, or None for inseparable data after checking the witness."""
    try:
        best = qpsvm.solve(X, y, form, sample_weight=weights, solver=solver, **options)
    except qpsvm.NotSeparableError as error:
        assert_witness(X.toarray() if sparse.issparse(X) else X, y, form, error.witness)
        return None
    assert 0 < best.lower <= best.objective <= best.upper <= best.lower * (1 + 1e-9)
    return best


def assert_same(one, other, factor=1):
    """Two proofs about the same optimum must overlap."""
    assert (one is None) == (other is None)
    if one is not None:
        assert exact(one.lower) * factor <= exact(other.upper)
        assert exact(other.lower) <= exact(one.upper) * factor


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
@settings(max_examples=draws(1))
@given(seed=st.integers(0, 2**32))
def test_every_formulation_on_every_kind_by_both_routes(kind, seed):
    for place, name in enumerate(QPS):
        X, y, form, weights = problem(name, kind, [seed, place, KINDS.index(kind)])
        is_rational = not isinstance(form.kernel, qpsvm.RBF)
        by_osqp = outcome(X, y, form, weights, solver=None)
        by_newton = outcome(X, y, form, weights, exact=is_rational)
        assert_same(by_osqp, by_newton)
        if by_newton is not None and is_rational:
            assert_optimal(X, y, form, weights, by_newton.exact)
            assert by_osqp.lower <= by_newton.exact.objective <= by_osqp.upper


@settings(max_examples=draws(60))
@given(problems(kernels=[None]))
def test_the_floats_are_the_exact_optimums(case):
    best = outcome(*case)
    true = outcome(*case, exact=True)
    assert_same(best, true)
    if best is not None:
        distance = np.linalg.norm(best.w - true.w)
        length = np.linalg.norm(true.w)
        assert distance <= best.w_radius + 1e-8 * length
        assert best.decision_function(case[0]) == pytest.approx(
            true.decision_function(case[0]), rel=1e-5, abs=1e-5
        )
        ends = np.array(true.exact.b_interval, dtype=float)
        assert np.array(best.b_interval) == pytest.approx(ends, rel=1e-6, abs=1e-6)


@settings(max_examples=draws(60))
@given(problems(), st.randoms())
def test_row_order_and_sparse_storage(case, random):
    X, y, form, weights = case
    order = random.sample(range(len(y)), len(y))
    moved = outcome(
        sparse.csr_array(X[order]), y[order], form, weights if weights is None else weights[order]
    )
    assert_same(outcome(*case), moved)


@settings(max_examples=draws(50))
@given(problems(), st.integers(0, 99))
def test_weight_against_repetition(case, seed):
    X, y, form, _ = case
    counts = np.random.default_rng(seed).integers(3, size=len(y))
    counts[np.unique(y, return_index=True)[1]] = 2
    weighted = outcome(X, y, form, counts)
    assert_same(weighted, outcome(X.repeat(counts, axis=0), y.repeat(counts), form))
    assert weighted is None or not weighted.alpha[counts == 0].any()


@settings(max_examples=draws(15))
@given(problems(["stratos-soft", "stratos-hard"]))
def test_the_beta_form_against_the_w_form(case):
    X, y, form, weights = case
    in_beta = form.replace(name=form.name + "-beta")
    assert_same(outcome(*case), outcome(X, y, in_beta, weights, solver="OSQP"))


@settings(max_examples=draws(40))
@given(problems(kernels=[None]))
def test_a_polynomial_kernel_against_its_features(case):
    X, y, form, weights = case
    # (x·z + 1)² is the inner product of all products of two of (x, 1).
    extended = np.column_stack([exact(X[:, :3]), np.ones(len(X), dtype=int)])
    features = np.column_stack([a * b for a, b in itertools.product(extended.T, repeat=2)])
    kernel = outcome(X[:, :3], y, form.replace(kernel=qpsvm.Polynomial(2)), weights)
    assert_same(kernel, outcome(features, y, form, weights))


@settings(max_examples=draws(20))
@given(problems(["soft"]))
def test_binary_conventions_against_each_other(case):
    X, y, soft, _ = case
    C = exact(soft.C)
    n = len(y)
    options = {"bias": soft.bias, "kernel": soft.kernel}
    reference = outcome(X, y, soft)
    for name, strength, factor in [
        ("stratos-soft", {"C": 2 * C}, 2),
        ("li-soft", {"lam": 1 / (2 * n * C)}, 1 / (n * C)),
        ("pegasos", {"lam": 1 / (n * C)}, 1 / (n * C)),
    ]:
        assert_same(
            reference, outcome(X, y, qpsvm.formulation(name, **strength, **options)), factor
        )
    if soft.bias != "free":  # with two classes W = (−w/2, w/2)
        joint = qpsvm.formulation("crammer-singer", C=C / 2, **options)
        assert_same(reference, outcome(X, y, joint), exact(0.5))


@settings(max_examples=draws(12))
@given(problems(["weston-watkins"]))
def test_multiclass_conventions_against_each_other(case):
    X, y, form, _ = case
    C = exact(form.C)
    n = len(y)
    summed = outcome(X, y, form)
    shared = outcome(X, y, form.replace(name="crammer-singer"))
    for reference, name, strength, factor in [
        (summed, "stratos-one-vs-all-sum", {"C": 2 * C}, 2),
        (summed, "cs231n", {"C": None, "lam": 1 / (2 * n * C)}, 1 / (n * C)),
        (summed, "cs231n-half", {"C": None, "lam": 1 / (n * C)}, 1 / (n * C)),
        (shared, "stratos-one-vs-all", {"C": 2 * C}, 2),
        (shared, "stratos-one-vs-one", {"C": 2 * C}, 2),
    ]:
        assert_same(reference, outcome(X, y, form.replace(name=name, **strength)), factor)


@settings(max_examples=draws(20))
@given(problems(kernels=[None]))
def test_a_penalized_bias_against_a_column_of_ones(case):
    X, y, form, weights = case
    ones = outcome(np.column_stack([X, np.ones(len(X))]), y, form.replace(bias="none"), weights)
    assert_same(outcome(X, y, form.replace(bias="penalized"), weights), ones)


@pytest.mark.parametrize(
    ("name", "kind", "seed"),
    [
        ("stratos-soft", "mixed_units", 411),  # rounds that only move b must not undo each other
        ("squared-hinge", "one_unit", 776),  # a ridge lost in rounding is no proof of anything
        ("squared-hinge", "one_unit", 3649),  # tight bounds alone do not make α fit to report
    ],
)
def test_problems_at_the_edge_of_the_method(name, kind, seed):
    X, y, form, weights = problem(name, next(k for k in KINDS if k.__name__ == kind), seed)
    assert_optimal(X, y, form, weights, outcome(X, y, form, weights, exact=True).exact)
    beta = outcome(X, y, form, weights).beta
    assert abs(beta.sum()) <= 1e-8 * abs(beta).sum()


@pytest.mark.parametrize("kind", [mixed_units, offset], ids=lambda kind: kind.__name__)
@pytest.mark.parametrize("name", ["crammer-singer", "weston-watkins"])
def test_the_classes_scores_share_no_error(name, kind):
    X, y = kind(np.random.default_rng(0), 16, 3, 4)
    form = qpsvm.formulation(name, C=1e6, bias="penalized")
    true = outcome(X, y, form, exact=True).exact
    assert_optimal(X, y, form, None, true)
    scores = (exact(X) @ true.w.T + true.b).astype(float)
    assert outcome(X, y, form).decision_function(X) == pytest.approx(scores, abs=1e-6)


@pytest.mark.parametrize("name", ["soft", "weston-watkins"])
@pytest.mark.parametrize("seed", range(6))
def test_w_is_right_even_where_it_is_a_tiny_share_of_the_objective(name, seed):
    X = np.random.default_rng(seed).integers(3, size=(8, 2)) * 1e4
    y = np.arange(8) % (2 if name == "soft" else 3)
    form = qpsvm.formulation(name, C=1e6)
    best = outcome(X, y, form, solver=None)
    true = outcome(X, y, form, exact=True)
    assert_optimal(X, y, form, None, true.exact)
    assert best.w * 1e4 == pytest.approx(true.w * 1e4, abs=1e-6)
