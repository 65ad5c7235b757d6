"""The proofs of roles and ranges in intervals, and by the bounds alone, against fractions.

`explain` leaves the last word to these two only on problems too large for fractions to check them.
So these tests make it choose them on small ones.
"""

import numpy as np
import pytest

import qpsvm
from qpsvm.explore import deciding, settings
from tests import awkward


def weaker_proofs_agree_with_fractions(monkeypatch, X, y, form, weights):
    """Return how many roles the interval proof decides, and how many the bounds alone."""
    options = {"sample_weight": weights, "solver": "newton"}
    truth = qpsvm.explain(X, y, form, exact=True, **options)
    decided = []
    if truth.witness is not None:
        return []
    monkeypatch.setattr(settings, "MAX_ENTRIES_FOR_FRACTIONS_FIRST", 0)
    monkeypatch.setattr(settings, "MAX_ENTRIES_BEYOND_FLOATS", 0)
    for proof in (deciding.proved_structure, lambda *_, **__: None):
        monkeypatch.setattr(deciding, "proved_structure", proof)
        found = qpsvm.explain(X, y, form, **options)
        for column in ("role", "support"):
            known = found.rows[column] != "undecided"
            assert found.rows[column][known].tolist() == truth.rows[column][known].tolist()
        ranges, true = (np.array(each.rows.alpha_range.tolist()) for each in (found, truth))
        assert not (abs(ranges - true) > 1e-6 * true.max()).any()
        if truth.constraints is not None:
            pairs = zip(found.constraints.binds, truth.constraints.binds, strict=True)
            assert all(binds in (None, truly) for binds, truly in pairs)
        assert found.dual_is_unique in (None, truth.dual_is_unique)
        assert found.vc_bound is None or found.vc_bound >= truth.vc_bound
        decided.append((found.rows.role != "undecided").sum())
    return decided


@pytest.mark.parametrize("seed", range(34))
def test_weaker_proofs_never_contradict_fractions(monkeypatch, seed):
    name = awkward.QPS[seed % len(awkward.QPS)]
    kind = awkward.KINDS[seed % len(awkward.KINDS)]
    X, y, form, weights = awkward.problem(name, kind, seed, [None, None, qpsvm.Polynomial(2)])
    weaker_proofs_agree_with_fractions(monkeypatch, X, y, form, weights)


@pytest.mark.parametrize(
    "name", ["hard", "soft", "squared-hinge", "crammer-singer", "weston-watkins"]
)
def test_weaker_proofs_decide_ordinary_data(monkeypatch, name):
    X, y = awkward.blobs(np.random.default_rng(2), 30, 2, 2 + (name[0] in "cw"), spread=3)
    form = qpsvm.formulation(name)
    by_intervals, by_bounds = weaker_proofs_agree_with_fractions(monkeypatch, X, y, form, None)
    assert by_intervals == 30
    assert by_bounds >= 24


@pytest.mark.parametrize("seed", range(14))
def test_weaker_proofs_never_contradict_fractions_in_the_family(monkeypatch, seed):
    name = [*awkward.FAMILY, "free-biases", "subject-to"][seed % 7]
    case = awkward.variant(name, awkward.KINDS[seed % len(awkward.KINDS)], seed, [None])
    weaker_proofs_agree_with_fractions(monkeypatch, *case)


@pytest.mark.parametrize(
    "form",
    [
        *map(qpsvm.formulation, awkward.FAMILY),
        qpsvm.formulation("svr", epsilon=0),
        qpsvm.formulation("crammer-singer", bias="free"),
        qpsvm.formulation(subject_to=lambda w, b: [w[0] == w[1], b >= -9]),
        qpsvm.formulation("nu-svc", subject_to=lambda w, b: [b == 0.1]),
    ],
    ids=str,
)
def test_intervals_decide_ordinary_data_in_the_family(monkeypatch, form):
    rng = np.random.default_rng(2)
    X, y = awkward.blobs(rng, 21, 2, 3 if form.name == "crammer-singer" else 2, spread=3)
    y = {"classes": y, "targets": y + rng.normal(size=21), "nothing": None}[form.task]
    by_intervals, by_bounds = weaker_proofs_agree_with_fractions(monkeypatch, X + 3, y, form, None)
    assert by_intervals == 21
    assert by_bounds >= 15
