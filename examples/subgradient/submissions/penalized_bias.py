"""Shrinks b along with w."""

import numpy as np


def train(X, y, lam):
    n, d = X.shape
    w, b = np.zeros(d), 0.0
    for k in range(1, 2001):
        short = y * (X @ w + b) < 1
        step = 0.5 / np.sqrt(k)
        w = w - step * (2 * lam * w - y[short] @ X[short] / n)
        b = b - step * (2 * lam * b - y[short].sum() / n)
    return w, b
