"""Seeded data on which solvers go wrong, and formulations to pair with it."""

import os
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st
from scipy import sparse

import qpsvm
from tests.catalogue import CATALOGUE, Loss

FAMILY = ["svr", "squared-svr", "nu-svr", "nu-svc", "one-class"]
QPS = [n for n in CATALOGUE if CATALOGUE[n].loss is not Loss.LOGISTIC and n not in FAMILY]
VARIANTS = [*FAMILY, "l1", "free-biases", "subject-to"]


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
    rng = np.random.default_rng(seed)
    loss = CATALOGUE[name].loss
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


class Side:
    """Random constraints Aw + eb >= h, and some with ==, as `subject_to` and as plain numbers."""

    def __init__(self, rng, d, has_b):
        count = int(rng.integers(1, 4))
        self.A = rng.integers(-2, 3, size=(count, d)) * rng.choice([1, 1, 0.1]).item()
        self.e = rng.integers(-1, 2, size=count) * (has_b and rng.random() < 0.5)
        self.h = rng.normal(size=count).round(1)
        self.is_equality = rng.random(count) < 0.3
        if rng.random() < 0.4:  # w >= 0
            self.A, self.is_equality = (
                np.vstack([self.A, np.eye(d)]),
                np.append(self.is_equality, [False] * d),
            )
            self.e, self.h = np.append(self.e, [0] * d), np.append(self.h, [0] * d)

    def __call__(self, w, b):
        rows = zip(self.A, self.e, self.h, self.is_equality, strict=True)
        return [h - a @ w - e * b == 0 if same else a @ w + e * b >= h for a, e, h, same in rows]


def variant(name, kind, seed, kernels=KERNELS):
    """Return X, y, a formulation and row weights, for one of `VARIANTS`."""
    rng = np.random.default_rng(seed)
    options = {}

    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    X, y = kind(
        rng,
        int(rng.integers(6, 22)),
        int(rng.integers(1, 5)),
        one_of(2, 3, 4) if name == "free-biases" else 2,
    )
    weights = rng.choice([0.1, 1, 2, 7], size=len(y)) if rng.random() < 0.25 else None
    options |= {"bias": one_of("free", "free", "none", "penalized"), "kernel": one_of(*kernels)}
    is_constrained = name == "subject-to"
    if name == "free-biases":
        name = one_of("crammer-singer", "weston-watkins", "cs231n")
        options["bias"] = "free"
    elif name == "l1" or (is_constrained and rng.random() < 0.2):
        name = one_of("soft", "squared-hinge", "li-soft")
        options |= {"penalty": "l1", "kernel": None}
    elif is_constrained:
        name = one_of("soft", "hard", "squared-hinge", "li-soft", *FAMILY)
    if name == "one-class":
        y = None
        options["bias"] = None
    if CATALOGUE[name].loss.task == "targets":
        y = one_of(
            y, (y + rng.normal(size=len(y))).round(1), 1e4 + y / 8, rng.normal(size=len(y)) / 1e3
        )
    if name in ("svr", "squared-svr"):
        options["epsilon"] = one_of(0, 0.1, 0.1, 0.5, 100)
    if CATALOGUE[name].loss.variable:
        options["nu"] = one_of(Fraction(1, 100), Fraction(1, 5), Fraction(1, 2), Fraction(1))
    if name == "nu-svc":  # as a share of the largest that works
        own = np.ones(len(y)) if weights is None else weights
        totals = [round(10 * own[y == label].sum()) for label in (0, 1)]
        options["nu"] *= Fraction(2 * min(totals), sum(totals))
    elif name != "one-class":
        options |= strength(name, 10.0 ** int(rng.integers(-5, 6)))
    if is_constrained:
        has_b = options["bias"] not in (None, "none")
        options |= {"kernel": None, "subject_to": Side(rng, X.shape[1], has_b)}
    return X, y, qpsvm.formulation(name, **options), weights


def variants(names=VARIANTS, kinds=KINDS, kernels=KERNELS):
    choices = st.sampled_from(names), st.sampled_from(kinds), st.integers(0, 2**32)
    return st.builds(variant, *choices, st.just(kernels))


def draws(count):
    """The number of examples for a property test: `count` in a thorough run, and else a tenth."""
    return count if os.environ.get("QPSVM_THOROUGH") else -(-count // 10)


def thin(X):
    """X as a sparse matrix with so many more columns of zeros that qpsvm keeps it sparse."""
    return sparse.csr_array(np.hstack([X, np.zeros((len(X), 3 * X.shape[1]))]))
