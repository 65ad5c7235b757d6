"""Finds the right α, then averages b over rows with α = C too, which are off the margin."""

import numpy as np


def smo(K, y, C, max_passes):
    n, tol = len(y), 1e-3
    alpha, b, passes = np.zeros(n), 0.0, 0
    while passes < max_passes:
        passes += 1
        for i in range(n):
            error_i = K[i] @ (alpha * y) + b - y[i]
            if not (
                (y[i] * error_i < -tol and alpha[i] < C) or (y[i] * error_i > tol and alpha[i] > 0)
            ):
                continue
            j = (i + np.random.randint(1, n)) % n
            error_j = K[j] @ (alpha * y) + b - y[j]
            if y[i] == y[j]:
                low, high = max(0, alpha[i] + alpha[j] - C), min(C, alpha[i] + alpha[j])
            else:
                low, high = max(0, alpha[j] - alpha[i]), min(C, C + alpha[j] - alpha[i])
            curvature = K[i, i] + K[j, j] - 2 * K[i, j]
            if curvature <= 0:
                continue
            wanted = alpha[j] + y[j] * (error_i - error_j) / curvature
            change_j = min(max(wanted, low), high) - alpha[j]
            if abs(change_j) < 1e-5:
                continue
            change_i = -y[i] * y[j] * change_j
            alpha[i] += change_i
            alpha[j] += change_j
            b_i = b - error_i - y[i] * change_i * K[i, i] - y[j] * change_j * K[i, j]
            b_j = b - error_j - y[i] * change_i * K[i, j] - y[j] * change_j * K[j, j]
            b = b_i if 0 < alpha[i] < C else b_j if 0 < alpha[j] < C else (b_i + b_j) / 2
            passes = 0
    return alpha, np.mean((y - K @ (alpha * y))[alpha > 0])
