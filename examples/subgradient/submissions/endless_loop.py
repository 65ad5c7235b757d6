"""Waits for a small subgradient, which at a kink never comes."""

import numpy as np


def train(X, y, lam):
    n, d = X.shape
    w, b = np.zeros(d), 0.0
    while True:
        short = y * (X @ w + b) < 1
        slope_w, slope_b = 2 * lam * w - y[short] @ X[short] / n, -y[short].sum() / n
        if slope_w @ slope_w + slope_b**2 < 1e-12:
            return w, b
        w, b = w - 0.01 * slope_w, b - 0.01 * slope_b
