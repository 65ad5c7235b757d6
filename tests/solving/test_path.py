"""The path, against hand derivations and against `solve` between its breakpoints."""

import itertools
import math
import os
import pickle
from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import qpsvm
from tests import awkward

TEXTBOOK = [[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1]
HINGES = ["soft", "li-soft", "stratos-soft", "stratos-soft-beta", "pegasos"]
POLYNOMIALS = [None, None, qpsvm.Polynomial(2)]


def sides_by_segment(curve, first):
    """Replay the events on the sides of the first segment."""
    sides = [dict(first)]
    for _, events in itertools.groupby(curve.events, key=lambda event: event.at):
        sides.append(dict(sides[-1]))
        for event in events:
            assert sides[-1][event.row] == event.before
            sides[-1][event.row] = event.after
    return sides


def exact_margins(X, y, best):
    """Return y·f(x) in fractions, with nothing but the optimum's β and b."""
    X = np.array([[F(repr(float(value))) for value in row] for row in X])
    gram = X @ X.T if best.w is not None else (X @ X.T + 1) ** 2
    return np.where(y == best.classes[1], 1, -1) * (gram @ best.exact.beta + best.exact.b)


def side(margin):
    return "on" if margin == 1 else "inside" if margin < 1 else "outside"


def test_two_rows_by_hand():
    # α = C for both rows, so w = C, until the margin is hard at w = 2. Until then it is empty.
    curve = qpsvm.path([0, 1], [-1, 1], exact=True)
    assert curve.exact == (2,)
    assert curve.events == [(2, 0, "inside", "on"), (2, 1, "inside", "on")]
    assert curve.hard_margin_at == 2
    assert curve.knots == pytest.approx([0.2, 2, 20])
    assert curve.w[:, 0] == pytest.approx([0.2, 2, 2])
    assert curve.at(C=1).b_interval == pytest.approx((-1, 0))
    assert curve.at(C="1/3", exact=True).exact.w.tolist() == [F(1, 3)]


def test_the_textbook_path_by_hand():
    # All α = C gives w = C(3, −2), and rows 0 and 3 reach the margin when 9C = 2. With those on
    # it, w = (2/3, −2C) until row 1 joins at 1/3. Then w rests while α₃ = 2/3 − C runs out, and
    # w = (C, −C) until row 2 is on the margin too.
    curve = qpsvm.path(*TEXTBOOK, exact=True)
    assert curve.exact == (F(2, 9), F(1, 3), F(2, 3), 1)
    assert [event[1:] for event in curve.events] == [
        (0, "inside", "on"),
        (3, "inside", "on"),
        (1, "inside", "on"),
        (3, "on", "outside"),
        (2, "inside", "on"),
    ]
    expected = [[2 / 3, -4 / 9], [2 / 3, -2 / 3], [2 / 3, -2 / 3], [1, -1]]
    assert curve.w[1:5] == pytest.approx(np.array(expected))
    assert curve.alpha[-1] == pytest.approx([0.5, 0.5, 1, 0])


def test_lam_is_the_same_path_in_reverse():
    # Li's lam is 1/(2nC).
    curve = qpsvm.path(*TEXTBOOK, qpsvm.formulation("li-soft", lam=7), exact=True)
    assert curve.exact == (F(1, 8), F(3, 16), F(3, 8), F(9, 16))
    assert curve.events[0] == (1 / 8, 2, "on", "inside")
    assert curve.hard_margin_at == 1 / 8
    assert curve.at(lam=1).objective == pytest.approx(51 / 64)
    assert "for lam ≤ 0.125" in repr(curve)


@pytest.mark.parametrize(
    ("ends", "breakpoints", "hard_margin_at"),
    [
        ({"C_min": "1/3", "C_max": 1}, [2 / 3], None),
        ({"C_min": 0.5}, [2 / 3, 1], 1),
        ({"C_min": 0, "C_max": 0.5}, [2 / 9, 1 / 3], None),
        ({"C_min": 5, "C_max": math.inf}, [], 5),
    ],
)
def test_a_range_keeps_the_breakpoints_inside_it(ends, breakpoints, hard_margin_at):
    curve = qpsvm.path(*TEXTBOOK, **ends)
    assert curve.breakpoints == pytest.approx(breakpoints)
    assert curve.hard_margin_at == hard_margin_at
    assert curve.at(C=100).objective == pytest.approx(1)


def test_w_may_be_zero_all_along():
    curve = qpsvm.path([-5, 1, -9, 2, 0, 4, -0.1], [-1, 1, 1, 1, 1, 1, -1])
    assert len(curve.breakpoints) == 0
    assert curve.hard_margin_at is None
    assert curve.w == pytest.approx(0, abs=1e-12)
    assert curve.at(C=100).objective == pytest.approx(400)


def test_events_that_floats_cannot_tell_apart_stay_apart():
    X = [[1, 0], [0, 1 + F(1, 10**30)]]
    curve = qpsvm.path(X, [1, -1], "stratos-soft", exact=True)
    assert curve.exact == (2 / X[1][1] ** 2, 2)
    assert [event.row for event in qpsvm.path(X, [1, -1], "stratos-soft").events] == [1, 0]


def agrees_with_exact_solves(X, y, form, weights):
    curve = qpsvm.path(X, y, form, sample_weight=weights, exact=True)
    points = curve.exact or (F(1),)
    ends = [points[0] / 10**6, *curve.exact, points[-1] * 10**6]

    def sides_at(value):
        posed = form.replace(**{curve.parameter: value})
        best = qpsvm.solve(X, y, posed, sample_weight=weights, exact=True, solver="newton")
        return dict(enumerate(map(side, exact_margins(X, y, best))))

    # The values with the same sides are an interval, so a segment's two ends vouch for all of it.
    segments = sides_by_segment(curve, sides_at(ends[0]))
    for (low, high), sides in zip(itertools.pairwise(ends), segments, strict=True):
        hair = min(high - low, low) / 10**12
        assert sides_at(low + hair) == sides == sides_at(high - hair)

    in_floats = qpsvm.path(X, y, form, sample_weight=weights)
    assert [event[1:] for event in in_floats.events] == [event[1:] for event in curve.events]
    assert [e.at for e in in_floats.events] == pytest.approx([e.at for e in curve.events], rel=1e-8)


@pytest.mark.slow(keep=1)
@pytest.mark.parametrize("kind", awkward.KINDS, ids=lambda kind: kind.__name__)
def test_every_segment_agrees_with_solve_on_degenerate_data(kind):
    seed = awkward.KINDS.index(kind)
    X, y, form, weights = awkward.problem(HINGES[seed % 5], kind, seed, POLYNOMIALS)
    few = np.concatenate([np.flatnonzero(y == label)[:5] for label in (0, 1)])
    agrees_with_exact_solves(X[few], y[few], form, None if weights is None else weights[few])


@pytest.mark.parametrize("bias", ["free", "none", "penalized"])
@pytest.mark.parametrize("kind", [awkward.blobs, awkward.noisy_lattice, awkward.zero_w])
def test_an_rbf_path_interpolates_to_the_optimum(kind, bias):
    X, y = kind(np.random.default_rng(3), 10, 2, 2)
    form = qpsvm.formulation(kernel=qpsvm.RBF(gamma=0.5), bias=bias)
    curve = qpsvm.path(X, y, form, C_max=1e4)
    signs = 2 * y - 1
    Q = (form.kernel(X, X) + (bias == "penalized")) * np.outer(signs, signs)
    middles = (curve.knots[1:] + curve.knots[:-1]) / 2
    for C, alpha in zip(middles, (curve.alpha[1:] + curve.alpha[:-1]) / 2, strict=True):
        best = qpsvm.solve(X, y, form.replace(C=C), solver="newton")
        assert alpha.sum() - alpha @ Q @ alpha / 2 == pytest.approx(best.objective, rel=1e-8)
        assert bias != "free" or alpha @ signs == pytest.approx(0, abs=1e-8 * C)
    assert "Assumed" in repr(curve)


def test_the_same_data_in_other_guises_has_the_same_path():
    X, y = awkward.blobs(np.random.default_rng(5), 16, 2, 2, spread=0.8)
    weights = np.arange(16) % 3
    plain = qpsvm.path(X, y, sample_weight=weights)
    others = [
        qpsvm.path(X.repeat(weights, axis=0), y.repeat(weights)),
        qpsvm.path(sparse.csr_array(X), y, sample_weight=weights),
        qpsvm.path(awkward.thin(X), y, sample_weight=weights),
        qpsvm.path(X @ X.T, y, qpsvm.formulation(kernel="precomputed"), sample_weight=weights),
        pickle.loads(pickle.dumps(plain)),
    ]
    assert len(plain.breakpoints) > 2
    assert (plain.alpha[:, weights == 0] == 0).all()
    for other in others:
        assert other.breakpoints == pytest.approx(plain.breakpoints, rel=1e-6)


def overlapping(rows):
    generator = np.random.default_rng(rows)
    y = generator.choice([-1, 1], rows)
    return (generator.normal(size=(rows, 3)) + y[:, None] / 2).round(3), y


@pytest.mark.parametrize("bias", ["free", "none", "penalized"])
def test_steps_proved_together_are_optimal_by_the_kkt_conditions(bias):
    X, y = overlapping(100)
    weights = np.random.default_rng(1).uniform(0.5, 2, 100)
    curve = qpsvm.path(X, y, qpsvm.formulation(bias=bias), sample_weight=weights)

    # Between two knots α is linear, so a missed or misplaced breakpoint leaves a duality gap.
    middles = (curve.knots[1:] + curve.knots[:-1]) / 2
    for C, alpha in zip(middles, (curve.alpha[1:] + curve.alpha[:-1]) / 2, strict=True):
        w = (alpha * y) @ X
        b = (alpha @ y) * (bias == "penalized")
        shifts = y - X @ w if bias == "free" else np.array([b])
        loss = (np.maximum(1 - y * (X @ w + shifts[:, None]), 0) @ weights).min()
        assert w @ w + b * b + C * loss == pytest.approx(alpha.sum(), rel=1e-7)
        assert bias != "free" or alpha @ y == pytest.approx(0, abs=1e-8 * C)


def test_a_mean_over_rows_counts_repeated_rows():
    # (1/4)(2h + 2h) + lam·w² with h = 1 − w/2 has w = 1/(4 lam), until w = 2.
    form = qpsvm.formulation("li-soft", lam=1, mean_over="rows")
    assert qpsvm.path([0, 0, 1, 1], [-1, -1, 1, 1], form, exact=True).exact == (F(1, 8),)


@pytest.mark.parametrize(
    ("form", "options", "message"),
    [
        ("hard", {}, "no C to vary"),
        ("squared-hinge", {}, "no piecewise linear path"),
        ("logistic", {}, "no piecewise linear path"),
        ("crammer-singer", {}, "for two classes"),
        *((name, {}, "only for the binary hinge") for name in ("svr", "nu-svc", "one-class")),
        (qpsvm.formulation(penalty="l1"), {}, "not for soft.*l1.*solve_each"),
        (qpsvm.formulation(subject_to=lambda w, b: w >= 0), {}, "not for soft.*side constraints"),
        ("soft", {"lam_min": 1}, "Give C_min, not lam_min"),
        ("soft", {"C_min": 2, "C_max": 1}, "must be less than"),
        ("soft", {"C_max": -1}, "C_max must be a positive number"),
        (qpsvm.formulation(kernel=qpsvm.RBF(gamma=1)), {"exact": True}, "Leave out exact"),
    ],
)
def test_bad_requests_are_named(form, options, message):
    with pytest.raises(qpsvm.InputError, match=message):
        qpsvm.path(*TEXTBOOK, form, **options)


def test_a_bare_name_needs_no_lam():
    # On these rows soft has one breakpoint, C = 2, and lam = 1/(2nC).
    assert qpsvm.path([0, 1, 3], [-1, 1, 1], "li-soft", exact=True).exact == (F(1, 12),)


def test_at_takes_the_curve_s_own_parameter():
    curve = qpsvm.path(*TEXTBOOK)
    with pytest.raises(qpsvm.InputError, match="Give C, not lam"):
        curve.at(lam=1)
    with pytest.raises(qpsvm.InputError, match="Say where"):
        curve.at()


def test_running_out_of_time_is_an_error():
    with pytest.raises(qpsvm.NotCertifiedError, match="time limit"):
        qpsvm.path(*TEXTBOOK, time_limit=1e-9)


@pytest.mark.skipif("QPSVM_DATA" not in os.environ, reason="needs the public data sets")
def test_heart_scale():
    X, y = qpsvm.read(Path(os.environ["QPSVM_DATA"]) / "heart_scale")
    curve = qpsvm.path(X, y, C_min=1e-3, C_max=1e3)
    assert curve.at(C=1).objective == pytest.approx(92.47337462016961, rel=1e-12)
    for place in range(0, len(curve.knots) - 1, 40):
        best = qpsvm.solve(
            X, y, qpsvm.formulation(C=curve.knots[place : place + 2].mean()), solver="newton"
        )
        assert curve.w[place : place + 2].mean(axis=0) == pytest.approx(best.w, abs=1e-7)
