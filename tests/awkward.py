"""Seeded data on which solvers go wrong, and formulations to pair with it."""

import numpy as np
from hypothesis import strategies as st

import qpsvm
from qpsvm.formulations.catalogue import CATALOGUE, Loss

QPS = [name for name in CATALOGUE if CATALOGUE[name].loss is not Loss.LOGISTIC]


def blobs(rng, n, d, m, spread=1.5):
    y = rng.permutation(np.arange(n) % m)
    return rng.normal(size=(n, d)) + spread * rng.normal(size=(m, d))[y], y


def repeated_rows(rng, n, d, m):
    X, y = blobs(rng, n, d, m, spread=4)
    again = rng.integers(n, size=n)
    return np.vstack([X, X[again]]), np.append(y, y[again])


def contradicting_rows(rng, n, d, m):
    X, y = blobs(rng, n, d, m)
    return np.vstack([X, X[:3]]), np.append(y, (y[:3] + 1) % m)


def lattice(rng, n, d, m):
    """Classes are slabs of the integer grid, so many rows lie on the margin."""
    y = np.arange(2 * n) % m
    X = rng.integers(-2, 3, size=(2 * n, d)).astype(float)
    X[:, 0] = 3 * y - 2 + rng.integers(2, size=2 * n)
    return X, y


def noisy_lattice(rng, n, d, m):
    return rng.integers(2, size=(2 * n, d)).astype(float), np.arange(2 * n) % m


def repeated_and_constant_columns(rng, n, d, m):
    X, y = blobs(rng, n, d, m)
    return np.column_stack([X, X[:, 0], np.full(n, 3.0), np.zeros(n)]), y


def more_columns_than_rows(rng, n, d, m):
    return blobs(rng, n // 2 + m, n + d, m, spread=0.3)


def offset(rng, n, d, m):
    X, y = blobs(rng, n, d, m, spread=3)
    return X + 1e5, y


def mixed_units(rng, n, d, m):
    X, y = blobs(rng, n, d + 1, m)
    return X * np.logspace(-5, 4, d + 1), y


def one_unit(rng, n, d, m):
    X, y = blobs(rng, n, d, m, spread=3)
    return X * 10.0 ** rng.choice([-5, -3, 2, 4]), y


def thin_gap(rng, n, d, m):
    """Classes 0 and 1 lie 1e-8 apart, on either side of a plane through the origin."""
    X, y = blobs(rng, n, d + 1, m)
    X[:, 0] = (2 * y - 1) * np.where(rng.random(n) < 0.6, 5e-9, rng.random(n) + 5e-9)
    return X @ np.linalg.qr(rng.normal(size=(d + 1, d + 1)))[0], y


def rare_class(rng, n, d, m):
    X, y = blobs(rng, 2 * n, d, m)
    y[y == 0] = 1
    y[0] = 0
    return X, y


def zero_w(rng, n, d, m):
    """Each class is symmetric about the origin."""
    X, y = blobs(rng, n // 2 + m, d, m)
    return np.vstack([X, -X]).round(1), np.append(y, y)


KINDS = [
    blobs,
    repeated_rows,
    contradicting_rows,
    lattice,
    noisy_lattice,
    repeated_and_constant_columns,
    more_columns_than_rows,
    offset,
    mixed_units,
    one_unit,
    thin_gap,
    rare_class,
    zero_w,
]
KERNELS = [
    None,
    None,
    None,
    qpsvm.Polynomial(2),
    qpsvm.Polynomial(3, 0, "1/3"),
    qpsvm.RBF(gamma=0.5),
]


def strength(name, C):
    """The option that gives a formulation about the strength C."""
    parameter = CATALOGUE[name].parameter
    return {} if parameter is None else {parameter: C if parameter == "C" else 1 / C}


def problem(name, kind, seed, kernels=KERNELS):
    """Return X, y, a formulation and row weights. The seed chooses sizes and options."""
    rng, loss = np.random.default_rng(seed), CATALOGUE[name].loss
    classes = int(rng.integers(2, 5)) if loss.joint else 2
    X, y = kind(rng, int(rng.integers(6, 22)), int(rng.integers(1, 5)), classes)
    biases = [None, "none", "penalized"] + ["free"] * (not loss.joint)
    form = qpsvm.formulation(
        name,
        bias=biases[rng.integers(len(biases))],
        kernel=kernels[rng.integers(len(kernels))],
        **strength(name, 10.0 ** int(rng.integers(-6, 7))),
    )
    weighted = loss is not Loss.HARD and rng.random() < 0.25
    return X, y, form, rng.choice([0.1, 1, 2, 7], size=len(y)) if weighted else None


def problems(names=QPS, kinds=KINDS, kernels=KERNELS):
    return st.builds(
        problem,
        st.sampled_from(names),
        st.sampled_from(kinds),
        st.integers(0, 2**32),
        st.just(kernels),
    )
