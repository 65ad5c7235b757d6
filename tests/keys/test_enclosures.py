"""The checker's floats: they hold the true products, decide large keys, and pass no false one."""

import json
import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, ctx, fmpq
from scipy import sparse

import qpsvm
from qpsvm.keys import checker, enclosures, standalone
from tests.draws import seeds
from tests.keys import test_invalid_keys, test_version_2
from tests.keys.test_keys import XOR


def awkward_rows(rng, n, d):
    """Rows at any scale. They may be far from the origin, mostly 0, or unevenly scaled."""
    X = rng.normal(size=(n, d)).round(rng.choice([0, 2, 17])) + rng.choice([0, 0, 1000])
    X *= 10.0 ** rng.integers(-6, 7, size=d) if rng.random() < 0.3 else 1
    X *= rng.random((n, d)) < rng.choice([0.3, 1])
    X[rng.integers(n)] = X[rng.integers(n)]
    return X * 10.0 ** rng.choice([0, 0, -9, 9, -20, -170])


def awkward_vector(rng, size):
    """Fractions that no float holds, of either sign and of sizes far apart."""
    exponents = rng.integers(-rng.choice([1, 12, 400]), 1, size=size) + rng.integers(-9, 10)
    return {
        k: fmpq(int(rng.integers(1, 10**18) * rng.choice([-1, 1])), 3**37) * fmpq(10) ** int(power)
        for k, power in enumerate(exponents)
    }


def problem_on(X, kernel):
    rows = [{j: cell for j, cell in enumerate(row) if cell} for row in X.tolist()]
    data = standalone.Data(rows, X.shape[1], [i % 2 for i in range(len(X))], "")
    described = {"labels": [0, 1], "sample_weight": None}
    key = {"version": 2, "formulation": {"name": "soft", "kernel": kernel}, "data": described}
    return next(standalone.problems(key, data))


def assert_encloses(intervals, true):
    for place, interval in intervals.items():
        assert interval.contains(arb(true.get(place, 0)))


@pytest.mark.parametrize("name", ["linear", "poly", "rbf", "precomputed"])
@pytest.mark.parametrize("seed", seeds(25))
def test_the_intervals_hold_the_true_products(monkeypatch, seed, name):
    monkeypatch.setattr(enclosures, "_TILE", (5, 7))
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 17))
    X = awkward_rows(rng, n, n if name == "precomputed" else int(rng.integers(1, 9)))
    gamma = str(Fraction(rng.choice([0.01, 1, 300]) / max(X.var() * X.shape[1], 1e-50)) / 3)
    options = {
        "poly": {"gamma": gamma, "coef0": f"{seed % 2}/3", "degree": int(rng.integers(1, 5))},
        "rbf": {"gamma": gamma},
    }
    p = problem_on(X, {"name": name, **options.get(name, {})})
    floats = enclosures.FloatProducts(p.data, sparse.csr_array(X) if seed % 3 == 0 else X)
    beta = awkward_vector(rng, n)

    with ctx.workprec(2000):
        if name == "linear":
            w = awkward_vector(rng, X.shape[1])
            assert_encloses(floats.scores(p, w), p.products.scores(p, w))
            assert_encloses(floats.combination(p, beta), p.products.combination(p, beta))
        else:
            betas = [beta, {0: fmpq(1)}]  # the second shows single values of the kernel
            found = floats.expansions(p, betas, lambda done: None)
            true = p.products.expansions(p, betas, lambda done: None)
            for intervals, values in zip(found, true, strict=True):
                assert_encloses(intervals, values)
        if name != "precomputed":
            assert all(not floats.length(p, i) < p.products.length(p, i) for i in range(n))


def test_the_exponential_is_as_accurate_as_the_analysis_assumes():
    rng = np.random.default_rng(0)
    halfway = (np.arange(0, 64 * 1024, 37) + 0.5) / 1024
    t = np.concatenate([[0, 64], halfway, 64 * rng.random(2000) ** 4])
    with ctx.workprec(200):
        for argument, value in zip(t.tolist(), enclosures._decay(t).tolist(), strict=True):
            assert abs(value / arb(-argument).exp() - 1) < 6 * 2.0**-53


def test_numbers_beyond_the_range_of_the_analysis_are_left_to_rationals(path):
    X = np.zeros((2, 500))  # enough entries for floats to be tried
    X[:, 0] = [-1e100, 1e100]
    qpsvm.save(qpsvm.solve(X, [0, 1], "hard", solver="newton"), path)
    assert qpsvm.verify(path, X, [0, 1]).objective == pytest.approx(0.5e-200, abs=0)


FALSE = {
    **{f"1: {name}": defect for name, defect in test_invalid_keys.FALSE.items()},
    **{f"2: {name}": defect for name, defect in test_version_2.FALSE.items()},
}


@pytest.mark.parametrize("defect", FALSE)
def test_floats_pass_no_false_key(path, monkeypatch, defect):
    def always(key, plain, X):
        return enclosures.FloatProducts(plain, X.floats)

    monkeypatch.setattr(checker, "_quick_products", always)
    name, place, change, _ = FALSE[defect]
    if defect.startswith("1"):
        test_invalid_keys.write_defect(path, name, place, change)
        data = test_invalid_keys.DATA.get(name, XOR)
    else:
        test_version_2.write_defect(path, name, place, change)
        data = test_version_2.STORED[name][0]
    with pytest.raises(qpsvm.InvalidKeyError):
        qpsvm.verify(path, *data)


LARGE = {
    "linear": qpsvm.formulation("soft"),
    "sparse": qpsvm.formulation("squared-hinge", bias="penalized"),
    "l1": qpsvm.formulation("squared-hinge", C=0.1, penalty="l1"),
    "logistic": qpsvm.formulation("logistic"),
    "joint": qpsvm.formulation("crammer-singer", C=0.1),
    "rbf": qpsvm.formulation(kernel=qpsvm.RBF(gamma=0.05), multiclass="ovo"),
    "poly": qpsvm.formulation(kernel=qpsvm.Polynomial(2, gamma=0.05), multiclass="ovr"),
    "regression": qpsvm.formulation("nu-svr", kernel=qpsvm.RBF(gamma=0.05)),
    "precomputed": qpsvm.formulation(C=0.01, kernel="precomputed"),
}


def large_key(path, name):
    form = LARGE[name]
    rng = np.random.default_rng(0)
    y = np.arange(120) % (3 if form.multiclass or name == "joint" else 2)
    X = rng.normal(size=(120, 12)) + 0.4 * y[:, None]
    if name == "sparse":
        X = sparse.csr_array(X * (X > 0.5))
    if name == "precomputed":
        X = X @ X.T
    qpsvm.save(qpsvm.solve(X, y, form, solver="newton"), path)
    return X, y


@pytest.mark.parametrize("name", LARGE)
def test_floats_alone_decide_an_ordinary_key(path, monkeypatch, name):
    data = large_key(path, name)
    monkeypatch.setattr(standalone, "PRECISIONS", standalone.PRECISIONS[:1])
    monkeypatch.delattr(standalone.Products, "scores")
    monkeypatch.delattr(standalone.Products, "expansions")
    unproved = qpsvm.verify(path, *data).unproved
    assert set(unproved) == ({"w", "b", "margin"} if name == "l1" else set())


@pytest.mark.parametrize("name", ["linear", "sparse", "l1", "regression"])
def test_a_bound_that_is_false_by_one_float_is_refused(path, name):
    """Floats cannot tell, so they must hand over to the long arithmetic."""
    data = large_key(path, name)
    record = json.loads(path.read_text())
    X = sparse.csr_array(data[0]).toarray().tolist()
    rows = [{j: cell for j, cell in enumerate(row) if cell} for row in X]
    plain = standalone.Data(rows, 12, data[1].tolist(), record["data"]["digest"])
    (dual,) = standalone.check(record, plain, lambda done: None, lambda p, x, claims: x.dual)
    just_above = record["lower"]
    with ctx.workprec(128):
        while not standalone.number(just_above) > dual:
            just_above = math.nextafter(just_above, math.inf)
    path.write_text(json.dumps(record | {"lower": just_above, "objective": just_above}))
    with pytest.raises(qpsvm.InvalidKeyError, match="lower is above"):
        qpsvm.verify(path, *data)


def test_verify_loads_no_search_and_no_compiler(tmp_path, path):
    X, y = large_key(path, "rbf")
    np.savez(tmp_path / "data.npz", X=X, y=y)
    program = (
        "import sys, numpy, qpsvm; qpsvm.verify(sys.argv[1], **numpy.load(sys.argv[2]));"
        "print(*sys.modules)"
    )
    command = [sys.executable, "-c", program, path, tmp_path / "data.npz"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "qpsvm.keys.enclosures" in loaded
    assert not {"numba", "cvxpy", "osqp", "qpsvm.solving"} & set(loaded)
