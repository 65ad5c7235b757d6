"""Solvers in the styles, and with the constants, that public implementations have.

They are held out: neither the generator of problems nor the rule for runs may be tuned on them.
Whoever changes either must write new solvers, and take new seeds. Throughout, X is (n, d), K is
(n, n), and y is (n,) with the labels −1 and +1.
"""

import random

import numpy as np


def smo(K, y, C, *, least_step=1e-5, partner=random.randrange, checks_excess=True):
    """Simplified SMO, which stops after five passes without a step. It returns α and b.

    `partner` draws the second row of a pair. Without `checks_excess` it has a student's mistake:
    it overlooks the rows that lie beyond the margin and yet have α > 0.
    """
    n = len(y)
    alpha = np.zeros(n)
    b = 0.0
    quiet_passes = 0
    while quiet_passes < 5:
        moved = False
        for i in range(n):
            error_i = float(K[i] @ (alpha * y)) + b - y[i]
            is_short = y[i] * error_i < -1e-3 and alpha[i] < C
            is_excessive = y[i] * error_i > 1e-3 and alpha[i] > 0
            if not (is_short or (checks_excess and is_excessive)):
                continue
            j = i
            while j == i:
                j = partner(n)
            error_j = float(K[j] @ (alpha * y)) + b - y[j]
            old_i = alpha[i]
            old_j = alpha[j]
            total = old_j + y[i] * y[j] * old_i
            low = total - C if y[i] == y[j] else total
            high = total if y[i] == y[j] else total + C
            curvature = K[i, i] + K[j, j] - 2 * K[i, j]
            if curvature <= 0:
                continue
            new_j = min(max(old_j + y[j] * (error_i - error_j) / curvature, low, 0), high, C)
            if abs(new_j - old_j) < least_step:
                continue
            alpha[i] = old_i + y[i] * y[j] * (old_j - new_j)
            alpha[j] = new_j
            moved = True

            change = y[i] * (alpha[i] - old_i) * K[i] + y[j] * (new_j - old_j) * K[j]
            b_i = b - error_i - change[i]
            b_j = b - error_j - change[j]
            if 0 < alpha[i] < C:
                b = b_i
            elif 0 < new_j < C:
                b = b_j
            else:
                b = (b_i + b_j) / 2
        quiet_passes = 0 if moved else quiet_passes + 1
    return alpha, b


def smo_with_its_own_seed(K, y, C):
    return smo(K, y, C, partner=np.random.RandomState(42).randint)


def random_pairs(K, y, C, *, every_support_vector=False):
    """100 sweeps of exact steps on random pairs, with no KKT test. b is a mean at the end."""
    n = len(y)
    beta = np.zeros(n)
    residual = y.astype(float)
    low = np.minimum(0, C * y).tolist()
    high = np.maximum(0, C * y).tolist()
    for step, j in enumerate(np.random.randint(n, size=100 * n).tolist()):
        i = step % n
        t = (residual[i] - residual[j]) / (K[i, i] + K[j, j] - 2 * K[i, j] + 1e-12)
        t = min(max(t, low[i] - beta[i], beta[j] - high[j]), high[i] - beta[i], beta[j] - low[j])
        if t:
            beta[i] += t
            beta[j] -= t
            residual -= t * (K[i] - K[j])
    alpha = beta * y
    gives_b = alpha > 1e-6
    if not every_support_vector:
        gives_b &= alpha < C - 1e-6
    return alpha, residual[gives_b].mean()


def linear(dual, **options):
    """Turn a solver of the dual into one that takes X, and returns w and b."""

    def train(X, y, C):
        alpha, b = dual(X @ X.T, y, C, **options)
        return (alpha * y) @ X, b

    return train


def cyclic_sgd(X, y, lam, *, two=2):
    """A row at a time and in order, for 1,000 epochs at a constant rate of 0.001."""
    w = np.zeros(X.shape[1])
    b = 0.0
    rows = list(zip(X * y[:, None], y.tolist(), strict=True))
    for z, label in rows * 1000:
        is_short = z @ w + label * b < 1
        w *= 1 - 1e-3 * two * lam
        if is_short:
            w += 1e-3 * z
            b += 1e-3 * label
    return w, b


def shuffled_sgd(X, y, lam):
    """200 shuffled epochs from a random start, at a rate of 0.1/epoch."""
    w = 0.01 * np.random.randn(X.shape[1])
    b = 0.0
    for epoch in range(1, 201):
        for i in np.random.permutation(len(y)):
            pull = y[i] if y[i] * (X[i] @ w + b) < 1 else 0
            rate = 0.1 / epoch
            w = w - rate * (2 * lam * w - pull * X[i])
            b = b + rate * pull
    return w, b


def batch_pegasos(X, y, lam):
    """1,000 batches of five rows, each followed by the projection onto the ball."""
    w = np.zeros(X.shape[1])
    Z = X * y[:, None]
    for t, rows in enumerate(np.random.randint(len(y), size=(1000, 5)), 1):
        w = (1 - 1 / t) * w + (Z[rows] @ w < 1) @ Z[rows] / (5 * lam * t)
        w /= max(1, (lam * w @ w) ** 0.5)
    return w


def short_pegasos(X, y, lam, *, always_shrinks=True):
    """2,000 single rows. Without `always_shrinks`, w wrongly shrinks only on a violation."""
    w = np.zeros(X.shape[1])
    for t in range(1, 2001):
        i = random.randrange(len(y))
        if y[i] * X[i] @ w < 1:
            w = (1 - 1 / t) * w + y[i] * X[i] / (lam * t)
        elif always_shrinks:
            w = (1 - 1 / t) * w
    return w


def coordinate_descent(X, y, lam):
    """30 shuffled passes over the dual."""
    alpha = np.zeros(len(y))
    w = np.zeros(X.shape[1])
    C = 1 / (lam * len(y))
    for _ in range(30):
        for i in np.random.default_rng().permutation(len(y)):
            new = min(max(alpha[i] + (1 - y[i] * X[i] @ w) / (X[i] @ X[i] + 1e-12), 0), C)
            w = w + (new - alpha[i]) * y[i] * X[i]
            alpha[i] = new
    return w


STEP_SIZES = {"c/(k + 5)": (2, 8), "c/k^0.6": (0.4, 1.5, 4), "halved every 40": (0.05, 0.2, 0.8)}
"""The values of c for each schedule of `on_a_budget`."""


def on_a_budget(X, y, lam, *, schedule, c, steps):
    """The subgradient method on all rows, for so many steps."""
    k = np.arange(1, steps + 1)
    sizes = {"c/(k + 5)": c / (k + 5), "c/k^0.6": c / k**0.6, "halved every 40": c / 2 ** (k // 40)}
    Z = y[:, None] * np.c_[X, np.ones(len(y))]
    decay = np.append(np.full(X.shape[1], 2 * lam), 0)
    theta = np.zeros(Z.shape[1])
    for size in sizes[schedule]:
        theta -= size * (decay * theta - (Z @ theta < 1) @ Z / len(y))
    return theta[:-1], theta[-1]
