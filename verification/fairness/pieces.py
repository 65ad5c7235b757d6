"""Pieces as students write them: right ones in several styles, and ones with a slip.

X is (n, d), K is (n, n), and y is (n,) with the labels ±1.
"""

import numpy as np


def steps_in_loops(X, y, lam, c, steps, *, two=2, decays_bias=False, last=True):
    """The subgradient method with steps c/√k, a row at a time, and with ≤ at the kink."""
    n, d = X.shape
    w = np.zeros(d)
    b = 0.0
    best = (1.0, w, b)
    for k in range(steps):
        slope = two * lam * w
        bias_slope = 2 * lam * b if decays_bias else 0.0
        for x, label in zip(X, y, strict=True):
            if label * (x @ w + b) <= 1:
                slope = slope - label * x / n
                bias_slope -= label / n
        w = w - c / np.sqrt(k + 1) * slope
        b = b - c / np.sqrt(k + 1) * bias_slope
        value = np.maximum(0, 1 - y * (X @ w + b)).mean() + lam * w @ w
        if value < best[0]:
            best = (value, w, b)
    return (w, b) if last else best[1:]


def steps_in_float32(X, y, lam, c, steps):
    """The same in single precision, with half of the slope at a kink, as autograd has it."""
    Z = (y[:, None] * np.c_[X, np.ones(len(y))]).astype("f4")
    decay = np.append(np.full(X.shape[1], 2 * lam), 0).astype("f4")
    theta = np.zeros(Z.shape[1], "f4")
    for k in range(1, steps + 1):
        pull = np.heaviside(1 - Z @ theta, np.float32(0.5))
        theta -= c / k**0.5 * (decay * theta - pull @ Z / len(y))
    return theta[:-1], theta[-1]


def pegasos(X, y, lam, order, *, tests_after_shrinking=False, projects=False):
    w = np.zeros(X.shape[1])
    for t, i in enumerate(order, 1):
        shrunk = (1 - 1 / t) * w
        margin = y[i] * X[i] @ (shrunk if tests_after_shrinking else w)
        w = shrunk + (margin < 1) * y[i] * X[i] / (lam * t)
        if projects:
            w /= max(1, (lam * w @ w) ** 0.5)
    return w


def gram_by_expansion(X, Z, sigma2, *, power=1):
    """The RBF kernel from ‖x‖² + ‖z‖² − 2 x·z."""
    squares = (X**2).sum(axis=1)[:, None] + (Z**2).sum(axis=1) - 2 * X @ Z.T
    return np.exp(-squares / (2 * sigma2**power))


def mean_hinge(w, b, X, y, *, clips=True):
    shortfalls = 1 - y * (X @ w + b)
    return np.mean(np.clip(shortfalls, 0, None) if clips else shortfalls)


def dual_objective(alpha, K, y, *, half=0.5):
    return alpha.sum() - half * np.einsum("i,j,i,j,ij", alpha, alpha, y, y, K)


def bias(alpha, K, y, C, *, knows_the_cap=True):
    """The mean over the free rows, found with the usual threshold."""
    rows = alpha > 1e-5
    if knows_the_cap:
        rows &= alpha < C - 1e-5
    return np.mean((y - K @ (alpha * y))[rows])
